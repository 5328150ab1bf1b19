// Small helpers that every layer uses.
#ifndef ABIDE_BASE_BASICS_H
#define ABIDE_BASE_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define AB_ORDER(a, b) (((a) > (b)) - ((a) < (b))) // -1, 0 or 1, as qsort wants
#define AB_QUOTED(macro) AB_QUOTED_TEXT(macro)
#define AB_QUOTED_TEXT(text) #text
#define AB_PRINTF(format_index, first_index)                                                       \
    __attribute__((format(printf, format_index, first_index)))

#if defined(__SANITIZE_ADDRESS__)
#define AB_HAS_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define AB_HAS_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define AB_HAS_ADDRESS_SANITIZER 0
#endif

// The object of type `type` whose field `member` is at `pointer`.
#define AB_CONTAINER(pointer, type, member) ((type *)((uintptr_t)(pointer)-offsetof(type, member)))

static inline bool ab_is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

// `align` is a power of two.
static inline uint64_t ab_align_up64(uint64_t value, uint64_t align) {
    return (value + align - 1) & ~(align - 1);
}

static inline uint32_t ab_align_up(uint32_t value, uint32_t align) {
    return (uint32_t)ab_align_up64(value, align);
}

static inline void *ab_align_pointer(void *pointer, size_t align) {
    return (char *)pointer + (-(uintptr_t)pointer & (align - 1));
}

// The low `bits` (1 to 64) of `value`, as a signed number.
static inline int64_t ab_signed_bits(uint64_t value, uint32_t bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// The low `bits` (0 to 64) set.
static inline uint64_t ab_low_mask(uint32_t bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline uint64_t ab_hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

#endif
