// Carries the state through an ordinary instruction. Only what can move an entry value, a stack
// address or a small number is computed.
#include "check/walk.h"

// Offsets beyond this are not followed, so that sums of them cannot overflow.
enum { MAX_OFFSET = 1 << 29, MAX_ZEROS = 32, MAX_STACK_ZEROS = 8 };

static Fact with_zeros(uint32_t zeros) {
    return (Fact){.zeros = (uint8_t)AB_MIN(zeros, MAX_ZEROS)};
}

// ---- Assignment ----

static Fact new_base(const Walk *walk, FactKind kind, uint8_t zeros, int32_t offset) {
    return (Fact){(uint8_t)kind, .zeros = zeros, .source = walk->instruction->address,
                  .offset = offset};
}

static Fact watch_assignment(Walk *walk, uint32_t variable, Fact fact) {
    const Contract *contract = walk->contract;
    if (variable == contract->stack_pointer) {
        if (!walk->accesses.is_pending)
            walk->accesses = (Accesses){ab_stack_pointer(walk), .is_pending = true};
        ab_use(walk, fact, ALL_BYTES);
        if (fact.kind == FACT_STACK)
            walk->deepest = AB_MIN(walk->deepest, fact.offset);
        if (ab_fact_on_stack(fact))
            return fact;
        if (walk->last_miss == walk->instruction)
            walk->astray_at = walk->instruction->address;
        return new_base(walk, FACT_FLOATING, ab_fact_zeros(fact), 0);
    }
    if (ab_variables_have(&contract->states, variable))
        return (Fact){.kind = fact.kind == FACT_NUMBER && fact.offset ? FACT_RAISED : FACT_UNKNOWN};
    if (!ab_fact_is_entry(fact, variable))
        ab_breach(walk, CHECK_RESERVED_REGISTER, variable, "%s is written, but %s",
                  ab_variable_name(contract, variable), ab_why_it_stays(contract, variable));
    return fact;
}

static void assign_variable(Walk *walk, uint32_t variable, Fact fact) {
    if (ab_variables_have(&walk->contract->watched, variable))
        fact = watch_assignment(walk, variable, fact);
    Fact *cell = ab_cell(walk, variable);
    *cell = fact;
    if (!fact.junk || fact.why < JUNK_AFTER_CALL)
        cell->origin = walk->instruction->address;
    cell->flags &=
        (FACT_IS_FETCHED | FACT_IS_CHOSEN | (fact.junk ? FACT_IS_MIXED | FACT_IS_TAINTED : 0U)) &
        0x3fU;
    if (ab_fact_on_stack(fact) && variable != walk->contract->stack_pointer &&
        variable != walk->contract->frame_pointer)
        cell->flags |= FACT_IS_POINTER;
}

// Nothing is known of most values, and this is the whole of their cost.
static inline void assign(Walk *walk, IlRef to, Fact fact) {
    const uint32_t index = ab_il_index(to);
    if (!ab_il_is_global(to)) {
        walk->body->temps[index] = fact;
        walk->body->temp_visits[index] = to == IL_NONE ? 0 : walk->visit;
    } else if (fact.kind || fact.junk || ab_variables_have(&walk->contract->watched, index)) {
        assign_variable(walk, index, fact);
    } else {
        *ab_cell(walk, index) = (Fact){.flags = fact.flags & (FACT_IS_FETCHED | FACT_IS_CHOSEN),
                                       .zeros = fact.zeros,
                                       .origin = walk->instruction->address};
    }
}

void ab_assign(Walk *walk, IlRef to, Fact fact) {
    assign(walk, to, fact);
}

// ---- Arithmetic ----

static bool is_in_image(Fact fact) {
    return fact.kind == FACT_ADDRESS || fact.kind == FACT_INDEXED;
}

static Fact displaced(Fact fact, int64_t by) {
    const int64_t offset = fact.offset + by;
    if (fact.kind == FACT_NUMBER)
        return ab_number_fact(offset);
    if (is_in_image(fact))
        return (Fact){.kind = FACT_INDEXED};
    if ((fact.kind != FACT_ENTRY && fact.kind != FACT_EXCESS && !ab_fact_on_stack(fact)) ||
        offset < -MAX_OFFSET || offset > MAX_OFFSET)
        return with_zeros(AB_MIN(ab_fact_zeros(fact), ab_number_fact(by).zeros));
    return (Fact){fact.kind, .flags = fact.flags & FACT_IS_POINTER, .zeros = fact.zeros,
                  .source = fact.source, .offset = (int32_t)offset};
}

