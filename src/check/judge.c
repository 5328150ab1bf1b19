// Decides in what order routines are followed, and which of them answer for their own breaches.
#include "check/walk.h"

// An instruction which suggests that what was followed is not all code, or NULL. Odd ones count
// only where no symbol vouches for the routine or a table's end was inferred.
static const MachineInstruction *sign_of_data(const Routine *routine) {
    bool is_doubtful = !routine->symbol;
    for (uint32_t i = 0; i < routine->tables.count; i++)
        is_doubtful |= !routine->tables.items[i].is_bounded;
    for (uint32_t i = 0; (is_doubtful || routine->problem) && i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (instruction->flow == FLOW_INVALID ||
            (instruction->marks & MARK_UNLIKELY && instruction->flow != FLOW_TRAP))
            return instruction;
    }
    return NULL;
}

static bool is_in_table(const Routine *routine, Address address) {
    for (uint32_t i = 0; i < routine->tables.count; i++)
        if (address >= routine->tables.items[i].bytes.start &&
            address < routine->tables.items[i].bytes.end)
            return true;
    return false;
}

// Microsoft's C++ tables are not read, so the code at which a `catch` block resumes is a gap in its
// function. Returns the first, or NO_ADDRESS.
static Address code_of_unread_handler(const Examination *exam, const Routine *routine) {
    const Binary *binary = exam->binary;
    const UnwindRange *range =
        routine->has_handlers && !binary->elf ? ab_unwind_range_at(binary, routine->entry) : NULL;
    if (!range || !range->has_handlers)
        return NO_ADDRESS;
    for (uint32_t i = 0; i < routine->instruction_count; i++)
        if (routine->instructions[i].marks & MARK_MAY_THROW)
            return NO_ADDRESS;
    for (Address at = routine->entry; at < range->end && !is_in_table(routine, at);) {
        const MachineInstruction *reached = ab_instruction_at(routine, at);
        const MachineInstruction found = reached ? *reached : ab_decode_at(binary, at);
        if (found.flow == FLOW_INVALID ||
            (!reached && ab_routine_at(exam->program, at) != NO_ROUTINE))
            break;
        if (!reached && !(found.marks & MARK_PADDING) && found.flow != FLOW_TRAP)
            return at;
        at += found.length;
    }
    return NO_ADDRESS;
}

// Overwriting the first argument's register hides that it was read, so then any other will do.
static bool takes_arguments_of(const Contract *other, uint16_t first, const Breaches *breaches) {
    if (!ab_breaks(breaches, CHECK_PRESERVED_REGISTER, first))
        return ab_reads_on_entry(breaches, first);
    EACH_VARIABLE(variable, &other->arguments)
    if (ab_reads_on_entry(breaches, variable))
        return true;
    return false;
}

// Code for Windows may hold functions marked sysv_abi, and nothing in the file says which. One that
// takes its first argument as they do is judged as one of them, with a warning.
static void try_usual_convention(Examination *exam, uint32_t index, Breaches *breaches) {
    const Contract *usual = exam->usual;
    Subject *subject = &exam->subjects[index];
    const uint16_t first = ab_first_variable(usual, &usual->convention->arguments, QUEUE_INTEGER);
    if (!exam->may_mix || subject->has_own_convention || subject->is_declared ||
        !takes_arguments_of(usual, first, breaches))
        return;
    Summary summary;
    Breaches others = ab_walk_routine(exam, index, usual, &summary);
    if (ab_reads_on_entry(&others, NO_VARIABLE) && !ab_reads_on_entry(breaches, first))
        return;
    const Address entry = ab_routine_of(exam, index)->entry;
    const char *message =
        ab_format(exam->scratch,
                  "%s carries nothing on entry under %s, so this is checked as a function of %s",
                  ab_variable_name(usual, first), subject->contract->convention->name,
                  usual->convention->name);
    AB_PUSH(
        exam->scratch, &others,
        (Breach){CHECK_UNDEFINED_READ, true, .variable = first, .at = entry, .message = message});
    *breaches = others;
    subject->summary = summary;
    subject->contract = usual;
    subject->placement = NULL;
    subject->has_own_convention = subject->is_guessed = true;
}

