// Makes types from other types. layout.c gives a record its offsets.
#include "base/guard.h"
#include "ctype/construct.h"

static Type *refused(Arena *arena, Location at, const char *reason) {
    return ab_flawed_type(arena, ab_flaw(arena, at, (Text){0}, reason));
}

const char *ab_exceeded_limit(uint64_t size, uint32_t depth) {
    if (size > MAX_TYPE_SIZE)
        return "this type is larger than the limit of 1 GiB";
    return depth > MAX_TYPE_DEPTH ? "this type nests deeper than the limit of 128 levels" : NULL;
}

const char *ab_alignment_problem(uint64_t align) {
    if (!ab_is_power_of_two(align))
        return "an alignment must be a power of two";
    return align > MAX_TYPE_ALIGN ? "this alignment is over the limit of 256 MiB" : NULL;
}

const Type *ab_pointer_type(Arena *arena, const DataModel *model, const Type *target) {
    const Type *to_void = &model->scalars[ABIDE_POINTER];
    if (target == to_void->element)
        return to_void;
    Type *pointer = ab_type_variant(arena, to_void);
    pointer->element = target;
    return pointer;
}

// What arrays, vectors and complex types have in common.
static Type *repeat(Arena *arena, abide_kind kind, const Type *element, uint64_t count,
                    Location at) {
    const Flaw *flaw = ab_flaw_if_incomplete(arena, element, at);
    if (flaw)
        return ab_flawed_type(arena, flaw);
    const uint64_t size = count > UINT32_MAX ? UINT64_MAX : count * element->size;
    const char *exceeded = ab_exceeded_limit(size, element->depth + 1U);
    if (exceeded)
        return refused(arena, at, exceeded);
    const uint32_t seed = ab_layout_seed(kind, (uint32_t)size);
    return ab_type_variant(arena,
                           &(Type){.kind = kind,
                                   .size = (uint32_t)size,
                                   .align = element->align,
                                   .natural_align = element->align,
                                   .required_align = element->required_align,
                                   .count = (uint32_t)count,
                                   .weight = element->weight + (element->weight < UINT32_MAX),
                                   .layout = (uint32_t)ab_hash_mix(seed, element->layout),
                                   .depth = (uint8_t)(element->depth + 1),
                                   .is_empty = count == 0 || element->is_empty,
                                   .align_is_declared = element->align_is_declared,
                                   .element = element});
}

Type *ab_make_array(Arena *arena, const Type *element, uint64_t count, Location at) {
    Type *array = element->size % element->align
                      ? refused(arena, at, "an element's size must be a multiple of its alignment")
                      : repeat(arena, ABIDE_KIND_ARRAY, element, count, at);
    // Even with a flaw it is an array, which as a parameter becomes a pointer.
    array->kind = ABIDE_KIND_ARRAY;
    array->element = element;
    if (ab_as_element(element) != element)
        array->align = array->natural_align = ab_preferred_align(ab_as_element(element));
    return array;
}

static bool is_number(const Type *type) {
    return ab_is_real(type) || (ab_is_integer(type) && type->kind != ABIDE_KIND_BOOL);
}

const Type *ab_make_vector(Arena *arena, const DataModel *model, const Type *element,
                           uint64_t count, Location at) {
    if (element->flaw)
        return element;
    if (!is_number(element) || !ab_is_power_of_two(element->size))
        return refused(arena, at, "a vector's elements must be integers or floating-point numbers");
    if (!ab_is_power_of_two(count))
        return refused(arena, at, "the number of a vector's elements must be a power of two");
    Type *vector = repeat(arena, ABIDE_KIND_VECTOR, ab_without_typedef_align(element), count, at);
    if (!vector->flaw)
        vector->align = vector->natural_align = AB_MIN(vector->size, model->vector_align);
    return vector;
}

const Type *ab_make_complex(Arena *arena, const Type *part, Location at) {
    if (!part->flaw && !is_number(part))
        return refused(arena, at, "a complex type's parts must be numbers");
    return repeat(arena, ABIDE_KIND_COMPLEX, ab_without_typedef_align(part), 2, at);
}

const Type *ab_make_named(Arena *arena, const Type *type, Text name) {
    Type *named = ab_type_variant(arena, type);
    named->name = ab_text_copy(arena, name);
    return named;
}

const Type *ab_make_aligned(Arena *arena, const Type *type, uint32_t align) {
    const Type *plain = ab_without_typedef_align(type);
    Type *aligned = ab_type_variant(arena, type);
    aligned->unaligned = plain;
    aligned->align = align;
    aligned->required_align = AB_MAX(align, plain->required_align);
    aligned->align_is_declared = true;
    return aligned;
}

static const Type *flawless(const Type *type) {
    if (type->flaw)
        ab_fail_flaw(type->flaw);
    return type;
}

const Type *ab_array_type(Arena *arena, const Type *element, uint64_t count, Location at) {
    return flawless(ab_make_array(arena, element, count, at));
}

const Type *ab_vector_type(Arena *arena, const DataModel *model, const Type *element,
                           uint64_t count, Location at) {
    return flawless(ab_make_vector(arena, model, element, count, at));
}

const Type *ab_complex_type(Arena *arena, const Type *part, Location at) {
    return flawless(ab_make_complex(arena, part, at));
}

const Type *ab_record_type(Arena *arena, const DataModel *model, const abide_record *record,
                           Location at) {
    if (record->count > MAX_MEMBERS)
        ab_fail_at(at, "more members than the limit of %d", MAX_MEMBERS);
    const uint32_t alignments[] = {record->align, record->pack};
    for (size_t i = 0; i < AB_COUNT(alignments); i++)
        if (alignments[i] && ab_alignment_problem(alignments[i]))
            ab_fail_at(at, "%s", ab_alignment_problem(alignments[i]));
    Member *members = ab_duplicate(arena, record->members, record->count * sizeof(Member));
    for (size_t i = 0; i < record->count; i++) {
        const Flaw *flaw = ab_member_flaw(arena, &members[i], at);
        if (flaw)
            ab_fail_flaw(flaw);
    }
    Type *type = AB_NEW(arena, Type);
    ab_lay_out(arena, model, model->bit_fields, record, members, type, at);
    return flawless(type);
}
