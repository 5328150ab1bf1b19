// Prints a module as text that reads back the same.
#include "il/places.h"
#include "il/spelling.h"
#include "il/text.h"

#include <inttypes.h>

// How the temporaries or the blocks of a function are spelled. One whose own name is missing,
// repeated or unreadable is numbered after a prefix that starts no other name.
typedef struct Naming {
    Text *names;
    Table taken;
    char letter;
    uint32_t underscores; // that follow the letter in the prefix
} Naming;

typedef struct Printer {
    Buffer *out;
    const IlModule *module;
    const IlFunction *function;
    Naming temps;
    Naming blocks;
    IlOrigin origin; // the last that was printed
} Printer;

static void put(const Printer *p, const char *string) {
    ab_append_string(p->out, string);
}

static void put_text(const Printer *p, Text text) {
    ab_append(p->out, text.start, text.length);
}

static void put_separator(const Printer *p, uint32_t index) {
    put(p, index ? ", " : "");
}

static void put_number(const Printer *p, int64_t number) {
    ab_append_format(p->out, "%" PRId64, number);
}

static void put_quoted(const Printer *p, const char *bytes, uint64_t size) {
    put(p, "\"");
    for (uint64_t i = 0; i < size; i++) {
        const uint8_t byte = (uint8_t)bytes[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            ab_append_format(p->out, "\\%03o", byte);
        else
            ab_append(p->out, &byte, 1);
    }
    put(p, "\"");
}

static void put_string(const Printer *p, const char *before, const char *string) {
    put(p, before);
    put_quoted(p, string, strlen(string));
}

static void put_name(const Printer *p, const char *sigil, Text name) {
    put(p, sigil);
    if (ab_il_is_plain_name(name))
        put_text(p, name);
    else
        put_quoted(p, name.start, name.length);
}

static void put_address(const Printer *p, uint32_t symbol, int64_t offset) {
    put_name(p, "$", ab_il_symbol_at(p->module, symbol)->name);
    if (offset) {
        put(p, " + ");
        put_number(p, offset);
    }
}

// ---- Local names ----

static void keep_clear_of(Naming *naming, Text name) {
    uint32_t length = 0;
    while (length < name.length && name.start[length] == (length ? '_' : naming->letter))
        length++;
    if (length && length < name.length && name.start[length] >= '0' && name.start[length] <= '9')
        naming->underscores = AB_MAX(naming->underscores, length);
}

static void offer_name(Arena *arena, Naming *naming, uint32_t index, Text name) {
    bool is_new = false;
    if (ab_il_is_plain_name(name))
        ab_table_insert(arena, &naming->taken, name, &is_new);
    if (is_new) {
        naming->names[index] = name;
        keep_clear_of(naming, name);
    }
}

static void choose_names(Arena *arena, Printer *p) {
    const IlFunction *function = p->function;
    p->temps = (Naming){AB_NEW_ARRAY(arena, Text, function->temps.count), .letter = 't'};
    p->blocks = (Naming){AB_NEW_ARRAY(arena, Text, function->blocks.count), .letter = 'b'};
    for (uint32_t i = 0; i < p->module->globals.count; i++)
        keep_clear_of(&p->temps, p->module->globals.items[i].name);
    for (uint32_t i = 0; i < function->temps.count; i++) {
        const Text name = {function->temps.items[i].name, function->temps.items[i].name_length};
        if (name.length && !ab_table_find(&p->module->global_table, name))
            offer_name(arena, &p->temps, i, name);
    }
    for (uint32_t i = 0; i < function->blocks.count; i++)
        offer_name(arena, &p->blocks, i, function->blocks.items[i].name);
}

static void put_local(const Printer *p, const char *sigil, const Naming *naming, uint32_t index) {
    put(p, sigil);
    if (naming->names[index].length) {
        put_text(p, naming->names[index]);
        return;
    }
    ab_append(p->out, &naming->letter, 1);
    for (uint32_t i = 0; i < naming->underscores; i++)
        put(p, "_");
    put_number(p, index);
}

static void put_block(const Printer *p, uint32_t block) {
    put_local(p, "@", &p->blocks, block);
}

// ---- Operands and signatures ----

static void put_operand(const Printer *p, IlRef ref, IlClass class_of) {
    if (ref == IL_NONE) {
        put(p, "_");
    } else if (ab_il_is_temp(ref)) {
        put_local(p, "%", &p->temps, ab_il_index(ref));
    } else if (ab_il_is_global(ref)) {
        put(p, "%");
        put_text(p, p->module->globals.items[ab_il_index(ref)].name);
    } else {
        const IlConstant constant = ab_il_constant_of(p->function, ref);
        put(p, constant.access & IL_ACCESS_EXTERN ? "extern " : "");
        put(p, constant.access & IL_ACCESS_THREAD ? "thread " : "");
        if (constant.symbol)
            put_address(p, constant.symbol, constant.bits);
        else if (ab_il_is_float(class_of))
            ab_il_append_float(p->out, class_of, constant.bits);
        else
            put_number(p, constant.bits);
    }
}

static void put_type(const Printer *p, IlPassing passing, uint32_t aggregate) {
    if (passing == IL_PASS_AGGREGATE)
        put_name(p, ":", p->module->aggregates.items[aggregate].name);
    else
        put(p, ab_il_passing_names[passing]);
}

static void put_label(const Printer *p, Text name) {
    if (name.length) {
        put_text(p, name);
        put(p, ": ");
    }
}

typedef enum Binding { BY_POSITION, BY_NAME } Binding;

static void put_bound(const Printer *p, const IlFormal *formal, IlRef ref, Binding binding) {
    put_type(p, formal->passing, formal->aggregate);
    put(p, " ");
    if (binding == BY_NAME)
        put_label(p, formal->name);
    put_operand(p, ref, ab_il_formal_class(formal));
}

static void put_arguments(const Printer *p, const IlSignature *signature, const IlRef *refs,
                          Binding binding) {
    put(p, "(");
    for (uint32_t i = 0; i <= signature->param_count; i++) {
        const bool has_dots = signature->variadic && i == signature->named_count;
        if (has_dots)
            put(p, i ? ", ..." : "...");
        if (i < signature->param_count) {
            put_separator(p, i + has_dots);
            put_bound(p, &signature->params[i], refs[i], binding);
        }
    }
    put(p, ")");
}

static void put_convention(const Printer *p, const IlSignature *signature) {
    if (signature->convention) {
        put_string(p, "convention ", signature->convention->name);
        put(p, " ");
    }
}

// ---- Instructions ----

static void put_call_results(const Printer *p, const IlSignature *signature, IlRefs results,
                             Binding binding) {
    const bool by_name = binding == BY_NAME && results.count && signature->results[0].name.length;
    if (results.count == 1 && !by_name && results.items[0] != IL_NONE) {
        put_operand(p, results.items[0], IL_VOID);
        put(p, " =");
        put_type(p, signature->results[0].passing, signature->results[0].aggregate);
        put(p, " ");
        return;
    }
    uint32_t printed = 0;
    for (uint32_t i = 0; i < results.count; i++)
        if (!by_name || results.items[i] != IL_NONE) {
            put(p, printed++ ? ", " : "(");
            put_bound(p, &signature->results[i], results.items[i], binding);
        }
    put(p, printed ? ") = " : "");
}

static void put_call(const Printer *p, const IlInstr *call) {
    const IlSignature *signature = &p->function->calls.items[call->detail];
    const IlRef *uses = ab_il_uses(p->function, call).items;
    const bool by_name = (ab_il_symbol_of(p->function, uses[0]) && !signature->variadic) ||
                         ab_il_names_places(signature);
    const Binding binding = by_name ? BY_NAME : BY_POSITION;
    put_call_results(p, signature, ab_il_results(p->function, call), binding);
    put(p, call->op == IL_CALL ? "call " : "tailcall ");
    put_convention(p, signature);
    put_operand(p, uses[0], IL_L);
    put_arguments(p, signature, uses + 1, binding);
}

static void put_opaque(const Printer *p, const IlInstr *opaque) {
    const IlRefs writes = ab_il_results(p->function, opaque);
    for (uint32_t i = 0; i < writes.count; i++) {
        const IlFormal formal = {.passing = (uint8_t)ab_il_class_of(p->function, writes.items[i])};
        put(p, i ? ", " : "(");
        put_bound(p, &formal, writes.items[i], BY_POSITION);
    }
    put(p, writes.count ? ") = opaque " : "opaque ");
    const Text name = p->function->opaque_names.items[opaque->detail];
    put_quoted(p, name.start, name.length);
    put(p, opaque->flags & IL_READS_MEMORY ? " reads" : "");
    put(p, opaque->flags & IL_WRITES_MEMORY ? " writes" : "");
    put(p, opaque->flags & IL_KNOWN_RANGE ? " range (" : " (");
    for (uint32_t i = 0; i < opaque->count; i++) {
        put_separator(p, i);
        put_operand(p, ab_il_uses(p->function, opaque).items[i], IL_VOID);
    }
    put(p, ")");
}

static void put_use(const Printer *p, const IlInstr *instr, uint32_t index) {
    const IlFunction *function = p->function;
    const IlRef ref = ab_il_uses(function, instr).items[index];
    if (index == 0 && (instr->op == IL_PINNED || instr->op == IL_SETPINNED)) {
        put_name(p, "", p->module->pinned_names.items[ab_il_index(ref)]);
        return;
    }
    if (instr->op == IL_PHI) {
        put_block(p, ab_il_phi_blocks(function, instr)[index]);
        put(p, " ");
    } else if (instr->op == IL_RET && function->signature.result_count) {
        put_label(p, function->signature.results[index].name);
    }
    put_operand(p, ref, ab_il_use_class(function, instr, index));
}

static void put_plain(const Printer *p, const IlInstr *instr, uint32_t block) {
    const IlFunction *function = p->function;
    if (instr->to != IL_NONE) {
        const bool is_traced =
            ab_il_is_temp(instr->to) && function->temps.items[ab_il_index(instr->to)].is_traced;
        put_operand(p, instr->to, IL_VOID);
        put(p, " =");
        put_type(p, is_traced && instr->class_of == IL_L ? IL_PASS_TRACED : instr->class_of, 0);
        put(p, " ");
    }
    put(p, ab_il_op_names[instr->op]);
    put(p, ab_il_suffix(instr));
    const bool shows_one = instr->op == IL_SWITCH || instr->op == IL_ALLOC;
    const uint32_t use_count = shows_one ? 1 : ab_il_uses(function, instr).count;
    for (uint32_t i = 0; i < use_count; i++) {
        put(p, i ? ", " : " ");
        put_use(p, instr, i);
    }
    if (!ab_il_is(instr->op, IL_ENDS))
        return;
    for (uint32_t i = 0; i < function->blocks.items[block].successor_count; i++) {
        put(p, i + use_count ? ", " : " ");
        if (instr->op == IL_SWITCH && i > 0) {
            put_use(p, instr, i);
            put(p, ": ");
        }
        put_block(p, ab_il_successors(function, block)[i]);
    }
}

static void put_origin(Printer *p, IlOrigin origin) {
    if (origin.line && (origin.line != p->origin.line || origin.column != p->origin.column))
        ab_append_format(p->out, "\tdbgloc %u, %u\n", origin.line, origin.column);
    if (origin.has_address && (!p->origin.has_address || origin.address != p->origin.address))
        ab_append_format(p->out, "\taddress 0x%" PRIx64 "\n", origin.address);
    p->origin = origin;
}

static void put_body(Printer *p) {
    const IlFunction *function = p->function;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        put_block(p, block);
        put(p, "\n");
        IL_EACH_INSTR (instr, function, block) {
            if (instr->op != IL_PHI && instr->origin)
                put_origin(p, function->origins.items[instr->origin]);
            put(p, "\t");
            if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
                put_call(p, instr);
            else if (instr->op == IL_OPAQUE)
                put_opaque(p, instr);
            else
                put_plain(p, instr, block);
            put(p, "\n");
        }
    }
}

