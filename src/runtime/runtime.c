// The runtime's lifetime, stubs and bridges.
#include "runtime/runtime.h"

#include <stdlib.h>

// When a context closes, all code goes at once.
static void release_signature_code(Signature *signature) {
    abide_context *context = signature->resource.context;
    const Routine *callback_code = signature->callback_code;
    if (context->closing)
        return;
    if (signature->stub)
        ab_code_release(&context->runtime->space, ab_code_tag(signature->stub));
    if (callback_code)
        ab_resource_release(&callback_code->resource);
}

static void free_runtime(Runtime *runtime) {
    ab_code_space_free(&runtime->space);
    ab_callback_blocks_free(runtime);
    free(runtime);
}

static void release_resource(void *resource) {
    ab_resource_release(resource);
}

static void release_later(const Resource *resource) {
    ab_defer(release_resource, (void *)(uintptr_t)resource);
}

const Signature *ab_signature_of_pointers(Arena *scratch, const Convention *host, size_t count) {
    const Type **params = AB_NEW_ARRAY(scratch, const Type *, count);
    for (size_t i = 0; i < count; i++)
        params[i] = &host->model.scalars[ABIDE_POINTER];
    const Prototype prototype = {
        .result = &host->model.scalars[ABIDE_VOID], .params = params, .count = count};
    const Signature *signature = ab_signature_new(scratch, host, &prototype, NULL);
    release_later(&signature->resource);
    return signature;
}

static void start_runtime(abide_context *context) {
    const Convention *host = ab_convention_get(context, "host");
    release_later(&host->resource);
    const Signature *native = ab_signature_of_pointers(ab_temporary_arena(), host, 3);
    Runtime *runtime = ab_heap_alloc(sizeof *runtime);
    *runtime = (Runtime){.native = native, .space.lock = &context->lock};

    pthread_mutex_lock(&context->lock);
    if (context->runtime) {
        free(runtime);
    } else {
        ab_resource_retain(&native->resource);
        context->release_code = release_signature_code;
        context->free_runtime = free_runtime;
        context->runtime = runtime;
    }
    pthread_mutex_unlock(&context->lock);
}

Runtime *ab_runtime_of(abide_context *context) {
    if (!context->runtime)
        start_runtime(context);
    return context->runtime;
}

Runtime *ab_runtime_for(const Signature *signature) {
    const Convention *convention = signature->convention;
    if (convention->architecture != ab_host_architecture)
        ab_fail("cannot make calls under %s: this processor is not %s", convention->name,
                convention->architecture->name);
    return ab_runtime_of(signature->resource.context);
}

static void destroy_routine(Resource *resource) {
    Routine *routine = AB_CONTAINER(resource, Routine, resource);
    if (routine->code.region && !resource->context->closing)
        ab_code_release(&resource->context->runtime->space, routine->code.region);
    ab_resource_release(&routine->convention->resource);
    free(routine);
}

Routine *ab_routine_new(const Signature *signature) {
    Routine *routine = ab_heap_alloc(sizeof *routine);
    routine->own.routine = routine;
    routine->convention = signature->convention;
    routine->after_named = signature->after_named;
    ab_resource_retain(&signature->convention->resource);
    ab_resource_adopt(signature->resource.context, &routine->resource, destroy_routine);
    ab_undo(release_resource, &routine->resource);
    return routine;
}

// Threads that make the same stub at once all get the first.
static const void *make_stub(const Signature *signature) {
    const bool was_refused = ab_is_refused(signature);
    Guard guard;
    if (AB_FAILED(&guard))
        return ab_is_refused(signature) != was_refused ? make_stub(signature) : NULL;
    Runtime *runtime = ab_runtime_for(signature);
    Sink sink = ab_runtime_sink(&guard.scratch, signature);
    ab_emit_stub(&sink, runtime->native, signature, false);
    const Code code = ab_code_install(&runtime->space, &sink, NULL);
    ab_guard_leave(&guard);
    void *first = NULL;
    if (atomic_compare_exchange_strong(&ab_signature_codes(signature)->stub, &first,
                                       (void *)(uintptr_t)code.entry))
        return code.entry;
    ab_code_release(&runtime->space, code.region);
    return first;
}

abide_stub abide_stub_get(const abide_signature *signature) {
    if (!signature) {
        ab_is_given(signature, "the signature");
        return NULL;
    }
    const void *stub = atomic_load_explicit(&signature->stub, memory_order_acquire);
    return AS_FUNCTION(abide_stub, stub ? stub : make_stub(signature));
}

abide_fn abide_bridge_new(const abide_signature *from, const abide_signature *to, abide_fn target) {
    Guard guard;
    if (!ab_is_given(from, "the signature `from`") || !ab_is_given(to, "the signature `to`"))
        return NULL;
    // 0 is the number of a system call.
    if (to->convention->return_kind != RETURN_FROM_KERNEL &&
        !ab_is_given(AS_ADDRESS(target), "the target"))
        return NULL;
    const bool was_refused = ab_is_refused(from);
    if (AB_FAILED(&guard))
        return ab_is_refused(from) != was_refused ? abide_bridge_new(from, to, target) : NULL;
    Runtime *runtime = ab_runtime_for(from);
    Sink sink = ab_runtime_sink(&guard.scratch, from);
    ab_emit_bridge(&sink, from, to, ab_immediate((intptr_t)target));
    Routine *routine = ab_routine_new(from);
    routine->code = ab_code_install(&runtime->space, &sink, &routine->own);
    ab_guard_leave(&guard);
    return AS_FUNCTION(abide_fn, routine->code.entry);
}

void abide_bridge_free(abide_fn bridge) {
    abide_callback_free(bridge);
}
