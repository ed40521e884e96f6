"""Imports the package from the build folder, and gives each test a daemon of its own."""

import os
import sys

import pytest
from harness import BIN, ROOT, run

BUILD = BIN.parent
sys.path.insert(0, str(BUILD / "python"))
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    import phasor

    monkeypatch.setenv("PHASOR_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    phasor.Client(tmp_path / "home").stop_daemon()


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def build():
    return BUILD


@pytest.fixture
def child_env():
    """For a Python process that imports the package."""
    return os.environ | {"PYTHONPATH": str(BUILD / "python")}


@pytest.fixture
def prefix(build, tmp_path):
    # From another folder than the checkout, which installing must not depend on.
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix", cwd=tmp_path)
    return tmp_path / "prefix"
