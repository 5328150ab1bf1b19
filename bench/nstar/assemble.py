"""Times `abide build` on N* beside GNU as on the same instructions.

Times are milliseconds of CPU: the best of several interleaved runs of the whole process.
"""

import pathlib
import random
import re
import sys
import tempfile

from timing import best_seconds

RUNS = 9
REGISTERS = {"%r0": "%rax", "%r1": "%rcx", "%r2": "%rdx", "%r3": "%rbx"}
INTEGERS = [f"{sign}{bits}" for sign in "su" for bits in (8, 16, 32, 64)]
TYPE = ("forall(s: Ts, e: Tc).{ %r0: ?, %r1: ?, %r2: ?, %r3: ?, %r4: *u64, "
        "%r5: forall().{ %r0: u64 | s -> e } | u64::s -> %r5 }")


def instruction(chance: random.Random) -> tuple[str, str]:
    """One of N*, and the one of x86-64 that it becomes."""
    (a, x), (b, y) = chance.sample(list(REGISTERS.items()), 2)
    number = chance.randrange(100000)
    name = chance.choice(("add", "sub", "and", "or", "xor"))
    return chance.choice((
        (f"mv {number}, {a}", f"mov ${number}, {x}"),
        (f"mv {b}, {a}", f"mov {y}, {x}"),
        (f"{name} {a}, {b}, {a}", f"{name} {y}, {x}"),
        (f"{name} {a}, {number}, {a}", f"{name} ${number}, {x}"),
        (f"shiftl {a}, 3, {a}", f"shl $3, {x}"),
        (f"sld 0, {a}", f"mov (%rsp), {x}"),
        (f"sst {a}, 0", f"mov {x}, (%rsp)"),
        (f"ld (%r4), {a}", f"mov (%rsi), {x}"),
    ))


def programs(count: int, block_length: int) -> tuple[str, str]:
    chance = random.Random(count)
    typed, plain = ["section code {"], []
    blocks = count // block_length
    for block in range(blocks):
        target = chance.randrange(blocks)
        pairs = [instruction(chance) for _ in range(block_length - 1)]
        pairs.append((f"jmp block{target}<s, e>", f"jmp block{target}"))
        spelling = re.sub("[?]", lambda _: chance.choice(INTEGERS), TYPE)  # 4,096 of them
        typed.append(f"block{block}: {spelling}\n  = " + "\n  ; ".join(pair[0] for pair in pairs))
        plain.append(f".globl block{block}\nblock{block}:\n  "
                     + "\n  ".join(pair[1] for pair in pairs))
    return "\n".join(typed) + "\n}\n", "\n".join(plain) + "\n"


def main(abide: str) -> None:
    print(f"{'instructions':>12}{'a block':>10}{'Abide':>9}{'as':>9}{'as / Abide':>12}")
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/p.nst", f"{folder}/p.s"]
        commands = [[abide, "build", "-o", f"{folder}/typed.o", paths[0]],
                    ["as", "-o", f"{folder}/plain.o", paths[1]]]
        for count, block_length in ((10_000, 10), (100_000, 10), (1_000_000, 10), (100_000, 4),
                                    (100_000, 100_000)):
            for path, text in zip(paths, programs(count, block_length)):
                pathlib.Path(path).write_text(text)
            ours, theirs = (1000 * seconds for seconds in best_seconds(commands, RUNS))
            print(f"{count:12}{block_length:10}{ours:9.1f}{theirs:9.1f}{theirs / ours:12.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
