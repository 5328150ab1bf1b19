// Exact models of x86-64's shifts, rotations, and operations on single bits.
#include "arch/x86_64/decode/decoded.h"

enum { RESULT_FLAGS = FLAG_ZERO | FLAG_SIGN | FLAG_PARITY };

// The bit at `position`, as a `w`.
static IlRef bit_of(Translation *t, IlClass class_of, IlRef value, IlRef position) {
    return ab_op_number(t, IL_AND, IL_W, ab_binary_op(t, IL_SHR, class_of, value, position), 1);
}

static IlRef top_bit(Translation *t, uint32_t size, IlRef value) {
    return bit_of(t, ab_integer_class(size), value, ab_number(t, size * 8 - 1));
}

static IlRef difference(Translation *t, IlRef x, IlRef y) {
    return ab_binary_op(t, IL_SUB, IL_W, x, y);
}

static IlRef shift_count(X64Translation *x, DecodedOperand operand, uint32_t size) {
    const uint32_t mask = size == 8 ? 63 : 31;
    if (operand.what == X64_IMMEDIATE)
        return ab_number(x->t, (uint32_t)x->decoded->immediate & mask);
    return ab_op_number(x->t, IL_AND, IL_W, ab_x64_read(x, operand), mask);
}

// The carry is the last bit shifted out. Overflow, defined for a count of 1, says that the sign
// changed.
static void set_shift_flags(Translation *t, IlOp op, uint32_t size, IlRef value, IlRef count,
                            IlRef result) {
    if (!ab_flags_are_live(t, ALL_FLAGS))
        return;
    const IlClass class_of = ab_integer_class(size);
    const bool may_keep = t->instruction->marks & MARK_MAY_KEEP_FLAGS;
    const uint32_t after = may_keep ? ab_begin_if(t, count) : 0;
    ab_set_flags(t, RESULT_FLAGS, (FlagSource){FLAGS_OF_RESULT, size, .result = result});
    if (ab_flags_are_live(t, FLAG_CARRY)) {
        const IlRef carry =
            op == IL_ROTL   ? bit_of(t, class_of, result, ab_il_small(0))
            : op == IL_ROTR ? top_bit(t, size, result)
            : op == IL_SHL
                ? bit_of(t, class_of, value, difference(t, ab_number(t, size * 8), count))
                : bit_of(t, class_of, value, difference(t, count, ab_il_small(1)));
        ab_set_flag(t, FLAG_CARRY, carry);
    }
    if (ab_flags_are_live(t, FLAG_OVERFLOW))
        ab_set_flag(t, FLAG_OVERFLOW,
                    top_bit(t, size, ab_binary_op(t, IL_XOR, class_of, value, result)));
    if (may_keep)
        ab_end_if(t, after);
}

static void shift(X64Translation *x, IlOp op, DecodedOperand from, DecodedOperand by) {
    Translation *t = x->t;
    const DecodedOperand to = x->decoded->operands[0];
    const IlClass class_of = ab_integer_class(to.size);
    const IlRef count = shift_count(x, by, to.size);
    // `shl $0, (%rsp)` is a fence, which changes nothing.
    if (count == ab_il_small(0) && to.what == X64_IN_MEMORY)
        return;
    IlRef value = ab_x64_read_extended(x, from, class_of, op == IL_SAR);
    // A narrow value rotates as a word that is full of copies of it does.
    if (to.size < 4 && (op == IL_ROTL || op == IL_ROTR))
        value = ab_op_number(t, IL_MUL, IL_W, value, UINT32_MAX / ab_low_mask(to.size * 8U));
    const IlRef result = ab_binary_op(t, op, class_of, value, count);
    set_shift_flags(t, op, to.size, value, count, result);
    ab_x64_write(x, to, result);
}

// Of 16 bits, a count above the width is undefined.
static IlRef shift_halfwords(X64Translation *x, IlOp op, IlRef value, IlRef count) {
    Translation *t = x->t;
    const IlRef both = ab_insert_bytes(t, value, 2, 2, ab_x64_read(x, x->decoded->operands[1]));
    return ab_binary_op(t, op == IL_SHL ? IL_ROTL : IL_ROTR, IL_W, both, count);
}

