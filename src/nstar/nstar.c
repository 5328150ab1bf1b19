// Runs N*'s passes, and lays out a program's symbols and data.
#include "nstar/nstar.h"

#include "nstar/program.h"

static const Convention *convention_of_c(const NstOptions *options) {
    const Architecture *architecture = ab_nst_machine.emitter->architecture;
    const Convention *convention = options->convention;
    if (!convention) {
        convention = ab_convention_get(options->context, architecture->platform_convention);
        ab_convention_release_later(convention);
    }
    const Reg frame = convention->frame.pointer;
    if (convention->architecture != architecture || convention->return_kind != RETURN_ON_STACK ||
        frame == NO_REG || convention->roles[frame] != ROLE_PRESERVED)
        ab_fail_as(FAULT_USAGE, "N* needs a convention for C on %s, such as %s, and not %s",
                   architecture->name, architecture->platform_convention, convention->name);
    return convention;
}

const NstProgram *ab_nst_check(Arena *arena, const Source *source, const NstOptions *options) {
    NstProgram *program = AB_NEW(arena, NstProgram);
    program->shop.arena = arena;
    program->context = options->context;
    program->convention = convention_of_c(options);
    program->machine = &ab_nst_machine;
    program->name = source->name;
    ab_nst_read(program, source, options->folders, options->folder_count);
    ab_nst_find_c_functions(program);
    ab_nst_check_types(program);
    ab_nst_check_effects(program);
    ab_nst_check_cells(program);
    return program;
}

// Data is padded to whole words, so that a pointer to one kind of integer may pass for a pointer to
// any other.
static void place_data(Object *object, const NstLabel *label, uint32_t symbol) {
    Section *data = ab_object_section(object, SECTION_DATA);
    ab_object_begin(object, symbol, data, STT_OBJECT, NST_WORD);
    ab_sink_bytes(&data->sink, label->bytes.start, label->bytes.length);
    ab_object_end(object, symbol);
    ab_section_align(data, NST_WORD);
}

// An executable exports only its `entry`, or else the C library would call a block named `free`.
static Object *compile(const NstProgram *program, const NstLabel *entry) {
    Arena *arena = program->shop.arena;
    Object *object = ab_object_new(arena, program->machine->emitter);
    uint32_t *symbols = AB_NEW_ARRAY(arena, uint32_t, program->labels.count);
    for (uint32_t i = 0; i < program->labels.count; i++) {
        const NstLabel *label = program->labels.items[i];
        if (label->kind == NST_EXTERN && !label->is_used)
            continue;
        symbols[i] = ab_object_symbol(object, label->name);
        if (label->kind == NST_DATA)
            place_data(object, label, symbols[i]);
        else if (!entry || label == entry || label->kind == NST_EXTERN)
            ab_object_at(object, symbols[i])->binding = STB_GLOBAL;
    }
    program->machine->generate(program, object, symbols);
    ab_object_add_tables(object);
    return object;
}

Object *ab_nst_compile(const NstProgram *program) {
    return compile(program, NULL);
}

static Text link_alone(const NstProgram *program, Object *object) {
    for (uint32_t i = 0; i < program->labels.count; i++) {
        const NstLabel *label = program->labels.items[i];
        if (label->kind == NST_EXTERN && label->is_used)
            ab_fail_at(label->location,
                       "a program with _start has no library to take '%.*s' from; start at main",
                       AB_TEXT_ARGS(label->name));
    }
    return ab_object_as_executable(object, ab_object_symbol(object, program->start->name));
}

Text ab_nst_link(const NstProgram *program) {
    if (!program->start && !program->main)
        ab_fail("%s has no entry: an executable starts at the label _start or main", program->name);
    Object *object = compile(program, program->start ? program->start : program->main);
    if (program->start)
        return link_alone(program, object);
    ab_nst_check_main(program);
    return ab_link_executable(program->shop.arena, object->linking, ab_object_as_elf(object),
                              program->needs_low_addresses);
}
