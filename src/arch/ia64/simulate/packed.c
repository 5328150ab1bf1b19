// The multimedia instructions, which treat a register as lanes of 1, 2 or 4 bytes, and the few that
// count bits or multiply in the integer unit.
#include "arch/ia64/simulate/machine.h"

static uint64_t lane(uint64_t value, uint32_t width, uint32_t index) {
    return value >> (index * width) & ab_low_mask(width);
}

static int64_t clamp(int64_t value, uint32_t width, bool is_signed) {
    const int64_t most = (int64_t)ab_low_mask(width - is_signed), least = is_signed ? -most - 1 : 0;
    return AB_MAX(least, AB_MIN(value, most));
}

// The letters of a saturation say whether the result and the two operands are signed.
static int64_t saturated_sum(const Ia64Instruction *in, uint64_t a, uint64_t b, uint32_t width) {
    const int64_t x = in->variant == SATURATE_SSS ? ab_signed_bits(a, width) : (int64_t)a;
    const int64_t y = in->variant == SATURATE_UUU ? (int64_t)b : ab_signed_bits(b, width);
    const int64_t sum = in->operation == IA64_PADD ? x + y : x - y;
    return in->variant == SATURATE_NONE ? sum : clamp(sum, width, in->variant == SATURATE_SSS);
}

// An operation whose lanes are independent. A shift count is the whole of its register.
static int64_t in_lane(const Ia64Instruction *in, uint64_t a, uint64_t b, uint64_t count,
                       uint32_t width) {
    const int64_t x = ab_signed_bits(a, width), y = ab_signed_bits(b, width);
    const bool is_signed = in->variant == SHIFT_SIGNED;
    switch (in->operation) {
    case IA64_PAVG: return (int64_t)(in->variant ? (a + b + 1) >> 1 : (a + b) >> 1 | ((a + b) & 1));
    case IA64_PAVGSUB: return (int64_t)((a - b) >> 1 | ((a - b) & 1));
    case IA64_PCMP: return (in->variant == RELATION_EQ ? x == y : x > y) ? -1 : 0;
    case IA64_PSHLADD: {
        const int64_t shifted = x * (1 << in->position), limited = clamp(shifted, width, true);
        return limited != shifted ? limited : clamp(shifted + y, width, true);
    }
    case IA64_PSHRADD: return clamp((x >> in->position) + y, width, true);
    case IA64_PMPYSHR: return (is_signed ? x * y : (int64_t)(a * b)) >> in->position;
    case IA64_PMIN: return width == 8 ? (int64_t)AB_MIN(a, b) : AB_MIN(x, y);
    case IA64_PMAX: return width == 8 ? (int64_t)AB_MAX(a, b) : AB_MAX(x, y);
    case IA64_PSHL: return (int64_t)(a << AB_MIN(count, width));
    case IA64_PSHR: return (is_signed ? y : (int64_t)b) >> AB_MIN(count, width);
    default: return saturated_sum(in, a, b, width);
    }
}

static uint32_t permuted(uint32_t permutation, uint32_t index) {
    // Each digit is a source byte; the result's lowest is last.
    static const uint32_t sources[16] = {
        [8] = 0x73516240, [9] = 0x73625140, [10] = 0x75316420, [11] = 0x01234567};
    return sources[permutation] >> (4 * index) & 7;
}

// Lane `index` of the result.
static uint64_t result_lane(const Ia64Instruction *in, uint64_t a, uint64_t b, uint32_t width,
                            uint32_t index) {
    const uint32_t half = 32 / width, left = in->variant == SIDE_LEFT;
    switch (in->operation) {
    case IA64_MUX1: return lane(a, width, permuted(in->variant, index));
    case IA64_MIX: return lane(index % 2 ? a : b, width, index - index % 2 + left);
    case IA64_UNPACK: return lane(index % 2 ? a : b, width, index / 2 + left * half);
    case IA64_PACK: {
        const uint64_t wide = lane(index < half ? a : b, 2 * width, index & (half - 1));
        return (uint64_t)clamp(ab_signed_bits(wide, 2 * width), width, in->variant);
    }
    case IA64_PMPY:
        return (uint64_t)(ab_signed_bits(lane(a, 16, 2 * index + left), 16) *
                          ab_signed_bits(lane(b, 16, 2 * index + left), 16));
    default: {
        const uint64_t count = (in->operation == IA64_PSHL ? b : a) + (uint64_t)in->immediate;
        return (uint64_t)in_lane(in, lane(a, width, index), lane(b, width, index), count, width);
    }
    }
}

static uint64_t by_lanes(const Ia64Instruction *in, uint64_t a, uint64_t b) {
    // `size` describes the operands; two operations give lanes of another width.
    uint32_t width = 8U << in->size;
    if (in->operation == IA64_PACK)
        width /= 2;
    else if (in->operation == IA64_PMPY)
        width *= 2;
    uint64_t result = 0;
    for (uint32_t index = 0; index * width < 64; index++)
        result |= (result_lane(in, a, b, width, index) & ab_low_mask(width)) << (index * width);
    return result;
}

static uint64_t first_zero_lane(const Ia64Instruction *in, uint64_t value) {
    const uint32_t width = 8U << in->size, count = 64 / width;
    uint32_t index = 0;
    while (index < count &&
           lane(value, width, in->variant == SIDE_LEFT ? count - 1 - index : index))
        index++;
    return index;
}

static uint64_t sum_of_differences(uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    for (uint32_t index = 0; index < 8; index++) {
        const uint64_t x = lane(a, 8, index), y = lane(b, 8, index);
        sum += AB_MAX(x, y) - AB_MIN(x, y);
    }
    return sum;
}

static uint64_t compute(const Ia64Instruction *in, uint64_t a, uint64_t b) {
    switch (in->operation) {
    case IA64_CZX: return first_zero_lane(in, b);
    case IA64_POPCNT: return (uint64_t)__builtin_popcountll(b);
    case IA64_CLZ: return b ? (uint64_t)__builtin_clzll(b) : 64;
    case IA64_MPY4: return (a & UINT32_MAX) * (b & UINT32_MAX);
    case IA64_MPYSHL4: return (a >> 32) * (b & UINT32_MAX) << 32;
    case IA64_PSAD: return sum_of_differences(a, b);
    default: return by_lanes(in, a, b);
    }
}

static Step *packed(Machine *machine, Step *step) {
    const Ia64Instruction *in = &step->in;
    return finish(machine, step, compute(in, machine->r[in->r2], machine->r[in->r3]),
                  machine->nat[in->r2] | machine->nat[in->r3]);
}

// mux2 has a handler of its own, as hash functions use it to rotate 32-bit words.
static Step *select_words(Machine *machine, Step *step) {
    const uint64_t a = machine->r[step->in.r2];
    uint64_t result = 0;
    for (uint32_t index = 0; index < 4; index++)
        result |= lane(a, 16, step->in.variant >> (2 * index) & 3) << (16 * index);
    return finish(machine, step, result, machine->nat[step->in.r2]);
}

Handler *ab_ia64_packed_handler(Step *step) {
    const uint32_t operation = step->in.operation;
    if (operation == IA64_MUX2)
        return select_words;
    return operation >= IA64_CZX && operation <= IA64_PSHR ? packed : NULL;
}
