// abide bridge: writes an object with a function that is entered under one convention and calls
// another under a second.
#include "cli/verbs.h"

#include "base/file.h"
#include "cli/prototypes.h"
#include "emit/adapter.h"
#include "lower/compile.h"

typedef struct Request {
    const char *from;
    const char *to;
    const char *name;
    const char *output;
    const char *header;
    const char *declarations;
} Request;

// Each convention lays the types out by its own data model.
static const Function *function_under(Command *command, const Request *request,
                                      const Convention *convention) {
    return cli_read_prototype(command, convention, request->header, request->declarations, NULL);
}

static const Signature *signature_of(Arena *arena, const Convention *convention,
                                     const Function *function) {
    return ab_signature_new(arena, convention, function->type->prototype, function);
}

static Text adapter_object(Arena *arena, const char *name, const Signature *from,
                           const Signature *to, const char *target) {
    Object *object = ab_object_new(arena, ab_emitter_find(from->convention->architecture));
    object->is_protected = true;
    Section *code = ab_object_section(object, SECTION_CODE);
    const uint32_t bridge = ab_object_symbol(object, ab_text(name));
    ab_object_at(object, bridge)->binding = STB_GLOBAL;
    ab_object_begin(object, bridge, code, STT_FUNC, 16);
    ab_emit_bridge(&code->sink, from, to,
                   ab_symbol_operand(ab_object_symbol(object, ab_text(target))));
    ab_object_end(object, bridge);
    ab_object_note_convention(object, "", from->convention, NULL);
    ab_object_note_convention(object, name, from->convention, NULL);
    ab_object_note_convention(object, target, to->convention, NULL);
    ab_object_add_tables(object);
    return ab_object_as_elf(object);
}

static Text bridge_object(Command *command, const Request *request) {
    const Convention *from = cli_convention(command, request->from);
    const Convention *to = cli_convention(command, request->to);
    const Function *function = function_under(command, request, to);
    const Architecture *architecture = from->architecture;
    const Emitter *emitter = ab_emitter_find(architecture);
    if (architecture != to->architecture)
        cli_fail_usage(command, "%s and %s are for different processors", request->from,
                       request->to);
    if (!emitter || !ab_linking_find(emitter))
        ab_fail_as(FAULT_USAGE, "bridges cannot be written for %s", architecture->name);
    if (strcmp(request->name, function->symbol) == 0)
        cli_fail_usage(command, "the bridge would call itself: it needs a name other than '%s'",
                       function->symbol);
    Arena *arena = command->arena;
    if (from->return_kind == RETURN_NONE || to->return_kind == RETURN_NONE)
        return ab_compile(arena, ab_gate_module(arena, from, to, request->name, function),
                          PRODUCT_OBJECT);
    const Signature *entered = signature_of(arena, from, function_under(command, request, from));
    return adapter_object(arena, request->name, entered, signature_of(arena, to, function),
                          function->symbol);
}

static int run(Command *command) {
    Request request = {0};
    const Option options[] = {
        {"--from", .value = &request.from},     {"--to", .value = &request.to},
        {"--name", .value = &request.name},     {"--output", 'o', .value = &request.output},
        {"--header", .value = &request.header}, {0},
    };
    const Words operands = cli_parse(command, options);
    if (!request.from || !request.to || !request.name || !*request.name || !request.output)
        cli_fail_usage(command, "--from, --to, --name and -o are all needed");
    if (operands.count != 1)
        cli_fail_usage(command, "give the declaration of one function");
    request.declarations = operands.items[0];
    ab_file_replace(request.output, bridge_object(command, &request), FILE_PLAIN);
    return STATUS_SUCCESS;
}

static const HelpRow rows[] = {
    {"--from CONV", "the convention under which SYMBOL is entered"},
    {"--to CONV", "the one under which it calls the declared function"},
    {"--name SYMBOL", "the name of the bridge"},
    {"-o, --output FILE", "the ELF object to write"},
    {"--header FILE", "where FUNCTION and its types are declared"},
    {0},
};

const Verb verb_bridge = {
    .name = "bridge",
    .summary = "Write an adapter from one convention to another",
    .usage =
        "--from CONV --to CONV --name SYMBOL -o FILE.o [--header FILE] 'C DECLARATIONS' | FUNCTION",
    .rows = rows,
    .example = "abide bridge --from x86_64-ms-abi --to x86_64-sysv --name ms_pow \\\n"
               "      -o pow.o 'double pow(double, double)'",
    .run = run,
};
