// What is kept of an x86-64 instruction once Zydis has decoded it, and how its operands are read
// and written. That is enough for the instructions with exact models; the others are decoded again.
#ifndef ABIDE_ARCH_X86_64_DECODE_DECODED_H
#define ABIDE_ARCH_X86_64_DECODE_DECODED_H

#include "arch/x86_64/registers.h"
#include "binary/vectors.h"

#include <Zydis/Zydis.h>

// The variables. The integer registers come first, as they are numbered.
enum {
    X64_VECTOR_VARIABLES = X64_XMM0,
    X64_LATER_VARIABLES = X64_VECTOR_VARIABLES + 32 * MAX_LANES, // x87, MMX and mask registers
    X64_FLAG_VARIABLES = X64_LATER_VARIABLES + X64_REGISTER_COUNT - X64_ST0,
    X64_DIRECTION = X64_FLAG_VARIABLES + FLAG_COUNT,
    X64_MMX_STATE,
    X64_AVX_STATE,
    X64_FS_BASE,
    X64_GS_BASE,
    X64_MXCSR,
    X64_X87_STATE, // the control and status words
    X64_VARIABLE_COUNT,
};

// The first variable of a register.
static inline uint32_t ab_x64_variable(uint32_t reg) {
    if (reg < X64_XMM0)
        return reg;
    return reg < X64_ST0 ? X64_VECTOR_VARIABLES + (reg - X64_XMM0) * MAX_LANES
                         : X64_LATER_VARIABLES + reg - X64_ST0;
}

// What an operand is, if not one of the registers.
enum {
    X64_HIGH_BYTE = 0x80, // ah, ch, dh and bh
    X64_IN_MEMORY = 0x90,
    X64_IMMEDIATE,
    X64_ABSENT,
};

typedef struct DecodedOperand {
    uint8_t what;
    uint8_t size;
} DecodedOperand;

enum {
    DECODED_COMPLEX = 1 << 0, // has operands that cannot be kept, or is masked
    DECODED_VEX = 1 << 1,     // or EVEX: it zeroes the rest of a vector register
    DECODED_REPEATS = 1 << 2,
    DECODED_LOCKED = 1 << 3,
    DECODED_SHORT_ADDRESS = 1 << 4,
    DECODED_FS = 1 << 5,
    DECODED_GS = 1 << 6,
    DECODED_UNTIL_EQUAL = 1 << 7, // it repeats under repne
};

// What the displacement or the immediate stands for.
typedef enum FieldMeaning {
    MEANS_NUMBER,
    MEANS_ADDRESS,
    MEANS_LOW_HALF, // of a 64-bit immediate, whose other half is in the displacement
    MEANS_UNKNOWN,  // the linker fills it in
} FieldMeaning;

typedef struct __attribute__((may_alias)) Decoded {
    uint16_t mnemonic;
    uint8_t traits;
    uint8_t base; // a register or X64_ABSENT, as is the index
    uint8_t index;
    unsigned scale_shift : 2;
    unsigned displacement_meaning : 2;
    unsigned immediate_meaning : 2;
    unsigned has_whole_vectors : 1; // it only computes one from others, and perhaps from memory
    unsigned reads_destination : 1; // of such an instruction
    DecodedOperand operands[3];     // a fourth can only be the immediate
    int32_t displacement;
    int32_t immediate;
} Decoded;

_Static_assert(sizeof(Decoded) <= sizeof((MachineInstruction){0}.detail), "it is the detail");

static inline bool ab_x64_is_vector(DecodedOperand operand) {
    return operand.what >= X64_XMM0 && operand.what < X64_ST0;
}

// Whether both are one register.
static inline bool ab_x64_is_same(DecodedOperand a, DecodedOperand b) {
    return a.what == b.what && a.what < X64_IN_MEMORY;
}

// The VEX form of an instruction names both sources. In the older form the first is the
// destination.
typedef struct Sources {
    DecodedOperand first;
    DecodedOperand second;
} Sources;

static inline Sources ab_x64_sources(const Decoded *decoded) {
    const bool has_three = decoded->operands[2].what <= X64_IN_MEMORY;
    return (Sources){decoded->operands[has_three], decoded->operands[1 + has_three]};
}

// ---- Decoding ----

void ab_x64_decode(const Binary *binary, const BinarySection *section, DecodeCache *cache,
                   MachineInstruction *instruction);

// All that Zydis knows of an instruction.
typedef struct FullyDecoded {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} FullyDecoded;

bool ab_x64_decode_fully(const BinarySection *section, Address address, FullyDecoded *full);

// One of our registers, X64_HIGH_BYTE plus one, or X64_ABSENT.
uint8_t ab_x64_register_of(ZydisRegister reg);

// ---- Translating ----

typedef struct X64Translation {
    Translation *t;
    const Decoded *decoded;
    IlRef address; // of the operand in memory, once it has been worked out
} X64Translation;

IlRef ab_x64_address(X64Translation *x);

// The bits of the result beyond the operand's size mean nothing.
IlRef ab_x64_read(X64Translation *x, DecodedOperand operand);

// The operand, extended to fill `class_of`.
IlRef ab_x64_read_extended(X64Translation *x, DecodedOperand operand, IlClass class_of,
                           bool is_signed);

// `value` must not be used again.
void ab_x64_write(X64Translation *x, DecodedOperand operand, IlRef value);

// The lanes of a vector or MMX register, or what memory or an integer register holds, and zeros.
Vector ab_x64_read_vector(X64Translation *x, DecodedOperand operand);

// Writes the first operand.
void ab_x64_give_vector(X64Translation *x, Vector value);

// What writing `size` bytes of a vector register does to the rest of it, and to the AVX state.
void ab_x64_finish_vector_write(X64Translation *x, uint32_t reg, uint32_t size);

// Each returns false, having emitted nothing, for an instruction that it has no model of.
bool ab_x64_translate_integer(X64Translation *x);
bool ab_x64_translate_bits(X64Translation *x);
bool ab_x64_translate_control(X64Translation *x);
bool ab_x64_translate_string(X64Translation *x);
bool ab_x64_translate_vector(X64Translation *x);
bool ab_x64_translate_packed(X64Translation *x);
bool ab_x64_translate_blend(X64Translation *x); // also if it is DECODED_COMPLEX

void ab_x64_translate_opaque(X64Translation *x);

// For a scalar if `shape` is 's', and for packed numbers if it is 'p'.
bool ab_x64_fused_multiply_add(X64Translation *x, char shape);

// What roundsd's immediate asks for. As in the IL, the current mode is taken to be the default one.
static inline Rounding ab_x64_rounding(const Decoded *decoded) {
    enum { USES_MODE = 4 };
    return decoded->immediate & USES_MODE ? ROUND_TO_EVEN : (Rounding)(decoded->immediate & 3);
}

// Rounds towards zero as cvttsd2si does, from bits to an integer.
IlRef ab_x64_truncate(Translation *t, IlRef bits, uint32_t from_size, uint32_t to_size);

// cmpsd and its like, on the bits of one element. `predicate` is below 8.
IlRef ab_x64_compare_floats(Translation *t, uint32_t predicate, uint32_t size, IlRef x, IlRef y);

// In a `case`: a mnemonic, or one and its VEX form.
#define X64_IS(name) ZYDIS_MNEMONIC_##name
#define X64_OR_VEX(name) ZYDIS_MNEMONIC_##name : case ZYDIS_MNEMONIC_V##name

#endif
