// AArch64's loads and stores.
#include "arch/aarch64/decode/forms.h"

#include <elf.h>

// What one register's load or store does.
typedef struct Access {
    bool is_vector;
    bool loads;
    bool is_signed;
    uint32_t size;
    uint32_t register_size; // of an integer register
} Access;

static Vector load_register(const A64Translation *a, Access access, IlRef address) {
    if (access.is_vector)
        return ab_load_vector(a->t, address, access.size);
    const bool is_narrow = access.is_signed && access.register_size == 4;
    const IlRef value =
        ab_load(a->t, is_narrow ? IL_W : IL_L, address, access.size, access.is_signed);
    return (Vector){{is_narrow ? ab_extend(a->t, IL_L, value, 4, false) : value}};
}

static void set_register(const A64Translation *a, Access access, uint32_t low, Vector value) {
    if (access.is_vector)
        ab_a64_write_vector(a, ab_a64_bits(a, low, 5), value);
    else
        ab_a64_write(a, low, 8, value.lanes[0]);
}

static void store_register(const A64Translation *a, Access access, uint32_t low, IlRef address) {
    const Vector value = access.is_vector ? ab_a64_read_vector(ab_a64_bits(a, low, 5))
                                          : (Vector){{ab_a64_read(a, low)}};
    ab_store_vector(a->t, address, access.size, &value);
}

static bool move_register(const A64Translation *a, Access access, IlRef address) {
    if (access.loads)
        set_register(a, access, 0, load_register(a, access, address));
    else
        store_register(a, access, 0, address);
    return true;
}

static Access single_access(const A64Translation *a) {
    const bool is_vector = ab_a64_bits(a, 26, 1);
    const uint32_t kind = ab_a64_bits(a, 22, is_vector ? 1 : 2); // store, load, signed to 8, to 4
    return (Access){is_vector, kind != 0, kind >= 2, 1U << ab_a64_access_shift(a->word),
                    kind == 3 ? 4 : 8};
}

static void advance_base(const A64Translation *a, int64_t offset) {
    ab_a64_write_or_sp(a, 5, 8, ab_offset(a->t, ab_a64_read_or_sp(a, 5), offset));
}

// By two bits: 1 advances the base afterwards, 3 before, and the others not at all.
static IlRef begin_indexing(const A64Translation *a, int64_t offset, uint32_t mode) {
    if (mode == 3)
        advance_base(a, offset);
    return ab_offset(a->t, ab_a64_read_or_sp(a, 5), mode % 2 ? 0 : offset);
}

static bool end_indexing(const A64Translation *a, int64_t offset, uint32_t mode) {
    if (mode == 1)
        advance_base(a, offset);
    return true;
}

// The address that a relocation or an earlier adrp decides, or else the base plus `offset`.
static IlRef address_or(const A64Translation *a, int64_t offset) {
    if (a->decoded->immediate == A64_REFERENCE)
        return ab_address_value(a->t, a->t->instruction->reference);
    if (a->decoded->immediate == A64_UNKNOWN)
        return ab_binary_op(a->t, IL_ADD, IL_L, ab_a64_read_or_sp(a, 5),
                            ab_unknown_value(a->t, IL_L, "relocation"));
    return ab_offset(a->t, ab_a64_read_or_sp(a, 5), offset);
}

static bool at_offset(A64Translation *a) {
    if (a->decoded->immediate == A64_UNKNOWN &&
        ab_own_relocation(a->t)->type == R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC) {
        ab_a64_write(a, 0, 8, ab_a64_linker_value(a));
        return true;
    }
    const Access access = single_access(a);
    return move_register(a, access, address_or(a, ab_a64_bits(a, 10, 12) * access.size));
}

static bool indexed(A64Translation *a) {
    const int64_t offset = ab_a64_signed_field(a->word, 12, 9);
    const uint32_t mode = ab_a64_bits(a, 10, 2);
    move_register(a, single_access(a), begin_indexing(a, offset, mode));
    return end_indexing(a, offset, mode);
}

