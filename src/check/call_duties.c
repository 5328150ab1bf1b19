// What a callee may count on: its stack, its home area and its arguments.
#include "check/call.h"

static const char *callee_name(const Walk *walk, const Call *call) {
    return call->routine ? ab_place_text(walk->arena, walk->exam->binary, call->routine->entry)
                         : "the callee";
}

static VariableSet saved_variables(const Walk *walk) {
    VariableSet saved = {0};
    for (uint32_t i = 0; i < walk->state.slot_count; i++)
        if (walk->state.slots[i].fact.kind == FACT_ENTRY)
            ab_variables_add(&saved, walk->state.slots[i].fact.source);
    return saved;
}

// A caller that has saved all that the processor's usual convention destroys is calling under that.
static bool is_ready_for_foreign_callee(const Walk *walk) {
    const Contract *foreign = walk->exam->usual;
    VariableSet saved = saved_variables(walk), needed = foreign->preserved;
    ab_variables_join(&saved, &foreign->preserved);
    return ab_variables_join(&needed, &walk->contract->preserved) &&
           !ab_variables_join(&saved, &needed);
}

// One that has saved every preserved vector has done so for the callee, if it is not using them.
void ab_note_saves(const Walk *walk, const Call *call) {
    const VariableSet *vectors = &walk->contract->preserved_vectors;
    VariableSet saved = saved_variables(walk), idle = {0};
    if (!ab_variables_join(&saved, vectors))
        EACH_VARIABLE (variable, vectors)
            if (ab_fact_is_entry(*ab_cell(walk, variable), variable))
                ab_variables_add(&idle, variable);
    ab_add_caller(&call->subject->saves, &idle);
}

// A compiler does not align the stack for a callee that it knows not to care.
bool ab_needs_alignment(const Call *call) {
    if (ab_callee_manner(call) == MANNER_REALIGNS ||
        (call->neighbour && call->neighbour->ignores_stack))
        return false;
    return !call->routine || call->routine->is_external ||
           (call->summary && call->summary->needs_alignment);
}

void ab_judge_call_alignment(Walk *walk, const Call *call) {
    const uint32_t align = call->contract->convention->stack.align;
    const uint32_t excess = ab_misalignment(walk, align);
    if (excess)
        ab_breach(walk, CHECK_STACK_ALIGNMENT, walk->contract->stack_pointer,
                  "%s is called with the stack pointer %u bytes above a multiple of %u",
                  callee_name(walk, call), excess, align)
            ->cause = ab_stack_pointer(walk).origin;
}

uint32_t ab_judge_home(Walk *walk, const Call *call) {
    const uint32_t home = call->contract->convention->stack.home;
    const Fact stack = ab_stack_pointer(walk);
    if (!home || (!call->summary && !(call->subject && call->subject->has_own_convention) &&
                  is_ready_for_foreign_callee(walk)))
        return 0;
    // Rounding the stack pointer down may make no room at all.
    const bool is_rounded = stack.kind == FACT_LOWERED && stack.source == walk->rounded_base;
    const int32_t room =
        -walk->contract->pushed - stack.offset - (is_rounded ? walk->rounded_rise : 0);
    if ((stack.kind != FACT_STACK && !is_rounded) || !walk->contract->pushed ||
        room >= (int32_t)home)
        return home;
    ab_breach(walk, CHECK_STACK_ALIGNMENT, NO_VARIABLE,
              "%s is called with %d bytes where its home area of %u should be",
              callee_name(walk, call), AB_MAX(room, 0), home);
    return 0;
}

// Whether the last named argument, such as a format, is one of the function's own constants.
static bool names_own_format(const Walk *walk, const Call *call) {
    const Placement *placement = call->subject->placement;
    const abide_value *last =
        placement->param_count ? &placement->params[placement->param_count - 1] : NULL;
    const uint32_t variable =
        last && last->piece_count && last->pieces[0].where == ABIDE_IN_REGISTER
            ? ab_contract_variable(call->contract, last->pieces[0].reg)
            : NO_VARIABLE;
    return ab_has_cell(walk, variable) && ab_cell(walk, variable)->kind == FACT_ADDRESS;
}

