// The entry, calls, tail calls and returns, each of which has an operand for every port of its
// passage; and pinned registers.
#include "lower/select/selector.h"

#include "emit/image.h"

static Location location_of(const Selector *selector, const IlInstr *instr) {
    return ab_il_location(selector->source->module, instr->at);
}

static const Convention *own_convention(const Selector *selector) {
    return selector->function->passage->convention;
}

static const char *register_name(const Selector *selector, Reg reg) {
    return own_convention(selector)->architecture->registers[reg].name;
}

static bool has_port_in(const Ports *ports, Reg reg) {
    for (uint32_t i = 0; i < ports->count; i++)
        if (ports->items[i].reg == reg)
            return true;
    return false;
}

// Forming a thread's or a displaced address may take a temporary. If those carry values too, it is
// formed beforehand.
static Value formed_early(Selector *selector, const Ports *ports, Value value) {
    if (value.kind != VALUE_SYMBOL || !(value.flags & VALUE_THREAD || value.number != 0))
        return value;
    for (const Reg *reg = selector->target->temporaries; reg && *reg != NO_REG; reg++) {
        if (!has_port_in(ports, *reg))
            continue;
        const Value address = ab_new_variable(selector->function, IL_L);
        ab_add_copy(selector, address, value);
        return address;
    }
    return value;
}

// ---- Pinned registers ----

// `main` has C's convention, but may set up the pinned registers of the functions that it calls.
static const Convention *pinning_convention(const Selector *selector) {
    const IlModule *module = selector->source->module;
    const bool is_main = ab_is_main(ab_il_symbol_at(module, selector->source->symbol));
    const Convention *own = own_convention(selector);
    return is_main && own->pinned.count == 0 && selector->uses_pinned ? module->convention : own;
}

void ab_find_kept_registers(Selector *selector) {
    MachineFunction *function = selector->function;
    const Convention *pinning = pinning_convention(selector);
    for (uint32_t i = 0; i < pinning->pinned.count; i++) {
        const Place place = pinning->pinned.items[i].place;
        if (place.in_memory)
            continue;
        ab_regset_add(&function->pinned, place.reg);
        if (pinning != own_convention(selector))
            ab_regset_add(&function->written, place.reg);
    }
}

static Value pinned_place(const Selector *selector, const IlInstr *instr) {
    const IlModule *module = selector->source->module;
    const Text name = module->pinned_names.items[ab_il_bits(selector->source, instr->args[0])];
    const Convention *convention = pinning_convention(selector);
    const bool is_own = convention == own_convention(selector);
    const Pinned *pinned = ab_convention_pinned(convention, name);
    const Location at = location_of(selector, instr);
    if (!pinned || (pinned->place.in_memory && !is_own)) {
        ab_report(at, "this function has the convention %s, which pins no register called '%.*s'",
                  own_convention(selector)->name, AB_TEXT_ARGS(name));
        if (ab_convention_pinned(module->convention, name))
            ab_note((Location){0}, "without a mark, a function that C may call has C's convention");
        ab_fail_again();
    }
    if (instr->op == IL_SETPINNED && !pinned->is_threaded && is_own)
        ab_fail_at(at, "under %s, '%s' never changes", convention->name, pinned->name);
    const Place place = pinned->place;
    if (!place.in_memory)
        return ab_register_value(place.reg, IL_L);
    const bool is_on_stack = place.reg == convention->architecture->stack_pointer;
    return ab_memory_at(is_on_stack ? ab_slot_address(SLOT_INCOMING, 0)
                                    : ab_register_value(place.reg, IL_L),
                        place.offset, IL_L);
}

void ab_select_pinned(Selector *selector, const IlInstr *instr) {
    const Value place = pinned_place(selector, instr);
    if (instr->op == IL_PINNED)
        ab_add_copy(selector, ab_select_output(instr), place);
    else
        ab_add_copy(selector, place, ab_select_value(selector, instr->args[1], IL_L));
}

// ---- The entry and returns ----

