// Lists the procedures of a binary or of a module, with their prototypes.
#include "lift/subject.h"

#include "il/build.h"

#include <stdlib.h>

// ---- Conventions ----

// `others` may repeat the module's.
static void find_roles(Subject *subject, const Convention *const *others, uint32_t count,
                       bool with_env) {
    IlModule *module = subject->module;
    ab_declare_carriers(module, module->convention, with_env);
    for (uint32_t i = 0; i < count; i++)
        ab_declare_carriers(module, others[i], with_env);
    subject->roles = ab_roles_new(subject->arena, module, module->convention, with_env);
    for (uint32_t i = 0; i < count; i++)
        if (!ab_same_convention(others[i], module->convention))
            AB_PUSH(subject->arena, &subject->other_roles,
                    ab_roles_new(subject->arena, module, others[i], with_env));
}

// NULL stands for the module's convention.
static const Roles *roles_of(const Subject *subject, const Convention *convention) {
    for (uint32_t i = 0; i < subject->other_roles.count; i++)
        if (subject->other_roles.items[i]->convention == convention)
            return subject->other_roles.items[i];
    return subject->roles;
}

// ---- Prototypes ----

// A header may declare what the convention cannot carry, which is then as good as undeclared.
static const Layout *layout_if_possible(const Subject *subject, const Procedure *procedure,
                                        const Prototype *prototype) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        if (ab_diagnostics_fault() != FAULT_INPUT)
            ab_fail_again();
        ab_diagnostics_clear();
        return NULL;
    }
    const Layout *layout = ab_layout_of(subject->arena, procedure->roles, prototype);
    ab_guard_leave(&guard);
    return layout;
}

// The header's functions, by the names that the linker knows.
static Table index_header(Arena *arena, const Scope *header) {
    Table table = {0};
    for (uint32_t i = 0; header && i < ab_scope_function_count(header); i++) {
        const Function *function = ab_scope_function(header, i);
        ab_table_insert(arena, &table, ab_text(function->symbol), NULL)->pointer = function;
    }
    return table;
}

static void declare_by_name(const Subject *subject, const Table *header, Procedure *procedure,
                            const char *name) {
    const TableEntry *entry = ab_table_find(header, ab_text(name));
    if (!entry)
        return;
    const Function *function = entry->pointer;
    procedure->declared = layout_if_possible(subject, procedure, function->type->prototype);
    procedure->noreturn |= function->noreturn;
}

static void declare_import(const Subject *subject, Libc *libc, Procedure *procedure) {
    const LibcFunction *known = ab_libc_find(libc, procedure->name);
    if (known && !procedure->declared)
        procedure->declared = layout_if_possible(subject, procedure, &known->prototype);
    if (known && procedure->declared &&
        procedure->declared->prototype->count == known->prototype.count)
        procedure->format = known->format;
}

static void declare_by_debug(const Subject *subject, DebugInfo *debug, Procedure *procedure,
                             Address entry) {
    const DebugFunction *function =
        ab_debug_function(debug, &procedure->roles->convention->model, entry);
    if (!function)
        return;
    if (!procedure->name)
        procedure->name = function->name;
    if (function->prototype)
        procedure->declared = layout_if_possible(subject, procedure, function->prototype);
    procedure->noreturn |= function->noreturn;
}

// ---- Binaries ----

static Procedure procedure_of(const Routine *routine) {
    return (Procedure){
        .name = routine->symbol ? routine->symbol->name : NULL,
        .problem = routine->problem,
        .callees = {routine->callees.items, routine->callees.count},
        .has_code = routine->instruction_count > 0,
        .is_visible = routine->is_global || routine->is_address_taken || !routine->is_called,
        .is_called = routine->is_called,
        .is_constructor = routine->is_constructor,
        .is_address_taken = routine->is_address_taken,
        .noreturn = routine->noreturn,
    };
}

// The routine at an address, or the one that it jumps to at once or after a landing mark. AArch64's
// start-up code reaches main that way in an executable that cannot be moved.
static uint32_t routine_behind(const Program *program, Address address) {
    const Binary *binary = program->binary;
    const uint32_t routine = ab_routine_at(program, address);
    for (int step = 0; step < 2 && routine == NO_ROUTINE; step++) {
        const BinarySection *section = ab_section_at(binary, address);
        if (!section || !section->bytes || !ab_section_is_code(section))
            break;
        MachineInstruction instruction = {.address = address, .test = NO_TEST};
        binary->decoder->decode(binary, section, &(DecodeCache){0}, &instruction);
        if (instruction.flow == FLOW_JUMP)
            return ab_routine_at(program, instruction.reference);
        address += instruction.length;
    }
    return routine;
}

