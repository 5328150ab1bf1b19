// x86-64's table for reading code.
#include "arch/x86_64/decode/decoded.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

static const RelocationType relocation_types[] = {
    {R_X86_64_RELATIVE, FIELD_ABSOLUTE, 8, false},
    {R_X86_64_PC32, FIELD_RELATIVE, 4, false},
    {R_X86_64_PLT32, FIELD_RELATIVE, 4, false},
    {R_X86_64_64, FIELD_ABSOLUTE, 8, false},
    {R_X86_64_32, FIELD_ABSOLUTE, 4, false},
    {R_X86_64_32S, FIELD_ABSOLUTE, 4, false},
    {R_X86_64_16, FIELD_ABSOLUTE, 2, false},
    {R_X86_64_PC64, FIELD_RELATIVE, 8, false},
    {R_X86_64_PC16, FIELD_RELATIVE, 2, false},
    {R_X86_64_PC8, FIELD_RELATIVE, 1, false},
    {R_X86_64_GOTPCREL, FIELD_RELATIVE, 4, true},
    {R_X86_64_GOTPCRELX, FIELD_RELATIVE, 4, true},
    {R_X86_64_REX_GOTPCRELX, FIELD_RELATIVE, 4, true},
    {R_X86_64_GLOB_DAT, FIELD_ABSOLUTE, 8, false},
    {R_X86_64_JUMP_SLOT, FIELD_ABSOLUTE, 8, false},
    {R_X86_64_IRELATIVE, FIELD_RESOLVED, 8, false},
    {R_X86_64_COPY, FIELD_COPY, 0, false},
    {R_X86_64_DTPMOD64, FIELD_THREAD, 8, false},
    {R_X86_64_DTPOFF64, FIELD_THREAD, 8, false},
    {R_X86_64_TPOFF64, FIELD_THREAD, 8, false},
    {R_X86_64_TLSGD, FIELD_THREAD, 4, false},
    {R_X86_64_TLSLD, FIELD_THREAD, 4, false},
    {R_X86_64_DTPOFF32, FIELD_THREAD, 4, false},
    {R_X86_64_GOTTPOFF, FIELD_THREAD, 4, false},
    {R_X86_64_TPOFF32, FIELD_THREAD, 4, false},
    {R_X86_64_GOTPC32_TLSDESC, FIELD_THREAD, 4, false},
    {R_X86_64_TLSDESC_CALL, FIELD_THREAD, 0, false},
    {R_X86_64_TLSDESC, FIELD_THREAD, 16, false},
};

static Reg dwarf_register(uint64_t number) {
    static const uint8_t first_eight[] = {X64_RAX, X64_RDX, X64_RCX, X64_RBX,
                                          X64_RSI, X64_RDI, X64_RBP, X64_RSP};
    enum { RETURN_ADDRESS = 16, XMM0 = 17, XMM16 = 67 };
    if (number < RETURN_ADDRESS)
        return (Reg)(number < 8 ? first_eight[number] : number);
    if (number - XMM0 < 16)
        return (Reg)(X64_XMM0 + number - XMM0);
    return number - XMM16 < 16 ? (Reg)(X64_XMM0 + 16 + number - XMM16) : NO_REG;
}

static MachineVariable variable(uint32_t number) {
    static const MachineVariable others[] = {
        {"cf", MACHINE_FLAG, NO_REG, 0},
        {"zf", MACHINE_FLAG, NO_REG, 0},
        {"sf", MACHINE_FLAG, NO_REG, 0},
        {"of", MACHINE_FLAG, NO_REG, 0},
        {"pf", MACHINE_FLAG, NO_REG, 0},
        {"df", MACHINE_DIRECTION, NO_REG, 0},
        {"mmx_state", MACHINE_MMX_STATE, NO_REG, 0},
        {"avx_state", MACHINE_AVX_STATE, NO_REG, 0},
        {"fs", MACHINE_THREAD_POINTER, NO_REG, 0},
        {"gs", MACHINE_THREAD_POINTER, NO_REG, 0},
        {"mxcsr", MACHINE_CONTROL, NO_REG, 0},
        {"x87_state", MACHINE_CONTROL, NO_REG, 0},
    };
    if (number >= X64_FLAG_VARIABLES)
        return others[number - X64_FLAG_VARIABLES];
    if (number >= X64_LATER_VARIABLES)
        return (MachineVariable){.reg = (Reg)(X64_ST0 + number - X64_LATER_VARIABLES)};
    if (number < X64_VECTOR_VARIABLES)
        return (MachineVariable){.reg = (Reg)number};
    number -= X64_VECTOR_VARIABLES;
    return (MachineVariable){.reg = (Reg)(X64_XMM0 + number / MAX_LANES),
                             .lane = number % MAX_LANES};
}

