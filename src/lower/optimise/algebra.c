// The rules of algebra. Operands are canonical, with a number last. An operand of a `w` operation
// may have been computed in `l`, so a rule that looks through one either holds for the low bits
// alone, or checks the class.
#include "lower/optimise/simplifier.h"

// Whether `ref` is `op x, number`; if so, `definition` and `number` say so.
static bool is_by_number(const Simplifier *s, IlRef ref, IlOp op, IlInstr *definition,
                         int64_t *number) {
    *definition = ab_definition(s, ref);
    return definition->op == op && ab_get_number(s, definition->args[1], number);
}

// ---- Arithmetic ----

static IlRef add_number(Simplifier *s, IlClass k, IlRef x, int64_t number) {
    if (number == 0)
        return x;
    if (ab_il_is_constant(x)) {
        IlConstant address = ab_il_constant_of(s->function, x);
        address.bits = (int64_t)((uint64_t)address.bits + (uint64_t)number);
        const bool folds =
            !address.access && address.bits > -IL_SMALL_LIMIT && address.bits < IL_SMALL_LIMIT;
        return folds ? ab_il_constant(s->function, address) : IL_NONE;
    }
    IlInstr inner;
    int64_t first;
    return is_by_number(s, x, IL_ADD, &inner, &first)
               ? ab_compute_by(s, IL_ADD, k, inner.args[0], (uint64_t)first + (uint64_t)number)
               : IL_NONE;
}

static IlRef simplify_sum(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0], y = instr->args[1];
    const bool adds = instr->op == IL_ADD;
    int64_t number;
    if (ab_get_number(s, y, &number))
        return adds ? add_number(s, k, x, number)
                    : ab_compute_by(s, IL_ADD, k, x, -(uint64_t)number);
    const IlInstr right = ab_definition(s, y);
    if (right.op == IL_NEG)
        return ab_compute2(s, adds ? IL_SUB : IL_ADD, k, x, right.args[0]);
    if (adds)
        return IL_NONE;
    if (x == y)
        return ab_il_small(0);
    return x == ab_il_small(0) && ab_target_has(s, IL_NEG) ? ab_compute1(s, IL_NEG, k, y) : IL_NONE;
}

static IlRef simplify_product(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0];
    int64_t number, first;
    if (!ab_get_number(s, instr->args[1], &number))
        return IL_NONE;
    const uint64_t factor = (uint64_t)number & ab_low_bits(ab_class_bits(k));
    if (number == 0)
        return ab_il_small(0);
    if (number == -1)
        return ab_compute1(s, IL_NEG, k, x);
    if (ab_is_power_of_two(factor))
        return ab_compute_by(s, IL_SHL, k, x, (uint64_t)__builtin_ctzll(factor));
    IlInstr inner;
    return is_by_number(s, x, IL_MUL, &inner, &first)
               ? ab_compute_by(s, IL_MUL, k, inner.args[0], (uint64_t)first * factor)
               : IL_NONE;
}

// ---- Bits ----

static IlRef find_rotation(Simplifier *s, IlClass k, IlRef left, IlRef right) {
    IlInstr up, down;
    int64_t up_count, down_count;
    if (!is_by_number(s, left, IL_SHL, &up, &up_count) ||
        !is_by_number(s, right, IL_SHR, &down, &down_count) || up.class_of != k ||
        down.class_of != k || up.args[0] != down.args[0] ||
        up_count + down_count != ab_class_bits(k))
        return IL_NONE;
    if (ab_target_has(s, IL_ROTR))
        return ab_compute2(s, IL_ROTR, k, up.args[0], down.args[1]);
    return ab_target_has(s, IL_ROTL) ? ab_compute2(s, IL_ROTL, k, up.args[0], up.args[1]) : IL_NONE;
}

