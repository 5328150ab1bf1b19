// The parts of `abide call`: reading values from words (call_read.c), printing them (call_print.c),
// and the floating-point formats that both use (call_real.c).
#ifndef ABIDE_CLI_CALL_H
#define ABIDE_CLI_CALL_H

#include "cli/cli.h"
#include "ctype/declarations.h"

__extension__ typedef unsigned __int128 Wide;

// Memory that the callee may fill in, and that is shown afterwards.
typedef struct Output {
    const char *name;
    const Type *type;
    const void *bytes;
} Output;

typedef struct CallReader {
    Arena *arena;
    const DataModel *model;
    Scope *scope;
    void *library; // where the names of functions are looked up, or NULL
    AB_ARRAY(Output) outputs;
} CallReader;

// The type that a variable argument has by its cast or its look. Moves `*word` past the cast.
const Type *call_infer_type(const CallReader *call, const char *name, const char **word);

// The bytes of the value that `word` spells.
void *call_read(CallReader *call, const char *name, const Type *type, const char *word);

// Likewise for a variable argument, which is then promoted as in C.
void *call_read_promoted(CallReader *call, const char *name, const Type *type, const char *word);

// Aligned for the type, and zeroed.
void *call_allocate(Arena *arena, const Type *type);

void call_print(Buffer *out, const Type *type, const void *bytes);

// Where an integer or a bit-field lies, from its first byte.
typedef struct Bits {
    uint32_t offset;
    uint32_t width;
} Bits;

static inline Bits call_all_bits(const Type *type) {
    return (Bits){0, 8 * type->size};
}

static inline Bits call_bits_of(const Member *member) {
    return member->is_bit_field ? (Bits){member->bit_offset, member->bit_width}
                                : call_all_bits(member->type);
}

static inline bool call_is_padding(const Member *member) {
    return member->is_bit_field && !member->name;
}

static inline bool call_is_character(const Type *type) {
    return type->size == 1 && type->kind != ABIDE_KIND_BOOL && ab_is_integer(type);
}

// For a pointer or an array: whether its elements are plain chars, and so probably text.
static inline bool call_is_string(const Type *type) {
    return type->element->name && strcmp(type->element->name, "char") == 0;
}

// Likewise, whether a string can be given for it.
static inline bool call_takes_text(const Type *type) {
    return call_is_character(type->element) || type->element->kind == ABIDE_KIND_VOID;
}

// Stores the number at the start of `text`, and returns its end. `*is_in_range` is false if it
// overflowed, or became zero.
const char *call_read_real(const Type *type, const char *text, void *bytes, bool *is_in_range);

double call_real_as_double(const Type *type, const void *bytes);

// In the fewest digits that read back as the same value.
void call_print_real(Buffer *out, const Type *type, const void *bytes);

#endif
