// Placements for a person: a row for each value, a column for each convention, and under each
// column a picture of the stack.
#include "cli/grid.h"
#include "cli/place.h"

#include <stdio.h>

enum { NAME_COLUMN, TYPE_COLUMN, FIRST_CONVENTION_COLUMN };

static const char *label_of(Arena *arena, const Placed *placed, uint32_t index) {
    const char *name = placed_name(placed, index);
    return name ? name : ab_format(arena, "#%u", index + 1);
}

static void append_piece(Buffer *text, const Convention *convention, const Piece *piece) {
    if (piece->where == ABIDE_ON_STACK)
        ab_append_format(text, "stack%+d", piece->at);
    else if (piece->where == ABIDE_IN_ARGUMENT_RECORD)
        ab_append_format(text, "record+%d", piece->at);
    else if (piece->where == ABIDE_IN_FLOAT_RECORD)
        ab_append_format(text, "floats+%d", piece->at);
    else
        ab_append_string(text, piece_register_name(text->arena, convention, piece));
}

// Side by side there is no room for reasons, which become numbered notes under the table.
typedef struct Reasons {
    bool as_notes;
    uint32_t count;
    abide_reason noted[ABIDE_REASON_NO_REGISTERS + 1];
} Reasons;

static void append_reason(Buffer *text, Reasons *reasons, abide_reason reason) {
    if (!reasons->as_notes) {
        ab_append_format(text, " (%s)", abide_reason_text(reason));
        return;
    }
    uint32_t note = 0;
    while (note < reasons->count && reasons->noted[note] != reason)
        note++;
    reasons->noted[note] = reason;
    reasons->count = AB_MAX(reasons->count, note + 1);
    ab_append_format(text, " *%u", note + 1);
}

// "rdi[0:8] xmm0[8:16]", "address in rcx (why)", "rsi, sign-extended to 32 bits"
static const char *describe(Arena *arena, const Convention *convention, const abide_value *value,
                            Reasons *reasons) {
    Buffer text = {.arena = arena};
    if (value->piece_count == 0)
        return value->kind == ABIDE_KIND_VOID ? "-" : "not passed";
    if (value->indirect)
        ab_append_string(&text, value->pieces[0].where == ABIDE_IN_REGISTER ? "address in "
                                                                            : "address at ");
    for (uint32_t i = 0; i < value->piece_count; i++) {
        const Piece *piece = &value->pieces[i];
        ab_append_string(&text, piece->is_copy ? " and " : i ? " " : "");
        append_piece(&text, convention, piece);
        if (!value->indirect && piece->size != value->size)
            ab_append_format(&text, "[%u:%u]", piece->offset, piece->offset + piece->size);
    }
    if (value->extension != ABIDE_EXTEND_NONE)
        ab_append_format(&text, ", %s-extended to %u bits",
                         value->extension == ABIDE_EXTEND_SIGN ? "sign" : "zero",
                         8 * value->extended_size);
    if (value->reason != ABIDE_REASON_NONE)
        append_reason(&text, reasons, value->reason);
    return ab_buffer_string(&text);
}

// Lines of one convention's column.
typedef struct Pen {
    Grid *grid;
    uint32_t row;
    uint32_t column;
    Reasons *reasons;
} Pen;

AB_PRINTF(2, 3) static void write_line(Pen *pen, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *line = ab_vformat(pen->grid->arena, format, arguments);
    va_end(arguments);
    grid_set(pen->grid, pen->row++, pen->column, line);
}

static void write_notes(Pen *pen, const Placed *placed) {
    const Convention *convention = placed->convention;
    const Placement *placement = &placed->placement;
    Arena *arena = pen->grid->arena;
    if (placement->argument_record)
        write_line(pen, "record, %u bytes of heap: %s", placement->argument_record->size,
                   describe(arena, convention, placement->argument_record, pen->reasons));
    if (placement->float_record)
        write_line(pen, "floats, %u bytes of heap: %s", placement->float_record->size,
                   describe(arena, convention, placement->float_record, pen->reasons));
    if (convention->return_kind == RETURN_FROM_KERNEL)
        write_line(pen, "the call's number is in %s",
                   abide_register_name(convention, convention->kernel.number));
    if (placement->count_register != NO_REG)
        write_line(pen, "%s = %u float registers",
                   abide_register_name(convention, placement->count_register),
                   placement->float_registers);
    if (placement->returned_pointer != NO_REG)
        write_line(pen, "%s returns the result's address",
                   abide_register_name(convention, placement->returned_pointer));
    if (placement->callee_pops)
        write_line(pen, "the callee removes %u bytes", placement->callee_pops);
}

typedef struct Band {
    int32_t at;
    uint32_t size;
    const char *label;
} Band;

typedef struct Bands {
    Arena *arena;
    Band *items;
    uint32_t count;
    uint32_t capacity;
} Bands;

static void add_band(Bands *bands, int32_t at, uint32_t size, const char *what) {
    if (size)
        AB_PUSH(bands->arena, bands,
                (Band){at, size, ab_format(bands->arena, "%s (%u)", what, size)});
}

