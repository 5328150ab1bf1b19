// Gives addresses to sections, imports and slots, applies relocations, and sorts the model.
#include "binary/loader.h"

#include "binary/sorted.h"

#include <inttypes.h>

enum {
    FIRST_ADDRESS = 0x10000,
    // Room between placed sections, so that an address just outside one is nearest to it.
    CODE_GAP = 0x40,
    DATA_GAP = 0x2000,
    MAX_SECTION_ALIGN = 0x10000,
    IMPORT_SPACE = 1 << 27,
    MAX_IMPORT_STRIDE = 1 << 20,
    MIN_IMPORT_STRIDE = 16,
    SLOT_SIZE = 8,
};

void ab_fail_corrupt(const Binary *binary, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = ab_vformat(ab_temporary_arena(), format, arguments);
    va_end(arguments);
    ab_fail_as(FAULT_SYSTEM, "'%s' is corrupt: %s", binary->name, cause);
}

void ab_fail_foreign(const Binary *binary, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *what = ab_vformat(ab_temporary_arena(), format, arguments);
    va_end(arguments);
    ab_fail_as(FAULT_SYSTEM, "cannot read '%s': it is %s", binary->name, what);
}

const uint8_t *ab_image_part(const Loader *loader, uint64_t offset, uint64_t size,
                             const char *what) {
    if (offset > loader->size || size > loader->size - offset)
        ab_fail_as(FAULT_SYSTEM,
                   "'%s' is truncated: it has %zu bytes, but %s takes %" PRIu64
                   " from offset %" PRIu64,
                   loader->binary->name, loader->size, what, size, offset);
    return loader->image + offset;
}

uint8_t *ab_writable_bytes(Loader *loader, Address start) {
    Binary *binary = loader->binary;
    BinarySection *section =
        &binary->sections.items[AB_COUNT_UP_TO(binary->sections, address, start) - 1];
    uint8_t *copy = ab_duplicate(&binary->arena, section->bytes, section->size);
    section->bytes = copy;
    return copy;
}

void ab_use_decoder(Binary *binary, const Decoder *decoder) {
    binary->decoder = decoder;
    binary->architecture = decoder->architecture;
    binary->convention_name = decoder->architecture->platform_convention;
}

void ab_add_section(Loader *loader, BinarySection section, uint64_t offset, uint64_t size) {
    Binary *binary = loader->binary;
    const uint64_t limit = binary->kind == BINARY_RELOCATABLE ? MAX_OBJECT_BYTES : MAX_IMAGE_BYTES;
    if (offset > limit || size > limit - offset)
        ab_fail_as(FAULT_SYSTEM,
                   "cannot read '%s': with section %s it spans more than the limit of %" PRIu64
                   " MiB",
                   binary->name, section.name, limit >> 20);
    section.address = (Address)offset;
    section.size = (uint32_t)size;
    section.align = ab_is_power_of_two(section.align) ? section.align : 1;
    loader->free_address = AB_MAX(loader->free_address, offset + size);
    if (size > 0)
        AB_PUSH(&binary->arena, &binary->sections, section);
}

Address ab_place_section(Loader *loader, BinarySection section, uint64_t size) {
    const uint64_t gap = ab_section_is_code(&section) ? CODE_GAP : DATA_GAP;
    const uint64_t align = section.kind == BINARY_IMPORTS ? section.align
                           : ab_is_power_of_two(section.align)
                               ? AB_MIN(section.align, MAX_SECTION_ALIGN)
                               : 1;
    const uint64_t address =
        ab_align_up64(AB_MAX(loader->free_address + gap, FIRST_ADDRESS), AB_MAX(align, CODE_GAP));
    ab_add_section(loader, section, address, size);
    return (Address)address;
}

void ab_reserve_imports(Loader *loader, uint64_t count) {
    count++;
    if (count > IMPORT_SPACE / MIN_IMPORT_STRIDE)
        ab_fail_as(FAULT_SYSTEM, "cannot read '%s': it may import more than the limit of %d names",
                   loader->binary->name, IMPORT_SPACE / MIN_IMPORT_STRIDE);
    if (loader->binary->kind == BINARY_RELOCATABLE) {
        const BinarySection slots = {.name = ".got", .kind = BINARY_SLOTS, .align = SLOT_SIZE};
        loader->next_slot = ab_place_section(loader, slots, count * SLOT_SIZE);
    }
    uint32_t stride = MAX_IMPORT_STRIDE;
    while (count * stride > IMPORT_SPACE)
        stride /= 2;
    const BinarySection imports = {.name = "imports", .kind = BINARY_IMPORTS, .align = stride};
    loader->next_import = ab_place_section(loader, imports, count * stride) + stride / 2;
    loader->import_stride = stride;
    loader->import_room = (uint32_t)count;
}

