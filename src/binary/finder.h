// What the parts of ab_program_find share. entries.c decides where routines start, trace.c follows
// one, jumps.c finds where its indirect jumps go, and noreturn.c which routines never return. Each
// changes what the others find, so a routine is traced again when what it relied on has changed.
#ifndef ABIDE_BINARY_FINDER_H
#define ABIDE_BINARY_FINDER_H

#include "binary/translate.h"

typedef AB_ARRAY(AddressRange) Extents;

// What is known of a routine while they are being found.
typedef struct RoutineState {
    // Only the unwind data says that it starts a function, so it may be a cold part of one.
    bool is_doubtful;
    bool is_absorbed; // a branch from another routine has taken it in
    bool is_resumed;  // only a helper's jump through a register enters it
    bool is_pending;
    bool has_open_jumps;   // indirect ones, which have not been looked into
    bool is_changed;       // since it was last asked whether it returns
    uint8_t call_evidence; // for ab_guess_noreturn_imports
    Extents extents;       // cover its instructions, and little else
} RoutineState;

// Where one indirect jump goes.
typedef struct JumpAnswer {
    Address at;
    Flow flow;
    AddressList targets; // in order; for FLOW_TAIL_CALL, the callee
    JumpTable table;     // without its targets
    const char *problem; // with FLOW_INDIRECT_JUMP
    bool is_direct;      // no other indirect jump is needed to reach it
    bool is_final;       // more of the routine's code could not change it
} JumpAnswer;

typedef AB_ARRAY(JumpAnswer) JumpAnswers;

enum { INDEX_HINTS = 1 << 12 };

typedef struct Finder {
    Program *program;
    const Binary *binary;
    Arena *arena;       // lasts while routines are being found
    Arena *scratch;     // lasts while one is being traced
    Arena *il_arena;    // lasts while its jumps are looked into
    Arena *value_arena; // lasts while one of those is
    DecodeCache decode_cache;
    uint32_t *index_hints; // by an address's low bits: where its instruction may be in its routine
    Translator *translator;

    AB_ARRAY(RoutineState) states; // by routine
    IndexList pending;
    AddressList pointers;  // into code, and not yet looked into
    AddressMap stubs;      // each address that has been called, with where it leads
    AddressSet entries;    // of routines
    AddressSet referenced; // by an instruction
    AddressSet labels;     // the targets of jump tables
    AddressSet no_entries; // pointed to, but found to be data or the anchor of a table
    AddressSet pads;       // where exceptions land, and the handlers that those places jump to
    AddressSet site_ends;  // of call sites
    AddressSet visited;    // the instructions of the routine that is being traced
    bool follows_handlers;
    bool follows_jumps; // indirect ones; put off until it is known which calls return
} Finder;

static inline Routine *ab_finder_routine(const Finder *finder, uint32_t index) {
    return &finder->program->routines.items[index];
}

// Finds the routine at `entry`, or adds it to be traced.
uint32_t ab_add_routine(Finder *finder, Address entry, bool is_doubtful);

// Adds a routine that has been traced on trial, and resets the scratch arena.
void ab_adopt_routine(Finder *finder, const Routine *trial, bool is_resumed);

// Adds those that the file states, and notes the pointers in its data.
void ab_add_stated_routines(Finder *finder);

// A pointer into code is noted when it is met. Later, if it is one to a function, that is added.
void ab_note_pointer(Finder *finder, Address address);
void ab_look_into_pointer(Finder *finder, Address address);

// Gives `routine` the instructions that its entry leads to, in the finder's scratch arena. Those
// that it has are not decoded again. Calls have no `target` yet.
void ab_trace(Finder *finder, Routine *routine);

// Whether control that comes to `address` from elsewhere is entering a routine.
bool ab_is_certain_entry(const Finder *finder, Address address);

// Adds to what `answers` say of the routine's indirect jumps. Returns whether they changed.
bool ab_answer_jumps(Finder *finder, const Routine *routine, JumpAnswers *answers);

// NULL if there is none yet.
JumpAnswer *ab_answer_at(const JumpAnswers *answers, Address at);

// Sets `noreturn` for each routine from which no path returns.
void ab_find_noreturn(Finder *finder, bool is_first);

// Notes what follows one of the routine's `departures`.
void ab_note_departure(Finder *finder, const Routine *routine, uint32_t index);

// Sets `noreturn` for each import after whose calls the compiler never left anything to return to.
void ab_guess_noreturn_imports(Finder *finder);

// Whether a function of this name, even one that the file defines, leaves by other means.
bool ab_is_noreturn_symbol(const BinarySymbol *symbol);

#endif
