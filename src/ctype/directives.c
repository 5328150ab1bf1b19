// Directives. #pragma pack is obeyed, and any other that could change the meaning is refused, since
// this is not a preprocessor.
#include "ctype/parser.h"

#include <strings.h>

enum { MAX_SAVED_PACKS = 1024 };

static void pop_pack(Scope *scope, Text label) {
    uint32_t count = scope->saved_packs.count;
    while (count && label.length &&
           !ab_text_equal(scope->saved_packs.items[count - 1].label, label))
        count--;
    if (count) {
        scope->saved_packs.count = count - 1;
        scope->pack = scope->saved_packs.items[count - 1].pack;
    }
}

// pack(), pack(4), pack(push), pack(push, label, 4), pack(pop, label)
static void read_pack(Scope *scope, Lexer *lexer) {
    const Location at = ab_lex_location(lexer);
    ab_lex_expect(lexer, "(");
    const bool pushes = ab_lex_accept(lexer, "push");
    const bool pops = !pushes && ab_lex_accept(lexer, "pop");
    if (ab_lex_accept(lexer, "show"))
        return;
    Text label = {0};
    if (ab_lex_accept(lexer, ",") && lexer->token.kind == TOKEN_NAME) {
        label = ab_lex_take(lexer, TOKEN_NAME, "a label");
        ab_lex_accept(lexer, ",");
    }
    // In text that was not preprocessed, a lone name is more likely a macro than a label.
    if (pushes && label.length && ab_lex_is(lexer, ")") && !lexer->source->preprocessed)
        ab_fail_at(at, "the name '%.*s' " NEEDS_PREPROCESSOR, AB_TEXT_ARGS(label));
    if (pushes && scope->saved_packs.count == MAX_SAVED_PACKS)
        ab_fail_at(at, "#pragma pack nests deeper than the limit of %d levels", MAX_SAVED_PACKS);
    if (pushes)
        AB_PUSH(scope->arena, &scope->saved_packs, (SavedPack){label, scope->pack});
    else if (pops)
        pop_pack(scope, label);
    else
        scope->pack = 0;
    if (!ab_lex_is(lexer, ")")) {
        const uint64_t pack = ab_lex_unsigned(lexer);
        if (pack > 16 || (pack && !ab_is_power_of_two(pack)))
            ab_fail_at(at, "#pragma pack takes 1, 2, 4, 8 or 16");
        scope->pack = (uint32_t)pack;
    }
    if (!ab_lex_is(lexer, ")"))
        ab_lex_fail_spelling(lexer, ")");
}

static void read_pragma(Scope *scope, Lexer *lexer) {
    if (ab_lex_accept(lexer, "pack"))
        read_pack(scope, lexer);
    else if (ab_lex_is(lexer, "ms_struct") || ab_lex_is(lexer, "scalar_storage_order") ||
             ab_lex_is(lexer, "options"))
        ab_fail_at(ab_lex_location(lexer), "#pragma %.*s changes layout, and is not supported",
                   AB_TEXT_ARGS(lexer->token.text));
}

// The rest of a directive need not be tokens.
static const char *end_of_line(const char *at) {
    for (bool quoted = false;; at++) {
        at += strcspn(at, "\r\n\\/\"");
        if (*at == '\\' && at[1]) {
            at += at[1] == '\r' && at[2] == '\n' ? 2 : 1;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted && ab_has_prefix(at, "//")) {
            return at + strcspn(at, "\r\n");
        } else if (!quoted && ab_has_prefix(at, "/*")) {
            const char *close = strstr(at + 2, "*/");
            if (!close)
                return at;
            at = close + 1;
        } else if (*at != '/' && *at != '\\') {
            return at;
        }
    }
}

// `# 12 "file.h" 1 3`, where the flag 3 marks a system header.
static void read_line_marker(Parser *parser, Lexer *lexer) {
    parser->in_system_header = false;
    do {
        ab_lex_next(lexer);
        parser->in_system_header |= ab_lex_is(lexer, "3");
    } while (lexer->token.kind == TOKEN_STRING || lexer->token.kind == TOKEN_NUMBER);
}

// An #include is ignored, unless it names one of Windows' headers that only change the packing.
static bool is_harmless(const Lexer *lexer) {
    if (!ab_lex_is(lexer, "include"))
        return ab_lex_is(lexer, "undef") || ab_lex_is(lexer, "line");
    const char *name = lexer->next + strspn(lexer->next, " \t<\"");
    return strncasecmp(name, "pshpack", strlen("pshpack")) != 0 &&
           strncasecmp(name, "poppack", strlen("poppack")) != 0;
}

static void obey_line(Parser *parser) {
    Scope *scope = parser->scope;
    Lexer lexer = parser->lexer;
    Syntax by_lines = ab_c_syntax;
    by_lines.newlines = true;
    lexer.syntax = &by_lines;
    ab_lex_next(&lexer);
    if (lexer.token.kind == TOKEN_NUMBER) {
        read_line_marker(parser, &lexer);
    } else if (ab_lex_accept(&lexer, "pragma")) {
        read_pragma(scope, &lexer);
    } else if (lexer.source->preprocessed || lexer.token.kind != TOKEN_NAME) {
        return;
    } else if (ab_lex_accept(&lexer, "define")) {
        ab_table_insert(scope->arena, &scope->macros, lexer.token.text, NULL);
    } else if (!is_harmless(&lexer)) {
        ab_fail_at(ab_here(parser), "#%.*s " NEEDS_PREPROCESSOR, AB_TEXT_ARGS(lexer.token.text));
    }
}

// Microsoft's `__pragma(pack(1))`. The standard's _Pragma takes a string, for the preprocessor.
static Lexer inside_pragma_operator(const Parser *parser) {
    Lexer lexer = parser->lexer;
    if (ab_lex_is(&lexer, "_Pragma"))
        ab_fail_at(ab_here(parser), "_Pragma " NEEDS_PREPROCESSOR);
    ab_lex_next(&lexer);
    ab_lex_expect(&lexer, "(");
    return lexer;
}

void ab_obey_directive(Parser *parser) {
    if (parser->symbol == '#') {
        obey_line(parser);
        return;
    }
    Lexer contents = inside_pragma_operator(parser);
    read_pragma(parser->scope, &contents);
}

void ab_skip_directive(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    if (parser->symbol == '#') {
        lexer->next = end_of_line(lexer->next);
        return;
    }
    *lexer = inside_pragma_operator(parser);
    for (uint32_t depth = 0; depth || !ab_lex_is(lexer, ")"); ab_lex_next(lexer)) {
        if (lexer->token.kind == TOKEN_END)
            ab_lex_fail_spelling(lexer, ")");
        depth += ab_lex_is(lexer, "(");
        depth -= ab_lex_is(lexer, ")");
    }
}
