"""Answers that are far longer than their graph, or than one message."""

import base64
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

MIB = 1 << 20
FEATURES = [f"{'feature/' * 30}{i:03}" for i in range(600)]
OUTPUTS = [f"out{i}" for i in range(600)]


@pytest.fixture
def shared(phasor):
    """A graph g in which every output reads every input, so `inputs --outputs` has 88 MB."""
    nodes = [f'node {{ name: "{name}" op: "Placeholder" }}' for name in FEATURES]
    reads = " ".join(f'input: "{name}"' for name in FEATURES)
    nodes.append(f'node {{ name: "sum" op: "AddN" {reads} }}')
    nodes += [f'node {{ name: "{name}" op: "Neg" input: "sum" }}' for name in OUTPUTS]
    phasor("load", "g", "-", stdin="\n".join(nodes))
    return phasor


def peak_bytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) << 10


def begin(phasor, *words):
    """The command's process once it has begun to print, and its first byte."""
    process = subprocess.Popen(phasor.command(*words), env=phasor.env, stdout=subprocess.PIPE)
    return process, process.stdout.read(1)


def output_and_growth(phasor, *words):
    """All that the command prints, and by how much its peak memory passes that of a short one."""
    with begin(phasor, "watch", "g")[0] as short:
        least = peak_bytes(short.pid)
        short.kill()
    process, first = begin(phasor, *words)
    pieces, peak = [first], 0
    with process:
        while piece := process.stdout.read(MIB):
            pieces.append(piece)
            # A process that has ended has no figures.
            with contextlib.suppress(IndexError):
                peak = peak_bytes(process.pid)
    assert process.returncode == 0
    assert peak > 0
    return b"".join(pieces), peak - least


def assert_bounded(growth):
    # A sanitizer keeps freed memory back.
    assert growth < 32 * MIB or "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ


def test_a_quadratic_answer_takes_little_memory_in_either_process(shared):
    pid = shared("daemon", "status")["pid"]
    before = peak_bytes(pid)
    output, growth = output_and_growth(shared, "inputs", "g", "--outputs", "--json")
    assert json.loads(output)["inputs"] == {f"@{name}": FEATURES for name in OUTPUTS}
    assert_bounded(growth)

    output, growth = output_and_growth(shared, "sources", "g", *OUTPUTS[:300])
    tensors = ", ".join(f"{name}:0" for name in FEATURES)
    assert output.decode().splitlines() == [f"{name:6}  {tensors}" for name in OUTPUTS[:300]]
    assert_bounded(growth)
    assert_bounded(peak_bytes(pid) - before)


def test_a_slow_reader_holds_up_no_edit_and_sees_one_revision(shared):
    targets = [*OUTPUTS[:150], "absent", OUTPUTS[0], OUTPUTS[-1]]
    process, first = begin(shared, "inputs", "g", "--json", *targets)
    shared.edit("g", {"put": {"name": "sum", "op": "AddN", "input": FEATURES[:1]}})
    shared("drop", "g")
    output = first + process.communicate()[0]
    answer = json.loads(output)
    assert (process.returncode, answer["revision"], output.count(b'"out0"')) == (2, 1, 1)
    assert answer["inputs"].pop("absent")["error"] == "unknown-node"
    assert answer["inputs"] == dict.fromkeys([*OUTPUTS[:150], OUTPUTS[-1]], FEATURES)


def test_an_answer_that_is_cut_off_is_still_json_and_says_so(shared):
    process, first = begin(shared, "inputs", "g", "--outputs", "--json")
    shared.kill_daemon()
    answer = json.loads(first + process.stdout.read())
    assert (answer["error"], process.wait()) == ("no-daemon", 3)
    assert 0 < len(answer["inputs"]) < len(OUTPUTS)


def test_it_ends_with_the_reader_of_its_output(shared):
    process, _ = begin(shared, "inputs", "g", "--outputs")
    process.stdout.close()
    assert process.wait() == -signal.SIGPIPE


def test_a_huge_constant_passes_through_the_client(phasor):
    content = base64.b64encode(bytes(range(256)) * (30 * MIB // 256)).decode()
    tensor = {"dtype": "DT_UINT8", "tensorContent": content}
    node = {"name": "c", "op": "Const", "attr": {"value": {"tensor": tensor}}}
    phasor("create", "g")
    phasor.edit("g", {"put": node})
    output, growth = output_and_growth(phasor, "node", "g", "c", "--json")
    assert json.loads(output)["nodes"] == {"c": {"id": 1, **node}}
    assert_bounded(growth)
    output, growth = output_and_growth(phasor, "node", "g", "c")
    assert json.loads(output) == {"id": 1, **node}
    assert_bounded(growth)


def test_a_node_keeps_its_text_across_pieces(phasor):
    node = {
        "name": "n",
        "op": "Mine",
        "device": '€"\\,: ]}' * 100_000,
        "attr": {"a": {"list": {"i": [str(i) for i in range(100)]}}, "b": {"list": {}}},
    }
    phasor("create", "g")
    phasor.edit("g", {"put": node})
    assert phasor("node", "g", "n")["nodes"]["n"] == {"id": 1, **node}
    assert json.loads(phasor.run("node", "g", "n").stdout) == {"id": 1, **node}
    shown = phasor.on_terminal("node", "g", "n", NO_COLOR="1")
    assert "... and 80 more" in shown
    assert len(shown) < 1000
