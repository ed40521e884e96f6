"""Phasor for tf.Transform: `analyze` data, `load` a function, or `install` Phasor as planner."""

from phasor.tft._install import Installation, install, uninstall
from phasor.tft._run.analyze import analyze
from phasor.tft._run.report import Analysis
from phasor.tft._trace import Trace, load, trace

__all__ = ["Analysis", "Installation", "Trace", "analyze", "install", "load", "trace", "uninstall"]
