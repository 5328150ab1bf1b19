// JSON's punctuation and numbers. Jansson escapes the strings.
#include "cli/stream.h"

#include "base/guard.h"

#include <jansson.h>
#include <stdio.h>

static void add_character(Stream *json, char character) {
    AB_PUSH(json->text.arena, &json->text, character);
}

static void add_quoted(Stream *json, const char *word) {
    add_character(json, '"');
    ab_append_string(&json->text, word);
    add_character(json, '"');
}

static void begin_item(Stream *json, const char *key) {
    if (json->needs_comma)
        add_character(json, ',');
    if (json->needs_comma || json->needs_line)
        add_character(json, json->needs_line ? '\n' : ' ');
    json->needs_comma = true;
    json->needs_line = false;
    if (key) {
        add_quoted(json, key);
        ab_append_string(&json->text, ": ");
    }
}

static void add_digits(Stream *json, uint64_t number) {
    if (number >= 10)
        add_digits(json, number / 10);
    add_character(json, (char)('0' + number % 10));
}

void stream_open(Stream *json, const char *key, char bracket) {
    begin_item(json, key);
    add_character(json, bracket);
    json->needs_comma = false;
}

void stream_close(Stream *json, char bracket) {
    add_character(json, bracket);
    json->needs_comma = true;
}

void stream_number(Stream *json, const char *key, int64_t number) {
    begin_item(json, key);
    if (number < 0)
        add_character(json, '-');
    add_digits(json, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void stream_address(Stream *json, const char *key, uint64_t address) {
    begin_item(json, key);
    add_digits(json, address);
}

void stream_bool(Stream *json, const char *key, bool truth) {
    begin_item(json, key);
    ab_append_string(&json->text, truth ? "true" : "false");
}

void stream_word(Stream *json, const char *key, const char *word) {
    begin_item(json, key);
    add_quoted(json, word);
}

void stream_text(Stream *json, const char *key, const char *text) {
    enum { LONGEST_ESCAPE = 6 };
    Buffer *out = &json->text;
    begin_item(json, key);
    const size_t room = sizeof "null" + LONGEST_ESCAPE * (text ? strlen(text) : 0);
    AB_RESERVE(out->arena, out, room);
    json_t *string = text ? json_string(text) : json_null();
    if (!string)
        string = json_string(ab_printable(out->arena, text));
    const size_t size = json_dumpb(string, out->items + out->count, room, JSON_ENCODE_ANY);
    json_decref(string);
    if (size == 0)
        ab_fail_for_memory();
    out->count += (uint32_t)size;
}

void stream_name(Stream *json, const char *key, const char *name) {
    stream_text(json, key, name ? ab_printable(json->text.arena, name) : NULL);
}

void stream_flush(Stream *json) {
    if (json->text.count)
        (void)fwrite(json->text.items, 1, json->text.count, stdout); // main reports a failed write
    json->text.count = 0;
}

void stream_finish(Stream *json) {
    add_character(json, '\n');
    stream_flush(json);
}
