// A procedure may return an argument by leaving it alone, where a result has the same register.
// Nothing in its code shows that, so the register is no output. Before it is compiled, a procedure
// that unseen code can call is given formals that carry each such register through.
#include "lift/convert.h"

#include "il/build.h"
#include "il/places.h"

// The outputs that a function gains.
typedef struct Gain {
    IlSignature old;
    AB_ARRAY(IlRef) kept; // the input that each is bound to
} Gain;

static Reg register_of(const Convention *convention, const IlFormal *formal) {
    return ab_register_find(convention->architecture, ab_il_place_of(formal).name);
}

// `count` if there is none.
static uint32_t formal_in(const Convention *convention, const IlFormal *formals, uint32_t count,
                          Reg reg) {
    uint32_t i = 0;
    while (i < count && register_of(convention, &formals[i]) != reg)
        i++;
    return i;
}

static bool are_places(const Convention *convention, const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (ab_il_place_of(&formals[i]).kind == IL_PLACE_GLOBAL &&
            register_of(convention, &formals[i]) == NO_REG)
            return false;
    return true;
}

// A copy of `refs` with `count` items, of which those that it lacked are `filler`.
static IlRef *padded(Arena *arena, IlRefs refs, uint32_t count, IlRef filler) {
    IlRef *copy = AB_NEW_ARRAY(arena, IlRef, count);
    for (uint32_t i = 0; i < count; i++)
        copy[i] = i < refs.count ? refs.items[i] : filler;
    return copy;
}

// ---- Signatures ----

static const IlFormal *with_formal(Arena *arena, const IlFormal *formals, uint32_t *count,
                                   IlFormal added) {
    IlFormal *longer = AB_NEW_ARRAY(arena, IlFormal, *count + 1);
    for (uint32_t i = 0; i < *count; i++)
        longer[i] = formals[i];
    longer[(*count)++] = added;
    return longer;
}

static void keep_register(IlFunction *function, Gain *gain, Reg reg) {
    const Convention *convention = function->module->convention;
    const char *name = convention->architecture->registers[reg].name;
    Arena *arena = function->arena;
    IlSignature *own = &function->signature;
    const uint32_t input = formal_in(convention, own->params, own->param_count, reg);
    if (input == own->param_count) {
        const IlFormal formal = {ab_text(ab_format(arena, "%s_in", name)), .passing = IL_PASS_L};
        function->params = padded(arena, (IlRefs){function->params, input}, input + 1,
                                  ab_il_named_temp(function, IL_L, formal.name));
        own->params = with_formal(arena, own->params, &own->param_count, formal);
        own->named_count = own->param_count;
    }
    const IlFormal output = {ab_text(ab_format(arena, "%s_out", name)),
                             .passing = own->params[input].passing};
    own->results = with_formal(arena, own->results, &own->result_count, output);
    AB_PUSH(arena, &gain->kept, function->params[input]);
}

// Says whether the function gained any output.
static bool widen_signature(IlFunction *function, Gain *gain) {
    const Convention *mark = function->signature.convention;
    const Convention *convention = mark ? mark : function->module->convention;
    const IlSymbol *symbol = ab_il_symbol_at(function->module, function->symbol);
    const IlSignature old = gain->old = function->signature;
    if (function->blocks.count == 0 || !ab_il_names_places(&old) ||
        !(symbol->linkage.is_exported || symbol->is_address_taken) ||
        !are_places(convention, old.params, old.param_count) ||
        !are_places(convention, old.results, old.result_count))
        return false;
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++) {
        const PlaceList *results = &convention->results.queues[queue];
        for (uint32_t i = 0; i < results->count; i++) {
            const Reg reg = results->items[i].reg;
            if (!results->items[i].in_memory && ab_may_carry_argument(convention, reg) &&
                formal_in(convention, old.results, old.result_count, reg) == old.result_count)
                keep_register(function, gain, reg);
        }
    }
    return gain->kept.count > 0;
}

