// abide call: calls a function of a shared library, or the kernel, through a stub.
#include "cli/call.h"

#include "binary/notes.h"
#include "cli/prototypes.h"
#include "cli/verbs.h"
#include "convention/signature.h"
#include "convention/system_calls.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *argument_name(Arena *arena, const Prototype *declared, uint32_t index) {
    const char *name =
        index < declared->count && declared->param_names ? declared->param_names[index] : NULL;
    return name ? name : ab_format(arena, "argument %u", index + 1);
}

// The types of any variable arguments, as they are written. Their words lose their casts.
static TypeList variable_types(const Command *command, const CallReader *reader,
                               const Function *function, Words words) {
    const Prototype *declared = function->type->prototype;
    if (words.count < declared->count || (words.count > declared->count && !declared->variadic))
        cli_fail_usage(command, "%s takes %s%zu argument%s, not %u", function->name,
                       declared->variadic ? "at least " : "", declared->count,
                       declared->count == 1 ? "" : "s", words.count);
    TypeList types = {0};
    for (uint32_t i = (uint32_t)declared->count; i < words.count; i++)
        AB_PUSH(
            reader->arena, &types,
            call_infer_type(reader, argument_name(reader->arena, declared, i), &words.items[i]));
    return types;
}

static abide_stub stub_for(Arena *arena, const Convention *convention, const Function *function,
                           TypeList variable) {
    TypeList promoted = {0};
    for (uint32_t i = 0; i < variable.count; i++)
        AB_PUSH(arena, &promoted, ab_promoted_type(&convention->model, variable.items[i]));
    const Prototype call = ab_prototype_with_varargs(arena, function->type->prototype, promoted);
    const abide_stub stub = abide_stub_get(ab_signature_new(arena, convention, &call, function));
    if (!stub)
        ab_fail_again();
    return stub;
}

static void **read_arguments(CallReader *reader, const Prototype *declared, TypeList variable,
                             Words words) {
    void **args = AB_NEW_ARRAY(reader->arena, void *, words.count);
    uint32_t next = 0;
    for (; next < declared->count; next++)
        args[next] = call_read(reader, argument_name(reader->arena, declared, next),
                               declared->params[next], words.items[next]);
    for (uint32_t i = 0; i < variable.count; i++, next++)
        args[next] = call_read_promoted(reader, argument_name(reader->arena, declared, next),
                                        variable.items[i], words.items[next]);
    return args;
}

static uintptr_t system_call_number(const Command *command, const Convention *convention,
                                    const char *word, const Function *function) {
    enum { NUMBERS_IN_USE = 1024 };
    if (strcmp(word, "kernel") == 0) {
        for (uintptr_t number = 0; number < NUMBERS_IN_USE; number++) {
            const char *name = ab_system_call(convention->architecture, number).name;
            if (name && strcmp(name, function->name) == 0)
                return number;
        }
        ab_fail_at(function->location, "no system call is known as '%s'; give its number",
                   function->name);
    }
    char *end;
    const uintptr_t number = strtoul(word, &end, 0);
    if (*word < '0' || *word > '9' || *end)
        cli_fail_usage(command, "under %s, LIBRARY is the call's number or `kernel`",
                       convention->name);
    return number;
}

static bool is_variable(const void *address) {
    Dl_info info;
    void *symbol = NULL;
    return dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) && symbol &&
           ELF64_ST_TYPE(((const Elf64_Sym *)symbol)->st_info) == STT_OBJECT;
}

// The library stays loaded, since the result may point into it.
static uintptr_t find_function(CallReader *reader, const char *library, const Function *function) {
    if (!*function->symbol)
        ab_fail_at(function->location, "give the function its name");
    reader->library = dlopen(library, RTLD_NOW);
    if (!reader->library && !strchr(library, '/') && access(library, F_OK) == 0)
        ab_fail_as(FAULT_SYSTEM, "%s; for the one in this folder, say ./%s", dlerror(), library);
    if (!reader->library)
        ab_fail_as(FAULT_SYSTEM, "%s%s", dlerror(),
                   strchr(library, '/') ? "" : "; give a path, or a whole name such as libm.so.6");
    const void *address = dlsym(reader->library, function->symbol);
    if (!address)
        ab_fail_at(function->location, "%s has no function '%s'", library, function->symbol);
    if (is_variable(address))
        ab_fail_at(function->location, "'%s' is a variable, not a function", function->symbol);
    return (uintptr_t)address;
}

