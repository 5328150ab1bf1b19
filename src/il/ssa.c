// SSA construction. One walk renames definitions and the uses that follow them in their block. Then
// each variable with other uses is solved on its own: its definitions and their iterated dominance
// frontier cut the preorder of the dominator tree into stretches with one value each, which a use
// finds by binary search. A phi gets operands only once it is used, so dead ones cost next to
// nothing, and nothing costs the length of a live range.
#include "il/ssa.h"

#include "il/build.h"
#include "il/insert.h"

// Each phi gets a temporary of its own to arrive in, so that a block's phis still act at once.
void ab_il_remove_phis(Arena *scratch, IlFunction *function) {
    IlInsertions copies = {0};
    for (uint32_t block = 0; block < function->blocks.count; block++)
        for (IlInstr *phi = ab_il_first(function, block); phi->op == IL_PHI; phi++) {
            IlInstr copy = {.op = IL_COPY,
                            .class_of = phi->class_of,
                            .to = ab_il_temp(function, phi->class_of),
                            .at = phi->at};
            for (uint32_t i = 0; i < phi->count; i++) {
                copy.args[0] = ab_il_uses(function, phi).items[i];
                ab_il_insert_later(scratch, &copies, ab_il_phi_blocks(function, phi)[i], copy);
            }
            copy.args[0] = copy.to;
            copy.to = phi->to;
            *phi = copy;
        }
    ab_il_insert_all(scratch, function, &copies, IL_BEFORE_JUMP);
}

// ---- Renaming within blocks. Lists are chained by index, and end at 0. ----

typedef struct Variable {
    uint32_t definition_count;
    // Once its only definition has been seen, the part of the dominator tree's preorder below that.
    uint32_t first_rank;
    uint32_t rank_count;
    uint32_t last_site;
    uint32_t last_use;
} Variable;

// A block that defines a variable, or where its definitions meet.
typedef struct Site {
    uint32_t block;
    uint32_t previous;
    IlRef at_end; // IL_NONE if the block does not define it
    IlRef phi;    // IL_NONE until it is used
    bool is_join;
} Site;

// A use that needs the value with which its block begins.
typedef struct Use {
    uint32_t block;
    uint32_t previous;
    uint32_t instr;
    uint32_t operand;
} Use;

// From this place in the dominator tree's preorder on, the nearest site above is `site`.
typedef struct Stretch {
    uint32_t rank;
    uint32_t site;
} Stretch;

typedef struct Renamer {
    Arena *scratch;
    IlFunction *function;
    const Cfg *cfg;
    Variable *variables;
    AB_ARRAY(Site) sites;
    AB_ARRAY(Use) uses;
    Adjacency frontiers;
    IlInsertions phis;

    // For the variable that is being solved.
    uint32_t variable;
    uint32_t *site_of;        // by block, or 0
    AB_ARRAY(uint32_t) ranks; // of the blocks with sites
    AB_ARRAY(uint32_t) stack;
    AB_ARRAY(Stretch) stretches;
} Renamer;

static IlRef new_version(const Renamer *r, uint32_t variable, IlClass class_of) {
    IlTemp temp = r->function->temps.items[variable];
    temp.class_of = (uint8_t)class_of;
    AB_PUSH(r->function->arena, &r->function->temps, temp);
    return ab_il_temp_ref(r->function->temps.count - 1);
}

static void note_site(Renamer *r, Variable *variable, uint32_t block, IlRef value) {
    if (!variable->last_site || r->sites.items[variable->last_site].block != block) {
        AB_PUSH(r->scratch, &r->sites, (Site){.block = block, .previous = variable->last_site});
        variable->last_site = r->sites.count - 1;
    }
    r->sites.items[variable->last_site].at_end = value;
}

// Most temporaries have one definition that dominates their uses. They keep their names, and need
// no site.
static void define_only(const Renamer *r, Variable *variable, uint32_t block) {
    variable->first_rank = r->cfg->tree_rank[block];
    variable->rank_count = r->cfg->tree_size[block];
}

static void rename_results(Renamer *r, const IlInstr *instr, uint32_t block) {
    const IlFunction *function = r->function;
    const IlRefs results = ab_il_padded_results(function, instr);
    for (uint32_t i = 0; i < results.count; i++) {
        const uint32_t temp = ab_il_temp_index(results.items[i]);
        if (r->variables[temp].definition_count == 1) {
            define_only(r, &r->variables[temp], block);
            continue;
        }
        IlClass class_of = instr->class_of;
        if (instr->op == IL_CALL)
            class_of = ab_il_formal_class(&function->calls.items[instr->detail].results[i]);
        else if (instr->op == IL_OPAQUE)
            class_of = function->temps.items[temp].class_of;
        results.items[i] = new_version(r, temp, class_of);
        note_site(r, &r->variables[temp], block, results.items[i]);
    }
}

