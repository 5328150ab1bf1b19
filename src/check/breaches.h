// What following a routine finds.
#ifndef ABIDE_CHECK_BREACHES_H
#define ABIDE_CHECK_BREACHES_H

#include "binary/address_map.h"
#include "binary/values.h"
#include "check/rules.h"

// A rule that is broken, or something that cannot be decided.
typedef struct Breach {
    CheckRule rule;
    bool is_warning;
    bool is_on_entry;  // a read of what the caller left in `variable`
    uint16_t variable; // or NO_VARIABLE
    Address at;        // the instruction at fault
    Address seen_at;   // the one at which that shows
    Address cause;     // another that the path must pass, or NO_ADDRESS
    const char *message;
    AddressList path;
} Breach;

typedef AB_ARRAY(Breach) Breaches;

// In these two, NO_VARIABLE stands for any.
bool ab_breaks(const Breaches *breaches, CheckRule rule, uint32_t variable);
bool ab_reads_on_entry(const Breaches *breaches, uint32_t variable);

// Unwind data is no part of a convention.
bool ab_breaks_convention(const Breaches *breaches);
uint32_t ab_count_errors(const Breaches *breaches);

// Whether its errors only lose some of `lost` and read some of `read` on entry. Either may be NULL.
bool ab_only_touches(const Breaches *breaches, const VariableSet *lost, const VariableSet *read);

void ab_add_undecided(Arena *arena, Breaches *breaches, Address at, const char *reason);

#endif
