// The public interface to types, declarations and placements.
#include "support/test.h"

#include "abide.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static abide_context *context;

static const abide_convention *get(const char *name) {
    return abide_convention_get(context, name);
}

static const abide_placement *placed(const abide_signature *signature) {
    if (!signature)
        fail_with_diagnostics();
    return abide_signature_placement(signature);
}

static const abide_placement *place(const char *name, const char *text, const char *varargs) {
    return placed(abide_signature_parse_variadic(context, get(name), text, varargs));
}

static void assert_in(const char *convention, const abide_piece *piece, const char *reg) {
    assert_int_equal(piece->where, ABIDE_IN_REGISTER);
    assert_string_equal(abide_register_name(get(convention), piece->reg), reg);
}

TEST(built_types_equal_parsed_ones) {
    const abide_convention *sysv = get("x86_64-sysv");
    const abide_type *pair = abide_type_array(sysv, abide_type_scalar(sysv, ABIDE_FLOAT), 2);
    const abide_member members[] = {
        {.type = pair, .name = "xy"},
        {.type = abide_type_scalar(sysv, ABIDE_UINT32),
         .name = "a",
         .is_bit_field = true,
         .bit_width = 11},
        {.type = abide_type_scalar(sysv, ABIDE_UINT32),
         .name = "b",
         .is_bit_field = true,
         .bit_width = 2},
    };
    const abide_type *record =
        abide_type_record(sysv, &(abide_record){.members = members, .count = 3});
    abide_type_release(pair);
    assert_int_equal(abide_type_size(record), 12);
    assert_int_equal(abide_type_member(record, 2)->offset, 9);
    assert_int_equal(abide_type_member(record, 2)->bit_offset, 3);
    assert_string_equal(abide_type_member(record, 0)->name, "xy");
    assert_int_equal(abide_type_count(abide_type_member(record, 0)->type), 2);
    assert_null(abide_type_member(record, 3));

    const abide_type *vector = abide_type_vector(sysv, abide_type_scalar(sysv, ABIDE_DOUBLE), 2);
    const abide_type *complex = abide_type_complex(sysv, abide_type_scalar(sysv, ABIDE_DOUBLE));
    const abide_type *params[] = {record, vector};
    const abide_placement *built = placed(abide_signature_new(
        sysv, &(abide_prototype){.result = complex, .params = params, .count = 2}));
    abide_type_release(record);
    abide_type_release(vector);
    abide_type_release(complex);
    assert_in("x86_64-sysv", &built->params[0].pieces[0], "xmm0");
    assert_in("x86_64-sysv", &built->params[0].pieces[1], "rdi");
    assert_in("x86_64-sysv", &built->params[1].pieces[0], "xmm1");
    assert_in("x86_64-sysv", &built->result.pieces[1], "xmm1");
    const abide_placement *parsed =
        place("x86_64-sysv", "void f(struct { float v[2]; unsigned p:11, q:2; })", NULL);
    assert_int_equal(built->params[0].layout, parsed->params[0].layout);
}

TEST(a_placement_is_complete) {
    const abide_placement *sysv =
        place("x86_64-sysv", "struct big { long a[3]; } f(signed char, unsigned short, ...)",
              "double, double");
    assert_int_equal(sysv->params[0].extension, ABIDE_EXTEND_SIGN);
    assert_int_equal(sysv->params[1].extension, ABIDE_EXTEND_ZERO);
    assert_int_equal(sysv->params[1].extended_size, 4);
    assert_int_equal(sysv->named_count, 2);
    assert_int_equal(sysv->float_registers, 2);
    assert_string_equal(abide_register_name(get("x86_64-sysv"), sysv->count_register), "rax");
    assert_string_equal(abide_register_name(get("x86_64-sysv"), sysv->returned_pointer), "rax");
    assert_true(sysv->result.indirect);
    assert_int_equal(sysv->result.reason, ABIDE_REASON_SIZE);

    const abide_placement *windows = place("x86_64-windows", "int f(const char *, ...)", "double");
    assert_int_equal(windows->params[1].piece_count, 2);
    assert_in("x86_64-windows", &windows->params[1].pieces[0], "rdx");
    assert_in("x86_64-windows", &windows->params[1].pieces[1], "xmm1");
    assert_true(windows->params[1].pieces[1].is_copy);
    assert_int_equal(windows->stack_bytes, 32);

    // RISC-V keeps every 32-bit value sign-extended, whatever its type.
    assert_int_equal(place("riscv64-lp64d", "void f(unsigned)", NULL)->params[0].extension,
                     ABIDE_EXTEND_SIGN);
    assert_int_equal(place("aarch64-aapcs", "void f(char)", NULL)->params[0].extension,
                     ABIDE_EXTEND_NONE);
}

