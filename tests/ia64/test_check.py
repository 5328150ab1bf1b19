"""`abide check` on Itanium. ABIDE_GROUPS sets the number of random groups."""

import os
import random
import re
import unittest

from ia64.fragments import ProgramTest
from ia64.groups import as_functions, random_group, warned_of
from programs.generator import Features, generate
from support.command import abide_json, run

GROUPS = int(os.environ.get("ABIDE_GROUPS", 3000))

# A group, and the register that it misuses or None.
DEPENDENCIES = [
    ("mov r8 = 1; mov r9 = r8", "r8"), ("mov r8 = 1; mov r8 = 2", "r8"),
    ("mov r9 = r8; mov r8 = 1", None), ("st8 [r8] = r9; ld8 r10 = [r8]", None),
    ("mov r8 = 1; 1: (p6) br.cond.sptk 9f; mov r9 = r8", "r8"),
    ("(p6) mov r8 = 1; (p6) br.ret.sptk b0; mov r8 = 2", None),
    ("cmp.eq p6, p7 = r8, r9; (p6) br.cond.sptk 9f", None),
    ("fcmp.eq p6, p7 = f8, f9; (p6) br.cond.sptk 9f", "p6"),
    ("cmp.eq p6, p7 = r8, r9; (p6) chk.s r8, 9f", "p6"),
    ("mov b6 = r8; br.cond.sptk b6", None), ("mov b6 = r8; mov r9 = b6", "b6"),
    ("mov b6 = r8; br.call.sptk b6 = callee", "b6"),
    ("mov ar.pfs = r8; br.ret.sptk b0", None),
    ("mov ar.pfs = r8; br.call.sptk b0 = callee", "ar.pfs"),
    ("mov ar.lc = r8; br.cloop.sptk 9f", "ar.lc"), ("mov ar.ec = r8; br.ret.sptk b0", "ar.ec"),
    ("ld8.c.nc r8 = [r9]; mov r10 = r8", None), ("ld8.c.nc r8 = [r9]; mov r8 = 1", "r8"),
    ("cmp.eq.and p6, p7 = r8, r9; cmp.ne.andcm p6, p7 = r8, r10", None),
    ("cmp.eq.and p6, p0 = r8, r9; cmp.eq.or p6, p0 = r8, r10", "p6"),
    ("cmp.eq.or.andcm p6, p7 = r8, r9; cmp.ne.or.andcm p6, p7 = r8, r10", None),
    ("cmp.eq.or.andcm p6, p7 = r8, r9; cmp.ne.or.andcm p7, p6 = r8, r10", "p6"),
    ("fadd f6 = f8, f9; fadd f7 = f8, f9", None), ("fadd f6 = f8, f9; mov r8 = ar.fpsr", "ar.fpsr"),
    ("st8.spill [r8] = r4; st8.spill [r9] = r5", None),
    ("st8.spill [r8] = r4; mov r9 = ar.unat", "ar.unat"),
    ("(p63) br.cond.sptk 9f; br.ctop.sptk 9f", "p63"),
    # Predicates that are exclusive, and that are not
    ("cmp.eq p6, p7 = r8, r9 ;; (p6) mov r8 = 1; (p7) mov r8 = 2", None),
    ("cmp.eq p6, p0 = 1, r8; cmp.eq p7, p0 = 2, r8 ;; (p6) mov r8 = 1; (p7) mov r8 = 2", None),
    ("cmp.lt p6, p0 = 1, r8; cmp.eq p7, p0 = 2, r8 ;; (p6) mov r8 = 1; (p7) mov r8 = 2", "r8"),
    ("cmp.eq p6, p7 = r8, r9 ;; (p6) cmp.eq.unc p8, p0 = r8, r0; (p7) cmp.eq p8, p0 = r9, r0",
     "p8"),
    # GNU as misses these
    ("mov ar.pfs = r8; mov ar.pfs = r9", "ar.pfs"), ("ld8.c.nc r8 = [r9], 8; mov r10 = r9", "r9"),
    ("br.ctop.sptk 9f; mov r8 = r33", "r33"), ("br.ctop.sptk 9f; mov r8 = r42", None),
    ("fcmp.unord p6, p7 = f8, f9; (p6) mov r8 = 1", "p6"),
    ("ldfpd f6, f7 = [r8]; mov f8 = f7", "f7"),
    ('cmp.eq p6, p0 = r8, r0; cmp.eq p7, p0 = r9, r0 ;; .pred.rel "mutex", p6, p7;'
     "(p6) mov r8 = 1; (p7) mov r8 = 2", "r8"),
]

