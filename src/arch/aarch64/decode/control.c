// AArch64's transfers of control and system instructions. Signing a pointer and authenticating it
// are taken to leave it as it is, as they do on a processor without them. Only the checker
// is shown more.
#include "arch/aarch64/decode/forms.h"

static bool nothing(A64Translation *a) {
    (void)a;
    return true;
}

static bool branch_on_zero(A64Translation *a) {
    a->t->condition = ab_test(a->t, a->form->op, ab_integer_class(ab_a64_width(a)),
                              ab_a64_read(a, 0), ab_il_small(0));
    return true;
}

static bool branch_on_bit(A64Translation *a) {
    const IlClass class_of = ab_integer_class(ab_a64_width(a));
    const uint64_t mask = UINT64_C(1) << (ab_a64_bits(a, 31, 1) << 5 | ab_a64_bits(a, 19, 5));
    a->t->condition =
        ab_test(a->t, a->form->op, class_of,
                ab_op_number(a->t, IL_AND, class_of, ab_a64_read(a, 0), mask), ab_il_small(0));
    return true;
}

static bool jump(A64Translation *a) {
    a->t->destination = ab_a64_read(a, 5);
    return true;
}

// The form's `op` is a SigningStep. Bit 5 chooses sp or zero as the modifier, and bit 6 the key.
static bool sign_link(A64Translation *a) {
    ab_mark_signing(a->t, a->form->op, ab_variable(A64_X30), ab_a64_bits(a, 6, 1),
                    ab_a64_bits(a, 5, 1) ? ab_variable(A64_SP) : ab_il_small(0));
    return true;
}

static bool sign_register(A64Translation *a) {
    if (ab_a64_bits(a, 0, 5) != A64_ZERO_FIELD)
        ab_mark_signing(a->t, a->form->op, ab_a64_read(a, 0), ab_a64_bits(a, 10, 1),
                        ab_a64_bits(a, 13, 1) ? ab_il_small(0) : ab_a64_read_or_sp(a, 5));
    return true;
}

static bool jump_signed(A64Translation *a) {
    if (ab_a64_bits(a, 5, 5) != A64_ZERO_FIELD)
        ab_mark_signing(a->t, SIGNING_CHECK, ab_a64_read(a, 5), ab_a64_bits(a, 10, 1),
                        ab_a64_bits(a, 24, 1) ? ab_a64_read_or_sp(a, 0) : ab_il_small(0));
    return jump(a);
}

static bool return_signed(A64Translation *a) {
    ab_mark_signing(a->t, SIGNING_CHECK, ab_variable(A64_X30), ab_a64_bits(a, 10, 1),
                    ab_variable(A64_SP));
    a->t->destination = ab_variable(A64_X30);
    return true;
}

static bool set_link(A64Translation *a) {
    ab_set(a->t, A64_X30, IL_L,
           ab_number(a->t, a->t->instruction->address + a->t->address_shift + 4));
    return true;
}

static bool call_register(A64Translation *a) {
    if (a->decoded->is_thread_call)
        ab_ask_thread_descriptor(a->t);
    const IlRef target = ab_a64_read(a, 5);
    a->t->destination = target == ab_variable(A64_X30) ? ab_snapshot(a->t, IL_L, target) : target;
    return set_link(a);
}

// The number is in x8. The kernel may read any argument, and memory through them.
static bool call_system(A64Translation *a) {
    Opaque opaque;
    ab_opaque_start(&opaque);
    opaque.memory = IL_READS_MEMORY | IL_WRITES_MEMORY;
    ab_opaque_reads(&opaque, A64_X0 + 8, 1);
    ab_opaque_reads(&opaque, A64_X0, 6);
    ab_opaque_writes(&opaque, A64_X0, 1);
    ab_a64_finish_opaque(a, &opaque);
    return true;
}

static bool move_thread_pointer(A64Translation *a) {
    if (ab_a64_bits(a, 21, 1))
        ab_a64_write(a, 0, 8, ab_variable(A64_THREAD_POINTER));
    else
        ab_set(a->t, A64_THREAD_POINTER, IL_L, ab_a64_read(a, 0));
    return true;
}

