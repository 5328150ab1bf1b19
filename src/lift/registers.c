// The inverse transform. A local that has a register's name becomes that register again, a binding
// becomes an assignment, and the frame goes back on the stack. What parameter form kept by its
// nature is kept here by copies: a preserved register round the body, any other round a call.
#include "lift/forms.h"

#include "il/dataflow.h"
#include "il/places.h"
#include "il/text.h"

typedef struct Move {
    IlRef to;
    IlRef from;
    IlClass class_of;
} Move;

typedef AB_ARRAY(Move) Moves;

typedef struct Inverter {
    Arena *scratch;
    const Roles *roles;
    IlModule *module;
    const IlFunction *old;
    IlBuilder b;
    IlRef *renamed; // by temporary: itself, or its register
    IlRef stack_pointer;
    Moves restores; // before each exit
    bool *is_live;  // by temporary, while a block is read backward
    Moves *kept;    // by instruction: the registers that must outlive a call
} Inverter;

static bool is_call(const IlInstr *instr) {
    return instr->op == IL_CALL || instr->op == IL_TAILCALL;
}

// ---- Declaring registers ----

// What a callee pops or leaves on the stack is left to the compiler.
static bool is_invertible(const IlSignature *signature) {
    if (!ab_il_names_places(signature))
        return signature->param_count + signature->result_count == 0 && !signature->variadic;
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (ab_il_place_of(&signature->params[i]).kind == IL_PLACE_POPPED)
            return false;
    for (uint32_t i = 0; i < signature->result_count; i++)
        if (ab_il_place_of(&signature->results[i]).kind != IL_PLACE_GLOBAL)
            return false;
    return true;
}

bool ab_can_invert(const IlModule *module) {
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const IlFunction *function = module->functions.items[i];
        if (!is_invertible(&function->signature) || function->checks_heap)
            return false;
        for (uint32_t j = 0; j < function->calls.count; j++)
            if (!is_invertible(&function->calls.items[j]))
                return false;
    }
    return true;
}

static void declare_formals(IlModule *module, const IlFormal *formals, uint32_t count,
                            uint32_t at) {
    for (uint32_t i = 0; i < count; i++) {
        const IlPlace place = ab_il_place_of(&formals[i]);
        const IlClass class_of = ab_il_formal_class(&formals[i]);
        if (place.kind != IL_PLACE_GLOBAL)
            continue;
        const uint32_t variable = ab_il_index(ab_il_global(module, place.name, class_of));
        if (module->globals.items[variable].class_of != class_of)
            ab_fail_at(ab_il_location(module, at), "%%%.*s would be a register of two classes",
                       AB_TEXT_ARGS(place.name));
    }
}

static void declare_signature(IlModule *module, const IlSignature *signature, uint32_t at) {
    declare_formals(module, signature->params, signature->param_count, at);
    declare_formals(module, signature->results, signature->result_count, at);
}

static void declare_registers(IlModule *module, const IlFunction *function) {
    declare_signature(module, &function->signature, function->at);
    for (uint32_t i = 0; i < function->calls.count; i++)
        declare_signature(module, &function->calls.items[i], function->at);
    for (uint32_t i = 1; i < function->temps.count; i++) {
        const IlTemp *temp = &function->temps.items[i];
        const Text name = {temp->name, temp->name_length};
        const Text whole = {name.start, name.length > 2 && name.start[name.length - 2] == '.'
                                            ? name.length - 2
                                            : name.length};
        const Architecture *architecture = module->convention->architecture;
        const Reg reg = name.length ? ab_register_find(architecture, whole) : NO_REG;
        if (reg != NO_REG && temp->class_of == IL_L &&
            ab_text_is(whole, architecture->registers[reg].name))
            ab_il_global(module, name, IL_L);
    }
}

// ---- Moves ----

static IlRef register_of(const Inverter *v, const IlFormal *formal) {
    return ab_il_global(v->module, ab_il_place_of(formal).name, ab_il_formal_class(formal));
}

static IlRef renamed(const Inverter *v, IlRef ref) {
    return ab_il_is_temp(ref) && ab_il_index(ref) < v->old->temps.count
               ? v->renamed[ab_il_index(ref)]
               : ref;
}

static void add_move(const Inverter *v, Moves *moves, IlRef to, IlRef from, IlClass class_of) {
    if (to != from && to != IL_NONE)
        AB_PUSH(v->scratch, moves, (Move){to, from, class_of});
}