// ---- Definitions ----

static void put_linkage(const Printer *p, uint32_t symbol) {
    const IlLinkage *linkage = &ab_il_symbol_at(p->module, symbol)->linkage;
    put(p, linkage->is_exported ? "export " : "");
    put(p, linkage->is_weak ? "weak " : "");
    put(p, linkage->is_thread ? "thread " : "");
    put(p, linkage->is_common ? "common " : "");
    if (!linkage->section)
        return;
    put_string(p, "section ", linkage->section);
    if (linkage->section_flags)
        put_string(p, " ", linkage->section_flags);
    put(p, " ");
}

static void put_outputs(const Printer *p, const IlSignature *signature) {
    const bool is_list =
        signature->result_count > 1 || (signature->result_count && signature->results->name.length);
    put(p, is_list ? "(" : "");
    for (uint32_t i = 0; i < signature->result_count; i++) {
        const IlFormal *result = &signature->results[i];
        put_separator(p, i);
        put_type(p, result->passing, result->aggregate);
        put(p, result->name.length ? " " : "");
        put_text(p, result->name);
    }
    put(p, is_list ? ") " : signature->result_count ? " " : "");
}

static void put_file(const Printer *p) {
    for (uint32_t i = 0; i < p->function->origins.count; i++) {
        const uint32_t file = p->function->origins.items[i].file;
        if (file) {
            put_string(p, "dbgfile ", p->module->files.items[file - 1]);
            put(p, "\n");
            return;
        }
    }
}