// GCC's DWARF does not tell of ms_abi. Such a function keeps what Windows preserves, and shows it
// by saving a vector, or by leaving the usual first argument alone.
static bool may_keep_windows_convention(const Examination *exam, const Subject *subject) {
    const Contract *own = subject->contract, *windows = ab_windows_contract(exam);
    const Summary *summary = &subject->summary;
    if (!windows || windows == own)
        return false;
    const uint16_t first = ab_first_variable(own, &own->convention->arguments, QUEUE_INTEGER),
                   other =
                       ab_first_variable(windows, &windows->convention->arguments, QUEUE_INTEGER);
    bool has_sign = first != NO_VARIABLE && !ab_variables_have(&summary->mentioned, first) &&
                    ab_variables_have(&summary->mentioned, other);
    EACH_VARIABLE(variable, &windows->preserved) {
        if (ab_variables_have(&summary->changed, variable))
            return false;
        has_sign |= ab_variables_have(&windows->preserved_vectors, variable) &&
                    ab_variables_have(&summary->mentioned, variable);
    }
    return has_sign;
}

static void doubt_debug_prototype(Examination *exam, uint32_t index, Breaches *breaches) {
    Subject *subject = &exam->subjects[index];
    if (!subject->placement || subject->is_declared || !ab_count_errors(breaches) ||
        !may_keep_windows_convention(exam, subject))
        return;
    subject->placement = NULL;
    *breaches = ab_walk_routine(exam, index, subject->contract, &subject->summary);
}

// A COFF object has no way to hide a symbol, and assembly may not trouble to describe one.
static bool may_be_internal(const Binary *binary, const Routine *routine) {
    return !routine->is_global || routine->symbol->is_hidden ||
           routine->symbol->kind == BINARY_UNTYPED ||
           (!binary->elf && binary->kind == BINARY_RELOCATABLE &&
            !ab_unwind_range_at(binary, routine->entry));
}

static bool loses_most_integers(const Contract *contract, const Breaches *breaches) {
    int32_t balance = 0;
    EACH_VARIABLE(variable, &contract->preserved)
    if (ab_variable_is_of(contract, variable, CLASS_INTEGER))
        balance += ab_breaks(breaches, CHECK_PRESERVED_REGISTER, variable) ? 1 : -1;
    return balance > 0;
}

// A function that is called here with arguments where the convention has none, or that works in its
// caller's frame and registers, is a helper too, even if the rest of its library can reach it.
static bool is_shared_helper(const Binary *binary, const Routine *routine, const Subject *subject,
                             const Breaches *breaches) {
    return routine->is_called && !subject->is_declared &&
           (!subject->has_own_convention || subject->is_guessed) &&
           may_be_internal(binary, routine) &&
           (ab_reads_on_entry(breaches, NO_VARIABLE) ||
            (subject->summary.needs_context && loses_most_integers(subject->contract, breaches)));
}

static void keep_breaches(Examination *exam, Subject *subject, const Breaches *breaches) {
    subject->breaches.count = 0;
    for (uint32_t i = 0; i < breaches->count; i++) {
        Breach breach = breaches->items[i];
        breach.message = ab_text_copy(exam->arena, ab_text(breach.message));
        breach.path.items =
            ab_duplicate(exam->arena, breach.path.items, breach.path.count * sizeof(Address));
        AB_PUSH(exam->arena, &subject->breaches, breach);
    }
}

// The routine whose address the instruction takes, or NO_ROUTINE.
static uint32_t taken_by(const Examination *exam, const MachineInstruction *instruction) {
    return instruction->marks & MARK_TAKES_ADDRESS && instruction->reference
               ? ab_routine_at(exam->program, instruction->reference)
               : NO_ROUTINE;
}

