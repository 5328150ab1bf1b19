// Checks each block from its label's type, and has the typing rules of terminal instructions.
#include "nstar/checker.h"

static bool is_place(NstTypeRef place, NstForm form, uint32_t index) {
    return place && place->form == form && place->index == index;
}

void ab_nst_require_context(const NstChecker *checker, NstTypeRef code, NstRegisters excused,
                            NstTypeRef except) {
    NST_EACH_REGISTER (reg, code->inputs & ~excused) {
        const NstValue value = ab_nst_read_register(checker, reg, code);
        if (is_place(except, NST_IN_REGISTER, reg))
            continue;
        ab_nst_require_fit(checker, code, NST_IN_REGISTER, reg, value.type,
                           nst_input_of(code, reg));
        nst_lose_sight(value);
    }
    const NstTypeRef stack = nst_stack_of(code);
    const uint32_t count = nst_cell_count(stack);
    if (count != checker->cells.count || nst_stack_bottom(stack) != checker->bottom)
        ab_nst_fail(checker, code, "the stack has %u cell%s on %s, and must have %u on %s",
                    checker->cells.count, checker->cells.count == 1 ? "" : "s",
                    nst_shown(checker, checker->bottom), count,
                    nst_shown(checker, nst_stack_bottom(stack)));
    for (uint32_t i = 0; i < count; i++) {
        if (is_place(except, NST_IN_CELL, i))
            continue;
        const NstValue value = nst_cell(checker, i)->value;
        ab_nst_require_fit(checker, code, NST_IN_CELL, i, value.type, stack->parts[i]);
        nst_lose_sight(value);
    }
}

// What the continuation `actual` needs beyond the label's promise must be in the registers now, and
// stay there. Returns the promise with those added.
static NstTypeRef widen_promise(const NstChecker *checker, const NstTransfer *transfer,
                                NstTypeRef actual, NstTypeRef promise) {
    const NstTypeRef code = transfer->code;
    const NstTypeRef place = nst_continuation_of(code);
    const Text name = transfer->reference.label->name;
    NstContext widened = {.stack = nst_stack_of(promise),
                          .continuation = nst_continuation_of(promise)};
    NST_EACH_REGISTER (reg, promise->inputs)
        widened.registers[reg] = nst_input_of(promise, reg);
    NST_EACH_REGISTER (reg, transfer->preserved) {
        const NstValue value = checker->registers[reg];
        if ((code->destroyed | promise->destroyed) & nst_only(reg))
            ab_nst_fail(checker, code, "the continuation needs %%r%u, which '%.*s' marks with '!'",
                        reg, AB_TEXT_ARGS(name));
        if (!value.type || is_place(place, NST_IN_REGISTER, reg))
            ab_nst_fail(checker, code,
                        "the continuation needs %s in %%r%u, which is not there now and which "
                        "'%.*s' does not promise",
                        nst_shown(checker, nst_input_of(actual, reg)), reg, AB_TEXT_ARGS(name));
        ab_nst_require_fit(checker, actual, NST_IN_REGISTER, reg, value.type,
                           nst_input_of(actual, reg));
        nst_lose_sight(value);
        widened.registers[reg] = value.type;
    }
    return ab_nst_code(checker->shop, (NstTypes){0}, &widened);
}

// Checks the context for entering a label. Returns the continuation that it is given, if any.
static NstValue check_entry(NstChecker *checker, NstTransfer *transfer) {
    const NstTypeRef code = transfer->code;
    const NstTypeRef place = nst_continuation_of(code);
    NstTypeRef promise = ab_nst_return_type(code);
    ab_nst_require_context(checker, code, 0, place);
    if (!promise)
        return (NstValue){0};
    const NstValue given = place->form == NST_IN_REGISTER ? checker->registers[place->index]
                                                          : nst_cell(checker, place->index)->value;
    if (nst_is_closed_code(promise) && nst_is_closed_code(given.type))
        transfer->preserved = given.type->inputs & (NstRegisters)~promise->inputs;
    if (transfer->preserved)
        promise = widen_promise(checker, transfer, given.type, promise);
    ab_nst_require_fit(checker, code, place->form, place->index, given.type, promise);
    return given;
}

static void read_target(NstChecker *checker, NstTransfer *transfer) {
    transfer->code = ab_nst_read_label(checker, &transfer->reference).type;
    if (transfer->reference.label->kind == NST_DATA)
        ab_nst_fail(checker, NULL, "'%.*s' is data, not code",
                    AB_TEXT_ARGS(transfer->reference.label->name));
}

static void check_jump(NstChecker *checker, NstTransfer *transfer) {
    read_target(checker, transfer);
    ab_nst_require_continuation(checker, transfer->code);
    check_entry(checker, transfer);
}

