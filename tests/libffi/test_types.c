// Preparing cifs: layouts, status codes, and types that are reused or do not add up.
#include "client.h"

#include <pthread.h>
#include <stdlib.h>

static ffi_status status_of(ffi_type *type) {
    ffi_cif cif;
    const ffi_status status = ffi_prep_cif(&cif, DEFAULT_ABI, 1, &ffi_type_void, TYPES(type));
    assert_int_equal(ffi_prep_cif(&cif, DEFAULT_ABI, 0, type, NULL), status);
    return status;
}

TEST(the_interface_is_that_of_3_8) {
    assert_string_equal(ffi_get_version(), "3.8.0");
    assert_int_equal(ffi_get_version_number(), 30800);
    assert_int_equal(ffi_get_default_abi(), DEFAULT_ABI);
    assert_int_equal(ffi_get_closure_size(), TRAMPOLINE_BYTES + 24);
    assert_int_equal(sizeof(ffi_type), 24);
    assert_int_equal(sizeof(ffi_cif), 32);
    assert_int_equal(sizeof(ffi_go_closure), 24);
}

TEST(offsets_are_the_compilers) {
    typedef struct {
        char a;
        struct {
            double x;
            char y;
        } b;
        short c;
    } Outer;
    ffi_type *outer =
        STRUCT(&ffi_type_sint8, STRUCT(&ffi_type_double, &ffi_type_sint8), &ffi_type_sint16);
    size_t offsets[3];
    assert_int_equal(ffi_get_struct_offsets(DEFAULT_ABI, outer, offsets), FFI_OK);
    assert_memory_equal(offsets, ((size_t[]){0, offsetof(Outer, b), offsetof(Outer, c)}), 24);
    assert_int_equal(outer->size, sizeof(Outer));
    assert_int_equal(ffi_get_struct_offsets(0, outer, NULL), FFI_BAD_ABI);
    assert_int_equal(ffi_get_struct_offsets(DEFAULT_ABI, &ffi_type_float, NULL), FFI_BAD_TYPEDEF);
}

TEST(only_known_abis_are_prepared) {
    ffi_cif cif;
    for (int abi = -1; abi < 8; abi++)
        assert_int_equal(ffi_prep_cif(&cif, abi, 0, &ffi_type_void, NULL),
                         abi >= DEFAULT_ABI && abi <= LAST_ABI ? FFI_OK : FFI_BAD_ABI);
}

TEST(bad_types_are_refused) {
    assert_int_equal(status_of(&(ffi_type){0, 0, FFI_TYPE_STRUCT, NULL}), FFI_BAD_TYPEDEF);
    assert_int_equal(status_of(STRUCT(NULL)), FFI_BAD_TYPEDEF);
    assert_int_equal(status_of(STRUCT(&ffi_type_float, STRUCT(NULL))), FFI_BAD_TYPEDEF);
    assert_int_equal(status_of(&(ffi_type){0, 1, FFI_TYPE_VOID, NULL}), FFI_BAD_TYPEDEF);
    assert_int_equal(status_of(&(ffi_type){4, 4, 99, NULL}), FFI_BAD_TYPEDEF);
    ffi_type mixed = {0, 0, FFI_TYPE_VECTOR, TYPES(&ffi_type_float, &ffi_type_sint32)};
    assert_int_equal(status_of(&mixed), FFI_BAD_TYPEDEF);
    ffi_type endless = {0, 0, FFI_TYPE_STRUCT, TYPES(&endless, &endless)};
    assert_int_equal(status_of(&endless), FFI_BAD_TYPEDEF);
    assert_int_equal(status_of(&(ffi_type){8, 8, FFI_TYPE_STRUCT, TYPES(&endless)}),
                     FFI_BAD_TYPEDEF);
}

static ffi_status status_when_nested(size_t depth) {
    ffi_type levels[100], *elements[AB_COUNT(levels)][2];
    for (size_t i = 0; i < depth; i++) {
        elements[i][0] = i + 1 < depth ? &levels[i + 1] : &ffi_type_float;
        elements[i][1] = NULL;
        levels[i] = (ffi_type){0, 0, FFI_TYPE_STRUCT, elements[i]};
    }
    return status_of(levels);
}

static ffi_status status_with_parameters(unsigned count, ffi_type *type) {
    ffi_type *params[1025];
    for (unsigned i = 0; i < count; i++)
        params[i] = type;
    return ffi_prep_cif(&(ffi_cif){0}, DEFAULT_ABI, count, &ffi_type_void, params);
}

