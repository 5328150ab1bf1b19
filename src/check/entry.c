// The state in which a function starts.
#include "check/walk.h"

// Callers widen what is narrower than an int, whether they must or not, and callees count on it.
static void receive_piece(Walk *walk, const abide_value *value, const Piece *piece) {
    const bool is_integer = value->kind == ABIDE_KIND_SIGNED ||
                            value->kind == ABIDE_KIND_UNSIGNED || value->kind == ABIDE_KIND_BOOL;
    const uint8_t junk =
        is_integer && !value->indirect
            ? (uint8_t)~ab_low_bytes(AB_MAX(AB_MAX(value->size, 4), value->extended_size))
            : 0;
    State *state = &walk->state;
    if (piece->where == ABIDE_ON_STACK && junk && state->slot_count < MAX_SLOTS / 2) {
        state->slots[state->slot_count++] = (Slot){
            0, piece->at, 8, .fact = {.junk = junk, .why = JUNK_UPPER_BITS, .source = NO_VARIABLE}};
    } else if (piece->where == ABIDE_IN_REGISTER) {
        const uint32_t variable = ab_contract_variable(walk->contract, piece->reg);
        if (!ab_has_cell(walk, variable))
            return;
        ab_cell(walk, variable)->junk = junk;
        ab_cell(walk, variable)->why = junk ? JUNK_UPPER_BITS : JUNK_ON_ENTRY;
    }
}

static void receive(Walk *walk, const abide_value *value) {
    for (uint32_t i = 0; i < value->piece_count; i++)
        receive_piece(walk, value, &value->pieces[i]);
}

// Only compilers pass a static chain to a function that other files can name, and they leave unwind
// data.
static bool may_have_chain(const Walk *walk, const Routine *routine) {
    return !walk->subject->is_declared &&
           (!routine->is_global || ab_unwind_range_at(walk->exam->binary, routine->entry));
}

// Abide's compiler leaves notes in a file that has the IL's `env`.
static bool may_have_env(const Walk *walk) {
    return !walk->subject->is_declared && walk->exam->notes->platform;
}

static uint8_t junk_on_entry(const Walk *walk, const Routine *routine, uint32_t variable) {
    const Contract *contract = walk->contract;
    const bool takes_any =
        !walk->placement || walk->placement->variadic || !walk->subject->is_declared;
    if (routine->is_process_entry || !ab_variables_have(&contract->empty, variable) ||
        (takes_any && ab_variables_have(&contract->arguments, variable)) ||
        (variable == ab_contract_variable(contract, contract->convention->env) &&
         may_have_env(walk)) ||
        (variable == contract->static_chain && may_have_chain(walk, routine)))
        return 0;
    return takes_any && variable == contract->count ? (uint8_t)~ab_low_bytes(1) : ALL_BYTES;
}

void ab_enter(Walk *walk, const Routine *routine) {
    const Contract *contract = walk->contract;
    const Placement *placement = walk->placement;
    const int32_t pushed = routine->is_process_entry ? 0 : contract->pushed;
    EACH_VARIABLE (variable, &walk->followed)
        *ab_cell(walk, variable) = (Fact){FACT_ENTRY, junk_on_entry(walk, routine, variable),
                                          .flags = FACT_IS_UNSET, .source = variable};
    *ab_cell(walk, contract->stack_pointer) =
        (Fact){FACT_STACK, .zeros = contract->stack_zeros, .offset = -pushed};
    walk->deepest = -pushed;
    if (contract->link != NO_VARIABLE)
        *ab_cell(walk, contract->link) = (Fact){.kind = FACT_RETURN};
    if (pushed)
        walk->state.slots[walk->state.slot_count++] =
            (Slot){0, -pushed, (uint8_t)pushed, .fact = {.kind = FACT_RETURN}};
    if (!placement || !contract->follows_junk)
        return;
    for (uint32_t i = 0; i < placement->param_count; i++)
        receive(walk, &placement->params[i]);
    if (placement->result.indirect)
        receive(walk, &placement->result);
}
