// vastart and vaarg as plain IL, for each form of va_list.
//
//   pointer   one pointer. Unnamed registers are saved just below the unnamed arguments in memory.
//   offsets   integer offset, float offset, next in memory, save area. Offsets count up to a limit.
//   tops      next in memory, integer top, float top, integer offset, float offset. Offsets count
//             up to zero.
#include "lower/flatten.h"

// What a register takes in the save area.
static const int32_t register_bytes[BANK_COUNT] = {WORD, 16};

// Where a record's fields are.
typedef struct ListShape {
    int32_t offset[BANK_COUNT];
    int32_t area[BANK_COUNT];
    int32_t next;
} ListShape;

static const ListShape shapes[] = {
    [VA_LIST_OFFSETS] = {{0, 4}, {16, 16}, 8},
    [VA_LIST_TOPS] = {{24, 28}, {8, 16}, 0},
};

// The offset in the save area at which a bank's registers end. The integers come first.
static int32_t area_end(const Convention *convention, Bank bank) {
    const PlaceList *queues = convention->arguments.queues;
    const int32_t floats = (int32_t)queues[QUEUE_FLOAT].count * register_bytes[BANK_FLOAT];
    return (int32_t)queues[QUEUE_INTEGER].count * WORD + (bank == BANK_FLOAT ? floats : 0);
}

static bool is_unnamed_register(const Port *port, Bank bank) {
    return port->cargo == CARGO_UNNAMED && port->kind == PORT_REGISTER &&
           ab_bank_of(port->class_of) == bank;
}

static int32_t unnamed_bytes(const Passage *passage, Bank bank) {
    int32_t bytes = 0;
    for (uint32_t i = 0; i < passage->params.count; i++)
        bytes += is_unnamed_register(&passage->params.items[i], bank) ? register_bytes[bank] : 0;
    return bytes;
}

uint32_t ab_bytes_below_arguments(const Passage *passage) {
    const Ports *ports = &passage->params;
    if (passage->convention->model.va_list != VA_LIST_POINTER || ports->count == 0)
        return 0;
    const int32_t lowest = ports->items[ports->count - 1].at - unnamed_bytes(passage, BANK_INTEGER);
    return ports->items[ports->count - 1].cargo == CARGO_UNNAMED && lowest < 0 ? (uint32_t)-lowest
                                                                               : 0;
}

void ab_save_unnamed(Flattener *flattener) {
    const Passage *passage = flattener->passage;
    const Convention *convention = passage->convention;
    const IlRef *params = flattener->b.function->params;
    const bool is_pointer = convention->model.va_list == VA_LIST_POINTER;
    flattener->stack_area = params[passage->params.count - 1];
    flattener->register_area =
        is_pointer ? flattener->stack_area
                   : ab_flat_slot(flattener, (uint32_t)area_end(convention, BANK_FLOAT), WORD);
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        int32_t at = (is_pointer ? 0 : area_end(convention, bank)) - unnamed_bytes(passage, bank);
        for (uint32_t i = 0; i < passage->params.count; i++) {
            const Port *port = &passage->params.items[i];
            if (!is_unnamed_register(port, bank))
                continue;
            ab_flat_store(flattener, ab_il_store_of(port->class_of), params[i],
                          flattener->register_area, at);
            at += register_bytes[bank];
        }
    }
}

void ab_flatten_vastart(Flattener *flattener, const IlInstr *instr) {
    const Passage *passage = flattener->passage;
    const VaList form = passage->convention->model.va_list;
    const IlRef list = instr->args[0];
    if (form == VA_LIST_POINTER) {
        const IlRef first =
            ab_flat_offset(flattener, flattener->stack_area, -unnamed_bytes(passage, BANK_INTEGER));
        ab_flat_store(flattener, IL_STOREL, first, list, 0);
        return;
    }
    ab_flat_store(flattener, IL_STOREL, flattener->stack_area, list, shapes[form].next);
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        const int32_t end = area_end(passage->convention, bank);
        const int32_t origin = form == VA_LIST_TOPS ? end : 0;
        ab_flat_store(flattener, IL_STOREW,
                      ab_il_small(end - unnamed_bytes(passage, bank) - origin), list,
                      shapes[form].offset[bank]);
        ab_flat_store(flattener, IL_STOREL,
                      ab_flat_offset(flattener, flattener->register_area, origin), list,
                      shapes[form].area[bank]);
    }
}

// How unnamed arguments of one class travel.
typedef struct Route {
    bool in_registers;
    bool is_mixed; // it takes registers of both banks
    bool is_indirect;
    Bank bank;
    uint32_t step; // in memory
    uint32_t align;
} Route;

// Places unnamed arguments of one type until one goes on the stack, and returns where. Notes in
// `route` the registers that the others took.
static int32_t exhaust(Arena *arena, const Convention *convention, abide_scalar scalar,
                       Cursor *cursor, Route *route) {
    for (;;) {
        const abide_value value =
            ab_place_unnamed(arena, convention, &convention->model.scalars[scalar], cursor);
        route->is_indirect |= value.indirect || value.piece_count == 0;
        if (value.piece_count == 0 || value.pieces->where != ABIDE_IN_REGISTER)
            return value.piece_count ? value.pieces->at : 0;
        const bool is_float =
            ab_register_class(convention->architecture, value.pieces->reg) == CLASS_FLOAT;
        route->is_mixed |=
            route->in_registers && route->bank != (is_float ? BANK_FLOAT : BANK_INTEGER);
        route->bank = is_float ? BANK_FLOAT : BANK_INTEGER;
        route->in_registers = true;
    }
}

