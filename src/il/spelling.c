// Names and numbers as the IL's text has them.
#include "il/spelling.h"

#include "base/c_locale.h"
#include "base/lexer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *const ab_il_passing_names[IL_PASS_AGGREGATE] = {"",   "w",  "l",  "s", "d",  "sb",
                                                            "ub", "sh", "uh", "t", "env"};

bool ab_il_is_plain_name(Text name) {
    for (uint32_t i = 0; i < name.length; i++) {
        const char c = name.start[i];
        const bool may_start = ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '.';
        if (!may_start && (i == 0 || !((c >= '0' && c <= '9') || c == '$')))
            return false;
    }
    return name.length > 0;
}

const char *ab_il_suffix(const IlInstr *instr) {
    if (instr->op == IL_ALLOC)
        return instr->args[1] == ab_il_small(16)  ? "16"
               : instr->args[1] == ab_il_small(8) ? "8"
                                                  : "4";
    return ab_il_has_tested_class(instr->op) ? ab_il_passing_names[instr->tested] : "";
}

// An entry has the operation, below the class that it tests or the alignment of an alloc.
static void add_mnemonic(Arena *arena, Table *table, const char *name, IlOp op, uint32_t suffix) {
    ab_table_insert(arena, table, ab_text(name), NULL)->index = suffix << 8 | op;
}

static void add_with_class(Arena *arena, Table *table, IlOp op, IlClass class_of) {
    const size_t length = strlen(ab_il_op_names[op]);
    char *name = memcpy(ab_alloc(arena, length + 2), ab_il_op_names[op], length);
    name[length] = ab_il_class_letter(class_of);
    add_mnemonic(arena, table, name, op, class_of);
}

Table ab_il_mnemonics(Arena *arena) {
    static const struct {
        const char *name;
        IlOp op;
        uint32_t suffix;
    } others[] = {{"loadw", IL_LOADSW, 0}, {"loadl", IL_LOAD, 0},   {"loads", IL_LOAD, 0},
                  {"loadd", IL_LOAD, 0},   {"alloc1", IL_ALLOC, 4}, {"alloc2", IL_ALLOC, 4},
                  {"alloc4", IL_ALLOC, 4}, {"alloc8", IL_ALLOC, 8}, {"alloc16", IL_ALLOC, 16}};
    Table table = {0};
    for (uint32_t i = 0; i < AB_COUNT(others); i++)
        add_mnemonic(arena, &table, others[i].name, others[i].op, others[i].suffix);
    for (IlOp op = 0; op < IL_OP_COUNT; op++) {
        if (ab_il_has_tested_class(op)) {
            add_with_class(arena, &table, op, ab_il_is(op, IL_ON_FLOATS) ? IL_S : IL_W);
            add_with_class(arena, &table, op, ab_il_is(op, IL_ON_FLOATS) ? IL_D : IL_L);
        } else if (op != IL_ALLOC) {
            add_mnemonic(arena, &table, ab_il_op_names[op], op, 0);
        }
    }
    return table;
}

bool ab_il_find_mnemonic(const Table *mnemonics, Text name, IlInstr *instr) {
    const TableEntry *entry = ab_table_find(mnemonics, name);
    if (!entry)
        return false;
    *instr = (IlInstr){.op = (uint8_t)entry->index};
    if (instr->op == IL_ALLOC)
        instr->args[1] = ab_il_small((int32_t)(entry->index >> 8));
    else
        instr->tested = (uint8_t)(entry->index >> 8);
    return true;
}

// `*at` is just past a backslash. The assembler takes 8 and 9 for octal digits, keeps the low byte
// of any number, and takes an escape that it does not know for its letter.
static char read_assembler_escape(const char **at) {
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    uint32_t value = 0;
    if (ab_digit_value(**at) < 10) {
        for (int count = 0; count < 3 && ab_digit_value(**at) < 10; count++, ++*at)
            value = value * 8 + ab_digit_value(**at);
        return (char)value;
    }
    const char letter = *(*at)++;
    if (letter == 'x' || letter == 'X') {
        for (; ab_digit_value(**at) < 16; ++*at)
            value = value * 16 + ab_digit_value(**at);
        return (char)value;
    }
    const char *known = strchr(letters, letter);
    if (known)
        return meanings[known - letters];
    return letter;
}

Text ab_il_unquote_as_assembler(Arena *arena, Text quoted) {
    char *bytes = ab_alloc_raw(arena, quoted.length);
    uint32_t length = 0;
    for (const char *at = quoted.start + 1; at < quoted.start + quoted.length - 1; length++) {
        bytes[length] = *at++;
        if (bytes[length] == '\\')
            bytes[length] = read_assembler_escape(&at);
    }
    bytes[length] = '\0';
    return (Text){bytes, length};
}

int64_t ab_il_read_float(const char *text, IlClass class_of, const char **end) {
    const locale_t previous = ab_enter_c_locale();
    char *after;
    const int64_t bits = class_of == IL_S ? ab_il_single_bits(strtof(text, &after))
                                          : ab_il_double_bits(strtod(text, &after));
    ab_leave_c_locale(previous);
    *end = after;
    return bits;
}

void ab_il_append_float(Buffer *out, IlClass class_of, int64_t bits) {
    const double value = class_of == IL_S ? (double)ab_il_single(bits) : ab_il_double(bits);
    if (isnan(value)) { // only its bits say which one it is
        ab_append_format(out, "%lld", (long long)bits);
        return;
    }
    char text[40];
    const locale_t previous = ab_enter_c_locale();
    snprintf(text, sizeof text, "%c_%.*g", ab_il_class_letter(class_of), class_of == IL_S ? 9 : 17,
             value);
    ab_leave_c_locale(previous);
    ab_append_string(out, text);
}
