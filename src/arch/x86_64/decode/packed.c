// Exact models of the arithmetic on packed vectors that compilers make of ordinary loops.
#include "arch/x86_64/decode/packed.h"

// A comparison that is not `as_mask` chooses one of its operands.
static bool each(const Packed *p, uint32_t op, uint8_t size, ElementKind kind, bool as_mask) {
    const Vector second = ab_packed_second(p);
    const Vector first = op == IL_SQRT ? second : ab_packed_first(p);
    return ab_packed_give(p,
                          ab_apply_to_vectors(p->t, (ElementOp){(uint8_t)op, size, kind, !as_mask},
                                              &first, &second, p->bytes));
}

static bool compare_floats(const Packed *p, uint32_t size) {
    if (p->immediate >= 8)
        return false;
    const Vector first = ab_packed_first(p);
    const Vector second = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / size; i++) {
        const IlRef left = ab_element(p->t, &first, size, i);
        const IlRef right = ab_element(p->t, &second, size, i);
        ab_put_element(p->t, &result, size, i,
                       ab_x64_compare_floats(p->t, p->immediate, size, left, right));
    }
    return ab_packed_give(p, result);
}

static IlRef product(const Packed *p, const Vector *x, const Vector *y, uint32_t size,
                     uint32_t index, bool is_signed) {
    const IlClass class_of = ab_integer_class(size * 2);
    const IlRef left = ab_extend(p->t, class_of, ab_element(p->t, x, size, index), size, is_signed);
    const IlRef right =
        ab_extend(p->t, class_of, ab_element(p->t, y, size, index), size, is_signed);
    return ab_binary_op(p->t, IL_MUL, class_of, left, right);
}

// Multiplies the even elements into ones twice as wide; pmaddwd adds the odd ones' products.
static bool multiply_wide(const Packed *p, uint32_t size, bool is_signed, bool adds_odd) {
    const Vector first = ab_packed_first(p);
    const Vector second = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / size; i += 2) {
        IlRef sum = product(p, &first, &second, size, i, is_signed);
        if (adds_odd)
            sum = ab_binary_op(p->t, IL_ADD, IL_W, sum,
                               product(p, &first, &second, size, i + 1, is_signed));
        ab_put_element(p->t, &result, size * 2, i / 2, sum);
    }
    return ab_packed_give(p, result);
}

static bool multiply_high(const Packed *p, bool is_signed) {
    const Vector first = ab_packed_first(p);
    const Vector second = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / 2; i++)
        ab_put_element(
            p->t, &result, 2, i,
            ab_op_number(p->t, IL_SHR, IL_W, product(p, &first, &second, 2, i, is_signed), 16));
    return ab_packed_give(p, result);
}

// The count is one for each element, or else an immediate or the second source's first lane.
static bool shift(const Packed *p, IlOp op, uint32_t size, bool has_own_counts) {
    const DecodedOperand *operands = p->x->decoded->operands;
    if (operands[1].what == X64_IMMEDIATE || operands[2].what == X64_IMMEDIATE) {
        const Vector source = ab_packed_only(p);
        return ab_packed_give(p, ab_shift_vector(p->t, op, &source, size, p->immediate, p->bytes));
    }
    const Vector source = ab_packed_first(p);
    const Vector counts = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / size; i++) {
        const IlRef count =
            has_own_counts ? ab_extend(p->t, IL_L, ab_element(p->t, &counts, size, i), size, false)
                           : counts.lanes[0];
        ab_put_element(p->t, &result, size, i,
                       ab_shift_element(p->t, op, size, ab_element(p->t, &source, size, i), count));
    }
    return ab_packed_give(p, result);
}

static bool absolute(const Packed *p, uint8_t size) {
    const Vector source = ab_packed_only(p), zero = ab_zero_vector();
    const ElementOp op = {ELEMENT_DISTANCE, size, ON_SIGNED, false};
    return ab_packed_give(p, ab_apply_to_vectors(p->t, op, &source, &zero, p->bytes));
}

