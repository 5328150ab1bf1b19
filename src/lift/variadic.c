// Recognises a variadic procedure by what va_start needs: it stores its unnamed registers side by
// side, and keeps addresses by which it finds them and the arguments on the stack. A compiler may
// store only as many registers as the procedure can read.
#include "lift/analysis.h"

typedef struct SaveArea {
    const Body *body;
    const Values *values;
    const VariableList *registers;
    const StackAccess *stores[MAX_QUEUE_LENGTH]; // a run that is being tried, by register
} SaveArea;

// Where a va_list needs the address, it is stored; but one that is only a pointer may stay in a
// register.
static bool keeps_address(const Values *values, ValueId base, int32_t offset, StackUse least) {
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *access = &values->stack.items[i];
        if (access->use >= STACK_ADDRESS_STORED && access->use <= least && access->base == base &&
            access->offset == offset)
            return true;
    }
    return false;
}

static bool keeps_address_of_arguments(const Values *values) {
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *access = &values->stack.items[i];
        if (access->use >= STACK_ADDRESS_STORED && access->base == values->entry_stack &&
            access->offset >= 0)
            return true;
    }
    return false;
}

static uint32_t stored_variable(const Values *values, const StackAccess *access) {
    if (access->use != STACK_STORE || access->size != WORD_BYTES)
        return NO_VARIABLE;
    const Value *store = ab_value(values, access->by);
    return ab_value_is_listed(values, store) ? NO_VARIABLE
                                             : ab_entry_variable(values, store->operands[0]);
}

static const StackAccess *store_of(const Values *values, uint32_t variable, ValueId base,
                                   int32_t offset) {
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *access = &values->stack.items[i];
        if (access->offset == offset && access->base == base &&
            stored_variable(values, access) == variable)
            return access;
    }
    return NULL;
}

// Extends a run downward from register `last`, and returns its first.
static uint32_t find_run(SaveArea *area, uint32_t last, const StackAccess *store) {
    uint32_t first = last;
    area->stores[last] = store;
    for (; first > 0; first--) {
        const StackAccess *above = area->stores[first];
        area->stores[first - 1] = store_of(area->values, area->registers->items[first - 1],
                                           above->base, above->offset - WORD_BYTES);
        if (!area->stores[first - 1])
            break;
    }
    return first;
}

// The first unnamed register, if the run from `first` to `last` is a save area; or else more than
// `last`.
static uint32_t first_unnamed(const SaveArea *area, uint32_t first, uint32_t last) {
    const StackAccess *top = area->stores[last];
    const int32_t origin = top->offset - (int32_t)last * WORD_BYTES;
    switch (area->body->roles->convention->model.va_list) {
    case VA_LIST_OFFSETS:
        return keeps_address(area->values, top->base, origin, STACK_ADDRESS_STORED) ? first
                                                                                    : last + 1;
    case VA_LIST_TOPS:
        return keeps_address(area->values, top->base, top->offset + WORD_BYTES,
                             STACK_ADDRESS_STORED)
                   ? first
                   : last + 1;
    case VA_LIST_POINTER: break;
    }
    // The run joins the arguments on the stack, and may start with named ones.
    const bool joins =
        top->base == area->values->entry_stack && last + 1 == area->registers->count &&
        top->offset + WORD_BYTES == (int32_t)area->body->roles->convention->stack.home;
    for (uint32_t i = last + 1; joins && i-- > AB_MAX(first, 1);)
        if (keeps_address(area->values, top->base, area->stores[i]->offset, STACK_ADDRESS_LOST))
            return i;
    return last + 1;
}

static bool find_integers(SaveArea *area, Frame *frame) {
    const Values *values = area->values;
    for (uint32_t last = area->registers->count; last-- > 1;)
        for (uint32_t i = 0; i < values->stack.count; i++) {
            if (stored_variable(values, &values->stack.items[i]) != area->registers->items[last])
                continue;
            const uint32_t first =
                first_unnamed(area, find_run(area, last, &values->stack.items[i]), last);
            if (first > last)
                continue;
            frame->named[QUEUE_INTEGER] = (uint8_t)first;
            for (uint32_t j = first; j <= last && area->body->analysis->aim == AIM_SIGNATURES; j++)
                frame->is_save[area->stores[j]->by] = true;
            return true;
        }
    return false;
}

// Floating-point registers are stored whole, which a named one seldom is.
static bool find_floats(Body *body) {
    const Values *values = body->values;
    const Roles *roles = body->roles;
    const VariableList *floats = &roles->arguments[QUEUE_FLOAT];
    uint32_t first = floats->count;
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *upper = &values->stack.items[i];
        const uint32_t variable = stored_variable(values, upper);
        for (uint32_t j = 0; j < floats->count && variable != NO_VARIABLE; j++) {
            if (variable != roles->variables[ab_global_of(roles, floats->items[j])->reg][1])
                continue;
            const StackAccess *lower =
                store_of(values, floats->items[j], upper->base, upper->offset - WORD_BYTES);
            body->frame.is_save[upper->by] = true;
            if (lower)
                body->frame.is_save[lower->by] = true;
            first = AB_MIN(first, j);
        }
    }
    body->frame.named[QUEUE_FLOAT] = (uint8_t)(first < floats->count ? first : 0);
    return first < floats->count;
}

static bool stores_whole(const Body *body, uint32_t variable) {
    const uint32_t upper = body->roles->variables[ab_global_of(body->roles, variable)->reg][1];
    for (uint32_t i = 0; i < body->values->stack.count && upper != NO_VARIABLE; i++)
        if (stored_variable(body->values, &body->values->stack.items[i]) == upper)
            return true;
    return false;
}

// The count's register is also pushed as padding.
static bool tests_float_count(const Body *body) {
    const Values *values = body->values;
    for (ValueId id = 1; id < values->all.count && body->roles->float_count != NO_VARIABLE; id++) {
        const Value *value = ab_value(values, id);
        if (value->kind == VALUE_COMPUTED &&
            ab_entry_variable(values, value->operands[0]) == body->roles->float_count)
            return true;
    }
    return false;
}

// If it takes no unnamed integers from registers, only floating-point ones are stored: up to the
// last, or as many as it reads if its caller counted any.
static bool stores_only_floats(const Body *body) {
    const VariableList *floats = &body->roles->arguments[QUEUE_FLOAT];
    if (body->roles->convention->model.va_list == VA_LIST_POINTER)
        return false;
    for (uint32_t i = floats->count; i-- > 0;)
        if (stores_whole(body, floats->items[i]))
            return i + 1 == floats->count || tests_float_count(body);
    return false;
}

void ab_find_save_area(Body *body) {
    const Roles *roles = body->roles;
    if (!roles->convention->variadic.allowed || !keeps_address_of_arguments(body->values))
        return;
    SaveArea area = {body, body->values, &roles->arguments[QUEUE_INTEGER], {0}};
    body->frame.variadic = find_integers(&area, &body->frame) || stores_only_floats(body);
    if (body->frame.variadic && body->analysis->aim == AIM_SIGNATURES)
        find_floats(body);
}
