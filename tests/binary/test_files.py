"""Kinds of file, and what is said of those that cannot be read.

ABIDE_DAMAGE_ROUNDS gives the number of damaged copies of each sample that are tried.
"""

import gzip
import os
import random
import unittest

from binary.describing import PROGRAM, describe, refusal
from support.command import ROOT, CommandTest, run

SAMPLE = ROOT / "tests" / "binary" / "samples" / "flow.i"
ROUNDS = int(os.environ.get("ABIDE_DAMAGE_ROUNDS", 12))


class FileTest(CommandTest):
    def build(self, name, *command):
        run(*command, "-O1", SAMPLE, "-o", self.folder / name)
        return self.folder / name

    def samples(self):
        coff = self.build("coff.o", "clang-19", "--target=x86_64-w64-windows-gnu", "-g", "-c")
        elf = self.build("elf.o", "gcc", "-g", "-c")
        run("ar", "rc", self.folder / "both.a", elf, coff)
        run("x86_64-w64-mingw32-ld", "--shared", "--noinhibit-exec", "-e", "0", "-o",
            self.folder / "flow.dll", coff)
        return [elf, coff, self.folder / "both.a", self.folder / "flow.dll",
                self.build("elf.so", "gcc", "-shared", "-fPIC", "-g", "-Wl,-z,noseparate-code"),
                self.build("arm.o", "aarch64-linux-gnu-gcc", "-c")]

    def test_the_header_implies_the_convention(self):
        headers = [row for path in self.samples() for row in describe("header", path)]
        self.assertEqual([[os.path.basename(name), *rest] for name, *rest in headers], [
            ["elf.o", "object", "x86_64-sysv"], ["coff.o", "object", "x86_64-windows"],
            ["both.a(elf.o)", "object", "x86_64-sysv"],
            ["both.a(coff.o)", "object", "x86_64-windows"],
            ["flow.dll", "library", "x86_64-windows"], ["elf.so", "library", "x86_64-sysv"],
            ["arm.o", "object", "aarch64-aapcs"]])

    def test_kinds_of_archive(self):
        member = self.build("a name that is long, and accentué.o", "gcc", "-c")
        for flags in "rc", "rcT":
            archive = self.folder / f"{flags}.a"
            run("ar", flags, archive.name, member.name, cwd=self.folder)
            self.assertEqual(describe("header", archive)[0][0], f"{archive}({member.name})")
            self.assertEqual(describe("routines", archive), describe("routines", member))

    def test_big_coff_objects(self):
        source = self.write("f.s", ".globl f\nf: jmp *__imp_g(%rip)\n")
        run("x86_64-w64-mingw32-as", "-mbig-obj", source, "-o", self.folder / "big.o")
        self.assertEqual(describe("routines", self.folder / "big.o")[0][1:4],
                         ["f", " global", " g"])

    def test_a_call_of_a_symbol_far_outside_its_section(self):
        source = self.write("f.s", ".globl f\nf: call odd\njmp g@PLT\n.set odd, f + 0x100000\n")
        run("x86_64-linux-gnu-gcc", "-shared", "-nostdlib", source, "-o", self.folder / "f.so")
        self.assertIn("f", [name for _, name, *_ in describe("routines", self.folder / "f.so")])

    def test_standard_input(self):
        path = self.build("elf.o", "gcc", "-c")
        with path.open("rb") as file:
            self.assertEqual(run(PROGRAM, "code", "-", stdin=file).stdout,
                             run(PROGRAM, "code", path).stdout)

    def test_foreign_files_are_named(self):
        library = self.build("elf.so", "gcc", "-shared", "-fPIC", "-g")
        run("objcopy", "--only-keep-debug", library, self.folder / "elf.debug")

        def built_for(target):
            return self.build(target, "clang-19", f"--target={target}", "-c")

        for path, cause in [
                (self.folder / "missing", "No such file"), (self.folder, "Is a directory"),
                (self.write("empty", ""), "it is empty"), (SAMPLE, "it is text"),
                (self.write("packed", gzip.compress(library.read_bytes())), "gzip"),
                (self.write("libc.so", "/* GNU ld script */"), "a linker script"),
                (self.folder / "elf.debug", "a separate debug file"),
                (self.build("gimple.o", "gcc", "-flto", "-c"), "-flto"),
                (self.build("bitcode.o", "clang-19", "-flto", "-c"), "LLVM bitcode"),
                (built_for("i686-linux-gnu"), "32-bit ELF for i386"),
                (built_for("riscv64-linux-gnu"), "ELF for RISC-V"),
                (built_for("aarch64_be-linux-gnu"), "big-endian ELF for AArch64"),
                (built_for("i686-windows-gnu"), "COFF for i386"),
                (built_for("arm64-apple-macos"), "Mach-O")]:
            with self.subTest(cause):
                self.assertIn(cause, refusal(path))

    def test_truncated_files(self):
        for path in self.samples():
            image = path.read_bytes()
            for size in 10, 70, len(image) // 3, len(image) - 3:
                with self.subTest(path=path.name, size=size):
                    self.assertIn("is truncated", refusal(self.write("cut", image[:size])))

    def test_damaged_files_are_read_or_refused(self):
        generator = random.Random(1)
        for path in self.samples():
            for attempt in range(ROUNDS):
                image = bytearray(path.read_bytes())
                for _ in range(generator.choice([2, 8, 40])):
                    # The headers and tables are at the two ends.
                    place = generator.choice([generator.randrange(len(image)),
                                              generator.randrange(-1500, 700)])
                    image[place] = generator.choice([0, 1, 0x7f, 0xff, generator.randrange(256)])
                mode = ["il", "debug", "code", "unwind"][attempt % 4]
                done = run(PROGRAM, mode, self.write("damaged", bytes(image)), status=None,
                           timeout=60)
                with self.subTest(path=path.name, attempt=attempt):
                    self.assertIn(done.returncode, (0, 2), done.stderr[:1500])
                    self.assertEqual("damaged" in done.stderr, done.returncode == 2, done.stderr)


if __name__ == "__main__":
    unittest.main()
