// Decides the convention of every function and call that has no mark.
//
// The default applies to the functions that the module defines, except those that C must be able to
// call: `main`, and any whose address is taken. Calls of other modules' functions, and calls
// through pointers, are C's too. A default that never returns is not given to a function that does.
#include "lower/lowering.h"

#include "il/build.h"
#include "lower/continuations/continuations.h"

static const Convention *platform_of(const Lowering *lowering, const Convention *chosen) {
    if (lowering->target->is_freestanding || ab_is_platforms(chosen))
        return chosen;
    const Convention *platform =
        ab_convention_get(chosen->resource.context, chosen->architecture->platform_convention);
    ab_convention_release_later(platform);
    return platform;
}

#define UNSHARE(arena, array, field, length)                                                       \
    ((array).field = ab_duplicate(arena, (array).field, (length) * sizeof *(array).field))

// Symbols and functions can be added to the copy. Functions share their bodies with the original
// until they are flattened.
static IlModule *copy_module(Arena *arena, const IlModule *original) {
    IlModule *module = ab_duplicate(arena, original, sizeof *original);
    module->arena = arena;
    UNSHARE(arena, module->symbols, items, module->symbols.capacity);
    UNSHARE(arena, module->functions, items, module->functions.capacity);
    UNSHARE(arena, module->pinned_names, items, module->pinned_names.capacity);
    UNSHARE(arena, module->symbol_table, entries, module->symbol_table.capacity);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        IlFunction *function = ab_duplicate(arena, module->functions.items[i], sizeof(IlFunction));
        function->module = module;
        function->arena = arena;
        UNSHARE(arena, function->calls, items, function->calls.capacity);
        module->functions.items[i] = ab_il_symbol_at(module, function->symbol)->function = function;
    }
    return module;
}

// vprintf and its kin, by the names that C libraries give them.
static bool takes_va_list(const IlSymbol *symbol) {
    const char *name = symbol->name.start + strspn(symbol->name.start, "_");
    if (ab_has_prefix(name, "isoc") && strchr(name, '_'))
        name = strchr(name, '_') + 1;
    return !ab_il_is_defined(symbol) && name[0] == 'v' &&
           (strstr(name, "printf") || strstr(name, "scanf") || strstr(name, "syslog") ||
            ab_has_prefix(name, "vwarn") || ab_has_prefix(name, "verr"));
}

// A va_list may be handed to any function, so all those without marks have one kind. It is C's if
// any of them may meet C's, or could not find its result's slot above its arguments.
static const Convention *variadic_convention(const Lowering *lowering) {
    const IlModule *module = lowering->module;
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const IlSymbol *symbol = ab_il_symbol_at(module, i);
        const IlSignature *signature = symbol->function ? &symbol->function->signature : NULL;
        const bool is_unmarked = signature && signature->variadic && !signature->convention;
        if (takes_va_list(symbol) || (is_unmarked && symbol->is_address_taken) ||
            (is_unmarked && signature->result_count > 0 &&
             ab_may_return_on_stack(module->convention)))
            return lowering->platform;
    }
    return module->convention->variadic.allowed ? module->convention : lowering->platform;
}

// Its callers may each pass another amount, so that stays on the stack.
static bool has_open_stack(const IlFunction *function) {
    for (uint32_t i = 0; i < function->signature.param_count; i++)
        if (ab_il_is_open_stack(&function->signature.params[i]))
            return true;
    return false;
}

