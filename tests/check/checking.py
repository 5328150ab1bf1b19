"""Assembles code and reads what `abide check` says of it."""

import json

from support.command import CommandTest, abide, run

PREAMBLES = {"sysv": ".intel_syntax noprefix\n.text\n", "a64": ".arch armv9-a\n.text\n"}


def findings(report):
    """Each finding as "rule" or "rule register", and "unanalysed" for each such function."""
    named = [" ".join(filter(None, [each["rule"], each["register"]]))
             for each in report["findings"]]
    return sorted(named + ["unanalysed"] * len(report["unanalysed"]))


class CheckTest(CommandTest):
    def assemble(self, kind, source, *symbols):
        """`kind` is sysv, a64 or win64, and `source` is a path."""
        path = self.folder / f"{source.stem}.o"
        if kind == "win64":
            run("nasm", "-f", "win64", *[f"-D{name}" for name in symbols], source, "-o", path)
        else:
            run("aarch64-linux-gnu-as" if kind == "a64" else "x86_64-linux-gnu-as",
                *[f"--defsym={name}=1" for name in symbols], source, "-o", path)
        return path

    def function(self, body, kind="sysv", name="f"):
        """An object in which `body` follows the label of one global function."""
        text = f"{PREAMBLES[kind]}.globl {name}\n.type {name}, %function\n{name}: {body}\n"
        return self.assemble(kind, self.write(f"{name}.s", text))

    def report(self, *arguments):
        """The status must agree with the findings."""
        done = abide("check", "--json", *arguments, status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        report = json.loads(done.stdout)
        has_error = any(each["severity"] == "error" for each in report["findings"])
        self.assertEqual(done.returncode, int(has_error), done.stderr)
        return report

    def assert_clean(self, *arguments):
        report = self.report(*arguments)
        self.assertGreater(report["functions"], 0)
        self.assertFalse([f"{each['function']}: {each.get('message') or each['reason']}"
                          for each in report["findings"] + report["unanalysed"]])
