// Exact models of AArch64's vector moves, and of the arithmetic that compilers make of loops.
#include "arch/aarch64/decode/forms.h"

// An instruction's registers: the destination, and then the sources.
typedef struct Elements {
    const A64Translation *a;
    Translation *t;
    A64Operand operands[A64_MAX_OPERANDS];
    uint32_t count;
    ElementKind kind;
} Elements;

static Elements elements_of(const A64Translation *a) {
    Elements e = {a, a->t,
                  .kind = a->form->mode & FORM_FLOATS                             ? ON_FLOATS
                          : a->form->mode & FORM_SIGNED || !ab_a64_bits(a, 29, 1) ? ON_SIGNED
                                                                                  : ON_UNSIGNED};
    e.count = ab_a64_operands(a->form, a->word, e.operands);
    return e;
}

// These are worked out in 64 bits, which must leave room.
static bool needs_room(uint32_t op) {
    return (op >= ELEMENT_SATURATED_SUM && op <= ELEMENT_ROUNDED_HALF_SUM) || op == A64_SATURATE;
}

static bool is_modelled(const Elements *e) {
    const uint32_t largest = needs_room(e->a->form->op) ? 4 : 8;
    for (uint32_t i = 0; i < e->count; i++)
        if (e->operands[i].size > largest || (e->kind == ON_FLOATS && e->operands[i].size < 4) ||
            (e->t->is_coarse && e->operands[i].count > 1))
            return false;
    return true;
}

static IlRef element_of(const Elements *e, uint32_t which, uint32_t index) {
    const A64Operand *operand = &e->operands[which];
    const Vector vector = ab_a64_read_vector(operand->number);
    return ab_element(e->t, &vector, operand->size, operand->is_element ? operand->index : index);
}

static IlRef widened(const Elements *e, uint32_t which, uint32_t index, uint32_t size) {
    const IlRef element = element_of(e, which, index);
    if (e->kind == ON_FLOATS || e->operands[which].size >= size)
        return element;
    return ab_extend(e->t, ab_integer_class(size), element, e->operands[which].size,
                     e->kind == ON_SIGNED);
}

static IlRef apply(const Elements *e, uint32_t op, uint32_t size, IlRef x, IlRef y) {
    const bool chooses = e->a->form->mode & FORM_CHOOSES;
    return ab_apply_to_element(e->t, (ElementOp){(uint8_t)op, (uint8_t)size, e->kind, chooses}, x,
                               y);
}

static IlRef shift(const Elements *e, uint32_t size, IlRef x) {
    const IlClass class_of = ab_integer_class(size);
    const bool is_left = e->a->form->op == IL_SHL;
    const uint32_t amount = ab_a64_shift_amount(e->a->word, is_left);
    if (is_left)
        return ab_op_number(e->t, IL_SHL, class_of, x, amount);
    if (amount >= size * 8 && e->kind != ON_SIGNED)
        return ab_il_small(0);
    return ab_op_number(e->t, e->kind == ON_SIGNED ? IL_SAR : IL_SHR, class_of,
                        ab_extend(e->t, class_of, x, size, e->kind == ON_SIGNED),
                        AB_MIN(amount, size * 8 - 1));
}

// The last bit that is shifted out is added.
static IlRef shift_and_round(const Elements *e, uint32_t size, IlRef x) {
    const IlClass class_of = ab_integer_class(size);
    const IlRef out =
        ab_op_number(e->t, IL_SHR, class_of, x, ab_a64_shift_amount(e->a->word, false) - 1);
    return ab_binary_op(e->t, IL_ADD, class_of, shift(e, size, x),
                        ab_op_number(e->t, IL_AND, class_of, out, 1));
}

static IlRef shift_either_way(const Elements *e, uint32_t size, IlRef x, IlRef y) {
    Translation *t = e->t;
    const IlRef count = ab_extend(t, IL_L, y, 1, true);
    const IlRef left = ab_shift_element(t, IL_SHL, size, x, count);
    const IlRef right = ab_shift_element(t, e->kind == ON_SIGNED ? IL_SAR : IL_SHR, size, x,
                                         ab_unary_op(t, IL_NEG, IL_L, count));
    return ab_select(t, ab_integer_class(size), ab_test(t, IL_CSLT, IL_L, count, ab_il_small(0)),
                     right, left);
}

static IlRef high_half(const Elements *e, uint32_t size, IlRef x, IlRef y) {
    const IlClass class_of = ab_integer_class(size);
    IlRef whole = apply(e, ab_a64_bits(e->a, 13, 1) ? IL_SUB : IL_ADD, size, x, y);
    if (ab_a64_bits(e->a, 29, 1))
        whole = ab_op_number(e->t, IL_ADD, class_of, whole, UINT64_C(1) << (size * 4 - 1));
    return ab_op_number(e->t, IL_SHR, class_of, whole, size * 4);
}

