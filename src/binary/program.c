// Finds a binary's routines, by tracing them in rounds until nothing changes.
#include "binary/finder.h"
#include "binary/sorted.h"
#include "binary/translation.h"

enum { MAX_DECODE_CACHE = 1 << 20 };

// Copies an array's items to `arena`, with no room to spare.
#define MOVE_ARRAY(arena, array)                                                                   \
    ((array)->capacity = (array)->count,                                                           \
     (array)->items =                                                                              \
         ab_duplicate(arena, (array)->items, (array)->count * sizeof *(array)->items))

uint32_t ab_routine_at(const Program *program, Address address) {
    return ab_map_find(&program->routine_of, address);
}

const MachineInstruction *ab_instruction_at(const Routine *routine, Address address) {
    const MachineInstruction *instructions = routine->instructions;
    const uint32_t count =
        ab_count_up_to(instructions, sizeof *instructions, routine->instruction_count, address);
    return count > 0 && instructions[count - 1].address == address ? &instructions[count - 1]
                                                                   : NULL;
}

// ---- Routines ----

static void make_pending(Finder *finder, uint32_t index) {
    if (!finder->states.items[index].is_pending)
        AB_PUSH(finder->arena, &finder->pending, index);
    finder->states.items[index].is_pending = true;
}

uint32_t ab_add_routine(Finder *finder, Address entry, bool is_doubtful) {
    Program *program = finder->program;
    uint32_t index = ab_routine_at(program, entry);
    if (index != NO_ROUTINE) {
        RoutineState *state = &finder->states.items[index];
        if (state->is_doubtful && !is_doubtful && !ab_finder_routine(finder, index)->instructions)
            make_pending(finder, index);
        state->is_doubtful &= is_doubtful;
        return index;
    }
    const Binary *binary = finder->binary;
    Routine routine = {.entry = entry, .symbol = ab_symbol_at(binary, entry)};
    // A symbol with a wild value may lie among the imports, where there is nothing to decode.
    const BinarySection *section = ab_section_at(binary, entry);
    routine.is_external = section && section->kind == BINARY_IMPORTS;
    const BinarySymbol *end = binary->symbols.items + binary->symbols.count;
    for (const BinarySymbol *name = routine.symbol; name && name < end && name->address == entry;
         name++) {
        routine.is_external |= name->is_import;
        routine.is_global |= name->is_global;
        routine.is_resolver |= name->kind == BINARY_RESOLVER;
        routine.noreturn |= ab_is_noreturn_symbol(name);
    }
    routine.is_process_entry = entry == binary->process_entry ||
                               (routine.is_global && strcmp(routine.symbol->name, "_start") == 0);
    index = program->routines.count;
    AB_PUSH(finder->arena, &program->routines, routine);
    AB_PUSH(finder->arena, &finder->states, (RoutineState){.is_doubtful = is_doubtful});
    ab_map_set(&program->arena, &program->routine_of, entry, index);
    ab_set_add(&finder->entries, entry);
    if (!routine.is_external)
        make_pending(finder, index);
    return index;
}

void ab_note_pointer(Finder *finder, Address address) {
    const BinarySection *section = ab_section_at(finder->binary, address);
    if (section && section->kind == BINARY_CODE)
        AB_PUSH(finder->arena, &finder->pointers, address);
}

// The routine that the instruction calls, jumps to or falls into, or NO_ADDRESS.
static Address callee_address(const MachineInstruction *instruction) {
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_TAIL_CALL
               ? instruction->reference
               : NO_ADDRESS;
}

static void note_reference(Finder *finder, const Routine *routine,
                           MachineInstruction *instruction) {
    const Address reference = instruction->reference;
    if (callee_address(instruction) != NO_ADDRESS) {
        instruction->target = ab_add_routine(finder, reference, false);
        return;
    }
    ab_set_add(&finder->referenced, reference);
    if (instruction->marks & MARK_TAKES_ADDRESS &&
        (ab_set_has(&finder->entries, reference) || !ab_instruction_at(routine, reference)))
        ab_note_pointer(finder, reference);
}

