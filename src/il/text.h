// The IL's text (docs/il.md), and the check that a module makes sense.
#ifndef ABIDE_IL_TEXT_H
#define ABIDE_IL_TEXT_H

#include "il/il.h"

typedef enum IlDialect {
    IL_DIALECT_AIR,
    IL_DIALECT_SSA, // as in QBE, a parameter may be assigned, and escapes are the assembler's
} IlDialect;

// IL_DIALECT_AIR for a name that ends in .air.
IlDialect ab_il_dialect_of(const char *path);

// Adds what `source` holds to a module that has read no other, and verifies it. The source must
// outlive the module.
void ab_il_read(IlModule *module, const Source *source, IlDialect dialect);

// The usual way to a module: reads it into `arena`, in the dialect that the source's name implies.
// Its conventions are released when the innermost guard is left.
IlModule *ab_il_module_read(Arena *arena, const Convention *convention, const Source *source);

// Fails unless every function is well formed and well typed. Notes how each symbol is used.
void ab_il_verify(IlModule *module);
void ab_il_verify_function(Arena *scratch, const IlFunction *function);

// Text that reads back as the same module. The preamble is its globals and aggregates; with the
// parts after it, a module can be printed one function at a time.
void ab_il_print(Buffer *out, const IlModule *module);
void ab_il_print_preamble(Buffer *out, const IlModule *module);
void ab_il_print_data(Buffer *out, const IlModule *module, const IlData *data);
void ab_il_print_function(Buffer *out, const IlFunction *function);
void ab_il_print_alias(Buffer *out, const IlModule *module, uint32_t symbol);
void ab_il_print_aliases(Buffer *out, const IlModule *module);

#endif
