// Cuts placements into ports.
#include "lower/lowering.h"

// An aggregate on the stack travels as scalars up to this size, so that it need not be in memory on
// either side.
enum { MAX_SCALAR_AGGREGATE = 32 };

typedef struct Cutter {
    Lowering *lowering;
    const IlSignature *signature;
    Passage *passage;
    Location at;
} Cutter;

static _Noreturn void refuse(const Cutter *cutter, const char *what) {
    ab_fail_at(cutter->at, "%s %s", cutter->passage->convention->name, what);
}

static IlClass class_for(Bank bank, uint32_t size) {
    if (bank == BANK_FLOAT)
        return size > 4 ? IL_D : IL_S;
    return size > 4 ? IL_L : IL_W;
}

// `bank` is the one that the piece's contents would prefer. A pseudo-register has NO_REG so far.
static Port port_of(const Cutter *cutter, const Piece *piece, Cargo cargo, Bank bank) {
    Port port = {
        .cargo = (uint8_t)cargo, .reg = NO_REG, .size = piece->size, .offset = piece->offset};
    if (piece->where == ABIDE_ON_STACK) {
        port.kind = PORT_STACK;
        port.at = piece->at;
    } else if (piece->where == ABIDE_IN_REGISTER) {
        const RegisterClass class_of =
            ab_register_class(cutter->passage->convention->architecture, piece->reg);
        if (class_of > CLASS_FLOAT || piece->size > WORD)
            refuse(cutter, "wants a value in a register that compiled code cannot use");
        port.reg = piece->reg;
        bank = class_of == CLASS_FLOAT ? BANK_FLOAT : BANK_INTEGER;
    } else if (piece->where != ABIDE_IN_INTEGER_PSEUDO && piece->where != ABIDE_IN_FLOAT_PSEUDO) {
        refuse(cutter, "has too few registers for these arguments");
    }
    port.class_of = (uint8_t)class_for(bank, piece->size);
    return port;
}

static void add_port(const Cutter *cutter, Ports *ports, Port port, uint32_t formal) {
    port.formal = formal;
    cutter->passage->is_misaligned |=
        port.kind == PORT_STACK && port.size > 0 && (uint32_t)port.at % port.size != 0;
    AB_PUSH(cutter->lowering->arena, ports, port);
}

static IlOp extension_of(IlPassing passing) {
    switch (passing) {
    case IL_PASS_SB: return IL_EXTSB;
    case IL_PASS_UB: return IL_EXTUB;
    case IL_PASS_SH: return IL_EXTSH;
    case IL_PASS_UH: return IL_EXTUH;
    default: return IL_NOP;
    }
}

static void cut_scalar(const Cutter *cutter, Ports *ports, const abide_value *value,
                       const IlFormal *formal, uint32_t index) {
    const IlClass class_of = ab_il_formal_class(formal);
    for (uint32_t i = 0; i < value->piece_count; i++) {
        Piece piece = value->pieces[i];
        if (piece.size < value->size)
            refuse(cutter, "cuts a scalar into pieces");
        // An unnamed `s` has the place of a double, but stays as it is.
        piece.size = AB_MIN(piece.size, ab_il_class_bytes(class_of));
        const bool is_extended = value->extension != ABIDE_EXTEND_NONE;
        if (is_extended)
            piece.size = AB_MAX(piece.size, value->extended_size);
        Port port = port_of(cutter, &piece, CARGO_SCALAR, ab_bank_of(class_of));
        if (is_extended || value->size >= 4)
            port.extension = (uint8_t)extension_of(formal->passing);
        if (formal->passing == IL_PASS_W && piece.size == WORD)
            port.extension = value->extension == ABIDE_EXTEND_SIGN ? IL_EXTSW : IL_EXTUW;
        add_port(cutter, ports, port, index);
    }
}

static void cut_aggregate(const Cutter *cutter, Ports *ports, const abide_value *value,
                          uint32_t index) {
    const bool is_small =
        value->size <= MAX_SCALAR_AGGREGATE && !cutter->lowering->target->pushes_arguments;
    for (uint32_t i = 0; i < value->piece_count; i++) {
        Piece piece = value->pieces[i];
        const uint32_t end = piece.offset + piece.size;
        if (piece.where == ABIDE_ON_STACK && !is_small) {
            Port block = port_of(cutter, &piece, CARGO_BYTES, BANK_INTEGER);
            block.kind = PORT_BLOCK;
            block.class_of = IL_L;
            block.align = value->align;
            add_port(cutter, ports, block, index);
            continue;
        }
        while (piece.offset < end) {
            if (piece.where == ABIDE_ON_STACK)
                for (piece.size = WORD; piece.size > end - piece.offset;)
                    piece.size /= 2;
            Port port = port_of(cutter, &piece, CARGO_BYTES, BANK_INTEGER);
            port.align = value->align;
            add_port(cutter, ports, port, index);
            piece.offset += piece.size;
            piece.at += (int32_t)piece.size;
        }
    }
}

