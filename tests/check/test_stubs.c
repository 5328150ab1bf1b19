// Stubs, callbacks and their trampolines keep their conventions. They are checked through the
// library's interface.
#include "support/test.h"

#include "abide/check.h"
#include "base/file.h"
#include "emit/adapter.h"
#include "emit/object.h"

#include <elf.h>

static const char *const declarations[] = {
    "void f(void)",
    "struct s { double a; long long b[4]; }; struct s f(struct s, int, float, char)",
    "struct s { _Alignas(64) char c[200]; }; short f(struct s, struct s)",
    "double f(int, double, int, double, int, double, int, double, int, double, int, int, int, int)",
    "int f(const char *, ...)",
};

static Sink *begin_function(Object *object, const char *name, uint32_t *symbol) {
    Section *code = ab_object_section(object, SECTION_CODE);
    *symbol = ab_object_symbol(object, ab_text(name));
    ab_object_at(object, *symbol)->binding = STB_GLOBAL;
    ab_object_begin(object, *symbol, code, STT_FUNC, 16);
    return &code->sink;
}

// Callbacks that share their code enter it through a trampoline, which passes a register.
static Text adapters(Arena *arena, const Signature *native, const Signature *other) {
    const Emitter *emitter = ab_call_emitter(other);
    Object *object = ab_object_new(arena, emitter);
    uint32_t symbol;
    ab_emit_stub(begin_function(object, "stub", &symbol), native, other, false);
    ab_object_end(object, symbol);
    ab_emit_stub(begin_function(object, "stub_that_widens", &symbol), native, other, true);
    ab_object_end(object, symbol);
    ab_emit_callback(begin_function(object, "callback", &symbol), other, native,
                     ab_immediate(0x12345678));
    ab_object_end(object, symbol);
    if (ab_allows_trampoline(emitter, other)) {
        emitter->trampoline(begin_function(object, "callback_trampoline", &symbol));
        ab_object_end(object, symbol);
        ab_emit_callback(begin_function(object, "shared", &symbol), other, native,
                         ab_in_register(emitter->veneer[0]));
        ab_object_end(object, symbol);
    }
    ab_object_add_tables(object);
    return ab_object_as_elf(object);
}

// The shared code's convention is the callback's, with the trampoline's register as a static chain.
static const char *configuration(Arena *arena, const char *platform, const char *name,
                                 const Emitter *emitter) {
    const char *path = ab_temporary_file(arena, "abide.conf"),
               *shared = ab_temporary_file(arena, "shared.abi");
    ab_file_replace(shared,
                    ab_text(ab_format(arena, "extends %s\nstatic-chain %s\n", name,
                                      emitter->architecture->registers[emitter->veneer[0]].name)),
                    false);
    ab_file_replace(
        path,
        ab_text(ab_format(arena,
                          "symbol stub*\ncalls %s\n"
                          "symbol callback*\nconvention %s\nsymbol callback shared\ncalls %s\n"
                          "symbol shared\nconvention %s\n",
                          name, name, platform, shared)),
        false);
    return path;
}

static void check_adapters(const char *platform, const char *name, const char *declaration) {
    Guard guard;
    if (AB_FAILED(&guard))
        fail_msg("%s", abide_error());
    Arena *arena = &guard.scratch;
    abide_context *context = abide_context_new();
    const Signature *native = abide_signature_parse(
        context, abide_convention_get(context, platform), "void f(void *, void *, void *)");
    const Signature *other =
        abide_signature_parse(context, abide_convention_get(context, name), declaration);
    const Emitter *emitter = ab_call_emitter(other);
    const char *path = ab_temporary_file(arena, "stubs.o");
    const abide_check_options options = {.config = configuration(arena, platform, name, emitter)};
    ab_file_replace(path, adapters(arena, native, other), false);
    const abide_report *report = abide_check_file(abide_checker_new(context, &options), path);
    assert_non_null(report);
    const size_t count = ab_allows_trampoline(emitter, other) ? 5 : 3;
    assert_int_equal(report->function_count, count);
    if (report->finding_count)
        fail_msg("%s, %s: %s: %s", name, declaration, report->findings[0].site.place,
                 report->findings[0].message);
    if (report->unanalysed_count)
        fail_msg("%s, %s: %s", name, declaration, report->unanalysed[0].reason);
    abide_context_free(context);
    ab_guard_leave(&guard);
}

static void stubs_and_callbacks_are_clean(void **state) {
    (void)state;
    static const char *const names[][2] = {
        {"x86_64-sysv", "x86_64-sysv"},     {"x86_64-sysv", "x86_64-windows"},
        {"x86_64-sysv", "x86_64-ms-abi"},   {"aarch64-aapcs", "aarch64-aapcs"},
        {"aarch64-aapcs", "aarch64-apple"}, {"aarch64-aapcs", "aarch64-windows"},
    };
    for (size_t i = 0; i < AB_COUNT(names); i++)
        for (size_t j = 0; j < AB_COUNT(declarations); j++)
            check_adapters(names[i][0], names[i][1], declarations[j]);
    check_adapters("x86_64-sysv", "x86_64-vectorcall", declarations[3]);
    check_adapters("x86_64-sysv", "x86_64-ghc", "long f(long, double, long)");
}

static void an_unreadable_file_is_named(void **state) {
    (void)state;
    abide_context *context = abide_context_new();
    abide_checker *checker = abide_checker_new(context, NULL);
    assert_null(abide_check_file(checker, PROJECT_ROOT "/LICENSE"));
    assert_non_null(strstr(abide_error(), "LICENSE"));
    abide_checker_release(checker);
    abide_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stubs_and_callbacks_are_clean),
        cmocka_unit_test(an_unreadable_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
