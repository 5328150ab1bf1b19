// Visits a routine's blocks until their states no longer change. The rules are applied on the way,
// and each visit replaces the breaches of the one before, so no second pass is needed.
#include "check/walk.h"

#include "il/dataflow.h"

enum { MAX_ARRIVALS = 4, STEPS_PER_INSTR = 200, STEPS_FOR_HELPERS = 4 << 20 };

Breach *ab_breach(Walk *walk, CheckRule rule, uint32_t variable, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = ab_vformat(walk->arena, format, arguments);
    va_end(arguments);
    const Address here = walk->instruction->address;
    AB_PUSH(walk->arena, walk->breaches,
            (Breach){rule, rule == CHECK_MMX_STATE || rule == CHECK_AVX_STATE,
                     .variable = (uint16_t)variable, .at = here, .seen_at = here,
                     .message = message});
    return &walk->breaches->items[walk->breaches->count - 1];
}

bool ab_walk_follows(Walk *walk, const VariableSet *variables) {
    walk->must_restart |= ab_variables_join(&walk->summary.mentioned, variables);
    return !walk->must_restart;
}

// ---- Blocks ----

typedef struct Solver {
    Walk *walk;
    Arena *arena;
    Body *body;
    Arrival **arrivals; // by block
    Worklist list;
    const BlockTests *tests; // or NULL
    Outcomes outcomes;       // of the visit in progress
} Solver;

// The arrival that the current state joins, or the empty link for a new one.
static Arrival **arrival_for(const Walk *walk, Arrival **list, Outcomes outcomes,
                             bool closes_loop) {
    const Fact stack = ab_stack_pointer(walk);
    const uint32_t cell = walk->cell_of[walk->contract->stack_pointer];
    Arrival **link = list, **first = NULL;
    uint32_t count = 0;
    bool is_comparable = !closes_loop;
    for (; *link; link = &(*link)->next) {
        if ((*link)->outcomes.known != outcomes.known || (*link)->outcomes.held != outcomes.held)
            continue;
        if (ab_facts_same_value((*link)->state.cells[cell], stack))
            return link;
        is_comparable &= (*link)->state.cells[cell].source == stack.source;
        first = count++ ? first : link;
    }
    return !first || (is_comparable && count < MAX_ARRIVALS) ? link : first;
}

static void arrive(Solver *solver, uint32_t from, uint32_t block) {
    Walk *walk = solver->walk;
    const uint32_t *rank = solver->body->cfg.rank;
    const bool closes_loop = rank[block] <= rank[from];
    const uint8_t lasting = solver->tests ? (uint8_t)~solver->tests[block].renewed : 0;
    const Outcomes outcomes = {solver->outcomes.known & lasting, solver->outcomes.held & lasting};
    Arrival **link = arrival_for(walk, &solver->arrivals[block], outcomes, closes_loop);
    // Other bases are addresses of instructions, which are below 2 to the 31st.
    const Meeting meeting = {walk->variable_of, walk->cell_of[walk->contract->stack_pointer],
                             ~(block * (MAX_HELPER_DEPTH + 1) + walk->nesting), closes_loop,
                             walk->keeps_unset};
    walk->has_drifting_loop |=
        closes_loop && *link &&
        (*link)->state.cells[meeting.stack_cell].offset != ab_stack_pointer(walk).offset;
    if (!*link) {
        *link = AB_NEW(solver->arena, Arrival);
        (*link)->state = ab_state_copy(solver->arena, &walk->state);
        (*link)->outcomes = outcomes;
    } else if (!ab_state_merge(&(*link)->state, &walk->state, meeting)) {
        return;
    }
    (*link)->is_waiting = true;
    ab_worklist_add(&solver->list, block);
}

// A loop that probes the stack ends when the stack pointer equals a limit. Returns the successor on
// which it does, or NO_NODE.
static uint32_t way_to_limit(const Walk *walk, uint32_t block, Fact *limit) {
    const IlFunction *function = walk->body->function;
    const IlInstr *jump = ab_il_last(function, block), *test = jump - 1;
    if (function->blocks.items[block].count < 2 || (test->op != IL_CEQ && test->op != IL_CNE) ||
        test->to != jump->args[0])
        return NO_NODE;
    const IlRef stack_pointer = ab_il_global_ref(walk->contract->stack_pointer);
    if (test->args[0] != stack_pointer && test->args[1] != stack_pointer)
        return NO_NODE;
    *limit = ab_fact_of(walk, test->args[test->args[0] == stack_pointer]);
    return ab_fact_on_stack(*limit) ? test->op == IL_CNE : NO_NODE;
}

