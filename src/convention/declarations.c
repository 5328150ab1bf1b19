// The public interface to C declarations: a scope, with the arena that it lives in.
#include "ctype/declarations.h"

#include "base/table.h"
#include "convention/convention.h"

#include <stdlib.h>

typedef struct abide_declarations {
    Resource resource;
    const Convention *convention;
    Arena arena;
    Scope *scope;
    Table found; // the types that have been asked for, under the context's lock
} Declarations;

static void free_declarations(void *object) {
    Declarations *declarations = object;
    ab_arena_free(&declarations->arena);
    free(declarations);
}

static void destroy_declarations(Resource *resource) {
    Declarations *declarations = AB_CONTAINER(resource, Declarations, resource);
    ab_resource_release(&declarations->convention->resource);
    free_declarations(declarations);
}

static const Source *keep_source(Declarations *declarations, const char *name, const char *text) {
    Arena *arena = &declarations->arena;
    return ab_source_new(arena, name, ab_text_copy(arena, ab_text(text)));
}

static const Declarations *read_declarations(const Convention *convention, const char *text,
                                             bool is_header) {
    Guard guard;
    if (!ab_is_given(convention, "the convention") ||
        !ab_is_given(text, is_header ? "the header's name" : "the text"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    Declarations *declarations = ab_heap_alloc(sizeof *declarations);
    ab_undo(free_declarations, declarations);
    declarations->convention = convention;
    declarations->scope = ab_scope_new(&declarations->arena, &convention->model);
    if (is_header)
        ab_scope_include(declarations->scope, text);
    else
        ab_scope_parse(declarations->scope, keep_source(declarations, "<declarations>", text));
    ab_guard_leave(&guard);
    ab_resource_retain(&convention->resource);
    ab_resource_adopt(convention->resource.context, &declarations->resource, destroy_declarations);
    return declarations;
}

const abide_declarations *abide_declarations_parse(const abide_convention *convention,
                                                   const char *c_text) {
    return read_declarations(convention, c_text, false);
}

const abide_declarations *abide_declarations_include(const abide_convention *convention,
                                                     const char *header) {
    return read_declarations(convention, header, true);
}

static const Type *find(Declarations *declarations, const char *name) {
    const Function *function = ab_scope_find_function(declarations->scope, name);
    if (function)
        return function->type;
    const TableEntry *entry = ab_table_find(&declarations->found, ab_text(name));
    if (entry)
        return entry->pointer;
    const Source *source = keep_source(declarations, "<name>", name);
    const TypeList types = ab_scope_parse_types(declarations->scope, source);
    if (types.count != 1)
        ab_fail("expected the name of one function or type, not '%s'", name);
    const Type *type = types.items[0];
    if (type->flaw)
        ab_require_complete(type, (Location){source, source->text});
    ab_table_insert(&declarations->arena, &declarations->found, ab_text(source->text), NULL)
        ->pointer = type;
    return type;
}

static void unlock(void *lock) {
    pthread_mutex_unlock(lock);
}

const abide_type *abide_declarations_find(const abide_declarations *declarations,
                                          const char *name) {
    Guard guard;
    if (!ab_is_given(declarations, "the declarations' pointer") || !ab_is_given(name, "the name"))
        return NULL;
    if (AB_FAILED(&guard))
        return NULL;
    // Naming a type may add to the scope.
    pthread_mutex_t *lock = &declarations->resource.context->lock;
    pthread_mutex_lock(lock);
    ab_defer(unlock, lock);
    const Type *type = find((Declarations *)(uintptr_t)declarations, name);
    ab_guard_leave(&guard);
    return type;
}

void abide_declarations_release(const abide_declarations *declarations) {
    if (declarations)
        ab_resource_release(&declarations->resource);
}
