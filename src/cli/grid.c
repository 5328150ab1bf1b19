// Pads each cell to the widest of its column.
#include "cli/grid.h"

#include <stdio.h>

uint32_t grid_width(const char *text) {
    uint32_t width = 0;
    for (; *text; text++)
        width += ((uint8_t)*text & 0xc0) != 0x80;
    return width;
}

void grid_set(Grid *grid, uint32_t row, uint32_t column, const char *text) {
    if (!*text)
        return;
    while (grid->count <= row)
        AB_PUSH(grid->arena, grid, (GridRow){0});
    GridRow *cells = &grid->items[row];
    while (cells->count <= column)
        AB_PUSH(grid->arena, cells, "");
    cells->items[column] = ab_printable(grid->arena, text);
}

void grid_print(const Grid *grid) {
    AB_ARRAY(uint32_t) widths = {0};
    for (uint32_t row = 0; row < grid->count; row++) {
        const GridRow *cells = &grid->items[row];
        while (widths.count < cells->count)
            AB_PUSH(grid->arena, &widths, 0);
        for (uint32_t i = 0; i < cells->count; i++)
            widths.items[i] = AB_MAX(widths.items[i], grid_width(cells->items[i]));
    }
    for (uint32_t row = 0; row < grid->count; row++) {
        const GridRow *cells = &grid->items[row];
        uint32_t padding = 0;
        for (uint32_t i = 0; i < cells->count && i < widths.count; i++) {
            for (uint32_t left = widths.items[i] ? padding + 2 : 0; left > 0; left--)
                putchar_unlocked(' ');
            (void)fputs_unlocked(cells->items[i], stdout);
            padding = widths.items[i] ? widths.items[i] - grid_width(cells->items[i]) : padding;
        }
        putchar('\n');
    }
}
