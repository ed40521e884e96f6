"""Which library code is decided by its arguments, and so can be known by its name.

Only what is listed here is. All else may read a file, the clock or a setting, and is unknown.
"""

import datetime
import functools
import importlib.util
import logging
import re
from collections.abc import Collection, Iterable, Iterator


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Python's own modules. `_settings` reads the process-wide state that some of them have.
_STANDARD_MODULES = _words(
    """
    __future__ abc array base64 binascii bisect blake2 builtins bz2 calendar cmath codecs
    collections collections_abc contextlib copy copyreg csv dataclasses datetime difflib enum
    fnmatch fractions functools hashlib heapq hmac html ipaddress itertools json keyword lzma math
    md5 numbers operator pprint re reprlib sha1 sha2 sha3 shlex sre statistics string struct
    textwrap types typing unicodedata urllib.parse zlib
    """
)
_LOG_CALLS = "debug|info|warn|warning|error|exception|critical|log"
_STANDARD_NAMES = re.compile(
    rf"""argparse\.Namespace | ast\.literal_eval | gzip\.decompress | io\.(BytesIO|StringIO)
    | logging\.(getLogger|Logger|RootLogger|{_LOG_CALLS})? | warnings\.(warn)?
    | thread\.(lock|LockType|RLock|allocate_lock) | threading\.RLock
    | (posix|generic)path\.(join|split|splitext|basename|dirname|normpath)
    | posix\.(fspath|_path_normpath)
    | pathlib(\._local)?\.Pure\w+ | sys\.(intern|exc_info) | uuid\.(UUID|uuid3|uuid5)""",
    re.VERBOSE,
)

