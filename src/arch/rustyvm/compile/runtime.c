// What a program has besides its own functions: the start-up code, $putchar and $exit.
#include "arch/rustyvm/compile/lines.h"

const Passage *ab_rvm_passage_of(Lowering *lowering, const IlSymbol *symbol) {
    static const IlFormal word = {.passing = IL_PASS_W};
    static const IlSignature putchar = {&word, &word, .param_count = 1, .result_count = 1,
                                        .named_count = 1};
    static const IlSignature exit = {&word, .param_count = 1, .named_count = 1};
    if (symbol->function && symbol->function->blocks.count > 0)
        return symbol->function->signature.passage;
    return ab_passage_of(lowering, lowering->platform,
                         ab_text_is(symbol->name, "putchar") ? &putchar : &exit, PASSAGE_DEFINITION,
                         (Location){0});
}

static RvmArgument place_of(const Port *port) {
    return port->kind == PORT_REGISTER ? rvm_register(port->reg)
                                       : rvm_at(RVM_SBP, RVM_FRAME_RECORD + port->at);
}

static void write_putchar(Sink *sink, const Passage *passage) {
    const RvmArgument result = place_of(passage->results.items);
    ab_rvm_move(sink, RVM_PRINT, place_of(passage->params.items), 1);
    ab_rvm_move(sink, RVM_INT, rvm_number(RVM_PRINT_BYTE), 1);
    ab_rvm_unary(sink, RVM_INTR, RVM_NOTHING);
    ab_rvm_line(sink, RVM_MOV, 4, result, rvm_register(RVM_PRINT))->is_literal = true;
    ab_rvm_close_frame(sink);
    ab_rvm_unary(sink, RVM_RET, RVM_NOTHING);
}

static void write_exit(Sink *sink, const Passage *passage) {
    ab_rvm_move(sink, RVM_ERROR, place_of(passage->params.items), 1);
    ab_rvm_unary(sink, RVM_EXIT, RVM_NOTHING);
}

void ab_rvm_add_runtime(Lowering *lowering) {
    Object *object = lowering->object;
    for (uint32_t i = 1; i < lowering->module->symbols.count; i++) {
        const IlSymbol *symbol = ab_il_symbol_at(lowering->module, i);
        const uint32_t own = ab_plan_of(lowering, i)->object_symbol;
        if (!own || ab_object_at(object, own)->section)
            continue;
        const bool is_putchar = ab_text_is(symbol->name, "putchar");
        if (!is_putchar && !ab_text_is(symbol->name, "exit"))
            ab_fail("$%s is not defined; a program for the rusty VM has only $putchar and $exit",
                    symbol->name.start);
        Section *code = ab_object_section(object, SECTION_CODE);
        ab_object_begin(object, own, code, STT_FUNC, 1);
        ab_rvm_open_frame(&code->sink, 0);
        (is_putchar ? write_putchar : write_exit)(&code->sink, ab_rvm_passage_of(lowering, symbol));
        ab_object_end(object, own);
    }
}

// The assembler cannot put an address in data, so the program does that itself.
static void fill_addresses(const Object *object, Sink *sink) {
    for (uint32_t i = 0; i < object->sections.count; i++) {
        const Section *section = object->sections.items[i];
        for (uint32_t j = 0; j < section->sink.relocations.count; j++) {
            const Relocation *field = &section->sink.relocations.items[j];
            const RvmArgument memory = {RVM_AT_IMM, .symbol = section->symbol,
                                        .number = field->offset};
            ab_rvm_store(sink, memory, rvm_symbol(field->target, field->addend), RVM_WORD);
        }
    }
}

// Registers and memory start as zeros, so those are the arguments of a $main that takes any.
void ab_rvm_write_start(Lowering *lowering, Sink *sink) {
    const IlFunction *function = ab_il_main(lowering->module);
    if (!function)
        ab_fail("there is no function $main, at which a program for the rusty VM starts");
    const Passage *passage = function->signature.passage;
    fill_addresses(lowering->object, sink);
    ab_rvm_move_stack(sink, RVM_PUSHSP, passage->placement.stack_bytes);
    ab_rvm_unary(sink, RVM_CALL, rvm_symbol(ab_object_symbol_of(lowering, function->symbol), 0));
    const Port *status = passage->results.items;
    if (passage->results.count == 0) {
        ab_rvm_move(sink, RVM_ERROR, rvm_number(0), 1);
    } else if (status->kind == PORT_REGISTER) {
        ab_rvm_move(sink, RVM_ERROR, rvm_register(status->reg), 1);
    } else {
        ab_rvm_move_stack(sink, RVM_POPSP, (uint32_t)status->at);
        ab_rvm_line(sink, RVM_POP, status->size, rvm_register(RVM_ERROR), RVM_NOTHING);
    }
    ab_rvm_unary(sink, RVM_EXIT, RVM_NOTHING);
}
