// Links what one procedure needs to its own ports and to those of its callees.
#include "lift/analysis.h"

typedef struct Linker {
    Analysis *analysis;
    Body *body;
    Needs needs;
    // Compiled code may read a register that it has saved as if it were blank, as for the padding
    // of a structure. Under the convention, no caller means anything by it.
    VariableSet blank;
} Linker;

// The port that a value comes in by, or 0.
static PortId port_of(const Linker *linker, ValueId id) {
    const Body *body = linker->body;
    const Value *value = ab_value(body->values, id);
    const uint32_t variable = body->values->variable_of[value->cell];
    Ports *ports = &linker->analysis->ports;
    if (variable == NO_VARIABLE || value->base)
        return 0;
    if (value->kind == VALUE_ENTRY)
        return ab_variables_have(&linker->blank, variable)
                   ? 0
                   : ab_port(ports, body->procedure, INPUT, variable);
    const uint32_t callee = body->sites[value->at].callee;
    return callee == NO_PROCEDURE ? 0 : ab_port(ports, callee, OUTPUT, variable);
}

// What a demand on a value is there for.
typedef struct Sink {
    uint32_t procedure; // NO_PROCEDURE for a demand that is certain
    Direction direction;
    uint32_t variable;
    bool is_conventional; // only a value that is meaningful under the convention can be meant
} Sink;

// Whether a value only stays in the sink's register, whole or under a part that was written.
static bool lingers(const Body *body, Sink sink, Inflow inflow) {
    return body->values->variable_of[ab_value(body->values, inflow.value)->cell] == sink.variable &&
           !(inflow.transfer.does_work && inflow.transfer.floor == 0);
}

// Whether it lingers where code that keeps the convention could not have meant it.
static bool is_meaningless(const Linker *linker, Sink sink, Inflow inflow) {
    const Body *body = linker->body;
    const Roles *roles = body->roles;
    const Value *value = ab_value(body->values, inflow.value);
    if (!lingers(body, sink, inflow))
        return false;
    if (value->kind == VALUE_ENTRY)
        return ab_variables_have(&roles->is_result, sink.variable) &&
               !ab_variables_have(&roles->is_argument, sink.variable);
    return body->analysis->aim == AIM_SIGNATURES && sink.direction == INPUT
               ? ab_is_leftover(body, inflow.value)
               : ab_is_debris(body, inflow.value);
}

static Intent intent_of(const Body *body, Sink sink, Inflow inflow) {
    if (body->analysis->aim == AIM_SIGNATURES || !lingers(body, sink, inflow))
        return INTENT_MEANT;
    if (ab_is_debris(body, inflow.value))
        return INTENT_DEBRIS;
    return sink.is_conventional && sink.direction == INPUT ? INTENT_OFFERS : INTENT_LINGERS;
}

static void connect(Linker *linker, Sink sink, const ValueId *cells) {
    Ports *ports = &linker->analysis->ports;
    const ValueId id = ab_value_in(linker->body->values, cells, sink.variable);
    const Value *value = ab_value(linker->body->values, id);
    if (sink.is_conventional && value->kind == VALUE_RETURNED &&
        is_meaningless(linker, sink, (Inflow){.value = id}))
        return;
    const Inflows *inflows = ab_inflows_of(&linker->needs, id);
    PortId from = 0;
    for (uint32_t i = 0; i < inflows->count; i++) {
        const Inflow inflow = inflows->items[i];
        const PortId to = sink.is_conventional && is_meaningless(linker, sink, inflow)
                              ? 0
                              : port_of(linker, inflow.value);
        if (!to)
            continue;
        const Link link = {to, .transfer = inflow.transfer,
                           (uint8_t)intent_of(linker->body, sink, inflow)};
        if (sink.procedure == NO_PROCEDURE) {
            ab_demand_port(ports, to, ab_linked_demand(&link, DEMAND_ALL));
        } else {
            from = from ? from : ab_port(ports, sink.procedure, sink.direction, sink.variable);
            ab_link_ports(ports, from, link);
        }
    }
}

// The registers that a callee has as arguments, or may yet turn out to have.
static VariableSet possible_arguments(const Analysis *analysis, const Site *site) {
    const Roles *roles = site->roles;
    VariableSet set = ab_port_variables(&analysis->ports, site->callee, INPUT);
    const bool is_known = site->summary && site->summary->is_known;
    const VariableList *integers = &roles->arguments[QUEUE_INTEGER],
                       *floats = &roles->arguments[QUEUE_FLOAT];
    for (uint32_t i = is_known ? ab_most_integers(analysis, site->callee) : integers->count;
         i-- > 0;)
        ab_variables_add(&set, integers->items[i]);
    for (uint32_t i = 0; i < floats->count && site->summary && !is_known; i++)
        ab_variables_add(&set, floats->items[i]);
    return set;
}

