// Random x86-64 instructions, and the way into and out of them.
#include "binary/execution.h"

#ifdef __x86_64__

#include "arch/x86_64/decode/decoded.h"
#include "support/test.h"

#include <stdio.h>

extern const Decoder ab_x86_64_decoder;
const Decoder *const host_decoder = &ab_x86_64_decoder;
const uint8_t host_lanes = 4;

static const uint8_t flag_places[] = {0, 6, 7, 11, 2, 10}; // with the direction flag

bool is_observed(uint32_t variable) {
    const uint32_t lane = variable - X64_VECTOR_VARIABLES;
    return variable < X64_VECTOR_VARIABLES ||
           (lane < 16 * MAX_LANES && lane % MAX_LANES < host_lanes) ||
           (variable >= X64_FLAG_VARIABLES && variable <= X64_DIRECTION);
}

// ---- Choosing ----

static void random_encoding(uint8_t *code, uint64_t *seed) {
    static const uint8_t prefixes[] = {0x66, 0x66, 0xf2, 0xf3};
    for (uint32_t i = 0; i < MAX_CODE_BYTES; i++)
        code[i] = (uint8_t)(random_next(seed) % 4 ? random_next(seed) : random_next(seed) % 9);
    const uint64_t choice = random_next(seed);
    const uint32_t map = choice % 7 < 2 ? 0 : choice % 7 < 5 ? 1 : choice % 7 - 3;
    if (map > 0 && choice >> 8 & 1) {
        code[0] = 0xc4;
        code[1] = (uint8_t)((choice >> 16 & 0xe0) | map);
        code[2] = (uint8_t)(choice >> 24 | (choice >> 9 & 1 ? 0x78 : 0));
        code += 3;
    } else {
        if (choice >> 10 & 1 && (map > 0 || choice >> 11 & 1))
            *code++ = prefixes[choice >> 12 & 3];
        if (choice >> 14 & 1)
            *code++ = (uint8_t)(0x40 | (choice >> 16 & 15));
        if (map > 0)
            *code++ = 0x0f;
        if (map > 1)
            *code++ = map == 2 ? 0x38 : 0x3a;
    }
    code[0] = (uint8_t)(choice >> 32);
    if (choice >> 40 & 1)
        code[1] = (uint8_t)(0xc0 | choice >> 48);
}

static bool is_in(const char *categories, const ZydisDecodedInstruction *info) {
    char word[32];
    snprintf(word, sizeof word, " %s ", ZydisCategoryGetString(info->meta.category));
    return strstr(categories, word) != NULL;
}

// Those that compute on the registers and memory of a state, and touch nothing else.
static bool is_fit(const ZydisDecodedInstruction *info) {
    static const char *const categories = " ADOX_ADCX AES AVX AVX2 BINARY BITBYTE BMI1 BMI2 "
                                          "BROADCAST CMOV CONVERT DATAXFER FLAGOP LOGICAL"
                                          " LOGICAL_FP LZCNT PCLMULQDQ POP PUSH ROTATE SEMAPHORE "
                                          "SETCC SHA SHIFT SSE STRINGOP STTNI VFMA ";
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    const bool is_listed =
        is_in(categories, info) || info->mnemonic == X64_IS(LEA) || info->mnemonic == X64_IS(XLAT);
    return is_listed && info->address_width == 64 &&
           !(info->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT | ZYDIS_ATTRIB_IS_RELATIVE)) &&
           !strstr(name, "mxcsr") && !strstr(name, "fxs") && !strstr(name, "fxr") &&
           strncmp(name, "popf", 4) != 0 && strncmp(name, "pushf", 5) != 0;
}

static void fix(Trial *trial, ZydisRegister reg, uint64_t value) {
    trial->state.variables[ab_x64_register_of(reg)] = value;
    trial->is_fixed[ab_x64_register_of(reg)] = true;
}

