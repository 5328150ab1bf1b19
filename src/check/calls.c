// Calls and tail calls: what the callee may count on, and what it leaves of the state.
#include "check/walk.h"

typedef struct Call {
    const Routine *routine; // NULL if the callee is not known; likewise the next
    Subject *subject;
    uint32_t index;
    const Contract *contract;
    const Summary *summary;     // NULL unless its code has been followed
    const Neighbour *neighbour; // NULL unless it is in another member of the archive
    bool is_computed;           // its address was in a register
    bool is_chosen;             // here, from several
    bool is_tail;
} Call;

static const char *callee_name(const Walk *walk, const Call *call) {
    return call->routine ? ab_place_text(walk->arena, walk->exam->binary, call->routine->entry)
                         : "the callee";
}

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

// ---- What the callee may count on ----

// Probes of the stack and hooks of profilers are called at any point, and keep every register.
static bool keeps_everything(const Walk *walk, const Call *call) {
    static const char *const names[] = {
        "___chkstk_ms", "__chkstk",   "__rust_probestack",      "mcount",
        "_mcount",      "__fentry__", "__security_check_cookie"};
    const Binary *binary = walk->exam->binary;
    for (size_t i = 0; call->routine && call->routine->symbol && i < AB_COUNT(names); i++)
        if (strcmp(call->routine->symbol->name, names[i]) == 0)
            return true;
    if (call->routine || !ab_has_cell(walk, binary->decoder->result_variable))
        return false;
    // So does the function of a thread-local variable's descriptor.
    const Fact descriptor = *ab_cell(walk, binary->decoder->result_variable);
    const Address at =
        descriptor.kind == FACT_ADDRESS ? descriptor.source : walk->instruction->address;
    const BinaryRelocation *relocation = ab_relocation_in(binary, at, at + 1);
    return relocation && relocation->kind == FIELD_THREAD;
}

static VariableSet saved_variables(const Walk *walk) {
    VariableSet saved = {0};
    for (uint32_t i = 0; i < walk->state.slot_count; i++)
        if (walk->state.slots[i].fact.kind == FACT_ENTRY)
            ab_variables_add(&saved, walk->state.slots[i].fact.source);
    return saved;
}

// A caller that has saved all that the processor's usual convention destroys is calling under that.
static bool is_ready_for_foreign_callee(const Walk *walk) {
    const Contract *foreign = walk->exam->usual;
    VariableSet saved = saved_variables(walk), needed = foreign->preserved;
    ab_variables_join(&saved, &foreign->preserved);
    return ab_variables_join(&needed, &walk->contract->preserved) &&
           !ab_variables_join(&saved, &needed);
}

// One that has saved every preserved vector has done so for the callee, if it is not using them.
static void note_saves(const Walk *walk, const Call *call) {
    const VariableSet *vectors = &walk->contract->preserved_vectors;
    VariableSet saved = saved_variables(walk), idle = {0};
    if (!ab_variables_join(&saved, vectors))
        EACH_VARIABLE(variable, vectors)
    if (ab_fact_is_entry(*ab_cell(walk, variable), variable))
        ab_variables_add(&idle, variable);
    ab_add_caller(&call->subject->saves, &idle);
}

// GCC may reach a thread-local variable on a misaligned stack, so glibc has put up with that since
// 2.26.
static bool realigns_stack(const Call *call) {
    return call->routine && call->routine->symbol &&
           strcmp(call->routine->symbol->name, "__tls_get_addr") == 0;
}

// A compiler does not align the stack for a callee that it knows not to care.
static bool needs_alignment(const Call *call) {
    if (realigns_stack(call) || (call->neighbour && call->neighbour->ignores_stack))
        return false;
    return !call->routine || call->routine->is_external ||
           (call->summary && call->summary->needs_alignment);
}

static void judge_stack(Walk *walk, const Call *call) {
    const uint32_t align = call->contract->convention->stack.align;
    const uint32_t excess = ab_misalignment(walk, align);
    if (excess)
        ab_breach(walk, CHECK_STACK_ALIGNMENT, walk->contract->stack_pointer,
                  "%s is called with the stack pointer %u bytes above a multiple of %u",
                  callee_name(walk, call), excess, align)
            ->cause = ab_stack_pointer(walk).origin;
}

