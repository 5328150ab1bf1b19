// The data models that the tests lay types out for, each with the compiler that defines it.
#ifndef ABIDE_TESTS_CTYPE_MODELS_H
#define ABIDE_TESTS_CTYPE_MODELS_H

#include "support/test.h"

#include "ctype/declarations.h"

typedef enum Target {
    LINUX_X86_64,
    WINDOWS_X86_64,
    LINUX_AARCH64,
    APPLE_AARCH64,
    WINDOWS_AARCH64,
    LINUX_I386,
    WINDOWS_I386,
    LINUX_RISCV64,
    TARGET_COUNT,
} Target;

const DataModel *model_of(Target target);

// A command, with its options.
const char *compiler_of(Target target);

// A new scope that holds the declarations of `text`.
Scope *parsed(Arena *arena, Target target, const char *text);

const Type *type_named(Arena *arena, Scope *scope, const char *name);

#endif
