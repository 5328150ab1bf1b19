// Reads a module's text: names, numbers, and the definitions at the top level.
#include "il/reader.h"
#include "il/spelling.h"

static const Syntax syntax = {
    .name_start = CHARS_LETTER | CHARS_DOT | CHARS_DOLLAR | CHARS_PERCENT | CHARS_AT | CHARS_COLON,
    .name_rest = CHARS_LETTER | CHARS_DIGIT | CHARS_DOT | CHARS_DOLLAR,
    .newlines = true,
    .hash_comments = true,
};

enum { DEFAULT_DATA_ALIGN = 8 };

// ---- Names and numbers ----

Text ab_read_name(Reader *reader, char sigil, const char *wanted) {
    const Text text = reader->lexer.token.text;
    if (!ab_read_at_sigil(reader, sigil) || text.length == 1)
        ab_lex_fail(&reader->lexer, wanted);
    ab_lex_next(&reader->lexer);
    return (Text){text.start + 1, text.length - 1};
}

static Text read_bytes(Reader *reader, Arena *arena) {
    if (reader->lexer.token.kind != TOKEN_STRING)
        ab_lex_fail(&reader->lexer, "a string");
    const Text bytes = reader->dialect == IL_DIALECT_SSA
                           ? ab_il_unquote_as_assembler(arena, reader->lexer.token.text)
                           : ab_lex_unquote(arena, &reader->lexer);
    ab_lex_next(&reader->lexer);
    return bytes;
}

Text ab_read_string(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    const Text text = read_bytes(reader, reader->module->arena);
    if (memchr(text.start, 0, text.length))
        ab_fail_at(at, "a name cannot hold a zero byte");
    return text;
}

static Text read_quotable_name(Reader *reader, char sigil, const char *wanted) {
    const Location at = ab_lex_location(&reader->lexer);
    if (at.at[0] != sigil || at.at[1] != '"')
        return ab_read_name(reader, sigil, wanted);
    ab_lex_next(&reader->lexer);
    const Text name = ab_read_string(reader);
    if (name.length == 0)
        ab_fail_at(at, "a name cannot be empty");
    return name;
}

uint32_t ab_read_symbol(Reader *reader) {
    return ab_il_symbol(reader->module, read_quotable_name(reader, '$', "a symbol, such as $main"));
}

uint32_t ab_read_aggregate_name(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    const Text name = read_quotable_name(reader, ':', "a type");
    const TableEntry *entry = ab_table_find(&reader->aggregates, name);
    if (!entry)
        ab_fail_at(at, "the type :%.*s is not defined before here", AB_TEXT_ARGS(name));
    return entry->index;
}

int64_t ab_read_integer(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const bool is_negative = ab_lex_accept(lexer, "-");
    const Text text = lexer->token.text;
    uint64_t value = 0;
    uint32_t digits = 0;
    for (; digits < text.length && text.start[digits] >= '0' && text.start[digits] <= '9'; digits++)
        value = value * 10 + (uint64_t)(text.start[digits] - '0');
    if (digits && digits == text.length)
        ab_lex_next(lexer);
    else
        value = ab_lex_unsigned(lexer);
    return (int64_t)(is_negative ? -value : value);
}

uint32_t ab_read_count(Reader *reader, const char *wanted) {
    const Location at = ab_lex_location(&reader->lexer);
    if (reader->lexer.token.kind != TOKEN_NUMBER)
        ab_lex_fail(&reader->lexer, wanted);
    const uint64_t count = ab_lex_unsigned(&reader->lexer);
    if (count > INT32_MAX)
        ab_fail_at(at, "this is too large for %s; the limit is %d", wanted, INT32_MAX);
    return (uint32_t)count;
}

// The sign and the exponent of d_-1e+9 end a token, so the number is read from the text itself.
static int64_t read_float(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const char *start = lexer->token.text.start, *end;
    const int64_t bits = ab_il_read_float(start + 2, start[0] == 's' ? IL_S : IL_D, &end);
    if (end == start + 2 || end < lexer->next || (uint8_t)start[2] <= ' ')
        ab_lex_fail(lexer, "a floating-point number, such as d_1.5");
    lexer->next = end;
    ab_lex_next(lexer);
    return bits;
}

