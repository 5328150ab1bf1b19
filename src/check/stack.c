// Loads and stores, and the rules on where a function may keep data. A store through a pointer that
// is not a known place on the stack is taken to leave the saved registers alone.
#include "check/walk.h"

// Slots that no rule depends on get only the first part of the room.
enum { MAX_OTHER_SLOTS = 32, MAX_POINTER_SLOTS = 128 };

static bool is_saved_register(const Walk *walk, Fact fact) {
    const Contract *contract = walk->contract;
    return fact.kind == FACT_RETURN ||
           (fact.kind == FACT_ENTRY && !ab_variables_have(&contract->clobbered, fact.source));
}

static uint32_t room_for(const Walk *walk, Fact fact, bool is_fragile) {
    if (is_saved_register(walk, fact))
        return MAX_SLOTS;
    if (ab_fact_on_stack(fact) || fact.kind == FACT_EXCESS || fact.kind == FACT_FLAGS)
        return MAX_POINTER_SLOTS;
    return fact.kind == FACT_ENTRY || fact.kind == FACT_ADDRESS || fact.kind == FACT_INDEXED ||
                   fact.junk || fact.zeros >= walk->contract->stack_zeros || is_fragile
               ? MAX_OTHER_SLOTS
               : 0;
}

static void note_access(Walk *walk, Fact address, bool stores) {
    Accesses *accesses = &walk->accesses;
    if (!accesses->is_pending)
        *accesses = (Accesses){ab_stack_pointer(walk), .is_pending = true};
    Fact *lowest = stores ? &accesses->lowest_store : &accesses->lowest_load;
    if (!lowest->kind || address.offset < lowest->offset)
        *lowest = address;
}

// A base that was aligned is known only to within its alignment.
static bool is_below(Fact address, Fact stack, uint32_t margin) {
    const int64_t limit = stack.offset - (int64_t)margin;
    if (address.kind == FACT_LOWERED && stack.kind == FACT_STACK)
        return address.offset + (INT64_C(1) << address.zeros) <= limit;
    return ab_fact_on_stack(address) && address.source == stack.source && address.offset < limit;
}

static bool can_carry(Fact fact, uint32_t size) {
    return size == 8 || (fact.kind == FACT_FLAGS && size > 1);
}

// ---- Loads ----

static void report_exposure(Walk *walk, const Slot *slot) {
    const char *place = ab_place_text(walk->arena, walk->exam->binary, slot->exposed_at);
    Breach *breach;
    if (slot->exposure == EXPOSED_AS_HOME)
        breach = ab_breach(
            walk, CHECK_STACK_ALIGNMENT, NO_VARIABLE,
            "this reads data from the home area of the call at %s, which the callee owns", place);
    else if (slot->exposure == EXPOSED_TO_CALLEE)
        breach = ab_breach(walk, CHECK_BELOW_STACK, NO_VARIABLE,
                           "this reads data that lay below the stack pointer during the call at %s",
                           place);
    else
        breach = ab_breach(
            walk, CHECK_BELOW_STACK, NO_VARIABLE,
            "this reads data that %s left below the stack pointer, where a signal may overwrite it",
            place);
    breach->cause = slot->exposed_at;
}

static bool holds_stack_pointer(const State *state, uint32_t base) {
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].base == base && state->slots[i].fact.kind == FACT_STACK)
            return true;
    return false;
}

static bool is_in_table(const Walk *walk, Fact address) {
    return address.kind == FACT_INDEXED ||
           (address.kind == FACT_ADDRESS &&
            address.source - walk->code->address < walk->code->size);
}

