// Shared by the tests of calls.
#include "calls.h"

#include <stdio.h>
#include <sys/mman.h>

abide_context *context;

int open_context(void **state __attribute__((unused))) {
    context = abide_context_new();
    return context == NULL;
}

int close_context(void **state __attribute__((unused))) {
    abide_context_free(context);
    return 0;
}

void *given(const void *object) {
    if (!object)
        fail_with_diagnostics();
    return (void *)object;
}

const abide_convention *convention_of(const char *convention) {
    return given(strchr(convention, '\n') ? abide_convention_parse(context, "test.abi", convention)
                                          : abide_convention_get(context, convention));
}

const abide_signature *signature_of(const char *convention, const char *c_text) {
    return given(abide_signature_parse(context, convention_of(convention), c_text));
}

abide_stub stub_of(const char *convention, const char *c_text) {
    return given(abide_stub_get(signature_of(convention, c_text)));
}

void give_user(void *user, void *result, void **args __attribute__((unused))) {
    *(long *)result = (long)user;
}

char *guarded_end(void) {
    enum { LARGEST_PAGE = 1 << 16 };
    char *pages = mmap(NULL, 2 * LARGEST_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages, LARGEST_PAGE, PROT_READ | PROT_WRITE), 0);
    return pages + LARGEST_PAGE;
}

const char *joined(const char *first, const char *second) {
    static char text[4096];
    snprintf(text, sizeof text, "%s %s", first, second);
    return text;
}
