// An N* program (docs/nstar.md). The passes run in this order, and each fills in its own fields:
//
//     read    outline.c, parse*.c    text to labels, instructions and declarations
//     check   check*.c               types, one block at a time
//     effects effects.c              what a call really preserves
//     cells   cells*.c               what is written before it is read, and what pointers reach
//
// and then the processor's NstMachine writes the code.
#ifndef ABIDE_NSTAR_PROGRAM_H
#define ABIDE_NSTAR_PROGRAM_H

#include "convention/system_calls.h"
#include "il/cfg.h"
#include "nstar/machine.h"
#include "nstar/type.h"

typedef struct NstLabel NstLabel;
typedef struct NstCall NstCall;

// A use of a label.
typedef struct NstReference {
    NstLabel *label;
    const char *at;
    NstTypes arguments;
    // Checked: the address is kept or passed on, other than as the continuation of a call.
    bool escapes;
} NstReference;

typedef enum NstOperandKind { NST_NONE, NST_REGISTER, NST_NUMBER, NST_LABEL } NstOperandKind;

typedef struct NstOperand {
    uint8_t kind; // an NstOperandKind
    uint8_t reg;
    union {
        uint64_t number;
        NstReference *reference;
    };
} NstOperand;

// With the fields of NstInstruction that each uses.
typedef enum NstOperation {
    NST_NOP,
    NST_MV,     // x to target
    NST_SALLOC, // type
    NST_SFREE,
    NST_SLD,  // cell `number` to target
    NST_SST,  // x to cell `number`
    NST_SREF, // the address of cell `number` to target
    NST_LD,   // from y, plus `index` or `number`, to target
    NST_ST,   // x to the same
    NST_NOT,  // of x, to target
    NST_AND,  // of x and y, to target; so are the next seven
    NST_OR,
    NST_XOR,
    NST_ADD,
    NST_SUB,
    NST_MUL,
    NST_SHIFTL,
    NST_SHIFTR,
    NST_CMV,       // one of `choices` to target, as x compares with y
    NST_SYSCALL,   // `number`; once checked, `call`
    NST_INTERRUPT, // enters the kernel for call `number`
    // Terminal, with NstLabel.targets.
    NST_JMP,
    NST_CJ, // as x compares with y
    NST_CALL,
    NST_RET, // checked: through x
} NstOperation;

typedef enum NstCondition { NST_EQ, NST_NE, NST_LT, NST_LE, NST_GT, NST_GE } NstCondition;

enum {
    NST_NO_REGISTER = UINT8_MAX,
    NST_ARGUMENT_VECTOR = 4, // the registers that `_start` may ask for
    NST_ARGUMENT_COUNT = 5,
    NST_FUEL_PER_INSTRUCTION = 8, // that a system call expands to
};

typedef struct NstInstruction {
    const char *at;
    uint8_t operation; // an NstOperation
    uint8_t condition; // an NstCondition
    uint8_t target;
    uint8_t choices[2];
    uint8_t index;        // a register, or NST_NO_REGISTER
    bool counts_elements; // `p[i]`, where `i(p)` counts bytes
    bool is_unsafe;
    NstOperand x;
    NstOperand y;
    union {
        int64_t number;
        NstCall *call;
    };

    // Checked.
    NstTypeRef type;       // of the cell or the memory that is touched, or of what is compared
    int32_t offset;        // in bytes, from the stack pointer or from y
    NstRegisters pointers; // among the arguments that the kernel reads
    bool empties_cell;     // it loads the continuation
    bool needs_bounds;     // it touches an element other than the first, without `unsafe`
} NstInstruction;

static inline bool nst_is_terminal(NstOperation operation) {
    return operation >= NST_JMP;
}

static inline bool nst_enters_kernel(NstOperation operation) {
    return operation == NST_SYSCALL || operation == NST_INTERRUPT;
}

typedef struct NstCode {
    NstInstruction *items;
    uint32_t count;
} NstCode;

// It must have one.
static inline NstInstruction *nst_last(NstCode code) {
    return &code.items[code.count - 1];
}

// What running some code may do before it comes back to its continuation.
typedef struct NstEffects {
    NstRegisters writes;
    bool refers_to_cells; // with sref
    bool returns;         // if it cannot, the rest does not matter to a caller
    bool wanders;         // enters code that is not known, or lets its continuation be copied
} NstEffects;

