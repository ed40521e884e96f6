"""What every benchmark needs: generated graphs and a private daemon."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("PHASOR_BUILD", "build")
BIN = BUILD / "bin"
REPEATS = 3

type Figures = dict[str, float]


class Lab:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed
        self.home = folder / "home"
        self.env = os.environ | {"PHASOR_HOME": str(self.home), "TF_CPP_MIN_LOG_LEVEL": "2"}
        self.peer_figures: dict[Path, Figures] = {}

    def graph(self, shape: str, nodes: int) -> Path:
        """A file, or a bundle folder if the shape has a signature. It may be SHAPE-shuffled."""
        bundle = self.folder / f"{shape}-{nodes}"
        file, signature = bundle / "graph.pb", bundle / "signature.json"
        if not bundle.exists():
            bundle.mkdir()
            words = shape.replace("-shuffled", " --shuffle").split()
            flags = ["--seed", self.seed, "--signature", signature]
            self.figures("phasor_generate", *words, nodes, file, *flags)
            os.sync()  # Or writing it back would slow down the commits being timed.
        return bundle if signature.exists() else file

    def figures(self, program: str | Path, *words: object) -> Figures:
        """Runs a program that prints a name and a number on each line."""
        command = [str(BIN / program), *map(str, words)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}

    def run(self, *words: object, stdout: int = subprocess.PIPE) -> bytes:
        command = [str(BIN / "phasor"), *map(str, words)]
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, stdout=stdout)
        if done.returncode not in (0, 1):  # 1 is the answer "no".
            raise SystemExit(f"{' '.join(command)} failed")
        return done.stdout

    def seconds(self, *words: object) -> float:
        """How long a whole command takes. What it prints goes to /dev/null."""
        start = time.perf_counter()
        self.run(*words, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def ask(self, *words: object) -> Any:
        return json.loads(self.run(*words, "--json"))

    def stop(self) -> None:
        self.run("daemon", "stop")

    def clear(self) -> None:
        """Leaves no daemon and no stored graph."""
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)
        os.sync()


def median[*Args](measure: Callable[[*Args], float], *args: *Args) -> float:
    return statistics.median(measure(*args) for _ in range(REPEATS))


def from_nothing(lab: Lab, *words: object) -> float:
    """A whole command, with no daemon running and no graph stored."""
    lab.clear()
    return lab.seconds(*words)
