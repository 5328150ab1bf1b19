// The simplifier's walk: phis, jumps, and the blocks that turn out not to be reached.
#include "lower/optimise/simplifier.h"

typedef struct BlockState {
    uint32_t memory;      // at its end
    uint32_t only_target; // 1 + the successor that its branch was found to take, or 0
    bool is_visited;
    bool is_reached;
} BlockState;

typedef struct Walk {
    Simplifier s;
    const Cfg *cfg;
    BlockState *blocks;
} Walk;

// An edge from a block that has not been visited may yet be taken.
static bool may_be_taken(const Walk *walk, uint32_t from, uint32_t to) {
    const BlockState *state = &walk->blocks[from];
    return !state->is_visited ||
           (state->is_reached && (!state->only_target || state->only_target == to + 1));
}

static bool is_reached(const Walk *walk, uint32_t block) {
    if (block == 0)
        return true;
    if (!walk->blocks[walk->cfg->dominator[block]].is_reached)
        return false;
    const Nodes predecessors = ab_cfg_predecessors(walk->cfg, block);
    for (uint32_t i = 0; i < predecessors.count; i++)
        if (may_be_taken(walk, predecessors.items[i], block) &&
            !ab_cfg_dominates(walk->cfg, block, predecessors.items[i]))
            return true;
    return false;
}

// Nothing is carried into a loop, so that one that waits for another thread's store sees it.
static void inherit_memory(Walk *walk, uint32_t block) {
    const Nodes predecessors = ab_cfg_predecessors(walk->cfg, block);
    uint32_t memory = NO_NODE;
    for (uint32_t i = 0; i < predecessors.count; i++) {
        const BlockState *from = &walk->blocks[predecessors.items[i]];
        if (!may_be_taken(walk, predecessors.items[i], block))
            continue;
        if (!from->is_visited || (memory != NO_NODE && memory != from->memory)) {
            memory = NO_NODE;
            break;
        }
        memory = from->memory;
    }
    if (memory == NO_NODE)
        ab_forget_memory(&walk->s);
    else
        walk->s.memory = memory;
}

static void note_condition(Walk *walk, uint32_t block) {
    const Nodes predecessors = ab_cfg_predecessors(walk->cfg, block);
    if (predecessors.count != 1)
        return;
    const IlInstr *jump = ab_il_last(walk->s.function, predecessors.items[0]);
    if (jump->op != IL_JNZ || !ab_il_is_temp(jump->args[0]))
        return;
    Value *condition = ab_value(&walk->s, jump->args[0]);
    const bool is_zero = ab_il_successors(walk->s.function, predecessors.items[0])[1] == block;
    *(is_zero ? &condition->zero_below : &condition->not_zero_below) = block + 1;
}

// ---- Phis ----

// Drops the operands of edges that are not taken, and brings the others up to date.
static void update_phi(Walk *walk, IlInstr *phi, uint32_t block) {
    IlRef *values = ab_il_uses(walk->s.function, phi).items;
    const uint32_t *blocks = values + phi->count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < phi->count; i++)
        if (may_be_taken(walk, blocks[i], block))
            values[kept++] = ab_operand(&walk->s, values[i], phi->class_of);
    for (uint32_t i = 0, next = kept; i < phi->count && kept < phi->count; i++)
        if (may_be_taken(walk, blocks[i], block))
            values[next++] = blocks[i];
    phi->count = kept;
}

// The one value, other than its own, that a phi can have; or IL_NONE.
static IlRef only_value(const IlFunction *function, const IlInstr *phi) {
    const IlRefs values = ab_il_uses(function, phi);
    IlRef only = IL_NONE;
    for (uint32_t i = 0; i < values.count; i++) {
        if (values.items[i] == phi->to || values.items[i] == only)
            continue;
        if (only != IL_NONE)
            return IL_NONE;
        only = values.items[i];
    }
    return only;
}

static IlRef simplify_phi(Walk *walk, IlInstr phi) {
    Simplifier *s = &walk->s;
    update_phi(walk, &phi, s->b.block);
    const IlRef *values = ab_il_uses(s->function, &phi).items;
    const IlRef only = only_value(s->function, &phi);
    uint32_t unsigned_bits = 0;
    for (uint32_t i = 0; i < phi.count; i++) {
        // A value from a block that has yet to be visited may still be replaced itself.
        if (values[i] == only && walk->blocks[ab_il_phi_blocks(s->function, &phi)[i]].is_visited)
            return only;
        const uint32_t bits = ab_unsigned_width(s, values[i], phi.class_of);
        unsigned_bits = AB_MAX(unsigned_bits, bits);
    }
    ab_emit_value(s, phi);
    if (unsigned_bits < ab_class_bits(phi.class_of))
        ab_value(s, phi.to)->unsigned_bits = (uint8_t)unsigned_bits;
    return phi.to;
}

// ---- Jumps ----

static void take_only(Walk *walk, uint32_t successor) {
    IlBuilder *b = &walk->s.b;
    const uint32_t target = ab_il_successors(b->function, b->block)[successor];
    ab_make_jump(b->function, b->block, target);
    walk->blocks[b->block].only_target = target + 1;
}

