// Liveness of temporaries, one at a time: from each use, walk back until a definition.
#include "il/dataflow.h"

typedef AB_ARRAY(CfgEdge) Pairs;

// Pairs of a temporary and a block.
typedef struct Mentions {
    Pairs definitions;
    Pairs exposed_uses; // that no definition in the block precedes
} Mentions;

static void note_use(Arena *arena, Mentions *mentions, const uint32_t *defined_in, IlRef ref,
                     uint32_t block) {
    if (ab_il_is_temp(ref) && defined_in[ab_il_index(ref)] != block)
        AB_PUSH(arena, &mentions->exposed_uses, (CfgEdge){ab_il_index(ref), block});
}

// For each block, the temporaries that its successors' phis read at its end.
static Adjacency find_phi_uses(Arena *arena, const IlFunction *function) {
    Pairs uses = {0};
    for (uint32_t block = 0; block < function->blocks.count; block++)
        for (const IlInstr *phi = ab_il_first(function, block); phi->op == IL_PHI; phi++)
            for (uint32_t i = 0; i < phi->count; i++)
                AB_PUSH(arena, &uses,
                        (CfgEdge){ab_il_phi_blocks(function, phi)[i],
                                  ab_il_uses(function, phi).items[i]});
    return ab_adjacency_of(arena, function->blocks.count, uses.items, uses.count);
}

static Mentions find_mentions(Arena *arena, const IlFunction *function, const Cfg *cfg) {
    const Adjacency phi_uses = find_phi_uses(arena, function);
    uint32_t *defined_in = ab_node_array(arena, function->temps.count);
    Mentions mentions = {0};
    for (uint32_t i = 0; i < cfg->order.count; i++) {
        const uint32_t block = cfg->order.items[i];
        IL_EACH_INSTR (instr, function, block) {
            const IlRefs uses = ab_il_uses(function, instr);
            for (uint32_t j = 0; j < uses.count && instr->op != IL_PHI; j++)
                note_use(arena, &mentions, defined_in, uses.items[j], block);
            const IlRefs results = ab_il_results(function, instr);
            for (uint32_t j = 0; j < results.count; j++) {
                if (!ab_il_is_temp(results.items[j]))
                    continue;
                const uint32_t temp = ab_il_index(results.items[j]);
                defined_in[temp] = block;
                AB_PUSH(arena, &mentions.definitions, (CfgEdge){temp, block});
            }
        }
        const Nodes at_end = ab_cfg_neighbours(&phi_uses, block);
        for (uint32_t j = 0; j < at_end.count; j++)
            note_use(arena, &mentions, defined_in, at_end.items[j], block);
    }
    return mentions;
}

// The walk for one temporary after another.
typedef struct Walk {
    Arena *arena;
    const Cfg *cfg;
    // For each block, the last temporary that it was found to define, and to have live on entry.
    uint32_t *defines;
    uint32_t *has;
    Pairs live; // of a block and a temporary; also the queue
} Walk;

static void make_live(Walk *walk, uint32_t temp, uint32_t block) {
    if (walk->has[block] == temp)
        return;
    walk->has[block] = temp;
    AB_PUSH(walk->arena, &walk->live, (CfgEdge){block, temp});
}

static void walk_back(Walk *walk, uint32_t temp, Nodes defining, Nodes using) {
    for (uint32_t i = 0; i < defining.count; i++)
        walk->defines[defining.items[i]] = temp;
    const uint32_t first = walk->live.count;
    for (uint32_t i = 0; i < using.count; i++)
        make_live(walk, temp, using.items[i]);
    for (uint32_t next = first; next < walk->live.count; next++) {
        const Nodes before = ab_cfg_predecessors(walk->cfg, walk->live.items[next].from);
        for (uint32_t i = 0; i < before.count; i++)
            if (walk->defines[before.items[i]] != temp)
                make_live(walk, temp, before.items[i]);
    }
}

Nodes *ab_il_live_in(Arena *arena, const IlFunction *function, const Cfg *cfg) {
    const uint32_t temp_count = function->temps.count;
    const Mentions mentions = find_mentions(arena, function, cfg);
    const Adjacency definitions =
        ab_adjacency_of(arena, temp_count, mentions.definitions.items, mentions.definitions.count);
    const Adjacency uses = ab_adjacency_of(arena, temp_count, mentions.exposed_uses.items,
                                           mentions.exposed_uses.count);
    Walk walk = {arena, cfg, .defines = ab_node_array(arena, cfg->count),
                 .has = ab_node_array(arena, cfg->count)};
    for (uint32_t temp = 1; temp < temp_count; temp++)
        walk_back(&walk, temp, ab_cfg_neighbours(&definitions, temp),
                  ab_cfg_neighbours(&uses, temp));
    const Adjacency by_block = ab_adjacency_of(arena, cfg->count, walk.live.items, walk.live.count);
    Nodes *live_in = AB_NEW_ARRAY(arena, Nodes, cfg->count);
    for (uint32_t block = 0; block < cfg->count; block++)
        live_in[block] = ab_cfg_neighbours(&by_block, block);
    return live_in;
}
