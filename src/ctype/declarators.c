// Declarators. C writes a type inside out: in `int (*name[3])(void)` the step nearest the name is
// applied to `int` last. So the steps are read from the name outwards, each going to the front of a
// list, which is then applied from its front.
#include "ctype/parser.h"

typedef enum StepKind { STEP_POINTER, STEP_ARRAY, STEP_FUNCTION } StepKind;

typedef struct Step {
    struct Step *next;
    StepKind kind;
    Location at;
    union {
        uint32_t align; // of a pointer, or 0
        Value length;   // with no type if there is none
        struct {
            Prototype prototype;
            const Location *param_locations;
            bool omits_params;
        };
    };
} Step;

typedef enum Declared { OF_PARAMETER, OF_ANYTHING_ELSE } Declared;

typedef struct Steps {
    Step *first;
    bool of_parameter;
} Steps;

typedef struct Params {
    TypeList types;
    AB_ARRAY(const char *) names;
    AB_ARRAY(Location) locations;
} Params;

static void parse_declarator(Parser *parser, const Specifiers *specifiers, Declarator *declarator,
                             Declared declared);

static Step *add_step(Parser *parser, Steps *steps, StepKind kind, Location at) {
    Step *step = AB_NEW(parser->arena, Step);
    step->next = steps->first;
    step->kind = kind;
    step->at = at;
    return steps->first = step;
}

const Type *ab_decayed(const Parser *parser, const Type *type) {
    if (type->kind == ABIDE_KIND_ARRAY)
        return ab_pointer_type(parser->arena, parser->model, type->element);
    if (type->kind == ABIDE_KIND_FUNCTION)
        return ab_pointer_type(parser->arena, parser->model, type);
    return type;
}

static const Type *parameter_type(const Parser *parser, const Type *declared) {
    const Type *type = ab_decayed(parser, declared);
    if (declared->kind != ABIDE_KIND_ARRAY || declared->is_incomplete)
        return type;
    Type *counted = ab_type_variant(parser->arena, type);
    counted->count = declared->count;
    return counted;
}

static void parse_param(Parser *parser, Params *params) {
    const Location at = ab_here(parser);
    Specifiers specifiers;
    Declarator declarator;
    ab_parse_specifiers(parser, &specifiers);
    parse_declarator(parser, &specifiers, &declarator, OF_PARAMETER);
    const Type *type = parameter_type(parser, declarator.type);
    const Text name = declarator.name;
    if (type->kind == ABIDE_KIND_VOID) {
        if (params->types.count || name.length || parser->symbol == ',')
            ab_fail_at(at, "a parameter cannot be void");
        return;
    }
    if (params->types.count == MAX_PARAMS)
        ab_fail_at(at, "more parameters than the limit of %d", MAX_PARAMS);
    AB_PUSH(parser->arena, &params->types, type);
    AB_PUSH(parser->arena, &params->names, name.length ? ab_text_copy(parser->arena, name) : NULL);
    AB_PUSH(parser->arena, &params->locations, at);
}

// The opening parenthesis has been read.
static void parse_params(Parser *parser, Step *step) {
    Params params = {0};
    ab_nest(parser);
    step->omits_params = parser->symbol == ')';
    while (!step->omits_params) {
        if (parser->symbol == '.' && ab_accept_run(parser, "...")) {
            step->prototype.variadic = true;
            break;
        }
        parse_param(parser, &params);
        // gcc and manual pages declare parameters ahead: `(size_t n; char s[n], size_t n)`.
        if (parser->symbol == ';' && ab_peek(parser).symbol >= SYMBOL_NAME)
            params.types.count = params.names.count = params.locations.count = 0;
        else if (parser->symbol != ',')
            break;
        ab_advance(parser);
    }
    if (!ab_accept(parser, ')'))
        ab_lex_fail(&parser->lexer, step->prototype.variadic ? "')'" : "',' or ')'");
    ab_unnest(parser);
    step->prototype.params = params.types.items;
    step->prototype.param_names = params.names.items;
    step->prototype.count = params.types.count;
    step->param_locations = params.locations.items;
}

