// Loads, stores and semaphores, with control and data speculation. A misaligned load or store
// works, since Linux's kernel completes it; a misaligned semaphore faults.
#include "arch/ia64/simulate/machine.h"

#include <inttypes.h>

static _Noreturn void refuse(const Machine *machine, const Step *step, const char *access,
                             uint64_t address) {
    ab_ia64_fault(machine, step, "segmentation fault: the program cannot %s 0x%" PRIx64, access,
                  address);
}

// The 80-bit format takes 10 bytes, aligned to 16.
static uint32_t alignment_of(uint32_t size) {
    return size == 10 ? 16 : size;
}

// The sizes are spelled out so that each copy is a move or two.
static void copy(void *to, const void *from, uint32_t size) {
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

static bool try_load(Machine *machine, uint64_t address, uint32_t size, Uint128 *value) {
    uint8_t *bytes;
    *value = 0;
    if (!ab_ia64_reach_recent(machine->space.readable, address, alignment_of(size), &bytes))
        return ab_ia64_read(&machine->space, address, value, size, MAY_READ);
    copy(value, bytes, size);
    return true;
}

static bool is_misaligned(uint64_t address, uint32_t size) {
    return (address & (alignment_of(size) - 1)) != 0;
}

Uint128 ab_ia64_load(Machine *machine, const Step *step, uint64_t address, uint32_t size) {
    Uint128 value;
    if (!try_load(machine, address, size, &value))
        refuse(machine, step, "read", address);
    machine->counts.misaligned += is_misaligned(address, size);
    return value;
}

static void store_bytes(Machine *machine, const Step *step, uint64_t address, uint32_t size,
                        Uint128 value) {
    uint8_t *bytes;
    if (ab_ia64_reach_recent(machine->space.writable, address, alignment_of(size), &bytes))
        copy(bytes, &value, size);
    else if (!ab_ia64_write(&machine->space, address, &value, size, MAY_WRITE))
        refuse(machine, step, "write", address);
    machine->counts.misaligned += is_misaligned(address, size);
}

static void store_and_invalidate(Machine *machine, const Step *step, uint64_t address,
                                 uint32_t size, Uint128 value) {
    store_bytes(machine, step, address, size, value);
    if (machine->alat.count)
        ab_ia64_alat_invalidate(&machine->alat, address, size);
}

// Whether the ALAT has an entry for a check's register. All but the `.nc` checks clear it.
static bool passes_check(Machine *machine, const Ia64Instruction *check) {
    const uint64_t tag = ab_ia64_alat_tag(machine, check);
    return check->variant == ACCESS_C_NC ? ab_ia64_alat_has(&machine->alat, tag)
                                         : ab_ia64_alat_remove(&machine->alat, tag);
}

// `increment` is a register: r2 where the form has one, and otherwise r0.
static void advance(Machine *machine, const Ia64Instruction *in, uint32_t increment) {
    if (in->increments) {
        machine->r[in->r3] += machine->r[increment] + (uint64_t)in->immediate;
        machine->nat[in->r3] |= machine->nat[increment];
    }
}

static Step *update_address(Machine *machine, Step *step, uint32_t increment) {
    advance(machine, &step->in, increment);
    return next_step(machine, step);
}

typedef enum Outcome { LOADED, DEFERRED, STILL_VALID } Outcome;

// What every kind of load does before it writes its target.
static Outcome load_by_kind(Machine *machine, const Step *step, uint32_t size, Uint128 *value) {
    const Ia64Instruction *in = &step->in;
    const uint32_t kind = in->variant;
    if (kind == ACCESS_S || kind == ACCESS_SA) {
        const uint64_t address = machine->r[in->r3];
        const bool works = !machine->nat[in->r3] && try_load(machine, address, size, value);
        if (kind == ACCESS_SA && works)
            ab_ia64_alat_add(&machine->alat, ab_ia64_alat_tag(machine, in), address, size);
        else if (kind == ACCESS_SA)
            ab_ia64_alat_remove(&machine->alat, ab_ia64_alat_tag(machine, in));
        return works ? LOADED : DEFERRED;
    }
    const uint64_t address = consume(machine, step, in->r3);
    if (kind >= ACCESS_C_CLR && passes_check(machine, in))
        return STILL_VALID;
    *value = ab_ia64_load(machine, step, address, size);
    if (kind == ACCESS_A || kind == ACCESS_C_NC)
        ab_ia64_alat_add(&machine->alat, ab_ia64_alat_tag(machine, in), address, size);
    return LOADED;
}

// st8.spill and ld8.fill keep a NaT in the bit of ar.unat that the address selects.
static uint64_t unat_bit(uint64_t address) {
    return UINT64_C(1) << (address / 8 % 64);
}

static Step *load(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    Uint128 value = 0;
    const Outcome outcome = load_by_kind(machine, step, 1U << in->size, &value);
    const bool fills_nat =
        in->variant == ACCESS_SPILL && (machine->ar[AR_UNAT] & unat_bit(machine->r[in->r3]));
    // The target may also be the increment.
    advance(machine, in, in->r2);
    if (outcome == STILL_VALID)
        return next_step(machine, step);
    return finish(machine, step, (uint64_t)value, outcome == DEFERRED || fills_nat);
}

static Step *store(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const uint64_t address = consume(machine, step, in->r3);
    if (in->variant != ACCESS_SPILL)
        consume(machine, step, in->r2);
    else if (machine->nat[in->r2])
        machine->ar[AR_UNAT] |= unat_bit(address);
    else
        machine->ar[AR_UNAT] &= ~unat_bit(address);
    store_and_invalidate(machine, step, address, 1U << in->size, machine->r[in->r2]);
    return update_address(machine, step, 0);
}

// Plain accesses to memory that was used lately. Without an increment, the immediate is 0.
#define QUICK_ACCESSES(bits)                                                                       \
    static Step *load##bits(Machine *machine, Step *step) {                                        \
        const uint32_t base = step->in.r3;                                                         \
        const uint64_t address = machine->r[base];                                                 \
        uint##bits##_t value;                                                                      \
        uint8_t *bytes;                                                                            \
        if (machine->nat[base] ||                                                                  \
            !ab_ia64_reach_recent(machine->space.readable, address, sizeof value, &bytes))         \
            return load(machine, step);                                                            \
        memcpy(&value, bytes, sizeof value);                                                       \
        machine->r[base] = address + (uint64_t)step->in.immediate;                                 \
        return finish(machine, step, value, 0);                                                    \
    }                                                                                              \
    static Step *store##bits(Machine *machine, Step *step) {                                       \
        const uint32_t base = step->in.r3;                                                         \
        const uint64_t address = machine->r[base];                                                 \
        const uint##bits##_t value = (uint##bits##_t)machine->r[step->in.r2];                      \
        uint8_t *bytes;                                                                            \
        if (machine->nat[base] || machine->nat[step->in.r2] || machine->alat.count ||              \
            !ab_ia64_reach_recent(machine->space.writable, address, sizeof value, &bytes))         \
            return store(machine, step);                                                           \
        memcpy(bytes, &value, sizeof value);                                                       \
        machine->r[base] = address + (uint64_t)step->in.immediate;                                 \
        return next_step(machine, step);                                                           \
    }

