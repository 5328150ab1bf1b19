// The machine instructions that x86-64's selection makes and its encoding takes.
//
// Arithmetic has three addresses, and its second input may be memory or a number; the encoder adds
// a move if the output is neither input. The exceptions are floating-point sub and div, whose
// output is their first input.
#ifndef ABIDE_ARCH_X86_64_COMPILE_INSTRS_H
#define ABIDE_ARCH_X86_64_COMPILE_INSTRS_H

#include "arch/x86_64/encode.h"
#include "lower/target.h"

enum {
    X64_SUM = M_TARGET, // output, an address
    X64_UPDATE,         // memory, input: the IL's operation `condition` on `variant` bytes in place
    X64_VECTOR_COPY,    // a float scratch, the source, the destination, a number of bytes
    X64_STRING_COPY,    // the same three inputs in rsi, rdi and rcx
};

// The `variant` of an instruction that compares integers: the number of bytes, if they are fewer
// than the class has, and whether it tests their `and`.
enum { X64_COMPARED_BYTES = 7, X64_TESTS_BITS = 8 };

// These tests compute in their output.
static inline bool ab_x64_tests_overflow(IlOp op) {
    return op >= IL_OSADD && op <= IL_OUMUL;
}

// These work on rdx:rax.
static inline bool ab_x64_is_wide(IlOp op, IlClass class_of) {
    return op == IL_MULH || op == IL_UMULH ||
           (ab_il_is(op, IL_DIVIDES) && !ab_il_is_float(class_of));
}

bool ab_x64_takes_number(IlOp op, IlClass class_of, int64_t number);
bool ab_x64_takes_address(const AddressShape *shape);
bool ab_x64_select(Selector *selector, const IlInstr *instr);
void ab_x64_select_copy(Selector *selector, Value to, Value from, uint32_t size);

void ab_x64_encode(Output *output, const Instr *instr);
void ab_x64_branch(Output *output, const Instr *instr, bool when, Label label);
void ab_x64_move_stand_in(Output *output, const Port *port, bool arrives);
void ab_x64_compare_limit(Output *output, Reg pointer, Reg limit);
void ab_x64_jump_if_exhausted(Output *output, uint32_t symbol);

#endif
