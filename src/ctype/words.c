// The list of words, and an index to it that is built once for the process.
#include "ctype/words.h"

#include <pthread.h>

#define WORD(spelling, symbol, value)                                                              \
    { spelling, sizeof(spelling) - 1, symbol, value }
#define KEYWORD(spelling, symbol) WORD(spelling, WORD_##symbol, 0)
#define BASIC(spelling, basic) WORD(spelling, WORD_BASIC, BASIC_##basic)
#define TYPE(spelling, known) WORD(spelling, SYMBOL_NAME, known)

// clang-format off
static const Word words[] = {
    BASIC("void", VOID), BASIC("_Bool", BOOL), BASIC("char", CHAR), BASIC("__int8", CHAR),
    BASIC("short", SHORT), BASIC("__int16", SHORT), BASIC("int", INT), BASIC("__int32", INT),
    BASIC("long", LONG), BASIC("__int64", INT64), BASIC("__int128", INT128), BASIC("float", FLOAT),
    BASIC("double", DOUBLE), BASIC("signed", SIGNED), BASIC("__signed", SIGNED),
    BASIC("__signed__", SIGNED), BASIC("unsigned", UNSIGNED), BASIC("_Complex", COMPLEX),
    BASIC("__complex", COMPLEX), BASIC("__complex__", COMPLEX),

    KEYWORD("struct", STRUCT), KEYWORD("union", UNION), KEYWORD("enum", ENUM),
    KEYWORD("typedef", TYPEDEF), KEYWORD("typeof", TYPEOF), KEYWORD("__typeof", TYPEOF),
    KEYWORD("__typeof__", TYPEOF), KEYWORD("typeof_unqual", TYPEOF),
    KEYWORD("__typeof_unqual__", TYPEOF), KEYWORD("_BitInt", BIT_INT), KEYWORD("_Atomic", ATOMIC),
    KEYWORD("_Alignas", ALIGNAS), KEYWORD("alignas", ALIGNAS), KEYWORD("__attribute__", ATTRIBUTE),
    KEYWORD("__attribute", ATTRIBUTE), KEYWORD("__declspec", DECLSPEC), KEYWORD("asm", ASM),
    KEYWORD("__asm", ASM), KEYWORD("__asm__", ASM), KEYWORD("sizeof", SIZEOF),
    KEYWORD("__builtin_offsetof", OFFSETOF), KEYWORD("_Pragma", PRAGMA),
    KEYWORD("__pragma", PRAGMA), KEYWORD("_Static_assert", STATIC_ASSERT),
    KEYWORD("static_assert", STATIC_ASSERT), KEYWORD("_Alignof", ALIGNOF),
    KEYWORD("alignof", ALIGNOF), WORD("__alignof", WORD_ALIGNOF, ALIGNOF_PREFERRED),
    WORD("__alignof__", WORD_ALIGNOF, ALIGNOF_PREFERRED),

    KEYWORD("const", IGNORED), KEYWORD("__const", IGNORED), KEYWORD("__const__", IGNORED),
    KEYWORD("volatile", IGNORED), KEYWORD("__volatile", IGNORED), KEYWORD("__volatile__", IGNORED),
    KEYWORD("restrict", IGNORED), KEYWORD("__restrict", IGNORED), KEYWORD("__restrict__", IGNORED),
    KEYWORD("_Nullable", IGNORED), KEYWORD("_Nonnull", IGNORED),
    KEYWORD("_Null_unspecified", IGNORED), KEYWORD("__unaligned", IGNORED),
    KEYWORD("__ptr64", IGNORED), KEYWORD("extern", IGNORED), KEYWORD("static", IGNORED),
    KEYWORD("auto", IGNORED), KEYWORD("register", IGNORED), KEYWORD("inline", IGNORED),
    KEYWORD("__inline", IGNORED), KEYWORD("__inline__", IGNORED), KEYWORD("__forceinline", IGNORED),
    KEYWORD("_Thread_local", IGNORED), KEYWORD("thread_local", IGNORED),
    KEYWORD("__thread", IGNORED), KEYWORD("__extension__", IGNORED),

    KEYWORD("_Noreturn", BARE_ATTRIBUTE), KEYWORD("__cdecl", BARE_ATTRIBUTE),
    KEYWORD("_cdecl", BARE_ATTRIBUTE), KEYWORD("__stdcall", BARE_ATTRIBUTE),
    KEYWORD("_stdcall", BARE_ATTRIBUTE), KEYWORD("__fastcall", BARE_ATTRIBUTE),
    KEYWORD("_fastcall", BARE_ATTRIBUTE), KEYWORD("__thiscall", BARE_ATTRIBUTE),
    KEYWORD("__vectorcall", BARE_ATTRIBUTE), KEYWORD("__regcall", BARE_ATTRIBUTE),

    TYPE("bool", ABIDE_BOOL), TYPE("int8_t", ABIDE_INT8), TYPE("int_least8_t", ABIDE_INT8),
    TYPE("int_fast8_t", ABIDE_INT8), TYPE("uint8_t", ABIDE_UINT8),
    TYPE("uint_least8_t", ABIDE_UINT8), TYPE("uint_fast8_t", ABIDE_UINT8),
    TYPE("int16_t", ABIDE_INT16), TYPE("int_least16_t", ABIDE_INT16),
    TYPE("int_fast16_t", KNOWN_FAST16), TYPE("uint16_t", ABIDE_UINT16),
    TYPE("uint_least16_t", ABIDE_UINT16), TYPE("uint_fast16_t", KNOWN_UFAST16),
    TYPE("int32_t", ABIDE_INT32), TYPE("int_least32_t", ABIDE_INT32),
    TYPE("int_fast32_t", KNOWN_FAST32), TYPE("uint32_t", ABIDE_UINT32),
    TYPE("uint_least32_t", ABIDE_UINT32), TYPE("uint_fast32_t", KNOWN_UFAST32),
    TYPE("int64_t", ABIDE_INT64), TYPE("int_least64_t", ABIDE_INT64),
    TYPE("int_fast64_t", ABIDE_INT64), TYPE("uint64_t", ABIDE_UINT64),
    TYPE("uint_least64_t", ABIDE_UINT64), TYPE("uint_fast64_t", ABIDE_UINT64),
    TYPE("intmax_t", ABIDE_INT64), TYPE("__int64_t", ABIDE_INT64), TYPE("__intmax_t", ABIDE_INT64),
    TYPE("uintmax_t", ABIDE_UINT64), TYPE("__uint64_t", ABIDE_UINT64),
    TYPE("__uintmax_t", ABIDE_UINT64), TYPE("u_int64_t", ABIDE_UINT64),
    TYPE("__int128_t", ABIDE_INT128), TYPE("__uint128_t", ABIDE_UINT128),
    TYPE("size_t", ABIDE_SIZE), TYPE("uintptr_t", ABIDE_SIZE), TYPE("ssize_t", ABIDE_INTPTR),
    TYPE("ptrdiff_t", ABIDE_INTPTR), TYPE("intptr_t", ABIDE_INTPTR),
    TYPE("__ssize_t", ABIDE_INTPTR), TYPE("__intptr_t", ABIDE_INTPTR), TYPE("wchar_t", KNOWN_WCHAR),
    TYPE("wint_t", KNOWN_WINT), TYPE("char8_t", ABIDE_UINT8), TYPE("char16_t", ABIDE_UINT16),
    TYPE("char32_t", ABIDE_UINT32), TYPE("nullptr_t", ABIDE_POINTER),
    TYPE("__builtin_ms_va_list", ABIDE_POINTER), TYPE("va_list", KNOWN_VA_LIST),
    TYPE("__gnuc_va_list", KNOWN_VA_LIST), TYPE("__builtin_va_list", KNOWN_VA_LIST),
    TYPE("_Float16", ABIDE_FLOAT16), TYPE("__fp16", KNOWN_FP16), TYPE("__bf16", KNOWN_BFLOAT16),
    TYPE("_Float32", KNOWN_FLOAT32), TYPE("_Float64", ABIDE_DOUBLE), TYPE("_Float32x", ABIDE_DOUBLE),
    TYPE("_Float64x", KNOWN_FLOAT64X), TYPE("__float80", KNOWN_FLOAT80),
    TYPE("_Float128", ABIDE_FLOAT128), TYPE("__float128", ABIDE_FLOAT128),
    TYPE("_Decimal32", KNOWN_UNSUPPORTED), TYPE("_Decimal64", KNOWN_UNSUPPORTED),
    TYPE("_Decimal128", KNOWN_UNSUPPORTED), TYPE("__ibm128", KNOWN_UNSUPPORTED),
};
// clang-format on

