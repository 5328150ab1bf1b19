// abide build: compiles a file.
#include "cli/verbs.h"

#include "base/file.h"
#include "cli/heap.h"
#include "cli/listing.h"
#include "cli/nstar.h"
#include "il/text.h"
#include "lift/convert.h"
#include "lower/compile.h"

typedef struct Form {
    const char *name;
    Product product;
    bool is_registers;
} Form;

static Form form_named(const Command *command, const char *name) {
    static const Form forms[] = {
        {"object", PRODUCT_OBJECT, false},
        {"executable", PRODUCT_EXECUTABLE, false},
        {"asm", PRODUCT_ASSEMBLY, false},
        {"registers", .is_registers = true},
    };
    for (size_t i = 0; i < AB_COUNT(forms); i++)
        if (strcmp(name, forms[i].name) == 0)
            return forms[i];
    cli_fail_usage(command, "cannot emit '%s'; there are object, executable, asm and registers",
                   name);
}

static Text build_il(const Command *command, const char *path, const Convention *convention,
                     Form form) {
    const Target *target = ab_target_of(convention);
    cli_prepare_heap();
    Arena *arena = command->arena;
    IlModule *module =
        ab_il_module_read(arena, convention, ab_source_read(arena, path, MAX_SOURCE_BYTES));
    ab_ensure_parameter_form(module);
    ab_keep_untouched_results(module);
    if (form.product == PRODUCT_ASSEMBLY && !target->write)
        return cli_listing(ab_compile_to_object(arena, module, false));
    return form.is_registers ? ab_compile_to_registers(arena, module)
                             : ab_compile(arena, module, form.product);
}

static Text build_nstar(const Command *command, const NstProgram *program, Form form) {
    if (form.is_registers)
        cli_fail_usage(command, "only IL has a register form");
    if (form.product == PRODUCT_EXECUTABLE)
        return ab_nst_link(program);
    Object *object = ab_nst_compile(program);
    return form.product == PRODUCT_ASSEMBLY ? cli_listing(object) : ab_object_as_elf(object);
}

static int run(Command *command) {
    const char *convention_name = NULL;
    const char *emit = NULL;
    const char *output = NULL;
    Words folders = {0};
    const Option options[] = {
        {"--convention", 'c', .value = &convention_name},
        {"--emit", .value = &emit},
        {"--output", 'o', .value = &output},
        {"--include", 'I', .values = &folders},
        {0},
    };
    const Words files = cli_parse(command, options, 0);
    if (files.count != 1)
        cli_fail_usage(command, "give one file to compile, or - for standard input");
    const Form form = form_named(command, emit ? emit : "object");
    const bool is_text = form.is_registers || form.product == PRODUCT_ASSEMBLY;
    if (!output && !is_text)
        cli_fail_usage(command, "-o must name the output");
    const char *path = files.items[0];
    const Text bytes =
        ab_nst_is_path(path)
            ? build_nstar(command, cli_check_nstar(command, path, convention_name, folders), form)
            : build_il(command, path, cli_convention(command, convention_name), form);
    ab_file_replace(output ? output : "-", bytes, !is_text && form.product == PRODUCT_EXECUTABLE);
    return 0;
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
