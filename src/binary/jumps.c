// Decides where each indirect jump of a routine goes: to the labels in a table, to labels whose
// addresses the code computes, or out of the routine, as a tail call through a pointer.
#include "binary/jump.h"
#include "binary/sorted.h"
#include "binary/translation.h"
#include "binary/unwind.h"

// Each is traced back through what may be the whole routine.
enum { MAX_INDIRECT_JUMPS = 8192 };

static AddressRange extent_around(const Finder *finder, const Routine *routine, Address address) {
    const UnwindRange *range = ab_unwind_range_at(finder->binary, address);
    if (range)
        return (AddressRange){range->start, range->end};
    const BinarySection *section = ab_section_at(finder->binary, address);
    AddressRange extent = {
        address, ab_set_next(&finder->entries, address + 1, section->address + section->size)};
    // Code that is reached by a jump starts at least where the routine's run of it does.
    const MachineInstruction *instruction = ab_instruction_at(routine, address);
    while (instruction > routine->instructions && instruction[-1].address >= section->address &&
           ab_set_next(&finder->entries, instruction[-1].address + 1, extent.start + 1) >
               extent.start)
        extent.start = (--instruction)->address;
    return extent;
}

static void read_constant(Jump *jump, const Term *term) {
    const Address target = ab_through_stubs(jump->binary, (Address)term->constant);
    if (!term->has_address)
        return; // a null pointer, which is tested before the jump
    if (ab_is_routine(jump, target) && target != jump->routine->entry) {
        AB_PUSH(jump->finder->scratch, &jump->callees, target);
        jump->has_pointer |= term->was_in_memory;
    } else if (ab_section_is_code(ab_section_at(jump->binary, target))) {
        AB_PUSH(jump->finder->scratch, &jump->labels, target);
        jump->table.is_mixed |= jump->table.anchor != NO_ADDRESS;
    } else {
        jump->is_computed = true;
    }
}

static void read_term(Jump *jump, const Term *term) {
    if (term->kind == TERM_CONSTANT)
        read_constant(jump, term);
    else if (term->kind == TERM_ENTRY)
        ab_read_jump_table(jump, term);
    else if (term->has_address)
        ab_read_jump_stride(jump, term);
    else if (term->has_narrow_load)
        jump->is_computed = true;
    else
        jump->has_pointer = true;
}

// ---- Pointers from elsewhere ----

static bool has_frame(const Jump *jump) {
    if (ab_instruction_at(jump->routine, jump->at)->marks & MARK_IN_FRAME)
        return true;
    const UnwindRange *range = ab_unwind_range_at(jump->binary, jump->at);
    if (!range)
        return false;
    const FrameRows rows = ab_frame_rows(jump->finder->scratch, jump->binary, range);
    const FrameRow *row = ab_frame_row_at(&rows, jump->at);
    return row && !rows.omits_epilogues && !ab_row_is_frameless(jump->binary, row);
}

static void add_if_own_label(Jump *jump, Address address) {
    if (address > jump->extent.start && address < jump->extent.end &&
        ab_may_be_label(jump, address, false))
        AB_PUSH(jump->finder->scratch, &jump->labels, address);
}

// A threaded interpreter keeps the addresses of its labels in its data.
static void add_taken_labels(Jump *jump) {
    const Routine *routine = jump->routine;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (!(instruction->marks & MARK_TAKES_ADDRESS))
            continue;
        const Address taken = instruction->reference;
        add_if_own_label(jump, taken);
        for (Address entry = taken;; entry += 8) {
            const uint32_t before = jump->labels.count;
            add_if_own_label(jump, ab_pointer_at(jump->binary, entry));
            if (jump->labels.count == before)
                break;
        }
    }
}

// ---- Answers ----

