// Reading, verifying and printing the IL.
#include "support/test.h"

#include "il/build.h"
#include "il/places.h"
#include "il/text.h"

static void free_context(void *context) {
    abide_context_free(context);
}

static IlModule *read_as(Arena *arena, const char *name, const char *text) {
    abide_context *context = abide_context_new();
    ab_defer(free_context, context);
    return ab_il_module_read(arena, ab_convention_get(context, "x86_64-sysv"),
                             ab_source_new(arena, name, text));
}

static const char *reprint(Arena *arena, const char *name, const char *text) {
    Buffer out = {.arena = arena};
    ab_il_print(&out, read_as(arena, name, text));
    return ab_buffer_string(&out);
}

// Both that `text` prints as `printed`, and that this prints as itself.
static void assert_prints(const char *name, const char *text, const char *printed) {
    GUARDED(guard);
    assert_string_equal(reprint(&guard.scratch, name, text), printed);
    assert_string_equal(reprint(&guard.scratch, "again.air", printed), printed);
    ab_guard_leave(&guard);
}

static void assert_round_trip(const char *text) {
    assert_prints("a.air", text, text);
}

TEST(types_and_data_round_trip) {
    assert_round_trip("type :pair = { w, d 2, b, h }\n"
                      "type :either = align 32 { { :pair } { l, s } }\n"
                      "type :dark = align 8 { 24 }\n"
                      "type :none = {  }\n\n"
                      "export weak section \".x\" \"aw\" data $a = align 64 { b \"\\000\\042x\" }\n"
                      "thread data $\"odd \\012 name\" = align 8 { l $a + -4, z 9, w $b }\n"
                      "common data $c = align 8 { z 16 }\n\n");
}

TEST(every_form_of_instruction_round_trips) {
    assert_round_trip(
        "convention \"x86_64-ghc\" declare function (l q, sb r) $two(t %a, env %e)\n\n"
        "dbgfile \"a.c\"\n"
        "export heapcheck 24 function (l x, d y) $f(ub %n, l %p, ...) {\n@start\n"
        "\tdbgloc 3, 4\n\t%s =l alloc16 32\n\tvastart %s\n\t%v =d vaarg %s\n"
        "\t%u =s add s_0.100000001, s_-inf\n\t%k =t load extern thread $g + 8\n"
        "\tblit %p, %s, 9\n\t%o =l osmulw %n, -7\n\t%w =l udivx 0, %p, 3\n"
        "\t%h =l pinned heap\n\tsetpinned \"odd-one\", %h\n"
        "\t(sb r: %r) = call $two(t a: %k, env e: 0)\n"
        "\t(l %i, d _) = call convention \"x86_64-ms-abi\" %p(w 1, ..., d %v)\n"
        "\tcall $g(...)\n\tswitchl %p, @a, -1: @b, 4294967296: @c\n"
        "@a\n\tjnz %n, @b, @c\n"
        "@b\n\t%z =d phi @start d_-0, @a 9221120237041090561\n\tret x: %i, y: %z\n"
        "@c\n\ttailcall %p(l 1)\n@d\n\thlt\n}\n\n");
}

TEST(register_form_round_trips) {
    const char *text = "register l %rax\nregister l %xmm1.1\nregister w %zf\n\n"
                       "function $f() {\n@start\n\taddress 0x1130\n\t%zf =w ceql %rax, 0\n"
                       "\t(l %rax, w %t) = opaque \"x\" reads range (%rax, 16)\n\tcall $g()\n"
                       "\tijmp %rax, @a\n@a\n\tret %rax\n}\n\n";
    assert_round_trip(text);
    GUARDED(guard);
    const IlModule *module = read_as(&guard.scratch, "a.air", text);
    const IlGlobal *globals = module->globals.items;
    assert_int_equal(globals[1].reg, abide_register_find(module->convention, "xmm1"));
    assert_int_equal(globals[1].lane, 1);
    assert_int_equal(globals[2].reg, NO_REG);
    ab_guard_leave(&guard);
}

