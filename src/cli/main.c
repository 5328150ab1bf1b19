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
        return STATUS_TROUBLE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (arguments[1])
            cli_print_help(verb_named(arguments[1]));
        else
            list_verbs(stdout);
        return STATUS_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("abide " ABIDE_VERSION);
        return STATUS_SUCCESS;
    }
    if (strcmp(name, "--manual") == 0) {
        cli_print_manual(verbs, AB_COUNT(verbs));
        return STATUS_SUCCESS;
    }
    const Verb *verb = verb_named(name);
    return verb->run(&(Command){verb, arena, cli_new_context(), arguments + 1});
}

int main(int count, char **arguments) {
    ab_diagnostics_style("abide", cli_wants_colour(STDERR_FILENO));
    Guard guard;
    if (AB_FAILED(&guard))
        return cli_show_failure();
    const int status = dispatch(&guard.scratch, arguments + (count > 0));
    if (fflush(stdout) != 0 || ferror(stdout))
        ab_fail_as(FAULT_SYSTEM, "cannot write to standard output: %s", strerror(errno));
    ab_guard_leave(&guard);
    return status;
}
