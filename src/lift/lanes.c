// Tells a vector from a scalar in a vector register. Compilers move and spill the whole register
// for either, and the upper lanes of a scalar mean nothing. To take one for a vector
// only adds formals.
#include "lift/analysis.h"

enum { MAX_LANE_LEAVES = 16 };

static bool is_upper_lane(const Body *body, IlRef ref) {
    return ab_il_is_global(ref) && ab_global_of(body->roles, ab_il_index(ref))->lane > 0;
}

// ---- Spills ----

static bool overlaps(const StackAccess *store, ValueId base, int32_t start, uint32_t size) {
    return store->base != base ||
           (store->offset < start + (int32_t)size && start < store->offset + store->size);
}

static bool is_loaded_unseen(const Values *values, const StackAccess *store) {
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *other = &values->stack.items[i];
        if (other->use == STACK_LOAD && ab_value(values, other->by)->kind != VALUE_RELOADED &&
            overlaps(store, other->base, other->offset, other->size))
            return true;
    }
    return false;
}

static bool is_passed(const Body *body, const StackAccess *store) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const Value *pointer = ab_value(
            values, ab_value_in(values, site->crossing->before, body->roles->stack_pointer));
        if (site->stack_bytes && overlaps(store, pointer->base, pointer->offset, site->stack_bytes))
            return true;
    }
    return false;
}

void ab_find_unread_spills(Body *body) {
    enum { MAX_SPILLS = 256 }; // each takes time in proportion to the function
    const Values *values = body->values;
    if (values->loses_addresses)
        return;
    for (uint32_t i = 0, spills = 0; i < values->stack.count && spills < MAX_SPILLS; i++) {
        const StackAccess *store = &values->stack.items[i];
        if (store->use != STACK_STORE || store->offset >= 0)
            continue;
        const IlInstr *instr = ab_value_instr(values, ab_value(values, store->by));
        if (instr->op != IL_STOREL || !is_upper_lane(body, instr->args[0]))
            continue;
        spills++;
        if (!is_loaded_unseen(values, store) && !is_passed(body, store))
            body->frame.is_save[store->by] = true;
    }
}

// ---- Vectors that cross ----

// Whether a lane was filled on purpose, though no instruction reads it. Code for a scalar only
// copies, masks and zeroes the upper lanes.
static bool is_filled_for_others(const Values *values, ValueId id) {
    const Value *value = ab_value(values, id);
    IlConstant constant;
    if ((value->kind != VALUE_COMPUTED && value->kind != VALUE_RELOADED) || value->is_read)
        return false;
    if (ab_value_constant(values, id, &constant))
        return constant.bits || constant.symbol;
    const Value *source = ab_value(values, value->same);
    if (source->kind != VALUE_COMPUTED)
        return value->kind == VALUE_RELOADED;
    const IlOp op = ab_value_instr(values, source)->op;
    return op != IL_AND && op != IL_XOR;
}

static bool fills_vector(Body *body, const VariableList *queue, const ValueId *cells,
                         uint32_t lane) {
    for (uint32_t i = 0; i < queue->count; i++) {
        const Reg reg = ab_global_of(body->roles, queue->items[i])->reg;
        const ValueId id = ab_value_in(body->values, cells, body->roles->variables[reg][lane]);
        EACH_LEAF (leaf, &body->walk, id, MAX_LANE_LEAVES)
            if (is_filled_for_others(body->values, leaf))
                return true;
    }
    return false;
}

static bool has_lane(const Body *body, const CarriedList *list, uint32_t lane) {
    for (uint32_t i = 0; i < list->count; i++)
        if (ab_global_of(body->roles, list->items[i].variable)->lane == lane)
            return true;
    return false;
}

static bool gives_vector(Body *body, const Site *site, uint32_t lane) {
    const bool is_return = site->crossing->instr->op == IL_RET;
    const Procedure *procedure = &body->analysis->subject->procedures[body->procedure];
    const Layout *layout = is_return ? procedure->declared : site->layout;
    if (layout && (has_lane(body, &layout->inputs, lane) || has_lane(body, &layout->outputs, lane)))
        return true;
    const VariableList *queues = is_return ? site->roles->results : site->roles->arguments;
    return (is_return ? procedure->is_visible && !layout : site->is_open) &&
           fills_vector(body, &queues[QUEUE_FLOAT], site->crossing->before, lane);
}

