// Reads little-endian numbers from bytes that may end too soon.
#ifndef ABIDE_BINARY_BYTES_H
#define ABIDE_BINARY_BYTES_H

#include "base/arena.h"

// `size` is 1 to 8.
static inline uint64_t ab_load_unsigned(const uint8_t *bytes, uint32_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static inline uint16_t ab_load16(const uint8_t *bytes) {
    return (uint16_t)ab_load_unsigned(bytes, 2);
}

static inline uint32_t ab_load32(const uint8_t *bytes) {
    return (uint32_t)ab_load_unsigned(bytes, 4);
}

// Reading past the end gives zeros and sets `overrun`, so one check serves a whole record.
typedef struct ByteReader {
    const uint8_t *next;
    const uint8_t *end;
    bool overrun;
} ByteReader;

static inline bool ab_skip_bytes(ByteReader *reader, uint64_t size) {
    const bool fits = size <= (uint64_t)(reader->end - reader->next);
    reader->next = fits ? reader->next + size : reader->end;
    reader->overrun |= !fits;
    return fits;
}

// Takes the next `size` bytes, as a reader of their own.
static inline ByteReader ab_take_bytes(ByteReader *reader, uint64_t size) {
    const uint8_t *start = reader->next;
    const bool fits = ab_skip_bytes(reader, size);
    return (ByteReader){start, reader->next, !fits};
}

static inline uint64_t ab_take_unsigned(ByteReader *reader, uint32_t size) {
    const uint8_t *start = reader->next;
    return ab_skip_bytes(reader, size) ? ab_load_unsigned(start, size) : 0;
}

static inline uint64_t ab_take_leb128(ByteReader *reader, bool is_signed) {
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = ab_take_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && shift < 57 ? (uint64_t)ab_signed_bits(value, shift + 7) : value;
    }
    reader->overrun = true;
    return 0;
}

#endif
