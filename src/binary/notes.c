// Reads the notes of conventions. A linker joins those of its objects, so a file may have several
// modules, each with its own default and its own descriptions.
#include "binary/notes.h"

#include "base/guard.h"
#include "emit/object.h"

#include <fcntl.h>
#include <libelf.h>
#include <unistd.h>

enum { MAX_NOTED_CONVENTIONS = 256 };

// Three terminated strings.
typedef struct Record {
    const char *name;
    const char *own;
    const char *more; // the convention of a symbol's calls, or the text of a description
} Record;

typedef struct NoteReader {
    ConventionNotes *notes;
    Arena *arena;
    abide_context *context;
    const Binary *binary;
    const Convention *given;
    bool replaces_default;
    AB_ARRAY(Record) records;
    Table loaded;    // conventions, by the bytes of their descriptions
    Table described; // by name: the latest, which is the present module's
    const char *default_name;
} NoteReader;

// NULL if the notes end first.
static const char *take_string(Text *rest) {
    const char *start = rest->start, *end = rest->length ? memchr(start, 0, rest->length) : NULL;
    if (!end)
        return NULL;
    *rest = (Text){end + 1, rest->length - (uint32_t)(end + 1 - start)};
    return start;
}

static bool is_description(const Record *record) {
    return *record->name && !*record->own;
}

static bool is_given_file(const NoteReader *reader, const char *name) {
    if (!reader->given || reader->given->files.count == 0)
        return false;
    const char *noted = strrchr(name, '/'), *given = strrchr(reader->given->name, '/');
    return strcmp(noted ? noted + 1 : name, given ? given + 1 : reader->given->name) == 0;
}

static void find_records(NoteReader *reader) {
    reader->replaces_default = reader->given != NULL;
    for (Text rest = reader->binary->convention_notes;;) {
        const char *name = take_string(&rest), *own = take_string(&rest);
        const Record record = {name, own, take_string(&rest)};
        if (!name || !own || !record.more)
            return;
        AB_PUSH(reader->arena, &reader->records, record);
        reader->replaces_default &= !(is_description(&record) && is_given_file(reader, name));
    }
}

// `files` is empty for a built-in convention.
static const Convention *load(NoteReader *reader, Text key, const char *name, FileTexts files) {
    const TableEntry *known = ab_table_find(&reader->loaded, key);
    if (known)
        return known->pointer;
    ConventionNotes *notes = reader->notes;
    if (notes->held.count > MAX_NOTED_CONVENTIONS)
        ab_fail("%s notes more than the limit of %d conventions", reader->binary->name,
                MAX_NOTED_CONVENTIONS);
    AB_RESERVE(reader->arena, &notes->held, 1);
    Guard guard;
    if (AB_FAILED(&guard)) {
        ab_note((Location){0}, "that convention is noted in %s", reader->binary->name);
        ab_fail_again();
    }
    const Convention *convention = ab_convention_recall(reader->context, name, files);
    notes->held.items[notes->held.count++] = convention;
    if (convention->architecture != reader->binary->architecture)
        ab_fail("%s is for another processor", name);
    ab_guard_leave(&guard);
    ab_table_insert(reader->arena, &reader->loaded, key, NULL)->pointer = convention;
    return convention;
}

static const Convention *built_in(NoteReader *reader, const char *name) {
    return load(reader, ab_text(name), name, (FileTexts){0});
}

// Reads the run of records that starts at `first`, and returns its end.
static const Record *read_description(NoteReader *reader, const Record *first) {
    const Record *last = reader->records.items + reader->records.count, *end = first;
    FileTexts files = {0};
    for (; end < last && is_description(end) && strcmp(end->name, first->name) == 0; end++)
        AB_PUSH(reader->arena, &files, end->more);
    const Text bytes = {first->name, (uint32_t)(strchr(end[-1].more, '\0') - first->name)};
    const Convention *convention = is_given_file(reader, first->name)
                                       ? reader->given
                                       : load(reader, bytes, first->name, files);
    ab_table_insert(reader->arena, &reader->described, ab_text(first->name), NULL)->pointer =
        convention;
    return end;
}

