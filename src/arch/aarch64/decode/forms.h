// AArch64's instructions as tables of forms. A form's template says how the instruction is written,
// and from it follows what the instruction reads and writes if it has no exact model.
//
// In `bits`, from bit 31 down, 0 and 1 must match and any other letter is free. `s` is bit 28 of an
// operation on vectors that also exists for one scalar. The first form that matches is the one.
//
// In a template, a register is a kind, a field, and for a vector register the size of an element:
//
//   kinds   W, X   of that width         R  as wide as bit 31 says       A  as a load's size says
//           S      X, or sp for 31       P  R, or sp for 31
//           V      a vector of 8 or 16 bytes, as bit 30 says             U  of 16 bytes
//           Q      of 16 bytes, and D of two elements, even in a form for scalars
//           Z      a scalar              T  a whole SVE vector
//           E, G   an element that bits 16-20 or 11-14 choose            H  the upper 8 bytes
//           I      an element that bits 11, 21 and 20 choose
//   fields  d  from bit 0      n  from bit 5      a  from bit 10      m  from bit 16
//           e, f, g  the three after d         o  the one after m      p  the one after n
//           q, r  m without its top bit, and without its top two
//   sizes   0-4, as a power of two; 5, not known; or a letter that names a field: see
//   `element_shift`
//
// It is read, unless `=` (written) or `+` (both) comes first. `~` hides what follows it from the
// text. `!` at the start sets the flags. Words in braces are numbers and the like: see print.c,
// which also has the capitals that stand for suffixes in a name.
#ifndef ABIDE_ARCH_AARCH64_DECODE_FORMS_H
#define ABIDE_ARCH_AARCH64_DECODE_FORMS_H

#include "arch/aarch64/registers.h"
#include "binary/vectors.h"

// The variables. The integer registers and sp come first, as they are numbered.
enum {
    A64_LANES = 2,
    A64_VECTOR_VARIABLES = A64_V0,
    A64_FLAG_VARIABLES = A64_VECTOR_VARIABLES + 32 * A64_LANES,
    A64_THREAD_POINTER = A64_FLAG_VARIABLES + 4,
    A64_SYSTEM_STATE, // every other system register
    A64_PREDICATES,   // SVE's, all in one
    A64_VARIABLE_COUNT,
};

enum { A64_FLAGS = FLAG_CARRY | FLAG_ZERO | FLAG_SIGN | FLAG_OVERFLOW, A64_ZERO_FIELD = 31 };

typedef struct A64Translation A64Translation;

typedef struct A64Form {
    const char *bits;
    const char *name;
    const char *template;
    // Returns false, having emitted nothing, to leave the instruction opaque, as NULL does.
    bool (*model)(A64Translation *a);
    uint8_t op;    // an IlOp, for a model that serves several forms
    uint16_t mode; // FORM_*
} A64Form;

enum {
    FORM_FLOW = 0xf, // a Flow
    FORM_CONDITIONAL = 1 << 4,
    FORM_READS_CARRY = 1 << 5,
    FORM_READS_FLAGS = 1 << 6,
    FORM_LOADS = 1 << 7, // at register n
    FORM_STORES = 1 << 8,
    FORM_TAKES_LOW_BITS = 1 << 9, // may add the low 12 bits of an address to its page
    FORM_IS_SVE = 1 << 10,
    // For operations on elements. Bit 29 says that integers are unsigned.
    FORM_FLOATS = 1 << 11,
    FORM_CHOOSES = 1 << 12,
    FORM_ADDS = 1 << 13, // to the destination
    FORM_SUBTRACTS = 1 << 14,
    FORM_SIGNED = 1 << 15, // whatever bit 29 says
};

// Each list ends with a zeroed form.
extern const A64Form ab_a64_integer_forms[], ab_a64_control_forms[], ab_a64_memory_forms[],
    ab_a64_float_forms[], ab_a64_vector_forms[], ab_a64_scalable_forms[];

// What an instruction's immediate stands for.
typedef enum A64Immediate {
    A64_PLAIN,
    A64_REFERENCE, // with its base register, the instruction's `reference`
    A64_UNKNOWN,   // the linker fills it in
} A64Immediate;

