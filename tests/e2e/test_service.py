"""The daemon as a service: its life, kills, slow and faulty clients, and its memory budget."""

import json
import os
import random
import resource
import select
import signal
import socket
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from conftest import BIN, PATIENCE


def put(name, *inputs, op="Identity"):
    return {"put": {"name": name, "op": op, "input": list(inputs)}}


def make_pipeline(phasor, graph, features=1):
    """For each feature, `z<i>` waits for `mean<i>`, which is computed from `x`."""
    edits = [put("x", op="Placeholder"), {"declare": {"inputs": {"x": ["x:0"]}}}]
    for i in range(features):
        edits += [put(f"mean{i}", op="Placeholder"), put(f"z{i}", "x", f"mean{i}", op="Sub")]
    declared = {
        "outputs": {f"z{i}": [f"z{i}:0"] for i in range(features)},
        "replacements": [{"tensor": f"mean{i}:0", "needs": ["x:0"]} for i in range(features)],
    }
    phasor("create", graph)
    phasor.edit(graph, [*edits, {"declare": declared}])


@contextmanager
def daemon_ends(phasor):
    """Gives the daemon's pid, and afterwards waits for its process to end."""
    pid = phasor("daemon", "status")["pid"]
    handle = os.pidfd_open(pid)
    yield pid
    assert select.select([handle], [], [], PATIENCE)[0]
    os.close(handle)


def test_racing_clients_start_one_daemon(phasor):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: phasor("create", f"g{i}"), range(8)))
    assert len(phasor("graphs")["graphs"]) == 8
    assert (phasor.home / "phasord.log").read_text().count(" serves ") == 1