CALL = "alloc r33 = ar.pfs, 1, 3, 1, 0; mov r34 = b0 ;; br.call.sptk b0 = callee ;;"
LEAVE = "mov ar.pfs = r33; mov b0 = r34 ;;"

# A function's body, and the rules and registers of its findings.
FUNCTIONS = [
    ("alloc r2 = ar.pfs, 1, 1, 1, 0 ;; mov r34 = r33", []),
    ("alloc r2 = ar.pfs, 1, 1, 1, 0 ;; mov r35 = 1", ["frame-overrun r35"]),
    ("alloc r2 = ar.pfs, 1, 1, 1, 0 ;; mov r8 = r35", ["frame-overrun r35"]),
    ("alloc r34 = ar.pfs, 1, 1, 0, 0", ["frame-overrun r34"]),
    ("mov r8 = r39", []), ("mov r40 = 1", ["frame-overrun r40"]),
    ("alloc r2 = ar.pfs, 0, 4, 0, 0 ;; (p6) br.cond.sptk 1f ;; alloc r2 = ar.pfs, 0, 1, 0, 0 ;;"
     "1: mov r34 = 1", ["frame-overrun r34"]),
    ("mov r4 = 1; mov f16 = f1; mov b1 = r8; cmp.eq p2, p6 = r8, r9; mov ar.lc = 3",
     [f"preserved-register {name}" for name in ["ar.lc", "b1", "f16", "p2", "r4"]]),
    ("mov r2 = pr; mov r3 = ar.lc ;; mov pr.rot = 0; mov ar.lc = 3 ;; 1: br.ctop.sptk 1b ;;"
     "mov pr = r2, -1; mov ar.lc = r3", []),
    ("mov r2 = pr ;; cmp.eq p2, p16 = r8, r9 ;; mov pr = r2, 0x3e", ["preserved-register p16"]),
    ("mov r2 = ar.lc; cmp.eq p6, p7 = r8, r9 ;; mov ar.lc = 3 ;; (p6) mov ar.lc = r2;"
     "(p6) br.ret.sptk b0 ;; mov ar.lc = r2", []),
    ("stf.spill [sp] = f2 ;; mov f2 = f1 ;; ldf.fill f2 = [sp]", []),
    ("stfd [sp] = f2 ;; mov f2 = f1 ;; ldfd f2 = [sp]", ["preserved-register f2"]),
    ("st8.spill [sp] = r4 ;; mov r4 = 1 ;; ld8.fill r4 = [sp]", ["preserved-register ar.unat"]),
    ("mov gp = r8", ["preserved-register r1"]), ("mov r13 = r8", ["reserved-register r13"]),
    ("add sp = -16, sp", ["stack-balance r12"]),
    (f"mov r2 = gp ;; {CALL} {LEAVE}", []),
    (f"{CALL} mov b0 = r34", ["preserved-register ar.pfs"]),
    (f"{CALL} mov ar.pfs = r33", ["return-address b0"]),
    (f"{CALL.replace('r34', 'r36')} {LEAVE.replace('r34', 'r36')}", ["return-address b0"]),
    (f"add sp = -8, sp ;; {CALL} add sp = 8, sp; {LEAVE}", ["stack-alignment r12"]),
]


class CheckTest(ProgramTest):
    def report(self, path):
        return abide_json("check", path, status=None)

    def group_findings(self, groups):
        """The assembler's warnings, and our findings by the number of the group."""
        path = self.folder / "groups.o"
        source = self.write("groups.s", as_functions(groups))
        warnings = run("ia64-linux-gnu-as", "-xexplicit", source, "-o", path).stderr
        errors_last = sorted(self.report(path)["findings"],
                             key=lambda finding: finding["severity"] == "error")
        return warnings, {int(finding["function"][1:-1]): finding for finding in errors_last
                          if finding["rule"] == "group-dependency"}


