// Tokens, literals, and the diagnostics that point at them.
#include "support/test.h"

#include "base/lexer.h"

static const char *const punctuators[] = {"...", "->", NULL};
static const Syntax syntax = {
    .name_start = CHARS_LETTER,
    .name_rest = CHARS_LETTER | CHARS_DIGIT,
    .newlines = true,
    .hash_comments = true,
    .block_comments = true,
    .punctuators = punctuators,
};

static Lexer lexer_of(Arena *arena, const char *text) {
    Lexer lexer;
    ab_lex_start(&lexer, ab_source_new(arena, "in", text), &syntax);
    return lexer;
}

static const char *tokens_of(Arena *arena, const char *text) {
    Buffer out = {.arena = arena};
    for (Lexer lexer = lexer_of(arena, text); lexer.token.kind != TOKEN_END; ab_lex_next(&lexer)) {
        const Text shown = lexer.token.kind == TOKEN_NEWLINE ? ab_text("NL") : lexer.token.text;
        ab_append_format(&out, "%.*s|", AB_TEXT_ARGS(shown));
    }
    return ab_buffer_string(&out);
}

TEST(splits_text) {
    GUARDED(guard);
    assert_string_equal(tokens_of(&guard.scratch, "a1->(..., 1.5e+3 \"x\\\"\") # c\n\n é→b"),
                        "a1|->|(|...|,|1.5e+3|\"x\\\"\"|)|NL|é|→|b|");
    ab_guard_leave(&guard);
}

TEST(saved_text_equals_clean_text) {
    const char *const spellings[] = {
        "a b\nc",      "a b\r\nc",     "a b\rc", "\357\273\277a b\nc", "a\302\240b # caf\351\n\fc",
        "a/*\n*/b\nc", "a \\\r\n b\nc"};
    GUARDED(guard);
    for (size_t i = 0; i < AB_COUNT(spellings); i++)
        assert_string_equal(tokens_of(&guard.scratch, spellings[i]), "a|b|NL|c|");
    ab_guard_leave(&guard);
}

TEST(reads_literals) {
    GUARDED(guard);
    Lexer lexer = lexer_of(&guard.scratch, "0x1F 0b101 18446744073709551615 \"\\x41\\101\\n\"");
    assert_int_equal(ab_lex_unsigned(&lexer), 31);
    assert_int_equal(ab_lex_unsigned(&lexer), 5);
    assert_int_equal(ab_lex_unsigned(&lexer), UINT64_MAX);
    assert_string_equal(ab_lex_unquote(&guard.scratch, &lexer).start, "AA\n");
    ab_guard_leave(&guard);
}

static void read_number(Arena *arena, const char *text) {
    Lexer lexer = lexer_of(arena, text);
    ab_lex_unsigned(&lexer);
}

TEST(errors_have_line_column_and_caret) {
    assert_fails("in:2:3: error: the closing \" is missing\n  é \"x\n    ^",
                 tokens_of(&guard.scratch, "a\r\né \"x\r\n"));
    assert_fails("in:1:3: error: this comment does not end", tokens_of(&guard.scratch, "a /* b"));
    assert_fails("in:1:4: error: this text is not UTF-8", tokens_of(&guard.scratch, "caf\351 x"));
    assert_fails("64 bits", read_number(&guard.scratch, "18446744073709551616"));
    assert_fails("found '\\x1b'\n  \\x1b[2J\n  ^", read_number(&guard.scratch, "\033[2J"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_text),
        cmocka_unit_test(saved_text_equals_clean_text),
        cmocka_unit_test(reads_literals),
        cmocka_unit_test(errors_have_line_column_and_caret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
