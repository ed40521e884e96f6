"""What every benchmark needs: generated graphs and a private daemon."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("PHASOR_BUILD", "build")
BIN = BUILD / "bin"
# What divides the number of nodes, since these shapes have more to them than nodes.
HOSTILE_SHAPES = {"fan": 1, "loop": 1, "phases": 10, "shared": 4, "functions": 100, "weights": 333}
REPEATS = 3
Figures = dict[str, float]


def median_figures(measure: Callable[..., Figures], *args: object) -> Figures:
    runs = [measure(*args) for _ in range(REPEATS)]
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def write_edits(path: Path, prefix: str, inputs: Iterable[str]) -> None:
    """A line for each input, which adds a node that reads it."""
    with path.open("w") as file:
        for i, name in enumerate(inputs):
            node = {"name": f"{prefix}_{i}", "op": "Relu", "input": [name]}
            print(json.dumps({"put": node | {"attr": {"T": {"type": "DT_FLOAT"}}}}), file=file)


class Lab:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed
        self.home = folder / "home"
        self.env = os.environ | {
            "PHASOR_HOME": str(self.home),
            "PYTHONPATH": str(BUILD / "python"),
            "TF_CPP_MIN_LOG_LEVEL": "2",
        }
        # A peer's figures, by its input.
        self.known: dict[Path, Figures] = {}

    def graph(self, shape: str, nodes: int) -> Path:
        """A file, or a bundle folder if the shape has a signature. It may be SHAPE-shuffled."""
        bundle = self.folder / f"{shape}-{nodes}"
        file, signature = bundle / "graph.pb", bundle / "signature.json"
        if not bundle.exists():
            bundle.mkdir()
            words = shape.replace("-shuffled", " --shuffle").split()
            self.figures(
                "phasor_generate",
                *words,
                nodes,
                file,
                "--seed",
                self.seed,
                "--signature",
                signature,
            )
            os.sync()  # Or writing it back would slow down the commits being timed.
        return bundle if signature.exists() else file

    def figures(self, program: str | Path, *words: object) -> Figures:
        """Runs a program that prints a name and a number on each line."""
        command = [str(BIN / program), *map(str, words)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}

    def medians(self, program: str, *words: object) -> Figures:
        return median_figures(self.figures, program, *words)

    def run(self, *words: object, stdin: str = "", stdout: int = subprocess.PIPE) -> bytes:
        command = [str(BIN / "phasor"), *map(str, words)]
        done = subprocess.run(command, env=self.env, input=stdin.encode(), stdout=stdout)
        if done.returncode not in (0, 1):  # 1 is the answer "no".
            raise SystemExit(f"{' '.join(command)} failed")
        return done.stdout

    def seconds(self, *words: object, stdin: str = "") -> float:
        """How long a whole command takes. Its answer goes to /dev/null."""
        start = time.perf_counter()
        self.run(*words, "--json", stdin=stdin, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def ask(self, *words: object) -> Any:
        return json.loads(self.run(*words, "--json"))

    def stop(self) -> None:
        self.seconds("daemon", "stop")

    def clear(self) -> None:
        """Leaves no daemon and no stored graph."""
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)
        os.sync()
