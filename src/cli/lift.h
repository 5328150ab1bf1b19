// How abide lift reports signatures and its progress.
#ifndef ABIDE_CLI_LIFT_H
#define ABIDE_CLI_LIFT_H

#include "cli/cli.h"
#include "cli/stream.h"
#include "lift/lifting.h"
#include "lift/signatures.h"

// Zero it, and set the first two.
typedef struct Report {
    Arena *arena;
    bool is_json;
    bool has_begun;
    Stream out; // JSON, or in its text the header
    Header header;
    Stream unanalysed; // as JSON or as comments
} Report;

// Prints the chosen (by procedure; NULL for all) signatures. `member` names one of an archive.
void cli_report_signatures(Report *report, const Analysis *analysis, const bool *is_chosen,
                           const char *member);
void cli_finish_report(Report *report);

// A line on the terminal that appears once work has taken a while; NULL if there is no terminal.
const Progress *cli_progress(const Command *command);

// Erases it. `progress` may be NULL.
void cli_end_progress(const Progress *progress);

#endif
