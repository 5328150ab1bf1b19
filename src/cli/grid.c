// Pads each cell to the widest of its column.
#include "cli/grid.h"

#include <stdio.h>

uint32_t grid_width(const char *text) {
    return ab_utf8_count(ab_text(text));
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

// Two spaces go before each column that has anything in it. No line ends in spaces.
static void print_row(const GridRow *cells, const uint32_t *widths) {
    uint32_t padding = 0;
    for (uint32_t i = 0; i < cells->count; i++) {
        if (widths[i] == 0)
            continue;
        for (padding += 2; padding > 0; padding--)
            putchar_unlocked(' ');
        (void)fputs_unlocked(cells->items[i], stdout);
        padding = widths[i] - grid_width(cells->items[i]);
    }
    putchar('\n');
}

void grid_print(const Grid *grid) {
    uint32_t column_count = 0;
    for (uint32_t row = 0; row < grid->count; row++)
        column_count = AB_MAX(column_count, grid->items[row].count);
    uint32_t *widths = AB_NEW_ARRAY(grid->arena, uint32_t, column_count);
    for (uint32_t row = 0; row < grid->count; row++) {
        const GridRow *cells = &grid->items[row];
        for (uint32_t i = 0; i < cells->count; i++) {
            const uint32_t width = grid_width(cells->items[i]);
            widths[i] = AB_MAX(widths[i], width);
        }
    }
    for (uint32_t row = 0; row < grid->count; row++)
        print_row(&grid->items[row], widths);
}
