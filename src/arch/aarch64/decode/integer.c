// AArch64's operations on integer registers.
#include "arch/aarch64/decode/forms.h"

#include <elf.h>

static IlClass class_of(const A64Translation *a) {
    return ab_integer_class(ab_a64_width(a));
}

static bool give(const A64Translation *a, IlRef value) {
    ab_a64_write(a, 0, ab_a64_width(a), value);
    return true;
}

static IlRef inverse(const A64Translation *a, IlRef value) {
    return ab_op_number(a->t, IL_XOR, class_of(a), value, UINT64_MAX);
}

IlRef ab_a64_linker_value(const A64Translation *a) {
    const BinaryRelocation *relocation = ab_own_relocation(a->t);
    switch (relocation->type) {
    case R_AARCH64_TLSLE_ADD_TPREL_HI12:
    case R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21: return ab_il_small(0);
    case R_AARCH64_TLSLE_ADD_TPREL_LO12:
    case R_AARCH64_TLSLE_ADD_TPREL_LO12_NC:
    case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC:
        return ab_thread_offset(a->t, A64_THREAD_POINTER, relocation->target);
    default: return ab_unknown_value(a->t, IL_L, "relocation");
    }
}

static IlRef immediate(const A64Translation *a, uint64_t value) {
    return a->decoded->immediate == A64_UNKNOWN ? ab_a64_linker_value(a) : ab_number(a->t, value);
}

static bool address(A64Translation *a) {
    const Address reference = a->t->instruction->reference;
    if (a->decoded->immediate == A64_UNKNOWN)
        ab_a64_write(a, 0, 8, immediate(a, 0));
    else if (reference == NO_ADDRESS)
        ab_a64_write(a, 0, 8, ab_address_value(a->t, a->decoded->page));
    else // a page is stated from what is wanted in it, so that the two stay together
        ab_a64_write(a, 0, 8,
                     ab_offset(a->t, ab_address_value(a->t, reference),
                               a->word >> 31 ? -(int64_t)(reference % 4096) : 0));
    return true;
}

// ---- Sums ----

// Bit 30 subtracts, and bit 29 sets the flags. Without flags, some forms may write sp.
static bool add_or_subtract(const A64Translation *a, IlRef x, IlRef y, bool may_write_sp) {
    const bool subtracts = ab_a64_bits(a, 30, 1);
    const bool sets_flags = ab_a64_bits(a, 29, 1);
    FlagSource source = {subtracts ? FLAGS_OF_DIFFERENCE : FLAGS_OF_SUM, ab_a64_width(a), x,
                         .y = y};
    const bool is_kept = ab_a64_bits(a, 0, 5) != A64_ZERO_FIELD || (may_write_sp && !sets_flags);
    if (is_kept)
        source.result = y == ab_il_small(0)
                            ? x
                            : ab_binary_op(a->t, subtracts ? IL_SUB : IL_ADD, class_of(a), x, y);
    if (sets_flags)
        ab_set_flags(a->t, A64_FLAGS, source);
    if (is_kept)
        ab_a64_write_or_sp(a, 0, source.size, source.result);
    return true;
}

static bool add_immediate(A64Translation *a) {
    if (a->decoded->immediate == A64_REFERENCE) {
        ab_a64_write_or_sp(a, 0, 8, ab_address_value(a->t, a->t->instruction->reference));
        return true;
    }
    return add_or_subtract(a, ab_a64_read_or_sp(a, 5),
                           immediate(a, ab_a64_bits(a, 10, 12) << ab_a64_bits(a, 22, 1) * 12),
                           true);
}

static IlRef shifted_register(const A64Translation *a) {
    static const IlOp shifts[] = {IL_SHL, IL_SHR, IL_SAR, IL_ROTR};
    const uint32_t amount = ab_a64_bits(a, 10, 6);
    const IlRef value = ab_a64_read(a, 16);
    return amount ? ab_op_number(a->t, shifts[ab_a64_bits(a, 22, 2)], class_of(a), value, amount)
                  : value;
}

static bool add_shifted(A64Translation *a) {
    return add_or_subtract(a, ab_a64_read(a, 5), shifted_register(a), false);
}