static IlRef simplify_logic(Simplifier *s, const IlInstr *instr) {
    const IlOp op = instr->op;
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0], y = instr->args[1];
    int64_t number, first;
    if (x == y)
        return op == IL_XOR ? ab_il_small(0) : x;
    if (!ab_get_number(s, y, &number)) {
        if (op == IL_AND)
            return IL_NONE;
        const IlRef rotation = find_rotation(s, k, x, y);
        return rotation != IL_NONE ? rotation : find_rotation(s, k, y, x);
    }
    const uint64_t possible = ab_low_bits(ab_unsigned_width(s, x, k));
    if (op == IL_AND ? !(possible & ~(uint64_t)number) : number == 0)
        return x;
    if (op == IL_AND && !(possible & (uint64_t)number))
        return ab_il_small(0);
    if (op == IL_OR && number == -1)
        return y;
    IlInstr inner;
    if (is_by_number(s, x, op, &inner, &first))
        return ab_compute2(s, op, k, inner.args[0], ab_compute2(s, op, k, inner.args[1], y));
    if (op == IL_XOR && number == 1 && ab_il_compares_integers(inner.op))
        return ab_compute_test(s, ab_il_negated(inner.op), k, inner.tested, inner.args[0],
                               inner.args[1]);
    // A mask that keeps only bits that an extension left alone does not need it.
    if (op == IL_AND && k == IL_W && ab_il_extends(inner.op) &&
        (uint64_t)number <= ab_low_bits(8U * ab_il_ops[inner.op].bytes))
        return ab_compute2(s, op, k, inner.args[0], y);
    return IL_NONE;
}

static IlRef shift_by_number(Simplifier *s, const IlInstr *instr, uint32_t count) {
    const IlOp op = instr->op;
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0];
    const uint32_t width = ab_class_bits(k);
    if (count == 0)
        return x;
    if (op == IL_ROTL || op == IL_ROTR)
        return IL_NONE;
    if (op == IL_SHR && ab_unsigned_width(s, x, k) <= count)
        return ab_il_small(0);
    const IlInstr inner = ab_definition(s, x);
    if ((inner.op != op && inner.op != IL_SHL) || inner.class_of != k ||
        !ab_il_is_small(inner.args[1]))
        return IL_NONE;
    const uint32_t first = ab_il_index(inner.args[1]);
    if (inner.op == op && (first + count < width || op == IL_SAR))
        return ab_compute_by(s, op, k, inner.args[0], AB_MIN(first + count, width - 1));
    if (inner.op == op)
        return ab_il_small(0);
    return op == IL_SHR && first == count
               ? ab_compute_by(s, IL_AND, k, inner.args[0], ab_low_bits(width - count))
               : IL_NONE;
}

static IlRef simplify_shift(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0];
    const int64_t mask = ab_class_bits(k) - 1;
    int64_t number;
    if (x == ab_il_small(0))
        return x;
    if (instr->op == IL_SAR && ab_unsigned_width(s, x, k) <= mask)
        return ab_compute2(s, IL_SHR, k, x, instr->args[1]);
    if (ab_get_number(s, instr->args[1], &number))
        return number == (number & mask)
                   ? shift_by_number(s, instr, (uint32_t)number)
                   : ab_compute_by(s, instr->op, k, x, (uint64_t)(number & mask));
    IlInstr count;
    return is_by_number(s, instr->args[1], IL_AND, &count, &number) && (number & mask) == mask
               ? ab_compute2(s, instr->op, k, x, count.args[0])
               : IL_NONE;
}

// ---- Extensions ----

// A `w` load can as well fill all 64 bits, and its other users will not notice.
static IlRef widen_load(Simplifier *s, IlRef loaded, IlOp op) {
    if (!ab_target_has(s, op))
        return IL_NONE;
    Value *value = ab_value(s, loaded);
    IlInstr *load = &s->function->instrs.items[value->definition - 1];
    load->op = (uint8_t)op;
    load->class_of = s->function->temps.items[ab_il_index(loaded)].class_of = IL_L;
    if (op == IL_LOADSW)
        value->signed_bits = 32;
    else if (op == IL_LOADUW)
        value->unsigned_bits = 32;
    return loaded;
}

