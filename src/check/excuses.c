// Takes back the breaches of routines that were never meant to keep the convention. Unless their
// callers have answered for them, they become unanalysed.
#include "check/checker.h"

#include "binary/unwind.h"

// Of a helper's own breaches, only those of unwind data for a frame of its own remain.
static void excuse_helper(Examination *exam, uint32_t index) {
    const Routine *routine = ab_routine_of(exam, index);
    Subject *subject = &exam->subjects[index];
    if (!ab_breaks_convention(&subject->breaches) && !subject->is_continuation)
        return;
    const bool has_own_frame = routine->symbol && subject->is_followed &&
                               !ab_breaks(&subject->breaches, CHECK_STACK_BALANCE, NO_VARIABLE);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < subject->breaches.count; i++) {
        const Breach *breach = &subject->breaches.items[i];
        if (has_own_frame && breach->rule == CHECK_UNWIND_INFO && breach->variable == NO_VARIABLE &&
            breach->at != routine->entry)
            subject->breaches.items[kept++] = *breach;
    }
    subject->breaches.count = kept;
    if (!subject->is_followed)
        ab_add_undecided(exam->arena, &subject->breaches, routine->entry,
                         "it has a convention of its own, and no caller is known");
    else if (ab_is_entry_point(routine, subject) && !subject->is_continuation)
        ab_add_undecided(exam->arena, &subject->breaches, routine->entry,
                         "it has a convention of its own, and may have callers that are not known");
}

// ---- Entry points that may not be functions ----

// In a file that cannot be moved, any number may look like an address in the code.
static bool is_only_a_number(const Examination *exam, const Routine *routine) {
    return exam->binary->is_fixed && !routine->symbol && !routine->is_process_entry &&
           !ab_unwind_range_at(exam->binary, routine->entry);
}

// A few bytes of data have the next symbol straight after them.
static bool may_be_labelled_data(const Examination *exam, const Routine *routine) {
    if (!routine->symbol || routine->symbol->kind != BINARY_UNTYPED)
        return false;
    const MachineInstruction *last = &routine->instructions[routine->entry_index];
    for (; !(last->marks & MARK_UNLIKELY) && last->flow == FLOW_NEXT && ab_goes_on(last);
         last = ab_instruction_at(routine, last->address + last->length))
        if (ab_symbol_before(exam->binary, last->address + last->length - 1)->address !=
            routine->entry)
            return true;
    return last->marks & (MARK_UNLIKELY | MARK_FALLS_OUT);
}

// By its unwind data, it starts with a frame or has no return address.
static bool is_not_called(const Examination *exam, const Routine *routine) {
    const UnwindRange *range = ab_unwind_range_at(exam->binary, routine->entry);
    if (!range)
        return false;
    const FrameRows rows = ab_frame_rows(exam->scratch, exam->binary, range);
    const FrameRow *row = ab_frame_row_at(&rows, routine->entry);
    return row &&
           (!ab_row_is_frameless(exam->binary, row) || ab_row_is_outermost(exam->binary, row));
}

static bool is_inferred_case(const Routine *routine, Address address) {
    for (uint32_t i = 0; i < routine->tables.count; i++) {
        const JumpTable *table = &routine->tables.items[i];
        if (table->is_guarded)
            continue;
        for (uint32_t j = 0; j < table->targets.count; j++)
            if (routine->instructions[table->targets.items[j]].address == address)
                return true;
    }
    return false;
}

// Then which return is its own depends on values that are not followed.
static bool shares_returns_with_subroutine(const Examination *exam, const Routine *routine,
                                           const Breaches *breaches) {
    for (const Breach *each = breaches->items; each < breaches->items + breaches->count; each++)
        for (uint32_t i = 0; each->rule == CHECK_STACK_BALANCE && i < routine->callees.count; i++)
            if (ab_instruction_at(ab_routine_of(exam, routine->callees.items[i]), each->at))
                return ab_breaks(breaches, CHECK_UNDECIDED, NO_VARIABLE);
    return false;
}

