// Finds why a body in parameter form would not do what the machine did.
#include "lift/forms.h"

// ---- Returns ----

static bool is_return_address(const Body *body, ValueId id) {
    const Values *values = body->values;
    const Value *value = ab_value(values, ab_value(values, id)->same);
    if (body->roles->link != NO_VARIABLE)
        return ab_entry_variable(values, id) == body->roles->link;
    if (value->kind != VALUE_COMPUTED || ab_value_instr(values, value)->op != IL_LOAD)
        return false;
    const Value *address = ab_value(values, value->operands[0]);
    return address->base == values->entry_stack && address->offset == body->roles->entry_offset;
}

static const char *obstacle_of_exit(const Body *body, const Crossing *exit, uint32_t pops) {
    const Values *values = body->values;
    const ValueId id = ab_value_in(values, exit->before, body->roles->stack_pointer);
    const Value *pointer = ab_value(values, id);
    const bool is_return = exit->instr->op == IL_RET;
    if (id && (pointer->base != values->entry_stack ||
               ((pointer->offset != body->roles->entry_offset || (is_return && pops)) &&
                !(is_return && pointer->offset == (int64_t)pops))))
        return "a stack pointer that is not restored";
    if (is_return && exit->instr->count > 0 &&
        !is_return_address(body, ab_value(values, exit->effect)->operands[0]))
        return "a return to somewhere other than the caller";
    return NULL;
}

// Code that realigns the stack pushes a copy of it, only for debuggers.
static bool uses_return_address(const Body *body, const Needs *needs) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const ValueId id = values->stack.items[i].by;
        if (values->stack.items[i].use == STACK_LOAD && needs->of[id] &&
            body->roles->entry_offset && is_return_address(body, id) &&
            !ab_also_assigns(body->function, ab_value_instr(values, ab_value(values, id)),
                             body->roles->stack_pointer))
            return true;
    }
    return false;
}

// ---- Calls ----

// Without its code, that is known only from a prototype, and only of what it pops.
bool ab_may_change_stack_unseen(const Site *site) {
    if (site->summary)
        return false;
    if (!site->layout)
        return site->roles->has_stack_results || ab_popped_by(site) == UNKNOWN_POPS;
    const abide_value *result = &site->layout->placement.result;
    return !result->indirect && result->piece_count && result->pieces->where == ABIDE_ON_STACK;
}

// The IL's arithmetic has the default rounding, and raises other flags than the machine's did.
static bool uses_float_environment(const Body *body, const Site *site) {
    static const char *const names[] = {"fesetround", "fetestexcept", "feenableexcept"};
    const char *name = site->callee != NO_PROCEDURE
                           ? body->analysis->subject->procedures[site->callee].name
                           : NULL;
    for (size_t i = 0; name && i < AB_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static const char *obstacle_of_call(const Body *body, const Site *site) {
    if (ab_may_change_stack_unseen(site))
        return "a callee that may pop the stack, or leave its result there";
    return uses_float_environment(body, site) ? "the floating-point environment" : NULL;
}

static bool is_scratch_after_stranger(const Body *body, const Value *value) {
    if (value->kind != VALUE_RETURNED || !value->is_read)
        return false;
    const Site *site = &body->sites[value->at];
    const uint32_t variable = body->values->variable_of[value->cell];
    const IlGlobal *global = ab_global_of(body->roles, variable);
    return !site->summary && !site->layout && global->reg != NO_REG && global->lane == 0 &&
           !ab_variables_have(&site->roles->is_result, variable) &&
           !ab_variables_have(&site->roles->threaded, variable);
}

// Whether it relies on a register that a callee may destroy, as under another convention. What is
// left in a register is also pushed as padding, and stays beside a part that is written.
static bool expects_more_preserved(const Body *body, const Needs *all) {
    const Values *values = body->values;
    bool may = false;
    for (ValueId id = 1; id < values->all.count && !may; id++)
        may = all->of[id] && is_scratch_after_stranger(body, ab_value(values, id));
    if (!may)
        return false;
    bool *is_on_stack = AB_NEW_ARRAY(body->arena, bool, values->all.count);
    for (uint32_t i = 0; i < values->stack.count; i++)
        is_on_stack[values->stack.items[i].by] |= values->stack.items[i].use == STACK_STORE;
    Needs needs = ab_needs_new(body->arena, body->roles, values, true);
    ab_need_effects(&needs, is_on_stack);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        ab_need_layout(&needs, &body->sites[i]);
    for (ValueId id = 1; id < values->all.count; id++)
        if (needs.of[id] && is_scratch_after_stranger(body, ab_value(values, id)))
            return true;
    return false;
}

// ---- The whole body ----

static bool is_copied_or_added_to(const Body *body, uint32_t variable) {
    const Values *values = body->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (value->kind == VALUE_COMPUTED &&
            ab_entry_variable(values, value->operands[0]) == variable &&
            (ab_value_instr(values, value)->op == IL_COPY ||
             ab_value_instr(values, value)->op == IL_ADD))
            return true;
    }
    return false;
}

// gcc then reaches it through code that it writes on the stack. The static chain's register is also
// pushed as padding.
static bool is_nested_and_escapes(const Body *body) {
    const Reg chain = body->roles->convention->static_chain;
    const uint32_t variable = chain == NO_REG ? NO_VARIABLE : body->roles->variables[chain][0];
    if (variable == NO_VARIABLE || variable == body->roles->env ||
        !body->analysis->subject->procedures[body->procedure].is_address_taken)
        return false;
    const Demand demand = ab_port_demand(&body->analysis->ports, body->procedure, INPUT, variable);
    return demand & DEMAND_POINTER || (demand && is_copied_or_added_to(body, variable));
}

const char *ab_obstacle_of(Body *body, const Interface *own, const Needs *needs) {
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const Crossing *crossing = body->sites[i].crossing;
        const char *obstacle = crossing->after ? obstacle_of_exit(body, crossing, own->pops) : NULL;
        if (!obstacle && crossing->instr->op != IL_RET)
            obstacle = obstacle_of_call(body, &body->sites[i]);
        if (obstacle)
            return obstacle;
    }
    if (body->roles->has_stack_results && own->stack_bytes && !body->frame.variadic)
        return "a result that may be anywhere on the stack";
    if (ab_passes_vectors(body, needs, 2))
        return "a vector of more than 16 bytes as an argument or a result";
    if (uses_return_address(body, needs))
        return "a use of its return address";
    if (is_nested_and_escapes(body))
        return "a nested function whose address is taken";
    return expects_more_preserved(body, needs) ? "a call under another convention" : NULL;
}
