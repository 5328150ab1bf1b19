// Arenas, and arrays that grow inside them. Running out of memory is a failure (base/guard.h), so
// no caller checks for NULL.
#ifndef ABIDE_BASE_ARENA_H
#define ABIDE_BASE_ARENA_H

#include "base/basics.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

// A zeroed Arena is empty and ready.
typedef struct Arena {
    char *next;
    size_t left;
    struct ArenaBlock *blocks;
} Arena;

enum { ARENA_ALIGN = 8 };

// Serves the first allocations from `storage`, which is aligned to ARENA_ALIGN.
static inline Arena ab_arena_over(void *storage, size_t size) {
    return (Arena){.next = storage, .left = size & ~(size_t)(ARENA_ALIGN - 1)};
}

void ab_arena_free(Arena *arena);

// Call this before an arena's first storage, if that is on the stack, goes out of scope.
void ab_arena_return_storage(void *storage, size_t size);

// Forgets every allocation but keeps the newest block, for work that repeats.
void ab_arena_reset(Arena *arena);

// The slow path of ab_alloc_raw. Under AddressSanitizer it is the only one.
void *ab_arena_take(Arena *arena, size_t size) __attribute__((returns_nonnull));

// Uninitialised memory, aligned to ARENA_ALIGN.
static inline void *ab_alloc_raw(Arena *arena, size_t size) {
    if (AB_HAS_ADDRESS_SANITIZER || size >= arena->left)
        return ab_arena_take(arena, size);
    size = ab_align_up64(size, ARENA_ALIGN);
    char *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

// A product too large for size_t becomes a request that cannot be met.
static inline size_t ab_array_bytes(size_t count, size_t item_size) {
    size_t bytes;
    return __builtin_mul_overflow(count, item_size, &bytes) ? PTRDIFF_MAX : bytes;
}

static inline void *ab_alloc(Arena *arena, size_t size) {
    return memset(ab_alloc_raw(arena, size), 0, size);
}

static inline void *ab_duplicate(Arena *arena, const void *bytes, size_t size) {
    void *copy = ab_alloc_raw(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

// Zeroed objects.
#define AB_NEW(arena, type) ((type *)ab_alloc(arena, sizeof(type)))
#define AB_NEW_ARRAY(arena, type, count)                                                           \
    ((type *)ab_alloc(arena, ab_array_bytes(count, sizeof(type))))

// Zeroed memory from the heap, for an object that is released on its own with free().
void *ab_heap_alloc(size_t size) __attribute__((returns_nonnull));

// A growing array; zeroed is empty. Pointers into it last until the next push.
#define AB_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

void *ab_array_grow(Arena *arena, void *items, uint32_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

// Makes room for `extra` more items. `array` is a pointer, and is evaluated several times.
#define AB_RESERVE(arena, array, extra)                                                            \
    ((array)->capacity - (array)->count >= (size_t)(extra)                                         \
         ? (void)0                                                                                 \
         : (void)((array)->items =                                                                 \
                      ab_array_grow(arena, (array)->items, &(array)->capacity,                     \
                                    (array)->count + (size_t)(extra), sizeof(*(array)->items))))

// Appends an item. The expression for it must not use the same array.
#define AB_PUSH(arena, array, ...)                                                                 \
    (AB_RESERVE(arena, array, 1), (void)((array)->items[(array)->count++] = (__VA_ARGS__)))

// `array` is a value here. An empty one has no items to give to qsort.
#define AB_SORT(array, compare)                                                                    \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof(*(array).items), compare)      \
                       : (void)0)

#endif
