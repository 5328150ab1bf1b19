// Runs static IA-64 Linux programs. machine.h says how.
#include "arch/ia64/registers.h"
#include "arch/ia64/simulate/machine.h"
#include "base/guard.h"

#include <inttypes.h>

enum { SETTING_REGISTERS, SETTING_STACK, SETTING_MEMORY };

void ab_ia64_fault(const Machine *machine, const Step *step, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = ab_vformat(ab_temporary_arena(), format, arguments);
    va_end(arguments);
    const char *name = machine->simulation->name;
    if (!step)
        ab_fail("%s: %s", name, cause);
    char text[IA64_TEXT_BYTES];
    ab_fail("%s: fault at 0x%" PRIx64 ", slot %u, `%s`: %s", name, ab_ia64_bundle_of(&step->in),
            ab_ia64_slot_of(&step->in), ab_ia64_disassemble(&step->in, text), cause);
}

void ab_ia64_consumed_nat(const Machine *machine, const Step *step, uint32_t number) {
    const FrameShape frame = machine->frame;
    ab_ia64_fault(machine, step, "register NaT consumption: r%u is NaT",
                  frame_turned(frame, number, frame_rotating(frame) - frame_base(frame)));
}

static void release_blocks(void *blocks) {
    ab_arena_free(&((Blocks *)blocks)->arena);
}

static void report(const Simulation *simulation, const Counts *counts) {
    ab_simulation_count(simulation, "instructions", counts->instructions);
    ab_simulation_count(simulation, "groups", counts->groups);
    ab_simulation_count(simulation, "spills", counts->spills);
    ab_simulation_count(simulation, "fills", counts->fills);
    ab_simulation_count(simulation, "misaligned accesses", counts->misaligned);
}

static int run(Arena *arena, const Simulation *simulation) {
    Machine *machine = AB_NEW(arena, Machine);
    machine->simulation = simulation;
    machine->predicates = 1;
    machine->f[1] = REAL_ONE;
    machine->stack.physical = (uint32_t)simulation->settings[SETTING_REGISTERS];
    ab_defer(release_blocks, &machine->blocks);
    ab_ia64_space_start(&machine->space, arena, simulation->settings[SETTING_MEMORY]);
    ab_ia64_load_program(machine, simulation->settings[SETTING_STACK]);
    if (simulation->trace)
        ab_ia64_trace_start(machine, arena);

    while (!machine->has_exited) {
        ab_ia64_forget_blocks(machine);
        Step *step = ab_ia64_block(machine, NULL, machine->resume);
        while (step)
            step = step->run(machine, step);
    }
    report(simulation, &machine->counts);
    return machine->status;
}

const Simulator ab_ia64_simulator = {
    .architecture = &ab_ia64,
    .settings =
        {
            [SETTING_REGISTERS] = {"registers", IA64_MAX_FRAME, IA64_MAX_FRAME,
                                   MAX_PHYSICAL_REGISTERS},
            [SETTING_STACK] = {"stack", 64 << 20, 1 << 16, UINT64_C(1) << 32},
            [SETTING_MEMORY] = {"memory", UINT64_C(1) << 32, 1 << 20, UINT64_C(1) << 40},
        },
    .recognises = ab_ia64_is_program,
    .run = run,
};
