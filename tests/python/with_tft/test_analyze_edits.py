"""After each seeded random edit to the code or the data, the output is that of a plain run.

PHASOR_RUN_EDITS says how many edits to make, and PHASOR_RUN_SEED chooses them.
"""

import contextlib
import copy
import os
import random
import shutil

import pytest
import tensorflow as tf
import tensorflow_transform as tft
from plain_runs import assert_same_output, run_plainly, write_parquet

import phasor.tft
from phasor.tft._run import pipeline, run

EDITS = int(os.environ.get("PHASOR_RUN_EDITS", 9))
SEED = int(os.environ.get("PHASOR_RUN_SEED", 1))
SPEC = {name: tf.io.FixedLenFeature([], tf.float32) for name in "abc"} | {
    "word": tf.io.FixedLenFeature([], tf.string)
}


def clipped(x, column, size):
    return tft.scale_to_0_1(tf.minimum(x[column], tft.mean(x[column]) + size))


def ranked(x, _, size):
    ids = tft.compute_and_apply_vocabulary(x["word"], top_k=size)
    return ids - tft.max(ids)


KINDS = {
    "z": lambda x, column, size: tft.scale_to_z_score(x[column] + size),
    "bucket": lambda x, column, size: tft.bucketize(x[column], size, epsilon=1e-4),
    "clipped": clipped,
    "ranked": ranked,
}


class Killed(BaseException):
    pass


class Pipeline:
    """Each method is one kind of edit."""

    def __init__(self, draw, folder):
        self.draw, self.folder = draw, folder
        self.features = [["first", "ranked", "a", 3], ["second", "clipped", "b", 2]]
        self.days = {}
        self.history = []
        self.add_file()
        self.add_file()

    def function(self, x):
        return {name: KINDS[kind](x, column, size) for name, kind, column, size in self.features}

    def insert(self):
        new = [self._name(), self.draw.choice(list(KINDS)), self.draw.choice("abc"), 2]
        self.features = [new, *self.features[-3:]]

    def rename(self):
        self.draw.choice(self.features)[0] = self._name()

    def reparameterize(self):
        self.draw.choice(self.features)[3] += 1

    def undo(self):
        self.features, self.days = copy.deepcopy(self.draw.choice(self.history))

    def add_file(self):
        self.days[self._name()] = [self._row() for _ in range(self.draw.randint(5, 15))]

    def change_file(self):
        column = self.draw.choice(list(SPEC))
        for row in self.days[self.draw.choice(list(self.days))]:
            row[column] = self._row()[column]

    def remove_file(self):
        if len(self.days) > 1:
            del self.days[self.draw.choice(list(self.days))]

    def kill(self):
        """Ends a run before or after the Beam pipeline of one of its passes."""
        self.add_file()
        steps = iter(range(self.draw.randrange(4), -1, -1))

        def dying(real):
            def step(*args):
                if not next(steps):
                    raise Killed
                return real(*args)

            return step

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pipeline.Pass, "run", dying(pipeline.Pass.run))
            patch.setattr(run.Run, "_edit", dying(run.Run._edit))
            with contextlib.suppress(Killed):
                self.analyze()

    def _name(self):
        return f"n{self.draw.randrange(10**6)}"

    def _row(self):
        numbers = {name: self.draw.uniform(0, 9) for name in "abc"}
        return numbers | {"word": f"w{int(self.draw.expovariate(0.4))}"}

    def analyze(self):
        shutil.rmtree(self.folder / "days", ignore_errors=True)
        for name, rows in self.days.items():
            write_parquet(self.folder / "days" / f"{name}.parquet", rows)
        arguments = ("g", self.function, SPEC, self.folder / "days/*", self.folder / "ours")
        foreseen = phasor.tft.analyze(*arguments, dry_run=True)
        done = phasor.tft.analyze(*arguments)
        assert set(done.computed) <= set(foreseen.computed)
        return done


def test_every_edit_gives_the_output_of_a_plain_run(tmp_path):
    draw = random.Random(SEED)
    state = Pipeline(draw, tmp_path)
    kinds = [
        name for name in vars(Pipeline) if name[0] != "_" and name not in ("function", "analyze")
    ]
    edits = [kind for _ in range(EDITS) for kind in draw.sample(kinds, len(kinds))][:EDITS]
    state.analyze()
    for number, edit in enumerate(edits):
        state.history.append(copy.deepcopy((state.features, state.days)))
        getattr(state, edit)()
        done = state.analyze()
        if edit in ("rename", "undo"):
            assert done.computed == [], edits[: number + 1]
        rows = [row for day in state.days.values() for row in day]
        run_plainly(state.function, SPEC, rows, plain := tmp_path / f"plain{number}")
        assert_same_output(tmp_path / "ours", plain, SPEC, rows)
