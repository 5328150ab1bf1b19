// Gathers what one body suggests of its own results and of its callees' arguments.
#include "lift/evidence.h"

typedef struct Gatherer {
    Analysis *analysis;
    Body *body;
    const Values *values;
    const Roles *roles;
    Needs *needs;
    uint8_t *calls_reached; // by value, up to 2
    bool *is_forwarded;     // by site: the procedure may return what it leaves as an integer result
} Gatherer;

static bool has_another_purpose(IlOp op) {
    return ab_il_is(op, IL_TESTS | IL_STORING) || op == IL_MULH || op == IL_UMULH || op == IL_REM ||
           op == IL_UREM || op == IL_REMX || op == IL_UREMX;
}

// Whether any of the values from `first` up to `end` is a store that may outlast the procedure.
static bool stores_outside_frame(const Values *values, ValueId first, ValueId end) {
    for (ValueId id = first; id < end; id++) {
        const Value *value = ab_value(values, id);
        const IlInstr *instr = value->kind == VALUE_EFFECT ? ab_value_instr(values, value) : NULL;
        if (instr && (instr->op == IL_OPAQUE ? instr->flags & IL_WRITES_MEMORY
                                             : ab_il_is(instr->op, IL_STORING) &&
                                                   !ab_value(values, value->operands[1])->base))
            return true;
    }
    return false;
}

// The first of two instructions that make an address only seems unread.
static bool starts_address(const Gatherer *g, const IlInstr *instr) {
    const Program *program = g->analysis->subject->program;
    return program &&
           ab_machine_origin(&program->routines.items[g->body->procedure], instr)->marks &
               MARK_STARTS_ADDRESS;
}

// A stack protector loads its guard from a fixed place, uses it, and at once wipes the register.
static bool wipes_guard(const Gatherer *g, ValueId id, const IlInstr *instr) {
    enum { REACH = 8 };
    IlConstant constant;
    if (instr->op != IL_COPY || instr->args[0] != ab_il_small(0))
        return false;
    for (ValueId earlier = id - 1; earlier > 0 && earlier + REACH >= id; earlier--) {
        const Value *value = ab_value(g->values, earlier);
        const IlInstr *load =
            value->kind == VALUE_COMPUTED ? ab_value_instr(g->values, value) : NULL;
        if (load && load->to == instr->to)
            return load->op == IL_LOAD && load->origin + 2 == instr->origin &&
                   ab_operand_constant(g->values, value, 0, &constant) &&
                   !stores_outside_frame(g->values, earlier, id);
    }
    return false;
}

// Whether an instruction may assign a register without anything needing that: a pop that only moves
// the stack pointer, the other half of a product or a quotient, arithmetic done for its flags.
static bool is_incidental(const Gatherer *g, const Value *value) {
    const IlFunction *function = g->body->function;
    const IlInstr *instr = ab_value_instr(g->values, value);
    if (value->kind == VALUE_WRITTEN) {
        const IlRef first =
            instr->op == IL_OPAQUE ? ab_il_results(function, instr).items[0] : IL_NONE;
        const Reg reg =
            ab_il_is_global(first) ? ab_global_of(g->roles, ab_il_index(first))->reg : NO_REG;
        return reg == NO_REG ||
               ab_register_class(g->roles->convention->architecture, reg) == CLASS_INTEGER;
    }
    if (instr->origin == 0)
        return false;

    const IlInstr *other = instr, *end = function->instrs.items + function->instrs.count;
    while (other > function->instrs.items && other[-1].origin == instr->origin)
        other--;
    for (; other < end && other->origin == instr->origin; other++)
        if (has_another_purpose(other->op) ||
            (!ab_il_is(other->op, IL_RESULTS) &&
             other->to == ab_il_global_ref(g->roles->stack_pointer)))
            return true;
    return false;
}

// `calls` is how many calls the value may reach, and still be there for the sake of this crossing.
static uint32_t origin_of_leaf(const Gatherer *g, ValueId id, uint32_t calls) {
    const Value *value = ab_value(g->values, id);
    if (value->kind == VALUE_ENTRY)
        return FROM_ENTRY;
    if (value->kind == VALUE_RETURNED) {
        const Site *site = &g->body->sites[value->at];
        return ab_is_leftover(g->body, id)    ? FROM_DEBRIS
               : site->layout                 ? FROM_RESULT
               : site->callee == NO_PROCEDURE ? FROM_UNKNOWN
                                              : FROM_CALLEE;
    }
    if (value->kind == VALUE_NONE)
        return FROM_DEBRIS;
    if (value->is_read)
        return FROM_WORK;
    const IlInstr *instr = ab_value_instr(g->values, value);
    if (starts_address(g, instr) || wipes_guard(g, id, instr))
        return FROM_DEBRIS;
    return g->calls_reached[id] <= calls && !is_incidental(g, value) ? FROM_INTENT : FROM_WORK;
}

// ---- Arguments ----

