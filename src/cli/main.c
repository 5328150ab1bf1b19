// The abide command: picks the verb, and turns a failure into a message and a status.
#include "cli/verbs.h"

#include "cli/help.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define ADDRESS_OF_VERB(name) &verb_##name,
static const Verb *const verbs[] = {EACH_VERB(ADDRESS_OF_VERB)};

static void list_verbs(FILE *out) {
    (void)fputs("usage: abide VERB [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < AB_COUNT(verbs); i++)
        (void)fprintf(out, "  %-12s %s\n", verbs[i]->name, verbs[i]->summary);
    (void)fputs("\n`abide VERB --help` describes one. `abide --manual` prints the manual page, "
                "for\n`man -l -`, and `abide --version` the version.\n",
                out);
}

static void free_context(void *context) {
    abide_context_free(context);
}

static const Verb *verb_named(const char *name) {
    for (size_t i = 0; i < AB_COUNT(verbs); i++)
        if (strcmp(name, verbs[i]->name) == 0)
            return verbs[i];
    ab_fail_as(FAULT_USAGE, "unknown verb '%s'; `abide --help` lists them", name);
}

static int dispatch(Arena *arena, char **arguments) {
    const char *name = arguments[0];
    if (!name) {
        list_verbs(stderr);
        return 2;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (arguments[1])
            cli_print_help(verb_named(arguments[1]));
        else
            list_verbs(stdout);
        return 0;
    }
    if (strcmp(name, "--version") == 0) {
        puts("abide " ABIDE_VERSION);
        return 0;
    }
    if (strcmp(name, "--manual") == 0) {
        cli_print_manual(verbs, AB_COUNT(verbs));
        return 0;
    }
    const Verb *verb = verb_named(name);
    Command command = {verb, arena, abide_context_new(), arguments + 1};
    if (!command.context)
        ab_fail_again();
    ab_defer(free_context, command.context);
    return verb->run(&command);
}

int main(int count, char **arguments) {
    ab_diagnostics_style("abide", cli_wants_colour(STDERR_FILENO));
    Guard guard;
    if (AB_FAILED(&guard)) {
        (void)fflush(stdout);
        (void)fprintf(stderr, "%s\n", ab_diagnostics_text());
        return ab_diagnostics_fault() == FAULT_INPUT ? 1 : 2;
    }
    const int status = dispatch(&guard.scratch, arguments + (count > 0));
    if (fflush(stdout) != 0 || ferror(stdout))
        ab_fail_as(FAULT_SYSTEM, "cannot write to standard output: %s", strerror(errno));
    ab_guard_leave(&guard);
    return status;
}
