// Making functions and their instructions.
#include "il/build.h"

IlFunction *ab_il_function_new(Arena *arena, IlModule *module, uint32_t symbol) {
    IlFunction *function = AB_NEW(arena, IlFunction);
    function->module = module;
    function->arena = arena;
    function->symbol = symbol;
    ab_il_temp(function, IL_VOID);
    AB_PUSH(arena, &function->origins, (IlOrigin){0});
    AB_RESERVE(arena, &function->operands, 1); // so that an empty list has an address
    AB_RESERVE(arena, &function->successors, 1);
    return function;
}

#define COPY_ARRAY(arena, array)                                                                   \
    ((array).items = ab_duplicate(arena, (array).items, (array).count * sizeof(*(array).items)),   \
     (array).capacity = (array).count)

IlFunction *ab_il_function_copy(Arena *arena, const IlFunction *function) {
    IlFunction *copy = ab_duplicate(arena, function, sizeof(IlFunction));
    copy->arena = arena;
    copy->params = ab_duplicate(arena, copy->params, copy->signature.param_count * sizeof(IlRef));
    COPY_ARRAY(arena, copy->blocks);
    COPY_ARRAY(arena, copy->instrs);
    COPY_ARRAY(arena, copy->operands);
    COPY_ARRAY(arena, copy->successors);
    COPY_ARRAY(arena, copy->temps);
    COPY_ARRAY(arena, copy->constants);
    COPY_ARRAY(arena, copy->calls);
    COPY_ARRAY(arena, copy->opaque_names);
    COPY_ARRAY(arena, copy->origins);
    copy->constant_table = NULL;
    copy->constant_table_size = 0;
    return copy;
}

void ab_il_set_signature(IlFunction *function, const IlSignature *signature) {
    function->signature = *signature;
    function->params = AB_NEW_ARRAY(function->arena, IlRef, signature->param_count);
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const IlFormal *formal = &signature->params[i];
        function->params[i] = ab_il_named_temp(function, ab_il_formal_class(formal), formal->name);
        function->temps.items[ab_il_index(function->params[i])].is_traced =
            formal->passing == IL_PASS_TRACED;
    }
}

IlRef ab_il_named_temp(IlFunction *function, IlClass class_of, Text name) {
    AB_PUSH(function->arena, &function->temps,
            (IlTemp){name.start, name.length, (uint8_t)class_of, false});
    return ab_il_temp_ref(function->temps.count - 1);
}

static IlRef constant_ref(uint32_t index) {
    return index << 2 | IL_TAG_CONSTANT;
}

// The entry of the table that holds `constant`, or the free one where it belongs.
static IlRef *constant_entry(const IlFunction *function, IlConstant constant) {
    uint64_t hash = ab_hash_mix(ab_hash_mix(0, (uint64_t)constant.bits), constant.symbol);
    for (;; hash++) {
        IlRef *entry = &function->constant_table[hash & (function->constant_table_size - 1)];
        if (*entry == IL_NONE)
            return entry;
        const IlConstant *known = &function->constants.items[ab_il_index(*entry)];
        if (known->bits == constant.bits && known->symbol == constant.symbol &&
            known->access == constant.access)
            return entry;
    }
}

static void grow_constant_table(IlFunction *function) {
    uint32_t size = 32;
    while (size < 4 * function->constants.count)
        size *= 2;
    function->constant_table = AB_NEW_ARRAY(function->arena, IlRef, size);
    function->constant_table_size = size;
    for (uint32_t i = 0; i < function->constants.count; i++)
        *constant_entry(function, function->constants.items[i]) = constant_ref(i);
}

IlRef ab_il_constant(IlFunction *function, IlConstant constant) {
    if (!constant.symbol && ab_il_fits_small(constant.bits))
        return ab_il_small((int32_t)constant.bits);
    if (2 * function->constants.count >= function->constant_table_size)
        grow_constant_table(function);
    IlRef *entry = constant_entry(function, constant);
    if (*entry == IL_NONE) {
        AB_PUSH(function->arena, &function->constants, constant);
        *entry = constant_ref(function->constants.count - 1);
    }
    return *entry;
}