// All at once: what is read from a register goes through a temporary.
static void make_moves(Inverter *v, Moves moves) {
    for (uint32_t i = 0; i < moves.count && moves.count > 1; i++)
        if (ab_il_is_global(moves.items[i].from) && ab_il_is_global(moves.items[i].to))
            moves.items[i].from =
                ab_il_value(&v->b, IL_COPY, moves.items[i].class_of, moves.items[i].from, IL_NONE);
    for (int to_registers = 0; to_registers <= 1; to_registers++)
        for (uint32_t i = 0; i < moves.count; i++)
            if (ab_il_is_global(moves.items[i].to) == to_registers)
                ab_il_assign(&v->b, moves.items[i].to, IL_COPY, moves.items[i].class_of,
                             moves.items[i].from, IL_NONE);
}

// Copies a register, and notes the way back.
static void keep(Inverter *v, Moves *restores, IlRef global, const char *prefix) {
    const IlGlobal *kept = &v->module->globals.items[ab_il_index(global)];
    const Text name = prefix
                          ? ab_text(ab_format(v->module->arena, "%s.%s", prefix, kept->name.start))
                          : (Text){0};
    const IlRef copy = ab_il_named_temp(v->b.function, kept->class_of, name);
    ab_il_assign(&v->b, copy, IL_COPY, kept->class_of, global, IL_NONE);
    add_move(v, restores, global, copy, kept->class_of);
}

static IlRef stack_address(Inverter *v, int64_t offset) {
    return offset ? ab_il_value(&v->b, IL_ADD, IL_L, v->stack_pointer,
                                ab_il_number(v->b.function, offset))
                  : v->stack_pointer;
}

static void move_stack_pointer(Inverter *v, int64_t by) {
    if (by)
        ab_il_assign(&v->b, v->stack_pointer, IL_ADD, IL_L, v->stack_pointer,
                     ab_il_number(v->b.function, by));
}

// ---- Calls ----

static bool binds(const Inverter *v, const IlFormal *formals, uint32_t count, IlRef global) {
    for (uint32_t i = 0; i < count; i++)
        if (ab_il_place_of(&formals[i]).kind == IL_PLACE_GLOBAL &&
            register_of(v, &formals[i]) == global)
            return true;
    return false;
}

static bool survives(const Inverter *v, const IlInstr *call, IlRef global) {
    const IlFunction *callee = ab_il_callee(v->old, call);
    const IlSignature *signature = &v->old->calls.items[call->detail];
    const IlSignature *formal = callee ? &callee->signature : signature;
    const uint32_t variable = ab_il_index(global);
    return global == v->stack_pointer ||
           (ab_variables_have(&v->roles->saved, variable) && variable != v->roles->link &&
            !binds(v, signature->params, signature->param_count, global) &&
            !binds(v, formal->results, formal->result_count, global));
}

static void set_live(const Inverter *v, IlRefs refs, bool is_live) {
    for (uint32_t i = 0; i < refs.count; i++)
        if (ab_il_is_temp(refs.items[i]))
            v->is_live[ab_il_index(refs.items[i])] = is_live;
}

// `locals` are the temporaries that become registers.
static void find_kept(Inverter *v, uint32_t block, const Nodes *live_in, Nodes locals) {
    const IlFunction *old = v->old;
    for (uint32_t i = 0; i < locals.count; i++)
        v->is_live[locals.items[i]] = false;
    for (uint32_t i = 0; i < old->blocks.items[block].successor_count; i++) {
        const uint32_t next = ab_il_successors(old, block)[i];
        for (uint32_t j = 0; j < live_in[next].count; j++)
            v->is_live[live_in[next].items[j]] = true;
        for (const IlInstr *phi = ab_il_first(old, next); phi->op == IL_PHI; phi++)
            set_live(v, ab_il_uses(old, phi), true);
    }
    for (uint32_t i = old->blocks.items[block].count; i-- > 0;) {
        const IlInstr *instr = ab_il_first(old, block) + i;
        set_live(v, ab_il_results(old, instr), false);
        for (uint32_t j = 0; j < locals.count && instr->op == IL_CALL; j++)
            if (v->is_live[locals.items[j]] && !survives(v, instr, v->renamed[locals.items[j]]))
                AB_PUSH(v->scratch, &v->kept[instr - old->instrs.items],
                        (Move){.to = v->renamed[locals.items[j]]});
        set_live(v, ab_il_uses(old, instr), true);
    }
}