// What an earlier call may have destroyed is no argument, unless the callee is seen to read it.
static void link_arguments(Linker *linker, const Site *site) {
    const Analysis *analysis = linker->analysis;
    Body *body = linker->body;
    const ValueId *cells = site->crossing->before;
    const VariableSet possible = possible_arguments(analysis, site);
    EACH_VARIABLE (variable, &possible)
        if (ab_variables_have(&site->roles->is_argument, variable) &&
            (ab_port_demand(&analysis->ports, site->callee, INPUT, variable) ||
             !ab_may_be_leftover(body, ab_value_in(body->values, cells, variable))))
            connect(linker, (Sink){site->callee, INPUT, variable, true}, cells);
}

static void link_inputs(Linker *linker, const Site *site) {
    const Summary *summary = site->summary;
    VariableSet inputs = summary ? summary->touches : ab_default_inputs(linker->body, site);
    if (summary) {
        ab_variables_join(&inputs, &summary->changes);
        ab_variables_join(&inputs, &site->roles->passed);
    }
    const uint32_t callee = summary ? site->callee : NO_PROCEDURE;
    EACH_VARIABLE (variable, &inputs)
        connect(linker, (Sink){callee, INPUT, variable, !summary || summary->variadic},
                site->crossing->before);
}

static void link_call(Linker *linker, const Site *site) {
    if (linker->analysis->aim == AIM_BEHAVIOUR)
        link_inputs(linker, site);
    else if (site->callee != NO_PROCEDURE && !site->layout)
        link_arguments(linker, site);
}

static bool is_spare(const Roles *roles, uint32_t variable) {
    const Reg reg = ab_global_of(roles, variable)->reg;
    return reg != NO_REG && !ab_variables_have(&roles->passed, variable) &&
           ab_register_class(roles->convention->architecture, reg) == CLASS_INTEGER;
}

// For a signature: the results, and what the procedure puts in a register that has no role.
static VariableSet possible_outputs(const Analysis *analysis, const Body *body) {
    const Summary *summary = &analysis->summaries[body->procedure];
    if (analysis->aim == AIM_BEHAVIOUR)
        return summary->changes;
    VariableSet outputs = summary->produces;
    for (uint32_t cell = 0; cell < body->values->cell_count; cell++) {
        const uint32_t variable = body->values->variable_of[cell];
        if (variable != NO_VARIABLE && ab_variables_have(&summary->changes, variable) &&
            is_spare(body->roles, variable) &&
            analysis->subject->procedures[body->procedure].is_called)
            ab_variables_add(&outputs, variable);
    }
    return outputs;
}

static void link_exit(Linker *linker, const Site *site, const VariableSet *outputs) {
    const Analysis *analysis = linker->analysis;
    const uint32_t procedure = linker->body->procedure;
    const bool keeps_convention =
        analysis->aim == AIM_SIGNATURES || analysis->subject->procedures[procedure].is_visible;
    EACH_VARIABLE (variable, outputs) {
        const bool is_result = ab_variables_have(&linker->body->roles->is_result, variable);
        connect(linker, (Sink){procedure, OUTPUT, variable, is_result && keeps_convention},
                site->crossing->after);
    }
}

void ab_need_layout(Needs *needs, const Site *site) {
    for (uint32_t i = 0; site->layout && i < site->layout->inputs.count; i++) {
        const Carried input = site->layout->inputs.items[i];
        ab_need(needs, ab_value_in(needs->values, site->crossing->before, input.variable),
                input.demand);
    }
}

// Passes on what is needed of the values from `first` that come in together: on entry, or from a
// call.
static void demand_inflows(Linker *linker, ValueId first) {
    const Body *body = linker->body;
    for (ValueId id = first;
         id < body->values->all.count && ab_is_inflow(ab_value(body->values, id)); id++) {
        const Demand demand = linker->needs.of[id];
        const PortId port = demand ? port_of(linker, id) : 0;
        const bool is_only_guessed =
            body->analysis->aim == AIM_SIGNATURES && !(demand & DEMAND_WIDTH);
        if (port && !(is_only_guessed && ab_is_leftover(body, id)))
            ab_demand_port(&linker->analysis->ports, port, demand);
    }
}

// A caller that is seen may pass a value in a register that is saved. A compiler's blank one is
// read only on some paths, or beside a part that is written.
static void remove_plain_reads(const Body *body, VariableSet *blank) {
    const Values *values = body->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if ((value->kind != VALUE_COMPUTED && value->kind != VALUE_EFFECT) ||
            body->frame.is_save[id] || ab_is_insertion(ab_value_instr(values, value)))
            continue;
        for (uint32_t i = 0; i < ab_value_operand_count(values, value); i++) {
            const Value *operand = ab_value(values, ab_value_operand(values, value, i));
            if (operand->kind == VALUE_ENTRY && values->variable_of[operand->cell] != NO_VARIABLE)
                ab_variables_remove(blank, values->variable_of[operand->cell]);
        }
    }
}

