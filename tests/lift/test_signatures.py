"""Signatures from compiled C, whose declarations are the answers."""

import itertools
import unittest

from support.command import CommandTest, abide, abide_json, run
from trip import TARGETS, Trip

SOURCE = """
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
long sink;
void nothing(void) { sink = 1; }
int third(int a, int b, int c) { return c + 1; }
double mixed(int *p, double x, float y) { return *p * x + y; }
long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    return a + b + c + d + e + f + g + h + i * j;
}
APART int report(const char *format, ...) {
    va_list v; va_start(v, format); int n = vprintf(format, v); va_end(v); return n;
}
int hello(int n) { return report("%d", n) + 1; }
int passes_on(FILE *file, const char *unused, int a, int b) { return fprintf(file, "%d%d", a, b); }
void die(int status) { exit(status + 1); }
void release(void **p) { free(*p); }
"""

# Integer arguments, floating-point ones, and the class of the result.
DECLARED = {"nothing": (0, 0, None), "third": (3, 0, "int"), "mixed": (1, 2, "float"),
            "report": (1, 0, "int"), "hello": (1, 0, "int"), "passes_on": (4, 0, "int"),
            "die": (1, 0, None), "release": (1, 0, None)}
INTEGERS = {"x86_64": "rdi rsi rdx rcx r8 r9".split(), "aarch64": [f"x{n}" for n in range(8)]}
FLOATS = {"x86_64": "xmm", "aarch64": "v"}
RESULTS = {"x86_64": {"int": ["rax"], "float": ["xmm0"], None: []},
           "aarch64": {"int": ["x0"], "float": ["v0"], None: []}}