// Whether each argument on the stack is the function's own input of the same name.
static bool passes_own_stack(const Inverter *v, const IlSignature *signature,
                             const IlRef *arguments) {
    const IlSignature *own = &v->old->signature;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        bool is_own = ab_il_place_of(&signature->params[i]).kind == IL_PLACE_GLOBAL;
        for (uint32_t j = 0; j < own->param_count && !is_own; j++)
            is_own = arguments[i] == v->old->params[j] &&
                     ab_text_equal(own->params[j].name, signature->params[i].name);
        if (!is_own)
            return false;
    }
    return true;
}

// Puts the stack arguments in new room, unless they are at the stack pointer already. Returns its
// size.
static int64_t push_arguments(Inverter *v, const IlSignature *signature, const IlRef *arguments) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const IlPlace place = ab_il_place_of(&signature->params[i]);
        const Type *type =
            ab_il_formal_type(v->module, &v->module->convention->model, &signature->params[i]);
        if (place.kind == IL_PLACE_STACK_WORD ||
            (place.kind == IL_PLACE_STACK && renamed(v, arguments[i]) != v->stack_pointer))
            bytes = AB_MAX(bytes, (uint32_t)place.offset + type->size);
    }
    const int64_t room = ab_align_up(bytes, v->module->convention->stack.align);
    for (uint32_t i = 0; i < signature->param_count && room; i++) {
        const IlFormal *formal = &signature->params[i];
        const IlPlace place = ab_il_place_of(formal);
        if (place.kind == IL_PLACE_GLOBAL)
            continue;
        const IlRef value = renamed(v, arguments[i]),
                    address = stack_address(v, place.offset - room);
        if (place.kind == IL_PLACE_STACK_WORD)
            ab_il_effect(&v->b, ab_il_store_of(ab_il_formal_class(formal)), value, address);
        else
            ab_il_effect(&v->b, IL_BLIT, value, address)->args[2] = ab_il_number(
                v->b.function, v->module->aggregates.items[formal->aggregate].type->size);
    }
    return room;
}

static void invert_call(Inverter *v, const IlInstr *call) {
    const IlSignature *signature = &v->old->calls.items[call->detail];
    const IlRef *uses = ab_il_uses(v->old, call).items;
    const IlRefs results = ab_il_results(v->old, call);
    const Moves *kept = &v->kept[call - v->old->instrs.items];
    Moves before = {0}, after = {0};
    for (uint32_t i = 0; i < kept->count; i++)
        keep(v, &after, kept->items[i].to, NULL);
    const bool is_in_place = call->op == IL_TAILCALL && passes_own_stack(v, signature, uses + 1);
    const int64_t room = is_in_place ? 0 : push_arguments(v, signature, uses + 1);
    if (room && call->op == IL_TAILCALL)
        ab_fail_at(ab_il_location(v->module, call->at),
                   "a tail call with new arguments on the stack has no inverse; make it a call");
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (ab_il_place_of(&signature->params[i]).kind == IL_PLACE_GLOBAL)
            add_move(v, &before, register_of(v, &signature->params[i]), renamed(v, uses[i + 1]),
                     ab_il_formal_class(&signature->params[i]));
    for (uint32_t i = 0; i < v->restores.count && call->op == IL_TAILCALL; i++)
        if (!binds(v, signature->params, signature->param_count, v->restores.items[i].to))
            AB_PUSH(v->scratch, &before, v->restores.items[i]);
    IlRef target = renamed(v, uses[0]);
    if (ab_il_is_global(target) && before.count)
        target = ab_il_value(&v->b, IL_COPY, IL_L, target, IL_NONE);
    make_moves(v, before);
    move_stack_pointer(v, -room);
    ab_il_call(&v->b, call->op, &(IlSignature){.convention = signature->convention}, target, NULL,
               NULL);
    move_stack_pointer(v, room);
    for (uint32_t i = 0; i < results.count; i++)
        add_move(v, &after, renamed(v, results.items[i]), register_of(v, &signature->results[i]),
                 ab_il_formal_class(&signature->results[i]));
    make_moves(v, after);
}

static void invert_return(Inverter *v, const IlInstr *instr) {
    const IlSignature *signature = &v->old->signature;
    Moves moves = {0};
    for (uint32_t i = 0; i < instr->count; i++)
        add_move(v, &moves, register_of(v, &signature->results[i]),
                 renamed(v, ab_il_uses(v->old, instr).items[i]),
                 ab_il_formal_class(&signature->results[i]));
    for (uint32_t i = 0; i < v->restores.count; i++)
        AB_PUSH(v->scratch, &moves, v->restores.items[i]);
    make_moves(v, moves);
    ab_il_return(&v->b, NULL, 0);
}

