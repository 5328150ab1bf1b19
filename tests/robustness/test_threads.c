// Threads do every job at once in one context. `./dev test threads` runs this under TSan.
#include "robustness/jobs.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 3 };

static abide_context *context;
static pthread_barrier_t start;

// Each job is first done by all at once, so that they race for what it sets up. Then they drift.
static void *work(void *offset) {
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < JOB_COUNT; i++) {
            if (round == 0)
                pthread_barrier_wait(&start);
            if (!jobs[(i + round * (size_t)offset) % JOB_COUNT].run(context))
                fail_with_diagnostics();
        }
    return NULL;
}

TEST(threads_share_a_context) {
    pthread_t threads[THREADS];
    context = abide_context_new();
    pthread_barrier_init(&start, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    abide_context_free(context);
}

int main(void) {
    abort_on_failed_assertions();
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_context)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
