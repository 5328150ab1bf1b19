// Decodes code into blocks of steps. A block runs on through conditional branches, leaves out
// no-operations, and counts instructions only where control leaves it.
#include "arch/ia64/forms.h"
#include "arch/ia64/resources.h"
#include "arch/ia64/simulate/machine.h"

#include <inttypes.h>

enum {
    MAX_BLOCK_INSTRUCTIONS = 96,
    // With a trace, each instruction is two steps; one more leads to the next block.
    MAX_BLOCK_STEPS = MAX_BLOCK_INSTRUCTIONS * 2 + 1,
    MAX_CACHED_STEPS = 1 << 21,
};

typedef struct BlockKey {
    uint64_t address, frame;
} BlockKey;

typedef struct Builder {
    Machine *machine;
    FrameShape frame;
    uint32_t count, executed, groups;
    Step steps[MAX_BLOCK_STEPS];
} Builder;

static Step *if_predicate(Machine *machine, Step *step) {
    if (predicate(machine, step->in.qp))
        return step->body(machine, step);
    return next_step(machine, step);
}

static Step *if_predicate_else_clear(Machine *machine, Step *step) {
    if (predicate(machine, step->in.qp))
        return step->body(machine, step);
    machine->predicates &= ~step->mask;
    return next_step(machine, step);
}

static Step *jump_if_predicate(Machine *machine, Step *step) {
    return predicate(machine, step->in.qp) ? jump(machine, step) : next_step(machine, step);
}

// Ends a block whose last instruction is no branch.
static Step *run_on(Machine *machine, Step *step) {
    count_to(machine, step);
    if (!step->target)
        step->target = ab_ia64_block(machine, step, ab_ia64_next_address(&step->in));
    return step->target;
}

static Step *raise_fault(Machine *machine, Step *step) {
    ab_ia64_fault(machine, step, "%s", step->fault);
}

Step *ab_ia64_refetch(Machine *machine, Step *step) {
    machine->resume = ab_ia64_next_address(&step->in);
    count_to(machine, step);
    return NULL;
}

static const char *illegal_write(const Builder *builder, const Ia64Instruction *in) {
    Arena *arena = &builder->machine->blocks.arena;
    const Ia64Resources writes = ab_ia64_effects(in).writes;
    const uint32_t size = frame_size(builder->frame);
    for (uint32_t i = 0; i < writes.count; i++) {
        const uint32_t reg = writes.items[i];
        if (reg < IA64_P0 && ab_ia64.registers[reg].is_constant)
            return ab_format(arena, "illegal operation: %s is a constant",
                             ab_ia64.registers[reg].name);
        if (reg >= IA64_FIRST_STACKED + size && reg < IA64_F0)
            return ab_format(arena, "illegal operation: r%u is outside the frame of %u register%s",
                             reg, size, size == 1 ? "" : "s");
    }
    return NULL;
}

// Why the instruction faults whenever it is executed in this frame, or NULL.
static const char *certain_fault(const Builder *builder, const Ia64Instruction *in) {
    if (in->operation == IA64_ILLEGAL)
        return in->unit == UNIT_NONE ? "illegal operation: the bundle has a reserved template"
                                     : "illegal operation: the encoding is reserved";
    if (in->operation == IA64_PRIVILEGED)
        return "privileged operation";
    if (in->operation == IA64_ALLOC && !frame_is_valid(frame_of_alloc(in)))
        return "illegal operation: there can be no frame of these sizes";
    if (in->operation == IA64_ALLOC && in->bits % 64 != 0)
        return "illegal operation: alloc has a predicate";
    if (ab_ia64_is_loop_branch(in) && ab_ia64_slot_of(in) != 2)
        return "illegal operation: a loop branch is not in slot 2";
    if (ab_ia64_is_compare(in) && in->r1 == in->r4)
        return "illegal operation: the two targets are the same";
    if (in->operation == IA64_LD && in->increments && in->r1 == in->r3)
        return "illegal operation: the target is also the address that is updated";
    return illegal_write(builder, in);
}

static Handler *find_handler(Step *step) {
    static Handler *(*const finders[])(Step *) = {
        ab_ia64_integer_handler,  ab_ia64_access_handler, ab_ia64_branch_handler,
        ab_ia64_floating_handler, ab_ia64_packed_handler, ab_ia64_special_handler,
    };
    Handler *handler = NULL;
    for (size_t i = 0; !handler && i < AB_COUNT(finders); i++)
        handler = finders[i](step);
    return handler;
}

