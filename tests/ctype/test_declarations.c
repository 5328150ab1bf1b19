// What the parser makes of declarations, clean or pasted.
#include "ctype/models.h"

static const Function *last_function(const Scope *scope) {
    assert_true(ab_scope_function_count(scope) > 0);
    return ab_scope_function(scope, ab_scope_function_count(scope) - 1);
}

typedef struct Reading {
    const char *text;
    const char *meaning; // its last function
} Reading;

static void check_readings(const Reading *readings, size_t count) {
    GUARDED(guard);
    for (size_t i = 0; i < count; i++) {
        const Function *function =
            last_function(parsed(&guard.scratch, LINUX_X86_64, readings[i].text));
        assert_string_equal(ab_type_spelling(&guard.scratch, function->type, function->name),
                            readings[i].meaning);
    }
    ab_guard_leave(&guard);
}

TEST(declarators_read_inside_out) {
    static const Reading readings[] = {
        {"void (*signal(int, void (*handler)(int)))(int);",
         "void (*signal(int, void (*)(int)))(int)"},
        {"int (*(*f(void))[3])(char **)", "int (*(*f(void))[3])(char **)"},
        {"int f()", "int f(void)"},
        {"int f(double); int f()", "int f(double)"},
        {"int (int, double)", "int(int, double)"},
        {"int (f)(int (x), int (), int (size_t))", "int f(int, int (*)(void), int (*)(size_t))"},
        {"void f(int a[static 3], int b[2][4], int n, double m[n][n], char c[*][*])",
         "void f(int *, int (*)[4], int, double (*)[], char (*)[])"},
        {"long unsigned const long int f(signed, char signed)",
         "unsigned long long f(int, signed char)"},
        {"typedef int T; void f(T T, unsigned T2)", "void f(int, unsigned int)"},
        {"typedef void V; typedef int F(V); F g, f;", "int f(void)"},
        {"typedef struct { int x; } P; P f(struct q *, union u *, enum e { A })",
         "P f(struct q *, union u *, enum e)"},
        {"enum e : short { A }; int x = (1, 2), y[] = {1, {2}}, f(...)", "int f(...)"},
        {"static inline int g(int x) { return '}' + x; } __typeof__(g) f", "int f(int)"},
        {"unsigned __int64 __stdcall f(__int8, unsigned __int16)",
         "unsigned long long f(char, unsigned short)"},
        {"typedef float v3 __attribute__((ext_vector_type(3))); void f(char (*)[sizeof(v3)])",
         "void f(char (*)[16])"},
        {"struct s { int a; short b[4]; }; void f(char (*)[(size_t)&((struct s *)0)->b[2]])",
         "void f(char (*)[8])"},
        {"__pragma(pack(push, 1)) struct s { char a; int b; }; void f(char (*)[sizeof(struct s)])",
         "void f(char (*)[5])"},
        {"void f(va_list)", "void f(__va_list_tag *)"},
        {"typedef int bool; typedef short size_t; bool f(size_t)", "int f(short)"},
        {"typedef struct { float x, y; } complex; complex f(int complex)", "complex f(int)"},
        {"double complex f(complex float, long double complex z, int complex)",
         "double _Complex f(float _Complex, long double _Complex, int)"},
        {"_Complex _Float16 f(__m256d, float32x4_t)", "_Float16 _Complex f(__m256d, float32x4_t)"},
    };
    check_readings(readings, AB_COUNT(readings));
}

