"""The jobs. Each group yields a row for each job on each shape."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

import peer
from lab import Lab, from_nothing, median
from models import models
from report import Row

SHAPES = ["wide", "deep", "layered", "random", "branchy", "layered-shuffled"]
# `inline` and `branches` have no counterpart that works on an imported graph alone.
PEER_PASSES = ["prune", "dead", "identity", "list-array"]
FEW_PHASES = 50
NODES_PER_PHASE = 51


def first_answer(lab: Lab, graph: Path) -> float:
    return from_nothing(lab, "load", "g", graph) + lab.seconds("ready", "g")


def restart(lab: Lab) -> float:
    lab.stop()
    return lab.seconds("ready", "g")


def node_names(lab: Lab, graph: Path) -> list[str]:
    return lab.run("order", graph).decode().splitlines()


def loading(lab: Lab, nodes: int) -> Iterator[Row]:
    job, against = "Durable load to first answer", "Parse, import, order"
    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        steps = peer.steps(lab, graph)
        theirs = steps["open"] + steps["order"]
        ours = median(first_answer, lab, graph)
        resident = lab.ask("daemon", "status")["resident_bytes"]
        yield Row(f"{job}, median shape", shape, against, theirs, ours, 5, by_median=True)
        yield Row(f"{job}, worst shape", shape, against, theirs, ours, 4)
        yield Row("Memory once loaded", shape, "Parse, import", steps["bytes"], resident, 7, "B")
        yield Row("Restart to first answer", shape, against, theirs, median(restart, lab), 20)


def stream(lab: Lab, graph: Path, edits: Path) -> float:
    first_answer(lab, graph)
    return lab.seconds("edit", "g", edits, "--json")


def editing(lab: Lab, nodes: int) -> Iterator[Row]:
    """Each edit adds a node that reads a random one of the graph's."""
    count, edits = nodes // 2, lab.folder / "edits.jsonl"
    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        sort = peer.steps(lab, graph)["order_again"]
        with edits.open("w") as file:
            inputs = random.Random(lab.seed).choices(node_names(lab, graph), k=count)
            for i, name in enumerate(inputs):
                node = {"name": f"added_{i}", "op": "Relu", "input": [name]}
                print(json.dumps({"put": node | {"attr": {"T": {"type": "DT_FLOAT"}}}}), file=file)
        edit = median(stream, lab, graph, edits) / count
        yield Row("A durable streamed edit", shape, "Order again", sort, edit, 20_000)
        yield Row("The same, as a rate", shape, "300,000 a second", 1 / 300_000, edit, 1)


def simplifying(lab: Lab, nodes: int) -> Iterator[Row]:
    output = lab.folder / "simplified.pb"

    def simplify(graph: Path, words: list[str]) -> float:
        output.unlink(missing_ok=True)
        return from_nothing(lab, "simplify", graph, *words, "--no-protect", "-o", output)

    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        names = node_names(lab, graph)
        kept = names[len(names) // 2]
        lab.clear()
        steps = peer.steps(lab, graph, "passes", kept, output)
        for name in [*PEER_PASSES, "inline", "branches"]:
            ours = median(simplify, graph, [name, "--keep", kept] if name == "prune" else [name])
            if name in PEER_PASSES:
                against, rest = "Parse, import, pass, export", steps[name] + steps[f"{name}.export"]
                left, expected = lab.ask("status", output)["nodes"], steps[f"{name}.nodes"]
                if left != expected:
                    raise SystemExit(f"{name} left {left} nodes of {shape}, and not {expected:.0f}")
            else:
                # `list-array` changes no shape, so its export is that of the whole graph.
                against, rest = "Parse, import, export", steps["list-array.export"]
            job = f"File to simplified file, `{name}`"
            yield Row(job, shape, against, steps["open"] + rest, ours, 4)


def ordering(lab: Lab, nodes: int) -> Iterator[Row]:
    for shape in SHAPES:
        graph = lab.graph(shape, nodes)
        steps = peer.steps(lab, graph)
        theirs = steps["open"] + steps["order"] + steps["print"]
        ours = median(from_nothing, lab, "order", graph)
        yield Row("File to printed order", shape, "Parse, import, order, print", theirs, ours, 4)


def deadness(lab: Lab, nodes: int) -> Iterator[Row]:
    """Only one shape has control flow."""
    size = nodes // 10
    graph = lab.graph("branchy", size)

    def once_loaded() -> float:
        first_answer(lab, graph)
        return lab.seconds("deadness", "g")

    steps = peer.steps(lab, graph, "deadness")
    job, theirs = f"Deadness of {size:,} nodes", steps["deadness"]
    yield Row(f"{job}, once loaded", "branchy", "XLA's analysis", theirs, median(once_loaded), 20)
    ours = median(from_nothing, lab, "deadness", graph)
    against = "Parse, import, XLA's analysis"
    yield Row(f"{job}, from the file", "branchy", against, steps["open"] + theirs, ours, 20)


def working(lab: Lab, nodes: int) -> Iterator[Row]:
    """A worker reports a result and fetches the next job: early, midway and late in a run."""

    def run(phases: int) -> dict[str, float]:
        first_answer(lab, lab.graph("phases", 1 + NODES_PER_PHASE * phases))
        os.sync()
        return lab.figures("phasor_bench_worker", "g", phases)

    many = max(FEW_PHASES, nodes // 100)
    small, large = run(FEW_PHASES), run(many)
    jobs = {
        "alone": f"A result reported and the next job fetched, at {many:,} phases",
        "watched": "The same, until a watcher has heard of it",
    }
    for mode, job in jobs.items():
        for stage in ["early", "midway", "late"]:
            key, against = f"{stage}.{mode}", f"Phasor at {FEW_PHASES} phases"
            yield Row(job, f"phases, {stage}", against, small[key], large[key], 1 / 2)


GROUPS = {
    group.__name__: group
    for group in [loading, editing, simplifying, ordering, deadness, working, models]
}
