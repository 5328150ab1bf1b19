// A file may mix conventions and not say so. A routine with errors is followed again if its code
// suggests the other one.
#include "check/walk.h"

// Overwriting the first argument's register hides that it was read, so then any other will do.
static bool takes_arguments_of(const Contract *other, uint16_t first, const Breaches *breaches) {
    if (!ab_breaks(breaches, CHECK_PRESERVED_REGISTER, first))
        return ab_reads_on_entry(breaches, first);
    EACH_VARIABLE (variable, &other->arguments)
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
    EACH_VARIABLE (variable, &windows->preserved) {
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

void ab_guess_convention(Examination *exam, uint32_t index, Breaches *breaches) {
    doubt_debug_prototype(exam, index, breaches);
    if (ab_is_entry_point(ab_routine_of(exam, index), &exam->subjects[index]))
        try_usual_convention(exam, index, breaches);
}
