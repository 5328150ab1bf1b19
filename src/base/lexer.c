// ASCII goes through one table of character classes; anything else takes a slower path.
#include "base/lexer.h"

#define L CHARS_LETTER
#define D CHARS_DIGIT
// clang-format off
static const uint8_t classes[256] = {
    ['$'] = CHARS_DOLLAR, ['%'] = CHARS_PERCENT, ['-'] = CHARS_MINUS, ['.'] = CHARS_DOT,
    ['0'] = D, D, D, D, D, D, D, D, D, D, [':'] = CHARS_COLON, ['@'] = CHARS_AT, ['_'] = L,
    ['A'] = L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L,
    ['a'] = L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L,
};
// clang-format on
#undef L
#undef D

enum { CHARS_ANY = UINT8_MAX };

static bool has_class(char character, uint32_t mask) {
    return (classes[(uint8_t)character] & mask) != 0;
}

static bool is_ascii(char character) {
    return (uint8_t)character < 0x80;
}

typedef enum WideKind { WIDE_LETTER, WIDE_SPACE, WIDE_SYMBOL } WideKind;

// No-break and typographers' spaces, the soft hyphen, joiners, and the byte-order mark.
static bool is_wide_space(uint32_t c) {
    return c == 0xa0 || c == 0xad || (c >= 0x2000 && c <= 0x200d) || c == 0x202f || c == 0x205f ||
           c == 0x2060 || c == 0x3000 || c == 0xfeff;
}

// Latin-1's signs other than micro, general punctuation, arrows and mathematical operators.
static bool is_wide_symbol(uint32_t c) {
    return (c < 0xc0 && c != 0xb5) || c == 0xd7 || c == 0xf7 || (c >= 0x2000 && c <= 0x206f) ||
           (c >= 0x2190 && c <= 0x2bff);
}

static WideKind classify_wide(const Lexer *lexer, const char *at, uint32_t *length) {
    uint32_t code_point;
    *length = ab_utf8_decode(at, &code_point);
    if (*length == 0)
        ab_fail_at((Location){lexer->source, at}, "this text is not UTF-8; save it as UTF-8");
    if (is_wide_space(code_point))
        return WIDE_SPACE;
    return is_wide_symbol(code_point) ? WIDE_SYMBOL : WIDE_LETTER;
}

static const char *skip_block_comment(const Lexer *lexer, const char *at) {
    const char *end = strstr(at + 2, "*/");
    if (!end)
        ab_fail_at((Location){lexer->source, at}, "this comment does not end");
    return end + 2;
}

// Skips one run of anything that separates tokens, other than spaces and line ends.
static const char *skip_unusual_blank(const Lexer *lexer, const char *at) {
    const Syntax *syntax = lexer->syntax;
    switch (at[0]) {
    case '\f':
    case '\v': return at + 1;
    case '#': return syntax->hash_comments ? at + strcspn(at, "\r\n") : at;
    case '/':
        if (at[1] == '/' && syntax->slash_comments)
            return at + strcspn(at, "\r\n");
        return at[1] == '*' && syntax->block_comments ? skip_block_comment(lexer, at) : at;
    case '\\':
        if (at[1] == '\r')
            return at + (at[2] == '\n' ? 3 : 2);
        return at[1] == '\n' ? at + 2 : at;
    default: break;
    }
    uint32_t length;
    return !is_ascii(*at) && classify_wide(lexer, at, &length) == WIDE_SPACE ? at + length : at;
}

// `newline` receives the first line end that was passed.
static const char *skip_blanks(const Lexer *lexer, const char *at, const char **newline) {
    for (;;) {
        while (*at == ' ' || *at == '\t')
            at++;
        if (has_class(*at, CHARS_ANY))
            return at;
        if (*at == '\n' || *at == '\r') {
            *newline = *newline ? *newline : at;
            at++;
            continue;
        }
        const char *after = skip_unusual_blank(lexer, at);
        if (after == at)
            return at;
        at = after;
    }
}

static const char *scan_name(const Lexer *lexer, const char *at) {
    const uint32_t mask = lexer->syntax->name_rest;
    for (uint32_t length;; at += length) {
        while (has_class(*at, mask))
            at++;
        if (is_ascii(*at) || classify_wide(lexer, at, &length) != WIDE_LETTER)
            return at;
    }
}

static const char *scan_number(const char *at) {
    for (;; at++) {
        while (has_class(*at, CHARS_LETTER | CHARS_DIGIT | CHARS_DOT))
            at++;
        if ((*at != '+' && *at != '-') || !strchr("eEpP", at[-1]))
            return at;
    }
}

