// Selects x86-64's instructions: folds loads into what uses them and operations into what stores
// them, and fixes the operands of shifts, divisions and wide products.
#include "arch/x86_64/compile/instrs.h"

#include "lower/select/selector.h"

enum { MAX_VECTOR_COPY = 256 };

static const RegSet rax_rdx = {{1 << X64_RAX | 1 << X64_RDX}};
static const RegSet string_registers = {{1 << X64_RSI | 1 << X64_RDI | 1 << X64_RCX}};

bool ab_x64_takes_number(IlOp op, IlClass class_of, int64_t number) {
    if (ab_il_is_float(class_of) && !ab_il_is(op, IL_STORING))
        return true; // as an operand in memory
    return number == (int32_t)number || ab_il_class_bytes(class_of) == 4;
}

bool ab_x64_takes_address(const AddressShape *shape) {
    // This leaves room for a slot's offset, or for a symbol's distance.
    const int64_t reach = shape->base == VALUE_VARIABLE ? INT32_MAX : 1 << 24;
    return shape->displacement >= -reach && shape->displacement <= reach && shape->shift <= 3 &&
           shape->extension == ABIDE_EXTEND_NONE &&
           !(shape->has_index && shape->base == VALUE_SYMBOL);
}

// The load that defines `ref`, if its memory can stand for the low `bytes`.
static const IlInstr *foldable_load(const Selector *selector, IlRef ref, uint32_t bytes) {
    const IlInstr *load = ab_foldable(selector, ref);
    return load && ab_il_is(load->op, IL_LOADING) && ab_il_access_bytes(load) >= bytes ? load
                                                                                       : NULL;
}

// A register or memory, of which `bytes` are read.
static Value select_narrow(Selector *selector, IlRef ref, IlClass class_of, uint32_t bytes) {
    const IlInstr *load = foldable_load(selector, ref, bytes);
    return load ? ab_select_memory(selector, load->args[0], bytes, class_of)
                : ab_anywhere(ab_select_variable(selector, ref, class_of));
}

static Value select_place(Selector *selector, IlRef ref, IlClass class_of) {
    return select_narrow(selector, ref, class_of, ab_il_class_bytes(class_of));
}

// A register, memory or a number.
static Value select_source(Selector *selector, IlOp op, IlRef ref, IlClass class_of) {
    return ab_il_is_constant(ref) ? ab_select_input(selector, op, ref, class_of)
                                  : select_place(selector, ref, class_of);
}

// Whether `ref` is a shift that an address can do, as the scale of its index.
static bool is_scaled_index(const Selector *selector, IlRef ref) {
    const IlInstr *shift = ab_foldable(selector, ref);
    return shift && shift->op == IL_SHL && shift->class_of == IL_L &&
           ab_il_is_small(shift->args[1]) && ab_il_bits(selector->source, shift->args[1]) <= 3;
}

// ---- Arithmetic ----

// Whether one lea does the work of this addition and another instruction.
static bool is_better_as_sum(const Selector *selector, const IlInstr *add) {
    if (add->class_of != IL_L || selector->is_cramped)
        return false;
    for (int i = 0; i < 2; i++) {
        const IlRef ref = add->args[i];
        if (is_scaled_index(selector, ref) && !ab_il_is_number(selector->source, add->args[1]))
            return true;
        if (ab_il_is_temp(ref) && selector->temps[ab_il_index(ref)].slot != NO_SLOT)
            return !ab_il_is_constant(add->args[1]) || ab_il_is_small(add->args[1]);
    }
    return false;
}