static bool move_system_register(A64Translation *a) {
    Opaque opaque;
    ab_a64_start_opaque(a, &opaque);
    ab_opaque_reads(&opaque, A64_SYSTEM_STATE, 1);
    ab_opaque_writes(&opaque, A64_SYSTEM_STATE, !ab_a64_bits(a, 21, 1));
    ab_a64_finish_opaque(a, &opaque);
    return true;
}

// Some operations on a line of the cache write it.
static bool maintain_cache(A64Translation *a) {
    Opaque opaque;
    ab_a64_start_opaque(a, &opaque);
    opaque.memory = IL_READS_MEMORY | IL_WRITES_MEMORY;
    ab_a64_finish_opaque(a, &opaque);
    return true;
}

// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define HINT(number) "1101010100 0 00 011 0010 " number " 11111"
#define BARRIER(which) "1101010100 0 00 011 0011 xxxx " which " 11111"
#define SYSTEM_REGISTER "s3_{u16:3}_c{u12:4}_c{u8:4}_{u5:3}"
#define MOVE_FORMS(bits, name, model, reading, writing, mode) \
    {"1101010100 1 1" bits " xxxxx", "mrs", reading "=Xd, " name, model, 0, mode}, \
    {"1101010100 0 1" bits " xxxxx", "msr", writing name ", Xd", model}
#define BRANCH (FLOW_JUMP | FORM_CONDITIONAL)

