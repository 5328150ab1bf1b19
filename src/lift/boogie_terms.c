// Boogie's expressions for the IL's operations. Those on floats, and those that count bits, are
// functions of which Boogie knows only that they are functions.
#include "lift/boogie_writer.h"

#include <ctype.h>
#include <inttypes.h>

bool ab_boogie_declares(Declarations *declarations, const char *name) {
    Arena *arena = declarations->text.arena;
    if (ab_table_find(&declarations->names, ab_text(name)))
        return false;
    ab_table_insert(arena, &declarations->names, ab_text(ab_text_copy(arena, ab_text(name))), NULL);
    return true;
}

static bool is_keyword(const char *name) {
    static const char words[] =
        " assert assume async axiom bool break call complete const div else ensures exists extends "
        "false finite forall free function goto havoc if implementation int invariant lambda mod "
        "modifies old par "
        "procedure real requires return returns rmode then true type unique var where while yield "
        "RNA RNE RTN RTP RTZ ";
    const size_t length = strlen(name);
    for (const char *at = words; (at = strstr(at + 1, name)) != NULL;)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *ab_boogie_name(const BoogieWriter *w, Text name) {
    Buffer out = {.arena = w->scratch};
    for (uint32_t i = 0; i < name.length; i++) {
        const uint8_t byte = (uint8_t)name.start[i];
        if (byte < 0x80 &&
            (isalpha(byte) || byte == '_' || (i > 0 && (isdigit(byte) || byte == '.'))))
            ab_append(&out, &byte, 1);
        else
            ab_append_format(&out, "^%02x", byte);
    }
    ab_append_string(&out, name.length == 0 || is_keyword(ab_buffer_string(&out)) ? "^" : "");
    return ab_buffer_string(&out);
}

const char *ab_boogie_variable(BoogieWriter *w, const char *name, uint32_t bits) {
    Declarations *declarations = *name == '$' ? &w->globals : &w->locals;
    if (ab_boogie_declares(declarations, name))
        ab_append_format(&declarations->text, "%svar %s: bv%" PRIu32 ";\n",
                         *name == '$' ? "" : "  ", name, bits);
    return name;
}

const char *ab_boogie_register(BoogieWriter *w, uint32_t variable) {
    const IlGlobal *global = ab_global_of(w->subject->roles, variable);
    const char *name = ab_format(w->scratch, "%c%s", w->boogie->uses_globals ? '$' : '#',
                                 ab_boogie_name(w, global->name));
    return ab_boogie_variable(w, name, ab_il_class_bytes(global->class_of) * 8);
}

const char *ab_boogie_number(const BoogieWriter *w, uint64_t value, uint32_t bits) {
    return ab_format(w->scratch, "%" PRIu64 "bv%" PRIu32,
                     bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value, bits);
}

// Each symbol has an address of its own, below the stack.
const char *ab_boogie_constant(BoogieWriter *w, IlConstant constant, uint32_t bits) {
    uint64_t value = (uint64_t)constant.bits;
    if (constant.symbol)
        value += w->subject->program ? ab_constant_address(w->subject->translator,
                                                           (IlConstant){.symbol = constant.symbol})
                                     : (uint64_t)constant.symbol << 31;
    return ab_boogie_number(w, value, bits);
}

// A prover that must work out bit by bit that an order is total and transitive may never finish, so
// it is told.
static const char *order_of(BoogieWriter *w, char sign, uint32_t bits) {
    static const char pattern[] =
        "function {:bvbuiltin \"bv%cle\"} %s.bits(bv%u, bv%u) returns (bool);\n"
        "function %s(bv%u, bv%u) returns (bool);\n";
    const char *le = ab_format(w->scratch, "$%corder%u", sign, bits);
    if (!ab_boogie_declares(&w->globals, le))
        return le;
    Buffer *out = &w->globals.text;
    ab_append_format(out, pattern, sign, le, bits, bits, le, bits, bits);
    ab_append_format(out,
                     "axiom (forall x, y: bv%u :: {%s(x, y)} (%s(x, y) <==> %s.bits(x, y)) &&\n"
                     "  (%s(x, y) || %s(y, x)) && (x == y <==> (%s(x, y) && %s(y, x))));\n",
                     bits, le, le, le, le, le, le, le);
    ab_append_format(out,
                     "axiom (forall x, y, z: bv%u :: {%s(x, y), %s(y, z)}\n"
                     "  %s(x, y) && %s(y, z) ==> %s(x, z));\n",
                     bits, le, le, le, le, le);
    return le;
}

// `operation` is bv, then s or u, then le, lt, ge or gt.
static void define_comparison(BoogieWriter *w, const char *name, const char *operation,
                              uint32_t bits) {
    const char *le = order_of(w, operation[2], bits);
    const bool is_strict = operation[4] == 't', is_swapped = (operation[3] == 'g') != is_strict;
    ab_append_format(&w->globals.text,
                     "function {:inline} %s(x: bv%u, y: bv%u) returns (bool) { %s%s(%s) }\n", name,
                     bits, bits, is_strict ? "!" : "", le, is_swapped ? "y, x" : "x, y");
}

const char *ab_boogie_builtin(BoogieWriter *w, const char *operation, uint32_t bits) {
    const char *name = ab_format(w->scratch, "$%s%" PRIu32, operation, bits);
    if (!ab_boogie_declares(&w->globals, name))
        return name;
    const char *type = ab_format(w->scratch, "bv%" PRIu32, bits);
    const bool is_unary = strcmp(operation, "bvneg") == 0 || strcmp(operation, "bvnot") == 0;
    if (strlen(operation) == 5 && strchr("su", operation[2]) && strchr("lg", operation[3]))
        define_comparison(w, name, operation, bits);
    else
        ab_append_format(&w->globals.text,
                         "function {:bvbuiltin \"%s\"} %s(%s%s%s) returns (%s);\n", operation, name,
                         type, is_unary ? "" : ", ", is_unary ? "" : type, type);
    return name;
}

const char *ab_boogie_apply(BoogieWriter *w, const char *operation, uint32_t bits, const char *x,
                            const char *y) {
    return ab_format(w->scratch, "%s(%s%s%s)", ab_boogie_builtin(w, operation, bits), x,
                     y ? ", " : "", y ? y : "");
}

static const char *slice(const BoogieWriter *w, const char *x, uint32_t high, uint32_t low) {
    return ab_format(w->scratch, "(%s)[%" PRIu32 ":%" PRIu32 "]", x, high, low);
}

const char *ab_boogie_extend(BoogieWriter *w, const char *x, uint32_t from, uint32_t to,
                             bool is_signed) {
    if (from >= to)
        return from == to ? x : slice(w, x, to, 0);
    if (!is_signed)
        return ab_format(w->scratch, "(0bv%" PRIu32 " ++ %s)", to - from, x);
    const char *name = ab_format(w->scratch, "$extend%" PRIu32 "to%" PRIu32, from, to);
    if (ab_boogie_declares(&w->globals, name))
        ab_append_format(&w->globals.text,
                         "function {:bvbuiltin \"sign_extend %" PRIu32 "\"} %s(bv%" PRIu32
                         ") returns (bv%" PRIu32 ");\n",
                         to - from, name, from, to);
    return ab_format(w->scratch, "%s(%s)", name, x);
}

// ---- Memory, which is bytes in little-endian order ----

static const char *byte_address(BoogieWriter *w, uint32_t index) {
    return index ? ab_boogie_apply(w, "bvadd", 64, "a", ab_boogie_number(w, index, 64)) : "a";
}

const char *ab_boogie_load(BoogieWriter *w, const char *memory, const char *address,
                           uint32_t bits) {
    const char *name = ab_format(w->scratch, "$load%" PRIu32, bits);
    if (ab_boogie_declares(&w->globals, name)) {
        Buffer bytes = {.arena = w->scratch};
        for (uint32_t i = bits / 8; i-- > 0;)
            ab_append_format(&bytes, "m[%s]%s", byte_address(w, i), i ? " ++ " : "");
        ab_append_format(&w->globals.text,
                         "function {:inline} %s(m: [bv64]bv8, a: bv64) returns (bv%" PRIu32
                         ") { %s }\n",
                         name, bits, ab_buffer_string(&bytes));
    }
    return ab_format(w->scratch, "%s(%s, %s)", name, memory, address);
}

const char *ab_boogie_store(BoogieWriter *w, const char *address, const char *value,
                            uint32_t bits) {
    const char *name = ab_format(w->scratch, "$store%" PRIu32, bits);
    if (ab_boogie_declares(&w->globals, name)) {
        Buffer bytes = {.arena = w->scratch};
        for (uint32_t i = 0; i < bits / 8; i++)
            ab_append_format(&bytes, "[%s := %s]", byte_address(w, i),
                             slice(w, "v", 8 * i + 8, 8 * i));
        ab_append_format(&w->globals.text,
                         "function {:inline} %s(m: [bv64]bv8, a: bv64, v: bv%" PRIu32
                         ") returns ([bv64]bv8) { m%s }\n",
                         name, bits, ab_buffer_string(&bytes));
    }
    return ab_format(w->scratch, "%s($$mem, %s, %s)", name, address, value);
}

// ---- Operations ----

static const char *const builtins[IL_OP_COUNT] = {
    [IL_ADD] = "bvadd",    [IL_SUB] = "bvsub",   [IL_MUL] = "bvmul",   [IL_NEG] = "bvneg",
    [IL_DIV] = "bvsdiv",   [IL_REM] = "bvsrem",  [IL_UDIV] = "bvudiv", [IL_UREM] = "bvurem",
    [IL_AND] = "bvand",    [IL_OR] = "bvor",     [IL_XOR] = "bvxor",   [IL_SHL] = "bvshl",
    [IL_SHR] = "bvlshr",   [IL_SAR] = "bvashr",  [IL_CSLT] = "bvslt",  [IL_CSGE] = "bvsge",
    [IL_CSGT] = "bvsgt",   [IL_CSLE] = "bvsle",  [IL_CULT] = "bvult",  [IL_CUGE] = "bvuge",
    [IL_CUGT] = "bvugt",   [IL_CULE] = "bvule",  [IL_OSADD] = "bvadd", [IL_OUADD] = "bvadd",
    [IL_OSSUB] = "bvsub",  [IL_OSMUL] = "bvmul", [IL_OUMUL] = "bvmul", [IL_MULH] = "bvmul",
    [IL_UMULH] = "bvmul",  [IL_DIVX] = "bvsdiv", [IL_REMX] = "bvsrem", [IL_UDIVX] = "bvudiv",
    [IL_UREMX] = "bvurem",
};

static const char *unknown_function(BoogieWriter *w, const IlFunction *function,
                                    const IlInstr *instr, const char *const x[3]) {
    Buffer name = {.arena = w->scratch}, types = {.arena = w->scratch},
           arguments = {.arena = w->scratch};
    ab_append_format(&name, "$%s.%c", ab_il_op_names[instr->op],
                     ab_il_class_letter(instr->class_of));
    for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++) {
        const IlClass class_of = ab_il_use_class(function, instr, i);
        ab_append_format(&name, "%c", ab_il_class_letter(class_of));
        ab_append_format(&types, "%sbv%" PRIu32, i ? ", " : "", ab_il_class_bytes(class_of) * 8);
        ab_append_format(&arguments, "%s%s", i ? ", " : "", x[i]);
    }
    if (ab_boogie_declares(&w->globals, ab_buffer_string(&name)))
        ab_append_format(&w->globals.text, "function %s(%s) returns (bv%" PRIu32 ");\n", name.items,
                         ab_buffer_string(&types), ab_il_class_bytes(instr->class_of) * 8);
    return ab_format(w->scratch, "%s(%s)", name.items, ab_buffer_string(&arguments));
}

