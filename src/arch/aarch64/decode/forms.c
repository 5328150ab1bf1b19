// Finds an instruction's form, and reads its operands as the form's template says.
#include "arch/aarch64/decode/forms.h"

#include <pthread.h>

// ---- The index ----

// Forms are filed under every value that their top bits can have.
enum { MAX_FORMS = 1024, KEY_BITS = 11, KEY_SHIFT = 32 - KEY_BITS, MAX_FILINGS = 1 << 14 };

static struct {
    A64Summary summaries[MAX_FORMS];
    uint16_t first[1 << KEY_BITS]; // a filing, from 1
    struct {
        uint16_t form;
        uint16_t next;
    } filings[MAX_FILINGS];
} known;

static pthread_once_t known_once = PTHREAD_ONCE_INIT;

static A64Summary summarise(const A64Form *form) {
    A64Summary summary = {form, .sets_flags = form->template[0] == '!',
                          .has_target = strstr(form->template, "{target}") != NULL,
                          .has_base = strstr(form->template, "Sn") && strchr(form->template, '[') &&
                                      !ab_has_prefix(form->name, "prf"),
                          .condition_field = -1};
    for (const char *bit = form->bits; *bit; bit++) {
        if (*bit == ' ')
            continue;
        summary.mask = summary.mask << 1 | (*bit == '0' || *bit == '1');
        summary.value = summary.value << 1 | (*bit == '1');
        summary.has_scalar |= *bit == 's';
    }
    if (strstr(form->template, "{cond}") || strstr(form->template, "{inverse}"))
        summary.condition_field = 12;
    if (strchr(form->name, 'C'))
        summary.condition_field = 0;
    for (const char *c = form->template; *c; c++)
        if ((*c == '=' || *c == '+') && strchr("WXRASP", c[1]) &&
            summary.written_count < AB_COUNT(summary.written))
            summary.written[summary.written_count++] = c[2];
    return summary;
}

static void index_forms(void) {
    const A64Form *const lists[] = {ab_a64_integer_forms, ab_a64_control_forms,
                                    ab_a64_memory_forms,  ab_a64_float_forms,
                                    ab_a64_vector_forms,  ab_a64_scalable_forms};
    uint16_t count = 0;
    for (size_t i = 0; i < AB_COUNT(lists); i++)
        for (const A64Form *form = lists[i]; form->bits && count < MAX_FORMS; form++)
            known.summaries[count++] = summarise(form);
    uint16_t filed = 1;
    while (count-- > 0) {
        const uint32_t free_bits = ~known.summaries[count].mask >> KEY_SHIFT;
        uint32_t choice = 0;
        do {
            uint16_t *first = &known.first[known.summaries[count].value >> KEY_SHIFT | choice];
            known.filings[filed].form = count;
            known.filings[filed].next = *first;
            *first = filed++;
            choice = (choice - free_bits) & free_bits;
        } while (choice != 0 && filed < MAX_FILINGS - 1);
    }
}

int32_t ab_a64_find_form(uint32_t word) {
    enum { SCALAR = 1 << 28, FULL = 1 << 30 };
    pthread_once(&known_once, index_forms);
    for (uint16_t filing = known.first[word >> KEY_SHIFT]; filing;
         filing = known.filings[filing].next) {
        const A64Summary *summary = &known.summaries[known.filings[filing].form];
        if ((word & summary->mask) == summary->value &&
            !(summary->has_scalar && (word & (SCALAR | FULL)) == SCALAR))
            return known.filings[filing].form;
    }
    return -1;
}

const A64Summary *ab_a64_summary(uint32_t form) {
    return &known.summaries[form];
}

// ---- Fields ----

uint32_t ab_a64_access_shift(uint32_t word) {
    return ab_a64_field(word, 26, 1) && ab_a64_field(word, 23, 1) ? 4 : word >> 30;
}

uint32_t ab_a64_pair_shift(uint32_t word) {
    return AB_MIN(2 + (word >> (ab_a64_field(word, 26, 1) ? 30 : 31)), 4);
}

static uint32_t highest_bit(uint32_t bits) {
    return 31 - (uint32_t)__builtin_clz(bits | 1);
}

// The size of an element, as a power of two.
static uint32_t element_shift(char code, uint32_t word) {
    switch (code) {
    case 't': return ab_a64_field(word, 22, 2);
    case 'w': return ab_a64_field(word, 22, 2) + 1;                    // twice that
    case 'f': return ab_a64_field(word, 22, 1) + 2;                    // single or double precision
    case 'g': return ab_a64_field(word, 22, 1) + 1;                    // half of that
    case 'y': return (uint32_t) "\2\3\1\1"[ab_a64_field(word, 22, 2)]; // a scalar's precision
    case 'z': return (uint32_t) "\2\3\1\1"[ab_a64_field(word, 15, 2)]; // what fcvt converts it to
    case 'i': return highest_bit(ab_a64_field(word, 19, 4));           // of a shift by an immediate
    case 'j': return highest_bit(ab_a64_field(word, 19, 4)) + 1;       // twice that
    case 'c': return (uint32_t)__builtin_ctz(ab_a64_field(word, 16, 5) | 8); // of a copy
    case 'l': return ab_a64_access_shift(word);
    case 'p': return ab_a64_pair_shift(word);
    default: return (uint32_t)(code - '0');
    }
}

