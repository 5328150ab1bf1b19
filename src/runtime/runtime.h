// What a context keeps for the machine code that it makes.
#ifndef ABIDE_RUNTIME_RUNTIME_H
#define ABIDE_RUNTIME_RUNTIME_H

#include "emit/adapter.h"
#include "runtime/code_space.h"

typedef struct Runtime {
    const Signature *native; // of stubs and handlers
    CodeSpace space;
    // Under the context's lock.
    struct CallbackBlock *blocks;
    Callback *free_callbacks;
} Runtime;

// The code of a bridge, or of callbacks. The tag of anything that a user can free is a Callback,
// which leads here.
typedef struct Routine {
    Resource resource;
    Code code;
    Callback own; // the tag, unless the code is shared between trampolines
    // For reading variable arguments.
    const Convention *convention;
    Cursor after_named;
} Routine;

// That of a function that takes `count` pointers and returns nothing, as stubs and handlers do. It
// is released when the innermost guard is left.
const Signature *ab_signature_of_pointers(Arena *scratch, const Convention *host, size_t count);

Runtime *ab_runtime_of(abide_context *context);

// The runtime of the signature's context. Fails unless this processor can run the signature's code.
Runtime *ab_runtime_for(const Signature *signature);

// Whether the system is known to refuse executable memory. Work that fails by finding that out is
// done again, and then interpreted.
static inline bool ab_is_refused(const Signature *signature) {
    const Runtime *runtime = signature->resource.context->runtime;
    return runtime && runtime->space.is_refused;
}

static inline Sink ab_runtime_sink(Arena *arena, const Signature *signature) {
    Sink sink = ab_sink_new(arena, ab_call_emitter(signature));
    sink.runs_here = true;
    ab_sink_reserve(&sink, 256);
    if (ab_is_refused(signature))
        sink.plan = AB_NEW(arena, Plan);
    return sink;
}

// A routine with no code yet, which is released if the guard fails.
Routine *ab_routine_new(const Signature *signature);

// Signatures are const to users, but the runtime keeps their code in them.
static inline Signature *ab_signature_codes(const Signature *signature) {
    return (Signature *)(uintptr_t)signature;
}

// ISO C converts between code and data pointers only by way of an integer.
#define AS_FUNCTION(type, address) ((type)(uintptr_t)(address))
#define AS_ADDRESS(function) ((const void *)(uintptr_t)(function))

void ab_callback_blocks_free(Runtime *runtime);

#endif
