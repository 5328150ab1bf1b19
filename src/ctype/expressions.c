// Expressions, as declarations have them. Each has a type, for sizeof and typeof, even where it is
// not a constant.
#include "ctype/parser.h"

typedef struct Operator {
    char spelling[3];
    uint8_t precedence;
} Operator;

// Longer ones come first.
static const Operator operators[] = {
    {"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
    {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
    {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10},
};

static Value parse_unary(Parser *parser);
static Value parse_expression(Parser *parser);

static Value flawed_value(const Parser *parser, const Flaw *flaw) {
    return (Value){.type = ab_flawed_type(parser->arena, flaw), .flaw = flaw};
}

// For an operation that `operand` does not allow.
static Value refuse(const Parser *parser, Value operand, Location at, const char *reason) {
    const Flaw *flaw = operand.type->flaw;
    return flawed_value(parser, flaw ? flaw : ab_flaw_at(parser, at, reason));
}

static Value size_value(const Parser *parser, uint64_t bits, const Flaw *flaw) {
    return (Value){.type = &parser->model->scalars[ABIDE_SIZE], .bits = bits, .flaw = flaw};
}

// Adds the members of anonymous members too, with their offsets in the whole.
static void index_members(Arena *arena, Table *index, const Type *record, uint32_t base) {
    for (uint32_t i = 0; i < record->count; i++) {
        Member member = record->members[i];
        member.offset += base;
        if (member.name)
            ab_table_insert(arena, index, ab_text(member.name), NULL)->pointer =
                ab_duplicate(arena, &member, sizeof member);
        else if (ab_is_record(member.type))
            index_members(arena, index, member.type, member.offset);
    }
}

// A record gets an index when it is first looked into.
static const Member *find_member(const Parser *parser, const Type *record, Text name) {
    const Text address = {(const char *)&record->members, sizeof record->members};
    TableEntry *index =
        ab_table_insert(parser->arena, &parser->scope->member_indexes, address, NULL);
    if (!index->object) {
        index->object = AB_NEW(parser->arena, Table);
        index_members(parser->arena, index->object, record, 0);
    }
    const TableEntry *found = ab_table_find(index->object, name);
    return found ? found->pointer : NULL;
}

static Value parse_member_of(Parser *parser, Value object) {
    const Location at = ab_here(parser);
    if (parser->symbol != SYMBOL_NAME)
        ab_lex_fail(&parser->lexer, "a member's name");
    const Text name = ab_take(parser);
    const Type *type = object.type;
    if (type->is_incomplete)
        return flawed_value(parser, ab_flaw_if_incomplete(parser->arena, type, at));
    const bool searchable = ab_is_record(type) && type->weight <= MAX_TYPE_WEIGHT;
    const Member *member = searchable ? find_member(parser, type, name) : NULL;
    if (!member || member->is_bit_field)
        return flawed_value(parser, ab_flaw(parser->arena, at, name,
                                            member ? "is a bit-field" : "is not a member"));
    object.type = member->type;
    object.bits += member->offset;
    return object;
}

static Value dereferenced(const Parser *parser, Value pointer, Location at) {
    const Type *type = ab_decayed(parser, pointer.type);
    if (type->kind != ABIDE_KIND_POINTER)
        return refuse(parser, pointer, at, "this needs a pointer or an array");
    Value object = ab_converted(parser, pointer, type, at);
    object.type = type->element;
    object.is_object = true;
    return object;
}

static Value parse_postfix(Parser *parser, Value value) {
    for (;;) {
        const Location at = ab_here(parser);
        if (ab_accept(parser, '.')) {
            value = parse_member_of(parser, value);
        } else if (ab_accept_run(parser, "->")) {
            value = parse_member_of(parser, dereferenced(parser, value, at));
        } else if (ab_accept(parser, '[')) {
            const Value index = ab_parse_constant(parser);
            ab_expect(parser, ']');
            value = dereferenced(parser, value, at);
            value.bits += index.bits * value.type->size;
            value.flaw = value.flaw ? value.flaw : index.flaw;
        } else if (parser->symbol == '(') {
            ab_skip_group(parser);
            const Type *callee = dereferenced(parser, value, at).type;
            value = refuse(parser, value, at, "a call is not a constant");
            if (callee->kind == ABIDE_KIND_FUNCTION)
                value.type = callee->prototype->result;
        } else {
            return value;
        }
    }
}

static Value parse_offsetof(Parser *parser) {
    ab_expect(parser, '(');
    const Value object = {.type = ab_parse_type_name(parser), .is_object = true};
    ab_expect(parser, ',');
    const Value member = parse_postfix(parser, parse_member_of(parser, object));
    ab_expect(parser, ')');
    return size_value(parser, member.bits, member.flaw);
}

static Value parse_string(Parser *parser) {
    const Location at = ab_here(parser);
    uint64_t length = 1;
    for (; parser->symbol == SYMBOL_STRING; ab_advance(parser))
        length += ab_lex_unquote(parser->arena, &parser->lexer).length;
    return (Value){
        .type = ab_make_array(parser->arena, &parser->model->scalars[ABIDE_CHAR], length, at),
        .flaw = ab_flaw_at(parser, at, "a string is not an integer constant"),
    };
}

// The type that L, u8, u or U gives a character; NULL without any of them.
static const Type *prefixed_type(const DataModel *model, Text prefix) {
    if (prefix.length == 0)
        return NULL;
    if (ab_text_is(prefix, "L"))
        return ab_integer_type(model, model->wchar_size, model->wchar_is_signed);
    if (prefix.length > 1)
        return &model->scalars[ABIDE_UINT8];
    return &model->scalars[*prefix.start == 'u' ? ABIDE_UINT16 : ABIDE_UINT32];
}

static Value parse_character(Parser *parser, Text prefix) {
    const Value value = ab_character_value(parser, prefixed_type(parser->model, prefix));
    ab_advance(parser);
    return value;
}

static Value parse_name(Parser *parser) {
    const Location at = ab_here(parser);
    const Text name = ab_take(parser);
    if (parser->symbol == SYMBOL_CHARACTER)
        return parse_character(parser, name);
    const Binding *binding = ab_binding(parser->scope, name);
    if (binding && binding->kind != BINDING_TYPEDEF) {
        Value value = binding->value;
        if (value.is_object)
            value.flaw = ab_flaw(parser->arena, at, name, "is not a constant");
        return value;
    }
    if (ab_text_is(name, "offsetof"))
        return parse_offsetof(parser);
    if (ab_text_is(name, "true") || ab_text_is(name, "false"))
        return (Value){.type = &parser->model->scalars[ABIDE_BOOL], .bits = *name.start == 't'};
    while (ab_accept(parser, SYMBOL_STRING)) // as in L"text"
        continue;
    return flawed_value(parser, ab_flaw(parser->arena, at, name,
                                        parser->lexer.source->preprocessed
                                            ? "is not a known constant"
                                            : "is not a known constant: if it is a macro, put the "
                                              "text in a file, and use --header"));
}

static Value parse_primary(Parser *parser) {
    switch (parser->symbol) {
    case SYMBOL_NAME: return parse_name(parser);
    case SYMBOL_STRING: return parse_string(parser);
    case SYMBOL_CHARACTER: return parse_character(parser, ab_text(""));
    case WORD_OFFSETOF: ab_advance(parser); return parse_offsetof(parser);
    case SYMBOL_NUMBER: {
        const Value value = ab_number_value(parser);
        ab_advance(parser);
        return value;
    }
    default:
        // Manual pages write `.count` for a later parameter.
        if (!ab_accept(parser, '.') || parser->symbol != SYMBOL_NAME)
            ab_lex_fail(&parser->lexer, "an expression");
        return parse_name(parser);
    }
}

static bool starts_parenthesised_type(const Parser *parser) {
    if (parser->symbol != '(')
        return false;
    const Parser ahead = ab_peek(parser);
    return ab_starts_type(&ahead);
}

const Type *ab_parse_type_operand(Parser *parser) {
    ab_expect(parser, '(');
    const Type *type =
        ab_starts_type(parser) ? ab_parse_type_name(parser) : parse_expression(parser).type;
    ab_expect(parser, ')');
    return type;
}

// sizeof and _Alignof.
static Value parse_measure(Parser *parser) {
    const Location at = ab_here(parser);
    const Word *word = parser->word;
    ab_advance(parser);
    const bool of_type = starts_parenthesised_type(parser);
    const Type *type = of_type ? ab_parse_type_operand(parser) : parse_unary(parser).type;
    // gcc gives void and functions a size of 1.
    if (type->kind == ABIDE_KIND_VOID || type->kind == ABIDE_KIND_FUNCTION)
        return size_value(parser, 1, NULL);
    const Flaw *flaw = ab_flaw_if_incomplete(parser->arena, type, at);
    if (word->symbol == WORD_SIZEOF)
        return size_value(parser, type->size, flaw);
    // An object's alignment may come from its declaration or its record, which a Value forgets.
    if (!of_type && !flaw)
        flaw = ab_flaw_at(parser, at, "the alignment of an expression is not supported");
    return size_value(
        parser, word->value == ALIGNOF_PREFERRED ? ab_preferred_align(type) : type->align, flaw);
}

static Value parse_operand(Parser *parser) {
    const Location at = ab_here(parser);
    const uint8_t symbol = parser->symbol;
    if (symbol == WORD_SIZEOF || symbol == WORD_ALIGNOF)
        return parse_measure(parser);
    if (symbol == '+' || symbol == '-' || symbol == '~' || symbol == '!') {
        ab_advance(parser);
        return ab_unary(parser, symbol, parse_unary(parser), at);
    }
    if (ab_accept(parser, WORD_IGNORED))
        return parse_unary(parser);
    if (ab_accept(parser, '*'))
        return dereferenced(parser, parse_unary(parser), at);
    if (ab_accept(parser, '&')) {
        Value address = parse_unary(parser);
        if (!address.is_object)
            return refuse(parser, address, at, "this has no address");
        address.type = ab_pointer_type(parser->arena, parser->model, address.type);
        address.is_object = false;
        return address;
    }
    if (starts_parenthesised_type(parser)) {
        const Type *type = ab_parse_type_operand(parser);
        return ab_converted(parser, parse_unary(parser), type, at);
    }
    if (!ab_accept(parser, '('))
        return parse_postfix(parser, parse_primary(parser));
    const Value value = parse_expression(parser);
    ab_expect(parser, ')');
    return parse_postfix(parser, value);
}

static Value parse_unary(Parser *parser) {
    ab_nest(parser);
    const Value value = parse_operand(parser);
    ab_unnest(parser);
    return value;
}

static const Operator *current_operator(const Parser *parser) {
    const char *text = parser->lexer.token.text.start;
    for (const Operator *each = operators; each < operators + AB_COUNT(operators); each++)
        if (parser->symbol == (uint8_t)each->spelling[0] &&
            (!each->spelling[1] || each->spelling[1] == text[1]))
            return each;
    return NULL;
}

static Value parse_binary(Parser *parser, uint32_t least_precedence) {
    Value left = parse_unary(parser);
    for (const Operator *found;
         (found = current_operator(parser)) && found->precedence >= least_precedence;) {
        const Location at = ab_here(parser);
        const char *spelling = found->spelling;
        ab_accept_run(parser, spelling);
        ab_nest(parser);
        const Value right = parse_binary(parser, found->precedence + 1U);
        ab_unnest(parser);
        left = ab_binary(parser, spelling[1] ? OPERATOR(spelling[0], spelling[1]) : spelling[0],
                         left, right, at);
    }
    return left;
}

static Value parse_expression(Parser *parser) {
    const Value condition = parse_binary(parser, 1);
    const Location at = ab_here(parser);
    if (!ab_accept(parser, '?'))
        return condition;
    ab_nest(parser);
    const Value if_true = parser->symbol == ':' ? condition : parse_expression(parser);
    ab_expect(parser, ':');
    const Value if_false = parse_expression(parser);
    ab_unnest(parser);
    const Value is_false = ab_unary(parser, '!', condition, at);
    Value value = ab_converted(parser, is_false.bits ? if_false : if_true,
                               ab_common_type(parser, if_true.type, if_false.type), at);
    value.flaw = is_false.flaw ? is_false.flaw : value.flaw;
    return value;
}

Value ab_parse_constant(Parser *parser) {
    const Location at = ab_here(parser);
    return ab_unary(parser, '+', parse_expression(parser), at);
}
