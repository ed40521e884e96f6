"""The example that dispatches jobs from `watch` to parallel shell workers."""

import os
import subprocess

import pytest
from harness import BIN, PATIENCE, ROOT


@pytest.fixture
def dispatch(phasor):
    def run(script, graph="g"):
        done = subprocess.run(
            [ROOT / "examples/workers/dispatch", graph, "4", "bash", "-c", script],
            env=phasor.env | {"PATH": f"{BIN}:{os.environ['PATH']}"},
            cwd=phasor.folder,
            stdout=subprocess.PIPE,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        return done.returncode, sorted(done.stdout.splitlines())

    return run


def test_each_analyzer_runs_once_and_its_value_is_kept(phasor, census, dispatch):
    phasor("load", "g", census)
    entries = phasor("signature", "g")["signature"]["replacements"]
    expected = {entry["tensor"]: entry["analyzer"] for entry in entries}
    status, lines = dispatch("jq .analyzer")
    assert (status, len(lines)) == (0, len(expected))
    assert phasor("value", "g", *expected)["values"] == expected
    assert dispatch("false") == (0, [])


def test_a_later_phase_does_not_wait_for_the_rest_of_an_earlier_one(loaded, dispatch):
    script = '[ "$(jq -r .tensor)" != top:0 ] || phasor wait g spread:0 >/dev/null; echo -1'
    assert dispatch(script) == (0, [f"replaced  {t}:0 = -1" for t in ("mean", "spread", "top")])


def test_a_job_that_an_edit_overtakes_runs_again(loaded, dispatch):
    script = """
        if [ "$(jq -r .tensor)" = mean:0 ] && mkdir edited 2>/dev/null; then
          phasor edit g <<<'{"put": {"name": "clean", "op": "Neg", "input": ["x"]}}' >/dev/null
          echo '"old"'
        else
          echo '"new"'
        fi"""
    status, lines = dispatch(script)
    assert (status, lines[0], len(lines)) == (0, "outdated  mean:0", 4)
    assert loaded("value", "g", "mean:0")["values"] == {"mean:0": "new"}


def test_a_failure_ends_it(loaded, dispatch):
    status, lines = dispatch('[ "$(jq -r .tensor)" != mean:0 ] && echo 1')
    assert status != 0
    assert lines == ["failed    mean:0", "replaced  top:0 = 1"]
    assert dispatch("echo 1", graph="absent")[0] != 0
