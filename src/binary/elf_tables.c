// Reads an ELF file's symbols and relocations.
#include "binary/bytes.h"
#include "binary/elf_file.h"
#include "binary/sorted.h"

#include <inttypes.h>

// A table of symbols, with what relocations need to know of each.
typedef struct ElfSymbols {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
    size_t names_size;
    const Elf32_Word *section_indices; // in files with very many sections, or NULL
    Address *addresses;                // NO_ADDRESS for one that is only a number
} ElfSymbols;

// A mapping symbol: `$d` starts data among code, and `$x` ends it.
typedef struct Mapping {
    Address address;
    bool is_data;
} Mapping;

typedef AB_ARRAY(Mapping) MappingList;

static const char *symbol_name(const Loader *loader, const ElfSymbols *symbols, size_t index) {
    const size_t offset = symbols->items[index].st_name;
    if (offset >= symbols->names_size || symbols->names[symbols->names_size - 1] != '\0')
        ab_fail_corrupt(loader->binary, "the name of symbol %zu is outside the table of names",
                        index);
    const char *name = symbols->names + offset;
    const char *version = *name ? strchr(name + 1, '@') : NULL;
    // Only a global has a version; `@` in another name is the assembler's, as in NASM's `..@1.x`.
    if (!version || ELF64_ST_BIND(symbols->items[index].st_info) == STB_LOCAL)
        return name;
    return ab_text_copy(&loader->binary->arena, (Text){name, (uint32_t)(version - name)});
}

static BinarySymbolKind symbol_kind(const Elf64_Sym *symbol) {
    switch (ELF64_ST_TYPE(symbol->st_info)) {
    case STT_FUNC: return BINARY_FUNCTION;
    case STT_GNU_IFUNC: return BINARY_RESOLVER;
    case STT_OBJECT:
    case STT_COMMON:
    case STT_TLS: return BINARY_OBJECT;
    default: return BINARY_UNTYPED;
    }
}

static Address defined_address(const Binary *binary, const ElfSymbols *symbols, size_t index) {
    const ElfFile *file = binary->elf;
    const Elf64_Sym *symbol = &symbols->items[index];
    size_t section = symbol->st_shndx;
    if (section == SHN_XINDEX && symbols->section_indices)
        section = symbols->section_indices[index];
    else if (section >= SHN_LORESERVE)
        return NO_ADDRESS;
    const bool is_thread_local = ELF64_ST_TYPE(symbol->st_info) == STT_TLS;
    if (binary->kind != BINARY_RELOCATABLE && file->section_count <= 1)
        return is_thread_local ? NO_ADDRESS : ab_address_of(binary, symbol->st_value);
    if (section >= file->section_count)
        ab_fail_corrupt(binary, "symbol %zu is in section %zu, which it does not have", index,
                        section);
    const Address start = file->section_addresses[section];
    if (start == NO_ADDRESS)
        return NO_ADDRESS;
    if (binary->kind == BINARY_RELOCATABLE)
        return start + (Address)symbol->st_value;
    if (!is_thread_local)
        return ab_address_of(binary, symbol->st_value);
    return start + (Address)(file->thread_start + symbol->st_value -
                             ab_elf_section(binary, section)->sh_addr);
}

static void add_data_ranges(Binary *binary, MappingList mappings) {
    AB_SORT(mappings, ab_compare_addresses);
    for (uint32_t i = 0; i < mappings.count; i++) {
        const BinarySection *section = ab_section_at(binary, mappings.items[i].address);
        if (!mappings.items[i].is_data || !ab_section_is_code(section))
            continue;
        const Address next = i + 1 < mappings.count ? mappings.items[i + 1].address : UINT32_MAX;
        AB_PUSH(&binary->arena, &binary->data_in_code,
                (AddressRange){mappings.items[i].address,
                               AB_MIN(next, section->address + section->size)});
    }
}

static bool is_mapping_name(const char *name) {
    return name[0] == '$' && (name[1] == 'd' || name[1] == 'x') && (!name[2] || name[2] == '.');
}

static void add_symbol(Binary *binary, const Elf64_Sym *symbol, const char *name, Address address) {
    const unsigned visibility = ELF64_ST_VISIBILITY(symbol->st_other);
    AB_PUSH(
        &binary->arena, &binary->symbols,
        (BinarySymbol){
            .name = name,
            .address = address,
            .size = (uint32_t)AB_MIN(symbol->st_size, UINT32_MAX - address),
            .kind = (uint8_t)symbol_kind(symbol),
            .is_global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL,
            .is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK || symbol->st_shndx == SHN_COMMON,
            .is_hidden = visibility == STV_HIDDEN || visibility == STV_INTERNAL,
        });
}

