// The public interface: checkers, and the checking of files.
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

// One call of the interface.
typedef struct Batch {
    Examination exam; // only its arenas, which serve one binary after another
    Reporting reporting;
} Batch;

// Returns false if the binary has errors that its neighbours may yet explain.
static bool examine(Batch *batch, const BinaryFile *file, uint32_t member,
                    Neighbourhood *neighbours) {
    Examination exam = batch->exam;
    ab_arena_reset(exam.arena);
    ab_arena_reset(exam.body_arena);
    Binary *binary = ab_binary_open(file, member);
    ab_defer(ab_binary_close, binary);
    Program *program = ab_program_find(binary, WITH_HANDLERS, NULL);
    ab_defer(ab_program_free, program);
    exam.binary = binary;
    exam.program = program;
    exam.neighbours = binary->kind == BINARY_RELOCATABLE ? neighbours : NULL;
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
        return false;
    ab_report_routines(&exam, &batch->reporting);
    return true;
}

// A fault in the header or the configuration is the same for every binary.
static void note_failure(Batch *batch) {
    Arena *arena = &batch->exam.checker->arena;
    Reporting *reporting = &batch->reporting;
    const char *message = ab_diagnostics_text();
    const uint32_t count = reporting->failures.count;
    if (count == 0 || strcmp(reporting->failures.items[count - 1], message) != 0)
        AB_PUSH(arena, &reporting->failures, ab_text_copy(arena, ab_text(message)));
    ab_diagnostics_clear();
}

// Says whether the member is done with, as one that cannot be read is.
static bool try_member(Batch *batch, const BinaryFile *file, uint32_t member,
                       Neighbourhood *neighbours) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        note_failure(batch);
        return true;
    }
    const bool is_done = examine(batch, file, member, neighbours);
    ab_guard_leave(&guard);
    return is_done;
}

static void examine_archive(Batch *batch, const BinaryFile *file) {
    Neighbourhood neighbours = {.arena = ab_temporary_arena()};
    IndexList put_off = {0};
    for (uint32_t member = 0; member < ab_binary_count(file); member++)
        if (!try_member(batch, file, member, &neighbours))
            AB_PUSH(neighbours.arena, &put_off, member);
    neighbours.is_complete = true;
    for (uint32_t i = 0; i < put_off.count; i++)
        try_member(batch, file, put_off.items[i], &neighbours);
}

// An archive is a neighbourhood by itself.
static bool examine_file(Batch *batch, const char *path, Neighbourhood *neighbours) {
    BinaryFile *file = ab_binary_file_open(path);
    ab_defer(ab_binary_file_close, file);
    if (!ab_binary_file_is_archive(file))
        return examine(batch, file, 0, ab_binary_file_can_reopen(file) ? neighbours : NULL);
    examine_archive(batch, file);
    return true;
}

static bool try_file(Batch *batch, const char *path, Neighbourhood *neighbours) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        note_failure(batch);
        return true;
    }
    const bool is_done = examine_file(batch, path, neighbours);
    ab_guard_leave(&guard);
    return is_done;
}

static Batch new_batch(abide_checker *checker) {
    Batch batch = {.exam = {checker, ab_temporary_arena(), .scratch = ab_temporary_arena(),
                            .body_arena = ab_temporary_arena()}};
    for (size_t i = 0; i < AB_COUNT(batch.exam.helper_arenas); i++)
        batch.exam.helper_arenas[i] = ab_temporary_arena();
    return batch;
}

static const abide_report *report_of(const Batch *batch) {
    const Reporting *made = &batch->reporting;
    abide_report *report = AB_NEW(&batch->exam.checker->arena, abide_report);
    *report = (abide_report){made->function_count, made->exempt_count,     made->findings.items,
                             made->findings.count, made->unanalysed.items, made->unanalysed.count,
                             made->failures.items, made->failures.count};
    return report;
}

const abide_report *abide_check_file(abide_checker *checker, const char *path) {
    Guard guard;
    if (!ab_is_given(checker, "the checker") || !ab_is_given(path, "the path") || AB_FAILED(&guard))
        return NULL;
    Batch batch = new_batch(checker);
    examine_file(&batch, path, NULL);
    const abide_report *report = report_of(&batch);
    ab_guard_leave(&guard);
    return report;
}

const abide_report *abide_check_files(abide_checker *checker, const char *const *paths,
                                      size_t count) {
    if (!ab_is_given(paths, "the list of paths"))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!ab_is_given(paths[i], "a path"))
            return NULL;
    Guard guard;
    if (!ab_is_given(checker, "the checker") || AB_FAILED(&guard))
        return NULL;
    Batch batch = new_batch(checker);
    Neighbourhood neighbours = {.arena = ab_temporary_arena()};
    AB_ARRAY(const char *) put_off = {0};
    for (size_t i = 0; i < count; i++)
        if (!try_file(&batch, paths[i], count > 1 ? &neighbours : NULL))
            AB_PUSH(neighbours.arena, &put_off, paths[i]);
    neighbours.is_complete = true;
    for (uint32_t i = 0; i < put_off.count; i++)
        try_file(&batch, put_off.items[i], &neighbours);
    const abide_report *report = report_of(&batch);
    ab_guard_leave(&guard);
    return report;
}
