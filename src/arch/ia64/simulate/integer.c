// Integer arithmetic, bit fields and compares. A NaT in any operand spreads to the result.
#include "arch/ia64/simulate/machine.h"

// Declares the handler of an operation on `a`, which is r2 or the immediate, and `b`, which is r3.
#define OPERATION(name, ...)                                                                       \
    static Step *name(Machine *machine, Step *step) {                                              \
        const Ia64Instruction *in = &step->in;                                                     \
        __attribute__((unused)) const uint64_t a = machine->r[in->r2] + (uint64_t)in->immediate,   \
                                               b = machine->r[in->r3];                             \
        return finish(machine, step, __VA_ARGS__, machine->nat[in->r2] | machine->nat[in->r3]);    \
    }

// The same, where only one register is read.
#define UNARY(name, source, ...)                                                                   \
    static Step *name(Machine *machine, Step *step) {                                              \
        const Ia64Instruction *in = &step->in;                                                     \
        const uint64_t a = machine->r[in->source];                                                 \
        return finish(machine, step, __VA_ARGS__, machine->nat[in->source]);                       \
    }

// A 32-bit pointer takes its region from its top two bits.
static uint64_t swizzled(uint64_t sum, uint64_t pointer) {
    return (uint32_t)sum | (pointer >> 30 & 3) << 61;
}

// clang-format off
OPERATION(add, a + b)
OPERATION(subtract, a - b)
OPERATION(bitwise_and, a & b)
OPERATION(bitwise_andcm, a & ~b)
OPERATION(bitwise_or, a | b)
OPERATION(bitwise_xor, a ^ b)
OPERATION(shift_add, (a << in->position) + b)
OPERATION(add_pointer, swizzled((a << in->position) + b, b))
OPERATION(shift_left, b > 63 ? 0 : a << b)
OPERATION(shift_right, a > 63 ? 0 : b >> a)
OPERATION(shift_right_signed, (uint64_t)((int64_t)b >> AB_MIN(a, 63)))
OPERATION(shift_pair, (uint64_t)(((Uint128)a << 64 | b) >> (in->position & 63)))
OPERATION(deposit, (a << in->position & step->mask) | (b & ~step->mask))
UNARY(add_immediate, r3, a + (uint64_t)in->immediate)
UNARY(deposit_in_zero, r2, a << in->position & step->mask)
UNARY(extract, r3, a >> in->position & step->mask)
UNARY(extract_signed, r3, (uint64_t)ab_signed_bits(a >> in->position, (uint32_t)step->mask))
// clang-format on

static Step *set_immediate(Machine *machine, Step *step) {
    return finish(machine, step, (uint64_t)step->in.immediate, 0);
}

Step *ab_ia64_conclude(Machine *machine, Step *step, Verdict verdict) {
    const bool holds = verdict == VERDICT_TRUE;
    const uint64_t first = UINT64_C(1) << step->in.r1, second = UINT64_C(1) << step->in.r4;
    const uint64_t others = machine->predicates & ~step->mask;
    switch (step->in.type) {
    case COMPARE_AND: machine->predicates = holds ? machine->predicates : others; break;
    case COMPARE_OR: machine->predicates |= holds ? step->mask : 0; break;
    case COMPARE_OR_ANDCM:
        machine->predicates = holds ? others | first : machine->predicates;
        break;
    default:
        machine->predicates = verdict == VERDICT_NAT ? others : others | (holds ? first : second);
        break;
    }
    return next_step(machine, step);
}

static Step *compare(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const uint64_t a = machine->r[in->r2] + (uint64_t)in->immediate;
    const bool holds = ab_ia64_relation_holds(in->variant, in->size, a, machine->r[in->r3]);
    return ab_ia64_conclude(machine, step,
                            machine->nat[in->r2] | machine->nat[in->r3] ? VERDICT_NAT
                                                                        : verdict_of(holds));
}

