"""Endless edits of a graph of steady size leave memory and disk flat."""

import json
import subprocess
from collections.abc import Iterator

from service import MIB, SANITIZED, Figures, Json, Service, put

FEATURES = 50
EDITS_PER_STEP = 3
# A step adds a node whose name and definition are new, moves a reader to it, and removes the node
# that it takes over from. Written as text, since json.dumps would take longer than the daemon.
STEP = (
    '[{"put":{"name":"layer/activation_%(new)09d","op":"Relu","input":["x%(input)d"],'
    '"device":"/job:worker/replica:0/task:%(new)09d"}},'
    '{"connect":{"from":"layer/activation_%(new)09d","to":"sum%(feature)d","slot":%(slot)d}},'
    '{"remove":"layer/activation_%(old)09d"}]\n'
)


def first_graph(width: int) -> list[Json]:
    nodes = [f"layer/activation_{i:09}" for i in range(width)]
    edits = [put(node, "Const") for node in nodes]
    for i in range(FEATURES):
        signature = {
            "inputs": {f"x{i}": [f"x{i}:0"]},
            "replacements": [{"tensor": f"mean{i}:0", "needs": [f"sum{i}:0"]}],
        }
        edits += [put(f"x{i}", "Placeholder"), put(f"mean{i}", "Placeholder")]
        edits += [put(f"sum{i}", "AddN", *nodes[i::FEATURES]), {"declare": signature}]
    return [*edits, *turnover(0)]


def turnover(number: int) -> list[Json]:
    """The rarer things that come and go: a function, an attribute, an output and a result."""
    function = {"signature": {"name": f"f{number}"}, "node_def": [{"name": "n", "op": "NoOp"}]}
    attr = {"f": {"func": {"name": f"f{number}"}}}
    edits = [
        {"put_function": function},
        put("call", "PartitionedCall", "mean0", attr=attr),
        {"declare": {"outputs": {f"y{number}": ["call:0"]}}},
    ]
    if number > 0:
        edits += [
            {"remove_function": f"f{number - 1}"},
            {"retract": {"outputs": [f"y{number - 1}"]}},
            {"replace": {"tensor": f"mean{number % FEATURES}:0", "value": number}},
        ]
    return edits


def lines(steps: range, width: int, seed: int) -> Iterator[str]:
    for old in steps:
        slot, feature = divmod(old % width, FEATURES)
        source = hash((seed, old)) % FEATURES
        step = {"old": old, "new": old + width, "feature": feature, "slot": slot, "input": source}
        yield STEP % step
        if old % 100 == 99:
            yield json.dumps(turnover(old // 100 + 1)) + "\n"


def run(service: Service, size: int, seed: int) -> Figures:
    """At least `size` edits, with a watcher, and with questions that fill the memos."""
    # Memoized sets pile up over some fifty questions before they are collected. A long run must
    # see that happen in each half.
    rounds = max(20, size // 100_000)
    steps = -(-size // (EDITS_PER_STEP * rounds))
    width = FEATURES * min(200, 1 + size // 60_000)
    service.ask("create", "g")
    service.ask("edit", "g", stdin=first_graph(width))
    nodes = service.ask("status", "g")["nodes"]
    watcher = service.begin("watch", "g", stdout=subprocess.DEVNULL)

    samples: dict[str, list[float]] = {"resident": [], "graph": [], "disk": []}
    sums = [f"sum{i}" for i in range(FEATURES)]
    for start in range(0, steps * rounds, steps):
        text = lines(range(start, start + steps), width, seed)
        with service.stream("g", text, subprocess.DEVNULL) as editor:
            pass
        assert editor.returncode == 0
        for question in ("fingerprint", "inputs", "sources"):
            service.ask(question, "g", "call", *sums)
        (graph,) = service.ask("graphs")["graphs"]
        assert graph["nodes"] == nodes
        samples["resident"].append(service.resident_mib())
        samples["graph"].append(graph["memory_bytes"] / MIB)
        samples["disk"].append(graph["disk_bytes"] / MIB)
    assert watcher.poll() is None
    service.ask("verify", "g")

    figures: Figures = {
        "edits": steps * rounds * EDITS_PER_STEP,
        "nodes": nodes,
        "snapshots": service.ask("daemon", "status")["snapshots"],
    }
    # The slack, in MiB, is for how full the log, the heap and the memos happen to be.
    for name, slack in {"resident": 8, "graph": 1, "disk": 4}.items():
        first, second = max(samples[name][: rounds // 2]), max(samples[name][rounds // 2 :])
        assert second <= first + slack or (SANITIZED and name == "resident"), (name, samples[name])
        figures |= {f"{name}_mib_first_half": first, f"{name}_mib_second_half": second}
    return figures
