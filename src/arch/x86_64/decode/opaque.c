// What any other x86-64 instruction reads and writes, from Zydis's lists of operands. Those leave
// out the x87 stack's movement, the rest of a vector register, and saves of the whole state.
#include "arch/x86_64/decode/decoded.h"

typedef struct Effects {
    X64Translation *x;
    const FullyDecoded *full;
    Opaque opaque;
    // Registers of which it writes a part: each gets the low bytes of a temporary afterwards.
    DecodedOperand parts[ZYDIS_MAX_OPERAND_COUNT];
    IlRef part_values[ZYDIS_MAX_OPERAND_COUNT];
    uint32_t part_count;
} Effects;

enum { X87_COUNT = 8 };

static const char *name_of(const FullyDecoded *full) {
    return ZydisMnemonicGetString(full->info.mnemonic);
}

// How many entries the instruction pushes on the x87 stack; negative if it pops.
static int x87_pushes(ZydisMnemonic mnemonic) {
    // clang-format off
    switch (mnemonic) {
    case X64_IS(FLD): case X64_IS(FILD): case X64_IS(FBLD): case X64_IS(FLD1): case X64_IS(FLDZ):
    case X64_IS(FLDPI): case X64_IS(FLDL2E): case X64_IS(FLDL2T): case X64_IS(FLDLG2): case X64_IS(FLDLN2):
    case X64_IS(FPTAN): case X64_IS(FSINCOS): case X64_IS(FXTRACT): case X64_IS(FDECSTP):
        return 1;
    case X64_IS(FSTP): case X64_IS(FSTPNCE): case X64_IS(FISTP): case X64_IS(FISTTP): case X64_IS(FBSTP):
    case X64_IS(FADDP): case X64_IS(FSUBP): case X64_IS(FSUBRP): case X64_IS(FMULP): case X64_IS(FDIVP):
    case X64_IS(FDIVRP): case X64_IS(FCOMP): case X64_IS(FUCOMP): case X64_IS(FICOMP): case X64_IS(FCOMIP):
    case X64_IS(FUCOMIP): case X64_IS(FPATAN): case X64_IS(FYL2X): case X64_IS(FYL2XP1): case X64_IS(FFREEP):
    case X64_IS(FINCSTP):
        return -1;
    case X64_IS(FCOMPP): case X64_IS(FUCOMPP): return -2;
    default: return 0;
    }
    // clang-format on
}

static void move_x87_stack(Translation *t, bool pushes) {
    const uint32_t top = ab_x64_variable(X64_ST0);
    for (uint32_t i = 1; i < X87_COUNT; i++) {
        const uint32_t deeper = top + (pushes ? X87_COUNT - i : i);
        ab_set(t, pushes ? deeper : deeper - 1, IL_L, ab_variable(pushes ? deeper - 1 : deeper));
    }
    if (!pushes)
        ab_il_assign(&t->b, ab_variable(top + X87_COUNT - 1), IL_UNDEFINED, IL_L, IL_NONE, IL_NONE);
}

static void add_other_register(Effects *e, const ZydisDecodedOperand *operand, bool reads,
                               bool writes) {
    uint32_t variable = X64_MXCSR;
    if (operand->reg.value >= ZYDIS_REGISTER_X87CONTROL &&
        operand->reg.value <= ZYDIS_REGISTER_X87TAG)
        variable = X64_X87_STATE;
    else if (operand->reg.value != ZYDIS_REGISTER_MXCSR)
        return;
    ab_opaque_reads(&e->opaque, variable, reads);
    ab_opaque_writes(&e->opaque, variable, writes);
}

// Whether the instruction leaves some bits of the lanes that it writes as they were.
static bool merges(const Effects *e, const ZydisDecodedOperand *operand) {
    return e->full->info.meta.isa_set == ZYDIS_ISA_SET_SSE4A ||
           (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE &&
            e->full->info.avx.mask.mode != ZYDIS_MASK_MODE_ZEROING) ||
           (operand->size % 64 != 0 && !(e->x->decoded->traits & DECODED_VEX));
}

