// Carries demands backward through a function's values.
#include "lift/needs.h"

#include "convention/system_calls.h"

enum { MAX_SEARCH_STEPS = 1024 };

typedef struct Visit {
    uint32_t search;
    Transfer transfer;
} Visit;

static const Transfer unchanged = {.cap = WORD_BYTES, .keeps_pointer = true};

Needs ab_needs_new(Arena *arena, const Roles *roles, const Values *values,
                   bool ignores_remainders) {
    return (Needs){arena,
                   roles,
                   values,
                   ignores_remainders,
                   .of = AB_NEW_ARRAY(arena, Demand, values->all.count),
                   .visits = AB_NEW_ARRAY(arena, Visit, values->all.count)};
}

// ---- Transfers ----

static Transfer low_bytes(uint32_t bytes) {
    return (Transfer){.cap = (uint8_t)bytes};
}

static Transfer whole(uint32_t bytes) {
    return (Transfer){.cap = (uint8_t)bytes, .is_flat = true};
}

static Transfer through_mask(const Needs *needs, const IlInstr *instr) {
    const IlFunction *function = needs->values->function;
    const uint32_t bytes = ab_il_class_bytes(instr->class_of);
    if (!ab_il_is_number(function, instr->args[1]))
        return low_bytes(bytes);
    const uint64_t mask =
        (uint64_t)ab_il_bits(function, instr->args[1]) & UINT64_MAX >> (64 - 8 * bytes);
    const bool keeps_top = mask >> (8 * bytes - 1);
    if (mask == 0 || (needs->ignores_remainders && keeps_top && ab_is_insertion(instr)))
        return (Transfer){0};
    if (needs->ignores_remainders) // a mask says little of the width of a variable
        return low_bytes(bytes);
    return (Transfer){.floor = (uint8_t)(__builtin_ctzll(mask) / 8),
                      .cap = ab_demand_width((uint32_t)(71 - __builtin_clzll(mask)) / 8)};
}

__attribute__((always_inline)) static inline Transfer
through_instruction(const Needs *needs, const Value *value, uint32_t index) {
    const IlInstr *instr = ab_value_instr(needs->values, value);
    const uint32_t bytes = ab_il_class_bytes(instr->class_of);
    switch (instr->op) {
    case IL_COPY: return (Transfer){.cap = (uint8_t)bytes, .keeps_pointer = true};
    case IL_ADD:
        return (Transfer){.cap = (uint8_t)bytes,
                          .keeps_pointer =
                              ab_il_is_number(needs->values->function, instr->args[1])};
    case IL_CAST: return low_bytes(bytes);
    case IL_SUB:
    case IL_MUL:
    case IL_NEG: return ab_il_is_float(instr->class_of) ? whole(bytes) : low_bytes(bytes);
    case IL_OR:
    case IL_XOR: return low_bytes(bytes);
    case IL_AND: return through_mask(needs, instr);
    case IL_SHL: return index ? whole(4) : low_bytes(bytes);
    case IL_SELECT:
        return index ? (Transfer){.cap = (uint8_t)bytes, .keeps_pointer = true} : whole(4);
    default: break;
    }
    if (ab_il_extends(instr->op))
        return low_bytes(ab_il_ops[instr->op].bytes);
    return whole(ab_il_class_bytes(ab_il_use_class(needs->values->function, instr, index)));
}

// Of a value that is computed or reloaded.
__attribute__((always_inline)) static inline Transfer
transfer_of(const Needs *needs, const Value *value, uint32_t index) {
    Transfer transfer =
        value->kind == VALUE_COMPUTED ? through_instruction(needs, value, index) : unchanged;
    transfer.does_work = true;
    return transfer;
}

// `inner` applies to what `outer` lets pass.
static Transfer compose(Transfer outer, Transfer inner) {
    if (!inner.cap || outer.cap <= inner.floor)
        return (Transfer){0};
    return (Transfer){
        .floor = outer.is_flat ? outer.floor : AB_MAX(outer.floor, inner.floor),
        .cap = inner.is_flat ? inner.cap : AB_MIN(outer.cap, inner.cap),
        .is_flat = outer.is_flat || inner.is_flat,
        .keeps_pointer = outer.keeps_pointer && inner.keeps_pointer,
        .does_work = outer.does_work || inner.does_work,
    };
}