static bool aim_operand(Trial *trial, const ZydisDecodedOperand *operand, uint64_t *seed) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return ab_x64_register_of(operand->reg.value) == X64_ABSENT
                   ? operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN
                   : ab_x64_register_of(operand->reg.value) < X64_ST0 ||
                         ab_x64_register_of(operand->reg.value) >= X64_HIGH_BYTE;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return true;
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (memory->type != ZYDIS_MEMOP_TYPE_MEM || memory->base == ZYDIS_REGISTER_NONE ||
        memory->base == memory->index || trial->is_fixed[ab_x64_register_of(memory->base)] ||
        (memory->index != ZYDIS_REGISTER_NONE &&
         trial->is_fixed[ab_x64_register_of(memory->index)]))
        return false;
    if (memory->index != ZYDIS_REGISTER_NONE)
        fix(trial, memory->index, random_next(seed) % 4 * 32);
    fix(trial, memory->base,
        (uintptr_t)trial_memory + MEMORY_BYTES / 2 + random_next(seed) % 8 * 32 -
            (uint64_t)memory->disp.value);
    return true;
}

// The manual leaves some results undefined, by the instruction or by its operands.
static bool note_undefined(Trial *trial, const FullyDecoded *full) {
    const ZydisDecodedInstruction *info = &full->info;
    for (uint32_t i = 0; i < FLAG_COUNT; i++)
        trial->undefined_flags |= (info->cpu_flags->undefined >> flag_places[i] & 1) << i;
    if (info->meta.category == ZYDIS_CATEGORY_SHIFT ||
        info->meta.category == ZYDIS_CATEGORY_ROTATE) {
        const bool uses_carry = info->mnemonic == X64_IS(RCL) || info->mnemonic == X64_IS(RCR);
        const bool is_by_one =
            info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && (info->opcode & 0xfe) == 0xd0;
        trial->undefined_flags =
            is_by_one ? 0
                      : FLAG_OVERFLOW | (info->operand_width < 32 && !uses_carry ? FLAG_CARRY : 0);
        return info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT || info->operand_width >= 32 ||
               (info->raw.imm[0].size && info->raw.imm[0].value.u <= 16);
    }
    if (info->mnemonic == X64_IS(BSF) || info->mnemonic == X64_IS(BSR)) {
        if (full->operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
            return false;
        const ZydisRegister source = full->operands[1].reg.value;
        fix(trial, source, trial->state.variables[ab_x64_register_of(source)] | 0x100);
    }
    return info->mnemonic != X64_IS(BSWAP) || info->operand_width >= 32;
}

// Keeps the bit that an instruction such as bts names within the memory.
static bool limit_counts(Trial *trial, const FullyDecoded *full, uint64_t *seed) {
    ZydisRegister count = ZYDIS_REGISTER_NONE;
    if (full->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
        count = ZYDIS_REGISTER_RCX;
    if (full->info.meta.category == ZYDIS_CATEGORY_BITBYTE &&
        full->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
        full->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
        count = full->operands[1].reg.value;
    if (count == ZYDIS_REGISTER_NONE)
        return true;
    const bool is_free = !trial->is_fixed[ab_x64_register_of(count)];
    fix(trial, count, random_next(seed) % 200 - (count == ZYDIS_REGISTER_RCX ? 0 : 100));
    return is_free;
}

static bool is_for_integers(const ZydisDecodedInstruction *info) {
    static const char *const categories =
        " ADOX_ADCX BINARY BITBYTE BMI1 BMI2 CMOV LZCNT ROTATE SETCC SHIFT STRINGOP ";
    return (is_in(categories, info) && info->meta.isa_ext != ZYDIS_ISA_EXT_SSE4A) ||
           info->mnemonic == X64_IS(CRC32) || info->mnemonic == X64_IS(SAHF) ||
           info->mnemonic == X64_IS(XLAT);
}

bool make_trial(Trial *trial, uint64_t *seed) {
    random_encoding(trial->code, seed);
    const BinarySection section = {.bytes = trial->code, .address = 1, .size = MAX_CODE_BYTES};
    FullyDecoded full = {0};
    if (!ab_x64_decode_fully(&section, 1, &full) || !is_fit(&full.info) ||
        !note_undefined(trial, &full))
        return false;
    for (uint32_t i = 0; i < full.info.operand_count; i++)
        if (!aim_operand(trial, &full.operands[i], seed))
            return false;
    trial->size = full.info.length;
    trial->must_be_exact = is_for_integers(&full.info);
    const FlagTest test = random_next(seed) % NO_TEST;
    if (full.info.cpu_flags->modified && !(ab_flags_of_test(test) & trial->undefined_flags)) {
        memcpy(trial->code + trial->size, (uint8_t[]){0x0f, 0x90 | test, 0xc3}, 3); // setcc bl
        trial->size += 3;
    }
    return limit_counts(trial, &full, seed);
}

// ---- Running ----

// What the assembly below loads and stores.
struct {
    uint64_t integers[16];
    uint64_t vectors[16][4];
    uint64_t flags;
    uint64_t own_stack;
    const uint8_t *code;
} exchange;

void enter_trial(void);
void leave_trial(void);

__asm__(".macro integers operation\n"
        "  .set offset, 0\n"
        "  .irp reg, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "    \\operation mov, %\\reg, exchange+offset(%rip)\n"
        "    .set offset, offset+8\n"
        "  .endr\n"
        "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    \\operation vmovdqu, %ymm\\n, exchange+128+32*\\n(%rip)\n"
        "  .endr\n"
        ".endm\n"
        ".macro load move, reg, place; \\move \\place, \\reg; .endm\n"
        ".macro store move, reg, place; \\move \\reg, \\place; .endm\n"
        ".pushsection .text\n"
        "enter_trial:\n"
        "  .irp reg, rbx,rbp,r12,r13,r14,r15; push %\\reg; .endr\n"
        "  mov %rsp, exchange+648(%rip)\n"
        "  push exchange+640(%rip); popf\n"
        "  integers load\n"
        "  jmp *exchange+656(%rip)\n"
        "leave_trial:\n"
        "  integers store\n"
        "  mov exchange+648(%rip), %rsp\n"
        "  pushf; pop exchange+640(%rip); cld; vzeroupper\n"
        "  .irp reg, r15,r14,r13,r12,rbp,rbx; pop %\\reg; .endr\n"
        "  ret\n"
        ".popsection");

uint32_t append_return(uint8_t *code) {
    const uintptr_t target = (uintptr_t)leave_trial;
    memcpy(code, (uint8_t[]){0xff, 0x25, 0, 0, 0, 0}, 6); // jmp *0(%rip)
    memcpy(code + 6, &target, sizeof target);
    return 6 + sizeof target;
}

void run_trial(const uint8_t *code, uint64_t *variables) {
    exchange.code = code;
    exchange.flags = 0;
    memcpy(exchange.integers, variables, sizeof exchange.integers);
    for (uint32_t i = 0; i < 16; i++)
        memcpy(exchange.vectors[i], variables + ab_x64_variable(X64_XMM0 + i),
               sizeof exchange.vectors[i]);
    for (uint32_t i = 0; i < AB_COUNT(flag_places); i++)
        exchange.flags |= variables[X64_FLAG_VARIABLES + i] << flag_places[i];
    enter_trial();
    memcpy(variables, exchange.integers, sizeof exchange.integers);
    for (uint32_t i = 0; i < 16; i++)
        memcpy(variables + ab_x64_variable(X64_XMM0 + i), exchange.vectors[i],
               sizeof exchange.vectors[i]);
    for (uint32_t i = 0; i < AB_COUNT(flag_places); i++)
        variables[X64_FLAG_VARIABLES + i] = exchange.flags >> flag_places[i] & 1;
}

#endif