TEST(declarations_give_types) {
    const abide_convention *host = get("host");
    const abide_declarations *found = abide_declarations_parse(
        host, "typedef struct p { char c; double d; } P; P *move(P point, int steps[]);");
    assert_int_equal(abide_type_size(abide_declarations_find(found, "P")), 16);
    assert_ptr_equal(abide_declarations_find(found, "P *"), abide_declarations_find(found, "P *"));
    const abide_prototype *move = abide_type_prototype(abide_declarations_find(found, "move"));
    assert_non_null(move);
    assert_string_equal(move->param_names[1], "steps");
    assert_int_equal(abide_type_size(abide_type_element(move->result)), 16);
    assert_int_equal(placed(abide_signature_new(host, move))->params[1].kind, ABIDE_KIND_POINTER);
    assert_null(abide_declarations_find(found, "absent"));
    assert_contains(abide_error(), "absent");
    abide_declarations_release(found);
}

TEST(a_chain_of_calls_keeps_the_first_message) {
    assert_null(
        abide_signature_placement(abide_signature_parse(context, get("x86_64-nil"), "int f()")));
    assert_contains(abide_error(), "no convention is called 'x86_64-nil'");
    const abide_convention *x86 = get("i386-sysv");
    assert_null(abide_type_array(x86, abide_type_scalar(x86, ABIDE_INT128), 2));
    assert_contains(abide_error(), "__int128");
    const abide_signature *bad = abide_signature_parse(context, x86, "int f(int,");
    const abide_signature *good = abide_signature_parse(context, x86, "int f(int)");
    assert_null(abide_bridge_new(bad, good, NULL));
    assert_contains(abide_error(), "the signature `from` is NULL");
    assert_contains(abide_error(), "1:11: error: expected a type");
}

TEST(what_cannot_be_passed_is_refused) {
    static const char *const rows[][4] = {
        {"host", "int x;", "", "no function is declared"},
        {"host", "struct s; void f(int, struct s)", "", ":1:23: error"},
        {"host", "int f(int, ...)", "float", "of type float as double"},
        {"host", "int f(int)", "int", "not variadic"},
        {"x86_64-sysv", "__attribute__((ms_abi)) int f(int)", "", "declared 'ms_abi'"},
        {"x86_64-vectorcall", "int f(int, ...)", "", "has no variadic functions"},
        {"x86_64-syscall", "long f(int, double d)", "",
         ":1:13: error: x86_64-syscall cannot pass argument 2 (double d)"},
        {"x86_64-syscall", "long f(int, int, int, int, int, int, int)", "", "too few registers"},
        {"x86_64-smlnj", "void f(long, long, long, long, long)", "", "at least 6 arguments"},
        {"x86_64-smlnj,kind=continuation,ncs=0", "void f(long)", "", "at least 2 arguments"},
        {"x86_64-smlnj,kind=known", "long f(long)", "", "calls do not return"},
        {"ppc-smlnj,kind=continuation,ncs=0", "void f(int, double)", "",
         "r20, which holds 4 bytes"},
        {"host", "struct s { char a[1 << 30]; }; struct s f(struct s); union u { struct s a[2]; };",
         "", "limit"},
    };
    for (size_t i = 0; i < AB_COUNT(rows); i++) {
        assert_null(
            abide_signature_parse_variadic(context, get(rows[i][0]), rows[i][1], rows[i][2]));
        assert_contains(abide_error(), rows[i][3]);
    }
}

TEST(a_type_of_another_data_model_is_refused) {
    const abide_convention *sysv = get("x86_64-sysv"), *windows = get("x86_64-windows");
    const abide_type *word = abide_type_scalar(sysv, ABIDE_LONG);
    const abide_record record = {&(abide_member){.type = abide_type_array(sysv, word, 2)},
                                 .count = 1};
    const abide_type *const types[] = {word, abide_type_record(sysv, &record)};
    for (size_t i = 0; i < AB_COUNT(types); i++) {
        const abide_prototype prototype = {abide_type_scalar(windows, ABIDE_VOID), &types[i],
                                           .count = 1};
        assert_null(abide_signature_new(windows, &prototype));
        assert_contains(abide_error(), "data model is not that of x86_64-windows");
        assert_non_null(abide_signature_new(get("x86_64-ms-abi"), &prototype));
    }
    assert_null(abide_type_record(windows, &record));
    assert_null(abide_type_array(windows, word, 2));
}

