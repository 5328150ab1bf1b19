// Itanium's instructions in the IL, as far as the checker needs: whatever can move a saved value or
// a stack address is exact, and the rest is opaque.
#include "arch/ia64/decode/survey.h"
#include "binary/translation.h"

// p6-p15 carry nothing across a call, so a copy of all predicates is as good after they change.
static const uint64_t lasting_predicates = ~UINT64_C(0xffc1);

static IlRef register_value(uint32_t reg) {
    return reg == IA64_R0 ? ab_il_small(0) : ab_variable(ab_ia64_variable_of(reg));
}

static void set(Translation *t, uint32_t reg, IlRef value) {
    if (!ab_ia64.registers[reg].is_constant)
        ab_set(t, ab_ia64_variable_of(reg), IL_L, value);
}

// NO_REG for one that is not followed: calls and returns keep some by themselves.
static Reg application_register(uint32_t number) {
    switch (number) {
    case AR_CSD: return IA64_AR_CSD;
    case AR_SSD: return IA64_AR_SSD;
    case AR_CCV: return IA64_AR_CCV;
    case AR_UNAT: return IA64_AR_UNAT;
    case AR_FPSR: return IA64_AR_FPSR;
    case AR_PFS: return IA64_AR_PFS;
    case AR_LC: return IA64_AR_LC;
    default: return NO_REG;
    }
}

static IlRef is_true(Translation *t, uint32_t predicate) {
    return ab_test(t, IL_CNE, IL_L, register_value(IA64_P0 + predicate), ab_il_small(0));
}

// ---- Opaque operations ----

typedef void Adder(Opaque *opaque, uint32_t first, uint32_t count);

static void add_predicates(Opaque *opaque, Adder *add, uint64_t predicates) {
    for (uint64_t rest = predicates; rest; rest &= rest - 1)
        add(opaque, ab_ia64_variable_of(IA64_P0 + (uint32_t)__builtin_ctzll(rest)), 1);
    if (predicates & lasting_predicates && add == ab_opaque_writes)
        add(opaque, VARIABLE_PREDICATES, 1);
}

static void add_resources(Opaque *opaque, Adder *add, const Ia64Resources *resources) {
    for (uint32_t i = 0; i < resources->count; i++) {
        const uint32_t resource = resources->items[i];
        const Reg reg =
            resource < RESOURCE_AR0 ? (Reg)resource : application_register(resource - RESOURCE_AR0);
        if (reg != NO_REG && !ab_ia64.registers[reg].is_constant)
            add(opaque, ab_ia64_variable_of(reg), ab_ia64.registers[reg].size > 8 ? 2 : 1);
    }
    add_predicates(opaque, add, resources->predicates);
}

static void translate_opaquely(Translation *t, const Ia64Instruction *in) {
    const Ia64Effects effects = ab_ia64_effects(in);
    Opaque opaque;
    ab_opaque_start(&opaque);
    add_resources(&opaque, ab_opaque_reads, &effects.reads);
    add_resources(&opaque, ab_opaque_writes, &effects.writes);
    if (ab_ia64_rotates(in)) {
        add_predicates(&opaque, ab_opaque_writes, IA64_ROTATING_PREDICATES);
        ab_opaque_writes(&opaque, IA64_FIRST_STACKED,
                         AB_MIN(ab_ia64_survey_of(t->instruction).rotating, IA64_MAX_FRAME));
    }
    if (ab_ia64_is_loop_branch(in) || ab_ia64_is_check(in)) {
        ab_opaque_writes(&opaque, VARIABLE_FLAGS, 1);
        t->condition = ab_variable(VARIABLE_FLAGS);
    }
    ab_opaque_finish(t, &opaque, "ia64");
}

// A callee may change the caller's outputs, and the call itself changes ar.pfs.
static void lose_outputs(Translation *t, const Ia64Instruction *in) {
    const Survey frame = ab_ia64_survey_of(t->instruction);
    Opaque opaque;
    ab_opaque_start(&opaque);
    // A local routine with no alloc may run in the frame of the function that jumped to it.
    if (frame.locals < frame.size && (frame.has_alloc || t->routine->is_global))
        ab_opaque_writes(&opaque, IA64_FIRST_STACKED + frame.locals,
                         frame.has_alloc ? (uint32_t)(frame.size - frame.locals) : 8);
    if (in->operation == IA64_BR_CALL) {
        ab_opaque_writes(&opaque, ab_ia64_variable_of(IA64_AR_PFS), 1);
    } else {
        ab_opaque_reads(&opaque, IA64_R0 + 15, 1);
        ab_opaque_writes(&opaque, IA64_R0 + 2, 2);
        ab_opaque_writes(&opaque, IA64_R0 + 8, 4);
        ab_opaque_writes(&opaque, IA64_R0 + 14, 18);
    }
    ab_opaque_finish(t, &opaque, in->operation == IA64_BR_CALL ? "br.call" : "break");
}

// ---- Memory ----

