// What a jump's destination is made of: sums of addresses, entries of tables, and unknown numbers.
#include "binary/slice.h"

#include "binary/bytes.h"

enum { MAX_STEPS = 200, MAX_REFILLS = 32, FAIR_DEPTH = 4, MAX_DEPTH = 24, MAX_TERMS = 64 };

enum { HUB_PREDECESSORS = 16 };

// A variable or, with `is_memory`, the word at `offset` from it.
typedef struct Holder {
    IlRef variable;
    bool is_memory;
    int64_t offset;
} Holder;

// Each is the instruction at a Use's position.
typedef struct Definitions {
    AB_ARRAY(Use) known;
    bool has_unknown;
} Definitions;

// In a threaded interpreter, every handler's jump leads to every handler. A search that has passed
// from one handler to all of those jumps need not do so from the others.
static uint32_t *find_twins(Arena *arena, const Cfg *cfg) {
    uint32_t *twins = AB_NEW_ARRAY(arena, uint32_t, cfg->count);
    Table firsts = {0};
    for (uint32_t block = 0; block < cfg->count; block++) {
        const Nodes before = ab_cfg_predecessors(cfg, block);
        twins[block] = block;
        if (before.count < HUB_PREDECESSORS)
            continue;
        const Text key = {(const char *)before.items, before.count * sizeof *before.items};
        const TableEntry *first = ab_table_find(&firsts, key);
        if (first)
            twins[block] = first->index;
        else
            ab_table_insert(arena, &firsts, key, NULL)->index = block;
    }
    return twins;
}

Slicer ab_slicer(Arena *arena, Arena *value_arena, const Binary *binary,
                 const IlFunction *function) {
    const Cfg cfg = ab_cfg_of_function(arena, function);
    return (Slicer){value_arena,
                    arena,
                    binary,
                    function,
                    cfg,
                    .twins = find_twins(arena, &cfg),
                    .visits = AB_NEW_ARRAY(arena, uint32_t, cfg.count),
                    .exits = AB_NEW_ARRAY(arena, uint32_t, cfg.count),
                    .open = AB_NEW_ARRAY(arena, uint32_t, cfg.count + 1),
                    .is_open = AB_NEW_ARRAY(arena, bool, function->instrs.count)};
}

// ---- Reaching definitions ----

bool ab_slice_assigns(const Slicer *slicer, const IlInstr *instr, IlRef variable) {
    if (instr->op == IL_CALL)
        return variable == ab_il_global_ref(slicer->binary->decoder->result_variable);
    const IlRefs results = ab_il_results(slicer->function, instr);
    for (uint32_t i = 0; i < results.count; i++)
        if (results.items[i] == variable)
            return true;
    return false;
}

// The word that the instruction at `position` addresses with `address`, if a register and a number
// say which.
static Holder word_at(const Slicer *s, IlRef address, uint32_t position) {
    const IlInstr *instrs = s->function->instrs.items;
    for (uint32_t i = position;
         ab_il_is_temp(address) && i-- > 0 && instrs[i].origin == instrs[position].origin;)
        if (instrs[i].op == IL_ADD && instrs[i].to == address &&
            ab_il_is_global(instrs[i].args[0]) && ab_il_is_small(instrs[i].args[1]))
            return (Holder){instrs[i].args[0], true, ab_il_bits(s->function, instrs[i].args[1])};
    return (Holder){ab_il_is_global(address) ? address : IL_NONE, true, 0};
}

// Returns whether the search ends in this block.
static bool search_block(Slicer *s, Holder holder, uint32_t block, uint32_t end,
                         Definitions *found) {
    for (uint32_t i = end; i-- > s->function->blocks.items[block].first;) {
        const IlInstr *instr = &s->function->instrs.items[i];
        bool defines = ab_slice_assigns(s, instr, holder.variable);
        if (defines && (holder.is_memory || ab_il_is(instr->op, IL_LISTED))) {
            found->has_unknown = true;
            return true;
        }
        if (holder.is_memory && instr->op == IL_STOREL) {
            const Holder word = word_at(s, instr->args[1], i);
            defines = word.variable == holder.variable && word.offset == holder.offset;
        }
        if (defines) {
            AB_PUSH(s->arena, &found->known, (Use){IL_NONE, block, i});
            return true;
        }
    }
    found->has_unknown |= block == 0;
    return false;
}

typedef AB_ARRAY(uint32_t) Hubs;

