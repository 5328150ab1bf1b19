// A procedure that takes the address of its stack arguments does not show how many it has. Its
// callers' frames do.
#include "lift/analysis.h"

// Without a callee that is sure to want it, no more is taken to be passed. Unseen callers get the
// same size, so it must not reach past the top of their stack.
enum { MAX_GUESSED_BYTES = 4096, MAX_GUESSED_WORDS = MAX_GUESSED_BYTES / WORD_BYTES };

// The words that are stored from the stack pointer up, or all of the room if a copy may be made
// there.
static uint32_t guess_passed(const Body *body, const Site *site) {
    const Values *values = body->values;
    if (site->stack_room <= OPEN_STACK_BYTES)
        return 0;
    const Value *pointer =
        ab_value(values, ab_value_in(values, site->crossing->before, body->roles->stack_pointer));
    const uint32_t room = AB_MIN(site->stack_room, MAX_GUESSED_BYTES);
    const uint32_t home = site->roles->convention->stack.home;
    bool is_stored[MAX_GUESSED_WORDS + 1] = {false};
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *access = &values->stack.items[i];
        const uint32_t offset = (uint32_t)(access->offset - pointer->offset);
        if (access->base != pointer->base || offset >= room || access->use == STACK_LOAD)
            continue;
        if (access->use != STACK_STORE && offset == home)
            return room;
        is_stored[offset / WORD_BYTES] |= access->use == STACK_STORE;
    }
    uint32_t words = home / WORD_BYTES;
    while (words < MAX_GUESSED_WORDS && (is_stored[words] || is_stored[words + 1])) // or padding
        words++;
    return words * WORD_BYTES;
}

static bool widen(Analysis *analysis, uint32_t procedure, uint32_t bytes) {
    uint32_t *open = &analysis->summaries[procedure].stack.open_bytes;
    const bool grows = *open && *open < bytes;
    if (grows)
        *open = ab_align_up(bytes, WORD_BYTES);
    return grows;
}

void ab_note_passed_stack(Analysis *analysis, const Body *body) {
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const Site *site = &body->sites[i];
        const IlOp op = site->crossing->instr->op;
        if (op == IL_CALL && site->callee == NO_PROCEDURE)
            analysis->most_passed_unseen =
                AB_MAX(analysis->most_passed_unseen, guess_passed(body, site));
        if (!site->summary || !site->summary->stack.open_bytes)
            continue;
        if (op == IL_TAILCALL)
            AB_PUSH(analysis->subject->arena, &analysis->open_jumps,
                    (CfgEdge){body->procedure, site->callee});
        else
            widen(analysis, site->callee,
                  site->summary->variadic ? guess_passed(body, site) : site->stack_room);
    }
}

// Both ends of a jump get one size, so that it can stay a jump.
void ab_widen_open_inputs(Analysis *analysis) {
    for (uint32_t i = 0; i < analysis->subject->count; i++)
        if (analysis->subject->procedures[i].is_address_taken)
            widen(analysis, i, analysis->most_passed_unseen);
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = analysis->open_jumps.count; i-- > 0;) {
            const CfgEdge jump = analysis->open_jumps.items[i];
            grew |= widen(analysis, jump.to, analysis->summaries[jump.from].stack.open_bytes);
            grew |= widen(analysis, jump.from, analysis->summaries[jump.to].stack.open_bytes);
        }
    }
}