static bool sum_distances(const Packed *p) {
    Translation *t = p->t;
    const Vector first = ab_packed_first(p), second = ab_packed_second(p);
    const ElementOp op = {ELEMENT_DISTANCE, 1, ON_UNSIGNED, false};
    const Vector distances = ab_apply_to_vectors(t, op, &first, &second, p->bytes);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes; i++)
        result.lanes[i / 8] =
            ab_binary_op(t, IL_ADD, IL_L, result.lanes[i / 8],
                         ab_extend(t, IL_L, ab_element(t, &distances, 1, i), 1, false));
    return ab_packed_give(p, result);
}

static bool round_each(const Packed *p, uint32_t size) {
    const Vector source = ab_packed_only(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / size; i++)
        ab_put_element(p->t, &result, size, i,
                       ab_round_float(p->t, ab_element(p->t, &source, size, i), size,
                                      ab_x64_rounding(p->x->decoded)));
    return ab_packed_give(p, result);
}

// Narrows signed elements of `size` bytes, which saturate.
static bool pack(const Packed *p, uint32_t size, bool is_signed) {
    Translation *t = p->t;
    const Vector sources[] = {ab_packed_first(p), ab_packed_second(p)};
    const uint32_t in_block = 16 / size;
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes * 2 / size; i++) {
        const IlRef element = ab_element(t, &sources[i / in_block % 2], size,
                                         i / in_block / 2 * in_block + i % in_block);
        ab_put_element(
            t, &result, size / 2, i,
            ab_saturate(t, ab_extend(t, IL_L, element, size, true), size / 2, is_signed));
    }
    return ab_packed_give(p, result);
}

static bool widen(const Packed *p, uint32_t from_size, uint32_t to_size, bool is_signed) {
    const Vector source = ab_packed_only(p);
    return ab_packed_give(
        p, ab_widen_vector(p->t, &source, 0, p->bytes / to_size, from_size, to_size, is_signed));
}

typedef enum Conversion { FROM_INTEGER, TO_INTEGER, BETWEEN_FLOATS } Conversion;

static bool convert(const Packed *p, Conversion conversion, uint32_t from_size, uint32_t to_size) {
    Translation *t = p->t;
    const Vector source = ab_packed_only(p);
    const uint32_t count =
        from_size > to_size ? p->x->decoded->operands[1].size / from_size : p->bytes / to_size;
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < count; i++) {
        const IlRef element = ab_element(t, &source, from_size, i);
        ab_put_element(t, &result, to_size, i,
                       conversion == FROM_INTEGER
                           ? ab_integer_to_float(t, element, from_size, true, to_size)
                       : conversion == TO_INTEGER ? ab_x64_truncate(t, element, from_size, to_size)
                                                  : ab_convert_precision(t, element, to_size));
    }
    return ab_packed_give(p, result);
}

static bool gather_signs(const Packed *p, uint32_t size) {
    Translation *t = p->t;
    const DecodedOperand *operands = p->x->decoded->operands;
    const Vector source = ab_packed_only(p);
    IlRef mask = ab_il_small(0);
    for (uint32_t i = 0; i < operands[1].size / size; i++) {
        const IlRef sign = ab_op_number(t, IL_SHR, IL_L, source.lanes[i * size / 8],
                                        (i * size % 8 + size) * 8 - 1);
        mask =
            ab_binary_op(t, IL_OR, IL_W, mask,
                         ab_op_number(t, IL_SHL, IL_W, ab_op_number(t, IL_AND, IL_W, sign, 1), i));
    }
    ab_x64_write(p->x, (DecodedOperand){operands[0].what, 4}, mask);
    return true;
}