// Where a terminal instruction goes.
typedef struct NstTransfer {
    NstReference reference; // has no label for `ret`
    // Checked.
    NstTypeRef code;        // the type of what is entered, with its variables given
    NstRegisters preserved; // those that the continuation needs and the label does not promise
    NstLabel *returns_to;   // of a call whose continuation is a label of this block's choosing
} NstTransfer;

typedef enum NstLabelKind { NST_UNDEFINED, NST_BLOCK, NST_EXTERN, NST_DATA } NstLabelKind;

struct NstLabel {
    Text name;
    NstLabelKind kind;
    uint32_t number; // its place in NstProgram.labels
    Location location;
    NstTypeRef type;

    Text bytes; // of data

    NstCode code; // of a block
    NstTransfer *transfers;
    uint32_t transfer_count;

    // Checked.
    NstEffects effects;
    NstRegisters own_writes;
    bool is_used;
    bool escapes;                  // one of its references does
    bool faces_c;                  // its type is that of a C function
    uint32_t stack_argument_words; // likewise
};

typedef enum NstCallState { NST_UNCHECKED, NST_BEING_CHECKED, NST_CHECKED } NstCallState;

// The declaration of a system call.
struct NstCall {
    uint64_t number;
    Location location;
    bool is_shipped; // a program may declare it again
    NstTypes variables;
    NstTypeRef before; // contexts, as code types
    NstTypeRef after;  // NULL for `never`
    bool keeps_other_registers;
    bool names_stack_inside; // σ is also part of some register's or cell's type
    NstCode body;            // once checked, with the entry to the kernel

    // Checked.
    NstCallState state;
    NstEffects effects;
    NstRegisters lost; // in the postcontext, but destroyed by the kernel
    uint64_t expanded_length;
    uint32_t depth; // how deep the calls that it makes nest
};

// The kernel entry that a program's syscall sections name, in terms of N*'s registers.
typedef struct NstKernel {
    const Convention *convention;
    uint64_t spelling;
    Location location;
    uint8_t number;
    uint8_t result;
    uint8_t arguments[MAX_SYSTEM_CALL_ARGUMENTS]; // some may be NST_NO_REGISTER
    NstRegisters clobbered;
    bool is_narrow; // it cuts pointers to 32 bits
} NstKernel;

typedef AB_ARRAY(NstLabel *) NstLabels;

typedef struct NstProgram {
    NstWorkshop shop;
    abide_context *context;
    const Convention *convention; // C's
    NstRegisters c_arguments;
    NstRegisters c_results;
    const NstMachine *machine;
    const char *name;

    NstLabels labels; // in the order of their definitions
    Table labels_by_name;
    NstLabel *start; // `_start`, or NULL
    NstLabel *main;  // likewise

    NstKernel kernel; // has no convention if there is no syscall section
    AB_ARRAY(NstCall *) calls;
    Table calls_by_number;

    Cfg graph; // of jumps, calls and returns from them; its entry leads to every label
    bool calls_c;
    bool stores_pointers;     // with st
    bool needs_low_addresses; // gives the kernel pointers to its data in 32 bits
} NstProgram;

// `folders` are searched for includes.
void ab_nst_read(NstProgram *program, const Source *source, const char *const *folders,
                 uint32_t folder_count);
void ab_nst_check_types(NstProgram *program);
void ab_nst_check_effects(NstProgram *program);
void ab_nst_check_cells(NstProgram *program);

// For the passes after the types: adds to the last error the context in which an instruction of
// `block` runs and, unless it is NULL, the expected one.
void ab_nst_note_contexts_at(NstProgram *program, const NstLabel *block,
                             const NstInstruction *instruction, NstTypeRef expected);

// outside.c

void ab_nst_find_c_functions(NstProgram *program);
void ab_nst_check_main(const NstProgram *program);

// kernel.c

void ab_nst_choose_kernel(NstProgram *program, uint64_t spelling, Location at);

// For messages.
const char *ab_nst_entry_name(const NstProgram *program, uint64_t spelling);
const char *ab_nst_call_name(const NstProgram *program, uint64_t number);

// The declarations that come with Abide, embedded from linux/x86_64.nst.
extern const Source ab_nst_linux;

static inline uint32_t nst_node(const NstLabel *label) {
    return label->number + 1;
}

static inline NstLabel *nst_label_at(const NstProgram *program, uint32_t node) {
    return program->labels.items[node - 1];
}

static inline Text nst_call_key(const uint64_t *number) {
    return (Text){(const char *)number, sizeof *number};
}

#endif
