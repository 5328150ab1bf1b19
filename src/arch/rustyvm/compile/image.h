// A program that has been laid out in memory, from which an image or a listing is written.
#ifndef ABIDE_ARCH_RUSTYVM_COMPILE_IMAGE_H
#define ABIDE_ARCH_RUSTYVM_COMPILE_IMAGE_H

#include "arch/rustyvm/compile/lines.h"

typedef struct RvmLayout {
    Arena *arena;
    Object *object;
    // The finished lines. A label with a symbol starts a function; the others are numbered through.
    Sink code;
    uint32_t label_count;
    uint64_t *label_addresses;
    uint64_t *symbol_addresses;

    uint64_t data_start;
    Buffer data;
} RvmLayout;

static inline RvmLines rvm_all_lines(const RvmLayout *layout) {
    return ab_rvm_lines_in(&layout->code, 0, layout->code.count);
}

// A line that is no label, with its addresses filled in.
RvmInstruction ab_rvm_instruction_of(const RvmLayout *layout, const RvmLine *line);

Text ab_rvm_listing(const RvmLayout *layout);

#endif
