// What a verb says about itself, shown as --help and as the manual page.
#ifndef ABIDE_CLI_HELP_H
#define ABIDE_CLI_HELP_H

#include "cli/cli.h"

void cli_print_help(const Verb *verb);

// In roff, for man(1).
void cli_print_manual(const Verb *const *verbs, size_t count);

#endif
