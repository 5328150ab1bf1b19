// Parses types, and looks up the variables and aliases in them.
#include "nstar/parser.h"

enum { MAX_CELL_NUMBER = 1 << 27 };

Text ab_nst_parse_name(Lexer *lexer, const char *wanted) {
    if (nst_at_register(lexer))
        ab_lex_fail(lexer, wanted);
    return ab_lex_take(lexer, TOKEN_NAME, wanted);
}

uint8_t ab_nst_parse_register(Lexer *lexer) {
    const Text text = lexer->token.text;
    if (!nst_at_register(lexer) || text.length != 3 || (text.start[1] | 0x20) != 'r' ||
        text.start[2] < '0' || text.start[2] >= '0' + NST_REGISTERS)
        ab_lex_fail(lexer, "a register from %r0 to %r8");
    ab_lex_next(lexer);
    return (uint8_t)(text.start[2] - '0');
}

uint32_t ab_nst_parse_cell_number(Lexer *lexer) {
    const Location at = ab_lex_location(lexer);
    const uint64_t number = ab_lex_unsigned(lexer);
    if (number > MAX_CELL_NUMBER)
        ab_fail_at(at, "no stack has so many cells");
    return (uint32_t)number;
}

void ab_nst_parse_arrow(Lexer *lexer) {
    if (!ab_lex_accept(lexer, "→"))
        ab_lex_expect(lexer, "->");
}

NstKind ab_nst_parse_kind(Lexer *lexer) {
    if (nst_accept_word(lexer, "ts"))
        return NST_STACK_KIND;
    if (nst_accept_word(lexer, "tc"))
        return NST_CONTINUATION_KIND;
    if (nst_accept_word(lexer, "ta"))
        return NST_UNSIZED;
    if (!nst_accept_word(lexer, "t8"))
        ab_lex_fail(lexer, "a kind: Ts, Tc, Ta or T8");
    return NST_SIZED;
}

// Points failures at `at`, for a type that is about to be made.
static NstWorkshop *shop_at(const NstParser *parser, Location at) {
    parser->shop->at = at;
    return parser->shop;
}

NstTypeRef ab_nst_resolve_alias(NstParser *parser, NstItem *alias) {
    if (alias->meaning)
        return alias->meaning;
    const NstParser outer = *parser;
    parser->lexer = alias->start;
    parser->scope_base = parser->scope.count;
    parser->implicit = NULL;
    ab_lex_expect(&parser->lexer, "type");
    if (alias->is_open)
        ab_fail_at(ab_lex_location(&parser->lexer), "this type is defined in terms of itself");
    alias->is_open = true;
    ab_lex_next(&parser->lexer);
    ab_lex_expect(&parser->lexer, "=");
    alias->meaning = ab_nst_parse_type(parser, NST_SIZED);
    if (parser->lexer.token.text.start != alias->end)
        ab_lex_fail(&parser->lexer, "the end of the type");
    parser->lexer = outer.lexer;
    parser->scope_base = outer.scope_base;
    parser->implicit = outer.implicit;
    return alias->meaning;
}

static NstTypeRef find_variable(NstWorkshop *shop, NstTypes variables, uint32_t base, Text name) {
    ab_nst_burn(shop, variables.count - base);
    for (uint32_t i = variables.count; i > base; i--)
        if (ab_text_equal(variables.items[i - 1]->name, name))
            return variables.items[i - 1];
    return NULL;
}

static NstTypeRef parse_named(NstParser *parser, NstKind likely) {
    NstWorkshop *shop = shop_at(parser, ab_lex_location(&parser->lexer));
    const Text name = ab_nst_parse_name(&parser->lexer, "a type");
    NstTypeRef type = ab_nst_integer(name);
    if (type || (type = find_variable(shop, parser->scope, parser->scope_base, name)))
        return type;
    type = parser->implicit ? find_variable(shop, *parser->implicit, 0, name) : NULL;
    const TableEntry *alias = ab_table_find(&parser->outline->aliases, name);
    if (!type && alias)
        return ab_nst_resolve_alias(parser, alias->object);
    if (!parser->implicit)
        ab_fail_at(shop->at, "unknown type '%.*s': no forall binds it and no alias defines it",
                   AB_TEXT_ARGS(name));
    if (!type)
        type = ab_nst_variable(shop, parser->implicit, name, likely);
    AB_PUSH(parser->arena, &parser->mentioned, type);
    return type;
}

