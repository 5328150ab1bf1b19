// The values of one function in register form: its SSA graph, built in one pass beside the IL.
//
// Each assignment makes a Value, and so does each merge of different ones. Values that are known to
// be equal share a `same`, which is how a register is seen to hold at a return what it held on
// entry. A whole word that came from the caller, or a stack address, is followed through the stack
// too; other memory is not followed.
#ifndef ABIDE_BINARY_VALUES_H
#define ABIDE_BINARY_VALUES_H

#include "il/cfg.h"

// ---- Sets of a module's globals ----

enum { MAX_VARIABLES = 512, NO_VARIABLE = UINT16_MAX };

typedef struct VariableSet {
    uint64_t words[MAX_VARIABLES / 64];
} VariableSet;

static inline bool ab_variables_have(const VariableSet *set, uint32_t variable) {
    return (set->words[variable / 64] >> (variable % 64) & 1) != 0;
}

static inline void ab_variables_add(VariableSet *set, uint32_t variable) {
    set->words[variable / 64] |= UINT64_C(1) << (variable % 64);
}

static inline void ab_variables_remove(VariableSet *set, uint32_t variable) {
    set->words[variable / 64] &= ~(UINT64_C(1) << (variable % 64));
}

// Says whether `set` grew.
static inline bool ab_variables_join(VariableSet *set, const VariableSet *more) {
    uint64_t added = 0;
    for (size_t i = 0; i < AB_COUNT(set->words); i++) {
        added |= more->words[i] & ~set->words[i];
        set->words[i] |= more->words[i];
    }
    return added != 0;
}

