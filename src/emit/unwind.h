// Unwind rows as DWARF call-frame information, in the form of an .eh_frame section.
#ifndef ABIDE_EMIT_UNWIND_H
#define ABIDE_EMIT_UNWIND_H

#include "emit/emitter.h"

// Writes a common entry, for functions that the processor's call instruction enters, and returns
// its offset. Their entries locate them by a 32-bit relative address or, if not `is_relative`, by a
// whole one. `out` has the code's emitter.
uint32_t ab_unwind_common(Sink *out, bool is_relative);

// Writes the instructions for `rows`, starting from the code's offset `start`. Returns the offset
// that they reach.
uint32_t ab_unwind_program(Sink *out, const UnwindRow *rows, uint32_t count, uint32_t start);

// Writes an instruction that moves on by `distance` bytes of code.
void ab_unwind_advance(Sink *out, uint32_t distance);

// The same instruction, for a distance below 64.
static inline uint8_t ab_unwind_short_advance(uint32_t distance) {
    return (uint8_t)(0x40 | distance);
}

// Writes the entry of the function at offsets `start` to `end` from `symbol`, under a relative
// common entry.
void ab_unwind_function(Sink *out, uint32_t common, uint32_t symbol, uint32_t start, uint32_t end,
                        const UnwindRow *rows, uint32_t count);

// The compiler's runtime, through which exceptions and backtraces find a table, has no header for
// these. It is given the room for its record, since it does not check that it can allocate any.
typedef struct UnwinderRecord {
    void *words[16];
} UnwinderRecord;

void ab_unwind_register(const void *table, UnwinderRecord *record) __asm__("__register_frame_info");
void *ab_unwind_deregister(const void *table) __asm__("__deregister_frame_info");

#endif