// Makes a type of the parts from `first` on, which it takes off their stack.
static NstTypeRef finish(NstParser *parser, Location at, NstForm form, uint32_t first) {
    const uint32_t count = parser->parts.count - first;
    parser->parts.count = first;
    return ab_nst_compound(shop_at(parser, at), form, count ? parser->parts.items + first : NULL,
                           count);
}

static NstTypeRef parse_structure(NstParser *parser, Location at) {
    const uint32_t first = parser->parts.count;
    if (ab_lex_accept(&parser->lexer, ")"))
        return finish(parser, at, NST_STRUCTURE, first);
    do {
        const NstTypeRef field = ab_nst_parse_type_argument(parser);
        // A stack or a continuation may be in brackets.
        if (field->kind >= NST_STACK_KIND && parser->parts.count == first &&
            ab_lex_accept(&parser->lexer, ")"))
            return field;
        AB_PUSH(parser->arena, &parser->parts, field);
    } while (ab_lex_accept(&parser->lexer, ","));
    ab_lex_expect(&parser->lexer, ")");
    return finish(parser, at, NST_STRUCTURE, first);
}

static bool at_forall(const Lexer *lexer) {
    return nst_is_word(lexer, "forall") || ab_lex_is(lexer, "∀");
}

NstTypeRef ab_nst_parse_type(NstParser *parser, NstKind likely) {
    Lexer *lexer = &parser->lexer;
    const Location at = ab_lex_location(lexer);
    if (++parser->depth > NST_MAX_DEPTH)
        ab_fail_at(at, "this type nests more than %d deep", NST_MAX_DEPTH);
    NstTypeRef type;
    if (ab_lex_accept(lexer, "*")) {
        type = ab_nst_parse_type(parser, NST_UNSIZED);
        type = ab_nst_compound(shop_at(parser, at), NST_POINTER, &type, 1);
    } else if (ab_lex_accept(lexer, "(")) {
        type = parse_structure(parser, at);
    } else {
        type = at_forall(lexer) ? ab_nst_parse_code_type(parser) : parse_named(parser, likely);
    }
    parser->depth--;
    return type;
}

static bool is_before_cons(const Lexer *lexer) {
    Lexer ahead = *lexer;
    ab_lex_next(&ahead);
    return ab_lex_is(&ahead, "::");
}

// One type, which has the kind `alone` if it is a new variable, or several between `::`.
static NstTypeRef parse_conses(NstParser *parser, NstKind alone) {
    const Location at = ab_lex_location(&parser->lexer);
    const uint32_t first = parser->parts.count;
    do {
        const NstKind last = parser->parts.count == first ? alone : NST_STACK_KIND;
        const bool is_cell = parser->implicit && is_before_cons(&parser->lexer);
        const NstTypeRef part = ab_nst_parse_type(parser, is_cell ? NST_SIZED : last);
        AB_PUSH(parser->arena, &parser->parts, part);
    } while (ab_lex_accept(&parser->lexer, "::"));
    if (parser->parts.count == first + 1)
        return parser->parts.items[--parser->parts.count];
    return finish(parser, at, NST_STACK, first);
}

NstTypeRef ab_nst_parse_stack(NstParser *parser) {
    const Location at = ab_lex_location(&parser->lexer);
    const NstTypeRef stack = parse_conses(parser, NST_STACK_KIND);
    ab_nst_require_kind(shop_at(parser, at), stack, NST_STACK_KIND);
    return stack;
}

