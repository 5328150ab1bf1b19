// C declarations, from text or from a header.
#ifndef ABIDE_CTYPE_DECLARATIONS_H
#define ABIDE_CTYPE_DECLARATIONS_H

#include "ctype/type.h"

typedef struct Function {
    const char *name;   // empty for a bare function type, such as `int (int, double)`
    const char *symbol; // `name`, unless an asm label says otherwise
    const Type *type;   // its prototype's arrays and functions are already pointers
    Location location;
    const Location *param_locations;
    const char *convention_attribute; // such as "ms_abi" or "stdcall", or NULL
    bool noreturn;
} Function;

// The names that are declared so far. It lives in its arena, and refers to its sources.
typedef struct Scope Scope;

Scope *ab_scope_new(Arena *arena, const DataModel *model);

// Adds the declarations of `source`.
void ab_scope_parse(Scope *scope, const Source *source);

// Adds those of a header, named by its path or as for #include <...>, through the preprocessor.
void ab_scope_include(Scope *scope, const char *header);

// The functions, in the order of their declarations. One that is declared twice is listed twice.
uint32_t ab_scope_function_count(const Scope *scope);
const Function *ab_scope_function(const Scope *scope, uint32_t index);

// The last declaration of `name`, or NULL.
const Function *ab_scope_find_function(const Scope *scope, const char *name);

// False unless `name` is an enumerator. A negative one's bits are extended by its sign.
bool ab_scope_find_enumerator(const Scope *scope, Text name, uint64_t *bits, bool *is_negative);

typedef AB_ARRAY(const Type *) TypeList;

// Parses type names between commas; there may be none.
TypeList ab_scope_parse_types(Scope *scope, const Source *source);

#endif
