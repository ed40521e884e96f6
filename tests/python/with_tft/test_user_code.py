"""All that the user's Python can reach is in its digest, or else the digest is unknown."""

import importlib
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import mutants
import numpy as np
import pytest
import routes
import tensorflow as tf

from phasor.tft import _purity, _reach, _spelling
from phasor.tft._digests import Unknown, UnreadableError
from phasor.tft._libraries import Libraries

LIBRARIES = Libraries()


def digest(value):
    return _reach.digest(value, LIBRARIES)


def known(value):
    found = digest(value)
    assert not isinstance(found, Unknown), found.reason
    return found


@pytest.mark.parametrize("route", routes.READABLE)
def test_a_change_is_seen_and_a_move_is_not(packages, route):
    source = routes.READABLE[route]
    first, moved, changed = (
        routes.number_of(packages, text, n)
        for text, n in [(source, 3), ("\n\n" + source, 3), (source, 4)]
    )
    before = known(first)
    assert (first(), changed()) == (3, 4)
    assert before == known(first) == known(moved) != known(changed)


@pytest.mark.parametrize("route", routes.UNREADABLE)
def test_what_cannot_be_read_is_unknown(packages, route):
    number = routes.number_of(packages, routes.UNREADABLE[route], 3)
    assert number() == 3
    assert isinstance(digest(number), Unknown)
    assert digest(number) != digest(number)


def test_what_the_code_does_not_name_does_not_count(packages):
    source = "import os\nOTHER = $N\ndef number(): return len(os.path.basename('a'))"
    assert len({known(routes.number_of(packages, source, n)) for n in (3, 4)}) == 1


def test_values_that_look_alike():
    shared = []
    values = [
        *(1, 1.0, True, "1", b"1", 0.0, -0.0, [1], (1,), {1}, np.float32(1), np.int32(1)),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, [shared, shared], [[], []]),
        *((math.log, np.log), (np.log, math.log), str.lower, str.upper),
        *(lambda a, b: a - b, lambda b, a: b - a, lambda *a: a, lambda **a: a),
        *(np.zeros((2, 3)), np.zeros((3, 2)), tf.function(np.abs), tf.function(np.exp)),
    ]
    assert len(set(map(known, values))) == len(values)


def test_code_that_bears_a_librarys_name():
    def run(n):
        names = {"__name__": "string"}
        exec(f"K = {n}\ndef get(): return K", names)
        exec(f"class Counter: k = {n}", {}, names)
        return names

    assert known(run(1)["get"]) != known(run(2)["get"])
    assert known(run(1)["Counter"]()) != known(run(2)["Counter"]())
    with pytest.raises(UnreadableError):
        _spelling.digest(run(1)["Counter"]())


def test_beams_transforms():
    def chain(k):
        first = beam.FlatMap(lambda batch, k: batch[0] * k, k) | beam.Filter(lambda x: x > 0)
        return "named" >> (first | beam.CombineGlobally(sum) | beam.Map(np.float32))

    used = chain(2)
    before = known(used)
    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = pipeline | beam.Create([[np.ones(2)]]) | used
    assert before == known(used) == known(chain(2)) != known(chain(3))
    assert known(beam.Map(lambda x: x)) == known(
        beam.Map(lambda x: x)  # On another line.
    )
    assert isinstance(digest(lambda rows: rows | beam.io.ReadAllFromText()), Unknown)


def install(folder, name, version, requires=""):
    """As pip leaves it."""
    info = folder / f"{name}.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
    (info / "RECORD").write_text(f"{name}.py,,\n")
    (folder / f"{name}.py").write_text("def stem(word): return getattr(word, 'lower')()\n")
    return info


def test_installed_packages_count_by_version(packages, monkeypatch):
    site = packages / "site-packages"
    install(site, "generated_base", "1.0")
    info = install(site, "generated_stems", "1.0", "Requires-Dist: generated-base>=1\n")
    monkeypatch.syspath_prepend(site)
    stems = importlib.import_module("generated_stems")

    def now():
        return _reach.digest(lambda: stems.stem("word"), Libraries())

    assert now().reason.startswith("uses generated_stems.stem,")
    monkeypatch.setattr(_purity, "_INSTALLED_NAMES", re.compile(r"generated_stems\.stem"))
    first = now()
    assert now() == first
    install(site, "generated_base", "1.1")
    second = now()
    install(site, "generated_stems", "1.1", "Requires-Dist: generated-base>=1\n")
    assert len({first, second, now()}) == 3
    # What was installed from a folder is the user's own, and is read.
    (info / "direct_url.json").write_text(json.dumps({"url": "file:///src", "dir_info": {}}))
    assert now().reason.startswith("uses getattr,")


def test_another_process_with_another_hash_seed(packages, child_env):
    script = "import sys, json, mutants; print(json.dumps(mutants.of_all_routes(sys.argv[1])))"
    paths = [child_env["PYTHONPATH"], str(Path(__file__).parent), str(packages / "elsewhere")]
    (packages / "elsewhere").mkdir()
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = child_env | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONHASHSEED": seed}
    command = [sys.executable, "-c", script, packages / "elsewhere"]
    theirs = json.loads(subprocess.check_output(command, env=environment))
    assert theirs == mutants.of_all_routes(packages)