typedef struct __attribute__((may_alias)) A64Decoded {
    uint32_t word;

    Address page; // that adrp gives
    uint16_t form;
    uint8_t immediate;   // an A64Immediate
    bool is_thread_call; // asks for a thread-local offset, and changes only x0
} A64Decoded;

_Static_assert(sizeof(A64Decoded) <= sizeof((MachineInstruction){0}.detail), "it is the detail");

static inline uint32_t ab_a64_field(uint32_t word, uint32_t low, uint32_t count) {
    return word >> low & ((1U << count) - 1);
}

static inline int64_t ab_a64_signed_field(uint32_t word, uint32_t low, uint32_t count) {
    return ab_signed_bits(word >> low, count);
}

// ---- Forms and templates ----

// What is worked out from a form once.
typedef struct A64Summary {
    const A64Form *form;
    uint32_t mask;
    uint32_t value;
    bool has_scalar;
    bool sets_flags;
    bool has_target;
    bool has_base;          // loads or stores through register n
    int8_t condition_field; // its lowest bit, or -1
    uint8_t written_count;
    char written[3]; // the field of each integer register that it writes
} A64Summary;

// Negative if no form matches.
int32_t ab_a64_find_form(uint32_t word);
const A64Summary *ab_a64_summary(uint32_t form);

// The register in a template's `field`.
uint8_t ab_a64_register_number(char field, uint32_t word);

typedef struct A64Operand {
    uint8_t number; // as encoded
    bool is_vector;
    bool is_zero; // wzr or xzr
    bool is_read;
    bool is_written;
    bool is_element;
    uint8_t size;  // of an integer register, or of an element
    uint8_t count; // of elements; 0 for a scalar
    uint8_t index; // of the one element
} A64Operand;

// Reads the register at `*template`, if there is one, and moves past it.
bool ab_a64_take_operand(const char **template, uint32_t word, A64Operand *operand);

// The template's registers, in order. Returns how many.
enum { A64_MAX_OPERANDS = 6 };
uint32_t ab_a64_operands(const A64Form *form, uint32_t word, A64Operand operands[A64_MAX_OPERANDS]);

// The registers that ld1 to ld4 and st1 to st4 move.
typedef struct A64List {
    uint8_t registers; // 0 if the encoding is not allocated
    uint8_t structure; // how many are interleaved
    uint8_t size;      // of an element
    uint8_t count;     // of elements in each register; 0 for the one at `index`
    uint8_t index;
    bool replicates;
    uint8_t bytes; // in all
} A64List;

A64List ab_a64_list(uint32_t word);

// Immediates that take some decoding. A logical one is 0 if the encoding is not allocated.
uint64_t ab_a64_logical_immediate(uint32_t word);
double ab_a64_float_immediate(uint32_t encoded);
uint64_t ab_a64_vector_immediate(uint32_t word);
uint32_t ab_a64_shift_amount(uint32_t word, bool is_left);
uint32_t ab_a64_access_shift(uint32_t word); // of a load or store of one register
uint32_t ab_a64_pair_shift(uint32_t word);

void ab_a64_print(Buffer *out, const Binary *binary, const BinarySection *section,
                  const MachineInstruction *instruction);

// ---- Translating ----

struct A64Translation {
    Translation *t;
    const A64Form *form;
    const A64Decoded *decoded;
    uint32_t word;
};

static inline uint32_t ab_a64_bits(const A64Translation *a, uint32_t low, uint32_t count) {
    return ab_a64_field(a->word, low, count);
}

// The size of the integer registers, by bit 31.
static inline uint32_t ab_a64_width(const A64Translation *a) {
    return a->word >> 31 ? 8 : 4;
}

// The register in the field from bit `low`, where 31 is zero or, with `_or_sp`, the stack pointer.
static inline IlRef ab_a64_read_or_sp(const A64Translation *a, uint32_t low) {
    return ab_variable(ab_a64_bits(a, low, 5));
}

static inline IlRef ab_a64_read(const A64Translation *a, uint32_t low) {
    return ab_a64_bits(a, low, 5) == A64_ZERO_FIELD ? ab_il_small(0) : ab_a64_read_or_sp(a, low);
}

