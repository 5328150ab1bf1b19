// What a decoder's `translate` works with. It emits one instruction's effects on registers and
// memory; the transfer of control is made for it, from `condition` and `destination`.
#ifndef ABIDE_BINARY_TRANSLATION_H
#define ABIDE_BINARY_TRANSLATION_H

#include "binary/bytes.h"
#include "binary/translate.h"
#include "il/build.h"

struct Translation {
    IlBuilder b;
    Translator *translator;
    const Binary *binary;
    const Program *program;
    const Routine *routine;
    const MachineInstruction *instruction;
    bool is_coarse;
    bool is_for_checking;
    uint8_t vector_lanes;
    bool sets_direction; // some instruction of the routine does; otherwise the flag stays clear

    // Set by the decoder: the `w` that decides a conditional transfer that has no `test`, and the
    // address that an indirect transfer or a return goes to.
    IlRef condition;
    IlRef destination;

    uint32_t raised_state;
    uint32_t raised_in; // a block, or 0

    uint64_t address_shift; // from an Address to a link-time address

    // For flags.c, by instruction: the flags that are live before and after it, and the answer to
    // its test if that is already known.
    uint8_t *live_before;
    uint8_t *live_after;
    IlRef *answers;
};

// Memory that a decoder may keep from one routine to the next. It starts as zeros, and `size` is
// always the same.
void *ab_decoder_memory(const Translation *t, size_t size);

// ---- Values. A variable stands for its value at the time of each use: see ab_snapshot. ----

static inline IlRef ab_variable(uint32_t number) {
    return ab_il_global_ref(number);
}

static inline IlRef ab_number(Translation *t, uint64_t bits) {
    return ab_il_number(t->b.function, (int64_t)bits);
}

static inline IlRef ab_address_value(Translation *t, Address address) {
    return ab_il_constant(t->b.function, ab_constant_for(t->translator, address));
}

// The class that holds `size` bytes of an integer.
static inline IlClass ab_integer_class(uint32_t size) {
    return size == 8 ? IL_L : IL_W;
}

static inline IlClass ab_float_class(uint32_t size) {
    return size == 8 ? IL_D : IL_S;
}

static inline IlRef ab_binary_op(Translation *t, IlOp op, IlClass class_of, IlRef x, IlRef y) {
    return ab_il_value(&t->b, op, class_of, x, y);
}

static inline IlRef ab_unary_op(Translation *t, IlOp op, IlClass class_of, IlRef x) {
    return ab_il_value(&t->b, op, class_of, x, IL_NONE);
}

static inline IlRef ab_op_number(Translation *t, IlOp op, IlClass class_of, IlRef x, uint64_t y) {
    return ab_binary_op(t, op, class_of, x, ab_number(t, y));
}

static inline IlRef ab_test(Translation *t, IlOp op, IlClass tested, IlRef x, IlRef y) {
    return ab_il_test(&t->b, op, tested, x, y);
}

static inline IlRef ab_select(Translation *t, IlClass class_of, IlRef condition, IlRef if_true,
                              IlRef if_false) {
    return ab_il_value3(&t->b, IL_SELECT, class_of, condition, if_true, if_false);
}

// A value that assignments to variables do not change.
static inline IlRef ab_snapshot(Translation *t, IlClass class_of, IlRef value) {
    return ab_il_is_global(value) ? ab_unary_op(t, IL_COPY, class_of, value) : value;
}

static inline IlRef ab_offset(Translation *t, IlRef address, int64_t offset) {
    if (offset == 0)
        return address;
    if (!ab_il_is_constant(address))
        return ab_op_number(t, IL_ADD, IL_L, address, (uint64_t)offset);
    IlConstant sum = ab_il_constant_of(t->b.function, address);
    sum.bits = (int64_t)((uint64_t)sum.bits + (uint64_t)offset);
    return ab_il_constant(t->b.function, sum);
}

