"""The benchmarks' table, and the group that needs no peer. No time is judged."""

import os
import runpy
import subprocess
import sys

from harness import BIN, PATIENCE, ROOT


def test_the_workers_loop_runs_and_prints_its_rows():
    done = subprocess.run(
        [sys.executable, "-B", ROOT / "bench/run.py", "working", "--nodes=1000"],
        env=os.environ | {"PHASOR_BUILD": str(BIN.parent)},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    header, _, *rows = (line for line in done.stdout.splitlines() if line.startswith("|"))
    page = (ROOT / "docs/performance.md").read_text()
    assert header in page
    assert [row.count("|") for row in rows] == [header.count("|")] * 2
    assert all("Phasor at 50 phases" in row for row in rows)


def test_a_target_is_judged_on_the_worst_or_the_median_shape():
    report = runpy.run_path(str(ROOT / "bench/report.py"))
    times = {"a": 0.5, "b": 2, "c": 1, "d": 0.25}
    rows = [
        report["Row"](job, shape, "Peer", 4, ours, 3, by_median=job == "Median")
        for shape, ours in times.items()
        for job in ["Worst", "Median"]
    ]
    assert report["table"](rows).splitlines()[2:] == [
        "| Worst | Peer | b | 4 s | 2 s | 2 | 2 to 16 | 3 **missed** |",
        "| Median | Peer | c | 4 s | 1 s | 4 | 2 to 16 | 3 |",
    ]
