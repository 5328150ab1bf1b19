// Takes all procedures through the analysis, in the order of the call graph.
#include "lift/analysis.h"

#include "il/dataflow.h"

// Node 0 leads to every procedure, whose node is one more than its index.
static Cfg call_graph(Arena *arena, const Subject *subject) {
    AB_ARRAY(CfgEdge) edges = {0};
    for (uint32_t i = 0; i < subject->count; i++) {
        const Nodes callees = subject->procedures[i].callees;
        AB_PUSH(arena, &edges, (CfgEdge){0, i + 1});
        for (uint32_t j = 0; j < callees.count; j++)
            AB_PUSH(arena, &edges, (CfgEdge){i + 1, callees.items[j] + 1});
    }
    return ab_cfg_of_edges(arena, subject->count + 1, edges.items, edges.count);
}

// Summaries start empty and grow, so that recursion adds nothing that is not there.
static void solve_summaries(Analysis *analysis, const Cfg *graph, Arena *lasting, Arena *scratch) {
    Worklist waiting = ab_worklist_new(lasting, graph, FLOW_BACKWARD);
    for (uint32_t i = 0; i < analysis->subject->count; i++)
        if (analysis->subject->procedures[i].has_code)
            ab_worklist_add(&waiting, i + 1);
    for (uint32_t node; (node = ab_worklist_take(&waiting)) != NO_NODE;) {
        ab_arena_reset(scratch);
        if (!ab_summarise(analysis, ab_body_of(scratch, analysis, node - 1)))
            continue;
        const Nodes callers = ab_cfg_predecessors(graph, node);
        for (uint32_t i = 0; i < callers.count; i++)
            if (callers.items[i] != 0)
                ab_worklist_add(&waiting, callers.items[i]);
    }
}

static Nodes callees_first(const Subject *subject, const Cfg *graph) {
    uint32_t *order = ab_node_array(subject->arena, subject->count);
    for (uint32_t i = 0; i < subject->count; i++)
        order[i] = graph->order.items[subject->count - i] - 1;
    return (Nodes){order, subject->count};
}

static void link_procedures(Analysis *analysis, Arena *scratch, const Progress *progress) {
    for (uint32_t i = 0; i < analysis->order.count; i++) {
        const uint32_t index = analysis->order.items[i];
        const Procedure *procedure = &analysis->subject->procedures[index];
        if (progress && i % 256 == 0)
            progress->report(progress->user, i, analysis->order.count);
        if (!procedure->has_code)
            continue;
        ab_arena_reset(scratch);
        Body *body = ab_body_of(scratch, analysis, index);
        if (analysis->aim == AIM_SIGNATURES)
            ab_summarise(analysis, body);
        ab_link_demands(analysis, body);
    }
}

static Analysis *analyse(const Subject *subject, Aim aim, const Progress *progress) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Arena *arena = subject->arena, *scratch = ab_temporary_arena();
    const Cfg graph = call_graph(&guard.scratch, subject);
    Analysis *analysis = AB_NEW(arena, Analysis);
    *analysis = (Analysis){subject,
                           subject->roles,
                           aim,
                           AB_NEW_ARRAY(arena, Summary, subject->count),
                           ab_ports_new(arena, subject->count),
                           callees_first(subject, &graph),
                           .evidence = NULL};
    ab_find_pops(analysis, scratch);
    if (aim == AIM_BEHAVIOUR)
        solve_summaries(analysis, &graph, &guard.scratch, scratch);
    else
        ab_start_guessing(analysis);
    link_procedures(analysis, scratch, progress);
    if (aim == AIM_SIGNATURES)
        ab_weigh_evidence(analysis);
    else
        ab_widen_open_inputs(analysis);
    ab_guard_leave(&guard);
    return analysis;
}

// Upper lanes would double the floating-point formals, so they are passed only where there are
// vectors.
Analysis *ab_analyse(const Subject *subject, Aim aim, const Progress *progress) {
    Analysis *analysis = analyse(subject, aim, progress);
    if (!analysis->sees_vectors)
        return analysis;
    ab_pass_upper_lanes(subject->roles);
    for (uint32_t i = 0; i < subject->other_roles.count; i++)
        ab_pass_upper_lanes(subject->other_roles.items[i]);
    return analyse(subject, aim, progress);
}
