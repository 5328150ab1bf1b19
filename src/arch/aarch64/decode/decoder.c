// AArch64's table for reading code.
#include "arch/aarch64/decode/forms.h"

#include <elf.h>

enum { PAGE_SIZE = 4096 };

// Encodings, and the bits that must match.
#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_SVC 0xd4000001U
#define A64_SVC_MASK 0xffe0001fU
#define A64_MOVE 0xaa0003e0U // mov xD, xM
#define A64_MOVE_MASK 0xffe0ffe0U
#define A64_LOAD 0xf9400000U // ldr xT, [xN, offset]
#define A64_LOAD_MASK 0xffc00000U
#define A64_STUB_LOAD 0xf9400211U // ldr x17, [x16, N]
#define A64_STUB_LOAD_MASK 0xffc003ffU

static const RelocationType relocation_types[] = {
    {R_AARCH64_RELATIVE, FIELD_ABSOLUTE, 8, false},
    {R_AARCH64_CALL26, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_JUMP26, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_ADR_PREL_PG_HI21, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_ADD_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_ABS64, FIELD_ABSOLUTE, 8, false},
    {R_AARCH64_ABS32, FIELD_ABSOLUTE, 4, false},
    {R_AARCH64_PREL64, FIELD_RELATIVE, 8, false},
    {R_AARCH64_PREL32, FIELD_RELATIVE, 4, false},
    {R_AARCH64_PREL16, FIELD_RELATIVE, 2, false},
    {R_AARCH64_ADR_PREL_PG_HI21_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_ADR_PREL_LO21, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LD_PREL_LO19, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_CONDBR19, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_TSTBR14, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LDST8_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LDST16_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LDST32_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LDST64_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_LDST128_ABS_LO12_NC, FIELD_INSTRUCTION, 4, false},
    {R_AARCH64_ADR_GOT_PAGE, FIELD_INSTRUCTION, 4, true},
    {R_AARCH64_LD64_GOT_LO12_NC, FIELD_INSTRUCTION, 4, true},
    {R_AARCH64_LD64_GOTPAGE_LO15, FIELD_INSTRUCTION, 4, true},
    {R_AARCH64_GOT_LD_PREL19, FIELD_INSTRUCTION, 4, true},
    {R_AARCH64_GLOB_DAT, FIELD_ABSOLUTE, 8, false},
    {R_AARCH64_JUMP_SLOT, FIELD_ABSOLUTE, 8, false},
    {R_AARCH64_IRELATIVE, FIELD_RESOLVED, 8, false},
    {R_AARCH64_COPY, FIELD_COPY, 0, false},
    {R_AARCH64_TLS_DTPMOD, FIELD_THREAD, 8, false},
    {R_AARCH64_TLS_DTPREL, FIELD_THREAD, 8, false},
    {R_AARCH64_TLS_TPREL, FIELD_THREAD, 8, false},
    {R_AARCH64_TLSDESC, FIELD_THREAD, 16, false},
    {R_AARCH64_TLSDESC_CALL, FIELD_THREAD, 4, false},
};

static Reg dwarf_register(uint64_t number) {
    enum { V0 = 64 };
    return number <= A64_SP ? (Reg)number : number - V0 < 32 ? (Reg)(A64_V0 + number - V0) : NO_REG;
}

static MachineVariable variable(uint32_t number) {
    static const MachineVariable others[] = {
        {"cf", MACHINE_FLAG, NO_REG, 0},
        {"zf", MACHINE_FLAG, NO_REG, 0},
        {"nf", MACHINE_FLAG, NO_REG, 0},
        {"vf", MACHINE_FLAG, NO_REG, 0},
        {"tpidr", MACHINE_THREAD_POINTER, NO_REG, 0},
        {"system_state", MACHINE_CONTROL, NO_REG, 0},
        {"predicates", MACHINE_CONTROL, NO_REG, 0},
    };
    if (number >= A64_FLAG_VARIABLES)
        return others[number - A64_FLAG_VARIABLES];
    if (number < A64_VECTOR_VARIABLES)
        return (MachineVariable){.reg = (Reg)number};
    number -= A64_VECTOR_VARIABLES;
    return (MachineVariable){.reg = (Reg)(A64_V0 + number / A64_LANES), .lane = number % A64_LANES};
}

// ---- Decoding ----

static bool is_adrp(uint32_t word) {
    return (word & 0x9f000000) == 0x90000000;
}

