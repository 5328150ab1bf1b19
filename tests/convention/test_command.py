"""`abide place` and `abide conventions`, as a person or a script uses them."""

import os
import pty
import subprocess
import unittest

from support.command import BUILD, ROOT, CommandTest, abide, abide_json

SYSV = ("-c", "x86_64-sysv")
PREFIX = "void *link, void *closure, void *cont, void *s1, void *s2, void *s3"


def place(*arguments, **options):
    return abide_json("place", *arguments, **options)["functions"][-1]


def places(function):
    return [[piece.get("reg", piece.get("stack", (piece.get("record"), piece.get("record_offset"))))
             for piece in param["pieces"]] for param in function["params"]]


def smlnj(convention, *types):
    function = place("-c", convention, f"void f({PREFIX}, {', '.join(types)})")
    return function, [pieces[0] for pieces in places(function)[6:]]


class Json(CommandTest):
    def test_shape(self):
        text = ("struct s { long a; double b; }; struct big { long a[3]; };"
                "void f(struct s s, struct big big)")
        document = abide_json("place", *SYSV, text)
        self.assertEqual(document["convention"], "x86_64-sysv")
        (function,) = document["functions"]
        self.assertEqual((function["name"], function["stack_bytes"], function["callee_pops"]),
                         ("f", 24, 0))
        self.assertEqual(function["params"][0], {
            "name": "s", "size": 16, "indirect": False,
            "pieces": [{"offset": 0, "size": 8, "reg": "rdi"},
                       {"offset": 8, "size": 8, "reg": "xmm0"}]})
        self.assertEqual(function["params"][1]["pieces"], [{"offset": 0, "size": 24, "stack": 0}])
        self.assertEqual(function["result"], {"size": 0, "indirect": False, "pieces": []})

    def test_several_conventions_each_have_their_types(self):
        documents = abide_json("place", *SYSV, "-c", "x86_64-windows", "-", input="void f(long)")
        self.assertEqual([each["functions"][0]["params"][0]["size"] for each in documents], [8, 4])

    def test_variable_arguments_are_promoted(self):
        function = place(*SYSV, "--varargs", "float, char, char[4]", "int f(const char *, ...)")
        self.assertEqual([param["size"] for param in function["params"]], [8, 8, 4, 8])
        self.assertEqual(function["count"], {"reg": "rax", "value": 1})

    def test_varargs_for_one_function(self):
        functions = abide_json("place", *SYSV, "--varargs", "g: double", "--varargs", "int",
                               "void f(int, ...); void g(int, ...);")["functions"]
        self.assertEqual([places(function)[1] for function in functions], [["rsi"], ["xmm0"]])

    def test_spaces_around_the_name_in_varargs(self):
        function = place(*SYSV, "--varargs", " f\t: double", "void f(int, ...)")
        self.assertEqual(places(function)[1], ["xmm0"])

    def test_header(self):
        header = self.write("é.h", "\ufeff#include <stdint.h>\r\n#define WIDE int64_t\r\n"
                                   "WIDE wide(WIDE x);\r\n")
        function = place("-c", "x86_64-windows", "--header", header, "wide")
        self.assertEqual(function["result"]["size"], 8)
        self.assertEqual(places(place(*SYSV, "--header", "stdlib.h", "ldiv")), [["rdi"], ["rsi"]])
        self.assertIn("declares no function 'narrow'",
                      abide("place", "--header", header, "narrow", status=1).stderr)

    def test_pasted_text_equals_clean_text(self):
        clean = place(*SYSV, "ssize_t read(int fd, void *buf, size_t count);")
        pasted = ("\ufeff#include <unistd.h>\r\n/* café */ [[nodiscard]] ssize_t\u00a0read(int fd,"
                  "\r\n  void buf[restrict .count], size_t count) // no semicolon")
        self.assertEqual(place(*SYSV, pasted), clean)


class StandardMl(CommandTest):
    def test_known_functions_use_pseudo_registers(self):
        function = place("-c", "x86_64-smlnj,kind=known", "void f(long, double, void *)")
        self.assertEqual(places(function), [["%i0"], ["%f0"], ["%i1"]])

    def test_what_finds_no_register_goes_in_a_record(self):
        self.assertEqual(smlnj("x86_64-smlnj", *["long"] * 5)[1], "rbp r10 r11 r12 r13".split())
        function, tail = smlnj("x86_64-smlnj", *["long"] * 6)
        self.assertEqual(tail[3:], ["r12", ("arguments", 0), ("arguments", 8)])
        self.assertEqual(function["argument_record"]["pieces"][0]["reg"], "r13")
        self.assertEqual(function["stack_bytes"], 0)

    def test_floats_have_a_record_of_their_own(self):
        function, tail = smlnj("x86_64-smlnj", "long", *["double"] * 17)
        self.assertEqual(tail[-2:], ["xmm15", ("floats", 0)])
        self.assertEqual(function["float_record"]["pieces"][0]["reg"], "r10")
        self.assertNotIn("argument_record", function)

        function, tail = smlnj("x86_64-smlnj", *["long"] * 5, *["double"] * 17)
        self.assertEqual(tail[4], ("arguments", 8))
        self.assertEqual(function["float_record"]["pieces"][0]["record_offset"], 0)

    def test_early_packing_has_the_compilers_limits(self):
        self.assertNotIn("argument_record", smlnj("i386-smlnj,pack=early", *["int"] * 6)[0])
        function, tail = smlnj("i386-smlnj,pack=early", *["int"] * 9)
        self.assertEqual(tail[:6], ["ebp", 80, 84, 88, 92, ("arguments", 0)])
        self.assertEqual(function["argument_record"]["size"], 16)


