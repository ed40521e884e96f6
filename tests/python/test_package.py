"""The package without TensorFlow: commands, errors, threads, signals and forks."""

import gc
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import textwrap
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

import phasor

# Only ends a test that hangs.
PATIENCE = 60


def standardize(graph):
    with graph.batch() as b:
        b.put("z", "Mul", ["centered", "scale"])
        b.put("x", "Placeholder")
        b.put("mean", "Placeholder")
        b.put("scale", "Placeholder")
        b.put({"name": "centered", "op": "Sub", "input": ["x", "mean"]})
        b.declare(
            inputs={"x": ["x:0"]},
            outputs={"z": ["z:0"]},
            replacements=[
                {"tensor": "mean:0", "needs": ["x:0"]},
                {"tensor": "scale:0", "needs": ["centered:0"]},
            ],
        )
    assert b.revision == 1
    return graph


@pytest.fixture(params=["durable", "temporary"])
def graph(request):
    return standardize(phasor.create("g") if request.param == "durable" else phasor.temporary())


def python(code, env, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, **options)


def test_phases(graph):
    assert [phase.replacements for phase in graph.plan()] == [["mean:0"], ["scale:0"]]
    assert graph.readiness("x", ["@z"]) == {"x": True, "@z": False}
    assert graph.why("@z")["waits_for"] == ["mean:0", "scale:0"]
    (job,) = graph.runnable()["jobs"]
    graph.replace(job["tensor"], value=[1.5, 2**63 - 1], key=job["key"])
    assert graph.value("mean:0", "scale:0") == {"mean:0": [1.5, 2**63 - 1], "scale:0": None}
    assert not graph.wait("@z", timeout=0)
    assert graph.advance() == ["scale:0"]
    assert graph.ready("@z")
    graph.reset("mean:0")
    assert graph.status()["pending"] == 2


def test_lineage_and_structure(graph):
    assert graph.inputs("@z", precise=True) == {"@z": ["x"]}
    assert graph.unused_inputs() == []
    assert graph.sources("centered") == {"centered": ["mean:0", "x:0"]}
    assert graph.fingerprint("x:0", "z:0", scheme="tft")["z:0"] is None
    assert graph.node("z")["z"]["op"] == "Mul"
    assert graph.order()[-1] == "z"
    assert graph.order("pre", start="mean") == ["mean", "centered", "z"]
    assert graph.neighbors("x", extra_edges=[("x", "z")])["x"]["fanout"] == ["centered", "z"]
    assert graph.calls() == {}
    assert graph.deadness()["mismatched"] == []
    assert graph.cluster("centered", "z")["safe"]
    assert graph.rewrite("prune", keep="centered", dry_run=True)["removed"] == ["scale", "z"]
    assert graph.verify()["nodes"] == 5


def test_bytes_paths_and_graphs_compare(graph, tmp_path):
    (tmp_path / "a b.pbtxt").write_bytes(graph.export("pbtxt"))
    copy = phasor.temporary(graph.export(), signature=graph.signature())
    assert copy.loaded["added"] == 5
    assert copy.fingerprint("@z") == graph.fingerprint("@z")
    copy.edit([{"put": {"name": "w", "op": "Neg", "input": ["z"]}}])
    assert phasor.diff(graph, copy)["added"] == ["w"]
    assert phasor.diff(copy, tmp_path / "a b.pbtxt")["removed"] == ["w"]


def test_files(tmp_path):
    graph = standardize(phasor.create("g"))
    graph.advance()
    graph.save(tmp_path / "g.json")
    assert len(json.loads((tmp_path / "g.json").read_text())["node"]) == 5
    graph.backup(tmp_path / "g.db")
    assert phasor.restore("h", tmp_path / "g.db").runnable()["replacements"] == ["scale:0"]
    graph.drop()
    assert [entry["name"] for entry in phasor.graphs()] == ["h"]
    phasor.graph("h").save(tmp_path / "h.pb")
    phasor.simplify(tmp_path / "h.pb", tmp_path / "small.pb", keep="centered")
    assert sorted(phasor.graph(tmp_path / "small.pb").order()) == ["centered", "mean", "x"]


