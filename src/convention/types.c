// The public interface to C types. A type that a user builds is a copy with an arena of its own.
#include "convention/convention.h"

#include <stdlib.h>

typedef struct StandaloneType {
    Resource resource;
    const Convention *convention;
    Arena arena;
    Type type;
    uint64_t first_block[32];
} StandaloneType;

static void free_type(void *object) {
    StandaloneType *standalone = object;
    ab_arena_free(&standalone->arena);
    free(standalone);
}

static void destroy_type(Resource *resource) {
    StandaloneType *standalone = AB_CONTAINER(resource, StandaloneType, resource);
    ab_resource_release(&standalone->convention->resource);
    free_type(standalone);
}

// All the parts of a type have one model, so the first scalar in it speaks for them.
void ab_require_own_type(const Convention *convention, const Type *type) {
    while (!type->model && !type->is_incomplete && type->kind != ABIDE_KIND_FUNCTION &&
           type->count > 0)
        type = ab_is_record(type) ? type->members[0].type : type->element;
    if (type->model && type->model != convention->model.scalars[ABIDE_BOOL].model)
        ab_fail_as(FAULT_USAGE,
                   "a type was made under a convention whose data model is not that of %s",
                   convention->name);
}

// Leaves the guard.
static const Type *publish(Guard *guard, const Convention *convention, const Type *type) {
    StandaloneType *standalone = ab_heap_alloc(sizeof *standalone);
    ab_undo(free_type, standalone);
    standalone->convention = convention;
    standalone->arena = ab_arena_over(standalone->first_block, sizeof standalone->first_block);
    standalone->type = *ab_type_copy(&standalone->arena, &convention->model, type);
    standalone->type.is_standalone = true;
    ab_guard_leave(guard);
    ab_resource_retain(&convention->resource);
    ab_resource_adopt(convention->resource.context, &standalone->resource, destroy_type);
    return &standalone->type;
}

const abide_type *abide_type_scalar(const abide_convention *convention, abide_scalar scalar) {
    Guard guard;
    if (!ab_is_given(convention, "the convention"))
        return NULL;
    // A hit leaves an earlier failure's message alone, as a chain of calls needs.
    const Type *type = (size_t)scalar < SCALAR_COUNT ? &convention->model.scalars[scalar] : NULL;
    if (type && (type->kind != ABIDE_KIND_VOID || scalar == ABIDE_VOID))
        return type;
    if (AB_FAILED(&guard))
        return NULL;
    if (!type)
        ab_fail_as(FAULT_USAGE, "%d is not an abide_scalar", (int)scalar);
    type = ab_scalar_type(&convention->model, scalar, (Location){0});
    ab_guard_leave(&guard);
    return type;
}

static const Type *derive(const Convention *convention, abide_kind kind, const Type *element,
                          size_t count) {
    Guard guard;
    if (!ab_is_given(convention, "the convention") || !ab_is_given(element, "the element's type"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    ab_require_own_type(convention, element);
    Arena *scratch = &guard.scratch;
    const Location nowhere = {0};
    const Type *type = kind == ABIDE_KIND_ARRAY ? ab_array_type(scratch, element, count, nowhere)
                       : kind == ABIDE_KIND_VECTOR
                           ? ab_vector_type(scratch, &convention->model, element, count, nowhere)
                           : ab_complex_type(scratch, element, nowhere);
    return publish(&guard, convention, type);
}

const abide_type *abide_type_array(const abide_convention *convention, const abide_type *element,
                                   size_t count) {
    return derive(convention, ABIDE_KIND_ARRAY, element, count);
}

const abide_type *abide_type_vector(const abide_convention *convention, const abide_type *element,
                                    size_t count) {
    return derive(convention, ABIDE_KIND_VECTOR, element, count);
}

const abide_type *abide_type_complex(const abide_convention *convention, const abide_type *part) {
    return derive(convention, ABIDE_KIND_COMPLEX, part, 2);
}

const abide_type *abide_type_record(const abide_convention *convention,
                                    const abide_record *record) {
    Guard guard;
    bool given = ab_is_given(convention, "the convention") && ab_is_given(record, "the record") &&
                 (record->count == 0 || ab_is_given(record->members, "the list of members"));
    for (size_t i = 0; given && i < record->count; i++)
        given = ab_is_given(record->members[i].type, "a member's type");
    if (!given)
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    for (size_t i = 0; i < record->count; i++)
        ab_require_own_type(convention, record->members[i].type);
    return publish(&guard, convention,
                   ab_record_type(&guard.scratch, &convention->model, record, (Location){0}));
}

void abide_type_release(const abide_type *type) {
    if (type && type->is_standalone)
        ab_resource_release(&AB_CONTAINER(type, StandaloneType, type)->resource);
}

abide_kind abide_type_kind(const abide_type *type) {
    return type ? type->kind : ABIDE_KIND_VOID;
}

size_t abide_type_size(const abide_type *type) {
    return type ? type->size : 0;
}

size_t abide_type_align(const abide_type *type) {
    return type ? type->align : 0;
}

size_t abide_type_count(const abide_type *type) {
    return type ? type->count : 0;
}

const abide_type *abide_type_element(const abide_type *type) {
    const abide_kind kind = abide_type_kind(type);
    const bool has_element = kind == ABIDE_KIND_POINTER || kind == ABIDE_KIND_COMPLEX ||
                             kind == ABIDE_KIND_VECTOR || kind == ABIDE_KIND_ARRAY;
    return has_element ? type->element : NULL;
}

const abide_member *abide_type_member(const abide_type *type, size_t index) {
    return type && ab_is_record(type) && index < type->count ? &type->members[index] : NULL;
}

const abide_prototype *abide_type_prototype(const abide_type *type) {
    return abide_type_kind(type) == ABIDE_KIND_FUNCTION ? type->prototype : NULL;
}
