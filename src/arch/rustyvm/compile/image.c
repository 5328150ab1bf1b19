// Lays a program out from address 0: the start-up code, the functions, the data.
#include "arch/rustyvm/compile/image.h"

enum { MAX_IMAGE_BYTES = 1 << 28 };

static bool holds_code(const Section *section) {
    return section->flags & SHF_EXECINSTR;
}

static void add_function(RvmLayout *layout, uint32_t symbol, Arena *scratch) {
    const ObjectSymbol *function = ab_object_at(layout->object, symbol);
    const RvmLines lines =
        ab_rvm_lines_in(&function->section->sink, function->offset, function->size);
    ab_rvm_improve(scratch, lines);
    ab_arena_reset(scratch);
    const uint32_t first_label = layout->label_count;
    for (RvmLine *line = lines.items; line < lines.items + lines.count; line++) {
        if (line->operation != RVM_LABEL && !rvm_jumps_to_label(line))
            continue;
        line->first.number += first_label;
        layout->label_count = AB_MAX(layout->label_count, (uint32_t)line->first.number + 1);
    }
    ab_rvm_unary(&layout->code, RVM_LABEL, rvm_symbol(symbol, 0));
    ab_rvm_finish(&layout->code, lines);
}

static RvmOperand operand_of(const RvmLayout *layout, RvmArgument argument) {
    if (rvm_uses_register(argument))
        return (RvmOperand){argument.kind, argument.reg};
    return (RvmOperand){argument.kind,
                        layout->symbol_addresses[argument.symbol] + (uint64_t)argument.number};
}

RvmInstruction ab_rvm_instruction_of(const RvmLayout *layout, const RvmLine *line) {
    RvmInstruction instruction = {line->operation, line->width != 0, line->width ? line->width : 8,
                                  operand_of(layout, line->first),
                                  operand_of(layout, line->second)};
    if (rvm_jumps_to_label(line))
        instruction.first.value = layout->label_addresses[line->first.number];
    return instruction;
}

static void place_code(RvmLayout *layout) {
    const RvmLines lines = rvm_all_lines(layout);
    for (const RvmLine *line = lines.items; line < lines.items + lines.count; line++) {
        if (line->operation != RVM_LABEL)
            layout->data_start += rvm_length(ab_rvm_instruction_of(layout, line));
        else if (line->first.symbol)
            layout->symbol_addresses[line->first.symbol] = layout->data_start;
        else
            layout->label_addresses[line->first.number] = layout->data_start;
    }
}

static void append_zeros(RvmLayout *layout, uint64_t count) {
    if (layout->data_start + layout->data.count + count > MAX_IMAGE_BYTES)
        ab_fail("an image for the rusty VM may have at most %d bytes", MAX_IMAGE_BYTES);
    AB_RESERVE(layout->arena, &layout->data, count + 1);
    memset(layout->data.items + layout->data.count, 0, count);
    layout->data.count += (uint32_t)count;
}

static void place_data(RvmLayout *layout) {
    const Object *object = layout->object;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *section = object->sections.items[i];
        if (holds_code(section))
            continue;
        const uint64_t end = layout->data_start + layout->data.count;
        const uint64_t start = ab_align_up64(end, AB_MAX(section->align, 1));
        layout->symbol_addresses[section->symbol] = start;
        append_zeros(layout, start - end);
        ab_append(&layout->data, section->sink.items, section->sink.count);
        append_zeros(layout, ab_section_size(section) - section->sink.count);
    }
    for (uint32_t i = 1; i < object->symbols.count; i++) {
        const ObjectSymbol *symbol = ab_object_at(object, i);
        if (symbol->section && !holds_code(symbol->section) && i != symbol->section->symbol)
            layout->symbol_addresses[i] =
                layout->symbol_addresses[symbol->section->symbol] + symbol->offset;
    }
}

static RvmLayout lay_out(Lowering *lowering) {
    Object *object = lowering->object;
    RvmLayout layout = {lowering->arena, object, ab_sink_new(lowering->arena, &ab_rustyvm_emitter),
                        .data = {.arena = lowering->arena}};
    ab_rvm_write_start(lowering, &layout.code);
    ab_rvm_add_runtime(lowering);
    Arena *scratch = ab_temporary_arena();
    for (uint32_t i = 1; i < object->symbols.count; i++) {
        const ObjectSymbol *symbol = ab_object_at(object, i);
        if (!symbol->section || i == symbol->section->symbol)
            continue;
        if ((symbol->type == STT_FUNC) != holds_code(symbol->section))
            ab_fail("$%s: on the rusty VM, a section holds either functions or data",
                    symbol->name.start);
        if (symbol->type == STT_FUNC)
            add_function(&layout, i, scratch);
    }
    layout.label_addresses = AB_NEW_ARRAY(layout.arena, uint64_t, layout.label_count);
    layout.symbol_addresses = AB_NEW_ARRAY(layout.arena, uint64_t, object->symbols.count);
    place_code(&layout);
    place_data(&layout);
    return layout;
}

// The assembler ends with `exit`, and then the entry's address.
static Text write_image(const RvmLayout *layout) {
    Buffer image = {.arena = layout->arena};
    const RvmLines lines = rvm_all_lines(layout);
    for (const RvmLine *line = lines.items; line < lines.items + lines.count; line++)
        if (line->operation != RVM_LABEL)
            ab_rvm_encode(&image, ab_rvm_instruction_of(layout, line));
    ab_append(&image, layout->data.items, layout->data.count);
    ab_rvm_encode(&image, (RvmInstruction){.operation = RVM_EXIT});
    ab_append(&image, &(uint64_t){0}, sizeof(uint64_t));
    return (Text){image.items, image.count};
}

Text ab_rvm_write_product(Lowering *lowering, Product product) {
    const RvmLayout layout = lay_out(lowering);
    return product == PRODUCT_ASSEMBLY ? ab_rvm_listing(&layout) : write_image(&layout);
}
