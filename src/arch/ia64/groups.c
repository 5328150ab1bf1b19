// The dependencies that Itanium forbids within a group, and the exceptions.
#include "arch/ia64/groups.h"

static const Dependency none = {NO_HAZARD, 0};

static bool has(const Ia64Resources *resources, uint32_t resource) {
    for (uint32_t i = 0; i < resources->count; i++)
        if (resources->items[i] == resource)
            return true;
    return false;
}

static Dependency on_first_predicate(Hazard hazard, uint64_t predicates) {
    return (Dependency){hazard, IA64_P0 + (uint32_t)__builtin_ctzll(predicates)};
}

// The targets that two parallel compares of one type may share: each in the same role.
static uint64_t shared_targets(const Ia64Instruction *a, const Ia64Instruction *b) {
    if (a->type != b->type || a->type < COMPARE_AND)
        return 0;
    if (a->type != COMPARE_OR_ANDCM)
        return UINT64_MAX;
    return (uint64_t)(a->r1 == b->r1) << a->r1 | (uint64_t)(a->r4 == b->r4) << a->r4;
}

static uint64_t predicates_written(const GroupMember *member, bool runs) {
    const bool is_certain =
        ab_ia64_is_unconditional(&member->in) || ab_ia64_is_loop_branch(&member->in);
    return runs || is_certain ? member->effects.writes.predicates : 0;
}

static Dependency on_predicates(const GroupMember *earlier, const GroupMember *later,
                                uint32_t running) {
    const Ia64Instruction *a = &earlier->in, *b = &later->in;
    const uint64_t written = predicates_written(earlier, running & EARLIER_RUNS);
    // A branch sees a predicate from the integer units at once.
    const bool is_forwarded = ab_ia64_is_branch(b) && (a->unit == UNIT_M || a->unit == UNIT_I);
    const uint64_t read = (is_forwarded ? 0 : UINT64_C(1) << b->qp) |
                          (running & LATER_RUNS ? later->effects.reads.predicates : 0);
    if (written & read)
        return on_first_predicate(READ_AFTER_WRITE, written & read);

    const uint64_t rewritten =
        written & predicates_written(later, running & LATER_RUNS) & ~shared_targets(a, b);
    if (rewritten)
        return on_first_predicate(WRITE_AFTER_WRITE, rewritten);
    if (ab_ia64_is_branch(a) && a->qp == 63 && ab_ia64_rotates(b))
        return (Dependency){WRITE_AFTER_READ, IA64_P0 + 63};
    return none;
}

static bool is_spill_or_fill(const Ia64Instruction *in) {
    return (in->operation == IA64_LD || in->operation == IA64_ST) && in->variant == ACCESS_SPILL;
}

// Each takes the bit of ar.unat that its address selects, which only the same register is known to.
static bool use_different_nat_bits(const Ia64Instruction *a, const Ia64Instruction *b) {
    return is_spill_or_fill(a) && is_spill_or_fill(b) && a->r3 != b->r3;
}

static bool may_read_at_once(const Ia64Instruction *a, const Ia64Instruction *b,
                             uint32_t resource) {
    if (ab_ia64_is_check_load(a))
        return a->operation == IA64_LD ? resource == (uint32_t)IA64_R0 + a->r1
                                       : resource >= IA64_F0;
    if (a->operation == IA64_TO_BR)
        return ab_ia64_is_branch(b);
    if (resource == RESOURCE_AR0 + AR_PFS)
        return b->operation == IA64_BR_RET;
    return resource == RESOURCE_AR0 + AR_UNAT && use_different_nat_bits(a, b);
}

static bool raises_flags(const Ia64Instruction *in) {
    return in->unit == UNIT_F && in->operation != IA64_FCLRF;
}

static bool may_both_write(const Ia64Instruction *a, const Ia64Instruction *b, uint32_t resource) {
    if (resource >= RESOURCE_FLAGS0 && resource < RESOURCE_FRAME)
        return raises_flags(a) && raises_flags(b);
    return resource == RESOURCE_AR0 + AR_UNAT && use_different_nat_bits(a, b);
}

