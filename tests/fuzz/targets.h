// The fuzz targets. Each takes any bytes, below a guard, as far through the library as they go. It
// may fail, as the library does on bad input, but must not crash, leak, hang or exhaust memory.
#ifndef ABIDE_TESTS_FUZZ_TARGETS_H
#define ABIDE_TESTS_FUZZ_TARGETS_H

#include "convention/convention.h"

typedef struct Trial {
    abide_context *context;
    Arena *arena;
    uint8_t choice; // the input's first byte, which picks a convention or the like
    Text bytes;     // the rest, followed by a zero
} Trial;

typedef void FuzzTarget(const Trial *trial);

FuzzTarget fuzz_declarations, fuzz_convention, fuzz_il, fuzz_nstar;
FuzzTarget fuzz_specification, fuzz_configuration, fuzz_binary, fuzz_decoder, fuzz_image;

// libFuzzer's interface. One argument must be --target=NAME.
int LLVMFuzzerInitialize(const int *count, char **const *arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Runs the target on an input that is followed by a zero. False if memory ran out.
bool run_input(Text input);

// ---- For the targets (harness.c) ----

// A program with debug information, which seeds.py leaves in the working folder.
#define SUBJECT_PATH "subject"

// Stops the run, as a sanitizer does, when the library breaks a promise.
void require(bool holds, const char *promise);

// Runs one step under a guard of its own, so that only want of memory ends the trial.
bool attempt(void (*step)(const Trial *trial, const void *object), const Trial *trial,
             const void *object);

// The result of a public function. If that is NULL, the trial fails with the function's message.
void *needed(const void *result);

// Released when the innermost guard is left.
const Convention *convention_named(const Trial *trial, const char *name);

const Source *source_named(const Trial *trial, const char *name);

// The path of a file that holds `bytes` until the next call. No other but the subject can be
// opened.
const char *file_holding(Text bytes);

#endif
