// Exact models of x86-64's vector moves, zeroing and bitwise operations, and of scalar floating
// point.
#include "arch/x86_64/decode/decoded.h"

// The rest of the destination comes from the first source.
static void write_scalar(X64Translation *x, uint32_t size, IlRef bits) {
    Vector value = ab_x64_read_vector(x, ab_x64_sources(x->decoded).first);
    ab_put_element(x->t, &value, size, 0, bits);
    ab_x64_give_vector(x, value);
}

// ---- Moves ----

// A load goes straight to each lane, which makes for less IL.
static void move_whole(X64Translation *x) {
    Translation *t = x->t;
    const DecodedOperand to = x->decoded->operands[0], from = x->decoded->operands[1];
    if (from.what != X64_IN_MEMORY) {
        ab_x64_give_vector(x, ab_x64_read_vector(x, from));
        return;
    }
    const IlRef address = ab_x64_address(x);
    for (uint32_t lane = 0; lane < to.size / 8U; lane++)
        ab_set(t, ab_x64_variable(to.what) + lane, IL_L,
               ab_load(t, IL_L, ab_offset(t, address, lane * 8), 8, false));
    ab_x64_finish_vector_write(x, to.what, to.size);
}

// movd and movq, and the loads and stores of movss and movsd.
static void move_low(X64Translation *x, uint32_t size) {
    DecodedOperand from = x->decoded->operands[1];
    from.size = (uint8_t)size;
    Vector value = ab_zero_vector();
    value.lanes[0] = x->decoded->operands[0].what == X64_IN_MEMORY
                         ? ab_x64_read(x, from)
                         : ab_x64_read_extended(x, from, IL_L, false);
    ab_x64_give_vector(x, value);
}

static bool move_scalar(X64Translation *x, uint32_t size) {
    const Sources sources = ab_x64_sources(x->decoded);
    if (sources.first.what == X64_ABSENT)
        return false; // the string instruction
    if (sources.first.what == X64_IN_MEMORY || sources.second.what == X64_IN_MEMORY)
        move_low(x, size);
    else
        write_scalar(x, size, ab_x64_read(x, sources.second));
    return true;
}

// Moves lane `from` of a register, or a word of memory, to lane `to`; a store writes lane `to`.
static void move_half(X64Translation *x, uint32_t to, uint32_t from) {
    const Sources sources = ab_x64_sources(x->decoded);
    const Vector source = ab_x64_read_vector(x, sources.second);
    Vector value = source;
    if (sources.first.what == X64_IN_MEMORY) {
        value.lanes[0] = source.lanes[to];
    } else {
        value = ab_x64_read_vector(x, sources.first);
        value.lanes[to] = source.lanes[from];
    }
    ab_x64_give_vector(x, value);
}

// vinsertf128, vextractf128 and their like move a part as large as their narrower operand.
static void move_part(X64Translation *x, bool inserts) {
    const DecodedOperand *operands = x->decoded->operands;
    const uint32_t lanes = operands[inserts ? 2 : 0].size / 8U;
    const uint32_t first = (uint32_t)x->decoded->immediate * lanes % (operands[1].size / 8U);
    const Vector whole = ab_x64_read_vector(x, operands[1]);
    Vector value = whole;
    if (inserts) {
        const Vector part = ab_x64_read_vector(x, operands[2]);
        memcpy(value.lanes + first, part.lanes, lanes * sizeof(IlRef));
    } else {
        memcpy(value.lanes, whole.lanes + first, lanes * sizeof(IlRef));
    }
    ab_x64_give_vector(x, value);
}

static void broadcast(X64Translation *x, uint32_t size) {
    const Vector source = ab_x64_read_vector(x, x->decoded->operands[1]);
    Vector value = ab_broadcast(x->t, source.lanes[0], AB_MIN(size, 8));
    for (uint32_t i = 0; size > 8 && i < MAX_LANES; i++)
        value.lanes[i] = source.lanes[i % (size / 8)];
    ab_x64_give_vector(x, value);
}

static void insert_element(X64Translation *x, uint32_t size) {
    const Sources sources = ab_x64_sources(x->decoded);
    Vector value = ab_x64_read_vector(x, sources.first);
    ab_put_element(x->t, &value, size,
                   (uint32_t)x->decoded->immediate % (sources.first.size / size),
                   ab_x64_read(x, sources.second));
    ab_x64_give_vector(x, value);
}