// Follows up what the instructions refer to, and notes all that later rounds ask of them.
static void note_instructions(Finder *finder, uint32_t index, Routine *routine) {
    enum { MAX_GAP = 256 };
    Extents extents = {0};
    bool has_open_jumps = false;
    routine->departures = (IndexList){0};
    routine->vector_lanes = 0;
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        MachineInstruction *instruction = &routine->instructions[i];
        const Address address = instruction->address;
        if (i == 0 || address - instruction[-1].address > MAX_GAP)
            AB_PUSH(finder->scratch, &extents, (AddressRange){.start = address});
        extents.items[extents.count - 1].end = address + 1;
        routine->vector_lanes = AB_MAX(routine->vector_lanes, instruction->vector_lanes);
        has_open_jumps |= instruction->flow == FLOW_INDIRECT_JUMP && !finder->follows_jumps;
        if (ab_set_has(&finder->entries, address) && address != routine->entry)
            finder->states.items[ab_routine_at(finder->program, address)].is_absorbed = true;
        if (instruction->marks & MARK_FALLS_OUT)
            ab_add_routine(finder, address + instruction->length, false);
        if (instruction->reference != NO_ADDRESS && instruction->flow != FLOW_JUMP)
            note_reference(finder, routine, instruction);
        if (callee_address(instruction) != NO_ADDRESS || instruction->marks & MARK_FALLS_OUT) {
            AB_PUSH(finder->scratch, &routine->departures, i);
            ab_note_departure(finder, routine, i);
        }
    }
    RoutineState *state = &finder->states.items[index];
    state->has_open_jumps = has_open_jumps;
    state->is_changed = true;
    state->extents = extents;
    MOVE_ARRAY(finder->arena, &state->extents);
}

// Moves what was traced out of the scratch arena.
static void keep_routine(Finder *finder, uint32_t index, Routine traced) {
    Arena *arena = &finder->program->arena;
    note_instructions(finder, index, &traced);
    if (finder->states.items[index].is_resumed && !traced.problem) {
        traced.problem = "a helper jumps back to it through a register";
        traced.problem_at = traced.entry;
    }
    MOVE_ARRAY(arena, &traced.departures);
    MOVE_ARRAY(arena, &traced.tables);
    for (JumpTable *table = traced.tables.items; table < traced.tables.items + traced.tables.count;
         table++) {
        MOVE_ARRAY(arena, &table->targets);
        for (uint32_t i = 0; i < table->targets.count; i++)
            ab_set_add(&finder->labels, traced.instructions[table->targets.items[i]].address);
    }
    Routine *routine = ab_finder_routine(finder, index);
    const size_t size = traced.instruction_count * sizeof(MachineInstruction);
    MachineInstruction *kept = traced.instruction_count > routine->instruction_count
                                   ? ab_alloc_raw(arena, size)
                                   : routine->instructions;
    traced.instructions = memcpy(kept, traced.instructions, size);
    *routine = traced;
    ab_arena_reset(finder->scratch);
}

void ab_adopt_routine(Finder *finder, const Routine *trial, bool is_resumed) {
    const uint32_t index = ab_add_routine(finder, trial->entry, false);
    Routine routine = *ab_finder_routine(finder, index);
    routine.problem = trial->problem;
    routine.problem_at = trial->problem_at;
    routine.instructions = trial->instructions;
    routine.instruction_count = trial->instruction_count;
    routine.entry_index = trial->entry_index;
    routine.tables = trial->tables;
    routine.has_handlers = trial->has_handlers;
    finder->states.items[index].is_pending = false;
    finder->states.items[index].is_resumed = is_resumed;
    keep_routine(finder, index, routine);
}

static void trace_pending(Finder *finder, const Progress *progress, uint64_t total) {
    uint64_t done = 0;
    for (uint32_t traced = 1; finder->pending.count > 0; traced++) {
        const uint32_t index = finder->pending.items[--finder->pending.count];
        RoutineState *state = &finder->states.items[index];
        const bool is_wanted = state->is_pending && !(state->is_doubtful && state->is_absorbed);
        state->is_pending = false;
        if (!is_wanted)
            continue;
        Routine routine = *ab_finder_routine(finder, index);
        ab_trace(finder, &routine);
        keep_routine(finder, index, routine);
        if (!progress)
            continue;
        for (uint32_t i = 0; i < routine.instruction_count; i++)
            done += routine.instructions[i].length;
        if (traced % 1024 == 0)
            progress->report(progress->user, AB_MIN(done, total), total);
    }
}