// The bits that come in are shifted in two steps, so that a count of 0 brings none.
static IlRef shift_words(X64Translation *x, IlOp op, IlRef value, IlRef count) {
    Translation *t = x->t;
    const DecodedOperand from = x->decoded->operands[1];
    const IlClass class_of = ab_integer_class(from.size);
    const IlOp opposite = op == IL_SHL ? IL_SHR : IL_SHL;
    const IlRef stepped = ab_op_number(t, opposite, class_of, ab_x64_read(x, from), 1);
    const IlRef incoming = ab_binary_op(t, opposite, class_of, stepped,
                                        difference(t, ab_number(t, from.size * 8U - 1), count));
    return ab_binary_op(t, IL_OR, class_of, ab_binary_op(t, op, class_of, value, count), incoming);
}

static void shift_double(X64Translation *x, IlOp op) {
    const DecodedOperand to = x->decoded->operands[0];
    const IlRef count = shift_count(x, x->decoded->operands[2], to.size);
    const IlRef value = ab_x64_read_extended(x, to, to.size == 4 ? IL_W : IL_L, false);
    const IlRef result = (to.size == 2 ? shift_halfwords : shift_words)(x, op, value, count);
    set_shift_flags(x->t, op, to.size, value, count, result);
    ab_x64_write(x, to, result);
}

static void rotate_through_carry(X64Translation *x, IlOp op) {
    Translation *t = x->t;
    const DecodedOperand to = x->decoded->operands[0];
    const IlClass class_of = ab_integer_class(to.size);
    const uint32_t top = to.size * 8U - 1;
    const IlRef count = shift_count(x, x->decoded->operands[1], to.size);
    const IlRef value = ab_x64_read_extended(x, to, class_of, false);
    const IlRef result = ab_local(t, class_of, value);
    const IlRef carry = ab_local(t, IL_W, ab_flag(t, FLAG_CARRY));
    const bool repeats = count != ab_il_small(1);
    const Repetition loop = repeats ? ab_begin_loop(t, count) : (Repetition){0};
    const IlRef incoming = ab_op_number(
        t, IL_SHL, class_of, ab_extend(t, class_of, carry, 4, false), op == IL_SHL ? 0 : top);
    ab_reassign(t, carry, IL_COPY,
                bit_of(t, class_of, result, ab_number(t, op == IL_SHL ? top : 0)), IL_NONE);
    ab_reassign(t, result, IL_OR, ab_op_number(t, op, class_of, result, 1), incoming);
    if (repeats)
        ab_end_loop(t, loop);
    set_shift_flags(t, op, to.size, value, count, result);
    ab_set_flag(t, FLAG_CARRY, carry);
    ab_x64_write(x, to, result);
}

static void clear_flags(Translation *t, uint32_t flags) {
    for (uint32_t flag = 1; flag <= flags; flag *= 2)
        if (flags & flag)
            ab_set_flag(t, flag, ab_il_small(0));
}

// `change` is IL_OR, IL_AND or IL_XOR, or IL_NOP only to test. In memory, a register may name a bit
// outside the operand.
static void test_bit(X64Translation *x, IlOp change) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const uint32_t size = operands[0].size;
    const IlClass class_of = ab_integer_class(size);
    if (operands[0].what == X64_IN_MEMORY && operands[1].what != X64_IMMEDIATE) {
        const IlRef bytes =
            ab_op_number(t, IL_SAR, IL_L, ab_x64_read_extended(x, operands[1], IL_L, true), 3);
        const IlRef offset = ab_op_number(t, IL_AND, IL_L, bytes, ~(uint64_t)(size - 1));
        x->address = ab_binary_op(t, IL_ADD, IL_L, ab_x64_address(x), offset);
    }
    const IlRef position = ab_op_number(t, IL_AND, IL_W, ab_x64_read(x, operands[1]), size * 8 - 1);
    const IlRef value = ab_x64_read(x, operands[0]);
    if (ab_flags_are_live(t, FLAG_CARRY))
        ab_set_flag(t, FLAG_CARRY, bit_of(t, class_of, value, position));
    clear_flags(t, ALL_FLAGS & ~FLAG_CARRY);
    if (change == IL_NOP)
        return;
    const IlRef mask =
        ab_binary_op(t, IL_ROTL, class_of, ab_il_small(change == IL_AND ? -2 : 1), position);
    ab_x64_write(x, operands[0], ab_binary_op(t, change, class_of, value, mask));
}

