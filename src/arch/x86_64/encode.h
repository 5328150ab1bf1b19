// The x86-64 encoder. An instruction is an opcode, an operand size in bytes, a register, and a
// register-or-memory operand. Names give the destination first: _RM writes the register, _MR the
// other operand, and _MI takes an immediate. Those with a digit in the opcode take NO_REG.
#ifndef ABIDE_ARCH_X86_64_ENCODE_H
#define ABIDE_ARCH_X86_64_ENCODE_H

#include "arch/x86_64/registers.h"
#include "emit/emitter.h"

// An opcode is its last byte, with these.
enum {
    X64_0F = 1 << 8,
    X64_0F38 = 2 << 8,
    X64_0F3A = 3 << 8,
    X64_66 = 1 << 10,
    X64_F3 = 2 << 10,
    X64_F2 = 3 << 10,
    X64_DIGIT = 1 << 12,     // times the digit that stands in for the register
    X64_BYTE_FORM = 1 << 15, // with size 1, the opcode is one less
    X64_BYTE_RM = 1 << 16,   // the second operand is a byte, whatever the size
    X64_UNSIZED = 1 << 17,   // the size adds no prefix
    X64_SCALAR = 1 << 18,    // size 4 means ss and 8 means sd
    X64_PACKED = 1 << 19,    // size 4 means ps and 8 means pd
    X64_IMM8 = 1 << 20,      // the immediate is a byte
    X64_SHORT_FORM = 1 << 21 // with an immediate that fits a byte, the opcode is two more
};

typedef uint32_t X64Opcode;

// clang-format off
enum {
    // For the three X64_ARITHMETIC forms, and for X64_SHIFT.
    X64_ADD = 0, X64_OR, X64_ADC, X64_SBB, X64_AND, X64_SUB, X64_XOR, X64_CMP,
    X64_ROL = 0, X64_ROR, X64_SHL = 4, X64_SHR, X64_SAR = 7,
};
#define X64_ARITHMETIC_MR(operation) ((X64Opcode)(operation) * 8 + 1 + X64_BYTE_FORM)
#define X64_ARITHMETIC_RM(operation) ((X64Opcode)(operation) * 8 + 3 + X64_BYTE_FORM)
#define X64_ARITHMETIC_MI(operation) \
    (0x81 + (X64Opcode)(operation) * X64_DIGIT + X64_BYTE_FORM + X64_SHORT_FORM)
#define X64_SHIFT_MI(operation) (0xc1 + (X64Opcode)(operation) * X64_DIGIT + X64_BYTE_FORM + X64_IMM8)
#define X64_SHIFT_CL(operation) (0xd3 + (X64Opcode)(operation) * X64_DIGIT + X64_BYTE_FORM)
#define X64_SET(condition) (X64_0F + 0x90 + (X64Opcode)(condition) + X64_BYTE_RM + X64_UNSIZED)
#define X64_CMOV(condition) (X64_0F + 0x40 + (X64Opcode)(condition))

enum {
    X64_MOV_MR = 0x89 | X64_BYTE_FORM,
    X64_MOV_RM = 0x8b | X64_BYTE_FORM,
    X64_MOV_MI = 0xc7 | X64_BYTE_FORM,
    X64_MOVZX8 = X64_0F | 0xb6 | X64_BYTE_RM,
    X64_MOVZX16 = X64_0F | 0xb7,
    X64_MOVSX8 = X64_0F | 0xbe | X64_BYTE_RM,
    X64_MOVSX16 = X64_0F | 0xbf,
    X64_MOVSX32 = 0x63,
    X64_LEA = 0x8d,
    X64_TEST_MR = 0x85 | X64_BYTE_FORM,
    X64_TEST_MI = 0xf7 | X64_BYTE_FORM,
    X64_NOT = 0xf7 | 2 * X64_DIGIT | X64_BYTE_FORM,
    X64_NEG = 0xf7 | 3 * X64_DIGIT | X64_BYTE_FORM,
    X64_MUL = 0xf7 | 4 * X64_DIGIT | X64_BYTE_FORM,
    X64_IMUL_WIDE = 0xf7 | 5 * X64_DIGIT | X64_BYTE_FORM,
    X64_DIV = 0xf7 | 6 * X64_DIGIT | X64_BYTE_FORM,
    X64_IDIV = 0xf7 | 7 * X64_DIGIT | X64_BYTE_FORM,
    X64_IMUL_RM = X64_0F | 0xaf,
    X64_IMUL_RMI = 0x69 | X64_SHORT_FORM,
    X64_CALL_M = 0xff | 2 * X64_DIGIT | X64_UNSIZED,
    X64_JMP_M = 0xff | 4 * X64_DIGIT | X64_UNSIZED,
    X64_PUSH_M = 0xff | 6 * X64_DIGIT | X64_UNSIZED,