class Signatures(CommandTest):
    def compiled(self, text, *options, target="x86_64", compiler="gcc", name="a.c"):
        return Trip(self.folder, target).compile(self.write(name, text), compiler, *options)

    def functions(self, *arguments):
        return {f["name"]: f for f in abide_json("lift", *arguments)["functions"]}

    def test_results_that_no_caller_uses(self):
        source = """
            #define APART __attribute__((noinline))
            int status(double *out), next(void);
            extern char elsewhere[];
            long sink;
            void copy(long *to, const long *from) { *to = *from; }
            int largest(const int *p, int n) {
                int most = *p;
                while (n--) if (p[n] > most) most = p[n];
                return most;
            }
            char *from_the_got(void) { return elsewhere; }
            APART double guarded(void) { double x; status(&x); return x; }
            double forwarded(void) { sink = 2; return guarded(); }
            void guarded_void(void) { double x; status(&x); }
            APART int enrol(int n) { return next() + n; }
            void enrol_all(void) { enrol(1); enrol(2); enrol(3); enrol(4); }
            __attribute__((constructor)) void start(void) { next(); }
            """
        results = {"copy": None, "largest": "int", "from_the_got": "int", "guarded": "float",
                   "forwarded": "float", "guarded_void": None, "enrol": "int", "enrol_all": None,
                   "start": None}
        for target in TARGETS:
            found = self.functions(self.compiled(source, "-O2", "-fPIC", "-fstack-protector-strong",
                                                 "-fno-semantic-interposition", target=target))
            self.assertEqual({name: found[name]["outputs"] for name in results},
                             {name: RESULTS[target][kind] for name, kind in results.items()})

    def test_the_x87_stack_holds_only_results(self):
        found = self.functions(self.compiled("""
            double sum(const double *p, int n) {
                long double s = 0;
                while (n--) s += p[n];
                return s;
            }
            long double wide(const long double *p, int n) { return n ? p[0] * p[1] : p[2]; }
            """, "-O2"))
        self.assertEqual((found["sum"]["outputs"], found["wide"]["outputs"]), (["xmm0"], ["st0"]))

    def test_padding_before_stack_arguments_reads_nothing(self):
        found = self.functions(self.compiled("""
            long sink;
            __attribute__((noinline)) void first(long n) { while (n--) sink += sink / (n | 1); }
            void seven(long, long, long, long, long, long, long);
            void caller(long n) { first(n); seven(1, 2, 3, 4, 5, 6, 7); sink = 0; }
            """, "-Os"))
        self.assertEqual(found["first"]["outputs"] + found["first"]["other_outputs"], [])
        self.assertEqual(found["caller"]["inputs"] + found["caller"]["other_inputs"], ["rdi"])

    def test_declarations_are_recovered(self):
        for target, compiler in itertools.product(TARGETS, ["gcc", "clang"]):
            found = self.functions(self.compiled(SOURCE, "-O2", target=target, compiler=compiler))
            for name, (integers, floats, result) in DECLARED.items():
                with self.subTest(f"{target} {compiler} {name}"):
                    inputs = INTEGERS[target][:integers]
                    inputs += [f"{FLOATS[target]}{n}" for n in range(floats)]
                    self.assertEqual(found[name]["inputs"], inputs)
                    self.assertEqual(found[name]["outputs"], RESULTS[target][result])
                    self.assertEqual(found[name]["variadic"], name == "report")
                    self.assertEqual(found[name]["noreturn"], name == "die")
            self.assertEqual(found["mixed"]["input_sizes"], [8, 8, 4])
            stack = [{"stack": 8 * n, "size": 8} for n in range(10 - len(INTEGERS[target]))]
            self.assertEqual(found["ten"]["stack_inputs"], stack)

    def test_a_call_site_reveals_an_unread_argument(self):
        text = """__attribute__((noipa)) int f(int a, int b) { return a + 1; }
                  int g(int x) { return f(x, 5) * 3; }"""
        self.assertEqual(self.functions(self.compiled(text, "-O2"))["f"]["inputs"], ["rdi", "rsi"])

    def test_windows_pairs_its_registers(self):
        text = "double f(int a, double b, int c, int d, int e) { return b * e; }"
        run("clang-19", "--target=x86_64-windows-msvc", "-O2", "-c", "-o", self.folder / "a.obj",
            self.write("a.c", text))
        f = self.functions(self.folder / "a.obj")["f"]
        self.assertEqual((f["inputs"], f["stack_inputs"], f["outputs"]),
                         (["rcx", "xmm1", "r8", "r9"], [{"stack": 32, "size": 4}], ["xmm0"]))

    def test_other_conventions_show_their_registers(self):
        text = (".globl f\nhelper: lea (%rbx,%r11), %r10\n ret\n"
                "f: call helper\n mov %r10, %rax\n ret\n")
        helper = self.functions(self.compiled(text, name="a.s"))["helper"]
        self.assertEqual((helper["inputs"], helper["other_inputs"], helper["other_outputs"]),
                         ([], ["rbx", "r11"], ["r10"]))

    def test_dwarf_is_used_unless_refused(self):
        binary = self.compiled("int f(int used, char *unused) { return used; }", "-O2", "-g")
        self.assertIn("int f(int used, char *unused);", abide("lift", binary).stdout)
        self.assertEqual(self.functions("--no-debug-info", binary)["f"]["inputs"], ["rdi"])

    def test_the_header_of_libc_compiles(self):
        for compiler in "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc":
            libc = run(compiler, "-print-file-name=libc.so.6").stdout.strip()
            header = self.write("libc.h", abide("lift", libc).stdout)
            self.assertIn(" qsort(", header.read_text())
            run(compiler, "-fsyntax-only", "-fno-builtin", "-w", header)

    def test_declared_types_compile(self):
        text = """typedef struct { char c; int bits : 3; float f[2]; } S;
                  _Complex _Float128 f(_Complex _Float128 z, S s, long double x) { return z; }"""
        header = self.write("a.h", abide("lift", self.compiled(text, "-g")).stdout)
        for compiler in "gcc", "clang":
            run(*TARGETS["x86_64"][compiler], "-fsyntax-only", header)

    def test_names_stay_text(self):
        name = b'a*/\x1b[2J\\"\xff'
        text = b'.globl "%s"\n.type "%s", @function\n"%s": lea 1(%%rdi), %%eax\n ret\n' % (
            (name.replace(b"\\", b"\\\\").replace(b'"', b'\\"'),) * 3)
        binary = self.compiled(text, name="a.s")
        self.assertEqual(len(self.functions(binary)), 1)
        for form in "signatures", "parameters", "registers", "boogie":
            self.assertRegex(abide("lift", "--emit", form, binary).stdout, r"^[ -~\t\n]*$")
        run("cc", "-fsyntax-only", self.write("a.h", abide("lift", binary).stdout))

    def test_one_bad_function_spoils_no_other(self):
        text = (".globl bad, good\n.type bad, @function\n.type good, @function\n"
                "bad: nop\n.byte 6\n ret\ngood: mov %edi, %eax\n ret\n")
        report = abide_json("lift", self.compiled(text, name="a.s"))
        self.assertEqual(report["functions"][1]["inputs"], ["rdi"])
        self.assertEqual([f["name"] for f in report["unanalysed"]], ["bad"])
        self.assertTrue(report["unanalysed"][0]["reason"])

    def test_bad_files(self):
        cut = self.write("cut.o", self.compiled("int f(void) { return 1; }").read_bytes()[:200])
        self.assertIn("truncated", abide("lift", cut, status=2).stderr)
        abide("lift", self.write("notes.txt", "plain text"), status=2)
        abide("lift", self.folder / "missing", status=2)
        self.assertIn("is for x86_64",
                      abide("lift", "-c", "aarch64-aapcs", self.folder / "a.o", status=1).stderr)

    def test_a_save_area_of_one_float(self):
        source = self.write("a.c", """#include <stdarg.h>
            double first(int n, ...) { va_list v; va_start(v, n); return va_arg(v, double); }""")
        binary = Trip(self.folder, "x86_64").compile(source, "gcc", "-O2")
        found = abide_json("lift", binary)["functions"]
        self.assertTrue(found[0]["variadic"])


if __name__ == "__main__":
    unittest.main()
