// What the parts of the IL's reader share:
//
//     read.c           a module's definitions
//     read_words.c     names, strings and numbers
//     read_data.c      `type` and `data`
//     read_function.c  a function's body
//     read_calls.c     headings, calls and returns
//     read_bindings.c  binding by name
#ifndef ABIDE_IL_READER_H
#define ABIDE_IL_READER_H

#include "base/lexer.h"
#include "il/build.h"
#include "il/text.h"

// A block's name, which may be used before its block begins.
typedef struct Label {
    uint32_t block; // or UINT32_MAX
    Text spelling;  // its first mention
} Label;

typedef struct NamedVariable {
    uint32_t function; // its place in the module, from 1
    IlRef ref;
} NamedVariable;

typedef struct Reader {
    Lexer lexer;
    IlModule *module;
    IlDialect dialect;
    Arena *scratch;
    Arena *names; // for `variables`
    Table mnemonics;
    Table aggregates;

    bool has_addresses;
    uint32_t file; // as an origin's
    // The symbols of the functions that have calls which bind by name.
    AB_ARRAY(uint32_t) named_calls;

    // The function being read, which is in `local` until it is complete.
    Arena *local;
    IlBuilder builder;
    // Front ends use the same names in every function, so the table is kept. Its entries point to
    // NamedVariables, which count only in the function that they say.
    Table variables;
    Table label_table;
    AB_ARRAY(Label) labels;
    IlRef *inputs; // for each parameter that is assigned, the temporary that holds it on entry
    IlOrigin origin;

    // Lists that are being collected.
    AB_ARRAY(IlFormal) formals;
    AB_ARRAY(IlRef) refs;
    AB_ARRAY(uint32_t) targets;
} Reader;

// What stands before the `=` of a call or an opaque operation.
typedef struct Outputs {
    const IlFormal *formals;
    const IlRef *refs;
    uint32_t count;
} Outputs;

static inline bool ab_read_at_sigil(const Reader *reader, char sigil) {
    return reader->lexer.token.kind == TOKEN_NAME && reader->lexer.token.text.start[0] == sigil;
}

static inline bool ab_read_at_line_end(const Reader *reader) {
    return reader->lexer.token.kind <= TOKEN_NEWLINE;
}

static inline void ab_read_skip_newlines(Reader *reader) {
    if (reader->lexer.token.kind == TOKEN_NEWLINE)
        ab_lex_next(&reader->lexer);
}

// The current position, as an instruction's `at`.
static inline uint32_t ab_read_position(const Reader *reader) {
    return (uint32_t)(reader->lexer.token.text.start - reader->lexer.source->text) + 1;
}

// A copy that lasts as long as the module.
static inline IlFormal *ab_read_keep_formals(const Reader *reader, const IlFormal *formals,
                                             uint32_t count) {
    return ab_duplicate(reader->module->arena, formals, count * sizeof(IlFormal));
}

// ---- read_words.c ----

// A name without its sigil; `wanted` describes it. For the second it may be in quotes.
Text ab_read_name(Reader *reader, char sigil, const char *wanted);
Text ab_read_quotable_name(Reader *reader, char sigil, const char *wanted);

// What is in quotes. The second may have no zero byte, and lasts as long as the module.
Text ab_read_bytes(Reader *reader, Arena *arena);
Text ab_read_string(Reader *reader);

uint32_t ab_read_symbol(Reader *reader);
uint32_t ab_read_aggregate_name(Reader *reader);
uint32_t ab_read_count(Reader *reader, const char *wanted);

// A number, or a symbol with an optional offset; false if none is next.
bool ab_read_constant(Reader *reader, IlConstant *constant);

// After the word `convention`.
const Convention *ab_read_convention(Reader *reader);

// ---- read_data.c ----

// As ab_lex_accept, past any line ends on either side.
bool ab_read_accept_freely(Reader *reader, const char *spelling);

// One of b, h, w, l, s and d; IL_PASS_VOID if none is next.
IlPassing ab_read_accept_storage(Reader *reader);

// Each reads what follows its keyword.
void ab_read_type_definition(Reader *reader);
void ab_read_data(Reader *reader, const IlLinkage *linkage);

// ---- read_function.c ----

// From the opening brace. The builder's function has its signature.
void ab_read_body(Reader *reader);

IlRef ab_read_operand(Reader *reader);
IlRef ab_read_variable(Reader *reader);

// Where the current function's variable of that name is noted; IL_NONE is there if it has none yet.
IlRef *ab_read_variable_named(Reader *reader, Text name);

// Notes that `variable` receives a value of that type at `at`.
void ab_read_note_assignment(Reader *reader, IlRef variable, const IlFormal *type, Location at);

// Consumes a colon, which the lexer takes for the start of a name.
bool ab_read_accept_colon(Reader *reader);

// ---- read_calls.c ----

// An `=`, and the type after it.
IlFormal ab_read_result_type(Reader *reader);

// After the word `function`: the outputs, the name and the inputs. Starts the builder's function.
void ab_read_heading(Reader *reader, const Convention *convention);

// From the opening parenthesis to the `=`.
Outputs ab_read_outputs(Reader *reader);

// Each reads what follows its mnemonic.
void ab_read_call(Reader *reader, IlOp op, Outputs outputs);
void ab_read_opaque(Reader *reader, Outputs outputs);
void ab_read_return(Reader *reader);

// ---- read_bindings.c ----

// The values of the `ret` that has just been collected, in the order of the function's outputs.
const IlRef *ab_read_bind_returned(const Reader *reader);

// The first is told of each call, and the second then binds those that have names.
void ab_read_note_call(Reader *reader, const IlSignature *call);
void ab_read_bind_named_calls(Reader *reader);

// Keeps the parameters of a module that QBE could read from being placed by their names.
void ab_read_forget_places(const Reader *reader);

#endif
