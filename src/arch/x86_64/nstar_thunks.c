// The thunks between N* and C. N* code keeps no register and no alignment, since its stack is
// abstract, so the thunks do what C's convention asks, as its description has it.
#include "arch/x86_64/nstar.h"

static NstRegisters kept_by_c(const Convention *c) {
    NstRegisters kept = 0;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++)
        kept |= ab_regset_has(&c->clobbered, physical(reg)) ? 0 : nst_only(reg);
    return kept;
}

// C leaves the upper bits of a narrow integer undefined, and N* works on whole registers.
static void extend(Sink *sink, NstTypeRef code, NstRegisters registers) {
    NST_EACH_REGISTER (reg, code->inputs & registers)
        if (nst_width_of(nst_input_of(code, reg)) < NST_WORD)
            nst_load(sink, physical(reg), ab_x64_register(physical(reg)), nst_input_of(code, reg));
}

static void move_stack(Sink *sink, int64_t bytes) {
    if (bytes)
        ab_emit(sink, STEP_ADDRESS, 8, X64_RSP, X64_RSP, bytes);
}

// Both kinds of thunk hang their frame from rbp, with the saved registers under it.
static void open_frame(Sink *sink, NstRegisters saved) {
    ab_x64_plain(sink, X64_PUSH, 8, X64_RBP);
    ab_sink_unwind(sink, UNWIND_CFA, X64_RSP, 2 * NST_WORD);
    ab_sink_unwind(sink, UNWIND_SAVED, X64_RBP, -2 * NST_WORD);
    ab_x64(sink, X64_MOV_RM, 8, X64_RBP, ab_x64_register(X64_RSP));
    ab_sink_unwind(sink, UNWIND_CFA, X64_RBP, 2 * NST_WORD);
    int32_t offset = -2 * NST_WORD;
    NST_EACH_REGISTER (reg, saved) {
        ab_x64_plain(sink, X64_PUSH, 8, physical(reg));
        ab_sink_unwind(sink, UNWIND_SAVED, physical(reg), offset -= NST_WORD);
    }
}

static void close_frame(Sink *sink, NstRegisters saved) {
    int32_t offset = 0;
    NST_EACH_REGISTER (reg, saved)
        ab_x64(sink, X64_MOV_RM, 8, physical(reg), ab_x64_memory(X64_RBP, offset -= NST_WORD));
    ab_x64(sink, X64_MOV_RM, 8, X64_RSP, ab_x64_register(X64_RBP));
    ab_x64_plain(sink, X64_POP, 8, X64_RBP);
    ab_sink_unwind(sink, UNWIND_CFA, X64_RSP, NST_WORD);
    ab_x64_plain(sink, X64_RET, 4, NO_REG);
}

// They start `gap` bytes above the return address.
static void copy_stack_arguments(Sink *sink, const NstLabel *label, uint32_t gap) {
    for (uint32_t i = label->stack_argument_words; i-- > 0;)
        ab_x64(sink, X64_PUSH_M, 8, NO_REG,
               ab_x64_memory(X64_RBP, (int32_t)(gap + (2 + i) * NST_WORD)));
}

static void enter_from_c(const NstGenerator *generator, const NstLabel *block) {
    const NstProgram *program = generator->program;
    const NstRegisters saved = kept_by_c(program->convention);
    const NstTypeRef place = nst_continuation_of(block->type);
    Sink *sink = generator->sink;
    ab_sink_bind(sink, generator->thunks + block->number);
    open_frame(sink, saved);
    copy_stack_arguments(sink, block, program->convention->stack.home);
    extend(sink, block->type, NST_ALL_REGISTERS);
    if (place->form == NST_IN_CELL) {
        ab_x64_call_label(sink, generator->bodies + block->number);
    } else {
        const Label back = ab_sink_labels(sink, 1);
        ab_x64(sink, X64_LEA, 8, physical(place->index), ab_x64_label(back));
        ab_x64_jump(sink, X64_ALWAYS, generator->bodies + block->number, false);
        ab_sink_bind(sink, back);
    }
    const uint32_t status = nst_first(program->c_results);
    if (block == program->main && !nst_input_of(ab_nst_return_type(block->type), status))
        ab_x64_constant(sink, physical(status), 0);
    close_frame(sink, saved);
}

// Leaves the frame open.
static void enter_c(const NstGenerator *generator, const NstLabel *function, NstRegisters saved) {
    const Convention *c = generator->program->convention;
    const uint32_t outgoing = function->stack_argument_words * NST_WORD + c->stack.home;
    Sink *sink = generator->sink;
    ab_sink_bind(sink, generator->bodies + function->number);
    open_frame(sink, saved);
    ab_emit(sink, STEP_ALIGN, 8, X64_RSP, X64_RSP, c->stack.align);
    move_stack(sink, (int64_t)outgoing - ab_align_up(outgoing, c->stack.align));
    copy_stack_arguments(sink, function, 0);
    move_stack(sink, -(int64_t)c->stack.home);
    extend(sink, function->type, generator->program->c_arguments);
    if (c->variadic.count != NO_REG) // N* has no floating-point arguments
        ab_x64_constant(sink, c->variadic.count, 0);
    ab_x64_call_symbol(sink, generator->symbols[function->number]);
}

// The declaration promises to keep every register but its results and those that it marks with `!`.
static void call_c(const NstGenerator *generator, const NstLabel *function) {
    const NstProgram *program = generator->program;
    const NstTypeRef code = function->type;
    const NstTypeRef promise = ab_nst_return_type(code);
    if (!promise) {
        enter_c(generator, function, 0);
        ab_x64_plain(generator->sink, X64_UD2, 4, NO_REG);
        return;
    }
    // A further result register that is also an argument is taken to be kept, not returned.
    const uint32_t first_result = nst_only(nst_first(program->c_results));
    const NstRegisters results = (NstRegisters)(promise->inputs & program->c_results &
                                                (first_result | ~(uint32_t)code->inputs));
    const NstRegisters saved = NST_ALL_REGISTERS & ~(kept_by_c(program->convention) | results |
                                                     code->destroyed | promise->destroyed);
    enter_c(generator, function, saved);
    extend(generator->sink, promise, results);
    close_frame(generator->sink, saved);
}

// The kernel leaves the number of arguments on top of the stack, and their vector under it.
static void start_program(const NstGenerator *generator, const NstLabel *start) {
    Sink *sink = generator->sink;
    ab_x64(sink, X64_MOV_RM, 8, physical(NST_ARGUMENT_COUNT), ab_x64_memory(X64_RSP, 0));
    ab_x64(sink, X64_LEA, 8, physical(NST_ARGUMENT_VECTOR), ab_x64_memory(X64_RSP, NST_WORD));
    ab_x64_jump(sink, X64_ALWAYS, generator->bodies + start->number, false);
}

void ab_x64_nst_thunk(const NstGenerator *generator, const NstLabel *label) {
    if (label->kind == NST_EXTERN) {
        call_c(generator, label);
        return;
    }
    const uint32_t symbol = generator->symbols[label->number];
    const bool is_start = label == generator->program->start;
    ab_object_begin(generator->object, symbol, generator->text, is_start ? STT_NOTYPE : STT_FUNC,
                    16);
    if (is_start)
        start_program(generator, label);
    else
        enter_from_c(generator, label);
    ab_object_end(generator->object, symbol);
}