// Only values that nothing reads are asked about. All that a merge is made of is read if it is, and
// reaches as many calls.
static void count_call(const Gatherer *g, const Site *site, uint32_t variable) {
    MergeWalk *walk = &g->body->walk;
    ab_walk_start(walk, ab_value_in(g->values, site->crossing->before, variable), UINT32_MAX);
    for (ValueId id; (id = ab_walk_next(walk)) != WALK_END;) {
        const Value *value = ab_value(g->values, id);
        if (value->is_read || g->calls_reached[id] == 2)
            continue;
        g->calls_reached[id]++;
        if (value->kind == VALUE_MERGED)
            ab_walk_into(walk, value);
    }
}

static bool is_variadic(const Site *site) {
    return site->summary ? site->summary->variadic
                         : site->layout && site->layout->placement.variadic;
}

// A call that reports a failure, as a stack protector's does, meets whatever was being worked on.
static bool may_take(const Gatherer *g, const Site *site, uint32_t variable) {
    if (site->is_open || is_variadic(site))
        return true;
    if (site->layout)
        return ab_carries(&site->layout->inputs, variable);
    return !site->summary->is_known || !g->analysis->subject->procedures[site->callee].noreturn ||
           ab_port_demand(&g->analysis->ports, site->callee, INPUT, variable);
}

// Notes the call on each value that it may take as an argument.
static void count_calls_reached(const Gatherer *g, const Site *site) {
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++) {
        const VariableList *registers = &site->roles->arguments[queue];
        for (uint32_t i = 0; i < registers->count; i++)
            if (ab_variables_have(&g->values->mentioned, registers->items[i]) &&
                may_take(g, site, registers->items[i]))
                count_call(g, site, registers->items[i]);
    }
    if (site->is_open || is_variadic(site))
        count_call(g, site, site->roles->float_count);
}

// With FROM_DEBRIS, which outweighs them, other origins may be left out.
static uint32_t argument_origins(const Gatherer *g, const Site *site, uint32_t variable) {
    const ValueId passed = ab_value_in(g->values, site->crossing->before, variable);
    const bool is_consumed = ab_variables_have(site->changes, variable);
    // An assignment just before the call is for it, whatever else it reaches.
    const Crossing *previous = site > g->body->sites ? site[-1].crossing : NULL;
    const uint32_t start = previous && previous->block == site->crossing->block
                               ? ab_value(g->values, previous->effect)->at
                               : g->body->function->blocks.items[site->crossing->block].first;
    uint32_t origins = 0;
    EACH_LEAF (id, &g->body->walk, passed, MAX_WEIGHED_LEAVES) {
        const Value *leaf = ab_value(g->values, id);
        const bool is_near = leaf->kind == VALUE_COMPUTED && leaf->at >= start &&
                             ab_value_instr(g->values, leaf) < site->crossing->instr;
        origins |= origin_of_leaf(g, id, is_near && is_consumed ? 2 : 1);
        if (origins & FROM_DEBRIS)
            break;
    }
    return origins;
}

static void vote(const Gatherer *g, const Site *site) {
    const VariableList *integers = &site->roles->arguments[QUEUE_INTEGER];
    Evidence *callee = &g->analysis->evidence[site->callee];
    callee->calls++;
    callee->final_calls +=
        site->crossing->instr->op == IL_CALL && !g->is_forwarded[site - g->body->sites];
    for (uint32_t i = 0; i < AB_MIN(integers->count, MAX_WEIGHED_ARGUMENTS); i++) {
        if (callee->destroyed[i]) // no later vote can count
            break;
        const uint32_t origins = argument_origins(g, site, integers->items[i]);
        callee->destroyed[i] += (origins & FROM_DEBRIS) != 0;
        callee->intended[i] += (origins & (FROM_INTENT | FROM_DEBRIS)) == FROM_INTENT;
    }
}

// How many of `registers` a call that nothing else tells of seems to fill. The register of the
// target is past the last, and an allocator would have taken an earlier one if that were free.
static uint32_t filled_registers(const Gatherer *g, const Site *site, Queue queue) {
    const VariableList *registers = &site->roles->arguments[queue];
    const ValueId target =
        ab_value(g->values, ab_value(g->values, site->crossing->effect)->operands[0])->same;
    uint32_t count = 0, kept = 0;
    for (uint32_t i = 0; i < registers->count; i++) {
        const uint32_t origins = argument_origins(g, site, registers->items[i]);
        if (origins & FROM_DEBRIS)
            break;
        if (target &&
            ab_value(g->values, ab_value_in(g->values, site->crossing->before, registers->items[i]))
                    ->same == target &&
            !(origins & (FROM_INTENT | FROM_ENTRY)))
            return AB_MAX(count, kept);
        if (origins & FROM_INTENT)
            count = i + 1;
        else if (origins == FROM_ENTRY)
            kept = i + 1;
    }
    return count;
}

static void need_open_arguments(const Gatherer *g, const Site *site) {
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++) {
        const VariableList *registers = &site->roles->arguments[queue];
        const uint32_t least = queue == QUEUE_INTEGER && site->callee == NO_PROCEDURE;
        const uint32_t count =
            AB_MAX(filled_registers(g, site, queue), AB_MIN(least, registers->count));
        for (uint32_t i = 0; i < count; i++) {
            ab_need(g->needs, ab_value_in(g->values, site->crossing->before, registers->items[i]),
                    DEMAND_ANY);
        }
    }
}

