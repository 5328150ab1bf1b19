"""Compiled programs, run on the simulator. ABIDE_PROGRAMS sets the number of random ones."""

import math
import os
import random
import re
import struct
import unittest

from ia64.fragments import NAT, ProgramTest, double
from programs.generator import Features, expected_output, generate
from support.command import SANITIZE, abide, run

PROGRAMS = int(os.environ.get("ABIDE_PROGRAMS", 4 if SANITIZE else 16))

HEXADECIMAL = """
function $show(l %value) {
@start
    %shift =w copy 60
@digit
    %rest =l shr %value, %shift
    %digit =l and %rest, 15
    %at =l add $digits, %digit
    %character =w loadub %at
    call $putchar(w %character)
    %shift =w sub %shift, 4
    %more =w csgew %shift, 0
    jnz %more, @digit, @end
@end
    call $putchar(w 10)
    ret
}
data $digits = { b "0123456789abcdef" }
"""


class CompileTest(ProgramTest):
    def assembly(self, il, convention="ia64-linux"):
        return self.build(il, "-c", convention, "--emit", "asm", output="out.s").read_text()

    def output(self, il, status=0, convention="ia64-linux"):
        return self.run_il(il, "-c", convention, status=status)


class RandomPrograms(CompileTest):
    def test_they_agree_with_c(self):
        for seed in range(PROGRAMS):
            with self.subTest(seed=seed):
                program = generate(seed, Features())
                expected = expected_output(program, self.folder)
                path = self.build(program.il, "-c", ["ia64-linux", "ia64-windows"][seed % 2],
                                  "--emit", "executable", output="program")
                for count in 96, 128:
                    done = abide("run", "--machine", f"registers={count}", path)
                    self.assertEqual(done.stdout, expected)

    def test_a_description_of_ones_own(self):
        description = self.write("own.abi", """extends ia64-linux
            preserved r14-r20 f32-f40
            arguments anew
              integer r21 r22 r32 r33
              float   f9 f8
              else    stack
            """)
        for seed in range(PROGRAMS // 4):
            program = generate(seed, Features(variadics=False, tail_calls=False))
            self.assertEqual(self.output(program.il, convention=description),
                             expected_output(program, self.folder))

    def test_every_stop_is_needed(self):
        # Stops are taken out far enough apart that each warning has only one to blame.
        lines = self.assembly(generate(1, Features()).il).splitlines()
        stops = [i for i, line in enumerate(lines) if line.endswith(";;")]
        for phase in range(3):
            removed = list(zip(stops, stops[1:]))[phase::3]
            changed = list(lines)
            for at, _ in removed:
                changed[at] = lines[at].removesuffix(";;")
            warnings = run("ia64-linux-gnu-as", "-xexplicit", "-o", self.folder / "out.o",
                           self.write("out.s", "\n".join(changed) + "\n")).stderr
            blamed = {int(line) - 1 for line in re.findall(r":(\d+): Warning: Use of", warnings)}
            # The assembler silently puts back a stop before alloc, and knows nothing of fcmp.unord.
            needless = [lines[at:at + 2] for at, after in removed
                        if not blamed & set(range(at + 1, after + 1))
                        and not re.search("alloc|ord ", "".join(lines[at - 3:after + 1]))]
            self.assertEqual(needless, [])


class Frames(CompileTest):
    def test_a_leaf_has_no_frame(self):
        text = self.assembly("""
            export function l $f(l %a, d %b, l %c) {
            @start
                %sum =l add %a, %c
                ret %sum
            }""")
        self.assertRegex(text, r"f#:\s+add r8 = r34, r32\s+br.ret.sptk b0\s+.endp")

    def test_alloc_and_stack_arguments(self):
        text = self.assembly("""
            export function l $f(l %a, l %b) {
            @start
                call $g(l 1, l 2, l 3)
                call $h(l 1, l 2, l 3, l 4, l 5, l 6, l 7, l 8, l %a)
                ret %b
            }""")
        self.assertRegex(text, r"alloc r34 = ar.pfs, 2, 3, 8, 0")
        self.assertRegex(text, r"adds r31 = 16, r12 ;;\s+st8 \[r31\] = r32")

    def test_narrow_integers_are_extended_when_sent(self):
        text = self.assembly("""
            export function uh $f(w %a) {
            @start
                call $g(sb %a)
                ret %a
            }""")
        self.assertRegex(text, r"(?s)sxt1 .*br.call.*zxt2 r8 = ")

    def test_values_survive_calls_in_locals(self):
        text = self.assembly("""
            export function l $f() {
            @start
                %a =l call $g()
                %b =l call $g()
                %sum =l add %a, %b
                ret %sum
            }""")
        self.assertIn("alloc r33 = ar.pfs, 0, 4, 0, 0", text)
        self.assertNotIn("r12", text)

    def test_more_values_than_registers(self):
        values = range(130)
        made = "".join(f"%i{n} =l call $same(l {n})\n%s{n} =s swtof %i{n}\n" for n in values)
        used = "".join(f"%x =l stosi %s{n}\n%x =l mul %x, %i{n}\n%sum =l add %sum, %x\n"
                       for n in values)
        self.assertEqual(int(self.output(HEXADECIMAL + f"""
            export function l $same(l %x) {{
            @start
                ret %x
            }}
            export function w $main() {{
            @start
                {made}
                %sum =l call $same(l 0, l 1, l 2, l 3, l 4, l 5, l 6, l 7, l 8)
                {used}
                call $show(l %sum)
                ret 0
            }}"""), 16), sum(n * n for n in values))

    def test_with_hand_written_code(self):
        # The caller passes a descriptor with another gp, leaves NaT in the outputs that it does
        # not use, and has values in preserved registers.
        compiled = self.build("""
            data $base = { l 100 }
            export function l $apply(l %f, ...) {
            @start
                %list =l alloc8 8
                vastart %list
                %size =l vaarg %list
                %d =d vaarg %list
                %block =l alloc16 %size
                %r =l call %f(l %block)
                %n =l dtosi %d
                %b =l loadl $base
                %r =l add %r, %n
                %r =l add %r, %b
                ret %r
            }""", "-c", "ia64-linux")
        body = """
            alloc r2 = ar.pfs, 0, 0, 8, 0
            movl gp = __gp; movl out0 = descriptor; mov out1 = 48; movl out2 = 0x4034000000000000
            ld8.s out5 = [r0]; ld8.s r7 = [r0]; mov f2 = f1; mov ar.unat = 5 ;;
            br.call.sptk b0 = apply ;;
            show r8; shownat r7; showf f2; mov r8 = ar.unat; show r8"""
        callee = """
        callee: mov r8 = gp; st8 [r32] = r0; st8 [sp] = r0; br.ret.sptk b0 ;;
            .data
        descriptor: data8 callee, 3"""
        self.assertEqual(self.shown(body, callee, objects=[compiled]), [123, NAT, double(1), 5])


class Programs(CompileTest):
    def test_start_and_exit(self):
        main = "export function w $main(w %count, l %words) {{\n@start\n{}\nret %count\n}}"
        path = self.write("in.air", main.format("""
            %at =l add %words, 8
            %word =l loadl %at
            %c =w loadub %word
            call $putchar(w %c)"""))
        self.assertEqual(abide("run", "-c", "ia64-linux", path, "x", "y", status=3).stdout, "x")
        self.output(main.format("call $exit(w 7)"), status=7)
        self.assertIn("printf", abide("run", "-c", "ia64-linux",
                                      self.write("in.air", main.format("call $printf(l 0)")),
                                      status=1).stderr)

    def test_a_main_with_no_result_gives_0(self):
        for end in "call $putchar(w 65)\nret", "tailcall $putchar(w 65)":
            self.assertEqual(self.output(f"export function $main() {{\n@start\n{end}\n}}"), "A")

    def test_the_environment_follows_the_arguments(self):
        self.output("""
            export function w $main(w %count, l %words, l %environment) {
            @start
                %distance =l sub %environment, %words
                ret %distance
            }""", status=16)

    def test_what_the_start_up_code_cannot_do(self):
        main = "export function $main() {\n@start\nret\n}\n"
        for il, cause in [("data $main = { l 0 }", "needs a function called $main"),
                          (main + main.replace("main", "_start"), "cannot define $_start"),
                          (main + 'section ".init_array" data $list = { l $main }', "C library")]:
            done = abide("run", "-c", "ia64-linux", self.write("in.air", il), status=1)
            self.assertIn(cause, done.stderr)

    def test_unusual_names_and_data(self):
        self.assertEqual(self.output("""
            data $"a b" = { b 1, l $r8, l $putchar, l $.text + 1, z 40, b 3 }
            data $.text = { b "\\"\\\\" }
            thread data $mine = { w 2 }
            thread data $zero = { z 8 }
            function w $r8() {
            @start
                ret 65
            }
            export function w $main() {
            @start
                %p =l add $"a b", 1
                %f =l loadl %p
                %p =l add %p, 8
                %put =l loadl %p
                %p =l add %p, 8
                %s =l loadl %p
                %c =w call %f()
                call %put(w %c)
                %c =w loadub %s
                call %put(w %c)
                storel 1, thread $zero
                %x =w loadw thread $mine
                ret %x
            }""", status=2), "A\\")

    def test_system_calls(self):
        self.assertEqual(self.output("""
            data $text = { b "hi" }
            export function w $main() {
            @start
                call convention "ia64-syscall" 1027(l 1, l $text, l 2)
                %r =l call convention "ia64-syscall" 1027(l 9, l $text, l 2)
                ret %r
            }""", status=256 - 9), "hi")

    def test_division_and_roots_are_exact(self):
        generator = random.Random(1)
        count = PROGRAMS * 200

        def integer():
            return generator.getrandbits(generator.choice([8, 33, 63, 64, 64])) or 2**64 - 1

        def real():
            fraction = generator.choice([integer(), -integer() >> 12]) % 2**52
            exponent = generator.choice([0, 1, 2046, 1023, 1024, generator.randrange(2047)])
            return struct.unpack("<d", struct.pack("<Q", exponent << 52 | fraction or 1))[0]

        cases = [(integer(), integer(), real(), real()) for _ in range(count)]
        data = ", ".join(f"l {a} {b} {double(x)} {double(y)}" for a, b, x, y in cases)
        shown = "".join(f"{text}\ncall $show(l %r)\n" for text in [
            "%r =l udiv %a, %b", "%r =l urem %a, %b", "%r =l div %a, %b",
            "%z =d div %x, %y\n%r =l cast %z", "%z =d sqrt %x\n%r =l cast %z"])
        loads = "".join(f"%{name} ={kind} load %p\n%p =l add %p, 8\n"
                        for name, kind in zip("abxy", "lldd"))
        output = self.output(HEXADECIMAL + f"""
            data $cases = align 8 {{ {data} }}
            export function w $main() {{
            @start
                %p =l copy $cases
            @loop
                {loads}{shown}
                %done =l sub %p, $cases
                %more =w cultl %done, {32 * count}
                jnz %more, @loop, @end
            @end
                ret 0
            }}""")
        results = iter(int(line, 16) for line in output.split())
        for a, b, x, y in cases:
            m, n = a - (a >> 63 << 64), b - (b >> 63 << 64)
            signed = abs(m) // abs(n) * (1 if (m < 0) == (n < 0) else -1) % 2**64
            expected = [a // b, a % b, signed, double(x / y), double(math.sqrt(x))]
            self.assertEqual([next(results) for _ in expected], expected, (a, b, x, y))


if __name__ == "__main__":
    unittest.main()
