// What the tests of calls share. Each test has a context of its own.
#ifndef ABIDE_TESTS_RUNTIME_CALLS_H
#define ABIDE_TESTS_RUNTIME_CALLS_H

#include "abide.h"
#include "support/test.h"

#ifdef __x86_64__
#define ARCH "x86_64"
#define OTHER_ARCH "aarch64"
#else
#define ARCH "aarch64"
#define OTHER_ARCH "x86_64"
#endif

extern abide_context *context;

int open_context(void **state);
int close_context(void **state);
#define IN_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

// Fails the test with the library's message if `object` is NULL.
void *given(const void *object) __attribute__((returns_nonnull));

// `convention` is a name or, if it has several lines, a description.
const abide_convention *convention_of(const char *convention);
const abide_signature *signature_of(const char *convention, const char *c_text);
abide_stub stub_of(const char *convention, const char *c_text);

// The handler of a callback that is a Getter. It gives its user's pointer as the number.
typedef long Getter(void);
void give_user(void *user, void *result, void **args);

// The end of a page, and the start of one that cannot be touched.
char *guarded_end(void);

// Declares types for the compiler, and `name` as their text for the library.
#define DECLARE(name, ...) __VA_ARGS__ static const char name[] = #__VA_ARGS__

// Both texts. The result lasts until the next call.
const char *joined(const char *first, const char *second);

#define assert_refused(result, part)                                                               \
    do {                                                                                           \
        assert_false(result);                                                                      \
        assert_contains(abide_error(), part);                                                      \
    } while (0)

#define FN(function) ((abide_fn)(function))
#define ARG(type, index) (*(type *)args[index])

#endif
