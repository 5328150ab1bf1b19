// Prints `file:line:column: error: message`, the line, and a caret.
#include "base/diagnostic.h"

#include "abide.h"

#include <stdio.h>

enum {
    CAPACITY = 4096,
    MAX_MESSAGE = 700,
    ROOM_FOR_ONE = 1200, // further errors are dropped once less than this is free
    EXCERPT_BEFORE = 80, // of a long line, only the bytes near the caret are shown
    EXCERPT_AFTER = 60,
};

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

typedef struct Diagnostics {
    uint32_t length;
    Fault fault;
    bool dropping;
    bool colour;
    const char *program;
    Diagnostic first;
    char text[CAPACITY]; // once cleared, it still holds the last failure
} Diagnostics;

static _Thread_local Diagnostics diagnostics;

static void put(const char *string) {
    const size_t length = strnlen(string, CAPACITY - 1 - diagnostics.length);
    memcpy(diagnostics.text + diagnostics.length, string, length);
    diagnostics.length += (uint32_t)length;
    diagnostics.text[diagnostics.length] = '\0';
}

static void put_colour(const char *escape) {
    if (diagnostics.colour)
        put(escape);
}

static void put_in_colour(const char *string, const char *colour) {
    put_colour(colour);
    put(string);
    put_colour(PLAIN);
}

// Returns the number of columns written.
static uint32_t put_harmless(const char *start, const char *end) {
    uint32_t columns = 0;
    while (start < end) {
        char shown[5];
        const bool is_tab = *start == '\t';
        start += ab_show_character(is_tab ? " " : start, shown);
        put(shown);
        columns += shown[0] == '\\' ? (uint32_t)strlen(shown) : 1;
    }
    return columns;
}

static void put_excerpt(Text line, const char *at) {
    const char *start = line.start;
    const char *end = line.start + line.length;
    at = AB_MAX(at, start);
    uint32_t columns = 0;
    put("\n  ");
    if (at - start > EXCERPT_BEFORE) {
        start = at - EXCERPT_BEFORE;
        while (start < at && ab_utf8_continues(*start))
            start++;
        put("...");
        columns = 3;
    }
    columns += put_harmless(start, at);
    put_harmless(at, at + AB_MIN(end - at, EXCERPT_AFTER));
    put(end - at > EXCERPT_AFTER ? "...\n  " : "\n  ");
    while (columns--)
        put(" ");
    put_in_colour("^", GREEN);
}

// Returns the message's own part of the text.
AB_PRINTF(4, 0)
static Text put_diagnostic(Location location, const char *label, const char *colour,
                           const char *format, va_list arguments) {
    char message[MAX_MESSAGE];
    Position position = {0};
    if (location.source) {
        position = ab_position_of(location);
        (void)snprintf(message, sizeof message, "%.*s:%u:%u: ", AB_TEXT_ARGS(position.file),
                       position.line, position.column);
        put_colour(BOLD);
        put_harmless(message, message + strlen(message));
    }
    if (location.source || diagnostics.program)
        put_in_colour(label, colour);
    (void)vsnprintf(message, sizeof message, format, arguments);
    const uint32_t start = diagnostics.length;
    put_harmless(message, message + strlen(message));
    const Text shown = {diagnostics.text + start, diagnostics.length - start};
    if (location.source)
        put_excerpt(position.line_text, location.at);
    return shown;
}

void ab_vreport(Fault fault, Location location, const char *format, va_list arguments) {
    diagnostics.fault = AB_MAX(diagnostics.fault, fault);
    if (diagnostics.dropping)
        return;
    const bool is_first = diagnostics.length == 0;
    if (!is_first)
        put("\n");
    diagnostics.dropping = CAPACITY - diagnostics.length < ROOM_FOR_ONE;
    if (diagnostics.dropping) {
        put("further errors are not shown");
        return;
    }
    if (!location.source && diagnostics.program) {
        put(diagnostics.program);
        put(": ");
    }
    const Text message = put_diagnostic(location, "error: ", RED, format, arguments);
    if (is_first)
        diagnostics.first = (Diagnostic){location, message};
}

void ab_report(Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, location, format, arguments);
    va_end(arguments);
}

void ab_note(Location location, const char *format, ...) {
    if (diagnostics.dropping)
        return;
    put(location.source ? "\n" : "\n  ");
    va_list arguments;
    va_start(arguments, format);
    put_diagnostic(location, location.source ? "note: " : "", CYAN, format, arguments);
    va_end(arguments);
}

void ab_report_missing(const char *what) {
    if (diagnostics.fault != FAULT_NONE)
        return;
    char earlier[MAX_MESSAGE];
    (void)snprintf(earlier, sizeof earlier, "%.*s", (int)strcspn(diagnostics.text, "\n"),
                   diagnostics.text);
    ab_report((Location){0}, "%s is NULL", what);
    if (*earlier)
        ab_note((Location){0}, "this thread's last failure was: %s", earlier);
}

const char *ab_diagnostics_text(void) {
    return diagnostics.length ? diagnostics.text : "";
}

Fault ab_diagnostics_fault(void) {
    return diagnostics.fault;
}

void ab_diagnostics_clear(void) {
    diagnostics.length = 0;
    diagnostics.fault = FAULT_NONE;
    diagnostics.dropping = false;
}

Diagnostic ab_diagnostics_first(void) {
    return diagnostics.first;
}

void ab_diagnostics_style(const char *program, bool colour) {
    diagnostics.program = program;
    diagnostics.colour = colour;
}

const char *abide_error(void) {
    return ab_diagnostics_text();
}
