// Every operation moves its operands to r1 and r2 and its result back, and a move costs as much as
// any other instruction. Going forward, this reads each value from the register that had it first.
// Going backward, it deletes the moves that are then dead, and sends values straight to their
// place.
#include "arch/rustyvm/compile/lines.h"

#include "il/dataflow.h"

enum {
    GENERAL = (1 << (RVM_R8 + 1)) - 1,
    OPERANDS = 1 << RVM_R1 | 1 << RVM_R2,
    FLAGS = 1 << RVM_ZF | 1 << RVM_SF | 1 << RVM_RF | 1 << RVM_CF | 1 << RVM_OF,
    FARTHEST_PRODUCER = 12,
};

// What lines do

typedef struct Effects {
    RvmRegisters reads;
    RvmRegisters writes;
} Effects;

static bool defines_first(const RvmLine *line) {
    return line->first.kind == RVM_REG &&
           (line->operation == RVM_MOV || line->operation == RVM_NUDGE ||
            line->operation == RVM_POP);
}

static RvmRegisters named_by(RvmArgument argument) {
    return rvm_uses_register(argument) ? rvm_only(argument.reg) : 0;
}

static Effects effects_of(const RvmLine *line) {
    const uint32_t operation = line->operation;
    Effects effects = {line->reads | named_by(line->second), line->destroys};
    if (defines_first(line))
        effects.writes |= named_by(line->first);
    else
        effects.reads |= named_by(line->first);
    const bool calculates = operation <= RVM_SWPE;
    if (calculates || operation == RVM_MEMCPYB)
        effects.reads |= OPERANDS;
    if (calculates)
        effects.writes |= rvm_only(RVM_R1);
    const bool only_moves_bits = operation >= RVM_SHL && operation <= RVM_SWPE;
    if ((calculates && !only_moves_bits) || operation == RVM_CMP || operation == RVM_NUDGE)
        effects.writes |= FLAGS;
    if (rvm_is_jump(line) && operation != RVM_JMP)
        effects.reads |= FLAGS;
    if (operation >= RVM_PUSH && operation <= RVM_POPSP)
        effects.writes |= rvm_only(RVM_STP);
    return effects;
}

static bool leaves(const RvmLine *line) {
    return line->operation == RVM_JMP || line->operation == RVM_RET ||
           line->operation == RVM_BREAKPOINT || rvm_is_register(line->first, RVM_PC);
}

static bool is_plain_move(const RvmLine *line) {
    return line->operation == RVM_MOV && line->width == 0 && !line->is_literal;
}

static bool is_general(RvmArgument argument) {
    return argument.kind == RVM_REG && argument.reg <= RVM_R8;
}

static void delete_line(RvmLine *line) {
    *line = (RvmLine){.operation = RVM_DELETED};
}

// Forward

// `original[r]` is the register that r is a copy of, or r.
static void read_original(const uint8_t *original, RvmArgument *argument) {
    if (named_by(*argument) & GENERAL)
        argument->reg = original[argument->reg];
}

static bool commutes(const RvmLine *line) {
    return line->operation == RVM_IADD || line->operation == RVM_IMUL ||
           (line->operation >= RVM_AND && line->operation <= RVM_XOR);
}

// Whether `line` fills r1 from elsewhere, and the next moves to r2 a copy of what r1 still holds.
static bool overwrites_next_operand(const uint8_t *original, const RvmLine *line) {
    const RvmLine *next = &line[1];
    const bool fills_r1 = line->operation == RVM_MOV && rvm_is_register(line->first, RVM_R1) &&
                          !(named_by(line->second) & OPERANDS);
    const bool fills_r2 = is_plain_move(next) && rvm_is_register(next->first, RVM_R2) &&
                          is_general(next->second) && next->second.reg > RVM_R2;
    return fills_r1 && fills_r2 && original[next->second.reg] == RVM_R1;
}

