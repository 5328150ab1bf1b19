// Whether the instructions that were found for a routine are all code, and all of its code.
#include "check/checker.h"

// Odd instructions count only where no symbol vouches for the routine or a table's end was
// inferred.
const MachineInstruction *ab_sign_of_data(const Routine *routine) {
    bool is_doubtful = !routine->symbol;
    for (uint32_t i = 0; i < routine->tables.count; i++)
        is_doubtful |= !routine->tables.items[i].is_bounded;
    for (uint32_t i = 0; (is_doubtful || routine->problem) && i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (instruction->flow == FLOW_INVALID ||
            (instruction->marks & MARK_UNLIKELY && instruction->flow != FLOW_TRAP))
            return instruction;
    }
    return NULL;
}

static bool is_in_table(const Routine *routine, Address address) {
    for (uint32_t i = 0; i < routine->tables.count; i++)
        if (address >= routine->tables.items[i].bytes.start &&
            address < routine->tables.items[i].bytes.end)
            return true;
    return false;
}

// Microsoft's C++ tables are not read, so the code at which a `catch` block resumes is a gap in its
// function.
Address ab_code_of_unread_handler(const Examination *exam, const Routine *routine) {
    const Binary *binary = exam->binary;
    const UnwindRange *range =
        routine->has_handlers && !binary->elf ? ab_unwind_range_at(binary, routine->entry) : NULL;
    if (!range || !range->has_handlers)
        return NO_ADDRESS;
    for (uint32_t i = 0; i < routine->instruction_count; i++)
        if (routine->instructions[i].marks & MARK_MAY_THROW)
            return NO_ADDRESS;
    for (Address at = routine->entry; at < range->end && !is_in_table(routine, at);) {
        const MachineInstruction *reached = ab_instruction_at(routine, at);
        const MachineInstruction found = reached ? *reached : ab_decode_at(binary, at);
        if (found.flow == FLOW_INVALID ||
            (!reached && ab_routine_at(exam->program, at) != NO_ROUTINE))
            break;
        if (!reached && !(found.marks & MARK_PADDING) && found.flow != FLOW_TRAP)
            return at;
        at += found.length;
    }
    return NO_ADDRESS;
}
