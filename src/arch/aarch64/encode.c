// Encodes AArch64 instructions, and builds the constants and offsets that do not fit in one.
#include "arch/aarch64/encode.h"

#include <elf.h>

static uint32_t registers(Reg to, Reg first, Reg second) {
    return ab_a64_number(to) | ab_a64_number(first) << 5 | ab_a64_number(second) << 16;
}

static uint32_t precision(uint32_t size) {
    return size == 8 ? 1U << 22 : 0;
}

void ab_a64_integer(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg first, Reg second) {
    ab_a64(sink, opcode | ab_a64_wide(size) | registers(to, first, second));
}

void ab_a64_float(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg first, Reg second) {
    ab_a64(sink, opcode | precision(size) | registers(to, first, second));
}

void ab_a64_convert(Sink *sink, A64Opcode opcode, uint32_t integer_size, uint32_t float_size,
                    Reg to, Reg from) {
    ab_a64_integer(sink, opcode | precision(float_size), integer_size, to, from, NO_REG);
}

void ab_a64_bit_field(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from,
                      uint32_t rotation, uint32_t top_bit) {
    ab_a64_convert(sink, opcode | rotation << 16 | top_bit << 10, size, size, to, from);
}

static uint64_t magnitude_of(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

bool ab_a64_fits_add(int64_t value) {
    return magnitude_of(value) <= 0xfff || !(magnitude_of(value) & ~UINT64_C(0xfff000));
}

bool ab_a64_try_add(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from, int64_t value) {
    if (!ab_a64_fits_add(value))
        return false;
    const uint64_t magnitude = magnitude_of(value);
    const bool is_shifted = magnitude > 0xfff;
    const uint32_t operation = (opcode & 0x60000000U) ^ (value < 0 ? 1U << 30 : 0);
    const uint32_t immediate = (uint32_t)(is_shifted ? 0x1000 | magnitude >> 12 : magnitude);
    ab_a64_integer(sink, 0x11000000U | operation | immediate << 10, size, to, from, NO_REG);
    return true;
}

static uint64_t rotate_right(uint64_t value, uint32_t amount) {
    return value >> (amount & 63) | value << (-amount & 63);
}

// A logical immediate repeats an element whose ones form a single, rotated run.
static bool logical_immediate(uint32_t size, uint64_t value, uint32_t *immediate) {
    if (size == 4)
        value = (value & UINT32_MAX) | value << 32;
    if (value == 0 || value == UINT64_MAX)
        return false;
    const uint32_t run_start = (uint32_t)__builtin_ctzll(value & ~rotate_right(value, 63));
    const uint64_t from_run = rotate_right(value, run_start);
    const uint32_t ones = (uint32_t)__builtin_ctzll(~from_run);
    const uint32_t element = ones + (uint32_t)__builtin_clzll(from_run);
    if (rotate_right(value, element) != value)
        return false;
    const uint32_t rotation = -run_start & (element - 1);
    const uint32_t length = (-(2 * element) | (ones - 1)) & 63;
    *immediate = (element & 64) << 16 | rotation << 16 | length << 10;
    return true;
}

bool ab_a64_fits_logical(uint32_t size, uint64_t value) {
    return logical_immediate(size, value, &(uint32_t){0});
}

bool ab_a64_try_logical(Sink *sink, A64Opcode opcode, uint32_t size, Reg to, Reg from,
                        uint64_t value) {
    uint32_t immediate;
    if (!logical_immediate(size, value, &immediate))
        return false;
    ab_a64_integer(sink, 0x12000000U | (opcode & 0x60000000U) | immediate, size, to, from, NO_REG);
    return true;
}

static uint32_t count_halves(uint64_t value, uint64_t half) {
    uint32_t count = 0;
    for (uint32_t shift = 0; shift < 64; shift += 16)
        count += (value >> shift & 0xffff) == half;
    return count;
}

void ab_a64_constant(Sink *sink, Reg to, int64_t value) {
    const uint32_t movn = 0x92800000U, movz = 0xd2800000U, movk = 0xf2800000U;
    const uint64_t bits = (uint64_t)value;
    const uint64_t filler = count_halves(bits, 0xffff) > count_halves(bits, 0) ? 0xffff : 0;
    const uint32_t fillers = count_halves(bits, filler);
    if (fillers < 3 && ab_a64_try_logical(sink, A64_ORR, bits >> 32 ? 8 : 4, to, A64_ZR, bits))
        return;
    // The first move sets one half and fills the others; each further one replaces a half.
    uint32_t opcode = filler ? movn : movz;
    for (uint32_t i = 0; i < 4; i++) {
        const uint32_t half = bits >> 16 * i & 0xffff;
        const bool is_only_move = fillers == 4 && i == 0;
        if (half == filler && !is_only_move)
            continue;
        const uint32_t field = opcode == movn ? half ^ 0xffff : half;
        ab_a64(sink, opcode | i << 21 | field << 5 | ab_a64_number(to));
        opcode = movk;
    }
}

void ab_a64_address(Sink *sink, Reg to, Reg base, int64_t offset) {
    if (ab_a64_try_add(sink, A64_ADD, 8, to, base, offset))
        return;
    // The stack pointer changes in one instruction, which keeps unwind rows exact.
    if (to != A64_SP && ab_a64_try_add(sink, A64_ADD, 8, to, base, offset - offset % 0x1000)) {
        ab_a64_try_add(sink, A64_ADD, 8, to, to, offset % 0x1000);
        return;
    }
    const Reg holder = to != A64_SP && to != base ? to : sink->reach;
    ab_a64_constant(sink, holder, offset);
    ab_a64_integer(sink, A64_ADD | A64_UXTX, 8, to, base, holder);
}

// The form with an unscaled offset, from which the others differ by a few bits.
static uint32_t access_opcode(A64Access access, uint32_t size, Reg reg, Reg base) {
    const uint32_t scale = (uint32_t)__builtin_ctz(size);
    const uint32_t operation = access == A64_LOAD_SIGNED && size == 8 ? A64_LOAD : access;
    return 0x38000000U | scale << 30 | (reg >= A64_V0 ? 1U << 26 : 0) | (size & 16) << 19 |
           operation << 22 | registers(reg, base, NO_REG);
}

void ab_a64_access_indexed(Sink *sink, A64Access access, uint32_t size, Reg reg, Reg base,
                           Reg index, abide_extension extension, bool is_scaled) {
    static const uint32_t options[] = {
        [ABIDE_EXTEND_NONE] = 3, [ABIDE_EXTEND_SIGN] = 6, [ABIDE_EXTEND_ZERO] = 2};
    ab_a64(sink, access_opcode(access, size, reg, base) | 0x00200800U | options[extension] << 13 |
                     (uint32_t)is_scaled << 12 | ab_a64_number(index) << 16);
}

static bool fits_scaled(uint32_t size, int64_t offset) {
    return offset >= 0 && offset < 0x1000 * size && offset % size == 0;
}

bool ab_a64_fits_offset(uint32_t size, int64_t offset) {
    return fits_scaled(size, offset) || (offset >= -0x100 && offset < 0x100);
}

void ab_a64_access(Sink *sink, A64Access access, uint32_t size, Reg reg, Reg base, int64_t offset) {
    const uint32_t opcode = access_opcode(access, size, reg, base);
    if (fits_scaled(size, offset)) {
        ab_a64(sink, opcode | 1U << 24 | (uint32_t)offset >> __builtin_ctz(size) << 10);
    } else if (ab_a64_fits_offset(size, offset)) {
        ab_a64(sink, opcode | ((uint32_t)offset & 0x1ff) << 12);
    } else {
        ab_a64_constant(sink, sink->reach, offset);
        ab_a64_access_indexed(sink, access, size, reg, base, sink->reach, ABIDE_EXTEND_NONE, false);
    }
}

static uint32_t relocation_for(A64Opcode opcode) {
    if (opcode == A64_B || opcode == A64_BL)
        return opcode == A64_B ? R_AARCH64_JUMP26 : R_AARCH64_CALL26;
    if ((opcode & 0x1f000000U) == A64_ADR(A64_X0))
        return opcode >> 31 ? R_AARCH64_ADR_PREL_PG_HI21 : R_AARCH64_ADR_PREL_LO21;
    return R_AARCH64_CONDBR19;
}

void ab_a64_branch(Sink *sink, A64Opcode opcode, Label label) {
    ab_sink_fixup(sink, relocation_for(opcode), label, 0);
    ab_a64(sink, opcode);
}

void ab_a64_branch_symbol(Sink *sink, A64Opcode opcode, uint32_t symbol, int64_t addend) {
    ab_sink_relocate(sink, relocation_for(opcode), symbol, addend);
    ab_a64(sink, opcode);
}

void ab_a64_load_from_table(Sink *sink, Reg to, uint32_t symbol, uint32_t page, uint32_t low_part) {
    ab_sink_relocate(sink, page, symbol, 0);
    ab_a64(sink, A64_ADRP(to));
    ab_sink_relocate(sink, low_part, symbol, 0);
    ab_a64_access(sink, A64_LOAD, 8, to, to, 0);
}

void ab_a64_pad(Sink *sink, uint32_t size) {
    ab_sink_fill(sink, 0, size % 4);
    for (; size >= 4; size -= 4)
        ab_a64(sink, A64_NOP);
}

// Adds the low `width` bits of `value` to an instruction. False if they are not all of it.
static bool insert(uint8_t *field, uint32_t shift, uint32_t width, int64_t value) {
    uint32_t instruction;
    memcpy(&instruction, field, sizeof instruction);
    ab_put_little(field, instruction | ((uint32_t)value & ((1U << width) - 1)) << shift, 4);
    return value >> (width - 1) == 0 || value >> (width - 1) == -1;
}

static bool insert_address(uint8_t *field, int64_t value) {
    insert(field, 29, 2, value);
    return insert(field, 5, 19, value >> 2);
}

static bool insert_low_part(uint8_t *field, uint64_t target, uint32_t size) {
    insert(field, 10, 12, (int64_t)(target & 0xfff) / size);
    return target % size == 0;
}

// For a reference through a table, the target is the table's entry.
bool ab_a64_patch(uint8_t *field, uint32_t type, uint64_t place, uint64_t target) {
    const int64_t distance = (int64_t)(target - place);
    switch (type) {
    case R_AARCH64_ABS64: ab_put_little(field, target, 8); return true;
    case R_AARCH64_PREL32:
        ab_put_little(field, (uint64_t)distance, 4);
        return distance == (int32_t)distance;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return insert(field, 0, 26, distance >> 2);
    case R_AARCH64_CONDBR19: return insert(field, 5, 19, distance >> 2);
    case R_AARCH64_ADR_PREL_LO21: return insert_address(field, distance);
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21:
        return insert_address(field, (int64_t)((target >> 12) - (place >> 12)));
    case R_AARCH64_ADD_ABS_LO12_NC: return insert_low_part(field, target, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return insert_low_part(field, target, 4);
    case R_AARCH64_LDST64_ABS_LO12_NC:
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: return insert_low_part(field, target, 8);
    default: return false;
    }
}