// The routine whose address the process's entry gives the C library first, or NO_ROUTINE.
static uint32_t find_main(const Subject *subject) {
    const Program *program = subject->program;
    const uint32_t entry = ab_routine_at(program, program->binary->process_entry);
    if (entry == NO_ROUTINE || !subject->procedures[entry].has_code)
        return NO_ROUTINE;
    const VariableList *arguments = &subject->procedures[entry].roles->arguments[QUEUE_INTEGER];
    if (arguments->count == 0)
        return NO_ROUTINE;
    const IlFunction *function = ab_translate(subject->translator, subject->arena, entry);
    uint32_t given = NO_ROUTINE;
    for (uint32_t i = 0; i < function->instrs.count; i++) {
        const IlInstr *instr = &function->instrs.items[i];
        if (instr->op == IL_CALL) {
            const uint32_t callee = ab_subject_callee(subject, function, instr);
            return callee != NO_PROCEDURE &&
                           ab_subject_is_named(subject, callee, "__libc_start_main")
                       ? given
                       : NO_ROUTINE;
        }
        if (instr->op == IL_COPY && instr->to == ab_il_global_ref(arguments->items[0]) &&
            ab_il_symbol_of(function, instr->args[0]))
            given = routine_behind(
                program, ab_constant_address(subject->translator,
                                             ab_il_constant_of(function, instr->args[0])));
    }
    return NO_ROUTINE;
}

// A stripped program has lost the name, which it needs if it is to be rebuilt.
static void name_main(const Subject *subject, bool has_symbols) {
    const uint32_t index = find_main(subject);
    if (index == NO_ROUTINE || subject->program->routines.items[index].symbol ||
        ab_table_find(&subject->module->symbol_table, ab_text("main")))
        return;
    subject->procedures[index].name = "main";
    if (has_symbols) {
        IlSymbol *symbol = ab_il_symbol_at(subject->module, ab_subject_symbol(subject, index));
        symbol->name = ab_text("main");
        symbol->linkage.is_exported = true;
    }
}

Subject *ab_subject_of_program(Arena *arena, const Program *program, const Convention *convention,
                               const ConventionNotes *notes, TranslateOptions options,
                               Prototypers prototypers) {
    const Binary *binary = program->binary;
    if (convention->architecture != binary->architecture)
        ab_fail("%s is for %s, but the convention %s is for %s", binary->name,
                binary->architecture->name, convention->name, convention->architecture->name);
    Subject *subject = AB_NEW(arena, Subject);
    *subject = (Subject){.arena = arena, .count = program->routines.count, .program = program};
    subject->module = ab_il_module_new(arena, convention);
    subject->translator = ab_translator_new(arena, program, subject->module, options);
    find_roles(subject, notes->held.items, notes->held.count, false);
    subject->procedures = AB_NEW_ARRAY(arena, Procedure, subject->count);
    Libc *libc = ab_libc_new(arena, &convention->model);
    const Table header = index_header(arena, prototypers.header);
    for (uint32_t i = 0; i < subject->count; i++) {
        const Routine *routine = &program->routines.items[i];
        Procedure *procedure = &subject->procedures[i];
        *procedure = procedure_of(routine);
        procedure->may_be_replaced = binary->kind == BINARY_RELOCATABLE && routine->symbol &&
                                     ab_linked_name(binary, routine)->is_weak;
        const ConventionNote note =
            notes->platform ? ab_routine_note(notes, binary, routine) : (ConventionNote){0};
        procedure->roles = roles_of(subject, note.own);
        procedure->calls = roles_of(subject, note.calls);
        if (procedure->has_code)
            declare_by_debug(subject, prototypers.debug, procedure, routine->entry);
        for (const BinarySymbol *symbol = routine->symbol;
             header.count && !routine->is_resolver && ab_is_name_of(binary, routine, symbol);
             symbol++)
            declare_by_name(subject, &header, procedure, symbol->name);
        if (!procedure->has_code && procedure->name)
            declare_import(subject, libc, procedure);
    }
    name_main(subject, options.names_addresses);
    if (options.names_addresses)
        ab_prepare_omissions(subject);
    return subject;
}

