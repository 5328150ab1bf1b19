// Finds a function's values, instruction by instruction (binary/tracker.h).
#include "binary/tracker.h"

#include "base/guard.h"

enum { MAX_FRAME_BYTES = 1 << 29 };
enum { IS_READ = 1 << 0, IS_ASSIGNED = 1 << 1, VARIES = IS_ASSIGNED << 1 }; // Tracker.roles

#define UNASSIGNED UINT32_MAX

// ---- Variables ----

// Operands of all kinds come in no predictable order, so they share their tables, in which a
// constant is like IL_NONE.
static inline IlRef key_of(IlRef ref) {
    return ref & -(IlRef)!ab_il_is_constant(ref);
}

static inline ValueId read_operand(Tracker *t, IlRef ref) {
    const ValueId id = t->state[t->index_of[key_of(ref)]];
    if (id == UNASSIGNED) { // a loop may read a temporary before it assigns it
        AB_PUSH(t->arena, &t->early_temps, ref);
        t->must_start_over = true;
        return 0;
    }
    ab_tracked(t, id)->is_read = true;
    return id;
}

static inline void assign(Tracker *t, IlRef to, ValueId id) {
    const uint32_t index = t->index_of[to];
    t->state[index] = to != IL_NONE ? id : 0;
    if (index == t->stack_cell && !ab_tracked(t, id)->base)
        ab_lose_stack_pointer(t, id);
}

// ---- The stack ----

void ab_note_stack(Tracker *t, const Value *address, StackUse use, ValueId by, uint32_t size) {
    t->values->loses_addresses |= use >= STACK_ADDRESS_STORED;
    AB_PUSH(t->arena, &t->values->stack,
            (StackAccess){by, address->base, address->offset, (uint16_t)size, (uint8_t)use});
}

void ab_lose_stack_pointer(Tracker *t, ValueId id) {
    t->values->has_unknown_stack = true;
    ab_tracked(t, id)->base = id;
}

static void lose_if_address(Tracker *t, ValueId id, ValueId by) {
    if (ab_tracked(t, id)->base)
        ab_note_stack(t, ab_tracked(t, id), STACK_ADDRESS_LOST, by, 0);
}

// Whether the instruction gives another address that is known. A realigned one is a new base, whose
// offset is the lowest that it can have.
static bool move_address(Tracker *t, ValueId id, const IlInstr *instr) {
    Value *value = ab_tracked(t, id);
    const Value *address = ab_tracked(t, value->operands[0]);
    const IlOp op = instr->op;
    IlConstant by;
    if (!address->base || instr->class_of != IL_L ||
        (op != IL_ADD && op != IL_SUB && op != IL_AND) ||
        !ab_operand_constant(t->values, value, 1, &by) || by.symbol ||
        by.bits <= -MAX_FRAME_BYTES || by.bits >= MAX_FRAME_BYTES)
        return false;
    if (op == IL_AND && !ab_is_power_of_two((uint64_t)-by.bits))
        return false;
    const int64_t offset = address->offset + (op == IL_SUB ? -by.bits : by.bits);
    if (offset <= -MAX_FRAME_BYTES || offset >= MAX_FRAME_BYTES)
        return false;
    value->base = op == IL_AND ? id : address->base;
    value->offset = (int32_t)offset;
    t->values->lowest = AB_MIN(t->values->lowest, value->offset);
    return true;
}

static bool is_saved(const Tracker *t, ValueId id) {
    const uint32_t variable = ab_entry_variable(t->values, id);
    return variable != NO_VARIABLE && ab_variables_have(t->tracking->saved, variable);
}

static void write_slots(Tracker *t, const Value *address, uint32_t size, ValueId word) {
    ValueId *contents = t->state + t->values->cell_count;
    for (uint32_t i = 0; i < t->slot_count; i++) {
        const int32_t distance = t->slots[i].offset - address->offset;
        if (distance <= -SLOT_BYTES || distance >= (int32_t)size ||
            t->slots[i].base != address->base)
            continue;
        contents[i] = distance == 0 ? word : 0;
        word = distance == 0 ? 0 : word;
    }
    if (word && t->slot_count < MAX_SLOTS) {
        t->slots[t->slot_count].base = address->base;
        t->slots[t->slot_count].offset = address->offset;
        contents[t->slot_count++] = word;
    }
}

