"""The benchmarks. Each group yields rows that set Phasor beside a peer or a floor."""

import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lab import BIN, HOSTILE_SHAPES, REPEATS, ROOT, Figures, Lab, median_figures, write_edits
from peer import graph_cycles, tensorflow
from report import Row

SHAPES = ["wide", "deep", "layered", "random", "branchy", "layered-shuffled"]


def first_answer(lab: Lab, graph: Path) -> float:
    """From no daemon and no stored graph to a durable graph and an answer about it."""
    lab.clear()
    return lab.seconds("load", "g", graph) + lab.seconds("ready", "g")


def restart(lab: Lab) -> float:
    lab.stop()
    return lab.seconds("ready", "g")


def median(measure: Callable[..., float], *args: object) -> float:
    return statistics.median(measure(*args) for _ in range(REPEATS))


def reload_changed(lab: Lab, graph: Path) -> float:
    """Changes ten nodes in the daemon, and times the load that changes them back."""
    names = random.sample(lab.ask("order", "g")["nodes"], 10)
    nodes = lab.ask("node", "g", *names)["nodes"].values()
    puts = [{"put": node | {"device": "x"}} for node in nodes]
    lab.seconds("edit", "g", stdin=json.dumps(puts))
    return lab.seconds("load", "g", graph)


def disk_alone(lab: Lab) -> float:
    """Writes and syncs as many bytes as the stored graph has."""
    block = bytes(1 << 20)
    blocks = (lab.home / "graphs" / "g.db").stat().st_size // len(block) + 1
    with tempfile.TemporaryFile(dir=lab.folder, buffering=0) as file:
        start = time.perf_counter()
        for _ in range(blocks):
            file.write(block)
        os.fdatasync(file.fileno())
        return time.perf_counter() - start


def loading(lab: Lab, nodes: int) -> Iterator[Row]:
    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        peer = tensorflow(lab, graph)
        ours = median(first_answer, lab, graph)
        resident = lab.ask("daemon", "status")["resident_bytes"] / nodes
        yield Row("Durable load to first answer", shape, "TensorFlow", peer["load"], ours, 5)
        disk = median(disk_alone, lab)
        yield Row("Durable load to first answer", shape, "the disk alone", disk, ours, 1 / 4)
        yield Row("Memory a node", shape, "TensorFlow", peer["bytes_per_node"], resident, 7, "B")
        yield Row(
            "Restart to first answer", shape, "TensorFlow", peer["load"], median(restart, lab), 12
        )
        again = median(reload_changed, lab, graph)
        yield Row("Load again, 10 nodes changed", shape, "our first load", ours, again, 1.5)


def stream(lab: Lab, graph: Path, count: int, replaced: bool = False) -> float:
    """Seconds an edit, each adding a node that reads a random one of the graph's."""
    first_answer(lab, graph)
    while replaced and lab.ask("advance", "g")["replaced"]:
        pass
    path = lab.folder / f"{graph.parent.name}-{graph.name}.jsonl"
    if not path.exists():
        write_edits(path, "added", random.choices(lab.ask("order", "g")["nodes"], k=count))
        os.sync()
    return lab.seconds("edit", "g", path) / count


def rpc_figures(lab: Lab, graph: Path, count: int) -> Figures:
    first_answer(lab, graph)
    return lab.figures("phasor_bench_rpc", "g", lab.ask("order", "g")["nodes"][-1], count)