// ---- Rounds ----

static bool is_dropped(const Finder *finder, uint32_t index) {
    return finder->states.items[index].is_doubtful && finder->states.items[index].is_absorbed;
}

static bool has_outgrown_table(const Finder *finder, const Routine *routine) {
    for (uint32_t i = 0; i < routine->tables.count; i++) {
        const AddressRange bytes = routine->tables.items[i].bytes;
        if (!routine->tables.items[i].is_bounded && bytes.end > bytes.start &&
            ab_set_next(&finder->referenced, bytes.start + 1, bytes.end) < bytes.end)
            return true;
    }
    return false;
}

static bool goes_past_noreturn(const Finder *finder, const Routine *routine) {
    for (uint32_t i = 0; i < routine->departures.count; i++) {
        const MachineInstruction *call = &routine->instructions[routine->departures.items[i]];
        if (call->flow == FLOW_CALL && ab_finder_routine(finder, call->target)->noreturn &&
            !(call->marks & (MARK_NO_RETURN | MARK_CONDITIONAL)))
            return true;
    }
    return false;
}

static bool holds_another(const Finder *finder, const Routine *routine, AddressRange extent) {
    for (Address at = extent.start;
         (at = ab_set_next(&finder->entries, at, extent.end)) < extent.end; at++)
        if (at != routine->entry && ab_instruction_at(routine, at) &&
            ab_is_certain_entry(finder, at))
            return true;
    return false;
}

// Whether tracing the routine again would give something else.
static bool is_stale(const Finder *finder, uint32_t index) {
    const Routine *routine = ab_finder_routine(finder, index);
    const RoutineState *state = &finder->states.items[index];
    for (uint32_t i = 0; i < state->extents.count; i++)
        if (holds_another(finder, routine, state->extents.items[i]))
            return true;
    return state->has_open_jumps || goes_past_noreturn(finder, routine) ||
           has_outgrown_table(finder, routine);
}

static void find_routines(Finder *finder, const Progress *progress, uint64_t code_size) {
    // Some routines stay stale, such as one whose table leads to another's entry.
    enum { MAX_ROUNDS = 8 };
    AB_RESERVE(finder->arena, &finder->states, finder->binary->unwind_ranges.count + 1);
    AB_RESERVE(finder->arena, &finder->program->routines, finder->binary->unwind_ranges.count + 1);

    ab_add_stated_routines(finder);
    trace_pending(finder, progress, code_size);
    ab_guess_noreturn_imports(finder);
    finder->follows_jumps = true;
    uint32_t pointers_seen = 0;
    for (uint32_t round = 0; round < MAX_ROUNDS; round++) {
        ab_find_noreturn(finder, round == 0);
        for (uint32_t i = 0; i < finder->program->routines.count; i++)
            if (!is_dropped(finder, i) && is_stale(finder, i))
                make_pending(finder, i);
        if (finder->pending.count == 0 && pointers_seen == finder->pointers.count)
            break;
        trace_pending(finder, NULL, 0);
        while (pointers_seen < finder->pointers.count) {
            ab_look_into_pointer(finder, finder->pointers.items[pointers_seen++]);
            trace_pending(finder, NULL, 0);
        }
    }
}

// ---- The result ----

static int compare_routines(const void *a, const void *b) {
    const Routine *first = a;
    const Routine *second = b;
    if (first->is_external != second->is_external)
        return first->is_external - second->is_external;
    return ab_compare_addresses(&first->entry, &second->entry);
}

// `last_caller` has, for each routine, 1 + the last one that was seen to call it.
static void link_calls(Program *program, uint32_t index, uint32_t *last_caller, IndexList *callees,
                       Arena *scratch) {
    Routine *routine = &program->routines.items[index];
    callees->count = 0;
    program->vector_lanes = AB_MAX(program->vector_lanes, routine->vector_lanes);
    for (uint32_t i = 0; i < routine->departures.count; i++) {
        MachineInstruction *instruction = &routine->instructions[routine->departures.items[i]];
        const Address addresses[] = {callee_address(instruction),
                                     instruction->marks & MARK_FALLS_OUT
                                         ? instruction->address + instruction->length
                                         : NO_ADDRESS};
        for (uint32_t which = 0; which < AB_COUNT(addresses); which++) {
            const uint32_t callee = ab_routine_at(program, addresses[which]);
            if (callee == NO_ROUTINE)
                continue;
            instruction->target = which == 0 ? callee : instruction->target;
            program->routines.items[callee].is_called = true;
            if (last_caller[callee] != index + 1)
                AB_PUSH(scratch, callees, callee);
            last_caller[callee] = index + 1;
        }
    }
    routine->callees = *callees;
    MOVE_ARRAY(&program->arena, &routine->callees);
}