// A parameter's own length changes no call, so it can be whatever a manual page writes there. Only
// a plain number is kept.
static Value parse_parameter_length(Parser *parser) {
    Parser inside = ab_peek(parser);
    while (inside.symbol == WORD_IGNORED)
        inside = ab_peek(&inside);
    ab_skip_group(parser);
    const bool is_plain = inside.symbol == SYMBOL_NUMBER && ab_peek(&inside).symbol == ']';
    return is_plain ? ab_number_value(&inside) : (Value){0};
}

static void parse_array(Parser *parser, Steps *steps) {
    const bool decays = steps->of_parameter && !steps->first;
    Step *step = add_step(parser, steps, STEP_ARRAY, ab_here(parser));
    if (decays || (steps->of_parameter && ab_peek(parser).symbol == '*')) {
        step->length = parse_parameter_length(parser);
        return;
    }
    ab_advance(parser);
    if (parser->symbol != ']')
        step->length = ab_parse_constant(parser);
    ab_expect(parser, ']');
}

// Reads what follows a `*`, and returns the alignment that it gives the pointer, or 0.
static uint32_t parse_pointer_qualifiers(Parser *parser, Attributes *attributes) {
    const uint32_t declared_align = attributes->align;
    attributes->align = 0;
    do
        ab_parse_attributes(parser, attributes);
    while (ab_accept(parser, WORD_IGNORED) || ab_accept(parser, WORD_ATOMIC));
    const uint32_t pointer_align = attributes->align;
    attributes->align = declared_align;
    return pointer_align;
}

// After a parenthesis where the name could be: is it `(*name)`, or the parameters of `int (int)`?
static bool starts_inner_declarator(const Parser *parser) {
    if (parser->symbol != SYMBOL_NAME)
        return parser->symbol == '*' || parser->symbol == '(' || parser->symbol == '[';
    const uint8_t after = ab_peek(parser).symbol;
    return (after == ')' || after == '(' || after == '[') && !ab_starts_type(parser);
}

static void parse_steps(Parser *parser, Steps *steps, Declarator *declarator);

static void parse_parenthesis(Parser *parser, Steps *steps, Declarator *declarator) {
    const Location at = ab_here(parser);
    ab_advance(parser);
    Attributes attributes = {0};
    ab_parse_attributes(parser, &attributes);
    if (!starts_inner_declarator(parser)) {
        parse_params(parser, add_step(parser, steps, STEP_FUNCTION, at));
        return;
    }
    // In `(__stdcall *name)` the convention is that of the function pointed to.
    if (attributes.convention && parser->symbol != '*')
        declarator->attributes.convention = attributes.convention;
    if (attributes.align || ab_changes_type(&attributes))
        declarator->attributes.flaw =
            ab_flaw_at(parser, at, "an attribute that changes layout is not supported here");
    ab_nest(parser);
    parse_steps(parser, steps, declarator);
    ab_unnest(parser);
    ab_expect(parser, ')');
}

static void parse_steps(Parser *parser, Steps *steps, Declarator *declarator) {
    const Location start = ab_here(parser);
    if (ab_accept(parser, '*')) {
        const uint32_t align = parse_pointer_qualifiers(parser, &declarator->attributes);
        ab_nest(parser);
        parse_steps(parser, steps, declarator);
        ab_unnest(parser);
        add_step(parser, steps, STEP_POINTER, start)->align = align;
        return;
    }
    if (parser->symbol == SYMBOL_NAME)
        declarator->name = ab_take(parser);
    else if (parser->symbol == '(')
        parse_parenthesis(parser, steps, declarator);
    for (;;) {
        const Location at = ab_here(parser);
        if (ab_accept(parser, '('))
            parse_params(parser, add_step(parser, steps, STEP_FUNCTION, at));
        else if (ab_starts_attribute(parser))
            ab_parse_attribute(parser, &declarator->attributes);
        else if (parser->symbol == '[')
            parse_array(parser, steps);
        else
            return;
    }
}

