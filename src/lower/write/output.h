// What a target's encoder has at hand while it writes one function. Symbols in operands are the
// object's, and slots have become addresses from a register.
#ifndef ABIDE_LOWER_WRITE_OUTPUT_H
#define ABIDE_LOWER_WRITE_OUTPUT_H

#include "emit/frame.h"
#include "lower/lowering.h"

// Where the first pass put the instructions of a block, but for its jump.
typedef struct Stretch {
    uint32_t from;
    uint32_t to;
    uint32_t first_relocation;
    uint32_t end_relocation;
    bool can_repeat; // they are only bytes and relocations, which may go anywhere
} Stretch;

struct Output {
    Sink *sink;
    Section *section;
    Lowering *lowering;
    const Target *target;
    MachineFunction *function;
    void *state; // the target's own; NULL when a function is begun

    // Target.finish_frame finds the frame with its saves and slots, and sets the memory at which
    // the slots and the incoming arguments start.
    Frame frame;
    Operand locals;
    Operand incoming;
    // The registers of a window that the function keeps, Target.window_extra included, which come
    // last. Its outgoing ones follow them.
    uint32_t window_locals;

    Label first_label; // block i has this plus i
    const MachineBlock *block;
    Value table; // the address of the current switch's table

    // Inside write/.
    uint32_t spare_bytes; // that moves have needed
    uint32_t stash_bytes; // and calls, for the frame's own registers
    uint32_t spare_slot;
    Transfer transfer;
    AB_ARRAY(Value) late_moves; // each output, then its input
    AB_ARRAY(Value) operands;
    AB_ARRAY(Value) results;
    uint32_t origin;
    uint32_t first_line;
    AB_ARRAY(uint32_t) jump_offsets; // of each branch, in the pass before
    const uint32_t *earlier_labels;  // likewise; NULL in the first pass
    uint32_t jump_count;
    Sink start;      // as the function began
    Sink first_pass; // its bytes and relocations since then
    AB_ARRAY(Stretch) stretches;
    uint32_t stretch_count;
    bool would_shrink;
    bool has_prologue;
    bool is_stashed; // the frame's registers are about to be destroyed
};

// The bytes that a load or a store moves.
static inline uint32_t ab_access_bytes(const Instr *instr) {
    return ab_il_access_bytes(&(IlInstr){.op = (uint8_t)instr->op, .class_of = instr->class_of});
}

// At most how many bytes lie between the start of the branch that is being written and a label that
// is not yet bound; UINT32_MAX in the first pass. Only Target.branch may ask.
uint32_t ab_distance_to(Output *output, Label label);

// The memory, among the object's constants, that holds a number: of 4 or 8 bytes, or 8 and 8 zeros.
Value ab_constant_in_memory(Output *output, uint64_t bits, uint32_t bytes);

// The moves into the registers that an instruction's inputs are fixed to, and out of its outputs'.
void ab_move_inputs(Output *output, const Instr *instr);
void ab_move_outputs(Output *output, const Instr *instr);

// Makes a call or a tail call, or enters the kernel, with the emitter's steps.
void ab_write_call(Output *output, const Instr *instr);

// ---- Inside write/ ----

void ab_plan_frame(Output *output);

static inline uint32_t ab_stash_offset(const MachineFunction *function) {
    return ab_align_up(function->outgoing_bytes, 8);
}

// The operand with its slot replaced by an address, and its outgoing register by a real one.
Value ab_located(const Output *output, Value value);

// Writes an instruction that is no jump, with its moves.
void ab_write_instr(Output *output, const Instr *original);

// The instruction with its operands located. It lasts until the next.
Instr ab_located_instr(Output *output, const Instr *instr);

#endif
