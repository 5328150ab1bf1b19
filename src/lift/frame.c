// Reads a procedure's use of the stack: the arguments that it takes and passes there, and the
// stores that only save a register. Offsets count from the stack pointer before the call.
#include "lift/analysis.h"

#include "lift/exposures.h"

typedef struct FrameReader {
    Body *body;
    const Values *values;
    const Roles *roles;
    bool guesses;
    int32_t home;                               // where arguments start
    AB_ARRAY(const StackAccess *) entry_stores; // of whole registers, as they were on entry
    Exposures exposures[2];                     // by whether they spare padding
    int32_t lowest_use;                         // of any other store, or of a lost address
} FrameReader;

static int32_t home_of(const Roles *roles) {
    return (int32_t)roles->convention->stack.home;
}

static uint32_t stored_variable(const FrameReader *r, const StackAccess *access) {
    const Value *store = ab_value(r->values, access->by);
    if (access->use != STACK_STORE || ab_value_instr(r->values, store)->op != IL_STOREL)
        return NO_VARIABLE;
    return ab_entry_variable(r->values, store->operands[0]);
}

static bool is_push(const FrameReader *r, const StackAccess *access) {
    const IlInstr *instr = ab_value_instr(r->values, ab_value(r->values, access->by));
    return ab_also_assigns(r->body->function, instr, r->roles->stack_pointer);
}

// Compilers align the stack by pushing a register that holds nothing.
static bool is_padding(const FrameReader *r, const StackAccess *access, uint32_t variable) {
    return variable != NO_VARIABLE && !ab_variables_have(&r->roles->is_argument, variable) &&
           !ab_variables_have(&r->roles->saved, variable) && is_push(r, access);
}

// ---- Arguments that it takes ----

static void take(StackInputs *inputs, int32_t start, int32_t end) {
    if (end <= start)
        return;
    inputs->bytes = AB_MAX(inputs->bytes, ab_align_up((uint32_t)end, WORD_BYTES));
    if (end > OPEN_STACK_BYTES)
        inputs->open_bytes = AB_MAX(inputs->open_bytes, inputs->bytes);
    for (int32_t word = start / WORD_BYTES; word * WORD_BYTES < AB_MIN(end, OPEN_STACK_BYTES);
         word++) {
        const uint8_t width = ab_demand_width((uint32_t)(end - word * WORD_BYTES));
        inputs->widths[word] = AB_MAX(inputs->widths[word], width);
    }
}

// Separate words would lose the alignment of the whole.
static void take_declared(const FrameReader *r, const Layout *declared) {
    StackInputs *inputs = &r->body->frame.inputs;
    take(inputs, r->home, (int32_t)declared->placement.stack_bytes);
    if (!r->guesses && ab_needs_realignment(r->roles, declared))
        inputs->open_bytes = AB_MAX(inputs->open_bytes, inputs->bytes);
}

// A result may be only part of a word, so behaviour needs the word as an input too.
static void give(const FrameReader *r, int32_t start, int32_t end) {
    StackInputs *inputs = &r->body->frame.inputs;
    if (!r->guesses)
        take(inputs, start, end);
    for (int32_t at = start; at < AB_MIN(end, OPEN_STACK_BYTES); at++)
        inputs->results |= UINT64_C(1) << at / WORD_BYTES;
}

// An address that is lost to an index, as in [sp + 8 * i + 16], has its displacement added after.
static int64_t displaced_offset(const FrameReader *r, const StackAccess *access) {
    enum { REACH = 4 };
    const Values *values = r->values;
    IlConstant by;
    for (ValueId id = access->by + 1;
         access->by && id < values->all.count && id <= access->by + REACH; id++) {
        const Value *value = ab_value(values, id);
        if (value->kind == VALUE_COMPUTED && ab_value_instr(values, value)->op == IL_ADD &&
            ab_value(values, value->operands[0])->same == access->by &&
            ab_operand_constant(values, value, 1, &by))
            return access->offset + (int64_t)(int32_t)by.bits;
    }
    return access->offset;
}

static void open_inputs(const FrameReader *r) {
    const Layout *declared = r->body->analysis->subject->procedures[r->body->procedure].declared;
    StackInputs *inputs = &r->body->frame.inputs;
    if (declared && !declared->placement.variadic)
        take_declared(r, declared);
    else
        inputs->open_bytes = AB_MAX(inputs->open_bytes, OPEN_STACK_BYTES);
}

