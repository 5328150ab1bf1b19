// Encodes the machine instructions of instrs.h, but for constants and comparisons.
#include "arch/aarch64/compile/instrs.h"

#include "lower/write/output.h"

enum { PAGE_BYTES = 4096, VECTOR_BYTES = 16 };

// The operands of an instruction with one output.
typedef struct Fields {
    uint32_t size;
    Reg to;
    Reg first;
    Reg second;
    Reg third;
} Fields;

static Fields fields_of(const Instr *instr) {
    Reg regs[4] = {NO_REG, NO_REG, NO_REG, NO_REG};
    for (uint32_t i = 0; i < AB_MIN(instr->count, AB_COUNT(regs)); i++)
        regs[i] = ab_a64_reg(&instr->operands[i]);
    return (Fields){ab_il_class_bytes(instr->class_of), regs[0], regs[1], regs[2], regs[3]};
}

static void integer(Sink *sink, A64Opcode opcode, Fields fields) {
    ab_a64_integer(sink, opcode, fields.size, fields.to, fields.first, fields.second);
}

// ---- Integers ----

// What is added to an opcode for the extension or shift of its last operand; see instrs.h.
static A64Opcode folded_part(const Instr *instr) {
    // The `option` field, for the IL's extensions in their order.
    static const uint8_t options[] = {4, 0, 5, 1, 6, 2};
    const IlOp folded = instr->condition;
    if (ab_il_extends(folded))
        return 1U << 21 | (uint32_t)options[folded - IL_EXTSB] << 13;
    return folded == IL_NOP ? 0 : (uint32_t)(folded - IL_SHL) << 22 | A64_LSL(instr->variant);
}

static void encode_arithmetic(Sink *sink, const Instr *instr, Fields f) {
    static const A64Opcode opcodes[] = {[IL_ADD] = A64_ADD,
                                        [IL_SUB] = A64_SUB,
                                        [IL_AND] = A64_AND,
                                        [IL_OR] = A64_ORR,
                                        [IL_XOR] = A64_EOR};
    const A64Opcode opcode = opcodes[instr->op];
    const int64_t number = ab_a64_signed(instr->class_of, instr->operands[2].number);
    if (instr->operands[2].kind != VALUE_NUMBER)
        integer(sink, opcode | folded_part(instr), f);
    else if (instr->op == IL_ADD || instr->op == IL_SUB)
        ab_a64_try_add(sink, opcode, f.size, f.to, f.first, number);
    else if (!ab_a64_try_logical(sink, opcode, f.size, f.to, f.first, (uint64_t)number))
        ab_a64_integer(sink, A64_ORN, f.size, f.to, A64_ZR, f.first); // xor with -1
}

static void encode_shift(Sink *sink, const Instr *instr, Fields f) {
    static const A64Opcode by_register[] = {A64_LSLV, A64_LSRV, A64_ASRV, A64_RORV, A64_RORV};
    const uint32_t top = 8 * f.size - 1;
    const uint32_t count = (uint32_t)instr->operands[2].number & top;
    const uint32_t rest = -count & top;
    if (instr->operands[2].kind != VALUE_NUMBER) {
        if (instr->op == IL_ROTL) {
            ab_a64_integer(sink, A64_SUB, 4, A64_X16, A64_ZR, f.second);
            f.second = A64_X16;
        }
        integer(sink, by_register[instr->op - IL_SHL], f);
    } else if (instr->op == IL_SHL) {
        ab_a64_bit_field(sink, A64_UBFM, f.size, f.to, f.first, rest, top - count);
    } else if (instr->op == IL_SHR || instr->op == IL_SAR) {
        ab_a64_bit_field(sink, instr->op == IL_SHR ? A64_UBFM : A64_SBFM, f.size, f.to, f.first,
                         count, top);
    } else {
        // extr has its second source where a bit field has its rotation.
        ab_a64_bit_field(sink, A64_EXTR, f.size, f.to, f.first, f.first,
                         instr->op == IL_ROTL ? rest : count);
    }
}

static void encode_remainder(Sink *sink, A64Opcode division, Fields f) {
    ab_a64_integer(sink, division, f.size, A64_X16, f.first, f.second);
    ab_a64_integer(sink, A64_MSUB | A64_THIRD(f.first), f.size, f.to, A64_X16, f.second);
}

static void encode_high_product(Sink *sink, IlOp op, Fields f) {
    const bool is_signed = op == IL_MULH;
    if (f.size == 8) {
        integer(sink, is_signed ? A64_SMULH : A64_UMULH, f);
        return;
    }
    integer(sink, is_signed ? A64_SMULL : A64_UMULL, f);
    ab_a64_bit_field(sink, A64_UBFM, 8, f.to, f.to, 32, 63);
}

