// The lexer of every language that Abide reads. A Syntax says how one language differs from
// another. Any line ending works, and Unicode's spaces count as spaces.
#ifndef ABIDE_BASE_LEXER_H
#define ABIDE_BASE_LEXER_H

#include "base/guard.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE,    // only with Syntax.newlines; a run of blank lines is one token
    TOKEN_NAME,       // keywords too
    TOKEN_NUMBER,     // as C's preprocessor takes it: a digit, then letters, digits, dots, `e+`
    TOKEN_STRING,     // with its quotes; escapes are not decoded
    TOKEN_CHARACTER,  // likewise
    TOKEN_PUNCTUATOR, // one of Syntax.punctuators, or any other single character
} TokenKind;

// Classes of characters that a language may allow in names. Letters include `_` and non-ASCII ones.
enum {
    CHARS_LETTER = 1 << 0,
    CHARS_DIGIT = 1 << 1,
    CHARS_DOT = 1 << 2,
    CHARS_DOLLAR = 1 << 3,
    CHARS_MINUS = 1 << 4,
    CHARS_PERCENT = 1 << 5,
    CHARS_AT = 1 << 6,
    CHARS_COLON = 1 << 7,
};

typedef struct Syntax {
    uint8_t name_start; // CHARS_*
    uint8_t name_rest;
    bool newlines;       // line ends are tokens
    bool hash_comments;  // # to the end of the line
    bool slash_comments; // `//` to the end of the line
    bool block_comments; // /* ... */
    // Those of several characters, with no letter or digit. Longest first, and NULL last.
    const char *const *punctuators;
} Syntax;

typedef struct Token {
    Text text;
    TokenKind kind;
} Token;

// Copy a Lexer to look ahead or to go back.
typedef struct Lexer {
    Token token;      // the current one
    const char *next; // just past it
    const Source *source;
    const Syntax *syntax;
} Lexer;

// Reads the first token.
void ab_lex_start(Lexer *lexer, const Source *source, const Syntax *syntax);

// Reads the token at or after lexer->next.
void ab_lex_next(Lexer *lexer);

static inline Location ab_lex_location(const Lexer *lexer) {
    return (Location){lexer->source, lexer->token.text.start};
}

// Whether the current token is the name or punctuator `spelling`.
static inline bool ab_lex_is(const Lexer *lexer, const char *spelling) {
    return ab_text_is(lexer->token.text, spelling);
}

static inline bool ab_lex_accept(Lexer *lexer, const char *spelling) {
    if (!ab_lex_is(lexer, spelling))
        return false;
    ab_lex_next(lexer);
    return true;
}

// Fails with "expected `wanted`, found ...".
_Noreturn void ab_lex_fail(const Lexer *lexer, const char *wanted);
_Noreturn void ab_lex_fail_spelling(const Lexer *lexer, const char *spelling);

static inline void ab_lex_expect(Lexer *lexer, const char *spelling) {
    if (!ab_lex_accept(lexer, spelling))
        ab_lex_fail_spelling(lexer, spelling);
}

// Consumes a token of that kind, or fails; `wanted` describes it.
Text ab_lex_take(Lexer *lexer, TokenKind kind, const char *wanted);

// From 0 to 15, or UINT32_MAX for a character that is no hexadecimal digit.
uint32_t ab_digit_value(char character);

// Reads the digits of `base` at the start of `*text` and moves it past them. False on overflow.
bool ab_read_digits(Text *text, uint32_t base, uint64_t *value);

// Consumes a number in decimal or with 0x, 0o or 0b, or fails.
uint64_t ab_lex_unsigned(Lexer *lexer);

// The bytes that a string or character token stands for, by C's escapes and \e, terminated.
Text ab_lex_unquote(Arena *arena, const Lexer *lexer);

#endif
