// Writes JSON as it goes, for output that has an item for each function: building a tree first
// takes ten times as long as the work that it reports.
#ifndef ABIDE_CLI_STREAM_H
#define ABIDE_CLI_STREAM_H

#include "base/text.h"

// Start one as `Stream json = {.text.arena = arena}`.
typedef struct Stream {
    Buffer text;
    bool needs_comma;
    bool needs_line; // the next item starts one
} Stream;

// Each adds a member of an object or, if `key` is NULL, an element of an array.
void stream_open(Stream *json, const char *key, char bracket);
void stream_number(Stream *json, const char *key, int64_t number);
void stream_address(Stream *json, const char *key, uint64_t address);
void stream_bool(Stream *json, const char *key, bool truth);

// A string of Abide's own, such as a register's name, which needs no escapes.
void stream_word(Stream *json, const char *key, const char *word);

// A string of the user's, or null. JSON holds only Unicode, so other bytes are spelt as \xNN.
void stream_text(Stream *json, const char *key, const char *text);

// A name from a binary, or null. It is any bytes, and is spelt as it would be on a terminal.
void stream_name(Stream *json, const char *key, const char *name);

void stream_close(Stream *json, char bracket);

// Moves what has been written to standard output.
void stream_flush(Stream *json);

// The same at the end of a document, which ends its line.
void stream_finish(Stream *json);

#endif
