// N*, the typed assembly language (docs/nstar.md). Everything here runs below a guard.
#ifndef ABIDE_NSTAR_NSTAR_H
#define ABIDE_NSTAR_NSTAR_H

#include "convention/convention.h"
#include "emit/object.h"

typedef struct NstOptions {
    abide_context *context;
    const Convention *convention; // C's; NULL for the platform's own
    const char *const *folders;   // searched for includes
    uint32_t folder_count;
} NstOptions;

typedef struct NstProgram NstProgram;

static inline bool ab_nst_is_path(const char *path) {
    return ab_has_extension(path, ".nst");
}

// Reads a program and checks it; fails at its first error.
const NstProgram *ab_nst_check(Arena *arena, const Source *source, const NstOptions *options);

Object *ab_nst_compile(const NstProgram *program);

// A static executable that starts at `_start`, or else one that is linked with C and starts at
// `main`.
Text ab_nst_link(const NstProgram *program);

#endif
