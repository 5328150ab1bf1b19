// Whichever allocation fails, a job fails cleanly, and works when it is tried again in that
// context.
#include "robustness/jobs.h"

#include <unistd.h>

static const Job *job;
static abide_context *context;

static bool start(void) {
    context = abide_context_new();
    return context && job->run(context);
}

static void retry_and_end(void) {
    if (context && !job->run(context))
        fail_with_diagnostics();
    abide_context_free(context);
}

static int first_free_descriptor(void) {
    const int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

static void survives(void **state) {
    job = *state;
    const int descriptor = first_free_descriptor();
    const size_t mapped = mapped_bytes();
    assert_survives_allocation_failures(start, retry_and_end);
    assert_int_equal(first_free_descriptor(), descriptor);
    assert_int_equal(mapped_bytes(), mapped);
}

int main(void) {
    return test_each_job(survives);
}
