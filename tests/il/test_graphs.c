// Dominators, loops, data flow and liveness on random graphs, against their definitions.
#include "support/test.h"

#include "il/build.h"
#include "il/dataflow.h"

enum { ROUNDS = 400, MAX_NODES = 24, VARIABLES = 6 };

typedef uint32_t Set; // of nodes or variables

typedef struct Graph {
    uint32_t count;
    Set successors[MAX_NODES];
    Set reads[MAX_NODES]; // before its writes
    Set writes[MAX_NODES];
    IlFunction *function;
} Graph;

static Graph random_graph(Arena *arena, uint64_t *seed) {
    Graph graph = {.count = 2 + (uint32_t)(random_next(seed) % (MAX_NODES - 2)),
                   .function = ab_il_function_new(arena, NULL, 0)};
    IlBuilder b = {.function = graph.function};
    for (uint32_t i = 0; i < VARIABLES; i++)
        ab_il_temp(b.function, IL_L);
    for (uint32_t node = 0; node < graph.count; node++) {
        ab_il_start(&b, ab_il_block(b.function));
        const uint32_t read = random_next(seed) % VARIABLES,
                       written = random_next(seed) % VARIABLES;
        ab_il_assign(&b, ab_il_temp_ref(written + 1), IL_COPY, IL_L, ab_il_temp_ref(read + 1),
                     IL_NONE);
        graph.reads[node] = 1U << read;
        graph.writes[node] = 1U << written;
        uint32_t targets[3];
        const uint32_t count = node ? random_next(seed) % 4 : 1;
        for (uint32_t i = 0; i < count; i++) {
            const bool goes_on = node + 1 < graph.count && random_next(seed) % 2;
            targets[i] = goes_on ? node + 1 : 1 + (uint32_t)(random_next(seed) % (graph.count - 1));
            graph.successors[node] |= 1U << targets[i];
        }
        ab_il_effect(&b, IL_IJMP, ab_il_small(0), IL_NONE);
        ab_il_set_successors(&b, targets, count);
    }
    return graph;
}

static bool has(Set set, uint32_t member) {
    return set >> member & 1;
}

// The nodes that can be reached from `start` without entering `avoided`.
static Set reached(const Graph *graph, Set start, Set avoided) {
    Set found = start & ~avoided;
    for (uint32_t round = 0; round < graph->count; round++)
        for (uint32_t node = 0; node < graph->count; node++)
            found |= has(found, node) ? graph->successors[node] & ~avoided : 0;
    return found;
}

static Set dominated_by(const Graph *graph, uint32_t node) {
    return reached(graph, 1, 0) & ~reached(graph, 1, 1U << node);
}

// The header, and whatever it dominates that gets back to it without leaving that region.
static Set natural_loop(const Graph *graph, uint32_t header) {
    const Set region = dominated_by(graph, header);
    Set body = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        if (has(region, node) && has(reached(graph, graph->successors[node], ~region), header))
            body |= 1U << node;
    return body;
}

static void for_random_graphs(void (*check)(Arena *, const Graph *, const Cfg *)) {
    uint64_t seed = 7;
    for (int round = 0; round < ROUNDS; round++) {
        GUARDED(guard);
        const Graph graph = random_graph(&guard.scratch, &seed);
        Cfg cfg = ab_cfg_of_function(&guard.scratch, graph.function);
        ab_cfg_find_loops(&guard.scratch, &cfg);
        check(&guard.scratch, &graph, &cfg);
        ab_guard_leave(&guard);
    }
}

static bool is_in_loop(const Cfg *cfg, uint32_t loop, uint32_t node) {
    uint32_t around = cfg->loop_of[node];
    while (around < loop)
        around = cfg->loops.items[around].parent;
    return around == loop;
}

