// Making IL. Nothing here checks types: ab_il_verify does.
//
//     IlBuilder b = {.function = ab_il_function_new(arena, module, symbol)};
//     ab_il_start(&b, ab_il_block(b.function));
//     IlRef sum = ab_il_value(&b, IL_ADD, IL_L, x, ab_il_small(1));
//     ab_il_return(&b, &sum, 1);
#ifndef ABIDE_IL_BUILD_H
#define ABIDE_IL_BUILD_H

#include "il/il.h"

// ---- Modules. Names are copied. ----

// `convention` must outlive the module.
IlModule *ab_il_module_new(Arena *arena, const Convention *convention);

// Gives up the conventions that the module names. Its argument suits ab_defer.
void ab_il_module_release(void *object);

// The convention `name`, in which the architecture's name may be left out. Fails at `at`.
const Convention *ab_il_mark(IlModule *module, Text name, Location at);

// Each finds the one of that name, or adds it.
uint32_t ab_il_symbol(IlModule *module, Text name);
IlRef ab_il_global(IlModule *module, Text name, IlClass class_of);
IlRef ab_il_pinned_name(IlModule *module, Text name);
uint32_t ab_il_file(IlModule *module, Text name); // as an origin has it

// Lays out an aggregate, whose `type` is filled in here, and returns its index.
uint32_t ab_il_aggregate(IlModule *module, IlAggregate aggregate, Location at);

// Each makes its symbol's definition, and fails at `at` if it has one already.
void ab_il_define(IlFunction *function, Location at);
void ab_il_define_alias(IlModule *module, uint32_t symbol, uint32_t function, Location at);
IlData *ab_il_data_new(IlModule *module, uint32_t symbol, uint32_t align, Location at);

// Appends a run, whose bytes are not copied.
void ab_il_data_add(IlModule *module, IlData *data, IlDatum datum);

// ---- Functions. Names and formals are not copied. ----

// The module does not know of the function until ab_il_define.
IlFunction *ab_il_function_new(Arena *arena, IlModule *module, uint32_t symbol);

// A copy whose arrays are in `arena`, with no room to spare.
IlFunction *ab_il_function_copy(Arena *arena, const IlFunction *function);

// Sets the signature, and makes a temporary for each parameter.
void ab_il_set_signature(IlFunction *function, const IlSignature *signature);

static inline IlRef ab_il_temp(IlFunction *function, IlClass class_of) {
    AB_RESERVE(function->arena, &function->temps, 1);
    const uint32_t index = function->temps.count++;
    function->temps.items[index] = (IlTemp){.class_of = (uint8_t)class_of};
    return ab_il_temp_ref(index);
}

IlRef ab_il_named_temp(IlFunction *function, IlClass class_of, Text name);

IlRef ab_il_constant(IlFunction *function, IlConstant constant);

static inline IlRef ab_il_number(IlFunction *function, int64_t bits) {
    return ab_il_fits_small(bits) ? ab_il_small((int32_t)bits)
                                  : ab_il_constant(function, (IlConstant){.bits = bits});
}

static inline IlRef ab_il_address(IlFunction *function, uint32_t symbol, int64_t offset) {
    return ab_il_constant(function, (IlConstant){.bits = offset, .symbol = symbol});
}

// A new block, to be started later. The first is the entry.
uint32_t ab_il_block(IlFunction *function);

// Appends to the function's `operands`, and returns where. `refs` must not point into them, unless
// room has been reserved.
uint32_t ab_il_add_operands(IlFunction *function, const IlRef *refs, uint32_t count);

// ---- Instructions. Blocks are filled one at a time, in any order. ----

typedef struct IlBuilder {
    IlFunction *function;
    uint32_t block;
    // Given to each new instruction.
    uint32_t origin;
    uint32_t at;
} IlBuilder;

// Also restarts a block, whose old instructions stay in the array, unused.
static inline void ab_il_start(IlBuilder *b, uint32_t block) {
    b->block = block;
    b->function->blocks.items[block].first = b->function->instrs.count;
    b->function->blocks.items[block].count = 0;
}

static inline bool ab_il_block_has_ended(const IlBuilder *b) {
    return b->function->blocks.items[b->block].count &&
           ab_il_is(ab_il_last(b->function, b->block)->op, IL_ENDS);
}

