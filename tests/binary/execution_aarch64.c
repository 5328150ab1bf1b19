// Random AArch64 instructions of each form, and the way into and out of them.
#include "binary/execution.h"

#ifdef __aarch64__

#include "arch/aarch64/decode/forms.h"
#include "support/test.h"

extern const Decoder ab_aarch64_decoder;
const Decoder *const host_decoder = &ab_aarch64_decoder;
const uint8_t host_lanes = A64_LANES;

static const uint8_t flag_places[] = {29, 30, 31, 28};

// x28 is kept for the way out.
enum { KEPT = 28 };

bool is_observed(uint32_t variable) {
    return variable < A64_THREAD_POINTER && variable != KEPT;
}

// ---- Choosing ----

static const A64Form *random_form(const A64Form *list, uint64_t *seed) {
    uint32_t count = 1;
    while (list[count].bits)
        count++;
    return &list[random_next(seed) % count];
}

static uint32_t random_word(const A64Form *form, uint64_t *seed) {
    // Few registers make it likely that two operands are the same one.
    uint32_t word = (uint32_t)random_next(seed) & (random_next(seed) % 4 ? UINT32_MAX : ~0x1c039cU);
    uint32_t place = 32;
    for (const char *bit = form->bits; *bit; bit++) {
        place -= *bit != ' ';
        if (*bit == '0' || *bit == '1')
            word = (word & ~(1U << place)) | (uint32_t)(*bit - '0') << place;
    }
    assert_int_equal(place, 0);
    return word;
}

static void fix(Trial *trial, uint32_t reg, uint64_t value) {
    trial->state.variables[reg] = value;
    trial->is_fixed[reg] = true;
}

// The manual leaves it open what happens if the registers of an access are not all different.
static bool aim_access(Trial *trial, const A64Form *form, uint32_t word, uint64_t *seed) {
    const uint32_t base = ab_a64_field(word, 5, 5);
    const uint32_t index = ab_a64_field(word, 16, 5);
    const bool is_indexed = strstr(form->template, "{index}") || strstr(form->template, "{step}");
    const bool is_pair = strstr(form->template, "{pair}") != NULL;
    if (strchr(form->template, '+') &&
        (base == word % 32 || (is_pair && base == ab_a64_field(word, 10, 5))))
        return false;
    if ((is_indexed && index == base) || (is_pair && word % 32 == ab_a64_field(word, 10, 5)))
        return false;
    if (is_indexed && index != A64_ZERO_FIELD)
        fix(trial, index, random_next(seed) % 64 - (ab_a64_field(word, 15, 1) ? 32 : 0));
    const uint32_t offset = strstr(form->template, "{offset}")
                                ? ab_a64_field(word, 10, 12) << ab_a64_access_shift(word)
                                : 0;
    fix(trial, base, (uintptr_t)trial_memory + MEMORY_BYTES / 2 - (offset & ~15U));
    return true;
}

// These depend on more than a state holds: where they are, a reservation, or a key.
static bool is_fit(const A64Form *form, uint32_t word) {
    const bool is_exclusive = strstr(form->name, "xr") || strstr(form->name, "xp");
    for (uint32_t low = 0; low <= 16; low += low == 10 ? 6 : 5)
        if (ab_a64_field(word, low, 5) == KEPT)
            return false;
    // qemu 7 aborts on the unallocated vector form of this one.
    if (strcmp(form->name, "frecpx") == 0 && !ab_a64_field(word, 28, 1))
        return false;
    return !strstr(form->template, "{target}") && !strstr(form->template, "{granules}") &&
           !is_exclusive && strcmp(form->name, "irg") != 0 && !strstr(form->template, "!, ");
}

// Signing a pointer makes a kind of tag too.
static bool is_for_tags(const A64Form *form) {
    static const char *const names[] = {"addg", "subg", "subp", "gmi", "pacga"};
    for (size_t i = 0; i < AB_COUNT(names); i++)
        if (strcmp(form->name, names[i]) == 0)
            return true;
    return false;
}

