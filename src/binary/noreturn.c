// Which routines never return. None is taken to return until a path is found that does, so that
// routines that only call one another are found too.
#include "binary/finder.h"

#include <stdlib.h>

static int compare_names(const void *name, const void *entry) {
    return strcmp(name, *(const char *const *)entry);
}

bool ab_is_noreturn_name(const char *name) {
    // clang-format off
    static const char *const names[] = { // in strcmp's order
        "ExitProcess", "ExitThread", "FatalAppExitA", "FatalAppExitW", "FreeLibraryAndExitThread",
        "_CxxThrowException", "_Exit", "_Unwind_Resume", "_ZSt10unexpectedv",
        "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
        "_ZSt21__glibcxx_assert_failPKciS0_S0_", "_ZSt9terminatev", "____longjmp_chk", "__assert",
        "__assert_fail", "__assert_perror_fail", "__chk_fail", "__clang_call_terminate",
        "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_terminate", "__cxa_call_unexpected",
        "__cxa_deleted_virtual", "__cxa_pure_virtual", "__cxa_rethrow", "__cxa_throw",
        "__cxa_throw_bad_array_new_length", "__fortify_fail", "__libc_fatal", "__libc_longjmp",
        "__libc_siglongjmp", "__libc_start_main", "__longjmp", "__longjmp_chk",
        "__pthread_unwind", "__pthread_unwind_next", "__report_gsfailure",
        "__report_rangecheckfailure", "__stack_chk_fail", "__stack_chk_fail_local",
        "__std_terminate", "_amsg_exit", "_endthread", "_endthreadex", "_exit",
        "_invalid_parameter_noinfo_noreturn", "_invoke_watson", "_longjmp", "abort", "err", "errx",
        "exit", "longjmp", "pthread_exit", "quick_exit", "siglongjmp", "terminate", "thrd_exit",
        "verr", "verrx",
    };
    // clang-format on
    // libstdc++'s std::__throw_length_error and its like.
    if (ab_has_prefix(name, "_ZSt"))
        if (ab_has_prefix(name + 4 + strspn(name + 4, "0123456789"), "__throw_"))
            return true;
    return bsearch(name, names, AB_COUNT(names), sizeof *names, compare_names) != NULL;
}

// A program may have an `err` of its own, but the names with an underscore are reserved.
bool ab_is_noreturn_symbol(const BinarySymbol *symbol) {
    return (symbol->is_import || symbol->name[0] == '_') && ab_is_noreturn_name(symbol->name);
}

typedef struct CodePosition {
    uint32_t routine;
    uint32_t instruction;
} CodePosition;

// A call that is waiting to learn that its callee returns.
typedef struct Waiter {
    CodePosition call;
    bool is_tail_call;
    uint32_t next; // from 1
} Waiter;

typedef struct Search {
    const Finder *finder;
    Arena *arena;
    bool *returns;          // by routine
    uint32_t *first_waiter; // by routine, from 1
    uint8_t **reached;      // by routine, then by instruction
    AB_ARRAY(Waiter) waiters;
    AB_ARRAY(CodePosition) open;
    IndexList returned; // routines whose waiters have not been told
} Search;

static void note_return(Search *search, uint32_t routine) {
    if (search->returns[routine] || ab_finder_routine(search->finder, routine)->noreturn)
        return;
    search->returns[routine] = true;
    AB_PUSH(search->arena, &search->returned, routine);
}

static void pass_on(Search *search, CodePosition at);

static void go_past_call(Search *search, const Waiter *waiter) {
    if (waiter->is_tail_call)
        note_return(search, waiter->call.routine);
    else
        pass_on(search, waiter->call);
}

static void call(Search *search, CodePosition at, uint32_t callee, bool is_tail_call) {
    const Waiter waiter = {at, is_tail_call, search->first_waiter[callee]};
    if (search->returns[callee]) {
        go_past_call(search, &waiter);
        return;
    }
    AB_PUSH(search->arena, &search->waiters, waiter);
    search->first_waiter[callee] = search->waiters.count;
}

static void reach(Search *search, uint32_t routine, uint32_t instruction) {
    if (!search->reached[routine][instruction])
        AB_PUSH(search->arena, &search->open, (CodePosition){routine, instruction});
    search->reached[routine][instruction] = true;
}

// Control leaves the instruction for the one after it.
static void pass_on(Search *search, CodePosition at) {
    const Routine *routine = ab_finder_routine(search->finder, at.routine);
    const MachineInstruction *instruction = &routine->instructions[at.instruction];
    if (ab_goes_on(instruction))
        reach(search, at.routine, ab_next_instruction(routine, at.instruction));
    else if (instruction->marks & MARK_FALLS_OUT)
        call(search, at,
             ab_routine_at(search->finder->program, instruction->address + instruction->length),
             true);
}

