// From a convention's name to the convention. A context reads each built-in one once; a file is
// read each time, since it may have changed.
#include "convention/builtin.h"
#include "convention/description/reader.h"

#include <stdlib.h>

typedef struct CachedConvention {
    struct CachedConvention *next;
    const Convention *convention;
} CachedConvention;

bool ab_builtin_is_whole(const Builtin *builtin) {
    const char *dash = strchr(builtin->name, '-');
    return dash && ab_architecture_find((Text){builtin->name, (uint32_t)(dash - builtin->name)});
}

const char *abide_builtin_convention(size_t index) {
    for (const Builtin *builtin = ab_builtins; builtin->name; builtin++)
        if (ab_builtin_is_whole(builtin) && index-- == 0)
            return builtin->name;
    return NULL;
}

static Text trimmed(const char *start, const char *end) {
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return (Text){start, (uint32_t)(end - start)};
}

// Takes ",key=value" off the end of `name` for as long as it can, so that a path may hold a comma.
static Choices split_choices(Arena *arena, char *name) {
    Choices choices = {0};
    for (char *comma; (comma = strrchr(name, ',')); *comma = '\0') {
        const char *equals = strchr(comma, '=');
        if (!equals || strchr(comma, '/'))
            break;
        const Choice choice = {.name = trimmed(comma + 1, equals),
                               .value = trimmed(equals + 1, equals + strlen(equals))};
        if (choices.count == MAX_DEFINITIONS)
            ab_fail_as(FAULT_USAGE, "more than %d settings", MAX_DEFINITIONS);
        for (uint32_t i = 0; i < choices.count; i++)
            if (ab_text_equal(choices.items[i].name, choice.name))
                ab_fail_as(FAULT_USAGE, "the setting '%.*s' is given twice",
                           AB_TEXT_ARGS(choice.name));
        AB_PUSH(arena, &choices, choice);
    }
    return choices;
}

static void free_convention(void *object) {
    Convention *convention = object;
    ab_arena_free(&convention->arena);
    free(convention);
}

static void destroy_convention(Resource *resource) {
    free_convention(AB_CONTAINER(resource, Convention, resource));
}

static _Noreturn void fail_unknown(Arena *arena, const char *name) {
    Buffer similar = {.arena = arena};
    const char *dash = strchr(name, '-');
    const char *each;
    for (size_t i = 0; (each = abide_builtin_convention(i)); i++)
        if (dash ? strncmp(each, name, (size_t)(dash - name) + 1) == 0
                 : *name && strstr(each, name))
            ab_append_format(&similar, " %s", each);
    if (similar.count)
        ab_fail_as(FAULT_USAGE, "no convention is called '%s'; there are:%s", name,
                   ab_buffer_string(&similar));
    ab_fail_as(FAULT_USAGE,
               "no convention is called '%s'; `abide conventions` lists the built-in ones, and a "
               "file's name ends in .abi",
               name);
}

// The origin's name still has its settings. The description is read under a guard of its own, so
// that a later failure of the caller's does not free the convention.
static Convention *read_convention(abide_context *context, Origin origin) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Arena *scratch = &guard.scratch;
    Convention *convention = ab_heap_alloc(sizeof *convention);
    ab_undo(free_convention, convention);
    convention->name = ab_text_copy(&convention->arena, ab_text(origin.name));
    char *base = ab_text_copy(scratch, ab_text(origin.name));
    const Choices choices = split_choices(scratch, base);
    if (!ab_read_description(convention, scratch, (Origin){base, origin.text, origin.recalled},
                             choices))
        fail_unknown(scratch, base);
    CachedConvention *cached =
        convention->files.count ? NULL : AB_NEW(&convention->arena, CachedConvention);
    ab_guard_leave(&guard);

    ab_resource_adopt(context, &convention->resource, destroy_convention);
    if (cached) {
        ab_resource_retain(&convention->resource);
        pthread_mutex_lock(&context->lock);
        *cached = (CachedConvention){context->conventions, convention};
        context->conventions = cached;
        pthread_mutex_unlock(&context->lock);
    }
    return convention;
}

static const Convention *find_cached(abide_context *context, const char *base, const char *rest) {
    const size_t length = strlen(base);
    pthread_mutex_lock(&context->lock);
    const CachedConvention *cached = context->conventions;
    while (cached && (strncmp(cached->convention->name, base, length) != 0 ||
                      strcmp(cached->convention->name + length, rest) != 0))
        cached = cached->next;
    pthread_mutex_unlock(&context->lock);
    return cached ? cached->convention : NULL;
}

static const Convention *get_convention(abide_context *context, const char *name,
                                        const FileTexts *recalled) {
    const bool is_host = ab_has_prefix(name, "host") && (name[4] == '\0' || name[4] == ',');
    if (is_host && !ab_host_architecture)
        ab_fail_as(FAULT_USAGE, "this processor has no built-in convention");
    const char *base = is_host ? ab_host_architecture->platform_convention : name;
    const char *rest = is_host ? name + 4 : "";
    const Convention *cached = find_cached(context, base, rest);
    if (!cached)
        return read_convention(
            context, (Origin){ab_format(ab_temporary_arena(), "%s%s", base, rest), NULL, recalled});
    ab_resource_retain(&cached->resource);
    return cached;
}

const Convention *ab_convention_get(abide_context *context, const char *name) {
    return get_convention(context, name, NULL);
}

const Convention *ab_convention_recall(abide_context *context, const char *name, FileTexts files) {
    return files.count ? read_convention(context, (Origin){name, files.items[0], &files})
                       : get_convention(context, name, &files);
}

const abide_convention *abide_convention_get(abide_context *context, const char *name) {
    Guard guard;
    if (!ab_is_given(context, "the context") || !ab_is_given(name, "the name"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    const Convention *convention = ab_convention_get(context, name);
    ab_guard_leave(&guard);
    return convention;
}

const abide_convention *abide_convention_parse(abide_context *context, const char *name,
                                               const char *abi_text) {
    Guard guard;
    if (!ab_is_given(context, "the context") || !ab_is_given(name, "the name") ||
        !ab_is_given(abi_text, "the description"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    if (strnlen(abi_text, MAX_DESCRIPTION_BYTES + 1) > MAX_DESCRIPTION_BYTES)
        ab_fail("the description is larger than the limit of %d bytes", MAX_DESCRIPTION_BYTES);
    const Convention *convention = read_convention(context, (Origin){name, abi_text, NULL});
    ab_guard_leave(&guard);
    return convention;
}

static void release_convention(void *convention) {
    abide_convention_release(convention);
}

void ab_convention_release_later(const Convention *convention) {
    ab_defer(release_convention, (void *)(uintptr_t)convention);
}

void abide_convention_release(const abide_convention *convention) {
    if (convention)
        ab_resource_release(&convention->resource);
}
