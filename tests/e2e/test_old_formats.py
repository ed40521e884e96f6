"""Files that earlier releases wrote keep opening. Never write these fixtures again; add others."""

import gzip

import pytest
from harness import FIXTURES

MEAN = "age/z_score/mean_and_var/Placeholder:0"
QUARTILES = "wealth/quartile/quantiles/Placeholder:0"


def install(phasor, name, file):
    contents = gzip.decompress((FIXTURES / file).read_bytes())
    if ".db" in file:
        phasor.home.mkdir(mode=0o700)
        (phasor.home / "graphs").mkdir(mode=0o700)
        (phasor.home / "graphs" / f"{name}.db").write_bytes(contents)
    else:
        (phasor.folder / "backup").write_bytes(contents)
        phasor("restore", name, phasor.folder / "backup")


@pytest.mark.parametrize("file", ["format1/census.db.gz", "format1/census.backup.gz"])
def test_stored_graphs_open_whole(phasor, file):
    """It holds examples/census after its first phase, and then two edit lines, which in a database
    are still in the log: a new output `twice`, and a value for the quartiles.
    """
    install(phasor, "census", file)
    status = phasor("status", "census")
    assert (status["revision"], status["nodes"], status["pending"]) == (5, 240, 4)
    values = phasor("value", "census", MEAN, QUARTILES)["values"]
    assert values == {MEAN: 38.6, QUARTILES: [[-1, 0, 1.5]]}
    assert phasor("ready", "census", "@age", "@twice", status=1)["ready"] == {
        "@age": True,
        "@twice": False,
    }
    phasor("verify", "census")


@pytest.mark.parametrize("file", ["format1/initialized.db.gz", "format1/initialized.backup.gz"])
def test_results_count_unless_their_keys_left_something_out(phasor, file):
    """Release 0.1.2 loaded the fixture `initialized`, and was told a digest for the input x.

    It then replaced an analyzer of x, of each output, and of the analyzer of `scaled`, twice over.
    In the database the early ones are in the snapshot, and the late ones in the log.
    """
    install(phasor, "initialized", file)
    assert phasor("status", "initialized")["revision"] == 18
    sound = ["early/x:0", "early/weighted:0", "late/x:0", "late/weighted:0"]
    unsound = ["early/scaled:0", "early/below_scaled:0", "early/shifted:0"]
    unsound += ["late/scaled:0", "late/below_scaled:0"]
    ready = phasor("ready", "initialized", *sound, *unsound, status=1)["ready"]
    assert ready == dict.fromkeys(sound, True) | dict.fromkeys(unsound, False)
    values = phasor("value", "initialized", "early/weighted:0", "late/weighted:0")["values"]
    assert list(values.values()) == [1.5, 2.5]
    phasor("verify", "initialized")

    weighted = {"@weighted": "77797ffd284ae5f1f8b961db86d4265d"}
    assert phasor("fingerprint", "initialized", "@weighted")["fingerprints"] == weighted
    phasor("load", "initialized", FIXTURES / "initialized", "--derive-signature")
    assert phasor("fingerprint", "initialized", "@weighted")["fingerprints"] == weighted
