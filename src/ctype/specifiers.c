// Declaration specifiers: the part of a declaration that its declarators share.
#include "ctype/parser.h"

// The basic keywords are counted in two bits each, so that their order does not matter.
#define ONE(basic) (1U << 2 * BASIC_##basic)

typedef struct Reading {
    uint32_t basics;
    const Type *named; // by a typedef, a tag or typeof
    bool is_atomic;
} Reading;

// SCALAR_COUNT if the keywords make no type.
static uint32_t scalar_of(uint32_t basics) {
    const uint32_t sign = basics & (ONE(SIGNED) | ONE(UNSIGNED));
    if (sign == (ONE(SIGNED) | ONE(UNSIGNED)))
        return SCALAR_COUNT;
    const uint32_t is_unsigned =
        sign == ONE(UNSIGNED); // each unsigned scalar follows its signed one
    switch (basics - sign) {
    case ONE(CHAR): return sign ? ABIDE_INT8 + is_unsigned : ABIDE_CHAR;
    case ONE(SHORT):
    case ONE(SHORT) + ONE(INT): return ABIDE_INT16 + is_unsigned;
    case 0:
    case ONE(INT): return ABIDE_INT32 + is_unsigned;
    case ONE(LONG):
    case ONE(LONG) + ONE(INT): return ABIDE_LONG + is_unsigned;
    case ONE(INT64):
    case 2 * ONE(LONG):
    case 2 * ONE(LONG) + ONE(INT): return ABIDE_INT64 + is_unsigned;
    case ONE(INT128): return ABIDE_INT128 + is_unsigned;
    default: break;
    }
    switch (basics) {
    case ONE(VOID): return ABIDE_VOID;
    case ONE(BOOL): return ABIDE_BOOL;
    case ONE(FLOAT): return ABIDE_FLOAT;
    case ONE(DOUBLE): return ABIDE_DOUBLE;
    case ONE(LONG) + ONE(DOUBLE): return ABIDE_LONG_DOUBLE;
    default: return SCALAR_COUNT;
    }
}

static _Noreturn void fail_to_combine(const Parser *parser, const Reading *reading) {
    if (reading->named && reading->named->flaw)
        ab_fail_flaw(reading->named->flaw);
    ab_fail_at(ab_here(parser), "'%.*s' cannot be combined with the type before it",
               AB_TEXT_ARGS(parser->lexer.token.text));
}

static void add_basic(Parser *parser, Reading *reading, Basic basic) {
    const uint32_t count = reading->basics >> 2 * basic & 3;
    const uint32_t most = basic == BASIC_LONG ? 2 : 1;
    if (count == most || (reading->named && basic != BASIC_COMPLEX))
        fail_to_combine(parser, reading);
    reading->basics += 1U << 2 * basic;
    ab_advance(parser);
}

// A value whose size is a power of two, up to 16, is aligned to its size. clang also pads up to
// such a size, which gcc does not.
static const Type *atomic_type(const Parser *parser, const Type *type, Location at) {
    const bool pads = ab_follows_clang(parser->model);
    if (type->is_incomplete || type->size > (pads ? 2U * parser->model->pointer_size : 16))
        return type;
    if (!ab_is_power_of_two(type->size))
        return pads ? ab_refused_type(parser, at, "an _Atomic type of this size is not supported")
                    : type;
    if (type->align >= type->size)
        return type;
    Type *atomic = ab_type_variant(parser->arena, type);
    atomic->align = type->size;
    atomic->unaligned = pads ? NULL : ab_without_typedef_align(type);
    return atomic;
}

// The type that the current name stands for, or NULL.
static const Type *type_of_name(const Parser *parser, const Binding *binding) {
    if (!binding)
        return ab_known_type(parser->arena, parser->model, parser->word, parser->lexer.token.text,
                             ab_here(parser));
    if (binding->kind != BINDING_TYPEDEF)
        return NULL;
    // An aligned typedef may have been declared before its structure was defined.
    const Type *type = binding->value.type;
    if (type->is_incomplete && type->unaligned && !type->unaligned->is_incomplete)
        return ab_make_aligned(parser->arena, type->unaligned,
                               AB_MAX(type->align, type->unaligned->align));
    return type;
}

bool ab_starts_type(const Parser *parser) {
    if (parser->symbol != SYMBOL_NAME)
        return parser->symbol >= WORD_BASIC && !ab_lex_is(&parser->lexer, "__extension__");
    return type_of_name(parser, ab_binding(parser->scope, parser->lexer.token.text)) != NULL;
}