Fact ab_load_fact(Walk *walk, Fact address, uint32_t size) {
    ab_use(walk, address, ALL_BYTES);
    if (!ab_fact_on_stack(address))
        return (Fact){.flags = FACT_IS_FETCHED | (is_in_table(walk, address) ? FACT_IS_CHOSEN : 0)};
    if (is_below(address, ab_stack_pointer(walk), 0))
        note_access(walk, address, false);
    Slot *slot = ab_slot_at(&walk->state, address.source, address.offset);
    if (!slot && address.kind == FACT_LOWERED && holds_stack_pointer(&walk->state, address.source))
        walk->last_miss = walk->instruction;
    if (!slot)
        return (Fact){.flags = address.kind == FACT_STACK ? 0 : FACT_IS_FETCHED};
    if (slot->exposure)
        report_exposure(walk, slot);
    slot->was_read = true;
    if (address.kind == FACT_STACK) // so what stored it was no probe
        walk->deepest = AB_MIN(walk->deepest, address.offset);
    return can_carry(slot->fact, AB_MIN(slot->size, size)) ? slot->fact : (Fact){0};
}

// ---- Stores ----

static void judge_pinned_store(Walk *walk, int32_t offset, uint32_t size) {
    const Convention *convention = walk->contract->convention;
    for (uint32_t i = 0; i < convention->pinned.count; i++) {
        const Pinned *pinned = &convention->pinned.items[i];
        const Place place = pinned->place;
        if (!pinned->is_threaded && place.in_memory &&
            place.reg == convention->architecture->stack_pointer &&
            offset < place.offset + place.size && place.offset < offset + (int64_t)size)
            ab_breach(walk, CHECK_RESERVED_REGISTER, NO_VARIABLE,
                      "%s is written, but it is pinned to a value that never changes",
                      pinned->name);
    }
}

// A function owns its home area and its arguments.
static void judge_store_above(Walk *walk, int32_t offset, uint32_t size) {
    const Convention *convention = walk->contract->convention;
    const Placement *placement = walk->placement;
    if (convention->return_kind == RETURN_NONE) {
        judge_pinned_store(walk, offset, size);
        return;
    }
    walk->summary.needs_context = true;
    if (!placement || placement->variadic)
        return;
    const uint32_t owned = AB_MAX(ab_align_up(placement->stack_bytes, 8), convention->stack.home);
    if (offset + (int64_t)size > owned)
        ab_breach(walk, CHECK_CALLER_FRAME, NO_VARIABLE,
                  "this writes %d bytes into the caller's frame, of which the function owns %u",
                  offset + (int32_t)size, owned);
}

static bool overlaps(const Slot *slot, Fact address, uint32_t size) {
    return slot->base == address.source && slot->offset < address.offset + (int64_t)size &&
           address.offset < slot->offset + slot->size;
}

static void forget(State *state, Fact address, uint32_t size) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        const Slot *slot = &state->slots[i];
        if (overlaps(slot, address, size))
            continue;
        if (kept != i)
            state->slots[kept] = *slot;
        kept++;
    }
    state->slot_count = kept;
}

// A loop or a helper that fills an array seems to run past its end, because counts are not
// followed.
static bool seems_to_overrun(Walk *walk, Fact address, uint32_t size, Fact value) {
    if (!(address.flags & FACT_IS_POINTER) || is_saved_register(walk, value))
        return false;
    bool hits_save = false;
    for (uint32_t i = 0; i < walk->state.slot_count; i++)
        hits_save |= overlaps(&walk->state.slots[i], address, size) &&
                     is_saved_register(walk, walk->state.slots[i].fact);
    if (!hits_save || walk->nesting > 0)
        return hits_save;
    Cfg *cfg = &walk->body->cfg;
    if (!cfg->loop_of)
        ab_cfg_find_loops(walk->arena, cfg);
    return ab_cfg_loop_depth(cfg, walk->block) > 0;
}

static void store_elsewhere(Walk *walk, uint32_t size, Fact value) {
    walk->puts_return_away |= value.kind == FACT_RETURN;
    if (value.kind == FACT_ENTRY)
        ab_variables_add(&walk->put_away, value.source);
    walk->summary.saves_context |=
        value.kind == FACT_ENTRY && ab_variables_have(&walk->contract->preserved, value.source);
    const uint8_t bytes = ab_low_bytes(size);
    if (((value.junk & bytes) == bytes || value.why == JUNK_UPPER_BITS) &&
        !is_saved_register(walk, value))
        ab_use(walk, value, bytes);
}

