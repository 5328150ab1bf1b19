// One file, or one member of an archive, opened for lifting.
#ifndef ABIDE_LIFT_LIFTING_H
#define ABIDE_LIFT_LIFTING_H

#include "lift/analysis.h"

typedef struct LiftOptions {
    abide_context *context;
    const Convention *convention; // NULL for the one that the file implies
    const char *header;           // optional
    bool no_debug_info;
    Aim aim;
    const Progress *progress; // optional
} LiftOptions;

typedef struct Lifting {
    Arena arena;
    const Convention *convention;
    ConventionNotes notes;
    Subject *subject;
    // NULL where they do not apply.
    Binary *binary;
    Program *program;
    DebugInfo *debug;
    IlModule *module;
} Lifting;

// Whether a path names IL: it ends in .air or .ssa, or is "-".
bool ab_is_il_path(const char *path);

Lifting *ab_lifting_of_binary(const BinaryFile *file, uint32_t member, const LiftOptions *options);

// IL in either form, which is put in register form. The source must outlive the result.
Lifting *ab_lifting_of_il(const Source *source, const LiftOptions *options);

// Suits ab_defer. Close a lifting before its file.
void ab_lifting_close(void *object);

#endif
