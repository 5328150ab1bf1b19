// Reads a module's text, one definition after another.
#include "il/reader.h"
#include "il/spelling.h"

static const Syntax syntax = {
    .name_start = CHARS_LETTER | CHARS_DOT | CHARS_DOLLAR | CHARS_PERCENT | CHARS_AT | CHARS_COLON,
    .name_rest = CHARS_LETTER | CHARS_DIGIT | CHARS_DOT | CHARS_DOLLAR,
    .newlines = true,
    .hash_comments = true,
};

// The words before `data` or `function`.
typedef struct Attributes {
    IlLinkage linkage;
    const Convention *convention;
    uint32_t heap_bytes;
    bool checks_heap;
    bool is_declaration;
} Attributes;

static void read_section(Reader *reader, IlLinkage *linkage, Location at) {
    if (linkage->section)
        ab_fail_at(at, "a definition can have only one section");
    linkage->section = ab_read_string(reader).start;
    if (reader->lexer.token.kind == TOKEN_STRING)
        linkage->section_flags = ab_read_string(reader).start;
}

static Attributes read_attributes(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    for (Attributes found = {0};; ab_read_skip_newlines(reader)) {
        const Location at = ab_lex_location(lexer);
        if (ab_lex_accept(lexer, "export")) {
            found.linkage.is_exported = true;
        } else if (ab_lex_accept(lexer, "thread")) {
            found.linkage.is_thread = true;
        } else if (ab_lex_accept(lexer, "common")) {
            found.linkage.is_common = true;
        } else if (ab_lex_accept(lexer, "weak")) {
            found.linkage.is_weak = true;
        } else if (ab_lex_accept(lexer, "section")) {
            read_section(reader, &found.linkage, at);
        } else if (!found.convention && ab_lex_accept(lexer, "convention")) {
            found.convention = ab_read_convention(reader);
        } else if (!found.checks_heap && ab_lex_accept(lexer, "heapcheck")) {
            found.checks_heap = true;
            found.heap_bytes = ab_read_count(reader, "a number of bytes");
        } else if (ab_lex_accept(lexer, "declare")) {
            found.is_declaration = true;
        } else {
            return found;
        }
    }
}

static void read_function(Reader *reader, const Attributes *attributes) {
    ab_read_heading(reader, attributes->convention);
    IlFunction *function = reader->builder.function;
    const Location at = ab_il_location(reader->module, function->at);
    if (attributes->linkage.is_thread || attributes->linkage.is_common)
        ab_fail_at(at, "only data can be thread-local or common");
    function->checks_heap = attributes->checks_heap;
    function->heap_bytes = attributes->heap_bytes;
    if (!attributes->is_declaration) {
        ab_read_skip_newlines(reader);
        ab_read_body(reader);
    }
    ab_il_define(ab_il_function_copy(reader->module->arena, function), at);
    ab_il_symbol_at(reader->module, function->symbol)->linkage = attributes->linkage;
}

static void read_alias(Reader *reader, const IlLinkage *linkage) {
    const Location at = ab_lex_location(&reader->lexer);
    if (linkage->section || linkage->is_thread || linkage->is_common)
        ab_fail_at(at, "an alias can only be exported or weak");
    const uint32_t symbol = ab_read_symbol(reader);
    ab_lex_expect(&reader->lexer, "=");
    ab_il_define_alias(reader->module, symbol, ab_read_symbol(reader), at);
    ab_il_symbol_at(reader->module, symbol)->linkage = *linkage;
}

static void read_registers(Reader *reader) {
    IlModule *module = reader->module;
    const Location at = ab_lex_location(&reader->lexer);
    const IlPassing passing = ab_read_accept_storage(reader);
    if (passing == IL_PASS_VOID || passing > IL_PASS_D)
        ab_fail_at(at, "a register's class must be w, l, s or d");
    if (module->functions.count)
        ab_fail_at(at, "registers must be declared before the first function");
    do {
        const Location name_at = ab_lex_location(&reader->lexer);
        const Text name = ab_read_name(reader, '%', "a register, such as %rax");
        if (ab_table_find(&module->global_table, name))
            ab_fail_at(name_at, "%%%.*s is already declared", AB_TEXT_ARGS(name));
        ab_il_global(module, name, (IlClass)passing);
    } while (ab_read_accept_freely(reader, ","));
}

static void read_definition(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    if (ab_lex_accept(lexer, "type")) {
        ab_read_type_definition(reader);
    } else if (ab_lex_accept(lexer, "dbgfile")) {
        reader->file = ab_il_file(reader->module, ab_read_string(reader));
    } else if (ab_lex_accept(lexer, "register")) {
        read_registers(reader);
    } else {
        const Attributes attributes = read_attributes(reader);
        const bool needs_function =
            attributes.convention || attributes.checks_heap || attributes.is_declaration;
        if (ab_lex_accept(lexer, "function"))
            read_function(reader, &attributes);
        else if (!needs_function && ab_lex_accept(lexer, "data"))
            ab_read_data(reader, &attributes.linkage);
        else if (!needs_function && ab_lex_accept(lexer, "alias"))
            read_alias(reader, &attributes.linkage);
        else
            ab_lex_fail(lexer, needs_function ? "'function'" : "'function', 'data' or 'type'");
    }
}

void ab_il_read(IlModule *module, const Source *source, IlDialect dialect) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    module->source = source;
    Reader reader = {.module = module,
                     .dialect = dialect,
                     .scratch = &guard.scratch,
                     .names = ab_temporary_arena(),
                     .local = ab_temporary_arena()};
    reader.mnemonics = ab_il_mnemonics(reader.scratch);
    ab_lex_start(&reader.lexer, source, &syntax);
    for (ab_read_skip_newlines(&reader); reader.lexer.token.kind != TOKEN_END;
         ab_read_skip_newlines(&reader)) {
        read_definition(&reader);
        ab_arena_reset(reader.local);
    }
    ab_read_bind_named_calls(&reader);
    ab_read_forget_places(&reader);
    ab_guard_leave(&guard);
    ab_il_verify(module);
}

IlDialect ab_il_dialect_of(const char *path) {
    return ab_has_extension(path, ".air") ? IL_DIALECT_AIR : IL_DIALECT_SSA;
}

IlModule *ab_il_module_read(Arena *arena, const Convention *convention, const Source *source) {
    IlModule *module = ab_il_module_new(arena, convention);
    ab_defer(ab_il_module_release, module);
    ab_il_read(module, source, ab_il_dialect_of(source->name));
    return module;
}
