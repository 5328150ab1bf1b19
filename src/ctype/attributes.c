// Attributes: __attribute__((...)), [[...]], __declspec(...), _Alignas and keywords such as
// __stdcall. Those that change neither a layout nor a call are skipped.
#include "ctype/parser.h"

// What `aligned` means with no number, on every target here.
enum { LARGEST_ALIGN = 16 };

static const char *const conventions[] = {
    "cdecl",     "stdcall",       "fastcall",       "thiscall",      "vectorcall",
    "regcall",   "ms_abi",        "sysv_abi",       "regparm",       "sseregparm",
    "swiftcall", "preserve_most", "preserve_all",   "preserve_none", "aarch64_vector_pcs",
    "interrupt", "pcs",           "swiftasynccall",
};

static const char *const unsupported[] = {"scalar_storage_order", "matrix_type", "address_space",
                                          "arm_sve_vector_bits", "riscv_rvv_vector_bits"};

static const char *find(const char *const *names, size_t count, Text name) {
    for (size_t i = 0; i < count; i++)
        if (*names[i] == *name.start && ab_text_is(name, names[i]))
            return names[i];
    return NULL;
}

// `__packed__` is `packed`.
static Text without_underscores(Text name) {
    while (name.length > 1 && *name.start == '_')
        name = ab_text_from(name, 1);
    while (name.length > 1 && name.start[name.length - 1] == '_')
        name.length--;
    return name;
}

static Text take_name(Parser *parser) {
    if (parser->symbol < SYMBOL_NAME)
        ab_lex_fail(&parser->lexer, "an attribute");
    return without_underscores(ab_take(parser));
}

static void add_align(Parser *parser, Attributes *attributes, Value value, Location at) {
    const char *problem = ab_alignment_problem(value.bits);
    if (value.flaw || problem)
        attributes->flaw = value.flaw ? value.flaw : ab_flaw_at(parser, at, problem);
    else
        attributes->align = AB_MAX(attributes->align, (uint32_t)value.bits);
}

static Value parse_argument(Parser *parser) {
    ab_expect(parser, '(');
    const Value value = ab_parse_constant(parser);
    ab_expect(parser, ')');
    return value;
}

static uint32_t parse_vector_argument(Parser *parser, Attributes *attributes) {
    const Location at = ab_here(parser);
    const Value value = parse_argument(parser);
    if (!value.flaw && value.bits && value.bits <= MAX_TYPE_SIZE)
        return (uint32_t)value.bits;
    attributes->flaw =
        value.flaw ? value.flaw : ab_flaw_at(parser, at, "a vector cannot have this size");
    return 0;
}

static void note_flag(Parser *parser, Attributes *attributes, Text name) {
    attributes->packed |= ab_text_is(name, "packed");
    attributes->transparent |= ab_text_is(name, "transparent_union");
    attributes->noreturn |= ab_text_is(name, "noreturn") || ab_text_is(name, "Noreturn");
    attributes->ms_struct |= ab_text_is(name, "ms_struct");
    attributes->gcc_struct |= ab_text_is(name, "gcc_struct");
    const char *convention = find(conventions, AB_COUNT(conventions), name);
    if (convention)
        attributes->convention = convention;
    if (find(unsupported, AB_COUNT(unsupported), name))
        attributes->flaw =
            ab_flaw(parser->arena, ab_location_of(parser, name), name, "is not supported");
}

// One of the ways to write a list of attributes.
typedef struct ListForm {
    const char *opening;
    const char *closing;
    const char *align; // its name for the attribute that aligns
} ListForm;

static const ListForm gnu_list = {"((", "))", "aligned"};
static const ListForm standard_list = {"[[", "]]", "aligned"};
static const ListForm declspec_list = {"(", ")", "align"};

// One attribute, with its arguments.
static void parse_item(Parser *parser, Attributes *attributes, const ListForm *form) {
    Text name = take_name(parser);
    if (ab_accept_run(parser, "::"))
        name = take_name(parser);
    const Location at = ab_location_of(parser, name);
    if (ab_text_is(name, form->align)) {
        const bool has_number = parser->symbol == '(';
        add_align(parser, attributes,
                  has_number ? parse_argument(parser) : ab_int_value(parser, LARGEST_ALIGN), at);
    } else if (ab_text_is(name, "vector_size")) {
        attributes->vector_size = parse_vector_argument(parser, attributes);
        attributes->type_changed_at = name.start;
    } else if (ab_text_is(name, "ext_vector_type") || ab_text_is(name, "neon_vector_type") ||
               ab_text_is(name, "neon_polyvector_type")) {
        attributes->vector_lanes = parse_vector_argument(parser, attributes);
        attributes->type_changed_at = name.start;
    } else if (ab_text_is(name, "mode")) {
        ab_expect(parser, '(');
        const Text mode = take_name(parser);
        attributes->mode = ab_text_copy(parser->arena, mode);
        attributes->type_changed_at = mode.start;
        ab_expect(parser, ')');
    } else {
        note_flag(parser, attributes, name);
        if (parser->symbol == '(')
            ab_skip_group(parser);
    }
}

static void expect_each(Parser *parser, const char *punctuation) {
    while (*punctuation)
        ab_expect(parser, *punctuation++);
}

