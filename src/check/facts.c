// Copies and merges states.
#include "check/facts.h"

Slot *ab_slot_at(const State *state, uint32_t base, int32_t offset) {
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset == offset && state->slots[i].base == base)
            return &state->slots[i];
    return NULL;
}

State ab_state_copy(Arena *arena, const State *state) {
    return (State){ab_duplicate(arena, state->cells, state->cell_count * sizeof(Fact)),
                   ab_duplicate(arena, state->slots, state->slot_count * sizeof(Slot)),
                   state->cell_count, state->slot_count};
}

void ab_state_assign(State *to, const State *from) {
    memcpy(to->cells, from->cells, from->cell_count * sizeof(Fact));
    memcpy(to->slots, from->slots, from->slot_count * sizeof(Slot));
    to->slot_count = from->slot_count;
}

static bool are_identical(const Fact *a, const Fact *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

// Whether one path brings a value and the other brings that same value, destroyed.
static bool destroys(Fact destroyed, Fact kept) {
    return destroyed.junk && destroyed.why >= JUNK_AFTER_CALL && !kept.junk &&
           (Address)destroyed.offset == kept.origin &&
           !((destroyed.flags | kept.flags) & FACT_IS_MIXED);
}

static bool lasts(Fact fact) {
    return fact.junk && (fact.why == JUNK_UPPER_BITS || fact.flags & FACT_IS_TAINTED);
}

// A compiler leaves junk in a variable on the paths that will not use it. So bytes stay junk only
// if they are on every path, or if what the other path relies on is just what this one has lost.
static Fact merge_facts(Fact a, Fact b, uint32_t variable) {
    const uint8_t flags = a.flags | b.flags;
    Fact merged = a;
    if (destroys(b, a) || (lasts(b) && (!a.junk || (b.flags & ~a.flags & FACT_IS_TAINTED))) ||
        (b.kind == FACT_RAISED && a.kind != FACT_RAISED))
        merged = b;
    const bool keeps_junk = destroys(a, b) || destroys(b, a) || lasts(merged);
    merged.junk = keeps_junk ? merged.junk : a.junk & b.junk;
    merged.flags = (flags | (a.origin != b.origin && !keeps_junk ? FACT_IS_MIXED : 0U)) & 0x3fU;
    if (ab_facts_same_value(a, b) || merged.kind == FACT_RAISED) {
        merged.zeros = AB_MIN(a.zeros, b.zeros);
        return merged;
    }
    // The origin that matters is that of the path which lost an entry value.
    if ((a.kind == FACT_ENTRY || a.kind == FACT_RETURN) && !keeps_junk && b.origin &&
        (a.source == variable || a.kind == FACT_RETURN || !a.origin))
        merged.origin = b.origin;
    if (a.kind == FACT_ADDRESS && b.kind == FACT_ADDRESS)
        merged.flags |= FACT_IS_CHOSEN;
    merged.kind = FACT_UNKNOWN;
    merged.zeros = AB_MIN(ab_fact_zeros(a), ab_fact_zeros(b));
    if (!merged.junk)
        merged.source = 0, merged.offset = 0, merged.why = JUNK_ON_ENTRY;
    return merged;
}

// `merged`, but doubtful if one of the paths brings a register that is still unset.
static Fact with_unset_path(Fact merged, Fact a, Fact b) {
    const Fact unset = a.junk ? a : b;
    if (merged.junk || merged.kind || unset.junk != ALL_BYTES || unset.why != JUNK_ON_ENTRY)
        return merged;
    merged.junk = ALL_BYTES;
    merged.source = unset.source;
    merged.flags |= FACT_IS_CHOSEN;
    return merged;
}

// The offset stays an upper bound, unless a loop raises the stack pointer.
static Fact merge_stack_pointers(Fact a, Fact b, Meeting meeting) {
    const bool rises = b.offset > a.offset && meeting.closes_loop;
    const bool floats = a.kind == FACT_FLOATING || b.kind == FACT_FLOATING || rises;
    const Fact distance = ab_number_fact((int64_t)a.offset - b.offset);
    return (Fact){floats ? FACT_FLOATING : FACT_LOWERED,
                  .zeros = AB_MIN(AB_MIN(a.zeros, b.zeros), distance.zeros), .source = meeting.base,
                  .offset = floats ? a.offset : AB_MAX(a.offset, b.offset), .origin = a.origin};
}

static bool merge_slots(State *state, const State *incoming) {
    bool changed = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        Slot slot = state->slots[i];
        const Slot *other = incoming->slots + i;
        if (i >= incoming->slot_count || other->offset != slot.offset || other->base != slot.base)
            other = ab_slot_at(incoming, slot.base, slot.offset);
        if (!other || other->size != slot.size)
            continue;
        if (!are_identical(&slot.fact, &other->fact)) {
            slot.fact = merge_facts(slot.fact, other->fact, UINT32_MAX);
            changed |= !are_identical(&slot.fact, &state->slots[i].fact);
        }
        if (other->exposure && !slot.exposure) {
            slot.exposure = other->exposure;
            slot.exposed_at = other->exposed_at;
            changed = true;
        }
        state->slots[kept++] = slot;
    }
    changed |= kept != state->slot_count;
    state->slot_count = kept;
    return changed;
}

bool ab_state_merge(State *state, const State *incoming, Meeting meeting) {
    bool changed = merge_slots(state, incoming);
    for (uint32_t cell = 0; cell < state->cell_count; cell++) {
        Fact *fact = &state->cells[cell];
        const Fact *other = &incoming->cells[cell];
        if (are_identical(fact, other))
            continue;
        // Most registers hold nothing of interest, and have met another origin before.
        if (!(fact->kind | fact->junk | fact->zeros | other->kind | other->junk) &&
            fact->flags == (other->flags | fact->flags | FACT_IS_MIXED))
            continue;
        Fact merged = *fact;
        if (cell != meeting.stack_cell)
            merged = merge_facts(*fact, *other, meeting.variable_of[cell]);
        else if (!ab_facts_same_value(*fact, *other) || other->zeros < fact->zeros)
            merged = merge_stack_pointers(*fact, *other, meeting);
        if (meeting.keeps_unset)
            merged = with_unset_path(merged, *fact, *other);
        changed |= !are_identical(fact, &merged);
        *fact = merged;
    }
    return changed;
}