static void add_register(Effects *e, const ZydisDecodedOperand *operand) {
    const uint8_t reg = ab_x64_register_of(operand->reg.value);
    const bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    const bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    const uint32_t size =
        ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8U;
    if (reg == X64_ABSENT) {
        add_other_register(e, operand, reads, writes);
        return;
    }
    if (reg == X64_K0 && operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
        return; // means that there is no mask
    const uint32_t first = ab_x64_variable(reg % X64_HIGH_BYTE);
    if (ab_x64_is_vector((DecodedOperand){reg, 0})) {
        const uint32_t used = AB_MIN(ab_align_up(operand->size, 64) / 64, size / 8);
        const bool is_scalar =
            (operand->element_count == 1 && operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
             operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT64) ||
            e->full->info.mnemonic == X64_IS(CVTPI2PS);
        // Zydis gives the size of the part that is used, but not where in the register it is.
        const bool is_low = e->full->info.meta.category == ZYDIS_CATEGORY_CONVERT || is_scalar;
        const uint32_t lanes = is_low && used > 0 ? used : size / 8;
        const bool is_scalar_write = is_scalar && !(e->x->decoded->traits & DECODED_VEX);
        ab_opaque_reads(&e->opaque, first, reads || (writes && merges(e, operand)) ? lanes : 0);
        ab_opaque_writes(&e->opaque, first, !writes ? 0 : is_scalar_write ? lanes : size / 8);
        return;
    }
    const bool may_keep = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
    ab_opaque_reads(&e->opaque, first, reads || may_keep);
    if (writes && size < 8 && (reg < X64_XMM0 || reg >= X64_HIGH_BYTE) && !may_keep) {
        e->parts[e->part_count] = (DecodedOperand){reg, (uint8_t)size};
        e->opaque.writes[e->opaque.write_count++] = e->part_values[e->part_count++] =
            ab_il_temp(e->x->t->b.function, IL_W);
    } else {
        ab_opaque_writes(&e->opaque, first, writes);
    }
}

static void add_memory(Effects *e, const ZydisDecodedOperand *operand) {
    const ZydisDecodedInstruction *info = &e->full->info;
    const bool is_masked = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
    const uint32_t access =
        (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || is_masked ? IL_READS_MEMORY : 0) |
        (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? IL_WRITES_MEMORY : 0);
    const uint8_t base = ab_x64_register_of(operand->mem.base);
    const bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    const IlRef address =
        is_hidden && base != X64_ABSENT ? ab_variable(base) : ab_x64_address(e->x);
    const bool is_scattered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    const bool has_size =
        !is_scattered && !(e->x->decoded->traits & DECODED_REPEATS) &&
        info->meta.category != ZYDIS_CATEGORY_XSAVE &&
        info->meta.category != ZYDIS_CATEGORY_XSAVEOPT &&
        (!is_hidden || (base != X64_RSP && operand->mem.index == ZYDIS_REGISTER_NONE));
    if (is_scattered)
        ab_opaque_reads(&e->opaque, ab_x64_variable(ab_x64_register_of(operand->mem.index)),
                        ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->mem.index) /
                            64U);
    ab_opaque_accesses(e->x->t, &e->opaque, access, address, has_size ? operand->size / 8U : 0);
}

// fxsave, xsave and their like, and those that restore what they saved.
static void add_whole_state(Effects *e) {
    const char *name = name_of(e->full);
    if (name[0] != 'f' && name[0] != 'x')
        return;
    const bool saves = strstr(name, "save") != NULL;
    if (!saves && !strstr(name, "rstor"))
        return;
    void (*const add)(Opaque *, uint32_t, uint32_t) = saves ? ab_opaque_reads : ab_opaque_writes;
    const bool has_vectors = name[0] == 'x' || name[1] == 'x';
    for (uint32_t reg = 0; has_vectors && reg < (name[0] == 'x' ? 32U : 16U); reg++)
        add(&e->opaque, ab_x64_variable(X64_XMM0 + reg),
            name[0] == 'x' ? e->x->t->vector_lanes : 2);
    add(&e->opaque, X64_LATER_VARIABLES, (name[0] == 'x' ? X64_REGISTER_COUNT : X64_K0) - X64_ST0);
    add(&e->opaque, X64_MXCSR, 2);
}

static void add_implicit(Effects *e) {
    const ZydisDecodedInstruction *info = &e->full->info;
    if (info->cpu_flags->tested & ZYDIS_CPUFLAG_DF && e->x->t->sets_direction)
        ab_opaque_reads(&e->opaque, X64_DIRECTION, 1);
    // Zydis does not list the pointers that scas and cmps advance.
    for (uint32_t i = 0; info->meta.category == ZYDIS_CATEGORY_STRINGOP && i < info->operand_count;
         i++)
        if (e->full->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            ab_opaque_writes(&e->opaque, ab_x64_register_of(e->full->operands[i].mem.base), 1);
    if (info->mnemonic == X64_IS(INT)) {
        e->opaque.memory = IL_READS_MEMORY | IL_WRITES_MEMORY;
        ab_opaque_reads(&e->opaque, X64_RAX, 1);
        ab_opaque_writes(&e->opaque, X64_RAX, 1);
    }
    if (info->mnemonic == X64_IS(XLAT))
        ab_opaque_reads(&e->opaque, X64_RAX, 1);
    add_whole_state(e);
}

// Only some leaves of cpuid read ecx, and code that uses the others does not set it. Nor is a mask
// register read when it is compared with itself to give all zeros or all ones.
static bool is_read_in_name_only(const Effects *e, uint32_t index) {
    const ZydisDecodedOperand *operands = e->full->operands;
    if (e->full->info.mnemonic == X64_IS(CPUID))
        return operands[index].reg.value == ZYDIS_REGISTER_ECX;
    if (e->full->info.meta.category != ZYDIS_CATEGORY_KMASK)
        return false;
    const char *name = name_of(e->full);
    return (ab_has_prefix(name, "kxor") || ab_has_prefix(name, "kxnor")) &&
           operands[1].reg.value == operands[2].reg.value;
}

static void add_operands(Effects *e) {
    for (uint32_t i = 0; i < e->full->info.operand_count; i++) {
        ZydisDecodedOperand operand = e->full->operands[i];
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_read_in_name_only(e, i))
            operand.actions &= (ZydisOperandActions)~ZYDIS_OPERAND_ACTION_MASK_READ;
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
            add_register(e, &operand);
        else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(e, &operand);
    }
}

