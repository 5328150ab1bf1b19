// The transform from register form to parameter form (docs/lifting.md).
#ifndef ABIDE_LIFT_FORMS_H
#define ABIDE_LIFT_FORMS_H

#include "il/build.h"
#include "lift/analysis.h"
#include "lift/convert.h"

// Each `analysis` here has AIM_BEHAVIOUR.

// What one call, or one procedure, takes and gives.
typedef struct Interface {
    VariableSet variables[OUTPUT + 1];
    uint64_t stack_words;  // a bit for each that is an input of its own...
    uint32_t stack_bytes;  // ...or the size of the one input that holds them all
    uint32_t stack_align;  // of that, if it is more than the convention's
    uint64_t result_words; // a bit for each that is an output
    uint32_t pops;
    bool is_in_place; // of a tail call: its stack inputs are its caller's own, unchanged
} Interface;

Interface ab_interface_of(const Analysis *analysis, uint32_t procedure);

// With what it does to its caller's stack, for a form that has a frame of its own.
Interface ab_whole_interface_of(const Analysis *analysis, uint32_t procedure);

// An interface as formals, whose names are in the module's arena.
typedef struct Formals {
    IlSignature signature;
    // By formal. Those on the stack come after all of these, and what is popped comes last.
    VariableList variables[OUTPUT + 1];
} Formals;

typedef struct FormalNames FormalNames;

FormalNames *ab_formal_names_new(const Subject *subject);

// May add an aggregate to the module.
Formals ab_formals_of(Arena *arena, FormalNames *names, const Roles *roles,
                      const Interface *interface);

// What of a body is left in parameter form.
typedef struct Residue {
    bool *is_kept;    // by instruction
    Interface *calls; // by crossing
    bool has_frame;
    bool adjoins;         // the frame lies just below the stack inputs, which are not copied
    bool *grows_stack;    // by instruction: the stack pointer may now be below the frame. Or NULL
    const char *obstacle; // why the result cannot do what the machine did, or NULL
} Residue;

Residue ab_residue_of(Body *body, const Interface *own);

// For ab_residue_of: all obstacles but those of a stack that grows. `needs` are the whole body's.
const char *ab_obstacle_of(Body *body, const Interface *own, const Needs *needs);

// Whether a callee may pop the stack, or leave its result there, in a way that is not known.
bool ab_may_change_stack_unseen(const Site *site);

// The result is in `arena`, and still belongs to the subject's module, whose globals it does not
// use.
IlFunction *ab_parameter_function(Arena *arena, const Analysis *analysis, FormalNames *names,
                                  uint32_t procedure);

// Puts the whole of a subject's module in parameter form. The subject is IL, and is then used up.
void ab_put_in_parameter_form(const Analysis *analysis);

// The frame's top, which is the stack pointer just before the call, has this name.
#define FRAME_TOP_NAME "cfa"

#endif
