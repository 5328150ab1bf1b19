// Turns the demands on a procedure's ports, or its declaration, into its signature.
#include "lift/signatures.h"

#include "lift/evidence.h"

typedef AB_ARRAY(abide_place) OperandList;

typedef struct Describer {
    Arena *arena;
    const Analysis *analysis;
    const Roles *roles;
    uint32_t procedure;
    VariableSet listed[OUTPUT + 1]; // in the C-level signature
} Describer;

static abide_places operands_of(OperandList list) {
    return (abide_places){list.items, list.count};
}

static Demand demand_on(const Describer *d, Direction direction, uint32_t variable) {
    return ab_port_demand(&d->analysis->ports, d->procedure, direction, variable);
}

// Covers all the lanes of the variable's register.
static void add_register(Describer *d, OperandList *list, Direction direction, uint32_t variable) {
    const Reg reg = ab_global_of(d->roles, variable)->reg;
    abide_place operand = {.reg = reg};
    for (uint32_t lane = 0; lane < MAX_LANES && d->roles->variables[reg][lane] != NO_VARIABLE;
         lane++) {
        const Demand demand = demand_on(d, direction, d->roles->variables[reg][lane]);
        ab_variables_add(&d->listed[direction], d->roles->variables[reg][lane]);
        if (lane == 0)
            operand = (abide_place){reg, 0, demand & DEMAND_WIDTH, (demand & DEMAND_POINTER) != 0};
    }
    AB_PUSH(d->arena, list, operand);
}

static uint32_t count_in_demand(const Describer *d, Direction direction, const VariableList *list) {
    uint32_t count = list->count;
    while (count && !demand_on(d, direction, list->items[count - 1]))
        count--;
    return count;
}

// Each slot has an integer and a floating-point register, of which an argument takes one.
static void add_slots(Describer *d, OperandList *list) {
    const VariableList *integers = &d->roles->arguments[QUEUE_INTEGER];
    const VariableList *floats = &d->roles->arguments[QUEUE_FLOAT];
    const Summary *summary = &d->analysis->summaries[d->procedure];
    uint32_t count = AB_MAX(count_in_demand(d, INPUT, integers), count_in_demand(d, INPUT, floats));
    if (summary->variadic)
        count = summary->named[QUEUE_INTEGER];
    else if (summary->stack.bytes)
        count = AB_MAX(count, integers->count);
    for (uint32_t i = 0; i < count; i++) {
        const bool is_float = i < floats->count && demand_on(d, INPUT, floats->items[i]);
        if (is_float || i < integers->count)
            add_register(d, list, INPUT, (is_float ? floats : integers)->items[i]);
    }
}

static abide_places inputs_of(Describer *d) {
    const Summary *summary = &d->analysis->summaries[d->procedure];
    OperandList list = {0};
    if (d->roles->convention->arguments.slots == SLOTS_PAIRED) {
        add_slots(d, &list);
        return operands_of(list);
    }
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++) {
        const VariableList *registers = &d->roles->arguments[queue];
        uint32_t count = count_in_demand(d, INPUT, registers);
        if (summary->variadic && summary->named[queue])
            count = summary->named[queue];
        for (uint32_t i = 0; i < count; i++)
            add_register(d, &list, INPUT, registers->items[i]);
    }
    return operands_of(list);
}

static abide_places stack_inputs_of(const Describer *d) {
    const Summary *summary = &d->analysis->summaries[d->procedure];
    const uint32_t end = summary->variadic ? 0 : AB_MIN(summary->stack.bytes, OPEN_STACK_BYTES);
    OperandList list = {0};
    for (uint32_t at = d->roles->convention->stack.home; at < end; at += WORD_BYTES) {
        const uint32_t width = summary->stack.widths[at / WORD_BYTES];
        AB_PUSH(d->arena, &list,
                (abide_place){ABIDE_NO_REG, at, width ? width : WORD_BYTES, false});
    }
    return operands_of(list);
}