// `binds` says that relocations refer to this table, and `names` that its names are to be kept.
static void read_symbols(Loader *loader, ElfSymbols *symbols, bool binds, bool names) {
    Binary *binary = loader->binary;
    MappingList mappings = {0};
    AB_RESERVE(&binary->arena, &binary->symbols, names ? symbols->count : 0);
    for (size_t i = 1; i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        const char *name = symbol_name(loader, symbols, i);
        Address *address = &symbols->addresses[i];
        if (symbol->st_shndx == SHN_UNDEF) {
            if (binds)
                *address = ab_import(loader, name, symbol_kind(symbol),
                                     ELF64_ST_BIND(symbol->st_info) == STB_WEAK);
            continue;
        }
        if (symbol->st_shndx != SHN_COMMON)
            *address = defined_address(binary, symbols, i);
        if (*address == NO_ADDRESS || !*name || ELF64_ST_TYPE(symbol->st_info) == STT_SECTION)
            continue;
        if (is_mapping_name(name))
            AB_PUSH(loader->scratch, &mappings, (Mapping){*address, name[1] == 'd'});
        else if (names)
            add_symbol(binary, symbol, name, *address);
        if (binds && symbol_kind(symbol) == BINARY_RESOLVER)
            *address = ab_import(loader, name, BINARY_FUNCTION, false);
    }
    add_data_ranges(binary, mappings);
}

static bool defines_function(const ElfSymbols *symbols, size_t index, bool is_weak) {
    const Elf64_Sym *symbol = &symbols->items[index];
    return symbol->st_shndx != SHN_UNDEF && symbol_kind(symbol) == BINARY_FUNCTION &&
           symbols->addresses[index] != NO_ADDRESS &&
           (ELF64_ST_BIND(symbol->st_info) == STB_WEAK) == is_weak;
}

// Another object may take a weak name from a function and leave it its others, so what an object
// reaches by such a name is an import.
static void import_weak_aliases(Loader *loader, ElfSymbols *symbols) {
    AddressList strong = {0};
    for (size_t i = 1; i < symbols->count; i++)
        if (defines_function(symbols, i, false))
            AB_PUSH(loader->scratch, &strong, symbols->addresses[i]);
    AB_SORT(strong, ab_compare_addresses);
    for (size_t i = 1; i < symbols->count && strong.count > 0; i++)
        if (defines_function(symbols, i, true) &&
            bsearch(&symbols->addresses[i], strong.items, strong.count, sizeof(Address),
                    ab_compare_addresses))
            symbols->addresses[i] =
                ab_import(loader, symbol_name(loader, symbols, i), BINARY_FUNCTION, false);
}

static void place_common_symbols(Loader *loader, ElfSymbols *symbols) {
    for (size_t i = 1; i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        const BinarySection section = {.name = ".bss",
                                       .align = (uint32_t)symbol->st_value,
                                       .kind = BINARY_DATA,
                                       .is_writable = true};
        if (symbol->st_shndx == SHN_COMMON)
            symbols->addresses[i] = ab_place_section(loader, section, symbol->st_size);
        if (symbol->st_shndx == SHN_COMMON &&
            strcmp(symbol_name(loader, symbols, i), "__gnu_lto_slim") == 0)
            ab_fail_foreign(loader->binary, "gcc's intermediate code, as -flto makes");
    }
}

// ---- Relocations ----

static RelocationType relocation_type(const Decoder *decoder, uint64_t info) {
    for (uint32_t i = 0; i < decoder->relocation_type_count; i++)
        if (decoder->relocation_types[i].type == ELF64_R_TYPE(info))
            return decoder->relocation_types[i];
    return (RelocationType){(uint16_t)ELF64_R_TYPE(info), FIELD_UNKNOWN, 0, false};
}

static size_t symbol_index(const Binary *binary, const Elf64_Rela *entry, size_t symbol_count) {
    const size_t index = ELF64_R_SYM(entry->r_info);
    if (index > 0 && index >= symbol_count)
        ab_fail_corrupt(binary, "a relocation refers to symbol %zu, which it does not have", index);
    return index;
}

static void check_field(const Binary *binary, const Elf64_Rela *entry, uint32_t size,
                        uint64_t section_size) {
    if (entry->r_offset > section_size || size > section_size - entry->r_offset)
        ab_fail_corrupt(binary, "a relocation at 0x%" PRIx64 " is outside its section",
                        entry->r_offset);
}

