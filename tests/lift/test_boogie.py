"""Boogie proves true contracts of compiled code, and refutes false ones."""

import re
import unittest

from support.command import SANITIZE, CommandTest, abide, run
from trip import Trip

SOURCE = """
int counter;
__attribute__((noinline)) static int twice(int x) { return 2 * x; }
int larger(int a, int b) { return a > b ? a : b; }
int above(int x) { return larger(twice(x), 10) + 1; }
long last(long a, long b, long c, long d, long e, long f, long g, long h, short i) { return a + i; }
unsigned char low(long x) { return x; }
void count(int by) { counter += by; }
int main(int argc, char **argv) { return above(argc); }
"""

TRUE = """Globals:
counter: int

Subroutine: larger
Ensures: larger_result >= larger_a && larger_result >= larger_b
Ensures: larger_result == larger_a || larger_result == larger_b

Subroutine: above
Requires: above_x >= 0bv32 && above_x < 1000bv32
Ensures: above_result > 10 && (above_x > 5 ==> above_result == 2 * above_x + 1)

Subroutine: last
Requires: last_i == -3bv16
Ensures: last_result == last_a - 3bv64

Subroutine: low
Ensures: low_result == low_x[8:0]

Subroutine: count
Modifies: counter
Ensures: counter == old(counter) + count_by

Subroutine: main
Requires: main_argc == 7bv32
Ensures: main_result == 15bv32
"""

# Each change makes the contract of one more function false.
FALSE = (TRUE.replace("last_a - 3", "last_a + 3").replace("low_x[8:0]", "low_x[9:1]")
         .replace("+ count_by", "- count_by").replace("main_argc == 7", "main_argc == 7000"))

ON_STACK = """summary "Everything on the stack"
extends x86_64-sysv
arguments anew
  callee-pops arguments
  pass any: stack
results anew
  pass any: stack
"""

STACKED = """export function l $triple(l %x) {
@start
    %y =l mul %x, 3
    ret %y
}
export function w $main() {
@start
    %a =l call $triple(l 5)
    %b =l call $triple(l %a)
    %c =w sub %b, 10
    ret %c
}
"""


class Boogie(CommandTest):
    def compiled(self, target="x86_64", level="-O2"):
        return Trip(self.folder, target).compile(self.write("a.c", SOURCE), "gcc", "-g", level,
                                                 "-fno-inline")

    def lift(self, spec, binary, *options, status=0):
        return abide("lift", "--emit", "boogie", "--spec", self.write("a.spec", spec), *options,
                     binary, status=status)

    def verdict(self, spec, binary, *options):
        """How many procedures were verified, and how many errors there were."""
        program = self.write("a.bpl", self.lift(spec, binary, *options).stdout)
        output = run("boogie", program, timeout=120).stdout
        counts = re.search(r"with (\d+) verified, (\d+) errors?$", output.strip())
        self.assertTrue(counts, output[-2000:])
        return int(counts[1]), int(counts[2])

    @unittest.skipIf(SANITIZE, "the prover takes the time, and gives the same answers")
    def test_contracts(self):
        for target, level, options in [("x86_64", "-O0", []), ("aarch64", "-O2", []),
                                       ("x86_64", "-O2", ["--no-parameter-form"]),
                                       ("aarch64", "-O0", ["--no-parameter-form"])]:
            with self.subTest(f"{target} {level} {options}"):
                binary = self.compiled(target, level)
                self.assertEqual(self.verdict(TRUE, binary, *options), (6, 0))
                self.assertEqual(self.verdict(FALSE, binary, *options), (2, 4))

    @unittest.skipIf(SANITIZE, "the prover takes the time, and gives the same answers")
    def test_results_on_the_stack_and_callees_that_pop(self):
        convention = self.write("a.abi", ON_STACK)
        binary = self.folder / "a.o"
        abide("build", "-c", convention, "-o", binary, self.write("a.air", STACKED))
        spec = "Subroutine: main\nEnsures: rax[32:0] == {}bv32"
        for options in [], ["--no-parameter-form"]:
            self.assertEqual(self.verdict(spec.format(35), binary, *options)[1], 0)
            self.assertEqual(self.verdict(spec.format(5), binary, *options)[1], 1)

    def test_names_have_their_true_widths_in_either_form(self):
        spec = "\ufeffSubroutine: low\r\nEnsures: low_result == old(R0)[8:0] && low_x == x0_in\r\n"
        binary = self.compiled("aarch64", "-O0")
        self.assertIn("ensures (((x0_out[8:0]) == (x0_in)[8:0]) && ((x0_in) == x0_in));",
                      self.lift(spec, binary).stdout)
        self.assertIn("ensures ((($x0[8:0]) == (old($x0))[8:0]) && ((old($x0)) == old($x0)));",
                      self.lift(spec, binary, "--no-parameter-form").stdout)

    def test_mistakes(self):
        binary = self.compiled()
        for spec, message in [
            ("L: x -> true", "security labels (L:) are not supported"),
            ("Subroutine: low\nRely: true", "rely/guarantee conditions (Rely:) are not supported"),
            ("Subroutine: low\nEnsures: Gamma_R0", "security labels are not supported"),
            ("Subroutine: high", "a.spec:1:13: error: the program has no function 'high'"),
            ("Subroutine: low\nEnsures: low_y == 1", "'low' has no parameter 'y'"),
            ("Subroutine: low\nEnsures: low_result == 1bv32", "32 bits wide, where it should be 8"),
            ("Subroutine: low\nRequires: low_result == 1", "has no value on entry"),
            ("Subroutine: count\nEnsures: count_result == 1", "has no value"),
            ("Subroutine: low\nEnsures: " + "(" * 5000, "at most 1000 terms"),
        ]:
            self.assertIn(message, self.lift(spec, binary, status=1).stderr)
        spec = "Subroutine: low\nEnsures: low_x == 1"
        done = self.lift(spec, binary, "--no-debug-info", status=1)
        self.assertIn("needs a prototype", done.stderr)


if __name__ == "__main__":
    unittest.main()
