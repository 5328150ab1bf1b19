// Writes an AArch64 instruction as text, from its form's name and template.
#include "arch/aarch64/decode/forms.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Printer {
    Buffer *out;
    const Binary *binary;
    const MachineInstruction *instruction;
    uint32_t word;
} Printer;

static const char *const conditions[] = {"eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc",
                                         "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"};
static const char *const extensions[] = {"uxtb", "uxth", "uxtw", "uxtx",
                                         "sxtb", "sxth", "sxtw", "sxtx"};

static const char *if_bit(uint32_t word, uint32_t bit, const char *set, const char *clear) {
    return word >> bit & 1 ? set : clear;
}

// What a capital in a name stands for.
static const char *suffix(char code, uint32_t word) {
    static const char *const sizes[] = {"b", "h", "w", "d"};
    static const char *const steps[] = {"p", "m", "e", ""}; // of moving a block
    static const char *const digits[] = {"", "1", "2", "3", "4"};
    switch (code) {
    case 'C': return conditions[word & 15];
    case 'U': return if_bit(word, 29, "u", "s");
    case '%': return word >> 28 & 1 ? "" : if_bit(word, 30, "2", ""); // uses an upper half
    case 'B': return word >> 31 ? "" : sizes[word >> 30];
    case 'W': return sizes[word >> 30];
    case 'T': return sizes[ab_a64_field(word, 22, 2)];
    case 'M': return sizes[ab_a64_field(word, 23, 2)];
    case 'A': return if_bit(word, 23, "a", ""); // acquires
    case 'K': return if_bit(word, 22, "a", "");
    case 'Q': return if_bit(word, 15, "a", "");
    case 'L': return if_bit(word, 22, "l", ""); // releases
    case 'O': return if_bit(word, 15, "l", "");
    case 'Y': return if_bit(word, 10, "b", "a"); // the key of a signed pointer
    case 'E': return steps[ab_a64_field(word, 14, 2)];
    case 'F': return steps[ab_a64_field(word, 22, 2)];
    case 'N': return digits[ab_a64_list(word).structure];
    default: return NULL;
    }
}

void ab_a64_append_name(Buffer *out, const A64Form *form, uint32_t word) {
    for (const char *c = form->name; *c; c++) {
        const char *text = suffix(*c, word);
        ab_append(out, text ? text : c, text ? strlen(text) : 1);
    }
}

static char size_letter(uint32_t size) {
    return "bhsdq"[__builtin_ctz(size)];
}

static void print_integer_register(Buffer *out, uint32_t number, uint32_t size, bool is_zero) {
    if (number != A64_ZERO_FIELD)
        ab_append_format(out, "%c%" PRIu32, size == 8 ? 'x' : 'w', number);
    else
        ab_append_string(out, size == 8 ? (is_zero ? "xzr" : "sp") : (is_zero ? "wzr" : "wsp"));
}

static void print_register(Buffer *out, const A64Operand *operand, bool is_scalable) {
    if (!operand->is_vector)
        print_integer_register(out, operand->number, operand->size, operand->is_zero);
    else if (operand->size > 16)
        ab_append_format(out, "z%d", operand->number);
    else if (is_scalable)
        ab_append_format(out, "z%d.%c", operand->number, size_letter(operand->size));
    else if (operand->is_element)
        ab_append_format(out, "v%d.%c[%d]", operand->number, size_letter(operand->size),
                         operand->index);
    else if (operand->count > 0)
        ab_append_format(out, "v%d.%d%c", operand->number, operand->count,
                         size_letter(operand->size));
    else
        ab_append_format(out, "%c%d", size_letter(operand->size), operand->number);
}

static void print_list(Buffer *out, uint32_t first, A64List list) {
    for (uint32_t i = 0; i < list.registers; i++) {
        ab_append_format(out, "%sv%" PRIu32 ".", i ? ", " : "{", (first + i) % 32);
        if (list.count)
            ab_append_format(out, "%d", list.count);
        ab_append_format(out, "%c", size_letter(list.size));
    }
    ab_append_format(out, list.count ? "}" : "}[%d]", list.index);
}

static void print_shift(Buffer *out, const char *name, uint32_t amount) {
    if (amount != 0 || strcmp(name, "lsl") != 0)
        ab_append_format(out, amount || name[1] != 'x' ? ", %s #%" PRIu32 : ", %s", name, amount);
}

