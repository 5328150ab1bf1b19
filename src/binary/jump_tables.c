// Reads the labels of a jump table, and decides where the table ends.
#include "binary/bytes.h"
#include "binary/jump.h"
#include "binary/sorted.h"

enum { MAX_ENTRIES = 1 << 16, MAX_COMPUTED_TARGETS = 256, MAX_UNUSED_ENTRIES = 40 };

// ---- What may be a label ----

// Decodes towards `address` from the last known instruction, or from far enough before it that
// decoding falls into step.
static bool starts_instruction(const Jump *jump, Address address, bool checks_unknown_code) {
    enum { RUN_UP = 96 };
    const Routine *routine = jump->routine;
    const uint32_t count = ab_count_up_to(routine->instructions, sizeof(MachineInstruction),
                                          routine->instruction_count, address - 1);
    const MachineInstruction *before = count > 0 ? &routine->instructions[count - 1] : NULL;
    Address at = before ? before->address + before->length : 0;
    if (at >= address || !checks_unknown_code || jump->binary->decoder->code_align > 1)
        return at <= address;
    const BinarySection *section = ab_section_at(jump->binary, address);
    for (at = AB_MAX(at, address - AB_MIN(address - section->address, RUN_UP)); at < address;) {
        MachineInstruction instruction = {.address = at, .test = NO_TEST};
        jump->binary->decoder->decode(jump->binary, section, &jump->finder->decode_cache,
                                      &instruction);
        at += instruction.flow == FLOW_INVALID ? 1 : instruction.length;
    }
    return at == address;
}

// A compiler points the entries that cannot be used at the function's end, which may be anything.
bool ab_may_be_label(const Jump *jump, Address address, bool is_sure) {
    const Binary *binary = jump->binary;
    if (!ab_section_is_code(ab_section_at(binary, address)) ||
        address % binary->decoder->code_align != 0 || ab_is_certain_entry(jump->finder, address) ||
        !starts_instruction(jump, address, false))
        return false;
    if ((address >= jump->extent.start && address < jump->extent.end) ||
        ab_instruction_at(jump->routine, address))
        return true;
    const UnwindRange *range = ab_unwind_range_at(binary, address);
    if (!range)
        return is_sure && !ab_unwind_range_at(binary, jump->at);
    // Another part of the function: the one with its entry, or a cold one.
    return range->start == jump->routine->entry || ab_instruction_at(jump->routine, range->start) ||
           (is_sure && !ab_is_certain_entry(jump->finder, range->start) &&
            (range->is_continuation || address != jump->extent.end));
}

bool ab_is_routine(const Jump *jump, Address address) {
    const BinarySymbol *symbol = ab_symbol_at(jump->binary, address);
    return ab_set_has(&jump->finder->entries, address) || (symbol && symbol->is_import);
}

// ---- Tables ----

static Address target_of_entry(const Binary *binary, const Term *term, Address entry) {
    if (term->width == 8 && !term->has_address)
        return term->constant == 0 && term->scale == 1 ? ab_pointer_at(binary, entry) : NO_ADDRESS;
    const uint8_t *bytes = ab_bytes_at(binary, entry, term->width);
    if (!bytes)
        return NO_ADDRESS;
    const uint64_t number = ab_load_unsigned(bytes, term->width);
    return (Address)(term->constant + (term->is_from_entry ? entry - term->table : 0) +
                     term->scale * (term->is_signed
                                        ? (uint64_t)ab_signed_bits(number, term->width * 8U)
                                        : number));
}

// Whether something else starts at this entry of a table.
static bool starts_other_data(const Jump *jump, Address entry, uint32_t size) {
    return ab_set_next(&jump->finder->referenced, entry, entry + size) < entry + size ||
           ab_symbol_at(jump->binary, entry) || ab_instruction_at(jump->routine, entry) ||
           ab_set_has(&jump->finder->entries, entry);
}

static void note_table(Jump *jump, JumpTable table) {
    table.is_mixed =
        jump->table.is_mixed || (jump->table_count > 0 && jump->table.anchor != table.anchor);
    jump->table = table;
    jump->table_count++;
}

static Address entry_at(const Term *term, uint32_t index) {
    return term->table + index * term->stride;
}

