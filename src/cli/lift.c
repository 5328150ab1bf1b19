// abide lift: recovers signatures, parameter form or Boogie from machine code or IL.
#include "cli/verbs.h"

#include "cli/heap.h"
#include "cli/lift.h"
#include "il/text.h"
#include "lift/boogie.h"
#include "lift/listing.h"

#include <stdio.h>

typedef enum Emit { EMIT_SIGNATURES, EMIT_PARAMETERS, EMIT_REGISTERS, EMIT_BOOGIE } Emit;
static const char *const emit_names[] = {"signatures", "parameters", "registers", "boogie"};

typedef struct Job {
    Command *command;
    const char *path;
    Emit emit;
    LiftOptions options;
    Words functions;
    bool *is_found; // by function that was asked for
    const Spec *spec;
    bool no_parameter_form;
    Report report;
} Job;

static void write_to_buffer(void *buffer, Text text) {
    ab_append(buffer, text.start, text.length);
}

static void write_to_output(void *unused, Text text) {
    (void)unused;
    if (text.length)
        (void)fwrite(text.start, 1, text.length, stdout);
}

// By procedure; NULL if all are wanted.
static const bool *choose(const Job *job, const Subject *subject) {
    if (job->functions.count == 0)
        return NULL;
    bool *is_chosen = AB_NEW_ARRAY(subject->arena, bool, subject->count);
    for (uint32_t i = 0; i < subject->count; i++)
        for (uint32_t j = 0; j < job->functions.count && subject->procedures[i].has_code; j++)
            if (ab_subject_is_named(subject, i, job->functions.items[j]))
                is_chosen[i] = job->is_found[j] = true;
    return is_chosen;
}

static void require_all_found(const Job *job) {
    for (uint32_t i = 0; i < job->functions.count; i++)
        if (!job->is_found[i])
            ab_report((Location){0}, "%s has no function '%s'", job->path, job->functions.items[i]);
    ab_fail_if_reported();
}

static void warn_of_problems(const Subject *subject, const bool *is_chosen) {
    for (uint32_t i = 0; i < subject->count; i++) {
        const Procedure *procedure = &subject->procedures[i];
        if (!procedure->problem || !procedure->has_code || (is_chosen && !is_chosen[i]))
            continue;
        const IlSymbol *symbol = ab_il_symbol_at(subject->module, ab_subject_symbol(subject, i));
        (void)fprintf(stderr, "abide: warning: '%s' is incomplete: %s\n",
                      ab_printable(subject->arena, symbol->name.start), procedure->problem);
    }
}

// `member` names one of an archive, or is NULL.
static void emit(Job *job, Subject *subject, const char *member) {
    const bool *is_chosen = choose(job, subject);
    if (!member)
        require_all_found(job);
    const Contracts *contracts = job->spec ? ab_resolve_spec(job->spec, subject) : NULL;
    Analysis *analysis = job->emit == EMIT_REGISTERS
                             ? NULL
                             : ab_analyse(subject, job->options.aim, job->options.progress);
    cli_end_progress(job->options.progress);
    if (analysis && contracts && job->emit != EMIT_SIGNATURES)
        ab_demand_contracts(analysis, contracts);
    const Writer writer = {write_to_output, NULL};
    if (job->emit == EMIT_SIGNATURES) {
        cli_report_signatures(&job->report, analysis, is_chosen, member);
        return;
    }
    warn_of_problems(subject, is_chosen);
    if (job->emit == EMIT_BOOGIE)
        ab_print_boogie(&(Boogie){analysis, contracts, is_chosen, job->no_parameter_form, writer});
    else
        ab_print_listing(&(Listing){subject, analysis, is_chosen, 0, writer});
}

static void lift_il(Job *job, const Source *source) {
    Lifting *lifting = ab_lifting_of_il(source, &job->options);
    ab_defer(ab_lifting_close, lifting);
    emit(job, lifting->subject, NULL);
}

// For signatures, a member that cannot be read is reported and the others go on. Other output takes
// the members together, as one module of `registers`.
static bool lift_member(Job *job, const BinaryFile *file, uint32_t index, Buffer *registers) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        if (job->emit != EMIT_SIGNATURES || ab_diagnostics_fault() != FAULT_INPUT)
            ab_fail_again();
        cli_show_failure();
        return false;
    }
    Lifting *lifting = ab_lifting_of_binary(file, index, &job->options);
    ab_defer(ab_lifting_close, lifting);
    if (job->emit == EMIT_SIGNATURES) {
        emit(job, lifting->subject, lifting->binary->name);
    } else {
        job->options.convention = cli_convention(job->command, lifting->convention->name);
        ab_print_listing(&(Listing){lifting->subject, .member = index + 1,
                                    .writer = {write_to_buffer, registers}});
    }
    ab_guard_leave(&guard);
    return true;
}

