// States that code may enter, and must leave before other code runs: the direction flag, MMX, wide
// vectors, and the signature on a return address.
#include "check/walk.h"

static bool is_raised(const Walk *walk, uint32_t variable) {
    return ab_has_cell(walk, variable) && ab_cell(walk, variable)->kind == FACT_RAISED;
}

static bool passes_wide_vectors(const Placement *placement) {
    for (uint32_t i = 0; placement && i <= placement->param_count; i++) {
        const abide_value *value = i ? &placement->params[i - 1] : &placement->result;
        if (value->piece_count && value->pieces[0].where == ABIDE_IN_REGISTER &&
            value->pieces[0].size > 16)
            return true;
    }
    return false;
}

void ab_judge_states(Walk *walk, const char *occasion, bool is_exit) {
    const Contract *contract = walk->contract;
    if (is_raised(walk, contract->direction))
        ab_breach(walk, CHECK_DIRECTION_FLAG, NO_VARIABLE, "the direction flag is set at this %s",
                  occasion)
            ->cause = ab_cell(walk, contract->direction)->origin;
    if (is_raised(walk, contract->mmx_state))
        ab_breach(walk, CHECK_MMX_STATE, NO_VARIABLE,
                  "no emms follows the use of MMX before this %s, so x87 code will fail", occasion)
            ->cause = ab_cell(walk, contract->mmx_state)->origin;
    if (is_exit && is_raised(walk, contract->avx_state) && !passes_wide_vectors(walk->placement))
        ab_breach(walk, CHECK_AVX_STATE, NO_VARIABLE,
                  "no vzeroupper follows the use of wide vectors before this %s, so SSE code will "
                  "be slow",
                  occasion)
            ->cause = ab_cell(walk, contract->avx_state)->origin;
}

// ---- The word of flags ----

Fact ab_flags_word(const Walk *walk, int32_t bits) {
    return (Fact){FACT_FLAGS, .offset = bits & walk->contract->decoder->direction_mask};
}

Fact ab_changed_flags_word(const Walk *walk, IlOp op, Fact word, Fact operand) {
    if (op == IL_COPY || (ab_il_extends(op) && ab_il_ops[op].bytes > 1))
        return word;
    if (!ab_fact_is_number(operand))
        return (Fact){0};
    switch (op) {
    case IL_AND: return ab_flags_word(walk, word.offset & operand.offset);
    case IL_OR: return ab_flags_word(walk, word.offset | operand.offset);
    case IL_XOR: return ab_flags_word(walk, word.offset ^ operand.offset);
    default: return (Fact){0};
    }
}

Fact ab_current_flags_word(const Walk *walk) {
    return ab_flags_word(walk, is_raised(walk, walk->contract->direction) ? -1 : 0);
}

Fact ab_direction_in(Walk *walk, Fact word) {
    if (word.kind == FACT_FLAGS)
        return ab_number_fact(word.offset != 0);
    ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE,
              "it loads the direction flag from a word that is not followed");
    return (Fact){0};
}

// ---- Signatures ----

// A signed return address has as its offset a number for the key and the modifier, which is odd.
static int32_t signature_of(Fact key, Fact modifier) {
    return (int32_t)((uint32_t)modifier.offset * 4 + (uint32_t)key.offset * 2 + 1);
}

void ab_follow_signing(Walk *walk, const IlInstr *instr) {
    const IlRefs reads = ab_il_uses(walk->body->function, instr);
    Fact pointer = ab_fact_of(walk, reads.items[SIGNING_POINTER]);
    if (pointer.kind != FACT_RETURN)
        return;
    const int32_t signature = signature_of(ab_fact_of(walk, reads.items[SIGNING_KEY]),
                                           ab_fact_of(walk, reads.items[SIGNING_MODIFIER]));
    const SigningStep step = (SigningStep)ab_fact_of(walk, reads.items[SIGNING_STEP]).offset;
    const char *fault = NULL;
    if (step == SIGNING_ADD && pointer.offset)
        fault = "is signed twice";
    else if (step == SIGNING_CHECK && !pointer.offset)
        fault = "is authenticated, but it has not been signed";
    else if (step == SIGNING_CHECK && pointer.offset != signature)
        fault = "was signed with another key or stack pointer than this one";
    if (fault)
        ab_breach(walk, CHECK_RETURN_ADDRESS, walk->contract->link, "the return address %s", fault);
    pointer.offset = step == SIGNING_ADD ? signature : 0;
    ab_assign(walk, reads.items[SIGNING_POINTER], pointer);
}
