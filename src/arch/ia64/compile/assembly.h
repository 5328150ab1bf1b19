// The Itanium back end writes assembly text, and leaves bundles and relocations to GNU as.
//
//   emit.c      moves, loads, stores and calls, for the shared transfer plans
//   encode.c    the IL's operations
//   frame.c     alloc, prologues and epilogues
//   stops.c     cuts the lines into instruction groups
//   runtime.c   what an executable has besides its own functions
//   write.c     the whole file, and running as and ld
//
// Until stops.c has seen them, a code section's sink holds one instruction or label a line.
#ifndef ABIDE_ARCH_IA64_COMPILE_ASSEMBLY_H
#define ABIDE_ARCH_IA64_COMPILE_ASSEMBLY_H

#include "arch/ia64/registers.h"
#include "lower/write/output.h"

// The allocator never has these, so any sequence of instructions may use them:
//   r2, r3       also the shared code's temporaries; r2 holds a function pointer for a call
//   r30, r31     r31 holds the address of an access
//   f6, f7, f124-f127
//   p6, p7       only ever written together, by one compare, so that they are exclusive
//   p8, b6
#define IA64_PRIVATE_REGISTERS                                                                     \
    IA64_R0 + 30, IA64_R0 + 31, IA64_F0 + 6, IA64_F0 + 7, IA64_F0 + 124, IA64_F0 + 125,            \
        IA64_F0 + 126, IA64_F0 + 127, IA64_P0 + 6, IA64_P0 + 7, IA64_P0 + 8, IA64_B0 + 6

extern const Emitter ab_ia64_emitter;

static inline const char *ab_ia64_name(Reg reg) {
    return ab_ia64.registers[reg].name;
}

// Appends lines; the format separates them with "\n", and needs none at its end.
void ab_ia64_emit(Sink *sink, const char *format, ...) AB_PRINTF(2, 3);

// to = from + value, where `from` may be r0. A large value passes through r31.
void ab_ia64_emit_sum(Sink *sink, const char *to, Reg from, int64_t value);

// The name of a register that holds base + offset.
const char *ab_ia64_emit_address(Sink *sink, Reg base, int64_t offset);

void ab_ia64_encode(Output *output, const Instr *instr);
void ab_ia64_branch(Output *output, const Instr *instr, bool when, Label label);
void ab_ia64_bind(Output *output, Label label);

void ab_ia64_finish_frame(Output *output);
void ab_ia64_prologue(Output *output);
void ab_ia64_epilogue(Output *output);
void ab_ia64_encode_call(Output *output, const Instr *instr);

// Appends one function's lines with the stops that they need, and without the labels that they
// do not use.
void ab_ia64_add_stops(Buffer *out, Text lines);

// The same, as a whole definition.
void ab_ia64_put_function(Buffer *out, const char *name, Text lines);

// Appends the start-up code, and `putchar` and `exit` unless the program has its own.
void ab_ia64_put_runtime(Buffer *out, const Lowering *lowering);

// How the assembly spells a symbol.
const char *ab_ia64_symbol_name(const Object *object, uint32_t symbol);

// Whether a pointer to the symbol addresses a descriptor.
bool ab_ia64_is_function(const ObjectSymbol *symbol);

Text ab_ia64_write_product(Lowering *lowering, Product product);

#endif
