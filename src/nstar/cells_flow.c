// Carries what cells.c finds from block to block, until nothing changes. Facts only get worse, so
// the first error that is met is a real one.
#include "nstar/cells.h"

#include "il/dataflow.h"

typedef struct Facts {
    // What may hold when a block is entered.
    NstReach registers[NST_REGISTERS];
    NstCellState *cells; // those that its type shows, from the bottom
    // What its continuation may be given in the end. NST_LIFE_BELOW stands for any cell.
    NstReach results[NST_REGISTERS];
    bool was_visited;
} Facts;

typedef struct Flow {
    NstWalk walk;
    Facts *facts; // for each label
    Worklist waiting;
    AB_ARRAY(NstCellState) after_call;
} Flow;

static uint32_t cells_seen(const NstLabel *label) {
    return nst_cell_count(nst_stack_of(label->type));
}

// The life of the newest cell of `stack` that can be pointed to.
static NstLife newest_life(NstTypeRef stack) {
    const uint32_t count = nst_cell_count(stack);
    uint32_t first = 0;
    while (first < count && stack->parts[first]->form == NST_CODE)
        first++;
    return NST_LIFE_BELOW + count - first;
}

// The same reach, for a block that does not see the lowest `hidden` cells.
static NstReach seen_above(NstReach reach, uint32_t hidden) {
    if (reach.life >= NST_LIFE_CELL && reach.life != NST_LIFE_OVER)
        reach.life = reach.life < NST_LIFE_CELL + hidden ? NST_LIFE_BELOW : reach.life - hidden;
    return reach;
}

// What a cell at `height` can hold when it comes back into sight; see require_settled.
static NstReach settled(NstReach reach, uint32_t height, NstTypeRef type) {
    return nst_reach_as(type, (NstReach){AB_MIN(reach.life, NST_LIFE_CELL + height), reach.extent});
}

static bool worsen(NstReach *reach, NstReach other) {
    const NstReach old = *reach;
    *reach = nst_worse(old, other);
    return reach->life != old.life || reach->extent != old.extent;
}

static void revisit(Flow *flow, const NstLabel *block) {
    if (flow->facts[block->number].was_visited)
        ab_worklist_add(&flow->waiting, nst_node(block));
}

// `cells`, from the bottom, are the `count` that the current block sees or will see.
static void arrive(Flow *flow, const NstLabel *label, const NstReach *registers,
                   const NstCellState *cells, uint32_t count) {
    if (label->kind != NST_BLOCK)
        return;
    Facts *facts = &flow->facts[label->number];
    const uint32_t hidden = count - cells_seen(label);
    bool changed = false;
    NST_EACH_REGISTER (reg, label->type->inputs)
        changed |= worsen(&facts->registers[reg], nst_reach_as(nst_input_of(label->type, reg),
                                                               seen_above(registers[reg], hidden)));
    for (uint32_t i = hidden; i < count; i++) {
        NstCellState *cell = &facts->cells[i - hidden];
        changed |= (cells[i].unwritten & ~cell->unwritten) != 0;
        changed |= cells[i].is_exposed && !cell->is_exposed;
        changed |= worsen(&cell->contents.reach,
                          nst_reach_as(cell->type, seen_above(cells[i].contents.reach, hidden)));
        cell->unwritten |= cells[i].unwritten;
        cell->is_exposed |= cells[i].is_exposed;
    }
    if (changed)
        revisit(flow, label);
}

// Of `count` cells, those at heights from `first` up to `end` go out of sight. Code that sees them
// again takes them to be written, and may find any newer cell freed. Integers that are not written
// are zero.
static void require_settled(const NstWalk *walk, const NstCellState *cells, uint32_t count,
                            uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        if (cells[i].unwritten & cells[i].type->opaque_words)
            ab_nst_walk_fail(walk, "cell %u, of the type %s, may be read before it is written",
                             count - 1 - i, ab_nst_show(walk->program->shop.arena, cells[i].type));
        if (cells[i].contents.reach.life > NST_LIFE_CELL + i)
            ab_nst_walk_fail(walk, "cell %u holds a pointer that may outlive its cell",
                             count - 1 - i);
    }
}

// The life of a cell that a callee may hand back: one that it was given, or one that it leaves.
static NstLife life_handed_back(const NstWalk *walk, const NstTransfer *call,
                                const NstReach *registers, NstLife newest) {
    const NstLabel *callee = call->reference.label;
    const uint32_t hidden = walk->cells.count - cells_seen(callee);
    if (callee->effects.refers_to_cells && newest >= NST_LIFE_CELL + hidden)
        return newest;
    NstLife life = NST_LIFE_FOREIGN;
    NST_EACH_REGISTER (reg, call->code->inputs)
        life = AB_MAX(life, registers[reg].life);
    for (uint32_t i = hidden; i < walk->cells.count; i++)
        life = AB_MAX(life, walk->cells.items[i].contents.reach.life);
    // A cell that the callee saw may have been replaced by another, at any height.
    return life >= NST_LIFE_CELL + hidden ? newest : life;
}

