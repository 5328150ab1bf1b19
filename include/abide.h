/* Abide: calling conventions as data. This header places arguments and makes calls.
 *
 *     abide_context *context = abide_context_new();
 *     const abide_convention *host = abide_convention_get(context, "host");
 *     const abide_signature *signature =
 *         abide_signature_parse(context, host, "double pow(double, double)");
 *     double x = 2, y = 10, result;
 *     abide_stub_get(signature)((abide_fn)pow, &result, (void *[]){&x, &y});
 *     abide_context_free(context);
 *
 * A function that fails returns NULL (or false, or 0) and abide_error() says why. Given NULL for an
 * object, a function that makes another fails too and keeps the earlier message, so a chain of them
 * needs one check. The library never prints, exits or aborts.
 *
 * Everything lives until it is released or its context is freed. An object keeps alive whatever it
 * needs, so objects may be released in any order. Threads may share a context and all that is in
 * it.
 */
#ifndef ABIDE_H
#define ABIDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define ABIDE_VERSION "0.1.0"

typedef struct abide_context abide_context;
typedef struct abide_convention abide_convention;
typedef struct abide_type abide_type;
typedef struct abide_declarations abide_declarations;
typedef struct abide_signature abide_signature;

/* ---- Contexts ---- */

abide_context *abide_context_new(void);

/* Frees the context and everything made in it, machine code included. */
void abide_context_free(abide_context *context);

/* Why this thread's last call failed. The text lasts until the thread's next call. */
const char *abide_error(void);

/* ---- Conventions ---- */

/* `name` is ARCH-NAME, "host" or the path of an .abi file, then any settings: ",key=value". */
const abide_convention *abide_convention_get(abide_context *context, const char *name);

/* Reads a description from memory. `name` is used in messages, and may carry settings. */
const abide_convention *abide_convention_parse(abide_context *context, const char *name,
                                               const char *abi_text);

/* Gives up one result of abide_convention_get or abide_convention_parse. */
void abide_convention_release(const abide_convention *convention);

const char *abide_convention_name(const abide_convention *convention);

/* The names of the built-in conventions, from 0; NULL after the last. */
const char *abide_builtin_convention(size_t index);

/* A register of a convention's processor, numbered from 0. On x86 and AArch64 the general
 * registers come first, with the numbers that instructions encode. */
typedef uint16_t abide_reg;
#define ABIDE_NO_REG ((abide_reg)0xffff)

size_t abide_register_count(const abide_convention *convention);

/* NULL if there is no such register. */
const char *abide_register_name(const abide_convention *convention, abide_reg reg);

/* ABIDE_NO_REG if there is no such register. */
abide_reg abide_register_find(const abide_convention *convention, const char *name);

typedef enum abide_role {
    ABIDE_ROLE_SCRATCH,   /* a call may change it */
    ABIDE_ROLE_PRESERVED, /* a callee restores it, or its low part */
    ABIDE_ROLE_RESERVED,  /* the platform owns it */
    ABIDE_ROLE_PINNED,    /* it holds one of the values below in all code of the convention */
    ABIDE_ROLE_WINDOW,    /* a call renames it */
    ABIDE_ROLE_STACK_POINTER,
    ABIDE_ROLE_CONSTANT, /* the processor gives it its value */
} abide_role;

/* An allocator may use the first two kinds. ABIDE_ROLE_RESERVED if there is no such register. */
abide_role abide_register_role(const abide_convention *convention, abide_reg reg);

typedef struct abide_pinned {
    const char *name;
    abide_reg reg;
    bool in_memory; /* the value is not in `reg`, but `offset` bytes from where that points */
    int32_t offset;
    bool is_threaded; /* any function may give it a new value; otherwise it never changes */
} abide_pinned;

/* Describes the convention's pinned values, from 0. False past the last. */
bool abide_convention_pinned(const abide_convention *convention, size_t index,
                             abide_pinned *pinned);

/* Whether a call may change any of the low `size` bytes of a register: the clobber set. The size
 * matters where only part is preserved, as with AArch64's v8-v15. */
bool abide_register_clobbered(const abide_convention *convention, abide_reg reg, size_t size);

/* ---- Types ----
 * A type has the layout that its convention's data model gives it, and is refused under a
 * convention that has another model. */