static void encode_extension(Sink *sink, IlOp op, Fields f) {
    const bool is_signed = ab_il_extends_sign(op);
    sink->emitter->step(sink, (Step){STEP_MOVE, ab_il_ops[op].bytes, is_signed, f.to, f.first, 0});
}

static void encode_integer(Sink *sink, const Instr *instr, Fields f) {
    switch (instr->op) {
    case IL_MUL: integer(sink, A64_MADD | A64_THIRD(A64_ZR), f); break;
    case A64_MULTIPLY_ADD: integer(sink, A64_MADD | A64_THIRD(f.third), f); break;
    case A64_MULTIPLY_SUBTRACT: integer(sink, A64_MSUB | A64_THIRD(f.third), f); break;
    case IL_NEG: ab_a64_integer(sink, A64_SUB, f.size, f.to, A64_ZR, f.first); break;
    case IL_DIV: integer(sink, A64_SDIV, f); break;
    case IL_UDIV: integer(sink, A64_UDIV, f); break;
    case IL_REM: encode_remainder(sink, A64_SDIV, f); break;
    case IL_UREM: encode_remainder(sink, A64_UDIV, f); break;
    case IL_MULH:
    case IL_UMULH: encode_high_product(sink, instr->op, f); break;
    case IL_CLZ: integer(sink, A64_CLZ, f); break;
    case IL_CTZ:
        integer(sink, A64_RBIT, f);
        ab_a64_integer(sink, A64_CLZ, f.size, f.to, f.to, NO_REG);
        break;
    case IL_BSWAP: integer(sink, f.size == 8 ? A64_REV64 : A64_REV32, f); break;
    default:
        if (ab_il_extends(instr->op))
            encode_extension(sink, instr->op, f);
        else if (instr->op >= IL_SHL)
            encode_shift(sink, instr, f);
        else
            encode_arithmetic(sink, instr, f);
    }
}

// ---- Floats ----

static void encode_float(Sink *sink, const Instr *instr, Fields f) {
    static const A64Opcode opcodes[] = {
        [IL_ADD] = A64_FADD,
        [IL_SUB] = A64_FSUB,
        [IL_MUL] = A64_FMUL,
        [IL_DIV] = A64_FDIV,
        [IL_NEG] = A64_FNEG,
        [IL_SQRT] = A64_FSQRT,
        [IL_FMA] = A64_FMADD,
        [IL_EXTS] = A64_FCVT_TO_DOUBLE,
        [IL_TRUNCD] = A64_FCVT_TO_SINGLE,
    };
    ab_a64_float(sink, opcodes[instr->op] | A64_THIRD(f.third),
                 ab_il_class_bytes(instr->operands[1].class_of), f.to, f.first, f.second);
}

// Between an integer and a float. The IL has each signed conversion just before its unsigned one.
static void encode_conversion(Sink *sink, const Instr *instr, Fields f) {
    const uint32_t from_size = ab_il_class_bytes(instr->operands[1].class_of);
    const bool is_signed = (instr->op - IL_STOSI) % 2 == 0;
    if (instr->op == IL_CAST)
        ab_emit(sink, STEP_MOVE, f.size, f.to, f.first, 0);
    else if (ab_il_is_float(instr->class_of))
        ab_a64_convert(sink, is_signed ? A64_SCVTF : A64_UCVTF, from_size, f.size, f.to, f.first);
    else
        ab_a64_convert(sink, is_signed ? A64_FCVTZS : A64_FCVTZU, f.size, from_size, f.to, f.first);
}

// ---- Memory ----

static void encode_access(Sink *sink, const Instr *instr) {
    const IlOp op = instr->op;
    const Value *memory = &instr->operands[1];
    const Reg reg = ab_a64_reg(instr->operands);
    const uint32_t size = ab_access_bytes(instr);
    A64Access access = A64_STORE;
    if (ab_il_is(op, IL_LOADING))
        access = ab_il_extends_sign(op) ? A64_LOAD_SIGNED : A64_LOAD;
    if (memory->index != NO_REG) {
        ab_a64_access_indexed(sink, access, size, reg, (Reg)memory->id, memory->index,
                              memory->extension, memory->shift != 0);
    } else if (ab_a64_fits_offset(size, memory->number)) {
        ab_a64_access(sink, access, size, reg, (Reg)memory->id, memory->number);
    } else {
        ab_a64_constant(sink, A64_X16, memory->number);
        ab_a64_access_indexed(sink, access, size, reg, (Reg)memory->id, A64_X16, ABIDE_EXTEND_NONE,
                              false);
    }
}

