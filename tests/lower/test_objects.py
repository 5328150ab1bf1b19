"""The files that `abide build` writes, as the linker, the unwinder and binutils read them."""

import os
import unittest

from programs.generator import generate, Features
from support.command import BUILD, HOST, abide, run
from support.compiling import CompilerTest

THREADS = """
    export thread data $counter = { l 40 }
    thread data $zeros = { z 64 }
    export function l $bump(l %by) {
    @s
        %v =l loadl thread $counter
        %z =l loadl thread $zeros
        %v =l add %v, %by
        %v =l add %v, %z
        storel %v, thread $counter
        ret %v
    }
    export function w $main() {
    @s
        %thread =l alloc8 8
        %result =l alloc8 8
        call $bump(l 1)
        call $pthread_create(l %thread, l 0, l $bump, l 20)
        %t =l loadl %thread
        call $pthread_join(l %t, l %result)
        %theirs =l loadl %result
        %ours =l call $bump(l 1)
        %sum =w add %theirs, %ours
        ret %sum
    }"""

# Runs `entry` one instruction at a time. At each, the unwinder must find the caller, with its stack
# pointer and its preserved registers.
STEPPER = r"""
#include <signal.h>
#include <stdio.h>
#include <unwind.h>
extern char back[];
void _exit(int), stepped(void);
long stack, steps, lost;
static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found) {
    static const int preserved[] = {3, 6, 12, 13, 14, 15};
    if (_Unwind_GetIP(context) != (_Unwind_Ptr)back)
        return _URC_NO_REASON;
    *(int *)found = _Unwind_GetCFA(context) == stack;
    for (int i = 0; i < 6; i++)
        *(int *)found &= _Unwind_GetGR(context, preserved[i]) == 101 + i;
    return _URC_END_OF_STACK;
}
static void step(int signal, siginfo_t *info, void *context) {
    extern char __executable_start[], etext[], stepped_end[];
    char *at = info->si_addr;
    int found = 0;
    if (at < __executable_start || at >= etext || (at >= (char *)stepped && at < stepped_end))
        return;
    _Unwind_Backtrace(visit, &found);
    lost += !found;
    if (++steps == 20000)
        ((ucontext_t *)context)->uc_mcontext.gregs[17] &= ~0x100;
}
int putchar(int c) { return c; }
void exit(int status) {
    fprintf(stdout, "%s, %ld lost", steps > 100 ? "stepped" : "too few", lost);
    fflush(stdout);
    _exit(0);
}
asm(".text; stepped: push %rax; mov %rsp, stack(%rip); mov $101, %ebx; mov $102, %ebp;"
    "mov $103, %r12d; mov $104, %r13d; mov $105, %r14d; mov $106, %r15d;"
    "pushf; orw $0x100, (%rsp); popf; call entry;"
    "back: pushf; andw $~0x100, (%rsp); popf; call exit; stepped_end:");
int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
    stepped();
}
"""

MAIN = "export function w $main() {\n@s\n ret 0\n}\n"