// Says whether `known` had to be widened to let pass all that `other` does.
static bool widen(Transfer *known, Transfer other) {
    const Transfer wide = {AB_MIN(known->floor, other.floor), AB_MAX(known->cap, other.cap),
                           known->is_flat || other.is_flat,
                           known->keeps_pointer || other.keeps_pointer,
                           known->does_work || other.does_work};
    const bool grew = memcmp(known, &wide, sizeof wide) != 0;
    *known = wide;
    return grew;
}

// ---- Demands ----

static inline void raise(Needs *needs, ValueId id, Demand demand) {
    const Demand known = needs->of[id], joined = ab_demand_join(known, demand);
    needs->of[id] = joined;
    if (id > needs->unswept && joined != known)
        AB_PUSH(needs->arena, &needs->waiting, id);
}

static inline void pass_to_operands(Needs *needs, const Value *value, Demand demand) {
    if (value->kind == VALUE_MERGED) {
        const MergedOperands operands = ab_merged_operands(needs->values, value);
        for (uint32_t i = 0; i < operands.from.count; i++)
            raise(needs, ab_merged_operand(&operands, i), demand);
    } else if (value->kind == VALUE_COMPUTED || value->kind == VALUE_RELOADED) {
#pragma GCC unroll 3
        for (uint32_t i = 0; i < AB_COUNT(value->operands); i++)
            if (value->operands[i])
                raise(needs, value->operands[i],
                      ab_transfer_demand(transfer_of(needs, value, i), demand));
    }
}

static void settle(Needs *needs) {
    while (needs->waiting.count) {
        const ValueId id = needs->waiting.items[--needs->waiting.count];
        pass_to_operands(needs, ab_value(needs->values, id), needs->of[id]);
    }
}

void ab_need(Needs *needs, ValueId id, Demand demand) {
    if (id)
        raise(needs, id, demand);
    settle(needs);
}

static bool is_system_call(const Needs *needs, const IlInstr *instr) {
    const Text name = needs->values->function->opaque_names.items[instr->detail];
    const char *entry = needs->roles->convention->architecture->kernel_entries[0];
    return entry && ab_text_is(name, entry) && instr->count > MAX_SYSTEM_CALL_ARGUMENTS;
}

// How many of the argument registers a system call reads. Calls such as futex ignore their last
// ones, so one that the function never set counts only if the call passes on its caller's
// arguments.
static uint32_t system_call_arguments(const Needs *needs, const Value *effect) {
    const Values *values = needs->values;
    IlConstant number;
    uint32_t count = MAX_SYSTEM_CALL_ARGUMENTS;
    if (ab_operand_constant(values, effect, 0, &number)) {
        const SystemCall call =
            ab_system_call(needs->roles->convention->architecture, (uint64_t)number.bits);
        count = call.name ? call.argument_count : count;
    }
    uint32_t last_set = 0;
    bool is_wrapper = true;
    for (uint32_t i = 1; i <= count && needs->ignores_remainders; i++) {
        const ValueId argument = ab_value_operand(values, effect, i);
        const ValueKind kind = ab_value(values, argument)->kind;
        last_set = kind == VALUE_COMPUTED ? i : last_set;
        const uint32_t passed =
            kind == VALUE_ENTRY ? ab_entry_variable(values, argument) : NO_VARIABLE;
        is_wrapper &=
            kind != VALUE_RETURNED && !ab_operand_constant(values, effect, i, &number) &&
            (passed == NO_VARIABLE || ab_variables_have(&needs->roles->is_argument, passed));
    }
    return is_wrapper ? count : last_set;
}

static void need_opaque(Needs *needs, const Value *effect, const IlInstr *instr) {
    const bool is_call = is_system_call(needs, instr);
    const uint32_t used =
        is_call ? system_call_arguments(needs, effect) : MAX_SYSTEM_CALL_ARGUMENTS;
    for (uint32_t i = 0; i < instr->count; i++) {
        const ValueId operand = ab_value_operand(needs->values, effect, i);
        if (operand && (i <= used || i > MAX_SYSTEM_CALL_ARGUMENTS))
            raise(needs, operand, DEMAND_ALL);
    }
}