static void set_if_zero(Translation *t, uint32_t flag, IlClass class_of, IlRef value) {
    if (ab_flags_are_live(t, flag))
        ab_set_flag(t, flag, ab_test(t, IL_CEQ, class_of, value, ab_il_small(0)));
}

static void count_bits(X64Translation *x, IlOp op) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const IlClass class_of = ab_integer_class(operands[0].size);
    const IlRef value = ab_x64_read_extended(x, operands[1], class_of, false);
    const bool is_short = operands[0].size == 2;
    IlRef result = ab_unary_op(
        t, op, class_of,
        is_short && op == IL_CTZ ? ab_op_number(t, IL_OR, IL_W, value, 1 << 16) : value);
    if (is_short && op == IL_CLZ)
        result = difference(t, result, ab_il_small(16));
    clear_flags(t, ALL_FLAGS & ~FLAG_ZERO);
    if (op != IL_POPCNT)
        set_if_zero(t, FLAG_CARRY, class_of, value);
    set_if_zero(t, FLAG_ZERO, class_of, result);
    ab_x64_write(x, operands[0], result);
}

// Whether one of the last few instructions gave the destination a value.
static bool is_destination_prepared(const X64Translation *x) {
    enum { MOST_BETWEEN = 3 };
    const MachineInstruction *instruction = x->t->instruction;
    for (uint32_t i = 0; i <= MOST_BETWEEN && !(instruction->marks & MARK_LABEL); i++) {
        const Decoded *earlier = (const Decoded *)(--instruction)->detail;
        if (ab_x64_is_same(earlier->operands[0], x->decoded->operands[0]))
            return earlier->mnemonic == X64_IS(MOV) || earlier->mnemonic == X64_IS(XOR) ||
                   earlier->mnemonic == X64_IS(OR);
    }
    return false;
}

// For a source of zero the result is undefined, though processors leave the destination alone. Only
// code that relies on that is taken to read it.
static void scan_bits(X64Translation *x, IlOp op) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const IlClass class_of = ab_integer_class(operands[0].size);
    const IlRef value = ab_x64_read_extended(x, operands[1], class_of, false);
    IlRef result = ab_unary_op(t, op, class_of, value);
    if (op == IL_CLZ)
        result = ab_op_number(t, IL_XOR, class_of, result, ab_il_class_bytes(class_of) * 8 - 1);
    clear_flags(t, ALL_FLAGS & ~FLAG_ZERO);
    set_if_zero(t, FLAG_ZERO, class_of, value);
    if (ab_x64_is_same(operands[0], operands[1]) || is_destination_prepared(x))
        result = ab_select(t, class_of, ab_test(t, IL_CNE, class_of, value, ab_il_small(0)), result,
                           ab_x64_read(x, operands[0]));
    ab_x64_write(x, operands[0], result);
}

static void swap_bytes(X64Translation *x, DecodedOperand from) {
    const DecodedOperand to = x->decoded->operands[0];
    const IlRef swapped =
        ab_unary_op(x->t, IL_BSWAP, ab_integer_class(to.size), ab_x64_read(x, from));
    ab_x64_write(x, to, to.size == 2 ? ab_op_number(x->t, IL_SHR, IL_W, swapped, 16) : swapped);
}

