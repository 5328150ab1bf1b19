"""Short ways to write N* programs, and to check and run them."""

import re
import unittest

from support.command import HOST, CommandTest, abide, abide_bytes

needs_x86_64 = unittest.skipUnless(HOST == "x86_64", "N* programs run on x86-64")


def expand(text):
    """`@{` opens a label's type over s and e, `K{` a continuation's, and `K` returns nothing."""
    text = text.replace("@{", "forall(s: Ts, e: Tc).{").replace("K{", "forall().{")
    return re.sub(r"\bK\b", "forall().{| s -> e }", text)


def code(text):
    return f"section code {{\n{text}\n}}\n"


def function(body, registers=""):
    """A block that has its continuation in %r5."""
    return code(f"f: @{{ {registers}{', ' * bool(registers)}%r5: K | s -> %r5 }} = {body}")


def start(body, others=""):
    """A whole program, whose status is what is in %r5 when it reaches `exit`."""
    return 'include { "linux/x86_64.nst" }\n' + code(
        f"_start: @{{| s -> e }} = {body}\n{others}".replace("; exit", "; syscall 60"))


class NstarTest(CommandTest):
    def source(self, text):
        return self.write("p.nst", expand(text))

    def accepts(self, text):
        abide("check", self.source(text))

    def rejects(self, text, *parts):
        message = abide("check", self.source(text), status=1).stderr
        for part in parts:
            self.assertIn(part, message)
        return message

    def assert_pairs(self, rows):
        """Each row is a program with `<<right||wrong>>` in it, and part of the error."""
        for text, part in rows:
            with self.subTest(text):
                self.accepts(re.sub(r"<<(.*?)\|\|(.*?)>>", r"\1", text))
                self.rejects(re.sub(r"<<(.*?)\|\|(.*?)>>", r"\2", text), part)

    def runs(self, text, status=0):
        return abide("run", self.source(text), status=status).stdout

    def output_bytes(self, text):
        return abide_bytes("run", self.source(text))