QUICK_ACCESSES(8)
QUICK_ACCESSES(16)
QUICK_ACCESSES(32)
QUICK_ACCESSES(64)

static Real from_memory(const Ia64Instruction *in, Uint128 bits) {
    switch (in->size) {
    case FORMAT_INTEGER: return ab_real_integer((uint64_t)bits);
    case FORMAT_SINGLE: return ab_real_from_single((uint32_t)bits);
    case FORMAT_DOUBLE: return ab_real_from_double((uint64_t)bits);
    default:
        return in->variant == ACCESS_SPILL ? ab_real_from_spill(bits) : ab_real_from_extended(bits);
    }
}

static Uint128 to_memory(const Ia64Instruction *in, Real value) {
    switch (in->size) {
    case FORMAT_INTEGER: return value.significand;
    case FORMAT_SINGLE: return ab_real_to_single(value);
    case FORMAT_DOUBLE: return ab_real_to_double(value);
    default:
        return in->variant == ACCESS_SPILL ? ab_real_to_spill(value) : ab_real_to_extended(value);
    }
}

static Step *load_float(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    Uint128 bits = 0;
    const Outcome outcome = load_by_kind(machine, step, ab_ia64_float_bytes(in), &bits);
    if (outcome != STILL_VALID)
        *float_register(machine, in->r1) = outcome == LOADED ? from_memory(in, bits) : REAL_NAT;
    return update_address(machine, step, in->r2);
}

// A plain load of a double or an integer from memory that was used lately.
static Step *load_float64(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    uint64_t bits;
    uint8_t *bytes;
    if (machine->nat[in->r3] ||
        !ab_ia64_reach_recent(machine->space.readable, machine->r[in->r3], sizeof bits, &bytes))
        return load_float(machine, step);
    memcpy(&bits, bytes, sizeof bits);
    *float_register(machine, in->r1) =
        in->size == FORMAT_INTEGER ? ab_real_integer(bits) : ab_real_from_double(bits);
    return update_address(machine, step, in->r2);
}

static Step *load_float_pair(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    if (physical_float(machine, in->r1) % 2 == physical_float(machine, in->r2) % 2)
        ab_ia64_fault(machine, step, "illegal operation: one target must be odd and one even");
    const uint32_t size = ab_ia64_float_bytes(in);
    Uint128 bits = 0;
    const Outcome outcome = load_by_kind(machine, step, 2 * size, &bits);
    for (uint32_t i = 0; i < 2 && outcome != STILL_VALID; i++)
        *float_register(machine, i ? in->r2 : in->r1) =
            outcome == LOADED ? from_memory(in, bits >> (8 * size * i)) : REAL_NAT;
    return update_address(machine, step, 0);
}

