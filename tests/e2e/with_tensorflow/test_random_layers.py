"""Keeping and cutting at random layers gives what the Keras sub-model between them does.

PHASOR_SEEDS=N tries N models of each Keras, in place of one.
"""

import os
import random

import keras
import numpy as np
import pytest
import tf_keras
from loaders import in_python, in_session
from runtime import run, v1

SEEDS = int(os.environ.get("PHASOR_SEEDS", "1"))
WIDTH = 4


def random_layer(library, draw, name):
    """A layer that keeps the width, and how many tensors it takes."""
    layers = library.layers
    return draw.choice(
        [
            lambda: (layers.Dense(WIDTH, activation="tanh", name=name), 1),
            lambda: (layers.Dense(WIDTH, bias_initializer="random_normal", name=name), 1),
            lambda: (layers.BatchNormalization(moving_mean_initializer="ones", name=name), 1),
            lambda: (layers.LayerNormalization(name=name), 1),
            lambda: (layers.Add(name=name), 2),
            lambda: (layers.Multiply(name=name), 2),
        ]
    )()


def random_model(library, draw):
    """The model, and for each layer the names of those that it reads."""
    tensors = {name: library.Input((WIDTH,), name=name) for name in ("left", "right")}
    inputs, reads = dict(tensors), {"left": [], "right": []}
    for name in (f"step{letter}" for letter in "abcdefgh"):
        layer, count = random_layer(library, draw, name)
        reads[name] = draw.sample(list(tensors)[-3:], count)
        given = [tensors[source] for source in reads[name]]
        tensors[name] = layer(given if count > 1 else given[0])
    unread = [name for name in tensors if not any(name in each for each in reads.values())]
    outputs = {f"out_{name}": library.layers.Dense(2)(tensors[name]) for name in unread}
    return library.Model(inputs, outputs), tensors, reads


def needed_by(name, reads, cut):
    """The layers and inputs that `name` needs, itself included, when `cut` is fed."""
    above = [] if name == cut else [needed_by(source, reads, cut) for source in reads[name]]
    return {name}.union(*above)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras", "tf_keras"])
def test_a_model_between_two_layers(phasor, library, seed):
    draw = random.Random(f"{library.__name__} {seed}")
    library.utils.set_random_seed(seed)
    model, tensors, reads = random_model(library, draw)
    source, out = phasor.folder / "in", phasor.folder / "out"
    if library is keras:
        model.export(source, verbose=False)
    else:
        model.save(source)
    values = np.random.default_rng(seed)

    for kept in draw.sample([name for name in reads if reads[name]], 3):
        above = [name for name in sorted(needed_by(kept, reads, None) - {kept}) if reads[name]]
        cut = draw.choice([*above, *above, None])
        needed = needed_by(kept, reads, cut)
        fed = {name: tensors[name] for name in needed if name == cut or not reads[name]}
        feeds = {name: values.normal(size=(3, WIDTH)).astype("float32") for name in sorted(fed)}
        part = library.Model([fed[name] for name in feeds], tensors[kept])
        wanted = part(list(feeds.values()) if len(feeds) > 1 else next(iter(feeds.values())))
        flags = [f"--keep=y={kept}", *([f"--cut={cut}"] if cut else [])]

        report = phasor("simplify", source, *flags, "-o", out)
        weights = sum(group["weights"] for group in report.get("held_by", []))
        assert weights == len(part.weights), flags
        for serve in in_python, in_session:
            for outputs in serve(out, feeds).values():
                assert list(outputs) == ["y"], flags
                np.testing.assert_allclose(outputs["y"], wanted, 1e-4, 1e-5, err_msg=str(flags))

        report = phasor("simplify", source, *flags, "--freeze", "-o", "frozen.pb")
        assert report["inputs"] == list(feeds), flags
        graph = v1.GraphDef.FromString((phasor.folder / "frozen.pb").read_bytes())
        (got,) = run(graph, [("y:0", {f"{name}:0": v for name, v in feeds.items()})])
        np.testing.assert_allclose(got, wanted, 1e-4, 1e-5, err_msg=str(flags))