TEST(the_stated_limits_hold) {
    assert_int_equal(status_when_nested(64), FFI_OK);
    assert_int_equal(status_when_nested(66), FFI_BAD_TYPEDEF);
    assert_int_equal(status_with_parameters(1024, &ffi_type_sint64), FFI_OK);
    assert_int_equal(status_with_parameters(1025, &ffi_type_sint64), FFI_BAD_TYPEDEF);
    ffi_type huge = {(1 << 30) + 8, 8, FFI_TYPE_STRUCT, TYPES(&ffi_type_sint64)};
    assert_int_equal(status_with_parameters(1, &huge), FFI_BAD_TYPEDEF);
}

TEST(closures_are_limited_only_without_executable_memory) {
    enum { LIMIT = 4096 };
    static void *closures[LIMIT + 1];
    size_t count = 0;
    void *code;
    while (count <= LIMIT && (closures[count] = ffi_closure_alloc(ffi_get_closure_size(), &code)))
        count++;
    assert_int_equal(count, has_generated_code() ? LIMIT + 1 : LIMIT);
    while (count > 0)
        ffi_closure_free(closures[--count]);
}

TEST(variable_arguments_must_be_promoted) {
    ffi_type *narrow[] = {&ffi_type_float, &ffi_type_sint8, &ffi_type_uint16};
    ffi_cif cif;
    for (size_t i = 0; i < AB_COUNT(narrow); i++) {
        ffi_type **params = TYPES(narrow[i], STRUCT(narrow[i]), narrow[i]);
        assert_int_equal(ffi_prep_cif_var(&cif, DEFAULT_ABI, 1, 2, &ffi_type_void, params), FFI_OK);
        assert_int_equal(ffi_prep_cif_var(&cif, DEFAULT_ABI, 1, 3, &ffi_type_void, params),
                         FFI_BAD_ARGTYPE);
        assert_int_equal(ffi_prep_cif_var(&cif, 0, 1, 3, &ffi_type_void, params), FFI_BAD_ABI);
    }
}

// Defines pass_NAME, which passes a value that has the compiler's size, whatever the elements say,
// to a compiled function that returns it. The arguments after it show which registers it took.
#define ROUND_TRIP(name, ...)                                                                      \
    typedef __VA_ARGS__ name;                                                                      \
    static name echo_##name(name value, long integer, double real) {                               \
        assert_true(integer == 7 && real == 0.5);                                                  \
        return value;                                                                              \
    }                                                                                              \
    static name pass_##name(name value, ffi_type **elements) {                                     \
        name result = {0};                                                                         \
        pass(&(ffi_type){sizeof(name), alignof(name), FFI_TYPE_STRUCT, elements}, FN(echo_##name), \
             &value, &result);                                                                     \
        return result;                                                                             \
    }

static void pass(ffi_type *type, ffi_function echo, void *value, void *result) {
    const ffi_cif cif = prepared(type, TYPES(type, &ffi_type_sint64, &ffi_type_double));
    ffi_call(&cif, echo, result, (void *[]){value, &(long){7}, &(double){0.5}});
}

// clang-format off
ROUND_TRIP(Mixed, union { double d; int i; })
ROUND_TRIP(Reals, union { float one; float three[3]; })
ROUND_TRIP(BitsFirst, struct { int a : 3, b : 5, c : 7; double d; })
ROUND_TRIP(BitsBetween, struct { float f; int a : 3, b : 5; float g; })
ROUND_TRIP(BitsLast, struct { double d; int a : 3, b : 5, c : 7; })
ROUND_TRIP(Packed, struct __attribute__((packed)) { char c; int i; })
ROUND_TRIP(PackedInPlace, struct __attribute__((packed)) { double d; char c; })
ROUND_TRIP(Floats, struct { float f[4]; })
ROUND_TRIP(Message, struct { int length; char text[100]; })
ROUND_TRIP(Header, struct { int length; float scale; int rest[0]; })
ROUND_TRIP(Spaced, struct { float f; long none[0]; int i; })
ROUND_TRIP(Doubles, struct { double a, b; })
ROUND_TRIP(Longs, struct { long a, b; })
// clang-format on

static ffi_type *const integer = &ffi_type_sint32, *const single = &ffi_type_float,
                       *const real = &ffi_type_double;

TEST(unions) {
    assert_true(pass_Mixed((Mixed){1.5}, TYPES(real, integer)).d == 1.5);
    ffi_type **elements = TYPES(single, STRUCT(single, single, single));
    assert_true(pass_Reals((Reals){.three = {1, 2, 3}}, elements).three[2] == 3);
}