static void rename_uses(Renamer *r, const IlInstr *instr, uint32_t block) {
    const IlRefs uses = ab_il_padded_uses(r->function, instr);
    const uint32_t rank = r->cfg->tree_rank[block];
    r->variables[0].first_rank = rank; // what is no temporary is always at hand
    for (uint32_t i = 0; i < uses.count; i++) {
        Variable *variable = &r->variables[ab_il_temp_index(uses.items[i])];
        if (rank - variable->first_rank < variable->rank_count)
            continue;
        if (variable->last_site && r->sites.items[variable->last_site].block == block) {
            uses.items[i] = r->sites.items[variable->last_site].at_end;
            continue;
        }
        const uint32_t index = (uint32_t)(instr - r->function->instrs.items);
        AB_PUSH(r->scratch, &r->uses, (Use){block, variable->last_use, index, i});
        variable->last_use = r->uses.count - 1;
    }
}

static void rename_blocks(Renamer *r) {
    IlFunction *function = r->function;
    const Nodes order = r->cfg->tree_order;
    for (uint32_t i = 0; i < order.count; i++)
        IL_EACH_INSTR (instr, function, order.items[i]) {
            const IlRefs results = ab_il_padded_results(function, instr);
            for (uint32_t j = 0; j < results.count; j++)
                r->variables[ab_il_temp_index(results.items[j])].definition_count++;
        }
    r->variables[0] = (Variable){.definition_count = 1, .rank_count = 1};
    for (uint32_t i = 0; i < function->signature.param_count; i++)
        define_only(r, &r->variables[ab_il_index(function->params[i])], 0);
    for (uint32_t i = 0; i < order.count; i++)
        IL_EACH_INSTR (instr, function, order.items[i]) {
            rename_uses(r, instr, order.items[i]);
            rename_results(r, instr, order.items[i]);
        }
}

// ---- Solving one variable ----

// Frontiers grow with the square of the depth to which loops nest.
enum { FRONTIER_ALLOWANCE = 1 << 24, FRONTIER_PER_BLOCK = 64 };

static Adjacency find_frontiers(const Renamer *r) {
    Arena *scratch = r->scratch;
    const Cfg *cfg = r->cfg;
    AB_ARRAY(CfgEdge) pairs = {0};
    uint32_t *last_join = ab_node_array(scratch, cfg->count);
    for (uint32_t join = 0; join < cfg->count; join++) {
        if (pairs.count > FRONTIER_ALLOWANCE + (uint64_t)FRONTIER_PER_BLOCK * cfg->count)
            ab_fail_at(ab_il_location(r->function->module, r->function->at),
                       "this function's loops are nested thousands deep, which is past the limit");
        const Nodes predecessors = ab_cfg_predecessors(cfg, join);
        for (uint32_t i = 0; i < predecessors.count; i++)
            for (uint32_t node = predecessors.items[i];
                 node != cfg->dominator[join] && last_join[node] != join;
                 node = cfg->dominator[node]) {
                last_join[node] = join;
                AB_PUSH(scratch, &pairs, (CfgEdge){node, join});
            }
    }
    return ab_adjacency_of(scratch, cfg->count, pairs.items, pairs.count);
}

