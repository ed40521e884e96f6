"""order, neighbors, calls, deadness, rewrite, simplify, and the forms of an export."""

import json
import os
import signal
import subprocess

import pytest

COND = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
node { name: "switch" op: "Switch" input: "x" input: "p"
       attr { key: "T" value { type: DT_FLOAT } } }
node { name: "no" op: "Neg" input: "switch" }
node { name: "yes" op: "Abs" input: "switch:1" }
node { name: "merge" op: "Merge" input: "no" input: "yes"
       attr { key: "T" value { type: DT_FLOAT } } }
"""

SAVED_MODEL = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" }
    node { name: "copy" op: "Identity" input: "x" }
    node { name: "y" op: "Neg" input: "copy" }
    node { name: "other" op: "Abs" input: "x" }
    node { name: "unused" op: "Square" input: "x" }
  }
  signature_def {
    key: "serving_default"
    value { inputs { key: "x" value { name: "x:0" } } outputs { key: "y" value { name: "y:0" } } }
  }
  signature_def { key: "extra" value { outputs { key: "o" value { name: "other:0" } } } }
}
"""


def put(name, op, *inputs, **attr):
    return {"put": {"name": name, "op": op, "input": inputs, "attr": attr}}


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def nodes_of(phasor, graph):
    return sorted(phasor("order", graph)["nodes"])


@pytest.fixture
def diamond(phasor):
    """`phasor`, with the graph g: a -> b, c -> d, and a control edge from a to d."""
    phasor("create", "g")
    nodes = [put("a", "Const"), put("c", "Abs", "a"), put("b", "Neg", "a")]
    phasor.edit("g", [*nodes, put("d", "Add", "b", "c", "^a")])
    return phasor