static Fact sum(const Walk *walk, Fact x, Fact y, bool subtracts) {
    if (y.kind == FACT_NUMBER)
        return displaced(x, subtracts ? -(int64_t)y.offset : y.offset);
    if (!subtracts && (is_in_image(x) || is_in_image(y)))
        return (Fact){.kind = FACT_INDEXED};
    if (!subtracts && (x.kind == FACT_NUMBER || (ab_fact_on_stack(y) && !ab_fact_on_stack(x))))
        return sum(walk, y, x, false);
    if (subtracts && ab_fact_on_stack(x) && x.kind == y.kind && x.source == y.source)
        return ab_number_fact((int64_t)x.offset - y.offset);
    if (y.kind == FACT_EXCESS && subtracts && x.kind == FACT_STACK)
        return displaced((Fact){FACT_LOWERED, .zeros = y.zeros, .source = y.source},
                         (int64_t)x.offset - y.offset);
    if (y.kind == FACT_EXCESS && !subtracts && x.kind == FACT_LOWERED && x.source == y.source)
        return displaced((Fact){FACT_STACK, .zeros = walk->contract->stack_zeros},
                         (int64_t)x.offset + y.offset);
    if (!ab_fact_on_stack(x) || ab_fact_on_stack(y))
        return with_zeros(AB_MIN(ab_fact_zeros(x), ab_fact_zeros(y)));
    return new_base(walk, subtracts && x.kind != FACT_FLOATING ? FACT_LOWERED : FACT_FLOATING,
                    AB_MIN(x.zeros, ab_fact_zeros(y)), x.offset);
}

static Fact masked(const Walk *walk, Fact x, Fact y) {
    if (ab_fact_is_number(x))
        return ab_fact_is_number(y) ? ab_number_fact((int64_t)(ab_fact_bits(x) & ab_fact_bits(y)))
                                    : masked(walk, y, x);
    // Code may realign the stack by subtracting its low bits, and later add them back.
    if (x.kind == FACT_STACK && y.kind == FACT_NUMBER && y.offset > 0 &&
        ab_is_power_of_two((uint64_t)y.offset + 1))
        return new_base(walk, FACT_EXCESS,
                        AB_MIN(ab_number_fact(y.offset + INT64_C(1)).zeros, MAX_STACK_ZEROS),
                        x.offset);
    if (!ab_fact_on_stack(x) || y.kind != FACT_NUMBER || y.offset >= 0)
        return with_zeros(AB_MAX(ab_fact_zeros(x), ab_fact_zeros(y)));
    const uint8_t zeros = AB_MIN(y.zeros, MAX_STACK_ZEROS);
    return new_base(walk, x.kind == FACT_FLOATING ? FACT_FLOATING : FACT_LOWERED, zeros,
                    x.offset & -(1 << zeros));
}

static Fact compared(const IlInstr *instr, Fact x, Fact y) {
    if (x.kind != FACT_NUMBER || y.kind != FACT_NUMBER || instr->op > IL_CNE)
        return (Fact){0};
    return ab_number_fact((x.offset == y.offset) == (instr->op == IL_CEQ));
}

static Fact chosen(Fact condition, Fact x, Fact y) {
    if (condition.kind == FACT_NUMBER)
        return condition.offset ? x : y;
    if (x.kind != FACT_UNKNOWN && ab_facts_same_value(x, y))
        return x;
    if ((x.kind == FACT_ADDRESS && y.kind == FACT_ADDRESS) || x.flags & y.flags & FACT_IS_CHOSEN)
        return (Fact){.flags = FACT_IS_CHOSEN};
    return with_zeros(AB_MIN(ab_fact_zeros(x), ab_fact_zeros(y)));
}

// A `w` is a number only if it reads the same with a sign as without.
static Fact narrowed(Fact fact, uint32_t bytes) {
    const int32_t most = bytes >= 4 ? INT32_MAX : (1 << (bytes * 8 - 1)) - 1;
    return (fact.kind == FACT_NUMBER && fact.offset >= 0 && fact.offset <= most) ||
                   fact.kind == FACT_FLAGS
               ? fact
               : with_zeros(ab_fact_zeros(fact));
}

