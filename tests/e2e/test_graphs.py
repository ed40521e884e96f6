"""Loading, looking into, exporting and keeping graphs."""

import json
import os
import time

import pytest


def counts(answer):
    return [answer[key] for key in ("revision", "nodes", "added", "changed", "removed")]


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_create_list_and_drop(phasor):
    assert phasor("create", "b")["revision"] == 0
    phasor("create", "a")
    assert phasor.refusal("create", "a")[0] == "graph-exists"
    assert [graph["name"] for graph in phasor("graphs")["graphs"]] == ["a", "b"]
    phasor("drop", "a")
    assert phasor.refusal("drop", "a")[0] == "unknown-graph"
    assert phasor.run("graphs").stdout.splitlines()[1].split()[:3] == ["b", "0", "0"]
    assert phasor.refusal("create", "a b")[0] == "usage"


def test_loading_again_applies_only_the_difference(phasor, bundle):
    assert counts(phasor("load", "g", bundle)) == [1, 10, 10, 0, 0]
    assert counts(phasor("load", "g", bundle)) == [1, 10, 0, 0, 0]
    rewrite(
        bundle / "graph.pbtxt",
        '"Abs" input: "x" }',
        '"Neg" input: "x" } node {name: "n" op: "NoOp"}',
    )
    assert counts(phasor("load", "g", bundle)) == [2, 11, 1, 1, 0]


def test_status_node_signature_and_order(loaded, bundle):
    status = loaded("status", "g")
    assert (status["nodes"], status["functions"], status["pending"]) == (10, 0, 3)
    assert "0 of 3 replaced" in loaded.run("status", "g").stdout

    node = loaded("node", "g", "z")["nodes"]["z"]
    assert (node["op"], node["input"]) == ("RealDiv", ["centered", "spread"])
    assert json.loads(loaded.run("node", "g", "z").stdout) == node

    given = json.loads((bundle / "signature.json").read_text())
    signature = loaded("signature", "g")["signature"]
    assert {key: signature[key] for key in given} == given
    assert "écart-type" in loaded.run("signature", "g").stdout

    order = loaded("order", "g")["nodes"]
    assert len(order) == 10
    assert order.index("x") < order.index("clean") < order.index("centered") < order.index("z")


def test_status_says_how_a_saved_model_is_called(phasor, tmp_path):
    (tmp_path / "saved_model.pbtxt").write_text("""meta_graphs {
      graph_def {
        versions { producer: 27 }
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT64 } }
               attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
        node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_INT64 } } }
        node { name: "odd" op: "NoSuchOp" }
      }
      signature_def { key: "__saved_model_init_op" value {} }
      signature_def { key: "negate" value {
        inputs { key: "in" value { name: "x:0" } } outputs { key: "out" value { name: "y" } } } }
      signature_def { key: "other" value { outputs { key: "out" value { name: "odd:0" } } } }
    }""")
    keys = ("signature_key", "input_types", "output_types")
    status = phasor("status", "saved_model.pbtxt")
    assert [status[key] for key in keys] == [
        "negate",
        {"in": "int64[?,3]"},
        {"out": "int64[unknown]"},
    ]
    phasor("load", "g", "saved_model.pbtxt", "--signature-key", "other")
    assert [phasor("status", "g")[key] for key in keys] == ["other", {}, {"out": "?[unknown]"}]
    assert "Signatures   other (in force), negate\n" in phasor.run("status", "g").stdout
    phasor.edit("g", {"declare": {"outputs": {"more": ["y:0"]}}})
    assert phasor("status", "g")["signature_key"] == ""


def test_a_declared_signature_stays_until_one_is_derived_again(phasor, bundle):
    graph = bundle / "graph.pbtxt"
    phasor("load", "g", graph)
    derived = phasor("signature", "g")["signature"]
    phasor.edit("g", {"declare": {"outputs": {"mine": ["clean:0"]}}})
    phasor("load", "g", graph)
    assert "mine" in phasor("signature", "g")["signature"]["outputs"]

    # The bundle's own signature is passed over too, and a second time is no change.
    for _ in range(2):
        assert phasor("load", "g", bundle, "--derive-signature")["revision"] == 3
    assert phasor("signature", "g")["signature"] == derived
    phasor.kill_daemon()
    rewrite(graph, '"share"', '"portion"')
    phasor("load", "g", graph)
    assert "portion" in phasor("signature", "g")["signature"]["outputs"]


