"""Random programs print what gcc's translation of the same program prints, under every convention.

ABIDE_SEEDS=FIRST:END runs a larger round.
"""

import dataclasses
import itertools
import os
import unittest

from programs.conventions import generate_convention
from programs.generator import Features, expected_output, generate
from support.command import HOST, SANITIZE, CommandTest, abide, run

SEEDS = range(*map(int, os.environ.get("ABIDE_SEEDS", "100:101" if SANITIZE else "0:4").split(":")))

BUILT_IN = {
    "x86_64": ["sysv", "sysv,locals=standard", "windows,locals=standard", "ms-abi",
               "ms-abi,locals=standard", "vectorcall,locals=standard"],
    "aarch64": ["aapcs", "aapcs,locals=standard", "apple,locals=standard",
                "windows,locals=standard"],
}

# Whether a call can be a jump depends on where the convention puts things.
ANY_CONVENTION = Features(tail_calls=False)


class RandomPrograms(CommandTest):
    def output(self, source, architecture, convention):
        if architecture == HOST:
            return abide("run", "-c", convention, source, timeout=60).stdout
        code, program = self.folder / "program.o", self.folder / "program"
        abide("build", "-c", convention, "-o", code, source)
        run(f"{architecture}-linux-gnu-gcc", "-o", program, code, "-lm")
        return run(f"qemu-{architecture}", "-L", f"/usr/{architecture}-linux-gnu", program,
                   timeout=60).stdout

    def check(self, seed, features, conventions):
        """`conventions` has pairs of an architecture and a name or path."""
        program = generate(seed, features)
        source, expected = self.write("program.air", program.il), expected_output(program,
                                                                                  self.folder)
        for architecture, convention in conventions:
            with self.subTest(seed=seed, convention=str(convention)):
                self.assertEqual(self.output(source, architecture, convention), expected)

    def test_built_in_conventions(self):
        for seed in SEEDS:
            self.check(seed, Features(), [(architecture, f"{architecture}-{name}")
                                          for architecture, names in BUILT_IN.items()
                                          for name in names])

    def test_a_convention_with_only_registers(self):
        features = dataclasses.replace(Features(), aggregates=False, max_params=5,
                                       several_results=False)
        for seed in SEEDS:
            self.check(seed, features, [("x86_64", "x86_64-ghc")])

    def builds_under_random_conventions(self, features):
        """Gives a convention's seed, processor and file, the program and what it must print."""
        for seed in SEEDS:
            program = generate(seed, features)
            source = self.write("program.air", program.il)
            expected = expected_output(program, self.folder)
            for architecture, number in itertools.product(BUILT_IN, range(3 * seed, 3 * seed + 3)):
                text = generate_convention(number, architecture).text
                yield number, architecture, self.write("own.abi", text), source, expected

    def test_random_conventions(self):
        for number, architecture, own, source, expected in self.builds_under_random_conventions(
                ANY_CONVENTION):
            with self.subTest(number=number, architecture=architecture):
                self.assertEqual(self.output(source, architecture, own), expected)
                abide("build", "-c", own, "-o", self.folder / "code.o", source)
                abide("check", "--strict", self.folder / "code.o")

    def test_programs_of_mixed_conventions_are_lifted_and_rebuilt(self):
        """Some are refused, as docs/lifting.md says. None may print anything else."""
        features = dataclasses.replace(ANY_CONVENTION, dynamic_alloc=False)
        code, is_rebuilt = self.folder / "code.o", []
        for number, architecture, own, source, expected in self.builds_under_random_conventions(
                features):
            with self.subTest(number=number, architecture=architecture):
                abide("build", "-c", own, "-o", code, source)
                il = abide("lift", "--emit", "parameters", code).stdout
                lifted = self.write("lifted.air", il)
                done = abide("build", "-c", own, "-o", code, lifted, status=None)
                is_rebuilt.append(done.returncode == 0)
                if done.returncode:
                    self.assertRegex(done.stderr, "cannot be compiled|leaves no register")
                else:
                    self.assertEqual(self.output(lifted, architecture, own), expected)
        print(f"rebuilt {sum(is_rebuilt)} of {len(is_rebuilt)}")
        self.assertGreaterEqual(sum(is_rebuilt), len(is_rebuilt) * 2 // 3)


if __name__ == "__main__":
    unittest.main()