bool make_trial(Trial *trial, uint64_t *seed) {
    const A64Form *const lists[] = {ab_a64_integer_forms, ab_a64_memory_forms, ab_a64_float_forms,
                                    ab_a64_vector_forms, ab_a64_vector_forms};
    const A64Form *list = lists[random_next(seed) % AB_COUNT(lists)];
    uint32_t words[2] = {random_word(random_form(list, seed), seed)};
    const int32_t found = ab_a64_find_form(words[0]);
    if (found < 0)
        return false;
    const A64Summary *summary = ab_a64_summary((uint32_t)found);
    words[1] = 0x9a9f07e3 | (uint32_t)(random_next(seed) % 14) << 12; // cset x3
    trial->size = summary->sets_flags ? 8 : 4;
    trial->must_be_exact = list == ab_a64_integer_forms && !is_for_tags(summary->form);
    memcpy(trial->code, words, sizeof words);
    return is_fit(summary->form, words[0]) &&
           (list != ab_a64_memory_forms || aim_access(trial, summary->form, words[0], seed));
}

// ---- Running ----

// What the assembly below loads and stores.
typedef struct Exchange {
    uint64_t variables[A64_FLAG_VARIABLES];
    uint64_t flags;
    uint64_t own_stack;
} Exchange;

void enter_trial(Exchange *exchange, const uint8_t *code);
void leave_trial(void);

static Exchange exchange __attribute__((used));

__asm__(
    ".macro registers move\n"
    "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,29,30\n"
    "    \\move x\\n, [x28, 8*\\n]\n"
    "  .endr\n"
    "  .irp n, "
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "    \\move q\\n, [x28, 256+16*\\n]\n"
    "  .endr\n"
    ".endm\n"
    ".macro preserved move\n"
    "  .irp n, 19,20,21,22,23,24,25,26,27,28,29,30; \\move x\\n, [sp, 8*\\n]; .endr\n"
    "  .irp n, 8,9,10,11,12,13,14,15; \\move d\\n, [sp, 8*\\n]; .endr\n"
    ".endm\n"
    ".pushsection .text\n"
    ".globl enter_trial, leave_trial\n"
    "enter_trial:\n"
    "  sub sp, sp, 256; preserved str\n"
    "  mov x28, x0; str x1, [x28, 8*28]\n"
    "  mov x0, sp; str x0, [x28, 776]\n"
    "  ldr x0, [x28, 768]; msr nzcv, x0\n"
    "  ldr x0, [x28, 8*31]; mov sp, x0\n"
    "  registers ldr\n"
    "  ldr x28, [x28, 8*28]; br x28\n"
    "leave_trial:\n"
    "  hint 36\n" // bti j
    "  adrp x28, exchange; add x28, x28, :lo12:exchange\n"
    "  registers str\n"
    "  mov x0, sp; str x0, [x28, 8*31]\n"
    "  mrs x0, nzcv; str x0, [x28, 768]\n"
    "  ldr x0, [x28, 776]; mov sp, x0\n"
    "  preserved ldr; add sp, sp, 256\n"
    "  ret\n"
    ".popsection");

uint32_t append_return(uint8_t *code) {
    const uintptr_t target = (uintptr_t)leave_trial;
    memcpy(code, (uint32_t[]){0x5800005c, 0xd61f0380}, 8); // ldr x28, .+8; br x28
    memcpy(code + 8, &target, sizeof target);
    return 8 + sizeof target;
}

void run_trial(const uint8_t *code, uint64_t *variables) {
    memcpy(exchange.variables, variables, sizeof exchange.variables);
    exchange.flags = 0;
    for (uint32_t i = 0; i < AB_COUNT(flag_places); i++)
        exchange.flags |= variables[A64_FLAG_VARIABLES + i] << flag_places[i];
    enter_trial(&exchange, code);
    memcpy(variables, exchange.variables, sizeof exchange.variables);
    for (uint32_t i = 0; i < AB_COUNT(flag_places); i++)
        variables[A64_FLAG_VARIABLES + i] = exchange.flags >> flag_places[i] & 1;
}

#endif
