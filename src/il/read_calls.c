// Reads what crosses a function's boundary: headings, calls, returns, and opaque operations, which
// are spelled like calls.
#include "il/reader.h"
#include "il/spelling.h"

enum { MAX_KEPT_NAMES = 1 << 15 };

static const uint8_t class_letters[256] = {
    ['w'] = IL_PASS_W, ['l'] = IL_PASS_L, ['s'] = IL_PASS_S, ['d'] = IL_PASS_D};

// IL_PASS_VOID if there is none.
static IlPassing passing_named(Text name) {
    if (name.length == 1 && class_letters[(uint8_t)name.start[0]])
        return class_letters[(uint8_t)name.start[0]];
    for (IlPassing other = IL_PASS_SB; other < IL_PASS_AGGREGATE; other++)
        if (ab_text_is(name, ab_il_passing_names[other]))
            return other;
    return IL_PASS_VOID;
}

static IlFormal read_type(Reader *reader) {
    if (ab_read_at_sigil(reader, ':'))
        return (IlFormal){.passing = IL_PASS_AGGREGATE,
                          .aggregate = ab_read_aggregate_name(reader)};
    const IlPassing passing = passing_named(reader->lexer.token.text);
    if (passing == IL_PASS_VOID)
        ab_lex_fail(&reader->lexer, "a type, such as w, l, s or d");
    ab_lex_next(&reader->lexer);
    return (IlFormal){.passing = (uint8_t)passing};
}

// Most lines have a letter and a space there, which need not become a token.
IlFormal ab_read_result_type(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const uint8_t passing = class_letters[(uint8_t)lexer->next[0]];
    if (passing && lexer->next[1] == ' ' && ab_lex_is(lexer, "=")) {
        lexer->next++;
        ab_lex_next(lexer);
        return (IlFormal){.passing = passing};
    }
    ab_lex_expect(lexer, "=");
    return read_type(reader);
}

// ---- Lists in parentheses, which collect in the reader's `formals` and `refs` ----

static bool at_word(const Reader *reader) {
    return reader->lexer.token.kind == TOKEN_NAME &&
           !strchr("%$@:", reader->lexer.token.text.start[0]);
}

// `name:`, or nothing.
static Text accept_binding(Reader *reader) {
    if (!at_word(reader))
        return (Text){0};
    const Lexer before = reader->lexer;
    ab_lex_next(&reader->lexer);
    if (ab_read_accept_colon(reader))
        return before.token.text;
    reader->lexer = before;
    return (Text){0};
}

static bool begin_list(Reader *reader) {
    reader->formals.count = reader->refs.count = 0;
    ab_lex_expect(&reader->lexer, "(");
    ab_read_skip_newlines(reader);
    return !ab_lex_accept(&reader->lexer, ")");
}

static bool list_goes_on(Reader *reader) {
    const bool has_comma = ab_lex_accept(&reader->lexer, ",");
    if (has_comma)
        ab_read_skip_newlines(reader);
    if (ab_lex_accept(&reader->lexer, ")"))
        return false;
    if (!has_comma)
        ab_lex_fail(&reader->lexer, "',' or ')'");
    return true;
}

static void push(Reader *reader, IlFormal formal, IlRef ref, Location at) {
    if (reader->formals.count == MAX_PARAMS)
        ab_fail_at(at, "a list may have at most %d entries", MAX_PARAMS);
    const bool has_name = formal.name.length > 0;
    if (reader->formals.count && has_name != (reader->formals.items[0].name.length > 0))
        ab_fail_at(at, "either every entry of a list has a name, or none has");
    AB_PUSH(reader->scratch, &reader->formals, formal);
    AB_PUSH(reader->scratch, &reader->refs, ref);
}

typedef enum ParamList { HEADING_INPUTS, CALL_ARGUMENTS } ParamList;

static void read_params(Reader *reader, IlSignature *signature, ParamList list) {
    const bool is_heading = list == HEADING_INPUTS;
    for (bool more = begin_list(reader); more; more = list_goes_on(reader)) {
        const Location at = ab_lex_location(&reader->lexer);
        if (signature->variadic && is_heading)
            ab_fail_at(at, "nothing may follow '...' in a function's parameters");
        if (!signature->variadic && ab_lex_accept(&reader->lexer, "...")) {
            signature->variadic = true;
            signature->named_count = reader->formals.count;
            continue;
        }
        IlFormal formal = read_type(reader);
        formal.name = is_heading ? ab_read_name(reader, '%', "a temporary, such as %x")
                                 : accept_binding(reader);
        push(reader, formal, is_heading ? IL_NONE : ab_read_operand(reader), at);
    }
    signature->param_count = reader->formals.count;
    signature->params = ab_read_keep_formals(reader, reader->formals.items, reader->formals.count);
    if (!signature->variadic)
        signature->named_count = signature->param_count;
}

// ---- Headings ----

