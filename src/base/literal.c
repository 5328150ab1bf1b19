// The values of number and string tokens.
#include "base/lexer.h"

uint32_t ab_digit_value(char character) {
    if (character >= '0' && character <= '9')
        return (uint32_t)(character - '0');
    const int lower = character | 0x20;
    return lower >= 'a' && lower <= 'f' ? (uint32_t)(lower - 'a' + 10) : UINT32_MAX;
}

bool ab_read_digits(Text *text, uint32_t base, uint64_t *value) {
    bool overflow = false;
    uint64_t sum = 0;
    for (; text->length && ab_digit_value(*text->start) < base; text->start++, text->length--) {
        overflow |= __builtin_mul_overflow(sum, base, &sum);
        overflow |= __builtin_add_overflow(sum, ab_digit_value(*text->start), &sum);
    }
    *value = sum;
    return !overflow;
}

static uint32_t take_base_prefix(Text *digits) {
    if (digits->length < 3 || digits->start[0] != '0')
        return 10;
    const int letter = digits->start[1] | 0x20;
    const uint32_t base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
    if (base != 10)
        *digits = ab_text_from(*digits, 2);
    return base;
}

uint64_t ab_lex_unsigned(Lexer *lexer) {
    if (lexer->token.kind != TOKEN_NUMBER)
        ab_lex_fail(lexer, "a number");
    Text digits = lexer->token.text;
    const uint32_t base = take_base_prefix(&digits);
    uint64_t value;
    if (!ab_read_digits(&digits, base, &value))
        ab_fail_at(ab_lex_location(lexer), "this number does not fit in 64 bits");
    if (digits.length)
        ab_lex_fail(lexer, "a whole number");
    ab_lex_next(lexer);
    return value;
}

// `*at` is just past a backslash, inside a quoted token.
static char read_escape(const Source *source, const char **at) {
    static const char letters[] = "abefnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\f\n\r\t\v\\'\"?";
    const Location backslash = {source, *at - 1};
    const char *letter = strchr(letters, **at);
    if (letter) {
        ++*at;
        return meanings[letter - letters];
    }
    // The closing quote ends the digits before the text does.
    const bool is_hex = **at == 'x';
    const char *first = *at + is_hex;
    Text digits = {first, is_hex ? UINT32_MAX : 3};
    uint64_t value;
    const bool fits = ab_read_digits(&digits, is_hex ? 16 : 8, &value);
    if (digits.start == first)
        ab_fail_at(backslash, "unknown escape sequence");
    if (!fits || value > 0xff)
        ab_fail_at(backslash, "this escape sequence does not fit in a byte");
    *at = digits.start;
    return (char)value;
}

Text ab_lex_unquote(Arena *arena, const Lexer *lexer) {
    const Text quoted = lexer->token.text;
    char *bytes = ab_alloc_raw(arena, quoted.length);
    uint32_t length = 0;
    for (const char *at = quoted.start + 1; at < quoted.start + quoted.length - 1;) {
        bytes[length] = *at++;
        if (bytes[length] == '\\')
            bytes[length] = read_escape(lexer->source, &at);
        length++;
    }
    bytes[length] = '\0';
    return (Text){bytes, length};
}
