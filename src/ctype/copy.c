// Copies a type with all its parts, so that it can outlive the text that declared it.
#include "base/guard.h"
#include "base/table.h"
#include "ctype/type.h"

typedef struct Copier {
    Arena *arena;
    const DataModel *model;
    Arena *scratch;
    Table copies; // by the original's address: a part that is shared is copied once
} Copier;

static Type *copy_type(Copier *copier, const Type *type);

static const char *copy_name(Arena *arena, const char *name) {
    return name ? ab_text_copy(arena, ab_text(name)) : NULL;
}

static bool is_in_model(const DataModel *model, const Type *type) {
    return (uintptr_t)type - (uintptr_t)model < sizeof *model;
}

// `slot` is in the original, and so outlives the table.
static const Type *copy_part(Copier *copier, const Type *const *slot) {
    if (is_in_model(copier->model, *slot))
        return *slot;
    const Text address = {(const char *)slot, sizeof *slot};
    const TableEntry *known = ab_table_find(&copier->copies, address);
    if (known)
        return known->pointer;
    const Type *copy = copy_type(copier, *slot);
    ab_table_insert(copier->scratch, &copier->copies, address, NULL)->pointer = copy;
    return copy;
}

static Type *copy_type(Copier *copier, const Type *type) {
    if (type->flaw || type->kind == ABIDE_KIND_FUNCTION)
        ab_require_complete(type, (Location){0});
    Type *copy = ab_type_variant(copier->arena, type);
    copy->is_standalone = false;
    copy->name = copy_name(copier->arena, type->name);
    if (type->unaligned)
        copy->unaligned = copy_part(copier, &type->unaligned);
    if (type->kind == ABIDE_KIND_POINTER) {
        copy->element = &copier->model->scalars[ABIDE_VOID];
    } else if (ab_is_record(type)) {
        Member *members = ab_duplicate(copier->arena, type->members, type->count * sizeof(Member));
        for (uint32_t i = 0; i < type->count; i++) {
            members[i].type = copy_part(copier, &type->members[i].type);
            members[i].name = copy_name(copier->arena, members[i].name);
        }
        copy->members = members;
    } else if (type->element) {
        copy->element = copy_part(copier, &type->element);
    }
    return copy;
}

Type *ab_type_copy(Arena *arena, const DataModel *model, const Type *type) {
    return copy_type(&(Copier){arena, model, ab_temporary_arena(), {0}}, type);
}
