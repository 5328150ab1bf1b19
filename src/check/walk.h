// Following one function along all of its paths. walk.c drives the blocks to a fixed point, and the
// other files carry a state through one kind of instruction and apply the rules that concern it.
#ifndef ABIDE_CHECK_WALK_H
#define ABIDE_CHECK_WALK_H

#include "binary/unwind.h"
#include "check/checker.h"
#include "check/conditions.h"
#include "check/facts.h"
#include "il/cfg.h"

// A routine's IL.
typedef struct Body {
    uint32_t index;
    const Routine *routine;
    const IlFunction *function;
    Cfg cfg;
    VariableSet mentioned;
    Fact *temps;
    uint32_t *temp_visits; // a temporary's fact holds only in the visit that assigned it
    uint32_t visit_count;
} Body;

// Which of a group of tests a path has met, and which of those held: see check/conditions.h.
typedef struct Outcomes {
    uint8_t known;
    uint8_t held;
} Outcomes;

// What arrives at a block. Paths that bring different stack pointers or outcomes are kept apart.
typedef struct Arrival {
    struct Arrival *next;
    State state;
    Outcomes outcomes;
    Breaches breaches; // of the latest visit, which is the one that counts
    bool is_waiting;
} Arrival;

// The stack accesses of the current machine instruction, which are judged when it is complete.
typedef struct Accesses {
    Fact stack_before;
    Fact lowest_store;
    Fact lowest_load;
    bool has_stored;
    bool is_pending;
} Accesses;

typedef struct Walk {
    Examination *exam;
    Arena *arena;
    Subject *subject;
    const Contract *contract;
    const Placement *placement; // or NULL
    const BinarySection *code;  // holds the entry
    bool is_entry_point;
    bool keeps_unset; // as in a Meeting
    Summary summary;
    const TestGroup *tests; // of the routine itself, or NULL

    // Only the variables that matter have cells. If more turn out to, the walk starts again.
    VariableSet followed;
    uint16_t cell_of[MAX_VARIABLES];
    uint16_t variable_of[MAX_VARIABLES];
    bool must_restart;
    int64_t steps_left;

    VariableSet put_away; // their entry values went to memory that is not followed
    bool puts_return_away;
    bool has_drifting_loop; // each turn moves the stack pointer
    bool has_realigned;     // the stack pointer, so that its alignment owes nothing to the caller
    // The latest base that came of rounding down the stack pointer, and the most by which an
    // address from it can exceed its offset.
    uint32_t rounded_base;
    int32_t rounded_rise;
    int32_t deepest; // the lowest offset that the stack pointer has had

    // The visit in progress.
    State state;
    Body *body;
    uint32_t block;
    Breaches *breaches;
    const MachineInstruction *instruction;
    Accesses accesses;
    const MachineInstruction *last_push; // or NULL
    const MachineInstruction
        *last_miss;    // a load beside the stack pointer's save in a realigned frame
    Address astray_at; // where such a load gave the stack pointer
    uint32_t visit;
    uint32_t nesting; // of bodies
    uint32_t depth;   // of calls to helpers
    // By depth.
    State returned[MAX_HELPER_DEPTH + 2]; // no cells until something returns
    Arena *return_arenas[MAX_HELPER_DEPTH + 2];
    Fact stack_at_call[MAX_HELPER_DEPTH + 2];

    // Unwind data.
    AB_ARRAY(FrameRows) all_rows;
    AddressMap rows_of;
    const UnwindRange *range; // the one last met, or NULL
    AddressRange gap;         // the last that was met between ranges
    FrameRows rows;
    const FrameRow *row;
} Walk;

// ---- bodies.c ----

Body *ab_new_body(const Examination *exam, Arena *arena, uint32_t routine);

// It lasts until old helpers are forgotten, which is done only between walks.
Body *ab_helper_body(Examination *exam, uint32_t routine);
void ab_forget_old_helpers(Examination *exam);

// ---- walk.c ----

// Follows a routine as if its caller kept `contract`. The breaches live in the exam's scratch
// arena.
Breaches ab_walk_routine(Examination *exam, uint32_t routine, const Contract *contract,
                         Summary *summary);

// Follows a helper from the current state. Its returns arrive in `returned`.
void ab_walk_helper(Walk *walk, uint32_t routine);

// The IL assigns a condition flag only where it is known to be read, so across a call the others
// are stale.
void ab_forget_flags(Walk *walk, uint8_t but_for);

// Makes sure that these have cells, and says whether they had.
bool ab_walk_follows(Walk *walk, const VariableSet *variables);

// Records a breach at the current instruction. The result lasts until the next one.
Breach *ab_breach(Walk *walk, CheckRule rule, uint32_t variable, const char *format, ...)
    AB_PRINTF(4, 5);

static inline Fact *ab_cell(const Walk *walk, uint32_t variable) {
    return &walk->state.cells[walk->cell_of[variable]];
}