static void read_results(Reader *reader, IlSignature *signature) {
    reader->formals.count = 0;
    if (ab_lex_is(&reader->lexer, "(")) {
        for (bool more = begin_list(reader); more; more = list_goes_on(reader)) {
            const Location at = ab_lex_location(&reader->lexer);
            IlFormal formal = read_type(reader);
            if (at_word(reader))
                formal.name = ab_lex_take(&reader->lexer, TOKEN_NAME, "a name");
            push(reader, formal, IL_NONE, at);
        }
    } else if (!ab_read_at_sigil(reader, '$')) {
        push(reader, read_type(reader), IL_NONE, (Location){0});
    }
    signature->result_count = reader->formals.count;
    signature->results = ab_read_keep_formals(reader, reader->formals.items, reader->formals.count);
}

void ab_read_heading(Reader *reader, const Convention *convention) {
    IlSignature signature = {.convention = convention};
    read_results(reader, &signature);
    const uint32_t at = ab_read_position(reader);
    IlFunction *function =
        ab_il_function_new(reader->local, reader->module, ab_read_symbol(reader));
    function->at = at;
    // Room for most functions, in memory that the next one uses again.
    AB_RESERVE(reader->local, &function->instrs, 256);
    AB_RESERVE(reader->local, &function->temps, 256);
    AB_RESERVE(reader->local, &function->blocks, 64);
    read_params(reader, &signature, HEADING_INPUTS);
    ab_il_set_signature(function, &signature);
    reader->builder = (IlBuilder){.function = function};
    if (reader->variables.count > MAX_KEPT_NAMES) {
        reader->variables = (Table){0};
        ab_arena_reset(reader->names);
    }
    for (uint32_t i = 0; i < signature.param_count; i++) {
        const Text name = signature.params[i].name;
        IlRef *ref = ab_read_variable_named(reader, name);
        if (*ref != IL_NONE || ab_table_find(&reader->module->global_table, name))
            ab_fail_at((Location){reader->lexer.source, name.start - 1},
                       "%%%.*s is already declared", AB_TEXT_ARGS(name));
        *ref = function->params[i];
    }
}

// ---- Instructions ----

Outputs ab_read_outputs(Reader *reader) {
    for (bool more = begin_list(reader); more; more = list_goes_on(reader)) {
        const Location at = ab_lex_location(&reader->lexer);
        IlFormal formal = read_type(reader);
        formal.name = accept_binding(reader);
        const IlRef to = ab_lex_accept(&reader->lexer, "_") ? IL_NONE : ab_read_variable(reader);
        ab_read_note_assignment(reader, to, &formal, at);
        push(reader, formal, to, at);
    }
    ab_lex_expect(&reader->lexer, "=");
    const uint32_t count = reader->formals.count;
    return (Outputs){ab_duplicate(reader->local, reader->formals.items, count * sizeof(IlFormal)),
                     ab_duplicate(reader->local, reader->refs.items, count * sizeof(IlRef)), count};
}

void ab_read_call(Reader *reader, IlOp op, Outputs outputs) {
    IlSignature signature = {.results =
                                 ab_read_keep_formals(reader, outputs.formals, outputs.count),
                             .result_count = outputs.count};
    if (ab_lex_accept(&reader->lexer, "convention"))
        signature.convention = ab_read_convention(reader);
    const IlRef target = ab_read_operand(reader);
    read_params(reader, &signature, CALL_ARGUMENTS);
    ab_il_call(&reader->builder, op, &signature, target, reader->refs.items, outputs.refs);
    ab_read_note_call(reader, &signature);
}

void ab_read_opaque(Reader *reader, Outputs outputs) {
    Lexer *lexer = &reader->lexer;
    const Text name = ab_read_string(reader);
    uint32_t flags = ab_lex_accept(lexer, "reads") ? IL_READS_MEMORY : 0;
    flags |= ab_lex_accept(lexer, "writes") ? IL_WRITES_MEMORY : 0;
    flags |= ab_lex_accept(lexer, "range") ? IL_KNOWN_RANGE : 0;
    for (bool more = begin_list(reader); more; more = list_goes_on(reader)) {
        const IlRef operand = ab_read_operand(reader);
        AB_PUSH(reader->scratch, &reader->refs, operand);
    }
    IlRef *writes = ab_duplicate(reader->local, outputs.refs, outputs.count * sizeof(IlRef));
    ab_il_opaque(&reader->builder, name, flags, (IlRefs){reader->refs.items, reader->refs.count},
                 (IlRefs){writes, outputs.count});
}

void ab_read_return(Reader *reader) {
    reader->formals.count = reader->refs.count = 0;
    bool more = !ab_read_at_line_end(reader) && !ab_lex_is(&reader->lexer, "}");
    for (; more; more = ab_lex_accept(&reader->lexer, ",")) {
        ab_read_skip_newlines(reader);
        const Location at = ab_lex_location(&reader->lexer);
        const IlFormal formal = {.name = accept_binding(reader)};
        push(reader, formal, ab_read_operand(reader), at);
    }
    ab_il_return(&reader->builder, ab_read_bind_returned(reader), reader->refs.count);
}
