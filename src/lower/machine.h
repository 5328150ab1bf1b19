// Machine instructions: what selection makes, the allocator fills in and a target encodes.
//
// An instruction has an operation of the IL, one of the few below, or one of its target's own. Its
// outputs come first among its operands, and its inputs follow in the IL's order. A variable may be
// assigned many times. No condition flags are live from one instruction to the next.
#ifndef ABIDE_LOWER_MACHINE_H
#define ABIDE_LOWER_MACHINE_H

#include "il/il.h"
#include "lower/passage.h"

typedef enum Bank { BANK_INTEGER, BANK_FLOAT, BANK_COUNT } Bank;

static inline Bank ab_bank_of(IlClass class_of) {
    return ab_il_is_float(class_of) ? BANK_FLOAT : BANK_INTEGER;
}

// ---- Operands ----

typedef uint32_t Variable;
#define NO_VARIABLE UINT32_MAX
#define NO_SLOT UINT32_MAX

// A target's encoder sees only the first four.
typedef enum ValueKind {
    VALUE_NONE,
    VALUE_REGISTER,
    VALUE_NUMBER, // `number`, which for a float is its bits
    VALUE_SYMBOL, // the address of the object's symbol `id`, plus `number`
    VALUE_VARIABLE,
    VALUE_SLOT, // the address of slot `id` of the frame, plus `number`
} ValueKind;

enum {
    // The operand is the memory at its register, slot or symbol, plus its index, plus `number`...
    VALUE_MEMORY = 1 << 0,
    VALUE_ADDRESS = 1 << 1,  // ...or that address itself
    VALUE_INDEXED = 1 << 2,  // until allocation, the index is the instruction's last operand
    VALUE_ANYWHERE = 1 << 3, // a variable that the instruction can take from its spill slot
    VALUE_THREAD = 1 << 4,   // a thread-local symbol
    VALUE_FOREIGN = 1 << 5,  // a symbol that another module may define
};

// Values of Value.fixed besides registers.
enum {
    FIXED_ON_STACK = MAX_REGISTERS, // the target pushes or pops it, wherever it is
    FIXED_OUTGOING,                 // plus n: the register that the callee's window has n-th
    FIXED_LIMIT = FIXED_OUTGOING + MAX_QUEUE_LENGTH,
};

typedef struct Value {
    uint8_t kind;     // an ValueKind
    uint8_t class_of; // an IlClass: how the instruction reads or writes it
    uint8_t flags;
    uint8_t shift;     // of the index
    uint8_t extension; // an abide_extension: unless none, the index is 32 bits wide
    // The register in which the instruction takes or leaves it, or NO_REG. The moves are made
    // around the instruction, so the encoder finds the operand there.
    Reg fixed;
    Reg index;   // after allocation; or NO_REG
    uint32_t id; // the register, symbol, variable or slot
    int64_t number;
} Value;

static inline Value ab_value(ValueKind kind, IlClass class_of, uint32_t id) {
    return (Value){(uint8_t)kind, (uint8_t)class_of, .fixed = NO_REG, .index = NO_REG, .id = id};
}

static inline Value ab_register_value(Reg reg, IlClass class_of) {
    return ab_value(VALUE_REGISTER, class_of, reg);
}

static inline Value ab_number(int64_t value, IlClass class_of) {
    Value operand = ab_value(VALUE_NUMBER, class_of, 0);
    operand.number = value;
    return operand;
}

static inline Value ab_fixed(Value operand, Reg reg) {
    operand.fixed = reg;
    return operand;
}

static inline Value ab_anywhere(Value operand) {
    if (operand.kind == VALUE_VARIABLE && !(operand.flags & VALUE_MEMORY))
        operand.flags |= VALUE_ANYWHERE;
    return operand;
}

static inline Value ab_slot_address(uint32_t slot, int64_t offset) {
    Value address = ab_value(VALUE_SLOT, IL_L, slot);
    address.flags = VALUE_ADDRESS;
    address.number = offset;
    return address;
}

