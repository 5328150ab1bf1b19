"""Checks Debian's libraries: verdicts, time beside objdump, memory, and mutations that are caught.

usage: libraries.py ABIDE ARM64_ROOT [MEMBERS_TO_MUTATE]
"""

import importlib
import json
import os
import subprocess
import sys

from timing import best_seconds, peak_mebibytes

X86_64, AARCH64, MINGW = "x86_64-linux-gnu-", "aarch64-linux-gnu-", "x86_64-w64-mingw32-"
ROUNDS = 3


def libraries(arm64_root: str) -> list[tuple[str, str]]:
    """Each with the prefix of its binutils."""
    names = ["gmp.a", "nettle.a", "jpeg.a", "crypto.a", "vpx.a", "dav1d.so"]
    return [*((X86_64, f"/usr/lib/x86_64-linux-gnu/lib{name}") for name in names),
            (AARCH64, "/usr/aarch64-linux-gnu/lib/libc.a"),
            (AARCH64, f"{arm64_root}/usr/lib/aarch64-linux-gnu/libcrypto.a"),
            (MINGW, "/usr/x86_64-w64-mingw32/lib/libgcrypt.a")]


def allowed_memory(tools: str, path: str) -> float:
    sections = subprocess.check_output([f"{tools}size", "-A", path], text=True).splitlines()
    return 16 + 20 * sum(int(line.split()[1]) for line in sections if line[:5] == ".text") / 2**20


def show_library(abide: str, tools: str, path: str) -> None:
    report = json.loads(subprocess.run([abide, "check", "--json", path], capture_output=True,
                                       check=False).stdout)
    errors = sum(each["severity"] == "error" for each in report["findings"])
    command = [abide, "check", "--json", path]
    ours, theirs = best_seconds([command, [f"{tools}objdump", "-d", path]], ROUNDS, any_status=True)
    peak = peak_mebibytes(command)
    print(f"{tools + os.path.basename(path):32} {report['functions']:6} functions,"
          f" {errors:3} errors, {len(report['unanalysed']):3} unanalysed;"
          f" {ours:.2f} s, objdump {theirs:.2f} s;"
          f" {peak:.0f} of {allowed_memory(tools, path):.0f} MiB", flush=True)


def main(abide: str, arm64_root: str, member_count: str = "60") -> None:
    for tools, path in libraries(arm64_root):
        show_library(abide, tools, path)
    survey = importlib.import_module("check.mutations").survey
    for tools, path in libraries(arm64_root):
        made, missed = survey(abide, path, tools, int(member_count))
        print(f"{tools + os.path.basename(path):32} {made - len(missed)} of {made} mutations"
              " caught", *missed, sep="; ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
