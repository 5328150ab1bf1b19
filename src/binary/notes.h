// What Abide's own compiler has noted in a file of the conventions that it used: see
// ab_object_note_convention.
#ifndef ABIDE_BINARY_NOTES_H
#define ABIDE_BINARY_NOTES_H

#include "base/table.h"
#include "binary/program.h"

typedef struct ConventionNote {
    const Convention *own;
    const Convention *calls; // of those that it makes through pointers
} ConventionNote;

// All zero for a file without notes.
typedef struct ConventionNotes {
    const Convention *platform; // that of whatever another compiler made
    const Convention *usual;    // the first default that is not the platform's, or else that
    Table by_symbol;
    AB_ARRAY(const Convention *) held; // each that a note may name
} ConventionNotes;

// `given` (optional) is the user's convention. It stands for a noted file of the same name or, if
// there is none, for the default. No file is read. Release the notes even if this fails.
void ab_read_convention_notes(ConventionNotes *notes, Arena *arena, abide_context *context,
                              const Binary *binary, const Convention *given);

// Suits ab_defer.
void ab_release_convention_notes(void *object);

// NULL if there is none.
const ConventionNote *ab_symbol_note(const ConventionNotes *notes, const char *symbol);

// Also for a routine that has no note. The file has some.
ConventionNote ab_routine_note(const ConventionNotes *notes, const Binary *binary,
                               const Routine *routine);

// The convention that an ELF file of this machine notes for a symbol, or NULL. It reads nothing
// else of the file. The reference lasts until the innermost guard is left.
const Convention *ab_convention_noted_in(abide_context *context, const char *path,
                                         const char *symbol);

#endif
