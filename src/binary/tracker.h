// The state of finding a function's values. values.c follows instructions, and value_merges.c the
// edges between blocks.
//
// Blocks are visited once, in reverse postorder, so a loop is entered with a guess at what it
// leaves alone. The guesses are checked afterwards; if one was wrong, the pass is made again
// without it.
#ifndef ABIDE_BINARY_TRACKER_H
#define ABIDE_BINARY_TRACKER_H

#include "binary/values.h"

enum { MAX_SLOTS = 128, SLOT_BYTES = 8 };

#define NO_CELL UINT32_MAX

// A word of the stack that is followed. In a state, slots come after the cells; 0 is unknown.
typedef struct Slot {
    ValueId base;
    int32_t offset;
} Slot;

// The state with which a loop was entered.
typedef struct Guess {
    uint32_t block;
    uint32_t slot_count;
    const ValueId *state;
} Guess;

typedef struct Tracker {
    Arena *arena;
    const Tracking *tracking;
    const IlFunction *function;
    Values *values;

    // The cells, then room for MAX_SLOTS, then each temporary that needs no cell. IL_NONE is the
    // first of those, and holds 0.
    ValueId *state;
    uint32_t *index_of;          // in `state`, by the IlRef of a variable or a temporary
    uint8_t *roles;              // likewise: how the function uses it
    AB_ARRAY(IlRef) early_temps; // found in this pass to need a cell
    uint32_t stack_cell;         // or NO_CELL
    uint32_t frame_cell;

    Slot slots[MAX_SLOTS];
    uint32_t slot_count;
    AB_ARRAY(int32_t) varying_offsets; // of slots that loops change
    uint8_t *slots_at_end;             // by block: how many there were

    const ValueId **arrivals; // the states that lead to the block being entered
    uint32_t arrival_count;
    uint32_t *differing; // room for a list of cells

    VariableSet assigned; // anywhere
    VariableSet *in_loop; // assigned, by natural loop; NULL until a loop is met
    VariableSet wanders;  // the stack or frame pointer, once it is known to vary in a loop
    AB_ARRAY(Guess) guesses;

    bool trusts_slots;    // no address is lost, so a slot changes only where that is seen
    bool doubted_a_slot;  // trusting them would tell more
    bool must_start_over; // a guess was wrong
} Tracker;

static inline ValueId ab_new_value(Tracker *t, ValueKind kind, uint32_t at, uint32_t cell) {
    const ValueId id = t->values->all.count;
    AB_PUSH(t->arena, &t->values->all,
            (Value){.kind = (uint8_t)kind, .cell = (uint16_t)cell, .at = at, .same = id});
    return id;
}

static inline Value *ab_tracked(const Tracker *t, ValueId id) {
    return &t->values->all.items[id];
}

static inline void ab_make_equal(Value *value, const Value *to) {
    value->same = to->same;
    value->base = to->base;
    value->offset = to->offset;
}

// Notes a use of `address`, which is on the stack.
void ab_note_stack(Tracker *t, const Value *address, StackUse use, ValueId by, uint32_t size);

// Makes a value of the stack pointer that is no known address the base of later ones.
void ab_lose_stack_pointer(Tracker *t, ValueId id);

// Sets `state` for the start of a block, from its predecessors that have been visited. It is that
// at the end of `previous`.
void ab_enter_block(Tracker *t, uint32_t block, uint32_t previous);

// After all blocks: checks the guesses, and marks what is read through merges.
void ab_close_loops(Tracker *t);

#endif
