"""Runs every command in docs/, and follows every link.

The pages that start from a clean clone are run by tests/package/test_newcomer.py.
"""

import re
import unittest

from support import manual
from support.command import BUILD, ROOT, CommandTest, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", manual.FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Pages(CommandTest):
    def test_commands(self):
        run("cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        environment = manual.installed_in(self.folder / "prefix")
        for page in (page for page in PAGES if page not in manual.FROM_A_CLONE):
            folder = self.folder / page.stem
            folder.mkdir()
            (folder / "build").symlink_to(BUILD)
            for name in ("examples", "tests"):
                (folder / name).symlink_to(ROOT / name)
            with self.subTest(page=page.name):
                manual.run_page(page, folder, environment)

    def test_no_command_is_outside_a_console_block(self):
        for page in PAGES:
            for block in manual.blocks(page):
                if block.kind != "console":
                    self.assertNotRegex(block.text, r"(?m)^(\$ |abide [a-z]|\./|cc |cmake )", page)

    def test_benchmarks_exist(self):
        lists = "".join(path.read_text() for path in ROOT.glob("bench/*/CMakeLists.txt"))
        named = set(re.findall(r"`\./dev bench ([a-z0-9]+)",
                               "".join(page.read_text() for page in PAGES)))
        self.assertEqual(named, set(re.findall(r"abide_bench\((\w+)", lists)))

    def test_links(self):
        for page in PAGES:
            prose = manual.FENCE.sub("", page.read_text())
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name} links to {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), f"{page.name} links to {path}")


if __name__ == "__main__":
    unittest.main()
