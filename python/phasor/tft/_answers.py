"""Answers about one graph in one state, fetched in bulk and handed out one at a time."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from phasor._link import Json
from phasor.errors import error_of, is_refusal
from phasor.tft import _cache_keys, _canonical, _captures, _live
from phasor.tft._digests import warn_of_unknown
from phasor.tft._libraries import Libraries
from phasor.tft._mirror import Mirror, Mirrors, Roles
from phasor.tft._outside import Outside


def _checked(value: Any) -> Any:
    if is_refusal(value):
        raise error_of(value)
    return value


def node_of(tensor: str) -> str:
    return tensor.partition(":")[0]


class Answers:
    """Targets are names. A target that has no answer raises its PhasorError."""

    def __init__(
        self,
        mirrors: Mirrors,
        graph: tf.Graph,
        inputs: Mapping[str, Any],
        replacements: Mapping[str, bool],
    ) -> None:
        self._mirrors = mirrors
        self._graph = graph
        signature = _live.base_signature(graph, inputs)
        fed = {name for names in signature["inputs"].values() for name in names}
        self._replacements = {name: done for name, done in replacements.items() if name not in fed}
        signature["replacements"] = [{"tensor": name} for name in self._replacements]
        self._start = Roles(signature)
        replaced = frozenset(name for name, done in self._replacements.items() if done)
        self._now = Roles(signature, replaced)
        self._known: dict[str, Json] = {}

    def _ask(self, roles: Roles | None, method: str, **params: Any) -> Any:
        return self._mirrors.of(self._graph).ask(roles, method, **params)

    def _missing(self, topic: str, target: str) -> list[str]:
        """Nothing if the target's answer is known. Else it, and all that are expected."""
        known = self._known.setdefault(topic, {})
        if target in known:
            return []
        expected = [target, *self._mirrors.of(self._graph).expected]
        return [name for name in dict.fromkeys(expected) if name not in known]

    def ready_initializers(self) -> set[str]:
        """Raises the error of an unsound one."""
        listed = self._start.signature["table_initializers"]
        if not listed:
            return set()
        answer = self._ask(self._now, "runnable")
        for error in answer["errors"]:
            _checked(error)
        return set(answer["table_initializers"])

    def ready(self, target: str) -> bool:
        if targets := self._missing("ready", target):
            self._known["ready"] |= self._ask(self._now, "ready", targets=targets)["ready"]
        return _checked(self._known["ready"][target])

    def follows_analyzer(self, target: str) -> bool:
        if targets := self._missing("first", target):
            self._known["first"] |= self._ask(self._start, "ready", targets=targets)["ready"]
        return not _checked(self._known["first"][target])

    def inputs(self, targets: list[str]) -> set[str]:
        if not targets:
            return set()
        return set(_checked(self._mirrors.of(self._graph).inputs_of_all(self._now, targets)))

    def tft_key(self, target: str) -> bytes | None:
        if targets := self._missing("tft", target):
            answer = self._ask(self._start, "fingerprint", targets=targets, scheme="tft")
            self._known["tft"] |= answer["fingerprints"]
        key = _checked(self._known["tft"][target])
        return None if key is None else bytes.fromhex(key)

    def sound_key(self, target: str) -> bytes | None:
        """None downstream of an analyzer, whose result no key can foresee."""
        if self.follows_analyzer(target):
            return None
        if targets := self._missing("sound", target):
            first = self._known["first"]
            targets = [name for name in targets if first.get(name) is True]
            roles = self._with_digests(targets)
            # tf.Transform's own keys need the graph as it is, so this takes a second copy.
            is_plain = roles is self._start and not _cache_keys.parsing_of(self._graph)
            mirror = self._mirrors.of(self._graph) if is_plain else self._canonical_mirror
            answer = mirror.ask(roles, "fingerprint", targets=targets)
            self._known["sound"] |= answer["fingerprints"]
        return bytes.fromhex(_checked(self._known["sound"][target]))

    @functools.cached_property
    def _outside(self) -> Outside:
        return Outside(self._graph, self._replacements, Libraries())

    @functools.cached_property
    def _canonical_mirror(self) -> Mirror:
        rewrite = functools.partial(
            _canonical.rewritten,
            inputs=self._start.signature["inputs"],
            parsing=_cache_keys.parsing_of(self._graph),
            replacements=self._replacements,
            labels={},
            python_calls=self._outside.python_calls,
        )
        return self._mirrors.rewritten(self._graph, rewrite)

    def _with_digests(self, targets: list[str]) -> Roles:
        """Reading a table is slow, so only the captures that these targets reach are digested."""
        signature = self._start.signature
        captured = self._known.setdefault("captures", {})
        wanted = set(signature["captures"]) - captured.keys()
        if wanted:
            nodes = list(map(node_of, targets + signature["table_initializers"]))
            sources: Iterable[list[str]] = self._ask(None, "sources", targets=nodes)[
                "sources"
            ].values()
            captured |= _captures.digests(self._graph, wanted & set().union(*sources))
        digests = self._outside.with_captures(captured)
        if not digests:
            return self._start
        warn_of_unknown(digests)
        plain = {name: str(digest) for name, digest in digests.items()}
        return dataclasses.replace(self._start, signature=signature | {"digests": plain})