// Goes one of a branch's two ways, unless the same test has gone the other.
static void go(Solver *solver, uint32_t block, bool is_taken) {
    const BlockTests tests = solver->tests ? solver->tests[block] : (BlockTests){0};
    const Outcomes before = solver->outcomes;
    const uint8_t held = is_taken != tests.is_negated ? tests.tested : 0;
    if (before.known & tests.tested && (before.held & tests.tested) != held)
        return;
    solver->outcomes = (Outcomes){before.known | tests.tested, before.held | held};
    arrive(solver, block, ab_il_successors(solver->body->function, block)[!is_taken]);
    solver->outcomes = before;
}

static void branch(Solver *solver, uint32_t block, const IlInstr *jump) {
    Walk *walk = solver->walk;
    const Fact condition = ab_fact_of(walk, jump->args[0]);
    ab_use(walk, condition, 0x0f);
    if (condition.kind == FACT_NUMBER) {
        go(solver, block, condition.offset != 0);
        return;
    }
    Fact limit;
    const uint32_t at_limit = way_to_limit(walk, block, &limit);
    go(solver, block, at_limit != 0);
    if (at_limit != NO_NODE)
        *ab_cell(walk, walk->contract->stack_pointer) = limit;
    go(solver, block, at_limit == 0);
}

// A return through another register than the link may be a jump to an address that it was given.
static bool returns_elsewhere(const Walk *walk, const IlInstr *ret) {
    const IlRef operand = ab_il_uses(walk->body->function, ret).items[0];
    const Fact target = ab_fact_of(walk, operand);
    return ab_il_is_global(operand) && ab_il_index(operand) != walk->contract->link &&
           (target.kind == FACT_ENTRY || target.kind == FACT_ADDRESS ||
            target.flags & FACT_IS_CHOSEN);
}

static void end_block(Solver *solver, uint32_t block, const IlInstr *last) {
    Walk *walk = solver->walk;
    const IlFunction *function = solver->body->function;
    const Nodes successors = ab_cfg_successors(&solver->body->cfg, block);
    if (last->op == IL_JNZ) {
        branch(solver, block, last);
    } else if (last->op == IL_RET && !returns_elsewhere(walk, last)) {
        ab_leave(walk, ab_fact_of(walk, function->operands.items[last->first]), EXIT_RETURN);
    } else if (last->op == IL_RET || last->op == IL_TAILCALL ||
               (last->op == IL_IJMP && successors.count == 0)) {
        ab_follow_jump_out(walk, last);
    } else {
        for (uint32_t i = 0; i < successors.count; i++)
            arrive(solver, block, successors.items[i]);
    }
}

// Says whether control can come here.
static bool begin_instruction(Walk *walk, const IlInstr *instr, bool starts_here) {
    if (walk->accesses.is_pending)
        ab_judge_accesses(walk);
    walk->instruction = ab_machine_origin(walk->body->routine, instr);
    if (!starts_here)
        return true;
    if (walk->nesting == 0 && !ab_is_in_gap(walk, walk->instruction->address)) {
        if (ab_has_strayed(walk))
            return false;
        ab_judge_unwind_row(walk, instr);
    }
    if (walk->instruction->marks & MARK_ALIGNED_STACK)
        ab_judge_aligned_access(walk);
    return true;
}

typedef bool (*Transfer)(Walk *walk, const IlInstr *instr);

// What follows an instruction that passes control to other code for a while, or NULL.
static Transfer transfer_of(const Walk *walk, const IlInstr *instr) {
    if (instr->op != IL_OPAQUE)
        return instr->op == IL_CALL ? ab_follow_call : NULL;
    if (ab_is_opaque(walk->body->function, instr, ab_unwinding_name))
        return ab_follow_exception;
    return walk->instruction->marks & MARK_SYSTEM_CALL && instr->count ? ab_follow_system_call
                                                                       : NULL;
}

static void visit(Solver *solver, uint32_t block, Arrival *arrival) {
    Walk *walk = solver->walk;
    const IlFunction *function = solver->body->function;
    ab_state_assign(&walk->state, &arrival->state);
    solver->outcomes = arrival->outcomes;
    arrival->is_waiting = false;
    arrival->breaches.count = 0;
    walk->block = block;
    walk->breaches = &arrival->breaches;
    walk->visit = ++solver->body->visit_count;
    walk->steps_left -= function->blocks.items[block].count;
    uint32_t origin = UINT32_MAX;
    IL_EACH_INSTR (instr, function, block) {
        if (instr->origin != origin &&
            !begin_instruction(walk, instr, instr->origin && instr[-1].origin != instr->origin))
            return;
        origin = instr->origin;
        const Transfer transfer = transfer_of(walk, instr);
        if (!transfer && !ab_il_is(instr->op, IL_ENDS)) {
            ab_evaluate(walk, instr);
            continue;
        }
        if (walk->accesses.is_pending)
            ab_judge_accesses(walk);
        if (!transfer)
            end_block(solver, block, instr);
        else if (!transfer(walk, instr))
            return;
    }
}

