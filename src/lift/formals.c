// Names a procedure's inputs and outputs, and puts them in the convention's order.
#include "lift/forms.h"

#include <inttypes.h>

struct FormalNames {
    const Subject *subject;
    Text of_variable[OUTPUT + 1][MAX_VARIABLES];
    Text of_word[OUTPUT + 1][MAX_STACK_WORDS];
    Table blocks; // the aggregates that stand for the stack, by name
};

Interface ab_interface_of(const Analysis *analysis, uint32_t procedure) {
    const Summary *summary = &analysis->summaries[procedure];
    Interface interface = {.stack_bytes =
                               summary->stack.open_bytes
                                   ? AB_MAX(summary->stack.open_bytes, summary->stack.bytes)
                                   : 0};
    interface.variables[INPUT] = ab_demanded_variables(&analysis->ports, procedure, INPUT);
    interface.variables[OUTPUT] = ab_demanded_variables(&analysis->ports, procedure, OUTPUT);
    for (uint32_t word = 0; word < MAX_STACK_WORDS && !interface.stack_bytes; word++)
        interface.stack_words |= (uint64_t)(summary->stack.widths[word] != 0) << word;
    return interface;
}

Interface ab_whole_interface_of(const Analysis *analysis, uint32_t procedure) {
    Interface interface = ab_interface_of(analysis, procedure);
    interface.result_words = analysis->summaries[procedure].stack.results;
    interface.pops = analysis->summaries[procedure].pops;
    return interface;
}

FormalNames *ab_formal_names_new(const Subject *subject) {
    FormalNames *names = AB_NEW(subject->arena, FormalNames);
    names->subject = subject;
    return names;
}

static void take(Arena *arena, VariableSet *left, VariableList *ordered, uint32_t variable) {
    if (ab_variables_have(left, variable))
        AB_PUSH(arena, ordered, (uint16_t)variable);
    ab_variables_remove(left, variable);
}

static VariableList in_order(Arena *arena, const VariableList queues[QUEUE_COUNT],
                             VariableSet left) {
    VariableList ordered = {0};
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++)
        for (uint32_t i = 0; i < queues[queue].count; i++)
            take(arena, &left, &ordered, queues[queue].items[i]);
    EACH_VARIABLE (variable, &left)
        take(arena, &left, &ordered, variable);
    return ordered;
}

static IlFormal variable_formal(FormalNames *names, Direction direction, uint32_t variable) {
    const IlGlobal *global = ab_global_of(names->subject->roles, variable);
    Text *name = &names->of_variable[direction][variable];
    if (!name->start)
        *name = ab_text(ab_format(names->subject->module->arena, "%s_%s", global->name.start,
                                  direction == INPUT ? "in" : "out"));
    return (IlFormal){*name, .passing = global->class_of};
}

static IlFormal word_formal(FormalNames *names, Direction direction, uint32_t word) {
    Text *name = &names->of_word[direction][word];
    if (!name->start)
        *name = ab_text(ab_format(names->subject->module->arena, "stack%" PRIu32 "_%s",
                                  word * WORD_BYTES, direction == INPUT ? "in" : "out"));
    return (IlFormal){*name, .passing = IL_PASS_L};
}

static IlFormal block_formal(FormalNames *names, const char *formal, uint32_t bytes,
                             uint32_t align) {
    IlModule *module = names->subject->module;
    const Text name =
        ab_text(align ? ab_format(module->arena, "stack.%" PRIu32 ".%" PRIu32, bytes, align)
                      : ab_format(module->arena, "stack.%" PRIu32, bytes));
    TableEntry *entry = ab_table_insert(module->arena, &names->blocks, name, NULL);
    for (uint32_t i = 0; i < module->aggregates.count && !entry->index; i++)
        if (ab_text_equal(module->aggregates.items[i].name, name))
            entry->index = i + 1;
    if (!entry->index) {
        const IlAggregate block = {name,
                                   .align = AB_MAX(align, bytes % WORD_BYTES ? 1U : WORD_BYTES),
                                   .opaque_size = bytes, .is_opaque = true};
        entry->index = ab_il_aggregate(module, block, (Location){0}) + 1;
    }
    return (IlFormal){ab_text(formal), entry->index - 1, IL_PASS_AGGREGATE};
}

Formals ab_formals_of(Arena *arena, FormalNames *names, const Roles *roles,
                      const Interface *interface) {
    Formals formals = {
        .variables = {in_order(arena, roles->arguments, interface->variables[INPUT]),
                      in_order(arena, roles->results, interface->variables[OUTPUT])}};
    AB_ARRAY(IlFormal) lists[OUTPUT + 1] = {{0}};
    for (Direction direction = INPUT; direction <= OUTPUT; direction++)
        for (uint32_t i = 0; i < formals.variables[direction].count; i++)
            AB_PUSH(arena, &lists[direction],
                    variable_formal(names, direction, formals.variables[direction].items[i]));
    for (uint32_t word = 0; word < MAX_STACK_WORDS; word++) {
        if (interface->stack_words >> word & 1)
            AB_PUSH(arena, &lists[INPUT], word_formal(names, INPUT, word));
        if (interface->result_words >> word & 1)
            AB_PUSH(arena, &lists[OUTPUT], word_formal(names, OUTPUT, word));
    }
    if (interface->stack_bytes)
        AB_PUSH(arena, &lists[INPUT],
                block_formal(names, "stack_in", interface->stack_bytes, interface->stack_align));
    if (interface->pops)
        AB_PUSH(arena, &lists[INPUT], block_formal(names, "popped_in", interface->pops, 0));
    formals.signature =
        (IlSignature){lists[INPUT].items, lists[OUTPUT].items, .param_count = lists[INPUT].count,
                      .result_count = lists[OUTPUT].count, .named_count = lists[INPUT].count};
    return formals;
}
