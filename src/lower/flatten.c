// Applies passages to the IL: what a convention asks to be loaded, stored, copied, extended or cast
// around a call becomes ordinary instructions, and every signature becomes a list of ports.
#include "lower/flatten.h"

#include "lower/continuations/continuations.h"

// Values on one side of a call, before they are cut into ports or after they are put together.
typedef struct Side {
    const Passage *passage;
    const Ports *ports;
    const IlFormal *formals;
    uint32_t count;
    const IlRef *values; // by formal
    const IlSignature *signature;
} Side;

static const Type *aggregate_type(const Flattener *flattener, const IlFormal *formal) {
    return flattener->lowering->module->aggregates.items[formal->aggregate].type;
}

IlRef ab_flat_slot(Flattener *flattener, uint32_t size, uint32_t align) {
    IlFunction *function = flattener->b.function;
    // Whole words, so that a register that holds an odd number of bytes can be stored at once.
    const IlInstr alloc = {
        .op = IL_ALLOC,
        .class_of = IL_L,
        .to = ab_il_temp(function, IL_L),
        .args = {ab_il_number(function, ab_align_up(size, 8)),
                 ab_il_number(function, AB_MAX(align, 8))},
    };
    AB_PUSH(function->arena, &flattener->slots, alloc);
    return alloc.to;
}

static IlRef slot_for(Flattener *flattener, const IlFormal *formal) {
    if (formal->passing != IL_PASS_AGGREGATE)
        return ab_flat_slot(flattener, 8, 8);
    const Type *type = aggregate_type(flattener, formal);
    return ab_flat_slot(flattener, type->size, type->align);
}

static void blit(Flattener *flattener, IlRef from, IlRef to, uint32_t size) {
    const IlRef count = ab_il_number(flattener->b.function, size);
    ab_il_effect(&flattener->b, IL_BLIT, from, to)->args[2] = count;
}

// Puts a whole value in memory.
static void put(Flattener *flattener, const IlFormal *formal, IlRef value, IlRef address) {
    if (formal->passing == IL_PASS_AGGREGATE)
        blit(flattener, value, address, aggregate_type(flattener, formal)->size);
    else
        ab_il_effect(&flattener->b, ab_il_store_of(ab_il_formal_class(formal)), value, address);
}

// The reverse, which leaves an aggregate where it is.
static void get(Flattener *flattener, const IlFormal *formal, IlRef to, IlRef address) {
    ab_il_assign(&flattener->b, to, formal->passing == IL_PASS_AGGREGATE ? IL_COPY : IL_LOAD,
                 ab_il_formal_class(formal), address, IL_NONE);
}

// The same bits in another class.
static IlRef convert(Flattener *flattener, IlRef value, IlClass from, IlClass to) {
    IlBuilder *b = &flattener->b;
    if (ab_bank_of(from) == ab_bank_of(to))
        return value;
    if (ab_il_class_bytes(from) < ab_il_class_bytes(to))
        return convert(
            flattener,
            ab_il_value(b, IL_EXTUW, IL_L, convert(flattener, value, from, IL_W), IL_NONE), IL_L,
            to);
    if (from == IL_D && to == IL_W)
        to = IL_L;
    return ab_il_value(b, IL_CAST, to, value, IL_NONE);
}

// ---- Sending ----

// Reads exactly the port's bytes, since the aggregate may end a page.
static IlRef load_bytes(Flattener *flattener, const Port *port, IlRef address) {
    static const IlOp loads[] = {[1] = IL_LOADUB, [2] = IL_LOADUH, [4] = IL_LOADUW};
    IlBuilder *b = &flattener->b;
    const uint32_t whole = ab_il_class_bytes(port->class_of);
    const uint32_t widest =
        flattener->lowering->target->traits.needs_alignment ? port->align : whole;
    if (port->size == whole && widest >= whole)
        return ab_flat_load(flattener, port->class_of, address, port->offset);
    const IlClass integer = whole == 8 ? IL_L : IL_W;
    IlRef value = IL_NONE;
    for (uint32_t done = 0, size = AB_MIN(widest, 4); done < port->size; done += size) {
        while (size > port->size - done)
            size /= 2;
        IlRef part = ab_il_value(b, loads[size], integer,
                                 ab_flat_offset(flattener, address, port->offset + done), IL_NONE);
        if (value != IL_NONE)
            part =
                ab_il_value(b, IL_OR, integer, value,
                            ab_il_value(b, IL_SHL, integer, part, ab_il_small((int32_t)done * 8)));
        value = part;
    }
    return convert(flattener, value, integer, port->class_of);
}