Address ab_import(Loader *loader, const char *name, BinarySymbolKind kind, bool is_weak) {
    Binary *binary = loader->binary;
    bool is_new;
    TableEntry *entry = ab_table_insert(loader->scratch, &loader->imports, ab_text(name), &is_new);
    if (!is_new)
        return entry->index;
    if (loader->import_room-- == 0)
        ab_fail_corrupt(binary, "it has more imports than its tables have room for");
    entry->index = loader->next_import;
    loader->next_import += loader->import_stride;
    AB_PUSH(&binary->arena, &binary->symbols,
            (BinarySymbol){.name = name,
                           .address = entry->index,
                           .kind = (uint8_t)kind,
                           .is_global = true,
                           .is_weak = is_weak,
                           .is_import = true});
    return entry->index;
}

Address ab_slot_for(Loader *loader, Address target) {
    const Text key = {ab_duplicate(loader->scratch, &target, sizeof target), sizeof target};
    bool is_new;
    TableEntry *entry = ab_table_insert(loader->scratch, &loader->slots, key, &is_new);
    if (is_new) {
        entry->index = loader->next_slot;
        loader->next_slot += SLOT_SIZE;
        AB_PUSH(&loader->binary->arena, &loader->binary->relocations,
                (BinaryRelocation){entry->index, target, FIELD_ABSOLUTE, SLOT_SIZE, 0});
    }
    return entry->index;
}

void ab_apply_relocation(const Binary *binary, const BinaryRelocation *relocation, uint8_t *field) {
    uint64_t value = relocation->target;
    switch (relocation->kind) {
    case FIELD_ABSOLUTE:
    case FIELD_IMAGE_OFFSET: break;
    case FIELD_RELATIVE: value -= relocation->at; break;
    case FIELD_SECTION_OFFSET: value = ab_link_address(binary, relocation->target); break;
    default: return;
    }
    memcpy(field, &value, relocation->size);
}

static int compare_sections(const void *a, const void *b) {
    return ab_compare_addresses(&((const BinarySection *)a)->address,
                                &((const BinarySection *)b)->address);
}

void ab_finish_sections(Loader *loader) {
    AB_SORT(loader->binary->sections, compare_sections);
}

// Of several names for one place, people know the public one, which has the fewest underscores.
static uint64_t obscurity(const BinarySymbol *symbol) {
    return (uint64_t)(symbol->kind == BINARY_UNTYPED && !symbol->is_global) << 63 |
           (uint64_t)!symbol->is_global << 62 | (uint64_t)symbol->is_hidden << 61 |
           (uint64_t)AB_MIN(strspn(symbol->name, "_"), 7) << 58 |
           (uint64_t)(symbol->kind == BINARY_UNTYPED) << 57 | strlen(symbol->name);
}

static int compare_symbols(const void *a, const void *b) {
    const BinarySymbol *first = a;
    const BinarySymbol *second = b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    if (obscurity(first) != obscurity(second))
        return obscurity(first) < obscurity(second) ? -1 : 1;
    return strcmp(first->name, second->name);
}

// Makes an import of the function that a resolver chooses.
static void import_resolved(Loader *loader, BinaryRelocation *relocation) {
    Binary *binary = loader->binary;
    const BinarySymbol *symbol = ab_symbol_at(binary, relocation->target);
    const char *name = symbol ? symbol->name
                              : ab_format(&binary->arena, "chosen_by_%" PRIx64,
                                          ab_link_address(binary, relocation->target));
    AB_PUSH(&binary->arena, &binary->resolvers, relocation->target);
    relocation->target = ab_import(loader, name, BINARY_FUNCTION, false);
    relocation->kind = FIELD_ABSOLUTE;
}

// Linkers and assemblers write relocations nearly in order, so only the strays are sorted, and then
// merged back.
static void sort_relocations(Loader *loader) {
    BinaryRelocation *items = loader->binary->relocations.items;
    const uint32_t count = loader->binary->relocations.count;
    AB_ARRAY(BinaryRelocation) strays = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (kept == 0 || items[kept - 1].at <= items[i].at) {
            items[kept++] = items[i];
            continue;
        }
        AB_PUSH(loader->scratch, &strays, items[--kept]);
        AB_PUSH(loader->scratch, &strays, items[i]);
    }
    AB_SORT(strays, ab_compare_addresses);
    for (uint32_t end = count; strays.count > 0;) {
        const bool is_kept = kept > 0 && items[kept - 1].at > strays.items[strays.count - 1].at;
        items[--end] = is_kept ? items[--kept] : strays.items[--strays.count];
    }
}

void ab_finish_tables(Loader *loader) {
    Binary *binary = loader->binary;
    AB_SORT(binary->symbols, compare_symbols);
    for (uint32_t i = 0; i < binary->relocations.count; i++)
        if (binary->relocations.items[i].kind == FIELD_RESOLVED)
            import_resolved(loader, &binary->relocations.items[i]);
    sort_relocations(loader);
}
