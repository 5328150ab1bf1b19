// What the standard and vector type names mean on a target.
#include "base/lexer.h"
#include "ctype/construct.h"
#include "ctype/words.h"

static const char lacking[] = "does not exist on this target";

const Type *ab_scalar_or_flaw(Arena *arena, const DataModel *model, abide_scalar scalar,
                              Location at) {
    const Type *type = &model->scalars[scalar];
    if (!ab_lacks_scalar(model, scalar))
        return type;
    return ab_flawed_type(arena, ab_flaw(arena, at, ab_text(type->name), lacking));
}

static const Type *struct_of(Arena *arena, const DataModel *model, const Member *members,
                             size_t count) {
    return ab_record_type(arena, model, &(abide_record){.members = members, .count = count},
                          (Location){0});
}

static const Type *va_list_type(Arena *arena, const DataModel *model) {
    const Type *pointer = &model->scalars[ABIDE_POINTER];
    const Type *offset = &model->scalars[ABIDE_INT32];
    const Text name = ab_text("va_list");
    if (model->va_list == VA_LIST_POINTER)
        return ab_make_named(arena, pointer, name);
    if (model->va_list == VA_LIST_TOPS) {
        const Member members[] = {
            {.type = pointer, .name = "__stack"},  {.type = pointer, .name = "__gr_top"},
            {.type = pointer, .name = "__vr_top"}, {.type = offset, .name = "__gr_offs"},
            {.type = offset, .name = "__vr_offs"},
        };
        return ab_make_named(arena, struct_of(arena, model, members, AB_COUNT(members)), name);
    }
    const Member members[] = {
        {.type = offset, .name = "gp_offset"},
        {.type = offset, .name = "fp_offset"},
        {.type = pointer, .name = "overflow_arg_area"},
        {.type = pointer, .name = "reg_save_area"},
    };
    const Type *record = struct_of(arena, model, members, AB_COUNT(members));
    return ab_array_type(arena, ab_make_named(arena, record, ab_text("__va_list_tag")), 1,
                         (Location){0});
}

// int_fast16_t and int_fast32_t are exact for Apple, int for Microsoft and a word for glibc.
static const Type *fast_type(const DataModel *model, uint32_t least, bool is_signed) {
    const uint32_t size = model->microsoft_types ? 4 : model->pointer_size;
    return ab_integer_type(model, model->apple_types ? least : size, is_signed);
}

// NULL if the target lacks it.
static const Type *target_type(Arena *arena, const DataModel *model, Known known) {
    const Type *long_double = &model->scalars[ABIDE_LONG_DOUBLE];
    switch (known) {
    case KNOWN_FAST16:
    case KNOWN_UFAST16: return fast_type(model, 2, known == KNOWN_FAST16);
    case KNOWN_FAST32:
    case KNOWN_UFAST32: return fast_type(model, 4, known == KNOWN_FAST32);
    case KNOWN_WCHAR: return ab_integer_type(model, model->wchar_size, model->wchar_is_signed);
    case KNOWN_WINT: return ab_integer_type(model, model->wchar_size, model->apple_types);
    case KNOWN_BFLOAT16: return &model->bfloat16;
    case KNOWN_FP16: return &model->fp16;
    case KNOWN_FLOAT32: return &model->float32;
    case KNOWN_FLOAT64X: return long_double->size > 8 ? long_double : NULL;
    case KNOWN_FLOAT80: return long_double->kind == ABIDE_KIND_EXTENDED ? long_double : NULL;
    case KNOWN_VA_LIST: return va_list_type(arena, model);
    default: return NULL;
    }
}

// 0 if there is no small number.
static uint32_t take_number(Text *text) {
    uint64_t number;
    return ab_read_digits(text, 10, &number) && number <= 512 ? (uint32_t)number : 0;
}

// gcc's __m64 is two ints, and clang's one long long.
static const Type *mmx_element(const DataModel *model) {
    return &model->scalars[ab_follows_clang(model) ? ABIDE_INT64 : ABIDE_INT32];
}

