// Lays a routine out in blocks and makes its transfers of control. The decoder does the rest.
#include "binary/sorted.h"
#include "binary/translation.h"

#include <inttypes.h>

// What a symbol of the module stands for.
typedef struct SymbolPlace {
    Address address;
    const BinarySection *section; // that it is, or that it is weak data in
} SymbolPlace;

struct Translator {
    Arena *arena;
    const Program *program;
    IlModule *module;
    TranslateOptions options;
    uint32_t image_symbol; // if addresses are not named
    uint32_t *routine_symbols;
    uint32_t *section_symbols;    // 0 until one is needed
    AB_ARRAY(SymbolPlace) places; // by symbol
    void *decoder_memory;
};

void *ab_decoder_memory(const Translation *t, size_t size) {
    Translator *translator = t->translator;
    if (!translator->decoder_memory)
        translator->decoder_memory = ab_alloc(translator->arena, size);
    return translator->decoder_memory;
}

// ---- Symbols and addresses ----

static uint32_t note_symbol(Translator *translator, const char *name, SymbolPlace place) {
    const uint32_t symbol = ab_il_symbol(translator->module, ab_text(name));
    while (translator->places.count <= symbol)
        AB_PUSH(translator->arena, &translator->places, (SymbolPlace){0});
    translator->places.items[symbol] = place;
    return symbol;
}

// A symbol that no other has the name of.
static uint32_t new_symbol(Translator *translator, const char *name, SymbolPlace place) {
    const Table *names = &translator->module->symbol_table;
    const char *unique = name;
    for (uint32_t n = 2; ab_table_find(names, ab_text(unique)); n++)
        unique = ab_format(translator->arena, "%s.%" PRIu32, name, n == 2 ? names->count : n);
    return note_symbol(translator, unique, place);
}

static void name_routine(Translator *translator, uint32_t index) {
    const Routine *routine = &translator->program->routines.items[index];
    const SymbolPlace place = {routine->entry, NULL};
    const BinarySymbol *symbol = ab_linked_name(translator->program->binary, routine);
    const char *name =
        symbol ? symbol->name
               : ab_format(translator->arena, "sub_%" PRIx64,
                           ab_link_address(translator->program->binary, routine->entry));
    if (routine->is_resolver)
        name = ab_format(translator->arena, "%s.resolver", name);
    translator->routine_symbols[index] = routine->is_external ? note_symbol(translator, name, place)
                                                              : new_symbol(translator, name, place);
}

// Imports choose their names first, then global routines, and then the others.
static void name_routines(Translator *translator) {
    const Program *program = translator->program;
    translator->routine_symbols =
        AB_NEW_ARRAY(translator->arena, uint32_t, program->routines.count);
    translator->section_symbols =
        AB_NEW_ARRAY(translator->arena, uint32_t, program->binary->sections.count);
    for (uint32_t i = program->defined_count; i < program->routines.count; i++)
        name_routine(translator, i);
    for (int wants_global = 1; wants_global >= 0; wants_global--)
        for (uint32_t i = 0; i < program->defined_count; i++)
            if (program->routines.items[i].is_global == wants_global)
                name_routine(translator, i);
}

static void declare_variables(Arena *arena, IlModule *module, const Decoder *decoder) {
    for (uint32_t number = module->globals.count; number < decoder->variable_count; number++) {
        const MachineVariable variable = decoder->variable(number);
        const char *name = variable.name;
        if (!name)
            name = decoder->architecture->registers[variable.reg].name;
        if (variable.lane > 0)
            name = ab_format(arena, "%s.%d", name, variable.lane);
        const bool is_bit = variable.role >= MACHINE_FLAG && variable.role <= MACHINE_AVX_STATE;
        ab_il_global(module, ab_text(name), is_bit ? IL_W : IL_L);
    }
}

Translator *ab_translator_for_analysis(Arena *arena, const Program *program, IlModule *module,
                                       TranslateOptions options) {
    Translator *translator = AB_NEW(arena, Translator);
    *translator = (Translator){arena, program, module, .options = options};
    if (options.names_addresses)
        name_routines(translator);
    else
        translator->image_symbol = ab_il_symbol(module, ab_text("image"));
    return translator;
}