static void plan_function(Lowering *lowering, IlFunction *function) {
    const IlSymbol symbol = *ab_il_symbol_at(lowering->module, function->symbol);
    const Convention *chosen = lowering->module->convention;
    ab_give_main_a_status(lowering, function);
    SymbolPlan plan = {.convention = function->signature.convention, .use = PASSAGE_DEFINITION};
    const bool must_return =
        chosen->return_kind == RETURN_NONE &&
        (ab_ends_a_block_with(function, IL_RET) || function->signature.result_count > 0 ||
         ab_plan_of(lowering, function->symbol)->is_called);
    if (plan.convention || function->blocks.count == 0 || ab_is_main(&symbol) || must_return) {
        plan.convention = plan.convention ? plan.convention : lowering->platform;
    } else if (function->signature.variadic) {
        plan.convention = lowering->variadic;
    } else if (!symbol.is_address_taken) {
        plan.convention = chosen;
        plan.is_private =
            chosen->private_locals && !symbol.linkage.is_exported && !symbol.linkage.is_weak;
        plan.use =
            plan.is_private && !has_open_stack(function) ? PASSAGE_PRIVATE : PASSAGE_DEFINITION;
    } else if (symbol.linkage.is_exported && chosen != lowering->platform &&
               chosen->return_kind != RETURN_NONE) {
        plan.convention = function->signature.convention = chosen;
        plan.c_entry = ab_add_c_entry(lowering, function);
    } else {
        plan.convention = lowering->platform;
    }
    if (ab_wants_known_convention(plan.convention) ||
        (plan.is_private && plan.convention->return_kind == RETURN_NONE))
        plan.convention = ab_known_convention(lowering, plan.convention);
    plan.signature = ab_duplicate(lowering->arena, &function->signature, sizeof(IlSignature));
    *ab_plan_of(lowering, function->symbol) = plan;
}

// The plan of the function that a call names, or NULL.
static SymbolPlan *callee_plan(Lowering *lowering, const IlFunction *function,
                               const IlInstr *call) {
    const IlFunction *callee = ab_il_callee(function, call);
    return callee ? ab_plan_of(lowering, callee->symbol) : NULL;
}

static void note_called(Lowering *lowering, const IlFunction *function, const IlInstr *call) {
    const IlSignature *signature = &function->calls.items[call->detail];
    SymbolPlan *callee = callee_plan(lowering, function, call);
    const bool may_enter =
        signature->param_count > 0 && signature->params[0].passing == IL_PASS_ENV;
    if (callee && call->op == IL_CALL && !may_enter)
        callee->is_called = true;
}

// A tail call must not fail for want of room that the convention would have given, and a call with
// a mark expects the convention as it is described.
static void limit_private_callees(Lowering *lowering, const IlFunction *function,
                                  const IlInstr *call) {
    SymbolPlan *callee = callee_plan(lowering, function, call);
    if (callee && (call->op == IL_TAILCALL || function->calls.items[call->detail].convention))
        callee->use = PASSAGE_DEFINITION;
    if (call->op == IL_TAILCALL)
        ab_plan_of(lowering, function->symbol)->use = PASSAGE_DEFINITION;
}

// Code that never returns cannot jump to C, so there a tail call of a stranger has the default.
static const Convention *convention_of_call(Lowering *lowering, const IlFunction *function,
                                            const IlInstr *call) {
    const Convention *convention = function->calls.items[call->detail].convention;
    const SymbolPlan *callee = callee_plan(lowering, function, call);
    const bool jumps_on =
        call->op == IL_TAILCALL &&
        ab_plan_of(lowering, function->symbol)->convention->return_kind == RETURN_NONE;
    if (!convention)
        convention = callee     ? callee->convention
                     : jumps_on ? lowering->module->convention
                                : lowering->platform;
    return ab_wants_known_convention(convention) ? ab_known_convention(lowering, convention)
                                                 : convention;
}

static void give_call_passage(Lowering *lowering, const IlFunction *function, const IlInstr *call) {
    IlSignature *signature = &function->calls.items[call->detail];
    const SymbolPlan *callee = callee_plan(lowering, function, call);
    const Convention *convention = convention_of_call(lowering, function, call);
    const Location at = ab_il_location(lowering->module, call->at);
    if (call->op == IL_CALL && convention->return_kind == RETURN_NONE) {
        signature->passage = ab_gate_passage(lowering, signature, convention, at);
        return;
    }
    // A tail call names no results. They are its callee's or, if that is unknown, its caller's.
    IlSignature placed = *signature;
    if (call->op == IL_TAILCALL) {
        const IlFunction *known = ab_il_callee(function, call);
        const IlSignature *source =
            known ? ab_plan_of(lowering, known->symbol)->signature : &function->signature;
        placed.results = source->results;
        placed.result_count = source->result_count;
    }
    signature->passage = ab_passage_of(
        lowering, convention, &placed,
        callee && callee->use == PASSAGE_PRIVATE ? PASSAGE_PRIVATE : PASSAGE_CALL, at);
}

