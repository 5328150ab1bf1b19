// Reads the arguments of `abide call`. They are written as C initialisers, with three additions:
// `out`, `out[N]` and `&VALUE` make memory for a pointer to point at, and a whole argument that is
// a string needs no quotes.
#include "cli/call.h"

#include "base/lexer.h"

#include <ctype.h>
#include <dlfcn.h>
#include <strings.h>

static const Syntax syntax = {.name_start = CHARS_LETTER, .name_rest = CHARS_LETTER | CHARS_DIGIT};

typedef struct Reader {
    CallReader *call;
    const char *name;
    Lexer lexer;
    uint32_t depth;
} Reader;

void *call_allocate(Arena *arena, const Type *type) {
    const uint32_t align = AB_MAX(type->align, 16);
    return ab_align_pointer(ab_alloc(arena, (size_t)type->size + align), align);
}

static _Noreturn void fail_range(const Reader *reader, Location at, const Type *type,
                                 uint32_t bits) {
    Buffer spelled = {.arena = reader->call->arena};
    ab_type_spell(&spelled, type, NULL);
    if (bits != 8 * type->size)
        ab_append_format(&spelled, " : %u", bits);
    ab_fail_at(at, "this number does not fit in %s", ab_buffer_string(&spelled));
}

// ---- Numbers ----

typedef struct Integer {
    Wide magnitude;
    uint32_t base;
    bool overflows;
    const char *suffix;
} Integer;

// As in C, a leading zero means octal.
static Integer scan_integer(const char *text) {
    Integer integer = {.base = *text == '0' ? 8 : 10};
    const int letter = *text == '0' ? tolower((uint8_t)text[1]) : 0;
    if ((letter == 'x' || letter == 'b' || letter == 'o') && isxdigit((uint8_t)text[2])) {
        integer.base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
        text += 2;
    }
    for (uint32_t digit; (digit = ab_digit_value(*text)) < integer.base; text++) {
        integer.overflows |= integer.magnitude > (~(Wide)0 - digit) / integer.base;
        integer.magnitude = integer.magnitude * integer.base + digit;
    }
    integer.suffix = text;
    return integer;
}

static Integer read_magnitude(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    Integer integer = {.magnitude = ab_lex_is(lexer, "true"), .base = 10};
    if (lexer->token.kind == TOKEN_NUMBER) {
        integer = scan_integer(lexer->token.text.start);
        if (integer.suffix + strspn(integer.suffix, "uUlL") != lexer->next)
            ab_lex_fail(lexer, "a whole number");
    } else if (lexer->token.kind == TOKEN_CHARACTER) {
        const Text text = ab_lex_unquote(reader->call->arena, lexer);
        uint32_t code = (uint8_t)*text.start;
        if (text.length != 1 &&
            (text.length == 0 || ab_utf8_decode(text.start, &code) != text.length))
            ab_lex_fail(lexer, "one character");
        integer = (Integer){.magnitude = code, .base = 16};
    } else if (!ab_lex_is(lexer, "true") && !ab_lex_is(lexer, "false")) {
        ab_lex_fail(lexer, "a whole number");
    }
    ab_lex_next(lexer);
    return integer;
}

// An enumerator, or a number with its sign.
static Integer read_signed(Reader *reader, bool *is_negative) {
    Lexer *lexer = &reader->lexer;
    uint64_t bits;
    if (ab_scope_find_enumerator(reader->call->scope, lexer->token.text, &bits, is_negative)) {
        ab_lex_next(lexer);
        return (Integer){.magnitude = *is_negative ? -bits : bits, .base = 16};
    }
    *is_negative = !ab_lex_accept(lexer, "+") && ab_lex_accept(lexer, "-");
    return read_magnitude(reader);
}

static void store_bits(uint8_t *bytes, Bits bits, Wide value) {
    for (uint32_t i = 0, at = bits.offset; i < bits.width; i++, at++) {
        const uint32_t bit = 1U << at % 8;
        bytes[at / 8] = (uint8_t)(value >> i & 1 ? bytes[at / 8] | bit : bytes[at / 8] & ~bit);
    }
}

// A number that is not decimal may be the bit pattern of a negative one.
static void read_integer(Reader *reader, const Type *type, uint8_t *bytes, Bits bits) {
    const Location at = ab_lex_location(&reader->lexer);
    bool is_negative;
    const Integer integer = read_signed(reader, &is_negative);
    Wide most = type->kind == ABIDE_KIND_BOOL ? 1 : ~(Wide)0 >> (128 - bits.width);
    if (type->kind == ABIDE_KIND_SIGNED && (is_negative || integer.base == 10))
        most = most / 2 + is_negative;
    else if (is_negative)
        most = 0;
    if (integer.overflows || integer.magnitude > most)
        fail_range(reader, at, type, bits.width);
    store_bits(bytes, bits, is_negative ? -integer.magnitude : integer.magnitude);
}

