// The IL's operations in assembly. The upper half of a `w` holds anything, so an operation that
// looks at it extends first. Multiplication, division and roots go through the floating-point unit.
#include "arch/ia64/compile/assembly.h"

#include "base/guard.h"

#include <inttypes.h>

// An instruction's operands, spelled.
typedef struct Spelled {
    Sink *sink;
    const Instr *instr;
    const char *to;
    const char *in[4];
    int64_t number; // the last input, if `has_number`
    bool has_number;
    uint32_t width;        // of the instruction's class, in bits
    const char *precision; // likewise, as a completer
} Spelled;

static Spelled spell(Output *output, const Instr *instr) {
    const uint32_t width = 8 * ab_il_class_bytes(instr->class_of);
    Spelled s = {.sink = output->sink,
                 .instr = instr,
                 .to = "",
                 .in = {"", "", "", ""},
                 .width = width,
                 .precision = width == 32 ? ".s" : ".d"};
    if (instr->output_count > 0)
        s.to = ab_ia64_name((Reg)instr->operands[0].id);
    for (uint32_t i = 0; i < instr->count - instr->output_count && i < AB_COUNT(s.in); i++) {
        const Value *input = &ab_inputs(instr)[i];
        s.has_number = input->kind == VALUE_NUMBER;
        s.number = input->number;
        if (input->kind == VALUE_REGISTER)
            s.in[i] = ab_ia64_name((Reg)input->id);
        else if (input->number == 0)
            s.in[i] = ab_il_is_float(input->class_of) ? "f0" : "r0";
        else
            s.in[i] = ab_format(output->function->arena, "%" PRId64, input->number);
    }
    return s;
}

// `value`, extended from 32 bits in `temporary` unless there is no extension.
static const char *widened(const Spelled *s, const char *value, abide_extension extension,
                           const char *temporary) {
    if (extension == ABIDE_EXTEND_NONE)
        return value;
    ab_ia64_emit(s->sink, "%s %s = %s", extension == ABIDE_EXTEND_SIGN ? "sxt4" : "zxt4", temporary,
                 value);
    return temporary;
}

// What an integer operation must do to its inputs if it looks at their upper halves.
static abide_extension extension_for(const Spelled *s) {
    const IlOp op = s->instr->op;
    if (s->width == 64 || op == IL_SHL || op == IL_MUL)
        return ABIDE_EXTEND_NONE;
    const bool is_signed = op == IL_SAR || op == IL_MULH || op == IL_DIV || op == IL_REM;
    return is_signed ? ABIDE_EXTEND_SIGN : ABIDE_EXTEND_ZERO;
}

// ---- Tests ----

// Makes p6 true if the test holds of the two inputs from `first`, and p7 if it does not.
static void test(const Spelled *s, IlOp op, uint32_t first) {
    static const char *const relations[] = {
        [IL_CEQ] = "eq",   [IL_CNE] = "ne",   [IL_CSLT] = "lt",  [IL_CSGE] = "ge",
        [IL_CSGT] = "gt",  [IL_CSLE] = "le",  [IL_CULT] = "ltu", [IL_CUGE] = "geu",
        [IL_CUGT] = "gtu", [IL_CULE] = "leu", [IL_FEQ] = "eq",   [IL_FNE] = "neq",
        [IL_FLT] = "lt",   [IL_FGE] = "ge",   [IL_FGT] = "gt",   [IL_FLE] = "le",
        [IL_FO] = "ord",   [IL_FUO] = "unord"};
    const IlClass tested = ab_inputs(s->instr)[first].class_of;
    const char *mnemonic = ab_il_is_float(tested) ? "fcmp" : tested == IL_W ? "cmp4" : "cmp";
    const char *left = s->in[first], *right = s->in[first + 1];
    if (s->has_number) // an immediate comes first
        ab_ia64_emit(s->sink, "%s.%s p6, p7 = %s, %s", mnemonic, relations[ab_il_mirrored(op)],
                     right, left);
    else
        ab_ia64_emit(s->sink, "%s.%s p6, p7 = %s, %s", mnemonic, relations[op], left, right);
}

