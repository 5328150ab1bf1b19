// A scope, and the declarations at the top level of a text.
#include "ctype/parser.h"

Scope *ab_scope_new(Arena *arena, const DataModel *model) {
    Scope *scope = ab_alloc_raw(arena, sizeof(Scope));
    *scope = (Scope){.arena = arena, .model = model};
    return scope;
}

uint32_t ab_scope_function_count(const Scope *scope) {
    return scope->functions.count;
}

const Function *ab_scope_function(const Scope *scope, uint32_t index) {
    return &scope->functions.items[index];
}

static const Function *function_of(const Scope *scope, const Binding *binding) {
    return binding && binding->kind == BINDING_FUNCTION ? &scope->functions.items[binding->function]
                                                        : NULL;
}

const Function *ab_scope_find_function(const Scope *scope, const char *name) {
    return function_of(scope, ab_binding(scope, ab_text(name)));
}

bool ab_scope_find_enumerator(const Scope *scope, Text name, uint64_t *bits, bool *is_negative) {
    const Binding *binding = ab_binding(scope, name);
    if (!binding || binding->value.is_object || binding->value.flaw)
        return false;
    *bits = binding->value.bits;
    *is_negative = ab_is_negative(binding->value);
    return true;
}

Binding *ab_bind(Parser *parser, Text name, BindingKind kind, const Type *type) {
    Binding *binding = ab_alloc_raw(parser->arena, sizeof(Binding));
    *binding = (Binding){.kind = kind, .value = {.type = type, .is_object = true}};
    ab_table_insert(parser->arena, &parser->scope->names, name, NULL)->pointer = binding;
    return binding;
}

// A header's assertions are about the host, and so are not checked.
void ab_parse_static_assert(Parser *parser) {
    const Location at = ab_here(parser);
    ab_advance(parser);
    if (parser->lexer.source->preprocessed) {
        ab_skip_group(parser);
        return;
    }
    ab_expect(parser, '(');
    const Value condition = ab_parse_constant(parser);
    ab_check(parser, condition.flaw);
    if (!condition.bits)
        ab_fail_at(at, "this static assertion fails on this target");
    if (ab_accept(parser, ','))
        while (ab_accept(parser, SYMBOL_STRING))
            continue;
    ab_expect(parser, ')');
}

// Headers are preprocessed for the host, so what they say of a known name is the host's meaning.
// Outside the system's own, only `long` is suspect: `typedef int bool` means what it says.
static bool keeps_target_meaning(const Parser *parser, Text name, const Type *type,
                                 bool in_system_header) {
    const Type *scalars = parser->model->scalars;
    const bool is_long = type == &scalars[ABIDE_LONG] || type == &scalars[ABIDE_ULONG];
    const bool speaks_of_host = in_system_header || (is_long && parser->lexer.source->preprocessed);
    if (!speaks_of_host || ab_text_is(name, "bool"))
        return false;
    const Word *word = ab_find_word(name.start, name.length);
    return ab_known_type(parser->arena, parser->model, word, name, (Location){0}) != NULL;
}

static bool same_layout(const Type *a, const Type *b) {
    return a->is_incomplete || b->is_incomplete || (a->layout == b->layout && a->align == b->align);
}

static void declare_typedef(Parser *parser, const Specifiers *specifiers,
                            const Declarator *declarator) {
    const Type *type = declarator->type;
    const Text name = declarator->name;
    if (keeps_target_meaning(parser, name, type, specifiers->in_system_header))
        return;
    if (type == specifiers->untagged)
        specifiers->untagged->name = ab_text_copy(parser->arena, name);
    else if (type->kind == ABIDE_KIND_VECTOR)
        type = ab_make_named(parser->arena, type, name);
    if (declarator->attributes.transparent && ab_can_be_transparent(type)) {
        Type *transparent = ab_type_variant(parser->arena, type);
        transparent->is_transparent = true;
        type = transparent;
    }
    if (declarator->attributes.align)
        type = ab_make_aligned(parser->arena, type, declarator->attributes.align);
    const Binding *earlier = ab_binding(parser->scope, name);
    if (earlier && !parser->lexer.source->preprocessed && !same_layout(earlier->value.type, type))
        ab_fail_at(ab_location_of(parser, name), "'%.*s' was declared with another type",
                   AB_TEXT_ARGS(name));
    Binding *binding = ab_bind(parser, name, BINDING_TYPEDEF, type);
    if (type->kind == ABIDE_KIND_FUNCTION)
        binding->convention_attribute = declarator->attributes.convention;
}

// A function that is declared through a typedef has no text of its own for its parameters.
static const Location *repeated_location(Arena *arena, Location at, size_t count) {
    Location *locations = AB_NEW_ARRAY(arena, Location, count);
    for (size_t i = 0; i < count; i++)
        locations[i] = at;
    return locations;
}

// What a declaration leaves out carries over from an earlier one.
static void inherit(Function *function, const Function *earlier, const Declarator *declarator) {
    if (!declarator->asm_label)
        function->symbol = earlier->symbol;
    if (!function->convention_attribute)
        function->convention_attribute = earlier->convention_attribute;
    if (declarator->omits_params) {
        function->type = earlier->type;
        function->param_locations = earlier->param_locations;
    }
    function->noreturn |= earlier->noreturn;
}

