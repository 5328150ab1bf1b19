// Opens what is to be lifted, with its convention and the sources of its prototypes.
#include "lift/lifting.h"

#include "il/text.h"
#include "lift/forms.h"

#include <stdlib.h>

bool ab_is_il_path(const char *path) {
    return strcmp(path, "-") == 0 || ab_has_extension(path, ".air") ||
           ab_has_extension(path, ".ssa");
}

void ab_lifting_close(void *object) {
    Lifting *lifting = object;
    if (lifting->module)
        ab_il_module_release(lifting->module);
    if (lifting->debug)
        ab_debug_close(lifting->debug);
    if (lifting->program)
        ab_program_free(lifting->program);
    if (lifting->binary)
        ab_binary_close(lifting->binary);
    if (lifting->convention)
        ab_resource_release(&lifting->convention->resource);
    ab_release_convention_notes(&lifting->notes);
    ab_arena_free(&lifting->arena);
    free(lifting);
}

static Lifting *new_lifting(void) {
    Lifting *lifting = ab_heap_alloc(sizeof *lifting);
    ab_undo(ab_lifting_close, lifting);
    return lifting;
}

static void choose_convention(Lifting *lifting, const LiftOptions *options, const char *implied) {
    const Convention *known = options->convention ? options->convention : lifting->notes.usual;
    if (known)
        ab_resource_retain(&known->resource);
    lifting->convention = known ? known : ab_convention_get(options->context, implied);
}

static const Scope *read_header(Lifting *lifting, const char *header) {
    if (!header)
        return NULL;
    Scope *scope = ab_scope_new(&lifting->arena, &lifting->convention->model);
    ab_scope_include(scope, header);
    return scope;
}

Lifting *ab_lifting_of_binary(const BinaryFile *file, uint32_t member, const LiftOptions *options) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Lifting *lifting = new_lifting();
    lifting->binary = ab_binary_open(file, member);
    ab_read_convention_notes(&lifting->notes, &lifting->arena, options->context, lifting->binary,
                             options->convention);
    choose_convention(lifting, options, lifting->binary->convention_name);
    const Scope *header = read_header(lifting, options->header);
    lifting->program = ab_program_find(lifting->binary, WITHOUT_HANDLERS, options->progress);
    lifting->debug = options->no_debug_info ? NULL : ab_debug_open(lifting->binary);
    const bool is_exact = options->aim == AIM_BEHAVIOUR;
    // A signature needs only to know which registers are read, so two lanes stand for them all.
    const TranslateOptions translation = {is_exact, !is_exact, .vector_lanes = is_exact ? 0 : 2};
    lifting->subject =
        ab_subject_of_program(&lifting->arena, lifting->program, lifting->convention,
                              &lifting->notes, translation, (Prototypers){header, lifting->debug});
    ab_guard_leave(&guard);
    return lifting;
}

static void read_module(Lifting *lifting, const Source *source) {
    lifting->module = ab_il_module_new(&lifting->arena, lifting->convention);
    ab_il_read(lifting->module, source, ab_il_dialect_of(source->name));
}

static void put_in_register_form(Lifting *lifting) {
    if (ab_can_invert(lifting->module)) {
        ab_put_in_register_form(lifting->module);
        return;
    }
    const Source *source = ab_lowered_source(&lifting->arena, lifting->module);
    ab_il_module_release(lifting->module);
    lifting->module = NULL;
    read_module(lifting, source);
}

Lifting *ab_lifting_of_il(const Source *source, const LiftOptions *options) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Lifting *lifting = new_lifting();
    choose_convention(lifting, options, "host");
    read_module(lifting, source);
    if (lifting->module->globals.count == 0)
        put_in_register_form(lifting);
    lifting->subject = ab_subject_of_module(&lifting->arena, lifting->module,
                                            read_header(lifting, options->header), false);
    ab_guard_leave(&guard);
    return lifting;
}
