"""What a run reads and reuses, and how it stands up to damage, kills and other runs."""

import concurrent.futures
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import apache_beam as beam
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem
from harness import BIN, PATIENCE, run
from plain_runs import files_of, transformed, write_parquet, write_records
from tensorflow_transform import schema_inference
from tensorflow_transform.tf_metadata import schema_utils
from tfx_bsl.tfxio import tf_example_record

import phasor.tft
from phasor.tft import __main__ as command
from phasor.tft._run.worker import files

SPEC = {
    "x": tf.io.FixedLenFeature([], tf.float32),
    "y": tf.io.FixedLenFeature([], tf.float32),
    "word": tf.io.FixedLenFeature([], tf.string),
}
PROBE = [{"x": 0.0, "y": 0.0, "word": "b"}]


def day(number, y=1.0):
    return [{"x": number + i, "y": y * i, "word": "abb"[int(i)]} for i in (0.0, 1.0, 2.0)]


def two_passes(shift=0.0):
    def function(x):
        centred = x["x"] - tft.mean(x["x"] + shift)
        return {"x": centred / tft.max(centred), "y": x["y"] - tft.max(x["y"])}

    return function


def words(x):
    return {"id": tft.compute_and_apply_vocabulary(x["word"], vocab_filename="words")}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(2):
        write_parquet(f"days/{number}.parquet", day(number))


def analyze(function, data="days/*.parquet", output="out", **options):
    return phasor.tft.analyze("g", function, SPEC, data, output, **options)


def names(done):
    return [done.labels[tensor] for tensor in done.computed]


def reads(done):
    return [
        (x["phase"], x["columns"], list(map(os.path.basename, x["files"]))) for x in done.passes
    ]


def served(key, output="out"):
    return transformed(output, SPEC, PROBE)[key].numpy()[0]


def test_a_pass_reads_only_what_is_stale_and_a_dry_run_says_why(home, monkeypatch):
    both = ["0.parquet", "1.parquet"]
    assert set(analyze(two_passes(), dry_run=True).reasons.values()) == {"this is the first run"}
    assert phasor.Client(home).graphs() == []
    assert not os.path.exists("out")
    assert reads(analyze(two_passes())) == [(1, ["x", "y"], both), (2, ["x"], both)]
    assert served("x") == pytest.approx(-1)

    phasor.Client(home).stop_daemon()
    with monkeypatch.context() as patch:
        patch.setattr(files, "open_file", None)
        assert analyze(two_passes()).passes == []

    foreseen = analyze(two_passes(1.0), dry_run=True)
    assert "x: mean      it is new, or its code changed" in repr(foreseen)
    assert "x: max       it reads x: mean" in repr(foreseen)
    done = analyze(two_passes(1.0))
    assert reads(done) == reads(foreseen) == [(1, ["x"], both), (2, ["x"], both)]
    assert done.computed == foreseen.computed
    assert analyze(two_passes()).computed == []

    write_parquet("days/1.parquet", day(1, y=5.0))
    foreseen = analyze(two_passes(), dry_run=True)
    assert set(foreseen.reasons.values()) == {"other data in y"}
    assert reads(analyze(two_passes())) == reads(foreseen) == [(1, ["y"], ["1.parquet"])]
    assert served("y") == -10

    os.remove("days/1.parquet")
    assert reads(analyze(two_passes())) == [(1, [], []), (2, ["x"], ["0.parquet"])]
    assert served("y") == -2


def test_a_vocabulary_is_reused_under_the_name_that_it_has_now():
    def first(x):
        return {"id": tft.compute_and_apply_vocabulary(x["word"])}

    def second(x):
        return {
            "other": tft.compute_and_apply_vocabulary(x["word"] + "!"),
            "renamed": first(x)["id"],
        }

    analyze(first)
    assert {name.split(":")[0] for name in names(analyze(second))} == {"other"}
    name = "vocab_compute_and_apply_vocabulary_1_vocabulary"
    assert tft.TFTransformOutput("out").vocabulary_by_name(name) == [b"b", b"a"]


def test_an_edit_that_only_a_later_trace_shows_is_seen():
    def scaled(by):
        def function(x):
            ids = words(x)["id"]
            total = tf.get_static_value(tft.sum(x["y"]))
            return {"id": ids + tft.max(ids * by(int(total or 1)))}

        return function

    # They agree in the first trace, where the sum has no value yet.
    for by, top in ((lambda total: total, 6), (lambda total: total * total, 36)):
        analyze(scaled(by))
        assert served("id") == top


