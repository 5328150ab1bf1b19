// Questions about a routine's breaches.
#include "check/breaches.h"

static bool concerns(const Breach *breach, uint32_t variable) {
    return variable == NO_VARIABLE || breach->variable == variable;
}

bool ab_breaks(const Breaches *breaches, CheckRule rule, uint32_t variable) {
    for (uint32_t i = 0; i < breaches->count; i++)
        if (breaches->items[i].rule == rule && concerns(&breaches->items[i], variable))
            return true;
    return false;
}

bool ab_reads_on_entry(const Breaches *breaches, uint32_t variable) {
    for (uint32_t i = 0; i < breaches->count; i++)
        if (breaches->items[i].is_on_entry && concerns(&breaches->items[i], variable))
            return true;
    return false;
}

bool ab_breaks_convention(const Breaches *breaches) {
    for (uint32_t i = 0; i < breaches->count; i++)
        if (breaches->items[i].rule != CHECK_UNDECIDED &&
            breaches->items[i].rule != CHECK_UNWIND_INFO)
            return true;
    return false;
}

uint32_t ab_count_errors(const Breaches *breaches) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < breaches->count; i++)
        count += breaches->items[i].rule != CHECK_UNDECIDED && !breaches->items[i].is_warning;
    return count;
}

bool ab_only_touches(const Breaches *breaches, const VariableSet *lost, const VariableSet *read) {
    for (const Breach *each = breaches->items; each < breaches->items + breaches->count; each++) {
        const VariableSet *allowed = each->is_on_entry                        ? read
                                     : each->rule == CHECK_PRESERVED_REGISTER ? lost
                                                                              : NULL;
        if (each->rule != CHECK_UNDECIDED && !each->is_warning &&
            !(allowed && each->variable != NO_VARIABLE &&
              ab_variables_have(allowed, each->variable)))
            return false;
    }
    return true;
}

void ab_add_undecided(Arena *arena, Breaches *breaches, Address at, const char *reason) {
    AB_PUSH(arena, breaches,
            (Breach){CHECK_UNDECIDED, .variable = NO_VARIABLE, .at = at, .message = reason});
}
