// Stands between the library and its sources of memory, by the linker's --wrap, to make them fail.
#include "support/test.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define WRAP(result, name, ...)                                                                    \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    result failing_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                   \
    result failing_##name(__VA_ARGS__)

// The allocation that brings this to 0 fails.
static _Thread_local size_t countdown;
static _Thread_local size_t mapped;

static bool must_fail(void) {
    if (countdown == 0 || --countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

WRAP(void *, malloc, size_t size) {
    return must_fail() ? NULL : real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size) {
    return must_fail() ? NULL : real_calloc(count, size);
}

WRAP(void *, realloc, void *memory, size_t size) {
    return must_fail() ? NULL : real_realloc(memory, size);
}

WRAP(void *, mmap, void *at, size_t size, int protection, int flags, int file, off_t offset) {
    void *memory = must_fail() ? MAP_FAILED : real_mmap(at, size, protection, flags, file, offset);
    mapped += memory == MAP_FAILED ? 0 : size;
    return memory;
}

WRAP(int, munmap, void *memory, size_t size) {
    mapped -= size;
    return real_munmap(memory, size);
}

WRAP(int, mprotect, void *memory, size_t size, int protection) {
    return must_fail() ? -1 : real_mprotect(memory, size, protection);
}

// libdw does not check the allocations of its own hash tables, so those must not fail. The names
// are there only if it is linked as an archive.
#define SPARE(name, parameters, arguments)                                                         \
    __attribute__((weak)) int real_##name parameters __asm__("__real_" #name);                     \
    int spared_##name parameters __asm__("__wrap_" #name);                                         \
    int spared_##name parameters {                                                                 \
        const size_t left = suspend_allocation_failures();                                         \
        const int status = real_##name arguments;                                                  \
        resume_allocation_failures(left);                                                          \
        return status;                                                                             \
    }

SPARE(Dwarf_Abbrev_Hash_init, (void *table, size_t size), (table, size))
SPARE(Dwarf_Abbrev_Hash_insert, (void *table, unsigned long hash, void *item), (table, hash, item))

// Any allocation might be the one that needs a new block, once the arena's own storage is used up.
static void fail_if_due(const Arena *arena) {
    if (AB_HAS_ADDRESS_SANITIZER && arena->blocks && must_fail())
        ab_fail_for_memory();
}

WRAP(void *, ab_arena_take, Arena *arena, size_t size) {
    fail_if_due(arena);
    return real_ab_arena_take(arena, size);
}

WRAP(void *, ab_array_grow, Arena *arena, void *items, uint32_t *capacity, size_t wanted,
     size_t item_size) {
    fail_if_due(arena);
    return real_ab_array_grow(arena, items, capacity, wanted, item_size);
}

size_t mapped_bytes(void) {
    return mapped;
}

size_t suspend_allocation_failures(void) {
    const size_t left = countdown;
    countdown = 0;
    return left;
}

void resume_allocation_failures(size_t left) {
    countdown = left;
}

size_t next_allocation_to_fail(size_t failed) {
    const bool is_sampled = AB_HAS_ADDRESS_SANITIZER && !getenv("ABIDE_EVERY_ALLOCATION");
    return failed + 1 + (is_sampled ? failed / 16 : 0);
}

static bool blames_memory(void) {
    const char *message = ab_diagnostics_text();
    return strstr(message, "out of memory") || strstr(message, strerror(ENOMEM));
}

void assert_survives_allocation_failures(bool (*work)(void), void (*afterwards)(void)) {
    for (size_t failing = 1;; failing = next_allocation_to_fail(failing)) {
        countdown = failing;
        const bool succeeded = work();
        const bool reached = suspend_allocation_failures() == 0;
        if (!succeeded && !(reached && blames_memory()))
            fail_with_diagnostics();
        if (afterwards)
            afterwards();
        if (!reached)
            return;
    }
}
