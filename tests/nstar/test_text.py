"""N*'s spellings, aliases, includes and limits."""

import unittest

from nstar.programs import NstarTest, code, expand, function
from support.command import abide


class TextTest(NstarTest):
    def test_spellings(self):
        self.accepts("")
        self.accepts(
            "\ufeff# é\r\nSECTION code {\r\n größe: ∀ (σ: TS, ε: tc) . { %R5 : FORALL().{|σ→ε}"
            "/* a\r\n*/|σ → %r5}\r\n=\u00a0MV 0b1,%r0;Unsafe nop;mv 'é',%r1;mv 0o7,%r8;RET}"
        )
        self.accepts(code("type: @{| s -> e } = jmp add<s, e>  add: @{| s -> e } = jmp type<s, e>"))

    def test_syntax_errors(self):
        self.assert_pairs(
            [
                (function("mv 1, <<%r8||%r9>>; ret"), "from %r0 to %r8"),
                (function("mv <<1||-1>>, %r0; ret"), "no sign"),
                (function("mv %r5, <<%r0||0>>; ret"), "expected a register"),
                (function("mv <<'\\e'||'\\x41'>>, %r0; ret"), "unknown escape"),
                (function("mv <<'a'||'ab'>>, %r0; ret"), "one character"),
                (function("mv 0x<<||1>>ffffffffffffffff, %r0; ret"), "64 bits"),
                (function("nop<<; ret||>>"), "expected ';'"),
                (function("ret<<||; ret>>"), "expected a label"),
                (function("<<||unsafe>> ret"), "cannot be unsafe"),
                (function("<<add||div>> 1, 1, %r0; ret"), "expected an instruction"),
                (function("ret", "%r0: u8, <<%r1||%r0>>: u8"), "listed twice"),
                (function("salloc <<u8||!>>; sfree; ret"), "expected a type"),
                ("section <<data||rodata>> {}", "'code', 'data' or 'extern.code'"),
                ("section data {}<<||}>>", "expected 'section'"),
                ("section data {<<}||>>", "the end of the text"),
            ]
        )

    def test_aliases(self):
        self.assert_pairs(
            [
                (
                    "section data { x: *pair = (1, 2) } type pair = (fd, fd) type <<fd||gd>> = u32",
                    "'fd'",
                ),
                ("type a = *b type b = <<u8||(a)>>", "in terms of itself"),
                ("type a = u8 type <<b||a>> = u8", "already a type"),
                ("type a = u8 <<||u8>>", "the end of the type"),
                (function("salloc a; sfree; ret") + "type a = *<<u8||s>>", "unknown type 's'"),
            ]
        )

    def test_includes(self):
        for folder in ("one", "two"):
            (self.folder / folder).mkdir()
            self.write(f"{folder}/a.nst", 'include { "b.nst" } type a = b')
        self.write("one/b.nst", "type b = u8")
        self.accepts('include { "one/a.nst" "one/../one/b.nst" } section data { x: *a = 1 }')
        self.rejects('include { "a.nst" }', "cannot find 'a.nst'")
        abide("check", "-I", self.folder / "one", self.folder / "p.nst")
        self.assertIn(
            "ambiguous",
            abide(
                "check",
                "-I",
                self.folder / "one",
                "-I",
                self.folder / "two",
                self.folder / "p.nst",
                status=1,
            ).stderr,
        )
        self.write("one/b.nst", 'include { "../p.nst" }')
        self.rejects('include { "one/a.nst" }', "b.nst:1:11: error: cyclic include")

    def test_limits(self):
        doubling = "type t0 = ()\n" + "".join(f"type t{i + 1} = (t{i}, t{i})\n" for i in range(99))
        self.rejects(doubling, "expands to more than")
        self.rejects("type a = " + "*" * 100000 + "u8", "nests more than")
        self.rejects("".join(f"type t{i} = t{i + 1}\n" for i in range(9999)), "nests more than")
        self.accepts("section data { x: *u8 = " + "[" * 100000 + "]" * 100000 + "}")

    def test_a_deep_stack(self):
        count = 20000
        self.accepts(
            function(
                "salloc u64; sst 1, 0;" * count
                + f"sld {count - 1}, %r0;" * count
                + "sfree;" * count
                + "ret"
            )
        )

    def test_any_prefix_of_a_program_is_diagnosed(self):
        text = expand(
            "type t = (u8) syscall native { 39: (X; G; r; s; e) -> (X; G; r, %r0: u8; s; e)"
            "= nop } section data { x: *t = [(1)] }"
            + function("ld x[0], %r0; ret")
        )
        for length in range(0, len(text), 3):
            done = abide("check", self.write("p.nst", text[:length]), status=None)
            is_whole = text[:length].strip().endswith(("(u8)", "nop }", "] }")) or length == 0
            self.assertEqual(done.returncode, 0 if is_whole else 1, text[:length])
            self.assertRegex(done.stderr, "^$" if is_whole else r"p\.nst:\d+:\d+: error: ")


if __name__ == "__main__":
    unittest.main()
