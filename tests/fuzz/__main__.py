"""Runs libFuzzer on each target for some seconds of CPU, going on past faults.

    python3 -m fuzz FUZZER FOLDER SECONDS [TARGET...]

FOLDER keeps each target's corpus for the next run, and the inputs that showed a fault.
"""

import math
import pathlib
import resource
import subprocess
import sys

from fuzz import seeds

MOST_FAULTS = 20
LIMITS = ["-timeout=20", "-rss_limit_mb=2560", "-malloc_limit_mb=1024"]


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(fuzzer, folder, seconds, target):
    """Returns how often it stopped at a fault."""
    seeds.write(target, folder, copies=3)
    for part in "corpus", "faults":
        (folder / target / part).mkdir(exist_ok=True)
    start, faults = cpu_seconds(), 0
    with open(folder / target / "log", "w", encoding="utf-8") as log:
        while (left := start + seconds - cpu_seconds()) > 0 and faults < MOST_FAULTS:
            faults += subprocess.run(
                [fuzzer, f"--target={target}", f"-max_total_time={math.ceil(left)}", *LIMITS,
                 f"-artifact_prefix={target}/faults/", f"{target}/corpus", f"{target}/seeds"],
                cwd=folder, stderr=log, check=False).returncode != 0
    print(f"{target}: {cpu_seconds() - start:.0f} s, {faults} faults",
          *[f"(see {log.name})"] * bool(faults), flush=True)
    return faults


def main(fuzzer, folder, seconds, *targets):
    if unknown := set(targets) - set(seeds.TARGETS):
        sys.exit(f"there is no target {unknown.pop()}; there are: {' '.join(seeds.TARGETS)}")
    folder = pathlib.Path(folder).resolve()
    folder.mkdir(exist_ok=True)
    seeds.write_subject(folder)
    faults = [fuzz(pathlib.Path(fuzzer).resolve(), folder, int(seconds), target)
              for target in targets or seeds.TARGETS]
    sys.exit(any(faults))


main(*sys.argv[1:])