static Fact computed(const Walk *walk, const IlInstr *instr, const Fact operands[3]) {
    const Fact x = operands[0], y = operands[1];
    if (ab_il_is_float(instr->class_of) && instr->op != IL_COPY && instr->op != IL_CAST)
        return (Fact){0};
    if (x.kind == FACT_FLAGS)
        return ab_changed_flags_word(walk, instr->op, x, y);
    switch (instr->op) {
    case IL_COPY:
    case IL_CAST: return x;
    case IL_ADD:
    case IL_SUB: return sum(walk, x, y, instr->op == IL_SUB);
    case IL_AND: return masked(walk, x, y);
    case IL_OR:
        if (x.kind == FACT_NUMBER && y.kind == FACT_NUMBER)
            return ab_number_fact(x.offset | y.offset);
        return with_zeros(AB_MIN(ab_fact_zeros(x), ab_fact_zeros(y)));
    case IL_NEG: return with_zeros(ab_fact_zeros(x));
    case IL_MUL: return with_zeros((uint32_t)ab_fact_zeros(x) + ab_fact_zeros(y));
    case IL_SHL:
        if (y.kind != FACT_NUMBER || (uint32_t)y.offset >= MAX_ZEROS)
            return (Fact){0};
        return x.kind == FACT_NUMBER ? ab_number_fact(x.offset * (INT64_C(1) << y.offset))
                                     : with_zeros(ab_fact_zeros(x) + (uint32_t)y.offset);
    case IL_SELECT: return chosen(x, y, operands[2]);
    case IL_EXTUW:
        return ab_fact_is_number(x) ? ab_number_fact((uint32_t)x.offset) : narrowed(x, 4);
    default:
        if (ab_il_extends(instr->op))
            return narrowed(x, ab_il_ops[instr->op].bytes);
        return ab_il_compares_integers(instr->op) ? compared(instr, x, y) : (Fact){0};
    }
}

// The register that a comparison tests, in whole or in part, or IL_NONE.
static IlRef tested_register(const Walk *walk, const IlInstr *comparison) {
    const IlFunction *function = walk->body->function;
    const IlInstr *first = &function->instrs.items[function->blocks.items[walk->block].first];
    IlRef tested = comparison->args[0];
    for (const IlInstr *instr = comparison; ab_il_is_temp(tested) && instr > first;)
        if ((--instr)->to == tested)
            tested = ab_il_extends(instr->op) || instr->op == IL_COPY ? instr->args[0] : IL_NONE;
    return ab_il_is_global(tested) ? tested : IL_NONE;
}

__attribute__((noinline)) static void compute(Walk *walk, const IlInstr *instr) {
    Fact operands[3] = {0};
    for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++)
        operands[i] = ab_fact_of(walk, instr->args[i]);
    Fact result = computed(walk, instr, operands);
    if (ab_il_class_bytes(instr->class_of) == 4)
        result = narrowed(result, 4);
    if (operands[0].junk | operands[1].junk | operands[2].junk)
        ab_pass_junk(walk, instr, operands, &result);
    // After a test, a compiler may know what a callee returned, and leave it as the count.
    const IlRef tested =
        ab_il_compares_integers(instr->op) ? tested_register(walk, instr) : IL_NONE;
    if (tested != IL_NONE && ab_fact_of(walk, tested).origin)
        ab_cell(walk, ab_il_index(tested))->flags &=
            FACT_IS_MIXED | FACT_IS_FETCHED | FACT_IS_CHOSEN;
    if (instr->op == IL_AND && operands[0].kind == FACT_STACK && result.kind == FACT_LOWERED) {
        const uint8_t known = AB_MIN(result.zeros, walk->contract->stack_zeros);
        walk->rounded_base = result.source;
        walk->rounded_rise = (operands[0].offset & -(1 << known)) - result.offset;
    }
    walk->has_realigned |= (instr->op == IL_AND || instr->op == IL_SHL) &&
                           instr->to == ab_il_global_ref(walk->contract->stack_pointer) &&
                           result.zeros >= walk->contract->stack_zeros;
    assign(walk, instr->to, result);
}

// ---- Opaque operations ----

static bool can_hold(const Contract *contract, uint32_t variable, uint32_t size) {
    const MachineVariable *known = &contract->variables[variable];
    return known->role != MACHINE_REGISTER ||
           size >= contract->convention->preserved_bytes[known->reg];
}