NstTypeRef ab_nst_parse_continuation(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    if (nst_at_register(lexer))
        return ab_nst_continuation(parser->shop, NST_IN_REGISTER, ab_nst_parse_register(lexer));
    if (lexer->token.kind == TOKEN_NUMBER)
        return ab_nst_continuation(parser->shop, NST_IN_CELL, ab_nst_parse_cell_number(lexer));
    const NstTypeRef variable = parse_named(parser, NST_CONTINUATION_KIND);
    ab_nst_require_kind(parser->shop, variable, NST_CONTINUATION_KIND);
    return variable;
}

NstTypeRef ab_nst_parse_type_argument(NstParser *parser) {
    if (nst_at_register(&parser->lexer) || parser->lexer.token.kind == TOKEN_NUMBER)
        return ab_nst_parse_continuation(parser);
    return parse_conses(parser, NST_SIZED);
}

void ab_nst_parse_binding(NstParser *parser, NstContext *context) {
    const Location at = ab_lex_location(&parser->lexer);
    const uint8_t reg = ab_nst_parse_register(&parser->lexer);
    if (context->registers[reg] || context->destroyed & nst_only(reg))
        ab_fail_at(at, "%%r%u is listed twice", reg);
    ab_lex_expect(&parser->lexer, ":");
    if (ab_lex_accept(&parser->lexer, "!"))
        context->destroyed |= nst_only(reg);
    else
        context->registers[reg] = ab_nst_parse_type(parser, NST_SIZED);
}

static NstTypes parse_binders(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    NstTypes binders = {0};
    ab_lex_expect(lexer, "(");
    while (!ab_lex_accept(lexer, ")")) {
        if (binders.count)
            ab_lex_expect(lexer, ",");
        const Text name = ab_nst_parse_name(lexer, "a type variable");
        ab_lex_expect(lexer, ":");
        ab_nst_variable(parser->shop, &binders, name, ab_nst_parse_kind(lexer));
    }
    return binders;
}

// Labels that spell their binders alike share them. Giving a label the block's own variables, as
// most jumps do, then changes nothing in its type.
static NstTypes parse_shared_binders(NstParser *parser) {
    const char *start = parser->lexer.token.text.start;
    const Text spelling = {start, (uint32_t)strcspn(start, ")")};
    const TableEntry *known = ab_table_find(&parser->binders_by_spelling, spelling);
    if (known && start[spelling.length] == ')') {
        nst_skip_to(&parser->lexer, start + spelling.length + 1);
        return *(const NstTypes *)known->pointer;
    }
    const NstTypes binders = parse_binders(parser);
    if (strcspn(start, "#/)") == spelling.length) // no comment hides a bracket
        ab_table_insert(parser->arena, &parser->binders_by_spelling, spelling, NULL)->pointer =
            ab_duplicate(parser->arena, &binders, sizeof binders);
    return binders;
}

NstTypeRef ab_nst_parse_code_type(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    const Location at = ab_lex_location(lexer);
    if (!at_forall(lexer))
        ab_lex_fail_spelling(lexer, "forall");
    ab_lex_next(lexer);
    const NstTypes binders = parser->depth ? parse_binders(parser) : parse_shared_binders(parser);
    ab_nst_open_scope(parser, binders);
    ab_lex_expect(lexer, ".");
    ab_lex_expect(lexer, "{");
    NstContext context = {0};
    if (!ab_lex_is(lexer, "|")) {
        do
            ab_nst_parse_binding(parser, &context);
        while (ab_lex_accept(lexer, ","));
    }
    ab_lex_expect(lexer, "|");
    context.stack = ab_nst_parse_stack(parser);
    ab_nst_parse_arrow(lexer);
    context.continuation = ab_nst_parse_continuation(parser);
    ab_lex_expect(lexer, "}");
    parser->scope.count -= binders.count;
    return ab_nst_code(shop_at(parser, at), binders, &context);
}
