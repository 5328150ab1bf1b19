// Decodes x86-64 through Zydis. Most instructions differ from an earlier one only in their
// displacement and immediate, so what Zydis said of the bytes before those is remembered.
#include "arch/x86_64/decode/decoded.h"

// An instruction, before its fields have been given their meaning.
typedef struct Shape {
    MachineInstruction instruction;
    uint8_t displacement_offset;
    uint8_t displacement_size;
    uint8_t immediate_offset;
    uint8_t immediate_size;
    bool is_immediate_signed;
    bool is_branch_relative;
    bool is_rip_relative;
} Shape;

enum { MAX_KEY_BYTES = 7, MAX_LENGTH = ZYDIS_MAX_INSTRUCTION_LENGTH, CACHE_SLOT = 64 };

_Static_assert(sizeof(uint64_t) + sizeof(Shape) <= CACHE_SLOT, "a key and a shape fit in a slot");

uint8_t ab_x64_register_of(ZydisRegister reg) {
    static const struct {
        ZydisRegister first;
        uint8_t count;
        uint8_t ours;
    } files[] = {
        {ZYDIS_REGISTER_RAX, 16, X64_RAX},   {ZYDIS_REGISTER_EAX, 16, X64_RAX},
        {ZYDIS_REGISTER_XMM0, 32, X64_XMM0}, {ZYDIS_REGISTER_YMM0, 32, X64_XMM0},
        {ZYDIS_REGISTER_AL, 4, X64_RAX},     {ZYDIS_REGISTER_AH, 4, X64_HIGH_BYTE},
        {ZYDIS_REGISTER_SPL, 12, X64_RSP},   {ZYDIS_REGISTER_AX, 16, X64_RAX},
        {ZYDIS_REGISTER_ZMM0, 32, X64_XMM0}, {ZYDIS_REGISTER_ST0, 8, X64_ST0},
        {ZYDIS_REGISTER_MM0, 8, X64_MM0},    {ZYDIS_REGISTER_K0, 8, X64_K0},
    };
    for (size_t i = 0; i < AB_COUNT(files); i++)
        if ((unsigned)(reg - files[i].first) < files[i].count)
            return (uint8_t)(files[i].ours + reg - files[i].first);
    return X64_ABSENT;
}

static bool decode_with_zydis(const BinarySection *section, Address address, FullyDecoded *full,
                              bool with_hidden_operands) {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const uint32_t offset = address - section->address;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, section->bytes + offset,
                                                  section->size - offset, &full->info)))
        return false;
    const uint8_t count =
        with_hidden_operands ? full->info.operand_count : full->info.operand_count_visible;
    return count == 0 || ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &full->info,
                                                                 full->operands, count));
}

bool ab_x64_decode_fully(const BinarySection *section, Address address, FullyDecoded *full) {
    return decode_with_zydis(section, address, full, true);
}

// ---- From Zydis to a shape ----

static void keep_memory(Shape *shape, Decoded *decoded, const ZydisDecodedOperandMem *memory) {
    shape->is_rip_relative =
        memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
    decoded->base = ab_x64_register_of(memory->base);
    decoded->index =
        memory->type == ZYDIS_MEMOP_TYPE_VSIB ? X64_ABSENT : ab_x64_register_of(memory->index);
    decoded->scale_shift = (memory->scale ? (unsigned)__builtin_ctz(memory->scale) : 0) & 3;
    decoded->displacement = (int32_t)memory->disp.value;
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB || memory->disp.value != decoded->displacement)
        decoded->traits |= DECODED_COMPLEX;
}

static void keep_immediate(Decoded *decoded, uint64_t value, uint32_t size) {
    decoded->immediate = (int32_t)value;
    if (size == 8) {
        decoded->displacement = (int32_t)(value >> 32);
        decoded->immediate_meaning = MEANS_LOW_HALF;
    }
}

