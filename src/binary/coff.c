// Reads COFF objects, and the sections and symbols of PE images, which have the same form.
#include "binary/bytes.h"
#include "binary/coff_file.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BIG_HEADER_SIZE = 56, // of an object with 32-bit section numbers
    SECTION_SIZE = 40,
    SYMBOL_SIZE = 18,
    BIG_SYMBOL_SIZE = 20,
    RELOCATION_SIZE = 10,
    SHORT_NAME_SIZE = 8,
};

enum {
    HOLDS_CODE = 0x20,
    FOR_LINKER = 0x200 | 0x800,
    HAS_MANY_RELOCATIONS = 0x1000000,
    IS_EXECUTABLE = 0x20000000,
    WRITABLE_BIT = 31,
};

enum { STORAGE_EXTERNAL = 2, STORAGE_STATIC = 3, STORAGE_LABEL = 6, STORAGE_WEAK = 105 };
enum { TYPE_FUNCTION = 0x20 };

enum {
    RELOCATE_ADDRESS64 = 1,
    RELOCATE_ADDRESS32,
    RELOCATE_IMAGE_OFFSET,
    RELOCATE_RELATIVE, // the next five are for a field that 1 to 5 bytes of instruction follow
    RELOCATE_RELATIVE_LAST = RELOCATE_RELATIVE + 5,
    RELOCATE_SECTION_OFFSET = 11,
};

typedef struct CoffSection {
    const char *name;
    uint32_t memory_size;
    uint32_t address;
    uint32_t file_size;
    uint32_t offset;
    uint32_t relocations;
    uint32_t relocation_count;
    uint32_t flags;
} CoffSection;

typedef struct CoffSymbol {
    uint32_t value;
    int32_t section; // from 1; 0 if it is undefined, and negative if it is only a number
    uint16_t type;
    uint8_t storage;
    uint8_t extra_count; // records that follow it
} CoffSymbol;

static const BinaryFormat coff_format = {ab_windows_frame_rows, ab_add_windows_call_sites, NULL};

static const char *machine_name(uint32_t machine) {
    switch (machine) {
    case 0x014c: return "i386";
    case 0x01c4: return "Arm";
    case 0x0200: return "IA-64";
    case 0x8664: return "x86-64";
    case 0xa641:
    case 0xaa64: return "AArch64";
    default: return NULL;
    }
}

static bool is_big_object(const uint8_t *image, size_t size) {
    return size >= 8 && ab_load32(image) == 0xffff0000 && ab_load16(image + 4) == 2;
}

bool ab_is_coff_object(const uint8_t *image, size_t size) {
    return is_big_object(image, size) || (size >= 2 && machine_name(ab_load16(image)));
}

static void choose_decoder(Binary *binary, uint32_t machine) {
    for (const Decoder *const *decoder = ab_decoders; *decoder; decoder++) {
        if (machine != 0 && (*decoder)->coff_machine == machine) {
            ab_use_decoder(binary, *decoder);
            binary->convention_name = (*decoder)->windows_convention;
            binary->format = &coff_format;
            return;
        }
    }
    ab_fail_foreign(binary, "%s for %s, not for x86-64",
                    binary->kind == BINARY_RELOCATABLE ? "COFF" : "PE",
                    machine_name(machine) ? machine_name(machine) : "an unknown processor");
}

CoffFile ab_coff_open(Loader *loader, uint64_t offset) {
    const bool is_big = offset == 0 && is_big_object(loader->image, loader->size);
    const uint32_t size = is_big ? BIG_HEADER_SIZE : COFF_HEADER_SIZE;
    const uint8_t *header = ab_image_part(loader, offset, size, "the COFF header");
    choose_decoder(loader->binary, ab_load16(header + (is_big ? 6 : 0)));
    const uint32_t symbols = ab_load32(header + (is_big ? 48 : 8));
    CoffFile file = {
        .loader = loader,
        .section_count = is_big ? ab_load32(header + 44) : ab_load16(header + 2),
        .symbol_count = symbols ? ab_load32(header + (is_big ? 52 : 12)) : 0,
        .symbol_size = is_big ? BIG_SYMBOL_SIZE : SYMBOL_SIZE,
    };
    file.sections = ab_image_part(loader, offset + size + (is_big ? 0 : ab_load16(header + 16)),
                                  (uint64_t)file.section_count * SECTION_SIZE, "the section table");
    const uint64_t symbol_bytes = (uint64_t)file.symbol_count * file.symbol_size;
    file.symbols = ab_image_part(loader, symbols, symbol_bytes, "the symbol table");
    if (symbols) {
        const uint64_t names = symbols + symbol_bytes;
        file.names.length = ab_load32(ab_image_part(loader, names, 4, "the table of names"));
        file.names.start =
            (const char *)ab_image_part(loader, names, file.names.length, "the table of names");
    }
    file.section_addresses = AB_NEW_ARRAY(loader->scratch, Address, file.section_count);
    file.symbol_addresses = AB_NEW_ARRAY(loader->scratch, Address, file.symbol_count);
    loader->binary->has_local_names = file.symbol_count > 0;
    return file;
}

