// Decodes bundles by the tables of forms.c and parts.c.
#include "arch/ia64/forms.h"

#include <endian.h>

enum { TEMPLATE_BITS = 5, SLOT_BITS = 41, MAJOR_OPCODE_SHIFT = 37 };

Ia64Template ab_ia64_template(uint32_t number) {
    // An odd template is the even one with a stop at the end.
    static const Ia64Template even[IA64_TEMPLATES / 2] = {
        [0x00 / 2] = {{UNIT_M, UNIT_I, UNIT_I}, 0}, [0x02 / 2] = {{UNIT_M, UNIT_I, UNIT_I}, 2},
        [0x04 / 2] = {{UNIT_M, UNIT_X, UNIT_X}, 0}, [0x08 / 2] = {{UNIT_M, UNIT_M, UNIT_I}, 0},
        [0x0a / 2] = {{UNIT_M, UNIT_M, UNIT_I}, 1}, [0x0c / 2] = {{UNIT_M, UNIT_F, UNIT_I}, 0},
        [0x0e / 2] = {{UNIT_M, UNIT_M, UNIT_F}, 0}, [0x10 / 2] = {{UNIT_M, UNIT_I, UNIT_B}, 0},
        [0x12 / 2] = {{UNIT_M, UNIT_B, UNIT_B}, 0}, [0x16 / 2] = {{UNIT_B, UNIT_B, UNIT_B}, 0},
        [0x18 / 2] = {{UNIT_M, UNIT_M, UNIT_B}, 0}, [0x1c / 2] = {{UNIT_M, UNIT_F, UNIT_B}, 0},
    };
    Ia64Template template = even[number / 2];
    template.stops |= (uint8_t)(number % 2 << 2);
    return template;
}

static int64_t extract(const Ia64Part *part, Uint128 bits, uint64_t bundle) {
    uint64_t value = 0;
    uint32_t width = 0;
    if (part->complemented)
        bits = ~bits;
    for (size_t i = 0; i < AB_COUNT(part->pieces) && part->pieces[i].width; i++) {
        const uint64_t mask = ab_low_mask(part->pieces[i].width);
        value |= ((uint64_t)(bits >> part->pieces[i].shift) & mask) << width;
        width += part->pieces[i].width;
    }
    if (part->values)
        return part->values[value];
    if (part->is_signed && width > 0)
        value = (uint64_t)ab_signed_bits(value, width);
    value = (value << part->scale) + part->bias;
    return (int64_t)(part->kind == PART_TARGET ? bundle + value : value);
}

int64_t ab_ia64_part_value(const Ia64Part *part, const Ia64Instruction *instruction) {
    if (part->field == offsetof(Ia64Instruction, immediate))
        return instruction->immediate;
    return extract(part, instruction->bits, ab_ia64_bundle_of(instruction));
}

// Fills in the fields, unless a completer is reserved.
static bool read_as(const Ia64Form *form, Uint128 bits, Ia64Instruction *instruction) {
    Ia64Instruction read = *instruction;
    read.form = form;
    read.operation = form->operation;
    read.qp = bits & 63;
    for (size_t i = 0; i < MAX_PARTS && form->parts[i]; i++) {
        const Ia64Part *part = &ab_ia64_parts[form->parts[i]];
        const int64_t value = extract(part, bits, ab_ia64_bundle_of(instruction));
        if (part->kind == PART_COMPLETER && !part->names[value])
            return false;
        if (part->field == offsetof(Ia64Instruction, immediate))
            read.immediate = value;
        else if (part->field)
            ((uint8_t *)&read)[part->field] = (uint8_t)value;
    }
    *instruction = read;
    return true;
}

static void decode_slot(Uint128 bits, Ia64Instruction *instruction) {
    const uint64_t slot = instruction->bits;
    const Ia64Forms forms =
        ab_ia64_forms(instruction->unit, (uint32_t)(slot >> MAJOR_OPCODE_SHIFT));
    for (uint32_t i = 0; i < forms.count; i++) {
        const Ia64Form *form = &forms.items[i];
        if ((slot & form->mask) == form->match && read_as(form, bits, instruction))
            return;
    }
}

static uint64_t slot_bits(Uint128 bundle, uint32_t slot) {
    return (uint64_t)(bundle >> (TEMPLATE_BITS + slot * SLOT_BITS)) & ab_low_mask(SLOT_BITS);
}

Ia64Instruction ab_ia64_decode(const uint8_t bytes[IA64_BUNDLE_BYTES], uint64_t address) {
    uint64_t halves[2];
    memcpy(halves, bytes, sizeof halves);
    const Uint128 bundle = (Uint128)le64toh(halves[1]) << 64 | le64toh(halves[0]);
    const Ia64Template template = ab_ia64_template(bytes[0] % IA64_TEMPLATES);
    const uint32_t named = AB_MIN((uint32_t)address % IA64_BUNDLE_BYTES, IA64_SLOTS - 1);
    // A long instruction has its opcode in slot 2, and the rest of its immediate in slot 1.
    const bool is_long = template.units[named] == UNIT_X;
    const uint32_t slot = is_long ? 2 : named;
    Ia64Instruction instruction = {.address = address,
                                   .bits = slot_bits(bundle, slot),
                                   .unit = template.units[slot],
                                   .stop = template.stops >> slot & 1};
    const Uint128 rest = is_long ? slot_bits(bundle, 1) : 0;
    decode_slot(rest << SLOT_BITS | instruction.bits, &instruction);
    return instruction;
}