static const Type *intel_element(const DataModel *model, Text suffix) {
    if (suffix.length == 0)
        return &model->scalars[ABIDE_FLOAT];
    if (ab_text_is(suffix, "d"))
        return &model->scalars[ABIDE_DOUBLE];
    if (ab_text_is(suffix, "i"))
        return &model->scalars[ABIDE_INT64];
    if (ab_text_is(suffix, "h"))
        return &model->scalars[ABIDE_FLOAT16];
    return ab_text_is(suffix, "bh") ? &model->bfloat16 : NULL;
}

// __m64, __m128, __m256d and so on; `rest` follows the "__m".
static const Type *intel_vector(Arena *arena, const DataModel *model, Text rest) {
    const uint32_t bits = take_number(&rest);
    if (bits < 64 || !ab_is_power_of_two(bits) || (bits == 64 && rest.length))
        return NULL;
    const Type *element = bits == 64 ? mmx_element(model) : intel_element(model, rest);
    if (!element)
        return NULL;
    const Type *vector =
        ab_vector_type(arena, model, element, bits / 8 / element->size, (Location){0});
    // Microsoft declares their alignment, so that packing does not lower it.
    return model->microsoft_types ? ab_make_aligned(arena, vector, vector->align) : vector;
}

static const Type *take_neon_element(const DataModel *model, Text *name) {
    if (ab_text_take_prefix(name, "bfloat16"))
        return &model->bfloat16;
    if (ab_text_take_prefix(name, "float16"))
        return &model->fp16;
    if (ab_text_take_prefix(name, "float32"))
        return &model->scalars[ABIDE_FLOAT];
    if (ab_text_take_prefix(name, "float64"))
        return &model->scalars[ABIDE_DOUBLE];
    const bool is_signed = ab_text_take_prefix(name, "int");
    if (!is_signed && !ab_text_take_prefix(name, "uint") && !ab_text_take_prefix(name, "poly"))
        return NULL;
    const uint32_t bits = take_number(name);
    return bits && bits % 8 == 0 ? ab_integer_type(model, bits / 8, is_signed) : NULL;
}

// float32_t, float32x4_t, and float32x4x2_t, which is a structure of two vectors.
static const Type *neon_type(Arena *arena, const DataModel *model, Text name) {
    const Type *type = take_neon_element(model, &name);
    if (type && ab_text_take_prefix(&name, "x")) {
        const uint32_t lanes = take_number(&name);
        if (lanes * type->size != 8 && lanes * type->size != 16)
            return NULL;
        type = ab_vector_type(arena, model, type, lanes, (Location){0});
    }
    if (type && ab_text_take_prefix(&name, "x")) {
        const uint32_t count = take_number(&name);
        if (count < 2 || count > 4)
            return NULL;
        const Member val = {.type = ab_array_type(arena, type, count, (Location){0}),
                            .name = "val"};
        type = struct_of(arena, model, &val, 1);
    }
    return ab_text_is(name, "_t") ? type : NULL;
}

const Type *ab_known_type(Arena *arena, const DataModel *model, const Word *word, Text name,
                          Location at) {
    if (!word) {
        Text rest = name;
        const Type *vector = ab_text_take_prefix(&rest, "__m") ? intel_vector(arena, model, rest)
                                                               : neon_type(arena, model, name);
        return vector ? ab_make_named(arena, vector, name) : NULL;
    }
    // These two stand for several names each, and the one that was written reads best.
    if ((word->value == ABIDE_INTPTR || word->value == ABIDE_SIZE) && !ab_text_is(name, "size_t"))
        return ab_make_named(arena, &model->scalars[word->value], name);
    if (word->value < SCALAR_COUNT)
        return ab_scalar_or_flaw(arena, model, word->value, at);
    const Type *type = target_type(arena, model, word->value);
    if (type)
        return type;
    const char *reason = word->value == KNOWN_UNSUPPORTED ? "is not supported" : lacking;
    return ab_flawed_type(arena, ab_flaw(arena, at, name, reason));
}
