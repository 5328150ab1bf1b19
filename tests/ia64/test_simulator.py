"""The simulator, against the architecture's rules and the values that Ski gives."""

import re
import unittest

from ia64.fragments import NAT, NOT_NAT, ProgramTest, double
from support.command import BUILD, ROOT, abide

MINUS_ONE = 2**64 - 1

# Adds n, n - 1, ... 1. Each level keeps a NaT in a local, and counts in r9 if it has lost it.
DEEP = """
deep:   alloc loc0 = ar.pfs, 1, 12, 1, 0
        mov loc1 = b0
        ld8.s loc2 = [r0]
        mov loc11 = in0
        cmp.eq p6, p7 = 0, in0
        add out0 = -1, in0 ;;
(p6)    mov r8 = 0
(p7)    br.call.sptk b0 = deep ;;
        add r8 = r8, loc11
        tnat.z p6, p0 = loc2 ;;
(p6)    add r9 = 1, r9
        mov ar.pfs = loc0
        mov b0 = loc1
        br.ret.sptk b0 ;;
"""


class Frames(ProgramTest):
    def test_frame_marker(self):
        body = """
            alloc r2 = ar.pfs, 0, 8, 3, 8 ;;
            mov ar.lc = 1; mov ar.ec = 5 ;;
            br.ctop.sptk 1f ;;
        1:  br.call.sptk b0 = leaf ;;
            show r8; mov r8 = ar.ec; show r8"""
        leaf = "leaf: mov r8 = ar.pfs; mov ar.ec = 0 ;; br.ret.sptk b0 ;;"
        self.assertEqual(self.shown(body, leaf), [0xc050002fbe1c440b, 5])

    def test_backing_store_has_nat_collections(self):
        body = """
            alloc r2 = ar.pfs, 0, 80, 0, 0
            mov r14 = ar.bsp; ld8.s r35 = [r0]; mov r32 = 7; mov r95 = 9 ;;
            br.call.sptk b0 = flush ;;
            sub r8 = r8, r14; show r8
            ld8 r8 = [r14], 8; show r8
            add r14 = 0x1f0, r14 ;; ld8 r8 = [r14], 8; show r8
            ld8 r8 = [r14]; show r8
            shownat r35; shownat r36; show r95"""
        flush = "flush: flushrs ;; mov r8 = ar.bsp; br.ret.sptk b0 ;;"
        self.assertEqual(self.shown(body, flush), [0x288, 7, 8, 9, NAT, NOT_NAT, 9])

    def test_a_return_fills_from_memory(self):
        body = """
            alloc r2 = ar.pfs, 0, 1, 0, 0
            mov r14 = ar.bsp; mov r32 = 1 ;;
            br.call.sptk b0 = patch ;;
            show r32"""
        patch = """
        patch: flushrs ;; mov ar.rsc = 0; mov r2 = 42 ;; st8 [r14] = r2 ;; loadrs ;;
            mov ar.rsc = 3; br.ret.sptk b0 ;;"""
        self.assertEqual(self.shown(body, patch), [42])

    def test_cover_and_loadrs(self):
        body = """
            alloc r2 = ar.pfs, 0, 3, 2, 0
            mov r14 = ar.bsp ;; cover ;;
            flushrs ;; movl r2 = 16 << 16 ;; mov ar.rsc = r2 ;; loadrs ;;
            mov r8 = ar.bsp; mov r9 = ar.bspstore ;;
            sub r8 = r8, r14; sub r9 = r9, r14; show r8; show r9"""
        self.assertEqual(self.shown(body), [40, 24])

    def test_deep_recursion_with_any_number_of_registers(self):
        body = """
            alloc r2 = ar.pfs, 0, 0, 1, 0
            mov out0 = 1000; mov r9 = 0 ;;
            br.call.sptk b0 = deep ;;
            show r8; show r9"""
        for count in 96, 128, 1024:
            options = ["--machine", f"registers={count}"]
            self.assertEqual(self.shown(body, DEEP, options), [500500, 0])

    def test_spills_are_counted(self):
        # 21 levels of 13 registers, and one output, are live at the bottom.
        body = """
            alloc r2 = ar.pfs, 0, 0, 1, 0
            mov out0 = 20 ;; br.call.sptk b0 = deep ;; mov out0 = 0; syscall 1025"""
        for count in 96, 128:
            stats = abide("run", "--stats", "--machine", f"registers={count}",
                          self.program(body, DEEP)).stderr
            self.assertRegex(stats, rf"spills +{21 * 13 + 1 - count}\nfills +{21 * 13 + 1 - count}")

    def test_trace_draws_frames(self):
        program = self.link((ROOT / "examples/ia64/fib.s").read_text(), "-xexplicit",
                            "--fatal-warnings", "--defsym", "N=3")
        done = abide("run", "--trace", "--stats", program, status=2)
        self.assertIn("[in 1, local 3] [in r32 | local r33-r35 | out r36]", done.stderr)
        lines = re.findall(r"^4[0-9a-f]{15}\.[012]  .*", done.stderr, re.MULTILINE)
        self.assertRegex(done.stderr, rf"instructions +{len(lines)}\n")
        ends = [line for line in lines if ";;" in line or re.search(r"br\..*[^e]$", line)]
        self.assertRegex(done.stderr, rf"groups +{len(ends)}\n")