// The flags are the result's, but the carry is given.
static void give_with_carry(X64Translation *x, IlRef result, IlRef carry) {
    const DecodedOperand to = x->decoded->operands[0];
    ab_set_flags(x->t, ALL_FLAGS & ~FLAG_CARRY,
                 (FlagSource){FLAGS_OF_RESULT, to.size, .result = result});
    ab_set_flag(x->t, FLAG_CARRY, carry);
    ab_x64_write(x, to, result);
}

// blsr and blsmsk combine a value with itself less one, and blsi with its negation.
static void lowest_bit(X64Translation *x, IlOp op, bool isolates) {
    Translation *t = x->t;
    const IlClass class_of = ab_integer_class(x->decoded->operands[0].size);
    const IlRef value = ab_x64_read(x, x->decoded->operands[1]);
    const IlRef carry = ab_test(t, isolates ? IL_CNE : IL_CEQ, class_of, value, ab_il_small(0));
    const IlRef other = isolates ? ab_unary_op(t, IL_NEG, class_of, value)
                                 : ab_op_number(t, IL_SUB, class_of, value, 1);
    give_with_carry(x, ab_binary_op(t, op, class_of, value, other), carry);
}

static void and_not(X64Translation *x) {
    const DecodedOperand *operands = x->decoded->operands;
    const IlClass class_of = ab_integer_class(operands[0].size);
    const IlRef inverse =
        ab_op_number(x->t, IL_XOR, class_of, ab_x64_read(x, operands[1]), UINT64_MAX);
    give_with_carry(x, ab_binary_op(x->t, IL_AND, class_of, inverse, ab_x64_read(x, operands[2])),
                    ab_il_small(0));
}

// The bits of `value` below `count`, which is a byte; `is_all` says that it is the width or more.
static IlRef low_bits(Translation *t, uint32_t size, IlRef value, IlRef count, IlRef *is_all) {
    const IlClass class_of = ab_integer_class(size);
    count = ab_extend(t, IL_W, count, 1, false);
    *is_all = ab_test(t, IL_CUGE, IL_W, count, ab_number(t, size * 8));
    const IlRef mask = ab_op_number(t, IL_SUB, class_of,
                                    ab_binary_op(t, IL_SHL, class_of, ab_il_small(1), count), 1);
    return ab_select(t, class_of, *is_all, value, ab_binary_op(t, IL_AND, class_of, value, mask));
}

// bzhi, and bextr, whose control has the start in its first byte and the length in its second.
static void extract_bits(X64Translation *x, bool has_start) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const uint32_t size = operands[0].size;
    const IlClass class_of = ab_integer_class(size);
    IlRef value = ab_x64_read(x, operands[1]);
    IlRef control = ab_x64_read(x, operands[2]);
    if (has_start) {
        const IlRef start = ab_extend(t, IL_W, control, 1, false);
        const IlRef is_inside = ab_test(t, IL_CULT, IL_W, start, ab_number(t, size * 8));
        value = ab_select(t, class_of, is_inside, ab_binary_op(t, IL_SHR, class_of, value, start),
                          ab_il_small(0));
        control = ab_op_number(t, IL_SHR, IL_W, control, 8);
    }
    IlRef is_all;
    const IlRef result = low_bits(t, size, value, control, &is_all);
    give_with_carry(x, result, has_start ? ab_il_small(0) : is_all);
}

// pdep spreads the low bits over those of a mask, and pext gathers them from there.
static bool move_masked_bits(X64Translation *x, bool spreads) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const IlClass class_of = ab_integer_class(operands[0].size);
    if (t->is_coarse)
        return false;
    const IlRef mask = ab_local(t, class_of, ab_x64_read(x, operands[2]));
    const IlRef dense = ab_local(t, class_of, ab_il_small(1));
    const IlRef result = ab_local(t, class_of, ab_il_small(0));
    const Repetition loop = ab_begin_loop(t, ab_unary_op(t, IL_POPCNT, class_of, mask));
    const IlRef sparse =
        ab_binary_op(t, IL_AND, class_of, mask, ab_unary_op(t, IL_NEG, class_of, mask));
    const IlRef bit =
        ab_binary_op(t, IL_AND, class_of, ab_x64_read(x, operands[1]), spreads ? dense : sparse);
    const IlRef is_set = ab_test(t, IL_CNE, class_of, bit, ab_il_small(0));
    ab_reassign(t, result, IL_OR, result,
                ab_select(t, class_of, is_set, spreads ? sparse : dense, ab_il_small(0)));
    ab_reassign(t, mask, IL_XOR, mask, sparse);
    ab_reassign(t, dense, IL_ADD, dense, dense);
    ab_end_loop(t, loop);
    ab_x64_write(x, operands[0], result);
    return true;
}

