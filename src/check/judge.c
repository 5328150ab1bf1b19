// Decides in what order routines are followed, and which of them answer for their own breaches.
#include "check/walk.h"

// A COFF object has no way to hide a symbol, and assembly may not trouble to describe one.
static bool may_be_internal(const Binary *binary, const Routine *routine) {
    return !routine->is_global || routine->symbol->is_hidden ||
           routine->symbol->kind == BINARY_UNTYPED ||
           (!binary->elf && binary->kind == BINARY_RELOCATABLE &&
            !ab_unwind_range_at(binary, routine->entry));
}

static bool loses_most_integers(const Contract *contract, const Breaches *breaches) {
    int32_t balance = 0;
    EACH_VARIABLE (variable, &contract->preserved)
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

static Standing standing_of(const Binary *binary, const Routine *routine, const Subject *subject,
                            const Breaches *breaches) {
    const Summary *summary = &subject->summary;
    if (ab_count_errors(breaches) && ab_only_saves_context(subject, breaches) &&
        !summary->needs_context)
        return STANDING_SOUND;
    if (ab_is_entry_point(routine, subject) ? is_shared_helper(binary, routine, subject, breaches)
                                            : summary->is_faulty || summary->needs_context)
        return STANDING_HELPER;
    return summary->is_faulty ? STANDING_FAULTY : STANDING_SOUND;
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
    const MachineInstruction *odd = ab_sign_of_data(routine);
    if (odd)
        ab_add_undecided(exam->scratch, &breaches, odd->address,
                         "it reaches bytes that may be data");
    else
        breaches = ab_walk_routine(exam, index, subject->contract, &summary);
    subject->summary = summary;
    ab_guess_convention(exam, index, &breaches);
    if (routine->problem)
        ab_add_undecided(exam->scratch, &breaches, routine->problem_at, routine->problem);
    const Address unreached = ab_code_of_unread_handler(exam, routine);
    if (unreached)
        ab_add_undecided(exam->scratch, &breaches, unreached,
                         "it has code that only an exception's handler may lead to");
    if (ab_breaks(&breaches, CHECK_UNDECIDED, NO_VARIABLE))
        ab_variables_join(&subject->summary.changed, &subject->contract->clobbered);
    subject->summary.loses_stack = ab_breaks(&breaches, CHECK_STACK_BALANCE, NO_VARIABLE) ||
                                   ab_breaks(&breaches, CHECK_RETURN_ADDRESS, NO_VARIABLE);
    subject->summary.is_faulty = ab_breaks_convention(&breaches);
    subject->standing = (uint8_t)standing_of(exam->binary, routine, subject, &breaches);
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