TEST(pasted_text_means_the_same_as_clean_text) {
    static const Reading readings[] = {
        {"\xef\xbb\xbf// a\r\nint /* b */ f(int\xc2\xa0größe,\r\n  long)\r\n", "int f(int, long)"},
        {"#define _GNU_SOURCE /* it's\n needed */\r\n#include <sys/it's.h>\r\n#pragma once\nint "
         "f(void);",
         "int f(void)"},
        {"[[noreturn]] [[deprecated(\"no\")]] void f(int [[maybe_unused]] status);", "void f(int)"},
        {"ssize_t f(int fd, void buf[.count], size_t count);", "ssize_t f(int, void *, size_t)"},
        {"void *f(void dest[restrict .n], const void src[_Nullable restrict .size * .nmemb]);",
         "void *f(void *, void *)"},
        {"int f(void optval[restrict *.optlen], socklen_t *_Nullable restrict optlen);",
         "int f(void *, socklen_t *)"},
        {"int f(size_t n; char s[restrict strlen(s) + n + 1], size_t n);", "int f(char *, size_t)"},
        {"void f(int (*compare)(const void [.size], const void [.size]));",
         "void f(int (*)(void *, void *))"},
        {"int f(int fd, int cmd, ... /* arg */ );", "int f(int, int, ...)"},
        {"FILE *f(DIR *d, void (*callback)(pid_t))", "FILE *f(DIR *, void (*)(pid_t))"},
        {"extern \"C\" { noreturn void f(void); }", "void f(void)"},
    };
    check_readings(readings, AB_COUNT(readings));
}

TEST(functions_keep_their_labels_attributes_and_places) {
    GUARDED(guard);
    const Scope *scope = parsed(&guard.scratch, WINDOWS_I386,
                                "int __stdcall f(int a,\n char) __asm__(\"\" \"real\");\n"
                                "_Noreturn void g(void);\n"
                                "void (__stdcall *h(int))(int);\n"
                                "typedef int __attribute__((__fastcall__)) F(int); F k;\n"
                                "int f(int a,\n  char);");
    assert_int_equal(ab_scope_function_count(scope), 5);
    const Function *f = ab_scope_find_function(scope, "f");
    assert_ptr_equal(f, last_function(scope));
    assert_string_equal(f->symbol, "real");
    assert_string_equal(f->convention_attribute, "stdcall");
    assert_string_equal(f->type->prototype->param_names[0], "a");
    assert_null(f->type->prototype->param_names[1]);
    assert_int_equal(ab_position_of(f->param_locations[1]).line, 7);
    assert_int_equal(ab_position_of(f->param_locations[1]).column, 3);
    assert_true(ab_scope_find_function(scope, "g")->noreturn);
    assert_null(ab_scope_find_function(scope, "h")->convention_attribute);
    assert_string_equal(ab_scope_find_function(scope, "k")->convention_attribute, "fastcall");
    assert_null(ab_scope_find_function(scope, "F"));
    ab_guard_leave(&guard);
}

TEST(a_typical_prototype_needs_no_heap) {
    GUARDED(guard);
    parsed(&guard.scratch, LINUX_X86_64,
           "struct p { float x, y; int z; }; struct p f(struct p a, char *b, int c, long d, "
           "double e, size_t g, float h, char **i, int j, int k, uint8_t *l, void *m)");
    assert_null(guard.scratch.blocks);
    ab_guard_leave(&guard);
}

static bool parse_much(void) {
    Guard guard;
    if (AB_FAILED(&guard))
        return false;
    Buffer text = {.arena = &guard.scratch};
    for (int i = 0; i < 200; i++)
        ab_append_format(&text, "typedef struct { int a : 3; __m128 b[2]; } T%d; T%d f%d(va_list);",
                         i, i, i);
    Scope *scope = parsed(&guard.scratch, LINUX_X86_64, ab_buffer_string(&text));
    ab_type_copy(&guard.scratch, model_of(LINUX_X86_64), type_named(&guard.scratch, scope, "T7"));
    ab_guard_leave(&guard);
    return true;
}

TEST(any_allocation_may_fail) {
    assert_survives_allocation_failures(parse_much, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarators_read_inside_out),
        cmocka_unit_test(pasted_text_means_the_same_as_clean_text),
        cmocka_unit_test(functions_keep_their_labels_attributes_and_places),
        cmocka_unit_test(a_typical_prototype_needs_no_heap),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
