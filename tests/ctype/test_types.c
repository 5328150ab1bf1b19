// Types that are built without text, their hashes, and their copies.
#include "ctype/models.h"

static const Location nowhere;

static const Type *type_on(Arena *arena, Target target, const char *name) {
    return type_named(arena, parsed(arena, target, ""), name);
}

TEST(a_built_record_is_the_same_as_a_parsed_one) {
    GUARDED(guard);
    Arena *arena = &guard.scratch;
    for (Target target = 0; target < TARGET_COUNT; target++) {
        const DataModel *model = model_of(target);
        const Type *real = ab_scalar_type(model, ABIDE_FLOAT, nowhere);
        const Member members[] = {
            {.type = &model->scalars[ABIDE_INT16],
             .name = "a",
             .is_bit_field = true,
             .bit_width = 3},
            {.type = ab_array_type(arena, ab_complex_type(arena, real, nowhere), 3, nowhere)},
            {.type = ab_vector_type(arena, model, real, 4, nowhere), .align = 32},
        };
        const Type *built =
            ab_record_type(arena, model, &(abide_record){.members = members, .count = 3}, nowhere);
        const Type *text = type_on(
            arena, target, "struct { short a : 3; float _Complex b[3]; _Alignas(32) __m128 c; }");
        assert_int_equal(built->size, 64);
        assert_int_equal(built->align, 32);
        assert_int_equal(built->layout, text->layout);
    }
    ab_guard_leave(&guard);
}

TEST(constructors_refuse_what_c_does) {
    const DataModel *model = model_of(LINUX_I386);
    const Type *integer = &model->scalars[ABIDE_INT32];
    assert_fails("does not exist", ab_scalar_type(model, ABIDE_INT128, nowhere));
    assert_fails("has no size",
                 ab_array_type(&guard.scratch, &model->scalars[ABIDE_VOID], 1, nowhere));
    assert_fails("1 GiB", ab_array_type(&guard.scratch, integer, UINT64_MAX, nowhere));
    assert_fails("power of two", ab_vector_type(&guard.scratch, model, integer, 3, nowhere));
    assert_fails("must be numbers",
                 ab_complex_type(&guard.scratch, &model->scalars[ABIDE_POINTER], nowhere));
    assert_fails("power of two",
                 ab_record_type(&guard.scratch, model, &(abide_record){.pack = 3}, nowhere));
}

static bool hash_alike(Target first, const char *first_name, Target second,
                       const char *second_name) {
    GUARDED(guard);
    const bool alike = type_on(&guard.scratch, first, first_name)->layout ==
                       type_on(&guard.scratch, second, second_name)->layout;
    ab_guard_leave(&guard);
    return alike;
}

TEST(hashes_are_equal_where_bytes_mean_the_same) {
    const char *record = "struct { enum { A } e; char c; int64_t i; void *p[2]; }";
    assert_true(hash_alike(LINUX_X86_64, record, WINDOWS_X86_64, record));
    assert_true(hash_alike(LINUX_AARCH64, record, APPLE_AARCH64, record));
    assert_true(hash_alike(LINUX_X86_64, "int", WINDOWS_X86_64, "long"));
    assert_true(hash_alike(LINUX_X86_64, "double", WINDOWS_X86_64, "long double"));
    assert_false(hash_alike(LINUX_X86_64, "long", WINDOWS_X86_64, "long"));
    assert_false(hash_alike(LINUX_X86_64, "long double", LINUX_X86_64, "_Float128"));
    assert_false(hash_alike(LINUX_X86_64, "_Float16", LINUX_X86_64, "__bf16"));
    assert_false(hash_alike(LINUX_X86_64, "struct { int a; float b; }", LINUX_X86_64,
                            "struct { float a; int b; }"));
    const char *bits = "struct { char a : 1; short b : 1; int c; }";
    assert_false(hash_alike(LINUX_X86_64, bits, WINDOWS_X86_64, bits));
}

