"""Runs the commands that a page of the manual shows.

A `console` block has `$ COMMAND` lines, each followed by what it prints. There a line `...` stands
for any lines, and no lines at all for anything. A command must succeed, unless it is shown printing
an error. A block marked `LANGUAGE title=NAME` is a file for the commands after it.
"""

import dataclasses
import os
import re
import subprocess

from support.command import ROOT

FROM_A_CLONE = (ROOT / "README.md", ROOT / "docs/installing.md")
FENCE = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclasses.dataclass
class Block:
    kind: str
    title: str
    text: str


def blocks(page):
    for info, text in FENCE.findall(page.read_text(encoding="utf-8")):
        kind, _, title = info.partition(" title=")
        yield Block(kind, title, text)


def installed_in(prefix):
    """The environment of a user who has Abide under `prefix`."""
    (description,) = prefix.glob("**/abide.pc")
    return {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(description.parent),
            "LD_LIBRARY_PATH": str(description.parent.parent)}


def shows(shown, output):
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line.rstrip()) + r" *\n"
                      for line in shown.splitlines())
    return not shown or re.fullmatch(pattern, output) is not None


def run_step(command, shown, folder, environment):
    done = subprocess.run(["bash", "-c", command], cwd=folder,
                          env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace", check=False)
    output = done.stdout.replace(f"{folder}/", "")
    if done.returncode != int("error: " in shown) or not shows(shown, output):
        raise AssertionError(f"$ {command}\nhad status {done.returncode}, and printed\n"
                             f"{output[-3000:]}\nwhere the manual shows\n{shown}")


def run_page(page, folder, environment, skipped=()):
    for block in blocks(page):
        if block.title:
            (folder / block.title).parent.mkdir(exist_ok=True)
            (folder / block.title).write_text(block.text, encoding="utf-8")
        elif block.kind == "console":
            for command, shown in STEP.findall(block.text):
                if command not in skipped:
                    run_step(command, shown, folder, environment)
