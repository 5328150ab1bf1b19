"""Measures whole processes, for the benchmarks. Their output is thrown away."""

import os
import pathlib
import subprocess
import sys
from collections.abc import Sequence

Command = Sequence[str | pathlib.Path]


def cpu_seconds(command: Command, any_status: bool = False) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.WIFSIGNALED(status) or (status != 0 and not any_status):
        sys.exit(f"failed: {str(command)[:500]}")
    return float(usage.ru_utime + usage.ru_stime)


def best_seconds(commands: Sequence[Command], runs: int, any_status: bool = False) -> list[float]:
    """The least CPU time of each. They alternate, so that a busy machine slows them all alike."""
    rounds = [[cpu_seconds(command, any_status) for command in commands] for _ in range(runs)]
    return [min(times) for times in zip(*rounds)]


def peak_mebibytes(command: Command) -> float:
    """Through time(1), which is small, as a child's peak starts from that of its parent."""
    done = subprocess.run(["time", "-q", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=False)
    return int(done.stderr.split()[-1]) / 1024
