// Whether a call can be a jump.
#include "lower/select/selector.h"

static bool returns_alike(const Passage *own, const Passage *other) {
    if (other->results.count > 0 && own->results.count > other->results.count)
        return false;
    for (uint32_t i = 0; i < own->results.count && i < other->results.count; i++)
        if (!ab_ports_coincide(&own->results.items[i], &other->results.items[i]))
            return false;
    for (uint32_t i = 0; i < other->params.count; i++) {
        const Port *block = &other->params.items[i];
        bool is_matched = block->kind != PORT_RESULT_BLOCK;
        for (uint32_t j = 0; j < own->params.count && !is_matched; j++)
            is_matched = ab_ports_coincide(block, &own->params.items[j]);
        if (!is_matched)
            return false;
    }
    return true;
}

// The registers that a caller saves above the arguments are not the callee's to overwrite.
static uint32_t writable_bytes(const Placement *placement) {
    return placement->saved_bytes > 0 ? placement->saved_at : placement->stack_bytes;
}

const char *ab_tail_call_obstacle(const Selector *selector, const Passage *other) {
    Arena *arena = selector->function->arena;
    const Passage *own = selector->function->passage;
    const Convention *from = own->convention;
    const Convention *to = other->convention;
    if (from->return_kind != to->return_kind || from->return_register != to->return_register)
        return ab_format(arena, "%s and %s return in different ways", from->name, to->name);
    if (!returns_alike(own, other))
        return "the two functions return their results in different places";
    if (writable_bytes(&other->placement) > writable_bytes(&own->placement) &&
        to->return_kind != RETURN_NONE)
        return ab_format(arena,
                         "the callee needs %u bytes of stack, and this function was given %u",
                         writable_bytes(&other->placement), writable_bytes(&own->placement));
    if (other->placement.callee_pops != own->placement.callee_pops)
        return ab_format(arena, "the callee pops %u bytes, and this function must pop %u",
                         other->placement.callee_pops, own->placement.callee_pops);
    if (other->placement.stack_align > own->placement.stack_align)
        return "the callee needs a stack that is more aligned than this function's";
    for (Reg reg = 0; reg < from->architecture->register_count && from != to; reg++) {
        const bool is_lost = to->preserved_bytes[reg] < from->preserved_bytes[reg] ||
                             (from->roles[reg] == ROLE_PINNED && to->roles[reg] == ROLE_SCRATCH);
        if (is_lost)
            return ab_format(arena, "%s must keep %s, which %s does not", from->name,
                             abide_register_name(from, reg), to->name);
    }
    return NULL;
}