Translator *ab_translator_new(Arena *arena, const Program *program, IlModule *module,
                              TranslateOptions options) {
    declare_variables(arena, module, program->binary->decoder);
    return ab_translator_for_analysis(arena, program, module, options);
}

uint32_t ab_routine_symbol(const Translator *translator, uint32_t routine) {
    return translator->image_symbol ? translator->image_symbol
                                    : translator->routine_symbols[routine];
}

static IlConstant routine_constant(const Translator *translator, uint32_t index) {
    const Routine *routine = &translator->program->routines.items[index];
    if (translator->image_symbol)
        return (IlConstant){routine->entry, translator->image_symbol, 0};
    return (IlConstant){0, translator->routine_symbols[index],
                        routine->is_external ? IL_ACCESS_EXTERN : 0};
}

static IlConstant import_constant(Translator *translator, Address address) {
    const BinarySymbol *import = ab_symbol_before(translator->program->binary, address);
    if (!import)
        return (IlConstant){0};
    const uint32_t symbol =
        note_symbol(translator, import->name, (SymbolPlace){import->address, NULL});
    return (IlConstant){(int64_t)address - import->address, symbol, IL_ACCESS_EXTERN};
}

// An executable holds a copy of the data that it imports, which stands for the import.
static Address copied_import(const Binary *binary, Address address) {
    const BinarySymbol *symbol =
        binary->kind == BINARY_EXECUTABLE ? ab_symbol_before(binary, address) : NULL;
    const BinaryRelocation *copy =
        symbol && address - symbol->address < symbol->size
            ? ab_relocation_in(binary, symbol->address, symbol->address + 1)
            : NULL;
    return copy && copy->kind == FIELD_COPY ? copy->target + (address - symbol->address)
                                            : NO_ADDRESS;
}

static bool is_label(const Program *program, Address address) {
    const uint32_t count =
        program->labels.count
            ? ab_count_up_to(program->labels.items, sizeof(Address), program->labels.count, address)
            : 0;
    return count > 0 && program->labels.items[count - 1] == address;
}

uint32_t ab_section_symbol(Translator *translator, const BinarySection *section) {
    uint32_t *symbol =
        &translator->section_symbols[section - translator->program->binary->sections.items];
    // An assembler would take a symbol with the section's own name for the section.
    if (*symbol == 0)
        *symbol = new_symbol(translator, ab_format(translator->arena, "section%s", section->name),
                             (SymbolPlace){section->address, section});
    return *symbol;
}

// A linked file's sections are lifted together, so any of them can stand for an address that is in
// none. The exceptions are those that the loader uses.
static const BinarySection *section_for(const Binary *binary, Address address) {
    const BinarySection *near = ab_section_near(binary, address);
    if (binary->kind == BINARY_RELOCATABLE || address - near->address <= near->size)
        return near;
    const BinarySection *next = near, *end = binary->sections.items + binary->sections.count;
    while (next < end && (next->is_thread_local || ab_is_run_by_loader(next)))
        next++;
    return next < end && next->kind != BINARY_IMPORTS ? next : near;
}

// Another object may replace weak data, so that goes by its own name.
static IlConstant data_constant(Translator *translator, const BinarySection *section,
                                Address address) {
    const Binary *binary = translator->program->binary;
    const BinarySymbol *symbol = binary->kind == BINARY_RELOCATABLE && section->kind == BINARY_DATA
                                     ? ab_symbol_before(binary, address)
                                     : NULL;
    if (symbol && symbol->is_weak && address - symbol->address < symbol->size)
        return (IlConstant){
            address - symbol->address,
            note_symbol(translator, symbol->name, (SymbolPlace){symbol->address, section}), 0};
    return (IlConstant){(int64_t)address - section->address, ab_section_symbol(translator, section),
                        0};
}