_NUMPY = _words(
    """
    ndarray dtype generic number integer signedinteger unsignedinteger inexact floating
    complexfloating character bool bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 longlong
    ulonglong float16 float32 float64 longdouble complex64 complex128 bytes_ str_ object_ void
    finfo iinfo errstate ufunc vectorize frompyfunc ndenumerate ndindex nditer broadcast

    array asarray asanyarray ascontiguousarray asfortranarray astype copy copyto zeros ones empty
    full zeros_like ones_like empty_like full_like eye identity arange linspace logspace geomspace
    meshgrid indices frombuffer fromiter fromfunction can_cast result_type promote_types issubdtype
    isdtype isscalar iterable shape size ndim

    reshape ravel squeeze expand_dims transpose matrix_transpose swapaxes moveaxis rollaxis
    atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays broadcast_shapes concatenate
    stack unstack hstack vstack dstack column_stack block split array_split hsplit vsplit dsplit
    tile repeat append insert delete resize pad trim_zeros flip fliplr flipud roll rot90 take
    take_along_axis put put_along_axis putmask place choose compress extract select where piecewise
    nonzero flatnonzero argwhere count_nonzero unravel_index ravel_multi_index ix_ diag diagflat
    diagonal diag_indices fill_diagonal tri tril triu tril_indices triu_indices vander
    apply_along_axis apply_over_axes packbits unpackbits

    sort argsort lexsort partition argpartition searchsorted unique unique_all unique_counts
    unique_inverse unique_values isin intersect1d union1d setdiff1d setxor1d all any allclose
    isclose array_equal array_equiv isneginf isposinf isreal iscomplex

    sum prod cumsum cumprod cumulative_sum cumulative_prod min max amin amax argmin argmax ptp mean
    average median std var percentile quantile nansum nanprod nancumsum nancumprod nanmin nanmax
    nanargmin nanargmax nanmean nanmedian nanstd nanvar nanpercentile nanquantile cov corrcoef
    correlate convolve bincount digitize histogram histogram2d histogramdd histogram_bin_edges
    diff ediff1d gradient trapezoid interp clip round around fix nan_to_num real imag angle unwrap
    sinc i0 dot vdot inner outer tensordot einsum kron cross trace polyfit polyval roots
    base_repr binary_repr format_float_positional format_float_scientific array2string

    abs absolute fabs add subtract multiply divide floor_divide remainder fmod divmod modf negative
    positive reciprocal sign signbit copysign heaviside power float_power square sqrt cbrt exp exp2
    expm1 log log2 log10 log1p logaddexp logaddexp2 frexp ldexp nextafter spacing floor ceil rint
    trunc gcd lcm conjugate maximum minimum fmax fmin hypot sin cos tan arcsin arccos arctan arctan2
    sinh cosh tanh arcsinh arccosh arctanh degrees radians deg2rad rad2deg matmul matvec vecmat
    vecdot equal not_equal less less_equal greater greater_equal isfinite isinf isnan logical_and
    logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_count invert
    left_shift right_shift
    """
)
# By the module that defines each, which is often not the one that users import it from.
_INSTALLED_NAMES = re.compile(
    rf"""numpy\.(linalg|fft|strings|char|dtypes|exceptions|polynomial|ma)\..+
    | numpy\._ArrayFunctionDispatcher | numpy\._core\.(strings|defchararray)\..+
    | numpy\._?core\.(multiarray|numeric|_multiarray_umath)\.(_reconstruct|scalar|_frombuffer)
    | numpy\._core\._internal\._convert_to_stringdtype_kwargs
    | numpy\.lib\._index_tricks_impl\.(\w+Class|IndexExpression)
    | numpy\.lib\.stride_tricks\.sliding_window_view

    | apache_beam\.(pvalue|coders\.coders|typehints\.(typehints|decorators))\..+
    | apache_beam\.transforms\.(core|ptransform|combiners|cy_combiners|window)\..+
    | apache_beam\.transforms\.trigger\.DefaultTrigger | apache_beam\.utils\.timestamp\.Duration
    | apache_beam\.transforms\.util\.
        (CoGroupByKey|Distinct|Keys|KvSwap|Regex|Reshuffle|ToString|Values|WithKeys)\b.*
    | apache_beam\.metrics\.(metric\.Metrics\b.*|metricbase\..+)
    | apache_beam\.metrics\.(cells\.\w+Cell|execution\.(MetricUpdater|_TypedMetricName))
    | absl\.logging\.({_LOG_CALLS})

    | tensorflow_transform\.((experimental\.)?analyzers|analyzer_nodes|gaussianization)\..+
    | tensorflow_transform\.beam\.experimental\.analyzer_impls\..+
    | tensorflow_transform\.py_func\.pyfunc_helper\..+

    | tensorflow\.python\.autograph\.(core|impl|operators|lang)\..+
    | tensorflow\.python\.eager\.polymorphic_function\.polymorphic_function\.[Ff]unction
    | tensorflow\.python\.framework\.(constant_op|dtypes|sparse_tensor)\..+
    | tensorflow\.python\.framework\.tensor(_conversion|_shape|_spec)?\..+
    | tensorflow\.python\.ops\.(gen_)?(array|bitwise|clip|linalg|math|sort|string)_ops(_stack)?\..+
    | tensorflow\.python\.ops\.(gen_)?(nn_ops|nn_impl|special_math_ops)\..+
    | tensorflow\.python\.ops\.(cond|map_fn|sparse_ops|while_loop)\..+
    | tensorflow\.python\.util\.(nest\..+|compat\.as_(bytes|str|str_any|text))
    | tensorflow\.python\.ops\.ragged\.ragged_(tensor|(array|factory|math|string)_ops)\..+
    | tensorflow\.python\.ops\.script_ops\.(EagerFunc|_wrap_for_composites|_internal_py_func)\b.*
    """,
    re.VERBOSE,
)
# The exceptions in the modules that are listed whole.
_EXCEPTIONS = re.compile(
    r"""builtins\.(getattr|globals|locals|vars|dir|eval|exec|compile|__import__|input|id|hash)
    | builtins\.(breakpoint|help|) | \w+\.(open|BZ2File|LZMAFile|file_digest)
    | operator\.(attrgetter|methodcaller) | calendar\.(Locale\w+|main) | statistics\.kde_random
    | typing\.get_type_hints | types\.(FunctionType|CodeType)
    | numpy\.dtypes\.DateTime64DType | numpy\.ma\.mrecords\..*
    | apache_beam\.transforms\.combiners\.Sample.*
    | tensorflow\..*\.\w*(immutable_const|dropout|fractional|sampled|nce_loss|tensors_map)\w*""",
    re.VERBOSE | re.IGNORECASE,
)


def _all_but(value: object, pure: str) -> frozenset[str]:
    return frozenset(name for name in dir(value) if not name.startswith("__")) - _words(pure)


