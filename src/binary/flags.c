// Condition flags. Most are never read, and most of the rest only by the branch that follows. So an
// instruction that sets them answers the tests ahead of it directly from its operands, as `cslt x,
// y`, and assigns only the flags that something else reads.
#include "binary/translation.h"

enum { MAX_LOOK_AHEAD = 24 };

uint8_t ab_flags_of_test(FlagTest test) {
    static const uint8_t flags[] = {
        FLAG_OVERFLOW,
        FLAG_CARRY,
        FLAG_ZERO,
        FLAG_CARRY | FLAG_ZERO,
        FLAG_SIGN,
        FLAG_PARITY,
        FLAG_SIGN | FLAG_OVERFLOW,
        FLAG_SIGN | FLAG_OVERFLOW | FLAG_ZERO,
    };
    return flags[test / 2];
}

// ---- Liveness ----

// The flags that the routine which is entered at `address` takes.
static uint8_t live_at_entry(const Translation *t, Address address) {
    const uint32_t callee =
        t->program->passes_flags ? ab_routine_at(t->program, address) : NO_ROUTINE;
    const Routine *routine = callee == NO_ROUTINE ? NULL : &t->program->routines.items[callee];
    return routine ? routine->flags_in : 0;
}

// The flags that are live where the instruction jumps to.
static inline uint8_t live_at_targets(const Translation *t, const MachineInstruction *instruction) {
    if (instruction->flow == FLOW_JUMP)
        return t->live_before[instruction->target];
    uint8_t live = instruction->flow == FLOW_RETURN ? t->routine->flags_out : 0;
    if (instruction->flow == FLOW_TAIL_CALL)
        live = live_at_entry(t, instruction->reference);
    if (instruction->marks & MARK_FALLS_OUT)
        live |= live_at_entry(t, instruction->address + instruction->length);
    if (instruction->flow == FLOW_SWITCH) {
        const IndexList *targets = &t->routine->tables.items[instruction->target].targets;
        for (uint32_t i = 0; i < targets->count; i++)
            live |= t->live_before[targets->items[i]];
    }
    return live;
}

static uint8_t flags_used(const Translation *t, uint32_t index) {
    const MachineInstruction *instruction = &t->routine->instructions[index];
    const bool may_keep = instruction->marks & MARK_MAY_KEEP_FLAGS;
    return instruction->flags_read |
           (may_keep ? instruction->flags_written & t->live_after[index] : 0);
}

// Flags seldom live round a loop, so a second pass is needed only if one is live at a label.
static bool update_live_flags(Translation *t) {
    const Routine *routine = t->routine;
    uint8_t *before = t->live_before, *after = t->live_after;
    bool changed = false;
    for (uint32_t i = routine->instruction_count; i-- > 0;) {
        const MachineInstruction *instruction = &routine->instructions[i];
        uint8_t live = live_at_targets(t, instruction);
        if (ab_goes_on(instruction))
            live |= before[ab_next_instruction(routine, i)];
        after[i] = live;
        if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
            live = instruction->flow == FLOW_CALL ? live_at_entry(t, instruction->reference) : 0;
        live = (uint8_t)((live & ~instruction->flags_written) | flags_used(t, i));
        changed |= live != before[i] && instruction->marks & MARK_LABEL;
        before[i] = live;
    }
    return changed;
}

void ab_find_live_flags(Translation *t) {
    t->live_before = ab_alloc(t->b.function->arena, t->routine->instruction_count);
    t->live_after = ab_alloc_raw(t->b.function->arena, t->routine->instruction_count);
    while (update_live_flags(t))
        continue;
}

// The flags that are read on the way from instruction `index` before any branch or call.
static uint8_t read_soon(const Routine *routine, uint32_t index) {
    uint8_t read = 0;
    uint8_t written = 0;
    for (uint32_t steps = 0; steps < MAX_LOOK_AHEAD && written != ALL_FLAGS; steps++) {
        const MachineInstruction *instruction = &routine->instructions[index];
        read |= instruction->flags_read & ~written;
        written |= instruction->flags_written;
        if (instruction->flow != FLOW_NEXT || !ab_goes_on(instruction))
            break;
        index = ab_next_instruction(routine, index);
    }
    return read;
}