static void choose(const Spelled *s, const char *if_true, const char *if_false) {
    if (strcmp(s->to, if_true) != 0)
        ab_ia64_emit(s->sink, "(p6) mov %s = %s", s->to, if_true);
    if (strcmp(s->to, if_false) != 0)
        ab_ia64_emit(s->sink, "(p7) mov %s = %s", s->to, if_false);
}

static uint32_t label_owner(const Output *output) {
    return output->function->source->symbol;
}

void ab_ia64_bind(Output *output, Label label) {
    ab_ia64_emit(output->sink, ".L%u_%u:", label_owner(output), label);
}

void ab_ia64_branch(Output *output, const Instr *instr, bool when, Label label) {
    if (instr) {
        const Spelled s = spell(output, instr);
        test(&s, instr->condition, 0);
        ab_ia64_emit(output->sink, "(p%d) br.cond.dptk .L%u_%u", when ? 6 : 7, label_owner(output),
                     label);
    } else {
        ab_ia64_emit(output->sink, "br .L%u_%u", label_owner(output), label);
    }
}

// ---- Integers ----

static void shift(const Spelled *s) {
    const IlOp op = s->instr->op;
    const char *suffix = op == IL_SHR ? ".u" : "";
    if (!s->has_number) {
        ab_ia64_emit(s->sink, "and r2 = %u, %s", s->width - 1, s->in[1]);
        const char *value = widened(s, s->in[0], extension_for(s), "r3");
        ab_ia64_emit(s->sink, "%s%s %s = %s, r2", op == IL_SHL ? "shl" : "shr", suffix, s->to,
                     value);
        return;
    }
    const uint32_t count = (uint32_t)s->number % s->width;
    if (op == IL_SHL)
        ab_ia64_emit(s->sink, "shl %s = %s, %u", s->to, s->in[0], count);
    else
        ab_ia64_emit(s->sink, "extr%s %s = %s, %u, %u", suffix, s->to, s->in[0], count,
                     s->width - count);
}

// Puts the two inputs into the significands of f6 and f7. Returns the second, as 64 bits.
static const char *to_significands(const Spelled *s) {
    const char *left = widened(s, s->in[0], extension_for(s), "r2");
    const char *right = widened(s, s->in[1], extension_for(s), "r3");
    ab_ia64_emit(s->sink, "setf.sig f6 = %s\nsetf.sig f7 = %s", left, right);
    return right;
}

static void multiply(const Spelled *s) {
    const IlOp op = s->instr->op;
    const bool is_narrow_high = op != IL_MUL && s->width == 32;
    to_significands(s);
    const char *half = op == IL_MUL || is_narrow_high ? "l" : op == IL_MULH ? "h" : "hu";
    ab_ia64_emit(s->sink, "xmpy.%s f6 = f6, f7\ngetf.sig %s = f6", half, s->to);
    if (is_narrow_high)
        ab_ia64_emit(s->sink, "shr.u %s = %s, 32", s->to, s->to);
}

// Two Newton-Raphson steps and one correction give a quotient that truncates to the right integer.
static void divide_integers(const Spelled *s) {
    const IlOp op = s->instr->op;
    const bool is_signed = op == IL_DIV || op == IL_REM;
    const char *divisor = to_significands(s);
    const char *convert = is_signed ? "fcvt.xf" : "fnorm.s1";
    ab_ia64_emit(s->sink,
                 "cmp.eq p6, p7 = r0, %s\n"
                 "%s f6 = f6\n"
                 "%s f7 = f7\n"
                 "(p6) break 1\n"
                 "frcpa.s1 f124, p8 = f6, f7\n"
                 "(p8) fnma.s1 f125 = f7, f124, f1\n"
                 "(p8) fmpy.s1 f126 = f6, f124\n"
                 "(p8) fmpy.s1 f127 = f125, f125\n"
                 "(p8) fma.s1 f126 = f125, f126, f126\n"
                 "(p8) fma.s1 f124 = f125, f124, f124\n"
                 "(p8) fma.s1 f126 = f127, f126, f126\n"
                 "(p8) fma.s1 f124 = f127, f124, f124\n"
                 "(p8) fnma.s1 f125 = f7, f126, f6\n"
                 "(p8) fma.s1 f124 = f125, f124, f126\n"
                 "fcvt.fx%s.trunc.s1 f124 = f124",
                 divisor, convert, convert, is_signed ? "" : "u");
    if (op == IL_DIV || op == IL_UDIV)
        ab_ia64_emit(s->sink, "getf.sig %s = f124", s->to);
    else
        ab_ia64_emit(
            s->sink,
            "setf.sig f7 = %s\nxmpy.l f124 = f124, f7\ngetf.sig r2 = f124\nsub %s = %s, r2",
            divisor, s->to, s->in[0]);
}

