// Follows a value through the SSA graphs of many procedures.
//
// A trail is the part of a chain that starts in one procedure: at an input, or after the calls of a
// callee whose output holds the value. A trail that starts at an input remembers the calls that led
// there and the outputs that it reached, so the value returns to those calls and to no others.
#include "lift/chains.h"

typedef struct Reader {
    ValueId value;     // that has the operand, or 0 for a crossing
    uint32_t index;    // of the operand, or of the crossing
    uint32_t variable; // in which the crossing carries it
} Reader;

// A procedure's values, with the readers of each.
typedef struct Graph {
    Body *body;
    AB_ARRAY(Reader) readers;
    struct Adjacency of_value;
} Graph;

typedef struct Trail Trail;

typedef struct Caller {
    Trail *trail;
    uint32_t crossing;
} Caller;

typedef struct Exit {
    uint32_t variable;
    bool is_derived;
    size_t use;
} Exit;

struct Trail {
    uint32_t procedure;
    bool is_from_input;
    uint8_t *seen; // by value: 1 as derived, 2 as a copy
    AB_ARRAY(Caller) callers;
    AB_ARRAY(Exit) exits;
};

typedef struct Step {
    Trail *trail;
    ValueId value;
    bool is_derived;
    size_t parent;
} Step;

typedef struct Follower {
    Arena *arena; // of the result
    Arena *scratch;
    const Analysis *analysis;
    const abide_function *const *functions;
    Graph **graphs; // by procedure
    struct Adjacency callers;
    Table trails;
    Table noted;
    AB_ARRAY(Step) steps; // a queue
    AB_ARRAY(abide_use) uses;
} Follower;

// ---- Graphs ----

typedef AB_ARRAY(CfgEdge) Edges;

static void add_reader(const Follower *f, Graph *graph, Edges *edges, ValueId of, Reader reader) {
    if (of) {
        AB_PUSH(f->scratch, edges, (CfgEdge){of, graph->readers.count});
        AB_PUSH(f->scratch, &graph->readers, reader);
    }
}

// A call that no summary tells of is given what the convention or its prototype says, if the code
// can have meant it.
static VariableSet inputs_of(const Follower *f, const Body *body, const Site *site) {
    if (site->callee != NO_PROCEDURE && !site->layout &&
        !(site->summary && site->summary->variadic))
        return ab_demanded_variables(&f->analysis->ports, site->callee, INPUT);
    Site open = *site;
    open.is_open |= site->summary != NULL;
    VariableSet set = ab_default_inputs(body, &open);
    for (uint32_t i = 0; site->layout && i < site->layout->inputs.count; i++)
        ab_variables_add(&set, site->layout->inputs.items[i].variable);
    return set;
}

static void add_crossing(const Follower *f, Graph *graph, Edges *edges, uint32_t index) {
    const Body *body = graph->body;
    const Crossing *crossing = body->sites[index].crossing;
    const VariableSet inputs = crossing->instr->op == IL_RET
                                   ? (VariableSet){{0}}
                                   : inputs_of(f, body, &body->sites[index]);
    const VariableSet outputs = ab_demanded_variables(&f->analysis->ports, body->procedure, OUTPUT);
    EACH_VARIABLE (variable, &inputs)
        add_reader(f, graph, edges, ab_value_in(body->values, crossing->before, variable),
                   (Reader){0, index, variable});
    EACH_VARIABLE (variable, &outputs)
        if (crossing->after)
            add_reader(f, graph, edges, ab_value_in(body->values, crossing->after, variable),
                       (Reader){0, index, variable + MAX_VARIABLES});
}

static const Graph *graph_of(const Follower *f, uint32_t procedure) {
    if (f->graphs[procedure])
        return f->graphs[procedure];
    Graph *graph = f->graphs[procedure] = AB_NEW(f->scratch, Graph);
    graph->body = ab_body_of(f->scratch, f->analysis, procedure);
    const Values *values = graph->body->values;
    Edges edges = {0};
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        for (uint32_t i = 0;
             i < ab_value_operand_count(values, value) && !graph->body->frame.is_save[id]; i++)
            add_reader(f, graph, &edges, ab_value_operand(values, value, i), (Reader){id, i, 0});
    }
    for (uint32_t i = 0; i < values->crossings.count; i++)
        add_crossing(f, graph, &edges, i);
    graph->of_value = ab_adjacency_of(f->scratch, values->all.count, edges.items, edges.count);
    return graph;
}