bool ab_read_constant(Reader *reader, IlConstant *constant) {
    Lexer *lexer = &reader->lexer;
    const char *start = lexer->token.text.start;
    *constant = (IlConstant){0};
    if (lexer->token.kind == TOKEN_NUMBER || ab_lex_is(lexer, "-")) {
        constant->bits = ab_read_integer(reader);
    } else if (ab_read_at_sigil(reader, '$')) {
        constant->symbol = ab_read_symbol(reader);
        if (ab_lex_accept(lexer, "+"))
            constant->bits = ab_read_integer(reader);
    } else if (lexer->token.kind == TOKEN_NAME && (*start == 's' || *start == 'd') &&
               start[1] == '_') {
        constant->bits = read_float(reader);
    } else {
        return false;
    }
    return true;
}

const Convention *ab_read_convention(Reader *reader) {
    const Location at = ab_lex_location(&reader->lexer);
    return ab_il_mark(reader->module, read_bytes(reader, reader->local), at);
}

// ---- Types and data, in which lines may end anywhere ----

static bool accept_freely(Reader *reader, const char *spelling) {
    ab_read_skip_newlines(reader);
    const bool found = ab_lex_accept(&reader->lexer, spelling);
    ab_read_skip_newlines(reader);
    return found;
}

static void expect_freely(Reader *reader, const char *spelling) {
    if (!accept_freely(reader, spelling))
        ab_lex_fail_spelling(&reader->lexer, spelling);
}

// After an item of a list in braces; false at its end.
static bool list_goes_on(Reader *reader) {
    if (accept_freely(reader, ","))
        return !accept_freely(reader, "}");
    if (!accept_freely(reader, "}"))
        ab_lex_fail(&reader->lexer, "',' or '}'");
    return false;
}

// From the `=` to the opening brace; 0 if no alignment is given.
static uint32_t read_opening(Reader *reader) {
    expect_freely(reader, "=");
    uint32_t align = 0;
    if (accept_freely(reader, "align")) {
        const Location at = ab_lex_location(&reader->lexer);
        align = ab_read_count(reader, "an alignment");
        if (!ab_is_power_of_two(align) || align > IL_MAX_ALIGN)
            ab_fail_at(at, "an alignment must be a power of two, up to %d", IL_MAX_ALIGN);
    }
    expect_freely(reader, "{");
    return align;
}

// One of b, h, w, l, s and d; IL_PASS_VOID if none is next.
static IlPassing accept_storage(Reader *reader) {
    static const char letters[] = "wlsdbh";
    static const IlPassing passings[] = {IL_PASS_W, IL_PASS_L,  IL_PASS_S,
                                         IL_PASS_D, IL_PASS_UB, IL_PASS_UH};
    const Text text = reader->lexer.token.text;
    const char *letter = text.length == 1 ? strchr(letters, text.start[0]) : NULL;
    if (!letter)
        return IL_PASS_VOID;
    ab_lex_next(&reader->lexer);
    ab_read_skip_newlines(reader);
    return passings[letter - letters];
}

typedef AB_ARRAY(IlField) Fields;

// Up to and past the closing brace.
static void read_fields(Reader *reader, Fields *fields, bool starts_case) {
    for (bool more = !accept_freely(reader, "}"); more; more = list_goes_on(reader)) {
        IlField field = {.count = 1, .passing = accept_storage(reader), .starts_case = starts_case};
        if (field.passing == IL_PASS_VOID) {
            field.passing = IL_PASS_AGGREGATE;
            field.aggregate = ab_read_aggregate_name(reader);
            ab_read_skip_newlines(reader);
        }
        if (reader->lexer.token.kind == TOKEN_NUMBER)
            field.count = ab_read_count(reader, "a count");
        AB_PUSH(reader->local, fields, field);
        starts_case = false;
    }
}

static void read_type_definition(Reader *reader) {
    ab_read_skip_newlines(reader);
    const Location at = ab_lex_location(&reader->lexer);
    IlAggregate aggregate = {.name = read_quotable_name(reader, ':', "a name, such as :pair")};
    aggregate.align = read_opening(reader);
    Fields fields = {0};
    if (reader->lexer.token.kind == TOKEN_NUMBER) {
        if (!aggregate.align)
            ab_fail_at(at, "an opaque type needs an alignment: = align 8 { ... }");
        aggregate.is_opaque = true;
        aggregate.opaque_size = ab_read_count(reader, "a size");
        expect_freely(reader, "}");
    } else if (ab_lex_is(&reader->lexer, "{")) {
        aggregate.is_union = true;
        while (accept_freely(reader, "{"))
            read_fields(reader, &fields, true);
        expect_freely(reader, "}");
    } else {
        read_fields(reader, &fields, false);
    }
    aggregate.fields = fields.items;
    aggregate.field_count = fields.count;
    const uint32_t index = ab_il_aggregate(reader->module, aggregate, at);
    ab_table_insert(reader->scratch, &reader->aggregates, aggregate.name, NULL)->index = index;
}

