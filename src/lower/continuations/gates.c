// Gates between C and code that never returns. All such code shares one frame. The way in builds
// it, saves C's registers above it and loads the pinned values from a state record, which has a
// word for each. The way out stores the threaded ones there, and returns from the way in.
//
// Arguments do not pass through the gate. The caller leaves them in memory, and a helper on the far
// side loads them and makes an ordinary tail call.
#include "lower/continuations/continuations.h"

#include "emit/frame.h"
#include "emit/moves.h"

static const IlFormal pointers[] = {{.passing = IL_PASS_L}, {.passing = IL_PASS_L}};

// ---- In the IL ----

const Passage *ab_gate_passage(Lowering *lowering, IlSignature *signature,
                               const Convention *convention, Location at) {
    if (signature->param_count == 0 || signature->params[0].passing != IL_PASS_ENV)
        ab_fail_at(at,
                   "under %s nothing returns: use a tail call or, to enter such code from C, pass "
                   "its state record first, as `env`",
                   convention->name);
    if (signature->result_count > 0 || signature->variadic)
        ab_fail_at(at, "a call that enters code of %s has no results and no `...`",
                   convention->name);
    for (uint32_t i = 1; i < signature->param_count; i++)
        if (signature->params[i].passing >= IL_PASS_ENV)
            ab_fail_at(at, "a call that enters code of %s passes only scalars", convention->name);
    signature->convention = convention;
    const IlSignature gate = {pointers, .param_count = 2, .named_count = 2};
    return ab_passage_of(lowering, lowering->platform, &gate, PASSAGE_CALL, at);
}

static uint32_t add_gate(Lowering *lowering, const Convention *convention, uint32_t helper) {
    const char *name =
        ab_format(lowering->arena, "%s %u", helper ? "enter" : "leave", lowering->gates.count);
    const Gate gate = {convention, ab_il_symbol(lowering->module, ab_text(name)), helper};
    AB_PUSH(lowering->arena, &lowering->gates, gate);
    return gate.symbol;
}

// Word 0 of the block is the target, unless that is a constant, and the arguments follow.
static uint32_t add_far_side(Flattener *flattener, const IlInstr *call) {
    Lowering *lowering = flattener->lowering;
    IlSignature onward = flattener->old->calls.items[call->detail];
    onward.params++;
    onward.named_count = --onward.param_count;
    const IlSignature own = {pointers, NULL, ab_known_convention(lowering, onward.convention),
                             .param_count = 1, .named_count = 1};
    IlBuilder b = ab_add_helper(
        lowering, ab_format(lowering->arena, "entered %u", lowering->gates.count), &own, call->at);
    const IlRef block = b.function->params[0];
    IlRef *values = AB_NEW_ARRAY(lowering->arena, IlRef, onward.param_count);
    for (uint32_t i = 0; i < onward.param_count; i++)
        values[i] = ab_il_value(
            &b, IL_LOAD, ab_il_formal_class(&onward.params[i]),
            ab_il_value(&b, IL_ADD, IL_L, block, ab_il_small((int32_t)(i + 1) * WORD)), IL_NONE);
    const IlRef named = ab_il_uses(flattener->old, call).items[0];
    const IlRef target = ab_il_is_constant(named)
                             ? ab_il_constant(b.function, ab_il_constant_of(flattener->old, named))
                             : ab_il_value(&b, IL_LOAD, IL_L, block, IL_NONE);
    ab_il_call(&b, IL_TAILCALL, &onward, target, values, NULL);
    return b.function->symbol;
}

void ab_flatten_entering(Flattener *flattener, const IlInstr *call) {
    const IlSignature *signature = &flattener->old->calls.items[call->detail];
    const IlRef *uses = ab_il_uses(flattener->old, call).items;
    const IlRef block = ab_flat_slot(flattener, signature->param_count * WORD, WORD);
    if (!ab_il_is_constant(uses[0]))
        ab_flat_store(flattener, IL_STOREL, uses[0], block, 0);
    for (uint32_t i = 1; i < signature->param_count; i++)
        ab_flat_store(flattener, ab_il_store_of(ab_il_formal_class(&signature->params[i])),
                      uses[i + 1], block, i * WORD);
    const uint32_t gate =
        add_gate(flattener->lowering, signature->convention, add_far_side(flattener, call));
    ab_il_call(&flattener->b, IL_CALL, &signature->passage->flat,
               ab_il_address(flattener->b.function, gate, 0), (IlRef[]){uses[1], block}, NULL);
}

void ab_flatten_leaving(Flattener *flattener) {
    Lowering *lowering = flattener->lowering;
    const Convention *known = ab_known_convention(lowering, flattener->passage->convention);
    uint32_t symbol = 0;
    for (uint32_t i = 0; i < lowering->gates.count && !symbol; i++)
        if (lowering->gates.items[i].convention == known && !lowering->gates.items[i].helper)
            symbol = lowering->gates.items[i].symbol;
    symbol = symbol ? symbol : add_gate(lowering, known, 0);
    const Passage *passage =
        ab_passage_of(lowering, known, &(IlSignature){0}, PASSAGE_CALL, (Location){0});
    ab_il_call(&flattener->b, IL_TAILCALL, &passage->flat,
               ab_il_address(flattener->b.function, symbol, 0), NULL, NULL);
}

