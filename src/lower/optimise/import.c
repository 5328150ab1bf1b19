// Makes the optimiser's own copy of a function, with the bodies of small callees in place of their
// calls. The copy's first block is new, and holds the slots of them all.
#include "lower/optimise/passes.h"

// Sizes are counts of instructions.
enum {
    MAX_SOURCE_SIZE = 200, // of a function that is worth optimising early, to see how small it gets
    SIZE_ANYWHERE = 8,     // about what a call costs
    SIZE_IN_LOOPS = 30,
    SIZE_WITH_AGGREGATES = 60, // which inlining keeps in registers
    GROWTH_ALLOWED = 400,      // in one caller, beyond its own size
    MAX_TIGHT_LOOP_BLOCKS = 24,
    MAX_COPIED_UNITS = 16, // in one aggregate
    MAX_CALLEE_SLOT_BYTES = 128,
    MAX_INLINED_SLOT_BYTES = 1024, // in one caller, which may be recursive
};

typedef struct Importer {
    Work *work;
    IlBuilder b;
    const IlFunction *source;
    const IlFunction *const *inlined;
    bool jumps_back;      // without which the source has no loop
    Cfg cfg;              // the source's, once a call has needed it
    uint32_t *loop_sizes; // in blocks, without those of inner loops
    AB_ARRAY(IlInstr) slots;
    bool *is_assigned; // by the source's temporaries: so far in its first block, or as a parameter
    uint32_t growth_left;
    uint64_t slot_bytes_left;
} Importer;

// One body that is being copied: the function's own, or a callee's.
typedef struct Body {
    const IlFunction *source;
    uint32_t first_temp; // what is added to each index
    uint32_t first_block;
    uint32_t first_origin;
    uint32_t *last_part; // for each block, the one that holds its jump in the copy
    // For a callee: where its results go, and the block after the call.
    const IlRef *results;
    uint32_t after;
} Body;

// ---- What to inline ----

// A function that returns twice needs the frame of its caller to stay as it was.
static bool may_return_twice(Text name) {
    return strstr(name.start, "setjmp") || strstr(name.start, "vfork") ||
           strstr(name.start, "getcontext");
}

static bool needs_own_frame(const IlFunction *function, const IlInstr *instr, uint32_t block) {
    switch (instr->op) {
    case IL_ALLOC: return !ab_is_slot(function, instr, block);
    case IL_CALL: {
        const uint32_t symbol = ab_il_symbol_of(function, ab_il_uses(function, instr).items[0]);
        return may_return_twice(ab_il_symbol_at(function->module, symbol)->name);
    }
    case IL_GROW:
    case IL_ADJOIN:
    case IL_PINNED:
    case IL_SETPINNED:
    case IL_OPAQUE:
    case IL_IJMP:
    case IL_TAILCALL: return true;
    default: return false;
    }
}

static uint32_t copy_unit(const Type *type) {
    return AB_MIN(type->align, 8);
}

static bool are_quick_to_copy(const IlModule *module, const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (formals[i].passing != IL_PASS_AGGREGATE)
            continue;
        const IlAggregate *aggregate = &module->aggregates.items[formals[i].aggregate];
        const Type *type = aggregate->type;
        if (aggregate->is_opaque || type->align > 16 ||
            type->size > MAX_COPIED_UNITS * copy_unit(type))
            return false;
    }
    return true;
}

bool ab_may_inline(const IlFunction *source) {
    const IlSignature *signature = &source->signature;
    const IlSymbol *symbol = ab_il_symbol_at(source->module, source->symbol);
    return source->blocks.count && source->instrs.count <= MAX_SOURCE_SIZE && symbol->call_count &&
           !symbol->linkage.is_exported && !symbol->linkage.is_weak && !signature->convention &&
           !signature->variadic && !source->checks_heap &&
           are_quick_to_copy(source->module, signature->params, signature->param_count) &&
           are_quick_to_copy(source->module, signature->results, signature->result_count);
}

static uint64_t slot_bytes(const IlFunction *optimised) {
    uint64_t bytes = 0;
    for (const IlInstr *slot = optimised->instrs.items; ab_is_slot(optimised, slot, 0); slot++)
        bytes += (uint64_t)ab_il_bits(optimised, slot->args[0]);
    return bytes;
}

bool ab_is_worth_inlining(const IlFunction *optimised) {
    if (optimised->instrs.count > SIZE_WITH_AGGREGATES ||
        slot_bytes(optimised) > MAX_CALLEE_SLOT_BYTES)
        return false;
    for (uint32_t block = 0; block < optimised->blocks.count; block++)
        IL_EACH_INSTR (instr, optimised, block)
            if (needs_own_frame(optimised, instr, block))
                return false;
    return true;
}

