// Verifies that a callee preserves what its caller relies on.
//
// A continuation may need registers that the callee's type does not list. The types cannot say that
// those survive, so the effects of each label are inferred: what it writes, and what all the code
// writes that it may reach before it returns.
#include "nstar/program.h"

#include "il/dataflow.h"

static void build_graph(NstProgram *program) {
    Arena *arena = program->shop.arena;
    AB_ARRAY(CfgEdge) edges = {0};
    AB_RESERVE(arena, &edges, 3 * (size_t)program->labels.count);
    for (uint32_t i = 0; i < program->labels.count; i++) {
        const NstLabel *label = program->labels.items[i];
        AB_PUSH(arena, &edges, (CfgEdge){0, nst_node(label)});
        for (uint32_t j = 0; j < label->transfer_count; j++) {
            const NstLabel *next[] = {label->transfers[j].reference.label,
                                      label->transfers[j].returns_to};
            for (size_t k = 0; k < AB_COUNT(next) && next[k]; k++)
                AB_PUSH(arena, &edges, (CfgEdge){nst_node(label), nst_node(next[k])});
        }
    }
    program->graph = ab_cfg_of_edges(arena, program->labels.count + 1, edges.items, edges.count);
}

// The declaration of code in another object is taken at its word. For C, a thunk makes it true.
static void trust_extern(NstLabel *label) {
    const NstTypeRef promise = ab_nst_return_type(label->type);
    label->own_writes = label->type->destroyed;
    if (nst_is_closed_code(promise))
        label->own_writes |= promise->inputs | promise->destroyed;
    label->effects.writes = label->own_writes;
    label->effects.returns = !ab_nst_is_dead_end(label->type);
}

// A callee returns to the label that `block` chose, which may or may not return in its turn.
static bool add_effects(NstLabel *block, const NstLabel *next) {
    const NstEffects old = block->effects;
    const NstEffects more = next->effects;
    if (!more.returns)
        return false;
    const NstLabel *after_call = block->transfers->returns_to;
    NstEffects *effects = &block->effects;
    effects->writes |= more.writes;
    effects->refers_to_cells |= more.refers_to_cells;
    effects->returns |= !after_call || after_call == next || more.wanders;
    effects->wanders |= more.wanders;
    return effects->writes != old.writes || effects->refers_to_cells != old.refers_to_cells ||
           effects->returns != old.returns || effects->wanders != old.wanders;
}

static void spread_effects(NstProgram *program) {
    Worklist waiting = ab_worklist_new(program->shop.arena, &program->graph, FLOW_BACKWARD);
    for (uint32_t i = 0; i < program->labels.count; i++) {
        NstLabel *label = program->labels.items[i];
        if (label->kind == NST_EXTERN)
            trust_extern(label);
        ab_worklist_add(&waiting, nst_node(label));
    }
    for (uint32_t node; (node = ab_worklist_take(&waiting)) != NO_NODE;) {
        const Nodes before = ab_cfg_predecessors(&program->graph, node);
        for (uint32_t i = 0; i < before.count; i++)
            if (before.items[i] != 0 &&
                add_effects(nst_label_at(program, before.items[i]), nst_label_at(program, node)))
                ab_worklist_add(&waiting, before.items[i]);
    }
}

// A label that writes `reg` itself and that `from` leads to, or NULL.
static const NstLabel *find_writer(const NstProgram *program, const NstLabel *from, uint32_t reg) {
    Worklist waiting = ab_worklist_new(program->shop.arena, &program->graph, FLOW_FORWARD);
    bool *seen = AB_NEW_ARRAY(program->shop.arena, bool, program->graph.count);
    for (uint32_t node = nst_node(from); node != NO_NODE; node = ab_worklist_take(&waiting)) {
        if (nst_label_at(program, node)->own_writes & nst_only(reg))
            return nst_label_at(program, node);
        seen[node] = true;
        const Nodes next = ab_cfg_successors(&program->graph, node);
        for (uint32_t i = 0; i < next.count; i++)
            if (!seen[next.items[i]] && nst_label_at(program, next.items[i])->effects.returns)
                ab_worklist_add(&waiting, next.items[i]);
    }
    return NULL;
}

static void check_preserved(NstProgram *program, const NstLabel *block,
                            const NstTransfer *transfer) {
    const NstLabel *callee = transfer->reference.label;
    const uint32_t lost = transfer->preserved &
                          (callee->effects.wanders ? NST_ALL_REGISTERS : callee->effects.writes);
    if (!lost || !callee->effects.returns)
        return;
    const uint32_t reg = nst_first(lost);
    const NstLabel *writer = find_writer(program, callee, reg);
    ab_report((Location){block->location.source, nst_last(block->code)->at},
              "the continuation needs %%r%u, which '%.*s' may destroy", reg,
              AB_TEXT_ARGS(callee->name));
    ab_nst_note_contexts_at(program, block, nst_last(block->code), transfer->code);
    if (writer)
        ab_note(writer->location, "'%.*s' writes %%r%u; keep the value in a cell instead",
                AB_TEXT_ARGS(writer->name), reg);
    else
        ab_note(callee->location, "this leads to code that is known only by its type");
    ab_fail_again();
}

void ab_nst_check_effects(NstProgram *program) {
    build_graph(program);
    spread_effects(program);
    for (uint32_t i = 0; i < program->labels.count; i++) {
        const NstLabel *label = program->labels.items[i];
        for (uint32_t j = 0; j < label->transfer_count; j++)
            if (label->transfers[j].preserved)
                check_preserved(program, label, &label->transfers[j]);
    }
}
