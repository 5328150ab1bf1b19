// Lays out frames, and writes their prologues and epilogues. The unwind rows are right at every
// instruction.
#include "emit/frame.h"

// No system's guard area is smaller.
enum { PROBE_INTERVAL = 4096 };

// Every processor adds this to its stack pointer in one instruction.
enum { GAP_STEP = 2032 };

static const Architecture *architecture_of(const Frame *frame) {
    return frame->emitter->architecture;
}

static uint32_t word_of(const Frame *frame) {
    return architecture_of(frame)->word_size;
}

static uint32_t pushed_by_call(const Frame *frame) {
    return architecture_of(frame)->call_pushes && !frame->is_inline ? word_of(frame) : 0;
}

// From the CFA to where the first push starts.
static uint32_t top_depth(const Frame *frame) {
    return pushed_by_call(frame) + ab_align_up(frame->gap, frame->emitter->push_size);
}

static bool is_pushed(const Frame *frame, Reg reg) {
    return ab_register_class(architecture_of(frame), reg) == CLASS_INTEGER;
}

Frame ab_frame_new(Arena *arena, const Emitter *emitter, const Convention *convention) {
    return (Frame){.arena = arena,
                   .emitter = emitter,
                   .convention = convention,
                   .align = 1,
                   .base = NO_REG,
                   .temporary = NO_REG};
}

static SavedRegister *find_saved(const Frame *frame, Reg reg) {
    for (uint32_t i = 0; i < frame->saved.count; i++)
        if (frame->saved.items[i].reg == reg)
            return &frame->saved.items[i];
    return NULL;
}

void ab_frame_save(Frame *frame, Reg reg, uint32_t size) {
    if (!find_saved(frame, reg))
        AB_PUSH(frame->arena, &frame->saved, (SavedRegister){.reg = reg, .size = (uint8_t)size});
}

uint32_t ab_frame_slot(Frame *frame, uint32_t size, uint32_t align) {
    const uint64_t offset = ab_align_up64(AB_MAX(frame->slots_end, frame->outgoing), align);
    if (offset + size > MAX_STACK_BYTES)
        ab_fail("a stack frame may have at most %d bytes", MAX_STACK_BYTES);
    frame->slots_end = (uint32_t)offset + size;
    frame->align = AB_MAX(frame->align, align);
    return (uint32_t)offset;
}

// ---- Layout ----

static void move_to_front(Frame *frame, SavedRegister *saved) {
    const SavedRegister moved = *saved;
    memmove(frame->saved.items + 1, frame->saved.items,
            (size_t)(saved - frame->saved.items) * sizeof moved);
    frame->saved.items[0] = moved;
}

static void save_first(Frame *frame, Reg reg) {
    ab_frame_save(frame, reg, word_of(frame));
    move_to_front(frame, find_saved(frame, reg));
}

static bool can_borrow(const Frame *frame, Reg reg) {
    const Role role = frame->convention->roles[reg];
    return is_pushed(frame, reg) && (role == ROLE_SCRATCH || role == ROLE_PRESERVED) &&
           reg != frame->emitter->link && reg != frame->convention->frame.pointer;
}

// A register that is saved only for the prologue's sake is not restored by the epilogue, where it
// may hold a result.
static void borrow_temporary(Frame *frame) {
    Reg reg = 0;
    while (!can_borrow(frame, reg))
        if (++reg == architecture_of(frame)->register_count)
            ab_fail("%s leaves no register with which to make a frame", frame->convention->name);
    frame->temporary = reg;
    frame->borrows_temporary = true;
}

// Pushes come first, in the order of the list. Each fills its room from the bottom.
static void place_saved_registers(Frame *frame) {
    const uint32_t push_size = frame->emitter->push_size;
    uint32_t depth = top_depth(frame), filled = push_size;
    for (uint32_t i = 0; i < frame->saved.count; i++) {
        SavedRegister *saved = &frame->saved.items[i];
        if (!is_pushed(frame, saved->reg))
            continue;
        if (filled == push_size) {
            depth += push_size;
            filled = 0;
        }
        saved->offset = (int32_t)filled - (int32_t)depth;
        filled += word_of(frame);
    }
    frame->pushed = depth;
    for (uint32_t i = 0; i < frame->saved.count; i++) {
        SavedRegister *saved = &frame->saved.items[i];
        if (is_pushed(frame, saved->reg))
            continue;
        depth = ab_align_up(depth + saved->size, AB_MIN(saved->size, 16U));
        saved->offset = -(int32_t)depth;
    }
    // A borrowed register waits at the bottom.
    frame->saves = ab_align_up(depth + (frame->borrows_temporary ? word_of(frame) : 0), push_size);
}

