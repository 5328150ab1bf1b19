// Dominators, by Cooper, Harvey and Kennedy's iteration, and the natural loops that they define.
#include "il/cfg.h"

// The nearest common dominator of the predecessors that have one so far. A walk up the tree stops
// at a node that an earlier walk passed, which keeps a join of many long paths linear.
static uint32_t common_dominator(const Cfg *cfg, uint32_t node, uint32_t *passed) {
    const Nodes predecessors = ab_cfg_predecessors(cfg, node);
    if (predecessors.count == 1)
        return predecessors.items[0];
    uint32_t common = NO_NODE;
    for (uint32_t i = 0; i < predecessors.count; i++) {
        uint32_t other = predecessors.items[i];
        if (other != 0 && cfg->dominator[other] == NO_NODE)
            continue;
        if (common == NO_NODE)
            common = other;
        while (other != common && passed[other] != node) {
            uint32_t *lower = cfg->rank[other] > cfg->rank[common] ? &other : &common;
            passed[*lower] = node;
            *lower = cfg->dominator[*lower];
        }
    }
    return common;
}

static void number_tree(Arena *arena, Cfg *cfg) {
    const Nodes order = cfg->order;
    cfg->tree_size = AB_NEW_ARRAY(arena, uint32_t, cfg->count);
    for (uint32_t i = order.count; i-- > 0;) {
        const uint32_t node = order.items[i];
        cfg->tree_size[node]++;
        if (i > 0)
            cfg->tree_size[cfg->dominator[node]] += cfg->tree_size[node];
    }
    cfg->tree_rank = ab_node_array(arena, cfg->count);
    uint32_t *next_child_rank = ab_node_array(arena, cfg->count);
    uint32_t *tree_order = ab_node_array(arena, order.count);
    for (uint32_t i = 0; i < order.count; i++) {
        const uint32_t node = order.items[i];
        uint32_t rank = 0;
        if (i > 0) {
            rank = next_child_rank[cfg->dominator[node]];
            next_child_rank[cfg->dominator[node]] += cfg->tree_size[node];
        }
        cfg->tree_rank[node] = rank;
        next_child_rank[node] = rank + 1;
        tree_order[rank] = node;
    }
    cfg->tree_order = (Nodes){tree_order, order.count};
}

// Says whether anything changed.
static bool sweep(Cfg *cfg, uint32_t *passed) {
    bool changed = false;
    for (uint32_t i = 1; i < cfg->order.count; i++) {
        const uint32_t node = cfg->order.items[i];
        const uint32_t dominator = common_dominator(cfg, node, passed);
        changed |= dominator != cfg->dominator[node];
        cfg->dominator[node] = dominator;
    }
    return changed;
}

// Whether every edge that leads back in the order leads to a dominator.
static bool is_reducible(const Cfg *cfg) {
    bool holds = true;
    for (uint32_t i = 1; i < cfg->order.count; i++) {
        const uint32_t node = cfg->order.items[i];
        const Nodes predecessors = ab_cfg_predecessors(cfg, node);
        for (uint32_t j = 0; j < predecessors.count && predecessors.count > 1; j++)
            holds &= (cfg->rank[predecessors.items[j]] < i) |
                     ab_cfg_dominates(cfg, node, predecessors.items[j]);
    }
    return holds;
}

// The first sweep leaves out the edges that lead back, which in most graphs change nothing.
void ab_cfg_find_dominators(Arena *arena, Cfg *cfg) {
    cfg->dominator = ab_node_array(arena, cfg->count);
    uint32_t *passed = ab_node_array(arena, cfg->count);
    sweep(cfg, passed);
    number_tree(arena, cfg);
    if (is_reducible(cfg))
        return;
    do
        memset(passed, 0xff, cfg->count * sizeof(uint32_t));
    while (sweep(cfg, passed));
    number_tree(arena, cfg);
}

typedef struct LoopFinder {
    Arena *arena;
    Cfg *cfg;
    uint32_t *outermost; // for each loop, one around it or itself: a union-find forest
    AB_ARRAY(uint32_t) waiting;
} LoopFinder;

static uint32_t outermost_loop(const LoopFinder *finder, uint32_t loop) {
    while (finder->outermost[loop] != loop)
        loop = finder->outermost[loop] = finder->outermost[finder->outermost[loop]];
    return loop;
}

static void push_dominated_predecessors(LoopFinder *finder, uint32_t header, uint32_t node) {
    const Nodes predecessors = ab_cfg_predecessors(finder->cfg, node);
    for (uint32_t i = 0; i < predecessors.count; i++)
        if (ab_cfg_dominates(finder->cfg, header, predecessors.items[i]))
            AB_PUSH(finder->arena, &finder->waiting, predecessors.items[i]);
}

// Walks back from the edges that return to `header`, stepping over the loops inside.
static void find_loop_at(LoopFinder *finder, uint32_t header) {
    Cfg *cfg = finder->cfg;
    push_dominated_predecessors(finder, header, header);
    if (finder->waiting.count == 0)
        return;
    const uint32_t loop = cfg->loops.count;
    AB_PUSH(finder->arena, &cfg->loops, (Loop){.header = header, .parent = NO_NODE});
    cfg->loop_of[header] = finder->outermost[loop] = loop;
    while (finder->waiting.count) {
        uint32_t node = finder->waiting.items[--finder->waiting.count];
        if (cfg->loop_of[node] == NO_NODE) {
            cfg->loop_of[node] = loop;
        } else {
            const uint32_t inner = outermost_loop(finder, cfg->loop_of[node]);
            if (inner == loop)
                continue;
            cfg->loops.items[inner].parent = finder->outermost[inner] = loop;
            node = cfg->loops.items[inner].header;
        }
        push_dominated_predecessors(finder, header, node);
    }
}

void ab_cfg_find_loops(Arena *arena, Cfg *cfg) {
    if (!cfg->dominator)
        ab_cfg_find_dominators(arena, cfg);
    cfg->loop_of = ab_node_array(arena, cfg->count);
    LoopFinder finder = {.arena = arena, .cfg = cfg, .outermost = ab_node_array(arena, cfg->count)};
    for (uint32_t i = cfg->order.count; i-- > 0;)
        find_loop_at(&finder, cfg->order.items[i]);
    for (uint32_t i = cfg->loops.count; i-- > 0;) {
        Loop *loop = &cfg->loops.items[i];
        loop->depth = loop->parent == NO_NODE ? 1 : cfg->loops.items[loop->parent].depth + 1;
    }
}