// An addend may lead so far from its symbol that the sum seems to belong to other data.
static bool strays(const Binary *binary, Address symbol, Address target) {
    const BinarySection *home = ab_section_at(binary, symbol);
    return home && home->kind == BINARY_DATA && ab_section_near(binary, target) != home;
}

static void relocate_section(Loader *loader, const ElfSymbols *symbols, const Elf64_Shdr *table) {
    Binary *binary = loader->binary;
    const Elf64_Shdr *section = ab_elf_section(binary, table->sh_info);
    const Address start = binary->elf->section_addresses[table->sh_info];
    if (start == NO_ADDRESS || section->sh_type == SHT_NOBITS || section->sh_size == 0)
        return;
    const Elf64_Rela *entries =
        ab_elf_table(loader, table->sh_offset, table->sh_size, "relocations");
    const uint64_t size = section->sh_size;
    uint8_t *bytes = ab_writable_bytes(loader, start);
    for (const Elf64_Rela *entry = entries; entry < entries + table->sh_size / sizeof *entry;
         entry++) {
        const RelocationType type = relocation_type(binary->decoder, entry->r_info);
        const size_t index = symbol_index(binary, entry, symbols->count);
        check_field(binary, entry, type.size, size);
        const Address symbol = index ? symbols->addresses[index] : NO_ADDRESS;
        const Address target = type.through_slot ? ab_slot_for(loader, symbol) : symbol;
        BinaryRelocation relocation = {start + (Address)entry->r_offset,
                                       target + (Address)entry->r_addend, type.kind, type.size,
                                       type.type};
        if (section->sh_flags & SHF_EXECINSTR && strays(binary, target, relocation.target))
            relocation =
                (BinaryRelocation){relocation.at, relocation.target, FIELD_UNKNOWN, type.size, 0};
        if (target != NO_ADDRESS) {
            ab_apply_relocation(binary, &relocation, bytes + entry->r_offset);
            AB_PUSH(&binary->arena, &binary->relocations, relocation);
        } else if (type.kind == FIELD_ABSOLUTE) {
            const uint64_t number =
                (index ? symbols->items[index].st_value : 0) + (uint64_t)entry->r_addend;
            memcpy(bytes + entry->r_offset, &number, type.size);
        }
    }
}

static void read_dynamic_relocations(Loader *loader, const ElfSymbols *symbols,
                                     const Elf64_Rela *entries, size_t count) {
    Binary *binary = loader->binary;
    AB_RESERVE(&binary->arena, &binary->relocations, count);
    for (const Elf64_Rela *entry = entries; entry < entries + count; entry++) {
        const RelocationType type = relocation_type(binary->decoder, entry->r_info);
        const size_t index = symbol_index(binary, entry, symbols->count);
        Address target = index ? symbols->addresses[index] + (Address)entry->r_addend
                               : ab_address_of(binary, (uint64_t)entry->r_addend);
        if (type.kind == FIELD_COPY && index)
            target = ab_import(loader, symbol_name(loader, symbols, index), BINARY_OBJECT, false);
        if (type.type != 0)
            AB_PUSH(&binary->arena, &binary->relocations,
                    (BinaryRelocation){ab_address_of(binary, entry->r_offset), target, type.kind,
                                       type.size, type.type});
    }
}

static void add_packed_relocation(Binary *binary, uint64_t link_address) {
    const Address at = ab_address_of(binary, link_address);
    const uint8_t *bytes = ab_bytes_at(binary, at, 8);
    if (!bytes)
        ab_fail_corrupt(binary, "a relocation at 0x%" PRIx64 " is in no section", link_address);
    AB_PUSH(&binary->arena, &binary->relocations,
            (BinaryRelocation){at, ab_address_of(binary, ab_load_unsigned(bytes, 8)),
                               FIELD_ABSOLUTE, 8, 0});
}

// An even word is the address of a pointer. An odd one is a bitmap of the next 63 words.
static void read_packed_relocations(Binary *binary, const uint64_t *words, size_t count) {
    uint64_t next = 0;
    for (const uint64_t *word = words; word < words + count; word++) {
        if (*word % 2 == 0) {
            add_packed_relocation(binary, *word);
            next = *word + 8;
            continue;
        }
        for (uint32_t bit = 1; bit < 64; bit++, next += 8)
            if (*word >> bit & 1)
                add_packed_relocation(binary, next);
    }
}

