// Enumerations: their values, and the integer type that holds them.
#include "ctype/parser.h"

typedef struct Enumerators {
    int64_t least;
    uint64_t greatest;
    const Flaw *flaw;
    AB_ARRAY(Binding *) wide; // those that are not ints, and take the enumeration's type at the end
} Enumerators;

static bool holds(uint32_t size, bool is_signed, int64_t least, uint64_t greatest) {
    const uint64_t max = ab_low_mask(8 * size - is_signed);
    return greatest <= max && least >= (is_signed ? -(int64_t)max - 1 : 0);
}

// `fixed` is the underlying type, if that is settled already. `value` is the enumerator's unless it
// gives another.
static Value parse_enumerator(Parser *parser, Enumerators *all, const Type *fixed, Value value) {
    if (parser->symbol != SYMBOL_NAME)
        ab_lex_fail(&parser->lexer, "an enumerator");
    const Location at = ab_here(parser);
    const Text name = ab_take(parser);
    ab_parse_attributes(parser, &(Attributes){0});
    if (ab_accept(parser, '='))
        value = ab_parse_constant(parser);
    const int64_t below = ab_is_negative(value) ? (int64_t)value.bits : 0;
    const uint64_t above = below ? 0 : value.bits;
    all->least = AB_MIN(all->least, below);
    all->greatest = AB_MAX(all->greatest, above);
    all->flaw = all->flaw ? all->flaw : value.flaw;

    const bool is_int = holds(4, true, below, above);
    const Type *type = fixed ? fixed : is_int ? &parser->model->scalars[ABIDE_INT32] : value.type;
    Binding *binding = ab_bind(parser, name, BINDING_VALUE, type);
    binding->value = ab_converted(parser, value, type, at);
    // Microsoft lets a value wrap into its int.
    if (fixed && !parser->model->microsoft_types && !value.flaw &&
        (binding->value.bits != value.bits ||
         ab_is_negative(binding->value) != ab_is_negative(value)))
        ab_check(parser,
                 ab_flaw(parser->arena, at, name, "does not fit in the enumeration's type"));
    if (!fixed && !is_int)
        AB_PUSH(parser->arena, &all->wide, binding);
    return binding->value;
}

// The smallest type that holds every value, from int up unless packed; unsigned if it can be.
static const Type *underlying_type(const Parser *parser, const Enumerators *all, bool packed) {
    const bool is_signed = all->least < 0;
    uint32_t size = packed ? 1 : 4;
    while (size < 8 && !holds(size, is_signed, all->least, all->greatest))
        size *= 2;
    return ab_integer_type(parser->model, size, is_signed);
}

static void complete_enum(Type *type, const Type *underlying) {
    const char *name = type->name ? type->name : "enum {...}";
    *type = *underlying;
    type->name = name;
}

void ab_define_enum(Parser *parser, Type *type, Attributes *attributes, Location at) {
    const Type *fixed = type->is_incomplete ? NULL : type;
    Enumerators all = {0};
    Value next = ab_int_value(parser, 0);
    ab_expect(parser, '{');
    do {
        next = parse_enumerator(parser, &all, fixed, next);
        next.type = ab_integer_type(parser->model, 8, ab_is_negative(next));
        next.bits++;
    } while (ab_accept(parser, ',') && parser->symbol != '}');
    ab_expect(parser, '}');
    while (parser->symbol == WORD_ATTRIBUTE)
        ab_parse_attribute(parser, attributes);

    const Type *underlying = fixed ? fixed : underlying_type(parser, &all, attributes->packed);
    underlying = ab_apply_attributes(parser, underlying, attributes);
    // gcc ignores an alignment here.
    if (attributes->align && ab_follows_clang(parser->model))
        underlying = ab_refused_type(parser, at, "an aligned enumeration is not supported");
    complete_enum(type, underlying);
    if (type->flaw || (all.flaw && !fixed))
        ab_give_flaw(parser, type, type->flaw ? type->flaw : all.flaw);
    for (uint32_t i = 0; i < all.wide.count; i++)
        all.wide.items[i]->value = ab_converted(parser, all.wide.items[i]->value, type, at);
}

// `enum e : short` settles the type before any value, as Microsoft does for every enumeration.
void ab_parse_fixed_type(Parser *parser, Type *type) {
    if (parser->model->microsoft_types && type->is_incomplete)
        complete_enum(type, &parser->model->scalars[ABIDE_INT32]);
    if (parser->symbol != ':')
        return;
    const Parser ahead = ab_peek(parser);
    if (!ab_starts_type(&ahead))
        return;
    ab_advance(parser);
    const Location at = ab_here(parser);
    Specifiers specifiers;
    ab_parse_specifiers(parser, &specifiers);
    if (!ab_is_integer(specifiers.type) || specifiers.type->is_incomplete)
        ab_fail_at(at, "an enumeration's type must be an integer");
    complete_enum(type, ab_without_typedef_align(specifiers.type));
}