// What `abide build` has noted in the library that has the function, or NULL.
static const Convention *noted_convention(const Command *command, uintptr_t address,
                                          const Function *function) {
    Dl_info info;
    return dladdr((const void *)address, &info) && info.dli_fname
               ? ab_convention_noted_in(command->context, info.dli_fname, function->symbol)
               : NULL;
}

// A string that is the whole result is printed as it is, for scripts, except on a terminal.
static void print_result(Arena *arena, const Type *type, const void *bytes) {
    Buffer text = {.arena = arena};
    if (type->kind == ABIDE_KIND_VOID)
        return;
    const char *string =
        type->kind == ABIDE_KIND_POINTER && call_is_string(type) ? *(char *const *)bytes : NULL;
    if (string)
        ab_append_string(&text, isatty(STDOUT_FILENO) ? ab_printable(arena, string) : string);
    else
        call_print(&text, type, bytes);
    puts(ab_buffer_string(&text));
}

static void print_outputs(const CallReader *reader) {
    fflush(stdout);
    for (uint32_t i = 0; i < reader->outputs.count; i++) {
        const Output *output = &reader->outputs.items[i];
        Buffer text = {.arena = reader->arena};
        call_print(&text, output->type, output->bytes);
        fprintf(stderr, "%s = %s\n", output->name, ab_buffer_string(&text));
    }
}

static int run(Command *command) {
    const char *convention_name = NULL, *header = NULL;
    const Option options[] = {
        {"--convention", 'c', .value = &convention_name}, {"--header", .value = &header}, {0}};
    const Words operands = cli_parse_leading(command, options, 2);
    if (operands.count < 2)
        cli_fail_usage(command, "give a library and a function");
    const Words words = {.items = operands.items + 2, .count = operands.count - 2};
    const Convention *convention = cli_convention(command, convention_name);
    Arena *arena = command->arena;
    CallReader reader = {.arena = arena, .model = &convention->model};
    const Function *function =
        cli_read_prototype(command, convention, header, operands.items[1], &reader.scope);
    const uintptr_t target =
        convention->return_kind == RETURN_FROM_KERNEL
            ? system_call_number(command, convention, operands.items[0], function)
            : find_function(&reader, operands.items[0], function);
    const Convention *noted = convention_name ? NULL : noted_convention(command, target, function);
    if (noted && noted != convention) {
        convention = noted;
        reader.model = &convention->model;
        function =
            cli_read_prototype(command, convention, header, operands.items[1], &reader.scope);
    }

    const Prototype *declared = function->type->prototype;
    const TypeList variable = variable_types(command, &reader, function, words);
    const abide_stub stub = stub_for(arena, convention, function, variable);
    void **args = read_arguments(&reader, declared, variable, words);
    void *result = call_allocate(arena, declared->result);
    stub((abide_fn)target, result, args);
    print_result(arena, declared->result, result);
    print_outputs(&reader);
    return STATUS_SUCCESS;
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "a name, `host` or an .abi file; under a system-call convention, "
                              "LIBRARY is the call's number, or `kernel`"},
    {"--header FILE", "read the function's declaration from a header"},
    {NULL, "Arguments:"},
    {"-7  0x1f  'a'  2.5", "numbers, as in C"},
    {"text  \"a\\tb\"  NULL", "strings; in double quotes, with C's escapes"},
    {"{1, 2.5}  {.x = 1}", "structures, unions, arrays, vectors and complex numbers"},
    {"out  out[64]  &5", "memory for a pointer, shown afterwards on standard error"},
    {"(long)5", "a variable argument of another type than it looks"},
    {0},
};

const Verb verb_call = {
    .name = "call",
    .summary = "Call a function of a shared library, and print its result",
    .usage = "[-c CONV] [--header FILE] LIBRARY 'C DECLARATIONS' | FUNCTION [ARG...]",
    .rows = rows,
    .example = "abide call libm.so.6 'double frexp(double x, int *exponent)' 48 out",
    .run = run,
};
