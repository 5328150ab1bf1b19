// Rewrites a procedure in parameter form: each register becomes a local, the frame becomes memory
// of its own, and calls and returns bind what crosses them.
#include "lift/forms.h"

#include "il/dataflow.h"
#include "il/text.h"

enum { FRAME_ALIGN = 16 };

typedef struct Rewriter {
    Body *body;
    const Roles *roles;
    FormalNames *names;
    const IlFunction *old;
    IlBuilder b;
    Interface own;
    Formals formals;
    Residue residue;
    IlRef locals[MAX_VARIABLES];
    uint32_t *crossing_of; // by instruction
    IlRef top;             // of the frame
    IlRef floor;           // its bottom, if it grows
    int32_t below;         // the frame's bytes under its top...
    int32_t above;         // ...and over it
} Rewriter;

static IlRef local_of(Rewriter *r, uint32_t variable) {
    const IlGlobal *global = ab_global_of(r->roles, variable);
    if (r->locals[variable] == IL_NONE)
        r->locals[variable] = ab_il_named_temp(r->b.function, global->class_of, global->name);
    return r->locals[variable];
}

static IlRef localised(Rewriter *r, IlRef ref) {
    return ab_il_is_global(ref) ? local_of(r, ab_il_index(ref)) : ref;
}

static IlRef offset_from(Rewriter *r, IlRef base, int64_t offset) {
    return offset ? ab_il_value(&r->b, IL_ADD, IL_L, base, ab_il_number(r->b.function, offset))
                  : base;
}

static IlRef *locals_of(Rewriter *r, const VariableList *variables, uint32_t room) {
    IlRef *refs = AB_NEW_ARRAY(r->body->arena, IlRef, room);
    for (uint32_t i = 0; i < variables->count; i++)
        refs[i] = local_of(r, variables->items[i]);
    return refs;
}

// ---- The frame ----

static void measure_frame(Rewriter *r) {
    const Values *values = r->body->values;
    const Stack *stack = &r->roles->convention->stack;
    const uint32_t red_zone = values->loses_addresses ? stack->red_zone : 0;
    const uint32_t taken =
        AB_MAX(r->own.stack_bytes, r->body->analysis->summaries[r->body->procedure].stack.bytes);
    r->below = (int32_t)ab_align_up((uint32_t)-values->lowest + red_zone, FRAME_ALIGN);
    r->above = AB_MAX(r->body->frame.top, (int32_t)AB_MAX(taken, stack->home));
    for (uint32_t i = 0; i < values->crossings.count; i++) {
        const Interface *call = &r->residue.calls[i];
        const int32_t words = call->stack_words ? 64 - __builtin_clzll(call->stack_words) : 0;
        const int32_t passed =
            AB_MAX(words * WORD_BYTES, (int32_t)AB_MAX(call->stack_bytes, call->pops));
        const Value *pointer =
            ab_value(values, ab_value_in(values, values->crossings.items[i].before,
                                         r->roles->stack_pointer));
        if (passed && !call->is_in_place)
            r->above = AB_MAX(r->above, pointer->offset + passed + WORD_BYTES);
    }
}