class Speculation(ProgramTest):
    def test_nat_spreads(self):
        body = """
            ld8.s r8 = [r0] ;; and r9 = r8, r0; xor r10 = r8, r8; ld8.s r11 = [r8]
            setf.sig f6 = r8 ;; fadd f7 = f6, f1 ;; getf.sig r14 = f7; ld8.s r15 = [r6]
            shownat r9; shownat r10; shownat r11; shownat r14; shownat r15
            fclass.m p6, p7 = f7, @nat; showp p6, p7
            fcmp.eq p6, p7 = f7, f7; showp p6, p7"""
        self.assertEqual(self.shown(body), [NAT] * 4 + [NOT_NAT, 10, 0])

    def test_spill_and_fill(self):
        body = """
            ld8.s r8 = [r0]; ldfd.s f6 = [r0]; add r2 = 24, r6 ;;
            st8.spill [r2] = r8; stf.spill [r6] = f6 ;;
            mov r9 = ar.unat; ld8.fill r10 = [r2]; ldf.fill f7 = [r6] ;; getf.sig r11 = f7
            show r9; shownat r10; shownat r11
            st8.spill [r2] = r0 ;; ld8.fill r10 = [r2]; shownat r10"""
        self.assertEqual(self.shown(body), [8, NAT, NAT, NOT_NAT])

    def test_checks_branch_to_recovery(self):
        for load, check, recovers in [
                ("ld8.s r9 = [r0]", "chk.s r9", 1), ("ld8.s r9 = [r6]", "chk.s r9", 0),
                ("ldfd.s f9 = [r0]", "chk.s f9", 1), ("ld8.a r9 = [r6]", "chk.a.nc r9", 0),
                ("ld8.a r9 = [r6] ;; st1 [r2] = r0", "chk.a.clr r9", 1),
                ("ld4.a r9 = [r6] ;; st1 [r2] = r0", "chk.a.clr r9", 0),
                ("ld8.a r9 = [r6] ;; invala.e r9", "chk.a.nc r9", 1),
                ("ld8.a r9 = [r6] ;; ld8.sa r9 = [r0]", "chk.a.nc r9", 1),
                ("ldfd.a f9 = [r6] ;; ldfd.c.clr f9 = [r6]", "chk.a.nc f9", 1)]:
            with self.subTest(load):
                body = f"""
                    mov r8 = 1; add r2 = 7, r6 ;; {load} ;; {check}, 1f ;; mov r8 = 0 ;;
                1:  show r8"""
                self.assertEqual(self.shown(body), [recovers])

    def test_check_loads(self):
        body = """
            ld8.a r8 = [r6] ;; mov r8 = 5 ;; ld8.c.nc r8 = [r6]; show r8
            mov r2 = 6 ;; st8 [r6] = r2 ;; ld8.c.clr r8 = [r6]; show r8"""
        self.assertEqual(self.shown(body), [5, 6])

    def test_compare_types(self):
        # Each row starts from (1, 1) and from (0, 0): predicate false, result 0, result 1, NaT.
        table = {"": [(11, 0), (1, 1), (10, 10), (0, 0)],
                 ".unc": [(0, 0), (1, 1), (10, 10), (0, 0)],
                 ".and": [(11, 0), (0, 0), (11, 0), (0, 0)],
                 ".or": [(11, 0), (11, 0), (11, 11), (11, 0)],
                 ".or.andcm": [(11, 0), (11, 0), (10, 10), (11, 0)]}
        cases = ["(p1) {} r0, r0", "{} r0, r6", "{} r0, r0", "{} r8, r8"]
        body = "ld8.s r8 = [r0]\n" + "".join(
            f";; mov r2 = {start} ;; mov pr = r2, 0xc2 ;; "
            f"{case.format(f'cmp.eq{kind} p6, p7 =')}; showp p6, p7\n"
            for kind in table for case in cases for start in (0xc0, 0))
        self.assertEqual(self.shown(body), [x for row in table.values() for c in row for x in c])