static const char *long_name(const CoffFile *file, uint64_t offset) {
    if (offset >= file->names.length ||
        !memchr(file->names.start + offset, 0, file->names.length - offset))
        ab_fail_corrupt(file->loader->binary, "a name is outside the table of names");
    return file->names.start + offset;
}

static const char *short_name(const CoffFile *file, const uint8_t *field) {
    const char *name = (const char *)field;
    return ab_text_copy(&file->loader->binary->arena,
                        (Text){name, (uint32_t)strnlen(name, SHORT_NAME_SIZE)});
}

static CoffSection section_at(const CoffFile *file, uint32_t index) {
    const uint8_t *header = file->sections + (size_t)index * SECTION_SIZE;
    const char *name = short_name(file, header);
    const bool is_long = name[0] == '/' && name[1] != '/' && file->names.length > 0;
    return (CoffSection){is_long ? long_name(file, strtoul(name + 1, NULL, 10)) : name,
                         ab_load32(header + 8),
                         ab_load32(header + 12),
                         ab_load32(header + 16),
                         ab_load32(header + 20),
                         ab_load32(header + 24),
                         ab_load16(header + 32),
                         ab_load32(header + 36)};
}

// The linker merges ".pdata$f" into ".pdata".
static bool is_part_of(const char *name, const char *group) {
    const size_t length = strlen(group);
    return strncmp(name, group, length) == 0 && strchr("$._", name[length]);
}

static BinarySectionKind section_kind(const CoffSection *header) {
    static const char *const metadata[] = {".pdata", ".xdata", ".edata", ".reloc", ".rsrc"};
    if (header->flags & (HOLDS_CODE | IS_EXECUTABLE) && header->offset != 0)
        return BINARY_CODE;
    for (size_t i = 0; i < AB_COUNT(metadata); i++)
        if (is_part_of(header->name, metadata[i]))
            return BINARY_METADATA;
    return is_part_of(header->name, ".idata") ? BINARY_SLOTS : BINARY_DATA;
}

static Address load_section(Loader *loader, const CoffSection *header) {
    const bool is_object = loader->binary->kind == BINARY_RELOCATABLE;
    const uint32_t align_code = header->flags >> 20 & 0x0f;
    BinarySection section = {
        .name = header->name,
        .align = is_object && align_code ? 1U << (align_code - 1) : 64,
        .kind = section_kind(header),
        .is_thread_local = is_part_of(header->name, ".tls"),
    };
    section.is_writable = header->flags >> WRITABLE_BIT && section.kind != BINARY_SLOTS;
    if (header->offset != 0 && header->file_size != 0)
        section.bytes = ab_image_part(loader, header->offset, header->file_size, "a section");
    if (is_object)
        return ab_place_section(loader, section, header->file_size);
    // An image's section is padded in the file, or else goes on as zeros in memory.
    const uint32_t size = header->memory_size ? header->memory_size : header->file_size;
    const uint32_t stored = section.bytes ? AB_MIN(header->file_size, size) : 0;
    ab_add_section(loader, section, header->address, stored);
    section.bytes = NULL;
    section.kind = BINARY_DATA;
    ab_add_section(loader, section, (uint64_t)header->address + stored, size - stored);
    return header->address;
}

// GCC's, Clang's and Microsoft's.
static bool is_compilers_own(const char *name) {
    return strcmp(name, ".rdata$zzz") == 0 || strcmp(name, ".llvm_addrsig") == 0 ||
           strcmp(name, ".chks64") == 0;
}

void ab_coff_load_sections(CoffFile *file) {
    for (uint32_t i = 0; i < file->section_count; i++) {
        const CoffSection header = section_at(file, i);
        file->loader->binary->names_compiler |= is_compilers_own(header.name);
        if (!(header.flags & FOR_LINKER) && !is_part_of(header.name, ".debug"))
            file->section_addresses[i] = load_section(file->loader, &header);
    }
}

// ---- Symbols ----

static const uint8_t *symbol_record(const CoffFile *file, uint32_t index) {
    if (index >= file->symbol_count)
        ab_fail_corrupt(file->loader->binary,
                        "it refers to symbol %" PRIu32 ", which it does not have", index);
    return file->symbols + (size_t)index * file->symbol_size;
}

