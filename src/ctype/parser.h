// What the parts of the declaration parser share. It is recursive descent with one token in hand:
//
//     tokens.c        tokens; directives.c has the directives between them
//     declarations.c  the scope and its declarations, each being specifiers and then declarators
//     specifiers.c    `const unsigned long`; tagged.c has structures and unions
//     enums.c         enumerations
//     declarators.c   `*name[3]`, and parameter lists
//     attributes.c    attributes in all their spellings
//     expressions.c   constant expressions; arithmetic.c has their operators
//
// Bad syntax fails at once. A type or constant that cannot be worked out gets a Flaw instead, which
// fails at the declaration in a user's own text, and in a header only when the type is used.
#ifndef ABIDE_CTYPE_PARSER_H
#define ABIDE_CTYPE_PARSER_H

#include "base/lexer.h"
#include "base/table.h"
#include "ctype/construct.h"
#include "ctype/declarations.h"
#include "ctype/words.h"

// A level takes up to 1.5 KB of stack.
enum { MAX_NESTING = 128 };

// The result of an expression.
typedef struct Value {
    const Type *type;
    uint64_t bits;    // extended from the type's width; the address, if `is_object`
    const Flaw *flaw; // why it is not a constant
    bool is_object;
} Value;

typedef enum BindingKind { BINDING_TYPEDEF, BINDING_VALUE, BINDING_FUNCTION } BindingKind;

// What an ordinary name is declared as.
typedef struct Binding {
    BindingKind kind;
    uint32_t function; // its index in the scope
    Value value;       // only an enumerator has more than a type
    const char *convention_attribute;
} Binding;

typedef struct SavedPack {
    Text label;
    uint32_t pack;
} SavedPack;

struct Scope {
    Arena *arena;
    const DataModel *model;
    Table names;          // to Binding
    Table tags;           // to Tag
    Table macros;         // names that a #define in the text would replace
    Table member_indexes; // from the address of a record's members to a Table of them by name
    AB_ARRAY(Function) functions;
    uint32_t pack; // of #pragma pack, or 0
    AB_ARRAY(SavedPack) saved_packs;
};

typedef struct Parser {
    Lexer lexer;
    uint8_t symbol;   // the current token, as a Symbol
    const Word *word; // its Word, or NULL
    Scope *scope;
    Arena *arena;
    const DataModel *model;
    uint32_t nesting;
    bool in_system_header;
} Parser;

typedef struct Attributes {
    const Flaw *flaw;
    const char *convention;
    const char *mode;
    const char *type_changed_at; // where the source has a mode or a vector attribute
    uint32_t align;
    uint32_t declspec_align; // the part of `align` that belongs to a record defined after it
    uint32_t vector_size;
    uint32_t vector_lanes;
    bool packed;
    bool transparent;
    bool noreturn;
    bool ms_struct;
    bool gcc_struct;
} Attributes;

typedef struct Specifiers {
    const Type *type;
    Type *untagged; // a structure, union or enumeration without a tag that they define
    Attributes attributes;
    bool is_typedef;
    bool in_system_header;
} Specifiers;

typedef struct Declarator {
    const Type *type;
    Text name; // if it has none, empty and where the declarator starts
    const Location *param_locations;
    Attributes attributes; // with those of the specifiers
    const char *asm_label;
    bool omits_params; // as in `f()`
} Declarator;

// ---- tokens.c ----

// Punctuation comes one character at a time, which is all that declarations need.
extern const Syntax ab_c_syntax;

void ab_parser_start(Parser *parser, Scope *scope, const Source *source);
void ab_advance(Parser *parser);

// The parser as it will be after the current token.
Parser ab_peek(const Parser *parser);

// Consumes punctuation of several characters, if it is there.
bool ab_accept_run(Parser *parser, const char *run);

// Skips an opening bracket of any kind, and everything up to and with its partner.
void ab_skip_group(Parser *parser);

// These two go around a level of recursion.
void ab_nest(Parser *parser);

static inline void ab_unnest(Parser *parser) {
    parser->nesting--;
}

static inline Location ab_here(const Parser *parser) {
    return ab_lex_location(&parser->lexer);
}

static inline Location ab_location_of(const Parser *parser, Text text) {
    return (Location){parser->lexer.source, text.start};
}

static inline bool ab_accept(Parser *parser, uint8_t symbol) {
    if (parser->symbol != symbol)
        return false;
    ab_advance(parser);
    return true;
}

