// Literals, conversions and operators on integer constants, at the target's widths.
#include "ctype/parser.h"

#include "base/c_locale.h"

static const char not_constant[] = "this is not an integer constant of at most 64 bits";

static uint64_t truncated(uint64_t bits, const Type *type) {
    if (type->kind == ABIDE_KIND_BOOL)
        return bits != 0;
    const uint32_t width = 8 * type->size;
    return type->kind == ABIDE_KIND_SIGNED ? (uint64_t)ab_signed_bits(bits, width)
                                           : bits & ab_low_mask(width);
}

static bool fits_in_bits(const Type *type) {
    return (ab_is_integer(type) || type->kind == ABIDE_KIND_POINTER) && !type->is_incomplete &&
           type->size <= 8;
}

Value ab_converted(const Parser *parser, Value value, const Type *type, Location at) {
    Value result = {.type = type, .flaw = value.flaw ? value.flaw : type->flaw};
    // An array stands for its address, and a floating literal holds its whole part.
    const bool is_known = value.is_object ? value.type->kind == ABIDE_KIND_ARRAY
                                          : fits_in_bits(value.type) || ab_is_real(value.type);
    if (is_known && fits_in_bits(type))
        result.bits = truncated(value.bits, type);
    else if (!result.flaw)
        result.flaw = ab_flaw_at(parser, at, not_constant);
    return result;
}

static Value floating_value(const Parser *parser) {
    const Text text = parser->lexer.token.text;
    const int suffix = text.start[text.length - 1] | 0x20;
    const abide_scalar scalar = suffix == 'f'   ? ABIDE_FLOAT
                                : suffix == 'l' ? ABIDE_LONG_DOUBLE
                                                : ABIDE_DOUBLE;
    Value value = {.type = &parser->model->scalars[scalar]};
    const locale_t previous = ab_enter_c_locale();
    const double number = strtod(text.start, NULL);
    ab_leave_c_locale(previous);
    if (number < 0x1p53)
        value.bits = (uint64_t)number;
    else
        value.flaw = ab_flaw_at(parser, ab_here(parser), not_constant);
    return value;
}

// The first type that holds it, from the rank of its suffix up. Only a `u` or a base other than ten
// allows an unsigned one.
static const Type *literal_type(const DataModel *model, uint64_t bits, uint32_t longs, bool has_u,
                                bool is_decimal) {
    for (uint32_t scalar = ABIDE_INT32 + 2 * longs; scalar < ABIDE_UINT64; scalar++) {
        const Type *type = &model->scalars[scalar];
        const bool is_signed = type->kind == ABIDE_KIND_SIGNED;
        const bool allowed = is_signed ? !has_u : has_u || !is_decimal;
        if (allowed && bits <= ab_low_mask(8 * type->size - is_signed))
            return type;
    }
    return &model->scalars[ABIDE_UINT64];
}

Value ab_number_value(const Parser *parser) {
    Text rest = parser->lexer.token.text;
    const int letter = rest.length > 2 && *rest.start == '0' ? rest.start[1] | 0x20 : 0;
    const uint32_t base = letter == 'x' ? 16 : letter == 'b' ? 2 : *rest.start == '0' ? 8 : 10;
    for (uint32_t i = 0; i < rest.length; i++)
        if (rest.start[i] == '.' || (rest.start[i] | 0x20) == (base == 16 ? 'p' : 'e'))
            return floating_value(parser);
    if (base == 16 || base == 2)
        rest = ab_text_from(rest, 2);
    Value value = {0};
    const bool fits = ab_read_digits(&rest, base, &value.bits);
    uint32_t longs = 0;
    uint32_t u_count = 0;
    for (uint32_t i = 0; i < rest.length; i++) {
        longs += (rest.start[i] | 0x20) == 'l';
        u_count += (rest.start[i] | 0x20) == 'u';
    }
    if (longs > 2 || u_count > 1 || longs + u_count != rest.length)
        ab_lex_fail(&parser->lexer, "a number");
    if (!fits)
        value.flaw = ab_flaw_at(parser, ab_here(parser), "this number does not fit in 64 bits");
    value.type = literal_type(parser->model, value.bits, longs, u_count > 0, base == 10);
    return value;
}

static Value wide_character_value(const Parser *parser, const Type *type) {
    const Text quoted = parser->lexer.token.text;
    Value value = {.type = type};
    if (quoted.start[1] == '\\' && strchr("xuU", quoted.start[2])) {
        ab_read_digits(&(Text){quoted.start + 3, quoted.length - 3}, 16, &value.bits);
    } else {
        const char *bytes = ab_lex_unquote(parser->arena, &parser->lexer).start;
        uint32_t code_point;
        value.bits = ab_utf8_decode(bytes, &code_point) ? code_point : (uint8_t)*bytes;
    }
    value.bits = truncated(value.bits, type);
    return value;
}

