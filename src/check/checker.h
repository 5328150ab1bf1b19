// Checking one binary. Each routine is followed from its entry, callees before callers (walk.h).
// One that keeps its convention is summed up for its callers. A local one that does not is a
// helper: it is followed again at each call, and only its callers are judged.
#ifndef ABIDE_CHECK_CHECKER_H
#define ABIDE_CHECK_CHECKER_H

#include "abide/check.h"
#include "binary/debug.h"
#include "binary/libc.h"
#include "binary/notes.h"
#include "binary/translate.h"
#include "check/breaches.h"
#include "check/config.h"
#include "check/contract.h"
#include "check/toolchain.h"
#include "convention/placement.h"

enum { MAX_HELPER_DEPTH = 12 };

// What is kept of one convention from file to file.
typedef struct Dialect {
    const Contract *contract;
    Scope *header;
    Table declared;   // indices of the header's functions, by symbol
    Table configured; // likewise for the configuration's, by their text
    Libc *libc;
    IlModule *module; // has only the processor's variables
} Dialect;

struct abide_checker {
    Resource resource;
    Arena arena;
    const Convention *convention; // or NULL
    const char *header;           // or NULL
    Config config;
    AB_ARRAY(Dialect *) dialects;
};

// What a call does, beyond its convention.
typedef struct Summary {
    VariableSet changed;
    VariableSet mentioned; // by its code and by the helpers that it calls
    int32_t pops;
    bool returns; // on some path, with the stack pointer right
    bool uses_stack;
    bool saves_context;   // it puts preserved registers in memory that is not its stack
    bool is_faulty;       // by itself
    bool is_rough;        // a cycle of calls made `changed` larger than it is
    bool loses_stack;     // or its return address
    bool needs_alignment; // it hands its stack on to outside code
    bool needs_context;   // it writes to its caller's frame, or jumps where its caller says
} Summary;

// Preserved registers that every caller of a function has saved, as if they were not preserved.
typedef struct CallerSaves {
    VariableSet variables;
    bool has_caller;
} CallerSaves;

static inline void ab_add_caller(CallerSaves *saves, const VariableSet *saved) {
    for (size_t i = 0; i < AB_COUNT(saved->words); i++)
        saves->variables.words[i] =
            saved->words[i] & (saves->has_caller ? saves->variables.words[i] : UINT64_MAX);
    saves->has_caller = true;
}

// What the objects that are checked together have shown of a global function, which links them.
typedef struct Neighbour {
    VariableSet changed;
    CallerSaves saves;
    uint8_t definitions; // 0, 1, or 2 for several
    bool is_private;     // it takes arguments where the convention has none
    bool is_label;       // inside a function
    bool ignores_stack;  // and only its own library can call it
} Neighbour;

typedef struct Neighbourhood {
    Arena *arena;
    Table by_name;
    bool is_complete;
} Neighbourhood;

typedef enum Standing {
    STANDING_UNSEEN,
    STANDING_OPEN, // its callees are being judged
    STANDING_SOUND,
    STANDING_FAULTY,
    STANDING_HELPER,
} Standing;

typedef AB_ARRAY(struct Body *) Bodies;

// A routine under examination.
typedef struct Subject {
    const Contract *contract;
    const Contract *calls;      // for callees that have no convention of their own
    const Placement *placement; // NULL without a prototype
    Summary summary;
    struct Body *body; // while it is kept as a helper's
    Breaches breaches;
    const Neighbour *neighbour; // or NULL
    CallerSaves saves;          // for an import
    uint32_t exempt;
    uint8_t standing; // a Standing
    uint8_t manner;   // a Manner
    bool has_own_convention;
    bool is_configured; // the user has given it that
    bool is_guessed;    // or only its code suggests it
    bool is_declared;   // by the user, and not by DWARF or the table of libc
    bool is_private;
    bool is_noreturn;
    bool is_stored;       // data holds its address
    bool is_vouched_for;  // a function that the file describes takes its address
    bool is_continuation; // code takes its address, and is seen to jump there
    bool is_active;       // it is being followed
    bool is_followed;     // in some caller's context
    bool takes_helpers;   // it takes the address of a local routine that is faulty by itself
    bool met_open_callee;
    bool lacks_pops; // of such a callee
} Subject;

typedef struct Examination {
    abide_checker *checker;
    Arena *arena;
    Arena *scratch;                         // for one routine
    Arena *helper_arenas[MAX_HELPER_DEPTH]; // for one visit to a helper, by nesting
    const Binary *binary;
    const Program *program;
    Dialect *dialect;
    const Contract *usual; // the convention of the processor's usual platform
    bool may_mix;          // nobody has said that no function here keeps that one instead
    ConventionNotes *notes;
    Translator *translator;
    Arena *body_arena; // for the next two: see bodies.c
    Bodies helper_bodies;
    uint32_t helper_size;
    DebugInfo *debug;
    Subject *subjects;         // by routine
    Neighbourhood *neighbours; // NULL unless it is checked with other objects
} Examination;

// A report that is being made, in the checker's arena.
typedef struct Reporting {
    size_t function_count;
    size_t exempt_count;
    AB_ARRAY(abide_finding) findings;
    AB_ARRAY(abide_unanalysed) unanalysed;
    AB_ARRAY(const char *) failures;
} Reporting;

static inline const Routine *ab_routine_of(const Examination *exam, uint32_t index) {
    return &exam->program->routines.items[index];
}

// The symbols that name a routine are consecutive, from its own.
static inline bool ab_names_routine(const Binary *binary, const BinarySymbol *symbol,
                                    const Routine *routine) {
    return symbol && symbol < binary->symbols.items + binary->symbols.count &&
           symbol->address == routine->entry;
}

// Whether callers that cannot be seen may call it.
static inline bool ab_is_entry_point(const Routine *routine, const Subject *subject) {
    return !subject->is_private && (routine->is_global || routine->is_address_taken ||
                                    routine->is_process_entry || subject->is_configured);
}

// As setjmp does.
static inline bool ab_only_saves_context(const Subject *subject, const Breaches *breaches) {
    return subject->summary.saves_context &&
           ab_only_touches(breaches, NULL, &subject->contract->preserved);
}

// subjects.c: finds each routine's convention and prototype.
void ab_prepare_subjects(Examination *exam);

// NULL if Windows has no convention of its own on this processor.
const Contract *ab_windows_contract(const Examination *exam);

// coverage.c: an instruction which suggests that what was followed is not all code, or NULL; and
// the first code of the routine's that was not followed, or NO_ADDRESS.
const MachineInstruction *ab_sign_of_data(const Routine *routine);
Address ab_code_of_unread_handler(const Examination *exam, const Routine *routine);

// guesses.c: may replace the breaches, with the subject's summary, prototype and convention.
void ab_guess_convention(Examination *exam, uint32_t index, Breaches *breaches);

// judge.c: gives each routine its standing and its breaches.
void ab_judge_routines(Examination *exam);

// excuses.c: takes back the breaches of those that need not keep their conventions.
void ab_excuse_routines(Examination *exam);

// neighbours.c: adds to what is known of the objects' symbols, and later gives that to subjects.
void ab_note_neighbours(const Examination *exam);
void ab_recall_neighbours(Examination *exam);

// report.c: puts the rest into words, with what the processor's own rules find.
void ab_report_routines(const Examination *exam, Reporting *reporting);

// For a message.
const char *ab_place_text(Arena *arena, const Binary *binary, Address address);
const char *ab_routine_name(Arena *arena, const Binary *binary, const Routine *routine);

#endif
