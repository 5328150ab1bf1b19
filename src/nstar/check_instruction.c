// The typing rules of instructions that are not terminal.
//
// The continuation is linear: it moves and is never copied. That is what lets a caller rely on the
// registers that a callee does not write (effects.c).
#include "nstar/checker.h"

#include <inttypes.h>

static NstValue read_operand(NstChecker *checker, NstOperand operand) {
    if (operand.kind == NST_REGISTER)
        return ab_nst_read_register(checker, operand.reg, NULL);
    if (operand.kind == NST_LABEL)
        return ab_nst_read_label(checker, operand.reference);
    return (NstValue){&ab_nst_literals[false], NULL};
}

static bool is_continuation(const NstChecker *checker, NstOperand operand) {
    return operand.kind == NST_REGISTER && nst_continues_in(checker, NST_IN_REGISTER, operand.reg);
}

static void require_word(const NstChecker *checker, NstTypeRef type) {
    if (type->kind != NST_SIZED || type->size != NST_WORD)
        ab_nst_fail(checker, NULL, "%s does not fit a register", nst_shown(checker, type));
}

static void require_code(const NstChecker *checker, NstTypeRef type) {
    if (!nst_is_closed_code(type))
        ab_nst_fail(checker, NULL,
                    "the continuation has the type %s, which is not forall().{ ... }",
                    nst_shown(checker, type));
}

static void set_continuation(NstChecker *checker, NstForm form, uint64_t index) {
    checker->continuation.form = (uint8_t)form;
    checker->continuation.index = (uint32_t)index;
}

// Moves and the stack

static void check_mv(NstChecker *checker, const NstInstruction *mv) {
    const NstValue value = read_operand(checker, mv->x);
    require_word(checker, value.type);
    if (!is_continuation(checker, mv->x)) {
        ab_nst_write_register(checker, mv->target, value);
        return;
    }
    require_code(checker, value.type);
    if (mv->target == mv->x.reg)
        return;
    ab_nst_write_register(checker, mv->target, value);
    ab_nst_forget_register(checker, mv->x.reg);
    set_continuation(checker, NST_IN_REGISTER, mv->target);
}

static NstCell *touch_cell(const NstChecker *checker, NstInstruction *instruction) {
    const uint64_t number = (uint64_t)instruction->number;
    if (number >= checker->cells.count)
        ab_nst_fail(checker, NULL, "there is no cell %" PRIu64 ": the stack shows only %u", number,
                    checker->cells.count);
    NstCell *cell = nst_cell(checker, number);
    instruction->type = cell->value.type;
    instruction->offset = (int32_t)(nst_cell(checker, 0)->height - cell->height);
    return cell;
}

static void check_salloc(NstChecker *checker, const NstInstruction *salloc) {
    if (salloc->type->kind != NST_SIZED)
        ab_nst_fail(checker, NULL, "a cell needs a known size, and %s has none",
                    nst_shown(checker, salloc->type));
    if (salloc->type->size > NST_TRACKED_WORDS * NST_WORD && !salloc->type->is_integral)
        ab_fail_at(checker->shop->at, "a cell of more than %d bytes may hold only integers",
                   NST_TRACKED_WORDS * NST_WORD);
    ab_nst_push_cell(checker, salloc->type);
    if (checker->continuation.form == NST_IN_CELL)
        checker->continuation.index++;
}

static void check_sfree(NstChecker *checker, NstInstruction *sfree) {
    touch_cell(checker, sfree);
    if (nst_continues_in(checker, NST_IN_CELL, 0))
        ab_nst_fail(checker, NULL, "this frees cell 0, which holds the continuation");
    checker->cells.count--;
    if (checker->continuation.form == NST_IN_CELL)
        checker->continuation.index--;
}

static void check_sld(NstChecker *checker, NstInstruction *sld) {
    const NstValue value = touch_cell(checker, sld)->value;
    require_word(checker, value.type);
    ab_nst_write_register(checker, sld->target, value);
    sld->empties_cell = nst_continues_in(checker, NST_IN_CELL, (uint64_t)sld->number);
    if (sld->empties_cell) {
        require_code(checker, value.type);
        set_continuation(checker, NST_IN_REGISTER, sld->target);
    }
}