static Step *store_float(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const uint64_t address = consume(machine, step, in->r3);
    const Real value = *float_register(machine, in->r2);
    if (in->variant != ACCESS_SPILL && ab_real_is_nat(value))
        ab_ia64_fault(machine, step, "register NaT consumption: f%u is NaTVal", in->r2);
    store_and_invalidate(machine, step, address, ab_ia64_float_bytes(in), to_memory(in, value));
    return update_address(machine, step, 0);
}

static Step *prefetch(Machine *machine, Step *step) {
    enum { FETCH_FAULTS = 2 };
    if (step->in.variant & FETCH_FAULTS)
        ab_ia64_load(machine, step, consume(machine, step, step->in.r3), 1);
    return update_address(machine, step, step->in.r2);
}

static uint64_t atomic_address(const Machine *machine, const Step *step, uint32_t size) {
    const uint64_t address = consume(machine, step, step->in.r3);
    if (is_misaligned(address, size))
        ab_ia64_fault(machine, step, "unaligned data reference: 0x%" PRIx64, address);
    return address;
}

static Step *semaphore(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const bool is_wide = in->operation == IA64_CMP8XCHG16;
    const uint32_t size = is_wide ? 8 : 1U << in->size;
    const uint64_t address = atomic_address(machine, step, size);
    const uint64_t operand = consume(machine, step, in->r2);
    const uint64_t old = (uint64_t)ab_ia64_load(machine, step, address, size);
    if (in->operation == IA64_FETCHADD)
        store_and_invalidate(machine, step, address, size, old + (uint64_t)in->immediate);
    else if (in->operation != IA64_XCHG && old != machine->ar[AR_CCV])
        store_bytes(machine, step, address, size, old); // it still needs the right to write
    else if (is_wide)
        store_and_invalidate(machine, step, address - address % 16, 16,
                             (Uint128)machine->ar[AR_CSD] << 64 | operand);
    else
        store_and_invalidate(machine, step, address, size, operand);
    return finish(machine, step, old, 0);
}

static Step *load_wide(Machine *machine, Step *step) {
    const Uint128 value = ab_ia64_load(machine, step, atomic_address(machine, step, 16), 16);
    machine->ar[AR_CSD] = (uint64_t)(value >> 64);
    return finish(machine, step, (uint64_t)value, 0);
}

static Step *store_wide(Machine *machine, Step *step) {
    const Uint128 value = (Uint128)machine->ar[AR_CSD] << 64 | consume(machine, step, step->in.r2);
    store_and_invalidate(machine, step, atomic_address(machine, step, 16), 16, value);
    return next_step(machine, step);
}

static Step *probe(Machine *machine, Step *step) {
    uint64_t available;
    const uint8_t *bytes = ab_ia64_reach(&machine->space, consume(machine, step, step->in.r3),
                                         step->in.variant ? MAY_WRITE : MAY_READ, &available);
    return finish(machine, step, bytes != NULL, 0);
}

static Step *check_speculation(Machine *machine, Step *step) {
    const bool failed = step->in.operation == IA64_CHK_S
                            ? machine->nat[step->in.r2]
                            : ab_real_is_nat(*float_register(machine, step->in.r2));
    return failed ? jump(machine, step) : next_step(machine, step);
}

static Step *check_advanced(Machine *machine, Step *step) {
    return passes_check(machine, &step->in) ? next_step(machine, step) : jump(machine, step);
}

static Step *invalidate(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    if (in->operation == IA64_INVALA)
        machine->alat.count = 0;
    else
        ab_ia64_alat_remove(&machine->alat, ab_ia64_alat_tag(machine, in));
    return next_step(machine, step);
}

Handler *ab_ia64_access_handler(Step *step) {
    static Handler *const loads[] = {load8, load16, load32, load64};
    static Handler *const stores[] = {store8, store16, store32, store64};
    const Ia64Instruction *in = &step->in;
    const bool is_plain = in->variant == ACCESS_PLAIN || in->variant == ACCESS_S ||
                          in->variant == ACCESS_BIAS || in->variant == ACCESS_ORDERED;
    switch (in->operation) {
    case IA64_LD: return is_plain && in->r2 == 0 ? loads[in->size] : load;
    case IA64_ST: return is_plain ? stores[in->size] : store;
    case IA64_LDF: return is_plain && ab_ia64_float_bytes(in) == 8 ? load_float64 : load_float;
    case IA64_LDFP: return load_float_pair;
    case IA64_STF: return store_float;
    case IA64_LD16: return load_wide;
    case IA64_ST16: return store_wide;
    case IA64_LFETCH: return prefetch;
    case IA64_CMPXCHG:
    case IA64_CMP8XCHG16:
    case IA64_XCHG:
    case IA64_FETCHADD: return semaphore;
    case IA64_PROBE: return probe;
    case IA64_CHK_S:
    case IA64_CHK_S_F: return check_speculation;
    case IA64_CHK_A:
    case IA64_CHK_A_F: return check_advanced;
    case IA64_INVALA:
    case IA64_INVALA_E:
    case IA64_INVALA_E_F: return invalidate;
    default: return NULL;
    }
}
