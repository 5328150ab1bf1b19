// An object: sections of code and data, and the symbols that their relocations name. It can be
// written as an ELF object, a static executable or assembly text, or loaded into memory.
//
//     Object *object = ab_object_new(arena, emitter);
//     Section *text = ab_object_section(object, SECTION_CODE);
//     const uint32_t main = ab_object_symbol(object, ab_text("main"));
//     ab_object_begin(object, main, text, STT_FUNC, 16);
//     ... write to &text->sink, whose relocations name the object's symbols ...
//     ab_object_end(object, main);
//     ab_object_at(object, main)->binding = STB_GLOBAL;
#ifndef ABIDE_EMIT_OBJECT_H
#define ABIDE_EMIT_OBJECT_H

#include "base/table.h"
#include "emit/emitter.h"

#include <elf.h>

typedef enum RelocationUse {
    RELOCATION_DIRECT,
    RELOCATION_BRANCH, // may go through a stub
    RELOCATION_TABLE,  // reaches a word that holds the symbol's address
} RelocationUse;

typedef struct RelocationKind {
    uint32_t type;
    RelocationUse use;
    const char *name; // as the assembler has it; NULL ends a list
} RelocationKind;

#define RELOCATION_KIND(type, use)                                                                 \
    { type, RELOCATION_##use, #type }

// What objects need to know of a processor. Each arch/NAME/linking.c fills in one table.
typedef struct Linking {
    const Emitter *emitter;
    const RelocationKind *relocations; // all that its encoder writes
    uint32_t offset_relocation;        // 32 bits, from the start of a section
    // The GNU property that claims branch protection, and its value.
    uint32_t protection_property;
    uint32_t protection_features;
    const char *cross_compiler; // links for it on another machine
} Linking;

// NULL if the processor has none. Its objects then have only sections and symbols.
const Linking *ab_linking_find(const Emitter *emitter);

const RelocationKind *ab_relocation_kind(const Linking *linking, uint32_t type);

typedef enum SectionKind {
    SECTION_CODE,
    SECTION_CONSTANTS,
    SECTION_DATA,
    SECTION_ZEROS,
    SECTION_THREAD_DATA,
    SECTION_THREAD_ZEROS,
    SECTION_KIND_COUNT,
} SectionKind;

// The code from `offset` on came from this line.
typedef struct LineRow {
    uint32_t offset;
    uint32_t file; // 1 + an index in the object's `files`
    uint32_t line;
    uint32_t column;
} LineRow;

typedef struct Section {
    const char *name;
    uint32_t type;  // SHT_*
    uint32_t flags; // SHF_*
    uint32_t align;
    uint32_t index;  // in the object
    uint32_t symbol; // one that stands for its start
    Sink sink;
    uint64_t zeros; // the size of an SHT_NOBITS section, whose sink stays empty
    AB_ARRAY(LineRow) lines;
} Section;

typedef struct ObjectSymbol {
    Text name;        // terminated
    Section *section; // NULL if it is undefined or common
    uint64_t offset;  // of a common symbol, its alignment
    uint64_t size;
    uint8_t type;    // STT_*
    uint8_t binding; // STB_*; an undefined symbol counts as global unless it is weak
    bool is_common;
    // A function's rows in its section's sink.
    bool has_unwind;
    uint32_t first_row;
    uint32_t row_count;
} ObjectSymbol;

typedef struct Object {
    Arena *arena;
    const Emitter *emitter;
    const Linking *linking;
    AB_ARRAY(Section *) sections;
    AB_ARRAY(ObjectSymbol) symbols; // 0 is none
    AB_ARRAY(const char *) files;
    // Every indirect branch lands on a mark, and returns go where their calls came from. The object
    // then says that it is fit for the processor's branch protection.
    bool is_protected;

    bool has_notes;
    Table described; // the conventions whose files are among the notes
    Section *usual[SECTION_KIND_COUNT];
    Table section_table;
    Table symbol_table;
} Object;

Object *ab_object_new(Arena *arena, const Emitter *emitter);

// Each finds the section or the symbol, or adds it. Names are copied.
Section *ab_object_section(Object *object, SectionKind kind);
uint32_t ab_object_symbol(Object *object, Text name);

// `flags` (optional) are the assembler's, such as "aw". Without them, a section whose name the
// assembler knows has its usual ones, and any other is like the usual one of `kind`.
Section *ab_object_named_section(Object *object, const char *name, const char *flags,
                                 SectionKind kind);

// The pointer lasts until the next symbol is added.
static inline ObjectSymbol *ab_object_at(const Object *object, uint32_t symbol) {
    return &object->symbols.items[symbol];
}

static inline uint64_t ab_section_size(const Section *section) {
    return section->type == SHT_NOBITS ? section->zeros : section->sink.count;
}

void ab_section_align(Section *section, uint32_t align);
void ab_section_add_zeros(Section *section, uint64_t count);

// Defines a symbol at the aligned end of a section. Once its contents follow, ab_object_end gives
// it its size and, if it is a function, an unwind entry with the rows that were written meanwhile.
void ab_object_begin(Object *object, uint32_t symbol, Section *section, uint8_t type,
                     uint32_t align);
void ab_object_end(Object *object, uint32_t symbol);

// Adds .eh_frame and the line tables. Call it once, when all the code is there.
void ab_object_add_tables(Object *object);

// Tells the other verbs the convention of a symbol, and (optionally) that of the calls that it
// makes through pointers. The empty name stands for the module's default, and comes first. The
// format is in docs/compiling.md.
#define CONVENTION_NOTES ".abide.conventions"
void ab_object_note_convention(Object *object, const char *symbol, const Convention *own,
                               const Convention *calls);

// For the writers: adds the notes that ask for a stack that is not executable, and for protection.
void ab_object_add_notes(Object *object);

typedef AB_ARRAY(const ObjectSymbol *) ObjectSymbols;

// For the writers: the symbols that have a section, in order of section and offset.
ObjectSymbols ab_object_definitions(const Object *object);

// ---- Products. Each is in the object's arena. ----

Text ab_object_as_elf(Object *object);

// An executable below 4 GiB that needs no library, and starts at `entry`.
Text ab_object_as_executable(Object *object, uint32_t entry);

// Appends the instruction at an offset to `comment`, and returns its length; or 0 if there is none.
typedef struct Disassembler {
    uint32_t (*describe)(void *user, const Section *section, uint32_t offset, Buffer *comment);
    void *user;
} Disassembler;

// Text from which GNU as makes the same object. `disassembler` is optional.
Text ab_object_as_assembly(Object *object, const Disassembler *disassembler);

// Runs the system's compiler driver on an ELF object, with the C and mathematics libraries, and
// returns the program. A low one has a fixed place below 4 GiB.
Text ab_link_executable(Arena *arena, const Linking *linking, Text elf, bool is_low);

#endif