static void step(Search *search, CodePosition at) {
    const Routine *routine = ab_finder_routine(search->finder, at.routine);
    const MachineInstruction *instruction = &routine->instructions[at.instruction];
    // Only the instruction before it leads to one that is no label.
    while (instruction->flow == FLOW_NEXT && ab_goes_on(instruction) &&
           !(instruction[1].marks & MARK_LABEL))
        instruction = &routine->instructions[++at.instruction];
    if (instruction->flow != FLOW_CALL || instruction->marks & MARK_CONDITIONAL)
        pass_on(search, at);
    switch (instruction->flow) {
    case FLOW_JUMP: reach(search, at.routine, instruction->target); break;
    case FLOW_CALL: call(search, at, instruction->target, false); break;
    case FLOW_TAIL_CALL: call(search, at, instruction->target, true); break;
    case FLOW_RETURN:
    case FLOW_INDIRECT_JUMP:
    case FLOW_INDIRECT_TAIL_CALL: note_return(search, at.routine); break;
    case FLOW_SWITCH: {
        const IndexList *targets = &routine->tables.items[instruction->target].targets;
        for (uint32_t i = 0; i < targets->count; i++)
            reach(search, at.routine, targets->items[i]);
        break;
    }
    default: break;
    }
}

static void run(Search *search) {
    while (search->open.count > 0 || search->returned.count > 0) {
        if (search->returned.count == 0) {
            const CodePosition at = search->open.items[--search->open.count];
            if (!search->returns[at.routine])
                step(search, at);
            continue;
        }
        const uint32_t callee = search->returned.items[--search->returned.count];
        for (uint32_t next = search->first_waiter[callee]; next != 0;) {
            const Waiter waiter = search->waiters.items[next - 1];
            go_past_call(search, &waiter);
            next = waiter.next;
        }
    }
}

// With `trusts_unchanged`, a routine that returned and has not been traced since still does. Says
// whether any was found not to.
static bool search_routines(Finder *finder, bool trusts_unchanged) {
    Arena *arena = finder->scratch;
    const uint32_t count = finder->program->routines.count;
    Search search = {finder, arena, AB_NEW_ARRAY(arena, bool, count),
                     AB_NEW_ARRAY(arena, uint32_t, count),
                     .reached = AB_NEW_ARRAY(arena, uint8_t *, count)};
    for (uint32_t i = 0; i < count; i++) {
        const Routine *routine = ab_finder_routine(finder, i);
        // Another file may replace a weak function, and a handler may return where nothing else
        // does.
        const bool is_replaceable = finder->binary->kind == BINARY_RELOCATABLE && routine->symbol &&
                                    routine->symbol->is_weak;
        if (!routine->instructions || routine->problem || is_replaceable || routine->has_handlers ||
            (trusts_unchanged && !finder->states.items[i].is_changed))
            note_return(&search, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        const Routine *routine = ab_finder_routine(finder, i);
        if (search.returns[i] || routine->noreturn)
            continue;
        search.reached[i] = ab_alloc(arena, routine->instruction_count);
        reach(&search, i, routine->entry_index);
        run(&search);
    }
    bool found = false;
    for (uint32_t i = 0; i < count; i++) {
        Routine *routine = ab_finder_routine(finder, i);
        found |= !search.returns[i] && !routine->noreturn;
        routine->noreturn = !search.returns[i];
        finder->states.items[i].is_changed = false;
    }
    ab_arena_reset(arena);
    return found;
}

void ab_find_noreturn(Finder *finder, bool is_first) {
    if (is_first || search_routines(finder, true))
        search_routines(finder, false);
}

// Whether all that follows the call is padding, and then code that a jump leads to.
static bool is_followed_by_label(const Routine *routine, uint32_t index) {
    while (ab_goes_on(&routine->instructions[index])) {
        index = ab_next_instruction(routine, index);
        if ((routine->instructions[index].marks & (MARK_LABEL | MARK_PADDING)) != MARK_PADDING)
            return routine->instructions[index].marks & MARK_LABEL ||
                   routine->instructions[index].flow == FLOW_TRAP;
    }
    return true;
}

enum { ENDS_A_FUNCTION = 1, IS_RETURNED_FROM = 2 };

void ab_note_departure(Finder *finder, const Routine *routine, uint32_t index) {
    const MachineInstruction *call = &routine->instructions[index];
    if (call->flow == FLOW_CALL && call->marks & MARK_NO_RETURN)
        finder->states.items[call->target].call_evidence |= ENDS_A_FUNCTION;
    else if (call->flow == FLOW_TAIL_CALL ||
             (call->flow == FLOW_CALL && !is_followed_by_label(routine, index)))
        finder->states.items[call->target].call_evidence |= IS_RETURNED_FROM;
}

// glibc's error() and error_at_line() return or not by their first argument.
void ab_guess_noreturn_imports(Finder *finder) {
    for (uint32_t i = 0; i < finder->program->routines.count; i++) {
        Routine *routine = ab_finder_routine(finder, i);
        if (routine->is_external && finder->states.items[i].call_evidence == ENDS_A_FUNCTION &&
            !ab_has_prefix(routine->symbol->name, "error"))
            routine->noreturn = true;
    }
}
