// abide conventions: lists the built-in conventions, or shows what one does with each register.
#include "cli/grid.h"
#include "cli/verbs.h"

#include <stdio.h>

static void list_conventions(const Command *command) {
    const char *name;
    for (size_t i = 0; (name = abide_builtin_convention(i)); i++)
        printf("%-20s %s\n", name, cli_convention(command, name)->summary);
}

static const char *list_text(Arena *arena, const Convention *convention, const PlaceList *places) {
    Buffer text = {.arena = arena};
    for (uint32_t i = 0; i < places->count; i++)
        ab_append_format(&text, "%s%s", i ? " " : "",
                         ab_place_name(arena, convention->architecture, places->items[i]));
    return ab_buffer_string(&text);
}

static void add_row(Grid *grid, const char *label, const char *text) {
    if (!*text)
        return;
    const uint32_t row = grid->count;
    grid_set(grid, row, 0, label);
    grid_set(grid, row, 1, text);
}

// Adds to a list of phrases, if `holds`.
AB_PRINTF(3, 4) static void add_phrase(Buffer *text, bool holds, const char *format, ...) {
    if (!holds)
        return;
    ab_append_string(text, text->count ? ", " : "");
    va_list arguments;
    va_start(arguments, format);
    ab_append_vformat(text, format, arguments);
    va_end(arguments);
}

static const char *return_text(Arena *arena, const Convention *convention) {
    const KernelEntry *kernel = &convention->kernel;
    switch (convention->return_kind) {
    case RETURN_ON_STACK: return "the call pushes the return address";
    case RETURN_NONE: return "a jump, with no return";
    case RETURN_IN_REGISTER:
        return ab_format(arena, "the return address is in %s",
                         abide_register_name(convention, convention->return_register));
    default:
        return kernel->immediate ? ab_format(arena, "into the kernel, by %s %#x",
                                             kernel->instruction, kernel->immediate)
                                 : ab_format(arena, "into the kernel, by %s", kernel->instruction);
    }
}

static const char *stack_text(Arena *arena, const Convention *convention) {
    const Stack *stack = &convention->stack;
    Buffer text = {.arena = arena};
    add_phrase(&text, true, "aligned to %u", stack->align);
    add_phrase(&text, stack->red_zone, "red zone of %u", stack->red_zone);
    add_phrase(&text, stack->home, "home area of %u", stack->home);
    add_phrase(&text, stack->spill_area, "fixed frame with %u bytes for spills", stack->spill_area);
    add_phrase(&text, convention->arguments.callee_pops == POPS_ARGUMENTS,
               "the callee removes the arguments");
    add_phrase(&text, convention->arguments.caller_saves, "the caller saves argument registers");
    return ab_buffer_string(&text);
}

static void add_queues(Grid *grid, const Convention *convention, const Rules *rules,
                       const char *what) {
    Arena *arena = grid->arena;
    add_row(grid, ab_format(arena, "first %s", what), list_text(arena, convention, &rules->first));
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++) {
        const char *list = list_text(arena, convention, &rules->queues[queue]);
        add_row(grid, ab_format(arena, "%s %s", ab_queue_name(queue), what),
                *list && rules->reverse ? ab_format(arena, "%s, last argument first", list) : list);
    }
}

static void print_outline(Arena *arena, const Convention *convention) {
    const DataModel *model = &convention->model;
    Grid grid = {.arena = arena};
    add_row(&grid, "types",
            ab_format(arena, "pointer %u, long %u, long double %u bytes; char is %s",
                      model->pointer_size, model->long_size, model->scalars[ABIDE_LONG_DOUBLE].size,
                      model->char_is_signed ? "signed" : "unsigned"));
    add_row(&grid, "call", return_text(arena, convention));
    add_row(&grid, "stack", stack_text(arena, convention));
    add_row(&grid, "variadic", convention->variadic.allowed ? "yes" : "no");
    add_queues(&grid, convention, &convention->arguments, "arguments");
    add_queues(&grid, convention, &convention->results, "results");
    add_row(&grid, "collector roots", list_text(arena, convention, &convention->collector.roots));
    Buffer pinned = {.arena = arena};
    for (uint32_t i = 0; i < convention->pinned.count; i++)
        add_phrase(&pinned, true, "%s", convention->pinned.items[i].name);
    add_row(&grid, "pinned values", ab_buffer_string(&pinned));
    for (uint32_t i = 0; i < convention->settings.count; i++) {
        const Setting *setting = &convention->settings.items[i];
        add_row(&grid, ab_format(arena, "setting %s", setting->name),
                ab_format(arena, "%s  (of %s)", setting->value, setting->choices));
    }
    grid_print(&grid);
}

static bool is_same(Place a, Place b) {
    return a.reg != NO_REG && ab_place_equal(a, b);
}

// From 1; 0 if it is not there.
static uint32_t position_in(const PlaceList *list, Place place) {
    for (uint32_t i = 0; i < list->count; i++)
        if (is_same(list->items[i], place))
            return i + 1;
    return 0;
}

