// abide run: runs a program, or source text that it first compiles.
#include "cli/verbs.h"

#include "base/file.h"
#include "cli/nstar.h"
#include "lower/compile.h"
#include "simulate/simulator.h"

#include <stdlib.h>
#include <unistd.h>

// What was asked for.
typedef struct Request {
    const char *convention; // NULL if none was named
    bool trace;
    bool stats;
    Words settings;
    Words folders;
    Words operands; // the file, then its arguments
} Request;

static int simulate(Command *command, const Request *request, const Simulator *simulator,
                    Text program) {
    Simulation simulation = {
        .name = request->operands.items[0],
        .program = program,
        .arguments = request->operands.items + 1,
        .argument_count = request->operands.count - 1,
        .input = stdin,
        .output = stdout,
        .errors = stderr,
        .trace = request->trace ? stderr : NULL,
        .stats = request->stats ? stderr : NULL,
    };
    ab_simulation_configure(&simulation, simulator, request->settings.items,
                            request->settings.count);
    return simulator->run(command->arena, &simulation);
}

static void refuse_machine_options(const Command *command, const Request *request) {
    if (request->trace || request->stats || request->settings.count > 0)
        cli_fail_usage(command, "--trace, --stats and --machine are for simulated machines");
}

typedef int Main(int count, const char **arguments, char **environment);

// The program ends this process, so that what it has left for exit to run is still there.
static _Noreturn void run_in_memory(Command *command, Request *request, const IlModule *module) {
    refuse_machine_options(command, request);
    const IlFunction *function = ab_il_main(module);
    if (!function)
        ab_fail("'%s' has no function $main", module->source->name);
    const Image *image = ab_compile_to_memory(command->arena, module, (Resolver){0});
    Main *program = (Main *)(uintptr_t)ab_image_find(image, "main");
    const int count = (int)request->operands.count;
    AB_PUSH(command->arena, &request->operands, NULL);
    ab_image_start(image);
    const int status = program(count, request->operands.items, environ);
    exit(function->signature.result_count > 0 ? status : 0);
}

static int run_il(Command *command, Request *request, const Source *source) {
    const Convention *convention = cli_convention(command, request->convention);
    const IlModule *module = cli_read_module(command, convention, source);
    const Simulator *simulator = ab_simulator_for(convention->architecture);
    if (!simulator)
        run_in_memory(command, request, module);
    return simulate(command, request, simulator,
                    ab_compile(command->arena, module, PRODUCT_EXECUTABLE));
}

static int run(Command *command) {
    Request request = {0};
    const Option options[] = {
        {"--convention", 'c', .value = &request.convention},
        {"--include", 'I', .values = &request.folders},
        {"--trace", .flag = &request.trace},
        {"--stats", .flag = &request.stats},
        {"--machine", .values = &request.settings},
        {0},
    };
    request.operands = cli_parse_leading(command, options, 1);
    if (request.operands.count == 0)
        cli_fail_usage(command, "there is no file to run");

    const char *path = request.operands.items[0];
    if (ab_nst_is_path(path)) {
        refuse_machine_options(command, &request);
        cli_run_nstar(command, cli_check_nstar(command, path, request.convention, request.folders),
                      request.operands);
    }
    const Text bytes = ab_file_read(command->arena, path, MAX_SOURCE_BYTES);
    const Simulator *simulator =
        request.convention
            ? ab_simulator_for(cli_convention(command, request.convention)->architecture)
            : ab_simulator_for_header(bytes);
    if (simulator && simulator->recognises(bytes))
        return simulate(command, &request, simulator, bytes);
    return run_il(command, &request, ab_source_from_file(command->arena, path, bytes));
}

static const HelpRow rows[] = {
    {"-c, --convention CONV", "compile for this convention, and run on its machine"},
    {"-I, --include FOLDER", "where to look for what a .nst file includes"},
    {NULL, "On a simulated machine (ia64, rustyvm):"},
    {"--trace", "print each instruction on standard error"},
    {"--stats", "print counts there when the program ends"},
    {"--machine NAME=NUMBER", "change a setting of the machine, such as memory=4000000"},
    {NULL, "The status is the program's. Options go before FILE."},
    {0},
};

const Verb verb_run = {
    .name = "run",
    .summary = "Run IL, typed assembly, or a program for a simulated machine",
    .usage =
        "[-c CONV] [-I FOLDER]... [--trace] [--stats] [--machine NAME=NUMBER]... FILE [ARG...]",
    .rows = rows,
    .example = "abide run -c rustyvm-oxide --stats fib.ssa",
    .run = run,
};