// va_arg rounds up the address of an argument that must be aligned, which makes a new base of it.
static bool aligns_address_of_inputs(const FrameReader *r) {
    const Values *values = r->values;
    for (ValueId id = 1; id < values->all.count; id++) {
        const Value *value = ab_value(values, id);
        if (value->base != id || value->kind != VALUE_COMPUTED ||
            ab_value_instr(values, value)->op != IL_AND)
            continue;
        const Value *address = ab_value(values, value->operands[0]);
        if (address->base == values->entry_stack && address->offset > 0)
            return true;
    }
    return false;
}

static void read_access(FrameReader *r, const StackAccess *access) {
    Frame *frame = &r->body->frame;
    const int32_t end = access->offset + access->size;
    if (stored_variable(r, access) != NO_VARIABLE)
        AB_PUSH(r->body->arena, &r->entry_stores, access);
    const uint32_t variable = stored_variable(r, access);
    const bool is_save = variable != NO_VARIABLE && ab_variables_have(&r->roles->saved, variable);
    if (access->use != STACK_LOAD && !is_save && !is_padding(r, access, variable))
        r->lowest_use = AB_MIN(r->lowest_use, access->offset);
    if (access->base != r->values->entry_stack)
        return;
    frame->top = AB_MAX(frame->top, end);
    frame->changes_inputs |= access->use == STACK_STORE && end > 0;
    if (access->use == STACK_STORE && r->roles->has_stack_results)
        give(r, AB_MAX(access->offset, r->home), end);
    if (access->use == STACK_LOAD && ab_value(r->values, access->by)->kind != VALUE_RELOADED) {
        take(&frame->inputs, AB_MAX(access->offset, r->home), end);
    } else if (access->use >= STACK_ADDRESS_STORED && !r->guesses &&
               displaced_offset(r, access) >= r->roles->entry_offset) {
        open_inputs(r);
        frame->changes_inputs = true;
    }
}

// ---- Arguments that it passes ----

// What a callee that is not known may read: all up to the saved registers, if any of that is used.
static uint32_t room_for_arguments(const FrameReader *r, const Site *site, const Value *pointer) {
    const int32_t start = pointer->offset + home_of(site->roles);
    int32_t limit = ab_value(r->values, pointer->base)->offset;
    // After alloca or realignment, the arguments' area may lie above the new stack pointer.
    for (uint32_t i = 0; i < r->values->stack.count && pointer->base != r->values->entry_stack;
         i++) {
        const StackAccess *access = &r->values->stack.items[i];
        if (access->base == pointer->base)
            limit = AB_MAX(limit, access->offset + access->size);
    }
    for (uint32_t i = 0; i < r->entry_stores.count; i++) {
        const StackAccess *store = r->entry_stores.items[i];
        if (store->base == pointer->base && store->offset >= start &&
            ab_variables_have(&r->roles->saved, stored_variable(r, store)))
            limit = AB_MIN(limit, store->offset);
    }
    return limit > start && r->lowest_use < limit ? (uint32_t)(limit - pointer->offset) : 0;
}

static void pass_on(const FrameReader *r, const Site *site) {
    StackInputs *own = &r->body->frame.inputs;
    if (site->summary) {
        const StackInputs *theirs = &site->summary->stack;
        for (uint32_t word = 0; word < AB_MIN(theirs->bytes / WORD_BYTES, MAX_STACK_WORDS); word++)
            own->widths[word] = AB_MAX(own->widths[word], theirs->widths[word]);
        own->bytes = AB_MAX(own->bytes, theirs->bytes);
        own->open_bytes = AB_MAX(own->open_bytes, theirs->open_bytes);
        own->results |= theirs->results;
    } else if (site->is_open && !r->guesses) {
        open_inputs(r);
    } else if (site->layout) {
        take_declared(r, site->layout);
    }
}

// Returns how much of the procedure's own frame the callee may read.
static uint32_t read_site(const FrameReader *r, Site *site, const Value *pointer) {
    if (site->summary)
        site->stack_bytes = AB_MAX(site->summary->stack.bytes, site->summary->stack.open_bytes);
    else if (site->layout && site->layout->placement.stack_bytes > (uint32_t)home_of(site->roles))
        site->stack_bytes = site->layout->placement.stack_bytes;
    if (site->crossing->instr->op == IL_TAILCALL) {
        pass_on(r, site);
        const StackInputs *own = &r->body->frame.inputs;
        const uint32_t open = AB_MAX(
            own->open_bytes, r->body->analysis->summaries[r->body->procedure].stack.open_bytes);
        if (site->is_open)
            site->stack_bytes = AB_MAX(open, AB_MAX(own->bytes, site->stack_bytes));
        return 0;
    }
    if (!site->is_open && !(site->summary && site->summary->stack.open_bytes))
        return site->stack_bytes;
    const uint32_t room = room_for_arguments(r, site, pointer);
    if (site->is_open)
        site->stack_bytes = AB_MAX(site->stack_bytes, room);
    site->stack_room = room;
    return room;
}