// No variable argument is narrower than an int, so none starts lower.
int32_t ab_first_unnamed_on_stack(Arena *arena, const Convention *convention, Cursor after_named) {
    return exhaust(arena, convention, ABIDE_INT32, &after_named, &(Route){0});
}

static Route route_of(Arena *arena, const Convention *convention, IlClass class_of) {
    static const abide_scalar scalars[] = {
        [IL_W] = ABIDE_INT32, [IL_L] = ABIDE_INT64, [IL_S] = ABIDE_DOUBLE, [IL_D] = ABIDE_DOUBLE};
    const abide_scalar scalar = scalars[class_of];
    Route route = {0};
    Route others = {0};
    Cursor cursor = {0};
    const int32_t first = exhaust(arena, convention, scalar, &cursor, &route);
    route.step = (uint32_t)(exhaust(arena, convention, scalar, &cursor, &route) - first);
    // Only where an int takes less room can the next argument need padding.
    const int32_t narrow = exhaust(arena, convention, ABIDE_INT32, &cursor, &others);
    Cursor after_narrow = cursor;
    const int32_t end = exhaust(arena, convention, ABIDE_INT32, &after_narrow, &others);
    const bool pads = exhaust(arena, convention, scalar, &cursor, &others) > end;
    route.align = pads && end - narrow < (int32_t)route.step ? route.step : 1;
    return route;
}

// Whether a va_list of the convention's form can find what takes this route.
static bool can_follow(const Convention *convention, Route route) {
    if (route.is_indirect || route.is_mixed)
        return false;
    if (convention->model.va_list != VA_LIST_POINTER)
        return convention->arguments.slots == SLOTS_NONE;
    return !route.in_registers || (route.bank == BANK_INTEGER && route.step == WORD);
}

// Takes the next argument from the save area while that lasts, and gives its address.
static IlRef take_from_record(Flattener *flattener, const Convention *convention, Bank bank,
                              IlRef list, IlRef in_memory, IlRef *after) {
    IlBuilder *b = &flattener->b;
    const VaList form = convention->model.va_list;
    const IlRef offset = ab_flat_load(flattener, IL_W, list, shapes[form].offset[bank]);
    const IlRef limit = ab_il_small(form == VA_LIST_TOPS ? 0 : area_end(convention, bank));
    const IlRef is_saved = ab_il_test(b, IL_CSLT, IL_W, offset, limit);
    const IlRef next_offset =
        ab_il_value(b, IL_ADD, IL_W, offset, ab_il_small(register_bytes[bank]));
    ab_flat_store(flattener, IL_STOREW,
                  ab_il_value3(b, IL_SELECT, IL_W, is_saved, next_offset, offset), list,
                  shapes[form].offset[bank]);
    const IlRef area = ab_flat_load(flattener, IL_L, list, shapes[form].area[bank]);
    const IlRef saved =
        ab_il_value(b, IL_ADD, IL_L, area, ab_il_value(b, IL_EXTSW, IL_L, offset, IL_NONE));
    *after = ab_il_value3(b, IL_SELECT, IL_L, is_saved, in_memory, *after);
    return ab_il_value3(b, IL_SELECT, IL_L, is_saved, saved, in_memory);
}

void ab_flatten_vaarg(Flattener *flattener, const IlInstr *instr) {
    const IlSignature *signature = &flattener->old->signature;
    const Convention *convention = signature->variadic || signature->convention
                                       ? flattener->passage->convention
                                       : flattener->lowering->variadic;
    if (!convention->variadic.allowed)
        ab_fail_at(ab_il_location(flattener->lowering->module, instr->at),
                   "%s has no variable arguments", convention->name);
    IlBuilder *b = &flattener->b;
    const VaList form = convention->model.va_list;
    const Route route = route_of(flattener->lowering->arena, convention, instr->class_of);
    if (!can_follow(convention, route))
        ab_fail_at(ab_il_location(flattener->lowering->module, instr->at),
                   "%s passes variable arguments where its form of va_list cannot find them",
                   convention->name);
    const IlRef list = instr->args[0];
    IlRef address = ab_flat_load(flattener, IL_L, list, shapes[form].next);
    if (route.align > 1)
        address = ab_il_value(b, IL_AND, IL_L, ab_flat_offset(flattener, address, route.align - 1),
                              ab_il_small(-(int32_t)route.align));
    IlRef after = ab_flat_offset(flattener, address, route.step);
    if (form != VA_LIST_POINTER && route.in_registers)
        address = take_from_record(flattener, convention, route.bank, list, address, &after);
    ab_flat_store(flattener, IL_STOREL, after, list, shapes[form].next);
    ab_il_assign(b, instr->to, IL_LOAD, instr->class_of, address, IL_NONE);
}