// Where all callers are known, a procedure is taken at its word: what looks like a save may be the
// spill of an argument.
static VariableSet blank_variables(const Body *body) {
    const Analysis *analysis = body->analysis;
    const bool guesses = analysis->aim == AIM_SIGNATURES;
    const Procedure *procedure = &analysis->subject->procedures[body->procedure];
    if (!guesses && !procedure->is_visible)
        return (VariableSet){0};
    VariableSet blank = ab_saved_by(body);
    if (!guesses && procedure->is_called)
        remove_plain_reads(body, &blank);
    ab_variables_join(&blank, &analysis->summaries[body->procedure].trusted);
    for (size_t i = 0; i < AB_COUNT(blank.words); i++)
        blank.words[i] &= ~body->roles->passed.words[i];
    return blank;
}

// ---- Code that is not seen ----

// Callers that are not seen may use whatever the convention lets a procedure return. Each result
// register is used only after the one before it.
static void demand_results(Analysis *analysis, Body *body) {
    const uint32_t index = body->procedure;
    const Procedure *procedure = &analysis->subject->procedures[index];
    const Summary *summary = &analysis->summaries[index];
    const Roles *roles = procedure->roles;
    VariableSet results = roles->threaded;
    if (!procedure->declared && roles->returned_pointer != NO_VARIABLE &&
        ab_variables_have(&summary->produces, roles->returned_pointer))
        ab_variables_add(&results, roles->returned_pointer);
    for (uint32_t i = 0; procedure->declared && i < procedure->declared->outputs.count; i++)
        ab_variables_add(&results, procedure->declared->outputs.items[i].variable);
    VariableSet possible = {0};
    for (Queue queue = 0; queue < QUEUE_COUNT && !procedure->declared; queue++)
        for (uint32_t i = 0; i < roles->results[queue].count; i++) {
            const uint32_t variable = roles->results[queue].items[i];
            if (!ab_variables_have(&summary->produces, variable) &&
                !ab_variables_have(&roles->is_argument, variable))
                break;
            ab_add_carrier(roles, &possible, variable);
            const uint32_t upper = roles->variables[ab_global_of(roles, variable)->reg][1];
            if (upper != NO_VARIABLE && ab_may_return_vector(body, variable, upper))
                ab_variables_add(&possible, upper);
        }
    for (size_t i = 0; i < AB_COUNT(results.words); i++)
        results.words[i] |= possible.words[i] & summary->produces.words[i];
    EACH_VARIABLE (variable, &results)
        if (ab_variables_have(&summary->changes, variable))
            ab_demand_port(&analysis->ports, ab_port(&analysis->ports, index, OUTPUT, variable),
                           DEMAND_ALL);
}

// What replaces a procedure may read arguments that it does not.
static void demand_arguments(Analysis *analysis, uint32_t index) {
    const Procedure *procedure = &analysis->subject->procedures[index];
    const Layout *declared = procedure->declared;
    const Roles *roles = procedure->roles;
    VariableSet inputs = {0};
    if (!declared || declared->placement.variadic) {
        inputs = ab_argument_variables(roles);
        if (roles->float_count != NO_VARIABLE)
            ab_variables_add(&inputs, roles->float_count);
        if (roles->result_pointer != NO_VARIABLE)
            ab_variables_add(&inputs, roles->result_pointer);
    }
    for (uint32_t i = 0; declared && i < declared->inputs.count; i++)
        ab_variables_add(&inputs, declared->inputs.items[i].variable);
    EACH_VARIABLE (variable, &inputs)
        ab_demand_port(&analysis->ports, ab_port(&analysis->ports, index, INPUT, variable),
                       DEMAND_ALL);
}

// ---- The whole body ----

void ab_link_demands(Analysis *analysis, Body *body) {
    const Values *values = body->values;
    const bool guesses = analysis->aim == AIM_SIGNATURES;
    if (!guesses && analysis->subject->procedures[body->procedure].is_visible)
        demand_results(analysis, body);
    if (ab_may_be_another(analysis, body->procedure))
        demand_arguments(analysis, body->procedure);
    Linker linker = {analysis, body, ab_needs_new(body->arena, body->roles, values, guesses),
                     .blank = blank_variables(body)};
    ab_need_effects(&linker.needs, body->frame.is_save);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        ab_need_layout(&linker.needs, &body->sites[i]);
    if (guesses) {
        ab_gather_evidence(analysis, body, &linker.needs);
    } else {
        ab_note_passed_stack(analysis, body);
        analysis->sees_vectors |= ab_passes_vectors(body, &linker.needs, 1);
    }
    const VariableSet outputs = possible_outputs(analysis, body);
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        if (body->sites[i].crossing->instr->op != IL_RET)
            link_call(&linker, &body->sites[i]);
        if (body->sites[i].crossing->after)
            link_exit(&linker, &body->sites[i], &outputs);
    }
    demand_inflows(&linker, 1);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        demand_inflows(&linker, values->crossings.items[i].effect + 1);
}