// The zero flag says that the two have no bit in common, and the carry that the first has all of
// the second's.
static bool test_bits(const Packed *p) {
    Translation *t = p->t;
    const Vector first = ab_packed_first(p), second = ab_packed_second(p);
    IlRef common = ab_il_small(0), lacking = ab_il_small(0);
    for (uint32_t i = 0; i < p->bytes / 8; i++) {
        const IlRef both = ab_binary_op(t, IL_AND, IL_L, first.lanes[i], second.lanes[i]);
        common = ab_binary_op(t, IL_OR, IL_L, common, both);
        lacking = ab_binary_op(t, IL_OR, IL_L, lacking,
                               ab_binary_op(t, IL_XOR, IL_L, both, second.lanes[i]));
    }
    for (uint32_t flag = 1; flag <= ALL_FLAGS; flag *= 2)
        ab_set_flag(
            t, flag,
            flag > FLAG_ZERO
                ? ab_il_small(0)
                : ab_test(t, IL_CEQ, IL_L, flag == FLAG_ZERO ? common : lacking, ab_il_small(0)));
    return true;
}

static bool translate_integers(const Packed *p) {
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_OR_VEX(PADDB): return each(p, IL_ADD, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PADDW): return each(p, IL_ADD, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PADDD): return each(p, IL_ADD, 4, ON_UNSIGNED, false);
    case X64_OR_VEX(PADDQ): return each(p, IL_ADD, 8, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBB): return each(p, IL_SUB, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBW): return each(p, IL_SUB, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBD): return each(p, IL_SUB, 4, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBQ): return each(p, IL_SUB, 8, ON_UNSIGNED, false);
    case X64_OR_VEX(PMULLW): return each(p, IL_MUL, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PMULLD): return each(p, IL_MUL, 4, ON_UNSIGNED, false);
    case X64_OR_VEX(PCMPEQB): return each(p, IL_CEQ, 1, ON_UNSIGNED, true);
    case X64_OR_VEX(PCMPEQW): return each(p, IL_CEQ, 2, ON_UNSIGNED, true);
    case X64_OR_VEX(PCMPEQD): return each(p, IL_CEQ, 4, ON_UNSIGNED, true);
    case X64_OR_VEX(PCMPEQQ): return each(p, IL_CEQ, 8, ON_UNSIGNED, true);
    case X64_OR_VEX(PCMPGTB): return each(p, IL_CSGT, 1, ON_SIGNED, true);
    case X64_OR_VEX(PCMPGTW): return each(p, IL_CSGT, 2, ON_SIGNED, true);
    case X64_OR_VEX(PCMPGTD): return each(p, IL_CSGT, 4, ON_SIGNED, true);
    case X64_OR_VEX(PCMPGTQ): return each(p, IL_CSGT, 8, ON_SIGNED, true);
    case X64_OR_VEX(PMINUB): return each(p, IL_CULT, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PMAXUB): return each(p, IL_CUGT, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PMINSW): return each(p, IL_CSLT, 2, ON_SIGNED, false);
    case X64_OR_VEX(PMAXSW): return each(p, IL_CSGT, 2, ON_SIGNED, false);
    case X64_OR_VEX(PMINSD): return each(p, IL_CSLT, 4, ON_SIGNED, false);
    case X64_OR_VEX(PMAXSD): return each(p, IL_CSGT, 4, ON_SIGNED, false);
    case X64_OR_VEX(PMINUD): return each(p, IL_CULT, 4, ON_UNSIGNED, false);
    case X64_OR_VEX(PMAXUD): return each(p, IL_CUGT, 4, ON_UNSIGNED, false);
    case X64_OR_VEX(PMINSB): return each(p, IL_CSLT, 1, ON_SIGNED, false);
    case X64_OR_VEX(PMAXSB): return each(p, IL_CSGT, 1, ON_SIGNED, false);
    case X64_OR_VEX(PMINUW): return each(p, IL_CULT, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PMAXUW): return each(p, IL_CUGT, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PADDSB): return each(p, ELEMENT_SATURATED_SUM, 1, ON_SIGNED, false);
    case X64_OR_VEX(PADDSW): return each(p, ELEMENT_SATURATED_SUM, 2, ON_SIGNED, false);
    case X64_OR_VEX(PADDUSB): return each(p, ELEMENT_SATURATED_SUM, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PADDUSW): return each(p, ELEMENT_SATURATED_SUM, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBSB): return each(p, ELEMENT_SATURATED_DIFFERENCE, 1, ON_SIGNED, false);
    case X64_OR_VEX(PSUBSW): return each(p, ELEMENT_SATURATED_DIFFERENCE, 2, ON_SIGNED, false);
    case X64_OR_VEX(PSUBUSB): return each(p, ELEMENT_SATURATED_DIFFERENCE, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PSUBUSW): return each(p, ELEMENT_SATURATED_DIFFERENCE, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PAVGB): return each(p, ELEMENT_ROUNDED_HALF_SUM, 1, ON_UNSIGNED, false);
    case X64_OR_VEX(PAVGW): return each(p, ELEMENT_ROUNDED_HALF_SUM, 2, ON_UNSIGNED, false);
    case X64_OR_VEX(PABSB): return absolute(p, 1);
    case X64_OR_VEX(PABSW): return absolute(p, 2);
    case X64_OR_VEX(PABSD): return absolute(p, 4);
    case X64_OR_VEX(PTEST): return test_bits(p);
    case X64_OR_VEX(PSADBW): return sum_distances(p);
    case X64_OR_VEX(PMULUDQ): return multiply_wide(p, 4, false, false);
    case X64_OR_VEX(PMULDQ): return multiply_wide(p, 4, true, false);
    case X64_OR_VEX(PMADDWD): return multiply_wide(p, 2, true, true);
    case X64_OR_VEX(PMULHW): return multiply_high(p, true);
    case X64_OR_VEX(PMULHUW): return multiply_high(p, false);
    default: return false;
    }
    // clang-format on
}

