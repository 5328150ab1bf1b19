// Aggregates, and the C types that stand for them in placement.
#include "il/build.h"

static const Type *structure_of(IlModule *module, const IlField *fields, uint32_t count,
                                uint32_t align, Location at) {
    const DataModel *model = &module->convention->model;
    Member *members = AB_NEW_ARRAY(module->arena, Member, count);
    for (uint32_t i = 0; i < count; i++) {
        const IlFormal formal = {.aggregate = fields[i].aggregate, .passing = fields[i].passing};
        const Type *type = ab_il_formal_type(module, model, &formal);
        members[i].name = "field";
        members[i].type =
            fields[i].count == 1 ? type : ab_array_type(module->arena, type, fields[i].count, at);
    }
    const abide_record record = {.members = members, .count = count, .align = align};
    return ab_record_type(module->arena, model, &record, at);
}

static const Type *union_of(IlModule *module, const IlAggregate *aggregate, Location at) {
    AB_ARRAY(Member) cases = {0};
    for (uint32_t first = 0, end; first < aggregate->field_count; first = end) {
        end = first + 1;
        while (end < aggregate->field_count && !aggregate->fields[end].starts_case)
            end++;
        const Type *type = structure_of(module, aggregate->fields + first, end - first, 0, at);
        AB_PUSH(module->arena, &cases, (Member){.type = type, .name = "alternative"});
    }
    const abide_record record = {
        .members = cases.items, .count = cases.count, .is_union = true, .align = aggregate->align};
    return ab_record_type(module->arena, &module->convention->model, &record, at);
}

static const Type *opaque_of(IlModule *module, const IlAggregate *aggregate, Location at) {
    const IlField bytes = {.count = aggregate->opaque_size, .passing = IL_PASS_UB};
    const Type *plain = structure_of(module, &bytes, 1, aggregate->align, at);
    Type *type = ab_type_variant(module->arena, plain);
    type->natural_align = type->align;
    type->is_opaque = true;
    return type;
}

// A later definition may hide an earlier one, but printed text needs to tell them apart.
static Text unique_name(IlModule *module, Text wanted) {
    Text name = ab_text(ab_text_copy(module->arena, wanted));
    while (ab_table_find(&module->aggregate_table, name))
        name = ab_text(ab_format(module->arena, "%s.%u", name.start, module->aggregates.count));
    ab_table_insert(module->arena, &module->aggregate_table, name, NULL);
    return name;
}

uint32_t ab_il_aggregate(IlModule *module, IlAggregate aggregate, Location at) {
    aggregate.fields =
        ab_duplicate(module->arena, aggregate.fields, aggregate.field_count * sizeof(IlField));
    if (aggregate.is_opaque)
        aggregate.type = opaque_of(module, &aggregate, at);
    else if (aggregate.is_union)
        aggregate.type = union_of(module, &aggregate, at);
    else
        aggregate.type =
            structure_of(module, aggregate.fields, aggregate.field_count, aggregate.align, at);
    aggregate.name = unique_name(module, aggregate.name);
    AB_PUSH(module->arena, &module->aggregates, aggregate);
    return module->aggregates.count - 1;
}
