// abide/il.h, as a user calls it.
#include "support/test.h"

#include "abide/il.h"

#include <stdlib.h>

static abide_context *context;

static const abide_il_formal word = {ABIDE_IL_W, NULL}, wide = {ABIDE_IL_L, NULL};
static const abide_il_signature unary = {&wide, 1, &wide, 1, false, 0, NULL};

static abide_module *new_module(void) {
    return abide_module_new(abide_convention_get(context, "host"));
}

static abide_il_value binary(abide_il_function *f, const char *name, abide_il_value x,
                             abide_il_value y) {
    return abide_il_op(f, ABIDE_IL_L, name, x, y, 0);
}

static long call_unary(const abide_code *code, const char *name, long argument) {
    const abide_fn function = abide_code_function(code, name);
    assert_non_null(function);
    return ((long (*)(long))function)(argument);
}

static void add_factorial(abide_module *module) {
    abide_il_function *f = abide_il_function_new(module, "factorial", ABIDE_IL_EXPORT, &unary);
    const abide_il_value n = abide_il_variable(f, ABIDE_IL_L),
                         product = abide_il_variable(f, ABIDE_IL_L);
    const abide_il_block test = abide_il_block_new(f), done = abide_il_block_new(f),
                         body = abide_il_block_new(f);
    abide_il_line(f, "factorial.ml", 1, 1);
    abide_il_assign(f, n, abide_il_param(f, 0));
    abide_il_assign(f, product, abide_il_integer(f, 1));
    abide_il_block_begin(f, test);
    abide_il_branch(f, binary(f, "csgtl", n, abide_il_integer(f, 1)), body, done);
    abide_il_block_begin(f, body);
    abide_il_assign(f, product, binary(f, "mul", product, n));
    abide_il_assign(f, n, binary(f, "sub", n, abide_il_integer(f, 1)));
    abide_il_jump(f, test);
    abide_il_block_begin(f, done);
    abide_il_return(f, &product, 1);
}

TEST(built_code_runs_and_outlives_its_module) {
    abide_module *module = new_module();
    add_factorial(module);
    abide_code *code = abide_module_load(module, NULL, 0);
    char *text = abide_module_write(module, ABIDE_FORMAT_IL, NULL);
    abide_module_release(module);
    assert_int_equal(call_unary(code, "factorial", 20), 2432902008176640000);
    assert_null(abide_code_function(code, "other"));
    assert_contains(abide_error(), "does not export $other");
    abide_code_release(code);

    module = abide_module_parse(abide_convention_get(context, "host"), "printed.air", text);
    free(text);
    assert_int_equal(call_unary(abide_module_load(module, NULL, 0), "factorial", 5), 120);
}

typedef struct Point {
    signed char tag;
    double xy[2];
} Point;

static long weigh(Point point) {
    return point.tag + (long)(10 * point.xy[0] + 100 * point.xy[1]);
}

TEST(aggregates_data_and_imports_reach_c) {
    abide_module *module = new_module();
    const Point point = {-3, {2, 0}};
    abide_il_data(
        module, "point", ABIDE_IL_EXPORT, 8,
        (abide_il_datum[]){{16, .bytes = &point}, {.size = 8}, {8, .symbol = "point", .addend = 2}},
        3);
    const abide_il_field fields[] = {{ABIDE_IL_SB, 1}, {ABIDE_IL_D, 2}};
    const abide_il_formal formal = {abide_il_aggregate(module, fields, 2, false, 0), NULL};
    abide_il_function *f = abide_il_function_new(module, "f", ABIDE_IL_EXPORT, &unary);
    abide_il_value value = abide_il_symbol(f, "point", 0);
    abide_il_effect(f, "stored", abide_il_real(f, ABIDE_IL_D, 0.5),
                    binary(f, "add", value, abide_il_param(f, 0)), 0);
    abide_il_call(f, &(abide_il_signature){&formal, 1, &wide, 1, false, 0, NULL},
                  abide_il_symbol(f, "weigh", 0), &value, &value);
    abide_il_return(f, &value, 1);
    const abide_code *code =
        abide_module_load(module, &(abide_import){"weigh", (uintptr_t)weigh}, 1);
    assert_int_equal(call_unary(code, "f", 16), 67);
    char **data = abide_code_data(code, "point");
    assert_non_null(data);
    assert_ptr_equal(data[3], (char *)data + 2);

    assert_null(abide_module_load(module, NULL, 0));
    assert_contains(abide_error(), "weigh");
}

TEST(text_and_built_functions_mix) {
    abide_module *module = abide_module_parse(abide_convention_get(context, "host"), "text.air",
                                              "function (l q, l r) $divide(l %x) {\n@s\n%q =l div "
                                              "%x, 10\n%r =l rem %x, 10\nret %q, %r\n}");
    abide_il_function *f = abide_il_function_new(module, "f", ABIDE_IL_EXPORT, &unary);
    const abide_il_block seven = abide_il_block_new(f), other = abide_il_block_new(f);
    abide_il_value x = abide_il_param(f, 0), parts[2] = {0};
    abide_il_call(
        f, &(abide_il_signature){&wide, 1, (abide_il_formal[]){wide, wide}, 2, false, 0, NULL},
        abide_il_symbol(f, "divide", 0), &x, parts);
    abide_il_switch(f, ABIDE_IL_L, parts[1], (abide_il_case[]){{7, seven}, {-7, seven}}, 2, other);
    abide_il_block_begin(f, other);
    abide_il_return(f, parts, 1);
    abide_il_block_begin(f, seven);
    abide_il_tail_call(f, &unary, abide_il_symbol(f, "labs", ABIDE_IL_EXTERN), &x);
    const abide_code *code = abide_module_load(module, NULL, 0);
    assert_int_equal(call_unary(code, "f", -47), 47);
    assert_int_equal(call_unary(code, "f", -48), -4);
}