static CoffSymbol symbol_at(const CoffFile *file, uint32_t index) {
    const uint8_t *record = symbol_record(file, index);
    const uint8_t *end = record + file->symbol_size;
    const uint16_t section = ab_load16(record + 12);
    return (CoffSymbol){ab_load32(record + 8),
                        file->symbol_size == BIG_SYMBOL_SIZE ? (int32_t)ab_load32(record + 12)
                        : section >= 0xff00                  ? -1
                                                             : section,
                        ab_load16(end - 4), end[-2], end[-1]};
}

static const char *symbol_name(const CoffFile *file, uint32_t index) {
    const uint8_t *record = symbol_record(file, index);
    return ab_load32(record) || !ab_load32(record + 4) ? short_name(file, record)
                                                       : long_name(file, ab_load32(record + 4));
}

static bool is_common(const CoffSymbol *symbol) {
    return symbol->section == 0 && symbol->storage == STORAGE_EXTERNAL && symbol->value != 0;
}

// `__imp_f` is the slot that holds the address of f.
static Address import_symbol(Loader *loader, const char *name, const CoffSymbol *symbol) {
    static const char slot_prefix[] = "__imp_";
    if (strcmp(name, "__ImageBase") == 0)
        return 0;
    if (ab_has_prefix(name, slot_prefix))
        return ab_slot_for(loader,
                           ab_import(loader, name + strlen(slot_prefix), BINARY_UNTYPED, false));
    return ab_import(loader, name, symbol->type == TYPE_FUNCTION ? BINARY_FUNCTION : BINARY_UNTYPED,
                     symbol->storage == STORAGE_WEAK);
}

static Address defined_address(const CoffFile *file, uint32_t index) {
    const CoffSymbol symbol = symbol_at(file, index);
    if (symbol.section <= 0)
        return file->symbol_addresses[index];
    if ((uint32_t)symbol.section > file->section_count)
        ab_fail_corrupt(file->loader->binary,
                        "symbol %" PRIu32 " is in section %" PRId32 ", which it does not have",
                        index, symbol.section);
    const Address start = file->section_addresses[symbol.section - 1];
    return start == NO_ADDRESS ? NO_ADDRESS : start + symbol.value;
}

static void read_symbol(CoffFile *file, uint32_t index, const CoffSymbol *symbol) {
    Binary *binary = file->loader->binary;
    const bool is_weak = symbol->storage == STORAGE_WEAK;
    const bool is_global = symbol->storage == STORAGE_EXTERNAL || is_weak;
    if (!is_global && symbol->storage != STORAGE_STATIC && symbol->storage != STORAGE_LABEL)
        return;
    const char *name = symbol_name(file, index);
    // A weak symbol's extra record names the definition that stands if there is no other.
    const Address address =
        defined_address(file, is_weak ? ab_load32(symbol_record(file, index + 1)) : index);
    file->symbol_addresses[index] = address;
    if (address == NO_ADDRESS && symbol->section == 0 && binary->kind == BINARY_RELOCATABLE)
        file->symbol_addresses[index] = import_symbol(file->loader, name, symbol);
    // Sections' own symbols and the assembler's aliases start with a dot.
    if (address == NO_ADDRESS || !*name || *name == '.')
        return;
    // What an image offers to others is in its table of exports.
    const bool is_internal = binary->kind != BINARY_RELOCATABLE;
    if (is_internal && symbol->type != TYPE_FUNCTION && ab_has_prefix(name, "__"))
        return; // the linker's markers, such as __CTOR_LIST__
    AB_PUSH(&binary->arena, &binary->symbols,
            (BinarySymbol){.name = name,
                           .address = address,
                           .kind = symbol->type == TYPE_FUNCTION ? BINARY_FUNCTION : BINARY_UNTYPED,
                           .is_global = is_global,
                           .is_weak = is_weak,
                           .is_hidden = is_global && is_internal});
}

void ab_coff_read_symbols(CoffFile *file) {
    for (uint32_t i = 0; i < file->symbol_count;) {
        const CoffSymbol symbol = symbol_at(file, i);
        read_symbol(file, i, &symbol);
        i += 1U + symbol.extra_count;
    }
}

static void place_common_symbols(CoffFile *file) {
    for (uint32_t i = 0; i < file->symbol_count;) {
        const CoffSymbol symbol = symbol_at(file, i);
        const BinarySection section = {
            .name = ".bss", .align = 32, .kind = BINARY_DATA, .is_writable = true};
        if (is_common(&symbol))
            file->symbol_addresses[i] = ab_place_section(file->loader, section, symbol.value);
        if (is_common(&symbol) && strcmp(symbol_name(file, i), "__gnu_lto_slim") == 0)
            ab_fail_foreign(file->loader->binary, "gcc's intermediate code, as -flto makes");
        i += 1U + symbol.extra_count;
    }
}

// ---- Relocations ----