// Whether the code of type `after` takes up this block's continuation where it is now, which the
// callee cannot see.
static bool resumes(const NstChecker *checker, const NstTransfer *transfer, NstTypeRef after) {
    const NstTypeRef place = nst_continuation_of(after);
    const uint32_t seen = nst_cell_count(nst_stack_of(transfer->reference.label->type));
    const uint32_t cells_after = nst_cell_count(nst_stack_of(after));
    if (nst_stack_bottom(nst_stack_of(after)) != checker->bottom ||
        cells_after + seen < checker->cells.count)
        return false;
    if (place->form == NST_IN_CELL)
        return checker->continuation.form == NST_IN_CELL && checker->continuation.index >= seen &&
               checker->continuation.index + cells_after == place->index + checker->cells.count;
    const NstRegisters listed = transfer->code->inputs | ab_nst_return_type(transfer->code)->inputs;
    return ab_nst_keeps_continuation(checker, after) &&
           (place->form == NST_VARIABLE || !(listed & nst_only(place->index)));
}

static void check_call(NstChecker *checker, NstTransfer *transfer) {
    read_target(checker, transfer);
    if (!nst_is_closed_code(ab_nst_return_type(transfer->code)))
        ab_nst_fail(checker, transfer->code,
                    "'%.*s' cannot be called: its context has no code at %s to return to",
                    AB_TEXT_ARGS(transfer->reference.label->name),
                    nst_shown(checker, nst_continuation_of(transfer->code)));
    const NstValue given = check_entry(checker, transfer);
    if (ab_nst_keeps_continuation(checker, transfer->code))
        return;
    if (given.origin && resumes(checker, transfer, given.type)) {
        transfer->returns_to = given.origin->label;
    } else {
        nst_lose_sight(given);
        checker->effects.wanders = checker->effects.returns = true;
    }
}

static void check_ret(NstChecker *checker, NstInstruction *ret, NstTransfer *transfer) {
    if (checker->continuation.form != NST_IN_REGISTER)
        ab_nst_fail(checker, NULL,
                    checker->abstract_continuation
                        ? "the continuation is the variable %s, so there is nothing to return to"
                        : "the continuation is in cell %s; ret needs it in a register",
                    nst_shown(checker, nst_current_continuation(checker)));
    ret->x = (NstOperand){NST_REGISTER, .reg = (uint8_t)checker->continuation.index};
    transfer->code = ab_nst_read_register(checker, ret->x.reg, NULL).type;
    if (!nst_is_closed_code(transfer->code))
        ab_nst_fail(checker, NULL, "%%r%u has the type %s, and must be forall().{ ... }",
                    ret->x.reg, nst_shown(checker, transfer->code));
    if (transfer->code->inputs & nst_only(ret->x.reg))
        ab_nst_fail(checker, transfer->code,
                    "%%r%u holds the continuation, which cannot be given itself", ret->x.reg);
    ab_nst_require_context(checker, transfer->code, 0, NULL);
    checker->effects.returns = true;
}

static void check_terminal(NstChecker *checker, NstLabel *block, NstInstruction *terminal) {
    checker->current = terminal;
    checker->shop->at.at = terminal->at;
    if (terminal->operation == NST_RET) {
        check_ret(checker, terminal, block->transfers);
    } else if (terminal->operation == NST_CALL) {
        check_call(checker, block->transfers);
    } else {
        if (terminal->operation == NST_CJ)
            ab_nst_check_comparison(checker, terminal);
        for (uint32_t i = 0; i < block->transfer_count; i++)
            check_jump(checker, &block->transfers[i]);
    }
}

static void check_block(NstChecker *checker, NstLabel *block) {
    ab_nst_enter(checker, block->type, block->location);
    NstInstruction *last = nst_last(block->code);
    for (NstInstruction *instruction = block->code.items; instruction < last; instruction++)
        if (!ab_nst_check_instruction(checker, instruction))
            ab_nst_fail_unreachable(checker, instruction);
    if (nst_is_terminal(last->operation))
        check_terminal(checker, block, last);
    else if (ab_nst_check_instruction(checker, last))
        ab_fail_at(checker->shop->at, "%s returns, so it cannot end a block",
                   ab_nst_call_name(checker->program, last->call->number));
    block->effects = checker->effects;
    block->own_writes = checker->effects.writes;
}

void ab_nst_check_types(NstProgram *program) {
    for (uint32_t i = 0; i < program->calls.count; i++)
        ab_nst_check_declaration(program, program->calls.items[i], 0);
    NstChecker checker = {.program = program, .shop = &program->shop};
    for (uint32_t i = 0; i < program->labels.count; i++)
        if (program->labels.items[i]->kind == NST_BLOCK)
            check_block(&checker, program->labels.items[i]);
}

// Contexts are not kept, so the block is checked again as far as the instruction.
void ab_nst_note_contexts_at(NstProgram *program, const NstLabel *block,
                             const NstInstruction *instruction, NstTypeRef expected) {
    NstChecker checker = {.program = program, .shop = &program->shop};
    program->shop.fuel = INT64_MAX; // this work has been paid for once
    ab_nst_enter(&checker, block->type, block->location);
    for (const NstInstruction *each = block->code.items; each < instruction; each++) {
        NstInstruction again = *each;
        if (again.operation == NST_SYSCALL)
            again.number = (int64_t)each->call->number;
        ab_nst_check_instruction(&checker, &again);
    }
    ab_nst_note_contexts(&checker, expected);
}
