"""The proof by execution: every form of a compiled program prints what the original prints.

Each program is tried with a few compilers and levels; LIFT_ALL=1 tries them all.
"""

import itertools
import pathlib
import unittest

from support.command import CommandTest, abide, run
from trip import TARGETS, Refused, Trip, some_builds

PROGRAMS = sorted((pathlib.Path(__file__).parent / "programs").glob("*.c"))

CALLEES = """
#include <stdarg.h>
typedef struct { long a[5]; } Big;
int counter = 40;
long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    return b + 2 * g + 3 * i + 4 * j + counter++;
}
double mixed(int a, double b, float c, long d) { return a * b - c + d; }
Big turned(Big big, int by) {
    Big r;
    for (int i = 0; i < 5; i++) r.a[i] = big.a[(i + by) % 5];
    return r;
}
double sum(int n, ...) {
    va_list v; va_start(v, n); double s = 0;
    while (n--) s += va_arg(v, int) * va_arg(v, double);
    return s;
}
double kept(double x, double *p) { *p = *p * *p + p[1]; return x; }
long outside(long, long, long, long, long, long, long, long, long, double);
long calls_back(long x) { return outside(x, 2, 3, 4, 5, 6, 7, 8, x + 9, 0.5) + 1; }
"""

CALLER = """
#include <stdio.h>
typedef struct { long a[5]; } Big;
extern int counter;
long ten(long, long, long, long, long, long, long, long, long, long), calls_back(long);
double mixed(int, double, float, long), sum(int, ...), kept(double, double *);
Big turned(Big, int);
long outside(long a, long b, long c, long d, long e, long f, long g, long h, long i, double x) {
    return a + b * c + d * e + f * g + h * i + x * 10;
}
int main(void) {
    counter++;
    printf("%g\\n", kept(1.5, (double[]){3, 4}));
    printf("%ld %g\\n", ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 10), mixed(3, 1.5, 0.25f, 7));
    Big big = turned((Big){{1, 2, 3, 4, 5}}, 2);
    printf("%ld %ld %d %ld\\n", big.a[0], big.a[4], counter, calls_back(11));
    printf("%g\\n", sum(9, 1, .5, 2, .5, 3, .5, 4, .5, 5, .5, 6, .5, 7, .5, 8, .5, 9, 2.));
}
"""

UNTOUCHED_TYPES = """
typedef struct { long a, b; } Pair;
typedef struct { double a, b; } Point;
typedef struct { double a, b, c, d; } Four;
Pair second(long, long, long *), third(long, long, long, long *), jumps(long, long, long *);
Point scaled(double, double, double *);
Four same(double, double, double, double, double *);
long next(long), other_name(long), weak_name(long) __attribute__((weak));
"""

UNTOUCHED = UNTOUCHED_TYPES + """
#define BUSY(p) p[0] = p[1] * p[2] + p[3] * p[4] + p[5] / p[6]
__attribute__((noinline)) Pair second(long a, long b, long *p) { BUSY(p); return (Pair){a + 1, b}; }
Pair third(long a, long b, long c, long *p) { BUSY(p); return (Pair){a, c}; }
Pair jumps(long a, long b, long *p) { return second(a * 2, b, p); }
Point scaled(double a, double b, double *p) { BUSY(p); return (Point){a * 2, b}; }
Four same(double a, double b, double c, double d, double *p) { BUSY(p); return (Four){a, b, c, d}; }
long next(long x) { return x + 1; }
long other_name(long) __attribute__((alias("next")));
long weak_name(long) __attribute__((alias("next")));
"""

UNTOUCHED_CALLER = UNTOUCHED_TYPES + """
int printf(const char *, ...);
int main(void) {
    long n[] = {1, 2, 3, 4, 5, 6, 7};
    double x[] = {1, 2, 3, 4, 5, 6, 7};
    Pair p = second(10, 20, n), q = third(30, 40, 50, n), r = jumps(60, 70, n);
    Point s = scaled(1.5, 2.5, x);
    Four f = same(3.5, 4.5, 5.5, 6.5, x);
    printf("%ld %ld %ld %ld %ld %ld\\n", p.a, p.b, q.a, q.b, r.a, r.b);
    printf("%g %g %g %g %g %g\\n", s.a, s.b, f.a, f.b, f.c, f.d);
    printf("%ld %ld %ld\\n", next(1), other_name(2), weak_name ? weak_name(3) : 0);
}
"""

WINDOWS = """
typedef struct { long long a[3]; } Three;
int _fltused;
static int table[] = {1, 2, 3, 4};
static const char *const words[] = {"zero", "one", "two"};
static ABI int twice(int x) { return 2 * x; }
static ABI int negated(int x) { return -x; }
static int (ABI *volatile steps[])(int) = {twice, negated};
EXPORT ABI double mixed(int a, double b, float c, long long d, int e, double g) {
    return a * b - c + d * e + g + table[a & 3]++;
}
EXPORT ABI Three turned(Three t) { return (Three){{t.a[1], t.a[2], steps[t.a[0] & 1](t.a[1])}}; }
EXPORT ABI int chosen(int k, int x) {
    switch (k) {
    case 0: return x + 5;
    case 1: return words[x % 3][1];
    case 2: return x << 3;
    case 3: return steps[0](x) + 1;
    case 5: return x / 7;
    default: return 0;
    }
}
EXPORT ABI double sum(int n, ...) {
    __builtin_ms_va_list v; __builtin_ms_va_start(v, n); double s = 0;
    while (n--) s += __builtin_va_arg(v, double);
    return s;
}
"""

