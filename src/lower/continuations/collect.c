// The heap check is a function's first instruction. If it fails, control goes to a companion that
// takes the same arguments in the same places. That packs them into the collector's roots, calls
// the collector, unpacks what comes back, and starts the function again.
#include "lower/continuations/continuations.h"

#include "lower/write/output.h"

enum { MAX_HEAP_BYTES = 1 << 24 };

// ---- The companion ----

// Where each parameter waits during a collection.
typedef enum Shelter { IN_ROOT, IN_RAW_RECORD, IN_SURPLUS_RECORD } Shelter;

typedef struct Berth {
    Shelter shelter;
    uint32_t index; // of the root, or of the word in the record
} Berth;

typedef struct Packing {
    const Convention *convention;
    const IlSignature *signature;
    Berth *berths;
    uint32_t raw_words;
    uint32_t surplus_words;
    Berth raw;        // the pointer to the raw record
    uint32_t surplus; // the root that points to the surplus record
} Packing;

// The roots fill from that of the first argument, so that most values are already in theirs.
static uint32_t first_root(const Convention *convention) {
    const PlaceList *roots = &convention->collector.roots;
    const PlaceList *first = &convention->arguments.first;
    for (uint32_t i = 0; first->count && i < roots->count; i++)
        if (ab_place_equal(roots->items[i], first->items[0]))
            return i;
    return 0;
}

// Traced values take the roots, and a raw record of all others follows them. If that is too many,
// the last root is a record of the raw record and then the traced values that are left.
static Packing plan_packing(Arena *arena, const Convention *convention,
                            const IlSignature *signature) {
    Packing packing = {convention, signature,
                       .berths = AB_NEW_ARRAY(arena, Berth, signature->param_count)};
    const uint32_t roots = convention->collector.roots.count;
    const uint32_t start = first_root(convention);
    uint32_t traced = 0;
    for (uint32_t i = 0; i < signature->param_count; i++)
        traced += signature->params[i].passing == IL_PASS_TRACED;
    const bool has_raw = traced < signature->param_count;
    const bool has_surplus = traced + has_raw > roots;
    packing.raw =
        has_surplus ? (Berth){IN_SURPLUS_RECORD, 0} : (Berth){IN_ROOT, (start + traced) % roots};
    packing.surplus = (start + roots - 1) % roots;
    packing.surplus_words = has_surplus && has_raw;
    for (uint32_t i = 0, rooted = 0; i < signature->param_count; i++) {
        if (signature->params[i].passing != IL_PASS_TRACED)
            packing.berths[i] = (Berth){IN_RAW_RECORD, packing.raw_words++};
        else if (rooted < roots - has_surplus)
            packing.berths[i] = (Berth){IN_ROOT, (start + rooted++) % roots};
        else
            packing.berths[i] = (Berth){IN_SURPLUS_RECORD, packing.surplus_words++};
    }
    return packing;
}

// The roots' values and the records' addresses, on one side of the collection.
typedef struct Shelters {
    IlBuilder *b;
    IlRef *roots;
    IlRef records[IN_SURPLUS_RECORD + 1];
} Shelters;

static IlRef field_address(const Shelters *shelters, Berth berth) {
    return ab_il_value(shelters->b, IL_ADD, IL_L, shelters->records[berth.shelter],
                       ab_il_small((int32_t)berth.index * WORD));
}

static void stow(const Shelters *shelters, Berth berth, IlRef value, IlClass class_of) {
    if (berth.shelter == IN_ROOT)
        shelters->roots[berth.index] = value;
    else
        ab_il_effect(shelters->b, ab_il_store_of(class_of), value, field_address(shelters, berth));
}

static IlRef fetch(const Shelters *shelters, Berth berth, IlClass class_of) {
    if (berth.shelter == IN_ROOT)
        return shelters->roots[berth.index];
    return ab_il_value(shelters->b, IL_LOAD, class_of, field_address(shelters, berth), IL_NONE);
}

