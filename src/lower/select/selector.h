// Instruction selection. Blocks and their instructions are visited last to first, so an instruction
// whose result has been folded into all its uses is found to be unwanted, and is skipped. For each
// one that is wanted, machine instructions are added in their running order.
#ifndef ABIDE_LOWER_SELECT_SELECTOR_H
#define ABIDE_LOWER_SELECT_SELECTOR_H

#include "lower/lowering.h"

typedef struct TempInfo {
    const IlInstr *definition; // NULL for a parameter
    uint32_t block;
    uint32_t use_count;
    uint32_t effects; // how many instructions with an effect come before its definition
    uint32_t slot;    // of which it is the address, or NO_SLOT
    bool is_wanted;
    bool feeds_phi;
    bool shows_bits; // if it is an address, the program can tell how it is aligned
} TempInfo;

struct Selector {
    Lowering *lowering;
    const Target *target;
    const IlFunction *source;
    const Cfg *cfg;
    MachineFunction *function; // variable i stands for temporary i
    TempInfo *temps;

    uint32_t block;
    const IlInstr *instr;
    uint32_t effects; // before it
    Instrs pending;   // for it
    Value index;      // of the last indexed address

    struct Hoisting *hoisting;
    uint32_t stack_unit; // by multiples of which a dynamic alloc moves the stack pointer
    // The convention leaves so few registers that no instruction should need more than two.
    bool is_cramped;
    bool uses_pinned;
    bool has_tail_calls;
};

// ---- Operands. Each notes that a temporary is wanted. ----

// A variable, or a constant as it is. Copies and fixed operands take any.
Value ab_select_value(Selector *selector, IlRef ref, IlClass class_of);

// A variable, into which a constant is first copied.
Value ab_select_variable(Selector *selector, IlRef ref, IlClass class_of);
Value ab_in_variable(Selector *selector, Value value);

// A number if the target takes it as the last input of `op`, or else a variable.
Value ab_select_input(Selector *selector, IlOp op, IlRef ref, IlClass class_of);
Value ab_as_input(Selector *selector, IlOp op, Value value);

// The memory at an address, as much of which is folded as the target accepts. An instruction may
// have one such operand.
Value ab_select_memory(Selector *selector, IlRef address, uint32_t bytes, IlClass class_of);

// The same for the sum that the IL's `add` computes, as an operand with VALUE_ADDRESS.
Value ab_select_sum(Selector *selector, const IlInstr *add);

static inline bool ab_takes_address(const Target *target, const AddressShape *shape) {
    const bool is_plain = shape->base == VALUE_VARIABLE && shape->displacement == 0;
    return (!shape->has_index && (is_plain || shape->base == VALUE_SLOT)) ||
           (target->takes_address && target->takes_address(shape));
}

// The memory at an offset from any value.
Value ab_memory_near(Selector *selector, Value address, int64_t offset, uint32_t bytes,
                     IlClass class_of);

static inline Value ab_select_output(const IlInstr *instr) {
    return ab_value(VALUE_VARIABLE, instr->class_of, ab_il_index(instr->to));
}

// The instruction that defines `ref`, if it could as well run here: it is in this block, nothing
// else uses it and, if it loads, nothing has been stored since. Otherwise NULL.
const IlInstr *ab_foldable(const Selector *selector, IlRef ref);

// What a jnz or a select decides by.
typedef struct Test {
    IlOp op; // IL_CNE with 0 for a value that is no test
    IlClass class_of;
    IlRef left;
    IlRef right;
    bool is_only_use; // so its operands may be folded too
} Test;

Test ab_test_of(const Selector *selector, IlRef condition);

// The same, unless too few registers are left for a test's operands beside a select's own.
Test ab_test_for_select(const Selector *selector, IlRef condition);

// ---- Instructions ----

// Appends one to those for the current instruction of the IL. The pointer lasts until the next. It
// is marked INSTR_EARLY if it has several outputs that are not all fixed. A two-address instruction
// names one variable as its output and as an input.
Instr *ab_add_instr(Selector *selector, uint32_t op, IlClass class_of, uint32_t outputs,
                    const Value *operands, uint32_t count);

#define AB_ADD_INSTR(selector, op, class_of, outputs, ...)                                         \
    ab_add_instr(selector, op, class_of, outputs, (const Value[]){__VA_ARGS__},                    \
                 sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value))

static inline Instr *ab_add_copy(Selector *selector, Value to, Value from) {
    return AB_ADD_INSTR(selector, M_COPY, to.class_of, 1, to, from);
}

// `op` of a value and a number, to a new variable. The portable code asks only for add and and.
Value ab_add_arithmetic(Selector *selector, IlOp op, Value left, int64_t right);

// Each moves `bytes`, a power of two, at an offset from any value.
void ab_add_load(Selector *selector, Value to, Value address, int64_t offset, uint32_t bytes);
void ab_add_store(Selector *selector, Value from, Value address, int64_t offset, uint32_t bytes);

// Copies memory with loads and stores; or, if it is large and the target has it, in its own way.
void ab_add_block_copy(Selector *selector, Value to, Value from, uint32_t size, uint32_t align);

// For Target.select_copy: leaves the copy to the encoder, as a blit between addresses in registers.
static inline void ab_select_blit(Selector *selector, Value to, Value from, uint32_t size) {
    const Value destination = ab_in_variable(selector, to), source = ab_in_variable(selector, from);
    AB_ADD_INSTR(selector, IL_BLIT, IL_VOID, 0, source, destination, ab_number(size, IL_L));
}

// ---- Inside select/ ----

static inline Location ab_select_location(const Selector *selector, const IlInstr *instr) {
    return ab_il_location(selector->source->module, instr->at);
}

static inline const Convention *ab_own_convention(const Selector *selector) {
    return selector->function->passage->convention;
}

static inline bool ab_is_wanted(const Selector *selector, IlRef ref) {
    return ref != IL_NONE && selector->temps[ab_il_index(ref)].is_wanted;
}

static inline Value ab_port_variable(IlRef ref, const Port *port) {
    return ab_value(VALUE_VARIABLE, port->class_of, ab_il_index(ref));
}

// A value for one of `ports`, put in a variable if forming it would take a register of theirs.
Value ab_formed_early(Selector *selector, const Ports *ports, Value value);

// What stands in the way of a tail call with the passage `other`, or NULL.
const char *ab_tail_call_obstacle(const Selector *selector, const Passage *other);

void ab_start_hoisting(Selector *selector);
void ab_add_hoisted_constants(Selector *selector);

void ab_survey_call(Selector *selector, const IlInstr *instr);
void ab_select_entry(Selector *selector);
void ab_select_call(Selector *selector, const IlInstr *instr);
void ab_select_return(Selector *selector, const IlInstr *instr);
void ab_select_pinned(Selector *selector, const IlInstr *instr);
void ab_use_pinned_directly(MachineFunction *function);
void ab_find_kept_registers(Selector *selector);
Value ab_call_thread_function(Selector *selector, Value symbol);

// Returns the first block of the decision.
uint32_t ab_select_switch(Selector *selector, const IlInstr *instr);

// The machine block through which the current block reaches a successor.
uint32_t ab_edge_to(Selector *selector, uint32_t to);

// Moves the pending instructions from `first` on into a new block.
uint32_t ab_add_block(Selector *selector, uint32_t first, const uint32_t *successors,
                      uint32_t count);

#endif
