// Writes lines, and the moves that the shared compiler asks of an emitter.
#include "arch/rustyvm/compile/lines.h"

RvmLine *ab_rvm_line(Sink *sink, uint32_t operation, uint32_t width, RvmArgument first,
                     RvmArgument second) {
    RvmLine *line = (void *)ab_sink_reserve(sink, sizeof(RvmLine));
    *line = (RvmLine){(uint8_t)operation, (uint8_t)width, .first = first, .second = second};
    sink->count += sizeof(RvmLine);
    return line;
}

RvmLines ab_rvm_lines_in(const Sink *sink, uint64_t start, uint64_t size) {
    const uint32_t count = (uint32_t)(size / sizeof(RvmLine));
    return (RvmLines){(void *)(sink->items + start), count, count};
}

RvmLine *ab_rvm_unary(Sink *sink, uint32_t operation, RvmArgument operand) {
    const bool is_sized = operand.kind == RVM_IMM && operation < RVM_JMP;
    return ab_rvm_line(sink, operation, is_sized ? rvm_width_for(operand) : 0, operand,
                       RVM_NOTHING);
}

static RvmArgument cut(RvmArgument from, uint32_t size) {
    return from.kind == RVM_IMM && !from.symbol
               ? rvm_number(rvm_low_bytes((uint64_t)from.number, size))
               : from;
}

void ab_rvm_move(Sink *sink, uint32_t to, RvmArgument from, uint32_t size) {
    from = cut(from, size);
    if (from.kind == RVM_IMM)
        size = rvm_width_for(from);
    if (size != RVM_WORD || !rvm_is_register(from, to))
        ab_rvm_line(sink, RVM_MOV, from.kind == RVM_REG && size == RVM_WORD ? 0 : size,
                    rvm_register(to), from);
}

void ab_rvm_store(Sink *sink, RvmArgument memory, RvmArgument from, uint32_t size) {
    ab_rvm_line(sink, RVM_MOV, size, memory, cut(from, size));
}

void ab_rvm_add(Sink *sink, uint32_t to, uint32_t from, int64_t number) {
    RvmArgument source = rvm_register(from);
    if (number == 0) {
        ab_rvm_move(sink, to, source, RVM_WORD);
    } else if (number >= -RVM_LARGEST_NUDGE && number <= RVM_LARGEST_NUDGE) {
        source.number = number;
        ab_rvm_line(sink, RVM_NUDGE, 0, rvm_register(to), source);
    } else {
        ab_rvm_move(sink, RVM_R1, source, RVM_WORD);
        ab_rvm_move(sink, RVM_R2, rvm_number(number < 0 ? -(uint64_t)number : (uint64_t)number),
                    RVM_WORD);
        ab_rvm_unary(sink, number < 0 ? RVM_ISUB : RVM_IADD, RVM_NOTHING);
        ab_rvm_move(sink, to, rvm_register(RVM_R1), RVM_WORD);
    }
}

RvmArgument ab_rvm_memory_at(Sink *sink, uint32_t base, int64_t offset) {
    if (base == RVM_SBP || offset == 0)
        return rvm_at(base, offset);
    ab_rvm_add(sink, RVM_R1, base, offset);
    return rvm_at(RVM_R1, 0);
}

RvmArgument ab_rvm_argument(Sink *sink, const Value *value) {
    if (value->kind == VALUE_NUMBER)
        return rvm_number((uint64_t)value->number);
    if (value->kind == VALUE_SYMBOL) {
        RvmArgument symbol = rvm_symbol(value->id, value->number);
        symbol.kind = ab_is_memory(value) ? RVM_AT_IMM : RVM_IMM;
        return symbol;
    }
    if (ab_is_memory(value))
        return ab_rvm_memory_at(sink, value->id, value->number);
    if (ab_is_register(value))
        return rvm_register(value->id);
    ab_rvm_add(sink, RVM_R1, value->id, value->number);
    return rvm_register(RVM_R1);
}

// Compiled code never extends by sign here, and copies blocks in its own way.
static void take_step(Sink *sink, Step step) {
    switch (step.kind) {
    case STEP_MOVE: ab_rvm_move(sink, step.reg, rvm_register(step.other), RVM_WORD); break;
    case STEP_CONSTANT:
        ab_rvm_move(sink, step.reg, rvm_number((uint64_t)step.value), RVM_WORD);
        break;
    case STEP_ADDRESS: ab_rvm_add(sink, step.reg, step.other, step.value); break;
    case STEP_LOAD:
        ab_rvm_move(sink, step.reg, ab_rvm_memory_at(sink, step.other, step.value), step.size);
        break;
    case STEP_STORE:
        ab_rvm_store(sink, ab_rvm_memory_at(sink, step.other, step.value), rvm_register(step.reg),
                     step.size);
        break;
    case STEP_LANDING: break;
    default: ab_fail("this convention asks for a move that the rusty VM's back end cannot make");
    }
}

const Emitter ab_rustyvm_emitter = {
    .architecture = &ab_rustyvm,
    .link = NO_REG,
    .push_size = 8,
    .step = take_step,
};
