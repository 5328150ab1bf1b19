// What the shared compiler needs to know of Itanium. compile/assembly.h says how the rest is
// arranged.
#include "arch/ia64/compile/assembly.h"
#include "arch/register_rows.h"
#include "lower/select/selector.h"

// clang-format off
static const Reg general_registers[] = {
    RUN_OF_16(IA64_R0 + 14), RUN_OF_4(IA64_R0 + 8),
    RUN_OF_32(IA64_R0 + 32), RUN_OF_32(IA64_R0 + 64), RUN_OF_32(IA64_R0 + 96),
    RUN_OF_4(IA64_R0 + 4), NO_REG,
};

static const Reg float_registers[] = {
    RUN_OF_8(IA64_F0 + 8), RUN_OF_32(IA64_F0 + 32), RUN_OF_32(IA64_F0 + 64),
    RUN_OF_4(IA64_F0 + 2), RUN_OF_16(IA64_F0 + 16), NO_REG,
};

static const Reg temporaries[] = {IA64_R0 + 2, IA64_R0 + 3, NO_REG};

static const IlOp missing[] = {
    IL_ROTL, IL_ROTR, IL_DIVX, IL_REMX, IL_UDIVX, IL_UREMX, IL_CLZ, IL_CTZ,
    IL_OSADD, IL_OUADD, IL_OSSUB, IL_OSMUL, IL_OUMUL, IL_NOP,
};
// clang-format on

static bool takes_number(IlOp op, IlClass class_of, int64_t number) {
    if (ab_il_is_float(class_of))
        return false;
    switch (op) {
    case IL_ADD: return number >= -8192 && number < 8192;
    case IL_AND:
    case IL_OR:
    case IL_XOR: return number >= -128 && number < 128;
    case IL_SHL:
    case IL_SHR:
    case IL_SAR: return true;
    default:
        // The assembler makes some relations from others by taking 1 from the immediate.
        if (ab_il_compares_integers(op))
            return number >= (op >= IL_CULT ? 0 : -127) && number < 128;
        return ab_il_is(op, IL_STORING) && number == 0;
    }
}

const Target ab_ia64_target = {
    .emitter = &ab_ia64_emitter,
    .traits = {missing, .selects_floats = true, .needs_alignment = true, .integer_registers = 96,
               .float_registers = 72},
    .registers = {general_registers, float_registers},
    .temporaries = temporaries,
    .window_extra = 3,
    .takes_number = takes_number,
    .select_copy = ab_select_blit,
    .encode = ab_ia64_encode,
    .branch = ab_ia64_branch,
    .finish_frame = ab_ia64_finish_frame,
    .prologue = ab_ia64_prologue,
    .epilogue = ab_ia64_epilogue,
    .bind = ab_ia64_bind,
    .write = ab_ia64_write_product,
};
