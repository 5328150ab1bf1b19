// Formatting, UTF-8, and safe display of text.
#include "base/text.h"

#include <stdio.h>

char *ab_text_copy(Arena *arena, Text text) {
    char *copy = ab_alloc_raw(arena, (size_t)text.length + 1);
    if (text.length)
        memcpy(copy, text.start, text.length);
    copy[text.length] = '\0';
    return copy;
}

char *ab_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = ab_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *ab_vformat(Arena *arena, const char *format, va_list arguments) {
    Buffer buffer = {.arena = arena};
    ab_append_vformat(&buffer, format, arguments);
    return ab_buffer_string(&buffer);
}

uint32_t ab_utf8_count(Text text) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < text.length; i++)
        count += !ab_utf8_continues(text.start[i]);
    return count;
}

uint32_t ab_utf8_decode(const char *bytes, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t)bytes[0];
    *code_point = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead > 0xf4)
        return 0;
    const uint32_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    uint32_t value = lead & (0x7fU >> length);
    for (uint32_t i = 1; i < length; i++) {
        if (!ab_utf8_continues(bytes[i]))
            return 0;
        value = value << 6 | ((uint8_t)bytes[i] & 0x3f);
    }
    *code_point = value;
    const bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < smallest[length] || value > 0x10ffff || surrogate ? 0 : length;
}

uint32_t ab_show_character(const char *bytes, char out[5]) {
    uint32_t code_point;
    const uint32_t length = ab_utf8_decode(bytes, &code_point);
    if (length == 0 || code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0)) {
        (void)snprintf(out, 5, "\\x%02x", (uint8_t)bytes[0]);
        return 1;
    }
    memcpy(out, bytes, length);
    out[length] = '\0';
    return length;
}

char *ab_printable(Arena *arena, const char *string) {
    Buffer buffer = {.arena = arena};
    uint32_t plain = 0;
    while (string[plain] >= ' ' && string[plain] <= '~')
        plain++;
    ab_append(&buffer, string, plain);
    for (string += plain; *string;) {
        char shown[5];
        string += ab_show_character(string, shown);
        ab_append_string(&buffer, shown);
    }
    return ab_buffer_string(&buffer);
}

void ab_append_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_append_vformat(buffer, format, arguments);
    va_end(arguments);
}

void ab_append_vformat(Buffer *buffer, const char *format, va_list arguments) {
    for (size_t room = 32;;) {
        AB_RESERVE(buffer->arena, buffer, room);
        room = buffer->capacity - buffer->count;
        va_list copy;
        va_copy(copy, arguments);
        const size_t length = (size_t)vsnprintf(buffer->items + buffer->count, room, format, copy);
        va_end(copy);
        if (length < room) {
            buffer->count += (uint32_t)length;
            return;
        }
        room = AB_MIN(length, UINT32_MAX) + 1;
    }
}

char *ab_buffer_string(Buffer *buffer) {
    AB_PUSH(buffer->arena, buffer, '\0');
    buffer->count--;
    return buffer->items;
}
