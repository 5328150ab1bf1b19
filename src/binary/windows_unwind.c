// Reads Windows' unwind data for x86-64. An entry of .pdata gives a range of code and its record,
// which lists the prologue's steps, last first, and may continue the prologue of another entry.
#include "binary/bytes.h"
#include "binary/loader.h"

enum { ENTRY_SIZE = 12, HEADER_SIZE = 4, MAX_CHAIN = 32 };
enum { HAS_HANDLER = 1 << 0, HAS_CLEANUP = 1 << 1, IS_CHAINED = 1 << 2 };

typedef enum StepKind {
    STEP_PUSH,
    STEP_ALLOCATE_LARGE,
    STEP_ALLOCATE_SMALL,
    STEP_SET_FRAME_POINTER,
    STEP_SAVE,
    STEP_SAVE_FAR,
    STEP_EPILOGUE,
    STEP_SAVE_VECTOR = 8,
    STEP_SAVE_VECTOR_FAR,
} StepKind;

typedef struct Step {
    uint8_t end; // the offset of the instruction after it
    StepKind kind;
    Reg reg;
    uint32_t bytes; // by which it moves the stack pointer, or from the frame's base
} Step;

typedef AB_ARRAY(Step) StepList;

// Returns false for a step that is unknown, or that only an interrupt's handler has.
static bool take_step(const Binary *binary, ByteReader *codes, uint8_t frame, Step *step) {
    const uint8_t end = (uint8_t)ab_take_unsigned(codes, 1);
    const uint8_t code = (uint8_t)ab_take_unsigned(codes, 1);
    const uint8_t info = code >> 4;
    *step = (Step){end, (StepKind)(code & 0x0f), info, 0};
    switch (step->kind) {
    case STEP_PUSH: step->bytes = 8; break;
    case STEP_ALLOCATE_SMALL: step->bytes = info * 8U + 8; break;
    case STEP_ALLOCATE_LARGE:
        step->bytes =
            (uint32_t)(info ? ab_take_unsigned(codes, 4) : ab_take_unsigned(codes, 2) * 8);
        break;
    case STEP_SET_FRAME_POINTER:
        step->reg = frame & 0x0f;
        step->bytes = (frame >> 4) * 16U;
        break;
    case STEP_SAVE: step->bytes = (uint32_t)ab_take_unsigned(codes, 2) * 8; break;
    case STEP_SAVE_VECTOR: step->bytes = (uint32_t)ab_take_unsigned(codes, 2) * 16; break;
    case STEP_SAVE_FAR:
    case STEP_SAVE_VECTOR_FAR: step->bytes = (uint32_t)ab_take_unsigned(codes, 4); break;
    case STEP_EPILOGUE: break;
    default: return false;
    }
    if (step->kind >= STEP_SAVE_VECTOR)
        step->reg = (Reg)(step->reg + ab_register_find(binary->architecture, ab_text("xmm0")));
    return !codes->overrun;
}

// Lists the steps, last first. Those of the entries that it continues are done at its start.
static const char *read_steps(Arena *arena, const Binary *binary, Address record, StepList *steps) {
    for (uint32_t depth = 0; depth < MAX_CHAIN; depth++) {
        const uint8_t *header = ab_bytes_at(binary, record, HEADER_SIZE);
        const uint32_t size = header ? header[2] * 2U : 0;
        if (!header || !ab_bytes_at(binary, record, HEADER_SIZE + size))
            break;
        ByteReader codes = {header + HEADER_SIZE, header + HEADER_SIZE + size, false};
        while (codes.next < codes.end) {
            Step step;
            if (!take_step(binary, &codes, header[3], &step))
                return "its unwind data has a step that ordinary functions do not";
            step.end = depth == 0 ? step.end : 0;
            if (step.kind != STEP_EPILOGUE)
                AB_PUSH(arena, steps, step);
        }
        if (!(header[0] >> 3 & IS_CHAINED))
            return NULL;
        const uint8_t *parent =
            ab_bytes_at(binary, record + HEADER_SIZE + ab_align_up(size, 4), ENTRY_SIZE);
        record = parent ? ab_load32(parent + 8) : NO_ADDRESS;
    }
    return "its unwind data is corrupt";
}

// Saves count from the stack pointer as it is when the frame pointer is set, or else at the end.
static uint32_t base_depth(const StepList *steps) {
    uint32_t depth = 8;
    for (uint32_t i = steps->count; i-- > 0 && steps->items[i].kind != STEP_SET_FRAME_POINTER;)
        if (steps->items[i].kind <= STEP_ALLOCATE_SMALL)
            depth += steps->items[i].bytes;
    return depth;
}

