"""python -m phasor.tft [analyze] MODULE:FUNCTION"""

import argparse
import contextlib
import importlib
import json
import operator
import pathlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2
from tensorflow_transform.tf_metadata import schema_utils

import phasor
from phasor import tft

_SPEC_NAMES = ("FEATURE_SPEC", "feature_spec", "RAW_DATA_FEATURE_SPEC", "RAW_FEATURE_SPEC")


def _parser(command: str, description: str) -> argparse.ArgumentParser:
    """With what both commands take."""
    parser = argparse.ArgumentParser(
        prog=f"python -m phasor.tft {command}".strip(),
        description=description,
        allow_abbrev=not command,
    )
    parser.add_argument("function", metavar="MODULE:FUNCTION", help="MODULE may be a .py file")
    parser.add_argument("--name", help="the graph to load it as (default: the module's name)")
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument(
        "--spec",
        metavar="[MODULE:]NAME",
        help=f"the feature spec, or a function that returns it (default: {_SPEC_NAMES[0]})",
    )
    inputs.add_argument("--schema", metavar="FILE", help="take the features from a schema.pbtxt")
    parser.add_argument("--v1", action="store_true", help="trace in TF1 graph mode")
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    return parser


def _load_parser() -> argparse.ArgumentParser:
    parser = _parser(
        "",
        "Traces a tf.Transform preprocessing function, and loads it into Phasor. To run it on "
        "data, see `python -m phasor.tft analyze --help`.",
    )
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", help="write a bundle, and load only if --name is given"
    )
    parser.set_defaults(run=_load)
    return parser


def _analyze_parser() -> argparse.ArgumentParser:
    parser = _parser("analyze", "Runs the analyzers that are stale, and writes the transform_fn.")
    parser.add_argument("data", nargs="+", help="Parquet or TFRecord files, folders or globs")
    parser.add_argument("-o", "--output", metavar="FOLDER", required=True, help="where to write it")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and why")
    parser.add_argument("--store", metavar="FOLDER", help="a folder that all workers share")
    parser.add_argument(
        "--store-limit",
        metavar="GIB",
        type=float,
        help="how much of the store to keep (default: 10)",
    )
    parser.add_argument(
        "--beam",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="one of Beam's pipeline options, such as runner=FlinkRunner; may be repeated",
    )
    parser.set_defaults(run=_analyze)
    return parser


def _import(name: str) -> ModuleType:
    if name.endswith(".py"):
        path = pathlib.Path(name).resolve()
        if not path.is_file():
            raise phasor.BadFileError(f"there is no file '{name}'")
        sys.path.insert(0, str(path.parent))
        name = path.stem
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise phasor.UsageError(f"cannot import '{name}': {error}") from error


def _member(module: ModuleType, name: str) -> Any:
    try:
        return operator.attrgetter(name)(module)
    except AttributeError as error:
        raise phasor.UsageError(f"the module '{module.__name__}' has no '{name}'") from error


def _read_schema(path: str) -> Any:
    try:
        text = pathlib.Path(path).read_text(encoding="utf-8-sig")
        schema = text_format.Parse(text, schema_pb2.Schema(), allow_unknown_field=True)
        return schema_utils.schema_as_feature_spec(schema).feature_spec
    except (OSError, ValueError, text_format.ParseError) as error:
        raise phasor.BadFileError(f"cannot read the schema '{path}': {error}") from error


def _feature_spec(args: argparse.Namespace, module: ModuleType) -> Any:
    if args.schema:
        return _read_schema(args.schema)
    given = args.spec or next((name for name in _SPEC_NAMES if hasattr(module, name)), None)
    if given is None:
        raise phasor.UsageError(
            f"the module '{module.__name__}' has no {_SPEC_NAMES[0]}; give --spec or --schema"
        )
    other, _, name = given.rpartition(":")
    spec = _member(_import(other) if other else module, name)
    return spec() if callable(spec) else spec


def _pipeline(args: argparse.Namespace) -> tuple[str, Any, Any]:
    """The graph's name, the preprocessing function and the feature spec."""
    module_name, _, function = args.function.rpartition(":")
    if not module_name or not function:
        raise phasor.UsageError(f"'{args.function}' is not of the form MODULE:FUNCTION")
    module = _import(module_name)
    name = args.name or module.__name__.rpartition(".")[2]
    return name, _member(module, function), _feature_spec(args, module)


def _analyze(args: argparse.Namespace) -> tuple[Mapping[str, Any], str]:
    """The answer, in JSON and in words."""
    limit: dict[str, Any] = {}
    if args.store_limit is not None:
        limit["store_limit"] = int(args.store_limit * (1 << 30))
    # What the user's code prints must not spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        name, function, feature_spec = _pipeline(args)
        analysis = tft.analyze(
            name,
            function,
            feature_spec,
            args.data,
            args.output,
            pipeline_options=[f"--{option.lstrip('-')}" for option in args.beam],
            store=args.store,
            dry_run=args.dry_run,
            force_tf_compat_v1=args.v1,
            **limit,
        )
    return analysis.as_json(), repr(analysis)


def _load(args: argparse.Namespace) -> tuple[Mapping[str, Any], str]:
    name, function, feature_spec = _pipeline(args)
    traced = tft.trace(function, feature_spec, force_tf_compat_v1=args.v1)
    if args.output:
        try:
            traced.save(args.output)
        except OSError as error:
            raise phasor.BadFileError(f"cannot write '{args.output}': {error}") from error
        if not args.name:
            return {"folder": args.output}, f"Wrote {args.output}"
    graph = phasor.load(name, traced.graph, signature=traced.signature)
    loaded = graph.loaded
    assert loaded is not None
    lines = [f"{name}: {loaded['nodes']:,} nodes, {len(loaded['stale']):,} results went stale"]
    lines += [f"  {traced.labels[tensor]}" for tensor in loaded["stale"]]
    return {"graph": name, **loaded}, "\n".join([*lines, repr(graph.plan())])


def main() -> int:
    if sys.argv[1:2] == ["analyze"]:
        args = _analyze_parser().parse_args(sys.argv[2:])
    else:
        args = _load_parser().parse_args()
    try:
        answer, text = args.run(args)
    except phasor.PhasorError as error:
        if args.json:
            print(json.dumps({"error": error.kind, "message": str(error)}))
        else:
            print(f"error: {error}", file=sys.stderr)
        return 3 if isinstance(error, phasor.NoDaemonError | phasor.StorageError) else 2
    print(json.dumps(answer) if args.json else text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