// r2 plus the immediate, of which a form has at most one unless it adds 1 too.
static IlRef second_operand(Translation *t, const Ia64Instruction *in, uint32_t r2) {
    return r2 ? ab_offset(t, register_value(r2), in->immediate)
              : ab_number(t, (uint64_t)in->immediate);
}

static uint32_t bytes_accessed(const Ia64Instruction *in) {
    switch (in->operation) {
    case IA64_LDF:
    case IA64_STF: return ab_ia64_float_bytes(in);
    case IA64_LDFP: return 2 * ab_ia64_float_bytes(in);
    case IA64_LD16:
    case IA64_ST16:
    case IA64_CMP8XCHG16: return 16;
    default: return 1U << in->size;
    }
}

static void access_opaquely(Translation *t, const Ia64Instruction *in, IlRef address) {
    Ia64Effects effects = ab_ia64_effects(in);
    const uint32_t file = in->operation == IA64_STF ? IA64_F0 : IA64_R0;
    const Ia64Resources stored = {.count = 1, .items = {(uint16_t)(file + in->r2)}};
    const bool loads =
        in->operation == IA64_LDF || in->operation == IA64_LDFP || in->operation == IA64_LD16;
    Opaque opaque;
    ab_opaque_start(&opaque);
    ab_opaque_accesses(t, &opaque, loads ? IL_READS_MEMORY : IL_WRITES_MEMORY, address,
                       bytes_accessed(in));
    if (!loads)
        add_resources(&opaque, ab_opaque_reads, &stored);
    effects.writes.count -= in->increments; // the address, which is listed last, is exact
    add_resources(&opaque, ab_opaque_writes, &effects.writes);
    ab_opaque_finish(t, &opaque, "ia64");
}

static void spill_or_fill(Translation *t, const Ia64Instruction *in, IlRef address) {
    for (uint32_t lane = 0; lane < 2; lane++) {
        const IlRef at = ab_offset(t, address, 8 * lane);
        if (in->operation == IA64_STF)
            ab_store(t, at, 8, ab_variable(ab_ia64_variable_of(IA64_F0 + in->r2) + lane));
        else
            ab_set(t, ab_ia64_variable_of(IA64_F0 + in->r1) + lane, IL_L,
                   ab_load(t, IL_L, at, 8, false));
    }
}

static void lose(Translation *t, uint32_t variable) {
    Opaque opaque;
    ab_opaque_start(&opaque);
    ab_opaque_writes(&opaque, variable, 1);
    ab_opaque_finish(t, &opaque, "ia64");
}

static void access_memory(Translation *t, const Ia64Instruction *in) {
    const IlRef address = ab_snapshot(t, IL_L, register_value(in->r3));
    const bool has_data_in_r2 =
        in->operation == IA64_ST || in->operation == IA64_STF || in->operation == IA64_LDFP;
    const IlRef next = in->increments
                           ? ab_binary_op(t, IL_ADD, IL_L, address,
                                          second_operand(t, in, has_data_in_r2 ? 0 : in->r2))
                           : IL_NONE;
    if (in->operation == IA64_LD)
        set(t, in->r1, ab_load(t, IL_L, address, bytes_accessed(in), false));
    else if (in->operation == IA64_ST)
        ab_store(t, address, bytes_accessed(in), register_value(in->r2));
    else if (in->operation != IA64_LFETCH && in->variant == ACCESS_SPILL)
        spill_or_fill(t, in, address);
    else if (in->operation != IA64_LFETCH)
        access_opaquely(t, in, address);
    if (in->operation == IA64_ST && in->variant == ACCESS_SPILL)
        lose(t, ab_ia64_variable_of(IA64_AR_UNAT));
    if (in->increments)
        set(t, in->r3, ab_unary_op(t, IL_COPY, IL_L, next));
}

// ---- Registers ----

// The operand that may be a stack address comes first. An operation with zero may be a move.
static bool compute(Translation *t, const Ia64Instruction *in) {
    static const IlOp logic[] = {IL_AND, IL_NOP, IL_OR, IL_XOR};
    const IlOp op = in->operation == IA64_LOGIC ? logic[in->variant]
                    : in->operation == IA64_ADD ? IL_ADD
                                                : IL_SUB;
    if (op == IL_NOP)
        return false;
    const IlRef r3 = register_value(in->r3), other = second_operand(t, in, in->r2);
    const bool is_second_first = op == IL_SUB || in->r3 == 0 || in->r2 == ab_ia64.stack_pointer;
    const IlRef left = is_second_first ? other : r3, right = is_second_first ? r3 : other;
    set(t, in->r1,
        op != IL_AND && right == ab_il_small(0) ? left : ab_binary_op(t, op, IL_L, left, right));
    return true;
}

// Each predicate gets the whole word, which is enough to see that it has been restored.
static void restore_predicates(Translation *t, const Ia64Instruction *in) {
    const uint64_t mask = (uint64_t)in->immediate;
    for (uint32_t number = 1; number < 64; number++)
        if (mask >> number & 1)
            set(t, IA64_P0 + number, register_value(in->r2));
    if ((mask & lasting_predicates) == lasting_predicates)
        ab_set(t, VARIABLE_PREDICATES, IL_L, register_value(in->r2));
    else if (mask & lasting_predicates)
        lose(t, VARIABLE_PREDICATES);
}

