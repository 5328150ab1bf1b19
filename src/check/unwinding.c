// Compares what the unwind data says of the frame with what the code has made of it.
#include "check/walk.h"

#include "binary/sorted.h"

// NULL where there is no row that an unwinder would go by.
static const FrameRow *row_at(Walk *walk, Address address) {
    const Binary *binary = walk->exam->binary;
    if (!walk->range || address < walk->range->start || address >= walk->range->end) {
        walk->range = NULL;
        if (ab_is_in_gap(walk, address))
            return NULL;
        walk->range = ab_unwind_range_at(binary, address);
        if (!walk->range) {
            const uint32_t before = AB_COUNT_UP_TO(binary->unwind_ranges, start, address);
            walk->gap = (AddressRange){before ? binary->unwind_ranges.items[before - 1].end : 0,
                                       before < binary->unwind_ranges.count
                                           ? binary->unwind_ranges.items[before].start
                                           : UINT32_MAX};
            return NULL;
        }
        uint32_t known = ab_map_find(&walk->rows_of, walk->range->start);
        if (known == NO_INDEX) {
            known = walk->all_rows.count;
            AB_PUSH(walk->arena, &walk->all_rows, ab_frame_rows(walk->arena, binary, walk->range));
            ab_map_set(walk->arena, &walk->rows_of, walk->range->start, known);
        }
        walk->rows = walk->all_rows.items[known];
        walk->row = NULL;
    }
    // On Windows, a handler with no unwind codes does the unwinding itself.
    const FrameRows *rows = &walk->rows;
    if (rows->is_signal_frame ||
        (rows->omits_epilogues && walk->range->has_handlers && rows->rows.count == 1))
        return NULL;
    const FrameRow *row = walk->row;
    if (!row || address < row->start ||
        (row + 1 < rows->rows.items + rows->rows.count && address >= row[1].start))
        walk->row = ab_frame_row_at(rows, address);
    return walk->row;
}

bool ab_frame_ends_at_call(Walk *walk, const MachineInstruction *next) {
    const FrameRow *before = row_at(walk, walk->instruction->address);
    return before && row_at(walk, next->address) != before;
}

// A call site may span calls that never throw, and there the frame need not be the pad's. Nor is
// the count of pushed arguments kept up for them, which only a frame that counts from the stack
// pointer shows.
int32_t ab_pushed_before_throw(Walk *walk) {
    const Address here = walk->instruction->address;
    const FrameRow *pad = row_at(walk, ab_landing_pad(walk->exam->program, here)),
                   *row = row_at(walk, here);
    if (!row || !pad)
        return 0;
    const int32_t pushed = (uint16_t)row->pushed_arguments;
    const bool moves = row->cfa_register == walk->exam->binary->architecture->stack_pointer;
    return row->cfa_register == pad->cfa_register &&
                   row->cfa_offset - (int64_t)pushed == pad->cfa_offset && (moves || !pushed) &&
                   row->saved_count == pad->saved_count
               ? pushed
               : -1;
}

// A register that is not followed has its entry value.
static Fact register_fact(const Walk *walk, Reg reg) {
    const uint32_t variable = ab_contract_variable(walk->contract, reg);
    return ab_has_cell(walk, variable) ? *ab_cell(walk, variable)
                                       : (Fact){FACT_ENTRY, .source = variable};
}

// Judging an instruction has already found the range of the next.
static bool runs_out_of_cold_part(const Walk *walk, Address here) {
    if (!walk->range || (here != walk->range->start && here != walk->range->end) ||
        walk->rows.omits_epilogues)
        return false;
    const UnwindRange *before = ab_unwind_range_at(walk->exam->binary, here - 1);
    return before && before->is_continuation;
}

static bool frame_agrees(const Walk *walk, const FrameRow *row) {
    if (row->cfa_kind != CFA_REGISTER)
        return false;
    const Fact base = register_fact(walk, row->cfa_register);
    return base.kind == FACT_STACK && base.offset == -(int64_t)row->cfa_offset;
}

bool ab_has_strayed(Walk *walk) {
    const Address here = walk->instruction->address;
    if (!(walk->instruction->marks & MARK_LABEL) && !runs_out_of_cold_part(walk, here))
        return false;
    const FrameRow *row = row_at(walk, here);
    if (!row || here != walk->range->start || !walk->range->is_continuation ||
        row->cfa_kind != CFA_REGISTER || here == walk->body->routine->entry)
        return false;
    return !frame_agrees(walk, row);
}