// How far the stack pointer goes down after the registers are saved, before any realignment.
static uint32_t body_size(const Frame *frame) {
    return frame->size - frame->saves + (frame->is_realigned ? frame->align : 0);
}

static bool needs_temporary(const Frame *frame) {
    return frame->is_realigned || frame->size - frame->saves >= PROBE_INTERVAL;
}

static void set_sizes(Frame *frame) {
    const uint32_t body = AB_MAX(frame->slots_end, frame->outgoing);
    place_saved_registers(frame);
    const uint32_t align =
        AB_MAX(frame->is_realigned ? 1 : frame->align, frame->emitter->push_size);
    frame->size = body || frame->calls ? ab_align_up(frame->saves + body, align) : frame->saves;
}

void ab_frame_finish(Frame *frame) {
    const Convention *convention = frame->convention;
    frame->has_record |= frame->is_dynamic;
    if (frame->has_record && convention->frame.pointer == NO_REG)
        ab_fail("%s has no frame pointer", convention->name);
    frame->is_realigned = frame->align > convention->stack.align;
    if (frame->is_realigned) {
        frame->align = AB_MAX(frame->align, frame->emitter->push_size);
        if (!frame->is_dynamic)
            frame->anchor = ab_frame_slot(frame, word_of(frame), word_of(frame));
    }
    // A large frame may need the link register to reach its slots.
    const bool is_large = frame->is_realigned || frame->slots_end >= PROBE_INTERVAL / 2;
    if (frame->emitter->link != NO_REG && !frame->is_inline &&
        (frame->calls || frame->has_record || is_large))
        save_first(frame, frame->emitter->link);
    if (frame->has_record)
        save_first(frame, convention->frame.pointer);
    set_sizes(frame);
    if (needs_temporary(frame) && frame->temporary == NO_REG) {
        borrow_temporary(frame);
        set_sizes(frame);
    }
    frame->in_red_zone = !frame->calls && !frame->is_dynamic && !needs_temporary(frame) &&
                         frame->size - frame->pushed <= convention->stack.red_zone;
}

// From the CFA to the stack pointer in the body, without any padding.
static int32_t depth_of(const Frame *frame) {
    return (int32_t)(frame->in_red_zone ? frame->pushed : frame->size);
}

// From the CFA to the frame pointer.
static int32_t record_depth(const Frame *frame) {
    return -frame->saved.items[0].offset;
}

Operand ab_frame_incoming(const Frame *frame) {
    const Reg stack_pointer = architecture_of(frame)->stack_pointer;
    if (frame->is_dynamic)
        return ab_in_memory(frame->convention->frame.pointer, record_depth(frame));
    if (frame->is_realigned)
        return ab_displaced(ab_pointed_at(ab_in_memory(stack_pointer, frame->anchor)), frame->size);
    return ab_in_memory(stack_pointer, depth_of(frame));
}

Operand ab_frame_at(const Frame *frame, uint32_t slot) {
    if (!frame->is_realigned)
        return ab_displaced(ab_frame_incoming(frame), (int64_t)slot - frame->size);
    return ab_in_memory(frame->is_dynamic ? frame->base : architecture_of(frame)->stack_pointer,
                        slot);
}

// ---- Code ----

// Where a prologue or an epilogue has got to.
typedef struct Writer {
    Sink *sink;
    const Frame *frame;
    Reg stack_pointer;
    int32_t depth;    // from the CFA to the stack pointer
    bool uses_record; // the CFA is found from the frame pointer
} Writer;

static void find_cfa_from(const Writer *writer, Reg reg, int32_t depth) {
    if (!writer->uses_record)
        ab_sink_unwind(writer->sink, UNWIND_CFA, reg, depth);
}

static void find_cfa_from_anchor(Sink *sink, const Frame *frame, uint32_t popped) {
    ab_sink_unwind(sink, UNWIND_CFA_INDIRECT, architecture_of(frame)->stack_pointer,
                   (int32_t)frame->size);
    sink->unwind.items[sink->unwind.count - 1].link = (int32_t)(frame->anchor - popped);
}

static void now_at(Writer *writer, int32_t depth) {
    writer->depth = depth;
    find_cfa_from(writer, writer->stack_pointer, depth);
}