static inline bool ab_has_cell(const Walk *walk, uint32_t variable) {
    return variable != NO_VARIABLE && ab_variables_have(&walk->followed, variable);
}

static inline Fact ab_stack_pointer(const Walk *walk) {
    return *ab_cell(walk, walk->contract->stack_pointer);
}

__attribute__((always_inline)) static inline Fact ab_fact_of(const Walk *walk, IlRef ref) {
    const uint32_t index = ab_il_index(ref);
    if (ab_il_is_global(ref))
        return *ab_cell(walk, index);
    if (!ab_il_is_constant(ref))
        return walk->body->temp_visits[index] == walk->visit ? walk->body->temps[index] : (Fact){0};
    const IlConstant constant = ab_il_constant_of(walk->body->function, ref);
    return constant.symbol ? (Fact){FACT_ADDRESS, .source = (uint32_t)constant.bits}
                           : ab_number_fact(constant.bits);
}

static inline bool ab_refs_include(IlRefs refs, IlRef ref) {
    for (uint32_t i = 0; i < refs.count; i++)
        if (refs.items[i] == ref)
            return true;
    return false;
}

// ---- entry.c ----

void ab_enter(Walk *walk, const Routine *routine);

// ---- evaluate.c ----

// Any instruction but a call or the end of a block.
void ab_evaluate(Walk *walk, const IlInstr *instr);
void ab_assign(Walk *walk, IlRef to, Fact fact);

// ---- junk.c ----

// The function relies on these bytes of the value.
void ab_use(Walk *walk, Fact fact, uint8_t bytes);

// Gives `result` the junk that an operation passes on, or finds that the operation uses it.
void ab_pass_junk(Walk *walk, const IlInstr *instr, const Fact operands[3], Fact *result);

// Returns the junk that taints the results, or NULL.
const Fact *ab_use_opaquely(Walk *walk, const IlInstr *instr);

// What is in `variable` after a call or a system call has destroyed it.
Fact ab_destroyed(const Walk *walk, uint32_t variable, Junk why);

// ---- stack.c ----

Fact ab_load_fact(Walk *walk, Fact address, uint32_t size);
void ab_store_fact(Walk *walk, Fact address, uint32_t size, Fact value);
void ab_judge_accesses(Walk *walk);
void ab_judge_aligned_access(Walk *walk);

// By how much the stack pointer exceeds a multiple of `align`, where it should be one.
uint32_t ab_misalignment(Walk *walk, uint32_t align);

void ab_forget_helper_frame(Walk *walk);

// A callee may overwrite all that lies below the stack pointer, and `home` bytes above it.
void ab_expose_to_callee(Walk *walk, uint32_t home);

// ---- calls.c, exits.c and system_calls.c. Those with an answer say whether control goes on. ----

bool ab_follow_call(Walk *walk, const IlInstr *call);
bool ab_follow_exception(Walk *walk, const IlInstr *instr);
void ab_follow_jump_out(Walk *walk, const IlInstr *jump);
bool ab_follow_system_call(Walk *walk, const IlInstr *instr);

typedef enum ExitKind { EXIT_RETURN, EXIT_TAIL_CALL, EXIT_UNKNOWN_JUMP } ExitKind;

// Control goes back to `target`, either now or when a tail call returns.
void ab_leave(Walk *walk, Fact target, ExitKind kind);

// ---- states.c ----

// The direction flag and its like, at a call or an exit.
void ab_judge_states(Walk *walk, const char *occasion, bool is_exit);

// Of the word that holds all the processor's flags, only the direction flag is followed.
Fact ab_flags_word(const Walk *walk, int32_t bits);
Fact ab_current_flags_word(const Walk *walk);
Fact ab_changed_flags_word(const Walk *walk, IlOp op, Fact word, Fact operand);
Fact ab_direction_in(Walk *walk, Fact word);

void ab_follow_signing(Walk *walk, const IlInstr *instr);

// ---- unwinding.c ----

static inline bool ab_is_in_gap(const Walk *walk, Address address) {
    return !walk->range && address >= walk->gap.start && address < walk->gap.end;
}

// Compares the unwind data with the state before the current instruction, which starts at `instr`.
void ab_judge_unwind_row(Walk *walk, const IlInstr *instr);

// Whether the current instruction starts the cold part of a function with another frame. A compiler
// jumps or runs to the end of its own, which is there, in a case that cannot happen.
bool ab_has_strayed(Walk *walk);

// Whether the unwind data describes another frame straight after the current call.
bool ab_frame_ends_at_call(Walk *walk, const MachineInstruction *next);

// How many bytes the unwinder drops if the current instruction throws; negative if it cannot.
int32_t ab_pushed_before_throw(Walk *walk);

// ---- paths.c ----

// `arrivals` has each block's. The path leads to `block`, where the breach shows.
AddressList ab_path_to(const Walk *walk, Arrival *const *arrivals, uint32_t block,
                       const Breach *breach);

#endif
