// Follows cells and the pointers to them through the instructions of a block.
#include "nstar/cells.h"

// What the current instruction hands the context to, or NULL.
static NstTypeRef expected_context(const NstWalk *walk) {
    if (walk->transfer)
        return walk->transfer->code;
    return walk->current->operation == NST_SYSCALL ? walk->current->call->before : NULL;
}

void ab_nst_walk_fail(const NstWalk *walk, const char *format, ...) {
    const Location at = {walk->block->location.source, walk->current->at};
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, at, format, arguments);
    va_end(arguments);
    ab_nst_note_contexts_at(walk->program, walk->block, walk->current, expected_context(walk));
    ab_fail_again();
}

static NstPointee reaching(const NstWalk *walk, NstReach reach) {
    return (NstPointee){reach, walk->time, 0};
}

NstReach ab_nst_reach(const NstWalk *walk, NstPointee value) {
    if (value.reach.life < NST_LIFE_CELL)
        return value.reach;
    const uint32_t height = value.reach.life - NST_LIFE_CELL;
    if (height >= walk->cells.count || walk->cells.items[height].time > value.time)
        value.reach.life = NST_LIFE_OVER;
    return value.reach;
}

static uint32_t height_of(const NstWalk *walk, const NstCellState *cell) {
    return (uint32_t)(cell - walk->cells.items);
}

static uint32_t number_of(const NstWalk *walk, const NstCellState *cell) {
    return walk->cells.count - 1 - height_of(walk, cell);
}

static NstCellState *cell_numbered(const NstWalk *walk, int64_t number) {
    return &walk->cells.items[walk->cells.count - 1 - (uint32_t)number];
}

static void require_alive(const NstWalk *walk, uint32_t reg, NstLife life) {
    if (life == NST_LIFE_OVER)
        ab_nst_walk_fail(
            walk, "%%r%u may point to a cell that has been freed: it outlives its cell", reg);
}

// The cell that `reg` is known to point to, or NULL.
static NstCellState *cell_behind(const NstWalk *walk, uint32_t reg) {
    const NstPointee pointer = walk->registers[reg];
    require_alive(walk, reg, ab_nst_reach(walk, pointer).life);
    return pointer.exact_cell ? &walk->cells.items[pointer.exact_cell - 1] : NULL;
}

// Integers that have not been written are zero, so a cell of them can be handed out as a buffer.
NstReach ab_nst_release(NstWalk *walk, uint32_t reg) {
    NstCellState *cell = cell_behind(walk, reg);
    if (!cell)
        return walk->registers[reg].reach;
    if (cell->unwritten & cell->type->opaque_words)
        ab_nst_walk_fail(walk, "%%r%u points to cell %u, which may be read before it is written",
                         reg, number_of(walk, cell));
    cell->unwritten = 0;
    cell->is_exposed = true;
    const NstLife contents = ab_nst_reach(walk, cell->contents).life;
    require_alive(walk, reg, contents);
    return nst_worse(walk->registers[reg].reach, (NstReach){contents, 0});
}

static NstPointee value_of(const NstWalk *walk, NstOperand operand) {
    if (operand.kind == NST_REGISTER)
        return walk->registers[operand.reg];
    const uint32_t extent = operand.kind == NST_LABEL ? operand.reference->label->bytes.length : 0;
    return reaching(walk, (NstReach){NST_LIFE_DATA, extent});
}

static NstReach release_operand(NstWalk *walk, NstOperand operand) {
    return operand.kind == NST_REGISTER ? ab_nst_release(walk, operand.reg)
                                        : value_of(walk, operand).reach;
}

// Its bit in NstCellState.unwritten.
static uint64_t word_at(int32_t offset) {
    return offset / NST_WORD < NST_TRACKED_WORDS ? UINT64_C(1) << offset / NST_WORD : 0;
}

// What memory may have come to hold through a pointer that was not followed.
static NstReach stored_unseen(const NstWalk *walk) {
    return (NstReach){NST_LIFE_FOREIGN, walk->program->stores_pointers ? walk->least_extent : 0};
}

static NstPointee read_cell(const NstWalk *walk, const NstCellState *cell, uint64_t word,
                            NstTypeRef type) {
    if (cell->unwritten & word)
        ab_nst_walk_fail(walk, "cell %u may be read before it is written", number_of(walk, cell));
    NstReach reach = ab_nst_reach(walk, cell->contents);
    if (cell->is_exposed)
        reach = nst_worse(reach, stored_unseen(walk));
    return reaching(walk, nst_reach_as(type, reach));
}

static void write_cell(const NstWalk *walk, NstCellState *cell, uint64_t words, NstReach reach) {
    if (cell->is_exposed && reach.life > NST_LIFE_CELL + height_of(walk, cell))
        ab_nst_walk_fail(walk,
                         "this pointer could outlive its cell: cell %u is older, and is pointed to",
                         number_of(walk, cell));
    if (cell->type->size > NST_WORD)
        reach = nst_worse(reach, ab_nst_reach(walk, cell->contents));
    cell->contents = reaching(walk, reach);
    cell->unwritten &= ~words;
}

