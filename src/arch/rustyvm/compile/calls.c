// Frames and calls, step by step as Oxide's convention has them. The placement says what goes
// where; from the top, a call's stack holds the result, the saved registers and the arguments.
#include "arch/rustyvm/compile/lines.h"

static void literal(Sink *sink, RvmOperation operation, uint32_t width, RvmArgument first,
                    RvmArgument second) {
    ab_rvm_line(sink, operation, width, first, second)->is_literal = true;
}

void ab_rvm_move_stack(Sink *sink, RvmOperation operation, uint64_t bytes) {
    if (bytes)
        ab_rvm_unary(sink, operation, rvm_number(bytes));
}

// Frames

void ab_rvm_open_frame(Sink *sink, uint32_t size) {
    literal(sink, RVM_PUSH, 0, rvm_register(RVM_SBP), RVM_NOTHING);
    literal(sink, RVM_MOV, 0, rvm_register(RVM_SBP), rvm_register(RVM_STP));
    ab_rvm_unary(sink, RVM_PUSHSP, rvm_number(size));
}

void ab_rvm_close_frame(Sink *sink) {
    literal(sink, RVM_MOV, 0, rvm_register(RVM_STP), rvm_register(RVM_SBP));
    literal(sink, RVM_POP, RVM_WORD, rvm_register(RVM_SBP), RVM_NOTHING);
}

static void require_plain_return(const Convention *convention, const Placement *placement,
                                 Location at) {
    if (convention->return_kind != RETURN_ON_STACK || placement->callee_pops)
        ab_fail_at(at, "under %s a function does not end with a plain `ret`, as this machine's do",
                   convention->name);
}

// Oxide preserves no general register, but a description that extends it may.
void ab_rvm_finish_frame(Output *output) {
    Frame *frame = &output->frame;
    require_plain_return(frame->convention, &output->function->passage->placement,
                         output->function->location);
    for (uint32_t i = 0; i < frame->saved.count; i++)
        frame->saved.items[i].offset = (int32_t)ab_frame_slot(frame, RVM_WORD, 1);
    frame->size = ab_align_up(frame->slots_end, frame->convention->stack.align);
    output->locals = ab_in_memory(RVM_SBP, -(int64_t)frame->size);
    output->incoming = ab_in_memory(RVM_SBP, RVM_FRAME_RECORD);
}

static RvmArgument slot_of(const Output *output, const SavedRegister *saved) {
    return rvm_at(RVM_SBP, output->locals.value + saved->offset);
}

void ab_rvm_prologue(Output *output) {
    const Frame *frame = &output->frame;
    ab_rvm_open_frame(output->sink, frame->size);
    for (uint32_t i = 0; i < frame->saved.count; i++)
        ab_rvm_store(output->sink, slot_of(output, &frame->saved.items[i]),
                     rvm_register(frame->saved.items[i].reg), RVM_WORD);
}

void ab_rvm_epilogue(Output *output) {
    const Frame *frame = &output->frame;
    for (uint32_t i = 0; i < frame->saved.count; i++)
        literal(output->sink, RVM_MOV, RVM_WORD, rvm_register(frame->saved.items[i].reg),
                slot_of(output, &frame->saved.items[i]));
    ab_rvm_close_frame(output->sink);
}

// Its arguments or results, and any registers that are pinned.
static uint8_t fixed_inputs(const Instr *instr) {
    RvmRegisters fixed = 0;
    for (uint32_t reg = RVM_R1; reg <= RVM_R8; reg++)
        fixed |= instr->passage->convention->roles[reg] == ROLE_PINNED ? rvm_only(reg) : 0;
    for (const Value *input = ab_inputs(instr); input < instr->operands + instr->count; input++)
        fixed |= input->fixed <= RVM_R8 ? rvm_only(input->fixed) : 0;
    return (uint8_t)fixed;
}

void ab_rvm_exit(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    RvmLine *line;
    if (instr->op == IL_RET) {
        line = ab_rvm_unary(sink, RVM_RET, RVM_NOTHING);
    } else {
        // `jmp` takes no register.
        const RvmArgument target = ab_rvm_argument(sink, ab_inputs(instr));
        line = target.kind == RVM_REG ? ab_rvm_line(sink, RVM_MOV, 0, rvm_register(RVM_PC), target)
                                      : ab_rvm_unary(sink, RVM_JMP, target);
    }
    line->reads = fixed_inputs(instr);
}

// Calls

// A call that is being written. `top` is where stp is in the placement's terms: 0 at the call.
typedef struct Call {
    Output *output;
    Sink *sink;
    const Instr *instr;
    const Passage *passage;
    const Value *arguments; // by port
    uint32_t top;
} Call;

static void lower_to(Call *call, uint32_t top) {
    ab_rvm_move_stack(call->sink, RVM_PUSHSP, call->top - top);
    call->top = top;
}

static void raise_to(Call *call, uint32_t top) {
    ab_rvm_move_stack(call->sink, RVM_POPSP, top - call->top);
    call->top = top;
}

