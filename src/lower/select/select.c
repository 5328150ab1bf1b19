// Selects a function's instructions, and turns its phis into copies on the edges.
#include "lower/select/selector.h"

#include "lower/adjoin.h"

// Larger copies are left to the target, if it has a way of its own.
enum { MAX_UNROLLED_COPY = 64 };

// Five for an instruction, and two that the frame may take.
enum { ROOMY_REGISTERS = 7 };

// ---- Adding instructions ----

// An instruction of the processor may need a register that the convention keeps for something else.
// Adds it between copies of those among its inputs from `first` on.
static Instr *add_around_kept(Selector *selector, const Instr *instr, uint32_t first) {
    MachineFunction *function = selector->function;
    for (uint32_t i = instr->output_count + first; i < instr->count; i++) {
        const Reg reg = instr->operands[i].fixed;
        if (reg == NO_REG || !ab_is_kept(function, reg))
            continue;
        const Value copy = ab_new_variable(function, IL_L);
        ab_add_copy(selector, copy, ab_register_value(reg, IL_L));
        const ptrdiff_t at =
            add_around_kept(selector, instr, i + 1 - instr->output_count) - selector->pending.items;
        ab_add_copy(selector, ab_register_value(reg, IL_L), copy);
        return &selector->pending.items[at];
    }
    AB_PUSH(function->arena, &selector->pending, *instr);
    return &selector->pending.items[selector->pending.count - 1];
}

Instr *ab_add_instr(Selector *selector, uint32_t op, IlClass class_of, uint32_t outputs,
                    const Value *operands, uint32_t count) {
    Arena *arena = selector->function->arena;
    bool is_indexed = false;
    bool is_fixed = false;
    bool has_direct_output = false;
    for (uint32_t i = 0; i < count; i++) {
        is_indexed |= (operands[i].flags & VALUE_INDEXED) != 0;
        is_fixed |= operands[i].fixed != NO_REG;
        has_direct_output |= i < outputs && operands[i].fixed == NO_REG;
    }
    Instr instr = ab_new_instr(arena, op, outputs, count - outputs + is_indexed);
    for (uint32_t i = 0; i < count; i++)
        instr.operands[i] = operands[i];
    if (is_indexed)
        instr.operands[count] = selector->index;
    instr.class_of = (uint8_t)class_of;
    instr.origin = selector->instr->origin;
    if (op != M_COPY && outputs > 1 && has_direct_output)
        instr.flags = INSTR_EARLY;
    if (is_fixed && op != M_ENTRY && op != IL_CALL && op != IL_TAILCALL && op != IL_RET)
        return add_around_kept(selector, &instr, 0);
    AB_PUSH(arena, &selector->pending, instr);
    return &selector->pending.items[selector->pending.count - 1];
}

Value ab_add_arithmetic(Selector *selector, IlOp op, Value left, int64_t right) {
    const IlClass class_of = left.class_of;
    const Value result = ab_new_variable(selector->function, class_of);
    const Value first = ab_in_variable(selector, left);
    const Value second = ab_as_input(selector, op, ab_number(right, class_of));
    AB_ADD_INSTR(selector, op, class_of, 1, result, first, second)->flags = INSTR_COMMUTES;
    return result;
}

void ab_add_load(Selector *selector, Value to, Value address, int64_t offset, uint32_t bytes) {
    const IlOp op = bytes == 1 ? IL_LOADUB : bytes == 2 ? IL_LOADUH : IL_LOAD;
    AB_ADD_INSTR(selector, op, to.class_of, 1, to,
                 ab_memory_near(selector, address, offset, bytes, to.class_of));
}

void ab_add_store(Selector *selector, Value from, Value address, int64_t offset, uint32_t bytes) {
    const IlOp op = bytes == 1 ? IL_STOREB : bytes == 2 ? IL_STOREH : ab_il_store_of(from.class_of);
    const Value memory = ab_memory_near(selector, address, offset, bytes, from.class_of);
    AB_ADD_INSTR(selector, op, IL_VOID, 0, ab_as_input(selector, op, from), memory);
}

