// Operations on vectors, element by element.
#include "binary/vectors.h"

Vector ab_zero_vector(void) {
    Vector zero;
    for (uint32_t i = 0; i < MAX_LANES; i++)
        zero.lanes[i] = ab_il_small(0);
    return zero;
}

Vector ab_vector_at(uint32_t first) {
    Vector vector;
    for (uint32_t i = 0; i < MAX_LANES; i++)
        vector.lanes[i] = ab_variable(first + i);
    return vector;
}

void ab_set_vector(Translation *t, uint32_t first, uint32_t count, Vector value) {
    for (uint32_t i = 1; i < count; i++)
        if (ab_il_is_global(value.lanes[i]) && ab_il_index(value.lanes[i]) - first < i)
            value.lanes[i] = ab_snapshot(t, IL_L, value.lanes[i]);
    for (uint32_t i = 0; i < count; i++)
        if (value.lanes[i] != ab_variable(first + i))
            ab_il_assign(&t->b, ab_variable(first + i), IL_COPY, IL_L, value.lanes[i], IL_NONE);
}

Vector ab_load_vector(Translation *t, IlRef address, uint32_t size) {
    Vector vector = ab_zero_vector();
    for (uint32_t offset = 0; offset < size; offset += 8)
        vector.lanes[offset / 8] =
            ab_load(t, IL_L, ab_offset(t, address, offset), AB_MIN(size, 8), false);
    return vector;
}

void ab_store_vector(Translation *t, IlRef address, uint32_t size, const Vector *value) {
    for (uint32_t offset = 0; offset < size; offset += 8)
        ab_store(t, ab_offset(t, address, offset), AB_MIN(size, 8), value->lanes[offset / 8]);
}

Vector ab_broadcast(Translation *t, IlRef value, uint32_t size) {
    if (size < 8)
        value = ab_op_number(t, IL_MUL, IL_L, ab_extend(t, IL_L, value, size, false),
                             UINT64_MAX / ab_low_mask(size * 8));
    Vector vector;
    for (uint32_t i = 0; i < MAX_LANES; i++)
        vector.lanes[i] = value;
    return vector;
}

IlRef ab_float_constant(Translation *t, double value, uint32_t size) {
    const float single = (float)value;
    return ab_number(
        t, ab_load_unsigned(size == 8 ? (const uint8_t *)&value : (const uint8_t *)&single, size));
}

IlRef ab_integer_to_float(Translation *t, IlRef value, uint32_t from_size, bool is_signed,
                          uint32_t to_size) {
    const IlOp op = (IlOp)((from_size == 8 ? IL_SLTOF : IL_SWTOF) + !is_signed);
    return ab_bits_of(t, ab_unary_op(t, op, ab_float_class(to_size), value), to_size);
}

IlRef ab_convert_precision(Translation *t, IlRef bits, uint32_t to_size) {
    const IlRef number = ab_float_of(t, bits, to_size == 8 ? 4 : 8);
    const IlOp op = to_size == 8 ? IL_EXTS : IL_TRUNCD;
    return ab_bits_of(t, ab_unary_op(t, op, ab_float_class(to_size), number), to_size);
}

IlRef ab_truncate_float(Translation *t, IlRef number, uint32_t from_size, bool is_signed,
                        uint32_t to_size) {
    const IlOp op = (IlOp)((from_size == 8 ? IL_DTOSI : IL_STOSI) + !is_signed);
    return ab_unary_op(t, op, ab_integer_class(to_size), number);
}