static void go_to(Writer *writer, int32_t depth) {
    if (depth == writer->depth)
        return;
    ab_emit(writer->sink, STEP_ADDRESS, 0, writer->stack_pointer, writer->stack_pointer,
            writer->depth - depth);
    now_at(writer, depth);
}

// The register that a push puts `offset` bytes above the depth `depth`, or NO_REG.
static Reg pushed_at(const Frame *frame, int32_t depth, uint32_t offset) {
    for (uint32_t i = 0; offset < frame->emitter->push_size && i < frame->saved.count; i++)
        if (frame->saved.items[i].offset == (int32_t)offset - depth)
            return frame->saved.items[i].reg;
    return NO_REG;
}

static void push_or_pop(Writer *writer, StepKind kind) {
    const Frame *frame = writer->frame;
    const int32_t word = (int32_t)word_of(frame), push_size = frame->emitter->push_size;
    const int32_t depth = writer->depth + (kind == STEP_PUSH ? push_size : 0);
    const Reg pair[2] = {pushed_at(frame, depth, 0), pushed_at(frame, depth, (uint32_t)word)};
    ab_emit(writer->sink, kind, word_of(frame), pair[0], pair[1], 0);
    if (kind == STEP_POP && pair[0] == frame->convention->frame.pointer)
        writer->uses_record = false;
    now_at(writer, depth - (kind == STEP_POP ? push_size : 0));
    for (int32_t i = 0; i < 2 && pair[i] != NO_REG; i++)
        ab_sink_unwind(writer->sink, kind == STEP_PUSH ? UNWIND_SAVED : UNWIND_RESTORED, pair[i],
                       i * word - depth);
}

static void store_or_load_others(const Writer *writer, StepKind kind) {
    const Frame *frame = writer->frame;
    for (uint32_t i = 0; i < frame->saved.count; i++) {
        const SavedRegister *saved = &frame->saved.items[i];
        if (is_pushed(frame, saved->reg))
            continue;
        ab_emit(writer->sink, kind, saved->size, saved->reg, writer->stack_pointer,
                writer->depth + saved->offset);
        ab_sink_unwind(writer->sink, kind == STEP_STORE ? UNWIND_SAVED : UNWIND_RESTORED,
                       saved->reg, saved->offset);
    }
}

// Touches each page on the way, so that the frame cannot step over a guard page.
static void probe(Writer *writer, uint32_t bytes) {
    const Reg limit = writer->frame->temporary;
    const int32_t pages = (int32_t)(bytes - bytes % PROBE_INTERVAL);
    const int32_t goal = writer->depth + (int32_t)bytes;
    if (pages) {
        ab_emit(writer->sink, STEP_ADDRESS, 0, limit, writer->stack_pointer, -pages);
        find_cfa_from(writer, limit, writer->depth + pages);
        ab_emit(writer->sink, STEP_PROBE, 0, NO_REG, limit, PROBE_INTERVAL);
        now_at(writer, writer->depth + pages);
    }
    go_to(writer, goal);
}

// The temporary is left pointing where the stack pointer would be without the padding.
static void realign(const Writer *writer) {
    const Frame *frame = writer->frame;
    Sink *sink = writer->sink;
    ab_emit(sink, STEP_ADDRESS, 0, frame->temporary, writer->stack_pointer, frame->align);
    find_cfa_from(writer, frame->temporary, (int32_t)frame->size);
    ab_emit(sink, STEP_ALIGN, 0, NO_REG, frame->temporary, frame->align);
    if (frame->is_dynamic)
        return;
    ab_emit(sink, STEP_STORE, word_of(frame), frame->temporary, writer->stack_pointer,
            frame->anchor);
    find_cfa_from_anchor(sink, frame, 0);
}

static void allocate_with_temporary(Writer *writer) {
    const Frame *frame = writer->frame;
    Sink *sink = writer->sink;
    const Reg temporary = frame->temporary;
    if (frame->borrows_temporary) {
        ab_emit(sink, STEP_STORE, word_of(frame), temporary, writer->stack_pointer, 0);
        if (!find_saved(frame, temporary))
            ab_sink_unwind(sink, UNWIND_SAVED, temporary, -(int32_t)frame->saves);
    }
    probe(writer, body_size(frame));
    if (frame->is_realigned)
        realign(writer);
    if (frame->borrows_temporary) {
        ab_emit(sink, STEP_LOAD, word_of(frame), temporary,
                frame->is_realigned ? temporary : writer->stack_pointer,
                frame->size - frame->saves);
        if (!find_saved(frame, temporary))
            ab_sink_unwind(sink, UNWIND_RESTORED, temporary, 0);
    }
    if (frame->is_realigned && frame->is_dynamic)
        ab_emit(sink, STEP_ADDRESS, 0, frame->base, writer->stack_pointer, 0);
}