static void finish(Finder *finder) {
    Program *program = finder->program;
    Routine *routines = AB_NEW_ARRAY(&program->arena, Routine, program->routines.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < program->routines.count; i++)
        if (!is_dropped(finder, i))
            routines[count++] = *ab_finder_routine(finder, i);
    program->routines.items = routines;
    program->routines.count = program->routines.capacity = count;
    AB_SORT(program->routines, compare_routines);
    program->routine_of = (AddressMap){0};
    for (uint32_t i = 0; i < count; i++) {
        ab_map_set(&program->arena, &program->routine_of, routines[i].entry, i);
        program->defined_count += !routines[i].is_external;
    }
    uint32_t *last_caller = AB_NEW_ARRAY(finder->arena, uint32_t, count);
    IndexList callees = {0};
    for (uint32_t i = 0; i < program->defined_count; i++)
        link_calls(program, i, last_caller, &callees, finder->arena);
    ab_find_passed_flags(program);
    const Address limit = finder->labels.limit;
    for (Address label = ab_set_next(&finder->labels, 0, limit); label < limit;
         label = ab_set_next(&finder->labels, label + 1, limit))
        AB_PUSH(&program->arena, &program->labels, label);
}

Program *ab_program_find(const Binary *binary, Handlers handlers, const Progress *progress) {
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    Arena *arena = ab_temporary_arena();
    Program *program = ab_heap_alloc(sizeof *program);
    ab_undo(ab_program_free, program);
    program->binary = binary;
    program->vector_lanes = 2;
    uint64_t code_size = 0;
    Address limit = 0;
    for (const BinarySection *section = binary->sections.items;
         section && section < binary->sections.items + binary->sections.count; section++) {
        code_size += ab_section_is_code(section) ? section->size : 0;
        limit = section->bytes ? AB_MAX(limit, section->address + section->size) : limit;
    }
    size_t cache_size = MAX_DECODE_CACHE;
    while (cache_size > 4 * code_size)
        cache_size /= 2;
    Finder finder = {
        .program = program,
        .binary = binary,
        .follows_handlers = handlers == WITH_HANDLERS,
        .arena = arena,
        .scratch = ab_temporary_arena(),
        .il_arena = ab_temporary_arena(),
        .value_arena = ab_temporary_arena(),
        .index_hints = AB_NEW_ARRAY(arena, uint32_t, INDEX_HINTS),
        .decode_cache = {ab_alloc(arena, cache_size), cache_size},
        .translator = ab_translator_for_analysis(arena, program, ab_il_module_new(arena, NULL),
                                                 (TranslateOptions){.is_coarse = true}),
        .entries = ab_address_set(limit),
        .referenced = ab_address_set(limit),
        .labels = ab_address_set(limit),
        .no_entries = ab_address_set(limit),
        .pads = ab_address_set(limit),
        .site_ends = ab_address_set(limit),
        .visited = ab_address_set(limit),
    };
    find_routines(&finder, progress, code_size);
    finish(&finder);
    ab_guard_leave(&guard);
    return program;
}

// Sites may nest, and then the last to start is the innermost.
Address ab_landing_pad(const Program *program, Address address) {
    enum { MAX_NESTED = 8 };
    const uint32_t count = AB_COUNT_UP_TO(program->call_sites, start, address);
    for (uint32_t i = count; i > 0 && count - i < MAX_NESTED; i--)
        if (address < program->call_sites.items[i - 1].end)
            return program->call_sites.items[i - 1].pad;
    return NO_ADDRESS;
}

void ab_program_free(void *object) {
    Program *program = object;
    if (!program)
        return;
    ab_arena_free(&program->arena);
    free(program);
}
