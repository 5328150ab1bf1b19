// What a processor supplies so that programs can be compiled for it. Each arch/NAME/target.c fills
// in one table, and arch/targets.c lists them.
//
// A function goes through these steps, all of them portable:
//
//   flatten    aggregates, variable arguments and extensions become plain IL     flatten.c
//   optimise                                                                     optimise/
//   select     IL becomes machine instructions on variables                      select/
//   allocate   variables become registers and slots                              allocate/
//   write      the frame, the moves and the jumps; the target encodes the rest   write/
//
// The least that a target needs is `encode` and `branch`. Each operation of the IL that its traits
// do not call missing then reaches them as machine.h describes, with every operand in a register.
// The other hooks make the code better. arch/x86_64 uses them all.
#ifndef ABIDE_LOWER_TARGET_H
#define ABIDE_LOWER_TARGET_H

#include "emit/object.h"
#include "lower/machine.h"
#include "lower/optimise/optimise.h"

typedef struct Lowering Lowering; // lowering.h
typedef struct Selector Selector; // select/selector.h
typedef struct Output Output;     // write/output.h

// An address that selection would like to use for an access of `bytes`.
typedef struct AddressShape {
    ValueKind base; // a variable, a slot, or a symbol that the module defines
    bool has_index;
    uint32_t shift;
    abide_extension extension; // of a 32-bit index
    int64_t displacement;
    uint32_t bytes;
} AddressShape;

typedef enum Product { PRODUCT_OBJECT, PRODUCT_EXECUTABLE, PRODUCT_ASSEMBLY } Product;

typedef struct Target {
    const Emitter *emitter; // writes the moves and, unless the hooks below do, the frame
    IlTraits traits;

    // NO_REG ends each list. Without floating-point registers, floating point is refused. The
    // allocator takes those of `registers` that the convention leaves it, in this order.
    // `temporaries` (optional) are integer registers outside that list, which any instruction or
    // move may change; an indirect call finds its target in the first that is free.
    const Reg *registers[BANK_COUNT];
    const Reg *temporaries;
    uint8_t window_extra; // registers of a window that its prologue needs

    uint8_t function_align;
    uint8_t loop_align;
    bool is_freestanding; // it has no C library, so every function has the default convention
    bool has_no_linker;   // so every product is a whole program
    bool has_jump_tables; // otherwise no switch reaches it
    // Its encoder is given calls whole, stack arguments and results included, and makes their moves
    // with ab_move_inputs and ab_move_outputs. Otherwise the frame has room for outgoing arguments.
    bool pushes_arguments;

    // ---- Selection. All are optional. ----

    // Whether the last input of `op`, or the value of a store, may be this number.
    bool (*takes_number)(IlOp op, IlClass class_of, int64_t number);
    // A variable with no displacement, and a slot with any, are taken for granted.
    bool (*takes_address)(const AddressShape *shape);
    // Selects an instruction in its own way, or returns false. It is offered every operation that
    // gives a value or stores one, and jnz.
    bool (*select)(Selector *selector, const IlInstr *instr);
    // Copies more bytes than are worth unrolling, between any two values that are addresses.
    void (*select_copy)(Selector *selector, Value to, Value from, uint32_t size);

    // ---- Encoding. It may run several times over one function. ----

    // Any instruction but a jump. A copy has a register as its output and a number or a symbol as
    // its input; it may change no other register but the last temporary, unless that is to be
    // spared.
    void (*encode)(Output *output, const Instr *instr);
    // Goes to `label` if the condition of the jnz `instr` is `when`; always if `instr` is NULL.
    void (*branch)(Output *output, const Instr *instr, bool when, Label label);

    // Optional, for heap checks. The first leaves in the flags whether the pointer is above the
    // limit, and the second then goes to the object's `symbol`.
    void (*compare_limit)(Output *output, Reg pointer, Reg limit);
    void (*jump_if_exhausted)(Output *output, uint32_t symbol);

    // Optional, for lifted code. Moves a value to the register that stands in for its port's place
    // if it `arrives`, and otherwise from there to the place.
    void (*move_stand_in)(Output *output, const Port *port, bool arrives);

    // Optional, instead of ab_frame_finish, ab_emit_prologue and ab_emit_epilogue.
    void (*finish_frame)(Output *output);
    void (*prologue)(Output *output);
    void (*epilogue)(Output *output);
    // Optional: told of each block's label when it has been bound.
    void (*bind)(Output *output, Label label);

    // Optional, for a target whose products are not ELF from our writer. If it writes assembly, its
    // encoder may fill the code sections' sinks with text. PRODUCT_EXECUTABLE is what its simulator
    // runs.
    Text (*write)(Lowering *lowering, Product product);
} Target;

// NULL if programs cannot be compiled for that processor.
const Target *ab_target_find(const Architecture *architecture);

#endif