static uint32_t judge_home(Walk *walk, const Call *call) {
    const uint32_t home = call->contract->convention->stack.home;
    const Fact stack = ab_stack_pointer(walk);
    if (!home || (!call->summary && !(call->subject && call->subject->has_own_convention) &&
                  is_ready_for_foreign_callee(walk)))
        return 0;
    const int32_t room = -walk->contract->pushed - stack.offset;
    if (stack.kind != FACT_STACK || !walk->contract->pushed || room >= (int32_t)home)
        return home;
    ab_breach(walk, CHECK_STACK_ALIGNMENT, NO_VARIABLE,
              "%s is called with %d bytes where its home area of %u should be",
              callee_name(walk, call), AB_MAX(room, 0), home);
    return 0;
}

// A tail call may hand on the count that came with the function's own variable arguments.
static void judge_count(Walk *walk, const Call *call) {
    const uint32_t variable = call->contract->count;
    if (!ab_has_cell(walk, variable))
        return;
    const Fact count = *ab_cell(walk, variable);
    const bool is_handed_on =
        call->is_tail && ab_fact_is_entry(count, variable) && !(count.junk & 1);
    const uint32_t most = call->contract->convention->arguments.queues[QUEUE_FLOAT].count;
    if ((count.flags & FACT_IS_UNSET && !is_handed_on) || count.junk & 1 ||
        (count.kind == FACT_NUMBER && (uint8_t)count.offset > most))
        ab_breach(walk, CHECK_VARIADIC_COUNT, variable,
                  "%s is variadic, but %s is not set to the number of vector registers in use",
                  callee_name(walk, call), ab_variable_name(walk->contract, variable));
}

static void judge_argument(Walk *walk, const Call *call, const abide_value *value) {
    for (uint32_t i = 0; value->kind != ABIDE_KIND_STRUCT && value->kind != ABIDE_KIND_UNION &&
                         i < value->piece_count;
         i++) {
        const Piece *piece = &value->pieces[i];
        const uint32_t variable = piece->where == ABIDE_IN_REGISTER && !piece->is_copy
                                      ? ab_contract_variable(call->contract, piece->reg)
                                      : NO_VARIABLE;
        if (!ab_has_cell(walk, variable))
            continue;
        const Fact fact = *ab_cell(walk, variable);
        ab_use(walk, fact, ab_low_bytes(fact.why == JUNK_UPPER_BITS ? piece->size : 1));
    }
}

static void judge_lent_registers(Walk *walk, const Call *call) {
    const Contract *contract = walk->contract;
    EACH_VARIABLE(variable, &contract->lent)
    if (ab_variables_have(&call->contract->lent, variable) && ab_has_cell(walk, variable) &&
        !ab_fact_is_entry(*ab_cell(walk, variable), variable))
        ab_breach(walk, CHECK_RESERVED_REGISTER, variable,
                  "%s has another value at this call, but %s", ab_variable_name(contract, variable),
                  ab_why_it_stays(contract, variable))
            ->cause = ab_cell(walk, variable)->origin;
}

// Without a prototype, only junk that was moved into an argument's register was meant as one.
static void judge_arguments(Walk *walk, const Call *call) {
    const Placement *placement = call->subject ? call->subject->placement : NULL;
    if (placement && call->subject->contract == call->contract) {
        if (placement->variadic)
            judge_count(walk, call);
        for (uint32_t i = 0; i < placement->param_count; i++)
            judge_argument(walk, call, &placement->params[i]);
        return;
    }
    const Rules *rules = &call->contract->convention->arguments;
    const uint32_t first = ab_first_variable(call->contract, rules, QUEUE_INTEGER);
    const uint32_t vector = ab_first_variable(call->contract, rules, QUEUE_FLOAT);
    if (ab_has_cell(walk, vector) && ab_cell(walk, vector)->flags & FACT_IS_TAINTED)
        ab_use(walk, *ab_cell(walk, vector), 1);
    if (ab_has_cell(walk, first) && ab_cell(walk, first)->source != first &&
        ab_cell(walk, first)->why >= JUNK_AFTER_CALL)
        ab_use(walk, *ab_cell(walk, first), 1);
}

