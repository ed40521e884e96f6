"""A session that uses every command once or more, and what it needs to know of a graph."""

import dataclasses
import enum
import os
import random
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab import Lab, write_edits

# The text of a larger file would pass the limit on a file's size.
MOST_BYTES_AS_TEXT = 300_000_000


class Cost(enum.Enum):
    WHOLE = "may grow with the graph"
    LOCAL = "should not grow"
    REPEATABLE = "should not grow, and changes nothing"


@dataclasses.dataclass(frozen=True)
class Request:
    """A command line, from which the calls of the other interfaces follow.

    They call the method that has the command's name, with its flags as parameters, unless the
    fields say otherwise. `{x}` stands for what `operands` gives; without that, it is skipped.
    """

    line: str
    cost: Cost = Cost.WHOLE
    # The schema's method, and Python's if that differs again.
    method: str = ""
    python: str = ""
    # The schema's name for the operands after the graph.
    key: str = "targets"
    # Replaces the flags.
    params: Mapping[str, Any] | None = None
    # What tells it from an earlier request with the same line.
    note: str = ""
    as_text: bool = False

    @property
    def label(self) -> str:
        line = self.line.replace(f" --output={os.devnull}", "")
        return f"`{line}` {self.note}".strip()


def export(flags: str, as_text: bool = False, **params: Any) -> Request:
    line = f"export g {flags} --output={os.devnull}"
    return Request(line, params=params, as_text=as_text)


LOCAL, REPEATABLE = Cost.LOCAL, Cost.REPEATABLE
EMPTY_CALL = Request("daemon status", REPEATABLE, "daemon_status")

# Each interface starts with no graph, so a request finds the same memos in all of them.
SESSION = [
    Request("daemon start", LOCAL, "start_daemon"),
    EMPTY_CALL,
    Request("create empty", LOCAL),
    Request("drop empty", LOCAL),
    Request("load g {file}"),
    Request("graphs", REPEATABLE),
    Request("status g"),
    Request("signature g"),
    Request("ready g {last}", REPEATABLE),
    Request("ready g {tenth}"),
    Request("ready g", method="runnable"),
    Request("plan g"),
    Request("why g {last}", key="target"),
    Request("watch g"),
    Request("wait g {first}", REPEATABLE),
    Request("node g {middle}", REPEATABLE),
    Request("node g {tenth}"),
    Request("neighbors g {middle}", REPEATABLE),
    Request("neighbors g {tenth}"),
    Request("order g"),
    Request("order g --kind=reverse-post", method="traverse", python="order"),
    Request("order g --kind=post --by=id --backward", method="traverse", python="order"),
    Request("calls g"),
    Request("inputs g {last}"),
    Request("inputs g {outputs}"),
    Request("inputs g {last} --precise"),
    Request("inputs g --unused", method="unused", python="unused_inputs", params={}),
    Request("sources g {last}"),
    Request("fingerprint g {last}"),
    Request("fingerprint g {last}", REPEATABLE, note="again"),
    Request("fingerprint g {tenth}"),
    Request("fingerprint g {replacement} --scheme=tft"),
    Request("deadness g"),
    Request("deadness g {middle}", REPEATABLE, "predicates", "ask"),
    Request("deadness g {pair} --cluster", method="cluster", key="nodes", params={}),
    export("--format=pb"),
    export("--format=pb --canonical", naming="canonical"),
    export("--format=pbtxt", True, format="pbtxt"),
    export("--format=json", True, format="json"),
    export("--format=listing", format="listing"),
    Request("view g --no-open", REPEATABLE, params={"name": "g"}),
    Request("replace g {replacement} --value=1", LOCAL),
    Request("value g {replacement}", REPEATABLE),
    Request("advance g"),
    Request("reset g {replacement}"),
    Request("reset g --all"),
    Request("rewrite g prune dead identity --dry-run", key="passes"),
    Request("simplify {file} --output={simplified}"),
    Request("load g {file}", note="unchanged"),
    Request("load g {pbtxt}", note="unchanged"),
    Request("verify g"),
    Request(f"backup g {os.devnull}"),
    Request("restore copy {backup}"),
    Request("edit copy {one_edit}", LOCAL),
    Request("edit copy {edits}"),
    Request("landed copy unknown", REPEATABLE, key="stream_id"),
    Request("diff g copy"),
    Request("rewrite copy prune dead identity", key="passes"),
    Request("drop copy"),
    Request("daemon stop", method="stop_daemon"),
    Request("ready g {last}", note="with no daemon"),
    Request("drop g"),
]

Operands = dict[str, str | list[str]]


def check_coverage(help_text: str) -> None:
    listed = set(re.findall(r"^  ([a-z-]+)  ", help_text.split("\nFlags")[0], re.MULTILINE))
    if odd := listed ^ {request.line.split()[0] for request in SESSION}:
        raise SystemExit(f"`phasor --help` and bench/workload.py disagree on: {sorted(odd)}")


def operands(lab: Lab, graph: Path, folder: Path) -> Operands:
    """Chooses nodes, and writes into `folder` the files that the session reads."""
    lab.seconds("load", "g", graph)
    names = lab.ask("order", "g")["nodes"]
    chance = random.Random(lab.seed)
    middle = len(names) // 2
    files = {"backup": "g.backup", "one_edit": "one.jsonl", "edits": "edits.jsonl"}
    found: Operands = {key: str(folder / name) for key, name in files.items()}
    found |= {
        "file": str(graph),
        "simplified": str(folder / "simplified.pb"),
        "first": next(name for name in names if lab.ask("ready", "g", name)["ready"][name]),
        "middle": names[middle],
        "last": names[-1],
        "pair": names[middle : middle + 2],
        "tenth": chance.sample(names, len(names) // 10 + 1),
    }
    signature = lab.ask("signature", "g")["signature"]
    if runnable := lab.ask("ready", "g")["replacements"]:
        found["replacement"] = runnable[0]
    # Where each output reads every input, the answer itself is quadratic.
    if len(lab.ask("inputs", "g", names[-1])["inputs"][names[-1]]) < 10:
        found["outputs"] = [f"@{name}" for name in signature["outputs"]]
    if lab.ask("backup", "g", found["backup"])["bytes"] < MOST_BYTES_AS_TEXT:
        found["pbtxt"] = str(folder / "g.pbtxt")
        lab.seconds("export", "g", "--output", found["pbtxt"])
    write_edits(folder / files["one_edit"], "one", [names[middle]])
    write_edits(folder / files["edits"], "many", chance.choices(names, k=len(names) // 10))
    lab.seconds("drop", "g")
    return found
