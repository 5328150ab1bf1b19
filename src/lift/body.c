// Tracks one procedure's values, and finds what each of its calls reaches.
#include "lift/analysis.h"

// In a cycle, a callee may not have been looked at. Behaviour needs the truth, for which its
// callers are visited again; a signature can take the convention's word.
const VariableSet *ab_changed_by(const Analysis *analysis, uint32_t callee) {
    if (callee == NO_PROCEDURE)
        return &analysis->roles->clobbered;
    const Procedure *procedure = &analysis->subject->procedures[callee];
    const Summary *summary = &analysis->summaries[callee];
    return procedure->has_code && (summary->is_known || analysis->aim == AIM_BEHAVIOUR)
               ? &summary->changes
               : &procedure->roles->clobbered;
}

Site ab_site_of_call(const Body *body, const IlFunction *function, const IlInstr *call) {
    const Subject *subject = body->analysis->subject;
    Site site = {.callee = ab_subject_callee(subject, function, call)};
    site.roles = ab_subject_call_roles(subject, body->procedure, function, call, site.callee);
    const Procedure *callee =
        site.callee == NO_PROCEDURE ? NULL : &subject->procedures[site.callee];
    site.changes = callee ? ab_changed_by(body->analysis, site.callee) : &site.roles->clobbered;
    if (callee && callee->has_code) {
        site.summary = &body->analysis->summaries[site.callee];
        return site;
    }
    site.layout = callee ? callee->declared : NULL;
    site.is_open = !site.layout || site.layout->placement.variadic;
    return site;
}

static const VariableSet *changed_by(void *user, const IlFunction *function, const IlInstr *call) {
    return ab_site_of_call(user, function, call).changes;
}

static uint64_t written_by(void *user, const IlFunction *function, const IlInstr *call) {
    const Summary *summary = ab_site_of_call(user, function, call).summary;
    return summary ? summary->stack.results : 0;
}

static const Values *track(Body *body) {
    const Analysis *analysis = body->analysis;
    const Subject *subject = analysis->subject;
    const Roles *roles = body->roles;
    VariableSet followed = subject->roles->passed;
    bool has_stack_results = subject->roles->has_stack_results;
    for (uint32_t i = 0; i < subject->other_roles.count; i++) {
        ab_variables_join(&followed, &subject->other_roles.items[i]->passed);
        has_stack_results |= subject->other_roles.items[i]->has_stack_results;
    }
    ab_variables_join(&followed, &analysis->summaries[body->procedure].touches);
    const Nodes callees = analysis->subject->procedures[body->procedure].callees;
    for (uint32_t i = 0; i < callees.count && analysis->aim == AIM_BEHAVIOUR; i++)
        ab_variables_join(&followed, &analysis->summaries[callees.items[i]].touches);
    const Tracking tracking = {roles->stack_pointer,
                               roles->frame_pointer,
                               roles->entry_offset,
                               &roles->saved,
                               &followed,
                               changed_by,
                               body,
                               has_stack_results ? written_by : NULL};
    return ab_track_values(body->arena, body->function, &tracking);
}

// The layout of one call of printf or its like, or NULL if its format is not known.
static const Layout *layout_by_format(const Body *body, const Site *site, FormatKind kind) {
    const Subject *subject = body->analysis->subject;
    const Layout *named = site->layout;
    const abide_value *last = &named->placement.params[named->placement.param_count - 1];
    if (last->piece_count != 1 || last->pieces->where != ABIDE_IN_REGISTER)
        return NULL;
    const uint32_t variable = site->roles->variables[last->pieces->reg][0];
    IlConstant address;
    if (!ab_value_constant(body->values,
                           ab_value_in(body->values, site->crossing->before, variable), &address))
        return NULL;
    const Text format = ab_subject_string(subject, address);
    Prototype *call = AB_NEW(body->arena, Prototype);
    if (!format.start || !ab_format_call(body->arena, &site->roles->convention->model,
                                         named->prototype, kind, format, call))
        return NULL;
    return ab_layout_of(body->arena, site->roles, call);
}

