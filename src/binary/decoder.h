// What a processor offers for reading its code. Each arch/NAME/decode/ fills in one table.
//
// An instruction is decoded once, into a MachineInstruction, which is enough to follow control
// flow. It is translated into IL when its routine is wanted (binary/translation.h).
#ifndef ABIDE_BINARY_DECODER_H
#define ABIDE_BINARY_DECODER_H

#include "binary/binary.h"

// Where control goes. A decoder gives those up to FLOW_INVALID; following a routine turns some
// jumps into the later ones, and fills in `target`.
typedef enum Flow {
    FLOW_NEXT,
    FLOW_JUMP,          // to `reference`; `target` is an instruction
    FLOW_CALL,          // to `reference`; `target` is a routine
    FLOW_INDIRECT_CALL, // through the slot at `reference`, if there is one
    FLOW_INDIRECT_JUMP, // likewise. One that remains could not be followed
    FLOW_RETURN,
    FLOW_TRAP,
    FLOW_INVALID,
    FLOW_TAIL_CALL, // `target` is a routine
    FLOW_INDIRECT_TAIL_CALL,
    FLOW_SWITCH, // `target` is one of the routine's tables
} Flow;

// A decoder's marks.
enum {
    MARK_CONDITIONAL = 1 << 0,   // may go on to the next instruction instead of as its flow says
    MARK_TAKES_ADDRESS = 1 << 1, // computes `reference`, and does not just access it
    MARK_PADDING = 1 << 2,       // does nothing
    MARK_UNLIKELY = 1 << 3,      // valid, but more probably data than a program's code
    MARK_SYSTEM_CALL = 1 << 4,
    MARK_SETS_DIRECTION = 1 << 5,
    MARK_MAY_KEEP_FLAGS = 1 << 6,  // it writes its flags only sometimes
    MARK_IN_FRAME = 1 << 7,        // an indirect jump from a register frame that has locals
    MARK_ALIGNED_STACK = 1 << 11,  // faults unless the stack pointer is: see stack_access_align
    MARK_STARTS_ADDRESS = 1 << 13, // a later instruction completes it, and is given all of it
};

// Marks that are added when a routine is followed.
enum {
    MARK_LABEL = 1 << 8,      // a jump leads here
    MARK_NO_RETURN = 1 << 9,  // control does not go on from here, though its flow would allow it
    MARK_FALLS_OUT = 1 << 10, // the next instruction is another routine's entry: a tail call
    MARK_MAY_THROW = 1 << 12, // control may go to its landing pad instead
};

// Condition flags, as bits of a mask. Their variables follow Decoder.first_flag in this order.
enum {
    FLAG_CARRY = 1 << 0,
    FLAG_ZERO = 1 << 1,
    FLAG_SIGN = 1 << 2,
    FLAG_OVERFLOW = 1 << 3,
    FLAG_PARITY = 1 << 4,
    FLAG_COUNT = 5,
    ALL_FLAGS = (1 << FLAG_COUNT) - 1,
};

// Tests of the flags, named for what they mean after a comparison. The low bit negates.
// clang-format off
typedef enum FlagTest {
    TEST_OVERFLOW, TEST_NO_OVERFLOW, TEST_BELOW, TEST_NOT_BELOW,
    TEST_EQUAL, TEST_NOT_EQUAL, TEST_NOT_ABOVE, TEST_ABOVE,
    TEST_SIGN, TEST_NO_SIGN, TEST_PARITY, TEST_NO_PARITY,
    TEST_LESS, TEST_NOT_LESS, TEST_NOT_GREATER, TEST_GREATER,
    NO_TEST,
} FlagTest;
// clang-format on

typedef struct MachineInstruction {
    Address address;
    Address reference; // the place that it names, or NO_ADDRESS
    uint32_t target;   // see Flow
    uint16_t marks;
    uint8_t length;
    uint8_t flow;
    uint8_t flags_read;
    uint8_t flags_written; // with those that it leaves undefined
    uint8_t test;          // the FlagTest that is its only use of the flags, or NO_TEST
    uint8_t vector_lanes;  // of the widest register that it names, if that has more than two
    uint32_t detail[5];    // the decoder's own
} MachineInstruction;

// What a variable of decoded code stands for.
typedef enum MachineRole {
    MACHINE_REGISTER, // 64 bits of `reg`
    MACHINE_FLAG,     // a condition flag: 0 or 1, as are the next three
    MACHINE_DIRECTION,
    MACHINE_MMX_STATE, // 1 from an MMX instruction until emms
    MACHINE_AVX_STATE, // 1 from a write to the upper part of ymm0-15 until vzeroupper
    MACHINE_THREAD_POINTER,
    MACHINE_CONTROL, // any other state, such as the rounding mode
} MachineRole;

typedef struct MachineVariable {
    const char *name; // NULL for a register
    MachineRole role;
    Reg reg;
    uint8_t lane;
} MachineVariable;

// How to apply one of ELF's relocation types.
typedef struct RelocationType {
    uint16_t type;
    uint8_t kind; // a BinaryRelocationKind
    uint8_t size;
    bool through_slot; // refers to the symbol's place in the GOT
} RelocationType;

// Memory in which a decoder may remember encodings that it has met. It starts as zeros.
typedef struct DecodeCache {
    void *memory;
    size_t size; // a power of two, or 0
} DecodeCache;

typedef struct Translation Translation;
struct Routine;

typedef struct Decoder {
    const Architecture *architecture;

    uint16_t elf_machine;
    uint16_t coff_machine; // or 0
    const char *windows_convention;
    const RelocationType *relocation_types;
    uint32_t relocation_type_count;
    // The register that DWARF numbers so, or NO_REG. Optional if it has no .eh_frame.
    Reg (*dwarf_register)(uint64_t number);

    uint8_t code_align;         // of a function's entry
    uint8_t stack_access_align; // of the stack pointer, at a load or a store through it; or 0
    uint16_t direction_mask;    // the direction flag's bit in a saved word of flags, or 0
    bool carry_means_no_borrow; // a subtraction sets the carry flag unless it borrows

    // Variables are numbered from 0; a register's lanes are consecutive.
    uint16_t variable_count;
    uint16_t first_flag;
    uint16_t result_variable; // where functions usually return a pointer
    // If not 0, holds all the predicate registers as one word. A predicate that has been given this
    // variable's value on entry has been restored.
    uint16_t predicates_variable;
    uint16_t platform_variable; // if not 0, a platform may keep something there for code to read
    MachineVariable (*variable)(uint32_t number);

    // Decodes at `instruction->address`, in `section`. The rest starts zeroed, with NO_TEST.
    void (*decode)(const Binary *binary, const BinarySection *section, DecodeCache *cache,
                   MachineInstruction *instruction);
    // Optional. Fills in each `reference`, and settles each call, that takes several instructions.
    void (*join_references)(Arena *scratch, const Binary *binary, const struct Routine *routine);
    // Optional. The slot through which the stub at `address` jumps, or NO_ADDRESS if it is no stub.
    Address (*stub_slot)(const Binary *binary, const BinarySection *section, Address address);
    void (*translate)(Translation *translation, const MachineInstruction *instruction);
    // Optional. The effects that a conditional transfer has on just one of its two ways.
    void (*translate_edge)(Translation *translation, const MachineInstruction *instruction,
                           bool is_taken);
    void (*print)(Buffer *out, const Binary *binary, const BinarySection *section,
                  const MachineInstruction *instruction);
} Decoder;

// All of them, ended by NULL.
extern const Decoder *const ab_decoders[];

#endif
