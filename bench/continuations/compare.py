"""Times the continuation-passing example with the heap check at the entry and at the call site.

Each time is the least CPU time of several alternating runs, in a stack of 64 KiB.
"""

import resource
import subprocess
import sys

from timing import best_seconds

RUNS = 5
STACK_BYTES = 64 * 1024


def main(at_entry: str, at_call_site: str) -> None:
    _, hard_limit = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, hard_limit))  # which children inherit
    subprocess.run([at_entry], check=True)
    entry, call_site = best_seconds([[at_entry], [at_call_site]], RUNS)
    print(f"check at the entry {entry:.2f} s, at the call site {call_site:.2f} s, "
          f"ratio {call_site / entry:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
