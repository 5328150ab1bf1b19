"""The shape of parameter form: which inputs and outputs procedures get, and how calls bind them."""

import re
import unittest

from support.command import ROOT, CommandTest, abide
from trip import Trip

REGISTERS = "".join(f"register l %{name}\n" for name in "rax rbx rcx rdx rsi rdi rsp".split())


def headings(il):
    """Each function's inputs and outputs."""
    return {name: (re.findall(r"%(\S+)_in", inputs), re.findall(r"(\S+)_out", outputs))
            for outputs, name, inputs in re.findall(r"function (.*?)\$(\S+)\((.*)\) {", il)}


class Forms(CommandTest):
    def lift(self, il, form="parameters", *options):
        return abide("lift", "-c", "x86_64-sysv", "--emit", form, *options, "-", input=il).stdout

    def compiled(self, c_text, target, level, *options):
        binary = Trip(self.folder, target).compile(self.write("a.c", c_text), "gcc", level)
        return abide("lift", "--emit", "parameters", *options, binary).stdout

    def test_an_adder_has_three_inputs(self):
        adder = "int add(int a, int b, int c) { return a + b + c; }"
        for level in "-O0", "-O2":
            self.assertEqual(headings(self.compiled(adder, "x86_64", level))["add"][0],
                             ["rdi", "rsi", "rdx"])
            self.assertEqual(headings(self.compiled(adder, "aarch64", level))["add"][0],
                             ["x0", "x1", "x2"])

    def test_saved_registers_are_neither_inputs_nor_outputs(self):
        il = self.lift((ROOT / "tests/lift/sample.air").read_text())
        self.assertEqual(headings(il), {"twice": (["rdi"], ["rax"]), "fetch": (["rdi"], ["rax"]),
                                        "keep": (["rdi", "rsi"], ["rax"])})
        self.assertIn("(l rax_out: %rax) = call $twice(l rdi_in: %rdi)", il)
        self.assertNotIn("register", il)

    def test_recursion_adds_nothing(self):
        def half(name, other, answer):
            return (f"function ${name}() {{\n@start\n jnz %rbx, @more, @done\n@more\n"
                    f" %rbx =l sub %rbx, 1\n call ${other}()\n ret\n@done\n"
                    f" %rcx =l copy {answer}\n ret\n}}\n")
        il = REGISTERS + half("even", "odd", 1) + half("odd", "even", 0) + (
            "export function $f() {\n@start\n %old =l copy %rbx\n %rbx =l copy %rdi\n"
            " call $even()\n %rax =l add %rcx, %rsi\n %rbx =l copy %old\n ret\n}\n")
        self.assertEqual(headings(self.lift(il)), {
            "even": (["rbx"], ["rcx"]), "odd": (["rbx"], ["rcx"]), "f": (["rdi", "rsi"], ["rax"])})

    def test_a_saved_register_is_an_input_only_if_plainly_read(self):
        def inputs(body):
            il = REGISTERS + (
                "export function $f() {\n@start\n %rsp =l sub %rsp, 8\n storel %rbx, %rsp\n"
                f"{body}\n %rax =l copy %rbx\n %rbx =l load %rsp\n %rsp =l add %rsp, 8\n ret\n}}\n"
                "export function $g() {\n@start\n call $f()\n ret\n}\n")
            return headings(self.lift(il))["f"][0]
        self.assertEqual(inputs(" jnz %rdi, @set, @end\n@set\n %rbx =l copy 1\n@end"), ["rdi"])
        self.assertEqual(inputs(" %rbx =l add %rbx, %rdi"), ["rdi", "rbx"])

    def test_a_local_function_is_taken_at_its_word(self):
        il = REGISTERS + (
            "function $f() {\n@start\n %rsp =l sub %rsp, 8\n storel %rbx, %rsp\n"
            " jnz %rdi, @set, @end\n@set\n call $rand()\n %rbx =l copy %rax\n"
            "@end\n %rax =l copy %rbx\n %rbx =l load %rsp\n %rsp =l add %rsp, 8\n ret\n}\n"
            "export function $g() {\n@start\n %old =l copy %rbx\n %rbx =l copy 7\n call $f()\n"
            " %rbx =l copy %old\n ret\n}\n")
        self.assertEqual(headings(self.lift(il))["f"], (["rdi", "rbx"], ["rax"]))

    def test_a_variadic_function_gives_no_lanes_to_others(self):
        text = """#include <stdarg.h>
            double sum(int n, ...) {
                va_list v; va_start(v, n); double s = 0;
                while (n--) s += va_arg(v, double);
                return s;
            }
            double scale(double x, int n) { return x * n; }"""
        for target, inputs in ("x86_64", ["rdi", "xmm0"]), ("aarch64", ["x0", "v0"]):
            found = headings(self.compiled(text, target, "-O2"))["scale"]
            self.assertEqual(found[0], inputs)
            self.assertNotIn(f"{inputs[1]}.1", found[1])

    def test_what_is_left_in_a_register_is_no_output(self):
        text = """void (*hook)(void);
            __attribute__((noipa)) static void run(void) { hook(); hook(); }
            __attribute__((noipa)) static void shift(int *p) { *p <<= p[1]; }
            void both(int *p) { shift(p); run(); }"""
        self.assertEqual(headings(self.compiled(text, "x86_64", "-O1"))["shift"], (["rdi"], []))

    def test_a_register_that_is_pushed_as_padding_is_no_output(self):
        il = REGISTERS + (
            "export function $f() {\n@start\n call $rand()\n ret\n}\n"
            "export function $g() {\n@start\n call $f()\n address 16\n %rsp =l add %rsp, -8\n"
            " storel %rcx, %rsp\n address 17\n call $rand(){}\n"
            " %rsp =l add %rsp, 8\n ret\n}\n")
        head, tail = il.split("{}")
        lost = " storel %rsp, $where"
        read = " %rax =l load %rsp\n storel %rax, $where"
        self.assertNotIn("rcx", headings(self.lift(f"{head}\n{lost}{tail}"))["f"][1])
        self.assertIn("rcx", headings(self.lift(f"{head}\n{read}{tail}"))["f"][1])

    def test_strangers_get_their_prototype_or_the_convention(self):
        il = self.compiled("""int puts(const char *), other(int), printf(const char *, ...);
            int f(char *s) { return puts(s) + 1; }
            int g(int x, double y) { return printf("%d %g", x, y) + 1; }
            int h(int x) { return other(x) + 1; }""", "aarch64", "-O2")
        found = headings(il)
        self.assertEqual((found["f"][0], found["g"][0]), (["x0"], ["x0", "v0"]))
        self.assertEqual(len(found["h"][0]), 17)
        header = self.write("other.h", "int other(int);")
        il = abide("lift", "--emit", "parameters", "--header", header, self.folder / "a.o").stdout
        self.assertEqual(headings(il)["h"][0], ["x0"])

    def test_stack_arguments_are_inputs(self):
        il = self.compiled("long f(long a, long b, long c, long d, long e, long g, long h, long i)"
                           "{ return b + i; }", "x86_64", "-O2")
        self.assertEqual(headings(il)["f"], (["rsi", "stack8"], ["rax"]))

    def test_an_aligned_address_among_the_arguments_opens_them(self):
        il = REGISTERS + """export function $f() {
            @start
              %rax =l add %rsp, 23
              %rax =l and %rax, -16
              %rax =l load %rax
              ret
            }"""
        self.assertEqual(headings(self.lift(il))["f"], (["stack"], ["rax"]))

    def test_mistakes_with_aliases_and_frames(self):
        function = "function $f({}) {{\n@start\n {}\n ret\n}}\n"
        plain = function.format("", "")
        for il, message in [
            ("alias $g = $f\n" + plain, "must follow the definition of its function"),
            (plain + "alias $f = $f", "$f is already defined"),
            (plain + "thread alias $g = $f", "can only be exported or weak"),
            (function.format("l %n", "%p =l adjoin %n"), "number"),
            (function.format("l %n, ...", "%p =l adjoin 16"), "without '...'"),
        ]:
            done = abide("build", "-o", self.folder / "a.o", "-", input=il, status=1)
            self.assertIn(message, done.stderr)

    def test_function_limits_the_output(self):
        il = self.compiled('char *f(void) { return "text"; } int g(void) { return 1; }',
                           "x86_64", "-O2", "--function", "f")
        self.assertEqual(list(headings(il)), ["f"])
        self.assertIn('"text', il)
        done = abide("lift", "--function", "h", self.folder / "a.o", status=1)
        self.assertIn("no function 'h'", done.stderr)

    def test_the_inverse_keeps_locals_across_calls(self):
        il = """function (l rax_out) $next(l %rdi_in) {
            @start
              %rbx =l add %rdi_in, 1
              %rsi =l copy 99
              ret rax_out: %rbx
            }
            export function (l rax_out) $main() {
            @start
              %rbx =l copy 20
              %rsi =l copy 3
              %rdi =l copy 100
              (l rax_out: %rcx) = call $next(l rdi_in: %rsi)
              %a =l add %rbx, %rsi
              %b =l add %rcx, %rdi
              %c =l add %a, %b
              ret rax_out: %c
            }"""
        registers = self.lift(il, "registers")
        self.assertIn("%rbx =l add", registers)
        self.assertIn("call $next()", registers)
        self.assertIn("register l %rbx", registers)
        abide("run", self.write("inverse.air", registers), status=127)

    def test_a_jump_to_one_of_its_arguments(self):
        il = """function (l rax_out) $same(l %rdx_in, l %rcx_in) {
            @start
              ret rax_out: %rcx_in
            }
            export function (l rax_out) $swap(l %rdx_in, l %rcx_in) {
            @start
              tailcall %rcx_in(l rdx_in: %rcx_in, l rcx_in: %rdx_in, l rax_in: %rcx_in)
            }
            export function (l rax_out) $main() {
            @start
              (l rax_out: %r) = call $swap(l rdx_in: 7, l rcx_in: $same)
              ret rax_out: %r
            }"""
        abide("run", self.write("swap.air", il), status=7)

    def test_ordinary_il_is_given_its_registers(self):
        il = "export function w $f(w %a, w %b) {\n@start\n %c =w sub %b, %a\n ret %c\n}\n"
        self.assertEqual(headings(self.lift(il))["f"][0], ["rdi", "rsi"])


if __name__ == "__main__":
    unittest.main()
