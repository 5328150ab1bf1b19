// The ways of calling, and the kinds of closure. test_signatures.py covers where values go.
#include "client.h"
#include "support/children.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef long Getter(void);

typedef struct Closure {
    char trampoline[TRAMPOLINE_BYTES];
    ffi_cif *cif;
    ffi_handler handler;
    void *user;
} Closure;

static Closure *own_memory;
static ffi_type *no_params[] = {NULL};

static void give_user(ffi_cif *cif, void *result, void **args __attribute__((unused)), void *user) {
    assert_ptr_equal(cif->rtype, &ffi_type_sint64);
    *(long *)result = (long)user;
}

static Closure *new_getter(ffi_cif *cif, long value, Getter **getter) {
    void *code;
    Closure *closure = ffi_closure_alloc(sizeof *closure, &code);
    assert_non_null(closure);
    assert_int_equal(ffi_prep_closure_loc(closure, cif, give_user, (void *)value, code), FFI_OK);
    *getter = (Getter *)code;
    return closure;
}

// ---- Calls ----

TEST(a_copy_of_a_cif_outlives_it) {
    ffi_cif cif = prepared(&ffi_type_sint64, TYPES(&ffi_type_sint64));
    const ffi_cif copy = cif;
    cif = prepared(&ffi_type_double, no_params);
    assert_true(cif.abi == DEFAULT_ABI && cif.nargs == 0 && cif.arg_types == no_params);
    long result;
    ffi_call(&copy, FN(labs), &result, (void *[]){&(long){-5}});
    assert_int_equal(result, 5);
}

TEST(a_plan_calls_as_its_cif) {
    const ffi_cif cif = prepared(&ffi_type_sint32, TYPES(&ffi_type_pointer));
    ffi_call_plan *plan = ffi_call_plan_alloc(&cif);
    int64_t result;
    ffi_call_plan_invoke(plan, FN(atoi), &result, (void *[]){&(const char *){"-12"}});
    assert_int_equal(result, -12);
    assert_true(ffi_call_plan_size(plan) > 0);
    assert_int_equal(ffi_call_plan_size(NULL), 0);
    ffi_call_plan_free(plan);
    ffi_call_plan_free(NULL);
}

static int calls;

static long double count_call(void) {
    return ++calls;
}

// Eight results that were left there would fill x87's stack.
TEST(unwanted_results_are_dropped) {
    const ffi_cif cif = prepared(&ffi_type_longdouble, no_params);
    for (int i = 0; i < 9; i++)
        ffi_call(&cif, FN(count_call), NULL, NULL);
    long double result;
    ffi_call(&cif, FN(count_call), &result, NULL);
    assert_true(result == 10);
}

TEST(a_plain_cif_can_call_a_variadic_function) {
    char text[8];
    const ffi_cif cif = prepared(&ffi_type_sint32, TYPES(&ffi_type_pointer, &ffi_type_uint64,
                                                         &ffi_type_pointer, &ffi_type_double));
    ffi_call(&cif, FN(snprintf), NULL,
             (void *[]){&(char *){text}, &(size_t){8}, &(const char *){"%g"}, &(double){2.5}});
    assert_string_equal(text, "2.5");
}

static long scale(long integer, double real) {
    return integer * (long)real;
}

TEST(a_void_parameter_takes_no_place) {
    const ffi_cif cif =
        prepared(&ffi_type_sint64, TYPES(&ffi_type_void, &ffi_type_sint8, &ffi_type_double));
    long result;
    ffi_call(&cif, FN(scale), &result, (void *[]){NULL, &(int8_t){-3}, &(double){2}});
    assert_int_equal(result, -6);
}

#ifdef __x86_64__
__attribute__((ms_abi)) static double windows_scale(long count, ...) {
    __builtin_ms_va_list rest;
    __builtin_ms_va_start(rest, count);
    const double size = va_arg(rest, double);
    __builtin_ms_va_end(rest);
    return (double)count * size;
}
#else
// Windows passes the floats of a variadic function in general registers.
static double windows_scale(long count, uint64_t bits) {
    double size;
    memcpy(&size, &bits, sizeof size);
    return (double)count * size;
}
#endif