void ab_il_print_function(Buffer *out, const IlFunction *function) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Printer p = {.out = out, .module = function->module, .function = function};
    choose_names(&guard.scratch, &p);
    put_file(&p);
    put_linkage(&p, function->symbol);
    put_convention(&p, &function->signature);
    if (function->checks_heap)
        ab_append_format(out, "heapcheck %u ", function->heap_bytes);
    put(&p, function->blocks.count ? "function " : "declare function ");
    put_outputs(&p, &function->signature);
    put_address(&p, function->symbol, 0);
    put_arguments(&p, &function->signature, function->params, BY_POSITION);
    put(&p, function->blocks.count ? " {\n" : "\n");
    put_body(&p);
    put(&p, function->blocks.count ? "}\n\n" : "\n");
    ab_guard_leave(&guard);
}

void ab_il_print_data(Buffer *out, const IlModule *module, const IlData *data) {
    const Printer p = {.out = out, .module = module};
    put_linkage(&p, data->symbol);
    put(&p, "data ");
    put_address(&p, data->symbol, 0);
    ab_append_format(out, " = align %u { ", data->align);
    for (uint32_t i = 0; i < data->items.count; i++) {
        const IlDatum *datum = &data->items.items[i];
        put_separator(&p, i);
        if (datum->bytes) {
            put(&p, "b ");
            put_quoted(&p, datum->bytes, datum->size);
        } else if (datum->symbol) {
            ab_append_format(out, "%c ", "bhwl"[__builtin_ctzll(datum->size)]);
            put_address(&p, datum->symbol, datum->addend);
        } else {
            ab_append_format(out, "z %" PRIu64, datum->size);
        }
    }
    put(&p, " }\n");
}

