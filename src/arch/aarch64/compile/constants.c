// Puts numbers and addresses in registers. This may happen after the other arguments of a call are
// in place, so it may change no register but x16, and not even that if a convention passes a value
// there.
#include "arch/aarch64/compile/instrs.h"

#include "lower/write/output.h"

enum { NEAR_OFFSET = 1 << 24 }; // two additions reach this far

// Whole instructions, but for their registers.
#define A64_READ_THREAD_POINTER 0xd53bd040U // mrs x0, tpidr_el0
#define A64_FROM_UPPER_LANE 0x5e180400U     // mov d0, v0.d[1]
#define A64_TO_UPPER_LANE 0x6e180400U       // mov v0.d[1], v0.d[0]
#define A64_CLEAR_VECTOR 0x2f00e400U        // movi d0, #0
#define A64_FMOV_IMMEDIATE 0x1e201000U
#define A64_SET_LANE(lane) (0x4e081c00U | (lane) << 20) // mov v0.d[lane], x0
#define A64_GET_HIGH_LANE 0x4e183c00U                   // mov x0, v0.d[1]

static Reg temporary(const Output *output, bool spares_x16) {
    if (spares_x16)
        ab_fail_at(
            output->function->location,
            "this function needs x16 to form an address, but a convention passes a value there");
    return A64_X16;
}

static void encode_address(Output *output, Reg to, const Value *symbol, bool spares_x16) {
    Sink *sink = output->sink;
    const bool is_near = symbol->number > -NEAR_OFFSET && symbol->number < NEAR_OFFSET;
    int64_t rest = symbol->number;
    if (symbol->flags & VALUE_THREAD) {
        ab_a64_load_from_table(sink, to, symbol->id, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
                               R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC);
        ab_a64(sink, A64_READ_THREAD_POINTER | temporary(output, spares_x16));
        ab_a64_integer(sink, A64_ADD, 8, to, to, A64_X16);
    } else if (symbol->flags & VALUE_FOREIGN) {
        ab_a64_load_from_table(sink, to, symbol->id, R_AARCH64_ADR_GOT_PAGE,
                               R_AARCH64_LD64_GOT_LO12_NC);
    } else {
        const int64_t addend = is_near ? rest : 0;
        ab_a64_branch_symbol(sink, A64_ADRP(to), symbol->id, addend);
        ab_sink_relocate(sink, R_AARCH64_ADD_ABS_LO12_NC, symbol->id, addend);
        ab_a64_try_add(sink, A64_ADD, 8, to, to, 0);
        rest -= addend;
    }
    if (!is_near) {
        ab_a64_constant(sink, temporary(output, spares_x16), rest);
        ab_a64_integer(sink, A64_ADD, 8, to, to, A64_X16);
    } else if (rest != 0) {
        ab_a64_address(sink, to, to, rest);
    }
}

// fmov's immediate has a sign, an exponent from -3 to 4 and four bits of fraction.
static bool try_float_immediate(Sink *sink, uint32_t size, Reg to, uint64_t bits) {
    const uint32_t fraction_bits = size == 8 ? 52 : 23;
    const uint64_t bias = size == 8 ? 1023 : 127;
    const uint64_t exponent = bits >> fraction_bits & (2 * bias + 1);
    const uint64_t dropped = (UINT64_C(1) << (fraction_bits - 4)) - 1;
    if ((bits & dropped) || exponent < bias - 3 || exponent > bias + 4)
        return false;
    const uint64_t immediate = bits >> (8 * size - 1) << 7 | (bits >> (fraction_bits - 4) & 0x7f);
    ab_a64_float(sink, A64_FMOV_IMMEDIATE | (uint32_t)immediate << 13, size, to, NO_REG, NO_REG);
    return true;
}

static void encode_float(Output *output, uint32_t size, Reg to, uint64_t bits, bool spares_x16) {
    Sink *sink = output->sink;
    if (bits == 0) {
        ab_a64(sink, A64_CLEAR_VECTOR | ab_a64_number(to));
    } else if (try_float_immediate(sink, size, to, bits)) {
        return;
    } else if (spares_x16) {
        // x16 waits in the other half of the register.
        ab_a64_integer(sink, A64_SET_LANE(1), 4, to, A64_X16, NO_REG);
        ab_a64_constant(sink, A64_X16, (int64_t)bits);
        ab_a64_integer(sink, A64_SET_LANE(0), 4, to, A64_X16, NO_REG);
        ab_a64_integer(sink, A64_GET_HIGH_LANE, 4, A64_X16, to, NO_REG);
    } else {
        const Value memory = ab_constant_in_memory(output, bits, size);
        ab_a64_branch_symbol(sink, A64_ADRP(A64_X16), memory.id, memory.number);
        ab_sink_relocate(sink,
                         size == 8 ? R_AARCH64_LDST64_ABS_LO12_NC : R_AARCH64_LDST32_ABS_LO12_NC,
                         memory.id, memory.number);
        ab_a64_access(sink, A64_LOAD, size, to, A64_X16, 0);
    }
}

void ab_a64_encode_constant(Output *output, Reg to, const Value *from, bool spares_x16) {
    const uint32_t size = ab_il_class_bytes(from->class_of);
    if (from->kind == VALUE_SYMBOL)
        encode_address(output, to, from, spares_x16);
    else if (to >= A64_V0)
        encode_float(output, size, to, size == 4 ? (uint32_t)from->number : (uint64_t)from->number,
                     spares_x16);
    else
        ab_a64_constant(output->sink, to, ab_a64_signed(from->class_of, from->number));
}

void ab_a64_move_stand_in(Output *output, const Port *port, bool arrives) {
    const uint32_t stand_in = ab_a64_number(port->reg), vector = ab_a64_number(port->vector);
    if (port->stands_for == STANDS_FOR_UPPER_LANE)
        ab_a64(output->sink, arrives ? A64_FROM_UPPER_LANE | vector << 5 | stand_in
                                     : A64_TO_UPPER_LANE | stand_in << 5 | vector);
    else if (arrives)
        ab_a64(output->sink, A64_READ_THREAD_POINTER | stand_in);
}