static const Type *pointer_to(const Parser *parser, const Type *target, uint32_t align) {
    const Type *pointer = ab_pointer_type(parser->arena, parser->model, target);
    return align ? ab_make_aligned(parser->arena, pointer, align) : pointer;
}

static const Type *array_of(const Parser *parser, const Type *element, const Step *step) {
    const Value length = step->length;
    const Flaw *flaw = length.flaw;
    if (!flaw && length.type && ab_is_negative(length))
        flaw = ab_flaw_at(parser, step->at, "an array's length cannot be negative");
    Type *array = ab_make_array(parser->arena, element, flaw ? 0 : length.bits, step->at);
    if (flaw)
        array->flaw = flaw;
    array->is_incomplete = array->flaw || !length.type;
    return array;
}

static const Type *function_returning(const Parser *parser, const Type *result, Step *step) {
    if (result->kind == ABIDE_KIND_ARRAY || result->kind == ABIDE_KIND_FUNCTION)
        ab_fail_at(step->at, "a function cannot return %s",
                   result->kind == ABIDE_KIND_ARRAY ? "an array" : "a function");
    step->prototype.result = result;
    Type *function = ab_alloc_raw(parser->arena, sizeof(Type));
    *function = (Type){.kind = ABIDE_KIND_FUNCTION,
                       .align = 1,
                       .natural_align = 1,
                       .is_incomplete = true,
                       .prototype = &step->prototype};
    return function;
}

static const char *parse_asm_label(Parser *parser) {
    Buffer label = {.arena = parser->arena};
    ab_expect(parser, '(');
    for (; parser->symbol == SYMBOL_STRING; ab_advance(parser))
        ab_append_string(&label, ab_lex_unquote(parser->arena, &parser->lexer).start);
    ab_expect(parser, ')');
    return ab_buffer_string(&label);
}

static void parse_declarator(Parser *parser, const Specifiers *specifiers, Declarator *declarator,
                             Declared declared) {
    // Field by field, because zeroing the whole costs a tenth of a prototype's time.
    declarator->name = (Text){parser->lexer.token.text.start, 0};
    declarator->param_locations = NULL;
    declarator->attributes = specifiers->attributes;
    declarator->asm_label = NULL;
    declarator->omits_params = false;
    const Type *type = specifiers->type;
    ab_parse_attributes(parser, &declarator->attributes);
    // Leading pointers apply first, and so need no steps.
    while (ab_accept(parser, '*'))
        type = pointer_to(parser, type, parse_pointer_qualifiers(parser, &declarator->attributes));
    Steps steps = {.of_parameter = declared == OF_PARAMETER};
    parse_steps(parser, &steps, declarator);
    if (ab_accept(parser, WORD_ASM)) {
        declarator->asm_label = parse_asm_label(parser);
        ab_parse_attributes(parser, &declarator->attributes);
    }
    if (ab_changes_type(&declarator->attributes))
        type = ab_apply_attributes(parser, type, &declarator->attributes);
    for (Step *step = steps.first; step; step = step->next) {
        if (step->kind == STEP_POINTER) {
            type = pointer_to(parser, type, step->align);
        } else if (step->kind == STEP_ARRAY) {
            type = array_of(parser, type, step);
        } else {
            type = function_returning(parser, type, step);
            declarator->param_locations = step->param_locations;
            declarator->omits_params = step->omits_params;
        }
    }
    declarator->type = type;
}

void ab_parse_declarator(Parser *parser, const Specifiers *specifiers, Declarator *declarator) {
    parse_declarator(parser, specifiers, declarator, OF_ANYTHING_ELSE);
}

const Type *ab_parse_type_name(Parser *parser) {
    Specifiers specifiers;
    Declarator declarator;
    ab_nest(parser);
    ab_parse_specifiers(parser, &specifiers);
    ab_parse_declarator(parser, &specifiers, &declarator);
    ab_unnest(parser);
    if (declarator.name.length)
        ab_fail_at(ab_location_of(parser, declarator.name), "expected a type, with no name");
    const uint32_t align = declarator.attributes.align;
    return align ? ab_make_aligned(parser->arena, declarator.type, align) : declarator.type;
}