static void cut_pointer(const Cutter *cutter, const abide_value *value, Cargo cargo,
                        uint32_t index) {
    for (uint32_t i = 0; i < value->piece_count; i++)
        add_port(cutter, &cutter->passage->params,
                 port_of(cutter, &value->pieces[i], cargo, BANK_INTEGER), index);
}

static void cut_value(const Cutter *cutter, Ports *ports, const abide_value *value,
                      const IlFormal *formal, uint32_t index) {
    if (value->indirect)
        cut_pointer(cutter, value, CARGO_REFERENCE, index);
    else if (formal->passing == IL_PASS_AGGREGATE)
        cut_aggregate(cutter, ports, value, index);
    else
        cut_scalar(cutter, ports, value, formal, index);
}

static const Type *type_of(const Cutter *cutter, const IlFormal *formal) {
    return ab_il_formal_type(cutter->lowering->module, &cutter->passage->convention->model, formal);
}

static Port register_port(Cargo cargo, Reg reg) {
    return (Port){PORT_REGISTER, (uint8_t)cargo, IL_L, .reg = reg, .size = WORD};
}

// ---- Results ----

static uint32_t add_to_buffer(Passage *passage, const Type *type) {
    const uint32_t offset = ab_align_up(passage->buffer_size, type->align);
    passage->buffer_size = offset + AB_MAX(type->size, 4);
    passage->buffer_align = AB_MAX(passage->buffer_align, AB_MAX(type->align, 4));
    return offset;
}

// Several results take the result registers while those last. The rest go in a buffer, whose
// address is one more argument.
static void cut_several_results(const Cutter *cutter, uint32_t *offsets) {
    Arena *arena = cutter->lowering->arena;
    const IlSignature *signature = cutter->signature;
    const Convention *convention = cutter->passage->convention;
    const Type **types = AB_NEW_ARRAY(arena, const Type *, signature->result_count);
    for (uint32_t i = 0, count = 0; i < signature->result_count; i++) {
        const IlFormal *formal = &signature->results[i];
        types[count] = type_of(cutter, formal);
        const abide_value *placed = formal->passing == IL_PASS_AGGREGATE
                                        ? NULL
                                        : ab_place_results(arena, convention, types, count + 1);
        if (placed)
            cut_scalar(cutter, &cutter->passage->results, &placed[count++], formal, i);
        else
            offsets[i] = add_to_buffer(cutter->passage, types[count]);
    }
}

static void cut_result(const Cutter *cutter, uint32_t *offsets) {
    Passage *passage = cutter->passage;
    const abide_value *value = &passage->placement.result;
    const IlFormal *formal = cutter->signature->results;
    const bool is_block = formal->passing == IL_PASS_AGGREGATE && value->piece_count == 1 &&
                          value->pieces[0].where == ABIDE_ON_STACK;
    if (!value->indirect && !is_block) {
        cut_value(cutter, &passage->results, value, formal, 0);
        return;
    }
    offsets[0] = add_to_buffer(passage, type_of(cutter, formal));
    if (value->indirect) {
        cut_pointer(cutter, value, CARGO_BUFFER, 0);
        if (passage->placement.returned_pointer != NO_REG)
            add_port(cutter, &passage->results,
                     register_port(CARGO_BUFFER, passage->placement.returned_pointer), 0);
        return;
    }
    const Port block = {
        PORT_RESULT_BLOCK,   CARGO_BUFFER,         IL_L, .reg = NO_REG, .at = value->pieces[0].at,
        .size = value->size, .align = value->align};
    add_port(cutter, &passage->params, block, 0);
}

// ---- Parameters ----

// The registers that further arguments of one type would take.
static void cut_unnamed(const Cutter *cutter, Cursor cursor, abide_scalar scalar, Bank bank) {
    const Convention *convention = cutter->passage->convention;
    for (;;) {
        const abide_value value = ab_place_unnamed(cutter->lowering->arena, convention,
                                                   &convention->model.scalars[scalar], &cursor);
        if (value.indirect || value.piece_count == 0)
            refuse(cutter, "passes variable arguments in a way that vaarg cannot follow");
        const Port port = port_of(cutter, value.pieces, CARGO_UNNAMED, bank);
        if (port.kind != PORT_REGISTER)
            return;
        if (ab_bank_of(port.class_of) == bank)
            add_port(cutter, &cutter->passage->params, port, 0);
    }
}

