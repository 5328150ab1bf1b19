// abide check: checks machine code against its convention, and type-checks N* programs.
#include "cli/verbs.h"

#include "cli/check.h"
#include "cli/heap.h"
#include "cli/nstar.h"

#include <stdio.h>

typedef struct Request {
    const char *convention;
    Words folders;
    abide_checker *checker;
    Baseline baseline;
} Request;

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

// Returns a status, as does the next. An error goes to standard error, and to `outcome` unless that
// is NULL.
static int check_typed_assembly(const Command *command, const Request *request, const char *path,
                                Outcome *outcome) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        if (outcome && ab_diagnostics_fault() == FAULT_INPUT)
            add_type_error(outcome, path);
        return cli_show_failure();
    }
    cli_check_nstar(command, path, request->convention, request->folders);
    ab_guard_leave(&guard);
    return STATUS_SUCCESS;
}

static int check_machine_code(Request *request, Words paths, Outcome *outcome) {
    const abide_report *report = abide_check_files(request->checker, paths.items, paths.count);
    if (!report)
        ab_fail_again();
    bool has_error = false;
    outcome->function_count += report->function_count;
    outcome->exempt_count += report->exempt_count;
    for (size_t i = 0; i < report->finding_count; i++) {
        const abide_finding *finding = &report->findings[i];
        if (cli_excuse_finding(&request->baseline, finding)) {
            outcome->known_count++;
            continue;
        }
        AB_PUSH(outcome->arena, &outcome->findings, *finding);
        has_error |= !finding->is_warning;
    }
    for (size_t i = 0; i < report->unanalysed_count; i++) {
        const abide_unanalysed *open = &report->unanalysed[i];
        if (outcome->is_strict && cli_excuse_unanalysed(&request->baseline, open)) {
            outcome->known_count++;
            continue;
        }
        AB_PUSH(outcome->arena, &outcome->unanalysed, *open);
        has_error |= outcome->is_strict;
    }
    for (size_t i = 0; i < report->failure_count; i++)
        (void)fprintf(stderr, "%s\n", report->failures[i]);
    if (report->failure_count)
        return STATUS_TROUBLE;
    return has_error ? STATUS_BAD_INPUT : STATUS_SUCCESS;
}

static int run(Command *command) {
    cli_prepare_heap();
    Request request = {0};
    Outcome outcome = {.arena = command->arena};
    abide_check_options given = {0};
    const char *baseline = NULL;
    bool wants_json = false, wants_sarif = false;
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
    const Words files = cli_parse(command, options);
    if (files.count == 0)
        cli_fail_usage(command, "there is no file to check");
    if (wants_json && wants_sarif)
        cli_fail_usage(command, "give --json or --sarif, not both");
    given.convention = request.convention ? cli_convention(command, request.convention) : NULL;
    request.checker = abide_checker_new(command->context, &given);
    if (!request.checker)
        ab_fail_again();
    if (baseline)
        request.baseline = cli_read_baseline(command->arena, baseline);
    Outcome *for_programs = wants_json || wants_sarif ? &outcome : NULL;
    int status = STATUS_SUCCESS;
    Words binaries = {0};
    for (uint32_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        if (!ab_nst_is_path(path)) {
            AB_PUSH(command->arena, &binaries, path);
            continue;
        }
        const int own = check_typed_assembly(command, &request, path, for_programs);
        status = AB_MAX(status, own);
    }
    const int own =
        binaries.count ? check_machine_code(&request, binaries, &outcome) : STATUS_SUCCESS;
    status = AB_MAX(status, own);
    if (wants_json)
        cli_print_outcome_json(&outcome);
    else if (wants_sarif)
        cli_print_outcome_sarif(&outcome);
    else if (binaries.count && (own != STATUS_TROUBLE || outcome.function_count))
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
