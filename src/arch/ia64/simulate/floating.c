// The floating-point unit. An instruction takes its rounding from one of ar.fpsr's four status
// fields and leaves its flags there. The paired forms do the same to each half of a significand,
// as a single.
#include "arch/ia64/simulate/machine.h"

// ar.fpsr is six bits that disable traps, then the fields.
enum { TRAP_BITS = 6, FIELD_BITS = 13, FLAGS_SHIFT = 7, ALL_RAISED = 63 };
enum { CONTROL_FLUSH = 1, CONTROL_WIDE = 2, CONTROL_NO_TRAPS = 64, ALL_CONTROLS = 127 };

static uint32_t field_shift(uint32_t field) {
    return TRAP_BITS + field * FIELD_BITS;
}

static uint32_t status_field(const Machine *machine, uint32_t field) {
    return (uint32_t)(machine->ar[AR_FPSR] >> field_shift(field));
}

static Rounding rounding_for(const Machine *machine, const Ia64Instruction *in) {
    static const Rounding formats[] = {[PRECISION_DYNAMIC] = {.precision = 64, .exponent_bits = 15},
                                       [PRECISION_SINGLE] = {.precision = 24, .exponent_bits = 8},
                                       [PRECISION_DOUBLE] = {.precision = 53, .exponent_bits = 11},
                                       [PRECISION_PAIR] = {.precision = 24, .exponent_bits = 8}};
    static const uint8_t precisions[] = {24, 64, 53, 64};
    const uint32_t controls = status_field(machine, in->status);
    Rounding rounding = formats[in->size];
    if (in->size == PRECISION_DYNAMIC)
        rounding.precision = precisions[controls >> 2 & 3];
    if ((controls & CONTROL_WIDE) && in->size != PRECISION_PAIR)
        rounding.exponent_bits = 17;
    rounding.direction = controls >> 4 & 3;
    rounding.flush_to_zero = controls & CONTROL_FLUSH;
    return rounding;
}

static void record(Machine *machine, const Step *step, uint32_t raised) {
    static const char *const names[] = {"invalid operation", "denormal operand", "division by zero",
                                        "overflow",          "underflow",        "inexact result"};
    const uint32_t trapped = raised & ~(uint32_t)machine->ar[AR_FPSR];
    if (trapped && !(status_field(machine, step->in.status) & CONTROL_NO_TRAPS))
        ab_ia64_fault(machine, step, "floating-point exception: %s", names[__builtin_ctz(trapped)]);
    machine->ar[AR_FPSR] |= (uint64_t)raised << (field_shift(step->in.status) + FLAGS_SHIFT);
}

// A register that the form does not have is f0.
typedef struct Operands {
    Real f2, f3, f4;
} Operands;

static Operands operands_of(Machine *machine, const Ia64Instruction *in) {
    return (Operands){*float_register(machine, in->r2), *float_register(machine, in->r3),
                      *float_register(machine, in->r4)};
}

static bool has_nat(const Operands *x) {
    return ab_real_is_nat(x->f2) || ab_real_is_nat(x->f3) || ab_real_is_nat(x->f4);
}

static Step *finish_float(Machine *machine, Step *step, Real value) {
    *float_register(machine, step->in.r1) = value;
    return next_step(machine, step);
}

static Real half_of(Real pair, uint32_t half) {
    return ab_real_from_single((uint32_t)(pair.significand >> (32 * half)));
}

static uint32_t fused_options(const Ia64Instruction *in) {
    return (in->operation == IA64_FNMA ? NEGATE_PRODUCT : 0) |
           (in->operation == IA64_FMS ? NEGATE_ADDEND : 0) | (in->r2 == 0 ? NO_ADDEND : 0);
}

static __attribute__((flatten)) Step *multiply_add(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const Real *a = float_register(machine, in->r3), *b = float_register(machine, in->r4);
    const Real *c = float_register(machine, in->r2);
    if (ab_real_is_nat(*a) || ab_real_is_nat(*b) || ab_real_is_nat(*c))
        return finish_float(machine, step, REAL_NAT);
    machine->rounding = rounding_for(machine, in);
    ab_real_fused(&machine->rounding, a, b, c, (uint32_t)step->mask,
                  float_register(machine, in->r1));
    record(machine, step, machine->rounding.raised);
    return next_step(machine, step);
}