// `x` is a `w` whose sign or zero extension to `l` is wanted.
static IlRef extend_word(Simplifier *s, IlRef x, bool is_signed) {
    const IlInstr inner = ab_definition(s, x);
    if (inner.op == IL_LOAD && inner.class_of == IL_W)
        return widen_load(s, x, is_signed ? IL_LOADSW : IL_LOADUW);
    const bool is_positive = ab_unsigned_width(s, x, IL_W) < 32;
    if (inner.class_of == IL_W && (is_signed || is_positive)) {
        if (ab_il_is(inner.op, IL_LOADING))
            return widen_load(s, x, inner.op);
        if (ab_il_extends(inner.op))
            return ab_compute1(s, inner.op, IL_L, inner.args[0]);
    }
    return is_signed && is_positive ? ab_compute1(s, IL_EXTUW, IL_L, x) : IL_NONE;
}

static IlRef simplify_extension(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0];
    const uint32_t kept = 8U * ab_il_ops[instr->op].bytes;
    const bool is_signed = ab_il_extends_sign(instr->op);
    if (!ab_il_is_temp(x))
        return IL_NONE;
    const IlClass seen_as = k == IL_L ? ab_il_class_of(s->function, x) : IL_W;
    const bool changes_nothing =
        (is_signed ? ab_signed_width : ab_unsigned_width)(s, x, seen_as) <= kept;
    if (changes_nothing && seen_as == k)
        return x;
    if (kept == 32)
        return extend_word(s, x, is_signed);
    const IlInstr inner = ab_definition(s, x);
    if (ab_il_extends(inner.op) && 8U * ab_il_ops[inner.op].bytes >= kept)
        return ab_compute1(s, instr->op, k, inner.args[0]);
    return changes_nothing ? extend_word(s, x, is_signed) : IL_NONE;
}

// ---- Comparisons and choices ----

// The `w` whose extension by `op` is `ref`, or IL_NONE.
static IlRef unextended(const Simplifier *s, IlRef ref, IlOp op) {
    const IlInstr definition = ab_definition(s, ref);
    if (definition.op == op)
        return definition.args[0];
    const uint32_t bits = (op == IL_EXTSW ? ab_signed_width : ab_unsigned_width)(s, ref, IL_L);
    return bits <= 32 ? ref : IL_NONE;
}

// Either extension keeps the unsigned order, but zeros lose the signed one.
static IlRef narrow_comparison(Simplifier *s, const IlInstr *instr) {
    const IlInstr left = ab_definition(s, instr->args[0]);
    if (left.op != IL_EXTSW && left.op != IL_EXTUW)
        return IL_NONE;
    const IlRef right = unextended(s, instr->args[1], left.op);
    IlOp op = instr->op;
    if (left.op == IL_EXTUW && op >= IL_CSLT && op <= IL_CSLE)
        op += IL_CULT - IL_CSLT;
    return right != IL_NONE ? ab_compute_test(s, op, instr->class_of, IL_W, left.args[0], right)
                            : IL_NONE;
}

static IlRef simplify_comparison(Simplifier *s, const IlInstr *instr) {
    const IlOp op = instr->op;
    const IlClass k = instr->class_of;
    const IlRef x = instr->args[0], y = instr->args[1];
    int64_t result;
    if (x == y && ab_fold(instr, (int64_t[3]){0}, &result))
        return ab_il_small((int32_t)result);
    if (y == ab_il_small(0) && (op == IL_CULT || op == IL_CUGE))
        return ab_il_small(op == IL_CUGE);
    if (y == ab_il_small(0) && (op == IL_CEQ || op == IL_CNE)) {
        const IlInstr inner = ab_definition(s, x);
        if (op == IL_CNE && ab_unsigned_width(s, x, instr->tested) == 1)
            return k == IL_L ? ab_compute1(s, IL_EXTUW, k, x) : x;
        if (op == IL_CEQ && ab_il_compares_integers(inner.op))
            return ab_compute_test(s, ab_il_negated(inner.op), k, inner.tested, inner.args[0],
                                   inner.args[1]);
    }
    return instr->tested == IL_L ? narrow_comparison(s, instr) : IL_NONE;
}