void ab_add_block_copy(Selector *selector, Value to, Value from, uint32_t size, uint32_t align) {
    const Target *target = selector->target;
    if (size > MAX_UNROLLED_COPY && target->select_copy) {
        target->select_copy(selector, to, from, size);
        return;
    }
    to = to.kind == VALUE_SLOT || size == 0 ? to : ab_in_variable(selector, to);
    from = from.kind == VALUE_SLOT || size == 0 ? from : ab_in_variable(selector, from);
    uint32_t bytes = target->traits.needs_alignment ? AB_MIN(align, WORD) : WORD;
    for (uint32_t done = 0; done < size; done += bytes) {
        while (bytes > size - done)
            bytes /= 2;
        const Value part = ab_new_variable(selector->function, bytes == WORD ? IL_L : IL_W);
        ab_add_load(selector, part, from, done, bytes);
        ab_add_store(selector, part, to, done, bytes);
    }
}

// ---- The plain way to select each operation ----

static void select_operation(Selector *selector, const IlInstr *instr) {
    Value operands[4] = {ab_select_output(instr)};
    const uint32_t arity = ab_il_ops[instr->op].arity;
    for (uint32_t i = 0; i < arity; i++) {
        const IlClass class_of = ab_il_use_class(selector->source, instr, i);
        operands[i + 1] = i == 1 && arity == 2
                              ? ab_select_input(selector, instr->op, instr->args[i], class_of)
                              : ab_select_variable(selector, instr->args[i], class_of);
    }
    Instr *added = ab_add_instr(selector, instr->op, instr->class_of, 1, operands, arity + 1);
    added->flags = ab_il_is(instr->op, IL_COMMUTES) ? INSTR_COMMUTES : 0;
}

// Adds an instruction with the operands of a test after the `count` that it has.
static void add_testing(Selector *selector, const IlInstr *instr, Test test, Value *operands,
                        uint32_t count) {
    operands[count] = ab_select_variable(selector, test.left, test.class_of);
    operands[count + 1] = ab_select_input(selector, test.op, test.right, test.class_of);
    ab_add_instr(selector, instr->op, instr->class_of, count > 0, operands, count + 2)->condition =
        (uint8_t)test.op;
}

static void select_choice(Selector *selector, const IlInstr *instr) {
    Value operands[5] = {ab_select_output(instr),
                         ab_select_variable(selector, instr->args[1], instr->class_of),
                         ab_select_variable(selector, instr->args[2], instr->class_of)};
    add_testing(selector, instr, ab_test_for_select(selector, instr->args[0]), operands, 3);
}

static void select_store(Selector *selector, const IlInstr *instr) {
    const IlClass class_of = ab_il_use_class(selector->source, instr, 0);
    const Value value = ab_select_input(selector, instr->op, instr->args[0], class_of);
    AB_ADD_INSTR(selector, instr->op, IL_VOID, 0, value,
                 ab_select_memory(selector, instr->args[1], ab_il_access_bytes(instr), class_of));
}

static bool is_in_frame(const Selector *selector, const IlInstr *alloc, uint32_t block) {
    return block == 0 && ab_il_is_number(selector->source, alloc->args[0]);
}

// The alignment that an `alloc` has without any work, or may pretend to have because nothing can
// tell.
static uint32_t free_alignment(const Selector *selector, const IlInstr *alloc) {
    const uint32_t align = selector->function->passage->convention->stack.align;
    return selector->temps[ab_il_index(alloc->to)].shows_bits ? align : AB_MAX(align, WORD);
}