// Gives f3 if the two are equal or unordered.
static Real extreme(Rounding *rounding, uint32_t variant, const Operands *x) {
    Real a = x->f2, b = x->f3;
    if (variant & MINMAX_ABSOLUTE)
        a.negative = b.negative = false;
    const bool wins = variant & MINMAX_MAX ? ab_real_compare(rounding, FCMP_LT, b, a)
                                           : ab_real_compare(rounding, FCMP_LT, a, b);
    return wins ? x->f2 : x->f3;
}

static Real merged(uint32_t variant, const Operands *x) {
    return (Real){x->f3.significand, variant == MERGE_SE ? x->f2.exponent : x->f3.exponent,
                  x->f2.negative != (variant == MERGE_NS)};
}

static uint64_t converted(Rounding *rounding, uint32_t variant, Real value, uint32_t width) {
    if (variant & CONVERT_TRUNCATE)
        rounding->direction = TOWARD_ZERO;
    return ab_real_to_integer(rounding, value, width, variant & CONVERT_UNSIGNED);
}

static Real scalar_result(Rounding *rounding, const Ia64Instruction *in, const Operands *x) {
    switch (in->operation) {
    case IA64_FMINMAX: return extreme(rounding, in->variant, x);
    case IA64_FMERGE: return merged(in->variant, x);
    case IA64_FCVT_FX: return ab_real_integer(converted(rounding, in->variant, x->f2, 64));
    case IA64_FCVT_XF: return ab_real_from_integer((int64_t)x->f2.significand);
    default: {
        Real result;
        ab_real_fused(rounding, &x->f3, &x->f4, &x->f2, fused_options(in), &result);
        return result;
    }
    }
}

static uint32_t half_result(Rounding *rounding, const Ia64Instruction *in, const Operands *pairs,
                            uint32_t half) {
    const Operands x = {half_of(pairs->f2, half), half_of(pairs->f3, half),
                        half_of(pairs->f4, half)};
    const uint32_t fraction = (uint32_t)ab_low_mask(23);
    switch (in->operation) {
    case IA64_FCVT_FX: return (uint32_t)converted(rounding, in->variant, x.f2, 32);
    case IA64_FPCMP: {
        const bool holds = ab_real_compare(rounding, in->variant % FCMP_NEGATED, x.f2, x.f3);
        return holds != (in->variant >= FCMP_NEGATED) ? UINT32_MAX : 0;
    }
    case IA64_FMERGE:
        if (in->variant == MERGE_SE)
            return (ab_real_to_single(x.f2) & ~fraction) | (ab_real_to_single(x.f3) & fraction);
        break;
    default: break;
    }
    return ab_real_to_single(scalar_result(rounding, in, &x));
}

static Step *arithmetic(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const Operands x = operands_of(machine, in);
    if (has_nat(&x))
        return finish_float(machine, step, REAL_NAT);
    Rounding rounding = rounding_for(machine, in);
    const Real result = in->size == PRECISION_PAIR
                            ? ab_real_integer((uint64_t)half_result(&rounding, in, &x, 1) << 32 |
                                              half_result(&rounding, in, &x, 0))
                            : scalar_result(&rounding, in, &x);
    record(machine, step, rounding.raised);
    return finish_float(machine, step, result);
}

static uint64_t multiplied(uint32_t variant, uint64_t a, uint64_t b, uint64_t addend) {
    const Uint128 sum = (Uint128)a * b + addend;
    if (variant == XMA_LOW)
        return (uint64_t)sum;
    const uint64_t high = (uint64_t)(sum >> 64);
    return variant == XMA_HIGH ? high - (a >> 63) * b - (b >> 63) * a : high;
}

static Step *multiply_integers(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const Real *a = float_register(machine, in->r3), *b = float_register(machine, in->r4);
    const Real *c = float_register(machine, in->r2);
    if (ab_real_is_nat(*a) || ab_real_is_nat(*b) || ab_real_is_nat(*c))
        return finish_float(machine, step, REAL_NAT);
    const uint64_t sum = multiplied(in->variant, a->significand, b->significand, c->significand);
    return finish_float(machine, step, ab_real_integer(sum));
}