static void extend(const Spelled *s) {
    const IlOp op = s->instr->op;
    ab_ia64_emit(s->sink, "%cxt%d %s = %s", ab_il_extends_sign(op) ? 's' : 'z', ab_il_ops[op].bytes,
                 s->to, s->in[0]);
}

static void encode_integer(const Spelled *s) {
    const IlOp op = s->instr->op;
    switch (op) {
    case IL_ADD:
    case IL_AND:
    case IL_OR:
    case IL_XOR:
        ab_ia64_emit(s->sink, "%s %s = %s, %s", ab_il_op_names[op], s->to, s->in[1], s->in[0]);
        break;
    case IL_SUB: ab_ia64_emit(s->sink, "sub %s = %s, %s", s->to, s->in[0], s->in[1]); break;
    case IL_NEG: ab_ia64_emit(s->sink, "sub %s = r0, %s", s->to, s->in[0]); break;
    case IL_SHL:
    case IL_SHR:
    case IL_SAR: shift(s); break;
    case IL_MUL:
    case IL_MULH:
    case IL_UMULH: multiply(s); break;
    case IL_DIV:
    case IL_REM:
    case IL_UDIV:
    case IL_UREM: divide_integers(s); break;
    case IL_POPCNT:
        ab_ia64_emit(s->sink, "popcnt %s = %s", s->to,
                     widened(s, s->in[0], extension_for(s), "r2"));
        break;
    case IL_BSWAP:
        ab_ia64_emit(s->sink, "mux1 %s = %s, @rev", s->to, s->in[0]);
        if (s->width == 32)
            ab_ia64_emit(s->sink, "shr.u %s = %s, 32", s->to, s->to);
        break;
    case IL_STOSI:
    case IL_DTOSI:
    case IL_STOUI:
    case IL_DTOUI:
        ab_ia64_emit(s->sink, "fcvt.fx%s.trunc f6 = %s\ngetf.sig %s = f6",
                     op == IL_STOUI || op == IL_DTOUI ? "u" : "", s->in[0], s->to);
        break;
    default:
        if (!ab_il_extends(op))
            ab_fail_as(FAULT_SYSTEM, "ia64 cannot encode '%s'", ab_il_op_names[op]);
        extend(s);
    }
}

// ---- Floating point ----

// These two sequences leave a correctly rounded double in f6. Rounding that
// again gives the right single, as a double has more than twice its bits.
static void divide_floats(const Spelled *s) {
    const char *a = s->in[0], *b = s->in[1];
    ab_ia64_emit(s->sink,
                 "frcpa.s0 f6, p8 = %s, %s\n"
                 "(p8) fnma.s1 f7 = %s, f6, f1\n"
                 "(p8) fma.s1 f6 = f7, f6, f6\n"
                 "(p8) fmpy.s1 f7 = f7, f7\n"
                 "(p8) fma.s1 f6 = f7, f6, f6\n"
                 "(p8) fmpy.s1 f7 = f7, f7\n"
                 "(p8) fma.s1 f6 = f7, f6, f6\n"
                 "(p8) fmpy.d.s1 f124 = %s, f6\n"
                 "(p8) fnma.d.s1 f7 = %s, f124, %s\n"
                 "(p8) fma.d.s0 f6 = f7, f6, f124",
                 a, b, b, a, b, a);
}

