// abide check: checks machine code against its convention, and type-checks N* programs.
#include "cli/verbs.h"

#include "base/table.h"
#include "cli/check.h"
#include "cli/heap.h"
#include "cli/nstar.h"

#include <stdio.h>

typedef struct Request {
    const char *convention;
    Words folders;
    abide_checker *checker;
    Table baseline; // how many findings each key excuses
} Request;

// ---- The baseline ----

// A finding stays the same when its code moves, and when the file is built in another folder.
static Text key_of(Arena *arena, const char *file, const char *function, const char *rule,
                   const char *reg) {
    const char *slash = strrchr(file, '/');
    return ab_text(ab_format(arena, "%s\n%s\n%s\n%s", slash ? slash + 1 : file, function, rule,
                             reg ? reg : ""));
}

static void release_json(void *json) {
    json_decref(json);
}

static void add_to_baseline(Arena *arena, Table *baseline, const char *path, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *file = json_string_value(json_object_get(item, "file"));
        const char *function = json_string_value(json_object_get(item, "function"));
        const char *rule = json_string_value(json_object_get(item, "rule"));
        if (!file || !function)
            ab_fail_as(FAULT_USAGE, "%s: an entry has no file or no function", path);
        const Text key = key_of(arena, file, function, rule ? rule : "",
                                json_string_value(json_object_get(item, "register")));
        ab_table_insert(arena, baseline, key, NULL)->index++;
    }
}

static void read_baseline(Arena *arena, const char *path, Table *baseline) {
    json_error_t error;
    json_t *json = json_loads(ab_source_read(arena, path, MAX_SOURCE_BYTES)->text, 0, &error);
    if (!json)
        ab_fail_as(FAULT_USAGE, "%s:%d: %s; a baseline is what `abide check --json` prints", path,
                   error.line, error.text);
    ab_defer(release_json, json);
    if (!json_is_array(json_object_get(json, "findings")))
        ab_fail_as(FAULT_USAGE,
                   "%s has no findings; a baseline is what `abide check --json` prints", path);
    add_to_baseline(arena, baseline, path, json_object_get(json, "findings"));
    add_to_baseline(arena, baseline, path, json_object_get(json, "unanalysed"));
}

static bool is_known(Request *request, Outcome *outcome, const char *file, const char *function,
                     const char *rule, const char *reg) {
    Arena *arena = outcome->arena;
    TableEntry *entry =
        ab_table_find(&request->baseline, key_of(arena, ab_printable(arena, file),
                                                 ab_printable(arena, function), rule, reg));
    if (!entry || entry->index == 0)
        return false;
    entry->index--;
    outcome->known_count++;
    return true;
}

// ---- Files. Each function returns a status. ----

static int show_failure(int status) {
    (void)fprintf(stderr, "%s\n", ab_diagnostics_text());
    ab_diagnostics_clear();
    return status;
}

// Typed assembly has blocks, not functions, so the finding is in the program as a whole.
static void add_type_error(Outcome *outcome, const char *path) {
    Arena *arena = outcome->arena;
    const Diagnostic error = ab_diagnostics_first();
    const Position at = error.location.source ? ab_position_of(error.location)
                                              : (Position){ab_text(path), .line_text = ab_text("")};
    const char *source = ab_text_copy(arena, at.file);
    const abide_site site = {.place = ab_format(arena, "%s:%u:%u", source, at.line, at.column),
                             .instruction = ab_text_copy(arena, at.line_text),
                             .source = source,
                             .line = at.line};
    AB_PUSH(arena, &outcome->findings,
            (abide_finding){path, path, "typed-assembly",
                            .message = ab_text_copy(arena, error.message), .site = site});
}

// An error goes to standard error, and to `outcome` unless that is NULL.
static int check_typed_assembly(const Command *command, const Request *request, const char *path,
                                Outcome *outcome) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        const bool is_in_input = ab_diagnostics_fault() == FAULT_INPUT;
        if (is_in_input && outcome)
            add_type_error(outcome, path);
        return show_failure(is_in_input ? 1 : 2);
    }
    cli_check_nstar(command, path, request->convention, request->folders);
    ab_guard_leave(&guard);
    return 0;
}

