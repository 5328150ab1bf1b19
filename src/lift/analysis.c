// Summarises each procedure, and links the demands on its ports (lift/analysis.h).
#include "lift/analysis.h"

#include "il/dataflow.h"

// ---- Summaries ----

static bool is_produced(Body *body, ValueId id, uint32_t variable) {
    EACH_LEAF (leaf, &body->walk, id, UINT32_MAX)
        if (ab_entry_variable(body->values, leaf) != variable && !ab_is_debris(body, leaf))
            return true;
    return false;
}

// Whether an argument was put back in its register, where unseen callers look for a result.
// Popping it only undoes a push.
static bool is_put_back(Body *body, ValueId id, uint32_t variable) {
    const Analysis *analysis = body->analysis;
    const Roles *roles = body->roles;
    if (analysis->aim != AIM_BEHAVIOUR ||
        !analysis->subject->procedures[body->procedure].is_visible ||
        !ab_variables_have(&roles->is_argument, variable) ||
        !ab_variables_have(&roles->is_result, variable) ||
        !ab_variables_have(&roles->passed, variable))
        return false;
    EACH_LEAF (source, &body->walk, id, UINT32_MAX) {
        const Value *leaf = ab_value(body->values, source);
        if ((leaf->kind == VALUE_COMPUTED || leaf->kind == VALUE_RELOADED) &&
            !ab_also_assigns(body->function, ab_value_instr(body->values, leaf),
                             roles->stack_pointer))
            return true;
    }
    return false;
}

static void summarise_exit(Body *body, const Site *site, Summary *summary) {
    const Roles *roles = body->roles;
    const Values *values = body->values;
    for (uint32_t cell = 0; cell < values->cell_count; cell++) {
        const uint32_t variable = values->variable_of[cell];
        const ValueId id = site->crossing->after[cell];
        if (variable == NO_VARIABLE || variable == roles->stack_pointer)
            continue;
        const bool is_same = ab_entry_variable(values, id) == variable;
        if (is_same && !is_put_back(body, id, variable))
            continue;
        ab_variables_add(&summary->changes, variable);
        if (ab_variables_have(&roles->is_result, variable) &&
            !ab_variables_have(&summary->produces, variable) &&
            (is_same || is_produced(body, id, variable)))
            ab_variables_add(&summary->produces, variable);
    }
}

// The preserved registers that the procedure saves.
static VariableSet saved_by(const Body *body) {
    const Values *values = body->values;
    VariableSet saved = {0};
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const ValueId store = values->stack.items[i].by;
        const uint32_t variable =
            body->frame.is_save[store]
                ? ab_entry_variable(values, ab_value(values, store)->operands[0])
                : NO_VARIABLE;
        if (variable != NO_VARIABLE && ab_variables_have(&body->roles->saved, variable))
            ab_variables_add(&saved, variable);
    }
    return saved;
}

// Where the stack could not be followed, a compiled procedure still restores what it saved.
static void trust_saves(const Body *body, Summary *summary) {
    const VariableSet saved = saved_by(body);
    EACH_VARIABLE(variable, &saved)
    ab_variables_remove(&summary->changes, variable);
}

// The preserved register that an access stores or loads whole, or NO_VARIABLE.
static uint32_t moved_variable(const Body *body, const StackAccess *access) {
    if (access->use > STACK_STORE)
        return NO_VARIABLE;
    const IlInstr *instr = ab_value_instr(body->values, ab_value(body->values, access->by));
    const IlRef moved = instr->op == IL_LOAD     ? instr->to
                        : instr->op == IL_STOREL ? instr->args[0]
                                                 : IL_NONE;
    return ab_il_is_global(moved) && ab_variables_have(&body->roles->saved, ab_il_index(moved))
               ? ab_il_index(moved)
               : NO_VARIABLE;
}