// Adds `datum` after the bytes that have collected in `pending`.
static void add_datum(Reader *reader, IlData *data, Buffer *pending, IlDatum datum) {
    IlModule *module = reader->module;
    const char *bytes = ab_duplicate(module->arena, pending->items, pending->count);
    ab_il_data_add(module, data, (IlDatum){.size = pending->count, .bytes = bytes});
    pending->count = 0;
    ab_il_data_add(module, data, datum);
}

static void read_data_item(Reader *reader, IlData *data, Buffer *pending, uint32_t size) {
    IlConstant constant;
    if (reader->lexer.token.kind == TOKEN_STRING && size == 1) {
        const Text bytes = read_bytes(reader, reader->local);
        ab_append(pending, bytes.start, bytes.length);
    } else if (!ab_read_constant(reader, &constant)) {
        ab_lex_fail(&reader->lexer, size == 1 ? "a number or a string" : "a number or a symbol");
    } else if (constant.symbol) {
        add_datum(reader, data, pending,
                  (IlDatum){.size = size, .symbol = constant.symbol, .addend = constant.bits});
    } else {
        for (uint32_t i = 0; i < size; i++) // every target is little-endian
            AB_PUSH(pending->arena, pending, (char)((uint64_t)constant.bits >> 8 * i));
    }
    ab_read_skip_newlines(reader);
}

static void read_data_group(Reader *reader, IlData *data, Buffer *pending) {
    if (accept_freely(reader, "z")) {
        do {
            add_datum(reader, data, pending, (IlDatum){.size = ab_read_count(reader, "a size")});
            ab_read_skip_newlines(reader);
        } while (reader->lexer.token.kind == TOKEN_NUMBER);
        return;
    }
    const IlPassing storage = accept_storage(reader);
    if (storage == IL_PASS_VOID)
        ab_lex_fail(&reader->lexer, "b, h, w, l, s, d or z");
    const uint32_t size = storage == IL_PASS_UB   ? 1
                          : storage == IL_PASS_UH ? 2
                                                  : ab_il_class_bytes((IlClass)storage);
    do
        read_data_item(reader, data, pending, size);
    while (!ab_lex_is(&reader->lexer, ",") && !ab_lex_is(&reader->lexer, "}"));
}

static void read_data(Reader *reader, const IlLinkage *linkage) {
    ab_read_skip_newlines(reader);
    const Location at = ab_lex_location(&reader->lexer);
    const uint32_t symbol = ab_read_symbol(reader);
    const uint32_t align = read_opening(reader);
    IlData *data = ab_il_data_new(reader->module, symbol, align ? align : DEFAULT_DATA_ALIGN, at);
    ab_il_symbol_at(reader->module, symbol)->linkage = *linkage;
    Buffer pending = {.arena = reader->local};
    for (bool more = !accept_freely(reader, "}"); more; more = list_goes_on(reader))
        read_data_group(reader, data, &pending);
    add_datum(reader, data, &pending, (IlDatum){0});
    if (linkage->is_common && !data->is_zero)
        ab_fail_at(at, "common data may hold only z items");
}

// ---- The other definitions ----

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

static void read_registers(Reader *reader) {
    IlModule *module = reader->module;
    const Location at = ab_lex_location(&reader->lexer);
    const IlPassing passing = accept_storage(reader);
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
    } while (accept_freely(reader, ","));
}

static void read_definition(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    if (ab_lex_accept(lexer, "type")) {
        read_type_definition(reader);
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
            read_data(reader, &attributes.linkage);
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
    return ab_has_suffix(path, ".air") ? IL_DIALECT_AIR : IL_DIALECT_SSA;
}

IlModule *ab_il_module_read(Arena *arena, const Convention *convention, const Source *source) {
    IlModule *module = ab_il_module_new(arena, convention);
    ab_defer(ab_il_module_release, module);
    ab_il_read(module, source, ab_il_dialect_of(source->name));
    return module;
}
