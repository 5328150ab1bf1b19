"""Compares the AArch64 decoder with objdump, over whole libraries and over random words.

Further libraries to compare can be named in ABIDE_AARCH64_LIBRARIES, between colons.
"""

import collections
import os
import random
import re
import struct
import unittest

from binary.describing import describe
from support.command import SANITIZE, CommandTest, run

LIBRARIES = ["/usr/aarch64-linux-gnu/lib/libm.so.6"]
if not SANITIZE:
    LIBRARIES.append("/usr/aarch64-linux-gnu/lib/libc.so.6")
LIBRARIES += filter(None, os.environ.get("ABIDE_AARCH64_LIBRARIES", "").split(":"))

# objdump has names for the operands of these, which we give as numbers.
NAMED_OPERANDS = {"mrs", "msr", "sys", "dmb", "dsb", "isb", "sb", "clrex", "hint", "prfm", "prfum"}
# It sets the size of a dot product's element apart, and multiplies some operands out.
SPELLED_OTHERWISE = re.compile(r"dot .*\]$|\*|1\+")
NUMBER = re.compile(r"#(-?(0x[0-9a-f]+|[0-9.]+(e[-+]\d+)?))")
RANGE = re.compile(r"\{v(\d+)(\.\w+)-v(\d+)\.\w+\}")
TARGET = re.compile(r"^(adrp?|bl?|bc?\.\w+|[ct]bn?z) |^(ldr(sw)?|prfm) [^[]*$")


def number(match):
    text = match[1]
    return f"#{int(text, 16) if 'x' in text else float(text):.6g}" if "." in text else \
        f"#{int(text, 0)}"


def whole_list(match):
    numbers = range(int(match[1]), int(match[3]) + 1)
    return "{" + ", ".join(f"v{n}{match[2]}" for n in numbers) + "}"


def normal(text):
    text = " ".join(text.split("//")[0].split())
    text = RANGE.sub(whole_list, NUMBER.sub(number, text))
    text = text.replace(", lsl #0", "").replace(" #0]", "]").replace(",]", "]")
    return text.rsplit(" ", 2 if text.endswith(">") else 1)[0] if TARGET.match(text) else text


def objdump(path, *options):
    listing = run("aarch64-linux-gnu-objdump", "-dz", "--no-show-raw-insn", *options, path).stdout
    return dict(re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE))


def is_undefined(text):
    return text.startswith(".inst")


def registers(text):
    """The vector and integer registers that are named, in order and without repeats."""
    text = re.sub(r"z(\d+)\.\w-z(\d+)", lambda match: " ".join(
        f"z{n}" for n in range(int(match[1]), int(match[2]) + 1)), text.split("//")[0])
    names = re.findall(r"\b(?:([zvqdshb])|[xw])(\d+)\b|\bw?(sp)\b", text)
    return list(dict.fromkeys((bool(vector), number or sp) for vector, number, sp in names))


def agrees(ours, theirs):
    """`theirs` is the instruction with objdump's aliases and without."""
    if ours in theirs or normal(ours) in map(normal, theirs):
        return True
    name = ours.split()[0]
    if name == "sve":  # only the class is known
        return registers(ours)[:1] == registers(theirs[1])[:1] and \
            set(registers(ours)) == set(registers(theirs[1]))
    return name in NAMED_OPERANDS or bool(
        SPELLED_OTHERWISE.search(ours) and theirs[1].startswith(name))


class TextTest(CommandTest):
    def listings(self, path):
        aliased, plain = objdump(path), objdump(path, "-M", "no-aliases")
        words = describe("words", path)
        self.assertEqual(len(words), len(plain))
        return [(address, text, (aliased[address].replace("\t", " "), plain[address]))
                for address, text in words]

    def assert_none(self, wrong):
        examples = {theirs[1].split()[0]: (ours, theirs[1]) for _, ours, theirs in wrong}
        self.assertFalse(wrong[:1], "\n" + "\n".join(map(str, examples.values())))

    def test_whole_libraries(self):
        for path in LIBRARIES:
            with self.subTest(path):
                rows = self.listings(path)
                self.assert_none([row for row in rows
                                  if not is_undefined(row[2][1]) and not agrees(*row[1:])])
                for _, ours, theirs in rows:
                    if TARGET.match(ours) and " 0x" in ours and "#" not in ours.split()[-1]:
                        self.assertIn(ours.split(" 0x")[-1] + " <", theirs[1])

    def test_random_words(self):
        """Whatever is decoded is what objdump says, and little outside SME is left."""
        generator = random.Random(1)
        words = [generator.getrandbits(32) for _ in range(20_000 if SANITIZE else 50_000)]
        data = self.write("words.bin", struct.pack(f"<{len(words)}I", *words))
        run("aarch64-linux-gnu-objcopy", "-I", "binary", "-O", "elf64-littleaarch64", "-B",
            "aarch64", "--rename-section", ".data=.text,code,alloc,load,contents,readonly", data,
            self.folder / "words.o")
        rows = [row for row in self.listings(self.folder / "words.o")
                if not is_undefined(row[2][1])]
        self.assert_none([row for row in rows if row[1] != "(bad)" and not agrees(*row[1:])])
        missed = collections.Counter(
            theirs[1].split()[0] for address, ours, theirs in rows
            if ours == "(bad)" and words[int(address, 16) // 4] >> 25 & 15 != 0)
        self.assertLess(sum(missed.values()), len(rows) * 0.03, missed)


if __name__ == "__main__":
    unittest.main()
