// Weighs the evidence, once every procedure has been looked at. What is decided becomes a demand,
// so that it reaches the callers that pass an argument on, and the callees whose result is passed
// on.
#include "lift/evidence.h"

static const Roles *roles_of(const Analysis *analysis, uint32_t procedure) {
    return analysis->subject->procedures[procedure].roles;
}

static void demand(Analysis *analysis, uint32_t procedure, Direction direction, uint32_t variable,
                   Demand wanted) {
    ab_demand_port(&analysis->ports, ab_port(&analysis->ports, procedure, direction, variable),
                   wanted);
}

static void take_declaration(Analysis *analysis, uint32_t procedure, const Layout *declared) {
    for (uint32_t i = 0; i < declared->inputs.count; i++)
        demand(analysis, procedure, INPUT, declared->inputs.items[i].variable,
               declared->inputs.items[i].demand);
    for (uint32_t i = 0; i < declared->outputs.count; i++)
        demand(analysis, procedure, OUTPUT, declared->outputs.items[i].variable,
               declared->outputs.items[i].demand);
}

// ---- Arguments ----

// Registers are taken in order, so each implies the one before it.
static void fill_gaps(Analysis *analysis, uint32_t procedure, const VariableList *registers) {
    Ports *ports = &analysis->ports;
    PortId above = 0;
    for (uint32_t i = registers->count; i-- > 0;) {
        const PortId port = above ? ab_port(ports, procedure, INPUT, registers->items[i])
                                  : ab_find_port(ports, procedure, INPUT, registers->items[i]);
        if (above)
            ab_link_ports(ports, above,
                          (Link){port, .transfer = {.cap = ONLY_PRESENCE, .is_flat = true}});
        above = port;
    }
}

// An assignment can look intended by chance, as when a stack protector wipes its register. So one
// that follows a gap counts only if every call has it.
static uint32_t integers_by_callers(const Analysis *analysis, uint32_t procedure) {
    const Evidence *evidence = &analysis->evidence[procedure];
    const VariableList *integers = &roles_of(analysis, procedure)->arguments[QUEUE_INTEGER];
    uint32_t count = 0, unbroken = 0;
    for (uint32_t i = 0; i < integers->count; i++)
        if (ab_port_demand(&analysis->ports, procedure, INPUT, integers->items[i]))
            unbroken = i + 1;
    for (uint32_t i = 0; i < MAX_WEIGHED_ARGUMENTS && evidence->destroyed[i] == 0; i++) {
        const uint32_t votes = evidence->intended[i];
        if (votes && (i <= unbroken ? votes * 3 > evidence->calls
                                    : votes == evidence->calls && (votes > 1 || i == unbroken + 1)))
            count = i + 1;
        unbroken = AB_MAX(unbroken, count);
    }
    return count;
}

uint32_t ab_most_integers(const Analysis *analysis, uint32_t procedure) {
    const VariableList *integers = &roles_of(analysis, procedure)->arguments[QUEUE_INTEGER];
    const uint32_t *destroyed = analysis->evidence[procedure].destroyed;
    uint32_t count = integers->count;
    for (uint32_t i = 0; i < AB_MIN(count, MAX_WEIGHED_ARGUMENTS); i++)
        if (destroyed[i] && !analysis->summaries[procedure].stack.bytes)
            count = i;
    for (uint32_t i = integers->count; i > count; i--)
        if (ab_find_port(&analysis->ports, procedure, INPUT, integers->items[i - 1]))
            return i;
    return count;
}

// Integers go on the stack once their registers are taken; an aggregate may go there at any time.
static bool stack_holds_integers(const Analysis *analysis, uint32_t procedure) {
    const Roles *roles = roles_of(analysis, procedure);
    const VariableList *floats = &roles->arguments[QUEUE_FLOAT];
    const VariableList *integers = &roles->arguments[QUEUE_INTEGER];
    const StackInputs *stack = &analysis->summaries[procedure].stack;
    if (stack->bytes <= roles->convention->stack.home || integers->count == 0)
        return false;
    if (floats->count &&
        ab_port_demand(&analysis->ports, procedure, INPUT, floats->items[floats->count - 1]))
        return false;
    for (uint32_t i = integers->count / 2; i < integers->count; i++)
        if (ab_port_demand(&analysis->ports, procedure, INPUT, integers->items[i]))
            return true;
    return stack->bytes == roles->convention->stack.home + WORD_BYTES;
}

static void weigh_arguments(Analysis *analysis, uint32_t procedure) {
    const Summary *summary = &analysis->summaries[procedure];
    const VariableList *integers = &roles_of(analysis, procedure)->arguments[QUEUE_INTEGER];
    const bool is_paired =
        roles_of(analysis, procedure)->convention->arguments.slots == SLOTS_PAIRED;
    uint32_t count = summary->variadic ? summary->named[QUEUE_INTEGER]
                     : stack_holds_integers(analysis, procedure) && !is_paired
                         ? integers->count
                         : integers_by_callers(analysis, procedure);
    if (count)
        demand(analysis, procedure, INPUT, integers->items[count - 1], DEMAND_ANY);
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT && !is_paired; queue++)
        fill_gaps(analysis, procedure, &roles_of(analysis, procedure)->arguments[queue]);
}

