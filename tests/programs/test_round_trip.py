"""One convention, every verb: a random library goes through them all under a random convention.

ABIDE_SEEDS=FIRST:END runs a larger round.
"""

import os
import unittest

from programs.conventions import MACHINES, generate_convention
from programs.library import generate_library, spell
from support.command import HOST, SANITIZE, CommandTest, abide, abide_json, run

SEEDS = range(*map(int, os.environ.get("ABIDE_SEEDS", "100:101" if SANITIZE else "0:6").split(":")))


def registers_of(values):
    return {piece["reg"] for value in values for piece in value["pieces"] if "reg" in piece}


def first_words_of(pieces):
    return {piece["stack"] // 8 for piece in pieces if "stack" in piece}


class Trip:
    """The files of one library under one convention."""

    def __init__(self, test, seed, architecture):
        self.test, self.architecture = test, architecture
        convention = generate_convention(seed, architecture, any_signature=False)
        self.library = generate_library(seed, convention.leading)
        self.convention = test.write("own.abi", convention.text)
        self.header = test.write("library.h", self.library.header)
        self.object = self.build("library", self.library.il)
        self.callers = []

    def path(self, name):
        return self.test.folder / name

    def build(self, name, il):
        abide("build", "-c", self.convention, "-o", self.path(f"{name}.o"),
              self.test.write(f"{name}.air", il))
        return self.path(f"{name}.o")

    def cc(self, *arguments):
        run(f"{self.architecture}-linux-gnu-gcc", "-w", *arguments)

    def bridge(self, function, source, name, target, callee):
        declarations = self.library.header + function.declaration(callee)
        abide("bridge", "--from", source, "--to", target, "--name", name, "-o",
              self.path(f"{name}.o"), declarations)
        return self.path(f"{name}.o")

    def write_callers(self):
        """C reaches each function through three bridges: into the convention, out, and in again."""
        c = {"x86_64": "x86_64-sysv", "aarch64": "aarch64-aapcs"}[self.architecture]
        for function in self.library.functions:
            name = function.name
            self.callers += [
                self.bridge(function, c, f"outer_{name}", self.convention, f"middle_{name}"),
                self.bridge(function, self.convention, f"middle_{name}", c, f"inner_{name}"),
                self.bridge(function, c, f"inner_{name}", self.convention, name)]
        calls = "".join(each.c_call(f"outer_{each.name}") for each in self.library.functions)
        main = f"{self.library.header}int printf(const char *, ...);\nint main(void) {{\n{calls}}}"
        self.cc("-c", "-o", self.path("main.o"), self.test.write("main.c", main))

    def run_from_c(self, code):
        self.cc("-o", self.path("main"), self.path("main.o"), code, *self.callers)
        emulator = [] if self.architecture == HOST else [
            f"qemu-{self.architecture}", "-L", f"/usr/{self.architecture}-linux-gnu"]
        self.test.assertEqual(run(*emulator, self.path("main"), timeout=60).stdout, "".join(
            f"{each.name} {spell(each.result, each.expected())}\n"
            for each in self.library.functions))

    def bridges_reach_it(self):
        self.write_callers()
        self.run_from_c(self.object)

    def it_passes_the_check(self):
        """The objects say what their conventions are."""
        abide("check", "--strict", "--header", self.header, self.object)
        abide("check", "--strict", "--header", self.write_bridges_header(), *self.callers)

    def write_bridges_header(self):
        return self.test.write("bridges.h", self.library.header + "".join(
            function.declaration(f"{prefix}_{function.name}")
            for function in self.library.functions for prefix in ("outer", "middle", "inner")))

    def call_reaches_it(self):
        if self.architecture != HOST:
            return
        self.cc("-shared", "-nostdlib", "-o", self.path("library.so"), self.object)
        for function in self.library.functions:
            done = abide("call", self.path("library.so"),
                         self.library.header + function.declaration(),
                         *map(spell, function.params, function.arguments))
            self.test.assertEqual(done.stdout.strip(), spell(function.result, function.expected()))

    def lift_finds_its_parameters(self):
        placed = abide_json("place", "-c", self.convention, self.library.header)["functions"]
        lifted = abide_json("lift", self.object)
        self.test.assertEqual(lifted["unanalysed"], [])
        for place, found in zip(placed, lifted["functions"]):
            self.compare(place, found)

    def compare(self, place, found):
        result, message = place["result"], f"{place}\n{found}"
        taken = place["params"] + [result] * result["indirect"]
        read = {register for register, size in zip(found["inputs"], found["input_sizes"]) if size}
        self.test.assertEqual(read | set(found["other_inputs"]), registers_of(taken),
                              message)
        self.test.assertLessEqual(
            first_words_of(piece for value in taken for piece in value["pieces"]),
            first_words_of(found["stack_inputs"]), message)
        if not result["indirect"]:
            self.test.assertEqual(set(found["outputs"]), registers_of([result]), message)

    def its_parameter_form_rebuilds(self):
        il = abide("lift", "--emit", "parameters", self.object).stdout
        self.run_from_c(self.build("lifted", il))


class RoundTrip(CommandTest):
    def test_every_verb(self):
        for seed in SEEDS:
            for architecture in MACHINES:
                with self.subTest(seed=seed, architecture=architecture):
                    trip = Trip(self, seed, architecture)
                    for step in (trip.bridges_reach_it, trip.it_passes_the_check,
                                 trip.call_reaches_it, trip.lift_finds_its_parameters,
                                 trip.its_parameter_form_rebuilds):
                        with self.subTest(step.__name__):
                            step()


if __name__ == "__main__":
    unittest.main()