static void extract_element(X64Translation *x, uint32_t size) {
    const DecodedOperand *operands = x->decoded->operands;
    const Vector source = ab_x64_read_vector(x, operands[1]);
    const IlRef element = ab_element(x->t, &source, size,
                                     (uint32_t)x->decoded->immediate % (operands[1].size / size));
    ab_x64_write(x, operands[0], ab_extend(x->t, IL_L, element, size, false));
}

static void zero_upper(Translation *t, uint32_t first_lane) {
    for (uint32_t reg = X64_XMM0; reg < X64_XMM0 + 16; reg++)
        for (uint32_t lane = first_lane; lane < t->vector_lanes; lane++)
            ab_set(t, ab_x64_variable(reg) + lane, IL_L, ab_il_small(0));
    ab_set_state(t, X64_AVX_STATE, false);
}

static bool translate_move(X64Translation *x) {
    // clang-format off
    switch (x->decoded->mnemonic) {
    case X64_OR_VEX(MOVAPS): case X64_OR_VEX(MOVUPS): case X64_OR_VEX(MOVAPD): case X64_OR_VEX(MOVUPD):
    case X64_OR_VEX(MOVDQA): case X64_OR_VEX(MOVDQU): case X64_OR_VEX(LDDQU): case X64_IS(MOVNTQ):
    case X64_OR_VEX(MOVNTDQ): case X64_OR_VEX(MOVNTDQA): case X64_OR_VEX(MOVNTPS): case X64_OR_VEX(MOVNTPD):
    case X64_IS(VMOVDQA32): case X64_IS(VMOVDQA64): case X64_IS(VMOVDQU8): case X64_IS(VMOVDQU16):
    case X64_IS(VMOVDQU32): case X64_IS(VMOVDQU64):
        move_whole(x);
        break;
    case X64_OR_VEX(MOVD): case X64_IS(KMOVD): move_low(x, 4); break;
    case X64_OR_VEX(MOVQ): case X64_IS(KMOVQ): case X64_IS(MOVQ2DQ): case X64_IS(MOVDQ2Q): move_low(x, 8); break;
    case X64_IS(KMOVB): move_low(x, 1); break;
    case X64_IS(KMOVW): move_low(x, 2); break;
    case X64_OR_VEX(MOVSS): return move_scalar(x, 4);
    case X64_OR_VEX(MOVSD): return move_scalar(x, 8);
    case X64_OR_VEX(MOVLPS): case X64_OR_VEX(MOVLPD): move_half(x, 0, 0); break;
    case X64_OR_VEX(MOVHPS): case X64_OR_VEX(MOVHPD): case X64_OR_VEX(MOVLHPS): move_half(x, 1, 0); break;
    case X64_OR_VEX(MOVHLPS): move_half(x, 0, 1); break;
    case X64_IS(VINSERTF128): case X64_IS(VINSERTI128): case X64_IS(VINSERTI32X4): case X64_IS(VINSERTI64X2):
    case X64_IS(VINSERTI32X8): case X64_IS(VINSERTI64X4): case X64_IS(VINSERTF32X4): case X64_IS(VINSERTF64X4):
        move_part(x, true);
        break;
    case X64_IS(VEXTRACTF128): case X64_IS(VEXTRACTI128): case X64_IS(VEXTRACTI32X4): case X64_IS(VEXTRACTI64X2):
    case X64_IS(VEXTRACTI32X8): case X64_IS(VEXTRACTI64X4): case X64_IS(VEXTRACTF32X4): case X64_IS(VEXTRACTF64X4):
        move_part(x, false);
        break;
    case X64_IS(VPBROADCASTB): broadcast(x, 1); break;
    case X64_IS(VPBROADCASTW): broadcast(x, 2); break;
    case X64_IS(VPBROADCASTD): case X64_IS(VBROADCASTSS): broadcast(x, 4); break;
    case X64_IS(VPBROADCASTQ): case X64_IS(VBROADCASTSD): broadcast(x, 8); break;
    case X64_IS(VBROADCASTI128): case X64_IS(VBROADCASTF128): broadcast(x, 16); break;
    case X64_OR_VEX(PINSRB): insert_element(x, 1); break;
    case X64_OR_VEX(PINSRW): insert_element(x, 2); break;
    case X64_OR_VEX(PINSRD): insert_element(x, 4); break;
    case X64_OR_VEX(PINSRQ): insert_element(x, 8); break;
    case X64_OR_VEX(PEXTRB): extract_element(x, 1); break;
    case X64_OR_VEX(PEXTRW): extract_element(x, 2); break;
    case X64_OR_VEX(PEXTRD): case X64_OR_VEX(EXTRACTPS): extract_element(x, 4); break;
    case X64_OR_VEX(PEXTRQ): extract_element(x, 8); break;
    case X64_IS(VZEROUPPER): zero_upper(x->t, 2); break;
    case X64_IS(VZEROALL): zero_upper(x->t, 0); break;
    case X64_IS(EMMS): case X64_IS(FEMMS): ab_set_state(x->t, X64_MMX_STATE, false); break;
    default: return false;
    }
    // clang-format on
    return true;
}

