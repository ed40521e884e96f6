"""Phasor for tf.Transform: `load` a preprocessing function, or `install` Phasor as its planner."""

from phasor.tft._install import Installation, install, uninstall
from phasor.tft._trace import Trace, load, trace

__all__ = ["Installation", "Trace", "install", "load", "trace", "uninstall"]
