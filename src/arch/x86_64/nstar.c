// N*'s instructions on x86-64. No N* register is r11, which is free for temporaries.
#include "arch/x86_64/nstar.h"

enum { TEMPORARY = X64_R11, MOST_PUSHES = 8 };

static bool is_immediate(NstOperand operand) {
    return operand.kind == NST_NUMBER && (int64_t)operand.number == (int32_t)operand.number;
}

static bool is_in(NstOperand operand, Reg reg) {
    return operand.kind == NST_REGISTER && physical(operand.reg) == reg;
}

static void move(Sink *sink, Reg to, Reg from) {
    if (to != from)
        ab_x64(sink, X64_MOV_RM, 8, to, ab_x64_register(from));
}

// An address that C may come to call is that of the thunk.
static void load_address(const NstGenerator *generator, Reg to, const NstReference *reference) {
    const NstLabel *label = reference->label;
    const uint32_t symbol = generator->symbols[label->number];
    Sink *sink = generator->sink;
    if (label->kind == NST_DATA && generator->program->needs_low_addresses) {
        // The linker then refuses to put the data where 32 bits cannot reach it.
        ab_x64_constant(sink, to, INT32_MAX);
        sink->count -= 4;
        ab_sink_relocate(sink, R_X86_64_32, symbol, 0);
        ab_sink_integer(sink, 0, 4);
    } else if (label->kind == NST_DATA) {
        ab_x64(sink, X64_LEA, 8, to, ab_x64_symbol(R_X86_64_PC32, symbol, 0));
    } else if (label->kind == NST_EXTERN && !label->faces_c) {
        ab_x64(sink, X64_MOV_RM, 8, to, ab_x64_symbol(R_X86_64_GOTPCREL, symbol, 0));
    } else {
        const bool for_c = reference->escapes && generator->program->calls_c &&
                           label->kind == NST_BLOCK && nst_has_thunk(generator->program, label) &&
                           nst_continuation_of(label->type)->form == NST_IN_CELL;
        ab_x64(sink, X64_LEA, 8, to,
               ab_x64_label((for_c ? generator->thunks : generator->bodies) + label->number));
    }
}

// It leaves the flags.
static void load(const NstGenerator *generator, Reg to, NstOperand operand) {
    if (operand.kind == NST_REGISTER)
        move(generator->sink, to, physical(operand.reg));
    else if (operand.kind == NST_NUMBER)
        ab_x64_constant(generator->sink, to, (int64_t)operand.number);
    else
        load_address(generator, to, operand.reference);
}

static Reg in_register(const NstGenerator *generator, NstOperand operand) {
    if (operand.kind == NST_REGISTER)
        return physical(operand.reg);
    load(generator, TEMPORARY, operand);
    return TEMPORARY;
}

// Memory

static X64Operand address_of(const NstGenerator *generator, const NstInstruction *access) {
    const Reg base = in_register(generator, access->y);
    if (access->index == NST_NO_REGISTER)
        return ab_x64_memory(base, access->offset);
    const uint32_t scale =
        access->counts_elements ? (uint32_t)__builtin_ctz(nst_width_of(access->type)) : 0;
    return ab_x64_indexed(base, physical(access->index), scale, 0);
}

// The address may be using the temporary, so a wide number goes in two halves.
static void store(const NstGenerator *generator, X64Operand to, NstOperand value, uint32_t width) {
    Sink *sink = generator->sink;
    if (value.kind != NST_NUMBER) {
        ab_x64(sink, X64_MOV_MR, width, in_register(generator, value), to);
    } else if (width < 8 || is_immediate(value)) {
        ab_x64_immediate(sink, X64_MOV_MI, width, NO_REG, to, (int32_t)value.number);
    } else {
        ab_x64(sink, X64_LEA, 8, TEMPORARY, to);
        for (int32_t half = 0; half < 2; half++)
            ab_x64_immediate(sink, X64_MOV_MI, 4, NO_REG, ab_x64_memory(TEMPORARY, 4 * half),
                             (int32_t)(value.number >> 32 * half));
    }
}

// A new cell is zero. Pushing also touches each page in turn, as the stack's guard needs.
static void allocate(Sink *sink, uint32_t words) {
    static const uint8_t push_zero[] = {0x6a, 0};
    if (words <= MOST_PUSHES) {
        for (uint32_t i = 0; i < words; i++)
            ab_sink_bytes(sink, push_zero, sizeof push_zero);
        return;
    }
    ab_x64_constant(sink, TEMPORARY, words);
    const uint32_t again = sink->count;
    ab_sink_bytes(sink, push_zero, sizeof push_zero);
    ab_emit(sink, STEP_LOOP, 8, TEMPORARY, NO_REG, again);
}

// Arithmetic

// `operation` is one of the processor's, such as X64_ADD.
static void operate(const NstGenerator *generator, uint32_t operation, Reg left, NstOperand right) {
    if (is_immediate(right))
        ab_x64_immediate(generator->sink, X64_ARITHMETIC_MI(operation), 8, NO_REG,
                         ab_x64_register(left), (int32_t)right.number);
    else
        ab_x64(generator->sink, X64_ARITHMETIC_RM(operation), 8, left,
               ab_x64_register(in_register(generator, right)));
}

