"""What edits declare, and what later loads make of it."""

import json

import pytest


@pytest.fixture
def load(phasor):
    """Loads a meta graph as g, and gives the signature in force. Ports map names to nodes."""

    def run(inputs, outputs, *flags):
        text = "graph_def {"
        text += "".join(f'node {{ name: "{n}" op: "Placeholder" }}' for n in inputs.values())
        text += "".join(f'node {{ name: "{n}" op: "Const" }}' for n in outputs.values())
        text += '} signature_def { key: "serving_default" value {'
        for field, ports in ("inputs", inputs), ("outputs", outputs):
            for name, node in ports.items():
                text += f'{field} {{ key: "{name}" value {{ name: "{node}:0" }} }}'
        (phasor.folder / "model.pbtxt").write_text(text + "} }")
        phasor("load", "g", "model.pbtxt", *flags)
        return phasor("signature", "g")["signature"]

    return run


def reopen(phasor, how):
    if how == "log":
        phasor.kill_daemon()
    elif how == "snapshot":
        phasor("daemon", "stop")
    elif how == "backup":
        phasor("backup", "g", "g.backup")
        phasor("drop", "g")
        phasor("restore", "g", "g.backup")


WAYS_TO_REOPEN = pytest.mark.parametrize("how", ["never", "log", "snapshot", "backup"])


@WAYS_TO_REOPEN
def test_edits_lie_over_a_signature_that_is_derived_afresh(phasor, load, how):
    first = {"x": "p"}, {"kept": "a", "moved": "b", "hidden": "c", "old": "d"}
    load(*first)
    declared = {"moved": ["a:0"], "mine": ["b:0"]}
    phasor.edit("g", {"declare": {"outputs": declared}}, {"retract": {"outputs": ["hidden"]}})
    reopen(phasor, how)
    load(*first)
    assert phasor("status", "g")["revision"] == 3

    second = {"x": "q"}, {"kept": "c", "moved": "b", "hidden": "a", "new": "e"}
    signature = load(*second)
    assert signature["inputs"] == {"x": ["q:0"]}
    assert signature["outputs"] == declared | {"kept": ["c:0"], "new": ["e:0"]}
    phasor("verify", "g")

    derived = {name: [f"{node}:0"] for name, node in second[1].items()}
    assert load(*second, "--derive-signature")["outputs"] == derived
    assert load(*first)["outputs"]["moved"] == ["b:0"]


@WAYS_TO_REOPEN
@pytest.mark.parametrize("target", ["@x", "p:0"])
def test_a_digest_follows_its_input(phasor, load, how, target):
    load({"x": "p", "y": "q"}, {"x": "out"})
    phasor.edit("g", {"declare": {"digests": {target: "monday"}}})
    assert load({"x": "q", "y": "p"}, {"x": "out"})["digests"] == {"q:0": "monday"}
    assert load({"y": "q"}, {"z": "out"})["digests"] == {}
    reopen(phasor, how)
    assert load({"x": "r"}, {"z": "out"}, "--derive-signature")["digests"] == {"r:0": "monday"}

    (phasor.folder / "given.json").write_text(json.dumps({"inputs": {"x": ["p:0", "q:0"]}}))
    signature = load({"a": "p", "b": "q"}, {}, "--signature", "given.json")
    assert signature["digests"] == {"p:0": "monday", "q:0": "monday"}
    phasor.edit("g", {"retract": {"digests": ["@x"]}})
    assert load({"x": "p"}, {}, "--derive-signature")["digests"] == {}


def test_a_given_digest_replaces_a_declared_one_and_follows_its_input_too(phasor, load):
    def give(**digests):
        (phasor.folder / "given.json").write_text(json.dumps({"inputs": {"x": ["p:0"]}} | digests))
        return load({"x": "p"}, {}, "--signature", "given.json")["digests"]

    give()
    phasor.edit("g", {"declare": {"digests": {"@x": "monday"}}})
    assert give(digests={"@x": "tuesday"}) == {"p:0": "tuesday"}
    revision = phasor("status", "g")["revision"]
    assert load({"x": "p"}, {})["digests"] == {"p:0": "tuesday"}
    assert give() == {"p:0": "tuesday"}
    assert phasor("status", "g")["revision"] == revision
    assert load({"x": "q"}, {}, "--derive-signature")["digests"] == {"q:0": "tuesday"}