static bool translate_shift_or_resize(const Packed *p) {
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_IS(VPSLLVD): return shift(p, IL_SHL, 4, true);
    case X64_IS(VPSLLVQ): return shift(p, IL_SHL, 8, true);
    case X64_IS(VPSRLVD): return shift(p, IL_SHR, 4, true);
    case X64_IS(VPSRLVQ): return shift(p, IL_SHR, 8, true);
    case X64_IS(VPSRAVD): return shift(p, IL_SAR, 4, true);
    case X64_OR_VEX(PSLLW): return shift(p, IL_SHL, 2, false);
    case X64_OR_VEX(PSLLD): return shift(p, IL_SHL, 4, false);
    case X64_OR_VEX(PSLLQ): return shift(p, IL_SHL, 8, false);
    case X64_OR_VEX(PSRLW): return shift(p, IL_SHR, 2, false);
    case X64_OR_VEX(PSRLD): return shift(p, IL_SHR, 4, false);
    case X64_OR_VEX(PSRLQ): return shift(p, IL_SHR, 8, false);
    case X64_OR_VEX(PSRAW): return shift(p, IL_SAR, 2, false);
    case X64_OR_VEX(PSRAD): return shift(p, IL_SAR, 4, false);
    case X64_OR_VEX(PACKSSWB): return pack(p, 2, true);
    case X64_OR_VEX(PACKUSWB): return pack(p, 2, false);
    case X64_OR_VEX(PACKSSDW): return pack(p, 4, true);
    case X64_OR_VEX(PACKUSDW): return pack(p, 4, false);
    case X64_OR_VEX(PMOVSXBW): return widen(p, 1, 2, true);
    case X64_OR_VEX(PMOVZXBW): return widen(p, 1, 2, false);
    case X64_OR_VEX(PMOVSXBD): return widen(p, 1, 4, true);
    case X64_OR_VEX(PMOVZXBD): return widen(p, 1, 4, false);
    case X64_OR_VEX(PMOVSXBQ): return widen(p, 1, 8, true);
    case X64_OR_VEX(PMOVZXBQ): return widen(p, 1, 8, false);
    case X64_OR_VEX(PMOVSXWQ): return widen(p, 2, 8, true);
    case X64_OR_VEX(PMOVZXWQ): return widen(p, 2, 8, false);
    case X64_OR_VEX(PMOVSXWD): return widen(p, 2, 4, true);
    case X64_OR_VEX(PMOVZXWD): return widen(p, 2, 4, false);
    case X64_OR_VEX(PMOVSXDQ): return widen(p, 4, 8, true);
    case X64_OR_VEX(PMOVZXDQ): return widen(p, 4, 8, false);
    default: return false;
    }
    // clang-format on
}

