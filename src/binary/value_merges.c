// Finds what variables hold where paths meet (binary/tracker.h).
#include "binary/tracker.h"

static bool are_equal(const Value *a, const Value *b) {
    return a->same == b->same || (a->base && a->base == b->base && a->offset == b->offset);
}

static ValueId slot_at_end(const Tracker *t, uint32_t block, uint32_t slot) {
    return slot < t->slots_at_end[block] ? t->values->at_end[block][t->values->cell_count + slot]
                                         : 0;
}

static void lose_address(Tracker *t, ValueId id, uint32_t cell) {
    if (ab_tracked(t, id)->base && cell != t->stack_cell)
        ab_note_stack(t, ab_tracked(t, id), STACK_ADDRESS_LOST, 0, 0);
}

// With `may_be_equal`, the result is known to be equal to its operands if they are to each other.
static inline void merge_cell(Tracker *t, uint32_t block, uint32_t cell, bool may_be_equal) {
    const ValueId id = t->state[cell] = ab_new_value(t, VALUE_MERGED, block, cell);
    const Value *first = ab_tracked(t, t->arrivals[0][cell]);
    ValueId bases = first->base;
    for (uint32_t i = 1; i < t->arrival_count; i++) {
        const Value *other = ab_tracked(t, t->arrivals[i][cell]);
        may_be_equal = may_be_equal && are_equal(first, other);
        bases |= other->base;
    }
    if (may_be_equal)
        ab_make_equal(ab_tracked(t, id), first);
    else if (cell == t->stack_cell)
        ab_lose_stack_pointer(t, id);
    else if (bases)
        for (uint32_t i = 0; i < t->arrival_count; i++)
            lose_address(t, t->arrivals[i][cell], cell);
}

// ---- Loops ----

static void add_assigned(const Tracker *t, uint32_t block, VariableSet *set) {
    IL_EACH_INSTR (instr, t->function, block) {
        if (instr->op == IL_CALL)
            ab_variables_join(set, t->tracking->changed_by(t->tracking->user, t->function, instr));
        const IlRefs results = ab_il_results(t->function, instr);
        for (uint32_t i = 0; i < results.count; i++)
            if (ab_il_is_global(results.items[i]))
                ab_variables_add(set, ab_il_index(results.items[i]));
    }
}

static void find_loops(Tracker *t) {
    Cfg *cfg = &t->values->cfg;
    ab_cfg_find_loops(t->arena, cfg);
    t->in_loop = AB_NEW_ARRAY(t->arena, VariableSet, cfg->loops.count);
    for (uint32_t i = 0; i < cfg->order.count; i++)
        if (cfg->loop_of[cfg->order.items[i]] != NO_NODE)
            add_assigned(t, cfg->order.items[i], &t->in_loop[cfg->loop_of[cfg->order.items[i]]]);
    for (uint32_t i = 0; i < cfg->loops.count; i++)
        if (cfg->loops.items[i].parent != NO_NODE)
            ab_variables_join(&t->in_loop[cfg->loops.items[i].parent], &t->in_loop[i]);
}

// The variables that may come back to `block` changed. A cycle with several entries is no loop, but
// lies within the loop around it.
static const VariableSet *assigned_in_cycle(Tracker *t, uint32_t block) {
    if (!t->in_loop)
        find_loops(t);
    const Cfg *cfg = &t->values->cfg;
    const Nodes from = ab_cfg_predecessors(cfg, block);
    uint32_t loop = cfg->loop_of[block];
    for (uint32_t i = 0;
         i < from.count && loop != NO_NODE && cfg->loops.items[loop].header == block; i++)
        if (!t->values->at_end[from.items[i]] && !ab_cfg_dominates(cfg, block, from.items[i]))
            loop = cfg->loops.items[loop].parent;
    return loop == NO_NODE ? &t->assigned : &t->in_loop[loop];
}

static bool varies_in_cycle(const Tracker *t, const VariableSet *assigned, uint32_t cell) {
    const uint32_t variable = t->values->variable_of[cell];
    if (variable == NO_VARIABLE || ab_variables_have(&t->wanders, variable))
        return true;
    const bool is_anchor = cell == t->stack_cell || cell == t->frame_cell;
    return !(is_anchor && ab_tracked(t, t->state[cell])->base) &&
           ab_variables_have(assigned, variable);
}

static bool is_in_a_slot(const Tracker *t, ValueId id) {
    const ValueId *slots = t->state + t->values->cell_count;
    for (uint32_t slot = 0; slot < t->slot_count; slot++)
        if (ab_tracked(t, slots[slot])->same == ab_tracked(t, id)->same)
            return true;
    return false;
}

// A value that must be preserved, and has not been put by, usually comes round a loop as it was,
// even in a variable that the loop assigns or that has several entries. If it does not, check_guess
// finds out.
static bool may_stay_saved(const Tracker *t, uint32_t cell) {
    const uint32_t variable = t->values->variable_of[cell];
    const uint32_t origin = ab_entry_variable(t->values, t->state[cell]);
    return variable != NO_VARIABLE && !ab_variables_have(&t->wanders, variable) &&
           origin != NO_VARIABLE && ab_variables_have(t->tracking->saved, origin) &&
           !ab_tracked(t, t->state[cell])->base && !is_in_a_slot(t, t->state[cell]);
}

static void note_guess(Tracker *t, uint32_t block) {
    const uint32_t cell_count = t->values->cell_count;
    for (uint32_t slot = 0; slot < t->slot_count; slot++)
        for (uint32_t i = 0; i < t->varying_offsets.count; i++)
            if (t->slots[slot].offset == t->varying_offsets.items[i])
                t->state[cell_count + slot] = 0;
    const size_t bytes = (cell_count + t->slot_count) * sizeof(ValueId);
    AB_PUSH(t->arena, &t->guesses,
            (Guess){block, t->slot_count, ab_duplicate(t->arena, t->state, bytes)});
}

