"""Real Beam pipelines, planned by Phasor here and run by workers in processes that lack it."""

import contextlib
import json
import os
import sys
from pathlib import Path

import apache_beam as beam
import grpc._server
import pipelines
import pytest
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from plain_runs import write_parquet
from tensorflow_transform.beam import analyzer_cache

import phasor.tft

# Each worker spends seconds on importing TensorFlow, so CI starts only one.
WORKERS = int(os.environ.get("PHASOR_BEAM_WORKERS", 1))
RECORDS = int(os.environ.get("PHASOR_BEAM_RECORDS", 200))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Beam's local runner would listen for its workers on every interface."""
    listen = grpc._server._Server.add_insecure_port
    monkeypatch.setattr(
        grpc._server._Server,
        "add_insecure_port",
        lambda server, address: listen(server, address.replace("[::]", "localhost")),
    )


def pipeline(mode="in_memory", workers=1):
    options = PipelineOptions(flags=[], direct_running_mode=mode, direct_num_workers=workers)
    return beam.Pipeline("FnApiRunner", options=options)


def census_record(i):
    return {
        "age": 18.0 + i * 7 % 60,
        "capital_gain": float(i % 9 * 9000),
        "hours_per_week": 10.0 + i * 11 % 50,
        "occupation": f"job{i * i % 13}",
        "languages": ["en", "fr", "de"][: i % 4],
        "income": float(i * 613 % 90_000),
        "record_id": i,
    }


def test_census_is_the_same_with_and_without_phasor(root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples" / "census")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    from preprocessing import FEATURE_SPEC

    def as_line(row):
        values = {key: getattr(value, "tolist", lambda v=value: v)() for key, value in row.items()}
        return json.dumps([values, os.getpid(), "phasor" in sys.modules])

    def run(branch, planner):
        with planner(), tft_beam.Context(temp_dir=str(tmp_path / f"{branch}-temp")):
            rows = job | f"{branch} rows" >> beam.Create(map(census_record, range(RECORDS)))
            dataset = (rows, tft.DatasetMetadata.from_feature_spec(FEATURE_SPEC))
            (rows, _), _ = dataset | branch >> tft_beam.AnalyzeAndTransformDataset(pipelines.census)
        lines = rows | f"{branch} lines" >> beam.Map(as_line)
        _ = lines | f"{branch} write" >> beam.io.WriteToText(str(tmp_path / f"{branch}.out"))

    def results(branch):
        lines = [
            x for file in tmp_path.glob(f"{branch}.out*") for x in file.read_text().splitlines()
        ]
        rows, processes, patched = zip(*map(json.loads, lines), strict=True)
        assert os.getpid() not in processes
        assert not any(patched)
        return sorted(rows, key=lambda row: row["id"])

    with pipeline("multi_processing", WORKERS) as job:
        run("plain", contextlib.nullcontext)
        run("phasor", phasor.tft.install)

    expected = results("plain")
    assert len(expected) == RECORDS
    for ours, theirs in zip(results("phasor"), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


def test_analyze_needs_no_phasor_on_the_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "")
    write_parquet(tmp_path / "rows.parquet", [{"x": x} for x in (1.0, 2.0, 3.0)])
    done = phasor.tft.analyze(
        "g",
        pipelines.shifted_mean(tf.add),
        {"x": pipelines.SPEC["x"]},
        tmp_path / "rows.parquet",
        tmp_path / "out",
        pipeline_options={"direct_running_mode": "multi_processing"},
    )
    assert phasor.Client().graph("g").value(done.computed[0]) == {done.computed[0]: 3}


def check_mean(folder: Path, combine, expected):
    """Analyzes x = 1, 2, 3 with the cache in the folder, and adds to that cache."""
    span = analyzer_cache.DatasetKey("span")
    metadata = tft.DatasetMetadata.from_feature_spec({"x": pipelines.SPEC["x"]})
    cache_folder = str(folder / "cache")
    with pipeline() as job, tft_beam.Context(temp_dir=str(folder / "temp")):
        rows = job | beam.Create([{"x": x} for x in (1.0, 2.0, 3.0)])
        cache = job | analyzer_cache.ReadAnalysisCacheFromFS(cache_folder, [span])
        analyze = tft_beam.AnalyzeDatasetWithCache(pipelines.shifted_mean(combine))
        transform_fn, additions = ({span: rows}, cache, metadata) | analyze
        _ = additions | analyzer_cache.WriteAnalysisCacheToFS(job, cache_folder)
        rows, _ = ((rows, metadata), transform_fn) | tft_beam.TransformDataset()
        assert_that(rows, equal_to([{"mean": expected}] * 3))
    return sum(len(dataset.keys()) for dataset in additions.values())


def test_the_cache_tells_plus_from_minus(tmp_path):
    with phasor.tft.install():
        assert check_mean(tmp_path, tf.add, 3.0) == 1
        assert check_mean(tmp_path, tf.subtract, 1.0) == 1
        assert check_mean(tmp_path, tf.add, 3.0) == 0


def test_tft_keys_read_an_existing_cache_with_its_collision(tmp_path):
    check_mean(tmp_path, tf.add, 3.0)
    with phasor.tft.install(keys="tft"):
        assert check_mean(tmp_path, tf.subtract, 3.0) == 0