// A variadic function stores all that it may have been given, whole.
static bool is_read_outside_save_area(const Body *body, const Value *lane) {
    const Values *values = body->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        for (uint32_t i = 0; i < AB_COUNT(value->operands) && value->kind == VALUE_COMPUTED; i++)
            if (ab_value(values, value->operands[i]) == lane)
                return true;
    }
    return false;
}

static bool takes_vector(const Body *body, const Value *value, uint32_t lane) {
    const uint32_t variable = body->values->variable_of[value->cell];
    if (variable == NO_VARIABLE || ab_global_of(body->roles, variable)->lane != lane)
        return false;
    if (value->kind == VALUE_ENTRY)
        return ab_variables_have(&body->roles->is_argument, variable) &&
               (!body->frame.variadic || is_read_outside_save_area(body, value)) &&
               (lane == 1 || body->analysis->subject->procedures[body->procedure].is_visible);
    const Site *site = &body->sites[value->at];
    return !site->layout && (lane == 1 || !site->summary) &&
           ab_variables_have(&site->roles->is_result, variable);
}

bool ab_passes_vectors(Body *body, const Needs *needs, uint32_t lane) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++)
        if (gives_vector(body, &body->sites[i], lane))
            return true;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (needs->of[id] && (value->kind == VALUE_ENTRY || value->kind == VALUE_RETURNED) &&
            takes_vector(body, value, lane))
            return true;
    }
    return false;
}

// ---- Results that may be either ----

// Whether two lanes came in together, or one instruction made both without zeroing just the upper.
static bool are_one_value(const Body *body, ValueId low_id, ValueId upper_id) {
    const Values *values = body->values;
    const Value *low = ab_value(values, ab_value(values, low_id)->same),
                *upper = ab_value(values, ab_value(values, upper_id)->same);
    IlConstant constant;
    if (ab_value_constant(values, upper_id, &constant))
        return ab_value_constant(values, low_id, &constant) && constant.bits == 0;
    if (low->kind != upper->kind)
        return false;
    if (upper->kind == VALUE_RETURNED)
        return low->at == upper->at && body->sites[upper->at].summary &&
               ab_port_demand(&body->analysis->ports, body->sites[upper->at].callee, OUTPUT,
                              values->variable_of[upper->cell]);
    if (upper->kind == VALUE_COMPUTED)
        return ab_value_instr(values, low)->origin == ab_value_instr(values, upper)->origin;
    return upper->kind == VALUE_ENTRY || (upper->kind == VALUE_MERGED && low->at == upper->at);
}

// Its leaves that were assigned and that nothing reads, as far as there is room.
static uint32_t unread_leaves(Body *body, ValueId id, ValueId leaves[MAX_LANE_LEAVES]) {
    uint32_t count = 0;
    EACH_LEAF (leaf, &body->walk, id, MAX_LANE_LEAVES) {
        const Value *value = ab_value(body->values, leaf);
        if (leaf && value->kind != VALUE_ENTRY && !value->is_read && count < MAX_LANE_LEAVES)
            leaves[count++] = leaf;
    }
    return count;
}

bool ab_may_return_vector(Body *body, uint32_t variable, uint32_t upper) {
    const Values *values = body->values;
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const ValueId *cells = values->crossings.items[i].after;
        if (!cells)
            continue;
        ValueId lows[MAX_LANE_LEAVES], uppers[MAX_LANE_LEAVES];
        const uint32_t low_count = unread_leaves(body, ab_value_in(values, cells, variable), lows);
        const uint32_t upper_count = unread_leaves(body, ab_value_in(values, cells, upper), uppers);
        for (uint32_t j = 0; j < low_count * upper_count; j++)
            if (are_one_value(body, lows[j % low_count], uppers[j / low_count]))
                return true;
    }
    return false;
}