// ---- Saves ----

static void expose(FrameReader *r, Exposure exposure, bool spares_padding) {
    if (r->entry_stores.count > 0)
        AB_PUSH(r->body->arena, &r->exposures[spares_padding], exposure);
}

static void unmark_exposed_saves(FrameReader *r) {
    ab_order_exposures(&r->exposures[false]);
    ab_order_exposures(&r->exposures[true]);
    for (uint32_t i = 0; i < r->entry_stores.count; i++) {
        const StackAccess *store = r->entry_stores.items[i];
        if (ab_is_exposed(&r->exposures[false], store) ||
            (ab_is_exposed(&r->exposures[true], store) &&
             !is_padding(r, store, stored_variable(r, store))))
            r->body->frame.is_save[store->by] = false;
    }
}

// A callee that is not known has stack arguments only after its last register is taken.
static bool may_fill_registers(const FrameReader *r, const Site *site) {
    const VariableList *integers = &site->roles->arguments[QUEUE_INTEGER];
    if (integers->count == 0)
        return true;
    const ValueId last =
        ab_value_in(r->values, site->crossing->before, integers->items[integers->count - 1]);
    return ab_value(r->values, last)->kind == VALUE_COMPUTED;
}

static void read_sites(FrameReader *r) {
    for (uint32_t i = 0; i < r->values->crossings.count; i++) {
        Site *site = &r->body->sites[i];
        const Value *pointer = ab_value(
            r->values, ab_value_in(r->values, site->crossing->before, r->roles->stack_pointer));
        if (site->crossing->instr->op == IL_RET || !pointer->base)
            continue;
        const int32_t bytes = (int32_t)read_site(r, site, pointer);
        const bool is_sure = !site->stack_room;
        if (bytes && (is_sure || !r->guesses || may_fill_registers(r, site)))
            expose(r,
                   (Exposure){pointer->base, pointer->offset + home_of(site->roles),
                              pointer->offset + bytes},
                   !is_sure);
    }
}

// Whether a store is a save, unless something is seen to read it.
static bool seems_a_save(const FrameReader *r, const StackAccess *store) {
    const uint32_t variable = stored_variable(r, store);
    const Body *body = r->body;
    if (store->base == r->values->entry_stack && store->offset >= r->home)
        return false; // an argument of a tail call
    if (ab_variables_have(&r->roles->saved, variable) &&
        (r->guesses || !ab_variables_have(&r->roles->passed, variable)))
        return true;
    if (r->guesses)
        return is_push(r, store);
    return !r->values->loses_addresses ||
           (is_padding(r, store, variable) &&
            body->analysis->subject->procedures[body->procedure].is_visible);
}

static void expose_to_accesses(FrameReader *r) {
    const bool is_visible = r->body->analysis->subject->procedures[r->body->procedure].is_visible;
    for (uint32_t i = 0; i < r->values->stack.count; i++) {
        const StackAccess *access = &r->values->stack.items[i];
        const Exposure read = {access->base, access->offset,
                               access->offset + AB_MAX(access->size, 1)};
        if (r->guesses) {
            if (access->use >= STACK_ADDRESS_STORED)
                expose(r, read, true);
        } else if (access->use == STACK_LOAD &&
                   ab_value(r->values, access->by)->kind != VALUE_RELOADED) {
            expose(r, read, is_visible);
        }
    }
}

static bool may_hold_nothing(const FrameReader *r, const StackAccess *push) {
    EACH_LEAF (id, &r->body->walk, ab_value(r->values, push->by)->operands[0], MAX_WEIGHED_LEAVES)
        if (ab_is_leftover(r->body, id) || is_padding(r, push, ab_entry_variable(r->values, id)))
            return true;
    return false;
}

