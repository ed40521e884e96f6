"""Where things are not as on a desktop: no home, a shared home, few files, a service manager."""

import fcntl
import json
import os
import resource
import select
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PATIENCE, process_handle


@pytest.fixture
def homeless(phasor):
    """Gives a function that replaces the variables that name a home."""
    usual = phasor.env

    def replace(**variables):
        names = ("PHASOR_HOME", "XDG_STATE_HOME", "HOME")
        phasor.env = {k: v for k, v in usual.items() if k not in names} | variables

    yield replace
    phasor.env = usual


@pytest.mark.parametrize("variable", [None, "HOME", "PHASOR_HOME"])
def test_files_are_read_without_a_home(phasor, bundle, homeless, variable):
    (phasor.folder / "file").touch()
    homeless(**{variable: str(phasor.folder / "file" / "home")} if variable else {})
    assert phasor("status", bundle)["nodes"] == 10
    assert phasor("status", "-", stdin='node { name: "a" op: "NoOp" }')["nodes"] == 1
    phasor("simplify", bundle, "-o", "simple")
    assert phasor("diff", bundle, "./simple")["changed_outputs"] == []
    assert phasor.refusal("load", "g", bundle, status=3)[0] == "no-daemon"
    assert phasor.refusal("status", bundle, "--no-start", status=3)[0] == "no-daemon"


def test_the_page_of_a_file_outlasts_its_command_without_a_home(phasor, bundle, homeless):
    homeless(PHASOR_IDLE_SECONDS="0")
    url = phasor("view", bundle, "--no-open")["url"]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
        assert page.status == 200


def test_with_no_idle_time_the_daemon_leaves_with_its_last_client(phasor, bundle):
    phasor.env["PHASOR_IDLE_SECONDS"] = "0"
    phasor("load", "g", bundle)
    watcher = phasor.start("watch", "g")
    watcher.next()
    process = process_handle(phasor("daemon", "status")["pid"])
    watcher.process.kill()
    assert select.select([process], [], [], PATIENCE)[0]
    os.close(process)
    assert phasor("status", bundle)["nodes"] == 10


def test_a_daemon_on_demand_has_nothing_of_its_callers_service_manager(phasor):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(phasor.folder / "manager"))
        callers = {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "1", "LISTEN_FDS": "1"}
        phasor.env |= callers | {"PHASOR_MEMORY_BUDGET": "1000"}
        status = phasor("daemon", "start")
        variables = Path(f"/proc/{status['pid']}/environ").read_text().split("\0")
        phasor("daemon", "stop")
        assert not select.select([manager], [], [], 0)[0]
    assert not callers.keys() & {variable.partition("=")[0] for variable in variables}
    assert status["memory_budget_bytes"] == 1000


def start_with_few_files(phasor):
    subprocess.run(
        phasor.command("daemon", "start"),
        env=phasor.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)),
        capture_output=True,
        check=True,
    )


def test_many_graphs_and_clients_share_a_few_open_files(phasor, bundle):
    start_with_few_files(phasor)
    names = [f"g{i}" for i in range(40)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: phasor("load", name, bundle), names))
        diffs = pool.map(lambda a, b: phasor("diff", a, b)["changed"], names[:6], names[6:])
        assert list(diffs) == [[]] * 6
    assert [graph["nodes"] for graph in phasor("graphs")["graphs"]] == [10] * len(names)


def test_clients_past_the_limit_on_open_files_are_told_so(phasor):
    start_with_few_files(phasor)
    clients = [socket.socket(socket.AF_UNIX) for _ in range(15)]
    for client in clients:
        client.connect(str(phasor.home / "phasord.sock"))
    kind, message = phasor.refusal("graphs")
    assert (kind, "ulimit -n" in message) == ("too-large", True)
    for client in clients:
        client.close()
    phasor("graphs")


def test_a_home_that_another_machine_holds_is_reported_with_the_cure(phasor, bundle):
    phasor.home.mkdir()
    with (phasor.home / "phasord.lock").open("w") as lock, ThreadPoolExecutor() as pool:
        print(4242, "other-host", file=lock, flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
        file = pool.submit(phasor.run, "status", bundle, "--json")
        commands = [["graphs"], ["daemon", "status"], ["daemon", "stop"]]
        for kind, message in pool.map(lambda words: phasor.refusal(*words, status=3), commands):
            assert kind == "no-daemon"
            assert "process 4242 on other-host" in message
            assert "set PHASOR_HOME" in message
        assert json.loads(file.result().stdout)["nodes"] == 10


def test_a_daemon_that_listens_but_never_answers_is_reported(phasor):
    pid = phasor("daemon", "start")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        kind, message = phasor.refusal("graphs", status=3)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (kind, f"process {pid}" in message) == ("no-daemon", True)


def test_the_copy_of_a_file_leaves_memory_with_the_file(phasor, bundle):
    other = shutil.copytree(bundle, phasor.folder / "other")

    def copies_after_reading():
        for path in (bundle, other):
            phasor("status", path)
        return phasor("daemon", "status")["open_graphs"]

    # Files that have only just been written are sent anew each time, so no copy of them is kept.
    deadline = time.monotonic() + PATIENCE
    while copies_after_reading() < 2:
        assert time.monotonic() < deadline
        time.sleep(0.25)
    shutil.rmtree(other)
    assert phasor("daemon", "status")["open_graphs"] == 1
    (bundle / "graph.pbtxt").write_text('node { name: "a" op: "NoOp" }')
    (bundle / "signature.json").unlink()
    assert phasor("status", bundle)["nodes"] == 1
    shutil.rmtree(bundle)
    assert phasor("daemon", "status")["memory_bytes"] == 0
