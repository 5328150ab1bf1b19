// Which registers a function may use, and what each costs.
#include "lower/lowering.h"

static bool is_usable(const MachineFunction *function, Reg reg) {
    const Convention *convention = function->passage->convention;
    const Role role = convention->roles[reg];
    return (role == ROLE_SCRATCH || role == ROLE_PRESERVED || role == ROLE_WINDOW) &&
           reg != convention->global_pointer && !ab_regset_has(&function->pinned, reg);
}

uint32_t ab_usable_registers(const Target *target, const MachineFunction *function) {
    uint32_t count = 0;
    for (const Reg *reg = target->registers[BANK_INTEGER]; *reg != NO_REG; reg++)
        count += is_usable(function, *reg);
    return count;
}

// Registers that hold something just before the prologue, just after an epilogue or just after a
// call.
static RegSet busy_at_edges(const MachineFunction *function) {
    RegSet busy = {0};
    for (uint32_t at = 0; at < function->instrs.count; at++) {
        const Instr *instr = &function->instrs.items[at];
        const uint32_t count = instr->op == IL_CALL ? instr->output_count : instr->count;
        for (uint32_t i = 0; i < count; i++)
            if (instr->operands[i].fixed < MAX_REGISTERS)
                ab_regset_add(&busy, instr->operands[i].fixed);
    }
    return busy;
}

// A register for the frame to keep: the preferred one if it is free, or else the last of the
// target's, a preserved one if there is any.
static Reg set_aside(const Target *target, const MachineFunction *function, Reg preferred) {
    const Convention *convention = function->passage->convention;
    const RegSet busy = busy_at_edges(function);
    if (preferred != NO_REG && !ab_regset_has(&busy, preferred))
        return preferred;
    Reg chosen = NO_REG;
    for (const Reg *reg = target->registers[BANK_INTEGER]; *reg != NO_REG; reg++) {
        const bool is_worse = chosen != NO_REG && convention->roles[chosen] == ROLE_PRESERVED &&
                              convention->roles[*reg] != ROLE_PRESERVED;
        if (is_usable(function, *reg) && *reg != function->frame_pointer &&
            !ab_regset_has(&busy, *reg) && !is_worse)
            chosen = *reg;
    }
    if (chosen == NO_REG)
        ab_fail_at(function->location, "%s leaves no register to keep this function's frame",
                   convention->name);
    return chosen;
}

static void choose_frame_registers(const Target *target, MachineFunction *function) {
    const Convention *convention = function->passage->convention;
    const bool realigns = function->outgoing_align > convention->stack.align;
    function->frame_pointer = function->slot_pointer = NO_REG;
    if (convention->frame.required || function->moves_stack || realigns)
        function->frame_pointer = set_aside(target, function, convention->frame.pointer);
    if (realigns)
        function->slot_pointer = set_aside(target, function, NO_REG);
}

static void refuse_if_kept(const MachineFunction *function, Reg reg) {
    const Convention *convention = function->passage->convention;
    if (ab_is_kept(function, reg) || reg == function->frame_pointer ||
        reg == convention->global_pointer)
        ab_fail_at(function->location,
                   "compiled code needs %s for itself, so a convention cannot pin or reserve it, "
                   "or keep its frame there",
                   convention->architecture->registers[reg].name);
}

// Where a target has temporaries, its encoder uses them and the link register without asking.
static void check_temporaries(const Target *target, const MachineFunction *function) {
    for (const Reg *reg = target->temporaries; reg && *reg != NO_REG; reg++)
        refuse_if_kept(function, *reg);
    if (target->temporaries && target->emitter->link != NO_REG)
        refuse_if_kept(function, target->emitter->link);
}

// The cheapest come first. A window's inputs are there anyway; its other registers make it grow.
typedef enum Cost { COST_NONE, COST_WINDOW, COST_SAVED, COST_TOO_MUCH } Cost;

static Cost cost_of(const Target *target, const MachineFunction *function, Reg reg) {
    const Passage *passage = function->passage;
    const Window *window = &passage->convention->window;
    if (!is_usable(function, reg) || reg == function->frame_pointer ||
        reg == function->slot_pointer)
        return COST_TOO_MUCH;
    if (passage->convention->roles[reg] != ROLE_WINDOW)
        return ab_must_save(passage, reg) ? COST_SAVED : COST_NONE;
    const uint32_t index = (uint32_t)(reg - window->first);
    if (index + function->outgoing_registers + target->window_extra >= window->count)
        return COST_TOO_MUCH;
    return index < ab_window_inputs(passage) ? COST_NONE : COST_WINDOW;
}

void ab_choose_registers(const Target *target, MachineFunction *function,
                         RegisterBank banks[BANK_COUNT]) {
    choose_frame_registers(target, function);
    check_temporaries(target, function);
    function->may_wrap = ab_bytes_below_arguments(function->passage) == 0 &&
                         function->adjoined_bytes == 0 && function->frame_pointer == NO_REG &&
                         !function->returns_twice &&
                         function->passage->convention->window.count == 0 && !target->prologue &&
                         !ab_has_far_arguments(function);
    for (const Reg *reg = target->temporaries; reg && *reg != NO_REG; reg++)
        function->may_wrap &= !ab_must_save(function->passage, *reg);
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        const Reg *registers = target->registers[bank];
        uint8_t costs[MAX_BANK_REGISTERS];
        uint32_t count = 0;
        for (; registers && count < MAX_BANK_REGISTERS && registers[count] != NO_REG; count++)
            costs[count] = (uint8_t)cost_of(target, function, registers[count]);
        banks[bank].count = 0;
        for (Cost cost = COST_NONE; cost < COST_TOO_MUCH; cost++) {
            for (uint32_t i = 0; i < count; i++)
                if (costs[i] == cost)
                    banks[bank].registers[banks[bank].count++] = registers[i];
            if (cost == COST_NONE)
                banks[bank].free_count = banks[bank].count;
            else if (cost == COST_WINDOW)
                banks[bank].unsaved_count = banks[bank].count;
        }
    }
    if (banks[BANK_INTEGER].count == 0)
        ab_fail_at(function->location, "%s leaves no integer register for this function",
                   function->passage->convention->name);
    function->borrowable = banks[BANK_INTEGER].registers[0];
}

uint32_t ab_window_inputs(const Passage *passage) {
    const Convention *convention = passage->convention;
    uint32_t count = 0;
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Reg reg = passage->params.items[i].reg;
        if (reg != NO_REG && convention->roles[reg] == ROLE_WINDOW)
            count = AB_MAX(count, (uint32_t)(reg - convention->window.first) + 1);
    }
    return count;
}

void ab_find_written_registers(const Target *target, MachineFunction *function) {
    RegSet *written = &function->written;
    if (function->frame_pointer != NO_REG)
        ab_regset_add(written, function->frame_pointer);
    for (const Reg *reg = target->temporaries; reg && *reg != NO_REG; reg++)
        ab_regset_add(written, *reg);
    for (uint32_t at = 0; at < function->instrs.count; at++) {
        const Instr *instr = &function->instrs.items[at];
        for (uint32_t i = 0; i < instr->count; i++)
            if (instr->operands[i].fixed < MAX_REGISTERS)
                ab_regset_add(written, instr->operands[i].fixed);
        for (size_t i = 0; instr->clobbers && i < AB_COUNT(written->words); i++)
            written->words[i] |= instr->clobbers->words[i];
    }
}
