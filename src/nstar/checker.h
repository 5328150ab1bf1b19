// What the files of N*'s type checker share: the context as it stands at one instruction.
#ifndef ABIDE_NSTAR_CHECKER_H
#define ABIDE_NSTAR_CHECKER_H

#include "nstar/program.h"

typedef struct NstValue {
    NstTypeRef type;      // NULL if it cannot be read
    NstReference *origin; // if it is known to be the address of a label
} NstValue;

typedef struct NstCell {
    NstValue value;
    uint32_t height; // bytes in it and in the known cells under it
} NstCell;

typedef struct NstChecker {
    NstProgram *program;
    NstWorkshop *shop;
    NstCall *call;  // the declaration whose body is being checked, or NULL in a block
    uint32_t depth; // how many other declarations are waiting for that one

    NstValue registers[NST_REGISTERS]; // χ
    AB_ARRAY(NstCell) cells;           // σ, from the bottom...
    NstTypeRef bottom;                 // ...which is this variable
    NstType continuation;              // ε, if it is in a register or a cell...
    NstTypeRef abstract_continuation;  // ...and otherwise this variable

    NstEffects effects;
    const NstInstruction *current;
    const NstInstruction *last_change[NST_REGISTERS];
} NstChecker;

static inline bool nst_continues_in(const NstChecker *checker, NstForm form, uint64_t index) {
    return checker->continuation.form == form && checker->continuation.index == index;
}

static inline NstTypeRef nst_current_continuation(const NstChecker *checker) {
    return checker->abstract_continuation ? checker->abstract_continuation : &checker->continuation;
}

// Counted from the top; it must be there.
static inline NstCell *nst_cell(const NstChecker *checker, uint64_t number) {
    return &checker->cells.items[checker->cells.count - 1 - number];
}

static inline const char *nst_shown(const NstChecker *checker, NstTypeRef type) {
    return ab_nst_show(checker->shop->arena, type);
}

// The label's address goes where the checker cannot follow it.
static inline void nst_lose_sight(NstValue value) {
    if (value.origin)
        value.origin->escapes = value.origin->label->escapes = true;
}

// context.c

// Makes the context of `code` the current one. `at` is in the source of what is to be checked.
void ab_nst_enter(NstChecker *checker, NstTypeRef code, Location at);

// The `count` cells from cell `first` down, on the bottom.
NstTypeRef ab_nst_stack_from(const NstChecker *checker, uint32_t first, uint32_t count);

// Adds the context to the last error and, unless it is NULL, the expected one.
void ab_nst_note_contexts(const NstChecker *checker, NstTypeRef expected);

// Fails at the current instruction, with those notes.
_Noreturn void ab_nst_fail(const NstChecker *checker, NstTypeRef expected, const char *format, ...)
    AB_PRINTF(3, 4);

NstValue ab_nst_read_register(const NstChecker *checker, uint32_t reg, NstTypeRef expected);
NstValue ab_nst_read_label(NstChecker *checker, NstReference *reference);
void ab_nst_write_register(NstChecker *checker, uint32_t reg, NstValue value);
void ab_nst_forget_register(NstChecker *checker, uint32_t reg);
void ab_nst_push_cell(NstChecker *checker, NstTypeRef type);

// Fails unless `actual` fits `wanted`, which is what `expected` has in a register or a cell.
void ab_nst_require_fit(const NstChecker *checker, NstTypeRef expected, NstForm form,
                        uint32_t index, NstTypeRef actual, NstTypeRef wanted);

// Whether the continuation is where `code` has it; and the failure if it is not.
bool ab_nst_keeps_continuation(const NstChecker *checker, NstTypeRef code);
void ab_nst_require_continuation(const NstChecker *checker, NstTypeRef code);

// check_instruction.c

// Any instruction that is not terminal. False if control does not come back.
bool ab_nst_check_instruction(NstChecker *checker, NstInstruction *instruction);
void ab_nst_check_comparison(NstChecker *checker, NstInstruction *instruction);

// check_block.c

// Fails unless the current context supplies that of `code`, but for the registers in `excused` and
// for what is at the place `except` (optional).
void ab_nst_require_context(const NstChecker *checker, NstTypeRef code, NstRegisters excused,
                            NstTypeRef except);

// check_calls.c

void ab_nst_check_declaration(NstProgram *program, NstCall *call, uint32_t depth);
void ab_nst_check_interrupt(NstChecker *checker, NstInstruction *instruction);
bool ab_nst_check_syscall(NstChecker *checker, NstInstruction *instruction);

// For the instruction that follows a call that never returns.
_Noreturn void ab_nst_fail_unreachable(const NstChecker *checker, const NstInstruction *syscall);

#endif
