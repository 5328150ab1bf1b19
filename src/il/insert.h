// Adding instructions to blocks that are complete. Each block that gains some moves to the end of
// the function's array.
#ifndef ABIDE_IL_INSERT_H
#define ABIDE_IL_INSERT_H

#include "il/cfg.h"

// Instructions that wait to be put at one end of their blocks.
typedef struct IlInsertions {
    AB_ARRAY(IlInstr) instrs;
    AB_ARRAY(CfgEdge) places; // a block, and an index in `instrs`
} IlInsertions;

void ab_il_insert_later(Arena *scratch, IlInsertions *insertions, uint32_t block, IlInstr instr);

typedef enum IlBlockEnd { IL_AT_START, IL_BEFORE_JUMP } IlBlockEnd;

void ab_il_insert_all(Arena *scratch, IlFunction *function, const IlInsertions *insertions,
                      IlBlockEnd end);

#endif
