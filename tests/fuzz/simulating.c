// Targets for the simulators. A simulated program has only its own memory and three streams, which
// lead nowhere.
#include "fuzz/targets.h"

#include "simulate/simulator.h"

#include <errno.h>
#include <stdio_ext.h>
#include <time.h>

enum { MOST_TRACE_BYTES = 1 << 16 };

// The linker's --wrap sends programs here, so that they do not wait, and do the same each time.
// libFuzzer needs the true time.
int no_sleep(const struct timespec *time, struct timespec *left) __asm__("__wrap_nanosleep");
ssize_t no_chance(void *bytes, size_t size, unsigned flags) __asm__("__wrap_getrandom");
int stopped_clock(clockid_t clock, struct timespec *time) __asm__("__wrap_clock_gettime");
int real_clock(clockid_t clock, struct timespec *time) __asm__("__real_clock_gettime");

static _Thread_local bool is_simulating;

int no_sleep(const struct timespec *time, struct timespec *left) {
    (void)time, (void)left;
    return 0;
}

ssize_t no_chance(void *bytes, size_t size, unsigned flags) {
    (void)flags;
    memset(bytes, 1, size);
    return (ssize_t)size;
}

int stopped_clock(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){0};
    return is_simulating ? 0 : real_clock(clock, time);
}

// A program's steps are bounded by the length of its trace.
static ssize_t count_trace(void *total, const char *bytes, size_t size) {
    (void)bytes;
    if ((*(size_t *)total += size) > MOST_TRACE_BYTES)
        ab_fail("the program runs too long");
    return (ssize_t)size;
}

static void close_stream(void *stream) {
    __fpurge(stream);
    (void)fclose(stream);
}

static FILE *closed_later(FILE *stream) {
    require(stream != NULL, "a stream can be opened");
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    ab_defer(close_stream, stream);
    return stream;
}

typedef struct Run {
    const Simulator *simulator;
    Simulation simulation;
} Run;

static void end_simulation(void *unused) {
    (void)unused;
    is_simulating = false;
}

static void simulate(const Trial *trial, const void *object) {
    const Run *run = object;
    is_simulating = true;
    ab_defer(end_simulation, NULL);
    run->simulator->run(trial->arena, &run->simulation);
}

// Tracing takes slower paths, so a program that ends in time is run again without it.
static void fuzz_program(const Trial *trial, const char *convention, const char *const *settings,
                         uint32_t count) {
    Run run = {ab_simulator_for(convention_named(trial, convention)->architecture),
               {.name = "input", .program = trial->bytes}};
    if (!run.simulator->recognises(trial->bytes))
        return;
    Simulation *simulation = &run.simulation;
    ab_simulation_configure(simulation, run.simulator, settings, count);
    simulation->input = simulation->output = simulation->errors =
        closed_later(fopen("/dev/null", "r+"));
    size_t traced = 0;
    simulation->trace =
        closed_later(fopencookie(&traced, "w", (cookie_io_functions_t){.write = count_trace}));
    errno = 0;
    attempt(simulate, trial, &run);
    simulation->trace = NULL;
    // One that was refused a mapping might not end if it got one.
    if (traced <= MOST_TRACE_BYTES && errno != ENOMEM)
        attempt(simulate, trial, &run);
}

void fuzz_image(const Trial *trial) {
    if (trial->choice & 1)
        fuzz_program(trial, "ia64-linux", (const char *[]){"memory=4194304", "stack=65536"}, 2);
    else
        fuzz_program(trial, "rustyvm-oxide", (const char *[]){"memory=16384"}, 1);
}