TEST(marks_and_heap_checks_are_kept) {
    abide_module *module = abide_module_new(abide_convention_get(context, "x86_64-sysv"));
    const abide_il_formal named = {ABIDE_IL_TRACED, "list"};
    const abide_il_signature marked = {.params = &named, .param_count = 1, .convention = "smlnj"};
    abide_il_function_new(module, "g", ABIDE_IL_DECLARE, &marked);
    abide_il_function *f = abide_il_function_new(module, "f", ABIDE_IL_WEAK, &marked);
    abide_il_check_heap(f, 16);
    abide_il_set_pinned(f, "a", abide_il_pinned(f, "b"));
    abide_il_effect(f, "hlt", 0, 0, 0);
    char *text = abide_module_write(module, ABIDE_FORMAT_IL, NULL);
    assert_string_equal(text,
                        "convention \"x86_64-smlnj\" declare function $g(t %list)\n\n"
                        "weak convention \"x86_64-smlnj\" heapcheck 16 function $f(t %list) {\n"
                        "@b0\n\t%t2 =l pinned b\n\tsetpinned a, %t2\n\thlt\n}\n\n");
    free(text);
}

TEST(objects_are_written_for_any_target) {
    abide_module *module = abide_module_new(abide_convention_get(context, "aarch64-aapcs"));
    add_factorial(module);
    size_t size = 0;
    char *object = abide_module_write(module, ABIDE_FORMAT_OBJECT, &size);
    assert_true(object && size > 64);
    assert_memory_equal(object, "\177ELF", 4);
    assert_int_equal((uint8_t)object[18], 183); // EM_AARCH64
    free(object);
    char *assembly = abide_module_write(module, ABIDE_FORMAT_ASSEMBLY, NULL);
    assert_contains(assembly, "factorial");
    free(assembly);
}

// Makes one mistake in a function that is otherwise complete.
#define assert_mistake(part, ...)                                                                  \
    do {                                                                                           \
        abide_module *module = new_module();                                                       \
        abide_il_function *f = abide_il_function_new(module, "f", 0, &unary);                      \
        const abide_il_value x = abide_il_param(f, 0);                                             \
        __VA_ARGS__;                                                                               \
        abide_il_return(f, &x, 1);                                                                 \
        abide_convention_get(context, "host"); /* a success between does not lose the message */   \
        assert_null(abide_module_load(module, NULL, 0));                                           \
        assert_contains(abide_error(), part);                                                      \
    } while (0)

TEST(a_mistake_is_reported_at_the_end) {
    assert_mistake("no operation 'plus'", binary(f, "plus", x, x));
    assert_mistake("'neg' takes 1 operand", binary(f, "neg", x, x));
    assert_mistake("'storel' gives no result", binary(f, "storel", x, x));
    assert_mistake("'phi' cannot be made by its name", binary(f, "phi", x, x));
    assert_mistake("not of this function", binary(f, "add", x, 4000));
    assert_mistake("a block is missing", abide_il_jump(f, 9));
    assert_mistake("no such parameter", abide_il_param(f, 1));
    assert_mistake("the block has ended", abide_il_return(f, &x, 1));
    assert_mistake("$f is already defined", abide_il_function_new(module, "f", 0, &unary));
    assert_mistake("power of two", abide_il_data(module, "d", 0, 3, NULL, 0));
    assert_mistake("not of this module",
                   abide_il_aggregate(module, &(abide_il_field){99, 1}, 1, false, 0));
    assert_mistake("cannot be assigned", abide_il_assign(f, x, x));
    assert_mistake("never assigned", binary(f, "add", x, abide_il_variable(f, word.type)));
    assert_mistake("in instruction 0 (add) of $f", abide_il_op(f, ABIDE_IL_D, "add", x, x, 0));
    assert_mistake("block 1 does not end", abide_il_block_new(f));
}

TEST(a_chain_of_calls_keeps_the_first_message) {
    abide_module *module = abide_module_new(abide_convention_get(context, "nonesuch"));
    add_factorial(module);
    assert_null(abide_code_function(abide_module_load(module, NULL, 0), "factorial"));
    assert_contains(abide_error(), "nonesuch");
    assert_null(abide_module_parse(abide_convention_get(context, "host"), "bad.ssa", "\n  frob"));
    assert_contains(abide_error(), "bad.ssa:2:3: error");
}

static bool compile_from_nothing(void) {
    abide_context *own = abide_context_new();
    abide_module *module =
        abide_module_parse(abide_convention_get(own, "host"), "a.air",
                           "type :t = { l 4 }\ndata $d = { d d_1 }\n"
                           "convention \"host,locals=standard\" function $g(:t %a) {\n@s\nret\n}");
    add_factorial(module);
    char *object = abide_module_write(module, ABIDE_FORMAT_OBJECT, NULL);
    const bool succeeded = object && abide_module_load(module, NULL, 0);
    free(object);
    abide_context_free(own);
    return succeeded;
}

TEST(running_out_of_memory_is_an_error) {
    assert_survives_allocation_failures(compile_from_nothing, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_code_runs_and_outlives_its_module),
        cmocka_unit_test(aggregates_data_and_imports_reach_c),
        cmocka_unit_test(text_and_built_functions_mix),
        cmocka_unit_test(marks_and_heap_checks_are_kept),
        cmocka_unit_test(objects_are_written_for_any_target),
        cmocka_unit_test(a_mistake_is_reported_at_the_end),
        cmocka_unit_test(a_chain_of_calls_keeps_the_first_message),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    context = abide_context_new();
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    abide_context_free(context);
    return failed;
}
