// Slices of text, and buffers in which text or bytes are built.
#ifndef ABIDE_BASE_TEXT_H
#define ABIDE_BASE_TEXT_H

#include "base/arena.h"

#include <stdarg.h>
#include <strings.h>

// Not terminated. Print one with `"%.*s", AB_TEXT_ARGS(text)`.
typedef struct Text {
    const char *start;
    uint32_t length;
} Text;

#define AB_TEXT_ARGS(text) (int)(text).length, (text).start

static inline Text ab_text(const char *string) {
    return (Text){string, (uint32_t)strlen(string)};
}

// In either case, as on Windows. `extension` starts with its dot.
static inline bool ab_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static inline bool ab_has_prefix(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ab_text_equal(Text a, Text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool ab_text_is(Text text, const char *string) {
    const size_t length = strlen(string);
    return text.length == length && memcmp(text.start, string, length) == 0;
}

// What follows the first `skipped` bytes, which must be there.
static inline Text ab_text_from(Text text, uint32_t skipped) {
    return (Text){text.start + skipped, text.length - skipped};
}

// Each removes that part of `*text`, if it is there.
static inline bool ab_text_take_prefix(Text *text, const char *prefix) {
    const uint32_t length = (uint32_t)strlen(prefix);
    if (text->length < length || memcmp(text->start, prefix, length) != 0)
        return false;
    *text = ab_text_from(*text, length);
    return true;
}

static inline bool ab_text_take_suffix(Text *text, const char *suffix) {
    const uint32_t length = (uint32_t)strlen(suffix);
    if (text->length < length || !ab_text_is(ab_text_from(*text, text->length - length), suffix))
        return false;
    text->length -= length;
    return true;
}

// A word that tells apart texts of one length, up to 8 bytes. Its reads overlap, to save a loop.
static inline uint64_t ab_short_text_bits(const char *start, uint32_t length) {
    const uint8_t *bytes = (const uint8_t *)start;
    if (length < 4) {
        if (length == 0)
            return 0;
        return (uint64_t)bytes[0] << 16 | (uint64_t)bytes[length / 2] << 8 | bytes[length - 1];
    }
    uint32_t low, high;
    memcpy(&low, bytes, 4);
    memcpy(&high, bytes + length - 4, 4);
    return (uint64_t)high << 32 | low;
}

static inline uint32_t ab_text_hash(Text text) {
    uint64_t hash = text.length;
    for (; text.length > 8; text.start += 8, text.length -= 8)
        hash = ab_hash_mix(hash, ab_short_text_bits(text.start, 8));
    // Twice, so that the last bytes reach the low bits.
    return (uint32_t)ab_hash_mix(ab_hash_mix(hash, ab_short_text_bits(text.start, text.length)), 0);
}

// Terminated copies.
char *ab_text_copy(Arena *arena, Text text);
char *ab_format(Arena *arena, const char *format, ...) AB_PRINTF(2, 3);
char *ab_vformat(Arena *arena, const char *format, va_list arguments) AB_PRINTF(2, 0);

// Whether a byte of UTF-8 is any but the first of its character.
static inline bool ab_utf8_continues(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

// The number of characters.
uint32_t ab_utf8_count(Text text);

// The length of the UTF-8 character at the start of the terminated string `bytes`, which is stored
// in `code_point`; 0 if the bytes are not UTF-8.
uint32_t ab_utf8_decode(const char *bytes, uint32_t *code_point);

// Writes the first character of `bytes` to `out` so that a terminal shows it and does not obey it:
// controls and stray bytes become \xNN. Returns how many bytes of `bytes` were used.
uint32_t ab_show_character(const char *bytes, char out[5]);

// A copy of `string` that is safe to show on a terminal.
char *ab_printable(Arena *arena, const char *string);

// Start one as `Buffer buffer = {.arena = arena}`.
typedef struct Buffer {
    Arena *arena;
    char *items;
    uint32_t count;
    uint32_t capacity;
} Buffer;

static inline void ab_append(Buffer *buffer, const void *bytes, size_t size) {
    if (size == 0)
        return;
    AB_RESERVE(buffer->arena, buffer, size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += (uint32_t)size;
}

static inline void ab_append_string(Buffer *buffer, const char *string) {
    ab_append(buffer, string, strlen(string));
}

void ab_append_format(Buffer *buffer, const char *format, ...) AB_PRINTF(2, 3);
void ab_append_vformat(Buffer *buffer, const char *format, va_list arguments) AB_PRINTF(2, 0);

// The contents, terminated. Valid until the next append.
char *ab_buffer_string(Buffer *buffer);

#endif