// Leaves that value in r1 if the operation commutes, and otherwise moves it first.
static void rescue_operand(RvmLine *line) {
    if (commutes(&line[2])) {
        line->first.reg = RVM_R2;
        delete_line(&line[1]);
        return;
    }
    const RvmLine first = line[0];
    line[0] = line[1];
    line[0].second.reg = RVM_R1;
    line[1] = first;
}

static void propagate_copies(RvmLines lines) {
    uint8_t original[RVM_R8 + 1] = {RVM_R1, RVM_R2, RVM_R3, RVM_R4, RVM_R5, RVM_R6, RVM_R7, RVM_R8};
    const RvmLine *end = lines.items + lines.count;
    for (RvmLine *line = lines.items; line < end; line++) {
        if (!line->is_literal) {
            read_original(original, &line->second);
            if (!defines_first(line))
                read_original(original, &line->first);
            if (end - line >= 3 && overwrites_next_operand(original, line))
                rescue_operand(line);
        }
        const bool copies =
            is_plain_move(line) && is_general(line->first) && is_general(line->second);
        if (copies && original[line->first.reg] == line->second.reg) {
            delete_line(line);
            continue;
        }
        const RvmRegisters changed =
            line->operation == RVM_LABEL ? GENERAL : effects_of(line).writes;
        for (uint32_t reg = RVM_R1; reg <= RVM_R8; reg++)
            if (changed & (rvm_only(reg) | rvm_only(original[reg])))
                original[reg] = (uint8_t)reg;
        if (copies)
            original[line->first.reg] = line->second.reg;
    }
}

// Backward

static bool changes_memory(const RvmLine *line) {
    return (line->operation == RVM_MOV && !defines_first(line)) || line->operation == RVM_MEMCPYB;
}

// The line that last wrote `reg`, if it could as well stand where `user` does.
static RvmLine *movable_producer(const RvmLine *first, RvmLine *user, uint32_t reg) {
    RvmRegisters written = 0;
    bool stored = false, is_adjacent = true;
    for (RvmLine *line = user; line > first && user - line < FARTHEST_PRODUCER;) {
        const Effects effects = effects_of(--line);
        if (effects.writes & rvm_only(reg)) {
            const bool loads = line->second.kind == RVM_AT_REG || line->second.kind == RVM_AT_IMM;
            const bool can_move = !(effects.reads & written) && !(loads && stored) &&
                                  (line->operation != RVM_POP || is_adjacent);
            return defines_first(line) && !line->is_literal && can_move ? line : NULL;
        }
        if (effects.reads & rvm_only(reg) || line->operation == RVM_CALL)
            return NULL;
        written |= effects.writes;
        stored |= changes_memory(line);
        is_adjacent &= line->operation == RVM_DELETED;
    }
    return NULL;
}

// Joins a move from a register that it is the last to read with the line that wrote that.
static void join_with_producer(const RvmLine *first, RvmLine *move, RvmRegisters live) {
    if (move->operation != RVM_MOV || move->is_literal || !is_general(move->second) ||
        (live & ~effects_of(move).writes & named_by(move->second)))
        return;
    RvmLine *producer = movable_producer(first, move, move->second.reg);
    if (!producer || (producer->operation == RVM_NUDGE && live & FLAGS))
        return;
    const RvmArgument source = producer->second;
    if (is_general(move->first) &&
        (move->width == 0 || (producer->width && producer->width <= move->width))) {
        const RvmArgument to = move->first;
        *move = *producer;
        move->first = to;
        delete_line(producer);
    } else if (!defines_first(move) && source.kind == RVM_IMM && !source.symbol &&
               move->first.reg != move->second.reg) {
        move->second = rvm_number(rvm_low_bytes((uint64_t)source.number, move->width));
        delete_line(producer);
    }
}

typedef struct Blocks {
    RvmLine *lines;
    AB_ARRAY(uint32_t) starts; // and then the end
    bool improves;
} Blocks;

