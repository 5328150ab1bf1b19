// Looks things up in a loaded binary.
#include "binary/binary.h"

#include "binary/bytes.h"
#include "binary/sorted.h"

#include <inttypes.h>

const BinarySection *ab_section_at(const Binary *binary, Address address) {
    const uint32_t count = AB_COUNT_UP_TO(binary->sections, address, address);
    if (count == 0)
        return NULL;
    const BinarySection *section = &binary->sections.items[count - 1];
    return address - section->address < section->size ? section : NULL;
}

const BinarySection *ab_section_near(const Binary *binary, Address address) {
    const BinarySection *sections = binary->sections.items;
    const uint32_t count = AB_COUNT_UP_TO(binary->sections, address, address);
    if (count == 0)
        return sections;
    const BinarySection *before = &sections[count - 1];
    const Address end = before->address + before->size;
    if (address <= end || count == binary->sections.count)
        return before;
    return address - end <= sections[count].address - address ? before : &sections[count];
}

const uint8_t *ab_bytes_at(const Binary *binary, Address address, uint32_t size) {
    const BinarySection *section = ab_section_at(binary, address);
    if (!section || !section->bytes || size > section->address + section->size - address)
        return NULL;
    return section->bytes + (address - section->address);
}

const BinarySymbol *ab_symbol_at(const Binary *binary, Address address) {
    const uint32_t before = AB_COUNT_UP_TO(binary->symbols, address, address - 1);
    if (before == binary->symbols.count || binary->symbols.items[before].address != address)
        return NULL;
    return &binary->symbols.items[before];
}

const BinarySymbol *ab_symbol_before(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    if (!section)
        return NULL;
    // Each import is in the middle of a space as large as the section's alignment.
    if (section->kind == BINARY_IMPORTS)
        return ab_symbol_at(binary, (address & ~(section->align - 1)) + section->align / 2);
    const uint32_t count = AB_COUNT_UP_TO(binary->symbols, address, address);
    if (count == 0 || binary->symbols.items[count - 1].address < section->address)
        return NULL;
    return ab_symbol_at(binary, binary->symbols.items[count - 1].address);
}

const BinaryRelocation *ab_relocation_in(const Binary *binary, Address start, Address end) {
    const uint32_t before = AB_COUNT_UP_TO(binary->relocations, at, start - 1);
    if (before == binary->relocations.count || binary->relocations.items[before].at >= end)
        return NULL;
    return &binary->relocations.items[before];
}

const UnwindRange *ab_unwind_range_at(const Binary *binary, Address address) {
    const uint32_t count = AB_COUNT_UP_TO(binary->unwind_ranges, start, address);
    if (count == 0 || address >= binary->unwind_ranges.items[count - 1].end)
        return NULL;
    return &binary->unwind_ranges.items[count - 1];
}

Address ab_address_of(const Binary *binary, uint64_t link_address) {
    const bool is_far = binary->far_link_address && link_address >= binary->far_link_address;
    const uint64_t offset = is_far ? link_address - binary->far_link_address + binary->far_start
                                   : link_address - binary->base;
    return offset <= UINT32_MAX ? (Address)offset : NO_ADDRESS;
}

Address ab_pointer_at(const Binary *binary, Address address) {
    const BinaryRelocation *relocation = ab_relocation_in(binary, address, address + 1);
    if (relocation)
        return relocation->kind == FIELD_ABSOLUTE ? relocation->target : NO_ADDRESS;
    const uint8_t *bytes = binary->is_fixed ? ab_bytes_at(binary, address, 8) : NULL;
    const Address target = bytes ? ab_address_of(binary, ab_load_unsigned(bytes, 8)) : NO_ADDRESS;
    const BinarySection *section = ab_section_at(binary, target);
    return section && section->kind != BINARY_IMPORTS ? target : NO_ADDRESS;
}

Address ab_constant_pointer_at(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    if (!section || section->is_writable)
        return NO_ADDRESS;
    // Without a relocation, a word that looks like an address may be a number.
    if (section->kind != BINARY_SLOTS && !ab_relocation_in(binary, address, address + 1))
        return NO_ADDRESS;
    return ab_pointer_at(binary, address);
}

bool ab_may_be_address(const Binary *binary, Address address) {
    enum { MOST_BEYOND = 1024 };
    const BinarySection *first = binary->sections.items;
    const BinarySection *later = first + AB_COUNT_UP_TO(binary->sections, address, address);
    const BinarySection *section = later;
    while (section > first && section[-1].kind == BINARY_METADATA)
        section--;
    if (section == first || section[-1].kind == BINARY_IMPORTS)
        return false;
    if (address - section[-1].address <= section[-1].size + (uint64_t)MOST_BEYOND)
        return true;
    for (; later < first + binary->sections.count; later++)
        if (later->kind == BINARY_DATA && !later->is_thread_local)
            return true;
    return false;
}

bool ab_can_be_called(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    return ab_section_is_code(section) ||
           (section && section->kind == BINARY_IMPORTS && ab_symbol_at(binary, address));
}

uint64_t ab_link_address(const Binary *binary, Address address) {
    if (binary->far_link_address && address >= binary->far_start)
        return binary->far_link_address + (address - binary->far_start);
    if (binary->kind != BINARY_RELOCATABLE)
        return binary->base + address;
    const BinarySection *section = ab_section_near(binary, address);
    return section ? (uint64_t)address - section->address : address;
}

static void append_place(Buffer *out, const char *name, Address start, Address address) {
    ab_append_string(out, name);
    if (address > start)
        ab_append_format(out, "+0x%" PRIx32, address - start);
    else if (address < start)
        ab_append_format(out, "-0x%" PRIx32, start - address);
}

void ab_describe_address(Buffer *out, const Binary *binary, Address address) {
    const BinarySymbol *symbol = ab_symbol_before(binary, address);
    const BinarySection *section = ab_section_near(binary, address);
    // In a stripped file, the last name before an address may have nothing to do with it.
    if (symbol && (symbol->is_import || address - symbol->address < AB_MAX(symbol->size, 1) ||
                   (symbol->size == 0 && binary->has_local_names)))
        append_place(out, symbol->name, symbol->address, address);
    else if (section && binary->kind == BINARY_RELOCATABLE)
        append_place(out, section->name, section->address, address);
    else
        ab_append_format(out, "0x%" PRIx64, ab_link_address(binary, address));
}