static void visit_calls(Lowering *lowering, const IlFunction *function,
                        void (*visit)(Lowering *, const IlFunction *, const IlInstr *)) {
    for (uint32_t block = 0; block < function->blocks.count && function->calls.count > 0; block++)
        IL_EACH_INSTR (instr, function, block)
            if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
                visit(lowering, function, instr);
}

static void give_passages(Lowering *lowering, IlFunction *function) {
    SymbolPlan *plan = ab_plan_of(lowering, function->symbol);
    const Location at = ab_il_location(lowering->module, function->at);
    if (plan->convention->return_kind == RETURN_FROM_KERNEL)
        ab_fail_at(at, "%s is for calls into a kernel; no function can be defined under it",
                   plan->convention->name);
    function->signature.passage =
        ab_passage_of(lowering, plan->convention, &function->signature, plan->use, at);
    plan->clobbers = &function->signature.passage->clobbers;
    visit_calls(lowering, function, give_call_passage);
    ab_plan_heap_check(lowering, function);
    ab_flatten(lowering, function);
}

static bool any_takes_env(const IlModule *module) {
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const IlSignature *signature = &module->functions.items[i]->signature;
        for (uint32_t j = 0; j < signature->param_count; j++)
            if (signature->params[j].passing == IL_PASS_ENV)
                return true;
    }
    return false;
}

// Whether code follows anything but the convention that its object's header implies.
static bool departs_from_platform(const Lowering *lowering) {
    return lowering->object->linking &&
           (lowering->module->convention != lowering->platform ||
            lowering->module->marks.count > 0 || any_takes_env(lowering->module));
}

static void note_conventions(Lowering *lowering, const IlFunction *function) {
    const IlModule *module = lowering->module;
    const Convention *calls = NULL;
    for (uint32_t i = 0; i < function->instrs.count; i++) {
        const IlInstr *call = &function->instrs.items[i];
        if (call->op != IL_CALL && call->op != IL_TAILCALL)
            continue;
        const Convention *convention = convention_of_call(lowering, function, call);
        const uint32_t callee = ab_il_symbol_of(function, function->operands.items[call->first]);
        if (!callee)
            calls = convention;
        else if (convention != lowering->platform &&
                 !ab_il_is_defined(ab_il_symbol_at(module, callee)))
            ab_object_note_convention(lowering->object, ab_il_symbol_at(module, callee)->name.start,
                                      convention, NULL);
    }
    ab_object_note_convention(lowering->object,
                              ab_il_symbol_at(module, function->symbol)->name.start,
                              ab_plan_of(lowering, function->symbol)->convention, calls);
}

void ab_assign_conventions(Lowering *lowering, const IlModule *original) {
    IlModule *module = lowering->module = copy_module(lowering->arena, original);
    lowering->platform = platform_of(lowering, module->convention);
    lowering->variadic = variadic_convention(lowering);
    for (uint32_t i = 0;
         module->convention->return_kind == RETURN_NONE && i < module->functions.count; i++)
        visit_calls(lowering, module->functions.items[i], note_called);
    for (uint32_t i = 0; i < module->functions.count; i++)
        plan_function(lowering, module->functions.items[i]);
    for (uint32_t i = 0; i < module->functions.count; i++)
        visit_calls(lowering, module->functions.items[i], limit_private_callees);
    if (departs_from_platform(lowering)) {
        ab_object_note_convention(lowering->object, "", module->convention, NULL);
        for (uint32_t i = 0; i < module->functions.count; i++)
            if (module->functions.items[i]->blocks.count > 0)
                note_conventions(lowering, module->functions.items[i]);
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->blocks.count > 0)
            give_passages(lowering, module->functions.items[i]);
}
