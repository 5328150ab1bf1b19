// Where a program meets what is outside it: C and the kernel, as their descriptions have them.
#include "nstar/program.h"

#include <inttypes.h>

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

// A C function finds its return address in cell 0. Cells under that are arguments only if the
// registers are used up. `main` may take its continuation in a register too, since only C calls it.
static void classify(NstProgram *program, NstLabel *label) {
    const NstTypeRef code = label->type;
    const NstTypeRef place = nst_continuation_of(code);
    const bool in_register = place->form == NST_IN_REGISTER;
    program->shop.at = label->location;
    // A function such as `exit` needs no return address, but its stack must still be aligned.
    label->faces_c = label->kind == NST_EXTERN && ab_nst_is_dead_end(code) &&
                     !(code->inputs & ~program->c_arguments);
    if (!keeps_stack(program, code) || (in_register && label != program->main))
        return;
    const uint32_t cells = nst_cell_count(nst_stack_of(code)) - !in_register;
    const bool registers_are_full = (code->inputs & program->c_arguments) == program->c_arguments;
    for (uint32_t i = 1; !in_register && registers_are_full && i <= cells; i++)
        label->stack_argument_words += nst_stack_of(code)->parts[i]->size / NST_WORD;

    const NstRegisters given = program->c_arguments | (in_register ? nst_only(place->index) : 0);
    const NstRegisters results = ab_nst_return_type(code)->inputs;
    label->faces_c = label->kind == NST_EXTERN ||
                     (!(code->inputs & ~given) && (cells == 0 || label->stack_argument_words) &&
                      (label == program->main || !(results & ~program->c_results)));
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

const char *ab_nst_entry_name(const NstProgram *program, uint64_t spelling) {
    return spelling == NST_NATIVE_ENTRY ? "native"
                                        : ab_format(program->shop.arena, "0x%" PRIx64, spelling);
}

static const NstEntry *find_entry(const NstProgram *program, uint64_t spelling, Location at) {
    const NstEntry *entries = program->machine->entries;
    for (size_t i = 0; i < AB_COUNT(program->machine->entries); i++)
        if (entries[i].spelling == spelling)
            return &entries[i];
    ab_fail_at(at, "the kernel has no entry at interrupt %s; it has %s and %s",
               ab_nst_entry_name(program, spelling),
               ab_nst_entry_name(program, entries[0].spelling),
               ab_nst_entry_name(program, entries[1].spelling));
}

// An entry promises nothing about a register that its convention does not know.
static void map_registers(NstKernel *kernel, const NstEntry *entry) {
    const Convention *convention = kernel->convention;
    const PlaceList arguments = convention->arguments.queues[QUEUE_INTEGER];
    memset(kernel->arguments, NST_NO_REGISTER, sizeof kernel->arguments);
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++) {
        const char *name = entry->registers[reg];
        const Reg own = name ? ab_register_find(convention->architecture, ab_text(name)) : NO_REG;
        if (own == NO_REG || ab_regset_has(&convention->clobbered, own))
            kernel->clobbered |= nst_only(reg);
        if (own == convention->kernel.number)
            kernel->number = (uint8_t)reg;
        if (own == convention->results.queues[QUEUE_INTEGER].items[0].reg)
            kernel->result = (uint8_t)reg;
        for (uint32_t i = 0; i < AB_MIN(arguments.count, AB_COUNT(kernel->arguments)); i++)
            if (own == arguments.items[i].reg)
                kernel->arguments[i] = (uint8_t)reg;
    }
}

void ab_nst_choose_kernel(NstProgram *program, uint64_t spelling, Location at) {
    NstKernel *kernel = &program->kernel;
    const NstEntry *entry = find_entry(program, spelling, at);
    if (!kernel->convention) {
        kernel->convention = ab_convention_get(program->context, entry->convention);
        ab_convention_release_later(kernel->convention);
        kernel->spelling = spelling;
        kernel->location = at;
        kernel->is_narrow = kernel->convention->model.pointer_size < NST_WORD;
        map_registers(kernel, entry);
    } else if (kernel->spelling != spelling) {
        ab_report(at,
                  "one program cannot mix kernel entries, whose calls are numbered differently");
        ab_note(kernel->location, "this section chose %s",
                ab_nst_entry_name(program, kernel->spelling));
        ab_fail_again();
    }
}

const char *ab_nst_call_name(const NstProgram *program, uint64_t number) {
    const SystemCall known = ab_system_call(program->kernel.convention->architecture, number);
    const uint64_t entry = program->kernel.spelling;
    Buffer name = {.arena = program->shop.arena};
    ab_append_format(&name, "system call %" PRIu64, number);
    if (known.name && entry == NST_NATIVE_ENTRY)
        ab_append_format(&name, " (%s)", known.name);
    else if (known.name)
        ab_append_format(&name, " (%s, under %s)", known.name, ab_nst_entry_name(program, entry));
    return ab_buffer_string(&name);
}
