"""kill -9 at random moments loses no acknowledged line, and leaves no part of one."""

import contextlib
import itertools
import json
import random
import shutil
import sqlite3
import subprocess
import time
from collections import Counter

from service import Figures, Json, Service, put

SLOTS = 50
LONGEST_PAUSE = 0.1


def line_for(revision: int) -> list[Json]:
    """Touches three places, so that a part of it shows. Its bulk makes snapshots frequent."""
    slot = revision % SLOTS
    padding = f"{revision:09}/" * (revision * 7919 % 4000)
    edits = [
        {"expect_revision": revision - 1},
        put(f"a{slot}", "NoOp", device=f"a{padding}"),
        put(f"b{slot}", "NoOp", f"^a{slot}", device=f"b{revision}"),
        put(f"tip{revision}", "NoOp", f"^b{slot}", device="tip"),
    ]
    return [*edits, {"remove": f"tip{revision - 1}"}] if revision > 1 else edits


def check_graph(service: Service, revision: int) -> None:
    """Compares every node with what the lines up to `revision` give."""
    expected = {}
    for line in map(line_for, range(max(1, revision - SLOTS), revision + 1)):
        for node in (edit["put"] for edit in line if "put" in edit):
            if not node["name"].startswith("tip") or node["name"] == f"tip{revision}":
                expected[node["name"]] = (list(node["input"]), node["device"])
    nodes = service.ask("export", "g", "--format", "json").get("node", [])
    assert {node["name"]: (node.get("input", []), node["device"]) for node in nodes} == expected
    service.ask("verify", "g")


def died_in_a_snapshot(service: Service) -> bool:
    """Whether the file holds chunks or log rows that a finished snapshot would have cleared."""
    # Opening the original would recover it, which is the next daemon's job.
    copy = shutil.copytree(service.home / "graphs", service.folder / "copy")
    with contextlib.closing(sqlite3.connect(copy / "g.db")) as database:
        (unfinished,) = database.execute(
            "SELECT (SELECT count(*) FROM chunks) > (SELECT sum(length(chunks)) / 16 FROM sections)"
            " OR EXISTS (SELECT 1 FROM log WHERE id <= (SELECT log_id FROM snapshot))"
        ).fetchone()
    shutil.rmtree(copy)
    return bool(unfinished)


def kill_during_edits(service: Service, revision: int, rng: random.Random) -> list[Json]:
    """Gives what `phasor edit` printed. One daemon in five is already stopping when it dies."""
    lines = (json.dumps(line_for(r)) + "\n" for r in itertools.count(revision + 1))
    with (service.folder / "answers").open("w+b") as answers:
        with service.stream("g", lines, answers) as editor:
            time.sleep(rng.uniform(0, LONGEST_PAUSE))
            if rng.random() < 0.2:
                service.daemon.terminate()
                time.sleep(rng.uniform(0, LONGEST_PAUSE / 10))
            service.kill()
        assert editor.returncode == 3
        answers.seek(0)
        return [json.loads(answer) for answer in answers]


def kill_during_recovery(service: Service, rng: random.Random) -> None:
    service.start()
    opener = service.begin("status", "g", stdout=subprocess.DEVNULL)
    time.sleep(rng.uniform(0, LONGEST_PAUSE / 5))
    service.kill()
    opener.wait()


def run(service: Service, size: int, seed: int) -> Figures:
    """`size` kills during a stream of edits, and one in ten more during recovery."""
    rng = random.Random(seed)
    counts: Counter[str] = Counter()
    service.ask("create", "g")
    revision = 0
    for _ in range(size):
        *answers, cut = kill_during_edits(service, revision, rng)
        counts.update(kills=1, kills_in_a_snapshot=died_in_a_snapshot(service))
        if rng.random() < 0.1:
            kill_during_recovery(service, rng)
            counts.update(further_kills_in_recovery=1)
        service.start()

        assert cut["error"] == "no-daemon", cut
        assert answers == [{"line": n, "revision": revision + n} for n, _ in enumerate(answers, 1)]
        landed = service.ask("landed", "g", cut["stream"])["line"] if "stream" in cut else 0
        assert landed >= len(answers), "an acknowledged line is lost"
        revision += landed
        assert service.ask("status", "g")["revision"] == revision
        check_graph(service, revision)
        counts.update(lines_acknowledged=len(answers), landed_unanswered=landed - len(answers))
    return dict(counts)
