// Building the control-flow graph: successors, reverse postorder, predecessors.
#include "il/cfg.h"

uint32_t *ab_node_array(Arena *arena, uint32_t count) {
    const size_t bytes = ab_array_bytes(count, sizeof(uint32_t));
    return memset(ab_alloc_raw(arena, bytes), 0xff, bytes);
}

// Collects each node's successors, leaving out repeats.
typedef struct EdgeCollector {
    Adjacency successors;
    uint32_t *seen_from;
    uint32_t count;
} EdgeCollector;

static EdgeCollector new_collector(Arena *arena, uint32_t node_count, uint32_t edge_count) {
    uint32_t *starts =
        ab_alloc_raw(arena, ((size_t)node_count + edge_count + 2) * sizeof(uint32_t));
    starts[0] = 0;
    return (EdgeCollector){{starts, starts + node_count + 1}, ab_node_array(arena, node_count), 0};
}

static void collect(EdgeCollector *collector, uint32_t node, Nodes successors) {
    for (uint32_t i = 0; i < successors.count; i++) {
        const uint32_t next = successors.items[i];
        collector->successors.items[collector->count] = next;
        collector->count += collector->seen_from[next] != node;
        collector->seen_from[next] = node;
    }
    collector->successors.starts[node + 1] = collector->count;
}

// Successors are searched last first, so that in the result the first follows its node.
static void find_order(Arena *arena, Cfg *cfg) {
    // The stack grows from the start of `nodes`, and the finished nodes from its end.
    uint32_t *nodes = ab_node_array(arena, cfg->count);
    // A node that is never reached keeps NO_NODE here, so the same array then serves for the ranks.
    uint32_t *edges_left = ab_node_array(arena, cfg->count);
    uint32_t depth = 0, finished = cfg->count;
    if (cfg->count) {
        nodes[depth++] = 0;
        edges_left[0] = ab_cfg_successors(cfg, 0).count;
    }
    while (depth) {
        const uint32_t node = nodes[depth - 1];
        if (edges_left[node] == 0) {
            depth--;
            nodes[--finished] = node;
            continue;
        }
        const uint32_t next = ab_cfg_successors(cfg, node).items[--edges_left[node]];
        if (edges_left[next] == NO_NODE) {
            edges_left[next] = ab_cfg_successors(cfg, next).count;
            nodes[depth++] = next;
        }
    }
    cfg->order = (Nodes){nodes + finished, cfg->count - finished};
    cfg->rank = edges_left;
    for (uint32_t i = 0; i < cfg->order.count; i++)
        cfg->rank[cfg->order.items[i]] = i;
}

// Turns counts into the ends of their ranges. Filling the ranges backward then leaves their starts.
static void accumulate(uint32_t *counts, uint32_t node_count) {
    for (uint32_t node = 1; node <= node_count; node++)
        counts[node] += counts[node - 1];
}

// The loops run over all edges at once, as the length of one node's list cannot be predicted.
static void find_predecessors(Arena *arena, Cfg *cfg) {
    const Adjacency successors = cfg->successors;
    const uint32_t edge_count = successors.starts[cfg->count];
    // Each edge's source is the number of lists that end at or before it.
    uint32_t *sources = AB_NEW_ARRAY(arena, uint32_t, edge_count + 1);
    for (uint32_t node = 1; node <= cfg->count; node++)
        sources[successors.starts[node]]++;
    accumulate(sources, edge_count);
    uint32_t *starts = AB_NEW_ARRAY(arena, uint32_t, cfg->count + 1);
    for (uint32_t edge = 0; edge < edge_count; edge++)
        starts[successors.items[edge]] += ab_cfg_reaches(cfg, sources[edge]);
    accumulate(starts, cfg->count);
    uint32_t *items = ab_alloc_raw(arena, starts[cfg->count] * sizeof(uint32_t));
    for (uint32_t edge = edge_count; edge-- > 0;)
        if (ab_cfg_reaches(cfg, sources[edge]))
            items[--starts[successors.items[edge]]] = sources[edge];
    cfg->predecessors = (Adjacency){starts, items};
}

static Cfg graph_of(Arena *arena, uint32_t count, Adjacency successors) {
    Cfg cfg = {.count = count, .successors = successors};
    find_order(arena, &cfg);
    find_predecessors(arena, &cfg);
    return cfg;
}

Cfg ab_cfg_of_function(Arena *arena, const IlFunction *function) {
    const uint32_t count = function->blocks.count;
    uint32_t edge_count = 0;
    for (uint32_t block = 0; block < count; block++)
        edge_count += function->blocks.items[block].successor_count;
    EdgeCollector collector = new_collector(arena, count, edge_count);
    for (uint32_t block = 0; block < count; block++)
        collect(&collector, block,
                (Nodes){ab_il_successors(function, block),
                        function->blocks.items[block].successor_count});
    return graph_of(arena, count, collector.successors);
}

Adjacency ab_adjacency_of(Arena *arena, uint32_t node_count, const CfgEdge *edges,
                          uint32_t edge_count) {
    uint32_t *starts = AB_NEW_ARRAY(arena, uint32_t, node_count + 1);
    uint32_t *items = ab_node_array(arena, edge_count);
    for (uint32_t i = 0; i < edge_count; i++)
        starts[edges[i].from]++;
    accumulate(starts, node_count);
    for (uint32_t i = edge_count; i-- > 0;)
        items[--starts[edges[i].from]] = edges[i].to;
    return (Adjacency){starts, items};
}

Cfg ab_cfg_of_edges(Arena *arena, uint32_t node_count, const CfgEdge *edges, uint32_t edge_count) {
    const Adjacency all = ab_adjacency_of(arena, node_count, edges, edge_count);
    EdgeCollector collector = new_collector(arena, node_count, edge_count);
    for (uint32_t node = 0; node < node_count; node++)
        collect(&collector, node, ab_cfg_neighbours(&all, node));
    return graph_of(arena, node_count, collector.successors);
}

uint32_t ab_cfg_predecessor_index(const Cfg *cfg, uint32_t node, uint32_t from) {
    const Nodes predecessors = ab_cfg_predecessors(cfg, node);
    uint32_t low = 0, high = predecessors.count;
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (predecessors.items[middle] <= from)
            low = middle;
        else
            high = middle;
    }
    return low;
}
