// The C-level signatures of a subject's procedures.
#ifndef ABIDE_LIFT_SIGNATURES_H
#define ABIDE_LIFT_SIGNATURES_H

#include "abide/binary.h"
#include "lift/analysis.h"

// `analysis` has AIM_SIGNATURES, and the procedure has code. The lists are in `arena`.
abide_function ab_signature_of(Arena *arena, const Analysis *analysis, uint32_t procedure);

// Writes signatures as a C header. Start one as `Header header = {.out = out}`.
typedef struct Header {
    Buffer *out;
    Table names;   // that are taken
    Table records; // that are defined, by their text
    Buffer line;
} Header;

// `declared` is optional.
// `under` names the function's convention, for a comment, if that is not the header's.
void ab_header_add(Header *header, const abide_function *function, const Prototype *declared,
                   const char *under);

#endif
