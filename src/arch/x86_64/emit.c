// x86-64's emitter: the instructions for each kind of step.
#include "arch/x86_64/encode.h"

#include <elf.h>

static RegisterClass class_of(Reg reg) {
    return ab_register_class(&ab_x86_64, reg);
}

static _Noreturn void cannot_move(Reg reg) {
    ab_fail("generated code cannot move a value to or from %s", ab_x86_64.registers[reg].name);
}

static void move(Sink *sink, Step step) {
    const RegisterClass to = class_of(step.reg), from = class_of(step.other);
    const uint32_t width = AB_MAX(step.size, 4U);
    if (to > CLASS_FLOAT || from > CLASS_FLOAT)
        cannot_move(to > CLASS_FLOAT ? step.reg : step.other);
    if (to == CLASS_INTEGER && from == CLASS_INTEGER)
        ab_x64_widen(sink, step.reg, ab_x64_register(step.other), step.size, step.is_signed);
    else if (to == CLASS_INTEGER)
        ab_x64_vector(sink, X64_MOVD_MR, width, step.other, ab_x64_register(step.reg));
    else if (from == CLASS_INTEGER)
        ab_x64_vector(sink, X64_MOVD_RM, width, step.reg, ab_x64_register(step.other));
    else
        ab_x64_vector(sink, X64_MOVAPS_RM, AB_MAX(width, 16), step.reg,
                      ab_x64_register(step.other));
}

// fld, or fstp. Anything larger than a double is in the 80-bit format.
static X64Opcode x87_opcode(uint32_t size, bool is_store) {
    if (size > 8)
        return 0xdb | (is_store ? 7U : 5U) * X64_DIGIT;
    return (size == 8 ? 0xddU : 0xd9U) | (is_store ? 3U : 0U) * X64_DIGIT;
}

// frstor; or fnsave, and fldcw to undo its reset of the control word.
static void move_x87_state(Sink *sink, X64Operand memory, bool is_store) {
    ab_x64(sink, 0xdd | (is_store ? 6U : 4U) * X64_DIGIT, 4, NO_REG, memory);
    if (is_store)
        ab_x64(sink, 0xd9 | 5 * X64_DIGIT, 4, NO_REG, memory);
}

static void load_or_store(Sink *sink, Step step) {
    const X64Opcode kmov = X64_0F | 0x90;
    const bool is_store = step.kind == STEP_STORE; // whose opcodes are the loads' plus one
    const X64Operand memory = ab_x64_memory(step.other, (int32_t)step.value);
    if (step.size == X87_STATE_SIZE) {
        move_x87_state(sink, memory, is_store);
        return;
    }
    switch (class_of(step.reg)) {
    case CLASS_INTEGER:
        if (is_store)
            ab_x64(sink, X64_MOV_MR, step.size, step.reg, memory);
        else
            ab_x64_widen(sink, step.reg, memory, step.size, step.is_signed);
        break;
    case CLASS_FLOAT:
        ab_x64_vector(sink, (X64Opcode)(step.size > 8 ? X64_MOVUPS_RM : X64_MOVS_RM) + is_store,
                      step.size, step.reg, memory);
        break;
    case CLASS_X87: ab_x64(sink, x87_opcode(step.size, is_store), 4, NO_REG, memory); break;
    case CLASS_PREDICATE: ab_x64_vector(sink, kmov + is_store, 8, step.reg, memory); break;
    default: cannot_move(step.reg);
    }
}

static void address(Sink *sink, Reg to, Reg base, int32_t offset) {
    if (offset == 0)
        ab_x64(sink, X64_MOV_RM, 8, to, ab_x64_register(base));
    else if (to == X64_RSP && base == X64_RSP && !sink->keeps_flags)
        ab_x64_immediate(sink, X64_ARITHMETIC_MI(offset < 0 ? X64_SUB : X64_ADD), 8, NO_REG,
                         ab_x64_register(to), offset < 0 ? -offset : offset);
    else
        ab_x64(sink, X64_LEA, 8, to, ab_x64_memory(base, offset));
}

// to = from, combined with an immediate.
static void operate(Sink *sink, X64Opcode opcode, Reg to, Reg from, int64_t immediate) {
    if (to != from)
        address(sink, to, from, 0);
    ab_x64_immediate(sink, opcode, 8, NO_REG, ab_x64_register(to), (int32_t)immediate);
}

static void repeat_if_unequal(Sink *sink, int64_t start) {
    ab_sink_byte(sink, 0x70 | X64_IF_NE);
    ab_sink_byte(sink, (uint8_t)(start - sink->count - 1));
}

static void probe(Sink *sink, Step step) {
    const uint32_t start = sink->count;
    address(sink, X64_RSP, X64_RSP, -(int32_t)step.value);
    ab_x64_immediate(sink, X64_MOV_MI, 4, NO_REG, ab_x64_memory(X64_RSP, 0), 0);
    ab_x64(sink, X64_ARITHMETIC_RM(X64_CMP), 8, X64_RSP, ab_x64_register(step.other));
    repeat_if_unequal(sink, start);
}

