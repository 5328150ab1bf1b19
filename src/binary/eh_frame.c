// Reads .eh_frame: a common record (CIE) for each kind of function, and for each range of code a
// record (FDE) with a program whose instructions edit one row to make the next.
#include "binary/bytes.h"
#include "binary/loader.h"

#include <dwarf.h>
#include <inttypes.h>

typedef struct Record {
    const Binary *binary;
    const BinarySection *section;
    ByteReader bytes; // after the length
} Record;

typedef struct Cie {
    Address address;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t address_encoding;
    uint8_t handlers_encoding;
    bool has_augmentation;
    bool is_signal_frame;
    ByteReader program;
} Cie;

typedef struct Fde {
    UnwindRange range;
    ByteReader program;
} Fde;

static Address next_address(const Record *record) {
    return record->section->address + (Address)(record->bytes.next - record->section->bytes);
}

// An empty record ends the table.
static Record record_at(const Binary *binary, Address address) {
    Record record = {binary, ab_section_at(binary, address), {.overrun = true}};
    if (!record.section || !record.section->bytes)
        return record;
    const uint8_t *bytes = record.section->bytes;
    ByteReader rest = {bytes + (address - record.section->address), bytes + record.section->size,
                       false};
    uint64_t length = ab_take_unsigned(&rest, 4);
    if (length == UINT32_MAX)
        length = ab_take_unsigned(&rest, 8);
    record.bytes = ab_take_bytes(&rest, length);
    return record;
}

static uint64_t take_encoded_number(ByteReader *bytes, uint8_t encoding) {
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128: return ab_take_leb128(bytes, false);
    case DW_EH_PE_sleb128: return ab_take_leb128(bytes, true);
    case DW_EH_PE_udata2: return ab_take_unsigned(bytes, 2);
    case DW_EH_PE_udata4: return ab_take_unsigned(bytes, 4);
    case DW_EH_PE_sdata2: return (uint64_t)ab_signed_bits(ab_take_unsigned(bytes, 2), 16);
    case DW_EH_PE_sdata4: return (uint64_t)ab_signed_bits(ab_take_unsigned(bytes, 4), 32);
    default: return ab_take_unsigned(bytes, 8);
    }
}

static Address take_address(Record *record, uint8_t encoding) {
    const Address field = next_address(record);
    const uint64_t number = take_encoded_number(&record->bytes, encoding);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        return field + (Address)number;
    const Address relocated = ab_pointer_at(record->binary, field);
    return relocated != NO_ADDRESS ? relocated : ab_address_of(record->binary, number);
}

static void read_augmentation(Cie *cie, const char *letters, ByteReader data) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': cie->address_encoding = (uint8_t)ab_take_unsigned(&data, 1); break;
        case 'L': cie->handlers_encoding = (uint8_t)ab_take_unsigned(&data, 1); break;
        case 'P': take_encoded_number(&data, (uint8_t)ab_take_unsigned(&data, 1)); break;
        case 'S': cie->is_signal_frame = true; break;
        default: break;
        }
    }
}

static bool read_cie(const Binary *binary, Address address, Cie *cie) {
    ByteReader bytes = record_at(binary, address).bytes;
    if (bytes.overrun || ab_take_unsigned(&bytes, 4) != 0)
        return false;
    *cie = (Cie){.address = address, .handlers_encoding = DW_EH_PE_omit};
    const uint64_t version = ab_take_unsigned(&bytes, 1);
    const char *augmentation = (const char *)bytes.next;
    if (!ab_skip_bytes(&bytes, strnlen(augmentation, (size_t)(bytes.end - bytes.next)) + 1))
        return false;
    ab_skip_bytes(&bytes, version >= 4 ? 2 : 0);
    cie->code_factor = ab_take_leb128(&bytes, false);
    cie->data_factor = (int64_t)ab_take_leb128(&bytes, true);
    cie->return_column = version == 1 ? ab_take_unsigned(&bytes, 1) : ab_take_leb128(&bytes, false);
    cie->has_augmentation = augmentation[0] == 'z';
    if (cie->has_augmentation)
        read_augmentation(cie, augmentation, ab_take_bytes(&bytes, ab_take_leb128(&bytes, false)));
    cie->program = bytes;
    return !bytes.overrun;
}