static void add_value_bands(Bands *bands, const abide_value *value, const char *name) {
    for (uint32_t i = 0; value && i < value->piece_count; i++) {
        const Piece *piece = &value->pieces[i];
        const char *prefix = value->indirect ? "address of " : piece->offset ? "rest of " : "";
        if (piece->where == ABIDE_ON_STACK)
            add_band(bands, piece->at, piece->size, ab_format(bands->arena, "%s%s", prefix, name));
    }
}

static int compare_downwards(const void *a, const void *b) {
    return AB_ORDER(((const Band *)b)->at, ((const Band *)a)->at);
}

// What lies at and above the stack pointer, highest first.
static Bands stack_bands(Arena *arena, const Placed *placed) {
    const Placement *placement = &placed->placement;
    Bands bands = {.arena = arena};
    add_band(&bands, 0, placed->convention->stack.home, "callee's home area");
    add_band(&bands, (int32_t)placement->saved_at, placement->saved_bytes, "saved registers");
    add_value_bands(&bands, &placement->result, "result");
    add_value_bands(&bands, placement->argument_record, "record");
    add_value_bands(&bands, placement->float_record, "floats");
    for (uint32_t i = 0; i < placement->param_count; i++)
        add_value_bands(&bands, &placement->params[i], label_of(arena, placed, i));
    AB_SORT(bands, compare_downwards);
    return bands;
}

static void draw_stack(Pen *pen, const Placed *placed) {
    Arena *arena = pen->grid->arena;
    const Architecture *architecture = placed->convention->architecture;
    Bands bands = stack_bands(arena, placed);
    if (bands.count == 0) {
        write_line(pen, "nothing on the stack");
        return;
    }
    if (placed->convention->return_kind == RETURN_ON_STACK)
        add_band(&bands, -architecture->word_size, architecture->word_size, "return address");
    uint32_t width = 0;
    for (uint32_t i = 0; i < bands.count; i++)
        width = AB_MAX(width, grid_width(bands.items[i].label));
    char *rule = memset(ab_alloc(arena, width + 3), '-', width + 2);
    const int margin = (int)AB_MAX(strlen(ab_format(arena, "%+d", bands.items[0].at)), 2);
    const char *pointer = architecture->registers[architecture->stack_pointer].name;

    write_line(pen, "%*s +%s+", margin, "", rule);
    for (uint32_t i = 0; i < bands.count; i++) {
        const Band *band = &bands.items[i];
        // Padding up to the next word is not worth a row.
        const int32_t end = band->at + (int32_t)band->size;
        if (i > 0 && bands.items[i - 1].at - end >= architecture->word_size)
            write_line(pen, "%*s : %*s :", margin, "", (int)width, "");
        write_line(pen, "%+*d | %s%*s |", margin, band->at, band->label,
                   (int)(width - grid_width(band->label)), "");
        if (band->at == 0)
            write_line(pen, "%*s +%s+ <- %s at the call", margin, "", rule, pointer);
        else if (i + 1 == bands.count)
            write_line(pen, "%*s +%s+", margin, "", rule);
    }
}

void print_placement_table(Arena *arena, const Placed *const *columns, uint32_t count) {
    const Placed *first = columns[0];
    const uint32_t param_count = first->placement.param_count;
    const uint32_t result_row = param_count + 1;
    Grid grid = {.arena = arena};
    for (uint32_t i = 0; i < param_count; i++) {
        const Type *type = first->call.params[i];
        if (i >= first->placement.named_count)
            type = ab_promoted_type(&first->convention->model, type);
        grid_set(&grid, i + 1, NAME_COLUMN, label_of(arena, first, i));
        grid_set(&grid, i + 1, TYPE_COLUMN, ab_type_spelling(arena, type, NULL));
    }
    grid_set(&grid, result_row, NAME_COLUMN, "result");
    grid_set(&grid, result_row, TYPE_COLUMN, ab_type_spelling(arena, first->call.result, NULL));

    Reasons reasons = {.as_notes = count > 1};
    for (uint32_t i = 0; i < count; i++) {
        const Convention *convention = columns[i]->convention;
        const Placement *placement = &columns[i]->placement;
        Pen pen = {&grid, 0, FIRST_CONVENTION_COLUMN + i, &reasons};
        write_line(&pen, "%s", convention->name);
        for (uint32_t j = 0; j < placement->param_count; j++)
            write_line(&pen, "%s", describe(arena, convention, &placement->params[j], &reasons));
        write_line(&pen, "%s", describe(arena, convention, &placement->result, &reasons));
        pen.row++;
        draw_stack(&pen, columns[i]);
        write_notes(&pen, columns[i]);
    }
    printf("%s\n\n", ab_printable(arena, ab_type_spelling(arena, first->function->type,
                                                          first->function->name)));
    grid_print(&grid);
    for (uint32_t i = 0; i < reasons.count; i++)
        printf("%s  *%u in memory: %s\n", i ? "" : "\n", i + 1,
               abide_reason_text(reasons.noted[i]));
}