@pytest.fixture
def cond(phasor, tmp_path):
    """`phasor`, with COND loaded as the graph g."""
    (tmp_path / "cond.pbtxt").write_text(COND)
    phasor("load", "g", "cond.pbtxt")
    return phasor


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "model"
    files = {
        "saved_model.pbtxt": SAVED_MODEL,
        "fingerprint.pb": "of the old graph",
        "variables/variables.index": "weights",
        "assets/words/vocabulary.txt": "words",
        "assets.extra/tf_serving_warmup_requests": "requests",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_order_flags(diamond):
    def order(*flags, stdin=""):
        return "".join(diamond("order", "g", *flags, stdin=stdin)["nodes"])

    assert order("--kind=pre") == "adcb"
    assert order("--kind=pre", "--skip=control") == order("--kind=pre", "--skip-edge", "a", "d")
    assert order("--kind=pre", "--skip=control") == "acdb"
    assert order("--kind=post", "--backward") == "acbd"
    assert (order("--by=name"), order("--by=id")) == ("abcd", "acbd")
    assert order("--kind=pre", "--from=c", "--from=b") == "bdc"
    assert order("--kind=pre", "--from=-", stdin="c\nb\n") == "bdc"
    assert (order("--extra-edge", "b", "c"), order("--extra-edge", "c", "b")) == ("abcd", "acbd")
    assert diamond.run("order", "g", "--from", "b").stdout == "b\nd\n"


def test_order_refusals(diamond):
    kind, message = diamond.refusal("order", "g", "--extra-edge", "d", "b")
    assert (kind, "b -> d -> b" in message) == ("cycle", True)
    assert diamond.refusal("order", "g", "--from", "nowhere")[0] == "unknown-node"
    assert diamond.refusal("order", "g", "--skip-edge", "a", "nowhere")[0] == "unknown-node"
    for flags in (["--kind=in"], ["--skip=data"], ["--extra-edge", "a"], ["--from=-"]):
        assert diamond.refusal("order", "g", *flags)[0] == "usage"


def test_an_order_is_not_searched_again_after_an_edit_of_attributes(diamond):
    def work_of_order():
        before = diamond("status", "g")["recomputed"]
        diamond("order", "g", "--kind=post")
        return diamond("status", "g")["recomputed"] - before

    assert work_of_order() == 4
    diamond.edit("g", put("b", "Relu", "a", T={"type": "DT_FLOAT"}))
    assert work_of_order() == 0
    diamond.edit("g", {"connect": {"from": "^c", "to": "b"}})
    assert work_of_order() == 4


def test_neighbors(diamond):
    answer = diamond("neighbors", "g", "d", "nowhere", status=2)["neighbors"]
    assert answer["d"] == {"fanin": ["a", "b", "c"], "fanout": []}
    assert answer["nowhere"]["error"] == "unknown-node"
    flags = ["--data-only", "--extra-edge", "d", "a", "--skip-edge", "c", "d"]
    assert diamond.run("neighbors", "g", "d", *flags).stdout == "d\n  in   b\n  out  a\n"

    invalid = ["neighbors", "g", "a", "--extra-edge", "nowhere", "a"]
    assert diamond.refusal(*invalid)[0] == "unknown-node"
    assert diamond(*invalid, "--skip-invalid-edges")["neighbors"]["a"]["fanin"] == []


def test_answers_longer_than_a_message(phasor):
    names = [f"{'scope/' * 40}{i:05}" for i in range(25_000)]
    call = {"f": {"func": {"name": "f"}}}
    phasor("create", "g")
    phasor.edit(
        "g", [put("hub", "Const"), *(put(n, "PartitionedCall", "hub", **call) for n in names)]
    )
    assert phasor("calls", "g")["calls"] == dict.fromkeys(names, "f")
    answer = phasor("neighbors", "g", "hub", "-", stdin="\n".join(names))["neighbors"]
    assert answer.pop("hub") == {"fanin": [], "fanout": names}
    assert answer == {name: {"fanin": ["hub"], "fanout": []} for name in names}


def test_a_long_order_that_is_cut_short(phasor):
    names = [f"{'scope/' * 40}{i:05}" for i in range(25_000)]
    phasor("create", "g")
    phasor.edit("g", [put(name, "NoOp") for name in names])
    whole = phasor("order", "g")["nodes"]
    assert sorted(whole) == names
    assert phasor.run("order", "g").stdout.split() == whole

    def begun(*flags):
        command = phasor.command("order", "g", *flags)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, env=phasor.env, **pipes)
        return process, process.stdout.read(1)

    process, _ = begun()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, b"")

    # The pipe is full, so most of the list is still in the daemon.
    process, first = begun("--json")
    os.kill(phasor("daemon", "status")["pid"], signal.SIGKILL)
    assert json.loads(first + process.stdout.read())["error"] == "no-daemon"
    assert process.wait() == 3


def test_calls(diamond):
    assert diamond("calls", "g")["calls"] == {}
    diamond.edit("g", [put("call", "f", "a"), {"put_function": {"signature": {"name": "f"}}}])
    assert diamond.run("calls", "g").stdout == "call  f\n"


def test_deadness_explains_the_first_mismatches_or_all(cond):
    assert cond("deadness", "g")["mismatched"] == []
    assert cond.run("deadness", "g").stdout.startswith("No mismatch")
    names = [f"sum{i:02}" for i in range(12)]
    cond.edit("g", [put(name, "Add", "yes", "x") for name in names])
    answer = cond("deadness", "g")
    assert (answer["mismatched"], list(answer["details"])) == (names, names[:10])
    detail = answer["details"]["sum00"]
    assert (detail["live"]["input"], detail["dead"]["input"], detail["when"]) == (
        "x:0",
        "yes:0",
        "!p",
    )
    assert list(cond("deadness", "g", "--all")["details"]) == names
    text = cond.run("deadness", "g").stdout
    assert "sum09: when !p\n" in text
    assert text.endswith("\n  sum10\n  sum11\n")


