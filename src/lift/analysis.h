// Finds what each procedure takes and gives. Procedures are looked at one at a time, callees first,
// and only their summaries and the graph of their ports are kept.
//
//   body.c      a procedure's values, and what each of its calls reaches
//   pops.c      the arguments that it and its callees remove from the stack
//   frame.c     its stack arguments, and the stores that only save a register
//   open_stack.c  how much it takes there, if its code does not show that
//   lanes.c     what it means by the upper lanes of vector registers
//   summary.c   what its callers need to know of it
//   demands.c   the demands that it links
//   evidence.c  what the code suggests but does not prove, which verdict.c weighs
#ifndef ABIDE_LIFT_ANALYSIS_H
#define ABIDE_LIFT_ANALYSIS_H

#include "binary/merge_walk.h"
#include "lift/ports.h"
#include "lift/subject.h"

typedef enum Aim {
    // Everything that may be used, so that a transform keeps the program's behaviour.
    AIM_BEHAVIOUR,
    // What the source most probably declared.
    AIM_SIGNATURES,
} Aim;

enum {
    MAX_WEIGHED_LEAVES = 64, // how far a guess looks through merges
    MAX_STACK_WORDS = 64,
    // What a procedure that takes the address of its stack arguments is given, unless more is seen.
    OPEN_STACK_BYTES = MAX_STACK_WORDS * WORD_BYTES,
};

#define UNKNOWN_POPS UINT32_MAX

// The stack that a procedure reads above its return address.
typedef struct StackInputs {
    uint8_t widths[MAX_STACK_WORDS]; // how much of each word
    uint32_t bytes;                  // where the last ends
    uint32_t open_bytes;             // if it uses their address: how much it may reach
    uint64_t results;                // a bit for each word in which it may leave a result
} StackInputs;

typedef struct Summary {
    VariableSet changes;  // may differ after a call
    VariableSet produces; // result registers in which it may leave something that it meant to
    VariableSet touches;  // it or its callees name them
    VariableSet trusted;  // taken to be restored, on the convention's word
    StackInputs stack;
    uint32_t pops;   // bytes of the stack that it removes...
    bool lacks_pops; // ...once that is found
    bool is_known;   // has been looked at
    bool variadic;
    uint8_t named[QUEUE_FLOAT + 1]; // if it is: how many registers its named arguments take
} Summary;

typedef struct Analysis {
    const Subject *subject;
    const Roles *roles; // the subject's; a body and each of its sites have their own
    Aim aim;
    Summary *summaries; // by procedure
    Ports ports;
    Nodes order;               // the procedures, callees first
    struct Evidence *evidence; // by procedure, for AIM_SIGNATURES

    // For AIM_BEHAVIOUR.
    bool sees_vectors;            // passed in registers, anywhere
    uint32_t most_passed_unseen;  // on the stack, through a pointer
    AB_ARRAY(CfgEdge) open_jumps; // tail calls that pass open stack inputs on
} Analysis;

// `progress` is optional, and counts procedures.
Analysis *ab_analyse(const Subject *subject, Aim aim, const Progress *progress);

// What a call may change. `callee` may be NO_PROCEDURE.
const VariableSet *ab_changed_by(const Analysis *analysis, uint32_t callee);

// ---- One procedure ----

// What a call reaches. A return has one too, which says nothing.
typedef struct Site {
    const Crossing *crossing;
    uint32_t callee; // or NO_PROCEDURE
    const Roles *roles;
    const VariableSet *changes;
    const Summary *summary; // if the callee has code
    const Layout *layout;   // otherwise, if a prototype tells of its arguments...
    bool is_open;           // ...and whether there may be more
    uint32_t stack_bytes;   // that the callee may read, above the stack pointer
    uint32_t stack_room;    // if that is not known: how much of the frame may be arguments
} Site;

typedef struct Frame {
    StackInputs inputs;
    int32_t top;         // no access at a known offset ends above this
    bool *is_save;       // by value: a store that nothing reads but a load that is followed
    bool changes_inputs; // it may store among its stack arguments
    bool variadic;
    uint8_t named[QUEUE_FLOAT + 1];
} Frame;