static IlRef leading_zeros(Translation *t, uint32_t size, IlRef x) {
    const IlRef zeros = ab_unary_op(t, IL_CLZ, IL_L, ab_extend(t, IL_L, x, size, false));
    return ab_op_number(t, IL_SUB, IL_L, zeros, 64 - size * 8);
}

// Among the shifts, a conversion's integer has a fixed point.
static IlRef scaled(const Elements *e, IlOp op, uint32_t size, IlRef bits) {
    if (!ab_a64_bits(e->a, 24, 1))
        return bits;
    const double power =
        2.0 * (double)(UINT64_C(1) << (ab_a64_shift_amount(e->a->word, false) - 1));
    return apply(e, op, size, bits, ab_float_constant(e->t, power, size));
}

// The form's operation, on elements of `size` bytes.
static IlRef operate(const Elements *e, uint32_t size, IlRef x, IlRef y) {
    const uint32_t op = e->a->form->op;
    const bool is_signed = !ab_a64_bits(e->a, 29, 1);
    switch (op) {
    case IL_COPY: return x;
    case IL_SHL:
    case IL_SHR: return shift(e, size, x);
    case IL_POPCNT: return ab_unary_op(e->t, IL_POPCNT, IL_W, ab_extend(e->t, IL_W, x, 1, false));
    case A64_ROUNDED_SHIFT: return shift_and_round(e, size, x);
    case A64_SHIFT: return shift_either_way(e, size, x, y);
    case A64_HIGH_HALF: return high_half(e, size, x, y);
    case A64_LEADING_ZEROS: return leading_zeros(e->t, size, x);
    case A64_ABSOLUTE:
        return e->kind == ON_FLOATS ? ab_op_number(e->t, IL_AND, ab_integer_class(size), x,
                                                   ab_low_mask(size * 8 - 1))
                                    : apply(e, ELEMENT_DISTANCE, size, x, y);
    case A64_SATURATE:
        return ab_saturate(e->t, ab_extend(e->t, IL_L, x, size, e->kind == ON_SIGNED), size / 2,
                           is_signed);
    case A64_GREATER_NUMBER: return ab_a64_extreme(e->t, IL_FGT, size, true, x, y);
    case A64_LESSER_NUMBER: return ab_a64_extreme(e->t, IL_FLT, size, true, x, y);
    case A64_COMMON_BITS:
        return apply(e, IL_CNE, size, apply(e, IL_AND, size, x, y), ab_il_small(0));
    case A64_TO_FLOAT:
        return scaled(e, IL_DIV, size, ab_integer_to_float(e->t, x, size, is_signed, size));
    case A64_TO_INTEGER:
        return ab_a64_saturate(e->t, scaled(e, IL_MUL, size, x), size, is_signed, size);
    case A64_PRECISION: return ab_convert_precision(e->t, x, e->operands[0].size);
    default: break;
    }
    if (op >= A64_ROUND)
        return ab_round_float(e->t, x, size, op - A64_ROUND);
    // The signed comparisons come four before the unsigned ones.
    const bool is_order = op >= IL_CSLT && op <= IL_CSLE;
    return apply(e, is_order && e->kind == ON_UNSIGNED ? op + (IL_CULT - IL_CSLT) : op, size, x, y);
}

// A floating-point product is added without being rounded first.
static IlRef accumulate(const Elements *e, uint32_t size, IlRef sum, IlRef x, IlRef y) {
    Translation *t = e->t;
    const bool subtracts = e->a->form->mode & FORM_SUBTRACTS;
    if (e->kind != ON_FLOATS)
        return apply(e, subtracts ? IL_SUB : IL_ADD, size, sum, operate(e, size, x, y));
    const IlRef first = ab_float_of(t, subtracts ? apply(e, IL_NEG, size, x, x) : x, size);
    const IlRef second = ab_float_of(t, y, size);
    const IlRef addend = ab_float_of(t, sum, size);
    return ab_bits_of(t, ab_il_value3(&t->b, IL_FMA, ab_float_class(size), first, second, addend),
                      size);
}