static void cut_params(const Cutter *cutter) {
    Passage *passage = cutter->passage;
    const abide_value *value = passage->placement.params;
    for (uint32_t i = 0; i < cutter->signature->param_count; i++) {
        const IlFormal *formal = &cutter->signature->params[i];
        if (formal->passing != IL_PASS_ENV) {
            if (value->piece_count && value->pieces->where >= ABIDE_IN_ARGUMENT_RECORD) {
                if (formal->passing == IL_PASS_AGGREGATE ||
                    passage->convention->collector.roots.count == 0)
                    refuse(cutter, "has too few registers for these arguments");
                value++;
                continue;
            }
            // An empty aggregate still has an address: that of the arguments on the stack.
            if (value->piece_count == 0 && value->size == 0)
                add_port(cutter, &passage->params,
                         (Port){PORT_BLOCK, CARGO_BYTES, IL_L, .reg = NO_REG, .align = 1}, i);
            cut_value(cutter, &passage->params, value++, formal, i);
            continue;
        }
        const Reg chain = passage->convention->env;
        if (chain == NO_REG)
            refuse(cutter, "has no register left for `env`");
        if (chain == passage->placement.count_register)
            refuse(cutter, "needs one register for both `env` and `...`");
        add_port(cutter, &passage->params, register_port(CARGO_SCALAR, chain), i);
    }
    if (value < passage->placement.params + passage->placement.param_count)
        cut_pointer(cutter, value, CARGO_BUFFER, 0);
    const Placement *placement = &passage->placement;
    value = placement->argument_record ? placement->argument_record : placement->float_record;
    if (value)
        cut_pointer(cutter, value, CARGO_RECORD, 0);
    for (uint32_t i = 0; value && i < cutter->signature->param_count; i++)
        if (cutter->signature->params[i].passing == IL_PASS_ENV)
            refuse(cutter, "cannot combine `env` with arguments on the heap");
}

static void place(const Cutter *cutter, Cursor *after_named) {
    Arena *arena = cutter->lowering->arena;
    const IlSignature *signature = cutter->signature;
    const DataModel *model = &cutter->passage->convention->model;
    const Type **types = AB_NEW_ARRAY(arena, const Type *, signature->param_count + 1);
    Prototype prototype = {
        .result = signature->result_count == 1 ? type_of(cutter, signature->results)
                                               : &model->scalars[ABIDE_VOID],
        .params = types,
        .variadic = signature->variadic,
    };
    for (uint32_t i = 0; i < signature->param_count; i++) {
        if (signature->params[i].passing == IL_PASS_ENV)
            continue;
        types[prototype.count++] = type_of(cutter, &signature->params[i]);
        prototype.unnamed_count += i >= signature->named_count;
    }
    if (cutter->passage->buffer_size > 0 && signature->variadic)
        refuse(cutter, "has too few registers for the results of a variadic function");
    if (cutter->passage->buffer_size > 0)
        types[prototype.count++] = &model->scalars[ABIDE_POINTER];
    const Function declaration = {.name = "this function", .location = cutter->at};
    ab_place(arena, cutter->passage->convention, &prototype, &declaration,
             &cutter->passage->placement, after_named);
}

// ---- The flat signature ----

static const IlFormal *flat_formals(const Cutter *cutter, const Ports *ports,
                                    const IlFormal *formals, uint32_t count) {
    IlFormal *flat = AB_NEW_ARRAY(cutter->lowering->arena, IlFormal, ports->count);
    cutter->passage->is_plain &= ports->count == count;
    for (uint32_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        const bool is_scalar = port->cargo == CARGO_SCALAR;
        const IlPassing passing = is_scalar ? formals[port->formal].passing : IL_PASS_VOID;
        const bool keeps_mark =
            (passing == IL_PASS_TRACED || passing == IL_PASS_ENV) && port->class_of == IL_L;
        flat[i].passing = keeps_mark ? (uint8_t)passing : port->class_of;
        if (port->kind == PORT_BLOCK && port->cargo == CARGO_BYTES &&
            port->size == type_of(cutter, &formals[port->formal])->size)
            flat[i] = formals[port->formal];
        cutter->passage->is_plain &= is_scalar && port->formal == i && port->extension == IL_NOP &&
                                     port->class_of == ab_il_formal_class(&formals[i]);
    }
    return flat;
}

