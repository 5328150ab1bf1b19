"""Input past each limit that the docs state is refused, and input with no limit is handled, with
little memory, little stack and a timeout. The other layers test the limits of the C interfaces."""

import resource
import unittest

from nstar.programs import code, expand, function as block
from support.command import SANITIZE, CommandTest, abide, run

KIB, MIB, GIB = 2**10, 2**20, 2**30
MANY = 30_000

PLACE = "place -c x86_64-sysv --header a.h f"
DESCRIBE = "conventions a.abi"
BUILD = "build -c x86_64-sysv -o a.o a.air"
CHECK = "check a.nst"
VERIFY = "lift -c x86_64-sysv --emit boogie --spec a.spec a.air"
SYSV = "extends x86_64-sysv\n"


def repeat(text, count, separator=""):
    """`#` counts from 0, and `^` from 1."""
    return separator.join(text.replace("#", str(i)).replace("^", str(i + 1)) for i in range(count))


def function(body):
    return f"export function $f(l %in) {{\n@start\n%a =l copy %in\n{body}\nret\n}}\n"


def nested_loops(depth):
    return function(repeat("@head#\n%a =l add %a, 1\n", depth) + "".join(
        f"@tail{i}\n%a =l call $g(l %a)\njnz %a, @head{i}, @tail{i - 1}\n"
        for i in range(depth - 1, 0, -1)) + "@tail0")


def chain(suffix, link, last, count):
    return {f"{i or 'a'}.{suffix}": link.replace("^", str(i + 1)) if i < count - 1 else last
            for i in range(count)}


def system_calls(*bodies):
    entry = "(Ξ; Γ; χ; σ; ε) -> (Ξ; Γ; χ; σ; ε)"
    return "syscall native {\n%s}" % "".join(
        f"{1000 + i}: {entry} = {body}\n" for i, body in enumerate(bodies))


