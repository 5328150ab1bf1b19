"""Every typing rule of N*, with a program that keeps it and one that breaks it."""

import json
import unittest

from nstar.programs import NstarTest, code, function
from support.command import abide, abide_json

DATA = "section data { x: *u64 = 1  v: *u16 = [1 2 3]  p: *(u8, s64) = ('a', -1) }\n"
LEAF = code("g: @{ %r1: *u64, %r5: K | s -> %r5 } = ret")
FORMATS = (
    "not {a}, {r}",
    "shiftl {a}, 1, {r}",
    "shiftr {a}, 1, {r}",
    *(name + " 1, {a}, {r}" for name in "and or xor add sub mul".split()),
    *(name + " {a}, %r0, %r0, {r}" for name in ("cmvz", "cmvnz")),
    *(f"cmv{test} 1, {{a}}, %r0, %r0, {{r}}" for test in "e ne l le g ge".split()),
)


def call(before, callee, after, wants, lists=""):
    """f calls g, and keeps its own continuation in %r3 for the label k."""
    return code(
        f"f: @{{ %r3: K | s -> %r3 }} = {before}; mv k<s, e>, %r5; call g<s, %r3>\n"
        f"g: @{{ {lists}%r5: K | s -> %r5 }} = {callee}\n"
        f"k: @{{ {wants}, %r3: K | s -> %r3 }} = {after}"
    )