// A stub is `jmp *slot(%rip)`, perhaps after endbr64, a bnd prefix, or mold's `mov $n, %r11d`.
static Address stub_slot(const Binary *binary, const BinarySection *section, Address address) {
    (void)binary;
    enum { JUMP_LENGTH = 6 };
    const uint8_t *bytes = section->bytes + (address - section->address);
    const uint32_t size = section->address + section->size - address;
    uint32_t at = size >= 4 && memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += section->kind == BINARY_STUBS && size >= at + 6 && memcmp(bytes + at, "\x41\xbb", 2) == 0
              ? 6
              : 0;
    at += size > at && bytes[at] == 0xf2;
    if (size < at + JUMP_LENGTH || memcmp(bytes + at, "\xff\x25", 2) != 0)
        return NO_ADDRESS;
    return address + at + JUMP_LENGTH + ab_load32(bytes + at + 2);
}

// `lea descriptor(%rip), %rax; call *(%rax)` asks where a thread-local variable is. It is no
// ordinary call: it changes only rax and the flags.
static bool asks_descriptor(const Binary *binary, const Routine *routine, uint32_t index) {
    enum { MOST_BETWEEN = 16 };
    const MachineInstruction *call = &routine->instructions[index];
    const Decoded *decoded = (const Decoded *)call->detail;
    if (decoded->base != X64_RAX || decoded->displacement != 0)
        return false;
    Address place = call->address;
    for (uint32_t i = 1; binary->kind != BINARY_RELOCATABLE && i <= AB_MIN(index, MOST_BETWEEN);
         i++) {
        const MachineInstruction *earlier = call - i;
        if (((const Decoded *)earlier->detail)->operands[0].what == X64_RAX) {
            place = earlier->reference;
            break;
        }
    }
    const BinaryRelocation *relocation = ab_relocation_in(binary, place, place + 1);
    return relocation &&
           (relocation->type == R_X86_64_TLSDESC || relocation->type == R_X86_64_TLSDESC_CALL);
}

static void join_references(Arena *scratch, const Binary *binary, const Routine *routine) {
    (void)scratch;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        MachineInstruction *instruction = &routine->instructions[i];
        if (instruction->flow == FLOW_INDIRECT_CALL && asks_descriptor(binary, routine, i)) {
            instruction->flow = FLOW_NEXT;
            instruction->flags_written = ALL_FLAGS;
        }
    }
}

static bool uses_mmx(const Decoded *decoded) {
    return (unsigned)(decoded->operands[0].what - X64_MM0) < 8 ||
           (unsigned)(decoded->operands[1].what - X64_MM0) < 8;
}

static void translate(Translation *t, const MachineInstruction *instruction) {
    X64Translation x = {t, (const Decoded *)instruction->detail, IL_NONE};
    if (x.decoded->traits & DECODED_LOCKED)
        ab_mark_atomic(t);
    if (!(x.decoded->traits & DECODED_COMPLEX) &&
        (ab_x64_translate_integer(&x) || ab_x64_translate_control(&x) || ab_x64_translate_bits(&x)))
        return;
    const bool is_modelled = !(x.decoded->traits & DECODED_COMPLEX) &&
                             (ab_x64_translate_vector(&x) || ab_x64_translate_packed(&x));
    if (!is_modelled && !ab_x64_translate_blend(&x))
        ab_x64_translate_opaque(&x);
    if (uses_mmx(x.decoded))
        ab_set_state(t, X64_MMX_STATE, true);
}

// Zydis writes a place as its Address, which is then replaced by its name.
static void print(Buffer *out, const Binary *binary, const BinarySection *section,
                  const MachineInstruction *instruction) {
    FullyDecoded full;
    ZydisFormatter formatter;
    char text[256];
    ab_x64_decode_fully(section, instruction->address, &full);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
                              ZYDIS_SIGNEDNESS_AUTO);
    ZydisFormatterFormatInstruction(&formatter, &full.info, full.operands,
                                    full.info.operand_count_visible, text, sizeof text,
                                    instruction->address, NULL);
    char number[16];
    const int length = snprintf(number, sizeof number, "0x%" PRIx32, instruction->reference);
    const char *place = instruction->reference == NO_ADDRESS ? NULL : strstr(text, number);
    if (!place) {
        ab_append_string(out, text);
        return;
    }
    ab_append(out, text, (size_t)(place - text));
    ab_describe_reference(out, binary, instruction->reference);
    ab_append_string(out, place + length);
}

const Decoder ab_x86_64_decoder = {
    .architecture = &ab_x86_64,
    .elf_machine = EM_X86_64,
    .coff_machine = 0x8664,
    .windows_convention = "x86_64-windows",
    .relocation_types = relocation_types,
    .relocation_type_count = AB_COUNT(relocation_types),
    .dwarf_register = dwarf_register,
    .code_align = 1,
    .direction_mask = 1 << 10,
    .variable_count = X64_VARIABLE_COUNT,
    .first_flag = X64_FLAG_VARIABLES,
    .result_variable = X64_RAX,
    .variable = variable,
    .decode = ab_x64_decode,
    .join_references = join_references,
    .stub_slot = stub_slot,
    .translate = translate,
    .print = print,
};