IlRef ab_a64_extended_register(const A64Translation *a, IlClass class_of, uint32_t shift) {
    const IlRef value = ab_extend(a->t, class_of, ab_a64_read(a, 16), 1U << ab_a64_bits(a, 13, 2),
                                  ab_a64_bits(a, 15, 1));
    return shift ? ab_op_number(a->t, IL_SHL, class_of, value, shift) : value;
}

static bool add_extended(A64Translation *a) {
    return add_or_subtract(a, ab_a64_read_or_sp(a, 5),
                           ab_a64_extended_register(a, class_of(a), ab_a64_bits(a, 10, 3)), true);
}

// x - y - borrow is x + ~y + carry, and x - x is a way to spread the carry that reads nothing.
static bool add_with_carry(A64Translation *a) {
    Translation *t = a->t;
    const bool subtracts = ab_a64_bits(a, 30, 1);
    const bool cancels = subtracts && ab_a64_bits(a, 5, 5) == ab_a64_bits(a, 16, 5);
    const IlRef x = cancels ? ab_il_small(0) : ab_a64_read(a, 5);
    const IlRef y = cancels ? ab_il_small(0) : ab_a64_read(a, 16);
    const IlRef partial = ab_binary_op(t, IL_ADD, class_of(a), x, subtracts ? inverse(a, y) : y);
    const IlRef result = ab_binary_op(t, IL_ADD, class_of(a), partial,
                                      ab_extend(t, class_of(a), ab_flag(t, FLAG_CARRY), 4, false));
    if (ab_flags_are_live(t, A64_FLAGS))
        ab_add_with_carry_flags(t, ab_a64_width(a), x, y, result, subtracts);
    return give(a, result);
}

// ---- Conditions ----

IlRef ab_a64_condition(const A64Translation *a) {
    return a->t->instruction->test == NO_TEST ? ab_il_small(1)
                                              : ab_snapshot(a->t, IL_W, ab_test_flags(a->t));
}

void ab_a64_set_flags_if(const A64Translation *a, IlRef condition, const IlRef values[4]) {
    static const uint8_t places_in_word[] = {1, 2, 3, 0};
    for (uint32_t i = 0; i < 4; i++) {
        if (!ab_flags_are_live(a->t, 1U << i))
            continue;
        const IlRef otherwise = ab_number(a->t, ab_a64_bits(a, places_in_word[i], 1));
        ab_set_flag(a->t, 1U << i,
                    condition == ab_il_small(1)
                        ? values[i]
                        : ab_select(a->t, IL_W, condition, values[i], otherwise));
    }
}

static bool compare_conditionally(A64Translation *a) {
    const IlRef condition = ab_a64_condition(a);
    FlagSource source = {ab_a64_bits(a, 30, 1) ? FLAGS_OF_DIFFERENCE : FLAGS_OF_SUM,
                         ab_a64_width(a), ab_a64_read(a, 5),
                         .y = ab_a64_bits(a, 11, 1) ? ab_number(a->t, ab_a64_bits(a, 16, 5))
                                                    : ab_a64_read(a, 16)};
    IlRef values[4];
    for (uint32_t i = 0; i < 4; i++)
        values[i] =
            ab_flags_are_live(a->t, 1U << i) ? ab_flag_value(a->t, &source, 1U << i) : IL_NONE;
    ab_a64_set_flags_if(a, condition, values);
    return true;
}

static bool choose(A64Translation *a) {
    IlRef otherwise = ab_a64_read(a, 16);
    const bool inverts = ab_a64_bits(a, 30, 1);
    const bool increments = ab_a64_bits(a, 10, 1);
    if (otherwise == ab_il_small(0))
        otherwise = ab_il_small(increments - inverts);
    else if (inverts)
        otherwise =
            increments ? ab_unary_op(a->t, IL_NEG, class_of(a), otherwise) : inverse(a, otherwise);
    else if (increments)
        otherwise = ab_op_number(a->t, IL_ADD, class_of(a), otherwise, 1);
    return give(a, ab_select(a->t, class_of(a), ab_a64_condition(a), ab_a64_read(a, 5), otherwise));
}

// ---- Bits ----

