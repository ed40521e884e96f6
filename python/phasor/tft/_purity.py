"""Which library code is decided by its arguments, and so can be known by its name."""

import os
import re

# The parts of Python that read no file, clock, environment or name. What is not here is unknown.
_PURE_MODULES = frozenset(
    """
    __future__ abc array ast base64 binascii bisect blake2 builtins bz2 calendar cmath codecs
    collections collections_abc contextlib copy copyreg csv dataclasses datetime decimal difflib
    encodings enum fnmatch fractions functools gzip hashlib heapq hmac html ipaddress itertools
    json keyword logging lzma math md5 numbers operator pprint re reprlib sha1 sha2 sha3 shlex sre
    statistics string struct textwrap types typing unicodedata urllib.parse warnings zlib
    """.split()  # noqa: SIM905
)
_PURE_NAMES = re.compile(
    r"""argparse\.Namespace | io\.(BytesIO|StringIO)
    | thread\.(lock|LockType|RLock|allocate_lock) | threading\.RLock
    | (posix|generic)path\.(join|split|splitext|basename|dirname|normpath)
    | posix\.(fspath|_path_normpath)
    | pathlib(\._local)?\.Pure\w+ | sys\.(intern|exc_info) | uuid\.(UUID|uuid3|uuid5)""",
    re.VERBOSE,
)
# The exceptions in those modules.
_IMPURE_NAMES = re.compile(
    r"""builtins\.(getattr|globals|locals|vars|dir|eval|exec|compile|__import__|input|id|hash)
    | builtins\.(breakpoint|help) | \w+\.(open|BZ2File|GzipFile|LZMAFile|file_digest)
    | logging\.config\..* | typing\.get_type_hints | types\.(FunctionType|CodeType)""",
    re.VERBOSE,
)
_CLOCK_WORDS = frozenset({"now", "today", "utcnow"})
# An installed package cannot be listed like that. Its names give away what reads the outside.
_OUTSIDE_WORDS = _CLOCK_WORDS | frozenset(
    """
    checkpoint client connect corpus dataset datasets dotenv download env environ eval external
    fetch file files filesystem filesystems flags fromfile fromregex fs genfromtxt getenv gfile
    http import io load loader loadtxt memmap mmap open options periodicsequence pretrained
    rand randint randn random read reader readers request requests session socket sql
    url urllib uuid
    """.split()  # noqa: SIM905
)
# Every other special name leads to code or state that no digest holds, as `__globals__` does.
_PLAIN_SPECIAL_NAMES = frozenset(
    {name for kind in (int, float, list, dict, set, str) for name in dir(kind)}
    | {"__call__", "__enter__", "__exit__", "__next__", "__post_init__", "__get__", "__matmul__"}
    | {"__name__", "__qualname__", "__dict__", "__slots__", "__wrapped__", "__func__", "__self__"}
) - {"__doc__", "__getattribute__", "__dir__"}
_FRAME_ATTRIBUTES = frozenset({"f_globals", "f_locals", "f_builtins", "f_back"})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LIKE_A_PATH = re.compile(r"\w/|/\w|\w\.[A-Za-z]\w*$")
_URL = re.compile(r"\w+://\S+")


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def is_pure(module: str, name: str, standard: bool) -> bool:
    """`name` is empty for the module as a whole. `standard` says whether it is Python's."""
    if not standard:
        return _OUTSIDE_WORDS.isdisjoint(_words(f"{module}.{name}"))
    module = module.lstrip("_")
    if (module == "builtins" and not name) or _IMPURE_NAMES.fullmatch(f"{module}.{name}"):
        return False
    listed = module in _PURE_MODULES or module.partition(".")[0] in _PURE_MODULES
    return listed or _PURE_NAMES.fullmatch(f"{module}.{name}") is not None


def is_pure_member(name: str, standard: bool) -> bool:
    """For an attribute of a pure class, or of a module that is passed around."""
    return (_CLOCK_WORDS | {"open"} if standard else _OUTSIDE_WORDS).isdisjoint(_words(name))


def is_introspection(attribute: str) -> bool:
    is_special = attribute.startswith("__") and attribute.endswith("__")
    return attribute in _FRAME_ATTRIBUTES or (is_special and attribute not in _PLAIN_SPECIAL_NAMES)


def names_a_file(text: str) -> bool:
    if len(text) > 4096 or not _LIKE_A_PATH.search(text):
        return False
    return _URL.fullmatch(text) is not None or os.path.exists(text)
