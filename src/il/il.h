// The IL in memory (docs/il.md has its text). A module holds symbols, aggregates, data and
// functions. A function holds flat arrays of instructions, blocks, temporaries and constants that
// refer to each other by index, in an arena that need not be the module's, so that a pass over a
// whole library can build one function at a time.
//
// In parameter form a function's signature names what it takes and gives. In register form the
// module declares globals, which any instruction may read and write, and signatures are empty.
// A temporary may be assigned many times; lower/optimise/optimise.h says what holds after SSA.
#ifndef ABIDE_IL_IL_H
#define ABIDE_IL_IL_H

#include "base/table.h"
#include "convention/convention.h"
#include "il/operations.h"

// ---- Operands ----

// An index or a small number, above a tag of two bits. Within a function, equal constants have
// equal references.
typedef uint32_t IlRef;

enum { IL_TAG_TEMP, IL_TAG_GLOBAL, IL_TAG_SMALL, IL_TAG_CONSTANT };
enum {
    IL_NONE = 0, // temporary 0, which is never used
    IL_SMALL_LIMIT = 1 << 29,
};

// How a symbol's address is found.
enum { IL_ACCESS_THREAD = 1 << 0, IL_ACCESS_EXTERN = 1 << 1 };

// A number, which in a floating-point position is a bit pattern; or an address plus an offset.
typedef struct IlConstant {
    int64_t bits;
    uint32_t symbol; // 0 for a number
    uint32_t access;
} IlConstant;

typedef struct IlTemp {
    const char *name; // without its sigil, not terminated; optional
    uint32_t name_length;
    uint8_t class_of; // an IlClass
    bool is_traced;
} IlTemp;

// A register in register form: a flag, a machine register, or 64 bits of a wide one.
typedef struct IlGlobal {
    Text name; // "rax"; "xmm0" and "xmm0.1" for lanes 0 and 1; "cf"
    Reg reg;   // NO_REG if the architecture has none of that name
    uint8_t lane;
    uint8_t class_of; // an IlClass
} IlGlobal;

// ---- Signatures ----

// How a value crosses a call. The first five are the classes.
typedef enum IlPassing {
    IL_PASS_VOID,
    IL_PASS_W,
    IL_PASS_L,
    IL_PASS_S,
    IL_PASS_D,
    IL_PASS_SB, // narrow integers, held in a `w` whose other bits mean nothing
    IL_PASS_UB,
    IL_PASS_SH,
    IL_PASS_UH,
    IL_PASS_TRACED,    // an `l` that a collector traces
    IL_PASS_ENV,       // an `l` in the convention's static chain
    IL_PASS_AGGREGATE, // by value; the operand is its address
} IlPassing;

typedef struct IlFormal {
    Text name;          // optional
    uint32_t aggregate; // an index in the module, with IL_PASS_AGGREGATE
    uint8_t passing;    // an IlPassing
} IlFormal;

// Of a function or of one call. A call that binds by name has its callee's formals, names included,
// and its operands in their order; any other call's formals have no names.
typedef struct IlSignature {
    const IlFormal *params;
    const IlFormal *results;
    const Convention *convention; // NULL unless it is marked
    uint32_t param_count;
    uint32_t result_count;
    uint32_t named_count; // the params before `...`; all of them if there is none
    bool variadic;
    const struct Passage *passage; // lowering's, once it has applied the convention; or NULL
} IlSignature;

// ---- Functions ----

// Flags of an opaque operation.
enum {
    IL_READS_MEMORY = 1 << 0,
    IL_WRITES_MEMORY = 1 << 1,
    IL_KNOWN_RANGE = 1 << 2, // its first two operands are that memory's address and size
};

// Most instructions use `to` and `args`. An IL_LISTED one has `count` operands from `first` in the
// function's `operands`:
//   phi       values, followed by as many numbers of predecessors; the result is `to`
//   call      the target, then the arguments, followed by the results, each of which may be
//             IL_NONE; `detail` indexes the function's `calls`
//   tailcall  likewise, with no results
//   opaque    what it reads, followed by what it writes; `detail` indexes `opaque_names`
//   switch    a value of the `tested` class, then distinct numbers; successor 0 is the default, and
//             successor i belongs to operand i
//   ret       a value for each result of the signature, or none; in register form, there may be
//             the address that it returns to
// The successors of jnz are for not zero, then zero; those of ijmp are the targets that are known.
typedef struct IlInstr {
    uint8_t op;       // an IlOp
    uint8_t class_of; // an IlClass: that of `to`, or IL_VOID
    uint8_t tested;   // an IlClass: that of the operands of a test or a switch
    uint8_t flags;
    union {
        IlRef to;              // or IL_NONE
        uint32_t result_count; // with IL_RESULTS
    };
    union {
        IlRef args[3]; // IL_NONE past the operation's arity
        struct {
            uint32_t first;
            uint32_t count;
            uint32_t detail;
        };
    };
    uint32_t origin; // indexes the function's `origins`
    uint32_t at;     // 1 + its offset in the module's source, or 0
} IlInstr;

