// The register stack and its engine. A call moves the caller's inputs and locals into a ring of
// dirty registers. The engine is lazy: it spills the oldest of them to the backing store when the
// physical registers run out, and fills them when a return needs them.
//
// The backing store grows upward. Every 64th word of it collects the NaT bits of the 63 before.
#include "arch/ia64/simulate/machine.h"

#include <inttypes.h>

enum { COLLECTION_INDEX = 63 };

static uint32_t word_index(uint64_t address) {
    return address / 8 % 64;
}

static uint32_t ring_index(uint64_t depth) {
    return depth % MAX_PHYSICAL_REGISTERS;
}

uint64_t ab_ia64_backing_store_pointer(const Machine *machine) {
    const uint64_t start = machine->ar[AR_BSPSTORE], count = machine->stack.dirty;
    return start + 8 * (count + (word_index(start) + count) / 63);
}

static void spill_word(Machine *machine, const Step *step, uint64_t value) {
    const uint64_t address = machine->ar[AR_BSPSTORE];
    uint8_t *bytes;
    if (ab_ia64_reach_recent(machine->space.writable, address, sizeof value, &bytes))
        memcpy(bytes, &value, sizeof value);
    else if (!ab_ia64_write(&machine->space, address, &value, sizeof value, MAY_WRITE))
        ab_ia64_fault(machine, step,
                      "segmentation fault: the register stack overflows at 0x%" PRIx64, address);
    machine->ar[AR_BSPSTORE] += sizeof value;
}

static void spill_collection(Machine *machine, const Step *step) {
    if (word_index(machine->ar[AR_BSPSTORE]) == COLLECTION_INDEX)
        spill_word(machine, step, machine->ar[AR_RNAT]);
}

// Leaves at most `kept` registers dirty.
static void spill(Machine *machine, const Step *step, uint32_t kept) {
    StackEngine *stack = &machine->stack;
    spill_collection(machine, step); // the program may have pointed ar.bspstore at one
    for (; stack->dirty > kept; stack->dirty--) {
        const uint32_t oldest = ring_index(stack->depth - stack->dirty);
        const uint32_t bit = word_index(machine->ar[AR_BSPSTORE]);
        machine->ar[AR_RNAT] &= ~(UINT64_C(1) << bit);
        machine->ar[AR_RNAT] |= (uint64_t)stack->nats[oldest] << bit;
        spill_word(machine, step, stack->values[oldest]);
        spill_collection(machine, step);
        machine->counts.spills++;
    }
}

static uint64_t fill_word(Machine *machine, const Step *step) {
    machine->ar[AR_BSPSTORE] -= 8;
    return (uint64_t)ab_ia64_load(machine, step, machine->ar[AR_BSPSTORE], 8);
}

// Makes at least `wanted` registers dirty.
static void fill(Machine *machine, const Step *step, uint32_t wanted) {
    StackEngine *stack = &machine->stack;
    while (stack->dirty < wanted) {
        if (word_index(machine->ar[AR_BSPSTORE]) == 0)
            machine->ar[AR_RNAT] = fill_word(machine, step) & ab_low_mask(COLLECTION_INDEX);
        const uint32_t oldest = ring_index(stack->depth - ++stack->dirty);
        stack->values[oldest] = fill_word(machine, step);
        stack->nats[oldest] = machine->ar[AR_RNAT] >> word_index(machine->ar[AR_BSPSTORE]) & 1;
        machine->counts.fills++;
    }
}

void ab_ia64_flush_registers(Machine *machine, const Step *step) {
    spill(machine, step, 0);
}

void ab_ia64_load_registers(Machine *machine, const Step *step, uint64_t bytes) {
    const uint64_t start = ab_ia64_backing_store_pointer(machine) - bytes;
    const uint32_t count = (uint32_t)(bytes / 8 - (word_index(start) + bytes / 8) / 64);
    if (count > 0 && frame_size(machine->frame) > 0)
        ab_ia64_fault(machine, step, "illegal operation: the frame is not empty");
    if (count > machine->stack.physical)
        ab_ia64_fault(machine, step, "illegal operation: %u registers do not fit", count);
    fill(machine, step, count);
    machine->stack.dirty = count;
    machine->ar[AR_BSPSTORE] = start;
}