WINDOWS_CALLER = """
#define ABI __attribute__((ms_abi))
typedef struct { long long a[3]; } Three;
int printf(const char *, ...);
ABI double mixed(int, double, float, long long, int, double);
ABI double sum(int, ...);
ABI Three turned(Three);
ABI int chosen(int, int);
int main(void) {
    Three t = turned((Three){{1, 2, 3}});
    printf("%lld %lld", t.a[0], t.a[2]);
    printf(" %g %g", mixed(2, 1.5, .25, 3, 4, 8), sum(5, 1., 2., 3., 4., .5));
    for (int k = 0; k < 7; k++) printf(" %d", chosen(k, 50));
}
"""


class Execution(CommandTest):
    def check(self, trip, binary, expected, *others):
        for stage, il in trip.forms(binary).items():
            self.assertEqual(trip.output_of(trip.built(il), *others), expected, stage)

    def test_programs(self):
        for index, source in enumerate(PROGRAMS):
            for level, target, compiler in some_builds(index):
                with self.subTest(f"{source.name} {target} {compiler} {level}"):
                    trip = Trip(self.folder, target)
                    binary = trip.compile(source, compiler, level)
                    self.check(trip, binary, trip.output_of(binary))

    def test_c_calls_what_was_rebuilt(self):
        for level, target, compiler in some_builds(0):
            with self.subTest(f"{target} {compiler} {level}"):
                trip = Trip(self.folder, target)
                caller = trip.compile(self.write("caller.c", CALLER), "gcc", "-O1")
                binary = trip.compile(self.write("callees.c", CALLEES), compiler, level)
                self.check(trip, binary, trip.output_of(binary, caller), caller)

    def test_untouched_arguments_and_aliases(self):
        for level, target, compiler in some_builds(1):
            with self.subTest(f"{target} {compiler} {level}"):
                trip = Trip(self.folder, target)
                caller = trip.compile(self.write("caller.c", UNTOUCHED_CALLER), "gcc", "-O1")
                binary = trip.compile(self.write("callees.c", UNTOUCHED), compiler, level)
                self.check(trip, binary, trip.output_of(binary, caller), caller)

    def test_a_spilt_scalar_is_no_vector(self):
        trip = Trip(self.folder, "x86_64")
        binary = trip.compile(self.write("a.c", """#include <math.h>
            #include <stdio.h>
            #define APART __attribute__((noinline))
            APART double mixed(double a, double b) { return -b * cos(a) + fabs(a) + exp(b); }
            APART double both(double (*f)(double), double x) { return f(x) + f(-x) * x; }
            int main(int n, char **v) { printf("%g %g", mixed(n, n * 2.), both(exp, n + .5)); }
            """), "clang", "-O2")
        self.check(trip, binary, trip.output_of(binary))

    def test_windows_objects_and_libraries(self):
        trip = Trip(self.folder, "x86_64")
        caller = trip.compile(self.write("caller.c", WINDOWS_CALLER), "gcc")
        source = self.write("a.c", WINDOWS)
        native = trip.compile(source, "gcc", "-DABI=__attribute__((ms_abi))", "-DEXPORT=")
        expected = trip.output_of(native, caller)
        trip.options = ["-c", "x86_64-ms-abi"]
        for level, system in ("-O0", "msvc"), ("-O2", "gnu"):
            binary = trip.compile(source, "clang", f"--target=x86_64-pc-windows-{system}", level,
                                  "-DABI=", "-DEXPORT=__declspec(dllexport)")
            library = self.folder / "a.dll"
            run("x86_64-w64-mingw32-ld", "-shared", "-e", "0", "-s", "-o", library, binary)
            for path in binary, library:
                with self.subTest(f"{path.name} {system} {level}"):
                    self.check(trip, path, expected, caller)

    def test_a_stripped_executable(self):
        for target, kind in itertools.product(TARGETS, ["-pie", "-no-pie"]):
            trip = Trip(self.folder, target)
            binary = trip.compile(PROGRAMS[1], "gcc", "-O2")
            expected = trip.output_of(binary)
            original = trip.link("-s", kind, binary).rename(self.folder / "original")
            self.check(trip, original, expected)

    def test_a_page_of_code_is_no_label(self):
        trip = Trip(self.folder, "aarch64")
        binary = trip.compile(self.write("a.c", """int puts(const char *);
            __attribute__((noipa)) int with_text(int (*f)(const char *)) { return f("text"); }
            int main(void) { return with_text(puts) < 0; }"""), "gcc", "-O2")
        self.check(trip, trip.link(binary).rename(self.folder / "original"), "text\n")

    def test_an_archive_is_one_module(self):
        trip = Trip(self.folder, "x86_64")
        members = [trip.compile(self.write(name, text), "gcc", "-O2")
                   for name, text in [("caller.c", CALLER), ("callees.c", CALLEES)]]
        run("ar", "rc", self.folder / "both.a", *members)
        self.check(trip, self.folder / "both.a", trip.output_of(*members))

    def test_what_is_opaque_is_refused_by_name(self):
        trip = Trip(self.folder, "x86_64")
        source = self.write("a.c", "long ticks(void) { return __builtin_ia32_rdtsc(); }")
        for il in trip.forms(trip.compile(source, "gcc", "-O2")).values():
            with self.assertRaisesRegex(Refused, "'ticks' cannot be compiled.*rdtsc"):
                trip.built(il)

    def test_the_wrong_processor_is_refused(self):
        trip = Trip(self.folder, "aarch64")
        for il in trip.forms(trip.compile(PROGRAMS[0], "gcc", "-O1")).values():
            abide("build", "-c", "x86_64-sysv", "-o", self.folder / "wrong.o", il, status=1)


if __name__ == "__main__":
    unittest.main()