class RuleTest(NstarTest):
    def test_kinds(self):
        poly = code("g: forall(a: T8, b: Ta, s: Ts, e: Tc).{| s -> e } = jmp g<a, b, s, e>")
        self.assert_pairs(
            [
                (code("f: forall(s: <<Ts||Ta>>).{| s -> %r0 } = jmp f<s>"), "expected a stack"),
                (
                    code("f: forall(s: Ts, e: <<Tc||Ts>>).{| s -> e } = jmp f<s, e>"),
                    "a continuation",
                ),
                (code("f: @{| u64::<<s||u64>> -> e } = jmp f<s, e>"), "expected a stack"),
                (code("f: forall(a: <<T8||Ta>>, s: Ts).{ %r0: a | s -> 0 } = jmp f<a, s>"), "size"),
                (code("f: forall(a: <<T8||Ta>>, s: Ts).{| a::s -> 0 } = jmp f<a, s>"), "size"),
                (code("f: forall(a: <<T8||T4>>, s: Ts).{| s -> 0 } = jmp f<a, s>"), "a kind"),
                (function("salloc (u8, <<u8||s>>); sfree; ret"), "size"),
                (function("salloc <<u8||t>>; sfree; ret"), "unknown type 't'"),
                (function("jmp g< <<u8||(u8, u8)>>, (u8, u8), s, %r5>") + poly, "8 bytes"),
                (function("jmp g<u8, <<*s||s>>, (s), (%r5)>") + poly, "data (Ta)"),
                (function("jmp g<u8, u8, s<<, %r5||>> >") + poly, "takes 4 type arguments"),
                (function("mv x<<||<u8> >>, %r0; ret") + DATA, "takes 0"),
            ]
        )

    def test_moves(self):
        self.assert_pairs(
            [
                (function("mv <<%r0||%r1>>, %r2; ret", "%r0: u8"), "%r1 holds nothing"),
                (function("mv %r0, %r2; ret", "%r0: <<u8||!>>"), "%r0 holds nothing"),
                (function("mv %r0, %r2; ret", "%r0: <<(u8)||(u8, u8)>>"), "does not fit"),
                (function("mv 0, <<%r4||%r5>>; ret"), "holds the continuation"),
                (function("mv <<x||y>>, %r0; ret") + DATA, "no label 'y'"),
                (function("mv %r5, %r0; mv <<%r0||%r5>>, %r1; ret"), "the continuation leaves %r5"),
                (function("mv %r5, %r0; mv 1, <<%r5||%r0>>; ret"), "holds the continuation"),
            ]
        )

    def test_the_stack(self):
        self.assert_pairs(
            [
                (
                    code(
                        "f: forall(a: <<T8||Ta>>, s: Ts).{| s -> %r0 } = salloc a; sfree; jmp"
                        " f<a, s>"
                    ),
                    "known size",
                ),
                (function("salloc u8; <<sfree||nop>>; ret"), "the stack has 1 cell"),
                (function("<<salloc u8||nop>>; sfree; ret"), "no cell 0"),
                (code("f: @{| K::s -> 0 } = <<sld 0, %r1||nop>>; sfree; ret"), "frees cell 0"),
                (code("f: @{| K::s -> 0 } = sld <<0||1>>, %r1; sfree; ret"), "no cell 1"),
                (function("salloc u8; sst 1, 0; sld 0, <<%r0||%r5>>; sfree; ret"), "continuation"),
                (
                    code("f: @{| <<u8||(u8, u8)>>::s -> e } = sld 0, %r0; jmp f<s, e>"),
                    "does not fit",
                ),
                (function("salloc <<u8||*u8>>; sst 1, 0; sfree; ret"), "cell 0 has the type *u8"),
                (function("salloc K; sst %r5, 0; <<sld 0, %r5||nop>>; sfree; ret"), "frees cell 0"),
                (
                    code("f: @{ %r0: K | K::K::s -> 0 } = sst %r0, <<1||0>>; jmp f<s, e>"),
                    "overwrites cell 0",
                ),
                (function("salloc <<u8||K>>; sref 0, %r0; sfree; ret"), "holds code"),
                (function("salloc u8; sref 0, <<%r0||%r5>>; sfree; ret"), "holds the continuation"),
                (
                    function("salloc K; sst %r5, 0; jmp g< <<K::s||s>>, 0>")
                    + code("g: @{| s -> e } = jmp g<s, e>"),
                    "the stack has 1 cell",
                ),
            ]
        )

    def test_memory(self):
        self.assert_pairs(
            [
                (function(body + "; ret", "%r0: u64, %r1: *u64") + DATA, part)
                for body, part in [
                    ("ld (<<%r1||%r0>>), %r2", "must be a pointer"),
                    ("ld (<<x||f<s, e> >>), %r2", "must be a pointer"),
                    ("ld (x), <<%r2||%r5>>", "holds the continuation"),
                    ("ld <<p[1]||(p)>>, %r2", "does not fit"),
                    ("st <<%r0||%r1>>, (x)", "cannot take *u64"),
                    ("st <<1||%r5>>, (x)", "only sst may store"),
                    ("ld <<0||8>>(x), %r2", "needs 'unsafe'"),
                    ("<<unsafe|| >> ld -8(%r1), %r2", "needs 'unsafe'"),
                    ("<<unsafe|| >> st 1, %r0(x)", "needs 'unsafe'"),
                    ("<<unsafe|| >> ld %r1[%r0], %r2", "needs 'unsafe'"),
                    ("unsafe ld %r1[<<%r0||%r1>>], %r2", "must be an integer"),
                    ("mv x, %r1; ld %r1[<<0||1>>], %r2", "needs 'unsafe'"),
                    ("mv v, %r2; st 1, %r2[<<2||3>>]", "needs 'unsafe'"),
                    ("ld v[<<1||-1>>], %r2", "needs 'unsafe'"),
                    ("unsafe ld p[<<1||2>>], %r2", "has no field 2"),
                    ("unsafe ld p[<<1||%r0>>], %r2", "chosen by a number"),
                ]
            ]
        )

    def test_integer_instructions(self):
        for operands, part in (
            ({"a": "<<%r0||%r1>>", "r": "%r2"}, "must be an integer"),
            ({"a": "%r0", "r": "<<%r2||%r5>>"}, "holds the continuation"),
        ):
            self.assert_pairs(
                (
                    function(
                        text.format(**operands) + "; not %r2, %r2; ret", "%r0: u64, %r1: *u64"
                    ),
                    part,
                )
                for text in FORMATS
            )
        self.assert_pairs(
            (function(body + "; ret", "%r0: u64, %r1: *u64, %r2: s8, %r3: u8"), part)
            for body, part in [
                ("cmvz 0, %r0, <<%r2||%r1>>, %r4", "must be the same"),
                ("cmvz 0, <<%r1, %r1||%r5, %r5>>, %r4", "cannot be a choice"),
                ("cmvl %r0, <<%r3||%r2>>, %r0, %r0, %r4", "both must be signed, or neither"),
                ("mv 1, %r4; cmvl <<%r4||%r0>>, %r2, %r0, %r0, %r4", "both must be signed"),
            ]
        )

    def test_jumps(self):
        jumps = [
            "jmp {0}",
            "cjz 0, {0}, f<s, e>",
            "cjnz 0, f<s, e>, {0}",
            *(f"cj{test} 0, 1, f<s, e>, {{0}}" for test in "e ne l le g ge".split()),
        ]
        self.assert_pairs(
            (
                function("mv <<x||0>>, %r1;" + jump.format("g<s, e>")) + LEAF + DATA,
                "%r1 has the type u64, and must have *u64",
            )
            for jump in jumps
        )
        self.assert_pairs(
            [
                (function("mv x, <<%r1||%r2>>; jmp g<s, e>") + LEAF + DATA, "%r1 holds nothing"),
                (function("jmp <<f<s, e> ||x>>") + DATA, "is data"),
                (
                    function("jmp g<s, <<%r5||e>> >") + code("g: @{| s -> e } = jmp g<s, e>"),
                    "the continuation is at %r5, and must be at e",
                ),
                (function("cjz %r0, f<s, e>, f<s, e>", "%r0: <<u8||*u8>>"), "must be an integer"),
                (
                    function("cjl %r0, %r1, f<s, e>, f<s, e>", "%r0: u8, %r1: <<u64||s64>>"),
                    "signed",
                ),
                (
                    code(
                        "f: @{| <<u8||*u8>>::s -> e } = jmp g<s, e>  g: @{| u8::s -> e } = jmp"
                        " g<s, e>"
                    ),
                    "cell 0 has the type *u8",
                ),
            ]
        )

    def test_ret(self):
        self.assert_pairs(
            [
                (code("f: @{ %r0: K | s -> <<%r0||e>> } = ret"), "the variable e"),
                (code("f: @{| K::s -> 0 } = <<sld 0, %r0; sfree||nop>>; ret"), "in cell 0"),
                (code("f: @{ %r0: <<K||u64>> | s -> %r0 } = ret"), "must be forall()"),
                (code("f: @{ <<%r0||%r1>>: K | s -> %r0 } = ret"), "%r0 holds nothing"),
                (
                    code("f: @{ %r0: K{ %r1: u8 | s -> e } | s -> %r0 } = mv 0, <<%r1||%r2>>; ret"),
                    "%r1",
                ),
                (
                    code("f: @{ %r0: K{ %r1: <<u8||*u8>> | s -> e } | s -> %r0 } = mv 0, %r1; ret"),
                    "*u8",
                ),
            ]
        )

    def test_call(self):
        self.assert_pairs(
            [
                (call("mv 1, %r1", "ret", "ret", "%r1: u64", "<<||%r1: !, >>"), "marks with '!'"),
                (call("mv 1, <<%r1||%r2>>", "ret", "ret", "%r1: u64"), "does not promise"),
                (call("mv 1, %r1", "ret", "ret", "%r1: <<u64||*u64>>"), "%r1 has the type u64"),
                (
                    call("mv 1, <<%r1||%r2>>", "ret", "ret", "%r0: !", "%r1: u8, "),
                    "%r1 holds nothing",
                ),
                (
                    function("call g<s, e>")
                    + code("g: @{ %r5: K | s -> <<%r5||e>> } = jmp g<s, e>"),
                    "cannot be called",
                ),
                (
                    code(
                        "f: @{| s -> e } = mv <<f<s, e> ||0>>, %r5; call g<s, e>\n"
                        "g: @{ %r5: K | s -> %r5 } = ret"
                    ),
                    "%r5 has the type u64",
                ),
            ]
        )

    def test_a_callee_must_preserve_what_it_does_not_list(self):
        deeper = code("h: @{ %r5: K | s -> %r5 } = mv 0, <<%r2||%r1>>; ret")
        self.assert_pairs(
            [
                (call("mv 1, %r1", "mv 0, <<%r2||%r1>>; ret", "ret", "%r1: u64"), "'g' writes %r1"),
                (call("nop", "mv 0, <<%r2||%r3>>; ret", "ret", "%r0: !"), "needs %r3"),
                (call("mv 1, %r1", "jmp h<s, e>", "ret", "%r1: u64") + deeper, "'h' writes %r1"),
                (
                    call("mv 1, %r1", "mv %r5, <<%r2||%r1>>; ret", "ret", "%r1: u64"),
                    "'g' writes %r1",
                ),
                (
                    call(
                        "mv 1, %r1; mv j<s, %r3>, %r4",
                        "<<ret||call i<s, e> >>",
                        "ret",
                        "%r1: u64",
                        "%r4: K, ",
                    )
                    + code("i: @{ %r4: K | s -> %r4 } = ret  j: @{| s -> e } = jmp j<s, e>"),
                    "'g' may",
                ),
            ]
        )

    def test_a_cell_is_written_before_it_is_read(self):
        reads = code("g: @{ %r5: K | *u64::s -> %r5 } = sld 0, %r0; sfree; ret")
        back = "f: @{ %r5: K{| <<u64||*u64>>::s -> e } | s -> %r5 } = salloc <<u64||*u64>>; ret"
        across = (
            call("salloc *u64; <<sst x, 0||nop>>", "ret", "sld 0, %r0; sfree; ret", "%r0: !")
            .replace("g<s,", "g<*u64::s,")
            .replace("K | s -> %r3 } = sld", "K | *u64::s -> %r3 } = sld")
        )
        self.assert_pairs(
            (text + DATA, "before it is written")
            for text in [
                function("salloc u64; <<sst 1, 0||nop>>; sld 0, %r0; sfree; ret"),
                function(
                    "salloc (u8, u8); sref 0, %r0; st 1, %r0[<<1||0>>]; ld %r0[1], %r0; sfree; ret"
                ),
                function("salloc *u64; <<sst x, 0||nop>>; jmp g<s, e>") + reads,
                function(
                    "salloc *u64; <<sst x, 0||nop>>; sref 0, %r0; cmvz 0, %r0, %r0, %r0; sfree; ret"
                ),
                code("f: @{| K::s -> 0 } = sld 0, %r0; <<nop||sld 0, %r1>>; sfree; ret"),
                code(back),
                across,
            ]
        )
        self.accepts(
            function("salloc *u64; jmp g<s, e>") + reads.replace("sld", "sst x, 0; sld") + DATA
        )

    def test_a_pointer_does_not_outlive_its_cell(self):
        cell = "salloc u64; sst 1, 0; "
        frees = code("g: @{ %r1: *u64, %r5: K | u64::s -> %r5 } = sfree; ld (%r1), %r0; ret")
        leaves = code(
            "f: @{ %r3: K | s -> %r3 } = mv k<s, e>, %r5; call g<s, %r3>\n"
            "g: @{ %r5: K{ %r0: *u64 | u64::s -> e } | s -> %r5 }\n"
            "  = salloc u64; sref 0, %r0; ret\n"
            "k: @{ %r0: *u64, %r3: K | u64::s -> %r3 }\n"
            "  = <<ld (%r0), %r1; sfree||sfree; ld (%r0), %r1>>; ret"
        )
        self.assert_pairs(
            (text + DATA, "outlive")
            for text in [
                function(cell + "sref 0, %r0; <<st 1, (%r0); sfree||sfree; st 1, (%r0)>>; ret"),
                function(
                    cell
                    + "sref 0, %r0; sfree; "
                    + cell
                    + "<<sref 0, %r0||nop>>; st 1, (%r0); sfree; ret"
                ),
                function(cell + "<<mv x||sref 0>>, %r1; sfree; jmp g<s, e>") + LEAF,
                function(cell + "<<mv x||sref 0>>, %r1; jmp g<s, e>") + frees,
                function(
                    "salloc *u64; "
                    + cell
                    + "<<mv x||sref 0>>, %r1; sst %r1, 1; sfree; sld 0, %r1;st 1, (%r1); sfree; ret"
                ),
                function(cell + "<<mv x||sref 0>>, %r1; st %r1, (%r0); sfree; ret", "%r0: **u64"),
                leaves,
            ]
        )

    def test_a_literal_index_stays_inside_whatever_it_may_point_to(self):
        third = code("g: @{ %r1: *u64, %r5: K | s -> %r5 } = ld %r1[2], %r0; ret")
        gives = "g: @{ %r5: K{ %r0: *u64 | s -> e } | s -> %r5 } = mv <<three||x>>, %r0; ret\n"
        self.assert_pairs(
            (text + DATA + "section data { three: *u64 = [1 2 3] }", "needs 'unsafe'")
            for text in [
                function("mv <<three||x>>, %r1; jmp g<s, e>") + third,
                function("<<nop||mv x, %r1>>; jmp g<s, e>", "%r1: *u64") + third,
                function("mv three, %r1; mv <<three||x>>, %r2; cmvz 0, %r1, %r2, %r1; jmp g<s, e>")
                + third,
                function("salloc *u64; sst <<three||x>>, 0; sld 0, %r1; sfree; jmp g<s, e>")
                + third,
                function("salloc u64; sref 0, %r1; st 1, %r1[<<0||1>>]; sfree; ret"),
                function(
                    "mv x, %r2; <<nop||st %r2, (%r0)>>; ld %r0[0], %r1; jmp g<s, e>", "%r0: **u64"
                )
                + third,
                code(
                    "f: @{ %r3: K | s -> %r3 } = mv k<s, e>, %r5; call g<s, %r3>\n"
                    + gives
                    + "k: @{ %r0: *u64, %r3: K | s -> %r3 } = ld %r0[2], %r0; ret"
                ),
            ]
        )

    def test_a_result_points_to_a_cell_only_if_the_callee_makes_it(self):
        callee = "@{ %r1: *u64, %r5: K{ %r0: *u64 | s -> e } | s -> %r5 }"
        program = code(
            "f: @{ %r3: K | s -> %r3 } = salloc u64; sref 0, %r1; mv k<s, e>, %r5;"
            " call g<u64::s, %r3>\n"
            "k: @{ %r0: *u64, %r3: K | u64::s -> %r3 } = sfree; ld (%r0), %r0; ret\n"
            f"g: {callee} = jmp h<s, e>\n"
            f"h: {callee} = mv <<x||%r1>>, %r0; END\n"
            "i: @{ %r5: K | s -> %r5 } = ret"
        )
        self.assert_pairs(
            (program.replace("END", end) + DATA, "outlive") for end in ("ret", "jmp i<s, e>")
        )

    def test_cells_that_come_back_into_sight_one_at_a_time(self):
        program = code(
            "f: @{ %r2: K{| *u64::s -> e } | s -> e } = salloc *u64; salloc u64; sst x, 1;"
            " sref 0, %r0; <<nop||sst %r0, 1>>; mv %r2, %r4; mv k<*u64::s, e>, %r3;"
            " call g<u64::*u64::s, *u64::s, e>\n"
            "g: forall(s: Ts, t: Ts, e: Tc).{ %r4: K{| t -> e },"
            " %r3: K{ %r4: K{| t -> e } | s -> %r4 } | s -> %r3 } = ret\n"
            "k: @{ %r4: K | u64::s -> %r4 } = sfree; jmp j<s, e>\n"
            "j: @{ %r4: K | s -> %r4 } = ret"
        )
        self.assert_pairs([(program + DATA, "may outlive")])

    def test_a_callback_may_use_a_pointer_after_freeing_its_return_address(self):
        self.assert_pairs(
            [
                (
                    code(
                        "f: @{ %r3: K{ %r0: K{ %r5: *u64 | <<K||u64>>::s -> e } | s -> e }"
                        " | s -> %r3 } = salloc u64; sref 0, %r1; sfree; mv g<s, e>, %r0; ret\n"
                        "g: @{ %r5: *u64 | <<K||u64>>::s -> e } = sfree; ld (%r5), %r0;"
                        " jmp h<s, e>\nh: @{| s -> e } = jmp h<s, e>"
                    ),
                    "outlive",
                )
            ]
        )

    def test_code_that_never_returns_owes_its_caller_nothing(self):
        fail = code(
            "fail: @{ %r5: K | s -> %r5 } = mv 0, %r1; <<jmp stop<s, %r5> ||ret>>\n"
            "stop: @{| s -> e } = jmp stop<s, e>  done: @{ %r5: K | s -> %r5 } = ret"
        )
        self.assert_pairs(
            [
                (
                    call("mv 1, %r1", "cjz 0, fail<s, e>, done<s, e>", "ret", "%r1: u64") + fail,
                    "'fail' writes %r1",
                ),
                (
                    code(
                        "f: @{ %r5: K{| *u8::s -> e } | s -> %r5 } = salloc *u8;"
                        " jmp fail<*u8::s, e>"
                    )
                    + fail,
                    "before it is written",
                ),
            ]
        )

    def test_no_pointer_to_a_continuation_through_a_variable(self):
        self.assert_pairs(
            [
                (
                    function("mv g< <<u8||K>>, s, e>, %r0; ret")
                    + code("g: forall(a: T8, s: Ts, e: Tc).{ %r0: *a | s -> e } = jmp g<a, s, e>"),
                    "to code",
                )
            ]
        )

    def test_data(self):
        self.assert_pairs(
            (f"section data {{ x: {text} }}", part)
            for text, part in [
                ("<<*||>>u64 = 1", "its type is a pointer"),
                ('<<*||**>>u8 = [[1] "a"]', "type *u8, found an integer"),
                ("*(u8, u8) = (1, 2<<||, 3>>)", "more fields"),
                ("*(u8, u8) = [(1<<, 2||>>)]", "too few fields"),
                ("*<<(u8)||u8>> = (1)", "found a structure"),
                ("*u8 = [-128 <<255||256>>]", "does not fit in u8"),
                ("<<*||**>>u8 = []", "found nothing"),
                ("*u8 = 1 <<y||x>>: *u8 = 1", "defined twice"),
            ]
        )

    def test_start(self):
        self.assert_pairs(
            [
                (
                    code("_start: @{ <<%r5: u64||%r0: *u8>> | s -> e } = jmp _start<s, e>"),
                    "the kernel does not start",
                )
            ]
        )

    def test_an_error_shows_the_line_and_both_contexts(self):
        message = self.rejects(
            LEAF + function("mv 0, %r1\n  ; jmp g<s, e>"),
            "p.nst:6:5: error: %r1",
            "  ; jmp g<s, e>\n",
        )
        continuation = "%r5: forall().{| s -> e } | s -> %r5 }"
        self.assertIn("expected: { %r1: *u64, " + continuation, message)
        self.assertIn("actual:   { %r1: u64, " + continuation, message)

    def test_errors_from_beyond_the_types_show_the_contexts_too(self):
        back = "%r5: forall().{| s -> e }"
        freed = "salloc u64; sst 1, 0; sref 0, %r1; sfree; "
        linux = 'include { "linux/x86_64.nst" }'
        for text, *parts in [
            (function(freed + "ld (%r1), %r0; ret"), "outlives",
             f"context: {{ %r1: *u64, {back} | s -> %r5 }}"),
            (function("salloc u8; sld 0, %r0; sfree; ret"), "before it is written",
             f"context: {{ {back} | u8::s -> %r5 }}"),
            (function("syscall 39; ld p[1], %r3; ld v[3], %r2; ret") + DATA + linux, "'unsafe'",
             f"context: {{ %r0: s64, %r3: s64, {back} | s -> %r5 }}"),
            (function(freed + "mv 1, %r0; cjz 0, f<s, e>, g<s, e>") + LEAF, "outlives",
             f"expected: {{ %r1: *u64, {back} | s -> %r5 }}",
             f"actual:   {{ %r0: u64, %r1: *u64, {back} | s -> %r5 }}"),
            (function(freed + "mv %r5, %r3; mv %r1, %r5; syscall 80; ret") + linux, "outlives",
             "expected: { %r5: *u8 | σ -> ε }", "actual:   { %r1: *u64, %r3: forall"),
            (call("mv 1, %r1", "mv 0, %r1; ret", "ret", "%r1: u64"), "may destroy",
             "expected: { %r5: forall", "actual:   { %r1: u64, %r3: forall"),
        ]:
            with self.subTest(text):
                self.rejects(text, *parts)

    def test_an_error_is_a_finding_in_json_and_sarif(self):
        good = self.write("good.nst", "")
        bad = self.source(function("nop\n; mv %r1, %r0; ret"))
        self.assertEqual(abide_json("check", good)["findings"], [])
        (finding,) = abide_json("check", good, bad, status=1)["findings"]
        self.assertEqual(
            [finding[key] for key in ("file", "line", "severity", "message")],
            [str(bad), 3, "error", "%r1 holds nothing that can be read"],
        )
        sarif = json.loads(abide("check", "--sarif", bad, status=1).stdout)
        self.assertEqual(sarif["runs"][0]["results"][0]["ruleId"], "typed-assembly")


if __name__ == "__main__":
    unittest.main()
