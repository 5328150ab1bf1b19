// Preparing a cif finds the Shape of its signature. The key is the types' content, never their
// addresses, which clients free and reuse. Some prepare before every call, so finding a known shape
// takes no lock and no memory.
#include "libffi/layer.h"

#include <stdlib.h>

// ---- Keys ----

enum { KEY_END = 0xff, KEY_LARGE = 0xfe, USUAL_KEY_WORDS = 32, MAX_KEY_WORDS = 1 << 20 };

// Bytes are gathered in `word`. Words past the capacity are only counted.
typedef struct Key {
    uint64_t *words;
    uint32_t capacity;
    uint32_t length;
    uint64_t word; // after a leading 1, by which it is known to be full
    uint64_t hash;
} Key;

static inline void end_word(Key *key) {
    if (key->length < key->capacity)
        key->words[key->length] = key->word;
    key->length++;
    key->hash = ab_hash_mix(key->hash, key->word);
    key->word = 1;
}

// `value` has at most `bits`, which are at most 32.
static inline void put(Key *key, uint64_t value, uint32_t bits) {
    if (key->word >> (64 - bits))
        end_word(key);
    key->word = key->word << bits | value;
}

static bool put_aggregate(Key *key, ffi_type *type, uint32_t depth);

// The rest of a complex or a vector type.
static bool put_element(Key *key, const ffi_type *type, uint32_t depth) {
    const ffi_type *element = type->elements ? type->elements[0] : NULL;
    if (!element || !ab_ffi_is_scalar(element) || element->type == FFI_TYPE_VOID)
        return false;
    put(key, type->size, 32);
    put(key, element->type, 8);
    return type->type == FFI_TYPE_COMPLEX || depth > 0 || type->size <= ab_ffi_host.max_vector_size;
}

// The rest of a structure that is small enough for its members to matter.
static bool put_members(Key *key, const ffi_type *type, uint32_t depth) {
    put(key, type->size, 8);
    for (ffi_type **each = type->elements; each && *each; each++) {
        if (ab_ffi_is_scalar(*each))
            put(key, (uint64_t)(*each)->type << 8 | AB_MIN((*each)->alignment, 0xff), 16);
        else if (!put_aggregate(key, *each, depth + 1))
            return false;
    }
    put(key, KEY_END, 8);
    return true;
}

// False for a type that is not valid.
static bool put_aggregate(Key *key, ffi_type *type, uint32_t depth) {
    // An array of no elements comes as an empty structure, inside one whose size is given.
    const bool may_be_empty = depth > 0 && type->type == FFI_TYPE_STRUCT;
    if (type->size == 0 && !ab_ffi_lay_out(type, NULL, depth) && !may_be_empty)
        return false;
    if (type->size > MAX_TYPE_SIZE || depth > MAX_FFI_DEPTH || key->length > MAX_KEY_WORDS ||
        (type->alignment && !ab_is_power_of_two(type->alignment)) || type->type > FFI_TYPE_VECTOR)
        return false;
    const bool is_large = type->type == FFI_TYPE_STRUCT && type->size > MAX_CLASSIFIED_SIZE;
    put(key, (uint64_t)(is_large ? KEY_LARGE : type->type) << 16 | type->alignment, 24);
    if (is_large) {
        put(key, type->size, 32);
        return true;
    }
    return type->type == FFI_TYPE_STRUCT ? put_members(key, type, depth)
                                         : put_element(key, type, depth);
}

static inline bool put_type(Key *key, ffi_type *type) {
    if (ab_ffi_is_scalar(type)) {
        put(key, type->type, 8);
        return type->size != 0;
    }
    // Only a copy's address escapes, so the key of a signature of scalars stays in registers.
    Key copy = *key;
    const bool is_valid = put_aggregate(&copy, type, 0);
    *key = copy;
    return is_valid;
}

// `named`, here and below, is the number of named parameters of a variadic function, or this.
enum { NOT_VARIADIC = MAX_PARAMS + 1 };