static bool logical(const A64Translation *a, IlRef y, bool may_write_sp) {
    static const IlOp ops[] = {IL_AND, IL_OR, IL_XOR, IL_AND};
    const IlOp op = ops[ab_a64_bits(a, 29, 2)];
    const bool sets_flags = ab_a64_bits(a, 29, 2) == 3;
    const IlRef x = ab_a64_read(a, 5);
    const IlRef result = x == y && op == IL_XOR ? ab_il_small(0)
                         : x == ab_il_small(0) && op != IL_AND
                             ? y
                             : ab_binary_op(a->t, op, class_of(a), x, y);
    if (sets_flags)
        ab_set_flags(a->t, A64_FLAGS,
                     (FlagSource){FLAGS_OF_RESULT, ab_a64_width(a), .result = result});
    (may_write_sp && !sets_flags ? ab_a64_write_or_sp : ab_a64_write)(a, 0, ab_a64_width(a),
                                                                      result);
    return true;
}

static bool logical_immediate(A64Translation *a) {
    return logical(a, ab_number(a->t, ab_a64_logical_immediate(a->word)), true);
}

static bool logical_shifted(A64Translation *a) {
    const IlRef y = shifted_register(a);
    return logical(a, ab_a64_bits(a, 21, 1) ? inverse(a, y) : y, false);
}

static bool move_wide(A64Translation *a) {
    const uint32_t place = ab_a64_bits(a, 21, 2) * 2;
    const uint64_t bits = (uint64_t)ab_a64_bits(a, 5, 16) << place * 8;
    if (ab_a64_bits(a, 29, 2) == 3)
        return give(a, ab_insert_bytes(a->t, ab_a64_read(a, 0), place, 2,
                                       immediate(a, ab_a64_bits(a, 5, 16))));
    return give(a, immediate(a, ab_a64_bits(a, 30, 1) ? bits : ~bits));
}

// Bits `rotation` to `top` move to the bottom or, if `top` is the lower, bits 0 to `top` move up.
// The rest is sign (0), kept (1) or zero (2).
static bool move_field(A64Translation *a) {
    Translation *t = a->t;
    const uint32_t bits = ab_a64_width(a) * 8;
    const uint32_t rest = ab_a64_bits(a, 29, 2);
    const uint32_t rotation = ab_a64_bits(a, 16, 6) % bits;
    const uint32_t top = ab_a64_bits(a, 10, 6) % bits;
    const uint32_t from = top >= rotation ? rotation : 0;
    const uint32_t to = top >= rotation ? 0 : bits - rotation;
    const uint32_t length = top + 1 - from;
    const IlClass held_in = class_of(a);
    IlRef value = ab_a64_read(a, 5);
    if (top == bits - 1) {
        value = ab_op_number(t, rest == 0 ? IL_SAR : IL_SHR, held_in, value, from);
    } else if (from == 0 && (length == 8 || length == 16 || length == 32)) {
        value = ab_extend(t, held_in, value, length / 8, rest == 0);
    } else if (rest == 0) {
        value =
            ab_op_number(t, IL_SAR, held_in,
                         ab_op_number(t, IL_SHL, held_in, value, bits - 1 - top), bits - length);
    } else if (to + length < bits) {
        value = ab_op_number(t, IL_AND, held_in,
                             from ? ab_op_number(t, IL_SHR, held_in, value, from) : value,
                             ab_low_mask(length));
    }
    if (to > 0)
        value = ab_op_number(t, IL_SHL, held_in, value, to);
    if (rest == 1)
        value = ab_binary_op(
            t, IL_OR, held_in, value,
            ab_op_number(t, IL_AND, held_in, ab_a64_read(a, 0), ~(ab_low_mask(length) << to)));
    return give(a, value);
}

static bool extract(A64Translation *a) {
    const uint32_t from = ab_a64_bits(a, 10, 6);
    const IlRef low = ab_a64_read(a, 16);
    if (from == 0)
        return give(a, low);
    const IlRef high =
        ab_op_number(a->t, IL_SHL, class_of(a), ab_a64_read(a, 5), ab_a64_width(a) * 8 - from);
    return give(a, ab_binary_op(a->t, IL_OR, class_of(a), high,
                                ab_op_number(a->t, IL_SHR, class_of(a), low, from)));
}