IlConstant ab_constant_for(Translator *translator, Address address) {
    if (translator->image_symbol)
        return (IlConstant){address, translator->image_symbol, 0};
    const Binary *binary = translator->program->binary;
    const BinarySection *section = section_for(binary, address);
    if (section->kind == BINARY_STUBS) {
        address = ab_through_stubs(binary, address);
        section = ab_section_near(binary, address);
    }
    if (ab_section_is_code(section)) {
        const uint32_t routine = ab_routine_at(translator->program, address);
        if (routine != NO_ROUTINE)
            return routine_constant(translator, routine);
        if (is_label(translator->program, address))
            return (IlConstant){.bits = address};
    }
    const Address import =
        section->kind == BINARY_IMPORTS ? address : copied_import(binary, address);
    return import != NO_ADDRESS ? import_constant(translator, import)
                                : data_constant(translator, section, address);
}

bool ab_is_only_a_number(Translator *translator, Address address) {
    const Binary *binary = translator->program->binary;
    if (!binary->is_fixed || translator->image_symbol)
        return false;
    const BinarySection *section =
        ab_symbol_section(translator, ab_constant_for(translator, address).symbol);
    if (!section || !ab_section_is_code(section) || ab_symbol_at(binary, address))
        return false;
    const BinarySymbol *before = ab_symbol_before(binary, address);
    return !before || before->kind == BINARY_FUNCTION || address - before->address >= before->size;
}

IlRef ab_thread_offset(Translation *t, uint32_t thread_pointer, Address address) {
    if (t->translator->image_symbol)
        return ab_unknown_value(t, IL_L, "relocation");
    IlConstant copy = ab_constant_for(t->translator, address);
    copy.access |= IL_ACCESS_THREAD;
    return ab_binary_op(t, IL_SUB, IL_L, ab_il_constant(t->b.function, copy),
                        ab_variable(thread_pointer));
}

static SymbolPlace place_of(const Translator *translator, uint32_t symbol) {
    return symbol < translator->places.count ? translator->places.items[symbol] : (SymbolPlace){0};
}

Address ab_constant_address(const Translator *translator, IlConstant constant) {
    if (constant.symbol && constant.symbol == translator->image_symbol)
        return (Address)constant.bits;
    const Address start = place_of(translator, constant.symbol).address;
    return start == NO_ADDRESS ? NO_ADDRESS : start + (Address)constant.bits;
}

const BinarySection *ab_symbol_section(const Translator *translator, uint32_t symbol) {
    return place_of(translator, symbol).section;
}

uint32_t ab_callee_of(const Translator *translator, const IlFunction *function,
                      const IlInstr *call) {
    const IlRef target = function->operands.items[call->first];
    if (!ab_il_symbol_of(function, target))
        return NO_ROUTINE;
    return ab_routine_at(translator->program,
                         ab_constant_address(translator, ab_il_constant_of(function, target)));
}

// ---- Control ----

static void halt(Translation *t) {
    ab_il_effect(&t->b, IL_HLT, IL_NONE, IL_NONE);
    ab_il_set_successors(&t->b, NULL, 0);
}

static void tail_call(Translation *t, IlRef target) {
    ab_il_call(&t->b, IL_TAILCALL, NULL, target, NULL, NULL);
    ab_il_set_successors(&t->b, NULL, 0);
}

// Going by `reference` and not by `target` serves routines that are still being traced, too.
static IlRef callee_value(Translation *t) {
    const MachineInstruction *instruction = t->instruction;
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_TAIL_CALL)
        return ab_address_value(t, instruction->reference);
    // A weak function that was never defined is called at address 0.
    return t->destination != IL_NONE ? t->destination : ab_il_small(0);
}