static void select_arithmetic(Selector *selector, const IlInstr *instr, Value output) {
    const IlClass class_of = instr->class_of;
    const uint32_t bytes = ab_il_class_bytes(class_of);
    const bool commutes = ab_il_is(instr->op, IL_COMMUTES);
    IlRef left = instr->args[0];
    IlRef right = instr->args[1];
    if (instr->op == IL_ADD && is_better_as_sum(selector, instr)) {
        AB_ADD_INSTR(selector, X64_SUM, class_of, 1, output, ab_select_sum(selector, instr));
        return;
    }
    if (commutes && !ab_il_is_constant(right) && foldable_load(selector, left, bytes) &&
        !foldable_load(selector, right, bytes)) {
        left = instr->args[1];
        right = instr->args[0];
    }
    Value first;
    if (ab_il_is_float(class_of) && !commutes) {
        ab_add_copy(selector, output, ab_select_value(selector, left, class_of));
        first = output;
    } else {
        first = ab_select_variable(selector, left, class_of);
    }
    AB_ADD_INSTR(selector, instr->op, class_of, 1, output, first,
                 select_source(selector, instr->op, right, class_of))
        ->flags = commutes ? INSTR_COMMUTES : 0;
}

static void select_shift(Selector *selector, const IlInstr *instr, Value output) {
    Value count = ab_select_value(selector, instr->args[1], IL_W);
    if (count.kind != VALUE_NUMBER)
        count = ab_fixed(count, X64_RCX);
    AB_ADD_INSTR(selector, instr->op, instr->class_of, 1, output,
                 ab_select_variable(selector, instr->args[0], instr->class_of), count);
}

// Divisions and high products: rdx:rax and one more operand.
static void select_wide(Selector *selector, const IlInstr *instr) {
    const IlOp op = instr->op;
    const IlClass class_of = instr->class_of;
    const uint32_t last = ab_il_ops[op].arity - 1U;
    const bool is_quotient = op == IL_DIV || op == IL_UDIV || op == IL_DIVX || op == IL_UDIVX;
    Value high = ab_value(VALUE_NONE, class_of, 0);
    if (last == 2)
        high = ab_select_value(selector, instr->args[0], class_of);
    else if (op == IL_UDIV || op == IL_UREM)
        high = ab_number(0, class_of);
    // A product's constant goes in rax, which saves a register.
    const bool swaps = ab_il_is(op, IL_COMMUTES) && ab_il_is_constant(instr->args[1]);
    const Value low = ab_select_value(selector, instr->args[swaps ? 1 : last - 1], class_of);
    const Value other = select_place(selector, instr->args[swaps ? 0 : last], class_of);
    AB_ADD_INSTR(selector, op, class_of, 1,
                 ab_fixed(ab_select_output(instr), is_quotient ? X64_RAX : X64_RDX), other,
                 ab_fixed(low, X64_RAX), ab_fixed(high, X64_RDX))
        ->clobbers = &rax_rdx;
}

static void select_unary(Selector *selector, const IlInstr *instr) {
    const IlClass class_of = ab_il_use_class(selector->source, instr, 0);
    const uint32_t bytes =
        ab_il_extends(instr->op) ? ab_il_ops[instr->op].bytes : ab_il_class_bytes(class_of);
    AB_ADD_INSTR(selector, instr->op, instr->class_of, 1, ab_select_output(instr),
                 select_narrow(selector, instr->args[0], class_of, bytes));
}

static bool is_arithmetic(IlOp op) {
    return op == IL_ADD || op == IL_SUB || op == IL_MUL || (op >= IL_AND && op <= IL_XOR);
}

// An operation on 32 bits clears the other 32.
static void select_zero_extension(Selector *selector, const IlInstr *instr) {
    const IlInstr *inner = ab_foldable(selector, instr->args[0]);
    if (inner && inner->class_of == IL_W && is_arithmetic(inner->op))
        select_arithmetic(selector, inner, ab_select_output(instr));
    else if (inner && inner->class_of == IL_W && inner->op >= IL_SHL && inner->op <= IL_ROTR &&
             ab_il_is_small(inner->args[1]) && inner->args[1] != ab_il_small(0))
        select_shift(selector, inner, ab_select_output(instr));
    else
        select_unary(selector, instr);
}

