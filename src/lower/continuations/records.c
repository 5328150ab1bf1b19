// Records on the heap, and the arguments that travel in them. A callee takes its arguments out
// before anything can collect, so a collector never meets these records.
#include "lower/continuations/continuations.h"

IlRef ab_pinned_at(IlModule *module, const Convention *convention, Place place) {
    const Pinned *pinned = convention->pinned.items;
    while (!ab_place_equal(pinned->place, place))
        pinned++;
    return ab_il_pinned_name(module, ab_text(pinned->name));
}

IlRef ab_allocate_record(IlBuilder *b, const Convention *convention, uint32_t bytes, bool is_raw) {
    const Collector *collector = &convention->collector;
    const IlRef name = ab_pinned_at(b->function->module, convention, collector->allocation);
    const uint64_t header = (uint64_t)(bytes / WORD) << collector->length_shift |
                            (is_raw ? collector->raw_tag : collector->record_tag);
    const IlRef start = ab_il_value(b, IL_PINNED, IL_L, name, IL_NONE);
    ab_il_effect(b, IL_STOREL, ab_il_number(b->function, (int64_t)header), start);
    ab_il_effect(b, IL_SETPINNED, name,
                 ab_il_value(b, IL_ADD, IL_L, start, ab_il_number(b->function, WORD + bytes)));
    return ab_il_value(b, IL_ADD, IL_L, start, ab_il_small(WORD));
}

uint32_t ab_record_bytes(const Placement *placement) {
    return (placement->argument_record ? WORD + placement->argument_record->size : 0) +
           (placement->float_record ? WORD + placement->float_record->size : 0);
}

// The addresses of the two records, by `where - ABIDE_IN_ARGUMENT_RECORD`.
typedef IlRef Records[2];

// NULL for a formal that is not in a record.
static const Piece *field_of(const IlSignature *signature, uint32_t index) {
    const abide_value *value = &signature->passage->placement.params[index];
    return value->piece_count && value->pieces->where >= ABIDE_IN_ARGUMENT_RECORD ? value->pieces
                                                                                  : NULL;
}

IlRef ab_send_records(Flattener *flattener, const IlSignature *signature, const IlRef *values) {
    const Convention *convention = signature->passage->convention;
    const Placement *placement = &signature->passage->placement;
    const abide_value *sizes[] = {placement->argument_record, placement->float_record};
    Records records = {IL_NONE, IL_NONE};
    for (int is_raw = 1; is_raw >= 0; is_raw--)
        if (sizes[is_raw])
            records[is_raw] =
                ab_allocate_record(&flattener->b, convention, sizes[is_raw]->size, is_raw);
    if (sizes[0] && sizes[1])
        ab_flat_store(flattener, IL_STOREL, records[1], records[0], 0);
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const Piece *field = field_of(signature, i);
        if (field)
            ab_flat_store(flattener, ab_il_store_of(ab_il_formal_class(&signature->params[i])),
                          values[i], records[field->where - ABIDE_IN_ARGUMENT_RECORD], field->at);
    }
    return records[sizes[0] == NULL];
}

void ab_receive_records(Flattener *flattener, const IlSignature *signature, const IlRef *values,
                        IlRef pointer) {
    const Placement *placement = &signature->passage->placement;
    const bool has_both = placement->argument_record && placement->float_record;
    const Records records = {pointer,
                             has_both ? ab_flat_load(flattener, IL_L, pointer, 0) : pointer};
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const Piece *field = field_of(signature, i);
        if (field)
            ab_il_assign(&flattener->b, values[i], IL_LOAD,
                         ab_il_formal_class(&signature->params[i]),
                         ab_flat_offset(flattener, records[field->where - ABIDE_IN_ARGUMENT_RECORD],
                                        field->at),
                         IL_NONE);
    }
}