TEST(a_variadic_call_under_windows) {
    ffi_cif cif;
    ffi_type **params = TYPES(&ffi_type_sint64, &ffi_type_double);
    assert_int_equal(ffi_prep_cif_var(&cif, WIN64_ABI, 1, 2, &ffi_type_double, params), FFI_OK);
    double result;
    ffi_call(&cif, FN(windows_scale), &result, (void *[]){&(long){-3}, &(double){0.5}});
    assert_true(result == -1.5);
}

// ---- Closures ----

TEST(a_closure_in_its_owners_memory_can_be_changed) {
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    assert_int_equal(ffi_prep_closure(own_memory, &cif, give_user, (void *)1), FFI_OK);
    assert_true(own_memory->cif == &cif && own_memory->handler == give_user);
    assert_int_equal(((Getter *)own_memory)(), 1);
    own_memory->user = (void *)2;
    assert_int_equal(((Getter *)own_memory)(), 2);
    assert_null(own_memory[1].cif);
    cif.abi = 0;
    assert_int_equal(ffi_prep_closure(own_memory, &cif, give_user, NULL), FFI_BAD_ABI);
}

TEST(many_closures_keep_their_own_data) {
    static Closure *closures[3000];
    static Getter *getters[AB_COUNT(closures)];
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < AB_COUNT(closures); i++)
            closures[i] = new_getter(&cif, (long)i + round, &getters[i]);
        for (size_t i = 0; i < AB_COUNT(closures); i++) {
            assert_int_equal(getters[i](), i + round);
            ffi_closure_free(closures[i]);
        }
    }
}

static void free_self(ffi_cif *cif, void *result, void **args, void *closure) {
    ffi_closure_free(closure);
    give_user(cif, result, args, (void *)3);
}

TEST(a_large_closure_frees_itself) {
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    void *code, *closure = ffi_closure_alloc(1000, &code);
    assert_non_null(closure);
    memset(closure, 0, 1000);
    assert_int_equal(ffi_prep_closure_loc(closure, &cif, free_self, closure, code), FFI_OK);
    assert_int_equal(((Getter *)code)(), 3);
    assert_null(ffi_closure_alloc(SIZE_MAX, &code));
}

static void find_caller(ffi_cif *cif, void *result, void **args, void *caller) {
    void *frames[32];
    long found = 0;
    for (int i = backtrace(frames, AB_COUNT(frames)); i-- > 0;)
        found += frames[i] == caller;
    give_user(cif, result, args, (void *)found);
}

TEST(unwinding_passes_calls_and_closures) {
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    ffi_prep_closure(own_memory, &cif, find_caller, __builtin_return_address(0));
    long found;
    ffi_call(&cif, FN(own_memory), &found, NULL);
    assert_int_equal(found, 1);
}

static bool reuse_in_child(void) {
    if (!refuse_writable_code())
        return false;
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    Getter *getter, *other;
    Closure *closure = new_getter(&cif, 1, &getter);
    const pid_t child = fork();
    if (child == 0) {
        ffi_closure_free(closure);
        new_getter(&cif, 2, &other);
        _exit(other() != 2);
    }
    return child_succeeds(child) && getter() == 1;
}

TEST(a_child_that_reuses_a_closure_leaves_its_parents) {
    assert_true(succeeds_in_child(reuse_in_child));
}

// ---- Go ----

static long call_with_chain(ffi_go_closure *closure) {
    return __builtin_call_with_static_chain(((Getter *)closure->code)(), closure);
}

TEST(a_go_closure_gets_its_chain) {
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    ffi_go_closure closure;
    assert_int_equal(ffi_prep_go_closure(&closure, &cif, give_user), FFI_OK);
    assert_int_equal(call_with_chain(&closure), (long)&closure);
    long result;
    ffi_call_go(&cif, FN(closure.code), &result, NULL, &closure);
    assert_int_equal(result, (long)&closure);
}

long give_chain(void);
#ifdef __x86_64__
__asm__(".pushsection .text\n give_chain: endbr64\n mov %r10, %rax\n ret\n .popsection");
#else
__asm__(".pushsection .text\n .p2align 2\n give_chain: hint 34\n mov x0, x18\n ret\n .popsection");
#endif