static bool is_wanted(const Selector *selector, IlRef ref) {
    return ref != IL_NONE && selector->temps[ab_il_index(ref)].is_wanted;
}

static Value variable_for(IlRef ref, const Port *port) {
    return ab_value(VALUE_VARIABLE, port->class_of, ab_il_index(ref));
}

// Unless a tail call overwrites it, a parameter on the stack needs no other slot.
static void receive_from_stack(Selector *selector, const Port *port, Value variable) {
    MachineFunction *function = selector->function;
    const Value address = ab_slot_address(SLOT_INCOMING, port->at);
    if (port->kind == PORT_STACK &&
        (selector->has_tail_calls || port->size < ab_il_class_bytes(port->class_of))) {
        ab_add_load(selector, variable, address, 0, port->size);
        return;
    }
    const Value home =
        port->kind == PORT_STACK ? ab_memory_at(address, 0, port->class_of) : address;
    function->variables.items[variable.id].constant =
        ab_duplicate(function->arena, &home, sizeof home);
    ab_add_copy(selector, variable, home);
}

static void note_stand_ins(MachineFunction *function, const Ports *ports) {
    for (uint32_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        if (port->stands_for)
            ab_regset_add(&function->written, port->reg);
        if (port->stands_for == STANDS_FOR_UPPER_LANE)
            ab_regset_add(&function->written, port->vector);
    }
}

