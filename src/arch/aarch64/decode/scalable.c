// AArch64's scalable vectors, SVE and SVE2. A vector is modelled by its low 16 bytes, which are all
// that a convention can preserve. Most instructions are known only by the class of their encoding,
// which says what registers they read and write.
#include "arch/aarch64/decode/forms.h"

// The checker follows frames that hold vectors by giving those a length. This one is allowed, and
// no code will have written it as a number.
enum { CHECKED_VECTOR_BYTES = 208, CHECKED_PREDICATE_BYTES = CHECKED_VECTOR_BYTES / 8 };

static bool read_length(A64Translation *a) {
    if (a->t->is_for_checking)
        ab_a64_write(
            a, 0, 8,
            ab_number(a->t, (uint64_t)(ab_a64_signed_field(a->word, 5, 6) * CHECKED_VECTOR_BYTES)));
    return a->t->is_for_checking;
}

static bool add_length(A64Translation *a) {
    const int64_t length = ab_a64_bits(a, 22, 1) ? CHECKED_PREDICATE_BYTES : CHECKED_VECTOR_BYTES;
    if (a->t->is_for_checking)
        ab_a64_write_or_sp(
            a, 0, 8,
            ab_offset(a->t, ab_a64_read_or_sp(a, 16), ab_a64_signed_field(a->word, 5, 6) * length));
    return a->t->is_for_checking;
}

static bool move_whole_vector(A64Translation *a) {
    if (!a->t->is_for_checking)
        return false;
    const int64_t index = ab_a64_signed_field(a->word, 16, 6) * 8 + ab_a64_bits(a, 10, 3);
    const IlRef address = ab_offset(a->t, ab_a64_read_or_sp(a, 5), index * CHECKED_VECTOR_BYTES);
    const Vector value = ab_a64_read_vector(a->word);
    if (a->form->mode & FORM_LOADS)
        ab_a64_write_vector(a, a->word, ab_load_vector(a->t, address, 16));
    else
        ab_store_vector(a->t, address, 16, &value);
    return true;
}

// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define SVE(mode) NULL, 0, FORM_IS_SVE | (mode)
#define WHILE(bits, name) \
    {"00100101 xx1 xxxxx 0000" bits " xxxx", name, "!p{u0:4}.{size}, Wn, Wm", SVE(0)}, \
    {"00100101 xx1 xxxxx 0001" bits " xxxx", name, "!p{u0:4}.{size}, Xn, Xm", SVE(0)}
#define COUNT(bits, name, d) \
    {"00000100 xx1" bits "11111 xxxxx", name "T", d "Xd, all, mul #1+{u16:4}", SVE(0)}
#define CLASS(bits, flags, registers, mode) {bits, "sve", flags "{word}: " registers, SVE(mode)}
#define COMPUTES(bits, registers) CLASS(bits, "", registers, 0)
#define TESTS(bits, registers) CLASS(bits, "!", "p{u0:4}" registers, 0)
#define PREDICATE(bits, registers) CLASS(bits, "", "p{u0:4}" registers, 0)
#define LOADS(bits, registers) CLASS(bits, "", registers, FORM_LOADS)
#define STORES(bits, registers) CLASS(bits, "", registers, FORM_STORES)
#define STRUCTURES(ACCESS, before, after, effect, address) \
    ACCESS(before "01" after, effect "Td5, " effect "Te5, " address), \
    ACCESS(before "10" after, effect "Td5, " effect "Te5, " effect "Tf5, " address), \
    ACCESS(before "11" after, effect "Td5, " effect "Te5, " effect "Tf5, " effect "Tg5, " address)

