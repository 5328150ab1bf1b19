// Vector registers as lanes of 64 bits, and floating-point numbers as the bits in them.
#ifndef ABIDE_BINARY_VECTORS_H
#define ABIDE_BINARY_VECTORS_H

#include "binary/translation.h"

enum { MAX_LANES = 8 };

typedef struct Vector {
    IlRef lanes[MAX_LANES];
} Vector;

Vector ab_zero_vector(void);

// The lanes that start at variable `first`.
Vector ab_vector_at(uint32_t first);

// Assigns `count` lanes from variable `first`, all at once.
void ab_set_vector(Translation *t, uint32_t first, uint32_t count, Vector value);

// `size` is 1, 2, 4 or a multiple of 8. The rest of a loaded vector is zero.
Vector ab_load_vector(Translation *t, IlRef address, uint32_t size);
void ab_store_vector(Translation *t, IlRef address, uint32_t size, const Vector *value);

// Element `index` of those that have `size` bytes. Any other bits of the result mean nothing.
static inline IlRef ab_element(Translation *t, const Vector *vector, uint32_t size,
                               uint32_t index) {
    return ab_bytes_of(t, vector->lanes[index * size / 8], index * size % 8);
}

static inline void ab_put_element(Translation *t, Vector *vector, uint32_t size, uint32_t index,
                                  IlRef value) {
    IlRef *lane = &vector->lanes[index * size / 8];
    *lane = ab_insert_bytes(t, *lane, index * size % 8, size, value);
}

// The bits of `x` where `mask` is set, and those of `y` elsewhere.
static inline IlRef ab_blend(Translation *t, IlRef mask, IlRef x, IlRef y) {
    return ab_binary_op(t, IL_XOR, IL_L, y,
                        ab_binary_op(t, IL_AND, IL_L, mask, ab_binary_op(t, IL_XOR, IL_L, x, y)));
}

// Every element is the low `size` bytes of `value`.
Vector ab_broadcast(Translation *t, IlRef value, uint32_t size);

// Between a number of `size` bytes, 4 or 8, and its bits.
static inline IlRef ab_float_of(Translation *t, IlRef bits, uint32_t size) {
    return ab_unary_op(t, IL_CAST, ab_float_class(size), bits);
}

static inline IlRef ab_bits_of(Translation *t, IlRef number, uint32_t size) {
    return ab_unary_op(t, IL_CAST, ab_integer_class(size), number);
}

IlRef ab_float_constant(Translation *t, double value, uint32_t size);

// The bits of the floating-point number nearest to an integer.
IlRef ab_integer_to_float(Translation *t, IlRef value, uint32_t from_size, bool is_signed,
                          uint32_t to_size);

// From the bits of one precision to those of the other.
IlRef ab_convert_precision(Translation *t, IlRef bits, uint32_t to_size);

// Rounds `number` towards zero. The result means nothing if it does not fit.
IlRef ab_truncate_float(Translation *t, IlRef number, uint32_t from_size, bool is_signed,
                        uint32_t to_size);

// The first four are in the order in which x86-64 numbers them.
typedef enum Rounding {
    ROUND_TO_EVEN,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_ZERO,
    ROUND_HALF_AWAY
} Rounding;

// From the bits of a number to those of a whole one.
IlRef ab_round_float(Translation *t, IlRef bits, uint32_t size, Rounding rounding);

typedef enum ElementKind { ON_UNSIGNED, ON_SIGNED, ON_FLOATS } ElementKind;

// What may be done to elements, besides an IlOp. The first four are for integers of up to 4 bytes.
enum {
    ELEMENT_SATURATED_SUM = IL_OP_COUNT,
    ELEMENT_SATURATED_DIFFERENCE,
    ELEMENT_HALF_SUM,
    ELEMENT_ROUNDED_HALF_SUM,
    ELEMENT_DISTANCE, // the absolute difference
    ELEMENT_OP_COUNT,
};

// What is done to each pair of elements. A comparison gives all ones or zero.
typedef struct ElementOp {
    uint8_t op;
    uint8_t size;
    ElementKind kind;
    bool chooses; // gives the first if the comparison holds, and otherwise the second
} ElementOp;

// Takes and gives bits.
IlRef ab_apply_to_element(Translation *t, ElementOp op, IlRef x, IlRef y);
Vector ab_apply_to_vectors(Translation *t, ElementOp op, const Vector *x, const Vector *y,
                           uint32_t bytes);

// The nearest number to a signed `l` that an element of `size` bytes, at most 4, can hold.
IlRef ab_saturate(Translation *t, IlRef value, uint32_t size, bool is_signed);

// Shifts an element by `count` bits, an unsigned `l` that may be as many as it has, or more.
IlRef ab_shift_element(Translation *t, IlOp op, uint32_t size, IlRef x, IlRef count);

// Shifts each element by `count` bits, which may be as many as it has, or more.
Vector ab_shift_vector(Translation *t, IlOp op, const Vector *x, uint32_t size, uint32_t count,
                       uint32_t bytes);

// Extends `count` elements of `x`, from element `first`.
Vector ab_widen_vector(Translation *t, const Vector *x, uint32_t first, uint32_t count,
                       uint32_t from_size, uint32_t to_size, bool is_signed);

// Byte `index` of `count` lanes, where the `w` index is within them.
IlRef ab_look_up_byte(Translation *t, const IlRef *lanes, uint32_t count, IlRef index);

// The 8 bytes from byte `offset` of `count` lanes, with zeros outside them.
IlRef ab_lane_at_byte(Translation *t, const IlRef *lanes, int32_t count, int32_t offset);

#endif