static void combine(const NstGenerator *generator, NstOperation operation, Reg to, NstOperand y) {
    static const uint8_t operations[] = {[NST_AND] = X64_AND,
                                         [NST_OR] = X64_OR,
                                         [NST_XOR] = X64_XOR,
                                         [NST_ADD] = X64_ADD,
                                         [NST_SUB] = X64_SUB};
    if (operation != NST_MUL)
        operate(generator, operations[operation], to, y);
    else if (is_immediate(y))
        ab_x64_immediate(generator->sink, X64_IMUL_RMI, 8, to, ab_x64_register(to),
                         (int32_t)y.number);
    else
        ab_x64(generator->sink, X64_IMUL_RM, 8, to, ab_x64_register(in_register(generator, y)));
}

static void calculate(const NstGenerator *generator, const NstInstruction *instruction) {
    const Reg to = physical(instruction->target);
    if (!is_in(instruction->y, to) || is_in(instruction->x, to)) {
        load(generator, to, instruction->x);
        combine(generator, instruction->operation, to, instruction->y);
    } else if (instruction->operation == NST_SUB) {
        ab_x64(generator->sink, X64_NEG, 8, NO_REG, ab_x64_register(to));
        combine(generator, NST_ADD, to, instruction->x);
    } else {
        combine(generator, instruction->operation, to, instruction->x);
    }
}

static void shift(const NstGenerator *generator, const NstInstruction *instruction) {
    const Reg to = physical(instruction->target);
    if (instruction->y.number >= 64) {
        ab_x64_constant(generator->sink, to, 0);
        return;
    }
    load(generator, to, instruction->x);
    ab_x64_immediate(generator->sink,
                     X64_SHIFT_MI(instruction->operation == NST_SHIFTL ? X64_SHL : X64_SHR), 8,
                     NO_REG, ab_x64_register(to), (int32_t)instruction->y.number);
}

// Sets the flags, and returns the condition that is to be tested.
static X64Condition compare(const NstGenerator *generator, const NstInstruction *instruction) {
    static const uint8_t conditions[][2] = {
        [NST_EQ] = {X64_IF_E, X64_IF_E}, [NST_NE] = {X64_IF_NE, X64_IF_NE},
        [NST_LT] = {X64_IF_B, X64_IF_L}, [NST_LE] = {X64_IF_BE, X64_IF_LE},
        [NST_GT] = {X64_IF_A, X64_IF_G}, [NST_GE] = {X64_IF_AE, X64_IF_GE},
    };
    const bool is_signed = instruction->type->is_signed;
    NstOperand x = instruction->x;
    NstOperand y = instruction->y;
    // Two numbers, which are unsigned, could both need the temporary. Small ones keep their order.
    if (x.kind == NST_NUMBER && y.kind == NST_NUMBER) {
        x.number = instruction->x.number > instruction->y.number;
        y.number = instruction->x.number < instruction->y.number;
    }
    operate(generator, X64_CMP, in_register(generator, x), y);
    return conditions[instruction->condition][is_signed];
}

static void choose(const NstGenerator *generator, const NstInstruction *cmv) {
    const Reg to = physical(cmv->target);
    const X64Condition condition = compare(generator, cmv);
    const Reg if_true = physical(cmv->choices[0]), if_false = physical(cmv->choices[1]);
    if (to == if_true) {
        ab_x64(generator->sink, X64_CMOV(ab_x64_opposite(condition)), 8, to,
               ab_x64_register(if_false));
        return;
    }
    move(generator->sink, to, if_false);
    ab_x64(generator->sink, X64_CMOV(condition), 8, to, ab_x64_register(if_true));
}

static void enter_kernel(const NstGenerator *generator, int64_t number) {
    enum { INT = 0xcd };
    const NstKernel *kernel = &generator->program->kernel;
    const KernelEntry *entry = &kernel->convention->kernel;
    ab_x64_constant(generator->sink, physical(kernel->number), number);
    if (strcmp(entry->instruction, "interrupt") == 0)
        ab_sink_integer(generator->sink, INT | entry->immediate << 8, 2);
    else
        ab_x64_plain(generator->sink, X64_SYSCALL, 4, NO_REG);
}

