// Finds what a routine does that its translation leaves out.
#include "lift/subject.h"

#include "binary/sorted.h"
#include "il/build.h"

// An opaque operation stands for the code that is left out, so that the rest is never compiled.
static void mark_incomplete(IlFunction *function, const char *missing) {
    const IlInstr jump = *ab_il_last(function, 0);
    IlBuilder b = {.function = function};
    ab_il_start(&b, 0);
    ab_il_opaque(&b, ab_text(missing), 0, (IlRefs){0}, (IlRefs){0});
    ab_il_append(&b, jump);
}

uint32_t ab_stray_label_owner(const Subject *subject, IlConstant constant) {
    enum { PAGE_BYTES = 4096 }; // code may make an address from that of its page
    const Program *program = subject->program;
    const BinarySection *section = ab_symbol_section(subject->translator, constant.symbol);
    if (!section || !ab_section_is_code(section) || program->defined_count == 0)
        return NO_PROCEDURE;
    const Address address = ab_constant_address(subject->translator, constant);
    const uint32_t before = ab_count_up_to(&program->routines.items->entry, sizeof(Routine),
                                           program->defined_count, address);
    return before && address % PAGE_BYTES ? before - 1 : NO_PROCEDURE;
}

// A computed goto whose targets were not found looks like a tail call through a pointer.
static bool may_jump_within(const Subject *subject, const IlFunction *function,
                            uint32_t procedure) {
    bool has_label = subject->procedures[procedure].has_stray_label;
    for (uint32_t i = 0; i < function->constants.count; i++)
        has_label |= ab_stray_label_owner(subject, function->constants.items[i]) == procedure;
    for (uint32_t block = 0; block < function->blocks.count && has_label; block++) {
        const IlInstr *jump = ab_il_last(function, block);
        if (jump->op == IL_TAILCALL && !ab_il_is_constant(ab_il_uses(function, jump).items[0]))
            return true;
    }
    return false;
}

static bool has_thread_data(const Binary *binary) {
    for (uint32_t i = 0; i < binary->sections.count; i++)
        if (binary->sections.items[i].is_thread_local)
            return true;
    for (uint32_t i = 0; i < binary->relocations.count; i++)
        if (binary->relocations.items[i].kind == FIELD_THREAD)
            return true;
    return false;
}

void ab_prepare_omissions(Subject *subject) {
    const Binary *binary = subject->program->binary;
    subject->is_for_output = true;
    subject->has_thread_offsets = binary->kind != BINARY_RELOCATABLE && has_thread_data(binary);
    ab_find_stray_labels(subject);
}

static bool reaches_thread_data(const Subject *subject, const IlFunction *function) {
    const Decoder *decoder = subject->program->binary->decoder;
    for (uint32_t i = 0; i < function->instrs.count; i++) {
        const IlRefs uses = ab_il_uses(function, &function->instrs.items[i]);
        for (uint32_t j = 0; j < uses.count; j++) {
            const IlRef use = uses.items[j];
            const uint32_t symbol = ab_il_symbol_of(function, use);
            if (symbol
                    ? ab_text_is(ab_il_symbol_at(subject->module, symbol)->name, "__tls_get_addr")
                    : ab_il_is_global(use) &&
                          decoder->variable(ab_il_index(use)).role == MACHINE_THREAD_POINTER)
                return true;
        }
    }
    return false;
}

// An executable's copy of an import's data may start where an array of its own ends.
static bool is_ambiguous(const Binary *binary, Address address) {
    enum { START_UP_BYTES = 16 }; // of data that the C library adds, which has no array
    const BinaryRelocation *copy = ab_relocation_in(binary, address, address + 1);
    const BinarySection *before = ab_section_at(binary, address - 1);
    return copy && copy->kind == FIELD_COPY && before && before->size > START_UP_BYTES &&
           before->address + before->size == address;
}

// gcc's start-up code has an empty table there, and takes no other address than that of its two
// ends.
static bool takes_ambiguous_address(const Binary *binary, const Routine *routine) {
    uint32_t ambiguous = 0, others = 0;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (instruction->marks & MARK_TAKES_ADDRESS)
            ++*(is_ambiguous(binary, instruction->reference) ? &ambiguous : &others);
    }
    return ambiguous == 1 || (ambiguous > 1 && others > 0);
}

static const char *omission_of(const Subject *subject, const IlFunction *function,
                               uint32_t procedure) {
    const Routine *routine = &subject->program->routines.items[procedure];
    if (routine->problem || may_jump_within(subject, function, procedure))
        return "code that could not be followed";
    if (routine->has_handlers)
        return "exception handlers";
    if (subject->is_for_output && routine->is_resolver)
        return "a choice of function by the loader";
    if (subject->has_thread_offsets && reaches_thread_data(subject, function))
        return "thread-local data that the linker has placed";
    if (subject->is_for_output && takes_ambiguous_address(subject->program->binary, routine))
        return "an address that is both imported data and the end of an array";
    return NULL;
}

void ab_mark_omissions(const Subject *subject, IlFunction *function, uint32_t procedure) {
    const char *missing = omission_of(subject, function, procedure);
    if (missing)
        mark_incomplete(function, missing);
}