// The last part may overlap the one before.
static void encode_block_copy(Sink *sink, const Instr *instr) {
    const uint32_t load_and_advance = 0x3cc10400U, store_and_advance = 0x3c810400U; // q0, [x0], #16
    const Reg count = ab_a64_reg(&instr->operands[0]);
    const Reg data = ab_a64_reg(&instr->operands[1]);
    const int64_t size = instr->operands[4].number;
    ab_emit(sink, STEP_MOVE, 8, A64_X16, ab_a64_reg(&instr->operands[2]), 0);
    ab_emit(sink, STEP_MOVE, 8, A64_X17, ab_a64_reg(&instr->operands[3]), 0);
    ab_a64_constant(sink, count, size / VECTOR_BYTES);
    const uint32_t start = sink->count;
    ab_a64_integer(sink, load_and_advance, 4, data, A64_X16, NO_REG);
    ab_a64_integer(sink, store_and_advance, 4, data, A64_X17, NO_REG);
    ab_emit(sink, STEP_LOOP, 8, count, NO_REG, start);
    if (size % VECTOR_BYTES != 0) {
        ab_a64_access(sink, A64_LOAD, VECTOR_BYTES, data, A64_X16,
                      size % VECTOR_BYTES - VECTOR_BYTES);
        ab_a64_access(sink, A64_STORE, VECTOR_BYTES, data, A64_X17,
                      size % VECTOR_BYTES - VECTOR_BYTES);
    }
}

// Touches each page on the way down, so as not to step over a guard.
static void encode_alloc(Output *output, Fields f) {
    Sink *sink = output->sink;
    const Label again = ab_sink_labels(sink, 1);
    ab_a64_integer(sink, A64_SUB | A64_UXTX, 8, A64_X16, A64_SP, f.first);
    ab_sink_bind(sink, again);
    ab_a64_access(sink, A64_LOAD, 8, A64_ZR, A64_SP, 0);
    ab_a64_address(sink, A64_SP, A64_SP, -PAGE_BYTES);
    ab_a64_integer(sink, A64_SUBS | A64_UXTX, 8, A64_ZR, A64_SP, A64_X16);
    ab_a64_branch(sink, A64_B_IF(A64_HI), again);
    ab_a64_address(sink, A64_SP, A64_X16, 0);
    ab_a64_access(sink, A64_LOAD, 8, A64_ZR, A64_SP, 0);
    ab_a64_address(sink, f.to, A64_SP, output->frame.outgoing);
}

// ---- The rest ----

static void encode_switch(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const abide_extension extension =
        instr->class_of == IL_W ? ABIDE_EXTEND_ZERO : ABIDE_EXTEND_NONE;
    const Reg table = ab_a64_reg(&instr->operands[0]);
    const Reg entry = ab_a64_reg(&instr->operands[1]);
    ab_a64_encode_constant(output, table, &output->table, false);
    ab_a64_access_indexed(sink, A64_LOAD_SIGNED, 4, entry, table, ab_a64_reg(&instr->operands[2]),
                          extension, true);
    ab_a64_integer(sink, A64_ADD, 8, entry, entry, table);
    ab_a64(sink, A64_BR(entry));
}

static void encode_operation(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    const IlOp op = instr->op;
    if (ab_il_is(op, IL_LOADING | IL_STORING))
        encode_access(sink, instr);
    else if (ab_il_is(op, IL_TESTS) || op == IL_SELECT)
        ab_a64_encode_test(output, instr);
    else if (op >= IL_STOSI && op <= IL_CAST)
        encode_conversion(sink, instr, fields_of(instr));
    else if (ab_il_is_float(instr->class_of))
        encode_float(sink, instr, fields_of(instr));
    else
        encode_integer(sink, instr, fields_of(instr));
}

void ab_a64_encode(Output *output, const Instr *instr) {
    Sink *sink = output->sink;
    switch (instr->op) {
    case M_COPY:
        ab_a64_encode_constant(output, ab_a64_reg(instr->operands), &instr->operands[1],
                               instr->flags & INSTR_SPARES_TEMPORARY);
        break;
    case IL_ALLOC: encode_alloc(output, fields_of(instr)); break;
    case IL_SWITCH: encode_switch(output, instr); break;
    case IL_CALL:
    case IL_TAILCALL: ab_write_call(output, instr); break;
    case IL_RET: ab_emit_return(sink, &output->frame); break;
    case IL_HLT: ab_a64(sink, A64_BRK(1000)); break;
    case A64_BLOCK_COPY: encode_block_copy(sink, instr); break;
    case A64_MULTIPLY_ADD:
    case A64_MULTIPLY_SUBTRACT: encode_integer(sink, instr, fields_of(instr)); break;
    default: encode_operation(output, instr);
    }
}