// Adds what reaches the start of `start`. Given `hubs`, it lists those and does not pass them.
static void search_before(Slicer *s, Holder holder, uint32_t start, Definitions *found,
                          Hubs *hubs) {
    uint32_t open_count = 0;
    s->search++;
    s->open[open_count++] = start;
    while (open_count > 0) {
        const uint32_t twin = s->twins[s->open[--open_count]];
        if (s->exits[twin] == s->search)
            continue;
        s->exits[twin] = s->search;
        const Nodes before = ab_cfg_predecessors(&s->cfg, twin);
        if (hubs && before.count >= HUB_PREDECESSORS) {
            AB_PUSH(s->arena, hubs, twin);
            continue;
        }
        for (const uint32_t *block = before.items; block < before.items + before.count; block++) {
            const IlBlock *bounds = &s->function->blocks.items[*block];
            if (s->visits[*block] != s->search &&
                !search_block(s, holder, *block, bounds->first + bounds->count, found))
                s->open[open_count++] = *block;
            s->visits[*block] = s->search;
        }
    }
}

// Most of a function lies before a hub, so the answer is kept.
static const Definitions *definitions_at_hub(Slicer *s, Holder holder, uint32_t hub) {
    const int64_t question[] = {holder.variable, holder.is_memory, holder.offset, hub};
    const TableEntry *entry =
        ab_table_find(&s->at_hubs, (Text){(const char *)question, sizeof question});
    if (entry)
        return entry->pointer;
    Definitions *found = AB_NEW(s->lasting_arena, Definitions);
    search_before(s, holder, hub, found, NULL);
    found->known.items =
        ab_duplicate(s->lasting_arena, found->known.items, found->known.count * sizeof(Use));
    const Text key = {ab_duplicate(s->lasting_arena, question, sizeof question), sizeof question};
    ab_table_insert(s->lasting_arena, &s->at_hubs, key, NULL)->pointer = found;
    return found;
}

// Each definition is the last in its block, so blocks tell them apart.
static void add_definitions(Slicer *s, Definitions *found, const Definitions *more) {
    s->search++;
    for (uint32_t i = 0; i < found->known.count; i++)
        s->visits[found->known.items[i].block] = s->search;
    found->has_unknown |= more->has_unknown;
    AB_RESERVE(s->arena, &found->known, more->known.count);
    for (uint32_t i = 0; i < more->known.count; i++)
        if (s->visits[more->known.items[i].block] != s->search)
            AB_PUSH(s->arena, &found->known, more->known.items[i]);
}

static Definitions definitions_of(Slicer *s, Holder holder, Use use) {
    Definitions found = {0};
    Hubs hubs = {0};
    if (!search_block(s, holder, use.block, use.position, &found))
        search_before(s, holder, use.block, &found, &hubs);
    for (uint32_t i = 0; i < hubs.count; i++)
        add_definitions(s, &found, definitions_at_hub(s, holder, hubs.items[i]));
    return found;
}

// ---- Terms ----

static Terms evaluate(Slicer *s, Use use, uint32_t depth);

static bool same_term(const Term *a, const Term *b) {
    return a->kind == b->kind && a->constant == b->constant && a->scale == b->scale &&
           a->has_address == b->has_address && a->table == b->table &&
           memcmp(&a->index, &b->index, sizeof a->index) == 0;
}

static void add_term(Slicer *s, Terms *terms, Term term) {
    for (uint32_t i = 0; i < terms->count; i++)
        if (same_term(&terms->items[i], &term))
            return;
    if (terms->count < MAX_TERMS)
        AB_PUSH(s->arena, terms, term);
    else
        s->budget = 0;
}

static Term unknown(Use use) {
    return (Term){TERM_INDEX, .scale = 1, .index = use};
}

// Whether the term says more than that the value is some number.
static bool is_telling(const Term *term) {
    return term->has_address || term->kind == TERM_ENTRY;
}

static Use operand(const Slicer *s, Use definition, uint32_t index) {
    definition.ref = s->function->instrs.items[definition.position].args[index];
    return definition;
}

// An entry of a table is only a number once it is used as an index.
static Term as_index(const Term *term, Use use) {
    Term index = unknown(use);
    index.has_narrow_load = term->kind == TERM_ENTRY ? term->width < 8 : term->has_narrow_load;
    return index;
}

static bool is_same_index(const Slicer *s, const Term *a, const Term *b) {
    const IlInstr *instrs = s->function->instrs.items;
    return a->index.ref != IL_NONE && a->index.ref == b->index.ref &&
           instrs[a->index.position].origin == instrs[b->index.position].origin;
}

// Whether `place` is the address that `entry` was loaded from.
static bool is_place_of(const Term *place, const Term *entry) {
    return place->kind == TERM_INDEX && entry->kind == TERM_ENTRY && place->has_address &&
           place->constant == entry->table && place->scale == entry->stride;
}