static void read_real(Reader *reader, const Type *type, void *bytes) {
    Lexer *lexer = &reader->lexer;
    bool is_in_range;
    const char *end = call_read_real(type, lexer->token.text.start, bytes, &is_in_range);
    if (end == lexer->token.text.start)
        ab_lex_fail(lexer, "a number");
    if (!is_in_range)
        fail_range(reader, ab_lex_location(lexer), type, 8 * type->size);
    lexer->next = end + (*end && strchr("fFlL", *end));
    ab_lex_next(lexer);
}

// ---- Aggregates ----

static void read_value(Reader *reader, const Type *type, uint8_t *bytes);

static bool list_goes_on(Lexer *lexer, bool is_first) {
    if (!is_first && !ab_lex_is(lexer, "}") && !ab_lex_accept(lexer, ","))
        ab_lex_fail(lexer, "',' or '}'");
    return !ab_lex_accept(lexer, "}");
}

static _Noreturn void fail_surplus(const Reader *reader) {
    ab_fail_at(ab_lex_location(&reader->lexer), "there is no room for another value");
}

static uint32_t read_designator(Reader *reader, const Type *type) {
    Lexer *lexer = &reader->lexer;
    for (uint32_t i = 0; i < type->count; i++) {
        if (type->members[i].name && ab_lex_accept(lexer, type->members[i].name)) {
            ab_lex_expect(lexer, "=");
            return i;
        }
    }
    ab_lex_fail(lexer, "the name of a member");
}

static void read_members(Reader *reader, const Type *type, uint8_t *bytes) {
    Lexer *lexer = &reader->lexer;
    for (uint32_t next = 0; list_goes_on(lexer, next == 0);) {
        if (ab_lex_accept(lexer, "."))
            next = read_designator(reader, type);
        while (next < type->count && call_is_padding(&type->members[next]))
            next++;
        if (next == type->count)
            fail_surplus(reader);
        const Member *member = &type->members[next];
        if (ab_is_integer(member->type))
            read_integer(reader, member->type, bytes + member->offset, call_bits_of(member));
        else
            read_value(reader, member->type, bytes + member->offset);
        next = type->kind == ABIDE_KIND_UNION ? type->count : next + 1;
    }
}

static void read_aggregate(Reader *reader, const Type *type, uint8_t *bytes) {
    Lexer *lexer = &reader->lexer;
    ab_lex_expect(lexer, "{");
    if (ab_is_record(type)) {
        read_members(reader, type, bytes);
        return;
    }
    for (uint32_t i = 0; list_goes_on(lexer, i == 0); i++) {
        if (i == type->count)
            fail_surplus(reader);
        read_value(reader, type->element, bytes + (size_t)i * type->element->size);
    }
}

static Text read_string(Reader *reader) {
    const Text text = ab_lex_unquote(reader->call->arena, &reader->lexer);
    ab_lex_next(&reader->lexer);
    return text;
}

// ---- Pointers ----

// The number of values in the braces that start here.
static uint32_t count_values(Lexer lexer) {
    uint32_t count = 0, depth = 0;
    bool expects_value = true;
    do {
        const bool closes = ab_lex_is(&lexer, "}");
        if (depth == 1) {
            count += expects_value && !closes;
            expects_value = ab_lex_is(&lexer, ",");
        }
        depth += (uint32_t)(ab_lex_is(&lexer, "{") - closes);
        ab_lex_next(&lexer);
    } while (depth && lexer.token.kind != TOKEN_END);
    return count;
}

// What memory for this pointer is made of; bytes, if it points to void.
static const Type *target_of(const Reader *reader, const Type *pointer, Location at) {
    const Type *target = pointer->element;
    if (target->kind == ABIDE_KIND_VOID)
        return &reader->call->model->scalars[ABIDE_CHAR];
    if (target->is_incomplete || target->kind == ABIDE_KIND_FUNCTION)
        ab_fail_at(at, "the size of what this parameter points to is not known");
    return target;
}

