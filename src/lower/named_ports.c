// Cuts a signature whose formals are named for their places (il/places.h). The convention then
// decides only what a call preserves, and how the stack is aligned.
#include "lower/lowering.h"

#include "il/places.h"

static Bank bank_of(const Architecture *architecture, Reg reg) {
    return ab_register_class(architecture, reg) == CLASS_FLOAT ? BANK_FLOAT : BANK_INTEGER;
}

// A callee may read a register that it must keep, but not give a result in one.
static bool can_carry(const Lowering *lowering, const Convention *convention, Reg reg,
                      bool is_result) {
    if (ab_register_class(convention->architecture, reg) <= CLASS_FLOAT &&
        (ab_may_carry_argument(convention, reg) || ab_may_carry_result(convention, reg) ||
         reg == convention->variadic.count || reg == convention->env ||
         convention->roles[reg] == ROLE_PINNED))
        return true;
    for (const Reg *usable = lowering->target->registers[bank_of(convention->architecture, reg)];
         usable && *usable != NO_REG; usable++)
        if (*usable == reg)
            return !is_result || convention->roles[reg] == ROLE_SCRATCH;
    return false;
}

// The register whose second lane has this name, or NO_REG.
static Reg vector_named(const Architecture *architecture, Text name) {
    if (name.length <= 2 || !ab_text_is((Text){name.start + name.length - 2, 2}, ".1"))
        return NO_REG;
    const Reg reg = ab_register_find(architecture, (Text){name.start, name.length - 2});
    return reg != NO_REG && bank_of(architecture, reg) == BANK_FLOAT ? reg : NO_REG;
}

static StandIn stand_in_for(const Architecture *architecture, Text name) {
    if (architecture->thread_pointer && ab_text_is(name, architecture->thread_pointer))
        return STANDS_FOR_THREAD_POINTER;
    return vector_named(architecture, name) != NO_REG ? STANDS_FOR_UPPER_LANE : STANDS_FOR_NOTHING;
}

static const char *name_of(const IlFunction *function) {
    return ab_il_symbol_at(function->module, function->symbol)->name.start;
}

void ab_refuse_unmodelled(const IlFunction *function, const IlInstr *instr) {
    const Location at = ab_il_location(function->module, instr->at);
    if (instr->op == IL_IJMP)
        ab_fail_at(at, "'%s' cannot be compiled: it has a jump to an unknown address",
                   name_of(function));
    ab_fail_at(at, "'%s' cannot be compiled: it has the opaque operation '%.*s'", name_of(function),
               AB_TEXT_ARGS(function->opaque_names.items[instr->detail]));
}

// Lifted code usually has such a formal because of an operation that has no model, which says more.
static _Noreturn void refuse(const Lowering *lowering, const Passage *passage,
                             const IlFormal *formal, Location at) {
    const char *name = "a function";
    for (uint32_t i = 0; i < lowering->module->functions.count; i++) {
        const IlFunction *function = lowering->module->functions.items[i];
        for (uint32_t j = 0; j < function->instrs.count; j++)
            if (function->instrs.items[j].op == IL_OPAQUE ||
                function->instrs.items[j].op == IL_IJMP)
                ab_refuse_unmodelled(function, &function->instrs.items[j]);
        if (at.at && function->at && ab_il_location(lowering->module, function->at).at <= at.at)
            name = ab_format(lowering->arena, "'%s'", name_of(function));
    }
    ab_fail_at(at, "%s cannot be compiled: it passes %.*s, which is no scratch register under %s",
               name, AB_TEXT_ARGS(formal->name), passage->convention->name);
}

