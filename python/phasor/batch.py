"""Edits that are applied whole or not at all."""

from collections.abc import Callable, Mapping
from typing import Any

from phasor._link import Json
from phasor._values import Message, Target, Targets, name_of, names_of
from phasor.errors import UsageError


class Batch:
    """Collects edits in a `with` block, and applies them as one revision when it ends.

    If the block raises, nothing is sent. References may come before what they name.
    """

    def __init__(self, apply: Callable[[list[Json]], int]) -> None:
        self._apply = apply
        self._edits: list[Json] = []
        self._open = False
        self.revision: int | None = None
        """The graph's, once the edits are durable."""

    def __enter__(self) -> "Batch":
        self._edits, self._open = [], True
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if error_type is None:
            self.revision = self._apply(self._edits)

    def _add(self, **edit: object) -> None:
        if not self._open:
            raise UsageError("this edit would never be sent; make it in `with graph.batch() as b:`")
        self._edits.append(edit)

    def put(
        self,
        node: str | Mapping[str, Any] | Message,
        op: str | None = None,
        inputs: Targets = (),
        attr: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds or overwrites a node: a NodeDef, its JSON form, or a name with the other parts."""
        if isinstance(node, str):
            node = {"name": node, "op": op, "input": names_of(inputs), "attr": attr or {}}
        elif op or inputs or attr:
            raise UsageError("give either a whole node, or a name with op, inputs and attr")
        self._add(put=node)

    def remove(self, node: Target) -> None:
        self._add(remove=name_of(node))

    def connect(self, source: Target, to: Target, slot: int | None = None) -> None:
        """Sets a data input, or without `slot` appends one. "^a" adds a control input."""
        position = {} if slot is None else {"slot": slot}
        self._add(connect={"from": name_of(source), "to": name_of(to), **position})

    def disconnect(self, source: Target, to: Target) -> None:
        self._add(disconnect={"from": name_of(source), "to": name_of(to)})

    def declare(self, **signature: object) -> None:
        """Adds or overwrites signature entries: `declare(inputs={"age": ["x:0"]})`."""
        self._add(declare=signature)

    def retract(self, **entries: object) -> None:
        """Removes signature entries: `retract(inputs=["age"])`."""
        self._add(retract=entries)

    def put_function(self, function: Mapping[str, Any] | Message) -> None:
        self._add(put_function=function)

    def remove_function(self, name: str) -> None:
        self._add(remove_function=name)

    def replace(
        self, tensor: Target, value: object = None, *, key: str | None = None, force: bool = False
    ) -> None:
        given = {"tensor": name_of(tensor), "value": value, "key": key, "force": force}
        self._add(replace={name: part for name, part in given.items() if part is not None})

    def reset(self, tensor: Target) -> None:
        self._add(reset=name_of(tensor))

    def expect_revision(self, revision: int) -> None:
        """Refuses the batch as a conflict unless the graph is at this revision."""
        self._add(expect_revision=revision)
