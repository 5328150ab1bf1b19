// The labels through which control comes from outside or goes there: C's functions, as its
// description has them, and the entries `main` and `_start`.
#include "nstar/program.h"

// Empty if N* has no name for the place.
static NstRegisters register_at(const NstMachine *machine, Place place) {
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++)
        if (!place.in_memory && place.reg == machine->registers[reg])
            return nst_only(reg);
    return 0;
}

static NstRegisters registers_in(const NstMachine *machine, PlaceList places) {
    NstRegisters set = 0;
    for (uint32_t i = 0; i < places.count; i++)
        set |= register_at(machine, places.items[i]);
    return set;
}

// Whether the code gives its continuation back the stack that it came with.
static bool keeps_stack(NstProgram *program, NstTypeRef code) {
    const NstTypeRef continuation = ab_nst_return_type(code);
    if (!nst_is_closed_code(continuation))
        return false;
    NstTypeRef stack = nst_stack_of(code);
    const NstTypeRef place = nst_continuation_of(code);
    if (place->form == NST_IN_CELL && place->index != 0)
        return false;
    if (place->form == NST_IN_CELL)
        stack = ab_nst_compound(&program->shop, NST_STACK, stack->parts + 1, stack->count - 1);
    return ab_nst_equal(&program->shop, stack, nst_stack_of(continuation));
}

// A C function finds its return address in cell 0. The cells under that are arguments only if the
// registers are used up.
static uint32_t stack_argument_words(const NstProgram *program, NstTypeRef code) {
    if ((code->inputs & program->c_arguments) != program->c_arguments)
        return 0;
    const NstTypeRef stack = nst_stack_of(code);
    uint32_t words = 0;
    for (uint32_t i = 1; i < nst_cell_count(stack); i++)
        words += stack->parts[i]->size / NST_WORD;
    return words;
}

// Whether C can give a block all that it asks for, and take all that it returns.
static bool suits_c(const NstProgram *program, const NstLabel *block) {
    const NstTypeRef code = block->type;
    const NstTypeRef place = nst_continuation_of(code);
    const bool in_register = place->form == NST_IN_REGISTER;
    const NstRegisters given = program->c_arguments | (in_register ? nst_only(place->index) : 0);
    const bool has_other_cells = nst_cell_count(nst_stack_of(code)) > (in_register ? 0 : 1);
    if (code->inputs & ~given || (has_other_cells && !block->stack_argument_words))
        return false;
    return block == program->main || !(ab_nst_return_type(code)->inputs & ~program->c_results);
}

// `main` may take its continuation in a register too, since only C calls it.
static void classify(NstProgram *program, NstLabel *label) {
    const NstTypeRef code = label->type;
    const bool in_register = nst_continuation_of(code)->form == NST_IN_REGISTER;
    program->shop.at = label->location;
    // A function such as `exit` needs no return address, but its stack must still be aligned.
    label->faces_c = label->kind == NST_EXTERN && ab_nst_is_dead_end(code) &&
                     !(code->inputs & ~program->c_arguments);
    if (!keeps_stack(program, code) || (in_register && label != program->main))
        return;
    if (!in_register)
        label->stack_argument_words = stack_argument_words(program, code);
    label->faces_c = label->kind == NST_EXTERN || suits_c(program, label);
}

// What a vector of strings may be taken for.
static bool is_vector(NstTypeRef type) {
    if (type->form == NST_POINTER && type->parts[0]->form == NST_POINTER)
        type = type->parts[0];
    return type->form == NST_POINTER && type->parts[0]->form == NST_INTEGER;
}

// The kernel starts a program with nothing to return to. The start-up code puts the number of
// arguments and their vector where C's main has them.
static void check_start(const NstProgram *program, const NstLabel *start) {
    const NstTypeRef code = start->type;
    bool fits = ab_nst_is_dead_end(code);
    NST_EACH_REGISTER (reg, code->inputs) {
        const NstTypeRef type = nst_input_of(code, reg);
        if (reg == NST_ARGUMENT_VECTOR)
            fits &= is_vector(type);
        else
            fits &= reg == NST_ARGUMENT_COUNT && type->form == NST_INTEGER;
    }
    if (fits)
        return;
    ab_report(start->location, "the kernel does not start a program in this context");
    ab_note((Location){0}, "expected: {| s -> e }, or { %%r4: **u8, %%r5: u64 | s -> e }");
    ab_note((Location){0}, "actual:   %s", ab_nst_show_context(program->shop.arena, code));
    ab_fail_again();
}

// C passes the number of arguments, their vector and the environment's; other registers hold junk.
void ab_nst_check_main(const NstProgram *program) {
    const NstLabel *entry = program->main;
    const NstTypeRef code = entry->type;
    if (entry->stack_argument_words || !(entry->faces_c || ab_nst_is_dead_end(code)))
        ab_fail_at(entry->location,
                   "C cannot call this main: give it the type "
                   "forall(s: Ts, e: Tc).{| forall().{ %%r0: s64 | s -> e }::s -> 0 }");
    const PlaceList arguments = program->convention->arguments.queues[QUEUE_INTEGER];
    NstRegisters vectors = 0;
    for (uint32_t i = 1; i < AB_MIN(arguments.count, 3); i++)
        vectors |= register_at(program->machine, arguments.items[i]);
    const NstTypeRef place = nst_continuation_of(code);
    const NstRegisters continuation = place->form == NST_IN_REGISTER ? nst_only(place->index) : 0;
    NST_EACH_REGISTER (reg, code->inputs & ~continuation) {
        const NstTypeRef type = nst_input_of(code, reg);
        if (!type->is_integral && !(vectors & nst_only(reg) && is_vector(type)))
            ab_fail_at(entry->location, "C does not give main %s in %%r%u",
                       ab_nst_show(program->shop.arena, type), reg);
    }
}

void ab_nst_find_c_functions(NstProgram *program) {
    const Convention *c = program->convention;
    program->c_arguments = registers_in(program->machine, c->arguments.queues[QUEUE_INTEGER]);
    program->c_results = registers_in(program->machine, c->results.queues[QUEUE_INTEGER]);
    if (!program->c_results)
        ab_fail_as(FAULT_USAGE, "%s returns integers in no register that N* can name", c->name);
    for (uint32_t i = 0; i < program->labels.count; i++) {
        NstLabel *label = program->labels.items[i];
        if (label->kind != NST_DATA)
            classify(program, label);
        program->calls_c |= label->kind == NST_EXTERN && label->faces_c;
    }
    if (program->start)
        check_start(program, program->start);
}
