"""What every digest here has in common: it is 128 bits in hex, or else it is unknown."""

import hashlib
import os
import uuid
import warnings
from collections.abc import Mapping


class UnreadableError(Exception):
    """Ends a digest. The message completes "cannot read what is behind x: it ..."."""


class Unknown(str):
    """Stands for what cannot be read. It equals nothing else, so no result is reused."""

    reason: str


def unknown(reason: str) -> Unknown:
    digest = Unknown("unknown-" + uuid.uuid4().hex)
    digest.reason = reason
    return digest


def of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def warn_of_unknown(digests: Mapping[str, str]) -> None:
    """`digests` are by the name of what they stand for."""
    unread = [f"{name} (it {x.reason})" for name, x in digests.items() if isinstance(x, Unknown)]
    if unread:
        more = f" and {len(unread) - 5} more" if len(unread) > 5 else ""
        warnings.warn(
            f"Phasor cannot read what is behind {', '.join(unread[:5])}{more}, so results that "
            "depend on it are computed again at each trace. To have them reused, do that part "
            "before tracing and pass in its value, or write it in plain Python or NumPy",
            skip_file_prefixes=(os.path.dirname(__file__),),
        )
