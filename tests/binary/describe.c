// Prints what the library reads from a file, for the tests to compare with other tools.
//
//     describe MODE FILE
//
// Addresses are link-time ones in hexadecimal, and fields are separated by tabs.
#include "binary/debug.h"
#include "binary/translate.h"
#include "binary/unwind.h"
#include "il/build.h"
#include "il/text.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Subject {
    Arena *arena;
    const Binary *binary;
    const Convention *convention;
} Subject;

static const Program *program_of(const Subject *subject) {
    Program *program = ab_program_find(subject->binary, WITHOUT_HANDLERS, NULL);
    ab_defer(ab_program_free, program);
    return program;
}

static uint64_t shown(const Subject *subject, Address address) {
    return ab_link_address(subject->binary, address);
}

static void print_header(const Subject *subject) {
    static const char *const kinds[] = {"object", "executable", "library"};
    printf("%s\t%s\t%s\n", subject->binary->name, kinds[subject->binary->kind],
           subject->binary->convention_name);
}

static void print_traits(const Routine *routine) {
    printf("%s%s%s%s%s", routine->is_external ? " external" : "",
           routine->is_global ? " global" : "", routine->is_address_taken ? " taken" : "",
           routine->noreturn ? " noreturn" : "", routine->is_process_entry ? " start" : "");
    for (uint32_t i = 0; i < routine->tables.count; i++)
        printf(" table%" PRIu32, routine->tables.items[i].targets.count);
}

static void print_routines(const Subject *subject) {
    const Program *program = program_of(subject);
    for (uint32_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        printf("%" PRIx64 "\t%s\t", shown(subject, routine->entry),
               routine->symbol ? routine->symbol->name : "");
        print_traits(routine);
        putchar('\t');
        for (uint32_t j = 0; j < routine->callees.count; j++) {
            const Routine *callee = &program->routines.items[routine->callees.items[j]];
            printf(" %s", callee->symbol ? callee->symbol->name : "?");
        }
        putchar('\t');
        if (routine->problem)
            printf("%s at %" PRIx64, routine->problem, shown(subject, routine->problem_at));
        putchar('\n');
    }
}

static void print_instruction(const Subject *subject, Address address) {
    Buffer text = {.arena = subject->arena};
    ab_disassemble(&text, subject->binary, address);
    printf("%" PRIx64 "\t%s\n", shown(subject, address), ab_buffer_string(&text));
    ab_arena_reset(subject->arena);
}

// The instructions that routines reach.
static void print_code(const Subject *subject) {
    const Program *program = program_of(subject);
    for (uint32_t i = 0; i < program->defined_count; i++)
        for (uint32_t j = 0; j < program->routines.items[i].instruction_count; j++)
            print_instruction(subject, program->routines.items[i].instructions[j].address);
}

// Every word of code, for a processor whose instructions have one size.
static void print_words(const Subject *subject) {
    for (uint32_t i = 0; i < subject->binary->sections.count; i++) {
        const BinarySection *section = &subject->binary->sections.items[i];
        for (uint32_t offset = 0; ab_section_is_code(section) && offset < section->size;
             offset += subject->binary->decoder->code_align)
            print_instruction(subject, section->address + offset);
    }
}

static void translate_all(const Subject *subject, TranslateOptions options, bool verifies,
                          bool prints) {
    const Program *program = program_of(subject);
    Arena *arena = ab_temporary_arena();
    IlModule *module = ab_il_module_new(subject->arena, subject->convention);
    Translator *translator = ab_translator_new(subject->arena, program, module, options);
    uint64_t count = 0;
    for (uint32_t i = 0; i < program->defined_count; i++) {
        const IlFunction *function = ab_translate(translator, arena, i);
        Buffer text = {.arena = arena};
        if (prints)
            ab_il_print_function(&text, function);
        fputs(ab_buffer_string(&text), stdout);
        if (verifies)
            ab_il_verify_function(arena, function);
        count += function->instrs.count;
        ab_arena_reset(arena);
    }
    printf("# %" PRIu32 " routines, %" PRIu64 " instructions\n", program->defined_count, count);
}

static void print_il(const Subject *subject) {
    translate_all(subject, (TranslateOptions){.names_addresses = true}, true, true);
}