static bool has_aggregate(const IlFormal *formals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (formals[i].passing == IL_PASS_AGGREGATE)
            return true;
    return false;
}

// In a long loop, such as an interpreter's, most calls are rare.
static bool is_in_tight_loop(Importer *importer, uint32_t block) {
    Arena *scratch = importer->work->scratch;
    Cfg *cfg = &importer->cfg;
    if (!importer->jumps_back)
        return false;
    if (!importer->loop_sizes) {
        *cfg = ab_cfg_of_function(scratch, importer->source);
        ab_cfg_find_loops(scratch, cfg);
        importer->loop_sizes = AB_NEW_ARRAY(scratch, uint32_t, cfg->loops.count);
        for (uint32_t i = 0; i < cfg->count; i++)
            if (cfg->loop_of[i] != NO_NODE)
                importer->loop_sizes[cfg->loop_of[i]]++;
    }
    return cfg->loop_of[block] != NO_NODE &&
           importer->loop_sizes[cfg->loop_of[block]] <= MAX_TIGHT_LOOP_BLOCKS;
}

static bool should_inline(Importer *importer, const IlSignature *call, const IlFunction *callee,
                          uint32_t block) {
    const IlSignature *formal = &callee->signature;
    if (call->convention || call->variadic || !ab_il_call_matches(call, formal))
        return false;
    const uint32_t size = callee->instrs.count;
    const bool pays = size <= SIZE_ANYWHERE || has_aggregate(formal->params, formal->param_count) ||
                      has_aggregate(formal->results, formal->result_count) ||
                      (size <= SIZE_IN_LOOPS && is_in_tight_loop(importer, block));
    return pays && size <= importer->growth_left && slot_bytes(callee) <= importer->slot_bytes_left;
}

// ---- Copying ----

static IlRef translate(IlFunction *function, const Body *body, IlRef ref) {
    if (ab_il_is_temp(ref))
        return ab_il_temp_ref(body->first_temp + ab_il_index(ref));
    if ((ref & 3) == IL_TAG_CONSTANT)
        return ab_il_constant(function, ab_il_constant_of(body->source, ref));
    return ref;
}

#define APPEND_ALL(arena, array, from, first)                                                      \
    do {                                                                                           \
        AB_RESERVE(arena, array, (from)->count + 1);                                               \
        if ((from)->count > (first))                                                               \
            memcpy((array)->items + (array)->count, (from)->items + (first),                       \
                   ((from)->count - (first)) * sizeof(*(from)->items));                            \
        (array)->count += (from)->count - (first);                                                 \
    } while (0)

static Body begin_body(const Importer *importer, const IlFunction *source) {
    IlFunction *function = importer->b.function;
    const Body body = {.source = source,
                       .first_temp = function->temps.count - 1,
                       .first_block = function->blocks.count,
                       .first_origin = function->origins.count - 1,
                       .last_part = ab_node_array(importer->work->scratch, source->blocks.count)};
    APPEND_ALL(function->arena, &function->temps, &source->temps, 1);
    APPEND_ALL(function->arena, &function->origins, &source->origins, 1);
    APPEND_ALL(function->arena, &function->blocks, &source->blocks, 0);
    return body;
}

// For a callee's instruction. A phi's blocks stay as they were, until renumber_phis.
static IlInstr translate_instr(IlFunction *function, const Body *body, const IlInstr *instr) {
    const IlFunction *source = body->source;
    IlInstr copy = *instr;
    copy.origin = instr->origin ? body->first_origin + instr->origin : 0;
    if (!ab_il_is(instr->op, IL_RESULTS))
        copy.to = translate(function, body, instr->to);
    if (!ab_il_is(instr->op, IL_LISTED)) {
        for (uint32_t i = 0; i < ab_il_ops[instr->op].arity; i++)
            copy.args[i] = translate(function, body, instr->args[i]);
        return copy;
    }
    const uint32_t count =
        instr->count + (ab_il_is(instr->op, IL_RESULTS) ? instr->result_count : 0);
    copy.first = ab_il_add_operands(function, source->operands.items + instr->first,
                                    instr->op == IL_PHI ? 2 * count : count);
    IlRef *refs = function->operands.items + copy.first;
    for (uint32_t i = 0; i < count; i++)
        refs[i] = translate(function, body, refs[i]);
    if (instr->op == IL_CALL || instr->op == IL_TAILCALL) {
        copy.detail = function->calls.count;
        AB_PUSH(function->arena, &function->calls, source->calls.items[instr->detail]);
    }
    return copy;
}

