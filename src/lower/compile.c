// Takes a module through the steps that lower/target.h lists.
#include "lower/compile.h"

#include "base/guard.h"
#include "lower/blocks.h"
#include "lower/continuations/continuations.h"

const Target *ab_target_of(const Convention *convention) {
    const Target *target = ab_target_find(convention->architecture);
    if (!target)
        ab_fail_as(FAULT_USAGE, "programs cannot be compiled for %s, the processor of %s",
                   convention->architecture->name, convention->name);
    return target;
}

// From now on, callers need to save only what the function really destroys.
static void publish_clobbers(Lowering *lowering, const MachineFunction *function) {
    SymbolPlan *plan = ab_plan_of(lowering, function->source->symbol);
    RegSet *exact = AB_NEW(lowering->arena, RegSet);
    for (size_t i = 0; i < AB_COUNT(exact->words); i++)
        exact->words[i] =
            (function->written.words[i] | function->pinned.words[i]) & plan->clobbers->words[i];
    plan->clobbers = exact;
}

static void compile_function(Lowering *lowering, Arena *arena, const Optimised *optimised) {
    MachineFunction *function = ab_select(lowering, arena, optimised);
    RegisterBank banks[BANK_COUNT];
    ab_choose_registers(lowering->target, function, banks);
    ab_arrange_blocks(function);
    ab_allocate_registers(function, banks);
    ab_find_written_registers(lowering->target, function);
    ab_confirm_wrapping(function);
    ab_write_function(lowering, function);
    // The second return is an indirect jump, to a place that has no landing mark.
    lowering->object->is_protected &= !function->returns_twice;
    if (ab_plan_of(lowering, function->source->symbol)->is_private)
        publish_clobbers(lowering, function);
    ab_arena_reset(arena);
}

// A function that waits for its private callees to be compiled.
typedef struct Visit {
    Arena *arena;
    Optimised optimised;
    uint32_t next; // of its instructions
} Visit;

typedef struct Schedule {
    Lowering *lowering;
    Optimiser *optimiser;
    bool *is_seen;         // by symbol
    AB_ARRAY(Visit) stack; // those past `depth` keep their arenas
    uint32_t depth;
    Arena *arena; // for the steps after optimisation
} Schedule;

static void begin_visit(Schedule *schedule, const IlFunction *function) {
    if (function->blocks.count == 0 || schedule->is_seen[function->symbol])
        return;
    schedule->is_seen[function->symbol] = true;
    if (schedule->depth == schedule->stack.count)
        AB_PUSH(schedule->lowering->arena, &schedule->stack,
                (Visit){.arena = ab_temporary_arena()});
    Visit *visit = &schedule->stack.items[schedule->depth++];
    ab_arena_reset(visit->arena);
    visit->optimised = ab_optimise(schedule->optimiser, visit->arena, function);
    visit->next = 0;
}

static void compile_with_callees(Schedule *schedule, const IlFunction *root) {
    begin_visit(schedule, root);
    while (schedule->depth > 0) {
        Visit *top = &schedule->stack.items[schedule->depth - 1];
        const IlFunction *function = top->optimised.function;
        if (top->next == function->instrs.count) {
            compile_function(schedule->lowering, schedule->arena, &top->optimised);
            schedule->depth--;
            continue;
        }
        const IlInstr *instr = &function->instrs.items[top->next++];
        const IlFunction *callee =
            instr->op == IL_CALL || instr->op == IL_TAILCALL ? ab_il_callee(function, instr) : NULL;
        if (callee && ab_plan_of(schedule->lowering, callee->symbol)->is_private)
            begin_visit(schedule, callee);
    }
}

// Compiles the functions in the source's order, except that a private one comes before its first
// caller, and is left out if all its calls were inlined.
static void compile_functions(Lowering *lowering) {
    IlModule *module = lowering->module;
    const OptimiseOptions options = {&lowering->target->traits, module->convention->private_locals};
    Schedule schedule = {
        .lowering = lowering,
        .optimiser = ab_optimiser_new(module, options),
        .is_seen = AB_NEW_ARRAY(lowering->arena, bool, module->symbols.count),
        .arena = ab_temporary_arena(),
    };
    for (int privates = 0; privates <= 1; privates++) {
        for (uint32_t i = 0; i < module->functions.count; i++) {
            const IlFunction *function = module->functions.items[i];
            if (!ab_plan_of(lowering, function->symbol)->is_private ||
                (privates && !ab_is_inlined(schedule.optimiser, function->symbol)))
                compile_with_callees(&schedule, function);
        }
    }
}

