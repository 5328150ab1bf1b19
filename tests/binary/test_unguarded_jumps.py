"""Jump tables whose ends must be inferred, against the switches that they were compiled from."""

import itertools
import random
import unittest

from binary.describing import defined
from support.command import CommandTest, run

ARM = "aarch64-linux-gnu-"
# Each compiler, with the prefix of its binutils.
COMPILERS = [(["gcc"], ""), (["clang-19"], ""), ([ARM + "gcc"], ARM),
             (["clang-19", "--target=aarch64-linux-gnu"], ARM)]
KINDS = [("-fPIC", ["-shared"]), ("-fno-pic", ["-no-pie", "-nostdlib", "-rdynamic", "-Wl,-e,f0"])]


def switch(number, first, count):
    """Each case is different, so each has a label of its own."""
    cases = "".join(f'case {first + n}: asm volatile("/*{n}*/"); sink[{n}] = {number}; break;\n'
                    for n in range(count))
    return f"switch (p[{number}]) {{ {cases} default: __builtin_unreachable(); }}\n"


class UnguardedTest(CommandTest):
    def test_tables_side_by_side_end_where_their_switches_do(self):
        rng = random.Random(1)
        sizes = {f"f{n}": rng.sample(range(20, 60), 1 + n % 3) for n in range(6)}
        source = self.write("a.c", "volatile int sink[64];\n" + "".join(
            f"void {name}(const int *p) {{"
            + "".join(switch(n, rng.choice([0, 0, 40, -3]), count)
                      for n, count in enumerate(counts)) + "}\n"
            for name, counts in sizes.items()))
        code, linked = self.folder / "a.o", self.folder / "linked"
        for (compiler, prefix), (model, kind) in itertools.product(COMPILERS, KINDS):
            with self.subTest(compiler=compiler, model=model):
                run(*compiler, "-O2", model, "-c", source, "-o", code)
                run(prefix + "gcc", *kind, code, "-o", linked)
                run(prefix + "strip", "-x", linked)
                for path in code, linked:
                    found = {routine.name: routine for routine in defined(path)}
                    for name, counts in sizes.items():
                        self.assertEqual(found[name].problem, "")
                        self.assert_tables(found[name], counts, model == "-fPIC" or prefix)

    def test_a_branch_to_an_empty_cold_part_is_never_taken(self):
        source = self.write("a.s", """
            .type f, @function; .type g, @function; .type f.cold, @function
            f: cmp $5, %edi; ja f.cold; ret; .size f, . - f
            .section .text.unlikely, "ax"
            f.cold: .size f.cold, 0
            g: ret; .size g, . - g
            """)
        run("gcc", "-c", source, "-o", self.folder / "a.o")
        found = {routine.name: routine for routine in defined(self.folder / "a.o")}
        self.assertEqual((found["f"].callees, found["f"].problem), ([], ""))

    def test_too_many_indirect_jumps_are_refused(self):
        source = self.write("a.s", ".globl f; f:\n" + "jz 1f; jmp *%rsi; 1:\n" * 8193 + "ret\n")
        run("gcc", "-c", source, "-o", self.folder / "a.o")
        self.assertIn("more than 8,192 indirect jumps", defined(self.folder / "a.o")[0].problem)

    def assert_tables(self, routine, counts, is_exact):
        """Nothing marks the start of an x86-64 table of pointers, so one may take in the next."""
        tables = sorted({int(trait[5:]) for trait in routine.traits if trait.startswith("table")})
        if is_exact:
            self.assertEqual(tables, sorted(counts))
        self.assertEqual(len(tables), len(counts))
        for size, least in zip(tables, sorted(counts)):
            self.assertIn(size, range(least, sum(counts) + 1))


if __name__ == "__main__":
    unittest.main()