static int lift_archive(Job *job, const BinaryFile *file) {
    Buffer registers = {.arena = job->command->arena};
    bool is_sound = true;
    job->options.progress = NULL;
    for (uint32_t i = 0; i < ab_binary_count(file); i++)
        is_sound &= lift_member(job, file, i, &registers);
    if (job->emit != EMIT_SIGNATURES)
        lift_il(job, ab_source_new(job->command->arena, "<archive in register form>.air",
                                   ab_buffer_string(&registers)));
    return is_sound ? STATUS_SUCCESS : STATUS_BAD_INPUT;
}

static int lift(Job *job) {
    cli_prepare_heap();
    if (ab_is_il_path(job->path)) {
        lift_il(job, ab_source_read(job->command->arena, job->path, MAX_SOURCE_BYTES));
        return STATUS_SUCCESS;
    }
    BinaryFile *file = ab_binary_file_open(job->path);
    ab_defer(ab_binary_file_close, file);
    if (ab_binary_file_is_archive(file))
        return lift_archive(job, file);
    Lifting *lifting = ab_lifting_of_binary(file, 0, &job->options);
    ab_defer(ab_lifting_close, lifting);
    emit(job, lifting->subject, NULL);
    return STATUS_SUCCESS;
}

static int run(Command *command) {
    Job job = {command, .options = {command->context, .progress = cli_progress(command)}};
    const char *convention = NULL, *emitted = NULL, *spec = NULL;
    const Option options[] = {
        {"--convention", 'c', .value = &convention},
        {"--emit", .value = &emitted},
        {"--function", .values = &job.functions},
        {"--spec", .value = &spec},
        {"--no-parameter-form", .flag = &job.no_parameter_form},
        {"--header", .value = &job.options.header},
        {"--no-debug-info", .flag = &job.options.no_debug_info},
        {"--json", .flag = &job.report.is_json},
        {0},
    };
    const Words files = cli_parse(command, options);
    if (files.count != 1)
        cli_fail_usage(command, "give one file to lift, or - for IL on standard input");
    job.path = files.items[0];
    job.emit = (Emit)cli_form_to_emit(command, emitted, emit_names, AB_COUNT(emit_names));
    if (job.report.is_json && job.emit != EMIT_SIGNATURES)
        cli_fail_usage(command, "--json is for signatures");
    if (job.no_parameter_form && job.emit == EMIT_PARAMETERS)
        cli_fail_usage(command, "--no-parameter-form contradicts --emit parameters");
    job.options.aim = job.emit == EMIT_SIGNATURES ? AIM_SIGNATURES : AIM_BEHAVIOUR;
    job.options.convention = convention ? cli_convention(command, convention) : NULL;
    job.is_found = AB_NEW_ARRAY(command->arena, bool, job.functions.count);
    job.spec =
        spec ? ab_spec_read(command->arena, ab_source_read(command->arena, spec, MAX_SOURCE_BYTES))
             : NULL;
    job.report.arena = command->arena;
    const int status = lift(&job);
    if (job.emit == EMIT_SIGNATURES)
        cli_finish_report(&job.report);
    require_all_found(&job);
    return status;
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "instead of the one that the file implies; IL implies host"},
    {"--emit signatures", "a C header with a prototype for each function (the default)"},
    {"--emit parameters", "IL whose procedures have named inputs and outputs"},
    {"--emit registers", "IL over global registers; of parameter form, the inverse"},
    {"--emit boogie", "procedures for the Boogie verifier"},
    {"--function NAME", "only this one, by name or as 0xADDRESS; may be repeated"},
    {"--spec FILE", "contracts, as Subroutine:, Requires: and Ensures:"},
    {"--no-parameter-form", "Boogie over global registers"},
    {"--header FILE", "take prototypes from a C header"},
    {"--no-debug-info", "take no prototypes or names from DWARF"},
    {"--json", "signatures as JSON"},
    {NULL, "FILE is ELF, COFF, PE or an archive for x86-64 or AArch64; or IL, as .air, .ssa or -."},
    {0},
};

const Verb verb_lift = {
    .name = "lift",
    .summary = "Recover signatures and parameter form from machine code",
    .usage = "[-c CONV] [--emit signatures|parameters|registers|boogie] [--function NAME]... "
             "[--spec FILE] [--no-parameter-form] [--header FILE] "
             "[--no-debug-info] [--json] FILE",
    .rows = rows,
    .example = "abide lift --function deflate /usr/lib/x86_64-linux-gnu/libz.so.1",
    .run = run,
};