static int64_t address_offset(uint32_t word) {
    return ab_a64_signed_field(word, 5, 19) * 4 + ab_a64_field(word, 29, 2);
}

static Address page_of(Address address, uint32_t word) {
    return address - address % PAGE_SIZE + (Address)(address_offset(word) * PAGE_SIZE);
}

// What an add, a load or a store adds to its base.
static uint32_t low_bits_of(uint32_t word) {
    const bool is_access = ab_a64_field(word, 27, 1);
    return ab_a64_field(word, 10, 12) << (is_access ? ab_a64_access_shift(word) : 0);
}

static void find_target(MachineInstruction *instruction, A64Decoded *decoded) {
    const uint32_t word = decoded->word;
    int64_t offset = ab_a64_signed_field(word, 5, 19) * 4;
    if (is_adrp(word)) {
        decoded->page = page_of(instruction->address, word);
        instruction->marks |= MARK_STARTS_ADDRESS;
        return;
    }
    if (ab_a64_field(word, 24, 5) == 0x10) { // adr
        offset = address_offset(word);
        instruction->marks |= MARK_TAKES_ADDRESS;
    } else if (ab_a64_field(word, 26, 5) == 0x05) { // b, bl
        offset = ab_a64_signed_field(word, 0, 26) * 4;
    } else if (ab_a64_field(word, 25, 6) == 0x1b) { // tbz, tbnz
        offset = ab_a64_signed_field(word, 5, 14) * 4;
    }
    instruction->reference = instruction->address + (Address)offset;
}

static void join(MachineInstruction *instruction, Address reference) {
    A64Decoded *decoded = (A64Decoded *)instruction->detail;
    instruction->reference = reference;
    decoded->immediate = A64_REFERENCE;
    if (!ab_a64_field(decoded->word, 27, 1) && !is_adrp(decoded->word) &&
        instruction->flow == FLOW_NEXT)
        instruction->marks |= MARK_TAKES_ADDRESS;
}

static void make_thread_call(MachineInstruction *instruction) {
    ((A64Decoded *)instruction->detail)->is_thread_call = true;
    instruction->flow = FLOW_NEXT;
    instruction->flags_written = A64_FLAGS;
}

static void apply_relocation(const Binary *binary, MachineInstruction *instruction) {
    const BinaryRelocation *relocation =
        ab_relocation_in(binary, instruction->address, instruction->address + 1);
    if (relocation && relocation->kind == FIELD_INSTRUCTION)
        join(instruction, relocation->target);
    else if (relocation && relocation->type == R_AARCH64_TLSDESC_CALL)
        make_thread_call(instruction);
    else if (relocation)
        ((A64Decoded *)instruction->detail)->immediate = A64_UNKNOWN;
}

static void find_flags(MachineInstruction *instruction, const A64Summary *summary, uint32_t word) {
    static const uint8_t tests[] = {TEST_EQUAL, TEST_NOT_BELOW, TEST_SIGN,   TEST_OVERFLOW,
                                    TEST_ABOVE, TEST_NOT_LESS,  TEST_GREATER};
    const uint32_t mode = summary->form->mode;
    instruction->flags_written = summary->sets_flags ? A64_FLAGS : 0;
    instruction->flags_read = mode & FORM_READS_FLAGS   ? A64_FLAGS
                              : mode & FORM_READS_CARRY ? FLAG_CARRY
                                                        : 0;
    instruction->marks = mode & FORM_CONDITIONAL ? MARK_CONDITIONAL : 0;
    if (summary->condition_field < 0)
        return;
    const uint32_t condition = ab_a64_field(word, (uint32_t)summary->condition_field, 4);
    if (condition / 2 == AB_COUNT(tests)) { // always
        instruction->marks = 0;
        return;
    }
    instruction->test = (uint8_t)(tests[condition / 2] ^ condition % 2);
    instruction->flags_read = ab_flags_of_test(instruction->test);
}