// `cie` holds the one that was read last, which is usually the one that is wanted.
static bool read_fde(const Binary *binary, Address address, Cie *cie, Fde *fde) {
    Record record = record_at(binary, address);
    const Address field = next_address(&record);
    const Address common = field - (Address)ab_take_unsigned(&record.bytes, 4);
    if (common == NO_ADDRESS || (common != cie->address && !read_cie(binary, common, cie)))
        return false;
    UnwindRange range = {.start = take_address(&record, cie->address_encoding), .record = address};
    range.end = range.start + (Address)take_encoded_number(&record.bytes, cie->address_encoding);
    if (cie->has_augmentation) {
        Record data = record;
        data.bytes = ab_take_bytes(&record.bytes, ab_take_leb128(&record.bytes, false));
        ByteReader number = data.bytes;
        range.has_handlers = cie->handlers_encoding != DW_EH_PE_omit &&
                             take_encoded_number(&number, cie->handlers_encoding) != 0;
        if (range.has_handlers)
            range.call_sites = take_address(&data, cie->handlers_encoding);
    }
    *fde = (Fde){range, record.bytes};
    return !record.bytes.overrun;
}

// ---- Landing pads ----

// The table is the Itanium C++ ABI's, as GCC and LLVM write it for every language. One that counts
// its pads from a place of its own is not read.
void ab_add_listed_call_sites(Arena *arena, CallSites *found, const Binary *binary,
                              const UnwindRange *range) {
    const BinarySection *section = ab_section_at(binary, range->call_sites);
    if (range->call_sites == NO_ADDRESS || !section || !section->bytes)
        return;
    ByteReader bytes = {section->bytes + (range->call_sites - section->address),
                        section->bytes + section->size, false};
    if (ab_take_unsigned(&bytes, 1) != DW_EH_PE_omit)
        return;
    if (ab_take_unsigned(&bytes, 1) != DW_EH_PE_omit)
        ab_take_leb128(&bytes, false); // where the types are
    const uint8_t encoding = (uint8_t)ab_take_unsigned(&bytes, 1);
    if (encoding != DW_EH_PE_uleb128 && encoding != DW_EH_PE_udata4 && encoding != DW_EH_PE_sdata4)
        return;
    ByteReader sites = ab_take_bytes(&bytes, ab_take_leb128(&bytes, false));
    const uint64_t size = range->end - range->start;
    for (uint64_t count = 0; count < size && sites.next < sites.end; count++) {
        const Address start = range->start + (Address)take_encoded_number(&sites, encoding);
        const Address end = start + (Address)take_encoded_number(&sites, encoding);
        const uint64_t pad = take_encoded_number(&sites, encoding);
        ab_take_leb128(&sites, false); // the action
        if (pad != 0 && pad < size && !sites.overrun)
            AB_PUSH(arena, found, (CallSite){start, end, range->start + (Address)pad});
    }
}

// ---- Running the programs ----

typedef struct Machine {
    Arena *arena;
    const Binary *binary;
    const Cie *cie;
    ByteReader code;
    FrameRow row;
    FrameRow initial;
    uint32_t pushed_arguments; // is not remembered with the row
    AB_ARRAY(FrameRow) remembered;
    FrameRows rows;
} Machine;

static uint64_t unsigned_operand(Machine *m) {
    return ab_take_leb128(&m->code, false);
}

static int32_t factored_operand(Machine *m, bool is_signed) {
    return (int32_t)(ab_take_leb128(&m->code, is_signed) * (uint64_t)m->cie->data_factor);
}

static Reg register_of(const Machine *m, uint64_t column) {
    return m->binary->decoder->dwarf_register(column);
}

// Rules for registers that conventions do not speak of are dropped.
static void set_rule(Machine *m, uint64_t column, const SavedRegister *rule) {
    const Reg reg = register_of(m, column);
    SavedRegister named = rule ? *rule : (SavedRegister){0};
    named.reg = reg;
    if (reg != NO_REG || column == m->cie->return_column)
        ab_set_saved_register(m->arena, &m->row, reg, rule ? &named : NULL);
}

static void set_offset_rule(Machine *m, uint64_t column, SaveKind kind, int32_t offset) {
    set_rule(m, column, &(SavedRegister){.other = NO_REG, .kind = kind, .offset = offset});
}

static void restore_rule(Machine *m, uint64_t column) {
    const SavedRegister *rule = NULL;
    for (uint32_t i = 0; i < m->initial.saved_count; i++)
        if (m->initial.saved[i].reg == register_of(m, column))
            rule = &m->initial.saved[i];
    set_rule(m, column, rule);
}