// The low `size` bytes of `value`, extended to fill `class_of`.
IlRef ab_extend(Translation *t, IlClass class_of, IlRef value, uint32_t size, bool is_signed);

// `size` bytes of the `l` `word`, from byte `offset`; the rest of the result means nothing.
static inline IlRef ab_bytes_of(Translation *t, IlRef word, uint32_t offset) {
    return offset ? ab_op_number(t, IL_SHR, IL_L, word, offset * 8) : word;
}

// The `l` `word`, with `size` bytes from byte `offset` replaced by the low bytes of `value`.
IlRef ab_insert_bytes(Translation *t, IlRef word, uint32_t offset, uint32_t size, IlRef value);

// ---- Effects ----

// Assigns a variable. `value` must not be used again, as its instruction may now assign the
// variable itself.
static inline void ab_set(Translation *t, uint32_t variable, IlClass class_of, IlRef value) {
    IlFunction *function = t->b.function;
    IlInstr *last = &function->instrs.items[function->instrs.count - 1];
    if (value == ab_il_temp_ref(function->temps.count - 1) && ab_il_is_temp(value) &&
        last->to == value && last->class_of == class_of && last->origin == t->b.origin) {
        last->to = ab_variable(variable);
        function->temps.count--;
    } else {
        ab_il_assign(&t->b, ab_variable(variable), IL_COPY, class_of, value, IL_NONE);
    }
}

// Assigns a state, unless it was the last to be raised, in this block and since any call.
static inline void ab_set_state(Translation *t, uint32_t variable, bool is_raised) {
    if (!is_raised || t->raised_state != variable || t->raised_in != t->b.block)
        ab_set(t, variable, IL_W, ab_il_small(is_raised));
    t->raised_state = variable;
    t->raised_in = is_raised ? t->b.block : 0;
}

// Loads 1, 2, 4 or 8 bytes, extended to fill `class_of`.
IlRef ab_load(Translation *t, IlClass class_of, IlRef address, uint32_t size, bool is_signed);
void ab_store(Translation *t, IlRef address, uint32_t size, IlRef value);

// Goes on in a new block if `condition` is not zero. Returns the block for the other case, to be
// given to ab_end_if.
uint32_t ab_begin_if(Translation *t, IlRef condition);
void ab_end_if(Translation *t, uint32_t after);

// A loop inside one instruction.
typedef struct Repetition {
    uint32_t head;
    uint32_t after;
} Repetition;

// Goes on in the body of a loop that runs `count` times, a `w`.
Repetition ab_begin_loop(Translation *t, IlRef count);
void ab_end_loop(Translation *t, Repetition loop);

// A temporary that may be assigned again, with ab_reassign.
static inline IlRef ab_local(Translation *t, IlClass class_of, IlRef first) {
    return ab_unary_op(t, IL_COPY, class_of, first);
}

static inline void ab_reassign(Translation *t, IlRef local, IlOp op, IlRef x, IlRef y) {
    ab_il_assign(&t->b, local, op, ab_il_class_of(t->b.function, local), x, y);
}

#define CRC32_POLYNOMIAL 0xedb88320U
#define CRC32C_POLYNOMIAL 0x82f63b78U

// The `l` that is the 32-bit checksum `sum` after `size` more bytes, lowest bit first.
IlRef ab_checksum(Translation *t, uint32_t polynomial, IlRef sum, IlRef data, uint32_t size);

// A value that cannot be stated, such as one that only the linker knows.
IlRef ab_unknown_value(Translation *t, IlClass class_of, const char *name);

// The IL cannot say that the accesses which follow are one step, so an empty opaque operation does.
void ab_mark_atomic(Translation *t);

// `key` is 0 or 1.
void ab_mark_signing(Translation *t, SigningStep step, IlRef pointer, uint32_t key, IlRef modifier);

enum { MAX_OPAQUE_OPERANDS = 320 };

