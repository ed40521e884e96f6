"""What goes with a written model, what stays behind, and what an interrupted command leaves."""

import os
import random
import signal
import struct
import subprocess
import time

import pytest
from harness import PATIENCE

MODEL = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "inner" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "y" op: "Abs" input: "inner" }
    node { name: "z" op: "Exp" input: "inner" }
    node { name: "other" op: "Sqrt" input: "x" }
  }
  signature_def {
    key: "serving_default"
    value {
      inputs { key: "x" value { name: "x:0" } }
      outputs { key: "y" value { name: "y:0" } }
      outputs { key: "z" value { name: "z:0" } }
    }
  }
  signature_def {
    key: "extra"
    value {
      inputs { key: "inputs" value { name: "x:0" } }
      outputs { key: "scores" value { name: "other:0" } }
    }
  }
}
"""
WARM_UP = "assets.extra/tf_serving_warmup_requests"


def field(number, value):
    value = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(value)]) + value


def record(kind, signature, rest=b""):
    """A PredictionLog as a TFRecord. Nothing here reads the checksums."""
    log = field(kind, field(1, field(1, field(3, signature)) + rest))
    return struct.pack("<Q", len(log)) + b"crc1" + log + b"crc2"


FEED_X = field(2, field(1, "x"))
REQUESTS = {
    "all": record(6, "", FEED_X),
    "only z": record(6, "serving_default", FEED_X + field(3, "z")),
    "classify": record(2, "extra"),
    "by tensor name": record(5, ""),
}


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "model"
    (folder / "assets.extra").mkdir(parents=True)
    (folder / "saved_model.pbtxt").write_text(MODEL)
    (folder / WARM_UP).write_bytes(b"".join(REQUESTS.values()))
    return folder


@pytest.mark.parametrize(
    ("flags", "fitting"),
    [
        ([], list(REQUESTS)),
        (["--drop-signature=extra"], ["all", "only z"]),
        (["--keep=@y"], ["all", "classify"]),
        (["--cut=inner"], ["classify"]),
        (["--cut=inner", "--drop-signature=extra"], []),
    ],
)
def test_only_warm_up_requests_that_fit_go_along(phasor, model, flags, fitting):
    report = phasor("simplify", "./model", *flags, "-o", "out")
    file = phasor.folder / "out" / WARM_UP
    assert file.exists() == bool(fitting)
    assert not fitting or file.read_bytes() == b"".join(REQUESTS[name] for name in fitting)
    assert report["left_behind"] == ([f"./model/{WARM_UP}"] if flags else [])


def test_an_export_is_refused_beside_files_that_contradict_it(phasor, model):
    phasor("simplify", model, "-o", "out")
    phasor("simplify", model, "-o", "small", "--drop-signature=extra")
    before = (phasor.folder / "out" / "saved_model.pb").read_bytes()
    assert "do not fit" in phasor.refusal("export", "./small", "-o", "out/saved_model.pb")[1]
    assert (
        "loaders would read" in phasor.refusal("export", model, "-o", "small/saved_model.pbtxt")[1]
    )
    assert (phasor.folder / "out" / "saved_model.pb").read_bytes() == before


def test_an_export_is_refused_if_a_signature_names_a_removed_node(phasor, model):
    phasor("load", "g", model)
    phasor.edit("g", {"remove": "other"})
    assert "--drop-signature extra" in phasor.refusal("export", "g", "-o", "saved_model.pb")[1]


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("model", "out"),
        ("model/saved_model.pbtxt", "out"),
        ("model", "out/alone.pb"),
        ("model", "out/saved_model.pb"),
    ],
)
def test_every_file_is_copied_or_listed(phasor, model, source, out):
    for name in ("saved_model.json", ".notes", "fingerprint.pb", "keras_metadata.pb"):
        (model / name).write_text(name)
    (model / "assets.extra" / "broken").symlink_to("nowhere")
    (model / "assets.extra" / "loop").symlink_to(".")
    os.mkfifo(model / "pipe")
    (phasor.folder / "out").mkdir()
    report = phasor("simplify", source, "-o", out)
    assert list(report["why_left_behind"]) == report["left_behind"]
    listed = {phasor.folder / path for path in report["left_behind"]}
    for path in set(model.rglob("*")) - {model / "saved_model.pbtxt"}:
        copied = (phasor.folder / "out" / path.relative_to(model)).exists()
        assert copied != bool(listed & {path, *path.parents}), path


def test_a_bundle_lists_what_it_leaves(phasor, bundle):
    (bundle / "README").write_text("notes")
    assert "README" in phasor.run("simplify", bundle, "-o", "out").stdout


def hidden(folder):
    return list(folder.glob(".phasor-*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["simplify", "export"])
def test_an_interrupted_command_leaves_nothing(phasor, model, command, number):
    (model / "saved_model.pbtxt").write_text(MODEL.replace("graph_def", "saver_def {} graph_def"))
    (model / "variables").mkdir()
    (phasor.folder / "out").mkdir()
    phasor("daemon", "start")
    out = "out" if command == "simplify" else "out/saved_model.pb"
    # So many files take long enough to copy and sync for the signal to come in the middle.
    for i in range(2000):
        (model / "variables" / str(i)).write_bytes(b"weights")
    with subprocess.Popen(
        phasor.command(command, model, "-o", out),
        env=phasor.env,
        cwd=phasor.folder,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not hidden(phasor.folder) + hidden(phasor.folder / "out"):
            time.sleep(0.001)
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
    assert hidden(phasor.folder) + hidden(phasor.folder / "out") == []


def test_the_report_does_not_depend_on_the_order_of_the_file(phasor):
    def node(name, op, *inputs, placed_with=None):
        wiring = "".join(f' input: "{each}"' for each in inputs)
        if placed_with:
            wiring += f' attr {{ key: "_class" value {{ list {{ s: "loc:@{placed_with}" }} }} }}'
        return f'node {{ name: "{name}" op: "{op}"{wiring} }}\n'

    nodes = [
        node("c", "Const"),
        node("v", "VariableV2"),
        node("w", "VariableV2"),
        node("set_v", "Assign", "v", "c"),
        node("set_w", "Assign", "w", "set_v"),
        node("anchor", "Identity", "c"),
        node("a", "Neg", "v", placed_with="anchor"),
        node("b", "Add", "w", "anchor", placed_with="anchor"),
        node("y", "Add", "a", "b"),
    ]
    reports = []
    for seed in range(6):
        random.Random(seed).shuffle(nodes)
        (phasor.folder / f"{seed}.pbtxt").write_text("".join(nodes))
        reports.append(phasor("simplify", f"{seed}.pbtxt", "--keep=y", "--dry-run")["protected"])
    assert reports == 6 * [
        {
            "anchor": "'a' is placed with it",
            "set_v": "it initializes the variable 'v'",
            "set_w": "it initializes the variable 'w'",
        }
    ]


def test_help_completion_and_the_daemon_know_the_same_passes(phasor, model):
    offered = phasor.run("__complete", "rewrite", "g", "").stdout.splitlines()
    assert len(offered) >= 6
    for name, summary in (line.split("\t") for line in offered):
        assert summary in phasor.run("simplify", "--help").stdout
        assert "changed" in phasor("rewrite", model, name, "--dry-run")