static bool only_accesses(const IlFunction *source, const IlInstr *instr, uint32_t operand) {
    if (instr->op == IL_CALL && operand > 0)
        return source->calls.items[instr->detail].passage->params.items[operand - 1].kind >=
               PORT_BLOCK;
    return instr->op == IL_BLIT || ab_il_is(instr->op, IL_LOADING) ||
           (ab_il_is(instr->op, IL_STORING) && operand == 1);
}

// For a stack that is less aligned than a word. A sum shows the bits of its terms only if its own
// are shown.
static void find_shown_addresses(Selector *selector) {
    const IlFunction *source = selector->source;
    const uint32_t count = source->instrs.count;
    for (uint32_t left = 2 * count; left-- > 0;) {
        // Twice, from the end: the second time sees what the phis of loops have marked.
        const IlInstr *instr = &source->instrs.items[left % count];
        if (instr->op == IL_ADD && !selector->temps[ab_il_index(instr->to)].shows_bits)
            continue;
        const IlRefs uses = ab_il_uses(source, instr);
        for (uint32_t i = 0; i < uses.count; i++)
            if (ab_il_is_temp(uses.items[i]) && !only_accesses(source, instr, i))
                selector->temps[ab_il_index(uses.items[i])].shows_bits = true;
    }
}

static uint32_t add_frame_slot(Selector *selector, const IlInstr *alloc, uint32_t padding) {
    const uint64_t size = (uint64_t)ab_il_bits(selector->source, alloc->args[0]);
    const uint32_t align = (uint32_t)ab_il_bits(selector->source, alloc->args[1]);
    if (size > MAX_STACK_BYTES)
        ab_fail_at(ab_il_location(selector->source->module, alloc->at),
                   "this is larger than the limit of %d bytes for a frame", MAX_STACK_BYTES);
    const uint32_t most = selector->function->passage->convention->stack.align;
    return ab_new_slot(selector->function, (uint32_t)size + padding, AB_MIN(align, most));
}

// Space that is dynamic, or aligned beyond the stack.
// The stack stays aligned for any call that the function makes.
static Value take_stack(Selector *selector, const IlInstr *instr, int64_t padding) {
    const int64_t unit = selector->stack_unit;
    Value size = ab_select_value(selector, instr->args[0], IL_L);
    size = ab_add_arithmetic(selector, IL_ADD, size, padding + unit - 1);
    size = ab_add_arithmetic(selector, IL_AND, size, -unit);
    const Value address = ab_new_variable(selector->function, IL_L);
    AB_ADD_INSTR(selector, IL_ALLOC, IL_L, 1, address, size);
    selector->function->moves_stack = true;
    return address;
}

static void select_alloc(Selector *selector, const IlInstr *instr) {
    const int64_t align = ab_il_bits(selector->source, instr->args[1]);
    const int64_t padding = align > free_alignment(selector, instr) ? align - 1 : 0;
    Value address = is_in_frame(selector, instr, selector->block)
                        ? ab_slot_address(add_frame_slot(selector, instr, (uint32_t)padding), 0)
                        : take_stack(selector, instr, padding);
    if (padding)
        address = ab_add_arithmetic(selector, IL_AND,
                                    ab_add_arithmetic(selector, IL_ADD, address, padding), -align);
    ab_add_copy(selector, ab_select_output(instr), address);
}

static void select_adjoin(Selector *selector, const IlInstr *instr) {
    MachineFunction *function = selector->function;
    const uint32_t size = (uint32_t)ab_il_bits(selector->source, instr->args[0]);
    if (!ab_can_adjoin(function->passage->convention))
        ab_fail_at(ab_select_location(selector, instr),
                   "under %s a frame cannot adjoin the arguments on the stack",
                   function->passage->convention->name);
    function->adjoined_bytes = AB_MAX(function->adjoined_bytes, size);
    ab_add_copy(selector, ab_select_output(instr), ab_slot_address(SLOT_INCOMING, -(int32_t)size));
}