# The objects of these modules can also tell the time, the time zone or how logging is set up.
_IMPURE_MEMBERS = {
    "datetime": _all_but(
        datetime.datetime,
        """combine ctime date day dst fold fromisocalendar fromisoformat fromordinal hour
        isocalendar isoformat isoweekday max microsecond min minute month replace resolution second
        strftime strptime time timetuple timetz toordinal tzinfo tzname utcfromtimestamp utcoffset
        utctimetuple weekday year""",
    ),
    "logging": _all_but(logging.root, f"name getChild {_LOG_CALLS.replace('|', ' ')}"),
    "statistics": frozenset({"samples"}),
}
# Programs are meant to put hooks into these, and the listed parts return nothing that a hook makes.
_HOOKED = frozenset({"absl", "logging", "sys", "threading", "warnings"})
_OF_THE_PIPELINE = frozenset({"options", "_options", "runner", "local_tempdir"})
# NumPy reads the clock when it makes a date of one of these words, which the data may hold too.
_CLOCK_WORDS = frozenset({"now", "today"})
_DATE_TYPE = re.compile(r"[<>=|]?(datetime64|M8)(\[\w*\]?)?")

# Every other special name leads to code or state that no digest holds, as `__globals__` does.
_PLAIN_SPECIAL_NAMES = frozenset(
    {name for kind in (int, float, list, dict, set, str) for name in dir(kind)}
    | {"__call__", "__enter__", "__exit__", "__next__", "__post_init__", "__get__", "__matmul__"}
    | {"__name__", "__qualname__", "__dict__", "__slots__", "__wrapped__", "__func__", "__self__"}
) - {"__doc__", "__getattribute__", "__dir__"}
_FRAME_ATTRIBUTES = frozenset({"f_globals", "f_locals", "f_builtins", "f_back"})


def is_pure(module: str, name: str, standard: bool) -> bool:
    """`name` is empty for a module that is passed around. `standard` says if it is Python's."""
    module = module.lstrip("_") if standard and module != "__future__" else module
    whole = f"{module}.{name}"
    if _EXCEPTIONS.fullmatch(whole):
        return False
    if standard:
        listed = not _STANDARD_MODULES.isdisjoint({module, module.partition(".")[0]})
        return listed or _STANDARD_NAMES.fullmatch(whole) is not None
    if module == "numpy" and name.partition(".")[0] in _NUMPY:
        return True
    # The members that code takes of a module are judged one by one.
    return not name or _INSTALLED_NAMES.fullmatch(whole) is not None


@functools.cache
def standard_modules() -> frozenset[str]:
    """Those that are listed whole. They are imported, so that each process has the same."""
    found = frozenset(filter(importlib.util.find_spec, _STANDARD_MODULES - {"__future__"}))
    for name in found:
        importlib.import_module(name)
    return found


def is_hooked(module: str) -> bool:
    return module.partition(".")[0] in _HOOKED


def may_run(packages: set[str]) -> list[str]:
    """Where a patch can change the result of code that uses these top-level packages."""
    return sorted((packages | _STANDARD_MODULES) - _HOOKED)


def outside_reads(
    packages: Collection[str], attributes: set[str], texts: Iterable[str]
) -> Iterator[str]:
    """How code that calls only pure parts of these top-level packages may still read outside.

    No one knows whose attribute `x.now` is, or where a text goes, so the worst is assumed.
    """
    if "pipeline" in attributes and attributes & _OF_THE_PIPELINE:
        yield "reads the pipeline's options"
    for package, members in _IMPURE_MEMBERS.items():
        if package in packages:
            yield from (f"uses '{name}' of {package}" for name in sorted(attributes & members))
    has_arrays = "numpy" in packages or "astype" in attributes
    for text in texts:
        if _DATE_TYPE.fullmatch(text) or (has_arrays and text.strip().lower() in _CLOCK_WORDS):
            yield f"holds '{text}', with which NumPy may read the clock"


def is_introspection(attribute: str) -> bool:
    is_special = attribute.startswith("__") and attribute.endswith("__")
    return attribute in _FRAME_ATTRIBUTES or (is_special and attribute not in _PLAIN_SPECIAL_NAMES)
