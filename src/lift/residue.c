// Decides what of a body is left once its inputs and outputs are known: the saving and restoring of
// registers go, with the return address and whatever else nothing needs.
#include "lift/forms.h"

typedef struct Sifter {
    Body *body;
    const Values *values;
    const Roles *roles;
    Needs needs;
    Residue residue;
} Sifter;

// ---- Calls ----

static Interface interface_of_stranger(const Body *body, const Site *site) {
    Interface interface = {.variables = {ab_default_inputs(body, site)}};
    for (uint32_t i = 0; site->layout && i < site->layout->inputs.count; i++)
        ab_variables_add(&interface.variables[INPUT], site->layout->inputs.items[i].variable);
    const uint32_t bytes = ab_align_up(site->stack_bytes, WORD_BYTES);
    if (site->is_open || bytes > OPEN_STACK_BYTES)
        interface.stack_bytes = bytes;
    for (uint32_t at = site->roles->convention->stack.home; at < bytes && !interface.stack_bytes;
         at += WORD_BYTES)
        interface.stack_words |= UINT64_C(1) << at / WORD_BYTES;
    interface.pops = site->layout ? site->layout->placement.callee_pops : 0;
    return interface;
}

// Without its code, that is known only from a prototype, and only of what it pops.
static bool may_change_stack_unseen(const Site *site) {
    if (site->summary)
        return false;
    if (!site->layout)
        return site->roles->has_stack_results || ab_popped_by(site) == UNKNOWN_POPS;
    const abide_value *result = &site->layout->placement.result;
    return !result->indirect && result->piece_count && result->pieces->where == ABIDE_ON_STACK;
}

static void need_variables(Sifter *s, const VariableSet *variables, const ValueId *cells) {
    EACH_VARIABLE(variable, variables)
    ab_need(&s->needs, ab_value_in(s->values, cells, variable), DEMAND_ALL);
}

static void need_crossing(Sifter *s, uint32_t index, const Interface *own) {
    const Site *site = &s->body->sites[index];
    const Crossing *crossing = site->crossing;
    if (crossing->after)
        need_variables(s, &own->variables[OUTPUT], crossing->after);
    if (crossing->instr->op == IL_RET)
        return;
    Interface *call = &s->residue.calls[index];
    *call = site->summary ? ab_whole_interface_of(s->body->analysis, site->callee)
                          : interface_of_stranger(s->body, site);
    need_variables(s, &call->variables[INPUT], crossing->before);
    if (may_change_stack_unseen(site))
        s->residue.obstacle = "a callee that may pop the stack, or leave its result there";
    if (call->stack_words || call->stack_bytes || call->pops)
        ab_need(&s->needs, ab_value_in(s->values, crossing->before, s->roles->stack_pointer),
                DEMAND_ALL);
}

// A callee without code gives those results that are wanted.
static void bind_results(Sifter *s) {
    for (ValueId id = 1; id < s->values->all.count; id++) {
        const Value *value = ab_value(s->values, id);
        if (value->kind != VALUE_RETURNED || !s->needs.of[id] || s->body->sites[value->at].summary)
            continue;
        const uint32_t variable = s->values->variable_of[value->cell];
        const Roles *roles = s->body->sites[value->at].roles;
        if (!ab_is_debris(s->body, id) || (ab_variables_have(&roles->is_result, variable) &&
                                           ab_variables_have(&roles->passed, variable)))
            ab_variables_add(&s->residue.calls[value->at].variables[OUTPUT], variable);
    }
}

// ---- The stack ----

static void need_reloaded_saves(Sifter *s) {
    for (uint32_t i = 0; i < s->values->stack.count; i++) {
        const ValueId id = s->values->stack.items[i].by;
        const Value *store = ab_value(s->values, id);
        if (!s->body->frame.is_save[id] ||
            !s->needs.of[ab_value(s->values, store->operands[0])->same])
            continue;
        s->needs.of[id] = DEMAND_ANY;
        ab_need(&s->needs, store->operands[0], DEMAND_ALL);
        ab_need(&s->needs, store->operands[1], DEMAND_ALL);
    }
}

// A loop's stack pointer has no merge when it comes back as it was, so nothing else needs its
// moves.
static void need_stack_pointers(Sifter *s) {
    for (ValueId id = 1; id < s->values->all.count; id++) {
        const Value *value = ab_value(s->values, id);
        if (!value->base || (value->kind != VALUE_COMPUTED && value->kind != VALUE_RELOADED))
            continue;
        const IlRef to = ab_value_instr(s->values, value)->to;
        if (to == ab_il_global_ref(s->roles->stack_pointer) ||
            to == ab_il_global_ref(s->roles->frame_pointer))
            ab_need(&s->needs, id, DEMAND_ALL);
    }
}

