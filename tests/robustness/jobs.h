// The library's main paths, each as a job that a user might give it. A job asserts that what it
// gets is right, and releases it. It is false if the library fails.
#ifndef ABIDE_TESTS_ROBUSTNESS_JOBS_H
#define ABIDE_TESTS_ROBUSTNESS_JOBS_H

#include "support/test.h"

#include <abide.h>

typedef struct Job {
    const char *name;
    bool (*run)(abide_context *context);
} Job;

enum { JOB_COUNT = 10 };
extern const Job jobs[JOB_COUNT];

// Runs `test` once for each job, which is its state.
static inline int test_each_job(CMUnitTestFunction test) {
    struct CMUnitTest tests[JOB_COUNT];
    for (size_t i = 0; i < JOB_COUNT; i++)
        tests[i] = (struct CMUnitTest){jobs[i].name, test, .initial_state = (void *)&jobs[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
