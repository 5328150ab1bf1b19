// Prints the lowered program as IL in register form. It is compiled for a target that has the real
// one's registers and frames, and whose instructions are the IL's own.
//
// As in lifted code, every register is an `l` global; a call leaves the stack pointer as it was,
// and where it pushes the return address, the callee starts one word lower and pops it.
#include "lower/compile.h"

#include "il/build.h"
#include "il/text.h"
#include "lower/select/selector.h"
#include "lower/write/output.h"

typedef struct Printer {
    Emitter emitter;
    Target target;
    Lowering lowering;
    IlModule *module;
    IlBuilder b;
    bool is_open;                    // the current block has no jump yet
    uint32_t *blocks;                // by label; 0 until it is needed
    AB_ARRAY(IlFunction *) finished; // by the lowered module's symbols
} Printer;

static Printer *printer_of(const Sink *sink) {
    return AB_CONTAINER(sink->emitter, Printer, emitter);
}

// ---- Operands ----

static IlRef global_of(Printer *printer, Reg reg) {
    return ab_il_global(printer->module,
                        ab_text(printer->emitter.architecture->registers[reg].name), IL_L);
}

static IlRef number_of(Printer *printer, int64_t number) {
    return ab_il_number(printer->b.function, number);
}

static IlRef sum(Printer *printer, IlRef base, int64_t offset) {
    return offset ? ab_il_value(&printer->b, IL_ADD, IL_L, base, number_of(printer, offset)) : base;
}

static IlRef symbol_of(Printer *printer, const Value *value) {
    const Text name = ab_object_at(printer->lowering.object, value->id)->name;
    const IlConstant constant = {value->number, ab_il_symbol(printer->module, name),
                                 value->flags & VALUE_THREAD ? IL_ACCESS_THREAD : 0};
    return ab_il_constant(printer->b.function, constant);
}

// Of a memory operand, its address.
static IlRef address_of(Printer *printer, const Value *value) {
    return sum(printer, global_of(printer, (Reg)value->id), value->number);
}

static IlRef read_value(Printer *printer, const Value *value) {
    if (value->kind == VALUE_NUMBER)
        return number_of(printer, value->number);
    if (value->kind == VALUE_SYMBOL)
        return symbol_of(printer, value);
    if (ab_is_memory(value))
        return ab_il_value(&printer->b, IL_LOAD, value->class_of, address_of(printer, value),
                           IL_NONE);
    const IlRef global = global_of(printer, (Reg)value->id);
    return ab_il_is_float(value->class_of)
               ? ab_il_value(&printer->b, IL_CAST, value->class_of, global, IL_NONE)
               : global;
}

// Appends an instruction, and has its result end up in a register.
static void assign(Printer *printer, Reg reg, IlInstr instr) {
    IlBuilder *b = &printer->b;
    const IlRef global = global_of(printer, reg);
    IlRef value = instr.to =
        instr.class_of == IL_L ? global : ab_il_temp(b->function, instr.class_of);
    ab_il_append(b, instr);
    if (instr.class_of == IL_S)
        value = ab_il_value(b, IL_CAST, IL_W, value, IL_NONE);
    if (instr.class_of != IL_L)
        ab_il_assign(b, global, instr.class_of == IL_D ? IL_CAST : IL_EXTUW, IL_L, value, IL_NONE);
}

static void set(Printer *printer, Reg reg, IlOp op, IlRef x, IlRef y) {
    ab_il_assign(&printer->b, global_of(printer, reg), op, IL_L, x, y);
}

static void set_sum(Printer *printer, Reg reg, Reg base, int64_t offset) {
    set(printer, reg, offset ? IL_ADD : IL_COPY, global_of(printer, base),
        offset ? number_of(printer, offset) : IL_NONE);
}

// ---- The emitter's steps ----

// A vector register that is saved whole has a global for each further word.
static void load_or_store(Printer *printer, Step step) {
    static const IlOp loads[] = {[1] = IL_LOADUB, [2] = IL_LOADUH, [4] = IL_LOADUW, [8] = IL_LOAD};
    static const IlOp stores[] = {
        [1] = IL_STOREB, [2] = IL_STOREH, [4] = IL_STOREW, [8] = IL_STOREL};
    const char *name = printer->emitter.architecture->registers[step.reg].name;
    const uint32_t size = AB_MIN(step.size, WORD);
    for (uint32_t lane = 0; lane * WORD < step.size; lane++) {
        const char *lane_name =
            lane ? ab_format(printer->module->arena, "%s.%u", name, lane) : name;
        const IlRef global = ab_il_global(printer->module, ab_text(lane_name), IL_L);
        const IlRef address =
            sum(printer, global_of(printer, step.other), step.value + lane * WORD);
        if (step.kind == STEP_LOAD)
            ab_il_assign(&printer->b, global, loads[size], IL_L, address, IL_NONE);
        else
            ab_il_effect(&printer->b, stores[size], global, address);
    }
}

