// Closures. Each is entered with the address of its Record, from which its signature's code reads
// the rest at every call, since clients change those fields afterwards. A closure in its owner's
// memory gets there by the instructions in its first bytes. One from ffi_closure_alloc is in
// private memory that cannot be run, and gets there through a trampoline that never changes.
#include "libffi/layer.h"

#include <stdlib.h>

typedef struct Record {
    const void *code;
    ffi_cif *cif;
    ffi_handler handler;
    void *user;
} Record;

typedef struct ClosureCode {
    const void *code;
    const Plan *plan;
} ClosureCode;

static Record *record_of(void *closure) {
    return (Record *)((char *)closure + ab_ffi_host.instruction_bytes);
}

size_t ffi_get_closure_size(void) {
    return ab_ffi_host.instruction_bytes + sizeof(Record);
}

// ---- Code ----

#define FIELD(memory, member) ab_displaced(memory, offsetof(Record, member))

static void write_closure(Sink *sink, const Signature *signature) {
    const Convention *host = ab_ffi_runtime()->native->convention;
    const Signature *handler = ab_signature_of_pointers(sink->arena, host, 4);
    Call call;
    ab_call_begin(&call, sink, signature, handler);
    const Operand address = ab_in_register(sink->emitter->veneer[0]);
    const Operand record = ab_call_follow(&call, address);
    const abide_value *wanted = handler->placement.params; // of an ffi_handler
    ab_call_pass(&call, &wanted[0], FIELD(record, cif));
    ab_call_pass(&call, &wanted[2], ab_plan_handler_arguments(&call, address));
    ab_call_pass(&call, &wanted[1], ab_plan_handler_result(&call));
    ab_call_pass(&call, &wanted[3], FIELD(record, user));
    ab_call_finish(&call, FIELD(record, handler));
}

// NULL if there is no memory.
static const ClosureCode *code_for(Shape *shape) {
    const ClosureCode *known = shape->closure;
    if (known)
        return known;
    Guard guard;
    if (AB_FAILED(&guard))
        return NULL;
    ClosureCode *made = ab_heap_alloc(sizeof *made);
    ab_undo(free, made);
    made->plan = ab_ffi_compile(write_closure, shape->signature, &made->code);
    made->code = made->code ? made->code : ab_ffi_enter_closure;
    ab_guard_leave(&guard);
    const ClosureCode *first = NULL;
    if (atomic_compare_exchange_strong(&shape->closure, &first, made))
        return made;
    free((void *)(uintptr_t)made->plan);
    free(made);
    return first;
}

// ---- Without code ----

static uint32_t interpret(const Record *record, Machine *machine, char *stack) {
    ab_machine_set(machine, ab_emitter_find(ab_host_architecture)->veneer[0], record);
    return ab_interpret(record->cif->shape->closure->plan, machine, stack);
}

static uint32_t run_allocated(const Entrance *entrance, Machine *machine, char *stack) {
    return interpret(entrance->data, machine, stack);
}

static uint32_t run_closure(const Entrance *entrance, Machine *machine, char *stack) {
    (void)entrance;
    return interpret(ab_machine_pointer(machine, ab_ffi_host.record), machine, stack);
}

// A Go closure is its own user's pointer.
static uint32_t run_go_closure(const Entrance *entrance, Machine *machine, char *stack) {
    (void)entrance;
    ffi_go_closure *closure = ab_machine_pointer(machine, ab_ffi_host.chain);
    return interpret(&(Record){NULL, closure->cif, closure->handler, closure}, machine, stack);
}

const Entrance ab_ffi_closure_entrance = {.run = run_closure};
const Entrance ab_ffi_go_entrance = {.run = run_go_closure};

// ---- Preparation ----

