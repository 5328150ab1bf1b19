// Writes one instruction, with the moves that its copies and its fixed operands stand for.
#include "lower/write/output.h"

#include "emit/moves.h"
#include "lower/continuations/continuations.h"

// A stash has the frame's two registers and a call's target, then the spare memory.
enum { STASH_BYTES = 3 * WORD };

// ---- Moves ----

static Operand operand_of(const Value *value) {
    if (value->kind == VALUE_NUMBER)
        return ab_immediate(value->number);
    if (ab_is_register(value))
        return ab_in_register((Reg)value->id);
    const Operand memory = ab_in_memory((Reg)value->id, value->number);
    return ab_is_memory(value) ? memory : ab_address_of(memory);
}

// Constants depend on no register, so they come last, in the target's best way.
static bool is_late(const Value *to, const Value *from) {
    return from->kind == VALUE_SYMBOL || (from->kind == VALUE_NUMBER && ab_is_register(to));
}

static void add_move(Output *output, Value to, Value from) {
    if (to.kind == VALUE_NONE || from.kind == VALUE_NONE || ab_is_same_place(&to, &from))
        return;
    if (is_late(&to, &from)) {
        AB_PUSH(output->function->arena, &output->late_moves, to);
        AB_PUSH(output->function->arena, &output->late_moves, from);
        return;
    }
    const uint32_t size = AB_MIN(ab_il_class_bytes(to.class_of), ab_il_class_bytes(from.class_of));
    ab_transfer_move(&output->transfer, operand_of(&to), operand_of(&from), size);
}

// Memory for a move that has no free register. The function is written again if it had too little.
static Operand spare_memory(const Output *output) {
    if (output->is_stashed)
        return ab_in_memory(output->frame.convention->architecture->stack_pointer,
                            ab_stash_offset(output->function) + STASH_BYTES);
    const Value spare = ab_located(output, ab_slot_address(output->spare_slot, 0));
    return ab_in_memory((Reg)spare.id, spare.number);
}

static bool fills_last_temporary(const Target *target, const Instr *instr) {
    Reg last = NO_REG;
    for (const Reg *reg = target->temporaries; reg && *reg != NO_REG; reg++)
        last = *reg;
    for (uint32_t i = 0; last != NO_REG && i < instr->count; i++)
        if (instr->operands[i].fixed == last)
            return true;
    return false;
}

static void write_constant(Output *output, const Instr *instr, Value to, Value from) {
    Value operands[] = {to, from};
    const Instr copy = {
        M_COPY,
        to.class_of,
        .flags = fills_last_temporary(output->target, instr) ? INSTR_SPARES_TEMPORARY : 0,
        .output_count = 1,
        .count = 2,
        .operands = operands};
    if (ab_is_register(&to)) {
        output->target->encode(output, &copy);
        return;
    }
    // An address goes to memory through a register, which is borrowed if none is free.
    const bool borrows = instr->scratch[BANK_INTEGER] == NO_REG;
    const Reg reg = borrows ? output->function->borrowable : instr->scratch[BANK_INTEGER];
    const Operand spare = spare_memory(output);
    if (borrows) {
        output->spare_bytes = AB_MAX(output->spare_bytes, WORD);
        ab_emit(output->sink, STEP_STORE, WORD, reg, spare.reg, spare.value);
    } else {
        ab_regset_add(&output->function->written, reg);
    }
    write_constant(output, instr, ab_register_value(reg, IL_L), from);
    ab_emit(output->sink, STEP_STORE, ab_il_class_bytes(to.class_of), reg, (Reg)to.id, to.number);
    if (borrows)
        ab_emit(output->sink, STEP_LOAD, WORD, reg, spare.reg, spare.value);
}

// Most transfers are one load, store or move.
static bool write_single_move(Output *output, const Move *move) {
    const bool to_register = move->to.kind == OPERAND_REGISTER;
    if (to_register && move->from.kind != OPERAND_ADDRESS)
        ab_emit(output->sink, move->from.kind == OPERAND_REGISTER ? STEP_MOVE : STEP_LOAD,
                move->size, move->to.reg, move->from.reg, move->from.value);
    else if (to_register)
        ab_emit(output->sink, STEP_ADDRESS, WORD, move->to.reg, move->from.reg, move->from.value);
    else if (move->from.kind == OPERAND_REGISTER)
        ab_emit(output->sink, STEP_STORE, move->size, move->from.reg, move->to.reg, move->to.value);
    else
        return false;
    return true;
}