// ---- Calls and returns ----

static void return_with_kept(IlBuilder *b, const Gain *gain, IlRefs values) {
    const uint32_t count = values.count + gain->kept.count;
    IlRef *all = padded(b->function->arena, values, count, IL_NONE);
    for (uint32_t i = 0; i < gain->kept.count; i++)
        all[values.count + i] = gain->kept.items[i];
    ab_il_return(b, all, count);
}

static void rebind_call(IlBuilder *b, const Gain *gains, const IlInstr *call,
                        const IlFunction *callee) {
    IlFunction *function = b->function;
    const Convention *convention = function->module->convention;
    const Gain *own = &gains[function->symbol], *theirs = &gains[callee->symbol];
    const IlRefs uses = ab_il_uses(function, call);
    const IlRef target = uses.items[0];
    IlSignature signature = callee->signature;
    IlRef *arguments = padded(function->arena, (IlRefs){uses.items + 1, uses.count - 1},
                              signature.param_count, ab_il_small(0));
    IlRef *results =
        padded(function->arena, ab_il_results(function, call), signature.result_count, IL_NONE);
    if (call->op == IL_CALL) {
        ab_il_call(b, IL_CALL, &signature, target, arguments, results);
    } else if (own->kept.count == theirs->kept.count) {
        const IlSignature *held = &function->signature;
        for (uint32_t i = theirs->old.param_count; i < signature.param_count; i++) {
            const uint32_t input = formal_in(convention, held->params, held->param_count,
                                             register_of(convention, &signature.params[i]));
            if (input < held->param_count)
                arguments[i] = function->params[input];
        }
        signature.result_count = 0;
        ab_il_call(b, IL_TAILCALL, &signature, target, arguments, NULL);
    } else { // only one of the two carries the registers through
        for (uint32_t i = 0; i < theirs->old.result_count; i++)
            results[i] = ab_il_temp(function, ab_il_formal_class(&signature.results[i]));
        ab_il_call(b, IL_CALL, &signature, target, arguments, results);
        return_with_kept(b, own, (IlRefs){results, own->old.result_count});
    }
}

// The callee, if the instruction is a call that has to be bound again.
static const IlFunction *changed_callee(const IlFunction *function, const Gain *gains,
                                        const IlInstr *instr) {
    const bool is_tail = instr->op == IL_TAILCALL;
    const IlFunction *callee =
        is_tail || instr->op == IL_CALL ? ab_il_callee(function, instr) : NULL;
    if (!callee || callee->blocks.count == 0)
        return NULL;
    return gains[callee->symbol].kept.count || (is_tail && gains[function->symbol].kept.count)
               ? callee
               : NULL;
}

static void rebind(IlFunction *function, const Gain *gains) {
    const IlInstr *old = function->instrs.items;
    IlBuilder b = {.function = function};
    memset(&function->instrs, 0, sizeof function->instrs);
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        const IlBlock was = function->blocks.items[block];
        ab_il_start(&b, block);
        for (const IlInstr *instr = old + was.first; instr < old + was.first + was.count; instr++) {
            const IlFunction *callee = changed_callee(function, gains, instr);
            b.origin = instr->origin;
            b.at = instr->at;
            if (callee)
                rebind_call(&b, gains, instr, callee);
            else if (instr->op == IL_RET &&
                     instr->count == gains[function->symbol].old.result_count)
                return_with_kept(&b, &gains[function->symbol], ab_il_uses(function, instr));
            else
                ab_il_append(&b, *instr);
        }
    }
}

void ab_keep_untouched_results(IlModule *module) {
    Gain *gains = AB_NEW_ARRAY(module->arena, Gain, module->symbols.count);
    bool has_gains = false;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        IlFunction *function = module->functions.items[i];
        has_gains |= widen_signature(function, &gains[function->symbol]);
    }
    for (uint32_t i = 0; i < module->functions.count && has_gains; i++)
        rebind(module->functions.items[i], gains);
}