# A command; its file, or files, of a size; a size that is accepted, if there is one; a size that is
# refused; and part of the message.
LIMITS = [
    (PLACE, lambda n: f"void f({repeat('int', n, ',')});", 1024, 1025, "limit of 1024"),
    (PLACE, lambda n: f"struct s {{ {repeat('char m#;', n)} }} f(void);", 65536, 65537, "65536"),
    (PLACE, lambda n: f"int {'(' * n}f{')' * n}(void);", 120, 129, "128 levels"),
    (PLACE, lambda n: f"{'struct {' * n} int x; {'} x;' * n} void f(void);", 120, 129, "128"),
    (PLACE, lambda n: f"struct {{ char a[{n}]; }} f(void);", GIB, GIB + 1, "1 GiB"),
    (PLACE, lambda n: f"struct {{ _Alignas({n}) char a; }} f(void);", 256 * MIB, 512 * MIB,
     "256 MiB"),
    (PLACE, lambda n: "typedef char t0;" + repeat("typedef union { t# a, b; } t^;", n) +
     f"void f(t{n});", 19, 20, "more members than the limit"),
    (PLACE, lambda n: "#pragma pack(push)\n" * n + "void f(void);", 1024, 1025, "1024 levels"),
    (PLACE, lambda n: f"struct s {{ char a[1 << 28]; }}; void f({repeat('struct s', n, ',')});",
     4, 5, "bytes of stack"),

    (DESCRIBE, lambda n: (SYSV + "#").ljust(n), MIB, MIB + 1, "limit of 1048576 bytes"),
    (DESCRIBE, lambda n: chain("abi", 'extends "^.abi"', "architecture x86_64", n), 16, 17,
     "16 files"),
    (DESCRIBE, lambda _: 'extends "a.abi"', None, 1, "is there a cycle?"),
    (DESCRIBE, lambda n: f"architecture ia64\narguments\nfloat f2-f{n + 1}", 100, 101, "100"),
    (DESCRIBE, lambda n: "architecture x86_64\n" + repeat("setting s# a b\n", n), 256, 257, "256"),
    (DESCRIBE, lambda n: "architecture x86_64\n" + repeat("name N# rax\n", n), 256, 257, "256"),
    (DESCRIBE, lambda n: "architecture x86_64\n" + "".join(
        f"pinned constant p{i} [rsp+{8 * i}]\n" for i in range(n)), None, 257, "256"),
    (DESCRIBE, lambda n: "architecture x86_64\narguments\n" + repeat("pass size ^: stack\n", n),
     256, 257, "256"),

    (BUILD, lambda n: f"data $d = {{ z {GIB}, z {n - GIB} }}", 2 * GIB - 1, 2 * GIB + 1, "2 GiB"),
    (BUILD, lambda n: f"data $a = {{ b 1, z 99 }}\ndata $b = {{ b 1, z {n} }}", 1, 2 * GIB - 9,
     "section '.data' is larger"),
    (BUILD, lambda n: f"data $d = align {n} {{ z 1 }}", 65536, 131072, "65536"),
    (BUILD, lambda n: function(f"call $g({repeat('l 1', n, ',')})"), 1024, 1025, "1024 entries"),
    (BUILD, lambda n: function(repeat(f"%p# =l alloc8 {256 * MIB}\ncall $g(l %p#)\n", n)), 3, 5,
     "at most 1073741824 bytes"),
    (BUILD, lambda n: f'export convention "smlnj" heapcheck {n} function $f('
     f"{repeat('t %a#', 7, ',')}) {{\n@start\nhlt\n}}", 16 * MIB, 16 * MIB + 1, "at most 16777216"),
    (BUILD, nested_loops, 1000, 6000, "nested thousands deep"),
    ("build -c rustyvm-oxide -o a.o a.ssa",
     lambda n: f"export data $d = {{ z {n} }}\nexport function $main() {{\n@start\nret\n}}", KIB,
     256 * MIB + 1, "at most 268435456"),
    ("bridge --from a.abi --to x86_64-sysv --name g -o a.o --header a.h f",
     lambda n: {"a.abi": SYSV + "arguments\ncallee-pops arguments",
                "a.h": f"struct s {{ char a[{n}]; }}; void f(struct s);"}, 65528, 65536, "65535"),

    (CHECK, lambda n: f"type t = {'*' * n}u8", 199, 201, "200 deep"),
    (CHECK, lambda n: "type t0 = u8\n" + repeat("type t^ = (t#, t#)\n", n), 17, 18, "262144 parts"),
    (CHECK, lambda n: expand("type t0 = u64\n" + repeat("type t^ = (t#, t#)\n", 16) +
                             block("salloc t16; " * n + "sfree; " * n + "ret")), 8, 9, "4194304"),
    (CHECK, lambda n: expand(block(f"salloc ({repeat('*u8', n, ',')}); sfree; ret")), 64, 65,
     "512 bytes"),
    (CHECK, lambda n: chain("nst", 'include { "^.nst" }', "", n), 100, 102, "100 deep"),
    (CHECK, lambda n: system_calls(*[f"syscall {1001 + i}" for i in range(n)], "nop"), 99, 101,
     "runaway"),
    (CHECK, lambda n: system_calls(repeat("nop", n, ";")), 9999, 10001, "runaway"),
    (CHECK, lambda n: expand(code(f"f: forall({repeat('a#: Ta,', n)} s: Ts, e: Tc).{{| s -> e }}"
                                  f"= jmp f<{repeat('a#,', n)} s, e>")), 100, MANY, "runaway"),

    (VERIFY, lambda n: {"a.air": function(""), "a.spec": f"Subroutine: f\nEnsures: {'!' * n}true"},
     400, 1001, "1000 terms"),
]

