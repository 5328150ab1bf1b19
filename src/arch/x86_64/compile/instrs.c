// Encodes the machine instructions of instrs.h, but for those of branches.c.
#include "arch/x86_64/compile/operands.h"

enum {
    PAGE_BYTES = 4096,
    VECTOR_BYTES = 16,
    SEGMENT_FS = 0x64,
    PREFIX_NOTRACK = 0x3e,
    X64_BSF = X64_0F | 0xbc,
    X64_BSR = X64_0F | 0xbd,
    X64_BSWAP = X64_0F | 0xc8,
    X64_REP_MOVSB = X64_F3 | 0xa4,
};

// ---- Constants ----

// A thread's block starts with its own address.
static X64Operand thread_pointer(void) {
    X64Operand word = ab_x64_memory(NO_REG, 0);
    word.segment = SEGMENT_FS;
    return word;
}

void ab_x64_move_stand_in(Output *output, const Port *port, bool arrives) {
    if (port->stands_for == STANDS_FOR_UPPER_LANE && arrives)
        ab_x64(output->sink, X64_MOVHLPS, 8, port->reg, ab_x64_register(port->vector));
    else if (port->stands_for == STANDS_FOR_UPPER_LANE)
        ab_x64(output->sink, X64_MOVLHPS, 8, port->vector, ab_x64_register(port->reg));
    else if (arrives)
        ab_x64(output->sink, X64_MOV_RM, 8, port->reg, thread_pointer());
}

static void add_offset(Output *output, Reg reg, int64_t offset) {
    const Value number = ab_number(offset, IL_L);
    if (offset != (int32_t)offset)
        ab_x64(output->sink, X64_ARITHMETIC_RM(X64_ADD), 8, reg, operand_of(output, &number));
    else if (offset != 0)
        ab_x64(output->sink, X64_LEA, 8, reg, ab_x64_memory(reg, (int32_t)offset));
}

// The linker turns a load from its table into a lea, or a move, wherever it can.
static void encode_address(Output *output, Reg to, const Value *symbol) {
    Sink *sink = output->sink;
    const bool is_near = symbol->number > -(1 << 24) && symbol->number < 1 << 24;
    int64_t rest = symbol->number;
    if (symbol->flags & VALUE_THREAD) {
        ab_x64(sink, X64_MOV_RM, 8, to, ab_x64_symbol(R_X86_64_GOTTPOFF, symbol->id, 0));
        ab_x64(sink, X64_ARITHMETIC_RM(X64_ADD), 8, to, thread_pointer());
    } else if (symbol->flags & VALUE_FOREIGN) {
        ab_x64(sink, X64_MOV_RM, 8, to, ab_x64_symbol(R_X86_64_REX_GOTPCRELX, symbol->id, 0));
    } else {
        ab_x64(sink, X64_LEA, 8, to,
               ab_x64_symbol(R_X86_64_PC32, symbol->id, is_near ? (int32_t)rest : 0));
        rest = is_near ? 0 : rest;
    }
    add_offset(output, to, rest);
}

static void encode_constant(Output *output, Reg to, const Value *from) {
    const int64_t bits = size_of(from->class_of) == 4 ? (uint32_t)from->number : from->number;
    if (from->kind == VALUE_SYMBOL)
        encode_address(output, to, from);
    else if (bits == 0 && !output->sink->keeps_flags)
        clear(output->sink, to);
    else if (to >= X64_XMM0)
        move(output, from->class_of, to, from);
    else
        ab_x64_constant(output->sink, to, bits);
}

// ---- Arithmetic ----

static uint32_t operation_of(IlOp op) {
    switch (op) {
    case IL_SUB:
    case IL_OSSUB: return X64_SUB;
    case IL_AND: return X64_AND;
    case IL_OR: return X64_OR;
    case IL_XOR: return X64_XOR;
    default: return X64_ADD;
    }
}

void ab_x64_apply(Output *output, IlOp op, IlClass class_of, Reg to, const Value *source) {
    static const X64Opcode on_floats[] = {
        [IL_ADD] = X64_ADDS, [IL_SUB] = X64_SUBS, [IL_MUL] = X64_MULS, [IL_DIV] = X64_DIVS};
    Sink *sink = output->sink;
    const uint32_t size = size_of(class_of);
    const bool multiplies = op == IL_MUL || op == IL_OSMUL;
    if (ab_il_is_float(class_of))
        ab_x64(sink, on_floats[op], size, to, operand_of(output, source));
    else if (source->kind != VALUE_NUMBER)
        ab_x64(sink, multiplies ? X64_IMUL_RM : X64_ARITHMETIC_RM(operation_of(op)), size, to,
               operand_of(output, source));
    else if (multiplies)
        ab_x64_immediate(sink, X64_IMUL_RMI, size, to, ab_x64_register(to),
                         (int32_t)source->number);
    else
        ab_x64_immediate(sink, X64_ARITHMETIC_MI(operation_of(op)), size, NO_REG,
                         ab_x64_register(to), (int32_t)source->number);
}

