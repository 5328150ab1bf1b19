// What the verbs of the command share. A verb runs below a guard: it fails as library code does,
// and main prints the diagnostics and picks the status.
#ifndef ABIDE_CLI_CLI_H
#define ABIDE_CLI_CLI_H

#include "cli/program.h"
#include "convention/convention.h"

typedef AB_ARRAY(const char *) Words;

typedef struct Command {
    const struct Verb *verb;
    Arena *arena;
    abide_context *context;
    char **arguments; // those after the verb, ended by NULL
} Command;

// Without a term, a paragraph. An empty row ends a list.
typedef struct HelpRow {
    const char *term; // an option, or a form of argument
    const char *meaning;
} HelpRow;

typedef struct Verb {
    const char *name;
    const char *summary;
    const char *usage; // what follows `abide NAME`
    const HelpRow *rows;
    const char *example;
    int (*run)(Command *command);
} Verb;

// Exactly one of the last three is set. An empty Option ends a list.
typedef struct Option {
    const char *name; // "--header"
    char letter;      // 'c' for -c, or 0
    bool *flag;
    const char **value;
    Words *values; // may be repeated
} Option;

// Fills in the options and returns the other arguments.
Words cli_parse(Command *command, const Option *options);

// The same, but once `own_count` of those have been seen, the rest are another program's. They are
// returned as they are, even if they start with a dash.
Words cli_parse_leading(Command *command, const Option *options, uint32_t own_count);

// A wrong call: status 2, with the verb's usage.
_Noreturn void cli_fail_usage(const Command *command, const char *format, ...) AB_PRINTF(2, 3);

// The index in `forms` of the value of --emit. If that is NULL, the first is meant.
size_t cli_form_to_emit(const Command *command, const char *given, const char *const *forms,
                        size_t count);

// `name` may be NULL, for the host's. The context owns the result.
const Convention *cli_convention(const Command *command, const char *name);

// Reads IL to compile it, so register form is lifted first.
struct IlModule *cli_read_module(const Command *command, const Convention *convention,
                                 const Source *source);

// Whether what goes to this descriptor should be in colour.
bool cli_wants_colour(int descriptor);

#endif
