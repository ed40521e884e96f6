"""Turns Python's and TensorFlow's objects into what the client takes, importing no TensorFlow."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

from phasor import _native
from phasor._link import Json
from phasor.errors import PhasorError, UsageError


class Named(Protocol):
    """A tf.Tensor or a tf.Operation."""

    @property
    def name(self) -> str: ...


class Message(Protocol):
    """A protocol buffer."""

    def SerializeToString(self) -> bytes: ...


class TensorFlowGraph(Protocol):
    def as_graph_def(self) -> Message: ...


Path = str | os.PathLike[str]
Target = str | Named
Targets = Target | Iterable[Target]
Source = Path | bytes | Message | TensorFlowGraph
Signature = Path | Mapping[str, Any]


def name_of(target: Target) -> str:
    return target if isinstance(target, str) else target.name


def names_of(*groups: Targets) -> list[str]:
    """Each argument is a target or a collection of them."""
    names = []
    for group in groups:
        # A tensor claims to be iterable too.
        if isinstance(group, str) or hasattr(group, "name"):
            names.append(name_of(group))  # type: ignore[arg-type]
        else:
            names.extend(map(name_of, group))
    return names


def _plain(value: Any) -> Any:
    if hasattr(value, "DESCRIPTOR"):
        from google.protobuf import json_format

        return json_format.MessageToDict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "numpy"):
        return value.numpy()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "graph"):
        return value.name
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def json_text(value: object) -> str:
    """Also takes protocol buffers, arrays, eager tensors (by value) and graph tensors (by name)."""
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot send this as JSON: {error}") from error


@contextlib.contextmanager
def as_file(pieces: Iterable[bytes], what: str) -> Iterator[str]:
    """The path of a file in memory. In an error's message, `what` stands for it."""
    with open(_native.memory_file(), "wb") as file:
        file.writelines(pieces)
        file.flush()
        path = f"/proc/self/fd/{file.fileno()}"
        try:
            yield path
        except PhasorError as error:
            error.args = (str(error).replace(f"'{path}'", what),)
            raise


def _path_to(source: Source) -> contextlib.AbstractContextManager[str]:
    if isinstance(source, str | os.PathLike):
        return contextlib.nullcontext(os.path.abspath(source))
    if hasattr(source, "as_graph_def"):
        source = source.as_graph_def()
    if hasattr(source, "SerializeToString"):
        source = source.SerializeToString()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise TypeError(
            f"cannot load a {type(source).__name__}; give a path, bytes, a GraphDef or a tf.Graph"
        )
    return as_file([source], "the bytes given")


@contextlib.contextmanager
def load_request(
    source: Source,
    signature: Signature | None = None,
    tags: str | Iterable[str] = (),
    signature_key: str = "",
    skip_invalid_edges: bool = False,
    derive_signature: bool = False,
) -> Iterator[Json]:
    """The keys that tell a worker what to load. Its files last as long as the block."""
    with contextlib.ExitStack() as files:
        request = {
            "path": files.enter_context(_path_to(source)),
            "tags": names_of(tags),
            "signature_key": signature_key,
            "skip_invalid_edges": bool(skip_invalid_edges),
            "derive_signature": bool(derive_signature),
        }
        if isinstance(signature, Mapping):
            text = json_text(signature).encode()
            request["signature"] = files.enter_context(as_file([text], "the mapping given"))
        elif signature is not None:
            request["signature"] = os.path.abspath(signature)
        yield request


def take_flags(flags: dict[str, Any], switches: list[str], lists: list[str]) -> Json:
    """Moves these out of `flags`. One that is absent or None is off, or empty."""
    taken: Json = {name: bool(flags.pop(name, False)) for name in switches}
    for name in lists:
        value = flags.pop(name, None)
        taken[name] = [] if value is None else names_of(value)
    return taken
