"""Debian's libraries are clean, and mutations of them are not. `./dev bench check` does more."""

import unittest

from check.checking import CheckTest
from check.mutations import survey
from support.command import BUILD, SANITIZE, run


def library(tools, name):
    return run(f"{tools}gcc", f"-print-file-name={name}").stdout.strip()


class Libraries(CheckTest):
    def test_no_false_errors(self):
        for name in "libgmp.a", "libnettle.a", "libz.a", "libsqlite3.a", "libstdc++.so":
            with self.subTest(name):
                report = self.report(library("", name))
                self.assertEqual(report["findings"], [])
                self.assertLess(len(report["unanalysed"]), report["functions"] * 0.02)

    @unittest.skipIf(SANITIZE, "binutils take most of the time")
    def test_mutations_are_caught(self):
        for tools in "x86_64-linux-gnu-", "aarch64-linux-gnu-":
            with self.subTest(tools):
                made, missed = survey(BUILD / "abide", library(tools, "libc.a"), tools, 40)
                self.assertGreater(made, 30)
                self.assertLessEqual(len(missed), made / 100, missed)


if __name__ == "__main__":
    unittest.main()
