// What a convention makes of a module's globals, which lifting calls variables.
#ifndef ABIDE_LIFT_ROLES_H
#define ABIDE_LIFT_ROLES_H

#include "binary/values.h"
#include "convention/placement.h"

enum { WORD_BYTES = 8, MAX_LANES = 8 };

typedef AB_ARRAY(uint16_t) VariableList;

typedef struct Roles {
    const Convention *convention;
    const IlModule *module;
    uint16_t variables[MAX_REGISTERS][MAX_LANES]; // by register and lane, or NO_VARIABLE

    // Each may be NO_VARIABLE.
    uint32_t stack_pointer;
    uint32_t frame_pointer;
    uint32_t link;
    uint32_t float_count;    // of a variadic call
    uint32_t result_pointer; // if it has a register of its own
    uint32_t returned_pointer;
    uint32_t env;         // if any call may carry one
    int32_t entry_offset; // of the stack pointer, from its value just before the call

    VariableList arguments[QUEUE_COUNT]; // the low lanes, in order
    VariableList results[QUEUE_COUNT];
    VariableSet is_argument; // with the other lanes, and the result's pointer and the static chain
    VariableSet is_result;   // likewise
    VariableSet is_first_result; // of its queue
    VariableSet saved;           // preserved, or the link
    VariableSet clobbered;
    VariableSet passed; // what any call may carry, either way
    VariableSet pinned;
    VariableSet threaded; // those of them that a call may change
    bool has_stack_results;
} Roles;

// Declares in `module` the registers that carry the convention's values, if it lacks any. The
// register of the IL's `env` is scratch to C, so it counts as an argument only `with_env`.
void ab_declare_carriers(IlModule *module, const Convention *convention, bool with_env);

// The module has all its registers by now.
Roles *ab_roles_new(Arena *arena, const IlModule *module, const Convention *convention,
                    bool with_env);

// From now on, any call may carry the second lane of a register that it may carry.
void ab_pass_upper_lanes(Roles *roles);

static inline const IlGlobal *ab_global_of(const Roles *roles, uint32_t variable) {
    return &roles->module->globals.items[variable];
}

// Adds a variable that carries a value, with its register's second lane if that is passed.
static inline void ab_add_carrier(const Roles *roles, VariableSet *set, uint32_t variable) {
    const uint32_t upper = roles->variables[ab_global_of(roles, variable)->reg][1];
    ab_variables_add(set, variable);
    if (upper != NO_VARIABLE && ab_variables_have(&roles->passed, upper))
        ab_variables_add(set, upper);
}

// How much of a value is used: its low 0 (not known), 1, 2, 4 or 8 bytes, with flags. 0 is nothing.
// A width without DEMAND_ANY is an offer (lift/ports.h).
typedef uint8_t Demand;
enum { DEMAND_WIDTH = 0xf, DEMAND_POINTER = 1 << 4, DEMAND_ANY = 1 << 5 };
enum { DEMAND_ALL = DEMAND_ANY | WORD_BYTES };

static inline Demand ab_demand_join(Demand a, Demand b) {
    return (Demand)(((a | b) & ~DEMAND_WIDTH) | AB_MAX(a & DEMAND_WIDTH, b & DEMAND_WIDTH));
}

// The width that holds `bytes`.
static inline uint8_t ab_demand_width(uint32_t bytes) {
    return (uint8_t)(bytes > 4 ? 8 : bytes == 3 ? 4 : bytes);
}

typedef struct Carried {
    uint16_t variable;
    Demand demand;
} Carried;

typedef AB_ARRAY(Carried) CarriedList;

static inline bool ab_carries(const CarriedList *list, uint32_t variable) {
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].variable == variable)
            return true;
    return false;
}

// A prototype's placement, in variables.
typedef struct Layout {
    const Prototype *prototype;
    Placement placement;
    CarriedList inputs;
    CarriedList outputs;
} Layout;

// Whether its arguments on the stack are aligned beyond the convention's. `layout` is optional.
static inline bool ab_needs_realignment(const Roles *roles, const Layout *layout) {
    return layout && layout->placement.stack_bytes > 0 &&
           layout->placement.stack_align > roles->convention->stack.align;
}

// Fails if the convention cannot carry the prototype.
const Layout *ab_layout_of(Arena *arena, const Roles *roles, const Prototype *prototype);

#endif
