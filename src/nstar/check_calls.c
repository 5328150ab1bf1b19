// Checks the declarations of system calls against their bodies and the kernel, and their uses
// against the context.
#include "nstar/checker.h"

#include <inttypes.h>

enum { MAX_CALL_DEPTH = 100, MAX_EXPANSION = 10000 };

static const char *name_of(const NstChecker *checker, uint64_t number) {
    return ab_nst_call_name(checker->program, number);
}

void ab_nst_fail_unreachable(const NstChecker *checker, const NstInstruction *syscall) {
    ab_fail_at((Location){checker->shop->at.source, syscall[1].at},
               "nothing can follow %s, which never returns",
               name_of(checker, syscall->call->number));
}

// Entering the kernel

// A body may load the number itself, as long as the checker can tell which call that makes.
static uint64_t number_loaded(const NstChecker *checker) {
    const uint8_t reg = checker->program->kernel.number;
    const NstInstruction *change = checker->last_change[reg];
    if (!change || nst_enters_kernel(change->operation) || !checker->registers[reg].type)
        return checker->call->number;
    if (change->operation != NST_MV || change->x.kind != NST_NUMBER)
        ab_nst_fail(checker, NULL, "%%r%u chooses the call, so it must be loaded with a number",
                    reg);
    return change->x.number;
}

// Of a call that is not in the table, every argument register that holds something may be read.
static void check_arguments(const NstChecker *checker, NstInstruction *entry) {
    const NstKernel *kernel = &checker->program->kernel;
    const uint64_t number = (uint64_t)entry->number;
    const SystemCall known = ab_system_call(kernel->convention->architecture, number);
    const uint32_t count = known.name ? known.argument_count : AB_COUNT(kernel->arguments);
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t reg = kernel->arguments[i];
        const NstTypeRef type = reg == NST_NO_REGISTER ? NULL : checker->registers[reg].type;
        if (type && !type->is_integral)
            entry->pointers |= nst_only(reg);
        if (type || !known.name)
            continue;
        if (reg == NST_NO_REGISTER)
            ab_nst_fail(checker, NULL, "%s takes argument %u in a register that N* cannot name",
                        name_of(checker, number), i + 1);
        ab_nst_fail(checker, NULL, "%s takes %u argument%s, and %%r%u, for number %u, is missing",
                    name_of(checker, number), count, count == 1 ? "" : "s", reg, i + 1);
    }
}

static void enter_kernel(NstChecker *checker, NstInstruction *entry) {
    const NstKernel *kernel = &checker->program->kernel;
    if ((uint64_t)entry->number > INT32_MAX)
        ab_fail_at(checker->shop->at, "the kernel has no %s",
                   name_of(checker, (uint64_t)entry->number));
    check_arguments(checker, entry);
    NST_EACH_REGISTER (reg, kernel->clobbered)
        ab_nst_write_register(checker, reg, (NstValue){0});
    checker->registers[kernel->result].type = &ab_nst_kernel_result;
}

void ab_nst_check_interrupt(NstChecker *checker, NstInstruction *instruction) {
    const NstProgram *program = checker->program;
    if ((uint64_t)instruction->number != program->kernel.spelling)
        ab_fail_at(checker->shop->at, "this section enters the kernel through %s, not %s",
                   ab_nst_entry_name(program, program->kernel.spelling),
                   ab_nst_entry_name(program, (uint64_t)instruction->number));
    instruction->number = (int64_t)number_loaded(checker);
    enter_kernel(checker, instruction);
}

// Declarations

// The kernel's clobbers hold whatever the postcontext says.
static void check_postcontext(const NstChecker *checker, NstCall *call) {
    const NstTypeRef after = call->after;
    NST_EACH_REGISTER (reg, after->inputs & checker->program->kernel.clobbered)
        if (!checker->registers[reg].type)
            call->lost |= nst_only(reg);
    ab_nst_require_context(checker, after, call->lost, NULL);
    ab_nst_require_continuation(checker, after);
    const uint32_t saved = call->before->destroyed & ~(uint32_t)(after->inputs | after->destroyed);
    if (saved & checker->effects.writes)
        ab_nst_fail(checker, after,
                    "%%r%u is callee-saved, since only the precontext has it as '!', but this call "
                    "changes it",
                    nst_first(saved & checker->effects.writes));
}

static void check_never(const NstChecker *checker, const NstInstruction *last) {
    const uint64_t number = last->operation == NST_INTERRUPT ? (uint64_t)last->number
                            : last->operation == NST_SYSCALL ? last->call->number
                                                             : checker->call->number;
    const SystemCall known =
        ab_system_call(checker->program->kernel.convention->architecture, number);
    if (last->operation != NST_INTERRUPT || !known.never_returns)
        ab_fail_at(checker->shop->at, "%s returns, so it cannot be declared 'never'",
                   name_of(checker, number));
}