TEST(a_null_chain_is_passed_too) {
    ffi_cif cif = prepared(&ffi_type_sint64, no_params);
    long result = 1;
    __builtin_call_with_static_chain(ffi_call_go(&cif, FN(give_chain), &result, NULL, NULL), &cif);
    assert_int_equal(result, 0);
}

// ---- Raw arguments ----

typedef struct Pair {
    int first, second;
} Pair;

static const ffi_raw three = 0x4008000000000000; // as a double

static long combine(int8_t small, double real, uint16_t half, Pair pair) {
    return small + (long)real + half + pair.second;
}

// `real_words` is how many the double takes.
static void combine_raw(ffi_cif *cif, void *result, ffi_raw *raw, void *real_words) {
    assert_true(cif->nargs == 4 && raw[0] == (ffi_raw)-1 && raw[1] == three);
    raw += 1 + (size_t)real_words;
    *(long *)result = combine(-1, 3, (uint16_t)raw[0], *(Pair *)raw[1]);
}

TEST(raw_and_java_arguments) {
    ffi_cif cif =
        prepared(&ffi_type_sint64, TYPES(&ffi_type_sint8, &ffi_type_double, &ffi_type_uint16,
                                         STRUCT(&ffi_type_sint32, &ffi_type_sint32)));
    Pair pair = {0, 100000};
    void *args[] = {&(int8_t){-1}, &(double){3}, &(uint16_t){60000}, &pair};
    const long expected = combine(-1, 3, 60000, pair);
    ffi_raw raw[4], java[5] = {0};
    assert_int_equal(ffi_raw_size(&cif), sizeof raw);
    assert_int_equal(ffi_java_raw_size(&cif), sizeof java);
    ffi_ptrarray_to_raw(&cif, args, raw);
    ffi_java_ptrarray_to_raw(&cif, args, java);
    assert_memory_equal(raw, ((ffi_raw[]){-1, three, 60000, (ffi_raw)&pair}), sizeof raw);
    assert_memory_equal(java, ((ffi_raw[]){-1, three, 0, 60000, (ffi_raw)&pair}), sizeof java);
    ffi_raw_to_ptrarray(&cif, raw, args);
    assert_true(args[2] == &raw[2] && args[3] == &pair);
    ffi_java_raw_to_ptrarray(&cif, java, args);
    assert_true(args[2] == &java[3] && args[3] == &pair);

    long results[4];
    ffi_raw_call(&cif, FN(combine), &results[0], raw);
    ffi_java_raw_call(&cif, FN(combine), &results[1], java);
    __typeof__(&combine) closure = (void *)(own_memory + 2);
    assert_int_equal(ffi_prep_raw_closure(closure, &cif, combine_raw, (void *)1), FFI_OK);
    results[2] = closure(-1, 3, 60000, pair);
    assert_int_equal(ffi_prep_java_raw_closure(closure, &cif, combine_raw, (void *)2), FFI_OK);
    results[3] = closure(-1, 3, 60000, pair);
    for (size_t i = 0; i < AB_COUNT(results); i++)
        assert_int_equal(results[i], expected);
}

int main(int argc, char **argv __attribute__((unused))) {
    own_memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    backtrace((void *[1]){0}, 1); // loads the unwinder while that is allowed
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_of_a_cif_outlives_it),
        cmocka_unit_test(a_plan_calls_as_its_cif),
        cmocka_unit_test(unwanted_results_are_dropped),
        cmocka_unit_test(a_plain_cif_can_call_a_variadic_function),
        cmocka_unit_test(a_void_parameter_takes_no_place),
        cmocka_unit_test(a_variadic_call_under_windows),
        cmocka_unit_test(a_closure_in_its_owners_memory_can_be_changed),
        cmocka_unit_test(many_closures_keep_their_own_data),
        cmocka_unit_test(a_large_closure_frees_itself),
        cmocka_unit_test(unwinding_passes_calls_and_closures),
        cmocka_unit_test(a_child_that_reuses_a_closure_leaves_its_parents),
        cmocka_unit_test(a_go_closure_gets_its_chain),
        cmocka_unit_test(a_null_chain_is_passed_too),
        cmocka_unit_test(raw_and_java_arguments),
    };
    return run_tests_as_told(argc, tests, AB_COUNT(tests));
}