// The memory at `offset` from an address that is in a register, a variable, a slot or a symbol.
static inline Value ab_memory_at(Value address, int64_t offset, IlClass class_of) {
    address.flags = (uint8_t)((address.flags & ~VALUE_ADDRESS) | VALUE_MEMORY);
    address.class_of = (uint8_t)class_of;
    address.number += offset;
    return address;
}

static inline bool ab_is_memory(const Value *operand) {
    return (operand->flags & VALUE_MEMORY) != 0;
}

// Whether the operand is the contents of a register.
static inline bool ab_is_register(const Value *operand) {
    return operand->kind == VALUE_REGISTER && !(operand->flags & (VALUE_MEMORY | VALUE_ADDRESS));
}

// Whether two operands that have no index are one register, or one place in memory.
static inline bool ab_is_same_place(const Value *a, const Value *b) {
    return a->kind == b->kind && a->id == b->id && a->number == b->number &&
           !((a->flags ^ b->flags) & (VALUE_MEMORY | VALUE_ADDRESS));
}

// ---- Instructions ----

// These of the IL's operations change their meaning:
//   loads, stores   the address is a memory operand
//   select          output, if true, if false, then the operands of `condition`
//   jnz             the operands of `condition`; the first successor is for true
//   switch          two outputs that are scratch, and a `w` or `l` index that is inside `table`
//   call            the results, the target, then the arguments, in the order of the passage's
//                   ports; those on the stack are left out unless the target pushes arguments
//   tailcall, ret   the encoder finds the frame already taken down
//   alloc           a size that is a multiple of the stack's alignment
typedef enum MachineOp {
    M_COPY = IL_OP_COUNT, // each input to its output, all at once; a target sees single moves
    M_ENTRY,              // its outputs are the parameters that arrive in registers
    M_TARGET,             // the first of a target's own
} MachineOp;

enum {
    INSTR_EARLY = 1 << 0,     // no output may share a register with another variable that it reads
    INSTR_COMMUTES = 1 << 1,  // either of the first two inputs may as well be the output
    INSTR_SEPARATES = 1 << 2, // a copy whose ends must stay different variables
    INSTR_SAVES_INPUTS = 1 << 3, // a call that puts back the registers of its fixed inputs
    INSTR_AVOIDS_STUB = 1 << 4,  // a call that reads its symbol's address from the linker's table
    INSTR_SPARES_TEMPORARY = 1 << 5, // a copy while the target's last temporary holds a value
};

// Where a switch goes for each index.
typedef struct JumpTable {
    uint32_t count;
    uint32_t *successors; // indexes among the successors of the block
    uint32_t offset;      // among the object's constants, once it has been given room
} JumpTable;

typedef struct Instr {
    uint16_t op;       // an IlOp or a MachineOp
    uint8_t class_of;  // an IlClass: that of the operation
    uint8_t condition; // an IlOp that tests two operands
    uint8_t flags;
    uint8_t variant;         // for the target
    Reg scratch[BANK_COUNT]; // after allocation: free for the instruction's moves, or NO_REG
    uint32_t output_count;
    uint32_t count;
    uint32_t origin; // in the IL function's `origins`
    Value *operands;
    const RegSet *clobbers; // destroyed besides the outputs, or NULL
    union {
        const Passage *passage; // of a call, a tail call, a return or the entry
        JumpTable *table;
    };
} Instr;

typedef AB_ARRAY(Instr) Instrs;

static inline Value *ab_inputs(const Instr *instr) {
    return instr->operands + instr->output_count;
}

// ---- Functions ----

#define NO_LOOP UINT32_MAX

// How often a loop is taken to go round.
enum { LOOP_ITERATIONS = 8 };

// Its last instruction is one that ends a block in the IL.
typedef struct MachineBlock {
    uint32_t first; // in the function's `instrs`
    uint32_t end;
    uint32_t *successors; // each once
    const uint32_t *predecessors;
    uint32_t successor_count;
    uint32_t predecessor_count;
    uint32_t loop;   // the innermost, or NO_LOOP
    float frequency; // for each call of the function
    bool is_cold;    // it leads only to a trap
    bool has_frame;
    bool builds_frame;
    bool is_placed; // the layout has it
} MachineBlock;

