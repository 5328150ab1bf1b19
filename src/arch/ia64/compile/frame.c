// A function's two frames, and its calls.
//
// The register frame is its inputs; its locals, of which the last three keep ar.pfs, the return
// address and gp if it makes calls; and the outputs of its widest call. A leaf that needs no more
// than its inputs has no alloc. The memory frame is, from the top:
//
//     incoming arguments
//     the caller's scratch area    this frame may reach into it, unless unnamed arguments do
//     saved registers
//     slots
//     outgoing arguments
//     a scratch area for callees   the stack pointer
#include "arch/ia64/compile/assembly.h"

#include "base/guard.h"

enum { SPILL_BYTES = 16 };

// The last locals, counted back from their end.
typedef enum Kept { KEPT_FRAME_MARKER = 3, KEPT_RETURN = 2, KEPT_GLOBAL_POINTER = 1 } Kept;

static const char *kept(const Output *output, Kept which) {
    return ab_ia64_name(
        (Reg)(output->frame.convention->window.first + output->window_locals - which));
}

static void require_usable(const Output *output) {
    static const Reg private_registers[] = {IA64_PRIVATE_REGISTERS};
    const Convention *convention = output->frame.convention;
    const Location at = output->function->location;
    if (convention->window.first != IA64_R0 + 32 || convention->global_pointer != IA64_R0 + 1 ||
        convention->return_kind != RETURN_IN_REGISTER || output->function->slot_pointer != NO_REG)
        ab_fail_at(at,
                   "to be compiled for, %s needs a window from r32, gp in r1, a return register "
                   "and no arguments aligned beyond the stack",
                   convention->name);
    for (size_t i = 0; i < AB_COUNT(private_registers); i++)
        if (convention->roles[private_registers[i]] != ROLE_SCRATCH)
            ab_fail_at(at, "to be compiled for, %s must leave %s as scratch", convention->name,
                       ab_ia64_name(private_registers[i]));
}

static bool is_general(Reg reg) {
    return ab_register_class(&ab_ia64, reg) == CLASS_INTEGER;
}

static void place_save(Frame *frame, SavedRegister *saved) {
    saved->offset = (int32_t)ab_frame_slot(frame, SPILL_BYTES, SPILL_BYTES);
}

// Saving a general register with its NaT bit changes ar.unat, which then comes first in the list.
static void place_saves(Frame *frame) {
    bool spills_general = false;
    for (uint32_t i = 0; i < frame->saved.count; i++)
        spills_general |= is_general(frame->saved.items[i].reg);
    if (spills_general) {
        ab_frame_save(frame, IA64_AR_UNAT, 8);
        frame->saved.items[frame->saved.count - 1].reg = frame->saved.items[0].reg;
        frame->saved.items[0].reg = IA64_AR_UNAT;
    }
    // General registers lie together, so that no two share a bit of ar.unat.
    for (uint32_t i = 0; i < frame->saved.count; i++)
        if (!is_general(frame->saved.items[i].reg))
            place_save(frame, &frame->saved.items[i]);
    for (uint32_t i = 0; i < frame->saved.count; i++)
        if (is_general(frame->saved.items[i].reg))
            place_save(frame, &frame->saved.items[i]);
}

// A function that keeps nothing in memory lets its callees have its caller's scratch area.
static uint32_t memory_frame_size(const Frame *frame, const Passage *passage) {
    const Stack *stack = &frame->convention->stack;
    const bool has_slots = frame->slots_end > 0, is_variadic = passage->placement.variadic;
    if (!has_slots && !is_variadic && !frame->is_dynamic && frame->outgoing <= stack->home)
        return 0;
    const uint32_t used = ab_align_up(AB_MAX(frame->slots_end, frame->outgoing), stack->align);
    const uint32_t unnamed = ab_align_up(ab_bytes_below_arguments(passage), stack->align);
    const uint32_t in_scratch_area = has_slots && !is_variadic ? AB_MIN(used, stack->home) : 0;
    return used + unnamed - in_scratch_area;
}

void ab_ia64_finish_frame(Output *output) {
    const MachineFunction *function = output->function;
    Frame *frame = &output->frame;
    require_usable(output);
    if (function->frame_pointer != NO_REG &&
        ab_must_save(function->passage, function->frame_pointer))
        ab_frame_save(frame, function->frame_pointer, 8);
    place_saves(frame);
    frame->size = memory_frame_size(frame, function->passage);
    const Reg base = frame->has_record ? function->frame_pointer : ab_ia64.stack_pointer;
    output->locals = ab_in_memory(base, 0);
    output->incoming = ab_in_memory(base, frame->size);
}

// A variadic function's inputs may be more than its caller has outputs.
static bool has_alloc(const Output *output) {
    const Passage *passage = output->function->passage;
    return output->window_locals > ab_window_inputs(passage) || passage->placement.variadic;
}

static void save(Sink *sink, const SavedRegister *saved) {
    const char *name = ab_ia64_name(saved->reg);
    const char *address = ab_ia64_emit_address(sink, ab_ia64.stack_pointer, saved->offset);
    if (saved->reg == IA64_AR_UNAT)
        ab_ia64_emit(sink, "mov r30 = ar.unat\nst8 [%s] = r30", address);
    else
        ab_ia64_emit(sink, "st%c.spill [%s] = %s", is_general(saved->reg) ? '8' : 'f', address,
                     name);
}

