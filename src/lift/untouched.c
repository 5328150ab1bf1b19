// A procedure may return an argument by leaving it alone, where a result has the same register.
// Nothing in its code shows that, so the register is no output. Before it is compiled, a procedure
// that unseen code can call is given formals that carry each such register through.
#include "lift/convert.h"

#include "il/build.h"
#include "il/places.h"
#include "lower/compile.h"
#include "lower/lowering.h"

// The outputs that a function gains.
typedef struct Gain {
    bool is_chosen;
    IlSignature old;
    AB_ARRAY(IlRef) kept; // the input that each is bound to
} Gain;

// `count` if there is none.
static uint32_t formal_in(const IlFormal *formals, uint32_t count, Text place) {
    uint32_t i = 0;
    while (i < count && !ab_text_equal(ab_il_place_of(&formals[i]).name, place))
        i++;
    return i;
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

static void keep_place(IlFunction *function, Gain *gain, const char *name) {
    Arena *arena = function->arena;
    IlSignature *own = &function->signature;
    if (formal_in(own->results, own->result_count, ab_text(name)) < own->result_count)
        return;
    const uint32_t input = formal_in(own->params, own->param_count, ab_text(name));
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

// One without formals is known by the addresses of its instructions.
static bool is_lifted(const IlFunction *function) {
    const IlSignature *signature = &function->signature;
    if (signature->param_count || signature->result_count || signature->variadic)
        return function->blocks.count > 0 && ab_has_named_ports(signature);
    for (uint32_t i = 0; i < function->origins.count; i++)
        if (function->origins.items[i].has_address)
            return true;
    return false;
}

static bool names_lane(const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (memchr(formals[i].name.start, '.', formals[i].name.length))
            return true;
    return false;
}

static bool passes_vectors(const IlFunction *function) {
    for (uint32_t i = 0; i <= function->calls.count; i++) {
        const IlSignature *signature = i ? &function->calls.items[i - 1] : &function->signature;
        if (ab_il_names_places(signature) &&
            (names_lane(signature->params, signature->param_count) ||
             names_lane(signature->results, signature->result_count)))
            return true;
    }
    return false;
}

static void widen_signature(IlFunction *function, Gain *gain, bool with_lanes) {
    const Convention *mark = function->signature.convention;
    const Convention *convention = mark ? mark : function->module->convention;
    for (Queue queue = QUEUE_INTEGER; queue <= QUEUE_FLOAT; queue++) {
        const PlaceList *results = &convention->results.queues[queue];
        for (uint32_t i = 0; i < results->count; i++) {
            const Reg reg = results->items[i].reg;
            if (results->items[i].in_memory || !ab_may_carry_argument(convention, reg))
                continue;
            const char *name = convention->architecture->registers[reg].name;
            keep_place(function, gain, name);
            if (with_lanes && queue == QUEUE_FLOAT)
                keep_place(function, gain, ab_format(function->arena, "%s.1", name));
        }
    }
}

typedef AB_ARRAY(IlFunction *) Functions;

static void choose(Functions *chosen, Gain *gains, const IlFunction *function) {
    if (!function || gains[function->symbol].is_chosen || !is_lifted(function))
        return;
    gains[function->symbol].is_chosen = true;
    IlModule *module = function->module;
    AB_PUSH(module->arena, chosen, ab_il_symbol_at(module, function->symbol)->function);
}

// Those that unseen code can call, and those that they jump to, which return in their place.
static Functions choose_functions(const IlModule *module, Gain *gains) {
    Functions chosen = {0};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const IlSymbol *symbol = ab_il_symbol_at(module, module->functions.items[i]->symbol);
        if (symbol->linkage.is_exported || symbol->is_address_taken)
            choose(&chosen, gains, symbol->function);
    }
    for (uint32_t i = 0; i < chosen.count; i++) {
        const IlFunction *function = chosen.items[i];
        for (uint32_t block = 0; block < function->blocks.count; block++)
            if (ab_il_last(function, block)->op == IL_TAILCALL)
                choose(&chosen, gains, ab_il_callee(function, ab_il_last(function, block)));
    }
    return chosen;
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
    const Gain *own = &gains[function->symbol], *theirs = &gains[callee->symbol];
    const IlRefs uses = ab_il_uses(function, call);
    const IlRef target = uses.items[0];
    IlSignature signature = callee->signature;
    signature.params =
        ab_il_bound_inputs(function->arena, &function->calls.items[call->detail], &signature);
    IlRef *arguments = padded(function->arena, (IlRefs){uses.items + 1, uses.count - 1},
                              signature.param_count, ab_il_small(0));
    IlRef *results =
        padded(function->arena, ab_il_results(function, call), signature.result_count, IL_NONE);
    if (call->op == IL_CALL) {
        ab_il_call(b, IL_CALL, &signature, target, arguments, results);
    } else if (own->kept.count == theirs->kept.count || own->kept.count == 0) {
        const IlSignature *held = &function->signature;
        for (uint32_t i = theirs->old.param_count; i < signature.param_count && own->kept.count;
             i++) {
            const uint32_t input = formal_in(held->params, held->param_count,
                                             ab_il_place_of(&signature.params[i]).name);
            if (input < held->param_count)
                arguments[i] = function->params[input];
        }
        signature.result_count = 0;
        ab_il_call(b, IL_TAILCALL, &signature, target, arguments, NULL);
    } else { // the two carry different registers through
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
    const Functions chosen = choose_functions(module, gains);
    if (chosen.count == 0)
        return;
    // Another convention may lack the spare registers in which upper lanes wait.
    bool with_lanes = ab_is_platforms(module->convention) && module->marks.count == 0 &&
                      ab_target_of(module->convention)->move_stand_in;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const IlFunction *function = module->functions.items[i];
        gains[function->symbol].old = function->signature;
        with_lanes |= passes_vectors(function);
    }
    for (uint32_t i = 0; i < chosen.count; i++)
        widen_signature(chosen.items[i], &gains[chosen.items[i]->symbol], with_lanes);
    for (uint32_t i = 0; i < module->functions.count; i++)
        rebind(module->functions.items[i], gains);
}