static uint64_t joined(uint64_t left, uint64_t right) {
    return left << 32 | (right & UINT32_MAX);
}

static uint64_t significand_result(const Ia64Instruction *in, const Operands *x) {
    enum { SWAP_NEGATE_LEFT = 1, SWAP_NEGATE_RIGHT, MIX_RIGHT = 2, MIX_LEFT };
    const uint64_t a = x->f2.significand, b = x->f3.significand, c = x->f4.significand;
    const uint32_t variant = in->variant;
    switch (in->operation) {
    case IA64_FSELECT: return (b & a) | (c & ~a);
    case IA64_FPACK: return joined(ab_real_to_single(x->f2), ab_real_to_single(x->f3));
    case IA64_FSWAP:
        return joined(b, a >> 32) ^ joined((uint64_t)(variant == SWAP_NEGATE_LEFT) << 31,
                                           (uint64_t)(variant == SWAP_NEGATE_RIGHT) << 31);
    case IA64_FMIX:
        return joined(variant == MIX_RIGHT ? a : a >> 32, variant == MIX_LEFT ? b >> 32 : b);
    case IA64_FSXT: return joined(-(a >> (32 * variant + 31) & 1), b >> (32 * variant));
    default: return (uint64_t[]){a & b, a & ~b, a | b, a ^ b}[variant];
    }
}

static Step *on_significands(Machine *machine, Step *step) {
    const Operands x = operands_of(machine, &step->in);
    return finish_float(
        machine, step, has_nat(&x) ? REAL_NAT : ab_real_integer(significand_result(&step->in, &x)));
}

static Real approximation(Rounding *rounding, const Ia64Instruction *in, Real a, Real b,
                          bool *refine) {
    const bool is_half = in->size == PRECISION_PAIR;
    return in->operation == IA64_FRCPA ? ab_real_reciprocal(rounding, a, b, is_half, refine)
                                       : ab_real_reciprocal_root(rounding, b, is_half, refine);
}

static Real paired_approximation(Rounding *rounding, const Ia64Instruction *in, Real a, Real b,
                                 bool *refine) {
    bool refine_left;
    const Real left = approximation(rounding, in, half_of(a, 1), half_of(b, 1), &refine_left);
    const Real right = approximation(rounding, in, half_of(a, 0), half_of(b, 0), refine);
    *refine &= refine_left;
    return ab_real_integer(joined(ab_real_to_single(left), ab_real_to_single(right)));
}

static Step *approximate(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    const Real a = *float_register(machine, in->r2), b = *float_register(machine, in->r3);
    machine->predicates &= ~step->mask;
    if (ab_real_is_nat(a) || ab_real_is_nat(b))
        return finish_float(machine, step, REAL_NAT);
    Rounding rounding = rounding_for(machine, in);
    bool refine;
    const Real result = in->size == PRECISION_PAIR
                            ? paired_approximation(&rounding, in, a, b, &refine)
                            : approximation(&rounding, in, a, b, &refine);
    record(machine, step, rounding.raised);
    machine->predicates |= refine ? step->mask : 0;
    return finish_float(machine, step, result);
}

static Step *compare(Machine *machine, Step *step) {
    const Real a = *float_register(machine, step->in.r2), b = *float_register(machine, step->in.r3);
    if (ab_real_is_nat(a) || ab_real_is_nat(b))
        return ab_ia64_conclude(machine, step, VERDICT_NAT);
    Rounding rounding = {0};
    const bool holds = ab_real_compare(&rounding, step->in.variant, a, b);
    record(machine, step, rounding.raised);
    return ab_ia64_conclude(machine, step, verdict_of(holds));
}

static Step *classify(Machine *machine, Step *step) {
    const Real value = *float_register(machine, step->in.r2);
    const RealClass kind = ab_real_class(value);
    const uint64_t wanted = (uint64_t)step->in.immediate;
    const bool sign_fits =
        kind >= REAL_SIGNALLING || (wanted & (value.negative ? REAL_NEGATIVE : REAL_POSITIVE));
    const bool holds = sign_fits && (wanted & kind);
    return ab_ia64_conclude(machine, step,
                            kind == REAL_NOT_A_THING && !holds ? VERDICT_NAT : verdict_of(holds));
}