uint32_t ab_il_block(IlFunction *function) {
    AB_PUSH(function->arena, &function->blocks, (IlBlock){0});
    return function->blocks.count - 1;
}

uint32_t ab_il_add_operands(IlFunction *function, const IlRef *refs, uint32_t count) {
    const uint32_t first = function->operands.count;
    AB_RESERVE(function->arena, &function->operands, count);
    for (uint32_t i = 0; i < count; i++)
        function->operands.items[first + i] = refs[i];
    function->operands.count += count;
    return first;
}

static IlInstr *append_listed(IlBuilder *b, IlOp op, const IlRef *refs, uint32_t count) {
    const uint32_t first = ab_il_add_operands(b->function, refs, count);
    return ab_il_append(b, (IlInstr){.op = (uint8_t)op, .first = first, .count = count});
}

void ab_il_phi(IlBuilder *b, IlRef to, IlClass class_of, const IlRef *values,
               const uint32_t *blocks, uint32_t count) {
    IlInstr *phi = append_listed(b, IL_PHI, values, count);
    phi->to = to;
    phi->class_of = (uint8_t)class_of;
    ab_il_add_operands(b->function, blocks, count);
}

void ab_il_call(IlBuilder *b, IlOp op, const IlSignature *signature, IlRef target,
                const IlRef *args, const IlRef *results) {
    IlFunction *function = b->function;
    const IlSignature given = signature ? *signature : (IlSignature){0};
    IlInstr *call = append_listed(b, op, &target, 1);
    call->count += given.param_count;
    call->result_count = op == IL_CALL ? given.result_count : 0;
    call->detail = function->calls.count;
    ab_il_add_operands(function, args, given.param_count);
    ab_il_add_operands(function, results, call->result_count);
    AB_PUSH(function->arena, &function->calls, given);
}

void ab_il_opaque(IlBuilder *b, Text name, uint32_t flags, IlRefs reads, IlRefs writes) {
    IlFunction *function = b->function;
    IlInstr *opaque = append_listed(b, IL_OPAQUE, reads.items, reads.count);
    opaque->flags = (uint8_t)flags;
    opaque->result_count = writes.count;
    opaque->detail = function->opaque_names.count;
    ab_il_add_operands(function, writes.items, writes.count);
    AB_PUSH(function->arena, &function->opaque_names, name);
}

void ab_il_set_successors(IlBuilder *b, const uint32_t *blocks, uint32_t count) {
    IlFunction *function = b->function;
    function->blocks.items[b->block].first_successor = function->successors.count;
    function->blocks.items[b->block].successor_count = count;
    for (uint32_t i = 0; i < count; i++)
        AB_PUSH(function->arena, &function->successors, blocks[i]);
}

void ab_il_jump(IlBuilder *b, uint32_t target) {
    ab_il_effect(b, IL_JMP, IL_NONE, IL_NONE);
    ab_il_set_successors(b, &target, 1);
}

void ab_il_branch(IlBuilder *b, IlRef condition, uint32_t if_not_zero, uint32_t if_zero) {
    ab_il_effect(b, IL_JNZ, condition, IL_NONE);
    ab_il_set_successors(b, (uint32_t[]){if_not_zero, if_zero}, 2);
}

void ab_il_switch(IlBuilder *b, IlClass tested, IlRef value, const IlRef *cases,
                  const uint32_t *targets, uint32_t count) {
    IlInstr *jump = append_listed(b, IL_SWITCH, &value, 1);
    jump->tested = (uint8_t)tested;
    jump->count += count;
    ab_il_add_operands(b->function, cases, count);
    ab_il_set_successors(b, targets, count + 1);
}

void ab_il_return(IlBuilder *b, const IlRef *values, uint32_t count) {
    append_listed(b, IL_RET, values, count);
    ab_il_set_successors(b, NULL, 0);
}
