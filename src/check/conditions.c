// Spells out each branch's condition in terms of the function's values. Equal spellings are one
// test.
#include "check/conditions.h"

#include "base/table.h"

// Once there are this many, operands are no longer spelled out. Each may have left two waiting.
enum { MAX_TERMS = 24, ROOM_FOR_TERMS = MAX_TERMS * 3 + 1 };

typedef struct Term {
    uint32_t op; // IL_NOP for a value that is not spelled out, and IL_COPY for a constant
    uint32_t detail;
    int64_t bits;
} Term;

typedef struct Condition {
    uint32_t block;
    uint8_t test; // a FlagTest
    bool is_negated;
    bool reads_memory;
    uint32_t term_count;
    Term *terms;
    struct Condition *twin; // the next with the same terms
} Condition;

static const Value *original(const Values *values, ValueId id) {
    return ab_value(values, ab_value(values, id)->same);
}

static const IlInstr *computation(const Values *values, const Value *value) {
    return value->kind == VALUE_COMPUTED ? ab_value_instr(values, value) : NULL;
}

static bool keeps_low_word(const IlInstr *instr) {
    return instr && (instr->op == IL_COPY || instr->op == IL_EXTUW || instr->op == IL_EXTSW);
}

static void spell(const Values *values, const Value *value, Condition *condition);

static void spell_operands(const Values *values, const Value *value, Condition *condition) {
    const IlInstr *instr = ab_value_instr(values, value);
    for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++) {
        IlConstant constant;
        if (ab_operand_constant(values, value, i, &constant)) {
            condition->terms[condition->term_count++] =
                (Term){IL_COPY, constant.symbol, constant.bits};
            continue;
        }
        const Value *operand = original(values, value->operands[i]);
        while (ab_il_operand_class(instr, i) == IL_W &&
               keeps_low_word(computation(values, operand)))
            operand = original(values, operand->operands[0]);
        spell(values, operand, condition);
    }
}

static void spell(const Values *values, const Value *value, Condition *condition) {
    const IlInstr *instr = computation(values, value);
    const bool is_whole = !instr || instr->op == IL_UNDEFINED || condition->term_count >= MAX_TERMS;
    condition->terms[condition->term_count++] = is_whole
                                                    ? (Term){IL_NOP, .bits = value->same}
                                                    : (Term){instr->op, .detail = instr->class_of};
    if (is_whole)
        return;
    condition->reads_memory |= ab_il_is(instr->op, IL_LOADING);
    spell_operands(values, value, condition);
}

// The first operand of a negation, or NULL.
static const Value *negated_by(const Values *values, const Value *value) {
    const IlInstr *instr = computation(values, value);
    IlConstant one;
    return instr && instr->op == IL_XOR && ab_operand_constant(values, value, 1, &one) &&
                   one.bits == 1
               ? original(values, value->operands[0])
               : NULL;
}

// Only the first branch after a comparison has that as its condition; later ones have a formula of
// the flags. So a branch that tests the same flags in the same way takes its spelling from the
// first.
static const Condition *earlier_test(Arena *arena, Table *known, const Routine *routine,
                                     const Values *values, const Value *branch,
                                     Condition *condition) {
    const IlInstr *jump = ab_value_instr(values, branch);
    const Value *source = branch;
    while (source == branch ||
           (computation(values, source) && computation(values, source)->origin == jump->origin))
        source = ab_value(values, source->operands[0]);
    condition->test = ab_machine_origin(routine, jump)->test;
    if (!computation(values, source) || condition->test == NO_TEST)
        return NULL;
    const char *key =
        ab_format(arena, "%u %d", computation(values, source)->origin, condition->test / 2);
    TableEntry *entry = ab_table_insert(arena, known, ab_text(key), NULL);
    const Condition *earlier = entry->pointer;
    entry->pointer = earlier ? earlier : condition;
    return earlier;
}

static void spell_branch(Arena *arena, const Values *values, const Value *branch,
                         Condition *condition) {
    const Value *truth = original(values, branch->operands[0]);
    for (const Value *inner; (inner = negated_by(values, truth)); truth = inner)
        condition->is_negated ^= true;
    Term terms[ROOM_FOR_TERMS];
    condition->terms = terms;
    spell(values, truth, condition);
    condition->terms = ab_duplicate(arena, terms, condition->term_count * sizeof(Term));
    const IlOp op = (IlOp)condition->terms[0].op;
    if (ab_il_compares_integers(op) && ab_il_negated(op) < op) {
        condition->terms[0].op = ab_il_negated(op);
        condition->is_negated ^= true;
    }
}