def test_a_printed_signature_can_be_given_back(loaded, bundle):
    printed = loaded.run("signature", "g", "--json").stdout
    loaded("load", "h", bundle / "graph.pbtxt", "--signature", "-", stdin=printed)
    assert loaded("signature", "h") == json.loads(printed)


def test_a_signature_reads_the_same_however_it_was_saved(loaded, bundle):
    text = (bundle / "signature.json").read_text()
    saved = "\ufeff\n\n" + text.replace("\n", "\r\n").replace("  ", "\t").rstrip()
    (bundle / "signature.json").write_bytes(saved.encode())
    assert loaded("load", "g", bundle)["revision"] == 1


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"input": {}}', "did you mean 'inputs'?"),
        ('{"inputs": {"x": "x:0"}}', "in inputs.x: expected a list, not a string"),
        ('{"replacements": [{"needs": []}]}', "in replacements[0]: the key 'tensor' is missing"),
        ('{"replacements": [{"tensor": "top:0"}, {"tensor": "top:0"}]}', "listed twice"),
        ('{"inputs": {"x": ["x:0"], "x": ["y:0"]}}', "'x' appears twice"),
        ('{"table_initializers": [], "tableInitializers": []}', "both spellings"),
        ('{\n  "captures": [],\n}', "line 3, column 1"),
        ("", "empty"),
    ],
)
def test_a_bad_signature_says_where_and_changes_nothing(loaded, bundle, text, hint):
    (bundle / "signature.json").write_text(text)
    kind, message = loaded.refusal("load", "g", bundle)
    assert kind == "bad-file"
    assert hint in message
    assert "signature.json" in message
    assert loaded("status", "g")["revision"] == 1


def test_bad_files_change_nothing(loaded, census, tmp_path):
    (tmp_path / "nothing.pb").write_bytes(b"")
    (tmp_path / "half.pb").write_bytes((census / "graph.pb").read_bytes()[:5000])
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "checkpoint").write_text("")
    for name, word in [
        ("nothing.pb", "empty"),
        ("half.pb", "truncated"),
        ("weights", "checkpoint"),
        ("absent.pb", "no file"),
    ]:
        for graph in ("g", "new"):
            kind, message = loaded.refusal("load", graph, name)
            assert kind == "bad-file"
            assert word in message
    assert [(g["name"], g["revision"]) for g in loaded("graphs")["graphs"]] == [("g", 1)]


def test_a_file_past_the_limit_is_refused_unread(phasor, tmp_path):
    with open(tmp_path / "huge.pb", "wb") as sparse:
        sparse.truncate(1 << 31)
    assert phasor.refusal("load", "g", "huge.pb")[0] == "too-large"


def test_long_files_and_long_answers_travel_in_chunks(phasor, tmp_path):
    names = [f"{'scope/' * 15}n{i}" for i in range(30_000)]
    text = "".join(f'node {{ name: "{name}" op: "NoOp" }}\n' for name in names)
    assert phasor("load", "piped", "-", stdin=text)["nodes"] == len(names)
    assert sorted(phasor("order", "piped")["nodes"]) == sorted(names)
    written = phasor("export", "piped", "-o", "long.pb")
    assert written["bytes"] == (tmp_path / "long.pb").stat().st_size > 3_000_000
    assert phasor("load", "piped", "long.pb")["revision"] == 1


def test_a_path_is_a_graph_that_follows_its_file(phasor, bundle):
    assert len(phasor("plan", bundle)["phases"]) == 2
    rewrite(bundle / "signature.json", '["centered:0"]', '["clean:0"   ]')
    assert len(phasor("plan", "./standardize")["phases"]) == 1
    assert phasor("plan", bundle / "graph.pbtxt")["phases"] == []
    assert phasor("status", "/dev/stdin", stdin=(bundle / "graph.pbtxt").read_text())["nodes"] == 10
    assert phasor("graphs")["graphs"] == []


def test_a_settled_path_is_noticed_when_it_changes(phasor, bundle):
    time.sleep(3)  # Until then the file's time proves nothing, and it is always sent.
    for _ in range(2):
        assert phasor("node", bundle, "clean")["nodes"]["clean"]["op"] == "Abs"
    rewrite(bundle / "graph.pbtxt", "Abs", "Neg")
    assert phasor("node", bundle, "clean")["nodes"]["clean"]["op"] == "Neg"