// Tables may overlap, so one whose end was inferred may have taken in another's cases.
static bool reads_only_in_doubtful_cases(const Routine *routine, const Breaches *breaches) {
    for (const Breach *each = breaches->items; each < breaches->items + breaches->count; each++) {
        bool is_doubtful = each->rule == CHECK_UNDECIDED || each->is_warning;
        for (uint32_t i = 1; each->is_on_entry && i < each->path.count; i++)
            is_doubtful |= is_inferred_case(routine, each->path.items[i]);
        if (!is_doubtful)
            return false;
    }
    return true;
}

// A stripped loader has no names for the functions of thread-local variables' descriptors, which
// take their argument where the result goes.
static bool may_serve_descriptor(const Examination *exam, const Routine *routine,
                                 const Breaches *breaches) {
    VariableSet result = {0};
    ab_variables_add(&result, exam->binary->decoder->result_variable);
    return !routine->symbol && !routine->is_called && ab_only_touches(breaches, NULL, &result);
}

// NULL if the routine must answer for its errors.
static const char *excuse_for(const Examination *exam, const Routine *routine,
                              const Subject *subject) {
    const Breaches *breaches = &subject->breaches;
    const Summary *summary = &subject->summary;
    const Neighbour *known = subject->neighbour;
    const bool reads_on_entry = ab_reads_on_entry(breaches, NO_VARIABLE);
    if (subject->manner == MANNER_KEEPS_ALL || subject->manner == MANNER_SHARES_FRAME ||
        may_serve_descriptor(exam, routine, breaches))
        return "compilers call it under a convention of its own";
    if (is_only_a_number(exam, routine))
        return "it would break the convention, but only a number suggests that it must keep it";
    if (reads_on_entry && may_be_labelled_data(exam, routine))
        return "its symbol has no type, and may stand for data";
    if ((!summary->returns || reads_on_entry) && is_not_called(exam, routine))
        return "its unwind data says that it is not entered by a call";
    if (!summary->returns && reads_on_entry && ab_breaks(breaches, CHECK_UNDECIDED, NO_VARIABLE))
        return "it is neither entered nor left as the convention says, so it has one of its own";
    if (reads_only_in_doubtful_cases(routine, breaches))
        return "a register is unset in one case of a jump table, but the table's end is not "
               "certain";
    if (shares_returns_with_subroutine(exam, routine, breaches))
        return "it calls parts of itself, and so shares its returns with them";
    if (ab_only_saves_context(subject, breaches))
        return "it saves its caller's registers for a later switch of context";
    if (known && ab_only_touches(breaches, &known->saves.variables, &known->saves.variables))
        return "it has a convention of its own, for which its callers in other objects allow";
    if (!routine->symbol && !routine->is_called &&
        (exam->binary->has_local_names || !(subject->is_stored || subject->is_vouched_for)) &&
        !ab_unwind_range_at(exam->binary, routine->entry) &&
        (reads_on_entry || ab_breaks(breaches, CHECK_STACK_BALANCE, NO_VARIABLE)))
        return "nothing names it, and it takes over other code's frame or registers as a label "
               "does";
    return NULL;
}

void ab_excuse_routines(Examination *exam) {
    for (uint32_t i = 0; i < exam->program->defined_count; i++) {
        const Routine *routine = ab_routine_of(exam, i);
        Subject *subject = &exam->subjects[i];
        if (subject->standing == STANDING_HELPER || subject->is_continuation) {
            excuse_helper(exam, i);
            continue;
        }
        const char *excuse =
            ab_count_errors(&subject->breaches) && !subject->is_configured && !subject->is_declared
                ? excuse_for(exam, routine, subject)
                : NULL;
        if (excuse) {
            subject->breaches.count = 0;
            ab_add_undecided(exam->arena, &subject->breaches, routine->entry, excuse);
        }
    }
}