static void sort_without_repeats(AddressList *list) {
    AB_SORT(*list, ab_compare_addresses);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (kept == 0 || list->items[kept - 1] != list->items[i])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static JumpAnswer refusal(const Jump *jump, const char *problem) {
    return (JumpAnswer){jump->at, FLOW_INDIRECT_JUMP, .problem = problem};
}

// Where a table is found, a path on which its address is unknown is one that cannot be taken: it
// comes past a call that does not return, or round a loop.
static JumpAnswer conclude(Jump *jump) {
    const bool has_table = jump->table_count > 0;
    const bool is_framed = !has_table && jump->has_pointer && has_frame(jump);
    const bool may_leave =
        jump->callees.count > 0 || (!has_table && jump->has_pointer && !is_framed);
    if (jump->is_partial || (jump->labels.count > 0 && may_leave))
        return refusal(jump, "an indirect jump leads both to labels and to other functions");
    if (!has_table && jump->is_computed)
        return refusal(jump, "it jumps to a computed address");
    if (is_framed) {
        add_taken_labels(jump);
        if (jump->labels.count == 0)
            return refusal(jump, "it jumps through a pointer without leaving its frame");
    }
    if (jump->labels.count > 0)
        return (JumpAnswer){jump->at, FLOW_SWITCH, jump->labels, .table = jump->table};
    if (jump->callees.count == 1 && !jump->has_pointer)
        return (JumpAnswer){jump->at, FLOW_TAIL_CALL, .targets = jump->callees};
    return (JumpAnswer){jump->at, .flow = FLOW_INDIRECT_TAIL_CALL};
}

static JumpAnswer answer_jump(Finder *finder, const Routine *routine, Slicer *slicer,
                              const JumpAnswers *answers, uint32_t block) {
    const IlFunction *function = slicer->function;
    const IlInstr *last = ab_il_last(function, block);
    const Address at = ab_machine_origin(routine, last)->address;
    Jump jump = {finder,
                 finder->binary,
                 routine,
                 slicer,
                 answers,
                 at,
                 .extent = extent_around(finder, routine, at)};
    const IlRef destination = ab_il_uses(function, last).items[0];
    jump.use = (Use){destination, block, (uint32_t)(last - function->instrs.items)};
    const Terms terms = ab_slice_value(slicer, jump.use);
    for (uint32_t i = 0; i < terms.count; i++)
        read_term(&jump, &terms.items[i]);
    JumpAnswer answer = conclude(&jump);
    answer.is_final = answer.flow == FLOW_SWITCH && terms.count == 1 && answer.table.is_bounded &&
                      terms.items[0].kind == TERM_ENTRY && terms.items[0].entry.block == block;
    return answer;
}

// Labels are only ever added and a refusal stands, so that tracing comes to an end.
static bool merge_answer(Arena *arena, JumpAnswer *known, JumpAnswer found) {
    const bool were_labels = known->flow == FLOW_SWITCH;
    if (known->flow == FLOW_INDIRECT_JUMP ||
        (were_labels && found.flow != FLOW_SWITCH && !found.problem) ||
        (known->flow == FLOW_INDIRECT_TAIL_CALL && found.flow == FLOW_TAIL_CALL))
        return false;
    for (uint32_t i = 0; were_labels && found.flow == FLOW_SWITCH && i < known->targets.count; i++)
        AB_PUSH(arena, &found.targets, known->targets.items[i]);
    sort_without_repeats(&found.targets);
    const bool changed = found.flow != known->flow || found.targets.count != known->targets.count;
    found.is_direct = known->is_direct;
    // If the table has since been found to end sooner, this is what has the routine traced afresh.
    if (were_labels && found.table.bytes.start == known->table.bytes.start)
        found.table.bytes.end = AB_MAX(found.table.bytes.end, known->table.bytes.end);
    *known = found;
    return changed;
}

JumpAnswer *ab_answer_at(const JumpAnswers *answers, Address at) {
    const uint32_t count = AB_COUNT_UP_TO(*answers, at, at);
    return count > 0 && answers->items[count - 1].at == at ? &answers->items[count - 1] : NULL;
}

static bool is_settled(const Routine *routine, const JumpAnswers *answers) {
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const MachineInstruction *jump = &routine->instructions[i];
        if (jump->flow != FLOW_INDIRECT_JUMP && jump->flow != FLOW_SWITCH)
            continue;
        const JumpAnswer *answer = ab_answer_at(answers, jump->address);
        if (!answer || !(answer->is_final || answer->problem))
            return false;
    }
    return true;
}

// Makes room for an answer to each jump that has none.
static void add_questions(Finder *finder, const Routine *routine, JumpAnswers *answers) {
    const JumpAnswers earlier = *answers;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        if (instruction->flow == FLOW_NEXT)
            ab_set_add(&finder->referenced, instruction->reference);
        if (instruction->flow == FLOW_INDIRECT_JUMP &&
            !ab_answer_at(&earlier, instruction->address))
            AB_PUSH(finder->scratch, answers,
                    (JumpAnswer){instruction->address, .is_direct = earlier.count == 0});
    }
    AB_SORT(*answers, ab_compare_addresses);
}

static bool refuse_all(JumpAnswers *answers) {
    for (JumpAnswer *answer = answers->items; answer < answers->items + answers->count; answer++)
        if (answer->flow == FLOW_NEXT)
            *answer = (JumpAnswer){answer->at, FLOW_INDIRECT_JUMP,
                                   .problem = "it has more than 8,192 indirect jumps"};
        else
            answer->is_final = true;
    return true;
}

bool ab_answer_jumps(Finder *finder, const Routine *routine, JumpAnswers *answers) {
    if (is_settled(routine, answers))
        return false;
    add_questions(finder, routine, answers);
    if (answers->count > MAX_INDIRECT_JUMPS)
        return refuse_all(answers);
    const IlFunction *function =
        ab_translate_routine(finder->translator, finder->il_arena, routine, 0);
    Slicer slicer = ab_slicer(finder->il_arena, finder->value_arena, finder->binary, function);
    bool changed = false;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        const IlInstr *last = ab_il_last(function, block);
        if (last->op != IL_IJMP && last->op != IL_TAILCALL)
            continue;
        JumpAnswer *known = ab_answer_at(answers, ab_machine_origin(routine, last)->address);
        if (known && !known->is_final && known->flow != FLOW_TAIL_CALL)
            changed |= merge_answer(finder->scratch, known,
                                    answer_jump(finder, routine, &slicer, answers, block));
    }
    ab_arena_reset(finder->il_arena);
    return changed;
}