// Adding a number so large that it has no fraction rounds the magnitude to even. That is then moved
// by one if it is on the wrong side.
IlRef ab_round_float(Translation *t, IlRef bits, uint32_t size, Rounding rounding) {
    const IlClass real = ab_float_class(size);
    const IlClass whole = ab_integer_class(size);
    const IlRef large = ab_float_constant(t, size == 8 ? 0x1p52 : 0x1p23, size);
    const IlRef one = ab_float_constant(t, 1, size);
    const IlRef sign = ab_op_number(t, IL_AND, whole, bits, UINT64_C(1) << (size * 8 - 1));
    const IlRef magnitude = ab_float_of(t, ab_binary_op(t, IL_XOR, whole, bits, sign), size);
    IlRef result =
        ab_binary_op(t, IL_SUB, real, ab_binary_op(t, IL_ADD, real, magnitude, large), large);
    if (rounding != ROUND_TO_EVEN) {
        const IlRef went_up = ab_test(t, IL_FGT, real, result, magnitude);
        result = ab_select(t, real, went_up, ab_binary_op(t, IL_SUB, real, result, one), result);
    }
    if (rounding != ROUND_TO_EVEN && rounding != ROUND_TO_ZERO) {
        const IlRef fraction = ab_binary_op(t, IL_SUB, real, magnitude, result);
        IlRef goes_out = ab_test(t, IL_FGE, real, fraction, ab_float_constant(t, 0.5, size));
        if (rounding != ROUND_HALF_AWAY) {
            const IlRef is_outward =
                ab_test(t, rounding == ROUND_UP ? IL_CEQ : IL_CNE, whole, sign, ab_il_small(0));
            goes_out = ab_binary_op(t, IL_AND, IL_W, is_outward,
                                    ab_test(t, IL_FGT, real, fraction, ab_il_small(0)));
        }
        result = ab_select(t, real, goes_out, ab_binary_op(t, IL_ADD, real, result, one), result);
    }
    const IlRef signed_result = ab_binary_op(t, IL_OR, whole, ab_bits_of(t, result, size), sign);
    // A large number is whole already. The sum changes only a signalling NaN.
    const IlRef kept = ab_binary_op(t, IL_ADD, real, ab_float_of(t, bits, size), ab_il_small(0));
    return ab_select(t, whole, ab_test(t, IL_FLT, real, magnitude, large), signed_result,
                     ab_bits_of(t, kept, size));
}

IlRef ab_saturate(Translation *t, IlRef value, uint32_t size, bool is_signed) {
    const uint64_t most = ab_low_mask(size * 8 - is_signed);
    value = ab_apply_to_element(t, (ElementOp){IL_CSGT, 8, ON_SIGNED, true}, value,
                                ab_number(t, is_signed ? ~most : 0));
    return ab_apply_to_element(t, (ElementOp){IL_CSLT, 8, ON_SIGNED, true}, value,
                               ab_number(t, most));
}

static IlRef distance(Translation *t, ElementOp op, IlRef x, IlRef y) {
    const IlClass bits = ab_integer_class(op.size);
    const IlRef difference =
        ab_apply_to_element(t, (ElementOp){IL_SUB, op.size, op.kind, false}, x, y);
    if (op.kind == ON_FLOATS)
        return ab_op_number(t, IL_AND, bits, difference, ab_low_mask(op.size * 8U - 1));
    const ElementOp less = {op.kind == ON_SIGNED ? IL_CSLT : IL_CULT, op.size, op.kind, false};
    const IlRef is_less = ab_apply_to_element(t, less, x, y);
    return ab_binary_op(t, IL_SUB, bits, ab_binary_op(t, IL_XOR, bits, difference, is_less),
                        is_less);
}

static IlRef sum_without_overflow(Translation *t, ElementOp op, IlRef x, IlRef y) {
    const bool is_signed = op.kind == ON_SIGNED;
    x = ab_extend(t, IL_L, x, op.size, is_signed);
    y = ab_extend(t, IL_L, y, op.size, is_signed);
    IlRef sum =
        ab_binary_op(t, op.op == ELEMENT_SATURATED_DIFFERENCE ? IL_SUB : IL_ADD, IL_L, x, y);
    if (op.op <= ELEMENT_SATURATED_DIFFERENCE)
        return ab_saturate(t, sum, op.size, is_signed);
    sum = ab_offset(t, sum, op.op == ELEMENT_ROUNDED_HALF_SUM);
    return ab_op_number(t, IL_SAR, IL_L, sum, 1);
}

