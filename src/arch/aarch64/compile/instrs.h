// The machine instructions that AArch64's selection makes and its encoding takes.
//
// x16 and x17 are the temporaries. The allocator never gives them out, so an instruction may use
// both.
#ifndef ABIDE_ARCH_AARCH64_COMPILE_INSTRS_H
#define ABIDE_ARCH_AARCH64_COMPILE_INSTRS_H

#include "arch/aarch64/encode.h"
#include "lower/target.h"

enum {
    A64_MULTIPLY_ADD = M_TARGET, // output, two factors, an addend
    A64_MULTIPLY_SUBTRACT,       // likewise: the last input, less the product
    A64_BLOCK_COPY, // a scratch of each bank, the source, the destination, a number of bytes
};

// The last input of add, sub, and, or and xor is first shifted or extended by the IL's operation
// `condition`, unless that is IL_NOP, and `variant` is the shift's count. For an instruction that
// compares integers, `variant` may say that it tests their `and`.
enum { A64_TESTS_BITS = 1 };

bool ab_a64_takes_number(IlOp op, IlClass class_of, int64_t number);
bool ab_a64_takes_address(const AddressShape *shape);
bool ab_a64_select(Selector *selector, const IlInstr *instr);
void ab_a64_select_copy(Selector *selector, Value to, Value from, uint32_t size);

void ab_a64_encode(Output *output, const Instr *instr);
void ab_a64_encode_constant(Output *output, Reg to, const Value *from, bool spares_x16);
void ab_a64_encode_test(Output *output, const Instr *instr);
void ab_a64_encode_branch(Output *output, const Instr *instr, bool when, Label label);
void ab_a64_move_stand_in(Output *output, const Port *port, bool arrives);
void ab_a64_compare_limit(Output *output, Reg pointer, Reg limit);
void ab_a64_jump_if_exhausted(Output *output, uint32_t symbol);
void ab_a64_bind(Output *output, Label label);

// The register of an operand; the number 0 is in the zero register.
static inline Reg ab_a64_reg(const Value *value) {
    return value->kind == VALUE_NUMBER ? A64_ZR : (Reg)value->id;
}

// A number as an instruction of that class takes it.
static inline int64_t ab_a64_signed(IlClass class_of, int64_t number) {
    return ab_il_class_bytes(class_of) == 4 ? (int32_t)number : number;
}

#endif
