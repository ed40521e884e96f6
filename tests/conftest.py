"""Gives each test a daemon of its own, and graphs to load."""

import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, ROOT, Phasor


@pytest.fixture
def phasor(tmp_path):
    runner = Phasor(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def bundle(tmp_path):
    """A copy of the fixture `standardize`, which the test may change."""
    return Path(shutil.copytree(FIXTURES / "standardize", tmp_path / "standardize"))


@pytest.fixture
def loaded(phasor, bundle):
    """`phasor`, with `bundle` loaded as the graph g."""
    phasor("load", "g", bundle)
    return phasor


@pytest.fixture
def census():
    return ROOT / "examples" / "census"