static void check_sst(NstChecker *checker, NstInstruction *sst) {
    NstCell *cell = touch_cell(checker, sst);
    const NstValue value = read_operand(checker, sst->x);
    require_word(checker, value.type);
    if (nst_continues_in(checker, NST_IN_CELL, (uint64_t)sst->number))
        ab_nst_fail(checker, NULL, "this overwrites cell %" PRId64 ", which holds the continuation",
                    sst->number);
    if (!ab_nst_fits(checker->shop, value.type, cell->value.type))
        ab_nst_fail(checker, NULL, "cell %" PRId64 " has the type %s, and cannot take %s",
                    sst->number, nst_shown(checker, cell->value.type),
                    nst_shown(checker, value.type));
    // Any other cell may change through a pointer.
    cell->value.origin = value.type->form == NST_CODE ? value.origin : NULL;
    if (is_continuation(checker, sst->x)) {
        require_code(checker, value.type);
        ab_nst_forget_register(checker, sst->x.reg);
        set_continuation(checker, NST_IN_CELL, (uint64_t)sst->number);
    }
}

static void check_sref(NstChecker *checker, NstInstruction *sref) {
    const NstTypeRef type = touch_cell(checker, sref)->value.type;
    if (type->form == NST_CODE || nst_continues_in(checker, NST_IN_CELL, (uint64_t)sref->number))
        ab_nst_fail(checker, NULL, "cell %" PRId64 " holds code, so nothing may point to it",
                    sref->number);
    const NstTypeRef pointer = ab_nst_compound(checker->shop, NST_POINTER, &type, 1);
    ab_nst_write_register(checker, sref->target, (NstValue){pointer, NULL});
    checker->effects.refers_to_cells = true;
}

// Memory

static NstTypeRef read_integer(NstChecker *checker, NstOperand operand) {
    const NstTypeRef type = read_operand(checker, operand).type;
    if (type->form != NST_INTEGER)
        ab_nst_fail(checker, NULL, "%%r%u has the type %s, and must be an integer", operand.reg,
                    nst_shown(checker, type));
    return type;
}

static void select_field(NstChecker *checker, NstInstruction *access, NstTypeRef structure) {
    if (access->index != NST_NO_REGISTER)
        ab_nst_fail(checker, NULL, "a field of a structure is chosen by a number, not a register");
    if (access->number < 0 || access->number >= structure->count)
        ab_nst_fail(checker, NULL, "%s has no field %" PRId64, nst_shown(checker, structure),
                    access->number);
    ab_nst_burn(checker->shop, (uint64_t)access->number / 16);
    for (int64_t i = 0; i < access->number; i++)
        access->offset += (int32_t)structure->parts[i]->size;
    access->type = structure->parts[access->number];
}

// How far a pointer reaches is not in its type, so cells.c checks a literal index.
static void select_element(NstChecker *checker, NstInstruction *access) {
    const int64_t width = access->counts_elements ? nst_width_of(access->type) : 1;
    const int64_t offset = access->number * width;
    const bool has_index = access->index != NST_NO_REGISTER;
    if (has_index)
        read_integer(checker, (NstOperand){NST_REGISTER, .reg = access->index});
    if (!access->is_unsafe && (has_index || (offset != 0 && !access->counts_elements)))
        ab_nst_fail(checker, NULL, "this needs 'unsafe': %s may lead anywhere",
                    access->counts_elements ? "an index in a register" : "an offset in bytes");
    access->needs_bounds = offset != 0 && !access->is_unsafe;
    if (offset != (int32_t)offset)
        ab_fail_at(checker->shop->at, "this offset does not fit in 32 bits");
    access->offset = (int32_t)offset;
}

static void check_address(NstChecker *checker, NstInstruction *access) {
    const NstValue pointer = read_operand(checker, access->y);
    if (pointer.type->form != NST_POINTER)
        ab_nst_fail(checker, NULL, "%s has the type %s, and must be a pointer",
                    access->y.kind == NST_LABEL
                        ? "the label"
                        : ab_format(checker->shop->arena, "%%r%u", access->y.reg),
                    nst_shown(checker, pointer.type));
    access->type = pointer.type->parts[0];
    if (access->counts_elements && access->type->form == NST_STRUCTURE)
        select_field(checker, access, access->type);
    else
        select_element(checker, access);
    require_word(checker, access->type);
}