// Returns what it loads from a known range. A register that it replaces is compared, not stored.
static Fact access_opaquely(Walk *walk, const IlInstr *instr, IlRefs reads) {
    const bool has_range = instr->flags & IL_KNOWN_RANGE, stores = instr->flags & IL_WRITES_MEMORY;
    const uint32_t size =
        has_range ? (uint32_t)ab_il_bits(walk->body->function, reads.items[1]) : UINT32_MAX;
    for (uint32_t i = 0; stores && i < reads.count; i++) {
        const Fact stored = ab_fact_of(walk, reads.items[i]);
        if (stored.kind == FACT_ENTRY && can_hold(walk->contract, stored.source, size) &&
            !ab_refs_include(ab_il_results(walk->body->function, instr), reads.items[i]))
            ab_variables_add(&walk->put_away, stored.source);
    }
    if (!has_range)
        return (Fact){0};
    const Fact address = ab_fact_of(walk, reads.items[0]);
    const Fact loaded =
        instr->flags & IL_READS_MEMORY ? ab_load_fact(walk, address, size) : (Fact){0};
    if (stores)
        ab_store_fact(walk, address, size,
                      walk->instruction->flags_read == ALL_FLAGS ? ab_current_flags_word(walk)
                                                                 : (Fact){0});
    return loaded;
}

__attribute__((noinline)) static void evaluate_opaque(Walk *walk, const IlInstr *instr) {
    const IlFunction *function = walk->body->function;
    if (ab_is_opaque(function, instr, ab_signing_name)) {
        ab_follow_signing(walk, instr);
        return;
    }
    const IlRefs writes = ab_il_results(function, instr);
    const Fact *taint = ab_use_opaquely(walk, instr);
    const Fact loaded =
        instr->flags ? access_opaquely(walk, instr, ab_il_uses(function, instr)) : (Fact){0};
    Fact written = {.flags = instr->flags & IL_READS_MEMORY ? FACT_IS_FETCHED : 0};
    if (taint) {
        written = *taint;
        written.kind = FACT_UNKNOWN;
        written.flags |= FACT_IS_TAINTED;
    }
    const IlRef direction = ab_il_global_ref(walk->contract->direction);
    for (uint32_t i = 0; i < writes.count; i++) {
        if (writes.items[i] == direction)
            ab_assign(walk, direction, ab_direction_in(walk, loaded));
        else if (taint)
            ab_assign(walk, writes.items[i], written);
        else
            assign(walk, writes.items[i], (Fact){.flags = written.flags});
    }
}

// Most arithmetic makes an address, or starts from a value of which nothing is known. Says whether
// this is such a case, and has been dealt with.
static inline bool compute_quickly(Walk *walk, const IlInstr *instr) {
    const IlOp op = instr->op;
    const bool is_binary =
        op == IL_ADD || op == IL_SUB || op == IL_XOR || op == IL_OR || op == IL_SHR || op == IL_SAR;
    if (!is_binary && !ab_il_extends(op))
        return false;
    const Fact x = ab_fact_of(walk, instr->args[0]);
    const Fact y = is_binary ? ab_fact_of(walk, instr->args[1]) : x;
    if (x.junk || y.junk || y.kind > FACT_NUMBER)
        return false;
    if (!x.kind && !x.zeros)
        assign(walk, instr->to, (Fact){0});
    else if (op == IL_ADD && instr->class_of == IL_L && y.kind == FACT_NUMBER &&
             x.kind != FACT_FLAGS)
        assign(walk, instr->to, displaced(x, y.offset));
    else
        return false;
    return true;
}

void ab_evaluate(Walk *walk, const IlInstr *instr) {
    if (ab_il_is(instr->op, IL_LOADING))
        assign(walk, instr->to,
               ab_load_fact(walk, ab_fact_of(walk, instr->args[0]), ab_il_access_bytes(instr)));
    else if (ab_il_is(instr->op, IL_STORING))
        ab_store_fact(walk, ab_fact_of(walk, instr->args[1]), ab_il_access_bytes(instr),
                      ab_fact_of(walk, instr->args[0]));
    else if (instr->op == IL_OPAQUE)
        evaluate_opaque(walk, instr);
    else if (instr->op == IL_COPY && instr->class_of == IL_L &&
             !ab_fact_of(walk, instr->args[0]).junk)
        assign(walk, instr->to, ab_fact_of(walk, instr->args[0]));
    else if (instr->op != IL_NOP && !compute_quickly(walk, instr))
        compute(walk, instr);
}
