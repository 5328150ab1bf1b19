// What `abide check` has found in all of its files, and the ways of writing that out.
#ifndef ABIDE_CLI_CHECK_H
#define ABIDE_CLI_CHECK_H

#include "abide/check.h"
#include "base/table.h"
#include "cli/cli.h"

typedef struct Outcome {
    Arena *arena;
    bool is_strict;
    size_t function_count;
    size_t exempt_count;
    size_t known_count; // of what the baseline has
    AB_ARRAY(abide_finding) findings;
    AB_ARRAY(abide_unanalysed) unanalysed;
} Outcome;

static inline const char *cli_severity(const abide_finding *finding) {
    return finding->is_warning ? "warning" : "error";
}

static inline const char *cli_unanalysed_severity(const Outcome *outcome) {
    return outcome->is_strict ? "error" : "note";
}

void cli_print_outcome(const Outcome *outcome);
void cli_print_outcome_json(const Outcome *outcome);
void cli_print_outcome_sarif(const Outcome *outcome);

// What an earlier `abide check --json` printed. Each of its entries excuses one of the same kind in
// the same function. A zeroed Baseline is empty.
typedef struct Baseline {
    Arena *arena;
    Table excuses; // how many are left, by key
} Baseline;

Baseline cli_read_baseline(Arena *arena, const char *path);

// Each uses up an entry, if there is one.
bool cli_excuse_finding(Baseline *baseline, const abide_finding *finding);
bool cli_excuse_unanalysed(Baseline *baseline, const abide_unanalysed *function);

#endif
