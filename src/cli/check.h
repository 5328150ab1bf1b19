// What `abide check` has found in all of its files, and the ways of writing that out.
#ifndef ABIDE_CLI_CHECK_H
#define ABIDE_CLI_CHECK_H

#include "abide/check.h"
#include "cli/cli.h"

#include <jansson.h>

typedef struct Outcome {
    Arena *arena;
    bool is_strict;
    size_t function_count;
    size_t exempt_count;
    size_t known_count; // of what the baseline has
    AB_ARRAY(abide_finding) findings;
    AB_ARRAY(abide_unanalysed) unanalysed;
} Outcome;

void cli_print_outcome(const Outcome *outcome);
json_t *cli_outcome_json(const Outcome *outcome);
json_t *cli_outcome_sarif(const Outcome *outcome);

#endif
