// A convention, restated in terms of a decoder's variables.
#ifndef ABIDE_CHECK_CONTRACT_H
#define ABIDE_CHECK_CONTRACT_H

#include "binary/decoder.h"
#include "binary/values.h"

typedef struct Contract {
    const Convention *convention;
    const Decoder *decoder;
    MachineVariable variables[MAX_VARIABLES];
    uint16_t variable_of[MAX_REGISTERS]; // the first lane, or NO_VARIABLE

    VariableSet preserved; // must hold their entry values at an exit
    VariableSet preserved_vectors;
    VariableSet reserved;  // must always hold them
    VariableSet lent;      // preserved ones that must hold them at the convention's calls too
    VariableSet clobbered; // a call may change them
    VariableSet spoiled;   // those of them that then hold nothing
    VariableSet results;   // and those that do unless a result is in them
    VariableSet arguments; // may carry one
    VariableSet empty;     // carry nothing on entry, unless they are arguments
    VariableSet flags;     // the condition flags
    VariableSet states;    // the three below
    VariableSet watched;   // a write to one needs a closer look

    // Each may be NO_VARIABLE, but for the first.
    uint16_t stack_pointer;
    uint16_t frame_pointer;
    uint16_t link; // holds the return address on entry
    uint16_t count;
    uint16_t static_chain;
    uint16_t global_pointer;
    uint16_t window_state;
    uint16_t direction;
    uint16_t mmx_state;
    uint16_t avx_state;

    int32_t pushed;      // bytes that a call puts on the stack
    uint8_t stack_zeros; // low bits of an aligned stack pointer
    bool follows_junk;   // it is known which registers carry something
} Contract;

// `platform` is the convention of C on this processor.
const Contract *ab_contract_new(Arena *arena, const Convention *convention,
                                const Convention *platform, const Decoder *decoder);

static inline uint16_t ab_contract_variable(const Contract *contract, Reg reg) {
    return reg == NO_REG ? NO_VARIABLE : contract->variable_of[reg];
}

// Of the first place in a queue.
uint16_t ab_first_variable(const Contract *contract, const Rules *rules, Queue queue);

// Of its whole register.
const char *ab_variable_name(const Contract *contract, uint32_t variable);

// For a message about a variable that is reserved or lent.
const char *ab_why_it_stays(const Contract *contract, uint32_t variable);

bool ab_variable_is_of(const Contract *contract, uint32_t variable, RegisterClass class_of);

#endif