// The entries from `first` up to `end`, and whether any leads to another routine.
typedef struct Entries {
    uint32_t first;
    uint32_t end;
    bool name_routines;
} Entries;

static bool is_other_routine(const Jump *jump, Address target) {
    return target != jump->extent.end && target != jump->routine->entry &&
           ab_is_routine(jump, target) && !ab_may_be_label(jump, target, true);
}

static Entries read_guarded_entries(Jump *jump, const Term *term, uint32_t count) {
    Entries entries = {0, count, false};
    for (uint32_t i = 0; i < count; i++) {
        const Address target = target_of_entry(jump->binary, term, entry_at(term, i));
        if (ab_may_be_label(jump, target, term->has_address))
            AB_PUSH(jump->finder->scratch, &jump->labels, target);
        else
            entries.name_routines |= is_other_routine(jump, target);
    }
    return entries;
}

// Without a guard, a table ends where other data starts or an entry is no label. Its index may
// start above 0, so entries that are no labels may also come first.
static Entries read_unguarded_entries(Jump *jump, const Term *term, uint32_t limit) {
    enum { BYTE_VALUES = 256 }; // a table of labels may be indexed by `c - 'a'`
    const uint32_t latest_start = term->has_address ? MAX_UNUSED_ENTRIES : BYTE_VALUES;
    Entries entries = {0};
    for (uint32_t i = 0; i < limit; i++) {
        const Address target = target_of_entry(jump->binary, term, entry_at(term, i));
        const bool has_started = entries.end > 0;
        if (has_started ? starts_other_data(jump, entry_at(term, i), term->stride)
                        : i == latest_start)
            break;
        const bool is_sure = term->has_address && term->width >= 4 && (has_started || i == 0);
        const bool is_in_table = target - term->table <= i * term->stride;
        if (!is_in_table && ab_may_be_label(jump, target, is_sure) &&
            starts_instruction(jump, target, true)) {
            AB_PUSH(jump->finder->scratch, &jump->labels, target);
            entries = (Entries){has_started ? entries.first : i, i + 1, false};
        } else if (!has_started && !term->has_address && is_other_routine(jump, target)) {
            return (Entries){.name_routines = true};
        } else if (has_started && ((target != jump->extent.end && target != NO_ADDRESS) ||
                                   i - entries.end > MAX_UNUSED_ENTRIES)) {
            break;
        }
    }
    return entries;
}

// Codecs index a table by the logarithm of a block's size, from 1 or 2, and put such tables side by
// side with nothing to say where each ends. Each lists its labels in order, so the table is the
// longest rising run that starts early. The code of the next table's jump bounds it too.
static Entries read_logarithm_entries(Jump *jump, const Term *term) {
    enum { LATEST_START = 4, MOST_ENTRIES = 16 };
    Entries best = {0};
    Entries run = {0};
    Address previous = NO_ADDRESS;
    for (uint32_t i = 0; i < MOST_ENTRIES; i++) {
        const Address target = target_of_entry(jump->binary, term, entry_at(term, i));
        const bool is_label = target != term->constant && ab_may_be_label(jump, target, false) &&
                              starts_instruction(jump, target, true);
        if (!is_label || target < previous)
            run.first = is_label ? i : i + 1;
        run.end = i + 1;
        previous = is_label ? target : NO_ADDRESS;
        if (run.first <= LATEST_START && run.end - run.first > best.end - best.first)
            best = run;
    }
    for (uint32_t i = best.first; i < best.end; i++)
        AB_PUSH(jump->finder->scratch, &jump->labels,
                target_of_entry(jump->binary, term, entry_at(term, i)));
    return best;
}

