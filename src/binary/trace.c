// Follows one routine from its entry. Instructions are gathered in straight runs, which are then
// put in order and linked.
#include "binary/finder.h"
#include "binary/sorted.h"

typedef struct Run {
    Address start;
    uint32_t first; // among the instructions that were found
    uint32_t count;
} Run;

typedef struct Tracer {
    Finder *finder;
    const Binary *binary;
    Routine *routine;
    Routine known; // as it was, with instructions that need no decoding
    const JumpAnswers *answers;
    AB_ARRAY(MachineInstruction) found;
    AB_ARRAY(Run) runs;
    AddressList starts; // of runs to come
    // Of the last run, as the next is probably near. The range may be NULL.
    const BinarySection *section;
    const UnwindRange *range;
} Tracer;

enum { TRACE_MARKS = MARK_LABEL | MARK_NO_RETURN | MARK_FALLS_OUT | MARK_MAY_THROW };

static void note_problem(Tracer *t, Address at, const char *problem) {
    if (t->routine->problem)
        return;
    t->routine->problem = problem;
    t->routine->problem_at = at;
}

// ---- Decoding ----

static Address through_stubs(Finder *finder, Address address) {
    if (ab_set_has(&finder->entries, address) || address == NO_ADDRESS)
        return address;
    Address destination = ab_map_find(&finder->stubs, address);
    if (destination == NO_INDEX) {
        destination = ab_through_stubs(finder->binary, address);
        ab_map_set(finder->arena, &finder->stubs, address, destination);
    }
    return destination;
}

static bool can_be_called(const Tracer *t, Address address) {
    return ab_set_has(&t->finder->entries, address) || ab_can_be_called(t->binary, address);
}

// A transfer through a slot that only the loader writes is as good as direct.
static void find_destination(Tracer *t, MachineInstruction *instruction) {
    const bool is_call = instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
    Address destination = instruction->reference;
    if (instruction->flow == FLOW_INDIRECT_CALL || instruction->flow == FLOW_INDIRECT_JUMP) {
        destination = destination ? ab_constant_pointer_at(t->binary, destination) : NO_ADDRESS;
        if (destination == NO_ADDRESS || !can_be_called(t, destination))
            return;
        instruction->flow = is_call ? FLOW_CALL : FLOW_JUMP;
    }
    instruction->reference = is_call ? through_stubs(t->finder, destination) : destination;
    if (is_call && !can_be_called(t, instruction->reference))
        instruction->flow = FLOW_INDIRECT_CALL;
}

static void decode(Tracer *t, const BinarySection *section, Address address,
                   MachineInstruction *instruction) {
    *instruction = (MachineInstruction){.address = address, .test = NO_TEST};
    t->binary->decoder->decode(t->binary, section, &t->finder->decode_cache, instruction);
    if (instruction->flow == FLOW_INVALID)
        *instruction =
            (MachineInstruction){address, .length = 1, .flow = FLOW_INVALID, .test = NO_TEST};
    if (instruction->flow >= FLOW_JUMP && instruction->flow <= FLOW_INDIRECT_JUMP)
        find_destination(t, instruction);
}

// Undoes what an earlier trace made of an instruction.
static void reuse(const MachineInstruction *known, MachineInstruction *instruction) {
    *instruction = *known;
    instruction->marks &= (uint16_t)~TRACE_MARKS;
}

// ---- Following ----

static void visit(Tracer *t, Address address) {
    AB_PUSH(t->finder->scratch, &t->starts, address);
}

bool ab_is_certain_entry(const Finder *finder, Address address) {
    return ab_set_has(&finder->entries, address) &&
           !finder->states.items[ab_routine_at(finder->program, address)].is_doubtful;
}

// A routine that does nothing but jump is an alias, so what it jumps to is a function, even if
// nothing in a stripped file says so.
static bool is_alias(const Tracer *t, const MachineInstruction *jump) {
    const bool is_alone =
        t->found.count == 1 || (t->found.count == 2 && t->found.items[0].marks & MARK_PADDING);
    return is_alone && !t->binary->has_local_names && !(jump->marks & MARK_CONDITIONAL) &&
           jump->reference < t->routine->entry && !ab_unwind_range_at(t->binary, jump->reference);
}

