// A function's entry and its returns, which have an operand for every port of its passage.
#include "lower/select/selector.h"

// Unless a tail call overwrites it, a parameter on the stack needs no other slot.
static void receive_from_stack(Selector *selector, const Port *port, Value variable) {
    MachineFunction *function = selector->function;
    const Value address = ab_slot_address(SLOT_INCOMING, port->at);
    if (port->kind == PORT_STACK &&
        (selector->has_tail_calls || port->size < ab_il_class_bytes(port->class_of))) {
        ab_add_load(selector, variable, address, 0, port->size);
        return;
    }
    const Value home =
        port->kind == PORT_STACK ? ab_memory_at(address, 0, port->class_of) : address;
    function->variables.items[variable.id].constant =
        ab_duplicate(function->arena, &home, sizeof home);
    ab_add_copy(selector, variable, home);
}

static void note_stand_ins(MachineFunction *function, const Ports *ports) {
    for (uint32_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        if (port->stands_for)
            ab_regset_add(&function->written, port->reg);
        if (port->stands_for == STANDS_FOR_UPPER_LANE)
            ab_regset_add(&function->written, port->vector);
    }
}

void ab_select_entry(Selector *selector) {
    const Passage *passage = selector->function->passage;
    note_stand_ins(selector->function, &passage->params);
    note_stand_ins(selector->function, &passage->results);
    const IlRef *params = selector->source->params;
    const Port *ports = passage->params.items;
    Value *operands = AB_NEW_ARRAY(selector->function->arena, Value, passage->params.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (ports[i].kind == PORT_REGISTER && ab_is_wanted(selector, params[i]))
            operands[count++] = ab_fixed(ab_port_variable(params[i], &ports[i]), ports[i].reg);
    ab_add_instr(selector, M_ENTRY, IL_VOID, count, operands, count)->passage = passage;
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (ports[i].kind != PORT_REGISTER && ab_is_wanted(selector, params[i]))
            receive_from_stack(selector, &ports[i], ab_port_variable(params[i], &ports[i]));
}

void ab_select_return(Selector *selector, const IlInstr *instr) {
    const Passage *passage = selector->function->passage;
    const IlRefs uses = ab_il_uses(selector->source, instr);
    Value *operands = AB_NEW_ARRAY(selector->function->arena, Value, uses.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < uses.count; i++) {
        const Port *port = &passage->results.items[i];
        const Value value = ab_formed_early(
            selector, &passage->results, ab_select_value(selector, uses.items[i], port->class_of));
        if (port->kind == PORT_REGISTER)
            operands[count++] = ab_fixed(value, port->reg);
        else
            ab_add_store(selector, value, ab_slot_address(SLOT_INCOMING, 0), port->at, port->size);
    }
    ab_add_instr(selector, IL_RET, IL_VOID, 0, operands, count)->passage = passage;
}