const A64Form ab_a64_scalable_forms[] = {
    {"00000100 xx10 0000 111000 11111 xxxxx", "cntT", "=Xd", SVE(0)},
    COUNT("0 xxxx 111000", "cnt", "="), COUNT("1 xxxx 111000", "inc", "+"), COUNT("1 xxxx 111001", "dec", "+"),
    {"00000100 101 11111 01010 xxxxxx xxxxx", "rdvl", "=Xd, #{s5:6}", read_length, 0, FORM_IS_SVE},
    {"00000100 001 xxxxx 01010 xxxxxx xxxxx", "addvl", "=Sd, Sm, #{s5:6}", add_length, 0, FORM_IS_SVE},
    {"00000100 011 xxxxx 01010 xxxxxx xxxxx", "addpl", "=Sd, Sm, #{s5:6}", add_length, 0, FORM_IS_SVE},
    {"00100101 xx 011000 111000 11111 0 xxxx", "ptrue", "p{u0:4}.{size}", SVE(0)},
    WHILE("01 xxxxx 0", "whilelt"), WHILE("01 xxxxx 1", "whilele"),
    WHILE("11 xxxxx 0", "whilelo"), WHILE("11 xxxxx 1", "whilels"),
    {"00000101 11 100000 001110 xxxxx xxxxx", "mov", "=Tdt, Sn", SVE(0)},
    {"00000101 xx 100000 001110 xxxxx xxxxx", "mov", "=Tdt, Wn", SVE(0)},
    {"1010010 0000 00000 101 xxx xxxxx xxxxx", "ld1b", "{=Td0}, p{u10:3}/z, [Sn]", SVE(FORM_LOADS)},
    {"1010010 0000 0xxxx 101 xxx xxxxx xxxxx", "ld1b", "{=Td0}, p{u10:3}/z, [Sn, #{s16:4}, mul vl]", SVE(FORM_LOADS)},
    {"1010010 0000 xxxxx 010 xxx xxxxx xxxxx", "ld1b", "{=Td0}, p{u10:3}/z, [Sn, Xm]", SVE(FORM_LOADS)},
    {"1110010 0000 00000 111 xxx xxxxx xxxxx", "st1b", "{Td0}, p{u10:3}, [Sn]", SVE(FORM_STORES)},
    {"1110010 0000 0xxxx 111 xxx xxxxx xxxxx", "st1b", "{Td0}, p{u10:3}, [Sn, #{s16:4}, mul vl]", SVE(FORM_STORES)},
    {"1110010 0000 xxxxx 010 xxx xxxxx xxxxx", "st1b", "{Td0}, p{u10:3}, [Sn, Xm]", SVE(FORM_STORES)},

    // Arithmetic on integers, and counts of elements
    COMPUTES("00000100 xx0 xxxxx x1x xxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("00000100 xx0 10xx1 001 xxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000100 xx0 xxxxx 001 xxx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000100 xx0 0xxxx 100 xxx xxxxx xxxxx", "+Td5"),
    COMPUTES("00000100 xx0 xxxxx xxx xxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000100 xx1 xxxxx 001101 xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000100 xx1 xxxxx 00111x xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("00000100 xx1 xxxxx 010000 xxxxx xxxxx", "=Td5"),
    COMPUTES("00000100 xx1 xxxxx 010001 xxxxx xxxxx", "=Td5, Xn"),
    COMPUTES("00000100 xx1 xxxxx 010010 xxxxx xxxxx", "=Td5, Xm"),
    COMPUTES("00000100 xx1 xxxxx 010011 xxxxx xxxxx", "=Td5, Xn, Xm"),
    COMPUTES("00000100 0x1 xxxxx 01011x xxxxx xxxxx", "=Sd, Sm"),
    COMPUTES("00000100 1x1 xxxxx 01011x xxxxx xxxxx", "=Xd"),
    COMPUTES("00000100 xx1 xxxxx 1001xx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000100 xx1 xxxxx 10111x xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000100 xx1 xxxxx 1100xx xxxxx xxxxx", "+Td5"),
    COMPUTES("00000100 xx1 0xxxx 1110xx xxxxx xxxxx", "=Xd"),
    COMPUTES("00000100 xx1 xxxxx 111xxx xxxxx xxxxx", "+Xd"),
    COMPUTES("00000100 xx1 xxxxx xxxxxx xxxxx xxxxx", "=Td5, Tn5, Tm5"),

    // Immediates and permutations
    COMPUTES("00000101 110 00xxx xxxxxx xxxxx xxxxx", "=Td5"),
    COMPUTES("00000101 xx0 1xxxx 00xxxx xxxxx xxxxx", "=Td5"),
    COMPUTES("00000101 xx0 xxxxx xxxxxx xxxxx xxxxx", "+Td5"),
    COMPUTES("00000101 001 xxxxx 000xxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000101 011 xxxxx 000xxx xxxxx xxxxx", "=Td5, Tn5, Tp5"),
    COMPUTES("00000101 xx1 xxxxx 001000 xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000101 xx1 xxxxx 001010 xxxxx xxxxx", "=Td5, Tn5, Tp5, Tm5"),
    COMPUTES("00000101 xx1 xxxxx 001011 xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("00000101 xx1 00100 001110 xxxxx xxxxx", "+Td5, Xn"),
    COMPUTES("00000101 xx1 10100 001110 xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000101 xx1 xxxxx 001110 xxxxx xxxxx", "=Td5, Tn5"),
    PREDICATE("00000101 xx1 xxxxx 010xxx xxxxx xxxxx", ""),
    COMPUTES("00000101 xx1 0000x 101xxx xxxxx xxxxx", "=Xd, Tn5"),
    COMPUTES("00000101 xx1 01000 101xxx xxxxx xxxxx", "+Td5, Sn"),
    COMPUTES("00000101 xx1 1000x 101xxx xxxxx xxxxx", "+Xd, Tn5"),
    COMPUTES("00000101 xx1 01101 100xxx xxxxx xxxxx", "=Td5, Tn5, Tp5"),
    COMPUTES("00000101 xx1 00001 100xxx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000101 xx1 0001x 100xxx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("00000101 xx1 xxxxx 100xxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("00000101 xx1 xxxxx xxxxxx xxxxx xxxxx", "=Td5, Tn5, Tm5"),

    // Comparisons and predicates
    TESTS("00100100 xx0 xxxxx xxxxxx xxxxx xxxxx", ", Tn5, Tm5"),
    TESTS("00100100 xx1 xxxxx xxxxxx xxxxx xxxxx", ", Tn5"),
    TESTS("00100101 xx0 xxxxx x0xxxx xxxxx xxxxx", ", Tn5"),
    TESTS("00100101 xx0 11001 1110xx xxxxx xxxxx", ""),
    TESTS("00100101 xx0 11001 1100xx xxxxx xxxxx", ""),
    PREDICATE("00100101 xx0 11000 1110xx xxxxx xxxxx", ""),
    TESTS("00100101 x10 xxxxx x1xxxx xxxxx xxxxx", ""),
    PREDICATE("00100101 x00 xxxxx x1xxxx xxxxx xxxxx", ""),
    TESTS("00100101 xx1 xxxxx 00xxxx xxxxx xxxxx", ", Xn, Xm"),
    COMPUTES("00100101 xx1 00xxx 10xxxx xxxxx xxxxx", "=Xd"),
    COMPUTES("00100101 xx1 01xxx 10000x xxxxx xxxxx", "+Td5"),
    COMPUTES("00100101 xx1 01xxx 10001x xxxxx xxxxx", "+Xd"),
    PREDICATE("00100101 xx1 01xxx 1001xx xxxxx xxxxx", ""),
    COMPUTES("00100101 xx1 11xxx 11xxxx xxxxx xxxxx", "=Td5"),
    COMPUTES("00100101 xx1 xxxxx 11xxxx xxxxx xxxxx", "+Td5"),

    // SVE2's arithmetic. An indexed operand has a shorter field, to make room for its index.
    COMPUTES("01000100 xx0 xxxxx 10xxxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000100 xx0 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("01000100 111 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5, Tq5"),
    COMPUTES("01000100 xx1 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5, Tr5"),
    COMPUTES("01000101 xx0 xxxxx 1010xx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("01000101 xx0 xxxxx 11011x xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx0 xxxxx 1110xx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx0 xxxxx 11110x xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx0 xxxxx 0xxxxx xxxxx xxxxx", "=Td5, Tn5, Tm5"),
    COMPUTES("01000101 xx0 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    TESTS("01000101 xx1 xxxxx 100xxx xxxxx xxxxx", ", Tn5, Tm5"),
    COMPUTES("01000101 xx1 xxxxx 00xxxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx1 xxxxx 010xxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx1 xxx0x 1110xx xxxxx xxxxx", "+Td5"),
    COMPUTES("01000101 xx1 xxx1x 1110xx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01000101 xx1 xxxxx 011xxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("01000101 xx1 xxxxx xxxxxx xxxxx xxxxx", "=Td5, Tn5, Tm5"),

    // Floating point
    COMPUTES("01100100 xx0 xxxxx 0xxxxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("01100100 xx0 xxxxx 1xxxxx xxxxx xxxxx", "+Td5, Tn5"),
    COMPUTES("01100100 111 xxxxx 00xxxx xxxxx xxxxx", "+Td5, Tn5, Tq5"),
    COMPUTES("01100100 xx1 xxxxx 0xxxxx xxxxx xxxxx", "+Td5, Tn5, Tr5"),
    COMPUTES("01100100 xx1 xxxxx 1xxxxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    COMPUTES("01100101 xx1 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5, Tm5"),
    PREDICATE("01100101 xx0 xxxxx x1xxxx xxxxx xxxxx", ", Tn5, Tm5"),
    COMPUTES("01100101 xx0 xxxxx 000xxx xxxxx xxxxx", "=Td5, Tn5, Tm5"),
    PREDICATE("01100101 xx0 100xx 001xxx xxxxx xxxxx", ", Tn5"),
    COMPUTES("01100101 xx0 0xxxx 001xxx xxxxx xxxxx", "=Td5, Tn5"),
    COMPUTES("01100101 xx0 11xxx 100xxx xxxxx xxxxx", "+Td5"),
    COMPUTES("01100101 xx0 xxxxx xxxxxx xxxxx xxxxx", "+Td5, Tn5"),

    // Loads. A prefetch does nothing.
    LOADS("1000010 110 xxxxxx 000 xxx xxxxx xxxxx", "p{u0:4}, [Sn]"),
    {"1000010 110 xxxxxx 010 xxx xxxxx xxxxx", "sve", "{word}: =Td5, [Sn]", move_whole_vector, 0, FORM_IS_SVE | FORM_LOADS},
    COMPUTES("1x00010 00x1 xxxxx 0xx xxx xxxxx xxxxx", "Sn, Tm5"),
    COMPUTES("1100010 0011 xxxxx 1xx xxx xxxxx xxxxx", "Sn, Tm5"),
    COMPUTES("1000010 111x xxxxx 0xx xxx xxxxx xxxxx", "Sn"),
    COMPUTES("1000010 xx00 xxxxx 110 xxx xxxxx xxxxx", "Sn, Xm"),
    COMPUTES("1x00010 xx00 xxxxx 111 xxx xxxxx xxxxx", "Tn5"),
    LOADS("1x00010 xx00 xxxxx 1xx xxx xxxxx xxxxx", "=Td5, [Tn5, Xm]"),
    LOADS("1x00010 xx01 xxxxx 1xx xxx xxxxx xxxxx", "=Td5, [Tn5]"),
    LOADS("1000010 xx1x xxxxx 1xx xxx xxxxx xxxxx", "=Td5, [Sn]"),
    LOADS("1x00010 xxxx xxxxx xxx xxx xxxxx xxxxx", "=Td5, [Sn, Tm5]"),
    STRUCTURES(LOADS, "1010010 xx", "xxxxx 110 xxx xxxxx xxxxx", "=", "[Sn, Xm]"),
    STRUCTURES(LOADS, "1010010 xx", "0xxxx 111 xxx xxxxx xxxxx", "=", "[Sn]"),
    LOADS("1010010 xxxx xxxxx x01 xxx xxxxx xxxxx", "=Td5, [Sn]"),
    LOADS("1010010 xxxx xxxxx 111 xxx xxxxx xxxxx", "=Td5, [Sn]"),
    LOADS("1010010 xxxx xxxxx xxx xxx xxxxx xxxxx", "=Td5, [Sn, Xm]"),

    // Stores
    STORES("1110010 110 xxxxxx 000 xxx xxxxx xxxxx", "[Sn]"),
    {"1110010 110 xxxxxx 010 xxx xxxxx xxxxx", "sve", "{word}: Td5, [Sn]", move_whole_vector, 0, FORM_IS_SVE | FORM_STORES},
    STRUCTURES(STORES, "1110010 xx", "xxxxx 011 xxx xxxxx xxxxx", "", "[Sn, Xm]"),
    STRUCTURES(STORES, "1110010 xx", "1xxxx 111 xxx xxxxx xxxxx", "", "[Sn]"),
    STORES("1110010 xxxx xxxxx 001 xxx xxxxx xxxxx", "Td5, [Tn5, Xm]"),
    STORES("1110010 xxxx xxxxx 01x xxx xxxxx xxxxx", "Td5, [Sn, Xm]"),
    STORES("1110010 xx1x xxxxx 101 xxx xxxxx xxxxx", "Td5, [Tn5]"),
    STORES("1110010 xxxx xxxxx 111 xxx xxxxx xxxxx", "Td5, [Sn]"),
    STORES("1110010 xxxx xxxxx 1xx xxx xxxxx xxxxx", "Td5, [Sn, Tm5]"),
    {0},
};
// clang-format on