static Term sum_of(const Slicer *s, Term a, Term b, bool subtracts) {
    if (subtracts) {
        b.constant = -b.constant;
        b.scale = -b.scale;
    }
    Term sum = a.kind == TERM_CONSTANT ? b : a;
    if (a.kind == TERM_INDEX && b.kind == TERM_INDEX && is_same_index(s, &a, &b)) {
        sum.scale += b.scale;
    } else if (is_place_of(&a, &b) || is_place_of(&b, &a)) {
        sum = a.kind == TERM_ENTRY ? a : b;
        sum.is_from_entry = true;
    } else if (a.kind != TERM_CONSTANT && b.kind != TERM_CONSTANT) {
        sum = unknown((Use){0});
        sum.has_narrow_load =
            as_index(&a, a.index).has_narrow_load || as_index(&b, b.index).has_narrow_load;
    }
    sum.constant = a.constant + b.constant;
    sum.has_address = a.has_address != b.has_address;
    sum.was_in_memory = a.was_in_memory || b.was_in_memory;
    return sum;
}

// Near the jump, an operand that takes many steps must not leave the other with none.
static Terms evaluate_operand(Slicer *s, Use definition, uint32_t index, uint32_t depth) {
    if (depth <= FAIR_DEPTH && s->refills > 0) {
        s->refills--;
        s->budget = MAX_STEPS;
    }
    return evaluate(s, operand(s, definition, index), depth);
}

static void add_sums(Slicer *s, Terms *terms, Use definition, bool subtracts, uint32_t depth) {
    const Terms left = evaluate_operand(s, definition, 0, depth);
    const Terms right = evaluate_operand(s, definition, 1, depth);
    for (uint32_t i = 0; i < left.count; i++)
        for (uint32_t j = 0; j < right.count; j++)
            add_term(s, terms, sum_of(s, left.items[i], right.items[j], subtracts));
}

// An extension, or a multiplication by `factor`.
static void add_scaled(Slicer *s, Terms *terms, Use definition, uint64_t factor, uint32_t depth) {
    const IlOp op = s->function->instrs.items[definition.position].op;
    const Use use = operand(s, definition, 0);
    // In an address, what is scaled is the index, and how it was made does not matter.
    if (s->open_loads > 0 && (factor != 1 || ab_il_is_global(use.ref))) {
        add_term(s, terms, (Term){TERM_INDEX, .scale = factor, .index = use});
        return;
    }
    const Terms inner = evaluate(s, use, depth);
    for (uint32_t i = 0; i < inner.count; i++) {
        Term term = inner.items[i];
        const bool is_plain = term.kind == TERM_ENTRY && term.scale == 1 && term.constant == 0;
        if (is_plain && ab_il_extends(op) && ab_il_ops[op].bytes <= term.width) {
            term.width = ab_il_ops[op].bytes;
            term.is_signed = ab_il_extends_sign(op);
        } else if (!is_plain &&
                   !(term.has_address ? ab_il_extends(op) : term.scale > 1 && term.constant == 0)) {
            term = as_index(&term, use);
        }
        term.scale *= factor;
        add_term(s, terms, term);
    }
}

static void add_loaded(Slicer *s, Terms *terms, Use definition, uint32_t depth);

static void add_defined(Slicer *s, Terms *terms, Use definition, Use use, uint32_t depth) {
    const IlInstr *instr = &s->function->instrs.items[definition.position];
    const bool by_number = ab_il_is_small(instr->args[1]);
    const uint64_t number = by_number ? (uint64_t)ab_il_bits(s->function, instr->args[1]) : 0;
    if (instr->op == IL_COPY || instr->op == IL_STOREL || instr->op == IL_SELECT) {
        for (uint32_t which = instr->op == IL_SELECT; which <= (instr->op == IL_SELECT ? 2 : 0);
             which++) {
            const Terms copied = evaluate(s, operand(s, definition, which), depth);
            for (uint32_t i = 0; i < copied.count; i++)
                add_term(s, terms, copied.items[i]);
        }
    } else if (instr->op == IL_ADD || instr->op == IL_SUB) {
        add_sums(s, terms, definition, instr->op == IL_SUB, depth);
    } else if (ab_il_extends(instr->op)) {
        add_scaled(s, terms, definition, 1, depth);
    } else if ((instr->op == IL_SHL || instr->op == IL_MUL) && by_number) {
        add_scaled(s, terms, definition, instr->op == IL_MUL ? number : UINT64_C(1) << number % 64,
                   depth);
    } else if (ab_il_is(instr->op, IL_LOADING)) {
        add_loaded(s, terms, definition, depth);
    } else {
        add_term(s, terms, unknown(use));
    }
}

