// Sorts a decoder's variables by what a convention says of their registers.
#include "check/contract.h"

uint16_t ab_first_variable(const Contract *contract, const Rules *rules, Queue queue) {
    const PlaceList *places = &rules->queues[queue];
    return places->count && !places->items[0].in_memory
               ? ab_contract_variable(contract, places->items[0].reg)
               : NO_VARIABLE;
}

const char *ab_variable_name(const Contract *contract, uint32_t variable) {
    const MachineVariable *known = &contract->variables[variable];
    return known->name ? known->name : contract->decoder->architecture->registers[known->reg].name;
}

const char *ab_why_it_stays(const Contract *contract, uint32_t variable) {
    return contract->convention->roles[contract->variables[variable].reg] == ROLE_PINNED
               ? "it is pinned to a value that never changes"
               : "the platform owns it";
}

bool ab_variable_is_of(const Contract *contract, uint32_t variable, RegisterClass class_of) {
    const MachineVariable *known = &contract->variables[variable];
    return known->role == MACHINE_REGISTER &&
           ab_register_class(contract->decoder->architecture, known->reg) == class_of;
}

static bool must_stay(const Convention *convention, Reg reg) {
    return convention->roles[reg] == ROLE_RESERVED ||
           (convention->roles[reg] == ROLE_PINNED && !ab_is_threaded(convention, reg));
}

// No code can keep its hands off a register that a call of C's destroys, or that the processor's
// own instructions need, as those that carry C's values are. The platform's other registers are
// never written.
static bool must_be_lent(const Convention *convention, const Convention *platform, Reg reg) {
    return must_stay(convention, reg) && convention->return_kind != RETURN_NONE &&
           (convention->roles[reg] == ROLE_PINNED
                ? platform->roles[reg] == ROLE_SCRATCH
                : ab_may_carry_argument(platform, reg) || ab_may_carry_result(platform, reg));
}

static void sort_register(Contract *contract, const Convention *platform, uint32_t variable) {
    const Convention *convention = contract->convention;
    const Reg reg = contract->variables[variable].reg;
    const uint32_t lane = contract->variables[variable].lane;
    const Role role = convention->roles[reg];
    const bool is_kept = (role == ROLE_PRESERVED && lane * 8 < convention->preserved_bytes[reg]) ||
                         reg == convention->global_pointer ||
                         (convention->window.count && reg == convention->window.state);
    const bool is_ordinary = role == ROLE_SCRATCH || role == ROLE_PRESERVED;
    const bool may_be_junk = contract->follows_junk && is_ordinary &&
                             (ab_variable_is_of(contract, variable, CLASS_INTEGER) ||
                              ab_variable_is_of(contract, variable, CLASS_FLOAT));
    const bool is_lent = must_be_lent(convention, platform, reg);
    if (must_stay(convention, reg) && (!is_lent || lane == 0))
        ab_variables_add(is_lent ? &contract->lent : &contract->reserved, variable);
    else if (is_kept && reg != convention->return_register)
        ab_variables_add(&contract->preserved, variable);
    else if (is_ordinary || role == ROLE_PINNED)
        ab_variables_add(&contract->clobbered, variable);
    if (is_kept && ab_variable_is_of(contract, variable, CLASS_FLOAT))
        ab_variables_add(&contract->preserved_vectors, variable);
    if (ab_may_carry_argument(convention, reg))
        ab_variables_add(&contract->arguments, variable);
    if (may_be_junk && lane == 0 &&
        (variable == 0 || variable != contract->decoder->platform_variable))
        ab_variables_add(&contract->empty, variable);
    // Scalar code carries the upper lanes of a scratch register along without meaning them.
    if (may_be_junk && !is_kept && (lane == 0 || (lane == 1 && role == ROLE_PRESERVED)))
        ab_variables_add(ab_may_carry_result(convention, reg) ? &contract->results
                                                              : &contract->spoiled,
                         variable);
}

static void sort_flag(Contract *contract, uint32_t variable) {
    ab_variables_add(&contract->flags, variable);
    ab_variables_add(&contract->clobbered, variable);
    if (contract->follows_junk) {
        ab_variables_add(&contract->empty, variable);
        ab_variables_add(&contract->spoiled, variable);
    }
}

static void sort_variable(Contract *contract, const Convention *platform, uint16_t variable) {
    const MachineVariable known = contract->decoder->variable(variable);
    contract->variables[variable] = known;
    switch (known.role) {
    case MACHINE_REGISTER:
        if (known.lane == 0)
            contract->variable_of[known.reg] = variable;
        sort_register(contract, platform, variable);
        return;
    case MACHINE_FLAG: sort_flag(contract, variable); return;
    case MACHINE_DIRECTION: contract->direction = variable; break;
    case MACHINE_MMX_STATE: contract->mmx_state = variable; break;
    case MACHINE_AVX_STATE: contract->avx_state = variable; break;
    default: return;
    }
    ab_variables_add(&contract->states, variable);
}

const Contract *ab_contract_new(Arena *arena, const Convention *convention,
                                const Convention *platform, const Decoder *decoder) {
    Contract *contract = AB_NEW(arena, Contract);
    const Architecture *architecture = convention->architecture;
    contract->convention = convention;
    contract->decoder = decoder;
    // A window renames the arguments, and code that only jumps has several kinds of entry.
    contract->follows_junk = !convention->window.count && convention->return_kind != RETURN_NONE;
    contract->direction = contract->mmx_state = contract->avx_state = NO_VARIABLE;
    for (uint32_t reg = 0; reg < MAX_REGISTERS; reg++)
        contract->variable_of[reg] = NO_VARIABLE;
    for (uint16_t variable = 0; variable < decoder->variable_count; variable++)
        sort_variable(contract, platform, variable);
    ab_variables_join(&contract->preserved, &contract->lent);
    // Code that must preserve upper lanes cannot clear them.
    EACH_VARIABLE (variable, &contract->preserved)
        if (contract->variables[variable].lane >= 2)
            contract->avx_state = NO_VARIABLE;
    contract->stack_pointer = contract->variable_of[architecture->stack_pointer];
    contract->link = convention->return_kind == RETURN_IN_REGISTER
                         ? contract->variable_of[convention->return_register]
                         : NO_VARIABLE;
    contract->frame_pointer = ab_contract_variable(contract, convention->frame.pointer);
    contract->count = ab_contract_variable(contract, convention->variadic.count);
    contract->static_chain = ab_contract_variable(contract, convention->static_chain);
    contract->global_pointer = ab_contract_variable(contract, convention->global_pointer);
    contract->window_state = convention->window.count
                                 ? ab_contract_variable(contract, convention->window.state)
                                 : NO_VARIABLE;
    contract->pushed = convention->return_kind == RETURN_ON_STACK ? architecture->word_size : 0;
    contract->stack_zeros = (uint8_t)__builtin_ctz(AB_MAX(convention->stack.align, 1));
    contract->watched = contract->reserved;
    ab_variables_join(&contract->watched, &contract->states);
    ab_variables_add(&contract->watched, contract->stack_pointer);
    return contract;
}