static bool has_float(const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (ab_il_is_float(ab_il_formal_class(&formals[i])))
            return true;
    return false;
}

static bool uses_float(const IlFunction *function, const IlInstr *instr) {
    const IlRefs results = ab_il_results(function, instr);
    for (uint32_t i = 0; i < results.count; i++)
        if (results.items[i] != IL_NONE &&
            ab_il_is_float(ab_il_class_of(function, results.items[i])))
            return true;
    for (uint32_t i = 0; i < ab_il_uses(function, instr).count; i++)
        if (ab_il_is_float(ab_il_use_class(function, instr, i)))
            return true;
    return false;
}

static void refuse_floats(const IlModule *module, const IlFunction *function) {
    const IlSignature *signature = &function->signature;
    bool is_found =
        function->blocks.count > 0 && (has_float(signature->params, signature->param_count) ||
                                       has_float(signature->results, signature->result_count));
    uint32_t at = function->at;
    for (uint32_t i = 0; i < function->instrs.count && !is_found; i++) {
        is_found = uses_float(function, &function->instrs.items[i]);
        at = function->instrs.items[i].at;
    }
    if (is_found)
        ab_fail_at(ab_il_location(module, at),
                   "floating point cannot be compiled for %s, which has no IEEE arithmetic",
                   module->convention->architecture->name);
}

void ab_lower(Lowering *lowering, const IlModule *module) {
    if (module->globals.count > 0)
        ab_fail("a module in register form must be put in parameter form before it is compiled");
    for (uint32_t i = 0; i < module->functions.count && !lowering->target->registers[BANK_FLOAT];
         i++)
        refuse_floats(module, module->functions.items[i]);
    Object *object = lowering->object = ab_object_new(lowering->arena, lowering->target->emitter);
    for (uint32_t i = 0; i < module->files.count; i++)
        AB_PUSH(lowering->arena, &object->files, module->files.items[i]);
    object->is_protected = true;
    ab_assign_conventions(lowering, module);
    compile_functions(lowering);
    ab_place_aliases(lowering);
    for (uint32_t i = 0; i < lowering->module->data.count; i++)
        ab_write_data(lowering, lowering->module->data.items[i]);
}

static Lowering lower_module(Arena *arena, const IlModule *module, bool is_whole_program) {
    const Target *target = ab_target_of(module->convention);
    Lowering lowering = {
        .arena = arena,
        .target = target,
        .is_whole_program = is_whole_program || target->has_no_linker,
    };
    ab_lower(&lowering, module);
    ab_write_gates(&lowering);
    if (!target->write)
        ab_object_add_tables(lowering.object);
    return lowering;
}

Object *ab_compile_to_object(Arena *arena, const IlModule *module, bool is_whole_program) {
    return lower_module(arena, module, is_whole_program).object;
}

Text ab_compile(Arena *arena, const IlModule *module, Product product) {
    Lowering lowering = lower_module(arena, module, product == PRODUCT_EXECUTABLE);
    Object *object = lowering.object;
    if (lowering.target->write)
        return lowering.target->write(&lowering, product);
    if (product == PRODUCT_ASSEMBLY)
        return ab_object_as_assembly(object, NULL);
    const Text elf = ab_object_as_elf(object);
    return product == PRODUCT_OBJECT ? elf : ab_link_executable(arena, object->linking, elf, false);
}

Image *ab_compile_to_memory(Arena *scratch, const IlModule *module, Resolver resolver) {
    if (module->convention->architecture != ab_host_architecture)
        ab_fail_as(FAULT_USAGE, "this machine cannot run code for %s",
                   module->convention->architecture->name);
    Lowering lowering = {
        .arena = scratch,
        .target = ab_target_of(module->convention),
        .is_whole_program = true,
        .is_for_memory = true,
    };
    ab_lower(&lowering, module);
    ab_write_gates(&lowering);
    ab_object_add_tables(lowering.object);
    return ab_image_load(lowering.object, resolver);
}
