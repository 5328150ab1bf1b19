// An instruction on packed vectors, while it is translated.
#ifndef ABIDE_ARCH_X86_64_DECODE_PACKED_H
#define ABIDE_ARCH_X86_64_DECODE_PACKED_H

#include "arch/x86_64/decode/decoded.h"

typedef struct Packed {
    X64Translation *x;
    Translation *t;
    uint32_t bytes; // of the destination
    uint32_t immediate;
} Packed;

static inline Vector ab_packed_first(const Packed *p) {
    return ab_x64_read_vector(p->x, ab_x64_sources(p->x->decoded).first);
}

static inline Vector ab_packed_second(const Packed *p) {
    return ab_x64_read_vector(p->x, ab_x64_sources(p->x->decoded).second);
}

static inline bool ab_packed_give(const Packed *p, Vector value) {
    ab_x64_give_vector(p->x, value);
    return true;
}

// Of an instruction with one source and an immediate.
static inline Vector ab_packed_only(const Packed *p) {
    const DecodedOperand *operands = p->x->decoded->operands;
    return ab_x64_read_vector(p->x, operands[operands[1].what != X64_IMMEDIATE]);
}

// As ab_x64_translate_packed.
bool ab_x64_translate_shuffle(const Packed *p);

#endif
