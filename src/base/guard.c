// Each thread has a stack of guards.
#include "base/guard.h"

typedef struct Cleanup {
    struct Cleanup *older;
    void (*action)(void *);
    void *object;
    bool always;
} Cleanup;

static _Thread_local Guard *innermost;

// Recording a clean-up must not fail, or its object would be lost. So the guard always holds a
// blank record, and the next one is allocated only after that has been filled in.
static void add_blank_cleanup(Guard *guard) {
    Cleanup *blank = AB_NEW(&guard->scratch, Cleanup);
    blank->older = guard->cleanups;
    guard->cleanups = blank;
}

Guard *ab_guard_enter(Guard *guard) {
    guard->outer = innermost;
    guard->cleanups = NULL;
    guard->scratch = ab_arena_over(guard->first_block, sizeof guard->first_block);
    add_blank_cleanup(guard);
    innermost = guard;
    if (!guard->outer)
        ab_diagnostics_clear();
    return guard;
}

static void leave(Guard *guard, bool failed) {
    innermost = guard->outer;
    for (const Cleanup *cleanup = guard->cleanups; cleanup; cleanup = cleanup->older)
        if (cleanup->action && (failed || cleanup->always))
            cleanup->action(cleanup->object);
    ab_arena_free(&guard->scratch);
    ab_arena_return_storage(guard->first_block, sizeof guard->first_block);
}

void ab_guard_leave(Guard *guard) {
    leave(guard, false);
}

static void add_cleanup(void (*action)(void *), void *object, bool always) {
    Guard *guard = innermost;
    *guard->cleanups = (Cleanup){guard->cleanups->older, action, object, always};
    add_blank_cleanup(guard);
}

void ab_defer(void (*action)(void *), void *object) {
    add_cleanup(action, object, true);
}

void ab_undo(void (*action)(void *), void *object) {
    add_cleanup(action, object, false);
}

static void free_arena(void *arena) {
    ab_arena_free(arena);
}

Arena *ab_temporary_arena(void) {
    Arena *arena = AB_NEW(&innermost->scratch, Arena);
    ab_defer(free_arena, arena);
    return arena;
}

void ab_fail_again(void) {
    Guard *guard = innermost;
    leave(guard, true);
    longjmp(guard->landing, 1);
}

void ab_fail_if_reported(void) {
    if (ab_diagnostics_fault() != FAULT_NONE)
        ab_fail_again();
}

void ab_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, (Location){0}, format, arguments);
    va_end(arguments);
    ab_fail_again();
}

void ab_fail_at(Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, location, format, arguments);
    va_end(arguments);
    ab_fail_again();
}

void ab_fail_as(Fault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(fault, (Location){0}, format, arguments);
    va_end(arguments);
    ab_fail_again();
}

void ab_fail_for_memory(void) {
    ab_fail_as(FAULT_SYSTEM, "out of memory");
}