static void push_or_pop(Printer *printer, Step step) {
    const Reg stack = printer->emitter.architecture->stack_pointer;
    const Reg pair[] = {step.reg, step.other};
    if (step.kind == STEP_PUSH)
        set_sum(printer, stack, stack, -printer->emitter.push_size);
    for (int i = 0; i < 2 && pair[i] != NO_REG; i++)
        load_or_store(printer, (Step){step.kind == STEP_PUSH ? STEP_STORE : STEP_LOAD, WORD, false,
                                      pair[i], stack, i * WORD});
    if (step.kind == STEP_POP)
        set_sum(printer, stack, stack, printer->emitter.push_size);
}

// Whole registers and words move, so the steps for odd sizes and long copies never come.
static void print_step(Sink *sink, Step step) {
    Printer *printer = printer_of(sink);
    const Reg stack = printer->emitter.architecture->stack_pointer;
    switch (step.kind) {
    case STEP_MOVE: set_sum(printer, step.reg, step.other, 0); break;
    case STEP_LOAD:
    case STEP_STORE: load_or_store(printer, step); break;
    case STEP_ADDRESS: set_sum(printer, step.reg, step.other, step.value); break;
    case STEP_CONSTANT:
        set(printer, step.reg, IL_COPY, number_of(printer, step.value), IL_NONE);
        break;
    case STEP_PUSH:
    case STEP_POP: push_or_pop(printer, step); break;
    case STEP_PROBE: set_sum(printer, stack, step.other, 0); break;
    case STEP_ALIGN:
        set(printer, stack, IL_AND, global_of(printer, step.other),
            number_of(printer, -step.value));
        break;
    default: break;
    }
}

// ---- Blocks ----

static uint32_t block_for(Printer *printer, const Output *output, Label label) {
    uint32_t *block = &printer->blocks[label - output->first_label];
    if (!*block)
        *block = ab_il_block(printer->b.function);
    return *block;
}

// A mark says nothing where it names C's convention and that is the default, and is untrue of a
// function that has private arguments in preserved registers.
static IlSignature empty_signature(const Printer *printer, const Passage *passage) {
    const bool is_marked = (passage->convention != printer->lowering.platform ||
                            passage->convention != printer->module->convention) &&
                           memcmp(&passage->borrowed, &(RegSet){0}, sizeof(RegSet)) == 0;
    return (IlSignature){.convention = is_marked ? passage->convention : NULL};
}

// Each pass over a function starts it anew.
static void start_function(Printer *printer, const Output *output) {
    const MachineFunction *function = output->function;
    const IlSymbol *lowered = ab_il_symbol_at(printer->lowering.module, function->source->symbol);
    const uint32_t symbol = ab_il_symbol(printer->module, lowered->name);
    ab_il_symbol_at(printer->module, symbol)->linkage = lowered->linkage;
    printer->b = (IlBuilder){
        .function = ab_il_function_new(printer->module->arena, printer->module, symbol)};
    printer->b.function->signature = empty_signature(printer, function->passage);
    while (printer->finished.count < printer->lowering.module->symbols.count)
        AB_PUSH(printer->module->arena, &printer->finished, NULL);
    printer->finished.items[function->source->symbol] = printer->b.function;
    printer->blocks = AB_NEW_ARRAY(function->arena, uint32_t, function->blocks.count);
    ab_il_start(&printer->b, ab_il_block(printer->b.function));
    printer->is_open = true;
    if (function->passage->convention->window.count == 0)
        return;
    IlRef sizes[] = {number_of(printer, output->window_locals),
                     number_of(printer, function->outgoing_registers)};
    ab_il_opaque(&printer->b, ab_text("window"), 0, (IlRefs){sizes, 2}, (IlRefs){0});
}

static void print_label(Output *output, Label label) {
    Printer *printer = printer_of(output->sink);
    if (label == output->first_label) {
        start_function(printer, output);
        return;
    }
    const uint32_t block = block_for(printer, output, label);
    if (printer->is_open)
        ab_il_jump(&printer->b, block);
    ab_il_start(&printer->b, block);
    printer->is_open = true;
}