// Its use shows that a function in a file of mixed conventions keeps the other. Compiled code,
// which has unwind data, may load an unset variable from a save.
static bool may_be_foreign_argument(const Walk *walk, Fact value) {
    return walk->exam->may_mix && !walk->range && value.kind == FACT_ENTRY &&
           is_saved_register(walk, value) &&
           ab_variables_have(&walk->exam->usual->arguments, value.source) &&
           ab_variable_is_of(walk->contract, value.source, CLASS_INTEGER);
}

// A push may be only padding, and a callee may fill the slot in. So junk and numbers are forgotten,
// but for what a number would mean if the flags were loaded from it.
static Fact as_stored(const Walk *walk, Fact value, uint32_t size) {
    if (!can_carry(value, size))
        return (Fact){0};
    if (ab_fact_is_number(value))
        return ab_has_cell(walk, walk->contract->direction) ? ab_flags_word(walk, value.offset)
                                                            : (Fact){.zeros = value.zeros};
    if (value.why != JUNK_UPPER_BITS && !may_be_foreign_argument(walk, value))
        value.junk = 0;
    return value;
}

void ab_store_fact(Walk *walk, Fact address, uint32_t size, Fact value) {
    ab_use(walk, address, ALL_BYTES);
    if (!ab_fact_on_stack(address)) {
        store_elsewhere(walk, size, value);
        return;
    }
    if (value.flags & FACT_IS_TAINTED)
        ab_use(walk, value, ALL_BYTES);
    if (seems_to_overrun(walk, address, size, value))
        return;
    const Fact stack = ab_stack_pointer(walk);
    State *state = &walk->state;
    if (address.kind == FACT_STACK && address.offset + (int64_t)size > 0)
        judge_store_above(walk, address.offset, size);
    if (address.kind == FACT_FLOATING && value.kind == FACT_ENTRY)
        ab_variables_add(&walk->put_away, value.source);
    // Storing zero far below the stack pointer probes the stack.
    if (is_below(address, stack, 0) && !(value.kind == FACT_NUMBER && value.offset == 0))
        note_access(walk, address, true);
    walk->accesses.has_stored = walk->summary.uses_stack = true;
    forget(state, address, size);
    value = as_stored(walk, value, size);
    Fact home_end = stack;
    home_end.offset += (int32_t)walk->contract->convention->stack.home;
    const bool is_fragile = is_below(address, home_end, 0);
    if (size <= 8 && state->slot_count < room_for(walk, value, is_fragile))
        state->slots[state->slot_count++] = (Slot){address.source, address.offset, (uint8_t)size,
                                                   .is_fragile = is_fragile, .fact = value};
    else if (value.kind == FACT_ENTRY && is_saved_register(walk, value))
        ab_variables_add(&walk->put_away, value.source);
}

// ---- The end of the stack ----

// Only a slot that was meant to last is worth a finding when it is read; the others are dead.
static void expose(Walk *walk, int64_t limit, Exposure exposure) {
    State *state = &walk->state;
    const Fact stack = ab_stack_pointer(walk);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        Slot *slot = &state->slots[i];
        if (slot->base == stack.source && slot->offset < limit && !slot->exposure) {
            const bool was_popped = exposure == EXPOSED_TO_SIGNALS && slot->was_read;
            if (was_popped || !(is_saved_register(walk, slot->fact) ||
                                (slot->is_fragile && exposure != EXPOSED_TO_SIGNALS)))
                continue;
            slot->exposure = (uint8_t)exposure;
            slot->exposed_at = walk->instruction->address;
        }
        if (kept != i)
            state->slots[kept] = *slot;
        kept++;
    }
    state->slot_count = kept;
}

