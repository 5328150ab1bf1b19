// A passage is an IL signature under a convention, cut into ports: scalars that each have one
// place, and blocks of the stack. Once flatten.c has rewritten a function, each of its calls has an
// operand for each port, so the optimiser sees the loads and stores of aggregates and selection
// sees none.
#ifndef ABIDE_LOWER_PASSAGE_H
#define ABIDE_LOWER_PASSAGE_H

#include "convention/placement.h"
#include "il/il.h"

enum { WORD = 8 }; // on every target

typedef enum PortKind {
    PORT_REGISTER,
    PORT_STACK,
    // `size` bytes of the stack. The caller's operand is the address from which they are copied, or
    // for a result to which; the callee's parameter is their own address.
    PORT_BLOCK,
    PORT_RESULT_BLOCK,
} PortKind;

// What a port carries of its formal.
typedef enum Cargo {
    CARGO_SCALAR,    // its value, perhaps extended or cast
    CARGO_BYTES,     // `size` bytes from `offset` in an aggregate
    CARGO_REFERENCE, // the address of a copy
    CARGO_BUFFER,    // no formal: the address of the results that travel in memory
    CARGO_RECORD,    // no formal: the address of the arguments that travel on the heap
    CARGO_UNNAMED,   // no formal: a place where a variadic function may find more arguments
} Cargo;

// A place that the allocator knows nothing of. One of its registers stands in for it on each side.
typedef enum StandIn {
    STANDS_FOR_NOTHING,
    STANDS_FOR_UPPER_LANE, // the second 64 bits of `vector`
    STANDS_FOR_THREAD_POINTER,
} StandIn;

typedef struct Port {
    uint8_t kind;      // a PortKind
    uint8_t cargo;     // a Cargo
    uint8_t class_of;  // an IlClass: that of its operand
    uint8_t extension; // an IlOp that the sender applies, or IL_NOP
    Reg reg;           // as the callee names it
    int32_t at;        // from the stack pointer just before the call
    uint32_t size;
    uint32_t align;
    uint32_t formal;
    uint32_t offset;
    uint8_t stands_for; // a StandIn
    Reg vector;
} Port;

static inline bool ab_ports_coincide(const Port *a, const Port *b) {
    return a->kind == b->kind && a->reg == b->reg && a->at == b->at && a->size == b->size;
}

typedef AB_ARRAY(Port) Ports;

#define NOT_IN_BUFFER UINT32_MAX

typedef struct Passage {
    const Convention *convention;
    Placement placement; // for its sizes and counts
    Ports params;
    Ports results;
    IlSignature flat; // a formal for each port
    bool is_by_name;  // its formals are named for their places
    bool is_plain;    // the ports are the signature's formals, as they are

    // Results in memory: a large aggregate, or those for which there are no registers.
    const uint32_t *buffer_offsets; // by result
    uint32_t buffer_size;
    uint32_t buffer_align;

    bool is_misaligned;   // some scalar on the stack is not at a multiple of its size
    bool saves_arguments; // the call itself puts back the registers that carry them
    RegSet clobbers;      // the registers that cannot keep a word across the call
    RegSet
        borrowed; // those of them that the convention preserves, but that carry private arguments
} Passage;

// How far a passage may depart from its convention, and whose it is.
typedef enum PassageUse {
    PASSAGE_CALL,
    PASSAGE_DEFINITION, // a variadic one has ports for the unnamed arguments too
    PASSAGE_PRIVATE,    // what would go on the stack takes any register
} PassageUse;

// How many registers of a window its parameters take.
uint32_t ab_window_inputs(const Passage *passage);

// Whether a function that changes `reg` must put it back.
static inline bool ab_must_save(const Passage *passage, Reg reg) {
    return passage->convention->roles[reg] == ROLE_PRESERVED &&
           !ab_regset_has(&passage->borrowed, reg);
}

// Where on the stack a variadic function's unnamed arguments start.
int32_t ab_first_unnamed_on_stack(Arena *arena, const Convention *convention, Cursor after_named);

// How far below its arguments on the stack a variadic function saves its unnamed registers. Its
// frame must leave that much free.
uint32_t ab_bytes_below_arguments(const Passage *passage);

#endif