// The operation at twice the width.
static const char *widely(BoogieWriter *w, IlOp op, uint32_t bits, const char *const x[3],
                          bool is_signed) {
    return ab_boogie_apply(w, builtins[op], 2 * bits,
                           ab_boogie_extend(w, x[0], bits, 2 * bits, is_signed),
                           ab_boogie_extend(w, x[1], bits, 2 * bits, is_signed));
}

static const char *test(BoogieWriter *w, IlOp op, uint32_t bits, const char *const x[3]) {
    if (op == IL_CEQ || op == IL_CNE)
        return ab_format(w->scratch, "%s %s %s", x[0], op == IL_CEQ ? "==" : "!=", x[1]);
    const char *plain = ab_boogie_apply(w, builtins[op], bits, x[0], x[1]);
    if (ab_il_compares_integers(op))
        return plain;
    const bool is_signed = op != IL_OUADD && op != IL_OUMUL;
    return ab_format(w->scratch, "%s != %s", widely(w, op, bits, x, is_signed),
                     ab_boogie_extend(w, plain, bits, 2 * bits, is_signed));
}

static const char *shift(BoogieWriter *w, IlOp op, uint32_t bits, const char *x,
                         const char *count) {
    const char *masked = ab_boogie_apply(w, "bvand", 32, count, ab_boogie_number(w, bits - 1, 32));
    return ab_boogie_apply(w, builtins[op], bits, x, ab_boogie_extend(w, masked, 32, bits, false));
}

