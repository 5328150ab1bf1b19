// Widens loop counters. A `w` that its loop's test keeps from overflowing can count in 64 bits, and
// then needs no extension each time that it indexes an array.
#include "il/insert.h"
#include "lower/optimise/passes.h"

typedef struct Widener {
    Work *work;
    const Usage *usage;
    uint8_t *extension; // by temporary: the one that it does not need any more, or IL_NOP
    uint8_t *wanted;    // by temporary: an extension that is made of it, or IL_NOP
} Widener;

// Whether adding `step` to a number for which `number op limit` holds stays within its extension.
static bool cannot_overflow(const IlFunction *function, IlOp extension, IlOp op, IlRef limit,
                            int64_t step) {
    const bool is_modest = ab_il_is_small(limit); // and so is the step, so their sum fits
    if (extension == IL_EXTUW)
        return op == IL_CULT && step > 0 &&
               (step == 1 || (is_modest && ab_il_bits(function, limit) >= 0));
    if (step > 0)
        return is_modest ? op == IL_CSLT || op == IL_CSLE : op == IL_CSLT && step == 1;
    return is_modest ? op == IL_CSGT || op == IL_CSGE : op == IL_CSGT && step == -1;
}

// Whether the header tests the counter, and lets `step` run only where that cannot overflow.
static bool is_guarded(const Widener *w, uint32_t header, const IlInstr *step) {
    const IlFunction *function = w->work->function;
    const Cfg *cfg = &w->work->cfg;
    const IlInstr *jump = ab_il_last(function, header);
    const IlInstr *test =
        jump->op == IL_JNZ ? w->usage[ab_il_temp_index(jump->args[0])].definition : NULL;
    const IlRef counter = step->args[0];
    if (!test || !ab_il_compares_integers(test->op) || test->tested != IL_W ||
        (test->args[0] != counter && test->args[1] != counter))
        return false;
    const bool is_first = test->args[0] == counter;
    const IlOp op = is_first ? (IlOp)test->op : ab_il_mirrored(test->op);
    for (uint32_t side = 0; side < 2; side++) {
        const uint32_t body = ab_il_successors(function, header)[side];
        if (ab_cfg_predecessors(cfg, body).count == 1 &&
            ab_cfg_dominates(cfg, body, w->usage[ab_il_index(step->to)].block))
            return cannot_overflow(function, w->wanted[ab_il_index(counter)],
                                   side ? ab_il_negated(op) : op, test->args[is_first],
                                   ab_il_bits(function, step->args[1]));
    }
    return false;
}

// The addition that a phi of a first value and a next one counts by, or NULL.
static IlInstr *step_of(const Widener *w, const IlInstr *phi, uint32_t *first) {
    const IlRef *values = ab_il_uses(w->work->function, phi).items;
    for (*first = 0; *first < 2 && phi->count == 2; ++*first) {
        IlInstr *step = w->usage[ab_il_temp_index(values[1 - *first])].definition;
        if (step && step->op == IL_ADD && step->class_of == IL_W && step->args[0] == phi->to &&
            ab_il_is_small(step->args[1]))
            return step;
    }
    return NULL;
}

static bool widen(const Widener *w, uint32_t header, IlInstr *phi, IlInsertions *extensions) {
    IlFunction *function = w->work->function;
    const IlOp extension = w->wanted[ab_il_index(phi->to)];
    uint32_t first;
    IlInstr *step = phi->class_of == IL_W && extension != IL_NOP ? step_of(w, phi, &first) : NULL;
    if (!step || !is_guarded(w, header, step))
        return false;
    IlRef *start = &ab_il_uses(function, phi).items[first];
    const IlInstr extend = {(uint8_t)extension, IL_L, .to = ab_il_temp(function, IL_L),
                            .args = {*start}, .at = phi->at};
    ab_il_insert_later(w->work->scratch, extensions, ab_il_phi_blocks(function, phi)[first],
                       extend);
    *start = extend.to;
    phi->class_of = function->temps.items[ab_il_index(phi->to)].class_of = IL_L;
    step->class_of = function->temps.items[ab_il_index(step->to)].class_of = IL_L;
    w->extension[ab_il_index(phi->to)] = w->extension[ab_il_index(step->to)] = (uint8_t)extension;
    return true;
}

static bool extends_word(const IlInstr *instr) {
    return (instr->op == IL_EXTSW) | (instr->op == IL_EXTUW);
}

bool ab_widen_counters(Work *work) {
    IlFunction *function = work->function;
    const Widener w = {work, ab_find_usage(work->scratch, function),
                       AB_NEW_ARRAY(work->scratch, uint8_t, function->temps.count),
                       AB_NEW_ARRAY(work->scratch, uint8_t, function->temps.count)};
    IlInstr *const end = function->instrs.items + function->instrs.count;
    for (const IlInstr *instr = function->instrs.items; instr != end; instr++)
        if (extends_word(instr))
            w.wanted[ab_il_temp_index(instr->args[0])] = instr->op;
    IlInsertions extensions = {0};
    bool has_widened = false;
    for (uint32_t i = 0; i < work->cfg.loops.count; i++) {
        const uint32_t header = work->cfg.loops.items[i].header;
        for (IlInstr *phi = ab_il_first(function, header); phi->op == IL_PHI; phi++)
            has_widened |= widen(&w, header, phi, &extensions);
    }
    for (IlInstr *instr = function->instrs.items; instr != end && has_widened; instr++)
        if (extends_word(instr) && w.extension[ab_il_temp_index(instr->args[0])] == instr->op)
            instr->op = IL_COPY;
    ab_il_insert_all(work->scratch, function, &extensions, IL_BEFORE_JUMP);
    return has_widened;
}