// ---- Results ----

static uint8_t width_of(const Gatherer *g, ValueId id) {
    const Value *value = ab_value(g->values, ab_value(g->values, id)->same);
    IlConstant constant;
    if (value->kind != VALUE_COMPUTED)
        return 0;
    if (ab_value_constant(g->values, id, &constant) && !constant.symbol)
        return (uint64_t)constant.bits >> 32 ? WORD_BYTES : constant.bits ? 4 : 0;
    const IlInstr *instr = ab_value_instr(g->values, value);
    if (instr->op == IL_OR && ab_is_insertion(instr - 1))
        return ab_demand_width(
            (uint32_t)__builtin_ctzll((uint64_t)ab_il_bits(g->body->function, instr[-1].args[1])) /
            8);
    const bool is_narrow = instr->op == IL_EXTUW || instr->op == IL_EXTUB ||
                           instr->op == IL_EXTUH || instr->op == IL_LOADUW ||
                           instr->op == IL_LOADUB || instr->op == IL_LOADUH;
    return is_narrow ? 4 : WORD_BYTES;
}

static void note_forward(const Gatherer *g, ValueId id, Queue queue) {
    Evidence *own = &g->analysis->evidence[g->body->procedure];
    const uint32_t site = ab_value(g->values, id)->at, callee = g->body->sites[site].callee;
    g->is_forwarded[site] |= queue == QUEUE_INTEGER;
    if (own->forwards.count == 0 || own->forwards.items[own->forwards.count - 1] != callee)
        AB_PUSH(g->analysis->subject->arena, &own->forwards, callee);
}

// x87's stack is empty but for results. Each push and pop copies all of it, so what matters is only
// where its contents first came from.
static uint32_t origins_on_x87(const Gatherer *g, ValueId given) {
    MergeWalk *walk = &g->body->walk;
    uint32_t origins = 0;
    ab_walk_start(walk, given, MAX_WEIGHED_LEAVES);
    for (ValueId id; (id = ab_walk_next(walk)) != WALK_END;) {
        const Value *value = ab_value(g->values, id);
        if (value->same != id)
            ab_walk_to(walk, value->same);
        else if (value->kind == VALUE_MERGED)
            ab_walk_into(walk, value);
        else if (value->kind == VALUE_NONE || ab_is_inflow(value))
            origins |= origin_of_leaf(g, id, 0);
        else
            origins |=
                ab_value_instr(g->values, value)->op == IL_UNDEFINED ? FROM_DEBRIS : FROM_INTENT;
    }
    return origins;
}

static void read_result(const Gatherer *g, const Site *exit, Queue queue, uint32_t index) {
    ResultEvidence *result = &g->analysis->evidence[g->body->procedure].results[queue][index];
    const ValueId given =
        ab_value_in(g->values, exit->crossing->after, g->roles->results[queue].items[index]);
    if (queue == QUEUE_X87) {
        result->origins |= (uint8_t)origins_on_x87(g, given);
        return;
    }
    EACH_LEAF (id, &g->body->walk, given, MAX_WEIGHED_LEAVES) {
        const uint32_t origin = origin_of_leaf(g, id, 0);
        result->origins |= (uint8_t)origin;
        result->width = AB_MAX(result->width, width_of(g, id));
        if (origin == FROM_CALLEE && index == 0)
            note_forward(g, id, queue);
    }
}

static void read_results(const Gatherer *g, const Site *exit) {
    for (Queue queue = 0; queue < RESULT_QUEUES; queue++)
        for (uint32_t i = 0; i < AB_MIN(g->roles->results[queue].count, MAX_WEIGHED_RESULTS); i++)
            read_result(g, exit, queue, i);
}

static bool is_pure(const Values *values) {
    for (uint32_t i = 0; i < values->crossings.count; i++)
        if (values->crossings.items[i].instr->op != IL_RET)
            return false;
    return !stores_outside_frame(values, 1, values->all.count);
}

void ab_start_guessing(Analysis *analysis) {
    analysis->evidence = AB_NEW_ARRAY(analysis->subject->arena, Evidence, analysis->subject->count);
}

void ab_gather_evidence(Analysis *analysis, Body *body, Needs *needs) {
    const Values *values = body->values;
    const Roles *roles = body->roles;
    const Gatherer g = {analysis,
                        body,
                        values,
                        roles,
                        needs,
                        AB_NEW_ARRAY(body->arena, uint8_t, values->all.count),
                        AB_NEW_ARRAY(body->arena, bool, values->crossings.count)};
    analysis->evidence[body->procedure].is_pure = is_pure(values);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        if (body->sites[i].crossing->instr->op != IL_RET)
            count_calls_reached(&g, &body->sites[i]);
    for (uint32_t i = 0; i < values->crossings.count; i++)
        if (body->sites[i].crossing->after)
            read_results(&g, &body->sites[i]);
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        if (site->is_open || (site->summary && site->summary->variadic))
            need_open_arguments(&g, site);
        if (site->callee != NO_PROCEDURE && !site->layout)
            vote(&g, site);
    }
}
