// Runs single instructions on the processor, to compare with their IL. Each processor that can run
// the tests has a file of its own.
#ifndef ABIDE_TESTS_BINARY_EXECUTION_H
#define ABIDE_TESTS_BINARY_EXECUTION_H

#include "binary/interpreter.h"
#include "binary/translation.h"

enum { MAX_CODE_BYTES = 32 };

typedef struct MachineState {
    uint64_t variables[MAX_VARIABLES];
    uint8_t memory[MEMORY_BYTES];
} MachineState;

// An instruction, perhaps followed by one that tests the flags.
typedef struct Trial {
    uint8_t code[MAX_CODE_BYTES];
    uint32_t size;
    uint32_t undefined_flags;
    bool must_be_exact;
    bool is_fixed[MAX_VARIABLES]; // it helps to make an address
    MachineState state;
} Trial;

extern const Decoder *const host_decoder;
extern const uint8_t host_lanes;

// Whether the processor's state has this variable.
bool is_observed(uint32_t variable);

// Chooses the code, and points its addresses into memory. False if it is not fit to be run.
bool make_trial(Trial *trial, uint64_t *seed);

// Appends what takes the processor back to run_trial, and returns its size.
uint32_t append_return(uint8_t *code);

void run_trial(const uint8_t *code, uint64_t *variables);

#endif