// ---- Entry ----

// The `alloc`, `grow` or `adjoin` whose top the next instruction names, or NULL.
static const IlInstr *find_frame(const IlFunction *function) {
    IL_EACH_INSTR (instr, function, 0) {
        if ((instr->op != IL_ALLOC && instr->op != IL_GROW && instr->op != IL_ADJOIN) ||
            instr[1].op != IL_ADD || instr[1].args[0] != instr->to)
            continue;
        const IlTemp *top = &function->temps.items[ab_il_index(instr[1].to)];
        if (ab_text_is((Text){top->name ? top->name : "", top->name_length}, FRAME_TOP_NAME) &&
            ab_il_is_number(function, instr[1].args[1]))
            return instr;
    }
    return NULL;
}

// An input that is only copied to its own register, before anything else is done, needs no copy.
static void share_inputs(Inverter *v) {
    const IlFunction *old = v->old;
    uint32_t *use_counts = AB_NEW_ARRAY(v->scratch, uint32_t, old->temps.count);
    for (uint32_t block = 0; block < old->blocks.count; block++)
        IL_EACH_INSTR (instr, old, block) {
            const IlRefs uses = ab_il_uses(old, instr);
            for (uint32_t i = 0; i < uses.count; i++)
                if (ab_il_is_temp(uses.items[i]))
                    use_counts[ab_il_index(uses.items[i])]++;
        }
    VariableSet assigned = {0};
    for (const IlInstr *instr = ab_il_first(old, 0); !ab_il_is(instr->op, IL_LISTED | IL_ENDS);
         instr++) {
        const IlRef to = renamed(v, instr->to);
        if (!ab_il_is_global(to) || ab_variables_have(&assigned, ab_il_index(to)))
            continue;
        ab_variables_add(&assigned, ab_il_index(to));
        for (uint32_t i = 0; i < old->signature.param_count && instr->op == IL_COPY; i++)
            if (instr->args[0] == old->params[i] && use_counts[ab_il_index(old->params[i])] == 1 &&
                binds(v, &old->signature.params[i], 1, to))
                v->renamed[ab_il_index(old->params[i])] = to;
    }
}

static void receive_inputs(Inverter *v) {
    for (uint32_t i = 0; i < v->old->signature.param_count; i++) {
        const IlFormal *formal = &v->old->signature.params[i];
        const IlPlace place = ab_il_place_of(formal);
        const IlRef to = renamed(v, v->old->params[i]);
        if (ab_il_is_global(to))
            continue;
        ab_il_assign(&v->b, to, place.kind == IL_PLACE_STACK_WORD ? IL_LOAD : IL_COPY,
                     ab_il_formal_class(formal),
                     place.kind == IL_PLACE_GLOBAL
                         ? register_of(v, formal)
                         : stack_address(v, place.offset - v->roles->entry_offset),
                     IL_NONE);
    }
}

static void invert_entry(Inverter *v, Nodes locals, bool has_frame) {
    const IlSignature *signature = &v->old->signature;
    VariableSet assigned = {0};
    bool makes_calls = false;
    for (uint32_t i = 0; i < locals.count; i++)
        ab_variables_add(&assigned, ab_il_index(v->renamed[locals.items[i]]));
    for (uint32_t block = 0; block < v->old->blocks.count; block++)
        IL_EACH_INSTR (instr, v->old, block) {
            makes_calls |= instr->op == IL_CALL;
            const IlSignature *call = is_call(instr) ? &v->old->calls.items[instr->detail] : NULL;
            EACH_VARIABLE (variable, &v->roles->saved)
                if (call && !survives(v, instr, ab_il_global_ref(variable)))
                    ab_variables_add(&assigned, variable);
        }
    receive_inputs(v);
    EACH_VARIABLE (variable, &assigned)
        if (ab_variables_have(&v->roles->saved, variable) &&
            !binds(v, signature->results, signature->result_count, ab_il_global_ref(variable)))
            keep(v, &v->restores, ab_il_global_ref(variable), "saved");
    const bool must_align = makes_calls && !has_frame && v->roles->entry_offset;
    if (must_align || ab_variables_have(&assigned, v->roles->stack_pointer))
        keep(v, &v->restores, v->stack_pointer, "saved");
    if (must_align)
        move_stack_pointer(v, v->roles->entry_offset);
}

// ---- Functions ----

