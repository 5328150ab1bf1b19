// Assertions about messages.
#include "support/test.h"

#include <stdlib.h>

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}

void fail_with_diagnostics(void) {
    fail_msg("%s", ab_diagnostics_text());
    abort();
}

void abort_on_failed_assertions(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
}