static void branch(Sink *sink, Step step) {
    const X64Opcode indirect = step.kind == STEP_CALL ? X64_CALL_M : X64_JMP_M;
    if (step.reg != NO_REG)
        ab_x64(sink, indirect, 8, NO_REG, ab_x64_register(step.reg));
    else if (step.other != NO_REG)
        ab_x64(sink, indirect, 8, NO_REG, ab_x64_memory(step.other, (int32_t)step.value));
    else if (step.size)
        ab_x64(sink, indirect, 8, NO_REG,
               ab_x64_symbol(R_X86_64_GOTPCRELX, (uint32_t)step.value, 0));
    else if (step.kind == STEP_CALL)
        ab_x64_call_symbol(sink, (uint32_t)step.value);
    else
        ab_x64_jump_symbol(sink, X64_ALWAYS, (uint32_t)step.value);
}

static void return_and_pop(Sink *sink, int64_t bytes) {
    const X64Opcode ret_and_pop = 0xc2;
    if (bytes > UINT16_MAX)
        ab_fail("a return can pop at most %d bytes of arguments", UINT16_MAX);
    ab_sink_byte(sink, bytes ? ret_and_pop : X64_RET);
    if (bytes)
        ab_sink_integer(sink, (uint64_t)bytes, 2);
}

static void write_step(Sink *sink, Step step) {
    const Reg reg = step.reg, other = step.other;
    switch ((StepKind)step.kind) {
    case STEP_MOVE: move(sink, step); break;
    case STEP_LOAD:
    case STEP_STORE: load_or_store(sink, step); break;
    case STEP_ADDRESS: address(sink, reg, other, (int32_t)step.value); break;
    case STEP_CONSTANT: ab_x64_constant(sink, reg, step.value); break;
    case STEP_SHIFT: operate(sink, X64_SHIFT_MI(X64_SHR), reg, other, step.value); break;
    case STEP_MERGE:
        operate(sink, X64_SHIFT_MI(X64_SHL), other, other, step.value);
        ab_x64(sink, X64_ARITHMETIC_RM(X64_OR), 8, reg, ab_x64_register(other));
        break;
    case STEP_LOOP:
        operate(sink, X64_ARITHMETIC_MI(X64_SUB), reg, reg, 1);
        repeat_if_unequal(sink, step.value);
        break;
    case STEP_LANDING: ab_sink_integer(sink, 0xfa1e0ff3, 4); break; // endbr64
    case STEP_PUSH: ab_x64_plain(sink, X64_PUSH, 8, reg); break;
    case STEP_POP: ab_x64_plain(sink, X64_POP, 8, reg); break;
    case STEP_ALIGN: operate(sink, X64_ARITHMETIC_MI(X64_AND), X64_RSP, other, -step.value); break;
    case STEP_PROBE: probe(sink, step); break;
    case STEP_NARROW: ab_sink_integer(sink, 0x77f8c5, 3); break; // vzeroupper
    case STEP_CALL:
    case STEP_JUMP: branch(sink, step); break;
    case STEP_RETURN: return_and_pop(sink, step.value); break;
    case STEP_KERNEL: ab_x64_plain(sink, X64_SYSCALL, 4, NO_REG); break;
    }
}

static int32_t dwarf_number(Reg reg) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    if (reg < X64_XMM0)
        return reg < X64_R8 ? first_eight[reg] : reg;
    const int32_t vector = reg - X64_XMM0;
    return vector < 16 ? 17 + vector : vector < 32 ? 67 + (vector - 16) : -1;
}

static void trampoline(Sink *sink) {
    write_step(sink, (Step){.kind = STEP_LANDING});
    ab_sink_integer(sink, 0xffffffed1d8b4c, 7); // mov r11, [rip - 19]
    ab_x64(sink, X64_JMP_M, 8, NO_REG, ab_x64_memory(X64_R11, 0));
    ab_sink_fill(sink, X64_INT3, 2);
}

static uint32_t features_here(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    return (__builtin_cpu_supports("avx") ? X64_NEEDS_AVX : 0) |
           (__builtin_cpu_supports("avx512vl") ? X64_NEEDS_AVX512 : 0);
#else
    return 0;
#endif
}

static const char *missing_feature(uint32_t features) {
    const uint32_t missing = features & ~features_here();
    return missing & X64_NEEDS_AVX512 ? "AVX-512" : missing ? "AVX" : NULL;
}

static uint32_t size_here(Reg reg) {
    const uint32_t features = features_here();
    if ((features & X64_NEEDS_AVX512) || reg < X64_XMM0 || (reg >= X64_ST0 && reg < X64_K0))
        return ab_x86_64.registers[reg].size;
    if (reg >= X64_XMM0 + 16)
        return 0;
    return features & X64_NEEDS_AVX ? 32 : 16;
}

const Emitter ab_x86_64_emitter = {
    .architecture = &ab_x86_64,
    .elf_machine = EM_X86_64,
    .word_relocation = R_X86_64_64,
    .relative_relocation = R_X86_64_PC32,
    .link = NO_REG,
    .push_size = 8,
    .copy_size = 16,
    .step = write_step,
    .pad = ab_x64_pad,
    .patch = ab_x64_patch,
    .dwarf_number = dwarf_number,
    .return_column = 16,
    .temporaries = UINT32_MAX & ~(1U << X64_RSP),
    .veneer = {X64_R11, NO_REG},
    .trampoline = trampoline,
    .missing_feature = missing_feature,
    .size_here = size_here,
};
