// The rules of each test target, from its ABI document.
#include "ctype/models.h"

#define LP64 .pointer_size = 8, .long_size = 8, .wchar_size = 4, .wide_align = 8
#define WINDOWS                                                                                    \
    .long_size = 4, .wchar_size = 2, .wide_align = 8, .char_is_signed = true,                      \
    .microsoft_types = true, .bit_fields = BIT_FIELDS_MICROSOFT
#define SIGNED_CHARACTERS .char_is_signed = true, .wchar_is_signed = true

static struct {
    const char *compiler;
    DataModel model;
} targets[TARGET_COUNT] = {
    [LINUX_X86_64] = {"x86_64-linux-gnu-gcc -mavx512f",
                      {LP64, SIGNED_CHARACTERS, .vector_align = 64,
                       .long_double = LONG_DOUBLE_EXTENDED, .va_list = VA_LIST_OFFSETS}},
    [WINDOWS_X86_64] = {"clang-19 --target=x86_64-windows-msvc",
                        {WINDOWS, .pointer_size = 8, .vector_align = 64}},
    [LINUX_AARCH64] = {"aarch64-linux-gnu-gcc",
                       {LP64, .vector_align = 16, .long_double = LONG_DOUBLE_QUAD,
                        .bit_fields = BIT_FIELDS_ARM, .va_list = VA_LIST_TOPS}},
    [APPLE_AARCH64] = {"clang-19 --target=arm64-apple-macos",
                       {LP64, SIGNED_CHARACTERS, .vector_align = 16, .apple_types = true}},
    [WINDOWS_AARCH64] = {"clang-19 --target=aarch64-windows-msvc",
                         {WINDOWS, .pointer_size = 8, .vector_align = 16}},
    [LINUX_I386] = {"i686-linux-gnu-gcc -mavx512f",
                    {SIGNED_CHARACTERS, .pointer_size = 4, .long_size = 4, .wchar_size = 4,
                     .wide_align = 4, .vector_align = 64, .long_double = LONG_DOUBLE_EXTENDED}},
    [WINDOWS_I386] = {"clang-19 --target=i686-windows-msvc -msse2",
                      {WINDOWS, .pointer_size = 4, .vector_align = 64}},
    [LINUX_RISCV64] = {"riscv64-linux-gnu-gcc",
                       {LP64, .wchar_is_signed = true, .vector_align = 64,
                        .long_double = LONG_DOUBLE_QUAD}},
};

const DataModel *model_of(Target target) {
    DataModel *model = &targets[target].model;
    if (!model->scalars[ABIDE_CHAR].size)
        ab_model_finish(model);
    return model;
}

const char *compiler_of(Target target) {
    return targets[target].compiler;
}

Scope *parsed(Arena *arena, Target target, const char *text) {
    Scope *scope = ab_scope_new(arena, model_of(target));
    ab_scope_parse(scope, ab_source_new(arena, "<text>", text));
    return scope;
}

const Type *type_named(Arena *arena, Scope *scope, const char *name) {
    const TypeList types = ab_scope_parse_types(scope, ab_source_new(arena, "<text>", name));
    assert_true(types.count == 1);
    return types.items[0];
}