static uint32_t *blocks_of_instrs(Arena *arena, const IlFunction *function) {
    uint32_t *block_of = AB_NEW_ARRAY(arena, uint32_t, function->instrs.count);
    for (uint32_t block = 0; block < function->blocks.count; block++)
        IL_EACH_INSTR (instr, function, block)
            block_of[instr - function->instrs.items] = block;
    return block_of;
}

static uint32_t block_that_makes(const Values *values, const uint32_t *block_of,
                                 const Value *value) {
    switch (value->kind) {
    case VALUE_NONE:
    case VALUE_ENTRY: return 0;
    case VALUE_MERGED: return value->at;
    case VALUE_RETURNED: return values->crossings.items[value->at].block;
    default: return block_of[value->at];
    }
}

static void add_to_group(TestGroup *group, const Values *values, const uint32_t *block_of,
                         const Condition *first) {
    const uint8_t bit = (uint8_t)(1U << group->count++);
    group->reads_memory |= first->reads_memory;
    for (const Term *term = first->terms; term < first->terms + first->term_count; term++)
        if (term->op == IL_NOP)
            group->blocks[block_that_makes(values, block_of, ab_value(values, (ValueId)term->bits))]
                .renewed |= bit;
    for (const Condition *each = first; each; each = each->twin) {
        group->blocks[each->block].tested = bit;
        group->blocks[each->block].is_negated = each->is_negated;
    }
}

typedef AB_ARRAY(Condition *) Conditions;

// The first of each set of equal ones.
static Conditions spell_branches(Arena *arena, const Routine *routine, const Values *values,
                                 const uint32_t *block_of) {
    Conditions firsts = {0};
    Table by_terms = {0}, by_flags = {0};
    for (const Value *value = values->all.items; value < values->all.items + values->all.count;
         value++) {
        if (value->kind != VALUE_EFFECT || ab_value_instr(values, value)->op != IL_JNZ ||
            !value->operands[0])
            continue;
        Condition *condition = AB_NEW(arena, Condition);
        condition->block = block_of[value->at];
        const Condition *earlier =
            earlier_test(arena, &by_flags, routine, values, value, condition);
        if (earlier) {
            condition->terms = earlier->terms;
            condition->term_count = earlier->term_count;
            condition->is_negated = earlier->is_negated != (earlier->test != condition->test);
        } else {
            spell_branch(arena, values, value, condition);
        }
        const Text key = {(const char *)condition->terms,
                          condition->term_count * (uint32_t)sizeof(Term)};
        TableEntry *entry = ab_table_insert(arena, &by_terms, key, NULL);
        if (entry->object)
            ((Condition *)entry->object)->twin = condition;
        else
            AB_PUSH(arena, &firsts, condition);
        entry->object = condition;
    }
    return firsts;
}

static const VariableSet *changed_by_call(void *changed, const IlFunction *function,
                                          const IlInstr *call) {
    (void)function;
    (void)call;
    return changed;
}

TestGroups ab_find_repeated_tests(Arena *arena, const Routine *routine, const IlFunction *function,
                                  const Contract *contract, VariableSet changed) {
    static const VariableSet no_others;
    const Tracking tracking = {contract->stack_pointer,
                               contract->frame_pointer,
                               -contract->pushed,
                               &contract->preserved,
                               &no_others,
                               changed_by_call,
                               &changed,
                               .written_by = NULL};
    const Values *values = ab_track_values(arena, function, &tracking);
    const uint32_t *block_of = blocks_of_instrs(arena, function);
    const Conditions firsts = spell_branches(arena, routine, values, block_of);
    TestGroups groups = {0};
    for (int from_memory = 0; from_memory < 2; from_memory++) {
        TestGroup *group = NULL;
        for (uint32_t i = 0; i < firsts.count; i++) {
            if (!firsts.items[i]->twin || firsts.items[i]->reads_memory != from_memory)
                continue;
            if (!group || group->count == TESTS_IN_GROUP) {
                if (groups.count == MAX_TEST_GROUPS)
                    return groups;
                AB_PUSH(
                    arena, &groups,
                    (TestGroup){.blocks = AB_NEW_ARRAY(arena, BlockTests, function->blocks.count)});
                group = &groups.items[groups.count - 1];
            }
            add_to_group(group, values, block_of, firsts.items[i]);
        }
    }
    return groups;
}
