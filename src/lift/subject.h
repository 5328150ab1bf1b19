// What is lifted: procedures in register form, from a binary or from IL.
#ifndef ABIDE_LIFT_SUBJECT_H
#define ABIDE_LIFT_SUBJECT_H

#include "binary/debug.h"
#include "binary/libc.h"
#include "binary/notes.h"
#include "binary/translate.h"
#include "lift/roles.h"

#define NO_PROCEDURE NO_ROUTINE

typedef struct Procedure {
    const char *name;       // NULL if it has none
    const char *problem;    // why its code is not fully known, or NULL
    const Layout *declared; // by a header, by debug information or by the table of imports
    const Roles *roles;
    const Roles *calls; // those of its calls through pointers, in a binary
    FormatKind format;
    Nodes callees;
    bool has_code;
    bool is_visible;     // code that is not seen may call it, under the convention
    bool is_called;      // directly, by code that is seen
    bool is_constructor; // or destructor, which the loader runs
    bool is_address_taken;
    bool may_be_replaced; // by another file's, as it is weak
    bool noreturn;
    bool has_stray_label; // data points into it, at a place that no jump is known to reach
} Procedure;

typedef struct Subject {
    Arena *arena;
    IlModule *module;
    Roles *roles; // of the module's convention
    AB_ARRAY(Roles *) other_roles;
    Procedure *procedures; // by routine, or by symbol of the module
    uint32_t count;
    const Program *program; // NULL for IL, as is the translator
    Translator *translator;
    bool is_for_output;      // the program's addresses have names
    bool has_thread_offsets; // plain numbers that lead to thread-local data
} Subject;

// Where prototypes come from, best first. Each is optional.
typedef struct Prototypers {
    const Scope *header;
    DebugInfo *debug;
} Prototypers;

Subject *ab_subject_of_program(Arena *arena, const Program *program, const Convention *convention,
                               const ConventionNotes *notes, TranslateOptions options,
                               Prototypers prototypers);

// Fails unless the module is in register form.
Subject *ab_subject_of_module(Arena *arena, IlModule *module, const Scope *header, bool with_env);

// For a program whose addresses have names (omissions.c).
void ab_prepare_omissions(Subject *subject);

// Puts an opaque operation at the start of a translation that would not do what its routine does.
void ab_mark_omissions(const Subject *subject, IlFunction *function, uint32_t procedure);

// Finds which procedures have stray labels (data.c).
void ab_find_stray_labels(Subject *subject);

// The procedure that a constant points into, unless at its entry or at a jump table's target;
// otherwise NO_PROCEDURE.
uint32_t ab_stray_label_owner(const Subject *subject, IlConstant constant);

// The procedure has code. The result may be in `arena`.
const IlFunction *ab_subject_function(const Subject *subject, Arena *arena, uint32_t procedure);

uint32_t ab_subject_symbol(const Subject *subject, uint32_t procedure);

// Its link-time address; in IL, that of its first instruction that has one, or 0.
uint64_t ab_subject_address(const Subject *subject, uint32_t procedure);

// The procedure that a call names, or NO_PROCEDURE.
uint32_t ab_subject_callee(const Subject *subject, const IlFunction *function, const IlInstr *call);

// Those of the convention under which `procedure` makes a call, which reaches `callee`.
const Roles *ab_subject_call_roles(const Subject *subject, uint32_t procedure,
                                   const IlFunction *function, const IlInstr *call,
                                   uint32_t callee);

// The string that is at `address` and that the program does not change; or a NULL start.
Text ab_subject_string(const Subject *subject, IlConstant address);

// Whether `name` is any of a procedure's names, the IL's for it, or its address in hexadecimal.
bool ab_subject_is_named(const Subject *subject, uint32_t procedure, const char *name);

#endif
