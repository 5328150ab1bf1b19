// The forms of AArch64's vector and cryptographic instructions, and of the few of SVE's that the C
// library uses.
#include "arch/aarch64/decode/forms.h"

// A form leaves out the fields that it does not use.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
// Each group takes bits 29 and 28, and an opcode.
#define THREE(us, size, opcode) "0x" us "1110" size "1 xxxxx" opcode "1 xxxxx xxxxx"
#define EXTRA(us, size, opcode) "0x" us "1110" size "0 xxxxx" opcode "1 xxxxx xxxxx"
#define TWO(us, size, opcode) "0x" us "1110" size "10000" opcode "10 xxxxx xxxxx"
#define ALL(us, size, opcode) "0x" us "1110" size "11000" opcode "10 xxxxx xxxxx"
#define MIXED(us, opcode) "0x" us "1110 xx1 xxxxx" opcode "00 xxxxx xxxxx"
#define SHIFTING(us, opcode) "0x" us "11110 xxxxxxx" opcode "1 xxxxx xxxxx"
#define INDEXED(us, size, opcode) "0x" us "1111" size "xxxxxx" opcode "x0 xxxxx xxxxx"
#define COPY(q, op, kind) "0" q op "01110000 xxxxx 0" kind "1 xxxxx xxxxx"
#define FILL(q, op, mode) "0" q op "0111100000 xxx" mode "01 xxxxx xxxxx"
#define PERMUTE(opcode, name) {"0x001110 xx0 xxxxx 0" opcode "10 xxxxx xxxxx", name, "=Vdt, Vnt, Vmt", ab_a64_permute}

// Each gives the bits, the name and the template. `d` is the effect on the destination.
#define SAME(us, opcode, name, d) THREE(us, "xx", opcode), name, d "Vdt, Vnt, Vmt"
#define BITWISE(u, size, name, d) {THREE(u "0", size, "00011"), name, d "Vd0, Vn0, Vm0", ab_a64_bitwise}
#define UNARY(us, opcode, name, d) TWO(us, "xx", opcode), name, d "Vdt, Vnt"
#define WITH_ZERO(us, opcode, name) TWO(us, "xx", opcode), name, "=Vdt, Vnt, #0"
#define NARROW(us, opcode, name) TWO(us, "xx", opcode), name "%", "=Vdt, Unw"
#define LONG(us, opcode, name, d) MIXED(us, opcode), name "%", d "Udw, Vnt, Vmt"
#define WIDE(opcode, name) MIXED("x0", opcode), name "%", "=Udw, Unw, Vmt"
#define HIGH(us, opcode, name) MIXED(us, opcode), name "%", "=Vdt, Unw, Umw"
#define RIGHT(us, opcode, name, d) SHIFTING(us, opcode), name, d "Vdi, Vni, #{right}"
#define LEFT(us, opcode, name, d) SHIFTING(us, opcode), name, d "Vdi, Vni, #{left}"
#define RIGHT_NARROW(us, opcode, name) SHIFTING(us, opcode), name "%", "=Vdi, Unj, #{right}"
#define BY_ELEMENT(us, opcode, name, d) INDEXED(us, "xx", opcode), name, d "Vdt, Vnt, Imt"
#define LONG_BY_ELEMENT(us, opcode, name, d) INDEXED(us, "xx", opcode), name "%", d "Udw, Vnt, Imt"
#define CRYPTO(size, opcode) "01001110" size "10100" opcode "10 xxxxx xxxxx"
#define SHA_TWO(opcode) "01011110 00 10100" opcode "10 xxxxx xxxxx"
#define SHA_THREE(opcode) "01011110 000 xxxxx 0" opcode "00 xxxxx xxxxx"
#define LATER_CRYPTO(kind, opcode) "11001110" kind "xxxxx" opcode "xxxxx xxxxx"

// These also make the form for half precision. `a` is bit 23.
#define FLOAT_SAME(us, a, opcode, name, d, ...) \
    {EXTRA(us, a "1", "00" opcode), name, d "Vd1, Vn1, Vm1"}, \
    {THREE(us, a "x", "11" opcode), name, d "Vdf, Vnf, Vmf", __VA_ARGS__}