void ab_select_entry(Selector *selector) {
    const Passage *passage = selector->function->passage;
    note_stand_ins(selector->function, &passage->params);
    note_stand_ins(selector->function, &passage->results);
    const IlRef *params = selector->source->params;
    const Port *ports = passage->params.items;
    Value *operands = AB_NEW_ARRAY(selector->function->arena, Value, passage->params.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (ports[i].kind == PORT_REGISTER && is_wanted(selector, params[i]))
            operands[count++] = ab_fixed(variable_for(params[i], &ports[i]), ports[i].reg);
    ab_add_instr(selector, M_ENTRY, IL_VOID, count, operands, count)->passage = passage;
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (ports[i].kind != PORT_REGISTER && is_wanted(selector, params[i]))
            receive_from_stack(selector, &ports[i], variable_for(params[i], &ports[i]));
}

void ab_select_return(Selector *selector, const IlInstr *instr) {
    const Passage *passage = selector->function->passage;
    const IlRefs uses = ab_il_uses(selector->source, instr);
    Value *operands = AB_NEW_ARRAY(selector->function->arena, Value, uses.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < uses.count; i++) {
        const Port *port = &passage->results.items[i];
        const Value value = formed_early(selector, &passage->results,
                                         ab_select_value(selector, uses.items[i], port->class_of));
        if (port->kind == PORT_REGISTER)
            operands[count++] = ab_fixed(value, port->reg);
        else
            ab_add_store(selector, value, ab_slot_address(SLOT_INCOMING, 0), port->at, port->size);
    }
    ab_add_instr(selector, IL_RET, IL_VOID, 0, operands, count)->passage = passage;
}

// ---- Calls ----

// A call whose operands are selected.
typedef struct Call {
    const Passage *passage;
    const RegSet *clobbers;
    Value target;
    const Value *arguments; // by port; VALUE_NONE for a block that is in its place
    const Value *results;   // by port; VALUE_NONE for one that is not wanted
    bool is_tail;
    bool may_be_variadic;
} Call;

typedef AB_ARRAY(Value) Values;

static const Passage *passage_of_call(const Selector *selector, const IlInstr *instr) {
    const IlSignature *signature = &selector->source->calls.items[instr->detail];
    // The optimiser's own calls are of the C library.
    return signature->passage
               ? signature->passage
               : ab_passage_of(selector->lowering, selector->lowering->platform, signature,
                               PASSAGE_CALL, location_of(selector, instr));
}

void ab_survey_call(Selector *selector, const IlInstr *instr) {
    const IlFunction *source = selector->source;
    selector->has_tail_calls |= instr->op == IL_TAILCALL;
    selector->stack_unit =
        AB_MAX(selector->stack_unit, passage_of_call(selector, instr)->placement.stack_align);
    selector->function->returns_twice |= ab_il_returns_twice(source, instr);
}

// A callee's window starts where its caller's ends, which is known only after allocation.
static Reg outgoing_register(Selector *selector, const Call *call, Reg reg) {
    const Convention *convention = call->passage->convention;
    if (call->is_tail || convention->roles[reg] != ROLE_WINDOW)
        return reg;
    const uint32_t index = (uint32_t)(reg - convention->window.first);
    MachineFunction *function = selector->function;
    function->outgoing_registers = AB_MAX(function->outgoing_registers, index + 1);
    return (Reg)(FIXED_OUTGOING + index);
}

// A register for the target of a tail call, which the epilogue leaves alone.
static Reg jump_register(const Selector *selector, const Call *call) {
    const Convention *own = own_convention(selector);
    for (uint32_t i = 0; i < call->passage->params.count; i++)
        if (call->target.kind == VALUE_VARIABLE && call->arguments[i].kind == VALUE_VARIABLE &&
            call->arguments[i].id == call->target.id &&
            call->passage->params.items[i].reg != NO_REG)
            return call->passage->params.items[i].reg;
    for (const Reg *reg = selector->target->registers[BANK_INTEGER]; *reg != NO_REG; reg++)
        if (own->roles[*reg] == ROLE_SCRATCH && *reg != own->frame.pointer &&
            call->passage->convention->roles[*reg] == ROLE_SCRATCH &&
            *reg != call->passage->convention->variadic.count &&
            !has_port_in(&call->passage->params, *reg))
            return *reg;
    ab_fail_at(location_of(selector, selector->instr),
               "this cannot be a tail call: %s leaves no register free for its target",
               call->passage->convention->name);
}

// The linker's stub, and the lazy binding behind it, keep only what a call of C's relies on: not
// `env`, nor another convention's registers or flags.
static bool avoids_stub(const Selector *selector, const Call *call) {
    const Convention *convention = call->passage->convention;
    return call->target.kind == VALUE_SYMBOL && call->target.flags & VALUE_FOREIGN &&
           (convention != selector->lowering->platform ||
            (convention->env != NO_REG && has_port_in(&call->passage->params, convention->env)));
}

// One that carries no argument, and that the epilogue before a tail call leaves alone; or NO_REG.
static Reg free_temporary(const Selector *selector, const Call *call) {
    for (const Reg *reg = selector->target->temporaries; reg && *reg != NO_REG; reg++)
        if (!has_port_in(&call->passage->params, *reg) &&
            !(call->is_tail && ab_must_save(selector->function->passage, *reg)))
            return *reg;
    return NO_REG;
}

static Value place_target(Selector *selector, const Call *call) {
    const Convention *convention = call->passage->convention;
    const Value target = call->target;
    if (convention->return_kind == RETURN_FROM_KERNEL)
        return ab_fixed(target, convention->kernel.number);
    // Where a target has temporaries, a jump cannot go through the linker's table without one.
    const bool has_temporaries = selector->target->temporaries != NULL;
    if (target.kind == VALUE_SYMBOL && target.number == 0 && !(target.flags & VALUE_THREAD) &&
        !(call->is_tail && has_temporaries && avoids_stub(selector, call)))
        return target;
    const Reg temporary = free_temporary(selector, call);
    if (temporary != NO_REG)
        return ab_fixed(target, temporary);
    if (!call->is_tail)
        return ab_anywhere(ab_in_variable(selector, target));
    // Only a jump through a temporary may land on a function's mark.
    selector->lowering->object->is_protected &= !has_temporaries;
    return ab_fixed(target, jump_register(selector, call));
}

static void send_arguments(Selector *selector, const Call *call, Values *operands) {
    Arena *arena = selector->function->arena;
    const Passage *passage = call->passage;
    const Value stack = ab_slot_address(call->is_tail ? SLOT_INCOMING : SLOT_OUTGOING, 0);
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Port *port = &passage->params.items[i];
        const Value value = formed_early(selector, &passage->params, call->arguments[i]);
        if (port->kind == PORT_REGISTER)
            AB_PUSH(arena, operands, ab_fixed(value, outgoing_register(selector, call, port->reg)));
        else if (selector->target->pushes_arguments && !call->is_tail)
            AB_PUSH(arena, operands, ab_fixed(value, FIXED_ON_STACK));
        else if (port->kind == PORT_STACK)
            ab_add_store(selector, value, stack, port->at, port->size);
        else if (port->kind == PORT_BLOCK && value.kind != VALUE_NONE)
            ab_add_block_copy(selector, ab_slot_address(stack.id, port->at), value, port->size,
                              port->align);
    }
    // Some front ends leave out `...` when nothing follows it, so any stranger may be variadic.
    const Reg count = passage->convention->variadic.count;
    if (count != NO_REG && call->may_be_variadic && !has_port_in(&passage->params, count))
        AB_PUSH(arena, operands,
                ab_fixed(ab_number(passage->placement.float_registers, IL_W), count));
}

