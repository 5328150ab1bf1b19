// A failed call makes the later ones of its chain fail too, so each job checks only a few.
#include "robustness/jobs.h"

#include <abide/binary.h>
#include <abide/il.h>
#include <stdlib.h>

typedef struct Pair {
    double x;
    long y;
} Pair;

static const char weigh_text[] = "struct pair { double x; long y; }; double f(struct pair, int)";

static double weigh(Pair pair, int count) {
    return pair.x * count + (double)pair.y;
}

static const abide_signature *signature_of(abide_context *context, const char *convention_name,
                                           const char *text) {
    const abide_convention *convention = abide_convention_get(context, convention_name);
    const abide_signature *signature = abide_signature_parse(context, convention, text);
    abide_convention_release(convention);
    return signature;
}

static bool place_under_a_file(abide_context *context) {
    const char *path = PROJECT_ROOT "/conventions/x86_64/ms-abi.abi";
    const abide_signature *signature = signature_of(context, path, weigh_text);
    if (!signature)
        return false;
    assert_true(abide_signature_placement(signature)->params[0].indirect);
    abide_signature_release(signature);
    return true;
}

static bool build_types(abide_context *context) {
    const abide_convention *convention = abide_convention_get(context, "aarch64-aapcs");
    const abide_type *real = abide_type_scalar(convention, ABIDE_FLOAT);
    const abide_type *array = abide_type_array(convention, real, 3);
    const abide_type *record = abide_type_record(
        convention, &(abide_record){.members = &(abide_member){.type = array}, .count = 1});
    const abide_signature *signature = abide_signature_new(
        convention, &(abide_prototype){.result = real, .params = &record, .count = 1});
    if (signature)
        assert_int_equal(abide_signature_placement(signature)->params[0].piece_count, 3);
    abide_signature_release(signature);
    abide_type_release(record);
    abide_type_release(array);
    abide_convention_release(convention);
    return signature != NULL;
}

static bool find_a_declaration(abide_context *context) {
    const abide_convention *convention = abide_convention_get(context, "i386-sysv");
    const abide_declarations *declarations = abide_declarations_parse(convention, weigh_text);
    const abide_type *type = abide_declarations_find(declarations, "struct pair[2]");
    if (type)
        assert_int_equal(abide_type_size(type), 24);
    abide_declarations_release(declarations);
    abide_convention_release(convention);
    return type != NULL;
}

static bool call_a_stub(abide_context *context) {
    const abide_signature *signature = signature_of(context, "host", weigh_text);
    const abide_stub stub = abide_stub_get(signature);
    if (stub) {
        double result;
        stub((abide_fn)weigh, &result, (void *[]){&(Pair){1.5, 2}, &(int){4}});
        assert_true(result == 8);
    }
    abide_signature_release(signature);
    return stub != NULL;
}

static void handle_weigh(void *user, void *result, void **args) {
    (void)user;
    *(double *)result = weigh(*(Pair *)args[0], *(int *)args[1]);
}

static bool call_back_through_a_bridge(abide_context *context) {
    const abide_signature *signature = signature_of(context, "host", weigh_text);
    const abide_fn callback = abide_callback_new(signature, handle_weigh, NULL);
    const abide_fn bridge = abide_bridge_new(signature, signature, callback);
    if (bridge)
        assert_true(((double (*)(Pair, int))bridge)((Pair){1.5, 2}, 4) == 8);
    abide_bridge_free(bridge);
    abide_callback_free(callback);
    abide_signature_release(signature);
    return bridge != NULL;
}

static bool emit_a_call(abide_context *context) {
    const abide_signature *signature = signature_of(context, "aarch64-aapcs", "void f(void)");
    const abide_call_site site = {.target = {ABIDE_OPERAND_REGISTER, .reg = 9}};
    uint32_t code[4];
    const size_t size = abide_emit_call(signature, &site, code, sizeof code);
    if (size)
        assert_int_equal(code[size / 4 - 1] >> 10, 0xd63f0000 >> 10); // blr
    abide_signature_release(signature);
    return size != 0;
}

static bool compile_and_run(abide_context *context) {
    const abide_convention *host = abide_convention_get(context, "host");
    abide_module *module = abide_module_parse(
        host, "sum.ssa",
        "thread data $total = { l 0 }\n"
        "export function l $sum(l %n) {\n@start\n@loop\n %t =l loadl thread $total\n"
        " %t =l add %t, %n\n storel %t, thread $total\n %n =l sub %n, 1\n jnz %n, @loop, @end\n"
        "@end\n %r =l call $labs(l %t)\n ret %r\n}\n");
    abide_code *code = abide_module_load(module, NULL, 0);
    const bool is_loaded = code != NULL;
    if (is_loaded) {
        // The first use of thread-local data allocates, and has no way to fail.
        const size_t countdown = suspend_allocation_failures();
        assert_int_equal(((long (*)(long))abide_code_function(code, "sum"))(100), 5050);
        resume_allocation_failures(countdown);
    }
    abide_code_release(code);
    abide_module_release(module);
    abide_convention_release(host);
    return is_loaded;
}

static bool lift(abide_context *context, bool no_debug_info) {
    abide_program *program = abide_program_open(
        context, SAMPLE_PATH, &(abide_program_options){.no_debug_info = no_debug_info});
    const abide_function *scaled = abide_program_find(program, "scaled");
    const abide_chain *chain = NULL;
    if (scaled) {
        assert_int_equal(scaled->inputs.count, 3);
        assert_int_equal(scaled->is_declared, !no_debug_info);
        chain = abide_chain_from_input(program, scaled, scaled->inputs.items[0].reg);
    }
    if (chain)
        assert_int_equal(chain->uses[chain->count - 1].function, scaled);
    abide_program_release(program);
    return chain != NULL;
}

static bool lift_from_code(abide_context *context) {
    return lift(context, true);
}

static bool lift_from_debug_info(abide_context *context) {
    return lift(context, false);
}

static bool check(abide_context *context) {
    abide_checker *checker = abide_checker_new(context, NULL);
    const abide_report *report = abide_check_file(checker, SAMPLE_PATH);
    if (report) {
        assert_int_equal(report->unanalysed_count + report->failure_count, 0);
        assert_int_equal(report->finding_count, 1);
        assert_string_equal(report->findings[0].function, "faulty");
    }
    abide_checker_release(checker);
    return report != NULL;
}

#define JOB(function)                                                                              \
    { #function, function }

const Job jobs[] = {
    JOB(place_under_a_file),         JOB(build_types), JOB(find_a_declaration), JOB(call_a_stub),
    JOB(call_back_through_a_bridge), JOB(emit_a_call), JOB(compile_and_run),    JOB(lift_from_code),
    JOB(lift_from_debug_info),       JOB(check),
};
