// Reads and changes the checker's context, and shows it in errors.
#include "nstar/checker.h"

enum { MAX_KNOWN_STACK = 1 << 22, CELLS_SHOWN = 150 };

void ab_nst_push_cell(NstChecker *checker, NstTypeRef type) {
    const uint32_t height = (checker->cells.count ? nst_cell(checker, 0)->height : 0) + type->size;
    if (height > MAX_KNOWN_STACK)
        ab_fail_at(checker->shop->at, "these cells take more than %d bytes of the stack",
                   MAX_KNOWN_STACK);
    AB_PUSH(checker->shop->arena, &checker->cells, (NstCell){{type, NULL}, height});
}

void ab_nst_enter(NstChecker *checker, NstTypeRef code, Location at) {
    const NstTypeRef stack = nst_stack_of(code);
    const NstTypeRef continuation = nst_continuation_of(code);
    checker->shop->at = at;
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++) {
        checker->registers[reg] = (NstValue){nst_input_of(code, reg), NULL};
        checker->last_change[reg] = NULL;
    }
    checker->cells.count = 0;
    for (uint32_t i = nst_cell_count(stack); i-- > 0;)
        ab_nst_push_cell(checker, stack->parts[i]);
    checker->bottom = nst_stack_bottom(stack);
    checker->continuation = *continuation;
    checker->abstract_continuation = continuation->form == NST_VARIABLE ? continuation : NULL;
    checker->effects = (NstEffects){0};
}

NstTypeRef ab_nst_stack_from(const NstChecker *checker, uint32_t first, uint32_t count) {
    NstTypeRef *parts = AB_NEW_ARRAY(checker->shop->arena, NstTypeRef, count + 1);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = nst_cell(checker, first + i)->value.type;
    parts[count] = checker->bottom;
    return ab_nst_compound(checker->shop, NST_STACK, parts, count + 1);
}

static const char *show_current(const NstChecker *checker) {
    NstContext context = {
        .stack = ab_nst_stack_from(checker, 0, AB_MIN(checker->cells.count, CELLS_SHOWN)),
        .continuation = nst_current_continuation(checker),
    };
    for (uint32_t reg = 0; reg < NST_REGISTERS; reg++)
        context.registers[reg] = checker->registers[reg].type;
    return ab_nst_show_context(checker->shop->arena,
                               ab_nst_code(checker->shop, (NstTypes){0}, &context));
}

void ab_nst_note_contexts(const NstChecker *checker, NstTypeRef expected) {
    if (checker->call)
        ab_note((Location){0}, "in the declaration of %s",
                ab_nst_call_name(checker->program, checker->call->number));
    if (expected)
        ab_note((Location){0}, "expected: %s", ab_nst_show_context(checker->shop->arena, expected));
    ab_note((Location){0}, "%s %s", expected ? "actual:  " : "context:", show_current(checker));
}

void ab_nst_fail(const NstChecker *checker, NstTypeRef expected, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ab_vreport(FAULT_INPUT, checker->shop->at, format, arguments);
    va_end(arguments);
    ab_nst_note_contexts(checker, expected);
    ab_fail_again();
}

NstValue ab_nst_read_register(const NstChecker *checker, uint32_t reg, NstTypeRef expected) {
    if (checker->registers[reg].type)
        return checker->registers[reg];
    const NstTypeRef wanted = expected ? nst_input_of(expected, reg) : NULL;
    if (wanted)
        ab_report(checker->shop->at, "%%r%u holds nothing, and must hold %s", reg,
                  nst_shown(checker, wanted));
    else
        ab_report(checker->shop->at, "%%r%u holds nothing that can be read", reg);
    ab_nst_note_contexts(checker, expected);
    const NstInstruction *change = checker->last_change[reg];
    if (change)
        ab_note((Location){checker->shop->at.source, change->at},
                nst_enters_kernel(change->operation) ? "this call does not keep %%r%u"
                                                     : "the continuation leaves %%r%u here",
                reg);
    ab_fail_again();
}

NstValue ab_nst_read_label(NstChecker *checker, NstReference *reference) {
    NstLabel *label = reference->label;
    const Location instruction = checker->shop->at;
    const Location at = checker->shop->at = (Location){instruction.source, reference->at};
    if (label->kind == NST_UNDEFINED)
        ab_fail_at(at, "there is no label '%.*s'", AB_TEXT_ARGS(label->name));
    const NstTypes binders = label->kind == NST_DATA ? (NstTypes){0} : label->type->binders;
    if (reference->arguments.count != binders.count)
        ab_fail_at(at, "'%.*s' takes %u type argument%s, and is given %u: its type is %s",
                   AB_TEXT_ARGS(label->name), binders.count, binders.count == 1 ? "" : "s",
                   reference->arguments.count, nst_shown(checker, label->type));
    for (uint32_t i = 0; i < binders.count; i++)
        ab_nst_require_kind(checker->shop, reference->arguments.items[i], binders.items[i]->kind);
    const NstTypeRef type =
        label->kind == NST_DATA
            ? label->type
            : ab_nst_instantiate(checker->shop, label->type, reference->arguments.items);
    label->is_used = true;
    checker->shop->at = instruction;
    return (NstValue){type, reference};
}

void ab_nst_write_register(NstChecker *checker, uint32_t reg, NstValue value) {
    if (nst_continues_in(checker, NST_IN_REGISTER, reg))
        ab_nst_fail(checker, NULL, "this overwrites %%r%u, which holds the continuation", reg);
    checker->registers[reg] = value;
    checker->last_change[reg] = checker->current;
    checker->effects.writes |= nst_only(reg);
}

void ab_nst_forget_register(NstChecker *checker, uint32_t reg) {
    if (!checker->registers[reg].type)
        return;
    checker->registers[reg] = (NstValue){0};
    checker->last_change[reg] = checker->current;
}

void ab_nst_require_fit(const NstChecker *checker, NstTypeRef expected, NstForm form,
                        uint32_t index, NstTypeRef actual, NstTypeRef wanted) {
    if (!ab_nst_fits(checker->shop, actual, wanted))
        ab_nst_fail(checker, expected, "%s%u has the type %s, and must have %s",
                    form == NST_IN_REGISTER ? "%r" : "cell ", index, nst_shown(checker, actual),
                    nst_shown(checker, wanted));
}

bool ab_nst_keeps_continuation(const NstChecker *checker, NstTypeRef code) {
    return ab_nst_equal(checker->shop, nst_continuation_of(code),
                        nst_current_continuation(checker));
}

void ab_nst_require_continuation(const NstChecker *checker, NstTypeRef code) {
    if (!ab_nst_keeps_continuation(checker, code))
        ab_nst_fail(checker, code, "the continuation is at %s, and must be at %s",
                    nst_shown(checker, nst_current_continuation(checker)),
                    nst_shown(checker, nst_continuation_of(code)));
}
