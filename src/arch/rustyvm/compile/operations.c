// Arithmetic, memory and tests. A `w` may have anything in its upper half, which is cleared where
// it would matter.
#include "arch/rustyvm/compile/lines.h"

#define SIGN_OF_W (UINT64_C(1) << 31)

static RvmArgument input(Output *output, const Instr *instr, uint32_t index) {
    return ab_rvm_argument(output->sink, &ab_inputs(instr)[index]);
}

// Tests

// The test holds if the flag is set or, unless `is_set`, if it is clear.
typedef struct Outcome {
    uint8_t flag;
    bool is_set;
} Outcome;

static void compare(Sink *sink, RvmArgument left, RvmArgument right) {
    const RvmArgument number = left.kind == RVM_IMM ? left : right;
    ab_rvm_line(sink, RVM_CMP, number.kind == RVM_IMM ? rvm_width_for(number) : 0, left, right);
}

// `cmp4` cuts two registers, but not one that it compares with a number.
static void compare_words(Sink *sink, RvmArgument left, RvmArgument right) {
    if (left.kind == RVM_IMM) {
        ab_rvm_move(sink, RVM_R2, left, 4);
        left = rvm_register(RVM_R2);
    } else if (right.kind == RVM_IMM) {
        ab_rvm_move(sink, RVM_R2, right, 4);
        right = rvm_register(RVM_R2);
    }
    ab_rvm_line(sink, RVM_CMP, 4, left, right);
}

// The ordering jumps ignore overflow, so these two compare flags. Each sets zf unless left < right.

static void order_longs(Sink *sink, RvmArgument left, RvmArgument right) {
    compare(sink, left, right);
    compare(sink, rvm_register(RVM_SF), rvm_register(RVM_OF));
}

// The signed order is the unsigned one, reversed if the signs differ.
static void order_words(Sink *sink, RvmArgument left, RvmArgument right) {
    ab_rvm_move(sink, RVM_R1, left, 4);
    ab_rvm_move(sink, RVM_R2, right, 4);
    ab_rvm_unary(sink, RVM_XOR, RVM_NOTHING);
    compare(sink, rvm_number(SIGN_OF_W - 1), rvm_register(RVM_R1));
    ab_rvm_move(sink, RVM_R1, rvm_register(RVM_CF), RVM_WORD);
    compare_words(sink, left, right.kind == RVM_IMM ? rvm_register(RVM_R2) : right);
    compare(sink, rvm_register(RVM_CF), rvm_register(RVM_R1));
}

static Outcome test(Sink *sink, IlOp op, IlClass class_of, RvmArgument left, RvmArgument right) {
    if (op == IL_CSGT || op == IL_CSLE || op == IL_CUGT || op == IL_CULE)
        return test(sink, ab_il_mirrored(op), class_of, right, left);
    if (op != IL_CSLT && op != IL_CSGE) {
        (class_of == IL_W ? compare_words : compare)(sink, left, right);
        return (Outcome){op == IL_CEQ || op == IL_CNE ? RVM_ZF : RVM_CF,
                         op == IL_CEQ || op == IL_CULT};
    }
    if (class_of == IL_L && right.kind == RVM_IMM && right.number == 0) {
        compare(sink, left, right);
        return (Outcome){RVM_SF, op == IL_CSLT};
    }
    (class_of == IL_W ? order_words : order_longs)(sink, left, right);
    return (Outcome){RVM_ZF, op == IL_CSGE};
}

static void set_by_test(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    Outcome outcome = test(sink, instr->op, ab_inputs(instr)->class_of, input(output, instr, 0),
                           input(output, instr, 1));
    if (!outcome.is_set) {
        compare(sink, rvm_register(outcome.flag), rvm_number(0));
        outcome.flag = RVM_ZF;
    }
    ab_rvm_move(sink, instr->operands->id, rvm_register(outcome.flag), RVM_WORD);
}

void ab_rvm_bind(Output *output, Label label) {
    ab_rvm_unary(output->sink, RVM_LABEL, rvm_number(label));
}

// `jump` is jmpcr to go if r1 is below the bound, and jmpncr if it is not.
static void jump_by_bound(Sink *sink, RvmOperation jump, uint64_t bound, Label label) {
    compare(sink, rvm_register(RVM_R1), rvm_number(bound));
    ab_rvm_unary(sink, jump, rvm_number(label));
}

// Branches on the signed order of a word and a number. Read as unsigned, the words on one side of a
// bound are a range that starts or ends at the sign bit.
static void branch_on_word(Output *output, IlOp op, RvmArgument word, int32_t number, Label label) {
    Sink *sink = output->sink;
    const bool if_less = op == IL_CSLT || op == IL_CSLE;
    const int64_t bound = (int64_t)number + (op == IL_CSLE || op == IL_CSGT);
    ab_rvm_move(sink, RVM_R1, word, 4);
    if (bound == 0) {
        jump_by_bound(sink, if_less ? RVM_JMPNCR : RVM_JMPCR, SIGN_OF_W, label);
        return;
    }
    const uint64_t start = bound < 0 ? SIGN_OF_W : (uint64_t)bound;
    const uint64_t end = bound < 0 ? (uint32_t)bound : SIGN_OF_W;
    const bool if_inside = if_less == (bound < 0);
    if (if_inside) {
        const Label outside = ab_sink_labels(sink, 1);
        jump_by_bound(sink, RVM_JMPCR, start, outside);
        jump_by_bound(sink, RVM_JMPCR, end, label);
        ab_rvm_bind(output, outside);
    } else {
        jump_by_bound(sink, RVM_JMPCR, start, label);
        jump_by_bound(sink, RVM_JMPNCR, end, label);
    }
}

