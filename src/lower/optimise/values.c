// Making values: canonical operands, folding, value numbering, and how many bits each one has.
#include "lower/optimise/simplifier.h"

// ---- Widths ----

static uint32_t bit_length(uint64_t bits) {
    return bits ? 64 - (uint32_t)__builtin_clzll(bits) : 1;
}

uint32_t ab_unsigned_width(const Simplifier *s, IlRef ref, IlClass class_of) {
    const uint32_t width = ab_class_bits(class_of);
    int64_t number;
    if (ab_get_number(s, ref, &number))
        return bit_length((uint64_t)number & ab_low_bits(width));
    const uint32_t known = ab_il_is_temp(ref) ? ab_value(s, ref)->unsigned_bits : 0;
    return known && known < width ? known : width;
}

uint32_t ab_signed_width(const Simplifier *s, IlRef ref, IlClass class_of) {
    const uint32_t width = ab_class_bits(class_of);
    int64_t number;
    if (ab_get_number(s, ref, &number)) {
        number = ab_canonical(number, class_of);
        return bit_length((uint64_t)(number < 0 ? ~number : number)) + 1;
    }
    const uint32_t known = ab_il_is_temp(ref) ? ab_value(s, ref)->signed_bits : 0;
    const uint32_t from_unsigned = ab_unsigned_width(s, ref, class_of) + 1;
    return AB_MIN(known && known < width ? known : width, from_unsigned);
}

// The answer may exceed the width, which says nothing.
static uint32_t unsigned_bits_of(const Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlOp op = instr->op;
    if (ab_il_is(op, IL_TESTS))
        return 1;
    if (op >= IL_LOADSB && op <= IL_LOADUW)
        return ab_il_extends_sign(op) ? 64 : 8U * ab_il_ops[op].bytes;
    if (ab_il_extends(op)) {
        const uint32_t bits = ab_unsigned_width(s, instr->args[0], IL_W),
                       kept = 8U * ab_il_ops[op].bytes;
        return ab_il_extends_sign(op) ? 64 : AB_MIN(bits, kept);
    }
    if (op == IL_SELECT) {
        const uint32_t x = ab_unsigned_width(s, instr->args[1], k),
                       y = ab_unsigned_width(s, instr->args[2], k);
        return AB_MAX(x, y);
    }
    if (op < IL_ADD || op > IL_SHR || op == IL_NEG)
        return op >= IL_CLZ && op <= IL_POPCNT ? 7 : 64;
    const uint32_t x = ab_unsigned_width(s, instr->args[0], k),
                   y = ab_unsigned_width(s, instr->args[1], k);
    const bool has_count = ab_il_is_small(instr->args[1]);
    const uint32_t count = has_count ? ab_il_index(instr->args[1]) : 0;
    switch (op) {
    case IL_ADD: return AB_MAX(x, y) + 1;
    case IL_MUL: return x + y;
    case IL_UDIV: return x;
    case IL_UREM:
    case IL_AND: return AB_MIN(x, y);
    case IL_OR:
    case IL_XOR: return AB_MAX(x, y);
    case IL_SHL: return has_count ? x + count : 64;
    case IL_SHR: return x > count ? x - count : 1;
    default: return 64;
    }
}

static uint32_t signed_bits_of(const Simplifier *s, const IlInstr *instr) {
    const IlOp op = instr->op;
    if (op == IL_SAR && ab_il_is_small(instr->args[1])) {
        const uint32_t bits = ab_signed_width(s, instr->args[0], instr->class_of);
        return bits > ab_il_index(instr->args[1]) ? bits - ab_il_index(instr->args[1]) : 1;
    }
    return ab_il_extends_sign(op) ? 8U * ab_il_ops[op].bytes : 64;
}

// ---- The table of values ----

// Loads of the same bytes count as the same, whatever they make of them.
static uint64_t hash_of(const IlInstr *instr, uint32_t memory) {
    if (ab_il_is(instr->op, IL_LOADING))
        return ab_hash_mix(ab_il_access_bytes(instr),
                           (uint64_t)memory << 32 ^ (uint64_t)instr->args[0] << 4);
    const uint64_t low = AB_MIN(instr->args[0], instr->args[1]),
                   high = AB_MAX(instr->args[0], instr->args[1]);
    return ab_hash_mix(ab_hash_mix(instr->op, (uint64_t)instr->args[2] << 8), low << 32 | high);
}

static bool is_same(const Simplifier *s, IlRef earlier, const IlInstr *instr, uint32_t memory) {
    const Value *value = ab_value(s, earlier);
    const IlInstr *other = &s->function->instrs.items[value->definition - 1];
    if (ab_il_is(instr->op, IL_LOADING))
        return ab_il_is(other->op, IL_LOADING) && other->args[0] == instr->args[0] &&
               value->memory == memory && ab_il_access_bytes(other) == ab_il_access_bytes(instr);
    if (other->op != instr->op || other->class_of != instr->class_of ||
        other->tested != instr->tested || other->args[2] != instr->args[2])
        return false;
    return (other->args[0] == instr->args[0] && other->args[1] == instr->args[1]) ||
           (ab_il_is(instr->op, IL_COMMUTES) && other->args[0] == instr->args[1] &&
            other->args[1] == instr->args[0]);
}

