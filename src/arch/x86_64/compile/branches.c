// Encodes what depends on the flags: tests, conditional moves and branches.
#include "arch/x86_64/compile/operands.h"

// Sets the flags from an instruction's last two operands, and returns the condition that they are
// tested for. Floats are equal only if parity is clear too.
static X64Condition compare(Output *output, const Instr *instr) {
    static const uint8_t conditions[] = {
        [IL_CEQ] = X64_IF_E,   [IL_CNE] = X64_IF_NE,  [IL_CSLT] = X64_IF_L,  [IL_CSGE] = X64_IF_GE,
        [IL_CSGT] = X64_IF_G,  [IL_CSLE] = X64_IF_LE, [IL_CULT] = X64_IF_B,  [IL_CUGE] = X64_IF_AE,
        [IL_CUGT] = X64_IF_A,  [IL_CULE] = X64_IF_BE, [IL_FEQ] = X64_IF_E,   [IL_FNE] = X64_IF_NE,
        [IL_FGE] = X64_IF_AE,  [IL_FGT] = X64_IF_A,   [IL_FO] = X64_IF_NP,   [IL_FUO] = X64_IF_P,
        [IL_OSADD] = X64_IF_O, [IL_OUADD] = X64_IF_B, [IL_OSSUB] = X64_IF_O, [IL_OSMUL] = X64_IF_O,
    };
    const Value *left = &instr->operands[instr->count - 2];
    const Value *right = left + 1;
    const uint32_t narrow = instr->variant & X64_COMPARED_BYTES;
    const uint32_t size = narrow ? narrow : size_of(right->class_of);
    if (ab_x64_tests_overflow(instr->condition)) {
        move(output, right->class_of, reg_of(instr->operands), left);
        ab_x64_apply(output, instr->condition, right->class_of, reg_of(instr->operands), right);
    } else if (ab_il_is(instr->condition, IL_ON_FLOATS)) {
        ab_x64(output->sink, X64_UCOMIS, size, reg_of(left), operand_of(output, right));
    } else if (instr->variant & X64_TESTS_BITS) {
        ab_x64_to_memory(output, X64_TEST_MR, X64_TEST_MI, size, left, right);
    } else if (right->kind == VALUE_NUMBER && right->number == 0 && ab_is_register(left)) {
        ab_x64(output->sink, X64_TEST_MR, size, reg_of(left), operand_of(output, left));
    } else if (right->kind == VALUE_NUMBER) {
        ab_x64_to_memory(output, X64_ARITHMETIC_MR(X64_CMP), X64_ARITHMETIC_MI(X64_CMP), size, left,
                         right);
    } else {
        ab_x64(output->sink, X64_ARITHMETIC_RM(X64_CMP), size, reg_of(left),
               operand_of(output, right));
    }
    return conditions[instr->condition];
}

void ab_x64_encode_test(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const Reg to = reg_of(&instr->operands[0]);
    const bool clears_first = !ab_x64_tests_overflow(instr->condition) &&
                              !mentions(&instr->operands[1], to) &&
                              !mentions(&instr->operands[2], to);
    if (clears_first)
        clear(sink, to);
    ab_x64(sink, X64_SET(compare(output, instr)), 4, NO_REG, ab_x64_register(to));
    if (!clears_first)
        ab_x64(sink, X64_MOVZX8, 4, to, ab_x64_register(to));
    if (instr->condition == IL_FEQ || instr->condition == IL_FNE) {
        const Label ordered = skip_if(sink, X64_IF_NP);
        ab_x64_constant(sink, to, instr->condition == IL_FNE);
        ab_sink_bind(sink, ordered);
    }
}

void ab_x64_encode_choice(Output *output, const Instr *instr) {
    const Reg to = reg_of(&instr->operands[0]);
    const X64Condition condition = compare(output, instr);
    const bool has_first = instr->operands[1].id == to;
    if (!has_first)
        move(output, instr->class_of, to, &instr->operands[2]);
    ab_x64(output->sink, X64_CMOV(has_first ? ab_x64_opposite(condition) : condition),
           size_of(instr->class_of), to, operand_of(output, &instr->operands[has_first ? 2 : 1]));
}

static void jump(Output *output, X64Condition condition, Label label) {
    const bool is_bound = output->sink->labels.items[label] != LABEL_UNBOUND;
    ab_x64_jump(output->sink, condition, label,
                !is_bound && ab_distance_to(output, label) <= INT8_MAX);
}

void ab_x64_branch(Output *output, const Instr *instr, bool when, Label label) {
    if (!instr) {
        jump(output, X64_ALWAYS, label);
        return;
    }
    const X64Condition holds = compare(output, instr);
    const X64Condition condition = when ? holds : ab_x64_opposite(holds);
    if (instr->condition != IL_FEQ && instr->condition != IL_FNE) {
        jump(output, condition, label);
    } else if (condition == X64_IF_NE) {
        jump(output, X64_IF_NE, label);
        jump(output, X64_IF_P, label);
    } else {
        const Label unordered = skip_if(output->sink, X64_IF_P);
        jump(output, X64_IF_E, label);
        ab_sink_bind(output->sink, unordered);
    }
}

void ab_x64_compare_limit(Output *output, Reg pointer, Reg limit) {
    ab_x64(output->sink, X64_ARITHMETIC_RM(X64_CMP), 8, pointer, ab_x64_register(limit));
}

void ab_x64_jump_if_exhausted(Output *output, uint32_t symbol) {
    ab_x64_jump_symbol(output->sink, X64_IF_A, symbol);
}