static Dependency on_registers(const GroupMember *earlier, const GroupMember *later) {
    const Ia64Resources *written = &earlier->effects.writes;
    for (uint32_t i = 0; i < written->count; i++) {
        const uint32_t resource = written->items[i];
        if (resource == RESOURCE_USER_MASK ||
            (resource < IA64_P0 && ab_ia64.registers[resource].is_constant))
            continue;
        if (has(&later->effects.reads, resource) &&
            !may_read_at_once(&earlier->in, &later->in, resource))
            return (Dependency){READ_AFTER_WRITE, resource};
        if (has(&later->effects.writes, resource) &&
            !may_both_write(&earlier->in, &later->in, resource))
            return (Dependency){WRITE_AFTER_WRITE, resource};
    }
    return none;
}

// The user mask's bits are resources of their own. Accesses to memory read two, and writing a
// floating-point register sets one of another two.
static uint64_t mask_bits_written(const GroupMember *member) {
    const Ia64Resources *writes = &member->effects.writes;
    if (has(writes, RESOURCE_USER_MASK))
        return member->in.operation == IA64_TO_UM ? UINT64_MAX : (uint64_t)member->in.immediate;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < writes->count; i++)
        if (writes->items[i] >= IA64_F0 && writes->items[i] < IA64_P0)
            bits |= writes->items[i] < IA64_F0 + 32 ? MASK_LOW_FLOATS : MASK_HIGH_FLOATS;
    return bits;
}

static uint64_t mask_bits_read(const Ia64Instruction *in) {
    if (ab_ia64_accesses_memory(in) && in->operation != IA64_LFETCH)
        return MASK_BIG_ENDIAN | MASK_ALIGNMENT;
    return in->operation == IA64_FROM_UM ? UINT64_MAX : 0;
}

static Dependency on_user_mask(const GroupMember *earlier, const GroupMember *later) {
    if (!ab_ia64_names_user_mask(&earlier->in) && !ab_ia64_names_user_mask(&later->in))
        return none;
    const uint64_t read = mask_bits_read(&later->in);
    const uint64_t written = mask_bits_written(earlier);
    if (written & (read | mask_bits_written(later)))
        return (Dependency){written & read ? READ_AFTER_WRITE : WRITE_AFTER_WRITE,
                            RESOURCE_USER_MASK};
    return none;
}

static Dependency on_rotating(const Ia64Resources *resources, uint32_t general_count) {
    for (uint32_t i = 0; i < resources->count; i++) {
        const uint32_t resource = resources->items[i];
        if (resource - (IA64_R0 + IA64_FIRST_STACKED) < general_count ||
            (resource >= IA64_F0 + 32 && resource < IA64_P0))
            return (Dependency){READ_AFTER_WRITE, resource};
    }
    return none;
}

// A pipelined loop's branch renames every rotating register, even when it is not taken.
static Dependency on_rotation(const GroupMember *earlier, const GroupMember *later, bool runs) {
    const Ia64Effects *effects = &later->effects;
    if (!ab_ia64_rotates(&earlier->in))
        return none;
    const uint64_t named = UINT64_C(1) << later->in.qp | predicates_written(later, runs);
    if (named & IA64_ROTATING_PREDICATES)
        return on_first_predicate(READ_AFTER_WRITE, named & IA64_ROTATING_PREDICATES);
    if (!runs)
        return none;
    const Dependency read = on_rotating(&effects->reads, earlier->rotating);
    return read.hazard ? read : on_rotating(&effects->writes, earlier->rotating);
}

Dependency ab_ia64_dependency(const GroupMember *earlier, const GroupMember *later,
                              uint32_t running) {
    const Ia64Instruction *a = &earlier->in;
    // A loop branch does its work whatever its predicate. Any other branch that runs ends the
    // group.
    if (ab_ia64_is_loop_branch(a))
        running |= EARLIER_RUNS;
    else if (ab_ia64_is_branch(a))
        running &= LATER_RUNS;
    if (ab_ia64_is_loop_branch(&later->in))
        running |= LATER_RUNS;

    Dependency found = on_predicates(earlier, later, running);
    if (!found.hazard && running == BOTH_RUN)
        found = on_registers(earlier, later);
    if (!found.hazard && running == BOTH_RUN)
        found = on_user_mask(earlier, later);
    return found.hazard ? found : on_rotation(earlier, later, running & LATER_RUNS);
}