// ---- Modules ----

static void require_register_form(const IlFunction *function, const IlSignature *signature,
                                  uint32_t at) {
    if (signature->param_count || signature->result_count)
        ab_fail_at(ab_il_location(function->module, at),
                   "a module that declares registers is in register form, where functions and "
                   "calls have no parameters or results");
}

static void read_body(const Subject *subject, const IlFunction *function, Procedure *procedure) {
    IndexList callees = {0};
    require_register_form(function, &function->signature, function->at);
    procedure->noreturn = true;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        IL_EACH_INSTR (instr, function, block) {
            if (instr->op != IL_CALL && instr->op != IL_TAILCALL)
                continue;
            require_register_form(function, &function->calls.items[instr->detail], instr->at);
            const uint32_t callee = ab_subject_callee(subject, function, instr);
            if (callee == NO_PROCEDURE)
                continue;
            AB_PUSH(subject->arena, &callees, callee);
            const Convention *mark = function->calls.items[instr->detail].convention;
            if (mark && !ab_il_symbol_at(subject->module, callee)->function)
                subject->procedures[callee].roles = roles_of(subject, mark);
        }
        const IlOp jump = ab_il_last(function, block)->op;
        if (jump == IL_IJMP && function->blocks.items[block].successor_count == 0)
            procedure->problem = "it jumps to an address that is not known";
        procedure->noreturn &= jump != IL_RET && jump != IL_TAILCALL && !procedure->problem;
    }
    procedure->callees = (Nodes){callees.items, callees.count};
}

// IL does not say which processor it is for, and the wrong one would give nonsense.
static void require_own_registers(const IlModule *module) {
    const Architecture *own = module->convention->architecture;
    for (const Architecture *const *other = ab_architectures; *other; other++) {
        uint32_t ours = 0, theirs = 0;
        for (uint32_t i = 0; i < module->globals.count; i++) {
            ours += module->globals.items[i].reg != NO_REG;
            theirs += ab_register_find(*other, module->globals.items[i].name) != NO_REG;
        }
        if (ours <= 1 && theirs > 2 && (*other)->word_size == WORD_BYTES)
            ab_fail(
                "the module's registers are those of %s, not %s; name its convention, as in -c %s",
                (*other)->name, own->name, (*other)->platform_convention);
    }
}

Subject *ab_subject_of_module(Arena *arena, IlModule *module, const Scope *header, bool with_env) {
    require_own_registers(module);
    Subject *subject = AB_NEW(arena, Subject);
    *subject = (Subject){.arena = arena, .module = module, .count = module->symbols.count};
    find_roles(subject, module->marks.items, module->marks.count, with_env);
    subject->procedures = AB_NEW_ARRAY(arena, Procedure, subject->count);
    Libc *libc = ab_libc_new(arena, &module->convention->model);
    const Table declared = index_header(arena, header);
    for (uint32_t i = 0; i < subject->count; i++)
        subject->procedures[i].roles = subject->roles;
    for (uint32_t i = 1; i < subject->count; i++) {
        const IlSymbol *symbol = ab_il_symbol_at(module, i);
        Procedure *procedure = &subject->procedures[i];
        procedure->name = symbol->name.start;
        if (symbol->function)
            procedure->roles = roles_of(subject, symbol->function->signature.convention);
        procedure->has_code = !symbol->data && ab_il_is_defined(symbol);
        procedure->is_visible =
            symbol->linkage.is_exported || symbol->is_address_taken || symbol->call_count == 0;
        procedure->is_called = symbol->call_count > 0;
        procedure->is_address_taken = symbol->is_address_taken;
        procedure->may_be_replaced = symbol->linkage.is_weak;
        if (procedure->has_code)
            read_body(subject, symbol->function, procedure);
    }
    for (uint32_t i = 1; i < subject->count; i++) {
        Procedure *procedure = &subject->procedures[i];
        declare_by_name(subject, &declared, procedure, procedure->name);
        if (!ab_il_is_defined(ab_il_symbol_at(module, i)))
            declare_import(subject, libc, procedure);
    }
    return subject;
}

// ---- Either ----

const IlFunction *ab_subject_function(const Subject *subject, Arena *arena, uint32_t procedure) {
    if (!subject->program)
        return ab_il_symbol_at(subject->module, procedure)->function;
    IlFunction *function = ab_translate(subject->translator, arena, procedure);
    ab_mark_omissions(subject, function, procedure);
    return function;
}

