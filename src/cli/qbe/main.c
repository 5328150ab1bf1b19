// abide-qbe: takes qbe's options and writes text for the assembler, so that a compiler driver that
// runs qbe can run this instead.
#include "base/file.h"
#include "cli/heap.h"
#include "cli/program.h"
#include "il/text.h"
#include "lower/compile.h"

#include <unistd.h>

static const char usage[] = "usage: abide-qbe [-t amd64_sysv|arm64] [-o FILE] [FILE...]\n"
                            "\nCompiles the files, or standard input, as one module.\n"
                            "`-t ?` prints the default target.\n";

typedef struct QbeTarget {
    const char *name;
    const char *convention;
} QbeTarget;

static const QbeTarget targets[] = {{"amd64_sysv", "x86_64-sysv"}, {"arm64", "aarch64-aapcs"}};

// `name` may be NULL, for this machine's.
static const QbeTarget *find_target(const char *name) {
    const char *host = ab_host_architecture ? ab_host_architecture->platform_convention : "";
    for (size_t i = 0; i < AB_COUNT(targets); i++)
        if (name ? strcmp(name, targets[i].name) == 0 : strcmp(host, targets[i].convention) == 0)
            return &targets[i];
    ab_fail_as(FAULT_USAGE, "unknown target '%s'; there are amd64_sysv and arm64",
               name ? name : host);
}

// Several files share their types and their local symbols, as one would. A line marker before each
// keeps its name for messages.
static const Source *read_sources(Arena *arena, char **paths) {
    if (!paths[0] || !paths[1])
        return ab_source_read(arena, paths[0] ? paths[0] : "-", MAX_SOURCE_BYTES);
    Buffer text = {.arena = arena};
    for (; *paths; paths++) {
        const Source *source = ab_source_read(arena, *paths, MAX_SOURCE_BYTES - text.count);
        ab_append_format(&text, "# 1 \"%s\"\n%s\n", ab_printable(arena, source->name),
                         source->text);
    }
    Source *joined = ab_source_new(arena, "<files>", ab_buffer_string(&text));
    joined->preprocessed = true;
    return joined;
}

static void print(const char *text) {
    ab_file_replace("-", ab_text(text), FILE_PLAIN);
}

static void run(Arena *arena, int count, char **arguments) {
    const char *target = NULL;
    const char *output = "-";
    for (int option; (option = getopt(count, arguments, ":ho:t:")) != -1;) {
        switch (option) {
        case 'h': print(usage); return;
        case 'o': output = optarg; break;
        case 't': target = optarg; break;
        default:
            ab_fail_as(FAULT_USAGE, "%s -%c; -h lists the options",
                       option == ':' ? "a value must follow" : "unknown option", optopt);
        }
        if (target && strcmp(target, "?") == 0) {
            print(ab_format(arena, "%s\n", find_target(NULL)->name));
            return;
        }
    }
    const Convention *convention =
        ab_convention_get(cli_new_context(), find_target(target)->convention);
    const IlModule *module =
        ab_il_module_read(arena, convention, read_sources(arena, arguments + optind));
    ab_file_replace(output, ab_compile(arena, module, PRODUCT_ASSEMBLY), FILE_PLAIN);
}

int main(int count, char **arguments) {
    ab_diagnostics_style("abide-qbe", false);
    cli_prepare_heap();
    Guard guard;
    if (AB_FAILED(&guard))
        return cli_show_failure();
    run(&guard.scratch, count, arguments);
    ab_guard_leave(&guard);
    return STATUS_SUCCESS;
}
