// What is known at one point of a function: a fact for each register or lane, and for each word of
// the stack that holds something worth following.
#ifndef ABIDE_CHECK_FACTS_H
#define ABIDE_CHECK_FACTS_H

#include "binary/binary.h"

typedef enum FactKind {
    FACT_UNKNOWN,
    FACT_ENTRY,       // what variable `source` held on entry, plus `offset`
    FACT_NUMBER,      // `offset`
    FACT_WIDE_NUMBER, // `source` is its upper half, and `offset` its lower
    FACT_FLAGS,       // the processor's flags as a word; `offset` has the direction flag's bit
    FACT_ADDRESS,     // the Address `source`
    FACT_INDEXED,     // an Address plus something, as a table of labels gives
    FACT_RETURN,      // the return address of the call at depth `source`; 0 is the function's own
    FACT_RAISED,      // a state, such as the direction flag, that is set on some path
    FACT_EXCESS, // `offset` plus how far FACT_STACK's base is above base `source`, with its `zeros`
    // Addresses on the stack are `offset` from a base, which `source` tells from the others.
    FACT_STACK,    // the base is the stack pointer just before the function was called
    FACT_LOWERED,  // it is that, lowered by an amount that varies
    FACT_FLOATING, // it may be anywhere
} FactKind;

// Why some bytes of a value mean nothing.
typedef enum Junk {
    JUNK_ON_ENTRY,
    JUNK_UPPER_BITS, // of a narrow argument
    JUNK_AFTER_CALL, // for these two, `offset` is the origin of the value that was destroyed
    JUNK_AFTER_SYSTEM_CALL,
} Junk;

// Each holds if it does on any path.
enum {
    FACT_IS_MIXED = 1 << 0,   // paths bring values of different origins
    FACT_IS_UNSET = 1 << 1,   // the function has not written it since its entry or a call
    FACT_IS_FETCHED = 1 << 2, // from memory that is not followed
    FACT_IS_CHOSEN = 1 << 3,  // among several addresses; or junk that may be something after all
    FACT_IS_POINTER = 1 << 4, // a stack address that comes from an ordinary register
    FACT_IS_TAINTED = 1 << 5, // junk that vector arithmetic has gone into
};

enum { ALL_BYTES = 0xff };

// As a mask of junk.
static inline uint8_t ab_low_bytes(uint32_t size) {
    return (uint8_t)(size >= 8 ? ALL_BYTES : (1U << size) - 1);
}

typedef struct Fact {
    uint8_t kind;      // a FactKind
    uint8_t junk;      // a bit for each byte that means nothing
    uint8_t why : 2;   // a Junk
    uint8_t flags : 6; // FACT_IS_*
    uint8_t zeros;     // low bits that are 0, in an unknown value or in a stack address's base
    uint32_t source;   // with junk, the variable that it came from
    int32_t offset;
    Address origin; // the instruction that wrote it, or NO_ADDRESS
} Fact;

// What may have overwritten a slot.
typedef enum Exposure {
    EXPOSED_TO_NOTHING,
    EXPOSED_TO_SIGNALS,
    EXPOSED_TO_CALLEE,
    EXPOSED_AS_HOME,
} Exposure;

typedef struct Slot {
    uint32_t base;
    int32_t offset;
    uint8_t size;
    uint8_t exposure; // an Exposure
    bool is_fragile;  // was stored where a call would destroy it
    bool was_read;
    Address exposed_at;
    Fact fact;
} Slot;

enum { MAX_SLOTS = 256 };

typedef struct State {
    Fact *cells;
    Slot *slots;
    uint32_t cell_count;
    uint32_t slot_count;
} State;

static inline bool ab_fact_on_stack(Fact fact) {
    return fact.kind >= FACT_STACK;
}

static inline bool ab_fact_is_entry(Fact fact, uint32_t variable) {
    return fact.kind == FACT_ENTRY && fact.source == variable && fact.offset == 0;
}

static inline bool ab_facts_same_value(Fact a, Fact b) {
    return a.kind == b.kind && a.source == b.source && a.offset == b.offset;
}

static inline Fact ab_number_fact(int64_t number) {
    const uint8_t zeros = (uint8_t)__builtin_ctzll((uint64_t)number | UINT64_C(1) << 32);
    if (number != (int32_t)number)
        return (Fact){FACT_WIDE_NUMBER, .zeros = zeros, .source = (uint32_t)(number >> 32),
                      .offset = (int32_t)number};
    return (Fact){FACT_NUMBER, .zeros = zeros, .offset = (int32_t)number};
}

static inline bool ab_fact_is_number(Fact fact) {
    return fact.kind == FACT_NUMBER || fact.kind == FACT_WIDE_NUMBER;
}

static inline uint64_t ab_fact_bits(Fact number) {
    return number.kind == FACT_NUMBER ? (uint64_t)number.offset
                                      : (uint64_t)number.source << 32 | (uint32_t)number.offset;
}

// How many low bits of the value are known to be 0.
static inline uint8_t ab_fact_zeros(Fact fact) {
    if (!ab_fact_on_stack(fact))
        return fact.kind == FACT_EXCESS ? 0 : fact.zeros;
    return (uint8_t)__builtin_ctzll((uint32_t)fact.offset | UINT64_C(1) << fact.zeros);
}

// The whole word at an address on the stack, or NULL.
Slot *ab_slot_at(const State *state, uint32_t base, int32_t offset);

// A copy with room for no more slots.
State ab_state_copy(Arena *arena, const State *state);

// `to` has room for MAX_SLOTS.
void ab_state_assign(State *to, const State *from);

// Where paths meet. If they bring different stack pointers, it gets `base` as a base of its own.
typedef struct Meeting {
    const uint16_t *variable_of; // by cell
    uint32_t stack_cell;
    uint32_t base;
    bool closes_loop;
    bool keeps_unset; // junk from the entry stays, even if only one path brings it
} Meeting;

// Says whether `state` changed.
bool ab_state_merge(State *state, const State *incoming, Meeting meeting);

#endif