class Table(CommandTest):
    def test_reasons_and_stack(self):
        text = abide("place", *SYSV, "void f(struct __attribute__((packed)) { char c; int i; } p,"
                                     "long double x)").stdout
        self.assertRegex(text, r"p .* stack\+0 \(a misaligned member\)")
        self.assertRegex(text, r"x +long double +stack\+16 \(an 80-bit number\)")
        self.assertRegex(text, r"(?s)\+16 \| x \(16\).*\+0 \| p \(5\).*<- rsp.*return address")

    def test_side_by_side(self):
        text = abide("place", *SYSV, "-c", "x86_64-windows", "-c", "aarch64-aapcs",
                     "void f(int n, struct { char c[3]; } s)").stdout
        self.assertRegex(text, r"n +int +rdi +rcx +x0\n")
        self.assertRegex(text, r"rsi +address in rdx \*1 +x1\n")
        self.assertIn("*1 in memory: a size that is not a power of two", text)

    def test_one_refusal_leaves_the_other_columns(self):
        done = abide("place", *SYSV, "-c", "x86_64-syscall", "void f(double x)", status=1)
        self.assertIn("xmm0", done.stdout)
        self.assertIn("x86_64-syscall cannot pass", done.stderr)


class Descriptions(CommandTest):
    def test_roles(self):
        self.assertIn("rustyvm-oxide-stack", abide("conventions").stdout)
        text = abide("conventions", "aarch64-apple").stdout
        self.assertRegex(text, r"x8 +scratch +address of the result")
        self.assertRegex(text, r"x18 +reserved")
        self.assertRegex(text, r"v16-v31 +scratch")
        self.assertRegex(text, r"v8 +preserved \(low 8 bytes\)")
        self.assertRegex(abide("conventions", "i386-smlnj").stdout, r"\[esp\+72\] .* STD_LINK")

    def test_a_copy_of_a_built_in_file_is_its_equal(self):
        text = "void f(long a, long b, long c, long d, long e, long f)"
        for path in sorted(ROOT.glob("conventions/*/*.abi")):
            with self.subTest(path=path):
                saved = "\ufeff" + path.read_text().replace("\n", "\r\n")
                copy = self.write("copié, 1.abi", saved)
                self.assertEqual(place("-c", copy, text),
                                 place("-c", f"{path.parent.name}-{path.stem}", text))

    def test_files_extend_files(self):
        (self.folder / "more").mkdir()
        self.write("base.abi", "architecture x86_64\nsetting n 1 2\nname R r10 r11\n"
                               "arguments\n integer R[:$n]")
        child = self.write("more/child.abi", 'extends "../base.abi"')
        self.assertEqual(places(place("-c", child, "void f(int, int)")), [["r10"], [0]])
        self.assertEqual(places(place("-c", f"{child},n=2", "void f(int, int)")),
                         [["r10"], ["r11"]])
        cycle = self.write("cycle.abi", 'extends "cycle.abi"')
        self.assertIn("cycle?", abide("conventions", cycle, status=1).stderr)

    def test_files_that_are_not_descriptions(self):
        wide = self.write("wide.abi", "architecture x86_64".encode("utf-16"))
        self.assertIn("UTF-16", abide("conventions", wide, status=1).stderr)
        self.assertIn("it is a device", abide("conventions", "/dev/zero", status=2).stderr)


class Errors(CommandTest):
    def test_status_says_who_is_at_fault(self):
        done = abide("place", "int f(int,\n  floot x)", status=1)
        self.assertRegex(done.stderr, r"^<argument>:2:3: error: .*\n    floot x\)\n    \^\n")
        self.assertEqual(done.stdout, "")
        for arguments in ([], ["plaice"], ["place"], ["place", "--jsn", "int f()"], ["place", "-c"],
                          ["place", "-c", "x86_64-nil", "int f()"],
                          ["place", "-c", self.folder / "absent.abi", "int f()"],
                          ["place", "--header", self.folder / "absent.h", "f"]):
            with self.subTest(arguments=arguments):
                self.assertNotEqual(abide(*arguments, status=2).stderr, "")

    def test_a_header_given_as_declarations(self):
        self.assertIn("--header zlib.h", abide("place", "zlib.h", status=2).stderr)
        abide("place", "int f(void); // from zlib.h")

    def test_help_for_one_verb(self):
        self.assertEqual(abide("help", "place").stdout, abide("place", "--help").stdout)

    def test_control_characters_stay_text(self):
        path = self.write("\033[31m.abi", 'summary "\\033[2J"\narchitecture x86_64')
        self.assertNotIn("\033", abide("conventions", path).stdout)
        self.assertNotIn("\033", abide("place", "-c", path, "int f()").stdout)
        self.assertNotIn("\033", abide("place", "int f(\033[2J)", status=1).stderr)

    def test_colour_is_for_terminals(self):
        for no_colour, expected in (("", True), ("1", False)):
            reader, writer = pty.openpty()
            subprocess.run([BUILD / "abide", "place", "int f("], stderr=writer, check=False,
                           env={**os.environ, "NO_COLOR": no_colour})
            self.assertEqual(b"\033[" in os.read(reader, 4096), expected)
            os.close(reader)
            os.close(writer)


if __name__ == "__main__":
    unittest.main()