static bool at_register(A64Translation *a) {
    const IlRef index =
        ab_a64_extended_register(a, IL_L, ab_a64_bits(a, 12, 1) * ab_a64_access_shift(a->word));
    return move_register(a, single_access(a),
                         ab_binary_op(a->t, IL_ADD, IL_L, ab_a64_read_or_sp(a, 5), index));
}

static bool literal(A64Translation *a) {
    const bool is_vector = ab_a64_bits(a, 26, 1);
    const uint32_t kind = ab_a64_bits(a, 30, 2);
    const Access access = {is_vector, true, !is_vector && kind == 2,
                           4U << (is_vector ? kind : kind % 2), 8};
    return move_register(a, access,
                         a->decoded->immediate == A64_UNKNOWN
                             ? ab_unknown_value(a->t, IL_L, "relocation")
                             : ab_address_value(a->t, a->t->instruction->reference));
}

static bool pair(A64Translation *a) {
    const bool is_vector = ab_a64_bits(a, 26, 1);
    const Access access = {is_vector, ab_a64_bits(a, 22, 1), !is_vector && ab_a64_bits(a, 30, 1),
                           1U << ab_a64_pair_shift(a->word), 8};
    const int64_t offset = ab_a64_signed_field(a->word, 15, 7) * access.size;
    const uint32_t mode = ab_a64_bits(a, 23, 2);
    const IlRef first = begin_indexing(a, offset, mode);
    IlRef second = ab_offset(a->t, ab_a64_read_or_sp(a, 5), (mode % 2 ? 0 : offset) + access.size);
    if (access.loads) {
        second = ab_snapshot(a->t, IL_L, second);
        set_register(a, access, 0, load_register(a, access, first));
        set_register(a, access, 10, load_register(a, access, second));
    } else {
        store_register(a, access, 0, first);
        store_register(a, access, 10, second);
    }
    return end_indexing(a, offset, mode);
}

static bool ordered(A64Translation *a) {
    ab_mark_atomic(a->t);
    const Access access = {false, a->form->mode & FORM_LOADS, false, 1U << ab_a64_bits(a, 30, 2),
                           8};
    return move_register(a, access, ab_a64_read_or_sp(a, 5));
}

static bool ordered_at_offset(A64Translation *a) {
    ab_mark_atomic(a->t);
    return indexed(a);
}

static bool prefetch(A64Translation *a) {
    (void)a;
    return true;
}

// Sets the tags of one or two granules of 16 bytes, and may zero them.
static bool store_tags(A64Translation *a) {
    const int64_t offset = ab_a64_signed_field(a->word, 12, 9) * 16;
    const uint32_t mode = ab_a64_bits(a, 10, 2);
    const IlRef address = begin_indexing(a, offset, mode);
    Opaque opaque;
    ab_opaque_start(&opaque);
    ab_opaque_reads(&opaque, ab_a64_bits(a, 0, 5), 1);
    if (ab_a64_bits(a, 22, 1))
        ab_opaque_accesses(a->t, &opaque, IL_WRITES_MEMORY, address, 16U << ab_a64_bits(a, 23, 1));
    ab_a64_finish_opaque(a, &opaque);
    return end_indexing(a, offset, mode);
}

// One of the three steps of copying or filling a block.
static bool move_block(A64Translation *a) {
    Opaque opaque;
    ab_a64_start_opaque(a, &opaque);
    opaque.memory = IL_READS_MEMORY | IL_WRITES_MEMORY;
    ab_a64_finish_opaque(a, &opaque);
    return true;
}

// ---- Lists of vector registers ----

// Register `which` of the list.
static void move_listed(const A64Translation *a, A64List list, uint32_t which, bool loads) {
    Translation *t = a->t;
    const IlRef base = ab_a64_read_or_sp(a, 5);
    const uint32_t number = ab_a64_bits(a, 0, 5) + which;
    const uint32_t bytes = (uint32_t)list.count * list.size;
    Vector value = loads && list.count ? ab_zero_vector() : ab_a64_read_vector(number);
    if (list.replicates) {
        value = ab_broadcast(
            t, ab_load(t, IL_L, ab_offset(t, base, which * list.size), list.size, false),
            list.size);
        value.lanes[1] = bytes == 16 ? value.lanes[1] : ab_il_small(0);
    }
    // Without interleaving, whole lanes move.
    const bool is_plain = list.structure == 1 && list.count > 0;
    const uint32_t size = is_plain ? 8 : list.size;
    for (uint32_t i = 0; !list.replicates && i < AB_MAX(bytes / size, 1); i++) {
        const IlRef address = ab_offset(
            t, base, is_plain ? which * bytes + i * 8 : (i * list.structure + which) * size);
        if (loads)
            ab_put_element(t, &value, size, list.index + i, ab_load(t, IL_L, address, size, false));
        else
            ab_store(t, address, size, ab_element(t, &value, size, list.index + i));
    }
    if (loads)
        ab_a64_write_vector(a, number, value);
}

