#!/usr/bin/env python3
"""Times tf.Transform's graph_tools on a wide pipeline, alone and with Phasor behind it.

Prints one `name value` line for each figure. Times are seconds by the wall clock, the best of the
repeats, and Phasor's include sending the graph. It needs the `phasor` package on PYTHONPATH, as
build/python has it, and uses a daemon of its own.
"""

import argparse
import contextlib
import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import analyzer_nodes, graph_tools, impl_helper
from tensorflow_transform.beam import analysis_graph_builder

import phasor
from phasor.tft import _graph_tools

Traced = tuple[tf.Graph, Mapping[str, Any], Mapping[str, Any]]
Planner = Callable[[], contextlib.AbstractContextManager[object]]

STEPS = ["fingerprint", "build", "inputs"]


def feature_spec(features: int) -> dict[str, tf.TypeSpec]:
    """A quarter are words."""
    return {
        f"f{i}": tf.TensorSpec([None], tf.string if i % 4 == 3 else tf.float32)
        for i in range(features)
    }


def preprocess(inputs: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Two passes: a z-score, a range, buckets of a z-score and a vocabulary, in turn."""
    outputs = {}
    for name, column in inputs.items():
        with tf.name_scope(name):
            match int(name[1:]) % 4:
                case 0:
                    outputs[name] = tft.scale_to_z_score(column)
                case 1:
                    outputs[name] = tft.scale_to_0_1(tf.math.log1p(column))
                case 2:
                    outputs[name] = tft.bucketize(tft.scale_to_z_score(column), 10)
                case _:
                    outputs[name] = tft.compute_and_apply_vocabulary(column, top_k=1000)
    return outputs


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextlib.contextmanager
def counted(owner: object, name: str, spent: list[float]) -> Iterator[None]:
    original = getattr(owner, name)

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = original(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield


def time_build(traced: Traced) -> dict[str, float]:
    graph = traced[0]
    sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
    spent: list[float] = []
    with contextlib.ExitStack() as stack:
        for method in ("__init__", "ready_to_run", "get_unique_path"):
            stack.enter_context(counted(graph_tools.InitializableGraphAnalyzer, method, spent))
        stack.enter_context(counted(_graph_tools, "expect_needs", spent))
        whole = seconds(lambda: analysis_graph_builder.build(*traced))
    graph.get_collection_ref(analyzer_nodes.TENSOR_REPLACEMENTS).extend(sinks)
    return {"build": sum(spent), "rest_of_build": whole - sum(spent)}


def time_steps(traced: Traced, planner: Planner, steps: list[str]) -> dict[str, float]:
    """The steps share one installation, so the first pays for sending the graph."""
    graph, inputs, _ = traced
    figures: dict[str, float] = {}
    gc.collect()
    with planner():
        for step in steps:
            if step == "build":
                figures |= time_build(traced)
            elif step == "fingerprint":
                figures[step] = seconds(
                    lambda: graph_tools.get_analyzers_fingerprint(graph, inputs)
                )
            else:
                figures[step] = seconds(lambda: graph_tools.get_dependent_inputs(*traced))
    return figures


def measure(features: int, repeats: int) -> dict[str, float]:
    """`tft_*` and `phasor_*` are the three steps on one graph, in a pipeline's order.

    `alone_*` are Phasor's when each step has to send the graph itself.
    """

    def best(planner: Planner, chosen: list[str]) -> dict[str, float]:
        runs = [time_steps(traced, planner, chosen) for _ in range(repeats)]
        return {key: min(run[key] for run in runs) for key in runs[0]}

    with tempfile.TemporaryDirectory() as folder:
        client = phasor.Client(Path(folder, "home"))
        trace = impl_helper.trace_preprocessing_function

        def installed() -> contextlib.AbstractContextManager[object]:
            return phasor.tft.install(client=client)

        try:
            # The first trace and the first questions import modules.
            time_steps(trace(preprocess, feature_spec(4), False, folder), installed, STEPS)
            start = time.perf_counter()
            traced = trace(preprocess, feature_spec(features), False, folder)
            tracing = time.perf_counter() - start
            ours = best(installed, STEPS)
            alone = {step: best(installed, [step])[step] for step in STEPS}
            theirs = best(contextlib.nullcontext, STEPS)
        finally:
            client.stop_daemon()

    figures = {"nodes": float(len(traced[0].get_operations())), "tracing": tracing}
    for step in STEPS:
        figures[f"tft_{step}"] = theirs[step]
        figures[f"phasor_{step}"] = ours[step]
        figures[f"alone_{step}"] = alone[step]
        figures[f"alone_{step}_speedup"] = theirs[step] / alone[step]
    figures["tft_graph_tools"] = sum(theirs[step] for step in STEPS)
    figures["phasor_graph_tools"] = sum(ours[step] for step in STEPS)
    figures["graph_tools_speedup"] = figures["tft_graph_tools"] / figures["phasor_graph_tools"]
    figures["rest_of_build"] = theirs["rest_of_build"]
    figures["speedup_with_tracing"] = (tracing + sum(theirs.values())) / (
        tracing + sum(ours.values())
    )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    for name, value in measure(args.features, args.repeats).items():
        print(f"{name} {value:.6g}")


if __name__ == "__main__":
    main()
