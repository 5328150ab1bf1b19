// Making modules: their symbols, globals and data.
#include "il/build.h"

IlModule *ab_il_module_new(Arena *arena, const Convention *convention) {
    IlModule *module = AB_NEW(arena, IlModule);
    module->arena = arena;
    module->convention = convention;
    AB_PUSH(arena, &module->symbols, (IlSymbol){.name = ab_text("")});
    return module;
}

static Text keep_name(IlModule *module, Text name) {
    return (Text){ab_text_copy(module->arena, name), name.length};
}

uint32_t ab_il_symbol(IlModule *module, Text name) {
    const TableEntry *known = ab_table_find(&module->symbol_table, name);
    if (known)
        return known->index;
    const IlSymbol symbol = {.name = keep_name(module, name)};
    AB_RESERVE(module->arena, &module->symbols, 1);
    ab_table_insert(module->arena, &module->symbol_table, symbol.name, NULL)->index =
        module->symbols.count;
    module->symbols.items[module->symbols.count] = symbol;
    return module->symbols.count++;
}

// "xmm0.1" is lane 1 of xmm0.
static void find_register(const Architecture *architecture, IlGlobal *global) {
    Text name = global->name;
    const char *end = name.start + name.length;
    if (name.length > 2 && end[-2] == '.' && end[-1] >= '0' && end[-1] <= '9') {
        global->lane = (uint8_t)(end[-1] - '0');
        name.length -= 2;
    }
    global->reg = ab_register_find(architecture, name);
}

IlRef ab_il_global(IlModule *module, Text name, IlClass class_of) {
    const TableEntry *known = ab_table_find(&module->global_table, name);
    if (known)
        return ab_il_global_ref(known->index);
    IlGlobal global = {.name = keep_name(module, name), .class_of = (uint8_t)class_of};
    find_register(module->convention->architecture, &global);
    AB_PUSH(module->arena, &module->globals, global);
    const uint32_t index = module->globals.count - 1;
    ab_table_insert(module->arena, &module->global_table, global.name, NULL)->index = index;
    return ab_il_global_ref(index);
}

IlRef ab_il_pinned_name(IlModule *module, Text name) {
    uint32_t index = 0;
    while (index < module->pinned_names.count &&
           !ab_text_equal(module->pinned_names.items[index], name))
        index++;
    if (index == MAX_REGISTERS)
        ab_fail("a module may name at most %d pinned registers", MAX_REGISTERS);
    if (index == module->pinned_names.count)
        AB_PUSH(module->arena, &module->pinned_names, keep_name(module, name));
    return ab_il_small((int32_t)index);
}

uint32_t ab_il_file(IlModule *module, Text name) {
    const TableEntry *known = ab_table_find(&module->file_table, name);
    if (known)
        return known->index;
    name = keep_name(module, name);
    AB_PUSH(module->arena, &module->files, name.start);
    ab_table_insert(module->arena, &module->file_table, name, NULL)->index = module->files.count;
    return module->files.count;
}

static void refuse_second_definition(const IlSymbol *symbol, Location at) {
    if (symbol->function || symbol->data || symbol->alias_of)
        ab_fail_at(at, "$%s is already %s", symbol->name.start,
                   symbol->alias_of || ab_il_is_defined(symbol) ? "defined" : "declared");
}

void ab_il_define_alias(IlModule *module, uint32_t symbol, uint32_t function, Location at) {
    const IlSymbol *named = ab_il_symbol_at(module, function);
    if (!named->function || !ab_il_is_defined(named))
        ab_fail_at(at, "an alias must follow the definition of its function, $%s",
                   named->name.start);
    refuse_second_definition(ab_il_symbol_at(module, symbol), at);
    ab_il_symbol_at(module, symbol)->alias_of = function;
}

void ab_il_define(IlFunction *function, Location at) {
    IlModule *module = function->module;
    IlSymbol *symbol = ab_il_symbol_at(module, function->symbol);
    refuse_second_definition(symbol, at);
    AB_PUSH(module->arena, &module->functions, function);
    symbol->function = function;
}

IlData *ab_il_data_new(IlModule *module, uint32_t symbol, uint32_t align, Location at) {
    refuse_second_definition(ab_il_symbol_at(module, symbol), at);
    IlData *data = AB_NEW(module->arena, IlData);
    *data = (IlData){.symbol = symbol, .align = align, .is_zero = true};
    AB_PUSH(module->arena, &module->data, data);
    ab_il_symbol_at(module, symbol)->data = data;
    return data;
}

void ab_il_data_add(IlModule *module, IlData *data, IlDatum datum) {
    if (datum.size > IL_MAX_DATA_BYTES - data->size)
        ab_fail("$%s is larger than the limit of 2 GiB",
                ab_il_symbol_at(module, data->symbol)->name.start);
    if (datum.size == 0)
        return;
    AB_PUSH(module->arena, &data->items, datum);
    data->size += datum.size;
    data->is_zero &= !datum.bytes && !datum.symbol;
}