static Handler *with_predicate(const Step *step) {
    const Ia64Instruction *in = &step->in;
    if (in->qp == 0)
        return step->body;
    if (step->body == raise_fault)
        return in->type == COMPARE_UNC && in->r1 == in->r4 ? raise_fault : if_predicate;
    // A while-loop's predicate is its condition.
    if (ab_ia64_is_loop_branch(in))
        return step->body;
    if (in->operation == IA64_BR && !in->indirect)
        return jump_if_predicate;
    return ab_ia64_is_unconditional(in) ? if_predicate_else_clear : if_predicate;
}

static FrameShape frame_after(FrameShape frame, const Ia64Instruction *in) {
    switch (in->operation) {
    case IA64_ALLOC: return frame_with_base(frame_of_alloc(in), frame_base(frame));
    case IA64_CLRRRB: return frame_with_base(frame, 0);
    case IA64_COVER: return 0;
    default: return frame;
    }
}

static void rename_registers(FrameShape frame, Ia64Instruction *in) {
    for (size_t i = 0; i < MAX_PARTS; i++) {
        const Ia64Part *part = &ab_ia64_parts[in->form->parts[i]];
        uint8_t *number = (uint8_t *)in + part->field;
        if (part->kind == PART_GENERAL || part->kind == PART_INDEXED)
            *number = (uint8_t)physical_general(frame, *number);
    }
}

// Returns whether the block goes on.
static bool add_instruction(Builder *builder, const Ia64Instruction *in) {
    builder->executed++;
    builder->groups += in->stop;
    if (builder->machine->trace)
        builder->steps[builder->count++] = (Step){.run = ab_ia64_trace, .in = *in};
    if (in->operation == IA64_NOP)
        return true;
    builder->frame = frame_after(builder->frame, in);

    // A taken branch ends a group, as does a trap.
    Step *step = &builder->steps[builder->count++];
    *step = (Step){.in = *in, .executed = builder->executed, .groups = builder->groups + !in->stop};
    const char *fault = certain_fault(builder, in);
    if (!fault && frame_base(builder->frame))
        rename_registers(builder->frame, &step->in);
    step->body = fault ? NULL : find_handler(step);
    if (!step->body) {
        step->body = raise_fault;
        step->fault = fault ? fault : "the instruction is not implemented";
    }
    step->run = with_predicate(step);
    // Rotation changes the frame's shape.
    if (ab_ia64_is_loop_branch(in) && !fault)
        return !ab_ia64_rotates(in);
    return in->qp != 0 || !(ab_ia64_is_branch(in) || step->body == raise_fault);
}

static bool fetch(Machine *machine, uint64_t address, Ia64Instruction *instruction) {
    uint64_t available;
    const uint8_t *bundle = ab_ia64_reach(&machine->space, address - address % IA64_BUNDLE_BYTES,
                                          MAY_EXECUTE, &available);
    if (bundle)
        *instruction = ab_ia64_decode(bundle, address);
    return bundle != NULL;
}

static void build(Builder *builder, const Step *from, uint64_t address) {
    Ia64Instruction in;
    if (!fetch(builder->machine, address, &in))
        ab_ia64_fault(builder->machine, from, "segmentation fault: there is no code at 0x%" PRIx64,
                      address);
    do {
        if (!add_instruction(builder, &in))
            return;
        address = ab_ia64_next_address(&in);
    } while (builder->executed < MAX_BLOCK_INSTRUCTIONS && fetch(builder->machine, address, &in));
    builder->steps[builder->count++] =
        (Step){.run = run_on, .in = in, .executed = builder->executed, .groups = builder->groups};
}

Step *ab_ia64_block(Machine *machine, const Step *from, uint64_t address) {
    Blocks *blocks = &machine->blocks;
    const BlockKey key = {address, machine->frame};
    const TableEntry *known = ab_table_find(&blocks->table, (Text){(const char *)&key, sizeof key});
    if (known)
        return known->object;
    if (blocks->steps > MAX_CACHED_STEPS) {
        machine->resume = address;
        return NULL;
    }
    Builder builder; // its steps are too many to clear
    builder.machine = machine;
    builder.frame = machine->frame;
    builder.count = builder.executed = builder.groups = 0;
    build(&builder, from, address);
    blocks->steps += builder.count;
    const Text kept_key = {ab_duplicate(&blocks->arena, &key, sizeof key), sizeof key};
    Step *steps = ab_duplicate(&blocks->arena, builder.steps, builder.count * sizeof(Step));
    ab_table_insert(&blocks->arena, &blocks->table, kept_key, NULL)->object = steps;
    return steps;
}

void ab_ia64_forget_blocks(Machine *machine) {
    Blocks *blocks = &machine->blocks;
    ab_arena_reset(&blocks->arena);
    blocks->table = (Table){0};
    blocks->steps = 0;
    memset(blocks->recent, 0xff, sizeof blocks->recent);
}