// ---- By sections ----

static const void *contents(const Loader *loader, const Elf64_Shdr *section, const char *what) {
    return ab_elf_table(loader, section->sh_offset, section->sh_size, what);
}

static ElfSymbols find_symbols(const Loader *loader, uint32_t type) {
    const Binary *binary = loader->binary;
    ElfSymbols symbols = {0};
    const Elf64_Shdr *indices = NULL;
    for (size_t i = 1; i < binary->elf->section_count; i++) {
        const Elf64_Shdr *section = ab_elf_section(binary, i);
        if (section->sh_type == SHT_SYMTAB_SHNDX && type == SHT_SYMTAB)
            indices = section;
        if (section->sh_type != type || symbols.items)
            continue;
        const Elf64_Shdr *names = ab_elf_section(binary, section->sh_link);
        symbols.items = contents(loader, section, "the symbol table");
        symbols.count = section->sh_size / sizeof(Elf64_Sym);
        symbols.names = (const char *)ab_image_part(loader, names->sh_offset, names->sh_size,
                                                    "the table of names");
        symbols.names_size = names->sh_size;
    }
    if (indices && indices->sh_size / sizeof(Elf32_Word) >= symbols.count)
        symbols.section_indices = contents(loader, indices, "the symbols' section numbers");
    symbols.addresses = AB_NEW_ARRAY(loader->scratch, Address, symbols.count);
    return symbols;
}

// Each relocation of a linked file may ask a resolver, whose answer is an import.
static uint64_t dynamic_relocation_count(const Binary *binary) {
    uint64_t count = 0;
    for (size_t i = 1; i < binary->elf->section_count; i++) {
        const Elf64_Shdr *section = ab_elf_section(binary, i);
        if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC)
            count += section->sh_size / sizeof(Elf64_Rela);
    }
    return count;
}

void ab_elf_read_tables(Loader *loader) {
    Binary *binary = loader->binary;
    const bool is_object = binary->kind == BINARY_RELOCATABLE;
    ElfSymbols all = find_symbols(loader, SHT_SYMTAB);
    ElfSymbols dynamic = find_symbols(loader, SHT_DYNSYM);
    binary->has_local_names = all.count > 0;
    place_common_symbols(loader, &all);
    ab_reserve_imports(loader,
                       dynamic.count + (is_object ? all.count : dynamic_relocation_count(binary)));
    ab_finish_sections(loader);
    read_symbols(loader, &all, is_object, true);
    read_symbols(loader, &dynamic, true, all.count == 0);
    if (is_object)
        import_weak_aliases(loader, &all);
    for (size_t i = 1; i < binary->elf->section_count; i++) {
        const Elf64_Shdr *table = ab_elf_section(binary, i);
        if (table->sh_type == SHT_REL && is_object)
            ab_fail_corrupt(binary, "its relocations have no addends, as its processor's must");
        else if (table->sh_type == SHT_RELA && is_object)
            relocate_section(loader, &all, table);
        else if (table->sh_type == SHT_RELA && table->sh_flags & SHF_ALLOC)
            read_dynamic_relocations(loader, &dynamic, contents(loader, table, "relocations"),
                                     table->sh_size / sizeof(Elf64_Rela));
        else if (table->sh_type == SHT_RELR)
            read_packed_relocations(binary, contents(loader, table, "relocations"),
                                    table->sh_size / sizeof(uint64_t));
    }
    ab_finish_tables(loader);
}

// ---- By the dynamic segment ----

static const void *loaded_table(const Loader *loader, uint64_t link_address, uint64_t size) {
    const Binary *binary = loader->binary;
    const uint8_t *bytes = ab_bytes_at(binary, ab_address_of(binary, link_address), (uint32_t)size);
    if (size > 0 && (!bytes || size > UINT32_MAX))
        ab_fail_corrupt(binary, "a table at 0x%" PRIx64 " is in no segment", link_address);
    return ab_duplicate(&loader->binary->arena, bytes, size);
}

// Nothing gives the size of the symbol table, but another table always follows it.
static uint64_t dynamic_symbol_bytes(const Elf64_Dyn *entries, size_t count, uint64_t start) {
    uint64_t end = UINT64_MAX;
    for (const Elf64_Dyn *entry = entries; entry < entries + count; entry++) {
        const int64_t tag = entry->d_tag;
        if (entry->d_un.d_ptr > start &&
            (tag == DT_STRTAB || tag == DT_VERSYM || tag == DT_HASH || tag == DT_GNU_HASH))
            end = AB_MIN(end, entry->d_un.d_ptr);
    }
    return start && end != UINT64_MAX ? end - start : 0;
}

