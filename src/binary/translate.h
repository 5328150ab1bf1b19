// Translates routines into the IL's register form, one at a time.
//
// - Global n of the module is the decoder's variable n. Registers, in lanes of 64 bits, are `l`;
//   flags and states are `w`. Each temporary belongs to one machine instruction, except that a
//   comparison's answer may be kept in one for a later instruction.
// - A condition flag is assigned only where it is read, in the routine or across a direct call.
// - Block 0 holds only a jump. Every other instruction has an origin: see ab_machine_origin.
// - `call` carries nothing, and leaves the stack pointer as it was. Where the processor's call
//   pushes the return address, that is implied: the callee starts one word lower, and its `ret` is
//   preceded by the load and the addition that pop it. Where the call sets a link register, an
//   assignment of a number to it precedes the `call`. One that never returns is followed by `hlt`.
// - `ret` has one operand: the address that it returns to.
// - A jump through a table is an `ijmp` with its successors or, where addresses are named, usually
//   a `switch` whose default is `hlt`. An `ijmp` with no successors could not be followed.
// - A system call is an opaque operation that reads the call's number and then every argument
//   register. Its machine instruction has MARK_SYSTEM_CALL.
// - An instruction with MARK_MAY_THROW starts with a branch to an empty opaque operation, which
// stands
//   for the unwinder, and from there to its landing pad.
// - A load from the GOT is replaced by the address that it gives.
// - Each x87 register is one variable, and a push or pop copies them all up or down.
#ifndef ABIDE_BINARY_TRANSLATE_H
#define ABIDE_BINARY_TRANSLATE_H

#include "binary/program.h"
#include "il/il.h"

typedef struct TranslateOptions {
    // Gives each routine, import and section a symbol, as output needs. Without it, every address
    // is one symbol, for the whole image, plus its Address.
    bool names_addresses;
    // Makes arithmetic on packed vectors opaque, which is shorter and enough to follow data.
    bool is_coarse;
    // An instruction that zeroes the rest of a vector register zeroes this many lanes in all; if 0,
    // as many as the program uses.
    uint8_t vector_lanes;
    // Shows the signing of pointers (see SigningStep), and gives scalable vectors a length, so that
    // a frame which holds them can be followed.
    bool is_for_checking;
} TranslateOptions;

// What an instruction does to a pointer's signature. It is an opaque operation with these operands,
// and no results.
typedef enum SigningStep { SIGNING_ADD, SIGNING_CHECK, SIGNING_STRIP } SigningStep;
enum { SIGNING_POINTER, SIGNING_STEP, SIGNING_KEY, SIGNING_MODIFIER, SIGNING_OPERAND_COUNT };

// These opaque operations are known by the addresses of their names.
extern const char ab_signing_name[], ab_unwinding_name[];

static inline bool ab_is_opaque(const IlFunction *function, const IlInstr *instr,
                                const char *name) {
    return instr->op == IL_OPAQUE && function->opaque_names.items[instr->detail].start == name;
}

typedef struct Translator Translator;

// `module` must have no globals yet, or only those of another translator for the same processor.
Translator *ab_translator_new(Arena *arena, const Program *program, IlModule *module,
                              TranslateOptions options);

// `routine` must have code. The function lives in `arena`, and is not defined in the module.
IlFunction *ab_translate(Translator *translator, Arena *arena, uint32_t routine);

// The machine instruction that `instr` came from. For a call or a tail call, see ab_callee_of.
static inline const MachineInstruction *ab_machine_origin(const Routine *routine,
                                                          const IlInstr *instr) {
    return &routine->instructions[instr->origin ? instr->origin - 1 : routine->entry_index];
}

// The routine that a `call` or `tailcall` names, or NO_ROUTINE.
uint32_t ab_callee_of(const Translator *translator, const IlFunction *function,
                      const IlInstr *call);

// The symbol of a routine, whose name is unique; a global routine has its own.
uint32_t ab_routine_symbol(const Translator *translator, uint32_t routine);

// How an address is written, in code and in data alike: as a routine, as an import or a section
// plus an offset or, if it is a target of a jump table, as a plain number.
IlConstant ab_constant_for(Translator *translator, Address address);

// Whether a word that equals this address does so by chance. In a file that cannot be moved nothing
// marks addresses, but none leads into the midst of code, where nothing has a name.
bool ab_is_only_a_number(Translator *translator, Address address);

// The inverse of ab_constant_for. NO_ADDRESS for a number, or for a symbol that the translator did
// not make.
Address ab_constant_address(const Translator *translator, IlConstant constant);

// The symbol that stands for the whole of a section.
uint32_t ab_section_symbol(Translator *translator, const BinarySection *section);

// The section that a symbol stands for, or that has it as weak data; or NULL.
const BinarySection *ab_symbol_section(const Translator *translator, uint32_t symbol);

#endif
