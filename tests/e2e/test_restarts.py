"""How the client deals with a daemon that goes away, or is of another version."""

import subprocess
import time

import pytest
from harness import BIN, PATIENCE


def run_by_hand(phasor, program):
    """A daemon in the foreground, once it answers."""
    process = subprocess.Popen([program], env=phasor.env, stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + PATIENCE
    while phasor.run("daemon", "status", status=None).returncode != 0:
        assert process.poll() is None
        assert time.monotonic() < deadline
    return process


@pytest.fixture
def other_version(phasor, tmp_path):
    """A copy of phasord in which only the version differs."""
    version = phasor("--version")["version"].encode() + b"\0"
    program = tmp_path / "phasord"
    program.write_bytes((BIN / "phasord").read_bytes().replace(version, b"x" + version[1:]))
    program.chmod(0o700)
    yield program
    phasor.run("daemon", "stop")
    program.unlink()


def test_an_on_demand_daemon_of_another_version_is_replaced(loaded, other_version):
    ours = loaded("daemon", "status")["version"]
    loaded("daemon", "stop")
    subprocess.run([other_version, "--on-demand"], env=loaded.env, check=True)
    assert loaded.refusal("graphs", "--no-start", status=3)[0] == "no-daemon"
    assert loaded("daemon", "status")["version"] != ours
    assert loaded("status", "g")["nodes"] == 10
    assert loaded("daemon", "status")["version"] == ours


def test_one_that_was_run_by_hand_is_left_alone(phasor, other_version):
    daemon = run_by_hand(phasor, other_version)
    assert "phasor daemon stop" in phasor.refusal("graphs", status=3)[1]
    assert phasor("daemon", "stop")["pid"] == daemon.pid
    assert daemon.wait(PATIENCE) == 0


def test_wait_and_watch_find_a_daemon_that_someone_else_restarts(loaded):
    waiting = loaded.start("wait", "g", "@share", "--no-start")
    watch = loaded.start("watch", "g", "--no-start")
    assert watch.next()["snapshot"]
    while loaded("daemon", "status")["watchers"] < 2:
        assert waiting.process.poll() is None
    loaded("daemon", "stop")
    daemon = run_by_hand(loaded, BIN / "phasord")
    assert watch.next()["snapshot"]
    loaded("replace", "g", "top:0")
    assert waiting.next()["ready"] == {"@share": True}
    assert watch.next()["replaced"] == ["top:0"]
    assert loaded("daemon", "stop")["pid"] == daemon.pid
    assert daemon.wait(PATIENCE) == 0


def test_stop_returns_even_if_a_watcher_starts_the_next_daemon(loaded):
    watch = loaded.start("watch", "g")
    assert watch.next()["snapshot"]
    stopped = loaded("daemon", "stop")["pid"]
    assert watch.next()["snapshot"]
    assert loaded("daemon", "status")["pid"] != stopped
