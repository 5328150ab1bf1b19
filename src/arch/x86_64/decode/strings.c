// Exact models of x86-64's string instructions.
#include "arch/x86_64/decode/decoded.h"

typedef enum StringOp { MOVES, STORES, LOADS, COMPARES, SCANS } StringOp;

static void step(Translation *t, uint32_t reg, uint32_t size) {
    IlRef bytes = ab_il_small((int32_t)size);
    if (t->sets_direction)
        bytes = ab_select(t, IL_L, ab_variable(X64_DIRECTION), ab_il_small(-(int32_t)size), bytes);
    ab_set(t, reg, IL_L, ab_binary_op(t, IL_ADD, IL_L, ab_variable(reg), bytes));
}

static IlRef load_and_step(Translation *t, uint32_t reg, uint32_t size) {
    const IlRef value = ab_load(t, ab_integer_class(size), ab_variable(reg), size, false);
    step(t, reg, size);
    return value;
}

// Returns whether a repeat may go on, or IL_NONE if it always may.
static IlRef do_once(X64Translation *x, StringOp op, uint32_t size) {
    Translation *t = x->t;
    const IlClass class_of = ab_integer_class(size);
    const IlRef value =
        op == STORES || op == SCANS ? ab_variable(X64_RAX) : load_and_step(t, X64_RSI, size);
    if (op == LOADS) {
        ab_x64_write(x, (DecodedOperand){X64_RAX, (uint8_t)size}, value);
    } else if (op == MOVES || op == STORES) {
        ab_store(t, ab_variable(X64_RDI), size, value);
        step(t, X64_RDI, size);
    } else {
        const IlRef other = load_and_step(t, X64_RDI, size);
        ab_set_flags(t, ALL_FLAGS, (FlagSource){FLAGS_OF_DIFFERENCE, size, value, .y = other});
        return ab_test(t, x->decoded->traits & DECODED_UNTIL_EQUAL ? IL_CNE : IL_CEQ, class_of,
                       ab_extend(t, class_of, value, size, false), other);
    }
    return IL_NONE;
}

static bool translate(X64Translation *x, StringOp op, uint32_t size) {
    Translation *t = x->t;
    // movsd and cmpsd with operands are floating point.
    if (x->decoded->traits & (DECODED_SHORT_ADDRESS | DECODED_FS | DECODED_GS) ||
        x->decoded->operands[0].what != X64_ABSENT)
        return false;
    if (!(x->decoded->traits & DECODED_REPEATS)) {
        do_once(x, op, size);
        return true;
    }
    const IlRef counter = ab_variable(X64_RCX);
    Repetition loop = {.head = ab_il_block(t->b.function)};
    ab_end_if(t, loop.head);
    loop.after = ab_begin_if(t, ab_test(t, IL_CNE, IL_L, counter, ab_il_small(0)));
    ab_set(t, X64_RCX, IL_L, ab_offset(t, counter, -1));
    const IlRef goes_on = do_once(x, op, size);
    if (goes_on == IL_NONE)
        ab_il_jump(&t->b, loop.head);
    else
        ab_il_branch(&t->b, goes_on, loop.head, loop.after);
    ab_il_start(&t->b, loop.after);
    return true;
}

// xlat replaces al by the byte that it indexes in the table at rbx.
static bool look_up(X64Translation *x) {
    Translation *t = x->t;
    if (x->decoded->traits & (DECODED_SHORT_ADDRESS | DECODED_FS | DECODED_GS))
        return false;
    const DecodedOperand al = {X64_RAX, 1};
    const IlRef entry = ab_binary_op(t, IL_ADD, IL_L, ab_variable(X64_RBX),
                                     ab_x64_read_extended(x, al, IL_L, false));
    ab_x64_write(x, al, ab_load(t, IL_W, entry, 1, false));
    return true;
}

#define EACH_SIZE(name, op)                                                                        \
    case X64_IS(name##B): return translate(x, op, 1);                                              \
    case X64_IS(name##W): return translate(x, op, 2);                                              \
    case X64_IS(name##D): return translate(x, op, 4);                                              \
    case X64_IS(name##Q): return translate(x, op, 8)

bool ab_x64_translate_string(X64Translation *x) {
    switch (x->decoded->mnemonic) {
        EACH_SIZE(MOVS, MOVES);
        EACH_SIZE(STOS, STORES);
        EACH_SIZE(LODS, LOADS);
        EACH_SIZE(CMPS, COMPARES);
        EACH_SIZE(SCAS, SCANS);
    case X64_IS(XLAT): return look_up(x);
    default: return false;
    }
}