// ---- Routines ----

// A register is lost once, however many exits and lanes show it.
static bool is_repeated(const Walk *walk, const Breaches *known, const Breach *breach) {
    const MachineVariable *variables = walk->contract->variables;
    for (uint32_t i = 0; i < known->count; i++) {
        const Breach *other = &known->items[i];
        if (other->rule != breach->rule || other->is_warning > breach->is_warning)
            continue;
        if (breach->rule == CHECK_UNWIND_INFO || other->variable == breach->variable ||
            (other->variable != NO_VARIABLE && breach->variable != NO_VARIABLE &&
             variables[other->variable].reg == variables[breach->variable].reg))
            return true;
    }
    return false;
}

static void gather(const Solver *solver, Breaches *all) {
    Walk *walk = solver->walk;
    const Nodes order = solver->body->cfg.order;
    for (uint32_t i = 0; i < order.count; i++) {
        for (const Arrival *each = solver->arrivals[order.items[i]]; each; each = each->next) {
            for (uint32_t j = 0; j < each->breaches.count; j++) {
                Breach breach = each->breaches.items[j];
                if (is_repeated(walk, all, &breach))
                    continue;
                if (walk->nesting == 0 && breach.rule != CHECK_UNDECIDED)
                    breach.path = ab_path_to(walk, solver->arrivals, order.items[i], &breach);
                AB_PUSH(walk->arena, all, breach);
            }
        }
    }
}

static void solve(Walk *walk, Arena *arena, Body *body, Breaches *all) {
    Solver solver = {walk,
                     arena,
                     body,
                     AB_NEW_ARRAY(arena, Arrival *, body->cfg.count),
                     ab_worklist_new(arena, &body->cfg, FLOW_FORWARD),
                     .tests = walk->tests && walk->nesting == 0 ? walk->tests->blocks : NULL};
    walk->body = body;
    walk->exam->subjects[body->index].is_active = true;
    arrive(&solver, 0, 0);
    for (uint32_t block; walk->steps_left > 0 && !walk->must_restart &&
                         (block = ab_worklist_take(&solver.list)) != NO_NODE;)
        for (Arrival *arrival = solver.arrivals[block]; arrival; arrival = arrival->next)
            if (arrival->is_waiting)
                visit(&solver, block, arrival);
    walk->exam->subjects[body->index].is_active = false;
    if (walk->steps_left > 0 && !walk->must_restart)
        gather(&solver, all);
}

void ab_forget_flags(Walk *walk, uint8_t but_for) {
    const Contract *contract = walk->contract;
    EACH_VARIABLE (flag, &contract->flags)
        if (ab_has_cell(walk, flag) && !(but_for >> (flag - contract->decoder->first_flag) & 1))
            *ab_cell(walk, flag) = (Fact){0};
}

void ab_walk_helper(Walk *walk, uint32_t routine) {
    if (walk->exam->subjects[routine].is_active || walk->nesting == MAX_HELPER_DEPTH) {
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
                  "helpers with conventions of their own are recursive, or nest too deeply");
        return;
    }
    Body *body = ab_helper_body(walk->exam, routine);
    if (!ab_walk_follows(walk, &body->mentioned))
        return;
    Body *const caller = walk->body;
    Breaches *const breaches = walk->breaches;
    const MachineInstruction *const instruction = walk->instruction;
    const uint32_t visit = walk->visit, block = walk->block;
    Arena *arena = walk->exam->helper_arenas[walk->nesting++];
    walk->exam->subjects[routine].is_followed = true;
    ab_arena_reset(arena);
    ab_forget_flags(walk, body->routine->flags_in);
    solve(walk, arena, body, breaches);
    walk->nesting--;
    walk->body = caller;
    walk->breaches = breaches;
    walk->instruction = instruction;
    walk->visit = visit;
    walk->block = block;
}