static void simplify_branch(Walk *walk, IlInstr jump) {
    Simplifier *s = &walk->s;
    uint32_t *successors = ab_il_successors(s->function, s->b.block);
    const IlInstr test = ab_definition(s, jump.args[0]);
    if (test.op == IL_CEQ && test.args[1] == ab_il_small(0) &&
        ab_il_is(ab_definition(s, test.args[0]).op, IL_TESTS)) {
        // A test that has no opposite is turned round by exchanging the targets.
        const uint32_t first = successors[0];
        successors[0] = successors[1];
        successors[1] = first;
        jump.args[0] = test.args[0];
    }
    jump.args[0] = ab_simplify_condition(s, jump.args[0]);
    if (ab_il_symbol_of(s->function, jump.args[0]))
        jump.args[0] = ab_compute_test(s, IL_CNE, IL_W, IL_W, jump.args[0], ab_il_small(0));
    ab_il_append(&s->b, jump);
    if (ab_il_is_constant(jump.args[0]) || successors[0] == successors[1])
        take_only(walk, jump.args[0] == ab_il_small(0));
}

static void simplify_switch(Walk *walk, const IlInstr *jump) {
    Simplifier *s = &walk->s;
    const IlRef *uses = ab_il_uses(s->function, jump).items;
    ab_il_append(&s->b, *jump);
    if (!ab_il_is_number(s->function, uses[0]) && jump->count > 1)
        return;
    uint32_t successor = jump->count - 1;
    while (successor > 0 && uses[successor] != uses[0])
        successor--;
    take_only(walk, successor);
}

// ---- Instructions and blocks ----

// The value that stands for the instruction's `to`, or IL_NONE.
static IlRef simplify_instr(Walk *walk, IlInstr instr) {
    Simplifier *s = &walk->s;
    if (instr.op == IL_COPY)
        return ab_operand(s, instr.args[0], instr.class_of);
    if (ab_il_is(instr.op, IL_PURE | IL_DIVIDES))
        return ab_compute(s, instr);
    if (instr.op == IL_PHI)
        return simplify_phi(walk, instr);
    const IlRefs uses = ab_il_uses(s->function, &instr);
    for (uint32_t i = 0; i < uses.count; i++)
        uses.items[i] = ab_operand(s, uses.items[i], ab_il_use_class(s->function, &instr, i));
    if (ab_il_is(instr.op, IL_LOADING))
        return ab_simplify_load(s, instr);
    if (ab_il_is(instr.op, IL_STORING)) {
        ab_simplify_store(s, instr);
    } else if (instr.op == IL_JNZ) {
        simplify_branch(walk, instr);
    } else if (instr.op == IL_SWITCH) {
        simplify_switch(walk, &instr);
    } else if (instr.op != IL_NOP) {
        if (ab_il_is(instr.op, IL_EFFECT) && !ab_il_is(instr.op, IL_ENDS))
            ab_forget_memory(s);
        if (instr.class_of != IL_VOID)
            return ab_emit_value(s, instr);
        ab_il_append(&s->b, instr);
    }
    return IL_NONE;
}

static void simplify_block(Walk *walk, uint32_t block) {
    Simplifier *s = &walk->s;
    const Span old = ab_old_instrs(s->work, block);
    ab_il_start(&s->b, block);
    inherit_memory(walk, block);
    note_condition(walk, block);
    for (const IlInstr *instr = old.first; instr != old.end; instr++) {
        ab_stand_for(&s->b, instr);
        const IlRef value = simplify_instr(walk, *instr);
        if (value != IL_NONE && value != instr->to)
            ab_value(s, instr->to)->replacement = value;
    }
    walk->blocks[block].memory = s->memory;
    walk->blocks[block].is_reached = true;
}

static Simplifier new_simplifier(Work *work) {
    IlFunction *function = work->function;
    uint32_t size = 64;
    while (size < function->temps.count && size < 2 * function->instrs.count)
        size *= 2;
    size *= 2;
    Simplifier s = {.work = work,
                    .function = function,
                    .b = ab_rewrite_begin(work),
                    .table = AB_NEW_ARRAY(work->scratch, IlRef, size),
                    .table_mask = size - 1,
                    .table_room = size / 4 * 3};
    s.values.count = function->temps.count;
    s.values.capacity = s.values.count + s.values.count / 4 + 8;
    s.values.items = AB_NEW_ARRAY(work->scratch, Value, s.values.capacity);
    return s;
}

void ab_simplify(Work *work) {
    IlFunction *function = work->function;
    const Cfg *cfg = &work->cfg;
    Walk walk = {new_simplifier(work), cfg, AB_NEW_ARRAY(work->scratch, BlockState, cfg->count)};
    for (uint32_t block = 0; block < cfg->count; block++)
        walk.blocks[block].is_visited = !ab_cfg_reaches(cfg, block);
    for (uint32_t i = 0; i < cfg->tree_order.count; i++) {
        const uint32_t block = cfg->tree_order.items[i];
        if (is_reached(&walk, block))
            simplify_block(&walk, block);
        walk.blocks[block].is_visited = true;
    }
    for (uint32_t block = 0; block < cfg->count; block++) {
        if (!walk.blocks[block].is_reached) {
            ab_remove_block(function, block);
            continue;
        }
        for (IlInstr *phi = ab_il_first(function, block); phi->op == IL_PHI; phi++) {
            update_phi(&walk, phi, block);
            work->is_stirred |= only_value(function, phi) != IL_NONE;
        }
    }
}