// The operations on an integer and a number that have an instruction with three addresses.
static bool encode_with_number(Sink *sink, IlOp op, uint32_t size, Reg to, Reg from,
                               int32_t number) {
    if (op == IL_MUL && (number == 3 || number == 5 || number == 9))
        ab_x64(sink, X64_LEA, size, to,
               ab_x64_indexed(from, from, (uint32_t)__builtin_ctz((uint32_t)number - 1), 0));
    else if (op == IL_MUL)
        ab_x64_immediate(sink, X64_IMUL_RMI, size, to, ab_x64_register(from), number);
    else if (op == IL_ADD && to != from)
        ab_x64(sink, X64_LEA, size, to, ab_x64_memory(from, number));
    else if (op == IL_AND && (number == UINT8_MAX || number == UINT16_MAX))
        ab_x64(sink, number == UINT8_MAX ? X64_MOVZX8 : X64_MOVZX16, 4, to, ab_x64_register(from));
    else
        return false;
    return true;
}

static void encode_arithmetic(Output *output, const Instr *instr) {
    const IlClass class_of = instr->class_of;
    const bool is_integer = !ab_il_is_float(class_of);
    const Reg to = reg_of(&instr->operands[0]);
    const Value *left = &instr->operands[1];
    const Value *right = &instr->operands[2];
    if (is_integer && right->kind == VALUE_NUMBER &&
        encode_with_number(output->sink, instr->op, size_of(class_of), to, reg_of(left),
                           (int32_t)right->number))
        return;
    if (left->id != to && mentions(right, to)) {
        move(output, class_of, to, right);
        if (instr->op == IL_SUB)
            ab_x64(output->sink, X64_NEG, size_of(class_of), NO_REG, ab_x64_register(to));
        ab_x64_apply(output, instr->op == IL_SUB ? IL_ADD : instr->op, class_of, to, left);
    } else if (left->id != to && instr->op == IL_ADD && is_integer && ab_is_register(right)) {
        ab_x64(output->sink, X64_LEA, size_of(class_of), to,
               ab_x64_indexed(reg_of(left), reg_of(right), 0, 0));
    } else {
        move(output, class_of, to, left);
        ab_x64_apply(output, instr->op, class_of, to, right);
    }
}

void ab_x64_to_memory(Output *output, X64Opcode with_register, X64Opcode with_number, uint32_t size,
                      const Value *memory, const Value *input) {
    if (input->kind == VALUE_NUMBER)
        ab_x64_immediate(output->sink, with_number, size, NO_REG, operand_of(output, memory),
                         size == 2 ? (int16_t)input->number : (int32_t)input->number);
    else
        ab_x64(output->sink, with_register, size, reg_of(input), operand_of(output, memory));
}

static void encode_shift(Output *output, const Instr *instr) {
    static const uint8_t operations[] = {X64_SHL, X64_SHR, X64_SAR, X64_ROL, X64_ROR};
    const uint32_t operation = operations[instr->op - IL_SHL];
    const uint32_t size = size_of(instr->class_of);
    const Reg to = reg_of(&instr->operands[0]);
    const Value *from = &instr->operands[1];
    const Value *count = &instr->operands[2];
    if (count->kind == VALUE_NUMBER && count->number == 1 && instr->op == IL_SHL) {
        ab_x64(output->sink, X64_LEA, size, to, ab_x64_indexed(reg_of(from), reg_of(from), 0, 0));
        return;
    }
    move(output, instr->class_of, to, from);
    if (count->kind == VALUE_NUMBER)
        ab_x64_immediate(output->sink, X64_SHIFT_MI(operation), size, NO_REG, ab_x64_register(to),
                         (int32_t)count->number);
    else
        ab_x64(output->sink, X64_SHIFT_CL(operation), size, NO_REG, ab_x64_register(to));
}

static void encode_wide(Output *output, const Instr *instr) {
    const IlOp op = instr->op;
    const uint32_t size = size_of(instr->class_of);
    X64Opcode opcode = X64_DIV;
    if (op == IL_MULH || op == IL_UMULH)
        opcode = op == IL_MULH ? X64_IMUL_WIDE : X64_MUL;
    else if (op == IL_DIV || op == IL_REM || op == IL_DIVX || op == IL_REMX)
        opcode = X64_IDIV;
    if (op == IL_DIV || op == IL_REM)
        ab_x64_plain(output->sink, X64_CDQ, size, NO_REG);
    ab_x64(output->sink, opcode, size, NO_REG, operand_of(output, &instr->operands[1]));
}

