"""Graphs to look at, and things that happen to a daemon, for the tests of both browsers."""

import contextlib
import os
import shlex
import signal
import socket

from harness import ROOT

SHOP = ROOT / "examples" / "shop"


def put(name, op, *inputs):
    return {"put": {"name": name, "op": op, "input": list(inputs)}}


def create(phasor, edits, graph="g"):
    phasor("create", graph)
    phasor.edit(graph, edits)


def address(phasor, *words):
    return phasor("view", *(words or ["g"]), "--no-open")["url"]


def wide_pipeline(count):
    """Features f000 and so on, each with a mean."""
    names = [f"f{i:03}" for i in range(count)]
    declared = {
        "inputs": {name: [f"{name}:0"] for name in names},
        "replacements": [{"tensor": f"{name}_mean:0", "needs": [f"{name}:0"]} for name in names],
    }
    nodes = [put(name + ending, "Placeholder") for name in names for ending in ("", "_mean")]
    return [*nodes, {"declare": declared}]


def restart_on_a_fixed_port(phasor):
    """Leaves a daemon that has not changed any graph yet, as every later start will."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        phasor.env["PHASOR_HTTP_PORT"] = str(free.getsockname()[1])
    phasor("daemon", "stop")


@contextlib.contextmanager
def suspended(phasor):
    pid = phasor("daemon", "status")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def run_copied(phasor, command):
    """Runs a command from the page. Returns the status of the model that it writes."""
    program, *words = shlex.split(command)
    assert (program, words[0], words[-2]) == ("phasor", "simplify", "-o")
    phasor(*words)
    return phasor("status", f"./{words[-1]}")