uint32_t ab_subject_symbol(const Subject *subject, uint32_t procedure) {
    return subject->program ? ab_routine_symbol(subject->translator, procedure) : procedure;
}

uint64_t ab_subject_address(const Subject *subject, uint32_t procedure) {
    if (subject->program)
        return ab_link_address(subject->program->binary,
                               subject->program->routines.items[procedure].entry);
    const IlFunction *function = ab_il_symbol_at(subject->module, procedure)->function;
    for (uint32_t i = 0; i < function->origins.count; i++)
        if (function->origins.items[i].has_address)
            return function->origins.items[i].address;
    return 0;
}

uint32_t ab_subject_callee(const Subject *subject, const IlFunction *function,
                           const IlInstr *call) {
    if (subject->program)
        return ab_callee_of(subject->translator, function, call);
    const IlRef target = function->operands.items[call->first];
    const uint32_t symbol = ab_il_symbol_of(function, target);
    return symbol && ab_il_bits(function, target) == 0 ? symbol : NO_PROCEDURE;
}

const Roles *ab_subject_call_roles(const Subject *subject, uint32_t procedure,
                                   const IlFunction *function, const IlInstr *call,
                                   uint32_t callee) {
    if (callee != NO_PROCEDURE)
        return subject->procedures[callee].roles;
    return subject->program ? subject->procedures[procedure].calls
                            : roles_of(subject, function->calls.items[call->detail].convention);
}

static Text string_in(const void *bytes, uint64_t size, bool zero_follows) {
    const char *end = memchr(bytes, 0, size);
    if (!end && !zero_follows)
        return (Text){0};
    return (Text){bytes, (uint32_t)(end ? (uint64_t)(end - (const char *)bytes) : size)};
}

static bool starts_with_zero(const IlDatum *datum) {
    return datum->bytes ? datum->bytes[0] == 0 : !datum->symbol;
}

// A linked file's constants are lifted with the rest of its data, and keep only their name.
static bool is_constant(const IlSymbol *symbol) {
    const char *section = symbol->linkage.section;
    return section && (ab_has_prefix(section, ".rodata") || strcmp(section, ".data.rel.ro") == 0 ||
                       ab_text_is(symbol->name, "section.rodata"));
}

static Text string_in_data(const IlSymbol *symbol, uint64_t offset) {
    if (!symbol->data || !is_constant(symbol))
        return (Text){0};
    for (uint32_t i = 0; i < symbol->data->items.count; i++) {
        const IlDatum *datum = &symbol->data->items.items[i];
        if (offset < datum->size && datum->bytes)
            return string_in(datum->bytes + offset, datum->size - offset,
                             i + 1 < symbol->data->items.count && starts_with_zero(datum + 1));
        if (offset < datum->size)
            break;
        offset -= datum->size;
    }
    return (Text){0};
}

Text ab_subject_string(const Subject *subject, IlConstant address) {
    if (!subject->program)
        return string_in_data(ab_il_symbol_at(subject->module, address.symbol),
                              (uint64_t)address.bits);
    const Address place = ab_constant_address(subject->translator, address);
    const BinarySection *section = ab_section_at(subject->program->binary, place);
    if (!section || !section->bytes || section->is_writable)
        return (Text){0};
    const uint32_t offset = place - section->address;
    return string_in(section->bytes + offset, section->size - offset, false);
}

static bool is_address(const char *text, const char *prefix, uint64_t address) {
    char *end;
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 && text[length] &&
           strtoull(text + length, &end, 16) == address && !*end;
}

bool ab_subject_is_named(const Subject *subject, uint32_t procedure, const char *name) {
    const char *best = subject->procedures[procedure].name;
    if (best && strcmp(best, name) == 0)
        return true;
    if (!subject->program)
        return false;
    const Binary *binary = subject->program->binary;
    const Routine *routine = &subject->program->routines.items[procedure];
    for (const BinarySymbol *symbol = routine->symbol; ab_is_name_of(binary, routine, symbol);
         symbol++)
        if (strcmp(symbol->name, name) == 0)
            return true;
    const uint64_t address = ab_subject_address(subject, procedure);
    return is_address(name, "0x", address) || is_address(name, "sub_", address);
}
