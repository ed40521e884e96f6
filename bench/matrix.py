"""Every command, through every interface, on every shape and at several sizes.

No peer has most of these commands, so the ratios are within the run: an interface against RPC, and
a size against the one below.
"""

import contextlib
import dataclasses
import re
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import report
import workload
from interfaces import Call, Interfaces, bind, interfaces
from lab import HOSTILE_SHAPES, REPEATS, Lab
from report import Row
from workload import EMPTY_CALL, SESSION, Cost, Request

import phasor

USUAL_SHAPES = ["wide", "deep", "layered", "random", "branchy", "pipeline"]
SHAPES = [*USUAL_SHAPES, *(f"{shape}-shuffled" for shape in USUAL_SHAPES)]
LEAST_NODES = 100
QUESTION_REPEATS = 5


@dataclasses.dataclass
class Cell:
    """One request on one graph."""

    request: Request
    # By interface.
    runs: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    # How far the daemon's resident memory rose, at most.
    extra_bytes: int = 0

    def seconds(self, interface: str) -> float:
        return statistics.median(self.runs[interface])


# By the request's label.
Table = dict[str, Cell]


@contextlib.contextmanager
def memory_watched(client: phasor.Client, cell: Cell) -> Iterator[None]:
    def peak() -> int:
        """0 once the daemon is gone."""
        with contextlib.suppress(OSError):
            found = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
            return 1024 * int(found[0]) if found else 0
        return 0

    try:
        process = Path("/proc", str(client.daemon_status()["pid"]))
    except phasor.NoDaemonError:
        yield
        return
    (process / "clear_refs").write_text("5")  # Resets the peak.
    before = peak()
    yield
    cell.extra_bytes = max(cell.extra_bytes, peak() - before)


def measure(lab: Lab, ways: Interfaces, graph: Path, sessions: int) -> Table:
    client = phasor.Client(lab.home)
    with tempfile.TemporaryDirectory(dir=lab.folder) as folder:
        given = workload.operands(lab, graph, Path(folder))
        calls: list[Call] = list(filter(None, (bind(request, given) for request in SESSION)))
        table = {call.request.label: Cell(call.request) for call in calls}
        for _ in range(sessions):
            for name, perform in ways.items():
                lab.stop()
                for call in calls:
                    count = QUESTION_REPEATS if call.request.cost is Cost.REPEATABLE else 1
                    cell = table[call.request.label]
                    with memory_watched(client, cell):
                        cell.runs.setdefault(name, []).extend(perform(call) for _ in range(count))
    return table


def growth(cell: Cell, smaller: Cell) -> float:
    """The interfaces' median, so that one disturbed run is not taken for growth."""
    return statistics.median(cell.seconds(name) / smaller.seconds(name) for name in cell.runs)


def show(title: str, table: Table, smaller: Table) -> None:
    names = list(table[EMPTY_CALL.label].runs)
    print(f"\n| {title} | {' | '.join(names)} | Growth | Daemon's extra memory |")
    print(f"|---|{'--:|' * (len(names) + 2)}")
    for label, cell in table.items():
        times = [report.amount(cell.seconds(name), "s") for name in names]
        grown = report.number(growth(cell, smaller[label])) if label in smaller else ""
        memory = f"{cell.extra_bytes / 1e6:,.0f} MB"
        print(f"| {' | '.join([label, *times, grown, memory])} |", flush=True)


def interface_rows(tables: Sequence[Table]) -> Iterator[Row]:
    """Each request's time is its mean over the shapes."""

    def mean(label: str, interface: str) -> float:
        return statistics.mean(t[label].seconds(interface) for t in tables if label in t)

    for label, cell in {label: cell for t in tables for label, cell in t.items()}.items():
        for name in cell.runs:
            ours, empty = mean(label, name), mean(EMPTY_CALL.label, name)
            if cell.request.cost is Cost.REPEATABLE:
                where = f"{label}, by {name}"
                yield Row("Any local question", where, "an empty call", empty, ours, 1 / 3)
            elif name != "RPC":
                what, floor = f"Any other command, by {name}", mean(label, "RPC") + empty
                yield Row(what, label, "RPC and an empty call", floor, ours, 1 / 2)


def growth_rows(shape: str, table: Table, smaller: Table, factor: float) -> Iterator[Row]:
    for label in table.keys() & smaller.keys():
        cell, where = table[label], f"{label}, {shape}"
        ours = statistics.median(map(cell.seconds, cell.runs))
        before = ours / growth(cell, smaller[label])
        if cell.request.cost is Cost.WHOLE:
            against = "ours at the size below, scaled"
            yield Row("Any whole-graph command", where, against, factor * before, ours, 1 / 2)
        else:
            yield Row("Any local command", where, "ours at the size below", before, ours, 1 / 3)


def commands(lab: Lab, nodes: int, shapes: Sequence[str], exhaustive: bool) -> Iterator[Row]:
    """Unless `exhaustive`, it stops at a twentieth of `nodes`, and runs each session once."""
    workload.check_coverage(lab.run("--help").decode())
    tenths = [nodes // 10**i for i in range(9)] if exhaustive else [nodes // 20, nodes // 200]
    sizes = sorted({LEAST_NODES, *(size for size in tenths if size > LEAST_NODES)})
    sessions = REPEATS if exhaustive else 1
    rows: list[Row] = []
    largest: list[Table] = []
    lab.clear()
    with interfaces(lab) as ways:
        for shape in shapes or [*SHAPES, *(HOSTILE_SHAPES if exhaustive else [])]:
            divisor = HOSTILE_SHAPES.get(shape.removesuffix("-shuffled"), 1)
            tables: list[Table] = [{}]
            for size in sizes:
                count = max(size // divisor, 10)
                tables.append(measure(lab, ways, lab.graph(shape, count), sessions))
                show(f"{shape}, {count:,} nodes", tables[-1], tables[-2])
            largest.append(tables[-1])
            if len(sizes) > 1:
                rows += growth_rows(shape, tables[-1], tables[-2], sizes[-1] / sizes[-2])
    print(f"\n{report.HEADER}")
    yield from report.worst_rows([*interface_rows(largest), *rows])
