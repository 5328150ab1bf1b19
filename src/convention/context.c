// Contexts, and the lifetime of what they own.
#include "convention/context.h"

#include <stdlib.h>

// A child of fork has only the thread that forked, so no other may hold a lock at that moment.
static pthread_mutex_t all_contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static abide_context *all_contexts;
static pthread_once_t fork_handlers_once = PTHREAD_ONCE_INIT;
static bool have_fork_handlers;

static void lock_all(void) {
    pthread_mutex_lock(&all_contexts_lock);
    for (abide_context *context = all_contexts; context; context = context->next)
        pthread_mutex_lock(&context->lock);
}

static void unlock_all(void) {
    for (abide_context *context = all_contexts; context; context = context->next)
        pthread_mutex_unlock(&context->lock);
    pthread_mutex_unlock(&all_contexts_lock);
}

static void install_fork_handlers(void) {
    have_fork_handlers = pthread_atfork(lock_all, unlock_all, unlock_all) == 0;
}

abide_context *abide_context_new(void) {
    Guard guard;
    if (AB_FAILED(&guard))
        return NULL;
    pthread_once(&fork_handlers_once, install_fork_handlers);
    if (!have_fork_handlers)
        ab_fail_for_memory();
    abide_context *context = ab_heap_alloc(sizeof *context);
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_lock(&all_contexts_lock);
    context->next = all_contexts;
    context->link = &all_contexts;
    if (context->next)
        context->next->link = &context->next;
    all_contexts = context;
    pthread_mutex_unlock(&all_contexts_lock);
    ab_guard_leave(&guard);
    return context;
}

void abide_context_free(abide_context *context) {
    if (!context)
        return;
    // An object refers only to older ones, so the newest go first.
    context->closing = true;
    for (Resource *resource = context->newest; resource;) {
        Resource *older = resource->older;
        resource->destroy(resource);
        resource = older;
    }
    if (context->runtime)
        context->free_runtime(context->runtime);

    // Only now, since the runtime relies on its lock to keep a fork out of the unwinder.
    pthread_mutex_lock(&all_contexts_lock);
    *context->link = context->next;
    if (context->next)
        context->next->link = context->link;
    pthread_mutex_unlock(&all_contexts_lock);
    pthread_mutex_destroy(&context->lock);
    free(context);
}

void ab_resource_adopt(abide_context *context, Resource *resource, void (*destroy)(Resource *)) {
    resource->context = context;
    resource->destroy = destroy;
    resource->newer = NULL;
    atomic_init(&resource->references, 1);
    pthread_mutex_lock(&context->lock);
    resource->older = context->newest;
    if (resource->older)
        resource->older->newer = resource;
    context->newest = resource;
    pthread_mutex_unlock(&context->lock);
}

// Users hold const pointers; the count is not part of the value.
static Resource *counted(const Resource *resource) {
    return (Resource *)(uintptr_t)resource;
}

void ab_resource_retain(const Resource *resource) {
    atomic_fetch_add_explicit(&counted(resource)->references, 1, memory_order_relaxed);
}

void ab_resource_release(const Resource *resource) {
    abide_context *context = resource->context;
    if (context->closing || atomic_fetch_sub(&counted(resource)->references, 1) != 1)
        return;
    pthread_mutex_lock(&context->lock);
    if (resource->older)
        resource->older->newer = resource->newer;
    *(resource->newer ? &resource->newer->older : &context->newest) = resource->older;
    pthread_mutex_unlock(&context->lock);
    resource->destroy(counted(resource));
}

bool ab_is_given(const void *object, const char *what) {
    if (!object)
        ab_report_missing(what);
    return object != NULL;
}