static const Type *read_output_type(Reader *reader, const Type *pointer, Location at) {
    Lexer *lexer = &reader->lexer;
    const Type *target = target_of(reader, pointer, at);
    if (!ab_lex_accept(lexer, "[")) {
        if (pointer->count > 1)
            return ab_array_type(reader->call->arena, target, pointer->count, at);
        if (call_is_character(target))
            ab_fail_at(at, "give the buffer's size, as in out[64]");
        return target;
    }
    const Type *array = ab_array_type(reader->call->arena, target, ab_lex_unsigned(lexer), at);
    ab_lex_expect(lexer, "]");
    return array;
}

static void *read_memory(Reader *reader, const Type *pointer) {
    Lexer *lexer = &reader->lexer;
    CallReader *call = reader->call;
    const Location at = ab_lex_location(lexer);
    const Type *type = target_of(reader, pointer, at);
    const bool is_list = ab_lex_is(lexer, "{");
    bool has_value = true;
    if (ab_lex_accept(lexer, "out")) {
        type = read_output_type(reader, pointer, at);
        has_value = ab_lex_accept(lexer, "=");
    } else if (is_list) {
        Lexer inside = *lexer;
        ab_lex_next(&inside);
        if (!ab_is_record(type) || ab_lex_is(&inside, "{"))
            type = ab_array_type(call->arena, type, count_values(*lexer), at);
    } else {
        ab_lex_expect(lexer, "&");
    }
    // The callee may use the whole of an array parameter, whatever is given for it.
    const Type *whole =
        ab_array_type(call->arena, target_of(reader, pointer, at), pointer->count, at);
    void *memory = call_allocate(call->arena, whole->size > type->size ? whole : type);
    if (!is_list)
        AB_PUSH(call->arena, &call->outputs, (Output){reader->name, type, memory});
    if (has_value)
        read_value(reader, type, memory);
    return memory;
}

static const void *read_function(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    const char *name = ab_text_copy(reader->call->arena, lexer->token.text);
    const void *function = reader->call->library ? dlsym(reader->call->library, name) : NULL;
    if (!function)
        ab_lex_fail(lexer, "a function of the library");
    ab_lex_next(lexer);
    return function;
}

static void read_pointer(Reader *reader, const Type *type, uint8_t *bytes) {
    Lexer *lexer = &reader->lexer;
    const void *pointer = NULL;
    if (lexer->token.kind == TOKEN_NUMBER) {
        read_integer(reader, type, bytes, call_all_bits(type));
        return;
    }
    if (ab_lex_accept(lexer, "NULL") || ab_lex_accept(lexer, "nullptr"))
        pointer = NULL;
    else if (type->element->kind == ABIDE_KIND_FUNCTION)
        pointer = read_function(reader);
    else if (lexer->token.kind == TOKEN_STRING && call_takes_text(type))
        pointer = read_string(reader).start;
    else if (ab_lex_is(lexer, "out") || ab_lex_is(lexer, "&") || ab_lex_is(lexer, "{"))
        pointer = read_memory(reader, type);
    else
        ab_lex_fail(lexer, "NULL, an address, out, &VALUE or {VALUES}");
    memcpy(bytes, &pointer, sizeof pointer);
}

static void read_value(Reader *reader, const Type *type, uint8_t *bytes) {
    Lexer *lexer = &reader->lexer;
    const Location at = ab_lex_location(lexer);
    if (++reader->depth > 2 * MAX_TYPE_DEPTH)
        ab_fail_at(at, "values may nest at most %d deep", 2 * MAX_TYPE_DEPTH);
    if (ab_is_integer(type)) {
        read_integer(reader, type, bytes, call_all_bits(type));
    } else if (ab_is_real(type)) {
        read_real(reader, type, bytes);
    } else if (type->kind == ABIDE_KIND_POINTER) {
        read_pointer(reader, type, bytes);
    } else if (type->kind == ABIDE_KIND_COMPLEX && !ab_lex_is(lexer, "{")) {
        read_value(reader, type->element, bytes);
    } else if (type->kind == ABIDE_KIND_ARRAY && lexer->token.kind == TOKEN_STRING &&
               call_takes_text(type)) {
        const Text text = read_string(reader);
        if (text.length > type->size)
            ab_fail_at(at, "this string is longer than its array of %u", type->size);
        memcpy(bytes, text.start, text.length);
    } else {
        read_aggregate(reader, type, bytes);
    }
    reader->depth--;
}

// ---- Whole arguments ----

static bool is_whole_number(const char *word) {
    const char *suffix = scan_integer(word).suffix;
    return suffix != word && suffix[strspn(suffix, "uUlL")] == '\0';
}

static bool is_quoted(const char *word, char quote) {
    return word[0] == quote && word[1] && word[strlen(word) - 1] == quote;
}