// A tail call may hand on the count that came with the function's own variable arguments.
static void judge_count(Walk *walk, const Call *call) {
    const uint32_t variable = call->contract->count;
    if (!ab_has_cell(walk, variable))
        return;
    const Fact count = *ab_cell(walk, variable);
    const bool is_handed_on = call->is_tail && ab_fact_is_entry(count, variable) &&
                              !(count.junk & 1) && !names_own_format(walk, call);
    const uint32_t most = call->contract->convention->arguments.queues[QUEUE_FLOAT].count;
    if ((count.flags & FACT_IS_UNSET && !is_handed_on) || count.junk & 1 ||
        count.kind == FACT_ADDRESS || ab_fact_on_stack(count) ||
        (count.kind == FACT_NUMBER && (uint8_t)count.offset > most))
        ab_breach(walk, CHECK_VARIADIC_COUNT, variable,
                  "%s is variadic, but %s is not set to the number of vector registers in use",
                  callee_name(walk, call), ab_variable_name(walk->contract, variable));
}

static void judge_argument(Walk *walk, const Call *call, const abide_value *value) {
    for (uint32_t i = 0; value->kind != ABIDE_KIND_STRUCT && value->kind != ABIDE_KIND_UNION &&
                         i < value->piece_count;
         i++) {
        const Piece *piece = &value->pieces[i];
        const uint32_t variable = piece->where == ABIDE_IN_REGISTER && !piece->is_copy
                                      ? ab_contract_variable(call->contract, piece->reg)
                                      : NO_VARIABLE;
        if (variable == NO_VARIABLE)
            continue;
        if (!ab_has_cell(walk, variable)) {
            VariableSet needed = {0};
            ab_variables_add(&needed, variable);
            ab_walk_follows(walk, &needed);
            continue;
        }
        const Fact fact = *ab_cell(walk, variable);
        ab_use(walk, fact, ab_low_bytes(fact.why == JUNK_UPPER_BITS ? piece->size : 1));
    }
}

void ab_judge_lent_registers(Walk *walk, const Call *call) {
    const Contract *contract = walk->contract;
    EACH_VARIABLE (variable, &contract->lent)
        if (ab_variables_have(&call->contract->lent, variable) && ab_has_cell(walk, variable) &&
            !ab_fact_is_entry(*ab_cell(walk, variable), variable))
            ab_breach(walk, CHECK_RESERVED_REGISTER, variable,
                      "%s has another value at this call, but %s",
                      ab_variable_name(contract, variable), ab_why_it_stays(contract, variable))
                ->cause = ab_cell(walk, variable)->origin;
}

// Without a prototype, only junk that was moved into an argument's register was meant as one.
void ab_judge_arguments(Walk *walk, const Call *call) {
    const Placement *placement = call->subject ? call->subject->placement : NULL;
    if (placement && call->subject->contract == call->contract) {
        if (placement->variadic)
            judge_count(walk, call);
        for (uint32_t i = 0; i < placement->param_count; i++)
            judge_argument(walk, call, &placement->params[i]);
        return;
    }
    const Rules *rules = &call->contract->convention->arguments;
    const uint32_t vector = ab_first_variable(call->contract, rules, QUEUE_FLOAT);
    if (ab_has_cell(walk, vector) && ab_cell(walk, vector)->flags & FACT_IS_TAINTED)
        ab_use(walk, *ab_cell(walk, vector), 1);
    const PlaceList *places = &rules->queues[QUEUE_INTEGER];
    for (uint32_t i = 0; i < places->count && !places->items[i].in_memory; i++) {
        const uint32_t variable = ab_contract_variable(call->contract, places->items[i].reg);
        const Fact fact = ab_has_cell(walk, variable) ? *ab_cell(walk, variable) : (Fact){0};
        if (fact.source != variable && fact.why >= JUNK_AFTER_CALL)
            ab_use(walk, fact, 1);
        // A gap ends the arguments.
        if (fact.junk & 1 || !ab_has_cell(walk, variable))
            break;
    }
}
