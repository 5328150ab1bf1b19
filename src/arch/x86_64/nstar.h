// What the two halves of N*'s code generator for x86-64 share.
#ifndef ABIDE_ARCH_X86_64_NSTAR_H
#define ABIDE_ARCH_X86_64_NSTAR_H

#include "arch/x86_64/encode.h"
#include "nstar/program.h"

typedef struct NstGenerator {
    const NstProgram *program;
    Object *object;
    Section *text;
    Sink *sink;
    // Each is indexed by a label's number.
    const uint32_t *symbols;
    Label bodies; // where N* code enters it
    Label thunks; // where C enters a block
} NstGenerator;

static inline Reg physical(uint32_t reg) {
    return ab_nst_machine.registers[reg];
}

static inline bool nst_has_thunk(const NstProgram *program, const NstLabel *label) {
    return label == program->start ||
           (label->faces_c && (label->kind == NST_BLOCK || label->is_used));
}

// Loads a value of `type`, and extends a narrow integer to the whole register.
static inline void nst_load(Sink *sink, Reg to, X64Operand from, NstTypeRef type) {
    ab_x64_widen(sink, to, from, nst_width_of(type), type->is_signed);
}

// The code between a label and the kernel or C.
void ab_x64_nst_thunk(const NstGenerator *generator, const NstLabel *label);

#endif
