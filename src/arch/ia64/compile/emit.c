// The steps from which the shared code builds moves and calls. A float is loaded, stored and moved
// to an integer register in its exact size, since registers hold it in another format.
#include "arch/ia64/compile/assembly.h"

#include "base/guard.h"

#include <inttypes.h>

void ab_ia64_emit(Sink *sink, const char *format, ...) {
    Buffer text = {sink->arena, (char *)sink->items, sink->count, sink->capacity};
    va_list arguments;
    va_start(arguments, format);
    ab_append_vformat(&text, format, arguments);
    va_end(arguments);
    ab_append_string(&text, "\n");
    sink->items = (uint8_t *)text.items;
    sink->count = text.count;
    sink->capacity = text.capacity;
}

static bool fits(int64_t value, uint32_t bits) {
    return ab_signed_bits((uint64_t)value, bits) == value;
}

void ab_ia64_emit_sum(Sink *sink, const char *to, Reg from, int64_t value) {
    if (from == IA64_R0) {
        ab_ia64_emit(sink, "%s %s = %" PRId64, fits(value, 22) ? "mov" : "movl", to, value);
    } else if (value == 0) {
        if (strcmp(to, ab_ia64_name(from)) != 0)
            ab_ia64_emit(sink, "mov %s = %s", to, ab_ia64_name(from));
    } else if (fits(value, 14)) {
        ab_ia64_emit(sink, "adds %s = %" PRId64 ", %s", to, value, ab_ia64_name(from));
    } else {
        ab_ia64_emit_sum(sink, "r31", IA64_R0, value);
        ab_ia64_emit(sink, "add %s = r31, %s", to, ab_ia64_name(from));
    }
}

const char *ab_ia64_emit_address(Sink *sink, Reg base, int64_t offset) {
    if (offset == 0)
        return ab_ia64_name(base);
    ab_ia64_emit_sum(sink, "r31", base, offset);
    return "r31";
}

static bool is_float(Reg reg) {
    return ab_register_class(&ab_ia64, reg) == CLASS_FLOAT;
}

static char format_of(Step step) {
    return step.size == 4 ? 's' : 'd';
}

static void move(Sink *sink, Step step) {
    const char *to = ab_ia64_name(step.reg), *from = ab_ia64_name(step.other);
    if (is_float(step.reg) != is_float(step.other))
        ab_ia64_emit(sink, "%s.%c %s = %s", is_float(step.reg) ? "setf" : "getf", format_of(step),
                     to, from);
    else if (step.size < 4 && !is_float(step.reg))
        ab_ia64_emit(sink, "%cxt%d %s = %s", step.is_signed ? 's' : 'z', step.size, to, from);
    else if (step.is_signed && step.size == 4)
        ab_ia64_emit(sink, "sxt4 %s = %s", to, from);
    else
        ab_ia64_emit(sink, "mov %s = %s", to, from);
}

static void load(Sink *sink, Step step) {
    const char *to = ab_ia64_name(step.reg);
    const char *address = ab_ia64_emit_address(sink, step.other, step.value);
    if (is_float(step.reg))
        ab_ia64_emit(sink, "ldf%c %s = [%s]", format_of(step), to, address);
    else
        ab_ia64_emit(sink, "ld%d %s = [%s]", step.size, to, address);
    if (step.is_signed && step.size < 8)
        ab_ia64_emit(sink, "sxt%d %s = %s", step.size, to, to);
}

static void store(Sink *sink, Step step) {
    const char *address = ab_ia64_emit_address(sink, step.other, step.value);
    if (is_float(step.reg))
        ab_ia64_emit(sink, "stf%c [%s] = %s", format_of(step), address, ab_ia64_name(step.reg));
    else
        ab_ia64_emit(sink, "st%d [%s] = %s", step.size, address, ab_ia64_name(step.reg));
}

static void set(Sink *sink, Step step) {
    if (!is_float(step.reg)) {
        ab_ia64_emit_sum(sink, ab_ia64_name(step.reg), IA64_R0, step.value);
    } else if (step.value == 0) {
        ab_ia64_emit(sink, "mov %s = f0", ab_ia64_name(step.reg));
    } else {
        ab_ia64_emit(sink, "movl r31 = 0x%" PRIx64, (uint64_t)step.value);
        step.other = IA64_R0 + 31;
        move(sink, step);
    }
}

static void emit_step(Sink *sink, Step step) {
    switch (step.kind) {
    case STEP_MOVE: move(sink, step); break;
    case STEP_LOAD: load(sink, step); break;
    case STEP_STORE: store(sink, step); break;
    case STEP_ADDRESS:
        ab_ia64_emit_sum(sink, ab_ia64_name(step.reg), step.other, step.value);
        break;
    case STEP_CONSTANT: set(sink, step); break;
    case STEP_KERNEL: ab_ia64_emit(sink, "break 0x%" PRIx64, (uint64_t)step.value); break;
    case STEP_LANDING: break;
    // The rest serve stubs and pushed frames, which compiled code for Itanium has none of.
    default: ab_fail_as(FAULT_SYSTEM, "ia64 has no step %d", step.kind);
    }
}

// The assembler aligns code.
static void pad(Sink *sink, uint32_t size) {
    ab_sink_fill(sink, '\n', size);
}

const Emitter ab_ia64_emitter = {
    .architecture = &ab_ia64,
    .elf_machine = EM_IA_64,
    .word_relocation = R_IA64_DIR64LSB,
    .link = IA64_B0,
    .push_size = 16,
    .step = emit_step,
    .pad = pad,
};