// Reads the start of an expression, if that is a register plus an offset.
static bool take_register_offset(const Machine *m, ByteReader *expression, Reg *reg,
                                 int32_t *offset) {
    const uint64_t operation = ab_take_unsigned(expression, 1);
    if (operation < DW_OP_breg0 || operation > DW_OP_breg31)
        return false;
    *reg = register_of(m, operation - DW_OP_breg0);
    *offset = (int32_t)ab_take_leb128(expression, true);
    return *reg != NO_REG && !expression->overrun;
}

// Code that realigns its stack keeps the old pointer in the frame.
static void set_cfa_expression(Machine *m) {
    ByteReader expression = ab_take_bytes(&m->code, unsigned_operand(m));
    FrameRow *row = &m->row;
    row->cfa_kind = CFA_UNKNOWN;
    row->cfa_addend = 0;
    if (!take_register_offset(m, &expression, &row->cfa_register, &row->cfa_offset))
        return;
    if (expression.next == expression.end) {
        row->cfa_kind = CFA_REGISTER;
        return;
    }
    if (ab_take_unsigned(&expression, 1) != DW_OP_deref)
        return;
    if (expression.next != expression.end) {
        if (ab_take_unsigned(&expression, 1) != DW_OP_plus_uconst)
            return;
        row->cfa_addend = (int32_t)ab_take_leb128(&expression, false);
    }
    if (expression.next == expression.end)
        row->cfa_kind = CFA_LOADED;
}

static void set_expression_rule(Machine *m, uint64_t column, bool is_address) {
    ByteReader expression = ab_take_bytes(&m->code, unsigned_operand(m));
    SavedRegister rule = {.other = NO_REG};
    const bool is_simple = take_register_offset(m, &expression, &rule.other, &rule.offset) &&
                           expression.next == expression.end;
    rule.kind = is_address && is_simple ? SAVED_AT_REGISTER : SAVED_UNKNOWN;
    set_rule(m, column, &rule);
}

static void set_cfa_register(Machine *m, uint64_t column) {
    m->row.cfa_register = register_of(m, column);
    m->row.cfa_kind = m->row.cfa_register == NO_REG ? CFA_UNKNOWN : CFA_REGISTER;
    m->row.cfa_addend = 0;
}

static void advance(Machine *m, uint64_t steps) {
    const Address next = m->row.start + (Address)(steps * m->cie->code_factor);
    if (next < m->row.start)
        m->rows.problem = "its unwind data goes backwards";
    if (next != m->row.start)
        ab_add_frame_row(m->arena, &m->rows, &m->row);
    m->row.start = next;
}

static void restore_state(Machine *m) {
    if (m->remembered.count == 0) {
        m->rows.problem = "its unwind data restores a state that it did not remember";
        return;
    }
    const Address start = m->row.start;
    m->row = m->remembered.items[--m->remembered.count];
    m->row.start = start;
}

