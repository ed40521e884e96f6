"""The daemon as a service: its life, full disks, faulty clients, and its memory budget."""

import json
import os
import random
import resource
import select
import shutil
import signal
import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from harness import BIN, PATIENCE, process_handle


def put(name, *inputs, op="Identity", **fields):
    return {"put": {"name": name, "op": op, "input": list(inputs), **fields}}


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
    handle = process_handle(pid)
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


def test_under_nohup_it_outlives_a_hangup(phasor):
    subprocess.run(
        ["nohup", BIN / "phasord", "--on-demand"], env=phasor.env, cwd=phasor.folder, check=True
    )
    pid = phasor("daemon", "status")["pid"]
    os.kill(pid, signal.SIGHUP)
    phasor("create", "g")
    assert phasor("daemon", "status")["pid"] == pid


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_turned_away_even_if_the_modes_are_opened(phasor, monkeypatch):
    phasor("create", "g")
    monkeypatch.chdir(phasor.home)
    for path in (".", "phasord.sock"):
        os.chmod(path, 0o777)
    with socket.socket(socket.AF_UNIX) as stranger:
        os.seteuid(65534)
        try:
            stranger.connect("phasord.sock")
        finally:
            os.seteuid(0)
        stranger.settimeout(PATIENCE)
        assert stranger.recv(1) == b""


def test_a_damaged_graph_is_refused_and_left_alone_until_it_is_dropped(phasor):
    for graph in ("good", "bad"):
        make_pipeline(phasor, graph)
    phasor("daemon", "stop")
    file = phasor.home / "graphs" / "bad.db"
    damaged = file.read_bytes().replace(b"Placeholder", b"Placehulder")
    file.write_bytes(damaged)
    kind, message = phasor.refusal("ready", "bad", status=3)
    assert (kind, "damaged" in message) == ("storage", True)
    assert file.read_bytes() == damaged
    assert phasor("verify", "good")["nodes"] == 3
    phasor("drop", "bad")
    assert not list(file.parent.glob("bad*"))


def write_chain(path, nodes, first_input=""):
    """Large enough to be stored while it is still loading."""
    lines = [f'node {{ name: "n0" op: "Relu" {first_input} }}']
    lines += [f'node {{ name: "n{i}" op: "Relu" input: "n{i - 1}" }}' for i in range(1, nodes)]
    path.write_text("\n".join(lines))
    return path


def stored_files(home):
    return sorted(path.name for path in (home / "graphs").iterdir())


def test_sigterm_lets_a_load_finish(phasor, tmp_path):
    chain = write_chain(tmp_path / "chain.pbtxt", 200_000)
    phasor("daemon", "start")
    with daemon_ends(phasor) as pid:
        load = phasor.start("load", "g", chain)
        while load.process.poll() is None and not stored_files(phasor.home):
            time.sleep(0.001)
        os.kill(pid, signal.SIGTERM)
    assert (load.next()["nodes"], load.exit_status()) == (200_000, 0)
    assert phasor("verify", "g")["nodes"] == 200_000


def test_a_load_that_is_refused_late_leaves_no_file(phasor, tmp_path):
    ring = write_chain(tmp_path / "ring.pbtxt", 50_000, 'input: "n49999"')
    assert phasor.refusal("load", "g", ring)[0] == "cycle"
    assert stored_files(phasor.home) == []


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
        shutil.rmtree(phasor.home)


def test_a_daemon_whose_home_is_moved_leaves_the_next_one_there_alone(phasor):
    make_pipeline(phasor, "old")
    moved = phasor.folder / "moved"
    with daemon_ends(phasor):
        phasor.home.rename(moved)
        phasor("create", "new")
        pid = phasor("daemon", "status")["pid"]
        phasor.env["PHASOR_HOME"] = str(moved)
        try:
            assert phasor("verify", "old")["nodes"] == 3
        finally:
            phasor("daemon", "stop")
            phasor.env["PHASOR_HOME"] = str(phasor.home)
    assert phasor("daemon", "status")["pid"] == pid


def test_nothing_is_stored_in_a_folder_of_graphs_that_was_deleted(phasor):
    phasor("create", "g")
    shutil.rmtree(phasor.home / "graphs")
    assert phasor.edit("g", put("a"), status=2)[0]["error"] == "unknown-graph"
    phasor("create", "g")