def test_assertions_tie_no_features_together_and_are_all_exported():
    def checked(shift):
        def function(x):
            tf.debugging.assert_less(x["x"] + shift, 99.0, "too large")
            with tf.control_dependencies([tf.debugging.assert_less(x["y"], 99.0)]):
                return {"y": x["y"] - tft.mean(x["y"] + 0)}

        return function

    analyze(checked(0.0))
    assert analyze(checked(100.0)).computed == []
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large"):
        served("y")
    write_parquet("days/1.parquet", day(1, y=100.0))
    with pytest.raises(phasor.BadFileError, match=r"fails on '.*1.parquet': assertion failed"):
        analyze(checked(0.0))


def test_an_edited_file_of_the_users_is_read_again(tmp_path):
    def function(x):
        ids = tft.apply_vocabulary(x["word"], str(tmp_path / "fixed.txt"))
        tf.compat.v1.add_to_collection("asset_filepaths", str(tmp_path / "notes.txt"))
        return {"id": ids + tft.sum(ids)}

    for fixed, notes, expected in (("a\nb\n", "1", 5), ("b\na\n", "1", 2), ("b\na\n", "2", 2)):
        (tmp_path / "fixed.txt").write_text(fixed)
        (tmp_path / "notes.txt").write_text(notes)
        analyze(function)
        assert served("id") == expected
        assert files_of("out")["transform_fn/assets/notes.txt"] == notes.encode()


class Elsewhere(LocalFileSystem):
    """Stands for an object store, whose errors are its own."""

    @classmethod
    def scheme(cls):
        return "elsewhere"

    def _list(self, prefix):
        listed = super()._list(local(prefix))
        return [FileMetadata(f"elsewhere://{x.path}", x.size_in_bytes) for x in listed]

    def open(self, path, *args, **options):
        if not self.exists(path):
            raise LookupError(path)
        return super().open(local(path), *args, **options)

    def create(self, path, *args, **options):
        return LocalFileSystem(None).create(local(path), *args, **options)

    def exists(self, path):
        return os.path.exists(local(path))

    def delete(self, paths):
        for path in paths:
            os.remove(local(path))

    def rename(self, sources, destinations):
        for source, destination in zip(sources, destinations, strict=True):
            os.renames(local(source), local(destination))


def local(path):
    return path.removeprefix("elsewhere://")


def test_the_store_and_the_output_may_be_on_another_file_system(tmp_path):
    there = {"store": f"elsewhere://{tmp_path}/store", "output": f"elsewhere://{tmp_path}/out"}
    analyze(two_passes(1.0), **there)
    analyze(two_passes(), **there)
    assert served("x") == pytest.approx(-1)
    with pytest.raises(phasor.UsageError, match="no file system for 'nowhere://out'"):
        analyze(two_passes(), output="nowhere://out")


def test_an_annotation_alone_changes_the_export():
    def annotated(top):
        def function(x):
            ids = tf.cast(x["x"], tf.int64)
            schema_inference.set_tensor_schema_override(ids, tf.constant(0), tf.constant(top))
            return {"id": ids}

        return function

    for top in (5, 6):
        analyze(annotated(top))
        assert tft.TFTransformOutput("out").num_buckets_for_transformed_feature("id") == top + 1


@pytest.mark.parametrize("harm", ["flip", "delete", "advance"])
def test_a_lost_result_is_computed_again(harm, home):
    analyze(words)
    whole = files_of("out")
    for entry in (home / "store" / "entries").iterdir():
        if harm == "flip":
            entry.write_bytes(entry.read_bytes()[:-1] + b"?")
        else:
            entry.unlink()
    if harm == "advance":
        graph = phasor.Client(home).graph("g")
        graph.reset(all=True)
        graph.advance()
    assert "id: vocabulary" in names(analyze(words, output="again"))
    assert files_of("again") == whole


def test_the_store_keeps_to_its_limit_and_to_its_own_files(tmp_path):
    (theirs := tmp_path / "store" / "entries" / "notes.txt").parent.mkdir(parents=True)
    theirs.write_text("mine")
    analyze(two_passes(), store="store", store_limit=2000)
    kept = [x for x in (tmp_path / "store").rglob("*") if x.is_file() and x != theirs]
    assert sum(x.stat().st_size for x in kept) <= 2000
    assert theirs.exists()
    assert analyze(two_passes(), store="store", output="again").computed == []
    assert served("x", "again") == pytest.approx(-1)


