// The layout of a stack frame, with its prologue, its epilogue and their unwind rows. From the top:
//
//     incoming arguments          the CFA is their lowest address
//     return address              if the call pushes it; otherwise it is with the frame record
//     gap                         where a variadic or a lifted function continues them
//     saved integer registers     the frame pointer first
//     other saved registers
//     (padding, if the stack is realigned)
//     slots
//     outgoing arguments          the stack pointer
//
// Start with ab_frame_new, set what applies, add saves and slots, then call ab_frame_finish.
#ifndef ABIDE_EMIT_FRAME_H
#define ABIDE_EMIT_FRAME_H

#include "convention/transfer.h"
#include "emit/emitter.h"

typedef struct SavedRegister {
    Reg reg;
    uint8_t size;
    int32_t offset; // from the CFA
} SavedRegister;

typedef struct Frame {
    Arena *arena;
    const Emitter *emitter;
    const Convention *convention; // under which the function is entered

    uint32_t outgoing; // bytes; set it before adding slots
    uint32_t align;    // that calls and slots need of the stack pointer; slots raise it
    uint32_t gap;      // bytes just below the incoming arguments, and what the call pushed
    uint32_t pops;     // bytes of arguments that the return removes
    bool calls;        // so the link register is saved, and the red zone is not used
    bool has_record;   // the convention's frame pointer is saved and set
    bool is_inline;    // the frame lies in the middle of a function, so it has no return address
    // The frame pointer lasts through the body, so that the stack pointer may move. Implies
    // `has_record`. If such a frame is realigned too, `base` must name a saved register for slots.
    bool is_dynamic;
    Reg base;
    // An integer register for the prologue of a large or realigned frame: one that is saved, or
    // free at the entry. If it is NO_REG, one is borrowed.
    Reg temporary;
    AB_ARRAY(SavedRegister) saved;
    uint32_t slots_end;

    // Set by ab_frame_finish.
    uint32_t pushed; // from the CFA to the end of the integer registers
    uint32_t saves;  // to the end of all saved registers
    uint32_t size;   // to the stack pointer, without the padding
    uint32_t anchor; // the slot that says where a realigned frame's padding ends
    bool is_realigned;
    bool in_red_zone;
    bool borrows_temporary;
} Frame;

Frame ab_frame_new(Arena *arena, const Emitter *emitter, const Convention *convention);

// The prologue saves the low `size` bytes of `reg`, and the epilogue restores them.
void ab_frame_save(Frame *frame, Reg reg, uint32_t size);

// Returns the slot's offset above the bottom of the frame. Fails past MAX_STACK_BYTES.
uint32_t ab_frame_slot(Frame *frame, uint32_t size, uint32_t align);

void ab_frame_finish(Frame *frame);

// Where things are between the prologue and an epilogue. The incoming arguments are behind a link
// if the frame is realigned and not dynamic.
Operand ab_frame_at(const Frame *frame, uint32_t slot);
Operand ab_frame_incoming(const Frame *frame);

// Neither writes STEP_LANDING. The epilogue leaves all as it was at the entry, ready for a tail
// call's jump or for ab_emit_return. If more of the function follows those, put UNWIND_REMEMBER
// before it and UNWIND_RECALL after them.
void ab_emit_prologue(Sink *sink, const Frame *frame);
void ab_emit_epilogue(Sink *sink, const Frame *frame);
void ab_emit_return(Sink *sink, const Frame *frame);

// After a call: takes back the bytes that the callee popped.
void ab_emit_unpop(Sink *sink, const Frame *frame, uint32_t popped);

#endif
