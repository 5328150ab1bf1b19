// Prints functions, and then what they were seen to use.
#include "lift/listing.h"

#include "il/text.h"
#include "lift/forms.h"

#include <inttypes.h>

typedef struct Lister {
    const Listing *listing;
    const Subject *subject;
    IlModule *module;
    Arena *arena;
    Buffer out;
    AB_ARRAY(bool) is_seen; // by symbol
    IndexList seen;
    uint32_t printed_aggregates;
} Lister;

static void flush(Lister *l) {
    l->listing->writer.write(l->listing->writer.user, (Text){l->out.items, l->out.count});
    l->out.count = 0;
}

static const BinarySymbol *import_of(const Lister *l, uint32_t symbol) {
    const Binary *binary = l->subject->program->binary;
    const Address address =
        ab_constant_address(l->subject->translator, (IlConstant){.symbol = symbol});
    const BinarySection *section = ab_section_at(binary, address);
    return section && section->kind == BINARY_IMPORTS ? ab_symbol_at(binary, address) : NULL;
}

static void see(Lister *l, uint32_t symbol) {
    while (l->is_seen.count <= symbol)
        AB_PUSH(l->arena, &l->is_seen, false);
    if (symbol == 0 || l->is_seen.items[symbol])
        return;
    l->is_seen.items[symbol] = true;
    AB_PUSH(l->arena, &l->seen, symbol);
    IlSymbol *named = ab_il_symbol_at(l->module, symbol);
    if (l->listing->member && !named->linkage.is_exported && !import_of(l, symbol))
        named->name = ab_text(
            ab_format(l->module->arena, "%s.%" PRIu32, named->name.start, l->listing->member));
}

static void see_data(Lister *l, const IlData *data) {
    see(l, data->symbol);
    for (uint32_t i = 0; i < data->items.count; i++)
        see(l, data->items.items[i].symbol);
}

static void see_function(Lister *l, const IlFunction *function) {
    see(l, function->symbol);
    for (uint32_t block = 0; block < function->blocks.count; block++)
        IL_EACH_INSTR (instr, function, block) {
            const IlRefs uses = ab_il_uses(function, instr);
            for (uint32_t i = 0; i < uses.count; i++)
                see(l, ab_il_symbol_of(function, uses.items[i]));
        }
}

// The module as the chosen form has it, with only the aggregates that are still to be printed.
static IlModule view_of(const Lister *l) {
    IlModule view = *l->module;
    if (l->listing->analysis) {
        view.globals.count = 0;
        view.global_table = (Table){0};
    }
    return view;
}

static void print_function(Lister *l, const IlFunction *function) {
    see_function(l, function);
    IlModule view = view_of(l);
    if (l->printed_aggregates <
        view.aggregates.count) { // those of the stack, which refer to no other
        IlModule added = view;
        added.aggregates.items += l->printed_aggregates;
        added.aggregates.count -= l->printed_aggregates;
        ab_il_print_preamble(&l->out, &added);
        l->printed_aggregates = view.aggregates.count;
    }
    IlFunction shown = *function;
    shown.module = &view;
    ab_il_print_function(&l->out, &shown);
    flush(l);
}

// Whether the name is not yet that of a routine or an alias. Calls by a weak name go to an import.
static bool is_free(const Lister *l, const char *name) {
    const TableEntry *entry = ab_table_find(&l->module->symbol_table, ab_text(name));
    return !entry ||
           (import_of(l, entry->index) && !ab_il_symbol_at(l->module, entry->index)->alias_of);
}

static void name_aliases(const Lister *l, uint32_t procedure) {
    const Binary *binary = l->subject->program->binary;
    const Routine *routine = &l->subject->program->routines.items[procedure];
    for (const BinarySymbol *name = routine->symbol;
         !routine->is_resolver && ab_is_name_of(binary, routine, name); name++) {
        if (!ab_is_exported(binary, name) || !is_free(l, name->name))
            continue;
        IlSymbol *alias = ab_il_symbol_at(l->module, ab_il_symbol(l->module, ab_text(name->name)));
        alias->linkage = (IlLinkage){.is_exported = true, .is_weak = name->is_weak};
        alias->alias_of = ab_subject_symbol(l->subject, procedure);
    }
}