// Whether every exit leaves the variable as it was, or as it was loaded from the stack.
static bool leaves_as_loaded(Body *body, uint32_t variable) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const ValueId *cells = values->crossings.items[i].after;
        if (!cells)
            continue;
        EACH_LEAF (id, &body->walk, ab_value_in(values, cells, variable), UINT32_MAX) {
            const Value *leaf = ab_value(values, id);
            const bool is_loaded = leaf->kind == VALUE_COMPUTED &&
                                   ab_value_instr(values, leaf)->op == IL_LOAD &&
                                   ab_value(values, leaf->operands[0])->base;
            if (!is_loaded && ab_entry_variable(values, id) != variable)
                return false;
        }
    }
    return true;
}

// A compiler may save and restore a preserved register inside a loop, where its value cannot be
// followed. One that is loaded from where it was stored, and then left alone, is taken to be
// restored.
static void trust_restores(Body *body, Summary *summary) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *load = &values->stack.items[i];
        const uint32_t variable =
            load->use == STACK_LOAD ? moved_variable(body, load) : NO_VARIABLE;
        for (uint32_t j = 0;
             j < i && variable != NO_VARIABLE && ab_variables_have(&summary->changes, variable);
             j++) {
            const StackAccess *store = &values->stack.items[j];
            if (store->use == STACK_STORE && store->base == load->base &&
                store->offset == load->offset && moved_variable(body, store) == variable &&
                leaves_as_loaded(body, variable)) {
                ab_variables_remove(&summary->changes, variable);
                ab_variables_add(&summary->trusted, variable);
            }
        }
    }
}

// A variable that has no cell is changed if a callee changes it.
static void add_unfollowed_changes(const Body *body, Summary *summary) {
    VariableSet changed = {0};
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        if (site->crossing->instr->op != IL_RET)
            ab_variables_join(&changed, site->changes);
    }
    for (uint32_t cell = 0; cell < body->values->cell_count; cell++)
        if (body->values->variable_of[cell] != NO_VARIABLE)
            ab_variables_remove(&changed, body->values->variable_of[cell]);
    ab_variables_join(&summary->changes, &changed);
}

static void assume_any_body(const Roles *roles, const Procedure *procedure, Summary *summary) {
    ab_variables_join(&summary->changes, &roles->clobbered);
    EACH_VARIABLE(variable, &roles->is_result)
    if (procedure->problem || ab_variables_have(&roles->passed, variable))
        ab_variables_add(&summary->produces, variable);
}

static bool join_stack(StackInputs *known, const StackInputs *found) {
    const StackInputs before = *known;
    for (uint32_t word = 0; word < AB_MIN(found->bytes / WORD_BYTES, MAX_STACK_WORDS); word++)
        known->widths[word] = AB_MAX(known->widths[word], found->widths[word]);
    known->bytes = AB_MAX(known->bytes, found->bytes);
    known->open_bytes = AB_MAX(known->open_bytes, found->open_bytes);
    known->results |= found->results;
    return memcmp(&before, known, sizeof before) != 0;
}

// Says whether the procedure's summary grew.
static bool summarise(Analysis *analysis, Body *body) {
    Summary found = {.touches = body->values->mentioned};
    const Procedure *procedure = &analysis->subject->procedures[body->procedure];
    for (uint32_t i = 0; i < body->values->crossings.count; i++)
        if (body->sites[i].crossing->after)
            summarise_exit(body, &body->sites[i], &found);
    for (uint32_t i = 0; i < procedure->callees.count && analysis->aim == AIM_BEHAVIOUR; i++)
        ab_variables_join(&found.touches,
                          &analysis->summaries[procedure->callees.items[i]].touches);
    if (!procedure->noreturn)
        add_unfollowed_changes(body, &found);
    if (analysis->aim == AIM_SIGNATURES || body->values->has_unknown_stack)
        trust_saves(body, &found);
    trust_restores(body, &found);
    if (procedure->problem || ab_may_be_another(analysis, body->procedure))
        assume_any_body(body->roles, procedure, &found);

    Summary *summary = &analysis->summaries[body->procedure];
    summary->is_known = true;
    ab_variables_join(&summary->trusted, &found.trusted);
    summary->variadic = body->frame.variadic;
    memcpy(summary->named, body->frame.named, sizeof summary->named);
    bool grew = ab_variables_join(&summary->changes, &found.changes);
    grew |= ab_variables_join(&summary->produces, &found.produces);
    grew |= ab_variables_join(&summary->touches, &found.touches);
    return join_stack(&summary->stack, &body->frame.inputs) || grew;
}

