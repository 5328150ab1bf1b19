"""The line that says how far lifting has come."""

import os
import pty
import re
import subprocess
import unittest

from support.command import BUILD, SANITIZE, run


def shown_on_a_terminal(*arguments):
    reader, writer = pty.openpty()
    with subprocess.Popen([BUILD / "abide", *arguments], stdout=subprocess.DEVNULL, stderr=writer):
        os.close(writer)
        shown = b""
        try:
            while chunk := os.read(reader, 4096):
                shown += chunk
        except OSError:  # the other end was closed
            pass
    os.close(reader)
    return shown.decode()


class Progress(unittest.TestCase):
    @unittest.skipIf(SANITIZE, "the file is large")
    def test_a_large_file_shows_a_line_and_wipes_it(self):
        compiler = run("x86_64-linux-gnu-gcc", "-print-prog-name=cc1").stdout.strip()
        first, *lines, last = shown_on_a_terminal("lift", compiler).split("\r")
        self.assertEqual((first, last), ("", "\033[K"))
        self.assertTrue(lines)
        for line in lines:
            self.assertLessEqual(int(re.fullmatch(r"[^\n]* (\d+)%[^\n]*", line)[1]), 100)


if __name__ == "__main__":
    unittest.main()
