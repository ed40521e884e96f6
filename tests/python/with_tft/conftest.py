import sys

import pytest
import routes


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """A folder on the path, for the packages that a test writes."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    routes.forget()