static void append_entry(NstChecker *checker, NstCall *call) {
    const uint32_t count = call->body.count;
    NstInstruction *body = AB_NEW_ARRAY(checker->shop->arena, NstInstruction, count + 1);
    for (uint32_t i = 0; i < count; i++)
        body[i] = call->body.items[i];
    body[count] = (NstInstruction){
        .at = call->location.at, .operation = NST_INTERRUPT, .number = (int64_t)call->number};
    call->body = (NstCode){body, count + 1};
    checker->current = &body[count];
    enter_kernel(checker, &body[count]);
}

// False if its end is not reached.
static bool check_body(NstChecker *checker, NstCall *call) {
    bool enters = false;
    bool goes_on = true;
    call->expanded_length = call->body.count + 1;
    for (uint32_t i = 0; i < call->body.count; i++) {
        NstInstruction *instruction = &call->body.items[i];
        if (!goes_on)
            ab_nst_fail_unreachable(checker, instruction - 1);
        goes_on = ab_nst_check_instruction(checker, instruction);
        enters |= nst_enters_kernel(instruction->operation);
        if (instruction->operation == NST_SYSCALL) {
            call->expanded_length += instruction->call->expanded_length;
            call->depth = AB_MAX(call->depth, instruction->call->depth + 1);
        }
    }
    checker->shop->at = call->location;
    if (call->expanded_length > MAX_EXPANSION || call->depth > MAX_CALL_DEPTH)
        ab_fail_at(call->location,
                   "runaway expansion: %s stands for more than %d instructions, or %d levels",
                   name_of(checker, call->number), MAX_EXPANSION, MAX_CALL_DEPTH);
    if (!enters)
        append_entry(checker, call);
    return goes_on;
}

void ab_nst_check_declaration(NstProgram *program, NstCall *call, uint32_t depth) {
    if (call->state == NST_CHECKED)
        return;
    if (call->state == NST_BEING_CHECKED || depth > MAX_CALL_DEPTH)
        ab_fail_at(program->shop.at, "runaway expansion: %s %s",
                   ab_nst_call_name(program, call->number),
                   call->state == NST_BEING_CHECKED ? "uses itself" : "is nested too deep");
    call->state = NST_BEING_CHECKED;
    const Location use = program->shop.at;
    NstChecker checker = {.program = program, .shop = &program->shop, .call = call, .depth = depth};
    ab_nst_enter(&checker, call->before, call->location);
    if (check_body(&checker, call)) {
        if (call->after)
            check_postcontext(&checker, call);
        else
            check_never(&checker, nst_last(call->body));
    }
    call->effects = checker.effects;
    call->state = NST_CHECKED;
    program->shop.at = use;
}

// Uses

static NstSubstitution unify_precontext(NstChecker *checker, const NstCall *call) {
    NstWorkshop *shop = checker->shop;
    const NstTypeRef before = call->before;
    const NstTypeRef stack = nst_stack_of(before);
    const uint32_t cells = nst_cell_count(stack);
    NstSubstitution values = {call->variables,
                              AB_NEW_ARRAY(shop->arena, NstTypeRef, call->variables.count)};
    ab_nst_burn(shop, call->variables.count);
    if (cells > checker->cells.count)
        ab_nst_fail(checker, before, "there is no cell %u, which %s needs", checker->cells.count,
                    name_of(checker, call->number));
    // Spelling out the stack takes time, and is seldom needed.
    if (call->names_stack_inside)
        ab_nst_infer(shop, nst_stack_bottom(stack),
                     ab_nst_stack_from(checker, cells, checker->cells.count - cells), &values);
    ab_nst_infer(
        shop, nst_continuation_of(before),
        checker->abstract_continuation
            ? checker->abstract_continuation
            : ab_nst_continuation(shop, checker->continuation.form, checker->continuation.index),
        &values);
    NST_EACH_REGISTER (reg, before->inputs)
        ab_nst_infer(shop, nst_input_of(before, reg),
                     ab_nst_read_register(checker, reg, before).type, &values);
    for (uint32_t i = 0; i < cells; i++)
        ab_nst_infer(shop, stack->parts[i], nst_cell(checker, i)->value.type, &values);
    return values;
}

// To the kernel, a structure of integers is as good a buffer as an array of them.
static bool is_buffer_for(NstTypeRef actual, NstTypeRef wanted) {
    return actual->form == NST_POINTER && wanted->form == NST_POINTER &&
           wanted->parts[0]->form == NST_INTEGER && actual->parts[0]->is_integral &&
           actual->parts[0]->size != 0;
}