static void add_register_uses(Buffer *text, const Convention *convention, Reg reg) {
    add_phrase(text, reg == convention->results.pointer_register, "address of the result");
    add_phrase(text, reg == convention->results.returned_pointer, "returned address of the result");
    add_phrase(text, reg == convention->return_register, "return address");
    add_phrase(text, reg == convention->frame.pointer, "frame pointer%s",
               convention->frame.required ? "" : " (optional)");
    add_phrase(text, reg == convention->variadic.count, "count of floats in a variadic call");
    add_phrase(text, reg == convention->static_chain, "static chain");
    add_phrase(text, reg == convention->env && reg != convention->static_chain, "the IL's env");
    add_phrase(text, reg == convention->global_pointer, "global pointer");
    add_phrase(text, reg == convention->window.state, "caller's frame marker");
    add_phrase(text, reg == convention->kernel.number, "number of the call");
    add_phrase(text, reg == convention->kernel.error, "error flag");
    add_phrase(text, reg == convention->collector.exhausted, "result of the heap check");
}

static const char *uses_text(Arena *arena, const Convention *convention, Place place) {
    Buffer text = {.arena = arena};
    for (uint32_t i = 0; i < convention->names.count; i++) {
        const NamedPlaces *named = &convention->names.items[i];
        const uint32_t position = position_in(&named->places, place);
        add_phrase(&text, position && named->places.count == 1, "%s", named->name);
        add_phrase(&text, position && named->places.count > 1, "%s%u", named->name, position);
    }
    for (uint32_t i = 0; i < convention->pinned.count; i++) {
        const Pinned *pinned = &convention->pinned.items[i];
        add_phrase(&text, is_same(pinned->place, place), "%s (%s)", pinned->name,
                   pinned->is_threaded ? "threaded" : "constant");
    }
    uint32_t position = position_in(&convention->arguments.first, place);
    add_phrase(&text, position, "argument %u", position);
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++) {
        position = position_in(&convention->arguments.queues[queue], place);
        add_phrase(&text, position, "%s argument %u", ab_queue_name(queue), position);
        position = position_in(&convention->results.queues[queue], place);
        add_phrase(&text, position, "%s result %u", ab_queue_name(queue), position);
    }
    add_phrase(&text, position_in(&convention->collector.roots, place), "collector root");
    if (!place.in_memory)
        add_register_uses(&text, convention, place.reg);
    return ab_buffer_string(&text);
}

static const char *role_text(Arena *arena, const Convention *convention, Reg reg) {
    const Role role = (Role)convention->roles[reg];
    if (role == ROLE_PRESERVED && ab_regset_has(&convention->clobbered, reg))
        return ab_format(arena, "preserved (low %u bytes)", convention->preserved_bytes[reg]);
    return role == ROLE_STACK_POINTER ? "stack pointer" : ab_role_name(role);
}

static void add_place_row(Grid *grid, const Convention *convention, Place place, const char *role) {
    const uint32_t row = grid->count;
    grid_set(grid, row, 0, ab_place_name(grid->arena, convention->architecture, place));
    grid_set(grid, row, 1, role);
    grid_set(grid, row, 2, uses_text(grid->arena, convention, place));
}

static void add_memory_rows(Grid *grid, const Convention *convention, const PlaceList *places) {
    for (uint32_t i = 0; i < places->count; i++)
        if (places->items[i].in_memory)
            add_place_row(grid, convention, places->items[i], "in the frame");
}

// A run of such registers takes one row.
static bool is_idle(Arena *arena, const Convention *convention, Reg reg) {
    return abide_register_role(convention, reg) == ABIDE_ROLE_SCRATCH &&
           ab_register_class(convention->architecture, reg) != CLASS_INTEGER &&
           !*uses_text(arena, convention, (Place){.reg = reg});
}

static void print_registers(Arena *arena, const Convention *convention) {
    Grid grid = {.arena = arena};
    for (Reg reg = 0; reg < convention->architecture->register_count; reg++) {
        add_place_row(&grid, convention, (Place){.reg = reg}, role_text(arena, convention, reg));
        const Reg first = reg;
        while (is_idle(arena, convention, reg) && is_idle(arena, convention, reg + 1) &&
               ab_register_class(convention->architecture, reg) ==
                   ab_register_class(convention->architecture, reg + 1))
            reg++;
        if (reg > first)
            grid_set(&grid, grid.count - 1, 0,
                     ab_format(arena, "%s-%s", abide_register_name(convention, first),
                               abide_register_name(convention, reg)));
    }
    add_memory_rows(&grid, convention, &convention->arguments.first);
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++)
        add_memory_rows(&grid, convention, &convention->arguments.queues[queue]);
    for (uint32_t i = 0; i < convention->pinned.count; i++)
        if (convention->pinned.items[i].place.in_memory)
            add_place_row(&grid, convention, convention->pinned.items[i].place, "pinned");
    grid_print(&grid);
}

static int run(Command *command) {
    const Words operands = cli_parse(command, (const Option[]){{0}});
    if (operands.count > 1)
        cli_fail_usage(command, "give at most one name");
    if (operands.count == 0) {
        list_conventions(command);
        return STATUS_SUCCESS;
    }
    Arena *arena = command->arena;
    const Convention *convention = cli_convention(command, operands.items[0]);
    printf("%s%s%s\n\n", ab_printable(arena, convention->name), *convention->summary ? ": " : "",
           ab_printable(arena, convention->summary));
    print_outline(arena, convention);
    putchar('\n');
    print_registers(arena, convention);
    return STATUS_SUCCESS;
}

static const HelpRow rows[] = {
    {NULL, "NAME is a built-in name, `host` or an .abi file, with any settings: NAME,key=value. A "
           "file is checked as it is read."},
    {0},
};

const Verb verb_conventions = {
    .name = "conventions",
    .summary = "List the conventions, or show each register's role in one",
    .usage = "[NAME]",
    .rows = rows,
    .example = "abide conventions x86_64-smlnj,kind=continuation",
    .run = run,
};