TEST(loose_spellings_mean_the_same) {
    assert_prints("a.ssa",
                  "\xef\xbb\xbf# caf\xc3\xa9\r\ntype :t={w,}\r\ntype\n:t =\n{ :t\n2 }\r\n"
                  "data $d={h 258 -1,s s_1,z 1 2,}export\r\nfunction\xc2\xa0w $f(w %a,)\r\n{\r\n"
                  "@a # falls through\r\n@b\r\n  %x=w loadw 18446744073709551615\r\n"
                  "%y =l alloc1 0x10\r\n%z =d loadl $\"d\"\r\nret }",
                  "type :t = { w }\ntype :t.1 = { :t 2 }\n\n"
                  "data $d = align 8 { b \"\\002\\001\\377\\377\\000\\000\\200?\", z 1, z 2 }\n\n"
                  "export function w $f(w %a) {\n@a\n\tjmp @b\n@b\n\t%x =w loadsw -1\n"
                  "\t%y =l alloc4 16\n\t%z =d load $d\n\tret\n}\n\n");
}

// The expected bytes are those that GNU as makes of the same string.
TEST(escapes_in_an_ssa_file_are_the_assemblers) {
    assert_prints("a.ssa", "data $a = { b \"\\q\\a\\v\\x141\\777\\8\\\"\xe9\" }",
                  "data $a = align 8 { b \"qa\\013A\\377\\010\\042\\351\" }\n\n");
    assert_fails("unknown escape", read_as(&guard.scratch, "a.air", "data $a = { b \"\\q\" }"));
}

TEST(a_name_that_qbe_would_ignore_places_nothing) {
    GUARDED(guard);
    const char *text = "function $f(l %rsi_in) {\n@s\nret\n}";
    assert_true(
        ab_il_names_places(&read_as(&guard.scratch, "a.air", text)->functions.items[0]->signature));
    assert_false(
        ab_il_names_places(&read_as(&guard.scratch, "a.ssa", text)->functions.items[0]->signature));
    ab_guard_leave(&guard);
}

TEST(an_assigned_parameter_becomes_a_copy) {
    assert_prints("a.ssa", "function w $f(w %t1) {\n@s\n%t1 =w add %t1, 1\nret %t1\n}",
                  "function w $f(w %t1) {\n@s\n\t%t_1 =w copy %t1\n\t%t_1 =w add %t_1, 1\n"
                  "\tret %t_1\n}\n\n");
}

TEST(names_bind_in_any_order_and_before_the_callee) {
    assert_prints(
        "a.air",
        "function $f() {\n@s\n(l r:%r, w q : %q) = call $g(w b:2,\n l a: 1)\nret\n}\n"
        "function (w q, l r) $g(l %a, w %b) {\n@s\nret r: %a, q: %b\n}",
        "function $f() {\n@s\n\t(w q: %q, l r: %r) = call $g(l a: 1, w b: 2)\n\tret\n}\n\n"
        "function (w q, l r) $g(l %a, w %b) {\n@s\n\tret q: %b, r: %a\n}\n\n");
}

TEST(aggregates_are_laid_out_as_in_c) {
    typedef struct {
        char a;
        double b[2];
        short c;
    } First;
    typedef union {
        First first;
        char bytes[33];
    } Second;
    GUARDED(guard);
    const IlModule *module =
        read_as(&guard.scratch, "a.ssa", "type :a = { b, d 2, h } type :b = { { :a } { b 33 } }");
    assert_int_equal(module->aggregates.items[0].type->size, sizeof(First));
    assert_int_equal(module->aggregates.items[1].type->size, sizeof(Second));
    ab_guard_leave(&guard);
}