// Gives 0 or 1 for an instruction's last two operands.
static IlRef print_condition(Printer *printer, const Instr *instr) {
    const Value *left = &instr->operands[instr->count - 2];
    const IlRef first = read_value(printer, left);
    return ab_il_test(&printer->b, instr->condition, left->class_of, first,
                      read_value(printer, left + 1));
}

static void print_branch(Output *output, const Instr *instr, bool when, Label label) {
    Printer *printer = printer_of(output->sink);
    const uint32_t taken = block_for(printer, output, label);
    if (!instr) {
        ab_il_jump(&printer->b, taken);
        printer->is_open = false;
        return;
    }
    const uint32_t next = ab_il_block(printer->b.function);
    ab_il_branch(&printer->b, print_condition(printer, instr), when ? taken : next,
                 when ? next : taken);
    ab_il_start(&printer->b, next);
}

static IlRef exhausted_flag(Printer *printer) {
    return ab_il_global(printer->module, ab_text("exhausted"), IL_W);
}

static void print_limit_test(Output *output, Reg pointer, Reg limit) {
    Printer *printer = printer_of(output->sink);
    ab_il_assign_test(&printer->b, exhausted_flag(printer), IL_CUGT, IL_L,
                      global_of(printer, pointer), global_of(printer, limit));
}

static void print_exhausted_jump(Output *output, uint32_t symbol) {
    Printer *printer = printer_of(output->sink);
    const uint32_t collect = ab_il_block(printer->b.function);
    const uint32_t body = ab_il_block(printer->b.function);
    const Value companion = ab_value(VALUE_SYMBOL, IL_L, symbol);
    const IlSignature signature = printer->b.function->signature;
    ab_il_branch(&printer->b, exhausted_flag(printer), collect, body);
    ab_il_start(&printer->b, collect);
    ab_il_call(&printer->b, IL_TAILCALL, &signature, symbol_of(printer, &companion), NULL, NULL);
    ab_il_start(&printer->b, body);
}

// ---- Instructions ----

static void print_kernel_entry(Printer *printer, const Instr *instr) {
    IlRef *registers = AB_NEW_ARRAY(printer->module->arena, IlRef, instr->count);
    for (uint32_t i = 0; i < instr->count; i++)
        registers[i] = global_of(printer, instr->operands[i].fixed);
    ab_il_opaque(&printer->b, ab_text(instr->passage->convention->kernel.instruction),
                 IL_READS_MEMORY | IL_WRITES_MEMORY,
                 (IlRefs){registers + instr->output_count, instr->count - instr->output_count},
                 (IlRefs){registers, instr->output_count});
}

static void print_call(Output *output, const Instr *instr) {
    Printer *printer = printer_of(output->sink);
    const Convention *convention = instr->passage->convention;
    if (convention->return_kind == RETURN_FROM_KERNEL) {
        print_kernel_entry(printer, instr);
        return;
    }
    const IlSignature signature = empty_signature(printer, instr->passage);
    const IlRef target = read_value(printer, ab_inputs(instr));
    if (instr->op == IL_CALL && convention->return_kind == RETURN_IN_REGISTER)
        set(printer, convention->return_register, IL_COPY, ab_il_small(0), IL_NONE);
    ab_il_call(&printer->b, instr->op, &signature, target, NULL, NULL);
    if (instr->op == IL_CALL)
        ab_emit_unpop(output->sink, &output->frame, instr->passage->placement.callee_pops);
}

static void print_return(Output *output) {
    Printer *printer = printer_of(output->sink);
    const Convention *convention = output->frame.convention;
    const Reg stack = convention->architecture->stack_pointer;
    const bool is_pushed = convention->return_kind == RETURN_ON_STACK;
    const IlRef address =
        is_pushed ? ab_il_value(&printer->b, IL_LOAD, IL_L, global_of(printer, stack), IL_NONE)
                  : global_of(printer, convention->return_register);
    if (is_pushed || output->frame.pops > 0)
        set_sum(printer, stack, stack, (is_pushed ? WORD : 0) + output->frame.pops);
    ab_il_return(&printer->b, &address, 1);
}

static void print_operation(Printer *printer, const Instr *instr) {
    const Value *inputs = ab_inputs(instr);
    IlInstr printed = {.op = (uint8_t)instr->op, .class_of = instr->class_of};
    if (instr->op == IL_SELECT) {
        printed.args[0] = print_condition(printer, instr);
        printed.args[1] = read_value(printer, &inputs[0]);
        printed.args[2] = read_value(printer, &inputs[1]);
    } else {
        for (uint32_t i = 0; i < instr->count - instr->output_count; i++)
            printed.args[i] = ab_is_memory(&inputs[i]) ? address_of(printer, &inputs[i])
                                                       : read_value(printer, &inputs[i]);
    }
    printed.tested = ab_il_is(instr->op, IL_TESTS) ? inputs->class_of : IL_VOID;
    if (instr->output_count > 0)
        assign(printer, (Reg)instr->operands->id, printed);
    else
        ab_il_append(&printer->b, printed);
}