// The cell that `access` is known to touch, or NULL.
static NstCellState *check_access(const NstWalk *walk, const NstInstruction *access) {
    const uint32_t extent = value_of(walk, access->y).reach.extent;
    if (access->needs_bounds && extent &&
        (access->offset < 0 || (uint32_t)access->offset + nst_width_of(access->type) > extent))
        ab_nst_walk_fail(
            walk,
            "this needs 'unsafe': the index may be outside its array, which may have as "
            "few as %u bytes",
            extent);
    return access->y.kind == NST_REGISTER ? cell_behind(walk, access->y.reg) : NULL;
}

static NstPointee load(NstWalk *walk, const NstInstruction *ld) {
    const NstCellState *cell = check_access(walk, ld);
    if (cell)
        return read_cell(walk, cell, ld->is_unsafe ? 0 : word_at(ld->offset), ld->type);
    const NstLife life = value_of(walk, ld->y).reach.life;
    const NstReach reach =
        life >= NST_LIFE_BELOW ? (NstReach){life, walk->least_extent} : stored_unseen(walk);
    return reaching(walk, nst_reach_as(ld->type, reach));
}

static void store(NstWalk *walk, const NstInstruction *st) {
    const NstReach reach = release_operand(walk, st->x);
    NstCellState *cell = check_access(walk, st);
    if (cell)
        write_cell(walk, cell, st->is_unsafe ? UINT64_MAX : word_at(st->offset), reach);
    else if (reach.life >= NST_LIFE_BELOW && !st->is_unsafe)
        ab_nst_walk_fail(walk, "%%r%u may point to a cell, and could outlive it in this memory",
                         st->x.reg);
}

static void enter_kernel(NstWalk *walk, const NstInstruction *entry) {
    NstProgram *program = walk->program;
    const bool is_narrow = program->kernel.is_narrow;
    NST_EACH_REGISTER (reg, entry->pointers) {
        const NstLife life = ab_nst_release(walk, reg).life;
        if (is_narrow && life != NST_LIFE_DATA)
            ab_nst_walk_fail(
                walk,
                "%s takes 32-bit arguments, and the pointer in %%r%u may not fit; only a "
                "pointer into a data section does",
                ab_nst_call_name(program, (uint64_t)entry->number), reg);
        program->needs_low_addresses |= is_narrow;
    }
    walk->registers[program->kernel.result] =
        reaching(walk, (NstReach){is_narrow ? NST_LIFE_DATA : NST_LIFE_FOREIGN, 0});
}

static void follow(NstWalk *walk, const NstInstruction *instruction) {
    NstPointee *target = &walk->registers[instruction->target];
    walk->time++;
    switch (instruction->operation) {
    case NST_NOP: break;
    case NST_MV: *target = value_of(walk, instruction->x); break;
    case NST_SALLOC:
        AB_PUSH(
            walk->program->shop.arena, &walk->cells,
            (NstCellState){.unwritten = UINT64_MAX, .type = instruction->type, .time = walk->time});
        break;
    case NST_SFREE: walk->cells.count--; break;
    case NST_SLD: {
        NstCellState *cell = cell_numbered(walk, instruction->number);
        *target = read_cell(walk, cell, word_at(0), instruction->type);
        if (instruction->empties_cell)
            cell->unwritten |= word_at(0);
        break;
    }
    case NST_SST:
        write_cell(walk, cell_numbered(walk, instruction->number), word_at(0),
                   release_operand(walk, instruction->x));
        break;
    case NST_SREF: {
        const uint32_t height = height_of(walk, cell_numbered(walk, instruction->number));
        *target =
            (NstPointee){{NST_LIFE_CELL + height, instruction->type->size}, walk->time, 1 + height};
        break;
    }
    case NST_LD: *target = load(walk, instruction); break;
    case NST_ST: store(walk, instruction); break;
    case NST_CMV: {
        const NstReach first = ab_nst_release(walk, instruction->choices[0]);
        const NstReach second = ab_nst_release(walk, instruction->choices[1]);
        *target = reaching(walk, nst_worse(first, second));
        break;
    }
    case NST_SYSCALL:
        for (uint32_t i = 0; i < instruction->call->body.count; i++)
            follow(walk, &instruction->call->body.items[i]);
        break;
    case NST_INTERRUPT: enter_kernel(walk, instruction); break;
    default: *target = reaching(walk, (NstReach){0}); break;
    }
}

void ab_nst_walk(NstWalk *walk, const NstLabel *block) {
    walk->block = block;
    walk->transfer = NULL;
    for (uint32_t i = 0; i < block->code.count; i++) {
        walk->current = &block->code.items[i];
        if (!nst_is_terminal(walk->current->operation))
            follow(walk, walk->current);
    }
}