// Zydis names what a push writes as it is afterwards, so the results wait in temporaries.
static void finish_with_x87_push(Effects *e) {
    Translation *t = e->x->t;
    const uint32_t top = ab_x64_variable(X64_ST0);
    IlRef results[2] = {IL_NONE, IL_NONE};
    for (uint32_t i = 0; i < e->opaque.write_count; i++) {
        const uint32_t depth = ab_il_index(e->opaque.writes[i]) - top;
        if (ab_il_is_global(e->opaque.writes[i]) && depth < 2)
            e->opaque.writes[i] = results[depth] = ab_il_temp(t->b.function, IL_L);
    }
    ab_opaque_finish(t, &e->opaque, name_of(e->full));
    move_x87_stack(t, true);
    for (uint32_t depth = 0; depth < 2; depth++)
        if (results[depth] != IL_NONE)
            ab_set(t, top + depth, IL_L, results[depth]);
}

// Most vector code is of this kind, which needs no second decoding.
static void translate_whole_vectors(X64Translation *x) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    Opaque opaque;
    ab_opaque_start(&opaque);
    for (uint32_t i = !x->decoded->reads_destination; i < AB_COUNT(x->decoded->operands); i++)
        if (operands[i].what == X64_IN_MEMORY)
            ab_opaque_accesses(t, &opaque, IL_READS_MEMORY, ab_x64_address(x), operands[i].size);
        else if (ab_x64_is_vector(operands[i]))
            ab_opaque_reads(&opaque, ab_x64_variable(operands[i].what),
                            AB_MIN(operands[i].size / 8U, t->vector_lanes));
    ab_opaque_writes(&opaque, ab_x64_variable(operands[0].what), operands[0].size / 8U);
    ab_opaque_finish(t, &opaque, ZydisMnemonicGetString(x->decoded->mnemonic));
    ab_x64_finish_vector_write(x, operands[0].what, operands[0].size);
}

// Vector code repeats the same few instructions, so the last of them are remembered.
static const FullyDecoded *decode_again(const Translation *t) {
    enum { REMEMBERED = 128 };
    struct {
        uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
        FullyDecoded full;
    } *known = ab_decoder_memory(t, REMEMBERED * sizeof *known);
    const MachineInstruction *instruction = t->instruction;
    const BinarySection *section = ab_section_at(t->binary, instruction->address);
    const uint8_t *bytes = section->bytes + (instruction->address - section->address);
    known += ab_text_hash((Text){(const char *)bytes, instruction->length}) % REMEMBERED;
    if (known->full.info.length != instruction->length ||
        memcmp(known->bytes, bytes, instruction->length) != 0) {
        memcpy(known->bytes, bytes, instruction->length);
        ab_x64_decode_fully(section, instruction->address, &known->full);
    }
    return &known->full;
}

void ab_x64_translate_opaque(X64Translation *x) {
    if (x->decoded->has_whole_vectors) {
        translate_whole_vectors(x);
        return;
    }
    Translation *t = x->t;
    const FullyDecoded *full = decode_again(t);
    Effects e;
    e.x = x;
    e.full = full;
    e.part_count = 0;
    ab_opaque_start(&e.opaque);
    add_operands(&e);
    add_implicit(&e);
    const int pushes = x87_pushes(full->info.mnemonic);
    if (pushes > 0)
        finish_with_x87_push(&e);
    else
        ab_opaque_finish(t, &e.opaque, name_of(full));
    for (int i = pushes; i < 0; i++)
        move_x87_stack(t, false);
    for (uint32_t i = 0; i < e.part_count; i++)
        ab_x64_write(x, e.parts[i], e.part_values[i]);
    for (uint32_t i = 0; i < full->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &full->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        const DecodedOperand written = {ab_x64_register_of(operand->reg.value), 0};
        if (ab_x64_is_vector(written))
            ab_x64_finish_vector_write(
                x, written.what,
                ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8U);
    }
}