static void print_instr(Output *output, const Instr *instr) {
    Printer *printer = printer_of(output->sink);
    const Reg stack = printer->emitter.architecture->stack_pointer;
    const Value *inputs = ab_inputs(instr);
    switch (instr->op) {
    case M_COPY:
        set(printer, (Reg)instr->operands->id, IL_COPY, read_value(printer, inputs), IL_NONE);
        return;
    case IL_ALLOC:
        set(printer, stack, IL_SUB, global_of(printer, stack), read_value(printer, inputs));
        set_sum(printer, (Reg)instr->operands->id, stack, output->frame.outgoing);
        break;
    case IL_CALL:
    case IL_TAILCALL: print_call(output, instr); break;
    case IL_RET: print_return(output); break;
    case IL_HLT: ab_il_effect(&printer->b, IL_HLT, IL_NONE, IL_NONE); break;
    default: print_operation(printer, instr);
    }
    printer->is_open = !ab_il_is(instr->op, IL_ENDS);
}

static void print_stand_in(Output *output, const Port *port, bool arrives) {
    Printer *printer = printer_of(output->sink);
    const Architecture *architecture = printer->emitter.architecture;
    const char *name = architecture->thread_pointer;
    if (port->stands_for == STANDS_FOR_UPPER_LANE)
        name =
            ab_format(printer->module->arena, "%s.1", architecture->registers[port->vector].name);
    const IlRef place = ab_il_global(printer->module, ab_text(name), IL_L);
    if (arrives)
        set(printer, port->reg, IL_COPY, place, IL_NONE);
    else if (port->stands_for == STANDS_FOR_UPPER_LANE)
        ab_il_assign(&printer->b, place, IL_COPY, IL_L, global_of(printer, port->reg), IL_NONE);
}

// ---- The module ----

static bool takes_number(IlOp op, IlClass class_of, int64_t number) {
    (void)op, (void)class_of, (void)number;
    return true;
}

static bool takes_address(const AddressShape *shape) {
    return shape->base == VALUE_VARIABLE && !shape->has_index;
}

static void print_data(Printer *printer, Buffer *out, IlData data) {
    data.items.items =
        ab_duplicate(out->arena, data.items.items, data.items.count * sizeof(IlDatum));
    for (IlDatum *item = data.items.items; item < data.items.items + data.items.count; item++)
        item->symbol = ab_addressed_symbol(&printer->lowering, item->symbol);
    ab_il_print_data(out, printer->lowering.module, &data);
}

Text ab_compile_to_registers(Arena *arena, const IlModule *module) {
    const Target *real = ab_target_of(module->convention);
    Printer *printer = AB_NEW(arena, Printer);
    printer->emitter = *real->emitter;
    printer->emitter.step = print_step;
    printer->target = (Target){
        .emitter = &printer->emitter,
        .traits = real->traits,
        .registers = {real->registers[BANK_INTEGER], real->registers[BANK_FLOAT]},
        .temporaries = real->temporaries,
        .window_extra = real->window_extra,
        .is_freestanding = real->is_freestanding,
        .takes_number = takes_number,
        .takes_address = takes_address,
        .select_copy = ab_select_blit,
        .encode = print_instr,
        .branch = print_branch,
        .compare_limit = print_limit_test,
        .jump_if_exhausted = print_exhausted_jump,
        .move_stand_in = real->move_stand_in ? print_stand_in : NULL,
        .bind = print_label,
    };
    printer->lowering = (Lowering){.arena = arena, .target = &printer->target};
    printer->module = ab_il_module_new(arena, module->convention);
    ab_lower(&printer->lowering, module);

    Buffer out = {.arena = arena};
    const IlModule *lowered = printer->lowering.module;
    ab_il_print_preamble(&out, printer->module);
    for (uint32_t i = 0; i < lowered->data.count; i++)
        print_data(printer, &out, *lowered->data.items[i]);
    for (uint32_t i = 0; i < lowered->functions.count; i++) {
        const uint32_t symbol = lowered->functions.items[i]->symbol;
        if (symbol < printer->finished.count && printer->finished.items[symbol])
            ab_il_print_function(&out, printer->finished.items[symbol]);
    }
    ab_il_print_aliases(&out, lowered);
    return (Text){out.items, out.count};
}