static const char *scan_quoted(const Lexer *lexer, const char *start) {
    const char *at = start + 1;
    for (; *at != *start; at++) {
        at += *at == '\\';
        if (*at == '\0' || *at == '\n' || *at == '\r')
            ab_fail_at((Location){lexer->source, start}, "the closing %c is missing", *start);
    }
    return at + 1;
}

static const char *scan_punctuator(const Syntax *syntax, const char *at, uint32_t length) {
    const bool may_go_on = at[1] != ' ' && !has_class(at[1], CHARS_LETTER | CHARS_DIGIT);
    if (may_go_on && syntax->punctuators)
        for (const char *const *each = syntax->punctuators; *each; each++)
            if (**each == *at && ab_has_prefix(at, *each))
                return at + strlen(*each);
    return at + length;
}

static TokenKind scan(const Lexer *lexer, const char *at, const char **end) {
    uint32_t length = 1;
    if (has_class(*at, lexer->syntax->name_start) ||
        (!is_ascii(*at) && classify_wide(lexer, at, &length) == WIDE_LETTER)) {
        *end = scan_name(lexer, at + length);
        return TOKEN_NAME;
    }
    if (has_class(*at, CHARS_DIGIT) || (*at == '.' && has_class(at[1], CHARS_DIGIT))) {
        *end = scan_number(at);
        return TOKEN_NUMBER;
    }
    if (*at == '"' || *at == '\'') {
        *end = scan_quoted(lexer, at);
        return *at == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
    }
    *end = *at ? scan_punctuator(lexer->syntax, at, length) : at;
    return *at ? TOKEN_PUNCTUATOR : TOKEN_END;
}

__attribute__((noinline)) static void read_any_token(Lexer *lexer) {
    const char *newline = NULL;
    const char *at = skip_blanks(lexer, lexer->next, &newline);
    if (newline && lexer->syntax->newlines) {
        lexer->token = (Token){{newline, 1}, TOKEN_NEWLINE};
        lexer->next = at;
        return;
    }
    const char *end;
    const TokenKind kind = scan(lexer, at, &end);
    // The end of the text is shown after the last token, where what is missing belongs.
    lexer->token = (Token){{kind == TOKEN_END ? lexer->next : at, (uint32_t)(end - at)}, kind};
    if (kind != TOKEN_END)
        lexer->next = end;
}

// Most tokens are ASCII names, lone separators or single line ends, after at most one space.
void ab_lex_next(Lexer *lexer) {
    const char *at = lexer->next + (*lexer->next == ' '), *end = at + 1;
    if (has_class(*at, lexer->syntax->name_start)) {
        for (const uint32_t mask = lexer->syntax->name_rest; has_class(*end, mask);)
            end++;
        if (is_ascii(*end)) {
            lexer->token = (Token){{at, (uint32_t)(end - at)}, TOKEN_NAME};
            lexer->next = end;
            return;
        }
    } else if (((*at == ',') | (*at == '=') | (*at == '(')) &&
               (*end == ' ' || has_class(*end, CHARS_LETTER))) {
        lexer->token = (Token){{at, 1}, TOKEN_PUNCTUATOR};
        lexer->next = end;
        return;
    } else if (*at == '\n' && lexer->syntax->newlines && has_class(end[*end == '\t'], CHARS_ANY)) {
        lexer->token = (Token){{at, 1}, TOKEN_NEWLINE};
        lexer->next = end + (*end == '\t');
        return;
    }
    read_any_token(lexer);
}

void ab_lex_start(Lexer *lexer, const Source *source, const Syntax *syntax) {
    *lexer = (Lexer){.next = source->text, .source = source, .syntax = syntax};
    ab_lex_next(lexer);
}

static _Noreturn void fail_expecting(const Lexer *lexer, const char *quote, const char *wanted) {
    const Token *token = &lexer->token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE)
        ab_fail_at(ab_lex_location(lexer), "expected %s%s%s, found the end of the %s", quote,
                   wanted, quote, token->kind == TOKEN_END ? "text" : "line");
    ab_fail_at(ab_lex_location(lexer), "expected %s%s%s, found '%.*s'", quote, wanted, quote,
               (int)AB_MIN(token->text.length, 60), token->text.start);
}

void ab_lex_fail(const Lexer *lexer, const char *wanted) {
    fail_expecting(lexer, "", wanted);
}

void ab_lex_fail_spelling(const Lexer *lexer, const char *spelling) {
    fail_expecting(lexer, "'", spelling);
}

Text ab_lex_take(Lexer *lexer, TokenKind kind, const char *wanted) {
    if (lexer->token.kind != kind)
        ab_lex_fail(lexer, wanted);
    const Text text = lexer->token.text;
    ab_lex_next(lexer);
    return text;
}