void ab_il_print_alias(Buffer *out, const IlModule *module, uint32_t symbol) {
    const Printer p = {.out = out, .module = module};
    put_linkage(&p, symbol);
    put(&p, "alias ");
    put_address(&p, symbol, 0);
    put(&p, " = ");
    put_address(&p, ab_il_symbol_at(module, symbol)->alias_of, 0);
    put(&p, "\n");
}

void ab_il_print_aliases(Buffer *out, const IlModule *module) {
    for (uint32_t i = 1; i < module->symbols.count; i++)
        if (ab_il_symbol_at(module, i)->alias_of)
            ab_il_print_alias(out, module, i);
}

static void put_aggregate(const Printer *p, const IlAggregate *aggregate) {
    put_name(p, "type :", aggregate->name);
    put(p, " = ");
    if (aggregate->align)
        ab_append_format(p->out, "align %u ", aggregate->align);
    const bool has_cases = aggregate->is_union && aggregate->field_count;
    put(p, has_cases ? "{ { " : "{ ");
    if (aggregate->is_opaque)
        put_number(p, aggregate->opaque_size);
    for (uint32_t i = 0; i < aggregate->field_count; i++) {
        const IlField *field = &aggregate->fields[i];
        put(p, i == 0 ? "" : field->starts_case ? " } { " : ", ");
        if (field->passing == IL_PASS_UB || field->passing == IL_PASS_UH)
            put(p, field->passing == IL_PASS_UB ? "b" : "h");
        else
            put_type(p, field->passing, field->aggregate);
        if (field->count != 1)
            ab_append_format(p->out, " %u", field->count);
    }
    put(p, has_cases ? " } }\n" : " }\n");
}

void ab_il_print_preamble(Buffer *out, const IlModule *module) {
    const Printer p = {.out = out, .module = module};
    for (uint32_t i = 0; i < module->globals.count; i++) {
        const IlGlobal *global = &module->globals.items[i];
        ab_append_format(out, "register %c %%%.*s\n", ab_il_class_letter(global->class_of),
                         AB_TEXT_ARGS(global->name));
    }
    for (uint32_t i = 0; i < module->aggregates.count; i++)
        put_aggregate(&p, &module->aggregates.items[i]);
    put(&p, module->globals.count + module->aggregates.count ? "\n" : "");
}

void ab_il_print(Buffer *out, const IlModule *module) {
    ab_il_print_preamble(out, module);
    for (uint32_t i = 0; i < module->data.count; i++)
        ab_il_print_data(out, module, module->data.items[i]);
    ab_append_string(out, module->data.count ? "\n" : "");
    for (uint32_t i = 0; i < module->functions.count; i++)
        ab_il_print_function(out, module->functions.items[i]);
    ab_il_print_aliases(out, module);
}