// Whether a word for a pointer to bytes is something other than the text itself.
static bool is_pointer_syntax(const Type *type, const char *word) {
    return strcmp(word, "NULL") == 0 || strcmp(word, "out") == 0 || ab_has_prefix(word, "out[") ||
           is_quoted(word, '"') || (!call_is_string(type) && *word == '{') ||
           (type->element->kind == ABIDE_KIND_VOID && is_whole_number(word));
}

void *call_read(CallReader *call, const char *name, const Type *type, const char *word) {
    uint8_t *bytes = call_allocate(call->arena, type);
    if (type->kind == ABIDE_KIND_POINTER && call_takes_text(type) &&
        !is_pointer_syntax(type, word)) {
        const char *copy = ab_text_copy(call->arena, ab_text(word));
        return memcpy(bytes, &copy, sizeof copy);
    }
    const Source source = ab_source_of(ab_format(call->arena, "<%s>", name), word);
    Reader reader = {.call = call, .name = name};
    ab_lex_start(&reader.lexer, &source, &syntax);
    read_value(&reader, type, bytes);
    if (reader.lexer.token.kind != TOKEN_END)
        ab_lex_fail(&reader.lexer, "the end of the argument");
    return bytes;
}

void *call_read_promoted(CallReader *call, const char *name, const Type *type, const char *word) {
    const Type *promoted = ab_promoted_type(call->model, type);
    if (promoted == type || promoted->kind == ABIDE_KIND_POINTER)
        return call_read(call, name, promoted, word);
    const uint8_t *narrow = call_read(call, name, type, word);
    void *wide = call_allocate(call->arena, promoted);
    if (ab_is_real(type)) {
        *(double *)wide = call_real_as_double(type, narrow);
        return wide;
    }
    const bool is_negative = type->kind == ABIDE_KIND_SIGNED && narrow[type->size - 1] >> 7;
    return memcpy(memset(wide, is_negative ? 0xff : 0, promoted->size), narrow, type->size);
}

static abide_scalar integer_scalar(const char *digits, bool is_negative) {
    const Integer integer = scan_integer(digits);
    const bool is_unsigned = strpbrk(integer.suffix, "uU") != NULL;
    // A signed type reaches one further down than up.
    const Wide size = integer.magnitude - (is_negative && integer.magnitude);
    if (!strpbrk(integer.suffix, "lL") &&
        size <= (is_unsigned || integer.base != 10 ? UINT32_MAX : INT32_MAX))
        return is_unsigned ? ABIDE_UINT32 : ABIDE_INT32;
    return is_unsigned || size > INT64_MAX ? ABIDE_UINT64 : ABIDE_INT64;
}

// Of one that was opened just before `text`; or the end of the text.
static const char *closing_parenthesis(const char *text) {
    for (int depth = 0; *text && (*text != ')' || depth > 0); text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

static const Type *read_cast(const CallReader *call, const char *name, const char **word) {
    const char *start = *word + 1, *end = closing_parenthesis(start);
    const Source *source =
        ab_source_new(call->arena, ab_format(call->arena, "<%s>", name),
                      ab_text_copy(call->arena, (Text){start, (uint32_t)(end - start)}));
    const TypeList types = ab_scope_parse_types(call->scope, source);
    if (types.count != 1 || !*end)
        ab_fail_at((Location){source, source->text}, "expected one type between parentheses");
    *word = end + 1;
    return types.items[0];
}

// NULL unless the whole word is a floating-point literal. A float would be promoted anyway.
static const Type *real_type(const Type *scalars, const char *word) {
    double value;
    bool is_in_range;
    const char *suffix = call_read_real(&scalars[ABIDE_DOUBLE], word, &value, &is_in_range);
    if (suffix == word || isspace((uint8_t)word[0]))
        return NULL;
    if (strcasecmp(suffix, "l") == 0)
        return &scalars[ABIDE_LONG_DOUBLE];
    return !*suffix || strcasecmp(suffix, "f") == 0 ? &scalars[ABIDE_DOUBLE] : NULL;
}

const Type *call_infer_type(const CallReader *call, const char *name, const char **word) {
    const Type *scalars = call->model->scalars;
    const char *digits = *word + (**word == '-' || **word == '+');
    if (**word == '(')
        return read_cast(call, name, word);
    if (is_quoted(*word, '\''))
        return &scalars[ABIDE_INT32];
    if (is_whole_number(digits))
        return &scalars[integer_scalar(digits, **word == '-')];
    const Type *real = real_type(scalars, *word);
    return real ? real : ab_pointer_type(call->arena, call->model, &scalars[ABIDE_CHAR]);
}