static uint32_t stack_result_size(const Passage *passage) {
    const abide_value *result = &passage->placement.result;
    return result->piece_count && result->pieces->where == ABIDE_ON_STACK ? result->size : 0;
}

// The largest result that a call through a pointer may be given on the stack.
static uint32_t largest_indirect_result(Lowering *lowering) {
    if (lowering->target_state)
        return *(const uint32_t *)lowering->target_state;
    uint32_t *largest = lowering->target_state = AB_NEW(lowering->arena, uint32_t);
    for (uint32_t i = 1; i < lowering->module->symbols.count; i++) {
        const IlSymbol *symbol = ab_il_symbol_at(lowering->module, i);
        if (symbol->is_address_taken && !symbol->data)
            *largest = AB_MAX(*largest, stack_result_size(ab_rvm_passage_of(lowering, symbol)));
    }
    return *largest;
}

// The IL lets a call ignore a result without naming it, but the callee still writes one.
static uint32_t unclaimed_result(const Call *call) {
    Lowering *lowering = call->output->lowering;
    const Value *target = ab_inputs(call->instr);
    const uint32_t claimed = stack_result_size(call->passage);
    uint32_t written = call->passage->placement.result.size ? 0 : largest_indirect_result(lowering);
    if (target->kind == VALUE_SYMBOL) {
        const TableEntry *entry = ab_table_find(&lowering->module->symbol_table,
                                                ab_object_at(lowering->object, target->id)->name);
        written = stack_result_size(
            ab_rvm_passage_of(lowering, ab_il_symbol_at(lowering->module, entry->index)));
    }
    return ab_align_up(AB_MAX(written, claimed) - claimed, call->passage->placement.stack_align);
}

// The registers are saved in the order in which they are given out.
static RvmArgument saved_register(const Call *call, uint32_t index) {
    return rvm_register(
        call->passage->convention->arguments.queues[QUEUE_INTEGER].items[index].reg);
}

static void save_registers(Call *call) {
    const Placement *placement = &call->passage->placement;
    if (placement->saved_bytes == 0)
        return;
    lower_to(call, placement->saved_at + placement->saved_bytes);
    for (uint32_t i = 0; i < placement->saved_bytes / RVM_WORD; i++)
        literal(call->sink, RVM_PUSH, 0, saved_register(call, i), RVM_NOTHING);
    call->top = placement->saved_at;
}

static void restore_registers(Call *call) {
    const Placement *placement = &call->passage->placement;
    if (placement->saved_bytes == 0)
        return;
    raise_to(call, placement->saved_at);
    for (uint32_t i = placement->saved_bytes / RVM_WORD; i-- > 0;)
        literal(call->sink, RVM_POP, RVM_WORD, saved_register(call, i), RVM_NOTHING);
    call->top += placement->saved_bytes;
}

// A number, or a register that holds the value. Nothing can be pushed straight from the frame.
static RvmArgument pushable(Sink *sink, const Value *value, uint32_t size) {
    const RvmArgument from = ab_rvm_argument(sink, value);
    if (from.kind == RVM_REG || (from.kind == RVM_IMM && (!from.symbol || size == RVM_WORD)))
        return from;
    ab_rvm_move(sink, RVM_R1, from, AB_MIN(size, ab_il_class_bytes(value->class_of)));
    return rvm_register(RVM_R1);
}

// Pushing a register takes a whole word, whatever the width.
static void push_scalar(Sink *sink, const Value *value, uint32_t size) {
    RvmArgument from = pushable(sink, value, size);
    if (from.kind == RVM_IMM) {
        from.number = (int64_t)rvm_low_bytes((uint64_t)from.number, size);
        ab_rvm_line(sink, RVM_PUSH, size, from, RVM_NOTHING);
    } else if (size == RVM_WORD) {
        ab_rvm_unary(sink, RVM_PUSH, from);
    } else {
        ab_rvm_move_stack(sink, RVM_PUSHSP, size);
        ab_rvm_store(sink, rvm_at(RVM_STP, 0), from, size);
    }
}

static void push_block(Sink *sink, const Value *address, uint32_t size) {
    ab_rvm_move(sink, RVM_R2, ab_rvm_argument(sink, address), RVM_WORD);
    if (rvm_is_width(size)) {
        ab_rvm_line(sink, RVM_PUSH, size, rvm_at(RVM_R2, 0), RVM_NOTHING);
        return;
    }
    ab_rvm_move_stack(sink, RVM_PUSHSP, size);
    ab_rvm_move(sink, RVM_R1, rvm_register(RVM_STP), RVM_WORD);
    ab_rvm_unary(sink, RVM_MEMCPYB, rvm_number(size));
}

// Both of these go from the last argument to the first.

static void push_arguments(Call *call) {
    const Ports *ports = &call->passage->params;
    for (uint32_t i = ports->count; i-- > 0;) {
        const Port *port = &ports->items[i];
        if (port->size == 0 || (port->kind != PORT_STACK && port->kind != PORT_BLOCK))
            continue;
        if ((uint32_t)port->at + port->size > call->top)
            ab_fail_at(call->output->function->location,
                       "%s does not push its arguments from the last to the first",
                       call->passage->convention->name);
        lower_to(call, (uint32_t)port->at + port->size);
        (port->kind == PORT_BLOCK ? push_block : push_scalar)(call->sink, &call->arguments[i],
                                                              port->size);
        call->top = (uint32_t)port->at;
    }
    lower_to(call, 0);
}