// Exchanges the neighbouring groups of `bits` bits.
static IlRef swap_groups(const A64Translation *a, IlRef value, uint32_t bits) {
    const uint64_t mask = UINT64_MAX / (ab_low_mask(bits) + 2);
    const IlRef up = ab_op_number(a->t, IL_SHL, class_of(a),
                                  ab_op_number(a->t, IL_AND, class_of(a), value, mask), bits);
    const IlRef down = ab_op_number(a->t, IL_AND, class_of(a),
                                    ab_op_number(a->t, IL_SHR, class_of(a), value, bits), mask);
    return ab_binary_op(a->t, IL_OR, class_of(a), up, down);
}

static bool reverse(A64Translation *a) {
    const uint32_t which = ab_a64_bits(a, 10, 2); // bits; or bytes in 2, 4 or 8
    IlRef value = ab_a64_read(a, 5);
    if (which == 1)
        return give(a, swap_groups(a, value, 8));
    value = ab_unary_op(a->t, IL_BSWAP, class_of(a), value);
    for (uint32_t bits = 4; which == 0 && bits > 0; bits /= 2)
        value = swap_groups(a, value, bits);
    return give(a, which == 2 && class_of(a) == IL_L ? ab_op_number(a->t, IL_ROTR, IL_L, value, 32)
                                                     : value);
}

static bool count_leading(A64Translation *a) {
    const IlRef value = ab_a64_read(a, 5);
    if (!ab_a64_bits(a, 10, 1))
        return give(a, ab_unary_op(a->t, IL_CLZ, class_of(a), value));
    const IlRef changes = ab_binary_op(a->t, IL_XOR, class_of(a), value,
                                       ab_op_number(a->t, IL_SAR, class_of(a), value, 1));
    return give(a, ab_op_number(a->t, IL_SUB, class_of(a),
                                ab_unary_op(a->t, IL_CLZ, class_of(a), changes), 1));
}

static bool add_to_checksum(A64Translation *a) {
    if (a->t->is_coarse)
        return false;
    const uint32_t polynomial = ab_a64_bits(a, 12, 1) ? CRC32C_POLYNOMIAL : CRC32_POLYNOMIAL;
    ab_a64_write(a, 0, 8,
                 ab_checksum(a->t, polynomial, ab_a64_read(a, 5), ab_a64_read(a, 16),
                             1U << ab_a64_bits(a, 10, 2)));
    return true;
}

// ---- Products and quotients ----

static bool two_sources(A64Translation *a) {
    return give(
        a, ab_binary_op(a->t, a->form->op, class_of(a), ab_a64_read(a, 5), ab_a64_read(a, 16)));
}

// Nothing traps: a divisor of 0 gives 0, and one of -1 negates. Both are then products.
static bool divide(A64Translation *a) {
    Translation *t = a->t;
    const IlClass held_in = class_of(a);
    const IlRef x = ab_a64_read(a, 5);
    const IlRef y = ab_a64_read(a, 16);
    const IlRef is_special =
        a->form->op == IL_UDIV
            ? ab_test(t, IL_CEQ, held_in, y, ab_il_small(0))
            : ab_test(t, IL_CULE, held_in, ab_op_number(t, IL_ADD, held_in, y, 1), ab_il_small(1));
    const IlRef quotient = ab_binary_op(t, a->form->op, held_in, x,
                                        ab_select(t, held_in, is_special, ab_il_small(1), y));
    return give(
        a, ab_select(t, held_in, is_special, ab_binary_op(t, IL_MUL, held_in, x, y), quotient));
}

static bool multiply_add(A64Translation *a) {
    Translation *t = a->t;
    const uint32_t size = ab_a64_bits(a, 21, 1) ? 4 : 8;
    const bool is_signed = !ab_a64_bits(a, 23, 1);
    const IlRef x = ab_extend(t, class_of(a), ab_a64_read(a, 5), size, is_signed);
    const IlRef product = ab_binary_op(
        t, IL_MUL, class_of(a), x, ab_extend(t, class_of(a), ab_a64_read(a, 16), size, is_signed));
    if (ab_a64_bits(a, 10, 6) == A64_ZERO_FIELD)
        return give(a, product);
    return give(a, ab_binary_op(t, ab_a64_bits(a, 15, 1) ? IL_SUB : IL_ADD, class_of(a),
                                ab_a64_read(a, 10), product));
}

// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define ADD_FORMS(op, name, compare) \
    {"x" op "1 100010 x xxxxxxxxxxxx xxxxx 11111", compare, "!Pn, #{x10:12}{high}", add_immediate}, \
    {"x" op "1 100010 x xxxxxxxxxxxx xxxxx xxxxx", name "s", "!=Rd, Pn, #{x10:12}{high}", add_immediate}, \
    {"x" op "0 100010 x xxxxxxxxxxxx xxxxx xxxxx", name, "=Pd, Pn, #{x10:12}{high}", add_immediate}, \
    {"x" op "1 01011 xx0 xxxxx xxxxxx xxxxx 11111", compare, "!Rn, Rm{shift}", add_shifted}, \
    {"x" op "1 01011 xx0 xxxxx xxxxxx xxxxx xxxxx", name "s", "!=Rd, Rn, Rm{shift}", add_shifted}, \
    {"x" op "0 01011 xx0 xxxxx xxxxxx xxxxx xxxxx", name, "=Rd, Rn, Rm{shift}", add_shifted}, \
    {"x" op "1 01011 001 xxxxx xxxxxx xxxxx 11111", compare, "!Pn, {extended}", add_extended}, \
    {"x" op "1 01011 001 xxxxx xxxxxx xxxxx xxxxx", name "s", "!=Rd, Pn, {extended}", add_extended}, \
    {"x" op "0 01011 001 xxxxx xxxxxx xxxxx xxxxx", name, "=Pd, Pn, {extended}", add_extended}, \
    {"x" op "1 11010010 xxxxx xxxx 00 xxxxx 0xxxx", "c" compare, "!Rn, Rm, #{x0:4}, {cond}", compare_conditionally}, \
    {"x" op "1 11010010 xxxxx xxxx 10 xxxxx 0xxxx", "c" compare, "!Rn, #{x16:5}, #{x0:4}, {cond}", compare_conditionally}
#define LOGICAL_FORMS(op, name, inverted, flags, destination) \
    {"x" op " 100100 x xxxxxx xxxxxx xxxxx xxxxx", name, flags destination ", Rn, #{mask}", logical_immediate}, \
    {"x" op " 01010 xx0 xxxxx xxxxxx xxxxx xxxxx", name, flags "=Rd, Rn, Rm{shift}", logical_shifted}, \
    {"x" op " 01010 xx1 xxxxx xxxxxx xxxxx xxxxx", inverted, flags "=Rd, Rn, Rm{shift}", logical_shifted}
#define FIELD_FORMS(op, name, effect) \
    {"0" op " 100110 0 0xxxxx 0xxxxx xxxxx xxxxx", name, effect "Rd, Rn, #{u16:6}, #{u10:6}", move_field}, \
    {"1" op " 100110 1 xxxxxx xxxxxx xxxxx xxxxx", name, effect "Rd, Rn, #{u16:6}, #{u10:6}", move_field}
#define TWO_SOURCES(opcode) "x00 11010110 xxxxx " opcode " xxxxx xxxxx"
#define ONE_SOURCE(width, opcode) width "10 11010110 00000 " opcode " xxxxx xxxxx"

