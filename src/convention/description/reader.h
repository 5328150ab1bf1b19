// The reader of the description language (docs/conventions.md). A description is run from top to
// bottom, one statement a line, and each statement sets part of the Convention. `extends` runs
// another file at that point. When all have run, the validator looks at the whole.
#ifndef ABIDE_CONVENTION_DESCRIPTION_READER_H
#define ABIDE_CONVENTION_DESCRIPTION_READER_H

#include "base/lexer.h"
#include "convention/convention.h"

enum {
    MAX_DESCRIPTION_BYTES = 1 << 20,
    MAX_DESCRIPTION_FILES = 16,
    MAX_DEFINITIONS = 256, // of each kind: settings, names, rules, pinned values
};

// A value for a setting, from the convention's name or from `extends`.
typedef struct Choice {
    Text name;
    Text value;
    Location location;
    bool is_used;
} Choice;

typedef AB_ARRAY(Choice) Choices;

// A place, and where the description names it.
typedef struct Mention {
    Place place;
    Location location;
} Mention;

typedef AB_ARRAY(Mention) Mentions;

typedef struct Number {
    Text name;
    uint32_t value;
} Number;

typedef enum SectionKind { SECTION_ARGUMENTS, SECTION_RESULTS, SECTION_COUNT } SectionKind;

// What the validator needs to know of a section beyond its Rules.
typedef struct Section {
    Rules *rules;
    Mentions queues[QUEUE_COUNT];
    Mentions first;
    AB_ARRAY(Location) rule_locations;
    Location otherwise_at;
    Location order_at;
    Location keep_at;
    Location pointer_at;
    Location returned_at;
} Section;

// The state of one file.
typedef struct File {
    Lexer lexer;
    const char *path; // NULL unless it is on disk
    const struct File *extended_by;
    Section *section;
    uint32_t rules_added[SECTION_COUNT]; // a file's rules go before those that it inherits
    // The statements that it has used, by their index in each list.
    uint32_t given_of_outline;
    uint32_t given_of_machine;
    uint32_t given_in_section[SECTION_COUNT];
} File;

typedef struct Reader {
    Convention *convention;
    Arena *arena; // the convention's
    Arena *scratch;
    File *file;
    uint32_t files_read;
    const FileTexts *recalled; // if set, these take the place of the disk
    Choices choices;
    AB_ARRAY(Number) numbers;
    Section sections[SECTION_COUNT];
    Mentions pinned;
    Mentions roots;
    Location role_at[MAX_REGISTERS];
    Location return_at;
    Location frame_at;
    Location chain_at;
    Location global_at;
    Location variadic_at;
    Location enter_at;
    Location collector_at;
} Reader;

// A statement's reader starts after the keyword, which is at `at`.
typedef struct Statement {
    const char *keyword;
    void (*read)(Reader *reader, Location at);
    bool once; // in a file
} Statement;

// Each list ends with an empty statement.
extern const Statement ab_definition_statements[], ab_machine_statements[], ab_section_statements[];

// Where a description comes from. All but `name` are optional.
typedef struct Origin {
    const char *name; // without settings
    const char *text; // of the first file
    const FileTexts *recalled;
} Origin;

// read.c: fills in `convention`, whose arena is ready. Returns false if there is no such
// description.
bool ab_read_description(Convention *convention, Arena *scratch, Origin origin, Choices choices);

// definitions.c
bool ab_abi_read_conditions(Reader *reader);
void ab_abi_check_choices_used(const Reader *reader);

// machine.c
void ab_abi_read_architecture(Reader *reader, Location at);

// sections.c
void ab_abi_clear_section(Section *section, Rules *rules);
Rule ab_abi_plain_rule(uint32_t selects, Stage stage, Queue queue);

// operands.c
bool ab_abi_at_line_end(const Reader *reader);
bool ab_abi_accept_word(Reader *reader, const char *word);
// The index in `words`, which NULL ends, of the next word. The first returns -1 if it is not there.
int ab_abi_accept_one_of(Reader *reader, const char *const *words);
uint32_t ab_abi_read_one_of(Reader *reader, const char *const *words);
const char *ab_abi_read_string(Reader *reader);
uint32_t ab_abi_read_number(Reader *reader, uint32_t max);
uint32_t ab_abi_read_power_of_two(Reader *reader, uint32_t max);
const NamedPlaces *ab_abi_find_named_places(const Reader *reader, Text name);
// Up to the end of the line or one of the words in `until` (optional). An unknown or repeated
// register is reported and left out.
Mentions ab_abi_read_places(Reader *reader, const char *const *until);
Mention ab_abi_read_place(Reader *reader);
Mention ab_abi_read_register(Reader *reader);
PlaceList ab_abi_places_of(Reader *reader, Mentions mentions);
void ab_abi_check_room(uint32_t count, Location at, const char *what);

// validate.c: reports contradictions, and fills in what follows from the rest.
void ab_validate_description(Reader *reader);

static inline Lexer *ab_reader_lexer(const Reader *reader) {
    return &reader->file->lexer;
}

static inline Location ab_reader_location(const Reader *reader) {
    return ab_lex_location(&reader->file->lexer);
}

#endif
