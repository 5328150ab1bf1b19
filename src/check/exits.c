// The rules that hold where control leaves a function.
#include "check/walk.h"

#include <stdlib.h>

static const char *exit_text(const Walk *walk, ExitKind kind) {
    return ab_format(walk->arena, "the %s at %s", kind == EXIT_RETURN ? "return" : "tail call",
                     ab_place_text(walk->arena, walk->exam->binary, walk->instruction->address));
}

static void blame(Breach *breach, Fact fact) {
    if (fact.origin)
        breach->at = breach->cause = fact.origin;
}

// Says whether the stack pointer is right. Without a prototype, a callee that pops its arguments
// may pop any number.
static bool judge_stack_pointer(Walk *walk, ExitKind kind) {
    const Fact stack = ab_stack_pointer(walk);
    const bool pops_any = !walk->placement && kind == EXIT_RETURN &&
                          walk->contract->convention->arguments.callee_pops != POPS_NOTHING;
    const int32_t pops =
        walk->placement && kind == EXIT_RETURN ? (int32_t)walk->placement->callee_pops : 0;
    const int32_t excess = stack.offset - pops;
    if (stack.kind == FACT_STACK && (excess == 0 || (pops_any && excess > 0))) {
        walk->summary.pops = stack.offset;
        walk->summary.returns = true;
        return true;
    }
    const uint32_t variable = walk->contract->stack_pointer;
    if (stack.kind == FACT_FLOATING && stack.source == walk->astray_at && !walk->has_drifting_loop)
        ab_breach(walk, CHECK_STACK_BALANCE, variable,
                  "this loads the stack pointer from another place than where it was saved")
            ->at = stack.source;
    else if (stack.kind == FACT_FLOATING)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it switches stacks, or sets the stack pointer in a way that is not followed");
    else if (excess > 0 && walk->has_drifting_loop)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "the stack pointer depends on how often a loop runs");
    else if (kind == EXIT_UNKNOWN_JUMP)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it jumps through a pointer without leaving its frame");
    else if (stack.kind == FACT_LOWERED)
        ab_breach(walk, CHECK_STACK_BALANCE, variable,
                  "the stack pointer moves by an amount that varies, and is not restored before %s",
                  exit_text(walk, kind));
    else
        ab_breach(walk, CHECK_STACK_BALANCE, variable, "the stack pointer is %d bytes too %s at %s",
                  abs(excess), excess < 0 ? "low" : "high", exit_text(walk, kind))
            ->cause = stack.origin;
    return false;
}

static bool is_restored(const Walk *walk, uint32_t variable) {
    const Fact fact = *ab_cell(walk, variable);
    const uint32_t predicates = walk->contract->decoder->predicates_variable;
    return ab_fact_is_entry(fact, variable) ||
           (predicates && ab_fact_is_entry(fact, predicates) &&
            ab_variable_is_of(walk->contract, variable, CLASS_PREDICATE));
}

static void report_lost(Walk *walk, uint32_t variable, ExitKind kind) {
    const Contract *contract = walk->contract;
    const Fact fact = *ab_cell(walk, variable);
    const char *name = ab_variable_name(contract, variable);
    if (fact.flags & FACT_IS_FETCHED && ab_variables_have(&walk->put_away, variable))
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "%s is saved in memory that is not followed",
                  name);
    else if (ab_variables_have(&contract->lent, variable))
        blame(ab_breach(walk, CHECK_RESERVED_REGISTER, variable,
                        "%s is changed here, and is not restored before %s, but %s", name,
                        exit_text(walk, kind), ab_why_it_stays(contract, variable)),
              fact);
    else if (fact.kind == FACT_ENTRY && fact.source != variable && fact.offset == 0)
        blame(ab_breach(walk, CHECK_PRESERVED_REGISTER, variable,
                        "%s holds the caller's %s, and not its own value, at %s", name,
                        ab_variable_name(contract, fact.source), exit_text(walk, kind)),
              fact);
    else
        blame(ab_breach(walk, CHECK_PRESERVED_REGISTER, variable,
                        "%s%s is changed here, and is not restored before %s",
                        contract->variables[variable].lane ? "the upper part of " : "", name,
                        exit_text(walk, kind)),
              fact);
}

static void judge_registers(Walk *walk, ExitKind kind) {
    const Contract *contract = walk->contract;
    for (uint32_t cell = 0; cell < walk->state.cell_count; cell++) {
        const uint32_t variable = walk->variable_of[cell];
        if (is_restored(walk, variable))
            continue;
        // A function pointer brings its own global pointer.
        if (ab_variables_have(&contract->preserved, variable) &&
            (variable != contract->global_pointer || kind != EXIT_UNKNOWN_JUMP))
            report_lost(walk, variable, kind);
        ab_variables_add(&walk->summary.changed, variable);
    }
}

