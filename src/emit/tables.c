// The tables that describe an object's code: .eh_frame, and DWARF 4 line tables with the one unit
// of .debug_info through which debuggers find them; and the notes for the linker.
#include "emit/object.h"

#include "emit/unwind.h"

// clang-format off
enum {
    DW_LNS_COPY = 1, DW_LNS_ADVANCE_PC = 2, DW_LNS_ADVANCE_LINE = 3, DW_LNS_SET_FILE = 4,
    DW_LNS_SET_COLUMN = 5, DW_LNE_END_SEQUENCE = 1, DW_LNE_SET_ADDRESS = 2,
    DW_TAG_COMPILE_UNIT = 0x11, DW_AT_NAME = 0x03, DW_AT_STMT_LIST = 0x10, DW_AT_LOW_PC = 0x11,
    DW_AT_RANGES = 0x55, DW_FORM_ADDR = 0x01, DW_FORM_STRING = 0x08, DW_FORM_SEC_OFFSET = 0x17,
    DWARF_VERSION = 4, ADDRESS_BYTES = 8,
};
// clang-format on

static void add_unwind_table(Object *object) {
    Section *table = NULL;
    uint32_t common = 0;
    for (uint32_t i = 1; i < object->symbols.count; i++) {
        const ObjectSymbol symbol = *ab_object_at(object, i);
        if (!symbol.has_unwind)
            continue;
        if (!table) {
            table = ab_object_named_section(object, ".eh_frame", NULL, SECTION_CONSTANTS);
            ab_section_align(table, ADDRESS_BYTES);
            common = ab_unwind_common(&table->sink, true);
        }
        const UnwindRow *rows = symbol.section->sink.unwind.items;
        ab_unwind_function(&table->sink, common, symbol.section->symbol, (uint32_t)symbol.offset,
                           (uint32_t)(symbol.offset + symbol.size),
                           rows ? rows + symbol.first_row : NULL, symbol.row_count);
    }
}

static void put_address(Sink *out, const Section *section, uint64_t offset) {
    ab_sink_relocate(out, out->emitter->word_relocation, section->symbol, (int64_t)offset);
    ab_sink_integer(out, 0, ADDRESS_BYTES);
}

static void put_section_offset(Sink *out, const Object *object, const Section *section) {
    ab_sink_relocate(out, object->linking->offset_relocation, section->symbol, 0);
    ab_sink_integer(out, 0, 4);
}

static void put_string(Sink *out, const char *string) {
    ab_sink_bytes(out, string, strlen(string) + 1);
}

// A length counts the bytes after it.
static uint32_t open_length(Sink *out) {
    ab_sink_integer(out, 0, 4);
    return out->count;
}

static void close_length(Sink *out, uint32_t start) {
    ab_put_little(out->items + start - 4, out->count - start, 4);
}

static void put_operation(Sink *out, uint32_t operation, uint64_t operand) {
    ab_sink_byte(out, operation);
    ab_sink_uleb(out, operand);
}

static void put_sequence(Sink *out, const Section *section) {
    LineRow state = {section->lines.items[0].offset, 1, 1, 0};
    ab_sink_bytes(out, (const uint8_t[]){0, 1 + ADDRESS_BYTES, DW_LNE_SET_ADDRESS}, 3);
    put_address(out, section, state.offset);
    for (uint32_t i = 0; i < section->lines.count; i++) {
        const LineRow row = section->lines.items[i];
        if (row.file != state.file)
            put_operation(out, DW_LNS_SET_FILE, row.file);
        if (row.column != state.column)
            put_operation(out, DW_LNS_SET_COLUMN, row.column);
        put_operation(out, DW_LNS_ADVANCE_PC, row.offset - state.offset);
        ab_sink_byte(out, DW_LNS_ADVANCE_LINE);
        ab_sink_sleb(out, (int64_t)row.line - state.line);
        ab_sink_byte(out, DW_LNS_COPY);
        state = row;
    }
    put_operation(out, DW_LNS_ADVANCE_PC, section->sink.count - state.offset);
    ab_sink_bytes(out, (const uint8_t[]){0, 1, DW_LNE_END_SEQUENCE}, 3);
}

static void put_line_header(Sink *out, const Object *object) {
    // Bytes and operations to an instruction, statements by default, the range of the special
    // opcodes, then how many operands each standard one has, and no directories.
    static const uint8_t constants[] = {1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1,
                                        1, 0, 0, 0,    1,  0,  0, 1, 0};
    ab_sink_integer(out, DWARF_VERSION, 2);
    const uint32_t header = open_length(out);
    ab_sink_bytes(out, constants, sizeof constants);
    for (uint32_t i = 0; i < object->files.count; i++) {
        put_string(out, *object->files.items[i] ? object->files.items[i] : "?");
        ab_sink_fill(out, 0, 3); // directory, time and size
    }
    ab_sink_byte(out, 0);
    close_length(out, header);
}