static void note_varying(Tracker *t, int32_t offset) {
    t->must_start_over = true;
    for (uint32_t i = 0; i < t->varying_offsets.count; i++)
        if (t->varying_offsets.items[i] == offset)
            return;
    AB_PUSH(t->arena, &t->varying_offsets, offset);
}

static void check_guess(Tracker *t, const Guess *guess, uint32_t from) {
    const Values *values = t->values;
    for (uint32_t cell = 0; cell < values->cell_count; cell++) {
        const ValueId back = values->at_end[from][cell];
        const Value *guessed = ab_tracked(t, guess->state[cell]);
        if (are_equal(guessed, ab_tracked(t, back)))
            continue;
        if (guessed->kind == VALUE_MERGED && guessed->at == guess->block &&
            guessed->same == guess->state[cell] && !guessed->base) {
            lose_address(t, back, cell);
        } else if (!ab_variables_have(&t->wanders, values->variable_of[cell])) {
            ab_variables_add(&t->wanders, values->variable_of[cell]);
            t->must_start_over = true;
        }
    }
    for (uint32_t slot = 0; slot < guess->slot_count; slot++) {
        const ValueId guessed = guess->state[values->cell_count + slot];
        if (guessed &&
            !are_equal(ab_tracked(t, guessed), ab_tracked(t, slot_at_end(t, from, slot))))
            note_varying(t, t->slots[slot].offset);
    }
}

// ---- Blocks ----

static void merge_slots(Tracker *t, uint32_t from) {
    ValueId *slots = t->state + t->values->cell_count;
    for (uint32_t slot = 0; slot < t->slot_count; slot++) {
        const ValueId other = slot_at_end(t, from, slot);
        if (other != slots[slot] && !are_equal(ab_tracked(t, other), ab_tracked(t, slots[slot])))
            slots[slot] = 0;
    }
}

static void start_from(Tracker *t, uint32_t from) {
    const uint32_t known = t->values->cell_count + t->slots_at_end[from];
    memcpy(t->state, t->values->at_end[from], known * sizeof(ValueId));
    memset(t->state + known, 0, (t->slot_count - t->slots_at_end[from]) * sizeof(ValueId));
}

// Merges the cells that differ between the arrivals, unless that has been done.
static void merge_cells(Tracker *t, uint32_t block) {
    const ValueId *first = t->arrivals[0], *state = t->state;
    const uint32_t cell_count = t->values->cell_count;
    for (uint32_t i = 1; i < t->arrival_count; i++) {
        const ValueId *other = t->arrivals[i];
        uint32_t count = 0;
        for (uint32_t cell = 0; cell < cell_count; cell++) {
            t->differing[count] = cell;
            count += (other[cell] != first[cell]) & (state[cell] == first[cell]);
        }
        for (uint32_t j = 0; j < count; j++)
            merge_cell(t, block, t->differing[j], true);
    }
}

void ab_enter_block(Tracker *t, uint32_t block, uint32_t previous) {
    ValueId *const *at_end = t->values->at_end;
    const Nodes from = ab_cfg_predecessors(&t->values->cfg, block);
    if (from.count == 1 && from.items[0] == previous)
        return;
    t->arrival_count = 0;
    for (uint32_t i = 0; i < from.count; i++) {
        if (!at_end[from.items[i]])
            continue;
        if (t->arrival_count == 0)
            start_from(t, from.items[i]);
        else
            merge_slots(t, from.items[i]);
        t->arrivals[t->arrival_count++] = at_end[from.items[i]];
    }
    const bool is_cycle = t->arrival_count < from.count;
    if (is_cycle) {
        const VariableSet *assigned = assigned_in_cycle(t, block);
        for (uint32_t cell = 0; cell < t->values->cell_count; cell++)
            if (varies_in_cycle(t, assigned, cell))
                merge_cell(t, block, cell, may_stay_saved(t, cell));
    }
    merge_cells(t, block);
    if (is_cycle)
        note_guess(t, block);
}

// Operands come before their merges, except round a loop.
static void read_through_merges(const Tracker *t) {
    AB_ARRAY(ValueId) waiting = {0};
    for (ValueId unswept = t->values->all.count; unswept > 0 || waiting.count;) {
        const Value *value =
            ab_tracked(t, waiting.count ? waiting.items[--waiting.count] : --unswept);
        if (!((value->kind == VALUE_MERGED) & value->is_read))
            continue;
        const MergedOperands operands = ab_merged_operands(t->values, value);
        for (uint32_t i = 0; i < operands.from.count; i++) {
            const ValueId id = ab_merged_operand(&operands, i);
            if (id >= unswept && !ab_tracked(t, id)->is_read)
                AB_PUSH(t->arena, &waiting, id);
            ab_tracked(t, id)->is_read = true;
        }
    }
}

void ab_close_loops(Tracker *t) {
    const Cfg *cfg = &t->values->cfg;
    for (uint32_t i = 0; i < t->guesses.count; i++) {
        const Guess *guess = &t->guesses.items[i];
        const Nodes from = ab_cfg_predecessors(cfg, guess->block);
        for (uint32_t j = 0; j < from.count; j++)
            if (cfg->rank[from.items[j]] >= cfg->rank[guess->block])
                check_guess(t, guess, from.items[j]);
    }
    if (!t->must_start_over)
        read_through_merges(t);
}