// What an instruction was made from: a line that `dbgloc` gave, or a machine instruction.
typedef struct IlOrigin {
    uint64_t address;
    uint32_t file; // 1 + an index in the module's `files`, or 0
    uint32_t line; // or 0
    uint32_t column;
    bool has_address;
} IlOrigin;

// Phis, then other instructions, then exactly one that is IL_ENDS.
typedef struct IlBlock {
    uint32_t first; // in the function's `instrs`
    uint32_t count;
    uint32_t first_successor; // in the function's `successors`; a block may be listed twice
    uint32_t successor_count;
    Text name; // without its sigil; optional
} IlBlock;

typedef struct IlModule IlModule;

typedef struct IlFunction {
    IlModule *module;
    Arena *arena;
    uint32_t symbol;
    uint32_t at; // as an instruction's
    IlSignature signature;
    IlRef *params; // a temporary for each of the signature's, which nothing assigns
    // On entry, run the collector unless `heap_bytes` can be allocated.
    bool checks_heap;
    uint32_t heap_bytes;

    AB_ARRAY(IlBlock) blocks; // 0 is the entry, and has no predecessor; none in a declaration
    AB_ARRAY(IlInstr) instrs;
    AB_ARRAY(IlRef) operands;
    AB_ARRAY(uint32_t) successors;
    AB_ARRAY(IlTemp) temps;
    AB_ARRAY(IlConstant) constants;
    AB_ARRAY(IlSignature) calls;
    AB_ARRAY(Text) opaque_names;
    AB_ARRAY(IlOrigin) origins; // 0 is nowhere

    IlRef *constant_table; // finds a constant by its value; made on demand
    uint32_t constant_table_size;
} IlFunction;

// ---- Modules ----

typedef struct IlField {
    uint32_t count;
    uint32_t aggregate; // with IL_PASS_AGGREGATE
    uint8_t passing;    // a class, IL_PASS_UB, IL_PASS_UH or IL_PASS_AGGREGATE
    bool starts_case;   // the first field of an alternative of a union
} IlField;

typedef struct IlAggregate {
    Text name;
    const IlField *fields;
    uint32_t field_count;
    uint32_t align; // as it was given, or 0
    uint32_t opaque_size;
    bool is_union;
    bool is_opaque;
    const Type *type; // the C type that is laid out and placed the same
} IlAggregate;

// A run of data: `size` bytes from `bytes`; or, without them, the address of `symbol` plus
// `addend`; or, without either, zeros.
typedef struct IlDatum {
    uint64_t size;
    const char *bytes;
    int64_t addend;
    uint32_t symbol;
} IlDatum;

enum { IL_MAX_DATA_BYTES = INT32_MAX, IL_MAX_ALIGN = 1 << 16, IL_MAX_ADJOINED_BYTES = 1 << 26 };

typedef struct IlData {
    uint32_t symbol;
    uint32_t align;
    uint64_t size;
    AB_ARRAY(IlDatum) items;
    bool is_zero; // has only runs of zeros
} IlData;

typedef struct IlLinkage {
    const char *section;       // or NULL
    const char *section_flags; // or NULL
    bool is_exported;
    bool is_thread;
    bool is_common;
    bool is_weak;
} IlLinkage;

typedef struct IlSymbol {
    Text name; // terminated
    IlLinkage linkage;
    IlFunction *function; // its definition or declaration, or NULL
    IlData *data;         // or NULL
    uint32_t alias_of;    // the function of which it is another name, or 0
    // Filled in by ab_il_verify.
    uint32_t call_count; // direct calls and tail calls
    bool is_address_taken;
} IlSymbol;

struct IlModule {
    Arena *arena;
    const Convention *convention; // the default, which also decides the target and the data model
    const Source *source;         // or NULL

    AB_ARRAY(IlSymbol) symbols;       // 0 is none
    AB_ARRAY(IlFunction *) functions; // definitions and declarations
    AB_ARRAY(IlData *) data;
    AB_ARRAY(IlAggregate) aggregates;
    AB_ARRAY(IlGlobal) globals;
    AB_ARRAY(const char *) files;
    AB_ARRAY(Text) pinned_names;
    AB_ARRAY(const Convention *) marks; // the conventions that it names, with a reference to each

    Table symbol_table;
    Table global_table;
    Table aggregate_table;
    Table mark_table;
    Table file_table;
};

// ---- Looking at operands ----

static inline uint32_t ab_il_index(IlRef ref) {
    return ref >> 2;
}

