// The back end for the rusty VM. Its code sections hold lines of assembly, not bytes:
//
//     operations.c, calls.c   write the lines of each instruction, computing in r1 and r2
//     improve.c               removes the moves that this makes needless
//     finish.c                turns the lines that the machine lacks into ones that it has
//     runtime.c               adds the start-up code, $putchar and $exit
//     image.c                 lays it all out, and writes an image
//     listing.c               or writes it as text
#ifndef ABIDE_ARCH_RUSTYVM_COMPILE_LINES_H
#define ABIDE_ARCH_RUSTYVM_COMPILE_LINES_H

#include "arch/rustyvm/instruction.h"
#include "lower/write/output.h"

// An operand. Until finish.c, `[sbp]` may have an offset.
typedef struct RvmArgument {
    uint8_t kind; // an RvmOperandKind
    uint8_t reg;
    uint32_t symbol; // whose address is added to the number; or 0
    int64_t number;  // of a jump that has no symbol, the label
} RvmArgument;

// Operations of lines, besides the machine's.
enum {
    RVM_LABEL = RVM_EXIT + 1,
    RVM_NUDGE,   // first = second + its number, which is small enough for `inc` or `dec`
    RVM_DELETED, // stands for nothing
};

enum { RVM_WORD = 8, RVM_LARGEST_NUDGE = 2 };

// A set of registers.
typedef uint32_t RvmRegisters;

static inline RvmRegisters rvm_only(uint32_t reg) {
    return 1U << reg;
}

typedef struct RvmLine {
    uint8_t operation;
    uint8_t width;   // 0 unless it is sized
    bool is_literal; // one of the convention's own steps, which stays as it is
    // The general registers that a call or an exit reads, and that a call destroys.
    uint8_t reads;
    uint8_t destroys;
    RvmArgument first;
    RvmArgument second;
} RvmLine;

typedef AB_ARRAY(RvmLine) RvmLines;

static inline RvmArgument rvm_register(uint32_t reg) {
    return (RvmArgument){RVM_REG, .reg = (uint8_t)reg};
}

static inline RvmArgument rvm_at(uint32_t reg, int64_t offset) {
    return (RvmArgument){RVM_AT_REG, .reg = (uint8_t)reg, .number = offset};
}

static inline RvmArgument rvm_number(uint64_t number) {
    return (RvmArgument){RVM_IMM, .number = (int64_t)number};
}

static inline RvmArgument rvm_symbol(uint32_t symbol, int64_t offset) {
    return (RvmArgument){RVM_IMM, .symbol = symbol, .number = offset};
}

#define RVM_NOTHING ((RvmArgument){0})

static inline bool rvm_is_register(RvmArgument argument, uint32_t reg) {
    return argument.kind == RVM_REG && argument.reg == reg;
}

static inline bool rvm_uses_register(RvmArgument argument) {
    return argument.kind == RVM_REG || argument.kind == RVM_AT_REG;
}

static inline bool rvm_is_in_frame(RvmArgument argument) {
    return argument.kind == RVM_AT_REG && argument.reg == RVM_SBP;
}

static inline bool rvm_is_jump(const RvmLine *line) {
    return line->operation >= RVM_JMP && line->operation <= RVM_JMPNSN;
}

static inline bool rvm_jumps_to_label(const RvmLine *line) {
    return rvm_is_jump(line) && !line->first.symbol;
}

// The fewest bytes that hold an immediate, which the machine extends with zeros.
static inline uint8_t rvm_width_for(RvmArgument immediate) {
    const uint64_t number = immediate.symbol ? UINT64_MAX : (uint64_t)immediate.number;
    return number <= UINT8_MAX ? 1 : number <= UINT16_MAX ? 2 : number <= UINT32_MAX ? 4 : 8;
}

// lines.c

// The pointer lasts until the next line.
RvmLine *ab_rvm_line(Sink *sink, uint32_t operation, uint32_t width, RvmArgument first,
                     RvmArgument second);

// An operation on one operand, or on none, in its shortest form.
RvmLine *ab_rvm_unary(Sink *sink, uint32_t operation, RvmArgument operand);

// Puts the low `size` bytes of anything in a register, with zeros above them.
void ab_rvm_move(Sink *sink, uint32_t to, RvmArgument from, uint32_t size);

void ab_rvm_store(Sink *sink, RvmArgument memory, RvmArgument from, uint32_t size);

// to = from + number. It may change r1, r2 and the flags.
void ab_rvm_add(Sink *sink, uint32_t to, uint32_t from, int64_t number);

// The memory at an offset from a register. Unless that is sbp, it may compute the address in r1.
RvmArgument ab_rvm_memory_at(Sink *sink, uint32_t base, int64_t offset);

// An operand for a value of the shared compiler's. An address is computed in r1.
RvmArgument ab_rvm_argument(Sink *sink, const Value *value);

// The lines that a sink has between two offsets.
RvmLines ab_rvm_lines_in(const Sink *sink, uint64_t start, uint64_t size);

extern const Emitter ab_rustyvm_emitter;

// operations.c

void ab_rvm_encode_instr(Output *output, const Instr *instr);
void ab_rvm_branch(Output *output, const Instr *instr, bool when, Label label);
void ab_rvm_bind(Output *output, Label label);

// calls.c

// From sbp to the arguments: the caller's sbp and the return address.
enum { RVM_FRAME_RECORD = 16 };

void ab_rvm_finish_frame(Output *output);
void ab_rvm_prologue(Output *output);
void ab_rvm_epilogue(Output *output);
void ab_rvm_call(Output *output, const Instr *instr);
void ab_rvm_exit(Output *output, const Instr *instr);

// The sequences with which every function starts and, but for `ret`, ends.
void ab_rvm_open_frame(Sink *sink, uint32_t size);
void ab_rvm_close_frame(Sink *sink);

// `pushsp` or `popsp`, unless there are no bytes.
void ab_rvm_move_stack(Sink *sink, RvmOperation operation, uint64_t bytes);

// improve.c and finish.c, for one function

void ab_rvm_improve(Arena *arena, RvmLines lines);
void ab_rvm_finish(Sink *finished, RvmLines lines);

// runtime.c

// How a function is defined, which may be one of the runtime's.
const Passage *ab_rvm_passage_of(Lowering *lowering, const IlSymbol *symbol);

// Defines $putchar and $exit if the program uses them, and fails on any other undefined symbol.
void ab_rvm_add_runtime(Lowering *lowering);

// Fills in the addresses that data holds, calls $main and exits.
void ab_rvm_write_start(Lowering *lowering, Sink *sink);

// image.c

Text ab_rvm_write_product(Lowering *lowering, Product product);

#endif