static const Convention *convention_named(NoteReader *reader, const char *name) {
    if (reader->replaces_default && strcmp(name, reader->default_name) == 0)
        return reader->given;
    const TableEntry *described = ab_table_find(&reader->described, ab_text(name));
    return described ? described->pointer : built_in(reader, name);
}

// A module that only calls a symbol notes it too, but knows nothing of the symbol's calls.
static void read_symbol(NoteReader *reader, const Record *record) {
    ConventionNotes *notes = reader->notes;
    TableEntry *entry =
        ab_table_insert(reader->arena, &notes->by_symbol, ab_text(record->name), NULL);
    if (!entry->object) {
        const ConventionNote blank = {.calls = notes->platform};
        entry->object = ab_duplicate(reader->arena, &blank, sizeof blank);
    }
    ConventionNote *note = entry->object;
    note->own = convention_named(reader, record->own);
    if (*record->more)
        note->calls = convention_named(reader, record->more);
    if (!*record->name && notes->usual == notes->platform)
        notes->usual = note->own;
}

void ab_read_convention_notes(ConventionNotes *notes, Arena *arena, abide_context *context,
                              const Binary *binary, const Convention *given) {
    NoteReader reader = {notes, arena, context, binary, given, .default_name = ""};
    find_records(&reader);
    if (reader.records.count == 0)
        return;
    notes->usual = notes->platform = built_in(&reader, binary->architecture->platform_convention);
    if (given) {
        AB_PUSH(arena, &notes->held, given);
        ab_resource_retain(&given->resource);
    }
    const Record *record = reader.records.items, *end = record + reader.records.count;
    while (record < end) {
        if (is_description(record)) {
            record = read_description(&reader, record);
            continue;
        }
        if (!*record->name)
            reader.default_name = record->own;
        read_symbol(&reader, record++);
    }
}

void ab_release_convention_notes(void *object) {
    ConventionNotes *notes = object;
    while (notes->held.count > 0)
        ab_resource_release(&notes->held.items[--notes->held.count]->resource);
}

const ConventionNote *ab_symbol_note(const ConventionNotes *notes, const char *symbol) {
    const TableEntry *entry = ab_table_find(&notes->by_symbol, ab_text(symbol));
    return entry ? entry->pointer : NULL;
}

// In an object, the imports that have no note are C's, and the functions are the compiler's own.
ConventionNote ab_routine_note(const ConventionNotes *notes, const Binary *binary,
                               const Routine *routine) {
    const ConventionNote *note =
        routine->symbol ? ab_symbol_note(notes, routine->symbol->name) : NULL;
    const bool is_own = !routine->is_external && binary->kind == BINARY_RELOCATABLE;
    return note ? *note
                : (ConventionNote){is_own ? notes->usual : notes->platform, notes->platform};
}

// ---- Without loading the file ----

static void end_elf(void *elf) {
    elf_end(elf);
}

static Text notes_section(Elf *elf) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return (Text){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        const Elf_Data *data =
            name && strcmp(name, CONVENTION_NOTES) == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return (Text){data->d_buf, (uint32_t)data->d_size};
    }
    return (Text){0};
}

const Convention *ab_convention_noted_in(abide_context *context, const char *path,
                                         const char *symbol) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    close(descriptor);
    ab_defer(end_elf, elf);
    Arena *arena = ab_temporary_arena();
    ConventionNotes *notes = AB_NEW(arena, ConventionNotes);
    ab_defer(ab_release_convention_notes, notes);
    const Binary binary = {
        .name = path, .architecture = ab_host_architecture, .convention_notes = notes_section(elf)};
    ab_read_convention_notes(notes, arena, context, &binary, NULL);
    const ConventionNote *note = ab_symbol_note(notes, symbol);
    return note ? note->own : NULL;
}
