// Pieces of IL that every processor's instructions are made of.
#include "binary/translation.h"

// Of the operations that come as signed and unsigned for 1, 2 and 4 bytes, starting at `first`.
static IlOp sized_op(IlOp first, uint32_t size, bool is_signed) {
    return (IlOp)(first + size / 2 * 2 + !is_signed);
}

IlRef ab_extend(Translation *t, IlClass class_of, IlRef value, uint32_t size, bool is_signed) {
    if (size >= ab_il_class_bytes(class_of))
        return value;
    if (!ab_il_is_number(t->b.function, value))
        return ab_unary_op(t, sized_op(IL_EXTSB, size, is_signed), class_of, value);
    const uint64_t bits = (uint64_t)ab_il_bits(t->b.function, value);
    return ab_number(t, is_signed ? (uint64_t)ab_signed_bits(bits, size * 8)
                                  : bits & ab_low_mask(size * 8));
}

IlRef ab_insert_bytes(Translation *t, IlRef word, uint32_t offset, uint32_t size, IlRef value) {
    if (size == 8)
        return value;
    IlRef part = ab_extend(t, IL_L, value, size, false);
    if (offset > 0)
        part = ab_op_number(t, IL_SHL, IL_L, part, offset * 8);
    if (word == ab_il_small(0))
        return part;
    const IlRef rest = ab_op_number(t, IL_AND, IL_L, word, ~(ab_low_mask(size * 8) << offset * 8));
    return ab_binary_op(t, IL_OR, IL_L, rest, part);
}

IlRef ab_load(Translation *t, IlClass class_of, IlRef address, uint32_t size, bool is_signed) {
    if (size == 8 && class_of == IL_L && ab_il_symbol_of(t->b.function, address)) {
        const Address slot =
            ab_constant_address(t->translator, ab_il_constant_of(t->b.function, address));
        const Address target = ab_constant_pointer_at(t->binary, slot);
        if (target != NO_ADDRESS)
            return ab_address_value(t, target);
    }
    const bool is_whole = size == ab_il_class_bytes(class_of);
    return ab_unary_op(t, is_whole ? IL_LOAD : sized_op(IL_LOADSB, size, is_signed), class_of,
                       address);
}

void ab_store(Translation *t, IlRef address, uint32_t size, IlRef value) {
    ab_il_effect(&t->b, (IlOp)(IL_STOREB + __builtin_ctz(size)), value, address);
}

uint32_t ab_begin_if(Translation *t, IlRef condition) {
    const uint32_t inside = ab_il_block(t->b.function);
    const uint32_t after = ab_il_block(t->b.function);
    ab_il_branch(&t->b, condition, inside, after);
    ab_il_start(&t->b, inside);
    return after;
}

void ab_end_if(Translation *t, uint32_t after) {
    ab_il_jump(&t->b, after);
    ab_il_start(&t->b, after);
}

Repetition ab_begin_loop(Translation *t, IlRef count) {
    const IlRef left = ab_local(t, IL_W, count);
    const uint32_t head = ab_il_block(t->b.function);
    ab_end_if(t, head);
    const uint32_t after = ab_begin_if(t, left);
    ab_reassign(t, left, IL_SUB, left, ab_il_small(1));
    return (Repetition){head, after};
}

void ab_end_loop(Translation *t, Repetition loop) {
    ab_il_jump(&t->b, loop.head);
    ab_il_start(&t->b, loop.after);
}

IlRef ab_checksum(Translation *t, uint32_t polynomial, IlRef sum, IlRef data, uint32_t size) {
    const IlRef old = ab_extend(t, IL_L, sum, 4, false);
    const IlRef rest = ab_binary_op(t, IL_XOR, IL_L, old, ab_extend(t, IL_L, data, size, false));
    const Repetition loop = ab_begin_loop(t, ab_number(t, size * 8));
    const IlRef taken =
        ab_op_number(t, IL_MUL, IL_L, ab_op_number(t, IL_AND, IL_L, rest, 1), polynomial);
    ab_reassign(t, rest, IL_XOR, ab_op_number(t, IL_SHR, IL_L, rest, 1), taken);
    ab_end_loop(t, loop);
    return rest;
}

