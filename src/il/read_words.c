// Reads the IL's names, strings and numbers.
#include "il/reader.h"
#include "il/spelling.h"

Text ab_read_name(Reader *reader, char sigil, const char *wanted) {
    const Text text = reader->lexer.token.text;
    if (!ab_read_at_sigil(reader, sigil) || text.length == 1)
        ab_lex_fail(&reader->lexer, wanted);
    ab_lex_next(&reader->lexer);
    return ab_text_from(text, 1);
}

Text ab_read_bytes(Reader *reader, Arena *arena) {
    if (reader->lexer.token.kind != TOKEN_STRING)
        ab_lex_fail(&reader->lexer, "a string");
    const Text bytes = reader->dialect == IL_DIALECT_SSA
                           ? ab_il_unquote_as_assembler(arena, reader->lexer.token.text)
                           : ab_lex_unquote(arena, &reader->lexer);
    ab_lex_next(&reader->lexer);
    return bytes;
}

Text ab_read_string(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    const Text text = ab_read_bytes(reader, reader->module->arena);
    if (memchr(text.start, 0, text.length))
        ab_fail_at(at, "a name cannot hold a zero byte");
    return text;
}

Text ab_read_quotable_name(Reader *reader, char sigil, const char *wanted) {
    const Location at = ab_lex_location(&reader->lexer);
    if (at.at[0] != sigil || at.at[1] != '"')
        return ab_read_name(reader, sigil, wanted);
    ab_lex_next(&reader->lexer);
    const Text name = ab_read_string(reader);
    if (name.length == 0)
        ab_fail_at(at, "a name cannot be empty");
    return name;
}

uint32_t ab_read_symbol(Reader *reader) {
    return ab_il_symbol(reader->module,
                        ab_read_quotable_name(reader, '$', "a symbol, such as $main"));
}

uint32_t ab_read_aggregate_name(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    const Text name = ab_read_quotable_name(reader, ':', "a type");
    const TableEntry *entry = ab_table_find(&reader->aggregates, name);
    if (!entry)
        ab_fail_at(at, "the type :%.*s is not defined before here", AB_TEXT_ARGS(name));
    return entry->index;
}

// Reduced modulo 2^64, as in QBE.
static int64_t read_integer(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const bool is_negative = ab_lex_accept(lexer, "-");
    const Text text = lexer->token.text;
    uint64_t value = 0;
    uint32_t digits = 0;
    for (; digits < text.length && text.start[digits] >= '0' && text.start[digits] <= '9'; digits++)
        value = value * 10 + (uint64_t)(text.start[digits] - '0');
    if (digits && digits == text.length)
        ab_lex_next(lexer);
    else
        value = ab_lex_unsigned(lexer);
    return (int64_t)(is_negative ? -value : value);
}

uint32_t ab_read_count(Reader *reader, const char *wanted) {
    const Location at = ab_lex_location(&reader->lexer);
    if (reader->lexer.token.kind != TOKEN_NUMBER)
        ab_lex_fail(&reader->lexer, wanted);
    const uint64_t count = ab_lex_unsigned(&reader->lexer);
    if (count > INT32_MAX)
        ab_fail_at(at, "this is too large for %s; the limit is %d", wanted, INT32_MAX);
    return (uint32_t)count;
}

// The sign and the exponent of d_-1e+9 end a token, so the number is read from the text itself.
static int64_t read_float(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const char *start = lexer->token.text.start, *end;
    const int64_t bits = ab_il_read_float(start + 2, start[0] == 's' ? IL_S : IL_D, &end);
    if (end == start + 2 || end < lexer->next || (uint8_t)start[2] <= ' ')
        ab_lex_fail(lexer, "a floating-point number, such as d_1.5");
    lexer->next = end;
    ab_lex_next(lexer);
    return bits;
}

bool ab_read_constant(Reader *reader, IlConstant *constant) {
    Lexer *lexer = &reader->lexer;
    const char *start = lexer->token.text.start;
    *constant = (IlConstant){0};
    if (lexer->token.kind == TOKEN_NUMBER || ab_lex_is(lexer, "-")) {
        constant->bits = read_integer(reader);
    } else if (ab_read_at_sigil(reader, '$')) {
        constant->symbol = ab_read_symbol(reader);
        if (ab_lex_accept(lexer, "+"))
            constant->bits = read_integer(reader);
    } else if (lexer->token.kind == TOKEN_NAME && (*start == 's' || *start == 'd') &&
               start[1] == '_') {
        constant->bits = read_float(reader);
    } else {
        return false;
    }
    return true;
}

const Convention *ab_read_convention(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    return ab_il_mark(reader->module, ab_read_bytes(reader, reader->local), at);
}