def test_predicates_and_clusters(cond):
    answer = cond("deadness", "g", "yes", "switch:0", "nowhere", status=2)["predicates"]
    assert (answer["yes"], answer["switch:0"]) == ("p", "!p")
    assert answer["nowhere"]["error"] == "unknown-node"
    assert cond.run("deadness", "g", "no", "x").stdout == "no  live if !p\nx   always live\n"
    cond.edit("g", put("more", "Neg", "yes"))
    assert cond("deadness", "g", "--cluster", "yes", "more")["safe"]
    verdict = cond("deadness", "g", "--cluster", "yes", "no")
    assert (verdict["safe"], bool(verdict["reasons"])) == (False, True)
    assert cond.refusal("deadness", "g", "--cluster", "nowhere")[0] == "unknown-node"
    assert cond.refusal("deadness", "g", "--cluster")[0] == "usage"


def test_deadness_refuses_inputs_from_two_frames(cond):
    enter = put("enter", "Enter", "x", frame_name={"s": "bG9vcA=="})
    cond.edit("g", [enter, put("mixed", "Add", "enter", "x")])
    assert cond.refusal("deadness", "g")[0] == "bad-control-flow"
    assert cond.refusal("deadness", "g", "yes")[0] == "bad-control-flow"


def test_a_rewrite_is_one_durable_revision(cond):
    planned = cond("rewrite", "g", "prune", "--keep=yes", "--dry-run")
    assert (planned["changed"], planned["revision"]) == (True, 1)
    assert planned["removed"] == ["merge", "no"]
    assert (
        "Removed\n  merge\n  no\n"
        in cond.run("rewrite", "g", "prune", "--keep=yes", "--dry-run").stdout
    )

    assert cond("rewrite", "g", "prune", "--keep=yes") == planned | {"revision": 2}
    cond.kill_daemon()
    assert nodes_of(cond, "g") == ["p", "switch", "x", "yes"]
    again = cond("rewrite", "g", "prune", "--keep=yes")
    assert (again["changed"], again["revision"]) == (False, 2)


def test_rewrite_passes_on_its_flags(cond):
    def removed(*words):
        return cond("rewrite", "./cond.pbtxt", *words, "--dry-run")["removed"]

    assert "no" in removed("branches", "--assume", "p=true")
    assert "yes" in removed("branches", "--assume", "p:0=false")
    assert "switch" in removed("prune", "--cut=merge:0")
    cond.edit("g", put("unread", "Neg", "x"), put("out", "Neg", "merge"))
    cond.edit("g", {"declare": {"outputs": {"out": ["out:0"]}}})
    assert cond("rewrite", "g", "dead", "--dry-run")["removed"] == ["unread"]
    assert cond("rewrite", "g", "dead", "--no-protect")["removed"] == ["out", "unread"]


def test_rewrite_refusals_change_nothing(cond):
    assert cond.refusal("rewrite", "g", "prnue") == (
        "usage",
        "there is no pass 'prnue'; did you mean 'prune'?",
    )
    for words in (["g"], ["g", "branches", "--assume=p"], ["./cond.pbtxt", "prune"]):
        assert cond.refusal("rewrite", *words)[0] == "usage"
    assert cond.refusal("rewrite", "g", "prune", "--keep=-")[0] == "usage"
    assert cond.refusal("rewrite", "g", "prune", "--keep=nowhere")[0] == "unknown-node"
    assert cond.refusal("rewrite", "absent", "prune")[0] == "unknown-graph"
    assert cond("status", "g")["revision"] == 1


def test_export_forms(diamond):
    def listing(*flags):
        return diamond.run("export", "g", "--format=listing", *flags).stdout.splitlines()

    assert listing() == ["a = Const()", "c = Abs(a)", "b = Neg(a)", "d = Add(b, c, ^a)"]
    assert listing("--canonical")[-1] == "n5 = Add(n4, n3, ^n2)"
    assert listing("--canonical", "--pretty")[-1] == "Add5 = Add(Neg4, Abs3, ^Const2)"
    diamond("export", "g", "--canonical", "-o", "canonical.pb")
    assert nodes_of(diamond, "canonical.pb") == ["n2", "n3", "n4", "n5"]
    assert diamond.refusal("export", "g", "--canonical", "-o", "saved_model.pb")[0] == "usage"
    assert not (diamond.folder / "saved_model.pb").exists()