// What the callee could not see is as it was.
static void come_back(Flow *flow, const NstTransfer *call, NstReach *registers) {
    const NstWalk *walk = &flow->walk;
    const NstLabel *callee = call->reference.label;
    const NstTypeRef stack = nst_stack_of(ab_nst_return_type(call->code));
    const uint32_t hidden = walk->cells.count - cells_seen(callee);
    const uint32_t count = nst_cell_count(stack);
    const NstReach handed = {life_handed_back(walk, call, registers, newest_life(stack)),
                             walk->least_extent};
    NST_EACH_REGISTER (reg, NST_ALL_REGISTERS & ~call->preserved) {
        registers[reg] = flow->facts[callee->number].results[reg];
        if (registers[reg].life == NST_LIFE_BELOW)
            registers[reg].life = handed.life;
    }

    flow->after_call.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        NstCellState cell = {.type = stack->parts[count - 1 - i], .is_exposed = true};
        if (i < hidden) {
            cell = walk->cells.items[i];
            if (cell.contents.reach.life >= NST_LIFE_CELL + hidden) // the callee may have freed it
                cell.contents.reach.life = NST_LIFE_OVER;
        } else {
            cell.contents.reach = settled(handed, i, cell.type);
        }
        AB_PUSH(walk->program->shop.arena, &flow->after_call, cell);
    }
    const NstLabel *next = call->returns_to;
    if (next->kind != NST_BLOCK || next->effects.returns)
        require_settled(walk, flow->after_call.items, count, 0,
                        next->kind == NST_BLOCK ? count - cells_seen(next) : count);
    arrive(flow, next, registers, flow->after_call.items, count);
}

// Whether it is a call whose return is followed here, and not assumed to bring the worst.
static bool comes_back(const NstTransfer *transfer) {
    const NstLabel *callee = transfer->reference.label;
    return callee && transfer->returns_to && !callee->effects.wanders;
}

// A block's results are those of the code that it goes on to, and the registers that this keeps.
static void add_results(Flow *flow, const NstLabel *block, const NstTransfer *transfer,
                        const NstReach *registers) {
    const NstLabel *next = transfer->returns_to ? transfer->returns_to : transfer->reference.label;
    const NstRegisters kept = transfer->returns_to ? 0 : transfer->preserved;
    bool changed = false;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++) {
        const bool is_final = !next || kept & nst_only(reg);
        NstReach result = is_final ? registers[reg] : flow->facts[next->number].results[reg];
        result.life = AB_MIN(result.life, NST_LIFE_BELOW);
        changed |= worsen(&flow->facts[block->number].results[reg], result);
    }
    if (!changed)
        return;
    const NstProgram *program = flow->walk.program;
    const Nodes before = ab_cfg_predecessors(&program->graph, nst_node(block));
    for (uint32_t i = 0; i < before.count; i++)
        if (before.items[i] != 0)
            revisit(flow, nst_label_at(program, before.items[i]));
}

static void leave(Flow *flow, const NstLabel *block, const NstTransfer *transfer) {
    NstWalk *walk = &flow->walk;
    const NstLabel *label = transfer->reference.label;
    const uint32_t count = walk->cells.count;
    const uint32_t hidden = count - (label ? cells_seen(label) : 0);
    walk->transfer = transfer;
    NstReach registers[NST_REGISTERS] = {0};
    NST_EACH_REGISTER (reg, transfer->code->inputs)
        registers[reg] = nst_reach_as(nst_input_of(transfer->code, reg), ab_nst_release(walk, reg));
    NST_EACH_REGISTER (reg, transfer->preserved) {
        registers[reg] = ab_nst_release(walk, reg);
        if (registers[reg].life >= NST_LIFE_CELL + hidden)
            ab_nst_walk_fail(
                walk, "%%r%u could outlive its cell, which the callee sees and may free", reg);
    }
    NstCellState *cells = walk->cells.items;
    for (uint32_t i = 0; i < count; i++)
        cells[i].contents = (NstPointee){ab_nst_reach(walk, cells[i].contents), walk->time, 0};

    if (!label || (label->effects.returns && !comes_back(transfer)))
        require_settled(walk, cells, count, 0, hidden);
    if (label && label->kind == NST_EXTERN)
        require_settled(walk, cells, count, hidden, count);
    add_results(flow, block, transfer, registers);
    if (label)
        arrive(flow, label, registers, cells, count);
    if (comes_back(transfer))
        come_back(flow, transfer, registers);
}