// ---- Bitwise operations ----

// An operation of a register with itself that gives all zeros or all ones does not read it.
static bool fill_if_same(X64Translation *x, int32_t bits) {
    const Sources sources = ab_x64_sources(x->decoded);
    if (!ab_x64_is_same(sources.first, sources.second) || x->decoded->operands[0].what >= X64_K0)
        return false;
    ab_x64_give_vector(x, ab_broadcast(x->t, ab_il_small(bits), 8));
    return true;
}

static bool combine(X64Translation *x, IlOp op, bool inverts_first) {
    if ((op == IL_XOR || inverts_first) && fill_if_same(x, 0))
        return true;
    const Sources sources = ab_x64_sources(x->decoded);
    Vector value = ab_x64_read_vector(x, sources.first);
    const Vector other = ab_x64_read_vector(x, sources.second);
    for (uint32_t i = 0; i < sources.first.size / 8U; i++) {
        const IlRef left = inverts_first
                               ? ab_op_number(x->t, IL_XOR, IL_L, value.lanes[i], UINT64_MAX)
                               : value.lanes[i];
        value.lanes[i] = ab_binary_op(x->t, op, IL_L, left, other.lanes[i]);
    }
    ab_x64_give_vector(x, value);
    return true;
}

static bool translate_bitwise(X64Translation *x) {
    // clang-format off
    switch (x->decoded->mnemonic) {
    case X64_OR_VEX(PXOR): case X64_OR_VEX(XORPS): case X64_OR_VEX(XORPD): case X64_IS(VPXORD): case X64_IS(VPXORQ):
        return combine(x, IL_XOR, false);
    case X64_OR_VEX(POR): case X64_OR_VEX(ORPS): case X64_OR_VEX(ORPD): case X64_IS(VPORD): case X64_IS(VPORQ):
        return combine(x, IL_OR, false);
    case X64_OR_VEX(PAND): case X64_OR_VEX(ANDPS): case X64_OR_VEX(ANDPD): case X64_IS(VPANDD): case X64_IS(VPANDQ):
        return combine(x, IL_AND, false);
    case X64_OR_VEX(PANDN): case X64_OR_VEX(ANDNPS): case X64_OR_VEX(ANDNPD): case X64_IS(VPANDND): case X64_IS(VPANDNQ):
        return combine(x, IL_AND, true);
    case X64_OR_VEX(PSUBB): case X64_OR_VEX(PSUBW): case X64_OR_VEX(PSUBD): case X64_OR_VEX(PSUBQ):
    case X64_OR_VEX(PCMPGTB): case X64_OR_VEX(PCMPGTW): case X64_OR_VEX(PCMPGTD): case X64_OR_VEX(PCMPGTQ):
        return fill_if_same(x, 0);
    case X64_OR_VEX(PCMPEQB): case X64_OR_VEX(PCMPEQW): case X64_OR_VEX(PCMPEQD): case X64_OR_VEX(PCMPEQQ):
        return fill_if_same(x, -1);
    case X64_IS(VPTERNLOGD): case X64_IS(VPTERNLOGQ):
        return (uint8_t)x->decoded->immediate == UINT8_MAX && fill_if_same(x, -1);
    default: return false;
    }
    // clang-format on
}

// ---- Scalar floating point ----

static IlRef read_second(X64Translation *x) {
    return ab_x64_read(x, ab_x64_sources(x->decoded).second);
}

static void arithmetic(X64Translation *x, IlOp op, uint8_t size) {
    const IlRef second = read_second(x);
    const IlRef first = op == IL_SQRT ? second : ab_x64_read(x, ab_x64_sources(x->decoded).first);
    write_scalar(
        x, size,
        ab_apply_to_element(x->t, (ElementOp){(uint8_t)op, size, ON_FLOATS, true}, first, second));
}