// ---- Results ----

static bool is_used(const Analysis *analysis, uint32_t procedure, Queue queue, uint32_t index) {
    const VariableList *results = &roles_of(analysis, procedure)->results[queue];
    return index < results->count &&
           ab_port_demand(&analysis->ports, procedure, OUTPUT, results->items[index]);
}

// Whether some return leaves nothing in the register.
static bool is_ruled_out(const Analysis *analysis, uint32_t procedure, Queue queue,
                         uint32_t index) {
    const Roles *roles = roles_of(analysis, procedure);
    if (index >= AB_MIN(roles->results[queue].count, MAX_WEIGHED_RESULTS))
        return true;
    const uint32_t origins = analysis->evidence[procedure].results[queue][index].origins;
    return origins == 0 || (origins & FROM_DEBRIS) ||
           ((origins & FROM_ENTRY) &&
            !ab_variables_have(&roles->is_argument, roles->results[queue].items[index]));
}

static bool is_intended(const Analysis *analysis, uint32_t procedure, Queue queue, uint32_t index) {
    if (is_ruled_out(analysis, procedure, queue, index))
        return false;
    // Few results take several registers, so every return must speak for a later one.
    const uint32_t origins = analysis->evidence[procedure].results[queue][index].origins;
    return index == 0 ? origins & FROM_INTENT : origins == FROM_INTENT;
}

static void give_result(Analysis *analysis, uint32_t procedure, Queue queue, uint32_t index) {
    demand(analysis, procedure, OUTPUT, roles_of(analysis, procedure)->results[queue].items[index],
           DEMAND_ANY | analysis->evidence[procedure].results[queue][index].width);
}

// Whether a caller that leaves the callee's result in place probably means to return it. An import,
// or a callee in a cycle, is taken to give an integer unless its callers ignore it.
static bool is_worth_returning(const Analysis *analysis, uint32_t callee, Queue queue) {
    const Evidence *evidence = &analysis->evidence[callee];
    const bool is_known = analysis->subject->procedures[callee].has_code
                              ? evidence->is_weighed
                              : evidence->final_calls > 0;
    return !evidence->is_ignored &&
           (is_used(analysis, callee, queue, 0) || (!is_known && queue == QUEUE_INTEGER));
}

// With no assignment for its sake and no caller that uses it, a result is in doubt. Compilers work
// in the result's register before any other, so a value that had another use there says little,
// unless nothing else comes of the procedure.
static bool seems_to_return(const Analysis *analysis, uint32_t procedure, Queue queue) {
    const Evidence *evidence = &analysis->evidence[procedure];
    const uint32_t origins = evidence->results[queue][0].origins;
    if (is_ruled_out(analysis, procedure, queue, 0) || analysis->summaries[procedure].stack.results)
        return false;
    if (evidence->is_pure)
        return origins != FROM_ENTRY;
    for (uint32_t i = 0; i < evidence->forwards.count; i++)
        if (!is_worth_returning(analysis, evidence->forwards.items[i], queue))
            return false;
    const uint32_t against = FROM_ENTRY | FROM_WORK | (queue == QUEUE_INTEGER ? 0 : FROM_UNKNOWN);
    return evidence->final_calls == 0 && !(origins & against);
}

static bool is_any_used(const Analysis *analysis, uint32_t procedure) {
    for (Queue queue = 0; queue < RESULT_QUEUES; queue++)
        for (uint32_t i = 0; i < MAX_WEIGHED_RESULTS; i++)
            if (is_used(analysis, procedure, queue, i))
                return true;
    return false;
}

static void weigh_results(Analysis *analysis, uint32_t procedure) {
    enum { SEVERAL = 3 };
    Evidence *evidence = &analysis->evidence[procedure];
    evidence->is_ignored = evidence->final_calls >= SEVERAL && !is_any_used(analysis, procedure);
    for (Queue queue = 0; queue < RESULT_QUEUES; queue++)
        for (uint32_t i = 0; i < MAX_WEIGHED_RESULTS; i++) {
            if (is_used(analysis, procedure, queue, i) ||
                is_intended(analysis, procedure, queue, i))
                give_result(analysis, procedure, queue, i);
            else if (is_ruled_out(analysis, procedure, queue, i))
                break;
        }
    const Procedure *own = &analysis->subject->procedures[procedure];
    for (Queue queue = 0; queue < RESULT_QUEUES && own->has_code && !own->is_constructor; queue++)
        if (seems_to_return(analysis, procedure, queue) && !is_any_used(analysis, procedure))
            give_result(analysis, procedure, queue, 0);
    evidence->is_weighed = true;
}

void ab_weigh_evidence(Analysis *analysis) {
    const Nodes order = analysis->order;
    const Procedure *procedures = analysis->subject->procedures;
    for (uint32_t i = 0; i < order.count; i++) {
        if (procedures[order.items[i]].declared)
            take_declaration(analysis, order.items[i], procedures[order.items[i]].declared);
        else
            weigh_arguments(analysis, order.items[i]);
    }
    for (uint32_t i = 0; i < order.count; i++)
        if (!procedures[order.items[i]].declared)
            weigh_results(analysis, order.items[i]);
}
