// Placements as JSON (docs/placing.md).
#include "cli/place.h"

const char *piece_register_name(Arena *arena, const Convention *convention, const Piece *piece) {
    if (piece->where == ABIDE_IN_REGISTER)
        return ab_register_name_for(convention->architecture, piece->reg, piece->size);
    return ab_format(arena, "%%%c%d", piece->where == ABIDE_IN_FLOAT_PSEUDO ? 'f' : 'i', piece->at);
}

static void write_piece(Stream *json, const Convention *convention, const Piece *piece) {
    stream_open(json, NULL, '{');
    stream_number(json, "offset", piece->offset);
    stream_number(json, "size", piece->size);
    if (piece->where == ABIDE_ON_STACK) {
        stream_number(json, "stack", piece->at);
    } else if (piece->where >= ABIDE_IN_ARGUMENT_RECORD) {
        stream_word(json, "record", piece->where == ABIDE_IN_FLOAT_RECORD ? "floats" : "arguments");
        stream_number(json, "record_offset", piece->at);
    } else {
        stream_word(json, "reg", piece_register_name(json->text.arena, convention, piece));
        if (piece->where != ABIDE_IN_REGISTER)
            stream_bool(json, "pseudo", true);
    }
    stream_close(json, '}');
}

static void write_pieces(Stream *json, const char *key, const Convention *convention,
                         const Piece *pieces, uint32_t count) {
    stream_open(json, key, '[');
    for (uint32_t i = 0; i < count; i++)
        write_piece(json, convention, &pieces[i]);
    stream_close(json, ']');
}

static void write_value_members(Stream *json, const Convention *convention,
                                const abide_value *value) {
    stream_number(json, "size", value->size);
    stream_bool(json, "indirect", value->indirect);
    uint32_t first_copy = 0;
    while (first_copy < value->piece_count && !value->pieces[first_copy].is_copy)
        first_copy++;
    write_pieces(json, "pieces", convention, value->pieces, first_copy);
    if (first_copy < value->piece_count)
        write_pieces(json, "copies", convention, &value->pieces[first_copy],
                     value->piece_count - first_copy);
    if (value->extension != ABIDE_EXTEND_NONE) {
        stream_open(json, "extend", '{');
        stream_word(json, "kind", value->extension == ABIDE_EXTEND_SIGN ? "sign" : "zero");
        stream_number(json, "size", value->extended_size);
        stream_close(json, '}');
    }
    if (value->reason != ABIDE_REASON_NONE)
        stream_word(json, "reason", abide_reason_text(value->reason));
}

// Nothing, if `value` is NULL.
static void write_value(Stream *json, const char *key, const Convention *convention,
                        const abide_value *value) {
    if (!value)
        return;
    stream_open(json, key, '{');
    write_value_members(json, convention, value);
    stream_close(json, '}');
}

// The members that only some functions have.
static void write_extras(Stream *json, const Convention *convention, const Placement *placement) {
    if (placement->variadic)
        stream_number(json, "named", placement->named_count);
    if (placement->count_register != NO_REG) {
        stream_open(json, "count", '{');
        stream_word(json, "reg", abide_register_name(convention, placement->count_register));
        stream_number(json, "value", placement->float_registers);
        stream_close(json, '}');
    }
    if (placement->returned_pointer != NO_REG)
        stream_word(json, "returned_pointer",
                    abide_register_name(convention, placement->returned_pointer));
    if (placement->saved_bytes) {
        stream_open(json, "saved_registers", '{');
        stream_number(json, "stack", placement->saved_at);
        stream_number(json, "size", placement->saved_bytes);
        stream_close(json, '}');
    }
    write_value(json, "argument_record", convention, placement->argument_record);
    write_value(json, "float_record", convention, placement->float_record);
}

static void write_function(Stream *json, const Placed *placed) {
    const Convention *convention = placed->convention;
    const Placement *placement = &placed->placement;
    stream_open(json, NULL, '{');
    stream_text(json, "name", placed->function->name);
    stream_number(json, "stack_bytes", placement->stack_bytes);
    stream_number(json, "stack_align", placement->stack_align);
    stream_number(json, "callee_pops", placement->callee_pops);
    stream_open(json, "params", '[');
    for (uint32_t i = 0; i < placement->param_count; i++) {
        stream_open(json, NULL, '{');
        stream_text(json, "name", placed_name(placed, i));
        write_value_members(json, convention, &placement->params[i]);
        stream_close(json, '}');
    }
    stream_close(json, ']');
    write_value(json, "result", convention, &placement->result);
    write_extras(json, convention, placement);
    stream_close(json, '}');
}

void print_placements_json(Stream *json, const Convention *convention, const Placed *placed,
                           uint32_t count) {
    stream_open(json, NULL, '{');
    stream_text(json, "convention", convention->name);
    stream_open(json, "functions", '[');
    for (uint32_t i = 0; i < count; i++) {
        if (!placed[i].is_refused)
            write_function(json, &placed[i]);
        stream_flush(json);
    }
    stream_close(json, ']');
    stream_close(json, '}');
}