static void move_list_opaquely(const A64Translation *a, A64List list, bool loads) {
    Opaque opaque;
    ab_opaque_start(&opaque);
    for (uint32_t i = 0; i < list.registers; i++)
        (loads ? ab_opaque_writes : ab_opaque_reads)(&opaque, ab_a64_vector_variable(a->word + i),
                                                     loads ? A64_LANES
                                                           : list.count * list.size / 8U);
    ab_opaque_accesses(a->t, &opaque, loads ? IL_READS_MEMORY : IL_WRITES_MEMORY,
                       ab_a64_read_or_sp(a, 5), list.bytes);
    ab_a64_finish_opaque(a, &opaque);
}

static bool move_list(A64Translation *a) {
    const A64List list = ab_a64_list(a->word);
    const bool loads = ab_a64_bits(a, 22, 1);
    if (a->t->is_coarse && list.structure > 1 && list.count > 0 && list.size < 8)
        move_list_opaquely(a, list, loads);
    else
        for (uint32_t i = 0; i < list.registers; i++)
            move_listed(a, list, i, loads);
    if (!ab_a64_bits(a, 23, 1))
        return true;
    const IlRef step =
        ab_a64_bits(a, 16, 5) == A64_ZERO_FIELD ? ab_number(a->t, list.bytes) : ab_a64_read(a, 16);
    ab_a64_write_or_sp(a, 5, 8, ab_binary_op(a->t, IL_ADD, IL_L, ab_a64_read_or_sp(a, 5), step));
    return true;
}

// An opaque form's `op` is how many times the size in bits 30-31 it accesses.
// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define SINGLE_FORMS(size, vector, kind, verb, suffix, reg) \
    {size "111" vector "01" kind "xxxxxxxxxxxx xxxxx xxxxx", verb "r" suffix, reg ", [Sn{offset}]", at_offset, 0, FORM_TAKES_LOW_BITS}, \
    {size "111" vector "00" kind "0 xxxxxxxxx 00 xxxxx xxxxx", verb "ur" suffix, reg ", [Sn{indexing}", indexed}, \
    {size "111" vector "00" kind "0 xxxxxxxxx x1 xxxxx xxxxx", verb "r" suffix, reg ", [+Sn{indexing}", indexed}, \
    {size "111" vector "00" kind "1 xxxxx x1x x 10 xxxxx xxxxx", verb "r" suffix, reg ", [Sn, {index}]", at_register}
#define INTEGER_FORMS(size, kind, verb, suffix, reg) \
    SINGLE_FORMS(size, "0", kind, verb, suffix, reg), \
    {size "111000" kind "0 xxxxxxxxx 10 xxxxx xxxxx", verb "tr" suffix, reg ", [Sn{indexing}", indexed}
#define PAIR_FORMS(size, vector, loads, verb, suffix, regs) \
    {size "101" vector "000" loads "xxxxxxx xxxxx xxxxx xxxxx", verb "np" suffix, regs ", [Sn{pair}", pair}, \
    {size "101" vector "010" loads "xxxxxxx xxxxx xxxxx xxxxx", verb "p" suffix, regs ", [Sn{pair}", pair}, \
    {size "101" vector "0x1" loads "xxxxxxx xxxxx xxxxx xxxxx", verb "p" suffix, regs ", [+Sn{pair}", pair}
#define LIST_FORMS(single, rest, name) \
    {"0x00110" single "0" rest "xxxxxxxxxx", name, "{list}, [Sn]", move_list}, \
    {"0x00110" single "1" rest "xxxxxxxxxx", name, "{list}, [+Sn]{step}", move_list}