static void renumber_phis(const IlFunction *function, const Body *body) {
    for (uint32_t block = 0; block < body->source->blocks.count; block++)
        for (const IlInstr *phi = ab_il_first(function, body->first_block + block);
             phi->op == IL_PHI; phi++) {
            uint32_t *blocks = ab_il_phi_blocks(function, phi);
            for (uint32_t i = 0; i < phi->count; i++)
                blocks[i] = body->last_part[blocks[i]];
        }
}

// ---- Inlining ----

static const Type *aggregate_type(const Importer *importer, const IlFormal *formal) {
    return importer->b.function->module->aggregates.items[formal->aggregate].type;
}

// Where a value of this formal is kept: a new temporary, or the address of a new slot.
static IlRef new_home(Importer *importer, const IlFormal *formal) {
    const IlRef home = ab_il_temp(importer->b.function, ab_il_formal_class(formal));
    if (formal->passing == IL_PASS_AGGREGATE) {
        const Type *type = aggregate_type(importer, formal);
        const IlRef size = ab_il_small((int32_t)type->size);
        const IlRef align = ab_il_small((int32_t)AB_MAX(type->align, 8));
        AB_PUSH(importer->work->scratch, &importer->slots,
                (IlInstr){.op = IL_ALLOC, .class_of = IL_L, .to = home, .args = {size, align}});
    }
    return home;
}

static void pass_value(Importer *importer, const IlFormal *formal, IlRef value, IlRef home) {
    if (formal->passing == IL_PASS_AGGREGATE) {
        const Type *type = aggregate_type(importer, formal);
        ab_copy_memory(&importer->b, value, home, type->size, copy_unit(type));
    } else {
        ab_il_assign(&importer->b, home, IL_COPY, ab_il_formal_class(formal), value, IL_NONE);
    }
}

static void return_to_caller(Importer *importer, const Body *body, const IlInstr *ret) {
    ab_stand_for(&importer->b, ret);
    for (uint32_t i = 0; i < ret->count; i++)
        pass_value(importer, &body->source->signature.results[i],
                   ab_il_uses(importer->b.function, ret).items[i], body->results[i]);
    ab_il_jump(&importer->b, body->after);
}

static void import_body(Importer *importer, const Body *body);

static void inline_call(Importer *importer, const IlInstr *call, const IlFunction *callee) {
    IlBuilder *b = &importer->b;
    IlFunction *function = b->function;
    const IlSignature *signature = &callee->signature;
    importer->growth_left -= callee->instrs.count;
    importer->slot_bytes_left -= slot_bytes(callee);
    Body body = begin_body(importer, callee);
    IlRef *results = AB_NEW_ARRAY(importer->work->scratch, IlRef, signature->result_count);
    body.results = results;
    body.after = ab_il_block(function);
    for (uint32_t i = 0; i < signature->result_count; i++)
        results[i] = new_home(importer, &signature->results[i]);
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const IlFormal *formal = &signature->params[i];
        const IlRef home = new_home(importer, formal);
        pass_value(importer, formal, ab_il_uses(function, call).items[i + 1], home);
        ab_il_assign(b, translate(function, &body, callee->params[i]), IL_COPY,
                     ab_il_formal_class(formal), home, IL_NONE);
    }
    ab_il_jump(b, body.first_block);
    import_body(importer, &body);
    ab_il_start(b, body.after);
    ab_stand_for(b, call);
    for (uint32_t i = 0; i < call->result_count; i++) {
        const IlRef to = ab_il_results(function, call).items[i];
        if (to != IL_NONE)
            ab_il_assign(b, to, IL_COPY, ab_il_formal_class(&signature->results[i]), results[i],
                         IL_NONE);
    }
}

// ---- Bodies ----

static bool inline_if_it_pays(Importer *importer, const IlInstr *call, uint32_t block) {
    const IlFunction *function = importer->b.function;
    const IlFunction *callee = ab_il_callee(function, call);
    callee = callee ? importer->inlined[callee->symbol] : NULL;
    if (!callee || !should_inline(importer, &function->calls.items[call->detail], callee, block))
        return false;
    inline_call(importer, call, callee);
    return true;
}

