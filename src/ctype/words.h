// The names that mean something before any declaration: keywords, and the types that are known
// without a header.
#ifndef ABIDE_CTYPE_WORDS_H
#define ABIDE_CTYPE_WORDS_H

#include "ctype/type.h"

// What a token is to the parser. Values below 128 are punctuation, one character each.
typedef enum Symbol {
    SYMBOL_END,
    SYMBOL_NUMBER = 128,
    SYMBOL_STRING,
    SYMBOL_CHARACTER,
    SYMBOL_STRAY,
    SYMBOL_NAME,
    WORD_ALIGNOF,
    WORD_ASM,
    WORD_OFFSETOF,
    WORD_PRAGMA,
    WORD_SIZEOF,
    WORD_STATIC_ASSERT,
    // The rest can start a declaration.
    WORD_BASIC, // `value` is a Basic
    WORD_STRUCT,
    WORD_UNION,
    WORD_ENUM,
    WORD_TYPEOF,
    WORD_BIT_INT,
    WORD_TYPEDEF,
    WORD_ATOMIC,
    WORD_IGNORED, // qualifiers and storage classes, which change no layout
    // The rest are attributes.
    WORD_ALIGNAS,
    WORD_ATTRIBUTE,
    WORD_DECLSPEC,
    WORD_BARE_ATTRIBUTE, // such as __stdcall
} Symbol;

// The keywords that combine into an arithmetic type.
typedef enum Basic {
    BASIC_VOID,
    BASIC_BOOL,
    BASIC_CHAR,
    BASIC_SHORT,
    BASIC_INT,
    BASIC_LONG,
    BASIC_INT64,
    BASIC_INT128,
    BASIC_FLOAT,
    BASIC_DOUBLE,
    BASIC_SIGNED,
    BASIC_UNSIGNED,
    BASIC_COMPLEX,
} Basic;

// The `value` of a WORD_ALIGNOF.
enum { ALIGNOF_STANDARD, ALIGNOF_PREFERRED };

typedef struct Word {
    char spelling[21];
    uint8_t length;
    uint8_t symbol; // SYMBOL_NAME for a type, whose name a declaration may take for itself
    uint8_t value;
} Word;

// Call before ab_find_word.
void ab_prepare_words(void);

// NULL for any other name.
const Word *ab_find_word(const char *start, uint32_t length);

// The type that `name` stands for without a header, or NULL. `word` is ab_find_word's answer.
const Type *ab_known_type(Arena *arena, const DataModel *model, const Word *word, Text name,
                          Location at);

// A scalar, with a flaw if the target lacks it.
const Type *ab_scalar_or_flaw(Arena *arena, const DataModel *model, abide_scalar scalar,
                              Location at);

// The `value` of a type's Word is an abide_scalar or one of these.
typedef enum Known {
    KNOWN_FAST16 = SCALAR_COUNT,
    KNOWN_UFAST16,
    KNOWN_FAST32,
    KNOWN_UFAST32,
    KNOWN_WCHAR,
    KNOWN_WINT,
    KNOWN_BFLOAT16,
    KNOWN_FP16,
    KNOWN_FLOAT32,
    KNOWN_FLOAT64X,
    KNOWN_FLOAT80,
    KNOWN_VA_LIST,
    KNOWN_UNSUPPORTED,
} Known;

#endif
