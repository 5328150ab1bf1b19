"""Programs that rely on more than their instructions say. Each makes the trip or is refused.

Each is tried with a few compilers and levels; LIFT_ALL=1 tries them all.
"""

import unittest

from support.command import CommandTest, abide, abide_json
from trip import BUILDS, Refused, Trip, some_builds

PRELUDE = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
typedef int V __attribute__((vector_size(16)));
"""

FILL = "APART void fill(char *p, int n, int v) { memset(p, v, n); }"
ALIGNED = "typedef struct { _Alignas(128) long a[3]; } Aligned; long misfit(void *);"

# A program, and any C that is linked with it and not lifted.
PROGRAMS = {
    "vectors that others give and take": ("""V get(void); void put(double, V);
        V second(V a, V b) { return b; }
        V constant(void) { return (V){1, 2, 3, 4}; }
        V untouched(V a, double *p) { *p *= p[1] + p[2]; return a; }
        void both(V *p) { put(1, *p); *p = get(); }""", """
        V second(V, V), constant(void), untouched(V, double *); void both(V *);
        V get(void) { return (V){9, 10, 11, 12}; }
        void put(double d, V v) { printf("%d %d\\n", v[0], v[3]); }
        int main(void) {
            V v = second((V){1, 2, 3, 4}, (V){5, 6, 7, 8});
            both(&v); put(0, v); put(0, constant()); put(0, untouched(v, (double[]){1, 2, 3}));
        }"""),
    "vectors that look like scalars": ("""
        APART V second(V a, V b) { return b; }
        V none(V a) { return (V){0}; }
        V either(int n, V a, V b) { return n ? a : b; }
        V onward(V a, V b) { return second(b, a); }
        V untouched(V a, int *p) { ++*p; return a; }""", """
        V second(V, V), none(V), either(int, V, V), onward(V, V), untouched(V, int *);
        void put(V v) { printf("%d %d\\n", v[0], v[3]); }
        int main(int n, char **v) {
            V a = {1, 2, 3, 4}, b = {5, 6, 7, 8};
            put(second(a, b)); put(none(a)); put(either(0, a, b)); put(either(1, a, b));
            put(onward(a, b)); put(untouched(a, &n));
        }"""),
    "vectors among variable arguments": ("""#include <stdarg.h>
        int last(V named, ...) {
            va_list v; va_start(v, named); V more = va_arg(v, V); return named[3] * 10 + more[3];
        }""", """int last(V, ...);
        int main(void) { printf("%d", last((V){1, 2, 3, 4}, (V){5, 6, 7, 8})); }"""),
    "structures of floats": ("""#include <math.h>
        typedef struct { float x, y, z; } P;
        APART P cross(P a, P b) {
            return (P){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
        }
        APART P turned(P p, float t) {
            return (P){p.x * cosf(t) - p.y * sinf(t), p.x * sinf(t) + p.y * cosf(t), floorf(p.z)};
        }
        int main(int n, char **v) {
            P p = turned(cross((P){n, 2, 3}, (P){4, 5 * n, 7}), .5f);
            printf("%g %g %g", p.x, p.y, p.z);
        }""",),
    "weak definitions that are replaced": ("""
        __attribute__((weak)) int hook(int a, int b) { return 0; }
        __attribute__((weak)) int level = 1;
        __attribute__((common)) int shared;
        int get(void);
        int main(void) { shared = 4; printf("%d %d %d", hook(3, 4), level, get()); }""", """
        int hook(int a, int b) { return a * b; }
        int level = 7, shared = 1;
        int get(void) { return shared; }"""),
    "a section that the linker gathers": ("""
        __attribute__((section("listed"), used)) static int a = 3, b = 4;
        extern int __start_listed[], __stop_listed[];
        int main(void) {
            printf("%d %d", *__start_listed + __stop_listed[-1],
                   (int)(__stop_listed - __start_listed));
        }""",),
    "thread-local data": ("""static __thread int own = 5; __thread long given[4];
        extern __thread int taken; void in_another_thread(void);
        APART long step(int i) { return given[i] += own++ + taken; }
        int main(int n, char **v) { step(n); in_another_thread(); printf("%ld", step(n)); }""", """
        #include <pthread.h>
        __thread int taken = 100; long step(int);
        static void *run(void *p) { taken = 7; printf("%ld ", step(1)); return p; }
        void in_another_thread(void) {
            pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0);
        }"""),
    "much on the stack": ("""#include <stdarg.h>
        typedef struct { long a[200]; } Big;
        APART long at(Big b, int i) { return b.a[i]; }
        APART long onward(Big b, int i) { return at(b, i); }
        APART long pointed(Big b, int i) { return b.a[i] + 1; }
        long (*volatile pointer)(Big, int) = pointed;
        APART unsigned mix(int n, ...) {
            va_list v; va_start(v, n); unsigned s = 0;
            while (n--) s = s * 3 + va_arg(v, int);
            return s;
        }
        #define TEN 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
        APART unsigned many(void) { return mix(90, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN); }
        int main(int n, char **v) {
            Big b;
            for (int i = 0; i < 200; i++) b.a[i] = i * n;
            printf("%ld %ld %u", onward(b, 170), pointer(b, 180), many());
        }""",),
    "much on the stack from another file": ("""#include <stdarg.h>
        typedef struct { long a[2000]; } Huge;
        long at(Huge h, int i) { h.a[i] += 2; return h.a[i] + h.a[i - 1]; }
        long onward(Huge h, int i) { return at(h, i); }
        APART long last(int n, ...) {
            va_list v; va_start(v, n); long s = 0; volatile char room[9000]; room[n] = 1;
            while (n--) s = s * 3 % 1000003 + va_arg(v, int);
            return s + va_arg(v, Huge).a[1999];
        }
        long inside(Huge *h) { return last(1, 5, *h); }""", """
        typedef struct { long a[2000]; } Huge;
        long onward(Huge, int), last(int, ...), inside(Huge *);
        #define TEN 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
        int main(void) {
            static Huge h;
            for (int i = 0; i < 2000; i++) h.a[i] = i * i;
            printf("%ld %ld ", onward(h, 1900), inside(&h));
            printf("%ld", last(90, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, h));
        }"""),
    "a structure that is aligned beyond the stack": (ALIGNED + """
        long theirs(Aligned);
        APART long ours(Aligned s) { return misfit(&s) + s.a[2]; }
        APART long both(int n) { Aligned s = {{1, 2, n}}; return ours(s) * 1000 + theirs(s); }
        """, ALIGNED + """long ours(Aligned), both(int);
        #ifdef __aarch64__ // where gcc does not align its copy
        APART long misfit(void *p) { return 0; }
        #else
        APART long misfit(void *p) { return (long)p % 128; }
        #endif
        long theirs(Aligned s) { return misfit(&s) + s.a[2]; }
        APART void deeper(int n) {
            volatile char pad[16 * n]; pad[0] = 0;
            printf("%ld %ld ", both(n), ours((Aligned){{1, 2, 3}}));
        }
        int main(void) { for (int n = 1; n < 4; n++) deeper(n); }"""),
    "several names for a function": ("""int first(int x) { return x + 1; }
        int second(int) __attribute__((alias("first")));
        static int fallback(int x) { return -x; }
        int hook(int) __attribute__((weak, alias("fallback")));
        int spare(int) __attribute__((weak, alias("fallback")));
        int (*volatile plain)(int) = fallback;
        int all(int x) { return hook(x) * 100 + spare(x) * 10 + plain(x); }""", """
        int first(int), second(int), all(int);
        int hook(int x) { return x + 5; }
        int (*volatile names[])(int) = {first, second};
        int main(void) { printf("%d %d %d", names[0] == names[1], second(1), all(2)); }"""),
    "a stack that grows": (FILL + """
        APART int once(int n) { char a[n]; fill(a, n, 3); return a[5] + a[n - 1]; }
        APART long given_back(int n) {
            long s = 0;
            for (int i = 0; i < 20000; i++) { char a[n + i % 9]; fill(a, n, i); s += a[i % n]; }
            return s;
        }
        APART long kept(int n) {
            long first = 0, *last = &first;
            for (int i = 0; i < n; i++) {
                long *p = __builtin_alloca(8); *p = *last + i; fill((char *)last, 8, 0); last = p;
            }
            return *last;
        }
        int main(int n, char **v) {
            printf("%d %ld %ld", once(20 + n), given_back(1000 * n), kept(50000 * n));
        }""",),
    "computed gotos": ("""
        APART int by_table(const char *p) {
            static void *to[] = {&&a, &&b, &&end}; int s = 0;
            #define NEXT goto *to[*p++ - '0']
            NEXT; a: s += 3; NEXT; b: s *= 2; NEXT; end: return s;
        }
        int main(void) { printf("%d", by_table("010112")); }""",),
}

TAIL_CALLS = """
    APART static long odd(long, long);
    APART long even(long n, long s) { return n ? odd(n - 1, s + n) : s; }
    APART static long odd(long n, long s) { return n ? even(n - 1, s ^ 5) : s / 3; }
    long (*volatile next)(long, long);
    APART long step(long n, long s) { return n ? next(n - 1, s + 1) : s; }
    int main(int n, char **v) {
        next = step; printf("%ld %ld", even(3000000L * n, 0), step(3000000L * n, 0));
    }"""

EDGES = """int last[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    static const int fixed[4] = {1, 2, 3, 4};
    static long zeros[64];
    APART int sum(int *p, int *end) { int s = 0; while (p != end) s += *p++; return s; }
    APART int below(long i) { return fixed[i - 300] + last[i - 300]; }
    APART long *far(long i) { return &zeros[i - 40]; }
    APART long beyond(long i) { return zeros[i + 66]; }
    int main(int n, char **v) {
        zeros[n] = 5; printf("%d %d %ld", sum(last, last + 8), below(300 + n), *far(40 + n));
        printf(" %ld", beyond(n - 66));
        END;
    }"""

# For gcc -O2 on x86-64: the function, what is said of it, the program, and options.
REFUSED = [
    ("f", "return address", "void *f(void) { return __builtin_return_address(0); }"),
    ("f", "floating-point environment", "int fesetround(int); void f(void) { fesetround(0); }"),
    ("add", "nested function", """void take(int (*)(int));
        void f(int k) { int add(int x) { return x + k; } take(add); }"""),
    ("f", "another convention", """void (__attribute__((ms_abi)) *p)(void);
        __attribute__((ms_abi)) void f(double x, double *q) { p(); *q = x * *q; }"""),
    ("f.resolver", "loader", """static void *choose(void) { return puts; }
        int f(char *) __attribute__((ifunc("choose")));"""),
    ("f", "exception handlers", """void end(int *), work(void);
        void f(void) { __attribute__((cleanup(end))) int x = 0; work(); }""", "-fexceptions"),
    ("f", "more than 16 bytes", """typedef int Wide __attribute__((vector_size(32)));
        Wide f(Wide *p) { return *p; }""", "-mavx2"),
    ("f", "relocation", "int a[8]; int f(long i) { return a[i - 100000]; }", "-fno-pie"),
    ("f", "'f(ld|stp)'", "long double f(long double x) { return x; }"),
    ("f", "passes rbx_out", """register long x __asm__("rbx");
        __attribute__((noipa)) void f(void) { x++; } long g(void) { f(); return x; }"""),
    ("f", "probes", "void f(void) { char a[100000]; gets(a); }", "-fstack-clash-protection"),
]


class Hazards(CommandTest):
    def compiled(self, target, compiler, text, *options, name="a.c"):
        trip = Trip(self.folder, target)
        return trip, trip.compile(self.write(name, PRELUDE + text), compiler, *options)

    def check(self, trip, binary, expected, *others):
        forms = trip.forms(binary)
        for stage in "parameters", "inverse":
            self.assertEqual(trip.output_of(trip.built(forms[stage]), *others), expected, stage)

    def check_refused(self, trip, binary, function, cause):
        with self.assertRaisesRegex(Refused, f"'[^']*{function}[^']*' cannot be compiled.*{cause}"):
            trip.built(trip.lifted("parameters", "parameters", binary))

    def linked(self, trip, binary, *options):
        return trip.link(*options, binary).rename(self.folder / "original")

    def test_programs(self):
        for index, (name, (text, *rest)) in enumerate(PROGRAMS.items()):
            for level, target, compiler in some_builds(index):
                with self.subTest(f"{name}: {target} {compiler} {level}"):
                    trip, binary = self.compiled(target, compiler, text, level)
                    others = [self.compiled(target, "gcc", other, name="b.c")[1] for other in rest]
                    self.check(trip, binary, trip.output_of(binary, *others), *others)

    def test_lifted_code_can_be_compiled_to_register_form(self):
        for target in "x86_64", "aarch64":
            for name in "vectors that look like scalars", "several names for a function":
                trip, binary = self.compiled(target, "gcc", PROGRAMS[name][0], "-O2")
                other = self.compiled(target, "gcc", PROGRAMS[name][1], name="b.c")[1]
                lowered = self.folder / "lowered.air"
                abide("build", *trip.options, "--emit", "registers", "-o", lowered,
                      trip.lifted("parameters", "parameters", binary))
                self.assertEqual(trip.output_of(trip.built(lowered), other),
                                 trip.output_of(binary, other))

    def test_tail_calls_take_no_stack(self):
        for level, target, compiler in BUILDS[9:12]:
            with self.subTest(f"{target} {compiler} {level}"):
                trip, binary = self.compiled(target, compiler, TAIL_CALLS, level)
                self.check(trip, binary, trip.output_of(binary))

    def test_long_double_on_aarch64(self):
        trip, binary = self.compiled("aarch64", "gcc", """#include <math.h>
            APART long double third(long double x) { return x / 3; }
            int main(int n, char **v) { printf("%.30Lf %Lg", sqrtl(third(n)), 2.25L); }""", "-O2")
        self.check(trip, binary, "0.577350269189625764509148780502 2.25")

    def test_the_stack_protector_still_protects(self):
        trip, binary = self.compiled("x86_64", "gcc", FILL + """
            void __stack_chk_fail(void) { puts("caught"); exit(0); }
            APART void use(int n) { char a[24]; fill(a, n, 1); printf("%d ", a[0]); }
            int main(int n, char **v) { use(24 * n); use(25 * n); }""",
                                     "-O1", "-fstack-protector-strong")
        self.check(trip, binary, "1 1 caught\n")

    def test_addresses_outside_their_sections(self):
        for compiler, kind in ("gcc", "-no-pie"), ("clang", "-no-pie"), ("gcc", "-pie"):
            options = ["-O2", "-DEND=", "-fpie" if kind == "-pie" else "-fno-pie"]
            trip, binary = self.compiled("x86_64", compiler, EDGES, *options)
            self.check(trip, self.linked(trip, binary, kind), "36 4 5 5")

    def test_numbers_that_point_into_code(self):
        text = """long words[] = {NUMBER, NUMBER + 1};
            APART int wide(int x) { return x ^ 0x12345678; }
            int main(int n, char **v) { printf("%x %lx %d", NUMBER, words[n], wide(n)); }"""

        def linked_with(number):
            trip, binary = self.compiled("x86_64", "gcc", text, "-fno-pie", f"-DNUMBER={number}")
            return trip, self.linked(trip, binary, "-no-pie")
        found = abide_json("lift", "--function", "wide", linked_with(0x12345)[1])
        number = found["functions"][0]["address"] + 2
        self.check(*linked_with(number), f"{number:x} {number + 1:x} {0x12345679}")

    def test_an_array_that_ends_at_an_import(self):
        trip, binary = self.compiled("x86_64", "gcc", EDGES, "-O2", "-DEND=fflush(stdout)",
                                     "-fno-pie")
        self.check_refused(trip, self.linked(trip, binary, "-no-pie"), "main", "end of an array")

    def test_linked_thread_local_data(self):
        for target in "x86_64", "aarch64":
            trip, binary = self.compiled(target, "gcc", "__thread int n; int main() { return n; }")
            self.check_refused(trip, self.linked(trip, binary), "main", "thread-local")

    def test_a_stripped_ifunc(self):
        trip, binary = self.compiled("x86_64", "gcc", """static void *choose(void) { return puts; }
            static int f(char *) __attribute__((ifunc("choose")));
            int main(void) { f("chosen"); }""", "-O2")
        self.check_refused(trip, self.linked(trip, binary, "-s"), "resolver", "loader")

    def test_refusals(self):
        for function, cause, text, *options in REFUSED:
            with self.subTest(cause):
                trip, binary = self.compiled("x86_64", "gcc", text, "-O2", *options)
                self.check_refused(trip, binary, function, cause)

    def test_a_label_in_a_variable_runs_or_is_refused(self):
        text = """APART int run(const char *p) { int s = 0; void *volatile to;
            #define NEXT to = *p == '0' ? &&a : *p == '1' ? &&b : &&end; p++; goto *to
            NEXT; a: s += 3; NEXT; b: s *= 2; NEXT; end: return s; }
            int main(void) { printf("%d", run("010112")); }"""
        for level, target, compiler in BUILDS[8:12]:
            trip, binary = self.compiled(target, compiler, text, level)
            try:
                self.check(trip, binary, "36")
            except Refused as refusal:
                self.assertIn("'run", str(refusal))


if __name__ == "__main__":
    unittest.main()