IlRef ab_x64_compare_floats(Translation *t, uint32_t predicate, uint32_t size, IlRef x, IlRef y) {
    static const uint8_t tests[] = {IL_FEQ, IL_FLT, IL_FLE, IL_FUO};
    const IlRef mask = ab_apply_to_element(
        t, (ElementOp){tests[predicate % 4], (uint8_t)size, ON_FLOATS, false}, x, y);
    return predicate < 4 ? mask : ab_op_number(t, IL_XOR, ab_integer_class(size), mask, UINT64_MAX);
}

static bool compare_to_mask(X64Translation *x, uint32_t size) {
    const uint32_t predicate = (uint32_t)x->decoded->immediate;
    if (predicate >= 8 || !ab_x64_is_vector(x->decoded->operands[0]))
        return false;
    const IlRef first = ab_x64_read(x, ab_x64_sources(x->decoded).first);
    write_scalar(x, size, ab_x64_compare_floats(x->t, predicate, size, first, read_second(x)));
    return true;
}

// Unordered operands set the zero, parity and carry flags.
static void compare_to_flags(X64Translation *x, uint32_t size) {
    Translation *t = x->t;
    const IlClass class_of = ab_float_class(size);
    const IlRef first = ab_float_of(t, ab_x64_read(x, x->decoded->operands[0]), size);
    const IlRef second = ab_float_of(t, read_second(x), size);
    const IlRef is_unordered = ab_test(t, IL_FUO, class_of, first, second);
    if (ab_flags_are_live(t, FLAG_ZERO))
        ab_set_flag(t, FLAG_ZERO,
                    ab_binary_op(t, IL_OR, IL_W, is_unordered,
                                 ab_test(t, IL_FEQ, class_of, first, second)));
    if (ab_flags_are_live(t, FLAG_CARRY))
        ab_set_flag(t, FLAG_CARRY,
                    ab_binary_op(t, IL_OR, IL_W, is_unordered,
                                 ab_test(t, IL_FLT, class_of, first, second)));
    ab_set_flag(t, FLAG_PARITY, is_unordered);
    ab_set_flag(t, FLAG_SIGN, ab_il_small(0));
    ab_set_flag(t, FLAG_OVERFLOW, ab_il_small(0));
}

// What does not fit gives the most negative integer.
IlRef ab_x64_truncate(Translation *t, IlRef bits, uint32_t from_size, uint32_t to_size) {
    const uint64_t most_negative = UINT64_C(1) << (to_size * 8 - 1);
    const IlRef magnitude =
        ab_op_number(t, IL_AND, ab_integer_class(from_size), bits, ab_low_mask(from_size * 8 - 1));
    const IlRef fits = ab_test(t, IL_CULT, ab_integer_class(from_size), magnitude,
                               ab_float_constant(t, (double)most_negative, from_size));
    const IlRef integer =
        ab_truncate_float(t, ab_float_of(t, bits, from_size), from_size, true, to_size);
    return ab_select(t, ab_integer_class(to_size), fits, integer, ab_number(t, most_negative));
}

static void round_to_integral(X64Translation *x, uint32_t size) {
    write_scalar(x, size, ab_round_float(x->t, read_second(x), size, ab_x64_rounding(x->decoded)));
}

static void convert_to_integer(X64Translation *x, uint32_t size, bool rounds) {
    const DecodedOperand to = x->decoded->operands[0];
    const IlRef bits =
        rounds ? ab_round_float(x->t, read_second(x), size, ROUND_TO_EVEN) : read_second(x);
    ab_x64_write(x, to, ab_x64_truncate(x->t, bits, size, to.size));
}

static void convert_from_integer(X64Translation *x, uint32_t size) {
    const uint32_t from_size = ab_x64_sources(x->decoded).second.size;
    write_scalar(x, size, ab_integer_to_float(x->t, read_second(x), from_size, true, size));
}

static void convert_precision(X64Translation *x, uint32_t to_size) {
    write_scalar(x, to_size, ab_convert_precision(x->t, read_second(x), to_size));
}