// f124 tends to the root, and f6 to half its reciprocal.
static void square_root(const Spelled *s) {
    const char *a = s->in[0];
    ab_ia64_emit(s->sink,
                 "mov r2 = 0xfffe\n"
                 "frsqrta.s0 f6, p8 = %s\n"
                 "setf.exp f127 = r2\n"
                 "(p8) fmpy.s1 f124 = %s, f6\n"
                 "(p8) fmpy.s1 f6 = f127, f6",
                 a, a);
    for (int step = 0; step < 2; step++)
        ab_ia64_emit(s->sink, "(p8) fnma.s1 f7 = f124, f6, f127\n"
                              "(p8) fma.s1 f124 = f7, f124, f124\n"
                              "(p8) fma.s1 f6 = f7, f6, f6");
    ab_ia64_emit(s->sink,
                 "(p8) fnma.s1 f125 = f124, f124, %s\n"
                 "(p8) fnma.s1 f7 = f124, f6, f127\n"
                 "(p8) fma.s1 f124 = f125, f6, f124\n"
                 "(p8) fma.s1 f6 = f7, f6, f6\n"
                 "(p8) fnma.s1 f125 = f124, f124, %s\n"
                 "(p8) fma.d.s0 f6 = f125, f6, f124",
                 a, a);
}

// Leaves the integer in f6, to be rounded.
static void from_integer(const Spelled *s) {
    const IlOp op = s->instr->op;
    const bool is_signed = op == IL_SWTOF || op == IL_SLTOF;
    abide_extension extension = ABIDE_EXTEND_NONE;
    if (op == IL_SWTOF || op == IL_UWTOF)
        extension = is_signed ? ABIDE_EXTEND_SIGN : ABIDE_EXTEND_ZERO;
    ab_ia64_emit(s->sink, "setf.sig f6 = %s", widened(s, s->in[0], extension, "r2"));
    if (is_signed)
        ab_ia64_emit(s->sink, "fcvt.xf f6 = f6");
}

static void encode_float(const Spelled *s) {
    const IlOp op = s->instr->op;
    switch (op) {
    case IL_ADD:
    case IL_SUB:
    case IL_MUL:
        ab_ia64_emit(s->sink, "f%s%s %s = %s, %s", op == IL_MUL ? "mpy" : ab_il_op_names[op],
                     s->precision, s->to, s->in[0], s->in[1]);
        return;
    case IL_FMA:
        ab_ia64_emit(s->sink, "fma%s %s = %s, %s, %s", s->precision, s->to, s->in[0], s->in[1],
                     s->in[2]);
        return;
    case IL_NEG: ab_ia64_emit(s->sink, "fneg %s = %s", s->to, s->in[0]); return;
    case IL_EXTS:
    case IL_TRUNCD: ab_ia64_emit(s->sink, "fnorm%s %s = %s", s->precision, s->to, s->in[0]); return;
    case IL_DIV: divide_floats(s); break;
    case IL_SQRT: square_root(s); break;
    default: from_integer(s); break;
    }
    ab_ia64_emit(s->sink, "fnorm%s %s = f6", s->precision, s->to);
}

// ---- Addresses and memory ----

// The module's own data lies at a known distance from gp. Other addresses, and those of functions'
// descriptors, come from the linker's table.
static void take_address(Output *output, Reg to, const Value *symbol) {
    const Object *object = output->lowering->object;
    const Reg global_pointer = output->frame.convention->global_pointer;
    const char *name = ab_ia64_symbol_name(object, symbol->id);
    const char *reg = ab_ia64_name(to), *gp = ab_ia64_name(global_pointer);
    const bool is_whole = output->lowering->is_whole_program;
    const ObjectSymbol *named = ab_object_at(object, symbol->id);
    if (symbol->flags & VALUE_THREAD && !is_whole) {
        ab_ia64_emit(output->sink,
                     "addl %s = @ltoff(@tprel(%s)), %s\nld8 %s = [%s]\nadd %s = %s, r13", reg, name,
                     gp, reg, reg, reg, reg);
    } else if (ab_ia64_is_function(named)) {
        ab_ia64_emit(output->sink, "addl %s = @ltoff(@fptr(%s)), %s\nld8 %s = [%s]", reg, name, gp,
                     reg, reg);
    } else if (named->binding == STB_LOCAL || (is_whole && named->binding != STB_WEAK)) {
        ab_ia64_emit(output->sink, "movl %s = @gprel(%s%+" PRId64 ")\nadd %s = %s, %s", reg, name,
                     symbol->number, reg, reg, gp);
        return;
    } else {
        ab_ia64_emit(output->sink, "addl %s = @ltoff(%s), %s\nld8 %s = [%s]", reg, name, gp, reg,
                     reg);
    }
    ab_ia64_emit_sum(output->sink, reg, to, symbol->number);
}

