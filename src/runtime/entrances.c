// Hands out the fixed trampolines.
#include "runtime/interpreter.h"

_Static_assert(sizeof(Entrance) == 32, "the trampolines step by this");
Entrance ab_fixed_entrances[FIXED_TRAMPOLINES];

const void *ab_entrance_open(Entrance entrance) {
    static atomic_uint next;
    for (uint32_t tried = 0; tried < FIXED_TRAMPOLINES; tried++) {
        const uint32_t index = atomic_fetch_add(&next, 1) % FIXED_TRAMPOLINES;
        Entrance *slot = &ab_fixed_entrances[index];
        const void *none = NULL;
        if (!atomic_compare_exchange_strong(&slot->owner, &none, entrance.owner))
            continue;
        slot->run = entrance.run;
        slot->data = entrance.data;
        slot->tag = entrance.tag;
        return ab_fixed_trampolines + index * TRAMPOLINE_SIZE;
    }
    return NULL;
}

void ab_entrance_close(Entrance *entrance) {
    entrance->owner = NULL;
}