#define WHOLE_LIST_FORMS(opcode) \
    LIST_FORMS("0", "0 0xxxxx" opcode "xx", "stN"), LIST_FORMS("0", "1 0xxxxx" opcode "xx", "ldN")
#define ATOMIC_FORM(opcode, name) \
    {"xx111000 xx1 xxxxx " opcode " 00 xxxxx xxxxx", name "ALB", "Am, =Ad, [Sn]", NULL, 1, UPDATES}
#define TAG_FORMS(kind, name) \
    {"11011001" kind "1 xxxxxxxxx 10 xxxxx xxxxx", name, "Sd, [Sn{granules}", store_tags}, \
    {"11011001" kind "1 xxxxxxxxx x1 xxxxx xxxxx", name, "Sd, [+Sn{granules}", store_tags}
#define UPDATES (FORM_LOADS | FORM_STORES)

const A64Form ab_a64_memory_forms[] = {
    INTEGER_FORMS("xx", "00", "st", "B", "Ad"),
    INTEGER_FORMS("xx", "01", "ld", "B", "=Ad"),
    INTEGER_FORMS("0x", "10", "ld", "sW", "=Xd"),
    INTEGER_FORMS("10", "10", "ld", "sW", "=Xd"),
    INTEGER_FORMS("0x", "11", "ld", "sW", "=Wd"),
    SINGLE_FORMS("xx", "1", "00", "st", "", "Zdl"),
    SINGLE_FORMS("xx", "1", "01", "ld", "", "=Zdl"),
    SINGLE_FORMS("00", "1", "10", "st", "", "Zdl"),
    SINGLE_FORMS("00", "1", "11", "ld", "", "=Zdl"),
    {"11111001 10 xxxxxxxxxxxx xxxxx xxxxx", "prfm", "#{x0:5}, [Sn{offset}]", prefetch},
    {"11111000 10 0 xxxxxxxxx 00 xxxxx xxxxx", "prfum", "#{x0:5}, [Sn{indexing}", prefetch},
    {"11111000 10 1 xxxxx x1x x 10 xxxxx xxxxx", "prfm", "#{x0:5}, [Sn, {index}]", prefetch},

    {"00011000 xxxxxxxxxxxxxxxxxxx xxxxx", "ldr", "=Wd, {target}", literal},
    {"01011000 xxxxxxxxxxxxxxxxxxx xxxxx", "ldr", "=Xd, {target}", literal},
    {"10011000 xxxxxxxxxxxxxxxxxxx xxxxx", "ldrsw", "=Xd, {target}", literal},
    {"11011000 xxxxxxxxxxxxxxxxxxx xxxxx", "prfm", "#{x0:5}, {target}", prefetch},
    {"0x011100 xxxxxxxxxxxxxxxxxxx xxxxx", "ldr", "=Zdp, {target}", literal},
    {"10011100 xxxxxxxxxxxxxxxxxxx xxxxx", "ldr", "=Zdp, {target}", literal},

    PAIR_FORMS("x0", "0", "0", "st", "", "Rd, Ra"),
    PAIR_FORMS("x0", "0", "1", "ld", "", "=Rd, =Ra"),
    PAIR_FORMS("01", "0", "1", "ld", "sw", "=Xd, =Xa"),
    PAIR_FORMS("0x", "1", "0", "st", "", "Zdp, Zap"),
    PAIR_FORMS("10", "1", "0", "st", "", "Zdp, Zap"),
    PAIR_FORMS("0x", "1", "1", "ld", "", "=Zdp, =Zap"),
    PAIR_FORMS("10", "1", "1", "ld", "", "=Zdp, =Zap"),

    WHOLE_LIST_FORMS("0xx0"),
    WHOLE_LIST_FORMS("0111"),
    WHOLE_LIST_FORMS("10x0"),
    LIST_FORMS("1", "1 xxxxxx 11x0 xx", "ldNr"),
    LIST_FORMS("1", "1 xxxxxx 0xxx xx", "ldN"),
    LIST_FORMS("1", "1 xxxxxx 10xx 0x", "ldN"),
    LIST_FORMS("1", "0 xxxxxx 0xxx xx", "stN"),
    LIST_FORMS("1", "0 xxxxxx 10xx 0x", "stN"),

    {"xx001000 000 xxxxx x xxxxx xxxxx xxxxx", "stOxrB", "=Wm, Ad, [Sn]", NULL, 1, UPDATES},
    {"xx001000 010 xxxxx x xxxxx xxxxx xxxxx", "ldQxrB", "=Ad, [Sn]", NULL, 1, FORM_LOADS},
    {"1x001000 001 xxxxx x xxxxx xxxxx xxxxx", "stOxp", "=Wm, Ad, Aa, [Sn]", NULL, 2, UPDATES},
    {"1x001000 011 xxxxx x xxxxx xxxxx xxxxx", "ldQxp", "=Ad, =Aa, [Sn]", NULL, 2, FORM_LOADS},
    {"xx001000 100 xxxxx 1 xxxxx xxxxx xxxxx", "stlrB", "Ad, [Sn]", ordered, 0, FORM_STORES},
    {"xx001000 110 xxxxx 1 xxxxx xxxxx xxxxx", "ldarB", "=Ad, [Sn]", ordered, 0, FORM_LOADS},
    {"xx111000 101 11111 1 100 00 xxxxx xxxxx", "ldaprB", "=Ad, [Sn]", ordered, 0, FORM_LOADS},
    {"xx011001 000 xxxxxxxxx 00 xxxxx xxxxx", "stlurB", "Ad, [Sn{indexing}", ordered_at_offset},
    {"xx011001 010 xxxxxxxxx 00 xxxxx xxxxx", "ldapurB", "=Ad, [Sn{indexing}", ordered_at_offset},
    {"xx001000 1x1 xxxxx x 11111 xxxxx xxxxx", "casKOB", "+Am, Ad, [Sn]", NULL, 1, UPDATES},
    {"00001000 0x1 xxxx0 x 11111 xxxxx xxxx0", "caspKO", "+Wm, +Wo, Wd, We, [Sn]", NULL, 8, UPDATES},
    {"01001000 0x1 xxxx0 x 11111 xxxxx xxxx0", "caspKO", "+Xm, +Xo, Xd, Xe, [Sn]", NULL, 8, UPDATES},
    ATOMIC_FORM("0000", "ldadd"), ATOMIC_FORM("0001", "ldclr"), ATOMIC_FORM("0010", "ldeor"),
    ATOMIC_FORM("0011", "ldset"), ATOMIC_FORM("0100", "ldsmax"), ATOMIC_FORM("0101", "ldsmin"),
    ATOMIC_FORM("0110", "ldumax"), ATOMIC_FORM("0111", "ldumin"), ATOMIC_FORM("1000", "swp"),

    {"00011001 110 xxxxx 0x00 01 xxxxx xxxxx", "setE", "![+Xd]!, +Xn!, Xm", move_block},
    {"00011001 110 xxxxx 1000 01 xxxxx xxxxx", "setE", "![+Xd]!, +Xn!, Xm", move_block},
    {"00011001 0x0 xxxxx 0000 01 xxxxx xxxxx", "cpyfF", "![+Xd]!, [+Xm]!, +Xn!", move_block},
    {"00011001 100 xxxxx 0000 01 xxxxx xxxxx", "cpyfF", "![+Xd]!, [+Xm]!, +Xn!", move_block},
    {"00011101 0x0 xxxxx 0000 01 xxxxx xxxxx", "cpyF", "![+Xd]!, [+Xm]!, +Xn!", move_block},
    {"00011101 100 xxxxx 0000 01 xxxxx xxxxx", "cpyF", "![+Xd]!, [+Xm]!, +Xn!", move_block},

    {"11011001 011 xxxxxxxxx 00 xxxxx xxxxx", "ldg", "+Xd, [Sn{granules}"},
    TAG_FORMS("00", "stg"), TAG_FORMS("01", "stzg"), TAG_FORMS("10", "st2g"), TAG_FORMS("11", "stz2g"),
    {0},
};
// clang-format on