__attribute__((always_inline)) static inline bool make_key(Key *key, const ffi_cif *cif,
                                                           uint32_t named) {
    key->length = 0;
    key->hash = 0;
    key->word = 1 << 16 | named << 3 | cif->abi; // the leading 1, then 13 bits and 3
    bool is_valid = put_type(key, cif->rtype);
    for (unsigned i = 0; i < cif->nargs; i++)
        is_valid &= put_type(key, cif->arg_types[i]);
    end_word(key);
    return is_valid;
}

// ---- The table ----

// It is replaced when half full. Readers may still be in an old one, so that is kept.
typedef struct Shapes {
    const struct Shapes *older;
    size_t mask;
    size_t count;
    Shape *_Atomic slots[];
} Shapes;

static Shapes *_Atomic shapes;

static inline bool has_key(const Shape *shape, const Key *key) {
    if (shape->hash != key->hash || shape->key_length != key->length)
        return false;
    for (uint32_t i = 0; i < key->length; i++)
        if (shape->key[i] != key->words[i])
            return false;
    return true;
}

__attribute__((always_inline)) static inline Shape *find(const Key *key) {
    Shapes *table = atomic_load_explicit(&shapes, memory_order_acquire);
    for (size_t i = key->hash; table; i++) {
        Shape *shape = atomic_load_explicit(&table->slots[i & table->mask], memory_order_acquire);
        if (!shape || has_key(shape, key))
            return shape;
    }
    return NULL;
}

static void insert(Shapes *table, Shape *shape) {
    size_t i = shape->hash;
    while (table->slots[i & table->mask])
        i++;
    table->slots[i & table->mask] = shape;
    table->count++;
}

// Under the context's lock. False if there is no memory for a larger table.
static bool remember(Shape *shape) {
    Shapes *table = shapes;
    if (!table || 2 * table->count >= table->mask) {
        const size_t size = table ? 2 * (table->mask + 1) : 256;
        Shapes *larger = calloc(1, sizeof *larger + size * sizeof larger->slots[0]);
        if (!larger)
            return false;
        larger->older = table;
        larger->mask = size - 1;
        for (size_t i = 0; table && i <= table->mask; i++)
            if (table->slots[i])
                insert(larger, table->slots[i]);
        shapes = table = larger;
    }
    insert(table, shape);
    return true;
}

// ---- New shapes ----

// libffi widens every narrow integer to a whole word, and clients that misdeclare one rely on it.
static void widen(abide_value *value) {
    const bool is_integer = value->kind == ABIDE_KIND_SIGNED || value->kind == ABIDE_KIND_UNSIGNED;
    if (is_integer && value->size < sizeof(ffi_raw)) {
        value->extension = value->kind == ABIDE_KIND_SIGNED ? ABIDE_EXTEND_SIGN : ABIDE_EXTEND_ZERO;
        value->extended_size = sizeof(ffi_raw);
    }
}

static void release_signature(void *signature) {
    abide_signature_release(signature);
}

static const Signature *make_signature(Arena *arena, const ffi_cif *cif, uint32_t named) {
    const FfiAbi *abi = &ab_ffi_host.abis[cif->abi];
    const Convention *convention =
        ab_convention_get(ab_ffi_runtime()->native->resource.context, abi->convention);
    const Type **params = AB_NEW_ARRAY(arena, const Type *, cif->nargs);
    for (unsigned i = 0; i < cif->nargs; i++)
        params[i] = ab_ffi_type(arena, cif->arg_types[i]);
    const bool is_narrowed =
        cif->rtype->type == FFI_TYPE_LONGDOUBLE && abi->returns_long_double_as_double;
    const Prototype prototype = {
        .result = cif->rtype->type == FFI_TYPE_VOID
                      ? &convention->model.scalars[ABIDE_VOID]
                      : ab_ffi_type(arena, is_narrowed ? &ffi_type_double : cif->rtype),
        .params = params,
        .count = cif->nargs,
        .variadic = named != NOT_VARIADIC || abi->is_always_variadic,
        .unnamed_count = named != NOT_VARIADIC ? cif->nargs - named : 0,
    };
    Signature *signature =
        ab_signature_codes(ab_signature_new(arena, convention, &prototype, NULL));
    ab_undo(release_signature, signature);
    // A closure is told all of its arguments' types.
    signature->placement.variadic = false;
    widen(&signature->placement.result);
    for (unsigned i = 0; i < cif->nargs; i++)
        widen((abide_value *)(uintptr_t)&signature->placement.params[i]);
    return signature;
}

