// Interprets the plans of calls.
#include "runtime/interpreter.h"

#include <alloca.h>

enum { STACK_ALIGN = 64 }; // what ab_machine_call gives

// ---- Plans ----

static bool is_x87(const Convention *convention, const Piece *piece) {
    return piece->where == ABIDE_IN_REGISTER &&
           ab_register_class(convention->architecture, piece->reg) == CLASS_X87;
}

// Whether the fixed routines exchange this register as it is.
static bool is_plain_register(const Piece *piece) {
    return piece->reg < ab_machine_plain_registers && piece->reg != ab_machine_frame_pointer &&
           piece->size <= MACHINE_REGISTER_SIZE;
}

static bool can_pass(const Convention *convention, const abide_value *argument) {
    for (uint32_t i = 0; i < argument->piece_count; i++) {
        const Piece *piece = &argument->pieces[i];
        if (piece->where == ABIDE_IN_REGISTER &&
            (is_x87(convention, piece) || !is_plain_register(piece)))
            return false;
    }
    return true;
}

// A result may also be on the x87's stack, from its top down; but only its address may be in
// memory.
static bool can_return(const Convention *convention, const abide_value *result) {
    for (uint32_t i = 0; i < result->piece_count; i++) {
        const Piece *piece = &result->pieces[i];
        if (piece->where != ABIDE_IN_REGISTER) {
            if (!result->indirect)
                return false;
        } else if (is_x87(convention, piece)) {
            if (result->pieces[0].reg != ab_machine_first_x87 ||
                piece->reg != ab_machine_first_x87 + i || piece->size != MACHINE_REGISTER_SIZE)
                return false;
        } else if (!is_plain_register(piece)) {
            return false;
        }
    }
    return true;
}

// Returns how many of its results are x87's.
static uint32_t check_signature(const Signature *signature) {
    const Convention *convention = signature->convention;
    const Placement *placement = &signature->placement;
    bool is_plain = convention->return_kind != RETURN_FROM_KERNEL &&
                    convention->pinned.count == 0 && placement->callee_pops == 0 &&
                    placement->stack_align <= STACK_ALIGN &&
                    convention->roles[ab_machine_frame_pointer] == ROLE_PRESERVED &&
                    can_return(convention, &placement->result);
    for (uint32_t i = 0; i < placement->param_count; i++)
        is_plain &= can_pass(convention, &placement->params[i]);
    if (!is_plain)
        ab_fail_as(FAULT_SYSTEM,
                   "the system refuses new executable memory, and this call under %s needs it",
                   convention->name);
    return placement->result.piece_count && is_x87(convention, placement->result.pieces)
               ? placement->result.piece_count
               : 0;
}

Plan *ab_plan_keep(const Plan *recorded) {
    size_t moves = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        moves += recorded->phases[phase].count;
    const uint32_t x87_given = check_signature(recorded->entry);
    const uint32_t x87_taken = check_signature(recorded->callee);
    Plan *plan = ab_heap_alloc(sizeof *plan + moves * sizeof(Move));
    *plan = *recorded;
    plan->entry = plan->callee = NULL;
    plan->x87_given = x87_given;
    plan->x87_taken = x87_taken;
    Move *next = (Move *)(plan + 1);
    for (Transfer *phase = plan->phases; phase < plan->phases + PHASE_COUNT; phase++) {
        for (uint32_t i = 0; i < phase->count; i++)
            next[i] = phase->items[i];
        *phase = (Transfer){.items = next, .count = phase->count};
        next += phase->count;
    }
    return plan;
}

// ---- Moves ----

// Registers are read from one machine and written to another, so a phase's moves happen at once.
typedef struct Sides {
    const Machine *from;
    Machine *to;
    char *incoming;
    char *frame;
} Sides;

static char *address_of(const Sides *sides, const Operand *operand) {
    char *base = operand->reg == NO_REG ? sides->incoming
                 : operand->reg == ab_host_architecture->stack_pointer
                     ? sides->frame
                     : ab_machine_pointer(sides->from, operand->reg);
    if (operand->is_linked)
        memcpy(&base, base + operand->link, sizeof base);
    return base + operand->value;
}

static void run_move(const Sides *sides, const Move *move) {
    int64_t number = move->from.value;
    const void *from = &number;
    uint32_t size = move->size;
    if (move->from.kind == OPERAND_REGISTER)
        from = sides->from->registers[move->from.reg];
    else if (move->from.kind == OPERAND_MEMORY)
        from = address_of(sides, &move->from);
    else if (move->from.kind == OPERAND_ADDRESS)
        number = (intptr_t)address_of(sides, &move->from);
    uint64_t extended = 0;
    if (move->extension != ABIDE_EXTEND_NONE) {
        memcpy(&extended, from, size);
        if (move->extension == ABIDE_EXTEND_SIGN)
            extended = (uint64_t)ab_signed_bits(extended, 8 * size);
        from = &extended;
        size = move->extended_size;
    }
    if (size > 0)
        memcpy(move->to.kind == OPERAND_REGISTER ? (char *)sides->to->registers[move->to.reg]
                                                 : address_of(sides, &move->to),
               from, size);
}

// A kept plan's moves are in one array, in the order of their phases.
static void run_moves(const Sides *sides, const Move *moves, size_t count) {
    for (size_t i = 0; i < count; i++)
        run_move(sides, &moves[i]);
}

uint32_t ab_interpret(const Plan *plan, Machine *machine, char *stack) {
    const Transfer *phases = plan->phases;
    char *room = alloca((size_t)plan->frame_size + plan->frame_align);
    char *frame = ab_align_pointer(room, plan->frame_align);
    Machine callee = *machine;
    run_moves(&(Sides){machine, &callee, stack, frame}, phases->items,
              (size_t)(phases[PHASE_COLLECT].items - phases->items));

    // The call may free the plan, as a callback does that frees itself.
    const uint32_t x87_given = plan->x87_given;
    const size_t count = (size_t)phases[PHASE_COLLECT].count + phases[PHASE_RETURN].count;
    Move *after = alloca((count + 1) * sizeof *after);
    memcpy(after, phases[PHASE_COLLECT].items, count * sizeof *after);

    const void *target;
    memcpy(&target, frame + plan->target, sizeof target);
    ab_machine_call(&callee, frame, ab_align_up(plan->stack_bytes, sizeof target), target,
                    plan->x87_taken);
    run_moves(&(Sides){&callee, machine, stack, frame}, after, count);
    return x87_given;
}