static struct Adjacency callers_of(Arena *arena, const Subject *subject) {
    Edges edges = {0};
    for (uint32_t i = 0; i < subject->count; i++)
        for (uint32_t j = 0; j < subject->procedures[i].callees.count; j++)
            AB_PUSH(arena, &edges, (CfgEdge){subject->procedures[i].callees.items[j], i});
    return ab_adjacency_of(arena, subject->count, edges.items, edges.count);
}

// ---- Trails ----

static TableEntry *entry_for(const Follower *f, Table *table, const uint32_t key[3], bool *is_new) {
    const Text text = {ab_duplicate(f->scratch, key, 3 * sizeof *key), 3 * sizeof *key};
    return ab_table_insert(f->scratch, table, text, is_new);
}

// `variable` is NO_VARIABLE for the trail of results that may return to any caller.
static Trail *trail_of(Follower *f, uint32_t procedure, uint32_t variable, bool is_derived) {
    const uint32_t count = graph_of(f, procedure)->body->values->all.count;
    bool is_new;
    TableEntry *entry =
        entry_for(f, &f->trails, (uint32_t[]){procedure, variable, is_derived}, &is_new);
    if (is_new) {
        const Trail trail = {procedure, variable != NO_VARIABLE,
                             .seen = AB_NEW_ARRAY(f->scratch, uint8_t, count)};
        entry->object = ab_duplicate(f->scratch, &trail, sizeof trail);
    }
    return entry->object;
}

static void reach(Follower *f, Step step) {
    const uint8_t level = step.is_derived ? 1 : 2;
    if (step.value && step.trail->seen[step.value] < level) {
        step.trail->seen[step.value] = level;
        AB_PUSH(f->scratch, &f->steps, step);
    }
}

// A crossing's results come just after its effect.
static void resume(Follower *f, Caller caller, Exit exit) {
    const Values *values = graph_of(f, caller.trail->procedure)->body->values;
    for (ValueId id = values->crossings.items[caller.crossing].effect + 1;
         id < values->all.count && ab_value(values, id)->kind == VALUE_RETURNED; id++)
        if (values->variable_of[ab_value(values, id)->cell] == exit.variable)
            reach(f, (Step){caller.trail, id, exit.is_derived, exit.use});
}

static void return_to_all(Follower *f, uint32_t procedure, Exit exit) {
    const Nodes callers = ab_cfg_neighbours(&f->callers, procedure);
    for (uint32_t i = 0; i < callers.count; i++) {
        const Body *body = graph_of(f, callers.items[i])->body;
        for (uint32_t j = 0; j < body->values->crossings.count; j++)
            if (body->sites[j].callee == procedure)
                resume(f, (Caller){trail_of(f, callers.items[i], NO_VARIABLE, false), j}, exit);
    }
}

static Trail *enter(Follower *f, uint32_t procedure, uint32_t variable, bool is_derived,
                    size_t parent) {
    Trail *trail = trail_of(f, procedure, variable, is_derived);
    const uint32_t cell = graph_of(f, procedure)->body->values->cell_of[variable];
    reach(f, (Step){trail, cell == NO_VARIABLE ? 0 : cell + 1, is_derived, parent});
    return trail;
}

// ---- Uses ----

static const char *text_of(const Follower *f, const Body *body, const IlInstr *instr) {
    const Program *program = f->analysis->subject->program;
    Buffer text = {.arena = f->arena};
    if (!program)
        return ab_il_op_names[instr->op];
    ab_disassemble(&text, program->binary,
                   ab_machine_origin(&program->routines.items[body->procedure], instr)->address);
    return ab_buffer_string(&text);
}

// Returns the use's index. One instruction of the machine has one use of each kind and register.
static size_t note(Follower *f, const Step *step, const IlInstr *instr, abide_use use) {
    const Body *body = graph_of(f, step->trail->procedure)->body;
    const uint32_t place =
        instr->origin ? instr->origin : ~(uint32_t)(instr - body->function->instrs.items);
    bool is_new;
    TableEntry *entry = entry_for(
        f, &f->noted, (uint32_t[]){body->procedure, place, (uint32_t)use.kind << 16 | use.reg},
        &is_new);
    if (is_new) {
        entry->index = f->uses.count;
        use.function = f->functions[body->procedure];
        use.address = body->function->origins.items[instr->origin].address;
        use.text = text_of(f, body, instr);
        use.is_derived = true;
        use.parent = step->parent;
        AB_PUSH(f->arena, &f->uses, use);
    }
    f->uses.items[entry->index].is_derived &= step->is_derived;
    return entry->index;
}