void ab_rvm_branch(Output *output, const Instr *instr, bool when, Label label) {
    static const uint8_t jumps[][2] = {[RVM_ZF] = {RVM_JMPNZ, RVM_JMPZ},
                                       [RVM_SF] = {RVM_JMPNSN, RVM_JMPSN},
                                       [RVM_CF] = {RVM_JMPNCR, RVM_JMPCR}};
    if (!instr) {
        ab_rvm_unary(output->sink, RVM_JMP, rvm_number(label));
        return;
    }
    const IlOp op = when ? instr->condition : ab_il_negated(instr->condition);
    const IlClass class_of = ab_inputs(instr)->class_of;
    const RvmArgument left = input(output, instr, 0), right = input(output, instr, 1);
    if (class_of == IL_W && right.kind == RVM_IMM && op >= IL_CSLT && op <= IL_CSLE) {
        branch_on_word(output, op, left, (int32_t)right.number, label);
        return;
    }
    const Outcome outcome = test(output->sink, op, class_of, left, right);
    ab_rvm_unary(output->sink, jumps[outcome.flag][outcome.is_set], rvm_number(label));
}

// Arithmetic

static void calculate(Output *output, const Instr *instr) {
    static const uint8_t operations[] = {
        [IL_ADD] = RVM_IADD,  [IL_SUB] = RVM_ISUB, [IL_MUL] = RVM_IMUL, [IL_UDIV] = RVM_IDIV,
        [IL_UREM] = RVM_IMOD, [IL_AND] = RVM_AND,  [IL_OR] = RVM_OR,    [IL_XOR] = RVM_XOR,
        [IL_SHL] = RVM_SHL,   [IL_SHR] = RVM_SHR,
    };
    Sink *sink = output->sink;
    const IlOp op = instr->op;
    const uint32_t size = ab_il_class_bytes(instr->class_of);
    const RvmArgument left = input(output, instr, 0);
    RvmArgument right = input(output, instr, 1);
    if (op == IL_ADD && right.kind == RVM_IMM) {
        ab_rvm_add(sink, instr->operands->id, left.reg, right.number);
        return;
    }
    const bool divides = op == IL_UDIV || op == IL_UREM;
    if ((op == IL_SHL || op == IL_SHR) && size == 4 && right.kind == RVM_REG) {
        // The machine takes counts modulo 64.
        ab_rvm_move(sink, RVM_R1, right, RVM_WORD);
        ab_rvm_move(sink, RVM_R2, rvm_number(31), RVM_WORD);
        ab_rvm_unary(sink, RVM_AND, RVM_NOTHING);
        right = rvm_register(RVM_R2);
        ab_rvm_move(sink, RVM_R2, rvm_register(RVM_R1), RVM_WORD);
    }
    ab_rvm_move(sink, RVM_R1, left, divides || op == IL_SHR ? size : RVM_WORD);
    ab_rvm_move(sink, RVM_R2, right, divides || right.kind == RVM_IMM ? size : RVM_WORD);
    ab_rvm_unary(sink, operations[op], RVM_NOTHING);
    ab_rvm_move(sink, instr->operands->id, rvm_register(RVM_R1), RVM_WORD);
}

static void copy_bytes(Output *output, const Instr *instr) {
    ab_rvm_move(output->sink, RVM_R1, input(output, instr, 1), RVM_WORD);
    ab_rvm_move(output->sink, RVM_R2, input(output, instr, 0), RVM_WORD);
    ab_rvm_unary(output->sink, RVM_MEMCPYB, input(output, instr, 2));
}

void ab_rvm_encode_instr(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    switch (instr->op) {
    case M_COPY:
    case IL_LOAD:
        ab_rvm_move(sink, instr->operands->id, input(output, instr, 0),
                    ab_il_class_bytes(instr->class_of));
        break;
    case IL_LOADUB:
    case IL_LOADUH:
    case IL_LOADUW:
    case IL_EXTUB:
    case IL_EXTUH:
    case IL_EXTUW:
        ab_rvm_move(sink, instr->operands->id, input(output, instr, 0), ab_il_ops[instr->op].bytes);
        break;
    case IL_STOREB:
    case IL_STOREH:
    case IL_STOREW:
    case IL_STOREL:
        ab_rvm_store(sink, input(output, instr, 1), input(output, instr, 0),
                     ab_il_ops[instr->op].bytes);
        break;
    case IL_ALLOC:
        ab_rvm_unary(sink, RVM_PUSHSP, input(output, instr, 0));
        ab_rvm_move(sink, instr->operands->id, rvm_register(RVM_STP), RVM_WORD);
        break;
    case IL_BLIT: copy_bytes(output, instr); break;
    case IL_CALL: ab_rvm_call(output, instr); break;
    case IL_RET:
    case IL_TAILCALL: ab_rvm_exit(output, instr); break;
    case IL_HLT: ab_rvm_unary(sink, RVM_BREAKPOINT, RVM_NOTHING); break;
    default: (ab_il_compares_integers(instr->op) ? set_by_test : calculate)(output, instr); break;
    }
}