static void parse_list(Parser *parser, Attributes *attributes, const ListForm *form) {
    expect_each(parser, form->opening);
    while (parser->symbol == ',' || parser->symbol >= SYMBOL_NAME)
        if (!ab_accept(parser, ','))
            parse_item(parser, attributes, form);
    expect_each(parser, form->closing);
}

static void parse_alignas(Parser *parser, Attributes *attributes) {
    const Location at = ab_here(parser);
    const Parser ahead = ab_peek(parser);
    Value value;
    if (ab_starts_type(&ahead)) {
        const Type *type = ab_parse_type_operand(parser);
        value =
            (Value){.bits = type->align, .flaw = ab_flaw_if_incomplete(parser->arena, type, at)};
    } else {
        value = parse_argument(parser);
    }
    if (value.flaw || value.bits)
        add_align(parser, attributes, value, at);
}

static void parse_declspec(Parser *parser, Attributes *attributes) {
    const uint32_t other_align = attributes->align;
    attributes->align = attributes->declspec_align;
    parse_list(parser, attributes, &declspec_list);
    attributes->declspec_align = attributes->align;
    attributes->align = AB_MAX(attributes->align, other_align);
}

void ab_parse_attribute(Parser *parser, Attributes *attributes) {
    if (ab_accept(parser, WORD_ATTRIBUTE))
        parse_list(parser, attributes, &gnu_list);
    else if (ab_accept(parser, WORD_DECLSPEC))
        parse_declspec(parser, attributes);
    else if (ab_accept(parser, WORD_ALIGNAS))
        parse_alignas(parser, attributes);
    else if (parser->symbol == WORD_BARE_ATTRIBUTE)
        note_flag(parser, attributes, take_name(parser));
    else
        parse_list(parser, attributes, &standard_list);
}

// gcc's machine modes: a letter for the size, then I, F or C for integer, floating or complex.
// NULL if `mode` is none, or does not suit `type`.
static const Type *scalar_in_mode(const Parser *parser, const Type *type, Text mode, Location at) {
    const DataModel *model = parser->model;
    const bool is_signed = type->kind == ABIDE_KIND_SIGNED;
    if (ab_text_is(mode, "word") || ab_text_is(mode, "pointer") || ab_text_is(mode, "unwind_word"))
        return ab_is_integer(type) ? ab_integer_type(model, model->pointer_size, is_signed) : NULL;
    if (ab_text_is(mode, "byte"))
        mode = ab_text("QI");
    static const char sizes[] = "QHSDTX";
    const char *size = mode.length == 2 ? strchr(sizes, mode.start[0]) : NULL;
    if (!size)
        return NULL;
    if (mode.start[1] == 'I' && ab_is_integer(type))
        return ab_integer_type(model, 1U << (size - sizes), is_signed);
    static const abide_scalar reals[] = {ABIDE_VOID,   ABIDE_FLOAT16,  ABIDE_FLOAT,
                                         ABIDE_DOUBLE, ABIDE_FLOAT128, ABIDE_LONG_DOUBLE};
    const Type *real = &model->scalars[reals[size - sizes]];
    if (real->kind != (*size == 'X' ? ABIDE_KIND_EXTENDED : ABIDE_KIND_FLOAT))
        return NULL;
    if (mode.start[1] == 'C' && type->kind == ABIDE_KIND_COMPLEX)
        return ab_make_complex(parser->arena, real, at);
    return mode.start[1] == 'F' && ab_is_real(type) ? real : NULL;
}

static const Type *type_in_mode(const Parser *parser, const Type *type, Text mode, Location at) {
    Text scalar_mode = mode;
    uint64_t lanes = 0;
    if (ab_text_take_prefix(&scalar_mode, "V"))
        ab_read_digits(&scalar_mode, 10, &lanes);
    type = scalar_in_mode(parser, type, scalar_mode, at);
    if (!type)
        return ab_flawed_type(parser->arena, ab_flaw(parser->arena, at, mode,
                                                     "is not a mode of this type on this target"));
    return lanes ? ab_make_vector(parser->arena, parser->model, type, lanes, at) : type;
}

const Type *ab_apply_attributes(Parser *parser, const Type *type, Attributes *attributes) {
    const Location at = {parser->lexer.source, attributes->type_changed_at};
    if (attributes->flaw)
        type = ab_flawed_type(parser->arena, attributes->flaw);
    if (attributes->mode && !type->flaw)
        type = type_in_mode(parser, type, ab_text(attributes->mode), at);
    // clang gives a vector of three lanes the room of four.
    uint64_t lanes = attributes->vector_lanes ? 1 : 0;
    while (lanes < attributes->vector_lanes)
        lanes *= 2;
    if (attributes->vector_size && type->size && attributes->vector_size % type->size == 0)
        lanes = attributes->vector_size / type->size;
    if ((lanes || attributes->vector_size) && type->kind != ABIDE_KIND_POINTER)
        type = ab_make_vector(parser->arena, parser->model, type, lanes, at);
    attributes->flaw = NULL;
    attributes->mode = attributes->type_changed_at = NULL;
    attributes->vector_size = attributes->vector_lanes = 0;
    return type;
}