class Loops(ProgramTest):
    def test_passes(self):
        # r8 counts the passes, and r9 those on which p16 is true.
        for branch, count, epilogue, expected in [
                ("br.cloop.sptk 1b", 4, 0, [5, 5]), ("br.ctop.sptk 1b", 4, 3, [7, 5]),
                ("br.ctop.sptk 1b", 4, 0, [5, 5]), ("br.cexit.sptk 2f ;; br 1b", 4, 3, [7, 5]),
                ("br.cexit.sptk 2f ;; br 1b", 0, 0, [1, 1]), ("(p6) br.wtop.sptk 1b", 0, 3, [6, 1]),
                ("(p6) br.wexit.sptk 2f ;; br 1b", 0, 2, [5, 1])]:
            with self.subTest(branch):
                body = f"""
                    mov ar.lc = {count}; mov ar.ec = {epilogue}; mov pr.rot = 1 << 16 ;;
                1:  add r8 = 1, r8; (p16) add r9 = 1, r9 ;; cmp.gt p6, p0 = 4, r8 ;;
                    {branch} ;;
                2:  show r8; show r9"""
                self.assertEqual(self.shown(body), expected)

    def test_all_three_files_rotate_and_a_call_keeps_them(self):
        body = """
            alloc r2 = ar.pfs, 0, 9, 1, 8
            mov r32 = 1; mov r39 = 2; mov r40 = 3; mov f127 = f1; mov ar.lc = 1; mov ar.ec = 1
            mov pr.rot = 1 << 16 ;;
            br.ctop.sptk 1f ;;
        1:  br.call.sptk b0 = leaf ;;
            show r33; show r32; show r40; showf f32; showp p17, p18
            mov r8 = pr ;; shr.u r8 = r8, 16; show r8
            clrrrb ;; show r32; showf f127; showp p63, p17"""
        self.assertEqual(self.shown(body, "leaf: br.ret.sptk b0 ;;"),
                         [1, 2, 3, double(1), 10, 1 << 47 | 1, 1, double(1), 10])


class Operations(ProgramTest):
    def test_results(self):
        cases = [line.rsplit(None, 1) for line in
                 (ROOT / "tests/ia64/results.txt").read_text().splitlines() if line[0] != "#"]
        body = """
            movl r16 = 0x807f00ff12fe7ff0; movl r17 = 0x8001ff7f03800011; mov r18 = 5 ;;
            setf.sig f6 = r16; setf.sig f7 = r17; setf.d f10 = r17
            movl r2 = 0xc0300000400ccccd ;; setf.sig f11 = r2; setf.d f12 = r2 ;;
        """ + "".join(f"{text}; {';; getf.sig r8 = f8' if ' f8' in text else ''}; show r8\n"
                      for text, _ in cases)
        results = [[text, f"{value:x}"] for (text, _), value in zip(cases, self.shown(body))]
        self.assertEqual(results, cases)

    def test_memory(self):
        body = """
            movl r2 = 0x1122334455667788; mov r3 = r6; mov r7 = 3 ;;
            st8 [r3] = r2, 1 ;; ld4 r8 = [r3], r7; show r8
            ld2 r8 = [r3], -4; show r8
            fetchadd4.acq r8 = [r3], -8; show r8
            mov ar.ccv = r8 ;; cmpxchg4.acq r8 = [r3], r7, ar.ccv; show r8
            mov ar.ccv = r8 ;; cmpxchg4.acq r8 = [r3], r7, ar.ccv ;; xchg8 r8 = [r3], r0; show r8
            stfs [r3] = f1 ;; ldfps f6, f7 = [r3], 8; showf f6; showf f7
            stfe [r6] = f1 ;; ld2 r8 = [r3]; show r8"""
        self.assertEqual(self.shown(body), [0x44556677, 0x3344, 0x55667788, 0x55667780,
                                            0x1122334400000003, double(1), 0, 0x3fff])