static IlRef send_port(Flattener *flattener, const Side *side, const Port *port, IlRef buffer) {
    if (port->cargo == CARGO_BUFFER)
        return convert(flattener, buffer, IL_L, port->class_of);
    if (port->cargo == CARGO_RECORD)
        return ab_send_records(flattener, side->signature, side->values);
    const IlFormal *formal = &side->formals[port->formal];
    IlRef value = side->values[port->formal];
    if (port->cargo == CARGO_REFERENCE) {
        const IlRef copy = slot_for(flattener, formal);
        put(flattener, formal, value, copy);
        return convert(flattener, copy, IL_L, port->class_of);
    }
    if (port->kind == PORT_BLOCK)
        return ab_flat_offset(flattener, value, port->offset);
    if (port->cargo == CARGO_BYTES)
        return load_bytes(flattener, port, value);
    IlClass class_of = ab_il_formal_class(formal);
    if (port->extension != IL_NOP) {
        class_of = port->size > 4 ? IL_L : IL_W;
        value = ab_il_value(&flattener->b, port->extension, class_of, value, IL_NONE);
    }
    return convert(flattener, value, class_of, port->class_of);
}

// An operand for each port.
static IlRef *send(Flattener *flattener, const Side *side, IlRef buffer) {
    IlRef *operands = AB_NEW_ARRAY(flattener->lowering->arena, IlRef, side->ports->count);
    for (uint32_t i = 0; i < side->ports->count; i++)
        operands[i] = send_port(flattener, side, &side->ports->items[i], buffer);
    return operands;
}

// ---- Receiving ----

static void store_bytes(Flattener *flattener, const Port *port, IlRef value, IlRef address) {
    if (port->kind == PORT_BLOCK) {
        blit(flattener, value, ab_flat_offset(flattener, address, port->offset), port->size);
        return;
    }
    IlOp op = ab_il_store_of(port->class_of);
    if (port->size <= 2 && port->class_of == IL_W)
        op = port->size == 1 ? IL_STOREB : IL_STOREH;
    ab_flat_store(flattener, op, value, address, port->offset);
}

// Assigns one formal's value from its `count` ports, NULL if there are none, and their operands.
static void receive_formal(Flattener *flattener, const IlFormal *formal, IlRef to,
                           const Port *ports, const IlRef *operands, uint32_t count) {
    const IlClass class_of = ab_il_formal_class(formal);
    if (ports && ports->cargo == CARGO_SCALAR) {
        ab_il_assign(&flattener->b, to, IL_COPY, class_of,
                     convert(flattener, operands[0], ports->class_of, class_of), IL_NONE);
        return;
    }
    IlRef address = IL_NONE;
    const bool is_in_place =
        ports &&
        (ports->cargo == CARGO_REFERENCE ||
         (ports->kind == PORT_BLOCK && ports->size == aggregate_type(flattener, formal)->size));
    if (is_in_place) {
        address = convert(flattener, operands[0], ports->class_of, IL_L);
    } else {
        address = slot_for(flattener, formal);
        for (uint32_t i = 0; ports && i < count; i++)
            store_bytes(flattener, &ports[i], operands[i], address);
    }
    get(flattener, formal, to, address);
}

// `buffer` has the results that travel in memory; it is IL_NONE for parameters.
static void receive(Flattener *flattener, const Side *side, const IlRef *operands, IlRef buffer) {
    const Port *ports = side->ports->items;
    const uint32_t last = side->ports->count - 1;
    const bool has_record = side->ports->count > 0 && ports[last].cargo == CARGO_RECORD;
    if (has_record)
        ab_receive_records(flattener, side->signature, side->values, operands[last]);
    for (uint32_t i = 0, end = 0; i < side->count; i++) {
        const uint32_t first = end;
        while (end < side->ports->count && ports[end].formal == i &&
               ports[end].cargo < CARGO_BUFFER)
            end++;
        const bool is_in_record =
            end == first && has_record && side->formals[i].passing != IL_PASS_AGGREGATE;
        if (side->values[i] == IL_NONE || is_in_record)
            continue;
        if (buffer != IL_NONE && side->passage->buffer_offsets[i] != NOT_IN_BUFFER)
            get(flattener, &side->formals[i], side->values[i],
                ab_flat_offset(flattener, buffer, side->passage->buffer_offsets[i]));
        else
            receive_formal(flattener, &side->formals[i], side->values[i],
                           end > first ? &ports[first] : NULL, operands + first, end - first);
    }
}