// `store (op (load a), x), a` changes the memory in place.
static bool select_update(Selector *selector, const IlInstr *store) {
    const IlInstr *operation = ab_foldable(selector, store->args[0]);
    const uint32_t bytes = ab_il_access_bytes(store);
    if (!operation || !is_arithmetic(operation->op) || operation->op == IL_MUL ||
        ab_il_is_float(operation->class_of))
        return false;
    const int candidates = ab_il_is(operation->op, IL_COMMUTES) ? 2 : 1;
    for (int i = 0; i < candidates; i++) {
        const IlInstr *load = foldable_load(selector, operation->args[i], bytes);
        if (!load || load->args[0] != store->args[1])
            continue;
        const IlClass class_of = operation->class_of;
        const Value input =
            ab_select_input(selector, operation->op, operation->args[1 - i], class_of);
        Instr *update =
            AB_ADD_INSTR(selector, X64_UPDATE, class_of, 0,
                         ab_select_memory(selector, store->args[1], bytes, class_of), input);
        update->condition = operation->op;
        update->variant = (uint8_t)bytes;
        return true;
    }
    return false;
}

// ---- Tests ----

typedef struct Comparison {
    IlOp op;
    uint8_t variant;
    Value left;
    Value right;
} Comparison;

// The bytes of memory with which a number can be compared directly, or 0.
static uint32_t compared_bytes(const IlInstr *load, Test test, int64_t number) {
    const uint32_t bytes = ab_il_access_bytes(load);
    if (bytes >= ab_il_class_bytes(test.class_of))
        return ab_il_class_bytes(test.class_of);
    const bool is_equality = test.op == IL_CEQ || test.op == IL_CNE;
    return is_equality && number >= 0 && number < INT64_C(1) << (8 * bytes - 1) ? bytes : 0;
}

static Comparison compare_with_number(Selector *selector, Test test, Value number) {
    const IlInstr *inner = test.is_only_use ? ab_foldable(selector, test.left) : NULL;
    if (inner && inner->op == IL_AND && number.number == 0 &&
        (test.op == IL_CEQ || test.op == IL_CNE)) {
        Value mask = ab_select_value(selector, inner->args[1], test.class_of);
        mask = ab_as_input(selector, IL_AND, mask);
        const bool is_byte =
            mask.kind == VALUE_NUMBER && mask.number >= 0 && mask.number <= UINT8_MAX;
        const uint32_t bytes = is_byte ? 1 : ab_il_class_bytes(test.class_of);
        return (Comparison){test.op, (uint8_t)(X64_TESTS_BITS | (bytes & X64_COMPARED_BYTES)),
                            select_narrow(selector, inner->args[0], test.class_of, bytes), mask};
    }
    const uint32_t bytes =
        inner && ab_il_is(inner->op, IL_LOADING) ? compared_bytes(inner, test, number.number) : 0;
    const Value left = bytes ? ab_select_memory(selector, inner->args[0], bytes, test.class_of)
                             : ab_anywhere(ab_select_variable(selector, test.left, test.class_of));
    return (Comparison){test.op, bytes & X64_COMPARED_BYTES, left, number};
}

// Memory, if there is any, ends up on the right, unless that is a number.
static Comparison select_comparison(Selector *selector, Test test) {
    const uint32_t bytes = ab_il_class_bytes(test.class_of);
    const bool is_integer = ab_il_compares_integers(test.op);
    if (is_integer && ab_il_is_number(selector->source, test.right) &&
        ab_x64_takes_number(test.op, test.class_of, ab_il_bits(selector->source, test.right)))
        return compare_with_number(selector, test,
                                   ab_select_value(selector, test.right, test.class_of));
    // Only `above` is false for a NaN, so a float's "less" becomes "greater".
    if (test.op == IL_FLT || test.op == IL_FLE ||
        (is_integer && test.is_only_use && foldable_load(selector, test.left, bytes)))
        test =
            (Test){ab_il_mirrored(test.op), test.class_of, test.right, test.left, test.is_only_use};
    Value left = ab_select_variable(selector, test.left, test.class_of);
    if (ab_x64_tests_overflow(test.op))
        left = ab_anywhere(left);
    const Value right =
        test.is_only_use
            ? select_source(selector, test.op, test.right, test.class_of)
            : ab_anywhere(ab_select_input(selector, test.op, test.right, test.class_of));
    return (Comparison){test.op, 0, left, right};
}

