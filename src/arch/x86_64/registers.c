// x86-64's register table. A vector register goes by its xmm name, whatever its width.
#include "arch/x86_64/registers.h"

#include "arch/register_rows.h"

// clang-format off
static const Register registers[] = {
    ROWS_NAMED("ax", "cx", "r", CLASS_INTEGER, 8), ROWS_NAMED("dx", "bx", "r", CLASS_INTEGER, 8),
    ROWS_NAMED("sp", "bp", "r", CLASS_INTEGER, 8), ROWS_NAMED("si", "di", "r", CLASS_INTEGER, 8),
    ROWS_8_9("r", CLASS_INTEGER, 8), ROWS_0_3("r1", CLASS_INTEGER, 8),
    ROWS_4_5("r1", CLASS_INTEGER, 8),
    ROWS_0_31("xmm", CLASS_FLOAT, 64),
    ROWS_0_7("st", CLASS_X87, 16),
    ROWS_0_7("mm", CLASS_MMX, 8),
    ROWS_0_7("k", CLASS_PREDICATE, 8),
};

static const RegisterAlias aliases[] = {
    {"sp", X64_RSP, 0}, ALIASES_0_15("ymm", X64_XMM0, 32), ALIASES_0_15("zmm", X64_XMM0, 64),
};
// clang-format on

_Static_assert(AB_COUNT(registers) == X64_REGISTER_COUNT, "the table follows registers.h");

const Architecture ab_x86_64 = {
    .name = "x86_64",
    .platform_convention = "x86_64-sysv",
    .registers = registers,
    .register_count = AB_COUNT(registers),
    .aliases = aliases,
    .alias_count = AB_COUNT(aliases),
    .stack_pointer = X64_RSP,
    .usual_types = {.long_double = LONG_DOUBLE_EXTENDED},
    .word_size = 8,
    .call_pushes = true,
    .kernel_entries = {"syscall"},
    .thread_pointer = "fs",
};
