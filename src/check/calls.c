// Calls, tail calls and exceptions: finds the callee, and follows it if it is a helper.
#include "check/call.h"

static Call call_to(Walk *walk, IlRef operand, bool is_tail) {
    const Examination *exam = walk->exam;
    const Fact target = ab_fact_of(walk, operand);
    Call call = {.index = NO_ROUTINE,
                 .contract = walk->subject->calls,
                 .is_tail = is_tail,
                 .is_computed = !ab_il_is_constant(operand),
                 .is_chosen = target.flags & FACT_IS_CHOSEN};
    ab_use(walk, target, ALL_BYTES);
    if (target.kind == FACT_ADDRESS)
        call.index = ab_routine_at(exam->program, target.source);
    // A pointer is taken to lead to a function of the same kind, as is the target of a tail call.
    if (!call.contract)
        call.contract =
            call.index == NO_ROUTINE || is_tail ? walk->contract : exam->dialect->contract;
    if (call.index == NO_ROUTINE)
        return call;
    call.routine = &exam->program->routines.items[call.index];
    call.subject = &exam->subjects[call.index];
    if (call.subject->has_own_convention)
        call.contract = call.subject->contract;
    if (call.routine->is_external)
        call.neighbour = call.subject->neighbour;
    if (call.subject->standing > STANDING_OPEN)
        call.summary = &call.subject->summary;
    else if (!call.routine->is_external)
        walk->subject->met_open_callee = true;
    return call;
}

// ---- Helpers ----

static bool is_helper(const Walk *walk, const Call *call) {
    if (!call->summary)
        return false;
    // A helper that keeps the registers of another convention is called under that.
    if (call->subject->contract != walk->contract && call->subject->has_own_convention &&
        !call->summary->is_faulty)
        return false;
    // Recursion cannot be unrolled, but a summary does for a helper that keeps the stack.
    if (!call->summary->loses_stack &&
        (walk->nesting >= MAX_HELPER_DEPTH / 2 || call->subject->is_active))
        return false;
    // Code that takes a local address only to go there is passing a continuation.
    if (call->is_computed && !call->routine->is_global && !call->subject->is_stored &&
        (call->subject->standing == STANDING_FAULTY ||
         (call->is_tail && !call->routine->symbol &&
          ab_breaks(&call->subject->breaches, CHECK_UNDECIDED, NO_VARIABLE)))) {
        call->subject->is_continuation = true;
        return true;
    }
    return call->subject->standing == STANDING_HELPER;
}

// A pointer that was made here, from a table of labels or from the addresses of helpers.
static bool may_be_any_helper(const Walk *walk, Fact target) {
    const BinarySection *section =
        target.kind == FACT_ADDRESS ? ab_section_at(walk->exam->binary, target.source) : NULL;
    return target.kind == FACT_INDEXED || (section && section->kind == BINARY_CODE) ||
           (target.flags & FACT_IS_CHOSEN &&
            (walk->subject->takes_helpers ||
             ab_fact_zeros(ab_stack_pointer(walk)) < walk->contract->stack_zeros));
}

// The caller's window is out of a callee's reach.
static void copy_window(const Walk *walk, Fact *to, const Fact *from) {
    const Contract *contract = walk->contract;
    for (uint32_t cell = 0; contract->window_state != NO_VARIABLE && cell < walk->state.cell_count;
         cell++) {
        const MachineVariable *variable = &contract->variables[walk->variable_of[cell]];
        if (variable->role == MACHINE_REGISTER &&
            contract->convention->roles[variable->reg] == ROLE_WINDOW)
            to[cell] = from ? from[cell] : (Fact){0};
    }
}

// Where the call sets a link register, the instruction before `instr` assigns it.
static bool call_helper(Walk *walk, const Call *call, const IlInstr *instr) {
    const Architecture *architecture = walk->exam->binary->architecture;
    const uint32_t depth = ++walk->depth;
    const Fact address = {FACT_RETURN, .source = depth, .origin = walk->instruction->address};
    Fact *stack = ab_cell(walk, walk->contract->stack_pointer);
    walk->stack_at_call[depth] = *stack;
    walk->returned[depth] = (State){0};
    walk->return_arenas[depth] =
        walk->nesting ? walk->exam->helper_arenas[walk->nesting - 1] : walk->arena;
    if (architecture->call_pushes) {
        stack->offset -= architecture->word_size;
        ab_store_fact(walk, *stack, architecture->word_size, address);
    } else {
        *ab_cell(walk, ab_il_is_global(instr[-1].to)
                           ? ab_il_index(instr[-1].to)
                           : walk->contract->variable_of[architecture->link_register]) = address;
    }
    const Fact *before = NULL;
    if (ab_has_cell(walk, walk->contract->window_state)) {
        before = ab_state_copy(walk->return_arenas[depth], &walk->state).cells;
        copy_window(walk, walk->state.cells, NULL);
        *ab_cell(walk, walk->contract->window_state) = address; // both must come back
    }
    ab_walk_helper(walk, call->index);
    walk->depth--;
    if (walk->returned[depth].cells)
        ab_state_assign(&walk->state, &walk->returned[depth]);
    ab_forget_helper_frame(walk);
    ab_forget_flags(walk, call->routine->flags_out);
    if (before)
        copy_window(walk, walk->state.cells, before);
    if (call->subject->contract->avx_state == NO_VARIABLE &&
        ab_has_cell(walk, walk->contract->avx_state))
        *ab_cell(walk, walk->contract->avx_state) = (Fact){0};
    return walk->returned[depth].cells != NULL;
}