void ab_elf_read_dynamic_tables(Loader *loader, const Elf64_Phdr *dynamic) {
    const size_t count = dynamic ? dynamic->p_filesz / sizeof(Elf64_Dyn) : 0;
    const Elf64_Dyn *entries = ab_elf_table(loader, count ? dynamic->p_offset : 0,
                                            count * sizeof *entries, "the dynamic table");
    uint64_t values[DT_RELR + 1] = {0};
    for (size_t i = 0; i < count; i++)
        if (entries[i].d_tag > DT_NULL && entries[i].d_tag <= DT_RELR)
            values[entries[i].d_tag] = entries[i].d_un.d_val;
    const uint64_t bytes = dynamic_symbol_bytes(entries, count, values[DT_SYMTAB]);
    ElfSymbols symbols = {
        .items = loaded_table(loader, values[DT_SYMTAB], bytes),
        .count = bytes / sizeof(Elf64_Sym),
        .names = loaded_table(loader, values[DT_STRTAB], values[DT_STRSZ]),
        .names_size = values[DT_STRSZ],
    };
    symbols.addresses = AB_NEW_ARRAY(loader->scratch, Address, symbols.count);
    const Elf64_Rela *data = loaded_table(loader, values[DT_RELA], values[DT_RELASZ]);
    const Elf64_Rela *stubs = loaded_table(loader, values[DT_JMPREL], values[DT_PLTRELSZ]);
    const size_t data_count = values[DT_RELASZ] / sizeof *data;
    const size_t stub_count = values[DT_PLTRELSZ] / sizeof *stubs;
    ab_reserve_imports(loader, symbols.count + data_count + stub_count);
    read_symbols(loader, &symbols, true, true);
    read_dynamic_relocations(loader, &symbols, data, data_count);
    read_dynamic_relocations(loader, &symbols, stubs, stub_count);
    read_packed_relocations(loader->binary,
                            loaded_table(loader, values[DT_RELR], values[DT_RELRSZ]),
                            values[DT_RELRSZ] / sizeof(uint64_t));
    ab_finish_tables(loader);
}

// ---- Debug sections ----

static Elf_Data *section_data(const Binary *binary, size_t index) {
    Elf_Scn *section = elf_getscn(binary->elf->elf, index);
    if (ab_elf_section(binary, index)->sh_flags & SHF_COMPRESSED)
        elf_compress(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

// Another debug section is not loaded, so a reference to it is an offset.
static void relocate_debug_section(const Binary *binary, size_t table_index) {
    const ElfFile *file = binary->elf;
    const Elf64_Shdr table = *ab_elf_section(binary, table_index);
    const Elf_Data *entries = section_data(binary, table_index);
    const Elf_Data *symbols = section_data(binary, table.sh_link);
    const Elf_Data *target = section_data(binary, table.sh_info);
    if (!entries || !symbols || !target || symbols->d_type != ELF_T_SYM)
        return;
    for (size_t i = 0; i < entries->d_size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela entry;
        memcpy(&entry, (const Elf64_Rela *)entries->d_buf + i, sizeof entry);
        const RelocationType type = relocation_type(binary->decoder, entry.r_info);
        const size_t index = symbol_index(binary, &entry, symbols->d_size / sizeof(Elf64_Sym));
        if (type.kind != FIELD_ABSOLUTE || index == 0)
            continue;
        Elf64_Sym symbol;
        memcpy(&symbol, (const Elf64_Sym *)symbols->d_buf + index, sizeof symbol);
        check_field(binary, &entry, type.size, target->d_size);
        const uint64_t value =
            symbol.st_value + (uint64_t)entry.r_addend +
            (symbol.st_shndx < file->section_count ? file->section_addresses[symbol.st_shndx] : 0);
        memcpy((uint8_t *)target->d_buf + entry.r_offset, &value, type.size);
    }
}

void ab_elf_relocate_debug_sections(const Binary *binary) {
    for (size_t i = 1; i < binary->elf->section_count; i++) {
        const Elf64_Shdr *table = ab_elf_section(binary, i);
        if (table->sh_type != SHT_RELA)
            continue;
        const char *name = ab_elf_section_name(binary, ab_elf_section(binary, table->sh_info));
        if (ab_has_prefix(name, ".debug_"))
            relocate_debug_section(binary, i);
    }
}