static void select_plainly(Selector *selector, const IlInstr *instr) {
    if (ab_il_is(instr->op, IL_LOADING))
        AB_ADD_INSTR(
            selector, instr->op, instr->class_of, 1, ab_select_output(instr),
            ab_select_memory(selector, instr->args[0], ab_il_access_bytes(instr), instr->class_of));
    else if (ab_il_is(instr->op, IL_STORING))
        select_store(selector, instr);
    else if (instr->op == IL_SELECT)
        select_choice(selector, instr);
    else if (instr->op == IL_JNZ)
        add_testing(selector, instr, ab_test_of(selector, instr->args[0]), (Value[2]){0}, 0);
    else
        select_operation(selector, instr);
}

static void select_instr(Selector *selector, const IlInstr *instr) {
    switch (instr->op) {
    case IL_CALL:
    case IL_TAILCALL: ab_select_call(selector, instr); break;
    case IL_RET: ab_select_return(selector, instr); break;
    case IL_PINNED:
    case IL_SETPINNED: ab_select_pinned(selector, instr); break;
    case IL_ALLOC: select_alloc(selector, instr); break;
    case IL_GROW:
        ab_add_copy(selector, ab_select_output(instr), take_stack(selector, instr, 0));
        break;
    case IL_ADJOIN: select_adjoin(selector, instr); break;
    case IL_HLT: ab_add_instr(selector, IL_HLT, IL_VOID, 0, NULL, 0); break;
    case IL_BLIT: {
        if (ab_il_bits(selector->source, instr->args[2]) > INT32_MAX)
            ab_fail_at(ab_il_location(selector->source->module, instr->at),
                       "this copies more than the limit of 2 GiB");
        const Value from = ab_select_value(selector, instr->args[0], IL_L);
        ab_add_block_copy(selector, ab_select_value(selector, instr->args[1], IL_L), from,
                          (uint32_t)ab_il_bits(selector->source, instr->args[2]), 1);
        break;
    }
    case IL_OPAQUE:
    case IL_IJMP: ab_refuse_unmodelled(selector->source, instr);
    default:
        if (!selector->target->select || !selector->target->select(selector, instr))
            select_plainly(selector, instr);
    }
}

// ---- Blocks ----

// Appends the pending instructions from `first` on to the function's, the last first.
static void flush_pending(Selector *selector, uint32_t first) {
    Instrs *instrs = &selector->function->instrs;
    while (selector->pending.count > first)
        AB_PUSH(selector->function->arena, instrs,
                selector->pending.items[--selector->pending.count]);
}

// Turns the function's instructions from `first` on round, and makes them a block.
static MachineBlock close_block(MachineFunction *function, uint32_t first,
                                const uint32_t *successors, uint32_t successor_count) {
    Instr *instrs = function->instrs.items;
    for (uint32_t low = first, high = function->instrs.count - 1; low < high; low++, high--) {
        const Instr moved = instrs[low];
        instrs[low] = instrs[high];
        instrs[high] = moved;
    }
    return (MachineBlock){
        .first = first,
        .end = function->instrs.count,
        .successors = ab_duplicate(function->arena, successors, successor_count * sizeof(uint32_t)),
        .successor_count = successor_count,
    };
}

uint32_t ab_add_block(Selector *selector, uint32_t first, const uint32_t *successors,
                      uint32_t count) {
    MachineFunction *function = selector->function;
    const uint32_t start = function->instrs.count;
    flush_pending(selector, first);
    const MachineBlock block = close_block(function, start, successors, count);
    AB_PUSH(function->arena, &function->blocks, block);
    return function->blocks.count - 1;
}