static void restore(Sink *sink, const SavedRegister *saved) {
    const char *name = ab_ia64_name(saved->reg);
    const char *address = ab_ia64_emit_address(sink, ab_ia64.stack_pointer, saved->offset);
    if (saved->reg == IA64_AR_UNAT)
        ab_ia64_emit(sink, "ld8 r30 = [%s]\nmov ar.unat = r30", address);
    else
        ab_ia64_emit(sink, "ld%c.fill %s = [%s]", is_general(saved->reg) ? '8' : 'f', name,
                     address);
}

// Unnamed inputs that the caller did not set may be NaT, which would fault when they are stored.
static void clear_unnamed_nats(Sink *sink, const Passage *passage) {
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Port *port = &passage->params.items[i];
        if (port->cargo == CARGO_UNNAMED && port->kind == PORT_REGISTER && is_general(port->reg))
            ab_ia64_emit(sink, "tnat.nz p6, p7 = %s\n(p6) mov %s = 0", ab_ia64_name(port->reg),
                         ab_ia64_name(port->reg));
    }
}

void ab_ia64_prologue(Output *output) {
    const MachineFunction *function = output->function;
    const Frame *frame = &output->frame;
    Sink *sink = output->sink;
    const uint32_t inputs = ab_window_inputs(function->passage);
    if (has_alloc(output))
        ab_ia64_emit(sink, "alloc %s = ar.pfs, %u, %u, %u, 0",
                     function->makes_calls ? kept(output, KEPT_FRAME_MARKER) : "r30", inputs,
                     output->window_locals - inputs, function->outgoing_registers);
    if (function->makes_calls)
        ab_ia64_emit(sink, "mov %s = %s\nmov %s = r1", kept(output, KEPT_RETURN),
                     ab_ia64_name(frame->convention->return_register),
                     kept(output, KEPT_GLOBAL_POINTER));
    ab_ia64_emit_sum(sink, "r12", ab_ia64.stack_pointer, -(int64_t)frame->size);
    for (uint32_t i = 0; i < frame->saved.count; i++)
        save(sink, &frame->saved.items[i]);
    if (frame->has_record)
        ab_ia64_emit(sink, "mov %s = r12", ab_ia64_name(function->frame_pointer));
    clear_unnamed_nats(sink, function->passage);
}

void ab_ia64_epilogue(Output *output) {
    const Frame *frame = &output->frame;
    Sink *sink = output->sink;
    if (frame->has_record)
        ab_ia64_emit(sink, "mov r12 = %s", ab_ia64_name(output->function->frame_pointer));
    for (uint32_t i = frame->saved.count; i-- > 0;)
        restore(sink, &frame->saved.items[i]);
    ab_ia64_emit_sum(sink, "r12", ab_ia64.stack_pointer, frame->size);
    if (output->function->makes_calls)
        ab_ia64_emit(sink, "mov ar.pfs = %s\nmov %s = %s", kept(output, KEPT_FRAME_MARKER),
                     ab_ia64_name(frame->convention->return_register), kept(output, KEPT_RETURN));
}

// A function pointer addresses a descriptor: the entry, then the gp of its module.
static const char *prepare_target(Output *output, const Instr *instr) {
    const Value *target = ab_inputs(instr);
    if (target->kind == VALUE_SYMBOL)
        return ab_ia64_symbol_name(output->lowering->object, target->id);
    if (instr->passage->convention->descriptors)
        ab_ia64_emit(output->sink, "ld8 r3 = [r2], 8\nmov b6 = r3\nld8 r1 = [r2]");
    else
        ab_ia64_emit(output->sink, "mov b6 = r2");
    return "b6";
}

// The IL sees a failure as it does on other processors: as the negative of the error number.
static void enter_kernel(Output *output, const Instr *instr) {
    const Reg error = instr->passage->convention->kernel.error;
    ab_write_call(output, instr);
    if (error == NO_REG || instr->output_count == 0)
        return;
    const char *result = ab_ia64_name((Reg)instr->operands[0].id);
    ab_ia64_emit(output->sink, "cmp.eq p6, p7 = -1, %s\n(p6) sub %s = r0, %s", ab_ia64_name(error),
                 result, result);
}

void ab_ia64_encode_call(Output *output, const Instr *instr) {
    const Convention *convention = instr->passage->convention;
    Sink *sink = output->sink;
    if (convention->return_kind == RETURN_FROM_KERNEL) {
        enter_kernel(output, instr);
        return;
    }
    const char *link = ab_ia64_name(convention->return_register);
    if (instr->op == IL_RET) {
        ab_ia64_emit(sink, "br.ret.sptk %s", link);
    } else if (instr->op == IL_CALL) {
        // Even a callee in this module may come back from a tail call with another module's gp.
        // The move also keeps the assembler from putting another branch in the call's bundle.
        const char *target = prepare_target(output, instr);
        ab_ia64_emit(sink, "br.call.sptk %s = %s\nmov r1 = %s", link, target,
                     kept(output, KEPT_GLOBAL_POINTER));
    } else {
        // The callee starts as after a call: its inputs are the whole frame.
        if (has_alloc(output))
            ab_ia64_emit(sink, "alloc r30 = ar.pfs, 0, 0, %u, 0", ab_window_inputs(instr->passage));
        ab_ia64_emit(sink, "br %s", prepare_target(output, instr));
    }
}
