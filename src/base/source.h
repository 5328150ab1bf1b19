// Source text, and positions in it.
#ifndef ABIDE_BASE_SOURCE_H
#define ABIDE_BASE_SOURCE_H

#include "base/text.h"

typedef struct Source {
    const char *name;
    const char *text;  // terminated, with no byte-order mark
    bool preprocessed; // lines such as `# 12 "file.h"` say where the text came from
} Source;

// A zeroed Location is nowhere.
typedef struct Location {
    const Source *source;
    const char *at;
} Location;

typedef struct Position {
    Text file;
    uint32_t line;   // from 1
    uint32_t column; // from 1, in characters
    Text line_text;
} Position;

enum { MAX_SOURCE_BYTES = 1 << 30 };

// Both refer to `name` and `text` without copying them.
Source ab_source_of(const char *name, const char *text);
Source *ab_source_new(Arena *arena, const char *name, const char *text);

// Reads a text file; the path "-" is standard input. Fails on one that is not text.
const Source *ab_source_read(Arena *arena, const char *path, size_t max_bytes);

// The same for a file that ab_file_read has already read.
const Source *ab_source_from_file(Arena *arena, const char *path, Text bytes);

// Takes time in proportion to the offset: meant for diagnostics.
Position ab_position_of(Location location);

#endif