// Register m with its extension, which is written lsl where it changes nothing.
static void print_extended(const Printer *p, uint32_t amount, bool is_address) {
    const uint32_t option = ab_a64_field(p->word, 13, 3);
    const bool is_wide = is_address || p->word >> 31;
    const bool has_sp = is_address || ab_a64_field(p->word, 5, 5) == A64_SP ||
                        ((p->word & 31) == A64_SP && !ab_a64_field(p->word, 29, 1));
    print_integer_register(p->out, ab_a64_field(p->word, 16, 5), is_wide && option % 4 == 3 ? 8 : 4,
                           true);
    print_shift(p->out, has_sp && option == 2U + is_wide ? "lsl" : extensions[option], amount);
}

static void print_offset(Buffer *out, int64_t offset) {
    if (offset != 0)
        ab_append_format(out, ", #%" PRId64, offset);
}

// What follows the base register, by the two bits that choose between the ways of indexing.
static void print_indexing(Buffer *out, int64_t offset, uint32_t mode) {
    if (mode % 2 == 1) {
        ab_append_format(out, mode == 1 ? "], #%" PRId64 : ", #%" PRId64 "]!", offset);
        return;
    }
    print_offset(out, offset);
    ab_append_string(out, "]");
}

static void print_list_step(const Printer *p) {
    const uint32_t step = ab_a64_field(p->word, 16, 5);
    if (ab_a64_field(p->word, 23, 1))
        ab_append_format(p->out, step == A64_ZERO_FIELD ? ", #%" PRIu32 : ", x%" PRIu32,
                         step == A64_ZERO_FIELD ? ab_a64_list(p->word).bytes : step);
}

static bool print_address(const Printer *p, Text name) {
    const uint32_t word = p->word;
    if (ab_text_is(name, "offset"))
        print_offset(p->out, ab_a64_field(word, 10, 12) << ab_a64_access_shift(word));
    else if (ab_text_is(name, "indexing"))
        print_indexing(p->out, ab_a64_signed_field(word, 12, 9), ab_a64_field(word, 10, 2));
    else if (ab_text_is(name, "granules"))
        print_indexing(p->out, ab_a64_signed_field(word, 12, 9) * 16, ab_a64_field(word, 10, 2));
    else if (ab_text_is(name, "pair"))
        print_indexing(p->out, ab_a64_signed_field(word, 15, 7) * (1 << ab_a64_pair_shift(word)),
                       ab_a64_field(word, 23, 2));
    else if (ab_text_is(name, "index"))
        print_extended(p, ab_a64_field(word, 12, 1) * ab_a64_access_shift(word), true);
    else if (ab_text_is(name, "list"))
        print_list(p->out, word, ab_a64_list(word));
    else if (ab_text_is(name, "step"))
        print_list_step(p);
    else
        return false;
    return true;
}

static void print_target(const Printer *p) {
    const MachineInstruction *instruction = p->instruction;
    const Address page = ((const A64Decoded *)instruction->detail)->page;
    if (instruction->reference != NO_ADDRESS)
        ab_describe_reference(p->out, p->binary, instruction->reference);
    else
        ab_append_format(p->out, "0x%" PRIx64, ab_link_address(p->binary, page));
}

static void print_vector_immediate(const Printer *p) {
    const uint32_t mode = ab_a64_field(p->word, 12, 4);
    const uint32_t byte = ab_a64_field(p->word, 16, 3) << 5 | ab_a64_field(p->word, 5, 5);
    if (mode == 15)
        ab_append_format(p->out, "%#g", ab_a64_float_immediate(byte));
    else
        ab_append_format(
            p->out, "0x%" PRIx64,
            mode == 14 && ab_a64_field(p->word, 29, 1) ? ab_a64_vector_immediate(p->word) : byte);
    if (mode < 14)
        print_shift(p->out, mode < 12 ? "lsl" : "msl",
                    (mode < 8    ? mode / 2
                     : mode < 12 ? mode / 2 % 2
                                 : mode - 11) *
                        8);
}

