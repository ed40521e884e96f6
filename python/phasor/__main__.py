"""`python -m phasor` is the `phasor` command."""

from phasor import _programs

_programs.phasor()