static abide_places outputs_of(Describer *d) {
    OperandList list = {0};
    for (Queue queue = 0; queue < RESULT_QUEUES; queue++) {
        const VariableList *registers = &d->roles->results[queue];
        for (uint32_t i = 0; i < count_in_demand(d, OUTPUT, registers); i++)
            add_register(d, &list, OUTPUT, registers->items[i]);
    }
    return operands_of(list);
}

static bool is_bookkeeping(const Describer *d, uint32_t variable) {
    const Roles *roles = d->roles;
    const IlGlobal *global = ab_global_of(roles, variable);
    if (global->reg == NO_REG || global->lane > 0 ||
        ab_register_class(roles->convention->architecture, global->reg) > CLASS_FLOAT)
        return true;
    return variable == roles->link ||
           (d->analysis->summaries[d->procedure].variadic &&
            (variable == roles->float_count || ab_variables_have(&roles->is_argument, variable)));
}

static abide_places others_of(Describer *d, Direction direction) {
    const VariableSet demanded =
        ab_demanded_variables(&d->analysis->ports, d->procedure, direction);
    const VariableSet *conventional =
        direction == INPUT ? &d->roles->is_argument : &d->roles->is_result;
    const bool is_declared = d->analysis->subject->procedures[d->procedure].declared != NULL;
    OperandList list = {0};
    EACH_VARIABLE (variable, &demanded)
        if (!ab_variables_have(&d->listed[direction], variable) && !is_bookkeeping(d, variable) &&
            !(is_declared && ab_variables_have(conventional, variable)))
            add_register(d, &list, direction, variable);
    return operands_of(list);
}

static void add_pieces(const Describer *d, const abide_value *value, OperandList *registers,
                       OperandList *stack) {
    const bool is_pointer = value->indirect || value->kind == ABIDE_KIND_POINTER;
    for (uint32_t i = 0; i < value->piece_count; i++) {
        const Piece *piece = &value->pieces[i];
        if (piece->where == ABIDE_IN_REGISTER && !piece->is_copy)
            AB_PUSH(d->arena, registers, (abide_place){piece->reg, 0, piece->size, is_pointer});
        else if (piece->where == ABIDE_ON_STACK)
            AB_PUSH(d->arena, stack,
                    (abide_place){ABIDE_NO_REG, (uint32_t)piece->at, piece->size, is_pointer});
    }
}

static void describe_declared(Describer *d, const Placement *placement, abide_function *function) {
    OperandList inputs = {0}, stack = {0}, outputs = {0};
    add_pieces(d, &placement->result, placement->result.indirect ? &inputs : &outputs, &stack);
    if (placement->returned_pointer != NO_REG)
        AB_PUSH(d->arena, &outputs,
                (abide_place){placement->returned_pointer, 0, WORD_BYTES, true});
    for (uint32_t i = 0; i < placement->param_count; i++)
        add_pieces(d, &placement->params[i], &inputs, &stack);
    function->inputs = operands_of(inputs);
    function->stack_inputs = operands_of(stack);
    function->outputs = operands_of(outputs);
    function->variadic = placement->variadic;
    function->is_declared = true;
}

abide_function ab_signature_of(Arena *arena, const Analysis *analysis, uint32_t procedure) {
    const Subject *subject = analysis->subject;
    const Procedure *own = &subject->procedures[procedure];
    Describer d = {arena, analysis, own->roles, procedure, .listed = {{{0}}}};
    abide_function function = {.address = ab_subject_address(subject, procedure),
                               .name = own->name,
                               .convention = own->roles->convention,
                               .problem = own->problem,
                               .variadic = analysis->summaries[procedure].variadic,
                               .noreturn = own->noreturn};
    if (own->declared) {
        describe_declared(&d, &own->declared->placement, &function);
    } else {
        function.inputs = inputs_of(&d);
        function.stack_inputs = stack_inputs_of(&d);
        function.outputs = own->noreturn ? (abide_places){0} : outputs_of(&d);
    }
    function.other_inputs = others_of(&d, INPUT);
    function.other_outputs = own->noreturn ? (abide_places){0} : others_of(&d, OUTPUT);
    return function;
}
