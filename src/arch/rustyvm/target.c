// What the shared compiler needs to know of the rusty VM. compile/lines.h says how the rest is
// arranged.
#include "arch/rustyvm/compile/lines.h"
#include "lower/select/selector.h"

// The first argument registers come last, as they are the likeliest to survive a call.
static const Reg registers[] = {RVM_R8, RVM_R7, RVM_R6, RVM_R5, RVM_R4, RVM_R3, NO_REG};

// clang-format off
static const IlOp missing[] = {
    IL_NEG, IL_DIV, IL_REM, IL_SAR, IL_ROTL, IL_ROTR, IL_MULH, IL_UMULH,
    IL_DIVX, IL_REMX, IL_UDIVX, IL_UREMX, IL_CLZ, IL_CTZ, IL_POPCNT, IL_BSWAP, IL_SELECT,
    IL_OSADD, IL_OUADD, IL_OSSUB, IL_OSMUL, IL_OUMUL,
    IL_EXTSB, IL_EXTSH, IL_EXTSW, IL_LOADSB, IL_LOADSH, IL_LOADSW, IL_NOP,
};
// clang-format on

static bool takes_number(IlOp op, IlClass class_of, int64_t number) {
    (void)op, (void)class_of, (void)number;
    return true;
}

static bool takes_address(const AddressShape *shape) {
    return !shape->has_index;
}

const Target ab_rustyvm_target = {
    .emitter = &ab_rustyvm_emitter,
    .traits = {missing, .divides_quickly = true, .integer_registers = AB_COUNT(registers) - 1},
    .registers = {registers},
    .is_freestanding = true,
    .has_no_linker = true,
    .pushes_arguments = true,
    .takes_number = takes_number,
    .takes_address = takes_address,
    .select_copy = ab_select_blit,
    .encode = ab_rvm_encode_instr,
    .branch = ab_rvm_branch,
    .finish_frame = ab_rvm_finish_frame,
    .prologue = ab_rvm_prologue,
    .epilogue = ab_rvm_epilogue,
    .bind = ab_rvm_bind,
    .write = ab_rvm_write_product,
};
