// Callbacks. All those of one signature share their code, and each has a trampoline that leads to
// it with the address of a Callback. Trampolines never change, and Callbacks are in private memory,
// so reusing one affects no other process. Under a convention that leaves a trampoline no register,
// each callback has code of its own.
#include "runtime/runtime.h"

#include <stdlib.h>

enum { BLOCK_LENGTH = 127 };

// A free Callback has no routine; its `user` is the next, and its `handler` is its trampoline.
typedef struct CallbackBlock {
    struct CallbackBlock *next;
    Callback callbacks[BLOCK_LENGTH];
} CallbackBlock;

void ab_callback_blocks_free(Runtime *runtime) {
    while (runtime->blocks) {
        CallbackBlock *block = runtime->blocks;
        runtime->blocks = block->next;
        free(block);
    }
}

static void put_back(Runtime *runtime, Callback *callback, const void *trampoline) {
    *callback = (Callback){.handler = AS_FUNCTION(abide_handler, trampoline),
                           .user = runtime->free_callbacks};
    runtime->free_callbacks = callback;
}

// Each trampoline follows its tag. ab_code_install writes the first tag.
static Code install_trampolines(Runtime *runtime, const CallbackBlock *block) {
    Guard guard;
    if (AB_FAILED(&guard))
        return (Code){0};
    Sink sink = ab_sink_new(&guard.scratch, ab_call_emitter(runtime->native));
    for (uint32_t i = 0; i < BLOCK_LENGTH; i++) {
        if (i > 0)
            ab_sink_integer(&sink, (uintptr_t)&block->callbacks[i], sizeof(void *));
        sink.emitter->trampoline(&sink);
    }
    const Code code = ab_code_install(&runtime->space, &sink, &block->callbacks[0]);
    ab_guard_leave(&guard);
    return code;
}

static void add_block(Runtime *runtime) {
    CallbackBlock *block = ab_heap_alloc(sizeof *block);
    const char *first = install_trampolines(runtime, block).entry;
    if (!first) {
        free(block);
        ab_fail_again();
    }
    pthread_mutex_lock(runtime->space.lock);
    block->next = runtime->blocks;
    runtime->blocks = block;
    for (size_t i = BLOCK_LENGTH; i-- > 0;)
        put_back(runtime, &block->callbacks[i], first + i * (sizeof(void *) + TRAMPOLINE_SIZE));
    pthread_mutex_unlock(runtime->space.lock);
}

static Callback *take_callback(Runtime *runtime) {
    for (;;) {
        pthread_mutex_lock(runtime->space.lock);
        Callback *callback = runtime->free_callbacks;
        if (callback)
            runtime->free_callbacks = callback->user;
        pthread_mutex_unlock(runtime->space.lock);
        if (callback)
            return callback;
        add_block(runtime);
    }
}

// Threads that make it at once all get the first.
static void share(const Signature *signature, Routine *routine) {
    void *none = NULL;
    if (!atomic_compare_exchange_strong(&ab_signature_codes(signature)->callback_code, &none,
                                        routine))
        ab_resource_release(&routine->resource);
}

// Returns code of the callback's own, or NULL once the signature has code that they can share.
static Routine *make_routine(Runtime *runtime, const Signature *signature) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Sink sink = ab_runtime_sink(&guard.scratch, signature);
    Routine *routine = ab_routine_new(signature);
    const bool is_shared = !sink.plan && ab_allows_trampoline(sink.emitter, signature);
    ab_emit_callback(&sink, signature, runtime->native,
                     is_shared ? ab_in_register(sink.emitter->veneer[0])
                               : ab_immediate((intptr_t)&routine->own));
    routine->code = ab_code_install(&runtime->space, &sink, is_shared ? NULL : &routine->own);
    ab_guard_leave(&guard);
    if (!is_shared)
        return routine;
    share(signature, routine);
    return NULL;
}

static const void *make_callback(const Signature *signature, abide_handler handler, void *user) {
    Runtime *runtime = ab_runtime_for(signature);
    if (!signature->callback_code || ab_is_refused(signature)) {
        Routine *unshared = make_routine(runtime, signature);
        if (unshared) {
            unshared->own = (Callback){unshared->code.entry, handler, user, unshared};
            return unshared->code.entry;
        }
    }
    Routine *routine = signature->callback_code;
    Callback *callback = take_callback(runtime);
    const void *trampoline = AS_ADDRESS(callback->handler);
    ab_resource_retain(&routine->resource);
    *callback = (Callback){routine->code.entry, handler, user, routine};
    return trampoline;
}

abide_fn abide_callback_new(const abide_signature *signature, abide_handler handler, void *user) {
    Guard guard;
    if (!ab_is_given(signature, "the signature") ||
        !ab_is_given(AS_ADDRESS(handler), "the handler"))
        return NULL;
    const bool was_refused = ab_is_refused(signature);
    if (AB_FAILED(&guard))
        return ab_is_refused(signature) != was_refused
                   ? abide_callback_new(signature, handler, user)
                   : NULL;
    const void *entry = make_callback(signature, handler, user);
    ab_guard_leave(&guard);
    return AS_FUNCTION(abide_fn, entry);
}

void abide_callback_free(abide_fn callback) {
    if (!callback)
        return;
    Callback *record = ab_code_tag(AS_ADDRESS(callback));
    const Routine *routine = record->routine;
    if (record != &routine->own) {
        Runtime *runtime = routine->resource.context->runtime;
        pthread_mutex_lock(runtime->space.lock);
        put_back(runtime, record, AS_ADDRESS(callback));
        pthread_mutex_unlock(runtime->space.lock);
    }
    ab_resource_release(&routine->resource);
}
