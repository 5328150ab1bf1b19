// Gives registers to the ports that may take any, which are pseudo-registers and a private
// function's arguments on the stack, and finds what the call then destroys.
#include "lower/lowering.h"

static bool can_carry(const Convention *convention, Reg reg, bool is_private) {
    const Role role = convention->roles[reg];
    return reg != convention->frame.pointer && reg != convention->global_pointer &&
           reg != convention->env &&
           (role == ROLE_SCRATCH || (is_private && role == ROLE_PRESERVED));
}

// Scratch registers first, then preserved ones, which the callee then does not preserve.
static Reg take_register(const Target *target, Passage *passage, RegSet *taken, Bank bank,
                         bool is_private) {
    for (int preserved = 0; preserved <= is_private; preserved++) {
        for (const Reg *reg = target->registers[bank]; reg && *reg != NO_REG; reg++) {
            if (ab_regset_has(taken, *reg) || !can_carry(passage->convention, *reg, preserved))
                continue;
            ab_regset_add(taken, *reg);
            if (passage->convention->roles[*reg] == ROLE_PRESERVED)
                ab_regset_add(&passage->borrowed, *reg);
            return *reg;
        }
    }
    return NO_REG;
}

// A frame may need two registers that carry nothing (registers.c).
static void keep_room_for_frame(const Target *target, const Passage *passage, RegSet *taken) {
    const Convention *convention = passage->convention;
    const Reg *first = target->registers[BANK_INTEGER], *reg = first;
    uint32_t wanted = convention->frame.pointer == NO_REG ? 2 : 1;
    while (*reg != NO_REG)
        reg++;
    while (wanted > 0 && reg-- != first) {
        if (ab_regset_has(taken, *reg) || !can_carry(convention, *reg, true) ||
            ab_may_carry_result(convention, *reg))
            continue;
        ab_regset_add(taken, *reg);
        wanted--;
    }
}

static void give_registers(const Target *target, Passage *passage, bool is_private, Location at) {
    const Ports *ports = &passage->params;
    RegSet taken = {0};
    for (uint32_t i = 0; i < ports->count; i++)
        if (ports->items[i].reg != NO_REG)
            ab_regset_add(&taken, ports->items[i].reg);
    if (is_private && passage->placement.stack_bytes > 0)
        keep_room_for_frame(target, passage, &taken);
    bool uses_stack = passage->placement.saved_bytes > 0;
    for (uint32_t i = 0; i < ports->count; i++) {
        Port *port = &ports->items[i];
        const bool is_pseudo = port->kind == PORT_REGISTER && port->reg == NO_REG;
        if (is_pseudo || (is_private && port->kind == PORT_STACK))
            port->reg =
                take_register(target, passage, &taken, ab_bank_of(port->class_of), is_private);
        if (is_pseudo && port->reg == NO_REG)
            ab_fail_at(at, "%s has too few registers for these arguments",
                       passage->convention->name);
        if (port->reg == NO_REG) {
            uses_stack = true;
            continue;
        }
        port->kind = PORT_REGISTER;
        if (passage->convention->roles[port->reg] != ROLE_WINDOW && !passage->saves_arguments &&
            passage->convention->return_kind != RETURN_FROM_KERNEL)
            ab_regset_add(&passage->clobbers, port->reg);
    }
    for (uint32_t i = 0; i < passage->results.count; i++)
        uses_stack |= passage->results.items[i].kind != PORT_REGISTER;
    if (is_private && !uses_stack)
        passage->placement.stack_bytes = passage->placement.callee_pops = 0;
}

static void find_clobbers(Passage *passage) {
    const Convention *convention = passage->convention;
    for (Reg reg = 0; reg < convention->architecture->register_count; reg++)
        if (ab_regset_has(&convention->clobbered, reg) && convention->roles[reg] != ROLE_WINDOW &&
            convention->preserved_bytes[reg] < WORD)
            ab_regset_add(&passage->clobbers, reg);
    // The caller puts these back.
    for (uint32_t i = 0; passage->saves_arguments && i < passage->params.count; i++)
        if (passage->params.items[i].reg != NO_REG)
            ab_regset_remove(&passage->clobbers, passage->params.items[i].reg);
}

void ab_settle_registers(const Target *target, Passage *passage, PassageUse use, Location at) {
    passage->saves_arguments = passage->placement.saved_bytes > 0 && target->pushes_arguments;
    find_clobbers(passage);
    give_registers(target, passage, use == PASSAGE_PRIVATE, at);
}