typedef enum abide_scalar {
    ABIDE_VOID,
    ABIDE_BOOL,
    ABIDE_CHAR,
    ABIDE_INT8,
    ABIDE_UINT8,
    ABIDE_INT16,
    ABIDE_UINT16,
    ABIDE_INT32, /* int */
    ABIDE_UINT32,
    ABIDE_LONG,
    ABIDE_ULONG,
    ABIDE_INT64, /* long long */
    ABIDE_UINT64,
    ABIDE_INT128,
    ABIDE_UINT128,
    ABIDE_INTPTR, /* ptrdiff_t and ssize_t too */
    ABIDE_SIZE,   /* uintptr_t too */
    ABIDE_POINTER,
    ABIDE_FLOAT16,
    ABIDE_FLOAT,
    ABIDE_DOUBLE,
    ABIDE_LONG_DOUBLE,
    ABIDE_FLOAT128,
} abide_scalar;

typedef enum abide_kind {
    ABIDE_KIND_VOID,
    ABIDE_KIND_BOOL,
    ABIDE_KIND_SIGNED, /* enumerations have the kind of their integer type */
    ABIDE_KIND_UNSIGNED,
    ABIDE_KIND_POINTER,
    ABIDE_KIND_FLOAT,    /* IEEE 754, of the type's size */
    ABIDE_KIND_EXTENDED, /* the 80-bit format of x87 and Itanium, padded to the type's size */
    ABIDE_KIND_COMPLEX,
    ABIDE_KIND_VECTOR,
    ABIDE_KIND_ARRAY,
    ABIDE_KIND_STRUCT,
    ABIDE_KIND_UNION,
    ABIDE_KIND_FUNCTION,
} abide_kind;

/* A member of a structure or union. To build one, zero it and set `type` and what else applies. */
typedef struct abide_member {
    const abide_type *type;
    const char *name; /* a bit-field without a name is padding */
    uint32_t align;   /* as _Alignas; 0 for the type's own */
    bool packed;
    bool is_bit_field;
    uint8_t bit_width;
    /* Filled in by layout: a bit-field starts `bit_offset` (0-7) bits into the byte at `offset`. */
    uint8_t bit_offset;
    uint32_t offset;
} abide_member;

/* A structure or union to lay out. */
typedef struct abide_record {
    const abide_member *members;
    size_t count;
    bool is_union;
    bool packed;    /* __attribute__((packed)) */
    uint32_t pack;  /* #pragma pack; 0 for none */
    uint32_t align; /* __attribute__((aligned)); 0 for none */
} abide_record;

/* A function's type or, with `unnamed_count`, one call of a variadic function. */
typedef struct abide_prototype {
    const abide_type *result;
    const abide_type *const *params;
    const char *const *param_names; /* optional, as is each name */
    size_t count;
    bool variadic;
    size_t unnamed_count; /* this many of the last `params` are variable arguments */
} abide_prototype;

/* Scalars belong to the convention, and need no release. NULL if the target has no such type. */
const abide_type *abide_type_scalar(const abide_convention *convention, abide_scalar scalar);

const abide_type *abide_type_array(const abide_convention *convention, const abide_type *element,
                                   size_t count);
const abide_type *abide_type_vector(const abide_convention *convention, const abide_type *element,
                                    size_t count);
const abide_type *abide_type_complex(const abide_convention *convention, const abide_type *part);
const abide_type *abide_type_record(const abide_convention *convention, const abide_record *record);

/* Releases a result of one of the four functions above. Any other type is left alone. */
void abide_type_release(const abide_type *type);

abide_kind abide_type_kind(const abide_type *type);
size_t abide_type_size(const abide_type *type);
size_t abide_type_align(const abide_type *type);

/* The number of members or elements. A parameter declared as `int a[2]` is a pointer with 2. */
size_t abide_type_count(const abide_type *type);

/* The element of an array, vector or complex type, or what a pointer points to; otherwise NULL. */
const abide_type *abide_type_element(const abide_type *type);

/* NULL past the last member. */
const abide_member *abide_type_member(const abide_type *type, size_t index);

/* NULL unless the type is a function. */
const abide_prototype *abide_type_prototype(const abide_type *type);

/* ---- C declarations ---- */

/* Parses declarations that need no preprocessor. */
const abide_declarations *abide_declarations_parse(const abide_convention *convention,
                                                   const char *c_text);