const A64Form ab_a64_integer_forms[] = {
    {"0xx 10000 xxxxxxxxxxxxxxxxxxx xxxxx", "adr", "=Xd, {target}", address},
    {"1xx 10000 xxxxxxxxxxxxxxxxxxx xxxxx", "adrp", "=Xd, {target}", address},
    {"x00 100010 0 000000000000 11111 xxxxx", "mov", "=Pd, Pn", add_immediate},
    {"x00 100010 0 000000000000 xxxxx 11111", "mov", "=Pd, Pn", add_immediate},
    {"100 100010 0 xxxxxxxxxxxx xxxxx xxxxx", "add", "=Pd, Pn, #{x10:12}", add_immediate, 0, FORM_TAKES_LOW_BITS},
    {"x10 01011 xx0 xxxxx xxxxxx 11111 xxxxx", "neg", "=Rd, Rm{shift}", add_shifted},
    ADD_FORMS("0", "add", "cmn"),
    ADD_FORMS("1", "sub", "cmp"),
    {"x00 11010000 xxxxx 000000 xxxxx xxxxx", "adc", "=Rd, Rn, Rm", add_with_carry, 0, FORM_READS_CARRY},
    {"x01 11010000 xxxxx 000000 xxxxx xxxxx", "adcs", "!=Rd, Rn, Rm", add_with_carry, 0, FORM_READS_CARRY},
    {"x10 11010000 xxxxx 000000 xxxxx xxxxx", "sbc", "=Rd, Rn, Rm", add_with_carry, 0, FORM_READS_CARRY},
    {"x11 11010000 xxxxx 000000 xxxxx xxxxx", "sbcs", "!=Rd, Rn, Rm", add_with_carry, 0, FORM_READS_CARRY},

    {"x01 01010 000 xxxxx 000000 11111 xxxxx", "mov", "=Rd, Rm", logical_shifted},
    {"x01 01010 xx1 xxxxx xxxxxx 11111 xxxxx", "mvn", "=Rd, Rm{shift}", logical_shifted},
    {"x11 100100 x xxxxxx xxxxxx xxxxx 11111", "tst", "!Rn, #{mask}", logical_immediate},
    {"x11 01010 xx0 xxxxx xxxxxx xxxxx 11111", "tst", "!Rn, Rm{shift}", logical_shifted},
    LOGICAL_FORMS("00", "and", "bic", "", "=Pd"),
    LOGICAL_FORMS("01", "orr", "orn", "", "=Pd"),
    LOGICAL_FORMS("10", "eor", "eon", "", "=Pd"),
    LOGICAL_FORMS("11", "ands", "bics", "!", "=Rd"),

    {"x10 100101 00 xxxxxxxxxxxxxxxx xxxxx", "mov", "=Rd, #{x5:16}", move_wide},
    {"x00 100101 xx xxxxxxxxxxxxxxxx xxxxx", "movn", "=Rd, #{x5:16}{halfword}", move_wide},
    {"x10 100101 xx xxxxxxxxxxxxxxxx xxxxx", "movz", "=Rd, #{x5:16}{halfword}", move_wide},
    {"x11 100101 xx xxxxxxxxxxxxxxxx xxxxx", "movk", "+Rd, #{x5:16}{halfword}", move_wide},

    {"100 100110 1 000000 011111 xxxxx xxxxx", "sxtw", "=Xd, Wn", move_field},
    {"000 100110 0 0xxxxx 011111 xxxxx xxxxx", "asr", "=Rd, Rn, #{u16:6}", move_field},
    {"100 100110 1 xxxxxx 111111 xxxxx xxxxx", "asr", "=Rd, Rn, #{u16:6}", move_field},
    {"010 100110 0 0xxxxx 011111 xxxxx xxxxx", "lsr", "=Rd, Rn, #{u16:6}", move_field},
    {"110 100110 1 xxxxxx 111111 xxxxx xxxxx", "lsr", "=Rd, Rn, #{u16:6}", move_field},
    FIELD_FORMS("00", "sbfm", "="),
    FIELD_FORMS("01", "bfm", "+"),
    FIELD_FORMS("10", "ubfm", "="),
    {"000 100111 00 xxxxx 0xxxxx xxxxx xxxxx", "extr", "=Rd, Rn, Rm, #{u10:6}", extract},
    {"100 100111 10 xxxxx xxxxxx xxxxx xxxxx", "extr", "=Rd, Rn, Rm, #{u10:6}", extract},

    {"x00 11010100 11111 xxxx 01 11111 xxxxx", "cset", "=Rd, {inverse}", choose},
    {"x00 11010100 xxxxx xxxx 00 xxxxx xxxxx", "csel", "=Rd, Rn, Rm, {cond}", choose},
    {"x00 11010100 xxxxx xxxx 01 xxxxx xxxxx", "csinc", "=Rd, Rn, Rm, {cond}", choose},
    {"x10 11010100 xxxxx xxxx 00 xxxxx xxxxx", "csinv", "=Rd, Rn, Rm, {cond}", choose},
    {"x10 11010100 xxxxx xxxx 01 xxxxx xxxxx", "csneg", "=Rd, Rn, Rm, {cond}", choose},

    {TWO_SOURCES("000010"), "udiv", "=Rd, Rn, Rm", divide, IL_UDIV},
    {TWO_SOURCES("000011"), "sdiv", "=Rd, Rn, Rm", divide, IL_DIV},
    {TWO_SOURCES("001000"), "lsl", "=Rd, Rn, Rm", two_sources, IL_SHL},
    {TWO_SOURCES("001001"), "lsr", "=Rd, Rn, Rm", two_sources, IL_SHR},
    {TWO_SOURCES("001010"), "asr", "=Rd, Rn, Rm", two_sources, IL_SAR},
    {TWO_SOURCES("001011"), "ror", "=Rd, Rn, Rm", two_sources, IL_ROTR},
    {TWO_SOURCES("010000"), "crc32b", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010001"), "crc32h", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010010"), "crc32w", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010011"), "crc32x", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010100"), "crc32cb", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010101"), "crc32ch", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010110"), "crc32cw", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("010111"), "crc32cx", "=Wd, Wn, Rm", add_to_checksum},
    {TWO_SOURCES("001100"), "pacga", "=Xd, Xn, Sm"},
    {TWO_SOURCES("000000"), "subp", "=Xd, Sn, Sm"},
    {"100 11010110 11111 000100 xxxxx xxxxx", "irg", "=Sd, Sn"},
    {TWO_SOURCES("000100"), "irg", "=Sd, Sn, Xm"},
    {TWO_SOURCES("000101"), "gmi", "=Xd, Sn, Xm"},
    {"100 100011 0 xxxxxx 00xxxx xxxxx xxxxx", "addg", "=Sd, Sn, #16*{u16:6}, #{u10:4}"},
    {"110 100011 0 xxxxxx 00xxxx xxxxx xxxxx", "subg", "=Sd, Sn, #16*{u16:6}, #{u10:4}"},

    {ONE_SOURCE("x", "000000"), "rbit", "=Rd, Rn", reverse},
    {ONE_SOURCE("x", "000001"), "rev16", "=Rd, Rn", reverse},
    {ONE_SOURCE("0", "000010"), "rev", "=Rd, Rn", reverse},
    {ONE_SOURCE("1", "000010"), "rev32", "=Rd, Rn", reverse},
    {ONE_SOURCE("1", "000011"), "rev", "=Rd, Rn", reverse},
    {ONE_SOURCE("x", "000100"), "clz", "=Rd, Rn", count_leading},
    {ONE_SOURCE("x", "000101"), "cls", "=Rd, Rn", count_leading},

    {"x00 11011 000 xxxxx 0 11111 xxxxx xxxxx", "mul", "=Rd, Rn, Rm", multiply_add},
    {"x00 11011 000 xxxxx 0 xxxxx xxxxx xxxxx", "madd", "=Rd, Rn, Rm, Ra", multiply_add},
    {"x00 11011 000 xxxxx 1 xxxxx xxxxx xxxxx", "msub", "=Rd, Rn, Rm, Ra", multiply_add},
    {"100 11011 001 xxxxx 0 xxxxx xxxxx xxxxx", "smaddl", "=Xd, Wn, Wm, Xa", multiply_add},
    {"100 11011 001 xxxxx 1 xxxxx xxxxx xxxxx", "smsubl", "=Xd, Wn, Wm, Xa", multiply_add},
    {"100 11011 101 xxxxx 0 xxxxx xxxxx xxxxx", "umaddl", "=Xd, Wn, Wm, Xa", multiply_add},
    {"100 11011 101 xxxxx 1 xxxxx xxxxx xxxxx", "umsubl", "=Xd, Wn, Wm, Xa", multiply_add},
    {"100 11011 010 xxxxx 0 xxxxx xxxxx xxxxx", "smulh", "=Xd, Xn, Xm", two_sources, IL_MULH},
    {"100 11011 110 xxxxx 0 xxxxx xxxxx xxxxx", "umulh", "=Xd, Xn, Xm", two_sources, IL_UMULH},
    {0},
};
// clang-format on