// The first member from `variable` on, or MAX_VARIABLES.
static inline uint32_t ab_variables_next(const VariableSet *set, uint32_t variable) {
    for (; variable < MAX_VARIABLES; variable = (variable | 63) + 1) {
        const uint64_t rest = set->words[variable / 64] >> (variable % 64);
        if (rest)
            return variable + (uint32_t)__builtin_ctzll(rest);
    }
    return MAX_VARIABLES;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `variable` is declared
#define EACH_VARIABLE(variable, set)                                                               \
    for (uint32_t variable = ab_variables_next(set, 0); variable < MAX_VARIABLES;                  \
         variable = ab_variables_next(set, variable + 1))
// NOLINTEND(bugprone-macro-parentheses)

// ---- Values ----

// An index in Values.all. 0 is a constant operand, or a variable that is not followed.
typedef uint32_t ValueId;

typedef enum ValueKind {
    VALUE_NONE,
    VALUE_ENTRY,    // what the variable of `cell` held on entry
    VALUE_COMPUTED, // by instruction `at`, from its operands
    VALUE_RELOADED, // by the load `at`; its operands are what was stored, and the address
    VALUE_MERGED,   // the variable of `cell`, where paths meet at block `at`
    VALUE_RETURNED, // the variable of `cell`, after crossing `at`
    VALUE_WRITTEN,  // by the opaque instruction `at`; its operand is that one's effect
    VALUE_EFFECT,   // no value: instruction `at`, which reads its operands
} ValueKind;

typedef struct Value {
    uint8_t kind; // a ValueKind
    bool is_read; // by an instruction, perhaps after merges; a call or a return does not count
    uint16_t cell;
    uint32_t at;
    ValueId same; // the first value that is known to be equal
    // An address on the stack is `offset` from a base: the entry's stack pointer, or one that was
    // realigned or is unknown. From the first, offsets count from its value just before the call.
    ValueId base;
    int32_t offset;
    ValueId operands[3]; // see ab_value_operand
} Value;

// A call, a tail call or a return.
typedef struct Crossing {
    const IlInstr *instr;
    uint32_t block;
    ValueId effect;        // reads the target, or the return address; returned values follow it
    const ValueId *before; // by cell
    const ValueId *after;  // what the caller gets back, or NULL if the function goes on
} Crossing;

typedef enum StackUse {
    STACK_LOAD,
    STACK_STORE,
    STACK_ADDRESS_STORED, // the address itself is written to memory...
    STACK_ADDRESS_LOST,   // ...or goes anywhere else that is not followed
} StackUse;

typedef struct StackAccess {
    ValueId by; // the load or the effect; 0 where an address is lost to a merge
    ValueId base;
    int32_t offset;
    uint16_t size; // 0 for an address
    uint8_t use;   // a StackUse
} StackAccess;

typedef struct Values {
    const IlFunction *function;
    Cfg cfg;
    AB_ARRAY(Value) all;
    AB_ARRAY(Crossing) crossings; // in reverse postorder
    AB_ARRAY(StackAccess) stack;  // likewise, but for addresses that merges lose
    AB_ARRAY(ValueId) opaque_reads;

    // Variables that are followed have cells. The value on entry of cell n is n + 1.
    uint32_t cell_count;
    uint16_t *variable_of; // by cell; NO_VARIABLE for a temporary
    uint16_t *cell_of;     // by variable; NO_VARIABLE if it has none
    VariableSet mentioned; // by the function's own instructions
    ValueId **at_end;      // by block, then by cell

    ValueId entry_stack;    // the base of the entry's stack pointer, or 0
    int32_t lowest;         // no address that was computed from it is below this offset
    bool has_unknown_stack; // somewhere the stack pointer moves by an amount that is not known
    bool loses_addresses;   // of the stack
} Values;

// What the tracker is told of the world.
typedef struct Tracking {
    uint32_t stack_pointer; // variables, or NO_VARIABLE
    uint32_t frame_pointer;
    int32_t entry_offset; // of the stack pointer on entry: less what the call pushed
    // No pointer leads to where these are saved, and no callee takes its arguments from them.
    const VariableSet *saved;
    const VariableSet *followed; // besides those that the function mentions
    const VariableSet *(*changed_by)(void *user, const IlFunction *function, const IlInstr *call);
    void *user;
    // Optional: a bit for each word above the stack pointer in which the callee leaves a result.
    uint64_t (*written_by)(void *user, const IlFunction *function, const IlInstr *call);
} Tracking;

// The module has at most MAX_VARIABLES globals.
const Values *ab_track_values(Arena *arena, const IlFunction *function, const Tracking *tracking);

static inline const Value *ab_value(const Values *values, ValueId id) {
    return &values->all.items[id];
}

// The instruction of a value that is computed, reloaded, written or an effect.
static inline const IlInstr *ab_value_instr(const Values *values, const Value *value) {
    return &values->function->instrs.items[value->at];
}

static inline bool ab_value_is_listed(const Values *values, const Value *value) {
    return value->kind == VALUE_EFFECT && ab_value_instr(values, value)->op == IL_OPAQUE;
}

// The operands of a merge, one for each block that leads to it.
typedef struct MergedOperands {
    Nodes from;
    ValueId *const *at_end;
    uint32_t cell;
} MergedOperands;

static inline MergedOperands ab_merged_operands(const Values *values, const Value *merged) {
    return (MergedOperands){ab_cfg_predecessors(&values->cfg, merged->at), values->at_end,
                            merged->cell};
}

static inline ValueId ab_merged_operand(const MergedOperands *operands, uint32_t index) {
    return operands->at_end[operands->from.items[index]][operands->cell];
}

static inline uint32_t ab_value_operand_count(const Values *values, const Value *value) {
    if (value->kind == VALUE_MERGED)
        return ab_cfg_predecessors(&values->cfg, value->at).count;
    return ab_value_is_listed(values, value) ? value->operands[1] : AB_COUNT(value->operands);
}

// In the order of the instruction's operands, or of the block's predecessors. Any may be 0.
static inline ValueId ab_value_operand(const Values *values, const Value *value, uint32_t index) {
    if (value->kind == VALUE_MERGED) {
        const MergedOperands operands = ab_merged_operands(values, value);
        return ab_merged_operand(&operands, index);
    }
    return ab_value_is_listed(values, value)
               ? values->opaque_reads.items[value->operands[0] + index]
               : value->operands[index];
}

// `cells` is a state, such as a crossing's. 0 if the variable is not followed, or is NO_VARIABLE.
static inline ValueId ab_value_in(const Values *values, const ValueId *cells, uint32_t variable) {
    if (variable == NO_VARIABLE || values->cell_of[variable] == NO_VARIABLE)
        return 0;
    return cells[values->cell_of[variable]];
}

// The variable whose value on entry this is known to be, or NO_VARIABLE.
static inline uint32_t ab_entry_variable(const Values *values, ValueId id) {
    const Value *first = ab_value(values, ab_value(values, id)->same);
    return first->kind == VALUE_ENTRY ? values->variable_of[first->cell] : NO_VARIABLE;
}

// Whether a few instructions make the value from constants alone.
bool ab_value_constant(const Values *values, ValueId id, IlConstant *constant);

// The same for one operand of the instruction that made `value`.
bool ab_operand_constant(const Values *values, const Value *value, uint32_t index,
                         IlConstant *constant);

#endif
