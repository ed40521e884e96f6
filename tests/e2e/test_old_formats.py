"""Files that earlier releases wrote keep opening. Never write these fixtures again; add others.

Each holds examples/census after its first phase, and then two edit lines, which in a database are
still in the log: a new output `twice`, and a value for the quartiles.
"""

import gzip

import pytest
from harness import FIXTURES

MEAN = "age/z_score/mean_and_var/Placeholder:0"
QUARTILES = "wealth/quartile/quantiles/Placeholder:0"


@pytest.mark.parametrize("file", ["format1/census.db.gz", "format1/census.backup.gz"])
def test_stored_graphs_open_whole(phasor, file):
    contents = gzip.decompress((FIXTURES / file).read_bytes())
    if ".db" in file:
        phasor.home.mkdir(mode=0o700)
        (phasor.home / "graphs").mkdir(mode=0o700)
        (phasor.home / "graphs" / "census.db").write_bytes(contents)
    else:
        (phasor.folder / "backup").write_bytes(contents)
        phasor("restore", "census", phasor.folder / "backup")

    status = phasor("status", "census")
    assert (status["revision"], status["nodes"], status["pending"]) == (5, 240, 4)
    values = phasor("value", "census", MEAN, QUARTILES)["values"]
    assert values == {MEAN: 38.6, QUARTILES: [[-1, 0, 1.5]]}
    assert phasor("ready", "census", "@age", "@twice", status=1)["ready"] == {
        "@age": True,
        "@twice": False,
    }
    phasor("verify", "census")