// ---- What it leaves ----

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

// Whether the call names a global function by a local label, which no other definition can replace.
static bool is_bound_locally(const Walk *walk, const Routine *callee) {
    const Binary *binary = walk->exam->binary;
    for (const BinarySymbol *alias = callee->symbol; ab_names_routine(binary, alias, callee);
         alias++)
        if (!alias->is_global && alias->name[0] != '.' && alias->name[0] != '$')
            return true;
    const Address at = walk->instruction->address;
    return binary->elf && binary->kind == BINARY_RELOCATABLE &&
           !ab_relocation_in(binary, at, at + walk->instruction->length);
}

// A compiler keeps values in the registers that it knows a callee in the same file to leave alone,
// and a local callee may return results in any.
static bool spoils_registers(const Walk *walk, const Call *call) {
    if (!walk->contract->follows_junk || (call->neighbour && call->neighbour->is_private))
        return false;
    return !call->routine || call->routine->is_external ||
           (call->summary && call->routine->is_global &&
            call->subject->standing == STANDING_SOUND && !call->summary->is_rough &&
            !is_bound_locally(walk, call->routine));
}

// The caller may know more than is known here of a callee that it chooses, of one that is
// unanalysed, and of hidden assembly beside it.
static bool is_familiar(const Walk *walk, const Call *call) {
    const Routine *callee = call->routine;
    return call->is_chosen ||
           (call->summary && (ab_breaks(&call->subject->breaches, CHECK_UNDECIDED, NO_VARIABLE) ||
                              (callee->is_global && callee->symbol->is_hidden &&
                               !ab_unwind_range_at(walk->exam->binary, callee->entry))));
}

// Those that have cells. The others go straight into the summary.
static VariableSet changed_variables(Walk *walk, const Call *call) {
    const VariableSet *known = call->summary     ? &call->summary->changed
                               : call->neighbour ? &call->neighbour->changed
                                                 : NULL;
    VariableSet changed = call->contract->clobbered, at_risk = {0};
    if (call->summary && call->subject->standing == STANDING_HELPER)
        ab_variables_join(&changed, &call->contract->preserved);
    for (size_t i = 0; i < AB_COUNT(changed.words); i++) {
        changed.words[i] &= ~walk->contract->reserved.words[i];
        changed.words[i] &= known ? known->words[i] : UINT64_MAX;
        at_risk.words[i] = changed.words[i] & walk->contract->preserved.words[i];
        walk->summary.changed.words[i] |= changed.words[i] & ~walk->followed.words[i];
        changed.words[i] &= walk->followed.words[i];
    }
    ab_walk_follows(walk, &at_risk);
    if (known)
        ab_forget_flags(walk, 0);
    return changed;
}

static void clobber(Walk *walk, const Call *call, bool may_not_return) {
    const bool spoils = spoils_registers(walk, call), is_doubtful = is_familiar(walk, call);
    const VariableSet changed = changed_variables(walk, call);
    walk->summary.is_rough |=
        call->summary ? call->summary->is_rough : call->routine && !call->routine->is_external;
    EACH_VARIABLE(variable, &changed) {
        Fact *fact = ab_cell(walk, variable);
        const bool may_return_there = (fact->kind == FACT_RETURN || fact->flags & FACT_IS_CHOSEN) &&
                                      variable != walk->contract->link;
        if (spoils && ab_variables_have(&call->contract->spoiled, variable))
            *fact = ab_destroyed(walk, variable, JUNK_AFTER_CALL);
        else
            *fact = (Fact){.flags = spoils && !may_not_return ? FACT_IS_UNSET : 0,
                           .origin = walk->instruction->address};
        if (may_not_return)
            fact->flags = FACT_IS_MIXED;
        if (is_doubtful && (fact->junk || may_return_there))
            fact->flags |= FACT_IS_CHOSEN;
    }
}

