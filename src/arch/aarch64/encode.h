// The AArch64 encoder. An opcode is an instruction with its operand fields zero, in its 32-bit or
// single-precision form; one function for each format fills the fields in. Sizes are in bytes.
#ifndef ABIDE_ARCH_AARCH64_ENCODE_H
#define ABIDE_ARCH_AARCH64_ENCODE_H

#include "arch/aarch64/registers.h"
#include "emit/emitter.h"

// Number 31 is the zero register wherever it is not the stack pointer.
enum { A64_ZR = A64_SP };

typedef uint32_t A64Opcode;

// For ab_a64_integer. The first group may shift its last operand, and has a form with an immediate.
#define A64_ADD 0x0b000000U
#define A64_ADDS 0x2b000000U
#define A64_SUB 0x4b000000U
#define A64_SUBS 0x6b000000U
#define A64_AND 0x0a000000U
#define A64_ORR 0x2a000000U
#define A64_EOR 0x4a000000U
#define A64_ANDS 0x6a000000U

#define A64_ORN 0x2a200000U
#define A64_UDIV 0x1ac00800U
#define A64_SDIV 0x1ac00c00U
#define A64_LSLV 0x1ac02000U
#define A64_LSRV 0x1ac02400U
#define A64_ASRV 0x1ac02800U
#define A64_RORV 0x1ac02c00U
#define A64_RBIT 0x5ac00000U // these four have one source
#define A64_REV32 0x5ac00800U
#define A64_REV64 0x5ac00c00U
#define A64_CLZ 0x5ac01000U
#define A64_MADD 0x1b000000U // with A64_THIRD
#define A64_MSUB 0x1b008000U
#define A64_SMULL 0x9b207c00U
#define A64_UMULL 0x9ba07c00U
#define A64_SMULH 0x9b407c00U
#define A64_UMULH 0x9bc07c00U
#define A64_CSEL 0x1a800000U // with A64_WHEN
#define A64_CSINC 0x1a800400U

// Added to an opcode.
#define A64_LSL(amount) ((uint32_t)(amount) << 10)
#define A64_UXTX 0x00206000U // lets add and sub name the stack pointer
#define A64_THIRD(reg) (ab_a64_number(reg) << 10)
#define A64_WHEN(condition) ((uint32_t)(condition) << 12)

// For ab_a64_bit_field.
#define A64_SBFM 0x13000000U
#define A64_UBFM 0x53000000U
#define A64_EXTR 0x13800000U

// For ab_a64_float; those with one source take NO_REG for the second.
#define A64_FMUL 0x1e200800U
#define A64_FDIV 0x1e201800U
#define A64_FADD 0x1e202800U
#define A64_FSUB 0x1e203800U
#define A64_FMOV 0x1e204000U
#define A64_FNEG 0x1e214000U
#define A64_FSQRT 0x1e21c000U
#define A64_FMADD 0x1f000000U // with A64_THIRD
#define A64_FCSEL 0x1e200c00U // with A64_WHEN
#define A64_FCMP 0x1e202000U  // with NO_REG for the destination
#define A64_FCVT_TO_SINGLE 0x1e224000U
#define A64_FCVT_TO_DOUBLE 0x1e22c000U

// For ab_a64_convert.
#define A64_SCVTF 0x1e220000U
#define A64_UCVTF 0x1e230000U
#define A64_FCVTZS 0x1e380000U
#define A64_FCVTZU 0x1e390000U
#define A64_FMOV_TO_INTEGER 0x1e260000U
#define A64_FMOV_TO_FLOAT 0x1e270000U

// For ab_a64_branch and ab_a64_branch_symbol.
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_B_IF(condition) (0x54000000U | (uint32_t)(condition))
#define A64_CBZ(size, reg) (0x34000000U | ab_a64_wide(size) | ab_a64_number(reg))
#define A64_CBNZ(size, reg) (A64_CBZ(size, reg) | 1U << 24)
#define A64_ADR(reg) (0x10000000U | ab_a64_number(reg))
#define A64_ADRP(reg) (0x90000000U | ab_a64_number(reg))

// Whole instructions.
#define A64_BR(reg) (0xd61f0000U | ab_a64_number(reg) << 5)
#define A64_BLR(reg) (0xd63f0000U | ab_a64_number(reg) << 5)
#define A64_RET 0xd65f03c0U
#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_BTI_J 0xd503249fU
#define A64_BRK(immediate) (0xd4200000U | (uint32_t)(immediate) << 5)
#define A64_SVC(immediate) (0xd4000001U | (uint32_t)(immediate) << 5)

// A condition's opposite differs in the lowest bit.
// clang-format off
typedef enum A64Condition {
    A64_EQ, A64_NE, A64_HS, A64_LO, A64_MI, A64_PL, A64_VS, A64_VC,
    A64_HI, A64_LS, A64_GE, A64_LT, A64_GT, A64_LE,
} A64Condition;
// clang-format on

// The register's class decides between the integer and the vector instruction.
typedef enum A64Access {
    A64_STORE,
    A64_LOAD,
    A64_LOAD_SIGNED, // to 64 bits
} A64Access;

static inline uint32_t ab_a64_number(Reg reg) {
    return reg == NO_REG ? 0 : reg & 31U;
}

static inline uint32_t ab_a64_wide(uint32_t size) {
    return size == 8 ? 1U << 31 : 0;
}

static inline void ab_a64(Sink *sink, uint32_t instruction) {
    ab_sink_integer(sink, instruction, 4);
}

void ab_a64_integer(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg first, Reg second);
void ab_a64_float(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg first, Reg second);
void ab_a64_convert(Sink *sink, A64Opcode opcode, uint32_t integer_size, uint32_t float_size,
                    Reg to, Reg from);
void ab_a64_bit_field(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from,
                      uint32_t rotation, uint32_t top_bit);

// Whether one instruction can hold the number.
bool ab_a64_fits_add(int64_t value);
bool ab_a64_fits_logical(uint32_t size, uint64_t value);
bool ab_a64_fits_offset(uint32_t size, int64_t offset);

// Each writes one instruction if the immediate can be encoded, and otherwise gives false. The first
// takes the four additions and subtractions, the second the four logical operations.
bool ab_a64_try_add(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from, int64_t value);
bool ab_a64_try_logical(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from,
                        uint64_t value);

// These take any value. The last two may overwrite Sink.reach.
void ab_a64_constant(Sink *sink, Reg to, int64_t value);
void ab_a64_address(Sink *sink, Reg to, Reg base, int64_t offset);
void ab_a64_access(Sink *sink, A64Access access, uint32_t size, Reg reg, Reg base, int64_t offset);

// At base + index, or base + index * size. An index that is extended has 32 bits.
void ab_a64_access_indexed(Sink *sink, A64Access access, uint32_t size, Reg reg, Reg base,
                           Reg index, abide_extension extension, bool is_scaled);

// Each chooses the relocation from the opcode. For the low part of a symbol's address, call
// ab_sink_relocate before an addition or an access with an offset of 0.
void ab_a64_branch(Sink *sink, A64Opcode opcode, Label label);
void ab_a64_branch_symbol(Sink *sink, A64Opcode opcode, uint32_t symbol, int64_t addend);

// Loads the symbol's entry in one of the linker's tables, which the two relocations choose.
void ab_a64_load_from_table(Sink *sink, Reg to, uint32_t symbol, uint32_t page, uint32_t low_part);

// As in Emitter.
void ab_a64_pad(Sink *sink, uint32_t size);
bool ab_a64_patch(uint8_t *field, uint32_t type, uint64_t place, uint64_t target);

extern const Emitter ab_aarch64_emitter;

#endif
