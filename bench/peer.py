"""Installs TensorFlow's C++ library, and runs peers/tensorflow.cc on it.

It is conda-forge's build, which is faster than the one in the wheel.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from lab import BUILD, ROOT, Figures, Lab

# The newest that conda-forge has. The Python package has the headers.
PACKAGES = ["python=3.11", "tensorflow-cpu=2.19.1", "libtensorflow_cc=2.19.1"]
# Without NDEBUG the headers lay classes out differently from the libraries.
FLAGS = ["-std=c++17", "-O2", "-DNDEBUG"]


def install(prefix: Path) -> None:
    if not shutil.which("micromamba"):
        raise SystemExit(
            "install micromamba, or set PHASOR_TENSORFLOW to a conda environment that has "
            f"conda-forge's {' '.join(PACKAGES)}"
        )
    flags = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    subprocess.run(["micromamba", "create", *flags, f"--prefix={prefix}", *PACKAGES], check=True)


def program() -> Path:
    """The compiled peer. It is kept in the conda environment, so checkouts can share both."""
    prefix = Path(os.environ.get("PHASOR_TENSORFLOW", BUILD / "tensorflow")).resolve()
    source = ROOT / "bench" / "peers" / "tensorflow.cc"
    version = hashlib.sha256(source.read_bytes() + " ".join(FLAGS).encode()).hexdigest()[:12]
    built, lib = prefix / "bin" / f"tensorflow_peer-{version}", prefix / "lib"
    if built.exists():
        return built
    if not prefix.exists():
        install(prefix)
    headers = [*lib.glob("python3.??/site-packages/tensorflow/include")]
    if not headers or not (lib / "libtensorflow_cc.so").exists():
        raise SystemExit(f"{prefix} lacks {' '.join(PACKAGES)}; install them, or name a new folder")
    includes = [f"-isystem{folder}" for folder in [*headers, prefix / "include"]]
    links = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltensorflow_framework", "-ltensorflow_cc"]
    links += ["-lprotobuf", *map(str, lib.glob("libabsl_*.so")), str(lib / "libstdc++.so")]
    subprocess.run(["c++", *FLAGS, *includes, str(source), "-o", str(built), *links], check=True)
    return built


def steps(lab: Lab, graph: Path, *more: object) -> Figures:
    """The figures of one process. Asking for `more` also gives those of a plain load."""
    if more or graph not in lab.peer_figures:
        figures = lab.figures(program(), graph, *more)
        lab.peer_figures[graph] = figures | {"open": figures["parse"] + figures["import"]}
    return lab.peer_figures[graph]