static int check_machine_code(Request *request, const char *path, Outcome *outcome) {
    const abide_report *report = abide_check_file(request->checker, path);
    if (!report)
        return show_failure(2);
    bool has_error = false;
    outcome->function_count += report->function_count;
    outcome->exempt_count += report->exempt_count;
    for (size_t i = 0; i < report->finding_count; i++) {
        const abide_finding *finding = &report->findings[i];
        if (is_known(request, outcome, finding->file, finding->function, finding->rule,
                     finding->reg))
            continue;
        AB_PUSH(outcome->arena, &outcome->findings, *finding);
        has_error |= !finding->is_warning;
    }
    for (size_t i = 0; i < report->unanalysed_count; i++) {
        const abide_unanalysed *open = &report->unanalysed[i];
        if (outcome->is_strict && is_known(request, outcome, open->file, open->function, "", NULL))
            continue;
        AB_PUSH(outcome->arena, &outcome->unanalysed, *open);
        has_error |= outcome->is_strict;
    }
    for (size_t i = 0; i < report->failure_count; i++)
        (void)fprintf(stderr, "%s\n", report->failures[i]);
    return report->failure_count ? 2 : has_error;
}

// Releases `json`.
static void print_json(json_t *json) {
    if (!json)
        ab_fail_as(FAULT_SYSTEM, "out of memory");
    (void)json_dumpf(json, stdout, 0); // main reports a failed write
    putchar('\n');
    json_decref(json);
}

static int run(Command *command) {
    cli_prepare_heap();
    Request request = {0};
    Outcome outcome = {.arena = command->arena};
    abide_check_options given = {0};
    const char *baseline = NULL;
    bool wants_json = false, wants_sarif = false, has_machine_code = false;
    const Option options[] = {
        {"--convention", 'c', .value = &request.convention},
        {"--header", .value = &given.header},
        {"--config", .value = &given.config},
        {"--baseline", .value = &baseline},
        {"--strict", .flag = &outcome.is_strict},
        {"--json", .flag = &wants_json},
        {"--sarif", .flag = &wants_sarif},
        {"--include", 'I', .values = &request.folders},
        {0},
    };
    const Words files = cli_parse(command, options, 0);
    if (files.count == 0)
        cli_fail_usage(command, "there is no file to check");
    if (wants_json && wants_sarif)
        cli_fail_usage(command, "give --json or --sarif, not both");
    given.convention = request.convention ? cli_convention(command, request.convention) : NULL;
    request.checker = abide_checker_new(command->context, &given);
    if (!request.checker)
        ab_fail_again();
    if (baseline)
        read_baseline(command->arena, baseline, &request.baseline);
    Outcome *for_programs = wants_json || wants_sarif ? &outcome : NULL;
    int status = 0;
    for (uint32_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        const int own = ab_nst_is_path(path)
                            ? check_typed_assembly(command, &request, path, for_programs)
                            : check_machine_code(&request, path, &outcome);
        has_machine_code |= !ab_nst_is_path(path) && (own < 2 || outcome.function_count);
        status = AB_MAX(status, own);
    }
    if (for_programs)
        print_json(wants_json ? cli_outcome_json(&outcome) : cli_outcome_sarif(&outcome));
    else if (has_machine_code)
        cli_print_outcome(&outcome);
    return status;
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "instead of the one that a file's header implies"},
    {"--header FILE", "C prototypes of the functions"},
    {"--config FILE", "conventions, prototypes and exemptions by symbol"},
    {"--baseline FILE", "earlier --json output, whose findings are left out"},
    {"--strict", "an unanalysed function is an error"},
    {"--json, --sarif", "write the findings to standard output in that form"},
    {"-I, --include FOLDER", "where to look for what a .nst file includes"},
    {NULL, "FILE is ELF, COFF, PE or an archive for x86-64, AArch64 or Itanium; or typed assembly, "
           "as .nst."},
    {0},
};

const Verb verb_check = {
    .name = "check",
    .summary = "Check that machine code or typed assembly keeps its convention",
    .usage = "[-c CONV] [--header FILE] [--config FILE] [--baseline FILE] [--strict] "
             "[--json | --sarif] FILE...",
    .rows = rows,
    .example = "abide check --strict /usr/lib/x86_64-linux-gnu/libz.so.1",
    .run = run,
};