static void track_store(Tracker *t, ValueId id, const IlInstr *instr) {
    const ValueId stored = ab_tracked(t, id)->operands[0];
    const Value *word = ab_tracked(t, stored),
                *address = ab_tracked(t, ab_tracked(t, id)->operands[1]);
    if (word->base)
        ab_note_stack(t, word, STACK_ADDRESS_STORED, id, 0);
    if (!address->base)
        return;
    const uint32_t size = ab_il_access_bytes(instr);
    const bool is_followed =
        instr->op == IL_STOREL && (word->base || ab_tracked(t, word->same)->kind == VALUE_ENTRY);
    ab_note_stack(t, address, STACK_STORE, id, size);
    write_slots(t, address, size, is_followed ? stored : 0);
}

static void track_load(Tracker *t, ValueId id, const IlInstr *instr) {
    Value *value = ab_tracked(t, id);
    const Value *address = ab_tracked(t, value->operands[0]);
    if (!address->base)
        return;
    ab_note_stack(t, address, STACK_LOAD, id, ab_il_access_bytes(instr));
    for (uint32_t i = 0; i < t->slot_count && instr->op == IL_LOAD && instr->class_of == IL_L;
         i++) {
        const ValueId word = t->state[t->values->cell_count + i];
        if (t->slots[i].offset != address->offset || t->slots[i].base != address->base || !word)
            continue;
        if (!t->trusts_slots && !is_saved(t, word) && !ab_tracked(t, word)->base) {
            t->doubted_a_slot = true;
            return;
        }
        value->kind = VALUE_RELOADED;
        value->operands[1] = value->operands[0];
        value->operands[0] = word;
        ab_make_equal(value, ab_tracked(t, word));
        return;
    }
}

// ---- Instructions ----

// Some operand is an address on the stack.
static void track_address(Tracker *t, ValueId id, const IlInstr *instr) {
    if (ab_il_is(instr->op, IL_STORING))
        track_store(t, id, instr);
    else if (ab_il_is(instr->op, IL_LOADING))
        track_load(t, id, instr);
    else if (!ab_il_is(instr->op, IL_TESTS) && !move_address(t, id, instr))
        for (uint32_t i = 0; i < AB_COUNT(instr->args); i++)
            lose_if_address(t, ab_tracked(t, id)->operands[i], id);
}

static void track_plain(Tracker *t, const IlInstr *instr, uint32_t at) {
    const ValueId x = read_operand(t, instr->args[0]), y = read_operand(t, instr->args[1]);
    const ValueId z = instr->args[2] != IL_NONE ? read_operand(t, instr->args[2]) : 0;
    const ValueId id = ab_new_value(t, instr->to != IL_NONE ? VALUE_COMPUTED : VALUE_EFFECT, at, 0);
    Value *value = ab_tracked(t, id);
    value->operands[0] = x;
    value->operands[1] = y;
    value->operands[2] = z;
    if (instr->op == IL_COPY && x && instr->class_of == ab_il_class_of(t->function, instr->args[0]))
        ab_make_equal(value, ab_tracked(t, x));
    else if (ab_tracked(t, x)->base | ab_tracked(t, y)->base | ab_tracked(t, z)->base)
        track_address(t, id, instr);
    assign(t, instr->to, id);
}

// Says whether the memory that an opaque instruction touches is a known part of the stack.
static bool track_range(Tracker *t, ValueId id, const IlInstr *instr) {
    const Value *effect = ab_tracked(t, id);
    IlConstant size;
    if (!(instr->flags & IL_KNOWN_RANGE) || !ab_operand_constant(t->values, effect, 1, &size) ||
        size.bits <= 0 || size.bits > UINT16_MAX)
        return false;
    const Value *address = ab_tracked(t, ab_value_operand(t->values, effect, 0));
    if (address->base && (instr->flags & IL_READS_MEMORY))
        ab_note_stack(t, address, STACK_LOAD, id, (uint32_t)size.bits);
    if (address->base && (instr->flags & IL_WRITES_MEMORY)) {
        ab_note_stack(t, address, STACK_STORE, id, (uint32_t)size.bits);
        write_slots(t, address, (uint32_t)size.bits, 0);
    }
    return true;
}

