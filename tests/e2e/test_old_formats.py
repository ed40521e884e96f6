"""Files that earlier releases wrote keep opening. Never write these fixtures again; add others."""

import gzip
import shutil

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


VALUES = {"of_product:0": 1, "of_sum:0": None, "of_words:0": "a", "below:0": 5, "forced:0": 6}


@pytest.fixture
def weighted(phasor, tmp_path):
    """The graph g holds this model with one digest for each of its folders, and VALUES.

    Each `of_` is an analyzer of that node, `below` of `of_sum`, and `forced` of a pending one.
    """
    install(phasor, "g", "format1/weighted.db.gz")
    return shutil.copytree(FIXTURES / "weighted", tmp_path / "weighted")


def test_results_outlast_the_change_to_a_digest_for_each_weight(phasor, weighted):
    assert "load the model again" in phasor.refusal("weights", "g")[1]
    before = phasor("status", "g")["revision"]
    phasor.refusal("load", "g", weighted, "--signature-key", "absent")
    assert phasor("status", "g")["revision"] == before

    loaded = phasor("load", "g", weighted)
    assert (loaded["stale"], loaded["pending"]) == ([], 1)
    phasor.kill_daemon()
    assert phasor("value", "g", *VALUES)["values"] == VALUES
    outputs = ["@product", "@words", "@near"]
    ours, fresh = (phasor("fingerprint", g, *outputs)["fingerprints"] for g in ("g", weighted))
    assert ours == fresh
    assert phasor("load", "g", weighted)["revision"] == loaded["revision"]
    phasor("verify", "g")


def test_results_do_not_outlast_it_if_their_files_changed(phasor, weighted):
    (weighted / "assets" / "words.txt").write_text("other\n")
    assert phasor("load", "g", weighted)["stale"] == ["of_words:0", "forced:0"]


@pytest.mark.parametrize("file", ["assets/words.txt", "variables/notes"])
def test_an_old_graph_is_exported_only_beside_its_own_files(phasor, weighted, file):
    phasor("export", "g", "-o", weighted / "saved_model.pb")
    (weighted / file).write_text("other\n")
    assert "another model" in phasor.refusal("export", "g", "-o", weighted / "saved_model.pb")[1]