// Adds the copies that the phis of `to` make of what the current block gives them, then the jump.
static void add_edge(Selector *selector, uint32_t to) {
    const IlFunction *source = selector->source;
    const IlInstr *phis = ab_il_first(source, to);
    uint32_t count = 0;
    while (phis[count].op == IL_PHI)
        count++;
    if (count > 0) {
        const uint32_t edge = ab_cfg_predecessor_index(selector->cfg, to, selector->block);
        Instr copy = ab_new_instr(selector->function->arena, M_COPY, count, count);
        copy.origin = selector->instr->origin;
        for (uint32_t i = 0; i < count; i++) {
            copy.operands[i] = ab_select_output(&phis[i]);
            copy.operands[count + i] = ab_select_value(
                selector, ab_il_uses(source, &phis[i]).items[edge], phis[i].class_of);
        }
        AB_PUSH(selector->function->arena, &selector->pending, copy);
    }
    ab_add_instr(selector, IL_JMP, IL_VOID, 0, NULL, 0);
}

uint32_t ab_edge_to(Selector *selector, uint32_t to) {
    if (ab_il_first(selector->source, to)->op != IL_PHI)
        return to;
    const uint32_t first = selector->pending.count;
    add_edge(selector, to);
    return ab_add_block(selector, first, &to, 1);
}

// Selects the jump that ends the current block, and returns how many successors it has.
static uint32_t select_jump(Selector *selector, const IlInstr *jump, uint32_t successors[2]) {
    const uint32_t *targets = ab_il_successors(selector->source, selector->block);
    if (jump->op == IL_JMP) {
        add_edge(selector, successors[0] = targets[0]);
        return 1;
    }
    if (jump->op == IL_SWITCH) {
        successors[0] = ab_select_switch(selector, jump);
        ab_add_instr(selector, IL_JMP, IL_VOID, 0, NULL, 0);
        return 1;
    }
    for (uint32_t i = 0; i < 2 && jump->op == IL_JNZ; i++)
        successors[i] = ab_edge_to(selector, targets[i]);
    select_instr(selector, jump);
    return jump->op == IL_JNZ ? 2 : 0;
}

static bool mentions_variable(const Instr *instr, Variable variable) {
    for (uint32_t i = 0; i < instr->count; i++)
        if (instr->operands[i].kind == VALUE_VARIABLE && instr->operands[i].id == variable)
            return true;
    return false;
}

// `*p++` steps the pointer before it uses the old value. If the step comes after, the two can share
// a register. The block is still in reverse, from its `jump` to the `step`.
static void delay_step(const Instr *jump, Instr *step) {
    enum { MAX_DELAY = 8 };
    if (step->op != IL_ADD || step->count != 3 || step->operands[1].kind != VALUE_VARIABLE ||
        step->operands[2].kind != VALUE_NUMBER)
        return;
    Instr *last_use = step;
    for (Instr *next = step - 1; next > jump && step - next <= MAX_DELAY; next--) {
        if (next->op == M_COPY || next->op == IL_CALL ||
            mentions_variable(next, step->operands[0].id))
            break;
        if (mentions_variable(next, step->operands[1].id))
            last_use = next;
    }
    const Instr moved = *step;
    memmove(last_use + 1, last_use, (size_t)(step - last_use) * sizeof *step);
    *last_use = moved;
}

static void select_block(Selector *selector) {
    MachineFunction *function = selector->function;
    const IlInstr *first = ab_il_first(selector->source, selector->block);
    const IlInstr *instr = selector->instr = ab_il_last(selector->source, selector->block);
    uint32_t successors[2];
    selector->effects--;
    ab_add_hoisted_constants(selector);
    const uint32_t successor_count = select_jump(selector, instr, successors);
    const uint32_t start = function->instrs.count;
    flush_pending(selector, 0);
    while (instr != first && (--instr)->op != IL_PHI) {
        const bool has_effect = ab_il_is(instr->op, IL_EFFECT);
        selector->effects -= has_effect;
        selector->instr = instr;
        if (!has_effect && !selector->temps[ab_il_index(instr->to)].is_wanted)
            continue;
        select_instr(selector, instr);
        flush_pending(selector, 0);
        if (instr->op == IL_ADD && selector->temps[ab_il_index(instr->to)].feeds_phi)
            delay_step(&function->instrs.items[start],
                       &function->instrs.items[function->instrs.count - 1]);
    }
    if (selector->block == 0) {
        ab_select_entry(selector);
        flush_pending(selector, 0);
    }
    function->blocks.items[selector->block] =
        close_block(function, start, successors, successor_count);
}