// Where the operands' sizes differ, a vector with more elements than are used gives, or gets, its
// upper half.
bool ab_a64_elementwise(A64Translation *a) {
    const Elements e = elements_of(a);
    if (!is_modelled(&e))
        return false;
    uint32_t count = AB_MAX(e.operands[0].count, 1);
    uint32_t size = 0;
    for (uint32_t i = 0; i < e.count; i++) {
        count = e.operands[i].count ? AB_MIN(count, e.operands[i].count) : count;
        size = AB_MAX(size, e.operands[i].size);
    }
    uint32_t firsts[3] = {0};
    for (uint32_t i = 0; i < e.count; i++)
        firsts[i] = e.operands[i].count > count ? count : 0;
    Vector result = ab_zero_vector();
    if (firsts[0] > 0)
        result.lanes[0] = ab_a64_read_vector(a->word).lanes[0];
    for (uint32_t i = 0; i < count; i++) {
        const IlRef x = widened(&e, 1, firsts[1] + i, size);
        const IlRef y = e.count > 2 ? widened(&e, 2, firsts[2] + i, size) : ab_il_small(0);
        ab_put_element(a->t, &result, e.operands[0].size, firsts[0] + i,
                       a->form->mode & (FORM_ADDS | FORM_SUBTRACTS)
                           ? accumulate(&e, size, element_of(&e, 0, i), x, y)
                           : operate(&e, size, x, y));
    }
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// Combines neighbours, those of the first source and then those of the second.
bool ab_a64_pairwise(A64Translation *a) {
    const Elements e = elements_of(a);
    if (!is_modelled(&e))
        return false;
    const uint32_t size = e.operands[0].size;
    const uint32_t in_source = AB_MAX(e.operands[1].count, 2);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < AB_MAX(e.operands[0].count, 1U); i++) {
        const IlRef x = widened(&e, 1 + 2 * i / in_source, 2 * i % in_source, size);
        const IlRef y = widened(&e, 1 + 2 * i / in_source, 2 * i % in_source + 1, size);
        ab_put_element(a->t, &result, size, i,
                       a->form->mode & FORM_ADDS ? accumulate(&e, size, element_of(&e, 0, i), x, y)
                                                 : operate(&e, size, x, y));
    }
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// Combines all of a vector's elements. A scalar form has a vector of two.
bool ab_a64_across(A64Translation *a) {
    const Elements e = elements_of(a);
    if (!is_modelled(&e))
        return false;
    const uint32_t size = e.operands[0].size;
    IlRef total = widened(&e, 1, 0, size);
    for (uint32_t i = 1; i < e.operands[1].count; i++)
        total = operate(&e, size, total, widened(&e, 1, i, size));
    ab_a64_write_scalar(a, size, total);
    return true;
}

// ---- Moves ----

// Bits 12-13 say whether to unzip, transpose or zip, and bit 14 which half of the outcome.
bool ab_a64_permute(A64Translation *a) {
    const Elements e = elements_of(a);
    const uint32_t count = e.operands[0].count;
    const uint32_t half = ab_a64_bits(a, 14, 1);
    const uint32_t way = ab_a64_bits(a, 12, 2);
    if (!is_modelled(&e) && e.operands[0].size < 8)
        return false;
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t from =
            way == 1 ? 2 * i + half
                     : i % 2 * count + (way == 2 ? i - i % 2 + half : (half * count + i) / 2);
        ab_put_element(a->t, &result, e.operands[0].size, i,
                       element_of(&e, 1 + from / count, from % count));
    }
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// Reverses the elements in each group of `op` bytes.
bool ab_a64_reverse(A64Translation *a) {
    const Elements e = elements_of(a);
    const uint32_t size = e.operands[0].size;
    if (!is_modelled(&e) || size >= a->form->op)
        return false;
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < e.operands[0].count; i++)
        ab_put_element(a->t, &result, size, i, element_of(&e, 1, i ^ (a->form->op / size - 1)));
    ab_a64_write_vector(a, a->word, result);
    return true;
}

