"""Times the Itanium simulator, beside Ski if `bski` is on the PATH.

Rates are millions of instructions, no-operations included, a second of CPU time: the best of
several interleaved runs of the whole process.
"""

import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

from timing import best_seconds

HERE = pathlib.Path(__file__).resolve().parent
RUNS = 5
PROGRAMS = [
    ("recursive fib(30)", HERE.parents[1] / "examples/ia64/fib.s", 30),
    ("counted loop", HERE / "counted.s", 50_000_000),
    ("pipelined loop", HERE / "pipelined.s", 2_000),
    ("floating point", HERE / "floating.s", 500_000),
]


def build(source: pathlib.Path, size: int, folder: str) -> str:
    program = f"{folder}/{source.stem}"
    subprocess.run(["ia64-linux-gnu-as", "-xexplicit", "--fatal-warnings", "--defsym", f"N={size}",
                    source, "-o", f"{program}.o"], check=True)
    subprocess.run(["ia64-linux-gnu-ld", f"{program}.o", "-o", program], check=True)
    return program


def count_instructions(abide: str, program: str) -> int:
    stats = subprocess.run([abide, "run", "--stats", program], capture_output=True, text=True,
                           check=False).stderr
    found = re.search(r"^instructions +(\d+)", stats, re.MULTILINE)
    if not found:
        sys.exit(stats)
    return int(found[1])


def main(abide: str) -> None:
    simulators = [[abide, "run"]]
    if ski := shutil.which("bski"):
        simulators.append([ski, "-noconsole"])
    print(f"{'M instructions/s':20}{'Abide':>8}" + (f"{'Ski':>8}{'ratio':>8}" if ski else ""))
    with tempfile.TemporaryDirectory() as folder:
        for name, source, size in PROGRAMS:
            program = build(source, size, folder)
            millions = count_instructions(abide, program) / 1e6
            commands = [[*command, program] for command in simulators]
            rates = [millions / time for time in best_seconds(commands, RUNS, any_status=True)]
            ratio = f"{rates[0] / rates[1]:8.1f}" if ski else ""
            print(f"{name:20}" + "".join(f"{rate:8.0f}" for rate in rates) + ratio)


if __name__ == "__main__":
    main(sys.argv[1])