static void survey_instr(Selector *selector, const IlInstr *instr, uint32_t block) {
    const IlFunction *source = selector->source;
    const IlRefs uses = ab_il_uses(source, instr);
    for (uint32_t i = 0; i < uses.count; i++) {
        if (!ab_il_is_temp(uses.items[i]))
            continue;
        TempInfo *temp = &selector->temps[ab_il_index(uses.items[i])];
        temp->use_count++;
        temp->feeds_phi |= instr->op == IL_PHI;
    }
    if (instr->op == IL_CALL || instr->op == IL_TAILCALL)
        ab_survey_call(selector, instr);
    selector->uses_pinned |= instr->op == IL_PINNED || instr->op == IL_SETPINNED;
    if (!ab_il_is(instr->op, IL_RESULTS) && instr->to != IL_NONE) {
        TempInfo *temp = &selector->temps[ab_il_index(instr->to)];
        temp->definition = instr;
        temp->block = block;
        temp->effects = selector->effects;
        if (instr->op == IL_ALLOC && is_in_frame(selector, instr, block) &&
            ab_il_bits(source, instr->args[1]) <= free_alignment(selector, instr))
            temp->slot = add_frame_slot(selector, instr, 0);
    }
    selector->effects += ab_il_is(instr->op, IL_EFFECT);
}

static MachineFunction *new_function(Arena *arena, const IlFunction *source) {
    MachineFunction *function = AB_NEW(arena, MachineFunction);
    function->arena = arena;
    function->source = source;
    function->location = ab_il_location(source->module, source->at);
    function->passage = source->signature.passage;
    AB_RESERVE(arena, &function->instrs, source->instrs.count + 2 * (size_t)source->blocks.count);
    AB_RESERVE(arena, &function->variables, source->temps.count + source->temps.count / 4);
    AB_RESERVE(arena, &function->blocks, 2 * (size_t)source->blocks.count);
    function->blocks.count = source->blocks.count;
    for (uint32_t i = 0; i < source->temps.count; i++)
        ab_new_variable(function, source->temps.items[i].class_of);
    for (uint32_t i = 0; i < FIRST_LOCAL_SLOT; i++)
        ab_new_slot(function, 0, 1);
    return function;
}

MachineFunction *ab_select(Lowering *lowering, Arena *arena, const Optimised *optimised) {
    const IlFunction *source = optimised->function;
    Selector selector = {
        .lowering = lowering,
        .target = lowering->target,
        .source = source,
        .cfg = &optimised->cfg,
        .function = new_function(arena, source),
        .temps = AB_NEW_ARRAY(arena, TempInfo, source->temps.count),
        .stack_unit = AB_MAX(source->signature.passage->convention->stack.align, 16),
    };
    for (uint32_t i = 0; i < source->temps.count; i++)
        selector.temps[i].slot = NO_SLOT;
    if (source->signature.passage->convention->stack.align < WORD)
        find_shown_addresses(&selector);
    for (uint32_t block = 0; block < source->blocks.count; block++)
        IL_EACH_INSTR (instr, source, block)
            survey_instr(&selector, instr, block);
    ab_find_kept_registers(&selector);
    selector.is_cramped = ab_usable_registers(selector.target, selector.function) < ROOMY_REGISTERS;
    ab_start_hoisting(&selector);
    for (selector.block = source->blocks.count; selector.block-- > 0;)
        select_block(&selector);
    if (selector.uses_pinned)
        ab_use_pinned_directly(selector.function);
    return selector.function;
}
