// Executable memory: its protection, its growth, threads, forks, and running out.
#include "calls.h"
#include "refusal.h"
#include "support/children.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// Makes a stub, a callback and a bridge, calls through all three, and releases them.
static bool round_trip(abide_context *in, long value) {
    const abide_convention *host = abide_convention_get(in, "host");
    const abide_signature *signature = abide_signature_parse(in, host, "long f(void)");
    const abide_stub stub = abide_stub_get(signature);
    const abide_fn callback = stub ? abide_callback_new(signature, give_user, (void *)value) : NULL;
    const abide_fn bridge = abide_bridge_new(signature, signature, callback);
    long result = ~value;
    if (stub && bridge)
        stub(bridge, &result, NULL);
    abide_signature_release(signature);
    abide_callback_free(callback);
    abide_bridge_free(bridge);
    abide_convention_release(host);
    return result == value;
}

TEST(code_is_marked_and_never_writable) {
#ifdef __x86_64__
    const uint32_t landing = 0xfa1e0ff3; // endbr64
#else
    const uint32_t landing = 0xd503245f; // bti c
#endif
    const abide_signature *signature = signature_of("host", "long f(void)");
    const void *callback = given(abide_callback_new(signature, give_user, NULL));
    assert_memory_equal(callback, &landing, 4);
    assert_memory_equal(abide_stub_get(signature), &landing, 4);
    assert_memory_equal(abide_bridge_new(signature, signature, FN(callback)), &landing, 4);
    assert_int_equal(count_mappings("wx"), 0);
    assert_int_equal(count_mappings("rw-s"), 1);
}

TEST(released_code_is_returned) {
    for (long i = 0; i < 5000; i++)
        assert_true(round_trip(context, i));
    // The open region twice, and the one with the trampolines.
    assert_in_range(count_mappings(""), 2, 3);
    close_context(NULL);
    assert_int_equal(count_mappings(""), 0);
    open_context(NULL);
}

TEST(lasting_stubs_are_not_scattered_by_passing_ones) {
    const abide_convention *host = convention_of("host");
    char text[64];
    for (int lasting = 1; lasting <= 10; lasting++) {
        snprintf(text, sizeof text, "struct s { char a[%d]; }; void f(struct s)", lasting);
        stub_of("host", text);
        for (int i = 0; i < 1000; i++) {
            const abide_signature *passing =
                abide_signature_parse(context, host, "int f(int, int)");
            given(abide_stub_get(passing));
            abide_signature_release(passing);
        }
    }
    assert_int_equal(count_mappings("r-xs"), 1);
}

TEST(many_callbacks_keep_their_own_data) {
    static Getter *getters[10000];
    const abide_signature *signature = signature_of("host", "long f(void)");
    for (size_t i = 0; i < AB_COUNT(getters); i++)
        getters[i] = given(abide_callback_new(signature, give_user, (void *)i));
    for (size_t i = 0; i < AB_COUNT(getters); i++)
        assert_int_equal(getters[i](), i);
}

static bool work_without_new_execute_permission(void) {
    return refuse_writable_code() && round_trip(context, 1);
}

static bool work_after_closing_descriptors(void) {
    bool works = round_trip(context, 1);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        close(descriptor);
    for (long i = 0; i < 1000; i++)
        works &= round_trip(context, i);
    return works;
}

static bool fail_and_recover(int resource) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    setrlimit(resource, &(struct rlimit){0, limit.rlim_max});
    const bool refused =
        !round_trip(context, 1) && strstr(abide_error(), "cannot get executable memory");
    setrlimit(resource, &limit);
    return refused && round_trip(context, 2);
}

static bool report_limits(void) {
    return fail_and_recover(RLIMIT_NOFILE);
}

static bool report_file_limit(void) {
    return fail_and_recover(RLIMIT_FSIZE);
}

TEST(restricted_processes) {
    assert_true(succeeds_in_child(work_without_new_execute_permission));
    assert_true(succeeds_in_child(work_after_closing_descriptors));
    assert_true(succeeds_in_child(report_limits));
    assert_true(succeeds_in_child(report_file_limit));
}

// One process frees all that they share and makes other code; then the other uses what it had.
static void churn_in_one(bool child_churns) {
    const abide_signature *signature = signature_of("host", "long f(void)");
    const abide_stub stub = given(abide_stub_get(signature));
    const abide_fn callback = given(abide_callback_new(signature, give_user, (void *)7));
    int done[2];
    assert_int_equal(pipe(done), 0);
    const pid_t child = fork();
    bool works = true;
    if ((child == 0) == child_churns) {
        abide_callback_free(callback);
        abide_signature_release(signature);
        for (long i = 0; i < 1000; i++)
            works &= round_trip(context, i);
        works &= write(done[1], "", 1) == 1;
    } else {
        long before, after;
        const abide_stub fresh = stub_of("host", "long f(long, long, long)");
        works = read(done[0], &(char){0}, 1) == 1;
        stub(callback, &before, NULL);
        fresh(callback, &after, (void *[]){&before, &before, &before});
        works &= before == 7 && after == 7;
    }
    if (child == 0)
        _exit(!works);
    assert_true(works);
    assert_true(child_succeeds(child));
    close(done[0]);
    close(done[1]);
}

TEST(neither_side_of_a_fork_changes_the_other) {
    churn_in_one(true);
    churn_in_one(false);
}

static const abide_signature *contended[200];
static atomic_bool all_well = true;

static void *make_and_call(void *first_value) {
    for (size_t i = 0; i < AB_COUNT(contended); i++) {
        const long value = (long)first_value + (long)i;
        const abide_fn callback = abide_callback_new(contended[i], give_user, (void *)value);
        long result;
        abide_stub_get(contended[i])(callback, &result, NULL);
        abide_callback_free(callback);
        if (result != value || !round_trip(context, value))
            all_well = false;
    }
    return NULL;
}

static bool make_more(void) {
    return round_trip(context, 5);
}

TEST(threads_share_a_context_and_may_fork) {
    pthread_t threads[4];
    for (size_t i = 0; i < AB_COUNT(contended); i++)
        contended[i] = signature_of("host", "long f(void)");
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, make_and_call, (void *)(1000 * i));
#ifndef __SANITIZE_ADDRESS__ // whose allocator may stay locked in the child
    for (int i = 0; i < 8; i++)
        assert_true(succeeds_in_child(make_more));
#endif
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(all_well && make_more());
}

static bool whole_life(void) {
    abide_context *own = abide_context_new();
    const bool works = round_trip(own, 3);
    abide_context_free(own);
    return works;
}

TEST(allocation_may_fail_anywhere) {
    assert_survives_allocation_failures(whole_life, NULL);
    assert_int_equal(count_mappings(""), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(code_is_marked_and_never_writable),
        IN_CONTEXT(released_code_is_returned),
        IN_CONTEXT(lasting_stubs_are_not_scattered_by_passing_ones),
        IN_CONTEXT(many_callbacks_keep_their_own_data),
        IN_CONTEXT(restricted_processes),
        IN_CONTEXT(neither_side_of_a_fork_changes_the_other),
        IN_CONTEXT(threads_share_a_context_and_may_fork),
        cmocka_unit_test(allocation_may_fail_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
