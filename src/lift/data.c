// Makes IL of a binary's data. Code may reach any part of a section from any other, so a section
// stays whole: it is cut only where an exported name starts, and its pieces are laid side by side.
// In a linked file nothing says which section an address was made from, as for `array[i - 300]`, so
// all of them stay together, as one that can be written.
#include "lift/listing.h"

#include "il/build.h"

enum { MOST_ALIGN = 4096 };

typedef struct DataWriter {
    const Binary *binary;
    Translator *translator;
    IlModule *module;
    bool *is_used;
    bool has_pointers;    // in read-only sections
    bool keeps_distances; // in an object: one read-only section holds offsets to another
    Address end;          // of the last section that keeps its distance
} DataWriter;

bool ab_is_exported(const Binary *binary, const BinarySymbol *symbol) {
    return symbol->is_global && !symbol->is_import &&
           (binary->kind == BINARY_RELOCATABLE || !symbol->is_hidden);
}

void ab_export_routines(const Subject *subject) {
    const Program *program = subject->program;
    for (uint32_t i = 0; i < program->defined_count; i++) {
        const Routine *routine = &program->routines.items[i];
        IlLinkage *linkage =
            &ab_il_symbol_at(subject->module, ab_subject_symbol(subject, i))->linkage;
        const BinarySymbol *name = ab_linked_name(program->binary, routine);
        if (name && !routine->is_resolver && ab_is_exported(program->binary, name))
            *linkage = (IlLinkage){.is_exported = true, .is_weak = name->is_weak};
    }
}

// ---- Which sections ----

static Address end_of(const BinarySection *section) {
    return section->address + section->size;
}

// The linker gathers these by their names. One that is named as in C gets `__start_NAME`.
static bool keeps_its_name(const DataWriter *w, const BinarySection *section) {
    return ab_is_run_by_loader(section) ||
           (w->binary->kind == BINARY_RELOCATABLE && section->kind == BINARY_DATA &&
            section->name[0] != '.');
}

static bool is_in_image(const DataWriter *w, const BinarySection *section) {
    return w->binary->kind != BINARY_RELOCATABLE && !ab_is_run_by_loader(section) &&
           !section->is_thread_local;
}

// An executable's own names would meet those of the C library's start-up code.
static bool is_exported_data(const DataWriter *w, const BinarySymbol *symbol,
                             const BinarySection *section) {
    return w->binary->kind != BINARY_EXECUTABLE && ab_is_exported(w->binary, symbol) && section &&
           section->kind == BINARY_DATA && symbol->address < end_of(section);
}

// The next word from `*at` that holds an address; false if there is none. In a file that cannot be
// moved, nothing marks them, and any aligned word that is an address is taken for one.
static bool next_pointer(const DataWriter *w, const BinarySection *section, Address *at,
                         BinaryRelocation *found) {
    const BinaryRelocation *next = ab_relocation_in(w->binary, *at, end_of(section));
    const Address limit = next ? next->at : end_of(section);
    const bool guesses = w->binary->is_fixed && section->bytes && !ab_section_is_code(section);
    for (Address word = ab_align_up(*at, WORD_BYTES); guesses && word + WORD_BYTES <= limit;
         word += WORD_BYTES) {
        *found =
            (BinaryRelocation){word, ab_pointer_at(w->binary, word), FIELD_ABSOLUTE, WORD_BYTES, 0};
        *at = word + WORD_BYTES;
        if (found->target != NO_ADDRESS &&
            ab_section_at(w->binary, found->target)->kind != BINARY_METADATA)
            return true;
    }
    if (next) {
        *found = *next;
        *at = next->at + AB_MAX(next->size, 1U);
    }
    return next != NULL;
}

void ab_find_stray_labels(Subject *subject) {
    const DataWriter w = {.binary = subject->program->binary};
    for (uint32_t i = 0; i < w.binary->sections.count; i++) {
        const BinarySection *section = &w.binary->sections.items[i];
        BinaryRelocation field;
        for (Address at = section->address;
             section->kind == BINARY_DATA && next_pointer(&w, section, &at, &field);) {
            const BinarySection *other = ab_section_at(w.binary, field.target);
            if (field.kind != FIELD_ABSOLUTE || !other || !ab_section_is_code(other))
                continue;
            const uint32_t owner =
                ab_stray_label_owner(subject, ab_constant_for(subject->translator, field.target));
            if (owner != NO_PROCEDURE)
                subject->procedures[owner].has_stray_label = true;
        }
    }
}

static void use_section(DataWriter *w, IndexList *waiting, const BinarySection *section) {
    const uint32_t index = (uint32_t)(section - w->binary->sections.items);
    if (!w->is_used[index])
        AB_PUSH(w->module->arena, waiting, index);
    w->is_used[index] = true;
}

static void use_targets(DataWriter *w, IndexList *waiting, const BinarySection *section) {
    BinaryRelocation field;
    for (Address at = section->address;
         !ab_section_is_code(section) && next_pointer(w, section, &at, &field);) {
        const BinarySection *other = ab_section_near(w->binary, field.target);
        if (field.kind == FIELD_ABSOLUTE && other) {
            const IlConstant target = ab_constant_for(w->translator, field.target);
            w->has_pointers |= !section->is_writable && target.symbol;
            other = ab_symbol_section(w->translator, target.symbol);
            if (other)
                use_section(w, waiting, other);
        } else if (field.kind == FIELD_RELATIVE && other && other != section &&
                   other->kind == BINARY_DATA) {
            w->keeps_distances = true;
            use_section(w, waiting, other);
        }
    }
}