// Junk that was moved into the result's register was meant as the result.
static void judge_result(Walk *walk, Queue queue) {
    const uint32_t variable =
        ab_first_variable(walk->contract, &walk->contract->convention->results, queue);
    if (!ab_has_cell(walk, variable))
        return;
    const Fact fact = *ab_cell(walk, variable);
    const abide_value *result = walk->placement ? &walk->placement->result : NULL;
    if (result && result->piece_count == 0)
        return;
    if (fact.junk & 1 && (fact.source != variable || fact.flags & FACT_IS_TAINTED) &&
        fact.why != JUNK_UPPER_BITS)
        ab_use(walk, fact, 1);
    else if (result && fact.why == JUNK_UPPER_BITS &&
             ab_contract_variable(walk->contract, result->pieces[0].reg) == variable)
        ab_use(walk, fact, ab_low_bytes(result->pieces[0].size));
}

// Code that only jumps returns by taking down the frame that all of it shares, which another
// function made.
static void judge_exit(Walk *walk, Fact target, ExitKind kind) {
    if (kind == EXIT_RETURN && walk->contract->convention->return_kind == RETURN_NONE &&
        ab_stack_pointer(walk).offset >=
            (int64_t)walk->contract->convention->stack.spill_area + 1 + walk->exam->usual->pushed)
        return;
    if (!judge_stack_pointer(walk, kind))
        return;
    if (target.kind != FACT_RETURN && walk->contract->convention->return_kind != RETURN_NONE) {
        if (kind == EXIT_UNKNOWN_JUMP && target.kind == FACT_NUMBER) {
            ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                      "it jumps through a pointer after a call");
            return;
        }
        if (target.flags & FACT_IS_FETCHED && walk->puts_return_away)
            ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                      "the return address is saved in memory that is not followed");
        else
            ab_breach(walk, CHECK_RETURN_ADDRESS, walk->contract->link,
                      "the return address is lost before %s", exit_text(walk, kind))
                ->cause = target.origin;
    }
    judge_registers(walk, kind);
    ab_judge_states(walk, kind == EXIT_RETURN ? "return" : "tail call", true);
    if (kind == EXIT_RETURN) {
        judge_result(walk, QUEUE_INTEGER);
        judge_result(walk, QUEUE_FLOAT);
    }
}

static void return_from_helper(Walk *walk, uint32_t depth) {
    State *returned = &walk->returned[depth];
    const Meeting meeting = {walk->variable_of, walk->cell_of[walk->contract->stack_pointer],
                             .base = walk->instruction->address};
    const uint32_t window = walk->contract->window_state;
    if (ab_has_cell(walk, window) && ab_cell(walk, window)->kind != FACT_RETURN)
        report_lost(walk, window, EXIT_RETURN);
    if (returned->cells)
        ab_state_merge(returned, &walk->state, meeting);
    else
        *returned = ab_state_copy(walk->return_arenas[depth], &walk->state);
}

// A helper that leaves the stack as it found it, but goes elsewhere, is making an indirect jump.
static void judge_stray_helper(Walk *walk, ExitKind kind) {
    const Fact stack = ab_stack_pointer(walk), wanted = walk->stack_at_call[walk->depth];
    const bool is_balanced = ab_facts_same_value(stack, wanted);
    if (kind == EXIT_UNKNOWN_JUMP || stack.kind == FACT_FLOATING ||
        (is_balanced && walk->contract->pushed))
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "a helper goes to an address that is not known");
    else if (is_balanced)
        ab_breach(walk, CHECK_RETURN_ADDRESS, walk->contract->link,
                  "a helper's return address is lost before %s", exit_text(walk, kind));
    else
        ab_breach(walk, CHECK_STACK_BALANCE, walk->contract->stack_pointer,
                  "a helper has not restored the stack pointer at %s", exit_text(walk, kind));
}

// The instruction before the current one, if control can only have come from there; or NULL.
static const MachineInstruction *only_predecessor(const Walk *walk) {
    return walk->instruction->marks & MARK_LABEL ? NULL : walk->instruction - 1;
}

// Why this return may not be one, or NULL. Pushing an address and returning is a way to jump.
static const char *doubt_of_return(const Walk *walk, Fact target) {
    const MachineInstruction *before = only_predecessor(walk);
    if (!before || target.kind == FACT_RETURN)
        return NULL;
    if (walk->body->routine->is_process_entry && before->flow == FLOW_CALL)
        return "it has no caller, so it must count on its last call not to return";
    const bool is_save =
        target.kind == FACT_FLAGS ||
        (target.kind == FACT_ENTRY && ab_variables_have(&walk->contract->preserved, target.source));
    return walk->last_push == before && !is_save
               ? "it jumps by returning to an address that it has pushed"
               : NULL;
}

void ab_leave(Walk *walk, Fact target, ExitKind kind) {
    const char *doubt = kind == EXIT_RETURN ? doubt_of_return(walk, target) : NULL;
    if (target.kind == FACT_RETURN && target.offset)
        ab_breach(walk, CHECK_RETURN_ADDRESS, walk->contract->link,
                  "the return address is still signed at %s", exit_text(walk, kind));
    if (doubt)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "%s", doubt);
    else if (target.kind == FACT_RETURN && target.source > 0 && target.source <= walk->depth)
        return_from_helper(walk, target.source);
    else if (target.kind == FACT_RETURN && target.source > 0)
        judge_exit(walk, (Fact){.origin = target.origin}, kind);
    else if (target.kind != FACT_RETURN && walk->depth > 0)
        judge_stray_helper(walk, kind);
    else
        judge_exit(walk, target, kind);
}