static void check_st(NstChecker *checker, NstInstruction *st) {
    const NstValue value = read_operand(checker, st->x);
    if (is_continuation(checker, st->x))
        ab_nst_fail(checker, NULL, "%%r%u holds the continuation, which only sst may store",
                    st->x.reg);
    check_address(checker, st);
    if (!ab_nst_fits(checker->shop, value.type, st->type))
        ab_nst_fail(checker, NULL, "this memory has the type %s, and cannot take %s",
                    nst_shown(checker, st->type), nst_shown(checker, value.type));
    nst_lose_sight(value);
    checker->program->stores_pointers |= st->type->may_point;
}

// Integers

// What is made from the kernel's result is an integer like any other, and no longer a pointer too.
static NstTypeRef derived_from(NstTypeRef type) {
    return type == &ab_nst_kernel_result ? ab_nst_integer(type->name) : type;
}

// The result has the type of x. A literal follows what it is combined with.
static void check_arithmetic(NstChecker *checker, NstInstruction *instruction) {
    const NstTypeRef x = read_integer(checker, instruction->x);
    const NstTypeRef y =
        instruction->y.kind != NST_NONE ? read_integer(checker, instruction->y) : x;
    const NstTypeRef result =
        x->is_literal ? &ab_nst_literals[x->is_signed || y->is_signed] : derived_from(x);
    ab_nst_write_register(checker, instruction->target, (NstValue){result, NULL});
}

void ab_nst_check_comparison(NstChecker *checker, NstInstruction *instruction) {
    const NstTypeRef x = read_integer(checker, instruction->x);
    const NstTypeRef y = read_integer(checker, instruction->y);
    if (!x->is_literal && !y->is_literal && x->is_signed != y->is_signed)
        ab_nst_fail(checker, NULL,
                    "%%r%u has the type %s and %%r%u has %s: both must be signed, or neither",
                    instruction->x.reg, nst_shown(checker, x), instruction->y.reg,
                    nst_shown(checker, y));
    instruction->type = x->is_literal && (!y->is_literal || y->is_signed) ? y : x;
}

static void check_cmv(NstChecker *checker, NstInstruction *cmv) {
    ab_nst_check_comparison(checker, cmv);
    NstTypeRef types[2];
    for (size_t i = 0; i < AB_COUNT(types); i++) {
        const NstValue choice = ab_nst_read_register(checker, cmv->choices[i], NULL);
        if (nst_continues_in(checker, NST_IN_REGISTER, cmv->choices[i]))
            ab_nst_fail(checker, NULL, "%%r%u holds the continuation, which cannot be a choice",
                        cmv->choices[i]);
        nst_lose_sight(choice);
        types[i] = derived_from(choice.type);
    }
    if (!ab_nst_equal(checker->shop, types[0], types[1]))
        ab_nst_fail(checker, NULL, "%%r%u has the type %s and %%r%u has %s: they must be the same",
                    cmv->choices[0], nst_shown(checker, types[0]), cmv->choices[1],
                    nst_shown(checker, types[1]));
    const NstTypeRef result =
        types[0]->is_literal && types[1]->is_signed ? &ab_nst_literals[true] : types[0];
    ab_nst_write_register(checker, cmv->target, (NstValue){result, NULL});
}

bool ab_nst_check_instruction(NstChecker *checker, NstInstruction *instruction) {
    checker->current = instruction;
    checker->shop->at.at = instruction->at;
    switch (instruction->operation) {
    case NST_NOP: break;
    case NST_MV: check_mv(checker, instruction); break;
    case NST_SALLOC: check_salloc(checker, instruction); break;
    case NST_SFREE: check_sfree(checker, instruction); break;
    case NST_SLD: check_sld(checker, instruction); break;
    case NST_SST: check_sst(checker, instruction); break;
    case NST_SREF: check_sref(checker, instruction); break;
    case NST_LD:
        check_address(checker, instruction);
        ab_nst_write_register(checker, instruction->target, (NstValue){instruction->type, NULL});
        break;
    case NST_ST: check_st(checker, instruction); break;
    case NST_CMV: check_cmv(checker, instruction); break;
    case NST_INTERRUPT: ab_nst_check_interrupt(checker, instruction); break;
    case NST_SYSCALL: return ab_nst_check_syscall(checker, instruction);
    default: check_arithmetic(checker, instruction); break;
    }
    return true;
}