static void save_in_frame(Arena *arena, FrameRow *row, Reg reg, uint32_t below_cfa) {
    ab_set_saved_register(arena, row, reg,
                          &(SavedRegister){reg, NO_REG, SAVED_IN_FRAME, (int32_t)-below_cfa});
}

FrameRows ab_windows_frame_rows(Arena *arena, const Binary *binary, const UnwindRange *range) {
    StepList steps = {0};
    FrameRows rows = {.problem = read_steps(arena, binary, range->record, &steps),
                      .omits_epilogues = true};
    if (rows.problem)
        return rows;
    const Reg stack_pointer = binary->architecture->stack_pointer;
    const uint32_t base = base_depth(&steps);
    uint32_t depth = 8;
    FrameRow row = {range->start, CFA_REGISTER, stack_pointer, .cfa_offset = (int32_t)depth};
    save_in_frame(arena, &row, NO_REG, depth);
    ab_add_frame_row(arena, &rows, &row);
    for (uint32_t i = steps.count; i-- > 0;) {
        const Step *step = &steps.items[i];
        depth += step->kind <= STEP_ALLOCATE_SMALL ? step->bytes : 0;
        if (step->kind == STEP_SET_FRAME_POINTER) {
            row.cfa_register = step->reg;
            row.cfa_offset = (int32_t)(depth - step->bytes);
        } else if (row.cfa_register == stack_pointer) {
            row.cfa_offset = (int32_t)depth;
        }
        if (step->kind == STEP_PUSH || step->kind >= STEP_SAVE)
            save_in_frame(arena, &row, step->reg,
                          step->kind == STEP_PUSH ? depth : base - step->bytes);
        row.start = AB_MAX(row.start, range->start + step->end);
        ab_add_frame_row(arena, &rows, &row);
    }
    return rows;
}

// C's __try blocks: a count, and then each one's start, end, filter and target. A __finally block
// has no target, but is a function.
static void add_scopes(Arena *arena, CallSites *found, const Binary *binary,
                       const UnwindRange *range, uint32_t count) {
    enum { SCOPE_SIZE = 16, MAX_SCOPES = 1 << 10 };
    const uint8_t *scope =
        count <= MAX_SCOPES ? ab_bytes_at(binary, range->call_sites + 4, count * SCOPE_SIZE) : NULL;
    for (; scope && count > 0; count--, scope += SCOPE_SIZE) {
        const CallSite site = {ab_load32(scope), ab_load32(scope + 4), ab_load32(scope + 12)};
        if (site.start < range->start || site.end <= site.start || site.end > range->end)
            return;
        if (site.pad > range->start && site.pad < range->end)
            AB_PUSH(arena, found, site);
    }
}

// A stripped file does not say which handler it has, so the data's form must. GCC's starts by
// omitting a field, as no count of scopes or aligned address does.
void ab_add_windows_call_sites(Arena *arena, CallSites *found, const Binary *binary,
                               const UnwindRange *range) {
    const uint8_t *data = ab_bytes_at(binary, range->call_sites, 4);
    if (data && data[0] == UINT8_MAX)
        ab_add_listed_call_sites(arena, found, binary, range);
    else if (data)
        add_scopes(arena, found, binary, range, ab_load32(data));
}

void ab_index_windows_unwind(Loader *loader, Address start, uint32_t size) {
    Binary *binary = loader->binary;
    const uint8_t *table = ab_bytes_at(binary, start, size);
    if (!table && size > 0)
        ab_fail_corrupt(binary, "its table of unwind data is in no section");
    Arena *scratch = ab_temporary_arena();
    for (uint32_t offset = 0; size - offset >= ENTRY_SIZE; offset += ENTRY_SIZE) {
        const uint8_t *entry = table + offset;
        UnwindRange range = {ab_load32(entry), ab_load32(entry + 4),
                             .record = ab_load32(entry + 8)};
        if (range.end <= range.start || !ab_section_is_code(ab_section_at(binary, range.start)))
            continue;
        const FrameRows rows = ab_windows_frame_rows(scratch, binary, &range);
        const uint8_t *header = ab_bytes_at(binary, range.record, HEADER_SIZE);
        const unsigned flags = header ? header[0] >> 3 : 0;
        range.has_handlers = flags & (HAS_HANDLER | HAS_CLEANUP);
        if (range.has_handlers) // the handler's own data follows its address
            range.call_sites = range.record + HEADER_SIZE + ab_align_up(header[2] * 2U, 4) + 4;
        range.is_continuation =
            flags & IS_CHAINED ||
            (rows.rows.count > 0 && !ab_row_is_frameless(binary, rows.rows.items));
        AB_PUSH(&binary->arena, &binary->unwind_ranges, range);
        ab_arena_reset(scratch);
    }
}
