"""What Abide and other compilers emit is clean. ABIDE_SEEDS=FIRST:END runs a larger round."""

import dataclasses
import itertools
import os
import unittest

from check.checking import CheckTest
from programs.conventions import generate_convention
from programs.generator import Features, generate
from support.command import ROOT, SANITIZE, abide, run

SEEDS = range(*map(int, os.environ.get("ABIDE_SEEDS", "0:1" if SANITIZE else "0:3").split(":")))

CONVENTIONS = {
    "x86_64": ["sysv", "sysv,locals=standard", "windows", "ms-abi", "vectorcall"],
    "aarch64": ["aapcs", "aapcs,locals=standard", "apple", "windows"],
    "ia64": ["linux", "windows"],
}

DECLARATIONS = [
    "struct s { double a; long long b[4]; }; struct s target(struct s, int, float, char)",
    "double target(" + ", ".join(["long long, double"] * 12) + ")",
]


class Emitted(CheckTest):
    def check_program(self, il, convention):
        with self.subTest(str(convention)):
            path = self.folder / "program.o"
            abide("build", "-c", convention, "-o", path, self.write("program.air", il))
            self.assert_clean("-c", convention, path)

    def test_random_programs(self):
        for seed in SEEDS:
            il = generate(seed, Features()).il
            for architecture, names in CONVENTIONS.items():
                for name in names:
                    self.check_program(il, f"{architecture}-{name}")

    def test_conventions_of_functional_languages(self):
        features = dataclasses.replace(Features(), aggregates=False, max_params=5,
                                       several_results=False)
        self.check_program(generate(0, features).il, "x86_64-ghc")
        for architecture in "x86_64", "aarch64":
            self.check_program((ROOT / "examples/continuations/sum.air").read_text(),
                               f"{architecture}-smlnj")

    def test_bridges(self):
        path = self.folder / "bridge.o"
        for architecture in "x86_64", "aarch64":
            names = [f"{architecture}-{name}" for name in CONVENTIONS[architecture]
                     if "," not in name]
            for entry, callee in itertools.permutations(names, 2):
                for declaration in DECLARATIONS:
                    with self.subTest(entry=entry, callee=callee, declaration=declaration):
                        abide("bridge", "--from", entry, "--to", callee, "--name", "bridge", "-o",
                              path, declaration)
                        self.assert_clean(path)

    def test_bridges_of_other_conventions(self):
        others = [("x86_64-sysv", "x86_64-ghc"), ("x86_64-sysv", "x86_64-smlnj"),
                  ("aarch64-aapcs", "aarch64-smlnj")]
        for seed, platform in itertools.product(SEEDS, ["x86_64-sysv", "aarch64-aapcs"]):
            text = generate_convention(seed, platform.split("-")[0]).text
            others.append((platform, self.write(f"{platform}-{seed}.abi", text)))
        declaration = "void target(long, long, long, long, long, long, double);"
        path, header = self.folder / "bridge.o", self.write("target.h", declaration)
        for pair in others:
            for entry, callee in itertools.permutations(pair):
                with self.subTest(entry=entry, callee=callee):
                    abide("bridge", "--from", entry, "--to", callee, "--name", "bridge", "-o", path,
                          declaration)
                    self.assert_clean("--header", header, path)

    @unittest.skipIf(SANITIZE, "the other compilers take most of the time")
    def test_other_compilers(self):
        source, path = self.write("program.c", generate(1, Features()).c), self.folder / "program.o"
        for compiler in ["x86_64-linux-gnu-gcc -O2 -g", "aarch64-linux-gnu-gcc -Os",
                         "clang-19 -O2 --target=x86_64-linux-gnu"]:
            with self.subTest(compiler):
                run(*compiler.split(), "-w", "-c", source, "-o", path)
                self.assert_clean(path)


if __name__ == "__main__":
    unittest.main()