// The operation that made a new stack pointer, before it was copied or aligned.
static const Value *maker_of(const Values *values, const Value *value) {
    value = ab_value(values, value->same);
    if (value->kind == VALUE_COMPUTED && ab_value_instr(values, value)->op == IL_AND &&
        !ab_value(values, value->operands[0])->base)
        return ab_value(values, ab_value(values, value->operands[0])->same);
    return value;
}

static bool compares_stack_pointer(const Sifter *s, const Value *value) {
    const IlInstr *instr = ab_value_instr(s->values, value);
    const IlRef pointer = ab_il_global_ref(s->roles->stack_pointer);
    return ab_il_is(instr->op, IL_TESTS) &&
           (instr->args[0] == pointer || instr->args[1] == pointer);
}

// Room that is made once becomes an `alloc`. In a loop, it would never be given back.
static void find_allocas(Sifter *s) {
    const Values *values = s->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (value->kind == VALUE_COMPUTED && compares_stack_pointer(s, value))
            s->residue.obstacle = "a loop that probes the stack";
        const Value *maker = maker_of(values, value);
        if (value->base != id || maker->kind != VALUE_COMPUTED)
            continue;
        const IlInstr *instr = ab_value_instr(values, maker);
        const bool is_from_stack = ab_value(values, maker->operands[0])->base ||
                                   ab_value(values, maker->operands[1])->base;
        if (!is_from_stack || instr->op == IL_AND || ab_il_is(instr->op, IL_LOADING))
            continue;
        if (instr->op != IL_SUB || ab_value(values, maker->operands[1])->base)
            s->residue.obstacle = "a stack pointer that cannot be followed";
        else
            s->residue.grows_stack[maker->at] = true;
    }
    const Cfg *cfg = &values->cfg;
    for (uint32_t block = 0; block < cfg->count && cfg->loop_of; block++)
        IL_EACH_INSTR (instr, values->function, block)
            if (s->residue.grows_stack[instr - values->function->instrs.items] &&
                cfg->loop_of[block] != NO_NODE)
                s->residue.obstacle = "a stack that grows in a loop";
}

static bool is_return_address(const Sifter *s, ValueId id) {
    const Value *value = ab_value(s->values, ab_value(s->values, id)->same);
    if (s->roles->link != NO_VARIABLE)
        return ab_entry_variable(s->values, id) == s->roles->link;
    const Value *address = ab_value(s->values, value->operands[0]);
    return value->kind == VALUE_COMPUTED && ab_value_instr(s->values, value)->op == IL_LOAD &&
           address->base == s->values->entry_stack && address->offset == s->roles->entry_offset;
}

static void check_exit(Sifter *s, const Crossing *exit, uint32_t pops) {
    const Values *values = s->values;
    const ValueId id = ab_value_in(values, exit->before, s->roles->stack_pointer);
    const Value *pointer = ab_value(values, id);
    const bool is_return = exit->instr->op == IL_RET;
    const bool has_address = is_return && exit->instr->count > 0;
    if (id && (pointer->base != values->entry_stack ||
               ((pointer->offset != s->roles->entry_offset || (is_return && pops)) &&
                !(is_return && pointer->offset == (int64_t)pops))))
        s->residue.obstacle = "a stack pointer that is not restored";
    else if (has_address && !is_return_address(s, ab_value(values, exit->effect)->operands[0]))
        s->residue.obstacle = "a return to somewhere other than the caller";
}

Residue ab_residue_of(Body *body, const Interface *own) {
    const Values *values = body->values;
    const Roles *roles = body->roles;
    const uint32_t instr_count = body->function->instrs.count;
    Sifter s = {body, values, roles, ab_needs_new(body->arena, roles, values, false),
                .residue = {AB_NEW_ARRAY(body->arena, bool, instr_count),
                            AB_NEW_ARRAY(body->arena, Interface, values->crossings.count),
                            .grows_stack = AB_NEW_ARRAY(body->arena, bool, instr_count)}};
    ab_need_effects(&s.needs, body->frame.is_save);
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        need_crossing(&s, i, own);
        if (values->crossings.items[i].after)
            check_exit(&s, &values->crossings.items[i], own->pops);
    }
    need_reloaded_saves(&s);
    s.residue.has_frame = values->entry_stack && s.needs.of[values->entry_stack];
    if (s.residue.has_frame)
        need_stack_pointers(&s);
    if (values->has_unknown_stack)
        find_allocas(&s);
    if (roles->has_stack_results && own->stack_bytes && !body->frame.variadic)
        s.residue.obstacle = "a result that may be anywhere on the stack";
    if (ab_shares_a_vector(body))
        s.residue.obstacle = "a whole vector as an argument or a result";
    bind_results(&s);
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (s.needs.of[id] && value->kind != VALUE_ENTRY && value->kind != VALUE_MERGED &&
            value->kind != VALUE_RETURNED)
            s.residue.is_kept[value->at] = true;
    }
    return s.residue;
}