// The resolver may borrow any destination, so a move to itself offers it a register.
static void offer_register(Output *output) {
    const Reg reg = output->function->borrowable;
    for (uint32_t i = 0; i < output->transfer.count; i++)
        if (output->transfer.items[i].to.kind == OPERAND_REGISTER &&
            output->transfer.items[i].to.reg == reg)
            return;
    ab_transfer_move(&output->transfer, ab_in_register(reg), ab_in_register(reg), WORD);
}

static void write_transfer(Output *output, const Instr *instr) {
    if (instr->scratch[BANK_INTEGER] == NO_REG)
        offer_register(output);
    Scratch scratch = {.spare = spare_memory(output)};
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        if (instr->scratch[bank] == NO_REG)
            continue;
        ab_regset_add(&scratch.registers, instr->scratch[bank]);
        ab_regset_add(&output->function->written, instr->scratch[bank]);
    }
    for (const Reg *reg = output->target->temporaries; reg && *reg != NO_REG; reg++)
        ab_regset_add(&scratch.registers, *reg);
    ab_emit_transfer(output->sink, &output->transfer, &scratch);
    output->spare_bytes = AB_MAX(output->spare_bytes, scratch.spare_used);
}

static void write_moves(Output *output, const Instr *instr) {
    const uint32_t count = output->transfer.count;
    if (count > 1 || (count == 1 && !write_single_move(output, output->transfer.items)))
        write_transfer(output, instr);
    output->transfer.count = 0;
    const Value *late = output->late_moves.items;
    for (uint32_t i = 0; i < output->late_moves.count; i += 2)
        write_constant(output, instr, late[i], late[i + 1]);
    output->late_moves.count = 0;
}

static bool is_in_register(const Value *operand) {
    return operand->fixed < MAX_REGISTERS;
}

static Value fixed_register(const Value *operand) {
    return ab_fixed(ab_register_value(operand->fixed, operand->class_of), operand->fixed);
}

// A jump's target may share the register of an argument that equals it.
void ab_move_inputs(Output *output, const Instr *instr) {
    RegSet filled = {0};
    for (Value *input = ab_inputs(instr); input < instr->operands + instr->count; input++) {
        if (!is_in_register(input))
            continue;
        if (!ab_regset_has(&filled, input->fixed))
            add_move(output, fixed_register(input), *input);
        ab_regset_add(&filled, input->fixed);
        *input = fixed_register(input);
    }
    write_moves(output, instr);
}

void ab_move_outputs(Output *output, const Instr *instr) {
    for (const Value *result = instr->operands; result < ab_inputs(instr); result++)
        if (is_in_register(result))
            add_move(output, *result, fixed_register(result));
    write_moves(output, instr);
}

static void move_stand_ins(Output *output, const Ports *ports, bool arrive) {
    for (uint32_t i = 0; i < ports->count; i++)
        if (ports->items[i].stands_for)
            output->target->move_stand_in(output, &ports->items[i], arrive);
}

// ---- Calls ----

// While the frame pointer is in the stash, and the stack pointer is `popped` bytes too high.
static void find_cfa_in_stash(const Output *output, uint32_t popped) {
    if (!output->is_stashed || !output->frame.is_dynamic)
        return;
    const UnwindRow row = {output->sink->count, (int32_t)output->incoming.value,
                           (int32_t)(ab_stash_offset(output->function) - popped),
                           output->frame.convention->architecture->stack_pointer,
                           UNWIND_CFA_INDIRECT};
    AB_PUSH(output->sink->arena, &output->sink->unwind, row);
}

void ab_write_call(Output *output, const Instr *instr) {
    const Convention *convention = instr->passage->convention;
    const Value *target = ab_inputs(instr);
    if (convention->return_kind == RETURN_FROM_KERNEL) {
        ab_emit_kernel_entry(output->sink, &convention->kernel);
        return;
    }
    Operand where =
        target->kind == VALUE_SYMBOL ? ab_symbol_operand(target->id) : operand_of(target);
    where.is_linked = (instr->flags & INSTR_AVOIDS_STUB) && target->kind == VALUE_SYMBOL;
    ab_emit_branch(output->sink, instr->op == IL_CALL ? STEP_CALL : STEP_JUMP, where);
    const uint32_t popped = instr->op == IL_CALL ? instr->passage->placement.callee_pops : 0;
    if (popped == 0)
        return;
    find_cfa_in_stash(output, popped);
    ab_emit_unpop(output->sink, &output->frame, popped);
    find_cfa_in_stash(output, 0);
}

static bool destroys(const Instr *call, Reg reg) {
    return reg != NO_REG && ab_regset_has(call->clobbers, reg);
}