static BinaryRelocationKind relocation_kind(uint16_t type) {
    if (type >= RELOCATE_RELATIVE && type <= RELOCATE_RELATIVE_LAST)
        return FIELD_RELATIVE;
    switch (type) {
    case RELOCATE_ADDRESS64:
    case RELOCATE_ADDRESS32: return FIELD_ABSOLUTE;
    case RELOCATE_IMAGE_OFFSET: return FIELD_IMAGE_OFFSET;
    case RELOCATE_SECTION_OFFSET: return FIELD_SECTION_OFFSET;
    default: return FIELD_UNKNOWN;
    }
}

// The addend is in the field. A relative one counts from the end of the instruction.
static void relocate(const CoffFile *file, const uint8_t *entry, const CoffSection *header,
                     Address start, uint8_t *bytes) {
    Binary *binary = file->loader->binary;
    const uint32_t offset = ab_load32(entry) - header->address;
    const uint32_t symbol = ab_load32(entry + 4);
    const uint16_t type = ab_load16(entry + 8);
    BinaryRelocation relocation = {start + offset, NO_ADDRESS, (uint8_t)relocation_kind(type),
                                   type == RELOCATE_ADDRESS64 ? 8 : 4, type};
    const CoffSymbol record = symbol_at(file, symbol);
    if (relocation.kind == FIELD_UNKNOWN)
        return;
    if (offset > header->file_size || relocation.size > header->file_size - offset)
        ab_fail_corrupt(binary, "a relocation at 0x%" PRIx32 " is outside its section", offset);
    // A symbol in a section that is not loaded, such as one of DWARF's, is an offset there.
    if (record.section != 0 && file->symbol_addresses[symbol] == NO_ADDRESS) {
        const uint32_t number = record.value + ab_load32(bytes + offset);
        memcpy(bytes + offset, &number, sizeof number);
        return;
    }
    relocation.target = file->symbol_addresses[symbol] + ab_load32(bytes + offset);
    if (relocation.kind == FIELD_RELATIVE)
        relocation.target -= 4U + type - RELOCATE_RELATIVE;
    ab_apply_relocation(binary, &relocation, bytes + offset);
    if (start != NO_ADDRESS)
        AB_PUSH(&binary->arena, &binary->relocations, relocation);
}

static void relocate_section(const CoffFile *file, const CoffSection *header, Address start,
                             uint8_t *bytes) {
    Loader *loader = file->loader;
    // With very many, the first entry holds their number.
    const bool has_many = header->flags & HAS_MANY_RELOCATIONS;
    const uint32_t count =
        has_many ? ab_load32(ab_image_part(loader, header->relocations, 4, "relocations"))
                 : header->relocation_count;

    const uint8_t *entries = ab_image_part(loader, header->relocations,
                                           (uint64_t)count * RELOCATION_SIZE, "relocations");

    for (size_t i = has_many; i < count; i++)
        relocate(file, entries + i * RELOCATION_SIZE, header, start, bytes);
}

void ab_coff_read_debug_sections(const CoffFile *file) {
    Binary *binary = file->loader->binary;
    for (uint32_t i = 0; i < file->section_count; i++) {
        const CoffSection header = section_at(file, i);
        if (!ab_has_prefix(header.name, ".debug_") || header.offset == 0)
            continue;
        BinarySection section = {
            header.name, ab_image_part(file->loader, header.offset, header.file_size, "a section"),
            .size = header.memory_size ? AB_MIN(header.memory_size, header.file_size)
                                       : header.file_size};
        if (header.relocation_count > 0) {
            uint8_t *copy = ab_duplicate(&binary->arena, section.bytes, header.file_size);
            relocate_section(file, &header, NO_ADDRESS, copy);
            section.bytes = copy;
        }
        AB_PUSH(&binary->arena, &binary->debug_sections, section);
    }
}

void ab_load_coff_object(Loader *loader) {
    Binary *binary = loader->binary;
    binary->kind = BINARY_RELOCATABLE;
    CoffFile file = ab_coff_open(loader, 0);
    ab_coff_load_sections(&file);
    place_common_symbols(&file);
    ab_reserve_imports(loader, file.symbol_count);
    ab_coff_read_symbols(&file);
    for (uint32_t i = 0; i < file.section_count; i++) {
        const CoffSection header = section_at(&file, i);
        const Address start = file.section_addresses[i];
        if (start != NO_ADDRESS && header.relocation_count && header.offset && header.file_size)
            relocate_section(&file, &header, start, ab_writable_bytes(loader, start));
    }
    ab_coff_read_debug_sections(&file);
    ab_finish_tables(loader);
    for (uint32_t i = 0; i < binary->sections.count; i++) {
        const BinarySection *section = &binary->sections.items[i];
        if (is_part_of(section->name, ".pdata"))
            ab_index_windows_unwind(loader, section->address, section->size);
    }
}
