"""Scores abide lift against DWARF on Debian's stripped libraries, and times it beside objdump.

    score.py ABIDE TRUTH FOLDER     FOLDER holds amd64/ and arm64/, with the packages unpacked
"""

import collections
import json
import pathlib
import re
import subprocess
import sys

from timing import Command, best_seconds, peak_mebibytes

# A library whose misses have been studied belongs in the first list.
TUNED = ["liblua5.4.so.0", "libkrb5.so.3", "libbfd-*-system.so", "libc.so.6", "libgsl.so.27",
         "libdb-5.3.so", "libnl-route-3.so.200", "librep.so.16", "libspf2.so.2",
         "libGraphicsMagick-Q16.so.3", "libustr-1.0.so.1"]
HELD_BACK = ["libpcre.so.3", "libctf.so.0", "libgssapi_krb5.so.2", "libflickcurl.so.0",
             "libtspi.so.1", "libivykis.so.0", "libenca.so.0", "libao.so.4", "libiptcdata.so.0",
             "libcerf.so.1"]
INTEGERS = {"amd64": "rdi rsi rdx rcx r8 r9".split(), "arm64": [f"x{n}" for n in range(8)]}
OBJDUMP = {"amd64": "x86_64-linux-gnu-objdump", "arm64": "aarch64-linux-gnu-objdump"}

Tally = collections.Counter[str]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def find(root: pathlib.Path, pattern: str) -> pathlib.Path:
    return next(root.rglob(pattern)).resolve()


def declarations(truth: str, root: pathlib.Path, library: pathlib.Path) -> dict[int, list[int]]:
    """By address: the number of integer arguments, and whether there is a result."""
    build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", library))[0]
    debug = root / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    rows = [[int(word) for word in line.split()[:3]]
            for line in output_of(truth, debug, root).splitlines()]
    return {row[0]: row[1:] for row in reversed(rows)}


def score(abide: str, truth: str, root: pathlib.Path, library: pathlib.Path) -> Tally:
    """A function that is not reported counts as wrong."""
    registers = INTEGERS[root.name]
    report = json.loads(output_of(abide, "lift", "--json", "--no-debug-info", library))
    found = {function["address"]: function for function in report["functions"]}
    tally: Tally = collections.Counter()
    for address, (count, returns) in declarations(truth, root, library).items():
        tally["all"] += 1
        if function := found.get(address):
            last = max((n + 1 for n, name in enumerate(registers) if name in function["inputs"]),
                       default=0)
            tally["found"] += 1
            tally["count"] += last == min(count, len(registers))
            tally["void"] += bool(function["outputs"]) == returns
    return tally


def show(name: str, tally: Tally) -> None:
    shares = (f"{100 * tally[key] / tally['all']:7.1f}%" for key in ("found", "count", "void"))
    print(f"  {name:24}{tally['all']:9}", *shares)


def time_library(abide: str, objdump: str, library: pathlib.Path, rounds: int) -> None:
    command: Command = [abide, "lift", "--no-debug-info", library]
    seconds, baseline = best_seconds([command, [objdump, "-d", library]], rounds)
    peak = peak_mebibytes(command)
    code = int(re.findall(r"\.text +(\d+)", output_of("size", "-A", library))[0]) / 2**20
    print(f"  {library.name}: {code:.1f} MiB of code in {seconds:.2f} s, "
          f"{seconds / baseline:.2f} of objdump -d; {peak:.0f} MiB of {20 * code + 16:.0f} allowed")


def main(abide: str, truth: str, folder: str) -> None:
    for processor in INTEGERS:
        root = pathlib.Path(folder) / processor
        print(f"{processor:26}functions    found    count void/not")
        for group, patterns in ("tuned on", TUNED), ("held back", HELD_BACK):
            pooled: Tally = collections.Counter()
            for pattern in patterns:
                tally = score(abide, truth, root, find(root, pattern))
                show(pattern.split(".so")[0], tally)
                pooled += tally
            show(f"all {group}", pooled)
        time_library(abide, OBJDUMP[processor], find(root, "libc.so.6"), rounds=7)
    for llvm in pathlib.Path("/usr/lib/x86_64-linux-gnu").glob("libLLVM.so.19*"):
        time_library(abide, OBJDUMP["amd64"], llvm, rounds=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