// Where a callee destroys the frame's own registers, they wait above its arguments, with a target
// that was to be found through them.
static void stash_frame_registers(Output *output, const Instr *call, StepKind step) {
    const MachineFunction *function = output->function;
    const Reg stack = output->frame.convention->architecture->stack_pointer;
    const int32_t at = (int32_t)ab_stash_offset(function);
    output->stash_bytes = AB_MAX(output->stash_bytes, STASH_BYTES + output->spare_bytes);
    output->is_stashed = step == STEP_STORE;
    ab_emit(output->sink, step, WORD, function->frame_pointer, stack, at);
    if (function->slot_pointer != NO_REG)
        ab_emit(output->sink, step, WORD, function->slot_pointer, stack, at + WORD);
    find_cfa_in_stash(output, 0);
    if (step == STEP_LOAD && output->frame.is_dynamic)
        ab_sink_unwind(output->sink, UNWIND_CFA, function->frame_pointer,
                       (int32_t)output->incoming.value);
    Value *target = ab_inputs(call);
    if (step == STEP_STORE && ab_is_memory(target) && !is_in_register(target)) {
        const Value stashed = ab_memory_at(ab_register_value(stack, IL_L), at + 2 * WORD, IL_L);
        add_move(output, stashed, *target);
        *target = stashed;
    }
}

// ---- Instructions ----

static void write_epilogue(Output *output) {
    if (output->target->epilogue)
        output->target->epilogue(output);
    else
        ab_emit_epilogue(output->sink, &output->frame);
}

static void write_exit(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const bool checks =
        instr->op == IL_TAILCALL && instr->passage->convention->collector.caller_checks;
    const bool has_checked = checks && ab_write_early_check(output, instr);
    ab_move_inputs(output, instr);
    move_stand_ins(output, instr->op == IL_RET ? &instr->passage->results : &instr->passage->params,
                   false);
    const uint32_t rows = sink->unwind.count;
    ab_sink_unwind(sink, UNWIND_REMEMBER, NO_REG, 0);
    if (output->block->has_frame)
        write_epilogue(output);
    const bool changes_rows = sink->unwind.count > rows + 1;
    if (!changes_rows)
        sink->unwind.count = rows;
    if (checks && !has_checked)
        ab_write_late_check(output, instr);
    output->target->encode(output, instr);
    sink->keeps_flags = false;
    if (changes_rows)
        ab_sink_unwind(sink, UNWIND_RECALL, NO_REG, 0);
}

// The encoder finds the fixed outputs in their registers, from which they are then moved.
static void encode_with_moves(Output *output, const Instr *instr) {
    const MachineFunction *function = output->function;
    const bool stashes = instr->op == IL_CALL && (destroys(instr, function->frame_pointer) ||
                                                  destroys(instr, function->slot_pointer));
    if (stashes)
        stash_frame_registers(output, instr, STEP_STORE);
    ab_move_inputs(output, instr);
    output->results.count = 0;
    for (Value *result = instr->operands; result < ab_inputs(instr); result++) {
        AB_PUSH(function->arena, &output->results, *result);
        if (is_in_register(result))
            *result = fixed_register(result);
    }
    if (instr->op == IL_CALL)
        move_stand_ins(output, &instr->passage->params, false);
    output->target->encode(output, instr);
    if (instr->op == IL_CALL)
        move_stand_ins(output, &instr->passage->results, true);
    if (stashes)
        stash_frame_registers(output, instr, STEP_LOAD);
    for (uint32_t i = 0; i < instr->output_count; i++)
        instr->operands[i] = output->results.items[i];
    ab_move_outputs(output, instr);
}

void ab_write_instr(Output *output, const Instr *original) {
    bool is_fixed = false;
    bool has_slot = false;
    for (uint32_t i = 0; i < original->count; i++) {
        is_fixed |= original->operands[i].fixed != NO_REG;
        has_slot |= original->operands[i].kind == VALUE_SLOT;
    }
    const bool is_as_it_was = !is_fixed && !has_slot && original->op != IL_CALL;
    const Instr located = is_as_it_was ? *original : ab_located_instr(output, original);
    const Instr *instr = &located;
    if (instr->op == M_COPY) {
        for (uint32_t i = 0; i < instr->output_count; i++)
            add_move(output, instr->operands[i], ab_inputs(instr)[i]);
        write_moves(output, instr);
    } else if (instr->op == M_ENTRY) {
        move_stand_ins(output, &instr->passage->params, true);
        ab_move_outputs(output, instr);
    } else if (instr->op == IL_RET || instr->op == IL_TAILCALL) {
        write_exit(output, instr);
    } else if (instr->op == IL_CALL ? !output->target->pushes_arguments : is_fixed) {
        encode_with_moves(output, instr);
    } else {
        output->target->encode(output, instr);
    }
}
