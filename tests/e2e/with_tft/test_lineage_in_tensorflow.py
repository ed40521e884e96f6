"""Fingerprints, diffs and precise inputs of what the real TensorFlow traces and saves."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "fixtures" / "trace_models.py"
NO_DIFFERENCE = {
    "added": [],
    "removed": [],
    "changed": [],
    "renamed": {},
    "changed_outputs": [],
    "changed_analyzers": [],
}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """`first` and `again` come from one process, and `elsewhere` from another."""
    root = tmp_path_factory.mktemp("traces")
    runs = [
        subprocess.Popen([sys.executable, SCRIPT, *folders], cwd=root)
        for folders in ([root / "first", root / "again"], [root / "elsewhere"])
    ]
    assert [run.wait() for run in runs] == [0, 0]
    return root


def fingerprints(phasor, graph):
    outputs = phasor("signature", graph)["signature"]["outputs"]
    return phasor("fingerprint", graph, *(f"@{name}" for name in outputs))["fingerprints"]


def differences(phasor, before, after):
    diff = phasor("diff", before, after)
    return {key: diff[key] for key in NO_DIFFERENCE}


@pytest.mark.parametrize("run", ["again", "elsewhere"])
@pytest.mark.parametrize("graph", ["v1", "tf2", "model"])
def test_the_same_code_gives_the_same_fingerprints(phasor, traces, graph, run):
    before, after = traces / "first" / graph, traces / run / graph
    assert fingerprints(phasor, before) == fingerprints(phasor, after)
    found = differences(phasor, before, after)
    if graph == "tf2":
        # TensorFlow names a capture's node after a counter.
        captures = json.loads((before / "signature.json").read_text())["captures"]
        found["renamed"] = {a: b for a, b in found["renamed"].items() if f"{a}:0" not in captures}
    assert found == NO_DIFFERENCE


def test_a_model_is_the_same_until_it_is_retrained(phasor, traces):
    model, again, retrained = (traces / "first" / x for x in ("model", "model_again", "retrained"))
    assert fingerprints(phasor, model) == fingerprints(phasor, again)
    assert differences(phasor, model, again) == NO_DIFFERENCE

    assert fingerprints(phasor, model)["@scaled"] != fingerprints(phasor, retrained)["@scaled"]
    diff = phasor("diff", model, retrained)
    causes = {entry["target"]: entry["causes"] for entry in diff["changed_outputs"]}
    assert "weight" in diff["changed"]
    assert "weight" in causes["@scaled"]


def test_each_asset_counts_by_its_own_file(phasor, traces, tmp_path):
    model = traces / "first" / "model"
    assets = phasor("signature", model)["signature"]["captures"]
    assert len(set(phasor("fingerprint", model, *assets)["fingerprints"].values())) == 2

    edited = Path(shutil.copytree(model, tmp_path / "edited"))
    (edited / "assets" / "colours.txt").write_text("green\nred\n")
    assert fingerprints(phasor, model)["@colour"] != fingerprints(phasor, edited)["@colour"]


def test_a_feature_that_is_put_first_only_renames_the_others(phasor, traces):
    diff = phasor("diff", traces / "first" / "v1", traces / "first" / "longer")
    assert (diff["removed"], diff["changed"]) == ([], [])
    assert diff["renamed"]["scale_to_z_score/sub"] == "scale_to_z_score_1/sub"
    assert [entry["target"] for entry in diff["changed_outputs"]] == ["@extra"]
    assert len(diff["changed_analyzers"]) == 2


def test_precise_inputs_see_into_a_saved_model(phasor, traces):
    model = traces / "first" / "stateless"
    assert phasor("inputs", model, "@chosen")["inputs"]["@chosen"] == ["steps", "word", "x", "y"]
    assert phasor("inputs", model, "@power", "@chosen", "--precise")["inputs"] == {
        "@power": ["steps", "x"],
        "@chosen": ["y"],
    }
    assert phasor("inputs", model, "--unused", "--precise")["unused"] == ["word"]
