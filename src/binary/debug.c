// Finds what DWARF says of an address.
#include "binary/debug_info.h"
#include "binary/elf_file.h"
#include "binary/sorted.h"

#include <dwarf.h>
#include <gelf.h>

uint64_t ab_dwarf_number(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    bool flag = false;
    if (!dwarf_attr_integrate(die, name, &attribute) || dwarf_formudata(&attribute, &number) == 0)
        return number;
    dwarf_formflag(&attribute, &flag);
    return flag;
}

// The linker leaves address 0 in the records of code that it has discarded.
static Address code_address(const DebugInfo *debug, Dwarf_Addr link_address) {
    const Address address = ab_address_of(debug->binary, link_address);
    return ab_section_is_code(ab_section_at(debug->binary, address)) ? address : NO_ADDRESS;
}

static void for_each_unit(DebugInfo *debug, void (*visit)(DebugInfo *, Dwarf_Die *)) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    ab_elfutils_begin();
    while (dwarf_get_units(debug->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr && dwarf_tag(&die) != DW_TAG_partial_unit)
            visit(debug, &die);
    ab_elfutils_end();
}

// ---- Lines ----

static void index_unit(DebugInfo *debug, Dwarf_Die *unit) {
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
        const Address address = code_address(debug, start);
        if (address != NO_ADDRESS && end > start)
            AB_PUSH(&debug->arena, &debug->units,
                    (DwarfUnit){{address, address + (Address)(end - start)}, *unit});
    }
}

SourceLine ab_debug_line(DebugInfo *debug, Address address) {
    if (!debug)
        return (SourceLine){0};
    if (!debug->has_units) {
        for_each_unit(debug, index_unit);
        AB_SORT(debug->units, ab_compare_addresses);
        debug->has_units = true;
    }
    const uint32_t count = AB_COUNT_UP_TO(debug->units, code.start, address);
    if (count == 0 || address >= debug->units.items[count - 1].code.end)
        return (SourceLine){0};
    const Binary *binary = debug->binary;
    ab_elfutils_begin();
    Dwarf_Line *line = dwarf_getsrc_die(
        &debug->units.items[count - 1].die,
        binary->kind == BINARY_RELOCATABLE ? address : ab_link_address(binary, address));
    ab_elfutils_end();
    int number = 0;
    if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
        return (SourceLine){0};
    return (SourceLine){dwarf_linesrc(line, NULL, NULL), (uint32_t)number};
}

// ---- Functions ----

// A function in several parts is entered at the first that it lists.
static void index_function(DebugInfo *debug, Dwarf_Die *die) {
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    if (dwarf_entrypc(die, &start) != 0 && dwarf_ranges(die, 0, &base, &start, &end) <= 0)
        return;
    const Address entry = code_address(debug, start);
    if (entry == NO_ADDRESS || ab_map_find(&debug->function_of, entry) != NO_INDEX)
        return;
    ab_map_set(&debug->arena, &debug->function_of, entry, debug->functions.count);
    AB_PUSH(&debug->arena, &debug->functions, (DwarfFunction){.die = *die});
}

static void index_scope(DebugInfo *debug, Dwarf_Die *scope, uint32_t depth) {
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            index_function(debug, &child);
        else if (tag == DW_TAG_namespace && depth < MAX_TYPE_DEPTH)
            index_scope(debug, &child, depth + 1);
    }
}

static void index_functions(DebugInfo *debug, Dwarf_Die *unit) {
    index_scope(debug, unit, 0);
}

static void note_if_clone(DebugInfo *debug, const char *name, Address address) {
    const uint32_t index =
        name && strchr(name, '.') ? ab_map_find(&debug->function_of, address) : NO_INDEX;
    if (index != NO_INDEX && (strstr(name, ".isra") || strstr(name, ".constprop") ||
                              strstr(name, ".part") || strstr(name, ".specialized")))
        debug->functions.items[index].is_clone = true;
}

// Only its symbol says that gcc has changed a function's parameters. The debug file of a stripped
// binary has the symbols.
static void find_clones(DebugInfo *debug) {
    const Binary *binary = debug->binary;
    for (uint32_t i = 0; i < binary->symbols.count; i++)
        note_if_clone(debug, binary->symbols.items[i].name, binary->symbols.items[i].address);
    Elf *elf = debug->main.elf;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            note_if_clone(debug, elf_strptr(elf, header.sh_link, symbol.st_name),
                          ab_address_of(binary, symbol.st_value));
    }
}

const DebugFunction *ab_debug_function(DebugInfo *debug, const DataModel *model, Address entry) {
    if (!debug)
        return NULL;
    if (!debug->has_functions) {
        for_each_unit(debug, index_functions);
        find_clones(debug);
        debug->has_functions = true;
    }
    const uint32_t index = ab_map_find(&debug->function_of, entry);
    if (index == NO_INDEX)
        return NULL;
    DwarfFunction *function = &debug->functions.items[index];
    if (!function->read) {
        Dwarf_Die *die = &function->die;
        ab_elfutils_begin();
        const bool is_changed =
            function->is_clone || ab_dwarf_number(die, DW_AT_calling_convention) > DW_CC_normal;
        const DebugFunction read = {dwarf_diename(die),
                                    is_changed ? NULL : ab_dwarf_prototype(debug, model, die),
                                    ab_dwarf_number(die, DW_AT_noreturn) != 0};
        ab_elfutils_end();
        function->read = ab_duplicate(&debug->arena, &read, sizeof read);
    }
    return function->read;
}
