// Decides where routines start, besides at the targets of calls: at symbols, at the starts of
// unwind records, and at code whose address is taken.
#include "binary/bytes.h"
#include "binary/finder.h"
#include "binary/sorted.h"
#include "binary/unwind.h"

static bool is_cold_part(const char *name) {
    const char *suffix = strstr(name, ".cold");
    return suffix && (suffix[5] == '\0' || suffix[5] == '.');
}

// NASM names a label inside the function f as "f.label", and some code makes those global.
static bool is_inner_label(const BinarySymbol *symbol, const BinarySymbol *function) {
    const size_t length = function ? strlen(function->name) : 0;
    return function && symbol->size == 0 && symbol->address != function->address &&
           strncmp(symbol->name, function->name, length) == 0 && symbol->name[length] == '.';
}

static bool is_data(const Binary *binary, Address address) {
    const uint32_t before = AB_COUNT_UP_TO(binary->data_in_code, start, address);
    return before > 0 && address < binary->data_in_code.items[before - 1].end;
}

static bool is_code(const Binary *binary, Address address) {
    const BinarySection *section = ab_section_at(binary, address);
    return section && section->kind == BINARY_CODE;
}

// A function may export labels, so that a signal handler can tell how far it has come. Its unwind
// data shows that they are not for calling.
static bool is_landmark(const Finder *finder, const BinarySymbol *symbol,
                        const BinarySymbol *function) {
    const Binary *binary = finder->binary;
    const UnwindRange *range = ab_unwind_range_at(binary, symbol->address);
    if (!function || symbol->address - function->address >= function->size || !range ||
        range->start != function->address)
        return false;
    const FrameRows rows = ab_frame_rows(finder->scratch, binary, range);
    const FrameRow *row = ab_frame_row_at(&rows, symbol->address);
    const bool has_frame = row && !ab_row_is_frameless(binary, row);
    ab_arena_reset(finder->scratch);
    return has_frame;
}

static void add_named_routines(Finder *finder) {
    const Binary *binary = finder->binary;
    const BinarySymbol *function = NULL;
    for (uint32_t i = 0; i < binary->symbols.count; i++) {
        const BinarySymbol *symbol = &binary->symbols.items[i];
        const bool is_untyped = symbol->kind == BINARY_UNTYPED;
        if (symbol->kind == BINARY_OBJECT || (is_untyped && !symbol->is_global) ||
            !is_code(binary, symbol->address) || is_cold_part(symbol->name) ||
            is_inner_label(symbol, function) ||
            (is_untyped &&
             (is_data(binary, symbol->address) || is_landmark(finder, symbol, function))) ||
            ab_through_stubs(binary, symbol->address) != symbol->address)
            continue;
        ab_add_routine(finder, symbol->address, false);
        function = symbol;
    }
}

// The last is traced first, and cold parts come before the functions that they belong to.
static void add_unwound_routines(Finder *finder) {
    const Binary *binary = finder->binary;
    for (uint32_t i = 0; i < binary->unwind_ranges.count; i++) {
        const UnwindRange *range = &binary->unwind_ranges.items[i];
        const BinarySymbol *symbol = ab_symbol_at(binary, range->start);
        // A pad cannot be at offset 0, so a cold part that starts with one is given a nop first.
        const bool starts_with_pad =
            ab_set_has(&finder->pads, range->start + binary->decoder->code_align);
        if (!range->is_continuation && !starts_with_pad && !(symbol && is_cold_part(symbol->name)))
            ab_add_routine(finder, range->start, true);
    }
}

