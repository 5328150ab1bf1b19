// Reads and writes the operands of an x86-64 instruction.
#include "arch/x86_64/decode/decoded.h"

#include <elf.h>

// The thread-local place that the instruction's relocation of this type names, or NO_ADDRESS.
static Address thread_place(const Translation *t, uint32_t type) {
    const BinaryRelocation *relocation = ab_own_relocation(t);
    return relocation && relocation->kind == FIELD_THREAD && relocation->type == type
               ? relocation->target
               : NO_ADDRESS;
}

static IlRef linker_value(Translation *t) {
    const Address place = thread_place(t, R_X86_64_TPOFF32);
    return place ? ab_thread_offset(t, X64_FS_BASE, place)
                 : ab_unknown_value(t, IL_L, "relocation");
}

static IlRef load(X64Translation *x, IlClass class_of, uint32_t size, bool is_signed) {
    enum { FIELD_BYTES = 4 }; // the addend allows for them
    const Address place = x->decoded->displacement_meaning == MEANS_UNKNOWN && size == 8
                              ? thread_place(x->t, R_X86_64_GOTTPOFF)
                              : NO_ADDRESS;
    if (place)
        return ab_thread_offset(x->t, X64_FS_BASE, place + FIELD_BYTES);
    return ab_load(x->t, class_of, ab_x64_address(x), size, is_signed);
}

static IlRef field_value(Translation *t, FieldMeaning meaning, int32_t field) {
    if (meaning == MEANS_UNKNOWN)
        return linker_value(t);
    return meaning == MEANS_ADDRESS ? ab_address_value(t, (Address)field)
                                    : ab_number(t, (uint64_t)field);
}

// One of the routine's own instructions may be the label of a computed goto.
static IlRef immediate_value(Translation *t, const Decoded *decoded) {
    const Address address = (Address)decoded->immediate;
    if (decoded->immediate_meaning == MEANS_ADDRESS &&
        ab_is_only_a_number(t->translator, address) && !ab_instruction_at(t->routine, address))
        return ab_number(t, ab_link_address(t->binary, address));
    return field_value(t, decoded->immediate_meaning, decoded->immediate);
}

static IlRef sum_of(Translation *t, IlRef x, IlRef y) {
    if (x == IL_NONE)
        return y;
    return y == ab_il_small(0) ? x : ab_binary_op(t, IL_ADD, IL_L, x, y);
}

IlRef ab_x64_address(X64Translation *x) {
    if (x->address != IL_NONE)
        return x->address;
    Translation *t = x->t;
    const Decoded *decoded = x->decoded;
    IlRef address = decoded->base == X64_ABSENT ? IL_NONE : ab_variable(decoded->base);
    if (decoded->index != X64_ABSENT) {
        const IlRef index = ab_variable(decoded->index);
        address =
            sum_of(t, address,
                   decoded->scale_shift ? ab_op_number(t, IL_SHL, IL_L, index, decoded->scale_shift)
                                        : index);
    }
    address =
        sum_of(t, address, field_value(t, decoded->displacement_meaning, decoded->displacement));
    if (decoded->traits & DECODED_SHORT_ADDRESS)
        address = ab_extend(t, IL_L, address, 4, false);
    if (decoded->traits & (DECODED_FS | DECODED_GS))
        address = sum_of(t, ab_variable(decoded->traits & DECODED_FS ? X64_FS_BASE : X64_GS_BASE),
                         address);
    return x->address = address;
}

IlRef ab_x64_read(X64Translation *x, DecodedOperand operand) {
    Translation *t = x->t;
    const Decoded *decoded = x->decoded;
    if (operand.what < X64_HIGH_BYTE)
        return ab_variable(ab_x64_variable(operand.what));
    if (operand.what == X64_IN_MEMORY)
        return load(x, ab_integer_class(AB_MIN(operand.size, 8)), AB_MIN(operand.size, 8), false);
    if (operand.what != X64_IMMEDIATE)
        return ab_bytes_of(t, ab_variable(operand.what - X64_HIGH_BYTE), 1);
    if (decoded->immediate_meaning == MEANS_LOW_HALF)
        return ab_number(t, (uint64_t)decoded->displacement << 32 | (uint32_t)decoded->immediate);
    return immediate_value(t, decoded);
}

IlRef ab_x64_read_extended(X64Translation *x, DecodedOperand operand, IlClass class_of,
                           bool is_signed) {
    if (operand.what == X64_IN_MEMORY)
        return load(x, class_of, operand.size, is_signed);
    return ab_extend(x->t, class_of, ab_x64_read(x, operand), operand.size, is_signed);
}

// A write of 32 bits clears the rest of the register, and a narrower one leaves it.
void ab_x64_write(X64Translation *x, DecodedOperand operand, IlRef value) {
    Translation *t = x->t;
    if (operand.what == X64_IN_MEMORY) {
        ab_store(t, ab_x64_address(x), operand.size, value);
        return;
    }
    const uint32_t reg = operand.what % X64_HIGH_BYTE;
    if (operand.size < 4)
        value = ab_insert_bytes(t, ab_variable(reg), operand.what >= X64_HIGH_BYTE, operand.size,
                                value);
    else if (!ab_il_symbol_of(t->b.function, value))
        value = ab_extend(t, IL_L, value, operand.size, false);
    ab_set(t, reg, IL_L, value);
}

Vector ab_x64_read_vector(X64Translation *x, DecodedOperand operand) {
    if (ab_x64_is_vector(operand))
        return ab_vector_at(ab_x64_variable(operand.what));
    if (operand.what == X64_IN_MEMORY)
        return ab_load_vector(x->t, ab_x64_address(x), operand.size);
    Vector vector = ab_zero_vector();
    vector.lanes[0] = ab_x64_read_extended(x, operand, IL_L, false);
    return vector;
}

void ab_x64_finish_vector_write(X64Translation *x, uint32_t reg, uint32_t size) {
    Translation *t = x->t;
    if (!(x->decoded->traits & DECODED_VEX))
        return;
    for (uint32_t lane = AB_MAX(size, 16) / 8; lane < t->vector_lanes; lane++)
        ab_set(t, ab_x64_variable(reg) + lane, IL_L, ab_il_small(0));
    if (size > 16 && reg < X64_XMM0 + 16)
        ab_set_state(t, X64_AVX_STATE, true);
}

void ab_x64_give_vector(X64Translation *x, Vector value) {
    const DecodedOperand operand = x->decoded->operands[0];
    if (operand.what == X64_IN_MEMORY) {
        ab_store_vector(x->t, ab_x64_address(x), operand.size, &value);
    } else if (ab_x64_is_vector(operand)) {
        ab_set_vector(x->t, ab_x64_variable(operand.what), operand.size / 8U, value);
        ab_x64_finish_vector_write(x, operand.what, operand.size);
    } else if (operand.what >= X64_MM0) {
        ab_set_vector(x->t, ab_x64_variable(operand.what), 1, value);
    } else {
        ab_x64_write(x, operand, value.lanes[0]);
    }
}