static Port port_of(const Lowering *lowering, Passage *passage, const IlFormal *formal,
                    bool is_result, Location at) {
    const Convention *convention = passage->convention;
    const IlPlace place = ab_il_place_of(formal);
    const IlClass class_of = ab_il_formal_class(formal);
    Port port = {PORT_STACK,      CARGO_SCALAR,       (uint8_t)class_of,
                 .reg = NO_REG,   .at = place.offset, .size = ab_il_class_bytes(class_of),
                 .vector = NO_REG};
    if (formal->passing == IL_PASS_AGGREGATE) {
        port.kind = PORT_BLOCK;
        port.cargo = CARGO_BYTES;
        const Type *type = ab_il_formal_type(lowering->module, &convention->model, formal);
        passage->placement.stack_align = AB_MAX(passage->placement.stack_align, type->align);
        port.size = type->size;
        port.align = port.size % WORD ? 1 : WORD;
    }
    if (place.kind == IL_PLACE_POPPED)
        passage->placement.callee_pops = port.size;
    if (place.kind != IL_PLACE_GLOBAL) {
        uint32_t *bytes = &passage->placement.stack_bytes;
        *bytes = AB_MAX(*bytes, ab_align_up((uint32_t)port.at + port.size, WORD));
        return port;
    }
    const Architecture *architecture = convention->architecture;
    port.kind = PORT_REGISTER;
    port.reg = ab_register_find(architecture, place.name);
    port.vector = vector_named(architecture, place.name);
    if (lowering->target->move_stand_in)
        port.stands_for = (uint8_t)stand_in_for(architecture, place.name);
    const Reg real = port.stands_for ? port.vector : port.reg;
    if (port.stands_for == STANDS_FOR_THREAD_POINTER
            ? is_result
            : real == NO_REG ||
                  !can_carry(lowering, convention, real, is_result || port.stands_for))
        refuse(lowering, passage, formal, at);
    const bool is_float = real != NO_REG && bank_of(architecture, real) == BANK_FLOAT;
    if (is_float != ab_il_is_float(class_of))
        port.class_of = (uint8_t)ab_il_cast_class(class_of);
    return port;
}

static bool is_taken(const Ports *ports, Reg reg) {
    for (uint32_t i = 0; i < ports->count; i++)
        if (ports->items[i].reg == reg || ports->items[i].vector == reg)
            return true;
    return false;
}

// A scratch register that carries nothing, or NO_REG.
static Reg spare_register(const Lowering *lowering, const Convention *convention,
                          const Ports *ports, IlClass class_of) {
    const Reg *reg = lowering->target->registers[ab_il_is_float(class_of)];
    while (*reg != NO_REG && (convention->roles[*reg] != ROLE_SCRATCH ||
                              *reg == convention->variadic.count || is_taken(ports, *reg)))
        reg++;
    return *reg;
}

static void cut_formals(const Lowering *lowering, Passage *passage, Ports *ports,
                        const IlFormal *formals, uint32_t count, Location at) {
    for (uint32_t i = 0; i < count; i++) {
        Port port = port_of(lowering, passage, &formals[i], ports == &passage->results, at);
        port.formal = i;
        for (uint32_t j = 0; j < i; j++)
            if (port.reg != NO_REG && ports->items[j].reg == port.reg)
                ab_fail_at(at, "%.*s is bound twice", AB_TEXT_ARGS(formals[i].name));
        if (ports == &passage->params && port.reg != NO_REG && ab_il_is_float(port.class_of))
            passage->placement.float_registers++;
        AB_PUSH(lowering->arena, ports, port);
    }
    for (uint32_t i = 0; i < count; i++) {
        Port *port = &ports->items[i];
        if (port->stands_for)
            port->reg = spare_register(lowering, passage->convention, ports, port->class_of);
        if (port->stands_for && port->reg == NO_REG)
            refuse(lowering, passage, &formals[i], at);
    }
}

// Any processor's register counts, so that code which was lifted from another is refused.
static bool is_place(const IlFormal *formal) {
    const IlPlace place = ab_il_place_of(formal);
    for (const Architecture *const *architecture = ab_architectures; *architecture; architecture++)
        if ((*architecture)->word_size == WORD &&
            (ab_register_find(*architecture, place.name) != NO_REG ||
             stand_in_for(*architecture, place.name)))
            return true;
    return place.kind != IL_PLACE_GLOBAL;
}

bool ab_has_named_ports(const IlSignature *signature) {
    if (!ab_il_names_places(signature))
        return false;
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (is_place(&signature->params[i]))
            return true;
    for (uint32_t i = 0; i < signature->result_count; i++)
        if (is_place(&signature->results[i]))
            return true;
    return false;
}

void ab_cut_named_ports(Lowering *lowering, Passage *passage, const IlSignature *signature,
                        Location at) {
    const Convention *convention = passage->convention;
    passage->placement = (Placement){.stack_bytes = convention->stack.home,
                                     .stack_align = convention->stack.align,
                                     .returned_pointer = NO_REG,
                                     .count_register = NO_REG};
    cut_formals(lowering, passage, &passage->params, signature->params, signature->param_count, at);
    cut_formals(lowering, passage, &passage->results, signature->results, signature->result_count,
                at);
}
