/* Abide: signatures and def-use chains from machine code. Link libabide-binary.
 *
 *     abide_context *context = abide_context_new();
 *     abide_program *program = abide_program_open(context, "libz.so.1", NULL);
 *     const abide_function *function = abide_program_find(program, "gzwrite");
 *     const abide_reg buffer = function->inputs.items[1].reg;
 *     const abide_chain *chain = abide_chain_from_input(program, function, buffer);
 *     for (size_t i = 0; i < chain->count; i++)
 *         printf("%s\n", chain->uses[i].text);
 *     abide_context_free(context);
 *
 * Failures and lifetimes are as in abide.h. One thread at a time may use a program.
 */
#ifndef ABIDE_BINARY_H
#define ABIDE_BINARY_H

#include <abide.h>
#include <abide/check.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Programs ---- */

/* An executable, a shared library, an object, or a file of IL, with its functions analysed. */
typedef struct abide_program abide_program;

/* Zero it, and set what applies. */
typedef struct abide_program_options {
    const abide_convention *convention; /* instead of the one that the file's header implies */
    const char *header;                 /* a C header with prototypes, by path or as for #include */
    bool no_debug_info;                 /* take no prototypes or names from DWARF */
    size_t member;                      /* of an archive, from 0 */
} abide_program_options;

/* A path that ends in .air or .ssa is IL. `options` may be NULL. */
abide_program *abide_program_open(abide_context *context, const char *path,
                                  const abide_program_options *options);

void abide_program_release(abide_program *program);

/* The convention whose registers the program's functions are described in. */
const abide_convention *abide_program_convention(const abide_program *program);

/* ---- Signatures ---- */

/* An argument or a result, or a part of one. */
typedef struct abide_place {
    abide_reg reg;   /* ABIDE_NO_REG if it is on the stack... */
    uint32_t stack;  /* ...this many bytes above the stack pointer just before the call */
    uint32_t size;   /* in bytes; 0 if nothing reads it */
    bool is_pointer; /* it is used as an address */
} abide_place;

typedef struct abide_places {
    const abide_place *items;
    size_t count;
} abide_places;

typedef struct abide_function {
    uint64_t address;    /* as linked; in an object, the offset in its section */
    const char *name;    /* the file's own bytes, or NULL */
    const char *problem; /* why it could not be analysed, or NULL; if so, the rest is a guess */
    const abide_convention *convention; /* the program's, unless the file notes another */
    /* The C-level signature, in the convention's order, with gaps filled. */
    abide_places inputs;
    abide_places stack_inputs;
    abide_places outputs;
    /* Any other registers that it reads or returns. */
    abide_places other_inputs;
    abide_places other_outputs;
    bool variadic;
    bool noreturn;
    bool is_declared; /* the signature is from a header or from DWARF */
} abide_function;

/* The functions that have code in the file, in order of address. */
size_t abide_program_count(const abide_program *program);

/* NULL past the last. */
const abide_function *abide_program_function(const abide_program *program, size_t index);

/* By any of its names, or by its address written as "0x1a40". */
const abide_function *abide_program_find(const abide_program *program, const char *name);

/* ---- Def-use chains ----
 * In parameter form a call binds values to its callee's inputs and takes values from its outputs,
 * so a chain goes on through calls and returns. It follows registers, and words that are spilled to
 * the stack; it ends at any other store. A value that was followed into a callee returns only to
 * the calls by which it got there. */

typedef enum abide_use_kind {
    ABIDE_USE_OPERAND,  /* of a computation, a comparison or a jump */
    ABIDE_USE_ADDRESS,  /* of a load or a store */
    ABIDE_USE_STORED,   /* it is written to memory */
    ABIDE_USE_TARGET,   /* it is called */
    ABIDE_USE_ARGUMENT, /* it is passed in `reg`; the chain goes on in `callee` if that has code */
    ABIDE_USE_RESULT,   /* it is returned in `reg` */
} abide_use_kind;

#define ABIDE_NO_USE ((size_t)-1)

typedef struct abide_use {
    abide_use_kind kind;
    const abide_function *function; /* that holds the instruction */
    uint64_t address;               /* of the instruction */
    const char *text;               /* the instruction, disassembled; for IL, its operation */
    const char *callee;             /* of an argument: a name, or NULL if the call is indirect */
    abide_reg reg;                  /* of an argument or a result */
    bool is_derived; /* what is used was computed from the value, and is no plain copy */
    size_t parent;   /* the argument or result by which it entered `function`, or ABIDE_NO_USE */
} abide_use;

typedef struct abide_chain {
    const abide_use *uses; /* each comes after its parent */
    size_t count;
} abide_chain;

/* Every use of the value that `reg` holds when `function` is entered. The chain lasts until the
 * program's next one is made. */
const abide_chain *abide_chain_from_input(abide_program *program, const abide_function *function,
                                          abide_reg reg);

/* Likewise for the value that `function` returns in `reg`, in all its callers. */
const abide_chain *abide_chain_from_output(abide_program *program, const abide_function *function,
                                           abide_reg reg);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
