// AArch64's emitter: the instructions for each kind of step.
#include "arch/aarch64/encode.h"

#include <elf.h>

static bool is_vector(Reg reg) {
    return reg >= A64_V0;
}

static void move(Sink *sink, Step step) {
    const uint32_t width = AB_MAX(step.size, 4U);
    const uint32_t orr_16_bytes = 0x4ea01c00U;
    if (is_vector(step.reg) && is_vector(step.other) && step.size == 16)
        ab_a64_integer(sink, orr_16_bytes, 4, step.reg, step.other, step.other);
    else if (is_vector(step.reg) && is_vector(step.other))
        ab_a64_float(sink, A64_FMOV, width, step.reg, step.other, NO_REG);
    else if (is_vector(step.reg) || is_vector(step.other))
        ab_a64_convert(sink, is_vector(step.reg) ? A64_FMOV_TO_FLOAT : A64_FMOV_TO_INTEGER, width,
                       width, step.reg, step.other);
    else if (step.reg == A64_SP || step.other == A64_SP)
        ab_a64_address(sink, step.reg, step.other, 0);
    else if (step.is_signed && step.size < 8)
        ab_a64_bit_field(sink, A64_SBFM, 8, step.reg, step.other, 0, 8U * step.size - 1);
    else if (step.size < 4)
        ab_a64_bit_field(sink, A64_UBFM, 4, step.reg, step.other, 0, 8U * step.size - 1);
    else
        ab_a64_integer(sink, A64_ORR, step.size, step.reg, A64_ZR, step.other);
}

static void load(Sink *sink, Step step) {
    const Reg to = step.reg == A64_SP ? sink->reach : step.reg;
    ab_a64_access(sink, step.is_signed ? A64_LOAD_SIGNED : A64_LOAD, step.size, to, step.other,
                  step.value);
    if (to != step.reg)
        ab_a64_address(sink, step.reg, to, 0);
}

static void push_or_pop(Sink *sink, Step step) {
    const uint32_t push_one = 0xf81f0fe0U, push_two = 0xa9bf03e0U; // str, stp ..., [sp, #-16]!
    const uint32_t pop_one = 0xf84107e0U, pop_two = 0xa8c103e0U;   // ldr, ldp ..., [sp], #16
    const bool is_pair = step.other != NO_REG;
    const uint32_t opcode =
        step.kind == STEP_PUSH ? (is_pair ? push_two : push_one) : (is_pair ? pop_two : pop_one);
    ab_a64(sink, opcode | ab_a64_number(step.other) << 10 | ab_a64_number(step.reg));
}

static void repeat_if_unequal(Sink *sink, int64_t start) {
    const uint32_t words = (uint32_t)((start - sink->count) / 4) & 0x7ffff;
    ab_a64(sink, A64_B_IF(A64_NE) | words << 5);
}

static void probe(Sink *sink, Step step) {
    const uint32_t start = sink->count;
    ab_a64_address(sink, A64_SP, A64_SP, -step.value);
    ab_a64_access(sink, A64_STORE, 8, A64_ZR, A64_SP, 0);
    ab_a64_integer(sink, A64_SUBS | A64_UXTX, 8, A64_ZR, A64_SP, step.other);
    repeat_if_unequal(sink, start);
}

static void branch(Sink *sink, Step step) {
    const bool is_call = step.kind == STEP_CALL;
    const uint32_t symbol = (uint32_t)step.value;
    Reg target = step.reg;
    if (target == NO_REG && step.other != NO_REG) {
        target = is_call ? A64_X30 : sink->reach;
        ab_a64_access(sink, A64_LOAD, 8, target, step.other, step.value);
    } else if (target == NO_REG && step.size) {
        target = is_call ? A64_X30 : A64_X16;
        ab_a64_load_from_table(sink, target, symbol, R_AARCH64_ADR_GOT_PAGE,
                               R_AARCH64_LD64_GOT_LO12_NC);
    }
    if (target == NO_REG)
        ab_a64_branch_symbol(sink, is_call ? A64_BL : A64_B, symbol, 0);
    else
        ab_a64(sink, is_call ? A64_BLR(target) : A64_BR(target));
}

static void write_step(Sink *sink, Step step) {
    const Reg reg = step.reg, other = step.other;
    switch ((StepKind)step.kind) {
    case STEP_MOVE: move(sink, step); break;
    case STEP_LOAD: load(sink, step); break;
    case STEP_STORE: ab_a64_access(sink, A64_STORE, step.size, reg, other, step.value); break;
    case STEP_ADDRESS: ab_a64_address(sink, reg, other, step.value); break;
    case STEP_CONSTANT: ab_a64_constant(sink, reg, step.value); break;
    case STEP_SHIFT:
        ab_a64_bit_field(sink, A64_UBFM, 8, reg, other, (uint32_t)step.value, 63);
        break;
    case STEP_MERGE: ab_a64_integer(sink, A64_ORR | A64_LSL(step.value), 8, reg, reg, other); break;
    case STEP_LOOP:
        ab_a64_try_add(sink, A64_SUBS, 8, reg, reg, 1);
        repeat_if_unequal(sink, step.value);
        break;
    case STEP_LANDING: ab_a64(sink, A64_BTI_C); break;
    case STEP_PUSH:
    case STEP_POP: push_or_pop(sink, step); break;
    case STEP_ALIGN:
        ab_a64_try_logical(sink, A64_AND, 8, A64_SP, other, -(uint64_t)step.value);
        break;
    case STEP_PROBE: probe(sink, step); break;
    case STEP_NARROW: break;
    case STEP_CALL:
    case STEP_JUMP: branch(sink, step); break;
    case STEP_RETURN: ab_a64(sink, A64_RET); break;
    case STEP_KERNEL: ab_a64(sink, A64_SVC(step.value)); break;
    }
}

static int32_t dwarf_number(Reg reg) {
    return is_vector(reg) ? 64 + reg - A64_V0 : reg;
}

static void trampoline(Sink *sink) {
    ab_a64(sink, A64_BTI_C);
    ab_a64(sink, 0x58ffffb0U); // ldr x16, . - 12
    ab_a64_access(sink, A64_LOAD, 8, A64_X17, A64_X16, 0);
    ab_a64(sink, A64_BR(A64_X17));
}

const Emitter ab_aarch64_emitter = {
    .architecture = &ab_aarch64,
    .elf_machine = EM_AARCH64,
    .word_relocation = R_AARCH64_ABS64,
    .relative_relocation = R_AARCH64_PREL32,
    .link = A64_X30,
    .push_size = 16,
    .copy_size = 16,
    .step = write_step,
    .pad = ab_a64_pad,
    .patch = ab_a64_patch,
    .dwarf_number = dwarf_number,
    .return_column = 30,
    .temporaries = ~(UINT64_C(1) << A64_X30 | UINT64_C(1) << A64_SP),
    .veneer = {A64_X16, A64_X17},
    .trampoline = trampoline,
};
