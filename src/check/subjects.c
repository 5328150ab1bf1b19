// Finds what is known of each routine before its code is read: its convention and its prototype.
#include "check/checker.h"

#include "il/build.h"

// Each dialect holds a reference to its convention.
static Dialect *dialect_of(const Examination *exam, const Convention *convention) {
    abide_checker *checker = exam->checker;
    const Binary *binary = exam->binary;
    if (convention->architecture != binary->architecture)
        ab_fail_as(FAULT_USAGE, "%s: it holds code for %s, but %s is a convention of %s",
                   binary->name, binary->architecture->name, convention->name,
                   convention->architecture->name);
    if (convention->return_kind == RETURN_FROM_KERNEL)
        ab_fail_as(FAULT_USAGE, "%s: %s is a way into the kernel, and no function's convention",
                   binary->name, convention->name);
    for (uint32_t i = 0; i < checker->dialects.count; i++)
        if (checker->dialects.items[i]->contract->convention == convention)
            return checker->dialects.items[i];
    Arena *arena = &checker->arena;
    Dialect *dialect = AB_NEW(arena, Dialect);
    dialect->module = ab_il_module_new(arena, convention);
    const Convention *platform =
        ab_convention_get(checker->resource.context, binary->architecture->platform_convention);
    ab_convention_release_later(platform);
    dialect->contract = ab_contract_new(arena, convention, platform, binary->decoder);
    dialect->libc = ab_libc_new(arena, &convention->model);
    dialect->header = ab_scope_new(arena, &convention->model);
    if (checker->header)
        ab_scope_include(dialect->header, checker->header);
    for (uint32_t i = 0; i < ab_scope_function_count(dialect->header); i++)
        ab_table_insert(arena, &dialect->declared,
                        ab_text(ab_scope_function(dialect->header, i)->symbol), NULL)
            ->index = i;
    AB_PUSH(arena, &checker->dialects, dialect);
    ab_resource_retain(&convention->resource);
    return dialect;
}

static Dialect *dialect_named(const Examination *exam, const char *name) {
    const Convention *convention = ab_convention_get(exam->checker->resource.context, name);
    ab_convention_release_later(convention);
    return dialect_of(exam, convention);
}

const Contract *ab_windows_contract(const Examination *exam) {
    const char *name = exam->binary->decoder->windows_convention;
    return name ? dialect_named(exam, name)->contract : NULL;
}

static const Placement *place(const Examination *exam, const Contract *contract,
                              const Prototype *prototype, const Function *declaration) {
    Placement *placement = AB_NEW(exam->arena, Placement);
    ab_place(exam->arena, contract->convention, prototype, declaration, placement, NULL);
    return placement;
}

// NULL if the convention cannot carry the prototype, which then says nothing of this code.
static const Placement *try_placing(const Examination *exam, const Contract *contract,
                                    const Prototype *prototype) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        ab_diagnostics_clear();
        return NULL;
    }
    const Placement *placement = place(exam, contract, prototype, NULL);
    ab_guard_leave(&guard);
    return placement;
}

// A configuration's prototype may use the header's types.
static const Function *configured_function(const Examination *exam, Dialect *dialect,
                                           const Source *source) {
    Table *parsed = &dialect->configured;
    const TableEntry *entry = ab_table_find(parsed, ab_text(source->text));
    if (entry)
        return ab_scope_function(dialect->header, entry->index);
    const uint32_t before = ab_scope_function_count(dialect->header);
    ab_scope_parse(dialect->header, source);
    const uint32_t count = ab_scope_function_count(dialect->header);
    if (count == before)
        ab_fail_at((Location){source, strchr(source->text, '\n') + 1}, "no function is declared");
    ab_table_insert(&exam->checker->arena, parsed, ab_text(source->text), NULL)->index = count - 1;
    return ab_scope_function(dialect->header, count - 1);
}

static const Function *declared_function(const Examination *exam, Dialect *dialect,
                                         const Routine *routine) {
    for (const BinarySymbol *symbol = routine->symbol;
         ab_names_routine(exam->binary, symbol, routine); symbol++) {
        const TableEntry *entry = ab_table_find(&dialect->declared, ab_text(symbol->name));
        if (entry)
            return ab_scope_function(dialect->header, entry->index);
    }
    return NULL;
}

static bool has_attribute(const Convention *convention, const char *attribute) {
    for (uint32_t i = 0; i < convention->attributes.count; i++)
        if (strcmp(convention->attributes.items[i], attribute) == 0)
            return true;
    return false;
}

// The convention that an attribute such as ms_abi chooses instead of the file's, or NULL.
static const Contract *attributed_contract(const Examination *exam, const Function *function) {
    const char *attribute = function ? function->convention_attribute : NULL;
    if (!attribute || has_attribute(exam->dialect->contract->convention, attribute))
        return NULL;
    const Contract *other =
        has_attribute(exam->usual->convention, attribute) ? exam->usual : ab_windows_contract(exam);
    return other && has_attribute(other->convention, attribute) ? other : NULL;
}

