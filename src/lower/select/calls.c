// Calls and tail calls, which have an operand for every port of their passage.
#include "lower/select/selector.h"

#include "emit/image.h"

static bool has_port_in(const Ports *ports, Reg reg) {
    for (uint32_t i = 0; i < ports->count; i++)
        if (ports->items[i].reg == reg)
            return true;
    return false;
}

// Forming a thread's or a displaced address may take a temporary. If those carry values too, it is
// formed beforehand.
Value ab_formed_early(Selector *selector, const Ports *ports, Value value) {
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
                               PASSAGE_CALL, ab_select_location(selector, instr));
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
    const Convention *own = ab_own_convention(selector);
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
    ab_fail_at(ab_select_location(selector, selector->instr),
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
        const Value value = ab_formed_early(selector, &passage->params, call->arguments[i]);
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
    const Convention *own = ab_own_convention(selector);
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
    if (!call->is_tail && (passage->convention != ab_own_convention(selector) ||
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
    const Location at = ab_select_location(selector, instr);
    const char *obstacle =
        instr->op == IL_TAILCALL ? ab_tail_call_obstacle(selector, passage) : NULL;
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
        results[i] = ab_is_wanted(selector, ref) ? ab_port_variable(ref, port)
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