// For a case that cannot happen, gcc may branch to a cold part that is empty.
static bool is_empty_cold_part(const Tracer *t, Address target) {
    const BinarySymbol *own = t->routine->symbol;
    if (!own || own->size == 0 || target - own->address < own->size)
        return false;
    const size_t length = strlen(own->name);
    const BinarySymbol *end = t->binary->symbols.items + t->binary->symbols.count;
    for (const BinarySymbol *symbol = ab_symbol_at(t->binary, target);
         symbol && symbol < end && symbol->address == target; symbol++)
        if (symbol->size == 0 && strncmp(symbol->name, own->name, length) == 0 &&
            strcmp(symbol->name + length, ".cold") == 0)
            return true;
    return false;
}

// Compilers reach a cold part by a branch, and seldom make a tail call by one.
static void follow_jump(Tracer *t, const BinarySection *section, MachineInstruction *jump) {
    Finder *finder = t->finder;
    const bool is_near =
        jump->reference - section->address < section->size && section->kind == BINARY_CODE;
    const bool is_branch = jump->marks & MARK_CONDITIONAL;
    if (is_branch && is_empty_cold_part(t, jump->reference)) {
        jump->flow = FLOW_TRAP;
        return;
    }
    if (!is_near || (!is_branch && t->binary->has_stubs_in_code))
        jump->reference = through_stubs(finder, jump->reference);
    const Address target = jump->reference;
    const bool is_entry = is_branch ? ab_is_certain_entry(finder, target)
                                    : ab_set_has(&finder->entries, target) || is_alias(t, jump);
    const bool is_code = (is_near && target - section->address < section->size) ||
                         ab_section_is_code(ab_section_at(t->binary, target));
    if (is_code ? is_entry && target != t->routine->entry : can_be_called(t, target)) {
        jump->flow = FLOW_TAIL_CALL;
    } else if (is_code) {
        visit(t, target);
    } else {
        jump->flow = FLOW_INDIRECT_TAIL_CALL;
        if (ab_link_address(t->binary, target) != 0)
            note_problem(t, jump->address, "it jumps to a place that holds no code");
    }
}

static void follow_indirect_jump(Tracer *t, MachineInstruction *jump) {
    const JumpAnswer *answer = ab_answer_at(t->answers, jump->address);
    if (!answer)
        return;
    jump->flow = (uint8_t)answer->flow;
    if (answer->flow == FLOW_INDIRECT_JUMP)
        note_problem(t, jump->address, answer->problem);
    if (answer->flow == FLOW_TAIL_CALL)
        jump->reference = answer->targets.items[0];
    if (answer->flow == FLOW_SWITCH)
        for (uint32_t i = 0; i < answer->targets.count; i++)
            visit(t, answer->targets.items[i]);
}

static bool may_not_return(const MachineInstruction *instruction) {
    return (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL ||
            instruction->marks & MARK_SYSTEM_CALL) &&
           !(instruction->marks & MARK_CONDITIONAL);
}

// Where nothing of the function follows a call but padding, the call was known not to return.
static bool end_at_last_call(Tracer *t, const Run *run, bool accepts_system_call) {
    uint32_t count = t->found.count;
    while (count > run->first && t->found.items[count - 1].marks & MARK_PADDING)
        count--;
    MachineInstruction *last = count > run->first ? &t->found.items[count - 1] : NULL;
    if (!last || !may_not_return(last) || (last->flow == FLOW_NEXT && !accepts_system_call))
        return false;
    last->marks |= MARK_NO_RETURN;
    while (t->found.count > count)
        ab_set_remove(&t->finder->visited, t->found.items[--t->found.count].address);
    return true;
}

// Where the file says that the function's code ends. Control that does not come from a call may
// pass there all the same: assembly writes new instructions as data.
static Address stated_end(const Binary *binary, const UnwindRange *range, Address address) {
    const uint32_t before = AB_COUNT_UP_TO(binary->data_in_code, start, address);
    const Address data =
        before < binary->data_in_code.count ? binary->data_in_code.items[before].start : UINT32_MAX;
    return range ? AB_MIN(range->end, data) : data;
}

// Assembly may call a helper and then run on into another. Whether the first returns will be found
// from its own code.
static bool runs_into_helper(const Tracer *t, const Run *run, Address next) {
    const MachineInstruction *last = &t->found.items[t->found.count - 1];
    while (last > &t->found.items[run->first] && last->marks & MARK_PADDING)
        last--;
    const BinarySymbol *symbol = ab_symbol_at(t->binary, next);
    return last->flow == FLOW_CALL &&
           ab_section_is_code(ab_section_at(t->binary, last->reference)) &&
           !ab_unwind_range_at(t->binary, last->address) &&
           !(symbol && symbol->kind == BINARY_FUNCTION && symbol->size > 0);
}

