"""The edit stream."""

import json

import pytest


def put(name, *inputs, op="Relu", **more):
    return {"put": {"name": name, "op": op, "input": list(inputs), **more}}


def outcomes(answers):
    return [(answer["line"], answer.get("error") or answer["revision"]) for answer in answers]


def test_every_kind_of_edit(loaded):
    function = {"signature": {"name": "f", "inputArg": [{"name": "a", "type": "DT_FLOAT"}]}}
    lines = [
        [put("b", "a", attr={"T": {"type": "DT_FLOAT"}}, device="/cpu:0"), put("a", "x")],
        {"connect": {"from": "y", "to": "b", "slot": 0}},
        {"connect": {"from": "^a", "to": "b"}},
        [{"disconnect": {"from": "^a", "to": "b"}}, {"remove": "a"}],
        {"declare": {"outputs": {"b": ["b:0"]}, "function_graph": True}},
        [{"retract": {"outputs": ["z"]}}, {"declare": {"function_graph": False}}],
        {"put_function": function},
        {"remove_function": "f"},
        {"replace": "top:0"},
        {"reset": "top:0"},
        [{"expect_revision": 11}, {"replace": {"tensor": "mean:0", "value": [0.1, "a"]}}],
    ]
    assert outcomes(loaded.edit("g", *lines)) == [(i, i + 1) for i in range(1, len(lines) + 1)]
    node = loaded("node", "g", "b")["nodes"]["b"]
    assert (node["input"], node["device"]) == (["y"], "/cpu:0")
    assert node["attr"] == {"T": {"type": "DT_FLOAT"}}
    signature = loaded("signature", "g")["signature"]
    assert (list(signature["outputs"]), signature["function_graph"]) == (["share", "b"], False)
    assert loaded("value", "g", "mean:0")["values"] == {"mean:0": [0.1, "a"]}


def test_both_spellings_of_protobuf_fields(loaded):
    loaded.edit(
        "g",
        put("a", experimental_debug_info={"original_node_names": ["n"]}),
        put("b", experimentalDebugInfo={"originalNodeNames": ["n"]}),
    )
    for node in loaded("node", "g", "a", "b")["nodes"].values():
        assert node["experimentalDebugInfo"] == {"originalNodeNames": ["n"]}


@pytest.mark.parametrize(
    ("line", "kind", "hint"),
    [
        ('{"put": ', "bad-edit", "stops short"),
        ("{'remove': 'z'}", "bad-edit", "column 2"),
        ('{"remove": "a"} {"remove": "b"}', "bad-edit", "more follows"),
        ("// a note", "bad-edit", "no comments"),
        ({"remvoe": "z"}, "bad-edit", "did you mean 'remove'?"),
        ({"put": {"name": "a", "op": "Relu", "inputs": []}}, "bad-edit", "did you mean 'input'?"),
        ([put("a"), put("b", 7)], "bad-edit", "in [1].put.input[0]: expected a string, not 7"),
        ({"put": {"name": "a"}}, "bad-edit", "'op' is missing"),
        ({"remove": "z", "reset": "top:0"}, "bad-edit", "one key"),
        ('{"remove": "a", "remove": "b"}', "bad-edit", "appears twice"),
        ({"connect": {"from": "x", "to": "z", "slot": -1}}, "bad-edit", "whole number"),
        (put("a", attr={"T": {"type": "DT_NOTHING"}}), "bad-edit", "DT_NOTHING"),
        pytest.param("[" * 100_000, "too-large", "nests deeper", id="deep"),
        ([put("a"), put("b", "absent")], "unknown-node", "absent"),
        ({"remove": "clean"}, "in-use", "clean"),
        ({"connect": {"from": "z", "to": "clean"}}, "cycle", "centered"),
        ([put("a"), {"expect_revision": 7}], "conflict", "7"),
    ],
)
def test_a_refused_line_changes_nothing_and_ends_the_stream(loaded, line, kind, hint):
    answers = loaded.edit("g", put("before"), line, put("after"), status=2)
    assert outcomes(answers) == [(1, 2), (2, kind)]
    assert hint in answers[1]["message"]
    status = loaded("status", "g")
    assert (status["revision"], status["nodes"]) == (2, 11)


