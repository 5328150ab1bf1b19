// Where the system refuses new executable memory, a call's plan is interpreted. Its moves work on a
// copy of the registers, and a few fixed routines, in arch/NAME/host.c, exchange that copy with the
// real ones.
#ifndef ABIDE_RUNTIME_INTERPRETER_H
#define ABIDE_RUNTIME_INTERPRETER_H

#include "emit/call.h"

// The assembly relies on these two, and on the size of an Entrance.
enum { MACHINE_REGISTERS = 64, MACHINE_REGISTER_SIZE = 16 };
#define FIXED_TRAMPOLINES 4096

// By Reg. An x87 register holds its number as memory does.
typedef struct Machine {
    alignas(16) uint8_t registers[MACHINE_REGISTERS][MACHINE_REGISTER_SIZE];
} Machine;

static inline void *ab_machine_pointer(const Machine *machine, Reg reg) {
    void *pointer;
    memcpy(&pointer, machine->registers[reg], sizeof pointer);
    return pointer;
}

static inline void ab_machine_set(Machine *machine, Reg reg, const void *pointer) {
    memcpy(machine->registers[reg], &pointer, sizeof pointer);
}

// What ab_machine_enter does. `run` gets the caller's registers and stack, leaves the results among
// the registers, and returns how many of those are x87's.
typedef struct Entrance {
    uint32_t (*run)(const struct Entrance *entrance, Machine *machine, char *stack);
    void *data;
    const void *tag;
    const void *_Atomic owner; // of one that belongs to a fixed trampoline; NULL while it is free
} Entrance;

// ---- arch/NAME/host.c ----

// These are not for C to call. The first is reached with an Entrance in the emitter's first veneer
// register, which trampoline i sets to entrance i. They address the entrances directly, which a
// shared library can do only if those are hidden.
extern const char ab_machine_enter[], ab_fixed_trampolines[];
extern Entrance ab_fixed_entrances[FIXED_TRAMPOLINES] __attribute__((visibility("hidden")));

// Loads the registers, copies the stack, calls, and stores the registers. The frame pointer and the
// stack pointer are its own.
void ab_machine_call(Machine *machine, const void *stack, size_t stack_bytes, const void *target,
                     size_t x87_results);

// Those below `plain` are exchanged as they are.
extern const Reg ab_machine_frame_pointer, ab_machine_plain_registers, ab_machine_first_x87;

// ---- interpreter.c ----

// A copy of the plan that a sink has recorded, in one block to free(). Fails if it cannot be
// interpreted.
Plan *ab_plan_keep(const Plan *recorded);

// Does what the plan's code would, and returns as Entrance.run does.
uint32_t ab_interpret(const Plan *plan, Machine *machine, char *stack);

// ---- entrances.c ----

// Takes a free fixed trampoline for `entrance`, and returns it; NULL if there is none.
const void *ab_entrance_open(Entrance entrance);
void ab_entrance_close(Entrance *entrance);

// The entrance of a fixed trampoline, or NULL for any other address.
static inline Entrance *ab_entrance_of(const void *code) {
    const uintptr_t index = ((uintptr_t)code - (uintptr_t)ab_fixed_trampolines) / TRAMPOLINE_SIZE;
    return index < FIXED_TRAMPOLINES ? &ab_fixed_entrances[index] : NULL;
}

#endif
