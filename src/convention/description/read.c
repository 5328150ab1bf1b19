// Runs the files of a description: finds each line's statement, and follows `extends`.
#include "convention/description/reader.h"

#include "convention/builtin.h"

static const char *const punctuators[] = {"!=", NULL};
static const Syntax syntax = {
    .name_start = CHARS_LETTER | CHARS_DOLLAR,
    .name_rest = CHARS_LETTER | CHARS_DIGIT | CHARS_DOT | CHARS_MINUS,
    .newlines = true,
    .hash_comments = true,
    .punctuators = punctuators,
};

static void read_file(Reader *reader, const Source *source, const char *path);

static bool is_path(const char *name) {
    return strchr(name, '/') || ab_has_extension(name, ".abi");
}

static const Source *source_of(const Reader *reader, const char *name, const char *text) {
    const Source source = ab_source_of(name, text);
    return ab_duplicate(reader->scratch, &source, sizeof source);
}

// The convention keeps the text, so that an object can say how it was compiled.
static void read_users_file(Reader *reader, const Source *source, const char *path) {
    AB_PUSH(reader->arena, &reader->convention->files,
            ab_text_copy(reader->arena, ab_text(source->text)));
    read_file(reader, source, path);
}

static bool read_built_in(Reader *reader, const char *name) {
    if (strcmp(name, "host") == 0 && ab_host_architecture)
        name = ab_host_architecture->platform_convention;
    for (const Builtin *builtin = ab_builtins; builtin->name; builtin++) {
        if (strcmp(name, builtin->name) == 0 && (reader->file || ab_builtin_is_whole(builtin))) {
            read_file(reader, source_of(reader, builtin->name, builtin->text), NULL);
            return true;
        }
    }
    return false;
}

// Runs the description that `name` stands for, as seen from the present file. False if there is
// none.
static bool read_named(Reader *reader, const char *name) {
    if (!is_path(name))
        return read_built_in(reader, name);
    const uint32_t next = reader->convention->files.count;
    if (reader->recalled) {
        if (next >= reader->recalled->count)
            ab_fail("the text of '%s' is missing", name);
        read_users_file(reader, source_of(reader, name, reader->recalled->items[next]), NULL);
        return true;
    }
    const char *from = reader->file ? reader->file->path : NULL;
    const char *folder_end = from && name[0] != '/' ? strrchr(from, '/') : NULL;
    const char *path =
        folder_end ? ab_format(reader->scratch, "%.*s/%s", (int)(folder_end - from), from, name)
                   : name;
    read_users_file(reader, ab_source_read(reader->scratch, path, MAX_DESCRIPTION_BYTES), path);
    return true;
}

// key=value
static void read_choice(Reader *reader) {
    Lexer *lexer = ab_reader_lexer(reader);
    Choice choice = {.location = ab_lex_location(lexer)};
    ab_abi_check_room(reader->choices.count, choice.location, "settings");
    choice.name = ab_lex_take(lexer, TOKEN_NAME, "a setting");
    ab_lex_expect(lexer, "=");
    choice.value = ab_lex_take(lexer, lexer->token.kind == TOKEN_NUMBER ? TOKEN_NUMBER : TOKEN_NAME,
                               "a value");
    AB_PUSH(reader->scratch, &reader->choices, choice);
}

// extends x86_64-smlnj ncs=0
// extends "../base.abi"
static void read_extends(Reader *reader, Location at) {
    Lexer *lexer = ab_reader_lexer(reader);
    File *file = reader->file;
    const Location name_at = ab_lex_location(lexer);
    const char *name =
        lexer->token.kind == TOKEN_STRING
            ? ab_abi_read_string(reader)
            : ab_text_copy(reader->scratch, ab_lex_take(lexer, TOKEN_NAME, "a convention's name"));
    for (ab_lex_accept(lexer, ","); !ab_abi_at_line_end(reader); ab_lex_accept(lexer, ","))
        read_choice(reader);
    // What the other file says would silently replace what this one has said.
    if (file->section)
        ab_fail_at(at, "'extends' must come before 'arguments' and 'results'");
    if (reader->files_read == MAX_DESCRIPTION_FILES)
        ab_fail_at(at, "more than %d files extend one another; is there a cycle?",
                   MAX_DESCRIPTION_FILES);
    if (!read_named(reader, name))
        ab_fail_at(name_at, "no built-in convention is called '%s'", name);
}

