// Moves to and from the branch, predicate and application registers, and the instructions that
// manage frames.
#include "arch/ia64/simulate/machine.h"

#include <inttypes.h>

enum { RSC_MODE = 3, RSC_PRIVILEGE = 3 << 2, RSC_BIG_ENDIAN = 1 << 4, RSC_LOADRS_SHIFT = 16 };
enum { MASK_BITS = 0x3e };

static Step *from_ip(Machine *machine, Step *step) {
    return finish(machine, step, ab_ia64_bundle_of(&step->in), 0);
}

static Step *from_branch(Machine *machine, Step *step) {
    return finish(machine, step, machine->b[step->in.r2], 0);
}

static Step *to_branch(Machine *machine, Step *step) {
    machine->b[step->in.r1] = consume(machine, step, step->in.r2);
    return next_step(machine, step);
}

// Moves of all the predicates see them as if they had never been rotated.
static uint64_t unrotated_predicates(const Machine *machine) {
    return rotated_predicates(machine->predicates, machine->predicate_base);
}

static Step *from_predicates(Machine *machine, Step *step) {
    return finish(machine, step, unrotated_predicates(machine), 0);
}

static Step *to_predicates(Machine *machine, Step *step) {
    const bool has_mask = step->in.operation == IA64_TO_PR;
    const uint64_t immediate = (uint64_t)step->in.immediate;
    const uint64_t mask = has_mask ? immediate : IA64_ROTATING_PREDICATES;
    const uint64_t value = has_mask ? consume(machine, step, step->in.r2) : immediate;
    machine->predicates =
        rotated_predicates((unrotated_predicates(machine) & ~mask) | (value & mask),
                           ROTATING_PREDICATES - machine->predicate_base);
    return next_step(machine, step);
}

static void require_stopped_engine(const Machine *machine, const Step *step) {
    if (machine->ar[AR_RSC] & RSC_MODE)
        ab_ia64_fault(machine, step, "illegal operation: the mode in ar.rsc is not 0");
}

// Registers 48-63 and 112-127 read as 0 and ignore writes, from either unit.
static bool is_ignored(uint32_t number) {
    return number % 64 >= 48;
}

static void check_application(const Machine *machine, const Step *step) {
    const uint32_t number = step->in.r3;
    if (is_ignored(number))
        return;
    if (!ab_ia64_application_name(number))
        ab_ia64_fault(machine, step, "illegal operation: the register is reserved");
    if ((number >= AR_PFS) != (step->in.unit == UNIT_I))
        ab_ia64_fault(machine, step, "illegal operation: the register belongs to another unit");
    if (number == AR_BSPSTORE || number == AR_RNAT)
        require_stopped_engine(machine, step);
}

static Step *from_plain_application(Machine *machine, Step *step) {
    return finish(machine, step, machine->ar[step->in.r3], 0);
}

static Step *from_application(Machine *machine, Step *step) {
    check_application(machine, step);
    machine->ar[AR_BSP] = ab_ia64_backing_store_pointer(machine);
    machine->ar[AR_ITC] = machine->counts.instructions + step->executed;
    return from_plain_application(machine, step);
}

static uint64_t reserved_bits(uint32_t number) {
    switch (number) {
    case AR_RSC: return ~UINT64_C(0x3fff001f);
    case AR_FPSR: return ~ab_low_mask(58) | UINT64_C(1) << 12;
    case AR_PFS: return UINT64_C(0x3c0fffc000000000);
    default: return 0;
    }
}

static uint64_t application_source(const Machine *machine, const Step *step) {
    const uint64_t value = consume(machine, step, step->in.r2) + (uint64_t)step->in.immediate;
    if (value & step->mask)
        ab_ia64_fault(machine, step, "reserved register/field: the value is 0x%" PRIx64, value);
    return value;
}

static Step *to_plain_application(Machine *machine, Step *step) {
    machine->ar[step->in.r3] = application_source(machine, step);
    return next_step(machine, step);
}

static Step *to_application(Machine *machine, Step *step) {
    const uint32_t number = step->in.r3;
    check_application(machine, step);
    uint64_t value = application_source(machine, step);
    if (number == AR_BSP)
        ab_ia64_fault(machine, step, "illegal operation: ar.bsp can only be read");
    if (number <= AR_KERNEL_LAST || number == AR_ITC)
        ab_ia64_fault(machine, step, "privileged register");
    if (number == AR_RSC && (value & RSC_BIG_ENDIAN))
        ab_ia64_fault(machine, step, "big-endian data is not implemented");
    switch (number) {
    case AR_RSC: value |= RSC_PRIVILEGE; break;
    case AR_BSPSTORE: value &= ~ab_low_mask(3); break;
    case AR_RNAT: value &= ab_low_mask(63); break;
    case AR_EC: value &= ab_low_mask(6); break;
    default: break;
    }
    machine->ar[number] = is_ignored(number) ? 0 : value;
    return next_step(machine, step);
}