# What has no limit must need neither a deep stack nor much time.
UNLIMITED = [
    (PLACE, f"void f(void) {'{' * MANY}{'}' * MANY}"),
    (PLACE, f"enum {{ {repeat('a#,', MANY)} sum = {repeat('a#', MANY, '+')} }} f(void);"),
    (PLACE, f"typedef int t0; {repeat('typedef t# *t^;', MANY)} t{MANY} f(void);"),
    (PLACE, "struct none {}; struct { struct none a[1 << 29][1 << 29]; float x; } f(void);"),
    (BUILD, function(f"%{'a' * MIB} =l copy 1")),
    (BUILD, function("%v0 =l copy %a\n" + repeat("%v^ =l mul %v#, %a\n", MANY) +
                     f"storel %v{MANY}, %a")),
    (BUILD, function(repeat("@b#\n%a =l loadl %a\njnz %a, @b^, @end\n", MANY) + f"@b{MANY}\n@end")),
    (BUILD, function(repeat("%v# =l call $g()\n", MANY) + repeat("storel %v#, %a\n", MANY))),
    (BUILD, repeat("function $f#() {\n@start\ncall $f^()\nret\n}\n", MANY) +
     function("call $f0()")),
    (CHECK, expand(code(repeat("f#: @{| s -> e } = jmp f^<s, e>\n", MANY) +
                        f"f{MANY}: @{{| s -> e }} = jmp f0<s, e>"))),
    ("check --config a.conf a.nst",
     {"a.conf": "symbol g\nprototype int g(int);\n" * 10 * MANY, "a.nst": ""}),
]

# Every place where a command reads a file, with the most bytes that it takes.
READERS = [
    ("conventions {}.abi", MIB), ("build -o a.o {}.air", GIB), ("run {}.air", GIB),
    ("lift {}.air", GIB), ("check {}.nst", GIB), ("check --config {}.conf a.nst", GIB),
    ("check --baseline {}.json a.nst", GIB), ("lift --spec {}.spec a.air", GIB),
    ("lift {}.o", None), ("check {}.o", None), ("place --header {}.h f", GIB),
]


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (768 * MIB, 768 * MIB))
    resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))


@unittest.skipIf(SANITIZE, "a sanitizer needs terabytes of address space")
class Limits(CommandTest):
    def outcome(self, command, files=None, status=None):
        """`files` may be just the text of the command's input."""
        words = command.split()
        if isinstance(files, str):
            files = {next(word for word in words if "." in word and word != "a.o"): files}
        for name, text in (files or {}).items():
            self.write(name, text)
        return abide(*words, status=status, cwd=self.folder, timeout=60, preexec_fn=confine)

    def assert_refused(self, message, *arguments):
        done = self.outcome(*arguments)
        self.assertIn(done.returncode, (1, 2), done.stderr)
        self.assertIn(message, done.stderr)

    def test_stated_limits(self):
        for row, (command, make, accepted, refused, message) in enumerate(LIMITS):
            with self.subTest(command, row=row, message=message):
                if accepted:
                    self.outcome(command, make(accepted), status=0)
                self.assert_refused(message, command, make(refused))

    def test_what_has_no_limit(self):
        for row, (command, files) in enumerate(UNLIMITED):
            with self.subTest(command, row=row):
                self.outcome(command, files, status=0)

    def test_huge_and_endless_files(self):
        for command, limit in READERS:
            with self.subTest(command):
                suffix = command.split("{}")[1].split()[0]
                (self.folder / f"zero{suffix}").unlink(missing_ok=True)
                (self.folder / f"zero{suffix}").symlink_to("/dev/zero")
                self.assert_refused("not a file", command.format("zero"), {"a.nst": ""})
                if limit:
                    with open(self.folder / f"huge{suffix}", "wb") as sparse:
                        sparse.truncate(limit + 1)
                    self.assert_refused(f"limit of {limit} bytes", command.format("huge"))

    def test_the_span_of_a_binary(self):
        for size, name in (1537, "a.o"), (3329, "a.so"):
            source = self.write("a.s", f".bss\n.skip {size * MIB}")
            run("x86_64-linux-gnu-as", source, "-o", self.folder / "a.o")
            run("x86_64-linux-gnu-ld", "-shared", "a.o", "-o", "a.so", cwd=self.folder)
            for verb in "lift", "check":
                self.assert_refused(f"limit of {size - 1} MiB", f"{verb} {name}")

    def test_the_memory_of_a_simulated_machine(self):
        self.assert_refused("to 4294967296", f"run -c rustyvm-oxide --machine memory={4 * GIB + 1} "
                            "a.ssa", "export function $main() {\n@start\nret\n}")


if __name__ == "__main__":
    unittest.main()