static void verify_il(const Subject *subject) {
    translate_all(subject, (TranslateOptions){.names_addresses = true}, true, false);
}

// What the analyses ask of this layer, to be timed.
static void count_il(const Subject *subject) {
    translate_all(subject, (TranslateOptions){.is_coarse = true}, false, false);
}

static const char *register_name(const Subject *subject, Reg reg) {
    return reg == NO_REG ? "ra" : subject->binary->architecture->registers[reg].name;
}

static void print_row(const Subject *subject, const FrameRow *row) {
    printf("%" PRIx64 "\t", shown(subject, row->start));
    if (row->cfa_kind == CFA_REGISTER)
        printf("%s%+" PRId32, register_name(subject, row->cfa_register), row->cfa_offset);
    else
        printf("exp");
    for (uint32_t i = 0; i < row->saved_count; i++)
        if (row->saved[i].kind == SAVED_IN_FRAME)
            printf("\t%s=c%+" PRId32, register_name(subject, row->saved[i].reg),
                   row->saved[i].offset);
    putchar('\n');
}

static void print_unwind(const Subject *subject) {
    for (uint32_t i = 0; i < subject->binary->unwind_ranges.count; i++) {
        const FrameRows rows = ab_frame_rows(subject->arena, subject->binary,
                                             &subject->binary->unwind_ranges.items[i]);
        if (rows.problem)
            puts(rows.problem);
        for (uint32_t j = 0; j < rows.rows.count; j++)
            print_row(subject, &rows.rows.items[j]);
    }
}

static void print_prototype(const Subject *subject, const DebugFunction *function) {
    Buffer text = {.arena = subject->arena};
    const Type type = {ABIDE_KIND_FUNCTION, .prototype = function->prototype};
    if (function->prototype)
        ab_type_spell(&text, &type, function->name);
    printf("%s%s", function->noreturn ? "_Noreturn " : "", ab_buffer_string(&text));
}

static void print_debug(const Subject *subject) {
    const Program *program = program_of(subject);
    DebugInfo *debug = ab_debug_open(subject->binary);
    ab_defer(ab_debug_close, debug);
    for (uint32_t i = 0; i < program->defined_count; i++) {
        const Address entry = program->routines.items[i].entry;
        const DebugFunction *function =
            ab_debug_function(debug, &subject->convention->model, entry);
        const SourceLine line = ab_debug_line(debug, entry);
        printf("%" PRIx64 "\t%s\t%s:%" PRIu32 "\t", shown(subject, entry),
               function && function->name ? function->name : "", line.file ? line.file : "",
               line.line);
        if (function)
            print_prototype(subject, function);
        putchar('\n');
    }
}

static void describe(const BinaryFile *file, uint32_t index, abide_context *context,
                     const char *mode) {
    static const struct {
        const char *name;
        void (*print)(const Subject *);
    } modes[] = {
        {"header", print_header}, {"routines", print_routines},
        {"code", print_code},     {"words", print_words},
        {"il", print_il},         {"verify", verify_il},
        {"count", count_il},      {"unwind", print_unwind},
        {"debug", print_debug},
    };
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Binary *binary = ab_binary_open(file, index);
    ab_defer(ab_binary_close, binary);
    const Subject subject = {ab_temporary_arena(), binary,
                             ab_convention_get(context, binary->convention_name)};
    for (size_t i = 0; i < AB_COUNT(modes); i++)
        if (strcmp(mode, modes[i].name) == 0)
            modes[i].print(&subject);
    ab_guard_leave(&guard);
}

static void free_context(void *context) {
    abide_context_free(context);
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    abide_context *context = abide_context_new();
    Guard guard;
    if (AB_FAILED(&guard)) {
        fprintf(stderr, "%s\n", ab_diagnostics_text());
        return 2;
    }
    ab_defer(free_context, context);
    BinaryFile *file = ab_binary_file_open(arguments[2]);
    ab_defer(ab_binary_file_close, file);
    for (uint32_t i = 0; i < ab_binary_count(file); i++)
        describe(file, i, context, arguments[1]);
    ab_guard_leave(&guard);
    return 0;
}
