// What a callee that is not followed leaves of the state.
#include "check/call.h"

// Whether the call names a global function by a local label, which no other definition can replace.
static bool is_bound_locally(const Walk *walk, const Routine *callee) {
    const Binary *binary = walk->exam->binary;
    for (const BinarySymbol *alias = callee->symbol; ab_names_routine(binary, alias, callee);
         alias++)
        if (!alias->is_global && alias->name[0] != '.' && alias->name[0] != '$')
            return true;
    const Address at = walk->instruction->address;
    return binary->elf && binary->kind == BINARY_RELOCATABLE &&
           !ab_relocation_in(binary, at, at + walk->instruction->length);
}

// A compiler keeps values in the registers that it knows a callee in the same file to leave alone,
// and a local callee may return results in any.
static bool spoils_registers(const Walk *walk, const Call *call) {
    if (!walk->contract->follows_junk || (call->neighbour && call->neighbour->is_private))
        return false;
    return !call->routine || call->routine->is_external ||
           (call->summary && call->routine->is_global &&
            call->subject->standing == STANDING_SOUND && !call->summary->is_rough &&
            !is_bound_locally(walk, call->routine));
}

// The caller may know more than is known here of a callee that it chooses, of one that is
// unanalysed, and of hidden assembly beside it.
static bool is_familiar(const Walk *walk, const Call *call) {
    const Routine *callee = call->routine;
    return call->is_chosen ||
           (call->summary && (ab_breaks(&call->subject->breaches, CHECK_UNDECIDED, NO_VARIABLE) ||
                              (callee->is_global && callee->symbol->is_hidden &&
                               !ab_unwind_range_at(walk->exam->binary, callee->entry))));
}

// Those that have cells. The others go straight into the summary.
static VariableSet changed_variables(Walk *walk, const Call *call) {
    const VariableSet *known = call->summary     ? &call->summary->changed
                               : call->neighbour ? &call->neighbour->changed
                                                 : NULL;
    VariableSet changed = call->contract->clobbered, at_risk = {0};
    if (call->summary && call->subject->standing == STANDING_HELPER)
        ab_variables_join(&changed, &call->contract->preserved);
    for (size_t i = 0; i < AB_COUNT(changed.words); i++) {
        changed.words[i] &= ~walk->contract->reserved.words[i];
        changed.words[i] &= known ? known->words[i] : UINT64_MAX;
        at_risk.words[i] = changed.words[i] & walk->contract->preserved.words[i];
        walk->summary.changed.words[i] |= changed.words[i] & ~walk->followed.words[i];
        changed.words[i] &= walk->followed.words[i];
    }
    ab_walk_follows(walk, &at_risk);
    if (known)
        ab_forget_flags(walk, 0);
    return changed;
}

// A prototype tells which of the results' registers hold nothing. One that the user has not given
// is not trusted for the first of each kind.
static bool is_spoiled(const Call *call, uint32_t variable) {
    const Contract *contract = call->contract;
    const Placement *placement = call->subject ? call->subject->placement : NULL;
    if (!placement || call->subject->contract != contract ||
        !ab_variables_have(&contract->results, variable))
        return ab_variables_have(&contract->spoiled, variable);
    for (uint32_t i = 0; i < placement->result.piece_count; i++) {
        const Piece *piece = &placement->result.pieces[i];
        if (piece->where == ABIDE_IN_REGISTER && piece->reg == contract->variables[variable].reg)
            return false;
    }
    const Rules *rules = &contract->convention->results;
    return !placement->result.indirect &&
           (call->subject->is_declared ||
            (variable != ab_first_variable(contract, rules, QUEUE_INTEGER) &&
             variable != ab_first_variable(contract, rules, QUEUE_FLOAT)));
}

void ab_clobber(Walk *walk, const Call *call, bool may_not_return) {
    const bool spoils = spoils_registers(walk, call), is_doubtful = is_familiar(walk, call);
    const VariableSet changed = changed_variables(walk, call);
    walk->summary.is_rough |=
        call->summary ? call->summary->is_rough : call->routine && !call->routine->is_external;
    EACH_VARIABLE (variable, &changed) {
        Fact *fact = ab_cell(walk, variable);
        // A function that counts on the platform's register is for a platform that keeps it.
        if (variable && variable == call->contract->decoder->platform_variable &&
            fact->kind == FACT_ENTRY && fact->source == variable) {
            ab_variables_add(&walk->summary.changed, variable);
            continue;
        }
        const bool may_return_there = (fact->kind == FACT_RETURN || fact->flags & FACT_IS_CHOSEN) &&
                                      variable != walk->contract->link;
        if (spoils && is_spoiled(call, variable))
            *fact = ab_destroyed(walk, variable, JUNK_AFTER_CALL);
        else
            *fact = (Fact){.flags = spoils && !may_not_return ? FACT_IS_UNSET : 0,
                           .origin = walk->instruction->address};
        if (may_not_return)
            fact->flags = FACT_IS_MIXED;
        if (is_doubtful && (fact->junk || may_return_there))
            fact->flags |= FACT_IS_CHOSEN;
    }
}

// In a cycle of calls, what a callee pops is learnt from the paths that stay out of the cycle.
// Until then, this says that the path cannot go on.
bool ab_pop_arguments(Walk *walk, const Call *call) {
    Fact *stack = ab_cell(walk, walk->contract->stack_pointer);
    if (call->contract->convention->arguments.callee_pops == POPS_NOTHING)
        return true;
    if (!call->summary && call->routine && !call->routine->is_external) {
        walk->subject->lacks_pops = true;
        ab_variables_join(&walk->summary.changed, &walk->contract->clobbered);
        return false;
    }
    if (call->summary)
        stack->offset += call->summary->pops;
    else if (call->subject && call->subject->placement)
        stack->offset += (int32_t)call->subject->placement->callee_pops;
    else
        *stack = (Fact){FACT_FLOATING, .source = walk->instruction->address};
    return true;
}
