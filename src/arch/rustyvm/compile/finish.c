// Turns lines into instructions that the machine has.
//
// It cannot address memory at an offset from a register, and adding takes r1, r2 and the flags. But
// `popsp` and `pushsp` add to stp and take nothing, so stp visits each slot of the frame in turn,
// and goes back before anything needs the stack. The machine itself never writes below stp.
#include "arch/rustyvm/compile/lines.h"

typedef struct Finisher {
    Sink *sink;
    // In a function that allocates on the stack, only stp knows where the top is. It then waits in
    // the register `input`, which compiled code has no other use for.
    bool is_dynamic;
    bool is_away; // stp is at a slot
    // Offsets from sbp.
    int64_t top;         // of the stack
    int64_t top_in_body; // the same, at the last jump
    int64_t visited;     // the slot that stp is at
} Finisher;

static void go(const Finisher *finisher, int64_t from, int64_t to) {
    ab_rvm_move_stack(finisher->sink, to < from ? RVM_PUSHSP : RVM_POPSP,
                      (uint64_t)(to < from ? from - to : to - from));
}

static void visit(Finisher *finisher, RvmArgument *slot) {
    if (!finisher->is_away && finisher->is_dynamic) {
        ab_rvm_move(finisher->sink, RVM_INPUT, rvm_register(RVM_STP), RVM_WORD);
        ab_rvm_move(finisher->sink, RVM_STP, rvm_register(RVM_SBP), RVM_WORD);
    }
    if (!finisher->is_away)
        finisher->visited = finisher->is_dynamic ? 0 : finisher->top;
    go(finisher, finisher->visited, slot->number);
    finisher->visited = slot->number;
    finisher->is_away = true;
    *slot = rvm_at(RVM_STP, 0);
}

static void go_back(Finisher *finisher) {
    if (finisher->is_away && finisher->is_dynamic)
        ab_rvm_move(finisher->sink, RVM_STP, rvm_register(RVM_INPUT), RVM_WORD);
    else if (finisher->is_away)
        go(finisher, finisher->visited, finisher->top);
    finisher->is_away = false;
}

static bool names_stack(RvmArgument argument) {
    return rvm_uses_register(argument) && argument.reg == RVM_STP;
}

// stp must be back for the stack's own instructions, and wherever control may leave or arrive.
static bool needs_stack(const RvmLine *line) {
    return (line->operation >= RVM_PUSH && line->operation <= RVM_LABEL) ||
           names_stack(line->first) || names_stack(line->second);
}

static void follow_top(Finisher *finisher, const RvmLine *line) {
    switch (line->operation) {
    case RVM_PUSH: finisher->top -= line->first.kind == RVM_REG ? RVM_WORD : line->width; break;
    case RVM_POP: finisher->top += line->width; break;
    case RVM_PUSHSP: finisher->top -= line->first.number; break;
    case RVM_POPSP: finisher->top += line->first.number; break;
    default: break;
    }
    if (line->operation == RVM_MOV && rvm_is_register(line->first, RVM_SBP))
        finisher->top = 0;
    // The code after an epilogue is reached from the body.
    if (rvm_jumps_to_label(line))
        finisher->top_in_body = finisher->top;
    if (line->operation == RVM_MOV && rvm_is_register(line->first, RVM_STP))
        finisher->top = finisher->top_in_body - 8;
}

static void nudge(Sink *sink, const RvmLine *line) {
    const int64_t amount = line->second.number;
    ab_rvm_move(sink, line->first.reg, rvm_register(line->second.reg), RVM_WORD);
    for (int64_t i = 0; i < AB_MAX(amount, -amount); i++)
        ab_rvm_unary(sink, amount < 0 ? RVM_DEC : RVM_INC, line->first);
}

static void finish_line(Finisher *finisher, RvmLine line) {
    if (line.operation == RVM_MOV && rvm_is_register(line.first, RVM_STP))
        finisher->is_away = false;
    if (needs_stack(&line))
        go_back(finisher);
    follow_top(finisher, &line);
    if (rvm_is_in_frame(line.first))
        visit(finisher, &line.first);
    if (rvm_is_in_frame(line.second))
        visit(finisher, &line.second);
    if (line.operation == RVM_NUDGE)
        nudge(finisher->sink, &line);
    else if (line.operation == RVM_MOV && line.width == 0)
        ab_rvm_move(finisher->sink, line.first.reg, line.second, RVM_WORD);
    else if (line.operation != RVM_DELETED)
        ab_rvm_line(finisher->sink, line.operation, line.width, line.first, line.second);
}

void ab_rvm_finish(Sink *finished, RvmLines lines) {
    Finisher finisher = {.sink = finished};
    for (uint32_t i = 0; i < lines.count; i++)
        finisher.is_dynamic |=
            lines.items[i].operation == RVM_PUSHSP && lines.items[i].first.kind == RVM_REG;
    for (uint32_t i = 0; i < lines.count; i++)
        finish_line(&finisher, lines.items[i]);
}