static bool add_to_checksum(X64Translation *x) {
    const DecodedOperand *operands = x->decoded->operands;
    if (x->t->is_coarse)
        return false;
    ab_x64_write(x, operands[0],
                 ab_checksum(x->t, CRC32C_POLYNOMIAL, ab_x64_read(x, operands[0]),
                             ab_x64_read(x, operands[1]), operands[1].size));
    return true;
}

bool ab_x64_translate_bits(X64Translation *x) {
    const DecodedOperand *operands = x->decoded->operands;
    switch (x->decoded->mnemonic) {
    case X64_IS(SHL): shift(x, IL_SHL, operands[0], operands[1]); break;
    case X64_IS(SHR): shift(x, IL_SHR, operands[0], operands[1]); break;
    case X64_IS(SAR): shift(x, IL_SAR, operands[0], operands[1]); break;
    case X64_IS(ROL): shift(x, IL_ROTL, operands[0], operands[1]); break;
    case X64_IS(ROR): shift(x, IL_ROTR, operands[0], operands[1]); break;
    case X64_IS(SHLX): shift(x, IL_SHL, operands[1], operands[2]); break;
    case X64_IS(SHRX): shift(x, IL_SHR, operands[1], operands[2]); break;
    case X64_IS(SARX): shift(x, IL_SAR, operands[1], operands[2]); break;
    case X64_IS(RORX): shift(x, IL_ROTR, operands[1], operands[2]); break;
    case X64_IS(SHLD): shift_double(x, IL_SHL); break;
    case X64_IS(SHRD): shift_double(x, IL_SHR); break;
    case X64_IS(RCL): rotate_through_carry(x, IL_SHL); break;
    case X64_IS(RCR): rotate_through_carry(x, IL_SHR); break;
    case X64_IS(BT): test_bit(x, IL_NOP); break;
    case X64_IS(BTS): test_bit(x, IL_OR); break;
    case X64_IS(BTR): test_bit(x, IL_AND); break;
    case X64_IS(BTC): test_bit(x, IL_XOR); break;
    case X64_IS(POPCNT): count_bits(x, IL_POPCNT); break;
    case X64_IS(LZCNT): count_bits(x, IL_CLZ); break;
    case X64_IS(TZCNT): count_bits(x, IL_CTZ); break;
    case X64_IS(BSF): scan_bits(x, IL_CTZ); break;
    case X64_IS(BSR): scan_bits(x, IL_CLZ); break;
    case X64_IS(BSWAP): swap_bytes(x, operands[0]); break;
    case X64_IS(MOVBE): swap_bytes(x, operands[1]); break;
    case X64_IS(BLSR): lowest_bit(x, IL_AND, false); break;
    case X64_IS(BLSMSK): lowest_bit(x, IL_XOR, false); break;
    case X64_IS(BLSI): lowest_bit(x, IL_AND, true); break;
    case X64_IS(ANDN): and_not(x); break;
    case X64_IS(BZHI): extract_bits(x, false); break;
    case X64_IS(BEXTR): extract_bits(x, true); break;
    case X64_IS(PDEP): return move_masked_bits(x, true);
    case X64_IS(PEXT): return move_masked_bits(x, false);
    case X64_IS(CRC32): return add_to_checksum(x);
    default: return false;
    }
    return true;
}
