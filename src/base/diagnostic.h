// The diagnostics printer. Messages collect in a buffer that belongs to the thread, where
// abide_error() and the command find them. Nothing here allocates or fails.
#ifndef ABIDE_BASE_DIAGNOSTIC_H
#define ABIDE_BASE_DIAGNOSTIC_H

#include "base/source.h"

// Who is at fault, which decides the command's status.
typedef enum Fault {
    FAULT_NONE,
    FAULT_INPUT,  // the text or file that was given
    FAULT_USAGE,  // the call: an unknown name or option, a missing argument
    FAULT_SYSTEM, // an unreadable file, no memory
} Fault;

// Records an error in the input, and goes on. Control characters in the message are made harmless.
void ab_report(Location location, const char *format, ...) AB_PRINTF(2, 3);
void ab_vreport(Fault fault, Location location, const char *format, va_list arguments)
    AB_PRINTF(3, 0);

// Adds a note to the last error: with its own line and caret, or indented if it has no location.
void ab_note(Location location, const char *format, ...) AB_PRINTF(2, 3);

// For a public function that was given NULL, most likely by a call that failed. Keeps that call's
// message or, if another has succeeded since, quotes it.
void ab_report_missing(const char *what);

// Everything recorded, with no final newline.
const char *ab_diagnostics_text(void);
Fault ab_diagnostics_fault(void);
void ab_diagnostics_clear(void);

// The first error that is recorded, for a report in another form. Its source must still be there.
typedef struct Diagnostic {
    Location location;
    Text message;
} Diagnostic;

Diagnostic ab_diagnostics_first(void);

// For a command: `program` leads the messages that have no location.
void ab_diagnostics_style(const char *program, bool colour);

#endif
