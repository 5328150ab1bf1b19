// System calls: the arguments that the kernel will read, and the registers that it destroys.
#include "check/walk.h"

#include "convention/system_calls.h"

// Calls that read their later arguments only for some values of the earlier ones.
static uint32_t least_arguments(SystemCall call) {
    static const struct {
        const char *name;
        uint8_t count;
    } table[] = {{"open", 2},   {"openat", 3},  {"fcntl", 2},   {"ioctl", 2},  {"futex", 3},
                 {"prctl", 1},  {"mremap", 4},  {"clone", 2},   {"semctl", 3}, {"keyctl", 1},
                 {"ptrace", 1}, {"reboot", 3},  {"mq_open", 2}, {"sysfs", 1},  {"membarrier", 2},
                 {"preadv", 4}, {"pwritev", 4}, {"getcpu", 2}};
    for (size_t i = 0; i < AB_COUNT(table); i++)
        if (strcmp(table[i].name, call.name) == 0)
            return table[i].count;
    return call.argument_count;
}

static void judge_argument(Walk *walk, SystemCall call, uint32_t position, IlRef operand) {
    const Fact fact = ab_fact_of(walk, operand);
    const uint32_t variable = ab_il_index(operand);
    const bool is_chain =
        ab_fact_is_entry(fact, variable) && variable == walk->contract->static_chain;
    if (fact.junk & 1 && (fact.why == JUNK_AFTER_SYSTEM_CALL || fact.flags & FACT_IS_CHOSEN))
        ab_use(walk, fact, 1);
    else if (fact.junk & 1 || is_chain)
        ab_breach(walk, CHECK_SYSCALL_ARGUMENT, variable,
                  "%s takes argument %u in %s, which is not set", call.name, position,
                  ab_variable_name(walk->contract, variable));
}

// `reads` are the number and then the arguments.
static SystemCall judge_arguments(Walk *walk, IlRefs reads) {
    const Binary *binary = walk->exam->binary;
    const Fact number = ab_fact_of(walk, reads.items[0]);
    const uint32_t variable = ab_il_index(reads.items[0]);
    if (number.junk && number.flags & FACT_IS_CHOSEN)
        ab_use(walk, number, 1);
    else if (number.junk & 1 || ab_fact_is_entry(number, variable))
        ab_breach(walk, CHECK_SYSCALL_ARGUMENT, variable, "the call's number, in %s, is not set",
                  ab_variable_name(walk->contract, variable));
    if (number.kind != FACT_NUMBER || !binary->elf)
        return (SystemCall){0};
    const SystemCall call = ab_system_call(binary->architecture, (uint64_t)number.offset);
    for (uint32_t i = 1; call.name && i <= least_arguments(call) && i < reads.count; i++)
        judge_argument(walk, call, i, reads.items[i]);
    return call;
}

bool ab_follow_system_call(Walk *walk, const IlInstr *instr) {
    const IlFunction *function = walk->body->function;
    const IlRefs reads = ab_il_uses(function, instr), writes = ab_il_results(function, instr);
    if (!walk->contract->follows_junk) {
        ab_evaluate(walk, instr);
        return true;
    }
    const SystemCall call = judge_arguments(walk, reads);
    if (call.name && ab_has_prefix(call.name, "clone") && reads.count > 2 &&
        ab_fact_of(walk, reads.items[2]).kind != FACT_NUMBER &&
        !ab_facts_same_value(ab_fact_of(walk, reads.items[2]), ab_stack_pointer(walk))) {
        ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "%s may go on with another stack", call.name);
        return false;
    }
    for (uint32_t i = 0; i < writes.count; i++) {
        const uint32_t variable = ab_il_index(writes.items[i]);
        const bool is_destroyed = ab_il_is_global(writes.items[i]) &&
                                  variable != walk->exam->binary->decoder->result_variable &&
                                  ab_variable_is_of(walk->contract, variable, CLASS_INTEGER);
        ab_assign(walk, writes.items[i],
                  is_destroyed ? ab_destroyed(walk, variable, JUNK_AFTER_SYSTEM_CALL) : (Fact){0});
    }
    return !call.never_returns;
}