// In a cycle of calls, what a callee pops is learnt from the paths that stay out of the cycle.
// Until then, this says that the path cannot go on.
static bool pop_arguments(Walk *walk, const Call *call) {
    Fact *stack = ab_cell(walk, walk->contract->stack_pointer);
    if (call->contract->convention->arguments.callee_pops == POPS_NOTHING)
        return true;
    if (!call->summary && call->routine && !call->routine->is_external) {
        walk->subject->lacks_pops = true;
        ab_variables_join(&walk->summary.changed, &walk->contract->clobbered);
        return false;
    }
    if (call->summary)
        stack->offset += call->summary->pops;
    else if (call->subject && call->subject->placement)
        stack->offset += (int32_t)call->subject->placement->callee_pops;
    else
        *stack = (Fact){FACT_FLOATING, .source = walk->instruction->address};
    return true;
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

static bool enters_label(Walk *walk, const Call *call) {
    const bool is_label = call->neighbour && call->neighbour->is_label;
    if (is_label)
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it enters the middle of a function in another member of the archive");
    return is_label;
}

bool ab_follow_call(Walk *walk, const IlInstr *instr) {
    const IlRef operand = walk->body->function->operands.items[instr->first];
    // Where a call pushes nothing, it will do as a return.
    if (ab_fact_of(walk, operand).kind == FACT_RETURN && !walk->contract->pushed) {
        ab_leave(walk, ab_fact_of(walk, operand), EXIT_RETURN);
        return false;
    }
    const Call call = call_to(walk, operand, false);
    if (keeps_everything(walk, &call)) {
        if (!call.routine)
            *ab_cell(walk, walk->exam->binary->decoder->result_variable) = (Fact){0};
        return true;
    }
    if (!call.routine && may_be_any_helper(walk, ab_fact_of(walk, operand))) {
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "it calls one of several helpers, which may have conventions of their own");
        return false;
    }
    if (enters_label(walk, &call))
        return false;
    if (is_helper(walk, &call))
        return call_helper(walk, &call, instr);
    const bool is_outside = !call.routine || call.routine->is_external;
    walk->summary.uses_stack = true;
    if (is_outside && call.routine && walk->exam->neighbours)
        note_saves(walk, &call);
    if (needs_alignment(&call))
        judge_stack(walk, &call);
    ab_expose_to_callee(walk, is_outside || (call.summary && call.summary->needs_context)
                                  ? judge_home(walk, &call)
                                  : 0);
    if (is_outside || call.routine->is_global)
        ab_judge_states(walk, "call", false);
    judge_lent_registers(walk, &call);
    judge_arguments(walk, &call);
    const MachineInstruction *label = label_after_call(walk);
    if (never_returns(walk, &call) || (label && ab_frame_ends_at_call(walk, label)))
        return false;
    clobber(walk, &call,
            label && !(call.subject && call.subject->placement) &&
                ab_unwind_range_at(walk->exam->binary, label->address));
    return pop_arguments(walk, &call);
}

// The unwinder restores what a call preserves. Under any convention, it passes the exception and
// its kind as the platform passes two results.
bool ab_follow_exception(Walk *walk, const IlInstr *instr) {
    (void)instr;
    const int32_t pushed = ab_pushed_before_throw(walk);
    if (pushed < 0)
        return false;
    ab_expose_to_callee(walk, 0);
    clobber(walk, &(Call){.contract = walk->contract}, false);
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
    if (cannot_happen(walk, &call) || enters_label(walk, &call))
        return;
    if (call.contract->convention->return_kind == RETURN_NONE &&
        walk->contract->convention->return_kind != RETURN_NONE) {
        judge_stack(walk, &call); // it enters code that shares this frame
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
    judge_arguments(walk, &call);
    const Fact address = pop_return_address(walk);
    clobber(walk, &call, false);
    const bool is_callback =
        target.kind == FACT_ENTRY && ab_variables_have(&walk->contract->arguments, target.source);
    const uint32_t before = walk->breaches->count;
    ab_leave(walk, address, call.routine || is_callback ? EXIT_TAIL_CALL : EXIT_UNKNOWN_JUMP);
    // A target that was worked out here may well be a label.
    if (!call.routine && !is_callback && !(target.flags & FACT_IS_FETCHED) &&
        walk->breaches->count > before) {
        walk->breaches->count = before;
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "it jumps to a computed address");
    }
}
