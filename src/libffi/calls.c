// ffi_call, and the other ways of making the same call.
#include "libffi/layer.h"

#include <alloca.h>
#include <stdlib.h>

void ab_ffi_write_call(Sink *sink, const Signature *signature) {
    ab_emit_stub(sink, ab_ffi_runtime()->native, signature, true);
}

// The result may be unwanted, the call may carry a chain, or there may be no stub.
__attribute__((noinline)) static void call_slowly(const Shape *shape, ffi_function target,
                                                  void *result, void **args, void *const *chain) {
    if (!result) {
        char *room = alloca((size_t)shape->result_size + shape->result_align);
        result = ab_align_pointer(room, shape->result_align);
    }
    if (shape->stub && !chain) {
        shape->stub(target, result, args);
        return;
    }
    const abide_value *given = ab_ffi_runtime()->native->placement.params;
    Machine machine = {0};
    ab_machine_set(&machine, given[0].pieces->reg, AS_ADDRESS(target));
    ab_machine_set(&machine, given[1].pieces->reg, result);
    ab_machine_set(&machine, given[2].pieces->reg, args);
    ab_machine_set(&machine, ab_ffi_host.chain, chain ? *chain : NULL);
    ab_interpret(shape->call, &machine, NULL);
}

static inline void call(const Shape *shape, ffi_function target, void *result, void **args) {
    if (__builtin_expect(shape->stub && (result || shape->result_size == 0), true))
        shape->stub(target, result, args);
    else
        call_slowly(shape, target, result, args, NULL);
}

void ffi_call(const ffi_cif *cif, ffi_function target, void *result, void **args) {
    call(cif->shape, target, result, args);
}

void ffi_call_go(const ffi_cif *cif, ffi_function target, void *result, void **args, void *chain) {
    call_slowly(cif->shape, target, result, args, &chain);
}

// A prepared cif is a plan already.
struct ffi_call_plan {
    const Shape *shape;
};

ffi_call_plan *ffi_call_plan_alloc(const ffi_cif *cif) {
    ffi_call_plan *plan = malloc(sizeof *plan);
    if (plan)
        plan->shape = cif->shape;
    return plan;
}

void ffi_call_plan_invoke(const ffi_call_plan *plan, ffi_function target, void *result,
                          void **args) {
    call(plan->shape, target, result, args);
}

void ffi_call_plan_free(ffi_call_plan *plan) {
    free(plan);
}

size_t ffi_call_plan_size(const ffi_call_plan *plan) {
    return plan ? sizeof *plan : 0;
}

const char *ffi_get_version(void) {
    return "3.8.0";
}

unsigned long ffi_get_version_number(void) {
    return 30800;
}

unsigned ffi_get_default_abi(void) {
    return ab_ffi_host.default_abi;
}
