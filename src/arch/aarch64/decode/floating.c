// AArch64's scalar floating point. Half precision is opaque.
#include "arch/aarch64/decode/forms.h"

// 0 for half precision.
static uint32_t precision(const A64Translation *a) {
    return ab_a64_bits(a, 23, 1) ? 0 : 4U << ab_a64_bits(a, 22, 1);
}

static IlRef bits_at(const A64Translation *a, uint32_t low) {
    return ab_variable(ab_a64_vector_variable(a->word >> low));
}

static IlRef number_at(const A64Translation *a, uint32_t low) {
    return ab_float_of(a->t, bits_at(a, low), precision(a));
}

static bool give(const A64Translation *a, IlRef bits) {
    ab_a64_write_scalar(a, precision(a), bits);
    return true;
}

static bool give_number(const A64Translation *a, IlRef number) {
    return give(a, ab_bits_of(a->t, number, precision(a)));
}

static bool move(A64Translation *a) {
    ab_a64_write_scalar(a, precision(a) ? precision(a) : 2, bits_at(a, 5));
    return true;
}

static bool move_immediate(A64Translation *a) {
    return precision(a) &&
           give(a, ab_float_constant(a->t, ab_a64_float_immediate(ab_a64_bits(a, 13, 8)),
                                     precision(a)));
}

// Bit 16 moves from the integer register, and bit 19 names the upper lane.
static bool move_integer(A64Translation *a) {
    const bool is_upper = ab_a64_bits(a, 19, 1);
    const uint32_t size = is_upper ? 8 : precision(a) ? precision(a) : 2;
    if (!ab_a64_bits(a, 16, 1))
        ab_a64_write(a, 0, size, ab_variable(ab_a64_vector_variable(a->word >> 5) + is_upper));
    else if (is_upper)
        ab_set(a->t, ab_a64_vector_variable(a->word) + 1, IL_L, ab_a64_read(a, 5));
    else
        ab_a64_write_scalar(a, size, ab_a64_read(a, 5));
    return true;
}

static bool choose(A64Translation *a) {
    return precision(a) &&
           give(a, ab_select(a->t, IL_L, ab_a64_condition(a), bits_at(a, 5), bits_at(a, 16)));
}

static bool convert_precision(A64Translation *a) {
    const uint32_t size = 4U << ab_a64_bits(a, 15, 1);
    if (!precision(a) || ab_a64_bits(a, 16, 1) || size == precision(a))
        return false;
    ab_a64_write_scalar(a, size, ab_convert_precision(a->t, bits_at(a, 5), size));
    return true;
}

static bool round_to_integral(A64Translation *a) {
    return precision(a) && give(a, ab_round_float(a->t, bits_at(a, 5), precision(a), a->form->op));
}

static bool negated_product(A64Translation *a) {
    if (!precision(a))
        return false;
    const IlClass class_of = ab_float_class(precision(a));
    const IlRef first = number_at(a, 5);
    return give_number(a,
                       ab_unary_op(a->t, IL_NEG, class_of,
                                   ab_binary_op(a->t, IL_MUL, class_of, first, number_at(a, 16))));
}

// Of two zeros, the positive one is the greater.
IlRef ab_a64_extreme(Translation *t, IlOp op, uint32_t size, bool prefers_number, IlRef x,
                     IlRef y) {
    const IlClass class_of = ab_float_class(size);
    const IlClass bits = ab_integer_class(size);
    const IlRef first = ab_float_of(t, x, size);
    const IlRef second = ab_float_of(t, y, size);
    const IlRef merged = ab_binary_op(t, op == IL_FGT ? IL_AND : IL_OR, bits, x, y);
    const IlRef wins = ab_test(t, op, class_of, first, second);
    const IlRef decider = prefers_number ? second : first;
    const IlRef takes_first =
        ab_binary_op(t, IL_OR, IL_W, wins, ab_test(t, IL_FUO, class_of, decider, decider));
    const IlRef unequal = ab_select(t, bits, takes_first, x, y);
    return ab_select(t, bits, ab_test(t, IL_FEQ, class_of, first, second), merged, unequal);
}

static bool extreme(A64Translation *a) {
    return precision(a) &&
           give(a, ab_a64_extreme(a->t, a->form->op, precision(a), ab_a64_bits(a, 13, 1),
                                  bits_at(a, 5), bits_at(a, 16)));
}

// Bit 21 negates the addend, and the product is negated if bit 15 differs from it.
static bool multiply_add(A64Translation *a) {
    if (!precision(a))
        return false;
    const IlClass class_of = ab_float_class(precision(a));
    IlRef first = number_at(a, 5);
    IlRef addend = number_at(a, 10);
    if (ab_a64_bits(a, 21, 1) != ab_a64_bits(a, 15, 1))
        first = ab_unary_op(a->t, IL_NEG, class_of, first);
    if (ab_a64_bits(a, 21, 1))
        addend = ab_unary_op(a->t, IL_NEG, class_of, addend);
    return give_number(a,
                       ab_il_value3(&a->t->b, IL_FMA, class_of, first, number_at(a, 16), addend));
}

