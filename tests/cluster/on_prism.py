"""A run, and then incremental ones, on Prism with workers in processes that lack Phasor.

`scripts/cluster` installs Prism and runs this. Everything listens on loopback only.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from plain_runs import assert_same_output, run_plainly, write_parquet

import phasor.tft

POOL = """
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer as Pool
address, server = Pool.start(use_process=True, host="localhost")
print(address, flush=True)
server.wait_for_termination()
"""
SPEC = {
    "x": tf.io.FixedLenFeature([], tf.float32),
    "word": tf.io.FixedLenFeature([], tf.string),
}


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.setenv("PHASOR_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env.pop("PYTHONPATH", None)
    with subprocess.Popen(
        [sys.executable, "-c", POOL], env=env, stdout=subprocess.PIPE, text=True, process_group=0
    ) as pool:
        yield {
            "runner": "PrismRunner",
            "prism_location": os.environ["PHASOR_PRISM"],
            "environment_type": "EXTERNAL",
            "environment_config": pool.stdout.readline().strip(),
        }
        os.killpg(pool.pid, signal.SIGKILL)
    phasor.Client().stop_daemon()


def features(shift):
    def function(x):
        ids = tft.compute_and_apply_vocabulary(x["word"], top_k=4)
        return {
            "rank": ids - tft.max(ids),
            "bucket": tft.bucketize(tft.scale_to_z_score(x["x"] + shift), 3, epsilon=1e-4),
            "by_word": tft.scale_to_0_1_per_key(x["x"], x["word"]),
        }

    return function


def day(number):
    return [
        {"x": float(i * 7 % 31 + number), "word": f"w{i * i % (7 + number)}"} for i in range(30)
    ]


def test_runs_on_prism_give_the_output_of_a_plain_run(options):
    def analyze(function):
        return phasor.tft.analyze(
            "g", function, SPEC, "days", "ours", pipeline_options=options, store="store"
        )

    for number in range(2):
        write_parquet(f"days/{number}.parquet", day(number))
    assert [x["phase"] for x in analyze(features(0.0)).passes] == [1, 2]

    changed = analyze(features(1.0))
    assert {changed.labels[x].partition(":")[0] for x in changed.computed} == {"bucket"}

    write_parquet("days/2.parquet", day(2))
    assert analyze(features(1.0)).passes[0]["files"] == [os.path.abspath("days/2.parquet")]

    rows = day(0) + day(1) + day(2)
    run_plainly(features(1.0), SPEC, rows, "plain")
    assert_same_output("ours", "plain", SPEC, rows)


@pytest.mark.filterwarnings("ignore:Phasor cannot read")
def test_the_workers_are_other_processes_without_phasor(options):
    def describe_worker(_):
        import importlib.util

        return np.array([os.getpid(), importlib.util.find_spec("phasor") is not None])

    def function(x):
        analyzer = beam.combiners.Count.Globally() | beam.Map(describe_worker)
        tft.experimental.ptransform_analyzer([x["x"]], analyzer, [tf.int64], [[2]])
        return x

    write_parquet("day.parquet", day(0))
    done = phasor.tft.analyze("g", function, SPEC, "day.parquet", "out", pipeline_options=options)
    ((process, has_phasor),) = phasor.Client().graph("g").value(done.computed).values()
    assert process != os.getpid()
    assert not has_phasor
