"""Runs the abide command of the build under test."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("ABIDE_BUILD", ROOT / "build"))
HOST = os.environ.get("ABIDE_HOST", os.uname().machine)
EMULATOR = os.environ.get("ABIDE_EMULATOR", "").split()
SANITIZE = os.environ.get("ABIDE_SANITIZE", "")
CC = os.environ.get("ABIDE_CC", "cc")

# A sanitizer's report must not pass for status 1, which means a diagnosed input.
os.environ["ASAN_OPTIONS"] = "exitcode=99"
os.environ["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"


def run(*arguments, status=0, **options):
    """Runs a program, checks its status (unless None) and returns the finished process."""
    done = subprocess.run([str(argument) for argument in arguments], capture_output=True,
                          encoding="utf-8", errors="surrogateescape", check=False, **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{str(arguments)[:2000]}: status {done.returncode}, not {status}\n"
                             f"{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done


def abide(*arguments, **options):
    return run(*EMULATOR, BUILD / "abide", *arguments, **options)


def abide_bytes(*arguments, **options):
    """The output of a command that succeeds, with nothing decoded and no line end changed."""
    done = subprocess.run([*EMULATOR, BUILD / "abide", *arguments], capture_output=True,
                          check=False, **options)
    if done.returncode != 0:
        raise AssertionError(f"{arguments}: status {done.returncode}\n{done.stderr[-4000:]}")
    return done.stdout


def abide_json(verb, *arguments, **options):
    return json.loads(abide(verb, "--json", *arguments, **options).stdout)


class CommandTest(unittest.TestCase):
    """Gives each test a scratch folder."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def write(self, name, contents):
        path = self.folder / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path
