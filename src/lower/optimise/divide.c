// Division by a number, as shifts or as multiplication by its reciprocal (Granlund and Montgomery,
// "Division by invariant integers using multiplication").
#include "lower/optimise/simplifier.h"

__extension__ typedef unsigned __int128 UnsignedWide;

static uint32_t floor_log2(uint64_t value) {
    return 63 - (uint32_t)__builtin_clzll(value);
}

// The unsigned product of `x` and `factor`, shifted right by the width and then by `shift`.
static IlRef high_product(Simplifier *s, IlClass k, IlRef x, uint64_t factor, uint32_t shift) {
    if (k == IL_L)
        return ab_compute_by(s, IL_SHR, k, ab_compute_by(s, IL_UMULH, k, x, factor), shift);
    const IlRef product = ab_compute_by(s, IL_MUL, IL_L, ab_compute1(s, IL_EXTUW, IL_L, x), factor);
    return ab_compute_by(s, IL_SHR, IL_L, product, 32 + shift);
}

static IlRef unsigned_quotient(Simplifier *s, IlClass k, IlRef x, uint64_t divisor) {
    const uint32_t width = ab_class_bits(k), log = floor_log2(divisor);
    const UnsignedWide one = 1, scale = one << (width + log);
    const UnsignedWide factor = scale / divisor + 1;
    // The reciprocal's error, times the largest dividend, must not reach the next integer.
    if (factor * divisor - scale <= one << (log + width - ab_unsigned_width(s, x, k)))
        return high_product(s, k, x, (uint64_t)factor, log);
    // Otherwise it needs one more bit than the width, and that bit's share is added separately.
    const uint64_t low_factor = (uint64_t)((((one << (log + 1)) - divisor) << width) / divisor + 1);
    const IlRef high = high_product(s, k, x, low_factor, 0);
    const IlRef half = ab_compute_by(s, IL_SHR, k, ab_compute2(s, IL_SUB, k, x, high), 1);
    return ab_compute_by(s, IL_SHR, k, ab_compute2(s, IL_ADD, k, half, high), log);
}

static IlRef signed_quotient(Simplifier *s, IlClass k, IlRef x, uint64_t divisor) {
    const uint32_t width = ab_class_bits(k), log = floor_log2(divisor);
    const IlRef sign = ab_compute_by(s, IL_SAR, k, x, width - 1);
    if (ab_is_power_of_two(divisor)) {
        const IlRef bias = ab_compute_by(s, IL_SHR, k, log == 1 ? x : sign, width - log);
        return ab_compute_by(s, IL_SAR, k, ab_compute2(s, IL_ADD, k, x, bias), log);
    }
    const uint64_t factor = (uint64_t)(((UnsignedWide)1 << (width + log)) / divisor + 1);
    IlRef floor;
    if (k == IL_W) {
        const IlRef product =
            ab_compute_by(s, IL_MUL, IL_L, ab_compute1(s, IL_EXTSW, IL_L, x), factor);
        floor = ab_compute_by(s, IL_SAR, IL_L, product, 32 + log);
    } else {
        const IlRef high = ab_compute2(s, IL_ADD, k, ab_compute_by(s, IL_MULH, k, x, factor), x);
        floor = ab_compute_by(s, IL_SAR, k, high, log);
    }
    return ab_compute2(s, IL_SUB, k, floor, sign);
}

static IlRef divide_by_number(Simplifier *s, const IlInstr *instr, int64_t number) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0];
    const bool is_signed = instr->op == IL_DIV || instr->op == IL_REM;
    const bool wants_quotient = instr->op == IL_DIV || instr->op == IL_UDIV;
    const bool is_negative = is_signed && number < 0;
    const uint64_t divisor =
        (is_negative ? -(uint64_t)number : (uint64_t)number) & ab_low_bits(ab_class_bits(k));
    if (!is_signed && ab_is_power_of_two(divisor))
        return wants_quotient ? ab_compute_by(s, IL_SHR, k, x, floor_log2(divisor))
                              : ab_compute_by(s, IL_AND, k, x, divisor - 1);
    const bool keeps_division = s->work->traits->divides_quickly &&
                                (ab_target_has(s, instr->op) || !ab_is_power_of_two(divisor));
    if (keeps_division && divisor != 1)
        return IL_NONE;
    const IlRef quotient = divisor == 1 ? x
                           : is_signed  ? signed_quotient(s, k, x, divisor)
                                        : unsigned_quotient(s, k, x, divisor);
    if (wants_quotient)
        return is_negative ? ab_compute1(s, IL_NEG, k, quotient) : quotient;
    return ab_compute2(s, IL_SUB, k, x, ab_compute_by(s, IL_MUL, k, quotient, divisor));
}

// A wide division whose high word only extends the low one is an ordinary one.
static IlRef narrow_division(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlInstr high = ab_definition(s, instr->args[0]);
    const bool is_extension = instr->op >= IL_UDIVX
                                  ? instr->args[0] == ab_il_small(0)
                                  : high.op == IL_SAR && high.class_of == k &&
                                        high.args[0] == instr->args[1] &&
                                        high.args[1] == ab_il_small((int32_t)ab_class_bits(k) - 1);
    const IlOp ordinary = (IlOp)(IL_DIV + (instr->op - IL_DIVX));
    return is_extension ? ab_compute2(s, ordinary, k, instr->args[1], instr->args[2]) : IL_NONE;
}

IlRef ab_simplify_division(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0], y = instr->args[1];
    if (instr->op >= IL_DIVX)
        return narrow_division(s, instr);
    if (instr->op <= IL_REM && ab_unsigned_width(s, x, k) < ab_class_bits(k) &&
        ab_unsigned_width(s, y, k) < ab_class_bits(k))
        return ab_compute2(s, instr->op == IL_DIV ? IL_UDIV : IL_UREM, k, x, y);
    int64_t number;
    return ab_get_number(s, y, &number) && number != 0 ? divide_by_number(s, instr, number)
                                                       : IL_NONE;
}