static void decode(const Binary *binary, const BinarySection *section, DecodeCache *cache,
                   MachineInstruction *instruction) {
    (void)cache;
    const uint32_t offset = instruction->address - section->address;
    const uint32_t word =
        section->size - offset >= 4 ? ab_load32(section->bytes + offset) : UINT32_MAX;
    const int32_t form = ab_a64_find_form(word);
    if (form < 0 || instruction->address % 4 != 0) {
        instruction->flow = FLOW_INVALID;
        return;
    }
    const A64Summary *summary = ab_a64_summary((uint32_t)form);
    A64Decoded *decoded = (A64Decoded *)instruction->detail;
    *decoded = (A64Decoded){word, .form = (uint16_t)form};
    instruction->length = 4;
    instruction->flow = summary->form->mode & FORM_FLOW;
    find_flags(instruction, summary, word);
    if (word == A64_NOP || word == A64_BTI_C)
        instruction->marks = MARK_PADDING;
    else if ((word & A64_SVC_MASK) == A64_SVC)
        instruction->marks = MARK_SYSTEM_CALL;
    else if (word >> 16 == 0)
        instruction->marks = MARK_UNLIKELY;
    else if (ab_a64_field(word, 5, 5) == A64_SP && summary->has_base)
        instruction->marks = MARK_ALIGNED_STACK;
    if (summary->has_target)
        find_target(instruction, decoded);
    if (binary->kind == BINARY_RELOCATABLE)
        apply_relocation(binary, instruction);
}

// ---- Pages ----

// A register that holds the page of an adrp, just before an instruction.
typedef struct Holding {
    uint32_t instruction;
    uint32_t reg;
} Holding;

typedef struct PageWalk {
    Arena *arena;
    const Routine *routine;
    uint32_t *walked; // by instruction, a bit for each register
    AB_ARRAY(Holding) open;
} PageWalk;

static void reach(PageWalk *walk, uint32_t instruction, uint32_t reg) {
    if (walk->walked[instruction] >> reg & 1)
        return;
    walk->walked[instruction] |= 1U << reg;
    AB_PUSH(walk->arena, &walk->open, (Holding){instruction, reg});
}

static bool overwrites(const MachineInstruction *instruction, uint32_t reg) {
    const A64Decoded *decoded = (const A64Decoded *)instruction->detail;
    const A64Summary *summary = ab_a64_summary(decoded->form);
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL ||
        decoded->is_thread_call || instruction->marks & MARK_SYSTEM_CALL)
        return reg <= A64_X0 + 1 || reg == A64_X30;
    for (uint32_t i = 0; i < summary->written_count; i++)
        if (ab_a64_register_number(summary->written[i], decoded->word) == reg)
            return true;
    return false;
}

static void step(PageWalk *walk, MachineInstruction *adrp, Holding at) {
    MachineInstruction *instruction = &walk->routine->instructions[at.instruction];
    const A64Decoded *decoded = (const A64Decoded *)instruction->detail;
    const uint32_t word = decoded->word;
    if (instruction->flow == FLOW_INVALID)
        return;
    if (ab_a64_summary(decoded->form)->form->mode & FORM_TAKES_LOW_BITS &&
        ab_a64_field(word, 5, 5) == at.reg) {
        join(instruction, ((const A64Decoded *)adrp->detail)->page + low_bits_of(word));
        if (adrp->reference == NO_ADDRESS && low_bits_of(word) < PAGE_SIZE)
            adrp->reference = instruction->reference;
    }
    const bool goes_on = ab_goes_on(instruction);
    const uint32_t next = goes_on ? ab_next_instruction(walk->routine, at.instruction) : 0;
    if (goes_on && (word & A64_MOVE_MASK) == A64_MOVE && ab_a64_field(word, 16, 5) == at.reg)
        reach(walk, next, word % 32);
    if (overwrites(instruction, at.reg))
        return;
    if (goes_on)
        reach(walk, next, at.reg);
    if (instruction->flow == FLOW_JUMP)
        reach(walk, instruction->target, at.reg);
    if (instruction->flow == FLOW_SWITCH) {
        const IndexList *targets = &walk->routine->tables.items[instruction->target].targets;
        for (uint32_t i = 0; i < targets->count; i++)
            reach(walk, targets->items[i], at.reg);
    }
}

// A page is of no use but to have low bits added, so whatever it reaches is its partner.
static void join_pages(Arena *scratch, const Routine *routine) {
    PageWalk walk = {scratch, routine,
                     .walked = AB_NEW_ARRAY(scratch, uint32_t, routine->instruction_count)};
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        MachineInstruction *instruction = &routine->instructions[i];
        A64Decoded *decoded = (A64Decoded *)instruction->detail;
        if (decoded->immediate == A64_REFERENCE) {
            decoded->immediate = A64_PLAIN;
            instruction->reference = NO_ADDRESS;
            instruction->marks &= (uint16_t)~MARK_TAKES_ADDRESS;
        }
    }
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        MachineInstruction *adrp = &routine->instructions[i];
        const uint32_t word = ((const A64Decoded *)adrp->detail)->word;
        if (!is_adrp(word) || !ab_goes_on(adrp) || word % 32 == A64_ZERO_FIELD)
            continue;
        reach(&walk, ab_next_instruction(routine, i), word % 32);
        while (walk.open.count > 0)
            step(&walk, adrp, walk.open.items[--walk.open.count]);
    }
}