static bool holds_below(const Simplifier *s, uint32_t block_plus_one) {
    return block_plus_one && ab_cfg_dominates(&s->work->cfg, block_plus_one - 1, s->b.block);
}

IlRef ab_simplify_condition(const Simplifier *s, IlRef condition) {
    const IlInstr test = ab_definition(s, condition);
    if (test.op == IL_CNE && test.tested == IL_W && test.args[1] == ab_il_small(0) &&
        ab_il_is_temp(test.args[0]))
        condition = test.args[0];
    if (!ab_il_is_temp(condition))
        return condition;
    if (holds_below(s, ab_value(s, condition)->zero_below))
        return ab_il_small(0);
    return holds_below(s, ab_value(s, condition)->not_zero_below) ? ab_il_small(1) : condition;
}

static IlRef simplify_select(Simplifier *s, const IlInstr *instr) {
    const IlClass k = instr->class_of;
    const IlRef condition = ab_simplify_condition(s, instr->args[0]);
    const IlRef x = instr->args[1], y = instr->args[2], zero = ab_il_small(0), one = ab_il_small(1);
    if (x == y || ab_il_is_number(s->function, condition))
        return condition == zero ? y : x;
    if (!ab_il_is_float(k) && ((x == one && y == zero) || (x == zero && y == one)))
        return ab_compute_test(s, x == one ? IL_CNE : IL_CEQ, k, IL_W, condition, zero);
    return condition != instr->args[0] ? ab_compute_select(s, k, condition, x, y) : IL_NONE;
}

// ---- Floating point, where only exact rules apply ----

static IlRef divide_by_power_of_two(Simplifier *s, const IlInstr *instr) {
    const bool single = instr->class_of == IL_S;
    const uint32_t fraction_bits = single ? 23 : 52;
    const uint64_t bias = single ? 127 : 1023;
    int64_t bits;
    if (!ab_get_number(s, instr->args[1], &bits) || ((uint64_t)bits & ab_low_bits(fraction_bits)))
        return IL_NONE;
    const uint64_t exponent = (uint64_t)bits >> fraction_bits;
    if (exponent == 0 || exponent >= 2 * bias)
        return IL_NONE;
    return ab_compute_by(s, IL_MUL, instr->class_of, instr->args[0],
                         (2 * bias - exponent) << fraction_bits);
}

// Two casts, or two negations.
static IlRef cancel(const Simplifier *s, const IlInstr *instr) {
    const IlInstr inner = ab_definition(s, instr->args[0]);
    const bool same_width = ab_class_bits(inner.class_of) == ab_class_bits(instr->class_of);
    return inner.op == instr->op && same_width ? inner.args[0] : IL_NONE;
}

IlRef ab_apply_algebra(Simplifier *s, const IlInstr *instr) {
    const IlOp op = instr->op;
    if (op == IL_CAST || op == IL_NEG)
        return cancel(s, instr);
    if (op == IL_SELECT)
        return simplify_select(s, instr);
    if (ab_il_is_float(instr->class_of))
        return op == IL_DIV ? divide_by_power_of_two(s, instr) : IL_NONE;
    switch (op) {
    case IL_ADD:
    case IL_SUB: return simplify_sum(s, instr);
    case IL_MUL: return simplify_product(s, instr);
    case IL_DIV:
    case IL_REM:
    case IL_UDIV:
    case IL_UREM:
    case IL_DIVX:
    case IL_REMX:
    case IL_UDIVX:
    case IL_UREMX: return ab_simplify_division(s, instr);
    case IL_AND:
    case IL_OR:
    case IL_XOR: return simplify_logic(s, instr);
    case IL_SHL:
    case IL_SHR:
    case IL_SAR:
    case IL_ROTL:
    case IL_ROTR: return simplify_shift(s, instr);
    default:
        if (ab_il_extends(op))
            return simplify_extension(s, instr);
        return ab_il_compares_integers(op) ? simplify_comparison(s, instr) : IL_NONE;
    }
}