static void judge(Examination *exam, uint32_t index) {
    const Routine *routine = ab_routine_of(exam, index);
    Subject *subject = &exam->subjects[index];
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const uint32_t taken = taken_by(exam, &routine->instructions[i]);
        if (taken != NO_ROUTINE)
            exam->subjects[taken].is_vouched_for |=
                routine->symbol || ab_unwind_range_at(exam->binary, routine->entry);
        subject->takes_helpers |= taken != NO_ROUTINE && !ab_routine_of(exam, taken)->is_global &&
                                  exam->subjects[taken].standing >= STANDING_FAULTY;
    }
    Summary summary = {0};
    Breaches breaches = {0};
    ab_arena_reset(exam->scratch);
    const MachineInstruction *odd = sign_of_data(routine);
    if (odd)
        ab_add_undecided(exam->scratch, &breaches, odd->address,
                         "it reaches bytes that may be data");
    else
        breaches = ab_walk_routine(exam, index, subject->contract, &summary);
    subject->summary = summary;
    const bool is_entry = ab_is_entry_point(routine, subject);
    doubt_debug_prototype(exam, index, &breaches);
    if (is_entry)
        try_usual_convention(exam, index, &breaches);
    if (routine->problem)
        ab_add_undecided(exam->scratch, &breaches, routine->problem_at, routine->problem);
    const Address unreached = code_of_unread_handler(exam, routine);
    if (unreached)
        ab_add_undecided(exam->scratch, &breaches, unreached,
                         "it has code that only an exception's handler may lead to");
    if (ab_breaks(&breaches, CHECK_UNDECIDED, NO_VARIABLE))
        ab_variables_join(&subject->summary.changed, &subject->contract->clobbered);
    subject->summary.loses_stack = ab_breaks(&breaches, CHECK_STACK_BALANCE, NO_VARIABLE) ||
                                   ab_breaks(&breaches, CHECK_RETURN_ADDRESS, NO_VARIABLE);
    const bool is_faulty = subject->summary.is_faulty = ab_breaks_convention(&breaches);
    if (ab_count_errors(&breaches) && ab_only_saves_context(subject, &breaches) &&
        !summary.needs_context)
        subject->standing = STANDING_SOUND;
    else if (is_entry ? is_shared_helper(exam->binary, routine, subject, &breaches)
                      : is_faulty || summary.needs_context)
        subject->standing = STANDING_HELPER;
    else
        subject->standing = is_faulty ? STANDING_FAULTY : STANDING_SOUND;
    keep_breaches(exam, subject, &breaches);
}

// ---- Order ----

typedef struct Pending {
    uint32_t routine;
    uint32_t next; // among its callees, and then among its instructions
} Pending;

// The next routine that it calls or takes the address of, or NO_ROUTINE.
static uint32_t next_needed(const Examination *exam, Pending *pending) {
    const Routine *routine = ab_routine_of(exam, pending->routine);
    const uint32_t callee_count = routine->callees.count;
    if (pending->next < callee_count)
        return routine->callees.items[pending->next++];
    while (pending->next - callee_count < routine->instruction_count) {
        const uint32_t taken =
            taken_by(exam, &routine->instructions[pending->next++ - callee_count]);
        if (taken != NO_ROUTINE)
            return taken;
    }
    return NO_ROUTINE;
}

static void judge_callees_first(Examination *exam) {
    const uint32_t count = exam->program->defined_count;
    AB_ARRAY(Pending) stack = {0};
    for (uint32_t root = 0; root < count; root++) {
        for (uint32_t next = root; next != NO_ROUTINE || stack.count > 0;) {
            if (next == NO_ROUTINE) {
                judge(exam, stack.items[--stack.count].routine);
            } else if (next < count && exam->subjects[next].standing == STANDING_UNSEEN) {
                exam->subjects[next].standing = STANDING_OPEN;
                AB_PUSH(exam->arena, &stack, (Pending){.routine = next});
            }
            next = stack.count ? next_needed(exam, &stack.items[stack.count - 1]) : NO_ROUTINE;
        }
    }
}

// In a cycle of calls, a callee was taken to keep its convention before that was known.
static bool trusted_a_helper(const Examination *exam, uint32_t index) {
    const IndexList *callees = &ab_routine_of(exam, index)->callees;
    for (uint32_t i = 0; exam->subjects[index].met_open_callee && i < callees->count; i++)
        if (callees->items[i] != index &&
            exam->subjects[callees->items[i]].standing == STANDING_HELPER)
            return true;
    return false;
}

void ab_judge_routines(Examination *exam) {
    const uint32_t count = exam->program->defined_count;
    judge_callees_first(exam);
    for (uint32_t i = 0; i < count; i++)
        if (exam->subjects[i].lacks_pops || trusted_a_helper(exam, i))
            judge(exam, i);
}
