// Follows includes, and finds where each section and alias starts.
#include "nstar/parser.h"

#include <sys/stat.h>

enum { MAX_INCLUDE_DEPTH = 100 };

static const Syntax syntax = {
    .name_start = CHARS_LETTER | CHARS_PERCENT,
    .name_rest = CHARS_LETTER | CHARS_DIGIT,
    .hash_comments = true,
    .block_comments = true,
    .punctuators = (const char *const[]){"::", "->", NULL},
};

// The same file under any of its paths.
typedef struct Identity {
    uint64_t device;
    uint64_t inode;
} Identity;

typedef struct File {
    const Source *source;
    bool is_shipped;
    bool is_open; // its includes are being followed
} File;

typedef struct Reader {
    Arena *arena;
    const char *const *folders;
    uint32_t folder_count;
    Table files; // by Identity
    uint32_t depth;
    NstOutline outline;
} Reader;

static void read_file(Reader *reader, File *file);

static bool identify(const char *path, Identity *identity) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *identity = (Identity){status.st_dev, status.st_ino};
    return true;
}

static File *file_of(Reader *reader, Identity identity) {
    const Text key = {ab_duplicate(reader->arena, &identity, sizeof identity), sizeof identity};
    TableEntry *entry = ab_table_insert(reader->arena, &reader->files, key, NULL);
    if (!entry->object)
        entry->object = AB_NEW(reader->arena, File);
    return entry->object;
}

// Looks beside the including file and in each folder. NULL if it is in none of them.
static const char *search(const Reader *reader, Location at, const char *name, Identity *found) {
    if (name[0] == '/')
        return identify(name, found) ? name : NULL;
    const char *includer = at.source->name;
    const char *slash = strrchr(includer, '/');
    const Text own_folder = {includer, slash ? (uint32_t)(slash + 1 - includer) : 0};
    const char *match = NULL;
    for (uint32_t i = 0; i <= reader->folder_count; i++) {
        const char *path = i == 0
                               ? ab_format(reader->arena, "%.*s%s", AB_TEXT_ARGS(own_folder), name)
                               : ab_format(reader->arena, "%s/%s", reader->folders[i - 1], name);
        Identity identity;
        if (!identify(path, &identity))
            continue;
        if (match && memcmp(&identity, found, sizeof identity) != 0)
            ab_fail_at(at, "'%s' is ambiguous: it may be '%s' or '%s'", name, match, path);
        match = path;
        *found = identity;
    }
    return match;
}

static const Source *shipped_source(Arena *arena, Location at, const char *name) {
    if (strcmp(name, ab_nst_linux.name) != 0)
        ab_fail_at(at, "cannot find '%s' beside this file or in a folder given with -I", name);
    return ab_duplicate(arena, &ab_nst_linux, sizeof ab_nst_linux);
}

static void include(Reader *reader, Location at, const char *name) {
    Identity identity = {0};
    const char *path = search(reader, at, name, &identity);
    const Source *shipped = path ? NULL : shipped_source(reader->arena, at, name);
    File *file = file_of(reader, identity);
    if (file->is_open)
        ab_fail_at(at, "cyclic include: '%s' is already being included", file->source->name);
    if (file->source)
        return;
    if (reader->depth == MAX_INCLUDE_DEPTH)
        ab_fail_at(at, "includes nest more than %d deep", MAX_INCLUDE_DEPTH);
    file->source = shipped ? shipped : ab_source_read(reader->arena, path, MAX_SOURCE_BYTES);
    file->is_shipped = shipped != NULL;
    read_file(reader, file);
}

static void read_includes(Reader *reader, Lexer *lexer) {
    ab_lex_expect(lexer, "{");
    while (!ab_lex_accept(lexer, "}")) {
        const Location at = ab_lex_location(lexer);
        if (lexer->token.kind != TOKEN_STRING)
            ab_lex_fail(lexer, "a file's name in quotes, or '}'");
        include(reader, at, ab_nst_parse_quoted(reader->arena, lexer).start);
    }
}

// No item has one of these words outside braces, except at its start.
static bool starts_item(const Lexer *lexer) {
    return nst_is_word(lexer, "section") || nst_is_word(lexer, "include") ||
           nst_is_word(lexer, "syscall") || ab_lex_is(lexer, "type");
}

static void skip_item(Lexer *lexer) {
    uint32_t braces = 0;
    do {
        if (ab_lex_is(lexer, "{"))
            braces++;
        else if (braces && ab_lex_is(lexer, "}"))
            braces--;
        // Inside, only what starts a comment or a quotation can hide a brace.
        nst_skip_to(lexer, lexer->next + (braces ? strcspn(lexer->next, "{}#/\"'") : 0));
    } while (lexer->token.kind != TOKEN_END && (braces || !starts_item(lexer)));
}

static void name_alias(Reader *reader, NstItem *item) {
    Lexer lexer = item->start;
    ab_lex_next(&lexer);
    const Location at = ab_lex_location(&lexer);
    const Text name = ab_nst_parse_name(&lexer, "a name for the type");
    TableEntry *entry = ab_table_insert(reader->arena, &reader->outline.aliases, name, NULL);
    if (entry->object || ab_nst_integer(name))
        ab_fail_at(at, "there is already a type called '%.*s'", AB_TEXT_ARGS(name));
    entry->object = item;
}

static void read_file(Reader *reader, File *file) {
    file->is_open = true;
    reader->depth++;
    Lexer lexer;
    ab_lex_start(&lexer, file->source, &syntax);
    while (lexer.token.kind != TOKEN_END) {
        if (!starts_item(&lexer))
            ab_lex_fail(&lexer, "'section', 'include', 'syscall' or 'type'");
        if (nst_accept_word(&lexer, "include")) {
            read_includes(reader, &lexer);
            continue;
        }
        NstItem *item = AB_NEW(reader->arena, NstItem);
        *item = (NstItem){.start = lexer, .is_shipped = file->is_shipped};
        if (ab_lex_is(&lexer, "type"))
            name_alias(reader, item);
        skip_item(&lexer);
        item->end = lexer.token.text.start;
        AB_PUSH(reader->arena, &reader->outline.items, item);
    }
    reader->outline.text_size += (uint64_t)(lexer.next - file->source->text);
    reader->depth--;
    file->is_open = false;
}

NstOutline ab_nst_outline(Arena *arena, const Source *source, const char *const *folders,
                          uint32_t folder_count) {
    Reader reader = {.arena = arena, .folders = folders, .folder_count = folder_count};
    Identity identity;
    File *file =
        identify(source->name, &identity) ? file_of(&reader, identity) : AB_NEW(arena, File);
    file->source = source;
    read_file(&reader, file);
    return reader.outline;
}
