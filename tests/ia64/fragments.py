"""Builds Itanium programs from fragments of assembly, with GNU binutils."""

import struct

from support.command import abide, abide_bytes, run
from support.compiling import CompilerTest

# `show REGISTER` records a value. r4 and r5 belong to it.
PROLOGUE = """
        .macro show register
        ;; st8 [r4] = \\register, 8 ;;
        .endm
        .macro showf register
        ;; getf.d r5 = \\register
        show r5
        .endm
        .macro showp first, second
        ;; mov r5 = 0 ;;
(\\first) add r5 = 10, r5 ;;
(\\second) add r5 = 1, r5
        show r5
        .endm
        .macro shownat register
        ;; tnat.nz p5, p0 = \\register ;;
        showp p0, p5
        .endm
        .macro syscall number
        mov r15 = \\number ;;
        break 0x100000 ;;
        .endm
        .lcomm shown, 8192, 16
        .lcomm buffer, 1024, 512
        .global _start
_start: movl r4 = shown
        movl r6 = buffer ;;
"""

EPILOGUE = """
        ;; clrrrb ;;
        alloc r2 = ar.pfs, 0, 0, 3, 0
        mov out0 = 1
        movl out1 = shown ;;
        sub out2 = r4, out1
        syscall 1027
        mov out0 = 0
        syscall 1025
"""

# What `shownat` records.
NAT, NOT_NAT = 11, 10


def double(value):
    """Its bits, as `showf` records them."""
    return struct.unpack("<Q", struct.pack("<d", value))[0]


class ProgramTest(CompilerTest):
    def assemble(self, text, *options):
        path = self.folder / "program.o"
        run("ia64-linux-gnu-as", *options, self.write("program.s", text), "-o", path)
        return path

    def link(self, text, *options, objects=()):
        path = self.folder / "program"
        run("ia64-linux-gnu-ld", self.assemble(text, *options), *objects, "-o", path)
        return path

    def program(self, body, functions="", objects=()):
        return self.link(PROLOGUE + body + EPILOGUE + functions, "-xnone", objects=objects)

    def shown(self, body, functions="", options=(), arguments=(), objects=(), **run_options):
        """The values that a fragment shows."""
        program = self.program(body, functions, objects)
        output = abide_bytes("run", *options, program, *arguments, **run_options)
        return [value for value, in struct.iter_unpack("<Q", output)]

    def assert_faults(self, body, cause):
        done = abide("run", self.program(body), status=1)
        self.assertRegex(done.stderr, r"fault at 0x4000000000000[0-9a-f]{2}0, slot [012], `.*`: ")
        self.assertIn(cause, done.stderr)
