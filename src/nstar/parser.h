// What the files of N*'s parser share.
#ifndef ABIDE_NSTAR_PARSER_H
#define ABIDE_NSTAR_PARSER_H

#include "base/lexer.h"
#include "nstar/program.h"

#include <strings.h>

// A section or an alias, found but not yet parsed.
typedef struct NstItem {
    Lexer start;
    const char *end; // where the next item starts
    bool is_shipped;
    NstTypeRef meaning; // of an alias, once it is known
    bool is_open;       // the alias is being parsed
} NstItem;

// The items of a file and of all that it includes. Finding these first lets an alias be used before
// its definition, as a label can be.
typedef struct NstOutline {
    AB_ARRAY(NstItem *) items;
    Table aliases;
    uint64_t text_size;
} NstOutline;

NstOutline ab_nst_outline(Arena *arena, const Source *source, const char *const *folders,
                          uint32_t folder_count);

// A constraint of Ξ in a system call's context, which can be checked only when all is read.
typedef struct NstExpectedLabel {
    const NstLabel *label;
    Location at;
    NstTypeRef type;
} NstExpectedLabel;

typedef struct NstParser {
    Lexer lexer;
    NstProgram *program;
    NstWorkshop *shop;
    Arena *arena;
    const NstOutline *outline;
    bool in_shipped_file;

    NstTypes scope;      // the variables that are bound, innermost last
    uint32_t scope_base; // an alias sees none below this
    NstTypes parts;      // a stack of the parts of unfinished types
    uint32_t depth;

    // In a system call's context, an unknown name is a new variable.
    NstTypes *implicit;
    NstTypes mentioned; // those of `implicit` that have been named

    AB_ARRAY(NstInstruction) code; // of the current block
    Table mnemonics;
    Table binders_by_spelling; // of labels
    Table types_by_spelling;   // of blocks
    AB_ARRAY(NstExpectedLabel) expected_labels;
} NstParser;

// Mnemonics, registers, kinds and some keywords ignore case. `word` is in lower case.
static inline bool nst_is_word(const Lexer *lexer, const char *word) {
    const Text text = lexer->token.text;
    return text.length == strlen(word) && strncasecmp(text.start, word, text.length) == 0;
}

static inline bool nst_accept_word(Lexer *lexer, const char *word) {
    if (!nst_is_word(lexer, word))
        return false;
    ab_lex_next(lexer);
    return true;
}

// Consumes a sign if there is one, and says whether it was a minus.
static inline bool nst_accept_sign(Lexer *lexer) {
    return !ab_lex_accept(lexer, "+") && ab_lex_accept(lexer, "-");
}

static inline void nst_skip_to(Lexer *lexer, const char *next) {
    lexer->next = next;
    ab_lex_next(lexer);
}

static inline bool nst_at_register(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_NAME && lexer->token.text.start[0] == '%';
}

// parse.c

void ab_nst_open_scope(NstParser *parser, NstTypes variables);

// parse_type.c

Text ab_nst_parse_name(Lexer *lexer, const char *wanted);
uint8_t ab_nst_parse_register(Lexer *lexer);
uint32_t ab_nst_parse_cell_number(Lexer *lexer);
void ab_nst_parse_arrow(Lexer *lexer);
NstKind ab_nst_parse_kind(Lexer *lexer);

// An implicit variable that is first met here gets the kind `likely`.
NstTypeRef ab_nst_parse_type(NstParser *parser, NstKind likely);
NstTypeRef ab_nst_parse_stack(NstParser *parser);
NstTypeRef ab_nst_parse_continuation(NstParser *parser);
NstTypeRef ab_nst_parse_type_argument(NstParser *parser);
NstTypeRef ab_nst_parse_code_type(NstParser *parser);
NstTypeRef ab_nst_resolve_alias(NstParser *parser, NstItem *alias);

// `%r0: TYPE` or `%r0: !`.
void ab_nst_parse_binding(NstParser *parser, NstContext *context);

// parse_code.c

NstLabel *ab_nst_label_named(NstParser *parser, Text name);
void ab_nst_parse_block(NstParser *parser, NstLabel *block);
NstCode ab_nst_parse_body(NstParser *parser);

// parse_data.c

// Decodes a string or a character. N* has fewer escapes than C.
Text ab_nst_parse_quoted(Arena *arena, Lexer *lexer);
uint64_t ab_nst_parse_character(Arena *arena, Lexer *lexer);

Text ab_nst_parse_constant(NstParser *parser, NstTypeRef element);

// parse_calls.c

// `native` or a number.
uint64_t ab_nst_parse_entry(Lexer *lexer);
void ab_nst_parse_call_section(NstParser *parser);

#endif