static Step *get_significand(Machine *machine, Step *step) {
    const Real *value = float_register(machine, step->in.r2);
    return finish(machine, step, value->significand, ab_real_is_nat(*value));
}

static Step *get(Machine *machine, Step *step) {
    const Real value = *float_register(machine, step->in.r2);
    uint64_t bits;
    switch (step->in.variant) {
    case TRANSFER_EXP: bits = (uint64_t)(ab_real_to_spill(value) >> 64); break;
    case TRANSFER_SINGLE: bits = ab_real_to_single(value); break;
    default: bits = ab_real_to_double(value); break;
    }
    return finish(machine, step, bits, ab_real_is_nat(value));
}

static Real from_general(uint32_t transfer, uint64_t bits) {
    switch (transfer) {
    case TRANSFER_EXP: return ab_real_from_spill((Uint128)bits << 64 | REAL_TOP_BIT);
    case TRANSFER_SINGLE: return ab_real_from_single((uint32_t)bits);
    case TRANSFER_DOUBLE: return ab_real_from_double(bits);
    default: return ab_real_integer(bits);
    }
}

static Step *set(Machine *machine, Step *step) {
    const Real value = from_general(step->in.variant, machine->r[step->in.r2]);
    return finish_float(machine, step, machine->nat[step->in.r2] ? REAL_NAT : value);
}

// fsetc derives a field's controls from those of field 0.
static Step *set_controls(Machine *machine, Step *step) {
    const uint64_t controls = (status_field(machine, 0) & step->in.position) | step->in.length;
    const uint32_t shift = field_shift(step->in.status);
    machine->ar[AR_FPSR] &= ~((uint64_t)ALL_CONTROLS << shift);
    machine->ar[AR_FPSR] |= controls << shift;
    return next_step(machine, step);
}

static Step *clear_flags(Machine *machine, Step *step) {
    machine->ar[AR_FPSR] &= ~((uint64_t)ALL_RAISED << (field_shift(step->in.status) + FLAGS_SHIFT));
    return next_step(machine, step);
}

// Recovery is needed for a flag that would have trapped, or that field 0 has not recorded.
static Step *check_flags(Machine *machine, Step *step) {
    const uint64_t harmless = machine->ar[AR_FPSR] & status_field(machine, 0) >> FLAGS_SHIFT;
    const uint64_t flags = status_field(machine, step->in.status) >> FLAGS_SHIFT & ALL_RAISED;
    return flags & ~harmless ? jump(machine, step) : next_step(machine, step);
}

Handler *ab_ia64_floating_handler(Step *step) {
    const Ia64Instruction *in = &step->in;
    switch (in->operation) {
    case IA64_GETF: return in->variant == TRANSFER_SIG ? get_significand : get;
    case IA64_SETF: return set;
    case IA64_FMA:
    case IA64_FMS:
    case IA64_FNMA:
        step->mask = fused_options(in);
        return in->size == PRECISION_PAIR ? arithmetic : multiply_add;
    case IA64_FMINMAX:
    case IA64_FMERGE:
    case IA64_FCVT_FX:
    case IA64_FCVT_XF:
    case IA64_FPCMP: return arithmetic;
    case IA64_XMA: return multiply_integers;
    case IA64_FSELECT:
    case IA64_FLOGIC:
    case IA64_FPACK:
    case IA64_FSWAP:
    case IA64_FMIX:
    case IA64_FSXT: return on_significands;
    case IA64_FRCPA:
    case IA64_FRSQRTA: step->mask = predicate_bit(in->r4); return approximate;
    case IA64_FCMP:
    case IA64_FCLASS:
        step->mask = predicate_bit(in->r1) | predicate_bit(in->r4);
        return in->operation == IA64_FCMP ? compare : classify;
    case IA64_FSETC: return set_controls;
    case IA64_FCLRF: return clear_flags;
    case IA64_FCHKF: return check_flags;
    default: return NULL;
    }
}
