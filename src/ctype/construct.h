// The constructors behind type.h's. These do not fail on a type that is not allowed: they give one
// with a flaw, so that a header can be read past declarations that mean nothing on the target.
#ifndef ABIDE_CTYPE_CONSTRUCT_H
#define ABIDE_CTYPE_CONSTRUCT_H

#include "ctype/type.h"

const Flaw *ab_flaw(Arena *arena, Location at, Text subject, const char *reason);
_Noreturn void ab_fail_flaw(const Flaw *flaw);

Type *ab_flawed_type(Arena *arena, const Flaw *flaw);

// NULL for a complete type.
const Flaw *ab_flaw_if_incomplete(Arena *arena, const Type *type, Location at);

// NULL if a type may have this size and depth.
const char *ab_exceeded_limit(uint64_t size, uint32_t depth);

// NULL if an attribute may ask for this alignment.
const char *ab_alignment_problem(uint64_t align);

Type *ab_make_array(Arena *arena, const Type *element, uint64_t count, Location at);
const Type *ab_make_vector(Arena *arena, const DataModel *model, const Type *element,
                           uint64_t count, Location at);
const Type *ab_make_complex(Arena *arena, const Type *part, Location at);

// The type under a typedef's name.
const Type *ab_make_named(Arena *arena, const Type *type, Text name);

// The type as an aligned typedef has it. The alignment may be lower than its own.
const Type *ab_make_aligned(Arena *arena, const Type *type, uint32_t align);

// NULL if the member may be in a record.
const Flaw *ab_member_flaw(Arena *arena, const Member *member, Location at);

// Completes `type` in place, or gives it a flaw. It keeps `members`, which stand for those of
// `record`, have no flaws, and receive their offsets.
void ab_lay_out(Arena *arena, const DataModel *model, BitFieldRules rules,
                const abide_record *record, Member *members, Type *type, Location at);

static inline bool ab_lacks_scalar(const DataModel *model, abide_scalar scalar) {
    return scalar != ABIDE_VOID && model->scalars[scalar].kind == ABIDE_KIND_VOID;
}

// The integer type of `size` bytes, or NULL.
const Type *ab_integer_type(const DataModel *model, uint32_t size, bool is_signed);

// What gcc's __alignof__ gives: on i386, more than a double or a long long has in a record.
uint32_t ab_preferred_align(const Type *type);

static inline const Type *ab_without_typedef_align(const Type *type) {
    return type->unaligned ? type->unaligned : type;
}

// gcc lays out an array of _Atomic elements as if they were plain.
static inline const Type *ab_as_element(const Type *type) {
    return type->align_is_declared ? type : ab_without_typedef_align(type);
}

// gcc ignores transparent_union unless the first member fills the union and is not floating.
static inline bool ab_can_be_transparent(const Type *type) {
    if (type->kind != ABIDE_KIND_UNION || type->is_incomplete || type->count == 0)
        return false;
    const Type *first = type->members[0].type;
    return first->size == type->size && !ab_is_real(first) && first->kind != ABIDE_KIND_COMPLEX &&
           first->kind != ABIDE_KIND_VECTOR;
}

// Where compilers differ, a target follows its own.
static inline bool ab_follows_clang(const DataModel *model) {
    return model->microsoft_types || model->apple_types;
}

// Signed and unsigned integers hash alike: char and enumerations differ in that between targets.
static inline uint32_t ab_layout_seed(abide_kind kind, uint32_t size) {
    return (uint32_t)ab_hash_mix(kind == ABIDE_KIND_UNSIGNED ? ABIDE_KIND_SIGNED : kind,
                                 (uint64_t)size << 8);
}

#endif
