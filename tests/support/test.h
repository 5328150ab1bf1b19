// What every cmocka test includes.
#ifndef ABIDE_TESTS_SUPPORT_TEST_H
#define ABIDE_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/guard.h"

// Declares a test that needs no state.
#define TEST(name) static void name(void **state __attribute__((unused)))

// Tells the static analyser that a failed assertion does not return, which cmocka does not.
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#endif

void assert_contains(const char *text, const char *part);

// For a test that asserts in other threads or processes, which must not jump into the test runner.
void abort_on_failed_assertions(void);

// Opens a guard, `guard`, under which a failure fails the test. End it with ab_guard_leave.
#define GUARDED(guard)                                                                             \
    Guard guard;                                                                                   \
    if (AB_FAILED(&(guard)))                                                                       \
    fail_with_diagnostics()

_Noreturn void fail_with_diagnostics(void);

// Checks that a statement, which may use `guard.scratch`, fails with a message that holds `part`.
#define assert_fails(part, ...)                                                                    \
    do {                                                                                           \
        Guard guard;                                                                               \
        if (AB_FAILED(&guard)) {                                                                   \
            assert_contains(ab_diagnostics_text(), part);                                          \
            ab_diagnostics_clear();                                                                \
            break;                                                                                 \
        }                                                                                          \
        __VA_ARGS__;                                                                               \
        ab_guard_leave(&guard);                                                                    \
        fail_msg("no failure with \"%s\"", part);                                                  \
    } while (0)

// Calls `work` again and again, making its first allocation or mapping fail, then its second, and
// so on until none has. It must fail for want of memory, or find another way to the right result.
// Then `afterwards` (optional) runs, with memory. ASan's run shows that nothing leaks.
//
// Under ASan each allocation from an arena counts too. Those are many, so they are sampled ever
// more thinly unless ABIDE_EVERY_ALLOCATION is set.
void assert_survives_allocation_failures(bool (*work)(void), void (*afterwards)(void));

// Its parts. The allocation that brings this thread's countdown to 0 fails.
size_t suspend_allocation_failures(void);
void resume_allocation_failures(size_t left);
size_t next_allocation_to_fail(size_t failed);

// What this thread has mapped, less what it has unmapped.
size_t mapped_bytes(void);

// A seeded generator for property tests.
static inline uint64_t random_next(uint64_t *seed) {
    *seed += 0x9e3779b97f4a7c15U;
    return ab_hash_mix(ab_hash_mix(0, *seed), 0);
}

#endif
