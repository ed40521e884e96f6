"""An exception for each kind of error."""

import re
from collections.abc import Mapping
from typing import Any


class PhasorError(Exception):
    """The base of them all. The message names the cause and the cure."""

    kind = "error"
    """As the command prints it, such as "unknown-node"."""

    details: Mapping[str, Any] = {}
    """What else is known: the `target`, an edit's `line`, or a `stream` that was cut off."""


class UnexpectedPlaceholderError(PhasorError):
    """A target reads a Placeholder that nothing feeds."""

    kind = "unexpected-placeholder"


class UnexpectedTableError(PhasorError):
    """A target reads a table that nothing initializes."""

    kind = "unexpected-table"


class MissingFunctionError(PhasorError):
    """A node calls a function that the library lacks."""

    kind = "missing-function"


class BadTableInitializerError(PhasorError):
    """What is listed as a table initializer cannot be one."""

    kind = "bad-table-initializer"


class InitializerNeedsPlaceholderError(PhasorError):
    """A table initializer reads a Placeholder."""

    kind = "initializer-needs-placeholder"


class InitializerNeedsTableError(PhasorError):
    """A table initializer reads a table."""

    kind = "initializer-needs-table"


class UnknownGraphError(PhasorError):
    """There is no graph of that name."""

    kind = "unknown-graph"


class GraphExistsError(PhasorError):
    """There is a graph of that name already."""

    kind = "graph-exists"


class UnknownNodeError(PhasorError):
    """The graph has no such node, input or output."""

    kind = "unknown-node"


class InUseError(PhasorError):
    """A node or the signature still names what was to be removed."""

    kind = "in-use"


class CycleError(PhasorError):
    """The change would close a cycle."""

    kind = "cycle"


class NotReadyError(PhasorError):
    """A replacement is still blocked, or has no value."""

    kind = "not-ready"


class ConflictError(PhasorError):
    """The revision, or a job's key, is no longer the expected one."""

    kind = "conflict"


class BadEditError(PhasorError):
    """An edit is malformed."""

    kind = "bad-edit"


class BadFileError(PhasorError):
    """A file cannot be read, or holds no graph."""

    kind = "bad-file"


class BadControlFlowError(PhasorError):
    """The graph's loops or conditionals are malformed."""

    kind = "bad-control-flow"


class TooLargeError(PhasorError):
    """A limit was passed."""

    kind = "too-large"


class StorageError(PhasorError):
    """The daemon could not read or write its files."""

    kind = "storage"


class NoDaemonError(PhasorError):
    """The daemon could not be reached."""

    kind = "no-daemon"


class UsageError(PhasorError):
    """The arguments make no sense."""

    kind = "usage"


_BY_KIND = {error.kind: error for error in PhasorError.__subclasses__()}


# Advice on commands and flags. What stands in quotes is the user's own text, and matches first.
_ADVICE = re.compile(
    r"(?<!\w)'.*?'(?!\w)"
    r"|`phasor (?P<command>daemon \w+|\w+)[^`]*`"
    r"|(?<![\w/-])--(?P<flag>[a-z][a-z-]*)"
)
_CALLS = {
    "daemon start": "Client().start_daemon()",
    "daemon stop": "Client().stop_daemon()",
    "graphs": "phasor.graphs()",
    "load": "phasor.load()",
    "simplify": "phasor.simplify()",
}
_ARGUMENTS = {"no-protect": "no_protect=True", "force": "force=True", "bound": "bound=True"}


def _in_python(message: str) -> str:
    """The daemon words its advice for the command line."""

    def reword(match: re.Match[str]) -> str:
        if command := match["command"]:
            return f"`{_CALLS.get(command, f'graph.{command}()')}`"
        if flag := match["flag"]:
            return f"`{_ARGUMENTS.get(flag, flag.replace('-', '_') + '=')}`"
        return match[0]

    return _ADVICE.sub(reword, message)


def is_refusal(value: object) -> bool:
    """Whether an error stands in this value's place."""
    return isinstance(value, dict) and "error" in value


def error_of(refusal: Mapping[str, Any], **details: Any) -> PhasorError:
    """The exception for `{"error": ..., "message": ...}`."""
    error = _BY_KIND.get(refusal["error"], PhasorError)(_in_python(refusal["message"]))
    error.kind = refusal["error"]
    error.details = {k: v for k, v in refusal.items() if k not in ("error", "message")} | details
    return error
