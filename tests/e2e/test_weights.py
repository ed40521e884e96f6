"""Checkpoints and assets: what is read of them, what is refused, and what is kept."""

import shutil
import struct
import time
from pathlib import Path

import pytest
from harness import FIXTURES

INDEX = "variables.index"
FIRST, SECOND = (f"variables.data-0000{i}-of-00002" for i in range(2))
OUTPUTS = ["@near", "@product", "@sum", "@words"]


@pytest.fixture
def model(tmp_path):
    return Path(shutil.copytree(FIXTURES / "weighted", tmp_path / "model"))


def changed_outputs(phasor, before, after):
    old, new = (phasor("fingerprint", g, *OUTPUTS)["fingerprints"] for g in (before, after))
    return [output for output in OUTPUTS if old[output] != new[output]]


def test_weights_are_listed_largest_first_with_their_readers(phasor, model):
    weights = phasor("weights", model)["weights"]
    fields = ["name", "key", "dtype", "shape", "bytes", "signatures"]
    rows = [[weight[field] for field in fields] for weight in weights]
    assert [row[:4] + row[5:] for row in rows if row[0] == "history"] == [
        ["history", "history", "variant", [], []]
    ]
    assert [row for row in rows if row[0] != "history"] == [
        ["labels", "labels", "string", [3], 152, []],
        ["dense/kernel", "kernel", "float", [3, 4], 48, ["serving_default"]],
        ["dense/bias", "bias", "float", [4], 16, ["serving_default", "shift"]],
        ["step", "step", "int64", [], 8, []],
    ]
    assert len({weight["digest"] for weight in weights}) == len(weights)
    text = phasor.run("weights", model).stdout
    assert "dense/kernel  float[3,4]" in text
    assert "signatures read 64 bytes" in text


def test_a_frozen_graph_lists_its_large_constants(phasor, tmp_path):
    def const(name, count, values):
        return f"""node {{ name: "{name}" op: "Const" attr {{ key: "value" value {{ tensor {{
            dtype: DT_FLOAT tensor_shape {{ dim {{ size: {count} }} }} {values} }} }} }} }}"""

    content = "".join(f"\\{byte:03o}" for byte in struct.pack("300f", *range(300)))
    (tmp_path / "frozen.pbtxt").write_text(
        const("small", 2, "float_val: [1, 2]")
        + const("listed", 300, f"float_val: {list(range(300))}")
        + const("packed", 300, f'tensor_content: "{content}"')
        + const("other", 400, f"float_val: {list(range(400))}")
    )
    other, listed, packed = phasor("weights", "frozen.pbtxt")["weights"]
    assert (other["name"], other["bytes"], other["shape"]) == ("other", 1600, [400])
    assert listed | {"name": "packed"} == packed
    assert other["digest"] != packed["digest"]


def test_a_saver_holds_no_weight_and_variables_need_their_checkpoint(phasor, tmp_path):
    keys = f'tensor {{ dtype: DT_STRING string_val: "{"k" * 2000}" }}'
    graph = f"""node {{ name: "keys" op: "Const" attr {{ key: "value" value {{ {keys} }} }} }}
      node {{ name: "v" op: "VariableV2" }} node {{ name: "save" op: "SaveV2" input: "keys" }}"""
    (tmp_path / "bare.pbtxt").write_text(graph)
    assert phasor("weights", "bare.pbtxt")["weights"] == []
    collection = 'collection_def { key: "variables" value { bytes_list { value: "" } } }'
    (tmp_path / "alone.meta").write_text(f"graph_def {{ {graph} }} {collection}")
    assert "checkpoint is missing" in phasor.refusal("weights", "alone.meta")[1]


