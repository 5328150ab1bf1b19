// The members of an archive, like objects that are given together, are checked one by one but are
// meant to be linked. Assembly in one may count on what a function in another leaves alone, or may
// save registers on its behalf. So each leaves notes, and those with errors are checked again in
// the light of all of them.
#include "check/checker.h"

static Neighbour *neighbour_named(Neighbourhood *all, const char *name) {
    const TableEntry *entry = ab_table_find(&all->by_name, ab_text(name));
    if (entry)
        return entry->object;
    Neighbour *added = AB_NEW(all->arena, Neighbour);
    ab_table_insert(all->arena, &all->by_name, ab_text(ab_text_copy(all->arena, ab_text(name))),
                    NULL)
        ->object = added;
    return added;
}

static void note_definition(const Examination *exam, const BinarySymbol *symbol, uint32_t index) {
    const Subject *subject = &exam->subjects[index];
    Neighbour *neighbour = neighbour_named(exam->neighbours, symbol->name);
    const bool is_certain =
        !symbol->is_weak && !ab_routine_of(exam, index)->is_resolver && !neighbour->definitions;
    neighbour->definitions = is_certain ? 1 : 2;
    neighbour->changed = subject->summary.changed;
    neighbour->is_private =
        subject->standing == STANDING_HELPER || ab_reads_on_entry(&subject->breaches, NO_VARIABLE);
    neighbour->ignores_stack =
        symbol->is_hidden && !subject->summary.uses_stack && !subject->summary.needs_alignment;
}

void ab_note_neighbours(const Examination *exam) {
    const Binary *binary = exam->binary;
    for (uint32_t i = 0; i < binary->symbols.count; i++) {
        const BinarySymbol *symbol = &binary->symbols.items[i];
        const uint32_t index = symbol->is_global || symbol->is_import
                                   ? ab_routine_at(exam->program, symbol->address)
                                   : NO_ROUTINE;
        if (index < exam->program->defined_count)
            note_definition(exam, symbol, index);
        else if (index == NO_ROUTINE && symbol->kind == BINARY_FUNCTION && symbol->is_global &&
                 !symbol->is_import)
            *neighbour_named(exam->neighbours, symbol->name) =
                (Neighbour){.definitions = 1, .is_label = true};
        else if (index != NO_ROUTINE)
            ab_add_caller(&neighbour_named(exam->neighbours, symbol->name)->saves,
                          &exam->subjects[index].saves.variables);
    }
}

void ab_recall_neighbours(Examination *exam) {
    for (uint32_t i = 0; i < exam->program->routines.count; i++) {
        const Routine *routine = ab_routine_of(exam, i);
        const TableEntry *entry =
            routine->symbol && (routine->is_global || routine->is_external)
                ? ab_table_find(&exam->neighbours->by_name, ab_text(routine->symbol->name))
                : NULL;
        const Neighbour *neighbour = entry ? entry->pointer : NULL;
        if (neighbour && neighbour->definitions == 1)
            exam->subjects[i].neighbour = neighbour;
    }
}
