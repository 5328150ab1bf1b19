// Builds the operations that a target lacks from others. A part that it lacks too is expanded in
// its turn.
#include "lower/optimise/simplifier.h"

// -1 if `x` is negative, else 0.
static IlRef sign_of(Simplifier *s, IlClass k, IlRef x) {
    if (ab_target_has(s, IL_SAR))
        return ab_compute_by(s, IL_SAR, k, x, ab_class_bits(k) - 1);
    return ab_compute1(s, IL_NEG, k, ab_compute_by(s, IL_SHR, k, x, ab_class_bits(k) - 1));
}

static IlRef negate_by(Simplifier *s, IlClass k, IlRef x, IlRef sign) {
    return ab_compute2(s, IL_SUB, k, ab_compute2(s, IL_XOR, k, x, sign), sign);
}

static IlRef signed_division(Simplifier *s, IlOp op, IlClass k, IlRef x, IlRef y) {
    const IlRef x_sign = sign_of(s, k, x), y_sign = sign_of(s, k, y);
    const IlRef dividend = negate_by(s, k, x, x_sign), divisor = negate_by(s, k, y, y_sign);
    const IlRef magnitude = ab_compute2(s, op == IL_DIV ? IL_UDIV : IL_UREM, k, dividend, divisor);
    return negate_by(s, k, magnitude,
                     op == IL_DIV ? ab_compute2(s, IL_XOR, k, x_sign, y_sign) : x_sign);
}

static IlRef shift_signed(Simplifier *s, IlClass k, IlRef x, IlRef count) {
    const IlRef sign = sign_of(s, k, x);
    const IlRef shifted = ab_compute2(s, IL_SHR, k, ab_compute2(s, IL_XOR, k, x, sign), count);
    return ab_compute2(s, IL_XOR, k, shifted, sign);
}

static IlRef rotation(Simplifier *s, IlOp op, IlClass k, IlRef x, IlRef count) {
    const IlRef rest = ab_compute1(s, IL_NEG, IL_W, count);
    const IlOp opposite = op == IL_ROTL ? IL_ROTR : IL_ROTL;
    if (ab_target_has(s, opposite))
        return ab_compute2(s, opposite, k, x, rest);
    const IlRef up = ab_compute2(s, IL_SHL, k, x, op == IL_ROTL ? count : rest);
    return ab_compute2(s, IL_OR, k, up, ab_compute2(s, IL_SHR, k, x, op == IL_ROTL ? rest : count));
}

// ---- High products ----

static IlRef high_half(Simplifier *s, IlRef x) {
    return ab_compute_by(s, IL_SHR, IL_L, x, 32);
}

static IlRef multiply_add(Simplifier *s, IlRef x, IlRef y, IlRef addend) {
    return ab_compute2(s, IL_ADD, IL_L, ab_compute2(s, IL_MUL, IL_L, x, y), addend);
}

static IlRef unsigned_high_product(Simplifier *s, IlClass k, IlRef x, IlRef y) {
    const IlRef x_low = ab_compute1(s, IL_EXTUW, IL_L, x),
                y_low = ab_compute1(s, IL_EXTUW, IL_L, y);
    const IlRef carry = high_half(s, ab_compute2(s, IL_MUL, IL_L, x_low, y_low));
    if (k == IL_W)
        return carry;
    const IlRef x_high = high_half(s, x), y_high = high_half(s, y);
    const IlRef first = multiply_add(s, x_high, y_low, carry);
    const IlRef second = multiply_add(s, x_low, y_high, ab_compute1(s, IL_EXTUW, IL_L, first));
    const IlRef top = multiply_add(s, x_high, y_high, high_half(s, first));
    return ab_compute2(s, IL_ADD, IL_L, top, high_half(s, second));
}

static IlRef signed_high_product(Simplifier *s, IlClass k, IlRef x, IlRef y) {
    IlRef high = ab_compute2(s, IL_UMULH, k, x, y);
    high = ab_compute2(s, IL_SUB, k, high, ab_compute2(s, IL_AND, k, sign_of(s, k, x), y));
    return ab_compute2(s, IL_SUB, k, high, ab_compute2(s, IL_AND, k, sign_of(s, k, y), x));
}

// ---- Counting and moving bits ----

