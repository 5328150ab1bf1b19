// Questions about a convention.
#include "convention/convention.h"

const char *ab_role_name(Role role) {
    static const char *const names[] = {
        [ROLE_SCRATCH] = "scratch",      [ROLE_PRESERVED] = "preserved",
        [ROLE_RESERVED] = "reserved",    [ROLE_PINNED] = "pinned",
        [ROLE_WINDOW] = "in the window", [ROLE_STACK_POINTER] = "the stack pointer",
        [ROLE_CONSTANT] = "constant",
    };
    return names[role];
}

const char *ab_place_name(Arena *arena, const Architecture *architecture, Place place) {
    const char *name = architecture->registers[place.reg].name;
    return place.in_memory ? ab_format(arena, "[%s%+d]", name, place.offset) : name;
}

const char *ab_convention_setting(const Convention *convention, const char *name) {
    for (uint32_t i = 0; i < convention->settings.count; i++)
        if (strcmp(convention->settings.items[i].name, name) == 0)
            return convention->settings.items[i].value;
    return NULL;
}

const Pinned *ab_convention_pinned(const Convention *convention, Text name) {
    for (uint32_t i = 0; i < convention->pinned.count; i++)
        if (ab_text_is(name, convention->pinned.items[i].name))
            return &convention->pinned.items[i];
    return NULL;
}

bool ab_is_platforms(const Convention *convention) {
    const Text name = {convention->name, (uint32_t)strcspn(convention->name, ",")};
    return ab_text_is(name, convention->architecture->platform_convention);
}

bool ab_same_convention(const Convention *a, const Convention *b) {
    bool is_same = strcmp(a->name, b->name) == 0 && a->files.count == b->files.count;
    for (uint32_t i = 0; is_same && i < a->files.count; i++)
        is_same = strcmp(a->files.items[i], b->files.items[i]) == 0;
    return is_same;
}

static bool lists(const PlaceList *places, Reg reg) {
    for (uint32_t i = 0; i < places->count; i++)
        if (places->items[i].reg == reg && !places->items[i].in_memory)
            return true;
    return false;
}

static bool is_in_a_queue(const Rules *rules, Reg reg) {
    for (Queue queue = 0; queue < QUEUE_COUNT; queue++)
        if (lists(&rules->queues[queue], reg))
            return true;
    return false;
}

bool ab_may_carry_argument(const Convention *convention, Reg reg) {
    return is_in_a_queue(&convention->arguments, reg) || lists(&convention->arguments.first, reg) ||
           reg == convention->results.pointer_register;
}

bool ab_may_carry_result(const Convention *convention, Reg reg) {
    return is_in_a_queue(&convention->results, reg) || reg == convention->results.returned_pointer;
}

bool ab_may_return_on_stack(const Convention *convention) {
    const Rules *rules = &convention->results;
    for (uint32_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].stage == STAGE_STACK ||
            rules->list.items[i].options & RULE_IN_MEMORY)
            return true;
    return rules->otherwise.stage == STAGE_STACK;
}

bool ab_is_threaded(const Convention *convention, Reg reg) {
    for (uint32_t i = 0; i < convention->pinned.count; i++)
        if (ab_place_equal(convention->pinned.items[i].place, (Place){.reg = reg}))
            return convention->pinned.items[i].is_threaded;
    return false;
}

const char *abide_convention_name(const abide_convention *convention) {
    return convention ? convention->name : NULL;
}

size_t abide_register_count(const abide_convention *convention) {
    return convention ? convention->architecture->register_count : 0;
}

const char *abide_register_name(const abide_convention *convention, abide_reg reg) {
    return reg < abide_register_count(convention) ? convention->architecture->registers[reg].name
                                                  : NULL;
}

abide_reg abide_register_find(const abide_convention *convention, const char *name) {
    return convention && name ? ab_register_find(convention->architecture, ab_text(name)) : NO_REG;
}

abide_role abide_register_role(const abide_convention *convention, abide_reg reg) {
    return reg < abide_register_count(convention) ? (abide_role)convention->roles[reg]
                                                  : ABIDE_ROLE_RESERVED;
}

bool abide_convention_pinned(const abide_convention *convention, size_t index,
                             abide_pinned *pinned) {
    if (!convention || !pinned || index >= convention->pinned.count)
        return false;
    const Pinned *known = &convention->pinned.items[index];
    const Place place = known->place;
    *pinned =
        (abide_pinned){known->name, place.reg, place.in_memory, place.offset, known->is_threaded};
    return true;
}

bool abide_register_clobbered(const abide_convention *convention, abide_reg reg, size_t size) {
    return reg < abide_register_count(convention) && ab_regset_has(&convention->clobbered, reg) &&
           size > convention->preserved_bytes[reg];
}