static inline IlRef ab_il_temp_ref(uint32_t index) {
    return index << 2 | IL_TAG_TEMP;
}

static inline IlRef ab_il_global_ref(uint32_t index) {
    return index << 2 | IL_TAG_GLOBAL;
}

static inline bool ab_il_fits_small(int64_t value) {
    return value >= -IL_SMALL_LIMIT && value < IL_SMALL_LIMIT;
}

// `value` must fit.
static inline IlRef ab_il_small(int32_t value) {
    return (uint32_t)value << 2 | IL_TAG_SMALL;
}

static inline bool ab_il_is_temp(IlRef ref) {
    return (ref & 3) == IL_TAG_TEMP && ref != IL_NONE;
}

// The index of a temporary, or 0 for anything else. With a spare entry 0 in its tables, a pass
// needs no branch to tell operands apart.
static inline uint32_t ab_il_temp_index(IlRef ref) {
    return (ref >> 2) & -(uint32_t)((ref & 3) == IL_TAG_TEMP);
}

static inline bool ab_il_is_global(IlRef ref) {
    return (ref & 3) == IL_TAG_GLOBAL;
}

static inline bool ab_il_is_small(IlRef ref) {
    return (ref & 3) == IL_TAG_SMALL;
}

// A number or an address.
static inline bool ab_il_is_constant(IlRef ref) {
    return (ref & 3) >= IL_TAG_SMALL;
}

static inline IlConstant ab_il_constant_of(const IlFunction *function, IlRef constant) {
    return ab_il_is_small(constant) ? (IlConstant){.bits = (int32_t)constant >> 2}
                                    : function->constants.items[ab_il_index(constant)];
}

// The symbol whose address `ref` is or is near, or 0.
static inline uint32_t ab_il_symbol_of(const IlFunction *function, IlRef ref) {
    return (ref & 3) == IL_TAG_CONSTANT ? function->constants.items[ab_il_index(ref)].symbol : 0;
}

static inline bool ab_il_is_number(const IlFunction *function, IlRef ref) {
    return ab_il_is_constant(ref) && !ab_il_symbol_of(function, ref);
}

static inline int64_t ab_il_bits(const IlFunction *function, IlRef constant) {
    return ab_il_constant_of(function, constant).bits;
}

// Between floating-point values and their bit patterns.
typedef union IlSingle {
    uint32_t bits;
    float value;
} IlSingle;

typedef union IlDouble {
    int64_t bits;
    double value;
} IlDouble;

static inline float ab_il_single(int64_t bits) {
    return (IlSingle){.bits = (uint32_t)bits}.value;
}

static inline double ab_il_double(int64_t bits) {
    return (IlDouble){.bits = bits}.value;
}

static inline int64_t ab_il_single_bits(float value) {
    return (IlSingle){.value = value}.bits;
}

static inline int64_t ab_il_double_bits(double value) {
    return (IlDouble){.value = value}.bits;
}

// The class of a temporary or a global.
static inline IlClass ab_il_class_of(const IlFunction *function, IlRef variable) {
    return (IlClass)(ab_il_is_global(variable)
                         ? function->module->globals.items[ab_il_index(variable)].class_of
                         : function->temps.items[ab_il_index(variable)].class_of);
}

// The class of the operand that stands for a formal.
static inline IlClass ab_il_formal_class(const IlFormal *formal) {
    if (formal->passing <= IL_PASS_D)
        return (IlClass)formal->passing;
    return formal->passing <= IL_PASS_UH ? IL_W : IL_L;
}

// ---- Looking at instructions and blocks ----

// Lasts until the function grows.
typedef struct IlRefs {
    IlRef *items;
    uint32_t count;
} IlRefs;

// As strchr does, these two leave it to the caller whether the result may be written.
static inline IlRefs ab_il_uses(const IlFunction *function, const IlInstr *instr) {
    if (ab_il_is(instr->op, IL_LISTED))
        return (IlRefs){function->operands.items + instr->first, instr->count};
    return (IlRefs){(IlRef *)(uintptr_t)instr->args, ab_il_ops[instr->op].arity};
}

// A result of a call may be IL_NONE.
static inline IlRefs ab_il_results(const IlFunction *function, const IlInstr *instr) {
    if (ab_il_is(instr->op, IL_RESULTS))
        return (IlRefs){function->operands.items + instr->first + instr->count,
                        instr->result_count};
    return (IlRefs){(IlRef *)(uintptr_t)&instr->to, instr->to != IL_NONE};
}

// The same two, padded with IL_NONE to counts that rarely vary, which makes loops predictable.
static inline IlRefs ab_il_padded_uses(const IlFunction *function, const IlInstr *instr) {
    return ab_il_is(instr->op, IL_LISTED) ? ab_il_uses(function, instr)
                                          : (IlRefs){(IlRef *)(uintptr_t)instr->args, 3};
}

