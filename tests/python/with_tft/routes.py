"""Ways in which a number can reach the user's code, as packages that the tests write and import.

Each is the source of a module whose `number()` returns `$N`. Beside it lie the modules of SIBLINGS.
"""

import importlib
import itertools
import sys
import textwrap
from pathlib import Path

HEADER = """
import abc, collections, contextlib, dataclasses, enum, functools, operator, re, types, typing
import numpy as np
"""

SIBLINGS = {
    "flat.py": "VALUE = $N\ndef get(): return VALUE\n",
    "lazy.py": "def get(): return $N\n",
    "outer/__init__.py": "from . import inner\n",
    "outer/inner.py": "def get(): return $N\n",
    "number.txt": "$N",
}

READABLE = {
    "constant": "def number(): return $N",
    "global": "K = $N\ndef number(): return K",
    "global in a comprehension": "K = $N\ndef number(): return next(K for _ in 'a')",
    "sibling's value": "from . import flat\ndef number(): return flat.VALUE",
    "nested module": "from . import outer\ndef number(): return outer.inner.get()",
    "import in a function": "def number():\n from . import lazy\n return lazy.get()",
    "member imported in a function": "def number():\n from .outer.inner import get\n return get()",
    "import that a lambda sees": """
        def number():
            from . import outer
            return (lambda: outer.inner.get())()""",
    "module as a default": "from . import flat\ndef number(source=flat): return source.get()",
    "module as an argument": """
        from . import outer
        def take(source): return source.inner.get()
        def number(): return take(outer)""",
    "cache": "@functools.cache\ndef number(): return $N",
    "decorator's argument": """
        def plus(amount):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(): return function() + amount
                return wrapper
            return decorate
        @plus($N)
        def number(): return 0""",
    "wrapper named as a library's": """
        @functools.wraps(np.sum)
        def number(): return $N""",
    "context manager": """
        @contextlib.contextmanager
        def given(): yield $N
        def number():
            with given() as value: return value""",
    "single dispatch": """
        @functools.singledispatch
        def of(value): return 0
        @of.register
        def _(value: str): return $N
        def number(): return of('')""",
    "partial": "number = functools.partial(operator.add, 0, $N)",
    "closure": "number = (lambda k: lambda: k)($N)",
    "default": "def number(k=$N): return k",
    "keyword default": "def number(*, k=$N): return k",
    "function's attribute": "def number(): return number.k\nnumber.k = $N",
    "recursion": """
        def even(n): return odd(n - 1) if n else $N
        def odd(n): return even(n - 1)
        def number(): return even(2)""",
    "class attribute": "class A: k = $N\ndef number(): return A.k",
    "special name": "class A: __slots__ = {'k': '$N'}\ndef number(): return int(A.__slots__['k'])",
    "base class": """
        class Base(abc.ABC):
            def get(self): return $N
        class A(Base):
            def get(self): return super().get()
        number = A().get""",
    "metaclass": """
        class Meta(type):
            def get(cls): return $N
        class A(metaclass=Meta): pass
        def number(): return A.get()""",
    "property's setter": """
        class A:
            @property
            def k(self): return self._k
            @k.setter
            def k(self, value): self._k = value + $N
        def number():
            a = A()
            a.k = 0
            return a.k""",
    "cached property": """
        class A:
            @functools.cached_property
            def k(self): return $N
        def number(): return A().k""",
    "slots": """
        class A:
            __slots__ = ('k',)
            def __call__(self): return self.k
        number = A()
        number.k = $N""",
    "attribute called label": """
        state = types.SimpleNamespace(label=0, _label=0, _type_hints=$N)
        def number(): return state.label + state._label + state._type_hints""",
    "transform's own label": """
        import apache_beam as beam
        class A(beam.PTransform): pass
        step = A('$N')
        def number(): return int(step.label)""",
    "state that pickling omits": """
        class A:
            def __getstate__(self): return {}
        a = A()
        a.k = $N
        def number(): return a.k""",
    "frozen dataclass": """
        @dataclasses.dataclass(frozen=True)
        class A:
            words: list[str] | None = dataclasses.field(default_factory=list)
            k: int = $N
        def number(): return A().k""",
    "named tuple": """
        class A(typing.NamedTuple):
            k: int
            def get(self): return self.k + $N
        number = A(0).get""",
    "enum's method": """
        class A(enum.Enum):
            ONE = 1
            def get(self): return $N
        one = A.ONE
        def number(): return one.get()""",
    "subclass of int": """
        class A(int):
            def get(self): return $N
        a = A(0)
        def number(): return a.get()""",
    "default dict": """
        table = collections.defaultdict(lambda: $N)
        def number(): return table.copy()['a']""",
    "bound native method": "number = functools.partial({'a': [$N]}['a'].__getitem__, 0)",
    "sets": """
        class A:
            def __init__(self, k): self.k = k
        WORDS = {'a', 'b', 'c', 'd', ('e', 'f'), frozenset('ghi')}
        THINGS = {A(0), A(-1), A($N)}
        def number(): return max(a.k for a in THINGS if 'x' not in {'u', 'v', 'w'} | WORDS)""",
    "middle of an array": """
        array = np.zeros(5000)
        array[2500] = $N
        def number(): return int(array.sum())""",
    "pattern": "P = re.compile('a{$N}')\ndef number(): return len(P.match('a' * 99)[0])",
    "tensor": """
        import tensorflow as tf
        weights = tf.Variable([$N], trainable=False), tf.constant(0)
        def number(): return int(weights[0].numpy()[0])""",
}

UNREADABLE = {
    "getattr": "from . import flat\ndef number(): return getattr(flat, 'VAL' + 'UE'.upper())",
    "globals": "K = $N\ndef number(): return globals()['K']",
    "eval": "K = $N\ndef number(): return eval('K')",
    "function's globals": "K = $N\ndef number(): return number.__globals__['K']",
    "importlib": """
        import importlib
        def number(): return importlib.import_module('.lazy', __package__).get()""",
    "sys.modules": "import sys\nK = $N\ndef number(): return sys.modules[__name__].K",
    "open": """
        PATH = __file__.replace('helpers.py', 'number.txt')
        def number():
            with open(PATH) as file: return int(file.read())""",
    "pathlib": """
        import pathlib
        PATH = pathlib.Path(__file__).with_name('number.txt')
        def number(): return int(PATH.read_text())""",
    "numpy's reader": """
        def number(): return int(np.loadtxt(__file__.replace('helpers.py', 'number.txt')))""",
    "environment": "import os\ndef number(): return int(os.environ.get('NO_SUCH_NAME', $N))",
    "clock": """
        from datetime import date
        def number(): return min(date.today().year, $N)""",
    "generator": "source = (k for k in [0])\ndef number(): return $N if source else 0",
}

_serial = itertools.count()


def package(folder: Path, helpers: str, n: int, **modules: str) -> str:
    """Writes a package under a new name, which it returns. `folder` must be on the path."""
    name = f"generated_{next(_serial)}"
    files = {"__init__.py": "", "helpers.py": HEADER + textwrap.dedent(helpers), **SIBLINGS}
    for file, text in (files | {f"{key}.py": text for key, text in modules.items()}).items():
        (folder / name / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / file).write_text(text.replace("$N", str(n)) + "\n")
    importlib.invalidate_caches()
    return name


def number_of(folder: Path, helpers: str, n: int):
    return importlib.import_module(f"{package(folder, helpers, n)}.helpers").number


def forget():
    for name in [name for name in sys.modules if name.startswith("generated_")]:
        del sys.modules[name]