TEST(bit_fields) {
    const BitsFirst first =
        pass_BitsFirst((BitsFirst){1, 2, 3, 4}, TYPES(integer, integer, integer, real));
    assert_true(first.c == 3 && first.d == 4);
    const BitsBetween between =
        pass_BitsBetween((BitsBetween){1, 2, 3, 4}, TYPES(single, integer, integer, single));
    assert_true(between.f == 1 && between.b == 3 && between.g == 4);
    const BitsLast last =
        pass_BitsLast((BitsLast){1, 2, 3, 4}, TYPES(real, integer, integer, integer));
    assert_true(last.d == 1 && last.c == 4);
}

TEST(packed_structures) {
    ffi_type unaligned = {4, 1, FFI_TYPE_SINT32, NULL};
    assert_int_equal(pass_Packed((Packed){1, -2}, TYPES(&ffi_type_sint8, &unaligned)).i, -2);
    assert_int_equal(pass_Packed((Packed){1, -2}, TYPES(&ffi_type_sint8, integer)).i, -2);
    const PackedInPlace value =
        pass_PackedInPlace((PackedInPlace){1, 2}, TYPES(real, &ffi_type_sint8));
    assert_true(value.d == 1 && value.c == 2);
}

TEST(arrays) {
    assert_true(pass_Floats((Floats){{1, 2, 3, 4}}, TYPES(single)).f[3] == 4);
    const Message text =
        pass_Message((Message){.text[99] = 'z'}, TYPES(integer, &ffi_type_pointer));
    assert_int_equal(text.text[99], 'z');
    ffi_type none = {0, alignof(int), FFI_TYPE_STRUCT, TYPES(NULL)};
    assert_true(pass_Header((Header){1, 2}, TYPES(integer, single, &none)).scale == 2);
    assert_int_equal(none.alignment, alignof(int));
    none.alignment = alignof(long);
    assert_int_equal(pass_Spaced((Spaced){.i = 2}, TYPES(single, &none, integer)).i, 2);
}

TEST(a_type_may_be_reused_or_freed) {
    ffi_type *element = malloc(sizeof *element);
    assert_non_null(element);
    ffi_type **elements = TYPES(element, element);
    for (int i = 0; i < 2; i++) {
        *element = ffi_type_double;
        assert_true(pass_Doubles((Doubles){1, 2}, elements).b == 2);
        *element = ffi_type_sint64;
        assert_true(pass_Longs((Longs){1, 2}, elements).b == 2);
    }
    free(element);
    assert_true(pass_Doubles((Doubles){1, 2}, TYPES(real, real)).b == 2);
}

static long first_and_second(long first, double second) {
    return first + (long)second;
}

// Signatures of each length up to the limit, which differ only in arguments that are ignored.
static void *prepare_many(void *unused __attribute__((unused))) {
    enum { MOST = 1024 };
    ffi_type *params[MOST];
    void *args[MOST];
    long wrong = 0, first = 40;
    double second = 2;
    for (unsigned i = 0; i < MOST; i++) {
        params[i] = i % 2 ? real : &ffi_type_sint64;
        args[i] = i % 2 ? (void *)&second : &first;
    }
    for (unsigned count = 2; count <= MOST; count += count < 160 ? 1 : 432) {
        ffi_cif cif;
        long result = 0;
        if (ffi_prep_cif(&cif, DEFAULT_ABI, count, &ffi_type_sint64, params) == FFI_OK)
            ffi_call(&cif, FN(first_and_second), &result, args);
        wrong += result != 42;
    }
    return (void *)wrong;
}

TEST(threads_prepare_at_once) {
    pthread_t threads[3];
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, prepare_many, NULL), 0);
    for (size_t i = 0; i < AB_COUNT(threads); i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

int main(int argc, char **argv __attribute__((unused))) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interface_is_that_of_3_8),
        cmocka_unit_test(offsets_are_the_compilers),
        cmocka_unit_test(only_known_abis_are_prepared),
        cmocka_unit_test(bad_types_are_refused),
        cmocka_unit_test(the_stated_limits_hold),
        cmocka_unit_test(closures_are_limited_only_without_executable_memory),
        cmocka_unit_test(variable_arguments_must_be_promoted),
        cmocka_unit_test(unions),
        cmocka_unit_test(bit_fields),
        cmocka_unit_test(packed_structures),
        cmocka_unit_test(arrays),
        cmocka_unit_test(a_type_may_be_reused_or_freed),
        cmocka_unit_test(threads_prepare_at_once),
    };
    return run_tests_as_told(argc, tests, AB_COUNT(tests));
}