// A write of 4 bytes clears the rest. `value` must not be used again.
static inline void ab_a64_write_or_sp(const A64Translation *a, uint32_t low, uint32_t size,
                                      IlRef value) {
    ab_set(a->t, ab_a64_bits(a, low, 5), IL_L, ab_extend(a->t, IL_L, value, size, false));
}

static inline void ab_a64_write(const A64Translation *a, uint32_t low, uint32_t size, IlRef value) {
    if (ab_a64_bits(a, low, 5) != A64_ZERO_FIELD)
        ab_a64_write_or_sp(a, low, size, value);
}

static inline uint32_t ab_a64_vector_variable(uint32_t number) {
    return A64_VECTOR_VARIABLES + number % 32 * A64_LANES;
}

static inline Vector ab_a64_read_vector(uint32_t number) {
    return ab_vector_at(ab_a64_vector_variable(number));
}

static inline void ab_a64_write_vector(const A64Translation *a, uint32_t number, Vector value) {
    ab_set_vector(a->t, ab_a64_vector_variable(number), A64_LANES, value);
}

// Writes the low `size` bytes of register d, and clears the rest.
static inline void ab_a64_write_scalar(const A64Translation *a, uint32_t size, IlRef bits) {
    const uint32_t first = ab_a64_vector_variable(a->word);
    ab_set(a->t, first, IL_L, ab_extend(a->t, IL_L, bits, size, false));
    ab_set(a->t, first + 1, IL_L, ab_il_small(0));
}

// Whether the instruction's condition holds, as a `w` that setting the flags does not change.
IlRef ab_a64_condition(const A64Translation *a);

// Sets each flag to `values`, by its place in the mask, or if the condition fails as bits 0-3 say.
void ab_a64_set_flags_if(const A64Translation *a, IlRef condition, const IlRef values[4]);

// What the linker fills an immediate in with. Of the two parts of a thread-local offset, the low
// one is taken to be the whole.
IlRef ab_a64_linker_value(const A64Translation *a);

// Register m, extended as bits 13-15 say and then shifted.
IlRef ab_a64_extended_register(const A64Translation *a, IlClass class_of, uint32_t shift);

// Rounds towards zero, from bits to an integer; what does not fit saturates.
IlRef ab_a64_saturate(Translation *t, IlRef bits, uint32_t from_size, bool is_signed,
                      uint32_t to_size);

// Of the bits of two numbers, the greater if `op` is IL_FGT and otherwise the lesser.
IlRef ab_a64_extreme(Translation *t, IlOp op, uint32_t size, bool prefers_number, IlRef x, IlRef y);

// What an operation on elements may be, besides those of ElementOp.
enum {
    A64_ABSOLUTE = ELEMENT_OP_COUNT,
    A64_COMMON_BITS, // whether the two have any
    A64_TO_FLOAT,
    A64_TO_INTEGER,
    A64_PRECISION, // from single to double, or back
    A64_LEADING_ZEROS,
    A64_SHIFT,         // to the left by a signed byte
    A64_ROUNDED_SHIFT, // to the right by an immediate
    A64_HIGH_HALF,     // of a sum or, with bit 13, a difference; bit 29 rounds it
    A64_SATURATE,      // to half the size
    A64_GREATER_NUMBER,
    A64_LESSER_NUMBER,
    A64_ROUND, // plus a Rounding
};

// Models that work from the template's registers. The first applies the form's `op` to each
// element of the sources. Where there is one source, the other operand is a shift's immediate, or
// 0.
bool ab_a64_elementwise(A64Translation *a);
bool ab_a64_pairwise(A64Translation *a);
bool ab_a64_across(A64Translation *a);
bool ab_a64_permute(A64Translation *a);
bool ab_a64_reverse(A64Translation *a);
bool ab_a64_slide(A64Translation *a);
bool ab_a64_copy(A64Translation *a);
bool ab_a64_bitwise(A64Translation *a);
bool ab_a64_fill(A64Translation *a);
bool ab_a64_look_up(A64Translation *a);

// Starts an opaque operation with what the template and the form's mode say.
void ab_a64_start_opaque(const A64Translation *a, Opaque *opaque);
void ab_a64_finish_opaque(const A64Translation *a, Opaque *opaque);

// Appends the name with its suffixes.
void ab_a64_append_name(Buffer *out, const A64Form *form, uint32_t word);

#endif
