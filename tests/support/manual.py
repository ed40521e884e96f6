"""Runs the `console`, `sh` and `python` examples of each page in turn.

One that shows no output must only succeed. In output, `...` stands for any text.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys

from harness import BIN, PATIENCE, ROOT

BLOCK = re.compile(r"^```(console|sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A command, with its here-document if it has one, and then its output.
EXAMPLE = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# These install, build or measure, or do not end.
NOT_RUN = re.compile(r"(\w+=\S+ )*(scripts/|bench/|sudo |pip |install |systemctl |phasord\b)")
# How an example shows that it needs a package which only some Pythons have.
SIGNS = {"tft": r"phasor\.tft|import tensorflow", "pycapnp": "pycapnp"}
# Importing TensorFlow again would take ten seconds each time.
IN_PROCESS = "python -m phasor.tft "


def needs(examples):
    return next((package for package, sign in SIGNS.items() if re.search(sign, examples)), None)


def pages(needing=None):
    """The pages whose examples need this package, as paths from the repository's root."""
    found = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]
    examples = {page: "".join(b for _, b in BLOCK.findall(page.read_text())) for page in found}
    return sorted(
        str(page.relative_to(ROOT))
        for page, text in examples.items()
        if text and needs(text) == needing
    )


def prepare(phasor, monkeypatch):
    """Stands in a copy of the repository, with the files that the manual takes to be yours."""
    shutil.copytree(ROOT / "examples", phasor.folder / "examples")
    (phasor.folder / "protocol").symlink_to(ROOT / "protocol")
    (phasor.folder / "saved_model").mkdir()
    phasor("export", "examples/classifier/frozen.pbtxt", "-o", "saved_model/saved_model.pb")
    (phasor.folder / "edits.jsonl").write_text('{"remove": "b"}\n')
    monkeypatch.setenv("stream", "cut-off")
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("PATH", f"{BIN}:{os.path.dirname(sys.executable)}", prepend=os.pathsep)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(phasor.folder)


def in_process(line, monkeypatch):
    from phasor.tft.__main__ import main

    monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True)[2:])
    with contextlib.redirect_stdout(io.StringIO()) as output:
        return main(), output.getvalue()


def in_shell(script):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    return done.returncode, done.stdout


def check(script, monkeypatch, shown=""):
    is_ours = script.startswith(IN_PROCESS)
    status, output = in_process(script, monkeypatch) if is_ours else in_shell(script)
    if shown:
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, output.strip(), re.DOTALL), (script, output)
    else:
        assert status == 0, (script, output)


def script(block, monkeypatch):
    lines = [line for line in block.splitlines() if not NOT_RUN.match(line)]
    ours = [line for line in lines if line.startswith(IN_PROCESS)]
    assert ours in ([], lines), "give those lines a block of their own"
    for part in ours or ["\n".join(lines)]:
        check(part, monkeypatch)


def follow(page, phasor, monkeypatch):
    prepare(phasor, monkeypatch)
    names = {}
    for language, block in BLOCK.findall((ROOT / page).read_text()):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            script(block, monkeypatch)
        else:
            for command, shown in EXAMPLE.findall(block):
                if not NOT_RUN.match(command):
                    check(command, monkeypatch, shown)