// The blocks from `first`, its header, to `last`. Loops are in the order of their headers.
typedef struct MachineLoop {
    uint32_t first;
    uint32_t last;
    uint32_t parent; // or NO_LOOP
} MachineLoop;

typedef struct VariableInfo {
    uint8_t bank;
    uint8_t class_of;
    // What it always holds, which can be had again for less than a spill costs; or NULL.
    const Value *constant;
} VariableInfo;

typedef struct Slot {
    uint32_t size;
    uint32_t align;
    int32_t offset; // among the locals, once the frame is final
} Slot;

// Every function has these. They start at the stack pointer just before its own call, and just
// before the calls that it makes.
enum { SLOT_INCOMING, SLOT_OUTGOING, FIRST_LOCAL_SLOT };

typedef struct MachineFunction {
    Arena *arena;
    const IlFunction *source;
    Location location;
    const Passage *passage;
    Instrs instrs;
    Instrs spare_instrs;           // room that an earlier step has left, for a later one to reuse
    AB_ARRAY(MachineBlock) blocks; // 0 is the entry
    AB_ARRAY(MachineLoop) loops;
    AB_ARRAY(VariableInfo) variables;
    AB_ARRAY(Slot) slots;

    // Outside the allocator's reach. The two pointers are NO_REG unless the frame needs them.
    RegSet pinned;
    Reg frame_pointer;
    Reg slot_pointer;
    Reg borrowable; // an integer register that a move may save, use and restore

    RegSet written;          // by its own code or by what it calls
    uint32_t outgoing_bytes; // the most that a call needs
    uint32_t outgoing_align;
    uint32_t outgoing_registers; // of a window, likewise
    uint32_t adjoined_bytes;     // just below its arguments on the stack
    bool makes_calls;            // other than tail calls
    bool moves_stack;            // it has a dynamic alloc
    bool may_wrap;               // paths that need no frame may go without it
    bool returns_twice;          // it calls setjmp or the like
} MachineFunction;

static inline const Value *ab_constant_of(const MachineFunction *function, Variable variable) {
    return function->variables.items[variable].constant;
}

// Whether a register holds something that the function must keep through all that it does.
static inline bool ab_is_kept(const MachineFunction *function, Reg reg) {
    return ab_regset_has(&function->pinned, reg) ||
           function->passage->convention->roles[reg] == ROLE_RESERVED;
}

// Whether its own arguments may be too far up the stack for an instruction to reach, as a
// misaligned one soon is. The link register then helps, so it must be saved as for a call.
static inline bool ab_has_far_arguments(const MachineFunction *function) {
    return function->passage->placement.stack_bytes >= 1024 || function->passage->is_misaligned;
}

static inline Instr *ab_last_instr(const MachineFunction *function, const MachineBlock *block) {
    return &function->instrs.items[block->end - 1];
}

static inline Value ab_new_variable(MachineFunction *function, IlClass class_of) {
    const VariableInfo info = {(uint8_t)ab_bank_of(class_of), (uint8_t)class_of, NULL};
    AB_PUSH(function->arena, &function->variables, info);
    return ab_value(VALUE_VARIABLE, class_of, function->variables.count - 1);
}

static inline uint32_t ab_new_slot(MachineFunction *function, uint32_t size, uint32_t align) {
    AB_PUSH(function->arena, &function->slots, (Slot){size, align, 0});
    return function->slots.count - 1;
}

// An instruction whose operands are yet to be filled in.
static inline Instr ab_new_instr(Arena *arena, uint32_t op, uint32_t outputs, uint32_t inputs) {
    return (Instr){
        .op = (uint16_t)op,
        .scratch = {NO_REG, NO_REG},
        .output_count = outputs,
        .count = outputs + inputs,
        .operands = ab_alloc_raw(arena, ((size_t)outputs + inputs) * sizeof(Value)),
    };
}

#endif
