// Parses syscall sections: `NUMBER: (Ξ; Γ; χ; σ; ε) -> (Ξ; Γ; χ; σ; ε) = BODY`.
#include "nstar/parser.h"

// One side of a declaration.
typedef struct Side {
    NstTypeRef context;
    Text rests[3];      // the names for the rest of Ξ, Γ and χ; empty where there is none
    NstTypes variables; // each time that one is named
} Side;

typedef enum Part { PART_LABELS, PART_VARIABLES, PART_REGISTERS } Part;

uint64_t ab_nst_parse_entry(Lexer *lexer) {
    if (ab_lex_accept(lexer, "native"))
        return NST_NATIVE_ENTRY;
    const Lexer before = *lexer;
    const uint64_t entry = lexer->token.kind == TOKEN_NUMBER ? ab_lex_unsigned(lexer) : UINT64_MAX;
    if (entry > UINT8_MAX)
        ab_lex_fail(&before, "a kernel entry: 'native', or an interrupt's number such as 0x80");
    return entry;
}

static void declare_variable(NstParser *parser, Location at, Text name) {
    const NstKind kind = ab_nst_parse_kind(&parser->lexer);
    for (uint32_t i = 0; i < parser->implicit->count; i++) {
        const NstTypeRef known = parser->implicit->items[i];
        if (!ab_text_equal(known->name, name))
            continue;
        if (known->kind != kind)
            ab_fail_at(at, "'%.*s' had another kind before", AB_TEXT_ARGS(name));
        return;
    }
    ab_nst_burn(parser->shop, parser->implicit->count);
    ab_nst_variable(parser->shop, parser->implicit, name, kind);
}

static void expect_label(NstParser *parser, Location at, Text name) {
    NstTypes *implicit = parser->implicit;
    parser->implicit = NULL;
    const NstExpectedLabel expected = {ab_nst_label_named(parser, name), at,
                                       ab_nst_parse_type(parser, NST_SIZED)};
    parser->implicit = implicit;
    AB_PUSH(parser->arena, &parser->expected_labels, expected);
}

// Bindings, and at most one bare name, which stands for all the others.
static void parse_part(NstParser *parser, Part part, Side *side, NstContext *context) {
    Lexer *lexer = &parser->lexer;
    for (bool first = true; !ab_lex_accept(lexer, ";"); first = false) {
        if (!first && !ab_lex_accept(lexer, ","))
            ab_lex_fail(lexer, "',' or ';'");
        if (part == PART_REGISTERS && nst_at_register(lexer)) {
            ab_nst_parse_binding(parser, context);
            continue;
        }
        const Location at = ab_lex_location(lexer);
        const Text name = ab_nst_parse_name(lexer, "a binding, or a name for the rest");
        if (part == PART_LABELS && ab_lex_accept(lexer, ":"))
            expect_label(parser, at, name);
        else if (part == PART_VARIABLES && ab_lex_accept(lexer, ":"))
            declare_variable(parser, at, name);
        else if (side->rests[part].length)
            ab_fail_at(at, "'%.*s' already stands for the rest", AB_TEXT_ARGS(side->rests[part]));
        else
            side->rests[part] = name;
    }
}

static Side parse_side(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    const Location at = ab_lex_location(lexer);
    Side side = {0};
    NstContext context = {0};
    parser->mentioned = (NstTypes){0};
    ab_lex_expect(lexer, "(");
    for (Part part = PART_LABELS; part <= PART_REGISTERS; part++)
        parse_part(parser, part, &side, &context);
    context.stack = ab_nst_parse_stack(parser);
    ab_lex_expect(lexer, ";");
    context.continuation = ab_nst_parse_continuation(parser);
    ab_lex_expect(lexer, ")");
    parser->shop->at = at;
    side.context = ab_nst_code(parser->shop, (NstTypes){0}, &context);
    side.variables = parser->mentioned;
    return side;
}

// Sets of sides.
enum { IN_PRECONTEXT = 1, IN_POSTCONTEXT = 2 };

