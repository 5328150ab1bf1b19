// Walks back from a value through the merges that it is made of, nearest first. The values that are
// no merges are its leaves.
#ifndef ABIDE_BINARY_MERGE_WALK_H
#define ABIDE_BINARY_MERGE_WALK_H

#include "binary/values.h"

#define WALK_END UINT32_MAX

// One walk at a time, over one function's values.
typedef struct MergeWalk {
    const Values *values;
    uint32_t *met_in; // by value: the last walk that met it
    uint32_t number;
    ValueId *queue;
    uint32_t count;
    uint32_t next;
    uint32_t limit;
} MergeWalk;

static inline MergeWalk ab_walk_new(Arena *arena, const Values *values) {
    return (MergeWalk){values, AB_NEW_ARRAY(arena, uint32_t, values->all.count),
                       .queue = ab_alloc_raw(arena, (values->all.count + 1) * sizeof(ValueId))};
}

// The walk ends `limit` values after the first.
static inline void ab_walk_start(MergeWalk *walk, ValueId id, uint32_t limit) {
    walk->met_in[id] = ++walk->number;
    walk->queue[0] = id;
    walk->count = 1;
    walk->next = 0;
    walk->limit = limit;
}

static inline ValueId ab_walk_next(MergeWalk *walk) {
    return walk->next < walk->count && walk->next <= walk->limit ? walk->queue[walk->next++]
                                                                 : WALK_END;
}

// Makes the walk go on to a value, unless it has met it.
static inline void ab_walk_to(MergeWalk *walk, ValueId id) {
    const uint32_t count = walk->count, number = walk->number;
    walk->queue[count] = id;
    walk->count = count + (walk->met_in[id] != number);
    walk->met_in[id] = number;
}

static inline void ab_walk_into(MergeWalk *walk, const Value *merged) {
    const MergedOperands operands = ab_merged_operands(walk->values, merged);
    for (uint32_t i = 0; i < operands.from.count; i++)
        ab_walk_to(walk, ab_merged_operand(&operands, i));
}

static inline ValueId ab_walk_next_leaf(MergeWalk *walk) {
    for (;;) {
        const ValueId id = ab_walk_next(walk);
        if (id == WALK_END || ab_value(walk->values, id)->kind != VALUE_MERGED)
            return id;
        ab_walk_into(walk, ab_value(walk->values, id));
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): `leaf` is declared
#define EACH_LEAF(leaf, walk, id, limit)                                                           \
    for (ValueId leaf = (ab_walk_start(walk, id, limit), 0);                                       \
         (leaf = ab_walk_next_leaf(walk)) != WALK_END;)
// NOLINTEND(bugprone-macro-parentheses)

#endif
