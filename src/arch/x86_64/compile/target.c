// x86-64 as a target. The code needs nothing beyond SSE2.
#include "arch/register_rows.h"
#include "arch/x86_64/compile/instrs.h"

// Those that need no prefix come first, but for the two that carry the first arguments.
static const Reg integers[] = {
    X64_RAX, X64_RCX, X64_RDX, X64_R8,  X64_R9,  X64_R10, X64_R11, X64_RSI,
    X64_RDI, X64_RBX, X64_RBP, X64_R12, X64_R13, X64_R14, X64_R15, NO_REG,
};

static const Reg floats[] = {RUN_OF_16(X64_XMM0), NO_REG};

static const IlOp missing[] = {
    IL_POPCNT, IL_FMA, IL_OUMUL, IL_STOUI, IL_DTOUI, IL_UWTOF, IL_ULTOF, IL_NOP,
};

const Target ab_x86_64_target = {
    .emitter = &ab_x86_64_emitter,
    .traits = {missing, .integer_registers = AB_COUNT(integers) - 1,
               .float_registers = AB_COUNT(floats) - 1},
    .registers = {integers, floats},
    .function_align = 16,
    .loop_align = 16,
    .has_jump_tables = true,
    .takes_number = ab_x64_takes_number,
    .takes_address = ab_x64_takes_address,
    .select = ab_x64_select,
    .select_copy = ab_x64_select_copy,
    .encode = ab_x64_encode,
    .branch = ab_x64_branch,
    .compare_limit = ab_x64_compare_limit,
    .jump_if_exhausted = ab_x64_jump_if_exhausted,
    .move_stand_in = ab_x64_move_stand_in,
};