static void track_opaque(Tracker *t, const IlInstr *instr, uint32_t at) {
    Values *values = t->values;
    const ValueId effect = ab_new_value(t, VALUE_EFFECT, at, 0);
    const uint32_t first = values->opaque_reads.count;
    const IlRefs reads = ab_il_uses(t->function, instr), writes = ab_il_results(t->function, instr);
    ab_tracked(t, effect)->operands[0] = first;
    ab_tracked(t, effect)->operands[1] = reads.count;
    for (uint32_t i = 0; i < reads.count; i++)
        AB_PUSH(t->arena, &values->opaque_reads, read_operand(t, reads.items[i]));
    for (uint32_t i = track_range(t, effect, instr); i < reads.count; i++)
        lose_if_address(t, values->opaque_reads.items[first + i], effect);
    for (uint32_t i = 0; i < writes.count; i++) {
        const ValueId written = ab_new_value(t, VALUE_WRITTEN, at, 0);
        ab_tracked(t, written)->operands[0] = effect;
        assign(t, writes.items[i], written);
    }
}

// The effect of an instruction whose first operand, if it has any, is all that it reads.
static ValueId track_target(Tracker *t, const IlInstr *instr, uint32_t at) {
    const ValueId id = ab_new_value(t, VALUE_EFFECT, at, 0);
    if (instr->count)
        ab_tracked(t, id)->operands[0] = read_operand(t, t->function->operands.items[instr->first]);
    return id;
}

static const ValueId *snapshot(const Tracker *t) {
    return ab_duplicate(t->arena, t->state, t->values->cell_count * sizeof(ValueId));
}

static void track_callee(Tracker *t, const IlInstr *call, ValueId effect) {
    const Values *values = t->values;
    const VariableSet *changed = t->tracking->changed_by(t->tracking->user, t->function, call);
    for (uint32_t cell = 0; cell < values->cell_count; cell++) {
        const uint32_t variable = values->variable_of[cell];
        if (variable == NO_VARIABLE || cell == t->stack_cell)
            continue;
        const Value *held = ab_tracked(t, t->state[cell]);
        if (held->base && call->op == IL_CALL && !ab_variables_have(t->tracking->saved, variable))
            ab_note_stack(t, held, STACK_ADDRESS_LOST, effect, 0);
        if (ab_variables_have(changed, variable))
            t->state[cell] = ab_new_value(t, VALUE_RETURNED, values->crossings.count, cell);
    }
    const Tracking *tracking = t->tracking;
    uint64_t words =
        tracking->written_by ? tracking->written_by(tracking->user, t->function, call) : 0;
    for (; words && t->stack_cell != NO_VARIABLE; words &= words - 1) {
        Value word = *ab_tracked(t, t->state[t->stack_cell]);
        word.offset += __builtin_ctzll(words) * SLOT_BYTES;
        write_slots(t, &word, SLOT_BYTES, 0);
    }
}

static void track_crossing(Tracker *t, uint32_t block, const IlInstr *instr, uint32_t at) {
    Crossing crossing = {instr, block, track_target(t, instr, at), snapshot(t), NULL};
    if (instr->op != IL_RET)
        track_callee(t, instr, crossing.effect);
    if (instr->op != IL_CALL)
        crossing.after = instr->op == IL_RET ? crossing.before : snapshot(t);
    AB_PUSH(t->arena, &t->values->crossings, crossing);
}

// Only IL that was written by hand has phis. Each operand is taken as read here, which is safe.
static void track_phi(Tracker *t, const IlInstr *instr, uint32_t at) {
    const IlRefs uses = ab_il_uses(t->function, instr);
    for (uint32_t i = 0; i < uses.count; i++) {
        const ValueId id = ab_new_value(t, VALUE_EFFECT, at, 0);
        ab_tracked(t, id)->operands[0] = read_operand(t, uses.items[i]);
        lose_if_address(t, ab_tracked(t, id)->operands[0], id);
    }
    assign(t, instr->to, ab_new_value(t, VALUE_WRITTEN, at, 0));
}