def test_a_bound_export_needs_values(loaded):
    assert loaded.refusal("export", "g", "--bound", "-o", "bound.pb")[0] == "not-ready"
    assert not (loaded.folder / "bound.pb").exists()
    for tensor in ("mean:0", "spread:0", "top:0"):
        loaded("replace", "g", tensor, "--value=1.5")
    listing = loaded.run("export", "g", "--bound", "--format=listing").stdout
    assert "mean = Const[dtype=float, value=float[]{1.5}]()" in listing
    assert loaded.run("export", "g", "--bound", "--pretty").stdout.count('op: "Const"') == 3


def test_simplify_keeps_a_saved_model_whole(phasor, model):
    before = contents(model)
    answer = phasor("simplify", model, "-o", "new/out")
    assert (answer["removed"], answer["file"]) == (["copy", "unused"], "new/out/saved_model.pb")
    assert contents(model) == before
    after = contents(phasor.folder / "new" / "out")
    del after["saved_model.pb"], before["saved_model.pbtxt"], before["fingerprint.pb"]
    assert after == before
    assert phasor("status", "new/out")["signature_keys"] == ["extra", "serving_default"]
    assert phasor("graphs")["graphs"] == []

    # An earlier result is replaced, since nothing but its graph is lost.
    phasor("simplify", model, "-o", "new/out/", "--drop-signature=extra")
    assert phasor("status", "new/out")["signature_keys"] == ["serving_default"]
    assert nodes_of(phasor, "new/out") == ["x", "y"]
    assert [path.name for path in (phasor.folder / "new").iterdir()] == ["out"]


def test_simplify_keeps_a_bundle_and_its_signature(loaded, bundle):
    loaded("simplify", bundle, "-o", "out", "--keep=@z")
    signature = json.loads((loaded.folder / "out" / "signature.json").read_text())
    assert list(signature["outputs"]) == ["z"]
    assert "share" not in nodes_of(loaded, "./out")
    assert loaded("fingerprint", "./out", "@z") == loaded("fingerprint", "g", "@z")


def test_simplify_to_a_file_says_what_stays_behind(phasor, model):
    answer = phasor("simplify", "model", "prune", "-o", "alone.pbtxt")
    assert answer["left_behind"] == [
        f"model/{name}" for name in ("assets", "assets.extra", "fingerprint.pb", "variables")
    ]
    assert (phasor.folder / "alone.pbtxt").read_text().count("signature_def {") == 2
    assert nodes_of(phasor, "alone.pbtxt") == ["copy", "other", "x", "y"]
    assert phasor("simplify", "alone.pbtxt", "--dry-run")["removed"] == ["copy"]


def test_simplify_damages_nothing(phasor, model, tmp_path):
    (tmp_path / "link").symlink_to(model)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "todo.txt").write_text("mine")
    phasor("simplify", model, "-o", "other")
    (tmp_path / "other" / "variables" / "variables.index").write_text("trained")
    folders = [model, tmp_path / "notes", tmp_path / "other"]
    before = [contents(folder) for folder in folders], sorted(tmp_path.iterdir())

    for out in ("model", "link/", "model/inside", "model/saved_model.pbtxt", "."):
        assert phasor.refusal("simplify", model, "-o", out, "--force")[0] == "usage"
    for words in (["notes"], ["notes", "--force"], ["other"]):
        assert phasor.refusal("simplify", model, "-o", *words)[0] == "bad-file"
    assert phasor.refusal("simplify", model, "-o", "out", "--keep=nowhere")[0] == "unknown-node"
    assert phasor.refusal("simplify", "absent.pb", "-o", "out.pb")[0] == "bad-file"
    assert phasor.refusal("simplify", model)[0] == "usage"
    assert phasor.refusal("simplify", model, "-o", "out.lst")[0] == "usage"
    signature = ["--signature", "notes/todo.txt"]
    assert phasor.refusal("simplify", model, *signature, "-o", "notes/todo.txt")[0] == "usage"
    assert ([contents(folder) for folder in folders], sorted(tmp_path.iterdir())) == before

    phasor("simplify", model, "-o", "other", "--force")
    assert (tmp_path / "other" / "variables" / "variables.index").read_text() == "weights"
