"""Programs that cproc compiled from C print what gcc's builds of them print, by every route."""

import unittest

from support.command import BUILD, HOST, ROOT, SANITIZE, abide, run
from support.compiling import THREE_REGISTERS, CompilerTest

PROGRAMS = sorted((ROOT / "tests/lower/programs").glob("*.ssa"))
QUICKEST = ROOT / "tests/lower/programs/recurse.ssa"


def expected(program):
    return program.with_suffix(".out").read_text()


class Programs(CompilerTest):
    @unittest.skipIf(SANITIZE, "the programs are not instrumented, and the native run has them")
    def test_in_memory(self):
        for program in PROGRAMS:
            with self.subTest(program.name):
                self.assertEqual(abide("run", program).stdout, expected(program))

    def test_a_slot_may_be_assigned_to_a_temporary_that_has_had_a_value(self):
        source = self.write("a.ssa", """
            export function w $main(w %count) {
            @start
                %p =l copy 0
                %p =l alloc4 4
                storew 20, %p
                %first =l copy %p
                %p =l alloc4 4
                storew 3, %p
                %x =w loadw %first
                %y =w loadw %p
                %sum =w add %x, %y
                %sum =w add %sum, %count
                ret %sum
            }""")
        abide("run", source, status=24)

    def test_as_an_executable_from_standard_input(self):
        program = self.folder / "program"
        abide("build", "--emit", "executable", "-o", program, "-", input=QUICKEST.read_text())
        self.assertEqual(run(program).stdout, expected(QUICKEST))

    def test_assembly_gives_the_same_code_and_data(self):
        for program in PROGRAMS:
            with self.subTest(program.name):
                text = run(BUILD / "abide-qbe", input=program.read_text()).stdout
                run("as", "--fatal-warnings", "-o", self.folder / "as.o", input=text)
                abide("build", "-o", self.folder / "own.o", program)
                images = []
                for name in "as", "own":
                    run("cc", "-s", "-Wl,--build-id=none", "-o", self.folder / name,
                        self.folder / f"{name}.o", "-lm")
                    images.append(run("objdump", "-sj.text", "-j.data", "-j.rodata", "-j.eh_frame",
                                      self.folder / name).stdout.split("\n", 2)[2])
                self.assertEqual(*images)

    def test_a_listing_names_its_instructions_and_still_assembles(self):
        source = self.write("call.ssa", """
            function w $"odd*/name"() {\n@s\n ret 9\n}
            data $pointer = { l $"odd*/name" }
            export function w $main() {\n@s\n %r =w call $"odd*/name"()\n ret %r\n}""")
        text = abide("build", "-c", "host,locals=standard", "--emit", "asm", source).stdout
        self.assertRegex(text, r"/\* +\w+  (call|bl) odd\?/name \*/")
        run("cc", "-o", self.folder / "call", self.write("call.s", text))
        run(self.folder / "call", status=9)

    @unittest.skipUnless(HOST == "x86_64", "its conventions are x86-64's")
    def test_under_other_conventions(self):
        three = self.write("three.abi", THREE_REGISTERS)
        conventions = ["x86_64-ms-abi,locals=standard", "x86_64-ghc", three]
        for convention, program in zip(conventions, [PROGRAMS[3], QUICKEST, PROGRAMS[0]]):
            with self.subTest(convention=convention, program=program.name):
                self.assertEqual(abide("run", "-c", convention, program).stdout, expected(program))

    def test_register_form_is_valid_and_carries_nothing(self):
        for program in PROGRAMS:
            with self.subTest(program.name):
                text = abide("build", "--emit", "registers", program).stdout
                self.assertRegex(text, r"(?m)^register l ")
                self.assertNotRegex(text, r"call \S+\([^)]|function .*\([^)]| phi ")
                self.build(text)

    def test_register_form_runs(self):
        text = abide("build", "--emit", "registers", PROGRAMS[3]).stdout
        self.assertEqual(self.run_il(text), expected(PROGRAMS[3]))

    def test_register_form_of_mixed_conventions_runs(self):
        options = "-c", "x86_64-ms-abi"
        text = abide("build", *options, "--emit", "registers", PROGRAMS[3]).stdout
        self.assertEqual(self.run_il(text, *options), expected(PROGRAMS[3]))

    def test_arguments_status_and_exit_handlers(self):
        source = self.write("arguments.ssa", """
            data $bye = { b "bye", b 0 }
            function $last() {\n@s\n call $puts(l $bye)\n ret\n}
            export function w $main(w %count, l %words) {
            @s
                call $atexit(l $last)
                %second =l add %words, 16
                %word =l loadl %second
                call $puts(l %word)
                ret %count
            }""")
        self.assertEqual(abide("run", source, "a", "--b", status=3).stdout, "--b\nbye\n")


if __name__ == "__main__":
    unittest.main()
