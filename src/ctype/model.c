// The scalar types of a data model.
#include "base/guard.h"
#include "ctype/construct.h"

static const char *const scalar_names[SCALAR_COUNT] = {
    [ABIDE_VOID] = "void",
    [ABIDE_BOOL] = "_Bool",
    [ABIDE_CHAR] = "char",
    [ABIDE_INT8] = "signed char",
    [ABIDE_UINT8] = "unsigned char",
    [ABIDE_INT16] = "short",
    [ABIDE_UINT16] = "unsigned short",
    [ABIDE_INT32] = "int",
    [ABIDE_UINT32] = "unsigned int",
    [ABIDE_LONG] = "long",
    [ABIDE_ULONG] = "unsigned long",
    [ABIDE_INT64] = "long long",
    [ABIDE_UINT64] = "unsigned long long",
    [ABIDE_INT128] = "__int128",
    [ABIDE_UINT128] = "unsigned __int128",
    [ABIDE_INTPTR] = "intptr_t",
    [ABIDE_SIZE] = "size_t",
    [ABIDE_FLOAT16] = "_Float16",
    [ABIDE_FLOAT] = "float",
    [ABIDE_DOUBLE] = "double",
    [ABIDE_LONG_DOUBLE] = "long double",
    [ABIDE_FLOAT128] = "_Float128",
};

// Never 0.
static uint16_t code_of(const DataModel *model) {
    const uint32_t bits[] = {model->pointer_size == 8, model->long_size == 8,
                             model->wchar_size == 4,   model->wide_align == 8,
                             model->char_is_signed,    model->wchar_is_signed,
                             model->microsoft_types,   model->apple_types};
    uint32_t code = 1 + (uint32_t)__builtin_ctz(model->vector_align | 128U);
    code = (code * 3 + model->long_double) * 3 + model->bit_fields;
    for (size_t i = 0; i < AB_COUNT(bits); i++)
        code = code * 2 + bits[i];
    return (uint16_t)code;
}

static void define(DataModel *model, abide_scalar scalar, abide_kind kind, uint32_t size) {
    const uint32_t align = size == 8 || size == 12 ? model->wide_align : size;
    model->scalars[scalar] = (Type){
        .kind = kind,
        .size = size,
        .align = align,
        .natural_align = align,
        .weight = 1,
        .layout = ab_layout_seed(kind, size),
        .model = code_of(model),
        .name = scalar_names[scalar],
    };
}

// Each unsigned type follows its signed one.
static void define_integers(DataModel *model, abide_scalar signed_scalar, uint32_t size) {
    define(model, signed_scalar, ABIDE_KIND_SIGNED, size);
    define(model, signed_scalar + 1, ABIDE_KIND_UNSIGNED, size);
}

static Type renamed(const Type *type, const char *name) {
    Type copy = *type;
    copy.name = name;
    return copy;
}

static void define_reals(DataModel *model) {
    define(model, ABIDE_FLOAT16, ABIDE_KIND_FLOAT, 2);
    define(model, ABIDE_FLOAT, ABIDE_KIND_FLOAT, 4);
    define(model, ABIDE_DOUBLE, ABIDE_KIND_FLOAT, 8);
    if (model->long_double == LONG_DOUBLE_EXTENDED)
        define(model, ABIDE_LONG_DOUBLE, ABIDE_KIND_EXTENDED, model->wide_align == 4 ? 12 : 16);
    else
        define(model, ABIDE_LONG_DOUBLE, ABIDE_KIND_FLOAT,
               model->long_double == LONG_DOUBLE_QUAD ? 16 : 8);
    // Apple's and Microsoft's targets have nothing wider than double.
    if (model->long_double != LONG_DOUBLE_DOUBLE)
        define(model, ABIDE_FLOAT128, ABIDE_KIND_FLOAT, 16);

    // C promotes float, but none of the _FloatN types. Arm's __fp16 is promoted, and Apple promotes
    // every float of two bytes.
    model->scalars[ABIDE_FLOAT16].widens_to_double = model->apple_types;
    model->bfloat16 = renamed(&model->scalars[ABIDE_FLOAT16], "__bf16");
    model->bfloat16.is_bfloat = true;
    model->bfloat16.layout++;
    model->fp16 = renamed(&model->scalars[ABIDE_FLOAT16], "__fp16");
    model->fp16.widens_to_double = true;
    model->float32 = renamed(&model->scalars[ABIDE_FLOAT], "_Float32");
    model->scalars[ABIDE_FLOAT].widens_to_double = true;
}

void ab_model_finish(DataModel *model) {
    for (size_t i = 0; i < SCALAR_COUNT; i++)
        model->scalars[i] =
            (Type){.align = 1, .natural_align = 1, .is_incomplete = true, .name = scalar_names[i]};
    define(model, ABIDE_BOOL, ABIDE_KIND_BOOL, 1);
    define(model, ABIDE_CHAR, model->char_is_signed ? ABIDE_KIND_SIGNED : ABIDE_KIND_UNSIGNED, 1);
    define_integers(model, ABIDE_INT8, 1);
    define_integers(model, ABIDE_INT16, 2);
    define_integers(model, ABIDE_INT32, 4);
    define_integers(model, ABIDE_LONG, model->long_size);
    define_integers(model, ABIDE_INT64, 8);
    define_integers(model, ABIDE_INTPTR, model->pointer_size);
    if (model->pointer_size == 8)
        define_integers(model, ABIDE_INT128, 16);
    define(model, ABIDE_POINTER, ABIDE_KIND_POINTER, model->pointer_size);
    model->scalars[ABIDE_POINTER].element = &model->scalars[ABIDE_VOID];
    define_reals(model);
}

const Type *ab_scalar_type(const DataModel *model, abide_scalar scalar, Location at) {
    if ((uint32_t)scalar >= SCALAR_COUNT)
        ab_fail_at(at, "%u is not an abide_scalar", (uint32_t)scalar);
    const Type *type = &model->scalars[scalar];
    if (ab_lacks_scalar(model, scalar))
        ab_fail_at(at, "'%s' does not exist on this target", type->name);
    return type;
}

const Type *ab_integer_type(const DataModel *model, uint32_t size, bool is_signed) {
    static const abide_scalar candidates[] = {ABIDE_INT8, ABIDE_INT16, ABIDE_INT32,
                                              ABIDE_LONG, ABIDE_INT64, ABIDE_INT128};
    for (size_t i = 0; i < AB_COUNT(candidates); i++)
        if (model->scalars[candidates[i]].size == size)
            return &model->scalars[candidates[i] + !is_signed];
    return NULL;
}

const Type *ab_promoted_type(const DataModel *model, const Type *type) {
    if (type->kind == ABIDE_KIND_ARRAY || type->kind == ABIDE_KIND_FUNCTION)
        return &model->scalars[ABIDE_POINTER];
    if (ab_is_integer(type) && type->size < 4)
        return &model->scalars[ABIDE_INT32];
    return type->widens_to_double ? &model->scalars[ABIDE_DOUBLE] : type;
}

uint32_t ab_preferred_align(const Type *type) {
    if (type->align_is_declared || type->unaligned || type->is_incomplete)
        return type->align;
    if (ab_is_record(type))
        return AB_MAX(type->align, type->natural_align);
    if (type->kind == ABIDE_KIND_ARRAY || type->kind == ABIDE_KIND_COMPLEX)
        return ab_preferred_align(ab_as_element(type->element));
    return type->size == 8 ? 8 : type->align;
}
