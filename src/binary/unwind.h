// What a file's unwind data says of each instruction, from .eh_frame or Windows' unwind codes.
#ifndef ABIDE_BINARY_UNWIND_H
#define ABIDE_BINARY_UNWIND_H

#include "binary/binary.h"

typedef enum SaveKind {
    SAVED_IN_FRAME,      // at `offset` from the CFA
    SAVED_AT_REGISTER,   // at `offset` from the present value of `other`
    SAVED_IN_REGISTER,   // in `other`
    SAVED_AS_CFA_OFFSET, // is the CFA plus `offset`
    SAVED_NOWHERE,       // declared lost; for the return address, this is the outermost frame
    SAVED_UNKNOWN,       // an expression that is not read
} SaveKind;

// Where the caller's value of a register is.
typedef struct SavedRegister {
    Reg reg; // NO_REG for a return address that has no register
    Reg other;
    SaveKind kind;
    int32_t offset;
} SavedRegister;

// The CFA is the stack pointer's value just before the call.
typedef enum CfaKind {
    CFA_REGISTER, // `cfa_register` + `cfa_offset`
    CFA_LOADED,   // the word at `cfa_register` + `cfa_offset`, plus `cfa_addend`
    CFA_UNKNOWN,  // an expression that is not read
} CfaKind;

// Holds before each instruction from `start` up to the next row's.
typedef struct FrameRow {
    Address start;
    CfaKind cfa_kind;
    Reg cfa_register;
    int32_t cfa_offset;
    int32_t cfa_addend;
    uint32_t pushed_arguments; // bytes that the unwinder drops before it enters a landing pad
    uint32_t saved_count;
    const SavedRegister *saved; // a register that is not listed still has its caller's value
} FrameRow;

typedef struct FrameRows {
    AB_ARRAY(FrameRow) rows; // none if there is a problem
    const char *problem;     // why the record cannot be read, or NULL
    // As on Windows: the rows describe the prologue and the body. The unwinder recognises an
    // epilogue by its instructions, so the last row does not hold there.
    bool omits_epilogues;
    bool is_signal_frame;
} FrameRows;

typedef struct CallSite {
    Address start;
    Address end;
    Address pad;
} CallSite;

typedef AB_ARRAY(CallSite) CallSites;

FrameRows ab_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range);

// Adds the range's stretches of code from which an exception goes to a landing pad.
void ab_add_call_sites(Arena *arena, CallSites *sites, const Binary *binary,
                       const UnwindRange *range);

// NULL before the first row.
const FrameRow *ab_frame_row_at(const FrameRows *rows, Address address);

// Whether the row describes a stack with no frame on it, as at a function's entry.
bool ab_row_is_frameless(const Binary *binary, const FrameRow *row);

// Whether it says that there is no return address.
bool ab_row_is_outermost(const Binary *binary, const FrameRow *row);

#endif
