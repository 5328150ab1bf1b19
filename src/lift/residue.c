// Decides what of a body is left once its inputs and outputs are known: the saving and restoring of
// registers go, with the return address and whatever else nothing needs.
#include "lift/forms.h"

#include "lower/adjoin.h"

typedef struct Sifter {
    Body *body;
    const Values *values;
    const Roles *roles;
    Needs needs;
    Residue residue;
    uint32_t realignment;
} Sifter;

// ---- Calls ----

// The most to which the body aligns its stack, if that is beyond the convention; otherwise 0.
static uint32_t find_realignment(const Body *body) {
    const Values *values = body->values;
    uint32_t most = 0;
    IlConstant mask;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (value->base == id && value->kind == VALUE_COMPUTED &&
            ab_value_instr(values, value)->op == IL_AND &&
            ab_operand_constant(values, value, 1, &mask) && mask.bits < 0 &&
            mask.bits >= -IL_MAX_ALIGN)
            most = AB_MAX(most, (uint32_t)(mask.bits & -mask.bits));
    }
    return most > body->roles->convention->stack.align ? most : 0;
}

// A call gives an open stack as much as it may have put there, aligned as it was.
static void fit_stack(const Sifter *s, const Site *site, Interface *call) {
    if (site->summary)
        call->stack_bytes =
            AB_MAX(AB_MAX(site->summary->stack.bytes, site->stack_room), (uint32_t)WORD_BYTES);
    const ValueId pointer = ab_value_in(s->values, site->crossing->before, s->roles->stack_pointer);
    if (s->realignment && ab_value(s->values, pointer)->base != s->values->entry_stack) {
        call->stack_align = s->realignment;
        call->stack_bytes = ab_align_up(call->stack_bytes, s->realignment);
    }
}

static Interface interface_of_stranger(const Body *body, const Site *site) {
    Interface interface = {.variables = {ab_default_inputs(body, site)}};
    for (uint32_t i = 0; site->layout && i < site->layout->inputs.count; i++)
        ab_variables_add(&interface.variables[INPUT], site->layout->inputs.items[i].variable);
    const uint32_t bytes = ab_align_up(site->stack_bytes, WORD_BYTES);
    if (site->is_open || bytes > OPEN_STACK_BYTES ||
        ab_needs_realignment(site->roles, site->layout))
        interface.stack_bytes = bytes;
    for (uint32_t at = site->roles->convention->stack.home; at < bytes && !interface.stack_bytes;
         at += WORD_BYTES)
        interface.stack_words |= UINT64_C(1) << at / WORD_BYTES;
    interface.pops = site->layout ? site->layout->placement.callee_pops : 0;
    return interface;
}

static void need_variables(Sifter *s, const VariableSet *variables, const ValueId *cells) {
    EACH_VARIABLE (variable, variables)
        ab_need(&s->needs, ab_value_in(s->values, cells, variable), DEMAND_ALL);
}

// Whether a tail call's arguments on the stack are the procedure's own, as it was given them.
static bool is_in_place(const Sifter *s, const Crossing *crossing, const Interface *own,
                        const Interface *call) {
    return crossing->instr->op == IL_TAILCALL &&
           (s->residue.adjoins || !s->body->frame.changes_inputs) && !call->pops &&
           !call->result_words && !(call->stack_words & ~own->stack_words) &&
           (!call->stack_bytes || call->stack_bytes == own->stack_bytes);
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
    if (call->stack_bytes && crossing->instr->op == IL_CALL)
        fit_stack(s, site, call);
    call->is_in_place = is_in_place(s, crossing, own, call);
    if ((call->stack_words || call->stack_bytes || call->pops) && !call->is_in_place)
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

// A stack pointer that comes from elsewhere than arithmetic on the stack is one that was saved.
static bool may_lower_stack_pointer(const Sifter *s, const Value *value) {
    const Values *values = s->values;
    if (value->kind != VALUE_COMPUTED ||
        ab_value_instr(values, value)->to != ab_il_global_ref(s->roles->stack_pointer))
        return false;
    const Value *base = ab_value(values, value->base), *maker = maker_of(values, base);
    if (base->kind == VALUE_MERGED)
        return true;
    return base == value && maker->kind == VALUE_COMPUTED &&
           !ab_il_is(ab_value_instr(values, maker)->op, IL_LOADING) &&
           (ab_value(values, maker->operands[0])->base ||
            ab_value(values, maker->operands[1])->base);
}

// After a loop that probes a large frame, the arguments are at distances that are not known.
static void find_growth(Sifter *s) {
    const Values *values = s->values;
    s->residue.grows_stack = AB_NEW_ARRAY(s->body->arena, bool, values->function->instrs.count);
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (value->kind == VALUE_COMPUTED && compares_stack_pointer(s, value))
            s->residue.obstacle = "a loop that probes the stack";
        if (may_lower_stack_pointer(s, value))
            s->residue.grows_stack[value->at] = true;
    }
}

Residue ab_residue_of(Body *body, const Interface *own) {
    const Values *values = body->values;
    const Roles *roles = body->roles;
    const uint32_t instr_count = body->function->instrs.count;
    Sifter s = {body,
                values,
                roles,
                ab_needs_new(body->arena, roles, values, false),
                .residue = {AB_NEW_ARRAY(body->arena, bool, instr_count),
                            AB_NEW_ARRAY(body->arena, Interface, values->crossings.count),
                            .adjoins = own->stack_bytes && !values->has_unknown_stack &&
                                       ab_can_adjoin(roles->convention)},
                .realignment = find_realignment(body)};
    ab_need_effects(&s.needs, body->frame.is_save);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        need_crossing(&s, i, own);
    need_reloaded_saves(&s);
    s.residue.has_frame = values->entry_stack && s.needs.of[values->entry_stack];
    if (s.residue.has_frame)
        need_stack_pointers(&s);
    s.residue.obstacle = ab_obstacle_of(body, own, &s.needs);
    if (values->has_unknown_stack && s.residue.has_frame)
        find_growth(&s);
    bind_results(&s);
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (s.needs.of[id] && value->kind != VALUE_ENTRY && value->kind != VALUE_MERGED &&
            value->kind != VALUE_RETURNED)
            s.residue.is_kept[value->at] = true;
    }
    return s.residue;
}