static void cross(Follower *f, const Step *step, const Site *site, const Reader *reader) {
    const Subject *subject = f->analysis->subject;
    const uint32_t variable = reader->variable % MAX_VARIABLES;
    const bool is_result = reader->variable >= MAX_VARIABLES;
    const abide_use use = {is_result ? ABIDE_USE_RESULT : ABIDE_USE_ARGUMENT,
                           .reg = ab_global_of(subject->roles, variable)->reg,
                           .callee = is_result || site->callee == NO_PROCEDURE
                                         ? NULL
                                         : subject->procedures[site->callee].name};
    const size_t index = note(f, step, site->crossing->instr, use);
    if (is_result) {
        const Exit exit = {variable, step->is_derived, index};
        AB_PUSH(f->scratch, &step->trail->exits, exit);
        for (uint32_t i = 0; i < step->trail->callers.count; i++)
            resume(f, step->trail->callers.items[i], exit);
        if (!step->trail->is_from_input)
            return_to_all(f, step->trail->procedure, exit);
    } else if (site->summary) {
        const Caller caller = {step->trail, reader->index};
        Trail *callee = enter(f, site->callee, variable, step->is_derived, index);
        AB_PUSH(f->scratch, &callee->callers, caller);
        for (uint32_t i = 0; i < callee->exits.count; i++)
            resume(f, caller, callee->exits.items[i]);
    }
}

static abide_use_kind kind_of(const IlInstr *instr, uint32_t index) {
    if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
        return ABIDE_USE_TARGET;
    if (ab_il_is(instr->op, IL_STORING))
        return index ? ABIDE_USE_ADDRESS : ABIDE_USE_STORED;
    return ab_il_is(instr->op, IL_LOADING) ? ABIDE_USE_ADDRESS : ABIDE_USE_OPERAND;
}

// A value that is loaded through the chain's is another value. Steps that only work out an address
// or a condition belong to the instruction that uses those.
static void read(Follower *f, const Step *step, const Values *values, const Reader *reader) {
    const Value *value = ab_value(values, reader->value);
    const bool has_instr = value->kind == VALUE_COMPUTED || value->kind == VALUE_EFFECT;
    const IlInstr *instr = has_instr ? ab_value_instr(values, value) : NULL;
    const bool is_copy = !instr || instr->op == IL_COPY || instr->op == IL_CAST ||
                         instr->op == IL_EXTUW || instr->op == IL_EXTSW;
    const bool is_test = instr && ab_il_is(instr->op, IL_TESTS);
    if (!is_copy && instr->op != IL_RET && instr->op != IL_JNZ &&
        (!ab_il_is_temp(instr->to) || is_test || value->kind == VALUE_EFFECT ||
         ab_il_is(instr->op, IL_LOADING)))
        note(f, step, instr, (abide_use){kind_of(instr, reader->index), .reg = NO_REG});
    else if (instr && step->is_derived && ab_il_is_global(instr->to) &&
             ab_il_is_temp(instr->args[0]))
        note(f, step, instr, (abide_use){ABIDE_USE_OPERAND, .reg = NO_REG});
    if (!instr || !(is_test || ab_il_is(instr->op, IL_LOADING)))
        reach(f, (Step){step->trail, reader->value, step->is_derived || !is_copy, step->parent});
}

abide_chain ab_follow(Arena *arena, const Analysis *analysis,
                      const abide_function *const *functions, uint32_t procedure,
                      Direction direction, uint32_t variable) {
    Arena *scratch = ab_temporary_arena();
    Follower f = {arena,
                  scratch,
                  analysis,
                  functions,
                  AB_NEW_ARRAY(scratch, Graph *, analysis->subject->count),
                  .callers = callers_of(scratch, analysis->subject)};
    if (direction == INPUT)
        enter(&f, procedure, variable, false, ABIDE_NO_USE);
    else
        return_to_all(&f, procedure, (Exit){variable, false, ABIDE_NO_USE});
    for (uint32_t next = 0; next < f.steps.count; next++) {
        const Step step = f.steps.items[next];
        const Graph *graph = graph_of(&f, step.trail->procedure);
        const Nodes readers = ab_cfg_neighbours(&graph->of_value, step.value);
        for (uint32_t i = 0; i < readers.count; i++) {
            const Reader *reader = &graph->readers.items[readers.items[i]];
            if (reader->value)
                read(&f, &step, graph->body->values, reader);
            else
                cross(&f, &step, &graph->body->sites[reader->index], reader);
        }
    }
    return (abide_chain){f.uses.items, f.uses.count};
}