// The labels lie after the jump, and before the next table's that needs no table to be reached. Or,
// where the jump borrows the code of another function, they lie after the anchor that is in it.
// Wide entries are seldom labels by chance, and may lead anywhere.
static Entries find_logarithm_entries(Jump *jump, const Term *term) {
    const AddressRange extent = jump->extent;
    const uint32_t before = AB_COUNT_UP_TO(*jump->answers, at, jump->at);
    for (uint32_t i = jump->answers->count; i-- > before;)
        if (jump->answers->items[i].is_direct)
            jump->extent.end = AB_MIN(jump->extent.end, jump->answers->items[i].at);
    jump->extent.start = jump->answers->items[before - 1].is_direct ? jump->at : extent.start;
    Entries entries = read_logarithm_entries(jump, term);
    const BinarySection *section = ab_section_at(jump->binary, (Address)term->constant);
    if (entries.end == 0) {
        jump->extent = extent;
        entries = read_logarithm_entries(jump, term);
    }
    if (entries.end == 0 && ab_section_is_code(section)) {
        jump->extent.start = (Address)term->constant;
        jump->extent.end = ab_set_next(&jump->finder->entries, jump->extent.start + 1,
                                       section->address + section->size);
        entries = read_logarithm_entries(jump, term);
    }
    if (entries.end == 0 && term->width >= 4) {
        section = ab_section_at(jump->binary, jump->at);
        jump->extent = (AddressRange){section->address, section->address + section->size};
        entries = read_logarithm_entries(jump, term);
    }
    jump->extent = extent;
    return entries;
}

// Entries that count from a place just before the first one are a table that starts there, and
// whose index is negative.
static Term from_start_of_table(const Jump *jump, Term term) {
    const uint32_t before = term.table - (Address)term.constant;
    if (term.has_address && term.stride > 0 && before % term.stride == 0 &&
        before / term.stride <= MAX_UNUSED_ENTRIES &&
        ab_may_be_label(jump, target_of_entry(jump->binary, &term, (Address)term.constant), false))
        term.table = (Address)term.constant;
    return term;
}

void ab_read_jump_table(Jump *jump, const Term *found) {
    const IndexBound bound = found->stride ? ab_slice_bound(jump->slicer, found->index, jump->use)
                                           : (IndexBound){.count = 1};
    const Term whole =
        bound.is_guarded || bound.counts_bits ? *found : from_start_of_table(jump, *found);
    const Term *term = &whole;
    if (term->has_address)
        ab_set_add(&jump->finder->no_entries, (Address)term->constant);
    // A table in the text follows its labels, though a helper function may lie among them.
    if (term->has_address && !ab_unwind_range_at(jump->binary, jump->at) &&
        ab_section_at(jump->binary, term->table) == ab_section_at(jump->binary, jump->at))
        jump->extent.end = AB_MAX(jump->extent.end, term->table);
    const uint32_t count =
        term->table == found->table ? (uint32_t)AB_MIN(bound.count, MAX_ENTRIES) : MAX_ENTRIES;
    const uint32_t before = jump->labels.count;
    const bool is_logarithm = bound.counts_bits && term->has_address &&
                              !ab_unwind_range_at(jump->binary, jump->at) &&
                              !ab_section_is_code(ab_section_at(jump->binary, term->table));
    const Entries entries = bound.is_guarded ? read_guarded_entries(jump, term, count)
                            : is_logarithm   ? find_logarithm_entries(jump, term)
                                             : read_unguarded_entries(jump, term, count);
    if (jump->labels.count > before) {
        note_table(jump, (JumpTable){.bytes = {entry_at(term, entries.first),
                                               entry_at(term, entries.end - 1) + term->width},
                                     .anchor = (Address)term->constant,
                                     .is_guarded = bound.is_guarded,
                                     .is_bounded = bound.is_guarded || is_logarithm});
        jump->is_partial |= entries.name_routines;
    } else if (entries.name_routines || (!term->has_address && term->width == 8)) {
        jump->has_pointer = true;
    } else {
        jump->is_computed = true;
    }
}

// The targets are evenly spaced pieces of code.
void ab_read_jump_stride(Jump *jump, const Term *term) {
    const IndexBound bound = ab_slice_bound(jump->slicer, term->index, jump->use);
    const uint32_t before = jump->labels.count;
    const bool is_spaced = term->scale != 1 && term->scale != UINT64_MAX;
    for (uint64_t i = 0; is_spaced && bound.count <= MAX_COMPUTED_TARGETS && i < bound.count; i++) {
        const Address target = (Address)(term->constant + i * term->scale);
        if (ab_may_be_label(jump, target, true))
            AB_PUSH(jump->finder->scratch, &jump->labels, target);
    }
    if (jump->labels.count > before)
        note_table(jump, (JumpTable){.anchor = (Address)term->constant, .is_bounded = true});
    else
        jump->is_computed = true;
}