def test_the_table_is_stored_logged_and_backed_up(phasor, model, census):
    expected = phasor("weights", model)["weights"]
    phasor("load", "first", model)
    phasor("load", "later", census)
    phasor("load", "later", model, "--derive-signature")
    assert phasor("load", "first", model)["revision"] == 1
    shutil.rmtree(model)
    phasor("backup", "first", "-o", "backup")
    phasor("restore", "restored", "backup")
    phasor.kill_daemon()
    for graph in ("first", "later", "restored"):
        assert phasor("weights", graph)["weights"] == expected


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("assets/words.txt", ["@near", "@words"]),
        ("assets/notes.txt", ["@near"]),
        ("assets/unnamed.txt", ["@near"]),
        ("variables/unknown.bin", ["@product", "@sum"]),
        ("variables/.DS_Store", []),
    ],
)
def test_a_file_counts_for_what_may_read_it(phasor, model, file, changed):
    (model / file).write_text("other")
    assert changed_outputs(phasor, FIXTURES / "weighted", model) == changed


def flipped(contents, at):
    return contents[:at] + bytes([contents[at] ^ 1]) + contents[at + 1 :]


@pytest.mark.parametrize("file", [INDEX, FIRST, SECOND])
def test_damage_is_refused_by_the_name_of_the_file(phasor, model, file):
    phasor("load", "g", model)
    path = model / "variables" / file
    whole = path.read_bytes()
    for contents in b"", whole[:-1], whole[:9], flipped(whole, 0), flipped(whole, 20):
        path.write_bytes(contents)
        for command in ["weights", model], ["load", "g", model]:
            kind, message = phasor.refusal(*command)
            assert kind == "bad-file"
            assert f"'{path}' is " in message
    assert phasor("status", "g")["revision"] == 1


@pytest.mark.parametrize("file", [INDEX, SECOND])
@pytest.mark.parametrize("stand_in", [None, "version https://git-lfs.github.com/spec/v1\n"])
def test_a_model_without_its_data_still_has_a_graph(phasor, model, file, stand_in):
    path = model / "variables" / file
    path.write_text(stand_in) if stand_in else path.unlink()
    assert phasor("status", model)["outputs"] == 4
    assert changed_outputs(phasor, FIXTURES / "weighted", model) == ["@product", "@sum"]
    for command in ["weights", model], ["diff", FIXTURES / "weighted", model]:
        kind, message = phasor.refusal(*command)
        assert kind == "bad-file"
        assert f"'{file}' is {'a Git LFS' if stand_in else 'missing'}" in message
    assert phasor("diff", model, model)["changed_outputs"] == []


def test_a_checkpoint_that_is_absent_or_of_version_1_has_no_list(phasor, model):
    shutil.rmtree(model / "variables")
    assert "'variables/variables.index'" in phasor.refusal("weights", model)[1]
    (model / "variables").mkdir()
    (model / "variables" / "variables-00000-of-00001").write_text("old")
    assert "of version 1" in phasor.refusal("weights", model)[1]


def test_an_unchanged_file_is_not_read_again(phasor, model):
    size = 32 << 20
    asset = model / "assets" / "words.txt"
    asset.write_bytes(bytes(size))
    # A file counts as unchanged only once its time has been passed by a step of any clock.
    time.sleep(3)

    def load():
        """The bytes that the command read, and its fingerprint."""
        before = bytes_read()
        phasor.run("load", "g", model)
        return bytes_read() - before, phasor("fingerprint", "g", "@words")["fingerprints"]

    def bytes_read():
        """It counts the children that have ended, and the daemon is none."""
        return int(Path("/proc/self/io").read_text().split()[1])

    read, first = load()
    assert read > size
    weights = phasor("weights", "g")
    phasor("daemon", "stop")
    read, again = load()
    assert read < size
    assert (again, phasor("weights", "g")) == (first, weights)

    [cache] = (phasor.home / "digests").iterdir()
    cache.write_bytes(flipped(cache.read_bytes(), 60))
    read, again = load()
    assert read > size
    assert again == first

    with asset.open("r+b") as file:
        file.write(b"x")
    assert load()[1] != first