static void need_operands(Needs *needs, const Value *value, const IlInstr *instr) {
    const IlFunction *function = needs->values->function;
    const bool is_memory = ab_il_is(instr->op, IL_LOADING | IL_STORING);
    const bool is_store = ab_il_is(instr->op, IL_STORING);
    for (uint32_t i = 0; i < AB_COUNT(value->operands); i++) {
        if (!value->operands[i])
            continue;
        uint32_t demand = DEMAND_ALL | DEMAND_POINTER;
        if (is_store && i == 0)
            demand = DEMAND_ANY | ab_il_access_bytes(instr);
        else if (!is_memory && instr->op != IL_CALL && instr->op != IL_TAILCALL)
            demand = DEMAND_ANY | ab_il_class_bytes(ab_il_use_class(function, instr, i));
        raise(needs, value->operands[i], (Demand)demand);
    }
}

// A load may fault, or read a device, unless it is from the stack.
static bool has_effect(const Values *values, const Value *value) {
    if (value->kind != VALUE_COMPUTED)
        return value->kind == VALUE_EFFECT && ab_value_instr(values, value)->op != IL_RET;
    const IlOp op = ab_value_instr(values, value)->op;
    if (ab_il_is(op, IL_LOADING))
        return !ab_value(values, value->operands[0])->base;
    return !ab_il_is(op, IL_PURE);
}

// Operands come before their uses, except round a loop, so most values are settled in one sweep.
void ab_need_effects(Needs *needs, const bool *unneeded) {
    const Values *values = needs->values;
    for (ValueId id = values->all.count - 1; id > values->cell_count; id--) {
        const Value *value = ab_value(values, id);
        needs->unswept = id - 1;
        if (has_effect(values, value) && !unneeded[id]) {
            needs->of[id] |= DEMAND_ANY;
            const IlInstr *instr = ab_value_instr(values, value);
            if (instr->op == IL_OPAQUE)
                need_opaque(needs, value, instr);
            else
                need_operands(needs, value, instr);
        } else if (needs->of[id]) {
            pass_to_operands(needs, value, needs->of[id]);
        }
    }
    needs->unswept = 0;
    settle(needs);
}

// ---- Searching ----

__attribute__((always_inline)) static inline void visit(Needs *needs, ValueId id,
                                                        Transfer transfer) {
    const Demand most = ab_transfer_demand(transfer, DEMAND_ALL | DEMAND_POINTER);
    if (!id || ab_demand_join(needs->of[id], most) == needs->of[id] ||
        ab_value(needs->values, id)->base)
        return;
    Visit *known = &needs->visits[id];
    if (known->search != needs->search)
        *known = (Visit){needs->search, transfer};
    else if (!widen(&known->transfer, transfer))
        return;
    AB_PUSH(needs->arena, &needs->waiting, id);
}

const Inflows *ab_inflows_of(Needs *needs, ValueId id) {
    const Values *values = needs->values;
    needs->search++;
    needs->inflows.count = 0;
    visit(needs, id, unchanged);
    for (uint32_t steps = 0; needs->waiting.count; steps++) {
        const ValueId next = needs->waiting.items[--needs->waiting.count];
        const Value *value = ab_value(values, next);
        const Transfer transfer = needs->visits[next].transfer;
        if (steps > MAX_SEARCH_STEPS) {
            needs->waiting.count = needs->inflows.count = 0;
            ab_need(needs, id, DEMAND_ALL | DEMAND_POINTER);
        } else if (ab_is_inflow(value)) {
            AB_PUSH(needs->arena, &needs->inflows, (Inflow){next, transfer});
        } else if (value->kind == VALUE_MERGED) {
            const MergedOperands operands = ab_merged_operands(values, value);
            for (uint32_t i = 0; i < operands.from.count; i++)
                visit(needs, ab_merged_operand(&operands, i), transfer);
        } else if (value->kind != VALUE_WRITTEN) {
            for (uint32_t i = 0; i < AB_COUNT(value->operands); i++)
                if (value->operands[i])
                    visit(needs, value->operands[i],
                          compose(transfer, transfer_of(needs, value, i)));
        }
    }
    return &needs->inflows;
}
