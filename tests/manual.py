"""Runs the examples of some pages of the manual, as a reader would: python manual.py PAGE...

It needs nothing but an installed graphgait, so it also checks a wheel in a new environment.
"""

import contextlib
import re
import shlex
import sys
import tempfile
from pathlib import Path

from graphgait import cli


def examples(text):
    """Each `python` or `console` block's language and code. `sh` blocks are not run."""
    return re.findall(r"^```(python|console)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def follow(text):
    """In order, in the current folder, among the sample files."""
    if "demo --files" not in text:
        cli.main(["demo", "--files", "."])
    names = {}
    for language, code in examples(text):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "graphgait"
            cli.main(arguments)


if __name__ == "__main__":
    for page in sys.argv[1:]:
        text = Path(page).read_text()
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            follow(text)