/* Runs a header, named by its path or as for #include <...>, through the system's preprocessor. */
const abide_declarations *abide_declarations_include(const abide_convention *convention,
                                                     const char *header);

/* The type of the function `name`, or the type that `name` spells: "z_stream", "struct tm *". It
 * lives as long as the declarations. */
const abide_type *abide_declarations_find(const abide_declarations *declarations, const char *name);

void abide_declarations_release(const abide_declarations *declarations);

/* ---- Signatures: a prototype under a convention ---- */

/* `c_text` may define types first; the signature is that of its last function. */
const abide_signature *abide_signature_parse(abide_context *context,
                                             const abide_convention *convention,
                                             const char *c_text);

/* One call of a variadic function: `varargs` lists the variable arguments' types, "int, double".
 * They must be types that C's promotions leave alone: not char, short or float. */
const abide_signature *abide_signature_parse_variadic(abide_context *context,
                                                      const abide_convention *convention,
                                                      const char *c_text, const char *varargs);

/* The same from types, which may be released afterwards. */
const abide_signature *abide_signature_new(const abide_convention *convention,
                                           const abide_prototype *prototype);

/* Releases the signature and its stub. Its callbacks and bridges go on working. */
void abide_signature_release(const abide_signature *signature);

/* ---- Placement ---- */

typedef enum abide_where {
    ABIDE_IN_REGISTER,        /* `reg`, at its low end */
    ABIDE_ON_STACK,           /* `at` bytes above the stack pointer just before the call */
    ABIDE_IN_INTEGER_PSEUDO,  /* pseudo-register number `at`, which an allocator is to assign */
    ABIDE_IN_FLOAT_PSEUDO,    /* likewise, counted apart */
    ABIDE_IN_ARGUMENT_RECORD, /* `at` bytes into the heap record of surplus arguments */
    ABIDE_IN_FLOAT_RECORD,    /* `at` bytes into the heap record of surplus floats */
} abide_where;

/* Part of a value, and where it travels. */
typedef struct abide_piece {
    uint32_t offset; /* inside the value */
    uint32_t size;
    int32_t at;
    abide_reg reg;
    uint8_t where; /* an abide_where */
    bool is_copy;  /* the caller fills this place too, but the callee need not read it */
} abide_piece;

typedef enum abide_extension {
    ABIDE_EXTEND_NONE,
    ABIDE_EXTEND_SIGN,
    ABIDE_EXTEND_ZERO,
} abide_extension;

/* Why a value, or part of it, is in memory. */
typedef enum abide_reason {
    ABIDE_REASON_NONE,
    ABIDE_REASON_EXHAUSTED, /* too few registers were left */
    ABIDE_REASON_SIZE,      /* it is too large */
    ABIDE_REASON_ODD_SIZE,  /* its size, or a member's, is not a power of two */
    ABIDE_REASON_TYPE,      /* the convention has no registers for this kind of value */
    ABIDE_REASON_UNALIGNED, /* it has a misaligned member */
    ABIDE_REASON_X87,       /* it is, or holds, an 80-bit number */
    ABIDE_REASON_VARIADIC,
    ABIDE_REASON_ALIGNMENT,       /* it is aligned beyond what the stack promises */
    ABIDE_REASON_MEMORY_REGISTER, /* its register lives in the frame */
    ABIDE_REASON_NO_REGISTERS,    /* the convention passes everything in memory */
} abide_reason;

/* An argument or the result. Bytes that no piece covers are padding. */
typedef struct abide_value {
    const abide_piece *pieces; /* in order of offset, then any copies */
    uint32_t size;
    uint32_t align;
    uint32_t layout; /* equal for types whose bytes mean the same, whatever their names */
    uint8_t piece_count;
    uint8_t kind;          /* an abide_kind */
    uint8_t extension;     /* an abide_extension: the sender widens a narrow integer... */
    uint8_t extended_size; /* ...to this many bytes */
    uint8_t reason;        /* an abide_reason */
    bool indirect;         /* the pieces locate a pointer to a copy, or to the result's buffer */
} abide_value;

