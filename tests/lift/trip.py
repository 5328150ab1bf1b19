"""Takes a compiled C program through every form, and runs it at each stage."""

import itertools
import os

from support.command import SANITIZE, abide, run

STAGES = ["registers", "parameters", "inverse", "parameters again"]

TARGETS = {
    "x86_64": {
        "convention": "x86_64-sysv", "emulator": [],
        "gcc": ["x86_64-linux-gnu-gcc"], "clang": ["clang-19", "--target=x86_64-linux-gnu"],
    },
    "aarch64": {
        "convention": "aarch64-aapcs", "emulator": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
        "gcc": ["aarch64-linux-gnu-gcc"], "clang": ["clang-19", "--target=aarch64-linux-gnu"],
    },
}
BUILDS = list(itertools.product(["-O0", "-O1", "-O2", "-O3"], TARGETS, ["gcc", "clang"]))


def some_builds(index):
    """A few of BUILDS, which differ with `index`; or all, if LIFT_ALL is set."""
    if os.environ.get("LIFT_ALL"):
        return BUILDS
    return BUILDS[index * 3 % 16::16] if SANITIZE else BUILDS[index % 5::5]


class Refused(Exception):
    """The compiler named a function that it cannot compile."""


class Trip:
    def __init__(self, folder, target):
        self.folder = folder
        self.target = TARGETS[target]
        self.options = ["-c", self.target["convention"]]

    def compile(self, source, compiler, *options):
        output = self.folder / f"{source.stem}.o"
        run(*self.target[compiler], "-w", "-c", *options, "-o", output, source)
        return output

    def link(self, *files):
        program = self.folder / "program"
        run(*self.target["gcc"], "-w", "-o", program, *files, "-lm")
        return program

    def output_of(self, *files):
        return run(*self.target["emulator"], self.link(*files), timeout=60).stdout

    def lifted(self, stage, form, path, *options):
        output = self.folder / f"{stage.replace(' ', '-')}.air"
        output.write_text(abide("lift", *self.options, *options, "--emit", form, path).stdout)
        return output

    def forms(self, binary):
        """The file of IL for each of STAGES."""
        parameters = self.lifted("parameters", "parameters", binary)
        inverse = self.lifted("inverse", "registers", parameters)
        return dict(zip(STAGES, [self.lifted("registers", "registers", binary), parameters, inverse,
                                 self.lifted("parameters again", "parameters", inverse)]))

    def built(self, il):
        output = self.folder / "rebuilt.o"
        done = abide("build", *self.options, "-o", output, il, status=None)
        if done.returncode == 1 and "cannot" in done.stderr:
            raise Refused(done.stderr)
        assert done.returncode == 0, done.stderr
        return output
