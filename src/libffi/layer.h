// libffi's interface over Abide's placement and stubs.
//
//   types.c      lays out ffi_types, and makes C types of them
//   shapes.c     finds the one Shape of each distinct signature
//   code.c       installs code, with a plan to interpret where it cannot
//   calls.c      ffi_call and its kin
//   closures.c   closures
//   raw.c        the raw and Java interfaces, over the others
#ifndef ABIDE_LIBFFI_LAYER_H
#define ABIDE_LIBFFI_LAYER_H

#include "libffi/interface.h"
#include "runtime/interpreter.h"
#include "runtime/runtime.h"

// ---- arch/NAME/libffi/host.c ----

typedef struct FfiAbi {
    const char *convention; // NULL for a number that means nothing
    // Clients call variadic functions through plain cifs. Where placing a call as variadic only
    // adds a count or copies, every call gets those.
    bool is_always_variadic;
    bool returns_long_double_as_double;
} FfiAbi;

enum { MAX_FFI_ABI = 4 };

typedef struct FfiHost {
    FfiAbi abis[MAX_FFI_ABI + 1];
    unsigned default_abi;
    uint32_t max_vector_size;
    // Instructions that put the address just after them in the emitter's first veneer register, and
    // jump to where the word there points. That word is the last of a closure's trampoline bytes.
    const void *instructions;
    uint32_t instruction_bytes;
    Reg chain;  // carries a Go closure
    Reg record; // where ab_ffi_enter_closure puts what the veneer register held
} FfiHost;

extern const FfiHost ab_ffi_host;

// The code of a closure that is interpreted, and of a Go closure. Each goes on to its entrance.
extern const char ab_ffi_enter_closure[], ab_ffi_enter_go_closure[];
extern const Entrance ab_ffi_closure_entrance, ab_ffi_go_entrance;

// ---- types.c ----

enum {
    MAX_FFI_DEPTH = 64,
    MAX_CLASSIFIED_SIZE = 64, // no convention here looks inside a larger structure
};

// Fills in the size and alignment of an aggregate whose size is 0.
bool ab_ffi_lay_out(ffi_type *type, size_t *offsets, uint32_t depth);

// The type must have been laid out and checked.
const Type *ab_ffi_type(Arena *arena, const ffi_type *type);

static inline bool ab_ffi_is_scalar(const ffi_type *type) {
    const uint32_t others = 1 << FFI_TYPE_STRUCT | 1 << FFI_TYPE_COMPLEX;
    return type->type < FFI_TYPE_VECTOR && !(others >> type->type & 1);
}

static inline bool ab_ffi_is_abi(unsigned abi) {
    return abi <= MAX_FFI_ABI && ab_ffi_host.abis[abi].convention;
}

// ---- shapes.c ----

// All that is kept of one signature. Callers own their cifs and never free them, so it is for ever.
typedef struct Shape {
    abide_stub stub; // NULL if the system refuses executable memory
    uint32_t result_size;
    uint32_t result_align;
    const Plan *call;
    const Signature *signature;
    const struct ClosureCode *_Atomic closure; // made when it is first needed
    uint64_t hash;
    uint32_t key_length;
    uint64_t key[];
} Shape;

// ---- code.c ----

// NULL if there is no memory for it.
Runtime *ab_ffi_runtime(void);

typedef void CodeWriter(Sink *sink, const Signature *signature);

// Writes code for `signature` twice: as a plan, which is returned, and into executable memory,
// unless the system refuses that, when `*code` is NULL.
const Plan *ab_ffi_compile(CodeWriter *write, const Signature *signature, const void **code);

// ---- calls.c ----

void ab_ffi_write_call(Sink *sink, const Signature *signature);

#endif