// What a routine gives, so must those that it ends by jumping to.
static void give_flags(Program *program, uint32_t index, uint8_t flags, uint32_t depth) {
    Routine *routine = &program->routines.items[index];
    if ((flags & ~routine->flags_out) == 0 || routine->is_external || depth > MAX_LOOK_AHEAD)
        return;
    routine->flags_out |= flags;
    program->passes_flags = true;
    for (uint32_t i = 0; i < routine->departures.count; i++) {
        const MachineInstruction *instruction =
            &routine->instructions[routine->departures.items[i]];
        if (instruction->flow == FLOW_TAIL_CALL)
            give_flags(program, instruction->target, flags, depth + 1);
        if (instruction->marks & MARK_FALLS_OUT)
            give_flags(program, ab_routine_at(program, instruction->address + instruction->length),
                       flags, depth + 1);
    }
}

void ab_find_passed_flags(Program *program) {
    for (uint32_t i = 0; i < program->defined_count; i++) {
        Routine *routine = &program->routines.items[i];
        routine->flags_in = read_soon(routine, routine->entry_index);
        program->passes_flags |= routine->flags_in != 0;
        for (uint32_t j = 0; j < routine->departures.count; j++) {
            const uint32_t at = routine->departures.items[j];
            const MachineInstruction *call = &routine->instructions[at];
            if (call->flow == FLOW_CALL && ab_goes_on(call))
                give_flags(program, call->target,
                           read_soon(routine, ab_next_instruction(routine, at)), 0);
        }
    }
}

// ---- Variables ----

IlRef ab_flag(const Translation *t, uint32_t flag) {
    return ab_variable(t->binary->decoder->first_flag + (uint32_t)__builtin_ctz(flag));
}

void ab_set_flag(Translation *t, uint32_t flag, IlRef value) {
    if (ab_flags_are_live(t, flag))
        ab_il_assign(&t->b, ab_flag(t, flag), IL_COPY, IL_W, value, IL_NONE);
}

static IlRef negation(Translation *t, IlRef truth) {
    return ab_op_number(t, IL_XOR, IL_W, truth, 1);
}

static IlRef borrow_flag(Translation *t) {
    const IlRef carry = ab_flag(t, FLAG_CARRY);
    return t->binary->decoder->carry_means_no_borrow ? negation(t, carry) : carry;
}

static IlRef less_flags(Translation *t) {
    return ab_binary_op(t, IL_XOR, IL_W, ab_flag(t, FLAG_SIGN), ab_flag(t, FLAG_OVERFLOW));
}

// `test` is not negated.
static IlRef test_variables(Translation *t, FlagTest test) {
    switch (test) {
    case TEST_BELOW: return borrow_flag(t);
    case TEST_NOT_ABOVE: return ab_binary_op(t, IL_OR, IL_W, borrow_flag(t), ab_flag(t, FLAG_ZERO));
    case TEST_LESS: return less_flags(t);
    case TEST_NOT_GREATER:
        return ab_binary_op(t, IL_OR, IL_W, less_flags(t), ab_flag(t, FLAG_ZERO));
    default: return ab_flag(t, ab_flags_of_test(test));
    }
}

IlRef ab_test_flags(Translation *t) {
    const FlagTest test = t->instruction->test;
    const uint32_t index = (uint32_t)(t->instruction - t->routine->instructions);
    if (t->answers[index] != IL_NONE)
        return t->answers[index];
    const IlRef truth = test_variables(t, (FlagTest)(test & ~1U));
    return test & 1 ? negation(t, truth) : truth;
}

// ---- Answers from the operands ----