IlRef ab_unknown_value(Translation *t, IlClass class_of, const char *name) {
    IlRef value = ab_il_temp(t->b.function, class_of);
    ab_il_opaque(&t->b, ab_text(name), 0, (IlRefs){0}, (IlRefs){&value, 1});
    return value;
}

void ab_mark_atomic(Translation *t) {
    ab_il_opaque(&t->b, ab_text("atomic"), 0, (IlRefs){0}, (IlRefs){0});
}

const char ab_signing_name[] = "signing";

void ab_mark_signing(Translation *t, SigningStep step, IlRef pointer, uint32_t key,
                     IlRef modifier) {
    IlRef operands[SIGNING_OPERAND_COUNT] = {pointer, ab_number(t, step), ab_number(t, key),
                                             modifier};
    if (t->is_for_checking)
        ab_il_opaque(&t->b, ab_text(ab_signing_name), 0, (IlRefs){operands, AB_COUNT(operands)},
                     (IlRefs){0});
}

// ---- Opaque operations ----

static void add_variables(IlRef *refs, uint32_t *count, uint32_t first, uint32_t how_many) {
    uint32_t total = *count, known = 0; // none beyond that many is one of these
    for (uint32_t i = 0; i < *count; i++)
        if (ab_il_is_global(refs[i]) && ab_il_index(refs[i]) - first < how_many)
            known = i + 1;
    for (uint32_t variable = first; variable < first + how_many; variable++) {
        uint32_t i = 0;
        while (i < known && refs[i] != ab_variable(variable))
            i++;
        if (i == known && total < MAX_OPAQUE_OPERANDS)
            refs[total++] = ab_variable(variable);
    }
    *count = total;
}

void ab_opaque_reads(Opaque *opaque, uint32_t first, uint32_t count) {
    add_variables(opaque->reads, &opaque->read_count, first, count);
}

void ab_opaque_writes(Opaque *opaque, uint32_t first, uint32_t count) {
    add_variables(opaque->writes, &opaque->write_count, first, count);
}

void ab_opaque_accesses(Translation *t, Opaque *opaque, uint32_t access, IlRef address,
                        uint32_t size) {
    if (size == 0 || opaque->memory != 0) {
        opaque->memory = (opaque->memory | access) & ~(uint32_t)IL_KNOWN_RANGE;
        opaque->reads[opaque->read_count++] = address;
        return;
    }
    memmove(opaque->reads + 2, opaque->reads, opaque->read_count * sizeof(IlRef));
    opaque->read_count += 2;
    opaque->reads[0] = address;
    opaque->reads[1] = ab_number(t, size);
    opaque->memory = access | IL_KNOWN_RANGE;
}

void ab_opaque_finish(Translation *t, Opaque *opaque, const char *name) {
    const MachineInstruction *instruction = t->instruction;
    const uint32_t first_flag = t->binary->decoder->first_flag;
    const bool is_test = instruction->test != NO_TEST;
    if (is_test)
        opaque->reads[opaque->read_count++] = ab_test_flags(t);
    for (uint32_t i = 0; (instruction->flags_read | instruction->flags_written) >> i; i++) {
        if ((!is_test && instruction->flags_read >> i & 1) ||
            (instruction->marks & MARK_MAY_KEEP_FLAGS && ab_flags_are_live(t, 1U << i)))
            ab_opaque_reads(opaque, first_flag + i, 1);
        if (instruction->flags_written >> i & 1)
            ab_opaque_writes(opaque, first_flag + i, 1);
    }
    ab_il_opaque(&t->b, ab_text(name), opaque->memory, (IlRefs){opaque->reads, opaque->read_count},
                 (IlRefs){opaque->writes, opaque->write_count});
}

void ab_ask_thread_descriptor(Translation *t) {
    Opaque opaque;
    ab_opaque_start(&opaque);
    ab_opaque_reads(&opaque, t->binary->decoder->result_variable, 1);
    ab_opaque_writes(&opaque, t->binary->decoder->result_variable, 1);
    ab_opaque_finish(t, &opaque, "tlsdesc");
}
