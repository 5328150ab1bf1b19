// Which values of one function are needed, and how many of their bytes.
//
// A value is needed only if an effect depends on it, so a register that is saved and restored, or
// whose old contents survive in bytes that nothing reads, is not.
#ifndef ABIDE_LIFT_NEEDS_H
#define ABIDE_LIFT_NEEDS_H

#include "lift/roles.h"

// How a demand on a result becomes one on an operand. Nothing passes unless more than `floor` bytes
// are wanted; then `cap` bytes pass if it `is_flat`, and otherwise at most that.
typedef struct Transfer {
    uint8_t floor;
    uint8_t cap; // 0 lets nothing pass
    bool is_flat;
    bool keeps_pointer;
    bool does_work; // is more than a merge of paths
} Transfer;

// A cap that passes a demand with no width.
enum { ONLY_PRESENCE = DEMAND_ANY };

static inline Demand ab_transfer_demand(Transfer transfer, Demand demand) {
    const int width = demand & DEMAND_WIDTH;
    if (!demand || !transfer.cap || (transfer.floor && width <= transfer.floor))
        return 0;
    return (Demand)(DEMAND_ANY | (transfer.is_flat ? transfer.cap : AB_MIN(width, transfer.cap)) |
                    (transfer.keeps_pointer ? demand & DEMAND_POINTER : 0));
}

// Whether `instr` is an `and` that keeps the rest of a register, whose low or middle part the same
// machine instruction goes on to replace.
static inline bool ab_is_insertion(const IlInstr *instr) {
    return instr->op == IL_AND && ab_il_is_temp(instr->to) && ab_il_is_constant(instr->args[1]) &&
           instr[1].op == IL_OR && instr[1].origin == instr->origin &&
           instr[1].args[0] == instr->to;
}

// Whether a value comes from outside the function: from its entry, or from a call.
static inline bool ab_is_inflow(const Value *value) {
    return value->kind == VALUE_ENTRY || value->kind == VALUE_RETURNED;
}

typedef struct Inflow {
    ValueId value;
    Transfer transfer;
} Inflow;

typedef AB_ARRAY(Inflow) Inflows;

typedef struct Needs {
    Arena *arena;
    const Roles *roles;
    const Values *values;
    // Compilers write part of a register without caring for the rest. Takes that to be so.
    bool ignores_remainders;
    Demand *of; // by value

    AB_ARRAY(ValueId) waiting;
    ValueId unswept;      // values up to this one need not wait, as a sweep will come to them
    struct Visit *visits; // by value
    uint32_t search;
    Inflows inflows;
} Needs;

Needs ab_needs_new(Arena *arena, const Roles *roles, const Values *values, bool ignores_remainders);

// Adds a demand on a value, and so on all that it comes from.
void ab_need(Needs *needs, ValueId id, Demand demand);

// Adds what the function's own instructions need, but for those stores that are `unneeded`
// (by value).
void ab_need_effects(Needs *needs, const bool *unneeded);

// The inflows that a demand on `id` would add to; they last until the next call. If they are too
// far to seek, there are none, and the value is needed outright.
const Inflows *ab_inflows_of(Needs *needs, ValueId id);

#endif
