// abide build: compiles a file.
#include "cli/verbs.h"

#include "base/file.h"
#include "cli/heap.h"
#include "cli/listing.h"
#include "cli/nstar.h"
#include "lower/compile.h"

typedef enum Emit { EMIT_OBJECT, EMIT_EXECUTABLE, EMIT_ASM, EMIT_REGISTERS } Emit;
static const char *const emit_names[] = {"object", "executable", "asm", "registers"};

static Text build_il(const Command *command, const char *path, const Convention *convention,
                     Emit emit) {
    const Target *target = ab_target_of(convention);
    cli_prepare_heap();
    Arena *arena = command->arena;
    IlModule *module =
        cli_read_module(command, convention, ab_source_read(arena, path, MAX_SOURCE_BYTES));
    switch (emit) {
    case EMIT_OBJECT: return ab_compile(arena, module, PRODUCT_OBJECT);
    case EMIT_EXECUTABLE: return ab_compile(arena, module, PRODUCT_EXECUTABLE);
    case EMIT_REGISTERS: return ab_compile_to_registers(arena, module);
    default:
        return target->write ? ab_compile(arena, module, PRODUCT_ASSEMBLY)
                             : cli_listing(ab_compile_to_object(arena, module, false));
    }
}

static Text build_nstar(const Command *command, const NstProgram *program, Emit emit) {
    switch (emit) {
    case EMIT_OBJECT: return ab_object_as_elf(ab_nst_compile(program));
    case EMIT_EXECUTABLE: return ab_nst_link(program);
    case EMIT_ASM: return cli_listing(ab_nst_compile(program));
    default: cli_fail_usage(command, "only IL has a register form");
    }
}

static int run(Command *command) {
    const char *convention_name = NULL;
    const char *emitted = NULL;
    const char *output = NULL;
    Words folders = {0};
    const Option options[] = {
        {"--convention", 'c', .value = &convention_name},
        {"--emit", .value = &emitted},
        {"--output", 'o', .value = &output},
        {"--include", 'I', .values = &folders},
        {0},
    };
    const Words files = cli_parse(command, options);
    if (files.count != 1)
        cli_fail_usage(command, "give one file to compile, or - for standard input");
    const Emit emit = (Emit)cli_form_to_emit(command, emitted, emit_names, AB_COUNT(emit_names));
    const bool is_text = emit == EMIT_ASM || emit == EMIT_REGISTERS;
    if (!output && !is_text)
        cli_fail_usage(command, "-o must name the output");
    const char *path = files.items[0];
    const Text bytes =
        ab_nst_is_path(path)
            ? build_nstar(command, cli_check_nstar(command, path, convention_name, folders), emit)
            : build_il(command, path, cli_convention(command, convention_name), emit);
    ab_file_replace(output ? output : "-", bytes,
                    emit == EMIT_EXECUTABLE ? FILE_EXECUTABLE : FILE_PLAIN);
    return STATUS_SUCCESS;
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "of the functions that have no mark; it decides the processor"},
    {"--emit object", "an ELF object (the default)"},
    {"--emit executable", "a program, linked with libc and libm by $CC or cc"},
    {"--emit asm", "text for the assembler"},
    {"--emit registers", "the lowered program, as IL in register form"},
    {"-o, --output OUT", "- is standard output, where text goes by default"},
    {"-I, --include FOLDER", "where to look for what a .nst file includes"},
    {NULL, "FILE is .ssa, .air or .nst, or - for IL on standard input."},
    {0},
};

const Verb verb_build = {
    .name = "build",
    .summary = "Compile IL under any convention, or typed assembly",
    .usage = "[-c CONV] [--emit object|executable|asm|registers] [-I FOLDER]... -o OUT FILE",
    .rows = rows,
    .example = "abide build -c x86_64-ms-abi -o fib.o fib.ssa",
    .run = run,
};