// ---- Transfers ----

// The function of a thread-local variable's descriptor keeps every register but its result.
static bool calls_descriptor(const Walk *walk, const Call *call) {
    const Binary *binary = walk->exam->binary;
    if (call->routine || !ab_has_cell(walk, binary->decoder->result_variable))
        return false;
    const Fact descriptor = *ab_cell(walk, binary->decoder->result_variable);
    const Address at =
        descriptor.kind == FACT_ADDRESS ? descriptor.source : walk->instruction->address;
    const BinaryRelocation *relocation = ab_relocation_in(binary, at, at + 1);
    return relocation && relocation->kind == FIELD_THREAD;
}

// The instruction after the current call and its padding, if a jump leads there; or NULL.
static const MachineInstruction *label_after_call(const Walk *walk) {
    const Routine *routine = walk->body->routine;
    const MachineInstruction *next = walk->instruction;
    do {
        if (!ab_goes_on(next))
            return NULL;
        next = &routine->instructions[ab_next_instruction(
            routine, (uint32_t)(next - routine->instructions))];
    } while (!(next->marks & MARK_LABEL) && next->marks & MARK_PADDING);
    return next->marks & MARK_LABEL ? next : NULL;
}

// glibc's error() and error_at_line() exit unless their first argument is 0.
static bool reports_and_exits(const Walk *walk, const Call *call) {
    const BinarySymbol *symbol = call->routine->is_external ? call->routine->symbol : NULL;
    const uint32_t first =
        ab_first_variable(call->contract, &call->contract->convention->arguments, QUEUE_INTEGER);
    if (!symbol || !ab_has_cell(walk, first) || ab_cell(walk, first)->kind != FACT_NUMBER ||
        ab_cell(walk, first)->offset == 0)
        return false;
    return strcmp(symbol->name, "error") == 0 || strcmp(symbol->name, "error_at_line") == 0;
}

static bool never_returns(const Walk *walk, const Call *call) {
    return call->routine &&
           (call->routine->noreturn || call->subject->is_noreturn || reports_and_exits(walk, call));
}

static bool cannot_follow(Walk *walk, const Call *call) {
    const char *reason = call->neighbour && call->neighbour->is_label
                             ? "it enters the middle of a function in another object"
                         : ab_callee_manner(call) == MANNER_SHARES_FRAME
                             ? "it leaves its frame to a routine of the compiler's runtime"
                             : NULL;
    if (reason)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "%s", reason);
    return reason != NULL;
}

bool ab_follow_call(Walk *walk, const IlInstr *instr) {
    const IlRef operand = walk->body->function->operands.items[instr->first];
    // Where a call pushes nothing, it will do as a return.
    if (ab_fact_of(walk, operand).kind == FACT_RETURN && !walk->contract->pushed) {
        ab_leave(walk, ab_fact_of(walk, operand), EXIT_RETURN);
        return false;
    }
    const Call call = call_to(walk, operand, false);
    if (ab_callee_manner(&call) == MANNER_KEEPS_ALL)
        return true;
    if (calls_descriptor(walk, &call)) {
        *ab_cell(walk, walk->exam->binary->decoder->result_variable) = (Fact){0};
        return true;
    }
    if (!call.routine && may_be_any_helper(walk, ab_fact_of(walk, operand))) {
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it calls one of several helpers, which may have conventions of their own");
        return false;
    }
    if (cannot_follow(walk, &call))
        return false;
    if (is_helper(walk, &call))
        return call_helper(walk, &call, instr);
    const bool is_outside = !call.routine || call.routine->is_external;
    walk->summary.uses_stack = true;
    if (is_outside && call.routine && walk->exam->neighbours)
        ab_note_saves(walk, &call);
    if (ab_needs_alignment(&call))
        ab_judge_call_alignment(walk, &call);
    ab_expose_to_callee(walk, is_outside || (call.summary && call.summary->needs_context)
                                  ? ab_judge_home(walk, &call)
                                  : 0);
    if (is_outside || call.routine->is_global)
        ab_judge_states(walk, "call", false);
    ab_judge_lent_registers(walk, &call);
    ab_judge_arguments(walk, &call);
    const MachineInstruction *label = label_after_call(walk);
    if (never_returns(walk, &call) || (label && ab_frame_ends_at_call(walk, label)))
        return false;
    ab_clobber(walk, &call,
               label && !(call.subject && call.subject->placement) &&
                   ab_unwind_range_at(walk->exam->binary, label->address));
    return ab_pop_arguments(walk, &call);
}

