#!/usr/bin/env python3
"""Fails if a C++ file includes a header from a folder that is not below its own.

Usage: scripts/check_layers.py [ROOT]

docs/architecture.md draws the same layers.
"""

import dataclasses
import re
import sys
from collections.abc import Iterator
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Part:
    """A top-level folder."""

    # The other parts that it may include. They come earlier in PARTS.
    uses: tuple[str, ...]
    # Its folders, lowest first. "." stands for the files directly in it. An installed header, which
    # cannot move, may be a layer of its own.
    layers: tuple[str, ...] = (".",)


PARTS = {
    "text": Part(uses=()),
    "engine": Part(
        uses=("text",),
        layers=(
            "base",
            "tensorflow",
            "graph",
            "edit",
            "order",
            "memo",
            "phases",
            "lineage",
            "lineage/precise",
            "lineage/tft",
            "structure",
            "deadness",
            ".",
            "served",
            "questions",
            "diff",
            "load",
            "rewrite",
            "picture",
        ),
    ),
    "storage": Part(uses=("text", "engine")),
    "protocol": Part(
        uses=("text",),
        layers=(
            ".",
            "client/failure.h",
            "client/options.h",
            "client/checkpoint",
            "client/json",
            "client",
            "client/output",
        ),
    ),
    "daemon": Part(
        uses=("text", "engine", "storage", "protocol"),
        layers=("process", "graphs", "loop", "rpc", "rpc/graph", "http", "."),
    ),
    "cli": Part(uses=("text", "protocol"), layers=("terminal", ".", "output", "commands")),
    "python": Part(uses=("text", "protocol"), layers=("native",)),
}

INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"]+)"|<(?P<angled>[^>]+)>)')


def allowed_layers() -> dict[Path, set[Path]]:
    """Maps each layer to those that it may include, itself among them."""
    allowed: dict[Path, set[Path]] = {}
    for name, part in PARTS.items():
        below = {folder for folder in allowed if folder.parts[0] in part.uses}
        for layer in part.layers:
            below = below | {Path(name, layer)}
            allowed[Path(name, layer)] = below
    return allowed


def layer_of(file: Path, allowed: dict[Path, set[Path]]) -> Path:
    return file if file in allowed else file.parent


def project_includes(file: Path) -> Iterator[tuple[int, Path]]:
    """Yields the line number and the header of each include that is not a library's."""
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            header = Path(match["quoted"] or match["angled"])
            if match["quoted"] or header.parts[0] in PARTS:
                yield number, header


def problems(root: Path) -> Iterator[str]:
    allowed = allowed_layers()
    files = (file for name in PARTS for file in (root / name).rglob("*"))
    for file in sorted(file for file in files if file.suffix in {".h", ".cc"}):
        path = file.relative_to(root)
        layer = layer_of(path, allowed)
        if layer not in allowed:
            yield f"{path}: {path.parent}/ has no layer; give it one in scripts/check_layers.py"
            continue
        for number, header in project_includes(file):
            if layer_of(header, allowed) not in allowed[layer]:
                yield (
                    f"{path}:{number}: includes {header}, but {header.parent}/ is not below "
                    f"{layer}; move what both need to a lower folder"
                )


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = list(problems(root))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
