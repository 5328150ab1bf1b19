// The control-flow graph, its dominators and its loops. Nodes are numbers: a function's blocks, or
// whatever else the edges join. Node 0 is the entry.
#ifndef ABIDE_IL_CFG_H
#define ABIDE_IL_CFG_H

#include "il/il.h"

#define NO_NODE UINT32_MAX

typedef struct Nodes {
    const uint32_t *items;
    uint32_t count;
} Nodes;

typedef struct CfgEdge {
    uint32_t from;
    uint32_t to;
} CfgEdge;

// A natural loop. A cycle with several entries is none.
typedef struct Loop {
    uint32_t header;
    uint32_t parent; // the loop around it, which has a higher index; or NO_NODE
    uint32_t depth;  // from 1
} Loop;

// Node n's neighbours are items[starts[n]] up to items[starts[n + 1]].
typedef struct Adjacency {
    uint32_t *starts;
    uint32_t *items;
} Adjacency;

typedef struct Cfg {
    uint32_t count;
    // Each neighbour is listed once.
    Adjacency successors;
    Adjacency predecessors; // only the reachable ones, in ascending order
    Nodes order;            // the reachable nodes in reverse postorder
    uint32_t *rank;         // each node's place in `order`, or NO_NODE

    // After ab_cfg_find_dominators, for reachable nodes.
    uint32_t *dominator; // the immediate one; NO_NODE for the entry
    Nodes tree_order;    // a preorder of the dominator tree in which only back edges lead back
    uint32_t *tree_rank; // each node's place in that
    uint32_t *tree_size; // how many nodes it dominates, itself included

    // After ab_cfg_find_loops.
    AB_ARRAY(Loop) loops;
    uint32_t *loop_of; // each node's innermost loop, or NO_NODE
} Cfg;

// An array that is filled with NO_NODE.
uint32_t *ab_node_array(Arena *arena, uint32_t count);

// Groups pairs by `from`, keeping their order. `to` may be any number.
Adjacency ab_adjacency_of(Arena *arena, uint32_t node_count, const CfgEdge *edges,
                          uint32_t edge_count);

Cfg ab_cfg_of_function(Arena *arena, const IlFunction *function);
Cfg ab_cfg_of_edges(Arena *arena, uint32_t node_count, const CfgEdge *edges, uint32_t edge_count);

void ab_cfg_find_dominators(Arena *arena, Cfg *cfg);

// Finds the dominators too, unless that has been done.
void ab_cfg_find_loops(Arena *arena, Cfg *cfg);

static inline Nodes ab_cfg_neighbours(const Adjacency *adjacency, uint32_t node) {
    const uint32_t start = adjacency->starts[node];
    return (Nodes){adjacency->items + start, adjacency->starts[node + 1] - start};
}

static inline Nodes ab_cfg_successors(const Cfg *cfg, uint32_t node) {
    return ab_cfg_neighbours(&cfg->successors, node);
}

static inline Nodes ab_cfg_predecessors(const Cfg *cfg, uint32_t node) {
    return ab_cfg_neighbours(&cfg->predecessors, node);
}

// The place of `from`, which must be one, among the predecessors of `node`.
uint32_t ab_cfg_predecessor_index(const Cfg *cfg, uint32_t node, uint32_t from);

static inline bool ab_cfg_reaches(const Cfg *cfg, uint32_t node) {
    return cfg->rank[node] != NO_NODE;
}

// A node dominates itself.
static inline bool ab_cfg_dominates(const Cfg *cfg, uint32_t above, uint32_t below) {
    return cfg->tree_rank[below] - cfg->tree_rank[above] < cfg->tree_size[above];
}

static inline uint32_t ab_cfg_loop_depth(const Cfg *cfg, uint32_t node) {
    return cfg->loop_of[node] == NO_NODE ? 0 : cfg->loops.items[cfg->loop_of[node]].depth;
}

#endif