static const char *register_name(const Walk *walk, Reg reg) {
    return reg == NO_REG ? "the return address"
                         : walk->exam->binary->architecture->registers[reg].name;
}

static bool is_call(const MachineInstruction *instruction) {
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

// LLVM may schedule other instructions between the push of an argument and the row for it.
static bool is_late_for_argument(const Walk *walk, const FrameRow *row, Fact stack) {
    const MachineInstruction *instruction = walk->instruction;
    const Slot *top = ab_slot_at(&walk->state, stack.source, stack.offset);
    const FrameRow *next = row + 1;
    return walk->last_push && !is_call(instruction) &&
           !(top && top->fact.kind == FACT_ENTRY &&
             ab_variables_have(&walk->contract->preserved, top->fact.source)) &&
           !ab_row_is_frameless(walk->exam->binary, row) &&
           next < walk->rows.rows.items + walk->rows.rows.count &&
           next->cfa_register == row->cfa_register && next->cfa_offset == -(int64_t)stack.offset &&
           next->cfa_offset > row->cfa_offset;
}

// Says whether the frame is where the row says.
static bool judge_frame(Walk *walk, const FrameRow *row) {
    Fact base = register_fact(walk, row->cfa_register);
    int32_t claimed = row->cfa_offset;
    if (row->cfa_kind == CFA_LOADED) {
        const Slot *slot = ab_fact_on_stack(base)
                               ? ab_slot_at(&walk->state, base.source, base.offset + claimed)
                               : NULL;
        if (!slot)
            return false;
        base = slot->fact;
        claimed = row->cfa_addend;
    }
    if (base.kind == FACT_STACK && base.offset == -(int64_t)claimed)
        return true;
    const char *name = register_name(walk, row->cfa_register);
    if (base.kind == FACT_STACK && row->cfa_kind == CFA_REGISTER)
        ab_breach(walk, CHECK_UNWIND_INFO, NO_VARIABLE,
                  "the unwind data puts the caller's frame at %s%+d, but it is at %s%+d", name,
                  claimed, name, -base.offset)
            ->is_warning = is_late_for_argument(walk, row, base);
    else if (base.kind != FACT_FLOATING &&
             !(base.kind == FACT_ENTRY &&
               ab_variables_have(&walk->contract->arguments, base.source)) &&
             !(base.flags & (FACT_IS_FETCHED | FACT_IS_MIXED)))
        ab_breach(walk, CHECK_UNWIND_INFO, NO_VARIABLE,
                  "the unwind data finds the caller's frame through %s, which does not lead there",
                  name);
    return false;
}

static bool is_callers(const Walk *walk, Fact fact, Reg reg) {
    const uint32_t variable = ab_contract_variable(walk->contract, reg);
    return variable == walk->contract->link || reg == NO_REG ? fact.kind == FACT_RETURN
                                                             : ab_fact_is_entry(fact, variable);
}

// A call is unwound after it has set the link register.
static bool is_intact(const Walk *walk, Reg reg) {
    return reg != NO_REG && is_callers(walk, register_fact(walk, reg), reg) &&
           !(is_call(walk->instruction) &&
             ab_contract_variable(walk->contract, reg) == walk->contract->link);
}

// Where the caller's value has been saved, or NULL.
static const Slot *saved_slot(const Walk *walk, Reg reg) {
    for (uint32_t i = 0; i < walk->state.slot_count; i++)
        if (is_callers(walk, walk->state.slots[i].fact, reg))
            return &walk->state.slots[i];
    return NULL;
}

// Compilers leave a rule standing once its register is restored, so it counts only until then.
static void judge_saved(Walk *walk, const SavedRegister *saved) {
    if (is_intact(walk, saved->reg))
        return;
    const Slot *slot =
        saved->kind == SAVED_IN_FRAME ? ab_slot_at(&walk->state, 0, saved->offset) : NULL;
    if (saved->kind != SAVED_IN_FRAME || (slot && is_callers(walk, slot->fact, saved->reg)))
        return;
    const Slot *real = saved_slot(walk, saved->reg);
    if (real && real->base == 0)
        ab_breach(walk, CHECK_UNWIND_INFO, ab_contract_variable(walk->contract, saved->reg),
                  "the unwind data has %s saved at CFA%+d, but it is at CFA%+d",
                  register_name(walk, saved->reg), saved->offset, real->offset);
}

static bool lists(const FrameRow *row, Reg reg) {
    for (uint32_t i = 0; i < row->saved_count; i++)
        if (row->saved[i].reg == reg)
            return true;
    return false;
}

// A register that is not saved at all is another rule's business. Inline assembly for Windows has
// no way to declare the vectors that it saves, so those get a warning.
static void judge_unlisted(Walk *walk, const FrameRow *row) {
    const Contract *contract = walk->contract;
    for (uint32_t i = 0; i < walk->state.slot_count; i++) {
        const Fact fact = walk->state.slots[i].fact;
        const uint32_t variable = fact.kind == FACT_RETURN ? contract->link : fact.source;
        if (fact.kind == FACT_RETURN
                ? variable == NO_VARIABLE
                : fact.kind != FACT_ENTRY || !ab_variables_have(&contract->preserved, variable))
            continue;
        const Reg reg = contract->variables[variable].reg;
        if (!is_intact(walk, reg) && !lists(row, reg) &&
            !ab_variables_have(&contract->lent, variable))
            ab_breach(walk, CHECK_UNWIND_INFO, variable,
                      "%s has been saved and changed, but the unwind data does not say so",
                      register_name(walk, reg))
                ->is_warning =
                walk->rows.omits_epilogues && ab_variable_is_of(contract, variable, CLASS_FLOAT);
    }
}

// `instr` is the first of the current instruction's.
static bool saves_vector(const Walk *walk, const IlInstr *instr) {
    for (const uint32_t origin = instr->origin;
         instr->origin == origin && !ab_il_is(instr->op, IL_ENDS); instr++) {
        const uint32_t variable = ab_il_index(instr->args[0]);
        if (ab_il_is(instr->op, IL_STORING) && ab_il_is_global(instr->args[0]) &&
            ab_variable_is_of(walk->contract, variable, CLASS_FLOAT))
            return ab_fact_is_entry(*ab_cell(walk, variable), variable);
    }
    return false;
}

static bool has_failed(const Breaches *known) {
    const Breach *last = known->count ? &known->items[known->count - 1] : NULL;
    return last && last->rule == CHECK_UNWIND_INFO && !last->is_warning;
}

// Windows' rows leave epilogues out, and where calls push nothing, compilers may describe a
// prologue only at its start or end, and an epilogue not at all. Such rows must have the frame
// right only at milestones: in the body, and where they start. Clang describes a frame only after
// it has saved vectors in it.
void ab_judge_unwind_row(Walk *walk, const IlInstr *instr) {
    const MachineInstruction *instruction = walk->instruction;
    const FrameRow *row = row_at(walk, instruction->address);
    if (!row || row->cfa_kind == CFA_UNKNOWN || walk->body->routine->is_process_entry ||
        walk->contract->convention->return_kind == RETURN_NONE || has_failed(walk->breaches))
        return;
    const bool is_exact = walk->contract->pushed && !walk->rows.omits_epilogues;
    const bool starts_row = row->start == instruction->address;
    const bool branches = instruction->flow == FLOW_JUMP && instruction->marks & MARK_CONDITIONAL;
    const bool is_in_body = is_call(instruction) || (branches && !starts_row);
    const bool is_milestone =
        is_in_body || (starts_row && (branches || row->start != walk->body->routine->entry));
    const bool must_agree = is_milestone || (is_exact && !saves_vector(walk, instr));
    if (ab_row_is_outermost(walk->exam->binary, row) ||
        !(must_agree ? judge_frame(walk, row) : frame_agrees(walk, row)))
        return;
    const bool is_last = row + 1 == walk->rows.rows.items + walk->rows.rows.count;
    const bool is_settled = is_in_body || (is_last && !is_exact) ||
                            row_at(walk, instruction->address + instruction->length) != row;
    for (uint32_t i = 0; (is_milestone || is_settled) && i < row->saved_count; i++)
        judge_saved(walk, &row->saved[i]);
    if (is_settled)
        judge_unlisted(walk, row);
}
