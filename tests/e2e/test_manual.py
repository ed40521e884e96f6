"""Runs the `console` examples of each page in turn, and compares what they print.

An example that shows no output must only succeed. In output, `...` stands for any text.
"""

import os
import re
import subprocess

import pytest
from harness import BIN, PATIENCE, ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```console" in page.read_text()
]
# A command, with its here-document if it has one, and then its output.
EXAMPLE = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(phasor, page):
    (phasor.folder / "examples").symlink_to(ROOT / "examples")
    env = phasor.env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    examples = [example for block in blocks for example in EXAMPLE.findall(block)]
    assert examples
    for command, shown in examples:
        done = subprocess.run(
            ["bash", "-c", command],
            env=env,
            cwd=phasor.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        if shown:
            pattern = ".*".join(map(re.escape, shown.strip().split("...")))
            assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), (command, done.stdout)
        else:
            assert done.returncode == 0, (command, done.stdout)
