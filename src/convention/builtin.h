// The descriptions in conventions/, which the build embeds.
#ifndef ABIDE_CONVENTION_BUILTIN_H
#define ABIDE_CONVENTION_BUILTIN_H

#include <stdbool.h>

typedef struct Builtin {
    const char *name;
    const char *text;
} Builtin;

// Sorted by name, and ended by a NULL one. Those that do not start with a processor's name are
// parts for others to extend.
extern const Builtin ab_builtins[];

// Whether it is a convention, and not only a part that others extend.
bool ab_builtin_is_whole(const Builtin *builtin);

#endif