static void walk_backward(void *user, uint32_t block, void *state) {
    const Blocks *blocks = user;
    RvmRegisters *live = state;
    RvmLine *first = blocks->lines + blocks->starts.items[block];
    for (RvmLine *line = blocks->lines + blocks->starts.items[block + 1]; line > first;) {
        line--;
        const bool only_defines = is_general(line->first) && defines_first(line) &&
                                  line->operation != RVM_POP && !line->is_literal;
        if (only_defines && !(effects_of(line).writes & *live)) {
            if (blocks->improves)
                delete_line(line);
            continue;
        }
        if (blocks->improves)
            join_with_producer(first, line, *live);
        const Effects effects = effects_of(line);
        *live = (*live & ~effects.writes) | effects.reads;
    }
}

static bool merge_live(void *user, uint32_t block, void *state, const void *incoming) {
    (void)user, (void)block;
    RvmRegisters *live = state;
    const RvmRegisters old = *live;
    *live |= *(const RvmRegisters *)incoming;
    return *live != old;
}

// Deletes the labels that nothing jumps to, and returns how many numbers the labels take.
static uint32_t drop_idle_labels(Arena *arena, RvmLines lines) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < lines.count; i++)
        if (lines.items[i].operation == RVM_LABEL)
            count = AB_MAX(count, (uint32_t)lines.items[i].first.number + 1);
    bool *is_used = AB_NEW_ARRAY(arena, bool, count);
    for (uint32_t i = 0; i < lines.count; i++)
        if (rvm_jumps_to_label(&lines.items[i]))
            is_used[lines.items[i].first.number] = true;
    for (uint32_t i = 0; i < lines.count; i++)
        if (lines.items[i].operation == RVM_LABEL && !is_used[lines.items[i].first.number])
            delete_line(&lines.items[i]);
    return count;
}

static Cfg find_blocks(Arena *arena, RvmLines lines, uint32_t label_count, Blocks *blocks) {
    uint32_t *block_of = AB_NEW_ARRAY(arena, uint32_t, label_count);
    for (uint32_t i = 0; i < lines.count; i++) {
        const RvmLine *line = &lines.items[i];
        if (i == 0 || line->operation == RVM_LABEL || rvm_is_jump(line - 1) || leaves(line - 1))
            AB_PUSH(arena, &blocks->starts, i);
        if (line->operation == RVM_LABEL)
            block_of[line->first.number] = blocks->starts.count - 1;
    }
    const uint32_t count = blocks->starts.count;
    AB_PUSH(arena, &blocks->starts, lines.count);
    AB_ARRAY(CfgEdge) edges = {0};
    for (uint32_t block = 0; block < count; block++) {
        const RvmLine *last = &lines.items[blocks->starts.items[block + 1] - 1];
        if (rvm_jumps_to_label(last))
            AB_PUSH(arena, &edges, (CfgEdge){block, block_of[last->first.number]});
        if (!leaves(last) && block + 1 < count)
            AB_PUSH(arena, &edges, (CfgEdge){block, block + 1});
    }
    return ab_cfg_of_edges(arena, count, edges.items, edges.count);
}

void ab_rvm_improve(Arena *arena, RvmLines lines) {
    const uint32_t label_count = drop_idle_labels(arena, lines);
    propagate_copies(lines);
    Blocks blocks = {.lines = lines.items};
    const Cfg cfg = find_blocks(arena, lines, label_count, &blocks);
    const Dataflow liveness = {FLOW_BACKWARD, sizeof(RvmRegisters),      &(RvmRegisters){0},
                               &blocks,       .transfer = walk_backward, .merge = merge_live};
    void **live_out = ab_dataflow_solve(arena, &cfg, &liveness);
    blocks.improves = true;
    for (uint32_t block = 0; block < cfg.count; block++)
        if (live_out[block])
            walk_backward(&blocks, block, live_out[block]);
}
