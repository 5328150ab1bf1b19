// The state of compiling one module, and the steps that work on all of it.
#ifndef ABIDE_LOWER_LOWERING_H
#define ABIDE_LOWER_LOWERING_H

#include "lower/allocate/allocate.h"
#include "lower/target.h"

// What has been decided about a symbol.
typedef struct SymbolPlan {
    const Convention *convention; // of a function that the module defines
    const IlSignature *signature; // as it was before flattening
    PassageUse use;
    bool is_private; // all its callers are known, so they may rely on `clobbers`
    const RegSet *clobbers;
    // Where its name is exported under a convention that C cannot call, and its address is taken:
    // the symbol of a function that C can call, which stands for that address. Otherwise 0.
    uint32_t c_entry;
    uint32_t companion;     // where its heap check goes when it fails, or 0
    bool is_called;         // by a call that expects it to return; known only while planning
    bool is_helper;         // the compiler made it
    uint32_t object_symbol; // once it is needed
} SymbolPlan;

typedef struct KnownConvention {
    const Convention *standard;
    const Convention *known;
} KnownConvention;

// A way into code that never returns, which goes on to `helper`; or, without that, a way out.
typedef struct Gate {
    const Convention *convention;
    uint32_t symbol;
    uint32_t helper;
} Gate;

struct Lowering {
    Arena *arena;
    const Target *target;
    IlModule *module;           // a copy, in which every signature has its passage
    const Convention *platform; // of C, and so of pointers to functions
    const Convention *variadic; // of variadic functions that have no mark
    AB_ARRAY(SymbolPlan) plans;
    Table passages;
    AB_ARRAY(KnownConvention) known;
    AB_ARRAY(Gate) gates;
    Object *object;
    Table constants;       // the offsets of those that are in memory
    bool is_whole_program; // no other module can replace its exported symbols
    bool is_for_memory;    // see IMAGE_THREAD_FUNCTION
    void *target_state;    // the target's own; NULL at first
};

// Gives an empty plan to each symbol that has none; the optimiser adds symbols.
void ab_add_plans(Lowering *lowering);

static inline SymbolPlan *ab_plan_of(Lowering *lowering, uint32_t symbol) {
    if (lowering->plans.count <= symbol)
        ab_add_plans(lowering);
    return &lowering->plans.items[symbol];
}

static inline bool ab_is_main(const IlSymbol *symbol) {
    return ab_text_is(symbol->name, "main");
}

static inline bool ab_ends_a_block_with(const IlFunction *function, IlOp jump) {
    for (uint32_t block = 0; block < function->blocks.count; block++)
        if (ab_il_last(function, block)->op == jump)
            return true;
    return false;
}

// Fills a new object with the module's code and data.
void ab_lower(Lowering *lowering, const IlModule *module);

// Makes `lowering->module` from a module in parameter form, and gives every function and call its
// convention and its passage.
void ab_assign_conventions(Lowering *lowering, const IlModule *original);

// Adds a function that has C's convention and passes its arguments on to `callee`. Returns its
// symbol.
uint32_t ab_add_c_entry(Lowering *lowering, const IlFunction *callee);

// If the function is a `main` without a result, makes it return 0.
void ab_give_main_a_status(const Lowering *lowering, IlFunction *function);

// Fails at `at` if the convention cannot carry the signature.
const Passage *ab_passage_of(Lowering *lowering, const Convention *convention,
                             const IlSignature *signature, PassageUse use, Location at);

// Fails for an `opaque` or an `ijmp`.
_Noreturn void ab_refuse_unmodelled(const IlFunction *function, const IlInstr *instr);

// For ab_passage_of: whether the names of formals say where they go, and the ports of such ones.
bool ab_has_named_ports(const IlSignature *signature);
void ab_cut_named_ports(Lowering *lowering, Passage *passage, const IlSignature *signature,
                        Location at);

// For ab_passage_of, once the ports are cut: fills in the registers that they lack, and the
// clobbers.
void ab_settle_registers(const Target *target, Passage *passage, PassageUse use, Location at);

// Rewrites a function whose signatures have their passages, so that they are all flat.
void ab_flatten(Lowering *lowering, IlFunction *function);

// The function whose address the IL's `symbol` stands for.
static inline uint32_t ab_addressed_symbol(Lowering *lowering, uint32_t symbol) {
    const uint32_t entry = ab_plan_of(lowering, symbol)->c_entry;
    return entry ? entry : symbol;
}

// Whether another module may define the symbol. In a shared library, that goes for exported ones
// too.
static inline bool ab_can_be_replaced(const Lowering *lowering, uint32_t index) {
    const IlSymbol *symbol = ab_il_symbol_at(lowering->module, index);
    const bool is_visible =
        symbol->linkage.is_exported || symbol->linkage.is_common || symbol->linkage.is_weak;
    return !lowering->target->is_freestanding &&
           (!ab_il_is_defined(symbol) || (is_visible && !lowering->is_whole_program));
}

// The object's symbol for one of the IL's.
uint32_t ab_object_symbol_of(Lowering *lowering, uint32_t symbol);

// Starts a symbol's definition in the section that its linkage names, or else in the usual one.
Section *ab_begin_symbol(Lowering *lowering, uint32_t symbol, SectionKind kind, uint32_t align);

void ab_place_aliases(Lowering *lowering);
void ab_write_data(Lowering *lowering, const IlData *data);

MachineFunction *ab_select(Lowering *lowering, Arena *arena, const Optimised *optimised);

// How many integer registers the function's convention leaves to the allocator and the frame.
uint32_t ab_usable_registers(const Target *target, const MachineFunction *function);

// Sets aside the registers that the frame needs, and lists those that are left.
void ab_choose_registers(const Target *target, MachineFunction *function,
                         RegisterBank banks[BANK_COUNT]);

// Adds to those that the allocator gave out all others that the function changes.
void ab_find_written_registers(const Target *target, MachineFunction *function);

void ab_write_function(Lowering *lowering, MachineFunction *function);

#endif