static DecodedOperand keep_operand(Shape *shape, Decoded *decoded,
                                   const ZydisDecodedOperand *operand) {
    const uint8_t size = (uint8_t)AB_MIN(operand->size / 8, UINT8_MAX);
    switch (operand->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER: {
        const DecodedOperand kept = {
            ab_x64_register_of(operand->reg.value),
            (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8)};
        if (ab_x64_is_vector(kept) && kept.size > 16)
            shape->instruction.vector_lanes =
                AB_MAX(shape->instruction.vector_lanes, kept.size / 8);
        return kept;
    }
    case ZYDIS_OPERAND_TYPE_MEMORY:
        keep_memory(shape, decoded, &operand->mem);
        return (DecodedOperand){X64_IN_MEMORY, size};
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        keep_immediate(decoded, operand->imm.value.u, shape->immediate_size);
        return (DecodedOperand){X64_IMMEDIATE, size};
    default: return (DecodedOperand){X64_ABSENT, 0};
    }
}

static void keep_operands(Shape *shape, Decoded *decoded, const FullyDecoded *full) {
    const ZydisDecodedInstruction *info = &full->info;
    const bool is_masked =
        info->avx.mask.reg != ZYDIS_REGISTER_NONE && info->avx.mask.reg != ZYDIS_REGISTER_K0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < AB_COUNT(decoded->operands); i++)
        decoded->operands[i].what = X64_ABSENT;
    for (uint32_t i = 0; i < info->operand_count_visible; i++) {
        if (full->operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        const DecodedOperand operand = keep_operand(shape, decoded, &full->operands[i]);
        if (operand.what == X64_ABSENT ||
            (count == AB_COUNT(decoded->operands) && operand.what != X64_IMMEDIATE))
            decoded->traits |= DECODED_COMPLEX;
        else if (count < AB_COUNT(decoded->operands))
            decoded->operands[count++] = operand;
    }
    if (info->mnemonic == X64_IS(PUSH))
        decoded->operands[0].size = info->operand_width / 8;
    if (is_masked || info->avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID ||
        (info->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID &&
         !info->avx.broadcast.is_static))
        decoded->traits |= DECODED_COMPLEX;
}

static bool is_whole_vector(const ZydisDecodedOperand *operand) {
    return ab_x64_is_vector((DecodedOperand){ab_x64_register_of(operand->reg.value), 0}) &&
           operand->size == ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
}

static bool works_on_whole_vectors(const FullyDecoded *full) {
    const ZydisDecodedInstruction *info = &full->info;
    const ZydisDecodedOperand *operands = full->operands;
    if (info->operand_count != info->operand_count_visible || info->operand_count < 2 ||
        operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || !is_whole_vector(operands) ||
        (operands[0].actions & ~(unsigned)ZYDIS_OPERAND_ACTION_READ) !=
            ZYDIS_OPERAND_ACTION_WRITE ||
        info->meta.isa_set == ZYDIS_ISA_SET_SSE4A)
        return false;
    for (const ZydisDecodedOperand *each = operands + 1; each < operands + info->operand_count;
         each++)
        if (each->encoding != ZYDIS_OPERAND_ENCODING_MASK &&
            (each->actions != ZYDIS_OPERAND_ACTION_READ ||
             (each->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_whole_vector(each))))
            return false;
    return true;
}

static uint8_t flags_of(ZydisAccessedFlagsMask mask) {
    return (uint8_t)((mask & ZYDIS_CPUFLAG_CF ? FLAG_CARRY : 0) |
                     (mask & ZYDIS_CPUFLAG_ZF ? FLAG_ZERO : 0) |
                     (mask & ZYDIS_CPUFLAG_SF ? FLAG_SIGN : 0) |
                     (mask & ZYDIS_CPUFLAG_OF ? FLAG_OVERFLOW : 0) |
                     (mask & ZYDIS_CPUFLAG_PF ? FLAG_PARITY : 0));
}

