"""python -m phasor.tft MODULE:FUNCTION"""

import argparse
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m phasor.tft",
        description="Traces a tf.Transform preprocessing function, and loads it into Phasor.",
    )
    parser.add_argument("function", metavar="MODULE:FUNCTION", help="MODULE may be a .py file")
    parser.add_argument("--name", help="the graph to load it as (default: the module's name)")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", help="write a bundle, and load only if --name is given"
    )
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


def _run(args: argparse.Namespace) -> tuple[Mapping[str, Any], str]:
    """The answer, in JSON and in words."""
    module_name, _, function = args.function.rpartition(":")
    if not module_name or not function:
        raise phasor.UsageError(f"'{args.function}' is not of the form MODULE:FUNCTION")
    module = _import(module_name)
    traced = tft.trace(
        _member(module, function), _feature_spec(args, module), force_tf_compat_v1=args.v1
    )
    if args.output:
        try:
            traced.save(args.output)
        except OSError as error:
            raise phasor.BadFileError(f"cannot write '{args.output}': {error}") from error
        if not args.name:
            return {"folder": args.output}, f"Wrote {args.output}"
    name = args.name or module.__name__.rpartition(".")[2]
    graph = phasor.load(name, traced.graph, signature=traced.signature)
    loaded = graph.loaded
    assert loaded is not None
    lines = [f"{name}: {loaded['nodes']:,} nodes, {len(loaded['stale']):,} results went stale"]
    lines += [f"  {traced.labels[tensor]}" for tensor in loaded["stale"]]
    return {"graph": name, **loaded}, "\n".join([*lines, repr(graph.plan())])


def main() -> int:
    args = _parser().parse_args()
    try:
        answer, text = _run(args)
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