static void make_flat_signature(const Cutter *cutter) {
    Passage *passage = cutter->passage;
    const IlSignature *signature = cutter->signature;
    passage->is_plain = true;
    passage->flat = (IlSignature){
        .params = flat_formals(cutter, &passage->params, signature->params, signature->param_count),
        .results =
            flat_formals(cutter, &passage->results, signature->results, signature->result_count),
        .param_count = passage->params.count,
        .named_count = passage->params.count,
        .result_count = passage->results.count,
        .passage = passage,
    };
    // A block is copied by the call itself. The inliner can do that only for a whole aggregate; a
    // mark keeps any other call as it is.
    for (uint32_t i = 0; i < passage->params.count; i++)
        if (passage->params.items[i].kind >= PORT_BLOCK &&
            passage->flat.params[i].passing != IL_PASS_AGGREGATE)
            passage->flat.convention = passage->convention;
}

static void cut_by_convention(const Cutter *cutter, PassageUse use, uint32_t *offsets) {
    Passage *passage = cutter->passage;
    const IlSignature *signature = cutter->signature;
    if (signature->result_count > 1)
        cut_several_results(cutter, offsets);
    Cursor after_named;
    place(cutter, &after_named);
    cut_params(cutter);
    if (signature->result_count == 1)
        cut_result(cutter, offsets);
    if (use == PASSAGE_DEFINITION && signature->variadic) {
        cut_unnamed(cutter, after_named, ABIDE_INT64, BANK_INTEGER);
        if (passage->convention->model.va_list != VA_LIST_POINTER)
            cut_unnamed(cutter, after_named, ABIDE_DOUBLE, BANK_FLOAT);
        add_port(cutter, &passage->params,
                 (Port){PORT_BLOCK, CARGO_UNNAMED, IL_L, .reg = NO_REG,
                        .at = ab_first_unnamed_on_stack(cutter->lowering->arena,
                                                        passage->convention, after_named)},
                 0);
    }
}

static void cut(const Cutter *cutter, PassageUse use, bool by_name) {
    Passage *passage = cutter->passage;
    const IlSignature *signature = cutter->signature;
    if ((passage->convention->window.count || passage->convention->descriptors) &&
        !cutter->lowering->target->window_extra)
        refuse(cutter,
               "needs register windows or function descriptors, which this processor lacks");
    uint32_t *offsets = AB_NEW_ARRAY(cutter->lowering->arena, uint32_t, signature->result_count);
    for (uint32_t i = 0; i < signature->result_count; i++)
        offsets[i] = NOT_IN_BUFFER;
    passage->buffer_offsets = offsets;
    passage->is_by_name = by_name;
    if (by_name)
        ab_cut_named_ports(cutter->lowering, passage, signature, cutter->at);
    else
        cut_by_convention(cutter, use, offsets);
    ab_settle_registers(cutter->lowering->target, passage, use, cutter->at);
    make_flat_signature(cutter);
}

static void append_formals(Buffer *key, const IlFormal *formals, uint32_t count, bool by_name) {
    ab_append(key, &count, sizeof count);
    for (uint32_t i = 0; i < count; i++) {
        ab_append(key, formals[i].name.start, by_name ? formals[i].name.length : 0);
        ab_append(key, &formals[i].passing, 1);
        if (formals[i].passing == IL_PASS_AGGREGATE)
            ab_append(key, &formals[i].aggregate, sizeof formals[i].aggregate);
    }
}

const Passage *ab_passage_of(Lowering *lowering, const Convention *convention,
                             const IlSignature *signature, PassageUse use, Location at) {
    const bool by_name = use != PASSAGE_PRIVATE && ab_has_named_ports(signature);
    char storage[128];
    Buffer key = {lowering->arena, storage, 0, sizeof storage};
    const uintptr_t header[] = {(uintptr_t)convention, (uintptr_t)signature->named_count << 8 |
                                                           use << 1 | signature->variadic};
    ab_append(&key, header, sizeof header);
    append_formals(&key, signature->params, signature->param_count, by_name);
    append_formals(&key, signature->results, signature->result_count, by_name);
    const TableEntry *known = ab_table_find(&lowering->passages, (Text){key.items, key.count});
    if (known)
        return known->pointer;

    const Cutter cutter = {lowering, signature, AB_NEW(lowering->arena, Passage), at};
    cutter.passage->convention = convention;
    cut(&cutter, use, by_name);
    const Text kept = {ab_duplicate(lowering->arena, key.items, key.count), key.count};
    ab_table_insert(lowering->arena, &lowering->passages, kept, NULL)->pointer = cutter.passage;
    return cutter.passage;
}