static void visit(Flow *flow, const NstLabel *block) {
    NstWalk *walk = &flow->walk;
    Facts *facts = &flow->facts[block->number];
    facts->was_visited = true;
    walk->program->shop.at = block->location;
    ab_nst_burn(&walk->program->shop, block->code.count + cells_seen(block));
    walk->time = 0;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++)
        walk->registers[reg] = (NstPointee){.reach = facts->registers[reg]};
    walk->cells.count = 0;
    for (uint32_t i = 0; i < cells_seen(block); i++)
        AB_PUSH(walk->program->shop.arena, &walk->cells, facts->cells[i]);
    ab_nst_walk(walk, block);
    for (uint32_t i = 0; i < block->transfer_count; i++)
        leave(flow, block, &block->transfers[i]);
}

static void assume(Facts *facts, const NstLabel *block, NstReach reach) {
    NST_EACH_REGISTER (reg, block->type->inputs)
        worsen(&facts->registers[reg], nst_reach_as(nst_input_of(block->type, reg), reach));
    for (uint32_t i = 0; i < cells_seen(block); i++) {
        worsen(&facts->cells[i].contents.reach, settled(reach, i, facts->cells[i].type));
        facts->cells[i].is_exposed |= reach.life >= NST_LIFE_CELL;
    }
}

// Any code may enter a block whose address is loose, with any pointers.
static void assume_worst(Flow *flow, const NstLabel *label, bool has_references) {
    if (label->kind != NST_BLOCK)
        return;
    const NstLife life = has_references ? newest_life(nst_stack_of(label->type)) : NST_LIFE_FOREIGN;
    assume(&flow->facts[label->number], label, (NstReach){life, flow->walk.least_extent});
}

static void start_block(Flow *flow, const NstLabel *block) {
    const NstProgram *program = flow->walk.program;
    const uint32_t count = cells_seen(block);
    Facts *facts = &flow->facts[block->number];
    facts->cells = AB_NEW_ARRAY(program->shop.arena, NstCellState, count);
    for (uint32_t i = 0; i < count; i++)
        facts->cells[i].type = nst_stack_of(block->type)->parts[count - 1 - i];
    // Only a narrow kernel entry tells data from other memory.
    if (!program->kernel.is_narrow || !block->is_used || block == program->start ||
        (block->faces_c && !program->start))
        assume(facts, block, (NstReach){NST_LIFE_FOREIGN, 0});
}

static void start(Flow *flow, const NstProgram *program) {
    const NstLabels labels = program->labels;
    bool has_references = false;
    NstReach smallest = {0};
    for (uint32_t i = 0; i < labels.count; i++) {
        const NstLabel *label = labels.items[i];
        if (label->kind == NST_BLOCK)
            start_block(flow, label);
        if (label->kind == NST_EXTERN) // it may hand back any cell
            for (uint32_t reg = 0; reg < NST_REGISTERS; reg++)
                flow->facts[i].results[reg].life = NST_LIFE_BELOW;
        if (label->is_used)
            worsen(&smallest, (NstReach){.extent = label->bytes.length});
        has_references |= label->effects.refers_to_cells;
    }
    worsen(&smallest, (NstReach){.extent = has_references ? NST_WORD : 0});
    flow->walk.least_extent = smallest.extent;
    for (uint32_t i = 0; i < labels.count; i++) {
        const NstLabel *label = labels.items[i];
        if (label->escapes)
            assume_worst(flow, label, has_references);
        if (label->transfer_count && label->transfers->returns_to && !comes_back(label->transfers))
            assume_worst(flow, label->transfers->returns_to, has_references);
    }
}

void ab_nst_check_cells(NstProgram *program) {
    Arena *arena = program->shop.arena;
    Flow flow = {
        .walk = {.program = program},
        .facts = AB_NEW_ARRAY(arena, Facts, program->labels.count),
        .waiting = ab_worklist_new(arena, &program->graph, FLOW_FORWARD),
    };
    start(&flow, program);
    for (uint32_t i = 0; i < program->labels.count; i++)
        if (program->labels.items[i]->kind == NST_BLOCK)
            visit(&flow, program->labels.items[i]);
    for (uint32_t node; (node = ab_worklist_take(&flow.waiting)) != NO_NODE;)
        visit(&flow, nst_label_at(program, node));
}