IlRef *ab_find_value(Simplifier *s, const IlInstr *instr, uint32_t memory) {
    for (uint64_t hash = hash_of(instr, memory);; hash++) {
        IlRef *entry = &s->table[hash & s->table_mask];
        if (*entry == IL_NONE || is_same(s, *entry, instr, memory))
            return entry;
    }
}

// The walk never returns below a block that it has left, so a value that fails here is spent.
bool ab_is_available(const Simplifier *s, IlRef entry) {
    return entry != IL_NONE &&
           ab_cfg_dominates(&s->work->cfg, ab_value(s, entry)->block, s->b.block);
}

IlRef ab_enter_value(Simplifier *s, IlRef *entry, IlRef value) {
    if (*entry == IL_NONE && s->table_room == 0)
        return value;
    s->table_room -= *entry == IL_NONE;
    return *entry = value;
}

// ---- Making values ----

IlRef ab_emit_value(Simplifier *s, IlInstr instr) {
    if (instr.to == IL_NONE) {
        instr.to = ab_il_temp(s->function, instr.class_of);
        AB_PUSH(s->work->scratch, &s->values, (Value){0});
    }
    s->function->temps.items[ab_il_index(instr.to)].class_of = instr.class_of;
    ab_il_append(&s->b, instr);
    Value *value = ab_value(s, instr.to);
    value->definition = s->function->instrs.count;
    value->block = s->b.block;
    if (!ab_il_is_float(instr.class_of)) {
        const uint32_t width = ab_class_bits(instr.class_of);
        const uint32_t unsigned_bits = unsigned_bits_of(s, &instr),
                       signed_bits = signed_bits_of(s, &instr);
        value->unsigned_bits = (uint8_t)(unsigned_bits < width ? unsigned_bits : 0);
        value->signed_bits = (uint8_t)(signed_bits < width ? signed_bits : 0);
    }
    return instr.to;
}

IlRef ab_operand(Simplifier *s, IlRef ref, IlClass class_of) {
    if (ab_il_is_temp(ref) && ab_value(s, ref)->replacement != IL_NONE)
        ref = ab_value(s, ref)->replacement;
    if (class_of != IL_W && class_of != IL_S)
        return ref;
    int64_t number;
    if (ab_get_number(s, ref, &number))
        return ab_il_number(s->function, ab_canonical(number, class_of));
    if (ab_il_is_temp(ref) && ab_value(s, ref)->definition) {
        const IlInstr *definition = &s->function->instrs.items[ab_value(s, ref)->definition - 1];
        if (definition->op == IL_EXTSW || definition->op == IL_EXTUW)
            return definition->args[0];
    }
    return ref;
}

// Numbers go last, then addresses.
static void order_operands(const Simplifier *s, IlInstr *instr) {
    const IlRef x = instr->args[0], y = instr->args[1];
    if (!ab_il_is_constant(x) || ab_il_is_number(s->function, y))
        return;
    if (ab_il_is_constant(y) && !ab_il_is_number(s->function, x))
        return;
    const IlOp mirrored = ab_il_mirrored(instr->op);
    if (mirrored == instr->op && !ab_il_is(instr->op, IL_COMMUTES))
        return;
    instr->op = (uint8_t)mirrored;
    instr->args[0] = y;
    instr->args[1] = x;
}

IlRef ab_compute(Simplifier *s, IlInstr instr) {
    int64_t numbers[3] = {0}, result;
    bool all_numbers = true;
    for (uint32_t i = 0; i < ab_il_ops[instr.op].arity; i++) {
        instr.args[i] = ab_operand(s, instr.args[i], ab_il_operand_class(&instr, i));
        all_numbers = all_numbers && ab_get_number(s, instr.args[i], &numbers[i]);
    }
    if (instr.op == IL_COPY)
        return instr.args[0];
    if (all_numbers && ab_fold(&instr, numbers, &result))
        return ab_il_number(s->function, result);
    order_operands(s, &instr);
    IlRef simpler = ab_apply_algebra(s, &instr);
    if (simpler == IL_NONE && (!ab_target_has(s, instr.op) || instr.op == IL_SELECT))
        simpler = ab_expand_missing(s, &instr);
    if (simpler != IL_NONE)
        return simpler;
    IlRef *entry = ab_find_value(s, &instr, 0);
    return ab_is_available(s, *entry) ? *entry : ab_enter_value(s, entry, ab_emit_value(s, instr));
}