void ab_ia64_set_predicate_base(Machine *machine, uint32_t base) {
    const uint32_t turns = ROTATING_PREDICATES + machine->predicate_base - base;
    machine->predicates = rotated_predicates(machine->predicates, turns % ROTATING_PREDICATES);
    machine->predicate_base = (uint8_t)base;
}

// Where a frame marker holds the other two bases.
enum { FLOATING_BASE_SHIFT = FRAME_SHAPE_BITS, PREDICATE_BASE_SHIFT = 32 };

uint64_t ab_ia64_push_frame(Machine *machine, uint32_t kept) {
    uint64_t marker = machine->frame;
    if (machine->floating_base || machine->predicate_base) {
        marker |= (uint64_t)machine->floating_base << FLOATING_BASE_SHIFT |
                  (uint64_t)machine->predicate_base << PREDICATE_BASE_SHIFT;
        machine->floating_base = 0;
        ab_ia64_set_predicate_base(machine, 0);
    }
    StackEngine *stack = &machine->stack;
    const uint64_t depth = stack->depth;
    const uint32_t outputs = frame_size(machine->frame) - kept;
    for (uint32_t i = 0; i < kept; i++) {
        stack->values[ring_index(depth + i)] = machine->r[IA64_FIRST_STACKED + i];
        stack->nats[ring_index(depth + i)] = machine->nat[IA64_FIRST_STACKED + i];
    }
    for (uint32_t i = IA64_FIRST_STACKED; i < IA64_FIRST_STACKED + outputs; i++) {
        machine->r[i] = machine->r[i + kept];
        machine->nat[i] = machine->nat[i + kept];
    }
    stack->depth = depth + kept;
    stack->dirty += kept;
    machine->frame = outputs;
    return marker;
}

static void make_room(Machine *machine, const Step *step) {
    const uint32_t room = machine->stack.physical - frame_size(machine->frame);
    if (machine->stack.dirty > room)
        spill(machine, step, room);
}

void ab_ia64_pop_frame(Machine *machine, const Step *step, uint64_t marker) {
    const FrameShape frame = (FrameShape)(marker & ab_low_mask(FRAME_SHAPE_BITS));
    const uint8_t floating_base = marker >> FLOATING_BASE_SHIFT & 127;
    const uint8_t predicate_base = marker >> PREDICATE_BASE_SHIFT & 63;
    if (!frame_is_valid(frame) || floating_base >= ROTATING_FLOATS ||
        predicate_base >= ROTATING_PREDICATES)
        ab_ia64_fault(machine, step, "ar.pfs holds 0x%" PRIx64 ", which describes no frame",
                      marker);
    machine->floating_base = floating_base;
    if (predicate_base != machine->predicate_base)
        ab_ia64_set_predicate_base(machine, predicate_base);
    StackEngine *stack = &machine->stack;
    const uint32_t kept = frame_locals(frame);
    if (stack->dirty < kept)
        fill(machine, step, kept);
    for (uint32_t i = IA64_FIRST_STACKED + frame_size(frame) - kept; i-- > IA64_FIRST_STACKED;) {
        machine->r[i + kept] = machine->r[i];
        machine->nat[i + kept] = machine->nat[i];
    }
    const uint64_t depth = stack->depth - kept;
    for (uint32_t i = 0; i < kept; i++) {
        machine->r[IA64_FIRST_STACKED + i] = stack->values[ring_index(depth + i)];
        machine->nat[IA64_FIRST_STACKED + i] = stack->nats[ring_index(depth + i)];
    }
    stack->depth = depth;
    stack->dirty -= kept;
    machine->frame = frame;
    make_room(machine, step);
}

void ab_ia64_resize_frame(Machine *machine, const Step *step, FrameShape frame) {
    const uint32_t base = frame_base(machine->frame);
    const bool is_rotated = base || machine->floating_base || machine->predicate_base;
    if (is_rotated && frame_rotating(frame) != frame_rotating(machine->frame))
        ab_ia64_fault(machine, step,
                      "reserved register/field: the rotating region changes size while rotated");
    machine->frame = frame_with_base(frame, base);
    make_room(machine, step);
}