// To the frame's top, where the code expects them.
static void copy_stack_inputs(Rewriter *r) {
    IlBuilder *b = &r->b;
    const IlRef *input = b->function->params + r->formals.variables[INPUT].count;
    for (uint32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (r->own.stack_words >> word & 1)
            ab_il_effect(b, IL_STOREL, *input++, offset_from(r, r->top, word * WORD_BYTES));
    if (r->own.stack_bytes)
        ab_il_effect(b, IL_BLIT, *input, r->top)->args[2] =
            ab_il_number(b->function, r->own.stack_bytes);
}

static void make_frame(Rewriter *r) {
    IlBuilder *b = &r->b;
    IlFunction *function = b->function;
    const IlRef frame = ab_il_named_temp(function, IL_L, ab_text("frame"));
    const IlRef top = r->top = ab_il_named_temp(function, IL_L, ab_text(FRAME_TOP_NAME));
    const uint32_t size = ab_align_up((uint32_t)(r->below + r->above), FRAME_ALIGN);
    if (r->residue.adjoins)
        ab_il_assign(b, frame, IL_ADJOIN, IL_L, ab_il_number(function, r->below), IL_NONE);
    else if (r->residue.grows_stack)
        ab_il_assign(b, frame, IL_GROW, IL_L, ab_il_number(function, size), IL_NONE);
    else
        ab_il_assign(b, frame, IL_ALLOC, IL_L, ab_il_number(function, size),
                     ab_il_small(FRAME_ALIGN));
    ab_il_assign(b, top, IL_ADD, IL_L, frame, ab_il_number(function, r->below));
    if (r->residue.grows_stack) {
        r->floor = ab_il_named_temp(function, IL_L, ab_text("floor"));
        ab_il_assign(b, r->floor, IL_COPY, IL_L, frame, IL_NONE);
    }
    if (!r->residue.adjoins)
        copy_stack_inputs(r);
    ab_il_assign(b, local_of(r, r->roles->stack_pointer), IL_ADD, IL_L, top,
                 ab_il_small(r->roles->entry_offset));
}

// The frame grows downward as the stack did, since code may reach one array from the end of
// another. It keeps the room below the stack pointer that it had at first, for pushes and the red
// zone.
static void grow_frame(Rewriter *r) {
    IlBuilder *b = &r->b;
    const IlRef wanted = offset_from(r, local_of(r, r->roles->stack_pointer), -r->below);
    const IlRef is_short = ab_il_test(b, IL_CULT, IL_L, wanted, r->floor);
    const IlRef lack = ab_il_value(b, IL_SUB, IL_L, r->floor, wanted);
    const IlRef size = ab_il_value3(b, IL_SELECT, IL_L, is_short, lack, ab_il_small(0));
    ab_il_assign(b, r->floor, IL_GROW, IL_L, size, IL_NONE);
}

// ---- Marks ----

// In a file of several conventions, a mark says what the compiler would not assume: it gives the
// module's to a function, unless C may call that through a pointer...
static const Convention *mark_of_definition(const Body *body) {
    const Subject *subject = body->analysis->subject;
    if (!subject->program || subject->other_roles.count == 0)
        return NULL;
    const bool is_assumed =
        body->roles == subject->roles && !subject->procedures[body->procedure].is_address_taken;
    return is_assumed ? NULL : body->roles->convention;
}

// ...and C's to a callee that it cannot see.
static const Convention *mark_of_call(const Body *body, const Site *site) {
    const Subject *subject = body->analysis->subject;
    return subject->other_roles.count == 0 || site->summary ||
                   ab_is_platforms(site->roles->convention)
               ? NULL
               : site->roles->convention;
}

// ---- Calls and returns ----

static void rewrite_return(Rewriter *r) {
    const VariableList *outputs = &r->formals.variables[OUTPUT];
    const uint32_t count = r->formals.signature.result_count;
    IlRef *values = locals_of(r, outputs, count), *next = values + outputs->count;
    for (uint32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (r->own.result_words >> word & 1)
            *next++ = ab_il_value(&r->b, IL_LOAD, IL_L, offset_from(r, r->top, word * WORD_BYTES),
                                  IL_NONE);
    ab_il_return(&r->b, values, count);
}

static bool is_conventional(const Roles *roles, const Interface *interface) {
    const char *thread_pointer = roles->convention->architecture->thread_pointer;
    for (Direction direction = INPUT; direction <= OUTPUT; direction++)
        EACH_VARIABLE (variable, &interface->variables[direction])
            if (!ab_variables_have(&roles->passed, variable) &&
                !(thread_pointer &&
                  ab_text_is(ab_global_of(roles, variable)->name, thread_pointer)))
                return false;
    return true;
}

// A jump can stay one if the callee leaves each output where the procedure's caller looks for it.
static bool stays_a_jump(const Rewriter *r, const Site *site, const Interface *call) {
    return site->roles == r->roles &&
           (call->is_in_place || !(call->stack_words || call->stack_bytes || call->pops)) &&
           !r->own.pops && !r->own.result_words && is_conventional(r->roles, call) &&
           is_conventional(r->roles, &r->own) &&
           memcmp(&call->variables[OUTPUT], &r->own.variables[OUTPUT], sizeof(VariableSet)) == 0;
}

static IlRef stack_word(Rewriter *r, const IlInstr *call, int32_t word) {
    const int32_t start = call->op == IL_TAILCALL ? -r->roles->entry_offset : 0;
    return offset_from(r, local_of(r, r->roles->stack_pointer), start + word * WORD_BYTES);
}

static IlRef *arguments_of(Rewriter *r, const IlInstr *instr, const Interface *call,
                           const Formals *formals) {
    IlRef *arguments = locals_of(r, &formals->variables[INPUT], formals->signature.param_count);
    uint32_t next = formals->variables[INPUT].count;
    const IlRef *own = r->b.function->params + r->formals.variables[INPUT].count;
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++) {
        if (call->stack_words >> word & 1)
            arguments[next++] =
                call->is_in_place
                    ? *own
                    : ab_il_value(&r->b, IL_LOAD, IL_L, stack_word(r, instr, word), IL_NONE);
        own += r->own.stack_words >> word & 1;
    }
    while (next < formals->signature.param_count)
        arguments[next++] = call->is_in_place ? *own : stack_word(r, instr, 0);
    return arguments;
}

static void rewrite_call(Rewriter *r, const IlInstr *instr, uint32_t crossing) {
    const Site *site = &r->body->sites[crossing];
    const Interface *call = &r->residue.calls[crossing];
    const Formals formals = ab_formals_of(r->b.function->arena, r->names, site->roles, call);
    IlSignature signature = formals.signature;
    const Convention *mark = r->old->calls.items[instr->detail].convention;
    signature.convention = mark ? mark : mark_of_call(r->body, site);
    const IlRef *arguments = arguments_of(r, instr, call, &formals);
    const IlRef target = localised(r, ab_il_uses(r->old, instr).items[0]);
    if (instr->op == IL_TAILCALL && stays_a_jump(r, site, call)) {
        signature.result_count = 0;
        ab_il_call(&r->b, IL_TAILCALL, &signature, target, arguments, NULL);
        return;
    }
    IlRef *results = locals_of(r, &formals.variables[OUTPUT], signature.result_count);
    uint32_t next = formals.variables[OUTPUT].count;
    for (uint32_t i = next; i < signature.result_count; i++)
        results[i] = ab_il_temp(r->b.function, IL_L);
    ab_il_call(&r->b, IL_CALL, &signature, target, arguments, results);
    for (int32_t word = 0; word < MAX_STACK_WORDS; word++)
        if (call->result_words >> word & 1)
            ab_il_effect(&r->b, IL_STOREL, results[next++], stack_word(r, instr, word));
    if (instr->op == IL_TAILCALL)
        rewrite_return(r);
}

// ---- Other instructions ----

static void rewrite_plain(Rewriter *r, const IlInstr *old) {
    IlInstr instr = *old;
    const IlRefs uses = ab_il_uses(r->b.function, &instr),
                 results = ab_il_results(r->b.function, &instr);
    for (uint32_t i = 0; i < uses.count; i++)
        uses.items[i] = localised(r, uses.items[i]);
    for (uint32_t i = 0; i < results.count; i++)
        results.items[i] = localised(r, results.items[i]);
    ab_il_append(&r->b, instr);
}

static void rewrite_block(Rewriter *r, uint32_t block) {
    if (!ab_cfg_reaches(&r->body->values->cfg, block)) {
        ab_il_effect(&r->b, IL_HLT, IL_NONE, IL_NONE);
        ab_il_set_successors(&r->b, NULL, 0);
        return;
    }
    IL_EACH_INSTR (instr, r->old, block) {
        const size_t at = (size_t)(instr - r->old->instrs.items);
        r->b.origin = instr->origin;
        r->b.at = instr->at;
        if (instr->op == IL_RET)
            rewrite_return(r);
        else if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
            rewrite_call(r, instr, r->crossing_of[at]);
        else if (r->residue.is_kept[at] || ab_il_is(instr->op, IL_ENDS))
            rewrite_plain(r, instr);
        if (r->residue.grows_stack && r->residue.grows_stack[at])
            grow_frame(r);
    }
}

static void rewrite_entry(Rewriter *r) {
    const VariableList *inputs = &r->formals.variables[INPUT];
    if (r->residue.has_frame)
        make_frame(r);
    for (uint32_t i = 0; i < inputs->count; i++)
        ab_il_assign(&r->b, local_of(r, inputs->items[i]), IL_COPY,
                     ab_global_of(r->roles, inputs->items[i])->class_of, r->b.function->params[i],
                     IL_NONE);
    if (r->residue.obstacle)
        ab_il_opaque(&r->b, ab_text(r->residue.obstacle), 0, (IlRefs){0}, (IlRefs){0});
}

// A local may be read, to no effect, where nothing was put in it.
static void define_the_rest(Rewriter *r) {
    IlFunction *function = r->b.function;
    const Cfg cfg = ab_cfg_of_function(r->body->arena, function);
    const Nodes live = ab_il_live_in(r->body->arena, function, &cfg)[0];
    const IlBlock entry = function->blocks.items[0];
    const uint32_t first_input = r->old->temps.count;
    r->b = (IlBuilder){.function = function, .at = function->at};
    ab_il_start(&r->b, 0);
    for (uint32_t i = 0; i < live.count; i++)
        if (live.items[i] - first_input >= function->signature.param_count)
            ab_il_assign(&r->b, ab_il_temp_ref(live.items[i]), IL_UNDEFINED,
                         function->temps.items[live.items[i]].class_of, IL_NONE, IL_NONE);
    for (uint32_t i = entry.first; i < entry.first + entry.count; i++) {
        const IlInstr instr = function->instrs.items[i];
        *ab_il_append(&r->b, instr) = instr;
    }
}

// A temporary gives up its name if that is one which the new form needs.
static void free_names(IlFunction *function) {
    for (uint32_t i = 1; i < function->temps.count; i++) {
        IlTemp *temp = &function->temps.items[i];
        const Text name = {temp->name, temp->name_length};
        if (name.length >= 3 && (ab_text_is((Text){name.start + name.length - 3, 3}, "_in") ||
                                 ab_text_is(name, FRAME_TOP_NAME) || ab_text_is(name, "frame") ||
                                 ab_text_is(name, "floor")))
            temp->name_length = 0;
    }
}

static IlFunction *rewrite(Arena *arena, Body *body, FormalNames *names) {
    const IlFunction *old = body->function;
    Rewriter r = {body,
                  body->roles,
                  names,
                  old,
                  .b = {ab_il_function_copy(arena, old), .at = old->at},
                  .own = ab_whole_interface_of(body->analysis, body->procedure),
                  .crossing_of = ab_node_array(body->arena, old->instrs.count)};
    r.residue = ab_residue_of(body, &r.own);
    r.formals = ab_formals_of(arena, names, r.roles, &r.own);
    r.formals.signature.convention =
        old->signature.convention ? old->signature.convention : mark_of_definition(body);
    for (uint32_t i = 0; i < body->values->crossings.count; i++)
        r.crossing_of[body->values->crossings.items[i].instr - old->instrs.items] = i;
    measure_frame(&r);

    IlFunction *function = r.b.function;
    function->instrs.count = function->calls.count = 0;
    free_names(function);
    ab_il_set_signature(function, &r.formals.signature);
    for (uint32_t block = 0; block < old->blocks.count; block++) {
        ab_il_start(&r.b, block);
        if (block == 0)
            rewrite_entry(&r);
        rewrite_block(&r, block);
    }
    define_the_rest(&r);
    return function;
}

IlFunction *ab_parameter_function(Arena *arena, const Analysis *analysis, FormalNames *names,
                                  uint32_t procedure) {
    return rewrite(arena, ab_body_of(arena, analysis, procedure), names);
}

void ab_put_in_parameter_form(const Analysis *analysis) {
    const Subject *subject = analysis->subject;
    IlModule *module = subject->module;
    FormalNames *names = ab_formal_names_new(subject);
    Arena *scratch = ab_temporary_arena();
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const uint32_t symbol = module->functions.items[i]->symbol;
        if (!subject->procedures[symbol].has_code)
            continue;
        ab_arena_reset(scratch);
        module->functions.items[i] = ab_il_symbol_at(module, symbol)->function =
            rewrite(module->arena, ab_body_of(scratch, analysis, symbol), names);
    }
    module->globals.count = 0;
    module->global_table = (Table){0};
    ab_il_verify(module);
}

void ab_ensure_parameter_form(IlModule *module) {
    if (module->globals.count == 0)
        return;
    ab_put_in_parameter_form(
        ab_analyse(ab_subject_of_module(module->arena, module, NULL, true), AIM_BEHAVIOUR, NULL));
}