static void write_instruction(const NstGenerator *generator, const NstInstruction *instruction) {
    Sink *sink = generator->sink;
    const Reg to = physical(instruction->target);
    const X64Operand cell = ab_x64_memory(X64_RSP, instruction->offset);
    switch (instruction->operation) {
    case NST_NOP: ab_x64_plain(sink, X64_NOP, 4, NO_REG); break;
    case NST_MV: load(generator, to, instruction->x); break;
    case NST_SALLOC: allocate(sink, instruction->type->size / NST_WORD); break;
    case NST_SFREE:
        ab_emit(sink, STEP_ADDRESS, 8, X64_RSP, X64_RSP, instruction->type->size);
        break;
    case NST_SLD: nst_load(sink, to, cell, instruction->type); break;
    case NST_SST: store(generator, cell, instruction->x, NST_WORD); break;
    case NST_SREF: ab_x64(sink, X64_LEA, 8, to, cell); break;
    case NST_LD: nst_load(sink, to, address_of(generator, instruction), instruction->type); break;
    case NST_ST:
        store(generator, address_of(generator, instruction), instruction->x,
              nst_width_of(instruction->type));
        break;
    case NST_NOT:
        load(generator, to, instruction->x);
        ab_x64(sink, X64_NOT, 8, NO_REG, ab_x64_register(to));
        break;
    case NST_SHIFTL:
    case NST_SHIFTR: shift(generator, instruction); break;
    case NST_CMV: choose(generator, instruction); break;
    case NST_SYSCALL:
        for (uint32_t i = 0; i < instruction->call->body.count; i++)
            write_instruction(generator, &instruction->call->body.items[i]);
        break;
    case NST_INTERRUPT: enter_kernel(generator, instruction->number); break;
    default: calculate(generator, instruction); break;
    }
}

// Control

// A jump to the block that comes next is left out.
static void jump(const NstGenerator *generator, X64Condition condition, const NstLabel *from,
                 const NstLabel *to) {
    if (to->kind == NST_EXTERN && !to->faces_c)
        ab_x64_jump_symbol(generator->sink, condition, generator->symbols[to->number]);
    else if (condition != X64_ALWAYS || to->kind != NST_BLOCK || to->number != from->number + 1)
        ab_x64_jump(generator->sink, condition, generator->bodies + to->number, false);
}

static void branch(const NstGenerator *generator, const NstLabel *block, X64Condition condition) {
    const NstLabel *if_true = block->transfers[0].reference.label;
    const NstLabel *if_false = block->transfers[1].reference.label;
    if (if_true->number == block->number + 1) {
        jump(generator, ab_x64_opposite(condition), block, if_false);
        jump(generator, X64_ALWAYS, block, if_true);
    } else {
        jump(generator, condition, block, if_true);
        jump(generator, X64_ALWAYS, block, if_false);
    }
}

static void write_end(const NstGenerator *generator, const NstLabel *block) {
    const NstInstruction *last = nst_last(block->code);
    if (last->operation == NST_SYSCALL) {
        write_instruction(generator, last);
        ab_x64_plain(generator->sink, X64_UD2, 4, NO_REG);
    } else if (last->operation == NST_RET) {
        ab_x64(generator->sink, X64_JMP_M, 8, NO_REG, ab_x64_register(physical(last->x.reg)));
    } else if (last->operation == NST_CJ) {
        branch(generator, block, compare(generator, last));
    } else {
        jump(generator, X64_ALWAYS, block, block->transfers[0].reference.label);
    }
}

// A block is no function with a frame, so its symbol has no type and no unwind entry.
static void write_block(const NstGenerator *generator, const NstLabel *block) {
    const bool owns_symbol = !nst_has_thunk(generator->program, block);
    const uint32_t symbol = generator->symbols[block->number];
    if (owns_symbol)
        ab_object_begin(generator->object, symbol, generator->text, STT_NOTYPE, 1);
    ab_sink_bind(generator->sink, generator->bodies + block->number);
    for (uint32_t i = 0; i + 1 < block->code.count; i++)
        write_instruction(generator, &block->code.items[i]);
    write_end(generator, block);
    if (owns_symbol)
        ab_object_end(generator->object, symbol);
}

static void generate(const NstProgram *program, Object *object, const uint32_t *symbols) {
    const NstLabels labels = program->labels;
    Section *text = ab_object_section(object, SECTION_CODE);
    const Label bodies = ab_sink_labels(&text->sink, labels.count);
    const Label thunks = ab_sink_labels(&text->sink, labels.count);
    const NstGenerator generator = {program, object, text, &text->sink, symbols, bodies, thunks};
    for (uint32_t i = 0; i < labels.count; i++)
        if (labels.items[i]->kind == NST_BLOCK)
            write_block(&generator, labels.items[i]);
    for (uint32_t i = 0; i < labels.count; i++)
        if (nst_has_thunk(program, labels.items[i]))
            ab_x64_nst_thunk(&generator, labels.items[i]);
    if (!ab_sink_resolve(generator.sink))
        ab_fail("the code of %s is too large for a jump to cross", program->name);
}

const NstMachine ab_nst_machine = {
    .emitter = &ab_x86_64_emitter,
    .registers = {X64_RAX, X64_RCX, X64_RDX, X64_RBX, X64_RSI, X64_RDI, X64_R10, X64_R8, X64_R9},
    .entries =
        {
            {NST_NATIVE_ENTRY,
             "x86_64-syscall",
             {"rax", "rcx", "rdx", "rbx", "rsi", "rdi", "r10", "r8", "r9"}},
            {0x80, "i386-syscall", {"eax", "ecx", "edx", "ebx", "esi", "edi"}},
        },
    .generate = generate,
};
