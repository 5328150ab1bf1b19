// The simulated processor, and how its parts fit together.
//
// Code is decoded once into blocks of steps (blocks.c). A step's handler does its work and calls
// the next step's; a taken branch instead returns its target to the loop in simulator.c, which
// keeps the host's stack short whether or not the compiler makes those calls jumps. A block is made
// for one shape of frame, so that most faults are found while decoding and cost nothing later.
//
// Calls and returns move the values in `r`, so that the current frame always starts at r32
// (stack_engine.c). Rotation is different for each file: general registers are renamed when a block
// is made, floating-point registers when they are used, and predicates really move.
#ifndef ABIDE_ARCH_IA64_SIMULATE_MACHINE_H
#define ABIDE_ARCH_IA64_SIMULATE_MACHINE_H

#include "arch/ia64/simulate/memory.h"
#include "arch/ia64/simulate/real.h"
#include "base/table.h"
#include "simulate/simulator.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "memory is read as the host's integers");

typedef struct Machine Machine;
typedef struct Step Step;

// Returns the step to go on with, or NULL to go back to Machine.resume with all blocks forgotten.
typedef Step *Handler(Machine *machine, Step *step);

struct Step {
    Handler *run;
    Ia64Instruction in;
    Handler *body; // what `run` does if the predicate is true
    union {
        Step *target;      // of a direct branch, once it has been taken
        uint64_t mask;     // a bit field, a compare's predicates, or what else a handler prepares
        const char *fault; // the cause, if the instruction can only fault
    };
    uint32_t executed, groups; // since the start of the block, if control leaves it here
};

// The low bits of a frame marker: the sizes of the frame, of its locals and of its rotating region,
// and the rename base of that region.
typedef uint32_t FrameShape;

enum { GENERAL_BASE_SHIFT = 18, FRAME_SHAPE_BITS = 25 };

static inline uint32_t frame_size(FrameShape frame) {
    return frame & 127;
}

static inline uint32_t frame_locals(FrameShape frame) {
    return frame >> 7 & 127;
}

static inline uint32_t frame_rotating(FrameShape frame) {
    return (frame >> 14 & 15) * 8;
}

static inline uint32_t frame_base(FrameShape frame) {
    return frame >> GENERAL_BASE_SHIFT;
}

static inline FrameShape frame_with_base(FrameShape frame, uint32_t base) {
    return frame % (1 << GENERAL_BASE_SHIFT) | base << GENERAL_BASE_SHIFT;
}

static inline FrameShape frame_of_alloc(const Ia64Instruction *alloc) {
    return (FrameShape)(alloc->r2 | alloc->r3 << 7 | alloc->r4 / 8 << 14);
}

static inline bool frame_is_valid(FrameShape frame) {
    return frame_size(frame) <= IA64_MAX_FRAME && frame_locals(frame) <= frame_size(frame) &&
           frame_rotating(frame) <= frame_size(frame) &&
           (frame_base(frame) == 0 || frame_base(frame) < frame_rotating(frame));
}

// Register `number` of the frame, moved `places` up if it is one that rotates.
static inline uint32_t frame_turned(FrameShape frame, uint32_t number, uint32_t places) {
    const uint32_t index = number - IA64_FIRST_STACKED, size = frame_rotating(frame);
    return index < size ? IA64_FIRST_STACKED + (index + places) % size : number;
}

static inline uint32_t physical_general(FrameShape frame, uint32_t number) {
    return frame_turned(frame, number, frame_base(frame));
}

enum { MAX_PHYSICAL_REGISTERS = 1024, ROTATING_FLOATS = 96, ROTATING_PREDICATES = 48 };

// Callers' registers that have not been spilled, in a ring.
typedef struct StackEngine {
    uint32_t physical; // stacked registers, for these and the current frame
    uint32_t dirty;
    uint64_t depth; // how many registers lie below r32, here or in the backing store
    uint64_t values[MAX_PHYSICAL_REGISTERS];
    uint8_t nats[MAX_PHYSICAL_REGISTERS];
} StackEngine;

// The advanced load address table.
typedef struct Alat {
    uint32_t count;
    struct AlatEntry {
        uint64_t tag, address, size;
    } entries[32];
} Alat;

enum { RECENT_BLOCKS = 4096 };

typedef struct Blocks {
    Arena arena;
    Table table; // by address and frame
    uint32_t steps;
    struct RecentBlock {
        uint64_t address;
        FrameShape frame;
        Step *first;
    } recent[RECENT_BLOCKS];
} Blocks;

typedef struct Counts {
    uint64_t instructions, groups, spills, fills, misaligned;
} Counts;

struct Machine {
    uint64_t r[128];
    uint8_t nat[128];
    uint64_t predicates;
    uint64_t b[8];
    Counts counts;
    FrameShape frame;
    uint8_t floating_base, predicate_base; // rotation counts the rename bases down
    uint64_t ar[128];                      // ar.bsp and ar.itc are computed when read
    uint64_t user_mask;
    Real f[128];
    Rounding rounding; // of the instruction in hand: a local would stop its handler's tail call
    Alat alat;
    StackEngine stack;
    AddressSpace space;
    Blocks blocks;

    const Simulation *simulation;
    uint64_t resume; // the address of an instruction
    uint64_t break_start, program_break;
    bool has_exited;
    int status;
    struct Trace *trace;
};

static inline Step *next_step(Machine *machine, Step *step) {
    return step[1].run(machine, step + 1);
}