static inline void ab_expect(Parser *parser, char punctuation) {
    if (!ab_accept(parser, (uint8_t)punctuation))
        ab_lex_fail_spelling(&parser->lexer, (char[]){punctuation, '\0'});
}

static inline Text ab_take(Parser *parser) {
    const Text text = parser->lexer.token.text;
    ab_advance(parser);
    return text;
}

static inline const Binding *ab_binding(const Scope *scope, Text name) {
    const TableEntry *entry = scope->names.count ? ab_table_find(&scope->names, name) : NULL;
    return entry ? entry->pointer : NULL;
}

// Fails with `flaw`, if there is one and this is a user's own text.
static inline void ab_check(const Parser *parser, const Flaw *flaw) {
    if (flaw && !parser->lexer.source->preprocessed)
        ab_fail_flaw(flaw);
}

static inline const Flaw *ab_flaw_at(const Parser *parser, Location at, const char *reason) {
    return ab_flaw(parser->arena, at, (Text){0}, reason);
}

static inline const Type *ab_refused_type(const Parser *parser, Location at, const char *reason) {
    return ab_flawed_type(parser->arena, ab_flaw_at(parser, at, reason));
}

// ---- directives.c ----

#define NEEDS_PREPROCESSOR "needs the preprocessor: put the text in a file, and use --header"

// A directive starts at a `#` or a WORD_PRAGMA. The first does what it says, and stays there. After
// the second, the next token is the one that follows it.
void ab_obey_directive(Parser *parser);
void ab_skip_directive(Parser *parser);

// ---- declarations.c ----

Binding *ab_bind(Parser *parser, Text name, BindingKind kind, const Type *type);
void ab_parse_static_assert(Parser *parser);

// ---- specifiers.c, tagged.c, enums.c ----

bool ab_starts_type(const Parser *parser);
void ab_parse_specifiers(Parser *parser, Specifiers *specifiers);
const Type *ab_parse_tagged(Parser *parser, Specifiers *specifiers);

// Leaves a tag's type incomplete for that reason.
void ab_give_flaw(const Parser *parser, Type *type, const Flaw *flaw);

// What may follow an enumeration's tag: its own type, and then its list in braces.
void ab_parse_fixed_type(Parser *parser, Type *type);
void ab_define_enum(Parser *parser, Type *type, Attributes *attributes, Location at);

// ---- declarators.c ----

void ab_parse_declarator(Parser *parser, const Specifiers *specifiers, Declarator *declarator);
const Type *ab_parse_type_name(Parser *parser);

// A pointer for an array or a function; otherwise the type itself.
const Type *ab_decayed(const Parser *parser, const Type *type);

// ---- attributes.c ----

static inline bool ab_starts_attribute(const Parser *parser) {
    return parser->symbol >= WORD_ALIGNAS ||
           (parser->symbol == '[' && ab_peek(parser).symbol == '[');
}

// Adds one attribute specifier, which must be there.
void ab_parse_attribute(Parser *parser, Attributes *attributes);

static inline void ab_parse_attributes(Parser *parser, Attributes *attributes) {
    while (ab_starts_attribute(parser))
        ab_parse_attribute(parser, attributes);
}

static inline bool ab_changes_type(const Attributes *attributes) {
    return attributes->flaw || attributes->type_changed_at;
}

// Applies the attributes that make another type, and removes them.
const Type *ab_apply_attributes(Parser *parser, const Type *type, Attributes *attributes);

// ---- expressions.c, arithmetic.c ----

// An expression, with a flaw unless it is an integer constant.
Value ab_parse_constant(Parser *parser);

// `(type)` or `(expression)`.
const Type *ab_parse_type_operand(Parser *parser);

// The value of the current token. `prefixed` is the type that a character's L, u or U gives it.
Value ab_number_value(const Parser *parser);
Value ab_character_value(const Parser *parser, const Type *prefixed);

Value ab_converted(const Parser *parser, Value value, const Type *type, Location at);
const Type *ab_common_type(const Parser *parser, const Type *left, const Type *right);

// An operator of two characters is given as OPERATOR('<', '=').
#define OPERATOR(first, second) ((first) << 8 | (second))
Value ab_unary(const Parser *parser, int operation, Value operand, Location at);
Value ab_binary(const Parser *parser, int operation, Value left, Value right, Location at);

static inline Value ab_int_value(const Parser *parser, uint64_t bits) {
    return (Value){.type = &parser->model->scalars[ABIDE_INT32], .bits = bits};
}

static inline bool ab_is_negative(Value value) {
    return value.type->kind == ABIDE_KIND_SIGNED && (int64_t)value.bits < 0;
}

#endif