uint32_t ab_a64_shift_amount(uint32_t word, bool is_left) {
    const uint32_t bits = 8U << element_shift('i', word);
    const uint32_t encoded = ab_a64_field(word, 16, 7);
    return is_left ? encoded - bits : 2 * bits - encoded;
}

// A run of ones, rotated in an element that repeats.
uint64_t ab_a64_logical_immediate(uint32_t word) {
    const uint32_t ones_field = ab_a64_field(word, 10, 6);
    const uint32_t bits = 1U << highest_bit(ab_a64_field(word, 22, 1) << 6 | (~ones_field & 63));
    const uint32_t ones = ones_field % bits + 1;
    const uint32_t rotation = ab_a64_field(word, 16, 6) % bits;
    if (ones == bits || (bits == 64 && word >> 31 == 0))
        return 0;
    const uint64_t run = ab_low_mask(ones);
    const uint64_t element = (run >> rotation | run << (bits - rotation) % 64) & ab_low_mask(bits);
    return element * (UINT64_MAX / ab_low_mask(bits)) & ab_low_mask(word >> 31 ? 64 : 32);
}

double ab_a64_float_immediate(uint32_t encoded) {
    const double magnitude = (16.0 + (encoded & 15)) * (1 << ((encoded >> 4 & 7) ^ 4)) / 128;
    return encoded & 0x80 ? -magnitude : magnitude;
}

// One lane of what movi gives.
uint64_t ab_a64_vector_immediate(uint32_t word) {
    const uint64_t byte = ab_a64_field(word, 16, 3) << 5 | ab_a64_field(word, 5, 5);
    const uint32_t mode = ab_a64_field(word, 12, 4);
    const uint64_t words = UINT64_C(0x100000001);
    if (mode < 8)
        return (byte << mode / 2 * 8) * words;
    if (mode < 12)
        return (byte << mode / 2 % 2 * 8) * UINT64_C(0x1000100010001);
    if (mode < 14)
        return (((byte + 1) << (mode - 11) * 8) - 1) * words;
    const double number = ab_a64_float_immediate((uint32_t)byte);
    const float single = (float)number;
    const bool is_wide = ab_a64_field(word, 29, 1);
    if (mode == 15)
        return is_wide ? ab_load_unsigned((const uint8_t *)&number, 8)
                       : ab_load32((const uint8_t *)&single) * words;
    uint64_t lane = 0;
    for (uint32_t i = 0; i < 8; i++)
        lane |= (is_wide ? (byte >> i & 1) * 0xff : byte) << i * 8;
    return lane;
}

A64List ab_a64_list(uint32_t word) {
    const uint32_t full = ab_a64_field(word, 30, 1);
    const uint32_t size_field = ab_a64_field(word, 10, 2);
    A64List list = {.size = (uint8_t)(1 << size_field),
                    .count = (uint8_t)((8U << full) >> size_field)};
    if (!ab_a64_field(word, 24, 1)) {
        list.registers = (uint8_t) "\4\0\4\0\3\0\3\1\2\0\2\0\0\0\0"[ab_a64_field(word, 12, 4)];
        list.structure = ab_a64_field(word, 13, 1) ? 1 : list.registers;
        list.bytes = (uint8_t)(list.registers << (3 + full));
        return list;
    }
    list.registers = list.structure =
        (uint8_t)((ab_a64_field(word, 13, 1) << 1 | ab_a64_field(word, 21, 1)) + 1);
    uint32_t shift = ab_a64_field(word, 14, 2);
    list.replicates = shift == 3;
    if (!list.replicates) {
        shift += shift == 2 && size_field == 1;
        list.size = (uint8_t)(1 << shift);
        list.count = 0;
        list.index = (uint8_t)((full << 3 | ab_a64_field(word, 10, 3)) >> shift);
    }
    list.bytes = (uint8_t)(list.registers * list.size);
    return list;
}

// ---- Templates ----

uint8_t ab_a64_register_number(char field, uint32_t word) {
    const uint32_t d = ab_a64_field(word, 0, 5), n = ab_a64_field(word, 5, 5),
                   m = ab_a64_field(word, 16, 5);
    switch (field) {
    case 'n': return (uint8_t)n;
    case 'p': return (uint8_t)((n + 1) % 32);
    case 'a': return (uint8_t)ab_a64_field(word, 10, 5);
    case 'm': return (uint8_t)m;
    case 'o': return (uint8_t)((m + 1) % 32);
    case 'q': return (uint8_t)(m % 16);
    case 'r': return (uint8_t)(m % 8);
    default: return (uint8_t)((d + (uint32_t)(field - 'd')) % 32);
    }
}