// The mnemonic spells out the operation: in vfnmsub231sd, the product of operands 2 and 3 is
// negated, and operand 1 is subtracted from it. vfmaddsub adds in the odd elements only.
bool ab_x64_fused_multiply_add(X64Translation *x, char shape) {
    Translation *t = x->t;
    const DecodedOperand *operands = x->decoded->operands;
    const char *name = ZydisMnemonicGetString(x->decoded->mnemonic);
    const bool negates = ab_has_prefix(name, "vfnm");
    if (!negates && !ab_has_prefix(name, "vfm"))
        return false;
    const char *verbs = name + (negates ? 4 : 3), *order = verbs + strcspn(verbs, "123");
    if (strlen(order) != strlen("231sd") || order[3] != shape || order[4] == 'h' ||
        strspn(verbs, "adsub") != (size_t)(order - verbs))
        return false;
    const uint32_t size = order[4] == 'd' ? 8 : 4;
    const IlClass class_of = ab_float_class(size);
    Vector sources[3];
    for (uint32_t i = 0; i < 3; i++)
        sources[i] = ab_x64_read_vector(x, operands[order[i] - '1']);
    Vector value = shape == 's' ? ab_x64_read_vector(x, operands[0]) : ab_zero_vector();
    for (uint32_t at = 0; at < (shape == 's' ? 1 : operands[0].size / size); at++) {
        const bool subtracts = *(at % 2 ? verbs : order - strlen("sub")) == 's';
        IlRef terms[3];
        for (uint32_t i = 0; i < 3; i++) {
            terms[i] = ab_float_of(t, ab_element(t, &sources[i], size, at), size);
            if ((i == 0 && negates) || (i == 2 && subtracts))
                terms[i] = ab_unary_op(t, IL_NEG, class_of, terms[i]);
        }
        const IlRef result = ab_il_value3(&t->b, IL_FMA, class_of, terms[0], terms[1], terms[2]);
        ab_put_element(t, &value, size, at, ab_bits_of(t, result, size));
    }
    ab_x64_give_vector(x, value);
    return true;
}

static bool translate_scalar(X64Translation *x) {
    // clang-format off
    switch (x->decoded->mnemonic) {
    case X64_OR_VEX(ADDSS): arithmetic(x, IL_ADD, 4); break;
    case X64_OR_VEX(ADDSD): arithmetic(x, IL_ADD, 8); break;
    case X64_OR_VEX(SUBSS): arithmetic(x, IL_SUB, 4); break;
    case X64_OR_VEX(SUBSD): arithmetic(x, IL_SUB, 8); break;
    case X64_OR_VEX(MULSS): arithmetic(x, IL_MUL, 4); break;
    case X64_OR_VEX(MULSD): arithmetic(x, IL_MUL, 8); break;
    case X64_OR_VEX(DIVSS): arithmetic(x, IL_DIV, 4); break;
    case X64_OR_VEX(DIVSD): arithmetic(x, IL_DIV, 8); break;
    case X64_OR_VEX(SQRTSS): arithmetic(x, IL_SQRT, 4); break;
    case X64_OR_VEX(SQRTSD): arithmetic(x, IL_SQRT, 8); break;
    case X64_OR_VEX(MINSS): arithmetic(x, IL_FLT, 4); break;
    case X64_OR_VEX(MINSD): arithmetic(x, IL_FLT, 8); break;
    case X64_OR_VEX(MAXSS): arithmetic(x, IL_FGT, 4); break;
    case X64_OR_VEX(MAXSD): arithmetic(x, IL_FGT, 8); break;
    case X64_OR_VEX(CMPSS): return compare_to_mask(x, 4);
    case X64_OR_VEX(CMPSD): return compare_to_mask(x, 8);
    case X64_OR_VEX(COMISS): case X64_OR_VEX(UCOMISS): compare_to_flags(x, 4); break;
    case X64_OR_VEX(COMISD): case X64_OR_VEX(UCOMISD): compare_to_flags(x, 8); break;
    case X64_OR_VEX(CVTTSS2SI): convert_to_integer(x, 4, false); break;
    case X64_OR_VEX(CVTTSD2SI): convert_to_integer(x, 8, false); break;
    case X64_OR_VEX(CVTSS2SI): convert_to_integer(x, 4, true); break;
    case X64_OR_VEX(CVTSD2SI): convert_to_integer(x, 8, true); break;
    case X64_OR_VEX(ROUNDSS): round_to_integral(x, 4); break;
    case X64_OR_VEX(ROUNDSD): round_to_integral(x, 8); break;
    case X64_OR_VEX(CVTSI2SS): convert_from_integer(x, 4); break;
    case X64_OR_VEX(CVTSI2SD): convert_from_integer(x, 8); break;
    case X64_OR_VEX(CVTSD2SS): convert_precision(x, 4); break;
    case X64_OR_VEX(CVTSS2SD): convert_precision(x, 8); break;
    default: return ab_x64_fused_multiply_add(x, 's');
    }
    // clang-format on
    return true;
}

bool ab_x64_translate_vector(X64Translation *x) {
    return translate_move(x) || translate_bitwise(x) || translate_scalar(x);
}
