"""However a text file is saved, each verb gives the same result for it, or names the cause."""

import unittest

from support.command import BUILD, CommandTest, run

# {} is where a comment has some words.
FILES = {
    "base.abi": "# {}\nextends x86_64-sysv\n",
    "own.abi": '# {}\nsummary "Own"\nextends "base.abi"\narguments\n  integer rsi rdi # {}\n',
    "a.h": "/* {} */\n#define WIDE \\\n  long\n#pragma pack(1)\n"
           "struct s {{ char c; WIDE n; }}; // {}\nstruct s f(struct s);\nint abs(int);\n",
    "a.ssa": '# {}\ndata $text = {{ b "one\\n", b 0 }}\nexport function w $main() {{ # {}\n@start\n'
             "  call $printf(l $text, ...)\n  ret 3\n}}\n",
    "a.air": "# {}\nexport function l $f(l %a) {{\n@start\n  %b =l add %a, 1 # {}\n  ret %b\n}}\n",
    "wrong.air": "# {}\nfunction $f() {{\n@start\n  frob\n}}\n",
    "calls.nst": '# {}\ninclude {{ "linux/x86_64.nst" }}\n',
    "a.nst": '/* {} */\ninclude {{ "calls.nst" }}\nsection code {{\n'
             "  _start: forall(s: Ts, e: Tc).{{| s -> e }} # {}\n    = mv 7, %r5\n"
             "    ; syscall 60\n}}\n",
    "a.spec": "// {}\nSubroutine: f\nRequires: R0 == 1bv64 // {}\nEnsures: R0 == 2bv64\n",
    "a.conf": "# {}\nsymbol f\n  convention own.abi\n  prototype void f(int); # {}\n"
              "  exempt preserved-register\n",
    "a.json": '{{\n  "note": "{}",\n  "findings": [{{"file": "f.o", "function": "f", '
              '"rule": "preserved-register", "register": "rbx"}}]\n}}\n',
}

# The files that a command reads as text, its status, and the command. @ is the files' folder.
COMMANDS = [
    ("own.abi base.abi", 0, "abide conventions @own.abi"),
    ("own.abi base.abi a.h", 0, "abide place -c @own.abi --header @a.h f"),
    ("a.h", 0, "abide call --header @a.h libc.so.6 abs -4"),
    # An object keeps the text of a user's description, so these two are compared as they read back.
    ("own.abi a.h", 0, "abide bridge --from @own.abi --to x86_64-sysv --name g -o @out.o "
                       "--header @a.h f && abide lift --emit parameters @out.o"),
    ("own.abi a.air", 0, "abide build -c @own.abi -o @out.o @a.air && abide lift @out.o"),
    ("a.ssa", 0, "abide build -o - @a.ssa"),
    ("a.ssa", 0, "abide-qbe @a.ssa"),
    ("wrong.air", 1, "abide build -o - @wrong.air"),
    ("a.nst calls.nst", 0, "abide build -o - @a.nst"),
    ("a.ssa", 3, "abide run @a.ssa"),
    ("a.nst calls.nst", 0, "abide check @a.nst"),
    ("a.air", 0, "abide lift --emit registers @a.air"),
    ("a.air a.spec", 0, "abide lift -c aarch64-aapcs --emit boogie --spec @a.spec @a.air"),
    ("a.h", 0, "abide lift --header @a.h f.o"),
    ("a.conf own.abi a.h", 0, "abide check --config @a.conf --header @a.h f.o"),
    ("a.json", 0, "abide check --baseline @a.json f.o"),
]

ACCENTS = "Crème brûlée, für Señor Ørsted"

# The folder, the comments' words, the end of a line, and the encoding.
SAME = {
    "Windows": ("saved", "plain", "\r\n", "utf-8"),
    "a byte-order mark": ("saved", "plain", "\n", "utf-8-sig"),
    "Notepad": ("Mes données", ACCENTS + " — 日本語", " \t\r\n", "utf-8-sig"),
    "Windows-1252": ("saved", ACCENTS, "\r\n", "cp1252"),
}


class Spellings(CommandTest):
    def setUp(self):
        super().setUp()
        source = self.write("f.s", ".globl f\n.type f, @function\nf: mov %rdi, %rbx\nret\n")
        run("x86_64-linux-gnu-as", source, "-o", self.folder / "f.o")

    def save(self, names, folder, words, line_end, encoding):
        (self.folder / folder).mkdir(exist_ok=True)
        for name in names:
            # JSON is UTF-8 by definition, and C joins lines only if the backslash is last.
            own_words = "plain" if name == "a.json" and encoding == "cp1252" else words
            text = FILES[name].format(own_words, own_words).replace("\n", line_end)
            self.write(f"{folder}/{name}", text.replace("\\ \t", "\\").encode(encoding))

    def result(self, command, folder, status):
        for part in command.split("&&"):
            program, *words = [word.replace("@", f"{folder}/") for word in part.split()]
            done = run(BUILD / program, *words, status=status, cwd=self.folder)
        text = (done.stdout + done.stderr).replace(f"{folder}/", "")
        return [line.rstrip() for line in text.splitlines()]

    def test_the_same_results(self):
        self.save(FILES, "clean", "plain", "\n", "utf-8")
        expected = [self.result(command, "clean", status) for _, status, command in COMMANDS]
        for spelling, (folder, *how) in SAME.items():
            self.save(FILES, folder, *how)
            for (_, status, command), result in zip(COMMANDS, expected):
                with self.subTest(command, spelling=spelling):
                    self.assertEqual(self.result(command, folder, status), result)

    def test_extensions_in_capitals(self):
        self.save(FILES, ".", "plain", "\n", "utf-8")
        for name, command in [("own.abi", "abide place int(int) -c"), ("a.nst", "abide check"),
                              ("a.air", "abide lift"), ("a.ssa", "abide lift")]:
            (self.folder / name).rename(self.folder / name.upper())
            self.result(f"{command} {name.upper()}", ".", 0)

    def test_utf_16_is_named(self):
        for names, _, command in COMMANDS:
            for name in names.split():
                with self.subTest(command, file=name):
                    self.save(FILES, "saved", "plain", "\n", "utf-8")
                    self.save([name], "saved", "plain", "\r\n", "utf-16")
                    message = "\n".join(self.result(command.split("&&")[0], "saved", None))
                    self.assertRegex(message, "error: .*UTF-16")
                    self.assertIn(name, message)


if __name__ == "__main__":
    unittest.main()
