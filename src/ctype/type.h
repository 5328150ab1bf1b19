// C types, laid out for one data model. A type does not change once it is complete.
#ifndef ABIDE_CTYPE_TYPE_H
#define ABIDE_CTYPE_TYPE_H

#include "abide.h"
#include "base/source.h"

typedef struct abide_type Type;
typedef abide_member Member;
typedef abide_prototype Prototype;

// Stated limits. Past one, the input is refused.
enum {
    MAX_PARAMS = 1024,
    MAX_MEMBERS = 1 << 16,
    MAX_TYPE_DEPTH = 128,
    MAX_TYPE_SIZE = 1 << 30,
    MAX_TYPE_ALIGN = 1 << 28,
    MAX_TYPE_WEIGHT = 1 << 20, // of a type that is passed by value
};

// Why a type has no layout, or an expression no value. It is an error only once that is needed.
typedef struct Flaw {
    Location at;
    Text subject; // optional; the message quotes it before the reason
    const char *reason;
} Flaw;

struct abide_type {
    abide_kind kind;
    uint32_t size;
    uint32_t align;
    // The alignment that the type's parts call for: `align` without any attribute on the record
    // itself or on a typedef.
    uint32_t natural_align;
    // The largest alignment that an attribute demands of the type or of anything in it, or 0.
    uint32_t required_align;
    uint32_t count;  // of members or elements; 2 if complex; as declared for a parameter `a[N]`
    uint32_t weight; // nodes that a walk over all members visits, each array once; saturates
    uint32_t layout; // a hash of the sizes, kinds and offsets of the parts; see abide_value
    uint16_t model;  // of a scalar: equal for data models that lay all types out alike
    uint8_t depth;
    bool is_incomplete;  // void, a record that is only declared, an array without a size, a flaw
    bool is_empty;       // holds no data: only padding, and arrays and records that are empty
    bool is_transparent; // a union that is passed as its first member
    bool is_opaque;      // a record whose contents are unknown, which is passed as the largest are
    bool is_standalone;  // made by the public interface, and released on its own
    bool is_bfloat;      // a 2-byte float that is __bf16, not IEEE's half
    bool widens_to_double;  // as a variable argument
    bool align_is_declared; // by an attribute on the type itself, or on an array's element
    union {
        const Type *element; // pointer, array, vector, complex
        const Member *members;
        const Prototype *prototype;
    };
    // The type without the alignment that a typedef gave it, which is how it is passed; or NULL.
    const Type *unaligned;
    const char *name; // as in C, "unsigned long" or "struct tm"; NULL if it has none
    const Flaw *flaw;
};

typedef enum BitFieldRules {
    BIT_FIELDS_GCC,
    BIT_FIELDS_ARM, // as gcc's, but unnamed ones align the record too
    BIT_FIELDS_MICROSOFT,
} BitFieldRules;

typedef enum LongDouble { LONG_DOUBLE_DOUBLE, LONG_DOUBLE_EXTENDED, LONG_DOUBLE_QUAD } LongDouble;

// How a variadic function finds its arguments, which is also what `va_list` is.
typedef enum VaList {
    VA_LIST_POINTER, // a pointer that walks over the arguments in memory
    VA_LIST_OFFSETS, // System V x86-64: an array of one record, with offsets into a save area
    VA_LIST_TOPS,    // AAPCS64: a record, with negative offsets from the tops of two save areas
} VaList;

enum { SCALAR_COUNT = ABIDE_FLOAT128 + 1 };

// What a target makes of C's types. A description gives the rules, and ab_model_finish the types.
typedef struct DataModel {
    uint8_t pointer_size;
    uint8_t long_size;
    uint8_t wchar_size;
    uint8_t wide_align;   // of double and long long, and of an extended long double if 4
    uint8_t vector_align; // the most that a vector's size aligns it to
    bool char_is_signed;
    bool wchar_is_signed;
    bool microsoft_types; // enumerations are int; a record with no data takes 4 bytes
    bool apple_types;     // Apple's fast integer types and wint_t; _Float16 is promoted
    LongDouble long_double;
    BitFieldRules bit_fields;
    VaList va_list;

    Type scalars[SCALAR_COUNT]; // one that the target lacks has kind void; the rest point inside
    Type bfloat16;
    // These are laid out as _Float16 and float, but promoted differently.
    Type fp16;
    Type float32;
} DataModel;

void ab_model_finish(DataModel *model);

// Fails at `at` if the target has no such type.
const Type *ab_scalar_type(const DataModel *model, abide_scalar scalar, Location at);

static inline bool ab_is_integer(const Type *type) {
    return type->kind >= ABIDE_KIND_BOOL && type->kind <= ABIDE_KIND_UNSIGNED;
}

static inline bool ab_is_real(const Type *type) {
    return type->kind == ABIDE_KIND_FLOAT || type->kind == ABIDE_KIND_EXTENDED;
}

static inline bool ab_is_record(const Type *type) {
    return type->kind == ABIDE_KIND_STRUCT || type->kind == ABIDE_KIND_UNION;
}

// A copy of the type's own fields, for the caller to change some of them.
static inline Type *ab_type_variant(Arena *arena, const Type *type) {
    return ab_duplicate(arena, type, sizeof *type);
}

// Fails, with the cause, unless values of the type have a known size.
void ab_require_complete(const Type *type, Location at);

// Each fails at `at`, which may be nowhere, on a type that C does not allow or that passes a limit.
const Type *ab_pointer_type(Arena *arena, const DataModel *model, const Type *target);
const Type *ab_array_type(Arena *arena, const Type *element, uint64_t count, Location at);
const Type *ab_vector_type(Arena *arena, const DataModel *model, const Type *element,
                           uint64_t count, Location at);
const Type *ab_complex_type(Arena *arena, const Type *part, Location at);
const Type *ab_record_type(Arena *arena, const DataModel *model, const abide_record *record,
                           Location at);

// What a variable argument of this type is passed as.
const Type *ab_promoted_type(const DataModel *model, const Type *type);

// A copy that refers to nothing outside `arena` and `model`. Its pointers point to void.
Type *ab_type_copy(Arena *arena, const DataModel *model, const Type *type);

// The type as C spells it, declaring `name` (optional): "int (*name)[3]". The first appends it.
void ab_type_spell(Buffer *out, const Type *type, const char *name);
const char *ab_type_spelling(Arena *arena, const Type *type, const char *name);

#endif