void ab_forget_helper_frame(Walk *walk) {
    State *state = &walk->state;
    const Fact stack = ab_stack_pointer(walk);
    for (uint32_t i = state->slot_count; i-- > 0;) {
        Slot *slot = &state->slots[i];
        if (slot->base == stack.source && slot->offset < stack.offset && slot->exposure)
            *slot = state->slots[--state->slot_count];
    }
}

void ab_expose_to_callee(Walk *walk, uint32_t home) {
    const Fact stack = ab_stack_pointer(walk);
    expose(walk, stack.offset, EXPOSED_TO_CALLEE);
    if (home)
        expose(walk, stack.offset + (int64_t)home, EXPOSED_AS_HOME);
}

// What a push stored is now safe, and what an earlier call destroyed is new room.
static void take_into_frame(Walk *walk, Fact stack) {
    State *state = &walk->state;
    const int64_t limit = stack.offset + (int64_t)walk->contract->convention->stack.home;
    for (uint32_t i = state->slot_count; i-- > 0;) {
        Slot *slot = &state->slots[i];
        if (slot->offset < limit)
            continue;
        slot->is_fragile = false;
        if (slot->exposure >= EXPOSED_TO_CALLEE)
            *slot = state->slots[--state->slot_count];
    }
}

// A helper that is known to have another convention has that one's red zone.
static uint32_t red_zone_of(const Walk *walk) {
    const Subject *running = &walk->exam->subjects[walk->body->index];
    return (running->has_own_convention ? running->contract : walk->contract)
        ->convention->stack.red_zone;
}

static void report_below(Walk *walk, const char *verb, Fact address, Fact stack) {
    const uint32_t red_zone = red_zone_of(walk);
    ab_breach(walk, CHECK_BELOW_STACK, NO_VARIABLE, "this %s %d bytes below the stack pointer, %s",
              verb, stack.offset - address.offset,
              red_zone ? ab_format(walk->arena, "beyond the red zone of %u", red_zone)
                       : "and there is no red zone");
}

uint32_t ab_misalignment(Walk *walk, uint32_t align) {
    const Fact stack = ab_stack_pointer(walk);
    walk->summary.needs_alignment |=
        stack.kind == FACT_STACK || (stack.zeros > 0 && !walk->has_realigned);
    if (UINT64_C(1) << stack.zeros >= align)
        return (uint32_t)stack.offset % AB_MAX(align, 1);
    ab_breach(walk, CHECK_UNDECIDED, NO_VARIABLE, "the stack's alignment is not known");
    return 0;
}

// The processor tests the stack pointer itself, before any offset is added.
void ab_judge_aligned_access(Walk *walk) {
    const uint32_t align = walk->contract->decoder->stack_access_align;
    const uint32_t excess = ab_misalignment(walk, align);
    if (excess)
        ab_breach(walk, CHECK_STACK_ALIGNMENT, walk->contract->stack_pointer,
                  "this access faults, since the stack pointer is %u bytes above a multiple of %u",
                  excess, align)
            ->cause = ab_stack_pointer(walk).origin;
}

// An instruction that moves the stack pointer may access what is above either of its two values. A
// load from where the stack has never been is a probe.
void ab_judge_accesses(Walk *walk) {
    const Accesses *accesses = &walk->accesses;
    const uint32_t red_zone = red_zone_of(walk);
    const Fact before = accesses->stack_before, after = ab_stack_pointer(walk);
    const Fact load = accesses->lowest_load, store = accesses->lowest_store;
    walk->accesses.is_pending = false;
    if (is_below(store, after, red_zone) && is_below(store, before, red_zone))
        report_below(walk, "stores", store, after);
    else if (is_below(load, after, red_zone) && is_below(load, before, red_zone) &&
             load.kind == FACT_STACK && load.offset >= walk->deepest)
        report_below(walk, "loads from", load, after);
    if (after.offset > before.offset || after.source != before.source)
        expose(walk, after.offset - (int64_t)red_zone, EXPOSED_TO_SIGNALS);
    if (after.offset < before.offset)
        take_into_frame(walk, after);
    if (after.offset < before.offset && accesses->has_stored)
        walk->last_push = walk->instruction;
}
