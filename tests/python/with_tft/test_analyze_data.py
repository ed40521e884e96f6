"""Data as people write it gives one result, and data that does not fit is refused by name."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from plain_runs import write_parquet, write_records

import phasor.tft

SPEC = {
    "x": tf.io.FixedLenFeature([], tf.float32, default_value=10.0),
    "count": tf.io.FixedLenFeature([], tf.int64, default_value=7),
    "word": tf.io.FixedLenFeature([], tf.string),
    "pair": tf.io.FixedLenFeature([2], tf.int64),
    "tags": tf.io.VarLenFeature(tf.string),
}
ROWS = [
    {"x": 1.0, "count": 1, "word": "é", "pair": [1, 2], "tags": ["a", "b"]},
    {"x": None, "count": None, "word": "cd", "pair": [3, 4], "tags": None},
    {"x": 2.0, "count": 2, "word": "é", "pair": [5, 6], "tags": ["c"]},
]
SUMS = [13, 10, 6, 21, 3]


def sums(x):
    lengths = [tf.strings.length(x["word"]), tf.strings.length(x["tags"].values)]
    for values in (x["x"], x["count"], lengths[0], x["pair"], lengths[1]):
        tft.sum(values)
    return {"x": x["x"]}


def analyze(data="data", spec=SPEC):
    done = phasor.tft.analyze("g", sums, spec, data, "out")
    return list(phasor.Client().graph("g").value(list(done.labels)).values())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_pandas():
    frame = pd.DataFrame(ROWS, index=[7, 8, 9])
    frame.astype({"word": "category"}).to_parquet("data")


def from_spark():
    for number, row in enumerate([*ROWS, None]):
        table = pa.Table.from_pylist([row] if row else ROWS).slice(0, 1 if row else 0)
        os.makedirs("data/day=1", exist_ok=True)
        pq.write_table(table, f"data/day=1/part-{number}.zstd.parquet", compression="zstd")
    write_parquet("data/_temporary/0/part-0.parquet", ROWS)
    Path("data/_SUCCESS").touch()
    Path("data/day=1/.part-0.zstd.parquet.crc").write_text("crc")


def in_partitions():
    pd.DataFrame(ROWS).to_parquet("parts", partition_cols=["word", "x"])
    os.mkdir("data")
    os.symlink("../parts", "data/linked")


def as_lists():
    columns = {
        "x": pa.array([[1], None, [2]], pa.large_list(pa.int8())),
        "count": pa.array([[1], None, [2]], pa.list_(pa.uint16())),
        "word": pa.array(["é".encode(), b"cd", "é".encode()], pa.large_binary()),
        "pair": pa.array([[[1], [2]], [[3], [4]], [[5], [6]]], pa.list_(pa.list_(pa.int32()), 2)),
        "tags": pa.array([["a", None, "b"], [], ["c"]]),
    }
    pq.write_table(pa.table(columns), "data", row_group_size=2)


WRITERS = {
    "pandas": from_pandas,
    "spark": from_spark,
    "partitions": in_partitions,
    "lists": as_lists,
    **{f"tfrecord{x}": lambda x=x: write_records("data", ROWS, x) for x in ("", "GZIP", "ZLIB")},
}


@pytest.mark.parametrize("writer", WRITERS)
def test_each_way_of_writing_gives_the_same_results(writer):
    WRITERS[writer]()
    assert analyze() == SUMS


def test_a_glob_skips_what_spark_has_not_finished():
    from_spark()
    assert analyze("data/**/*.parquet") == SUMS


def test_a_large_file_is_read_in_pieces(monkeypatch):
    monkeypatch.setattr("phasor.tft._run.worker.files._PIECE_ROWS", 1)
    write_parquet("data", ROWS, row_group_size=1)
    assert analyze() == SUMS


def test_another_default_is_another_result():
    write_parquet("data", ROWS)
    assert analyze()[0] == 13
    assert analyze(spec=SPEC | {"x": tf.io.FixedLenFeature([], tf.float32, 0.0)})[0] == 3


def changed(write, **values):
    rows = [{k: v for k, v in (row | values).items() if v is not ...} for row in ROWS]
    return lambda: write("bad", rows)


def cut_short(write):
    def damage():
        write("bad", ROWS)
        Path("bad").write_bytes(Path("bad").read_bytes()[:-9])

    return damage


FAULTS = {
    "no file matches 'bad'": lambda: None,
    "bad' has no column 'word'": changed(write_parquet, word=...),
    "column 'x' of '.*bad' is string": changed(write_parquet, x="1"),
    "bad': the column 'count' does not fit int64": changed(write_parquet, count=1.5),
    "bad': the column 'word' has missing values": changed(write_records, word=...),
    "bad': the column 'pair' has a row of 3 values": changed(write_parquet, pair=[1, 2, 3]),
    'bad\': .*wrong type.*"x"': changed(write_records, x="1"),
    "bad': .*magic bytes": cut_short(write_parquet),
    "bad': .*truncated": cut_short(write_records),
    "bad': it is neither Parquet nor TFRecord": lambda: Path("bad").write_text(
        "x,count,word\n1,2,three\n"
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_data_is_refused_by_name(message):
    write_parquet("data", ROWS)
    FAULTS[message]()
    with pytest.raises(phasor.BadFileError, match=message):
        analyze(["data", "bad"])
    assert not os.path.exists("out")