static void invert_plain(Inverter *v, const IlInstr *old) {
    IlInstr instr = *old;
    const IlRefs uses = ab_il_uses(v->b.function, &instr),
                 results = ab_il_results(v->b.function, &instr);
    for (uint32_t i = 0; i < uses.count; i++)
        uses.items[i] = renamed(v, uses.items[i]);
    for (uint32_t i = 0; i < results.count; i++)
        results.items[i] = renamed(v, results.items[i]);
    if (instr.op != IL_COPY || instr.args[0] != instr.to)
        ab_il_append(&v->b, instr);
}

// The stack pointer is the real one only where the frame is the real one.
static Nodes rename_locals(Inverter *v, bool has_frame) {
    const IlFunction *old = v->old;
    IndexList locals = {0};
    for (uint32_t i = 0; i < old->temps.count; i++) {
        const IlTemp *temp = &old->temps.items[i];
        const TableEntry *global =
            temp->name_length
                ? ab_table_find(&v->module->global_table, (Text){temp->name, temp->name_length})
                : NULL;
        v->renamed[i] = ab_il_temp_ref(i);
        if (global && v->module->globals.items[global->index].class_of == temp->class_of &&
            i > old->signature.param_count &&
            (has_frame || global->index != v->roles->stack_pointer)) {
            v->renamed[i] = ab_il_global_ref(global->index);
            AB_PUSH(v->scratch, &locals, i);
        }
    }
    return (Nodes){locals.items, locals.count};
}

static void invert_body(Inverter *v) {
    const IlFunction *old = v->old;
    const IlInstr *frame = find_frame(old);
    const Nodes locals = rename_locals(v, frame != NULL);
    const Cfg cfg = ab_cfg_of_function(v->scratch, old);
    const Nodes *live_in = ab_il_live_in(v->scratch, old, &cfg);
    share_inputs(v);
    for (uint32_t block = 0; block < old->blocks.count; block++) {
        find_kept(v, block, live_in, locals);
        ab_il_start(&v->b, block);
        if (block == 0)
            invert_entry(v, locals, frame != NULL);
        IL_EACH_INSTR (instr, old, block) {
            v->b.origin = instr->origin;
            v->b.at = instr->at;
            if (frame && instr == frame)
                ab_il_assign(&v->b, instr->to, IL_SUB, IL_L, v->stack_pointer,
                             ab_il_number(v->b.function, ab_il_bits(old, frame[1].args[1]) +
                                                             v->roles->entry_offset));
            else if (is_call(instr))
                invert_call(v, instr);
            else if (instr->op == IL_RET)
                invert_return(v, instr);
            else if (!frame || instr->op != IL_GROW) // the real stack needs no help to grow
                invert_plain(v, instr);
        }
    }
}

static IlFunction *invert(Arena *scratch, const Roles *roles, IlModule *module,
                          const IlFunction *old) {
    IlFunction *function = ab_il_function_copy(module->arena, old);
    function->signature = (IlSignature){.convention = old->signature.convention};
    function->instrs.count = function->calls.count = 0;
    Inverter v = {scratch,
                  roles,
                  module,
                  old,
                  {function, .at = old->at},
                  .renamed = AB_NEW_ARRAY(scratch, IlRef, old->temps.count),
                  .stack_pointer = ab_il_global_ref(roles->stack_pointer),
                  .is_live = AB_NEW_ARRAY(scratch, bool, old->temps.count),
                  .kept = AB_NEW_ARRAY(scratch, Moves, old->instrs.count)};
    if (old->blocks.count)
        invert_body(&v);
    return function;
}

void ab_put_in_register_form(IlModule *module) {
    const Architecture *architecture = module->convention->architecture;
    const uint32_t count = module->functions.count;
    ab_il_global(module, ab_text(architecture->registers[architecture->stack_pointer].name), IL_L);
    for (uint32_t i = 0; i < count; i++)
        declare_registers(module, module->functions.items[i]);
    ab_declare_carriers(module, module->convention, false);
    const Roles *roles = ab_roles_new(module->arena, module, module->convention, false);
    Arena *scratch = ab_temporary_arena();
    // A call looks at its callee's formals, so no symbol changes until all are done.
    for (uint32_t i = 0; i < count; i++) {
        ab_arena_reset(scratch);
        module->functions.items[i] = invert(scratch, roles, module, module->functions.items[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        ab_il_symbol_at(module, module->functions.items[i]->symbol)->function =
            module->functions.items[i];
    ab_il_verify(module);
}