// The unwinder restores what a call preserves. Under any convention, it passes the exception and
// its kind as the platform passes two results.
bool ab_follow_exception(Walk *walk, const IlInstr *instr) {
    (void)instr;
    const int32_t pushed = ab_pushed_before_throw(walk);
    if (pushed < 0)
        return false;
    ab_expose_to_callee(walk, 0);
    ab_clobber(walk, &(Call){.contract = walk->contract}, false);
    ab_cell(walk, walk->contract->stack_pointer)->offset += pushed;
    const PlaceList *results = &walk->exam->usual->convention->results.queues[QUEUE_INTEGER];
    for (uint32_t i = 0; i < AB_MIN(results->count, 2); i++) {
        const uint32_t variable = ab_contract_variable(walk->contract, results->items[i].reg);
        if (ab_has_cell(walk, variable))
            *ab_cell(walk, variable) = (Fact){.origin = walk->instruction->address};
    }
    return true;
}

// Where the target of a tail call will return to.
static Fact pop_return_address(Walk *walk) {
    const Contract *contract = walk->contract;
    if (contract->link != NO_VARIABLE)
        return *ab_cell(walk, contract->link);
    Fact *stack = ab_cell(walk, contract->stack_pointer);
    const Slot *slot =
        contract->pushed ? ab_slot_at(&walk->state, stack->source, stack->offset) : NULL;
    stack->offset += contract->pushed;
    return slot ? slot->fact : (Fact){0};
}

static bool has_left_frame(const Walk *walk) {
    const Fact stack = ab_stack_pointer(walk);
    return stack.kind == FACT_STACK && stack.offset == -walk->contract->pushed;
}

// For a case that cannot happen, a compiler jumps or runs to the end of a cold part, which looks
// like whatever follows it.
static bool cannot_happen(const Walk *walk, const Call *call) {
    const MachineInstruction *instruction = walk->instruction;
    const UnwindRange *range =
        call->routine && instruction->marks & (MARK_FALLS_OUT | MARK_CONDITIONAL)
            ? ab_unwind_range_at(walk->exam->binary, instruction->address)
            : NULL;
    if (!range)
        return false;
    if (instruction->flow == FLOW_TAIL_CALL)
        return !call->routine->symbol && !has_left_frame(walk) && !is_helper(walk, call);
    const Address entry = walk->body->routine->entry;
    return instruction->address + instruction->length == range->end &&
           (entry < range->start || entry >= range->end);
}

void ab_follow_jump_out(Walk *walk, const IlInstr *jump) {
    const IlRef operand = ab_il_uses(walk->body->function, jump).items[0];
    const Fact target = ab_fact_of(walk, operand);
    if (target.kind == FACT_RETURN) {
        ab_leave(walk, target, EXIT_RETURN);
        return;
    }
    const Call call = call_to(walk, operand, true);
    if (cannot_happen(walk, &call) || cannot_follow(walk, &call))
        return;
    if (call.contract->convention->return_kind == RETURN_NONE &&
        walk->contract->convention->return_kind != RETURN_NONE) {
        ab_judge_call_alignment(walk, &call); // it enters code that shares this frame
        return;
    }
    if (is_helper(walk, &call) ||
        (call.summary && call.subject->standing == STANDING_FAULTY && !has_left_frame(walk))) {
        ab_walk_helper(walk, call.index);
        return;
    }
    walk->summary.needs_context |= target.kind == FACT_ENTRY;
    if (!call.routine && (jump->op != IL_TAILCALL || target.kind == FACT_ADDRESS)) {
        const char *problem = walk->body->routine->problem;
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "%s",
                  problem ? problem : "it jumps to a computed address");
        return;
    }
    if (never_returns(walk, &call))
        return;
    walk->summary.needs_alignment |= !call.summary || call.summary->needs_alignment;
    walk->summary.uses_stack |= !call.summary || call.summary->uses_stack;
    if (call.subject)
        ab_add_caller(&call.subject->saves, &(VariableSet){0});
    ab_judge_arguments(walk, &call);
    const Fact address = pop_return_address(walk);
    ab_clobber(walk, &call, false);
    const bool is_callback =
        target.kind == FACT_ENTRY && ab_variables_have(&walk->contract->arguments, target.source);
    const uint32_t before = walk->breaches->count;
    const bool is_known = call.routine && ab_callee_manner(&call) != MANNER_JUMPS;
    ab_leave(walk, address, is_known || is_callback ? EXIT_TAIL_CALL : EXIT_UNKNOWN_JUMP);
    // A target that was worked out here may well be a label.
    if (!call.routine && !is_callback && !(target.flags & FACT_IS_FETCHED) &&
        walk->breaches->count > before) {
        walk->breaches->count = before;
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "it jumps to a computed address");
    }
}