def test_a_deleted_socket_is_made_again(phasor):
    phasor.env["PHASOR_IDLE_SECONDS"] = "0.2"
    make_pipeline(phasor, "g")
    phasor.start("watch", "g").next()
    pid = phasor("daemon", "status")["pid"]
    (phasor.home / "phasord.sock").unlink()
    assert phasor("daemon", "start")["pid"] == pid


@pytest.mark.parametrize("form", ["pb", "pbtxt", "json"])
def test_the_export_of_an_empty_graph_loads_again(phasor, form):
    phasor("create", "g")
    phasor("export", "g", "-o", f"g.{form}")
    assert phasor("load", "again", f"g.{form}")["nodes"] == 0


def test_the_log_rotates(phasor):
    phasor.home.mkdir()
    log = phasor.home / "phasord.log"
    for start in range(5):
        log.write_text(str(start) * (4 << 20))
        phasor("graphs")
        phasor("daemon", "stop")
    assert log.stat().st_size < 1000
    older = sorted(phasor.home.glob("phasord.*.log"))
    assert [path.read_text()[0] for path in older] == ["4", "3", "2"]


def test_a_forgotten_stream_is_not_taken_for_one_that_landed_nothing(phasor):
    phasor("create", "g")

    def cut_off(line):
        editor = phasor.start("edit", "g", "--keep-going")
        editor.send(line)
        editor.next()
        phasor.kill_daemon()
        return editor.next()["stream"]

    early = cut_off(put("a"))
    assert phasor("landed", "g", early)["line"] == 1
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: phasor.edit("g", put(f"n{i}")), range(1024)))
    assert phasor.refusal("landed", "g", early)[0] == "conflict"
    assert phasor("landed", "g", cut_off({"remove": "absent"}))["line"] == 0


@pytest.fixture
def small_disk(phasor):
    """Puts the home on a disk of 4 MiB that only this test's commands see, and gives its path."""
    phasor.home.mkdir()
    mount = 'mount -t tmpfs -o size=4m,mode=700 tmpfs "$0" && echo && exec cat'
    with subprocess.Popen(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, phasor.home],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a private disk")
        enter = f"nsenter --target={holder.pid} --user --mount --preserve-credentials --wd=."
        command = phasor.command
        phasor.command = lambda *words: enter.split() + command(*words)
        yield Path(f"/proc/{holder.pid}/root{phasor.home}")
        phasor.close()
        phasor.command = command


def fill(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(8 << 20))


def test_a_full_disk_refuses_writes_and_all_else_goes_on(phasor, small_disk, census):
    make_pipeline(phasor, "g")
    phasor("load", "spare", census)
    # A daemon that it began to start after the kill could outlast the test.
    watcher = phasor.start("watch", "g", "--no-start")
    watcher.next()
    lines = [put(f"n{i}", device=f"{i:9}" * 10_000) for i in range(100)]
    *answers, last = phasor.edit("g", *lines, status=3)
    assert last["error"] == "storage"
    assert "full" in last["message"]
    revision = 1 + len(answers)
    assert phasor("landed", "g", last["stream"])["line"] == len(answers)

    fill(small_disk)
    assert phasor.refusal("load", "new", census, status=3)[0] == "storage"
    for restart in (lambda: None, phasor.kill_daemon, lambda: phasor("daemon", "stop")):
        restart()
        fill(small_disk)
        assert phasor("verify", "g") == {"revision": revision, "nodes": 3 + len(answers)}
    assert phasor("backup", "g", "rescued")["revision"] == revision
    phasor("drop", "spare")

    (small_disk / "filler").unlink()
    assert phasor("replace", "g", "mean0:0")["revision"] == revision + 1
    while (line := watcher.next())["replaced"] == []:
        pass
    assert line["revision"] == revision + 1
    assert [graph["name"] for graph in phasor("graphs")["graphs"]] == ["g"]


def test_a_load_that_fills_the_disk_leaves_no_file(phasor, small_disk, tmp_path):
    chain = write_chain(tmp_path / "chain.pbtxt", 100_000)
    kind, message = phasor.refusal("load", "g", chain, status=3)
    assert (kind, "full" in message) == ("storage", True)
    assert stored_files(small_disk) == []