// Compiled code means nothing by a preserved register, nor by one that it pushes to align the stack
// before a call.
static void ignore_blank_stores(const FrameReader *r) {
    for (uint32_t i = 0; i < r->values->stack.count; i++) {
        const StackAccess *store = &r->values->stack.items[i];
        if (store->use != STACK_STORE || r->body->frame.is_save[store->by] ||
            ab_value_instr(r->values, ab_value(r->values, store->by))->op != IL_STOREL)
            continue;
        const uint32_t variable = stored_variable(r, store);
        r->body->frame.is_save[store->by] =
            variable != NO_VARIABLE
                ? ab_variables_have(&r->roles->saved, variable) && seems_a_save(r, store)
                : is_push(r, store) && may_hold_nothing(r, store);
    }
}

// What a callee leaves outside the results may be meant, under a convention of its own, unless
// others can call it and it goes on to code that destroys all that it may.
static bool holds_only_wreckage(const FrameReader *r, const StackAccess *push) {
    const Values *values = r->values;
    bool has_wreckage = false;
    EACH_LEAF (id, &r->body->walk, ab_value(values, push->by)->operands[0], UINT32_MAX) {
        if (!ab_is_debris(r->body, id))
            return false;
        const Site *site = &r->body->sites[ab_value(values, id)->at];
        VariableSet changes = *site->changes;
        if (ab_variables_join(&changes, &site->roles->clobbered) ||
            (site->summary && !r->body->analysis->subject->procedures[site->callee].is_visible))
            return false;
        has_wreckage = true;
    }
    return has_wreckage;
}

// Such a register is pushed to align the stack, unless what is loaded from there is read.
static void ignore_pushed_wreckage(const FrameReader *r) {
    const Values *values = r->values;
    Exposures loads = {0};
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *load = &values->stack.items[i];
        if (load->use == STACK_LOAD && ab_value(values, load->by)->is_read)
            AB_PUSH(r->body->arena, &loads,
                    (Exposure){load->base, load->offset, load->offset + load->size});
    }
    ab_order_exposures(&loads);
    for (uint32_t i = 0; i < values->stack.count; i++) {
        const StackAccess *store = &values->stack.items[i];
        if (store->use == STACK_STORE && is_push(r, store) && !ab_is_exposed(&loads, store) &&
            ab_value_instr(values, ab_value(values, store->by))->op == IL_STOREL &&
            holds_only_wreckage(r, store))
            r->body->frame.is_save[store->by] = true;
    }
}

static bool calls_what_returns_twice(const Body *body) {
    for (uint32_t i = 0; i < body->values->crossings.count; i++) {
        const IlInstr *instr = body->values->crossings.items[i].instr;
        if (instr->op == IL_CALL && ab_il_returns_twice(body->function, instr))
            return true;
    }
    return false;
}

// After setjmp, a load may see a store that no path leads from.
static void expose_arguments(const FrameReader *r) {
    for (uint32_t i = 0; i < r->entry_stores.count; i++) {
        const StackAccess *store = r->entry_stores.items[i];
        if (ab_variables_have(&r->roles->is_argument, stored_variable(r, store)))
            r->body->frame.is_save[store->by] = false;
    }
}

void ab_read_frame(Body *body) {
    const Values *values = body->values;
    const Roles *roles = body->roles;
    FrameReader r = {body,           values,
                     roles,          body->analysis->aim == AIM_SIGNATURES,
                     home_of(roles), .lowest_use = INT32_MAX};
    body->frame.is_save = AB_NEW_ARRAY(body->arena, bool, values->all.count);
    for (uint32_t i = 0; i < values->stack.count; i++)
        read_access(&r, &values->stack.items[i]);
    for (uint32_t i = 0; i < r.entry_stores.count; i++)
        body->frame.is_save[r.entry_stores.items[i]->by] =
            seems_a_save(&r, r.entry_stores.items[i]);
    const bool aligns = !r.guesses && aligns_address_of_inputs(&r);
    body->frame.changes_inputs |= aligns;
    if (aligns || ab_may_be_another(body->analysis, body->procedure))
        open_inputs(&r);
    read_sites(&r);
    expose_to_accesses(&r);
    unmark_exposed_saves(&r);
    if (r.guesses)
        ignore_blank_stores(&r);
    else if (calls_what_returns_twice(body))
        expose_arguments(&r);
    else
        ab_find_unread_spills(body);
    if (!r.guesses)
        ignore_pushed_wreckage(&r);
    if (values->loses_addresses)
        ab_find_save_area(body);
}
