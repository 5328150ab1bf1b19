// Runs one input through the chosen target, and keeps the library from the machine's files.
#include "fuzz/targets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    const char *name;
    FuzzTarget *run;
} targets[] = {
    {"declarations", fuzz_declarations},
    {"convention", fuzz_convention},
    {"il", fuzz_il},
    {"nstar", fuzz_nstar},
    {"specification", fuzz_specification},
    {"configuration", fuzz_configuration},
    {"image", fuzz_image},
    {"decoder", fuzz_decoder},
    {"elf", fuzz_binary},
    {"coff", fuzz_binary},
};

static FuzzTarget *target;
static abide_context *context;
static int held_file;
static char held_path[32];
static bool is_in_trial;

void require(bool holds, const char *promise) {
    if (holds)
        return;
    (void)fprintf(stderr, "broken promise: %s\n%s\n", promise, ab_diagnostics_text());
    abort();
}

// The linker's --wrap sends the library here. Inputs name files, as with `extends` and `include`.
int real_open(const char *path, int flags, mode_t mode) __asm__("__real_open");
int confined_open(const char *path, int flags, mode_t mode) __asm__("__wrap_open");

int confined_open(const char *path, int flags, mode_t mode) {
    if (!is_in_trial || strcmp(path, held_path) == 0 || strcmp(path, SUBJECT_PATH) == 0)
        return real_open(path, flags, mode);
    errno = EACCES;
    return -1;
}

const char *file_holding(Text bytes) {
    require(ftruncate(held_file, 0) == 0 &&
                pwrite(held_file, bytes.start, bytes.length, 0) == (ssize_t)bytes.length,
            "the input can be written");
    return held_path;
}

static bool is_out_of_memory(void) {
    return ab_text_is(ab_diagnostics_first().message, "out of memory");
}

bool attempt(void (*step)(const Trial *, const void *), const Trial *trial, const void *object) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        require(*ab_diagnostics_text(), "a failure has a message");
        if (is_out_of_memory())
            ab_fail_again();
        ab_diagnostics_clear();
        return false;
    }
    Trial inner = *trial;
    inner.arena = &guard.scratch;
    step(&inner, object);
    ab_guard_leave(&guard);
    return true;
}

void *needed(const void *result) {
    if (!result)
        ab_fail_again();
    return (void *)result;
}

const Convention *convention_named(const Trial *trial, const char *name) {
    const Convention *convention = ab_convention_get(trial->context, name);
    ab_convention_release_later(convention);
    return convention;
}

const Source *source_named(const Trial *trial, const char *name) {
    return ab_source_from_file(trial->arena, name, trial->bytes);
}

int LLVMFuzzerInitialize(const int *count, char **const *arguments) {
    const char option[] = "--target=";
    for (int i = 1; i < *count; i++)
        for (size_t j = 0; j < AB_COUNT(targets); j++)
            if (ab_has_prefix((*arguments)[i], option) &&
                strcmp((*arguments)[i] + strlen(option), targets[j].name) == 0)
                target = targets[j].run;
    require(target != NULL, "--target=NAME names a target");
    context = abide_context_new();
    held_file = memfd_create("input", MFD_CLOEXEC);
    (void)snprintf(held_path, sizeof held_path, "/proc/self/fd/%d", held_file);
    // "-" names standard input wherever a file is read.
    require(freopen("/dev/null", "r", stdin) != NULL, "there is an empty input");
    return 0;
}

static void run_target(const Trial *trial, const void *unused) {
    (void)unused;
    target(trial);
}

// The context frees whatever is left in it, which would hide a leak from the sanitizer. It may keep
// only the built-in conventions.
static bool context_is_tidy(void) {
    const Resource *oldest = context->newest;
    while (oldest && oldest->older)
        oldest = oldest->older;
    for (const Resource *resource = context->newest; resource; resource = resource->older)
        if (resource->destroy != oldest->destroy || resource->references != 1)
            return false;
    return true;
}

static bool has_memory_for(const Trial *trial) {
    Guard guard;
    if (AB_FAILED(&guard))
        return false;
    attempt(run_target, trial, NULL);
    ab_guard_leave(&guard);
    return true;
}

bool run_input(Text input) {
    is_in_trial = true;
    const bool had_memory = has_memory_for(
        &(Trial){context, NULL, (uint8_t)input.start[0], {input.start + 1, input.length - 1}});
    is_in_trial = false;
    require(context_is_tidy(), "every object is released");
    return had_memory;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    char *terminated = calloc(size + 1, 1);
    require(terminated != NULL, "the input can be copied");
    memcpy(terminated, data, size);
    require(run_input((Text){terminated, (uint32_t)size}), "a small input needs little memory");
    free(terminated);
    return 0;
}