static IlRef result_of(Translation *t, FlagSource *source) {
    if (source->result == IL_NONE)
        source->result = ab_binary_op(t, source->origin == FLAGS_OF_SUM ? IL_ADD : IL_SUB,
                                      ab_integer_class(source->size), source->x, source->y);
    return source->result;
}

// Compares the low `size` bytes. `op` is the even one of a pair of opposites.
static IlRef compare(Translation *t, IlOp op, bool negate, uint32_t size, IlRef x, IlRef y) {
    const bool is_signed = op >= IL_CSLT && op <= IL_CSLE;
    if (size < 4) {
        x = ab_extend(t, IL_W, x, size, is_signed);
        y = ab_extend(t, IL_W, y, size, is_signed);
    }
    return ab_test(t, negate ? ab_il_negated(op) : op, ab_integer_class(size), x, y);
}

static IlRef overflow_of(Translation *t, const FlagSource *source) {
    if (source->origin == FLAGS_OF_RESULT)
        return ab_il_small(0);
    // At the top of a word, narrow operands overflow exactly when they would alone.
    const uint32_t shift = source->size < 4 ? 32 - source->size * 8 : 0;
    const IlRef x = shift ? ab_op_number(t, IL_SHL, IL_W, source->x, shift) : source->x;
    const IlRef y = shift ? ab_op_number(t, IL_SHL, IL_W, source->y, shift) : source->y;
    return ab_test(t, source->origin == FLAGS_OF_SUM ? IL_OSADD : IL_OSSUB,
                   ab_integer_class(source->size), x, y);
}

// Whether the low byte has an even number of ones.
static IlRef parity_of(Translation *t, FlagSource *source) {
    const IlRef ones =
        ab_unary_op(t, IL_POPCNT, IL_W, ab_extend(t, IL_W, result_of(t, source), 1, false));
    return negation(t, ab_op_number(t, IL_AND, IL_W, ones, 1));
}

static IlRef below_of(Translation *t, FlagSource *source, bool negate) {
    if (source->origin == FLAGS_OF_DIFFERENCE)
        return compare(t, IL_CULT, negate, source->size, source->x, source->y);
    negate ^= t->binary->decoder->carry_means_no_borrow;
    if (source->origin == FLAGS_OF_RESULT)
        return ab_il_small(negate);
    return compare(t, IL_CULT, negate, source->size, result_of(t, source), source->x);
}

static IlRef answer(Translation *t, FlagSource *source, FlagTest test) {
    const bool negate = test & 1;
    const FlagTest plain = (FlagTest)(test & ~1U);
    const bool is_difference = source->origin == FLAGS_OF_DIFFERENCE && plain != TEST_SIGN;
    IlOp op = IL_NOP;
    IlRef truth = IL_NONE;
    switch (plain) {
    case TEST_BELOW: return below_of(t, source, negate);
    case TEST_OVERFLOW: truth = overflow_of(t, source); break;
    case TEST_PARITY: truth = parity_of(t, source); break;
    case TEST_EQUAL: op = IL_CEQ; break;
    case TEST_SIGN: op = IL_CSLT; break;
    case TEST_NOT_ABOVE: op = is_difference ? IL_CULE : IL_NOP; break;
    case TEST_LESS: op = source->origin == FLAGS_OF_SUM ? IL_NOP : IL_CSLT; break;
    default: op = source->origin == FLAGS_OF_SUM ? IL_NOP : IL_CSLE; break;
    }
    if (op != IL_NOP && is_difference)
        return compare(t, op, negate, source->size, source->x, source->y);
    if (op != IL_NOP)
        return compare(t, op, negate, source->size, result_of(t, source), ab_il_small(0));
    if (plain == TEST_LESS) {
        const IlRef sign = answer(t, source, TEST_SIGN);
        truth = ab_binary_op(t, IL_XOR, IL_W, sign, overflow_of(t, source));
    } else if (truth == IL_NONE) {
        const IlRef strictly = answer(t, source, plain == TEST_NOT_ABOVE ? TEST_BELOW : TEST_LESS);
        truth = ab_binary_op(t, IL_OR, IL_W, strictly, answer(t, source, TEST_EQUAL));
    }
    return negate ? negation(t, truth) : truth;
}

