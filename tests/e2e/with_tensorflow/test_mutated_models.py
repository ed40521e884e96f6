"""Changes one thing in a model. Whenever TensorFlow's numbers differ, so must the fingerprint.

PHASOR_MUTATIONS says how many to try, and PHASOR_MUTATION_SEED which. Run with -s for the counts.
"""

import collections
import itertools
import os
import random
import shutil

import generated_models as models
import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

COUNT = int(os.environ.get("PHASOR_MUTATIONS", "24"))
SEED = int(os.environ.get("PHASOR_MUTATION_SEED", "0"))
MUTATIONS_OF_EACH_MODEL = 6
BINARY_OPS = ["AddV2", "Sub", "Mul", "Maximum"]


def nodes_of(meta_graph):
    graph = meta_graph.graph_def
    functions = sorted(graph.library.function, key=lambda function: function.signature.name)
    return [*graph.node, *(node for function in functions for node in function.node_def)]


def tensors_of(meta_graph):
    return [node.attr["value"].tensor for node in nodes_of(meta_graph) if node.op == "Const"]


def swap_two(items, places, rng):
    first, second = rng.sample(places, 2)
    items[first], items[second] = items[second], items[first]


# Edits of a saved file, such as other tools make. Each is given something to edit.


def edit_op(node, rng):
    node.op = rng.choice([op for op in BINARY_OPS if op != node.op])


def edit_wiring(node, rng):
    swap_two(node.input, [0, 1], rng)


def edit_value(tensor, _):
    tensor.float_val[0] += 1


def weight_keys(tensor):
    keys = enumerate(tensor.string_val)
    return [i for i, key in keys if key in (b"a", b"b", b"w") or key.endswith(b"VARIABLE_VALUE")]


def edit_checkpoint_keys(tensor, rng):
    swap_two(tensor.string_val, weight_keys(tensor), rng)


def edit_captures(trace, rng):
    first = rng.randrange(len(trace.bound_inputs) - 1)
    swap_two(trace.bound_inputs, [first, first + 1], rng)


def possible_edits(meta_graph):
    binary = [node for node in nodes_of(meta_graph) if node.op in BINARY_OPS]
    traces = sorted(meta_graph.object_graph_def.concrete_functions.items())
    choices = {
        edit_op: binary,
        edit_wiring: binary,
        edit_value: [tensor for tensor in tensors_of(meta_graph) if tensor.float_val],
        edit_checkpoint_keys: [t for t in tensors_of(meta_graph) if len(weight_keys(t)) > 1],
        edit_captures: [trace for name, trace in traces if "signature_wrapper" in name],
    }
    return [(edit, places) for edit, places in choices.items() if places]


def edit_file(form, path, rng):
    """Gives the name of the edit."""
    if form in ("module", "session"):
        path /= "saved_model.pb"
        whole = saved_model_pb2.SavedModel.FromString(path.read_bytes())
        meta_graph = whole.meta_graphs[0]
    else:
        meta_graph = meta_graph_pb2.MetaGraphDef()
        whole = meta_graph if form == "meta" else meta_graph.graph_def
        whole.ParseFromString(path.read_bytes())
    edit, places = rng.choice(possible_edits(meta_graph))
    edit(rng.choice(places), rng)
    path.write_bytes(whole.SerializeToString())
    return edit.__name__


def fingerprint(phasor, form, path):
    target = "@y" if form in ("module", "session") else "total:0"
    return phasor("fingerprint", path, target)["fingerprints"][target]


def is_called_the_same(phasor, before, after):
    return "no difference" in phasor.run("diff", before, after).stdout


def mutations(form, folder, rng):
    """Yields a model's path, and then what was changed and the path of each of its mutants."""
    features = rng.sample(models.FEATURES[form], rng.randint(2, 4))
    settings = {"constant": 2} | {feature: rng.randrange(4) for feature in features}
    original = models.save(form, folder / "original", settings)
    yield original
    yield "nothing", models.save(form, folder / "again", settings)
    for feature in features:
        changed = settings | {feature: (settings[feature] + rng.choice([1, 3])) % 4}
        yield feature, models.save(form, folder / feature, changed)
    for number in range(MUTATIONS_OF_EACH_MODEL - len(features)):
        copy = shutil.copytree(folder / "original", folder / f"edited{number}")
        path = copy / original.relative_to(folder / "original")
        yield edit_file(form, path, rng), path


def test_other_numbers_mean_another_fingerprint(phasor, tmp_path):
    counts = collections.defaultdict(collections.Counter)
    forms = itertools.cycle(["module", "session", "meta", "graph", "session", "module"])
    for number, form in zip(range(-(-COUNT // MUTATIONS_OF_EACH_MODEL)), forms, strict=False):
        folder = tmp_path / str(number)
        folder.mkdir()
        mutants = mutations(form, folder, random.Random(f"{SEED} {number}"))
        original = next(mutants)
        numbers, known = models.run(form, original), fingerprint(phasor, form, original)
        for change, path in mutants:
            same = fingerprint(phasor, form, path) == known
            if change == "nothing":
                assert same, path
                assert is_called_the_same(phasor, original, path), path
                continue
            try:
                differs = models.run(form, path) != numbers
            except (tf.errors.OpError, ValueError, TypeError, AssertionError):
                assert change.startswith("edit_"), path
                counts[change]["refused by TensorFlow"] += 1
                continue
            assert not (differs and (same or is_called_the_same(phasor, original, path))), path
            counts[change]["other numbers" if differs else "same numbers"] += 1
    total = sum(counts.values(), collections.Counter())
    print(*(f"{name}: {dict(each)}" for name, each in sorted(counts.items())), total, sep="\n")
    assert total["other numbers"] >= COUNT // 2