static void track_listed(Tracker *t, uint32_t block, const IlInstr *instr, uint32_t at) {
    switch (instr->op) {
    case IL_PHI: track_phi(t, instr, at); break;
    case IL_OPAQUE: track_opaque(t, instr, at); break;
    case IL_SWITCH: track_target(t, instr, at); break;
    default: track_crossing(t, block, instr, at); break;
    }
}

static void track_block(Tracker *t, uint32_t block) {
    uint32_t at = t->function->blocks.items[block].first;
    IL_EACH_INSTR (instr, t->function, block) {
        if (ab_il_is(instr->op, IL_LISTED))
            track_listed(t, block, instr, at);
        else if (ab_il_ops[instr->op].arity > 0 || instr->to != IL_NONE)
            track_plain(t, instr, at);
        at++;
    }
    const size_t bytes = (t->values->cell_count + t->slot_count) * sizeof(ValueId);
    t->values->at_end[block] = ab_duplicate(t->arena, t->state, bytes);
    t->slots_at_end[block] = (uint8_t)t->slot_count;
}

// ---- Passes ----

static inline void note_read(uint8_t *roles, IlRef ref) {
    roles[key_of(ref)] |= IS_READ;
}

static inline void note_assigned(uint8_t *roles, IlRef ref) {
    roles[ref] |= (uint8_t)((roles[ref] & IS_ASSIGNED) << 1 | IS_ASSIGNED);
}

static void survey_listed(Tracker *t, const IlInstr *instr) {
    const IlRefs uses = ab_il_uses(t->function, instr), results = ab_il_results(t->function, instr);
    for (uint32_t i = 0; i < uses.count; i++)
        note_read(t->roles, uses.items[i]);
    for (uint32_t i = 0; i < results.count; i++)
        note_assigned(t->roles, results.items[i]);
    if (instr->op == IL_CALL)
        ab_variables_join(&t->assigned,
                          t->tracking->changed_by(t->tracking->user, t->function, instr));
}

// Notes the variables that the function names, and the temporaries that it assigns twice.
static void survey(Tracker *t) {
    const IlFunction *function = t->function;
    uint8_t *roles = t->roles;
    for (uint32_t block = 0; block < function->blocks.count; block++)
        IL_EACH_INSTR (instr, function, block) {
            if (ab_il_is(instr->op, IL_LISTED)) {
                survey_listed(t, instr);
                continue;
            }
            note_read(roles, instr->args[0]);
            note_read(roles, instr->args[1]);
            if (instr->args[2] != IL_NONE)
                note_read(roles, instr->args[2]);
            note_assigned(roles, instr->to);
        }
    for (uint32_t variable = 0; variable < function->module->globals.count; variable++) {
        const uint8_t role = roles[ab_il_global_ref(variable)];
        if (role)
            ab_variables_add(&t->values->mentioned, variable);
        if (role & IS_ASSIGNED)
            ab_variables_add(&t->assigned, variable);
    }
}

static uint32_t cell_of(const Values *values, uint32_t variable) {
    return variable == NO_VARIABLE || values->cell_of[variable] == NO_VARIABLE
               ? NO_CELL
               : values->cell_of[variable];
}

