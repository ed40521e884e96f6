"""The jobs on whole models, against a TensorFlow that is already imported."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from lab import BIN, REPEATS, ROOT, Lab, from_nothing, median
from report import Row

# At this many nodes, the large models have 2 GB, 10,000 functions and 100,000 variables.
FULL_SIZE = 1_000_000


def run_peer(lab: Lab, *words: object) -> dict[str, float]:
    python = ROOT / os.environ.get("PHASOR_TENSORFLOW_PYTHON", ".venv-3.14/bin/python")
    return lab.figures(python, ROOT / "bench" / "peers" / "tensorflow_models.py", *words)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def program_seconds(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_bytes(lab: Lab, *words: object) -> float:
    """The peaks of a whole command and of its daemon, added up."""
    lab.clear()
    # A child of this process would start with its peak.
    command = ["time", "--format=%M", BIN / "phasor", *words]
    done = subprocess.run(list(map(str, command)), env=lab.env, capture_output=True, check=True)
    daemon = Path(f"/proc/{lab.ask('daemon', 'status')['pid']}/status").read_text()
    return 1024 * (int(done.stderr.split()[-1]) + int(re.findall(r"VmHWM:\s*(\d+)", daemon)[0]))


def pair(model: Path) -> tuple[Path, Path]:
    return model, model.with_name(f"{model.name}-next")


def check_diff(lab: Lab, model: Path) -> None:
    if len(changed := lab.ask("diff", *pair(model))["changed_weights"]) != 1:
        raise SystemExit(f"diff names {len(changed)} changed weights in {model.name}, and not 1")


def reading(lab: Lab, folder: Path, peer: dict[str, float]) -> Iterator[Row]:
    mobilenet, large = folder / "mobilenet", folder / "large"
    for words in ("status", mobilenet), ("diff", *pair(mobilenet)):
        ours = median(from_nothing, lab, *words)
        yield Row(f"`{words[0]}` of a model", "MobileNetV2", "Load one", peer["load"], ours, 20)

    files = [file for model in pair(large) for file in (model / "variables").iterdir()]
    shape = f"2 x {sum(file.stat().st_size for file in files) / 2e9:.2g} GB"
    theirs = median(program_seconds, "cat", *files)
    ours = median(from_nothing, lab, "diff", *pair(large))
    yield Row("`diff` of two checkpoints", shape, "Read them", theirs, ours, 1 / 1.5)
    memory = peak_bytes(lab, "diff", *pair(large))
    yield Row("Memory for that `diff`", shape, "200 MB", 200e6, memory, 1, "B")
    check_diff(lab, mobilenet)
    check_diff(lab, large)


def growth(lab: Lab, folder: Path, scale: float) -> Iterator[Row]:
    """Each command runs once, since the largest take seconds."""
    for kind, count in ("functions", 10_000), ("variables", 100_000):
        for command in "status", "weights", "diff":
            quarter, full = (
                from_nothing(lab, command, *(pair(model) if command == "diff" else [model]))
                for model in (folder / f"{kind}-quarter", folder / f"{kind}-full")
            )
            job = f"Growth to {int(count * scale):,} {kind}"
            yield Row(job, f"`{command}`", "4 x Phasor on a quarter", 4 * quarter, full, 1 / 1.5)
        check_diff(lab, folder / f"{kind}-quarter")


def writing(lab: Lab, folder: Path, peer: dict[str, float]) -> Iterator[Row]:
    frozen, output = folder / "frozen.pb", folder / "output"

    def simplify(model: str, flag: str, to: Path) -> float:
        remove(to)
        return from_nothing(lab, "simplify", folder / model, flag, "-o", to)

    def copy() -> tuple[float, float]:
        """Until `cp` returns, and until its copy is on disk."""
        remove(output)
        os.sync()
        seconds = program_seconds("cp", "-r", folder / "large", output)
        return seconds, seconds + program_seconds("sync")

    against = "Load, convert to constants"
    ours = median(simplify, "mobilenet", "--freeze", frozen)
    yield Row("`--freeze`", "MobileNetV2", against, peer["freeze"], ours, 20)
    memory = peak_bytes(lab, "simplify", folder / "mobilenet", "--freeze", "-o", frozen)
    yield Row("Memory for `--freeze`", "MobileNetV2", against, peer["freeze_bytes"], memory, 5, "B")
    ours = median(simplify, "trained", "--serving", output)
    yield Row("`--serving`", "trained with Adam", "Load, save again", peer["save_again"], ours, 10)
    ours = median(simplify, "large", "--serving", output)
    size = sum(file.stat().st_size for file in (output / "variables").iterdir())
    job, shape = "`--serving` of a large model", f"{size / 1e9:.2g} GB"
    copied, synced = map(statistics.median, zip(*(copy() for _ in range(REPEATS)), strict=True))
    yield Row(job, shape, "`cp`", copied, ours, 1 / 2)
    yield Row("The same, with both on disk", shape, "`cp`, `sync`", synced, ours, 1 / 2)


def models(lab: Lab, nodes: int) -> Iterator[Row]:
    folder, scale = lab.folder / "models", nodes / FULL_SIZE
    run_peer(lab, "make", folder, scale, lab.seed)
    os.sync()
    peer: dict[str, float] = {}
    for job in "load", "freeze", "save_again":
        runs = [run_peer(lab, "time", folder, job) for _ in range(REPEATS)]
        peer[job] = statistics.median(run["seconds"] for run in runs)
        peer[f"{job}_bytes"] = statistics.median(run["bytes"] for run in runs)
    yield from reading(lab, folder, peer)
    yield from growth(lab, folder, scale)
    yield from writing(lab, folder, peer)
    shutil.rmtree(folder)
