// Callees that remove their arguments. In register form a call leaves the stack pointer alone, so
// for analysis it is followed by an instruction that does what the callee did.
#include "lift/analysis.h"

#include "il/build.h"

static bool may_pop(const Roles *roles) {
    return roles->convention->arguments.callee_pops != POPS_NOTHING;
}

uint32_t ab_popped_by(const Site *site) {
    if (site->summary)
        return site->summary->pops;
    if (site->layout)
        return site->layout->placement.callee_pops;
    return may_pop(site->roles) ? UNKNOWN_POPS : 0;
}

static bool has_popping_convention(const Subject *subject) {
    for (uint32_t i = 0; i < subject->other_roles.count; i++)
        if (may_pop(subject->other_roles.items[i]))
            return true;
    return may_pop(subject->roles);
}

const IlFunction *ab_with_pops(const Body *body, const IlFunction *function) {
    if (!has_popping_convention(body->analysis->subject) ||
        body->roles->stack_pointer == NO_VARIABLE)
        return function;
    const IlRef pointer = ab_il_global_ref(body->roles->stack_pointer);
    IlBuilder b = {.function = ab_il_function_copy(body->arena, function)};
    b.function->instrs.count = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        ab_il_start(&b, block);
        IL_EACH_INSTR (instr, function, block) {
            *ab_il_append(&b, *instr) = *instr;
            if (instr->op != IL_CALL)
                continue;
            const Site site = ab_site_of_call(body, function, instr);
            const uint32_t pops = ab_popped_by(&site);
            if (pops > 0 && pops != UNKNOWN_POPS)
                ab_il_assign(&b, pointer, IL_ADD, IL_L, pointer, ab_il_number(b.function, pops));
        }
    }
    return b.function;
}

// A path through a callee whose own amount is not known yet leaves the stack pointer too low.
static uint32_t most_popped(const Body *body) {
    int64_t most = 0;
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const Value *pointer =
            ab_value(body->values,
                     ab_value_in(body->values, site->crossing->before, body->roles->stack_pointer));
        if (!site->crossing->after || !pointer->base || pointer->base != body->values->entry_stack)
            continue;
        if (site->crossing->instr->op == IL_RET)
            most = AB_MAX(most, pointer->offset);
        else if (ab_popped_by(site) != UNKNOWN_POPS)
            most = AB_MAX(most, ab_popped_by(site));
    }
    return (uint32_t)most;
}

void ab_find_pops(Analysis *analysis, Arena *scratch) {
    enum { MAX_ROUNDS = 8 }; // only a cycle of calls needs more than one
    bool has_changed = has_popping_convention(analysis->subject);
    for (int round = 0; round < MAX_ROUNDS && has_changed; round++) {
        has_changed = false;
        for (uint32_t i = 0; i < analysis->order.count; i++) {
            const uint32_t index = analysis->order.items[i];
            const Procedure *procedure = &analysis->subject->procedures[index];
            if (!procedure->has_code || !may_pop(procedure->roles))
                continue;
            ab_arena_reset(scratch);
            const uint32_t pops = most_popped(ab_body_of(scratch, analysis, index));
            has_changed |= pops != analysis->summaries[index].pops;
            analysis->summaries[index].pops = pops;
        }
    }
}