def test_other_files_in_the_output_stay(tmp_path):
    analyze(words)
    (tmp_path / "out" / "mine.txt").write_text("mine")
    analyze(two_passes())
    assert sorted(os.listdir("out")) == ["mine.txt", "transform_fn", "transformed_metadata"]
    assert not (tmp_path / "out" / "transform_fn" / "assets" / "words").exists()


def test_two_runs_at_once_take_turns():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        runs = [pool.submit(analyze, two_passes(i), output=f"out{i}") for i in (0.0, 1.0)]
    assert [len(future.result().passes) for future in runs] == [2, 2]
    assert [served("x", "out0.0"), served("x", "out1.0")] == pytest.approx([-1, -5])


class Interfering(beam.PTransform):
    def expand(self, batches):
        run(BIN / "phasor", "edit", "g", input='{"put": {"name": "new", "op": "NoOp"}}')
        return batches | beam.combiners.Count.Globally()


@pytest.mark.filterwarnings("ignore:Phasor cannot read")
def test_an_edit_during_a_run_ends_it_and_leaves_the_last_output():
    def function(x):
        (count,) = tft.experimental.ptransform_analyzer([x["x"]], Interfering(), [tf.int64], [[]])
        return {"x": tf.cast(x["x"], tf.int64) + count}

    analyze(words)
    whole = files_of("out")
    with pytest.raises(phasor.ConflictError):
        analyze(function)
    assert files_of("out") == whole


STALLING = """
import os, time
import tensorflow as tf, tensorflow_transform as tft
from phasor.tft._run import pipeline

FEATURE_SPEC = {"x": tf.io.FixedLenFeature([], tf.float32)}

def preprocess(x):
    centred = x["x"] - tft.mean(x["x"])
    return {"x": centred / tft.max(centred)}

if os.environ.get("STALL"):
    passes = [pipeline.Pass.run, lambda *_: (open("stalled", "w"), time.sleep(600))]
    pipeline.Pass.run = lambda *args: passes.pop(0)(*args)
"""


def test_a_killed_command_goes_on_from_its_last_pass(tmp_path, child_env, monkeypatch, capsys):
    analyze(words)
    whole = files_of("out")
    (tmp_path / "stalling.py").write_text(STALLING)
    line = ["analyze", "stalling.py:preprocess", "days", "-o", "out", "--name", "g", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "phasor.tft", *line], env=child_env | {"STALL": "1"}
    ) as child:
        deadline = time.monotonic() + 3 * PATIENCE
        while (
            not os.path.exists("stalled") and time.monotonic() < deadline and child.poll() is None
        ):
            time.sleep(0.1)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert files_of("out") == whole

    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", ["phasor.tft", *line])
    assert command.main() == 0
    assert [x["phase"] for x in json.loads(capsys.readouterr().out)["passes"]] == [2]
    assert transformed("out", {"x": SPEC["x"]}, PROBE)["x"].numpy() == pytest.approx([-1])
    assert os.listdir(tmp_path / "home" / "store" / "scratch") == []


def test_a_tfxio_is_reused_only_by_its_digests():
    write_records("all.tfrecord", day(0) + day(1))
    schema = schema_utils.schema_from_feature_spec(SPEC)
    data = tf_example_record.TFExampleRecord(
        "all.tfrecord", schema=schema, telemetry_descriptors=[]
    )
    everything = names(analyze(two_passes(), data))
    assert served("x") == pytest.approx(-1)
    assert names(analyze(two_passes(), data, digests={"x": "1"})) == everything
    assert names(analyze(two_passes(), data, digests={"x": "1"})) == ["y: min", "y: max"]


def test_a_terminal_sees_progress(capsys):
    analyze(two_passes(), progress=True)
    assert "Phase 2 of 2: 2 results, 0 of 2 parts read" in capsys.readouterr().err


def test_diff_fails_a_job_that_adds_a_pass_or_alters_a_feature():
    def one_pass(x):
        return {"x": x["x"] - tft.mean(x["x"])}

    def unused_pass(x):
        tft.max((outputs := one_pass(x))["x"])
        return outputs

    def altered(x):
        return {"x": x["x"] + tft.mean(x["x"])}

    for function in (one_pass, unused_pass, altered):
        phasor.tft.trace(function, SPEC).save(function.__name__)
    shutil.copytree("one_pass", "same")
    for other, status in (("same", 0), ("unused_pass", 1), ("altered", 1)):
        done = subprocess.run([BIN / "phasor", "diff", "./one_pass", f"./{other}", "--exit-code"])
        assert done.returncode == status