static void declare_function(Parser *parser, const Declarator *declarator) {
    Scope *scope = parser->scope;
    const Prototype *prototype = declarator->type->prototype;
    ab_check(parser, prototype->result->flaw);
    for (size_t i = 0; i < prototype->count; i++)
        ab_check(parser, prototype->params[i]->flaw);
    Function function = {
        .name = ab_text_copy(parser->arena, declarator->name),
        .type = declarator->type,
        .location = ab_location_of(parser, declarator->name),
        .param_locations = declarator->param_locations,
        .convention_attribute = declarator->attributes.convention,
        .noreturn = declarator->attributes.noreturn,
    };
    function.symbol = declarator->asm_label ? declarator->asm_label : function.name;
    if (!function.param_locations)
        function.param_locations =
            repeated_location(parser->arena, function.location, prototype->count);
    const Function *earlier = function_of(scope, ab_binding(scope, declarator->name));
    if (earlier)
        inherit(&function, earlier, declarator);
    if (declarator->name.length)
        ab_bind(parser, declarator->name, BINDING_FUNCTION, function.type)->function =
            scope->functions.count;
    AB_PUSH(parser->arena, &scope->functions, function);
}

static void skip_initialiser(Parser *parser) {
    while (parser->symbol != ',' && parser->symbol != ';' && parser->symbol != SYMBOL_END) {
        if (parser->symbol == '(' || parser->symbol == '[' || parser->symbol == '{')
            ab_skip_group(parser);
        else
            ab_advance(parser);
    }
}

static void declare(Parser *parser, const Specifiers *specifiers, const Declarator *declarator) {
    if (declarator->type->kind == ABIDE_KIND_FUNCTION && !specifiers->is_typedef) {
        declare_function(parser, declarator);
        return;
    }
    ab_check(parser, declarator->type->flaw);
    if (!declarator->name.length)
        ab_lex_fail(&parser->lexer, "a name");
    if (specifiers->is_typedef)
        declare_typedef(parser, specifiers, declarator);
    else
        ab_bind(parser, declarator->name, BINDING_VALUE, declarator->type);
}

static void end_declaration(Parser *parser, const Declarator *last) {
    if (parser->symbol == SYMBOL_END || ab_accept(parser, ';'))
        return;
    // As in `int WINAPI f(void)`.
    if (parser->symbol == SYMBOL_NAME && last->type->kind != ABIDE_KIND_FUNCTION &&
        !parser->lexer.source->preprocessed)
        ab_fail_at(ab_here(parser), "expected ';' after '%.*s'; if that is a macro, use --header",
                   AB_TEXT_ARGS(last->name));
    ab_lex_fail_spelling(&parser->lexer, ";");
}

static void parse_declaration(Parser *parser) {
    Specifiers specifiers;
    ab_parse_specifiers(parser, &specifiers);
    if (parser->symbol == SYMBOL_END || ab_accept(parser, ';')) {
        ab_check(parser, specifiers.type->flaw);
        return;
    }
    Declarator declarator;
    do {
        ab_parse_declarator(parser, &specifiers, &declarator);
        declare(parser, &specifiers, &declarator);
        if (parser->symbol == '{' && declarator.type->kind == ABIDE_KIND_FUNCTION) {
            ab_skip_group(parser);
            return;
        }
        if (ab_accept(parser, '='))
            skip_initialiser(parser);
    } while (ab_accept(parser, ','));
    end_declaration(parser, &declarator);
}

// C++'s `extern "C"`, which gets pasted along with prototypes.
static bool accept_linkage(Parser *parser) {
    if (!ab_lex_is(&parser->lexer, "extern") || ab_peek(parser).symbol != SYMBOL_STRING)
        return false;
    ab_advance(parser);
    if (!ab_lex_is(&parser->lexer, "\"C\""))
        ab_lex_fail_spelling(&parser->lexer, "\"C\"");
    ab_advance(parser);
    return true;
}

void ab_scope_parse(Scope *scope, const Source *source) {
    Parser parser;
    ab_parser_start(&parser, scope, source);
    uint32_t open_linkages = 0;
    while (parser.symbol != SYMBOL_END) {
        if (parser.symbol == WORD_STATIC_ASSERT)
            ab_parse_static_assert(&parser);
        else if (ab_accept(&parser, WORD_ASM))
            ab_skip_group(&parser);
        else if (accept_linkage(&parser))
            open_linkages += ab_accept(&parser, '{');
        else if (open_linkages && ab_accept(&parser, '}'))
            open_linkages--;
        else if (!ab_accept(&parser, ';') && !ab_accept(&parser, WORD_IGNORED))
            parse_declaration(&parser);
    }
}

TypeList ab_scope_parse_types(Scope *scope, const Source *source) {
    Parser parser;
    ab_parser_start(&parser, scope, source);
    TypeList types = {0};
    while (parser.symbol != SYMBOL_END) {
        if (types.count)
            ab_expect(&parser, ',');
        if (types.count == MAX_PARAMS)
            ab_fail_at(ab_here(&parser), "more types than the limit of %d", MAX_PARAMS);
        const Type *type = ab_parse_type_name(&parser);
        ab_check(&parser, type->flaw);
        AB_PUSH(scope->arena, &types, type);
    }
    return types;
}