def editing(lab: Lab, nodes: int) -> Iterator[Row]:
    count = max(nodes // 2, 100_000)
    for shape in ["layered", "deep"]:
        graph = lab.graph(shape, nodes)
        reorder = tensorflow(lab, graph)["traverse_by_id"]
        edit = median(stream, lab, graph, count)
        yield Row("Durable edit, CLI stream", shape, "TensorFlow's order", reorder, edit, 10_000)
        yield Row("Durable edit, CLI stream", shape, "300,000 a second", 1 / 300_000, edit, 1)
        edit = median_figures(rpc_figures, lab, graph, count)["streamed_edit"]
        yield Row("Durable edit, RPC stream", shape, "500,000 a second", 1 / 500_000, edit, 1)
        lab.clear()
        large = lab.medians("phasor_bench_engine", "splices", graph, nodes)
        small = lab.medians("phasor_bench_engine", "splices", lab.graph(shape, 10_000), 1000)
        splice, what = large["splice_median"], "Splice and read readiness, in the engine"
        yield Row(what, shape, "TensorFlow's order", reorder, splice, 10_000)
        yield Row(what, shape, "ours at 10,000 nodes", small["splice_median"], splice, 1 / 3)
        yield Row("Slowest of those splices", shape, "10 ms", 0.01, large["splice_worst"], 1)

    graph = lab.graph("shared", nodes // 4)
    nothing, everything = (median(stream, lab, graph, count, done) for done in (False, True))
    yield Row("CLI stream, all replaced", "shared", "nothing replaced", nothing, everything, 0.9)


def ordering(lab: Lab, nodes: int) -> Iterator[Row]:
    peer = graph_cycles(lab, nodes)
    ours = lab.medians("phasor_bench_engine", "order", nodes, lab.seed)
    for name, target in {"appends": 2, "splices": 1000, "rewires": 2, "shuffled": 2}.items():
        key = f"order_{name}"
        yield Row(f"Keeping the order: {name}", "", "GraphCycles", peer[key], ours[key], target)


def process_seconds(lab: Lab, *command: str) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    times = []
    for _ in range(500):
        start = time.perf_counter()
        os.waitpid(os.posix_spawnp(command[0], command, lab.env, file_actions=quiet), 0)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def latency(lab: Lab, nodes: int) -> Iterator[Row]:
    rpc = median_figures(rpc_figures, lab, lab.graph("layered", nodes), 1000)
    empty = rpc["empty_call"]
    yield Row("Readiness over RPC", "", "an empty call", empty, rpc["ready_call"], 1 / 1.3)
    floor = empty + rpc["commit"]
    yield Row("Edit to watcher's event", "", "a call and a commit", floor, rpc["event"], 1 / 2)
    ready = process_seconds(lab, str(BIN / "phasor"), "ready", "g", "step")
    floor = process_seconds(lab, shutil.which("true") or "true")
    yield Row("`phasor ready`", "", "an empty process", floor, ready, 1 / 4)


def first_time(lab: Lab, graph: Path, *words: object) -> float:
    """A command that finds nothing memoized but what the load left."""
    first_answer(lab, graph)
    return lab.seconds(*words)


def structure(lab: Lab, nodes: int) -> Iterator[Row]:
    commands = {
        "traverse_by_name": ("Name-stable order", ["order", "g", "--kind=reverse-post"]),
        "traverse_by_id": ("Order by id", ["order", "g", "--kind=reverse-post", "--by=id"]),
        "export": (
            "Canonical export",
            ["export", "g", "--canonical", "--format=pb", "-o", os.devnull],
        ),
    }
    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        peer = tensorflow(lab, graph, "structure")
        ours = lab.medians("phasor_bench_engine", "structure", graph)
        for key, (what, words) in commands.items():
            whole = median(first_time, lab, graph, *words)
            yield Row(f"{what}, whole command", shape, "TensorFlow", peer[key], whole, 2)
            yield Row(f"{what}, in the engine", shape, "TensorFlow", peer[key], ours[key], 2)
        yield Row("Every node's neighbours", shape, "TensorFlow", peer["view"], ours["view"], 2)
        for key in ["prune", "dead", "identity", "list-array"]:
            yield Row(f"`{key}`, applied", shape, "TensorFlow", peer[key], ours[key], 2)
            yield Row(f"`{key}`, dry run", shape, "TensorFlow", peer[key], ours[f"{key}_plan"], 2)


def deadness(lab: Lab, nodes: int) -> Iterator[Row]:
    graph = lab.graph("branchy", nodes // 10)
    small = median(first_time, lab, graph, "deadness", "g")
    peer = tensorflow(lab, graph, "deadness")["deadness"]
    yield Row("Deadness at a tenth of the size", "branchy", "XLA", peer, small, 10)
    large = median(first_time, lab, lab.graph("branchy", nodes), "deadness", "g")
    yield Row("Deadness", "branchy", "10 times ours at a tenth", 10 * small, large, 1 / 1.5)


def whole_lineage(lab: Lab, bundle: Path, outputs: bool = False) -> float:
    """Load, plan, the inputs of every need (and output), and every analyzer's fingerprint."""
    signature = json.loads((bundle / "signature.json").read_text())
    needs = {need for entry in signature["replacements"] for need in entry["needs"]}
    targets = "\n".join([*needs, *(f"@{name}" for name in signature["outputs"] if outputs)])
    tensors = "\n".join(entry["tensor"] for entry in signature["replacements"])
    lab.clear()
    lab.seconds("daemon", "start")
    return (
        lab.seconds("load", "g", bundle)
        + lab.seconds("plan", "g")
        + lab.seconds("inputs", "g", "-", stdin=targets)
        + lab.seconds("fingerprint", "g", "-", stdin=tensors)
    )


def lineage(lab: Lab, nodes: int) -> Iterator[Row]:
    bundle = lab.folder / "traced"
    peer = lab.figures(sys.executable, ROOT / "bench" / "tft.py", nodes // 1000, "--peer", bundle)
    ours = median(whole_lineage, lab, bundle, True)
    what = "Load, plan, inputs and fingerprints"
    yield Row(what, "traced", "tf.Transform", peer["tft_graph_tools"], ours, 100)


def scaling(lab: Lab, nodes: int) -> Iterator[Row]:
    """Ten times the nodes should take about ten times as long."""
    floor = "10 times ours at a tenth"
    for shape, divisor in HOSTILE_SHAPES.items():
        sizes = [nodes // divisor // 10, nodes // divisor]
        measure = whole_lineage if shape in ("phases", "shared") else first_answer
        small, large = (median(measure, lab, lab.graph(shape, size)) for size in sizes)
        yield Row("Hostile shapes", shape, floor, 10 * small, large, 1 / 1.5)
    few, many = (
        lab.medians("phasor_bench_engine", "splices", lab.graph("loop", size), 1000)
        for size in (10_000, nodes)
    )
    what, against = "Splice inside one huge loop", "ours at 10,000 nodes"
    yield Row(what, "loop", against, few["splice_median"], many["splice_median"], 1 / 3)
    graph = lab.graph("layered", 10 * nodes)
    small, large = (median(first_answer, lab, g) for g in (lab.graph("layered", nodes), graph))
    yield Row("Load at 10 times the size", "layered", floor, 10 * small, large, 1 / 1.5)
    lab.clear()
    few = lab.medians("phasor_bench_engine", "splices", lab.graph("layered", 10_000), 1000)
    many = lab.figures("phasor_bench_engine", "splices", graph, nodes)
    what = "Splice at 10 times the size"
    yield Row(
        what, "layered", "ours at 10,000 nodes", few["splice_median"], many["splice_median"], 1 / 3
    )
    yield Row(
        "Slowest of those splices at that size", "layered", "10 ms", 0.01, many["splice_worst"], 1
    )


# `structure` is first since its runs of the peer serve `loading` and `editing` too.
GROUPS = {
    group.__name__: group
    for group in [structure, loading, editing, ordering, latency, deadness, lineage, scaling]
}