// GCC's landing pads move the exception to other registers, and jump to the code that handles it.
static void add_handlers_of_pads(Finder *finder) {
    enum { LONGEST_PAD = 4 };
    const Binary *binary = finder->binary;
    const Address limit = finder->pads.limit;
    AddressList handlers = {0};
    for (Address pad = ab_set_next(&finder->pads, 0, limit); pad < limit;
         pad = ab_set_next(&finder->pads, pad + 1, limit)) {
        MachineInstruction last = {pad, .flow = FLOW_NEXT};
        for (uint32_t i = 0; i < LONGEST_PAD && last.flow == FLOW_NEXT &&
                             is_code(binary, last.address + last.length);
             i++) {
            last = (MachineInstruction){last.address + last.length, .test = NO_TEST};
            binary->decoder->decode(binary, ab_section_at(binary, last.address),
                                    &finder->decode_cache, &last);
        }
        if (last.flow == FLOW_JUMP && !(last.marks & MARK_CONDITIONAL))
            AB_PUSH(finder->scratch, &handlers, last.reference);
    }
    for (uint32_t i = 0; i < handlers.count; i++)
        ab_set_add(&finder->pads, handlers.items[i]);
    ab_arena_reset(finder->scratch);
}

static void add_landing_pads(Finder *finder) {
    const Binary *binary = finder->binary;
    CallSites sites = {0};
    for (uint32_t i = 0; i < binary->unwind_ranges.count; i++)
        ab_add_call_sites(finder->scratch, &sites, binary, &binary->unwind_ranges.items[i]);
    for (uint32_t i = 0; i < sites.count; i++) {
        ab_set_add(&finder->pads, sites.items[i].pad);
        ab_set_add(&finder->site_ends, sites.items[i].end);
    }
    if (!finder->follows_handlers) {
        add_handlers_of_pads(finder);
        return;
    }
    AB_SORT(sites, ab_compare_addresses);
    sites.items =
        ab_duplicate(&finder->program->arena, sites.items, sites.count * sizeof(CallSite));
    finder->program->call_sites = sites;
    ab_arena_reset(finder->scratch);
}

static void note_stored_pointers(Finder *finder) {
    const Binary *binary = finder->binary;
    for (uint32_t i = 0; i < binary->relocations.count; i++) {
        const BinaryRelocation *relocation = &binary->relocations.items[i];
        const BinarySection *section = ab_section_at(binary, relocation->at);
        if (relocation->kind == FIELD_ABSOLUTE && section && section->kind != BINARY_METADATA)
            ab_note_pointer(finder, relocation->target);
    }
    for (uint32_t i = 0; binary->is_fixed && i < binary->sections.count; i++) {
        const BinarySection *section = &binary->sections.items[i];
        if (section->kind != BINARY_DATA || !section->bytes)
            continue;
        for (uint64_t offset = -section->address % 8; offset + 8 <= section->size; offset += 8)
            ab_note_pointer(finder,
                            ab_address_of(binary, ab_load_unsigned(section->bytes + offset, 8)));
    }
}

static void add_loaders_routines(Finder *finder, const AddressList *entries, bool are_resolvers) {
    for (uint32_t i = 0; i < entries->count; i++) {
        if (!is_code(finder->binary, entries->items[i]))
            continue;
        const uint32_t index = ab_add_routine(finder, entries->items[i], false);
        ab_finder_routine(finder, index)->is_address_taken = true;
        ab_finder_routine(finder, index)->is_resolver |= are_resolvers;
    }
}

static void add_loader_calls(Finder *finder) {
    const Binary *binary = finder->binary;
    if (is_code(binary, binary->process_entry))
        ab_add_routine(finder, binary->process_entry, false);
    add_loaders_routines(finder, &binary->loader_calls, false);
    add_loaders_routines(finder, &binary->resolvers, true);
}

static void mark_constructors(Finder *finder, const BinarySection *section) {
    if (!ab_has_prefix(section->name, ".init_array") &&
        !ab_has_prefix(section->name, ".fini_array"))
        return;
    for (uint64_t offset = 0; section->bytes && offset + 8 <= section->size; offset += 8) {
        const Address address = ab_pointer_at(finder->binary, section->address + (Address)offset);
        const uint32_t index = ab_routine_at(finder->program, address);
        if (index != NO_ROUTINE)
            ab_finder_routine(finder, index)->is_constructor = true;
    }
}

