// Runs random instructions on random states, on the processor and by interpreting their IL. An
// exact model must give the same state. An opaque one must name all that changes, and all that the
// changes depend on. An argument gives another number of trials.
#include "binary/execution.h"
#include "il/text.h"
#include "support/test.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CODE_ADDRESS = 0x1000, PAGE = 1 << 16 };

uint8_t *trial_memory;
static uint8_t *trial_code;
static uint32_t trial_count = 20000;

// ---- On the processor ----

static sigjmp_buf after_fault;

static void on_fault(int signal) {
    siglongjmp(after_fault, signal);
}

static void prepare_to_run(void) {
    static char signal_stack[PAGE];
    trial_code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *fenced = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(trial_code != MAP_FAILED && fenced != MAP_FAILED);
    trial_memory = fenced + PAGE;
    assert_int_equal(mprotect(trial_memory, MEMORY_BYTES, PROT_READ | PROT_WRITE), 0);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    const int faults[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < AB_COUNT(faults); i++)
        sigaction(faults[i],
                  &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER},
                  NULL);
}

// False if the processor refuses the instruction or its operands.
static bool run(const Trial *trial, MachineState *state) {
    memcpy(trial_code, trial->code, trial->size);
    const uint32_t size = trial->size + append_return(trial_code + trial->size);
    __builtin___clear_cache((char *)trial_code, (char *)trial_code + size);
    memcpy(trial_memory, state->memory, MEMORY_BYTES);
    if (sigsetjmp(after_fault, 0) != 0)
        return false;
    run_trial(trial_code, state->variables);
    memcpy(state->memory, trial_memory, MEMORY_BYTES);
    return true;
}

// ---- Comparing ----

typedef struct Bench {
    Arena *arena;
    Trial trial;
    BinarySection section;
    Binary binary;
    Translator *translators[2]; // exact and coarse
    Interpreter interpreter;
    uint32_t failures;
} Bench;

// The instructions are followed by one that reads every flag.
static const IlFunction *translate_trial(Bench *bench, bool is_coarse) {
    MachineInstruction *instructions = AB_NEW_ARRAY(bench->arena, MachineInstruction, 3);
    Routine routine = {.entry = CODE_ADDRESS, .instructions = instructions};
    Address address = CODE_ADDRESS;
    while (address < CODE_ADDRESS + bench->trial.size) {
        MachineInstruction *instruction = &instructions[routine.instruction_count++];
        *instruction = (MachineInstruction){.address = address, .test = NO_TEST};
        host_decoder->decode(&bench->binary, &bench->section, &(DecodeCache){0}, instruction);
        assert_int_equal(instruction->flow, FLOW_NEXT);
        address += instruction->length;
    }
    instructions[routine.instruction_count++] =
        (MachineInstruction){address, .marks = MARK_SETS_DIRECTION, .flow = FLOW_INVALID,
                             .flags_read = ALL_FLAGS, .test = NO_TEST};
    instructions[0].marks |= MARK_LABEL;
    const IlFunction *function =
        ab_translate_routine(bench->translators[is_coarse], bench->arena, &routine, 0);
    assert_true(function->temps.count <= MAX_TEMPS);
    ab_il_verify_function(bench->arena, function);
    return function;
}

static void report(Bench *bench, const char *what, uint32_t where, uint64_t expected,
                   uint64_t found) {
    Buffer text = {.arena = bench->arena};
    ab_disassemble(&text, &bench->binary, CODE_ADDRESS);
    if (bench->failures++ < 1000)
        print_message("%s: %s %u is %#llx, not %#llx\n", ab_buffer_string(&text), what, where,
                      (unsigned long long)found, (unsigned long long)expected);
}

static bool is_defined(const Bench *bench, uint32_t variable) {
    const uint32_t flag = variable - host_decoder->first_flag;
    return is_observed(variable) &&
           !(flag < FLAG_COUNT && bench->trial.undefined_flags >> flag & 1);
}

static void compare(Bench *bench, const MachineState *real) {
    const Interpreter *in = &bench->interpreter;
    for (uint32_t i = 0; i < host_decoder->variable_count; i++)
        if (is_defined(bench, i) && !in->variables[i].is_unknown &&
            (uint64_t)in->variables[i].bits != real->variables[i])
            return report(bench, "variable", i, real->variables[i],
                          (uint64_t)in->variables[i].bits);
    for (uint32_t i = 0; memcmp(in->memory, real->memory, MEMORY_BYTES) != 0 && i < MEMORY_BYTES;
         i++) {
        while (i + 1 < MEMORY_BYTES && (in->is_byte_unknown[i] || in->memory[i] == real->memory[i]))
            i++;
        if (!in->is_byte_unknown[i] && in->memory[i] != real->memory[i])
            return report(bench, "byte", i, real->memory[i], in->memory[i]);
    }
}