ffi_status ffi_prep_closure_loc(void *closure, ffi_cif *cif, ffi_handler handler, void *user,
                                void *code) {
    if (!ab_ffi_is_abi(cif->abi))
        return FFI_BAD_ABI;
    const ClosureCode *shared = cif->shape ? code_for(cif->shape) : NULL;
    if (!shared)
        return FFI_BAD_TYPEDEF;
    memcpy(closure, ab_ffi_host.instructions, ab_ffi_host.instruction_bytes);
    *record_of(closure) = (Record){shared->code, cif, handler, user};
    __builtin___clear_cache((char *)closure, (char *)record_of(closure));
    if (code && code != closure)
        __builtin___clear_cache((char *)code, (char *)code + TRAMPOLINE_SIZE);
    return FFI_OK;
}

ffi_status ffi_prep_closure(void *closure, ffi_cif *cif, ffi_handler handler, void *user) {
    return ffi_prep_closure_loc(closure, cif, handler, user, closure);
}

ffi_status ffi_prep_go_closure(ffi_go_closure *closure, ffi_cif *cif, ffi_handler handler) {
    if (!ab_ffi_is_abi(cif->abi))
        return FFI_BAD_ABI;
    if (!cif->shape || !code_for(cif->shape))
        return FFI_BAD_TYPEDEF;
    *closure = (ffi_go_closure){ab_ffi_enter_go_closure, cif, handler};
    return FFI_OK;
}

// ---- Allocation ----

// A freed closure of the usual size keeps its trampoline for the next, since code space is not
// reused piecemeal.
enum { USUAL_SIZE = 80 };

typedef struct Allocation {
    Code trampoline;
    size_t size;
    struct Allocation *next_free;
    alignas(16) char closure[];
} Allocation;

static Allocation *free_allocations; // under the context's lock

static Code install_trampoline(Runtime *runtime, Record *record) {
    Guard guard;
    if (AB_FAILED(&guard)) {
        const void *fixed = ab_entrance_open((Entrance){run_allocated, record, .owner = record});
        return (Code){.entry = fixed};
    }
    Sink sink = ab_sink_new(&guard.scratch, ab_emitter_find(ab_host_architecture));
    sink.emitter->trampoline(&sink);
    const Code code = ab_code_install(&runtime->space, &sink, record);
    ab_guard_leave(&guard);
    return code;
}

static Allocation *allocate(Runtime *runtime, size_t size) {
    Allocation *allocation = size < PTRDIFF_MAX ? malloc(sizeof *allocation + size) : NULL;
    if (!allocation)
        return NULL;
    allocation->size = size;
    allocation->trampoline = install_trampoline(runtime, record_of(allocation->closure));
    if (allocation->trampoline.entry)
        return allocation;
    free(allocation);
    return NULL;
}

void *ffi_closure_alloc(size_t size, void **code) {
    Runtime *runtime = code ? ab_ffi_runtime() : NULL;
    if (!runtime)
        return NULL;
    pthread_mutex_lock(runtime->space.lock);
    Allocation *allocation = size <= USUAL_SIZE ? free_allocations : NULL;
    if (allocation)
        free_allocations = allocation->next_free;
    pthread_mutex_unlock(runtime->space.lock);
    if (!allocation && !(allocation = allocate(runtime, AB_MAX(size, USUAL_SIZE))))
        return NULL;
    *code = (void *)(uintptr_t)allocation->trampoline.entry;
    return allocation->closure;
}

void ffi_closure_free(void *closure) {
    if (!closure)
        return;
    Allocation *allocation = AB_CONTAINER(closure, Allocation, closure);
    CodeSpace *space = &ab_ffi_runtime()->space;
    if (allocation->size == USUAL_SIZE && allocation->trampoline.region) {
        pthread_mutex_lock(space->lock);
        allocation->next_free = free_allocations;
        free_allocations = allocation;
        pthread_mutex_unlock(space->lock);
        return;
    }
    if (allocation->trampoline.region)
        ab_code_release(space, allocation->trampoline.region);
    else
        ab_entrance_close(ab_entrance_of(allocation->trampoline.entry));
    free(allocation);
}