def test_a_malformed_line_after_a_refusal_is_not_answered(loaded):
    assert outcomes(loaded.edit("g", {"remove": "x"}, "oops", status=2)) == [(1, "in-use")]


def test_keep_going_answers_every_line_in_order(loaded):
    lines, expected = [], []
    for i in range(4000):
        lines += [put(f"n{i}"), "oops", {"remove": "x"}]
        expected += [(3 * i + 1, i + 2), (3 * i + 2, "bad-edit"), (3 * i + 3, "in-use")]
    assert outcomes(loaded.edit("g", *lines, flags=["--keep-going"], status=2)) == expected


def test_a_line_past_the_limit_is_refused_and_passed_over(loaded):
    answers = loaded.edit("g", "x" * (65 << 20), put("a"), flags=["--keep-going"], status=2)
    assert outcomes(answers) == [(1, "too-large"), (2, 2)]


@pytest.mark.parametrize("end", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_reads_the_same_however_it_was_saved(loaded, tmp_path, encoding, end):
    def saved(*lines):
        return ("\ufeff" + end.join(lines)).encode(encoding)

    declare = '{"declare": {"outputs": {"âge🎂": ["a:0"]}}}'
    (tmp_path / "edits.jsonl").write_bytes(saved(json.dumps(put("a", "x")), "", " \t", declare))
    assert (
        loaded.run("edit", "g", "edits.jsonl").stdout == "line 1: revision 2\nline 4: revision 3\n"
    )
    assert loaded("ready", "g", "-", stdin=saved("@âge🎂", "x"))["ready"] == {
        "@âge🎂": True,
        "x": True,
    }
    (tmp_path / "signature").write_bytes(saved("{", '"inputs": {"é": ["x:0"]}', "}"))
    signature = loaded("signature", "./standardize", "--signature", "signature")["signature"]
    assert signature["inputs"] == {"é": ["x:0"]}


@pytest.mark.parametrize(
    "saved",
    [
        '{"remove": "é"}'.encode("latin-1"),
        '{"remove": "z"}'.encode("utf-16-le"),
        '{"remove": "z\ud800"}'.encode("utf-16", "surrogatepass"),
    ],
)
def test_other_encodings_are_refused(loaded, saved):
    kind, message = loaded.refusal("edit", "g", stdin=saved)
    assert kind == "bad-edit"
    assert "UTF-8" in message


def test_each_line_is_answered_without_waiting_for_the_next(loaded):
    stream = loaded.start("edit", "g")
    for i in range(1, 4):
        stream.send(put(f"n{i}"))
        assert stream.next() == {"line": i, "revision": i + 1}
    stream.send({"remove": "x"})
    assert stream.next()["error"] == "in-use"
    assert stream.exit_status() == 2


def test_an_unknown_graph_is_reported_before_any_input(phasor):
    stream = phasor.start("edit", "absent")
    assert stream.next()["error"] == "unknown-graph"
    assert stream.exit_status() == 2


def test_a_stream_that_is_cut_off_can_be_finished_with_nothing_applied_twice(loaded):
    # Each line appends an input, so one that was applied twice would show.
    lines = [{"connect": {"from": "x", "to": "sum"}}] * 500
    loaded.edit("g", put("sum", op="AddN"))
    stream = loaded.start("edit", "g")
    for line in lines[:300]:
        stream.send(line)
    assert stream.next()["line"] == 1
    loaded.kill_daemon()
    while "error" not in (last := stream.next()):
        pass
    assert (last["error"], stream.exit_status()) == ("no-daemon", 3)
    assert f"phasor landed g {last['stream']}" in last["message"]

    landed = loaded("landed", "g", last["stream"])["line"]
    assert 1 <= last["answered"] <= landed <= 300
    assert loaded.edit("g", *lines, flags=["--after", landed])[0]["line"] == landed + 1
    assert len(loaded("node", "g", "sum")["nodes"]["sum"]["input"]) == len(lines)
