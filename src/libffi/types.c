// libffi's types. Clients describe unions, bit-fields and arrays by giving a structure a size that
// its elements do not add up to, so the size is believed and the elements are fitted into it.
#include "libffi/layer.h"

#define SCALAR(name, c_type, code)                                                                 \
    ffi_type ffi_type_##name = {sizeof(c_type), alignof(c_type), code, NULL}
#define COMPLEX(name, c_type)                                                                      \
    ffi_type ffi_type_complex_##name = {2 * sizeof(c_type), alignof(c_type), FFI_TYPE_COMPLEX,     \
                                        (ffi_type *[]){&ffi_type_##name, NULL}}

SCALAR(void, char, FFI_TYPE_VOID);
SCALAR(uint8, uint8_t, FFI_TYPE_UINT8);
SCALAR(sint8, int8_t, FFI_TYPE_SINT8);
SCALAR(uint16, uint16_t, FFI_TYPE_UINT16);
SCALAR(sint16, int16_t, FFI_TYPE_SINT16);
SCALAR(uint32, uint32_t, FFI_TYPE_UINT32);
SCALAR(sint32, int32_t, FFI_TYPE_SINT32);
SCALAR(uint64, uint64_t, FFI_TYPE_UINT64);
SCALAR(sint64, int64_t, FFI_TYPE_SINT64);
SCALAR(uint128, __uint128_t, FFI_TYPE_UINT128);
SCALAR(sint128, __int128_t, FFI_TYPE_SINT128);
SCALAR(float, float, FFI_TYPE_FLOAT);
SCALAR(double, double, FFI_TYPE_DOUBLE);
SCALAR(longdouble, long double, FFI_TYPE_LONGDOUBLE);
SCALAR(pointer, void *, FFI_TYPE_POINTER);
COMPLEX(float, float);
COMPLEX(double, double);
COMPLEX(longdouble, long double);

// ---- Layout ----

// Threads may lay out one type at once. They write the same values, and the size last.
static bool set_layout(ffi_type *type, size_t size, size_t alignment) {
    if (size == 0)
        return false;
    type->alignment = (unsigned short)alignment;
    __atomic_store_n(&type->size, size, __ATOMIC_RELEASE);
    return true;
}

// The lanes are floats, doubles or integers of one type. The size is rounded up to a power of two.
static bool lay_out_vector(ffi_type *type) {
    const ffi_type *lane = type->elements[0];
    if (!lane || lane->type < FFI_TYPE_FLOAT || lane->type > FFI_TYPE_SINT64 ||
        lane->type == FFI_TYPE_LONGDOUBLE || lane->size == 0)
        return false;
    size_t size = lane->size;
    for (size_t count = 0; type->elements[count]; count++) {
        if (type->elements[count]->type != lane->type)
            return false;
        if (size < (count + 1) * lane->size)
            size *= 2;
    }
    return set_layout(type, size, AB_MIN(size, 16));
}

bool ab_ffi_lay_out(ffi_type *type, size_t *offsets, uint32_t depth) {
    if (!type->elements || depth > MAX_FFI_DEPTH)
        return false;
    if (type->type == FFI_TYPE_VECTOR)
        return lay_out_vector(type);
    size_t size = 0;
    size_t alignment = 1;
    for (ffi_type **each = type->elements; *each; each++) {
        if ((*each)->size == 0 && !ab_ffi_lay_out(*each, NULL, depth + 1))
            return false;
        size = ab_align_up64(size, AB_MAX((*each)->alignment, 1));
        if (offsets)
            *offsets++ = size;
        size += (*each)->size;
        alignment = AB_MAX(alignment, (*each)->alignment);
    }
    return set_layout(type, ab_align_up64(size, alignment), alignment);
}

ffi_status ffi_get_struct_offsets(unsigned abi, ffi_type *type, size_t *offsets) {
    if (!ab_ffi_is_abi(abi))
        return FFI_BAD_ABI;
    return type->type == FFI_TYPE_STRUCT && ab_ffi_lay_out(type, offsets, 0) ? FFI_OK
                                                                             : FFI_BAD_TYPEDEF;
}

// ---- As C types ----

static Type *new_type(Arena *arena, abide_kind kind, size_t size, size_t align) {
    Type *type = AB_NEW(arena, Type);
    *type = (Type){.kind = kind,
                   .size = (uint32_t)size,
                   .align = (uint32_t)AB_MAX(align, 1),
                   .name = "a type"};
    type->natural_align = type->align;
    return type;
}

static const Type *scalar_type(Arena *arena, unsigned code) {
    static const struct {
        uint8_t kind;
        uint8_t size;
    } scalars[] = {
        [FFI_TYPE_VOID] = {ABIDE_KIND_STRUCT, 0}, // as a parameter, it is not passed
        [FFI_TYPE_INT] = {ABIDE_KIND_SIGNED, 4},
        [FFI_TYPE_FLOAT] = {ABIDE_KIND_FLOAT, 4},
        [FFI_TYPE_DOUBLE] = {ABIDE_KIND_FLOAT, 8},
        [FFI_TYPE_LONGDOUBLE] = {__LDBL_MANT_DIG__ == 64 ? ABIDE_KIND_EXTENDED : ABIDE_KIND_FLOAT,
                                 16},
        [FFI_TYPE_UINT8] = {ABIDE_KIND_UNSIGNED, 1},
        [FFI_TYPE_SINT8] = {ABIDE_KIND_SIGNED, 1},
        [FFI_TYPE_UINT16] = {ABIDE_KIND_UNSIGNED, 2},
        [FFI_TYPE_SINT16] = {ABIDE_KIND_SIGNED, 2},
        [FFI_TYPE_UINT32] = {ABIDE_KIND_UNSIGNED, 4},
        [FFI_TYPE_SINT32] = {ABIDE_KIND_SIGNED, 4},
        [FFI_TYPE_UINT64] = {ABIDE_KIND_UNSIGNED, 8},
        [FFI_TYPE_SINT64] = {ABIDE_KIND_SIGNED, 8},
        [FFI_TYPE_POINTER] = {ABIDE_KIND_POINTER, 8},
        [FFI_TYPE_UINT128] = {ABIDE_KIND_UNSIGNED, 16},
        [FFI_TYPE_SINT128] = {ABIDE_KIND_SIGNED, 16},
    };
    Type *type = new_type(arena, scalars[code].kind, scalars[code].size, scalars[code].size);
    type->is_empty = type->size == 0;
    return type;
}

typedef AB_ARRAY(Member) Members;

static size_t end_of(const Member *member) {
    return (size_t)member->offset + member->type->size;
}

// Puts the elements one after another, even past the size. In a packed structure none is more
// aligned than the whole. Returns the sum of their sizes.
static size_t add_elements(Arena *arena, Members *members, const ffi_type *given) {
    size_t end = 0;
    size_t total = 0;
    for (ffi_type *const *each = given->elements; each && *each; each++) {
        const Type *part = ab_ffi_type(arena, *each);
        if (part->size > given->size)
            continue;
        const size_t align =
            given->alignment ? AB_MIN((*each)->alignment, given->alignment) : (*each)->alignment;
        const size_t offset = AB_MIN(ab_align_up64(end, AB_MAX(align, 1)), given->size);
        if (part->size > 0)
            AB_PUSH(arena, members, (Member){.type = part, .offset = (uint32_t)offset});
        end = offset + part->size;
        total += part->size;
    }
    return total;
}

// Moves members back from the end until they fit. Only integers can be bit-fields, which share
// their storage.
static void fit_bit_fields(const Members *members, uint32_t size) {
    uint32_t next_member = size;
    uint32_t next_unshared = size;
    for (uint32_t i = members->count; i-- > 0;) {
        Member *member = &members->items[i];
        const Type *part = member->type;
        const bool may_share = part->kind == ABIDE_KIND_SIGNED || part->kind == ABIDE_KIND_UNSIGNED;
        const uint32_t limit = AB_MAX(may_share ? next_unshared : next_member, part->size);
        if (end_of(member) > limit)
            member->offset = (limit - part->size) / part->align * part->align;
        next_member = AB_MIN(next_member, member->offset);
        next_unshared = may_share ? next_unshared : member->offset;
    }
}

// Elements that were left out are taken to be like the last, or else bytes.
static void add_missing(Arena *arena, Members *members, const Type *record) {
    const Type *last = members->count ? members->items[members->count - 1].type : NULL;
    size_t end = last ? end_of(&members->items[members->count - 1]) : 0;
    while (ab_align_up64(end, record->align) < record->size) {
        const bool repeats = last && end + last->size <= record->size;
        const Type *part = repeats ? last : scalar_type(arena, FFI_TYPE_UINT8);
        AB_PUSH(arena, members, (Member){.type = part, .offset = (uint32_t)end});
        end += part->size;
    }
}

static bool has_whole_member(const Members *members, const Type *record) {
    for (uint32_t i = 0; i < members->count; i++)
        if (ab_align_up(members->items[i].type->size, record->align) == record->size)
            return true;
    return false;
}

static const Type *record_type(Arena *arena, const ffi_type *given) {
    Type *record = new_type(arena, ABIDE_KIND_STRUCT, given->size, given->alignment);
    record->is_opaque = given->size > MAX_CLASSIFIED_SIZE;
    if (record->is_opaque)
        return record;
    Members members = {0};
    if (add_elements(arena, &members, given) > record->size && has_whole_member(&members, record)) {
        record->kind = ABIDE_KIND_UNION;
        for (uint32_t i = 0; i < members.count; i++)
            members.items[i].offset = 0;
    } else {
        add_missing(arena, &members, record);
        fit_bit_fields(&members, record->size);
    }
    record->members = members.items;
    record->count = members.count;
    return record;
}

const Type *ab_ffi_type(Arena *arena, const ffi_type *type) {
    if (ab_ffi_is_scalar(type))
        return scalar_type(arena, type->type);
    if (type->type == FFI_TYPE_STRUCT)
        return record_type(arena, type);
    const Type *element = scalar_type(arena, type->elements[0]->type);
    const bool is_complex = type->type == FFI_TYPE_COMPLEX;
    Type *made =
        is_complex ? new_type(arena, ABIDE_KIND_COMPLEX, 2 * (size_t)element->size, element->align)
                   : new_type(arena, ABIDE_KIND_VECTOR, type->size, AB_MIN(type->size, 16));
    made->element = element;
    made->count = made->size / element->size;
    return made;
}
