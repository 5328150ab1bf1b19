// Formals that are named for where they travel, as those of lifted code are: `rdi_in`, `rax_out`,
// `stack8_in` or `stack8_out` for a word of the stack, an aggregate `stack_in` for all of it, and
// one `popped_in` for as much as the callee removes. Offsets count from the stack pointer just
// before the call.
#ifndef ABIDE_IL_PLACES_H
#define ABIDE_IL_PLACES_H

#include "il/il.h"

typedef enum IlPlaceKind {
    IL_PLACE_GLOBAL, // a register, one of its lanes, or a flag
    IL_PLACE_STACK_WORD,
    IL_PLACE_STACK,
    IL_PLACE_POPPED,
} IlPlaceKind;

typedef struct IlPlace {
    IlPlaceKind kind;
    Text name; // without its ending
    int32_t offset;
} IlPlace;

// Whether it has formals, and each has a name with the ending of its side.
bool ab_il_names_places(const IlSignature *signature);

// For a formal of such a signature.
IlPlace ab_il_place_of(const IlFormal *formal);

#endif