static void load_registers(const Call *call) {
    const uint32_t count = call->instr->count - call->instr->output_count;
    Instr reversed = *call->instr;
    reversed.operands = AB_NEW_ARRAY(call->output->function->arena, Value, count);
    reversed.output_count = 0;
    reversed.count = count;
    for (uint32_t i = 0; i < count; i++)
        reversed.operands[i] = ab_inputs(call->instr)[count - 1 - i];
    ab_move_inputs(call->output, &reversed);
}

static void make_call(const Call *call) {
    RvmArgument target = ab_rvm_argument(call->sink, ab_inputs(call->instr));
    if (target.kind != RVM_REG && (target.kind != RVM_IMM || !target.symbol)) {
        ab_rvm_move(call->sink, RVM_R1, target, RVM_WORD);
        target = rvm_register(RVM_R1);
    }
    RvmLine *line = ab_rvm_unary(call->sink, RVM_CALL, target);
    line->reads = fixed_inputs(call->instr);
    for (uint32_t reg = RVM_R1; reg <= RVM_R8; reg++)
        if (reg <= RVM_R2 || ab_regset_has(&call->passage->convention->clobbered, (Reg)reg))
            line->destroys |= (uint8_t)rvm_only(reg);
}

static void pop_scalar(Call *call, const Port *port, const Value *to) {
    if (to->kind == VALUE_NONE)
        return;
    raise_to(call, (uint32_t)port->at);
    const RvmArgument popped = rvm_register(ab_is_register(to) ? to->id : RVM_R1);
    ab_rvm_line(call->sink, RVM_POP, port->size, popped, RVM_NOTHING);
    call->top += port->size;
    if (!ab_is_register(to))
        ab_rvm_store(call->sink, ab_rvm_argument(call->sink, to), popped,
                     ab_il_class_bytes(to->class_of));
}

// Only an address in the frame can be had again after the call. Any other waits above the result.
static bool must_wait(const Value *address) {
    return address && ab_is_register(address);
}

static void copy_result(Call *call, const Port *port, const Value *address) {
    Sink *sink = call->sink;
    raise_to(call, (uint32_t)port->at);
    if (must_wait(address)) {
        ab_rvm_move(
            sink, RVM_R1,
            ab_rvm_memory_at(sink, RVM_STP, call->passage->placement.stack_bytes - call->top),
            RVM_WORD);
    } else {
        ab_rvm_move(sink, RVM_R1, ab_rvm_argument(sink, address), RVM_WORD);
    }
    ab_rvm_move(sink, RVM_R2, rvm_register(RVM_STP), RVM_WORD);
    ab_rvm_unary(sink, RVM_MEMCPYB, rvm_number(port->size));
}

// Makes room above what the placement has, and returns where all that the call pushes will end.
// `buffer` is the address that an aggregate result goes to, or NULL.
static uint32_t reserve_above(Call *call, const Value *buffer) {
    if (!must_wait(buffer)) {
        call->top += unclaimed_result(call);
        return call->top;
    }
    const uint32_t room = ab_align_up(RVM_WORD, call->passage->placement.stack_align);
    ab_rvm_move_stack(call->sink, RVM_PUSHSP, room - RVM_WORD);
    push_scalar(call->sink, buffer, RVM_WORD);
    return call->top + room;
}

void ab_rvm_call(Output *output, const Instr *instr) {
    const Passage *passage = instr->passage;
    const Placement *placement = &passage->placement;
    require_plain_return(passage->convention, placement, output->function->location);
    Call call = {.output = output,
                 .sink = output->sink,
                 .instr = instr,
                 .passage = passage,
                 .arguments = ab_inputs(instr) + 1,
                 .top = placement->stack_bytes};
    const uint32_t last = passage->params.count - 1;
    const bool has_block =
        passage->params.count && passage->params.items[last].kind == PORT_RESULT_BLOCK;
    const Value *buffer = has_block ? &call.arguments[last] : NULL;

    const uint32_t end = reserve_above(&call, buffer);
    save_registers(&call);
    push_arguments(&call);
    load_registers(&call);
    make_call(&call);
    restore_registers(&call);

    ab_move_outputs(output, instr);
    if (buffer)
        copy_result(&call, &passage->params.items[last], buffer);
    for (uint32_t i = 0; i < passage->results.count; i++)
        if (passage->results.items[i].kind == PORT_STACK)
            pop_scalar(&call, &passage->results.items[i], &instr->operands[i]);
    // The arguments are released on their own, even when the result is not wanted.
    if (call.top < placement->stack_bytes - stack_result_size(passage))
        raise_to(&call, placement->stack_bytes - stack_result_size(passage));
    raise_to(&call, end);
}