// The cases count from the table's anchor, so they hold wherever the code and the table are put.
static void jump_through_table(Translation *t, const uint32_t *block_of) {
    IlFunction *function = t->b.function;
    const JumpTable *table = &t->routine->tables.items[t->instruction->target];
    const uint32_t count = table->targets.count;
    uint32_t *blocks = AB_NEW_ARRAY(function->arena, uint32_t, count + 1);
    IlRef *cases = AB_NEW_ARRAY(function->arena, IlRef, count);
    for (uint32_t i = 0; i < count; i++) {
        const Address target = t->routine->instructions[table->targets.items[i]].address;
        blocks[i + 1] = block_of[table->targets.items[i]];
        cases[i] = ab_il_number(function, (int64_t)target - table->anchor);
    }
    if (table->is_mixed || t->translator->image_symbol) {
        ab_il_effect(&t->b, IL_IJMP, t->destination, IL_NONE);
        ab_il_set_successors(&t->b, blocks + 1, count);
        return;
    }
    IlRef value = t->destination;
    if (table->anchor != NO_ADDRESS)
        value = ab_binary_op(t, IL_SUB, IL_L, value, ab_address_value(t, table->anchor));
    blocks[0] = ab_il_block(function);
    ab_il_switch(&t->b, IL_L, value, cases, blocks, count);
    ab_il_start(&t->b, blocks[0]);
    halt(t);
}

// MARK_NO_RETURN cannot say this of a conditional call, from which control does go on.
static bool ends_if_taken(const Translation *t) {
    const MachineInstruction *call = t->instruction;
    if (call->flow != FLOW_CALL || !(call->marks & MARK_CONDITIONAL))
        return false;
    const uint32_t callee = ab_routine_at(t->program, call->reference);
    return callee != NO_ROUTINE && t->program->routines.items[callee].noreturn;
}

// Returns whether the block is still open.
static bool transfer(Translation *t, const uint32_t *block_of) {
    const MachineInstruction *instruction = t->instruction;
    switch ((Flow)instruction->flow) {
    case FLOW_NEXT: return true;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        t->raised_in = 0;
        ab_il_call(&t->b, IL_CALL, NULL, callee_value(t), NULL, NULL);
        if (!ends_if_taken(t))
            return true;
        halt(t);
        break;
    case FLOW_JUMP: ab_il_jump(&t->b, block_of[instruction->target]); break;
    case FLOW_TAIL_CALL:
    case FLOW_INDIRECT_TAIL_CALL: tail_call(t, callee_value(t)); break;
    case FLOW_SWITCH: jump_through_table(t, block_of); break;
    case FLOW_INDIRECT_JUMP:
        ab_il_effect(&t->b, IL_IJMP, callee_value(t), IL_NONE);
        ab_il_set_successors(&t->b, NULL, 0);
        break;
    case FLOW_RETURN: ab_il_return(&t->b, &t->destination, 1); break;
    case FLOW_TRAP:
    case FLOW_INVALID: halt(t); break;
    }
    return false;
}

// Leaves open the block in which the instruction has not transferred control, unless that is the
// next instruction's own.
static bool transfer_conditionally(Translation *t, const uint32_t *block_of, uint32_t next) {
    const MachineInstruction *instruction = t->instruction;
    const IlRef condition = instruction->test != NO_TEST ? ab_test_flags(t) : t->condition;
    const Decoder *decoder = t->binary->decoder;
    if (instruction->flow == FLOW_JUMP && !decoder->translate_edge) {
        const uint32_t otherwise = next ? next : ab_il_block(t->b.function);
        ab_il_branch(&t->b, condition, block_of[instruction->target], otherwise);
        if (!next)
            ab_il_start(&t->b, otherwise);
        return !next;
    }
    const uint32_t after = ab_begin_if(t, condition);
    if (decoder->translate_edge)
        decoder->translate_edge(t, instruction, true);
    const bool comes_back = transfer(t, block_of);
    const uint32_t join =
        comes_back && decoder->translate_edge ? ab_il_block(t->b.function) : after;
    if (comes_back)
        ab_il_jump(&t->b, join);
    ab_il_start(&t->b, after);
    if (decoder->translate_edge)
        decoder->translate_edge(t, instruction, false);
    if (join != after)
        ab_end_if(t, join);
    return true;
}

const char ab_unwinding_name[] = "unwinding";

