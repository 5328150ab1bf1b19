"""Does what a newcomer does with a clean clone, and then uses the Debian package from elsewhere."""

import os
import pathlib
import re
import shutil
import tempfile
import unittest

from support import manual
from support.command import ROOT, run

COMPLETE = r"""
source "$1" && shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_abide abide "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""
VERBS = ["conventions", "place", "call", "bridge", "build", "run", "lift", "check"]


def copy_as_repository(folder):
    shutil.copytree(ROOT, folder, ignore=lambda parent, _: (
        ("build", ".git") if parent == str(ROOT) else ()))
    for command in ("init -b main", "add .", "-c user.name=test -c user.email= commit -m Abide"):
        run("git", *command.split(), cwd=folder)


class Newcomer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        folder = pathlib.Path(scratch.name)
        clone = folder / "clone é"
        copy_as_repository(clone)
        for page in manual.FROM_A_CLONE:
            manual.run_page(page, clone, os.environ, skipped=["./dev test"])  # which runs this
        (package,) = clone.glob("build/abide_*.deb")
        run("dpkg-deb", "--extract", package, folder / "system")
        shutil.rmtree(clone)
        cls.prefix = folder / "system/usr"
        cls.environment = manual.installed_in(cls.prefix)
        cls.home = shutil.copytree(cls.prefix / "share/doc/abide/examples/oxide", folder / "home")

    def output(self, *command):
        done = run(*command, env=self.environment, cwd=self.home)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def help(self, verb):
        return self.output("abide", verb, "--help")

    def completions(self, line):
        script = self.prefix / "share/bash-completion/completions/abide"
        return self.output("bash", "-c", COMPLETE, "-", script, *line.split(" ")).split()

    def test_each_verb_has_an_example_that_works(self):
        for verb in VERBS:
            _, example = self.help(verb).split("Example:\n")
            self.assertIn(f"abide {verb} ", example)
            manual.run_step(example, "", self.home, self.environment)

    def test_help_fits_a_terminal(self):
        for verb in VERBS:
            self.assertLessEqual(max(map(len, self.help(verb).splitlines())), 80)

    def test_help_names_each_option(self):
        for verb in VERBS:
            accepted = re.findall(r'\{"(--[a-z-]+)", (?:\'.\', )?\.',
                                  (ROOT / f"src/cli/{verb}.c").read_text())
            self.assertEqual(set(self.completions(f"abide {verb} --")), {"--help", *accepted})

    def test_manual_page(self):
        page = self.output("groff", "-ww", "-man", "-Tascii", "-P-cbou",
                           self.prefix / "share/man/man1/abide.1")
        for verb in VERBS:
            words = self.help(verb).replace("usage:", "")
            self.assertIn(" ".join(words.split()), " ".join(page.split()))

    def test_completion(self):
        for line, expected in (("abide ", VERBS), ("abide b", ["bridge", "build"]),
                               ("abide place -c ia64-w", ["ia64-windows"]),
                               ("abide bridge --to h", ["host"]),
                               ("abide conventions riscv", ["riscv64-lp64d"]),
                               ("abide build --emit ",
                                ["object", "executable", "asm", "registers"]),
                               ("abide lift --emit = p", ["parameters"]),
                               ("abide check --strict ", []), ("abide run -c ./", [])):
            self.assertEqual(self.completions(line), expected, line)


if __name__ == "__main__":
    unittest.main()