static Site site_of(const Body *body, const Crossing *crossing) {
    if (crossing->instr->op == IL_RET)
        return (Site){crossing, NO_PROCEDURE, .roles = body->roles};
    Site site = ab_site_of_call(body, body->function, crossing->instr);
    site.crossing = crossing;
    const FormatKind format =
        site.layout ? body->analysis->subject->procedures[site.callee].format : 0;
    const Layout *exact = format ? layout_by_format(body, &site, format) : NULL;
    if (exact) {
        site.layout = exact;
        site.is_open = false;
    }
    return site;
}

Body *ab_body_of(Arena *arena, const Analysis *analysis, uint32_t procedure) {
    Body *body = AB_NEW(arena, Body);
    *body =
        (Body){arena, analysis, procedure, .roles = analysis->subject->procedures[procedure].roles};
    body->function = ab_with_pops(body, ab_subject_function(analysis->subject, arena, procedure));
    const Values *values = body->values = track(body);
    body->walk = ab_walk_new(arena, values);
    body->sites = AB_NEW_ARRAY(arena, Site, values->crossings.count);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        body->sites[i] = site_of(body, &values->crossings.items[i]);
    ab_read_frame(body);
    return body;
}

bool ab_is_debris(const Body *body, ValueId id) {
    const Value *value = ab_value(body->values, id);
    if (value->kind != VALUE_RETURNED)
        return false;
    const Analysis *analysis = body->analysis;
    const uint32_t variable = body->values->variable_of[value->cell];
    const Site *site = &body->sites[value->at];
    if (ab_variables_have(&site->roles->threaded, variable))
        return false;
    if (site->summary && (site->summary->is_known || analysis->aim == AIM_BEHAVIOUR))
        return !ab_variables_have(&site->summary->produces, variable);
    if (!site->layout)
        return !ab_variables_have(&site->roles->is_result, variable) ||
               !ab_variables_have(&site->roles->passed, variable);
    return !ab_carries(&site->layout->outputs, variable);
}

bool ab_is_leftover(const Body *body, ValueId id) {
    const Value *value = ab_value(body->values, id);
    if (value->kind != VALUE_RETURNED)
        return false;
    const uint32_t variable = body->values->variable_of[value->cell];
    return (!ab_variables_have(&body->sites[value->at].roles->is_first_result, variable) &&
            !body->sites[value->at].layout) ||
           ab_is_debris(body, id);
}

bool ab_may_be_leftover(Body *body, ValueId id) {
    EACH_LEAF (leaf, &body->walk, id, MAX_WEIGHED_LEAVES)
        if (ab_is_leftover(body, leaf))
            return true;
    return false;
}

bool ab_also_assigns(const IlFunction *function, const IlInstr *instr, uint32_t variable) {
    const IlInstr *first = function->instrs.items, *end = first + function->instrs.count;
    enum { REACH = 4 };
    const IlInstr *other = instr - AB_MIN(instr - first, REACH);
    for (; other < end && other - instr <= REACH && instr->origin; other++)
        if (other->origin == instr->origin && !ab_il_is(other->op, IL_RESULTS) &&
            other->to == ab_il_global_ref(variable))
            return true;
    return false;
}

VariableSet ab_argument_variables(const Roles *roles) {
    VariableSet set = roles->pinned;
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++)
        for (uint32_t i = 0; i < roles->arguments[queue].count; i++)
            ab_add_carrier(roles, &set, roles->arguments[queue].items[i]);
    return set;
}

VariableSet ab_default_inputs(const Body *body, const Site *site) {
    const Roles *roles = site->roles;
    VariableSet set = site->is_open ? ab_argument_variables(roles) : roles->pinned;
    if (!site->layout && roles->result_pointer != NO_VARIABLE)
        ab_variables_add(&set, roles->result_pointer);
    if (!site->layout && roles->env != NO_VARIABLE)
        ab_variables_add(&set, roles->env);
    // A call that may be variadic is, if it counts its floating-point registers.
    const ValueId count = ab_value_in(body->values, site->crossing->before, roles->float_count);
    const ValueKind kind = ab_value(body->values, count)->kind;
    if (count && (site->layout ? site->layout->placement.variadic
                               : kind != VALUE_ENTRY && kind != VALUE_RETURNED))
        ab_variables_add(&set, roles->float_count);
    return set;
}