static const char *reversed(const BoogieWriter *w, uint32_t bits, const char *x) {
    Buffer out = {.arena = w->scratch};
    for (uint32_t low = 0; low < bits; low += 8)
        ab_append_format(&out, "%s%s", low ? " ++ " : "", slice(w, x, low + 8, low));
    return ab_buffer_string(&out);
}

static const char *integer_operation(BoogieWriter *w, IlOp op, uint32_t bits,
                                     const char *const x[3]) {
    switch (op) {
    case IL_SHL:
    case IL_SHR:
    case IL_SAR: return shift(w, op, bits, x[0], x[1]);
    case IL_ROTL:
    case IL_ROTR:
        return ab_boogie_apply(w, "bvor", bits,
                               shift(w, op == IL_ROTL ? IL_SHL : IL_SHR, bits, x[0], x[1]),
                               shift(w, op == IL_ROTL ? IL_SHR : IL_SHL, bits, x[0],
                                     ab_boogie_apply(w, "bvneg", 32, x[1], NULL)));
    case IL_MULH:
    case IL_UMULH: return slice(w, widely(w, op, bits, x, op == IL_MULH), 2 * bits, bits);
    case IL_DIVX:
    case IL_REMX:
    case IL_UDIVX:
    case IL_UREMX:
        return slice(w,
                     ab_boogie_apply(w, builtins[op], 2 * bits,
                                     ab_format(w->scratch, "%s ++ %s", x[0], x[1]),
                                     ab_boogie_extend(w, x[2], bits, 2 * bits, op <= IL_REMX)),
                     bits, 0);
    case IL_BSWAP: return reversed(w, bits, x[0]);
    default: return builtins[op] ? ab_boogie_apply(w, builtins[op], bits, x[0], x[1]) : NULL;
    }
}

const char *ab_boogie_operation(BoogieWriter *w, const IlFunction *function, const IlInstr *instr,
                                const char *const operands[3]) {
    const IlOp op = instr->op;
    const uint32_t bits = ab_il_class_bytes(instr->class_of) * 8;
    if (op == IL_COPY || op == IL_CAST)
        return operands[0];
    if (op == IL_SELECT)
        return ab_format(w->scratch, "(if %s != 0bv32 then %s else %s)", operands[0], operands[1],
                         operands[2]);
    if (ab_il_extends(op)) {
        const uint32_t from = ab_il_ops[op].bytes * 8U;
        return ab_boogie_extend(w, ab_boogie_extend(w, operands[0], 32, from, false), from, bits,
                                ab_il_extends_sign(op));
    }
    if (ab_il_is(op, IL_ON_FLOATS) || ab_il_is_float(instr->class_of))
        return unknown_function(w, function, instr, operands);
    if (ab_il_is(op, IL_TESTS))
        return ab_format(w->scratch, "(if %s then 1bv32 else 0bv32)",
                         test(w, op, ab_il_class_bytes(instr->tested) * 8, operands));
    const char *known = integer_operation(w, op, bits, operands);
    return known ? known : unknown_function(w, function, instr, operands);
}