static Terms terms_of(Slicer *s, Holder holder, Use use, uint32_t depth) {
    Terms terms = {0};
    const Definitions definitions =
        s->budget > 0 && depth < MAX_DEPTH ? definitions_of(s, holder, use) : (Definitions){0};
    if (definitions.has_unknown || definitions.known.count == 0)
        add_term(s, &terms, unknown(use));
    for (uint32_t i = 0; i < definitions.known.count; i++) {
        const Use definition = definitions.known.items[i];
        if (s->is_open[definition.position] || s->budget == 0) {
            add_term(s, &terms, unknown(use));
            if (s->budget == 0)
                break;
            continue;
        }
        s->budget--;
        s->is_open[definition.position] = true;
        add_defined(s, &terms, definition, use, depth + 1);
        s->is_open[definition.position] = false;
    }
    return terms;
}

// A table's address, or a label's, may have been kept in the frame.
static bool add_reloaded(Slicer *s, Terms *terms, Use definition, uint32_t depth) {
    const Holder word = word_at(s, operand(s, definition, 0).ref, definition.position);
    if (word.variable == IL_NONE)
        return false;
    definition.ref = IL_NONE;
    const Terms stored = terms_of(s, word, definition, depth);
    bool is_known = false;
    for (uint32_t i = 0; i < stored.count; i++)
        is_known |= is_telling(&stored.items[i]);
    for (uint32_t i = 0; is_known && i < stored.count; i++) {
        stored.items[i].was_in_memory = true;
        add_term(s, terms, stored.items[i]);
    }
    return is_known;
}

static Term loaded_term(const Slicer *s, const IlInstr *load, const Term *address) {
    const uint8_t width = (uint8_t)ab_il_access_bytes(load);
    if (!address->has_address || address->scale > UINT16_MAX)
        return (Term){TERM_INDEX, .scale = 1, .has_narrow_load = width < 8};
    const Address table = (Address)address->constant;
    const Address pointer = address->kind == TERM_CONSTANT && width == 8
                                ? ab_constant_pointer_at(s->binary, table)
                                : NO_ADDRESS;
    if (pointer != NO_ADDRESS)
        return (Term){TERM_CONSTANT, pointer, .has_address = true,
                      .was_in_memory = address->was_in_memory};
    return (Term){TERM_ENTRY,
                  .scale = 1,
                  .index = address->kind == TERM_ENTRY ? address->entry : address->index,
                  .table = table,
                  .stride = (uint32_t)address->scale,
                  .width = width,
                  .is_signed = ab_il_extends_sign(load->op)};
}

static void add_loaded(Slicer *s, Terms *terms, Use definition, uint32_t depth) {
    const IlInstr *load = &s->function->instrs.items[definition.position];
    const Use result = {load->to, definition.block, definition.position + 1};
    if (s->open_loads > 0 && ab_il_access_bytes(load) < 8) {
        add_term(s, terms, unknown(result));
        return;
    }
    s->open_loads++;
    const Terms addresses = evaluate(s, operand(s, definition, 0), depth);
    s->open_loads--;
    bool is_known = false;
    for (uint32_t i = 0; i < addresses.count; i++)
        is_known |= addresses.items[i].has_address;
    if (!is_known && ab_il_access_bytes(load) == 8 && add_reloaded(s, terms, definition, depth))
        return;
    for (uint32_t i = 0; i < addresses.count; i++) {
        Term term = loaded_term(s, load, &addresses.items[i]);
        *(term.kind == TERM_INDEX ? &term.index : &term.entry) = result;
        add_term(s, terms, term);
    }
}

static Terms evaluate(Slicer *s, Use use, uint32_t depth) {
    Terms terms = {0};
    if (ab_il_is_constant(use.ref)) {
        const IlConstant constant = ab_il_constant_of(s->function, use.ref);
        add_term(s, &terms,
                 (Term){TERM_CONSTANT, (uint64_t)constant.bits, .has_address = constant.symbol});
        return terms;
    }
    terms = terms_of(s, (Holder){.variable = use.ref}, use, depth);
    Term number = unknown(use);
    for (uint32_t i = 0; i < terms.count; i++) {
        if (is_telling(&terms.items[i]))
            return terms;
        number.has_narrow_load |= terms.items[i].has_narrow_load;
    }
    // An index is kept as late as it can be, where the comparison that bounds it has been made.
    const Term *only = terms.count == 1 ? terms.items : NULL;
    if (!only || (only->kind == TERM_INDEX && (only->scale == 1 || only->constant != 0)))
        terms.items[0] = number;
    terms.count = 1;
    return terms;
}

Terms ab_slice_value(Slicer *slicer, Use use) {
    ab_arena_reset(slicer->arena);
    slicer->budget = MAX_STEPS;
    slicer->refills = MAX_REFILLS;
    return evaluate(slicer, use, 0);
}