static void shape_vector(A64Operand *operand, char kind, uint32_t shift, uint32_t word) {
    const bool is_scalar = kind == 'Z' || kind == 'T' || ab_a64_field(word, 24, 5) >> 1 == 0xf;
    operand->size = (uint8_t)(1 << shift);
    operand->is_element = strchr("EGHI", kind) != NULL;
    if (kind == 'E')
        operand->index = (uint8_t)(ab_a64_field(word, 16, 5) >> (shift + 1));
    else if (kind == 'G')
        operand->index = (uint8_t)(ab_a64_field(word, 11, 4) >> shift);
    else if (kind == 'H')
        operand->index = 1;
    else if (kind == 'I')
        operand->index = (uint8_t)((ab_a64_field(word, 11, 1) << 2 | ab_a64_field(word, 20, 2)) >>
                                   (AB_MAX(shift, 1) - 1));
    else if (kind == 'D')
        operand->count = 2;
    else if (!is_scalar || kind == 'Q')
        operand->count =
            (uint8_t)AB_MAX((kind == 'U' || ab_a64_field(word, 30, 1) ? 16 : 8) >> shift, 1);
    // With small elements, the index takes the register's top bit.
    if (kind == 'I' && shift < 2)
        operand->number %= 16;
}

bool ab_a64_take_operand(const char **template, uint32_t word, A64Operand *operand) {
    const char *c = *template;
    const int effect = *c == '=' || *c == '+' ? *c++ : ' ';
    const char kind = *c;
    if (kind < 'A' || kind > 'Z')
        return false;
    *operand = (A64Operand){.number = ab_a64_register_number(c[1], word),
                            .is_vector = !strchr("WXRASP", kind),
                            .is_read = effect != '=',
                            .is_written = effect != ' '};
    *template = c + 2 + operand->is_vector;
    if (operand->is_vector) {
        shape_vector(operand, kind, element_shift(c[2], word), word);
        return true;
    }
    const bool is_wide =
        kind == 'X' || kind == 'S' || (kind == 'A' ? word >> 30 == 3 : kind != 'W' && word >> 31);
    operand->size = is_wide ? 8 : 4;
    operand->is_zero = operand->number == A64_ZERO_FIELD && kind != 'S' && kind != 'P';
    return true;
}

uint32_t ab_a64_operands(const A64Form *form, uint32_t word,
                         A64Operand operands[A64_MAX_OPERANDS]) {
    uint32_t count = 0;
    for (const char *c = form->template; *c && count < A64_MAX_OPERANDS;) {
        if (ab_a64_take_operand(&c, word, &operands[count]))
            count++;
        else
            c++;
    }
    return count;
}

// ---- Opaque instructions ----

static void add_operand(Opaque *opaque, const A64Operand *operand, bool is_whole) {
    if (!operand->is_vector) {
        ab_opaque_reads(opaque, operand->number, operand->is_read && !operand->is_zero);
        ab_opaque_writes(opaque, operand->number, operand->is_written && !operand->is_zero);
        return;
    }
    const uint32_t first = ab_a64_vector_variable(operand->number);
    const uint32_t lanes = is_whole || operand->size * AB_MAX(operand->count, 1) > 8 ? 2 : 1;
    const uint32_t lane = operand->is_element ? operand->index * operand->size / 8U : 0;
    ab_opaque_reads(opaque, first + lane, operand->is_read ? lanes : 0);
    ab_opaque_writes(opaque, first + lane,
                     !operand->is_written  ? 0
                     : operand->is_element ? 1
                                           : A64_LANES);
}

void ab_a64_start_opaque(const A64Translation *a, Opaque *opaque) {
    const A64Form *form = a->form;
    A64Operand operands[A64_MAX_OPERANDS];
    const uint32_t count = ab_a64_operands(form, a->word, operands);
    ab_opaque_start(opaque);
    // An operation that narrows into the upper half leaves the lower one alone.
    const bool fills_upper_half = strchr(form->name, '%') && count > 1 &&
                                  operands[0].count * operands[0].size == 16 &&
                                  operands[0].size < operands[1].size;
    if (fills_upper_half)
        ab_opaque_writes(opaque, ab_a64_vector_variable(operands[0].number) + 1, 1);
    for (uint32_t i = fills_upper_half; i < count; i++)
        add_operand(opaque, &operands[i], form->mode & FORM_IS_SVE);
    const uint32_t access = (form->mode & FORM_LOADS ? IL_READS_MEMORY : 0) |
                            (form->mode & FORM_STORES ? IL_WRITES_MEMORY : 0);
    if (access && form->op)
        ab_opaque_accesses(a->t, opaque, access, ab_a64_read_or_sp(a, 5),
                           (uint32_t)form->op << (a->word >> 30));
    else
        opaque->memory = access;
    if (form->mode & FORM_IS_SVE)
        ab_opaque_writes(opaque, A64_PREDICATES, strstr(form->template, "p{u0:4}") != NULL);
}

void ab_a64_finish_opaque(const A64Translation *a, Opaque *opaque) {
    Buffer name = {.arena = a->t->b.function->arena};
    ab_a64_append_name(&name, a->form, a->word);
    ab_opaque_finish(a->t, opaque, ab_buffer_string(&name));
}
