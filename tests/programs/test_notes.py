"""Compiled code says what its conventions are, and the verbs that read it follow that."""

import unittest

from check.checking import CheckTest, findings
from support.command import HOST, abide, abide_json, run

BASE = """architecture x86_64
pinned constant task r10
pinned threaded heap r15
arguments
  integer rbx r12
results
  integer r13
"""

SWAPPED = 'extends "parts/base.abi"\narguments\n  integer r12 rbx\n'

MINUS = "export function l $minus(l %a, l %b) {\n@s\n %r =l sub %a, %b\n ret %r\n}\n"

NEGATE = "export function l $negate(l %a) {\n@s\n %r =l neg %a\n ret %r\n}\n"


@unittest.skipUnless(HOST == "x86_64", "the conventions are x86-64's")
class Notes(CheckTest):
    def setUp(self):
        super().setUp()
        (self.folder / "parts").mkdir()
        self.base = self.write("parts/base.abi", BASE)
        self.swapped = self.write("swapped.abi", SWAPPED)

    def build(self, name, il, convention):
        path = self.folder / f"{name}.o"
        abide("build", "-c", convention, "-o", path, self.write(f"{name}.air", il))
        return path

    def link(self, *objects):
        run("cc", "-shared", "-o", self.folder / "library.so", *objects)
        return self.folder / "library.so"

    def inputs(self, *arguments):
        functions = abide_json("lift", *arguments)["functions"]
        return {each["name"]: each["inputs"] for each in functions}

    def test_a_library_of_several_conventions_needs_none_of_their_files(self):
        c = self.write("plain.c", "long plain(long a) { return a + 1; }")
        library = self.link(self.build("minus", MINUS, self.swapped), c,
                            self.build("negate", NEGATE, self.base))
        self.base.unlink()
        self.swapped.unlink()
        self.assertLessEqual({"minus": ["r12", "rbx"], "negate": ["rbx"], "plain": ["rdi"]}.items(),
                             self.inputs(library).items())
        self.assertRegex(abide("lift", library).stdout, r"plain\(.*, under x86_64-sysv \*/")
        self.assert_clean(library)
        for declaration, arguments, result in [("long minus(long, long)", [9, 2], 7),
                                               ("long negate(long)", [4], -4),
                                               ("long plain(long)", [4], 5)]:
            self.assertEqual(int(abide("call", library, declaration, *arguments).stdout), result)

    def test_two_descriptions_may_have_one_name(self):
        first = self.build("minus", MINUS, self.base)
        self.base.write_text(BASE.replace("rbx r12", "rcx"))
        found = self.inputs(self.link(first, self.build("negate", NEGATE, self.base)))
        self.assertEqual((found["minus"], found["negate"]), (["rbx", "r12"], ["rcx"]))

    def test_the_users_file_stands_for_its_namesake_or_for_the_default(self):
        bridge = self.folder / "bridge.o"
        abide("bridge", "--from", "host", "--to", self.base, "--name", "c_minus", "-o", bridge,
              "long minus(long, long)")
        self.assertEqual(self.inputs("-c", f"{self.folder}/./parts/base.abi", bridge),
                         {"c_minus": ["rdi", "rsi"]})
        self.assertIn("preserved-register r13", findings(
            self.report("-c", "x86_64-sysv", self.build("minus", MINUS, self.base))))

    def test_a_note_never_makes_a_file_be_read(self):
        for notes in (f'"", "{self.base}", ""',
                      f'"own.abi", "", "extends \\"{self.base}\\"", "", "own.abi", ""'):
            code = self.function(f'ret\n.section .abide.conventions, ""\n.asciz {notes}')
            self.assertRegex(abide("lift", code, status=1).stderr, "the text of .* is missing")

    def test_too_many_conventions_are_refused(self):
        notes = "".join(f'.asciz "{number}.abi", "", "architecture x86_64"\n'
                        for number in range(300))
        code = self.function(f'ret\n.section .abide.conventions, ""\n{notes}')
        self.assertIn("limit of 256 conventions", abide("lift", code, status=1).stderr)

    def test_a_pinned_register_that_c_destroys_must_be_kept(self):
        lost = ["reserved-register r10"]
        for body, found in [("push r10; call puts; pop r10; ret", []),
                            ("push rax; call puts; pop rax; ret", lost),
                            ("push r10; inc r10; call own; pop r10; ret", lost)]:
            config = self.write("check.conf", "symbol puts\n  convention x86_64-sysv\n")
            report = self.report("-c", self.base, "--config", config,
                                 self.function(f"xor edi, edi; {body}"))
            self.assertEqual(findings(report), found)

    def test_lifted_code_keeps_its_pinned_registers(self):
        il = """
            export function $bump() {
            @s\n %h =l pinned heap\n %t =l pinned task\n %h =l add %h, %t\n setpinned heap, %h\n ret
            }
            export function $twice() {\n@s\n call $bump()\n call $bump()\n ret\n}"""
        lifted = abide("lift", "--emit", "parameters", self.build("bump", il, self.base)).stdout
        main = self.build("main", """
            export function w $main() {
            @s
                setpinned heap, 10\n setpinned task, 4
                call convention "parts/base.abi" $twice()
                %h =l pinned heap\n ret %h
            }""", self.base)
        run("cc", "-o", self.folder / "main", main, self.build("lifted", lifted, self.base))
        run(self.folder / "main", status=18)


if __name__ == "__main__":
    unittest.main()
