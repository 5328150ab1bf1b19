// Writes findings for a person: each as a diagnostic, and then a summary.
#include "cli/check.h"

#include <stdio.h>
#include <unistd.h>

enum { MAX_STEPS_SHOWN = 12 };

static void print_heading(const Outcome *outcome, const char *file, const abide_site *site,
                          const char *severity) {
    Arena *arena = outcome->arena;
    const bool has_colour = cli_wants_colour(STDERR_FILENO);
    const char *colour = strcmp(severity, "error") == 0 ? "\033[1;31m" : "\033[1;35m";
    const char *where = site->source ? ab_format(arena, "%s:%u", site->source, site->line) : file;
    (void)fprintf(stderr, "%s: %s%s:%s ", ab_printable(arena, where), has_colour ? colour : "",
                  severity, has_colour ? "\033[0m" : "");
}

static void print_site(Arena *arena, const char *file, const abide_site *site) {
    const char *prefix = site->source ? ab_format(arena, "%s: ", file) : "";
    (void)fprintf(
        stderr, "    %s\n",
        ab_printable(arena, ab_format(arena, "%s%s: %s", prefix, site->place, site->instruction)));
}

static void print_path(Arena *arena, const abide_finding *finding) {
    const size_t count = finding->path_count;
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        if (i < MAX_STEPS_SHOWN / 2 || count - i <= MAX_STEPS_SHOWN / 2)
            ab_append_format(&text, "%s%s", i ? " -> " : "", finding->path[i].place);
        else if (i == MAX_STEPS_SHOWN / 2)
            ab_append_format(&text, " -> (%zu more)", count - MAX_STEPS_SHOWN);
    }
    if (count)
        (void)fprintf(stderr, "    path: %s\n", ab_printable(arena, ab_buffer_string(&text)));
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

void cli_print_outcome(const Outcome *outcome) {
    Arena *arena = outcome->arena;
    size_t warnings = 0;
    for (uint32_t i = 0; i < outcome->findings.count; i++) {
        const abide_finding *finding = &outcome->findings.items[i];
        warnings += finding->is_warning;
        print_heading(outcome, finding->file, &finding->site, cli_severity(finding));
        (void)fprintf(stderr, "in %s: %s [%s]\n", ab_printable(arena, finding->function),
                      ab_printable(arena, finding->message), finding->rule);
        print_site(arena, finding->file, &finding->site);
        print_path(arena, finding);
    }
    for (uint32_t i = 0; i < outcome->unanalysed.count; i++) {
        const abide_unanalysed *open = &outcome->unanalysed.items[i];
        print_heading(outcome, open->file, &open->site, cli_unanalysed_severity(outcome));
        (void)fprintf(stderr, "%s is unanalysed: %s\n", ab_printable(arena, open->function),
                      ab_printable(arena, open->reason));
        print_site(arena, open->file, &open->site);
    }
    const size_t errors = outcome->findings.count - warnings;
    printf("%zu function%s: %zu error%s, %zu warning%s, %u unanalysed", outcome->function_count,
           plural(outcome->function_count), errors, plural(errors), warnings, plural(warnings),
           outcome->unanalysed.count);
    if (outcome->exempt_count)
        printf(", %zu exempt", outcome->exempt_count);
    if (outcome->known_count)
        printf(", %zu in the baseline", outcome->known_count);
    putchar('\n');
}
