// The parser's tokens. Directives are dealt with as they are passed, so that nothing else sees
// them.
#include "ctype/parser.h"

const Syntax ab_c_syntax = {
    .name_start = CHARS_LETTER | CHARS_DOLLAR,
    .name_rest = CHARS_LETTER | CHARS_DOLLAR | CHARS_DIGIT,
    .slash_comments = true,
    .block_comments = true,
};

static inline void read_token(Parser *parser) {
    static const uint8_t symbols[] = {
        [TOKEN_END] = SYMBOL_END,          [TOKEN_NUMBER] = SYMBOL_NUMBER,
        [TOKEN_STRING] = SYMBOL_STRING,    [TOKEN_CHARACTER] = SYMBOL_CHARACTER,
        [TOKEN_PUNCTUATOR] = SYMBOL_STRAY,
    };
    ab_lex_next(&parser->lexer);
    const Token *token = &parser->lexer.token;
    if (token->kind == TOKEN_NAME) {
        parser->word = ab_find_word(token->text.start, token->text.length);
        parser->symbol = parser->word ? parser->word->symbol : SYMBOL_NAME;
    } else {
        const bool is_ascii = token->kind == TOKEN_PUNCTUATOR && token->text.length == 1;
        parser->symbol = is_ascii ? (uint8_t)*token->text.start : symbols[token->kind];
    }
}

static bool at_directive(const Parser *parser) {
    return parser->symbol == '#' || parser->symbol == WORD_PRAGMA;
}

// Looking ahead must not obey a directive, or it would be obeyed twice.
typedef enum Passing { OBEYING, LOOKING_AHEAD } Passing;

// `previous` is the end of the last token, which is where the end of the text is shown.
static void pass_directives(Parser *parser, const char *previous, Passing passing) {
    for (; at_directive(parser); read_token(parser)) {
        if (passing == OBEYING)
            ab_obey_directive(parser);
        ab_skip_directive(parser);
    }
    if (parser->symbol == SYMBOL_END)
        parser->lexer.token.text.start = previous;
    const Text text = parser->lexer.token.text;
    if (parser->symbol >= SYMBOL_NAME && ab_table_find(&parser->scope->macros, text))
        ab_fail_at(ab_here(parser), "the macro '%.*s' " NEEDS_PREPROCESSOR, AB_TEXT_ARGS(text));
}

void ab_advance(Parser *parser) {
    const char *previous = parser->lexer.next;
    read_token(parser);
    if (at_directive(parser) || parser->scope->macros.count)
        pass_directives(parser, previous, OBEYING);
}

Parser ab_peek(const Parser *parser) {
    Parser ahead = *parser;
    read_token(&ahead);
    pass_directives(&ahead, parser->lexer.next, LOOKING_AHEAD);
    return ahead;
}

void ab_parser_start(Parser *parser, Scope *scope, const Source *source) {
    ab_prepare_words();
    *parser = (Parser){
        .lexer = {.next = source->text, .source = source, .syntax = &ab_c_syntax},
        .scope = scope,
        .arena = scope->arena,
        .model = scope->model,
    };
    ab_advance(parser);
}

bool ab_accept_run(Parser *parser, const char *run) {
    const char *start = parser->lexer.token.text.start;
    if (parser->symbol != (uint8_t)*run || !ab_has_prefix(start, run))
        return false;
    parser->lexer.next = start + strlen(run);
    ab_advance(parser);
    return true;
}

void ab_skip_group(Parser *parser) {
    const Location start = ab_here(parser);
    if (parser->symbol != '(' && parser->symbol != '[' && parser->symbol != '{')
        ab_lex_fail_spelling(&parser->lexer, "(");
    const uint8_t open = parser->symbol;
    const uint8_t close = open == '(' ? ')' : open == '[' ? ']' : '}';
    uint32_t depth = 0;
    do {
        if (parser->symbol == SYMBOL_END)
            ab_fail_at(start, "this '%c' is not closed", open);
        depth += parser->symbol == open;
        depth -= parser->symbol == close;
        ab_advance(parser);
    } while (depth);
}

void ab_nest(Parser *parser) {
    if (++parser->nesting > MAX_NESTING)
        ab_fail_at(ab_here(parser), "this nests deeper than the limit of %d levels", MAX_NESTING);
}
