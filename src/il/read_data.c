// Reads `type` and `data` definitions, in which lines may end anywhere.
#include "il/reader.h"

enum { DEFAULT_DATA_ALIGN = 8 };

bool ab_read_accept_freely(Reader *reader, const char *spelling) {
    ab_read_skip_newlines(reader);
    const bool found = ab_lex_accept(&reader->lexer, spelling);
    ab_read_skip_newlines(reader);
    return found;
}

static void expect_freely(Reader *reader, const char *spelling) {
    if (!ab_read_accept_freely(reader, spelling))
        ab_lex_fail_spelling(&reader->lexer, spelling);
}

// After an item of a list in braces; false at its end.
static bool list_goes_on(Reader *reader) {
    if (ab_read_accept_freely(reader, ","))
        return !ab_read_accept_freely(reader, "}");
    if (!ab_read_accept_freely(reader, "}"))
        ab_lex_fail(&reader->lexer, "',' or '}'");
    return false;
}

// From the `=` to the opening brace; 0 if no alignment is given.
static uint32_t read_opening(Reader *reader) {
    expect_freely(reader, "=");
    uint32_t align = 0;
    if (ab_read_accept_freely(reader, "align")) {
        const Location at = ab_lex_location(&reader->lexer);
        align = ab_read_count(reader, "an alignment");
        if (!ab_is_power_of_two(align) || align > IL_MAX_ALIGN)
            ab_fail_at(at, "an alignment must be a power of two, up to %d", IL_MAX_ALIGN);
    }
    expect_freely(reader, "{");
    return align;
}

IlPassing ab_read_accept_storage(Reader *reader) {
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
    for (bool more = !ab_read_accept_freely(reader, "}"); more; more = list_goes_on(reader)) {
        IlField field = {
            .count = 1, .passing = ab_read_accept_storage(reader), .starts_case = starts_case};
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

void ab_read_type_definition(Reader *reader) {
    ab_read_skip_newlines(reader);
    const Location at = ab_lex_location(&reader->lexer);
    IlAggregate aggregate = {.name = ab_read_quotable_name(reader, ':', "a name, such as :pair")};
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
        while (ab_read_accept_freely(reader, "{"))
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
        const Text bytes = ab_read_bytes(reader, reader->local);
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
    if (ab_read_accept_freely(reader, "z")) {
        do {
            add_datum(reader, data, pending, (IlDatum){.size = ab_read_count(reader, "a size")});
            ab_read_skip_newlines(reader);
        } while (reader->lexer.token.kind == TOKEN_NUMBER);
        return;
    }
    const IlPassing storage = ab_read_accept_storage(reader);
    if (storage == IL_PASS_VOID)
        ab_lex_fail(&reader->lexer, "b, h, w, l, s, d or z");
    const uint32_t size = storage == IL_PASS_UB   ? 1
                          : storage == IL_PASS_UH ? 2
                                                  : ab_il_class_bytes((IlClass)storage);
    do
        read_data_item(reader, data, pending, size);
    while (!ab_lex_is(&reader->lexer, ",") && !ab_lex_is(&reader->lexer, "}"));
}

void ab_read_data(Reader *reader, const IlLinkage *linkage) {
    ab_read_skip_newlines(reader);
    const Location at = ab_lex_location(&reader->lexer);
    const uint32_t symbol = ab_read_symbol(reader);
    const uint32_t align = read_opening(reader);
    IlData *data = ab_il_data_new(reader->module, symbol, align ? align : DEFAULT_DATA_ALIGN, at);
    ab_il_symbol_at(reader->module, symbol)->linkage = *linkage;
    Buffer pending = {.arena = reader->local};
    for (bool more = !ab_read_accept_freely(reader, "}"); more; more = list_goes_on(reader))
        read_data_group(reader, data, &pending);
    add_datum(reader, data, &pending, (IlDatum){0});
    if (linkage->is_common && !data->is_zero)
        ab_fail_at(at, "common data may hold only z items");
}