IlRef ab_apply_to_element(Translation *t, ElementOp op, IlRef x, IlRef y) {
    if (op.op >= IL_OP_COUNT)
        return op.op == ELEMENT_DISTANCE ? distance(t, op, x, y)
                                         : sum_without_overflow(t, op, x, y);
    const IlClass bits = ab_integer_class(op.size);
    const bool is_float = op.kind == ON_FLOATS;
    const bool compares = ab_il_is(op.op, IL_TESTS);
    IlRef operands[] = {x, y};
    for (uint32_t i = 0; i < ab_il_ops[op.op].arity; i++) {
        if (is_float)
            operands[i] = ab_float_of(t, operands[i], op.size);
        else if (compares)
            operands[i] = ab_extend(t, bits, operands[i], op.size, op.kind == ON_SIGNED);
    }
    const IlClass class_of = is_float ? ab_float_class(op.size) : bits;
    if (!compares) {
        const IlRef result = ab_binary_op(t, op.op, class_of, operands[0],
                                          ab_il_ops[op.op].arity == 2 ? operands[1] : IL_NONE);
        return is_float ? ab_bits_of(t, result, op.size) : result;
    }
    const IlRef holds = ab_test(t, op.op, class_of, operands[0], operands[1]);
    return op.chooses ? ab_select(t, bits, holds, x, y)
                      : ab_select(t, bits, holds, ab_il_small(-1), ab_il_small(0));
}

Vector ab_apply_to_vectors(Translation *t, ElementOp op, const Vector *x, const Vector *y,
                           uint32_t bytes) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < bytes / op.size; i++) {
        const IlRef first = ab_element(t, x, op.size, i);
        const IlRef second = ab_element(t, y, op.size, i);
        ab_put_element(t, &result, op.size, i, ab_apply_to_element(t, op, first, second));
    }
    return result;
}

IlRef ab_shift_element(Translation *t, IlOp op, uint32_t size, IlRef x, IlRef count) {
    const IlClass class_of = ab_integer_class(size);
    const IlRef element = ab_extend(t, class_of, x, size, op == IL_SAR);
    const IlRef is_within = ab_test(t, IL_CULT, IL_L, count, ab_number(t, size * 8));
    const IlRef beyond =
        op == IL_SAR ? ab_op_number(t, op, class_of, element, size * 8 - 1) : ab_il_small(0);
    return ab_select(t, class_of, is_within, ab_binary_op(t, op, class_of, element, count), beyond);
}

Vector ab_shift_vector(Translation *t, IlOp op, const Vector *x, uint32_t size, uint32_t count,
                       uint32_t bytes) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < bytes / size && (op == IL_SAR || count < size * 8); i++) {
        const IlClass class_of = ab_integer_class(size);
        const IlRef element = ab_extend(t, class_of, ab_element(t, x, size, i), size, op == IL_SAR);
        ab_put_element(t, &result, size, i,
                       ab_op_number(t, op, class_of, element, AB_MIN(count, size * 8 - 1)));
    }
    return result;
}

Vector ab_widen_vector(Translation *t, const Vector *x, uint32_t first, uint32_t count,
                       uint32_t from_size, uint32_t to_size, bool is_signed) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < count; i++)
        ab_put_element(t, &result, to_size, i,
                       ab_extend(t, ab_integer_class(to_size),
                                 ab_element(t, x, from_size, first + i), from_size, is_signed));
    return result;
}

IlRef ab_look_up_byte(Translation *t, const IlRef *lanes, uint32_t count, IlRef index) {
    IlRef lane = lanes[0];
    for (uint32_t i = 1; i < count; i++)
        lane = ab_select(t, IL_L, ab_test(t, IL_CUGE, IL_W, index, ab_number(t, i * 8)), lanes[i],
                         lane);
    return ab_binary_op(t, IL_SHR, IL_L, lane, ab_op_number(t, IL_SHL, IL_W, index, 3));
}

IlRef ab_lane_at_byte(Translation *t, const IlRef *lanes, int32_t count, int32_t offset) {
    const int32_t lane = offset >> 3;
    const uint32_t bits = (uint32_t)(offset & 7) * 8;
    const IlRef low = lane >= 0 && lane < count ? lanes[lane] : ab_il_small(0);
    const IlRef high = lane >= -1 && lane + 1 < count ? lanes[lane + 1] : ab_il_small(0);
    if (bits == 0)
        return low;
    const IlRef below = ab_op_number(t, IL_SHR, IL_L, low, bits);
    return ab_binary_op(t, IL_OR, IL_L, below, ab_op_number(t, IL_SHL, IL_L, high, 64 - bits));
}