static void receive_from_outgoing(Selector *selector, const Call *call) {
    const Passage *passage = call->passage;
    for (uint32_t i = 0; i < passage->results.count; i++) {
        const Port *port = &passage->results.items[i];
        if (port->kind == PORT_STACK && call->results[i].kind != VALUE_NONE)
            ab_add_load(selector, call->results[i], ab_slot_address(SLOT_OUTGOING, 0), port->at,
                        port->size);
    }
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Port *port = &passage->params.items[i];
        if (port->kind == PORT_RESULT_BLOCK)
            ab_add_block_copy(selector, call->arguments[i],
                              ab_slot_address(SLOT_OUTGOING, port->at), port->size, port->align);
    }
}

// Under another convention, the callee may destroy what this function must keep. Preserved
// registers are left to the prologue; pinned and reserved ones are copied, and `kept` gets the way
// back. Lifted code binds pinned registers itself.
static void guard_registers(Selector *selector, const Call *call, Values *kept) {
    MachineFunction *function = selector->function;
    const Convention *own = own_convention(selector);
    const Convention *other = call->passage->convention;
    for (Reg reg = 0; reg < own->architecture->register_count; reg++) {
        if (own->roles[reg] == ROLE_PRESERVED &&
            other->preserved_bytes[reg] < own->preserved_bytes[reg])
            ab_regset_add(&function->written, reg);
        if (!ab_is_kept(function, reg) || !ab_regset_has(call->clobbers, reg) ||
            (ab_regset_has(&function->pinned, reg) && other->roles[reg] == ROLE_PINNED &&
             !call->passage->is_by_name))
            continue;
        const IlClass class_of =
            ab_register_class(own->architecture, reg) == CLASS_FLOAT ? IL_D : IL_L;
        const Value copy = ab_new_variable(function, class_of);
        ab_add_copy(selector, copy, ab_register_value(reg, class_of));
        AB_PUSH(function->arena, kept, ab_register_value(reg, class_of));
        AB_PUSH(function->arena, kept, copy);
    }
}