static void access_memory(Sink *sink, const Instr *instr) {
    const Value *value = &instr->operands[0], *memory = &instr->operands[1];
    const IlOp op = instr->op;
    const Step step = {
        .kind = ab_il_is(op, IL_LOADING) ? STEP_LOAD : STEP_STORE,
        .size = (uint8_t)ab_access_bytes(instr),
        .is_signed = ab_il_extends_sign(op),
        .reg = value->kind == VALUE_NUMBER ? IA64_R0 : (Reg)value->id,
        .other = (Reg)memory->id,
        .value = memory->number,
    };
    sink->emitter->step(sink, step);
}

// Nothing is known of the alignment, so this goes byte by byte.
static void copy_bytes(const Spelled *s) {
    ab_ia64_emit(s->sink, "mov r2 = %s\nmov r3 = %s", s->in[1], s->in[0]);
    ab_ia64_emit_sum(s->sink, "r30", (Reg)ab_inputs(s->instr)[1].id, s->number);
    ab_ia64_emit(s->sink, "1:\n"
                          "ld1 r31 = [r3], 1\n"
                          "st1 [r2] = r31, 1\n"
                          "cmp.ne p6, p7 = r2, r30\n"
                          "(p6) br.cond.dptk 1b");
}

static void copy_constant(Output *output, const Value *to, const Value *from) {
    if (from->kind == VALUE_SYMBOL)
        take_address(output, (Reg)to->id, from);
    else
        ab_emit(output->sink, STEP_CONSTANT, ab_il_class_bytes(to->class_of), (Reg)to->id, NO_REG,
                from->number);
}

static void encode_operation(Output *output, const Instr *instr) {
    const Spelled s = spell(output, instr);
    if (instr->op == IL_BLIT) {
        copy_bytes(&s);
    } else if (instr->op == IL_SELECT) {
        test(&s, instr->condition, 2);
        choose(&s, s.in[0], s.in[1]);
    } else if (ab_il_is(instr->op, IL_TESTS)) {
        test(&s, instr->op, 0);
        choose(&s, "1", "0");
    } else if (instr->op == IL_ALLOC) { // the new space lies above the outgoing arguments
        ab_ia64_emit(s.sink, "sub r12 = r12, %s", s.in[0]);
        ab_ia64_emit_sum(s.sink, s.to, ab_ia64.stack_pointer, output->frame.outgoing);
    } else if (ab_il_is_float(instr->class_of)) {
        encode_float(&s);
    } else {
        encode_integer(&s);
    }
}

void ab_ia64_encode(Output *output, const Instr *instr) {
    const Value *operands = instr->operands;
    switch (instr->op) {
    case M_COPY: copy_constant(output, &operands[0], &operands[1]); break;
    case IL_CALL:
    case IL_TAILCALL:
    case IL_RET: ab_ia64_encode_call(output, instr); break;
    case IL_HLT: ab_ia64_emit(output->sink, "break 0"); break;
    case IL_CAST:
        ab_emit(output->sink, STEP_MOVE, ab_il_class_bytes(instr->class_of), (Reg)operands[0].id,
                (Reg)operands[1].id, 0);
        break;
    default:
        if (ab_il_is(instr->op, IL_LOADING | IL_STORING))
            access_memory(output->sink, instr);
        else
            encode_operation(output, instr);
    }
}
