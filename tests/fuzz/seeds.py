"""Makes each target's first inputs, from the project's own files alone.

Machine code is what the compilers, the assemblers and Abide make of the tests' programs. Each
function yields one target's inputs as it goes, so that a few of them cost little.
"""

import itertools
import re

from fuzz.texts import files, texts
from ia64.fragments import EPILOGUE, PROLOGUE
from nstar import programs as nstar
from programs.conventions import generate_convention
from rustyvm.assembler import assemble
from support.command import BUILD, ROOT, run

PROGRAMS = "tests/lift/programs/*.c"
ASSEMBLERS = {"sysv": ["x86_64-linux-gnu-as"], "a64": ["aarch64-linux-gnu-as"],
              "win64": ["nasm", "-f", "win64"]}
SMALL_ELF = ["-Wl,-z,noseparate-code,-z,max-page-size=64,-z,common-page-size=64,-z,norelro"]


def made(folder, *command):
    """What a tool writes, or nothing if it refuses: some of the tests' texts are only parts."""
    output = folder / "made"
    if run(*command, "-o", output, status=None).returncode == 0:
        yield output.read_bytes()


def as_bytes(contents):
    return contents if isinstance(contents, bytes) else contents.encode(errors="replace")


def saved(folder, name, contents):
    (folder / name).write_bytes(as_bytes(contents))
    return folder / name


def declarations(_):
    return texts(r"\b(int|void|struct|char|double|typedef|enum)\b.*[;)]$", "tests/*/test_*")


def conventions(_):
    for seed, architecture in itertools.product(range(10), ["x86_64", "aarch64"]):
        yield generate_convention(seed, architecture).text
    yield from texts(r"^\s*(extends|architecture|arguments|model)\b", "conventions/**/*.abi",
                     "examples/**/*.abi", "tests/*/*.py", "tests/*/test_*.c")


def il(_):
    return texts(r"\bfunction\b.*\$|\bdata \$|\btype :", "examples/*/*.air", "examples/*/*.ssa",
                 "tests/**/*.air", "tests/**/*.ssa", "tests/*/test_*")


def typed_assembly(_):
    for text in texts(r"section \w+ \{|%r\d", "examples/*/*.nst", "tests/nstar/test_*.py"):
        for side in (r"\1", r"\2") if "<<" in text else ("",):
            one = re.sub(r"<<(.*?)\|\|(.*?)>>", side, text)
            if "section" not in one:
                one = (nstar.code if "=" in one else nstar.start if "exit" in one
                       else nstar.function)(one)
            yield nstar.expand(one)


def specifications(_):
    return texts(r"^\W*(Subroutine|Globals):", "tests/lift/test_*.py")


def configurations(_):
    found = texts(r"^symbol ", "tests/check/test_*.py")
    return found + [re.sub(r"symbol .*", "symbol *", text) for text in found]


def rustyvm_images(folder):
    for source in files("examples/oxide/*.ssa"):
        yield from made(folder, BUILD / "abide", "build", "-c", "rustyvm-oxide", source)
    for text in texts(r"\b(mov|push)[1248]? ", "tests/rustyvm/test_machine.py"):
        try:
            yield assemble(text + "; exit")
        except (AttributeError, KeyError, ValueError):
            continue


def ia64_objects(folder):
    yield from made(folder, "ia64-linux-gnu-as", ROOT / "examples/ia64/fib.s")
    for text in texts(r";;|\br\d+ = ", "tests/ia64/test_*.py"):
        source = saved(folder, "a.s", PROLOGUE + text + EPILOGUE)
        yield from made(folder, "ia64-linux-gnu-as", "-xnone", source)


def ia64_programs(folder):
    for contents in ia64_objects(folder):
        yield from made(folder, "ia64-linux-gnu-ld", "-s", "-n", saved(folder, "a.o", contents))


def cases(folder, kind):
    for source in files(f"tests/check/cases/{kind}-*"):
        yield from made(folder, *ASSEMBLERS[kind], source)


def compiled(folder, processor, *options):
    for source in files(PROGRAMS):
        yield from made(folder, f"{processor}-linux-gnu-gcc", "-w", "-O2", *options, source)


