"""abide call, the example JIT, and what the shared library needs."""

import os
import re
import struct
import unittest

from support.command import BUILD, CC, EMULATOR, HOST, SANITIZE, CommandTest, abide, run

TYPES = """
struct inner { short a[2]; float f; };
struct outer { struct inner inner; unsigned flag : 1; int : 3; int small : 4; const char *name; };
union either { int whole; float real; };
typedef float vector __attribute__((vector_size(16)));
"""
FUNCTIONS = """
struct outer outer(struct outer value) { value.small--; return value; }
union either either(union either value) { return value; }
vector twice(vector value) { return value + value; }
__int128 negate(__int128 value) { return -value; }
_Float16 half(_Float16 value) { return value; }
_Float128 third(_Float128 value) { return value / 3; }
_Bool invert(_Bool value) { return !value; }
long sum(const int *values, int count) { return count ? *values + sum(values + 1, count - 1) : 0; }
"""


def call(*arguments):
    return abide("call", *arguments).stdout.rstrip("\n")


class Call(CommandTest):
    def test_numbers(self):
        for expected, prototype, *arguments in [
            ("1024", "double pow(double, double)", 2, 10),
            ("0.30000000000000004", "double fma(double, double, double)", "0.1", 1, "0.2"),
            ("1.4142135", "float sqrtf(float)", 2),
            ("-1e+100", "double copysign(double, double)", "1e100", "-inf"),
            ("0.0001", "double fabs(double)", "-1e-4"),
            ("1000000000000000", "float fabsf(float)", "1e15"),
            ("0.1", "long double fabsl(long double)", "-0.1"),
            ("{0, 2}", "double _Complex csqrt(double _Complex)", -4),
            ("nan", "double sqrt(double)", -1),
        ]:
            self.assertEqual(call("libm.so.6", prototype, *arguments), expected)
        for word in ["-97", "0x61", "0141", "'a'", "0xffffff9f"]:
            self.assertEqual(call("libc.so.6", "int abs(int)", word), "97")

    def test_strings(self):
        for word, length in [("héllo", 6), ("", 0), ("12", 2), ('"a\\tb"', 3), ('"NULL"', 4),
                             ("{}", 2), ("--help", 6)]:
            self.assertEqual(call("libc.so.6", "size_t strlen(const char *)", word), str(length))
        strchr = "char *strchr(const char *, int)"
        self.assertEqual(call("libc.so.6", strchr, "a=b", "'='"), "=b")
        self.assertEqual(call("libc.so.6", strchr, "a=b", "'?'"), "NULL")

    def test_output_buffers_and_variable_arguments(self):
        done = abide("call", "libc.so.6", "int sprintf(char *text, const char *, ...)", "out[64]",
                     '"%d %ld %g %s %hhd %Lg\\n"', -1, 1 << 40, 2.5, "word", "(char)7", "1.5L")
        self.assertEqual(done.stdout, "32\n")
        self.assertEqual(done.stderr, 'text = "-1 1099511627776 2.5 word 7 1.5\\n"\n')
        done = abide("call", "libm.so.6", "double frexp(double, int *)", 48, "out")
        self.assertEqual((done.stdout, done.stderr), ("0.75\n", "argument 2 = 6\n"))
        done = abide("call", "libc.so.6", "void qsort(void *all, size_t, size_t, int (*)())",
                     'out[6] = "c\\0a\\0b"', 3, 2, "strcmp")
        self.assertEqual((done.stdout, done.stderr), ("", 'all = "a\\000b\\000c"\n'))

    def test_a_cast_applies_before_the_promotion(self):
        printf = ["libc.so.6", "void printf(const char *, ...)"]
        self.assertEqual(call(*printf, "%.10f %d %d %d", "(float)0.1", "(short)-2",
                              "(signed char)0xff", "(unsigned char)255"), "0.1000000015 -2 -1 255")
        done = abide("call", *printf, "%d", "(short)70000", status=1)
        self.assertIn("does not fit in short", done.stderr)

    def test_an_array_parameter_has_its_declared_length(self):
        for parameter in ["int to[3]", "int to[static 3]", "triple to"]:
            done = abide("call", "libc.so.6",
                         f"typedef int triple[3]; void memset({parameter}, int, size_t)",
                         "out", 255, 12)
            self.assertEqual(done.stderr, "to = {-1, -1, -1}\n")
        done = abide("call", "libc.so.6", "void strcpy(char to[9], char *)", "out", "text")
        self.assertEqual(done.stderr, 'to = "text"\n')
        fill = "void memset(long to[100000], int, size_t)"
        self.assertEqual(call("libc.so.6", fill, "{1}", 0, 800000), "")

    def test_enumerators(self):
        for name, expected in [("LOW", "4"), ("HIGH", "3")]:
            self.assertEqual(
                call("libc.so.6", "enum e { LOW = -4, HIGH }; int abs(enum e)", name), expected)

    def test_aggregates(self):
        library = self.folder / "library.so"
        run(CC, "-shared", "-fPIC", "-o", library, self.write("library.c", TYPES + FUNCTIONS))
        header = self.write("library.h", TYPES + re.sub(r" \{.*", ";", FUNCTIONS))
        for expected, *arguments in [
            ('{{{1, -2}, 2.5}, 1, -8, "x"}', "outer", '{{{1, -2}, 2.5}, 1, -7, "x"}'),
            ("{{{0, 0}, 0}, 0, 2, NULL}", "outer", "{.small = 3,}"),
            ("{.whole = 1065353216, .real = 1}", "either", "{.real = 1}"),
            ("{2, 4, 6, 0}", "twice", "{1, 2, 3}"),
            (str(-(1 << 126) - 1), "negate", (1 << 126) + 1),
            ("0.1", "half", "0.1"),
            ("2048", "half", "2049"),
            ("0." + "3" * 34, "third", 1),
            ("false", "invert", "true"),
            ("6", "sum", "{1, 2, 3}", 3),
        ]:
            self.assertEqual(call("--header", header, library, *arguments), expected)
        for message, *arguments in [
            ("1:11: error: this number does not fit in int : 4", "outer", "{.small = 8}"),
            ("1:14: error: there is no room for another value", "twice", "{1, 2, 3, 4, 5}"),
            ("expected ',' or '}'", "twice", "{1"),
            ("does not fit in _Float16", "half", "65520"),
        ]:
            done = abide("call", "--header", header, library, *arguments, status=1)
            self.assertIn(message, done.stderr)

    def test_bfloat16_is_the_top_of_a_float(self):
        """gcc 12 cannot compute with __bf16, but passes it where it passes _Float16."""
        library = self.folder / "library.so"
        run(CC, "-shared", "-fPIC", "-o", library, self.write("library.c", """
            typedef union { _Float16 real; unsigned short bits; } Both;
            unsigned short bits(_Float16 real) { return (Both){.real = real}.bits; }
            _Float16 real(unsigned short bits) { return (Both){.bits = bits}.real; }"""))
        for text in ["1", "-2.5", "3.14", "1e+38", "9e-41", "inf"]:
            bits = (int.from_bytes(struct.pack(">f", float(text)), "big") + 0x8000) >> 16
            self.assertEqual(call(library, "unsigned short bits(__bf16)", text), str(bits))
            self.assertEqual(call(library, "__bf16 real(unsigned short)", bits), text)

    def test_system_calls(self):
        options = ["-c", f"{HOST}-syscall"]
        self.assertEqual(call(*options, "kernel", "int getppid(void)"), str(os.getpid()))
        number = {"x86_64": 1, "aarch64": 64}[HOST]
        self.assertEqual(call(*options, number, "long f(int, void *, size_t)", 1, "hi", 2), "hi2")

    def test_errors(self):
        for status, message, *arguments in [
            (1, "does not fit in int", "libc.so.6", "int abs(int)", 1 << 31),
            (1, "does not fit in unsigned int", "libc.so.6", "int abs(unsigned)", -1),
            (1, "expected a whole number", "libc.so.6", "int abs(int)", 2.5),
            (1, "does not fit in float", "libm.so.6", "float fabsf(float)", "1e39"),
            (1, "give the buffer's size", "libc.so.6", "char *getcwd(char *, int)", "out", 9),
            (1, "libc.so.6 has no function 'absent'", "libc.so.6", "int absent(void)"),
            (1, "'stdout' is a variable", "libc.so.6", "int stdout(void)"),
            (1, "give the function its name", "libc.so.6", "int (void)"),
            (1, "i386-sysv", "-c", "i386-sysv", "libc.so.6", "int rand(void)"),
            (2, "abs takes 1 argument, not 0", "libc.so.6", "int abs(int)"),
            (2, "such as libm.so.6", "m", "double cos(double)", 0),
            (2, "absent.so", self.folder / "absent.so", "int rand(void)"),
        ]:
            done = abide("call", *arguments, status=status)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")


