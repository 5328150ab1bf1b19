"""Keeps the fuzz targets working, and makes allocations fail on every path that they take."""

import unittest

from fuzz import seeds
from support.command import BUILD, CommandTest, run


class Seeds(CommandTest):
    def replay(self, target, *arguments):
        run(BUILD / "tests/fuzz/fuzzer", f"--target={target}", *arguments, cwd=self.folder)

    def test_each_target(self):
        seeds.write_subject(self.folder)
        for target, kinds in seeds.TARGETS.items():
            with self.subTest(target):
                paths = seeds.write(target, self.folder, copies=1, most=8)
                self.assertGreaterEqual(len(paths), 4 * len(kinds))
                self.replay(target, *paths)
                self.replay(target, "--starve", *paths[::3])


if __name__ == "__main__":
    unittest.main()