// No register is free yet, so the gap is passed in steps that fit an instruction. A store at each
// touches its page.
static void open_gap(Writer *writer) {
    const int32_t goal = (int32_t)top_depth(writer->frame);
    while (goal - writer->depth > GAP_STEP) {
        go_to(writer, writer->depth + GAP_STEP);
        ab_emit(writer->sink, STEP_STORE, word_of(writer->frame), 0, writer->stack_pointer, 0);
    }
    go_to(writer, goal);
}

static void close_gap(Writer *writer) {
    const int32_t goal = (int32_t)pushed_by_call(writer->frame);
    while (writer->depth > goal)
        go_to(writer, AB_MAX(goal, writer->depth - GAP_STEP));
}

void ab_emit_prologue(Sink *sink, const Frame *frame) {
    Writer writer = {sink, frame, architecture_of(frame)->stack_pointer,
                     (int32_t)pushed_by_call(frame), false};
    open_gap(&writer);
    while (writer.depth < (int32_t)frame->pushed) {
        push_or_pop(&writer, STEP_PUSH);
        if (!frame->has_record || writer.depth != record_depth(frame))
            continue;
        const Reg frame_pointer = frame->convention->frame.pointer;
        ab_emit(sink, STEP_ADDRESS, 0, frame_pointer, writer.stack_pointer, 0);
        if (frame->is_dynamic)
            find_cfa_from(&writer, frame_pointer, writer.depth);
        writer.uses_record = frame->is_dynamic;
    }
    go_to(&writer, needs_temporary(frame) ? (int32_t)frame->saves : depth_of(frame));
    store_or_load_others(&writer, STEP_STORE);
    if (needs_temporary(frame))
        allocate_with_temporary(&writer);
}

void ab_emit_epilogue(Sink *sink, const Frame *frame) {
    Writer writer = {sink, frame, architecture_of(frame)->stack_pointer, depth_of(frame),
                     frame->is_dynamic};
    if (frame->is_dynamic) {
        writer.depth = (int32_t)frame->saves;
        ab_emit(sink, STEP_ADDRESS, 0, writer.stack_pointer, frame->convention->frame.pointer,
                record_depth(frame) - writer.depth);
    } else if (frame->is_realigned) {
        ab_emit(sink, STEP_LOAD, word_of(frame), writer.stack_pointer, writer.stack_pointer,
                frame->anchor);
        now_at(&writer, writer.depth);
    }
    store_or_load_others(&writer, STEP_LOAD);
    go_to(&writer, (int32_t)frame->pushed);
    while (writer.depth > (int32_t)top_depth(frame))
        push_or_pop(&writer, STEP_POP);
    close_gap(&writer);
}

void ab_emit_return(Sink *sink, const Frame *frame) {
    if (pushed_by_call(frame)) {
        ab_emit(sink, STEP_RETURN, 0, NO_REG, NO_REG, frame->pops);
        return;
    }
    // No register is free to hold a large amount, so it goes in parts that fit an instruction.
    Writer writer = {sink, frame, architecture_of(frame)->stack_pointer, 0, false};
    for (uint32_t left = frame->pops; left; left -= AB_MIN(left, PROBE_INTERVAL))
        go_to(&writer, writer.depth - (int32_t)AB_MIN(left, PROBE_INTERVAL));
    ab_emit(sink, STEP_RETURN, 0, NO_REG, NO_REG, 0);
    if (frame->pops)
        now_at(&writer, 0);
}

void ab_emit_unpop(Sink *sink, const Frame *frame, uint32_t popped) {
    if (popped == 0)
        return;
    Writer writer = {sink, frame, architecture_of(frame)->stack_pointer, 0,
                     frame->is_dynamic || frame->is_realigned};
    const bool is_anchored = frame->is_realigned && !frame->is_dynamic;
    now_at(&writer, depth_of(frame) - (int32_t)popped);
    if (is_anchored)
        find_cfa_from_anchor(sink, frame, popped);
    go_to(&writer, depth_of(frame));
    if (is_anchored)
        find_cfa_from_anchor(sink, frame, 0);
}