#define FLOAT_TWO(us, a, opcode, name, rest, ...) \
    {"0x" us "1110" a "111100" opcode "10 xxxxx xxxxx", name, "=Vd1, Vn1" rest}, \
    {TWO(us, a "x", opcode), name, "=Vdf, Vnf" rest, __VA_ARGS__}
#define FLOAT_BY_ELEMENT(us, opcode, name, d, ...) \
    {INDEXED(us, "00", opcode), name, d "Vd1, Vn1, Im1"}, \
    {INDEXED(us, "1x", opcode), name, d "Vdf, Vnf, Imf", __VA_ARGS__}
#define FLOAT_ALL(a, opcode, name) \
    {ALL("00", a "0", opcode), name "v", "=Zd1, Vn1"}, {ALL("10", a "0", opcode), name "v", "=Zd2, Vn2"}, \
    {ALL("11", a "x", opcode), name "p", "=Zdf, Dnf"}

#define EACH(op) ab_a64_elementwise, op
#define EACH_FLOAT(op) ab_a64_elementwise, op, FORM_FLOATS

const A64Form ab_a64_vector_forms[] = {
    {COPY("x", "0", "0000"), "dup", "=Vdc, Enc", ab_a64_copy},
    {"01011110000 xxxxx 000001 xxxxx xxxxx", "mov", "=Zdc, Enc", ab_a64_copy},
    {"0x001110000 x1000 000011 xxxxx xxxxx", "dup", "=Vdc, Xn", ab_a64_copy},
    {COPY("x", "0", "0001"), "dup", "=Vdc, Wn", ab_a64_copy},
    {"01001110000 x1000 000111 xxxxx xxxxx", "mov", "=Edc, Xn", ab_a64_copy},
    {COPY("1", "0", "0011"), "mov", "=Edc, Wn", ab_a64_copy},
    {COPY("1", "1", "xxxx"), "mov", "=Edc, Gnc", ab_a64_copy},
    {COPY("0", "0", "0101"), "smov", "=Wd, Enc", ab_a64_copy, 0, FORM_SIGNED},
    {COPY("1", "0", "0101"), "smov", "=Xd, Enc", ab_a64_copy, 0, FORM_SIGNED},
    {COPY("0", "0", "0111"), "umov", "=Wd, Enc", ab_a64_copy},
    {COPY("1", "0", "0111"), "umov", "=Xd, Enc", ab_a64_copy},

    {FILL("x", "0", "0xx0"), "movi", "=Vd2, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "0", "10x0"), "movi", "=Vd1, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "0", "110x"), "movi", "=Vd2, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "0", "1110"), "movi", "=Vd0, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("0", "1", "1110"), "movi", "=Zd3, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("1", "1", "1110"), "movi", "=Vd3, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "1", "0xx0"), "mvni", "=Vd2, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "1", "10x0"), "mvni", "=Vd1, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "1", "110x"), "mvni", "=Vd2, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("x", "0", "0xx1"), "orr", "+Vd2, #{vector}", ab_a64_fill, IL_OR},
    {FILL("x", "0", "10x1"), "orr", "+Vd1, #{vector}", ab_a64_fill, IL_OR},
    {FILL("x", "1", "0xx1"), "bic", "+Vd2, #{vector}", ab_a64_fill, IL_AND},
    {FILL("x", "1", "10x1"), "bic", "+Vd1, #{vector}", ab_a64_fill, IL_AND},
    {FILL("x", "0", "1111"), "fmov", "=Vd2, #{vector}", ab_a64_fill, IL_COPY},
    {FILL("1", "1", "1111"), "fmov", "=Vd3, #{vector}", ab_a64_fill, IL_COPY},
    {"0x00111100000 xxx 111111 xxxxx xxxxx", "fmov", "=Vd1, #{vector}"},

    PERMUTE("001", "uzp1"), PERMUTE("010", "trn1"), PERMUTE("011", "zip1"),
    PERMUTE("101", "uzp2"), PERMUTE("110", "trn2"), PERMUTE("111", "zip2"),
    {"0x101110 000 xxxxx 0 xxxx 0 xxxxx xxxxx", "ext", "=Vd0, Vn0, Vm0, #{u11:4}", ab_a64_slide},
    {"0x001110 000 xxxxx 0 xx 000 xxxxx xxxxx", "tbl", "=Vd0, {table}, Vm0", ab_a64_look_up},
    {"0x001110 000 xxxxx 0 xx 100 xxxxx xxxxx", "tbx", "+Vd0, {table}, Vm0", ab_a64_look_up},

    BITWISE("0", "00", "and", "="), BITWISE("0", "01", "bic", "="), BITWISE("0", "10", "orr", "="),
    BITWISE("0", "11", "orn", "="), BITWISE("1", "00", "eor", "="), BITWISE("1", "01", "bsl", "+"),
    BITWISE("1", "10", "bit", "+"), BITWISE("1", "11", "bif", "+"),
    {SAME("x0", "00000", "Uhadd", "="), EACH(ELEMENT_HALF_SUM)},
    {SAME("x0", "00010", "Urhadd", "="), EACH(ELEMENT_ROUNDED_HALF_SUM)},
    {SAME("xs", "00001", "Uqadd", "="), EACH(ELEMENT_SATURATED_SUM)},
    {SAME("xs", "00101", "Uqsub", "="), EACH(ELEMENT_SATURATED_DIFFERENCE)},
    {SAME("xs", "01000", "Ushl", "="), EACH(A64_SHIFT)},
    {SAME("x0", "00100", "Uhsub", "=")},
    {SAME("xs", "01001", "Uqshl", "=")}, {SAME("xs", "01010", "Urshl", "=")}, {SAME("xs", "01011", "Uqrshl", "=")},
    {SAME("10", "10011", "pmul", "=")}, {SAME("0s", "10110", "sqdmulh", "=")}, {SAME("1s", "10110", "sqrdmulh", "=")},
    {SAME("0s", "00110", "cmgt", "="), EACH(IL_CSGT)},
    {SAME("1s", "00110", "cmhi", "="), EACH(IL_CSGT)},
    {SAME("0s", "00111", "cmge", "="), EACH(IL_CSGE)},
    {SAME("1s", "00111", "cmhs", "="), EACH(IL_CSGE)},
    {SAME("x0", "01100", "Umax", "="), EACH(IL_CSGT), FORM_CHOOSES},
    {SAME("x0", "01101", "Umin", "="), EACH(IL_CSLT), FORM_CHOOSES},
    {SAME("x0", "01110", "Uabd", "="), EACH(ELEMENT_DISTANCE)},
    {SAME("x0", "01111", "Uaba", "+"), EACH(ELEMENT_DISTANCE), FORM_ADDS},
    {SAME("0s", "10000", "add", "="), EACH(IL_ADD)},
    {SAME("1s", "10000", "sub", "="), EACH(IL_SUB)},
    {SAME("0s", "10001", "cmtst", "="), EACH(A64_COMMON_BITS)},
    {SAME("1s", "10001", "cmeq", "="), EACH(IL_CEQ)},
    {SAME("00", "10010", "mla", "+"), EACH(IL_MUL), FORM_ADDS},
    {SAME("10", "10010", "mls", "+"), EACH(IL_MUL), FORM_SUBTRACTS},
    {SAME("00", "10011", "mul", "="), EACH(IL_MUL)},
    {SAME("x0", "10100", "Umaxp", "="), ab_a64_pairwise, IL_CSGT, FORM_CHOOSES},
    {SAME("x0", "10101", "Uminp", "="), ab_a64_pairwise, IL_CSLT, FORM_CHOOSES},
    {SAME("00", "10111", "addp", "="), ab_a64_pairwise, IL_ADD},
    {EXTRA("1s", "xx", "10000"), "sqrdmlah", "+Vdt, Vnt, Vmt"},
    {EXTRA("1s", "xx", "10001"), "sqrdmlsh", "+Vdt, Vnt, Vmt"},
    {EXTRA("x0", "10", "10010"), "Udot", "+Vd2, Vn0, Vm0"},
    {EXTRA("00", "10", "10011"), "usdot", "+Vd2, Vn0, Vm0"},
    {EXTRA("x0", "10", "10100"), "Ummla", "+Ud2, Un0, Um0"},
    {EXTRA("00", "10", "10101"), "usmmla", "+Ud2, Un0, Um0"},
    {EXTRA("10", "01", "11111"), "bfdot", "+Vd2, Vn1, Vm1"},
    {EXTRA("10", "01", "11101"), "bfmmla", "+Ud2, Un1, Um1"},
    {EXTRA("10", "xx", "110xx"), "fcmla", "+Vdt, Vnt, Vmt, #90*{u11:2}"},
    {EXTRA("10", "xx", "11100"), "fcadd", "=Vdt, Vnt, Vmt, #90"},
    {EXTRA("10", "xx", "11110"), "fcadd", "=Vdt, Vnt, Vmt, #270"},

    FLOAT_SAME("00", "0", "000", "fmaxnm", "=", EACH_FLOAT(A64_GREATER_NUMBER)),
    FLOAT_SAME("00", "1", "000", "fminnm", "=", EACH_FLOAT(A64_LESSER_NUMBER)),
    FLOAT_SAME("00", "0", "110", "fmax", "=", NULL), FLOAT_SAME("00", "1", "110", "fmin", "=", NULL),
    FLOAT_SAME("10", "0", "000", "fmaxnmp", "=", NULL), FLOAT_SAME("10", "1", "000", "fminnmp", "=", NULL),
    FLOAT_SAME("10", "0", "110", "fmaxp", "=", NULL), FLOAT_SAME("10", "1", "110", "fminp", "=", NULL),
    FLOAT_SAME("0s", "0", "111", "frecps", "=", NULL), FLOAT_SAME("0s", "1", "111", "frsqrts", "=", NULL),
    FLOAT_SAME("1s", "0", "101", "facge", "=", NULL), FLOAT_SAME("1s", "1", "101", "facgt", "=", NULL),
    FLOAT_SAME("0s", "0", "011", "fmulx", "=", NULL),
    FLOAT_SAME("00", "0", "001", "fmla", "+", EACH_FLOAT(IL_MUL) | FORM_ADDS),
    FLOAT_SAME("00", "1", "001", "fmls", "+", EACH_FLOAT(IL_MUL) | FORM_SUBTRACTS),
    FLOAT_SAME("00", "0", "010", "fadd", "=", EACH_FLOAT(IL_ADD)),
    FLOAT_SAME("00", "1", "010", "fsub", "=", EACH_FLOAT(IL_SUB)),
    FLOAT_SAME("10", "0", "011", "fmul", "=", EACH_FLOAT(IL_MUL)),
    FLOAT_SAME("10", "0", "111", "fdiv", "=", EACH_FLOAT(IL_DIV)),
    FLOAT_SAME("1s", "1", "010", "fabd", "=", EACH_FLOAT(ELEMENT_DISTANCE)),
    FLOAT_SAME("0s", "0", "100", "fcmeq", "=", EACH_FLOAT(IL_FEQ)),
    FLOAT_SAME("1s", "0", "100", "fcmge", "=", EACH_FLOAT(IL_FGE)),
    FLOAT_SAME("1s", "1", "100", "fcmgt", "=", EACH_FLOAT(IL_FGT)),
    FLOAT_SAME("10", "0", "010", "faddp", "=", ab_a64_pairwise, IL_ADD, FORM_FLOATS),

    {UNARY("00", "00000", "rev64", "="), ab_a64_reverse, 8},
    {UNARY("10", "00000", "rev32", "="), ab_a64_reverse, 4},
    {UNARY("00", "00001", "rev16", "="), ab_a64_reverse, 2},
    {TWO("x0", "xx", "00010"), "Uaddlp", "=Vdw, Vnt", ab_a64_pairwise, IL_ADD},
    {TWO("x0", "xx", "00110"), "Uadalp", "+Vdw, Vnt", ab_a64_pairwise, IL_ADD, FORM_ADDS},
    {TWO("00", "00", "00101"), "cnt", "=Vd0, Vn0", EACH(IL_POPCNT)},
    {TWO("10", "00", "00101"), "mvn", "=Vd0, Vn0", ab_a64_bitwise, IL_XOR},
    {TWO("10", "01", "00101"), "rbit", "=Vd0, Vn0"},
    {UNARY("0s", "00011", "suqadd", "+")}, {UNARY("1s", "00011", "usqadd", "+")},
    {UNARY("00", "00100", "cls", "=")},
    {UNARY("10", "00100", "clz", "="), EACH(A64_LEADING_ZEROS)},
    {UNARY("0s", "00111", "sqabs", "=")}, {UNARY("1s", "00111", "sqneg", "=")},
    {UNARY("0s", "01011", "abs", "="), EACH(A64_ABSOLUTE)},
    {UNARY("1s", "01011", "neg", "="), EACH(IL_NEG)},
    {WITH_ZERO("0s", "01000", "cmgt"), EACH(IL_CSGT)},
    {WITH_ZERO("1s", "01000", "cmge"), EACH(IL_CSGE), FORM_SIGNED},
    {WITH_ZERO("0s", "01001", "cmeq"), EACH(IL_CEQ)},
    {WITH_ZERO("1s", "01001", "cmle"), EACH(IL_CSLE), FORM_SIGNED},
    {WITH_ZERO("0s", "01010", "cmlt"), EACH(IL_CSLT)},
    {NARROW("00", "10010", "xtn"), EACH(IL_COPY)},
    {NARROW("1s", "10010", "sqxtun"), EACH(A64_SATURATE), FORM_SIGNED},
    {NARROW("xs", "10100", "Uqxtn"), EACH(A64_SATURATE)},
    {TWO("10", "00", "10011"), "shll%", "=Udw, Vnt, #8"},
    {TWO("10", "01", "10011"), "shll%", "=Udw, Vnt, #16"},
    {TWO("10", "10", "10011"), "shll%", "=Udw, Vnt, #32"},
    {TWO("00", "0x", "10110"), "fcvtn%", "=Vdg, Unf", EACH_FLOAT(A64_PRECISION)},
    {TWO("00", "0x", "10111"), "fcvtl%", "=Udf, Vng", EACH_FLOAT(A64_PRECISION)},
    {TWO("1s", "01", "10110"), "fcvtxn%", "=Vdg, Unf"},
    {TWO("00", "10", "10110"), "bfcvtn%", "=Vd1, Un2"},
    {TWO("00", "10", "11100"), "urecpe", "=Vd2, Vn2"}, {TWO("10", "10", "11100"), "ursqrte", "=Vd2, Vn2"},
    FLOAT_TWO("00", "0", "11000", "frintn", "", EACH_FLOAT(A64_ROUND + ROUND_TO_EVEN)),
    FLOAT_TWO("00", "0", "11001", "frintm", "", EACH_FLOAT(A64_ROUND + ROUND_DOWN)),
    FLOAT_TWO("00", "1", "11000", "frintp", "", EACH_FLOAT(A64_ROUND + ROUND_UP)),
    FLOAT_TWO("00", "1", "11001", "frintz", "", EACH_FLOAT(A64_ROUND + ROUND_TO_ZERO)),
    FLOAT_TWO("10", "0", "11000", "frinta", "", EACH_FLOAT(A64_ROUND + ROUND_HALF_AWAY)),
    FLOAT_TWO("10", "0", "11001", "frintx", "", EACH_FLOAT(A64_ROUND + ROUND_TO_EVEN)),
    FLOAT_TWO("10", "1", "11001", "frinti", "", EACH_FLOAT(A64_ROUND + ROUND_TO_EVEN)),
    FLOAT_TWO("xs", "0", "11010", "fcvtnU", "", NULL),
    FLOAT_TWO("xs", "0", "11011", "fcvtmU", "", NULL), FLOAT_TWO("xs", "0", "11100", "fcvtaU", "", NULL),
    FLOAT_TWO("xs", "1", "11010", "fcvtpU", "", NULL), FLOAT_TWO("0s", "1", "11101", "frecpe", "", NULL),
    FLOAT_TWO("1s", "1", "11101", "frsqrte", "", NULL), FLOAT_TWO("0s", "1", "11111", "frecpx", "", NULL),
    FLOAT_TWO("xs", "1", "11011", "fcvtzU", "", EACH_FLOAT(A64_TO_INTEGER)),
    FLOAT_TWO("xs", "0", "11101", "Ucvtf", "", EACH_FLOAT(A64_TO_FLOAT)),
    FLOAT_TWO("00", "1", "01111", "fabs", "", EACH_FLOAT(A64_ABSOLUTE)),
    FLOAT_TWO("10", "1", "01111", "fneg", "", EACH_FLOAT(IL_NEG)),
    FLOAT_TWO("10", "1", "11111", "fsqrt", "", EACH_FLOAT(IL_SQRT)),
    FLOAT_TWO("0s", "1", "01100", "fcmgt", ", #0.0", EACH_FLOAT(IL_FGT)),
    FLOAT_TWO("1s", "1", "01100", "fcmge", ", #0.0", EACH_FLOAT(IL_FGE)),
    FLOAT_TWO("0s", "1", "01101", "fcmeq", ", #0.0", EACH_FLOAT(IL_FEQ)),
    FLOAT_TWO("1s", "1", "01101", "fcmle", ", #0.0", EACH_FLOAT(IL_FLE)),
    FLOAT_TWO("0s", "1", "01110", "fcmlt", ", #0.0", EACH_FLOAT(IL_FLT)),

    {ALL("x0", "xx", "00011"), "Uaddlv", "=Zdw, Vnt", ab_a64_across, IL_ADD},
    {ALL("x0", "xx", "01010"), "Umaxv", "=Zdt, Vnt", ab_a64_across, IL_CSGT, FORM_CHOOSES},
    {ALL("x0", "xx", "11010"), "Uminv", "=Zdt, Vnt", ab_a64_across, IL_CSLT, FORM_CHOOSES},
    {ALL("00", "xx", "11011"), "addv", "=Zdt, Vnt", ab_a64_across, IL_ADD},
    {"01011110 11 11000 11011 10 xxxxx xxxxx", "addp", "=Zd3, Dn3", ab_a64_across, IL_ADD},
    {"01111110 0x 11000 01101 10 xxxxx xxxxx", "faddp", "=Zdf, Dnf", ab_a64_across, IL_ADD, FORM_FLOATS},
    FLOAT_ALL("0", "01100", "fmaxnm"), FLOAT_ALL("1", "01100", "fminnm"),
    FLOAT_ALL("0", "01111", "fmax"), FLOAT_ALL("1", "01111", "fmin"),

    {LONG("x0", "0000", "Uaddl", "="), EACH(IL_ADD)},
    {LONG("x0", "0010", "Usubl", "="), EACH(IL_SUB)},
    {WIDE("0001", "Uaddw"), EACH(IL_ADD)},
    {WIDE("0011", "Usubw"), EACH(IL_SUB)},
    {LONG("x0", "0101", "Uabal", "+"), EACH(ELEMENT_DISTANCE), FORM_ADDS},
    {LONG("x0", "0111", "Uabdl", "="), EACH(ELEMENT_DISTANCE)},
    {LONG("x0", "1000", "Umlal", "+"), EACH(IL_MUL), FORM_ADDS},
    {LONG("x0", "1010", "Umlsl", "+"), EACH(IL_MUL), FORM_SUBTRACTS},
    {LONG("x0", "1100", "Umull", "="), EACH(IL_MUL)},
    {LONG("0s", "1001", "sqdmlal", "+")}, {LONG("0s", "1011", "sqdmlsl", "+")},
    {LONG("0s", "1101", "sqdmull", "=")}, {LONG("00", "1110", "pmull", "=")},
    {HIGH("00", "0100", "addhn"), EACH(A64_HIGH_HALF)}, {HIGH("10", "0100", "raddhn"), EACH(A64_HIGH_HALF)},
    {HIGH("00", "0110", "subhn"), EACH(A64_HIGH_HALF)}, {HIGH("10", "0110", "rsubhn"), EACH(A64_HIGH_HALF)},

    {RIGHT("xs", "00000", "Ushr", "="), EACH(IL_SHR)},
    {RIGHT("xs", "00010", "Usra", "+"), EACH(IL_SHR), FORM_ADDS},
    {LEFT("0s", "01010", "shl", "="), EACH(IL_SHL)},
    {SHIFTING("x0", "10100"), "Ushll%", "=Udj, Vni, #{left}", EACH(IL_SHL)},
    {RIGHT_NARROW("00", "10000", "shrn"), EACH(IL_SHR)},
    {RIGHT("xs", "00100", "Urshr", "="), EACH(A64_ROUNDED_SHIFT)},
    {RIGHT("xs", "00110", "Ursra", "+"), EACH(A64_ROUNDED_SHIFT), FORM_ADDS},
    {RIGHT_NARROW("00", "10001", "rshrn"), EACH(A64_ROUNDED_SHIFT)},
    {RIGHT("1s", "01000", "sri", "+")},
    {RIGHT("xs", "11100", "Ucvtf", "="), EACH_FLOAT(A64_TO_FLOAT)},
    {RIGHT("xs", "11111", "fcvtzU", "="), EACH_FLOAT(A64_TO_INTEGER)},
    {LEFT("1s", "01010", "sli", "+")}, {LEFT("1s", "01100", "sqshlu", "=")}, {LEFT("xs", "01110", "Uqshl", "=")},
    {RIGHT_NARROW("1s", "10000", "sqshrun")},
    {RIGHT_NARROW("1s", "10001", "sqrshrun")}, {RIGHT_NARROW("xs", "10010", "Uqshrn")},
    {RIGHT_NARROW("xs", "10011", "Uqrshrn")},

    {BY_ELEMENT("00", "1000", "mul", "="), EACH(IL_MUL)},
    {BY_ELEMENT("10", "0000", "mla", "+"), EACH(IL_MUL), FORM_ADDS},
    {BY_ELEMENT("10", "0100", "mls", "+"), EACH(IL_MUL), FORM_SUBTRACTS},
    {LONG_BY_ELEMENT("x0", "0010", "Umlal", "+"), EACH(IL_MUL), FORM_ADDS},
    {LONG_BY_ELEMENT("x0", "0110", "Umlsl", "+"), EACH(IL_MUL), FORM_SUBTRACTS},
    {LONG_BY_ELEMENT("x0", "1010", "Umull", "="), EACH(IL_MUL)},
    {LONG_BY_ELEMENT("0s", "0011", "sqdmlal", "+")}, {LONG_BY_ELEMENT("0s", "0111", "sqdmlsl", "+")},
    {LONG_BY_ELEMENT("0s", "1011", "sqdmull", "=")},
    {BY_ELEMENT("0s", "1100", "sqdmulh", "=")}, {BY_ELEMENT("0s", "1101", "sqrdmulh", "=")},
    {BY_ELEMENT("1s", "1101", "sqrdmlah", "+")}, {BY_ELEMENT("1s", "1111", "sqrdmlsh", "+")},
    {INDEXED("x0", "10", "1110"), "Udot", "+Vd2, Vn0, Im2"},
    {INDEXED("00", "10", "1111"), "usdot", "+Vd2, Vn0, Im2"},
    {INDEXED("00", "00", "1111"), "sudot", "+Vd2, Vn0, Im2"},
    FLOAT_BY_ELEMENT("0s", "0001", "fmla", "+", EACH_FLOAT(IL_MUL) | FORM_ADDS),
    FLOAT_BY_ELEMENT("0s", "0101", "fmls", "+", EACH_FLOAT(IL_MUL) | FORM_SUBTRACTS),
    FLOAT_BY_ELEMENT("0s", "1001", "fmul", "=", EACH_FLOAT(IL_MUL)),
    FLOAT_BY_ELEMENT("1s", "1001", "fmulx", "=", NULL),

    {CRYPTO("00", "00100"), "aese", "+Ud0, Un0"}, {CRYPTO("00", "00101"), "aesd", "+Ud0, Un0"},
    {CRYPTO("00", "00110"), "aesmc", "=Ud0, Un0"}, {CRYPTO("00", "00111"), "aesimc", "=Ud0, Un0"},
    {SHA_TWO("00000"), "sha1h", "=Zd2, Zn2"}, {SHA_TWO("00001"), "sha1su1", "+Qd2, Qn2"},
    {SHA_TWO("00010"), "sha256su0", "+Qd2, Qn2"},
    {SHA_THREE("000"), "sha1c", "+Zd4, Zn2, Qm2"}, {SHA_THREE("001"), "sha1p", "+Zd4, Zn2, Qm2"},
    {SHA_THREE("010"), "sha1m", "+Zd4, Zn2, Qm2"}, {SHA_THREE("011"), "sha1su0", "+Qd2, Qn2, Qm2"},
    {SHA_THREE("100"), "sha256h", "+Zd4, Zn4, Qm2"}, {SHA_THREE("101"), "sha256h2", "+Zd4, Zn4, Qm2"},
    {SHA_THREE("110"), "sha256su1", "+Qd2, Qn2, Qm2"},
    {LATER_CRYPTO("000", "0xxxxx"), "eor3", "=Ud0, Un0, Um0, Ua0"},
    {LATER_CRYPTO("001", "0xxxxx"), "bcax", "=Ud0, Un0, Um0, Ua0"},
    {LATER_CRYPTO("010", "0xxxxx"), "sm3ss1", "=Ud2, Un2, Um2, Ua2"},
    {LATER_CRYPTO("010", "10xx00"), "sm3tt1a", "+Ud2, Un2, v{u16:5}.s[{u12:2}]~Um2"},
    {LATER_CRYPTO("010", "10xx01"), "sm3tt1b", "+Ud2, Un2, v{u16:5}.s[{u12:2}]~Um2"},
    {LATER_CRYPTO("010", "10xx10"), "sm3tt2a", "+Ud2, Un2, v{u16:5}.s[{u12:2}]~Um2"},
    {LATER_CRYPTO("010", "10xx11"), "sm3tt2b", "+Ud2, Un2, v{u16:5}.s[{u12:2}]~Um2"},
    {LATER_CRYPTO("011", "100000"), "sha512h", "+Zd4, Zn4, Um3"},
    {LATER_CRYPTO("011", "100001"), "sha512h2", "+Zd4, Zn4, Um3"},
    {LATER_CRYPTO("011", "100010"), "sha512su1", "+Ud3, Un3, Um3"},
    {LATER_CRYPTO("011", "100011"), "rax1", "=Ud3, Un3, Um3"},
    {LATER_CRYPTO("011", "110000"), "sm3partw1", "+Ud2, Un2, Um2"},
    {LATER_CRYPTO("011", "110001"), "sm3partw2", "+Ud2, Un2, Um2"},
    {LATER_CRYPTO("011", "110010"), "sm4ekey", "=Ud2, Un2, Um2"},
    {LATER_CRYPTO("100", "xxxxxx"), "xar", "=Ud3, Un3, Um3, #{u10:6}"},
    {"11001110 110 00000 100000 xxxxx xxxxx", "sha512su0", "+Ud3, Un3"},
    {"11001110 110 00000 100001 xxxxx xxxxx", "sm4e", "+Ud2, Un2"},
    {0},
};
// clang-format on
