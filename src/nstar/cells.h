// What the types do not say about the stack: which cells have been written, and what a
// pointer may point to. cells.c follows that through a block, and cells_flow.c from block to block.
//
// Two rules keep it small. A pointer is followed exactly only while it stays in the registers of
// one block; its cell is *exposed* once it goes further, and must by then be safe to read. And an
// exposed cell takes no pointer to a newer cell, so what is loaded through a pointer lives at least
// as long as that pointer.
#ifndef ABIDE_NSTAR_CELLS_H
#define ABIDE_NSTAR_CELLS_H

#include "nstar/program.h"

// The shortest-lived thing that a value may point to. More is worse.
typedef uint32_t NstLife;
enum {
    NST_LIFE_DATA,             // the program's own data, or nothing
    NST_LIFE_FOREIGN,          // memory from C or the kernel
    NST_LIFE_BELOW,            // a cell that this block can neither see nor free
    NST_LIFE_CELL,             // plus the cell's height: how many cells the block sees under it
    NST_LIFE_OVER = INT32_MAX, // a cell that has been freed
};

// The worst of all that a value may point to. The size of foreign memory is taken on trust.
typedef struct NstReach {
    NstLife life;
    uint32_t extent; // the bytes in the smallest data or cell, or 0 if it points to neither
} NstReach;

static inline NstReach nst_worse(NstReach a, NstReach b) {
    // Taking 1 away makes an extent of 0, which sets no bound, the largest.
    return (NstReach){AB_MAX(a.life, b.life), AB_MIN(a.extent - 1, b.extent - 1) + 1};
}

// As much of `reach` as a value of `type` can have. Code may be foreign, but it is never freed.
static inline NstReach nst_reach_as(NstTypeRef type, NstReach reach) {
    if (type->may_point)
        return reach;
    return (NstReach){type->is_integral ? NST_LIFE_DATA : AB_MIN(reach.life, NST_LIFE_FOREIGN), 0};
}

typedef struct NstPointee {
    NstReach reach;
    uint32_t time;       // when that was so; a cell that is newer than this is another cell
    uint32_t exact_cell; // 1 + the height of the cell that it is known to point to, or 0
} NstPointee;

typedef struct NstCellState {
    uint64_t unwritten; // a bit for each word
    NstTypeRef type;
    NstPointee contents;
    uint32_t time; // when it was allocated
    bool is_exposed;
} NstCellState;

typedef struct NstWalk {
    NstProgram *program;
    uint32_t least_extent; // that any pointer can have
    const NstLabel *block;
    const NstInstruction *current;
    const NstTransfer *transfer; // by which the block is being left, or NULL
    uint32_t time;               // how many instructions have been followed
    NstPointee registers[NST_REGISTERS];
    AB_ARRAY(NstCellState) cells; // from the bottom
} NstWalk;

// Follows a block's instructions up to the terminal one.
void ab_nst_walk(NstWalk *walk, const NstLabel *block);

// Fails at the current instruction, and shows its contexts.
_Noreturn void ab_nst_walk_fail(const NstWalk *walk, const char *format, ...) AB_PRINTF(2, 3);

// Its life is NST_LIFE_OVER if the cell has been freed.
NstReach ab_nst_reach(const NstWalk *walk, NstPointee value);

// The reach of what is in `reg`, which goes where it cannot be followed exactly.
NstReach ab_nst_release(NstWalk *walk, uint32_t reg);

#endif