// An operation with no exact model. Start one with ab_opaque_start.
typedef struct Opaque {
    uint32_t memory; // IL_READS_MEMORY and so on
    uint32_t read_count;
    uint32_t write_count;
    IlRef reads[MAX_OPAQUE_OPERANDS + 8]; // and a few that are not variables
    IlRef writes[MAX_OPAQUE_OPERANDS];
} Opaque;

static inline void ab_opaque_start(Opaque *opaque) {
    opaque->memory = opaque->read_count = opaque->write_count = 0;
}

// Each adds `count` variables from `first`, unless they are there.
void ab_opaque_reads(Opaque *opaque, uint32_t first, uint32_t count);
void ab_opaque_writes(Opaque *opaque, uint32_t first, uint32_t count);

// `access` is IL_READS_MEMORY, IL_WRITES_MEMORY or both; `size` is 0 if it is not known.
void ab_opaque_accesses(Translation *t, Opaque *opaque, uint32_t access, IlRef address,
                        uint32_t size);

// Adds the instruction's condition flags, and emits the operation. `name` is not copied.
void ab_opaque_finish(Translation *t, Opaque *opaque, const char *name);

// The relocation in the instruction that is being translated, or NULL.
static inline const BinaryRelocation *ab_own_relocation(const Translation *t) {
    const Address start = t->instruction->address;
    return ab_relocation_in(t->binary, start, start + t->instruction->length);
}

// How far this thread's copy of `address` is from the variable `thread_pointer`.
IlRef ab_thread_offset(Translation *t, uint32_t thread_pointer, Address address);

// A call of a thread-local variable's descriptor, which takes and gives only the usual result.
void ab_ask_thread_descriptor(Translation *t);

// ---- Condition flags ----

typedef enum FlagOrigin {
    FLAGS_OF_SUM,        // x + y
    FLAGS_OF_DIFFERENCE, // x - y
    FLAGS_OF_RESULT,     // as of `result` - 0, with carry and overflow clear
} FlagOrigin;

typedef struct FlagSource {
    FlagOrigin origin;
    uint32_t size;
    IlRef x;
    IlRef y;
    IlRef result; // optional for a sum or a difference
} FlagSource;

// Whether anything reads one of `flags` as the instruction leaves it.
static inline bool ab_flags_are_live(const Translation *t, uint32_t flags) {
    const MachineInstruction *instruction = t->instruction;
    return t->live_after[instruction - t->routine->instructions] & instruction->flags_written &
           flags;
}

// Gives those of `flags` that are live their values, before any operand is assigned.
void ab_set_flags(Translation *t, uint32_t flags, FlagSource source);

// The value that one of them would get.
IlRef ab_flag_value(Translation *t, FlagSource *source, uint32_t flag);

// As ab_set_flags for all flags, where `result` is x + y + carry, or x - y - borrow.
void ab_add_with_carry_flags(Translation *t, uint32_t size, IlRef x, IlRef y, IlRef result,
                             bool is_difference);

// One flag's variable, and its assignment from a `w` of 0 or 1 that may be used again.
IlRef ab_flag(const Translation *t, uint32_t flag);
void ab_set_flag(Translation *t, uint32_t flag, IlRef value);

// The answer to the instruction's `test`, as a `w` of 0 or 1.
IlRef ab_test_flags(Translation *t);

// The flags that a test reads.
uint8_t ab_flags_of_test(FlagTest test);

// ---- Within src/binary ----

void ab_find_passed_flags(Program *program);
void ab_find_live_flags(Translation *t);

// As ab_translator_new, but it declares no globals.
Translator *ab_translator_for_analysis(Arena *arena, const Program *program, IlModule *module,
                                       TranslateOptions options);

// As ab_translate, for a routine that need not be in the program yet.
IlFunction *ab_translate_routine(Translator *translator, Arena *arena, const Routine *routine,
                                 uint32_t symbol);

#endif
