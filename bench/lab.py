"""What every benchmark needs: generated graphs, a private daemon, and the peers."""

import importlib.util
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
Figures = dict[str, float]


def tensorflow_folder() -> Path:
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or spec.origin is None:
        raise SystemExit("TensorFlow is not installed; run scripts/bench, which installs it")
    return Path(spec.origin).parent


def tensorflow_peer() -> Path:
    """Builds peers/tensorflow.cc against the libraries in TensorFlow's wheel."""
    program, folder = BUILD / "bin" / "tensorflow_peer", tensorflow_folder()
    source = ROOT / "bench" / "peers" / "tensorflow.cc"
    newest = max(path.stat().st_mtime for path in [source, *(ROOT / "bench").glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        # Without NDEBUG the headers lay classes out differently from the libraries.
        flags = ["-std=c++17", "-O2", "-DNDEBUG", f"-I{ROOT}", f"-isystem{folder / 'include'}"]
        links = [f"-L{folder}", f"-Wl,-rpath,{folder}"]
        links += ["-l:libtensorflow_framework.so.2", "-l:libtensorflow_cc.so.2"]
        subprocess.run(["c++", *flags, str(source), "-o", str(program), *links], check=True)
    return program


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

    def graph(self, shape: str, nodes: int) -> Path:
        """A file, or a bundle folder if the shape has a signature. 'shuffled' is 'layered'."""
        bundle = self.folder / f"{shape}-{nodes}"
        file, signature = bundle / "graph.pb", bundle / "signature.json"
        if not bundle.exists():
            bundle.mkdir()
            words = ["layered", "--shuffle"] if shape == "shuffled" else [shape]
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
        command = [str(BUILD / "bin" / program), *map(str, words)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}

    def peer(self, *words: object) -> Figures:
        return self.figures(tensorflow_peer(), *words)

    def seconds(self, *words: object, stdin: str = "") -> float:
        """How long a whole command takes. Its answer goes to /dev/null."""
        command = [str(BUILD / "bin" / "phasor"), *map(str, words), "--json"]
        start = time.perf_counter()
        done = subprocess.run(
            command, env=self.env, input=stdin.encode(), stdout=subprocess.DEVNULL
        )
        elapsed = time.perf_counter() - start
        if done.returncode > 1:  # 1 is the answer "no".
            raise SystemExit(f"{' '.join(command)} failed")
        return elapsed

    def ask(self, *words: object) -> Any:
        command = [str(BUILD / "bin" / "phasor"), *map(str, words), "--json"]
        return json.loads(subprocess.check_output(command, env=self.env))

    def stop(self) -> None:
        self.seconds("daemon", "stop")

    def clear(self) -> None:
        """Leaves no daemon and no stored graph."""
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)
        os.sync()
