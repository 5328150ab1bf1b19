"""The options, outputs and statuses of `abide check`."""

import json
import unittest

from check.checking import CheckTest, findings
from support.command import abide, run

FAULTY = "test edi, edi; jz 1f; ret; 1: mov ebx, 1; jmp 2f; nop; 2: ret"


class Output(CheckTest):
    def test_a_finding_names_the_instruction_its_line_and_a_path(self):
        source = self.write("in.s", ".intel_syntax noprefix\n.globl f\n.type f, @function\nf:\n"
                            + FAULTY.replace("; ", "\n") + "\n.size f, .-f\n")
        path = self.folder / "in.o"
        run("x86_64-linux-gnu-as", "-g", source, "-o", path)
        done = abide("check", path, status=1)
        self.assertIn("in.s:8: error: in f: rbx is changed here", done.stderr)
        self.assertIn("f+0x5: mov ebx, 0x1\n    path: f -> f+0x5 -> f+0xd\n", done.stderr)
        self.assertEqual(done.stdout, "1 function: 1 error, 0 warnings, 0 unanalysed\n")
        finding, = self.report(path)["findings"]
        self.assertEqual([finding[key] for key in ("function", "address", "line", "path")],
                         ["f", 5, 8, [0, 5, 13]])

    def test_the_change_is_blamed_where_paths_meet(self):
        report = self.report(self.function("test edi, edi; jz 1f; mov ebx, 1; 1: ret"))
        self.assertEqual([each["instruction"] for each in report["findings"]], ["mov ebx, 0x1"])

    def test_sarif(self):
        log = json.loads(abide("check", "--sarif", self.function(FAULTY), status=1).stdout)
        result, = log["runs"][0]["results"]
        self.assertEqual((log["version"], result["ruleId"], result["level"]),
                         ("2.1.0", "preserved-register", "error"))
        self.assertEqual(len(result["codeFlows"][0]["threadFlows"][0]["locations"]), 3)

    def test_a_name_stays_text(self):
        path = self.function(FAULTY, name="nameXY")
        path.write_bytes(path.read_bytes().replace(b"nameXY", b"na\x1b[\xff\""))
        self.assertNotIn("\x1b", abide("check", path, status=1).stderr)
        self.assertEqual(self.report(path)["findings"][0]["function"], 'na\\x1b[\\xff"')

    def test_strict(self):
        path = self.function("mov rsp, rdi; ret")
        self.assertIn("f is unanalysed: it switches stacks", abide("check", path).stderr)
        abide("check", "--strict", path, status=1)

    def test_bad_files_do_not_stop_the_others(self):
        good = self.function(FAULTY)
        cut = self.write("cut.o", good.read_bytes()[:100])
        run("ar", "rcS", self.folder / "all.a", cut, good)
        for bad in [cut, self.write("notes.txt", "text\n"), self.folder / "absent.o"]:
            done = abide("check", "--json", bad, good, status=2)
            self.assertIn(bad.name, done.stderr)
            self.assertEqual(findings(json.loads(done.stdout)), ["preserved-register rbx"])
        done = abide("check", "--json", self.folder / "all.a", status=2)
        self.assertIn("all.a(cut.o)", done.stderr)
        self.assertEqual(json.loads(done.stdout)["functions"], 1)
        self.assertIn("aarch64", abide("check", "-c", "aarch64-aapcs", good, status=2).stderr)


class Settings(CheckTest):
    def configured(self, config, body):
        return findings(self.report("--config", self.write("abide.conf", config),
                                    self.function(body, name="sha_block")))

    def test_a_baseline_excuses_only_what_it_has(self):
        baseline = self.write("old.json", json.dumps(self.report(self.function(FAULTY))))
        moved = self.function(f"nop; {FAULTY}")
        self.assertEqual(findings(self.report("--baseline", baseline, moved)), [])
        worse = self.function(f"mov ebp, 1; {FAULTY}")
        self.assertEqual(findings(self.report("--baseline", baseline, worse)),
                         ["preserved-register rbp"])
        abide("check", "--baseline", self.write("bad.json", "[]"), worse, status=2)

    def test_a_kernels_addresses_are_positive_and_fit_a_baseline(self):
        start, kernel = 0xffffffff81000000, self.folder / "kernel"
        run("x86_64-linux-gnu-ld", "-e", "0", f"-Ttext={start:#x}", "-o", kernel,
            self.function(FAULTY))
        report = self.report(kernel)
        self.assertEqual([each["address"] for each in report["findings"]], [start + 5])
        baseline = self.write("old.json", json.dumps(report))
        self.assertEqual(findings(self.report("--baseline", baseline, kernel)), [])

    def test_configuration(self):
        lost = ["preserved-register rbx"]
        for config, body, expected in [
            ("symbol sha_*\n  exempt preserved-register\n", FAULTY, []),
            ("\ufeff# note\r\nsymbol aes_* *block\r\n\texempt\r\n", FAULTY, []),
            ("symbol sha_*\n  exempt stack-balance, mmx-state", FAULTY, lost),
            ("symbol aes_*\n  exempt\n", FAULTY, lost),
            ("symbol sha_*\n  convention x86_64-ghc\n", FAULTY, []),
            ("symbol sha_*\n  prototype int f(int n);\n", "mov eax, [rdi]; ret",
             ["upper-bits rdi"]),
            ("symbol die\n  noreturn\n", "push rax; call die; ret", []),
            ("symbol other\n  convention x86_64-ghc\n", "push rbx; call other; pop rbx; ret",
             [f"preserved-register {name}" for name in "r12 r13 r14 r15 rbp".split()]),
        ]:
            with self.subTest(config):
                self.assertEqual(self.configured(config, body), expected)

    def test_mistakes_in_a_configuration_are_placed(self):
        path = self.function("ret")
        for config, message in [("exempt\n", "abide.conf:1:1"),
                                ("symbol f\n exempt preserved\n", "no rule 'preserved'"),
                                ("symbol f\n convention none\n", "abide.conf:2:13"),
                                ("symbol f\n\n prototype int f(nothing_t x);\n", "abide.conf:3:")]:
            done = abide("check", "--config", self.write("abide.conf", config), path, status=None)
            self.assertIn(done.returncode, (1, 2))
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    unittest.main()