TEST(registers_have_roles) {
    const abide_convention *own = abide_convention_parse(
        context, "own", "extends x86_64-sysv\nreserved r11\npinned threaded heap r15\n");
    static const struct {
        const char *name;
        abide_role role;
    } roles[] = {{"rax", ABIDE_ROLE_SCRATCH},       {"rbx", ABIDE_ROLE_PRESERVED},
                 {"r11", ABIDE_ROLE_RESERVED},      {"r15", ABIDE_ROLE_PINNED},
                 {"rsp", ABIDE_ROLE_STACK_POINTER}, {"x0", ABIDE_ROLE_RESERVED}};
    for (size_t i = 0; i < AB_COUNT(roles); i++)
        assert_int_equal(abide_register_role(own, abide_register_find(own, roles[i].name)),
                         roles[i].role);
    abide_pinned pinned;
    assert_true(abide_convention_pinned(own, 0, &pinned));
    assert_string_equal(pinned.name, "heap");
    assert_string_equal(abide_register_name(own, pinned.reg), "r15");
    assert_true(pinned.is_threaded && !pinned.in_memory);
    assert_false(abide_convention_pinned(own, 1, &pinned));
}

TEST(objects_may_be_released_in_any_order) {
    const abide_convention *own =
        abide_convention_parse(context, "own", "architecture x86_64\narguments\ninteger r11");
    const abide_type *array = abide_type_array(own, abide_type_scalar(own, ABIDE_LONG), 3);
    const abide_signature *signature = abide_signature_parse(context, own, "void f(long)");
    abide_convention_release(own);
    assert_int_equal(placed(signature)->params[0].pieces[0].reg, 11);
    abide_signature_release(signature);
    assert_int_equal(abide_type_size(abide_type_element(array)), 8);
    abide_type_release(abide_type_element(array));
    abide_type_release(array);
}

static bool use_everything(void) {
    abide_context *own = abide_context_new();
    const abide_convention *convention = abide_convention_get(own, "ia64-windows");
    const abide_declarations *found =
        abide_declarations_parse(convention, "struct s { int a[9]; }; void f(struct s);");
    const abide_type *type =
        abide_type_array(convention, abide_declarations_find(found, "struct s"), 2);
    const bool succeeded = type && abide_signature_parse(own, convention, "void f(int, double)");
    abide_context_free(own);
    return succeeded;
}

TEST(any_allocation_may_fail) {
    assert_survives_allocation_failures(use_everything, NULL);
}

static void *make_and_release(void *failures) {
    for (int i = 0; i < 2000; i++) {
        const abide_convention *convention = get(abide_builtin_convention((size_t)i % 2));
        const abide_signature *signature = abide_signature_parse(context, convention, "int f(int)");
        *(int *)failures += !signature || abide_signature_parse(context, convention, "int f(");
        *(int *)failures += !strstr(abide_error(), "error: expected");
        abide_signature_release(signature);
        abide_convention_release(convention);
    }
    return NULL;
}

TEST(threads_share_a_context) {
    pthread_t threads[4];
    int failures[AB_COUNT(threads)] = {0};
    for (size_t i = 0; i < AB_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_and_release, &failures[i]), 0);
    for (size_t i = 0; i < AB_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 0);
    }
}

// A fork walks the list of contexts.
TEST(contexts_may_be_freed_in_any_order) {
    abide_context *many[101];
    for (size_t i = 0; i < AB_COUNT(many); i++)
        many[i] = abide_context_new();
    for (size_t i = 0; i < AB_COUNT(many); i++) {
        abide_context_free(many[i * 37 % AB_COUNT(many)]);
        if (i != AB_COUNT(many) / 2)
            continue;
        const pid_t child = fork();
        if (child == 0)
            _exit(get("host") == NULL);
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_types_equal_parsed_ones),
        cmocka_unit_test(a_placement_is_complete),
        cmocka_unit_test(declarations_give_types),
        cmocka_unit_test(a_chain_of_calls_keeps_the_first_message),
        cmocka_unit_test(what_cannot_be_passed_is_refused),
        cmocka_unit_test(a_type_of_another_data_model_is_refused),
        cmocka_unit_test(registers_have_roles),
        cmocka_unit_test(objects_may_be_released_in_any_order),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_share_a_context),
        cmocka_unit_test(contexts_may_be_freed_in_any_order),
    };
    context = abide_context_new();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    abide_context_free(context);
    return failures;
}
