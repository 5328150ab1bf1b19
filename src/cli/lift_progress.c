// The line on a terminal that shows how far `abide lift` has got.
#include "cli/lift.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

typedef struct ProgressLine {
    Progress progress;
    clock_t shown_at;
    uint64_t total; // of the present stage
    uint32_t stage;
    bool is_shown;
} ProgressLine;

static void show_progress(void *user, uint64_t done, uint64_t total) {
    ProgressLine *line = user;
    line->stage += total != line->total; // each stage has a total of its own
    line->total = total;
    if (clock() - line->shown_at < CLOCKS_PER_SEC / 4 || total == 0)
        return;
    line->shown_at = clock();
    line->is_shown = true;
    (void)fprintf(stderr, "\r%s: %" PRIu64 "%%\033[K",
                  line->stage <= 1 ? "finding functions" : "analysing", done * 100 / total);
}

const Progress *cli_progress(const Command *command) {
    if (!isatty(STDERR_FILENO))
        return NULL;
    ProgressLine *line = AB_NEW(command->arena, ProgressLine);
    line->progress = (Progress){show_progress, line};
    return &line->progress;
}

void cli_end_progress(const Progress *progress) {
    if (progress && ((const ProgressLine *)progress->user)->is_shown)
        (void)fputs("\r\033[K", stderr);
}
