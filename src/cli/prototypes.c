// Finds the functions that a command line names or declares.
#include "cli/prototypes.h"

#include <ctype.h>

static bool is_identifier(const char *text) {
    for (const char *at = text; *at; at++)
        if (!isalnum((uint8_t)*at) && *at != '_' && *at != '$' && (uint8_t)*at < 0x80)
            return false;
    return *text != '\0';
}

// Adds the functions declared since the scope had `first`, each once, by its last declaration.
static void add_declared_since(Arena *arena, Prototypes *found, uint32_t first) {
    for (uint32_t i = first; i < ab_scope_function_count(found->scope); i++) {
        const Function *function = ab_scope_function(found->scope, i);
        if (!*function->name || ab_scope_find_function(found->scope, function->name) == function)
            AB_PUSH(arena, &found->functions, *function);
    }
}

static const Source *source_for(Arena *arena, const char *operand) {
    if (strcmp(operand, "-") != 0)
        return ab_source_new(arena, "<argument>", operand);
    // Standard input can be read only once, and each convention parses it anew.
    static const Source *standard_input;
    if (!standard_input)
        standard_input = ab_source_read(arena, operand, MAX_SOURCE_BYTES);
    return standard_input;
}

Prototypes cli_read_prototypes(const Command *command, const Convention *convention,
                               const char *header, Words operands) {
    Arena *arena = command->arena;
    Prototypes found = {.scope = ab_scope_new(arena, &convention->model)};
    if (!header && operands.count == 0)
        cli_fail_usage(command, "give C declarations, or --header and a function's name");
    if (header)
        ab_scope_include(found.scope, header);
    if (operands.count == 0)
        add_declared_since(arena, &found, 0);
    Location last_text = {0};
    for (uint32_t i = 0; i < operands.count; i++) {
        const char *operand = operands.items[i];
        const bool is_name = is_identifier(operand);
        const Function *named = is_name ? ab_scope_find_function(found.scope, operand) : NULL;
        if (named) {
            AB_PUSH(arena, &found.functions, *named);
        } else if (ab_has_extension(operand, ".h") && !strchr(operand, '(')) {
            cli_fail_usage(command, "a header goes after an option: --header %s", operand);
        } else if (is_name && header) {
            ab_fail("%s declares no function '%s'", header, operand);
        } else {
            const uint32_t first = ab_scope_function_count(found.scope);
            const Source *source = source_for(arena, operand);
            last_text = (Location){source, source->text};
            if (is_name)
                ab_fail_at(last_text, "a name alone needs --header; or give a whole prototype");
            ab_scope_parse(found.scope, source);
            add_declared_since(arena, &found, first);
        }
    }
    if (found.functions.count == 0)
        ab_fail_at(last_text, "no function is declared");
    return found;
}

const Function *cli_read_prototype(const Command *command, const Convention *convention,
                                   const char *header, const char *operand, Scope **scope) {
    const Prototypes found =
        cli_read_prototypes(command, convention, header, (Words){.items = &operand, .count = 1});
    if (scope)
        *scope = found.scope;
    return &found.functions.items[found.functions.count - 1];
}
