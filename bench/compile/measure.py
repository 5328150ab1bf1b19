"""Times the compiler and its code beside gcc, and beside qbe if that is on the PATH.

Times are CPU seconds of whole processes: the best of several runs in which the sides alternate.
"""

import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile

from huge import SHAPES
from random_il import random_program
from timing import Command, best_seconds, peak_mebibytes

HERE = pathlib.Path(__file__).resolve().parent
TESTS = HERE.parents[1] / "tests"
LINES = 85_000  # as many as Lua 5.4 has in IL
FUNCTIONS = 230  # that many lines of a random program


def time_running(abide: str, folder: pathlib.Path) -> None:
    print(f"{'run time':20}{'abide':>8}{'gcc -O1 -fno-inline':>21}{'ratio':>8}")
    ratios = []
    for source in sorted((HERE / "programs").glob("*.c")):
        il = TESTS / "lower/programs" / f"{source.stem}.ssa"
        ours, theirs = folder / "ours", folder / "theirs"
        subprocess.run([abide, "build", "--emit", "executable", "-o", ours, il], check=True)
        subprocess.run(["gcc", "-O1", "-fno-inline", "-o", theirs, source, "-lm"], check=True)
        if subprocess.check_output([ours]) != subprocess.check_output([theirs]):
            sys.exit(f"{source.stem} prints something else than gcc's")
        a, b = best_seconds([[ours], [theirs]], 5)
        ratios.append(a / b)
        print(f"{source.stem:20}{a:8.3f}{b:21.3f}{a / b:8.2f}")
    print(f"{'geometric mean':49}{statistics.geometric_mean(ratios):8.2f}\n")


def time_compiling(abide: str, folder: pathlib.Path, given: list[str]) -> None:
    """`given` may name one program's IL and its C, to use in place of a random one."""
    il, c = map(pathlib.Path, given) if given else (
        random_program(folder / name, FUNCTIONS) for name in ("p.ssa", "p.c"))
    out = folder / "p.o"
    commands: dict[str, Command] = {"abide": [abide, "build", "-o", out, il],
                                    "gcc -O0 -c": ["gcc", "-O0", "-w", "-c", "-o", out, c]}
    # QBE refuses the random programs, which mix phis with temporaries that are assigned again.
    if given and shutil.which("qbe"):
        commands["qbe and as"] = ["sh", "-c", 'qbe "$0" | as -o "$1"', il, out]
    times = best_seconds(list(commands.values()), 9)
    lines = len(il.read_text().splitlines())
    print(f"{lines:<6} lines of IL  {'seconds':>8}{'MiB':>8}{'ratio':>8}")
    for (name, command), seconds in zip(commands.items(), times):
        print(f"{name:20}{seconds:8.3f}{peak_mebibytes(command):8.0f}{seconds / times[0]:8.1f}")
    print()


def time_growth(abide: str, folder: pathlib.Path) -> None:
    print(f"{'ten times the lines':20}{'seconds':>8}{'MiB':>8}{'time x':>8}{'memory x':>10}")
    small, large = folder / "small.ssa", folder / "large.ssa"

    def report(name: str) -> None:
        commands: list[Command] = [[abide, "build", "-o", folder / "p.o", path]
                                   for path in (small, large)]
        (a, b), (a_peak, b_peak) = best_seconds(commands, 3), map(peak_mebibytes, commands)
        print(f"{name:20}{b:8.2f}{b_peak:8.0f}{b / a:8.1f}{b_peak / a_peak:10.1f}", flush=True)

    random_program(small, FUNCTIONS)
    random_program(large, 10 * FUNCTIONS)
    report("many functions")
    for shape in SHAPES:
        small.write_text(shape(LINES))
        large.write_text(shape(10 * LINES))
        report(shape.__name__.replace("_", " "))


def main(abide: str) -> None:
    given = [os.environ[name] for name in ("PROGRAM_IL", "PROGRAM_C") if name in os.environ]
    with tempfile.TemporaryDirectory() as name:
        if not given:
            time_running(abide, pathlib.Path(name))
        time_compiling(abide, pathlib.Path(name), given)
        if not given:
            time_growth(abide, pathlib.Path(name))


if __name__ == "__main__":
    main(sys.argv[1])
