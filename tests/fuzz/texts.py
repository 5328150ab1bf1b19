"""Gathers texts from the project's files: whole ones, the docs' blocks, and the tests' strings."""

import ast
import functools
import re

from support.command import ROOT

C_STRING = r'"((?:[^"\\\n]|\\.)*)"'
LONGEST_TEXT = 4096


def files(*patterns):
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def strings_of_python(path):
    return [node.value for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def strings_of_c(path):
    joined = ["".join(re.findall(C_STRING, pieces[0]))
              for pieces in re.finditer(rf"(?:{C_STRING}\s*)+", path.read_text())]
    return [text.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"') for text in joined]


def blocks_of_markdown(path):
    return re.findall(r"^```.*?\n(.*?)^```", path.read_text(), re.M | re.S)


@functools.cache
def texts_of(path):
    read = {".py": strings_of_python, ".c": strings_of_c, ".md": blocks_of_markdown}
    return read[path.suffix](path) if path.suffix in read else [path.read_text()]


def texts(wanted, *patterns):
    """Those in the docs, and in the files that match a pattern, in which `wanted` is found."""
    found = (text for path in files("docs/*.md", *patterns) for text in texts_of(path))
    return [text for text in dict.fromkeys(found)
            if len(text) <= LONGEST_TEXT and re.search(wanted, text, re.M)]