static void note_assigned(const Importer *importer, IlRefs temps) {
    for (uint32_t i = 0; i < temps.count; i++)
        importer->is_assigned[ab_il_temp_index(temps.items[i])] = true;
}

// A slot moves to the function's start, but an assignment must not move past an earlier one. A
// callee is in SSA form, so it has none.
static void hoist_slot(Importer *importer, const Body *body, IlInstr alloc) {
    if (!body->results && importer->is_assigned[ab_il_index(alloc.to)]) {
        const IlRef named = alloc.to;
        alloc.to = ab_il_temp(importer->b.function, IL_L);
        ab_il_assign(&importer->b, named, IL_COPY, IL_L, alloc.to, IL_NONE);
    }
    AB_PUSH(importer->work->scratch, &importer->slots, alloc);
}

// Whether something else has been put in the instruction's place.
static bool replace(Importer *importer, const Body *body, const IlInstr *instr, uint32_t block) {
    ab_stand_for(&importer->b, instr);
    if (ab_is_slot(importer->b.function, instr, block)) {
        hoist_slot(importer, body, *instr);
        return true;
    }
    if (instr->op == IL_CALL)
        return !body->results && inline_if_it_pays(importer, instr, block);
    return ab_expand_routine(importer->work, &importer->b, instr);
}

static void import_block(Importer *importer, const Body *body, uint32_t block) {
    IlBuilder *b = &importer->b;
    const IlFunction *source = body->source;
    ab_il_start(b, body->first_block + block);
    IL_EACH_INSTR (own, source, block) {
        const IlInstr *instr = own;
        IlInstr translated;
        if (body->results) {
            translated = translate_instr(b->function, body, own);
            instr = &translated;
            if (instr->op == IL_RET) {
                return_to_caller(importer, body, instr);
                body->last_part[block] = b->block;
                return;
            }
        }
        const bool is_special = (instr->op == IL_ALLOC) | (instr->op == IL_CALL) |
                                (instr->op == IL_BLIT) | importer->work->is_missing[instr->op];
        if (!is_special || !replace(importer, body, instr, block))
            ab_keep(b, instr);
        if (block == 0 && !body->results)
            note_assigned(importer, ab_il_results(source, own));
    }
    const uint32_t count = source->blocks.items[block].successor_count;
    ab_il_set_successors(b, ab_il_successors(source, block), count);
    for (uint32_t i = 0; i < count; i++)
        ab_il_successors(b->function, b->block)[i] += body->first_block;
    body->last_part[block] = b->block;
}

static void import_body(Importer *importer, const Body *body) {
    for (uint32_t block = 0; block < body->source->blocks.count; block++)
        import_block(importer, body, block);
    renumber_phis(importer->b.function, body);
}

void ab_import_function(Work *work, const IlFunction *source, const IlFunction *const *inlined) {
    IlFunction *function = work->function;
    Importer importer = {.work = work,
                         .b = {.function = function},
                         .source = source,
                         .inlined = inlined,
                         .jumps_back = ab_jumps_back(source),
                         .is_assigned = AB_NEW_ARRAY(work->scratch, bool, source->temps.count),
                         .growth_left = source->instrs.count + GROWTH_ALLOWED,
                         .slot_bytes_left = MAX_INLINED_SLOT_BYTES};
    function->at = source->at;
    function->signature = source->signature;
    function->checks_heap = source->checks_heap;
    function->heap_bytes = source->heap_bytes;
    function->params = ab_duplicate(function->arena, source->params,
                                    source->signature.param_count * sizeof(IlRef));
    APPEND_ALL(function->arena, &function->constants, &source->constants, 0);
    APPEND_ALL(function->arena, &function->operands, &source->operands, 0);
    APPEND_ALL(function->arena, &function->calls, &source->calls, 0);
    APPEND_ALL(function->arena, &function->opaque_names, &source->opaque_names, 0);
    AB_RESERVE(function->arena, &function->instrs, 2 * source->instrs.count + 16);
    AB_RESERVE(function->arena, &function->temps, 2 * source->temps.count + 16);
    AB_RESERVE(function->arena, &function->blocks, source->blocks.count * 3 / 2 + 4);
    note_assigned(&importer, (IlRefs){function->params, source->signature.param_count});
    const uint32_t entry = ab_il_block(function);
    const Body body = begin_body(&importer, source);
    import_body(&importer, &body);

    ab_il_start(&importer.b, entry);
    for (uint32_t i = 0; i < importer.slots.count; i++)
        ab_keep(&importer.b, &importer.slots.items[i]);
    ab_il_jump(&importer.b, body.first_block);
}
