// libffi's interface, when memory runs out and when threads use it at once.
#include "libffi/client.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Pair {
    double x;
    long y;
} Pair;

static void add_up(ffi_cif *cif, void *result, void **args, void *user) {
    (void)cif;
    const Pair *pair = args[0];
    *(double *)result = pair->x + (double)pair->y + (double)(size_t)user;
}

// Calls a closure through ffi_call. The interface has no message for a failure.
static bool round_trip(size_t extra) {
    ffi_cif cif;
    ffi_type **params = TYPES(STRUCT(&ffi_type_double, &ffi_type_sint64));
    void *code, *closure = ffi_closure_alloc(ffi_get_closure_size() + extra, &code);
    const bool is_ready =
        closure && ffi_prep_cif(&cif, DEFAULT_ABI, 1, &ffi_type_double, params) == FFI_OK &&
        ffi_prep_closure_loc(closure, &cif, add_up, (void *)extra, code) == FFI_OK;
    if (is_ready) {
        double result;
        ffi_call(&cif, FN(code), &result, (void *[]){&(Pair){0.5, 2}});
        assert_true(result == 2.5 + (double)extra);
    }
    ffi_closure_free(closure);
    return is_ready;
}

enum { NOT_REACHED = 3 };

// What the layer sets up lasts as long as the process, so each failure gets a new one.
static int status_when_failing(size_t allocation) {
    const pid_t child = fork();
    if (child == 0) {
        resume_allocation_failures(allocation);
        const bool succeeded = round_trip(0);
        const bool is_reached = suspend_allocation_failures() == 0;
        exit(!round_trip(0) ? 1 : is_reached ? 0 : succeeded ? NOT_REACHED : 1);
    }
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(any_allocation_may_fail) {
    int status = 0;
    for (size_t allocation = 1; status == 0; allocation = next_allocation_to_fail(allocation))
        status = status_when_failing(allocation);
    assert_int_equal(status, NOT_REACHED);
}

static void *make_closures(void *unused) {
    for (size_t extra = 0; extra < 200; extra++)
        assert_true(round_trip(extra % 50));
    return unused;
}

TEST(threads_make_closures_at_once) {
    pthread_t threads[4];
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_closures, NULL), 0);
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

int main(void) {
    abort_on_failed_assertions();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_make_closures_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