class BridgeObject(CommandTest):
    def test_the_dynamic_linker_changes_no_argument(self):
        """Lazy binding would overwrite these registers."""
        registers, add = {"x86_64": ("r10 r11", "lea (%r10, %r11), %rax"),
                          "aarch64": ("x16 x17", "add x0, x16, x17")}[HOST]
        convention = self.write("own.abi", f"extends host\narguments\ninteger {registers}\n")
        source = self.write("add.s", f".globl add\n.type add, %function\nadd: {add}\nret\n")
        library, bridge, program = (self.folder / name for name in ("add.so", "bridge.o", "main"))
        run(CC, "-shared", "-Wl,-z,noexecstack", "-o", library, source)
        abide("bridge", "--from", "host", "--to", convention, "--name", "c_add", "-o", bridge,
              "long add(long, long)")
        main = self.write("main.c", "long c_add(long, long); int main() { return c_add(40, 2); }")
        run(CC, "-Wl,-z,lazy", "-o", program, main, bridge, library)
        run(*EMULATOR, program, status=42)


class Library(unittest.TestCase):
    def test_example_jit(self):
        done = run(*EMULATOR, BUILD / "tests/runtime/example_jit", 3, 4, "hypot", 2, "pow", "sqrt")
        self.assertEqual(done.stdout, "5\n")

    @unittest.skipIf(SANITIZE, "the sanitizers bring their own libraries")
    def test_needs_only_the_c_library_and_the_compilers_runtime(self):
        dynamic = run("readelf", "-d", BUILD / "libabide.so").stdout
        needed = re.findall(r"NEEDED.*\[(lib\w+)", dynamic)
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"libc", "libm", "libgcc_s"})


if __name__ == "__main__":
    unittest.main()
