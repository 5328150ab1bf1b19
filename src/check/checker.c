// The public interface: checkers, and the checking of one file.
#include "check/checker.h"

#include <stdlib.h>

static void destroy(Resource *resource) {
    abide_checker *checker = AB_CONTAINER(resource, abide_checker, resource);
    // A context that is closing has already freed the conventions that are newer than the checker.
    if (!resource->context->closing) {
        for (uint32_t i = 0; i < checker->dialects.count; i++)
            abide_convention_release(checker->dialects.items[i]->contract->convention);
        ab_config_release(&checker->config);
        abide_convention_release(checker->convention);
    }
    ab_arena_free(&checker->arena);
    free(checker);
}

static void release(void *checker) {
    abide_checker_release(checker);
}

abide_checker *abide_checker_new(abide_context *context, const abide_check_options *options) {
    Guard guard;
    if (!ab_is_given(context, "the context") || AB_FAILED(&guard))
        return NULL;
    abide_checker *checker = ab_heap_alloc(sizeof *checker);
    ab_resource_adopt(context, &checker->resource, destroy);
    ab_undo(release, checker);
    if (options && options->convention) {
        checker->convention = options->convention;
        ab_resource_retain(&checker->convention->resource);
    }
    if (options && options->header)
        checker->header = ab_text_copy(&checker->arena, ab_text(options->header));
    if (options && options->config)
        ab_config_read(&checker->arena, context, options->config, &checker->config);
    ab_guard_leave(&guard);
    return checker;
}

void abide_checker_release(abide_checker *checker) {
    if (checker)
        ab_resource_release(&checker->resource);
}

// Upper lanes need to be followed exactly only as far as some convention preserves them.
static uint8_t lanes_that_matter(const abide_checker *checker) {
    uint32_t bytes = 16;
    for (uint32_t i = 0; i < checker->dialects.count; i++) {
        const Convention *convention = checker->dialects.items[i]->contract->convention;
        for (uint32_t reg = 0; reg < convention->architecture->register_count; reg++)
            bytes = AB_MAX(bytes, convention->preserved_bytes[reg]);
    }
    return (uint8_t)(bytes / 8);
}

static bool has_errors(const Examination *exam) {
    for (uint32_t i = 0; i < exam->program->defined_count; i++)
        if (ab_count_errors(&exam->subjects[i].breaches))
            return true;
    return false;
}

// `exam` brings the arenas, which serve one member after another.
static void examine(Examination exam, const BinaryFile *file, uint32_t member,
                    Reporting *reporting) {
    ab_arena_reset(exam.arena);
    ab_arena_reset(exam.body_arena);
    Binary *binary = ab_binary_open(file, member);
    ab_defer(ab_binary_close, binary);
    Program *program = ab_program_find(binary, WITH_HANDLERS, NULL);
    ab_defer(ab_program_free, program);
    exam.binary = binary;
    exam.program = program;
    exam.debug = ab_debug_open(binary);
    if (exam.debug)
        ab_defer(ab_debug_close, exam.debug);
    ab_prepare_subjects(&exam);
    const TranslateOptions options = {.is_coarse = true,
                                      .is_for_checking = true,
                                      .vector_lanes = lanes_that_matter(exam.checker)};
    exam.translator = ab_translator_new(exam.arena, program, exam.dialect->module, options);
    const bool is_first_look = exam.neighbours && !exam.neighbours->is_complete;
    if (exam.neighbours && !is_first_look)
        ab_recall_neighbours(&exam);
    ab_judge_routines(&exam);
    if (is_first_look)
        ab_note_neighbours(&exam);
    ab_excuse_routines(&exam);
    if (is_first_look && has_errors(&exam))
        AB_PUSH(exam.neighbours->arena, &exam.neighbours->put_off, member);
    else
        ab_report_routines(&exam, reporting);
}

static bool try_member(const Examination *exam, const BinaryFile *file, uint32_t member,
                       Reporting *reporting) {
    Guard guard;
    if (AB_FAILED(&guard))
        return false;
    examine(*exam, file, member, reporting);
    ab_guard_leave(&guard);
    return true;
}

// A fault in the header or the configuration is the same for every member.
static void note_failure(Arena *arena, Reporting *reporting) {
    const char *message = ab_diagnostics_text();
    const uint32_t count = reporting->failures.count;
    if (count == 0 || strcmp(reporting->failures.items[count - 1], message) != 0)
        AB_PUSH(arena, &reporting->failures, ab_text_copy(arena, ab_text(message)));
    ab_diagnostics_clear();
}

static void examine_archive(Examination exam, const BinaryFile *file, Reporting *reporting) {
    Neighbourhood neighbours = {.arena = ab_temporary_arena()};
    exam.neighbours = &neighbours;
    for (uint32_t member = 0; member < ab_binary_count(file); member++)
        if (!try_member(&exam, file, member, reporting))
            note_failure(&exam.checker->arena, reporting);
    neighbours.is_complete = true;
    for (uint32_t i = 0; i < neighbours.put_off.count; i++)
        if (!try_member(&exam, file, neighbours.put_off.items[i], reporting))
            note_failure(&exam.checker->arena, reporting);
}

const abide_report *abide_check_file(abide_checker *checker, const char *path) {
    Guard guard;
    if (!ab_is_given(checker, "the checker") || !ab_is_given(path, "the path") || AB_FAILED(&guard))
        return NULL;
    BinaryFile *file = ab_binary_file_open(path);
    ab_defer(ab_binary_file_close, file);
    Examination exam = {checker, ab_temporary_arena(), .scratch = ab_temporary_arena(),
                        .body_arena = ab_temporary_arena()};
    for (size_t i = 0; i < AB_COUNT(exam.helper_arenas); i++)
        exam.helper_arenas[i] = ab_temporary_arena();
    Reporting made = {0};
    if (ab_binary_file_is_archive(file))
        examine_archive(exam, file, &made);
    else
        examine(exam, file, 0, &made);
    abide_report *report = AB_NEW(&checker->arena, abide_report);
    *report = (abide_report){made.function_count, made.exempt_count,     made.findings.items,
                             made.findings.count, made.unanalysed.items, made.unanalysed.count,
                             made.failures.items, made.failures.count};
    ab_guard_leave(&guard);
    return report;
}