def test_a_failed_write_refuses_the_edit_and_leaves_the_graph_as_stored(phasor):
    make_pipeline(phasor, "g")
    pid = phasor("daemon", "status")["pid"]
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    assert phasor.refusal("replace", "g", "mean0:0", status=3)[0] == "storage"
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    assert phasor("ready", "g", "z0", status=1) == {"revision": 1, "ready": {"z0": False}}
    assert phasor("replace", "g", "mean0:0")["revision"] == 2
    assert phasor("daemon", "status")["pid"] == pid


def test_a_graph_that_is_dropped_and_made_again_is_not_taken_for_the_old_one(phasor):
    make_pipeline(phasor, "g")
    watcher, editor = phasor.start("watch", "g"), phasor.start("edit", "g")
    editor.send(put("a"))
    assert (watcher.next()["revision"], editor.next()["revision"]) in [(1, 2), (2, 2)]
    watcher.process.send_signal(signal.SIGSTOP)
    phasor("drop", "g")
    make_pipeline(phasor, "g", features=2)
    watcher.process.send_signal(signal.SIGCONT)
    editor.send(put("b"))
    assert watcher.next()["error"] == editor.next()["error"] == "unknown-graph"
    assert phasor("status", "g")["revision"] == 1


def test_a_client_that_leaves_cancels_its_question_part_way(phasor):
    nodes = 200_000
    chain = "".join(f'node{{name:"n{i + 1}" op:"Neg" input:"n{i}"}}' for i in range(nodes))
    phasor("load", "g", "-", stdin='node{name:"n0" op:"Const"}' + chain)
    expected = phasor("fingerprint", "g", f"n{nodes}")["fingerprints"]

    # Searches for a moment at which the question has begun but not ended.
    delay = 0.01
    for attempt in range(100):
        phasor("fingerprint", "g", f"n{nodes}")
        phasor.edit("g", put("n0", op=f"Source{attempt}"))
        before = phasor("status", "g")["recomputed"]
        asker = phasor.start("fingerprint", "g", f"n{nodes}")
        time.sleep(delay)
        asker.process.kill()
        asker.process.wait()
        share = (phasor("status", "g")["recomputed"] - before) / nodes
        if 0.02 < share < 0.98:
            break
        delay *= 1.5 if share < 0.5 else 0.6
    else:
        pytest.fail("each question either never began or ran to its end")

    phasor("verify", "g")
    phasor.edit("g", put("n0", op="Const"))
    assert phasor("fingerprint", "g", f"n{nodes}")["fingerprints"] == expected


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


def test_a_daemon_in_a_container_is_stopped_from_outside(phasor):
    contain = ["unshare", "--map-root-user", "--pid", "--kill-child"]
    if subprocess.run([*contain, "true"], check=False).returncode:
        pytest.skip("this system lets no user make a process namespace")
    with subprocess.Popen(
        [*contain, BIN / "phasord"], env=phasor.env, stderr=subprocess.PIPE
    ) as daemon:
        try:
            assert b"serves" in daemon.stderr.readline()
            assert phasor("daemon", "status")["pid"] == 1
            phasor("daemon", "stop")
            assert daemon.wait(timeout=PATIENCE) == 0
        finally:
            daemon.kill()


def test_a_mistyped_node_gets_a_suggestion_anywhere_in_a_large_graph(phasor):
    names = [f"block_{i}/Relu" for i in range(6000)] + ["head/probabilities"]
    chain = "".join(f'node{{name:"{b}" op:"Relu" input:"{a}"}}' for a, b in pairwise(["x", *names]))
    phasor("load", "g", "-", stdin='node{name:"x" op:"Placeholder"}' + chain)
    meant = {
        "block_3000/Relu_x": "block_3000/Relu",
        "blok_3001/Relu": "block_3001/Relu",
        "probabilities": "head/probabilities",
    }
    answers = phasor("ready", "g", *meant, status=2)["ready"]
    for typed, name in meant.items():
        assert answers[typed]["message"].endswith(f"did you mean '{name}'?")
