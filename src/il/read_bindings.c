// Puts values that are bound by name in the order of their formals. A call waits until the whole
// module has been read, since its callee may come later.
#include "il/places.h"
#include "il/reader.h"

static Location location_of(const Reader *reader, Text name) {
    return (Location){reader->lexer.source, name.start};
}

// Formals of one function, and the values that are given for them.
typedef struct Binding {
    const IlFunction *owner;
    const IlFormal *formals;
    uint32_t count;
    const char *noun; // "input" or "output"
} Binding;

static const char *owner_name(const Binding *binding) {
    return ab_il_symbol_at(binding->owner->module, binding->owner->symbol)->name.start;
}

// Names usually come in order, so the search starts at `likely`.
static uint32_t find_formal(const Reader *reader, const Binding *binding, Text name,
                            uint32_t likely) {
    for (uint32_t i = 0; i < binding->count; i++) {
        const uint32_t index = (likely + i) % binding->count;
        if (ab_text_equal(binding->formals[index].name, name))
            return index;
    }
    ab_fail_at(location_of(reader, name), "$%s has no %s named %.*s", owner_name(binding),
               binding->noun, AB_TEXT_ARGS(name));
}

// The values in the order of the formals, with IL_NONE for any that is left out.
static IlRef *bind(const Reader *reader, const Binding *binding, const IlFormal *given,
                   const IlRef *values, uint32_t count) {
    IlRef *bound = AB_NEW_ARRAY(reader->local, IlRef, binding->count);
    for (uint32_t i = 0; i < count; i++) {
        const Text name = given[i].name;
        const uint32_t index = find_formal(reader, binding, name, i);
        const IlFormal *formal = &binding->formals[index];
        if (bound[index] != IL_NONE)
            ab_fail_at(location_of(reader, name), "%.*s is bound twice", AB_TEXT_ARGS(name));
        if (given[i].passing != IL_PASS_VOID && !ab_il_suits(&given[i], formal))
            ab_fail_at(location_of(reader, name), "the %s %.*s of $%s has another type",
                       binding->noun, AB_TEXT_ARGS(name), owner_name(binding));
        bound[index] = values[i];
    }
    return bound;
}

static IlRef *bind_all(const Reader *reader, const Binding *binding, const IlFormal *given,
                       const IlRef *values, uint32_t count, uint32_t at) {
    IlRef *bound = bind(reader, binding, given, values, count);
    for (uint32_t i = 0; i < binding->count; i++)
        if (bound[i] == IL_NONE)
            ab_fail_at(ab_il_location(reader->module, at), "the %s %.*s of $%s is not bound",
                       binding->noun, AB_TEXT_ARGS(binding->formals[i].name), owner_name(binding));
    return bound;
}

static bool has_names(const IlFormal *formals, uint32_t count) {
    return count && formals[0].name.length;
}

const IlRef *ab_read_bind_returned(const Reader *reader) {
    const IlFormal *given = reader->formals.items;
    if (!has_names(given, reader->refs.count))
        return reader->refs.items;
    const IlFunction *function = reader->builder.function;
    const IlSignature *signature = &function->signature;
    const Binding outputs = {function, signature->results, signature->result_count, "output"};
    return bind_all(reader, &outputs, given, reader->refs.items, reader->refs.count,
                    reader->builder.at);
}

static bool binds_by_name(const IlSignature *call) {
    return has_names(call->params, call->param_count) ||
           has_names(call->results, call->result_count);
}

void ab_read_note_call(Reader *reader, const IlSignature *call) {
    const uint32_t caller = reader->builder.function->symbol;
    const uint32_t count = reader->named_calls.count;
    const bool is_noted = count && reader->named_calls.items[count - 1] == caller;
    if (!is_noted && binds_by_name(call))
        AB_PUSH(reader->scratch, &reader->named_calls, caller);
}

static void bind_call(const Reader *reader, IlFunction *caller, IlInstr *call) {
    IlSignature *signature = &caller->calls.items[call->detail];
    const IlFunction *callee = ab_il_callee(caller, call);
    // Names that say where values go need no declaration to give them meaning.
    const bool is_stranger = !callee || (!callee->blocks.count && !callee->signature.param_count &&
                                         !callee->signature.result_count);
    if (is_stranger && ab_il_names_places(signature))
        return;
    if (!callee || signature->variadic)
        ab_fail_at(ab_il_location(reader->module, call->at),
                   "to bind by name, a call must have no '...' and name a function that the "
                   "module defines or declares");
    const IlSignature *formal = &callee->signature;
    const IlRef *uses = ab_il_uses(caller, call).items;
    const IlRef *args = uses + 1, *results = uses + call->count;
    if (has_names(signature->params, signature->param_count)) {
        const Binding inputs = {callee, formal->params, formal->param_count, "input"};
        args = bind_all(reader, &inputs, signature->params, args, signature->param_count, call->at);
        signature->params = ab_il_bound_inputs(reader->module->arena, signature, formal);
    }
    if (call->op == IL_CALL &&
        (signature->result_count == 0 || has_names(signature->results, signature->result_count))) {
        const Binding outputs = {callee, formal->results, formal->result_count, "output"};
        results = bind(reader, &outputs, signature->results, results, signature->result_count);
        signature->results = formal->results;
        signature->result_count = call->result_count = formal->result_count;
    }
    // Memory in an arena stays readable when an array moves.
    call->first = ab_il_add_operands(caller, uses, 1);
    ab_il_add_operands(caller, args, signature->param_count);
    ab_il_add_operands(caller, results, call->result_count);
}

void ab_read_bind_named_calls(Reader *reader) {
    for (uint32_t i = 0; i < reader->named_calls.count; i++) {
        IlFunction *caller =
            ab_il_symbol_at(reader->module, reader->named_calls.items[i])->function;
        for (uint32_t block = 0; block < caller->blocks.count; block++)
            IL_EACH_INSTR (call, caller, block) {
                const bool is_call = call->op == IL_CALL || call->op == IL_TAILCALL;
                if (is_call && binds_by_name(&caller->calls.items[call->detail]))
                    bind_call(reader, caller, call);
            }
        ab_arena_reset(reader->local);
    }
}

// Lifted code that comes through a pipe has no file name to give its dialect, but it has addresses,
// named outputs or calls that bind by name.
void ab_read_forget_places(const Reader *reader) {
    if (reader->dialect != IL_DIALECT_SSA || reader->has_addresses || reader->named_calls.count)
        return;
    for (uint32_t i = 0; i < reader->module->functions.count; i++) {
        IlSignature *signature = &reader->module->functions.items[i]->signature;
        if (signature->result_count || !ab_il_names_places(signature))
            continue;
        IlFormal *params = ab_read_keep_formals(reader, signature->params, signature->param_count);
        for (uint32_t j = 0; j < signature->param_count; j++)
            params[j].name = (Text){0};
        signature->params = params;
    }
}