TEST(symbols_know_how_they_are_used) {
    GUARDED(guard);
    IlModule *module =
        read_as(&guard.scratch, "a.ssa",
                "data $d = { l $stored }\n"
                "function $f() {\n@s\ncall $called(l $passed)\ntailcall $called()\n}");
    const IlSymbol *called = ab_il_symbol_at(module, ab_il_symbol(module, ab_text("called")));
    assert_int_equal(called->call_count, 2);
    assert_false(called->is_address_taken);
    assert_true(ab_il_symbol_at(module, ab_il_symbol(module, ab_text("stored")))->is_address_taken);
    assert_true(ab_il_symbol_at(module, ab_il_symbol(module, ab_text("passed")))->is_address_taken);
    ab_guard_leave(&guard);
}

TEST(bad_definitions_are_refused) {
    static const char *const cases[][2] = {
        {"data $a = { w 1 }\ndata $a = { }", "2:6: error: $a is already defined"},
        {"data $a = { w \"x\" }", "1:15: error: expected a number or a symbol"},
        {"data $a = { w 1", "found the end of the text"},
        {"data $a = align 3 { }", "1:17: error: an alignment must be a power of two"},
        {"data $a = { z 2147483647, z 1 }", "larger than the limit"},
        {"data $a = { d d_x }", "1:15: error: expected a floating-point number"},
        {"common data $a = { w 1 }", "only z items"},
        {"type :a = { :a }", "1:13: error: the type :a is not defined before here"},
        {"type :a = { 8 }", "an opaque type needs an alignment"},
        {"thread function $f() {\n@s\nret\n}", "only data can be thread-local"},
        {"section \"a\" section \"b\" data $a = { }", "only one section"},
        {"convention \"nonesuch\" declare function $f()", "1:12: note: the convention is named"},
        {"convention \"aarch64-aapcs\" declare function $f()", "but the module is for x86_64"},
        {"declare function $f(w %a, l %a)", "1:29: error: %a is already declared"},
        {"declare function $f(..., w %a)", "nothing may follow '...'"},
        {"declare function $f(env %a, env %b)", "only one env"},
        {"declare function (l a, l a) $f()", "two outputs are named a"},
        {"declare function $f()\nregister l %rax", "before the first function"},
        {"function $f() {\n}", "expected a label"},
        {"function $f() {\n@s\n}", "3:1: error: the last block must end with a jump"},
        {"function $f() {\n@s\n", "expected an instruction"},
    };
    for (size_t i = 0; i < AB_COUNT(cases); i++)
        assert_fails(cases[i][1], read_as(&guard.scratch, "a.air", cases[i][0]));
}

