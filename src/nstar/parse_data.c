// Parses constants: strings, characters, and the contents of data sections.
#include "nstar/parser.h"

static char escaped_byte(const Lexer *lexer, const char *backslash) {
    static const char letters[] = "0abefnrtv\\'\"";
    static const char meanings[] = "\0\a\b\033\f\n\r\t\v\\'\"";
    const char *letter = strchr(letters, backslash[1]);
    if (!letter)
        ab_fail_at((Location){lexer->source, backslash}, "unknown escape sequence");
    return meanings[letter - letters];
}

Text ab_nst_parse_quoted(Arena *arena, Lexer *lexer) {
    const Text quoted = lexer->token.text;
    Buffer bytes = {.arena = arena};
    for (const char *at = quoted.start + 1; at < quoted.start + quoted.length - 1; at++) {
        char byte = *at;
        if (byte == '\\')
            byte = escaped_byte(lexer, at++);
        ab_append(&bytes, &byte, 1);
    }
    ab_lex_next(lexer);
    return (Text){ab_buffer_string(&bytes), bytes.count};
}

uint64_t ab_nst_parse_character(Arena *arena, Lexer *lexer) {
    const Location at = ab_lex_location(lexer);
    const Text bytes = ab_nst_parse_quoted(arena, lexer);
    uint32_t code_point = (uint8_t)bytes.start[0];
    const uint32_t length = code_point < 0x80 ? 1 : ab_utf8_decode(bytes.start, &code_point);
    if (length != bytes.length)
        ab_fail_at(at, "expected one character between the quotes");
    return code_point;
}

static _Noreturn void fail_mismatch(const NstParser *parser, Location at, NstTypeRef wanted,
                                    const char *found) {
    ab_fail_at(at, "expected a constant of type %s, found %s", ab_nst_show(parser->arena, wanted),
               found);
}

// Signed or not, an integer may have any value that its bits can stand for.
static void put_integer(NstParser *parser, Buffer *bytes, Location at, NstTypeRef type,
                        uint32_t size, uint64_t value) {
    if (type->form != NST_INTEGER)
        fail_mismatch(parser, at, type, "an integer");
    const uint32_t bits = 8U * type->width;
    if (bits < 64 && value >> bits != 0 && (int64_t)value >> (bits - 1) != -1)
        ab_fail_at(at, "this does not fit in %.*s", AB_TEXT_ARGS(type->name));
    ab_append(bytes, &value, size);
}

static uint64_t parse_integer(NstParser *parser) {
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_CHARACTER)
        return ab_nst_parse_character(parser->arena, lexer);
    const Location at = ab_lex_location(lexer);
    const bool negative = nst_accept_sign(lexer);
    const uint64_t magnitude = ab_lex_unsigned(lexer);
    if (negative && magnitude > UINT64_C(1) << 63)
        ab_fail_at(at, "this number does not fit in 64 bits");
    return negative ? -magnitude : magnitude;
}

// If it is an integer it takes `size` bytes: its own width in an array, and a word in a structure.
static void parse_element(NstParser *parser, Buffer *bytes, NstTypeRef type, uint32_t size) {
    Lexer *lexer = &parser->lexer;
    const Location at = ab_lex_location(lexer);
    if (!ab_lex_accept(lexer, "(")) {
        put_integer(parser, bytes, at, type, size, parse_integer(parser));
        return;
    }
    if (type->form != NST_STRUCTURE)
        fail_mismatch(parser, at, type, "a structure");
    for (uint32_t i = 0; i < type->count; i++) {
        if (ab_lex_is(lexer, ")"))
            fail_mismatch(parser, at, type, "too few fields");
        if (i)
            ab_lex_expect(lexer, ",");
        parse_element(parser, bytes, type->parts[i], NST_WORD);
    }
    if (!ab_lex_accept(lexer, ")"))
        fail_mismatch(parser, at, type, "more fields");
}

// Arrays and strings inside an array are joined into one.
static void parse_elements(NstParser *parser, Buffer *bytes, NstTypeRef element) {
    Lexer *lexer = &parser->lexer;
    uint32_t brackets = 0;
    do {
        const Location at = ab_lex_location(lexer);
        if (ab_lex_accept(lexer, "[")) {
            brackets++;
        } else if (brackets && ab_lex_accept(lexer, "]")) {
            brackets--;
        } else if (lexer->token.kind == TOKEN_STRING) {
            const Text string = ab_nst_parse_quoted(parser->arena, lexer);
            for (uint32_t i = 0; i <= string.length; i++)
                put_integer(parser, bytes, at, element, nst_width_of(element),
                            (uint8_t)string.start[i]);
        } else {
            parse_element(parser, bytes, element, nst_width_of(element));
        }
    } while (brackets);
}

Text ab_nst_parse_constant(NstParser *parser, NstTypeRef element) {
    const Location at = parser->shop->at = ab_lex_location(&parser->lexer);
    Buffer bytes = {.arena = parser->arena};
    parse_elements(parser, &bytes, element);
    if (bytes.count)
        return (Text){bytes.items, bytes.count};
    // Any pointer can be read without `unsafe`, so an empty array has one element of zeros.
    if (!element->is_integral)
        fail_mismatch(parser, at, element, "nothing");
    ab_nst_burn(parser->shop, element->size);
    return (Text){ab_alloc(parser->arena, element->size), element->size};
}