static Step *from_user_mask(Machine *machine, Step *step) {
    return finish(machine, step, machine->user_mask, 0);
}

static Step *to_user_mask(Machine *machine, Step *step) {
    const uint64_t bits = consume(machine, step, step->in.r2) + (uint64_t)step->in.immediate;
    uint64_t mask = step->in.operation == IA64_SUM ? machine->user_mask | bits : bits;
    if (step->in.operation == IA64_RUM)
        mask = machine->user_mask & ~bits;
    machine->user_mask = mask & MASK_BITS;
    if (mask & MASK_BIG_ENDIAN)
        ab_ia64_fault(machine, step, "big-endian data is not implemented");
    return next_step(machine, step);
}

// The vendor's name in two words; nothing; the number of the last register; and the features: long
// branches, 16-byte atomic accesses, clz and mpy4.
static Step *from_cpuid(Machine *machine, Step *step) {
    static const uint64_t identity[] = {0x6564696241, 0, 0, 4, 0x300000005};
    const uint64_t index = consume(machine, step, step->in.r3) % 256;
    if (index >= AB_COUNT(identity))
        ab_ia64_fault(machine, step, "reserved register/field: there is no cpuid[%d]", (int)index);
    return finish(machine, step, identity[index], 0);
}

static Step *allocate(Machine *machine, Step *step) {
    ab_ia64_resize_frame(machine, step, frame_of_alloc(&step->in));
    return finish(machine, step, machine->ar[AR_PFS], 0);
}

static Step *manage_stack(Machine *machine, Step *step) {
    switch (step->in.operation) {
    case IA64_FLUSHRS: ab_ia64_flush_registers(machine, step); break;
    case IA64_LOADRS:
        require_stopped_engine(machine, step);
        ab_ia64_load_registers(machine, step, machine->ar[AR_RSC] >> RSC_LOADRS_SHIFT & ~7U);
        break;
    case IA64_COVER: ab_ia64_push_frame(machine, frame_size(machine->frame)); break;
    case IA64_CLRRRB:
        machine->frame = frame_with_base(machine->frame, 0);
        machine->floating_base = 0; // fall through
    default: ab_ia64_set_predicate_base(machine, 0); break;
    }
    return next_step(machine, step);
}

// Linux gives these meanings to the first few numbers.
static Step *trap(Machine *machine, Step *step) {
    static const char *const causes[] = {"break", "integer division by zero", "integer overflow"};
    const uint64_t number = (uint64_t)step->in.immediate;
    ab_ia64_fault(machine, step, "%s", causes[number < AB_COUNT(causes) ? number : 0]);
}

Handler *ab_ia64_special_handler(Step *step) {
    const Ia64Instruction *in = &step->in;
    const bool is_plain = in->unit == UNIT_I && (in->r3 == AR_PFS || in->r3 == AR_LC);
    switch (in->operation) {
    case IA64_FROM_IP: return from_ip;
    case IA64_FROM_BR: return from_branch;
    case IA64_TO_BR: return to_branch;
    case IA64_FROM_PR: return from_predicates;
    case IA64_TO_PR:
    case IA64_TO_PR_ROT: return to_predicates;
    case IA64_FROM_AR: return is_plain ? from_plain_application : from_application;
    case IA64_TO_AR:
        step->mask = reserved_bits(in->r3);
        return is_plain ? to_plain_application : to_application;
    case IA64_FROM_UM: return from_user_mask;
    case IA64_TO_UM:
    case IA64_SUM:
    case IA64_RUM: return to_user_mask;
    case IA64_FROM_CPUID: return from_cpuid;
    case IA64_ALLOC: return allocate;
    case IA64_FLUSHRS:
    case IA64_LOADRS:
    case IA64_COVER:
    case IA64_CLRRRB:
    case IA64_CLRRRB_PR: return manage_stack;
    case IA64_SYNC_I: return ab_ia64_refetch;
    case IA64_BREAK: return in->immediate == IA64_SYSTEM_CALL ? ab_ia64_system_call : trap;
    default: return NULL;
    }
}