// Unordered operands set carry and overflow.
static bool compare(A64Translation *a) {
    Translation *t = a->t;
    if (!precision(a))
        return false;
    const IlClass class_of = ab_float_class(precision(a));
    const IlRef condition = ab_a64_condition(a);
    const bool with_zero = !ab_a64_bits(a, 10, 1) && ab_a64_bits(a, 3, 1);
    const IlRef x = number_at(a, 5);
    const IlRef y = with_zero ? ab_il_small(0) : number_at(a, 16);
    const IlRef is_less = ab_test(t, IL_FLT, class_of, x, y);
    IlRef values[4] = {[2] = is_less};
    if (ab_flags_are_live(t, FLAG_CARRY))
        values[0] = ab_op_number(t, IL_XOR, IL_W, is_less, 1);
    if (ab_flags_are_live(t, FLAG_ZERO))
        values[1] = ab_test(t, IL_FEQ, class_of, x, y);
    if (ab_flags_are_live(t, FLAG_OVERFLOW))
        values[3] = ab_test(t, IL_FUO, class_of, x, y);
    ab_a64_set_flags_if(a, condition, values);
    return true;
}

// ---- Conversions ----

// A number with a fixed point is multiplied by a power of two, or divided by it.
static IlRef scaled(const A64Translation *a, IlOp op, IlRef bits) {
    if (ab_a64_bits(a, 21, 1))
        return bits;
    const double power = 2.0 * (double)(UINT64_C(1) << (63 - ab_a64_bits(a, 10, 6)));
    return ab_apply_to_element(a->t,
                               (ElementOp){(uint8_t)op, (uint8_t)precision(a), ON_FLOATS, false},
                               bits, ab_float_constant(a->t, power, precision(a)));
}

static bool from_integer(A64Translation *a) {
    return precision(a) &&
           give(a, scaled(a, IL_DIV,
                          ab_integer_to_float(a->t, ab_a64_read(a, 5), ab_a64_width(a),
                                              !ab_a64_bits(a, 16, 1), precision(a))));
}

IlRef ab_a64_saturate(Translation *t, IlRef bits, uint32_t from_size, bool is_signed,
                      uint32_t to_size) {
    const IlClass from = ab_float_class(from_size);
    const IlClass to = ab_integer_class(to_size);
    const uint64_t most = ab_low_mask(to_size * 8 - is_signed);
    const double limit = 2.0 * (double)((most >> 1) + 1);
    const IlRef number = ab_float_of(t, bits, from_size);
    IlRef value = ab_truncate_float(t, number, from_size, is_signed, to_size);
    const IlRef is_low =
        ab_test(t, IL_FLE, from, number, ab_float_constant(t, is_signed ? -limit : 0, from_size));
    value = ab_select(t, to, is_low, ab_number(t, is_signed ? ~most : 0), value);
    const IlRef is_high = ab_test(t, IL_FGE, from, number, ab_float_constant(t, limit, from_size));
    value = ab_select(t, to, is_high, ab_number(t, most), value);
    return ab_select(t, to, ab_test(t, IL_FUO, from, number, number), ab_il_small(0), value);
}

static bool to_integer(A64Translation *a) {
    if (!precision(a))
        return false;
    IlRef bits = scaled(a, IL_MUL, bits_at(a, 5));
    if (a->form->op != ROUND_TO_ZERO)
        bits = ab_round_float(a->t, bits, precision(a), a->form->op);
    ab_a64_write(
        a, 0, ab_a64_width(a),
        ab_a64_saturate(a->t, bits, precision(a), !ab_a64_bits(a, 16, 1), ab_a64_width(a)));
    return true;
}

// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define CONVERSION(mode) "x0011110 xx1 " mode " 000000 xxxxx xxxxx"
#define FIXED_POINT(mode) "x0011110 xx0 " mode " xxxxxx xxxxx xxxxx"
#define TO_INTEGER_FORMS(mode, name, rounding) \
    {CONVERSION(mode "0"), name "s", "=Rd, Zny", to_integer, rounding}, \
    {CONVERSION(mode "1"), name "u", "=Rd, Zny", to_integer, rounding}
#define UNARY(opcode, name) "00011110 xx1 " opcode " 10000 xxxxx xxxxx", name, "=Zdy, Zny"
#define BINARY(opcode, name) "00011110 xx1 xxxxx " opcode " 10 xxxxx xxxxx", name, "=Zdy, Zny, Zmy"
#define FUSED(o1, o0, name) {"00011111 xx" o1 " xxxxx " o0 " xxxxx xxxxx xxxxx", name, "=Zdy, Zny, Zmy, Zay", multiply_add}
#define COMPARE_FORMS(e, name) \
    {"00011110 xx1 xxxxx 001000 xxxxx " e "0000", "f" name, "!Zny, Zmy", compare}, \
    {"00011110 xx1 xxxxx 001000 xxxxx " e "1000", "f" name, "!Zny, #0.0", compare}, \
    {"00011110 xx1 xxxxx xxxx01 xxxxx " e "xxxx", "fc" name, "!Zny, Zmy, #{x0:4}, {cond}", compare}