// Adds an instruction with a comparison's operands after the `count` that it has, of which the
// first is its output.
static Instr *add_comparing(Selector *selector, IlOp op, IlClass class_of, Test test,
                            Value *operands, uint32_t count) {
    const Comparison comparison = select_comparison(selector, test);
    operands[count] = comparison.left;
    operands[count + 1] = comparison.right;
    Instr *instr = ab_add_instr(selector, op, class_of, count > 0, operands, count + 2);
    instr->condition = (uint8_t)comparison.op;
    instr->variant = comparison.variant;
    instr->flags = ab_x64_tests_overflow(test.op) ? INSTR_EARLY : 0;
    return instr;
}

static void select_test(Selector *selector, const IlInstr *instr) {
    // An overflow test that folded an indexed address would need four registers.
    const Test test = {instr->op, instr->tested, instr->args[0], instr->args[1],
                       .is_only_use = !ab_x64_tests_overflow(instr->op)};
    add_comparing(selector, instr->op, instr->class_of, test, (Value[3]){ab_select_output(instr)},
                  1);
}

static void select_branch(Selector *selector, const IlInstr *instr) {
    Test test = ab_test_of(selector, instr->args[0]);
    Value operands[3];
    uint32_t outputs = 0;
    if (ab_x64_tests_overflow(test.op)) {
        operands[outputs++] = ab_new_variable(selector->function, test.class_of);
        test.is_only_use = false;
    }
    add_comparing(selector, IL_JNZ, IL_VOID, test, operands, outputs);
}

static void select_choice(Selector *selector, const IlInstr *instr) {
    Test test = ab_test_for_select(selector, instr->args[0]);
    if (ab_x64_tests_overflow(test.op) || test.op == IL_FEQ || test.op == IL_FNE)
        test = (Test){IL_CNE, IL_W, instr->args[0], ab_il_small(0), .is_only_use = false};
    Value operands[5] = {ab_select_output(instr),
                         ab_select_variable(selector, instr->args[1], instr->class_of),
                         ab_select_variable(selector, instr->args[2], instr->class_of)};
    add_comparing(selector, IL_SELECT, instr->class_of, test, operands, 3)->flags = INSTR_COMMUTES;
}

// ---- All of them ----

bool ab_x64_select(Selector *selector, const IlInstr *instr) {
    const IlOp op = instr->op;
    if (ab_il_is(op, IL_LOADING) || op == IL_NEG || op == IL_BSWAP)
        return false;
    if (ab_il_is(op, IL_STORING))
        return select_update(selector, instr);
    if (is_arithmetic(op) || (op == IL_DIV && ab_il_is_float(instr->class_of)))
        select_arithmetic(selector, instr, ab_select_output(instr));
    else if (op == IL_JNZ)
        select_branch(selector, instr);
    else if (op >= IL_SHL && op <= IL_ROTR)
        select_shift(selector, instr, ab_select_output(instr));
    else if (ab_x64_is_wide(op, instr->class_of))
        select_wide(selector, instr);
    else if (ab_il_is(op, IL_TESTS))
        select_test(selector, instr);
    else if (op == IL_SELECT)
        select_choice(selector, instr);
    else if (op == IL_EXTUW)
        select_zero_extension(selector, instr);
    else
        select_unary(selector, instr);
    return true;
}

void ab_x64_select_copy(Selector *selector, Value to, Value from, uint32_t size) {
    const Value count = ab_number(size, IL_L);
    if (size > MAX_VECTOR_COPY) {
        AB_ADD_INSTR(selector, X64_STRING_COPY, IL_VOID, 0, ab_fixed(from, X64_RSI),
                     ab_fixed(to, X64_RDI), ab_fixed(count, X64_RCX))
            ->clobbers = &string_registers;
        return;
    }
    from = ab_memory_near(selector, from, 0, size, IL_L);
    to = ab_memory_near(selector, to, 0, size, IL_L);
    AB_ADD_INSTR(selector, X64_VECTOR_COPY, IL_VOID, 1, ab_new_variable(selector->function, IL_D),
                 from, to, count);
}
