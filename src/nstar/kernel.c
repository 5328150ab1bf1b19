// The way into the kernel that a program has chosen, in terms of N*'s registers, and the names of
// its calls.
#include "nstar/program.h"

#include <inttypes.h>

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
