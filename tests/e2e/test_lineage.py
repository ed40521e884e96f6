"""Inputs, fingerprints, and what a reload makes stale."""

SAVED_MODEL = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" }
    node { name: "w" op: "VariableV2" }
    node { name: "y" op: "Mul" input: "x" input: "w" }
  }
  signature_def {
    key: "serving_default"
    value { inputs { key: "x" value { name: "x:0" } } outputs { key: "y" value { name: "y:0" } } }
  }
}
"""


def save(path, text):
    """As editors do: a new file takes the place of the old."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def test_every_output_at_once(loaded):
    assert loaded("inputs", "g", "--outputs")["inputs"] == {"@z": ["x"], "@share": ["y"]}
    assert loaded("fingerprint", "g", "--outputs") == loaded("fingerprint", "g", "@z", "@share")
    assert loaded.refusal("fingerprint", "g")[0] == "usage"
    assert loaded.refusal("inputs", "g", "--outputs", "--unused")[0] == "usage"


def test_an_entry_stands_for_its_node(loaded):
    loaded.edit("g", {"declare": {"outputs": {"out": ["clean:0"], "both": ["y:0", "x:0"]}}})
    sources = loaded("sources", "g", "@out", "@both", "@absent", status=2)["sources"]
    assert sources["@out"] == ["x:0"]
    assert sources["@both"]["message"] == "'@both' lies on 2 nodes; name one of them: x, y"
    assert "no output or input 'absent'" in sources["@absent"]["message"]


def test_inputs_and_sources(loaded):
    assert loaded("inputs", "g", "@z", "share")["inputs"] == {"@z": ["x"], "share": ["y"]}
    assert loaded("inputs", "g", "--unused", "--precise")["unused"] == ["spare"]
    loaded.edit("g", {"connect": {"from": "^spare", "to": "share"}})
    assert loaded("sources", "g", "share")["sources"] == {"share": ["spare:0", "top:0", "y:0"]}
    assert loaded.run("sources", "g", "share", "--data-only").stdout == "share  top:0, y:0\n"


def test_fingerprints_ignore_names_but_not_ops(loaded, bundle):
    def fingerprint(graph):
        return loaded("fingerprint", graph, "@z")["fingerprints"]["@z"]

    for file in bundle.iterdir():
        file.write_text(file.read_text().replace("clean", "tidy"))
    assert fingerprint(bundle) == fingerprint("g")
    diff = loaded("diff", "g", bundle)
    assert (diff["renamed"], diff["added"], diff["changed"]) == ({"clean": "tidy"}, [], [])

    save(bundle / "graph.pbtxt", (bundle / "graph.pbtxt").read_text().replace("Abs", "Neg"))
    assert fingerprint(bundle) != fingerprint("g")


def test_tft_has_no_key_downstream_of_an_analyzer(loaded):
    keys = loaded("fingerprint", "g", "clean:0", "z:0", "--scheme=tft")["fingerprints"]
    assert len(keys["clean:0"]) == 40
    assert keys["z:0"] is None


def test_a_reload_makes_stale_exactly_what_diff_says_and_an_undo_restores_it(phasor, census):
    phasor("load", "g", census)
    while phasor("advance", "g")["replaced"]:
        pass
    diff = phasor("diff", census, census / "changed")
    assert len(diff["changed"]) == 1
    assert diff["kept_analyzers"]
    assert "because of" in phasor.run("diff", "g", census / "changed").stdout

    stale = phasor("load", "g", census / "changed")["stale"]
    assert stale
    assert sorted(stale) == sorted(entry["target"] for entry in diff["changed_analyzers"])
    phasor.kill_daemon()
    assert phasor("status", "g")["pending"] == len(stale)
    assert phasor("load", "g", census)["pending"] == 0


def test_a_retrained_model_is_not_called_unchanged(phasor, tmp_path):
    def fingerprint(name, weights, file="saved_model.pbtxt"):
        (tmp_path / name / "variables").mkdir(parents=True)
        (tmp_path / name / "variables" / "variables.data-00000-of-00001").write_text(weights)
        (tmp_path / name / file).write_text(SAVED_MODEL)
        path = tmp_path / name if file.startswith("saved_model") else tmp_path / name / file
        return phasor("fingerprint", path, "@y")["fingerprints"]["@y"]

    first = fingerprint("first", "1234")
    assert fingerprint("same", "1234") == first
    assert fingerprint("renamed", "1234", file="model.txt") == first
    assert fingerprint("retrained", "1235") != first


def test_load_watch_reports_each_save_and_outlasts_a_bad_one(loaded, bundle):
    loaded("advance", "g")
    graph = bundle / "graph.pbtxt"
    text = graph.read_text()
    watch = loaded.start("load", "g", bundle, "--watch")
    assert watch.next()["stale"] == []
    save(graph, text + "node {")
    assert watch.next()["error"] == "bad-file"
    loaded.kill_daemon()
    save(graph, text.replace("Abs", "Neg"))
    assert watch.next()["stale"] == ["mean:0"]
    save(graph, text)
    assert watch.next()["pending"] == 1


def test_a_file_that_was_just_written_does_not_differ_from_itself(phasor, bundle):
    diff = phasor("diff", bundle, bundle)
    assert not any(diff[key] for key in ("added", "removed", "changed", "renamed"))
    assert len(diff["kept_analyzers"]) == 3


def test_a_diff_names_the_first_file_that_is_bad(phasor, bundle, tmp_path):
    """The daemon refuses one file, and the client the other's signature."""
    damaged = tmp_path / "damaged.pb"
    damaged.write_bytes(b"\x0a\x7f\x0a")
    unsigned = tmp_path / "unsigned"
    unsigned.mkdir()
    (unsigned / "graph.pbtxt").write_text('node {name: "n" op: "NoOp"}')
    (unsigned / "signature.json").write_text("{")
    for first, second, named in [
        (damaged, unsigned, "damaged.pb"),
        (unsigned, damaged, "signature.json"),
        (bundle, damaged, "damaged.pb"),
        (bundle, unsigned, "signature.json"),
    ]:
        assert named in phasor.refusal("diff", first, second)[1]


def test_a_diff_says_when_it_leaves_causes_out(phasor):
    inputs = [f"x{i}" for i in range(1000)]
    puts = [{"put": {"name": name, "op": "Placeholder"}} for name in inputs]
    puts.append({"put": {"name": "sum", "op": "AddN", "input": inputs}})
    phasor("create", "a")
    phasor("create", "b")
    phasor.edit("b", [*puts, {"declare": {"outputs": {f"o{i}": ["sum:0"] for i in range(1001)}}}])
    *_, whole, cut = phasor("diff", "a", "b")["changed_outputs"]
    assert (whole["causes"], whole["more_causes"]) == (sorted(inputs), False)
    assert (cut["causes"], cut["more_causes"]) == (sorted(inputs)[:10], True)
    assert phasor.run("diff", "a", "b").stdout.count("and others") == 1
