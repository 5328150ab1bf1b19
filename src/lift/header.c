// Writes signatures as C. The header includes nothing and uses only built-in types and its own
// structures, so that any compiler or disassembler can import it.
#include "lift/signatures.h"

#include "ctype/words.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct Writer {
    Header *header;
    Arena *arena; // for what outlives one function
    Buffer *out;
    const Convention *convention;
} Writer;

static void put(const Writer *w, const char *text) {
    ab_append_string(w->out, text);
}

// ---- Names ----

// Keywords that no declaration holds, and names that gcc defines as macros.
static bool is_statement_word(const char *name) {
    static const char *const words[] = {"if",     "else",     "for",   "while",  "do",
                                        "switch", "case",     "goto",  "return", "default",
                                        "break",  "continue", "linux", "unix"};
    for (size_t i = 0; i < AB_COUNT(words); i++)
        if (name[0] == words[i][0] && strcmp(name, words[i]) == 0)
            return true;
    return false;
}

static bool is_identifier(const char *name) {
    for (const char *at = name; *at; at++)
        if (!(isalpha((uint8_t)*at) && (uint8_t)*at < 0x80) && *at != '_' &&
            !(isdigit((uint8_t)*at) && at != name))
            return false;
    ab_prepare_words();
    const Word *word = ab_find_word(name, (uint32_t)strlen(name));
    return *name && !(word && word->symbol != SYMBOL_NAME) && !is_statement_word(name);
}

static bool take_name(const Writer *w, const char *name) {
    bool is_new;
    ab_table_insert(w->arena, &w->header->names, ab_text(name), &is_new);
    return is_new;
}

// A name that C allows and no other function has.
static const char *name_for(const Writer *w, const abide_function *function) {
    char *name = function->name ? ab_text_copy(w->arena, ab_text(function->name))
                                : ab_format(w->arena, "sub_%" PRIx64, function->address);
    for (char *at = name; *at; at++)
        if (!isalnum((uint8_t)*at) || (uint8_t)*at >= 0x80)
            *at = '_';
    if (!is_identifier(name))
        name = ab_format(w->arena, "fn_%s", name);
    const char *unique = name;
    for (uint32_t n = w->header->names.count; !take_name(w, unique); n++)
        unique = ab_format(w->arena, "%s_%" PRIu32, name, n);
    return unique;
}

static void put_label(const Writer *w, const char *symbol) {
    put(w, " __asm__(\"");
    for (const char *at = symbol; *at; at++)
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            ab_append_format(w->out, "\\%03o", (uint8_t)*at);
        else
            ab_append(w->out, at, 1);
    put(w, "\")");
}

// ---- Types that were declared ----

static const char *integer_name(const Writer *w, uint32_t size) {
    if (size == 0 || size == WORD_BYTES)
        return w->convention->model.long_size == WORD_BYTES ? "long" : "long long";
    return size == 1 ? "char" : size == 2 ? "short" : size == 4 ? "int" : "__int128";
}

static const char *real_name(const Writer *w, uint32_t size) {
    if (size > WORD_BYTES)
        return w->convention->model.long_double == LONG_DOUBLE_QUAD ? "long double" : "__float128";
    return size == 2 ? "_Float16" : size == 4 ? "float" : "double";
}

static const char *type_name(const Writer *w, const Type *type);

static void add_member(const Writer *w, Buffer *body, const Member *member, uint32_t index) {
    Buffer suffix = {.arena = w->arena};
    const Type *type = member->type;
    for (; type->kind == ABIDE_KIND_ARRAY; type = type->element)
        ab_append_format(&suffix, "[%" PRIu32 "]", type->count);
    if (member->is_bit_field)
        ab_append_format(&suffix, " : %d", member->bit_width);
    if (member->type->align && member->offset % member->type->align)
        ab_append_string(&suffix, " __attribute__((packed))");
    ab_append_format(body, " %s", type_name(w, type));
    if (!member->is_bit_field || member->name)
        ab_append_format(body, " m%" PRIu32, index);
    ab_append_format(body, "%s;", ab_buffer_string(&suffix));
}

