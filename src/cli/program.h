// What `abide` and `abide-qbe` both do around their work.
#ifndef ABIDE_CLI_PROGRAM_H
#define ABIDE_CLI_PROGRAM_H

#include "abide.h"
#include "base/guard.h"

#include <stdio.h>

// Exit statuses. Of several, the largest counts.
enum {
    STATUS_SUCCESS,
    STATUS_BAD_INPUT, // a finding, or an error of syntax or type
    STATUS_TROUBLE,   // a wrong call, or a file that cannot be read or written
};

// Prints the diagnostics and forgets them. Returns the status that they call for.
static inline int cli_show_failure(void) {
    const int status = ab_diagnostics_fault() == FAULT_INPUT ? STATUS_BAD_INPUT : STATUS_TROUBLE;
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s\n", ab_diagnostics_text());
    ab_diagnostics_clear();
    return status;
}

static inline void cli_free_context(void *context) {
    abide_context_free(context);
}

// It is freed when the innermost guard is left.
static inline abide_context *cli_new_context(void) {
    abide_context *context = abide_context_new();
    if (!context)
        ab_fail_again();
    ab_defer(cli_free_context, context);
    return context;
}

#endif
