"""The benchmark of every command, on tiny graphs. It needs no peer, and no time is judged."""

import os
import re
import subprocess
import sys

from harness import BIN, PATIENCE, ROOT


def python(*words):
    build = BIN.parent
    env = os.environ | {"PHASOR_BUILD": str(build), "PYTHONPATH": str(build / "python")}
    command = [sys.executable, "-B", *map(str, words)]
    return subprocess.run(
        command, env=env, cwd=ROOT / "bench", capture_output=True, text=True, timeout=PATIENCE
    )


def test_every_command_runs_through_every_interface(phasor, tmp_path):
    chart = tmp_path / "chart.svg"
    done = python(
        "run.py", "commands", "--nodes=4000", "--shape=pipeline-shuffled", "--chart", chart
    )
    assert done.returncode == 0, done.stdout + done.stderr

    timed = set(re.findall(r"^\| `(\w+)[^|]*(?:\| [\d.,]+ [mµn]?s ){4}\|", done.stdout, re.M))
    assert timed == set(re.findall(r"^  (\w+)  ", phasor.run("--help").stdout, re.M))
    for row in ["by CLI --json", "by CLI text", "by Python", "whole-graph", "local"]:
        assert row in chart.read_text()


def test_a_command_without_an_entry_fails_the_benchmark(phasor):
    text = phasor.run("--help").stdout.replace("  drop ", "  novel  Is new\n  drop ")
    done = python("-c", "import sys, workload; workload.check_coverage(sys.argv[1])", text)
    assert done.returncode != 0
    assert "['novel']" in done.stderr