static IlRef *pack(IlBuilder *b, const Packing *packing) {
    const Convention *convention = packing->convention;
    const Collector *collector = &convention->collector;
    Shelters shelters = {b, AB_NEW_ARRAY(b->function->arena, IlRef, collector->roots.count), {0}};
    for (uint32_t i = 0; i < collector->roots.count; i++)
        shelters.roots[i] = ab_il_number(b->function, collector->unused);
    if (packing->surplus_words)
        shelters.roots[packing->surplus] = shelters.records[IN_SURPLUS_RECORD] =
            ab_allocate_record(b, convention, packing->surplus_words * WORD, false);
    if (packing->raw_words) {
        shelters.records[IN_RAW_RECORD] =
            ab_allocate_record(b, convention, packing->raw_words * WORD, true);
        stow(&shelters, packing->raw, shelters.records[IN_RAW_RECORD], IL_L);
    }
    for (uint32_t i = 0; i < packing->signature->param_count; i++)
        stow(&shelters, packing->berths[i], b->function->params[i],
             ab_il_formal_class(&packing->signature->params[i]));
    return shelters.roots;
}

static IlRef *unpack(Shelters shelters, const Packing *packing) {
    const IlSignature *signature = packing->signature;
    IlRef *values = AB_NEW_ARRAY(shelters.b->function->arena, IlRef, signature->param_count);
    shelters.records[IN_SURPLUS_RECORD] = shelters.roots[packing->surplus];
    if (packing->raw_words)
        shelters.records[IN_RAW_RECORD] = fetch(&shelters, packing->raw, IL_L);
    for (uint32_t i = 0; i < signature->param_count; i++)
        values[i] = fetch(&shelters, packing->berths[i], ab_il_formal_class(&signature->params[i]));
    return values;
}

// The collector is an ordinary function whose arguments and results are the roots.
static IlSignature collector_signature(Arena *arena, const Convention *convention) {
    const Architecture *architecture = convention->architecture;
    const PlaceList roots = convention->collector.roots;
    Convention *returning = ab_duplicate(arena, convention, sizeof *convention);
    returning->return_kind = architecture->call_pushes ? RETURN_ON_STACK : RETURN_IN_REGISTER;
    returning->return_register = architecture->call_pushes ? NO_REG : architecture->link_register;
    returning->arguments = returning->results =
        ab_scalar_rules(arena, architecture, roots, (PlaceList){0}, STAGE_REFUSE);
    IlFormal *formals = AB_NEW_ARRAY(arena, IlFormal, roots.count);
    for (uint32_t i = 0; i < roots.count; i++)
        formals[i].passing = IL_PASS_TRACED;
    return (IlSignature){formals,
                         formals,
                         returning,
                         .param_count = roots.count,
                         .result_count = roots.count,
                         .named_count = roots.count};
}

static uint32_t add_companion(Lowering *lowering, const IlFunction *function,
                              const Packing *packing) {
    const Convention *convention = packing->convention;
    IlSignature signature = *packing->signature;
    signature.convention = convention;
    const char *name = ab_format(lowering->arena, "%s collect",
                                 ab_il_symbol_at(lowering->module, function->symbol)->name.start);
    IlBuilder b = ab_add_helper(lowering, name, &signature, function->at);
    const IlRef *before = pack(&b, packing);
    const IlSignature collector = collector_signature(lowering->arena, convention);
    IlRef *after = AB_NEW_ARRAY(lowering->arena, IlRef, collector.result_count);
    for (uint32_t i = 0; i < collector.result_count; i++)
        after[i] = ab_il_temp(b.function, IL_L);
    const IlRef entry = ab_pinned_at(lowering->module, convention, convention->collector.entry);
    ab_il_call(&b, IL_CALL, &collector, ab_il_value(&b, IL_PINNED, IL_L, entry, IL_NONE), before,
               after);
    signature.result_count = 0;
    ab_il_call(&b, IL_TAILCALL, &signature, ab_il_address(b.function, function->symbol, 0),
               unpack((Shelters){&b, after, {0}}, packing), NULL);
    return b.function->symbol;
}

// ---- Planning ----

// The most that any of its tail calls puts in records.
static uint32_t sent_bytes(const IlFunction *function) {
    uint32_t most = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        const IlInstr *last = ab_il_last(function, block);
        if (last->op == IL_TAILCALL)
            most = AB_MAX(most,
                          ab_record_bytes(&function->calls.items[last->detail].passage->placement));
    }
    return most;
}

