"""Tells installed code, which is known by name and version, from the user's, which is read."""

import dataclasses
import functools
import importlib.metadata
import json
import pathlib
import re
import sys
import sysconfig
from collections.abc import Iterable

from phasor.tft import _constants
from phasor.tft._digests import UnreadableError, of_text
from phasor.tft._patches import Patches

PYTHON = "python"
_STANDARD_FOLDERS = tuple(map(sysconfig.get_path, ("stdlib", "platstdlib")))
_REQUIREMENT = re.compile(r"[\w.-]+")


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


@dataclasses.dataclass
class _Package:
    distribution: importlib.metadata.Distribution

    @functools.cached_property
    def name(self) -> str:
        return _normal(self.distribution.name)

    @functools.cached_property
    def _record(self) -> str:
        return "\n" + (self.distribution.read_text("RECORD") or "")

    @functools.cached_property
    def _origin(self) -> dict[str, object]:
        """Empty if it came from an index."""
        return json.loads(self.distribution.read_text("direct_url.json") or "{}")

    def holds(self, folder: pathlib.Path, file: pathlib.Path) -> bool:
        relative = file.relative_to(folder)
        if self._record.strip():
            listed = f"\n{relative.as_posix()}," in self._record
        else:  # Debian lists no files.
            tops = (self.distribution.read_text("top_level.txt") or self.name).split()
            listed = folder.name.endswith("-packages") and relative.parts[0].split(".")[0] in tops
        # `pip install .` is the user's own code, whose version seldom rises.
        return listed and "dir_info" not in self._origin

    @functools.cached_property
    def release(self) -> str:
        """Only an index keeps one version from having two contents."""
        lines = self._record.split() if self._origin else []
        hashed = [x for x in lines if "=" in x and not x.startswith("..") and "-info/" not in x]
        return f"{self.name} {self.distribution.version} {of_text(str(sorted(hashed)))}"

    @functools.cached_property
    def requirements(self) -> list[str]:
        needed = (x for x in self.distribution.requires or () if "extra" not in x.partition(";")[2])
        return [match[0] for text in needed if (match := _REQUIREMENT.match(text))]

    @functools.cached_property
    def declared(self) -> set[str]:
        """Its requirements, with the optional ones."""
        matches = map(_REQUIREMENT.match, self.distribution.requires or ())
        return {_normal(match[0]) for match in matches if match}


class Libraries:
    """What is installed. It remembers what it has read, so make one for each trace."""

    def __init__(self) -> None:
        self._in_folder: dict[pathlib.Path, list[_Package]] = {}
        self._by_name: dict[str, _Package | None] = {}
        self._owners: dict[str, str | None] = {}
        self._patches = Patches(self.owner)
        self._patches_in = functools.cache(self._find_patches)
        self.constants = functools.cache(_constants.digest)

    def patches(self, modules: Iterable[str]) -> list[str]:
        """What other packages have put into these, other than those that they depend on.

        Raises UnreadableError if the user has put code of their own into one.
        """
        return sorted(patch for module in modules for patch in self._patches_in(module))

    def _find_patches(self, module: str) -> list[str]:
        if module not in sys.modules or (owner := self.owner(module)) is None:
            return []
        members = self._patches.in_package(module)
        if name := members.get(None):
            raise UnreadableError(f"may use {name}, which is patched with your own code")
        package = None if owner == PYTHON else self._named(owner)
        declared = package.declared if package else set()
        others = {other for other in members if other} - {owner, PYTHON} - declared
        others = others and others - self._required(declared).keys()
        return [f"{members[other]} {self.releases({other})}" for other in others]

    def owner(self, module: object) -> str | None:
        """PYTHON, or the package that installed the module of this name. None for the user's."""
        if not isinstance(module, str):
            return None
        if module not in self._owners:
            self._owners[module] = self._find_owner(module)
        return self._owners[module]

    def _find_owner(self, name: str) -> str | None:
        if name == "__main__":
            return None
        top = name.partition(".")[0]
        # A compiled module's submodules have no file.
        module = sys.modules.get(name) or sys.modules.get(top)
        file = getattr(module, "__file__", None) or getattr(sys.modules.get(top), "__file__", None)
        if not isinstance(file, str):
            return PYTHON if top in sys.stdlib_module_names else None
        if top in sys.stdlib_module_names and file.startswith(_STANDARD_FOLDERS):
            return PYTHON
        path = pathlib.Path(file)
        for folder in path.parents:
            for package in self._packages_in(folder):
                if package.holds(folder, path):
                    self._by_name[package.name] = package
                    return package.name
        return None

    def _packages_in(self, folder: pathlib.Path) -> list[_Package]:
        if folder not in self._in_folder:
            found = importlib.metadata.distributions(path=[str(folder)])
            self._in_folder[folder] = list(map(_Package, found))
        return self._in_folder[folder]

    def releases(self, owners: set[str]) -> list[str]:
        """Of Python, of these packages, and of all that they require."""
        python = f"{PYTHON} {sys.version_info.major}.{sys.version_info.minor}"
        return sorted({python, *(x.release for x in self._required(owners).values())})

    def _required(self, owners: set[str]) -> dict[str, _Package]:
        """These packages and all that they require, by name."""
        found: dict[str, _Package] = {}
        pending = list(owners - {PYTHON})
        while pending:
            package = self._named(pending.pop())
            if package is not None and package.name not in found:
                found[package.name] = package
                pending += package.requirements
        return found

    def _named(self, name: str) -> _Package | None:
        if name not in self._by_name:
            found = importlib.metadata.distributions(name=name)
            self._by_name[name] = next(map(_Package, found), None)
        return self._by_name[name]
