// Turns files into source text, and offsets into lines and columns.
#include "base/source.h"

#include "base/file.h"
#include "base/guard.h"

#include <stdlib.h>

Source ab_source_of(const char *name, const char *text) {
    const bool has_byte_order_mark = text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf';
    return (Source){.name = name, .text = has_byte_order_mark ? text + 3 : text};
}

Source *ab_source_new(Arena *arena, const char *name, const char *text) {
    Source *source = AB_NEW(arena, Source);
    *source = ab_source_of(name, text);
    return source;
}

const Source *ab_source_read(Arena *arena, const char *path, size_t max_bytes) {
    return ab_source_from_file(arena, path, ab_file_read(arena, path, max_bytes));
}

const Source *ab_source_from_file(Arena *arena, const char *path, Text bytes) {
    const char *name = strcmp(path, "-") == 0 ? "<stdin>" : ab_text_copy(arena, ab_text(path));
    const Source *source = ab_source_new(arena, name, bytes.start);
    const char *zero = memchr(bytes.start, 0, bytes.length);
    if (zero)
        ab_fail_at((Location){source, zero},
                   "a NUL byte: this file is binary or UTF-16, and must be UTF-8 text");
    return source;
}

static const char *end_of_line(const char *line) {
    return line + strcspn(line, "\r\n");
}

// `# 12 "file.h"` says that the next line is line 12 of file.h.
static void follow_line_marker(const char *line, Position *position) {
    if (line[0] != '#' || line[1] != ' ' || line[2] < '0' || line[2] > '9')
        return;
    char *rest;
    position->line = (uint32_t)strtoul(line + 2, &rest, 10) - 1;
    if (rest[0] == ' ' && rest[1] == '"')
        position->file = (Text){rest + 2, (uint32_t)strcspn(rest + 2, "\"\r\n")};
}

Position ab_position_of(Location location) {
    Position position = {.file = ab_text(location.source->name), .line = 1};
    const char *line = location.source->text;
    const char *end = end_of_line(line);
    while (end < location.at) {
        if (location.source->preprocessed)
            follow_line_marker(line, &position);
        position.line++;
        line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
        end = end_of_line(line);
    }
    position.column = 1 + ab_utf8_count((Text){line, (uint32_t)(AB_MAX(location.at, line) - line)});
    position.line_text = (Text){line, (uint32_t)(end - line)};
    return position;
}