// ---- Instructions ----

static Side params_of(const IlSignature *signature, const IlRef *values) {
    return (Side){signature->passage,
                  &signature->passage->params,
                  signature->params,
                  signature->param_count,
                  values,
                  signature};
}

static Side results_of(const IlSignature *signature, const IlRef *values) {
    return (Side){signature->passage,
                  &signature->passage->results,
                  signature->results,
                  signature->result_count,
                  values,
                  signature};
}

// The function's own operand for a block that a tail call leaves where it is, or IL_NONE. Only a
// parameter that is named for its place is sure never to be assigned.
static IlRef block_in_place(const Flattener *flattener, const Port *port, IlRef value) {
    const Ports *own = &flattener->passage->params;
    if (!ab_has_named_ports(&flattener->old->signature))
        return IL_NONE;
    for (uint32_t i = 0; i < own->count; i++) {
        const Port *block = &own->items[i];
        if (block->cargo == CARGO_BYTES && block->offset == 0 && ab_ports_coincide(block, port) &&
            flattener->old->params[block->formal] == value)
            return flattener->b.function->params[i];
    }
    return IL_NONE;
}

// Nothing that a tail call passes may lie in this frame, or among the arguments that it overwrites.
static void flatten_tail_call(Flattener *flattener, const IlInstr *call, const Side *params) {
    const Passage *passage = params->passage;
    const Location at = ab_il_location(flattener->lowering->module, call->at);
    if (passage->buffer_size != flattener->passage->buffer_size)
        ab_fail_at(at, "this cannot be a tail call: the two functions return their results "
                       "in different places");
    IlRef *operands = send(flattener, params, flattener->buffer);
    for (uint32_t i = 0; i < passage->params.count; i++) {
        const Port *port = &passage->params.items[i];
        if (port->cargo == CARGO_REFERENCE)
            ab_fail_at(at,
                       "this cannot be a tail call: %s passes argument %u as the address of a "
                       "copy, which would be in the frame that is given up",
                       passage->convention->name, port->formal + 1);
        if (port->kind != PORT_BLOCK)
            continue;
        IlRef source = block_in_place(flattener, port, operands[i]);
        if (source == IL_NONE) {
            source = ab_flat_slot(flattener, port->size, port->align);
            blit(flattener, operands[i], source, port->size);
        }
        operands[i] = source;
    }
    IlSignature flat = passage->flat;
    flat.result_count = 0;
    ab_il_call(&flattener->b, IL_TAILCALL, &flat, ab_il_uses(flattener->old, call).items[0],
               operands, NULL);
}

static void flatten_call(Flattener *flattener, const IlInstr *call) {
    const IlFunction *old = flattener->old;
    const IlSignature *signature = &old->calls.items[call->detail];
    const Passage *passage = signature->passage;
    const IlRef *uses = ab_il_uses(old, call).items;
    const Side params = params_of(signature, uses + 1);
    if (call->op == IL_TAILCALL) {
        flatten_tail_call(flattener, call, &params);
        return;
    }
    if (ab_is_entering(call, signature)) {
        ab_flatten_entering(flattener, call);
        return;
    }
    if (ab_record_bytes(&passage->placement) > 0)
        ab_fail_at(ab_il_location(old->module, call->at),
                   "only a tail call can put arguments on the heap, and %s has too few registers "
                   "for these",
                   passage->convention->name);
    const IlRef buffer = passage->buffer_size
                             ? ab_flat_slot(flattener, passage->buffer_size, passage->buffer_align)
                             : IL_NONE;
    IlRef *outputs = AB_NEW_ARRAY(flattener->lowering->arena, IlRef, passage->results.count);
    for (uint32_t i = 0; i < passage->results.count; i++)
        outputs[i] = ab_il_temp(flattener->b.function, passage->results.items[i].class_of);
    ab_il_call(&flattener->b, IL_CALL, &passage->flat, uses[0], send(flattener, &params, buffer),
               outputs);
    const Side results = results_of(signature, ab_il_results(old, call).items);
    receive(flattener, &results, outputs, buffer);
}