static void check_precontext(NstChecker *checker, const NstCall *call,
                             const NstSubstitution *values) {
    const NstTypeRef before = call->before;
    NST_EACH_REGISTER (reg, before->inputs) {
        const NstValue value = checker->registers[reg];
        const NstTypeRef wanted =
            ab_nst_substitute(checker->shop, nst_input_of(before, reg), values);
        if (!is_buffer_for(value.type, wanted))
            ab_nst_require_fit(checker, before, NST_IN_REGISTER, reg, value.type, wanted);
        nst_lose_sight(value);
    }
    const NstTypeRef stack = nst_stack_of(before);
    for (uint32_t i = 0; i < nst_cell_count(stack); i++) {
        const NstValue value = nst_cell(checker, i)->value;
        ab_nst_require_fit(checker, before, NST_IN_CELL, i, value.type,
                           ab_nst_substitute(checker->shop, stack->parts[i], values));
        nst_lose_sight(value);
    }
}

// A body that was checked against a variable ε knows nothing of where the continuation is, so it
// must be out of the way.
static void carry_continuation(NstChecker *checker, const NstCall *call) {
    const NstTypeRef before = call->before;
    const NstTypeRef place = nst_continuation_of(before);
    const uint32_t index = checker->continuation.index;
    const uint32_t cells = nst_cell_count(nst_stack_of(before));
    if (place->form != NST_VARIABLE) {
        ab_nst_require_continuation(checker, before);
        if (call->after)
            checker->continuation = *nst_continuation_of(call->after);
    } else if (call->after && checker->continuation.form == NST_IN_REGISTER) {
        const NstRegisters touched = before->inputs | call->effects.writes | call->after->destroyed;
        if (touched & nst_only(index))
            ab_nst_fail(checker, before, "%%r%u holds the continuation, and %s %s it", index,
                        name_of(checker, call->number),
                        before->inputs & nst_only(index) ? "reads" : "destroys");
    } else if (call->after && checker->continuation.form == NST_IN_CELL) {
        if (index < cells)
            ab_nst_fail(checker, before, "cell %u holds the continuation, and %s uses it", index,
                        name_of(checker, call->number));
        checker->continuation.index = index - cells + nst_cell_count(nst_stack_of(call->after));
    }
}

// Whether the two sides say the same, down to the kind of integer.
static bool is_spelled_alike(NstTypeRef a, NstTypeRef b) {
    if (a && a->form == NST_POINTER && b->form == NST_POINTER)
        return is_spelled_alike(a->parts[0], b->parts[0]);
    return a == b;
}

// A register that the call leaves alone, with one type on both sides, stays as the caller knows it.
static void apply_postcontext(NstChecker *checker, const NstCall *call,
                              const NstSubstitution *values) {
    const NstTypeRef before = call->before;
    const NstTypeRef after = call->after;
    const NstRegisters changed = call->effects.writes | before->inputs | after->destroyed;
    const NstRegisters spared = call->keeps_other_registers ? NST_ALL_REGISTERS : before->destroyed;
    const NstRegisters kept_unlisted = spared & (NstRegisters)~changed;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++) {
        const NstTypeRef type = call->lost & nst_only(reg) ? NULL : nst_input_of(after, reg);
        const bool is_written = call->effects.writes & nst_only(reg);
        if (type && (is_written || !is_spelled_alike(nst_input_of(before, reg), type)))
            checker->registers[reg] =
                (NstValue){ab_nst_substitute(checker->shop, type, values), NULL};
        else if (!type && !(kept_unlisted & nst_only(reg)))
            ab_nst_forget_register(checker, reg);
        if (is_written)
            checker->last_change[reg] = checker->current;
    }
    const NstTypeRef stack = nst_stack_of(after);
    checker->cells.count -= nst_cell_count(nst_stack_of(before));
    for (uint32_t i = nst_cell_count(stack); i-- > 0;)
        ab_nst_push_cell(checker, ab_nst_substitute(checker->shop, stack->parts[i], values));
}

bool ab_nst_check_syscall(NstChecker *checker, NstInstruction *instruction) {
    NstProgram *program = checker->program;
    const uint64_t number = (uint64_t)instruction->number;
    const TableEntry *entry = ab_table_find(&program->calls_by_number, nst_call_key(&number));
    if (!entry)
        ab_fail_at(checker->shop->at,
                   "system call %" PRIu64 " is not declared in a syscall section or an include",
                   number);
    NstCall *call = instruction->call = entry->object;
    ab_nst_check_declaration(program, call, checker->depth + 1);
    ab_nst_burn(checker->shop, call->expanded_length * NST_FUEL_PER_INSTRUCTION);

    const NstSubstitution values = unify_precontext(checker, call);
    check_precontext(checker, call, &values);
    carry_continuation(checker, call);
    if (call->after)
        apply_postcontext(checker, call, &values);
    checker->effects.writes |= call->effects.writes;
    checker->effects.refers_to_cells |= call->effects.refers_to_cells;
    return call->after != NULL;
}
