// An arena is a chain of heap blocks that double in size.
#include "base/arena.h"

#include "base/guard.h"

#include <stdlib.h>

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t size;
    char bytes[];
} ArenaBlock;

enum { FIRST_BLOCK = 1 << 12, LARGEST_BLOCK = 1 << 20 };

// To AddressSanitizer a block is one object. So under it, a gap that may not be touched follows
// each allocation.
#if AB_HAS_ADDRESS_SANITIZER
enum { GAP = 8 };
void forbid(void *memory, size_t size) __asm__("__asan_poison_memory_region");
void permit(void *memory, size_t size) __asm__("__asan_unpoison_memory_region");
#else
enum { GAP = 0 };
#define forbid(memory, size) ((void)(memory), (void)(size))
#define permit forbid
#endif

static void free_blocks(ArenaBlock *block) {
    while (block) {
        ArenaBlock *older = block->older;
        free(block);
        block = older;
    }
}

void ab_arena_free(Arena *arena) {
    free_blocks(arena->blocks);
    *arena = (Arena){0};
}

void ab_arena_return_storage(void *storage, size_t size) {
    permit(storage, size);
}

void ab_arena_reset(Arena *arena) {
    ArenaBlock *newest = arena->blocks;
    if (!newest)
        return;
    free_blocks(newest->older);
    newest->older = NULL;
    arena->next = newest->bytes;
    arena->left = newest->size;
    forbid(newest->bytes, newest->size);
}

static char *take_from_new_block(Arena *arena, size_t size) {
    const size_t usual =
        arena->blocks ? AB_MIN(2 * arena->blocks->size, LARGEST_BLOCK) : FIRST_BLOCK;
    const size_t block_size = AB_MAX(size, usual);
    ArenaBlock *block = malloc(sizeof(ArenaBlock) + block_size);
    if (!block)
        ab_fail_for_memory();
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    // A large request must not waste what is left of the current block.
    if (block_size - size >= arena->left) {
        arena->next = block->bytes + size;
        arena->left = block_size - size;
    }
    forbid(block->bytes, block_size);
    return block->bytes;
}

void *ab_arena_take(Arena *arena, size_t size) {
    if (size >= PTRDIFF_MAX - 2 * ARENA_ALIGN)
        ab_fail_for_memory();
    const size_t taken = ab_align_up64(size, ARENA_ALIGN) + GAP;
    char *memory = arena->next;
    if (taken < arena->left) {
        arena->next += taken;
        arena->left -= taken;
    } else {
        memory = take_from_new_block(arena, taken);
    }
    permit(memory, size);
    forbid(memory + size, taken - size);
    return memory;
}

void *ab_heap_alloc(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        ab_fail_for_memory();
    return memory;
}

void *ab_array_grow(Arena *arena, void *items, uint32_t *capacity, size_t wanted,
                    size_t item_size) {
    if (wanted > UINT32_MAX / 2)
        ab_fail_for_memory();
    const uint32_t doubled = AB_MAX(2 * *capacity, 8);
    const uint32_t grown = AB_MAX((uint32_t)wanted, doubled);
    void *moved = ab_alloc_raw(arena, ab_array_bytes(grown, item_size));
    if (*capacity)
        memcpy(moved, items, *capacity * item_size);
    *capacity = grown;
    return moved;
}
