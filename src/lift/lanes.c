// Tells a vector from a scalar in a vector register. Compilers move and spill the whole register
// for either, and the upper lanes of a scalar mean nothing.
#include "lift/analysis.h"

static bool is_upper_lane(const Body *body, IlRef ref) {
    return ab_il_is_global(ref) && ab_global_of(body->roles, ab_il_index(ref))->lane > 0;
}

// ---- Spills ----

static bool overlaps(const StackAccess *store, ValueId base, int32_t start, uint32_t size) {
    return store->base != base ||
           (store->offset < start + (int32_t)size && start < store->offset + store->size);
}

// Whether the register's low lane is loaded back after a call, as a spill's is. An argument on the
// stack never is, since its callee may have changed it.
static bool outlives_a_call(const Values *values, const StackAccess *store) {
    ValueId call = UINT32_MAX;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Crossing *crossing = &values->crossings.items[i];
        if (crossing->instr->op == IL_CALL && crossing->effect > store->by)
            call = AB_MIN(call, crossing->effect);
    }
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *load = &values->stack.items[i];
        if (load->use == STACK_LOAD && load->by > call && load->base == store->base &&
            load->offset == store->offset - WORD_BYTES)
            return true;
    }
    return false;
}

// Whether a load that is not followed may read what was stored, here or through a pointer.
// Pointers are taken not to reach the spill of an argument that lies below them all.
static bool is_loaded_unseen(const Values *values, const StackAccess *store, bool is_spill) {
    const bool is_argument =
        is_spill &&
        ab_entry_variable(values, ab_value(values, store->by)->operands[0]) != NO_VARIABLE;
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *other = &values->stack.items[i];
        if (other->use >= STACK_ADDRESS_STORED &&
            (!is_argument || other->base != store->base || other->offset <= store->offset))
            return true;
        if (other->use == STACK_LOAD && ab_value(values, other->by)->kind != VALUE_RELOADED &&
            overlaps(store, other->base, other->offset, other->size))
            return true;
    }
    return false;
}

static bool is_passed(const Body *body, const StackAccess *store, bool is_spill) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const Value *pointer = ab_value(
            values, ab_value_in(values, site->crossing->before, body->roles->stack_pointer));
        if (site->stack_bytes && !(is_spill && site->stack_room) &&
            overlaps(store, pointer->base, pointer->offset, site->stack_bytes))
            return true;
    }
    return false;
}

void ab_find_unread_spills(Body *body) {
    enum { MAX_SPILLS = 256 }; // each takes time in proportion to the function
    const Values *values = body->values;
    for (uint32_t i = 0, spills = 0; i < values->stack.count && spills < MAX_SPILLS; i++) {
        const StackAccess *store = &values->stack.items[i];
        if (store->use != STACK_STORE || store->offset >= 0)
            continue;
        const IlInstr *instr = ab_value_instr(values, ab_value(values, store->by));
        if (instr->op != IL_STOREL || !is_upper_lane(body, instr->args[0]))
            continue;
        spills++;
        const bool is_spill = outlives_a_call(values, store);
        if (!is_loaded_unseen(values, store, is_spill) && !is_passed(body, store, is_spill))
            body->frame.is_save[store->by] = true;
    }
}

// ---- Vectors that cross ----

// Whether a lane was filled on purpose, though no instruction reads it. Code for a scalar only
// copies, masks and zeroes the upper lanes, with masks from constant addresses.
static bool is_filled_for_others(const Values *values, ValueId id) {
    const Value *value = ab_value(values, id);
    IlConstant constant;
    if (value->kind != VALUE_COMPUTED || value->is_read || ab_value_constant(values, id, &constant))
        return false;
    const Value *source = ab_value(values, value->same);
    if (source->kind != VALUE_COMPUTED)
        return false;
    const IlOp op = ab_value_instr(values, source)->op;
    if (op == IL_LOAD)
        return !ab_value(values, source->operands[0])->base &&
               !ab_operand_constant(values, source, 0, &constant);
    return op == IL_ADD || op == IL_SUB || op == IL_MUL;
}

static bool fills_first_vector(const Body *body, const VariableList *queue, const ValueId *cells) {
    const Roles *roles = body->roles;
    if (queue->count == 0)
        return false;
    const uint32_t upper = roles->variables[ab_global_of(roles, queue->items[0])->reg][1];
    return is_filled_for_others(body->values, ab_value_in(body->values, cells, upper));
}

// Whether the instruction keeps, outside the frame, an upper lane that a stranger returned.
static bool stores_returned_lane(const Body *body, const Value *effect) {
    const Values *values = body->values;
    if (effect->kind != VALUE_EFFECT || ab_value_instr(values, effect)->op != IL_STOREL ||
        ab_value(values, effect->operands[1])->base)
        return false;
    const Value *word = ab_value(values, ab_value(values, effect->operands[0])->same);
    return word->kind == VALUE_RETURNED && !body->sites[word->at].summary &&
           !body->sites[word->at].layout &&
           is_upper_lane(body, ab_il_global_ref(values->variable_of[word->cell]));
}

bool ab_shares_a_vector(const Body *body) {
    const Values *values = body->values;
    const Procedure *procedure = &body->analysis->subject->procedures[body->procedure];
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const bool is_return = site->crossing->instr->op == IL_RET;
        const VariableList *queues = is_return ? site->roles->results : site->roles->arguments;
        if ((is_return ? procedure->is_visible && !procedure->declared
                       : !site->summary && !site->layout) &&
            fills_first_vector(body, &queues[QUEUE_FLOAT], site->crossing->before))
            return true;
    }
    for (ValueId id = 1; id < values->all.count; id++)
        if (stores_returned_lane(body, ab_value(values, id)))
            return true;
    return false;
}
