// Stubs, callbacks and bridges where the system refuses new executable memory.
#include "calls.h"
#include "refusal.h"

// clang-format off
DECLARE(types, typedef struct { double real; int integer; } Mixed; typedef struct { long words[9]; } Large;);
// clang-format on

static long double combine(signed char small, Mixed mixed, Large large, long double wide) {
    return wide + small + mixed.real + mixed.integer + large.words[8];
}

static const abide_signature *combine_under(const char *convention) {
    return signature_of(convention,
                        joined(types, "long double f(signed char, Mixed, Large, long double)"));
}

static void handle_combine(void *user __attribute__((unused)), void *result, void **args) {
    *(long double *)result =
        combine(ARG(signed char, 0), ARG(Mixed, 1), ARG(Large, 2), ARG(long double, 3));
}

static void assert_combines(abide_fn function) {
    const long double total =
        ((__typeof__(&combine))function)(-1, (Mixed){20, 300}, (Large){.words[8] = 4000}, 0.5);
    assert_true(total == 4319.5);
    assert_false(has_generated_code());
}

TEST(a_stub) {
    const abide_stub stub = given(abide_stub_get(combine_under("host")));
    long double total;
    stub(FN(combine), &total,
         (void *[]){&(signed char){-1}, &(Mixed){20, 300}, &(Large){.words[8] = 4000},
                    &(long double){0.5}});
    assert_true(total == 4319.5);
    assert_false(has_generated_code());
}

TEST(a_callback) {
    assert_combines(given(abide_callback_new(combine_under("host"), handle_combine, NULL)));
}

TEST(bridges_there_and_back) {
#ifdef __x86_64__
    const abide_signature *other = combine_under("x86_64-ms-abi");
#else
    const abide_signature *other = combine_under("aarch64-aapcs");
#endif
    const abide_signature *host = combine_under("host");
    const abide_fn back = given(abide_bridge_new(other, host, FN(combine)));
    assert_combines(given(abide_bridge_new(host, other, back)));
    abide_bridge_free(back);
}

static void add_next(void *type, void *result, void **args) {
    double next = 0;
    assert_true(abide_varargs_next(args[1], type, &next));
    *(double *)result = ARG(int, 0) + next;
}

TEST(variable_arguments) {
    const abide_type *real = given(abide_type_scalar(convention_of("host"), ABIDE_DOUBLE));
    double (*add)(int, ...) = given(
        abide_callback_new(signature_of("host", "double f(int, ...)"), add_next, (void *)real));
    assert_true(add(2, 0.5) == 2.5);
}

static void free_self(void *callback, void *result, void **args) {
    abide_callback_free(*(abide_fn *)callback);
    give_user((void *)3, result, args);
}

TEST(a_callback_frees_itself) {
    abide_fn callback =
        given(abide_callback_new(signature_of("host", "long f(void)"), free_self, &callback));
    assert_int_equal(((Getter *)callback)(), 3);
}

TEST(the_number_at_once_is_limited) {
    static Getter *getters[4096];
    const abide_signature *signature = signature_of("host", "long f(void)");
    for (size_t i = 0; i < AB_COUNT(getters); i++)
        getters[i] = given(abide_callback_new(signature, give_user, (void *)i));
    assert_refused(abide_stub_get(signature), "only 4096 stubs, callbacks and bridges");
    for (size_t i = 0; i < AB_COUNT(getters); i++)
        assert_int_equal(getters[i](), i);
    abide_callback_free(FN(getters[7]));
    given(abide_stub_get(signature));
    close_context(NULL);
    open_context(NULL);
    stub_of("host", "long f(void)");
}

TEST(what_needs_code_is_refused) {
    assert_refused(abide_stub_get(signature_of(ARCH "-syscall", "long f(void)")),
                   "refuses new executable memory, and this call under " ARCH "-syscall needs it");
}

int main(void) {
    refuse_executable_memory();
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_stub),
        IN_CONTEXT(a_callback),
        IN_CONTEXT(bridges_there_and_back),
        IN_CONTEXT(variable_arguments),
        IN_CONTEXT(a_callback_frees_itself),
        IN_CONTEXT(the_number_at_once_is_limited),
        IN_CONTEXT(what_needs_code_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