static void give_out_cells(Tracker *t) {
    Values *values = t->values;
    const IlFunction *function = t->function;
    VariableSet followed = values->mentioned;
    ab_variables_join(&followed, t->tracking->followed);
    AB_ARRAY(uint16_t) variables = {0};
    AB_RESERVE(t->arena, &variables, 64);
    EACH_VARIABLE (variable, &followed) {
        values->cell_of[variable] = (uint16_t)variables.count;
        t->index_of[ab_il_global_ref(variable)] = variables.count;
        AB_PUSH(t->arena, &variables, (uint16_t)variable);
    }
    while (t->early_temps.count)
        t->roles[t->early_temps.items[--t->early_temps.count]] |= VARIES;
    t->roles[IL_NONE] = 0;
    uint32_t first_temp = variables.count + MAX_SLOTS;
    for (uint32_t temp = 0; temp < function->temps.count; temp++)
        first_temp += (t->roles[ab_il_temp_ref(temp)] & VARIES) != 0;
    for (uint32_t temp = 0; temp < function->temps.count; temp++) {
        const bool varies = t->roles[ab_il_temp_ref(temp)] & VARIES;
        t->index_of[ab_il_temp_ref(temp)] = varies ? variables.count : first_temp + temp;
        if (varies)
            AB_PUSH(t->arena, &variables, NO_VARIABLE);
    }
    if (variables.count >= NO_VARIABLE)
        ab_fail("a function may have at most %d variables that are assigned twice",
                NO_VARIABLE - 1);
    values->variable_of = variables.items;
    values->cell_count = variables.count;
    t->stack_cell = cell_of(values, t->tracking->stack_pointer);
    t->frame_cell = cell_of(values, t->tracking->frame_pointer);
}

static void start_pass(Tracker *t) {
    Values *values = t->values;
    give_out_cells(t);
    values->all.count = values->crossings.count = values->stack.count = 0;
    values->opaque_reads.count = t->guesses.count = t->slot_count = 0;
    values->has_unknown_stack = values->loses_addresses = t->must_start_over = false;
    values->at_end = AB_NEW_ARRAY(t->arena, ValueId *, values->cfg.count);
    const size_t first_temp = values->cell_count + MAX_SLOTS;
    t->state = ab_alloc_raw(t->arena, (first_temp + t->function->temps.count) * sizeof(ValueId));
    memset(t->state + first_temp, 0xff, t->function->temps.count * sizeof(ValueId));
    t->state[first_temp] = 0;
    t->differing = ab_alloc_raw(t->arena, values->cell_count * sizeof(uint32_t));
    ab_new_value(t, VALUE_NONE, 0, 0);
    for (uint32_t cell = 0; cell < values->cell_count; cell++)
        t->state[cell] = ab_new_value(t, VALUE_ENTRY, 0, cell);
    values->lowest = t->tracking->entry_offset;
    if (t->stack_cell != NO_CELL) {
        Value *pointer = ab_tracked(t, t->state[t->stack_cell]);
        pointer->base = values->entry_stack = t->state[t->stack_cell];
        pointer->offset = t->tracking->entry_offset;
    }
}

static void make_pass(Tracker *t) {
    const Nodes order = t->values->cfg.order;
    start_pass(t);
    for (uint32_t i = 0; i < order.count; i++) {
        if (i > 0)
            ab_enter_block(t, order.items[i], order.items[i - 1]);
        track_block(t, order.items[i]);
    }
    if (!t->must_start_over)
        ab_close_loops(t);
    if (t->doubted_a_slot && !t->trusts_slots && !t->values->loses_addresses && !t->must_start_over)
        t->trusts_slots = t->must_start_over = true;
}

const Values *ab_track_values(Arena *arena, const IlFunction *function, const Tracking *tracking) {
    const size_t keys =
        ab_il_temp_ref(AB_MAX(function->temps.count, function->module->globals.count));
    const size_t cell_bytes = function->module->globals.count * sizeof(uint16_t);
    Values *values = AB_NEW(arena, Values);
    values->function = function;
    values->cfg = ab_cfg_of_function(arena, function);
    values->cell_of = memset(ab_alloc_raw(arena, cell_bytes), 0xff, cell_bytes);
    Tracker t = {
        .arena = arena,
        .tracking = tracking,
        .function = function,
        .values = values,
        .index_of = ab_alloc_raw(arena, keys * sizeof(uint32_t)),
        .roles = ab_alloc(arena, keys),
        .arrivals = ab_alloc_raw(arena, function->blocks.count * sizeof(ValueId *)),
        .slots_at_end = ab_alloc_raw(arena, function->blocks.count),
    };
    survey(&t);
    AB_RESERVE(arena, &values->all, (size_t)function->instrs.count * 2 + 128);
    AB_RESERVE(arena, &values->stack, function->instrs.count / 4 + 8);
    AB_RESERVE(arena, &values->crossings, function->calls.count + 8);
    do
        make_pass(&t);
    while (t.must_start_over);
    return values;
}
