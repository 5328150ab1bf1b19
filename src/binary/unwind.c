// Rows of unwind data, in either format.
#include "binary/loader.h"
#include "binary/sorted.h"

FrameRows ab_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range) {
    return binary->format->frame_rows(arena, binary, range);
}

void ab_add_call_sites(Arena *arena, CallSites *sites, const Binary *binary,
                       const UnwindRange *range) {
    if (range->call_sites != NO_ADDRESS)
        binary->format->add_call_sites(arena, sites, binary, range);
}

const FrameRow *ab_frame_row_at(const FrameRows *rows, Address address) {
    const uint32_t count = AB_COUNT_UP_TO(rows->rows, start, address);
    return count ? &rows->rows.items[count - 1] : NULL;
}

bool ab_row_is_frameless(const Binary *binary, const FrameRow *row) {
    const Architecture *architecture = binary->architecture;
    return row->cfa_kind == CFA_REGISTER && row->cfa_register == architecture->stack_pointer &&
           row->cfa_offset == (architecture->call_pushes ? architecture->word_size : 0);
}

bool ab_row_is_outermost(const Binary *binary, const FrameRow *row) {
    for (uint32_t i = 0; i < row->saved_count; i++)
        if (row->saved[i].kind == SAVED_NOWHERE &&
            (row->saved[i].reg == NO_REG ||
             row->saved[i].reg == binary->architecture->link_register))
            return true;
    return false;
}

void ab_add_frame_row(Arena *arena, FrameRows *rows, const FrameRow *row) {
    if (rows->rows.count > 0 && rows->rows.items[rows->rows.count - 1].start == row->start)
        rows->rows.count--;
    AB_PUSH(arena, &rows->rows, *row);
}

void ab_set_saved_register(Arena *arena, FrameRow *row, Reg reg, const SavedRegister *rule) {
    SavedRegister *saved = ab_alloc_raw(arena, (row->saved_count + 1) * sizeof *saved);
    uint32_t count = 0;
    for (uint32_t i = 0; i < row->saved_count; i++)
        if (row->saved[i].reg != reg)
            saved[count++] = row->saved[i];
    if (rule)
        saved[count++] = *rule;
    row->saved = saved;
    row->saved_count = count;
}
