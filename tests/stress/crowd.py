"""Many writers and watchers: each watcher's lines add up to the daemon's state, in flat memory."""

import json
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from service import PATIENCE, SANITIZED, Figures, Json, Service, put

WATCHERS_PER_WRITER = 1000 / 64
ROUNDS = 6
# Of all writers together. The cost is in the watchers, each of which hears of every line.
LINES_PER_ROUND = 128


def pipeline(features: int) -> list[Json]:
    """Each feature takes two passes: one for its mean, and then one for its spread."""
    edits = [put("x", "Placeholder"), put("done", "Placeholder")]
    edits += [{"declare": {"inputs": {"x": ["x:0"]}, "replacements": [{"tensor": "done:0"}]}}]
    for i in range(features):
        analyzers = [
            {"tensor": f"mean{i}:0", "needs": [f"clean{i}:0"]},
            {"tensor": f"spread{i}:0", "needs": [f"centered{i}:0"]},
        ]
        edits += [
            put(f"mean{i}", "Placeholder"),
            put(f"spread{i}", "Placeholder"),
            put(f"clean{i}", "Abs", "x"),
            put(f"centered{i}", "Sub", f"clean{i}", f"mean{i}"),
            put(f"z{i}", "Div", f"centered{i}", f"spread{i}"),
            {"declare": {"outputs": {f"z{i}": [f"z{i}:0"]}, "replacements": analyzers}},
        ]
    return edits


def random_line(i: int, rng: random.Random) -> Json:
    declare = {"declare": {"outputs": {f"z{i}": [f"z{i}:0"]}}}
    lines = [
        {"replace": {"tensor": f"mean{i}:0", "value": rng.randrange(3)}},
        {"replace": {"tensor": f"spread{i}:0", "value": rng.randrange(3), "force": True}},
        put(f"clean{i}", rng.choice(["Abs", "Neg", "Exp"]), "x"),
        {"reset": f"mean{i}:0"},
        declare,
        [declare, {"retract": {"outputs": [f"z{i}"]}}],
    ]
    return rng.choices(lines, weights=[8, 8, 4, 2, 1, 1])[0]


def write(editor: subprocess.Popen[bytes], feature: int, rng: random.Random, lines: int) -> None:
    assert editor.stdin and editor.stdout
    for _ in range(lines):
        editor.stdin.write(json.dumps(random_line(feature, rng)).encode() + b"\n")
        editor.stdin.flush()
        answer = json.loads(editor.stdout.readline())
        assert "error" not in answer, answer


def replay(path: Path) -> dict[str, str]:
    """Each name's list after these lines; for one that can run, its job's key."""
    state: dict[str, str] = {}
    revision = -1
    for line in map(json.loads, path.read_bytes().splitlines()):
        assert line["snapshot"] == (revision < 0)
        assert line["revision"] > revision
        revision = line["revision"]
        for name in line["gone"]:
            del state[name]
        for kind in ("ready", "blocked", "replaced"):
            state.update(dict.fromkeys(line[kind], kind))
        assert line["runnable"] == [job["tensor"] for job in line["jobs"]]
        state.update({job["tensor"]: job["key"] for job in line["jobs"]})
    return state


def daemon_state(service: Service) -> dict[str, str]:
    """The same, from questions that share no code with `watch`."""
    signature = service.ask("signature", "g")["signature"]
    replacements = [entry["tensor"] for entry in signature["replacements"]]
    lists = [*signature["outputs"].values(), *(r["needs"] for r in signature["replacements"])]
    targets = [tensor for tensors in lists for tensor in tensors]
    ready = service.ask("ready", "g", *targets, *replacements, status=1)["ready"]
    return (
        {name: "ready" if ready[name] else "blocked" for name in targets}
        | {name: "replaced" if ready[name] else "blocked" for name in replacements}
        | {job["tensor"]: job["key"] for job in service.ask("ready", "g")["jobs"]}
    )


def await_line(path: Path, revision: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while True:
        whole_lines = path.read_bytes().split(b"\n")[:-1]
        if whole_lines and json.loads(whole_lines[-1])["revision"] == revision:
            return
        assert time.monotonic() < deadline, f"{path.name} never reached revision {revision}"
        time.sleep(0.01)


def run(service: Service, size: int, seed: int) -> Figures:
    """`size` writers, and watchers in proportion. One in ten reads nothing while they write."""
    service.ask("create", "g")
    service.ask("edit", "g", stdin=pipeline(size))
    alone_mib = service.resident_mib()
    paths = [service.folder / f"watcher{i}" for i in range(round(size * WATCHERS_PER_WRITER))]
    watchers = []
    for path in paths:
        with path.open("wb") as lines:
            watchers.append(service.begin("watch", "g", stdout=lines))
        await_line(path, 1)
    for watcher in watchers[::10]:
        watcher.send_signal(signal.SIGSTOP)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    editors = [service.begin("edit", "g", **pipes) for _ in range(size)]
    rngs = [random.Random(f"{seed}/{i}") for i in range(size)]
    resident = []
    with ThreadPoolExecutor(size) as pool:
        for _ in range(ROUNDS):
            list(pool.map(write, editors, range(size), rngs, [1 + LINES_PER_ROUND // size] * size))
            resident.append(service.resident_mib())
    # Some feature must be blocked, and every watcher must have a last line to wait for.
    revision = service.ask("edit", "g", stdin=[{"reset": "mean0:0"}, {"replace": "done:0"}])[
        "revision"
    ]
    for watcher in watchers[::10]:
        watcher.send_signal(signal.SIGCONT)

    expected = daemon_state(service)
    for path in paths:
        await_line(path, revision)
        assert replay(path) == expected, path.name
    line_counts = [path.read_bytes().count(b"\n") for path in paths]
    # The snapshot, the call that was open when it stopped, and all the rest merged.
    assert max(line_counts[::10]) <= 3
    assert SANITIZED or resident[-1] <= 1.25 * resident[1] + 4, resident
    return {
        "writers": size,
        "watchers": len(watchers),
        "stopped_watchers": len(watchers[::10]),
        "revisions": revision,
        "lines_replayed": sum(line_counts),
        "resident_mib_alone": alone_mib,
        "resident_mib_first_round": resident[0],
        "resident_mib_last_round": resident[-1],
    }
