// Makes types, and holds them to their kinds and to the limits.
#include "nstar/type.h"

#define INTEGER(spelling, bytes, ...)                                                              \
    {                                                                                              \
        .form = NST_INTEGER, .kind = NST_SIZED, .is_integral = true, .width = (bytes),             \
        .size = NST_WORD, .weight = 1, .name = {spelling, sizeof(spelling) - 1}, __VA_ARGS__       \
    }

static const NstType integers[] = {
    INTEGER("u64", 8, .is_signed = false), INTEGER("s64", 8, .is_signed = true),
    INTEGER("u32", 4, .is_signed = false), INTEGER("s32", 4, .is_signed = true),
    INTEGER("u16", 2, .is_signed = false), INTEGER("s16", 2, .is_signed = true),
    INTEGER("u8", 1, .is_signed = false),  INTEGER("s8", 1, .is_signed = true),
};

const NstType ab_nst_literals[2] = {INTEGER("u64", 8, .is_signed = false, .is_literal = true),
                                    INTEGER("s64", 8, .is_signed = true, .is_literal = true)};
const NstType ab_nst_kernel_result = INTEGER("s64", 8, .is_signed = true);

void ab_nst_burn(NstWorkshop *shop, uint64_t fuel) {
    shop->fuel -= (int64_t)fuel;
    if (shop->fuel < 0)
        ab_fail_at(shop->at, "runaway expansion: this program's types and system calls stand for "
                             "far more than its text");
}

NstTypeRef ab_nst_integer(Text name) {
    if (name.length < 2 || name.length > 3)
        return NULL;
    for (size_t i = 0; i < AB_COUNT(integers); i++)
        if (ab_text_equal(name, integers[i].name))
            return &integers[i];
    return NULL;
}

static NstType *new_type(NstWorkshop *shop, NstForm form, NstKind kind) {
    NstType *type = AB_NEW(shop->arena, NstType);
    type->form = (uint8_t)form;
    type->kind = (uint8_t)kind;
    type->weight = 1;
    if (kind == NST_SIZED) {
        type->size = NST_WORD;
        type->opaque_words = 1;
        type->may_point = form == NST_POINTER || form == NST_VARIABLE;
    }
    return type;
}

NstTypeRef ab_nst_variable(NstWorkshop *shop, NstTypes *binder, Text name, NstKind kind) {
    NstType *variable = new_type(shop, NST_VARIABLE, kind);
    variable->has_variables = true;
    variable->name = name;
    variable->index = binder->count;
    AB_PUSH(shop->arena, binder, variable);
    return variable;
}

NstTypeRef ab_nst_continuation(NstWorkshop *shop, NstForm form, uint32_t index) {
    NstType *continuation = new_type(shop, form, NST_CONTINUATION_KIND);
    continuation->index = index;
    return continuation;
}

static _Noreturn void fail_kind(NstWorkshop *shop, NstTypeRef type, const char *wanted) {
    static const char *const kinds[] = {"data", "data of unknown size (Ta)", "a stack (Ts)",
                                        "a continuation (Tc)"};
    const char *found = type->kind == NST_SIZED
                            ? ab_format(shop->arena, "data of %u bytes", type->size)
                            : kinds[type->kind];
    ab_fail_at(shop->at, "expected %s, but '%s' is %s", wanted, ab_nst_show(shop->arena, type),
               found);
}

static void require_sized(NstWorkshop *shop, NstTypeRef type) {
    if (type->kind != NST_SIZED)
        fail_kind(shop, type, "data of a known size");
}

void ab_nst_require_kind(NstWorkshop *shop, NstTypeRef type, NstKind kind) {
    static const char *const wanted[] = {"data of 8 bytes (T8)", "data (Ta)", "a stack (Ts)",
                                         "a continuation (Tc)"};
    bool matches = type->kind == kind;
    if (type->kind == NST_SIZED)
        matches = kind == NST_UNSIZED || (kind == NST_SIZED && type->size == NST_WORD);
    if (!matches)
        fail_kind(shop, type, wanted[kind]);
}

