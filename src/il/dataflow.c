// The work list, and the solver that iterates an analysis to its fixed point.
#include "il/dataflow.h"

Worklist ab_worklist_new(Arena *arena, const Cfg *cfg, FlowDirection direction) {
    return (Worklist){.cfg = cfg,
                      .direction = direction,
                      .waiting = AB_NEW_ARRAY(arena, uint64_t, cfg->order.count / 64 + 1)};
}

// Converts between a rank and a place in the sweep.
static uint32_t oriented(const Worklist *list, uint32_t place) {
    return list->direction == FLOW_FORWARD ? place : list->cfg->order.count - 1 - place;
}

void ab_worklist_add(Worklist *list, uint32_t node) {
    if (!ab_cfg_reaches(list->cfg, node))
        return;
    const uint32_t place = oriented(list, list->cfg->rank[node]);
    const uint64_t bit = UINT64_C(1) << (place % 64);
    list->waiting_count += !(list->waiting[place / 64] & bit);
    list->waiting[place / 64] |= bit;
}

uint32_t ab_worklist_take(Worklist *list) {
    if (list->waiting_count == 0)
        return NO_NODE;
    const uint32_t last_word = list->cfg->order.count / 64;
    uint32_t word = list->position / 64;
    uint64_t bits = list->waiting[word] & (UINT64_MAX << (list->position % 64));
    while (!bits) {
        word = word == last_word ? 0 : word + 1;
        bits = list->waiting[word];
    }
    const uint32_t place = word * 64 + (uint32_t)__builtin_ctzll(bits);
    list->waiting[word] &= ~(UINT64_C(1) << (place % 64));
    list->waiting_count--;
    list->position = place + 1;
    return list->cfg->order.items[oriented(list, place)];
}

typedef struct Solver {
    Arena *arena;
    const Dataflow *analysis;
    Worklist list;
    void **states;
} Solver;

static void arrive(Solver *solver, uint32_t node, const void *state) {
    const Dataflow *analysis = solver->analysis;
    if (!solver->states[node])
        solver->states[node] = ab_duplicate(solver->arena, state, analysis->state_size);
    else if (!analysis->merge(analysis->user, node, solver->states[node], state))
        return;
    ab_worklist_add(&solver->list, node);
}

void **ab_dataflow_solve(Arena *arena, const Cfg *cfg, const Dataflow *analysis) {
    const bool forward = analysis->direction == FLOW_FORWARD;
    Solver solver = {arena, analysis, ab_worklist_new(arena, cfg, analysis->direction),
                     AB_NEW_ARRAY(arena, void *, cfg->count)};
    const uint32_t starting_count = forward ? AB_MIN(cfg->order.count, 1) : cfg->order.count;
    for (uint32_t i = 0; i < starting_count; i++)
        arrive(&solver, cfg->order.items[i], analysis->initial);

    void *state = ab_alloc_raw(arena, analysis->state_size);
    void *on_edge = ab_alloc_raw(arena, analysis->state_size);
    for (uint32_t node; (node = ab_worklist_take(&solver.list)) != NO_NODE;) {
        memcpy(state, solver.states[node], analysis->state_size);
        analysis->transfer(analysis->user, node, state);
        const Nodes next = forward ? ab_cfg_successors(cfg, node) : ab_cfg_predecessors(cfg, node);
        for (uint32_t i = 0; i < next.count; i++) {
            if (!analysis->cross)
                arrive(&solver, next.items[i], state);
            else if (analysis->cross(analysis->user, node, next.items[i],
                                     memcpy(on_edge, state, analysis->state_size)))
                arrive(&solver, next.items[i], on_edge);
        }
    }
    return solver.states;
}