// <complex.h>'s macro, which pasted prototypes use; but `int complex` declares a name.
static bool is_complex_macro(const Parser *parser, const Reading *reading) {
    if (!ab_lex_is(&parser->lexer, "complex") || parser->lexer.source->preprocessed ||
        (reading->basics & ONE(COMPLEX)) || ab_binding(parser->scope, parser->lexer.token.text))
        return false;
    if ((reading->basics & (ONE(FLOAT) | ONE(DOUBLE))) ||
        (reading->named && ab_is_real(reading->named)))
        return true;
    const Parser ahead = ab_peek(parser);
    return ahead.symbol == WORD_BASIC || ahead.symbol == SYMBOL_NAME;
}

static const Type *unknown_type(const Parser *parser) {
    const Text name = parser->lexer.token.text;
    const Flaw *flaw = ab_flaw(parser->arena, ab_here(parser), name,
                               parser->lexer.source->preprocessed
                                   ? "is an unknown type name"
                                   : "is an unknown type name: define it first, or name its "
                                     "header with --header");
    Type *type = ab_flawed_type(parser->arena, flaw);
    type->name = ab_text_copy(parser->arena, name);
    return type;
}

// False if the name is not a specifier, and so belongs to the declarator.
static bool read_name(Parser *parser, Reading *reading, Specifiers *specifiers) {
    if (is_complex_macro(parser, reading)) {
        add_basic(parser, reading, BASIC_COMPLEX);
        return true;
    }
    if (reading->named || (reading->basics & ~ONE(COMPLEX)))
        return false;
    const Binding *binding = ab_binding(parser->scope, parser->lexer.token.text);
    reading->named = type_of_name(parser, binding);
    if (!reading->named && reading->basics)
        return false;
    if (!reading->named && ab_lex_is(&parser->lexer, "noreturn"))
        specifiers->attributes.noreturn = true;
    else if (!reading->named)
        reading->named = unknown_type(parser);
    else if (binding && binding->convention_attribute)
        specifiers->attributes.convention = binding->convention_attribute;
    ab_advance(parser);
    return true;
}

// Reads a specifier that is a whole type.
static const Type *read_type(Parser *parser, Reading *reading, Specifiers *specifiers) {
    const Location at = ab_here(parser);
    if (parser->symbol == WORD_BIT_INT) {
        reading->basics &= ~(ONE(SIGNED) | ONE(UNSIGNED));
        ab_advance(parser);
        ab_skip_group(parser);
        return ab_refused_type(parser, at, "'_BitInt' is not supported");
    }
    if (reading->named || reading->basics)
        fail_to_combine(parser, reading);
    if (ab_accept(parser, WORD_TYPEOF))
        return ab_parse_type_operand(parser);
    if (ab_accept(parser, WORD_ATOMIC))
        return atomic_type(parser, ab_parse_type_operand(parser), at);
    return ab_parse_tagged(parser, specifiers);
}

// False at the end of the specifiers.
static bool read_specifier(Parser *parser, Reading *reading, Specifiers *specifiers) {
    switch (parser->symbol) {
    case WORD_BASIC: add_basic(parser, reading, parser->word->value); return true;
    case SYMBOL_NAME: return read_name(parser, reading, specifiers);
    case WORD_TYPEDEF: specifiers->is_typedef = true; break;
    case WORD_IGNORED: break;
    case WORD_ATOMIC:
        if (ab_peek(parser).symbol != '(') {
            reading->is_atomic = true;
            break;
        }
        // fall through
    case WORD_STRUCT:
    case WORD_UNION:
    case WORD_ENUM:
    case WORD_TYPEOF:
    case WORD_BIT_INT: reading->named = read_type(parser, reading, specifiers); return true;
    default:
        if (!ab_starts_attribute(parser))
            return false;
        ab_parse_attribute(parser, &specifiers->attributes);
        return true;
    }
    ab_advance(parser);
    return true;
}

static const Type *basic_type(const Parser *parser, uint32_t basics, Location at) {
    if (basics == 0)
        ab_lex_fail(&parser->lexer, "a type");
    const uint32_t scalar =
        basics == ONE(COMPLEX) ? ABIDE_DOUBLE : scalar_of(basics & ~ONE(COMPLEX));
    if (scalar == SCALAR_COUNT)
        ab_fail_at(at, "these keywords do not make a type");
    return ab_scalar_or_flaw(parser->arena, parser->model, scalar, at);
}

void ab_parse_specifiers(Parser *parser, Specifiers *specifiers) {
    const Location at = ab_here(parser);
    *specifiers = (Specifiers){.in_system_header = parser->in_system_header};
    Reading reading = {0};
    while (read_specifier(parser, &reading, specifiers))
        continue;
    const Type *type = reading.named ? reading.named : basic_type(parser, reading.basics, at);
    if (reading.basics & ONE(COMPLEX))
        type = ab_make_complex(parser->arena, type, at);
    if (ab_changes_type(&specifiers->attributes))
        type = ab_apply_attributes(parser, type, &specifiers->attributes);
    specifiers->type = reading.is_atomic ? atomic_type(parser, type, at) : type;
}