static Shape *make_shape(Arena *arena, const ffi_cif *cif, uint32_t named, const Key *key) {
    Shape *shape = ab_heap_alloc(sizeof *shape + key->length * sizeof(uint64_t));
    ab_undo(free, shape);
    shape->signature = make_signature(arena, cif, named);
    const abide_value *result = &shape->signature->placement.result;
    shape->result_size = AB_MAX(result->size, result->extended_size);
    shape->result_align = result->align;
    const void *code;
    shape->call = ab_ffi_compile(ab_ffi_write_call, shape->signature, &code);
    shape->stub = AS_FUNCTION(abide_stub, code);
    shape->hash = key->hash;
    shape->key_length = key->length;
    memcpy(shape->key, key->words, key->length * sizeof(uint64_t));
    return shape;
}

static void free_shape(Shape *shape) {
    if (shape->stub)
        ab_code_release(&ab_ffi_runtime()->space, ab_code_tag(AS_ADDRESS(shape->stub)));
    abide_signature_release(shape->signature);
    free((void *)(uintptr_t)shape->call);
    free(shape);
}

// Threads that make the same shape at once all get the first.
// NULL if there is no memory.
static Shape *share(Runtime *runtime, Shape *made, const Key *key) {
    pthread_mutex_lock(runtime->space.lock);
    Shape *first = find(key);
    const bool is_kept = !first && remember(made);
    pthread_mutex_unlock(runtime->space.lock);
    if (is_kept)
        return made;
    free_shape(made);
    return first;
}

// For a key that is new, or was too long for the stack.
static ffi_status prepare_slowly(ffi_cif *cif, uint32_t named, uint32_t length) {
    Runtime *runtime = ab_ffi_runtime();
    Guard guard;
    if (!runtime)
        return FFI_BAD_TYPEDEF;
    if (AB_FAILED(&guard))
        return FFI_BAD_TYPEDEF;
    Key key = {.words = AB_NEW_ARRAY(&guard.scratch, uint64_t, length), .capacity = length};
    if (!make_key(&key, cif, named) || key.length != length)
        ab_fail("a type changed while it was read");
    Shape *known = find(&key);
    cif->shape = known ? known : share(runtime, make_shape(&guard.scratch, cif, named, &key), &key);
    ab_guard_leave(&guard);
    return cif->shape ? FFI_OK : FFI_BAD_TYPEDEF;
}

static ffi_status prepare(ffi_cif *cif, unsigned abi, unsigned count, ffi_type *result,
                          ffi_type **params, uint32_t named) {
    if (!ab_ffi_is_abi(abi))
        return FFI_BAD_ABI;
    *cif = (ffi_cif){abi, count, params, result, NULL};
    uint64_t words[USUAL_KEY_WORDS];
    Key key = {.words = words, .capacity = USUAL_KEY_WORDS};
    if (count > MAX_PARAMS || !make_key(&key, cif, named))
        return FFI_BAD_TYPEDEF;
    cif->shape = key.length <= USUAL_KEY_WORDS ? find(&key) : NULL;
    return cif->shape ? FFI_OK : prepare_slowly(cif, named, key.length);
}

ffi_status ffi_prep_cif(ffi_cif *cif, unsigned abi, unsigned count, ffi_type *result,
                        ffi_type **params) {
    return prepare(cif, abi, count, result, params, NOT_VARIADIC);
}

ffi_status ffi_prep_cif_var(ffi_cif *cif, unsigned abi, unsigned named, unsigned count,
                            ffi_type *result, ffi_type **params) {
    named = AB_MIN(named, count);
    if (!ab_ffi_is_abi(abi))
        return FFI_BAD_ABI;
    for (unsigned i = named; i < count; i++)
        if (params[i]->type == FFI_TYPE_FLOAT ||
            (ab_ffi_is_scalar(params[i]) && params[i]->size < sizeof(int)))
            return FFI_BAD_ARGTYPE;
    return prepare(cif, abi, count, result, params, named);
}