static void make_cells(Walk *walk) {
    State *state = &walk->state;
    walk->followed = walk->summary.mentioned;
    walk->summary = (Summary){.mentioned = walk->followed};
    walk->must_restart = false;
    state->cell_count = state->slot_count = 0;
    EACH_VARIABLE (variable, &walk->followed) {
        walk->variable_of[state->cell_count] = (uint16_t)variable;
        walk->cell_of[variable] = (uint16_t)state->cell_count++;
    }
    state->cells = ab_alloc_raw(walk->arena, state->cell_count * sizeof(Fact));
}

static void choose_variables(Walk *walk, const Body *body) {
    const Contract *contract = walk->contract;
    const Architecture *architecture = contract->decoder->architecture;
    const uint16_t link = architecture->call_pushes
                              ? NO_VARIABLE
                              : contract->variable_of[architecture->link_register];
    const uint16_t always[] = {contract->stack_pointer,
                               contract->link,
                               contract->count,
                               contract->window_state,
                               contract->decoder->result_variable,
                               link};
    VariableSet *chosen = &walk->summary.mentioned;
    *chosen = body->mentioned;
    for (size_t i = 0; i < AB_COUNT(always); i++)
        if (always[i] != NO_VARIABLE)
            ab_variables_add(chosen, always[i]);
    for (uint32_t i = 0; i < body->routine->callees.count; i++) {
        const Subject *callee = &walk->exam->subjects[body->routine->callees.items[i]];
        if (callee->standing == STANDING_HELPER)
            ab_variables_join(chosen, &callee->summary.mentioned);
    }
}

static Breaches walk_body(Walk *walk, Body *body) {
    walk->state.slots = ab_alloc_raw(walk->arena, MAX_SLOTS * sizeof(Slot));
    walk->steps_left = STEPS_FOR_HELPERS + (int64_t)body->function->instrs.count * STEPS_PER_INSTR;
    choose_variables(walk, body);
    Breaches all = {0};
    do {
        make_cells(walk);
        ab_enter(walk, body->routine);
        solve(walk, walk->arena, body, &all);
    } while (walk->must_restart);
    if (walk->steps_left <= 0) {
        walk->breaches = &all;
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "it has too many paths to follow");
    }
    return all;
}

// Of what a path that cannot be taken might explain.
static uint32_t count_faults(const Breaches *breaches) {
    return ab_count_errors(breaches) + ab_breaks(breaches, CHECK_UNDEFINED_READ, NO_VARIABLE);
}

// Walks again, without the paths on which one test goes both ways.
static void rule_out_paths(const Walk *start, Body *body, Breaches *breaches, Summary *summary) {
    VariableSet changed = start->contract->clobbered;
    for (uint32_t i = 0; i < body->routine->callees.count; i++)
        ab_variables_join(&changed,
                          &start->exam->subjects[body->routine->callees.items[i]].summary.changed);
    const TestGroups groups = ab_find_repeated_tests(start->arena, body->routine, body->function,
                                                     start->contract, changed);
    for (uint32_t i = 0; i < groups.count && count_faults(breaches) > 0; i++) {
        Walk walk = *start;
        walk.tests = &groups.items[i];
        Breaches fewer = walk_body(&walk, body);
        if (walk.steps_left <= 0 || count_faults(&fewer) >= count_faults(breaches))
            continue;
        walk.breaches = &fewer;
        if (walk.tests->reads_memory)
            ab_breach(&walk, CHECK_UNDECIDED, NO_VARIABLE,
                      "it keeps its convention only if memory stays the same between two tests");
        *breaches = fewer;
        *summary = walk.summary;
    }
}

static bool seems_handwritten(const Binary *binary) {
    return binary->kind == BINARY_RELOCATABLE && !binary->names_compiler &&
           binary->unwind_ranges.count == 0;
}

Breaches ab_walk_routine(Examination *exam, uint32_t routine, const Contract *contract,
                         Summary *summary) {
    Subject *subject = &exam->subjects[routine];
    Walk start = {exam,
                  exam->scratch,
                  subject,
                  contract,
                  .placement = contract == subject->contract ? subject->placement : NULL,
                  .code = ab_section_at(exam->binary, ab_routine_of(exam, routine)->entry),
                  .is_entry_point = ab_is_entry_point(ab_routine_of(exam, routine), subject)};
    start.keeps_unset = start.is_entry_point && seems_handwritten(exam->binary);
    ab_forget_old_helpers(exam);
    Body *body = ab_new_body(exam, exam->scratch, routine);
    Walk walk = start;
    Breaches breaches = walk_body(&walk, body);
    *summary = walk.summary;
    if (count_faults(&breaches) > 0 && !ab_reads_on_entry(&breaches, NO_VARIABLE))
        rule_out_paths(&start, body, &breaches, summary);
    return breaches;
}
