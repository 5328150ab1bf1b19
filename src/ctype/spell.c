// Writes types as C spells them: what stands before the declared name, then what stands after it.
#include "ctype/type.h"

// Typedefs can make a type whose spelling is far longer than the text that declared it.
enum { MAX_SPELLED_PARTS = 256 };

typedef struct Speller {
    Buffer *out;
    uint32_t start;
    uint32_t parts_left;
} Speller;

static void spell(Speller *speller, const Type *type, const char *name);

// What a pointer, array or function is derived from; otherwise NULL.
static const Type *derived_from(const Type *type) {
    if (type->name)
        return NULL;
    if (type->kind == ABIDE_KIND_FUNCTION)
        return type->prototype->result;
    const bool has_element = type->kind == ABIDE_KIND_POINTER || type->kind == ABIDE_KIND_ARRAY;
    return has_element ? type->element : NULL;
}

static bool needs_parentheses(const Type *type) {
    return type->kind == ABIDE_KIND_POINTER && type->element->kind != ABIDE_KIND_POINTER &&
           derived_from(type->element);
}

static void separate(Speller *speller) {
    Buffer *out = speller->out;
    if (out->count > speller->start && !strchr("*( ", out->items[out->count - 1]))
        ab_append_string(out, " ");
}

static void spell_base(Buffer *out, const Type *type) {
    if (type->name)
        ab_append_string(out, type->name);
    else if (type->kind == ABIDE_KIND_COMPLEX)
        ab_append_format(out, "%s _Complex", type->element->name);
    else if (type->kind == ABIDE_KIND_VECTOR)
        ab_append_format(out, "%s __attribute__((vector_size(%u)))", type->element->name,
                         type->size);
    else
        ab_append_string(out, type->kind == ABIDE_KIND_UNION ? "union {...}" : "struct {...}");
}

// Returns the type at which the spelling starts.
static const Type *spell_before(Speller *speller, const Type *type) {
    const Type *inner = derived_from(type);
    if (!inner) {
        spell_base(speller->out, type);
        return type;
    }
    if (speller->parts_left == 0) {
        ab_append_string(speller->out, "...");
        return type;
    }
    speller->parts_left--;
    const Type *base = spell_before(speller, inner);
    if (type->kind == ABIDE_KIND_POINTER) {
        separate(speller);
        ab_append_string(speller->out, needs_parentheses(type) ? "(*" : "*");
    }
    return base;
}

static void spell_params(Speller *speller, const Prototype *prototype) {
    ab_append_string(speller->out, "(");
    for (size_t i = 0; i < prototype->count; i++) {
        ab_append_string(speller->out, i ? ", " : "");
        spell(speller, prototype->params[i], NULL);
    }
    if (prototype->variadic)
        ab_append_string(speller->out, prototype->count ? ", ...)" : "...)");
    else
        ab_append_string(speller->out, prototype->count ? ")" : "void)");
}

static void spell(Speller *speller, const Type *type, const char *name) {
    const Type *base = spell_before(speller, type);
    if (name && *name) {
        separate(speller);
        ab_append_string(speller->out, name);
    }
    for (; type != base; type = derived_from(type)) {
        if (type->kind == ABIDE_KIND_FUNCTION)
            spell_params(speller, type->prototype);
        else if (type->kind == ABIDE_KIND_POINTER)
            ab_append_string(speller->out, needs_parentheses(type) ? ")" : "");
        else if (type->is_incomplete)
            ab_append_string(speller->out, "[]");
        else
            ab_append_format(speller->out, "[%u]", type->count);
    }
}

void ab_type_spell(Buffer *out, const Type *type, const char *name) {
    spell(&(Speller){out, out->count, MAX_SPELLED_PARTS}, type, name);
}

const char *ab_type_spelling(Arena *arena, const Type *type, const char *name) {
    Buffer spelling = {.arena = arena};
    ab_type_spell(&spelling, type, name);
    return ab_buffer_string(&spelling);
}