// A compiler may change how a local function takes its arguments, whatever DWARF says.
static const Prototype *undeclared_prototype(const Examination *exam, const Dialect *dialect,
                                             const Routine *routine) {
    if (routine->is_external) {
        const LibcFunction *known =
            routine->symbol ? ab_libc_find(dialect->libc, routine->symbol->name) : NULL;
        return known ? &known->prototype : NULL;
    }
    const DebugFunction *described =
        routine->is_global && !routine->is_resolver
            ? ab_debug_function(exam->debug, &exam->dialect->contract->convention->model,
                                routine->entry)
            : NULL;
    return described ? described->prototype : NULL;
}

static SymbolSettings settings_of(const Examination *exam, const Routine *routine) {
    const Config *config = &exam->checker->config;
    SymbolSettings settings = {0};
    for (const BinarySymbol *symbol = routine->symbol;
         ab_names_routine(exam->binary, symbol, routine); symbol++)
        ab_config_apply(config, symbol->name, &settings);
    if (!routine->symbol && config->count)
        ab_config_apply(config, ab_routine_name(exam->arena, exam->binary, routine), &settings);
    // One file may serve the builds for several processors.
    if (settings.convention && settings.convention->architecture != exam->binary->architecture)
        settings.convention = NULL;
    if (settings.calls && settings.calls->architecture != exam->binary->architecture)
        settings.calls = NULL;
    return settings;
}

static void apply_note(const Examination *exam, const Routine *routine, SymbolSettings *settings) {
    const ConventionNote note = ab_routine_note(exam->notes, exam->binary, routine);
    if (!settings->convention)
        settings->convention = note.own;
    if (!settings->calls)
        settings->calls = note.calls;
}

static void prepare(const Examination *exam, const Routine *routine, Subject *subject) {
    SymbolSettings settings = settings_of(exam, routine);
    subject->is_configured = settings.convention != NULL;
    if (exam->notes->platform)
        apply_note(exam, routine, &settings);
    Dialect *dialect = settings.convention ? dialect_of(exam, settings.convention) : exam->dialect;
    const Function *function = routine->is_resolver ? NULL
                               : settings.prototype
                                   ? configured_function(exam, dialect, settings.prototype)
                                   : declared_function(exam, dialect, routine);
    const Contract *attributed = settings.convention ? NULL : attributed_contract(exam, function);
    const Prototype *prototype =
        function ? function->type->prototype : undeclared_prototype(exam, dialect, routine);
    subject->contract = attributed ? attributed : dialect->contract;
    subject->calls = settings.calls ? dialect_of(exam, settings.calls)->contract : NULL;
    if (function && settings.prototype)
        subject->placement = place(exam, subject->contract, prototype, function);
    else if (prototype)
        subject->placement = try_placing(exam, subject->contract, prototype);
    if (routine->symbol && !subject->is_configured)
        subject->manner = (uint8_t)ab_manner_of(routine->symbol->name);
    subject->exempt = settings.exempt;
    subject->has_own_convention = settings.convention || attributed;
    subject->is_declared = function && subject->placement;
    subject->is_private = settings.is_private;
    subject->is_noreturn = settings.is_noreturn || (function && function->noreturn);
}

void ab_prepare_subjects(Examination *exam) {
    const Binary *binary = exam->binary;
    const Program *program = exam->program;
    const Convention *given = exam->checker->convention;
    exam->dialect = given ? dialect_of(exam, given) : dialect_named(exam, binary->convention_name);
    exam->usual = dialect_named(exam, binary->architecture->platform_convention)->contract;
    exam->notes = AB_NEW(exam->arena, ConventionNotes);
    ab_defer(ab_release_convention_notes, exam->notes);
    ab_read_convention_notes(exam->notes, exam->arena, exam->checker->resource.context, binary,
                             given);
    exam->may_mix = !given && exam->usual != exam->dialect->contract;
    exam->subjects = AB_NEW_ARRAY(exam->arena, Subject, program->routines.count);
    for (uint32_t i = 0; i < program->routines.count; i++)
        prepare(exam, &program->routines.items[i], &exam->subjects[i]);
    for (uint32_t i = 0; i < binary->relocations.count; i++) {
        const BinaryRelocation *relocation = &binary->relocations.items[i];
        const uint32_t routine = relocation->kind == FIELD_ABSOLUTE
                                     ? ab_routine_at(program, relocation->target)
                                     : NO_ROUTINE;
        if (routine != NO_ROUTINE)
            exam->subjects[routine].is_stored |= program->routines.items[routine].is_address_taken;
    }
}