static bool translate_floats(const Packed *p) {
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_OR_VEX(ADDPS): return each(p, IL_ADD, 4, ON_FLOATS, false);
    case X64_OR_VEX(ADDPD): return each(p, IL_ADD, 8, ON_FLOATS, false);
    case X64_OR_VEX(SUBPS): return each(p, IL_SUB, 4, ON_FLOATS, false);
    case X64_OR_VEX(SUBPD): return each(p, IL_SUB, 8, ON_FLOATS, false);
    case X64_OR_VEX(MULPS): return each(p, IL_MUL, 4, ON_FLOATS, false);
    case X64_OR_VEX(MULPD): return each(p, IL_MUL, 8, ON_FLOATS, false);
    case X64_OR_VEX(DIVPS): return each(p, IL_DIV, 4, ON_FLOATS, false);
    case X64_OR_VEX(DIVPD): return each(p, IL_DIV, 8, ON_FLOATS, false);
    case X64_OR_VEX(SQRTPS): return each(p, IL_SQRT, 4, ON_FLOATS, false);
    case X64_OR_VEX(SQRTPD): return each(p, IL_SQRT, 8, ON_FLOATS, false);
    case X64_OR_VEX(MINPS): return each(p, IL_FLT, 4, ON_FLOATS, false);
    case X64_OR_VEX(MINPD): return each(p, IL_FLT, 8, ON_FLOATS, false);
    case X64_OR_VEX(MAXPS): return each(p, IL_FGT, 4, ON_FLOATS, false);
    case X64_OR_VEX(MAXPD): return each(p, IL_FGT, 8, ON_FLOATS, false);
    case X64_OR_VEX(ROUNDPS): return round_each(p, 4);
    case X64_OR_VEX(ROUNDPD): return round_each(p, 8);
    case X64_OR_VEX(CMPPS): return compare_floats(p, 4);
    case X64_OR_VEX(CMPPD): return compare_floats(p, 8);
    case X64_OR_VEX(CVTDQ2PS): return convert(p, FROM_INTEGER, 4, 4);
    case X64_OR_VEX(CVTDQ2PD): return convert(p, FROM_INTEGER, 4, 8);
    case X64_OR_VEX(CVTTPS2DQ): return convert(p, TO_INTEGER, 4, 4);
    case X64_OR_VEX(CVTTPD2DQ): return convert(p, TO_INTEGER, 8, 4);
    case X64_OR_VEX(CVTPS2PD): return convert(p, BETWEEN_FLOATS, 4, 8);
    case X64_OR_VEX(CVTPD2PS): return convert(p, BETWEEN_FLOATS, 8, 4);
    default: return ab_x64_fused_multiply_add(p->x, 'p');
    }
    // clang-format on
}

static bool translate_signs(const Packed *p) {
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_OR_VEX(PMOVMSKB): return gather_signs(p, 1);
    case X64_OR_VEX(MOVMSKPS): return gather_signs(p, 4);
    case X64_OR_VEX(MOVMSKPD): return gather_signs(p, 8);
    default: return false;
    }
    // clang-format on
}

bool ab_x64_translate_packed(X64Translation *x) {
    const DecodedOperand to = x->decoded->operands[0];
    const Packed p = {x, x->t, to.size, (uint8_t)x->decoded->immediate};
    if (!ab_x64_is_vector(to))
        return !x->t->is_coarse && translate_signs(&p);
    return ab_x64_translate_shuffle(&p) ||
           (!x->t->is_coarse &&
            (translate_integers(&p) || translate_shift_or_resize(&p) || translate_floats(&p)));
}
