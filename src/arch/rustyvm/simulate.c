// Loads and runs an image for the rusty VM. An image is the start of memory, and its last eight
// bytes are the entry address.
#include "arch/rustyvm/machine.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SETTING_MEMORY };
enum { FOOTER_BYTES = 8, SPARE_BYTES = 2 * RVM_LONGEST_INSTRUCTION };

void ab_rvm_fault(const RvmMachine *machine, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = ab_vformat(machine->line.arena, format, arguments);
    va_end(arguments);
    ab_fail("%s: stopped at address 0x%" PRIx64 ": %s", machine->simulation->name, machine->address,
            cause);
}

uint8_t *ab_rvm_memory(const RvmMachine *machine, uint64_t address, uint64_t size,
                       const char *access) {
    if (size > machine->memory_size || address > machine->memory_size - size)
        ab_rvm_fault(machine,
                     "the %" PRIu64 "-byte %s at 0x%" PRIx64
                     " is outside memory, which ends at 0x%" PRIx64,
                     size, access, address, machine->memory_size);
    return machine->memory + address;
}

static uint64_t entry_of(Text image) {
    return rvm_read((const uint8_t *)image.start + image.length - FOOTER_BYTES, FOOTER_BYTES);
}

// The entry address of an image has zeros in it, and text has none, unless it is UTF-16.
static bool recognises(Text bytes) {
    return memchr(bytes.start, 0, bytes.length) && strncmp(bytes.start, "\xff\xfe", 2) != 0;
}

static void report_counts(const Simulation *simulation, const RvmCounts *counts) {
    ab_simulation_count(simulation, "instructions", counts->instructions);
    ab_simulation_count(simulation, "calls", counts->calls);
    ab_simulation_count(simulation, "pushes", counts->pushes);
    ab_simulation_count(simulation, "pops", counts->pops);
    ab_simulation_count(simulation, "stack bytes read", counts->stack_bytes_read);
    ab_simulation_count(simulation, "stack bytes written", counts->stack_bytes_written);
}

static int run(Arena *arena, const Simulation *simulation) {
    const Text image = simulation->program;
    if (image.length < FOOTER_BYTES || entry_of(image) > image.length)
        ab_fail("%s is not an image for the rusty VM: its last 8 bytes must be an entry address "
                "inside it",
                simulation->name);
    RvmMachine machine = {
        .memory_size = simulation->settings[SETTING_MEMORY],
        .image_size = image.length,
        .address = entry_of(image),
        .line = {.arena = arena},
        .simulation = simulation,
    };
    if (simulation->argument_count)
        ab_fail_as(FAULT_USAGE, "a program on the rusty VM takes no arguments, such as '%s'",
                   simulation->arguments[0]);
    if (machine.image_size > machine.memory_size)
        ab_fail("%s: the image has %" PRIu64 " bytes and memory only %" PRIu64
                "; raise that with --machine memory=BYTES",
                simulation->name, machine.image_size, machine.memory_size);

    machine.memory = ab_heap_alloc(machine.memory_size + SPARE_BYTES);
    ab_defer(free, machine.memory);
    memcpy(machine.memory, image.start, image.length);
    machine.registers[RVM_STP] = machine.memory_size;
    machine.registers[RVM_PEP] = machine.image_size;
    ab_rvm_start_devices(&machine);
    ab_rvm_execute(&machine);
    (void)fflush(simulation->output);
    report_counts(simulation, &machine.counts);
    return (uint8_t)machine.registers[RVM_ERROR];
}

const Simulator ab_rustyvm_simulator = {
    .architecture = &ab_rustyvm,
    .settings = {[SETTING_MEMORY] = {"memory", 1000000, 64, UINT64_C(1) << 32}},
    .recognises = recognises,
    .headerless = true,
    .run = run,
};