static void encode_negation(Output *output, const Instr *instr) {
    const uint32_t size = size_of(instr->class_of);
    const Reg to = reg_of(&instr->operands[0]);
    move(output, instr->class_of, to, &instr->operands[1]);
    if (!ab_il_is_float(instr->class_of)) {
        ab_x64(output->sink, X64_NEG, size, NO_REG, ab_x64_register(to));
        return;
    }
    const Value sign = ab_constant_in_memory(output, UINT64_C(1) << (8 * size - 1), VECTOR_BYTES);
    ab_x64(output->sink, X64_XORP, 4, to, operand_of(output, &sign));
}

// bsf and bsr say nothing of zero. The index of the highest bit, inverted, counts the bits above
// it.
static void encode_bit_count(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const uint32_t size = size_of(instr->class_of);
    const int32_t width = 8 * (int32_t)size;
    const Reg to = reg_of(&instr->operands[0]);
    const bool is_leading = instr->op == IL_CLZ;
    ab_x64(sink, is_leading ? X64_BSR : X64_BSF, size, to, operand_of(output, &instr->operands[1]));
    const Label found = skip_if(sink, X64_IF_NE);
    ab_x64_constant(sink, to, is_leading ? 2 * width - 1 : width);
    ab_sink_bind(sink, found);
    if (is_leading)
        ab_x64_immediate(sink, X64_ARITHMETIC_MI(X64_XOR), 4, NO_REG, ab_x64_register(to),
                         width - 1);
}

// ---- Loads and conversions ----

// `op` is an extension.
static void encode_extension(Output *output, IlOp op, const Instr *instr) {
    static const X64Opcode opcodes[] = {X64_MOVSX8,  X64_MOVZX8,  X64_MOVSX16,
                                        X64_MOVZX16, X64_MOVSX32, X64_MOV_RM};
    const bool is_signed = ab_il_extends_sign(op);
    const uint32_t size = is_signed ? size_of(instr->class_of) : 4;
    ab_x64(output->sink, op == IL_EXTSW && size == 4 ? X64_MOV_RM : opcodes[op - IL_EXTSB], size,
           reg_of(&instr->operands[0]), operand_of(output, &instr->operands[1]));
}

static void encode_conversion(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const Reg to = reg_of(&instr->operands[0]);
    const Value *from = &instr->operands[1];
    const X64Operand source = operand_of(output, from);
    if (instr->op == IL_STOSI || instr->op == IL_DTOSI) {
        ab_x64(sink, instr->op == IL_STOSI ? X64_CVTTSS2SI : X64_CVTTSD2SI,
               size_of(instr->class_of), to, source);
        return;
    }
    // These write only part of their output, and would wait for the rest.
    if (!mentions(from, to))
        clear(sink, to);
    X64Opcode opcode = instr->op == IL_SQRT ? X64_SQRTS : X64_CVTS2S;
    if (instr->op == IL_SWTOF || instr->op == IL_SLTOF)
        opcode = instr->class_of == IL_S ? X64_CVTSI2SS : X64_CVTSI2SD;
    ab_x64(sink, opcode, size_of(from->class_of), to, source);
}

static void encode_cast(Output *output, const Instr *instr) {
    const Reg to = reg_of(&instr->operands[0]);
    const Value *from = &instr->operands[1];
    const uint32_t size = size_of(instr->class_of);
    if (!ab_is_register(from))
        move(output, instr->class_of, to, from);
    else if (ab_il_is_float(instr->class_of))
        ab_x64(output->sink, X64_MOVD_RM, size, to, operand_of(output, from));
    else
        ab_x64(output->sink, X64_MOVD_MR, size, reg_of(from), ab_x64_register(to));
}

// ---- The rest ----

static void encode_switch(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const Reg table = reg_of(&instr->operands[0]);
    const Reg entry = reg_of(&instr->operands[1]);
    Reg index = reg_of(&instr->operands[2]);
    if (instr->class_of == IL_W) {
        ab_x64(sink, X64_MOV_RM, 4, entry, ab_x64_register(index));
        index = entry;
    }
    ab_x64(sink, X64_LEA, 8, table, operand_of(output, &output->table));
    ab_x64(sink, X64_MOVSX32, 8, entry, ab_x64_indexed(table, index, 2, 0));
    ab_x64(sink, X64_ARITHMETIC_RM(X64_ADD), 8, entry, ab_x64_register(table));
    ab_sink_byte(sink, PREFIX_NOTRACK);
    ab_x64(sink, X64_JMP_M, 8, NO_REG, ab_x64_register(entry));
}

