// Exact models of the instructions that rearrange a vector. Most work within each block of 16
// bytes.
#include "arch/x86_64/decode/packed.h"

// Each block becomes the bytes from `offset` of its `low` block followed by its `high` one.
static bool slide(const Packed *p, Vector low, Vector high, int32_t offset) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / 8; i++) {
        const uint32_t block = i & ~1U;
        const IlRef lanes[] = {low.lanes[block], low.lanes[block + 1], high.lanes[block],
                               high.lanes[block + 1]};
        result.lanes[i] = ab_lane_at_byte(p->t, lanes, 4, offset + (int32_t)(i % 2 * 8));
    }
    return ab_packed_give(p, result);
}

static bool interleave(const Packed *p, uint32_t size, bool is_high) {
    const Vector sources[] = {ab_packed_first(p), ab_packed_second(p)};
    const uint32_t in_block = 16 / size;
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / size; i++) {
        const uint32_t from =
            i / in_block * in_block + i % in_block / 2 + (is_high ? in_block / 2 : 0);
        ab_put_element(p->t, &result, size, i, ab_element(p->t, &sources[i % 2], size, from));
    }
    return ab_packed_give(p, result);
}

// Two bits of `order` choose each of four elements. With two sources, the second gives the last
// two.
static bool shuffle_words(const Packed *p, Vector low, Vector high, uint32_t order) {
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / 4; i++)
        ab_put_element(
            p->t, &result, 4, i,
            ab_element(p->t, i % 4 < 2 ? &low : &high, 4, (i & ~3U) + (order >> i % 4 * 2 & 3)));
    return ab_packed_give(p, result);
}

static bool shuffle_one_source(const Packed *p, uint32_t order) {
    const Vector source = ab_packed_only(p);
    return shuffle_words(p, source, source, order);
}

static bool shuffle_two_sources(const Packed *p, uint32_t size) {
    const Vector sources[] = {ab_packed_first(p), ab_packed_second(p)};
    if (size == 4)
        return shuffle_words(p, sources[0], sources[1], p->immediate);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / 8; i++)
        result.lanes[i] = sources[i % 2].lanes[(i & ~1U) + (p->immediate >> i & 1)];
    return ab_packed_give(p, result);
}

static bool duplicate_even_lanes(const Packed *p) {
    Vector result = ab_packed_only(p);
    for (uint32_t i = 0; i < MAX_LANES; i += 2)
        result.lanes[i + 1] = result.lanes[i];
    return ab_packed_give(p, result);
}

static bool shuffle_halfwords(const Packed *p, uint32_t half) {
    const Vector source = ab_packed_only(p);
    Vector result = source;
    for (uint32_t lane = half; lane < p->bytes / 8; lane += 2) {
        result.lanes[lane] = ab_il_small(0);
        for (uint32_t i = 0; i < 4; i++)
            ab_put_element(p->t, &result, 2, lane * 4 + i,
                           ab_element(p->t, &source, 2, lane * 4 + (p->immediate >> i * 2 & 3)));
    }
    return ab_packed_give(p, result);
}

// Each bit of the immediate takes one element from the second source.
static bool blend(const Packed *p, uint32_t size) {
    const Vector second = ab_packed_second(p);
    Vector result = ab_packed_first(p);
    for (uint32_t i = 0; i < p->bytes / size; i++)
        if (p->immediate >> i % 8 & 1)
            ab_put_element(p->t, &result, size, i, ab_element(p->t, &second, size, i));
    return ab_packed_give(p, result);
}

