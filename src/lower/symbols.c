// The IL's symbols and data, in the object.
#include "lower/lowering.h"

void ab_add_plans(Lowering *lowering) {
    for (uint32_t i = lowering->plans.count; i < lowering->module->symbols.count; i++)
        AB_PUSH(lowering->arena, &lowering->plans, (SymbolPlan){0});
}

uint32_t ab_object_symbol_of(Lowering *lowering, uint32_t symbol) {
    SymbolPlan *plan = ab_plan_of(lowering, symbol);
    if (plan->object_symbol)
        return plan->object_symbol;
    const IlSymbol *named = ab_il_symbol_at(lowering->module, symbol);
    plan->object_symbol = ab_object_symbol(lowering->object, named->name);
    ObjectSymbol *made = ab_object_at(lowering->object, plan->object_symbol);
    if (named->linkage.is_weak)
        made->binding = STB_WEAK;
    else if (named->linkage.is_exported || !(named->alias_of || ab_il_is_defined(named)))
        made->binding = STB_GLOBAL;
    // Where a pointer to a function is a descriptor's address, the writer must know which are.
    if (lowering->module->convention->descriptors && (named->function || named->call_count > 0))
        made->type = STT_FUNC;
    return plan->object_symbol;
}

static bool is_all_zeros(const IlData *data) {
    for (uint32_t index = 0; index < data->items.count; index++) {
        const IlDatum *item = &data->items.items[index];
        for (uint64_t i = 0; item->bytes && i < item->size; i++)
            if (item->bytes[i])
                return false;
        if (item->symbol)
            return false;
    }
    return true;
}

Section *ab_begin_symbol(Lowering *lowering, uint32_t symbol, SectionKind kind, uint32_t align) {
    Object *object = lowering->object;
    const IlSymbol *named = ab_il_symbol_at(lowering->module, symbol);
    const IlLinkage *linkage = &named->linkage;
    Section *section = linkage->section ? ab_object_named_section(object, linkage->section,
                                                                  linkage->section_flags, kind)
                                        : ab_object_section(object, kind);
    if (section->type == SHT_NOBITS && !(named->data && is_all_zeros(named->data)))
        ab_fail("'%s' is in the section '%s', which holds only zeros", named->name.start,
                section->name);
    if (linkage->is_thread && !(section->flags & SHF_TLS))
        ab_fail("'%s' is thread-local, and its section '%s' is not", named->name.start,
                section->name);
    ab_object_begin(object, ab_object_symbol_of(lowering, symbol), section,
                    kind == SECTION_CODE ? STT_FUNC : STT_OBJECT, align);
    return section;
}

void ab_place_aliases(Lowering *lowering) {
    for (uint32_t i = 1; i < lowering->module->symbols.count; i++) {
        const uint32_t function = ab_il_symbol_at(lowering->module, i)->alias_of;
        if (!function)
            continue;
        if (lowering->target->write)
            ab_fail("the alias '%s' cannot be compiled for %s",
                    ab_il_symbol_at(lowering->module, i)->name.start,
                    lowering->module->convention->architecture->name);
        const ObjectSymbol place =
            *ab_object_at(lowering->object, ab_object_symbol_of(lowering, function));
        ObjectSymbol *alias = ab_object_at(lowering->object, ab_object_symbol_of(lowering, i));
        alias->section = place.section;
        alias->offset = place.offset;
        alias->size = place.size;
        alias->type = place.type;
    }
}

static SectionKind kind_of(const IlLinkage *linkage, const IlData *data) {
    if (linkage->is_thread)
        return data->is_zero ? SECTION_THREAD_ZEROS : SECTION_THREAD_DATA;
    return data->is_zero ? SECTION_ZEROS : SECTION_DATA;
}

static void write_datum(Lowering *lowering, Section *section, const IlDatum *datum) {
    Sink *sink = &section->sink;
    if (datum->symbol) {
        // Four bytes hold an address only in a program that is linked at a low one.
        const Linking *linking = ab_linking_find(ab_emitter_find(sink->emitter->architecture));
        const bool is_short = datum->size == 4 && !lowering->is_whole_program && linking;
        if (datum->size != 8 && !is_short)
            ab_fail("the address of '%s' needs 8 bytes, so that it can be anywhere",
                    ab_il_symbol_at(lowering->module, datum->symbol)->name.start);
        ab_sink_relocate(
            sink, is_short ? linking->offset_relocation : sink->emitter->word_relocation,
            ab_object_symbol_of(lowering, ab_addressed_symbol(lowering, datum->symbol)),
            datum->addend);
    }
    if (datum->bytes && section->type != SHT_NOBITS)
        ab_sink_bytes(sink, datum->bytes, datum->size);
    else
        ab_section_add_zeros(section, datum->size);
}

void ab_write_data(Lowering *lowering, const IlData *data) {
    const IlLinkage *linkage = &ab_il_symbol_at(lowering->module, data->symbol)->linkage;
    const uint32_t symbol = ab_object_symbol_of(lowering, data->symbol);
    if (linkage->is_common && !lowering->is_whole_program) {
        ObjectSymbol *common = ab_object_at(lowering->object, symbol);
        common->is_common = true;
        common->type = linkage->is_thread ? STT_TLS : STT_OBJECT;
        common->offset = data->align;
        common->size = data->size;
        return;
    }
    Section *section = ab_begin_symbol(lowering, data->symbol, kind_of(linkage, data), data->align);
    for (uint32_t i = 0; i < data->items.count; i++)
        write_datum(lowering, section, &data->items.items[i]);
    ab_object_end(lowering->object, symbol);
}