def test_export_follows_the_ending_and_loses_nothing(phasor, census, tmp_path):
    phasor("load", "g", census)
    for name in ("out.pb", "out.pbtxt"):
        phasor("export", "g", "-o", name)
        assert phasor("load", "g", name)["revision"] == 1
    phasor("export", "g", "--output=out.json")
    assert (tmp_path / "out.pbtxt").read_text() == phasor.run("export", "g").stdout
    assert json.loads((tmp_path / "out.json").read_text()) == phasor("export", "g")
    binary = phasor.run("export", "g", "--format", "pb", stdin=b"").stdout
    assert binary == (tmp_path / "out.pb").read_bytes()
    assert phasor.run("export", "g", "-o", "/dev/stdout", stdin=b"").stdout == binary


def test_export_is_careful_where_it_writes(loaded, tmp_path):
    assert "binary" in loaded.on_terminal("export", "g", "--format=pb", status=2)
    (tmp_path / "kept.pb").write_text("precious")
    assert loaded.refusal("export", "nothing", "-o", "kept.pb")[0] == "unknown-graph"
    assert (tmp_path / "kept.pb").read_text() == "precious"
    assert loaded.refusal("export", "g", "-o", "nowhere/out.pb")[0] == "bad-file"
    (tmp_path / "link.pb").symlink_to("kept.pb")
    loaded("export", "g", "-o", "link.pb")
    assert (tmp_path / "link.pb").is_symlink()
    assert loaded("status", "kept.pb")["nodes"] == 10
    assert not list(tmp_path.glob(".phasor-*"))


def test_backup_restore_and_verify(loaded, tmp_path):
    loaded("replace", "g", "mean:0", "--value", "2.5")
    loaded("backup", "g", "g.backup")
    assert (tmp_path / "g.backup").stat().st_mode & 0o077 == 0
    assert loaded.refusal("restore", "g", "g.backup")[0] == "graph-exists"
    assert loaded("restore", "copy", "g.backup") == {"revision": 2, "nodes": 10}
    assert loaded("value", "copy", "mean:0")["values"] == {"mean:0": 2.5}
    assert loaded("verify", "copy")["nodes"] == 10


def test_all_is_found_again_after_kill_9(loaded):
    loaded.edit("g", {"put": {"name": "w", "op": "Relu", "input": ["z"]}})
    loaded("replace", "g", "mean:0", "--value", "[1, 2]")
    questions = [["ready"], ["plan"], ["signature"], ["export"], ["value", "mean:0"], ["node", "w"]]
    before = [loaded(verb, "g", *rest) for verb, *rest in questions]
    loaded.kill_daemon()
    assert [loaded(verb, "g", *rest) for verb, *rest in questions] == before


def test_a_change_behind_a_linked_folder_is_seen(phasor, tmp_path):
    model, weights = tmp_path / "model", tmp_path / "weights"
    (model / "variables").mkdir(parents=True)
    (model / "saved_model.pbtxt").write_text(
        'meta_graphs { graph_def { node { name: "v" op: "VarHandleOp" } } }'
    )
    weights.mkdir()
    (model / "variables" / "shards").symlink_to(weights)
    (weights / "round").symlink_to(model / "variables")
    (weights / "again").symlink_to(weights)
    seen = set()
    for text in ("first", "second"):
        (weights / "data").write_text(text)
        phasor("load", "g", model)
        seen.add(phasor("fingerprint", "g", "v")["fingerprints"]["v"])
    for name in ("one", "two"):
        (weights / name).mkdir()
        (weights / name / "data").write_text(name)
    for name in ("one", "two"):
        (weights / "used").unlink(missing_ok=True)
        (weights / "used").symlink_to(name)
        phasor("load", "g", model)
        seen.add(phasor("fingerprint", "g", "v")["fingerprints"]["v"])
    assert len(seen) == 4


def test_a_piped_signature_cannot_be_watched(phasor, bundle, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    kind, message = phasor.refusal("load", "g", bundle, "--watch", "--signature", "pipe")
    assert (kind, "not a pipe" in message) == ("usage", True)
