// Reads a configuration file. Each line is a keyword and its operands.
#include "check/config.h"

#include "base/lexer.h"

#include <fnmatch.h>

static const Syntax syntax = {.name_start = CHARS_LETTER,
                              .name_rest = CHARS_LETTER | CHARS_DIGIT | CHARS_MINUS,
                              .newlines = true,
                              .hash_comments = true};

typedef struct Reader {
    Arena *arena;
    abide_context *context;
    Lexer lexer;
    Source uncounted; // the rest of the text, after `counted_lines`
    uint32_t counted_lines;
} Reader;

static bool at_line_end(const Reader *reader) {
    return reader->lexer.token.kind == TOKEN_NEWLINE || reader->lexer.token.kind == TOKEN_END;
}

// A string, or tokens with no space between them.
static const char *take_word(Reader *reader, const char *wanted) {
    Lexer *lexer = &reader->lexer;
    if (at_line_end(reader))
        ab_lex_fail(lexer, wanted);
    if (lexer->token.kind == TOKEN_STRING) {
        const Text word = ab_lex_unquote(reader->arena, lexer);
        ab_lex_next(lexer);
        return word.start;
    }
    const char *start = lexer->token.text.start, *end = start;
    for (; !at_line_end(reader) && lexer->token.text.start == end; ab_lex_next(lexer))
        end = lexer->next;
    return ab_text_copy(reader->arena, (Text){start, (uint32_t)(end - start)});
}

// The path of a description counts from the configuration's folder.
static void take_convention(Reader *reader, const Convention **convention) {
    const Location location = ab_lex_location(&reader->lexer);
    const char *name = take_word(reader, "a convention");
    const char *path = reader->lexer.source->name, *slash = strrchr(path, '/');
    if (*convention)
        ab_fail_at(location, "this section already names a convention for that");
    if (slash && name[0] != '/' && strcasestr(name, ".abi"))
        name = ab_format(reader->arena, "%.*s/%s", (int)(slash - path), path, name);
    *convention = abide_convention_get(reader->context, name);
    if (!*convention) {
        ab_note(location, "the convention is named here");
        ab_fail_again();
    }
}

static uint32_t current_line(Reader *reader) {
    const Position position =
        ab_position_of((Location){&reader->uncounted, reader->lexer.token.text.start});
    reader->uncounted.text = position.line_text.start;
    reader->counted_lines += position.line - 1;
    return reader->counted_lines + 1;
}

// The rest of the line, as a source in which it keeps its line number.
static const Source *take_prototype(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    if (at_line_end(reader))
        ab_lex_fail(lexer, "a C declaration");
    const uint32_t line = current_line(reader);
    const char *start = lexer->token.text.start, *end = start;
    for (; !at_line_end(reader); ab_lex_next(lexer))
        end = lexer->next;
    Source *source =
        ab_source_new(reader->arena, lexer->source->name,
                      ab_format(reader->arena, "# %u\n%.*s", line, (int)(end - start), start));
    source->preprocessed = true;
    return source;
}

static uint32_t take_rules(Reader *reader) {
    uint32_t rules = at_line_end(reader) ? UINT32_MAX : 0;
    while (!at_line_end(reader)) {
        const Location location = ab_lex_location(&reader->lexer);
        const char *name =
            ab_text_copy(reader->arena, ab_lex_take(&reader->lexer, TOKEN_NAME, "a rule"));
        const CheckRule rule = ab_check_rule_named(name);
        if (rule == CHECK_RULE_COUNT)
            ab_fail_at(location, "there is no rule '%s'", name);
        rules |= 1U << rule;
        ab_lex_accept(&reader->lexer, ",");
    }
    return rules;
}

static void read_setting(Reader *reader, SymbolSettings *settings) {
    Lexer *lexer = &reader->lexer;
    if (ab_lex_accept(lexer, "convention"))
        take_convention(reader, &settings->convention);
    else if (ab_lex_accept(lexer, "calls"))
        take_convention(reader, &settings->calls);
    else if (ab_lex_accept(lexer, "prototype"))
        settings->prototype = take_prototype(reader);
    else if (ab_lex_accept(lexer, "exempt"))
        settings->exempt |= take_rules(reader);
    else if (ab_lex_accept(lexer, "private"))
        settings->is_private = true;
    else if (ab_lex_accept(lexer, "noreturn"))
        settings->is_noreturn = true;
    else
        ab_lex_fail(lexer, "symbol, convention, calls, prototype, exempt, private or noreturn");
}

void ab_config_read(Arena *arena, abide_context *context, const char *path, Config *config) {
    Reader reader = {.arena = arena, .context = context};
    Lexer *lexer = &reader.lexer;
    ab_lex_start(lexer, ab_source_read(arena, ab_text_copy(arena, ab_text(path)), MAX_SOURCE_BYTES),
                 &syntax);
    reader.uncounted = *lexer->source;
    while (lexer->token.kind != TOKEN_END) {
        if (ab_lex_accept(lexer, "symbol")) {
            ConfigSection section = {0};
            do
                AB_PUSH(arena, &section.patterns, take_word(&reader, "a pattern"));
            while (!at_line_end(&reader));
            AB_PUSH(arena, config, section);
        } else if (!at_line_end(&reader)) {
            if (config->count == 0)
                ab_lex_fail(lexer, "'symbol' and a pattern");
            read_setting(&reader, &config->items[config->count - 1].settings);
        }
        if (lexer->token.kind != TOKEN_END)
            ab_lex_take(lexer, TOKEN_NEWLINE, "the end of the line");
    }
}

void ab_config_release(const Config *config) {
    for (uint32_t i = 0; i < config->count; i++) {
        abide_convention_release(config->items[i].settings.convention);
        abide_convention_release(config->items[i].settings.calls);
    }
}

static bool matches(const ConfigSection *section, const char *name) {
    for (uint32_t i = 0; i < section->patterns.count; i++)
        if (fnmatch(section->patterns.items[i], name, 0) == 0)
            return true;
    return false;
}

void ab_config_apply(const Config *config, const char *name, SymbolSettings *settings) {
    for (uint32_t i = 0; i < config->count; i++) {
        const SymbolSettings *given = &config->items[i].settings;
        if (!matches(&config->items[i], name))
            continue;
        settings->convention = given->convention ? given->convention : settings->convention;
        settings->calls = given->calls ? given->calls : settings->calls;
        settings->prototype = given->prototype ? given->prototype : settings->prototype;
        settings->exempt |= given->exempt;
        settings->is_private |= given->is_private;
        settings->is_noreturn |= given->is_noreturn;
    }
}