static int compare_ranks(const void *a, const void *b) {
    return AB_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_site(Renamer *r, uint32_t site) {
    const uint32_t block = r->sites.items[site].block;
    r->site_of[block] = site;
    AB_PUSH(r->scratch, &r->ranks, r->cfg->tree_rank[block]);
}

static void find_sites(Renamer *r) {
    r->ranks.count = 0;
    for (uint32_t site = r->variables[r->variable].last_site; site;
         site = r->sites.items[site].previous)
        add_site(r, site);
    for (uint32_t i = 0; i < r->ranks.count; i++) {
        const Nodes frontier =
            ab_cfg_neighbours(&r->frontiers, r->cfg->tree_order.items[r->ranks.items[i]]);
        for (uint32_t j = 0; j < frontier.count; j++) {
            if (!r->site_of[frontier.items[j]]) {
                AB_PUSH(r->scratch, &r->sites, (Site){.block = frontier.items[j]});
                add_site(r, r->sites.count - 1);
            }
            r->sites.items[r->site_of[frontier.items[j]]].is_join = true;
        }
    }
    AB_SORT(r->ranks, compare_ranks);
}

// Ends the stretches of the open sites whose subtrees lie before `rank`.
static void close_sites_before(Renamer *r, uint32_t rank) {
    while (r->stack.count > 1) {
        const uint32_t block = r->sites.items[r->stack.items[r->stack.count - 1]].block;
        const uint32_t end = r->cfg->tree_rank[block] + r->cfg->tree_size[block];
        if (end > rank)
            return;
        r->stack.count--;
        AB_PUSH(r->scratch, &r->stretches, (Stretch){end, r->stack.items[r->stack.count - 1]});
    }
}

static void find_stretches(Renamer *r) {
    r->stack.count = r->stretches.count = 0;
    AB_PUSH(r->scratch, &r->stack, 0);
    AB_PUSH(r->scratch, &r->stretches, (Stretch){0, 0});
    for (uint32_t i = 0; i < r->ranks.count; i++) {
        const uint32_t rank = r->ranks.items[i];
        const uint32_t site = r->site_of[r->cfg->tree_order.items[rank]];
        close_sites_before(r, rank);
        AB_PUSH(r->scratch, &r->stack, site);
        AB_PUSH(r->scratch, &r->stretches, (Stretch){rank, site});
    }
    close_sites_before(r, NO_NODE);
    r->stack.count = 0;
}

// The phi of a join. A new one waits on the stack for its operands.
static IlRef phi_at(Renamer *r, uint32_t site) {
    if (r->sites.items[site].phi == IL_NONE) {
        const IlClass class_of = r->function->temps.items[r->variable].class_of;
        r->sites.items[site].phi = new_version(r, r->variable, class_of);
        AB_PUSH(r->scratch, &r->stack, site);
    }
    return r->sites.items[site].phi;
}

static IlRef value_at_end(Renamer *r, uint32_t block) {
    uint32_t low = 0, high = r->stretches.count;
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (r->stretches.items[middle].rank <= r->cfg->tree_rank[block])
            low = middle;
        else
            high = middle;
    }
    const uint32_t site = r->stretches.items[low].site;
    if (!site)
        return ab_il_small(0);
    return r->sites.items[site].at_end != IL_NONE ? r->sites.items[site].at_end : phi_at(r, site);
}

static IlRef value_at_start(Renamer *r, uint32_t block) {
    if (r->sites.items[r->site_of[block]].is_join)
        return phi_at(r, r->site_of[block]);
    return block ? value_at_end(r, r->cfg->dominator[block]) : ab_il_small(0);
}

static void complete_phi(Renamer *r, Site site) {
    IlFunction *function = r->function;
    const Nodes predecessors = ab_cfg_predecessors(r->cfg, site.block);
    const IlInstr phi = {.op = IL_PHI,
                         .class_of = (uint8_t)ab_il_class_of(function, site.phi),
                         .to = site.phi,
                         .first = function->operands.count,
                         .count = predecessors.count};
    for (uint32_t i = 0; i < predecessors.count; i++) {
        const IlRef value = value_at_end(r, predecessors.items[i]);
        ab_il_add_operands(function, &value, 1);
    }
    ab_il_add_operands(function, predecessors.items, predecessors.count);
    ab_il_insert_later(r->scratch, &r->phis, site.block, phi);
}

static void solve_variable(Renamer *r) {
    const uint32_t site_count = r->sites.count;
    Variable *variable = &r->variables[r->variable];
    if (variable->rank_count)
        note_site(r, variable, r->cfg->tree_order.items[variable->first_rank],
                  ab_il_temp_ref(r->variable));
    find_sites(r);
    find_stretches(r);
    for (uint32_t next = r->variables[r->variable].last_use; next;) {
        const Use use = r->uses.items[next];
        ab_il_uses(r->function, &r->function->instrs.items[use.instr]).items[use.operand] =
            value_at_start(r, use.block);
        next = use.previous;
    }
    while (r->stack.count)
        complete_phi(r, r->sites.items[r->stack.items[--r->stack.count]]);
    for (uint32_t i = 0; i < r->ranks.count; i++)
        r->site_of[r->cfg->tree_order.items[r->ranks.items[i]]] = 0;
    r->sites.count = site_count;
}

void ab_il_make_ssa(Arena *scratch, IlFunction *function, const Cfg *cfg) {
    const uint32_t variable_count = function->temps.count;
    Renamer r = {.scratch = scratch,
                 .function = function,
                 .cfg = cfg,
                 .variables = AB_NEW_ARRAY(scratch, Variable, variable_count)};
    AB_RESERVE(scratch, &r.sites, variable_count / 4 + 8);
    AB_RESERVE(scratch, &r.uses, variable_count / 4 + 8);
    AB_PUSH(scratch, &r.sites, (Site){0});
    AB_PUSH(scratch, &r.uses, (Use){0});
    rename_blocks(&r);
    if (r.uses.count == 1)
        return;
    r.frontiers = find_frontiers(&r);
    r.site_of = AB_NEW_ARRAY(scratch, uint32_t, cfg->count);
    for (r.variable = 1; r.variable < variable_count; r.variable++)
        if (r.variables[r.variable].last_use)
            solve_variable(&r);
    ab_il_insert_all(scratch, function, &r.phis, IL_AT_START);
}