// Touches each page on the way down, so as not to step over a guard.
static void encode_alloc(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const Reg goal = reg_of(&instr->operands[0]);
    const X64Operand stack = ab_x64_register(X64_RSP);
    move(output, IL_L, goal, &instr->operands[1]);
    ab_x64(sink, X64_NEG, 8, NO_REG, ab_x64_register(goal));
    ab_x64(sink, X64_ARITHMETIC_RM(X64_ADD), 8, goal, stack);
    const Label again = ab_sink_labels(sink, 1);
    ab_sink_bind(sink, again);
    ab_x64(sink, X64_TEST_MR, 4, goal, ab_x64_memory(X64_RSP, 0));
    ab_x64_immediate(sink, X64_ARITHMETIC_MI(X64_SUB), 8, NO_REG, stack, PAGE_BYTES);
    ab_x64(sink, X64_ARITHMETIC_RM(X64_CMP), 8, goal, stack);
    ab_x64_jump(sink, X64_IF_B, again, true);
    ab_x64(sink, X64_MOV_MR, 8, goal, stack);
    ab_x64(sink, X64_TEST_MR, 4, goal, ab_x64_memory(X64_RSP, 0));
    add_offset(output, goal, output->frame.outgoing);
}

// The last part may overlap the one before.
static void encode_vector_copy(Output *output, const Instr *instr) {
    const Reg scratch = reg_of(&instr->operands[0]);
    const int64_t size = instr->operands[3].number;
    for (int64_t done = 0; done < size; done += VECTOR_BYTES) {
        const int64_t at = AB_MIN(done, size - VECTOR_BYTES);
        const Value from = ab_memory_at(instr->operands[1], at, IL_D);
        const Value to = ab_memory_at(instr->operands[2], at, IL_D);
        ab_x64(output->sink, X64_MOVUPS_RM, VECTOR_BYTES, scratch, operand_of(output, &from));
        ab_x64(output->sink, X64_MOVUPS_MR, VECTOR_BYTES, scratch, operand_of(output, &to));
    }
}

static void encode_by_kind(Output *output, const Instr *instr) {
    const IlOp op = instr->op;
    const Value *operands = instr->operands;
    if (ab_il_is(op, IL_STORING))
        ab_x64_to_memory(output, ab_il_is_float(operands[0].class_of) ? X64_MOVS_MR : X64_MOV_MR,
                         X64_MOV_MI, ab_il_ops[op].bytes, &operands[1], &operands[0]);
    else if (ab_il_is(op, IL_LOADING))
        encode_extension(output, op - IL_LOADSB + IL_EXTSB, instr);
    else if (ab_il_extends(op))
        encode_extension(output, op, instr);
    else if (ab_il_is(op, IL_TESTS))
        ab_x64_encode_test(output, instr);
    else if (op >= IL_SHL && op <= IL_ROTR)
        encode_shift(output, instr);
    else if (ab_x64_is_wide(op, instr->class_of))
        encode_wide(output, instr);
    else if (op <= IL_XOR)
        encode_arithmetic(output, instr);
    else
        encode_conversion(output, instr);
}

void ab_x64_encode(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const Value *operands = instr->operands;
    switch (instr->op) {
    case M_COPY: encode_constant(output, reg_of(operands), &operands[1]); break;
    case IL_LOAD: move(output, instr->class_of, reg_of(operands), &operands[1]); break;
    case IL_NEG: encode_negation(output, instr); break;
    case IL_CLZ:
    case IL_CTZ: encode_bit_count(output, instr); break;
    case IL_BSWAP:
        move(output, instr->class_of, reg_of(operands), &operands[1]);
        ab_x64_plain(sink, X64_BSWAP, size_of(instr->class_of), reg_of(operands));
        break;
    case IL_CAST: encode_cast(output, instr); break;
    case IL_SELECT: ab_x64_encode_choice(output, instr); break;
    case IL_ALLOC: encode_alloc(output, instr); break;
    case IL_SWITCH: encode_switch(output, instr); break;
    case IL_CALL:
    case IL_TAILCALL: ab_write_call(output, instr); break;
    case IL_RET: ab_emit_return(sink, &output->frame); break;
    case IL_HLT: ab_x64_plain(sink, X64_UD2, 4, NO_REG); break;
    case X64_SUM:
        ab_x64(sink, X64_LEA, 8, reg_of(operands), operand_of(output, &operands[1]));
        break;
    case X64_UPDATE:
        ab_x64_to_memory(output, X64_ARITHMETIC_MR(operation_of(instr->condition)),
                         X64_ARITHMETIC_MI(operation_of(instr->condition)), instr->variant,
                         &operands[0], &operands[1]);
        break;
    case X64_VECTOR_COPY: encode_vector_copy(output, instr); break;
    case X64_STRING_COPY: ab_x64_plain(sink, X64_REP_MOVSB, 4, NO_REG); break;
    default: encode_by_kind(output, instr);
    }
}
