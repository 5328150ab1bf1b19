// Whole files.
#ifndef ABIDE_BASE_FILE_H
#define ABIDE_BASE_FILE_H

#include "base/text.h"

// The bytes of a file, followed by a zero; the path "-" is standard input.
Text ab_file_read(Arena *arena, const char *path, size_t max_bytes);

// The same for an open descriptor, which stays open. `name` is for messages.
Text ab_descriptor_read(Arena *arena, int descriptor, const char *name, size_t max_bytes);

// Closes it when the innermost guard is left.
void ab_close_later(int descriptor);

typedef enum FileMode { FILE_PLAIN, FILE_EXECUTABLE } FileMode;

// Writes a file all at once: after a failure, what was there is as it was. The path "-" is standard
// output. A device or a pipe is written in place, and a symbolic link is followed.
void ab_file_replace(const char *path, Text bytes, FileMode mode);

// A path that ends in `name`, in a new private folder. Both go when the innermost guard is left.
const char *ab_temporary_file(Arena *arena, const char *name);

#endif