class Faults(ProgramTest):
    def test_causes(self):
        nat = "ld8.s r8 = [r0] ;;"
        for body, cause in [
                ("data8 0x0000000100000001, 0x0004000000420004", "r0 is a constant"),
                ("data8 0x001000010000000d, 0x0004000000002000", "f1 is a constant"),
                ("alloc r2 = ar.pfs, 0, 2, 0, 0 ;; mov r34 = 1", "r34 is outside the frame of 2"),
                ("alloc r34 = ar.pfs, 0, 2, 0, 0", "r34 is outside the frame"),
                (nat + "st8 [r6] = r8", "NaT consumption: r8"),
                (nat + "ld8 r9 = [r8]", "NaT consumption: r8"),
                (nat + "mov b6 = r8", "NaT consumption"), (nat + "mov pr = r8, -1", "consumption"),
                ("ldfd.s f6 = [r0] ;; stfd [r6] = f6", "f6 is NaTVal"),
                ("ld8 r8 = [r0]", "cannot read 0x0"),
                ("mov r8 = ip ;; st8 [r8] = r0", "cannot write"),
                ("mov b6 = r6 ;; br b6", "there is no code at 0x6"),
                ("cmp.eq p6, p6 = r0, r0", "targets are the same"),
                ("data8 0x1f, 0", "reserved template"), ("rsm 0x4000", "privileged"),
                ("thash r8 = r6", "`thash r8=r6`: the instruction is not implemented"),
                ("add r2 = 1, r6 ;; xchg8 r8 = [r2], r0", "unaligned"), ("break 1", "by zero"),
                ("loadrs", "ar.rsc"), ("mov r2 = -1 ;; mov ar.pfs = r2", "reserved register/field"),
                ("mov ar.fpsr = r0 ;; frcpa f6, p6 = f1, f0", "exception: division by zero"),
                ("mov ar.lc = 1 ;; br.ctop.sptk 1f ;; 1: alloc r2 = ar.pfs, 0, 8, 0, 8", "rotated"),
                ("1: alloc r2 = ar.pfs, 0, 90, 0, 0 ;; br.call.sptk b0 = 1b", "stack overflows")]:
            with self.subTest(body):
                self.assert_faults(body, cause)

    def test_running_off_the_end_blames_the_last_instruction_as_it_is(self):
        program = self.link(""".global _start; _start: nop 0 ;; .balign 65536
            .rept 4096; { .mii; nop.m 0; nop.i 0; mov r8 = 5 ;; }; .endr""")
        self.assertIn("`mov r8=5`: segmentation fault: there is no code",
                      abide("run", program, status=1).stderr)

    def test_what_does_not_fault(self):
        body = "(p1) mov r40 = 1; mov r8 = r41; cmp.ne p0, p6 = r0, r0; showp p0, p6"
        self.assertEqual(self.shown(body), [11])

    def test_files_that_are_not_programs(self):
        whole = self.program("").read_bytes()
        self.assertIn("link it", abide("run", self.folder / "program.o", status=1).stderr)
        for size in 4, 63, 70, 200:
            done = abide("run", self.write("cut", whole[:size]), status=1)
            self.assertIn("cut short", done.stderr)
        for other in BUILD / "abide", self.assemble("nop 0", "-mbe"):
            self.assertIn("little-endian Itanium", abide("run", other, status=1).stderr)