class Objects(CompilerTest):
    def test_each_thread_has_its_own_data(self):
        self.run_il(THREADS, status=102)
        run(self.build(THREADS, "--emit", "executable", output="program"), status=102)

    def test_an_object_can_be_part_of_a_shared_library(self):
        library = self.folder / "libmodule.so"
        run("cc", "-shared", "-Wl,-z,text,--fatal-warnings", "-o", library, self.build(
            THREADS.replace("$main", "$start") + """
            export data $shared = { l 1 }
            common data $both = { z 8 }
            export function l $peek() {
            @s\n %a =l loadl $shared\n %b =l loadl $both\n %a =l add %a, %b\n ret %a\n}"""))
        output = self.run_with_c("""
            extern long shared, both, peek(void);
            int main(void) { shared = 5; both = 2; printf("%d %ld", start(), peek()); }""", library)
        self.assertEqual(output, "102 7")

    def test_sections_and_notes(self):
        il = MAIN + """
            section ".rodata.names" data $name = { b "x" }
            section "table" "aw" data $entry = { l $name + 1 }
            section ".init_array" data $hook = { l $early }
            section ".text.early" function $early() {\n@s\n call $putchar(w 33)\n ret\n}
            data $zeros = { z 100000 }"""
        text = run("readelf", "-SnW", self.build(il)).stdout
        for pattern in [r"\.rodata\.names +PROGBITS .* A ", r"table +PROGBITS .* WA ",
                        r"\.text\.early +PROGBITS .* AX ", r"\.bss +NOBITS +0+ \w+ 0186a0",
                        r"\.note\.GNU-stack +PROGBITS( +\w+){4} +0 ", "IBT, SHSTK|BTI"]:
            self.assertRegex(text, pattern)
        self.assertEqual(self.run_il(il), "!")
        self.assertEqual(run(self.build(il, "--emit", "executable", output="program")).stdout, "!")

    def test_rare_forms_that_qbe_takes(self):
        module = self.build("""
            section ".rodata.str" "aMS" data $text = { b "low", b 0 }
            export data $short = { w $text + 1 }
            export function l $get() {\n@s\n %r =l loadl thread extern $theirs\n ret %r\n}
            """, name="module.ssa")
        self.assertEqual(self.run_with_c("""
            __thread long theirs = 3;
            extern unsigned address __asm__("short");
            int main(void) { printf("%s %d", (char *)(long)address, get()); }
            """, module, options=["-no-pie"]), "ow 3")

    def test_more_sections_than_a_header_can_count(self):
        il = "".join(f'export section ".data.{i}" data $d{i} = {{ b 1 }}\n' for i in range(65300))
        self.assertRegex(run("readelf", "-sW", self.build(il)).stdout, r" 65300 d65299\n")

    def test_lines_come_from_dbgloc(self):
        program = self.build("""
            dbgfile "first.c"
            export function w $other() {\n@s\n dbgloc 70\n ret 1\n}
            dbgfile "second.c"
            export function w $main() {
            @s\n dbgloc 3, 5\n call $other()\n dbgloc 9\n ret 0\n}
            """, "--emit", "executable", output="program")
        table = run("objdump", "--dwarf=decodedline", program).stdout
        self.assertRegex(table, r"(?s)first\.c +70 .*second\.c +3 .*second\.c +9 ")
        address = run("nm", program).stdout.split(" T main")[0].split()[-1]
        self.assertRegex(run("addr2line", "-e", program, address).stdout, r"second\.c:3\n")

    @unittest.skipUnless(HOST == "x86_64", "it steps with the trap flag")
    def test_unwinding_is_exact_at_every_instruction(self):
        stepper = self.folder / "stepper.o"
        run("cc", "-O1", "-w", "-fno-builtin", "-c", "-o", stepper, self.write("step.c", STEPPER))
        for seed in range(int(os.environ.get("ROUNDS", 6))):
            convention = ["x86_64-sysv", "x86_64-ms-abi"][seed % 2]
            with self.subTest(seed=seed, convention=convention):
                il = generate(seed, Features(library=False)).il.replace("$main", "$entry")
                il = il.replace("function w $entry", 'convention "sysv" function w $entry')
                program = self.folder / "program"
                run("cc", "-o", program, stepper, self.build(il, "-c", convention))
                self.assertEqual(run(program).stdout, "stepped, 0 lost")

    def test_a_large_frame_touches_each_page(self):
        """Below a small stack lie a guard page and then memory that may be written."""
        module = self.build("""
            export function $fixed() {\n@s\n %p =l alloc16 300000\n call $touch(l %p)\n ret\n}
            export function $dynamic(l %n) {\n@s\n %p =l alloc16 %n\n call $touch(l %p)\n ret\n}""")
        output = self.run_with_c("""
            #include <signal.h>
            #include <sys/mman.h>
            #include <sys/wait.h>
            #include <ucontext.h>
            void fixed(void), dynamic(long);
            void touch(char *p) { *p = 1; }
            int main(void) {
                char *memory = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                mprotect(memory + (14 << 16), 1 << 16, PROT_NONE);
                for (int i = 0, status; i < 2; i++) {
                    ucontext_t context;
                    getcontext(&context);
                    context.uc_stack = (stack_t){memory + (15 << 16), 0, 1 << 16};
                    context.uc_link = 0;
                    makecontext(&context, i ? (void (*)(void))dynamic : fixed, 1, 300000L);
                    if (!fork())
                        setcontext(&context);
                    wait(&status);
                    printf("%d", WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
                }
            }""", module)
        self.assertEqual(output, "11")

    def test_an_executable_whose_main_has_no_result_succeeds(self):
        run(self.build("export function $main() {\n@s\n call $abs(w -7)\n ret\n}",
                       "--emit", "executable", output="program"))

    def test_a_weak_function_has_a_landing_mark(self):
        """Another module's call reaches it through the linker's table."""
        il = "weak function $weak() {\n@s\n ret\n}\nfunction $local() {\n@s\n ret\n}\n"
        for convention, mark in ("x86_64-sysv", "endbr64"), ("aarch64-aapcs", r"bti\sc"):
            code = run(f"{convention.split('-')[0]}-linux-gnu-objdump", "-d",
                       self.build(il, "-c", f"{convention},locals=standard")).stdout
            self.assertRegex(code, rf"<weak>:\n.*{mark}")
            self.assertRegex(code, rf"<local>:\n(?!.*{mark})")

    def test_a_failed_build_keeps_the_old_file(self):
        old = self.write("old", "as it was")
        unlinkable = self.write("a.ssa", MAIN.replace("ret 0", "call $nowhere()\n ret 0"))
        abide("build", "--emit", "executable", "-o", old, unlinkable, status=1)
        abide("build", "-o", old, self.write("b.ssa", "?"), status=1)
        self.assertEqual(old.read_text(), "as it was")
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.ssa", "b.ssa", "old"])
        self.assertIn("'nowhere' is not defined", abide("run", unlinkable, status=1).stderr)
        self.assertIn("has no function $main", abide("run", "-", input="", status=1).stderr)
        abide("build", "-o", self.folder / "missing/x.o", unlinkable, status=2)

    def test_no_page_is_writable_and_executable(self):
        maps = self.run_il("""
            data $command = { b "cat /proc/$PPID/maps", b 0 }
            export function w $main() {\n@s\n %r =w call $system(l $command)\n ret %r\n}""")
        self.assertRegex(maps, r"(?m) r-xp 0+ 00:00 0 *$")
        self.assertNotIn(" rwx", maps)

    def test_abide_qbe_takes_qbes_options(self):
        qbe = BUILD / "abide-qbe"
        target = run(qbe, "-t", "?").stdout.strip()
        self.assertEqual(target, {"x86_64": "amd64_sysv", "aarch64": "arm64"}[HOST])
        first = self.write("first.ssa", 'data $"a \\"name\\"" = { w 5 }')
        second = self.write("second.ssa",
                            MAIN.replace("ret 0", '%v =w loadw $"a \\"name\\""\nret %v'))
        run(qbe, "-t", target, "-o", self.folder / "both.s", first, second)
        run("cc", "-o", self.folder / "both", self.folder / "both.s")
        run(self.folder / "both", status=5)
        self.assertIn("bad.ssa:2:", run(qbe, first, self.write("bad.ssa", "\n?"), status=1).stderr)
        self.assertIn("unknown target 'rv64'", run(qbe, "-t", "rv64", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
