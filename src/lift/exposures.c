// Searches ranges of the stack.
#include "lift/exposures.h"

static int compare_exposures(const void *left, const void *right) {
    const Exposure *a = left, *b = right;
    return a->base != b->base ? AB_ORDER(a->base, b->base) : AB_ORDER(a->start, b->start);
}

// Each is made to reach as far as any before it of the same base.
void ab_order_exposures(Exposures *list) {
    AB_SORT(*list, compare_exposures);
    for (uint32_t i = 1; i < list->count; i++)
        if (list->items[i].base == list->items[i - 1].base)
            list->items[i].end = AB_MAX(list->items[i].end, list->items[i - 1].end);
}

bool ab_is_exposed(const Exposures *list, const StackAccess *store) {
    const Exposure after = {store->base, store->offset + store->size, 0};
    uint32_t before = 0; // how many start below the store's end
    for (uint32_t limit = list->count; before < limit;) {
        const uint32_t middle = before + (limit - before) / 2;
        if (compare_exposures(&list->items[middle], &after) < 0)
            before = middle + 1;
        else
            limit = middle;
    }
    return before > 0 && list->items[before - 1].base == store->base &&
           list->items[before - 1].end > store->offset;
}