def test_files_are_written_in_process(graph, tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    graph.save(tmp_path / "g.dot", around="centered", depth=1)
    assert "centered" in (tmp_path / "g.dot").read_text()
    assert graph.backup(tmp_path / "g.db")["bytes"] == (tmp_path / "g.db").stat().st_size
    graph.save(tmp_path / "g.pb")
    signature = {"outputs": {"c": ["centered:0"]}}
    report = phasor.simplify(tmp_path / "g.pb", signature=signature, dry_run=True)
    assert report["removed"] == ["scale", "z"]
    with pytest.raises(phasor.UsageError, match="did you mean 'prune'"):
        phasor.simplify(tmp_path / "g.pb", tmp_path / "no", "prnue")
    with pytest.raises(phasor.UsageError, match="no flag 'forse'"):
        phasor.simplify(tmp_path / "g.pb", tmp_path / "no", forse=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_simplify_leaves_nothing(root, tmp_path, child_env, number):
    (tmp_path / "in").mkdir()
    phasor.graph(root / "examples/classifier/frozen.pbtxt").save(tmp_path / "in/saved_model.pb")
    for i in range(2000):
        (tmp_path / "in" / str(i)).write_bytes(b"weights")
    code = "import signal, phasor; signal.signal(2, signal.default_int_handler)\n"
    code += "phasor.simplify('in', 'out')"
    with subprocess.Popen([sys.executable, "-c", code], env=child_env, cwd=tmp_path) as child:
        while child.poll() is None and not list(tmp_path.glob(".phasor-*")):
            time.sleep(0.001)
        child.send_signal(number)
        assert child.wait(PATIENCE) == -number
    assert list(tmp_path.glob(".phasor-*")) == []


def test_simplify_takes_what_rewrite_does(root, tmp_path):
    frozen = root / "examples/classifier/frozen.pbtxt"
    assume = {"is_training": False}
    phasor.simplify(frozen, tmp_path / "out.pb", "branches", "prune", keep="logits", assume=assume)
    graph = phasor.load("g", frozen)
    assert graph.predicates("noise/mul") == {"noise/mul": "is_training"}
    graph.rewrite("branches", "prune", keep="logits", assume=assume)
    assert sorted(phasor.graph(tmp_path / "out.pb").order()) == sorted(graph.order())
    assert "noise/mul" not in graph.order()


def test_back_to_a_derived_signature(graph):
    with graph.batch() as b:
        b.replace("scale:0", force=True)
    assert graph.load(graph.export())["pending"] == 1
    assert graph.load(graph.export(), derive_signature=True)["pending"] == 0
    assert sorted(graph.signature()["inputs"]) == ["mean", "scale", "x"]


def test_view(root):
    for graph in (phasor.create("g"), phasor.graph(root / "examples/census")):
        with urllib.request.urlopen(graph.view(open_browser=False), timeout=PATIENCE) as page:
            assert b"<title>Phasor" in page.read()
    with pytest.raises(phasor.UsageError, match="give it a name"):
        phasor.temporary().view()


def test_every_command_has_a_method(build):
    page = (build / "packaging" / "phasor.1").read_text()
    commands = set(re.findall(r"^\.SS phasor (\S+)", page, re.MULTILINE))
    assert "plan" in commands
    assert commands - {"daemon"} <= {*dir(phasor.Graph), *dir(phasor.Client)}


def test_every_kind_has_an_exception(root):
    table = re.search(r"kNames = \{(.*?)\}", (root / "engine/base/error.cc").read_text(), re.DOTALL)
    kinds = {*re.findall(r'"(.*?)"', table[1]), "no-daemon"}
    assert {error.kind for error in phasor.PhasorError.__subclasses__()} == kinds


def test_errors(graph):
    with pytest.raises(phasor.UnknownNodeError) as caught:
        graph.inputs("z", "nowhere")
    assert pickle.loads(pickle.dumps(caught.value)).details == {"target": "nowhere"}
    assert graph.ask("inputs", targets=["z", "nowhere"])["inputs"]["z"] == ["x"]
    with pytest.raises(phasor.NotReadyError):
        graph.replace("scale:0")
    with pytest.raises(phasor.UsageError, match="JSON"):
        graph.replace("mean:0", value=float("nan"))
    with pytest.raises(phasor.BadFileError, match="the bytes given"):
        graph.load(b"\xff" * 20)
    with pytest.raises(phasor.UnknownGraphError):
        phasor.graph("other").plan()
    assert graph.status()["revision"] == 1


def test_no_start(tmp_path):
    with pytest.raises(phasor.NoDaemonError):
        phasor.Client(tmp_path / "elsewhere", start=False).graphs()


def test_a_batch_is_whole_or_nothing(graph):
    with pytest.raises(phasor.CycleError), graph.batch() as b:
        b.put("w", "NoOp")
        b.connect("^z", "centered")
    with pytest.raises(KeyError), graph.batch() as b:
        b.put("w", "NoOp")
        raise KeyError
    with pytest.raises(phasor.UsageError, match="never be sent"):
        b.remove("z")
    with graph.batch() as b:
        pass
    assert graph.status()["nodes"] == 5


def test_edit_lines(graph):
    lines = [{"put": {"name": "a", "op": "NoOp"}}, {"remove": "x"}, {"remove": "a"}]
    answers = graph.edit(lines, keep_going=True)
    assert [answer.get("error") for answer in answers] == [None, "in-use", None]
    with pytest.raises(phasor.InUseError) as caught:
        graph.edit(lines)
    assert caught.value.details == {"line": 2}
    assert "a" in graph.order()


def test_watch(graph):
    events = graph.watch()
    first = next(events)
    assert (first["snapshot"], first["runnable"]) == (True, ["mean:0"])
    graph.advance()
    second = next(events)
    assert (second["snapshot"], second["runnable"]) == (False, ["scale:0"])


def test_a_watch_outlasts_the_daemon():
    events = standardize(phasor.create("g")).watch()
    next(events)
    assert phasor.Client().stop_daemon()
    assert next(events)["snapshot"]


def test_load_at_each_save(tmp_path):
    path = tmp_path / "g.pbtxt"
    path.write_text('node { name: "a" op: "NoOp" }')
    loads = phasor.graph("g").load_at_each_save(path)
    assert next(loads)["nodes"] == 1
    (tmp_path / "new").write_text("node {")
    (tmp_path / "new").replace(path)
    assert isinstance(next(loads), phasor.BadFileError)
    loads.close()


def test_one_thread_waits_while_another_works(graph):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(graph.wait, "@z", timeout=PATIENCE)
        while phasor.Client().daemon_status()["watchers"] == 0:
            assert not waiting.done()
        graph.advance()
        graph.advance()
        assert waiting.result()


def test_a_wait_that_has_gone_to_sleep_lets_calls_on_its_connection_pass():
    graph = standardize(phasor.temporary())
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(graph.wait, "@z", timeout=PATIENCE)
        time.sleep(0.3)
        graph.advance()
        graph.advance()
        assert waiting.result()


def test_temporary_graphs_end():
    kept, closed, collected = (standardize(phasor.temporary()) for _ in range(3))
    closed.close()
    del collected
    gc.collect()
    kept.status()  # Its connection has sent the releases by now.
    while phasor.Client().daemon_status()["open_graphs"] > 1:
        kept.status()
    with pytest.raises(phasor.UsageError, match="closed"):
        closed.status()


def test_fork(child_env):
    standardize(phasor.create("g"))
    code = """
        import os, sys, phasor
        graph, temporary = phasor.graph("g"), phasor.temporary()
        graph.status(), temporary.status()
        if (child := os.fork()) == 0:
            print(graph.advance())
            try:
                temporary.status()
            except phasor.NoDaemonError:
                print("refused")
            sys.exit()
        print(os.waitpid(child, 0)[1], graph.advance(), temporary.status()["nodes"])
    """
    said, _ = python(code, child_env).communicate(timeout=PATIENCE)
    assert said.splitlines() == ["['mean:0']", "refused", "0 ['scale:0'] 0"]


def test_ctrl_c_ends_a_wait(child_env):
    standardize(phasor.create("g"))
    code = """
        import signal, threading, phasor
        signal.signal(signal.SIGINT, signal.default_int_handler)
        graph = phasor.graph("g")
        # Python must also exit cleanly while this one still waits.
        threading.Thread(target=graph.wait, args=["@z"], daemon=True).start()
        try:
            graph.wait("@z")
        except KeyboardInterrupt:
            print(graph.status()["pending"])
    """
    process = python(code, child_env)
    while phasor.Client().daemon_status()["watchers"] < 2:
        assert process.poll() is None
    os.kill(process.pid, signal.SIGINT)
    assert process.communicate(timeout=PATIENCE)[0] == "2\n"
    assert process.returncode == 0


def test_it_leaves_the_process_alone(child_env):
    code = """
        import os, signal, sys, phasor
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        phasor.create("g").plan()
        os.kill(os.getpid(), signal.SIGUSR1)
        print([name for name in ("tensorflow", "numpy", "google.protobuf") if name in sys.modules])
        print("libprotobuf" in open("/proc/self/maps").read())
    """
    said, _ = python(code, child_env).communicate(timeout=PATIENCE)
    assert said.splitlines() == ["handled", "[]", "False"]


def test_a_plan_shows_names_as_text(graph):
    graph.edit([[{"retract": {"inputs": ["x"]}}, {"declare": {"inputs": {"<b>\x1b": ["x:0"]}}}]])
    plan = graph.plan()
    assert "&lt;b&gt;" in plan._repr_html_()
    assert "<b>" not in plan._repr_html_()
    assert repr(plan).splitlines()[:3] == [
        "2 passes over the data (revision 2)",
        r"Phase 1: 0 of 1 replaced; reads '<b>\x1b'",
        "  mean:0",
    ]


def test_a_view_of_a_path_is_only_read(bundle, tmp_path):
    phasor.create("empty").backup(tmp_path / "empty.backup")
    view = phasor.graph(bundle)
    for write in (
        lambda: view.load(bundle),
        lambda: view.restore(tmp_path / "empty.backup"),
        lambda: view.ask("create"),
    ):
        with pytest.raises(phasor.UsageError, match="only read"):
            write()
    assert len(view.order()) == 10


def test_advice_is_in_pythons_terms_and_names_stay_as_typed():
    client = phasor.Client()
    with pytest.raises(phasor.UnknownGraphError, match=r"'--force'.*`phasor.graphs\(\)`"):
        client.graph("--force").plan()
    graph = client.create("g")
    graph.edit({"put": {"name": "a", "op": "NoOp"}})
    with pytest.raises(phasor.BadEditError, match=r"`graph.plan\(\)` lists them"):
        graph.replace("a")