// The sign of each element of a third register takes that element from the second source. The older
// form always has xmm0, and the other names its register in the last byte.
static bool blend_by_signs(const Packed *p, uint32_t size) {
    Translation *t = p->t;
    const bool is_vex = p->x->decoded->traits & DECODED_VEX;
    const DecodedOperand *sources = p->x->decoded->operands + is_vex;
    const uint8_t last =
        *ab_bytes_at(t->binary, t->instruction->address + t->instruction->length - 1, 1);
    const Vector signs = ab_vector_at(ab_x64_variable(X64_XMM0 + (is_vex ? last >> 4U : 0U)));
    const Vector zero = ab_zero_vector();
    const Vector masks = ab_apply_to_vectors(
        t, (ElementOp){IL_CSLT, (uint8_t)size, ON_SIGNED, false}, &signs, &zero, p->bytes);
    const Vector second = ab_x64_read_vector(p->x, sources[1]);
    Vector result = ab_x64_read_vector(p->x, sources[0]);
    for (uint32_t i = 0; i < p->bytes / 8; i++)
        result.lanes[i] = ab_blend(t, masks.lanes[i], second.lanes[i], result.lanes[i]);
    return ab_packed_give(p, result);
}

// The immediate has the element to take, its place, and the elements to clear.
static bool insert_word(const Packed *p) {
    const bool is_loaded = ab_x64_sources(p->x->decoded).second.what == X64_IN_MEMORY;
    const Vector second = ab_packed_second(p);
    Vector result = ab_packed_first(p);
    ab_put_element(p->t, &result, 4, p->immediate >> 4 & 3,
                   ab_element(p->t, &second, 4, is_loaded ? 0 : p->immediate >> 6));
    for (uint32_t i = 0; i < 4; i++)
        if (p->immediate >> i & 1)
            ab_put_element(p->t, &result, 4, i, ab_il_small(0));
    return ab_packed_give(p, result);
}

// Each byte of the second source chooses one of the first, or zero if it is negative.
static bool look_up(const Packed *p) {
    Translation *t = p->t;
    const Vector table = ab_packed_first(p), choices = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes; i++) {
        const IlRef choice = ab_element(t, &choices, 1, i);
        const IlRef found = ab_look_up_byte(t, table.lanes + i / 16 * 2, 2,
                                            ab_op_number(t, IL_AND, IL_W, choice, 15));
        ab_put_element(
            t, &result, 1, i,
            ab_select(t, IL_W, ab_op_number(t, IL_AND, IL_W, choice, 0x80), ab_il_small(0), found));
    }
    return ab_packed_give(p, result);
}

// Each word of the first source chooses one of all those of the second.
static bool permute_words(const Packed *p) {
    const Vector choices = ab_packed_first(p), table = ab_packed_second(p);
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < p->bytes / 4; i++) {
        const IlRef offset = ab_op_number(p->t, IL_SHL, IL_W, ab_element(p->t, &choices, 4, i), 2);
        ab_put_element(p->t, &result, 4, i,
                       ab_look_up_byte(p->t, table.lanes, p->bytes / 8,
                                       ab_op_number(p->t, IL_AND, IL_W, offset, p->bytes - 1)));
    }
    return ab_packed_give(p, result);
}

static bool has_immediate(const Packed *p) {
    return p->x->decoded->operands[2].what == X64_IMMEDIATE;
}

// `bits` of the immediate choose each lane from among its group of 1 << bits.
static bool permute_lanes(const Packed *p, uint32_t bits) {
    const Vector source = ab_packed_only(p);
    const uint32_t last = (1U << bits) - 1;
    Vector result = source;
    for (uint32_t i = 0; i < p->bytes / 8; i++)
        result.lanes[i] = source.lanes[(i & ~last) + (p->immediate >> i * bits % 8 & last)];
    return ab_packed_give(p, result);
}

// Four bits choose each block from among those of both sources, or zero.
static bool permute_blocks(const Packed *p) {
    const Vector sources[] = {ab_packed_first(p), ab_packed_second(p)};
    Vector result = ab_zero_vector();
    for (uint32_t i = 0; i < 4; i++) {
        const uint32_t choice = p->immediate >> i / 2 * 4;
        if (!(choice & 8))
            result.lanes[i] = sources[choice >> 1 & 1].lanes[choice % 2 * 2 + i % 2];
    }
    return ab_packed_give(p, result);
}

