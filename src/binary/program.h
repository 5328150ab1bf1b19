// The functions of a binary, with their decoded instructions and where each sends control.
//
// A routine's code is whatever its entry leads to, wherever that lies: its .cold part, and the
// tail of another function that it jumps into. A jump to another routine's entry is a tail call.
// Stubs are seen through, so a call names the function or the import that it reaches.
#ifndef ABIDE_BINARY_PROGRAM_H
#define ABIDE_BINARY_PROGRAM_H

#include "binary/address_map.h"
#include "binary/decoder.h"
#include "binary/unwind.h"

#define NO_ROUTINE NO_INDEX

typedef AB_ARRAY(uint32_t) IndexList;

// Where a FLOW_SWITCH can go.
typedef struct JumpTable {
    IndexList targets;  // instructions, in order and without repeats
    AddressRange bytes; // of the table; empty if the targets came from the code
    Address anchor;     // what the entries count from, or NO_ADDRESS if they are pointers
    bool is_mixed;      // different paths bring tables with different anchors
    bool is_guarded;    // by a comparison of the index
    bool is_bounded; // by that or by how the index is made; otherwise the table's end is inferred
} JumpTable;

typedef struct Routine {
    Address entry;
    const BinarySymbol *symbol; // its best name, or NULL
    const char *problem;        // why its control flow is not fully known, or NULL
    Address problem_at;

    MachineInstruction *instructions; // in order of address; none if it is external
    uint32_t instruction_count;
    uint32_t entry_index;
    AB_ARRAY(JumpTable) tables;
    IndexList departures; // the instructions that call, jump to or fall into a routine
    IndexList callees;    // routines that it calls or jumps to, without repeats
    // Condition flags that carry a value into it, and out of it. Only assembly has any.
    uint8_t flags_in;
    uint8_t flags_out;
    uint8_t vector_lanes; // the most that any of its instructions has

    bool is_external;      // an import, or a function that a resolver chooses when it is loaded
    bool is_global;        // other files can name it
    bool is_address_taken; // its address is stored or computed, or the loader calls it
    bool is_called;        // directly, by a call or a tail call
    bool is_process_entry; // has no caller and no return address
    bool is_constructor;   // or destructor: the loader runs it
    bool is_resolver;      // its symbol names the function that it chooses
    bool has_handlers;     // has code that only exceptions reach, which may be left out
    bool noreturn;
} Routine;

typedef struct Program {
    Arena arena;
    const Binary *binary;
    AB_ARRAY(Routine) routines; // those with code, in order of address; then the external ones
    uint32_t defined_count;     // how many have code
    AddressMap routine_of;      // by entry
    AddressList labels;         // the targets of all jump tables, in order
    CallSites call_sites;       // in order; none unless their landing pads are followed
    bool passes_flags;          // into or out of some routine
    uint8_t vector_lanes;       // the most 64-bit lanes of a register that any instruction uses
} Program;

// Told now and then how many bytes of code have been read, of how many.
typedef struct Progress {
    void (*report)(void *user, uint64_t done, uint64_t total);
    void *user;
} Progress;

// Whether a routine's code includes what only exceptions reach.
typedef enum Handlers { WITHOUT_HANDLERS, WITH_HANDLERS } Handlers;

// `progress` is optional. Free the program, which suits ab_defer, before its binary is closed.
Program *ab_program_find(const Binary *binary, Handlers handlers, const Progress *progress);
void ab_program_free(void *object);

// Where the stub at `address` leads; `address` itself if it is no stub.
Address ab_through_stubs(const Binary *binary, Address address);

// As ab_describe_address, but a stub or a slot goes by what it leads to.
void ab_describe_reference(Buffer *out, const Binary *binary, Address address);

// The routine whose entry is `address`, or NO_ROUTINE.
uint32_t ab_routine_at(const Program *program, Address address);

// Where an exception at `address` lands, or NO_ADDRESS.
Address ab_landing_pad(const Program *program, Address address);

// NULL if no instruction of the routine starts there.
const MachineInstruction *ab_instruction_at(const Routine *routine, Address address);

// Whether control may pass from this instruction to the one after it, within the routine.
static inline bool ab_goes_on(const MachineInstruction *instruction) {
    const unsigned going_on = 1 << FLOW_NEXT | 1 << FLOW_CALL | 1 << FLOW_INDIRECT_CALL;
    return (going_on >> instruction->flow & 1 || instruction->marks & MARK_CONDITIONAL) &&
           !(instruction->marks & (MARK_NO_RETURN | MARK_FALLS_OUT));
}

// The instruction to which one goes on. It is the next in the array, unless a jump leads into the
// middle of the first.
static inline uint32_t ab_next_instruction(const Routine *routine, uint32_t index) {
    const MachineInstruction *instruction = &routine->instructions[index];
    const Address next = instruction->address + instruction->length;
    do
        index++;
    while (routine->instructions[index].address != next);
    return index;
}

// Its flow is FLOW_INVALID if there is none.
MachineInstruction ab_decode_at(const Binary *binary, Address address);

// Appends an instruction as an assembler would write it, with names for addresses.
void ab_disassemble(Buffer *out, const Binary *binary, Address address);

// Whether the C library or a language's runtime has a function of this name that never returns.
bool ab_is_noreturn_name(const char *name);

// Whether `symbol`, which is the routine's or follows that in the binary's, is one of its names.
static inline bool ab_is_name_of(const Binary *binary, const Routine *routine,
                                 const BinarySymbol *symbol) {
    return symbol && symbol < binary->symbols.items + binary->symbols.count &&
           symbol->address == routine->symbol->address;
}

// The best of its names that no other object can take from it, or else its symbol.
static inline const BinarySymbol *ab_linked_name(const Binary *binary, const Routine *routine) {
    for (const BinarySymbol *name = routine->symbol;
         binary->kind == BINARY_RELOCATABLE && ab_is_name_of(binary, routine, name); name++)
        if (!name->is_weak && name->kind == routine->symbol->kind)
            return name;
    return routine->symbol;
}

#endif