bool ab_a64_slide(A64Translation *a) {
    const int32_t lanes = 1 + (int32_t)ab_a64_bits(a, 30, 1);
    IlRef both[2 * A64_LANES];
    memcpy(both, ab_a64_read_vector(a->word >> 5).lanes, A64_LANES * sizeof(IlRef));
    memcpy(both + lanes, ab_a64_read_vector(a->word >> 16).lanes, A64_LANES * sizeof(IlRef));
    Vector result = ab_zero_vector();
    for (int32_t i = 0; i < lanes; i++)
        result.lanes[i] =
            ab_lane_at_byte(a->t, both, 2 * lanes, (int32_t)ab_a64_bits(a, 11, 4) + i * 8);
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// One element or integer goes to an integer, a scalar, an element, or every element.
bool ab_a64_copy(A64Translation *a) {
    const Elements e = elements_of(a);
    const A64Operand *to = &e.operands[0];
    const IlRef value = e.operands[1].is_vector ? element_of(&e, 1, 0) : ab_a64_read(a, 5);
    if (!to->is_vector) {
        ab_a64_write(a, 0, to->size,
                     ab_extend(a->t, IL_L, value, e.operands[1].size, a->form->mode & FORM_SIGNED));
    } else if (to->is_element) {
        Vector result = ab_a64_read_vector(a->word);
        ab_put_element(a->t, &result, to->size, to->index, value);
        ab_a64_write_vector(a, a->word, result);
    } else if (to->count == 0) {
        ab_a64_write_scalar(a, to->size, value);
    } else {
        Vector result = ab_broadcast(a->t, value, to->size);
        result.lanes[1] = to->count * to->size == 16 ? result.lanes[1] : ab_il_small(0);
        ab_a64_write_vector(a, a->word, result);
    }
    return true;
}

static IlRef inverse(Translation *t, IlRef lane) {
    return ab_op_number(t, IL_XOR, IL_L, lane, UINT64_MAX);
}

static IlRef bitwise_lane(const A64Translation *a, IlRef d, IlRef n, IlRef m) {
    Translation *t = a->t;
    if (a->form->op == IL_XOR)
        return inverse(t, n);
    switch (ab_a64_bits(a, 29, 1) << 2 | ab_a64_bits(a, 22, 2)) {
    case 0: return ab_binary_op(t, IL_AND, IL_L, n, m);
    case 1: return n == m ? ab_il_small(0) : ab_binary_op(t, IL_AND, IL_L, n, inverse(t, m));
    case 2: return n == m ? n : ab_binary_op(t, IL_OR, IL_L, n, m);
    case 3: return ab_binary_op(t, IL_OR, IL_L, n, inverse(t, m));
    case 4: return n == m ? ab_il_small(0) : ab_binary_op(t, IL_XOR, IL_L, n, m);
    case 5: return ab_blend(t, d, n, m);
    case 6: return ab_blend(t, m, n, d);
    default: return ab_blend(t, m, d, n);
    }
}

bool ab_a64_bitwise(A64Translation *a) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i <= ab_a64_bits(a, 30, 1); i++)
        result.lanes[i] = bitwise_lane(a, ab_a64_read_vector(a->word).lanes[i],
                                       ab_a64_read_vector(a->word >> 5).lanes[i],
                                       ab_a64_read_vector(a->word >> 16).lanes[i]);
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// An immediate, which bit 29 inverts in some forms, is copied or combined with the destination.
bool ab_a64_fill(A64Translation *a) {
    const bool inverts = ab_a64_bits(a, 29, 1) && ab_a64_bits(a, 12, 4) < 14;
    const IlRef lane = ab_number(a->t, inverts ? ~ab_a64_vector_immediate(a->word)
                                               : ab_a64_vector_immediate(a->word));
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i <= ab_a64_bits(a, 30, 1); i++)
        result.lanes[i] =
            a->form->op == IL_COPY
                ? lane
                : ab_binary_op(a->t, a->form->op, IL_L, ab_a64_read_vector(a->word).lanes[i], lane);
    ab_a64_write_vector(a, a->word, result);
    return true;
}

// Each byte of register m chooses one from a table of up to four registers.
bool ab_a64_look_up(A64Translation *a) {
    Translation *t = a->t;
    const uint32_t lanes = (ab_a64_bits(a, 13, 2) + 1) * A64_LANES;
    if (t->is_coarse) {
        Opaque opaque;
        ab_a64_start_opaque(a, &opaque);
        for (uint32_t i = 0; i < lanes / A64_LANES; i++)
            ab_opaque_reads(&opaque, ab_a64_vector_variable((a->word >> 5) + i), A64_LANES);
        ab_a64_finish_opaque(a, &opaque);
        return true;
    }
    const Elements e = elements_of(a);
    IlRef table[4 * A64_LANES] = {0};
    for (uint32_t i = 0; i < lanes; i++)
        table[i] = ab_a64_read_vector((a->word >> 5) + i / 2).lanes[i % 2];
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < e.operands[0].count; i++) {
        const IlRef index = ab_extend(t, IL_W, element_of(&e, 1, i), 1, false);
        const IlRef found = ab_look_up_byte(t, table, lanes, index);
        const IlRef otherwise = e.operands[0].is_read ? element_of(&e, 0, i) : ab_il_small(0);
        ab_put_element(t, &result, 1, i,
                       ab_select(t, IL_W, ab_test(t, IL_CULT, IL_W, index, ab_number(t, lanes * 8)),
                                 found, otherwise));
    }
    ab_a64_write_vector(a, a->word, result);
    return true;
}
