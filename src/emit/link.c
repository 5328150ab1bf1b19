// Links an object with the system's compiler driver.
#include "emit/object.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/process.h"

Text ab_link_executable(Arena *arena, const Linking *linking, Text elf, bool is_low) {
    const char *object = ab_temporary_file(arena, "object.o");
    const char *program = ab_temporary_file(arena, "program");
    ab_file_replace(object, elf, FILE_PLAIN);
    CommandLine command = {0};
    if (linking->emitter->architecture == ab_host_architecture)
        ab_command_add_variable(arena, &command, "CC", "cc");
    else
        AB_PUSH(arena, &command, linking->cross_compiler);
    const char *const words[] = {"-o", program, object, "-lm"};
    for (size_t i = 0; i < AB_COUNT(words); i++)
        AB_PUSH(arena, &command, words[i]);
    if (is_low)
        AB_PUSH(arena, &command, "-no-pie");
    const Finished finished = ab_process_run(arena, &command, ab_text(""));
    if (finished.status != 0) {
        ab_report((Location){0}, "'%s' could not link the program", command.items[0]);
        ab_process_note_errors(&finished);
        ab_fail_again();
    }
    return ab_file_read(arena, program, INT32_MAX);
}
