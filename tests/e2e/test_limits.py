"""The limits in docs/reliability.md, and functions that would hang a naive walk."""

import json
import subprocess

import pytest


def put(name, *inputs, op="Identity", **fields):
    return {"put": {"name": name, "op": op, "input": list(inputs), **fields}}


def nested_list(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


def nested_attribute(depth):
    """Each level is three messages: a value, a function's name, and an entry of its attributes."""
    value = {"i": 1}
    for _ in range(depth):
        value = {"func": {"name": "f", "attr": {"a": value}}}
    return {"a": value}


def replace(value):
    return {"replace": {"tensor": "mean:0", "value": value}}


@pytest.mark.parametrize(
    ("line", "most"),
    [
        pytest.param(lambda n: put("n" * n), 65_535, id="node name"),
        pytest.param(lambda n: put("n", op="O" * n), 65_535, id="op name"),
        pytest.param(lambda n: put("n", f"x:{n}"), 2**24 - 1, id="output number"),
        pytest.param(lambda n: put("n", attr=nested_attribute(n)), 32, id="attribute nesting"),
        pytest.param(lambda n: replace("v" * (n - 2)), 16 << 20, id="value size"),
        pytest.param(lambda n: replace(nested_list(n)), 100, id="value nesting"),
    ],
)
def test_an_edit_may_reach_a_limit_but_not_pass_it(loaded, line, most):
    past, at = loaded.edit("g", line(most + 1), line(most), flags=["--keep-going"], status=2)
    assert past["error"] == "too-large"
    assert len(past["message"]) < 500
    assert at == {"line": 2, "revision": 2}
    loaded.kill_daemon()
    assert loaded("verify", "g")["revision"] == 2


@pytest.mark.parametrize(
    ("words", "size"),
    [(("load", "g", "standardize", "--signature"), (256 << 20) + 1), (("restore", "new"), 2 << 30)],
)
def test_a_file_past_its_limit_is_refused(loaded, tmp_path, words, size):
    with open(tmp_path / "sparse", "wb") as file:
        file.truncate(size)
    assert loaded.refusal(*words, "sparse")[0] == "too-large"


def test_a_list_of_targets_past_its_limit_is_refused(loaded, tmp_path):
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate((512 << 20) + 1)
        command = loaded.command("ready", "g", "-", "--json")
        done = subprocess.run(command, stdin=file, env=loaded.env, capture_output=True, check=False)
    assert json.loads(done.stdout)["error"] == "too-large"


def test_a_file_with_too_many_nodes_is_refused(phasor):
    empty_node = b"\x0a\x00"
    kind, message = phasor.refusal("load", "g", "-", stdin=empty_node * 100_000_001)
    assert (kind, "100000000 nodes" in message) == ("too-large", True)


def call(name, function, source):
    types = {"list": {"type": ["DT_FLOAT"]}}
    attr = {"f": {"func": {"name": function}}, "Tin": types, "Tout": types}
    return {"name": name, "op": "PartitionedCall", "input": [source], "attr": attr}


def function(name, *callees):
    """Passes its argument through each callee in turn."""
    body, value = [{"name": "n", "op": "Neg", "input": ["a"]}], "n:y:0"
    for i, callee in enumerate(callees):
        body.append(call(f"c{i}", callee, value))
        value = f"c{i}:output:0"
    arguments = {"input_arg": [{"name": "a", "type": 1}], "output_arg": [{"name": "b", "type": 1}]}
    return {"signature": {"name": name, **arguments}, "node_def": body, "ret": {"b": value}}


LIBRARIES = {
    "recursive": lambda: [function("f0", "f0", "f0")],
    "mutual": lambda: [function(f"f{i}", f"f{(i + 1) % 50}", "f0") for i in range(50)],
    "doubling": lambda: [function(f"f{i}", *[f"f{i + 1}"] * 2 * (i < 79)) for i in range(80)],
    "deep": lambda: [function(f"f{i}", *[f"f{i + 1}"] * (i < 4999)) for i in range(5000)],
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_no_command_hangs_or_dies_on_nested_functions(phasor, library):
    phasor("create", "g")
    signature = {
        "inputs": {"x": ["x:0"]},
        "outputs": {"y": ["y:0"]},
        "replacements": [{"tensor": "mean:0", "needs": ["y:0"]}],
    }
    edits = [{"put_function": f} for f in LIBRARIES[library]()]
    edits += [put("x", op="Placeholder"), put("mean", op="Placeholder")]
    phasor.edit("g", [*edits, {"put": call("y", "f0", "x")}, {"declare": signature}])
    pid = phasor("daemon", "status")["pid"]

    assert phasor("inputs", "g", "y")["inputs"] == {"y": ["x"]}
    assert phasor("advance", "g")["replaced"] == ["mean:0"]
    assert phasor("export", "g", "-o", "g.pb")["bytes"] > 0
    for words in [
        ("status", "./g.pb"),
        ("plan", "g"),
        ("inputs", "g", "y", "--precise"),
        ("fingerprint", "g", "y"),
        ("fingerprint", "g", "y:0", "--scheme", "tft"),
        ("diff", "g", "./g.pb"),
        ("calls", "g"),
        ("deadness", "g"),
        ("export", "g", "--canonical", "-o", "canonical.pb"),
        ("simplify", "g.pb", "-o", "simple.pb"),
        ("rewrite", "g", "identity", "dead", "branches", "prune", "--dry-run"),
        ("verify", "g"),
    ]:
        phasor(*words)
    inlined = phasor("rewrite", "g", "inline", status=None)
    assert inlined.get("error") == ("too-large" if library in ("doubling", "deep") else None)
    assert phasor("daemon", "status")["pid"] == pid


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        ({"name": "m", "op": "Neg", "input": ["m:y:0"]}, "cycle"),
        ({"name": "m", "op": "Neg", "input": ["^n", "a"]}, "after a control input"),
        ({"name": "m:0", "op": "Neg", "input": ["a"]}, "colon"),
        ({"name": "m", "input": ["a"]}, "no op"),
    ],
)
def test_a_function_with_an_invalid_body_keeps_no_other_from_being_inlined(phasor, node, fault):
    bad = function("bad")
    bad["node_def"].append(node)
    phasor("create", "g")
    edits = [{"put_function": bad}, {"put_function": function("good")}, put("x", op="Placeholder")]
    phasor.edit("g", [*edits, {"put": call("y", "bad", "x")}, {"put": call("z", "good", "y")}])
    assert fault in json.dumps(phasor("rewrite", "g", "inline"))
    assert phasor("calls", "g")["calls"] == {"y": "bad"}