static void check_dominators_and_loops(Arena *arena, const Graph *graph, const Cfg *cfg) {
    uint32_t *depths = AB_NEW_ARRAY(arena, uint32_t, graph->count);
    assert_int_equal(cfg->order.count, __builtin_popcount(reached(graph, 1, 0)));
    for (uint32_t i = 0; i < cfg->order.count; i++) {
        const uint32_t above = cfg->order.items[i];
        const Set dominated = dominated_by(graph, above), loop = natural_loop(graph, above);
        for (uint32_t j = 0; j < cfg->order.count; j++) {
            const uint32_t below = cfg->order.items[j];
            assert_int_equal(ab_cfg_dominates(cfg, above, below), has(dominated, below));
            depths[below] += has(loop, below);
            if (loop)
                assert_int_equal(is_in_loop(cfg, cfg->loop_of[above], below), has(loop, below));
        }
        assert_int_equal(ab_cfg_loop_depth(cfg, above), depths[above]);
    }
}

TEST(dominators_and_loops_match_their_definitions) {
    for_random_graphs(check_dominators_and_loops);
}

static Set live_on_entry(const Graph *graph, uint32_t node) {
    Set live = 0;
    for (uint32_t variable = 0; variable < VARIABLES; variable++) {
        Set readers = 0, killers = 0;
        for (uint32_t other = 0; other < graph->count; other++) {
            readers |= (Set)has(graph->reads[other], variable) << other;
            killers |= (Set)has(graph->writes[other], variable) << other;
        }
        if (reached(graph, 1U << node, killers & ~readers) & readers)
            live |= 1U << variable;
    }
    return live;
}

static bool unite(void *user, uint32_t node, void *state, const void *incoming) {
    (void)user;
    (void)node;
    const Set before = *(Set *)state;
    return (*(Set *)state |= *(const Set *)incoming) != before;
}

static void carry_liveness(void *user, uint32_t node, void *state) {
    const Graph *graph = user;
    *(Set *)state = (*(Set *)state & ~graph->writes[node]) | graph->reads[node];
}

static void check_liveness(Arena *arena, const Graph *graph, const Cfg *cfg) {
    Graph copy = *graph;
    const Dataflow analysis = {FLOW_BACKWARD,  sizeof(Set), &(Set){0}, &copy,
                               carry_liveness, NULL,        unite};
    void **live_out = ab_dataflow_solve(arena, cfg, &analysis);
    const Nodes *live_in = ab_il_live_in(arena, graph->function, cfg);
    for (uint32_t i = 0; i < cfg->order.count; i++) {
        const uint32_t node = cfg->order.items[i];
        Set listed = 0;
        for (uint32_t j = 0; j < live_in[node].count; j++)
            listed |= 1U << (live_in[node].items[j] - 1);
        assert_int_equal(listed, live_on_entry(graph, node));
        carry_liveness(&copy, node, live_out[node]);
        assert_int_equal(*(Set *)live_out[node], listed);
    }
}

TEST(both_ways_to_liveness_match_its_definition) {
    for_random_graphs(check_liveness);
}

static void note_passing(void *user, uint32_t node, void *state) {
    (void)user;
    *(Set *)state |= 1U << node;
}

static bool avoid_node_3(void *user, uint32_t from, uint32_t to, void *state) {
    (void)user;
    (void)from;
    (void)state;
    return to != 3;
}

static void check_forward_flow(Arena *arena, const Graph *graph, const Cfg *cfg) {
    const Dataflow analysis = {FLOW_FORWARD, sizeof(Set),  &(Set){0}, NULL,
                               note_passing, avoid_node_3, unite};
    void **passed = ab_dataflow_solve(arena, cfg, &analysis);
    const Set reachable = reached(graph, 1, 1U << 3);
    for (uint32_t node = 0; node < graph->count; node++) {
        assert_int_equal(passed[node] != NULL, has(reachable, node));
        for (uint32_t other = 0; other < graph->count && passed[node]; other++)
            assert_int_equal(has(*(Set *)passed[node], other),
                             has(reachable, other) &&
                                 has(reached(graph, graph->successors[other], 1U << 3), node));
    }
}

TEST(forward_flow_takes_only_the_edges_that_it_may) {
    for_random_graphs(check_forward_flow);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dominators_and_loops_match_their_definitions),
        cmocka_unit_test(both_ways_to_liveness_match_its_definition),
        cmocka_unit_test(forward_flow_takes_only_the_edges_that_it_may),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
