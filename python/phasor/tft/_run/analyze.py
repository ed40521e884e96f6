"""`analyze`: from a preprocessing function and data to a transform_fn."""

import os
import re
from collections.abc import Mapping
from typing import Any

from apache_beam.io.filesystems import FileSystems
from tensorflow_transform import tf2_utils
from tensorflow_transform.beam import context
from tfx_bsl.tfxio import tfxio

import phasor
from phasor._values import Path
from phasor.tft import _trace
from phasor.tft._libraries import Libraries
from phasor.tft._outside import PYTHON_CALLS
from phasor.tft._run import dry_run as dry_runs
from phasor.tft._run import export, pipeline, programs, report
from phasor.tft._run import output as outputs
from phasor.tft._run.data import Data, Files, Tfxio
from phasor.tft._run.run import Run, Work
from phasor.tft._run.storage import Storage, turn

_GRAPH_NAME = re.compile(r"[A-Za-z0-9_-]+")


def analyze(
    name: str,
    preprocessing_fn: _trace.PreprocessingFn,
    feature_spec: _trace.FeatureSpec | None,
    data: Any,
    output: Path,
    *,
    pipeline_options: Any = None,
    store: Path | None = None,
    store_limit: int = 10 << 30,
    digests: Mapping[str, str] | None = None,
    dry_run: bool = False,
    force_tf_compat_v1: bool = False,
    progress: bool | None = None,
    client: phasor.Client | None = None,
) -> report.Analysis:
    """Runs the analyzers that are stale, and writes what `WriteTransformFn` would to `output`.

    `name` is the durable graph that records the results. `data` is a glob, a folder or a list of
    them, of Parquet or TFRecord files; or a TFXIO, whose columns are known by `digests`.
    `pipeline_options` are Beam's. `store` is a folder that all workers share, of which
    `store_limit` bytes are kept. `progress` is shown if standard error is a terminal, unless said.
    """
    if not _GRAPH_NAME.fullmatch(name):
        raise phasor.UsageError(f"{name!r} cannot name a graph; use letters, digits, _ and -")
    client, output = client or phasor.Client(), os.fspath(output)
    options = pipeline.beam_options(pipeline_options)
    FileSystems.set_options(options)
    outputs.check(output)
    shown = report.Progress(progress)
    home = client.start_daemon()["home"]
    with (
        turn(home, name, lambda: shown.show(f"Waiting for another run of {name}")),
        Storage(None if store is None else os.fspath(store), home, name) as storage,
    ):
        with shown.step("Reading what is new in the data"):
            source = _data_of(data, feature_spec, digests, storage)
        with shown.step("Tracing"):
            v1 = force_tf_compat_v1 or context.Context.get_use_tf_compat_v1()
            work = _traced(client, preprocessing_fn, source, storage, v1)
        reasons: dict[str, str] = {}
        if dry_run:
            passes, reasons = dry_runs.foresee(work, name)
            computed = set(reasons)
        else:
            try:
                passes, computed = _run(work, client.graph(name), output, options, shown)
            finally:
                storage.trim(store_limit)
    labels = dict(work.trace.labels)
    lists = [x for x in labels if x in computed], [x for x in labels if x not in computed]
    return report.Analysis(name, output, dry_run, *lists, passes, labels, reasons)


def _data_of(data: Any, spec: Any, digests: Mapping[str, str] | None, storage: Storage) -> Data:
    if isinstance(data, tfxio.TFXIO):
        return Tfxio(data, digests or {})
    if digests is not None:
        raise phasor.UsageError("`digests` is for a TFXIO; files are known by their contents")
    return Files(data, spec, storage.entries)


def _traced(
    client: phasor.Client, function: _trace.PreprocessingFn, data: Data, storage: Storage, v1: bool
) -> Work:
    if not data.specs:
        raise phasor.UsageError("the feature spec is empty; give at least one feature")
    kind = programs.ProgramV1 if tf2_utils.use_tf_compat_v1(v1) else programs.ProgramV2
    program: programs.Program = kind(function, data.specs, storage.local)
    programs.check(program)
    libraries = Libraries()
    trace = _trace.describe(
        program.graph, program.inputs, program.outputs, data.parsing, libraries, file_names=False
    )
    return Work(client, program, trace, data, storage, libraries)


def _run(
    work: Work, graph: phasor.Graph, output: str, options: Any, progress: report.Progress
) -> tuple[list[report.Pass], set[str]]:
    """Returns the passes, and the results that they computed."""
    run, store = Run(work, graph), work.storage.entries
    passes: list[report.Pass] = []
    computed: set[str] = set()
    # An export names a Python function by a token, which another process gives to another function.
    calls_python = any(op.encode() in work.trace.graph for op in PYTHON_CALLS)

    def stored_export() -> tuple[str, bytes | None]:
        entry = export.entry_name(work.program, run.fingerprints, run.values)
        return entry, None if work.program.peeks or calls_python else store.read(entry)

    # With the export at hand, the results that went into it need not even be read.
    entry, exported = stored_export() if run.is_finished() else ("", None)
    if exported is None:
        while jobs := run.next_jobs():
            passes.append(run.carry_out(jobs, options, progress))
            computed |= {job["tensor"] for job in jobs}
        entry, exported = stored_export()
    with progress.step("Writing the transform_fn"):
        if exported is None:
            exported = export.build(work.program, run.tensors, work.storage.local)
            store.write(entry, exported)
        outputs.write(exported, output)
    return passes, computed
