// abide place: where each argument and the result go.
#include "cli/place.h"

#include "base/table.h"
#include "cli/prototypes.h"
#include "cli/verbs.h"
#include "convention/signature.h"

#include <stdio.h>

typedef struct Request {
    Words conventions;
    Words varargs;
    Words operands;
    const char *header;
    bool as_json;
} Request;

typedef struct Column {
    const Convention *convention;
    Placed *placed;
    uint32_t count;
} Column;

// Splits 'NAME: TYPE, ...'. Without a name, the text is for any variadic function.
static const char *varargs_owner(Arena *arena, const char **text) {
    const size_t length = strcspn(*text, ":{[(");
    if ((*text)[length] != ':')
        return NULL;
    const char *name = *text + strspn(*text, " \t");
    *text += length + 1;
    return ab_text_copy(arena, (Text){name, (uint32_t)strcspn(name, ": \t")});
}

// False if the function is not variadic.
static bool give_varargs(Arena *arena, Placed *placed, TypeList types) {
    if (placed->call.variadic)
        placed->call = ab_prototype_with_varargs(arena, placed->function->type->prototype, types);
    return placed->call.variadic;
}

static void add_varargs(Arena *arena, Scope *scope, const Column *column, const Table *by_name,
                        const char *text) {
    const char *owner = varargs_owner(arena, &text);
    const Source *source = ab_source_new(arena, "<varargs>", text);
    const TypeList types = ab_scope_parse_types(scope, source);
    bool is_used = false;
    if (owner) {
        const TableEntry *entry = ab_table_find(by_name, ab_text(owner));
        is_used = entry && give_varargs(arena, &column->placed[entry->index], types);
    } else {
        // A function keeps any that it has been given already.
        for (Placed *placed = column->placed; placed < column->placed + column->count; placed++)
            is_used |= placed->call.unnamed_count > 0 || give_varargs(arena, placed, types);
    }
    if (!is_used && types.count)
        ab_fail_at((Location){source, source->text}, "--varargs is given, but %s variadic",
                   owner ? ab_format(arena, "'%s' is not", owner) : "no function is");
}

// A refusal stays among the diagnostics, and the other functions are still placed.
static void place_or_refuse(Arena *arena, Placed *placed) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        placed->is_refused = true;
        return;
    }
    ab_place(arena, placed->convention, &placed->call, placed->function, &placed->placement, NULL);
    ab_guard_leave(&guard);
}

// The text is parsed anew for each convention, since its types follow the data model.
static Column read_column(const Command *command, const Request *request, const char *name) {
    Arena *arena = command->arena;
    const Convention *convention = cli_convention(command, name);
    const Prototypes found =
        cli_read_prototypes(command, convention, request->header, request->operands);
    const uint32_t count = found.functions.count;
    const Column column = {convention, AB_NEW_ARRAY(arena, Placed, count), count};
    Table by_name = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Function *function = &found.functions.items[i];
        column.placed[i] = (Placed){
            .convention = convention, .function = function, .call = *function->type->prototype};
        ab_table_insert(arena, &by_name, ab_text(function->name), NULL)->index = i;
    }
    for (uint32_t i = 0; i < request->varargs.count; i++)
        add_varargs(arena, found.scope, &column, &by_name, request->varargs.items[i]);
    return column;
}

static void print_json(Arena *arena, const Column *columns, uint32_t count) {
    Stream json = {.text.arena = arena};
    if (count > 1)
        stream_open(&json, NULL, '[');
    for (uint32_t i = 0; i < count; i++)
        print_placements_json(&json, columns[i].convention, columns[i].placed, columns[i].count);
    if (count > 1)
        stream_close(&json, ']');
    stream_finish(&json);
}

static void print_tables(Arena *arena, const Column *columns, uint32_t count) {
    const Placed **row = AB_NEW_ARRAY(arena, const Placed *, count);
    Arena *table_arena = ab_temporary_arena();
    bool is_first = true;
    for (uint32_t function = 0; function < columns[0].count; function++) {
        uint32_t placed = 0;
        for (uint32_t i = 0; i < count; i++)
            if (function < columns[i].count && !columns[i].placed[function].is_refused)
                row[placed++] = &columns[i].placed[function];
        if (placed == 0)
            continue;
        if (!is_first)
            putchar('\n');
        is_first = false;
        print_placement_table(table_arena, row, placed);
        ab_arena_reset(table_arena);
    }
}

static int run(Command *command) {
    Arena *arena = command->arena;
    Request request = {0};
    const Option options[] = {
        {"--convention", 'c', .values = &request.conventions},
        {"--header", .value = &request.header},
        {"--varargs", .values = &request.varargs},
        {"--json", .flag = &request.as_json},
        {0},
    };
    request.operands = cli_parse(command, options);
    if (request.conventions.count == 0)
        AB_PUSH(arena, &request.conventions, NULL);

    const uint32_t count = request.conventions.count;
    Column *columns = AB_NEW_ARRAY(arena, Column, count);
    for (uint32_t i = 0; i < count; i++)
        columns[i] = read_column(command, &request, request.conventions.items[i]);
    bool any_placed = false;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < columns[i].count; j++) {
            place_or_refuse(arena, &columns[i].placed[j]);
            any_placed |= !columns[i].placed[j].is_refused;
        }
    }
    if (any_placed && request.as_json)
        print_json(arena, columns, count);
    else if (any_placed)
        print_tables(arena, columns, count);
    ab_fail_if_reported();
    return STATUS_SUCCESS;
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "a name, `host` or an .abi file; several are put side by side"},
    {"--header FILE", "read a header; without a FUNCTION, place all of its functions"},
    {"--varargs 'TYPE, ...'",
     "the variable arguments of a call; 'NAME: TYPE, ...' is for one function of several"},
    {"--json", "print JSON"},
    {"-", "read the declarations from standard input"},
    {0},
};

const Verb verb_place = {
    .name = "place",
    .summary = "Say where each argument and the result go",
    .usage = "[-c CONV]... [--header FILE] [--varargs 'TYPE, ...'] [--json] "
             "'C DECLARATIONS' | FUNCTION...",
    .rows = rows,
    .example = "abide place -c x86_64-sysv -c x86_64-windows 'double ldexp(double, int)'",
    .run = run,
};