def functions(folder, processor, objects):
    """Each function's instructions."""
    for contents in objects:
        path = saved(folder, "a.o", contents)
        symbols = run(f"{processor}-linux-gnu-nm", path).stdout
        run(f"{processor}-linux-gnu-objcopy", "-O", "binary", "-j", ".text", path)
        starts = sorted({0} | {int(at, 16) for at in re.findall(r"^(\w+) T ", symbols, re.M)})
        code = path.read_bytes()
        yield from (code[start:end] for start, end in zip(starts, starts[1:] + [len(code)]))


def code_for(processor, kind):
    return lambda folder: functions(folder, processor, itertools.chain(
        cases(folder, kind), compiled(folder, processor, "-c", "-O3", "-Dstatic=")))


def archived(folder, objects):
    members = [saved(folder, f"a-long-member-name-{number}.o", contents)
               for number, contents in enumerate(itertools.islice(objects, 2))]
    (folder / "a.a").unlink(missing_ok=True)
    run("ar", "rc", folder / "a.a", *members)
    return (folder / "a.a").read_bytes()


def elf_files(folder):
    yield (folder / "subject").read_bytes()
    yield archived(folder, cases(folder, "sysv"))
    yield from itertools.islice(ia64_programs(folder), 1)
    yield from made(folder, "ia64-linux-gnu-as", ROOT / "examples/ia64/fib.s")
    for processor, kind in ("x86_64", "sysv"), ("aarch64", "a64"):
        yield from cases(folder, kind)
        yield from compiled(folder, processor, "-c", "-g")
        yield from compiled(folder, processor, "-shared", "-fPIC", "-fexceptions", "-s", *SMALL_ELF)
        yield from compiled(folder, processor, "-no-pie", "-fno-pic", *SMALL_ELF)
    for source in files("examples/*/*.air"):
        yield from made(folder, BUILD / "abide", "build", source)


def windows_objects(folder):
    yield from cases(folder, "win64")
    for processor, debug in itertools.product(["x86_64", "aarch64"], ["-g0", "-gdwarf"]):
        yield from made(folder, "clang-19", f"--target={processor}-w64-mingw32", "-c", "-O1", debug,
                        ROOT / "tests/binary/samples/flow.i")


def coff_files(folder):
    for contents in windows_objects(folder):
        yield contents
        yield from made(folder, "x86_64-w64-mingw32-ld", "--shared", "--noinhibit-exec", "-e", "0",
                        "--export-all-symbols", saved(folder, "a.o", contents))
    yield archived(folder, cases(folder, "win64"))


# Each kind of input has the values of the first byte that suit it, and what makes the rest.
TARGETS = {
    "declarations": [(range(256), declarations)],
    "convention": [([0], conventions)],
    "il": [(range(64), il)],
    "nstar": [([0, 1], typed_assembly)],
    "specification": [([0, 1], specifications)],
    "configuration": [([0], configurations)],
    "image": [([0], rustyvm_images), ([1], ia64_programs)],
    "decoder": [(range(8), code_for("x86_64", "sysv")), (range(8, 16), code_for("aarch64", "a64")),
                (range(16, 24), lambda folder: functions(folder, "ia64", ia64_objects(folder)))],
    "elf": [(range(8), elf_files)],
    "coff": [(range(8), coff_files)],
}


def write_subject(folder):
    """The program that specifications and configurations are about."""
    source = saved(folder, "subject.c", texts(r"^int larger\(", "tests/lift/test_boogie.py")[0])
    run("x86_64-linux-gnu-gcc", "-c", "-g", "-O1", "-o", folder / "subject", source)


def write(target, folder, copies, most=None):
    """Writes `most` inputs of each kind, each with `copies` first bytes, and returns the files."""
    seeds = folder / target / "seeds"
    seeds.mkdir(parents=True, exist_ok=True)
    paths = []
    for choices, make in TARGETS[target]:
        for rest in itertools.islice(make(folder), most):
            for _ in choices[:copies]:
                # An odd step reaches every choice.
                choice = choices[len(paths) * 5 % len(choices)]
                paths.append(saved(seeds, str(len(paths)), bytes([choice]) + as_bytes(rest)))
    return paths
