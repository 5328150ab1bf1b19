// Lays out a function's frame, and turns slots into addresses.
#include "lower/write/output.h"

#include "lower/adjoin.h"

// The same convention, with the frame pointer that this function has chosen.
static const Convention *framing_convention(const MachineFunction *function) {
    const Convention *convention = function->passage->convention;
    if (function->frame_pointer == NO_REG || function->frame_pointer == convention->frame.pointer)
        return convention;
    Convention *copy = ab_duplicate(function->arena, convention, sizeof *convention);
    copy->frame.pointer = function->frame_pointer;
    return copy;
}

static void add_saves(Output *output) {
    const MachineFunction *function = output->function;
    const Passage *passage = function->passage;
    const Convention *convention = passage->convention;
    output->window_locals = ab_window_inputs(passage);
    for (uint32_t word = 0; word < AB_COUNT(function->written.words); word++) {
        for (uint64_t rest = function->written.words[word]; rest; rest &= rest - 1) {
            const Reg reg = (Reg)(word * 64 + (uint32_t)__builtin_ctzll(rest));
            if (convention->roles[reg] == ROLE_WINDOW)
                output->window_locals =
                    AB_MAX(output->window_locals, (uint32_t)(reg - convention->window.first) + 1);
            if (ab_must_save(passage, reg) && reg != function->frame_pointer &&
                reg != function->slot_pointer)
                ab_frame_save(&output->frame, reg, convention->preserved_bytes[reg]);
        }
    }
    if (function->slot_pointer != NO_REG)
        ab_frame_save(&output->frame, function->slot_pointer, WORD);
    output->window_locals += function->makes_calls ? output->target->window_extra : 0;
}

// Small slots come first, so that the most used ones are near the stack pointer.
static void add_slots(Output *output) {
    const MachineFunction *function = output->function;
    const uint32_t most = output->frame.convention->stack.align;
    for (int large = 0; large <= 1; large++) {
        for (uint32_t i = FIRST_LOCAL_SLOT; i < function->slots.count; i++) {
            Slot *slot = &function->slots.items[i];
            if ((slot->size > WORD) == large)
                slot->offset =
                    (int32_t)ab_frame_slot(&output->frame, slot->size, AB_MIN(slot->align, most));
        }
    }
}

// Where all functions share a frame, one whose slots fit in the free part needs none of its own.
static bool use_spill_area(Output *output) {
    Frame *frame = &output->frame;
    const Stack *stack = &frame->convention->stack;
    if (!frame->is_inline || frame->has_record || frame->saved.count > 0 ||
        frame->align > stack->align || stack->spill_area == 0 ||
        AB_MAX(frame->slots_end, frame->outgoing) > stack->spill_area)
        return false;
    frame->slots_end = frame->outgoing = 0;
    frame->calls = false;
    ab_frame_finish(frame);
    output->locals = output->incoming = ab_frame_incoming(frame);
    return true;
}

bool ab_can_adjoin(const Convention *convention) {
    const Target *target = ab_target_find(convention->architecture);
    return target && !target->finish_frame && convention->return_kind != RETURN_NONE;
}

void ab_plan_frame(Output *output) {
    const MachineFunction *function = output->function;
    Frame *frame = &output->frame;
    *frame = ab_frame_new(function->arena, output->target->emitter, framing_convention(function));
    frame->align = AB_MAX(frame->align, function->outgoing_align);
    if (function->moves_stack)
        frame->align = AB_MAX(frame->align, frame->convention->stack.align);
    frame->outgoing = function->outgoing_bytes;
    if (function->frame_pointer != NO_REG && !output->target->pushes_arguments)
        frame->outgoing = ab_align_up(ab_stash_offset(function) + output->stash_bytes,
                                      AB_MAX(frame->align, 2 * WORD));
    frame->pops = function->passage->placement.callee_pops;
    frame->calls = function->makes_calls || function->moves_stack ||
                   ab_has_far_arguments(function) || function->adjoined_bytes > 0;
    frame->is_inline = frame->convention->return_kind == RETURN_NONE;
    frame->has_record = function->frame_pointer != NO_REG;
    frame->is_dynamic = function->moves_stack || function->slot_pointer != NO_REG;
    frame->base = function->slot_pointer;
    add_saves(output);
    add_slots(output);
    if (output->target->finish_frame) {
        output->target->finish_frame(output);
        return;
    }
    if (use_spill_area(output))
        return;
    frame->gap = ab_bytes_below_arguments(function->passage);
    if (frame->gap > 0 && frame->convention->architecture->call_pushes)
        ab_fail_at(function->location,
                   "under %s a variadic function has no room to save its registers beside the "
                   "arguments on the stack",
                   frame->convention->name);
    frame->gap = AB_MAX(frame->gap, function->adjoined_bytes);
    ab_frame_finish(frame);
    output->locals = ab_frame_at(frame, 0);
    output->incoming = ab_frame_incoming(frame);
}

Value ab_located(const Output *output, Value value) {
    const Convention *convention = output->frame.convention;
    if (value.fixed >= FIXED_OUTGOING && value.fixed != NO_REG)
        value.fixed =
            (Reg)(convention->window.first + output->window_locals + value.fixed - FIXED_OUTGOING);
    if (value.kind != VALUE_SLOT)
        return value;
    const Architecture *architecture = convention->architecture;
    Operand base = ab_displaced(output->locals, output->function->slots.items[value.id].offset);
    if (value.id == SLOT_OUTGOING)
        base = ab_in_memory(architecture->stack_pointer, 0);
    else if (value.id == SLOT_INCOMING && output->block->has_frame)
        base = output->incoming;
    else if (value.id == SLOT_INCOMING)
        base =
            ab_in_memory(architecture->stack_pointer,
                         convention->return_kind == RETURN_ON_STACK ? architecture->word_size : 0);
    value.kind = VALUE_REGISTER;
    value.id = base.reg;
    value.number += base.value;
    return value;
}

Instr ab_located_instr(Output *output, const Instr *instr) {
    Instr located = *instr;
    output->operands.count = 0;
    AB_RESERVE(output->function->arena, &output->operands, instr->count);
    located.operands = output->operands.items;
    for (uint32_t i = 0; i < instr->count; i++)
        located.operands[i] = ab_located(output, instr->operands[i]);
    return located;
}