static void flatten_return(Flattener *flattener, const IlInstr *instr) {
    const Side results =
        results_of(&flattener->old->signature, ab_il_uses(flattener->old, instr).items);
    const Passage *passage = flattener->passage;
    if (passage->convention->return_kind == RETURN_NONE) {
        ab_flatten_leaving(flattener);
        return;
    }
    if (instr->count == 0) {
        const bool gives_buffer =
            passage->results.count && passage->results.items->cargo == CARGO_BUFFER;
        ab_il_return(&flattener->b, &flattener->buffer, gives_buffer);
        return;
    }
    for (uint32_t i = 0; i < results.count; i++)
        if (passage->buffer_offsets[i] != NOT_IN_BUFFER)
            put(flattener, &results.formals[i], results.values[i],
                ab_flat_offset(flattener, flattener->buffer, passage->buffer_offsets[i]));
    ab_il_return(&flattener->b, send(flattener, &results, flattener->buffer),
                 passage->results.count);
}

static bool needs_rewriting(const IlFunction *function, const IlInstr *instr) {
    switch (instr->op) {
    case IL_CALL:
    case IL_TAILCALL: {
        const IlSignature *signature = &function->calls.items[instr->detail];
        return !signature->passage->is_plain || ab_is_entering(instr, signature);
    }
    case IL_RET:
        return !function->signature.passage->is_plain ||
               function->signature.passage->convention->return_kind == RETURN_NONE;
    default: return instr->op == IL_VASTART || instr->op == IL_VAARG;
    }
}

static void flatten_instrs(Flattener *flattener, uint32_t block) {
    IL_EACH_INSTR (instr, flattener->old, block) {
        flattener->b.origin = instr->origin;
        flattener->b.at = instr->at;
        if (!needs_rewriting(flattener->old, instr))
            ab_il_append(&flattener->b, *instr);
        else if (instr->op == IL_RET)
            flatten_return(flattener, instr);
        else if (instr->op == IL_VASTART)
            ab_flatten_vastart(flattener, instr);
        else if (instr->op == IL_VAARG)
            ab_flatten_vaarg(flattener, instr);
        else
            flatten_call(flattener, instr);
    }
}

static void flatten_entry(Flattener *flattener) {
    IlFunction *function = flattener->b.function;
    const Passage *passage = flattener->passage;
    ab_il_set_signature(function, &passage->flat);
    if (flattener->old->signature.convention)
        function->signature.convention = flattener->old->signature.convention;
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (passage->params.items[i].cargo == CARGO_BUFFER)
            flattener->buffer =
                convert(flattener, function->params[i], passage->params.items[i].class_of, IL_L);
    const Side params = params_of(&flattener->old->signature, flattener->old->params);
    receive(flattener, &params, function->params, IL_NONE);
    if (flattener->old->signature.variadic)
        ab_save_unnamed(flattener);
}

// Starts the first block again, with the new slots before all that it had.
static void add_slots(Flattener *flattener) {
    IlFunction *function = flattener->b.function;
    const IlBlock entry = function->blocks.items[0];
    ab_il_start(&flattener->b, 0);
    for (uint32_t i = 0; i < flattener->slots.count; i++)
        ab_il_append(&flattener->b, flattener->slots.items[i]);
    for (uint32_t i = entry.first; i < entry.first + entry.count; i++) {
        const IlInstr instr = function->instrs.items[i];
        *ab_il_append(&flattener->b, instr) = instr;
    }
}

static bool is_flat(const IlFunction *function) {
    for (uint32_t block = 0; block < function->blocks.count; block++)
        IL_EACH_INSTR (instr, function, block)
            if (needs_rewriting(function, instr))
                return false;
    return function->signature.passage->is_plain;
}

void ab_flatten(Lowering *lowering, IlFunction *function) {
    if (is_flat(function))
        return;
    Flattener flattener = {
        .lowering = lowering,
        .old = function,
        .passage = function->signature.passage,
        .b = {ab_il_function_copy(lowering->arena, function), .at = function->at},
    };
    flattener.b.function->instrs.count = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        ab_il_start(&flattener.b, block);
        if (block == 0 && !flattener.passage->is_plain)
            flatten_entry(&flattener);
        flatten_instrs(&flattener, block);
    }
    add_slots(&flattener);
    *function = *flattener.b.function;
}