static NstTypeRef adopt_parts(NstWorkshop *shop, NstType *type, const NstTypeRef *parts,
                              uint32_t count) {
    ab_nst_burn(shop, count);
    type->parts = parts;
    type->count = count;
    for (uint32_t i = 0; i < count; i++) {
        type->has_variables |= parts[i]->has_variables;
        type->depth = (uint8_t)AB_MAX(type->depth, parts[i]->depth + 1);
        type->weight += parts[i]->weight;
        if (type->weight > NST_MAX_WEIGHT)
            ab_fail_at(shop->at, "this type expands to more than %d parts", NST_MAX_WEIGHT);
    }
    if (type->depth > NST_MAX_DEPTH)
        ab_fail_at(shop->at, "this type nests more than %d deep", NST_MAX_DEPTH);
    return type;
}

static void lay_out_structure(NstWorkshop *shop, NstType *type) {
    type->size = 0;
    type->opaque_words = 0;
    type->is_integral = true;
    for (uint32_t i = 0; i < type->count; i++) {
        const NstTypeRef field = type->parts[i];
        require_sized(shop, field);
        if (type->size / NST_WORD < NST_TRACKED_WORDS)
            type->opaque_words |= field->opaque_words << type->size / NST_WORD;
        type->size += field->size;
        type->is_integral &= field->is_integral;
        type->may_point |= field->may_point;
    }
}

static NstTypeRef make_stack(NstWorkshop *shop, const NstTypeRef *parts, uint32_t count) {
    const uint32_t cells = count - 1;
    const NstTypeRef rest = parts[cells];
    ab_nst_require_kind(shop, rest, NST_STACK_KIND);
    if (cells == 0)
        return rest;
    const uint32_t below = nst_cell_count(rest) + 1;
    NstTypeRef *all = ab_alloc_raw(shop->arena, (cells + below) * sizeof *all);
    for (uint32_t i = 0; i < cells; i++) {
        require_sized(shop, parts[i]);
        all[i] = parts[i];
    }
    memcpy(all + cells, rest->form == NST_STACK ? rest->parts : &rest, below * sizeof *all);
    return adopt_parts(shop, new_type(shop, NST_STACK, NST_STACK_KIND), all, cells + below);
}

NstTypeRef ab_nst_compound(NstWorkshop *shop, NstForm form, const NstTypeRef *parts,
                           uint32_t count) {
    if (form == NST_STACK)
        return make_stack(shop, parts, count);
    NstType *type = new_type(shop, form, NST_SIZED);
    adopt_parts(shop, type, ab_duplicate(shop->arena, parts, count * sizeof *parts), count);
    if (form == NST_STRUCTURE)
        lay_out_structure(shop, type);
    return type;
}

NstTypeRef ab_nst_code(NstWorkshop *shop, NstTypes binders, const NstContext *context) {
    ab_nst_require_kind(shop, context->stack, NST_STACK_KIND);
    ab_nst_require_kind(shop, context->continuation, NST_CONTINUATION_KIND);
    NstType *code = new_type(shop, NST_CODE, NST_SIZED);
    code->binders = binders;
    code->destroyed = context->destroyed;
    NstTypeRef parts[2 + NST_REGISTERS] = {context->stack, context->continuation};
    uint32_t count = 2;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++) {
        if (!context->registers[reg])
            continue;
        require_sized(shop, context->registers[reg]);
        code->inputs |= nst_only(reg);
        parts[count++] = context->registers[reg];
    }
    return adopt_parts(shop, code, ab_duplicate(shop->arena, parts, count * sizeof *parts), count);
}

// Only a value whose type names the stack can lead back to code that sees more of it.
bool ab_nst_is_dead_end(NstTypeRef code) {
    NST_EACH_REGISTER (reg, code->inputs)
        if (nst_input_of(code, reg)->has_variables)
            return false;
    return nst_stack_of(code)->form == NST_VARIABLE &&
           nst_continuation_of(code)->form == NST_VARIABLE;
}

NstTypeRef ab_nst_return_type(NstTypeRef code) {
    const NstTypeRef place = nst_continuation_of(code);
    const NstTypeRef stack = nst_stack_of(code);
    if (place->form == NST_IN_REGISTER)
        return nst_input_of(code, place->index);
    const bool in_sight = place->form == NST_IN_CELL && place->index < nst_cell_count(stack);
    return in_sight ? stack->parts[place->index] : NULL;
}