static void choose_sections(DataWriter *w, bool is_whole) {
    const Binary *binary = w->binary;
    IndexList waiting = {0};
    for (uint32_t i = 0; i < binary->symbols.count && is_whole; i++) {
        const BinarySection *section = ab_section_at(binary, binary->symbols.items[i].address);
        if (is_exported_data(w, &binary->symbols.items[i], section))
            w->is_used[section - binary->sections.items] = true;
    }
    bool uses_image = is_whole;
    for (uint32_t i = 0; i < binary->sections.count; i++)
        uses_image |= w->is_used[i];
    for (uint32_t i = 0; i < binary->sections.count; i++) {
        const BinarySection *section = &binary->sections.items[i];
        w->is_used[i] |= (is_whole && keeps_its_name(w, section)) ||
                         (uses_image && section->kind == BINARY_DATA && is_in_image(w, section));
        if (w->is_used[i])
            AB_PUSH(w->module->arena, &waiting, i);
    }
    while (waiting.count)
        use_targets(w, &waiting, &binary->sections.items[waiting.items[--waiting.count]]);
}

// ---- Their contents ----

static void add_bytes(const DataWriter *w, IlData *data, const BinarySection *section,
                      Address start, Address end) {
    const char *bytes =
        section->bytes ? (const char *)section->bytes + (start - section->address) : NULL;
    ab_il_data_add(w->module, data, (IlDatum){.size = end - start, .bytes = bytes});
}

static void add_contents(const DataWriter *w, IlData *data, const BinarySection *section,
                         Address start, Address end) {
    BinaryRelocation field;
    Address at = start;
    while (!ab_section_is_code(section) && next_pointer(w, section, &at, &field) && at <= end) {
        if (field.kind != FIELD_ABSOLUTE || !ab_section_near(w->binary, field.target) ||
            ab_is_only_a_number(w->translator, field.target))
            continue;
        const IlConstant target = ab_constant_for(w->translator, field.target);
        const char *number = ab_duplicate(w->module->arena, &target.bits, sizeof target.bits);
        add_bytes(w, data, section, start, field.at);
        ab_il_data_add(
            w->module, data,
            (IlDatum){field.size, target.symbol ? NULL : number, target.bits, target.symbol});
        start = at;
    }
    add_bytes(w, data, section, start, end);
}

static const char *output_section(const DataWriter *w, const BinarySection *section) {
    if (keeps_its_name(w, section))
        return section->name;
    if (section->is_thread_local)
        return section->bytes ? ".tdata" : ".tbss";
    if (is_in_image(w, section))
        return ".data";
    if (section->is_writable)
        return section->bytes ? ".data" : ".bss";
    return w->has_pointers ? ".data.rel.ro" : ".rodata";
}

static IlData *start_piece(const DataWriter *w, const BinarySection *section, uint32_t symbol,
                           uint32_t align) {
    IlLinkage *linkage = &ab_il_symbol_at(w->module, symbol)->linkage;
    linkage->section = output_section(w, section);
    linkage->is_thread = section->is_thread_local;
    return ab_il_data_new(w->module, symbol, align, (Location){0});
}

// Returns the alignment that the section still needs.
static uint32_t keep_distance(DataWriter *w, const BinarySection *section) {
    if (!is_in_image(w, section) &&
        (!w->keeps_distances || section->is_writable || keeps_its_name(w, section)))
        return AB_MIN(AB_MAX(section->align, 1U), (uint32_t)MOST_ALIGN);
    const char *name = ab_format(w->module->arena, "gap.%u", w->module->symbols.count);
    IlData *gap =
        start_piece(w, section, ab_il_symbol(w->module, ab_text(name)), w->end ? 1 : MOST_ALIGN);
    ab_il_data_add(
        w->module, gap,
        (IlDatum){.size = w->end ? section->address - w->end : section->address % MOST_ALIGN});
    w->end = end_of(section);
    return 1;
}

// Code that uses weak data has given it its name already.
static bool is_name_taken(const DataWriter *w, const BinarySymbol *symbol) {
    if (!ab_table_find(&w->module->symbol_table, ab_text(symbol->name)))
        return false;
    const uint32_t known = ab_il_symbol(w->module, ab_text(symbol->name));
    return !symbol->is_weak || ab_il_symbol_at(w->module, known)->data ||
           !ab_symbol_section(w->translator, known);
}

static void define_section(DataWriter *w, const BinarySection *section,
                           const BinarySymbol **symbols) {
    const BinarySymbol *const last = w->binary->symbols.items + w->binary->symbols.count;
    const uint32_t align = keep_distance(w, section);
    IlData *piece = start_piece(w, section, ab_section_symbol(w->translator, section), align);
    Address start = section->address;
    for (; *symbols < last && (*symbols)->address < end_of(section); ++*symbols) {
        const BinarySymbol *symbol = *symbols;
        if (symbol->address < start || !is_exported_data(w, symbol, section) ||
            is_name_taken(w, symbol))
            continue;
        add_contents(w, piece, section, start, symbol->address);
        start = symbol->address;
        piece = start_piece(w, section, ab_il_symbol(w->module, ab_text(symbol->name)), 1);
        IlLinkage *linkage = &ab_il_symbol_at(w->module, piece->symbol)->linkage;
        linkage->is_exported = true;
        linkage->is_weak = symbol->is_weak;
    }
    add_contents(w, piece, section, start, end_of(section));
}

void ab_define_sections(const Subject *subject, const bool *is_used, bool is_whole) {
    const Binary *binary = subject->program->binary;
    DataWriter w = {binary, subject->translator, subject->module,
                    .is_used = ab_duplicate(subject->arena, is_used, binary->sections.count)};
    choose_sections(&w, is_whole);
    const BinarySymbol *symbols = binary->symbols.items;
    for (uint32_t i = 0; i < binary->sections.count; i++)
        if (w.is_used[i])
            define_section(&w, &binary->sections.items[i], &symbols);
}