const A64Form ab_a64_control_forms[] = {
    {"000101 xxxxxxxxxxxxxxxxxxxxxxxxxx", "b", "{target}", nothing, 0, FLOW_JUMP},
    {"100101 xxxxxxxxxxxxxxxxxxxxxxxxxx", "bl", "{target}", set_link, 0, FLOW_CALL},
    {"01010100 xxxxxxxxxxxxxxxxxxx 0 xxxx", "b.C", "{target}", nothing, 0, BRANCH},
    {"01010100 xxxxxxxxxxxxxxxxxxx 1 xxxx", "bc.C", "{target}", nothing, 0, BRANCH},
    {"x0110100 xxxxxxxxxxxxxxxxxxx xxxxx", "cbz", "Rd, {target}", branch_on_zero, IL_CEQ, BRANCH},
    {"x0110101 xxxxxxxxxxxxxxxxxxx xxxxx", "cbnz", "Rd, {target}", branch_on_zero, IL_CNE, BRANCH},
    {"x0110110 xxxxx xxxxxxxxxxxxxx xxxxx", "tbz", "Rd, #{bit}, {target}", branch_on_bit, IL_CEQ, BRANCH},
    {"x0110111 xxxxx xxxxxxxxxxxxxx xxxxx", "tbnz", "Rd, #{bit}, {target}", branch_on_bit, IL_CNE, BRANCH},
    {"1101011 0000 11111 000000 11110 00000", "br", "Xn", jump, 0, FLOW_RETURN},
    {"1101011 0000 11111 000000 xxxxx 00000", "br", "Xn", jump, 0, FLOW_INDIRECT_JUMP},
    {"1101011 0000 11111 00001x xxxxx 11111", "braYz", "Xn", jump_signed, 0, FLOW_INDIRECT_JUMP},
    {"1101011 1000 11111 00001x xxxxx xxxxx", "braY", "Xn, Sd", jump_signed, 0, FLOW_INDIRECT_JUMP},
    {"1101011 0001 11111 000000 xxxxx 00000", "blr", "Xn", call_register, 0, FLOW_INDIRECT_CALL},
    {"1101011 0001 11111 00001x xxxxx 11111", "blraYz", "Xn", call_register, 0, FLOW_INDIRECT_CALL},
    {"1101011 1001 11111 00001x xxxxx xxxxx", "blraY", "Xn, Sd", call_register, 0, FLOW_INDIRECT_CALL},
    {"1101011 0010 11111 000000 11110 00000", "ret", "", jump, 0, FLOW_RETURN},
    {"1101011 0010 11111 000000 xxxxx 00000", "ret", "Xn", jump, 0, FLOW_RETURN},
    {"1101011 0010 11111 00001x 11111 11111", "retaY", "", return_signed, 0, FLOW_RETURN},

    {"11010100 000 xxxxxxxxxxxxxxxx 00001", "svc", "#{x5:16}", call_system},
    {"11010100 001 xxxxxxxxxxxxxxxx 00000", "brk", "#{x5:16}", nothing, 0, FLOW_TRAP},
    {"11010100 010 xxxxxxxxxxxxxxxx 00000", "hlt", "#{x5:16}", nothing, 0, FLOW_TRAP},
    {"0000000000000000 xxxxxxxxxxxxxxxx", "udf", "#{u0:16}", nothing, 0, FLOW_TRAP},

    {HINT("0000 000"), "nop", "", nothing},
    {HINT("0000 001"), "yield", "", nothing},
    {HINT("0000 111"), "xpaclri", "", sign_link, SIGNING_STRIP},
    {HINT("0011 000"), "paciaz", "", sign_link, SIGNING_ADD},
    {HINT("0011 001"), "paciasp", "", sign_link, SIGNING_ADD},
    {HINT("0011 010"), "pacibz", "", sign_link, SIGNING_ADD},
    {HINT("0011 011"), "pacibsp", "", sign_link, SIGNING_ADD},
    {HINT("0011 100"), "autiaz", "", sign_link, SIGNING_CHECK},
    {HINT("0011 101"), "autiasp", "", sign_link, SIGNING_CHECK},
    {HINT("0011 110"), "autibz", "", sign_link, SIGNING_CHECK},
    {HINT("0011 111"), "autibsp", "", sign_link, SIGNING_CHECK},
    {HINT("0100 000"), "bti", "", nothing},
    {HINT("0100 010"), "bti", "c", nothing},
    {HINT("0100 100"), "bti", "j", nothing},
    {HINT("0100 110"), "bti", "jc", nothing},
    {HINT("xxxx xxx"), "hint", "#{x5:7}", nothing},
    {"110 11010110 00001 00000x xxxxx xxxxx", "paciY", "+Xd, Sn", sign_register, SIGNING_ADD},
    {"110 11010110 00001 00001x xxxxx xxxxx", "pacdY", "+Xd, Sn", nothing},
    {"110 11010110 00001 00010x xxxxx xxxxx", "autiY", "+Xd, Sn", sign_register, SIGNING_CHECK},
    {"110 11010110 00001 00011x xxxxx xxxxx", "autdY", "+Xd, Sn", nothing},
    {"110 11010110 00001 00100x 11111 xxxxx", "pacizY", "+Xd", sign_register, SIGNING_ADD},
    {"110 11010110 00001 00101x 11111 xxxxx", "pacdzY", "+Xd", nothing},
    {"110 11010110 00001 00110x 11111 xxxxx", "autizY", "+Xd", sign_register, SIGNING_CHECK},
    {"110 11010110 00001 00111x 11111 xxxxx", "autdzY", "+Xd", nothing},
    {"110 11010110 00001 010000 11111 xxxxx", "xpaci", "+Xd", sign_register, SIGNING_STRIP},
    {"110 11010110 00001 010001 11111 xxxxx", "xpacd", "+Xd", nothing},

    {BARRIER("010"), "clrex", ""},
    {BARRIER("100"), "dsb", "#{x8:4}"},
    {BARRIER("101"), "dmb", "#{x8:4}"},
    {BARRIER("110"), "isb", ""},
    {BARRIER("111"), "sb", ""},
    {"1101010100 0 00 011 0100 xxxx xxx 11111", "msr", "s0_3_c4_c{u8:4}_{u5:3}, xzr", move_system_register},
    {"1101010100 0 01 xxx xxxx xxxx xxx xxxxx", "sys", "#{u16:3}, c{u12:4}, c{u8:4}, #{u5:3}, Xd", maintain_cache},
    MOVE_FORMS("1 011 1101 0000 010", "tpidr_el0", move_thread_pointer, "", "", 0),
    MOVE_FORMS("1 011 0100 0010 000", "nzcv", NULL, "", "!", FORM_READS_FLAGS),
    MOVE_FORMS("1 011 0100 0100 000", "fpcr", move_system_register, "", "", 0),
    MOVE_FORMS("1 011 0100 0100 001", "fpsr", move_system_register, "", "", 0),
    {"1101010100 1 11 011 0010 0100 00x xxxxx", "mrs", "!=Xd, " SYSTEM_REGISTER}, // a random number
    MOVE_FORMS("1 xxx xxxx xxxx xxx", SYSTEM_REGISTER, move_system_register, "", "", 0),
    {0},
};
// clang-format on
