"""Random programs from the tests' generator, with only the features that QBE's IL has."""

import pathlib
import subprocess
import sys

NOT_IN_QBE = ["extended", "library", "several_results", "tail_calls"]


def random_program(path: pathlib.Path, functions: int, seed: int = 1) -> pathlib.Path:
    """In C if the path ends in .c, and otherwise the same program in IL."""
    options = [f"--without={name}" for name in NOT_IN_QBE] + (["--c"] * (path.suffix == ".c"))
    with path.open("w") as file:
        subprocess.run([sys.executable, "-m", "programs.generator", str(seed),
                        f"--functions={functions}", *options], stdout=file, check=True)
    return path