class Groups(CheckTest):
    def test_each_rule_and_exception(self):
        _, found = self.group_findings([[group] for group, _ in DEPENDENCIES])
        self.assertEqual([(group, found.get(n, {}).get("register"))
                          for n, (group, _) in enumerate(DEPENDENCIES)], DEPENDENCIES)

    def test_random_groups_against_the_assembler(self):
        generator = random.Random(1)
        groups = [random_group(generator) for _ in range(GROUPS)]
        warnings, found = self.group_findings(groups)
        errors = {n for n, finding in found.items() if finding["severity"] == "error"}
        texts = ["; ".join(group) for group in groups]
        # The assembler forgets that calls and indirect branches end a group when they are taken.
        is_taken = re.compile(r"(\(p\d+\) ).*\1br\.|(^|; )br\.call")
        violating = warned_of(warnings, " violates")
        self.assertGreater(len(violating), GROUPS / 10)
        self.assertEqual([texts[n] for n in violating - errors
                          if not is_taken.search(texts[n])], [])
        # It knows nothing of rotation, nor of these instructions' second targets and predicates.
        is_missed = re.compile(
            r"top|exit|ldfp|ld8\.c|ar\.pfs.*ar\.pfs|\) [rs]um|\) (cmp|mov pr|f|t)")
        self.assertEqual([texts[n] for n in errors - warned_of(warnings, "violate")
                          if not is_missed.search(texts[n])], [])

    def test_predicates_that_nothing_has_set_are_a_warning(self):
        _, found = self.group_findings([["(p6) mov r8 = 1", "(p7) mov r8 = 2"]])
        self.assertEqual(found[0]["severity"], "warning")

    def test_misplaced_alloc(self):
        # The assembler would add a stop, so the template M;;MI is made MMI afterwards.
        path = self.assemble(""".global f; f: { .mmi; mov r8 = 0x1fffff ;;
            alloc r2 = ar.pfs, 0, 1, 0, 0; nop.i 0 ;; } br.ret.sptk b0 ;;""", "-xexplicit")
        self.assertEqual(self.report(path)["findings"], [])
        contents = bytearray(path.read_bytes())
        contents[64] -= 2
        finding, = self.report(self.write("changed.o", bytes(contents)))["findings"]
        self.assertEqual((finding["rule"], finding["address"]), ("group-dependency", 1))

    def test_code_without_a_symbol_and_data_among_code(self):
        path = self.assemble("""br.ret.sptk b0 ;; .align 16; mov r8 = 1; mov r8 = 2 ;; .align 16
            .type table, @object; table: mov r9 = 1; mov r9 = 2 ;;""", "-xexplicit")
        self.assertEqual([finding["register"] for finding in self.report(path)["findings"]], ["r8"])


class Functions(CheckTest):
    def test_frames_and_preserved_registers(self):
        path = self.assemble("".join(
            f".global f{n}x; .proc f{n}x; f{n}x: {body} ;; br.ret.sptk b0 ;; .endp f{n}x\n"
            for n, (body, _) in enumerate(FUNCTIONS)), "-xexplicit")
        report = self.report(path)
        self.assertEqual(report["unanalysed"], [])
        for n, (body, expected) in enumerate(FUNCTIONS):
            with self.subTest(body):
                self.assertEqual(sorted(f"{finding['rule']} {finding['register']}"
                                        for finding in report["findings"]
                                        if finding["function"] == f"f{n}x"), expected)

    def test_compiled_code_is_clean(self):
        for seed in range(4):
            path = self.build(generate(seed, Features()).il, "-c", "ia64-linux", "--emit",
                              ["object", "executable"][seed % 2], output="compiled")
            report = self.report(path)
            self.assertEqual((report["findings"], report["unanalysed"]), ([], []))


class ControlFlow(CheckTest):
    """The calls and jumps that only Itanium has."""

    def outcome(self, body):
        """The rules that a function breaks, and whether it was left unanalysed."""
        path = self.assemble(f".global f; .proc f; f: {body} ;; .endp f", "-xexplicit")
        report = self.report(path)
        return {finding["rule"] for finding in report["findings"]}, bool(report["unanalysed"])

    def test_a_predicated_call_that_does_not_return(self):
        body = """mov r3 = b0; cmp.eq p6, p0 = r32, r0 ;; (p6) br.call.spnt b0 = {} ;;
            mov b0 = r3; br.ret.sptk b0"""
        self.assertEqual(self.outcome(body.format("abort")), (set(), False))
        self.assertIn("return-address", self.outcome(body.format("other"))[0])

    def test_a_jump_from_a_frame_with_locals_is_no_tail_call(self):
        body = "alloc r2 = ar.pfs, {}, 0 ;; mov ar.lc = 3; mov b6 = r32; mov r40 = 1 ;; br b6"
        self.assertEqual(self.outcome(body.format("1, 1, 0")), ({"frame-overrun"}, True))
        self.assertEqual(self.outcome(body.format("0, 0, 9")), ({"preserved-register"}, False))

    def test_a_local_leaf_has_the_outputs_of_its_callers(self):
        body = """alloc r33 = ar.pfs, 1, 2, {}, 0; mov r34 = b0 ;; br.call.sptk b0 = 1f ;;
            mov b0 = r34; mov ar.pfs = r33; br.ret.sptk b0 ;; 1: mov r41 = 1; br.ret.sptk b0"""
        self.assertEqual(self.outcome(body.format(10)), (set(), False))
        self.assertEqual(self.outcome(body.format(9)), ({"frame-overrun"}, False))


if __name__ == "__main__":
    unittest.main()
