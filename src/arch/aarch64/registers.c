// AArch64's register table.
#include "arch/aarch64/registers.h"

#include "arch/register_rows.h"

// clang-format off
static const Register registers[] = {
    ROWS_0_1("x", CLASS_INTEGER, 8), ROWS_2_29("x", CLASS_INTEGER, 8),
    ROW("x30", CLASS_INTEGER, 8), ROW("sp", CLASS_INTEGER, 8),
    ROWS_0_31("v", CLASS_FLOAT, 16),
};

static const RegisterAlias aliases[] = {
    {"fp", A64_X29, 0}, {"lr", A64_X30, 0}, {"ip0", A64_X16, 0}, {"ip1", A64_X17, 0},
};
// clang-format on

_Static_assert(AB_COUNT(registers) == A64_REGISTER_COUNT, "the table follows registers.h");

const Architecture ab_aarch64 = {
    .name = "aarch64",
    .platform_convention = "aarch64-aapcs",
    .registers = registers,
    .register_count = AB_COUNT(registers),
    .aliases = aliases,
    .alias_count = AB_COUNT(aliases),
    .stack_pointer = A64_SP,
    .link_register = A64_X30,
    .usual_types = {.long_double = LONG_DOUBLE_QUAD,
                    .bit_fields = BIT_FIELDS_ARM,
                    .vector_align = 16,
                    .char_is_unsigned = true,
                    .wchar_is_unsigned = true},
    .word_size = 8,
    .kernel_entries = {"svc"},
    .thread_pointer = "tpidr",
};