// Ones in the low `run` bits of every 2 * `run`.
static uint64_t alternating(uint32_t run) {
    return UINT64_MAX / ((UINT64_C(1) << run) + 1);
}

static IlRef count_ones(Simplifier *s, IlClass k, IlRef x) {
    for (uint32_t run = 1; run < 8; run *= 2) {
        const IlRef odd =
            ab_compute_by(s, IL_AND, k, ab_compute_by(s, IL_SHR, k, x, run), alternating(run));
        x = ab_compute2(s, IL_ADD, k, ab_compute_by(s, IL_AND, k, x, alternating(run)), odd);
    }
    const IlRef sums = ab_compute_by(s, IL_MUL, k, x, UINT64_MAX / 255);
    return ab_compute_by(s, IL_SHR, k, sums, ab_class_bits(k) - 8);
}

static IlRef complement(Simplifier *s, IlClass k, IlRef x) {
    return ab_compute_by(s, IL_XOR, k, x, UINT64_MAX);
}

static IlRef count_leading_zeros(Simplifier *s, IlClass k, IlRef x) {
    for (uint32_t run = 1; run < ab_class_bits(k); run *= 2)
        x = ab_compute2(s, IL_OR, k, x, ab_compute_by(s, IL_SHR, k, x, run));
    return ab_compute1(s, IL_POPCNT, k, complement(s, k, x));
}

static IlRef count_trailing_zeros(Simplifier *s, IlClass k, IlRef x) {
    const IlRef below = ab_compute_by(s, IL_ADD, k, x, UINT64_MAX);
    return ab_compute1(s, IL_POPCNT, k, ab_compute2(s, IL_AND, k, below, complement(s, k, x)));
}

static IlRef swap_bytes(Simplifier *s, IlClass k, IlRef x) {
    for (uint32_t run = 8; run < ab_class_bits(k); run *= 2) {
        const IlRef up =
            ab_compute_by(s, IL_SHL, k, ab_compute_by(s, IL_AND, k, x, alternating(run)), run);
        const IlRef down =
            ab_compute_by(s, IL_AND, k, ab_compute_by(s, IL_SHR, k, x, run), alternating(run));
        x = ab_compute2(s, IL_OR, k, up, down);
    }
    return x;
}

static IlRef extension(Simplifier *s, IlOp op, IlClass k, IlRef x) {
    const uint32_t kept = 8U * ab_il_ops[op].bytes;
    if (!ab_il_extends_sign(op)) {
        const IlRef masked = ab_compute_by(s, IL_AND, IL_W, x, ab_low_bits(kept));
        return k == IL_L ? ab_compute1(s, IL_EXTUW, k, masked) : masked;
    }
    const uint64_t sign = UINT64_C(1) << (kept - 1);
    const IlRef flipped = ab_compute_by(s, IL_XOR, k, ab_compute1(s, op + 1, k, x), sign);
    return ab_compute_by(s, IL_SUB, k, flipped, sign);
}

// ---- Choices and tests ----

static IlRef choice(Simplifier *s, IlClass k, IlRef condition, IlRef x, IlRef y) {
    if (ab_il_is_float(k)) {
        if (s->work->traits->selects_floats)
            return IL_NONE;
        const IlClass bits = ab_il_cast_class(k);
        const IlRef first = ab_compute1(s, IL_CAST, bits, x),
                    second = ab_compute1(s, IL_CAST, bits, y);
        return ab_compute1(s, IL_CAST, k, ab_compute_select(s, bits, condition, first, second));
    }
    if (ab_target_has(s, IL_SELECT))
        return IL_NONE;
    const IlRef mask =
        ab_compute1(s, IL_NEG, k, ab_compute_test(s, IL_CNE, k, IL_W, condition, ab_il_small(0)));
    return ab_compute2(s, IL_XOR, k, y,
                       ab_compute2(s, IL_AND, k, ab_compute2(s, IL_XOR, k, x, y), mask));
}

