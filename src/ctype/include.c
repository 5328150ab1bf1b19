// Reads a header through the system's preprocessor.
#include "base/process.h"
#include "ctype/parser.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

// The name goes into an #include line and never onto the command line, so it cannot be an option.
static const char *include_line(Arena *arena, const char *header) {
    struct stat status;
    const bool is_path = stat(header, &status) == 0 && !S_ISDIR(status.st_mode);
    if (is_path && !S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        ab_fail_as(FAULT_SYSTEM, "cannot read '%s': it is not a file", header);
    // The preprocessor would take UTF-16 for text with stray zeros in it.
    if (is_path && S_ISREG(status.st_mode) && strcmp(header, "-") != 0)
        ab_source_read(ab_temporary_arena(), header, MAX_SOURCE_BYTES);
    // A path with a quote in it goes between angle brackets, where it must be absolute.
    char absolute[PATH_MAX];
    const bool quoted = is_path && !strchr(header, '"');
    Text name = ab_text(is_path && !quoted && realpath(header, absolute) ? absolute : header);
    if (!is_path && name.length > 2 && header[0] == '<' && header[name.length - 1] == '>')
        name = (Text){header + 1, name.length - 2};
    if (name.length == 0 || strcspn(name.start, quoted ? "\r\n" : ">\r\n") < name.length)
        ab_fail_as(FAULT_SYSTEM, "cannot read the header '%s': #include cannot name it", header);
    return ab_format(arena, quoted ? "#include \"%.*s\"\n" : "#include <%.*s>\n",
                     AB_TEXT_ARGS(name));
}

static _Noreturn void fail_to_preprocess(const char *header, const Finished *finished) {
    // The one line of input fails only if its header cannot be opened.
    static const char own_line[] = "<stdin>:1:";
    if (ab_has_prefix(finished->errors.start, own_line))
        ab_fail_as(
            FAULT_SYSTEM,
            "cannot read the header '%s', as a path or in the include folders; CPPFLAGS=-I... "
            "adds one",
            header);
    ab_report((Location){0}, "the preprocessor failed on '%s'", header);
    ab_process_note_errors(finished);
    ab_fail_again();
}

void ab_scope_include(Scope *scope, const char *header) {
    static const char *const options[] = {"-E", "-w", "-x", "c", "-"};
    Arena *arena = scope->arena;
    CommandLine command = {0};
    ab_command_add_variable(arena, &command, "CC", "cc");
    ab_command_add_variable(arena, &command, "CPPFLAGS", "");
    for (size_t i = 0; i < AB_COUNT(options); i++)
        AB_PUSH(arena, &command, options[i]);
    const Finished finished = ab_process_run(arena, &command, ab_text(include_line(arena, header)));
    if (finished.status != 0)
        fail_to_preprocess(header, &finished);
    Source *source =
        ab_source_new(arena, ab_text_copy(arena, ab_text(header)), finished.output.start);
    source->preprocessed = true;
    ab_scope_parse(scope, source);
}
