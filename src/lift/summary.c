// Sums up what a procedure changes, produces and takes on the stack, for its callers.
#include "lift/analysis.h"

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

VariableSet ab_saved_by(const Body *body) {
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
    const VariableSet saved = ab_saved_by(body);
    EACH_VARIABLE (variable, &saved)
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
    EACH_VARIABLE (variable, &roles->is_result)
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

bool ab_summarise(Analysis *analysis, Body *body) {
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
