"""Installs TensorFlow's C++ library, and runs peers/tensorflow.cc on it.

It is conda-forge's build, which is faster than the one in the wheel.
"""

import os
import shutil
import subprocess
from pathlib import Path

from lab import BIN, BUILD, ROOT, Figures, Lab

# The Python package has the headers.
PACKAGES = ["python=3.11", "tensorflow-cpu=2.19.1", "libtensorflow_cc=2.19.1"]


def environment() -> Path:
    if given := os.environ.get("PHASOR_TENSORFLOW"):
        return Path(given).resolve()
    prefix = BUILD / "tensorflow"
    if not (prefix / "installed").exists():
        if not shutil.which("micromamba"):
            raise SystemExit(
                "install micromamba, or set PHASOR_TENSORFLOW to a conda environment that has "
                f"conda-forge's {' '.join(PACKAGES)}"
            )
        shutil.rmtree(prefix, ignore_errors=True)
        flags = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
        subprocess.run(
            ["micromamba", "create", *flags, f"--prefix={prefix}", *PACKAGES], check=True
        )
        (prefix / "installed").touch()
    return prefix


def program() -> Path:
    built, source = BIN / "tensorflow_peer", ROOT / "bench" / "peers" / "tensorflow.cc"
    inputs = [Path(__file__), source, *(ROOT / "bench").glob("*.h")]
    if not built.exists() or built.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
        prefix = environment()
        lib = prefix / "lib"
        headers = [*lib.glob("python3.??/site-packages/tensorflow/include"), prefix / "include"]
        # Without NDEBUG the headers lay classes out differently from the libraries.
        flags = ["-std=c++17", "-O2", "-DNDEBUG", f"-I{ROOT}", *(f"-isystem{h}" for h in headers)]
        links = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltensorflow_framework", "-ltensorflow_cc"]
        links += ["-lprotobuf", *map(str, lib.glob("libabsl_*.so")), str(lib / "libstdc++.so")]
        subprocess.run(["c++", *flags, str(source), "-o", str(built), *links], check=True)
    return built


def tensorflow(lab: Lab, graph: Path, work: str = "load") -> Figures:
    """Any other `work` includes "load", and so spares a later group that run."""
    if graph not in lab.known or work != "load":
        lab.known[graph] = lab.figures(program(), work, graph)
    return lab.known[graph]


def graph_cycles(lab: Lab, nodes: int) -> Figures:
    return lab.figures(program(), "order", nodes, lab.seed)