typedef struct Body {
    Arena *arena;
    const Analysis *analysis;
    uint32_t procedure;
    const Roles *roles;
    const IlFunction *function;
    const Values *values;
    Site *sites; // by crossing
    Frame frame;

    MergeWalk walk;
} Body;

Body *ab_body_of(Arena *arena, const Analysis *analysis, uint32_t procedure);

// How many bytes of the stack the callee removes, or UNKNOWN_POPS.
uint32_t ab_popped_by(const Site *site);

// Adds to the procedure's summary, and says whether that grew.
bool ab_summarise(Analysis *analysis, Body *body);

// The preserved registers that it saves.
VariableSet ab_saved_by(const Body *body);

void ab_link_demands(Analysis *analysis, Body *body);

// What is known of a call before the body's values are.
Site ab_site_of_call(const Body *body, const IlFunction *function, const IlInstr *call);

// For ab_body_of: fills in `frame`, and each site's `stack_bytes`.
void ab_read_frame(Body *body);

// For ab_read_frame: whether the procedure is variadic, and which stores fill its save area.
void ab_find_save_area(Body *body);

// For ab_read_frame: counts as saves the stores of a vector's upper lanes that nothing needs.
void ab_find_unread_spills(Body *body);

// Whether a vector seems to pass into or out of the body, or one of its calls, with this lane
// in use. `needs` has at least those of its effects.
bool ab_passes_vectors(Body *body, const Needs *needs, uint32_t lane);

// Whether a result's register is only zeroed, copied or masked whole, as for a scalar or a vector
// alike. `upper` is its second lane.
bool ab_may_return_vector(Body *body, uint32_t variable, uint32_t upper);

// open_stack.c: notes how much the body's calls may pass to procedures whose stack inputs are open,
// and after all bodies makes those large enough.
void ab_note_passed_stack(Analysis *analysis, const Body *body);
void ab_widen_open_inputs(Analysis *analysis);

// Whether another file's definition may answer the calls that are seen.
static inline bool ab_may_be_another(const Analysis *analysis, uint32_t index) {
    const Procedure *procedure = &analysis->subject->procedures[index];
    return analysis->aim == AIM_BEHAVIOUR && procedure->may_be_replaced && procedure->is_called;
}

// Whether a value is only what a call happened to leave in a register.
bool ab_is_debris(const Body *body, ValueId id);

// Whether it probably is: few results take a second register, though many callees change it.
bool ab_is_leftover(const Body *body, ValueId id);

// Whether it is one on some path.
bool ab_may_be_leftover(Body *body, ValueId id);

// Whether the machine instruction that `instr` belongs to assigns the variable.
bool ab_also_assigns(const IlFunction *function, const IlInstr *instr, uint32_t variable);

// All that may carry arguments, but for those with a purpose of their own.
VariableSet ab_argument_variables(const Roles *roles);

// The variables that an open call is given, beyond its layout's.
VariableSet ab_default_inputs(const Body *body, const Site *site);

// Needs the arguments that the site's layout names, if it has one.
void ab_need_layout(Needs *needs, const Site *site);

// pops.c: fills in each summary's `pops`, before anything else is known.
void ab_find_pops(Analysis *analysis, Arena *scratch);

// The body's function, with what each of its callees pops made plain after the call.
const IlFunction *ab_with_pops(const Body *body, const IlFunction *function);

// ---- Guessing ----

void ab_start_guessing(Analysis *analysis);

// Notes what the body suggests of itself and its callees, and needs what its open calls seem to
// take.
void ab_gather_evidence(Analysis *analysis, Body *body, Needs *needs);

// How many integer registers a procedure that has been looked at may still turn out to take.
uint32_t ab_most_integers(const Analysis *analysis, uint32_t procedure);

// After all bodies: puts in demand the arguments and results that the evidence speaks for.
void ab_weigh_evidence(Analysis *analysis);

#endif