static void add_call(Selector *selector, const Call *call) {
    MachineFunction *function = selector->function;
    const Passage *passage = call->passage;
    const bool pushes = selector->target->pushes_arguments;
    const uint32_t most = passage->params.count + passage->results.count + 2;
    Values operands = {ab_alloc_raw(function->arena, most * sizeof(Value)), 0, most};
    for (uint32_t i = 0; i < passage->results.count && !call->is_tail; i++) {
        const Port *port = &passage->results.items[i];
        if (port->kind == PORT_REGISTER || pushes)
            operands.items[operands.count++] = ab_fixed(
                call->results[i], port->kind == PORT_REGISTER ? port->reg : FIXED_ON_STACK);
    }
    const uint32_t outputs = operands.count++;
    send_arguments(selector, call, &operands);
    operands.items[outputs] = place_target(selector, call);
    Values kept = {0};
    if (!call->is_tail && (passage->convention != own_convention(selector) ||
                           selector->uses_pinned || passage->is_by_name))
        guard_registers(selector, call, &kept);

    Instr *instr = ab_add_instr(selector, call->is_tail ? IL_TAILCALL : IL_CALL, IL_VOID, outputs,
                                operands.items, operands.count);
    instr->passage = passage;
    instr->clobbers = call->clobbers;
    instr->flags |= passage->saves_arguments ? INSTR_SAVES_INPUTS : 0;
    instr->flags |= avoids_stub(selector, call) ? INSTR_AVOIDS_STUB : 0;
    if (call->is_tail)
        return;
    for (uint32_t i = 0; i < kept.count; i += 2)
        ab_add_copy(selector, kept.items[i], kept.items[i + 1]);
    function->makes_calls = true;
    function->outgoing_align = AB_MAX(function->outgoing_align, passage->placement.stack_align);
    if (!pushes) {
        function->outgoing_bytes = AB_MAX(function->outgoing_bytes, passage->placement.stack_bytes);
        receive_from_outgoing(selector, call);
    }
}

// ---- Tail calls ----

static bool returns_alike(const Passage *own, const Passage *other) {
    if (other->results.count > 0 && own->results.count > other->results.count)
        return false;
    for (uint32_t i = 0; i < own->results.count && i < other->results.count; i++)
        if (!ab_ports_coincide(&own->results.items[i], &other->results.items[i]))
            return false;
    for (uint32_t i = 0; i < other->params.count; i++) {
        const Port *block = &other->params.items[i];
        bool is_matched = block->kind != PORT_RESULT_BLOCK;
        for (uint32_t j = 0; j < own->params.count && !is_matched; j++)
            is_matched = ab_ports_coincide(block, &own->params.items[j]);
        if (!is_matched)
            return false;
    }
    return true;
}

// The registers that a caller saves above the arguments are not the callee's to overwrite.
static uint32_t writable_bytes(const Placement *placement) {
    return placement->saved_bytes > 0 ? placement->saved_at : placement->stack_bytes;
}

// What stands in the way of a tail call, or NULL.
static const char *tail_call_obstacle(const Selector *selector, const Passage *other) {
    Arena *arena = selector->function->arena;
    const Passage *own = selector->function->passage;
    const Convention *from = own->convention;
    const Convention *to = other->convention;
    if (from->return_kind != to->return_kind || from->return_register != to->return_register)
        return ab_format(arena, "%s and %s return in different ways", from->name, to->name);
    if (!returns_alike(own, other))
        return "the two functions return their results in different places";
    if (writable_bytes(&other->placement) > writable_bytes(&own->placement) &&
        to->return_kind != RETURN_NONE)
        return ab_format(arena,
                         "the callee needs %u bytes of stack, and this function was given %u",
                         writable_bytes(&other->placement), writable_bytes(&own->placement));
    if (other->placement.callee_pops != own->placement.callee_pops)
        return ab_format(arena, "the callee pops %u bytes, and this function must pop %u",
                         other->placement.callee_pops, own->placement.callee_pops);
    if (other->placement.stack_align > own->placement.stack_align)
        return "the callee needs a stack that is more aligned than this function's";
    for (Reg reg = 0; reg < from->architecture->register_count && from != to; reg++) {
        const bool is_lost = to->preserved_bytes[reg] < from->preserved_bytes[reg] ||
                             (from->roles[reg] == ROLE_PINNED && to->roles[reg] == ROLE_SCRATCH);
        if (is_lost)
            return ab_format(arena, "%s must keep %s, which %s does not", from->name,
                             register_name(selector, reg), to->name);
    }
    return NULL;
}

// ---- From the IL ----

// Whether a tail call gives a block of the function's own arguments the place that it has already.
static bool stays_in_place(const Selector *selector, const Port *port, IlRef operand) {
    const Ports *own = &selector->function->passage->params;
    for (uint32_t i = 0; i < own->count && port->kind == PORT_BLOCK; i++)
        if (selector->source->params[i] == operand && ab_ports_coincide(&own->items[i], port))
            return true;
    return false;
}