static IlRef overflow(Simplifier *s, const IlInstr *test) {
    const IlClass k = test->tested, result = test->class_of;
    const IlRef x = test->args[0], y = test->args[1], zero = ab_il_small(0);
    if (test->op == IL_OUADD)
        return ab_compute_test(s, IL_CULT, result, k, ab_compute2(s, IL_ADD, k, x, y), x);
    if (test->op == IL_OUMUL)
        return ab_compute_test(s, IL_CNE, result, k, ab_compute2(s, IL_UMULH, k, x, y), zero);
    if (test->op == IL_OSMUL) {
        const IlRef sign = sign_of(s, k, ab_compute2(s, IL_MUL, k, x, y));
        return ab_compute_test(s, IL_CNE, result, k, ab_compute2(s, IL_MULH, k, x, y), sign);
    }
    // The result has changed sign from x, though y pulled the same way as x.
    const bool adds = test->op == IL_OSADD;
    const IlRef wrapped = ab_compute2(s, adds ? IL_ADD : IL_SUB, k, x, y);
    const IlRef changed = ab_compute2(s, IL_XOR, k, x, wrapped);
    const IlRef pulled = ab_compute2(s, IL_XOR, k, adds ? wrapped : x, y);
    return ab_compute_test(s, IL_CSLT, result, k, ab_compute2(s, IL_AND, k, changed, pulled), zero);
}

// ---- Unsigned conversions, from signed ones ----

static IlRef to_unsigned(Simplifier *s, IlOp op, IlClass k, IlRef x) {
    const IlClass from = op == IL_STOUI ? IL_S : IL_D;
    const IlOp to_signed = op == IL_STOUI ? IL_STOSI : IL_DTOSI;
    const IlRef if_small = ab_compute1(s, to_signed, IL_L, x);
    if (k == IL_W)
        return if_small;
    const IlRef half = ab_il_number(s->function, from == IL_S ? ab_il_single_bits(0x1p63F)
                                                              : ab_il_double_bits(0x1p63));
    const IlRef excess = ab_compute1(s, to_signed, k, ab_compute2(s, IL_SUB, from, x, half));
    const IlRef if_large = ab_compute_by(s, IL_XOR, k, excess, UINT64_C(1) << 63);
    return ab_compute_select(s, k, ab_compute_test(s, IL_FGE, IL_W, from, x, half), if_large,
                             if_small);
}

// A large number is halved, keeping its last bit so that it rounds the same way.
static IlRef from_unsigned(Simplifier *s, IlClass k, IlRef x) {
    const IlRef is_large = ab_compute_test(s, IL_CSLT, IL_W, IL_L, x, ab_il_small(0));
    const IlRef last_bit = ab_compute_by(s, IL_AND, IL_L, x, 1);
    const IlRef halved =
        ab_compute2(s, IL_OR, IL_L, ab_compute_by(s, IL_SHR, IL_L, x, 1), last_bit);
    const IlRef real = ab_compute1(s, IL_SLTOF, k, ab_compute_select(s, IL_L, is_large, halved, x));
    return ab_compute_select(s, k, is_large, ab_compute2(s, IL_ADD, k, real, real), real);
}

IlRef ab_expand_missing(Simplifier *s, const IlInstr *instr) {
    const IlOp op = instr->op;
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0], y = instr->args[1];
    switch (op) {
    case IL_NEG: return ab_il_is_float(k) ? IL_NONE : ab_compute2(s, IL_SUB, k, ab_il_small(0), x);
    case IL_DIV:
    case IL_REM: return ab_il_is_float(k) ? IL_NONE : signed_division(s, op, k, x, y);
    case IL_SAR: return shift_signed(s, k, x, y);
    case IL_ROTL:
    case IL_ROTR: return rotation(s, op, k, x, y);
    case IL_MULH: return signed_high_product(s, k, x, y);
    case IL_UMULH: return unsigned_high_product(s, k, x, y);
    case IL_CLZ: return count_leading_zeros(s, k, x);
    case IL_CTZ: return count_trailing_zeros(s, k, x);
    case IL_POPCNT: return count_ones(s, k, x);
    case IL_BSWAP: return swap_bytes(s, k, x);
    case IL_SELECT: return choice(s, k, x, y, instr->args[2]);
    case IL_STOUI:
    case IL_DTOUI: return to_unsigned(s, op, k, x);
    case IL_UWTOF: return ab_compute1(s, IL_SLTOF, k, ab_compute1(s, IL_EXTUW, IL_L, x));
    case IL_ULTOF: return from_unsigned(s, k, x);
    default:
        if (op >= IL_OSADD && op <= IL_OUMUL)
            return overflow(s, instr);
        return ab_il_extends(op) && op != IL_EXTUW ? extension(s, op, k, x) : IL_NONE;
    }
}
