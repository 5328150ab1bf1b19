"""Calls between shared libraries, which the linker's stubs and lazy binding come between."""

import unittest

from support.command import HOST, run
from support.compiling import AARCH64_CC, AARCH64_EMULATOR, CompilerTest

MACHINES = {"x86_64": {"compiler": "cc"},
            "aarch64": {"compiler": AARCH64_CC, "emulator": AARCH64_EMULATOR}}
PLATFORMS = {"x86_64": "x86_64-sysv", "aarch64": "aarch64-aapcs"}


def weighing(count):
    return "%x =l copy 0\n" + "".join(f"%x =l mul %x, 3\n%x =l add %x, %a{i}\n"
                                      for i in range(count))


def weight(count):
    return str(sum((i + 1) * 3 ** (count - 1 - i) for i in range(count)))


@unittest.skipUnless(HOST == "x86_64", "AArch64 is reached through a cross compiler")
class Libraries(CompilerTest):
    def across(self, architecture, convention, callee, caller, c_text):
        """The output of a program that calls `caller`, which calls `callee` in a library."""
        machine, library = MACHINES[architecture], self.folder / "libcallee.so"
        run(machine["compiler"], "-shared", "-Wl,-z,lazy", "-o", library,
            self.build(callee, "-c", convention))
        return self.run_with_c(c_text, self.build(caller, "-c", convention), library,
                               options=["-Wl,-z,lazy"], **machine)

    def test_four_bytes_hold_an_address_only_where_a_linker_can_put_it_there(self):
        il = "data $a = { w $b }"
        self.assertIn("w $b", self.build(il, "--emit", "registers").read_text())
        (self.folder / "module.o").unlink()
        self.assertIn("needs 8 bytes", self.refusal(il, "-c", "ia64-linux", "--emit", "asm"))

    def test_env(self):
        for architecture, convention in PLATFORMS.items():
            for call in "%r =l call $inner(env 77)\nret %r", "tailcall $inner(env 77)":
                with self.subTest(architecture=architecture, call=call):
                    self.assertEqual(self.across(
                        architecture, convention,
                        "export function l $inner(env %e) {\n@s\n ret %e\n}",
                        f"export function l $outer() {{\n@s\n{call}\n}}",
                        'int main(void) { printf("%d", outer()); }'), "77")

    def test_env_in_register_form(self):
        callee = "export function l $inner(env %e) {\n@s\n ret %e\n}"
        caller = ("export function l $pass(env %e) {\n@s\n %r =l call $inner(env %e)\n ret %r\n}\n"
                  "export function l $outer() {\n@s\n %a =l call $pass(env 70)\n"
                  " %b =l call $inner(env 7)\n %r =l add %a, %b\n ret %r\n}")
        for architecture, convention in PLATFORMS.items():
            with self.subTest(architecture):
                lowered = [self.build(il, "-c", convention, "--emit", "registers",
                                      output="lowered.air").read_text() for il in (callee, caller)]
                self.assertEqual(self.across(architecture, convention, *lowered,
                                             'int main(void) { printf("%d", outer()); }'), "77")

    def test_arguments_in_registers_that_c_does_not_use(self):
        for architecture, registers, count in [("x86_64", "r10 r11", 2), ("aarch64", "x10-x16", 7),
                                               ("aarch64", "x17 x15", 2),
                                               ("aarch64", "x16 x17", 2)]:
            own = self.write("own.abi", f"extends {PLATFORMS[architecture]}\n"
                                        f"arguments\ninteger {registers}\n")
            params = ", ".join(f"l %a{i}" for i in range(count))
            call = f'convention "{own}" $inner({", ".join(f"l {i + 1}" for i in range(count))})'
            for body in f"%r =l call {call}\nret %r", f"tailcall {call}":
                with self.subTest(registers=registers, body=body):
                    self.assertEqual(self.across(
                        architecture, own,
                        f"export function l $inner({params}) {{\n@s\n{weighing(count)}ret %x\n}}",
                        f"export function l $outer() {{\n@s\n{body}\n}}",
                        'int main(void) { printf("%d", outer()); }'), weight(count))

    def test_a_continuation_keeps_its_arguments_and_the_result_of_its_check(self):
        """There is no collector, so a check that seems to fail is a crash."""
        params = ", ".join(f"l %a{i}" for i in range(11))
        for architecture in MACHINES:
            with self.subTest(architecture):
                self.assertEqual(self.across(
                    architecture, f"{architecture}-smlnj,check=call-site",
                    f"""export convention "smlnj" heapcheck 8 function $inner({params}) {{
                        @s\n{weighing(11)}setpinned var, %x\nret\n}}""",
                    f"""convention "smlnj,kind=known" function $start() {{
                        @s\n tailcall $inner({", ".join(f"l {i + 1}" for i in range(11))})\n}}
                        export function $outer(l %state) {{\n@s\n call $start(env %state)\nret\n}}
                    """,
                    """int main(void) {
                        long state[10] = {8, 16}; outer(state); printf("%ld", state[4]);
                    }"""), weight(11))

    def test_env_is_where_qbe_has_it(self):
        code = self.build("export function l $f(l %e) {\n@s\n %r =l call $g(env %e)\n ret %r\n}")
        self.assertEqual(self.run_with_c(
            '__asm__(".globl g; g: lea 1(%rax), %rax; ret");\n'
            'int main(void) { printf("%d", f(41L)); }', code), "42")


if __name__ == "__main__":
    unittest.main()
