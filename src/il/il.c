// Questions about instructions that are too long to answer in the header.
#include "il/il.h"

IlClass ab_il_use_class(const IlFunction *function, const IlInstr *instr, uint32_t index) {
    switch (instr->op) {
    case IL_PHI: return instr->class_of;
    case IL_SWITCH: return instr->tested;
    case IL_OPAQUE: return IL_VOID;
    case IL_RET:
        return function->signature.result_count
                   ? ab_il_formal_class(&function->signature.results[index])
                   : IL_L;
    case IL_CALL:
    case IL_TAILCALL:
        return index ? ab_il_formal_class(&function->calls.items[instr->detail].params[index - 1])
                     : IL_L;
    default: return ab_il_operand_class(instr, index);
    }
}

static bool same_types(const IlFormal *given, const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!ab_il_suits(&given[i], &formals[i]))
            return false;
    return true;
}

bool ab_il_call_matches(const IlSignature *call, const IlSignature *callee) {
    return call->named_count == callee->named_count &&
           same_types(call->params, callee->params, call->named_count) &&
           (call->result_count == 0 || call->result_count == callee->result_count) &&
           same_types(call->results, callee->results, call->result_count);
}

const IlFormal *ab_il_bound_inputs(Arena *arena, const IlSignature *call,
                                   const IlSignature *callee) {
    for (uint32_t i = 0; i < call->param_count; i++) {
        if (!ab_il_is_open_stack(&call->params[i]))
            continue;
        IlFormal *inputs =
            ab_duplicate(arena, callee->params, callee->param_count * sizeof *inputs);
        for (uint32_t j = 0; j < callee->param_count; j++)
            if (ab_il_is_open_stack(&inputs[j]))
                inputs[j] = call->params[i];
        return inputs;
    }
    return callee->params;
}

const IlFunction *ab_il_callee(const IlFunction *function, const IlInstr *call) {
    const IlRef target = function->operands.items[call->first];
    const uint32_t symbol = ab_il_symbol_of(function, target);
    if (!symbol || ab_il_bits(function, target) != 0)
        return NULL;
    return ab_il_symbol_at(function->module, symbol)->function;
}

bool ab_il_returns_twice(const IlFunction *function, const IlInstr *call) {
    static const char *const names[] = {"setjmp", "sigsetjmp", "vfork", "getcontext", "savectx"};
    const uint32_t symbol = ab_il_symbol_of(function, ab_il_uses(function, call).items[0]);
    if (!symbol)
        return false;
    const char *name = ab_il_symbol_at(function->module, symbol)->name.start;
    name += strspn(name, "_");
    for (size_t i = 0; i < AB_COUNT(names); i++)
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0)
            return true;
    return false;
}

const Type *ab_il_formal_type(const IlModule *module, const DataModel *model,
                              const IlFormal *formal) {
    static const abide_scalar scalars[] = {
        [IL_PASS_VOID] = ABIDE_VOID,      [IL_PASS_W] = ABIDE_INT32,    [IL_PASS_L] = ABIDE_INT64,
        [IL_PASS_S] = ABIDE_FLOAT,        [IL_PASS_D] = ABIDE_DOUBLE,   [IL_PASS_SB] = ABIDE_INT8,
        [IL_PASS_UB] = ABIDE_UINT8,       [IL_PASS_SH] = ABIDE_INT16,   [IL_PASS_UH] = ABIDE_UINT16,
        [IL_PASS_TRACED] = ABIDE_POINTER, [IL_PASS_ENV] = ABIDE_POINTER};
    return formal->passing == IL_PASS_AGGREGATE ? module->aggregates.items[formal->aggregate].type
                                                : &model->scalars[scalars[formal->passing]];
}
