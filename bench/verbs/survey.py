"""Times each verb on x86-64, through the command and the library, at three sizes of input.

usage: survey.py ABIDE LIBRARY_DRIVER [VERB...]
"""

import pathlib
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from random_il import random_program
from timing import Command, best_seconds, peak_mebibytes

SEED = 20270  # of no input that was used in tuning
RUNS = 5
LIBRARIES = pathlib.Path("/usr/lib/x86_64-linux-gnu")
SCALARS = ["char", "short", "int", "long", "float", "double", "void *", "unsigned"]
CTYPES_CALL = """import ctypes, sys
ctypes.CDLL("libc.so.6").abs(*(ctypes.c_double(0) if "." in word else 0 for word in sys.argv[1:]))
"""


class Case(NamedTuple):
    size: str
    file: pathlib.Path  # for the library
    arguments: Command  # for the command
    baseline: Command


def header(count: int) -> str:
    chance = random.Random(SEED)
    types, lines = list(SCALARS), []
    for i in range(count):
        if i % 10 == 0:
            members = (f"{chance.choice(SCALARS)} m{k};" for k in range(chance.randint(1, 4)))
            lines.append(f"struct s{i} {{ {' '.join(members)} }};")
            types[len(SCALARS):] = [*types[len(SCALARS):][-3:], f"struct s{i}"]
        params = (f"{chance.choice(types)} p{k}" for k in range(chance.randint(1, 9)))
        lines.append(f"{chance.choice(types)} f{i}({', '.join(params)});")
    return "\n".join(lines)


def wide_prototypes(folder: pathlib.Path) -> Iterator[tuple[str, pathlib.Path, list[str]]]:
    """Each with its size in words, and its parameters' types."""
    for count in (2, 100, 1000):
        types = ["int", *random.Random(SEED).choices(["int", "long", "double"], k=count - 1)]
        path = folder / "wide.h"
        path.write_text(f"int abs({', '.join(types)});")
        yield f"parameters: {count:,}", path, types


def place(folder: pathlib.Path) -> Iterator[Case]:
    path = folder / "many.h"
    for count in (1, 10_000, 100_000):
        path.write_text(header(count))
        yield Case(f"prototypes: {count:,}", path, ["--json", "--header", path],
                   ["gcc", "-fsyntax-only", path])


def call(folder: pathlib.Path) -> Iterator[Case]:
    for size, path, types in wide_prototypes(folder):
        values = ["0.0" if name == "double" else "0" for name in types]
        yield Case(size, path, ["libc.so.6", path.read_text(), *values],
                   [sys.executable, "-S", "-c", CTYPES_CALL, *values])


def bridge(folder: pathlib.Path) -> Iterator[Case]:
    source, out = folder / "bridge.c", folder / "out.o"
    for size, path, types in wide_prototypes(folder):
        names = [f"p{k}" for k in range(len(types))]
        params = ", ".join(map(" ".join, zip(types, names)))
        source.write_text(f"{path.read_text()} __attribute__((ms_abi)) int bridge({params})"
                          f"{{ return abs({', '.join(names)}); }}")
        yield Case(size, path, ["--from", "x86_64-ms-abi", "--to", "host", "--name", "bridge",
                                "-o", out, path.read_text()],
                   ["gcc", "-fno-builtin", "-c", "-o", out, source])


def programs(folder: pathlib.Path) -> Iterator[tuple[str, pathlib.Path, Command]]:
    """Each with its size in words, and gcc's command for the same program in C."""
    for functions in (1, 100, 1000):
        il, c = (random_program(folder / name, functions, SEED) for name in ("p.ssa", "p.c"))
        yield (f"{len(il.read_text().splitlines()):,} lines", il,
               ["gcc", "-O0", "-w", "-c", "-o", folder / "out.o", c])


def build(folder: pathlib.Path) -> Iterator[Case]:
    for size, il, gcc in programs(folder):
        yield Case(size, il, ["-o", folder / "out.o", il], gcc)


def run(folder: pathlib.Path) -> Iterator[Case]:
    for size, il, gcc in programs(folder):
        yield Case(size, il, [il], gcc)


def binaries(*options: str) -> Iterator[Case]:
    for path in (LIBRARIES / "libuuid.so.1", pathlib.Path("/usr/bin/perl"),
                 LIBRARIES / "libz3.so.4"):
        sizes = subprocess.check_output(["size", "-A", path], text=True).split()
        kibibytes = int(sizes[sizes.index(".text") + 1]) // 1024
        yield Case(f"{path.name}, {kibibytes:,} KiB", path, [*options, path],
                   ["objdump", "-d", path])


VERBS: dict[str, Callable[[pathlib.Path], Iterator[Case]]] = {
    "place": place, "call": call, "bridge": bridge, "build": build, "run": run,
    "lift": lambda _: binaries("--no-debug-info"), "check": lambda _: binaries(),
}


def show(abide: str, driver: str, verb: str, case: Case) -> None:
    command = [abide, verb, *case.arguments]
    library = min(float(subprocess.check_output([driver, verb, case.file]).split()[-1])
                  for _ in range(RUNS))
    ours, theirs = best_seconds([command, case.baseline], RUNS if library < 0.1 else 2,
                                any_status=verb in ("run", "check"))
    print(f"{verb:8}{case.size:24}{ours * 1000:10.2f}{library * 1000:10.2f}{theirs * 1000:10.1f}"
          f"{theirs / ours:8.1f}{peak_mebibytes(command):8.0f}", flush=True)


def main(abide: str, driver: str, *verbs: str) -> None:
    print(f"{'milliseconds of CPU':32}{'command':>10}{'library':>10}{'baseline':>10}{'ratio':>8}"
          f"{'MiB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for verb in verbs or VERBS:
            for case in VERBS[verb](pathlib.Path(folder)):
                show(abide, driver, verb, case)


if __name__ == "__main__":
    main(*sys.argv[1:])
