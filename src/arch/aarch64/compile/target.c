// AArch64 as a target. The code needs nothing beyond Armv8.0.
#include "arch/aarch64/compile/instrs.h"
#include "arch/register_rows.h"

// Those that carry no argument under the standard come first. x18 is left to the platform.
static const Reg integers[] = {
    RUN_OF_8(A64_X0 + 8),  RUN_OF_8(A64_X0), RUN_OF_8(A64_X0 + 19),
    RUN_OF_2(A64_X0 + 27), A64_X29,          NO_REG,
};

static const Reg floats[] = {
    RUN_OF_16(A64_V0 + 16),
    RUN_OF_16(A64_V0),
    NO_REG,
};

// A jump through either may land on a function's `bti c`.
static const Reg temporaries[] = {A64_X17, A64_X16, NO_REG};

static const IlOp missing[] = {
    IL_POPCNT, IL_DIVX, IL_REMX, IL_UDIVX, IL_UREMX, IL_OSMUL, IL_OUMUL, IL_NOP,
};

const Target ab_aarch64_target = {
    .emitter = &ab_aarch64_emitter,
    .traits = {missing, .selects_floats = true, .integer_registers = AB_COUNT(integers) - 1,
               .float_registers = AB_COUNT(floats) - 1},
    .registers = {integers, floats},
    .temporaries = temporaries,
    .function_align = 16,
    .has_jump_tables = true,
    .takes_number = ab_a64_takes_number,
    .takes_address = ab_a64_takes_address,
    .select = ab_a64_select,
    .select_copy = ab_a64_select_copy,
    .encode = ab_a64_encode,
    .branch = ab_a64_encode_branch,
    .compare_limit = ab_a64_compare_limit,
    .jump_if_exhausted = ab_a64_jump_if_exhausted,
    .move_stand_in = ab_a64_move_stand_in,
    .bind = ab_a64_bind,
};