static bool translate_element_move(const Packed *p) {
    enum { EVEN_WORDS = 0xa0, ODD_WORDS = 0xf5 };
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_OR_VEX(PUNPCKLBW): return interleave(p, 1, false);
    case X64_OR_VEX(PUNPCKHBW): return interleave(p, 1, true);
    case X64_OR_VEX(PUNPCKLWD): return interleave(p, 2, false);
    case X64_OR_VEX(PUNPCKHWD): return interleave(p, 2, true);
    case X64_OR_VEX(PUNPCKLDQ): case X64_OR_VEX(UNPCKLPS): return interleave(p, 4, false);
    case X64_OR_VEX(PUNPCKHDQ): case X64_OR_VEX(UNPCKHPS): return interleave(p, 4, true);
    case X64_OR_VEX(PSHUFD): return shuffle_one_source(p, p->immediate);
    case X64_OR_VEX(MOVSLDUP): return shuffle_one_source(p, EVEN_WORDS);
    case X64_OR_VEX(MOVSHDUP): return shuffle_one_source(p, ODD_WORDS);
    case X64_OR_VEX(SHUFPS): return shuffle_two_sources(p, 4);
    case X64_IS(VPERMILPS): return has_immediate(p) && shuffle_one_source(p, p->immediate);
    case X64_IS(VPERMILPD): return has_immediate(p) && permute_lanes(p, 1);
    case X64_IS(VPERMQ): case X64_IS(VPERMPD): return has_immediate(p) && permute_lanes(p, 2);
    case X64_IS(VPERM2I128): case X64_IS(VPERM2F128): return permute_blocks(p);
    case X64_OR_VEX(PBLENDW): return blend(p, 2);
    case X64_OR_VEX(BLENDPS): case X64_IS(VPBLENDD): return blend(p, 4);
    case X64_OR_VEX(BLENDPD): return blend(p, 8);
    case X64_IS(VPERMD): case X64_IS(VPERMPS): return permute_words(p);
    case X64_OR_VEX(INSERTPS): return insert_word(p);
    case X64_OR_VEX(PSHUFB): return look_up(p);
    case X64_OR_VEX(PSHUFLW): return shuffle_halfwords(p, 0);
    case X64_OR_VEX(PSHUFHW): return shuffle_halfwords(p, 1);
    case X64_OR_VEX(PSRLDQ): return slide(p, ab_packed_only(p), ab_zero_vector(), (int32_t)p->immediate);
    case X64_OR_VEX(PSLLDQ): return slide(p, ab_packed_only(p), ab_zero_vector(), -(int32_t)p->immediate);
    case X64_OR_VEX(PALIGNR): return slide(p, ab_packed_second(p), ab_packed_first(p), (int32_t)p->immediate);
    default: return false;
    }
    // clang-format on
}

// These only move whole lanes, which costs no more than an opaque operation does.
static bool translate_lane_move(const Packed *p) {
    // clang-format off
    switch (p->x->decoded->mnemonic) {
    case X64_OR_VEX(PUNPCKLQDQ): case X64_OR_VEX(UNPCKLPD): return interleave(p, 8, false);
    case X64_OR_VEX(PUNPCKHQDQ): case X64_OR_VEX(UNPCKHPD): return interleave(p, 8, true);
    case X64_OR_VEX(SHUFPD): return shuffle_two_sources(p, 8);
    case X64_OR_VEX(MOVDDUP): return duplicate_even_lanes(p);
    default: return false;
    }
    // clang-format on
}

bool ab_x64_translate_shuffle(const Packed *p) {
    return translate_lane_move(p) || (!p->t->is_coarse && translate_element_move(p));
}

bool ab_x64_translate_blend(X64Translation *x) {
    const Packed p = {x, x->t, x->decoded->operands[0].size, 0};
    // clang-format off
    switch (x->t->is_coarse ? X64_IS(INVALID) : x->decoded->mnemonic) {
    case X64_OR_VEX(PBLENDVB): return blend_by_signs(&p, 1);
    case X64_OR_VEX(BLENDVPS): return blend_by_signs(&p, 4);
    case X64_OR_VEX(BLENDVPD): return blend_by_signs(&p, 8);
    default: return false;
    }
    // clang-format on
}