// MinGW's gcc is the one compiler with this attribute for Windows; its manual gives the rule.
TEST(gcc_struct_selects_gcc_bit_fields_on_windows) {
    const char *record = "struct __attribute__((gcc_struct)) { char a : 1; short b : 1; int c; }";
    assert_true(hash_alike(LINUX_X86_64, record, WINDOWS_X86_64, record));
}

// From the code that gcc and clang make for such calls.
TEST(narrow_floats_are_promoted_as_their_compilers_do) {
    static const struct {
        const char *name;
        Target target;
        uint32_t promoted_size;
    } cases[] = {
        {"float", LINUX_AARCH64, 8},      {"_Float32", LINUX_AARCH64, 4},
        {"_Float32", LINUX_X86_64, 4},    {"_Float16", LINUX_AARCH64, 2},
        {"__fp16", LINUX_AARCH64, 8},     {"float16_t", LINUX_AARCH64, 8},
        {"_Float16", APPLE_AARCH64, 8},   {"__bf16", APPLE_AARCH64, 8},
        {"bfloat16_t", APPLE_AARCH64, 8},
    };
    GUARDED(guard);
    for (size_t i = 0; i < AB_COUNT(cases); i++) {
        const Type *type = type_on(&guard.scratch, cases[i].target, cases[i].name);
        assert_int_equal(ab_promoted_type(model_of(cases[i].target), type)->size,
                         cases[i].promoted_size);
    }
    ab_guard_leave(&guard);
}

TEST(records_know_whether_they_are_empty_or_transparent) {
    GUARDED(guard);
    Arena *arena = &guard.scratch;
    assert_true(
        type_on(arena, LINUX_X86_64, "struct { int : 3; struct {} e[2]; int z[0]; }")->is_empty);
    assert_false(type_on(arena, LINUX_X86_64, "struct { int a : 3; }")->is_empty);
    Scope *scope =
        parsed(arena, LINUX_X86_64,
               "typedef union u { int *a; long *b; } T __attribute__((transparent_union));"
               "union __attribute__((transparent_union)) real { float f; int i; };");
    assert_true(type_named(arena, scope, "T")->is_transparent);
    assert_false(type_named(arena, scope, "union u")->is_transparent);
    assert_false(type_named(arena, scope, "union real")->is_transparent);
    ab_guard_leave(&guard);
}

// Written out, t100 would have 2^100 parts.
TEST(shared_parts_are_copied_and_spelled_in_bounded_work) {
    GUARDED(guard);
    Arena *first = ab_temporary_arena();
    Buffer text = {.arena = first};
    ab_append_string(&text, "typedef struct s *t0; typedef int f0;");
    for (int i = 0; i < 100; i++)
        ab_append_format(&text, "typedef union { t%d a, b; } t%d; typedef void (*f%d)(f%d, f%d);",
                         i, i + 1, i + 1, i, i);
    Scope *scope = parsed(first, LINUX_X86_64, ab_buffer_string(&text));
    assert_true(strlen(ab_type_spelling(first, type_named(first, scope, "f100"), NULL)) < 10000);
    const Type *copy =
        ab_type_copy(&guard.scratch, model_of(LINUX_X86_64), type_named(first, scope, "t100"));
    ab_arena_free(first);
    assert_int_equal(copy->weight, UINT32_MAX);
    assert_string_equal(copy->name, "t100");
    while (copy->kind == ABIDE_KIND_UNION)
        copy = copy->members[1].type;
    assert_int_equal(copy->element->kind, ABIDE_KIND_VOID);
    ab_guard_leave(&guard);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_record_is_the_same_as_a_parsed_one),
        cmocka_unit_test(constructors_refuse_what_c_does),
        cmocka_unit_test(hashes_are_equal_where_bytes_mean_the_same),
        cmocka_unit_test(gcc_struct_selects_gcc_bit_fields_on_windows),
        cmocka_unit_test(narrow_floats_are_promoted_as_their_compilers_do),
        cmocka_unit_test(records_know_whether_they_are_empty_or_transparent),
        cmocka_unit_test(shared_parts_are_copied_and_spelled_in_bounded_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