typedef struct abide_placement {
    const abide_value *params;
    abide_value result;
    /* Where arguments overflow into heap records: the pointers to those, with their sizes. The
     * float record's pointer may itself be in the argument record. NULL for a record that is not
     * needed. */
    const abide_value *argument_record;
    const abide_value *float_record;
    uint32_t param_count;
    uint32_t named_count;
    /* What the caller reserves above the stack pointer: the callee's home area, the arguments, and
     * any saved registers and result slot, in that order. */
    uint32_t stack_bytes;
    uint32_t stack_align; /* of the stack pointer at the call */
    uint32_t callee_pops;
    /* Where the caller saves each argument register, highest address first in the order of
     * assignment; `saved_bytes` is 0 unless the convention asks for that. */
    uint32_t saved_at;
    uint32_t saved_bytes;
    abide_reg returned_pointer; /* gives back the address of an indirect result, or ABIDE_NO_REG */
    abide_reg count_register;   /* tells a variadic callee `float_registers`, or ABIDE_NO_REG */
    uint8_t float_registers;    /* how many of the floating-point argument registers are in use */
    bool variadic;
} abide_placement;

const abide_placement *abide_signature_placement(const abide_signature *signature);

/* A few words for a person, such as "no registers left". */
const char *abide_reason_text(abide_reason reason);

/* ---- Calls ----
 * On x86-64 and AArch64, under any convention of the processor that calls and returns. C++
 * exceptions and backtraces pass through the code. Release it only when no thread is in it. */

typedef void (*abide_fn)(void);

/* args[i] points at argument i. A stub reads exactly each argument's size and changes none, and
 * writes exactly the result's size. Arguments need no alignment, and the result at most 8 bytes.
 * `result` may be NULL only if the function returns nothing, and `args` if it takes nothing. Under
 * a system-call convention, `target` is the call's number. */
typedef void (*abide_stub)(abide_fn target, void *result, void **args);

/* args[i] points at argument i, and `result` at room for the result; each is aligned for its type.
 * If the signature is variadic, one more element of `args` is an abide_varargs pointer. */
typedef void (*abide_handler)(void *user, void *result, void **args);

/* Machine code that makes calls with this signature; call it directly. */
abide_stub abide_stub_get(const abide_signature *signature);

/* A function with this signature that calls `handler`. */
abide_fn abide_callback_new(const abide_signature *signature, abide_handler handler, void *user);
void abide_callback_free(abide_fn callback);

/* The variable arguments of one call of a callback. It lasts until the handler returns. */
typedef struct abide_varargs abide_varargs;

/* As va_arg: copies the next variable argument, which must have that type, to `value`. */
bool abide_varargs_next(abide_varargs *varargs, const abide_type *type, void *value);

/* A function with the signature `from` that calls `target`, whose signature is `to`. The types must
 * agree, except that long, wchar_t and char are converted where the data models differ. */
abide_fn abide_bridge_new(const abide_signature *from, const abide_signature *to, abide_fn target);
void abide_bridge_free(abide_fn bridge);

/* ---- Calls in your own code ---- */

typedef enum abide_operand_kind {
    ABIDE_OPERAND_NONE,      /* for a result that is not wanted */
    ABIDE_OPERAND_REGISTER,  /* the low bytes of `reg`, a general or a vector register */
    ABIDE_OPERAND_MEMORY,    /* the bytes at `reg` + `value` */
    ABIDE_OPERAND_ADDRESS,   /* the number `reg` + `value` */
    ABIDE_OPERAND_IMMEDIATE, /* the low bytes of `value` */
} abide_operand_kind;

typedef struct abide_operand {
    abide_operand_kind kind;
    abide_reg reg;
    int64_t value;
} abide_operand;

/* Where a JIT has the parts of a call. All are as they are at the start of the sequence. */
typedef struct abide_call_site {
    abide_operand target;
    const abide_operand *args;
    size_t arg_count;
    abide_operand result; /* an integer that goes to a register is extended to fill it */
} abide_call_site;

/* Writes instructions that make one call, for the signature's processor, whatever the host. They
 * can be copied anywhere. They expect the stack pointer to be aligned as for a call, with nothing
 * kept below it, and leave it as it was. They change the flags, the argument registers, the link
 * register and the clobber set. Returns their size, or 0 on failure; if that is more than
 * `capacity`, nothing was written. */
size_t abide_emit_call(const abide_signature *signature, const abide_call_site *site, void *buffer,
                       size_t capacity);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