// Defines a type with this body, unless there is one, and returns its name.
static const char *define(const Writer *w, const char *keyword, const char *body) {
    const char *text = ab_format(w->arena, "%s {%s }", keyword, body);
    bool is_new;
    TableEntry *entry = ab_table_insert(w->arena, &w->header->records, ab_text(text), &is_new);
    if (is_new) {
        entry->pointer = ab_format(w->arena, "record_%" PRIu32, w->header->records.count);
        take_name(w, entry->pointer);
        ab_append_format(w->header->out, "typedef %s %s;\n", text, (const char *)entry->pointer);
    }
    return entry->pointer;
}

static const char *record_name(const Writer *w, const Type *type) {
    Buffer body = {.arena = w->arena};
    for (uint32_t i = 0; i < type->count; i++)
        add_member(w, &body, &type->members[i], i);
    const char *keyword = type->kind == ABIDE_KIND_UNION ? "union" : "struct";
    if (type->required_align)
        keyword =
            ab_format(w->arena, "%s __attribute__((aligned(%" PRIu32 ")))", keyword, type->align);
    return define(w, keyword, ab_buffer_string(&body));
}

// gcc and clang agree on no other way to write a complex __float128.
static const char *complex_name(const Writer *w, const char *part) {
    static const char name[] = "complex_float128";
    if (strcmp(part, "__float128") != 0)
        return ab_format(w->arena, "_Complex %s", part);
    bool is_new;
    ab_table_insert(w->arena, &w->header->records, ab_text(name), &is_new);
    if (is_new)
        ab_append_format(w->header->out, "typedef _Complex float %s __attribute__((mode(TC)));\n",
                         name);
    return name;
}

static const char *type_name(const Writer *w, const Type *type) {
    switch (type->kind) {
    case ABIDE_KIND_BOOL: return "_Bool";
    case ABIDE_KIND_SIGNED: return type->size == 1 ? "signed char" : integer_name(w, type->size);
    case ABIDE_KIND_UNSIGNED:
        return ab_format(w->arena, "unsigned %s", integer_name(w, type->size));
    case ABIDE_KIND_POINTER:
        return type->element && ab_is_integer(type->element) && type->element->size == 1 ? "char *"
                                                                                         : "void *";
    case ABIDE_KIND_FLOAT: return real_name(w, type->size);
    case ABIDE_KIND_EXTENDED: return "long double";
    case ABIDE_KIND_COMPLEX: return complex_name(w, type_name(w, type->element));
    case ABIDE_KIND_VECTOR:
        return ab_format(w->arena, "%s __attribute__((vector_size(%" PRIu32 ")))",
                         type_name(w, type->element), type->size);
    case ABIDE_KIND_STRUCT:
    case ABIDE_KIND_UNION: return record_name(w, type);
    default: return "void";
    }
}

// ---- Types that were recovered ----

static const char *operand_type(const Writer *w, const abide_place *operand) {
    const RegisterClass class_of =
        operand->reg == NO_REG ? CLASS_INTEGER
                               : ab_register_class(w->convention->architecture, operand->reg);
    if (class_of == CLASS_X87)
        return "long double";
    if (class_of == CLASS_FLOAT)
        return operand->size == 0 || operand->size > 4 ? "double" : "float";
    return operand->is_pointer ? "void *" : integer_name(w, operand->size);
}

// Several words, as one aggregate that is placed the same.
static const char *words_type(const Writer *w, abide_places words) {
    Buffer body = {.arena = w->arena};
    for (size_t i = 0; i < words.count; i++) {
        abide_place word = words.items[i];
        word.size = WORD_BYTES;
        ab_append_format(&body, " %s m%zu;", operand_type(w, &word), i);
    }
    return define(w, "struct", ab_buffer_string(&body));
}

static void put_typed(const Writer *w, const char *type, const char *name) {
    put(w, type);
    put(w, *name && type[strlen(type) - 1] != '*' ? " " : "");
    put(w, name);
}

static void put_parameter(const Writer *w, size_t index, const char *type, const char *name) {
    put(w, index ? ", " : "");
    put_typed(w, type, name);
}

