// Exact models of x86-64's stack, transfers of control and single flags.
#include "arch/x86_64/decode/decoded.h"

static void advance(Translation *t, uint32_t reg, int64_t bytes) {
    ab_set(t, reg, IL_L, ab_offset(t, ab_variable(reg), bytes));
}

static void push(Translation *t, IlRef value, uint32_t size) {
    if (value == ab_variable(X64_RSP))
        value = ab_snapshot(t, IL_L, value);
    advance(t, X64_RSP, -(int64_t)size);
    ab_store(t, ab_variable(X64_RSP), size, value);
}

static IlRef pop(Translation *t, uint32_t size, uint32_t extra) {
    const IlRef value = ab_load(t, ab_integer_class(size), ab_variable(X64_RSP), size, false);
    advance(t, X64_RSP, size + extra);
    return value;
}

static void pop_operand(X64Translation *x, DecodedOperand operand) {
    Translation *t = x->t;
    if (operand.what < X64_XMM0 && operand.what != X64_RSP && operand.size == 8) {
        ab_set(t, operand.what, IL_L, ab_load(t, IL_L, ab_variable(X64_RSP), 8, false));
        advance(t, X64_RSP, 8);
    } else {
        ab_x64_write(x, operand, pop(t, operand.size, 0));
    }
}

// Only the form with no nesting is used.
static bool enter(Translation *t) {
    const uint8_t *fields =
        ab_bytes_at(t->binary, t->instruction->address + t->instruction->length - 3, 3);
    if (fields[2] != 0)
        return false;
    push(t, ab_variable(X64_RBP), 8);
    ab_set(t, X64_RBP, IL_L, ab_variable(X64_RSP));
    advance(t, X64_RSP, -(int64_t)ab_load16(fields));
    return true;
}

static void move_flags(Translation *t, bool pushes) {
    Opaque opaque;
    ab_opaque_start(&opaque);
    if (pushes) {
        advance(t, X64_RSP, -8);
        ab_opaque_reads(&opaque, X64_DIRECTION, t->sets_direction);
    } else {
        ab_opaque_writes(&opaque, X64_DIRECTION, 1);
    }
    ab_opaque_accesses(t, &opaque, pushes ? IL_WRITES_MEMORY : IL_READS_MEMORY,
                       ab_variable(X64_RSP), 8);
    ab_opaque_finish(t, &opaque, pushes ? "pushf" : "popf");
    if (!pushes)
        advance(t, X64_RSP, 8);
}

// The flags that lahf and sahf move, and their bits in ah.
static const struct {
    uint8_t flag;
    uint8_t bit;
} flags_in_ah[] = {{FLAG_CARRY, 0}, {FLAG_PARITY, 2}, {FLAG_ZERO, 6}, {FLAG_SIGN, 7}};

static const DecodedOperand ah = {X64_HIGH_BYTE + X64_RAX, 1};

// The auxiliary carry, in bit 4, is not followed. Bit 1 is always set.
static void load_flags_into_ah(X64Translation *x) {
    Translation *t = x->t;
    IlRef bits = ab_op_number(t, IL_AND, IL_W, ab_unknown_value(t, IL_W, "auxiliary carry"), 0x10);
    for (size_t i = 0; i < AB_COUNT(flags_in_ah); i++)
        bits = ab_binary_op(
            t, IL_OR, IL_W, bits,
            ab_op_number(t, IL_SHL, IL_W, ab_flag(t, flags_in_ah[i].flag), flags_in_ah[i].bit));
    ab_x64_write(x, ah, ab_op_number(t, IL_OR, IL_W, bits, 2));
}

static void store_ah_into_flags(X64Translation *x) {
    Translation *t = x->t;
    const IlRef bits = ab_x64_read(x, ah);
    for (size_t i = 0; i < AB_COUNT(flags_in_ah); i++)
        ab_set_flag(t, flags_in_ah[i].flag,
                    ab_op_number(t, IL_AND, IL_W,
                                 ab_op_number(t, IL_SHR, IL_W, bits, flags_in_ah[i].bit), 1));
}

static IlRef test_counter(X64Translation *x, IlOp op) {
    const IlClass class_of = x->decoded->traits & DECODED_SHORT_ADDRESS ? IL_W : IL_L;
    return ab_test(x->t, op, class_of, ab_variable(X64_RCX), ab_il_small(0));
}

