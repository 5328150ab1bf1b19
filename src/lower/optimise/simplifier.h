// The simplifier rebuilds a function down its dominator tree. Every value that it makes goes
// through ab_compute, which folds it, rewrites it by the rules, or finds it already computed; so a
// rule builds its replacement from simplified parts, and no pass has to be repeated.
#ifndef ABIDE_LOWER_OPTIMISE_SIMPLIFIER_H
#define ABIDE_LOWER_OPTIMISE_SIMPLIFIER_H

#include "lower/optimise/passes.h"

// What is known of a temporary.
typedef struct Value {
    IlRef replacement;   // or IL_NONE
    uint32_t definition; // 1 + an index in the new instructions, or 0
    uint32_t block;
    uint32_t memory; // of a load: the last write that may have changed what it reads
    // 1 + a block in whose subtree it is known to be zero, and one where it is known not to be.
    uint32_t zero_below;
    uint32_t not_zero_below;
    // It is the zero or the sign extension of this many bits; 0 if that is not known.
    uint8_t unsigned_bits;
    uint8_t signed_bits;
} Value;

// A store, or with no bytes, a point where anything may have changed.
typedef struct Write {
    uint32_t previous;
    IlRef address;
    IlRef value;
    uint8_t class_of;
    uint8_t bytes;
} Write;

typedef struct Simplifier {
    Work *work;
    IlFunction *function;
    IlBuilder b;
    AB_ARRAY(Value) values;
    IlRef *table; // of the values that have been computed, by their instructions
    uint32_t table_mask;
    uint32_t table_room;
    AB_ARRAY(Write) writes;
    uint32_t memory; // the last of them on the way here
} Simplifier;

// ---- Making values (values.c) ----

// `instr` is pure or divides. Its `to` is used if an instruction is needed, and may be IL_NONE.
IlRef ab_compute(Simplifier *s, IlInstr instr);

static inline IlRef ab_compute1(Simplifier *s, IlOp op, IlClass class_of, IlRef x) {
    return ab_compute(s, (IlInstr){.op = (uint8_t)op, .class_of = (uint8_t)class_of, .args = {x}});
}

static inline IlRef ab_compute2(Simplifier *s, IlOp op, IlClass class_of, IlRef x, IlRef y) {
    return ab_compute(s,
                      (IlInstr){.op = (uint8_t)op, .class_of = (uint8_t)class_of, .args = {x, y}});
}

// With a number as the second operand.
static inline IlRef ab_compute_by(Simplifier *s, IlOp op, IlClass class_of, IlRef x, uint64_t y) {
    return ab_compute2(s, op, class_of, x, ab_il_number(s->function, (int64_t)y));
}

static inline IlRef ab_compute_test(Simplifier *s, IlOp op, IlClass class_of, IlClass tested,
                                    IlRef x, IlRef y) {
    return ab_compute(s,
                      (IlInstr){(uint8_t)op, (uint8_t)class_of, (uint8_t)tested, .args = {x, y}});
}

static inline IlRef ab_compute_select(Simplifier *s, IlClass class_of, IlRef condition, IlRef x,
                                      IlRef y) {
    return ab_compute(s, (IlInstr){IL_SELECT, (uint8_t)class_of, .args = {condition, x, y}});
}

// Appends an instruction with one result as it is, and notes what is known of that.
IlRef ab_emit_value(Simplifier *s, IlInstr instr);

// The table's entry for an instruction: an earlier value that is the same, or a free one.
IlRef *ab_find_value(Simplifier *s, const IlInstr *instr, uint32_t memory);

// Whether the value in an entry can be used here. If not, ab_enter_value may replace it.
bool ab_is_available(const Simplifier *s, IlRef entry);
IlRef ab_enter_value(Simplifier *s, IlRef *entry, IlRef value);

// `ref` in its canonical form for a position of that class.
IlRef ab_operand(Simplifier *s, IlRef ref, IlClass class_of);

// ---- Asking about values ----

static inline Value *ab_value(const Simplifier *s, IlRef temp) {
    return &s->values.items[ab_il_index(temp)];
}

// A copy of the instruction that defines `ref`, or a nop.
static inline IlInstr ab_definition(const Simplifier *s, IlRef ref) {
    const uint32_t index = ab_il_is_temp(ref) ? ab_value(s, ref)->definition : 0;
    return index ? s->function->instrs.items[index - 1] : (IlInstr){.op = IL_NOP};
}

static inline bool ab_get_number(const Simplifier *s, IlRef ref, int64_t *number) {
    if (!ab_il_is_number(s->function, ref))
        return false;
    *number = ab_il_bits(s->function, ref);
    return true;
}

// Of how few bits `ref`, seen in that class, is known to be the zero or the sign extension.
uint32_t ab_unsigned_width(const Simplifier *s, IlRef ref, IlClass class_of);
uint32_t ab_signed_width(const Simplifier *s, IlRef ref, IlClass class_of);

static inline bool ab_target_has(const Simplifier *s, IlOp op) {
    return !s->work->is_missing[op];
}

// ---- Rules. Each gives a replacement for the instruction, or IL_NONE. ----

IlRef ab_apply_algebra(Simplifier *s, const IlInstr *instr);
IlRef ab_simplify_division(Simplifier *s, const IlInstr *instr);
IlRef ab_expand_missing(Simplifier *s, const IlInstr *instr);

// What a jnz or a select can test in place of `condition`.
IlRef ab_simplify_condition(const Simplifier *s, IlRef condition);

// ---- Memory (memory.c) ----

IlRef ab_simplify_load(Simplifier *s, IlInstr load);
void ab_simplify_store(Simplifier *s, IlInstr store);
void ab_forget_memory(Simplifier *s);

#endif