static void throw_perhaps(Translation *t, const uint32_t *block_of) {
    const MachineInstruction *pad =
        ab_instruction_at(t->routine, ab_landing_pad(t->program, t->instruction->address));
    const uint32_t otherwise = ab_begin_if(t, ab_unknown_value(t, IL_W, "throws"));
    ab_il_opaque(&t->b, ab_text(ab_unwinding_name), 0, (IlRefs){0}, (IlRefs){0});
    ab_il_jump(&t->b, block_of[pad - t->routine->instructions]);
    ab_il_start(&t->b, otherwise);
}

static void translate_instruction(Translation *t, uint32_t index, const uint32_t *block_of) {
    const MachineInstruction *instruction = t->instruction = &t->routine->instructions[index];
    if (block_of[index])
        ab_il_start(&t->b, block_of[index]);
    ab_il_set_address(&t->b, instruction->address + t->address_shift);
    t->condition = t->destination = IL_NONE;
    if (instruction->marks & MARK_MAY_THROW)
        throw_perhaps(t, block_of);
    if (instruction->flow != FLOW_INVALID && !(instruction->marks & MARK_PADDING))
        t->binary->decoder->translate(t, instruction);
    const uint32_t next =
        ab_goes_on(instruction) ? block_of[ab_next_instruction(t->routine, index)] : 0;
    const bool is_open = instruction->marks & MARK_CONDITIONAL
                             ? transfer_conditionally(t, block_of, next)
                             : transfer(t, block_of);
    if (!is_open)
        return;
    if (instruction->marks & MARK_NO_RETURN)
        halt(t);
    else if (instruction->marks & MARK_FALLS_OUT)
        tail_call(t, ab_address_value(t, instruction->address + instruction->length));
    else if (next)
        ab_il_jump(&t->b, next);
}

IlFunction *ab_translate_routine(Translator *translator, Arena *arena, const Routine *routine,
                                 uint32_t symbol) {
    const Program *program = translator->program;
    const uint32_t count = routine->instruction_count;
    IlFunction *function = ab_il_function_new(arena, translator->module, symbol);
    AB_RESERVE(arena, &function->instrs, (size_t)count * 5 / 2 + 8);
    AB_RESERVE(arena, &function->temps, (size_t)count * 3 / 2 + 8);
    AB_RESERVE(arena, &function->origins, count);
    AB_RESERVE(arena, &function->blocks, count / 4 + 8);
    AB_RESERVE(arena, &function->successors, count / 2 + 8);
    AB_RESERVE(arena, &function->operands, count / 4 + 8);
    AB_RESERVE(arena, &function->constants, count / 4 + 8);
    Translation t = {
        .b = {.function = function},
        .translator = translator,
        .binary = program->binary,
        .program = program,
        .routine = routine,
        .is_coarse = translator->options.is_coarse,
        .is_for_checking = translator->options.is_for_checking,
        .vector_lanes = translator->options.vector_lanes ? translator->options.vector_lanes
                                                         : program->vector_lanes,
        .address_shift = ab_link_address(program->binary, routine->entry) - routine->entry,
        .answers = AB_NEW_ARRAY(arena, IlRef, count),
    };
    ab_il_start(&t.b, ab_il_block(function));
    uint32_t *block_of = ab_alloc_raw(arena, count * sizeof *block_of); // 0 if it starts none
    for (uint32_t i = 0; i < count; i++) {
        block_of[i] = routine->instructions[i].marks & MARK_LABEL ? ab_il_block(function) : 0;
        t.sets_direction |= (routine->instructions[i].marks & MARK_SETS_DIRECTION) != 0;
    }
    ab_find_live_flags(&t);
    ab_il_jump(&t.b, block_of[routine->entry_index]);
    for (uint32_t i = 0; i < count; i++)
        translate_instruction(&t, i, block_of);
    return function;
}

IlFunction *ab_translate(Translator *translator, Arena *arena, uint32_t routine) {
    return ab_translate_routine(translator, arena, &translator->program->routines.items[routine],
                                ab_routine_symbol(translator, routine));
}
