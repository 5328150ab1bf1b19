// Reads the options of a verb, and the conventions and modules that they name.
#include "cli/cli.h"

#include "cli/help.h"
#include "il/text.h"
#include "lift/convert.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void cli_fail_usage(const Command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_USAGE, (Location){0}, format, arguments);
    va_end(arguments);
    ab_note((Location){0}, "usage: abide %s %s", command->verb->name, command->verb->usage);
    ab_fail_again();
}

// `attached` receives the value of `--name=value` or `-cvalue`.
static bool matches(const Option *option, const char *argument, const char **attached) {
    if (option->letter && argument[1] == option->letter) {
        *attached = argument[2] ? argument + 2 : NULL;
        return true;
    }
    const size_t length = strcspn(argument, "=");
    *attached = argument[length] ? argument + length + 1 : NULL;
    return ab_text_is((Text){argument, (uint32_t)length}, option->name);
}

// Returns the last argument that was used.
static char **take_option(Command *command, const Option *option, char **argument) {
    const char *value = NULL;
    while (option->name && !matches(option, *argument, &value))
        option++;
    if (!option->name)
        cli_fail_usage(command, "unknown option '%s'", *argument);
    if (option->flag) {
        if (value)
            cli_fail_usage(command, "%s takes no value", option->name);
        *option->flag = true;
        return argument;
    }
    if (!value)
        value = *++argument;
    if (!value)
        cli_fail_usage(command, "%s needs a value", argument[-1]);
    if (option->values)
        AB_PUSH(command->arena, option->values, value);
    else if (*option->value)
        cli_fail_usage(command, "%s is given twice", option->name);
    else
        *option->value = value;
    return argument;
}

Words cli_parse_leading(Command *command, const Option *options, uint32_t own_count) {
    Words operands = {0};
    bool options_ended = false;
    for (char **argument = command->arguments; *argument; argument++) {
        if (options_ended || (*argument)[0] != '-' || (*argument)[1] == '\0') {
            AB_PUSH(command->arena, &operands, *argument);
            options_ended |= operands.count == own_count;
        } else if (strcmp(*argument, "--") == 0) {
            options_ended = true;
        } else if (strcmp(*argument, "--help") == 0 || strcmp(*argument, "-h") == 0) {
            cli_print_help(command->verb);
            exit(STATUS_SUCCESS);
        } else {
            argument = take_option(command, options, argument);
        }
    }
    return operands;
}

Words cli_parse(Command *command, const Option *options) {
    return cli_parse_leading(command, options, UINT32_MAX);
}

size_t cli_form_to_emit(const Command *command, const char *given, const char *const *forms,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!given || strcmp(given, forms[i]) == 0)
            return i;
    Buffer list = {.arena = command->arena};
    for (size_t i = 0; i + 1 < count; i++)
        ab_append_format(&list, "%s%s", i ? ", " : "", forms[i]);
    cli_fail_usage(command, "cannot emit '%s'; there are %s and %s", given, ab_buffer_string(&list),
                   forms[count - 1]);
}

const Convention *cli_convention(const Command *command, const char *name) {
    return ab_convention_get(command->context, name ? name : "host");
}

IlModule *cli_read_module(const Command *command, const Convention *convention,
                          const Source *source) {
    IlModule *module = ab_il_module_read(command->arena, convention, source);
    ab_ensure_parameter_form(module);
    ab_keep_untouched_results(module);
    return module;
}

bool cli_wants_colour(int descriptor) {
    const char *no_colour = getenv("NO_COLOR");
    return !(no_colour && *no_colour) && isatty(descriptor);
}