    X64_MOVS_RM = X64_0F | 0x10 | X64_SCALAR,
    X64_MOVS_MR = X64_0F | 0x11 | X64_SCALAR,
    X64_MOVUPS_RM = X64_0F | 0x10 | X64_UNSIZED,
    X64_MOVUPS_MR = X64_0F | 0x11 | X64_UNSIZED,
    X64_MOVAPS_RM = X64_0F | 0x28 | X64_UNSIZED,
    X64_MOVHLPS = X64_0F | 0x12 | X64_UNSIZED,
    X64_MOVLHPS = X64_0F | 0x16 | X64_UNSIZED,
    X64_MOVD_RM = X64_66 | X64_0F | 0x6e, // the register is the vector; movq with size 8
    X64_MOVD_MR = X64_66 | X64_0F | 0x7e,
    X64_SQRTS = X64_0F | 0x51 | X64_SCALAR,
    X64_ADDS = X64_0F | 0x58 | X64_SCALAR,
    X64_MULS = X64_0F | 0x59 | X64_SCALAR,
    X64_CVTS2S = X64_0F | 0x5a | X64_SCALAR, // the size is the source's
    X64_SUBS = X64_0F | 0x5c | X64_SCALAR,
    X64_DIVS = X64_0F | 0x5e | X64_SCALAR,
    X64_UCOMIS = X64_0F | 0x2e | X64_PACKED,
    X64_XORP = X64_0F | 0x57 | X64_PACKED,
    X64_CVTSI2SS = X64_F3 | X64_0F | 0x2a, // for these four the size is the integer's
    X64_CVTSI2SD = X64_F2 | X64_0F | 0x2a,
    X64_CVTTSS2SI = X64_F3 | X64_0F | 0x2c,
    X64_CVTTSD2SI = X64_F2 | X64_0F | 0x2c,

    // For ab_x64_plain.
    X64_RET = 0xc3, X64_NOP = 0x90, X64_INT3 = 0xcc, X64_CDQ = 0x99, // cqo with size 8
    X64_SYSCALL = X64_0F | 0x05, X64_UD2 = X64_0F | 0x0b,
    X64_PUSH = 0x50 | X64_UNSIZED, X64_POP = 0x58 | X64_UNSIZED,
};

typedef enum X64Condition {
    X64_IF_O, X64_IF_NO, X64_IF_B, X64_IF_AE, X64_IF_E, X64_IF_NE, X64_IF_BE, X64_IF_A,
    X64_IF_S, X64_IF_NS, X64_IF_P, X64_IF_NP, X64_IF_L, X64_IF_GE, X64_IF_LE, X64_IF_G,
    X64_ALWAYS,
} X64Condition;
// clang-format on

static inline X64Condition ab_x64_opposite(X64Condition condition) {
    return (X64Condition)(condition ^ 1);
}

// Sink.features.
enum { X64_NEEDS_AVX = 1 << 0, X64_NEEDS_AVX512 = 1 << 1 };

typedef enum X64Form {
    X64_FORM_REGISTER,
    X64_FORM_MEMORY, // base + (index << scale) + displacement; either register may be NO_REG
    X64_FORM_LABEL,  // relative to the next instruction
    X64_FORM_SYMBOL, // relative likewise, or added to `base` by an absolute relocation
} X64Form;

typedef struct X64Operand {
    uint8_t form; // an X64Form
    uint8_t scale;
    uint8_t segment; // a prefix, such as 0x64 for fs; or 0
    uint8_t relocation;
    Reg base;
    Reg index;
    int32_t displacement;
    uint32_t target;
} X64Operand;

static inline X64Operand ab_x64_register(Reg reg) {
    return (X64Operand){.form = X64_FORM_REGISTER, .base = reg, .index = NO_REG};
}

static inline X64Operand ab_x64_indexed(Reg base, Reg index, uint32_t scale, int32_t displacement) {
    return (X64Operand){.form = X64_FORM_MEMORY,
                        .scale = (uint8_t)scale,
                        .base = base,
                        .index = index,
                        .displacement = displacement};
}

static inline X64Operand ab_x64_memory(Reg base, int32_t displacement) {
    return ab_x64_indexed(base, NO_REG, 0, displacement);
}

static inline X64Operand ab_x64_label(Label label) {
    return (X64Operand){.form = X64_FORM_LABEL, .base = NO_REG, .index = NO_REG, .target = label};
}

// `relocation` is R_X86_64_PC32, R_X86_64_GOTPCREL or the like.
static inline X64Operand ab_x64_symbol(uint32_t relocation, uint32_t symbol, int32_t addend) {
    return (X64Operand){.form = X64_FORM_SYMBOL,
                        .relocation = (uint8_t)relocation,
                        .base = NO_REG,
                        .index = NO_REG,
                        .displacement = addend,
                        .target = symbol};
}

// Vector registers are the first sixteen.
void ab_x64(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand);
void ab_x64_immediate(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand,
                      int32_t immediate);

// An instruction with no operand, or with `reg` in its opcode.
void ab_x64_plain(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg);

// A two-operand instruction on a vector of `size` bytes in any of the 32 registers, in the oldest
// of the three encodings that can say it.
void ab_x64_vector(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand);

// Fills an integer register from `size` bytes.
void ab_x64_widen(Sink *sink, Reg to, X64Operand from, uint32_t size, bool is_signed);

// The shortest move of a constant. It leaves the flags.
void ab_x64_constant(Sink *sink, Reg reg, int64_t value);

// A jump back is short if it can be. A jump forward is short if `is_near`; see ab_sink_resolve.
void ab_x64_jump(Sink *sink, X64Condition condition, Label label, bool is_near);
void ab_x64_call_label(Sink *sink, Label label);

// Through the procedure linkage table, if the linker needs one.
void ab_x64_jump_symbol(Sink *sink, X64Condition condition, uint32_t symbol);
void ab_x64_call_symbol(Sink *sink, uint32_t symbol);

// As in Emitter.
void ab_x64_pad(Sink *sink, uint32_t size);
bool ab_x64_patch(uint8_t *field, uint32_t type, uint64_t place, uint64_t target);

extern const Emitter ab_x86_64_emitter;

#endif