// Answers the tests that only this instruction's flags can reach. Returns the flags that others
// read.
static uint32_t answer_tests_ahead(Translation *t, uint32_t flags, FlagSource *source) {
    const Routine *routine = t->routine;
    const uint32_t first = (uint32_t)(t->instruction - routine->instructions);
    uint32_t needed = 0;
    for (uint32_t i = first;; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (i != first && instruction->test != NO_TEST && !(instruction->flags_read & ~flags))
            t->answers[i] = answer(t, source, instruction->test);
        else if (i != first)
            needed |= flags_used(t, i) & flags;
        flags &=
            t->live_after[i] & (i == first ? ALL_FLAGS : ~(uint32_t)instruction->flags_written);
        needed |= flags & live_at_targets(t, instruction);
        if (flags == 0 || !ab_goes_on(instruction))
            return needed;
        const uint32_t next = ab_next_instruction(routine, i);
        if (next != i + 1 || instruction[1].marks & MARK_LABEL || i - first == MAX_LOOK_AHEAD ||
            (instruction[1].flow != FLOW_NEXT && instruction[1].flow != FLOW_JUMP) ||
            (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_JUMP))
            return needed | (flags & t->live_before[next]);
    }
}

IlRef ab_flag_value(Translation *t, FlagSource *source, uint32_t flag) {
    static const FlagTest tests[FLAG_COUNT] = {TEST_BELOW, TEST_EQUAL, TEST_SIGN, TEST_OVERFLOW,
                                               TEST_PARITY};
    const bool is_inverted = flag == FLAG_CARRY && t->binary->decoder->carry_means_no_borrow;
    return answer(t, source, is_inverted ? TEST_NOT_BELOW : tests[__builtin_ctz(flag)]);
}

void ab_set_flags(Translation *t, uint32_t flags, FlagSource source) {
    if (!ab_flags_are_live(t, flags))
        return;
    flags &= t->instruction->flags_written;
    const uint32_t needed =
        t->instruction->marks & MARK_MAY_KEEP_FLAGS ? flags : answer_tests_ahead(t, flags, &source);
    for (uint32_t i = 0; i < FLAG_COUNT; i++)
        if (needed >> i & 1)
            ab_set(t, t->binary->decoder->first_flag + i, IL_W, ab_flag_value(t, &source, 1U << i));
}

void ab_add_with_carry_flags(Translation *t, uint32_t size, IlRef x, IlRef y, IlRef result,
                             bool is_difference) {
    const IlClass class_of = ab_integer_class(size);
    const IlRef from_x = ab_binary_op(t, IL_XOR, class_of, x, result);
    const IlRef apart = ab_binary_op(t, IL_XOR, class_of, x, y);
    // Bit by bit: the carries into each place, and those out of it.
    const IlRef carries_in = ab_binary_op(t, IL_XOR, class_of, apart, result);
    const IlRef decided =
        is_difference ? apart : ab_op_number(t, IL_XOR, class_of, apart, UINT64_MAX);
    const IlRef flips = ab_binary_op(t, IL_AND, class_of, decided, from_x);
    const IlRef carries_out = ab_binary_op(t, IL_XOR, class_of, carries_in, flips);
    const bool invert = is_difference && t->binary->decoder->carry_means_no_borrow;
    const IlRef zero = ab_il_small(0);
    ab_set_flags(t, FLAG_ZERO | FLAG_SIGN | FLAG_PARITY,
                 (FlagSource){FLAGS_OF_RESULT, size, .result = result});
    if (ab_flags_are_live(t, FLAG_CARRY))
        ab_set_flag(t, FLAG_CARRY, compare(t, IL_CSLT, invert, size, carries_out, zero));
    if (ab_flags_are_live(t, FLAG_OVERFLOW))
        ab_set_flag(t, FLAG_OVERFLOW, compare(t, IL_CSLT, false, size, flips, zero));
}
