"""How the client deals with a daemon that goes away, or is of another version."""

import signal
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


def test_an_idle_daemon_of_another_version_is_replaced(loaded, other_version):
    ours = loaded("daemon", "status")["version"]
    loaded("daemon", "stop")
    subprocess.run([other_version, "--on-demand"], env=loaded.env, check=True)
    loaded("graphs", "--no-start")
    assert loaded("daemon", "status")["version"] != ours
    assert loaded("status", "g")["nodes"] == 10
    assert loaded("daemon", "status")["version"] == ours


def test_a_busy_one_is_spared_and_both_clients_get_their_work_done(loaded, bundle, other_version):
    loaded("daemon", "stop")
    subprocess.run([other_version, "--on-demand"], env=loaded.env, check=True)
    pid = loaded("daemon", "status")["pid"]
    editor = loaded.start("edit", "g", "--no-start")
    editor.send({"put": {"name": "a", "op": "NoOp"}})
    assert editor.next()["revision"] == 2

    assert loaded("load", "h", bundle)["nodes"] == 10
    open_graphs = loaded("daemon", "status")["open_graphs"]
    # Files are read by this client's own version, and can still be compared with stored graphs.
    assert loaded("status", bundle)["nodes"] == 10
    assert loaded("diff", bundle, "g")["added"] == ["a"]
    assert loaded("diff", "g", bundle)["removed"] == ["a"]
    status = loaded("daemon", "status")
    assert (status["pid"], status["open_graphs"]) == (pid, open_graphs)
    editor.send({"put": {"name": "b", "op": "NoOp"}})
    assert editor.next()["revision"] == 3


def test_one_that_was_run_by_hand_is_left_alone(phasor, other_version):
    daemon = run_by_hand(phasor, other_version)
    assert phasor("graphs") == {"graphs": []}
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


def follow(phasor):
    """A `watch` and a `wait`, once the daemon has both."""
    watch, waiting = phasor.start("watch", "g"), phasor.start("wait", "g", "@share")
    assert watch.next()["snapshot"]
    while phasor("daemon", "status")["watchers"] < 2:
        assert waiting.process.poll() is None
    return watch, waiting


def test_a_stopped_daemon_stays_stopped_until_another_command_starts_it(loaded):
    watch, waiting = follow(loaded)
    loaded("daemon", "stop")
    time.sleep(0.5)  # Time for them to do the wrong thing.
    assert loaded.refusal("daemon", "status", status=3)[0] == "no-daemon"
    loaded("replace", "g", "top:0")
    assert watch.next()["snapshot"]
    assert waiting.next()["ready"] == {"@share": True}


def test_a_watcher_starts_the_daemon_again_after_a_crash(loaded):
    watch = loaded.start("watch", "g")
    assert watch.next()["snapshot"]
    loaded.kill_daemon()
    assert watch.next()["snapshot"]


def test_a_watcher_does_not_undo_an_upgrade(loaded, other_version):
    watch, waiting = follow(loaded)
    loaded("daemon", "stop")
    subprocess.run([other_version, "--on-demand"], env=loaded.env, check=True)
    pid = loaded("daemon", "status")["pid"]
    assert watch.next()["snapshot"]
    loaded("replace", "g", "top:0")
    assert waiting.next()["ready"] == {"@share": True}
    assert loaded("daemon", "status")["pid"] == pid


def test_a_watcher_ends_with_the_reader_of_its_output(loaded):
    command = loaded.command("watch", "g", "--json")
    with subprocess.Popen(command, env=loaded.env, stdout=subprocess.PIPE) as watch:
        try:
            assert watch.stdout.readline()
            watch.stdout.close()
            assert watch.wait(PATIENCE) == -signal.SIGPIPE
        finally:
            watch.kill()
