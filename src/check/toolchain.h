// Routines that compilers and loaders call by rules of their own, and not by the convention.
#ifndef ABIDE_CHECK_TOOLCHAIN_H
#define ABIDE_CHECK_TOOLCHAIN_H

typedef enum Manner {
    MANNER_ORDINARY,
    MANNER_REALIGNS,     // is ordinary, but takes a misaligned stack
    MANNER_JUMPS,        // stands for a jump or a call through a register
    MANNER_KEEPS_ALL,    // may be called at any point, and changes no register
    MANNER_SHARES_FRAME, // makes, takes down or works in its caller's frame
} Manner;

Manner ab_manner_of(const char *name);

#endif