// The process's entry is left out, as a program that is rebuilt gets the C library's.
static bool is_listed(const Lister *l, uint32_t procedure) {
    const Subject *subject = l->subject;
    if (!subject->procedures[procedure].has_code)
        return false;
    if (l->listing->is_chosen)
        return l->listing->is_chosen[procedure];
    return !subject->program || !subject->program->routines.items[procedure].is_process_entry;
}

static void print_functions(Lister *l) {
    const Analysis *analysis = l->listing->analysis;
    FormalNames *names = ab_formal_names_new(l->subject);
    Arena *scratch = ab_temporary_arena();
    for (uint32_t i = 0; i < l->subject->count; i++) {
        if (!is_listed(l, i))
            continue;
        ab_arena_reset(scratch);
        const IlFunction *function = analysis ? ab_parameter_function(scratch, analysis, names, i)
                                              : ab_subject_function(l->subject, scratch, i);
        print_function(l, function);
        if (l->subject->program)
            name_aliases(l, i);
    }
}

static void print_aliases(Lister *l) {
    for (uint32_t i = 1; i < l->module->symbols.count; i++) {
        const uint32_t function = ab_il_symbol_at(l->module, i)->alias_of;
        if (function && (l->subject->program || is_listed(l, function)))
            ab_il_print_alias(&l->out, l->module, i);
    }
}

static void define_binary_data(Lister *l) {
    const Binary *binary = l->subject->program->binary;
    bool *is_used = AB_NEW_ARRAY(l->arena, bool, binary->sections.count);
    for (uint32_t i = 0; i < l->seen.count; i++) {
        const BinarySection *section = ab_symbol_section(l->subject->translator, l->seen.items[i]);
        if (section)
            is_used[section - binary->sections.items] = true;
    }
    ab_define_sections(l->subject, is_used, !l->listing->is_chosen);
}

// The pieces of a named section lie side by side, so code that uses one may reach them all.
static bool is_wanted(const Lister *l, const IlData *data) {
    return l->subject->program || !l->listing->is_chosen ||
           ab_il_symbol_at(l->module, data->symbol)->linkage.section ||
           (data->symbol < l->is_seen.count && l->is_seen.items[data->symbol]);
}

static void print_data(Lister *l) {
    const IlModule *module = l->module;
    if (l->subject->program)
        define_binary_data(l);
    for (uint32_t i = 0; i < module->data.count; i++)
        if (is_wanted(l, module->data.items[i]))
            see_data(l, module->data.items[i]);
    for (uint32_t i = 0; i < l->seen.count; i++)
        if (ab_il_symbol_at(module, l->seen.items[i])->data)
            see_data(l, ab_il_symbol_at(module, l->seen.items[i])->data);
    for (uint32_t i = 0; i < module->data.count; i++)
        if (is_wanted(l, module->data.items[i])) {
            ab_il_print_data(&l->out, module, module->data.items[i]);
            flush(l);
        }
}

static void print_declarations(Lister *l) {
    for (uint32_t i = 0; i < l->seen.count && !l->listing->member; i++) {
        IlSymbol *symbol = ab_il_symbol_at(l->module, l->seen.items[i]);
        const BinarySymbol *import = l->subject->program ? import_of(l, l->seen.items[i]) : NULL;
        symbol->linkage.is_weak |= import && import->is_weak;
        if (symbol->linkage.is_weak && !symbol->alias_of &&
            (import || (symbol->function && !ab_il_is_defined(symbol))))
            ab_il_print_function(&l->out,
                                 ab_il_function_new(l->arena, l->module, l->seen.items[i]));
    }
    flush(l);
}

void ab_print_listing(const Listing *listing) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    const Subject *subject = listing->subject;
    Lister l = {listing,
                subject,
                subject->module,
                &guard.scratch,
                .out = {.arena = &guard.scratch},
                .printed_aggregates = subject->module->aggregates.count};
    if (subject->program)
        ab_export_routines(subject);
    const IlModule view = view_of(&l);
    if (listing->member <= 1)
        ab_il_print_preamble(&l.out, &view);
    print_functions(&l);
    print_aliases(&l);
    print_data(&l);
    print_declarations(&l);
    ab_guard_leave(&guard);
}
