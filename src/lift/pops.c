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

// Says whether the path goes on, which it does not past a callee whose amount is still sought.
static bool follow_call(IlBuilder *b, const Body *body, const IlFunction *function,
                        const IlInstr *call) {
    const Site site = ab_site_of_call(body, function, call);
    if (site.summary && site.summary->lacks_pops) {
        ab_il_effect(b, IL_HLT, IL_NONE, IL_NONE);
        ab_il_set_successors(b, NULL, 0);
        return false;
    }
    const IlRef pointer = ab_il_global_ref(body->roles->stack_pointer);
    const uint32_t pops = ab_popped_by(&site);
    *ab_il_append(b, *call) = *call;
    if (call->op == IL_CALL && pops > 0 && pops != UNKNOWN_POPS)
        ab_il_assign(b, pointer, IL_ADD, IL_L, pointer, ab_il_number(b->function, pops));
    return true;
}

const IlFunction *ab_with_pops(const Body *body, const IlFunction *function) {
    if (!has_popping_convention(body->analysis->subject) ||
        body->roles->stack_pointer == NO_VARIABLE)
        return function;
    IlBuilder b = {.function = ab_il_function_copy(body->arena, function)};
    b.function->instrs.count = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        ab_il_start(&b, block);
        IL_EACH_INSTR (instr, function, block) {
            if (instr->op != IL_CALL && instr->op != IL_TAILCALL)
                *ab_il_append(&b, *instr) = *instr;
            else if (!follow_call(&b, body, function, instr))
                break;
        }
    }
    return b.function;
}

// What the first exit that can tell says, or UNKNOWN_POPS.
static uint32_t popped_at_exit(const Body *body) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const Value *pointer = ab_value(
            values, ab_value_in(values, site->crossing->before, body->roles->stack_pointer));
        if (!site->crossing->after || !pointer->base || pointer->base != values->entry_stack)
            continue;
        if (site->crossing->instr->op == IL_RET)
            return (uint32_t)AB_MAX(pointer->offset, 0);
        if (ab_popped_by(site) != UNKNOWN_POPS)
            return ab_popped_by(site);
    }
    return UNKNOWN_POPS;
}

// Says whether any procedure's amount was found. With `is_last`, the others are taken to pop
// nothing.
static bool seek_pops(Analysis *analysis, Arena *scratch, bool is_last) {
    bool has_found = false;
    for (uint32_t i = 0; i < analysis->order.count; i++) {
        Summary *summary = &analysis->summaries[analysis->order.items[i]];
        if (!summary->lacks_pops)
            continue;
        ab_arena_reset(scratch);
        const uint32_t pops =
            popped_at_exit(ab_body_of(scratch, analysis, analysis->order.items[i]));
        has_found |= pops != UNKNOWN_POPS;
        summary->pops = pops != UNKNOWN_POPS ? pops : 0;
        summary->lacks_pops = pops == UNKNOWN_POPS && !is_last;
    }
    return has_found;
}

void ab_find_pops(Analysis *analysis, Arena *scratch) {
    enum { MAX_ROUNDS = 8 }; // only a cycle of calls needs more than one
    const Subject *subject = analysis->subject;
    if (!has_popping_convention(subject))
        return;
    for (uint32_t i = 0; i < subject->count; i++)
        analysis->summaries[i].lacks_pops =
            subject->procedures[i].has_code && may_pop(subject->procedures[i].roles);
    for (int round = 0; round < MAX_ROUNDS && seek_pops(analysis, scratch, false);)
        round++;
    seek_pops(analysis, scratch, true);
}