// ---- Demands ----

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

// Whether a value only lingers in the sink's register, whole or under a part that was written,
// where code that keeps the convention could not have meant it.
static bool is_meaningless(const Linker *linker, Sink sink, Inflow inflow) {
    const Body *body = linker->body;
    const Roles *roles = body->roles;
    const Value *value = ab_value(body->values, inflow.value);
    if (body->values->variable_of[value->cell] != sink.variable ||
        (inflow.transfer.does_work && inflow.transfer.floor == 0))
        return false;
    if (value->kind == VALUE_ENTRY)
        return ab_variables_have(&roles->is_result, sink.variable) &&
               !ab_variables_have(&roles->is_argument, sink.variable);
    return body->analysis->aim == AIM_SIGNATURES && sink.direction == INPUT
               ? ab_is_leftover(body, inflow.value)
               : ab_is_debris(body, inflow.value);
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
        if (to && sink.procedure == NO_PROCEDURE) {
            ab_demand_port(ports, to, ab_transfer_demand(inflow.transfer, DEMAND_ALL));
        } else if (to) {
            from = from ? from : ab_port(ports, sink.procedure, sink.direction, sink.variable);
            ab_link_ports(ports, from, to, inflow.transfer);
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
    EACH_VARIABLE(variable, &possible)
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
    EACH_VARIABLE(variable, &inputs)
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
    EACH_VARIABLE(variable, outputs) {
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
// read only on some paths, or beside a part that is written. A local leaf is always taken at its
// word.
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

static VariableSet blank_variables(const Body *body) {
    const Analysis *analysis = body->analysis;
    const bool guesses = analysis->aim == AIM_SIGNATURES;
    VariableSet blank = {0};
    const Procedure *procedure = &analysis->subject->procedures[body->procedure];
    if (guesses || procedure->is_visible || procedure->callees.count > 0)
        blank = saved_by(body);
    if (!guesses && procedure->is_called)
        remove_plain_reads(body, &blank);
    // Where all callers are known, what looks like a save may be the spill of an argument.
    const Summary *summary = &analysis->summaries[body->procedure];
    VariableSet carried = body->roles->passed;
    if (guesses || procedure->is_visible) {
        ab_variables_join(&blank, &summary->trusted);
    } else {
        ab_variables_join(&carried, &summary->trusted);
        ab_variables_join(&carried, &summary->changes);
    }
    for (size_t i = 0; i < AB_COUNT(blank.words); i++)
        blank.words[i] &= ~carried.words[i];
    return blank;
}

static void link_demands(Analysis *analysis, Body *body) {
    const Values *values = body->values;
    const bool guesses = analysis->aim == AIM_SIGNATURES;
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

// ---- The whole program ----

// Callers that are not seen may use whatever the convention lets a procedure return. Each result
// register is used only after the one before it.
static void demand_results(Analysis *analysis, uint32_t index) {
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
        }
    for (size_t i = 0; i < AB_COUNT(results.words); i++)
        results.words[i] |= possible.words[i] & summary->produces.words[i];
    EACH_VARIABLE(variable, &results)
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
    EACH_VARIABLE(variable, &inputs)
    ab_demand_port(&analysis->ports, ab_port(&analysis->ports, index, INPUT, variable), DEMAND_ALL);
}

// Node 0 leads to every procedure, whose node is one more than its index.
static Cfg call_graph(Arena *arena, const Subject *subject) {
    AB_ARRAY(CfgEdge) edges = {0};
    for (uint32_t i = 0; i < subject->count; i++) {
        const Nodes callees = subject->procedures[i].callees;
        AB_PUSH(arena, &edges, (CfgEdge){0, i + 1});
        for (uint32_t j = 0; j < callees.count; j++)
            AB_PUSH(arena, &edges, (CfgEdge){i + 1, callees.items[j] + 1});
    }
    return ab_cfg_of_edges(arena, subject->count + 1, edges.items, edges.count);
}

// Summaries start empty and grow, so that recursion adds nothing that is not there.
static void solve_summaries(Analysis *analysis, const Cfg *graph, Arena *lasting, Arena *scratch) {
    Worklist waiting = ab_worklist_new(lasting, graph, FLOW_BACKWARD);
    for (uint32_t i = 0; i < analysis->subject->count; i++)
        if (analysis->subject->procedures[i].has_code)
            ab_worklist_add(&waiting, i + 1);
    for (uint32_t node; (node = ab_worklist_take(&waiting)) != NO_NODE;) {
        ab_arena_reset(scratch);
        if (!summarise(analysis, ab_body_of(scratch, analysis, node - 1)))
            continue;
        const Nodes callers = ab_cfg_predecessors(graph, node);
        for (uint32_t i = 0; i < callers.count; i++)
            if (callers.items[i] != 0)
                ab_worklist_add(&waiting, callers.items[i]);
    }
}

static Nodes callees_first(const Subject *subject, const Cfg *graph) {
    uint32_t *order = ab_node_array(subject->arena, subject->count);
    for (uint32_t i = 0; i < subject->count; i++)
        order[i] = graph->order.items[subject->count - i] - 1;
    return (Nodes){order, subject->count};
}

static void link_procedures(Analysis *analysis, Arena *scratch, const Progress *progress) {
    for (uint32_t i = 0; i < analysis->order.count; i++) {
        const uint32_t index = analysis->order.items[i];
        const Procedure *procedure = &analysis->subject->procedures[index];
        if (progress && i % 256 == 0)
            progress->report(progress->user, i, analysis->order.count);
        if (!procedure->has_code)
            continue;
        ab_arena_reset(scratch);
        Body *body = ab_body_of(scratch, analysis, index);
        if (analysis->aim == AIM_SIGNATURES)
            summarise(analysis, body);
        else if (procedure->is_visible)
            demand_results(analysis, index);
        if (ab_may_be_another(analysis, index))
            demand_arguments(analysis, index);
        link_demands(analysis, body);
    }
}

static Analysis *analyse(const Subject *subject, Aim aim, const Progress *progress) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Arena *arena = subject->arena, *scratch = ab_temporary_arena();
    const Cfg graph = call_graph(&guard.scratch, subject);
    Analysis *analysis = AB_NEW(arena, Analysis);
    *analysis = (Analysis){subject,
                           subject->roles,
                           aim,
                           AB_NEW_ARRAY(arena, Summary, subject->count),
                           ab_ports_new(arena, subject->count),
                           callees_first(subject, &graph),
                           .evidence = NULL};
    ab_find_pops(analysis, scratch);
    if (aim == AIM_BEHAVIOUR)
        solve_summaries(analysis, &graph, &guard.scratch, scratch);
    else
        ab_start_guessing(analysis);
    link_procedures(analysis, scratch, progress);
    if (aim == AIM_SIGNATURES)
        ab_weigh_evidence(analysis);
    else
        ab_widen_open_inputs(analysis);
    ab_guard_leave(&guard);
    return analysis;
}

// Upper lanes would double the floating-point formals, so they are passed only where there are
// vectors.
Analysis *ab_analyse(const Subject *subject, Aim aim, const Progress *progress) {
    Analysis *analysis = analyse(subject, aim, progress);
    if (!analysis->sees_vectors)
        return analysis;
    ab_pass_upper_lanes(subject->roles);
    for (uint32_t i = 0; i < subject->other_roles.count; i++)
        ab_pass_upper_lanes(subject->other_roles.items[i]);
    return analyse(subject, aim, progress);
}