enum { INDEX_BITS = 11, INDEX_SIZE = 1 << INDEX_BITS };

// Open addressing, and sparse enough that most other names meet a free slot at once. A slot holds
// a word's position plus one.
static uint8_t slots[INDEX_SIZE];
_Static_assert(AB_COUNT(words) < UINT8_MAX, "a slot is one byte");

static uint32_t first_slot(Text name) {
    const uint8_t *bytes = (const uint8_t *)name.start;
    const uint32_t sample = bytes[0] | (uint32_t)bytes[name.length / 2] << 8 |
                            (uint32_t)bytes[name.length * 3 / 4] << 16 | name.length << 24;
    return sample * 0x9e3779b1U >> (32 - INDEX_BITS);
}

static void build_index(void) {
    for (size_t i = 0; i < AB_COUNT(words); i++) {
        uint32_t slot = first_slot((Text){words[i].spelling, words[i].length});
        while (slots[slot])
            slot = (slot + 1) % INDEX_SIZE;
        slots[slot] = (uint8_t)(i + 1);
    }
}

void ab_prepare_words(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_index);
}

// Words are too short for a call of memcmp to pay.
static bool spells(const Word *word, Text name) {
    if (word->length != name.length)
        return false;
    for (uint32_t i = 0; i < name.length; i++)
        if (word->spelling[i] != name.start[i])
            return false;
    return true;
}

const Word *ab_find_word(const char *start, uint32_t length) {
    const Text name = {start, length};
    for (uint32_t slot = first_slot(name); slots[slot]; slot = (slot + 1) % INDEX_SIZE) {
        const Word *word = &words[slots[slot] - 1];
        if (spells(word, name))
            return word;
    }
    return NULL;
}