static Section *debug_section(Object *object, const char *name) {
    return ab_object_named_section(object, name, "", SECTION_CONSTANTS);
}

static void add_unit(Object *object, const Section *lines, const Section *ranges) {
    // clang-format off
    static const uint8_t abbreviation[] = {
        1, DW_TAG_COMPILE_UNIT, 0,
        DW_AT_NAME, DW_FORM_STRING, DW_AT_STMT_LIST, DW_FORM_SEC_OFFSET,
        DW_AT_LOW_PC, DW_FORM_ADDR, DW_AT_RANGES, DW_FORM_SEC_OFFSET, 0, 0, 0,
    };
    // clang-format on
    Section *abbreviations = debug_section(object, ".debug_abbrev");
    ab_sink_bytes(&abbreviations->sink, abbreviation, sizeof abbreviation);
    Sink *out = &debug_section(object, ".debug_info")->sink;
    const uint32_t unit = open_length(out);
    ab_sink_integer(out, DWARF_VERSION, 2);
    put_section_offset(out, object, abbreviations);
    ab_sink_byte(out, ADDRESS_BYTES);
    ab_sink_byte(out, abbreviation[0]);
    put_string(out, object->files.items[0]);
    put_section_offset(out, object, lines);
    ab_sink_integer(out, 0, ADDRESS_BYTES);
    put_section_offset(out, object, ranges);
    close_length(out, unit);
}

static void add_line_tables(Object *object) {
    Section *lines = NULL;
    Section *ranges = NULL;
    uint32_t unit = 0;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *code = object->sections.items[i];
        if (code->lines.count == 0)
            continue;
        if (!lines) {
            lines = debug_section(object, ".debug_line");
            ranges = debug_section(object, ".debug_ranges");
            unit = open_length(&lines->sink);
            put_line_header(&lines->sink, object);
        }
        put_sequence(&lines->sink, code);
        put_address(&ranges->sink, code, code->lines.items[0].offset);
        put_address(&ranges->sink, code, code->sink.count);
    }
    if (!lines)
        return;
    close_length(&lines->sink, unit);
    ab_sink_fill(&ranges->sink, 0, 2 * (size_t)ADDRESS_BYTES);
    add_unit(object, lines, ranges);
}

void ab_object_add_tables(Object *object) {
    add_unwind_table(object);
    add_line_tables(object);
}

static void add_record(Object *object, const char *name, const char *own, const char *more) {
    const char *const fields[] = {name, own, more};
    Section *section = ab_object_named_section(object, CONVENTION_NOTES, "", SECTION_CONSTANTS);
    for (size_t i = 0; i < AB_COUNT(fields); i++)
        ab_sink_bytes(&section->sink, fields[i], (uint32_t)strlen(fields[i]) + 1);
}

static void describe_convention(Object *object, const Convention *convention) {
    bool is_new;
    ab_table_insert(object->arena, &object->described, ab_text(convention->name), &is_new);
    for (uint32_t i = 0; is_new && i < convention->files.count; i++)
        add_record(object, convention->name, "", convention->files.items[i]);
}

void ab_object_note_convention(Object *object, const char *symbol, const Convention *own,
                               const Convention *calls) {
    describe_convention(object, own);
    if (calls)
        describe_convention(object, calls);
    add_record(object, symbol, own->name, calls ? calls->name : "");
}

void ab_object_add_notes(Object *object) {
    if (object->has_notes)
        return;
    object->has_notes = true;
    ab_object_named_section(object, ".note.GNU-stack", "", SECTION_CONSTANTS)->type = SHT_PROGBITS;
    const Linking *linking = object->linking;
    if (!object->is_protected)
        return;
    const uint32_t note[] = {
        sizeof ELF_NOTE_GNU,          16, NT_GNU_PROPERTY_TYPE_0,       'G' | 'N' << 8 | 'U' << 16,
        linking->protection_property, 4,  linking->protection_features, 0,
    };
    Section *section =
        ab_object_named_section(object, ".note.gnu.property", "a", SECTION_CONSTANTS);
    ab_section_align(section, ADDRESS_BYTES);
    ab_sink_bytes(&section->sink, note, sizeof note);
}
