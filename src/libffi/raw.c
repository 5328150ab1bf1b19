// The raw interface, in which the arguments lie one after another in words, with an aggregate as a
// pointer. Java's differs only in giving a long or a double two words.
#include "libffi/layer.h"

#include <alloca.h>

// What follows the fields of an ordinary closure.
typedef struct RawTail {
    ffi_raw_handler handler;
    void *user;
} RawTail;

static size_t words_of(const ffi_type *type, bool is_java) {
    const bool is_doubled = type->type == FFI_TYPE_DOUBLE || type->type == FFI_TYPE_UINT64 ||
                            type->type == FFI_TYPE_SINT64;
    if (is_java && is_doubled)
        return 2;
    return ab_ffi_is_scalar(type) ? (type->size + sizeof(ffi_raw) - 1) / sizeof(ffi_raw) : 1;
}

static size_t raw_size(const ffi_cif *cif, bool is_java) {
    size_t size = 0;
    // libffi counts a complex number whole, although it passes a pointer.
    for (unsigned i = 0; i < cif->nargs; i++)
        size += cif->arg_types[i]->type == FFI_TYPE_COMPLEX
                    ? ab_align_up64(cif->arg_types[i]->size, sizeof(ffi_raw))
                    : words_of(cif->arg_types[i], is_java) * sizeof(ffi_raw);
    return size;
}

static void to_pointers(const ffi_cif *cif, ffi_raw *raw, void **args, bool is_java) {
    for (unsigned i = 0; i < cif->nargs; raw += words_of(cif->arg_types[i++], is_java))
        args[i] = ab_ffi_is_scalar(cif->arg_types[i]) ? (void *)raw : (void *)(uintptr_t)*raw;
}

static void to_raw(const ffi_cif *cif, void *const *args, ffi_raw *raw, bool is_java) {
    for (unsigned i = 0; i < cif->nargs; raw += words_of(cif->arg_types[i++], is_java)) {
        const ffi_type *type = cif->arg_types[i];
        if (!ab_ffi_is_scalar(type)) {
            *raw = (uintptr_t)args[i];
            continue;
        }
        const bool is_narrow_signed = type->type == FFI_TYPE_SINT8 ||
                                      type->type == FFI_TYPE_SINT16 ||
                                      type->type == FFI_TYPE_SINT32;
        *raw = 0;
        memcpy(raw, args[i], type->size);
        if (is_narrow_signed)
            *raw = (ffi_raw)ab_signed_bits(*raw, 8 * (uint32_t)type->size);
    }
}

static void call_raw(const ffi_cif *cif, ffi_function target, void *result, ffi_raw *raw,
                     bool is_java) {
    void **args = alloca((cif->nargs + 1) * sizeof *args);
    to_pointers(cif, raw, args, is_java);
    ffi_call(cif, target, result, args);
}

static RawTail *tail_of(void *closure) {
    return (RawTail *)((char *)closure + ffi_get_closure_size());
}

static void handle_raw(ffi_cif *cif, void *result, void **args, void *closure, bool is_java) {
    ffi_raw *raw = alloca(raw_size(cif, is_java) + sizeof *raw);
    to_raw(cif, args, raw, is_java);
    tail_of(closure)->handler(cif, result, raw, tail_of(closure)->user);
}

// The six functions of one interface.
// clang-format off
#define DEFINE_INTERFACE(prefix, is_java) \
    size_t ffi_##prefix##raw_size(const ffi_cif *cif) { \
        return raw_size(cif, is_java); \
    } \
    void ffi_##prefix##raw_to_ptrarray(const ffi_cif *cif, ffi_raw *raw, void **args) { \
        to_pointers(cif, raw, args, is_java); \
    } \
    void ffi_##prefix##ptrarray_to_raw(const ffi_cif *cif, void **args, ffi_raw *raw) { \
        to_raw(cif, args, raw, is_java); \
    } \
    void ffi_##prefix##raw_call(const ffi_cif *cif, ffi_function target, void *result, ffi_raw *raw) { \
        call_raw(cif, target, result, raw, is_java); \
    } \
    static void prefix##translate(ffi_cif *cif, void *result, void **args, void *closure) { \
        handle_raw(cif, result, args, closure, is_java); \
    } \
    ffi_status ffi_prep_##prefix##raw_closure_loc(void *closure, ffi_cif *cif, \
                                                  ffi_raw_handler handler, void *user, void *code) { \
        *tail_of(closure) = (RawTail){handler, user}; \
        return ffi_prep_closure_loc(closure, cif, prefix##translate, closure, code); \
    } \
    ffi_status ffi_prep_##prefix##raw_closure(void *closure, ffi_cif *cif, ffi_raw_handler handler, \
                                              void *user) { \
        return ffi_prep_##prefix##raw_closure_loc(closure, cif, handler, user, closure); \
    }

DEFINE_INTERFACE(, /* is_java */ false)
DEFINE_INTERFACE(java_, /* is_java */ true)
// clang-format on