// ---- In machine code ----

// The two gates may be in different modules, and each lays the frame out alike. `state` receives
// the place of the state record's address.
static Frame shared_frame(const Lowering *lowering, const Convention *convention, Operand *state) {
    const Convention *platform = lowering->platform;
    Frame frame = ab_frame_new(lowering->arena, lowering->target->emitter, platform);
    frame.outgoing = convention->stack.fixed_frame;
    frame.align = convention->stack.align;
    frame.calls = true;
    for (Reg reg = 0; reg < platform->architecture->register_count; reg++)
        if (platform->roles[reg] == ROLE_PRESERVED && convention->roles[reg] != ROLE_RESERVED)
            ab_frame_save(&frame, reg, platform->preserved_bytes[reg]);
    const uint32_t slot = ab_frame_slot(&frame, WORD, WORD);
    ab_frame_finish(&frame);
    *state = ab_frame_at(&frame, slot);
    return frame;
}

static void write_moves(const Lowering *lowering, Sink *sink, const Convention *convention,
                        Transfer *transfer) {
    Scratch scratch = {0};
    for (const Reg *reg = lowering->target->registers[BANK_INTEGER]; *reg != NO_REG; reg++)
        if (convention->roles[*reg] == ROLE_SCRATCH)
            ab_regset_add(&scratch.registers, *reg);
    ab_emit_transfer(sink, transfer, &scratch);
}

static void write_way_in(Lowering *lowering, Sink *sink, const Gate *gate) {
    const Convention *convention = gate->convention;
    const Place *arguments = lowering->platform->arguments.queues[QUEUE_INTEGER].items;
    const Passage *far_side =
        ab_il_symbol_at(lowering->module, gate->helper)->function->signature.passage;
    Operand state;
    const Frame frame = shared_frame(lowering, convention, &state);
    ab_emit_prologue(sink, &frame);
    Transfer transfer = {.arena = lowering->arena};
    ab_transfer_move(&transfer, state, ab_in_place(arguments[0]), WORD);
    ab_transfer_move(&transfer, ab_in_register(far_side->params.items[0].reg),
                     ab_in_place(arguments[1]), WORD);
    for (uint32_t i = 0; i < convention->pinned.count; i++) {
        const Place place = convention->pinned.items[i].place;
        if (place.in_memory && (place.reg != state.reg || place.offset < 0))
            ab_fail("%s pins a value outside the frame that its gate builds", convention->name);
        ab_transfer_move(&transfer, ab_in_place(place), ab_in_memory(arguments[0].reg, i * WORD),
                         WORD);
    }
    write_moves(lowering, sink, convention, &transfer);
    ab_emit_branch(sink, STEP_JUMP, ab_symbol_operand(ab_object_symbol_of(lowering, gate->helper)));
}

static void write_way_out(Lowering *lowering, Sink *sink, const Gate *gate) {
    const Convention *convention = gate->convention;
    Operand state;
    const Frame frame = shared_frame(lowering, convention, &state);
    // It starts inside the frame, so it takes the prologue's unwind rows without its code.
    Sink prologue = ab_sink_new(lowering->arena, sink->emitter);
    ab_emit_prologue(&prologue, &frame);
    for (uint32_t i = 0; i < prologue.unwind.count; i++) {
        prologue.unwind.items[i].offset = sink->count;
        AB_PUSH(sink->arena, &sink->unwind, prologue.unwind.items[i]);
    }
    Transfer transfer = {.arena = lowering->arena};
    for (uint32_t i = 0; i < convention->pinned.count; i++)
        if (convention->pinned.items[i].is_threaded)
            ab_transfer_move(&transfer, ab_displaced(ab_pointed_at(state), i * WORD),
                             ab_in_place(convention->pinned.items[i].place), WORD);
    write_moves(lowering, sink, convention, &transfer);
    ab_emit_epilogue(sink, &frame);
    ab_emit_return(sink, &frame);
}

void ab_write_gates(Lowering *lowering) {
    for (uint32_t i = 0; i < lowering->gates.count; i++) {
        const Gate *gate = &lowering->gates.items[i];
        if (lowering->target->is_freestanding)
            ab_fail("on this processor there is no C from which to enter code of %s",
                    gate->convention->name);
        const uint32_t symbol = ab_object_symbol_of(lowering, gate->symbol);
        Section *section = ab_object_section(lowering->object, SECTION_CODE);
        ab_object_at(lowering->object, symbol)->binding = STB_LOCAL;
        ab_object_begin(lowering->object, symbol, section, STT_FUNC,
                        lowering->target->function_align);
        (gate->helper ? write_way_in : write_way_out)(lowering, &section->sink, gate);
        ab_object_end(lowering->object, symbol);
    }
}