static void select_target(Selector *selector, Call *call, IlRef target) {
    Lowering *lowering = selector->lowering;
    const IlConstant named =
        ab_il_is_constant(target) ? ab_il_constant_of(selector->source, target) : (IlConstant){0};
    const SymbolPlan *plan = ab_plan_of(lowering, named.symbol);
    if (!plan->clobbers || named.bits != 0 || plan->convention != call->passage->convention) {
        call->target = ab_select_value(selector, target, IL_L);
        call->may_be_variadic = true;
        return;
    }
    const IlFunction *callee = ab_il_symbol_at(lowering->module, named.symbol)->function;
    call->may_be_variadic =
        call->passage->placement.variadic || callee->signature.passage->placement.variadic;
    call->clobbers = plan->is_private ? plan->clobbers : call->clobbers;
    call->target = ab_value(VALUE_SYMBOL, IL_L, ab_object_symbol_of(lowering, named.symbol));
    if (ab_can_be_replaced(lowering, named.symbol))
        call->target.flags = VALUE_FOREIGN;
}

void ab_select_call(Selector *selector, const IlInstr *instr) {
    Arena *arena = selector->function->arena;
    const Passage *passage = passage_of_call(selector, instr);
    const Location at = location_of(selector, instr);
    const char *obstacle = instr->op == IL_TAILCALL ? tail_call_obstacle(selector, passage) : NULL;
    if (obstacle)
        ab_fail_at(at, "this cannot be a tail call: %s", obstacle);

    const IlRef *uses = ab_il_uses(selector->source, instr).items;
    Value *arguments = ab_alloc_raw(arena, passage->params.count * sizeof(Value));
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Port *port = &passage->params.items[i];
        const bool stays = instr->op == IL_TAILCALL && stays_in_place(selector, port, uses[i + 1]);
        arguments[i] = stays ? ab_value(VALUE_NONE, port->class_of, 0)
                             : ab_select_value(selector, uses[i + 1], port->class_of);
    }
    Value *results = ab_alloc_raw(arena, passage->results.count * sizeof(Value));
    for (uint32_t i = 0; i < passage->results.count && instr->op == IL_CALL; i++) {
        const IlRef ref =
            i < instr->result_count ? ab_il_results(selector->source, instr).items[i] : IL_NONE;
        const Port *port = &passage->results.items[i];
        results[i] = is_wanted(selector, ref) ? variable_for(ref, port)
                                              : ab_value(VALUE_NONE, port->class_of, 0);
    }
    Call call = {passage, &passage->clobbers, .arguments = arguments, .results = results,
                 .is_tail = instr->op == IL_TAILCALL};
    select_target(selector, &call, uses[0]);
    add_call(selector, &call);
}

static Value foreign_symbol(const Selector *selector, const char *name) {
    Value value =
        ab_value(VALUE_SYMBOL, IL_L, ab_object_symbol(selector->lowering->object, ab_text(name)));
    value.flags = VALUE_FOREIGN;
    return value;
}

Value ab_call_thread_function(Selector *selector, Value symbol) {
    static const IlFormal pointers[] = {{.passing = IL_PASS_L}, {.passing = IL_PASS_L}};
    static const IlSignature signature = {pointers, pointers, .param_count = 2, .result_count = 1,
                                          .named_count = 2};
    const Passage *passage = ab_passage_of(selector->lowering, selector->lowering->platform,
                                           &signature, PASSAGE_CALL, (Location){0});
    const Value address = ab_new_variable(selector->function, IL_L);
    const Call call = {
        passage,
        &passage->clobbers,
        foreign_symbol(selector, IMAGE_THREAD_FUNCTION),
        (Value[]){foreign_symbol(selector, IMAGE_THREAD_HANDLE), symbol},
        .results = &address,
    };
    add_call(selector, &call);
    return address;
}
