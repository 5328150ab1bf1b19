// The runtime that all cifs and closures share, and how their code gets there.
#include "libffi/layer.h"

static Runtime *start_runtime(abide_context *context) {
    Guard guard;
    if (AB_FAILED(&guard))
        return NULL;
    Runtime *runtime = ab_runtime_of(context);
    ab_guard_leave(&guard);
    return runtime;
}

Runtime *ab_ffi_runtime(void) {
    static Runtime *_Atomic shared;
    Runtime *runtime = shared;
    if (runtime)
        return runtime;
    abide_context *context = abide_context_new();
    Runtime *own = context ? start_runtime(context) : NULL;
    if (own && atomic_compare_exchange_strong(&shared, &runtime, own))
        return own;
    abide_context_free(context);
    return runtime;
}

static const void *try_to_install(CodeWriter *write, const Signature *signature) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        ab_diagnostics_clear();
        return NULL;
    }
    Sink sink = ab_runtime_sink(&guard.scratch, signature);
    write(&sink, signature);
    const void *entry =
        sink.plan ? NULL : ab_code_install(&ab_ffi_runtime()->space, &sink, NULL).entry;
    ab_guard_leave(&guard);
    return entry;
}

const Plan *ab_ffi_compile(CodeWriter *write, const Signature *signature, const void **code) {
    Sink sink = ab_runtime_sink(ab_temporary_arena(), signature);
    sink.plan = AB_NEW(sink.arena, Plan);
    write(&sink, signature);
    Plan *plan = ab_plan_keep(sink.plan);
    ab_undo(free, plan);
    *code = try_to_install(write, signature);
    return plan;
}