// Says where the instructions that follow come from.
static inline void ab_il_set_origin(IlBuilder *b, IlOrigin origin) {
    b->origin = b->function->origins.count;
    AB_PUSH(b->function->arena, &b->function->origins, origin);
}

// The same for a machine instruction.
static inline void ab_il_set_address(IlBuilder *b, uint64_t address) {
    b->origin = b->function->origins.count;
    AB_PUSH(b->function->arena, &b->function->origins, (IlOrigin){address, .has_address = true});
}

// Room for an instruction, which must be filled in whole. Like each pointer to one below, it lasts
// until the next instruction.
static inline IlInstr *ab_il_new_instr(IlBuilder *b) {
    IlFunction *function = b->function;
    AB_RESERVE(function->arena, &function->instrs, 1);
    function->blocks.items[b->block].count++;
    return &function->instrs.items[function->instrs.count++];
}

static inline IlInstr *ab_il_append(IlBuilder *b, IlInstr instr) {
    IlInstr *appended = ab_il_new_instr(b);
    *appended = instr;
    appended->origin = b->origin;
    appended->at = b->at;
    return appended;
}

// `to = op x, y`. A third operand is set through the result.
static inline IlInstr *ab_il_assign(IlBuilder *b, IlRef to, IlOp op, IlClass class_of, IlRef x,
                                    IlRef y) {
    const uint32_t origin = b->origin, at = b->at;
    IlInstr *instr = ab_il_new_instr(b);
    *instr = (IlInstr){(uint8_t)op,    (uint8_t)class_of, .to = to,
                       .args = {x, y}, .origin = origin,  .at = at};
    return instr;
}

// The same, to a new temporary.
static inline IlRef ab_il_value(IlBuilder *b, IlOp op, IlClass class_of, IlRef x, IlRef y) {
    return ab_il_assign(b, ab_il_temp(b->function, class_of), op, class_of, x, y)->to;
}

static inline IlRef ab_il_value3(IlBuilder *b, IlOp op, IlClass class_of, IlRef x, IlRef y,
                                 IlRef z) {
    IlInstr *instr = ab_il_assign(b, ab_il_temp(b->function, class_of), op, class_of, x, y);
    instr->args[2] = z;
    return instr->to;
}

// A comparison or an overflow test of two operands of class `tested`, to a `w`.
static inline IlRef ab_il_assign_test(IlBuilder *b, IlRef to, IlOp op, IlClass tested, IlRef x,
                                      IlRef y) {
    ab_il_assign(b, to, op, IL_W, x, y)->tested = (uint8_t)tested;
    return to;
}

static inline IlRef ab_il_test(IlBuilder *b, IlOp op, IlClass tested, IlRef x, IlRef y) {
    return ab_il_assign_test(b, ab_il_temp(b->function, IL_W), op, tested, x, y);
}

// An operation with no result, such as a store.
static inline IlInstr *ab_il_effect(IlBuilder *b, IlOp op, IlRef x, IlRef y) {
    return ab_il_assign(b, IL_NONE, op, IL_VOID, x, y);
}

void ab_il_phi(IlBuilder *b, IlRef to, IlClass class_of, const IlRef *values,
               const uint32_t *blocks, uint32_t count);

// `op` is IL_CALL or IL_TAILCALL. The signature counts `args` and `results`; without one, the call
// carries nothing.
void ab_il_call(IlBuilder *b, IlOp op, const IlSignature *signature, IlRef target,
                const IlRef *args, const IlRef *results);

void ab_il_opaque(IlBuilder *b, Text name, uint32_t flags, IlRefs reads, IlRefs writes);

// Gives the current block its successors, for a jump that the caller appends.
void ab_il_set_successors(IlBuilder *b, const uint32_t *blocks, uint32_t count);

void ab_il_jump(IlBuilder *b, uint32_t target);
void ab_il_branch(IlBuilder *b, IlRef condition, uint32_t if_not_zero, uint32_t if_zero);

// `targets` has the default, then a block for each of the `count` cases.
void ab_il_switch(IlBuilder *b, IlClass tested, IlRef value, const IlRef *cases,
                  const uint32_t *targets, uint32_t count);

void ab_il_return(IlBuilder *b, const IlRef *values, uint32_t count);

#endif
