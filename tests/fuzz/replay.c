// Stands in for libFuzzer's main:  fuzzer --target=NAME [--starve] FILE...
// It runs each file once or, with --starve, once for each allocation that can fail.
#include "fuzz/targets.h"

#include "base/file.h"
#include "support/test.h"

#include <stdio.h>

static Text input;

static void read_input(Arena *arena, const char *path) {
    GUARDED(guard);
    input = ab_file_read(arena, path, MAX_SOURCE_BYTES);
    ab_guard_leave(&guard);
}

static bool run(void) {
    return run_input(input);
}

int main(int count, char **arguments) {
    LLVMFuzzerInitialize(&count, &arguments);
    const bool starves = count > 2 && strcmp(arguments[2], "--starve") == 0;
    for (int i = 2 + starves; i < count; i++) {
        (void)fprintf(stderr, "%s\n", arguments[i]);
        Arena arena = {0};
        read_input(&arena, arguments[i]);
        if (starves)
            assert_survives_allocation_failures(run, NULL);
        else
            LLVMFuzzerTestOneInput((const uint8_t *)input.start, input.length);
        ab_arena_free(&arena);
    }
    return 0;
}
