// One call or tail call, as calls.c finds it.
#ifndef ABIDE_CHECK_CALL_H
#define ABIDE_CHECK_CALL_H

#include "check/walk.h"

typedef struct Call {
    const Routine *routine; // NULL if the callee is not known; likewise the next
    Subject *subject;
    uint32_t index;
    const Contract *contract;
    const Summary *summary;     // NULL unless its code has been followed
    const Neighbour *neighbour; // NULL unless it is in another object
    bool is_computed;           // its address was in a register
    bool is_chosen;             // here, from several
    bool is_tail;
} Call;

static inline Manner ab_callee_manner(const Call *call) {
    return call->subject ? (Manner)call->subject->manner : MANNER_ORDINARY;
}

// ---- call_duties.c ----

bool ab_needs_alignment(const Call *call);
void ab_judge_call_alignment(Walk *walk, const Call *call);
void ab_judge_arguments(Walk *walk, const Call *call);
void ab_judge_lent_registers(Walk *walk, const Call *call);

// Returns how many bytes above the stack pointer the callee owns.
uint32_t ab_judge_home(Walk *walk, const Call *call);

// Adds this caller to the callee's `saves`.
void ab_note_saves(const Walk *walk, const Call *call);

// ---- call_effects.c ----

void ab_clobber(Walk *walk, const Call *call, bool may_not_return);

// Says whether control goes on.
bool ab_pop_arguments(Walk *walk, const Call *call);

#endif
