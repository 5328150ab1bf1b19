"""Counts what the Oxide examples execute under each variant, and times the rusty VM on them.

The peer is upstream's VM if RUSTY_VM gives its path, and otherwise its recorded rate. Rates are
millions of instructions a second of CPU time: the best of several interleaved runs.
"""

import os
import pathlib
import subprocess
import sys
import tempfile

from timing import best_seconds

EXAMPLES = pathlib.Path(__file__).resolve().parents[2] / "examples/oxide"
VARIANTS = {"registers": "rustyvm-oxide", "stack": "rustyvm-oxide-stack"}
FIB_IN_ASSEMBLY = {"registers": 40_388_058, "stack": 70_005_964}
RECORDED_RATE = 100
RUNS = 7

# What to replace in an example so that it runs long enough to time.
LONGER = {"fib": ("w 30", "w 33"), "gcd": ("copy 100", "copy 1200"),
          "shapes": ("%i, 1000", "%i, 500000")}


def counts(abide: str, convention: str, program: pathlib.Path) -> dict[str, int]:
    stats = subprocess.run([abide, "run", "-c", convention, "--stats", program], check=False,
                           capture_output=True, text=True).stderr
    rows = (line.rsplit(None, 1) for line in stats.splitlines())
    return {name: int(count) for name, count in rows}


def show_counts(abide: str) -> None:
    print(f"{'':18}{'instructions':>14}{'stack bytes':>14}{'in assembly':>14}")
    for name in LONGER:
        for variant, convention in VARIANTS.items():
            found = counts(abide, convention, EXAMPLES / f"{name}.ssa")
            traffic = found["stack bytes read"] + found["stack bytes written"]
            by_hand = f"{FIB_IN_ASSEMBLY[variant]:14,}" if name == "fib" else ""
            print(f"{name:8}{variant:10}{found['instructions']:14,}{traffic:14,}{by_hand}")


def show_rates(abide: str, folder: pathlib.Path) -> None:
    upstream = os.environ.get("RUSTY_VM")
    source, image = folder / "program.ssa", folder / "image"
    print(f"\n{'M instructions/s':18}{'Abide':>8}{'upstream' if upstream else 'recorded':>10}"
          f"{'ratio':>8}")
    for name, (old, new) in LONGER.items():
        source.write_text((EXAMPLES / f"{name}.ssa").read_text().replace(old, new))
        for variant, convention in VARIANTS.items():
            subprocess.run([abide, "build", "-c", convention, "-o", image, source], check=True)
            millions = counts(abide, convention, image)["instructions"] / 1e6
            commands = [[abide, "run", "-c", convention, str(image)]]
            commands += [[upstream, "-q", str(image)]] if upstream else []
            times = best_seconds(commands, RUNS, any_status=True)
            ours, theirs, *_ = [millions / time for time in times] + [RECORDED_RATE]
            print(f"{name:8}{variant:10}{ours:8.0f}{theirs:10.0f}{ours / theirs:8.1f}")


if __name__ == "__main__":
    show_counts(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        show_rates(sys.argv[1], pathlib.Path(scratch))