static _Noreturn void fail_one_sided(const NstProgram *program, const NstCall *call, Text name,
                                     uint32_t side) {
    ab_fail_at(call->location,
               "%s: '%.*s' is only in the %s; both sides must mention the same variables",
               ab_nst_call_name(program, call->number), AB_TEXT_ARGS(name),
               side == IN_PRECONTEXT ? "precontext" : "postcontext");
}

static void check_consistency(const NstParser *parser, const NstCall *call, const Side *before,
                              const Side *after) {
    for (Part part = PART_LABELS; part <= PART_REGISTERS; part++) {
        if (ab_text_equal(before->rests[part], after->rests[part]))
            continue;
        if (after->rests[part].length == 0)
            fail_one_sided(parser->program, call, before->rests[part], IN_PRECONTEXT);
        fail_one_sided(parser->program, call, after->rests[part], IN_POSTCONTEXT);
    }
    uint8_t *sides = AB_NEW_ARRAY(parser->arena, uint8_t, call->variables.count);
    for (uint32_t i = 0; i < before->variables.count; i++)
        sides[before->variables.items[i]->index] |= IN_PRECONTEXT;
    for (uint32_t i = 0; i < after->variables.count; i++)
        sides[after->variables.items[i]->index] |= IN_POSTCONTEXT;
    for (uint32_t i = call->variables.count; i-- > 0;)
        if (sides[i] == IN_PRECONTEXT || sides[i] == IN_POSTCONTEXT)
            fail_one_sided(parser->program, call, call->variables.items[i]->name, sides[i]);
}

static bool names_stack_inside(const Side *side) {
    uint32_t mentions = 0;
    for (uint32_t i = 0; i < side->variables.count; i++)
        mentions += side->variables.items[i]->kind == NST_STACK_KIND;
    return mentions > 1;
}

static void add_call(NstParser *parser, NstCall *call) {
    NstProgram *program = parser->program;
    TableEntry *entry = ab_table_insert(parser->arena, &program->calls_by_number,
                                        nst_call_key(&call->number), NULL);
    const NstCall *earlier = entry->object;
    if (earlier && earlier->is_shipped == call->is_shipped) {
        ab_report(call->location, "%s is declared twice", ab_nst_call_name(program, call->number));
        ab_note(earlier->location, "the first declaration is here");
        ab_fail_again();
    }
    if (!earlier || earlier->is_shipped)
        entry->object = call;
    AB_PUSH(parser->arena, &program->calls, call);
}

static void parse_declaration(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    nst_accept_word(lexer, "syscall");
    NstCall *call = AB_NEW(parser->arena, NstCall);
    call->location = ab_lex_location(lexer);
    call->number = ab_lex_unsigned(lexer);
    call->is_shipped = parser->in_shipped_file;
    ab_lex_expect(lexer, ":");

    parser->implicit = &call->variables;
    const Side before = parse_side(parser);
    call->before = before.context;
    call->names_stack_inside = names_stack_inside(&before);
    ab_nst_parse_arrow(lexer);
    if (!ab_lex_accept(lexer, "never")) {
        const Side after = parse_side(parser);
        check_consistency(parser, call, &before, &after);
        call->after = after.context;
        call->keeps_other_registers = after.rests[PART_REGISTERS].length != 0;
        call->names_stack_inside |= names_stack_inside(&after);
    }
    parser->implicit = NULL;

    if (ab_lex_accept(lexer, "=")) {
        ab_nst_open_scope(parser, call->variables);
        call->body = ab_nst_parse_body(parser);
        parser->scope.count = 0;
    }
    add_call(parser, call);
}

void ab_nst_parse_call_section(NstParser *parser) {
    const Location at = ab_lex_location(&parser->lexer);
    ab_nst_choose_kernel(parser->program, ab_nst_parse_entry(&parser->lexer), at);
    ab_lex_expect(&parser->lexer, "{");
    while (!ab_lex_accept(&parser->lexer, "}"))
        parse_declaration(parser);
}
