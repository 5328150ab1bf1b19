"""Holds the source to what docs/architecture.md says of it."""

import graphlib
import re
import unittest

from support.command import ROOT

SOURCES = {path.relative_to(ROOT / "src").as_posix(): path.read_text()
           for path in ROOT.glob("src/**/*.[ch]")}
INCLUDES = {name: [path for path in re.findall(r'^#include "(.*)"', text, re.MULTILINE)
                   if path in SOURCES] for name, text in SOURCES.items()}


def folder(name):
    return name.split("/")[0]


def allowed_includes():
    """By folder, from the table's last column, with all that those folders may include."""
    page = (ROOT / "docs/architecture.md").read_text()
    table = page.split("| Builds on |")[1].split("\n\n")[0]
    allowed = {}
    for name, bases in re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", table, re.MULTILINE):
        allowed[name] = {name}.union(*(allowed[base] for base in re.findall(r"`(\w+)`", bases)))
    return allowed


class Architecture(unittest.TestCase):
    def test_includes_point_one_way(self):
        allowed = allowed_includes()
        for name, included in INCLUDES.items():
            self.assertLessEqual(set(map(folder, included)), allowed[folder(name)], name)
        graphlib.TopologicalSorter(INCLUDES).prepare()  # raises at a cycle

    def test_a_processor_includes_no_other(self):
        for name, included in INCLUDES.items():
            processors = {path.split("/")[1] for path in (name, *included)
                          if re.match(r"arch/\w+/", path)}
            self.assertLessEqual(len(processors), 1, name)

    def test_each_file_opens_by_saying_its_job(self):
        for name, text in SOURCES.items():
            self.assertRegex(text, r"\A// \S", name)


if __name__ == "__main__":
    unittest.main()