const A64Form ab_a64_float_forms[] = {
    {"10011110 101 01110 000000 xxxxx xxxxx", "fmov", "=Xd, Hn3", move_integer},
    {"10011110 101 01111 000000 xxxxx xxxxx", "fmov", "=Hd3, Xn", move_integer},
    {CONVERSION("00110"), "fmov", "=Rd, Zny", move_integer},
    {CONVERSION("00111"), "fmov", "=Zdy, Rn", move_integer},
    {CONVERSION("00010"), "scvtf", "=Zdy, Rn", from_integer},
    {CONVERSION("00011"), "ucvtf", "=Zdy, Rn", from_integer},
    {CONVERSION("11110"), "fjcvtzs", "!=Rd, Zny"},
    TO_INTEGER_FORMS("0000", "fcvtn", ROUND_TO_EVEN),
    TO_INTEGER_FORMS("0010", "fcvta", ROUND_HALF_AWAY),
    TO_INTEGER_FORMS("0100", "fcvtp", ROUND_UP),
    TO_INTEGER_FORMS("1000", "fcvtm", ROUND_DOWN),
    TO_INTEGER_FORMS("1100", "fcvtz", ROUND_TO_ZERO),
    {FIXED_POINT("00010"), "scvtf", "=Zdy, Rn, #{fraction}", from_integer},
    {FIXED_POINT("00011"), "ucvtf", "=Zdy, Rn, #{fraction}", from_integer},
    {FIXED_POINT("11000"), "fcvtzs", "=Rd, Zny, #{fraction}", to_integer, ROUND_TO_ZERO},
    {FIXED_POINT("11001"), "fcvtzu", "=Rd, Zny, #{fraction}", to_integer, ROUND_TO_ZERO},

    {UNARY("000000", "fmov"), move},
    {UNARY("000001", "fabs"), ab_a64_elementwise, A64_ABSOLUTE, FORM_FLOATS},
    {UNARY("000010", "fneg"), ab_a64_elementwise, IL_NEG, FORM_FLOATS},
    {UNARY("000011", "fsqrt"), ab_a64_elementwise, IL_SQRT, FORM_FLOATS},
    {"00011110 011 000110 10000 xxxxx xxxxx", "bfcvt", "=Zd1, Zn2"},
    {"00011110 xx1 0001xx 10000 xxxxx xxxxx", "fcvt", "=Zdz, Zny", convert_precision},
    {UNARY("001000", "frintn"), round_to_integral, ROUND_TO_EVEN},
    {UNARY("001001", "frintp"), round_to_integral, ROUND_UP},
    {UNARY("001010", "frintm"), round_to_integral, ROUND_DOWN},
    {UNARY("001011", "frintz"), round_to_integral, ROUND_TO_ZERO},
    {UNARY("001100", "frinta"), round_to_integral, ROUND_HALF_AWAY},
    {UNARY("001110", "frintx"), round_to_integral, ROUND_TO_EVEN},
    {UNARY("001111", "frinti"), round_to_integral, ROUND_TO_EVEN},
    {UNARY("010000", "frint32z")}, {UNARY("010001", "frint32x")},
    {UNARY("010010", "frint64z")}, {UNARY("010011", "frint64x")},

    {BINARY("0000", "fmul"), ab_a64_elementwise, IL_MUL, FORM_FLOATS},
    {BINARY("0001", "fdiv"), ab_a64_elementwise, IL_DIV, FORM_FLOATS},
    {BINARY("0010", "fadd"), ab_a64_elementwise, IL_ADD, FORM_FLOATS},
    {BINARY("0011", "fsub"), ab_a64_elementwise, IL_SUB, FORM_FLOATS},
    {BINARY("0100", "fmax"), extreme, IL_FGT},
    {BINARY("0101", "fmin"), extreme, IL_FLT},
    {BINARY("0110", "fmaxnm"), extreme, IL_FGT},
    {BINARY("0111", "fminnm"), extreme, IL_FLT},
    {BINARY("1000", "fnmul"), negated_product},
    FUSED("0", "0", "fmadd"), FUSED("0", "1", "fmsub"), FUSED("1", "0", "fnmadd"), FUSED("1", "1", "fnmsub"),
    COMPARE_FORMS("0", "cmp"),
    COMPARE_FORMS("1", "cmpe"),
    {"00011110 xx1 xxxxx xxxx11 xxxxx xxxxx", "fcsel", "=Zdy, Zny, Zmy, {cond}", choose},
    {"00011110 xx1 xxxxxxxx 100 00000 xxxxx", "fmov", "=Zdy, #{float}", move_immediate},
    {0},
};
// clang-format on