TEST(bad_instructions_are_refused) {
    static const char *const cases[][2] = {
        {"  %x =l add %w, 1", "3:3: error: %w has class w, but add needs l here"},
        {"%x =w add %d, 1", "%d has class d, but add needs w"},
        {"%x =d and %d, %d", "and cannot give class d"},
        {"%x =w extsw %w", "extsw cannot give class w"},
        {"%x =s cast %d", "cast needs w"},
        {"%x =w ceqd %w, %d", "ceqd needs d"},
        {"storel %w, %l", "storel needs l"},
        {"%x =w add %y, 1", "%y is never assigned"},
        {"%x =w copy 1\n%x =d copy 1", "4:1: error: %x is assigned as d here, but as w before"},
        {"%w =w copy 1", "%w is an input, which cannot be assigned"},
        {"%x =w frob 1", "3:7: error: expected an instruction, found 'frob'"},
        {"%x =w add 1", "expected ','"},
        {"%x =w neg 1, 2", "expected the end of the line"},
        {"add 1, 2", "add gives one result"},
        {"%x =w storew 1, %l", "storew gives no result"},
        {"%x =sb copy 1", "only the result of a call"},
        {"%x =w copy %", "expected a temporary"},
        {"blit %l, %l, %l", "the count of blit must be a number"},
        {"%x =l alloc8 -8", "the size of alloc"},
        {"vastart %l", "vastart needs a function with '...'"},
        {"jmp @nowhere\n@b", "3:5: error: @nowhere is not defined"},
        {"jmp @start\n@b", "nothing may jump to the first block"},
        {"@start", "@start is already defined"},
        {"hlt", "4:1: error: expected a label or '}' after the jump"},
        {"ret 1\n@b", "$f has 0 results, but this gives 1"},
        {"switchw %w, @b, 1: @b, 4294967297: @b\n@b", "the case 1 appears twice"},
        {"switchw %w, @b, %w: @b\n@b", "a case must be a number"},
        {"%x =w phi @start 1", "the first block cannot have a phi"},
        {"jnz %w, @a, @b\n@a\n@b\n%x =w phi @a 1", "the phi has no value for @start"},
        {"@a\n@b\n%x =w phi @a 1, @start 2", "@start does not jump to this block"},
        {"@a\n%x =w phi @start 1, @start 2", "lists @start twice"},
        {"@a\nnop\n%x =w phi @start 1", "a phi must come before"},
        {"call $g(l a: 1)", "the input b of $g is not bound"},
        {"call $g(l a: 1, l a: 2)", "3:19: error: a is bound twice"},
        {"call $g(l a: 1, l c: 2)", "$g has no input named c"},
        {"call $g(l a: 1, w b: 2)", "the input b of $g has another type"},
        {"call $g(l a: 1, l 2)", "either every entry of a list has a name"},
        {"(l z: %x) = call $g(l 1, l 2)", "$g has no output named z"},
        {"%x =l call $g(l 1, l 2)", "does not match the inputs and outputs of $g"},
        {"call convention \"ms-abi\" $g(l 1, l 2)", "but $g is marked x86_64-sysv"},
    };
    for (size_t i = 0; i < AB_COUNT(cases); i++)
        assert_fails(cases[i][1],
                     read_as(&guard.scratch, "a.air",
                             ab_format(&guard.scratch,
                                       "function $f(w %%w, l %%l, d %%d) {\n@start\n%s\nret\n}\n"
                                       "convention \"sysv\" declare function (l q, l r) "
                                       "$g(l %%a, l %%b)",
                                       cases[i][0])));
}

// Whatever is cut from a text or changed in it, the reader accepts it or says why not.
TEST(damaged_text_is_diagnosed) {
    const char *text = "type :t = { { w 2 } { d } }\ndata $d = { b \"x\", l $f + 1, s s_1.5 }\n"
                       "function (l q, l r) $f(:t %a, l %b) {\n@s\n%x =l alloc8 8\n"
                       "(l r: %y) = call $f(l b: 1, :t a: %a)\nswitchl %y, @e, 1: @e\n"
                       "@e\n%z =l phi @s %x\nret q: %z, r: %b\n}\n";
    const size_t length = strlen(text);
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        Guard guard;
        const size_t at = random_next(&seed) % length, from = random_next(&seed) % length;
        if (AB_FAILED(&guard)) {
            assert_contains(ab_diagnostics_text(), "a.air:");
            continue;
        }
        char *damaged = ab_text_copy(&guard.scratch, ab_text(text));
        damaged[at] = text[round % 4 ? from : length];
        const char *printed = reprint(&guard.scratch, "a.air", damaged);
        assert_string_equal(reprint(&guard.scratch, "b.air", printed), printed);
        ab_guard_leave(&guard);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_data_round_trip),
        cmocka_unit_test(every_form_of_instruction_round_trips),
        cmocka_unit_test(register_form_round_trips),
        cmocka_unit_test(loose_spellings_mean_the_same),
        cmocka_unit_test(escapes_in_an_ssa_file_are_the_assemblers),
        cmocka_unit_test(a_name_that_qbe_would_ignore_places_nothing),
        cmocka_unit_test(an_assigned_parameter_becomes_a_copy),
        cmocka_unit_test(names_bind_in_any_order_and_before_the_callee),
        cmocka_unit_test(aggregates_are_laid_out_as_in_c),
        cmocka_unit_test(symbols_know_how_they_are_used),
        cmocka_unit_test(bad_definitions_are_refused),
        cmocka_unit_test(bad_instructions_are_refused),
        cmocka_unit_test(damaged_text_is_diagnosed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