void ab_add_stated_routines(Finder *finder) {
    add_landing_pads(finder);
    add_unwound_routines(finder);
    add_named_routines(finder);
    add_loader_calls(finder);
    note_stored_pointers(finder);
    for (uint32_t i = 0; i < finder->binary->sections.count; i++)
        mark_constructors(finder, &finder->binary->sections.items[i]);
}

// One of size 0 may go on for as far as a jump of its that was not followed.
static bool may_extend_to(const Finder *finder, const BinarySymbol *symbol, Address address) {
    if (symbol->size > 0 || !finder->binary->has_local_names)
        return address - symbol->address < symbol->size;
    const uint32_t index = ab_routine_at(finder->program, symbol->address);
    return index == NO_ROUTINE || ab_finder_routine(finder, index)->problem ||
           ab_instruction_at(ab_finder_routine(finder, index), address);
}

// Whether the file itself says that a pointer to `address` is one to a label or to data.
static bool is_surely_no_entry(const Finder *finder, Address address) {
    const Binary *binary = finder->binary;
    const BinarySymbol *symbol = ab_symbol_before(binary, address);
    const bool is_named = symbol && symbol->address == address;
    return ab_set_has(&finder->labels, address) || address % binary->decoder->code_align != 0 ||
           ab_unwind_range_at(binary, address) || is_data(binary, address) ||
           (is_named ? symbol->kind == BINARY_OBJECT || strchr(symbol->name, '.')
                     : symbol && may_extend_to(finder, symbol, address));
}

// A continuation does a little, and jumps back into the helper that it was given to.
typedef enum Likeness { LIKE_DATA, LIKE_CONTINUATION, LIKE_FUNCTION } Likeness;

// Unwind data may leave out a function's first few instructions, as OpenSSL's for Windows does. It
// then starts less well aligned than the function.
static bool is_preamble(const Finder *finder, const Routine *routine,
                        const MachineInstruction *last) {
    enum { FUNCTION_ALIGN = 16 };
    const Address next = last->address + last->length;
    return last->marks & MARK_FALLS_OUT && !(last->marks & MARK_PADDING) && next > routine->entry &&
           next - routine->entry < FUNCTION_ALIGN && routine->entry % FUNCTION_ALIGN == 0 &&
           !ab_is_certain_entry(finder, next);
}

// Constants in the text often decode, but seldom into ordinary instructions that then return.
static Likeness likeness_of(const Finder *finder, const Routine *routine) {
    Likeness likeness = LIKE_DATA;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const MachineInstruction *instruction = &routine->instructions[i];
        const bool overlaps =
            i > 0 && instruction[-1].address + instruction[-1].length > instruction->address;
        if (instruction->marks & MARK_UNLIKELY || instruction->flow == FLOW_INVALID || overlaps)
            return LIKE_DATA;
        if ((instruction->flow >= FLOW_CALL && instruction->flow != FLOW_TRAP) ||
            is_preamble(finder, routine, instruction))
            likeness = LIKE_FUNCTION;
        else if (instruction->marks & MARK_FALLS_OUT && instruction->address < routine->entry)
            likeness = AB_MAX(likeness, LIKE_CONTINUATION);
    }
    return likeness;
}

void ab_look_into_pointer(Finder *finder, Address address) {
    if (!ab_set_has(&finder->entries, address)) {
        if (ab_set_has(&finder->no_entries, address) || is_surely_no_entry(finder, address) ||
            ab_through_stubs(finder->binary, address) != address)
            return;
        Routine trial = {.entry = address};
        ab_trace(finder, &trial);
        const Likeness likeness = likeness_of(finder, &trial);
        if (likeness == LIKE_DATA) {
            ab_arena_reset(finder->scratch);
            ab_set_add(&finder->no_entries, address);
            return;
        }
        ab_adopt_routine(finder, &trial, likeness == LIKE_CONTINUATION);
    } else if (ab_set_has(&finder->labels, address) && !ab_is_certain_entry(finder, address)) {
        return;
    }
    const uint32_t index = ab_add_routine(finder, address, false);
    ab_finder_routine(finder, index)->is_address_taken = true;
}
