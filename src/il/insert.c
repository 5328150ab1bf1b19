// Collects instructions, and then moves each block once.
#include "il/insert.h"

void ab_il_insert_later(Arena *scratch, IlInsertions *insertions, uint32_t block, IlInstr instr) {
    AB_PUSH(scratch, &insertions->places, (CfgEdge){block, insertions->instrs.count});
    AB_PUSH(scratch, &insertions->instrs, instr);
}

void ab_il_insert_all(Arena *scratch, IlFunction *function, const IlInsertions *insertions,
                      IlBlockEnd end) {
    if (insertions->instrs.count == 0)
        return;
    const Adjacency by_block = ab_adjacency_of(scratch, function->blocks.count,
                                               insertions->places.items, insertions->places.count);
    for (uint32_t index = 0; index < function->blocks.count; index++) {
        const Nodes added = ab_cfg_neighbours(&by_block, index);
        if (added.count == 0)
            continue;
        IlBlock *block = &function->blocks.items[index];
        AB_RESERVE(function->arena, &function->instrs, block->count + added.count);
        const IlInstr *old = ab_il_first(function, index);
        IlInstr *moved = function->instrs.items + function->instrs.count;
        const uint32_t before = end == IL_BEFORE_JUMP ? block->count - 1 : 0;
        memcpy(moved, old, before * sizeof(IlInstr));
        for (uint32_t i = 0; i < added.count; i++)
            moved[before + i] = insertions->instrs.items[added.items[i]];
        memcpy(moved + before + added.count, old + before,
               (block->count - before) * sizeof(IlInstr));
        block->first = function->instrs.count;
        block->count += added.count;
        function->instrs.count += block->count;
    }
}
