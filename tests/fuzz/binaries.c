// Targets for machine code, for the files that hold it, and for the texts that speak of it. All go
// on to lift or to check.
#include "fuzz/targets.h"

#include "abide/check.h"
#include "binary/decoder.h"
#include "emit/object.h"
#include "lift/boogie.h"
#include "lift/lifting.h"

#include <elf.h>

enum { MOST_MEMBERS = 4 };

static void discard(void *user, Text text) {
    (void)user, (void)text;
}

static BinaryFile *open_file(const char *path) {
    BinaryFile *file = ab_binary_file_open(path);
    ab_defer(ab_binary_file_close, file);
    return file;
}

static Subject *subject_of(const Trial *trial, const BinaryFile *file, uint32_t member, Aim aim) {
    Lifting *lifting =
        ab_lifting_of_binary(file, member, &(LiftOptions){trial->context, .aim = aim});
    ab_defer(ab_lifting_close, lifting);
    return lifting->subject;
}

static void lift(const Trial *trial, const void *path) {
    const BinaryFile *file = open_file(path);
    const Writer writer = {discard, NULL};
    const uint32_t output = trial->choice % 4;
    const Aim aim = output == 0 ? AIM_SIGNATURES : AIM_BEHAVIOUR;
    for (uint32_t i = 0; i < AB_MIN(ab_binary_count(file), MOST_MEMBERS); i++) {
        Subject *subject = subject_of(trial, file, i, aim);
        Analysis *analysis = output == 1 ? NULL : ab_analyse(subject, aim, NULL);
        if (output == 3)
            ab_print_boogie(&(Boogie){analysis, .writer = writer});
        else if (output != 0)
            ab_print_listing(&(Listing){subject, analysis, .writer = writer});
    }
}

static void release_checker(void *checker) {
    abide_checker_release(checker);
}

static void check_file(const Trial *trial, const char *path, const char *config) {
    abide_checker *checker =
        needed(abide_checker_new(trial->context, &(abide_check_options){.config = config}));
    ab_defer(release_checker, checker);
    needed(abide_check_file(checker, path));
}

static void lift_or_check(const Trial *trial, const char *path) {
    if (trial->choice & 4)
        check_file(trial, path, NULL);
    else
        lift(trial, path);
}

void fuzz_binary(const Trial *trial) {
    lift_or_check(trial, file_holding(trial->bytes));
}

// An object whose one function is the input. It has no relocations, so any processor's writer will
// do.
static const char *object_around(const Trial *trial, Elf64_Half machine) {
    const Emitter *emitter = ab_emitter_find(ab_architecture_find(ab_text("x86_64")));
    Object *object = ab_object_new(trial->arena, emitter);
    Section *code = ab_object_section(object, SECTION_CODE);
    const uint32_t function = ab_object_symbol(object, ab_text("f"));
    ab_object_at(object, function)->binding = STB_GLOBAL;
    ab_object_begin(object, function, code, STT_FUNC, 16);
    ab_sink_bytes(&code->sink, trial->bytes.start, trial->bytes.length);
    ab_object_end(object, function);
    const Text elf = ab_object_as_elf(object);
    ((Elf64_Ehdr *)elf.start)->e_machine = machine;
    return file_holding(elf);
}

// Control flow reaches only some instructions, so each is also decoded and printed by itself.
static void disassemble(const Trial *trial, const Binary *binary, const BinarySection *code) {
    DecodeCache cache = {0};
    Buffer text = {.arena = trial->arena};
    for (uint32_t offset = 0; offset < code->size;) {
        MachineInstruction instruction = {.address = code->address + offset, .test = NO_TEST};
        binary->decoder->decode(binary, code, &cache, &instruction);
        if (instruction.flow == FLOW_INVALID)
            return;
        require(instruction.length > 0 && instruction.length <= code->size - offset,
                "an instruction is inside its section");
        binary->decoder->print(&text, binary, code, &instruction);
        offset += instruction.length;
    }
}

void fuzz_decoder(const Trial *trial) {
    static const Elf64_Half machines[] = {EM_X86_64, EM_AARCH64, EM_IA_64};
    const char *path = object_around(trial, machines[trial->choice / 8 % AB_COUNT(machines)]);
    Binary *binary = ab_binary_open(open_file(path), 0);
    ab_defer(ab_binary_close, binary);
    for (uint32_t i = 0; i < binary->sections.count; i++)
        if (ab_section_is_code(&binary->sections.items[i]))
            disassemble(trial, binary, &binary->sections.items[i]);
    lift_or_check(trial, path);
}

void fuzz_specification(const Trial *trial) {
    const Spec *spec = ab_spec_read(trial->arena, source_named(trial, "input.spec"));
    Subject *subject = subject_of(trial, open_file(SUBJECT_PATH), 0, AIM_BEHAVIOUR);
    const Contracts *contracts = ab_resolve_spec(spec, subject);
    Analysis *analysis = ab_analyse(subject, AIM_BEHAVIOUR, NULL);
    ab_demand_contracts(analysis, contracts);
    ab_print_boogie(&(Boogie){analysis, contracts, NULL, trial->choice & 1, {discard, NULL}});
}

void fuzz_configuration(const Trial *trial) {
    check_file(trial, SUBJECT_PATH, file_holding(trial->bytes));
}