static inline IlRefs ab_il_padded_results(const IlFunction *function, const IlInstr *instr) {
    return ab_il_is(instr->op, IL_RESULTS) ? ab_il_results(function, instr)
                                           : (IlRefs){(IlRef *)(uintptr_t)&instr->to, 1};
}

// The predecessor that each of a phi's operands comes from.
static inline uint32_t *ab_il_phi_blocks(const IlFunction *function, const IlInstr *phi) {
    return function->operands.items + phi->first + phi->count;
}

// The bytes that a load or a store moves.
static inline uint32_t ab_il_access_bytes(const IlInstr *instr) {
    return instr->op == IL_LOAD ? ab_il_class_bytes(instr->class_of) : ab_il_ops[instr->op].bytes;
}

// The class in which an instruction that is not IL_LISTED reads its operand `index`.
static inline IlClass ab_il_operand_class(const IlInstr *instr, uint32_t index) {
    const IlWanted wanted = ab_il_ops[instr->op].wanted[index];
    if (wanted == IL_WANT_SAME)
        return instr->class_of;
    if (wanted <= IL_WANT_D)
        return (IlClass)wanted;
    if (wanted == IL_WANT_TESTED)
        return instr->tested;
    return wanted == IL_WANT_CAST ? ab_il_cast_class(instr->class_of) : IL_L;
}

// The same for any instruction. For an opaque one, IL_VOID.
IlClass ab_il_use_class(const IlFunction *function, const IlInstr *instr, uint32_t index);

static inline IlInstr *ab_il_first(const IlFunction *function, uint32_t block) {
    return function->instrs.items + function->blocks.items[block].first;
}

// The jump that ends a block.
static inline IlInstr *ab_il_last(const IlFunction *function, uint32_t block) {
    return ab_il_first(function, block) + function->blocks.items[block].count - 1;
}

static inline uint32_t *ab_il_successors(const IlFunction *function, uint32_t block) {
    return function->successors.items + function->blocks.items[block].first_successor;
}

// Visits a block's instructions, its jump included. The function must not grow meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses): `instr` is declared
#define IL_EACH_INSTR(instr, function, block)                                                      \
    for (IlInstr *instr = ab_il_first(function, block),                                            \
                 *instr##_end = instr + (function)->blocks.items[block].count;                     \
         instr != instr##_end; instr++)
// NOLINTEND(bugprone-macro-parentheses)

// For a message about the instruction or function with this `at`.
static inline Location ab_il_location(const IlModule *module, uint32_t at) {
    return at && module->source ? (Location){module->source, module->source->text + at - 1}
                                : (Location){0};
}

static inline IlSymbol *ab_il_symbol_at(const IlModule *module, uint32_t symbol) {
    return &module->symbols.items[symbol];
}

static inline bool ab_il_is_defined(const IlSymbol *symbol) {
    return symbol->data || (symbol->function && symbol->function->blocks.count);
}

// The definition of $main, at which a program starts, or NULL.
static inline const IlFunction *ab_il_main(const IlModule *module) {
    const TableEntry *entry = ab_table_find(&module->symbol_table, ab_text("main"));
    const IlSymbol *symbol = entry ? ab_il_symbol_at(module, entry->index) : NULL;
    return symbol && ab_il_is_defined(symbol) ? symbol->function : NULL;
}

// The function that a call names directly, defined or declared; or NULL.
const IlFunction *ab_il_callee(const IlFunction *function, const IlInstr *call);

// Whether a call is of setjmp or the like.
bool ab_il_returns_twice(const IlFunction *function, const IlInstr *call);

// Whether an input stands for all arguments on the stack (il/places.h). Each call then says how
// many bytes it has there, by the type that it gives.
static inline bool ab_il_is_open_stack(const IlFormal *formal) {
    return formal->passing == IL_PASS_AGGREGATE && ab_text_is(formal->name, "stack_in");
}

// Whether a value of the `given` type can be bound to a formal.
static inline bool ab_il_suits(const IlFormal *given, const IlFormal *formal) {
    return given->passing == formal->passing &&
           (given->aggregate == formal->aggregate || ab_il_is_open_stack(formal));
}

// Whether a call has the callee's fixed parameters, and either its results or none.
bool ab_il_call_matches(const IlSignature *call, const IlSignature *callee);

// The callee's inputs, with the type that the call gives to an open stack.
const IlFormal *ab_il_bound_inputs(Arena *arena, const IlSignature *call,
                                   const IlSignature *callee);

// The C type as which a formal is placed.
const Type *ab_il_formal_type(const IlModule *module, const DataModel *model,
                              const IlFormal *formal);

#endif