static inline bool predicate(const Machine *machine, uint32_t number) {
    return machine->predicates >> number & 1;
}

// As a target, for which p0 is nothing.
static inline uint64_t predicate_bit(uint32_t number) {
    return UINT64_C(1) << number & ~UINT64_C(1);
}

// Sets the target r1, and goes on.
static inline Step *finish(Machine *machine, Step *step, uint64_t value, uint32_t nat) {
    const uint32_t target = step->in.r1;
    machine->r[target] = value;
    machine->nat[target] = (uint8_t)nat;
    return next_step(machine, step);
}

static inline uint32_t physical_float(const Machine *machine, uint32_t number) {
    const uint32_t renamed = number + machine->floating_base;
    return number < 32 ? number : renamed - (renamed < 128 ? 0 : ROTATING_FLOATS);
}

static inline Real *float_register(Machine *machine, uint32_t number) {
    return &machine->f[physical_float(machine, number)];
}

// simulator.c

// Ends the run. `step` may be NULL if no instruction is to blame.
_Noreturn void ab_ia64_fault(const Machine *machine, const Step *step, const char *format, ...)
    AB_PRINTF(3, 4);

_Noreturn void ab_ia64_consumed_nat(const Machine *machine, const Step *step, uint32_t number);

// The value of a general register that may not be NaT.
static inline uint64_t consume(const Machine *machine, const Step *step, uint32_t number) {
    if (machine->nat[number])
        ab_ia64_consumed_nat(machine, step, number);
    return machine->r[number];
}

// blocks.c

// The block at `address` for the current frame. `from` is blamed if there is no code there.
Step *ab_ia64_block(Machine *machine, const Step *from, uint64_t address);
void ab_ia64_forget_blocks(Machine *machine);

static inline void count_to(Machine *machine, const Step *step) {
    machine->counts.instructions += step->executed;
    machine->counts.groups += step->groups;
}

// Takes a branch to `immediate`.
static inline Step *jump(Machine *machine, Step *step) {
    count_to(machine, step);
    if (!step->target)
        step->target = ab_ia64_block(machine, step, (uint64_t)step->in.immediate);
    return step->target;
}

// Goes on to the next instruction after code may have changed.
Step *ab_ia64_refetch(Machine *machine, Step *step);

// Each of these returns the handler of an instruction that its file implements, or else NULL. It
// may prepare `mask`.
Handler *ab_ia64_integer_handler(Step *step);
Handler *ab_ia64_packed_handler(Step *step);
Handler *ab_ia64_access_handler(Step *step);
Handler *ab_ia64_branch_handler(Step *step);
Handler *ab_ia64_special_handler(Step *step);
Handler *ab_ia64_floating_handler(Step *step);

// integer.c

// What a compare finds. A NaT operand makes the relation and its opposite both false.
typedef enum Verdict { VERDICT_FALSE, VERDICT_TRUE, VERDICT_NAT } Verdict;

static inline Verdict verdict_of(bool holds) {
    return holds ? VERDICT_TRUE : VERDICT_FALSE;
}

// Writes the targets of a compare of any type, and goes on.
Step *ab_ia64_conclude(Machine *machine, Step *step, Verdict verdict);

// access.c

// A load of up to 16 bytes, at any alignment, that faults if it is not allowed.
Uint128 ab_ia64_load(Machine *machine, const Step *step, uint64_t address, uint32_t size);

// alat.c

// An entry belongs to a physical register, so it follows calls and rotation. This names the
// register r1 of a load, a check or an invala.e.
uint64_t ab_ia64_alat_tag(const Machine *machine, const Ia64Instruction *in);

bool ab_ia64_alat_has(const Alat *alat, uint64_t tag);
void ab_ia64_alat_add(Alat *alat, uint64_t tag, uint64_t address, uint32_t size);

// Whether there was an entry.
bool ab_ia64_alat_remove(Alat *alat, uint64_t tag);

// Removes the entries that a store overlaps.
void ab_ia64_alat_invalidate(Alat *alat, uint64_t address, uint32_t size);

// stack_engine.c

// Each moves registers, and spills or fills as it must. A call returns the marker for ar.pfs.
uint64_t ab_ia64_push_frame(Machine *machine, uint32_t kept);
void ab_ia64_pop_frame(Machine *machine, const Step *step, uint64_t marker);
void ab_ia64_resize_frame(Machine *machine, const Step *step, FrameShape frame);
void ab_ia64_flush_registers(Machine *machine, const Step *step);
void ab_ia64_load_registers(Machine *machine, const Step *step, uint64_t bytes);
uint64_t ab_ia64_backing_store_pointer(const Machine *machine);

void ab_ia64_set_predicate_base(Machine *machine, uint32_t base);

// The predicates after `count` rotations.
static inline uint64_t rotated_predicates(uint64_t predicates, uint32_t count) {
    const uint64_t rotating = predicates >> 16;
    const uint64_t rotated = rotating << count | rotating >> (ROTATING_PREDICATES - count);
    return (predicates & ~IA64_ROTATING_PREDICATES) | rotated << 16;
}

// loader.c, linux.c

bool ab_ia64_is_program(Text bytes);
void ab_ia64_load_program(Machine *machine, uint64_t stack_bytes);
Step *ab_ia64_system_call(Machine *machine, Step *step);

// trace.c

void ab_ia64_trace_start(Machine *machine, Arena *arena);
Step *ab_ia64_trace(Machine *machine, Step *step);

#endif