@pytest.mark.parametrize("given", [False, True])
def test_the_digest_of_a_capture_outlasts_its_signature(phasor, load, given):
    def give(nodes="pq", **more):
        mean = {"tensor": "mean:0", "needs": ["p:0"], "analyzer": "mean"}
        signature = {"captures": [f"{node}:0" for node in nodes], "replacements": [mean]} | more
        (phasor.folder / "given.json").write_text(json.dumps(signature))
        placeholders = {node: node for node in [*nodes, "mean"]}
        return load(placeholders, {"y": "path"}, "--signature", "given.json")["digests"]

    give()
    phasor("advance", "g")
    digests = {"p:0": "tuesday", "q:0": "monday", "path:0": "words"}
    give(digests=digests) if given else phasor.edit("g", {"declare": {"digests": digests}})
    if given:
        del digests["path:0"]
    assert give() == digests
    assert phasor("status", "g")["pending"] == 1
    del digests["q:0"]
    assert give("p", digests={"p:0": "friday"}) == digests | {"p:0": "friday"}
    phasor.edit("g", {"retract": {"digests": ["p:0"]}})
    assert phasor("status", "g")["pending"] == 0


def test_new_data_keeps_results_stale_through_a_load(loaded, bundle):
    loaded("advance", "g")
    loaded.edit("g", {"declare": {"digests": {"@x": "tuesday"}}})
    pending = loaded("status", "g")["pending"]
    answer = loaded("load", "g", bundle)
    assert (answer["revision"], answer["pending"]) == (3, pending)
    assert "mean:0" in loaded("ready", "g")["replacements"]


def test_a_digest_may_name_an_input_that_the_same_line_adds(phasor, load):
    load({"x": "p"}, {"y": "out"})
    line = [{"declare": {"digests": {"@new": "1"}}}, {"declare": {"inputs": {"new": ["out:0"]}}}]
    phasor.edit("g", line)
    assert phasor("signature", "g")["signature"]["digests"] == {"out:0": "1"}
    (refusal,) = phasor.edit("g", {"declare": {"digests": {"@nwe": "1"}}}, status=2)
    assert refusal["error"] == "unknown-node"
    assert "did you mean" in refusal["message"]


def test_a_refused_line_retracts_nothing(phasor, load):
    load({"x": "p"}, {"y": "out"})
    phasor.edit("g", [{"retract": {"outputs": ["y"]}}, {"remove": "absent"}], status=2)
    assert load({"x": "p"}, {"y": "other"})["outputs"] == {"y": ["other:0"]}


@WAYS_TO_REOPEN
def test_a_digest_follows_its_input_through_edits(phasor, load, how):
    ports = {"x": "p", "y": "q"}, {"z": "out"}
    load(*ports)
    # It only looks like the digest of a model's files.
    phasor.edit("g", {"declare": {"digests": {"@x": "assets:7"}}})
    phasor.edit(
        "g", [{"put": {"name": "r", "op": "Placeholder"}}, {"declare": {"inputs": {"x": ["r:0"]}}}]
    )
    assert phasor("signature", "g")["signature"]["digests"]["r:0"] == "assets:7"
    phasor.edit("g", {"retract": {"inputs": ["x"]}})
    reopen(phasor, how)
    assert load(*ports, "--derive-signature")["digests"] == {"p:0": "assets:7"}


def test_a_digest_outlasts_a_prune_of_its_input(phasor, load):
    ports = {"x": "p"}, {"z": "out"}
    load(*ports)
    phasor.edit("g", {"declare": {"digests": {"@x": "monday"}}})
    assert "input 'x'" in phasor("rewrite", "g", "prune", "--keep", "out")["retracted"]
    assert load(*ports)["digests"] == {"p:0": "monday"}
