// Ranges of a procedure's stack that may be read, and whether a store falls in any of them.
#ifndef ABIDE_LIFT_EXPOSURES_H
#define ABIDE_LIFT_EXPOSURES_H

#include "binary/values.h"

typedef struct Exposure {
    ValueId base;
    int32_t start;
    int32_t end;
} Exposure;

typedef AB_ARRAY(Exposure) Exposures;

// Once all are listed.
void ab_order_exposures(Exposures *list);

bool ab_is_exposed(const Exposures *list, const StackAccess *store);

#endif
