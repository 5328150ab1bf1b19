"""Conventions that are not C's: mixing them, tail calls, pinned registers, errors."""

import unittest

from support.command import HOST, abide, run
from support.compiling import CompilerTest

MACHINE = """extends x86_64-sysv
pinned threaded count rdx
pinned constant step r15
arguments
  integer rsi rdi
results
  integer rax
"""

# Unlike C's in every way that the frame can notice.
ODD = """architecture x86_64
preserved rsi rdi xmm1
stack align 8
arguments
  integer r12
  float xmm9
  callee-pops arguments
results
  integer rbp
  float xmm8
"""

PRINT = 'data $format = { b "%ld ", b 0 }\n'


@unittest.skipUnless(HOST == "x86_64", "the conventions are x86-64's")
class Conventions(CompilerTest):
    def test_c_can_call_whatever_it_may_be_given(self):
        il = PRINT + """
            data $items = { l 3, l 1, l 2 }
            data $orders = { l $local }
            function w $local(l %a, l %b) {\n@s\n %r =w call $exported(l %b, l %a)\n ret %r\n}
            export function w $exported(l %a, l %b) {
            @s\n %x =l loadl %a\n %y =l loadl %b\n %r =w sub %x, %y\n ret %r\n}
            function $say(l %format, ...) {
            @s\n %list =l alloc8 24\n vastart %list\n call $vprintf(l %format, l %list)\n ret\n}
            function $sort(l %order) {
            @s
                call $qsort(l $items, l 3, l 8, l %order)
                %first =l loadl $items
                call $say(l $format, ..., l %first)
                ret
            }
            export function w $main() {
            @s
                call $sort(l $exported)
                %order =l loadl $orders
                call $sort(l %order)
                ret 0
            }"""
        for convention in "x86_64-ms-abi", "x86_64-ghc", self.write("odd.abi", ODD):
            with self.subTest(convention):
                self.assertEqual(self.run_il(il, "-c", convention), "1 3 ")

    def test_an_exported_function_keeps_the_default_when_its_address_is_taken(self):
        module = self.build("""
            export data $pointer = { l $minus }
            export function l $minus(l %a, l %b) {\n@s\n %r =l sub %a, %b\n ret %r\n}
            """, "-c", "x86_64-ms-abi")
        output = self.run_with_c("""
            __attribute__((ms_abi)) long minus(long, long);
            extern long (*pointer)(long, long);
            int main(void) { printf("%ld %ld", minus(9, 2), pointer(9, 4)); }""", module)
        self.assertEqual(output, "7 5")
        self.assertRegex(run("objdump", "-d", module).stdout, r"<minus c entry>:\n.*endbr64")

    def test_a_frame_is_realigned_and_kept_across_a_call_that_destroys_its_pointers(self):
        il = """
            data $format = { b "%g %ld", b 0 }
            convention "ghc" function l $wild(l %a, l %b, l %c, l %d, l %e) {
            @s\n %r =l add %b, %e\n ret %r\n}
            function l $work(l %n, l %m, d %x, d %y) {
            @s
                %space =l alloc16 %n
                storel %m, %space
                %r =l call $wild(l 1, l 2, l 3, l 4, l 5)
                %v =l loadl %space
                %low =l and %space, 15
                %v =l add %v, %low
                call $printf(l $format, ..., d %y, l %v)
                ret %r
            }
            export function w $main(w %count) {
            @s\n %n =l extsw %count\n %r =l call $work(l %n, l 42, d d_1, d d_2.5)\n ret %r\n}"""
        self.assertEqual(self.run_il(il, "-c", self.write("odd.abi", ODD), status=7), "2.5 42")

    def test_arguments_that_take_every_register_may_also_change_places(self):
        """The frame's own registers are among them, and a cycle must be broken through memory."""
        registers = "rax rcx rdx rbx rbp rsi rdi r8-r15"
        every = self.write("every.abi", f"architecture x86_64\nstack align 32\narguments\n"
                           f"integer {registers}\nresults\ninteger rax\n")
        params = ", ".join(f"l %a{i}" for i in range(15))
        weigh = "".join(f"%x =l mul %x, 3\n%x =l add %x, %a{i}\n" for i in range(15))
        for turn in range(1, 6):
            loads = "".join(f"%p =l add $values, {8 * i}\n%a{i} =l loadl %p\n" for i in range(15))
            order = [(i * 7 + turn) % 15 for i in range(15)]
            output = self.run_il(PRINT + f"""
                data $values = {{ l {" ".join(map(str, range(15)))} }}
                function l $weigh({params}) {{\n@s\n %x =l copy 0\n {weigh} ret %x\n}}
                export function w $main() {{
                @s\n {loads}
                    %r =l call $weigh({", ".join(f"l %a{i}" for i in order)})
                    call $printf(l $format, ..., l %r)\n ret 0
                }}""", "-c", every)
            self.assertEqual(int(output), sum(v * 3 ** (14 - i) for i, v in enumerate(order)))

    def test_pinned_registers_last_through_calls_divisions_and_c(self):
        il = PRINT + """
            function $count(l %n, l %divisor) {
            @s
                jnz %n, @more, @done
            @more
                %quotient =l div %n, %divisor
                call $printf(l $format, ..., l %quotient)
                %c =l pinned count
                %s =l pinned step
                %c =l add %c, %s
                setpinned count, %c
                %m =l sub %n, 1
                tailcall $count(l %m, l %divisor)
            @done
                ret
            }
            export function w $main(w %one) {
            @s
                setpinned count, 10
                setpinned step, 4
                %divisor =l extsw %one
                call $count(l 3, l %divisor)
                %c =l pinned count
                ret %c
            }"""
        for setting in "private", "standard":
            convention = f"{self.write('machine.abi', MACHINE)},locals={setting}"
            self.assertEqual(self.run_il(il, "-c", convention, status=22), "3 2 1 ")

    def test_c_keeps_nothing_in_a_register_that_a_private_callee_has_pinned(self):
        kept = range(8)
        self.run_il(f"""
            function $spoil(l %n) {{
            @s\n {f"setpinned count, %n{chr(10)}" * 300} ret
            }}
            export function w $main(w %one) {{
            @s
                {"".join(f"%k{i} =w shl %one, {i}{chr(10)}" for i in kept)}
                call $spoil(l 3)
                %sum =w copy 0
                {"".join(f"%sum =w or %sum, %k{i}{chr(10)}" for i in kept)}
                ret %sum
            }}""", "-c", self.write("machine.abi", MACHINE), status=255)

    def test_tail_calls_run_in_constant_stack_with_arguments_on_it(self):
        params = ", ".join(f"l %a{i}" for i in range(8))
        turned = ", ".join(f"l %a{(i + 1) % 8}" for i in range(8))
        il = "type :big = { l 9 }\ndata $big = { l 100, z 64 }\ndata $next = { l $even }\n"
        for name, target in ("even", "$odd"), ("odd", "%next"):
            il += f"""function l ${name}(l %n, {params}, :big %b) {{
                @s\n jnz %n, @more, @done
                @more
                    %n =l sub %n, 1
                    %next =l loadl $next
                    tailcall {target}(l %n, {turned}, :big %b)
                @done\n %v =l loadl %b\n %v =l add %v, %a0\n ret %v\n}}\n"""
        values = ", ".join(f"l {i}" for i in range(8))
        il += f"""export function w $main() {{
            @s\n %r =l call $even(l 5000003, {values}, :big $big)\n ret %r\n}}"""
        abide("run", self.write("loop.ssa", il), status=103)

    def test_a_long_on_the_stack_can_be_used_as_a_word(self):
        params = ", ".join(f"l %a{i}" for i in range(8))
        module = self.build(f"""
            export function w $equal({params}) {{
            @s\n %five =w call $abs(w %a0)\n %r =w ceqw %five, %a7\n ret %r\n}}
            export function d $real({params}) {{
            @s\n call $abs(w 0)\n %r =d swtof %a6\n ret %r\n}}""")
        output = self.run_with_c("""
            #define ARGUMENTS 5L, 0L, 0L, 0L, 0L, 0L, 0x700000003, 0x900000005
            double real();
            int main(void) { printf("%d %g", equal(ARGUMENTS), real(ARGUMENTS)); }""", module)
        self.assertEqual(output, "1 3")

    def test_values_are_as_they_were_when_setjmp_returns_again(self):
        kept = range(12)
        self.run_il(f"""
            data $buffer = align 16 {{ z 512 }}
            export function w $main(w %one) {{
            @s
                {"".join(f"%k{i} =w call $abs(w %one){chr(10)}" for i in kept)}
                %again =w call $_setjmp(l $buffer)
                jnz %again, @second, @first
            @second
                {"".join(f"%again =w add %again, %k{i}{chr(10)}" for i in kept)}
                ret %again
            @first
                {"".join(f"%n{i} =w call $abs(w {i + 7}){chr(10)}" for i in kept)}
                {"".join(f"call $abs(w %n{i}){chr(10)}" for i in kept)}
                call $longjmp(l $buffer, w 30)
                hlt
            }}""", status=42)

    def test_results_beyond_the_registers_travel_in_memory(self):
        il = """
            export function (l a, l b, d c, l d, w e) $five(l %x) {
            @s\n ret a: %x, b: 2, c: d_3, d: 4, e: 5\n}
            export function w $main() {
            @s
                (l a: %a, l b: %b, d c: %c, l d: %d, w e: %e) = call $five(l x: 100)
                %i =l dtosi %c
                %r =l mul %b, %i\n %r =l mul %r, %d\n %s =w mul %r, %e\n %s =w add %s, %a
                ret %s
            }"""
        self.run_il(il, "-c", "x86_64-ms-abi", status=220)

    def test_each_form_of_va_list_under_a_convention_of_ones_own(self):
        il = """
            function l $sum(l %a, ...) {
            @s
                %list =l alloc8 32\n vastart %list
                %b =w vaarg %list\n %c =d vaarg %list\n %d =l vaarg %list\n %e =d vaarg %list
                %f =d sub %c, %e\n %g =l dtosi %f\n %h =w mul %b, %d\n %i =w add %g, %h
                %r =l extsw %i\n ret %r
            }
            export function w $main() {
            @s\n %r =l call $sum(l 1, ..., w 5, d d_9, l 6, d d_2)\n ret %r\n}"""
        for form, arguments, status in [
                ("offsets", "integer none\nfloat xmm3", 37),
                ("tops", "integer r9 r8\nfloat xmm3", 37),
                ("pointer", "else stack slot 4", 37), ("pointer", "float xmm3", 1),
                ("offsets", "integer r9 r8\nslots shared", 1)]:
            with self.subTest(form=form, arguments=arguments):
                convention = self.write("own.abi", f"architecture x86_64\nvariadic {form}\n"
                                        f"arguments\n{arguments}\nresults\ninteger rax\n")
                self.run_il(il, "-c", convention, status=status)

    def test_variable_arguments_in_slots_of_four_bytes(self):
        il = """
            function w $sum(w %a, ...) {
            @s
                %list =l alloc8 32\n vastart %list
                %b =w vaarg %list\n %c =w vaarg %list\n %d =l vaarg %list
                %r =w mul %b, %c\n %r =w add %r, %d\n ret %r
            }
            export function w $main() {
            @s\n %r =w call $sum(w 1, ..., w 5, w 6, l 7)\n ret %r\n}"""
        for home in 0, 8:
            self.run_il(il, "-c", self.write("own.abi", f"""
                architecture x86_64\n stack home {home}\n variadic offsets
                arguments\n else stack slot 4\n results\n integer rax"""), status=37)

    def test_env_finds_a_register_under_any_convention(self):
        il = """
            export function l $f(env %e, l %a) {\n@s\n %r =l sub %e, %a\n ret %r\n}
            export function w $main() {\n@s\n %r =l call $f(env 9, l 2)\n ret %r\n}"""
        for convention in "host", "x86_64-ghc", self.write("odd.abi", ODD):
            self.run_il(il, "-c", convention, status=7)
            abide("check", "--strict", self.build(il, "-c", convention))

    def test_an_address_may_travel_in_a_float_register(self):
        own = self.write("own.abi", "architecture x86_64\narguments\nfloat xmm1 xmm2\n"
                         "pass any up-to 8: float\nelse reference\n")
        self.run_il("""
            type :t = { l 2 }\n data $t = { l 3 4 }
            function :t $same(:t %t) {\n@s\n ret %t\n}
            export function w $main() {
            @s\n %t =:t call $same(:t $t)\n %p =l add %t, 8\n %r =w loadw %p\n ret %r\n}
            """, "-c", own, status=4)

    def test_a_caller_that_saves_keeps_its_values_and_leaves_room(self):
        """The callee destroys its arguments' registers, and finds its result above two words."""
        saving = self.write("saving.abi", "architecture x86_64\npreserved rbx rbp r12-r15\n"
                            "arguments\ninteger rbx r12\ncaller-saves\nresults\nelse stack\n")
        module = self.build(f"""
            export function l $f(l %a, l %b) {{
            @s
                %r =l call convention "{saving}" $g(l %a, l %b, l 100)
                %r =l add %r, %a\n %r =l add %r, %b\n ret %r
            }}""")
        self.assertEqual(self.run_with_c("""
            __asm__(".globl g; g: imul %r12, %rbx; add 8(%rsp), %rbx; mov %rbx, 32(%rsp);"
                    "xor %r12, %r12; ret");
            int main(void) { printf("%d", f(5L, 7L)); }""", module), "147")

    def test_a_system_call_is_a_call_of_its_number(self):
        self.assertEqual(self.run_il("""
            data $text = { b "raw" }
            export function w $main() {
            @s\n %r =l call convention "syscall" 1(l 1, l $text, l 3)\n ret %r\n}
            """, status=3), "raw")

    def test_a_tail_call_that_cannot_be_says_why(self):
        many = ", ".join(["l 0"] * 8)
        for header, call, reason in [
                ("function $f()", f"tailcall $g({many})", "needs 16 bytes of stack, and this "
                 "function was given 0"),
                ("function $f()", 'tailcall convention "ghc" $g()', "must keep rbx"),
                ('convention "ms-abi" function $f(:t %t)', 'tailcall convention "ms-abi" $g(:t %t)',
                 "passes argument 1 as the address of a copy"),
                ("function l $f()", "tailcall $real()", "results in different places")]:
            with self.subTest(reason):
                message = self.refusal("type :t = { l 3 }\ndeclare function d $real()\n"
                                       f"export {header} {{\n@s\n  {call}\n}}\n")
                self.assertRegex(message, r"module\.air:5:3: error: this cannot be a tail call: ")
                self.assertIn(reason, message)

    def test_other_refusals(self):
        machine = self.write("machine.abi", MACHINE)
        for body, convention, reason in [
                ("setpinned step, 1\nret", machine, "'step' never changes"),
                ("setpinned other, 1\nret", machine, "pins no register called 'other'"),
                ('call convention "syscall" 1(env 1)\nret', "host", "no register left for `env`"),
                ("ret", self.write("window.abi", "extends x86_64-sysv\nwindow r12-r15 state rbx"),
                 "needs register windows"),
                ("ret", "x86_64-syscall", "no function can be defined"),
                ("%p =l alloc8 2000000000\ncall $g(l %p)\nret", "host", "larger than the limit"),
                ('opaque "cpuid" ()\nret', "host", "'f' cannot be compiled: it has the opaque")]:
            with self.subTest(reason):
                il = f"export function $f() {{\n@s\n{body}\n}}\n"
                self.assertIn(reason, self.refusal(il, "-c", convention))
        message = self.refusal("", "-c", "riscv64-lp64d", status=2)
        self.assertIn("cannot be compiled for riscv64", message)

    def test_a_bridge_is_an_object(self):
        bridge = self.folder / "bridge.o"
        abide("bridge", "--from", "x86_64-ms-abi", "--to", "x86_64-sysv", "--name", "ms_ldexp",
              "-o", bridge, "double ldexp(double, int)")
        self.assertEqual(self.run_with_c("""
            __attribute__((ms_abi)) double ms_ldexp(double, int);
            int main(void) { printf("%g", ms_ldexp(1.5, 4)); }""", bridge), "24")
        self.assertIn("FDE", run("readelf", "-wf", bridge).stdout)
        done = abide("bridge", "--from", "host", "--to", "host", "--name", "f", "-o", bridge,
                     "void f(void)", status=2)
        self.assertIn("would call itself", done.stderr)


if __name__ == "__main__":
    unittest.main()