static uint32_t count_of_class(const Writer *w, abide_places operands, RegisterClass class_of) {
    uint32_t count = 0;
    for (size_t i = 0; i < operands.count; i++)
        count += ab_register_class(w->convention->architecture, operands.items[i].reg) == class_of;
    return count;
}

// A scalar reaches the stack only when the registers of its kind are taken.
static size_t put_stack_parameters(const Writer *w, const abide_function *function, size_t count) {
    const Rules *rules = &w->convention->arguments;
    const abide_places words = function->stack_inputs;
    const bool are_integers =
        rules->slots != SLOTS_NONE ||
        count_of_class(w, function->inputs, CLASS_INTEGER) == rules->queues[QUEUE_INTEGER].count;
    const bool are_floats =
        count_of_class(w, function->inputs, CLASS_FLOAT) == rules->queues[QUEUE_FLOAT].count;
    if (words.count && !are_integers && !are_floats) {
        put_parameter(w, count, words.count <= 2 ? "long double" : words_type(w, words), "stack0");
        return count + 1;
    }
    for (size_t i = 0; i < words.count; i++) {
        const char *real = words.items[i].size == 4 ? "float" : "double";
        put_parameter(w, count++, are_integers ? operand_type(w, &words.items[i]) : real, "");
        ab_append_format(w->out, " stack%" PRIu32, words.items[i].stack);
    }
    return count;
}

static size_t put_recovered_parameters(const Writer *w, const abide_function *function) {
    static const char *const of_main[] = {"int", "char **", "char **"};
    const bool is_main = function->name && strcmp(function->name, "main") == 0;
    size_t count = 0;
    for (; count < function->inputs.count; count++) {
        const abide_place *input = &function->inputs.items[count];
        put_parameter(w, count,
                      is_main && count < AB_COUNT(of_main) ? of_main[count]
                                                           : operand_type(w, input),
                      w->convention->architecture->registers[input->reg].name);
    }
    return put_stack_parameters(w, function, count);
}

static const char *recovered_result(const Writer *w, const abide_function *function) {
    if (function->name && strcmp(function->name, "main") == 0)
        return "int";
    if (function->outputs.count > 1)
        return words_type(w, function->outputs);
    return function->outputs.count ? operand_type(w, function->outputs.items) : "void";
}

// ---- Functions ----

static size_t put_declared_parameters(const Writer *w, const Prototype *declared) {
    for (size_t i = 0; i < declared->count; i++) {
        const char *name = declared->param_names ? declared->param_names[i] : NULL;
        put_parameter(w, i, type_name(w, declared->params[i]),
                      name && is_identifier(name) ? name : "");
    }
    return declared->count;
}

static void put_registers(const Writer *w, const char *verb, abide_places operands) {
    for (size_t i = 0; i < operands.count; i++) {
        put(w, i ? " " : verb);
        put(w, w->convention->architecture->registers[operands.items[i].reg].name);
    }
}

void ab_header_add(Header *header, const abide_function *function, const Prototype *declared,
                   const char *under) {
    // The line is made apart, as the types that it needs go before it.
    header->line.arena = header->out->arena;
    header->line.count = 0;
    const Writer w = {header, header->out->arena, &header->line, function->convention};
    const char *name = name_for(&w, function);
    put(&w, function->noreturn ? "__attribute__((noreturn)) " : "");
    put_typed(&w, declared ? type_name(&w, declared->result) : recovered_result(&w, function),
              name);
    put(&w, "(");
    const size_t count =
        declared ? put_declared_parameters(&w, declared) : put_recovered_parameters(&w, function);
    put(&w, count == 0           ? (function->variadic ? ")" : "void)")
            : function->variadic ? ", ...)"
                                 : ")");
    if (function->name && strcmp(function->name, name) != 0)
        put_label(&w, function->name);
    ab_append_format(w.out, "; /* 0x%" PRIx64, function->address);
    if (under)
        ab_append_format(w.out, ", under %s", under);
    put_registers(&w, ", also reads ", function->other_inputs);
    put_registers(&w, ", also returns ", function->other_outputs);
    put(&w, " */\n");
    ab_append(header->out, header->line.items, header->line.count);
}