// Compares that are not parallel have a handler for each relation and size.
#define COMPARE(name, type, relation)                                                              \
    static Step *name(Machine *machine, Step *step) {                                              \
        const Ia64Instruction *in = &step->in;                                                     \
        if (machine->nat[in->r2] | machine->nat[in->r3])                                           \
            return compare(machine, step);                                                         \
        const type a = (type)(machine->r[in->r2] + (uint64_t)in->immediate);                       \
        const type b = (type)machine->r[in->r3];                                                   \
        const uint32_t first = in->r1, second = in->r4;                                            \
        machine->predicates =                                                                      \
            (machine->predicates & ~step->mask) | UINT64_C(1) << (a relation b ? first : second);  \
        return next_step(machine, step);                                                           \
    }

COMPARE(less, int64_t, <)
COMPARE(below, uint64_t, <)
COMPARE(equal, uint64_t, ==)
COMPARE(less4, int32_t, <)
COMPARE(below4, uint32_t, <)
COMPARE(equal4, uint32_t, ==)

static Step *test_bit(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const bool holds = (machine->r[in->r3] >> in->position & 1) == in->variant;
    return ab_ia64_conclude(machine, step, machine->nat[in->r3] ? VERDICT_NAT : verdict_of(holds));
}

static Step *test_nat(Machine *machine, Step *step) {
    return ab_ia64_conclude(machine, step,
                            verdict_of(machine->nat[step->in.r3] == step->in.variant));
}

// Features 32 and 33 are clz and mpy4.
static Step *test_feature(Machine *machine, Step *step) {
    return ab_ia64_conclude(machine, step,
                            verdict_of((step->in.position <= 33) == step->in.variant));
}

static Handler *compare_handler(Step *step) {
    static Handler *const plain[2][3] = {{less4, below4, equal4}, {less, below, equal}};
    const Ia64Instruction *in = &step->in;
    step->mask = predicate_bit(in->r1) | predicate_bit(in->r4);
    switch (in->operation) {
    case IA64_TBIT: return test_bit;
    case IA64_TNAT: return test_nat;
    case IA64_TF: return test_feature;
    default: return in->type > COMPARE_UNC ? compare : plain[in->size == 3][in->variant];
    }
}

// A field ends at bit 63, whatever its length says. Extensions are fields at position 0.
static Handler *field_handler(Step *step) {
    const Ia64Instruction *in = &step->in;
    const bool extends = in->operation == IA64_SXT || in->operation == IA64_ZXT;
    const uint32_t length = extends ? 8U << in->size : AB_MIN(in->length, 64U - in->position);
    if (in->operation == IA64_DEP || in->operation == IA64_DEP_Z) {
        step->mask = ab_low_mask(length) << in->position;
        return in->r3 == 0 && in->immediate == 0 ? deposit_in_zero : deposit;
    }
    const bool is_signed = in->operation == IA64_SXT || in->variant == SHIFT_SIGNED;
    step->mask = is_signed ? length : ab_low_mask(length);
    return is_signed ? extract_signed : extract;
}

Handler *ab_ia64_integer_handler(Step *step) {
    static Handler *const logic[] = {bitwise_and, bitwise_andcm, bitwise_or, bitwise_xor};
    const Ia64Instruction *in = &step->in;
    switch (in->operation) {
    case IA64_ADD: return in->r2 ? add : in->r3 ? add_immediate : set_immediate;
    case IA64_SUB: return subtract;
    case IA64_LOGIC: return logic[in->variant];
    case IA64_SHLADD: return shift_add;
    case IA64_ADDP4:
    case IA64_SHLADDP4: return add_pointer;
    case IA64_SHL: return shift_left;
    case IA64_SHR: return in->variant == SHIFT_SIGNED ? shift_right_signed : shift_right;
    case IA64_SHRP: return shift_pair;
    case IA64_EXTR:
    case IA64_DEP:
    case IA64_DEP_Z:
    case IA64_SXT:
    case IA64_ZXT: return field_handler(step);
    case IA64_CMP:
    case IA64_TBIT:
    case IA64_TNAT:
    case IA64_TF: return compare_handler(step);
    default: return NULL;
    }
}