// Returns whether the run goes on to `next`. No call returns to a landing pad.
static bool can_reach(Tracer *t, const Run *run, Address next, Address limit, Address end) {
    const Finder *finder = t->finder;
    const bool is_entry = ab_set_has(&finder->entries, next) && next != t->routine->entry;
    if (!is_entry && next < limit && next != end && !ab_set_has(&finder->pads, next))
        return !ab_set_has(&finder->visited, next);
    if (!(is_entry && runs_into_helper(t, run, next)) &&
        end_at_last_call(t, run, is_entry || next >= limit))
        return false;
    MachineInstruction *last = &t->found.items[t->found.count - 1];
    if (is_entry) {
        last->marks |= MARK_FALLS_OUT;
    } else if (next >= limit) {
        last->marks |= MARK_NO_RETURN;
        note_problem(t, last->address, "it runs past the end of the code");
    }
    return !is_entry && next < limit && !ab_set_has(&finder->visited, next);
}

// Where faults raise exceptions, as in Ada, a site may have no call, but ends with what may fault.
static void follow_exception(Tracer *t, MachineInstruction *instruction) {
    const Finder *finder = t->finder;
    const bool may_throw =
        instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL ||
        ((instruction->flow == FLOW_NEXT || instruction->flow == FLOW_TRAP) &&
         !(instruction->marks & MARK_PADDING) &&
         ab_set_has(&finder->site_ends, instruction->address + instruction->length));
    const Address pad =
        may_throw ? ab_landing_pad(finder->program, instruction->address) : NO_ADDRESS;
    if (pad == NO_ADDRESS || !ab_section_is_code(ab_section_at(t->binary, pad)))
        return;
    instruction->marks |= MARK_MAY_THROW;
    visit(t, pad);
}

// Returns whether control may go on to the next instruction.
static bool follow(Tracer *t, const BinarySection *section, Run *run,
                   MachineInstruction *instruction) {
    switch (instruction->flow) {
    case FLOW_NEXT: return true;
    case FLOW_JUMP: follow_jump(t, section, instruction); break;
    case FLOW_INDIRECT_JUMP: follow_indirect_jump(t, instruction); break;
    case FLOW_CALL: {
        const uint32_t callee = ab_routine_at(t->finder->program, instruction->reference);
        if (callee != NO_ROUTINE && ab_finder_routine(t->finder, callee)->noreturn &&
            may_not_return(instruction))
            instruction->marks |= MARK_NO_RETURN;
        break;
    }
    case FLOW_INVALID: {
        const Address address = instruction->address;
        t->found.count--;
        if (end_at_last_call(t, run, true)) {
            ab_set_remove(&t->finder->visited, address);
            return false;
        }
        t->found.count++;
        note_problem(t, address, "it reaches bytes that are no instruction");
        break;
    }
    default: break;
    }
    return ab_goes_on(instruction);
}

static void trace_run(Tracer *t, Address start) {
    Finder *finder = t->finder;
    if (!t->section || start - t->section->address >= t->section->size)
        t->section = ab_section_at(t->binary, start);
    if (!t->range || start < t->range->start || start >= t->range->end)
        t->range = ab_unwind_range_at(t->binary, start);
    const BinarySection *section = t->section;
    const UnwindRange *range = t->range;
    const Address limit = section->address + section->size;
    const MachineInstruction *known = ab_instruction_at(&t->known, start);
    const Address end = stated_end(t->binary, range, start);
    Run run = {start, t->found.count, 0};
    t->routine->has_handlers |= range && range->has_handlers;
    const bool has_pads = finder->follows_handlers && range && range->has_handlers;
    for (Address address = start;;) {
        AB_RESERVE(finder->scratch, &t->found, 1);
        MachineInstruction *instruction = &t->found.items[t->found.count++];
        if (known && known < t->known.instructions + t->known.instruction_count &&
            known->address == address)
            reuse(known++, instruction);
        else
            instruction->flow = FLOW_INVALID;
        // Tracing changes these, so they are decoded again.
        if (instruction->flow >= FLOW_INVALID)
            decode(t, section, address, instruction);
        ab_set_add(&finder->visited, address);
        address += instruction->length;
        if (has_pads)
            follow_exception(t, instruction);
        if (!follow(t, section, &run, instruction) || !can_reach(t, &run, address, limit, end))
            break;
    }
    run.count = t->found.count - run.first;
    AB_PUSH(finder->scratch, &t->runs, run);
}

// ---- Linking ----

