// What the reader, the printer and the verifier share of the IL's spelling.
#ifndef ABIDE_IL_SPELLING_H
#define ABIDE_IL_SPELLING_H

#include "il/il.h"

// By IlPassing, up to IL_PASS_ENV.
extern const char *const ab_il_passing_names[IL_PASS_AGGREGATE];

// Whether `name` can follow a sigil without quotes.
bool ab_il_is_plain_name(Text name);

static inline bool ab_il_has_tested_class(IlOp op) {
    return ab_il_is(op, IL_TESTS) || op == IL_SWITCH;
}

// The letter or number that ends an instruction's name, as in ceqw and alloc8; or "".
const char *ab_il_suffix(const IlInstr *instr);

// Every name of an instruction, for ab_il_find_mnemonic.
Table ab_il_mnemonics(Arena *arena);

// Fills in the operation and what its suffix says. False if there is no such name.
bool ab_il_find_mnemonic(const Table *mnemonics, Text name, IlInstr *instr);

// The alignment of an alloc is in its name.
static inline uint32_t ab_il_spelled_arity(IlOp op) {
    return op == IL_ALLOC ? 1 : ab_il_ops[op].arity;
}

// The bytes of a string in quotes, terminated. QBE leaves its escapes to the GNU assembler.
Text ab_il_unquote_as_assembler(Arena *arena, Text quoted);

// Floating-point text, whatever the locale. The first stores in `end` where the number ends.
int64_t ab_il_read_float(const char *text, IlClass class_of, const char **end);
void ab_il_append_float(Buffer *out, IlClass class_of, int64_t bits);

#endif