// The instructions whose first operand is a register's column.
static void run_on_column(Machine *m, uint64_t operation) {
    const uint64_t column = unsigned_operand(m);
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_offset_rule(m, column, SAVED_IN_FRAME,
                        factored_operand(m, operation == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_offset_rule(m, column, SAVED_AS_CFA_OFFSET,
                        factored_operand(m, operation == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended: restore_rule(m, column); break;
    case DW_CFA_undefined: set_offset_rule(m, column, SAVED_NOWHERE, 0); break;
    case DW_CFA_same_value: set_rule(m, column, NULL); break;
    case DW_CFA_register: {
        const Reg other = register_of(m, unsigned_operand(m));
        set_rule(m, column,
                 &(SavedRegister){.other = other,
                                  .kind = other == NO_REG ? SAVED_UNKNOWN : SAVED_IN_REGISTER});
        break;
    }
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_cfa_register(m, column);
        m->row.cfa_offset =
            operation == DW_CFA_def_cfa ? (int32_t)unsigned_operand(m) : factored_operand(m, true);
        break;
    case DW_CFA_def_cfa_register: set_cfa_register(m, column); break;
    case DW_CFA_expression: set_expression_rule(m, column, true); break;
    case DW_CFA_val_expression: set_expression_rule(m, column, false); break;
    default: m->rows.problem = "its unwind data has an unknown instruction"; break;
    }
}

static void run_instruction(Machine *m) {
    const uint64_t operation = ab_take_unsigned(&m->code, 1);
    const uint64_t low = operation & 0x3f;
    switch (operation == low ? operation : operation - low) {
    case DW_CFA_advance_loc: advance(m, low); break;
    case DW_CFA_offset: set_offset_rule(m, low, SAVED_IN_FRAME, factored_operand(m, false)); break;
    case DW_CFA_restore: restore_rule(m, low); break;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: break;
    case DW_CFA_GNU_args_size: m->pushed_arguments = (uint32_t)unsigned_operand(m); break;
    case DW_CFA_advance_loc1: advance(m, ab_take_unsigned(&m->code, 1)); break;
    case DW_CFA_advance_loc2: advance(m, ab_take_unsigned(&m->code, 2)); break;
    case DW_CFA_advance_loc4: advance(m, ab_take_unsigned(&m->code, 4)); break;
    case DW_CFA_remember_state: AB_PUSH(m->arena, &m->remembered, m->row); break;
    case DW_CFA_restore_state: restore_state(m); break;
    case DW_CFA_def_cfa_offset: m->row.cfa_offset = (int32_t)unsigned_operand(m); break;
    case DW_CFA_def_cfa_offset_sf: m->row.cfa_offset = factored_operand(m, true); break;
    case DW_CFA_def_cfa_expression: set_cfa_expression(m); break;
    default: run_on_column(m, operation); break;
    }
    m->row.pushed_arguments = m->pushed_arguments;
}

static void run_program(Machine *m, ByteReader program, uint32_t max_rows) {
    m->code = program;
    while (m->code.next < m->code.end && !m->rows.problem && m->rows.rows.count < max_rows)
        run_instruction(m);
    if (m->code.overrun)
        m->rows.problem = "its unwind data ends in the middle of an instruction";
}

static FrameRows rows_of(Arena *arena, const Binary *binary, const Cie *cie, const Fde *fde,
                         uint32_t max_rows) {
    Machine m = {arena, binary, cie, .row = {fde->range.start, CFA_UNKNOWN, .cfa_register = NO_REG},
                 .rows.is_signal_frame = cie->is_signal_frame};
    run_program(&m, cie->program, max_rows);
    m.initial = m.row;
    run_program(&m, fde->program, max_rows);
    ab_add_frame_row(arena, &m.rows, &m.row);
    if (m.rows.problem)
        m.rows.rows.count = 0;
    return m.rows;
}

FrameRows ab_eh_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range) {
    Cie cie = {0};
    Fde fde;
    if (!read_fde(binary, range->record, &cie, &fde))
        return (FrameRows){.problem = "its unwind data is corrupt"};
    return rows_of(arena, binary, &cie, &fde, UINT32_MAX);
}

// ---- The index ----

static void add_range(Binary *binary, const Cie *cie, Fde *fde, Arena *scratch) {
    const BinarySection *section = ab_section_at(binary, fde->range.start);
    if (!section || section->kind != BINARY_CODE || fde->range.end <= fde->range.start)
        return;
    const FrameRows first = rows_of(scratch, binary, cie, fde, 1);
    fde->range.is_continuation =
        first.rows.count > 0 && !ab_row_is_frameless(binary, &first.rows.items[0]);
    AB_PUSH(&binary->arena, &binary->unwind_ranges, fde->range);
    ab_arena_reset(scratch);
}

void ab_index_eh_frame(Loader *loader, Address start) {
    Binary *binary = loader->binary;
    const BinarySection *section = ab_section_at(binary, start);
    if (!section || !section->bytes || !binary->decoder->dwarf_register)
        return;
    Arena *scratch = ab_temporary_arena();
    Cie cie = {0};
    for (Address address = start; address - section->address < section->size;) {
        Record record = record_at(binary, address);
        if (record.bytes.next == record.bytes.end && !record.bytes.overrun)
            return;
        const bool is_fde = ab_take_unsigned(&record.bytes, 4) != 0;
        Fde fde;
        if (record.bytes.overrun || (is_fde && !read_fde(binary, address, &cie, &fde)))
            ab_fail_corrupt(binary, "the record at offset 0x%" PRIx32 " of .eh_frame is malformed",
                            address - start);
        if (is_fde)
            add_range(binary, &cie, &fde, scratch);
        address = section->address + (Address)(record.bytes.end - section->bytes);
    }
}

Address ab_eh_frame_from_header(const Binary *binary, Address header) {
    enum { POINTER_OFFSET = 4, MOST_BYTES = 12 };
    const uint8_t *bytes = ab_bytes_at(binary, header, MOST_BYTES);
    if (!bytes)
        return NO_ADDRESS;
    Record record = {
        binary, ab_section_at(binary, header), {bytes + POINTER_OFFSET, bytes + MOST_BYTES, false}};
    return take_address(&record, bytes[1]);
}