def test_a_long_home_works_and_is_private(phasor):
    home = phasor.folder / ("é" * 100) / ("h" * 250) / ("o" * 250)
    phasor.env["PHASOR_HOME"] = str(home)
    make_pipeline(phasor, "g")
    for path in [home, *home.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_in_the_foreground_it_tells_systemd_and_refuses_a_second(phasor):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"phasor-test-{os.getpid()}"
        manager.bind("\0" + name)
        manager.settimeout(PATIENCE)
        env = phasor.env | {"NOTIFY_SOCKET": "@" + name}
        with subprocess.Popen([BIN / "phasord"], env=env, stderr=subprocess.DEVNULL) as daemon:
            try:
                assert manager.recv(100) == b"READY=1"
                assert phasor("daemon", "status")["pid"] == daemon.pid
                second = subprocess.run(
                    [BIN / "phasord"], env=phasor.env, capture_output=True, text=True, check=False
                )
                assert second.returncode == 1
                assert "another daemon serves" in second.stderr
            finally:
                daemon.terminate()
            assert manager.recv(100) == b"STOPPING=1"
            assert daemon.wait(PATIENCE) == 0


def test_sigterm_saves_the_memos(phasor):
    make_pipeline(phasor, "g", features=20)
    questions = [("plan", "g"), ("fingerprint", "g", "@z3"), ("inputs", "g", "@z7")]
    answers = [phasor(*question) for question in questions]
    assert phasor("status", "g")["recomputed"] > 0
    with daemon_ends(phasor) as pid:
        os.kill(pid, signal.SIGTERM)
    assert [phasor(*question) for question in questions] == answers
    assert phasor("status", "g")["recomputed"] == 0


def test_an_idle_daemon_exits_but_not_under_a_watcher(phasor):
    phasor.env["PHASOR_IDLE_SECONDS"] = "0.2"
    make_pipeline(phasor, "g")
    watcher = phasor.start("watch", "g")
    assert watcher.next()["snapshot"]
    with daemon_ends(phasor) as pid:
        phasor("wait", "g", "z0", "--timeout", 0.6, status=1)
        assert phasor("daemon", "status")["pid"] == pid
        watcher.process.kill()
    assert not (phasor.home / "phasord.sock").exists()


def test_a_daemon_whose_home_is_deleted_exits(phasor):
    phasor.env["PHASOR_IDLE_SECONDS"] = "0.2"
    make_pipeline(phasor, "g")
    # The watcher keeps it from exiting for being idle.
    phasor.start("watch", "g").next()
    with daemon_ends(phasor):
        (phasor.home / "phasord.lock").unlink()


def test_kills_lose_no_acknowledged_line_and_leave_no_part_of_one(phasor):
    phasor("create", "g")
    rng = random.Random(1)
    for attempt in range(5):
        editor = phasor.start("edit", "g")

        def feed(editor=editor, attempt=attempt):
            try:
                for i in range(1_000_000):
                    first = f"a{attempt}_{i}"
                    editor.send([put(first, op="NoOp"), put(f"b{attempt}_{i}", f"^{first}")])
            except BrokenPipeError:
                pass

        feeder = threading.Thread(target=feed)
        feeder.start()
        answers = [editor.next() for _ in range(rng.randrange(1, 2000))]
        phasor.kill_daemon()
        answers += iter(editor.next, None)
        assert editor.exit_status() == 3
        feeder.join()

        status = phasor("status", "g")
        assert status["revision"] >= max(a["revision"] for a in answers if "error" not in a)
        assert status["nodes"] == 2 * status["revision"]
    phasor("verify", "g")


def test_a_full_disk_refuses_the_edit_and_leaves_the_graph_as_stored(phasor):
    make_pipeline(phasor, "g")
    pid = phasor("daemon", "status")["pid"]
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    assert phasor.refusal("replace", "g", "mean0:0", status=3)[0] == "storage"
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    assert phasor("ready", "g", "z0", status=1) == {"revision": 1, "ready": {"z0": False}}
    assert phasor("replace", "g", "mean0:0")["revision"] == 2
    assert phasor("daemon", "status")["pid"] == pid


def test_watchers_fast_and_slow_end_with_the_state_that_concurrent_writers_made(phasor):
    features, writers = 64, 4
    make_pipeline(phasor, "g", features)
    watchers = [phasor.start("watch", "g") for _ in range(3)]
    snapshots = [watcher.next() for watcher in watchers]
    watchers[0].process.send_signal(signal.SIGSTOP)

    def write(writer):
        mine = range(writer, features, writers)
        editor = phasor.start("edit", "g")
        revisions = []
        for i in mine:
            editor.send({"replace": {"tensor": f"mean{i}:0", "value": i}})
            revisions.append(editor.next()["revision"])
        return revisions

    with ThreadPoolExecutor(writers) as pool:
        revisions = [r for some in pool.map(write, range(writers)) for r in some]
    assert sorted(revisions) == list(range(2, features + 2))
    watchers[0].process.send_signal(signal.SIGCONT)

    line_counts = []
    for watcher, snapshot in zip(watchers, snapshots, strict=True):
        lines = [snapshot]
        while lines[-1]["revision"] < max(revisions):
            lines.append(watcher.next())
            assert lines[-1]["revision"] > lines[-2]["revision"]
        replaced = [tensor for line in lines for tensor in line["replaced"]]
        assert sorted(replaced) == sorted(f"mean{i}:0" for i in range(features))
        line_counts.append(len(lines))
    # The snapshot, the call that was open when it stopped, and all the rest merged.
    assert line_counts[0] <= 3


def test_graphs_are_evicted_under_the_budget_and_keep_their_results(phasor):
    phasor.env["PHASOR_MEMORY_BUDGET"] = "1"
    make_pipeline(phasor, "a", features=5)
    watcher = phasor.start("watch", "a")
    watcher.next()
    plan = phasor("plan", "a")
    recomputed = phasor("status", "a")["recomputed"]
    make_pipeline(phasor, "b")
    assert phasor("daemon", "status")["evictions"] > 0

    assert phasor("plan", "a") == plan
    assert phasor("status", "a")["recomputed"] == recomputed
    phasor("replace", "a", "mean1:0")
    line = watcher.next()
    assert (line["snapshot"], line["replaced"]) == (False, ["mean1:0"])


def test_limits_are_refused_and_lift_when_clients_leave(phasor):
    phasor.env |= {"PHASOR_MAX_WATCHERS": "1", "PHASOR_MAX_CONNECTIONS": "3"}
    make_pipeline(phasor, "g")
    watcher = phasor.start("watch", "g")
    watcher.next()
    assert phasor.refusal("wait", "g", "z0")[0] == "too-large"

    with socket.socket(socket.AF_UNIX) as one, socket.socket(socket.AF_UNIX) as two:
        for client in (one, two):
            client.connect(str(phasor.home / "phasord.sock"))
        assert phasor.refusal("plan", "g")[0] == "too-large"
    watcher.process.kill()
    watcher.process.wait()
    assert phasor("wait", "g", "x")["ready"] == {"x": True}


def test_a_client_that_sends_nonsense_harms_no_other(phasor):
    make_pipeline(phasor, "g")
    pid = phasor("daemon", "status")["pid"]
    rng = random.Random(2)
    one_segment_of_8_words = (0).to_bytes(4, "little") + (8).to_bytes(4, "little")
    messages = [b"GET / HTTP/1.1\r\n\r\n", json.dumps(put("a")).encode(), b"\xff" * 64, b"\0"]
    messages += [one_segment_of_8_words + rng.randbytes(rng.choice([9, 64])) for _ in range(20)]
    for message in messages:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(phasor.home / "phasord.sock"))
            client.sendall(message)
    assert phasor("status", "g")["nodes"] == 3
    assert phasor("daemon", "status")["pid"] == pid


def test_a_client_that_leaves_gives_up_its_place(phasor):
    make_pipeline(phasor, "g")
    clients = [phasor.start("wait", "g", "z0"), phasor.start("watch", "g")]

    def await_counts(expected):
        deadline = time.monotonic() + PATIENCE
        while (status := phasor("daemon", "status"))["watchers"] != expected:
            assert time.monotonic() < deadline
        assert status["connections"] == expected + 1

    await_counts(2)
    for client in clients:
        client.process.kill()
    await_counts(0)


def test_a_mistyped_graph_name_gets_a_suggestion(phasor):
    phasor("create", "census")
    wanted = ("unknown-graph", "there is no graph 'cenus'; did you mean 'census'?")
    assert phasor.refusal("ready", "cenus") == wanted
    assert phasor.refusal("drop", "cenus") == wanted