static void read_summary(Reader *reader, Location at) {
    (void)at;
    const char *summary = ab_abi_read_string(reader);
    if (!reader->file->extended_by || !*reader->convention->summary)
        reader->convention->summary = summary;
}

// `anew` forgets what the section inherits.
static void open_section(Reader *reader, SectionKind kind) {
    Section *section = &reader->sections[kind];
    reader->file->section = section;
    if (ab_abi_accept_word(reader, "anew")) {
        ab_abi_clear_section(section, section->rules);
        reader->file->rules_added[kind] = 0;
    }
}

static void read_arguments(Reader *reader, Location at) {
    (void)at;
    open_section(reader, SECTION_ARGUMENTS);
}

static void read_results(Reader *reader, Location at) {
    (void)at;
    open_section(reader, SECTION_RESULTS);
}

// These need no architecture.
static const Statement outline_statements[] = {
    {"summary", read_summary, true},  {"architecture", ab_abi_read_architecture, true},
    {"extends", read_extends, false}, {"arguments", read_arguments, true},
    {"results", read_results, true},  {0},
};

// Runs the line if its keyword is in `statements`. `given` has a bit for each of those.
static bool run_statement(Reader *reader, const Statement *statements, uint32_t *given) {
    const Location at = ab_reader_location(reader);
    for (uint32_t i = 0; statements[i].keyword; i++) {
        if (!ab_lex_accept(ab_reader_lexer(reader), statements[i].keyword))
            continue;
        if (!given)
            ab_fail_at(at, "'%s' belongs under 'arguments' or 'results'", statements[i].keyword);
        if (statements != outline_statements && !reader->convention->architecture)
            ab_fail_at(at, "say 'architecture' or 'extends' first");
        if (statements[i].once && (*given >> i & 1))
            ab_report(at, "'%s' is given twice", statements[i].keyword);
        *given |= 1U << i;
        statements[i].read(reader, at);
        return true;
    }
    return false;
}

static void read_line(Reader *reader) {
    File *file = reader->file;
    if (ab_lex_accept(&file->lexer, "when") && !ab_abi_read_conditions(reader)) {
        while (!ab_abi_at_line_end(reader))
            ab_lex_next(&file->lexer);
        return;
    }
    uint32_t repeatable = 0;
    uint32_t *in_section =
        file->section ? &file->given_in_section[file->section - reader->sections] : NULL;
    if (!run_statement(reader, ab_section_statements, in_section) &&
        !run_statement(reader, ab_machine_statements, &file->given_of_machine) &&
        !run_statement(reader, ab_definition_statements, &repeatable) &&
        !run_statement(reader, outline_statements, &file->given_of_outline))
        ab_lex_fail(&file->lexer, "a statement, such as 'preserved' or 'arguments'");
    if (!ab_abi_at_line_end(reader))
        ab_lex_fail(&file->lexer, "the end of the line");
}

static void read_file(Reader *reader, const Source *source, const char *path) {
    File *outer = reader->file;
    File *file = AB_NEW(reader->scratch, File);
    *file = (File){.path = path, .extended_by = outer};
    reader->file = file;
    reader->files_read++;
    for (ab_lex_start(&file->lexer, source, &syntax); file->lexer.token.kind != TOKEN_END;
         ab_lex_next(&file->lexer))
        if (!ab_abi_at_line_end(reader))
            read_line(reader);
    if (!outer && !reader->convention->architecture)
        ab_fail_at((Location){source, source->text},
                   "a description starts with 'architecture' or 'extends'");
    reader->file = outer;
}

bool ab_read_description(Convention *convention, Arena *scratch, Origin origin, Choices choices) {
    Reader *reader = AB_NEW(scratch, Reader);
    reader->convention = convention;
    reader->arena = &convention->arena;
    reader->scratch = scratch;
    reader->choices = choices;
    reader->recalled = origin.recalled;
    convention->summary = "";
    ab_abi_clear_section(&reader->sections[SECTION_ARGUMENTS], &convention->arguments);
    ab_abi_clear_section(&reader->sections[SECTION_RESULTS], &convention->results);
    if (origin.text)
        read_users_file(reader, source_of(reader, origin.name, origin.text), NULL);
    else if (!read_named(reader, origin.name))
        return false;
    ab_abi_check_choices_used(reader);
    ab_validate_description(reader);
    ab_fail_if_reported();
    ab_model_finish(&convention->model);
    return true;
}
