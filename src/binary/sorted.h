// Arrays of records that are sorted by an Address.
#ifndef ABIDE_BINARY_SORTED_H
#define ABIDE_BINARY_SORTED_H

#include "binary/binary.h"

// How many of the addresses, which are `stride` bytes apart, are at most `address`.
static inline uint32_t ab_count_up_to(const void *first, size_t stride, uint32_t count,
                                      Address address) {
    // Which half holds the answer cannot be predicted, so nothing branches on it.
    uint32_t low = 0;
    for (; count > 0; count /= 2) {
        const uint32_t step = (count + 1) / 2;
        const void *last = (const char *)first + (low + step - 1) * stride;
        low += step & -(uint32_t)(*(const Address *)last <= address);
    }
    return low;
}

// How many items of `array`, which is a value, have a `field` that is at most `address`.
#define AB_COUNT_UP_TO(array, field, address)                                                      \
    ((array).count                                                                                 \
         ? ab_count_up_to(&(array).items->field, sizeof(*(array).items), (array).count, address)   \
         : 0)

// For records that start with their Address.
static inline int ab_compare_addresses(const void *a, const void *b) {
    return AB_ORDER(*(const Address *)a, *(const Address *)b);
}

#endif