static const char *obstacle(const Lowering *lowering, const Convention *convention,
                            const IlSignature *signature) {
    const Collector *collector = &convention->collector;
    if (collector->roots.count == 0)
        return "its convention has no collector";
    if (!lowering->target->compare_limit || collector->allocation.in_memory ||
        collector->limit.in_memory)
        return "on this processor that needs the allocation and limit pointers in registers";
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (signature->params[i].passing >= IL_PASS_ENV)
            return "it has a parameter that is not a plain scalar";
    return signature->variadic ? "it is variadic" : NULL;
}

void ab_plan_heap_check(Lowering *lowering, IlFunction *function) {
    const SymbolPlan plan = *ab_plan_of(lowering, function->symbol);
    // What a helper allocates comes out of the reserve.
    const uint32_t sent = plan.is_helper ? 0 : sent_bytes(function);
    if (!function->checks_heap && sent == 0)
        return;
    const Location at = ab_il_location(lowering->module, function->at);
    const char *why = obstacle(lowering, plan.convention, plan.signature);
    if (why)
        ab_fail_at(at, "this function of %s cannot check the heap's limit: %s",
                   plan.convention->name, why);
    if (function->heap_bytes > MAX_HEAP_BYTES - sent)
        ab_fail_at(at, "a heap check covers at most %d bytes", MAX_HEAP_BYTES);
    const Packing packing = plan_packing(lowering->arena, plan.convention, plan.signature);
    if ((packing.raw_words + packing.surplus_words + 2) * WORD > plan.convention->collector.reserve)
        ab_fail_at(at,
                   "these parameters do not fit in the %u bytes that %s reserves for a collection",
                   plan.convention->collector.reserve, plan.convention->name);
    function->checks_heap = true;
    function->heap_bytes += sent;
    const uint32_t companion = add_companion(lowering, function, &packing);
    ab_plan_of(lowering, function->symbol)->companion = companion;
}

// ---- Code ----

static void compare_limit(Output *output, const Collector *collector) {
    output->target->compare_limit(output, collector->allocation.reg, collector->limit.reg);
}

// Collect if allocation + (bytes - slop) > limit. The caller's comparison serves only within the
// slop.
void ab_write_heap_check(Output *output) {
    const IlFunction *source = output->function->source;
    const Collector *collector = &output->function->passage->convention->collector;
    const uint32_t companion = ab_plan_of(output->lowering, source->symbol)->companion;
    if (output->function->passage->convention->return_kind == RETURN_NONE)
        ab_sink_unwind(output->sink, UNWIND_NO_CALLER, NO_REG, 0);
    if (!companion)
        return;
    if (source->heap_bytes > collector->slop) {
        const Reg pointer = collector->allocation.reg;
        const int64_t excess = source->heap_bytes - collector->slop;
        ab_emit(output->sink, STEP_ADDRESS, WORD, pointer, pointer, excess);
        compare_limit(output, collector);
        output->sink->keeps_flags = true;
        ab_emit(output->sink, STEP_ADDRESS, WORD, pointer, pointer, -excess);
        output->sink->keeps_flags = false;
    } else if (!collector->caller_checks) {
        compare_limit(output, collector);
    }
    output->target->jump_if_exhausted(output, ab_object_symbol_of(output->lowering, companion));
}

// The comparison comes before the moves, which then keep the flags. Only forming a thread's or a
// far address may not; then it comes after them.
bool ab_write_early_check(Output *output, const Instr *tail_call) {
    for (uint32_t i = 0; i < tail_call->count; i++) {
        const Value *operand = &tail_call->operands[i];
        if (operand->kind == VALUE_SYMBOL &&
            (operand->flags & VALUE_THREAD || operand->number != 0))
            return false;
    }
    ab_write_late_check(output, tail_call);
    return true;
}

void ab_write_late_check(Output *output, const Instr *tail_call) {
    const Collector *collector = &tail_call->passage->convention->collector;
    if (!output->target->compare_limit || collector->allocation.in_memory ||
        collector->limit.in_memory)
        ab_fail_at(output->function->location, "the caller cannot check the heap's limit under %s",
                   tail_call->passage->convention->name);
    compare_limit(output, collector);
    output->sink->keeps_flags = true;
}