static void put_in_order(Tracer *t) {
    Routine *routine = t->routine;
    MachineInstruction *sorted =
        ab_alloc_raw(t->finder->scratch, ab_array_bytes(t->found.count, sizeof *sorted));
    AB_SORT(t->runs, ab_compare_addresses);
    bool overlaps = false;
    uint32_t count = 0;
    for (const Run *run = t->runs.items; run < t->runs.items + t->runs.count; run++) {
        overlaps |= count > 0 && sorted[count - 1].address > run->start;
        memcpy(sorted + count, t->found.items + run->first, run->count * sizeof *sorted);
        count += run->count;
    }
    if (overlaps)
        qsort(sorted, count, sizeof *sorted, ab_compare_addresses);
    routine->instructions = sorted;
    routine->instruction_count = count;
    for (uint32_t i = 0; i < count; i++)
        t->finder->index_hints[sorted[i].address % INDEX_HINTS] = i;
}

static uint32_t label_at(const Tracer *t, Address address) {
    const Routine *routine = t->routine;
    uint32_t index = t->finder->index_hints[address % INDEX_HINTS];
    if (routine->instructions[index].address != address)
        index = (uint32_t)(ab_instruction_at(routine, address) - routine->instructions);
    routine->instructions[index].marks |= MARK_LABEL;
    return index;
}

static void link_table(Tracer *t, MachineInstruction *jump) {
    Arena *scratch = t->finder->scratch;
    const JumpAnswer *answer = ab_answer_at(t->answers, jump->address);
    JumpTable table = answer->table;
    for (uint32_t i = 0; i < answer->targets.count; i++)
        AB_PUSH(scratch, &table.targets, label_at(t, answer->targets.items[i]));
    jump->target = t->routine->tables.count;
    AB_PUSH(scratch, &t->routine->tables, table);
}

// A pad that was only padding has been cut off.
static void link_pad(Tracer *t, MachineInstruction *thrower) {
    const Address pad = ab_landing_pad(t->finder->program, thrower->address);
    if (ab_instruction_at(t->routine, pad))
        label_at(t, pad);
    else
        thrower->marks &= (uint16_t)~MARK_MAY_THROW;
}

// Returns whether the routine has indirect jumps.
static bool link(Tracer *t) {
    Routine *routine = t->routine;
    bool has_indirect_jumps = false;
    routine->entry_index = label_at(t, routine->entry);
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        MachineInstruction *instruction = &routine->instructions[i];
        const Address next = instruction->address + instruction->length;
        ab_set_remove(&t->finder->visited, instruction->address);
        if (instruction->flow == FLOW_JUMP)
            instruction->target = label_at(t, instruction->reference);
        else if (instruction->flow == FLOW_SWITCH)
            link_table(t, instruction);
        if (instruction->marks & MARK_MAY_THROW)
            link_pad(t, instruction);
        has_indirect_jumps |=
            instruction->flow == FLOW_INDIRECT_JUMP || instruction->flow == FLOW_SWITCH;
        if (!ab_goes_on(instruction) ||
            (i + 1 < routine->instruction_count && instruction[1].address == next))
            continue;
        // It overlaps the next in the array, or it led to padding that was then cut off.
        if (ab_instruction_at(routine, next))
            label_at(t, next);
        else
            instruction->marks |= MARK_NO_RETURN;
        if (i + 1 < routine->instruction_count)
            instruction[1].marks |= MARK_LABEL;
    }
    return has_indirect_jumps;
}

static bool trace_once(Finder *finder, Routine *routine, const JumpAnswers *answers) {
    Tracer t = {finder, finder->binary, routine, *routine, .answers = answers};
    routine->problem = NULL;
    routine->tables.count = routine->tables.capacity = 0;
    const UnwindRange *range = t.range = ab_unwind_range_at(t.binary, routine->entry);
    AB_RESERVE(finder->scratch, &t.found,
               AB_MAX(routine->instruction_count,
                      range ? AB_MIN((range->end - range->start) / 3, 4096) : 0));
    visit(&t, routine->entry);
    while (t.starts.count > 0) {
        const Address start = t.starts.items[--t.starts.count];
        if (!ab_set_has(&finder->visited, start))
            trace_run(&t, start);
    }
    put_in_order(&t);
    const bool has_indirect_jumps = link(&t);
    if (t.binary->decoder->join_references)
        t.binary->decoder->join_references(finder->scratch, t.binary, routine);
    return has_indirect_jumps;
}

void ab_trace(Finder *finder, Routine *routine) {
    JumpAnswers answers = {0};
    while (trace_once(finder, routine, &answers) && finder->follows_jumps &&
           ab_answer_jumps(finder, routine, &answers))
        continue;
}