static bool print_immediate(const Printer *p, Text name) {
    static const char *const shifts[] = {"lsl", "lsr", "asr", "ror"};
    const uint32_t word = p->word;
    if (ab_text_is(name, "shift"))
        print_shift(p->out, shifts[ab_a64_field(word, 22, 2)], ab_a64_field(word, 10, 6));
    else if (ab_text_is(name, "extended"))
        print_extended(p, ab_a64_field(word, 10, 3), false);
    else if (ab_text_is(name, "high"))
        print_shift(p->out, "lsl", ab_a64_field(word, 22, 1) * 12);
    else if (ab_text_is(name, "halfword"))
        print_shift(p->out, "lsl", ab_a64_field(word, 21, 2) * 16);
    else if (ab_text_is(name, "mask"))
        ab_append_format(p->out, "0x%" PRIx64, ab_a64_logical_immediate(word));
    else if (ab_text_is(name, "bit"))
        ab_append_format(p->out, "%" PRIu32, word >> 31 << 5 | ab_a64_field(word, 19, 5));
    else if (ab_text_is(name, "left") || ab_text_is(name, "right"))
        ab_append_format(p->out, "%" PRIu32, ab_a64_shift_amount(word, name.start[0] == 'l'));
    else if (ab_text_is(name, "fraction"))
        ab_append_format(p->out, "%" PRIu32, 64 - ab_a64_field(word, 10, 6));
    else if (ab_text_is(name, "float"))
        ab_append_format(p->out, "%.8g", ab_a64_float_immediate(ab_a64_field(word, 13, 8)));
    else if (ab_text_is(name, "vector"))
        print_vector_immediate(p);
    else
        return false;
    return true;
}

// {u10:6} is the field of 6 bits from bit 10; with `s` it is signed, and with `x` in hexadecimal.
static void print_field(const Printer *p, const char *name) {
    char *colon;
    const uint32_t low = (uint32_t)strtoul(name + 1, &colon, 10);
    const uint32_t count = (uint32_t)strtoul(colon + 1, NULL, 10);
    if (name[0] == 's')
        ab_append_format(p->out, "%" PRId64, ab_a64_signed_field(p->word, low, count));
    else
        ab_append_format(p->out, name[0] == 'x' ? "0x%" PRIx32 : "%" PRIu32,
                         ab_a64_field(p->word, low, count));
}

static void print_placeholder(const Printer *p, Text name) {
    const uint32_t word = p->word;
    if (ab_text_is(name, "target"))
        print_target(p);
    else if (ab_text_is(name, "cond") || ab_text_is(name, "inverse"))
        ab_append_string(p->out, conditions[ab_a64_field(word, 12, 4) ^ (name.start[0] == 'i')]);
    else if (ab_text_is(name, "table"))
        print_list(p->out, word >> 5,
                   (A64List){(uint8_t)(ab_a64_field(word, 13, 2) + 1), .size = 1, .count = 16});
    else if (ab_text_is(name, "word"))
        ab_append_format(p->out, "0x%08" PRIx32, word);
    else if (ab_text_is(name, "size"))
        ab_append_format(p->out, "%c", size_letter(1U << ab_a64_field(word, 22, 2)));
    else if (!print_address(p, name) && !print_immediate(p, name))
        print_field(p, name.start);
}

void ab_a64_print(Buffer *out, const Binary *binary, const BinarySection *section,
                  const MachineInstruction *instruction) {
    (void)section;
    const A64Decoded *decoded = (const A64Decoded *)instruction->detail;
    const A64Form *form = ab_a64_summary(decoded->form)->form;
    const Printer printer = {out, binary, instruction, decoded->word};
    const char *c = form->template + (form->template[0] == '!');
    ab_a64_append_name(out, form, decoded->word);
    ab_append(out, " ", *c && *c != '~');
    while (*c && *c != '~') {
        A64Operand operand;
        const bool is_scalable = c[*c == '=' || *c == '+'] == 'T';
        if (ab_a64_take_operand(&c, decoded->word, &operand)) {
            print_register(out, &operand, is_scalable);
        } else if (c[0] == '{' && c[1] >= 'a') {
            const Text name = {c + 1, (uint32_t)strcspn(c + 1, "}")};
            print_placeholder(&printer, name);
            c += name.length + 2;
        } else {
            ab_append(out, c++, 1);
        }
    }
}