static bool move_float(Translation *t, const Ia64Instruction *in) {
    if (in->variant != MERGE_S || in->r2 != in->r3 || in->size == PRECISION_PAIR)
        return false;
    for (uint32_t lane = 0; lane < 2; lane++)
        ab_set(t, ab_ia64_variable_of(IA64_F0 + in->r1) + lane, IL_L,
               ab_variable(ab_ia64_variable_of(IA64_F0 + in->r3) + lane));
    return true;
}

// Returns false if the instruction has no exact model.
static bool translate_exactly(Translation *t, const Ia64Instruction *in) {
    const Reg application = application_register(in->r3);
    switch (in->operation) {
    case IA64_ADD:
    case IA64_SUB:
    case IA64_LOGIC: return compute(t, in);
    case IA64_FMERGE: return move_float(t, in);
    case IA64_FROM_BR: set(t, in->r1, register_value(IA64_B0 + in->r2)); return true;
    case IA64_TO_BR: set(t, IA64_B0 + in->r1, register_value(in->r2)); return true;
    case IA64_FROM_PR: set(t, in->r1, ab_variable(VARIABLE_PREDICATES)); return true;
    case IA64_TO_PR: restore_predicates(t, in); return true;
    case IA64_ALLOC: set(t, in->r1, register_value(IA64_AR_PFS)); return true;
    case IA64_FROM_IP:
        set(t, in->r1, ab_address_value(t, (Address)ab_ia64_bundle_of(in)));
        return true;
    case IA64_BREAK: lose_outputs(t, in); return true;
    case IA64_FROM_AR:
        if (application != NO_REG)
            set(t, in->r1, register_value(application));
        return application != NO_REG;
    case IA64_TO_AR:
        if (application != NO_REG)
            set(t, application, second_operand(t, in, in->r2));
        return true;
    default:
        if (!ab_ia64_accesses_memory(in))
            return false;
        access_memory(t, in);
        return true;
    }
}

static void translate_effects(Translation *t, const Ia64Instruction *in) {
    if (in->operation != IA64_NOP && !translate_exactly(t, in))
        translate_opaquely(t, in);
}

// ---- Control ----

static void begin_call(Translation *t, const Ia64Instruction *in) {
    if (in->indirect)
        t->destination = ab_snapshot(t, IL_L, t->destination);
    lose_outputs(t, in);
    set(t, IA64_B0 + in->r1, ab_number(t, ab_ia64_bundle_of(in) + IA64_BUNDLE_BYTES));
}

// Makes what follows come from an instruction that has been passed.
static void speak_for(Translation *t, const MachineInstruction *instruction) {
    t->instruction = instruction;
    t->b.origin = (uint32_t)(instruction - t->routine->instructions) + 1;
}

void ab_ia64_translate_edge(Translation *t, const MachineInstruction *instruction, bool is_taken) {
    const Edge edge = is_taken ? EDGE_TAKEN : EDGE_NOT_TAKEN;
    const MachineInstruction *each = instruction - ab_ia64_survey_of(instruction).deferred;
    for (; each < instruction; each++) {
        if (ab_ia64_survey_of(each).edge != edge)
            continue;
        const Ia64Instruction deferred = ab_ia64_instruction_at(t->binary, each->address);
        speak_for(t, each);
        translate_effects(t, &deferred);
    }
    speak_for(t, instruction);
    const Ia64Instruction in = ab_ia64_instruction_at(t->binary, instruction->address);
    if (is_taken && in.operation == IA64_BR_CALL)
        begin_call(t, &in);
}

// Whether a rule could care that the instruction may not run. For others, such as arithmetic on
// floats, a value that may have changed is as good as one that has.
static bool needs_its_predicate(const Ia64Instruction *in) {
    return in->qp != 0 && (in->unit != UNIT_F || in->operation == IA64_FMERGE) &&
           !ab_ia64_is_compare(in);
}

void ab_ia64_translate(Translation *t, const MachineInstruction *instruction) {
    const Ia64Instruction in = ab_ia64_instruction_at(t->binary, instruction->address);
    if (ab_ia64_survey_of(instruction).edge != EDGE_NONE)
        return;
    if (ab_ia64_is_loop_branch(&in) || ab_ia64_is_check(&in)) {
        translate_opaquely(t, &in);
    } else if (instruction->flow != FLOW_NEXT) {
        t->condition = in.qp ? is_true(t, in.qp) : IL_NONE;
        t->destination = in.indirect ? register_value(IA64_B0 + in.r2) : IL_NONE;
        if (in.operation == IA64_BR_CALL && in.qp == 0)
            begin_call(t, &in);
    } else if (needs_its_predicate(&in)) {
        const uint32_t after = ab_begin_if(t, is_true(t, in.qp));
        translate_effects(t, &in);
        ab_end_if(t, after);
    } else {
        translate_effects(t, &in);
    }
}
