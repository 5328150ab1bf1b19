// How work fails. Each entry to the library sets a guard; code below it calls ab_fail, which
// records a diagnostic, runs the guard's clean-ups and resumes at the guard:
//
//     Guard guard;
//     if (AB_FAILED(&guard))
//         return NULL;
//     Thing *thing = make_thing(&guard.scratch);
//     ab_guard_leave(&guard);
//     return thing;
//
// Code below a guard owns memory only through arenas, and anything else through ab_defer or
// ab_undo. The failure branch may not read a local variable that changed after AB_FAILED. No guard
// is active while a user's code runs.
#ifndef ABIDE_BASE_GUARD_H
#define ABIDE_BASE_GUARD_H

#include "base/diagnostic.h"

#include <setjmp.h>

typedef struct Guard {
    jmp_buf landing;
    struct Guard *outer;
    struct Cleanup *cleanups;
    Arena scratch; // freed when the guard is left, either way
    uint64_t first_block[512];
} Guard;

// Enters the guard, and is true when a failure has come back to it, by which time it has been left.
#define AB_FAILED(guard) (setjmp(ab_guard_enter(guard)->landing) != 0)

Guard *ab_guard_enter(Guard *guard);
void ab_guard_leave(Guard *guard);

// Calls `action(object)` when the innermost guard is left, either way; newest first.
void ab_defer(void (*action)(void *), void *object);

// The same, but only after a failure.
void ab_undo(void (*action)(void *), void *object);

// An arena that is freed when the innermost guard is left.
Arena *ab_temporary_arena(void);

// Failures. The first two blame the input.
_Noreturn void ab_fail(const char *format, ...) AB_PRINTF(1, 2);
_Noreturn void ab_fail_at(Location location, const char *format, ...) AB_PRINTF(2, 3);
_Noreturn void ab_fail_as(Fault fault, const char *format, ...) AB_PRINTF(2, 3);
_Noreturn void ab_fail_for_memory(void);

// Fails with the diagnostics that are already recorded.
_Noreturn void ab_fail_again(void);

// Ends a pass that reports several errors with ab_report.
void ab_fail_if_reported(void);

#endif
