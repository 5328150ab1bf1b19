// Pinned registers. One is read and written through copies. Where nothing stands in between, the
// instructions beside those copies can use the register itself.
#include "lower/select/selector.h"

enum { MAX_DISTANCE = 32 };

// `main` has C's convention, but may set up the pinned registers of the functions that it calls.
static const Convention *pinning_convention(const Selector *selector) {
    const IlModule *module = selector->source->module;
    const bool is_main = ab_is_main(ab_il_symbol_at(module, selector->source->symbol));
    const Convention *own = ab_own_convention(selector);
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
        if (pinning != ab_own_convention(selector))
            ab_regset_add(&function->written, place.reg);
    }
}

static Value pinned_place(const Selector *selector, const IlInstr *instr) {
    const IlModule *module = selector->source->module;
    const Text name = module->pinned_names.items[ab_il_bits(selector->source, instr->args[0])];
    const Convention *convention = pinning_convention(selector);
    const bool is_own = convention == ab_own_convention(selector);
    const Pinned *pinned = ab_convention_pinned(convention, name);
    const Location at = ab_select_location(selector, instr);
    if (!pinned || (pinned->place.in_memory && !is_own)) {
        ab_report(at, "this function has the convention %s, which pins no register called '%.*s'",
                  ab_own_convention(selector)->name, AB_TEXT_ARGS(name));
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

// ---- Doing without the copies ----

static bool is_pinned(const MachineFunction *function, const Value *value) {
    return ab_is_register(value) && ab_regset_has(&function->pinned, (Reg)value->id);
}

static bool is_variable(const Value *operand, Variable variable) {
    return operand->kind == VALUE_VARIABLE && operand->id == variable;
}

static void use_register(Value *operand, Reg reg) {
    operand->kind = VALUE_REGISTER;
    operand->id = reg;
}

// Whether `reg` may change before or while the instruction reads its inputs.
static bool disturbs(const Instr *instr, Reg reg) {
    for (uint32_t i = instr->output_count; i < instr->count; i++)
        if (instr->operands[i].fixed == reg)
            return true;
    return false;
}

static bool changes(const Instr *instr, Reg reg) {
    for (uint32_t i = 0; i < instr->output_count; i++)
        if (ab_is_register(&instr->operands[i]) && instr->operands[i].id == reg)
            return true;
    return instr->op == IL_CALL;
}

// The instructions after `copy` read the register for as long as it holds the same.
static void forward_read(Instr *copy, const Instr *end, uint32_t *reads) {
    const Variable variable = copy->operands[0].id;
    const Reg reg = (Reg)copy->operands[1].id;
    for (Instr *next = copy + 1; next < end && next - copy <= MAX_DISTANCE; next++) {
        if (disturbs(next, reg))
            break;
        for (uint32_t i = next->output_count; i < next->count; i++) {
            if (is_variable(&next->operands[i], variable)) {
                use_register(&next->operands[i], reg);
                reads[variable]--;
            }
        }
        if (changes(next, reg))
            break;
    }
    if (reads[variable] == 0)
        copy->count = copy->output_count = 0;
}

// The instruction before `copy` writes the register, if that is all its result is for.
static void forward_write(Instr *copy, const uint32_t *reads) {
    Instr *before = copy - 1;
    const Variable variable = copy->operands[1].id;
    if (before->output_count != 1 || !is_variable(before->operands, variable) ||
        reads[variable] != 1 || before->flags & INSTR_EARLY || before->op == M_ENTRY)
        return;
    for (uint32_t i = 0; i < before->count; i++)
        if (before->operands[i].fixed != NO_REG)
            return;
    use_register(before->operands, (Reg)copy->operands[0].id);
    copy->count = copy->output_count = 0;
}

void ab_use_pinned_directly(MachineFunction *function) {
    uint32_t *reads = AB_NEW_ARRAY(function->arena, uint32_t, function->variables.count);
    uint32_t *writes = AB_NEW_ARRAY(function->arena, uint32_t, function->variables.count);
    for (uint32_t at = 0; at < function->instrs.count; at++) {
        const Instr *instr = &function->instrs.items[at];
        for (uint32_t i = 0; i < instr->count; i++)
            if (instr->operands[i].kind == VALUE_VARIABLE)
                (i < instr->output_count ? writes : reads)[instr->operands[i].id]++;
    }
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        Instr *first = &function->instrs.items[function->blocks.items[i].first];
        const Instr *end = &function->instrs.items[function->blocks.items[i].end];
        for (Instr *copy = first; copy < end; copy++) {
            const Value *to = copy->operands;
            if (copy->op != M_COPY || copy->count != 2)
                continue;
            if (to->kind == VALUE_VARIABLE && writes[to->id] == 1 && is_pinned(function, to + 1))
                forward_read(copy, end, reads);
            else if (is_pinned(function, to) && to[1].kind == VALUE_VARIABLE && copy > first)
                forward_write(copy, reads);
        }
    }
}