class Linux(ProgramTest):
    FRAME = "alloc r2 = ar.pfs, 0, 2, 6, 0 ;;"

    def test_arguments(self):
        body = """
            and r8 = 15, sp; show r8
            add r2 = 16, sp ;; ld8 r8 = [r2], 24; show r8
            ld8 r8 = [r2], 8 ;; ld2 r8 = [r8]; show r8
            ld8 r8 = [r2]; show r8"""
        self.assertEqual(self.shown(body, arguments=["a", "b"]), [0, 3, ord("b"), 0])

    def test_only_the_standard_streams_are_open(self):
        body = self.FRAME + """
            mov out0 = 0; mov out1 = r6; mov out2 = 100; syscall 1026; show r8; show r10
            ld4 r8 = [r6]; show r8
            mov out0 = 3; mov out1 = r6; mov out2 = 1; syscall 1027; show r8; show r10
            mov out0 = 1; mov out1 = 8; mov out2 = 1; syscall 1027; show r8
            mov out0 = r6; syscall 1028; show r8; show r10"""
        self.assertEqual(self.shown(body, input=b"a\nb"),
                         [3, 0, 0x620a61, 9, MINUS_ONE, 14, 38, MINUS_ONE])

    def test_brk_and_mmap(self):
        mapping = "mov out0 = 0; mov out2 = 3; mov out3 = 0x22; mov out4 = -1; mov out5 = 0"
        body = self.FRAME + f"""
            mov out0 = 0; syscall 1060; mov loc0 = r8; movl r2 = 100000 ;;
            add out0 = r8, r2; syscall 1060; sub r9 = r8, loc0; show r9
            add r8 = -1, r8 ;; st1 [r8] = r9 ;; ld1 r8 = [r8]; show r8
            {mapping}; movl out1 = 1 << 20; syscall 1151; mov loc1 = r8; show r10
            st8 [loc1] = r9 ;; ld8 r8 = [loc1]; show r8
            mov out0 = loc1; movl out1 = 1 << 16; syscall 1152; ld8.s r8 = [loc1]; shownat r8
            movl r2 = 1 << 16 ;; add r2 = r2, loc1 ;; ld8 r8 = [r2]; show r8
            {mapping}; movl out1 = 1 << 50; syscall 1151; show r8"""
        self.assertEqual(self.shown(body), [100000, 100000 % 256, 0, 100000, NAT, 0, 12])

    def test_memory_that_grows_in_small_steps(self):
        # Linux allows 65,530 mappings, but joins those that adjoin. r9 counts failures.
        body = self.FRAME + """
            mov r2 = 69999; mov r3 = 16384; mov out0 = 0; syscall 1060
            mov loc0 = r8; mov loc1 = r8; mov ar.lc = r2 ;;
        1:  add loc1 = loc1, r3 ;; mov out0 = loc1; syscall 1060
            st8 [loc0] = r8; cmp.ne p6, p0 = r8, loc1
            mov out0 = 0; mov out1 = 1; mov out2 = 3; mov out3 = 0x22; syscall 1151
            sub r9 = r9, r10 ;; (p6) add r9 = 1, r9
            br.cloop.sptk 1b ;;
            show r9; ld8 r8 = [loc0] ;; sub r8 = r8, loc0; show r8
            mov out0 = 0; add out1 = -2, r3 ;; add out1 = out1, loc0; mov out2 = 9; syscall 1026
            show r8"""
        self.assertEqual(self.shown(body, input=b"12345"), [0, 70000 * 16384, 5])

    def test_code_that_the_program_writes(self):
        body = self.FRAME + """
            mov out0 = 0; mov out1 = 16; mov out2 = 7; mov out3 = 0x22; syscall 1151
            mov loc0 = r8; mov b1 = r8
            .irp source, one, two
            movl r2 = \\source ;; ld16 r3, ar.csd = [r2] ;; st16 [loc0] = r3, ar.csd ;;
            fc.i loc0 ;; sync.i ;; srlz.i ;; br.call.sptk b0 = b1 ;; show r8
            .endr"""
        functions = """
        one: { .mib; mov r8 = 1; nop.i 0; br.ret.sptk b0 ;; }
        two: { .mib; mov r8 = 2; nop.i 0; br.ret.sptk b0 ;; }"""
        self.assertEqual(self.shown(body, functions), [1, 2])


if __name__ == "__main__":
    unittest.main()