Value ab_character_value(const Parser *parser, const Type *prefixed) {
    if (prefixed)
        return wide_character_value(parser, prefixed);
    const Text bytes = ab_lex_unquote(parser->arena, &parser->lexer);
    if (bytes.length == 0)
        ab_lex_fail(&parser->lexer, "a character");
    uint64_t bits = 0;
    for (uint32_t i = 0; i < bytes.length; i++)
        bits = bits << 8 | (uint8_t)bytes.start[i];
    const Type *type = &parser->model->scalars[bytes.length == 1 ? ABIDE_CHAR : ABIDE_INT32];
    return ab_int_value(parser, truncated(bits, type));
}

static const Type *promoted(const Parser *parser, const Type *type) {
    return ab_is_integer(type) && !type->is_incomplete
               ? ab_promoted_type(parser->model, ab_without_typedef_align(type))
               : ab_decayed(parser, type);
}

const Type *ab_common_type(const Parser *parser, const Type *left, const Type *right) {
    left = promoted(parser, left);
    right = promoted(parser, right);
    if (left->is_incomplete || right->is_incomplete)
        return left->is_incomplete ? left : right;
    if (ab_is_integer(left) != ab_is_integer(right))
        return ab_is_integer(left) ? right : left;
    if (left->size != right->size)
        return left->size > right->size ? left : right;
    return left->kind == ABIDE_KIND_UNSIGNED ? left : right;
}

// Operators are worked out on integers only.
static Value operand_as(const Parser *parser, Value value, const Type *type, Location at) {
    Value operand = ab_converted(parser, value, type, at);
    if (!operand.flaw && !ab_is_integer(value.type))
        operand.flaw = ab_flaw_at(parser, at, not_constant);
    return operand;
}

static Value truth_of(const Parser *parser, Value value, Location at) {
    return operand_as(parser, value, &parser->model->scalars[ABIDE_BOOL], at);
}

Value ab_unary(const Parser *parser, int operation, Value operand, Location at) {
    if (operation == '!')
        return ab_binary(parser, OPERATOR('=', '='), operand, ab_int_value(parser, 0), at);
    Value value = operand_as(parser, operand, promoted(parser, operand.type), at);
    if (!value.flaw && operation != '+')
        value.bits = truncated(operation == '-' ? -value.bits : ~value.bits, value.type);
    return value;
}

// The right side matters only if the left does not decide.
static Value logical(const Parser *parser, bool is_or, Value left, Value right, Location at) {
    Value value = truth_of(parser, left, at);
    if (!value.flaw && value.bits != is_or)
        value = truth_of(parser, right, at);
    value.type = &parser->model->scalars[ABIDE_INT32];
    return value;
}

// -1 if the operation is no comparison.
static int compare(int operation, uint64_t a, uint64_t b, bool is_signed) {
    const bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    switch (operation) {
    case '<': return less;
    case '>': return !less && a != b;
    case OPERATOR('<', '='): return less || a == b;
    case OPERATOR('>', '='): return !less;
    case OPERATOR('=', '='): return a == b;
    case OPERATOR('!', '='): return a != b;
    default: return -1;
    }
}

static uint64_t calculate(int operation, uint64_t a, uint64_t b, bool is_signed) {
    // The most negative number divided by -1 would trap.
    const bool negates = is_signed && b == UINT64_MAX;
    switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return negates ? -a : is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
    case '%': return negates ? 0 : is_signed ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case OPERATOR('<', '<'): return a << b;
    default: return is_signed ? (uint64_t)((int64_t)a >> b) : a >> b;
    }
}

Value ab_binary(const Parser *parser, int operation, Value left, Value right, Location at) {
    if (operation == OPERATOR('&', '&') || operation == OPERATOR('|', '|'))
        return logical(parser, operation == OPERATOR('|', '|'), left, right, at);
    const bool shifts = operation == OPERATOR('<', '<') || operation == OPERATOR('>', '>');
    const Type *type = ab_common_type(parser, left.type, shifts ? left.type : right.type);
    left = operand_as(parser, left, type, at);
    right = operand_as(parser, right, shifts ? right.type : type, at);
    const bool is_signed = type->kind == ABIDE_KIND_SIGNED;
    Value value = {.type = type, .flaw = left.flaw ? left.flaw : right.flaw};
    const int comparison = compare(operation, left.bits, right.bits, is_signed);
    if (comparison >= 0) {
        value.type = &parser->model->scalars[ABIDE_INT32];
        value.bits = (uint64_t)comparison;
    } else if (value.flaw) {
        return value;
    } else if ((operation == '/' || operation == '%') && right.bits == 0) {
        value.flaw = ab_flaw_at(parser, at, "division by zero");
    } else if (shifts && right.bits >= 8 * (uint64_t)type->size) {
        value.flaw = ab_flaw_at(parser, at, "this shift is negative, or as wide as its type");
    } else {
        value.bits = truncated(calculate(operation, left.bits, right.bits, is_signed), type);
    }
    return value;
}
