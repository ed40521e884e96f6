"""The two programs that come with the package, and the commands that pip makes for them."""

import os
import signal
import sys
from typing import NoReturn


def path_of(program: str) -> str:
    return os.path.join(os.path.dirname(__file__), "bin", program)


def _become(program: str) -> NoReturn:
    # Python ignores these, and an ignored signal stays so across exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(path_of(program), [program, *sys.argv[1:]])


def phasor() -> NoReturn:
    _become("phasor")


def phasord() -> NoReturn:
    _become("phasord")