static void keep_flags(MachineInstruction *instruction, const ZydisDecodedInstruction *info) {
    const ZydisAccessedFlags *flags = info->cpu_flags;
    const ZydisAccessedFlagsMask written =
        flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    if (info->mnemonic == X64_IS(SYSCALL) || info->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return; // the kernel restores them
    instruction->flags_read = flags_of(flags->tested);
    instruction->flags_written = flags_of(written);
    // Zydis leaves out the flags that vptest and its like clear.
    if (written && info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX &&
        strstr(ZydisMnemonicGetString(info->mnemonic), "test"))
        instruction->flags_written = ALL_FLAGS;
    if ((flags->modified | flags->set_1) & ZYDIS_CPUFLAG_DF)
        instruction->marks |= MARK_SETS_DIRECTION;
    // The low bits of these opcodes are the test.
    if (instruction->flags_read && info->mnemonic != X64_IS(LOOPE) &&
        info->mnemonic != X64_IS(LOOPNE) &&
        (info->meta.category == ZYDIS_CATEGORY_COND_BR ||
         info->meta.category == ZYDIS_CATEGORY_CMOV || info->meta.category == ZYDIS_CATEGORY_SETCC))
        instruction->test = info->opcode & 0x0f;
    // A count of zero leaves them alone.
    const bool is_shift =
        info->meta.category == ZYDIS_CATEGORY_SHIFT || info->meta.category == ZYDIS_CATEGORY_ROTATE;
    if (is_shift || info->attributes & (ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        instruction->marks |= MARK_MAY_KEEP_FLAGS;
}

static Flow flow_of(const ZydisDecodedInstruction *info) {
    const bool is_relative = info->raw.imm[0].is_relative;
    if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return FLOW_INVALID;
    switch (info->mnemonic) {
    case X64_IS(CALL): return is_relative ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case X64_IS(JMP): return is_relative ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case X64_IS(RET): return FLOW_RETURN;
    case X64_IS(UD0):
    case X64_IS(UD1):
    case X64_IS(UD2):
    case X64_IS(HLT):
    case X64_IS(INT3): return FLOW_TRAP;
    case X64_IS(IRET):
    case X64_IS(IRETD):
    case X64_IS(IRETQ):
    case X64_IS(SYSRET):
    case X64_IS(SYSEXIT): return FLOW_INVALID;
    default: return is_relative ? FLOW_JUMP : FLOW_NEXT;
    }
}

static uint16_t marks_of(const ZydisDecodedInstruction *info) {
    if (info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
        return info->mnemonic == X64_IS(HLT) ? 0 : MARK_UNLIKELY;
    if (info->mnemonic == X64_IS(RET) && info->raw.imm[0].value.u % 4 != 0)
        return MARK_UNLIKELY;
    if (info->mnemonic == X64_IS(ENDBR64))
        return MARK_PADDING;
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP: return MARK_PADDING;
    case ZYDIS_CATEGORY_COND_BR: return info->raw.imm[0].is_relative ? MARK_CONDITIONAL : 0;
    case ZYDIS_CATEGORY_SYSCALL: return MARK_SYSTEM_CALL;
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP: return MARK_UNLIKELY;
    default: break;
    }
    // Two bytes of zeros are `add %al, (%rax)`.
    const bool is_zeros =
        info->opcode == 0 && info->length == 2 && info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
    return is_zeros || info->mnemonic == X64_IS(INT1) || info->mnemonic == X64_IS(XLAT) ||
                   info->mnemonic == X64_IS(STI) || info->mnemonic == X64_IS(CLI) ||
                   info->raw.disp.size == 64
               ? MARK_UNLIKELY
               : 0;
}

static uint8_t traits_of(const ZydisDecodedInstruction *info) {
    const ZydisInstructionAttributes has = info->attributes;
    return (
        uint8_t)((has & (ZYDIS_ATTRIB_HAS_VEX | ZYDIS_ATTRIB_HAS_EVEX | ZYDIS_ATTRIB_HAS_XOP)
                      ? DECODED_VEX
                      : 0) |
                 (has & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
                      ? DECODED_REPEATS
                      : 0) |
                 (has & ZYDIS_ATTRIB_HAS_REPNE ? DECODED_UNTIL_EQUAL : 0) |
                 (has & ZYDIS_ATTRIB_HAS_LOCK ? DECODED_LOCKED : 0) |
                 (info->address_width == 32 ? DECODED_SHORT_ADDRESS : 0) |
                 (has & ZYDIS_ATTRIB_HAS_SEGMENT_FS && info->mnemonic != X64_IS(LEA) ? DECODED_FS
                                                                                     : 0) |
                 (has & ZYDIS_ATTRIB_HAS_SEGMENT_GS && info->mnemonic != X64_IS(LEA) ? DECODED_GS
                                                                                     : 0));
}

// How many bytes decide everything but the fields; 0 if the shape cannot be used again. Where the
// fields decide more than themselves, as when EVEX scales a displacement, the key includes them.
static uint32_t key_length(Shape *shape, const ZydisDecodedInstruction *info) {
    const Decoded *decoded = (const Decoded *)shape->instruction.detail;
    if (info->raw.imm[1].size != 0)
        return 0;
    if ((info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
         info->encoding != ZYDIS_INSTRUCTION_ENCODING_VEX) ||
        decoded->traits & DECODED_COMPLEX || shape->displacement_size == 8) {
        if (shape->displacement_size == 1)
            shape->displacement_size = 0;
        return info->length;
    }
    return shape->displacement_size ? shape->displacement_offset
           : shape->immediate_size  ? shape->immediate_offset
                                    : info->length;
}

static void make_shape(Shape *shape, const FullyDecoded *full) {
    const ZydisDecodedInstruction *info = &full->info;
    *shape = (Shape){
        .instruction = {.marks = marks_of(info),
                        .length = info->length,
                        .flow = (uint8_t)flow_of(info),
                        .test = NO_TEST},
        .displacement_offset = info->raw.disp.offset,
        .displacement_size = info->raw.disp.size / 8,
        .immediate_offset = info->raw.imm[0].offset,
        .immediate_size = info->raw.imm[0].size / 8,
        .is_immediate_signed = info->raw.imm[0].is_signed,
        .is_branch_relative = info->raw.imm[0].is_relative,
    };
    Decoded *decoded = (Decoded *)shape->instruction.detail;
    *decoded =
        (Decoded){(uint16_t)info->mnemonic, traits_of(info), X64_ABSENT, .index = X64_ABSENT};
    keep_flags(&shape->instruction, info);
    keep_operands(shape, decoded, full);
    if (!(decoded->traits & DECODED_COMPLEX) && works_on_whole_vectors(full)) {
        decoded->has_whole_vectors = true;
        decoded->reads_destination = (full->operands[0].actions & ZYDIS_OPERAND_ACTION_READ) != 0;
    }
}

// ---- From a shape to an instruction ----

static int64_t field_at(const uint8_t *bytes, uint32_t size, bool is_signed) {
    const uint64_t word = ab_load_unsigned(bytes, 8);
    return is_signed ? ab_signed_bits(word, size * 8) : (int64_t)(word & ab_low_mask(size * 8));
}

static void read_fields(const Shape *shape, const uint8_t *bytes, Decoded *decoded) {
    if (shape->displacement_size)
        decoded->displacement =
            (int32_t)field_at(bytes + shape->displacement_offset, shape->displacement_size, true);
    if (shape->immediate_size)
        keep_immediate(decoded,
                       (uint64_t)field_at(bytes + shape->immediate_offset, shape->immediate_size,
                                          shape->is_immediate_signed),
                       shape->immediate_size);
}

// Only a relocation makes a field an address, unless the file is at a fixed address and has none.
static FieldMeaning meaning_of(const Binary *binary, Address field, uint64_t number,
                               int32_t *value) {
    if (binary->is_fixed) {
        const Address address = ab_address_of(binary, number);
        if (!ab_may_be_address(binary, address))
            return MEANS_NUMBER;
        *value = (int32_t)address;
        return MEANS_ADDRESS;
    }
    const BinaryRelocation *relocation = ab_relocation_in(binary, field, field + 1);
    if (!relocation || relocation->kind == FIELD_RELATIVE || relocation->kind == FIELD_IMAGE_OFFSET)
        return MEANS_NUMBER;
    if (relocation->kind != FIELD_ABSOLUTE)
        return MEANS_UNKNOWN;
    *value = (int32_t)relocation->target;
    return MEANS_ADDRESS;
}

static bool may_be_address(const Decoded *decoded) {
    switch (decoded->mnemonic) {
    case X64_IS(MOV):
    case X64_IS(PUSH):
    case X64_IS(CMP):
    case X64_IS(ADD):
    case X64_IS(SUB): return true;
    default: return false;
    }
}

// `array[i - 30000]` may lie below the whole program, but an access with no other base shows it.
static bool must_be_address(const Binary *binary, const Decoded *decoded) {
    const Address address = ab_address_of(binary, (uint64_t)decoded->displacement);
    return address != NO_ADDRESS && address < binary->sections.items->address &&
           decoded->mnemonic != X64_IS(LEA) && !(decoded->traits & (DECODED_FS | DECODED_GS)) &&
           decoded->index != X64_ABSENT &&
           (decoded->base == X64_ABSENT || decoded->base == decoded->index);
}

static void interpret_displacement(const Binary *binary, const Shape *shape,
                                   MachineInstruction *instruction) {
    Decoded *decoded = (Decoded *)instruction->detail;
    FieldMeaning meaning = MEANS_NUMBER;
    if (binary->kind == BINARY_RELOCATABLE || (binary->is_fixed && !shape->is_rip_relative))
        meaning = meaning_of(binary, instruction->address + shape->displacement_offset,
                             (uint64_t)decoded->displacement, &decoded->displacement);
    if (binary->is_fixed && meaning == MEANS_NUMBER && must_be_address(binary, decoded)) {
        decoded->displacement = (int32_t)ab_address_of(binary, (uint64_t)decoded->displacement);
        meaning = MEANS_ADDRESS;
    }
    if (shape->is_rip_relative && meaning == MEANS_NUMBER) {
        decoded->displacement =
            (int32_t)(instruction->address + instruction->length + (Address)decoded->displacement);
        meaning = MEANS_ADDRESS;
    }
    decoded->displacement_meaning = meaning & 3;
    const bool is_indexed = decoded->base != X64_ABSENT || decoded->index != X64_ABSENT;
    if (meaning != MEANS_ADDRESS || (is_indexed && instruction->flow != FLOW_NEXT))
        return;
    instruction->reference = (Address)decoded->displacement;
    if (decoded->mnemonic == X64_IS(LEA))
        instruction->marks |= MARK_TAKES_ADDRESS;
}

static void interpret_immediate(const Binary *binary, const Shape *shape,
                                MachineInstruction *instruction) {
    Decoded *decoded = (Decoded *)instruction->detail;
    if (shape->is_branch_relative) {
        instruction->reference =
            instruction->address + instruction->length + (Address)decoded->immediate;
        return;
    }
    const bool is_wide = shape->immediate_size == 8;
    if (shape->immediate_size < 4 ||
        (binary->is_fixed ? !may_be_address(decoded)
                          : !is_wide && binary->kind != BINARY_RELOCATABLE))
        return;
    const uint64_t number =
        is_wide ? (uint64_t)decoded->displacement << 32 | (uint32_t)decoded->immediate
                : (uint64_t)decoded->immediate;
    const FieldMeaning meaning = meaning_of(binary, instruction->address + shape->immediate_offset,
                                            number, &decoded->immediate);
    if (meaning != MEANS_NUMBER)
        decoded->immediate_meaning = meaning & 3;
    if (meaning == MEANS_ADDRESS) {
        instruction->reference = (Address)decoded->immediate;
        instruction->marks |= MARK_TAKES_ADDRESS;
    }
}

static void settle_by_immediate(MachineInstruction *instruction) {
    enum { FAST_FAIL = 0x29 }; // Windows' interrupt that ends the process
    const Decoded *decoded = (const Decoded *)instruction->detail;
    if (decoded->mnemonic == X64_IS(INT) && decoded->immediate == FAST_FAIL)
        instruction->flow = FLOW_TRAP;
    if (instruction->marks & MARK_MAY_KEEP_FLAGS && (decoded->operands[1].what == X64_IMMEDIATE ||
                                                     decoded->operands[2].what == X64_IMMEDIATE)) {
        instruction->marks &= (uint16_t)~MARK_MAY_KEEP_FLAGS;
        if ((decoded->immediate & (decoded->operands[0].size == 8 ? 63 : 31)) == 0)
            instruction->flags_written = 0;
    }
}

// The bytes up to the first field, below a byte that counts them.
static uint64_t key_of(uint64_t bytes, uint32_t length) {
    return (bytes & ab_low_mask(length * 8)) | (uint64_t)length << MAX_KEY_BYTES * 8;
}

// The keys lie together before the shapes, as most of those that are looked at do not match.
static uint64_t *key_slot(const DecodeCache *cache, uint64_t key) {
    return (uint64_t *)cache->memory + (ab_hash_mix(0, key) & (cache->size / CACHE_SLOT - 1));
}

static Shape *shape_slot(const DecodeCache *cache, const uint64_t *key) {
    uint64_t *keys = cache->memory;
    return (Shape *)(keys + cache->size / CACHE_SLOT) + (key - keys);
}

// No instruction's bytes start another's, so at most one length can match.
static const Shape *remembered_shape(const DecodeCache *cache, uint64_t bytes) {
    static const uint8_t usual_lengths[MAX_KEY_BYTES] = {3, 2, 1, 4, 5, 6, 7};
#pragma GCC unroll 7
    for (uint32_t i = 0; i < MAX_KEY_BYTES; i++) {
        const uint64_t key = key_of(bytes, usual_lengths[i]);
        const uint64_t *slot = key_slot(cache, key);
        if (*slot == key)
            return shape_slot(cache, slot);
    }
    return NULL;
}

void ab_x64_decode(const Binary *binary, const BinarySection *section, DecodeCache *cache,
                   MachineInstruction *instruction) {
    const Address address = instruction->address;
    const uint8_t *bytes = section->bytes + (address - section->address);
    // Fields are read as whole words, which must be in the section.
    const bool uses_cache =
        cache->size >= CACHE_SLOT && section->address + section->size - address >= MAX_LENGTH + 8;
    const Shape *shape = uses_cache ? remembered_shape(cache, ab_load_unsigned(bytes, 8)) : NULL;
    Shape fresh;
    if (shape) {
        *instruction = shape->instruction;
        read_fields(shape, bytes, (Decoded *)instruction->detail);
    } else {
        FullyDecoded full;
        if (!decode_with_zydis(section, address, &full, false)) {
            instruction->flow = FLOW_INVALID;
            return;
        }
        make_shape(&fresh, &full);
        const uint32_t length = key_length(&fresh, &full.info);
        if (uses_cache && length > 0 && length <= MAX_KEY_BYTES) {
            const uint64_t key = key_of(ab_load_unsigned(bytes, 8), length);
            *key_slot(cache, key) = key;
            *shape_slot(cache, key_slot(cache, key)) = fresh;
        }
        shape = &fresh;
        *instruction = fresh.instruction;
    }
    instruction->address = address;
    if (shape->displacement_size == 4 && !(instruction->marks & MARK_PADDING))
        interpret_displacement(binary, shape, instruction);
    if (shape->immediate_size)
        interpret_immediate(binary, shape, instruction);
    settle_by_immediate(instruction);
}