// `zero` is what the zero flag must also be, or negative if it does not matter.
static void loop(X64Translation *x, int32_t zero) {
    Translation *t = x->t;
    advance(t, X64_RCX, -1);
    t->condition = test_counter(x, IL_CNE);
    if (zero >= 0)
        t->condition =
            ab_binary_op(t, IL_AND, IL_W, t->condition,
                         ab_test(t, IL_CEQ, IL_W, ab_flag(t, FLAG_ZERO), ab_il_small(zero)));
}

// The kernel may read any argument, and memory through them. The instruction uses rcx and r11.
static void call_system(Translation *t) {
    static const uint8_t reads[] = {X64_RAX, X64_RDI, X64_RSI, X64_RDX, X64_R10, X64_R8, X64_R9};
    static const uint8_t writes[] = {X64_RAX, X64_RCX, X64_R11};
    Opaque opaque;
    ab_opaque_start(&opaque);
    opaque.memory = IL_READS_MEMORY | IL_WRITES_MEMORY;
    for (size_t i = 0; i < AB_COUNT(reads); i++)
        ab_opaque_reads(&opaque, reads[i], 1);
    for (size_t i = 0; i < AB_COUNT(writes); i++)
        ab_opaque_writes(&opaque, writes[i], 1);
    ab_opaque_finish(t, &opaque, "syscall");
}

static void transfer(X64Translation *x) {
    const Flow flow = x->t->instruction->flow;
    const DecodedOperand operand = x->decoded->operands[0];
    if (flow == FLOW_NEXT)
        ab_ask_thread_descriptor(x->t);
    else if (operand.what != X64_IMMEDIATE && flow != FLOW_CALL && flow != FLOW_TAIL_CALL &&
             flow != FLOW_JUMP)
        x->t->destination = ab_x64_read(x, operand);
}

bool ab_x64_translate_control(X64Translation *x) {
    Translation *t = x->t;
    const DecodedOperand operand = x->decoded->operands[0];
    switch (x->decoded->mnemonic) {
    case X64_IS(PUSH): push(t, ab_x64_read(x, operand), operand.size); break;
    case X64_IS(POP): pop_operand(x, operand); break;
    case X64_IS(PUSHFQ): move_flags(t, true); break;
    case X64_IS(POPFQ): move_flags(t, false); break;
    case X64_IS(ENTER): return enter(t);
    case X64_IS(LEAVE):
        ab_set(t, X64_RSP, IL_L, ab_variable(X64_RBP));
        pop_operand(x, (DecodedOperand){X64_RBP, 8});
        break;
    case X64_IS(CALL):
    case X64_IS(JMP): transfer(x); break;
    case X64_IS(RET): t->destination = pop(t, 8, (uint16_t)x->decoded->immediate); break;
    case X64_IS(JECXZ):
    case X64_IS(JRCXZ): t->condition = test_counter(x, IL_CEQ); break;
    case X64_IS(LOOP): loop(x, -1); break;
    case X64_IS(LOOPE): loop(x, 1); break;
    case X64_IS(LOOPNE): loop(x, 0); break;
    case X64_IS(XBEGIN):
        t->condition = ab_unknown_value(t, IL_W, "xbegin");
        ab_set(t, X64_RAX, IL_L,
               ab_select(t, IL_L, t->condition, ab_unknown_value(t, IL_L, "xbegin"),
                         ab_variable(X64_RAX)));
        break;
    case X64_IS(SYSCALL): call_system(t); break;
    case X64_IS(CLD): ab_set(t, X64_DIRECTION, IL_W, ab_il_small(0)); break;
    case X64_IS(STD): ab_set(t, X64_DIRECTION, IL_W, ab_il_small(1)); break;
    case X64_IS(CLC): ab_set_flag(t, FLAG_CARRY, ab_il_small(0)); break;
    case X64_IS(STC): ab_set_flag(t, FLAG_CARRY, ab_il_small(1)); break;
    case X64_IS(LAHF): load_flags_into_ah(x); break;
    case X64_IS(SAHF): store_ah_into_flags(x); break;
    case X64_IS(CMC):
        ab_set_flag(t, FLAG_CARRY, ab_op_number(t, IL_XOR, IL_W, ab_flag(t, FLAG_CARRY), 1));
        break;

    case X64_IS(PAUSE):
    case X64_IS(PREFETCH):
    case X64_IS(PREFETCHW):
    case X64_IS(PREFETCHNTA):
    case X64_IS(PREFETCHT0):
    case X64_IS(PREFETCHT1):
    case X64_IS(PREFETCHT2): break;
    default: return t->instruction->flow != FLOW_NEXT || ab_x64_translate_string(x);
    }
    return true;
}