// The instruction that calls what `load` gives, if one follows closely; or NULL.
static MachineInstruction *call_after(const Routine *routine, uint32_t load) {
    enum { MOST_BETWEEN = 8 };
    const uint32_t reg = ((const A64Decoded *)routine->instructions[load].detail)->word % 32;
    for (uint32_t i = load + 1;
         i <= load + 1 + MOST_BETWEEN && ab_goes_on(&routine->instructions[i - 1]); i++) {
        MachineInstruction *next = &routine->instructions[i];
        if (next->marks & MARK_LABEL || next->flow == FLOW_INVALID)
            break;
        if (next->flow == FLOW_INDIRECT_CALL &&
            ab_a64_field(((const A64Decoded *)next->detail)->word, 5, 5) == reg)
            return next;
        if (next->flow != FLOW_NEXT || overwrites(next, reg))
            break;
    }
    return NULL;
}

// Code without stubs loads a function's slot and calls it, and so does code that asks a
// thread-local variable's descriptor.
static void join_call(const Binary *binary, MachineInstruction *call, Address slot) {
    const BinaryRelocation *relocation = ab_relocation_in(binary, slot, slot + 1);
    const Address target = ab_constant_pointer_at(binary, slot);
    if (relocation && relocation->type == R_AARCH64_TLSDESC) {
        make_thread_call(call);
    } else if (ab_can_be_called(binary, target)) {
        call->flow = FLOW_CALL;
        call->reference = ab_through_stubs(binary, target);
    }
}

// In an object, relocations have joined the pages already.
static void join_references(Arena *scratch, const Binary *binary, const Routine *routine) {
    if (binary->kind != BINARY_RELOCATABLE)
        join_pages(scratch, routine);
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const A64Decoded *load = (const A64Decoded *)routine->instructions[i].detail;
        const bool loads_slot =
            load->immediate == A64_REFERENCE && (load->word & A64_LOAD_MASK) == A64_LOAD;
        MachineInstruction *call = loads_slot ? call_after(routine, i) : NULL;
        if (call)
            join_call(binary, call, routine->instructions[i].reference);
    }
}

// A stub starts `adrp x16, page; ldr x17, [x16, offset]`, perhaps after `bti c`.
static Address stub_slot(const Binary *binary, const BinarySection *section, Address address) {
    (void)section;
    const uint8_t *bytes =
        binary->kind == BINARY_RELOCATABLE ? NULL : ab_bytes_at(binary, address, 12);
    if (!bytes)
        return NO_ADDRESS;
    const uint32_t skip = ab_load32(bytes) == A64_BTI_C ? 4 : 0;
    const uint32_t page = ab_load32(bytes + skip);
    const uint32_t load = ab_load32(bytes + skip + 4);
    if (!is_adrp(page) || page % 32 != A64_X16 || (load & A64_STUB_LOAD_MASK) != A64_STUB_LOAD)
        return NO_ADDRESS;
    return page_of(address + skip, page) + low_bits_of(load);
}

static void translate(Translation *t, const MachineInstruction *instruction) {
    const A64Decoded *decoded = (const A64Decoded *)instruction->detail;
    A64Translation a = {t, ab_a64_summary(decoded->form)->form, decoded, decoded->word};
    if (a.form->model && a.form->model(&a))
        return;
    Opaque opaque;
    ab_a64_start_opaque(&a, &opaque);
    ab_a64_finish_opaque(&a, &opaque);
}

const Decoder ab_aarch64_decoder = {
    .architecture = &ab_aarch64,
    .elf_machine = EM_AARCH64,
    .relocation_types = relocation_types,
    .relocation_type_count = AB_COUNT(relocation_types),
    .dwarf_register = dwarf_register,
    .code_align = 4,
    .stack_access_align = 16,
    .carry_means_no_borrow = true,
    .variable_count = A64_VARIABLE_COUNT,
    .first_flag = A64_FLAG_VARIABLES,
    .result_variable = A64_X0,
    .platform_variable = A64_X0 + 18,
    .variable = variable,
    .decode = decode,
    .join_references = join_references,
    .stub_slot = stub_slot,
    .translate = translate,
    .print = ab_a64_print,
};
