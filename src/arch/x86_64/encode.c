// Encodes x86-64 instructions: prefixes, opcode, ModRM, SIB, displacement, immediate.
#include "arch/x86_64/encode.h"

#include <elf.h>

enum { LONGEST_INSTRUCTION = 16, REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

static bool fits_byte(int64_t value) {
    return value == (int8_t)value;
}

// Each file of registers starts at a multiple of its length, the vectors at half of theirs.
static uint32_t number_of(Reg reg) {
    if (reg < X64_ST0)
        return reg < X64_XMM0 ? reg : (uint32_t)(reg - X64_XMM0);
    return reg == NO_REG ? 0 : reg & 7U;
}

static uint32_t map_of(X64Opcode opcode) {
    return opcode >> 8 & 3;
}

// 0 for none, then 66, F3 and F2, as VEX numbers them.
static uint32_t prefix_of(X64Opcode opcode, uint32_t size) {
    if (opcode & X64_SCALAR)
        return size == 8 ? 3 : 2;
    if (opcode & X64_PACKED)
        return size == 8;
    return opcode >> 10 & 3;
}

static bool is_sized(X64Opcode opcode) {
    return !(opcode & (X64_UNSIZED | X64_SCALAR | X64_PACKED));
}

static inline uint8_t *put_opcode(uint8_t *at, X64Opcode opcode, uint32_t size, uint32_t rex) {
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    if (size == 2 && is_sized(opcode))
        *at++ = 0x66;
    if (prefix_of(opcode, size))
        *at++ = prefixes[prefix_of(opcode, size)];
    if (size == 8 && is_sized(opcode))
        rex |= REX_W;
    if (rex)
        *at++ = (uint8_t)(REX | rex);
    if (map_of(opcode))
        *at++ = 0x0f;
    if (map_of(opcode) > 1)
        *at++ = map_of(opcode) == 2 ? 0x38 : 0x3a;
    *at++ = (uint8_t)(opcode - (size == 1 && (opcode & X64_BYTE_FORM)));
    return at;
}

static uint32_t extension_bits(uint32_t reg, const X64Operand *operand) {
    return (reg & 8 ? REX_R : 0) | (number_of(operand->index) & 8 ? REX_X : 0) |
           (number_of(operand->base) & 8 ? REX_B : 0);
}

// Ends the instruction but for its immediate, of `trailing` bytes. A one-byte displacement counts
// in units of `unit`.
static void finish_operand(Sink *sink, uint8_t *at, uint32_t reg, const X64Operand *operand,
                           uint32_t trailing, int32_t unit) {
    const uint32_t field = (reg & 7) << 3;
    const uint32_t base = number_of(operand->base) & 7;
    const uint32_t index = operand->index == NO_REG ? 4 : number_of(operand->index) & 7;
    const uint32_t scaled_index = (uint32_t)operand->scale << 6 | index << 3;
    const int32_t displacement = operand->displacement;
    const bool is_numeric = operand->form == X64_FORM_MEMORY;
    int64_t addend = displacement;
    uint32_t length = 4;

    if (operand->form == X64_FORM_REGISTER) {
        *at++ = (uint8_t)(0xc0 | field | base);
        ab_sink_commit(sink, at);
        return;
    }
    if (operand->base != NO_REG) {
        // rbp and r13 have no form without a displacement; rsp and r12 have none without a SIB.
        if (is_numeric && displacement == 0 && base != 5)
            length = 0;
        else if (is_numeric && (unit == 1 ? fits_byte(displacement) : displacement == 0))
            length = 1;
        const bool has_sib = operand->index != NO_REG || base == 4;
        *at++ = (uint8_t)((length == 4 ? 0x80 : length << 6) | field | (has_sib ? 4 : base));
        if (has_sib)
            *at++ = (uint8_t)(scaled_index | base);
    } else if (is_numeric || operand->index != NO_REG || operand->segment) {
        *at++ = (uint8_t)(field | 4);
        *at++ = (uint8_t)(scaled_index | 5);
    } else {
        *at++ = (uint8_t)(field | 5);
        addend -= 4 + trailing;
    }
    ab_sink_commit(sink, at);
    if (operand->form == X64_FORM_LABEL)
        ab_sink_fixup(sink, R_X86_64_PC32, operand->target, addend);
    else if (operand->form == X64_FORM_SYMBOL)
        ab_sink_relocate(sink, operand->relocation, operand->target, addend);
    ab_sink_integer(sink, is_numeric ? (uint32_t)displacement : 0, length);
}

// Without a REX prefix, the byte registers 4 to 7 are ah to bh.
static bool is_new_byte_register(Reg reg) {
    return reg >= X64_RSP && reg <= X64_RDI;
}

static void encode(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, const X64Operand *operand,
                   uint32_t trailing) {
    const uint32_t field = reg == NO_REG ? opcode / X64_DIGIT & 7 : number_of(reg);
    uint32_t rex = extension_bits(field, operand);
    if ((size == 1 && is_new_byte_register(reg)) ||
        ((size == 1 || (opcode & X64_BYTE_RM)) && operand->form == X64_FORM_REGISTER &&
         is_new_byte_register(operand->base)))
        rex |= REX;
    uint8_t *at = ab_sink_reserve(sink, LONGEST_INSTRUCTION);
    if (operand->segment)
        *at++ = operand->segment;
    finish_operand(sink, put_opcode(at, opcode, size, rex), field, operand, trailing, 1);
}

void ab_x64(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand) {
    encode(sink, opcode, size, reg, &operand, 0);
}

void ab_x64_immediate(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand,
                      int32_t immediate) {
    uint32_t length = opcode & X64_IMM8 ? 1 : AB_MIN(size, 4);
    if ((opcode & X64_SHORT_FORM) && size > 1 && fits_byte(immediate)) {
        opcode += 2;
        length = 1;
    }
    encode(sink, opcode, size, reg, &operand, length);
    ab_sink_integer(sink, (uint32_t)immediate, length);
}

void ab_x64_plain(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg) {
    uint8_t *at = ab_sink_reserve(sink, LONGEST_INSTRUCTION);
    ab_sink_commit(sink, put_opcode(at, opcode + (number_of(reg) & 7), size, number_of(reg) >> 3));
}

void ab_x64_vector(Sink *sink, X64Opcode opcode, uint32_t size, Reg reg, X64Operand operand) {
    const uint32_t field = number_of(reg);
    const uint32_t other = operand.form == X64_FORM_REGISTER ? number_of(operand.base) : 0;
    const bool is_evex = size == 64 || field >= 16 || other >= 16;
    const bool is_mask = reg >= X64_K0;
    if (!is_evex && !is_mask && size <= 16) {
        encode(sink, opcode, size, reg, &operand, 0);
        return;
    }
    const uint32_t prefix = prefix_of(opcode, size);
    const uint32_t wide = size == 8 && !(opcode & X64_UNSIZED) ? 0x80 : 0;
    const uint32_t bits = extension_bits(field, &operand) | (other & 16 ? REX_X : 0);
    const uint32_t selector = (~bits & 7) << 5 | map_of(opcode);
    uint8_t *at = ab_sink_reserve(sink, LONGEST_INSTRUCTION);
    if (is_evex) {
        *at++ = 0x62;
        *at++ = (uint8_t)(selector | (~field & 16));
        *at++ = (uint8_t)(wide | 0x7c | prefix);
        *at++ = (uint8_t)(size / 32 << 5 | 8);
    } else {
        *at++ = 0xc4;
        *at++ = (uint8_t)selector;
        *at++ = (uint8_t)(wide | 0x78 | size / 32 << 2 | prefix);
    }
    *at++ = (uint8_t)opcode;
    sink->features |= is_evex || is_mask ? X64_NEEDS_AVX512 : X64_NEEDS_AVX;
    finish_operand(sink, at, field, &operand, 0, is_evex ? (int32_t)size : 1);
}

void ab_x64_widen(Sink *sink, Reg to, X64Operand from, uint32_t size, bool is_signed) {
    static const X64Opcode by_zeros[] = {[1] = X64_MOVZX8, [2] = X64_MOVZX16, [4] = X64_MOV_RM};
    static const X64Opcode by_sign[] = {[1] = X64_MOVSX8, [2] = X64_MOVSX16, [4] = X64_MOVSX32};
    if (size == 8)
        ab_x64(sink, X64_MOV_RM, 8, to, from);
    else if (is_signed)
        ab_x64(sink, by_sign[size], 8, to, from);
    else
        ab_x64(sink, by_zeros[size], 4, to, from);
}

void ab_x64_constant(Sink *sink, Reg reg, int64_t value) {
    if (value < 0 && value >= INT32_MIN) {
        ab_x64_immediate(sink, X64_MOV_MI, 8, NO_REG, ab_x64_register(reg), (int32_t)value);
        return;
    }
    const uint32_t size = (uint64_t)value <= UINT32_MAX ? 4 : 8;
    ab_x64_plain(sink, 0xb8, size, reg);
    ab_sink_integer(sink, (uint64_t)value, size);
}

static X64Opcode long_jump(X64Condition condition) {
    return condition == X64_ALWAYS ? 0xe9 : X64_0F | 0x80 | condition;
}

static void branch_to_label(Sink *sink, X64Opcode opcode, Label label, uint32_t length) {
    ab_x64_plain(sink, opcode, 4, NO_REG);
    ab_sink_fixup(sink, length == 1 ? R_X86_64_PC8 : R_X86_64_PC32, label, -(int64_t)length);
    ab_sink_integer(sink, 0, length);
}

void ab_x64_jump(Sink *sink, X64Condition condition, Label label, bool is_near) {
    const uint32_t target = sink->labels.items[label];
    if (target == LABEL_UNBOUND ? is_near : fits_byte((int64_t)target - sink->count - 2))
        branch_to_label(sink, condition == X64_ALWAYS ? 0xeb : 0x70 | condition, label, 1);
    else
        branch_to_label(sink, long_jump(condition), label, 4);
}

void ab_x64_call_label(Sink *sink, Label label) {
    branch_to_label(sink, 0xe8, label, 4);
}

static void branch_to_symbol(Sink *sink, X64Opcode opcode, uint32_t symbol) {
    ab_x64_plain(sink, opcode, 4, NO_REG);
    ab_sink_relocate(sink, R_X86_64_PLT32, symbol, -4);
    ab_sink_integer(sink, 0, 4);
}

void ab_x64_jump_symbol(Sink *sink, X64Condition condition, uint32_t symbol) {
    branch_to_symbol(sink, long_jump(condition), symbol);
}

void ab_x64_call_symbol(Sink *sink, uint32_t symbol) {
    branch_to_symbol(sink, 0xe8, symbol);
}

void ab_x64_pad(Sink *sink, uint32_t size) {
    // The processor manuals' no-ops of one to eight bytes.
    static const uint64_t nops[] = {0x90,     0x9066,     0x1f0f,   0x401f0f,
                                    0x441f0f, 0x441f0f66, 0x801f0f, 0x841f0f};
    while (size) {
        const uint32_t length = AB_MIN(size, 8);
        ab_sink_integer(sink, nops[length - 1], length);
        size -= length;
    }
}

bool ab_x64_patch(uint8_t *field, uint32_t type, uint64_t place, uint64_t target) {
    const int64_t distance = (int64_t)(target - place);
    switch (type) {
    case R_X86_64_64: ab_put_little(field, target, 8); return true;
    case R_X86_64_32: ab_put_little(field, target, 4); return target <= UINT32_MAX;
    case R_X86_64_32S: ab_put_little(field, target, 4); return (int64_t)target == (int32_t)target;
    case R_X86_64_PC8: *field = (uint8_t)distance; return fits_byte(distance);
    // For a reference through a table, the target is the table's entry.
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
    case R_X86_64_GOTTPOFF:
        ab_put_little(field, (uint64_t)distance, 4);
        return distance == (int32_t)distance;
    default: return false;
    }
}