static uint64_t random_lane(uint64_t *seed) {
    static const double reals[] = {0.0,    -0.0,   0.5,  -2.5,     1e10, -3e9,
                                   0x1p31, 0x1p63, 1e30, INFINITY, NAN};
    const uint64_t bits = random_next(seed);
    const double real =
        bits >> 8 & 1 ? reals[(bits >> 9) % AB_COUNT(reals)] : (double)(int16_t)(bits >> 16) / 4;
    switch (bits % 8) {
    case 0: return (bits >> 8) % 5 - 2;
    case 1: return (UINT64_C(1) << ((8U << (bits >> 8) % 4) - 1)) - (bits >> 16 & 1);
    case 2: return (uint64_t)ab_il_double_bits(real);
    case 3:
        return (uint32_t)ab_il_single_bits((float)real) |
               (uint64_t)ab_il_single_bits((float)(int8_t)(bits >> 40)) << 32;
    case 4: return random_next(seed) >> (bits >> 8) % 64;
    default: return random_next(seed);
    }
}

static uint64_t random_variable(uint32_t variable, uint64_t *seed) {
    return variable >= host_decoder->first_flag ? random_next(seed) & 1 : random_lane(seed);
}

// Changing what the IL does not read must not change what it writes.
static void compare_with_others_changed(Bench *bench, const MachineState *real, uint64_t *seed) {
    const Interpreter *in = &bench->interpreter;
    MachineState other = bench->trial.state;
    for (uint32_t i = 0; i < host_decoder->variable_count; i++)
        if (!in->is_read[i] && !bench->trial.is_fixed[i])
            other.variables[i] = random_variable(i, seed);
    if (!in->reads_memory)
        memset(other.memory, 0x55, MEMORY_BYTES);
    if (!run(&bench->trial, &other))
        return;
    for (uint32_t i = 0; i < host_decoder->variable_count; i++)
        if (is_defined(bench, i) && in->is_written[i] && other.variables[i] != real->variables[i])
            return report(bench, "with unread variables changed, variable", i, real->variables[i],
                          other.variables[i]);
}

// Returns whether the instruction ran.
static bool try_one(Bench *bench, uint64_t *seed) {
    Trial *trial = &bench->trial;
    trial->undefined_flags = 0;
    memset(trial->is_fixed, 0, sizeof trial->is_fixed);
    for (uint32_t i = 0; i < 32; i++)
        trial->state.variables[i] = random_variable(i, seed);
    if (!make_trial(trial, seed))
        return false;
    for (uint32_t i = 32; i < host_decoder->variable_count; i++)
        trial->state.variables[i] = is_observed(i) ? random_variable(i, seed) : 0;
    MachineState real = trial->state;
    if (!run(trial, &real))
        return false;
    Interpreter *in = &bench->interpreter;
    const bool is_coarse = random_next(seed) % 4 == 0;
    in->function = translate_trial(bench, is_coarse);
    memset(in->is_read, 0, sizeof *in - offsetof(Interpreter, is_read));
    memcpy(in->memory, trial->state.memory, MEMORY_BYTES);
    for (uint32_t i = 0; i < host_decoder->variable_count; i++)
        in->variables[i] = (Value){(int64_t)trial->state.variables[i], false};
    interpret(in);
    compare(bench, &real);
    if (in->has_opaque && trial->must_be_exact && !is_coarse)
        report(bench, "the count of opaque operations in instruction", 0, 0, 1);
    if (in->has_opaque)
        compare_with_others_changed(bench, &real, seed);
    return true;
}

TEST(models_agree_with_the_processor) {
    abide_context *context = abide_context_new();
    GUARDED(guard);
    prepare_to_run();
    Bench *bench = AB_NEW(&guard.scratch, Bench);
    bench->arena = ab_temporary_arena();
    bench->section =
        (BinarySection){".text", bench->trial.code, CODE_ADDRESS, .size = MAX_CODE_BYTES};
    bench->binary = (Binary){
        .kind = BINARY_LIBRARY, .decoder = host_decoder, .sections = {&bench->section, 1, 1}};
    const Program program = {.binary = &bench->binary, .vector_lanes = host_lanes};
    IlModule *module = ab_il_module_new(&guard.scratch, ab_convention_get(context, "host"));
    for (uint32_t i = 0; i < 2; i++)
        bench->translators[i] =
            ab_translator_new(&guard.scratch, &program, module, (TranslateOptions){.is_coarse = i});
    uint64_t seed = 1;
    for (uint32_t i = 0; i < MEMORY_BYTES; i += 8)
        memcpy(bench->trial.state.memory + i, &(uint64_t){random_lane(&seed)}, 8);
    uint32_t done = 0;
    for (uint64_t tried = 0; done < trial_count && tried < 1000 + done * UINT64_C(50); tried++) {
        done += try_one(bench, &seed);
        ab_arena_reset(bench->arena);
    }
    assert_int_equal(bench->failures, 0);
    assert_int_equal(done, trial_count);
    ab_guard_leave(&guard);
    abide_context_free(context);
}

int main(int count, char **arguments) {
    if (count > 1)
        trial_count = (uint32_t)strtoul(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(models_agree_with_the_processor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
