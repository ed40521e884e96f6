"""Writes made-up census records as Parquet files, one a day: make_days.py FOLDER DAYS."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 10_000
LANGUAGES = ["en", "es", "fr", "zh"]


def day(number: int) -> pa.Table:
    draw = np.random.default_rng(number)
    return pa.table(
        {
            "age": draw.integers(18, 90, ROWS),
            "capital_gain": draw.exponential(20_000, ROWS),
            "hours_per_week": draw.normal(38, 9, ROWS),
            "occupation": [f"job {rank}" for rank in draw.geometric(0.2, ROWS)],
            "languages": [LANGUAGES[:count] for count in draw.integers(0, 4, ROWS)],
            "income": draw.lognormal(10.5, 0.6, ROWS),
            "record_id": np.arange(ROWS) + number * ROWS,
        }
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for number in range(int(sys.argv[2])):
        pq.write_table(day(number), folder / f"{number}.parquet")
